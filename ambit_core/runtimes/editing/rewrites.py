"""Overwrite, remove or rename what a person wrote in a config, and bring their text back.

The undo of these edits holds the old text, with its comments and perhaps a secret.
"""

import bisect
import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, TypedDict

from ambit_core.runtimes.editing.edited_file import (
    CHANGED,
    MISSING,
    EditedFile,
    Undo,
    find,
    replaced,
    same,
)
from ambit_core.runtimes.editing.splices import Route, UnsafeSpliceError, splice
from ambit_core.runtimes.values import Keys

_CONTEXT = 80


class Difference(TypedDict):
    """The stretch of a text that an edit changed."""

    start: int
    old: str
    new: str
    before: str
    """The text just before the stretch. It and `after` find the place once the file has changed."""
    after: str
    old_digest: str
    """The digest of the whole text before the edit."""
    new_digest: str


def overwrite(file: EditedFile, keys: Keys, value: Any) -> tuple[EditedFile, Undo]:
    """Put `value` at `keys`, whatever is there, and return the new file and the undo."""
    route = _route(file, keys)
    old, changed = find(file.document, route), _with_value(file, route, value)
    undo: Undo = {"did": "overwrite", "route": list(route), "depth": _depth(file, route)}
    if old is not MISSING:
        undo["old"] = _storable(old)
    return changed, undo | {"difference": difference(file.text, changed.text)}


def remove(file: EditedFile, keys: Keys, _: None) -> tuple[EditedFile, Undo]:
    """Take out the member at `keys`, and return the new file and the undo."""
    route = _existing(file, keys)
    changed = _without(file, route)
    undo = {"did": "remove", "old": _storable(find(file.document, route)), "place": route[-1]}
    return changed, undo | {"difference": difference(file.text, changed.text)}


def rename(file: EditedFile, keys: Keys, new: str | list[str]) -> tuple[EditedFile, Undo]:
    """Give the member at `keys` a new key, or new keys, and return the new file and the undo."""
    route = _route(file, _new_keys(keys, new))
    changed = _moved(file, _existing(file, keys), route)
    undo = {"did": "rename", "depth": _depth(file, route)}
    return changed, undo | {"difference": difference(file.text, changed.text)}


def undo_overwrite(file: EditedFile, keys: Keys, undo: Undo) -> EditedFile:
    """Bring back the value that `overwrite` replaced."""

    def rewritten() -> EditedFile:
        route, old = _route(file, keys), undo.get("old", MISSING)
        if find(file.document, route) is MISSING:  # A list's item may have lost its name.
            route = tuple(undo["route"])
        current = find(file.document, route)
        if current is MISSING or same(current, old):
            return file
        if not same(current, undo["value"]):
            raise file.refusal(keys, CHANGED)
        if old is MISSING:
            return _without_empty(_without(file, route), route[:-1], undo["depth"])
        return _with_value(file, route, old)

    return restore(file, undo["difference"], rewritten)


def undo_remove(file: EditedFile, keys: Keys, undo: Undo) -> EditedFile:
    """Bring back the member that `remove` took out."""
    old, place, parent = undo["old"], undo["place"], _route(file, keys[:-1])

    def rewritten() -> EditedFile:
        siblings = find(file.document, parent)
        if isinstance(place, str):
            current = find(siblings, (place,))
        else:
            siblings = siblings if isinstance(siblings, list) else []
            current = next((each for each in siblings if _is_alike(each, old)), MISSING)
        if same(current, old):
            return file
        if current is not MISSING:
            raise file.refusal(keys, "has been added again since Ambit removed it")
        if isinstance(place, str):
            return file.inserted((*parent, place), old)[0]
        items = [*siblings[:place], old, *siblings[place:]]
        for restored in _candidates(file, undo["difference"]):
            if same(restored.document, replaced(file.document, parent, items)):
                return restored
        if not (siblings and isinstance(old, dict)):
            return _with_value(file, parent, items)
        text, _ = file.syntax.insert(file.text, parent, (), old)
        return file.checked(text, parent, [*siblings, old])

    return restore(file, undo["difference"], rewritten)


def undo_rename(file: EditedFile, keys: Keys, undo: Undo) -> EditedFile:
    """Give a member the keys that it had before `rename`."""

    def rewritten() -> EditedFile:
        route = _route(file, _new_keys(keys, undo["value"]))
        if find(file.document, route) is MISSING:
            return file
        return _without_empty(_moved(file, route, _route(file, keys)), route[:-1], undo["depth"])

    return restore(file, undo["difference"], rewritten)


def _route(file: EditedFile, keys: Keys) -> Route:
    """Return `keys` with an index for each one that picks a list's item, by name or by number."""
    route: Route = ()
    for key in keys:
        step: str | int = key
        if isinstance(items := find(file.document, route), list):
            named = [index for index, item in enumerate(items) if find(item, ("name",)) == key]
            step = named[-1] if named else int(key) if key.isdecimal() else key
        route = (*route, step)
    return route


def _existing(file: EditedFile, keys: Keys) -> Route:
    route = _route(file, keys)
    if find(file.document, route) is MISSING:
        raise file.refusal(keys, "is not there")
    return route


def _depth(file: EditedFile, route: Route) -> int:
    """Return how many of the maps that lead to the last step of `route` exist."""
    return sum(find(file.document, route[:n]) is not MISSING for n in range(1, len(route)))


