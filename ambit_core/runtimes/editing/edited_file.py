"""A config that is being edited, as text and as parsed values.

Each new text is parsed again, and is refused unless it differs in the intended value alone.
"""

from typing import Any, Protocol

import attrs

from ambit_core._base.documents import Document, Format, parse_document
from ambit_core._base.errors import ConfigError
from ambit_core.runtimes.editing import json_splices, toml_splices, yaml_splices
from ambit_core.runtimes.editing.model import Patch
from ambit_core.runtimes.editing.splices import Layout, Route, Splice, UnsafeSpliceError
from ambit_core.runtimes.values import Keys

MISSING: Any = object()
"""The marker for a key that is absent, as opposed to one whose value is null."""

Undo = dict[str, Any]
"""The record that undoes an edit: the edit, and any spacing or value that it replaced."""

CHANGED = "has been changed since Ambit wrote it; edit it by hand"


class _Syntax(Protocol):
    """The functions with which `json_splices`, `toml_splices` and `yaml_splices` edit text."""

    def span(self, text: str, route: Route) -> tuple[int, int]:
        """Return the offsets between which the value at `route` is written."""

    def spell(self, value: Any) -> str:
        """Return `value` as this file format writes it on one line."""

    def has_comment(self, text: str, route: Route) -> bool:
        """Return whether removing the map or list at `route` would remove a comment too."""

    def insert(self, text: str, route: Route, keys: Keys, value: Any) -> tuple[str, Layout]:
        """Add `value` under `keys` to the map at `route`. With no keys, append it to a list."""

    def remove(self, text: str, route: Route, layout: Layout) -> str:
        """Remove the value at `route`. `layout` is from `insert`, and restores the old spacing."""

    def cut(self, text: str, route: Route) -> str:
        """Remove the value at `route`, which a person wrote, with the comments inside it."""

    def cut_item(self, text: str, route: Route, value: Any) -> list[Splice]:
        """Return the cuts that take the item `value` out of its list, and no comment with it."""

    def rename(self, text: str, route: Route, name: str) -> str:
        """Write `name` in place of the last key of `route`."""


_SYNTAX: dict[Format, _Syntax] = {"JSON": json_splices, "TOML": toml_splices, "YAML": yaml_splices}


@attrs.frozen
class EditedFile:
    """A config that is being edited, both as text and parsed."""

    patch: Patch
    text: str
    document: Document

    @classmethod
    def parse(cls, text: str, patch: Patch) -> "EditedFile":
        """Parse the text of the file that `patch` is for, or raise `ConfigError`."""
        return cls(patch, text, parse_document(text, patch.file_format, patch.path))

    @property
    def syntax(self) -> _Syntax:
        return _SYNTAX[self.patch.file_format]

    def reread(self, text: str) -> "EditedFile":
        """Return the file with `text` as its content, or raise if that does not parse."""
        try:
            return self.parse(text, self.patch)
        except ConfigError:
            raise UnsafeSpliceError from None

    def checked(self, text: str, route: Route, value: Any) -> "EditedFile":
        """Return the file with the new `text`, or raise unless just `route` changed to `value`."""
        changed = self.reread(text)
        actual, intended = changed.document, replaced(self.document, route, value)
        if value is MISSING:  # An emptied TOML table may be gone, and an emptied map null again.
            actual, intended = pruned(actual, route[:-1]), pruned(intended, route[:-1])
        if not same(actual, intended):
            raise UnsafeSpliceError
        return changed

    def inserted(self, route: Route, value: Any) -> tuple["EditedFile", int, Layout]:
        """Add `value` at `route`, with any maps that are missing on the way.

        Return the new file, how many steps of `route` existed, and how the last of them looked.
        """
        depth = max(n for n in range(len(route)) if find(self.document, route[:n]) is not MISSING)
        if not isinstance(find(self.document, route[:depth]), dict | None):
            raise self.refusal(route[:depth], "is not a map")
        keys = tuple(map(str, route[depth:]))
        text, layout = self.syntax.insert(self.text, route[:depth], keys, value)
        return self.checked(text, route, value), depth, layout

    def refusal(self, keys: Route, reason: str) -> ConfigError:
        """Return the error that says why the value at `keys` cannot be edited."""
        return ConfigError(self.patch.path, f"{'.'.join(map(str, keys))} {reason}")


# Parsed documents, which are never changed in place


def find(tree: Any, route: Route) -> Any:
    """Return the value at `route`, or `MISSING`."""
    for key in route:
        if isinstance(tree, list) and isinstance(key, int):
            tree = tree[key] if key < len(tree) else MISSING
        else:
            tree = tree.get(key, MISSING) if isinstance(tree, dict) else MISSING
    return tree


def replaced(tree: Any, route: Route, value: Any) -> Any:
    """Return a copy of `tree` with `value` at `route`. `MISSING` removes what is there."""
    if not route:
        return value
    copy: Any = tree.copy() if isinstance(tree, dict | list) else {}
    child = replaced(find(tree, route[:1]), route[1:], value)
    if child is MISSING:
        del copy[route[0]]
    else:
        copy[route[0]] = child
    return copy


def pruned(tree: Any, route: Route) -> Any:
    """Return `tree` without the empty or null containers on `route`."""
    for depth in range(len(route), 0, -1):
        if find(tree, route[:depth]) in ({}, [], None):
            tree = replaced(tree, route[:depth], MISSING)
    return tree


def same(first: Any, second: Any) -> bool:
    """Return whether two values are equal, where true is not 1 and NaN equals itself."""
    pairs, seen = [(first, second)], set()
    while pairs:
        one, other = pairs.pop()
        if (id(one), id(other)) in seen:  # YAML aliases could double the work at each level.
            continue
        if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            pairs += [(value, other[key]) for key, value in one.items()]
        elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            pairs += zip(one, other, strict=True)
        elif _same_scalar(one, other):
            continue
        else:
            return False
        seen.add((id(one), id(other)))
    return True


def index_of(items: list[Any], value: Any) -> int | None:
    """Return the index of the first item that is the same as `value`, or None."""
    return next((index for index, item in enumerate(items) if same(item, value)), None)


def _same_scalar(one: Any, other: Any) -> bool:
    both_nan = isinstance(one, float) and one != one and other != other
    return both_nan or (one == other and isinstance(one, bool) == isinstance(other, bool))
