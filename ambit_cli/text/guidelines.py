"""The text of the guideline commands."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ambit_cli.text.style import (
    Lines,
    and_list,
    bad,
    bar,
    bold,
    bullet,
    comma_list,
    count,
    dim,
    escape_controls,
    good,
    heading,
    notice,
    section,
    short_path,
    suggest,
    table,
    text_section,
    warning,
    wrapped,
)

if TYPE_CHECKING:
    from ambit_core import results

_GAPS_SHOWN = 15
_STATUS_COLOURS = {
    "created": good,
    "updated": good,
    "unchanged": dim,
    "conflict": notice,
    "failed": bad,
}
_FIRST_STEPS = (
    ("aegis import --rules", "draft guidelines from your agent rule files"),
    ("aegis import FILE --path GLOB", "draft one from any document"),
    ("aegis deploy-adapters", "tell your agents to ask for them"),
)
_IDS_SHOWN = 10
_FINDINGS_SHOWN = 20


def render_compiled(compiled: results.Compiled) -> Lines:
    """Render the guidelines that apply to some files, escaping their control characters."""
    base, tagged = compiled.base, compiled.expanded.documents if compiled.expanded else ()
    documents = [*base.documents, *base.templates, *tagged]
    if documents:
        applies = "applies" if len(documents) == 1 else "apply"
        yield bold(f"{count(len(documents), 'document')} {applies}.")
    for each in documents:
        yield _title_line(each, None if each.relevance is None else f"relevance {each.relevance}")
        if each.content is not None:
            yield from _content_lines(each.content)
        elif each.delivery == "deferred" and not each.source_path:
            yield dim(f"Read it with: aegis list {escape_controls(each.doc_id)}")
        elif each.delivery == "deferred":
            yield dim(f"Read it in {escape_controls(each.source_path)}.")
        else:
            yield dim("A template comes with --command scaffold.")
    for text in (*compiled.warnings, *compiled.notices):
        first, *rest = _content_lines(text)
        if documents:
            yield ""
        yield notice(first)
        yield from map(wrapped, rest)


def _title_line(document: results.DeliveredDocument | results.DocumentRow, note: str | None) -> str:
    about = ", ".join(filter(None, [document.doc_id, document.kind, note]))
    return f"\n{bold(escape_controls(document.title))}  {dim(escape_controls(about))}"


def _content_lines(text: str) -> Iterator[str]:
    """Yield the lines of `text`, with every control character but the tab escaped."""
    return ("\t".join(map(escape_controls, line.split("\t"))) for line in text.splitlines())


def render_explanation(report: results.GuidelineExplanation) -> Lines:
    """Render the reasons why documents apply to a file, or do not."""
    yield bold(report.file) + (f", in the layer {report.layer}" if report.layer else "")
    if not (report.applies or report.does_not_apply):
        yield "No document applies."
    yield from section("Applies", table((d.doc_id, d.kind, d.because) for d in report.applies))
    others = [(each.doc_id, "; ".join(each.reasons)) for each in report.does_not_apply]
    yield from section("Does not apply", table(others))
    yield from map(warning, report.warnings)
    yield _suggest_aegis("compile", report.file) if report.applies else _suggest_aegis("list")


def render_rules(report: results.ApplicableRules) -> Lines:
    """Render the rule files that apply to a path, with the runtimes that load each themselves."""
    yield bold(report.file)
    if not report.rules:
        yield "No rule file applies."
    for rule in report.rules:
        rows = [("Applies", f"as {rule.why}")]
        rows += [("Imports", ", ".join(rule.imports))] if rule.imports else []
        rows.append(("Loaded by", ", ".join(rule.runtimes) or "no runtime"))
        yield from section(f"{rule.path}, {count(rule.bytes, 'byte')}", table(rows))
    yield from map(warning, report.warnings)
    if report.rules:
        yield f"\nOther runtimes get them after {bold('ambit connect --context')}."


def _suggest_aegis(*words: str) -> str:
    """Return the line that suggests running `aegis` with these words."""
    return f"\nNext: {bold(shlex.join(['aegis', *words]))}"


def render_documents(report: results.DocumentList) -> Lines:
    """Render a table of documents, or the documents in full if the result holds their text."""
    if report.documents and report.documents[0].content is not None:
        for entry in report.documents:
            yield _title_line(entry, entry.source_path)
            yield dim(_routes_text(entry)) + "\n"
            yield from _content_lines(entry.content or "")
        return
    report = escape_controls(report)
    yield bold(
        f"{count(len(report.documents), 'document')}, at version {report.knowledge_version}."
    )
    yield from table((each.doc_id, each.kind, _routes_text(each)) for each in report.documents)
    yield from section("Layers", table((r.name, ", ".join(r.patterns)) for r in report.layers))
    yield _suggest_aegis("coverage") if report.documents else _suggest_aegis("import", "--rules")


def _routes_text(entry: results.DocumentRow) -> str:
    """Return the paths, layers, commands, documents and tags that make a document apply."""
    names = {"path": "", "layer": "layer ", "command": "command ", "doc": "needed by "}
    ways = [names[link.source_type] + link.source_value for link in entry.links]
    ways += [f"tag {tag}" for tag in entry.tags]
    return escape_controls(", ".join(ways)) or "nothing leads to it"


def render_coverage(report: results.GuidelineCoverage) -> Lines:
    """Render the folders that lack guidelines, and the patterns and documents that go unused."""
    has = "has" if report.covered == 1 else "have"
    yield bold(f"{report.covered:,} of {count(report.files, 'file')} {has} a guideline.")
    if report.general_rules:
        general = comma_list(report.general_rules, _IDS_SHOWN)
        yield wrapped(f"That leaves out the rule files for every file: {general}.", first="")
    gaps = report.gaps[:_GAPS_SHOWN]
    rows = [
        (gap.path, bar(gap.covered, gap.files), f"{gap.covered} of {gap.files}") for gap in gaps
    ]
    yield from section("Folders with the most files that have none", table(rows))
    patterns = comma_list(report.unused_patterns, _GAPS_SHOWN)
    yield from text_section("Patterns that match no file", patterns)
    documents = comma_list(report.unreachable, _GAPS_SHOWN)
    yield from text_section("Documents that nothing leads to", documents)
    if report.rule_gaps:
        yield heading("Gaps in the rule files")
    for gap in report.rule_gaps:
        yield wrapped(gap.message, first=notice("! "))
        yield dim(wrapped(f"Fix: {gap.fix}"))
    if report.gaps and report.knowledge_version:
        folder = report.gaps[0].path
        yield _suggest_aegis("link", "DOC_ID", "--path", "*" if folder == "." else f"{folder}/**")


def render_bundle(report: results.ProposedBundle) -> Lines:
    """Render the changes that were drafted, and the command that approves them."""
    yield bold(
        f"Drafted {count(len(report.proposals), 'change')}. Nothing applies until you approve."
    )
    yield from (bullet(each.summary) for each in report.proposals)
    yield suggest("approve", report.short_id, same_view=False)


def render_init_preview(preview: results.InitPreview) -> Iterator[str]:
    """Render the project's stack, and the documents that its template would add."""
    stack, rows = preview.detection.stack, preview.generated
    if stack.detected_from != "none":
        yield f"A {stack.framework or stack.language} project, going by {stack.detected_from}."
    if preview.detection.architecture_profiles:
        yield (
            f"The template {bold(preview.template_id)} {preview.template_version} has "
            f"{count(len(rows.documents), 'document')}, {count(len(rows.edges), 'edge')} and "
            f"{count(len(rows.layer_rules), 'layer rule')}."
        )
        yield from table(
            escape_controls((row["doc_id"], row["kind"], row["title"])) for row in rows.documents
        )
    yield from (notice(each.message) for each in preview.warnings)


