"""Report how the guidelines are used, and what needs attention. Nothing here writes."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from ambit_core._base.knowledge import Knowledge
from ambit_core.context import sources
from ambit_core.context.imports.rules import edge_updates
from ambit_core.context.serialization import round2
from ambit_core.context.share.bundle import share_status
from ambit_core.context.sources import Freshness, file_anchored, first_few
from ambit_core.context.upkeep import results
from ambit_core.context.upkeep.observations import (
    EVENT_TYPES,
    delivered_ids,
    files_inside,
    pattern_for,
)
from ambit_core.context.upkeep.results import GuidelineProblem
from ambit_core.store.database import Connection
from ambit_core.store.guidelines import observations
from ambit_core.store.guidelines.compiles import load_compiles
from ambit_core.store.guidelines.proposals import count_pending

_Stale = dict[Freshness, list[str]]
"""The ids of the documents that are out of date, by what is wrong with their source."""

_TOP = 10
_STALE_ADVICE = {
    Freshness.CHANGED: ("Source has changed", "Run `aegis sync`, and approve the updates."),
    Freshness.UNREADABLE: (
        "Source is missing or unreadable",
        "Restore it, run `aegis deprecate`, or import it from where `aegis maintenance` finds it.",
    ),
    Freshness.BROKEN_ANCHOR: (
        "Section or lines not found",
        "`aegis sync` says what is wrong. Restore that part, or import the document again.",
    ),
}


def stats(root: Path, connection: Connection, knowledge: Knowledge) -> results.GuidelineStats:
    """Return the size, use and health of the guidelines."""
    return results.GuidelineStats(
        _size(connection, knowledge),
        _usage(root, connection),
        _health(connection, knowledge, _stale(root, knowledge)),
        share_status(root, knowledge),
    )


def diagnose(
    root: Path, connection: Connection, knowledge: Knowledge
) -> results.GuidelineDiagnosis:
    """Return the health of the guidelines, with a remedy for each problem."""
    stale, share = _stale(root, knowledge), share_status(root, knowledge)
    health = _health(connection, knowledge, stale)
    problems = list(_problems(health, stale))
    if share.needs_attention:
        problems.append(GuidelineProblem(f"Shared bundle: {share.state}", share.message))
    return results.GuidelineDiagnosis(_size(connection, knowledge), health, share, tuple(problems))


def active_regions(connection: Connection, since: str) -> tuple[results.ActiveRegion, ...]:
    """Return the folders that each agent has compiled for since the timestamp `since`."""
    latest: dict[tuple[str, str], str] = {}
    for logged in load_compiles(connection, since):
        for file in logged.request["target_files"]:
            pattern = posixpath.join(posixpath.dirname(file), "**")
            latest[pattern, logged.request.get("agent_id") or ""] = logged.created_at
    return tuple(
        results.ActiveRegion(pattern, moment, agent_id or None)
        for (pattern, agent_id), moment in sorted(latest.items())
    )


def unresolved_misses(connection: Connection) -> tuple[results.UnresolvedMiss, ...]:
    """Return the gaps that agents reported and no proposal addresses, the most frequent first."""
    counts = Counter(
        (tuple(sorted(set(miss.payload["target_files"]))), miss.payload.get("missing_doc"))
        for miss in observations.load_unresolved(connection, "compile_miss")
    )
    return tuple(
        results.UnresolvedMiss(target_files=files, missing_doc=doc_id, count=count)
        for (files, doc_id), count in counts.most_common()
    )


def backlog(root: Path, knowledge: Knowledge) -> results.ReconcileBacklog:
    """Count the documents that may be behind their source files, for each way of syncing them."""
    modes = Counter(
        sources.reconcile_mode(document)
        for document in file_anchored(knowledge)
        if sources.freshness_of(str(root), document) is not Freshness.FRESH
    )
    return results.ReconcileBacklog(
        modes[sources.HASH_SYNC], modes[sources.ANCHOR_SYNC], modes[sources.SEMANTIC_REVIEW]
    )


def _size(connection: Connection, knowledge: Knowledge) -> results.KnowledgeSize:
    pending = count_pending(connection)
    return results.KnowledgeSize(
        len(knowledge.documents), len(knowledge.edges), pending, knowledge.version
    )


def _usage(root: Path, connection: Connection) -> results.CompileUsage:
    total, files, shares = 0, set(), []
    documents: Counter[str] = Counter()
    for logged in load_compiles(connection):
        total += 1
        files.update(logged.request["target_files"])
        documents.update(delivered_ids(logged))
        if (share := logged.audit.get("budget_utilization")) is not None:
            shares.append(share)
    missed = Counter(
        pattern
        for miss in observations.load_observations(connection, "compile_miss")
        for pattern in set(map(pattern_for, files_inside(root, miss.payload["target_files"])))
    )
    return results.CompileUsage(
        total,
        len(files),
        round2(fmean(shares)) if shares else None,
        tuple(results.DocumentCount(*each) for each in _top(documents)),
        tuple(results.PatternCount(*each) for each in _top(missed)),
    )


def _top(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda each: (-each[1], each[0]))[:_TOP]


def _stale(root: Path, knowledge: Knowledge) -> _Stale:
    documents = file_anchored(knowledge)
    found = sources.ids_by_freshness(root, documents)
    if moved := edge_updates(root, knowledge, documents):
        found[Freshness.CHANGED] = sorted({*found.get(Freshness.CHANGED, ()), *moved})
    return {state: found[state] for state in _STALE_ADVICE if state in found}


def _health(connection: Connection, knowledge: Knowledge, stale: _Stale) -> results.GuidelineHealth:
    pending = {
        event_type: observations.count_observations(connection, event_type, "pending")
        for event_type in EVENT_TYPES
    }
    orphans = [
        {"tag": tag, "doc_id": doc_id}
        for tag, doc_id in knowledge.tags
        if doc_id not in knowledge.documents
    ]
    samples = tuple(orphans[:_TOP])
    stale_ids = tuple(sorted(doc_id for doc_ids in stale.values() for doc_id in doc_ids))
    return results.GuidelineHealth(
        len(stale_ids), stale_ids, sum(pending.values()), pending, len(orphans), samples
    )


def _problems(health: results.GuidelineHealth, stale: _Stale) -> Iterator[GuidelineProblem]:
    for state, doc_ids in stale.items():
        summary, remedy = _STALE_ADVICE[state]
        yield GuidelineProblem(f"{summary}: {first_few(doc_ids)}", remedy)
    if count := health.unanalyzed_observations:
        yield GuidelineProblem(f"Observations not analyzed: {count:,}", "Run `aegis maintenance`.")
    if count := health.orphaned_tag_mappings:
        yield GuidelineProblem(
            f"Tags on documents that are not approved: {count:,}",
            "Restore the guidelines with `aegis share-hydrate --replace`.",
        )
