"""Find documents that are out of date, and propose what their source files now say.

At level 1 a document's source says something else, and at level 2 its source is gone. At level 3
the files that it applies to have changed since its baseline, which is the first scan after the
document's last change.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path

from ambit_core._base.errors import GuidelineError
from ambit_core._base.knowledge import Document, Knowledge
from ambit_core.context.changes import write_document
from ambit_core.context.imports.drafts import PendingProposals
from ambit_core.context.imports.rules import edge_updates
from ambit_core.context.project_files import ProjectTree
from ambit_core.context.proposals import propose, record_observation
from ambit_core.context.serialization import as_json, compact_json, text_hash
from ambit_core.context.sources import (
    HASH_SYNC,
    SEMANTIC_REVIEW,
    UNTRACKED,
    Freshness,
    SourceComparison,
    compare_with_source,
    reconcile_mode,
    source_text,
    sources_of,
    synced_source,
    text_fingerprint,
)
from ambit_core.context.store import GuidelineStore
from ambit_core.context.upkeep.results import AnchorFailure, DocumentSync, StalenessFinding
from ambit_core.store.database import Connection
from ambit_core.store.guidelines.baselines import Baseline, Baselines
from ambit_core.store.guidelines.observations import load_observations
from ambit_core.store.guidelines.proposals import add_evidence, load_proposals

_EVENT = "staleness_detected"
_MOST_PATHS = 50
_DRIFTS = {
    "linked_file_added": "Files have been added where it applies.",
    "linked_file_removed": "Files that it applied to are gone.",
    "symbol_drift": "Files that it applies to have changed.",
}


def _changed_source(document: Document, path: str, text: str) -> StalenessFinding:
    """Return the finding that a document's source file now holds `text`."""
    detail = f"{path} has changed."
    fingerprint = f"{path} {text_fingerprint(text)}"
    return StalenessFinding(document.doc_id, 1, "hash_mismatch", detail, fingerprint, (path,))


def _lost_source(
    document: Document, path: str, kind: str, detail: str, moved_to: str | None = None
) -> StalenessFinding:
    """Return the finding that a document's source is gone or cannot be read."""
    fingerprint = f"{path} {text_fingerprint(document.content)}"
    return StalenessFinding(document.doc_id, 2, kind, detail, fingerprint, (path,), moved_to)


def record_findings(
    store: GuidelineStore, connection: Connection, findings: Iterable[StalenessFinding]
) -> int:
    """Record each finding that is not on record yet as an observation, and count those."""
    known = {
        (each.payload["doc_id"], each.payload["kind"], str(each.payload.get("fingerprint")))
        for each in load_observations(connection, _EVENT)
    }
    new = [each for each in findings if (each.doc_id, each.kind, each.fingerprint) not in known]
    for finding in new:
        record_observation(store, connection, _EVENT, as_json(finding))
    return len(new)


class StalenessScan:
    """One read-only search of the project for documents that are out of date.

    For a new or changed document it notes the state of its files in `new_baselines`, which the
    caller saves for later scans to compare with.
    """

    def __init__(self, root: Path, knowledge: Knowledge, baselines: Baselines) -> None:
        self.new_baselines = Baselines({}, {})
        self._tree = ProjectTree(root)
        self._before = baselines
        self._patterns: dict[str, list[str]] = defaultdict(list)
        for edge in knowledge.edges.values():
            if edge.source_type == "path":
                self._patterns[edge.target_doc_id].append(edge.source_value)
        # Documents share patterns, so these results are cached per pattern.
        self._list = cache(self._take_listing)
        self._drift = cache(self._compare_listing)

    def findings(self, document: Document) -> Iterator[StalenessFinding]:
        """Yield each sign that `document` is out of date."""
        patterns = sorted(self._patterns[document.doc_id])
        mode = reconcile_mode(document)
        paths = [] if mode == UNTRACKED else sorted({r.asset_path for r in sources_of(document)})
        if not paths and not patterns:
            return
        basis = text_hash(compact_json([document.content_hash, paths, patterns]))
        texts, errors = self._read(document, paths)
        baseline = self._before.by_document.get(document.doc_id)
        if baseline is None or baseline.basis != basis:
            sources = {path: text_fingerprint(text) for path, text in texts.items()}
            baseline = Baseline(basis, sources, {each: self._list(each) for each in patterns})
            self.new_baselines.by_document[document.doc_id] = baseline
        else:
            yield from self._drifts(document, baseline)

        expected = baseline.sources
        if mode == HASH_SYNC:
            expected = dict.fromkeys(paths, text_fingerprint(document.content))
        for path, error in errors.items():
            yield self._lost(document, path, error, expected.get(path))
        # A section or a range of lines is compared by `sync`, as the rest of its file may change.
        if mode in (HASH_SYNC, SEMANTIC_REVIEW):
            for path, text in texts.items():
                if path in expected and expected[path] != text_fingerprint(text):
                    yield _changed_source(document, path, text)

    def _read(
        self, document: Document, paths: Iterable[str]
    ) -> tuple[dict[str, str], dict[str, str]]:
        texts, errors = {}, {}
        for path in paths:
            try:
                texts[path] = source_text(self._tree.root, document, path)
            except GuidelineError as error:
                errors[path] = str(error)
        return texts, errors

    def _lost(
        self, document: Document, path: str, error: str, expected: str | None
    ) -> StalenessFinding:
        is_outside = os.path.isabs(path) or ".." in path.split("/")
        if is_outside or os.path.lexists(self._tree.root / path):
            return _lost_source(document, path, "source_unreadable", error)
        if expected and (moved := self._tree.find_text(expected, os.path.splitext(path)[1])):
            detail = f"{path} is gone, and {moved} has its text."
            return _lost_source(document, path, "rename_candidate", detail, moved)
        return _lost_source(document, path, "source_missing", f"{path} is gone.")

    def _drifts(self, document: Document, baseline: Baseline) -> Iterator[StalenessFinding]:
        drifts = [self._drift(*each) for each in baseline.linked.items()]
        own = {ref.asset_path for ref in sources_of(document)}
        for kind, detail in _DRIFTS.items():
            paths = sorted({path for drift in drifts for path in drift[kind] if path not in own})
            if shown := tuple(paths[:_MOST_PATHS]):
                yield StalenessFinding(document.doc_id, 3, kind, detail, baseline.basis, shown)

    def _take_listing(self, pattern: str) -> str:
        listing = self._tree.listing(pattern)
        listing_id = text_hash(compact_json(listing))
        self.new_baselines.listings[listing_id] = listing
        return listing_id

    def _compare_listing(self, pattern: str, listing_id: str) -> Mapping[str, list[str]]:
        """Return some of the files under `pattern` that were added, removed or changed.

        They are compared with the files and hashes that an earlier scan stored as `listing_id`.
        """
        then, now = self._before.listings[listing_id], self._tree.listing(pattern)
        paths = {
            "linked_file_added": now.keys() - then.keys(),
            "linked_file_removed": then.keys() - now.keys(),
            "symbol_drift": {path for path in now.keys() & then.keys() if now[path] != then[path]},
        }
        return {kind: sorted(each)[:_MOST_PATHS] for kind, each in paths.items()}


