"""Reports on one version of the guidelines: explanations, listings, coverage and the diagram."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from graphlib import TopologicalSorter

import attrs

from ambit_core._base.findings import Finding, worst_first
from ambit_core._base.knowledge import Document, Edge, Knowledge
from ambit_core.context.changes import document_named, documents_of
from ambit_core.context.compiler import Resolver
from ambit_core.context.file_index import FileIndex
from ambit_core.context.globs import matches, skips_dot_folder
from ambit_core.context.ordering import locale_order
from ambit_core.context.routing import RoutingResult, dependencies, precedence, route
from ambit_core.graph.layout import Grid, lay_out

LIVE = "live"
"""The ownership of a document that stands for a rule file as it is now. None is ever stored."""

_FOLDER_DEPTH = 2

_GRID = Grid(width=208, height=50, gap=64, gutter=18, top=20)
_MOST_DRAWN = 60


@attrs.frozen
class ApplicableDocument:
    """A document that applies to a file, and why."""

    doc_id: str
    title: str
    kind: str
    because: str
    """The reason in words, such as "it matches src/**"."""
    via: tuple[str, ...]
    """The ids of the edges that lead from the file to the document."""


@attrs.frozen
class InapplicableDocument:
    """A document that does not apply to a file, and why not."""

    doc_id: str
    title: str
    reasons: tuple[str, ...]
    """Why each edge or tag that leads to the document does not bring it in."""


@attrs.frozen
class GuidelineExplanation:
    """Why documents do or do not apply to one file."""

    file: str
    layer: str | None
    """The file's layer, or None if no layer rule matches it."""
    applies: tuple[ApplicableDocument, ...]
    does_not_apply: tuple[InapplicableDocument, ...]
    """The documents that were asked about, or by default those whose pattern nearly matches."""
    warnings: tuple[str, ...]
    """The patterns that miss the file only because a name in its path starts with a dot."""


def explain(
    resolver: Resolver,
    file: str,
    doc_ids: Sequence[str] = (),
    command: str | None = None,
    rule_edges: Mapping[Edge, bool] = {},
) -> GuidelineExplanation:
    """Explain which documents apply to `file`, or only whether `doc_ids` do."""
    knowledge, matched = resolver.knowledge, filter(rule_edges.get, rule_edges)
    found = route(resolver.routes, [file], command=command, matched=matched)
    layer, chains = found.layers[file], _chains(found)
    missed = [
        edge
        for edge in knowledge.edges.values()
        if edge.source_type == "path"
        and edge.target_doc_id not in chains
        and _nearly_matches(edge.source_value, file)
    ]
    requested = [document_named(knowledge, doc_id).doc_id for doc_id in doc_ids]
    shown = [each for each in found.doc_ids if each in requested or not requested]
    absent = dict.fromkeys(requested or (edge.target_doc_id for edge in missed))
    patterns = [(edge.source_value, edge.target_doc_id) for edge in missed]
    patterns += [(r.path_pattern, f"layer {r.layer_name}") for r in knowledge.layer_rules.values()]
    applies = tuple(_applicable(knowledge.documents[each], chains[each]) for each in shown)
    does_not_apply = tuple(
        InapplicableDocument(
            each, knowledge.documents[each].title, tuple(_why_not(knowledge, each, file, layer))
        )
        for each in absent
        if each not in chains
    )
    warnings = tuple(
        f"{pattern} (for {target}) skips this file, because * and ** never match a name "
        "that starts with a dot. Spell that name out in a pattern."
        for pattern, target in patterns
        if skips_dot_folder(pattern, file)
    )
    return GuidelineExplanation(file, layer, applies, does_not_apply, warnings)


def _nearly_matches(pattern: str, file: str) -> bool:
    return skips_dot_folder(pattern, file) or matches(pattern.lower(), file.lower())


