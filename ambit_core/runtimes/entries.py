"""How a runtime spells a server's entry, for reading one and for writing one.

The defaults describe the common entry, which most runtimes share: `command`, `args`, `env` and
`cwd` for a local server, and `url`, `headers` and `type` for a remote one.
"""

import operator
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from ambit_core._base.inventory import Transport
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.records import ToolFilter
from ambit_core.runtimes.schemas import (
    EntrySchema,
    Fault,
    Outcome,
)
from ambit_core.runtimes.values import Fields, Keys, flatten, string, text_map, texts

EntryFields = dict[str, Any]
"""The keys and values of a server's entry, before it is written to a config."""

STANDARD_TYPES = {"stdio": "stdio", "http": "http", "sse": "sse"}

_REMOTE_TRANSPORTS: dict[str | None, Transport] = {
    "http": "http",
    "streamable-http": "http",
    "streamableHttp": "http",
    "streamable_http": "http",
    "sse": "sse",
    "ws": "ws",
}


class Quirk(Enum):
    """Something in a config that Ambit reads without complaint, but some runtimes do not."""

    BOM = "starts with a byte order mark", "Save it as UTF-8 without a byte order mark."
    COMMENTS = "has comments", "Remove the comments."
    TRAILING_COMMA = "has a trailing comma", "Remove the comma before the closing bracket."
    EMPTY = "is empty", "Write {} in it."

    NOT_A_MAP = "is not a map", "Remove it, or give it a command or a URL."
    NO_LAUNCH = "has neither a command nor a URL", "Add one of them, or remove the entry."
    URL = "has a URL", "Add it as a connector in the app, or start it through mcp-remote."
    UNTYPED_URL = "has a URL but no type", "Add the server's transport as its type."
    SSE = "has the type sse", "Use the server's streamable HTTP address and type."

    def __init__(self, description: str, fix: str) -> None:
        self.description = description
        self.fix = fix
        self.fault = Fault(description, fix)


def common_launch(fields: Fields, **own: Any) -> Launch:
    """Return the `Launch` for an entry with the usual keys, such as `command`, `args` and `url`.

    Each keyword argument overrides the field of that name.
    """
    common: dict[str, Any] = {
        "command": string(fields.get("command")),
        "args": texts(fields.get("args")),
        "env": text_map(fields.get("env")),
        "cwd": string(fields.get("cwd")),
        "url": string(fields.get("url")),
        "headers": text_map(fields.get("headers")),
    }
    return Launch(**common | own)


def oauth_settings(fields: Fields) -> dict[str, str]:
    """Return the values under the entry's `oauth`, by dotted key."""
    oauth = fields.get("oauth")
    return flatten(oauth, "oauth") if isinstance(oauth, dict) else {}


def typed_transport(fields: Fields, key: str = "type") -> Transport | None:
    """Return the remote transport that the entry names under `key`, in any usual spelling."""
    return _REMOTE_TRANSPORTS.get(string(fields.get(key)))


def tool_filter(
    only: object = None, without: object = None, matches: Callable[[str, str], bool] = operator.eq
) -> ToolFilter:
    """Return a filter that offers the server's tools in `only`, except those in `without`.

    If `only` is not a list, every tool counts as being in it.
    """
    return ToolFilter(texts(only) if isinstance(only, list) else None, texts(without), matches)


@attrs.frozen(kw_only=True)
class EntryReader:
    """How to read a server's entry in one runtime's config."""

    launch: Callable[[Fields], Launch] = common_launch
    """Return what the entry starts or contacts."""
    transport: Callable[[Fields], Transport | None] = typed_transport
    """Return the transport of an entry that has a URL, or None if the runtime tries several."""
    tools: Callable[[Fields], ToolFilter] = lambda _: ToolFilter()
    """Return the entry's filter on the server's tools."""
    start_seconds: Callable[[Fields], float | None] = lambda _: None
    """Return how long the entry gives its server to start, if it says."""
    call_seconds: Callable[[Fields], float | None] | None = None
    """Return how long the entry gives a call, if the writer's `time_limits` cannot say it."""
    always_loaded: Callable[[Fields], bool] = lambda _: False
    """Return whether the entry has its tools' definitions sent, where others' are deferred."""
    rejects: Mapping[Quirk, Outcome] = attrs.field(factory=dict)
    """What the runtime does about each quirk that it rejects."""
    schema: EntrySchema = attrs.field(factory=EntrySchema)
    stops_if_unreadable: bool = False
    """Whether one file that does not parse stops the runtime, so that it loads no server."""


