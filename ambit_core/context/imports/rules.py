"""Draft a document from each of a project's rule files, and keep its edges in step with the file.

The documents are `derived` from their files, and not `file-anchored`, since they lack the front
matter, which Aegis's own sync would put back.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ambit_core._base.knowledge import Document, Edge, Knowledge
from ambit_core.context.changes import ProposalDraft, add_edge, remove_edge, specificity_of
from ambit_core.context.imports.drafts import ImportDrafter, ImportItem
from ambit_core.context.imports.plans import first_heading, free_id, slug
from ambit_core.context.rule_delivery import edge_id_of
from ambit_core.context.rule_reader import RuleReader
from ambit_core.context.rule_reports import import_warnings
from ambit_core.context.serialization import is_utf8
from ambit_core.context.sources import copied_text, is_rule_copy
from ambit_core.runtimes.rule_files import Rule


def rule_items(
    reader: RuleReader, drafter: ImportDrafter, rules: Sequence[Rule]
) -> tuple[list[ImportItem], list[str]]:
    """Return an import item for each usable rule file, and warnings about the others."""
    documents = drafter.knowledge.documents
    copies = {each.source_path: each.doc_id for each in documents.values() if is_rule_copy(each)}
    taken = {each.doc_id for each in documents.values() if each.source_path}
    items, warnings = [], []
    first_with: dict[tuple[str, frozenset[str]], str] = {}
    for rule in rules:
        content = copied_text(reader, rule)
        if reason := _reason_to_skip(rule, content):
            warnings.append(f"Skipped {rule.path}: {reason}.")
            continue
        doc_id = copies.get(rule.path) or free_id(f"{rule.format.name}-{slug(_name(rule))}", taken)
        taken.add(doc_id)
        first = first_with.setdefault((content, frozenset(rule.patterns)), rule.path)
        if doc_id in drafter.deprecated_ids:
            warnings.append(f"Skipped {rule.path}: {doc_id} was deprecated.")
        elif first != rule.path and doc_id not in documents:
            warnings.append(f"Skipped {rule.path}: it says the same as {first}.")
        else:
            items.append(_item(drafter, rule, doc_id, content))
            warnings += _left_out(rule)
    warnings += (
        f"{path} is gone. Retire its document with: aegis deprecate {doc_id}"
        for path, doc_id in copies.items()
        if path and not reader.at(path)
    )
    return items, [each.encode(errors="replace").decode() for each in warnings]


def _reason_to_skip(rule: Rule, content: str) -> str:
    if rule.fault:
        return f"it {rule.fault}"
    if not is_utf8(rule.path):
        return "its name is not UTF-8"
    if rule.format.place == "CLAUDE.local.md":
        return "it is one person's own, and guidelines are shared"
    if content:
        return ""
    if rule.skipped_imports:
        return "it only imports {}, which {}".format(*rule.skipped_imports[0])
    if rule.texts[1:]:
        return f"it only imports {rule.texts[1].path}"
    return "it is blank, or holds only what `aegis deploy-adapters` wrote"


def _left_out(rule: Rule) -> Iterator[str]:
    for pattern in rule.exclusions:
        yield f"{rule.path}: an edge cannot exclude files, so !{pattern} was left out."
    yield from import_warnings(rule)


def _name(rule: Rule) -> str:
    """Return what tells a rule from the others of its format: its folder and its file's name."""
    if not rule.format.endings:
        return rule.folder.rstrip("/") or "root"
    name = rule.path.removeprefix(f"{rule.folder}{rule.format.place}/").rpartition(".")[0]
    return rule.folder + name.removesuffix(".instructions")


def _item(drafter: ImportDrafter, rule: Rule, doc_id: str, content: str) -> ImportItem:
    old = drafter.knowledge.documents.get(doc_id)
    document = {
        "doc_id": doc_id,
        "title": rule.description or first_heading(content) or rule.path,
        "kind": old.kind if old else "guideline",
        "content": content,
        "source_path": rule.path,
        "ownership": "derived",
    }
    hints = [
        {"source_type": "path", "source_value": pattern, "edge_type": "path_requires"}
        for pattern in rule.patterns
    ]
    edges = _edge_drafts(drafter.knowledge, drafter.edges_to(doc_id), doc_id, rule)
    drafts = [*drafter.draft(document).drafts, *edges]
    return ImportItem({**document, "edge_hints": hints}, drafts, rule.path)


def edge_updates(
    root: Path, knowledge: Knowledge, documents: Iterable[Document]
) -> dict[str, list[ProposalDraft]]:
    """Return the drafts for each imported rule whose file now names other paths, by its id."""
    reader, edges = RuleReader(str(root)), defaultdict(list)
    for edge in knowledge.edges.values():
        edges[edge.target_doc_id].append(edge)
    rules = {
        doc.doc_id: reader.at(doc.source_path or "") for doc in filter(is_rule_copy, documents)
    }
    return {
        doc_id: drafts
        for doc_id, rule in rules.items()
        if rule and rule.texts
        if (drafts := list(_edge_drafts(knowledge, edges[doc_id], doc_id, rule)))
    }


def _edge_drafts(
    knowledge: Knowledge, present: Iterable[Edge], doc_id: str, rule: Rule
) -> Iterator[ProposalDraft]:
    """Draft an edge for each glob that a rule file has gained, and remove those of lost globs."""
    edges = {edge.source_value: edge for edge in present if edge.source_type == "path"}
    for pattern in rule.patterns:
        edge_id = edge_id_of(doc_id, pattern)
        # An edge with this id and another pattern is one that a person has retargeted.
        if pattern not in edges and edge_id not in knowledge.edges:
            specificity = specificity_of(pattern)
            yield add_edge("path", pattern, doc_id, edge_id=edge_id, specificity=specificity)
    for pattern, edge in edges.items():
        if pattern not in rule.patterns and edge.edge_id == edge_id_of(doc_id, pattern):
            yield remove_edge(edge)
