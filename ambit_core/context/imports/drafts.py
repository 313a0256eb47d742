"""Check what an import asks for, turn it into drafts, and submit those as one bundle."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from ambit_core._base.errors import GuidelineError
from ambit_core._base.knowledge import (
    DEFAULT_PRIORITY,
    DOCUMENT_KINDS,
    EDGE_TYPES,
    Document,
    Edge,
    Knowledge,
)
from ambit_core.context import sources, validation
from ambit_core.context.changes import Payload, ProposalDraft, add_edge, new_id, write_document
from ambit_core.context.imports.results import DraftedDocument, ImportReport
from ambit_core.context.proposals import pending_by_subject, propose, record_observation
from ambit_core.context.results import LARGEST_INLINE
from ambit_core.context.serialization import LARGEST_INTEGER, compact_json
from ambit_core.context.sources import SourceRef, read_source_text, relative_source
from ambit_core.context.store import GuidelineStore
from ambit_core.context.validation import list_entries, require_choice, require_text
from ambit_core.store.database import Connection
from ambit_core.store.guidelines.proposals import GuidelineProposal, count_proposals

_DOCUMENT_CHANGES = {"new_doc": "new", "update_doc": "updated"}


def checked_import(root: Path, payload: Payload) -> dict[str, Any]:
    """Check a `document_import` payload, and return it in its stored form.

    That form has the file's content read in, relative paths, and nothing empty or repeated.
    """
    doc_id = validation.require_new_doc_id(payload.get("doc_id"), "doc_id")
    content, source_path = content_and_source(root, payload)
    hints = [_checked_hint(*each) for each in list_entries(payload.get("edge_hints"), "edge_hints")]
    tags = [require_text(*each).strip() for each in list_entries(payload.get("tags"), "tags")]
    checked = {
        "doc_id": doc_id,
        "title": require_text(payload.get("title"), "title"),
        "kind": require_choice(payload.get("kind"), "kind", DOCUMENT_KINDS),
        "content": content,
        "edge_hints": list({(h["source_type"], h["source_value"]): h for h in hints}.values()),
        "tags": list(dict.fromkeys(tags)),
        "source_path": source_path,
        "source_refs": [attrs.asdict(each) for each in refs_in(root, payload)],
    }
    return {name: value for name, value in checked.items() if value}


def content_and_source(root: Path, payload: Payload) -> tuple[str, str | None]:
    """Return a payload's text and source path. A `file_path` overrides both of them."""
    if payload.get("file_path"):
        path = relative_source(root, require_text(payload["file_path"], "file_path"))
        return require_text(read_source_text(root, path), f"The content of {path}"), path
    if payload.get("content") is None:
        raise GuidelineError("Give either content or file_path.")
    content = require_text(payload["content"], "content")
    if not payload.get("source_path"):
        return content, None
    return content, relative_source(root, require_text(payload["source_path"], "source_path"))


def refs_in(root: Path, payload: Payload) -> tuple[SourceRef, ...]:
    """Check a payload's `source_refs`, and return them sorted and relative to `root`."""
    entries = list_entries(payload.get("source_refs"), "source_refs")
    return sources.checked_refs(root, (ref for ref, _ in entries))


@attrs.frozen
class ImportItem:
    """One document of an import: its checked payload, its drafts and the file that it is from."""

    payload: Payload
    drafts: Sequence[ProposalDraft]
    file: str = ""

    @property
    def patterns(self) -> list[str]:
        """The path patterns among the document's edge hints."""
        hints = self.payload.get("edge_hints", ())
        return [hint["source_value"] for hint in hints if hint["source_type"] == "path"]