def render_init(initialised: results.KnowledgeVersion, *, preview: results.InitPreview) -> Lines:
    """Render the first version of the guidelines, and what to do next."""
    if not preview.generated.documents:  # A preview with documents was shown for approval.
        yield from render_init_preview(preview)
    yield good(f"Initialised, at version {initialised.knowledge_version}.")
    yield from section("Next:", table(_FIRST_STEPS))


def render_upgrade(found: results.TemplateUpgrade | None) -> Lines:
    """Render what a newer version of the project's template changes."""
    if found is None:
        yield "This base was not started from a template, so there is nothing to upgrade."
        return
    if found.changes:
        yield f"The template {bold(found.template_id)}, {found.from_version} to {found.to_version}:"
        yield from table(
            (
                each.change,
                each.entity.replace("_", " "),
                each.name,
                notice(f"not proposed: {each.skipped}") if each.skipped else "",
            )
            for each in found.changes
        )
    elif not found.warnings:
        yield f"The template {bold(found.template_id)} {found.to_version} has nothing new."
    yield from map(notice, found.warnings)


def render_proposed_upgrade(proposed: results.ProposedUpgrade) -> Lines:
    """Render a template's changes, and the command that approves them."""
    yield from render_upgrade(proposed.upgrade)
    if proposed.bundle_id:
        yield f"\nDrafted {count(len(proposed.proposal_ids), 'proposal')}."
        yield f"Next: ambit approve {proposed.bundle_id}"


