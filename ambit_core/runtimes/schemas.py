"""What a runtime accepts in a server's entry, and what it does about anything else."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from functools import partial
from typing import Any, Literal, NamedTuple

import attrs

from ambit_core._base.findings import Severity
from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.launch.commands import OPERATORS, split_words
from ambit_core.runtimes.values import Fields, renamed, string, text, without


@attrs.frozen
class Outcome:
    """What a runtime does about a fault in its config."""

    words: str
    """What happens, as it follows the runtime's name: "will not start"."""
    loses: Literal["server", "file", "everything"] | None = None
    """What the runtime then does not load, if anything."""

    @property
    def severity(self) -> Severity:
        return "error" if self.loses else "warning"


STOPS = Outcome("will not start", "everything")
REJECTS_FILE = Outcome("rejects it", "file")
SKIPS = Outcome("skips it", "server")
CANNOT_START = Outcome("cannot start it", "server")


class Fault(NamedTuple):
    """One thing that is wrong in an entry."""

    what: str
    """What is wrong, as it follows the server's name: "has no type"."""
    fix: str
    mended: Fields | None = None
    """The entry without the fault, if there is one right way to write that."""
    moves_secret: bool = False
    """Whether `mended` has a secret in a new place, from which it is then to go to a variable."""


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _list_of(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(fits, value))


def _map_of(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(fits, value.values()))


class Shape(Enum):
    """A type that the value of a key must have."""

    TEXT = "a string", _is_text
    NUMBER = "a number", lambda value: type(value) in (int, float)
    FLAG = "true or false", lambda value: isinstance(value, bool)
    LIST = "a list", lambda value: isinstance(value, list)
    MAP = "a map", lambda value: isinstance(value, dict)
    MAP_OR_FALSE = "a map or false", lambda value: value is False or isinstance(value, dict)
    TEXTS = "a list of strings", _list_of(_is_text)
    TEXT_MAP = "a map of strings", _map_of(_is_text)
    TABLES = "a table of tables", _map_of(lambda value: isinstance(value, dict))

    def __init__(self, noun: str, fits: Callable[[Any], bool]) -> None:
        self.noun = noun
        self.fits = fits


COMMON_SHAPES: Mapping[str, Shape] = {
    "command": Shape.TEXT,
    "args": Shape.TEXTS,
    "env": Shape.TEXT_MAP,
    "url": Shape.TEXT,
    "headers": Shape.TEXT_MAP,
}
"""The usual keys, as a strict runtime checks them."""

# Each line holds the keys with which different runtimes say one thing.
_NEEDED_KEYS = (
    "command cmd",
    "args arguments",
    "env environment envs",
    "url serverUrl httpUrl uri",
    "headers http_headers",
)
_OTHER_KEYS = (
    "cwd workingDirectory",
    "envFile",
    "env_vars env_keys",
    "bearer_token_env_var",
    "env_http_headers",
    "enabled_tools includeTools tools available_tools allowedTools",
    "disabled_tools excludeTools disabledTools",
)
_HARMLESS_KEYS = (
    "type transport transportType",
    "timeout startup_timeout_sec startup_timeout_ms",
    "autoApprove alwaysAllow trust default_tools_approval_mode",
)
_SYNONYMS = {
    key: keys
    for keys in map(str.split, (*_NEEDED_KEYS, *_OTHER_KEYS, *_HARMLESS_KEYS))
    for key in keys
}
_NEEDED = word_set(" ".join(_NEEDED_KEYS))
_HARMLESS = word_set(" ".join(_HARMLESS_KEYS))
_MISSPELLINGS = {"arg": "args", "header": "headers", "enviroment": "env", "commands": "command"}
_BY_LETTERS = {key.replace("_", "").lower(): key for key in _SYNONYMS} | _MISSPELLINGS
# Elsewhere these are in other units, or approve tools and do not choose them.
_NOT_RENAMED = (_HARMLESS - {"type", "transport", "transportType"}) | {"allowedTools"}
_REMOTE_TYPES = ("http", "streamable-http", "sse", "ws", "remote")
_SAME_TYPES = (
    word_set("stdio local"),
    word_set("http remote streamable-http streamablehttp streamable_http https"),
)


