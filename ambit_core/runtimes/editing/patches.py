"""Make an edit to a config's bytes, or undo it, and keep every other byte."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ambit_core._base.documents import decode_config
from ambit_core._base.errors import ConfigError
from ambit_core._base.files import encode_like
from ambit_core.runtimes.editing import json_splices, rewrites
from ambit_core.runtimes.editing.edited_file import (
    CHANGED,
    MISSING,
    EditedFile,
    Undo,
    find,
    index_of,
    same,
)
from ambit_core.runtimes.editing.model import Edit, Patch
from ambit_core.runtimes.editing.splices import Route, UnsafeSpliceError, splice
from ambit_core.runtimes.editing.tidying import tidied
from ambit_core.runtimes.values import Keys

_NEED_A_FILE = ("discard", "remove", "rename", "revert", "tidy")


def value_at(data: bytes | None, patch: Patch, keys: Keys) -> Any:
    """Return the parsed value at `keys` in a file's bytes, or None."""
    file, _ = _read(data, patch, keys)
    value = find(file.document, keys)
    return None if value is MISSING else value


def apply_edit(data: bytes | None, patch: Patch, edit: Edit) -> tuple[bytes | None, Undo]:
    """Return a file's bytes with `edit` made, and its undo. None stands for no file.

    The undo must be stored encrypted if `may_hold_secret` says so.
    """
    if data is None and edit.operation in _NEED_A_FILE:
        raise ConfigError(patch.path, "no such file")
    value = json.loads(json.dumps(edit.value))  # Tuples become lists, as they do in storage.
    common = {"keys": list(edit.keys), "value": value, "new_file": data is None}
    deletion = {"did": "delete"} | common
    if data is not None and edit.operation == "remove" and not edit.keys:
        return None, deletion | {"bytes": data.decode("latin-1")}
    if data is not None and edit.operation == "tidy":
        new = tidied(data, tuple(value))
        change = rewrites.difference(data.decode("latin-1"), new.decode("latin-1"))
        return new, common | {"did": "tidy", "difference": change}
    file, hidden = _read(data, patch, () if _is_move(edit.operation, value) else edit.keys)
    with _refusing_unsafe(file, edit.keys):
        changed, undo = _OPERATIONS[edit.operation](file, edit.keys, value)
        undo |= common
        if changed.text == file.text:  # This undo is not encrypted, so it must not keep the value.
            undo = common | {"did": "nothing", "value": None}
        if _INVERSES[undo["did"]](changed, edit.keys, undo).text != file.text:
            raise UnsafeSpliceError  # Make no edit that could not be undone to the byte.
    if data is not None and edit.operation == "revert" and _is_spent(changed.text, value):
        return None, undo | {"bytes": data.decode("latin-1")}
    return _encode(changed.text, hidden, data), undo


def undo_edit(data: bytes | None, patch: Patch, undo: Undo) -> bytes | None:
    """Return a file's bytes with the edit undone, or None if the file should be deleted.

    The file is deleted if the edit created it and nothing else is in it. If the edit is gone
    already, `data` is returned. Raises `ConfigError` if the edited value has been changed since.
    """
    deleted: bytes | None = undo["bytes"].encode("latin-1") if "bytes" in undo else None
    if data == deleted or (data is None and (deleted is not None or undo["did"] != "remove")):
        return deleted
    if undo["did"] == "delete":
        raise ConfigError(patch.path, "has been made again since Ambit deleted it")
    if data is not None and undo["did"] == "tidy":
        return _untidied(data, patch, undo["difference"])
    keys = tuple(undo["keys"])
    file, hidden = _read(data, patch, () if _is_move(undo["did"], undo["value"]) else keys)
    with _refusing_unsafe(file, keys):
        text = _INVERSES[undo["did"]](file, keys, undo).text
    if text == file.text:
        return data
    return None if _is_spent(text, undo) else _encode(text, hidden, data)


def may_hold_secret(undo: Undo) -> bool:
    """Return whether an undo holds text of the person's file, in which there may be a secret."""
    return "difference" in undo or "bytes" in undo


def _untidied(data: bytes, patch: Patch, change: rewrites.Difference) -> bytes:
    """Return a file's bytes as they were before `tidy`, if that part has not been edited since."""
    text, start = data.decode("latin-1"), change["start"]
    if text.startswith(change["old"] + change["after"], start):
        return data
    if not text.startswith(change["new"] + change["after"][:20], start):
        raise ConfigError(patch.path, CHANGED)
    return splice(text, [(start, start + len(change["new"]), change["old"])]).encode("latin-1")