def render_deployment(deployment: results.AdapterDeployment) -> Lines:
    """Render what happened to each rule or skill file."""
    yield from table(
        (_STATUS_COLOURS[file.status](file.status), file.path, dim(file.reason or ""))
        for file in deployment.files
    )


def render_import(report: results.ImportReport) -> Lines:
    """Render the documents and edges that an import drafted."""
    changed = [d for d in report.documents if d.change != "unchanged" or d.linked or d.unlinked]
    for each in changed:
        yield f"{bold(each.doc_id)}  {each.title}  {dim(f'{each.change} {each.kind}, {each.file}')}"
        yield from (f"  {good('+')} {link}" for link in each.linked)
        yield from (f"  {notice('-')} {link}" for link in each.unlinked)
    if unchanged := len(report.documents) - len(changed):
        yield f"{count(unchanged, 'document')} up to date."
    if not report.documents:
        yield "Found no rules to import."
    if report.warnings:
        yield ""
        yield from (wrapped(each, first=notice("! ")) for each in report.warnings)
    if report.dry_run:
        yield "\nThis was a dry run: nothing was drafted."
    elif report.ids_to_approve:
        drafted = count(len(report.proposal_ids), "proposal")
        yield f"\nDrafted {drafted}." if report.bundle_id else "\nThis is drafted already."
        for short in report.ids_to_approve:
            yield f"Next: {bold(shlex.join(['ambit', 'approve', short]))}"


def render_sync(synced: results.DocumentSync) -> Lines:
    """Render which documents are in step with their source files, and which are not."""
    yield from _sync_lines(synced)
    if synced.proposals_created or synced.skipped_pending:
        yield suggest("proposals", same_view=False)


def _sync_lines(synced: results.DocumentSync) -> Iterator[str]:
    yield f"{count(synced.checked, 'file-anchored document')}, {synced.up_to_date:,} up to date."
    groups: dict[str, Sequence[str]] = {
        "Update proposed": synced.proposed_doc_ids,
        "Update pending": synced.skipped_pending,
        "Update was rejected": synced.skipped_rejected,
        "Source not readable": synced.not_found,
        "No valid source": synced.skipped_invalid_anchor,
        "Review by hand": synced.semantic_review_doc_ids,
        "Unknown or not file-anchored": synced.ignored_doc_ids,
    }
    rows = [(label, comma_list(ids, _IDS_SHOWN)) for label, ids in groups.items() if ids]
    rows += [("Anchor failed", f"{f.doc_id}: {f.detail}") for f in synced.anchor_sync_failures]
    yield from table(rows)


def render_maintenance(done: results.MaintenanceReport) -> Lines:
    """Render a section for each stage of maintenance."""
    processed = done.process_observations
    if done.dry_run:
        yield notice("Dry run: this is what would be done. Nothing was written.\n")
    yield bold("Observations")
    yield (
        f"{count(processed.processed, 'observation')} led to "
        f"{count(processed.proposals_created, 'new proposal')}; {processed.skipped:,} skipped."
    )
    yield from (bad(wrapped(error)) for error in processed.errors)
    yield from section("Sync", _sync_lines(done.sync_docs))
    yield heading("Staleness")
    yield f"{count(len(done.findings), 'finding')}, {done.new_findings:,} newly recorded."
    worst_first = sorted(done.findings, key=lambda each: each.level)
    yield from table(
        (each.doc_id, each.kind, comma_list(each.paths, 3) if each.level == 3 else each.detail)
        for each in worst_first[:_FINDINGS_SHOWN]
    )
    if (more := len(done.findings) - _FINDINGS_SHOWN) > 0:
        yield f"  and {more:,} more; --json lists them all."
    yield heading("History")
    yield (
        f"{count(done.archived_count, 'observation')} archived, "
        f"{count(done.pruned_compiles, 'compile')} pruned."
    )
    if done.upgrade_available:
        yield heading("Template")
        yield "The template has changed. `aegis upgrade` shows how."
    if not done.dry_run and (processed.proposals_created or done.sync_docs.proposals_created):
        yield suggest("proposals", same_view=False)


