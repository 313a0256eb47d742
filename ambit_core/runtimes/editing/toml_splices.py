"""Edit TOML text in place. The text is known to be valid, so the scanner only finds offsets."""

import json
import re
from collections.abc import Iterator
from typing import Any

import attrs
import tomli

from ambit_core.runtimes.editing.splices import (
    Brackets,
    Layout,
    Route,
    Splice,
    UnsafeSpliceError,
    add_lines,
    add_member,
    append_lines,
    cut_lines,
    cut_member,
    indent_at,
    line_start,
    newline_of,
    quote,
    skip,
    splice,
)
from ambit_core.runtimes.values import Keys

_STRING = (
    r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{3,5}'
    r"|'''(?:[^']|'(?!''))*+'{3,5}"
    r'|"(?:[^"\\]|\\.)*+"'
    r"|'[^']*+'"
)
_KEY = rf"(?:{_STRING}|[^\]=\"'])++"
_WORD = rf"{_STRING}|[\w-]++"
_SCALAR = rf"{_STRING}|[^\s,\]}}]++(?: \d\d:[^\s,\]}}]++)?"  # A space may follow a date.


@attrs.frozen
class _Entry:
    """A table's header, a key with its value, or an array's item."""

    route: Route
    start: int
    value_start: int | None
    """The offset of the value, or None for a header."""
    end: int
    members: list["_Entry"]
    """The keys under a header, or the contents of an inline table or an array."""

    @property
    def brackets(self) -> Brackets:
        assert self.value_start is not None
        return Brackets(self.value_start, self.end, [(m.start, m.end) for m in self.members])


def span(text: str, route: Route) -> tuple[int, int]:
    """Return the offsets between which the value at `route` is written."""
    for entry in _walk(_tables(_bare(text))):
        if entry.route == route and entry.value_start is not None:
            return entry.value_start, entry.end
    raise UnsafeSpliceError


def spell(value: Any) -> str:
    """Return `value` as inline TOML, which has no way to write a null."""
    if value is None:
        raise UnsafeSpliceError
    if isinstance(value, dict):
        pairs = ", ".join(_pair((key,), each) for key, each in value.items())
        return f"{{ {pairs} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    return quote(value) if isinstance(value, str) else json.dumps(value)


def has_comment(text: str, route: Route) -> bool:
    return False  # `remove` leaves comment lines where they are.


def insert(text: str, route: Route, keys: Keys, value: Any) -> tuple[str, Layout]:
    """Add a value to the table or array at `route`: inline, as a key, or under a new header."""
    bare = _bare(text)
    tables = _tables(bare)
    if inline := _inline_around(tables, route):
        member = _pair((*route[len(inline.route) :], *keys), value) if keys else spell(value)
        return splice(text, add_member(text, bare, inline.brackets, [member])), {}
    if not keys:
        raise UnsafeSpliceError
    if isinstance(value, dict):
        return _add_table(text, (*route, *keys), value), {}
    if len(keys) == 1:
        for table in tables:
            if _holds_keys_of(table, route):
                line = _pair((*route[len(table.route) :], *keys), value)
                return splice(text, [_add_pair(text, table, route, line)]), {"header": "kept"}
    return _add_table(text, (*route, *keys[:-1]), {keys[-1]: value}), {}


def remove(text: str, route: Route, layout: Layout) -> str:
    """Remove the value at `route`, with its table's header if `insert` wrote that too."""
    # Cut one piece at a time, as a reformatted table may be spread over headers and dotted keys.
    while cuts := _next_cuts(text, route, "header" not in layout):
        text = splice(text, cuts)
        if isinstance(route[-1], int):
            break
    return text


def cut(text: str, route: Route) -> str:
    """Remove the value at `route`, with its sub-tables and the comments between their keys."""
    for table in reversed(_tables(_bare(text))):
        if _within(table.route, route):
            text = splice(text, _cut_header(text, table, (table.members or [table])[-1].end))
    return remove(text, route, {"header": "kept"})


def cut_item(text: str, route: Route, value: Any) -> list[Splice]:
    """Return the cuts that remove the item `value`, at `route`, from its array."""
    if isinstance(value, dict | list):  # Cut text is stored, and these could hold comments.
        raise UnsafeSpliceError
    return _next_cuts(text, route, with_header=False)


def rename(text: str, route: Route, name: str) -> str:
    """Write `name` in place of the last key of `route`, in every header and key that spells it."""
    bare, cuts = _bare(text), []
    for entry in _walk(_tables(bare)):
        if _within(entry.route, route) and isinstance(entry.route[-1], str):
            start = skip(r"\[*", bare, entry.start)
            words = [*re.compile(_WORD).finditer(bare, start, skip(_KEY, bare, start))]
            index = len(route) - 1 - (len(entry.route) - len(words))
            if index >= 0:
                cuts.append((*words[index].span(), _dotted((name,))))
    return splice(text, cuts)