def _is_spent(text: str, undo: Undo) -> bool:
    """Return whether an edit created the file, and nothing is left in it once that is undone."""
    return undo["new_file"] and not text.strip()


def _is_move(operation: str, value: Any) -> bool:
    return operation == "rename" and isinstance(value, list)


def _set(file: EditedFile, keys: Keys, value: Any) -> tuple[EditedFile, Undo]:
    old = find(file.document, keys)
    if old is MISSING:
        return _insert(file, keys, value)
    if isinstance(old, str) and old == value:  # Two changes to a new file both bring its header.
        return file, {"did": "nothing"}
    if old is not None and not isinstance(old, bool):
        raise file.refusal(keys, "already has a value")
    if old is value:
        return file, {"did": "nothing"}
    start, end = file.syntax.span(file.text, keys)
    spelling = file.text[start:end]
    if spelling.strip().lower() not in ("true", "false", "null", "~", ""):
        raise UnsafeSpliceError
    text = splice(file.text, [(start, end, file.syntax.spell(value))])
    return file.checked(text, keys, value), {"did": "replace", "old": old, "spelling": spelling}


def _replace(file: EditedFile, keys: Keys, value: Any) -> tuple[EditedFile, Undo]:
    old = find(file.document, keys)
    if isinstance(old, dict) and isinstance(value, dict) and value.items() <= old.items():
        return file, {"did": "nothing"}  # An earlier edit of the same change has made this map.
    if not isinstance(old, str | list):
        return _set(file, keys, value)
    start, end = file.syntax.span(file.text, keys)
    text = splice(file.text, [(start, end, file.syntax.spell(value))])
    undo = {"did": "replace", "old": old, "spelling": file.text[start:end]}
    if isinstance(old, list) and re.search("[#/]", file.text[start:end]):
        raise UnsafeSpliceError  # The old text is stored, and a comment could hold a secret.
    return file.checked(text, keys, value), undo


def _prepend(file: EditedFile, keys: Keys, value: Any) -> tuple[EditedFile, Undo]:
    members = find(file.document, keys[:-1])
    if not (isinstance(members, dict) and members) or keys[-1] in members:
        return _set(file, keys, value)
    if file.patch.file_format != "JSON":
        raise UnsafeSpliceError
    inside = file.syntax.span(file.text, keys[:-1])[0] + 1
    first = len(file.text) - len(file.text[inside:].lstrip())
    gap = file.text[inside:first] or " "
    member = f"{file.syntax.spell(keys[-1])}: {file.syntax.spell(value)},{gap}"
    text = splice(file.text, [(first, first, member)])
    return file.checked(text, keys, value), {"did": "insert", "depth": len(keys) - 1, "layout": {}}


def _append(file: EditedFile, keys: Keys, value: Any) -> tuple[EditedFile, Undo]:
    if find(file.document, keys) is MISSING:
        file, undo = _insert(file, keys, [value])
        return file, undo | {"did": "append"}
    items = _items(file, keys)
    if index_of(items, value) is not None:
        return file, {"did": "nothing"}
    text, layout = file.syntax.insert(file.text, keys, (), value)
    undo = {"did": "append", "depth": len(keys), "layout": layout}
    return file.checked(text, keys, [*items, value]), undo


def _insert(file: EditedFile, keys: Keys, value: Any) -> tuple[EditedFile, Undo]:
    changed, depth, layout = file.inserted(keys, value)
    return changed, {"did": "insert", "depth": depth, "layout": layout}


def _discard(file: EditedFile, keys: Keys, value: Any) -> tuple[EditedFile, Undo]:
    pieces = []
    while (index := index_of(items := _items(file, keys), value)) is not None:
        origin, _ = file.syntax.span(file.text, keys)
        cuts = file.syntax.cut_item(file.text, (*keys, index), value)
        for start, end, new in sorted(cuts, reverse=True):
            pieces.append([start - origin, file.text[start:end], *filter(None, [new])])
        file = file.checked(splice(file.text, cuts), keys, items[:index] + items[index + 1 :])
    return file, {"did": "discard" if pieces else "nothing", "pieces": pieces[::-1]}


def _undo_replace(file: EditedFile, keys: Keys, undo: Undo) -> EditedFile:
    current = find(file.document, keys)
    if current is MISSING or same(current, undo["old"]):
        return file
    if not same(current, undo["value"]):
        raise file.refusal(keys, CHANGED)
    text = splice(file.text, [(*file.syntax.span(file.text, keys), undo["spelling"])])
    return file.checked(text, keys, undo["old"])


def _undo_insert(file: EditedFile, keys: Keys, undo: Undo) -> EditedFile:
    current = find(file.document, keys)
    if current is MISSING:
        return file
    if not same(current, undo["value"]):
        raise file.refusal(keys, CHANGED)
    return _remove(file, keys, undo)


