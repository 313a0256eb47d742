"""Fit guidelines and rules into the text that one hook may give a model. On the hook path.

What does not fit whole comes as its most relevant sections, with the place to read the rest.
"""

from __future__ import annotations

import sys

from ambit_core._base.named_tuple import NamedTuple
from ambit_core.context.rule_text import is_heading, marked_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

_LEAST_EXCERPT = 500
"""The least room that is worth giving to a text that does not fit whole."""
_WAITING = "\n\n{} more will come with your next call on these files."
_PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
_AS_SPACES = str.maketrans(_PUNCTUATION, " " * len(_PUNCTUATION))
_LANGUAGES = {
    "py": "python",
    "ts": "typescript",
    "tsx": "typescript",
    "js": "javascript",
    "jsx": "javascript",
    "rs": "rust",
    "rb": "ruby",
    "kt": "kotlin",
    "sh": "shell",
}
_HEADING_WEIGHT = 3


class Cap(NamedTuple):
    """The longest text that a runtime passes to its model, and how that runtime measures text."""

    limit: int
    size_of: Callable[[str], int]


class Guidance(NamedTuple):
    """A text for an agent, which is an approved document or a rule file."""

    id: str
    """The document's id or the file's path, which stays the same when the text changes."""
    heading: str
    text: str
    source: str
    """How to get the whole text, such as `read AGENTS.md`."""
    kind: str
    """The document's kind, or `rule` for a rule file."""
    given: Mapping[int, int] = {}
    """How many characters the agent already has of each section, by the section's number."""
    relevant_only: bool = False
    """Whether to leave out the sections that say nothing of the files at hand."""


class PackedText(NamedTuple):
    """The text for a model, within a cap."""

    text: str
    whole: list[Guidance]
    """What the agent now has in full."""
    partial: list[Guidance]
    """The others, each with the sections that the agent now has, which may be none."""


class _Excerpt(NamedTuple):
    text: str
    item: Guidance
    """The guidance, with this excerpt counted as given."""
    is_whole: bool = False


