"""Read the project files that documents are copies of, and tell whether a copy is still current.

A source is a whole file, one of its `## ` sections or a range of its lines. Freshness is always
judged from the file as it is now, so there is no date of a last sync to go out of date.
"""

import json
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum, auto
from functools import lru_cache, partial
from pathlib import Path

import attrs

from ambit_core._base.errors import GuidelineError
from ambit_core._base.files import Stamp, stamp
from ambit_core._base.knowledge import Document, Knowledge
from ambit_core.context.ordering import locale_order
from ambit_core.context.rule_reader import RuleReader, place_of
from ambit_core.context.serialization import compact_json, is_utf8, text_hash
from ambit_core.policy.calls import CallSite
from ambit_core.policy.secret_files import is_secret_file
from ambit_core.runtimes.rule_files import Rule

ANCHOR_TYPES = ("file", "section", "lines")
LARGEST_SOURCE = 4 * 2**20

HASH_SYNC = "hash-sync"
ANCHOR_SYNC = "anchor-sync"
SEMANTIC_REVIEW = "semantic-review"
UNTRACKED = "untracked"

FINGERPRINT_DIGITS = 16

_EMPTY_SECTION = "(empty)"
_HEADING = "## "

_CACHE_SIZE = 4096
_MOST_NAMED = 5


@attrs.frozen
class SourceRef:
    """A file, or a part of one, that a document is drawn from."""

    asset_path: str
    """The file, relative to the project."""
    anchor_type: str = "file"
    """One of `file`, `section` and `lines`."""
    anchor_value: str = ""
    """The part, such as `## Title` or `3-10`. It is empty for a whole file."""


def is_outside(root: Path, path: str | os.PathLike[str]) -> bool:
    """Return whether `path`, absolute or relative to `root`, leads out of it. Links count."""
    try:
        return not Path(os.path.realpath(root / path)).is_relative_to(os.path.realpath(root))
    except ValueError:  # The path holds a character that no file name can.
        return False


def relative_source(root: Path, path: str | os.PathLike[str]) -> str:
    """Return `path` as it is stored, relative to `root`. The file need not exist."""
    given = os.fspath(path)
    try:
        resolved, top = Path(os.path.realpath(root / given)), os.path.realpath(root)
        str(resolved).removeprefix(top).encode()
    except ValueError:
        raise GuidelineError(f"{given!a} is not a valid path.") from None
    if not resolved.is_relative_to(top):
        raise GuidelineError(f"{given} is outside the project, {root}. Copy it in first.")
    if not (relative := resolved.relative_to(top)).parts:
        raise GuidelineError(f"{given!r} names the project itself, not a file in it.")
    return relative.as_posix()


def read_source_text(root: Path, relative: str) -> str:
    """Read a project file as UTF-8, keeping its CRLFs and BOM, which the shared hash covers."""
    # A stored path may come from a teammate's bundle, or have become a link since.
    path = root / relative_source(root, relative)
    # Whatever is read here may end up in a proposal, and then in every agent's context.
    if is_secret_file(path.as_posix(), CallSite()) or ".git" in path.relative_to(root).parts:
        raise GuidelineError(f"Cannot read {relative}: such a file may hold secrets.")
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise GuidelineError(f"Cannot read {relative}: it is not a file.")
        with path.open("rb") as file:
            content = file.read(LARGEST_SOURCE + 1)
    except OSError as error:
        raise GuidelineError(f"Cannot read {relative}: {error.strerror}.") from error
    if len(content) > LARGEST_SOURCE:
        raise GuidelineError(f"Cannot read {relative}: it is over {LARGEST_SOURCE >> 20} MiB.")
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise GuidelineError(f"Cannot read {relative}: it is not saved as UTF-8.") from None


def plain_text(text: str) -> str:
    """Return `text` without a byte order mark, and with LF as its line ends."""
    text = text.encode(errors="surrogatepass").decode("utf-8-sig", "surrogatepass")
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


def same_text(one: str, other: str) -> bool:
    """Return whether two texts differ at most in a BOM, line ends and final newlines.

    Final newlines are ignored because sharing a document as a source file adds one.
    """
    return one == other or plain_text(one).rstrip("\n") == plain_text(other).rstrip("\n")


def text_fingerprint(text: str) -> str:
    """Return a short hash that is equal for two texts whenever `same_text` holds for them."""
    return text_hash(plain_text(text).rstrip("\n"))[:FINGERPRINT_DIGITS]


def checked_refs(root: Path, refs: Iterable[object]) -> tuple[SourceRef, ...]:
    """Check source refs or their JSON objects, and return them sorted and relative to `root`."""
    checked = set()
    for given in refs:
        ref = _parse_ref(attrs.asdict(given) if isinstance(given, SourceRef) else given)
        if ref is None:
            raise GuidelineError(
                f"A source ref needs an asset_path, an anchor_type ({', '.join(ANCHOR_TYPES)}) "
                "and, unless that is file, an anchor_value such as '## Title' or '3-10'."
            )
        checked.add(attrs.evolve(ref, asset_path=relative_source(root, ref.asset_path)))
    return tuple(sorted(checked, key=_ref_order))