class TimeLimit(NamedTuple):
    """A key of an entry that limits how long a server may take to start, to answer, or both."""

    key: str
    units_per_second: int
    starts: bool = False
    calls: bool = False


@attrs.frozen(kw_only=True)
class EntryWriter:
    """How to write a server's entry for one runtime, where that differs from the usual keys."""

    types: Mapping[str, str] = attrs.field(factory=dict)
    """The value of `type` for each transport that takes one."""
    keys: Mapping[str, str] = attrs.field(factory=dict)
    """The runtime's own name for each usual key, such as `env`, that it spells differently."""
    finish: Callable[[str, EntryFields], EntryFields] = lambda _, entry: entry
    """Make the runtime's last changes to a new entry, given the server's name and the entry."""
    container: Callable[[Fields], Keys] | None = None
    """Return the keys that lead to the servers, if they depend on what the file holds."""
    reshape: Callable[[Keys, EntryFields], EntryFields] = lambda _, entry: entry
    """Return a finished entry as it is spelled under the keys that `container` gave."""
    project_files: tuple[str, ...] = ()
    """The files in a project that can take a new server, the preferred one first."""
    prefers_file_of: str = ""
    """The id of a runtime whose project file, if it exists, is read in place of those."""
    time_limits: tuple[TimeLimit, ...] = ()
    is_list: bool = False
    """Whether the servers are a list of entries, and not a map by name."""
    header: Mapping[str, object] = attrs.field(factory=dict)
    """Top-level values that a new file must also hold."""
    needs_plain_name: bool = False
    """Whether a server's name may have only letters, digits, - and _."""
    bridged: tuple[str, ...] = ()
    """The transports that the runtime reaches only through the mcp-remote bridge."""
    forwards: str = ""
    """The key that lists the variables to pass on to a server."""
    header_variable: Callable[[str, str], str | None] | None = None
    """Return the variable that holds an HTTP header's value, for a runtime without `${NAME}`."""
    variables_file: Callable[[Files], Path] | None = None
    """Return the file in which the person must set variables, if the shell's are not used."""
    keeps_cwd: bool = True
    """Whether the runtime is known to honour `cwd`."""
    command: Callable[[str, EntryFields], list[str] | None] = lambda *_: None
    """Return the runtime's own command that adds an entry, or None if none can express it."""


def repeat_flag(flag: str, pairs: Mapping[str, str], separator: str) -> list[str]:
    """Return `flag` before each pair, as in `--env A=1 --env B=2`."""
    return [word for key, value in pairs.items() for word in (flag, f"{key}{separator}{value}")]


def mcp_add_command(
    program: str, *before_url: str
) -> Callable[[str, EntryFields], list[str] | None]:
    """Return an `EntryWriter.command` for `PROGRAM mcp add`, which takes only plain entries."""

    def command(name: str, entry: EntryFields) -> list[str] | None:
        keys = entry.keys() - {"type", "tools"}
        start = [program, "mcp", "add", name]
        if entry.get("tools", ["*"]) != ["*"]:
            return None
        if keys == {"url"} and entry.get("type") != "sse":
            return [*start, *before_url, entry["url"]]
        if not keys <= {"command", "args", "env", "environment"}:
            return None
        env = entry.get("env") or entry.get("environment", {})
        argv = [entry["command"], *entry["args"]] if "args" in entry else entry["command"]
        return [*start, *repeat_flag("--env", env, "="), "--", *argv]

    return command
