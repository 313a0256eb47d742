"""Turn a request into exactly the documents that apply, within its budget.

`routing` finds the documents. This module adds those of the intent tags, scores each against the
plan, and decides which come inline. It uses no clock, file or database.
"""

import heapq
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

import attrs

from ambit_core._base.knowledge import DEFAULT_PRIORITY, Document, Edge, Knowledge, TagMapping
from ambit_core.context.ordering import locale_order
from ambit_core.context.paths import normalised
from ambit_core.context.results import (
    LARGEST_INLINE,
    BudgetError,
    Compiled,
    CompileDebugInfo,
    DeliveredDocument,
    Delivery,
    DroppedDocument,
    ExpandedDocuments,
    NearMissEdge,
    OverBudget,
    Request,
    ResolutionStep,
    RoutedDocuments,
)
from ambit_core.context.routing import RoutingResult, build_routing_table, route
from ambit_core.context.serialization import round2

_RUNS = re.compile("[A-Z][a-zA-Z0-9]{2,}|[\u30a0-\u30fa\u30fc-\u30ff]{2,}|[\u4e00-\u9fff]{2,}")
_SEPARATORS = re.compile("[\\s\u30fb\u3001\u3002\u300c\u300d\uff08\uff09\\[\\]{}:;,.!?-]+")
_WORD = re.compile("[a-zA-Z][a-zA-Z0-9]{3,}")

TEMPLATE, ROUTED, TAGGED = range(3)
"""Why a document is in a compile: it is a template, an edge leads to it, or it has an intent tag.

The inline budget goes to the three groups in this order.
"""

NOTHING_APPLIES = "No document applies to"
_MISS_REASONS = {"path": "glob_no_match", "layer": "layer_mismatch", "command": "command_mismatch"}
_MOST_LISTED = 20


@attrs.frozen
class CandidateDocument:
    """A document that applies, before the budget decides how it is delivered."""

    document: Document
    group: int
    """One of `TEMPLATE`, `ROUTED` and `TAGGED`."""
    priority: int
    size: int
    relevance: float | None
    delivery: Delivery
    """Whether it is `inline`, `deferred` or `omitted`, before the budget defers any more."""


@attrs.frozen
class TagMatches:
    """The documents that a request's intent tags add."""

    accepted: list[str]
    unknown: list[str]
    mappings: dict[str, list[TagMapping]]
    """The matching tags of each added document, the most confident first."""


@attrs.frozen
class CompileTrace:
    """Everything that a compile decided, from which its result and its audit are both made."""

    request: Request
    route: RoutingResult
    tagged: TagMatches | None
    candidates: list[CandidateDocument]
    delivered: list[DeliveredDocument]
    """The result's entry for each document in `candidates`, in the same order."""
    dropped: tuple[DroppedDocument, ...]
    """The documents that are only named by their file, because the inline budget ran out."""
    over_budget: OverBudget | None
    """The details of the error, if the documents that must be inline exceed the budget."""


