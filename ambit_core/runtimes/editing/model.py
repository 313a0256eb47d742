"""Changes to configs and portable servers, as data that holds no secret and can be signed."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

import attrs

from ambit_core._base.documents import Format
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.values import Keys
from ambit_core.runtimes.variables import VariableSyntax, variables_in


@attrs.frozen
class Edit:
    """One change to a value in a parsed config."""

    keys: Keys
    """The keys that lead to the value. Any map or list that is missing on the way is created."""
    operation: Literal[
        "set",
        "replace",
        "prepend",
        "append",
        "discard",
        "overwrite",
        "remove",
        "rename",
        "revert",
        "tidy",
    ]
    """What to do with `value` there.

    `set` overwrites only a boolean or null, and `replace` overwrites text or a list of names too.
    `prepend` makes it the first member of its map. `append` adds it to the list there, and
    `discard` takes it out.

    The next three may touch a secret, which stays out of the edit. Under a list, their key is an
    item's `name` or its index. `overwrite` replaces any value. `remove` takes the member out, or
    deletes the file if there are no keys. `rename` gives the member the key `value`, or moves it if
    `value` is a list of keys.

    `revert` takes back an earlier edit of one of the first five kinds, whose undo is `value`.
    `tidy` has no keys, and corrects how a file of any kind is written, as `tidying.tidied` does.
    """
    value: Any = None
    sealed: Mapping[str, str] = attrs.field(factory=dict)
    """The real value, encrypted, if `value` is only its masked form."""
    is_header: bool = False
    """Whether any file of this kind needs the key, so that a rollback keeps it if others remain."""


@attrs.frozen
class Patch:
    """The edits to make to one file, in order."""

    path: str
    file_format: Format
    edits: tuple[Edit, ...]
    moved_from: str | None = None
    """The file that is moved to `path`, which must not exist, before the edits are made."""
    is_shared: bool = False
    """Whether a file that has to be created gets the usual permissions, and not private ones."""
    label: str = ""
    """A name under which the edits are remembered, so that a later change can revert them all."""
    part: str = ""
    """The declaration that it is for, if a failed check of that undoes no other part."""
    expects: tuple[tuple[Keys, str], ...] = ()
    """The keys of each value that must not change before the patch is made, with its keyed hash."""


@attrs.frozen
class PortableServer:
    """A server in a form that belongs to no runtime. `${NAME}` in any text is a variable."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = attrs.field(factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: Mapping[str, str] = attrs.field(factory=dict)
    transport: Literal["stdio", "http", "sse"] = "stdio"
    enabled: bool = True
    only_tools: tuple[str, ...] | None = None
    """The names or patterns of the tools to offer, or None to offer all."""
    without_tools: tuple[str, ...] = ()
    start_seconds: float | None = None
    call_seconds: float | None = None


@attrs.frozen
class ConfigChange:
    """What it takes to make one change in one runtime."""

    patches: tuple[Patch, ...] = ()
    by_hand: str = ""
    """The runtime's own command, or what to do in its app, where Ambit can write no file."""
    variables: tuple[str, ...] = ()
    """The variables that the person must set."""
    notes: tuple[str, ...] = ()
    """What does not carry over, and anything else that the person should know."""


def patch_lines(patch: Patch) -> Iterator[str]:
    """Yield a patch as lines that start with `@` (its file), `+` or `-`."""
    yield f"@ {patch.path}"
    if patch.moved_from:
        yield f"+ the whole file, moved from {patch.moved_from}"
    for edit in patch.edits:
        yield from _edit_lines(edit)


def _edit_lines(edit: Edit) -> Iterator[str]:
    where, value = ".".join(edit.keys), edit.value
    match edit.operation:
        case "remove":
            yield f"- {where or 'the whole file'}"
        case "tidy":
            yield f"+ {' '.join(value)}"
        case "rename":
            new = (*edit.keys[:-1], value) if isinstance(value, str) else value
            yield from (f"- {where}", f"+ {'.'.join(new)}: the value of {where}")
        case "revert" if value["did"] == "replace":
            yield from _value_lines("+", where, value["old"])
        case "revert":
            sign = "+" if value["did"] == "discard" else "-"
            suffix = "" if value["did"] == "insert" else "[]"
            yield from _value_lines(sign, where + suffix, value["value"])
        case "append" | "discard":
            yield from _value_lines("+" if edit.operation == "append" else "-", f"{where}[]", value)
        case _:
            yield from _value_lines("+", where, value)


def _value_lines(sign: str, where: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield f"{sign} {where}:"
        yield from (f"{sign}   {key}: {json.dumps(each)}" for key, each in value.items())
    else:
        yield f"{sign} {where}: {json.dumps(value)}"


def texts_of(server: PortableServer) -> list[str]:
    """Return every value of a server that may hold a reference."""
    single = filter(None, (server.command, server.cwd, server.url))
    return [*single, *server.args, *server.env.values(), *server.headers.values()]


def rewrite(server: PortableServer, change: Callable[[str], str]) -> PortableServer:
    """Return the server with `change` applied to each of `texts_of(server)`, in that order."""
    return attrs.evolve(
        server,
        command=server.command and change(server.command),
        cwd=server.cwd and change(server.cwd),
        url=server.url and change(server.url),
        args=tuple(map(change, server.args)),
        env={name: change(value) for name, value in server.env.items()},
        headers={name: change(value) for name, value in server.headers.items()},
    )


def fill(server: PortableServer, values: Mapping[str, str]) -> PortableServer:
    """Replace the references to the variables in `values`, and leave the others."""

    def value(match: re.Match[str]) -> str:
        return values.get(match[1], match[0])

    return rewrite(server, lambda text: re.sub(VariableSyntax.BRACED.pattern, value, text))


def spell(server: PortableServer, spelling: str) -> PortableServer:
    """Write every reference in another syntax, such as `{env:NAME}`."""
    names = variables_in(*texts_of(server))
    return fill(server, {name: spelling.replace("NAME", name) for name in names})


def launch_of(server: PortableServer) -> Launch:
    """Return a portable server as a `Launch`, the form in which secrets are looked for."""
    return Launch(
        server.command, server.args, server.env, server.cwd, url=server.url, headers=server.headers
    )
