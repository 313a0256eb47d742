"""Find the files that match a pattern, without trying it on every file of a project."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from ambit_core.context.globs import matches, matches_with_dots
from ambit_core.context.paths import normalised

_FEW_FILES = 200
_MOST_VARIANTS = 64
_CHOICE = re.compile(r"\{([\w./*-]+(?:,[\w./*-]+)+)\}")
# An escaped mark, a wildcard or simple group, or the rest of a pattern from any other mark on.
_SPECIAL = re.compile(
    r"""(?xs) \\([()\[\]{}+@!^$])
    | ([*?] (?!\() | [*?+@]? \([\w.|*-]+\) | \[[\w.^-]+\]) \+?
    | [\\*?+@!()\[\]{}"] .*"""
)


class FileIndex:
    """A list of files, indexed by each name in their paths."""

    def __init__(self, files: Iterable[str]) -> None:
        self._files = dict.fromkeys(files)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for file in self._files:
            for name in normalised(file).split("/"):
                self._by_name[name].append(file)
        self._holding = cache(self._find_holding)

    def matching(self, pattern: str, *, dots: bool = False) -> Iterator[str]:
        """Yield each file that matches a pattern. With `dots`, wildcards match a leading dot."""
        is_match = matches_with_dots if dots else matches
        candidates = dict.fromkeys(
            file for each in _variants(pattern) for file in self._fewest(each)
        )
        candidates |= {each: None for each in (pattern, normalised(pattern)) if each in self._files}
        return (file for file in candidates if is_match(pattern, file))

    def under(self, folder: str) -> Iterator[str]:
        """Yield each file in a folder, which ends in a slash or is empty for the root."""
        lists = [self._by_name.get(name, []) for name in folder.split("/")[:-1]]
        return (
            file
            for file in (min(lists, key=len) if lists else self._files)
            if file.startswith(folder)
        )

    def ending_in(self, path: str) -> bool:
        """Return whether some file or folder has a path that ends in these whole names."""
        holders = min((self._by_name.get(name, ()) for name in path.split("/")), key=len)
        return any(f"/{path}/" in f"/{file}/" for file in holders)

    def _fewest(self, pattern: str) -> Sequence[str]:
        """Return the shortest list of files that holds every match of a pattern."""
        plain = _SPECIAL.sub(lambda found: found[1] or "*", pattern)
        if "|" in re.sub(r"\([\w.|*-]+\)", "", pattern):
            plain = "*"
        names = [name for name in plain.split("/") if name not in ("", ".")]
        lists: list[Sequence[str]] = [self._by_name.get(n, ()) for n in names if "*" not in n]
        if not lists or min(map(len, lists)) > _FEW_FILES:
            pieces = (piece for name in names if "*" in name for piece in name.split("*"))
            lists += map(self._holding, filter(None, pieces))
        return min(lists, key=len) if lists else list(self._files)

    def _find_holding(self, piece: str) -> list[str]:
        return [file for name, files in self._by_name.items() if piece in name for file in files]


def _variants(pattern: str) -> list[str]:
    """Spell out the first few choices in braces, so that `*.{c,h}` gives `*.c` and `*.h`."""
    variants = [pattern]
    while len(variants) < _MOST_VARIANTS and (choice := _CHOICE.search(variants[0])):
        before, after = variants[0][: choice.start()], variants[0][choice.end() :]
        if any(mark in before for mark in '\\[{("') or ".." in choice[1] or after[:1] in ("+", "("):
            break
        variants = [*variants[1:], *(before + each + after for each in choice[1].split(","))]
    return variants
