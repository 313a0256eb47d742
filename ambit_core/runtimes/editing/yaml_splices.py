"""Edit YAML text in place, at the offsets that the parser reports, keeping all other text."""

import json
import re
import warnings
from collections.abc import Iterator
from typing import Any, Literal

import attrs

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
    line_end,
    line_start,
    nest,
    quote,
    skip,
    splice,
    starts_line,
)
from ambit_core.runtimes.values import Keys

# YAML 1.1, which some runtimes read, takes all of these for a boolean or null.
_NOT_STRINGS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


@attrs.frozen
class _Node:
    """A YAML value, with its offsets in the text."""

    style: Literal["scalar", "flow", "block"]
    start: int
    end: int
    members: list["_Member"]


@attrs.frozen
class _Member:
    """A key with its value, or a list's item."""

    name: str | int | None
    start: int
    """The offset of the key, or of a list item's dash."""
    lead_end: int
    """The offset after the colon or the dash."""
    value: _Node


def span(text: str, route: Route) -> tuple[int, int]:
    """Return the offsets of the value at `route`, with the space after the colon if it has one."""
    member = _member(_root(text), route)
    return member.lead_end, member.value.end


def spell(value: Any) -> str:
    """Return `value` as YAML on one line, with the space that follows a colon."""
    return f" {_flow(value)}"


def has_comment(text: str, route: Route) -> bool:
    """Return whether there is a comment line inside the value at `route`."""
    return re.search(r"[\r\n][ \t]*+#", text[slice(*span(text, route))]) is not None


def insert(text: str, route: Route, keys: Keys, value: Any) -> tuple[str, Layout]:
    """Add a member to the map or list at `route`, in its block or flow style."""
    root, new = _root(text), nest(keys, value) if keys else [value]
    node = _node(root, route)
    if node.style == "block":
        last = node.members[-1]
        return _add_block(text, last, _column(text, last.start), new, root), {}
    if route and not node.members and _node(root, route[:-1]).style == "block":
        member = _member(root, route)
        empty = text[member.lead_end : node.end]
        if not re.fullmatch(r"(?i)\s*+(?:\{\s*\}|\[\s*\]|null|~|)", empty):
            raise UnsafeSpliceError
        text = _add_block(text, member, _column(text, member.start) + _step(text, root), new, root)
        return splice(text, [(member.lead_end, node.end, "")]), {"empty": empty}
    if node.style == "flow":
        cuts = add_member(text, _bare(text, node), _brackets(node), [_flow(new)[1:-1]])
        return splice(text, cuts), {}
    if route:
        raise UnsafeSpliceError
    return splice(text, [append_lines(text, list(_block(new, 2)))]), {}


def remove(text: str, route: Route, layout: Layout) -> str:
    """Remove the key or item at `route` from YAML text, undoing `insert`.

    If that empties its parent, `layout` gives how the parent was written before, such as `servers:
    {}`, `servers: null` or a bare `servers:`.
    """
    return splice(text, _cuts(text, route, layout))


def cut(text: str, route: Route) -> str:
    """Remove the key or item at `route`, with all that is inside it."""
    return remove(text, route, {})


def cut_item(text: str, route: Route, value: Any) -> list[Splice]:
    """Return the cuts that remove the item `value`, at `route`, from its list."""
    cuts = _cuts(text, route, {})
    # Cut text is stored for undoing, and a comment could hold a secret.
    if sum(text.count("#", start, end) for start, end, _ in cuts) > _flow(value).count("#"):
        raise UnsafeSpliceError
    return cuts


def rename(text: str, route: Route, name: str) -> str:
    """Write `name` in place of the last key of `route`."""
    member = _member(_root(text), route)
    key = text[member.start : member.lead_end].removesuffix(":").rstrip()
    return splice(text, [(member.start, member.start + len(key), _flow(name))])


def _cuts(text: str, route: Route, layout: Layout) -> list[Splice]:
    root = _root(text)
    parent, member = _node(root, route[:-1]), _member(root, route)
    index = parent.members.index(member)
    if parent.style == "flow":
        return cut_member(text, _bare(text, parent), _brackets(parent), index)
    if not starts_line(text, member.start):  # The key shares its line with an item's dash.
        following = parent.members[index + 1 :]
        end, new = (following[0].start, "") if following else (member.value.end, "{}")
        return [(member.start, end, new)]
    cuts = [cut_lines(text, member.start, member.value.end)]
    if len(parent.members) == 1 and len(route) > 1:
        at = _member(root, route[:-1]).lead_end
        cuts.append((at, at, layout.get("empty", " []" if isinstance(route[-1], int) else " {}")))
    return cuts


