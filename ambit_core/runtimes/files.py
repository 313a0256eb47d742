"""Find and parse config files. This is the one place where discovery touches the disk."""

import os
import stat
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from ambit_core._base.documents import (
    Document,
    Format,
    format_of,
    parse_document,
    read_config,
    read_text,
)
from ambit_core._base.errors import ConfigError
from ambit_core._base.files import Stamp, stamp_of
from ambit_core._base.findings import KINDS, Finding, FindingKind, Severity
from ambit_core._base.inventory import Problem, Scope
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.values import Fields, Keys, dig

if TYPE_CHECKING:
    from ambit_core.runtimes.repairs.model import Repair

MAX_FOLDERS = 2000
"""The most folders that one walk visits, since a link can lead it anywhere, even to `/`."""

_DEFAULT_PATHEXT = ".COM;.EXE;.BAT;.CMD"


@attrs.frozen
class ScopedPath:
    """The path of a file or folder, and whether it is the person's own or the project's."""

    path: Path
    scope: Scope = "user"

    def __truediv__(self, name: str) -> "ScopedPath":
        return ScopedPath(self.path / name, self.scope)

    @property
    def source(self) -> str:
        """The path as text, which is how findings and declarations name a file."""
        return str(self.path)


@attrs.frozen
class ConfigFile(ScopedPath):
    """A parsed config file. Its `data` is shared between scans, so it must not be changed."""

    data: Fields = attrs.field(factory=dict, repr=False)
    section: Keys = ()
    """The keys that lead to `data`, if that is only a part of the file."""


def inside(folders: Iterable[ScopedPath], *names: str) -> list[ScopedPath]:
    """Return the path of each of `names` in each of `folders`, whether or not it exists."""
    return [folder / name for folder in folders for name in names]


def unique(places: Iterable[ScopedPath]) -> list[ScopedPath]:
    """Return each path once. A path that is listed in both scopes keeps user scope."""
    by_path: dict[Path, ScopedPath] = {}
    for place in places:
        if place.scope == "user" or place.path not in by_path:
            by_path[place.path] = place
    return list(by_path.values())


def user_paths(places: Iterable[ScopedPath]) -> list[Path]:
    """Return the paths that have user scope, last first, since the last one read wins."""
    return [place.path for place in places if place.scope == "user"][::-1]


def last_to_set(configs: Sequence[ConfigFile], *keys: str) -> ConfigFile | None:
    """Return the last config that has a value at `keys`, which is the one that wins."""
    return next((each for each in reversed(configs) if dig(each.data, *keys) is not None), None)


def setting(configs: Sequence[ConfigFile], *keys: str) -> object:
    """Return the value at `keys` in the last config that has one, or None."""
    config = last_to_set(configs, *keys)
    return dig(config.data, *keys) if config else None


