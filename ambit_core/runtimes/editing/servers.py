"""Work out the edits that add a server to a runtime. Nothing here writes a file."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import attrs

from ambit_core._base.errors import AmbitError, ConfigError, UnknownIdError
from ambit_core._base.inventory import Scope
from ambit_core._base.secret_names import is_ambient_name
from ambit_core.runtimes.descriptor import ManualSwitchError, Runtime, ServerSwitch
from ambit_core.runtimes.editing.files import is_writable
from ambit_core.runtimes.editing.model import (
    ConfigChange,
    Edit,
    Patch,
    PortableServer,
    fill,
    launch_of,
    spell,
    texts_of,
)
from ambit_core.runtimes.editing.settings import settings_for
from ambit_core.runtimes.entries import EntryFields, repeat_flag
from ambit_core.runtimes.files import ConfigFile, Files, load_to_edit
from ambit_core.runtimes.launch.commands import command_of, is_rooted, program_of
from ambit_core.runtimes.launch.secrets import literal_secrets
from ambit_core.runtimes.launch.software import find_software
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.servers import read_runtime
from ambit_core.runtimes.values import Keys, dig, mapping
from ambit_core.runtimes.variables import reference, variables_in

BRIDGE = "mcp-remote@0.15.1"
"""The npm package that presents a remote server as a local command."""

_FILL_IN = ", with each <VARIABLE> filled in"


@attrs.frozen
class _FittedServer:
    """A server whose references are written in a way that its runtime will expand."""

    server: PortableServer
    variables: tuple[str, ...]
    """The variables that the runtime must find in its environment."""
    forwarded: tuple[str, ...] = ()
    """The variables that the entry must list for the runtime to pass them on."""
    notes: tuple[str, ...] = ()


# Adding a server


def add_server(
    files: Files, runtime: str, name: str, server: PortableServer, scope: Scope = "user"
) -> ConfigChange:
    """Return the change that adds a server, which holds no secret, to a runtime's config.

    Its switch, tool filter and time-outs are written too, and a note names any that cannot be.
    """
    if runtime not in RUNTIMES:
        raise UnknownIdError.among(f"No runtime is called {runtime!r}.", runtime, RUNTIMES)
    target, writer = RUNTIMES[runtime], RUNTIMES[runtime].writer
    _check_server(target, name, server)
    config, container = _destination(files, target, scope)
    declared = read_runtime(files, target).servers
    is_declared = any(each.name == name for each in declared)
    if is_declared or name in mapping(dig(config.data, *container)):
        raise AmbitError(f"{target.name} already has a server called {name!r}.")

    added = ServerConfig(
        runtime,
        name,
        config.source,
        scope,
        launch_of(server),
        server.transport,
        from_repository=scope == "project",
    )
    settings = settings_for(files, added, server)
    draft = draft_entry(files, target, name, server, settings.fields)
    entry, notes = writer.reshape(container, draft.entry), [*draft.notes, *settings.notes]
    if server.enabled and _is_listed_off(files, target.switch, added):
        notes.append(f"A list in {target.name}'s settings keeps it off until it is switched on.")
    if server.command and scope == "user" and target.needs_proxy and any(s.proxy for s in declared):
        notes.append(f"To put it behind the gate's proxy, run `ambit connect {runtime} --gate`.")
    if draft.needs_filling_in or not is_writable(config.path):
        also, argv = _FILL_IN, None
        if not draft.needs_filling_in:
            also, argv = "", writer.command(name, entry) if scope == "user" else None
            notes.append(f"Ambit cannot write {config.source}.")
        if settings.edits:
            notes.append("Its switch and its tool filter, if it has one, must be set by hand too.")
        steps = _manual_steps(target, config.path, container, name, entry, also)
        return ConfigChange((), shlex.join(argv) if argv else steps, draft.variables, tuple(notes))

    header = {} if config.data else writer.header
    edits = [Edit((key,), "set", value, is_header=True) for key, value in header.items()]
    if writer.is_list:
        edits.append(Edit(container, "append", entry))
    else:
        edits.append(Edit((*container, name), "set", entry))
    located = [*((config.path, edit) for edit in edits), *settings.edits]
    return ConfigChange(patches_of(target, located, scope), "", draft.variables, tuple(notes))


def patches_of(
    runtime: Runtime, edits: Iterable[tuple[Path, Edit]], scope: Scope
) -> tuple[Patch, ...]:
    """Return one patch for each of a runtime's files that the edits are for."""
    by_path: dict[Path, list[Edit]] = {}
    for path, edit in edits:
        by_path.setdefault(path, []).append(edit)
    return tuple(
        Patch(str(path), runtime.file_format, tuple(each), is_shared=scope == "project")
        for path, each in by_path.items()
    )