def _chains(found: RoutingResult) -> dict[str, list[Edge]]:
    """Return the shortest chain of edges that leads to each document."""
    chains: dict[str, list[Edge]] = {}
    needs: dict[str, list[Edge]] = {}
    for edge in found.edges:
        if edge.source_type == "doc":
            needs.setdefault(edge.source_value, []).append(edge)
        else:
            chains.setdefault(edge.target_doc_id, [edge])
    waiting = deque(chains)
    while waiting:
        doc_id = waiting.popleft()
        for edge in needs.get(doc_id, ()):
            if edge.target_doc_id not in chains:
                chains[edge.target_doc_id] = [*chains[doc_id], edge]
                waiting.append(edge.target_doc_id)
    return chains


def _applicable(document: Document, chain: Sequence[Edge]) -> ApplicableDocument:
    """Say in words how the edges in `chain` lead to `document`."""
    first, *rest = chain
    start = {"path": "it matches", "layer": "its layer is", "command": "the command is"}
    reason = f"{start[first.source_type]} {first.source_value}"
    if rest:
        reason = f"needed by {' -> '.join(edge.source_value for edge in rest)}, as {reason}"
    via = tuple(edge.edge_id for edge in chain)
    return ApplicableDocument(document.doc_id, document.title, _kind_shown(document), reason, via)


def _why_not(knowledge: Knowledge, doc_id: str, file: str, layer: str | None) -> Iterator[str]:
    edges = [edge for edge in knowledge.edges.values() if edge.target_doc_id == doc_id]
    for edge in edges:
        value = edge.source_value
        if edge.source_type == "layer":
            yield f"it is for the layer {value}, and the file is in {layer or 'none'}"
        elif edge.source_type == "command":
            yield f"it comes with the command {value}"
        elif edge.source_type == "doc":
            yield f"{value} needs it, but does not apply either"
        elif skips_dot_folder(value, file):
            yield f"{value} skips a name that starts with a dot"
        elif _nearly_matches(value, file):
            yield f"{value} does not match, but for upper case"
        else:
            yield f"{value} does not match"
    if tags := sorted(tag for tag, tagged in knowledge.tags if tagged == doc_id):
        yield f"it comes with the tags {', '.join(tags)}"
    elif not edges:
        yield "nothing leads to it"


@attrs.frozen
class DocumentLink:
    """An edge that leads to a document."""

    edge_id: str
    source_type: str
    """One of `path`, `layer`, `command` and `doc`."""
    source_value: str
    priority: int
    """Among equally specific edges, the lowest number comes first."""


@attrs.frozen
class DocumentRow:
    """One approved document in a list."""

    doc_id: str
    title: str
    kind: str
    content_bytes: int
    links: tuple[DocumentLink, ...]
    """The edges that lead to the document."""
    tags: tuple[str, ...]
    source_path: str | None = None
    """The project file that the document is a copy of, or None."""
    content: str | None = None
    """The document's text, or None unless the document was asked for by id."""


@attrs.frozen
class LayerRow:
    """A layer, and the patterns of the files in it."""

    name: str
    patterns: tuple[str, ...]


@attrs.frozen
class DocumentList:
    """The approved documents and the layers of one version."""

    knowledge_version: int
    snapshot_id: str
    documents: tuple[DocumentRow, ...]
    layers: tuple[LayerRow, ...]


@attrs.frozen
class FolderCoverage:
    """How many of a folder's files have a guideline."""

    path: str
    """The folder, at most two levels deep. Files in deeper folders count towards it."""
    files: int
    covered: int
    """The number of its files that at least one document or rule file applies to."""


@attrs.frozen
class GuidelineCoverage:
    """Which of a project's files have no guideline, and which guidelines have no file."""

    files: int
    covered: int
    """The number of files that at least one document or rule file applies to."""
    gaps: tuple[FolderCoverage, ...]
    """The folders that hold files without a guideline, those with the most first."""
    unused_patterns: tuple[str, ...]
    """The patterns of edges and layer rules that match no file."""
    unreachable: tuple[str, ...]
    """The ids of the documents that no file, command or tag leads to."""
    rule_gaps: tuple[Finding, ...] = ()
    """The rule files that match no file, point to a missing one, or reach only one runtime."""
    knowledge_version: int = 0
    """The version of the approved guidelines, or 0 if the project has only rule files."""
    general_rules: tuple[str, ...] = ()
    """The rule files that apply to every file. They would hide all gaps, so they cover none."""