def _next_cuts(text: str, route: Route, with_header: bool) -> list[Splice]:
    """Return the splices that delete one key or header of the value at `route`, if any is left.

    A TOML table can be spread over a file, so the caller repeats this until nothing is returned.
    """
    bare = _bare(text)
    tables = _tables(bare)
    inline = _inline_around(tables, route[:-1])
    for parent in [inline] if inline else tables:
        for index, member in enumerate(parent.members):
            if not _within(member.route, route):
                continue
            if inline:
                return cut_member(text, bare, inline.brackets, index)
            if with_header and parent.route == route[:-1] and len(parent.members) == 1:
                return _cut_header(text, parent, member.end)
            return [cut_lines(text, member.start, member.end)]
        if _within(parent.route, route):
            return _cut_header(text, parent, parent.end)
    return []


def _cut_header(text: str, table: _Entry, end: int) -> list[Splice]:
    """Cut from a header to `end`, with the blank line that set the table apart."""
    start, end, _ = cut_lines(text, table.start, end)
    if start == 0:
        end = skip(r"(?:\r?\n)?", text, end)
    elif line_start(text, start) == start:
        start = cut_lines(text, start, start)[0]
    return [(start, end, "")]


def _add_table(text: str, route: Route, table: dict[str, Any]) -> str:
    lines = [f"[{_dotted(route)}]", *(_pair((key,), value) for key, value in table.items())]
    return splice(text, [append_lines(text, ["", *lines] if text else lines)])


def _add_pair(text: str, table: _Entry, route: Route, line: str) -> Splice:
    siblings = [member for member in table.members if _within(member.route, route)]
    if not siblings and not table.route:
        return 0, 0, line + newline_of(text)
    last = siblings[-1] if siblings else table
    return add_lines(text, last.end, [indent_at(text, last.start) + line])


def _holds_keys_of(table: _Entry, route: Route) -> bool:
    """Return whether the keys of the table at `route` are written under this header."""
    dotted = _within(route, table.route) and any(_within(m.route, route) for m in table.members)
    return table.route == route or dotted


def _inline_around(tables: list[_Entry], route: Route) -> _Entry | None:
    """Return the innermost inline table or array that is, or holds, the value at `route`."""
    around = [e for e in _walk(tables) if e.value_start is not None and _within(route, e.route)]
    return around[-1] if around else None


def _within(route: Route, outer: Route) -> bool:
    return route[: len(outer)] == outer


def _pair(keys: Route, value: Any) -> str:
    return f"{_dotted(keys)} = {spell(value)}"


def _dotted(keys: Route) -> str:
    return ".".join(k if re.fullmatch(r"[A-Za-z0-9_-]+", k) else quote(k) for k in map(str, keys))


def _bare(text: str) -> str:
    """Return the text with its comments overwritten by spaces."""
    return re.sub(rf"{_STRING}|(#[^\r\n]*)", lambda m: " " * len(m[0]) if m[1] else m[0], text)


def _walk(entries: list[_Entry]) -> Iterator[_Entry]:
    for entry in entries:
        yield entry
        yield from _walk(entry.members)


def _tables(bare: str) -> list[_Entry]:
    """Return the root table, then one entry for each header."""
    tables = [_Entry((), 0, None, 0, [])]
    at = skip(r"\s*", bare, 0)
    while at < len(bare):
        if bare[at] == "[":
            route, end = _read_key(bare, skip(r"\[+", bare, at))
            tables.append(entry := _Entry(route, at, None, skip(r"\]+", bare, end), []))
        else:
            tables[-1].members.append(entry := _read_pair(bare, at, tables[-1].route))
        at = skip(r"\s*", bare, entry.end)
    return tables


def _read_key(bare: str, at: int) -> tuple[Route, int]:
    end = skip(_KEY, bare, at)
    keys, level = [], tomli.loads(f"{bare[at:end]}=0")
    while level:
        ((key, level),) = level.items()
        keys.append(key)
    return tuple(keys), end


def _read_pair(bare: str, at: int, table: Route) -> _Entry:
    keys, end = _read_key(bare, at)
    return attrs.evolve(_read_value(bare, skip(r"=\s*", bare, end), (*table, *keys)), start=at)


def _read_value(bare: str, start: int, route: Route) -> _Entry:
    if bare[start] not in "[{":
        return _Entry(route, start, start, skip(_SCALAR, bare, start), [])
    members: list[_Entry] = []
    at = skip(r"\s*", bare, start + 1)
    while bare[at] not in "]}":
        if bare[start] == "{":
            members.append(_read_pair(bare, at, route))
        else:
            members.append(_read_value(bare, at, (*route, len(members))))
        at = skip(r"[\s,]*", bare, members[-1].end)
    return _Entry(route, start, start, at + 1, members)