@attrs.frozen
class EntryDraft:
    """A server's entry in one runtime's words."""

    entry: EntryFields
    variables: tuple[str, ...]
    """The variables that the person must set."""
    notes: tuple[str, ...]
    needs_filling_in: bool = False
    """Whether it has `<NAME>` where the runtime cannot refer to a variable."""


def draft_entry(
    files: Files,
    runtime: Runtime,
    name: str,
    server: PortableServer,
    settings: EntryFields | None = None,
) -> EntryDraft:
    """Return the entry with which a runtime starts a server, with any further `settings` in it."""
    writer, notes = runtime.writer, []
    if server.transport in writer.bridged:
        server = _bridged(server)
        notes.append(f"{runtime.name} reaches it through {BRIDGE}, which needs Node.js.")
    if server.cwd and not writer.keeps_cwd:
        notes.append(f"{runtime.name} may ignore its working directory.")
        server = _started_anywhere(server, drops_cwd=runtime.launch_rules.ignores_cwd)

    fitted = _fit_references(server, runtime, files.machine.home)
    if fitted is None:
        entry = entry_for(runtime, name, spell(server, "<NAME>"), settings=settings)
        why = f"{runtime.name} cannot refer to a variable there, and Ambit writes no secret."
        return EntryDraft(entry, (), (*notes, why), needs_filling_in=True)

    variables = tuple(each for each in fitted.variables if not is_ambient_name(each))
    notes += fitted.notes
    if variables and writer.variables_file:
        notes.append(f"{runtime.name} reads variables from {writer.variables_file(files)}.")
    entry = entry_for(runtime, name, fitted.server, fitted.forwarded, settings)
    return EntryDraft(entry, variables, tuple(notes))


def entry_for(
    runtime: Runtime,
    name: str,
    server: PortableServer,
    forwarded: tuple[str, ...] = (),
    settings: EntryFields | None = None,
) -> EntryFields:
    """Return the entry that the runtime accepts for a server."""
    writer = runtime.writer
    fields: EntryFields = {"type": writer.types.get(server.transport)}
    if server.command:
        fields |= {"command": server.command, "args": list(server.args)}
        fields |= {"env": dict(server.env) or None, "cwd": server.cwd}
    else:
        fields |= {"url": server.url, "headers": dict(server.headers) or None}
    if writer.forwards and forwarded:
        fields[writer.forwards] = list(forwarded)
    own = {writer.keys.get(key, key): value for key, value in fields.items() if value is not None}
    return writer.finish(name, own | (settings or {}))


