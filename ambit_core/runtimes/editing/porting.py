"""Turn a runtime's server into a portable one, with variables in place of its secrets."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.redaction import MASK, distinctive, mask, safe_text
from ambit_core._base.secret_names import is_secret_name, word_set
from ambit_core.runtimes.editing.model import PortableServer, fill, launch_of, rewrite, texts_of
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.launch.commands import command_of
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.launch.secrets import MAX_MASKED_SECRETS, Secret, literal_secrets
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.resolution import Expansion
from ambit_core.runtimes.sessions import seconds_in
from ambit_core.runtimes.variables import (
    VariableSyntax,
    is_clearly_bare,
    reference,
    substitute,
    variables_in,
)

_PROBE = "qzvkwjxpfh"
"""A meaningless word, put in a position to test whether a secret is expected there."""
LAUNCH_KEYS = word_set("""
    type transport transportType command cmd args env envs environment env_vars env_keys cwd url uri
    serverUrl httpUrl headers http_headers env_http_headers bearer_token_env_var apiKey
    requestOptions
""")
"""The keys with which any runtime's entry says what to start or contact."""
# These carry over, say nothing that matters, or get a note of their own.
_ACCOUNTED_FOR = LAUNCH_KEYS | word_set(
    "name source enabled disabled startup_timeout_ms oauth settings with envFile headersHelper"
)
_PLAIN_LABELS = {"authorization": "token", "url": "secret", "argument": "secret"}


# These are meant as references even in a runtime that does not expand them.
_UNMISTAKABLE = tuple(
    each for each in VariableSyntax if each not in (VariableSyntax.BARE, VariableSyntax.FILE)
)


@attrs.frozen(repr=False)
class PortedServer:
    """A server in a form that any runtime can take, with what was taken out of it."""

    server: PortableServer
    notes: tuple[str, ...] = ()
    secrets: Mapping[str, str] = attrs.field(factory=dict)
    """The literal secret that each new variable stands for. It never leaves the process."""


def portable_of(server: ServerConfig, files: Files) -> tuple[PortableServer, tuple[str, ...]]:
    """Return the server in a form that any runtime can take, and notes on what is lost."""
    ported = port_launch(server, files.machine)
    return with_settings(ported.server, server, files), ported.notes


def port_launch(server: ServerConfig, machine: Machine) -> PortedServer:
    """Return what a server starts or contacts, without its switch, tool filter and time-outs."""
    literals = literal_secrets(server.launch)
    hidden = distinctive(each.value for each in literals)
    name = mask(server.name, hidden)
    _check_portable(server, name)

    translation = _Translation(server, machine, hidden)
    portable = translation.portable()
    portable, moved = _scrub(portable, name, literals)
    rules = translation.expansion.rules
    if VariableSyntax.BRACED not in rules.syntaxes or rules.expands_requests_only:
        # In such a runtime `${NAME}` means the entry's own variable, not one of the person's.
        portable = attrs.evolve(fill(portable, portable.env), env=portable.env)
    if not portable.command:
        portable = attrs.evolve(portable, env={})

    used = repr(portable)
    notes = [
        f"Set {variable} to the secret ({secret.label}) that {server.source} holds."
        for variable, secret in moved.items()
        if reference(variable) in used
    ]
    notes += [*translation.notes, *_left_behind(server)]
    return PortedServer(
        portable,
        tuple(dict.fromkeys(mask(note, hidden) for note in notes)),
        {variable: secret.value for variable, secret in moved.items()},
    )


def with_settings(portable: PortableServer, server: ServerConfig, files: Files) -> PortableServer:
    """Return `portable` with the switch, tool filter and time-outs that `server` has."""
    outside = RUNTIMES[server.runtime].tool_switch.hidden(files, server.name)
    only = server.tools.only
    if only is None or "*" in only:
        only = outside.only
    elif outside.only is not None:
        only = tuple(filter(outside.allows, only))
    return attrs.evolve(
        portable,
        enabled=server.enabled,
        only_tools=only,
        without_tools=tuple(dict.fromkeys((*server.tools.without, *outside.without))),
        start_seconds=server.start_seconds,
        call_seconds=_call_seconds(server),
    )


def _call_seconds(server: ServerConfig) -> float | None:
    runtime = RUNTIMES[server.runtime]
    if runtime.reader.call_seconds:
        return runtime.reader.call_seconds(server.fields)
    limit = next((each for each in runtime.writer.time_limits if each.calls), None)
    return seconds_in(server.fields.get(limit.key), limit.units_per_second) if limit else None


def _check_portable(server: ServerConfig, name: str) -> None:
    launch = server.launch
    if launch.command:
        return
    if not launch.url:
        raise AmbitError(f"{name!r} is an extension or block that only its own runtime can start.")
    if server.transport == "ws" or re.match(r"(?i)\s*(?:wss?|unix|pipe)://", launch.url):
        raise AmbitError(f"{name!r} uses a WebSocket or local socket, which cannot be ported.")


