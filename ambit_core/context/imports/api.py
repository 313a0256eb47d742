"""The calls behind `Guidelines.imports`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from ambit_core._base.errors import GuidelineError
from ambit_core.context import validation
from ambit_core.context.changes import Payload, new_id
from ambit_core.context.imports import drafts, plans, results
from ambit_core.context.imports.drafts import ImportDrafter, checked_import
from ambit_core.context.imports.plans import ImportSource, plan_batch, read_plan
from ambit_core.context.imports.results import BatchImportPlan, ImportPlan, ImportReport
from ambit_core.context.imports.rules import rule_items
from ambit_core.context.project_files import ignored_by_git
from ambit_core.context.rule_reader import RuleReader
from ambit_core.context.serialization import as_json
from ambit_core.context.sources import SourceRef, relative_source, synced_source
from ambit_core.context.store import GuidelineStore
from ambit_core.context.validation import check_patterns, pattern_mistake
from ambit_core.store.database import Connection
from ambit_core.store.guidelines.knowledge import load_deprecated

Json = Mapping[str, Any]
"""A JSON object from a client."""

_FilePayloads = Iterator[tuple[str, dict[str, Any]]]
"""Pairs of a file's path and the `document_import` payload that was made from that file."""


class GuidelineImports:
    """The calls that draft documents from text, files and other tools' rules.

    Get this object from `Guidelines.imports`. Its calls only draft proposals, and never change what
    is approved. A path may be absolute or relative to the project's root.
    """

    def __init__(self, store: GuidelineStore) -> None:
        self._store = store

    def import_doc(
        self,
        *,
        doc_id: str,
        title: str,
        kind: str,
        content: str | None = None,
        file_path: str | None = None,
        edge_hints: Sequence[Json] | None = None,
        tags: Sequence[str] | None = None,
        source_path: str | None = None,
        source_refs: Sequence[Json] | None = None,
    ) -> results.ImportedDocument:
        """Draft a document and the edges to it, which can be approved as a bundle or one by one.

        Args:
            doc_id: The document's id, of lower-case letters, digits, `-` and `_`. An id that is in
                use drafts an update.
            title: The document's title.
            kind: One of `guideline`, `pattern`, `constraint`, `template` and `reference`.
            content: The document's text. Give this or `file_path`.
            file_path: A project file to read the text from. It also becomes `source_path`.
            edge_hints: Objects with `source_type`, `source_value` and an optional `priority`, one
                for each edge that should lead to the document.
            tags: Intent tags that should bring the document in.
            source_path: The project file that the document stays in step with.
            source_refs: Objects with `asset_path`, `anchor_type` (`file`, `section` or `lines`) and
                `anchor_value`, for the files that the text is drawn from.

        Raises:
            GuidelineError: An argument is not valid, or the project has no guidelines yet.
        """
        given = {
            "doc_id": doc_id,
            "title": title,
            "kind": kind,
            "content": content,
            "file_path": file_path,
            "edge_hints": edge_hints,
            "tags": tags,
            "source_path": source_path,
            "source_refs": source_refs,
        }
        payload, bundle_id = checked_import(self._store.root, given), new_id()
        with self._drafting() as (connection, drafter):
            item, pending = drafter.draft(payload), drafts.PendingProposals(connection)
            submitted = drafts.submit(self._store, connection, [item], bundle_id, separable=True)
        warnings = [
            *drafts.routing_warnings(drafter, [item]),
            *drafts.content_warnings(drafter.knowledge, item),
            *pending.warnings(item),
            *filter(None, (pattern_mistake(self._store.root, each) for each in item.patterns)),
        ]
        ids = submitted.proposal_ids
        if not ids:
            warnings.append("Nothing was drafted: it is all approved or pending already.")
        return results.ImportedDocument(
            ids, submitted.observation_ids[0], tuple(warnings), bundle_id if ids else None
        )

    def analyze_doc(
        self,
        *,
        content: str | None = None,
        file_path: str | None = None,
        source_label: str | None = None,
        source_refs: Sequence[Json] | None = None,
    ) -> ImportPlan:
        """Suggest a document for each `## ` section of a text, without storing anything.

        Args:
            content: The Markdown text. Give this or `file_path`.
            file_path: A project file to read the text from.
            source_label: A name for the text in the plan. The default is its path.
            source_refs: Objects with `asset_path`, `anchor_type` (`file`, `section` or `lines`) and
                `anchor_value`, for the files that the text is drawn from.

        Raises:
            GuidelineError: An argument is not valid, or the file cannot be read.
        """
        item = {
            "content": content,
            "file_path": file_path,
            "source_label": source_label,
            "source_refs": source_refs,
        }
        return plan_batch(self._store.knowledge(), [self._source(item)], numbered=False).plans[0]

    def analyze_import_batch(self, items: Sequence[Json]) -> BatchImportPlan:
        """Suggest documents for several texts and find their overlaps, without storing anything.

        Args:
            items: One object for each text, which holds the arguments of `analyze_doc`.

        Raises:
            GuidelineError: An item is not valid, or its file cannot be read.
        """
        sources = []
        for item, name in validation.list_entries(items, "items"):
            validation.require_object(item, name)
            with validation.errors_located_in(name):
                sources.append(self._source(item))
        return plan_batch(self._store.knowledge(), sources, numbered=True)

    def execute_import_plan(
        self,
        *,
        import_plan: ImportPlan | Json | None = None,
        batch_plan: BatchImportPlan | Json | None = None,
        bundle_id: str | None = None,
    ) -> results.ExecutedImportPlan:
        """Draft everything in a plan as one bundle, which can only be approved whole.

        Args:
            import_plan: A result of `analyze_doc`, or an edited copy of its JSON.
            batch_plan: The same from `analyze_import_batch`. Give this or `import_plan`.
            bundle_id: An unused id for the bundle. The default is a random one.

        Raises:
            GuidelineError: The plan is not valid, changes nothing, or overlaps a pending proposal.
        """
        if (import_plan is None) == (batch_plan is None):
            raise GuidelineError("Give either import_plan or batch_plan.")
        bundle_id = validation.require_text(bundle_id or new_id(), "bundle_id")
        if batch_plan is None:
            planned = list(read_plan(self._store.root, as_json(import_plan), "import_plan"))
        else:
            planned = list(plans.read_batch(self._store.root, as_json(batch_plan)))
        with self._drafting() as (connection, drafter):
            items = [drafter.draft(each.payload) for each in planned]
            drafts.refuse_unless_all_new(connection, items, bundle_id)
            changing = [item for item in items if item.drafts]
            submitted = drafts.submit(self._store, connection, changing, bundle_id, separable=False)
        requested = sum(1 + len(item.payload.get("edge_hints", ())) for item in items)
        warnings = [each.warning for each in planned if each.warning]
        warnings += drafts.routing_warnings(drafter, items)
        return results.ExecutedImportPlan(
            bundle_id=bundle_id,
            proposal_ids=submitted.proposal_ids,
            observation_ids=submitted.observation_ids,
            skipped_duplicate_count=requested - len(submitted.proposal_ids),
            warnings=tuple(warnings),
        )

    def import_files(
        self,
        files: Sequence[str | os.PathLike[str]],
        *,
        doc_id: str | None = None,
        title: str | None = None,
        kind: str | None = None,
        edge_hints: Sequence[Json] = (),
        tags: Sequence[str] = (),
        split: bool = False,
        dry_run: bool = False,
    ) -> ImportReport:
        """Draft a document for each file, as one bundle. A file imported before is updated.

        Args:
            files: The project files to import.
            doc_id: The id, for a single file that is not split. The default comes from its name.
            title: The title, for a single file that is not split. The default is its first heading.
            kind: The kind of every document. The default is `guideline`, or a guess with `split`.
            edge_hints: The edges that should lead to every document, as in `import_doc`.
            tags: Intent tags for every document.
            split: Whether to draft a document for each `## ` section.
            dry_run: Whether to report what would be drafted, and store nothing.

        Raises:
            GuidelineError: An argument is not valid, a file cannot be read, or the project has no
                guidelines yet.
        """
        root = self._store.root
        paths = dict.fromkeys(relative_source(root, each) for each in files)
        if (doc_id or title) and (split or len(paths) > 1):
            raise GuidelineError("An id or a title is for one file that is not split.")
        options = {
            "doc_id": doc_id,
            "title": title,
            "kind": kind,
            "edge_hints": edge_hints,
            "tags": tags,
        }
        given = {name: value for name, value in options.items() if value}
        with self._drafting(dry_run=dry_run) as (connection, drafter):
            sources = [self._source({"file_path": path}) for path in paths]
            found = (_split_files if split else _whole_files)(root, drafter, sources, given)
            items = [drafter.draft(payload, file) for file, payload in found]
            check_patterns(root, (pattern for item in items for pattern in item.patterns))
            warnings = list(drafts.routing_warnings(drafter, items))
            warnings += drafts.tag_only_warnings(drafter, items) if split else ()
            for item in items:
                warnings += drafts.content_warnings(drafter.knowledge, item)
            return drafts.submit_and_report(
                self._store, connection, items, warnings, dry_run=dry_run
            )

    def import_rules(self, *, dry_run: bool = False) -> ImportReport:
        """Draft a document from each of the project's rule files, as one bundle.

        Each document follows its file. A file that is skipped gets a warning that says why.

        Args:
            dry_run: Whether to report what would be drafted, and store nothing.

        Raises:
            GuidelineError: The project has no guidelines yet.
        """
        self._store.require_knowledge()
        reader = RuleReader(str(self._store.root))
        rules = reader.all(ignored_by_git(self._store.root))  # This is slow, so no lock is held.
        with self._drafting(dry_run=dry_run) as (connection, drafter):
            items, warnings = rule_items(reader, drafter, rules)
            warnings += drafts.routing_warnings(drafter, items)
            return drafts.submit_and_report(
                self._store, connection, items, warnings, dry_run=dry_run
            )

    @contextmanager
    def _drafting(self, *, dry_run: bool = False) -> Iterator[tuple[Connection, ImportDrafter]]:
        with self._store.reading() if dry_run else self._store.updating() as connection:
            knowledge = self._store.require_knowledge(connection)
            yield connection, ImportDrafter(knowledge, load_deprecated(connection))

    def _source(self, item: Json) -> ImportSource:
        content, path = drafts.content_and_source(self._store.root, item)
        if label := item.get("source_label") or None:
            validation.require_text(label, "source_label")
        return ImportSource(content, label, path, drafts.refs_in(self._store.root, item))


