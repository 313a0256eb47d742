"""Edit JSON text in place, keeping its layout, comments and trailing commas."""

import hashlib
import json
import re
from typing import Any

from ambit_core._base import jsonc
from ambit_core.runtimes.editing.splices import (
    Brackets,
    Layout,
    Route,
    Splice,
    UnsafeSpliceError,
    add_member,
    append_lines,
    cut_lines,
    cut_member,
    indent_at,
    line_end,
    nest,
    newline_of,
    skip,
    splice,
    starts_line,
)
from ambit_core.runtimes.values import Keys

_LARGE_FILE = 100_000
_LARGE_VALUE = 1000
_STAND_IN = re.compile(r'"ambit-hidden-[0-9a-f]{32}"')


def span(text: str, route: Route) -> tuple[int, int]:
    """Return the offsets between which the value at `route` is written."""
    return _span(_plain(text), route)


def spell(value: Any) -> str:
    """Return `value` as JSON on one line."""
    return json.dumps(value, ensure_ascii=False)


def has_comment(text: str, route: Route) -> bool:
    """Return whether there is a comment inside the value at `route`."""
    value = text[slice(*span(text, route))]
    return value != jsonc.blank_comments(value)


def insert(text: str, route: Route, keys: Keys, value: Any) -> tuple[str, Layout]:
    """Add a member to the map or list at `route`, in the indentation and spacing of the file."""
    key, value = (keys[0] if keys else None), nest(keys[1:], value)
    layout = {}
    if not jsonc.blank_comments(text).strip():
        text, layout["root"] = splice(text, [append_lines(text, ["{}"])]), ""
    start, end = span(text, route)
    if text[start:end] == "null":
        text, layout["null"] = splice(text, [(start, end, "[]" if key is None else "{}")]), ""

    bare, plain = jsonc.blank_comments(text), _plain(text)
    brackets, _ = _container(plain, route)
    root = plain.strip()
    one_line = bool(route or brackets.members) and newline_of(root) not in root
    tight = one_line and not re.search(r'":\s', root)
    comma, colon = (",", ":") if tight else (", ", ": ")
    label = "" if key is None else spell(key) + colon
    if one_line or (brackets.members and not starts_line(bare, brackets.members[-1][0])):
        member = label + json.dumps(value, ensure_ascii=False, separators=(comma, colon))
        return splice(text, add_member(text, bare, brackets, [member], comma)), layout

    indented = re.search(r'[\r\n]([ \t]++)"', plain)
    step = indent_at(text, indented.end()) if indented else ""
    step = step or "  "
    lines = (label + json.dumps(value, ensure_ascii=False, indent=step)).split("\n")
    if brackets.members:
        return splice(text, add_member(text, bare, brackets, lines)), layout
    margin, close = newline_of(text) + indent_at(text, start), brackets.end - 1
    at = len(text[:close].rstrip(" \t\r\n"))
    member = "".join(margin + step + line for line in lines) + margin
    return splice(text, [(at, close, member)]), layout | {"gap": text[at:close]}


def remove(text: str, route: Route, layout: Layout) -> str:
    """Remove the key or item at `route` from JSON text, undoing `insert`.

    If that empties its parent, `layout` gives what the parent was before, such as `{ }` or `null`.
    """
    brackets, names = _container(_plain(text), route[:-1])
    cuts = cut_member(text, jsonc.blank_comments(text), brackets, names[route[-1]])
    text = splice(text, cuts)
    if len(brackets.members) > 1:
        return text
    start, end = span(text, route[:-1])
    inside = text[start + 1 : end - 1]
    comments = inside.rstrip(" \t\r\n")
    if "null" in layout and not comments:
        return splice(text, [(start, end, "null")])
    if "root" in layout and not comments:
        ends_line = line_end(text, end) == end
        return splice(text, [cut_lines(text, start, end) if ends_line else (start, end, "")])
    gap = layout.get("gap")
    if gap is None or ("//" in comments and not gap.strip(" \t")):
        return text
    return splice(text, [(start + 1, end - 1, comments + gap)])


def cut(text: str, route: Route) -> str:
    """Remove the key or item at `route` with all that is inside it, and any repeat of the key."""
    while True:
        text = remove(text, route, {"gap": ""})
        if isinstance(route[-1], int) or route[-1] not in _container(_plain(text), route[:-1])[1]:
            return text


