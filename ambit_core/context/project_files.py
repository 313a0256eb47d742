"""List and fingerprint a project's own files: those not ignored by git, installed or generated."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from ambit_core._base.errors import GuidelineError
from ambit_core._base.files import decode
from ambit_core.context.file_index import FileIndex
from ambit_core.context.serialization import is_utf8
from ambit_core.context.sources import (
    FINGERPRINT_DIGITS,
    LARGEST_SOURCE,
    read_source_text,
    text_fingerprint,
)

_SKIPPED = {".git", ".hg", ".svn", ".aegis", "aegis-share", "node_modules", "__pycache__"}
_MARKS_OF_GENERATED_FOLDERS = {"pyvenv.cfg", "CACHEDIR.TAG"}
_GIT_SECONDS = 30

_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_EXPORT = r"""(?mx) ^[ \t]*+ export \b \s*+ (?:
    (default) \b
  | (?:type \s*+)? \{ ([^{}]*+) \}
  | \* \s*+ (?: as \s++ ([\w$]++) | from \s*+ ['"] ([^'"\n]++) )
  | (?: (?:declare|abstract|async) \s++ ){0,2}
    (?: const \s++ enum | const | let | var | function | class | interface | type | enum
      | namespace ) [\s*]++ ([\w$]++)
)"""


def project_files(root: Path) -> list[str]:
    """Return the project's own files, relative to `root` and sorted. Links are not followed."""
    files: list[str] = []
    folders, ignored = [""], ignored_by_git(root)
    while folders:
        folder = folders.pop()
        for entry in _entries(root / folder, is_root=not folder):
            path = folder + entry.name
            if entry.is_dir(follow_symlinks=False) and f"{path}/" not in ignored:
                folders.append(f"{path}/")
            elif entry.is_file(follow_symlinks=False) and path not in ignored:
                files.append(path)
    return sorted(files)


def ignored_by_git(root: Path) -> set[str]:
    """Return the paths that git ignores, with a slash after each folder.

    The result is empty outside a repository, and where git is not installed.
    """
    listing = "ls-files -z --others --ignored --exclude-standard --directory"
    # A repository's own settings can name a monitor, which git would run.
    command = ["git", "-c", "core.fsmonitor=false", *listing.split()]
    try:
        done = subprocess.run(
            command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return set()
    return set(os.fsdecode(done.stdout).split("\0"))


def _entries(folder: Path, *, is_root: bool) -> list[os.DirEntry[str]]:
    try:
        entries = list(os.scandir(folder))
    except OSError:
        return []
    if not is_root and any(entry.name in _MARKS_OF_GENERATED_FOLDERS for entry in entries):
        return []
    return [entry for entry in entries if entry.name not in _SKIPPED and is_utf8(entry.name)]


def export_names(typescript: str) -> set[str]:
    """Return the names that a TypeScript module exports."""
    names: set[str] = set()
    for default, listed, *named in re.findall(_EXPORT, typescript):
        entries = re.sub(r"//.*|/\*[^*/]*\*/", "", listed).split(",")
        names.update([default, *named], (each.split()[-1] for each in entries if each.strip()))
    return names - {""}


class ProjectTree:
    """The project's files as one scan sees them. Each is listed or read only when it is needed."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._fingerprints: dict[str, str] = {}
        self._texts: dict[str, dict[str, str]] = {}

    def listing(self, pattern: str) -> dict[str, str]:
        """Return a hash of each file that matches `pattern`, by path, dotfiles included."""
        matching = sorted(self._index.matching(pattern, dots=True))
        for file in matching:
            if file not in self._fingerprints:
                self._fingerprints[file] = _fingerprint(self.root / file)
        return {file: self._fingerprints[file] for file in matching}

    def find_text(self, fingerprint: str, suffix: str) -> str | None:
        """Return a file with this suffix and this `text_fingerprint`, if there is one."""
        if suffix not in self._texts:
            self._texts[suffix] = dict(self._read_texts(suffix))
        return self._texts[suffix].get(fingerprint)

    def _read_texts(self, suffix: str) -> Iterator[tuple[str, str]]:
        for file in reversed(self._files):
            if os.path.splitext(file)[1] == suffix:
                try:
                    yield text_fingerprint(read_source_text(self.root, file)), file
                except GuidelineError:
                    continue

    @cached_property
    def _files(self) -> list[str]:
        return project_files(self.root)

    @cached_property
    def _index(self) -> FileIndex:
        return FileIndex(self._files)


def _fingerprint(path: Path) -> str:
    """Return a hash of a file's content or, for TypeScript, only of the names that it exports."""
    try:
        if (size := path.stat().st_size) > LARGEST_SOURCE:
            return f"{size} bytes"
        content = path.read_bytes().replace(b"\r\n", b"\n")
    except OSError:
        return "unreadable"
    if path.suffix in _TYPESCRIPT:
        content = " ".join(sorted(export_names(decode(content, "replace")))).encode()
    return hashlib.sha256(content).hexdigest()[:FINGERPRINT_DIGITS]