class ImportDrafter:
    """Turns imported documents into proposal drafts against one version of the guidelines.

    It remembers the edges between documents that it has drafted, so that it refuses a cycle which
    only several imports together would form.
    """

    def __init__(self, knowledge: Knowledge, deprecated_ids: Container[str]) -> None:
        self.knowledge = knowledge
        self.deprecated_ids = deprecated_ids

    def draft(self, payload: Payload, file: str = "") -> ImportItem:
        """Draft what a checked payload changes: first the document, and then its edges."""
        doc_id = payload["doc_id"]
        drafts = [] if self._is_unchanged(payload) else [self._document(payload)]
        present = {edge.link[:2] for edge in self.edges_to(doc_id)}
        for hint in payload.get("edge_hints", ()):
            source = hint["source_type"], hint["source_value"]
            if source in present:
                continue
            if hint["source_type"] == "doc":
                self._add_dependency(hint["source_value"], doc_id)
            priority = hint.get("priority", DEFAULT_PRIORITY)
            drafts.append(add_edge(*source, doc_id, priority=priority))
        return ImportItem(payload, drafts, file)

    def edges_to(self, doc_id: str) -> list[Edge]:
        """Return the approved edges that lead to a document."""
        return self._by_target.get(doc_id, [])

    def _is_unchanged(self, payload: Payload) -> bool:
        old = self.knowledge.documents.get(payload["doc_id"])
        return (
            old is not None
            and sources.same_text(old.content, payload["content"])
            and old == old._replace(**_metadata(payload))
            and all((tag, old.doc_id) in self.knowledge.tags for tag in payload.get("tags", ()))
        )

    def _document(self, payload: Payload) -> ProposalDraft:
        doc_id, metadata = payload["doc_id"], _metadata(payload)
        exists = doc_id in self.knowledge.documents or doc_id in self.deprecated_ids
        draft = write_document(
            doc_id, payload["content"], exists=exists, tags=payload.get("tags"), **metadata
        )
        # In an update, a null clears the kind of source that the document no longer has.
        return attrs.evolve(draft, payload={**draft.payload, **metadata}) if exists else draft

    def _add_dependency(self, source: str, target: str) -> None:
        reached, waiting = {target}, [target]
        while waiting:
            found = self._needs[waiting.pop()] - reached
            reached |= found
            waiting += found
        if source in reached:
            why = "itself" if source == target else f"{target!r}, which already needs it"
            raise GuidelineError(f"{source!r} cannot need {why}. Drop that hint: it is a cycle.")
        self._needs[source].add(target)

    @cached_property
    def _by_target(self) -> Mapping[str, list[Edge]]:
        edges = defaultdict(list)
        for edge in self.knowledge.edges.values():
            edges[edge.target_doc_id].append(edge)
        return edges

    @cached_property
    def _needs(self) -> defaultdict[str, set[str]]:
        needs = defaultdict(set)
        for edge in self.knowledge.edges.values():
            if edge.source_type == "doc":
                needs[edge.source_value].add(edge.target_doc_id)
        return needs


def _metadata(payload: Payload) -> dict[str, Any]:
    """Return an import's title and kind, and its source fields only if it names a source.

    Leaving those fields out lets an updated document keep the source that it has.
    """
    metadata = {"title": payload["title"], "kind": payload["kind"]}
    refs = payload.get("source_refs")
    if refs or "source_path" in payload:
        metadata["source_path"] = payload.get("source_path")
        metadata["source_refs_json"] = compact_json(refs) if refs else None
    if "ownership" in payload:
        metadata["ownership"] = payload["ownership"]
    return metadata


def _checked_hint(value: object, name: str) -> dict[str, Any]:
    hint = validation.require_object(value, name)
    source_type = require_choice(hint.get("source_type"), f"{name}.source_type", EDGE_TYPES)
    source = require_text(hint.get("source_value"), f"The {source_type} in {name}.source_value")
    edge_type = EDGE_TYPES[source_type]
    if hint.get("edge_type", edge_type) != edge_type:
        raise GuidelineError(
            f"{name}.edge_type must be {edge_type}, as it is from a {source_type}."
        )
    checked: dict[str, Any] = {
        "source_type": source_type,
        "source_value": source.strip(),
        "edge_type": edge_type,
    }
    if (priority := hint.get("priority")) is not None:
        is_number = type(priority) in (int, float) and abs(priority) <= LARGEST_INTEGER
        if not is_number or priority % 1:
            raise GuidelineError(f"{name}.priority must be a whole number, such as 100.")
        checked["priority"] = int(priority)
    return checked


