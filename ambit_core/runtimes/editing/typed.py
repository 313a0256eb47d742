"""Make a portable server from the command or URL that a person typed, leaving out its secrets."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Literal

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.findings import name_list
from ambit_core.graph.catalogue import short_name
from ambit_core.graph.names import software_name
from ambit_core.runtimes.editing.model import PortableServer, fill, launch_of, rewrite
from ambit_core.runtimes.editing.porting import without_secrets
from ambit_core.runtimes.files import Files, programs_on_path
from ambit_core.runtimes.launch.commands import is_path, is_script, split_words
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.launch.urls import parse_url
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.variables import reference

RemoteTransport = Literal["http", "sse"]

_RUNNERS = ("npx", "bunx", "pnpx", "uvx", "pipx")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_ARGUMENT = re.compile(r"^-|[/\\@=]|\w\.\w|\bmcp\b|^(?:run|serve|stdio)$")
"""What a word of a command line may hold, and a word of a sentence seldom does."""
_FILLER = ("mcp", "server", "www", "api")


def split_typed(text: str, files: Files) -> tuple[str, list[str]] | None:
    """Return the name, if any, and the words of the command or URL that `text` holds.

    Return None if it holds neither, as a name or a sentence does.
    """
    words = _words_of(text)
    name, rest = words[0], _words_of(words[1]) if len(words) == 2 else words[1:]
    # A name may be a program's too, as in `git uvx mcp-server-git`.
    starts_anew = bool(rest) and (rest != words[1:] or rest[0] in _RUNNERS or _URL.match(rest[0]))
    if _is_launch(words, files) and (name in _RUNNERS or "=" in name or not starts_anew):
        return "", words
    return (name, rest) if _is_launch(rest, files) else None


def _words_of(line: str) -> list[str]:
    return [line] if os.path.isfile(line) else split_words(line) or [line]


def _is_launch(words: Sequence[str], files: Files) -> bool:
    if not words:
        return False
    first, *rest = words
    if _ASSIGNMENT.match(first):
        return _is_launch(rest, files)
    is_file = is_path(first) or ("/" in first and os.path.isfile(first))
    if _URL.match(first) or is_file or (first in _RUNNERS and rest):
        return True
    if not (any(map(_ARGUMENT.search, rest)) or re.search("mcp[-_]|[-_]mcp", first)):
        return False
    is_launcher = not identify(Launch(first, tuple(rest))).software.startswith("bin:")
    has_flag = bool(rest) and re.match(r"--?\w", rest[0]) is not None
    return is_launcher or has_flag or bool(programs_on_path(files, [first]))


def typed_server(
    words: Sequence[str],
    env: Mapping[str, str],
    headers: Mapping[str, str],
    transport: RemoteTransport | None,
) -> PortableServer:
    """Return the server that a command or URL stands for. It may still hold literal secrets."""
    words, env = list(words), dict(env)
    while words and _ASSIGNMENT.match(words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if not (words and words[0].strip()):
        raise AmbitError("Give the command that starts the server.")
    if _URL.match(words[0]):
        server = _remote(words, transport)
    elif transport:
        raise AmbitError(f"The transport {transport} is for a URL, and this is a command.")
    else:
        command = _absolute(words[0]) if re.search(r"[/\\]", words[0]) else words[0]
        server = PortableServer(command, tuple(map(_absolute, words[1:])))
    return with_given(server, env, headers)


def _remote(words: Sequence[str], transport: RemoteTransport | None) -> PortableServer:
    url = words[0]
    if not (re.match(r"(?i)https?://[^/\s?#]", url) and parse_url(url)):
        raise AmbitError("A server's URL starts with https:// or http://, and then names a host.")
    if words[1:]:
        raise AmbitError("A URL takes no arguments. Give a header with --header.")
    is_sse = url.partition("?")[0].rstrip("/").endswith("/sse")
    return PortableServer(url=url, transport=transport or ("sse" if is_sse else "http"))


def _absolute(word: str) -> str:
    """Return a word that names a file here as a full path, since agents start in any folder."""
    path = os.path.expanduser(word)
    is_meant = is_path(word) or is_script(word) or "/" in word
    return os.path.abspath(path) if is_meant and os.path.exists(path) else word


def with_given(
    server: PortableServer, env: Mapping[str, str], headers: Mapping[str, str]
) -> PortableServer:
    """Return the server with these variables and headers, and each `$NAME` written `${NAME}`."""
    if env and not server.command:
        raise AmbitError("A remote server takes no variables. Give a header with --header.")
    if headers and server.command:
        raise AmbitError("A command takes no headers. Give a variable with --env.")
    if not all(re.fullmatch(r"[A-Za-z_][\w.-]*", name) for name in env):
        raise AmbitError("A variable's name is made of letters, digits and _.")
    if not all(re.fullmatch(r"[\w.-]+", name) for name in headers):
        raise AmbitError("A header's name is made of letters, digits and -.")
    server = attrs.evolve(server, env={**server.env, **env}, headers={**server.headers, **headers})
    # Only at the end of a value is `$NAME` surely a reference, and not a part of a password.
    bare = re.compile(r"(^|^[A-Za-z]+ |=)\$([A-Z_][A-Z0-9_]*)$")
    return rewrite(server, lambda text: bare.sub(r"\1${\2}", text))


def keep_secrets_out(
    server: PortableServer, name: str, machine: Machine
) -> tuple[PortableServer, tuple[str, ...]]:
    """Return the server with a reference for each literal secret, and a note that names them.

    A shell has often filled the secret in from a variable. That variable is then referred to.
    """
    server, secrets = without_secrets(server, name)
    variables = []
    for variable, secret in secrets.items():
        holders = sorted(key for key, value in machine.env.items() if value == secret)
        if holders and variable not in (*holders, *server.env) and holders[0].isidentifier():
            server, variable = fill(server, {variable: reference(holders[0])}), holders[0]
        variables.append(variable)
    note = f"No secret that you gave is stored. The entry refers to {name_list(variables)}."
    return server, (note,) if variables else ()


def name_for(server: PortableServer) -> str:
    """Return a name for a server from the software that it starts or the host that it is on."""
    software = identify(launch_of(server)).software
    if known := short_name(software):
        return known
    words = re.findall(r"[a-z0-9]+", software_name(software).lower())
    telling = [word for word in words if word not in _FILLER]
    if any(word.isalpha() for word in telling):
        return "-".join(telling)
    return "http-server" if server.url else "server"
