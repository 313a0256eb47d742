"""The results of upkeep. Field names are the keys that Aegis's clients read."""

from collections.abc import Mapping
from typing import Any

import attrs

from ambit_core._base.findings import Finding
from ambit_core.context.share.bundle import ShareStatus


@attrs.frozen
class RecordedObservation:
    """The confirmation that an observation was stored."""

    observation_id: str


@attrs.frozen
class ObservationRow:
    """One observation in a list."""

    observation_id: str
    event_type: str
    outcome: str
    """One of `pending`, `proposed`, and `skipped` if it led to no proposal."""
    payload: Mapping[str, Any]
    review_comment: str | None
    """The payload's field of this name, or None if it has none."""
    target_doc_id: str | None
    """The payload's field of this name, or None if it has none."""
    target_files: tuple[str, ...] | None
    """The payload's field of this name, or None if it has none."""
    related_compile_id: str | None
    """The compile that the observation is about, or None."""
    related_snapshot_id: str | None
    """The version that the observation is about, or None."""
    created_at: str
    analyzed_at: str | None
    """When the observation was processed, or None while it is pending."""


@attrs.frozen
class ObservationPage:
    """One page of observations, newest first."""

    observations: tuple[ObservationRow, ...]
    total: int
    """The number of matching observations on all pages."""


@attrs.frozen
class ObservationProcessing:
    """What came of processing the pending observations."""

    processed: int
    """The number of observations that led to a proposal or joined a pending one."""
    proposals_created: int
    errors: tuple[str, ...]
    """A message for each observation that could not be analyzed."""
    skipped: int
    """The number of observations that suggested no change."""


@attrs.frozen
class ArchiveResult:
    """The number of observations that were archived."""

    archived_count: int


@attrs.frozen
class StalenessFinding:
    """A sign that a document is out of date.

    It is the payload of a `staleness_detected` observation.
    """

    doc_id: str
    level: int
    """1 if the document's source file changed, 2 if it is gone, 3 if files it covers changed."""
    kind: str
    """The kind of sign, such as `hash_mismatch`, `source_missing` or `symbol_drift`."""
    detail: str
    fingerprint: str
    """A value that keeps the same finding about a document from being recorded twice."""
    paths: tuple[str, ...]
    rename_candidate_path: str | None = None
    """A file that holds the text of the missing source, or None."""
    algorithm_version: str = "015-10-2"


@attrs.frozen
class AnchorFailure:
    """A document whose section or lines cannot be read from its source file."""

    doc_id: str
    kind: str
    detail: str


@attrs.frozen(kw_only=True)
class DocumentSync:
    """What came of comparing file-anchored documents with their sources."""

    checked: int
    up_to_date: int
    proposals_created: tuple[str, ...]
    """The ids of the new proposals."""
    skipped_pending: tuple[str, ...]
    """The documents whose source has changed, but that already have a pending update."""
    not_found: tuple[str, ...]
    """The documents whose whole source file is missing or unreadable."""
    skipped_invalid_anchor: tuple[str, ...]
    """The documents that name no valid source."""
    multi_source_doc_ids: tuple[str, ...]
    """The documents that are drawn from several files."""
    multi_source_staleness_observations: int
    """The number of new signs of staleness in documents that are drawn from several sources."""
    hash_sync_checked: int
    """The number of documents that were compared with a whole file."""
    anchor_sync_checked: int
    """The number of documents that were compared with a section or a range of lines."""
    anchor_sync_proposals_created: tuple[str, ...]
    """The ids of the new proposals for documents that follow a part of a file."""
    anchor_sync_failures: tuple[AnchorFailure, ...]
    semantic_review_doc_ids: tuple[str, ...]
    """The documents that have several sources, which only a person can keep up to date."""
    proposed_doc_ids: tuple[str, ...]
    """The document of each new proposal, in the order of `proposals_created`."""
    skipped_rejected: tuple[str, ...]
    """The documents whose source holds a text that was proposed before and rejected."""
    ignored_doc_ids: tuple[str, ...]
    """The requested ids that are not approved, file-anchored documents."""


