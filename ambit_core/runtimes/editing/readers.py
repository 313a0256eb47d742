"""Tell whether a runtime would read a file, even one that does not exist yet."""

import os
import stat
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import attrs

from ambit_core._base.documents import Document, Format
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.files import Files, inside
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.servers import read_runtime


def runtime_that_reads(machine: Machine, path: Path) -> Runtime | None:
    """Return a runtime that would take a file at `path` as a config, here or in another project.

    The runtimes' own readers decide, on a view in which the file exists. A runtime that is not
    installed counts too, since it would load the file once it is.
    """
    spellings = Path(os.path.abspath(path)), Path(os.path.realpath(path))
    folders = dict.fromkeys(folder for each in spellings for folder in each.parents)
    # Any folder above the file may be opened as a project. Its other files are not looked at.
    projects = [attrs.evolve(machine, project_folders=(each,), held={}) for each in folders]
    for each, runtime in product((machine, *projects), RUNTIMES.values()):
        view = _WithFiles(each, [path])
        if not runtime.footprint(view):
            view = _WithFiles(each, [path, runtime.user_file(view)])
        read_runtime(view, runtime)
        # A reader may skip a project that is not trusted yet, but would read its file later.
        if _real_parts(path) in {*view.read, *map(_real_parts, _usual_files(view, runtime))}:
            return runtime
    return None


def _usual_files(files: Files, runtime: Runtime) -> list[Path]:
    in_project = inside(files.project_folders, *runtime.writer.project_files)
    return [*runtime.user_files(files), *(each.path for each in in_project)]


class _WithFiles(Files):
    """A machine's files with some more, which are empty, and the folders that lead to them."""

    def __init__(self, machine: Machine, paths: Sequence[Path]) -> None:
        super().__init__(machine)
        self._added = {_real_parts(each): Path(os.path.realpath(each)) for each in paths}
        self.read: set[tuple[str, ...]] = set()
        """The `_real_parts` of each added file that a reader has parsed."""

    def names(self, folder: Path) -> list[str]:
        parts = _real_parts(folder)
        added = (name for path in self._under(parts) for name in path.parts[len(parts) :][:1])
        return sorted({*super().names(folder), *added})

    def _parse(self, path: Path, file_format: Format) -> Document | str:
        if (parts := _real_parts(path)) not in self._added:
            return super()._parse(path, file_format)
        self.read.add(parts)
        return {}

    def _status(self, path: Path) -> os.stat_result | None:
        if not self._under(parts := _real_parts(path)):
            return super()._status(path)
        mode = stat.S_IFREG if parts in self._added else stat.S_IFDIR
        return os.stat_result((mode, hash(parts), *[0] * 8))

    def _under(self, start: tuple[str, ...]) -> list[Path]:
        return [path for parts, path in self._added.items() if parts[: len(start)] == start]


def _real_parts(path: Path) -> tuple[str, ...]:
    """Return the names that a path leads to, in lower case, since a disk may ignore case."""
    try:
        return Path(os.path.realpath(path).casefold()).parts
    except ValueError:  # No file can have this name.
        return (str(path),)
