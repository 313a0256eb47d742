"""Match paths against glob patterns, with the meaning that picomatch gives them.

On the hook path.
"""

from __future__ import annotations

import sys

from ambit_core.context.glob_engine import END, MatchState, PathBits, parse
from ambit_core.context.paths import normalised

TYPE_CHECKING = False
if TYPE_CHECKING:
    from functools import lru_cache

    from ambit_core.context.glob_engine import Step
else:  # This is the compiled half of `functools`, whose other half would slow a hook by a tenth.
    from _functools import _lru_cache_wrapper

    def lru_cache(maxsize: int) -> object:
        return lambda function: _lru_cache_wrapper(function, maxsize, False, tuple)


_SPECIAL = '\\*?+@!|()[]{}"'
_AS_STARS = str.maketrans(_SPECIAL, "*" * len(_SPECIAL))
_ESCAPED = str.maketrans({character: "\\" + character for character in _SPECIAL + "^$"})
_LONGEST = 65_536


def matches(pattern: str, path: str) -> bool:
    """Return whether a path matches a guideline's glob pattern.

    Wildcards do not match a name that starts with a dot. A malformed or empty pattern matches
    nothing.

    Args:
        pattern: A glob such as `src/**/*.{ts,tsx}`.
        path: A path relative to the project.
    """
    return _matches(pattern, path, dots=False)


def matches_with_dots(pattern: str, path: str) -> bool:
    """Return whether `path` matches `pattern` if wildcards also match a leading dot."""
    return _matches(pattern, path, dots=True)


def skips_dot_folder(pattern: str, path: str) -> bool:
    """Return whether `pattern` misses `path` only because a name in it starts with a dot."""
    return not matches(pattern, path) and matches_with_dots(pattern, path)


def literal_prefix(pattern: str) -> str:
    """Return the text that every normalised path which matches `pattern` starts with."""
    pattern = _without_dot_slash(pattern)
    if "|" in pattern and _has_bare_bar(pattern):
        return ""
    prefix = pattern.translate(_AS_STARS).partition("*")[0]
    return prefix.removesuffix("/") if pattern.startswith("**", len(prefix)) else prefix


def escape(text: str) -> str:
    """Return a pattern that matches exactly the path `text`."""
    return text.translate(_ESCAPED)


def _matches(pattern: str, path: str, *, dots: bool) -> bool:
    if not pattern or not path:
        return False
    if pattern == path:
        return True
    path = normalised(path)
    negated, folder, step = _compile(pattern)
    if path == _without_dot_slash(pattern):
        return True
    if step is None:
        return False
    if not path.startswith(folder):
        return negated
    text = _path_bits(path, dots)
    return bool(step(MatchState(text), END) & text.start >> len(_units(folder))) != negated


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> tuple[bool, str, Step | None]:
    """Split a glob into whether it is negated, its literal folders, and a matcher for the rest."""
    plain = _without_dot_slash(pattern)
    marks = len(plain) - len(plain.lstrip("!"))
    if marks and plain.startswith("(", marks):
        marks -= 1
    plain = _without_dot_slash(plain[marks:])
    negated = marks % 2 == 1
    folder = plain[: len(literal_prefix(plain)) + 1].rpartition("/")[0]
    return negated, folder, _parsed(plain[len(folder) :], not negated)


@lru_cache(maxsize=4096)
def _parsed(rest: str, folder_names: bool) -> Step | None:
    try:
        return parse(_units(rest), folder_names=folder_names) if len(rest) <= _LONGEST else None
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _path_bits(path: str, dots: bool) -> PathBits:
    return PathBits(_units(path), dots=dots)


def _units(text: str) -> str:
    """Return `text` with one character for each UTF-16 unit, which is what `?` matches."""
    if text.isascii():
        return text
    codec = "utf-16-le" if sys.byteorder == "little" else "utf-16-be"
    return "".join(map(chr, memoryview(text.encode(codec, "surrogatepass")).cast("H")))


def _without_dot_slash(pattern: str) -> str:
    return pattern.removeprefix("./")


def _has_bare_bar(pattern: str) -> bool:
    """Return whether `pattern` may hold a `|` outside parentheses, which splits all of it."""
    if "\\" in pattern or "[" in pattern or pattern.count("(") != pattern.count(")"):
        return True
    depth = 0
    for character in pattern:
        depth += (character == "(") - (character == ")")
        if depth < 0 or (character == "|" and depth == 0):
            return True
    return False
