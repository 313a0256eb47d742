"""The calls behind `Guidelines.upkeep`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import attrs

from ambit_core._base.errors import GuidelineError
from ambit_core._base.knowledge import Document, Knowledge
from ambit_core.context.proposals import record_observation
from ambit_core.context.serialization import timestamp
from ambit_core.context.setup.api import GuidelineSetup
from ambit_core.context.sources import file_anchored
from ambit_core.context.store import GuidelineStore
from ambit_core.context.upkeep import health, results
from ambit_core.context.upkeep.observations import (
    EVENT_TYPES,
    check_related,
    checked_payload,
    process_pending,
)
from ambit_core.context.upkeep.staleness import StalenessScan, compare_all, record_findings, sync
from ambit_core.context.validation import require_choice
from ambit_core.store.database import Connection
from ambit_core.store.guidelines import observations
from ambit_core.store.guidelines.baselines import Baselines, load_baselines, save_baselines
from ambit_core.store.guidelines.compiles import prune_compiles
from ambit_core.store.guidelines.proposals import count_pending

_OUTCOMES = ("pending", "proposed", "skipped")
_A_CENTURY_OF_HOURS = 100 * 365 * 24


class _DryRunError(Exception):
    """A dry run has finished, and its transaction must be rolled back."""


class GuidelineUpkeep:
    """The calls that keep guidelines current and report on their health.

    Get this object from `Guidelines.upkeep`. Its calls record, propose and report. They never
    change what is approved.
    """

    def __init__(self, store: GuidelineStore, setup: GuidelineSetup) -> None:
        self._store = store
        self._setup = setup

    def observe(
        self,
        event_type: str,
        payload: Mapping[str, Any],
        *,
        related_compile_id: str | None = None,
        related_snapshot_id: str | None = None,
    ) -> results.RecordedObservation:
        """Record a report about the guidelines, for `process_observations` to analyze.

        Args:
            event_type: The kind of report, such as `compile_miss`, `review_correction`, `pr_merged`
                or `manual_note`.
            payload: The report's fields, which depend on `event_type`.
            related_compile_id: The compile that the report is about. A `compile_miss` needs it.
            related_snapshot_id: That compile's snapshot. A `compile_miss` needs it.

        Raises:
            GuidelineError: An argument is not valid, or the project has no guidelines yet.
        """
        payload = checked_payload(self._store.root, event_type, payload)
        compile_id, snapshot_id = related_compile_id or None, related_snapshot_id or None
        if event_type == "compile_miss" and not (compile_id and snapshot_id):
            raise GuidelineError(
                "A compile_miss needs related_compile_id and related_snapshot_id: "
                "the compile_id and snapshot_id of the compile that missed."
            )
        with self._store.updating() as connection:
            check_related(connection, compile_id, snapshot_id)
            observation_id = record_observation(
                self._store,
                connection,
                event_type,
                payload,
                compile_id=compile_id,
                snapshot_id=snapshot_id,
            )
        return results.RecordedObservation(observation_id)

    def list_observations(
        self,
        *,
        event_type: str | None = None,
        outcome: str | None = None,
        limit: int = 20,
        offset: int = 0,
    ) -> results.ObservationPage:
        """List the observations that are not archived, newest first.

        Args:
            event_type: List only those of this type.
            outcome: List only those that are `pending`, `proposed` or `skipped`.
            limit: The most observations to return.
            offset: The number of observations to skip.

        Raises:
            GuidelineError: The event type or the outcome is unknown.
        """
        if event_type:
            require_choice(event_type, "event_type", EVENT_TYPES)
        if outcome:
            require_choice(outcome, "outcome", _OUTCOMES)
        with self._store.reading() as connection:
            page = observations.load_page(connection, event_type, outcome, limit, offset)
            total = observations.count_observations(connection, event_type, outcome)
        return results.ObservationPage(tuple(_observation_row(*row) for row in page), total)

    def process_observations(
        self, *, event_type: str | None = None
    ) -> results.ObservationProcessing:
        """Turn pending observations into proposals, except for changes that were rejected before.

        Args:
            event_type: Process only those of this type.

        Raises:
            GuidelineError: The event type is unknown, or the project has no guidelines yet.
        """
        if event_type:
            require_choice(event_type, "event_type", EVENT_TYPES)
        event_types = [event_type] if event_type else EVENT_TYPES
        with self._store.updating() as connection:
            return process_pending(self._store, connection, event_types)

    def archive_observations(self, *, days: int = 90) -> results.ArchiveResult:
        """Archive old observations that are analyzed and have no pending proposal.

        Args:
            days: The age above which an observation is old.

        Raises:
            GuidelineError: `days` is below 1, or the project has no guidelines yet.
        """
        before = self._ago(days * 24, "days")
        with self._store.updating() as connection:
            archived = observations.archive(connection, before, self._store.now())
        return results.ArchiveResult(archived)

    def sync_docs(self, *, doc_ids: Sequence[str] | None = None) -> results.DocumentSync:
        """Draft an update for each file-anchored document whose source has changed.

        Args:
            doc_ids: The documents to compare. The default is all of them.

        Raises:
            GuidelineError: The project has no guidelines yet.
        """
        knowledge, wanted = self._store.require_knowledge(), set(doc_ids or ())
        documents = [doc for doc in file_anchored(knowledge) if not wanted or doc.doc_id in wanted]
        ignored = sorted(wanted.difference(document.doc_id for document in documents))
        compared = compare_all(self._store.root, documents)
        for_review = [document for document in documents if document.doc_id not in compared]
        findings, taken = self._scan(knowledge, for_review)
        with self._store.writing() as connection:
            save_baselines(connection, taken)
            recorded = record_findings(self._store, connection, findings)
            return sync(self._store, connection, documents, compared, recorded, ignored)

    def workspace_status(self, *, window_hours: int = 24) -> results.WorkspaceStatus:
        """Report where agents have been working, and what waits for a person.

        Args:
            window_hours: How far back to look for compiles.

        Raises:
            GuidelineError: `window_hours` is below 1.
        """
        since = self._ago(window_hours, "window_hours")
        with self._store.reading() as connection:
            return results.WorkspaceStatus(
                window_hours,
                since,
                health.active_regions(connection, since),
                health.unresolved_misses(connection),
                count_pending(connection),
                health.backlog(self._store.root, self._store.knowledge(connection)),
            )

    def get_stats(self) -> results.GuidelineStats:
        """Report the size, the use and the health of the guidelines."""
        with self._store.reading() as connection:
            return health.stats(self._store.root, connection, self._store.knowledge(connection))

    def doctor(self) -> results.GuidelineDiagnosis:
        """Report each problem that needs attention, with its remedy, and the gaps in rule files.

        Raises:
            GuidelineError: The project has neither guidelines nor rule files.
        """
        from ambit_core.context.rule_gaps import survey_of  # Most calls need none of its imports.

        survey = survey_of(self._store.root)
        load = self._store.knowledge if survey.rules else self._store.require_knowledge
        with self._store.reading() as connection:
            found = health.diagnose(self._store.root, connection, load(connection))
        return attrs.evolve(found, rule_gaps=tuple(survey.gaps()))

    def maintenance(self, *, days: int = 90, dry_run: bool = False) -> results.MaintenanceReport:
        """Process observations, sync, scan for stale documents, and clear away old records.

        Args:
            days: The age above which observations are archived and logged compiles are deleted.
            dry_run: Whether to report what would happen, and store nothing.

        Raises:
            GuidelineError: `days` is below 1, or the project has no guidelines yet.
        """
        store, before = self._store, self._ago(days * 24, "days")
        knowledge = store.require_knowledge()
        documents = file_anchored(knowledge)
        compared = compare_all(store.root, documents)
        for_review = {document.doc_id for document in documents} - compared.keys()
        findings, taken = self._scan(knowledge, sorted(knowledge.documents.values()))
        upgrade = self._setup.check_upgrade()
        with self._writing(dry_run=dry_run) as connection:
            processed = process_pending(store, connection, EVENT_TYPES)
            reviews = (each for each in findings if each.doc_id in for_review)
            recorded = record_findings(store, connection, reviews)
            synced = sync(store, connection, documents, compared, recorded)
            # This comes after the sync, which records a changed source as evidence first.
            recorded += record_findings(store, connection, findings)
            save_baselines(connection, taken)
            archived = observations.archive(connection, before, store.now())
            pruned = prune_compiles(connection, before)
        can_upgrade = bool(upgrade and upgrade.has_changes)
        return results.MaintenanceReport(
            dry_run, processed, synced, findings, recorded, archived, pruned, can_upgrade
        )

    def _scan(
        self, knowledge: Knowledge, documents: Sequence[Document]
    ) -> tuple[tuple[results.StalenessFinding, ...], Baselines]:
        if not documents:
            return (), Baselines({}, {})
        with self._store.reading() as connection:
            baselines = load_baselines(connection)
        scan = StalenessScan(self._store.root, knowledge, baselines)
        return tuple(each for doc in documents for each in scan.findings(doc)), scan.new_baselines

    @contextmanager
    def _writing(self, *, dry_run: bool) -> Iterator[Connection]:
        with suppress(_DryRunError), self._store.writing() as connection:
            yield connection
            if dry_run:
                raise _DryRunError

    def _ago(self, hours: int, name: str) -> str:
        if hours < 1:
            raise GuidelineError(f"{name} must be at least 1.")
        return timestamp(self._store.clock() - timedelta(hours=min(hours, _A_CENTURY_OF_HOURS)))


def _observation_row(observation: observations.Observation, outcome: str) -> results.ObservationRow:
    def shown(key: str, kind: type) -> Any:
        # An event of another type may hold anything under these keys.
        value = observation.payload.get(key)
        return value if isinstance(value, kind) else None

    files = shown("target_files", list)
    return results.ObservationRow(
        **attrs.asdict(observation, recurse=False),
        outcome=outcome,
        review_comment=shown("review_comment", str),
        target_doc_id=shown("target_doc_id", str),
        target_files=tuple(map(str, files)) if files else None,
    )