@attrs.frozen(kw_only=True)
class EntrySchema:
    """The keys and types that a runtime takes in an entry. The defaults assume little."""

    keys: frozenset[str] = word_set("command args env url headers")
    """The keys that it reads, out of those that other runtimes may spell differently."""
    is_exact: bool = False
    """Whether running it showed that it reads no other such key, and that it rejects null."""
    shapes: Mapping[str, Shape] = {
        "command": Shape.TEXT,
        "args": Shape.LIST,
        "env": Shape.MAP,
        "headers": Shape.MAP,
    }
    types: tuple[str, ...] = ()
    """The values that `type` may have. With none, any value passes."""
    rules: Callable[[Fields], Iterable[Fault]] = lambda _: ()
    """Return any further faults, which `shapes` and `types` cannot express."""
    outcome: Callable[[Fields], Outcome] = lambda _: Outcome("may not start it")
    """Return what the runtime does with an entry that has a fault."""
    advice: Mapping[str, str] = attrs.field(factory=dict)
    """The fix for a key that is ignored or has the wrong type, where the usual one will not do."""
    mends: Mapping[str, Callable[[Fields], Fields | None]] = attrs.field(factory=dict)
    """For a key in `advice`, a function that returns the entry with that advice followed."""

    def faults(self, fields: Fields) -> Iterator[Fault]:
        """Yield what the runtime does not accept in an entry."""
        for key, value in fields.items():
            shape = self.shapes.get(key)
            if shape and not shape.fits(value) and (self.is_exact or value is not None):
                yield self._wrong_type(key, value, shape)._replace(
                    mended=self.mends.get(key, partial(_reshaped, key, shape))(fields)
                )
        if self.types and "type" in fields and fields["type"] not in self.types:
            yield self._unknown_type(fields)
        yield from self.rules(fields)

    def ignored_keys(self, fields: Fields) -> Iterator[tuple[str, str, Severity]]:
        """Yield each key that means something only elsewhere, with a fix and a severity."""
        for key, value in fields.items():
            if key in self.keys or not isinstance(key, str) or value in (None, "", [], {}, ["*"]):
                continue
            meant = _key_meant(key)
            if not meant or not (self.is_exact or meant in _NEEDED):
                continue
            own = [each for each in (meant, *_SYNONYMS[meant]) if each in self.keys]
            if any(fields.get(each) == value for each in own) or (key, value) == ("cwd", "."):
                continue  # The entry is written to suit several runtimes.
            fix = f"Write {own[0]!r} in place of {key!r}." if own else f"Remove {key!r}."
            yield key, self.advice.get(key, fix), "note" if meant in _HARMLESS else "warning"

    def without_ignored(self, fields: Fields, key: str) -> Fields | None:
        """Return the entry with a key of `ignored_keys` spelled as it is read, if it can be."""
        if key in self.mends:
            return self.mends[key](fields)
        meant = _key_meant(key)
        own = next((each for each in (meant, *_SYNONYMS[meant]) if each in self.keys), None)
        is_other_thing = meant in _NOT_RENAMED or (
            isinstance(fields[key], dict) and meant not in _NEEDED
        )
        return None if own is None or is_other_thing else renamed(fields, key, own)

    def _wrong_type(self, key: str, value: object, shape: Shape) -> Fault:
        if (shape, type(value)) in ((Shape.TEXTS, list), (Shape.TEXT_MAP, dict)):
            what = f"has a value in {key!r} that is not a string"
            return Fault(what, f"Put each value in {key!r} in quotes.")
        fix = f"Make {key!r} {shape.noun}."
        if key == "command" and isinstance(value, list):
            fix = "Put only the program in 'command', and the rest of the list in 'args'."
        return Fault(f"has {key!r} that is not {shape.noun}", self.advice.get(key, fix))

    def _unknown_type(self, fields: Fields) -> Fault:
        written = (string(fields["type"]) or "").lower()
        same = next((each for each in _SAME_TYPES if written in each), {written})
        own = [each for each in self.types if each.lower() in same][:1]
        if written == "sse" and not own:
            own = [each for each in self.types if each == "remote"]
        fix = f"Write {' or '.join(map(repr, own or self.types))} as its type."
        what = f"has the unknown type {written[:20]!r}" if written else "has no type"
        return Fault(what, fix, {**fields, "type": own[0]} if own else None)


def _reshaped(key: str, shape: Shape, fields: Fields) -> Fields | None:
    """Return the entry with a value in the shape that it must have, if it can only mean one."""
    value, new = fields[key], None
    if value is None:
        return without(fields, key)
    if key == "command" and shape is Shape.TEXT:
        args = fields.get("args", [])
        is_argv = value and Shape.TEXTS.fits(value) and isinstance(args, list)
        return {**fields, key: value[0], "args": value[1:] + args} if is_argv else None
    if isinstance(value, str):
        new = _from_text(value, shape)
    elif shape is Shape.TEXTS and isinstance(value, list):
        new = list(map(text, value))
    elif shape is Shape.TEXT_MAP and isinstance(value, dict):
        new = {name: text(each) for name, each in value.items()}
    return {**fields, key: new} if new is not None and shape.fits(new) else None


def _from_text(value: str, shape: Shape) -> object:
    if shape in (Shape.TEXTS, Shape.LIST):
        return words_in(value)
    if shape is Shape.NUMBER:
        return int(value) if re.fullmatch(r"[0-9]{1,15}", value) else None
    return {"true": True, "false": False}.get(value.lower())


def words_in(line: str) -> list[str] | None:
    """Return the words of a command line, or None if it needs a shell or splits in two ways."""
    words = split_words(line)
    # In `/My Files/server.py`, the space may be part of the path.
    is_doubtful = re.search(r"""(?<!\S)[/~][^\s'"]*/(?!\S*\.\w+ )\S* +\w\S*/|^\w+=|^\[|, """, line)
    return None if is_doubtful or not OPERATORS.isdisjoint(words) else words


def evident_transport(url: object) -> str | None:
    """Return the transport that the end of a URL gives away, by the usual convention."""
    path = (string(url) or "").partition("?")[0].rstrip("/")
    return {"sse": "sse", "mcp": "http"}.get(path.rpartition("/")[2])


def is_launch_key(key: object) -> bool:
    """Return whether some runtime takes a server's command or URL from this key."""
    return _SYNONYMS.get(_key_meant(key), [""])[0] in ("command", "url")


def _key_meant(key: object) -> str:
    """Return the known key of which this is a spelling, or an empty string."""
    return _BY_LETTERS.get(str(key).replace("_", "").replace("-", "").lower(), "")


def type_mismatches(fields: Fields) -> Iterator[Fault]:
    """Yield a fault if an entry's `type` is local and it has only a URL, or the reverse."""
    is_local = fields.get("type") in ("stdio", "local")
    if is_local and "url" in fields and "command" not in fields:
        transport = evident_transport(fields["url"])
        mended = {**fields, "type": transport} if transport else None
        yield Fault(
            "has a URL but a local type", "Write the server's transport as its type.", mended
        )
    elif fields.get("type") in _REMOTE_TYPES and "command" in fields and "url" not in fields:
        yield Fault("has a command but a remote type", "Correct its type, or give it a URL.")
