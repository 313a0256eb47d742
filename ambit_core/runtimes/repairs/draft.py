"""Hold repaired files in memory, so that the checks can judge them before anything is written."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from ambit_core._base.documents import (
    Document,
    Format,
    decode_config,
    format_of,
    parse_document,
)
from ambit_core._base.errors import ConfigError
from ambit_core.runtimes.editing.edited_file import same
from ambit_core.runtimes.editing.model import Edit, Patch
from ambit_core.runtimes.editing.tidying import tidied
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.repairs.model import Replace, Transfer
from ambit_core.runtimes.values import Keys, dig, mapping, value_at, with_value, without

_MOST_FILES_MOVED = 200


@attrs.define(repr=False)
class _DraftFile:
    """A file as the repairs so far leave it."""

    origin: Path | None
    """Where it is on disk, or None if it is new."""
    data: bytes
    """Its bytes after `tidyings`. They do not show the changes to `document`."""
    tidyings: list[Edit] = attrs.field(factory=list)
    original: Document | None = None
    document: Document | None = None
    """Its changed contents, or None if no value in it has changed."""


class Draft:
    """The changes that repairs make to a machine's files. Each method says whether it made one."""

    def __init__(self, files: Files) -> None:
        self._disk = files
        self._changed: dict[Path, _DraftFile] = {}
        self._gone: set[Path] = set()

    def view(self) -> Files:
        """Return the files as they would be, for a new scan."""
        return _DraftView(self._disk, self._changed, self._gone)

    def document(self, path: Path) -> Document:
        return self.view().peek(path, format_of(path))

    def replace(self, path: Path, change: Replace) -> bool:
        document = self.document(path)
        if not same(value_at(document, change.keys), change.old) or same(change.old, change.new):
            return False
        self._write(path, with_value(document, change.keys, change.new))
        return True

    def tidy(self, path: Path, how: tuple[str, ...]) -> bool:
        old = self.view().content(path)
        if (new := tidied(old, how)) == old:
            return False
        file = self._file(path)
        file.data = new
        file.tidyings.append(Edit((), "tidy", how))
        return True

    def move(self, path: Path, destination: Path) -> bool:
        view = self.view()
        inner = list(_files_under(view, path))
        if view.exists(destination) or not 0 < len(inner) <= _MOST_FILES_MOVED:
            return False
        # A relative link would lead elsewhere from its new place.
        if any(os.path.islink(each) for each in (path, *inner)):
            return False
        for each in inner:
            self._changed[destination / each.relative_to(path)] = self._file(each)
            self._remove(each)
        self._gone.add(path)
        return True

    def transfer(self, path: Path, change: Transfer) -> bool:
        source, target = self.document(path), change.destination
        members = mapping(dig(source, *change.keys))
        is_whole = members.keys() == set(change.names) and source.keys() == {*change.keys[:1]}
        if is_whole and format_of(path) == format_of(target) and self.move(path, target):
            path = target  # The file keeps its comments, and at most its key changes.
            if change.keys == change.new_keys:
                return True
        elif not self._can_take(target, change.new_keys):
            return False
        present = mapping(dig(self.document(target), *change.new_keys))
        moved = dict(_arrivals(members, present, change))
        if not moved:
            return False
        source = _pruned(source, change.keys, without(members, *moved))
        if source or path == target:
            self._write(path, source)
        else:
            self._remove(path)
        present = mapping(dig(self.document(target), *change.new_keys))
        self._write(
            target, with_value(self.document(target), change.new_keys, {**present, **moved})
        )
        return True

    def patches(self) -> list[Patch]:
        """Return the edits that make the real files like these."""
        machine, patches = self._disk.machine, []
        for path, file in self._changed.items():
            edits = list(file.tidyings)
            if file.document is not None:
                edits += _edits(file.original, file.document, ())
            patch = Patch(
                str(path),
                format_of(path),
                tuple(edits),
                moved_from=None if file.origin in (None, path) else str(file.origin),
                is_shared=is_in_project(machine, path),
            )
            patches += [patch] if edits or patch.moved_from else []
        moved = {file.origin for file in self._changed.values()}
        deleted = sorted(filter(self._disk.is_file, self._gone - moved))
        return patches + [Patch(str(p), format_of(p), (Edit((), "remove"),)) for p in deleted]

    def _can_take(self, path: Path, keys: Keys) -> bool:
        """Return whether a file is missing, or is readable and has room for a map at `keys`."""
        view = self.view()
        assert isinstance(view, _DraftView)
        document = view._parse(path, format_of(path)) if view.exists(path) else {}
        steps = (dig(document, *keys[:depth]) for depth in range(len(keys) + 1))
        return all(isinstance(each, dict | None) for each in steps)

    def _file(self, path: Path) -> _DraftFile:
        if path not in self._changed:
            if self._disk.exists(path):
                self._changed[path] = _DraftFile(path, self._disk.content(path))
            else:
                self._changed[path] = _DraftFile(None, b"{}" if format_of(path) == "JSON" else b"")
        return self._changed[path]

    def _write(self, path: Path, document: Document) -> None:
        old, file = self.document(path), self._file(path)
        if file.original is None:
            file.original = old
        file.document = document
        self._gone.discard(path)

    def _remove(self, path: Path) -> None:
        self._changed.pop(path, None)
        self._gone.add(path)