def _whole_files(
    root: Path, drafter: ImportDrafter, sources: Sequence[ImportSource], given: Payload
) -> _FilePayloads:
    """Yield each file's path with the fields of a document that holds the whole file.

    The caller's fields in `given` win. The others come from an earlier import of the file, or else
    from its name and text.
    """
    documents = drafter.knowledge.documents
    imported = {synced_source(each): each.doc_id for each in documents.values()}
    taken = set(documents)
    for source in sources:
        file = PurePosixPath(source.path or "")
        name = plans.slug(file.stem)
        if name in taken:
            name = plans.free_id(plans.slug(str(file.with_suffix(""))), taken)
        doc_id = given.get("doc_id") or imported.get(SourceRef(str(file))) or name
        taken.add(doc_id)
        old = documents.get(doc_id)
        defaults = {
            "doc_id": doc_id,
            "title": old.title if old else plans.first_heading(source.content) or file.stem,
            "kind": old.kind if old else "guideline",
            "content": source.content,
            "source_path": source.path,
        }
        yield str(file), checked_import(root, {**defaults, **given})


def _split_files(
    root: Path, drafter: ImportDrafter, sources: Sequence[ImportSource], given: Payload
) -> _FilePayloads:
    """Yield a file's path with the fields of a document, for each `## ` section of each file.

    The caller's fields in `given` replace those that were guessed from the text.
    """
    for source, units in zip(sources, plans.plan_units(drafter.knowledge, sources), strict=True):
        rows = []
        for unit in units:
            row = as_json(unit)
            if old := drafter.knowledge.documents.get(unit.doc_id):
                # A person has approved this document's kind, edges and tags, so none is guessed.
                row |= {"kind": old.kind, "edge_hints": [], "tags": []}
            rows.append({**row, **given})
        plan = {"algorithm_version": plans.ALGORITHM, "resolved_source_path": source.path}
        for each in read_plan(root, {**plan, "suggested_units": rows}, "the plan"):
            yield source.path or "", each.payload
