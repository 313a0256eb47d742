"""The request and the result of a compile. Field names are the keys that Aegis's clients read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import attrs

from ambit_core._base.errors import GuidelineError

_DEFAULT_BUDGET = 131_072

ContentMode = Literal["auto", "always", "metadata"]
Delivery = Literal["inline", "deferred", "omitted"]

Tagger = Callable[[str, Sequence[str]], Sequence[str]]

"""A function that picks the known tags that fit a plan, or raises `GuidelineError`."""

LARGEST_INLINE = 4096
"""The size in bytes up to which `auto` mode delivers the text of a document with a source file."""


def _files(files: Sequence[str]) -> Sequence[str]:
    if isinstance(files, str):
        raise TypeError("Give a list of files, not one string.")
    return files


def _listed(names: Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names


@attrs.frozen
class Request:
    """What to compile guidelines for."""

    target_files: Sequence[str] = attrs.field(converter=_files)
    """The paths that are about to change, relative to the project. They need not exist."""
    target_layers: Sequence[str] | None = attrs.field(default=None, converter=_listed)
    """Layers to use in place of the files' own layers."""
    agent_id: str | None = None
    """A name for the caller, which is logged and shown to other agents."""
    command: str | None = None
    """The kind of work, such as `review`. `scaffold` also delivers templates."""
    plan: str | None = None
    """What the caller means to do. Each document then gets a relevance score."""
    intent_tags: Sequence[str] | None = attrs.field(default=None, converter=_listed)
    """Tags whose documents are added to the result."""
    max_inline_bytes: float | None = None
    """The budget for inline content, or None for 131,072 bytes."""
    content_mode: ContentMode | None = None
    """Which of the documents that have a source file are delivered with their text.

    With `auto` or None it is those of up to 4,096 bytes, with `always` all of them, and with
    `metadata` none. The others are only named by their file.
    """
    include_debug: bool | None = None
    """Whether to fill in `Compiled.debug_info`."""
    min_relevance: float | None = None
    """With a plan, the score from 0 to 1 below which a document is left out."""
    defer_any: bool | None = None
    """Whether a document with no source file is deferred too, if it does not fit the budget."""

    @property
    def budget(self) -> float:
        """The budget for inline content in bytes, with the default filled in."""
        return _DEFAULT_BUDGET if self.max_inline_bytes is None else self.max_inline_bytes


@attrs.frozen
class DeliveredDocument:
    """One document in the result of a compile."""

    doc_id: str
    title: str
    kind: str
    delivery: Delivery
    """Whether the text is `inline`, `deferred` to its source file, or `omitted` as not needed."""
    content_bytes: int
    content_hash: str
    content: str | None = None
    """The document's text, or None unless it is inline."""
    source_path: str | None = None
    """The project file that holds the document's text, or None."""
    omit_reason: str | None = None
    """Why the document is omitted, or None if it is not."""
    relevance: float | None = None
    """The share of the plan's terms that the document holds, or None without a plan."""


@attrs.frozen
class ResolutionStep:
    """An edge that a compile followed."""

    edge_id: str
    source_type: str
    source_value: str
    target_doc_id: str
    edge_type: str


@attrs.frozen
class RoutedDocuments:
    """The documents that edges lead to from a request's files, layers and command."""

    documents: tuple[DeliveredDocument, ...] = ()
    """The documents other than templates, most specific first."""
    resolution_path: tuple[ResolutionStep, ...] = ()
    """The edges that were followed."""
    templates: tuple[DeliveredDocument, ...] = ()


@attrs.frozen
class ExpandedDocuments:
    """The documents that a request's intent tags add."""

    documents: tuple[DeliveredDocument, ...]
    confidence: float
    """The mean confidence of each document's best tag, from 0 to 1."""
    reasoning: str
    """Which tags brought in each document, in words."""
    resolution_path: tuple[ResolutionStep, ...] = ()
    """This is always empty, and is present because Aegis's clients expect it."""


@attrs.frozen
class NearMissEdge:
    """An edge that a compile did not follow."""

    edge_id: str
    pattern: str
    """The edge's glob, layer or command."""
    target_doc_id: str
    reason: str
    """One of `glob_no_match`, `layer_mismatch` and `command_mismatch`."""


@attrs.frozen
class DroppedDocument:
    """A document that was deferred because the inline budget had run out."""

    doc_id: str
    bytes: int
    reason: str = "inline_budget_exceeded"


@attrs.frozen
class CompileDebugInfo:
    """The details of a compile that `include_debug` asks for."""

    near_miss_edges: tuple[NearMissEdge, ...]
    layer_classification: Mapping[str, str | None]
    """The layer of each target file, or None if it has none."""
    budget_dropped: tuple[DroppedDocument, ...]


@attrs.frozen(kw_only=True)
class Compiled:
    """The result of a compile: the approved documents that apply to a request."""

    schema_version: int = 2
    compile_id: str = ""
    """The id to pass to `Guidelines.audit`. It is empty if the compile was not logged."""
    snapshot_id: str = ""
    """The hash of the version that was compiled."""
    knowledge_version: int = 0
    base: RoutedDocuments = RoutedDocuments()
    warnings: tuple[str, ...] = ()
    """What was wrong with this request, such as an unknown tag."""
    notices: tuple[str, ...] = ()
    """What needs a person's attention, such as a stale source or a pending proposal."""
    debug_info: CompileDebugInfo | None = None
    """The details of the compile, or None unless `include_debug` was set."""
    expanded: ExpandedDocuments | None = None
    """The documents that intent tags added, or None if there were no tags."""


@attrs.frozen(kw_only=True)
class OverBudget:
    """The details of a `BudgetError`."""

    error: str = "BUDGET_EXCEEDED_MANDATORY"
    compile_id: str = ""
    message: str
    mandatory_bytes: int
    """The total size of the documents that must be inline."""
    max_inline_bytes: float
    offending_doc_ids: tuple[str, ...]
    """The documents that must be inline, largest first."""


class BudgetError(GuidelineError):
    """The documents that have no source file, and so must be inline, exceed the budget.

    Args:
        details: The sizes and the documents, which are kept as the attribute `details`.
    """

    def __init__(self, details: OverBudget) -> None:
        super().__init__(details)
        self.details = details

    def __str__(self) -> str:
        return self.details.message