class _DraftView(Files):
    """A machine's files, with a draft's changes in place of what the disk holds."""

    def __init__(self, disk: Files, changed: dict[Path, _DraftFile], gone: set[Path]) -> None:
        super().__init__(disk.machine)
        self._disk, self._changed, self._gone, self._parsed = disk, changed, gone, disk._parsed
        self._folders = {folder for path in changed for folder in path.parents}

    def for_machine(self, machine: Machine) -> Files:
        return _DraftView(self._disk.for_machine(machine), self._changed, self._gone)

    def names(self, folder: Path) -> list[str]:
        names = {name for name in super().names(folder) if folder / name not in self._gone}
        if folder in self._folders:
            names |= {
                each.name for each in (*self._changed, *self._folders) if each.parent == folder
            }
        return sorted(names - {""})

    def content(self, path: Path) -> bytes:
        return self._changed[path].data if path in self._changed else super().content(path)

    def head(self, path: Path) -> bytes:
        return self._changed[path].data[:4] if path in self._changed else super().head(path)

    def _read(self, path: Path) -> str:
        if path in self._changed:
            return decode_config(self._changed[path].data, str(path))
        return super()._read(path)

    def _parse(self, path: Path, file_format: Format) -> Document | str:
        if path not in self._changed:
            return super()._parse(path, file_format)
        if (document := self._changed[path].document) is not None:
            return document
        try:
            return parse_document(self._read(path), file_format, str(path))
        except ConfigError as error:
            return error.reason

    def _status(self, path: Path) -> os.stat_result | None:
        if file := self._changed.get(path):
            on_disk = file.origin and super()._status(file.origin)
            return on_disk or os.stat_result((stat.S_IFREG | 0o600, hash(path), *[0] * 8))
        if path in self._folders:
            return super()._status(path) or os.stat_result(
                (stat.S_IFDIR | 0o700, hash(path), *[0] * 8)
            )
        return None if path in self._gone else super()._status(path)

    def _is_unreadable(self, folder: Path) -> bool:
        return os.path.lexists(folder) and super()._is_unreadable(folder)


def is_in_project(machine: Machine, path: Path) -> bool:
    """Return whether a path is among the project's own files, which may be committed."""
    roots = (root for root in machine.project_folders[:1] if not machine.home.is_relative_to(root))
    return any(map(path.is_relative_to, roots))


def _pruned(document: Document, keys: Keys, members: Document) -> Any:
    """Return a document with `members` at `keys`, and without the maps that are then empty."""
    while keys and not members:
        keys, members = keys[:-1], without(dig(document, *keys[:-1]), keys[-1])
    return with_value(document, keys, members)


def _arrivals(members: Any, present: Any, change: Transfer) -> Iterator[tuple[str, Any]]:
    """Yield each member that can move without overwriting another, as it is once there."""
    for name in filter(members.__contains__, change.names):
        value, there = members[name], present.get(name)
        if name not in present or same(value, there):
            yield name, value
        elif change.joins_lists and isinstance(value, list) and isinstance(there, list):
            yield name, there + [each for each in value if each not in there]


def _files_under(files: Files, path: Path, depth: int = 8) -> Iterator[Path]:
    if not files.is_folder(path) or os.path.islink(path):
        yield from [path] if files.exists(path) else ()
    elif depth:
        for name in files.names(path):
            yield from _files_under(files, path / name, depth - 1)
    else:  # Part of a folder must not be moved without the rest.
        yield from [path] * (_MOST_FILES_MOVED + 1)


def _edits(old: Any, new: Any, keys: Keys) -> Iterator[Edit]:
    """Yield the edits that turn one value into another, touching as little as they can."""
    if old is new or same(old, new):
        return
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _edits(*pair, (*keys, str(index)))
    elif isinstance(old, dict) and isinstance(new, dict) and (new or not keys):
        removed = [key for key in old if key not in new]
        for key, value in new.items():
            if key in old:
                yield from _edits(old[key], value, (*keys, key))
            elif was := next((each for each in removed if _is_alike(old[each], value)), None):
                removed.remove(was)
                yield Edit((*keys, was), "rename", key)
                yield from _edits(old[was], value, (*keys, key))
            else:
                yield Edit((*keys, key), "overwrite", value)
        yield from (Edit((*keys, key), "remove") for key in removed)
    else:
        yield Edit(keys, "overwrite", new)


def _is_alike(old: Any, new: Any) -> bool:
    """Return whether a new member is best made by renaming an old one, which keeps its comments."""
    if isinstance(old, dict) and isinstance(new, dict):
        shared = old.keys() & new.keys()
        return any(isinstance(old[key], dict) or same(old[key], new[key]) for key in shared)
    return same(old, new)