def _left_behind(server: ServerConfig) -> Iterator[str]:
    """Yield a note on each setting of the server that does not carry over."""
    launch = server.launch
    runtime = RUNTIMES[server.runtime]
    carried = {runtime.tool_switch.only, runtime.tool_switch.without, *_ACCOUNTED_FOR}
    carried |= {limit.key for limit in runtime.writer.time_limits}
    if keys := [str(key) for key, value in server.fields.items() if value and key not in carried]:
        named = ", ".join(safe_text(key) for key in keys[:10])
        yield f"These settings of its entry do not carry over: {named}."
    if any(key.startswith("oauth.") for key in launch.settings):
        yield "Its OAuth settings and login do not carry over. Sign in again."
    elif launch.settings:
        yield "Its runtime's own settings for it do not carry over."
    if launch.env_file:
        yield "Its envFile does not carry over. Export the variables in that file."
    if launch.headers_helper:
        yield "Its headersHelper does not carry over. Add the headers that it prints."
    if launch.builtin_variables:
        yield "It comes with a plugin or extension, whose files move when that is updated."
    if server.scope == "project":
        yield "It was declared for one project, and may depend on that folder."


class _Translation:
    """Rewrites one server's references as `${NAME}`, and records what is lost."""

    def __init__(self, server: ServerConfig, machine: Machine, secrets: list[str]) -> None:
        self.expansion = Expansion(server, machine, opens_files=False)
        self.notes: list[str] = []
        self._secrets = secrets
        own = self.expansion.rules
        syntaxes = tuple(dict.fromkeys((*own.syntaxes, *_UNMISTAKABLE)))
        self._rules = attrs.evolve(own, syntaxes=syntaxes, expands_requests_only=False)
        if own.expands_requests_only and server.launch.command:
            self._rules = attrs.evolve(self._rules, syntaxes=_UNMISTAKABLE)

    def portable(self) -> PortableServer:
        launch = self.expansion.server.launch
        portable = self._local(launch) if launch.command else self._remote(launch)
        portable = rewrite(portable, self._text)
        forwarded = {name: reference(name) for name in launch.forwarded if self._is_name(name)}
        cwd = portable.cwd
        if cwd and not re.match(r"[/\\$~]|[A-Za-z]:", cwd):
            cwd = os.path.normpath(self.expansion.folder / cwd)
        return attrs.evolve(portable, env={**forwarded, **portable.env}, cwd=cwd)

    def _local(self, launch: Launch) -> PortableServer:
        line = launch.command or ""
        is_whole = not re.search(r"""[\s"']""", line) or os.path.isfile(line)
        argv = [line, *launch.args] if is_whole else command_of(launch).argv
        command, *args = map(self._home, argv)
        return PortableServer(
            command, tuple(args), launch.env, launch.cwd and self._home(launch.cwd)
        )

    def _remote(self, launch: Launch) -> PortableServer:
        url, transport = (launch.url or "").strip(), self.expansion.server.transport
        headers = dict(launch.headers)
        headers |= {key: self._named(name) for key, name in launch.header_variables.items()}
        if launch.bearer_variable:
            headers["Authorization"] = f"Bearer {self._named(launch.bearer_variable)}"
        ends_in_sse = url.partition("?")[0].rstrip("/").endswith("/sse")
        is_sse = transport == "sse" or (transport is None and ends_in_sse)
        return PortableServer(
            env=launch.env, url=url, headers=headers, transport="sse" if is_sse else "http"
        )

    def _home(self, word: str) -> str:
        if self._rules.expands_tilde and word[:2] in ("~", "~/", "~\\"):
            return str(self.expansion.machine.home) + word[1:]
        return word

    def _is_name(self, name: str) -> bool:
        """Return whether `name` is a variable's name, and not a token pasted in its place."""
        return name.isidentifier() and name not in self._secrets

    def _named(self, name: str) -> str:
        """Return `${NAME}` for a variable. A secret pasted as the name is left for `_scrub`."""
        if name in self._secrets:
            return name
        return reference(name if name.isidentifier() else variable_name(name))

    def _text(self, written: str) -> str:
        return substitute(written, self._rules, self.expansion.server.launch, self._fill)

    def _fill(self, syntax: VariableSyntax, match: re.Match[str]) -> str:
        name = match[match.lastindex or 0]
        if syntax is VariableSyntax.BARE and not is_clearly_bare(match):
            return match[0]
        if syntax in (VariableSyntax.INPUT, VariableSyntax.FILE):
            shown = mask(name, self._secrets)
            variable = variable_name(os.path.basename(shown.removeprefix("input:")))
            self.notes.append(f"{match[0]} does not carry over. Set {variable} to its value.")
            return reference(variable)
        name, _, default = name.partition(":-")
        if name in self.expansion.builtins:
            return self.expansion.builtins[name]
        if name in self._rules.builtins:
            raise AmbitError(f"It uses {reference(name)}. Port it from inside its project.")
        if default:
            self.notes.append(f"The default value of {name} does not carry over, so set it.")
        return self._named(name)