def _undo_append(file: EditedFile, keys: Keys, undo: Undo) -> EditedFile:
    items, value = _items(file, keys), undo["value"]
    if (index := index_of(items, value)) is not None:
        return _remove(file, (*keys, index), undo)
    name = find(value, ("name",))
    if name is not MISSING and any(find(item, ("name",)) == name for item in items):
        raise file.refusal((*keys, str(name)), CHANGED)
    return file


def _remove(file: EditedFile, route: Route, undo: Undo) -> EditedFile:
    """Remove the value, and each container that the edit made and that holds nothing else."""
    while (
        len(route) > undo["depth"] + 1
        and len(find(file.document, route[:-1])) == 1
        and not file.syntax.has_comment(file.text, route[:-1])
    ):
        route = route[:-1]
    layout = undo["layout"] if len(route) == undo["depth"] + 1 else {}
    return file.checked(file.syntax.remove(file.text, route, layout), route, MISSING)


def _undo_discard(file: EditedFile, keys: Keys, undo: Undo) -> EditedFile:
    items, value = _items(file, keys), undo["value"]
    if index_of(items, value) is not None:
        return file
    if isinstance(find(file.document, keys), list):
        text, (origin, _) = file.text, file.syntax.span(file.text, keys)
        for offset, piece, *written in undo["pieces"]:
            start = origin + offset
            text = splice(text, [(start, start + len("".join(written)), piece)])
        with suppress(UnsafeSpliceError):  # If the list has changed, its old place may be gone.
            restored = find(file.reread(text).document, keys)
            if isinstance(restored, list) and index_of(restored, value) is not None:
                others = [item for item in restored if not same(item, value)]
                if same(others, items):
                    return file.checked(text, keys, restored)
    return _append(file, keys, value)[0]


def _revert(file: EditedFile, keys: Keys, earlier: Undo) -> tuple[EditedFile, Undo]:
    changed = _INVERSES[earlier["did"]](file, keys, earlier)
    return changed, {"did": "revert", "difference": rewrites.difference(file.text, changed.text)}


def _undo_revert(file: EditedFile, keys: Keys, undo: Undo) -> EditedFile:
    earlier = undo["value"]
    make_again = _OPERATIONS["set" if earlier["did"] == "insert" else earlier["did"]]
    return rewrites.restore(
        file, undo["difference"], lambda: make_again(file, keys, earlier["value"])[0]
    )


_OPERATIONS: dict[str, Callable[[EditedFile, Keys, Any], tuple[EditedFile, Undo]]] = {
    "set": _set,
    "replace": _replace,
    "prepend": _prepend,
    "append": _append,
    "discard": _discard,
    "overwrite": rewrites.overwrite,
    "remove": rewrites.remove,
    "rename": rewrites.rename,
    "revert": _revert,
}
_INVERSES: dict[str, Callable[[EditedFile, Keys, Undo], EditedFile]] = {
    "nothing": lambda file, keys, undo: file,
    "replace": _undo_replace,
    "insert": _undo_insert,
    "append": _undo_append,
    "discard": _undo_discard,
    "overwrite": rewrites.undo_overwrite,
    "remove": rewrites.undo_remove,
    "rename": rewrites.undo_rename,
    "revert": _undo_revert,
}


@contextmanager
def _refusing_unsafe(file: EditedFile, keys: Keys) -> Iterator[None]:
    """Turn an `UnsafeSpliceError` into a `ConfigError` that names the file and the keys."""
    try:
        yield
    except UnsafeSpliceError:
        reason = "is written in a way that Ambit cannot change safely; edit it by hand"
        raise file.refusal(keys, reason) from None


def _items(file: EditedFile, keys: Keys) -> list[Any]:
    items = find(file.document, keys)
    if items is MISSING or items is None:
        return []
    if not isinstance(items, list):
        raise file.refusal(keys, "is not a list")
    return items


def _read(data: bytes | None, patch: Patch, keys: Keys) -> tuple[EditedFile, dict[str, str]]:
    """Parse a file to edit it at these keys. Also return the text that was hidden to save time."""
    text, hidden = decode_config(data or b"", patch.path), dict[str, str]()
    if patch.file_format == "JSON":
        text, hidden = json_splices.hide_bulk(text, keys)
    return EditedFile.parse(text, patch), hidden


def _encode(text: str, hidden: dict[str, str], like: bytes | None) -> bytes:
    # A lone surrogate becomes an escape, which JSON reads back as the same character.
    return encode_like(json_splices.show_bulk(text, hidden), like or b"", "backslashreplace")