def _new_keys(keys: Keys, new: str | list[str]) -> Keys:
    return (*keys[:-1], new) if isinstance(new, str) else tuple(new)


def _is_alike(item: Any, other: Any) -> bool:
    name = find(other, ("name",))
    return same(item, other) or (name is not MISSING and name == find(item, ("name",)))


def _storable(value: Any) -> Any:
    """Return a parsed value as plain JSON, in which a date of TOML or YAML is text."""
    return json.loads(json.dumps(value, default=str, skipkeys=True))


def _without(file: EditedFile, route: Route) -> EditedFile:
    return file.checked(file.syntax.cut(file.text, route), route, MISSING)


def _without_empty(file: EditedFile, route: Route, depth: int) -> EditedFile:
    """Remove the empty maps on `route`, apart from the first `depth`, which no edit made."""
    for length in range(len(route), depth, -1):
        if find(file.document, route[:length]) == {}:
            file = _without(file, route[:length])
    return file


def _with_value(file: EditedFile, route: Route, value: Any) -> EditedFile:
    """Write `value` at `route`. Only the members that differ are touched, so comments stay."""
    old = find(file.document, route)
    if old is MISSING:
        return file.inserted(route, value)[0]
    if same(old, value):
        return file
    if isinstance(old, dict) and isinstance(value, dict) and (value or not route):
        for key, member in value.items():
            file = _with_value(file, (*route, key), member)
        for key in [key for key in old if key not in value]:
            file = _without(file, (*route, key))
        return file
    if isinstance(old, list) and isinstance(value, list) and len(old) == len(value):
        for index, item in enumerate(value):
            file = _with_value(file, (*route, index), item)
        return file
    try:
        start, end = file.syntax.span(file.text, route)
    except UnsafeSpliceError:  # A TOML table under a header has no one place for its value.
        return _without(file, route).inserted(route, value)[0]
    spelling = file.syntax.spell(value)
    if file.text[start:end][:1].strip():  # Only a YAML value that starts with a space needs one.
        spelling = spelling.lstrip()
    return file.checked(splice(file.text, [(start, end, spelling)]), route, value)


def _moved(file: EditedFile, route: Route, new: Route) -> EditedFile:
    value = find(file.document, route)
    is_nested = new[: len(route)] == route or route[: len(new)] == new
    if not is_nested and find(file.document, new) is not MISSING:
        raise file.refusal(new, "already has a value")
    if route[:-1] != new[:-1]:
        file = _without(file, route)
        if is_nested:  # A value may take the place of the map that held it alone.
            file = _without_empty(file, route[:-1], len(new) - 1)
        if find(file.document, new) is not MISSING:
            raise file.refusal(new, "holds other values too")
        return file.inserted(new, value)[0]
    changed = file.reread(file.syntax.rename(file.text, route, str(new[-1])))
    if not same(changed.document, replaced(replaced(file.document, route, MISSING), new, value)):
        raise UnsafeSpliceError
    return changed


# The old text


def difference(old: str, new: str) -> Difference:
    """Return the one stretch in which two texts differ."""
    shorter = min(len(old), len(new))
    start = bisect.bisect(range(1, shorter + 1), False, key=lambda n: old[:n] != new[:n])
    tail = bisect.bisect(range(1, shorter - start + 1), False, key=lambda n: old[-n:] != new[-n:])
    # A cut member may begin as the next one does. The stretch must not rely on that neighbour.
    while start + tail == len(new) < len(old) and start and old[start - 1] == old[-tail - 1]:
        if old[start] in ",\r\n" and old[start - 1] != "\r":
            break
        start, tail = start - 1, tail + 1
    end = len(new) - tail
    return Difference(
        start=start,
        old=old[start : len(old) - tail],
        new=new[start:end],
        before=new[max(start - _CONTEXT, 0) : start],
        after=new[end : end + _CONTEXT],
        old_digest=_digest(old),
        new_digest=_digest(new),
    )


def restore(
    file: EditedFile, change: Difference, rewritten: Callable[[], EditedFile]
) -> EditedFile:
    """Undo an edit with the text that it replaced.

    `rewritten` undoes it by values alone, and is called if the file has changed since. Its result
    shows where the old text fits, and stands if that fits nowhere.
    """
    if _digest(file.text) == change["old_digest"]:
        return file
    if _digest(file.text) == change["new_digest"]:
        return file.reread(_put_back(file.text, change, change["start"]))
    wanted = rewritten()
    if wanted is file:
        return file
    fitting = (each for each in _candidates(file, change) if same(each.document, wanted.document))
    return next(fitting, wanted)


def _candidates(file: EditedFile, change: Difference) -> Iterator[EditedFile]:
    """Yield the file with the old text put back at each place where it may belong, best first."""
    text, new, starts = file.text, change["new"], []
    for length in (_CONTEXT, _CONTEXT // 4):
        before, after = change["before"][-length:], change["after"][:length]
        for lead, rest in ((before, after), (before, ""), ("", after)):
            found = text.find(lead + new + rest), text.rfind(lead + new + rest)
            starts += [at + len(lead) for at in found if at >= 0 and (lead or new or rest)]
    for start in dict.fromkeys([*starts, change["start"]]):
        if text.startswith(new, start):
            with suppress(UnsafeSpliceError):
                yield file.reread(_put_back(text, change, start))


def _put_back(text: str, change: Difference, start: int) -> str:
    return splice(text, [(start, start + len(change["new"]), change["old"])])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