def pack(opening: str, items: Sequence[Guidance], files: Sequence[str], cap: Cap) -> PackedText:
    """Join texts in order. Each gets some room, and the earlier ones get first what is left."""
    excerpts = [_uncut(each, files, cap) for each in items]
    sizes = [cap.size_of(each.text) for each in excerpts]
    waiting = 0
    if cap.size_of(opening) + sum(sizes) > cap.limit:
        spare = cap.limit - cap.size_of(opening + _WAITING.format(len(items)))
        rooms = _rooms(items, sizes, Cap(spare, cap.size_of))
        spare, waiting = spare - sum(rooms), rooms.count(0)
        sharers = sum(0 < room < size for room, size in zip(rooms, sizes, strict=True))
        for at, room in enumerate(rooms):
            if not room:
                excerpts[at] = _Excerpt("", items[at])
            elif room < sizes[at]:
                excerpts[at] = _excerpt(items[at], files, Cap(room + spare // sharers, cap.size_of))
                spare, sharers = spare + room - cap.size_of(excerpts[at].text), sharers - 1
    closing = _WAITING.format(waiting) if waiting else ""
    return PackedText(
        "".join([opening, *(each.text for each in excerpts), closing]),
        whole=[each.item for each in excerpts if each.is_whole],
        partial=[each.item for each in excerpts if not each.is_whole],
    )


def has_more(item: Guidance, files: Sequence[str]) -> bool:
    """Return whether there is a section of `item` left to give for these files."""
    return bool(_ranked_sections(item, files))


def _rooms(items: Sequence[Guidance], sizes: list[int], cap: Cap) -> list[int]:
    """Return the room that each text is sure of: its size, enough for an excerpt, or none."""
    rooms, spare = [], cap.limit
    for each, size in zip(items, sizes, strict=True):
        least = min(size, cap.size_of(_framed(each, "")) + _LEAST_EXCERPT)
        wanted = size if each.kind == "constraint" and size <= spare else least
        rooms.append(wanted if wanted <= spare else 0)
        spare -= rooms[-1]
    for at, size in enumerate(sizes):
        if rooms[at] and size - rooms[at] <= spare:
            spare, rooms[at] = spare - (size - rooms[at]), size
    return rooms


def _uncut(item: Guidance, files: Sequence[str], cap: Cap) -> _Excerpt:
    """Return all that there is to give of a text, whatever its size."""
    if item.given:
        return _excerpt(item, files, cap._replace(limit=sys.maxsize))
    return _Excerpt(f"\n\n--- {item.heading} ---\n{item.text}", item, is_whole=True)


def _framed(item: Guidance, text: str) -> str:
    return f"\n\n--- {item.heading}, in part ---\n{text}\n[For the rest, {item.source}]"


def _excerpt(item: Guidance, files: Sequence[str], cap: Cap) -> _Excerpt:
    """Return the most relevant sections that fit whole, or else the start of a longer one."""
    room = cap.limit - cap.size_of(_framed(item, ""))
    left, given, chosen, skipped = room, dict(item.given), [], []
    for number, text in _ranked_sections(item, files):
        if (size := cap.size_of(text)) <= left:
            left -= size
            chosen.append(text)
            given[number] = given.get(number, 0) + len(text)
        else:
            skipped.append((number, text))
    if skipped and left > room * 3 // 4:
        number, text = skipped[0]
        chosen.append(_start_of(text, cap._replace(limit=left)))
        given[number] = given.get(number, 0) + len(chosen[-1])
    is_whole = not (skipped or item.relevant_only)
    return _Excerpt(_framed(item, "".join(chosen).rstrip()), item._replace(given=given), is_whole)


def _start_of(text: str, cap: Cap) -> str:
    """Return as much of a text as fits, ending with a line or else a word if that loses little."""
    text = text[: cap.limit]
    while (size := cap.size_of(text)) > cap.limit:
        text = text[: len(text) * cap.limit // size]
    ends = (text.rfind(mark) + 1 for mark in ("\n", " "))
    return text[: next((end for end in ends if end > len(text) // 2), None)]


def _ranked_sections(item: Guidance, files: Sequence[str]) -> list[tuple[int, str]]:
    """Return the numbered sections that are not given yet: the opening, then by relevance."""
    sections = _sections(item.text)
    scores = _relevance(sections, files)
    numbers = sorted(range(len(sections)), key=lambda number: (number > 0, -scores[number]))
    return [
        (number, rest)
        for number in numbers
        if (scores[number] or not item.relevant_only)
        and (rest := sections[number][item.given.get(number, 0) :])
    ]


def _sections(text: str) -> list[str]:
    """Split Markdown before each heading. A heading with no text stays with the next one."""
    sections: list[list[str]] = [[]]
    has_text = False
    for line, is_code in marked_lines(text):
        if not is_code and is_heading(line):
            if has_text:
                sections.append([])
            has_text = False
        elif line.strip():
            has_text = True
        sections[-1].append(line)
    return ["\n".join(lines) + "\n" for lines in sections]


def _relevance(sections: list[str], files: Sequence[str]) -> list[float]:
    """Score sections by the words of the files' paths. A word that few use counts more."""
    terms = _words(" ".join(files))
    terms |= _words(" ".join(_LANGUAGES.get(file.rpartition(".")[2], "") for file in files))
    found = [terms & _words(section) for section in sections]
    users = {term: sum(term in each for each in found) for term in set().union(*found)}
    scores = []
    for section, words in zip(sections, found, strict=True):
        heading = _words(section.partition("\n")[0]) if words else set()
        telling = sorted(word for word in words if users[word] < len(sections) or word in heading)
        scores.append(sum((_HEADING_WEIGHT if w in heading else 1) / users[w] for w in telling))
    return scores


def _words(text: str) -> set[str]:
    words = set(text.lower().translate(_AS_SPACES).split())
    return {word.removesuffix("s") if len(word) > 3 else word for word in words if len(word) > 1}