def plain_name(name: str) -> str:
    """Return a name with only the characters that every runtime accepts."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-") or "server"


def _check_server(runtime: Runtime, name: str, server: PortableServer) -> None:
    if not name.strip() or not name.isprintable():
        raise AmbitError("A server needs a name of printable characters.")
    if runtime.writer.needs_plain_name and not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise AmbitError(f"{runtime.name} allows only letters, digits, - and _ in a server's name.")
    if not (server.command if server.transport == "stdio" else server.url and not server.command):
        raise AmbitError("A stdio server needs a command, and a remote one a URL alone.")
    if secrets := literal_secrets(launch_of(server)):
        raise AmbitError(f"The server's {secrets[0].label} is a secret. Write it as ${{NAME}}.")


def _destination(files: Files, runtime: Runtime, scope: Scope) -> tuple[ConfigFile, Keys]:
    """Return the file for a new server, and the keys that lead to the servers in it."""
    writer, path = runtime.writer, runtime.file_for(files, scope)
    if path is None:
        raise AmbitError(f"{runtime.name} reads no servers from a project's files.")
    config = load_to_edit(files, path, runtime.file_format, ())
    container = writer.container(config.data) if writer.container else runtime.container
    kind = list if writer.is_list else dict
    return load_to_edit(files, path, runtime.file_format, container, kind), container


def _started_anywhere(server: PortableServer, *, drops_cwd: bool) -> PortableServer:
    """Return a server whose program and script are found without its working directory."""
    program, as_written = server.command or "", launch_of(attrs.evolve(server, cwd=None))
    script = find_software(command_of(as_written)).software.path

    def in_folder(word: str) -> str:
        if is_rooted(word) or word.startswith(("~", "$")):
            return word
        return posixpath.join(server.cwd or "", posixpath.normpath(word)).removesuffix("/.")

    def is_script(word: str) -> bool:
        return bool(script) and posixpath.normpath(word) == posixpath.normpath(script)

    # uv looks for the script in the folder that this option names.
    has_own_folder = "--directory" in server.args
    args = tuple(
        in_folder(word) if (flag == "--directory" if has_own_folder else is_script(word)) else word
        for flag, word in pairwise(["", *server.args])
    )
    moved = attrs.evolve(
        server, command=in_folder(program) if "/" in program else program, args=args
    )
    return attrs.evolve(moved, cwd=None) if drops_cwd and moved != server else moved


def _bridged(server: PortableServer) -> PortableServer:
    """Return a remote server as a local command that reaches it through `npx mcp-remote`."""
    url = server.url or ""
    args = ["-y", BRIDGE, url, "--transport", f"{server.transport}-only"]
    if url.startswith("http://"):
        args.append("--allow-http")
    args += repeat_flag("--header", server.headers, ":")
    return PortableServer("npx", tuple(args))


def _fit_references(server: PortableServer, runtime: Runtime, home: Path) -> _FittedServer | None:
    """Rewrite a server's references so that the runtime passes none on as literal text.

    Return None if one stands where the runtime has no way to refer to a variable.
    """
    rules = runtime.launch_rules
    if rules.syntaxes and not (rules.expands_requests_only and server.command):
        return _FittedServer(
            spell(server, rules.syntaxes[0].spelling), variables_in(*texts_of(server))
        )
    server = fill(server, {"HOME": str(home)})
    used = variables_in(*texts_of(server))
    if not used:
        return _FittedServer(server, ())
    if server.command:
        return _inherit(server, runtime)
    if not (variable_of := runtime.writer.header_variable):
        return None
    unnamed = [value for key, value in server.headers.items() if not variable_of(key, value)]
    return None if variables_in(server.url or "", *unnamed) else _FittedServer(server, used)


def _inherit(server: PortableServer, runtime: Runtime) -> _FittedServer | None:
    """Drop each `env` value that refers to a variable, so that the server inherits it instead.

    Return None if the runtime passes on no variables, or the command or folder refers to one.
    """
    if not (runtime.launch_rules.inherits or runtime.writer.forwards):
        return None
    headers, words = _split_bridged_headers([server.command or "", *server.args])
    if variables_in(*words, server.cwd or ""):
        return None
    left_out = {name: value for name, value in server.env.items() if variables_in(value)}
    env = {name: value for name, value in server.env.items() if name not in left_out}
    needed = dict.fromkeys([*left_out, *variables_in(*headers)])
    names = tuple(name for name in needed if name not in env)
    notes = tuple(
        f"{runtime.name} can only pass on a whole variable: set {name} to {value}, filled in."
        for name, value in left_out.items()
        if value != reference(name)
    )
    return _FittedServer(attrs.evolve(server, env=env), names, names, notes)


def _split_bridged_headers(argv: list[str]) -> tuple[list[str], list[str]]:
    """Return the headers in which mcp-remote expands `${NAME}` itself, and the other words."""
    if all(program_of(word).partition("@")[0] != "mcp-remote" for word in argv):
        return [], argv
    pairs = list(pairwise(["", *argv]))
    return (
        [word for flag, word in pairs if flag == "--header"],
        [word for flag, word in pairs if flag != "--header"],
    )


def _is_listed_off(files: Files, switch: ServerSwitch, server: ServerConfig) -> bool:
    """Return whether something outside its entry would keep a server off, once it is added."""
    if switch.is_blocked(files, server):
        return True
    try:
        return switch.edits is not None and any(switch.edits(files, server, True))
    except ManualSwitchError:
        return True
    except ConfigError:  # A file that does not parse holds no switch.
        return False


def _manual_steps(
    runtime: Runtime, path: Path, container: Keys, name: str, entry: EntryFields, also: str = ""
) -> str:
    """Return instructions for adding an entry by hand."""
    text = json.dumps(entry, ensure_ascii=False)  # JSON is valid YAML too.
    if runtime.file_format == "TOML":
        text = f"{name} = {_inline_table(entry)}"
    elif runtime.writer.is_list:
        text = f"- {text}"
    else:
        text = f"{json.dumps(name, ensure_ascii=False)}: {text}"
    return f"Add this under {'.'.join(container)} in {path}{also}:\n{text}"


def _inline_table(value: object) -> str:
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    pairs = (f"{_inline_table(key)} = {_inline_table(item)}" for key, item in value.items())
    return f"{{ {', '.join(pairs)} }}"
