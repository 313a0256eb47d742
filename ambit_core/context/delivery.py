"""Decide which guidelines and rules to hand an agent as it reads or edits a file, and word them.

A conversation gets each text once, whichever file or document holds it. This module is on the hook
path.
"""

from __future__ import annotations

import os
import sys
import time
from zlib import adler32, crc32

from ambit_core._base.named_tuple import NamedTuple
from ambit_core.context.packing import Guidance, has_more, pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Self

    from ambit_core._base.knowledge import Document
    from ambit_core.context.packing import Cap

_KEPT_SECONDS = 30 * 24 * 3600
_LONGEST_TURN_SECONDS = 120
"""How long a turn is assumed to last at most, in case the runtime never reports its end."""
_GIVEN, _PARTLY, _LOADED = "given", "partly", "loaded"
_TURN, _FILES, _BEGUN = "turn", "files", "begun"
_HOLDING_KINDS = ("constraint", "rule")
_LONGEST_NAME = 200
_FILES_NAMED = 3


class _Mark(NamedTuple):
    """What a conversation has of one text."""

    state: str
    """Whether the hook gave it, gave part of it or none yet, or the runtime loaded it."""
    fingerprint: str
    sections: str
    """The `Guidance.given` of a text that came in part, such as `0:120,3:800`."""
    place: int
    """The number of the line that records this."""


class Hold(NamedTuple):
    """The words with which an edit is refused until the agent has read what applies to it."""

    reason: str
    context: str
    """Text for the model that is no part of the refusal, in a runtime that can add such text."""


class SeenTexts:
    """The texts that one conversation has been given, kept in a small append-only file.

    The file is locked inside the `with` block, so only one of several parallel calls delivers a
    text.
    """

    def __init__(self, folder: str, *reader: str) -> None:
        """Choose the file in `folder` by `reader`: the conversation and the subagent."""
        whole = "\0".join(reader)
        plain = "".join(each for each in whole if each.isascii() and each.isalnum())
        self._folder = folder
        self._path = os.path.join(folder, f"{plain[:100]}-{fingerprint(whole)}")

    def __enter__(self) -> Self:
        if not self.exists():
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            self._prune()
        self._file = open(self._path, "a+b", 0)
        self._file.seek(0)
        _lock(self._file.fileno())
        self._lines = self._file.read().decode(errors="replace").splitlines()
        self._places = {line: place for place, line in enumerate(self._lines)}
        # A later version of a text replaces the earlier, which is news again if it comes back.
        self._by_id: dict[str, _Mark] = {}
        for place, line in enumerate(self._lines):
            if len(fields := line.split("\t")) == len(_Mark._fields):
                state, digest, sections, name = fields
                self._by_id[name] = _Mark(state, digest, sections, place)
        marks = sorted(self._by_id.values(), key=lambda mark: (mark.state != _PARTLY, mark.place))
        self._by_text = {mark.fingerprint: mark for mark in marks}
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def exists(self) -> bool:
        """Return whether anything was ever recorded for the conversation."""
        return os.path.exists(self._path)

    def mark_of(self, item: Guidance) -> _Mark | None:
        """Return what the conversation has of this text, under any name."""
        return self._by_text.get(fingerprint(item.text))

    def was_given(self, item: Guidance) -> bool:
        """Return whether the hook has given the conversation this text in full."""
        mark = self.mark_of(item)
        return mark is not None and mark.state == _GIVEN

    def has_other_version(self, item: Guidance) -> bool:
        """Return whether the conversation has another text from the same file or document."""
        mark = self._by_id.get(ascii(item.id))
        return mark is not None and mark.fingerprint != fingerprint(item.text)

    def was_given_this_turn(self, item: Guidance) -> bool:
        """Return whether `item` was given so recently that the model cannot have read it.

        This is always false for a runtime that does not report the end of a turn.
        """
        mark, turn = self.mark_of(item), self._places.get(_TURN, len(self._lines))
        if not mark or mark.state == _LOADED or mark.place < turn:
            return False
        return time.time() - os.fstat(self._file.fileno()).st_mtime < _LONGEST_TURN_SECONDS

    def was_answered(self, files: Sequence[str]) -> bool:
        """Return whether the conversation has been given something for exactly these files."""
        return _files_line(files) in self._places

    def begin(self, repository: str) -> bool:
        """Record that the conversation has used a repository, and return whether that is new."""
        line = f"{_BEGUN} {repository!a}"
        if line not in self._places:
            self._append([line])
        return line not in self._places

    def record_loaded(self, items: Iterable[Guidance]) -> None:
        """Record the texts that the runtime has given its model by itself."""
        marks = ((each, self._by_id.get(ascii(each.id))) for each in items)
        new = [
            each
            for each, mark in marks
            if not mark or mark.state == _PARTLY or self.has_other_version(each)
        ]
        self._record(_LOADED, new)

    def record(
        self, files: Sequence[str], given: Iterable[Guidance], partly: Iterable[Guidance]
    ) -> None:
        """Record the texts that were given for some files in full, and those given in part."""
        self._append([_files_line(files)])
        self._record(_GIVEN, given)
        self._record(_PARTLY, partly)

    def end_turn(self) -> None:
        """Record that the model has received everything given so far."""
        if self._lines[-1:] != [_TURN]:
            self._append([_TURN])

    def forget(self) -> None:
        """Forget every text, because the model's context has been emptied."""
        self._file.truncate(0)

    def _record(self, state: str, items: Iterable[Guidance]) -> None:
        lines = []
        for each in items:
            sections = ",".join(f"{number}:{size}" for number, size in each.given.items())
            mark = _Mark(state, fingerprint(each.text), sections, len(self._lines))
            self._by_text[mark.fingerprint] = self._by_id[ascii(each.id)] = mark
            lines.append(f"{state}\t{mark.fingerprint}\t{sections}\t{each.id!a}")
        self._append(lines)

    def _append(self, lines: list[str]) -> None:
        # The line break comes first, so a write that was cut short spoils no later one.
        self._file.write("".join(f"\n{line}" for line in lines).encode())

    def _prune(self) -> None:
        oldest = time.time() - _KEPT_SECONDS
        for entry in os.scandir(self._folder):
            try:
                if entry.stat().st_mtime < oldest:
                    os.unlink(entry)
            except OSError:  # Another conversation is pruning too.
                continue