class Compiler:
    """A compiler for one version of the guidelines, which does no I/O and logs nothing.

    Args:
        knowledge: The guidelines to compile, such as the result of `Guidelines.knowledge`.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._resolver = Resolver(knowledge)

    def compile(self, request: Request) -> Compiled:
        """Return exactly the documents that apply to a request.

        Args:
            request: The files and options. Its paths must be relative to the project.

        Raises:
            BudgetError: The documents that have no source file exceed the budget on their own.
        """
        files = [normalised(file) for file in request.target_files]
        trace = self._resolver.resolve(attrs.evolve(request, target_files=files))
        return self._resolver.result(trace)


class Resolver:
    """One version of the guidelines, indexed so that a compile reads only the edges it needs."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.routes = build_routing_table(knowledge)
        self._by_tag: dict[str, list[TagMapping]] = {}
        for mapping in knowledge.tags.values():
            self._by_tag.setdefault(mapping.tag, []).append(mapping)

    @cached_property
    def tags(self) -> tuple[str, ...]:
        """Every tag that is on some document, sorted."""
        return tuple(sorted(self._by_tag))

    def resolve(self, request: Request) -> CompileTrace:
        """Find and budget the documents for a request whose paths are already normalised."""
        layers = request.target_layers or ()
        found = route(self.routes, request.target_files, layers, request.command)
        tagged = self._tagged(request.intent_tags, found.best) if request.intent_tags else None
        candidates = list(self._candidates(request, found, tagged))
        delivered, dropped = _allocate_budget(candidates, request)
        over_budget = None if request.defer_any else _over_budget(candidates, request.budget)
        return CompileTrace(request, found, tagged, candidates, delivered, dropped, over_budget)

    def _tagged(self, tags: Sequence[str], selected: Collection[str]) -> TagMatches:
        wanted = sorted({tag.strip() for tag in tags} - {""}, key=locale_order)
        mappings: dict[str, list[TagMapping]] = {}
        matched = (each for tag in wanted for each in self._by_tag.get(tag, ()))
        for each in sorted(matched, key=lambda each: (-each.confidence, each.doc_id)):
            if each.doc_id not in selected:
                mappings.setdefault(each.doc_id, []).append(each)
        return TagMatches(
            [tag for tag in wanted if tag in self._by_tag],
            [tag for tag in wanted if tag not in self._by_tag],
            mappings,
        )

    def _candidates(
        self, request: Request, found: RoutingResult, tagged: TagMatches | None
    ) -> Iterator[CandidateDocument]:
        terms = _plan_terms(request.plan or "")
        for doc_id in (*found.doc_ids, *(tagged.mappings if tagged else ())):
            if document := self.knowledge.documents.get(doc_id):
                edge, size = found.best.get(doc_id), len(document.content.encode())
                group = (TEMPLATE if document.kind == "template" else ROUTED) if edge else TAGGED
                priority = edge.priority if edge else DEFAULT_PRIORITY
                relevance = _relevance(document, terms) if terms else None
                delivery = _preferred_delivery(document, group, size, request)
                yield CandidateDocument(document, group, priority, size, relevance, delivery)

    def result(self, trace: CompileTrace, compile_id: str = "") -> Compiled:
        """Return the result of a resolved request, or raise `BudgetError`."""
        if trace.over_budget:
            raise BudgetError(attrs.evolve(trace.over_budget, compile_id=compile_id))
        request, found, tagged = trace.request, trace.route, trace.tagged
        # As in Aegis, min_relevance comes after the budget, and frees none of it.
        kept: dict[int, list[DeliveredDocument]] = {TEMPLATE: [], ROUTED: [], TAGGED: []}
        for candidate, each in zip(trace.candidates, trace.delivered, strict=True):
            if each.relevance is None or each.relevance >= (request.min_relevance or 0):
                kept[candidate.group].append(each)
        filtered = len(trace.candidates) - sum(map(len, kept.values()))
        steps = tuple(map(_resolution_step, found.edges))
        warnings = [] if steps else [self._nothing_found(request.target_files)]
        if tagged:
            warnings += [f"Unknown intent_tag (excluded): {tag}" for tag in tagged.unknown]
        debug = None
        if request.include_debug:
            followed = {edge.edge_id for edge in found.edges}
            missed = near_misses(self.knowledge.edges.values(), followed, request.command)
            debug = CompileDebugInfo(missed, found.layers, trace.dropped)
        return Compiled(
            compile_id=compile_id,
            snapshot_id=self.knowledge.snapshot_id,
            knowledge_version=self.knowledge.version,
            base=RoutedDocuments(tuple(kept[ROUTED]), steps, tuple(kept[TEMPLATE])),
            warnings=tuple(warnings),
            notices=(f"min_relevance left out {filtered} of the documents.",) if filtered else (),
            debug_info=debug,
            expanded=_expanded(tagged, kept[TAGGED]) if tagged else None,
        )

    def _nothing_found(self, files: Sequence[str]) -> str:
        named = ", ".join(files) or "an empty list of files"
        return f"{NOTHING_APPLIES} {named}.{self._available_sources}"

    @cached_property
    def _available_sources(self) -> str:
        patterns = {edge.source_value for edges in self.routes.paths.values() for edge in edges}
        sources = {
            "Patterns": patterns,
            "Commands": self.routes.commands,
            "Layers": self.routes.layers,
        }
        return "".join(f"\n{name}: {_some_of(keys)}" for name, keys in sources.items() if keys)


def near_misses(
    edges: Collection[Edge], followed: Collection[str], command: str | None
) -> tuple[NearMissEdge, ...]:
    """Return the path, layer and command edges that a compile did not follow."""
    kinds = ("path", "layer", "command") if command else ("path", "layer")
    return tuple(
        NearMissEdge(
            edge.edge_id, edge.source_value, edge.target_doc_id, _MISS_REASONS[edge.source_type]
        )
        for kind in kinds
        for edge in edges
        if edge.source_type == kind and edge.edge_id not in followed
    )


def _resolution_step(edge: Edge) -> ResolutionStep:
    return ResolutionStep(
        edge.edge_id, edge.source_type, edge.source_value, edge.target_doc_id, edge.edge_type
    )


def _some_of(names: Collection[str]) -> str:
    more = [f"and {len(names) - _MOST_LISTED} more"] if len(names) > _MOST_LISTED else []
    return ", ".join([*heapq.nsmallest(_MOST_LISTED, names, key=locale_order), *more])


def _expanded(tagged: TagMatches, documents: Sequence[DeliveredDocument]) -> ExpandedDocuments:
    highest = [mappings[0].confidence for mappings in tagged.mappings.values()]
    # This loop adds as JavaScript does. From Python 3.12 on, `sum` rounds differently.
    total = 0.0
    for confidence in highest:
        total += confidence
    return ExpandedDocuments(
        tuple(documents), round2(total / (len(highest) or 1)), _reasoning(tagged)
    )