def refs_json(refs: Iterable[SourceRef]) -> str | None:
    """Return `refs` as a `source_refs_json` value, or None if there are none."""
    rows = [attrs.asdict(ref) for ref in sorted(refs, key=_ref_order)]
    return compact_json(rows) if rows else None


def _ref_order(ref: SourceRef) -> tuple[object, ...]:
    return tuple(map(locale_order, attrs.astuple(ref)))


def parse_refs(source_refs_json: str | None) -> tuple[SourceRef, ...]:
    """Return the well-formed refs in a document's `source_refs_json`, which may hold any text."""
    try:
        rows = json.loads(source_refs_json or "[]")
    except (ValueError, RecursionError):
        return ()
    return tuple(filter(None, map(_parse_ref, rows))) if isinstance(rows, list) else ()


def sources_of(document: Document) -> tuple[SourceRef, ...]:
    """Return every file or part of a file that a document is drawn from, `source_path` first."""
    whole = (SourceRef(document.source_path),) if document.source_path else ()
    return whole + parse_refs(document.source_refs_json)


def is_rule_copy(document: Document) -> bool:
    """Return whether `import --rules` made `document`, from the rule file at its `source_path`."""
    place = document.ownership == "derived" and place_of(document.source_path or "")
    return bool(place and document.doc_id.startswith(f"{place[0].name}-"))


def follows_file(document: Document) -> bool:
    """Return whether `document` is meant to stay in step with the files that it is drawn from."""
    return document.ownership == "file-anchored" or is_rule_copy(document)


def copied_text(reader: RuleReader, rule: Rule) -> str:
    """Return the text of a rule and its imports, as a document holds it. It may be empty.

    An import of another rule that applies wherever this one does is left out, as it comes anyway.
    """
    others = filter(None, (reader.at(each.path) for each in rule.texts[1:]))
    wider = (
        each for each in others if each.is_unconditional and rule.folder.startswith(each.folder)
    )
    elsewhere = {text.path for each in wider for text in each.texts}
    texts = (each.text for each in rule.texts if not each.depth or each.path not in elsewhere)
    joined = "\n\n".join(filter(None, texts))
    return joined and f"{joined}\n"


def _rule_text(root: Path, path: str) -> str:
    """Return what a copy of the rule file at `path` would now hold, or raise `GuidelineError`."""
    reader = RuleReader(str(root))
    if (rule := reader.at(path)) and (text := copied_text(reader, rule)):
        return text
    reason = (rule.fault or "has no text of its own") if rule else "is missing"
    raise GuidelineError(f"Cannot read {path}: it {reason}.")


def source_text(root: Path, document: Document, path: str) -> str:
    """Read one of a document's source files, in the form in which the document holds it."""
    return _rule_text(root, path) if is_rule_copy(document) else read_source_text(root, path)


def synced_source(document: Document) -> SourceRef | None:
    """Return the single file or part of a file that `document` is a copy of, if there is one."""
    refs = sources_of(document) if follows_file(document) else ()
    if len({ref.asset_path for ref in refs}) != 1:
        return None
    whole = next((ref for ref in refs if ref.anchor_type == "file"), None)
    return whole or (refs[0] if len(refs) == 1 else None)


def reconcile_mode(document: Document) -> str:
    """Return how a document is kept in step with the files that it is drawn from.

    It is `hash-sync` for one whole file, `anchor-sync` for one part of a file, `semantic-review` if
    there is no single source, and `untracked` if the document follows no file.
    """
    if not follows_file(document):
        return UNTRACKED
    if (source := synced_source(document)) is None:
        return SEMANTIC_REVIEW
    return HASH_SYNC if source.anchor_type == "file" else ANCHOR_SYNC


def _parse_ref(row: object) -> SourceRef | None:
    if not isinstance(row, Mapping):
        return None
    path, kind = row.get("asset_path"), row.get("anchor_type")
    value = row.get("anchor_value") or ""
    if not (isinstance(path, str) and path.strip() and isinstance(value, str)):
        return None
    if kind not in ANCHOR_TYPES or not (kind == "file" or value.strip()):
        return None
    if not is_utf8(path + value):
        return None
    return SourceRef(path, kind, value.strip())


@attrs.frozen
class MarkdownSection:
    """The part of a Markdown text under one `## ` heading."""

    title: str
    content: str
    """The trimmed text without the heading. The first section also has what stands above it."""


