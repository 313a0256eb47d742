"""Look for signs on a machine: variables that are set, paths that exist and a project's files.

No file is opened here, so a file of credentials is never read.
"""

import heapq
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from ambit_core._base.wildcards import matches_wildcard
from ambit_core.runtimes.files import Files

_MOST_NAMES = 500
"""The most names that are taken from one folder."""
_DEEPEST = 3
# What is in these folders was downloaded or built, or is about the project and not part of it.
_SKIPPED = frozenset({
    "__pycache__", "_build", "bower_components", "build", "coverage", "deps", "dist", "doc", "docs",
    "env", "example", "examples", "external", "fixtures", "managed_components", "node_modules",
    "obj", "out", "pods", "samples", "site-packages", "target", "templates", "test", "testdata",
    "tests", "third-party", "third_party", "tmp", "vendor", "venv",
})  # fmt: skip
# These hold a monorepo's members, so they are searched first and do not count as a level.
_WORKSPACES = frozenset({"apps", "crates", "libs", "modules", "packages", "projects", "services"})


class Signs:
    """The signs that one machine shows, each looked for when it is asked about.

    Args:
        files: The machine's files.
        most_folders: The most folders of the project that are listed.
    """

    def __init__(self, files: Files, most_folders: int) -> None:
        self.files, self._most_folders = files, most_folders

    def on_machine(self, signs: Iterable[str]) -> bool:
        """Return whether any of the signs is a variable that is set or a path that exists."""
        machine = self.files.machine
        for sign in signs:
            if sign.startswith("$"):
                names = (name for name in machine.env if matches_wildcard(sign[1:], name))
                if any(map(machine.env.get, names)):
                    return True
            elif any(map(self.files.exists, self._paths(sign))):
                return True
        return False

    def in_project(self, signs: Iterable[str]) -> Path | None:
        """Return the project's outermost file or folder whose name matches one of the signs."""
        patterns = [each for each in signs if not each.startswith(("$", "~/", "/", "config:"))]
        for folder, names in self._walk() if patterns else ():
            for pattern in patterns:
                # A test of the fixed end first saves most of the calls to the matcher.
                end = pattern.rpartition("*")[2]
                for name in names:
                    if name.endswith(end) and matches_wildcard(pattern, name):
                        return folder / name
        return None

    @cached_property
    def listings(self) -> list[tuple[Path, list[str]]]:
        """The project's folders, outermost first, each with the names in it."""
        return list(self._walk())

    def _paths(self, sign: str) -> list[Path]:
        machine, sign = self.files.machine, sign.replace("%20", " ")
        if sign.startswith("~/"):
            return [machine.home / sign[2:]]
        if sign.startswith("/"):
            return [machine.system_root / sign[1:]]
        if not sign.startswith("config:"):
            return []
        data = machine.folder("XDG_DATA_HOME", machine.home / ".local/share")
        folders = [machine.xdg_config, machine.app_config, data]
        if machine.platform == "macos":
            folders.append(machine.home / "Library/Preferences")
        return [each / sign.removeprefix("config:") for each in dict.fromkeys(folders)]

    def _walk(self) -> Iterator[tuple[Path, list[str]]]:
        files = self.files
        roots = [each.path for each in files.project_folders if each.scope == "project"]
        queue, seen = [(0, number, root) for number, root in enumerate(roots)], set(roots)
        for _ in range(self._most_folders):
            if not queue:
                return
            depth, _, folder = heapq.heappop(queue)
            names = files.names(folder)[:_MOST_NAMES]
            yield folder, names
            for name in filter(_may_be_source_folder, names) if depth < _DEEPEST else ():
                child = folder / name
                if child not in seen and len(seen) < 4 * self._most_folders:
                    seen.add(child)
                    if files.is_folder(child):
                        level = depth if name in _WORKSPACES else depth + 1
                        heapq.heappush(queue, (level, len(seen), child))


def _may_be_source_folder(name: str) -> bool:
    """Judge by the name alone, which saves a look at each file. `Shop.Api` may be a folder."""
    stem, dot, suffix = name.rpartition(".")
    return bool(stem) and suffix[:1].isupper() if dot else name.lower() not in _SKIPPED