def _reasoning(tagged: TagMatches) -> str:
    """Say why the intent tags added each document, in the exact words that Aegis uses."""
    if not tagged.accepted and not tagged.unknown:
        return "intent_tags normalized to empty (whitespace-only entries removed)"
    if not tagged.accepted:
        return "No known intent_tags after filtering unknown values"
    reasons = (
        f"{doc_id} matched [{', '.join(sorted(each.tag for each in mappings))}]"
        for doc_id, mappings in tagged.mappings.items()
    )
    return "; ".join(reasons) or "No additional documents matched"


def _over_budget(candidates: Sequence[CandidateDocument], budget: float) -> OverBudget | None:
    """Return an error's details if the documents that must be inline exceed the budget."""
    mandatory = [c for c in candidates if c.delivery == "inline" and not c.document.source_path]
    needed = sum(each.size for each in mandatory)
    if needed <= budget:
        return None
    mandatory.sort(key=lambda each: (-each.size, each.group))
    return OverBudget(
        message=f"Documents that have no source file take {needed} bytes, and the budget is "
        f"{budget:g}. Ask again with max_inline_bytes of {needed}, or for fewer files.",
        mandatory_bytes=needed,
        max_inline_bytes=budget,
        offending_doc_ids=tuple(each.document.doc_id for each in mandatory),
    )


def _allocate_budget(
    candidates: Sequence[CandidateDocument], request: Request
) -> tuple[list[DeliveredDocument], tuple[DroppedDocument, ...]]:
    """Inline the documents that have no source file, and then the others while they fit."""
    inline = [each for each in candidates if each.delivery == "inline"]
    mandatory = [each for each in inline if not each.document.source_path]
    optional = sorted((each for each in inline if each.document.source_path), key=_budget_order)
    if request.defer_any:
        mandatory, optional = [], [*sorted(mandatory, key=_budget_order), *optional]
    left = request.budget - sum(each.size for each in mandatory)
    dropped = {}
    for each in optional:
        if each.size <= left:
            left -= each.size
        else:
            dropped[each.document.doc_id] = DroppedDocument(each.document.doc_id, each.size)
    delivered = [_delivered(each, fits=each.document.doc_id not in dropped) for each in candidates]
    return delivered, tuple(dropped.values())


def _preferred_delivery(document: Document, group: int, size: int, request: Request) -> Delivery:
    mode = request.content_mode or "auto"
    if group == TEMPLATE and request.command != "scaffold" and mode != "always":
        return "omitted"
    is_small = mode == "auto" and size <= LARGEST_INLINE
    is_inline = not document.source_path or mode == "always" or is_small
    return "inline" if is_inline else "deferred"


def _budget_order(each: CandidateDocument) -> tuple[object, ...]:
    return each.group, -(each.relevance or 0), each.priority, locale_order(each.document.doc_id)


def _delivered(candidate: CandidateDocument, *, fits: bool) -> DeliveredDocument:
    document = candidate.document
    delivery = candidate.delivery if fits else "deferred"
    return DeliveredDocument(
        document.doc_id,
        document.title,
        document.kind,
        delivery,
        candidate.size,
        document.content_hash,
        document.content if delivery == "inline" else None,
        document.source_path or None,
        "policy:non_scaffold_command" if delivery == "omitted" else None,
        candidate.relevance,
    )


def _plan_terms(plan: str) -> set[bytes]:
    """Return the words of a plan that count towards relevance, in lower case."""
    words = filter(_WORD.fullmatch, _SEPARATORS.split(plan))
    return {term.encode().lower() for term in (*_RUNS.findall(plan), *words)}


def _relevance(document: Document, terms: Collection[bytes]) -> float:
    """Return the share of a plan's terms that appear in `document`."""
    # In bytes, case and word characters are ASCII's, as they are in JavaScript's patterns.
    text = f"{document.title}\n{document.content}".encode()
    lowered = text.lower()
    found = sum(
        _has_word(text, lowered, term) if term.isascii() else term in text for term in terms
    )
    return round2(found / len(terms))


def _has_word(text: bytes, lowered: bytes, term: bytes) -> bool:
    """Return whether `term` appears in `text` as a whole word or as part of a camelCase one."""
    start = lowered.find(term)
    while start >= 0:
        end = start + len(term)
        before, after = text[start - 1 : start], text[end : end + 1]
        starts = not _in_word(before) or (before.islower() and text[start : start + 1].isupper())
        if starts and (not _in_word(after) or after.isupper()):
            return True
        start = lowered.find(term, start + 1)
    return False


def _in_word(char: bytes) -> bool:
    return char.isalnum() or char == b"_"
