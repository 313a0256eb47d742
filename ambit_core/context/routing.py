"""Follow edges from files, layers and a command to the documents that apply. On the hook path."""

from __future__ import annotations

from ambit_core._base.knowledge import Edge, Knowledge, LayerRule
from ambit_core._base.named_tuple import NamedTuple
from ambit_core.context.globs import literal_prefix, matches
from ambit_core.context.ordering import locale_order

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence
    from typing import TypeVar

    Row = TypeVar("Row")


class RoutingTable(NamedTuple):
    """One version's edges and layer rules, indexed so that a lookup does not scan them all."""

    paths: Mapping[str, Sequence[Edge]]
    """The path edges, by the literal prefix of their pattern. `rules` is keyed the same way."""
    rules: Mapping[str, Sequence[LayerRule]]
    layers: Mapping[str, Sequence[Edge]]
    commands: Mapping[str, Sequence[Edge]]
    needs: Mapping[str, Sequence[Edge]]
    """The edges between documents, by the id of the document that each starts from."""


class RoutingResult(NamedTuple):
    """The documents that apply to a request, and the edges that lead to them."""

    doc_ids: list[str]
    """The documents, most specific first."""
    edges: list[Edge]
    """The edges that were followed: path, layer, command, and then those between documents."""
    best: dict[str, Edge]
    """For each document, the edge to it that ranks first by specificity and then priority."""
    layers: dict[str, str | None]
    """The layer of each file, or None if no rule matches it."""


def build_routing_table(knowledge: Knowledge) -> RoutingTable:
    """Index the edges and layer rules of `knowledge`."""
    edges: dict[str, dict[str, list[Edge]]] = {"path": {}, "layer": {}, "command": {}, "doc": {}}
    for edge in knowledge.edges.values():
        key = literal_prefix(edge.source_value) if edge.source_type == "path" else edge.source_value
        edges[edge.source_type].setdefault(key, []).append(edge)
    rules: dict[str, list[LayerRule]] = {}
    for rule in knowledge.layer_rules.values():
        rules.setdefault(literal_prefix(rule.path_pattern), []).append(rule)
    return RoutingTable(edges["path"], rules, edges["layer"], edges["command"], edges["doc"])


def route(
    routes: RoutingTable,
    files: Sequence[str],
    layers: Sequence[str] = (),
    command: str | None = None,
    matched: Iterable[Edge] = (),
) -> RoutingResult:
    """Find the documents for normalised `files`. Any `layers` replace the files' own layers.

    `matched` holds path edges from outside `routes` that the files are known to follow.
    """
    classified = {file: None if layers else layer_of(routes, file) for file in files}
    names = set(layers) or {name for name in classified.values() if name is not None}
    edges = [
        *_in_order({edge for file in files for edge in path_edges(routes, file)}.union(matched)),
        *_in_order(edge for name in names for edge in routes.layers.get(name, ())),
        *_in_order(routes.commands.get(command, ()) if command else ()),
    ]
    edges += _in_order(dependencies(routes, {edge.target_doc_id for edge in edges}))
    best: dict[str, Edge] = {}
    for edge in sorted(edges, key=_strength):
        best.setdefault(edge.target_doc_id, edge)
    doc_ids = sorted(best, key=lambda doc_id: (_strength(best[doc_id]), locale_order(doc_id)))
    return RoutingResult(doc_ids, edges, best, classified)


def path_edges(routes: RoutingTable, file: str) -> Iterator[Edge]:
    """Yield the path edges whose pattern matches `file`."""
    return (edge for edge in _candidates(routes.paths, file) if matches(edge.source_value, file))


def layer_of(routes: RoutingTable, file: str) -> str | None:
    """Return the layer of the most specific rule that matches `file`, or None if none does."""
    rules = [rule for rule in _candidates(routes.rules, file) if matches(rule.path_pattern, file)]
    return min(rules, key=precedence).layer_name if rules else None


def _candidates(by_prefix: Mapping[str, Sequence[Row]], file: str) -> Iterator[Row]:
    return (row for end in range(len(file) + 1) for row in by_prefix.get(file[:end], ()))


def dependencies(routes: RoutingTable, start: set[str]) -> list[Edge]:
    """Return the edges between documents that can be reached from `start`, at any depth.

    As in Aegis, the result is empty if they lead to no document outside `start`.
    """
    reached, waiting, followed = set(start), list(start), []
    while waiting:
        for edge in routes.needs.get(waiting.pop(), ()):
            followed.append(edge)
            if edge.target_doc_id not in reached:
                reached.add(edge.target_doc_id)
                waiting.append(edge.target_doc_id)
    return followed if reached != start else []


def _strength(row: Edge | LayerRule) -> tuple[int, int]:
    return -row.specificity, row.priority


def precedence(row: Edge | LayerRule) -> tuple[object, ...]:
    """Return a key that sorts edges or layer rules with the one that wins first."""
    return _strength(row), locale_order(row[0])


def _in_order(edges: Iterable[Edge]) -> list[Edge]:
    return sorted(edges, key=precedence)