def render_diagnosis(diagnosis: results.GuidelineDiagnosis) -> Lines:
    """Render the guidelines' size and health, and each problem with its remedy."""
    size, health = diagnosis.knowledge, diagnosis.health
    yield (
        f"Version {size.knowledge_version}: {count(size.approved_docs, 'document')}, "
        f"{count(size.approved_edges, 'edge')}, "
        f"{count(size.pending_proposals, 'pending proposal')}."
    )
    yield from table(
        [
            ("Stale documents", f"{health.stale_docs_count:,}"),
            ("Unanalyzed observations", f"{health.unanalyzed_observations:,}"),
            ("Orphaned tags", f"{health.orphaned_tag_mappings:,}"),
            ("Shared bundle", diagnosis.project_share.state),
        ]
    )
    for problem in diagnosis.problems:
        yield f"\n{bad(problem.summary)}"
        yield wrapped(problem.remedy)
    if gaps := len(diagnosis.rule_gaps):
        yield "\n" + notice(f"The rule files have {count(gaps, 'gap')}.")
        yield wrapped("Run `aegis coverage` to see where.")
    elif not diagnosis.problems:
        yield f"\n{good('Nothing needs attention.')}"


def render_share_export(report: results.ShareTransfer) -> Lines:
    """Render which version of the guidelines was written to the team's folder."""
    yield f"Wrote version {report.knowledge_version} to {short_path(report.folder)}"
    yield from _transfer_lines(report)


def render_share_hydrate(report: results.ShareTransfer) -> Lines:
    """Render which version of the guidelines was loaded from the team's bundle."""
    yield f"Took version {report.knowledge_version} from {short_path(report.folder)}"
    yield from _transfer_lines(report)


def _transfer_lines(report: results.ShareTransfer) -> Lines:
    yield f"  {_counts_text(report.counts)}"
    yield dim(f"  snapshot {report.snapshot_id}")
    yield from _warning_lines(report.warnings)


def render_share_lint(report: results.ShareLintResult) -> Lines:
    """Render the errors in the source files, or their counts if there is no error."""
    if report.errors:
        yield f"{bad(count(len(report.errors), 'error'))} in {short_path(report.folder)}"
        yield from (f"  {error}" for error in report.errors)
    else:
        yield f"{good('No errors')} in {short_path(report.folder)}"
        yield f"  {_counts_text(report.counts)}"


def _counts_text(counts: results.KnowledgeCounts) -> str:
    numbers = counts.documents, counts.edges, counts.layer_rules, counts.tag_mappings
    return and_list(list(map(count, numbers, ("document", "edge", "layer rule", "tag mapping"))))


def render_share_format(report: results.ShareFormatResult) -> Lines:
    """Render which source files were rewritten."""
    changed, folder = count(len(report.changed), "file"), short_path(report.folder)
    yield f"Changed {changed} in {folder}; {report.files_unchanged:,} needed nothing."
    yield from (f"  {name}" for name in report.changed)
    yield from _warning_lines(report.warnings)


def _warning_lines(warnings: Iterable[str]) -> Lines:
    return (f"{notice('Warning:')} {each}" for each in warnings)


def render_materialized(report: results.MaterializeResult) -> Lines:
    """Render how many records of each kind the source files add, update and remove."""
    version, folder = report.knowledge_version, short_path(report.folder)
    if not report.changes:
        yield f"Version {version} already holds what is in {folder}"
        return
    made = f"Would make version {version + 1}" if report.dry_run else f"Made version {version}"
    yield f"{made} from {folder}"
    for name in ("documents", "edges", "layer_rules", "tag_mappings"):
        each = getattr(report.changes, name)
        yield f"  {name + ':':14}+{each.added}  ~{each.updated}  -{each.removed}"
    if not report.dry_run:
        yield dim(f"  snapshot {report.snapshot_id}")
        yield _suggest_aegis("share-export")


def render_models(models: Sequence[results.TaggerModel]) -> Iterator[str]:
    """Render a table of the local models that can choose tags."""
    rows = [
        (model.name, model.description + (" (default)" if model.is_default else ""), model.uri)
        for model in models
    ]
    return table(rows, indent=0)
