"""Work out what patches do to a set of files, write the result, and work out how to undo it."""

import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from ambit_core._base.documents import read_config
from ambit_core._base.errors import ConfigError
from ambit_core.runtimes.editing.edited_file import Undo
from ambit_core.runtimes.editing.files import remove_backup, write_config
from ambit_core.runtimes.editing.model import Patch
from ambit_core.runtimes.editing.patches import apply_edit, undo_edit, value_at
from ambit_core.runtimes.editing.wrapping import edit_behind_proxy
from ambit_core.runtimes.values import mapping

Contents = dict[str, bytes | None]
"""The bytes of each file by its path, with None for a file that does not exist."""

_SHARED_MODE = 0o666


@attrs.frozen
class Changeset:
    """Some files as they are, and as they are to be."""

    old: Contents = attrs.field(repr=False)
    new: Contents = attrs.field(repr=False)
    modes: Mapping[str, int]
    """The permissions of each file that is to be created, unless it is to be private."""
    spare_folders: Sequence[str]
    """The folders that were made for a file that is to be deleted. They go too, if empty."""

    @property
    def changed(self) -> tuple[str, ...]:
        """The paths of the files that are to be written or deleted."""
        return tuple(path for path, data in self.new.items() if data != self.old[path])

    def write(self) -> None:
        """Write the files, or raise `ConfigError` if one has changed since it was read."""
        # Deleting comes last, so that a kill during a move leaves both files and not neither.
        for path in sorted(self.changed, key=lambda path: self.new[path] is None):
            data, mode = self.new[path], self.modes.get(path)
            write_config(path, data, expected=self.old[path], back_up=data is not None, mode=mode)
            if data is None:
                remove_backup(path)
        remove_empty_folders(self.spare_folders)


def patched(patches: Sequence[Patch]) -> tuple[Changeset, dict[str, Any]]:
    """Return what the patches do, and the record with which `restored` undoes it.

    The record's `edits` hold an undo for each edit, in order.
    """
    old = _read(patches)
    new, undos, modes = dict(old), list[Undo](), dict[str, int]()
    made = {path: missing_folders(path) for path, data in old.items() if data is None}
    for patch in patches:
        if patch.moved_from:
            if new[patch.moved_from] is None:
                raise ConfigError(patch.moved_from, "no such file")
            _move(new, modes, patch.moved_from, patch.path)
        elif patch.is_shared and new[patch.path] is None:
            modes[patch.path] = _SHARED_MODE
        for edit in patch.edits:
            new[patch.path], undo = apply_edit(new[patch.path], patch, edit)
            undos.append(undo | {"made": made.get(patch.path, [])} if undo["new_file"] else undo)
    deleted = [path for path in old if old[path] is not None and new[path] is None]
    for path in filter(os.path.islink, deleted):
        raise ConfigError(path, "is a link, so Ambit does not move or delete it")
    reverted = [undo["value"] for undo in undos if undo["did"] == "revert"]
    spare = [folder for earlier in reverted for folder in earlier.get("made", ())]
    record = {
        "edits": undos,
        "made": sorted({folder for folders in made.values() for folder in folders}),
        "modes": {path: _mode(path) for path in deleted},
    }
    return Changeset(old, new, modes, spare), record


def restored(patches: Sequence[Patch], record: Mapping[str, Any]) -> Changeset:
    """Return what undoes the patches, and keeps any later edits to the same files."""
    old = _read(patches)
    new, undos, modes = dict(old), list(record["edits"]), dict[str, int]()
    for patch in reversed(patches):
        for edit in reversed(patch.edits):
            undo = undos.pop()
            if not (edit.is_header and _has_more_than_header(new[patch.path], patch)):
                new[patch.path] = _undone(new[patch.path], patch, undo)
        if patch.moved_from and new[patch.path] is not None:
            if new[patch.moved_from] == new[patch.path]:  # The move was cut short.
                new[patch.moved_from] = None
            _move(new, modes, patch.path, patch.moved_from)
    return Changeset(old, new, modes | record.get("modes", {}), record.get("made", ()))


def _undone(data: bytes | None, patch: Patch, undo: Undo) -> bytes | None:
    """Undo an edit, even in an entry that has since been put behind the gate's proxy."""
    try:
        return undo_edit(data, patch, undo)
    except ConfigError:
        if not data or patch.file_format == "TOML":
            raise
        keys = tuple(undo["keys"])
        return edit_behind_proxy(data, patch.path, keys, lambda bare: undo_edit(bare, patch, undo))


def _has_more_than_header(data: bytes | None, patch: Patch) -> bool:
    header = {edit.keys[0] for edit in patch.edits if edit.is_header}
    return bool(mapping(value_at(data, patch, ())).keys() - header)


def overwritten(
    patches: Sequence[Patch], record: Mapping[str, Any], written: Contents
) -> list[str]:
    """Return the files from which an edit is gone, since they were given the `written` contents."""
    now, undos, lost = _read(patches), list(record["edits"]), []
    saved_since = {path for path, data in now.items() if data != written[path]}
    for patch in reversed(patches):
        for _ in patch.edits:
            data, undo = now[patch.path], undos.pop()
            if patch.path not in saved_since or undo["did"] == "nothing":
                continue
            try:
                now[patch.path] = undo_edit(data, patch, undo)
                stands = now[patch.path] != data
            except ConfigError:  # A runtime may add its defaults to an entry that it keeps.
                stands = isinstance(undo["value"], dict)
            if not stands:
                lost.append(patch.path)
    return list(dict.fromkeys(lost))


def missing_folders(path: str) -> list[str]:
    """Return the folders that must be made before a file can be written at `path`."""
    return [str(folder) for folder in Path(path).parents if not os.path.lexists(folder)]


def remove_empty_folders(folders: Iterable[str]) -> None:
    """Remove those of the folders that are empty, or that hold only others of them that are."""
    for folder in sorted(folders, key=len, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)


def _read(patches: Iterable[Patch]) -> Contents:
    paths = (path for patch in patches for path in (patch.path, patch.moved_from) if path)
    return {path: read_config(path) for path in dict.fromkeys(paths)}


def _move(contents: Contents, modes: dict[str, int], source: str, destination: str) -> None:
    if contents[destination] is not None:
        raise ConfigError(destination, f"exists, so {source} cannot be moved there")
    contents[destination], contents[source] = contents[source], None
    if os.path.exists(source):
        modes[destination] = _mode(source)


def _mode(path: str) -> int:
    return stat.S_IMODE(os.stat(path).st_mode)