class Files:
    """A cached view of a machine's files for one scan, which also collects the scan's findings."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._statuses: dict[Path, os.stat_result | None] = {}
        self._contents: dict[Path, bytes] = {}
        self._listings: dict[Path, list[str]] = {}
        self._parsed: dict[tuple[Path, Format], tuple[Stamp | None, Document | str]] = {}
        self._problems: dict[str, Problem] = {}
        self.rejected: list[str] = []
        """The path of each unreadable file, once for every time that a reader wanted it."""
        self._warnings: dict[Finding, None] = {}
        self.searched_for_servers: set[Path] = set()
        """The files in which some runtime's servers were looked for."""
        self.dropped: dict[tuple[str, ...], Finding] = {}
        """The fault that drops servers, by runtime, by runtime and file, or by those and name."""
        self.repairs: dict[object, Repair] = {}
        """The repairs that the checks have offered along with their findings."""

    def for_machine(self, machine: Machine) -> "Files":
        """Return a `Files` for a new scan, which reuses the parses of unchanged files."""
        other = Files(machine)
        other._parsed = self._parsed
        return other

    def changed(self) -> bool:
        """Return whether any path that this view has examined is different now."""
        statuses = self._statuses.copy()  # Another thread may add to it meanwhile.
        return any(_stamp(self._status(path)) != _stamp(seen) for path, seen in statuses.items())

    def config_stamps(self) -> list[tuple[str, Stamp | None]]:
        """Return each path that was parsed or found missing, with its stamp from before then."""
        parsed = {path for path, _ in self._parsed}
        return [
            (str(path), _stamp(status))
            for path, status in self._statuses.copy().items()
            if status is None or (path in parsed and stat.S_ISREG(status.st_mode))
        ]

    # Findings

    @property
    def problems(self) -> tuple[Problem, ...]:
        """The files from which nothing could be read."""
        return tuple(self._problems.values())

    @property
    def warnings(self) -> tuple[Finding, ...]:
        """The findings about files that could be read."""
        return tuple(each for each in self._warnings if each.path not in self._problems)

    def reject(self, place: ScopedPath, message: str, fix: str = "") -> None:
        """Report a file from which nothing is taken."""
        fix = fix or "Repair the file, or restore it from a backup."
        self.rejected.append(place.source)
        self._problems.setdefault(place.source, Problem(place.source, message, fix))

    def warn(
        self,
        place: ScopedPath,
        message: str,
        fix: str,
        *,
        runtime: str | None = None,
        kind: FindingKind = "config",
        severity: Severity | None = None,
        server: str | None = None,
    ) -> Finding:
        """Report something in a file that `runtime` skips, rejects or ignores."""
        runtimes, severity = (runtime,) if runtime else (), severity or KINDS[kind]
        finding = Finding(kind, message, fix, place.source, None, severity, runtimes, server)
        self._warnings[finding] = None
        return finding

    def offer(self, repair: "Repair") -> None:
        """Note the repair of a finding that has one right answer, for `doctor --fix` to make."""
        keys = getattr(repair.action, "keys", ())
        self.repairs[repair.runtime, repair.path, repair.server, repair.step, keys] = repair

    def check_access(self, place: ScopedPath) -> None:
        """Warn of a dangling link or an unreadable folder, which would otherwise look empty."""
        if stat.S_ISLNK(self._mode(place.path)):
            self.warn(place, "a link whose target is missing", "Restore the target or remove it.")
        elif self._is_unreadable(place.path):
            self.warn(place, "this folder cannot be read", "Check its owner and permissions.")

    # Finding files

    @cached_property
    def project_folders(self) -> list[ScopedPath]:
        """The machine's project folders. One that is the home folder has user scope."""
        home = self.machine.home
        return unique(
            ScopedPath(home)
            if self.same_folder(home, str(folder))
            else ScopedPath(folder, "project")
            for folder in self.machine.project_folders
        )

    @cached_property
    def folders_from_project(self) -> list[ScopedPath]:
        """The project's folder, then each folder on the way down to the working directory."""
        root, here = self.project_folders[:1], self.project_folders[1:]
        if not here or not here[0].path.is_relative_to(root[0].path):
            return self.project_folders
        between = here[0].path.relative_to(root[0].path).parents[:-1][::-1]
        return [*root, *(root[0] / str(each) for each in between), *here]

    @cached_property
    def folders_above_project(self) -> list[ScopedPath]:
        """The folders that hold the project, outermost first.

        Where the home and the system root stand in for a machine, no folder beyond them is listed.
        """
        machine = self.machine
        if machine.repository_only or not machine.project_folders:
            return []
        bounds = [
            Path(os.path.realpath(each)) for each in (machine.home, machine.system_root.parent)
        ]
        return [
            ScopedPath(folder, "project")
            for folder in machine.project_folders[0].parents[::-1]
            if any(map(folder.is_relative_to, bounds))
        ]

    def same_folder(self, folder: Path, written: str) -> bool:
        """Return whether a path, as a config spells it, names `folder`."""
        if self.machine.comparable(written) == self.machine.comparable(str(folder)):
            return True
        # A network share that has gone would stall the scan.
        if not os.path.isabs(written) or written.startswith(("//", "\\\\")):
            return False
        try:
            return os.path.samefile(folder, written)
        except (OSError, ValueError):
            return False

    def for_this_project(self, written: Iterable[str]) -> list[str]:
        """Return those of a config's paths that name a project folder, outermost first."""
        paths = list(written)
        folders = self.machine.project_folders
        return [path for folder in folders for path in paths if self.same_folder(folder, path)]

    def find(self, *user: Path, project: Sequence[str] = ()) -> list[ScopedPath]:
        """Return the paths that exist, out of the `user` paths and then the `project` names.

        Each of the `project` names is looked for in every project folder.
        """
        places = [ScopedPath(path) for path in user]
        places += [folder / name for folder in self.project_folders for name in project]
        return [place for place in unique(places) if self.exists(place.path)]

    def find_on_the_way(self, *names: str) -> list[ScopedPath]:
        """Return those of `names` that exist in the `folders_from_project`, outermost first."""
        places = inside(self.folders_from_project, *names)
        return [place for place in places if self.exists(place.path)]

    def exists(self, path: Path) -> bool:
        """Return whether anything is at `path`, even a dangling link."""
        return self._cached_status(path) is not None

    def is_file(self, path: Path) -> bool:
        """Return whether `path` leads to a regular file."""
        return stat.S_ISREG(self._mode(path))

    def is_folder(self, path: Path) -> bool:
        """Return whether `path` leads to a folder."""
        return stat.S_ISDIR(self._mode(path))

    def is_same_file(self, path: Path, other: Path) -> bool:
        """Return whether two paths lead to one file, as a link and its target do."""
        one, two = self._cached_status(path), self._cached_status(other)
        return bool(one and two and os.path.samestat(one, two))

    def is_program(self, path: Path) -> bool:
        """Return whether `path` leads to a file that can be run."""
        return self.is_file(path) and (
            self.machine.platform == "windows" or os.access(path, os.X_OK)
        )

    def names(self, folder: Path) -> list[str]:
        """Return the sorted names in a folder, or none if it cannot be listed."""
        if folder not in self._listings:
            try:
                names = sorted(os.listdir(folder)) if self.is_folder(folder) else []
            except OSError:
                names = []
            self._listings[folder] = names
        return self._listings[folder]

    def children(self, folder: ScopedPath) -> list[ScopedPath]:
        """Return the paths in a folder, apart from hidden ones."""
        self.check_access(folder)
        return [folder / name for name in self.names(folder.path) if not name.startswith(".")]

    def walk(
        self, root: ScopedPath, examines: Callable[[Path, str], bool] = lambda *_: True
    ) -> Iterator[ScopedPath]:
        """Yield the files at any depth, following links and entering no folder twice.

        `examines` is given a folder and a name in it, and returns whether to look at that at all.
        """
        queue = deque([root])
        entered: set[tuple[int, int]] = set()
        while queue:
            folder = queue.popleft()
            status = self._cached_status(folder.path)
            if status is None or (status.st_dev, status.st_ino) in entered:
                continue
            if len(entered) == MAX_FOLDERS:
                message = f"only the first {MAX_FOLDERS} folders in it are read"
                self.warn(root, message, "Remove the link or folder that does not belong there.")
                return
            entered.add((status.st_dev, status.st_ino))
            self.check_access(folder)
            for name in self.names(folder.path):
                if name.startswith(".") or not examines(folder.path, name):
                    continue
                child = folder / name
                if self.is_folder(child.path):
                    queue.append(child)
                elif self.is_file(child.path):
                    yield child

    # Reading files

    def load(self, place: ScopedPath, file_format: Format | None = None) -> ConfigFile | None:
        """Parse a file. Return None if it is missing, or if it is unreadable, which is reported."""
        if not self.exists(place.path):
            return None
        parsed = self._parse(place.path, file_format or format_of(place.path))
        if isinstance(parsed, str):
            self.reject(place, parsed)
            return None
        return ConfigFile(place.path, place.scope, parsed)

    def load_all(
        self, places: Iterable[ScopedPath], file_format: Format | None = None
    ) -> list[ConfigFile]:
        """Parse the files that exist, leaving out and reporting unreadable ones."""
        return [config for place in unique(places) if (config := self.load(place, file_format))]

    def peek(self, path: Path, file_format: Format = "JSON") -> Document:
        """Return a file's contents. A missing or unreadable one is empty, and unreported."""
        parsed = self._parse(path, file_format) if self.exists(path) else {}
        return {} if isinstance(parsed, str) else parsed

    def text(self, path: Path) -> str:
        """Return a file's text. A missing or unreadable one is empty, and unreported."""
        try:
            return self._read(path) if self.is_file(path) else ""
        except ConfigError:
            return ""

    def content(self, path: Path) -> bytes:
        """Return a file's bytes. A missing or unreadable one is empty, and unreported."""
        if path not in self._contents:
            held, data = self.machine.held, None
            if self.is_file(path):
                with suppress(ConfigError):
                    data = (
                        read_config(path) if held is None else held[path].encode(errors="replace")
                    )
            self._contents[path] = data or b""
        return self._contents[path]

    def size(self, path: Path) -> int:
        """Return the number of bytes in a file, which is 0 if it is missing."""
        status = self._cached_status(path)
        return status.st_size if status else 0

    def head(self, path: Path) -> bytes:
        """Return a file's first four bytes, which is enough to hold a byte order mark."""
        if not self.is_file(path):
            return b""
        try:
            with path.open("rb") as file:
                return file.read(4)
        except OSError:
            return b""

    def _parse(self, path: Path, file_format: Format) -> Document | str:
        """Return the parsed document, or the reason why there is none."""
        key, stamp = (path, file_format), _stamp(self._cached_status(path))
        if key not in self._parsed or self._parsed[key][0] != stamp:
            try:
                self._parsed[key] = stamp, parse_document(self._read(path), file_format, str(path))
            except ConfigError as error:
                self._parsed[key] = stamp, error.reason
        return self._parsed[key][1]

    def _read(self, path: Path) -> str:
        return read_text(path) if self.machine.held is None else self.machine.held.get(path, "")

    def _status(self, path: Path) -> os.stat_result | None:
        held = self.machine.held
        if held is None:
            return _status(path) if self._may_see(path) else None
        is_folder = path.is_relative_to(self.machine.home) and any(path in p.parents for p in held)
        mode = stat.S_IFREG if path in held else stat.S_IFDIR if is_folder else 0
        return os.stat_result((mode, hash(path), *[0] * 8)) if mode else None

    def _may_see(self, path: Path) -> bool:
        """Return False for a path that leads out of a repository which is judged alone."""
        if not self.machine.repository_only:
            return True
        try:
            return any(
                path.is_relative_to(root) and Path(os.path.realpath(path)).is_relative_to(root)
                for root in self.machine.project_folders[:1]
            )
        except ValueError:
            return False

    def _is_unreadable(self, folder: Path) -> bool:
        is_real = self.machine.held is None and self.is_folder(folder)
        return is_real and not os.access(folder, os.R_OK | os.X_OK)

    def _mode(self, path: Path) -> int:
        status = self._cached_status(path)
        return status.st_mode if status else 0

    def _cached_status(self, path: Path) -> os.stat_result | None:
        # The status is taken before the read, so that a write in between shows as a change.
        if path not in self._statuses:
            self._statuses[path] = self._status(path)
        return self._statuses[path]