def list_documents(knowledge: Knowledge, named: Sequence[Document] = ()) -> DocumentList:
    """List all documents without their text, or only the `named` ones with it."""
    links: dict[str, list[DocumentLink]] = {}
    for edge in knowledge.edges.values():
        link = DocumentLink(edge.edge_id, edge.source_type, edge.source_value, edge.priority)
        links.setdefault(edge.target_doc_id, []).append(link)
    tags: dict[str, list[str]] = {}
    for tag, doc_id in sorted(knowledge.tags):
        tags.setdefault(doc_id, []).append(tag)
    layers: dict[str, list[str]] = {}
    for rule in knowledge.layer_rules.values():
        layers.setdefault(rule.layer_name, []).append(rule.path_pattern)
    documents = named or sorted(knowledge.documents.values(), key=lambda d: locale_order(d.doc_id))
    entries = (
        DocumentRow(
            each.doc_id,
            each.title,
            each.kind,
            len(each.content.encode()),
            tuple(links.get(each.doc_id, ())),
            tuple(tags.get(each.doc_id, ())),
            each.source_path,
            each.content if named else None,
        )
        for each in documents
    )
    return DocumentList(
        knowledge.version,
        knowledge.snapshot_id,
        tuple(entries),
        tuple(LayerRow(name, tuple(sorted(layers[name]))) for name in sorted(layers)),
    )


def measure_coverage(
    resolver: Resolver,
    files: Collection[str],
    with_rule: Collection[str],
    general_rules: Iterable[str],
    rule_gaps: Iterable[Finding],
) -> GuidelineCoverage:
    """Compare the guidelines with a project's `files`, of which `with_rule` have a rule file."""
    knowledge, routes = resolver.knowledge, resolver.routes
    everything, covered = Counter[str](), Counter[str]()
    used = {edge for edges in routes.commands.values() for edge in edges}
    index = FileIndex(files)
    matching = cache(lambda pattern: list(index.matching(pattern)))
    linked = [edge for edges in routes.paths.values() for edge in edges]
    used.update(edge for edge in linked if matching(edge.source_value))
    patterns = {edge.source_value for edge in linked}
    with_edge = {file for pattern in patterns for file in matching(pattern)}.union(with_rule)
    layers: dict[str, str] = {}
    for rule in sorted(knowledge.layer_rules.values(), key=precedence, reverse=True):
        layers |= dict.fromkeys(matching(rule.path_pattern), rule.layer_name)
        patterns.add(rule.path_pattern)
    used.update(edge for name in set(layers.values()) for edge in routes.layers.get(name, ()))
    for file in files:
        folder = "/".join(file.split("/")[:-1][:_FOLDER_DEPTH]) or "."
        everything[folder] += 1
        covered[folder] += file in with_edge or layers.get(file) in routes.layers
    gaps = [
        FolderCoverage(path, everything[path], covered[path]) for path in (everything - covered)
    ]
    unused = (pattern for pattern in patterns if not matching(pattern))
    reached = {edge.target_doc_id for edge in used}
    reached.update(edge.target_doc_id for edge in dependencies(routes, reached))
    reached.update(doc_id for _, doc_id in knowledge.tags)
    return GuidelineCoverage(
        len(files),
        covered.total(),
        tuple(sorted(gaps, key=lambda gap: (gap.covered - gap.files, gap.path))),
        tuple(sorted(unused)),
        tuple(sorted(knowledge.documents.keys() - reached)),
        worst_first(rule_gaps),
        knowledge.version,
        tuple(general_rules),
    )


@attrs.frozen
class GuidelineBox:
    """A box in the diagram, for a document or for a pattern, layer or command."""

    id: str
    name: str
    kind: str
    """The document's kind or `rule file`, or else `path`, `layer` or `command`."""
    doc_id: str | None
    """The document's id, or None if the box is not a document."""
    applies: bool
    """Whether the box is on a route from the file that was asked about."""
    x: int
    """The box's left edge, in pixels."""
    y: int
    """The box's top edge, in pixels."""


@attrs.frozen
class GuidelineLine:
    """An edge in the diagram, between the ids of two boxes."""

    source: str
    target: str
    applies: bool
    """Whether the edge is followed for the file that was asked about."""
    path: str
    """The line's shape, as SVG path data."""


