"""Take typed values out of parsed documents. Whatever has the wrong shape counts as absent."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

Fields = Mapping[Any, Any]
"""A parsed map. Its keys need not be strings, as YAML allows others."""

Keys = tuple[str, ...]
"""The keys that lead to a value through nested maps."""


def dig(value: Any, *keys: str) -> Any:
    """Return the value at `keys` in nested maps, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def mapping(value: Any) -> Fields:
    """Return `value` if it is a map, or else an empty one."""
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    """Return `value` if it is a list, or else an empty one."""
    return value if isinstance(value, list) else []


def encodable(value: str) -> str:
    """Return `value` with each lone surrogate replaced, as no output or database accepts one."""
    if value.isascii():
        return value
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def string(value: Any) -> str | None:
    """Return `value` if it is a string that is not blank, or else None."""
    return encodable(value) if isinstance(value, str) and value.strip() else None


def text(value: Any) -> str | None:
    """Return a scalar as the text that a program would be given, or None for anything else."""
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float | datetime.date | datetime.time):
        try:
            return str(value)
        except ValueError:  # The number has more digits than Python will print.
            return None
    return None


def texts(value: Any) -> tuple[str, ...]:
    """Return the scalars in a list, as text."""
    return tuple(item for item in map(text, sequence(value)) if item is not None)


def is_yes(value: object) -> bool:
    """Return whether a variable's value is one of the usual ways to say yes."""
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def one_or_more(value: Any) -> tuple[str, ...]:
    """Return a scalar, or the scalars in a list, as text."""
    return texts(sequence(value) or [value])


def text_map(value: Any) -> dict[str, str]:
    """Return the scalars in a map, as text."""
    pairs = ((text(key), text(item)) for key, item in mapping(value).items())
    return {key: item for key, item in pairs if key is not None and item is not None}


def named_maps(value: Any) -> dict[str, Fields]:
    """Return those values of a map that are maps, by their keys as text."""
    pairs = ((text(key), item) for key, item in mapping(value).items())
    return {name: item for name, item in pairs if name and isinstance(item, dict)}


def flatten(value: Any, key: str) -> dict[str, str]:
    """Return every scalar in `value` as text, by its dotted path from `key`."""
    if not isinstance(value, dict | list):
        return text_map({key: value})
    flat: dict[str, str] = {}
    for name, item in value.items() if isinstance(value, dict) else enumerate(value):
        flat |= flatten(item, f"{key}.{name}")
    return flat


def merge(layers: Iterable[Fields]) -> dict[Any, Any]:
    """Merge maps field by field, at every depth. Later ones win, and none is changed."""
    merged: dict[Any, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_maps = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge([merged[key], value]) if both_maps else value
    return merged


def renamed(fields: Fields, old: str, new: str) -> Fields | None:
    """Return a map with one key renamed in its place, or None if a value would be lost.

    If the new key is there already, and both values are maps that agree, they are joined.
    """
    value, present = fields[old], fields.get(new)
    if present in (None, "", [], {}):
        return {(new if k == old else k): v for k, v in fields.items() if k != new}
    if isinstance(value, dict) and isinstance(present, dict):
        agree = all(present.get(key, each) == each for key, each in value.items())
        return {**without(fields, old), new: present | value} if agree else None
    return without(fields, old) if value == present else None


def without(fields: Fields, *keys: str) -> dict[Any, Any]:
    """Return a copy of a map that lacks these keys."""
    return {key: value for key, value in fields.items() if key not in keys}


def value_at(tree: Any, keys: Keys) -> Any:
    """Return the value at `keys`, or None. Under a list, a key is an item's name or its index."""
    for key in keys:
        step = _step(tree, key)
        tree = None if step is None else tree[step]
    return tree


def _step(tree: Any, key: str) -> Any:
    if not isinstance(tree, list):
        return key if key in mapping(tree) else None
    named = [index for index, item in enumerate(tree) if dig(item, "name") == key]
    return named[-1] if named else int(key) if key.isdecimal() and int(key) < len(tree) else None


def with_value(tree: Any, keys: Keys, value: Any) -> Any:
    """Return a copy of `tree` with `value` at `keys`, which are as for `value_at`."""
    if not keys:
        return value
    copy: Any = tree.copy() if isinstance(tree, dict | list) else {}
    step = _step(tree, keys[0]) if isinstance(tree, list) else keys[0]
    copy[step] = with_value(value_at(tree, keys[:1]), keys[1:], value)
    return copy