@attrs.frozen
class SubmittedImport:
    """The ids of the proposals and the observations that an import stored."""

    proposal_ids: tuple[str, ...] = ()
    observation_ids: tuple[str, ...] = ()


class PendingProposals:
    """The pending guideline proposals, for finding one that a new draft would duplicate."""

    def __init__(self, connection: Connection) -> None:
        self._proposals = pending_by_subject(connection)

    def duplicate_of(self, draft: ProposalDraft) -> GuidelineProposal | None:
        """Return the pending proposal with the same type and key as `draft`, if there is one."""
        return self._proposals.get((draft.proposal_type, draft.key))

    def warnings(self, item: ImportItem) -> Iterator[str]:
        """Yield a warning if a different version of the item's document is already pending."""
        for draft in item.drafts:
            duplicate = self.duplicate_of(draft)
            is_document = draft.proposal_type in _DOCUMENT_CHANGES
            if duplicate and is_document and duplicate.payload != draft.payload:
                yield (
                    f"Another version of {item.payload['doc_id']} is pending as proposal "
                    f"{duplicate.proposal_id}. Approve or reject that, then import this one again."
                )


def submit(
    store: GuidelineStore,
    connection: Connection,
    items: Sequence[ImportItem],
    bundle_id: str,
    *,
    separable: bool,
) -> SubmittedImport:
    """Store the imported documents' drafts as one bundle of pending proposals.

    Each document's import is also recorded as an observation, which its proposals cite.
    """
    observed = [
        record_observation(store, connection, "document_import", item.payload, analyzed=True)
        for item in items
    ]
    drafts = (
        attrs.evolve(draft, evidence=(observation_id,))
        for item, observation_id in zip(items, observed, strict=True)
        for draft in item.drafts
    )
    drafted = propose(store, connection, drafts, bundle_id=bundle_id, separable=separable)
    return SubmittedImport(tuple(drafted.proposal_ids), tuple(observed))


def refuse_unless_all_new(
    connection: Connection, items: Sequence[ImportItem], bundle_id: str
) -> None:
    """Raise `GuidelineError` unless an import plan can be stored whole as a new bundle.

    It cannot if it is empty, repeats itself, changes nothing or overlaps a pending proposal, or if
    `bundle_id` is in use.
    """
    if not items:
        raise GuidelineError("The plan has no suggested_units.")
    _refuse_repeats(items)
    if not any(item.drafts for item in items):
        raise GuidelineError("There is nothing to draft: all of the plan is approved already.")
    pending = PendingProposals(connection)
    for item in items:
        if duplicate := next(filter(None, map(pending.duplicate_of, item.drafts)), None):
            raise GuidelineError(
                f"Nothing was drafted: proposal {duplicate.proposal_id}, about "
                f"{item.payload['doc_id']}, is pending. Approve or reject it first."
            )
    if count_proposals(connection, bundle_id=bundle_id):
        raise GuidelineError(f"There is already a bundle {bundle_id!r}. Choose another id.")


def _refuse_repeats(items: Sequence[ImportItem]) -> None:
    for doc_id, uses in Counter(item.payload["doc_id"] for item in items).items():
        if uses > 1:
            raise GuidelineError(f"{uses} documents have the id {doc_id!r}. Give each its own.")


def routing_warnings(drafter: ImportDrafter, items: Sequence[ImportItem]) -> Iterator[str]:
    """Yield warnings about documents that nothing leads to, and edges from unknown documents."""
    documents = drafter.knowledge.documents
    imported = {item.payload["doc_id"] for item in items}
    tagged = {doc_id for _, doc_id in drafter.knowledge.tags}
    for item in items:
        payload = item.payload
        doc_id, hints = payload["doc_id"], payload.get("edge_hints", ())
        if not (hints or "tags" in payload or drafter.edges_to(doc_id) or doc_id in tagged):
            yield f"No edge or tag leads to {doc_id}, so no compile will return it yet."
        for hint in hints:
            kind, source = hint["source_type"], hint["source_value"]
            if kind == "doc" and source not in documents and source not in imported:
                yield f"There is no document {source!r} yet. Approve one before this import."