@attrs.frozen
class ActiveRegion:
    """A folder that an agent has recently compiled guidelines for."""

    path_pattern: str
    last_compiled: str
    agent_id: str | None = None
    """The name that the agent gave, or None if it gave none."""


@attrs.frozen(kw_only=True)
class UnresolvedMiss:
    """A reported gap in the guidelines that no proposal addresses."""

    target_files: tuple[str, ...]
    missing_doc: str | None = None
    """The document that should have applied, or None if the reports name none."""
    count: int
    """The number of times that the gap was reported."""


@attrs.frozen
class ReconcileBacklog:
    """The number of file-anchored documents that need a sync or a review."""

    hash_sync_stale: int
    """The number whose whole source file has changed or is unreadable."""
    anchor_sync_stale: int
    """The number whose section or lines have changed or are unreadable."""
    semantic_review_pending: int
    """The number that have no single source, so that a person must review them."""


@attrs.frozen
class WorkspaceStatus:
    """Where agents have been working in a project, and what waits for a person."""

    window_hours: int
    since: str
    """The timestamp at which the window starts."""
    active_regions: tuple[ActiveRegion, ...]
    unresolved_misses: tuple[UnresolvedMiss, ...]
    pending_proposal_count: int
    reconcile_backlog: ReconcileBacklog


@attrs.frozen
class KnowledgeSize:
    """How much is approved and pending in a project's guidelines."""

    approved_docs: int
    approved_edges: int
    pending_proposals: int
    knowledge_version: int


@attrs.frozen
class DocumentCount:
    """A document, and the number of logged compiles that delivered it."""

    doc_id: str
    count: int


@attrs.frozen
class PatternCount:
    """A path pattern, and how often agents reported that its files lacked a guideline."""

    pattern: str
    count: int


@attrs.frozen
class CompileUsage:
    """How the guidelines have been used, according to the compile log."""

    total_compiles: int
    unique_target_files: int
    avg_budget_utilization: float | None
    """The mean share of the inline budget that a compile used, or None if none is logged."""
    most_referenced_docs: tuple[DocumentCount, ...]
    most_missed_patterns: tuple[PatternCount, ...]
    """The path patterns for whose files agents most often reported a missing guideline."""


@attrs.frozen
class GuidelineHealth:
    """The number of stale documents, unprocessed observations and dangling tags."""

    stale_docs_count: int
    stale_file_anchored_doc_ids: tuple[str, ...]
    unanalyzed_observations: int
    unanalyzed_by_event_type: Mapping[str, int]
    orphaned_tag_mappings: int
    """The number of tags that are on a document which is not approved."""
    orphaned_tag_mapping_samples: tuple[Mapping[str, str], ...]


@attrs.frozen
class GuidelineStats:
    """The size, use and health of a project's guidelines."""

    knowledge: KnowledgeSize
    usage: CompileUsage
    health: GuidelineHealth
    project_share: ShareStatus


@attrs.frozen
class GuidelineProblem:
    """Something in the guidelines that needs attention, and what to do about it."""

    summary: str
    remedy: str


@attrs.frozen
class GuidelineDiagnosis:
    """The health of a project's guidelines, with each problem and its remedy."""

    knowledge: KnowledgeSize
    health: GuidelineHealth
    project_share: ShareStatus
    problems: tuple[GuidelineProblem, ...]
    rule_gaps: tuple[Finding, ...] = ()
    """The gaps in the repository's rule files, which do not count as `problems`."""


@attrs.frozen
class MaintenanceReport:
    """What one run of `maintenance` did."""

    dry_run: bool
    """Whether nothing was stored. If so, the proposal ids in this report do not exist."""
    process_observations: ObservationProcessing
    sync_docs: DocumentSync
    findings: tuple[StalenessFinding, ...]
    """Every sign of staleness that holds now, whether or not it was recorded before."""
    new_findings: int
    """The number of findings that this run recorded for the first time."""
    archived_count: int
    pruned_compiles: int
    upgrade_available: bool
    """Whether the project's template has changes to offer."""