def _status(path: Path) -> os.stat_result | None:
    """Return the status of what the path leads to, or of the link if it leads nowhere."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):  # A ValueError means that no file can have this name.
        return None
    try:
        return os.stat(path) if stat.S_ISLNK(status.st_mode) else status
    except OSError:
        return status


def _stamp(status: os.stat_result | None) -> Stamp | None:
    return stamp_of(status) if status else None


def programs_on_path(files: Files, names: Iterable[str]) -> dict[str, str]:
    """Return the path of each of `names` that a shell would find. None of them is run."""
    if files.machine.repository_only:  # PATH may lead into the project, as to its .venv.
        return {}
    env = files.machine.env
    windows = files.machine.platform == "windows"
    suffixes = [""]
    if windows:
        suffixes = [each for each in (env.get("PATHEXT") or _DEFAULT_PATHEXT).split(";") if each]
    fold = str.lower if windows else str
    candidates = [(name, fold(name + suffix)) for name in names for suffix in suffixes]

    programs: dict[str, str] = {}
    for written in env.get("PATH", "").split(";" if windows else ":"):
        folder = Path(written.strip('"') if windows else written)
        # What a relative entry finds belongs to the working directory, not to the machine.
        if not folder.is_absolute():
            continue
        listed = {fold(name): name for name in files.names(folder)}
        for name, file in candidates:
            if file in listed and name not in programs and files.is_program(folder / listed[file]):
                programs[name] = str(folder / listed[file])
    return programs


def check_container(files: Files, config: ConfigFile, keys: Keys, kind: type = dict) -> bool:
    """Return whether the value at `keys` is a `kind` or absent, and report the file if not."""
    for depth in range(1, len(keys) + 1):
        expected = kind if depth == len(keys) else dict
        if not isinstance(dig(config.data, *keys[:depth]), expected | None):
            key, noun = ".".join(keys[:depth]), "a map" if expected is dict else "a list"
            files.reject(config, f"{key!r} is not {noun}", f"Make it {noun}, or remove it.")
            return False
    return True


def load_to_edit(
    files: Files, path: Path, file_format: Format, keys: Keys, kind: type = dict
) -> ConfigFile:
    """Parse a file that is to be edited, which may not exist yet.

    Raises `ConfigError` if it is unreadable, or if `keys` lead to something other than a `kind`.
    """
    if not files.exists(path):
        return ConfigFile(path)
    config = files.load(ScopedPath(path), file_format)
    if config and check_container(files, config, keys, kind):
        return config
    reason = next(problem.message for problem in files.problems if problem.path == str(path))
    raise ConfigError(str(path), reason)