def _add_block(text: str, after: _Member, column: int, new: Any, root: _Node) -> str:
    # Comments indented under the member above are about that member.
    deeper_comments = rf"(?:(?:\r\n?|\n) {{{column + 1},}}+#[^\r\n]*)*"
    at = skip(deeper_comments, text, line_end(text, after.value.end))
    lines = [" " * column + line for line in _block(new, _step(text, root))]
    return splice(text, [add_lines(text, at, lines)])


def _block(container: Any, step: int) -> Iterator[str]:
    """Yield the lines of a map or list in block style, indented by `step` at each level."""
    if isinstance(container, list):
        for item in container:
            first, *rest = _block(item, step) if _has_members(item) else [_flow(item)]
            yield from (f"- {first}", *(f"  {line}" for line in rest))
        return
    for key, value in container.items():
        if _has_members(value):
            yield from (f"{_flow(key)}:", *(" " * step + line for line in _block(value, step)))
        else:
            yield f"{_flow(key)}: {_flow(value)}"


def _has_members(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def _flow(value: Any) -> str:
    """Return a value on one line, with a string quoted only where YAML requires it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(each)}" for k, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_./@-]*", value) and value.lower() not in _NOT_STRINGS
    return value if plain else quote(value)


def _column(text: str, at: int) -> int:
    return at - line_start(text, at)


def _step(text: str, root: _Node) -> int:
    """Return how far the file indents a block under a key."""
    steps = (
        len(indent_at(text, member.value.members[0].start)) - _column(text, member.start)
        for member in root.members
        if member.value.style == "block"
    )
    return next((step for step in steps if step > 0), 2)


def _brackets(node: _Node) -> Brackets:
    return Brackets(node.start, node.end, [(m.start, m.value.end) for m in node.members])


def _bare(text: str, flow: _Node) -> str:
    """Return the text with the comments between the members of `flow` overwritten by spaces."""
    starts = [flow.start, *(member.value.end for member in flow.members)]
    ends = [*(member.start for member in flow.members), flow.end]
    blanks = [
        (start, end, re.sub(r"#[^\r\n]*", lambda match: " " * len(match[0]), text[start:end]))
        for start, end in zip(starts, ends, strict=True)
    ]
    return splice(text, blanks)


def _node(root: _Node, route: Route) -> _Node:
    return _member(root, route).value if route else root


def _member(root: _Node, route: Route) -> _Member:
    for member in _node(root, route[:-1]).members:
        if member.name == route[-1]:
            return member
    # The key comes from an alias or a merge, so other entries share it.
    raise UnsafeSpliceError


def _root(text: str) -> _Node:
    from ruamel.yaml import YAML  # Few machines have a YAML config, and the import is slow.

    with warnings.catch_warnings(action="ignore"):  # Warnings would quote secrets.
        events = iter(list(YAML(typ="safe", pure=True).parse(text))[2:])
    first = next(events, None)  # The starts of the stream and the document were skipped.
    return _read_node(text, first, events) if first else _Node("scalar", 0, 0, [])


def _read_node(text: str, event: Any, events: Iterator[Any]) -> _Node:
    from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent, MappingStartEvent

    start, end = event.start_mark.index, event.end_mark.index
    if not isinstance(event, CollectionStartEvent):
        return _Node("scalar", start, start + len(text[start:end].rstrip(" \t\r\n")), [])
    members: list[_Member] = []
    # The event of a list that is not indented under its key ends after the first dash.
    at = end - 1 if text.endswith("-", start, end) else end
    while not isinstance(child := next(events), CollectionEndEvent):
        if isinstance(event, MappingStartEvent):
            name, key = getattr(child, "value", None), _read_node(text, child, events)
            lead_start, lead_end = key.start, skip(r"(?:[ \t]*:)?", text, key.end)
            child = next(events)
        elif event.flow_style:
            name, lead_start = len(members), child.start_mark.index
            lead_end = lead_start
        else:
            name, lead_start = len(members), skip(r"(?:\s|#[^\r\n]*)*+", text, at)
            lead_end = lead_start + 1
        value = _read_node(text, child, events)
        if value.start == value.end:  # An empty value is reported wherever the next token is.
            value = attrs.evolve(value, start=lead_end, end=lead_end)
        members.append(_Member(name, lead_start, lead_end, value))
        at = value.end
    if event.flow_style:
        return _Node("flow", end - 1, child.end_mark.index, members)
    return _Node("block", start, at, members)