@attrs.frozen
class GuidelineMap:
    """A diagram of the guidelines in pixels, in which edges lead from left to right."""

    width: int
    height: int
    box_width: int
    box_height: int
    boxes: tuple[GuidelineBox, ...]
    edges: tuple[GuidelineLine, ...]
    documents: int
    """The number of documents, drawn or not."""
    shown: int
    """The number of documents drawn, which is at most 60. Those that apply are preferred."""
    rule_files: int = 0
    """How many of `documents` are rule files, if those were asked for."""


def draw(
    resolver: Resolver, file: str | None, rule_edges: Mapping[Edge, bool] = {}
) -> GuidelineMap:
    """Lay out the documents and their edges, and mark those that apply to `file`.

    `rule_edges` holds the edges of rule files, each with whether `file` follows it.
    """
    documents = resolver.knowledge.documents
    found = route(
        resolver.routes, [file] if file else [], matched=filter(rule_edges.get, rule_edges)
    )
    is_large = len(documents) > _MOST_DRAWN
    narrowed = is_large and bool(found.doc_ids)
    shown = (found.doc_ids if narrowed else sorted(documents, key=locale_order))[:_MOST_DRAWN]
    candidates = found.edges if narrowed else [*resolver.knowledge.edges.values(), *rule_edges]
    drawn = set(shown)
    edges = [edge for edge in candidates if drawn.issuperset(documents_of(edge))]
    columns: dict[int, list[str]] = {}
    for doc_id, depth in _depths(shown, edges).items():
        columns.setdefault(depth, []).append(f"doc:{doc_id}")
    row = {key: number for column in columns.values() for number, key in enumerate(column)}
    entries = sorted(
        (e for e in edges if e.source_type != "doc"), key=lambda e: row[_box_ids(e)[1]]
    )
    sources = {_box_ids(edge)[0]: edge for edge in entries}
    ordered = [list(sources), *(columns[depth] for depth in sorted(columns))]
    layout = lay_out([column for column in ordered if column], map(_box_ids, edges), _GRID)
    followed = set(map(_box_ids, found.edges))
    applying = {key for link in followed for key in link}

    def box(key: str, name: str, kind: str, doc_id: str | None = None) -> GuidelineBox:
        x, y = layout.corners[key]
        return GuidelineBox(key, name, kind, doc_id, applies=key in applying, x=x, y=y)

    boxes = [box(key, edge.source_value, edge.source_type) for key, edge in sources.items()]
    boxes += [box(f"doc:{i}", documents[i].title, _kind_shown(documents[i]), i) for i in shown]
    lines = (
        GuidelineLine(source, target, applies=(source, target) in followed, path=path)
        for (source, target), path in layout.paths.items()
    )
    return GuidelineMap(
        width=layout.width,
        height=layout.height,
        box_width=_GRID.width,
        box_height=_GRID.height,
        boxes=tuple(boxes),
        edges=tuple(lines),
        documents=len(documents),
        shown=len(shown),
        rule_files=sum(map(_is_rule_file, documents.values())),
    )


def _is_rule_file(document: Document) -> bool:
    return document.ownership == LIVE


def _kind_shown(document: Document) -> str:
    is_plain_rule = _is_rule_file(document) and document.kind == "guideline"
    return "rule file" if is_plain_rule else document.kind


def _box_ids(edge: Edge) -> tuple[str, str]:
    return f"{edge.source_type}:{edge.source_value}", f"doc:{edge.target_doc_id}"


def _depths(doc_ids: Collection[str], edges: Iterable[Edge]) -> dict[str, int]:
    """Return the length of the longest chain of documents that leads to each one."""
    needed_by: dict[str, list[str]] = {doc_id: [] for doc_id in doc_ids}
    for edge in edges:
        if edge.source_type == "doc":
            needed_by[edge.target_doc_id].append(edge.source_value)
    depths = dict.fromkeys(doc_ids, 0)
    for doc_id in TopologicalSorter(needed_by).static_order():
        depths[doc_id] = max((depths[each] + 1 for each in needed_by[doc_id]), default=0)
    return depths