def tag_only_warnings(drafter: ImportDrafter, items: Sequence[ImportItem]) -> Iterator[str]:
    """Yield a warning for each document that has tags and no edge, which no file brings in."""
    tagged = {doc_id for _, doc_id in drafter.knowledge.tags}
    for item in items:
        doc_id = item.payload["doc_id"]
        has_edge = "edge_hints" in item.payload or drafter.edges_to(doc_id)
        if not has_edge and ("tags" in item.payload or doc_id in tagged):
            yield (
                f"No edge leads to {doc_id}, so only its tags bring it in. "
                f"Once it is approved, run: aegis link {doc_id} --path GLOB"
            )


def content_warnings(knowledge: Knowledge, item: ImportItem) -> Iterator[str]:
    """Yield warnings if a document should be split, or will not stay in step with its source."""
    doc_id, content, drafts = item.payload["doc_id"], item.payload["content"], item.drafts
    if (size := len(content.encode())) > LARGEST_INLINE:
        yield f"{doc_id} has {size:,} bytes, over {LARGEST_INLINE:,}. Consider splitting it."
    if (parts := len(sources.split_sections(content))) > 1:
        yield f"{doc_id} has {parts} sections. If they are for different files, split it."
    if not drafts or drafts[0].proposal_type not in _DOCUMENT_CHANGES:
        return
    old, written = knowledge.documents.get(doc_id), drafts[0].payload
    origin = {
        name: written[name] for name in ("source_path", "source_refs_json") if name in written
    }
    if origin:
        anchored = Document(doc_id, "", "", "", "", "file-anchored", **origin)
        if sources.reconcile_mode(anchored) == sources.SEMANTIC_REVIEW:
            yield f"{doc_id} has several sources, so a person must keep it in step with them."
    elif old and sources.follows_file(old) and old.content != content:
        yield f"{doc_id} still follows its source file, so a sync may propose to undo this."


def submit_and_report(
    store: GuidelineStore,
    connection: Connection,
    items: Sequence[ImportItem],
    warnings: Sequence[str],
    *,
    dry_run: bool,
) -> ImportReport:
    """Submit the drafts that are not pending already, and report what became of each document."""
    _refuse_repeats(items)
    pending, knowledge = PendingProposals(connection), store.knowledge(connection)
    fresh = [
        attrs.evolve(item, drafts=[d for d in item.drafts if not pending.duplicate_of(d)])
        for item in items
    ]
    changing = [item for item in fresh if item.drafts]
    bundle_id = new_id() if changing and not dry_run else None
    submitted = SubmittedImport()
    if bundle_id:
        submitted = submit(store, connection, changing, bundle_id, separable=True)
    duplicates = (pending.duplicate_of(draft) for item in items for draft in item.drafts)
    waiting = dict.fromkeys(each.bundle_id or each.proposal_id for each in duplicates if each)
    return ImportReport(
        documents=tuple(_drafted_document(knowledge, pending, item) for item in items),
        warnings=(*warnings, *(each for item in items for each in pending.warnings(item))),
        dry_run=dry_run,
        bundle_id=bundle_id,
        proposal_ids=submitted.proposal_ids,
        waiting=tuple(waiting),
    )


def _drafted_document(
    knowledge: Knowledge, pending: PendingProposals, item: ImportItem
) -> DraftedDocument:
    change, linked, unlinked = "unchanged", [], []
    for draft in item.drafts:
        if draft.proposal_type in _DOCUMENT_CHANGES:
            is_waiting = pending.duplicate_of(draft)
            change = "waiting" if is_waiting else _DOCUMENT_CHANGES[draft.proposal_type]
        elif draft.proposal_type == "add_edge":
            linked.append(f"{draft.payload['source_type']} {draft.payload['source_value']}")
        else:
            unlinked.append(" ".join(knowledge.edges[draft.payload["edge_id"]].link[:2]))
    doc_id, title, kind = (item.payload[name] for name in ("doc_id", "title", "kind"))
    return DraftedDocument(doc_id, title, kind, item.file, change, tuple(linked), tuple(unlinked))