def rename(text: str, route: Route, name: str) -> str:
    """Write `name` in place of the last key of `route`."""
    brackets, names = _container(_plain(text), route[:-1])
    start, _ = brackets.members[names[route[-1]]]
    return splice(text, [(start, json.JSONDecoder().raw_decode(text, start)[1], spell(name))])


def cut_item(text: str, route: Route, value: Any) -> list[Splice]:
    """Return the cuts that remove the item `value`, at `route`, from its list.

    Raises `UnsafeSpliceError` if they would remove more than the value, commas and whitespace.
    """
    brackets, names = _container(_plain(text), route[:-1])
    item = text[slice(*brackets.members[names[route[-1]]])]
    # Cut text is stored for undoing, and a comment or a repeated key could hold a secret.
    if has_comment(text, route) or item.count(":") > spell(value).count(":"):
        raise UnsafeSpliceError
    return cut_member(text, jsonc.blank_comments(text), brackets, names[route[-1]])


def hide_bulk(text: str, keys: Keys) -> tuple[str, dict[str, str]]:
    """Put a short stand-in for each large value that is neither under `keys` nor on the way there.

    An edit parses its text many times, which is slow for a file of megabytes. Return the shorter
    text, and the text that each stand-in hides. A file with comments is left whole.
    """
    if len(text) < _LARGE_FILE or not keys or _STAND_IN.search(text):
        return text, {}
    found: list[tuple[Keys, int, int]] = []
    try:
        _find_bulk(text, skip(r"\s*(?=\{)", text, 0), (), keys, found)
    except (ValueError, RecursionError, UnsafeSpliceError):
        return text, {}
    hidden, cuts = {}, []
    for route, start, end in found:
        stand_in = f'"ambit-hidden-{hashlib.sha256(ascii(route).encode()).hexdigest()[:32]}"'
        if stand_in not in hidden:  # A repeated key stays as it is.
            hidden[stand_in] = text[start:end]
            cuts.append((start, end, stand_in))
    return splice(text, cuts), hidden


def show_bulk(text: str, hidden: dict[str, str]) -> str:
    """Put back the values that `hide_bulk` hid."""
    return _STAND_IN.sub(lambda found: hidden[found[0]], text) if hidden else text


def _find_bulk(
    text: str, at: int, route: Keys, keys: Keys, found: list[tuple[Keys, int, int]]
) -> int:
    """Add the large values beside `keys` in the map at `at` to `found`, and return its end."""
    decoder, at = json.JSONDecoder(), skip(r"\{\s*", text, at)
    while not text.startswith("}", at):
        key, start = _read_key(text, at)
        is_on_the_way = key == keys[len(route)]
        if is_on_the_way and len(route) + 1 < len(keys) and text.startswith("{", start):
            end = _find_bulk(text, start, (*route, key), keys, found)
        else:
            end = decoder.raw_decode(text, start)[1]
            if not is_on_the_way and end - start > _LARGE_VALUE:
                found.append(((*route, key), start, end))
        at = skip(r"[\s,]*", text, end)
    return at + 1


def _plain(text: str) -> str:
    """Return the text with comments and trailing commas blanked, which keeps every offset."""
    return jsonc.blank_trailing_commas(jsonc.blank_comments(text))


def _span(plain: str, route: Route) -> tuple[int, int]:
    if not route:
        return skip(r"\s*", plain, 0), len(plain.rstrip())
    brackets, names = _container(plain, route[:-1])
    start, end = brackets.members[names[route[-1]]]
    return (_read_key(plain, start)[1] if isinstance(route[-1], str) else start), end


def _container(plain: str, route: Route) -> tuple[Brackets, dict[str | int, int]]:
    """Return the map or list at `route`, and each member's index. The last duplicate wins."""
    start, end = _span(plain, route)
    members: list[tuple[int, int]] = []
    names: dict[str | int, int] = {}
    decoder = json.JSONDecoder()
    at = skip(r"\s*", plain, start + 1)
    while at < end - 1:
        name, value_start = _read_key(plain, at) if plain[start] == "{" else (len(members), at)
        names[name] = len(members)
        members.append((at, decoder.raw_decode(plain, value_start)[1]))
        at = skip(r"[\s,]*", plain, members[-1][1])
    return Brackets(start, end, members), names


def _read_key(plain: str, at: int) -> tuple[str, int]:
    key, end = json.JSONDecoder().raw_decode(plain, at)
    return key, skip(r"\s*:\s*", plain, end)