# Replacing literal secrets with references


def without_secrets(server: PortableServer, name: str) -> tuple[PortableServer, dict[str, str]]:
    """Return the server with `${NAME}` for each literal secret, and the secrets by NAME."""
    server, moved = _scrub(server, name, ())
    return server, {variable: secret.value for variable, secret in moved.items()}


def _scrub(
    server: PortableServer, name: str, known: Sequence[Secret]
) -> tuple[PortableServer, dict[str, Secret]]:
    """Return the server with `${NAME}` for each secret, and the secrets by NAME."""
    secrets = {each.value: each for each in [*literal_secrets(launch_of(server)), *known]}
    if len(secrets) > MAX_MASKED_SECRETS:
        raise AmbitError(f"{name!r} holds too many secrets to port.")
    moved: dict[str, Secret] = {}
    # The longest goes first, so that a secret which contains another leaves nothing behind.
    for secret in sorted(secrets.values(), key=lambda each: -len(each.value)):
        keys = [key for key, value in server.env.items() if _is_all_of(secret, key, value)]
        names = {key: key if key.isidentifier() else variable_name(key) for key in keys}
        whole = [names[key] for key in keys if server.env[key].strip() == secret.value]
        variable = whole[0] if whole else _new_name(server, name, secret.label)
        env = {**server.env, **{key: reference(names[key]) for key in keys}}
        server = _replace(attrs.evolve(server, env=env), secret.value, reference(variable))
        moved |= {variable: secret} | {names[key]: Secret(key, secret.value) for key in keys}

    left = [*texts_of(server), *server.env, *server.headers]
    has_leftover = any(mask(text, distinctive(secrets)) != text for text in left)
    if has_leftover or literal_secrets(launch_of(server)):
        raise AmbitError(f"{name!r} holds a secret where no variable can take its place.")
    return server, moved


def variable_name(text: str) -> str:
    """Return a variable's name for a text: `my-server apiKey` gives MY_SERVER_API_KEY."""
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
    name = "_".join(words).upper()
    return name if name[:1].isalpha() else f"MCP_{name}".rstrip("_")


def _is_all_of(secret: Secret, key: str, value: str) -> bool:
    """Return whether a variable's value is the secret, perhaps after a scheme like `Bearer`."""
    scheme, found, rest = value.strip().partition(secret.value)
    is_whole = bool(found and not rest and re.fullmatch(r"(?:[A-Za-z]+ +)?", scheme))
    return is_whole and bool(is_secret_name(key) or distinctive([secret.value]))


def _new_name(server: PortableServer, name: str, label: str) -> str:
    """Return an unused name for a variable that will hold a secret of the server `name`."""
    is_variable = label.isidentifier() and label.isupper()
    label = _PLAIN_LABELS.get(label.lower(), label.removeprefix("X-").removeprefix("x-"))
    is_prefixed = variable_name(label).startswith(f"{variable_name(name)}_")
    base = variable_name(label if is_variable or is_prefixed else f"{name} {label}")
    if not is_secret_name(base):
        base += "_SECRET"
    taken = {*server.env, *variables_in(*texts_of(server))}
    numbered = (f"{base}_{number}" for number in range(2, len(taken) + 2))
    return next(each for each in (base, *numbered) if each not in taken)


def _replace(server: PortableServer, secret: str, replacement: str) -> PortableServer:
    if not distinctive([secret]):
        return _replace_word(server, secret, replacement)

    def replace(text: str) -> str:
        return MASK.join(
            mask(part, [secret]).replace(MASK, replacement) for part in text.split(MASK)
        )

    return rewrite(server, replace)


def _replace_word(server: PortableServer, word: str, replacement: str) -> PortableServer:
    """Replace a secret that is an ordinary word, in only those positions where it is a secret.

    The password `postgres` may be the user and the database too, so each position is tested.
    """
    texts = texts_of(server)
    pattern = rf"(?<!\w){re.escape(word)}(?!\w)"
    places = [(n, m.span()) for n, text in enumerate(texts) for m in re.finditer(pattern, text)]
    for number, (start, end) in reversed(places[:MAX_MASKED_SECRETS]):
        before, after = texts[number][:start], texts[number][end:]
        probed = _with_texts(
            server, [*texts[:number], before + _PROBE + after, *texts[number + 1 :]]
        )
        if any(each.value == _PROBE for each in literal_secrets(launch_of(probed))):
            texts[number] = before + replacement + after
    return _with_texts(server, texts)


def _with_texts(server: PortableServer, texts: list[str]) -> PortableServer:
    remaining = iter(texts)
    return rewrite(server, lambda _: next(remaining))