def compare_all(root: Path, documents: Iterable[Document]) -> dict[str, SourceComparison]:
    """Compare each document that has a single source with that source.

    This reads files, so call it before taking the write lock.
    """
    return {
        document.doc_id: compare_with_source(root, document, source)
        for document in documents
        if (source := synced_source(document))
    }


def sync(
    store: GuidelineStore,
    connection: Connection,
    documents: Collection[Document],
    compared: Mapping[str, SourceComparison],
    reviews_recorded: int,
    ignored: Iterable[str] = (),
) -> DocumentSync:
    """Propose an update for each compared document whose source has changed, and report on all."""
    # A document that has changed since it was compared waits for the next sync.
    knowledge = store.knowledge(connection)
    current = knowledge.documents
    rows = {key: each for key, each in compared.items() if current.get(key) == each.document}
    changed = {key: each for key, each in rows.items() if each.state is Freshness.CHANGED}
    pending = _pending_updates(connection)
    created = _propose(store, connection, [changed[key] for key in changed if key not in pending])
    moved = edge_updates(store.root, knowledge, (each.document for each in rows.values()))
    relinked = {
        key: propose(store, connection, drafts, unless_rejected=True).proposal_ids
        for key, drafts in moved.items()
    }
    proposed = dict.fromkeys([*created, *filter(relinked.get, relinked)])
    behind = [key for key in changed | moved if key not in proposed]
    duplicates = PendingProposals(connection)
    waiting = {*pending, *(key for key in moved if any(map(duplicates.duplicate_of, moved[key])))}
    unreadable = {key: each for key, each in rows.items() if each.failure}
    failures = [
        _lost_source(each.document, each.source.asset_path, each.failure, each.reason)
        for each in unreadable.values()
        if each.is_anchor
    ]
    record_findings(store, connection, failures)

    assets = {
        document.doc_id: len({ref.asset_path for ref in sources_of(document)})
        for document in documents
        if document.doc_id not in compared
    }
    anchors = sum(each.is_anchor for each in compared.values())
    return DocumentSync(
        checked=len(documents),
        up_to_date=sum(rows[key].state is Freshness.FRESH for key in rows.keys() - moved),
        proposals_created=(*created.values(), *chain.from_iterable(relinked.values())),
        skipped_pending=tuple(key for key in behind if key in waiting),
        not_found=tuple(key for key, each in unreadable.items() if not each.is_anchor),
        skipped_invalid_anchor=tuple(key for key, count in assets.items() if not count),
        multi_source_doc_ids=tuple(key for key, count in assets.items() if count > 1),
        multi_source_staleness_observations=reviews_recorded,
        hash_sync_checked=len(compared) - anchors,
        anchor_sync_checked=anchors,
        anchor_sync_proposals_created=tuple(created[key] for key in created if rows[key].is_anchor),
        anchor_sync_failures=tuple(AnchorFailure(f.doc_id, f.kind, f.detail) for f in failures),
        semantic_review_doc_ids=tuple(key for key, count in assets.items() if count),
        proposed_doc_ids=tuple(proposed),
        skipped_rejected=tuple(key for key in behind if key not in waiting),
        ignored_doc_ids=tuple(ignored),
    )


def _propose(
    store: GuidelineStore, connection: Connection, changed: list[SourceComparison]
) -> dict[str, str]:
    """Draft the updates, and return the id of each new proposal by the id of its document."""
    drafts = [write_document(each.document.doc_id, each.text, exists=True) for each in changed]
    propose(store, connection, drafts, unless_rejected=True)
    pending, created = _pending_updates(connection), {}
    for each in changed:
        document = each.document
        if proposal_id := pending.get(document.doc_id):
            finding = as_json(_changed_source(document, each.source.asset_path, each.text))
            evidence = record_observation(store, connection, _EVENT, finding, analyzed=True)
            add_evidence(connection, proposal_id, [evidence])
            created[document.doc_id] = proposal_id
    return created


def _pending_updates(connection: Connection) -> dict[str, str]:
    pending = load_proposals(connection, status="pending", proposal_type="update_doc")
    return {each.payload["doc_id"]: each.proposal_id for each in pending}