class AnchorError(GuidelineError):
    """A file does not have the section or the lines that a source ref names."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(kind, reason)
        self.kind = kind
        self.reason = reason

    def __str__(self) -> str:
        return self.reason


def split_sections(text: str) -> list[MarkdownSection]:
    """Return a section for each `## ` heading outside code fences."""
    lines = plain_text(text).split("\n")
    starts = list(_headings(lines))
    found: list[MarkdownSection] = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        preamble = [] if found else lines[:start]
        content = "\n".join(preamble + lines[start + 1 : end]).strip() or _EMPTY_SECTION
        title = lines[start].removeprefix(_HEADING).strip()
        found.append(MarkdownSection(title, content))
    return found


def extract_anchor(text: str, ref: SourceRef) -> str:
    """Return the part of `text` that `ref` names, or raise `AnchorError`."""
    if ref.anchor_type == "section":
        return _section(text, ref.anchor_value)
    if ref.anchor_type == "lines":
        return _lines(text, ref.anchor_value)
    return text


def _headings(lines: list[str]) -> Iterator[int]:
    fence = ""
    for number, line in enumerate(lines):
        bare = line.strip()
        if fence:
            if bare.startswith(fence) and not bare.strip(fence[0]):
                fence = ""
        elif bare.startswith(("```", "~~~")):
            info = bare.lstrip(bare[0])
            is_inline_code = bare[0] == "`" and "`" in info
            fence = "" if is_inline_code else bare.removesuffix(info)
        elif line.startswith(_HEADING) and bare != _HEADING.strip():
            yield number


def _section(text: str, anchor: str) -> str:
    if not anchor.startswith(_HEADING):
        raise AnchorError("anchor_unsupported", f"A section is named '## Title', not {anchor!r}.")
    title = anchor.removeprefix(_HEADING).strip()
    found = [each for each in split_sections(text) if each.title == title]
    if len(found) != 1:
        problem = f"are {len(found)} headings" if found else "is no heading"
        raise AnchorError("anchor_missing", f"There {problem} {anchor!r}.")
    return found[0].content


def _lines(text: str, anchor: str) -> str:
    lines = plain_text(text).split("\n")
    span = re.fullmatch("([0-9]{1,9})-([0-9]{1,9})", anchor)
    if not span:
        raise AnchorError("anchor_invalid_range", f"Lines are named like '3-10', not {anchor!r}.")
    first, last = map(int, span.groups())
    if not 1 <= first <= last <= len(lines):
        raise AnchorError("anchor_invalid_range", f"Lines {anchor} are not within 1-{len(lines)}.")
    return "\n".join(lines[first - 1 : last])


class Freshness(IntEnum):
    """Whether a document that follows a project file still says what that file does."""

    FRESH = auto()
    CHANGED = auto()
    UNREADABLE = auto()
    BROKEN_ANCHOR = auto()
    FOR_REVIEW = auto()
    """The document has no single source to compare with, so a person must review it."""


@attrs.frozen
class SourceComparison:
    """A document, its single source, and the outcome of comparing the two."""

    document: Document
    source: SourceRef
    state: Freshness
    text: str = ""
    """What the source says now, if that has changed."""
    failure: str = ""
    """The kind of failure, if the source or its anchor cannot be read."""
    reason: str = ""
    """The failure in words."""

    @property
    def is_anchor(self) -> bool:
        """Whether the source is a part of a file, and not a whole one."""
        return self.source.anchor_type != "file"


def file_anchored(knowledge: Knowledge) -> list[Document]:
    """Return the documents that follow source files, sorted by id."""
    return sorted(filter(follows_file, knowledge.documents.values()))


def first_few(doc_ids: list[str]) -> str:
    """Join the first few ids for a message, and count the rest."""
    named, more = ", ".join(doc_ids[:_MOST_NAMED]), len(doc_ids) - _MOST_NAMED
    return f"{named} and {more:,} more" if more > 0 else named


def compare_with_source(root: Path, document: Document, source: SourceRef) -> SourceComparison:
    """Read `source`, and compare it with the text of `document`."""
    outcome = partial(SourceComparison, document, source)
    try:
        text = extract_anchor(source_text(root, document, source.asset_path), source)
    except AnchorError as error:
        reason = f"{source.asset_path}: {error}"
        return outcome(Freshness.BROKEN_ANCHOR, failure=error.kind, reason=reason)
    except GuidelineError as error:
        return outcome(Freshness.UNREADABLE, failure="anchor_source_unreadable", reason=str(error))
    if same_text(text, document.content):
        return outcome(Freshness.FRESH)
    return outcome(Freshness.CHANGED, text)


def ids_by_freshness(root: Path, documents: Iterable[Document]) -> dict[Freshness, list[str]]:
    """Group the ids of the file-anchored `documents` by how they compare with their sources."""
    found: dict[Freshness, list[str]] = {}
    for document in documents:
        # Every compile runs this loop, and most documents fail the first test, which is quicker.
        if document.ownership != "standalone" and follows_file(document):
            found.setdefault(freshness_of(str(root), document), []).append(document.doc_id)
    return found


def freshness_of(root: str, document: Document) -> Freshness:
    """Return a file-anchored document's freshness. Its file is read again only if it changed."""
    source = _cached_source(document)
    if source is None:
        return Freshness.FOR_REVIEW
    if is_rule_copy(document):  # The files that a rule imports may change while it does not.
        return compare_with_source(Path(root), document, source).state
    current = stamp(f"{root}/{source.asset_path}")
    return _cached_freshness(root, document, source, current) if current else Freshness.UNREADABLE


_cached_source = lru_cache(_CACHE_SIZE)(synced_source)


@lru_cache(_CACHE_SIZE)
def _cached_freshness(root: str, document: Document, source: SourceRef, _stamp: Stamp) -> Freshness:
    return compare_with_source(Path(root), document, source).state