def _lock(descriptor: int) -> None:
    """Lock a file exclusively until it is closed."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)


def fingerprint(text: str) -> str:
    """Return a short hash of a text, whatever its spacing and a title such as `# AGENTS.md`."""
    words = text.encode(errors="replace").split()
    is_titled = len(words) > 2 and words[0] == b"#" and words[1].endswith(b".md")
    data = b" ".join(words[2:] if is_titled else words)
    # Importing `hashlib` would slow every call.
    return f"{crc32(data):08x}{adler32(data):08x}"


def _files_line(files: Sequence[str]) -> str:
    return f"{_FILES} {fingerprint(' '.join(files))}"


def guidance_in(document: Document) -> Guidance:
    """Return an approved document as a text to deliver."""
    heading = f"{document.title[:_LONGEST_NAME]} ({document.kind} {document.doc_id})"
    file = f"read {document.source_path} or " if document.source_path else ""
    source = f"{file}run `aegis list {document.doc_id}`"
    return Guidance(document.doc_id, heading, document.content.strip(), source, document.kind)


def hold_for(
    files: Sequence[str], items: Sequence[Guidance], seen: SeenTexts, cap: Cap, *, adds_text: bool
) -> Hold | None:
    """Return what blocks an edit until the agent has read its files' constraints and rules.

    The unseen texts come with it, and are recorded as given. Return None if the edit may go ahead.
    `adds_text` says whether the runtime shows its model a hold's `context`.
    """
    new = _news(files, items, seen, is_edit=True)
    is_retry = seen.was_answered(files)
    constraints = [each for each in new if each.kind == "constraint"]
    rules = [each for each in new if each.kind == "rule" and not (is_retry and seen.mark_of(each))]
    if not (constraints or rules):
        binding = (each for each in items if each.kind in _HOLDING_KINDS)
        just_given = [each for each in binding if seen.was_given_this_turn(each)]
        return Hold(_same_turn_reason(just_given), _reminder(just_given)) if just_given else None
    reason = _hold_reason(files, "constraints" if constraints else "rules")
    # If another hook refuses the edit too, the model may get only that reason, but all the context.
    is_in_context = adds_text and not constraints
    text, whole, partial = pack(_offer_opening(files) if is_in_context else reason, new, files, cap)
    # A constraint too long to fit counts as given, or it would hold the edit again and again.
    begun = [each for each in partial if each.kind == "constraint" and each.given]
    seen.record(files, [*whole, *begun], [each for each in partial if each not in begun])
    return Hold(reason, text) if is_in_context else Hold(text, _reminder([*constraints, *rules]))


def context_for(
    files: Sequence[str], items: Sequence[Guidance], seen: SeenTexts, cap: Cap
) -> str | None:
    """Return what is new to the conversation as one text, and record it."""
    if not (new := _news(files, items, seen, is_edit=False)):
        return None
    text, whole, partial = pack(_offer_opening(files), new, files, cap)
    seen.record(files, whole, partial)
    return text


def _news(
    files: Sequence[str], items: Sequence[Guidance], seen: SeenTexts, *, is_edit: bool
) -> list[Guidance]:
    """Return one copy of each text that the conversation lacks, with the constraints first.

    A text that came in part before has more for other files, if a section speaks of them. An edit
    gets the rest of a constraint.
    """
    new: dict[str, Guidance] = {}
    for item in sorted(items, key=lambda each: each.kind != "constraint"):
        mark = seen.mark_of(item)
        if not mark:
            if seen.has_other_version(item):
                item = item._replace(heading=f"{item.heading}, which has changed")
        elif mark.state != _PARTLY:
            continue
        elif mark.sections:
            pairs = (each.split(":") for each in mark.sections.split(","))
            item = item._replace(
                given={int(number): int(size) for number, size in pairs},
                relevant_only=not (is_edit and item.kind == "constraint"),
            )
            if (item.relevant_only and seen.was_answered(files)) or not has_more(item, files):
                continue
        new.setdefault(fingerprint(item.text), item)
    return list(new.values())


def _reminder(items: Sequence[Guidance]) -> str:
    """Return a line that says how to get what holds an edit, in case the reason is not shown."""
    sources = _listed([each.source for each in items])
    return f"Guidelines apply to this edit. If its error does not hold them, {sources}."


def _offer_opening(files: Sequence[str]) -> str:
    return f"This project's guidelines for {_listed(files)}. Follow them when you edit."


def _hold_reason(files: Sequence[str], what: str) -> str:
    return (
        f"This edit was not made, because {what} that you have not seen apply to "
        f"{_listed(files)}. Read them, then make the edit again so that it follows them. "
        "They will not hold it back twice."
    )


def _same_turn_reason(items: Sequence[Guidance]) -> str:
    return (
        "This edit was not made, because you wrote it before you were given "
        f"{_listed([each.heading for each in items])} with another call of this turn. "
        "Read that text, then make the edit again so that it follows it."
    )


def _listed(names: Sequence[str]) -> str:
    first = ", ".join(name[-_LONGEST_NAME:] for name in names[:_FILES_NAMED])
    others = len(names) - _FILES_NAMED
    return f"{first} and {others} more" if others > 0 else first
