"""Tell when a hook's matcher can never fire.

Servers add tools of any name, so a matcher is not faulted merely for matching no known tool.
"""

import re
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ambit_core.runtimes.hooks import all_conventions

_NAME_LIST = r"[\w|, -]+"
# Patterns that Python reads otherwise than the runtimes do, or that could take long to try.
_UNJUDGED = r"\(\?<|\\[pPkuceh]|\[\^?\]|\)[*+{]|(?:[*+?{].*){4}|[{,]\d{4}"
_LONGEST_MATCHER = 200


class Matching(NamedTuple):
    """How a runtime compares the matchers of one event with what happened."""

    names: Sequence[str]
    """The built-in values that a matcher is compared with, such as the names of tools."""
    fires: Callable[[str, str], bool]
    """Return whether a matcher fires for a name. It raises `re.error` for a bad pattern."""
    server_prefix: str = ""
    """What stands before a server's name in its tools' names, if plain names match exactly."""


def searches(matcher: str, name: str) -> bool:
    """Return whether a regular expression is found anywhere in a name."""
    return re.search(matcher, name) is not None


def lists_or_searches(separators: str) -> Callable[[str, str], bool]:
    """Return the test of a runtime that takes plain names exactly, and all else as a pattern."""

    def fires(matcher: str, name: str) -> bool:
        if re.fullmatch(_NAME_LIST, matcher):
            return name in map(str.strip, re.split(f"[{separators}]", matcher))
        return searches(matcher, name)

    return fires


class DeadMatcher(NamedTuple):
    """Why all or part of a matcher never fires."""

    why: str
    """The words that follow "the matcher, which"."""
    fix: str
    mended: str = ""
    """The matcher that was meant, if that is certain."""


def why_it_never_fires(matcher: str, matching: Matching) -> DeadMatcher | None:
    """Return what is wrong with a matcher, if all or part of it is dead."""
    if matcher.strip() in ("", "*") or len(matcher) > _LONGEST_MATCHER:
        return None
    if re.search(_UNJUDGED, matcher):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            fired = [name for name in matching.names if matching.fires(matcher, name)]
    except re.error:
        fix = f'Match names, as in "{_example(matching)}", and test file names in the script.'
        return DeadMatcher("is not a valid regular expression, so it never fires", fix)
    words = [each.strip() for each in re.split("[|,]", re.sub(r"^\^?\(?|\)?\$?$", "", matcher))]
    by_folded = {name.lower(): name for name in reversed(matching.names)}
    for word in words:
        name = by_folded.get(word.lower())
        if name and name != word and name not in fired:
            return _misspelt(matcher, word, name, f"never fires for {name}, as case counts")
        server = word.removeprefix(matching.server_prefix)
        if server != word and "__" not in server and re.fullmatch(_NAME_LIST, matcher):
            why = f"never fires for the tools of {server}, as a plain name must match exactly"
            return _misspelt(matcher, word, f"{word}__.*", why)
    return None if fired else _why_nothing_matches(matcher, words, matching)


def _misspelt(matcher: str, word: str, right: str, why: str) -> DeadMatcher:
    # A list with commas or spaces would stop being one if it held a pattern.
    is_sure = "*" not in right or not re.search("[, ]", matcher)
    mended = re.sub(rf"(?<![\w-]){re.escape(word)}(?![\w-])", lambda _: right, matcher)
    return DeadMatcher(why, f'Write "{right}" for "{word}".', mended if is_sure else "")


def _why_nothing_matches(matcher: str, words: list[str], matching: Matching) -> DeadMatcher | None:
    if all(word in matching.names for word in words):
        return DeadMatcher(
            "never fires, as it must be exactly one name", "Give each name its own entry."
        )
    head = re.split(r"[(: ]", matcher)[0]
    if "==" in matcher or (head in matching.names and "mcp" not in matcher):
        name = head if head in matching.names else matching.names[0]
        fix = f'Match the name alone, as in "{name}", and test the arguments in the script.'
        return DeadMatcher("never fires, as it is compared with a name alone", fix)
    kinds = all_conventions().tools
    wanted = [kinds.get(word.lower()) for word in words]
    if not all(wanted):
        return None
    own = [name for name in matching.names if kinds.get(name.lower()) in wanted]
    fix = f'Write "{"|".join(own)}".' if own else f"Use one of {', '.join(matching.names)}."
    return DeadMatcher("never fires, as nothing has that name here", fix)


def _example(matching: Matching) -> str:
    return "|".join(matching.names[:2])
