"""Report the whole tree as a setup has it: as rows, as combos, or as a graph to export.

The servers that have no place on the tree are reported here too.
"""

from typing import Literal

import attrs

from ambit_core._base.evidence import Depth
from ambit_core.graph import formats
from ambit_core.graph.catalogue import short_name
from ambit_core.graph.impact import Keystone, keystones
from ambit_core.graph.model import is_combination, kind_of
from ambit_core.graph.plans import NearMiss, near_misses
from ambit_core.graph.tree import Capability
from ambit_core.workspace.reports.status import needs_several_runtimes
from ambit_core.workspace.views.view import State, View


@attrs.frozen
class CapabilityRow:
    """One capability of the tree, with its state in this setup."""

    id: str
    name: str
    era: int
    """The number of its era, counted from 1."""
    domain: str
    state: State
    proven: bool
    """Whether a recent check or successful call proves it."""
    depth: Depth | None = attrs.field(default=None, kw_only=True)
    """Whether its proof is a `handshake` or a `call`, or None if it is unproven."""
    suppliers: tuple[str, ...]
    """The ids of its suppliers that are usable."""
    requires: tuple[str, ...]
    """The ids of the nodes that it cannot work without."""
    missing: tuple[str, ...]
    """The ids in `requires` that are not usable."""
    no_single_runtime: bool
    """Whether several runtimes reach it together, but none reaches it alone."""
    combinations: tuple[tuple[str, ...], ...] = attrs.field(default=(), kw_only=True)
    """The ids of the parts of each combination that can supply it."""


@attrs.frozen
class Outline:
    """Every capability of the tree, with its state in this setup."""

    eras: tuple[str, ...]
    """The names of the eras, starting with era 1."""
    capabilities: tuple[CapabilityRow, ...]
    keystones: tuple[Keystone, ...]
    """The capabilities that three or more others depend on."""


@attrs.frozen
class Combos:
    """The capabilities that build on others, and those of them that are nearly reached."""

    combos: tuple[CapabilityRow, ...]
    """Every capability that has a requirement, or that a combination can supply."""
    near_misses: tuple[NearMiss, ...]
    """Those that lack at most two requirements or one part of a combination, nearest first."""


@attrs.frozen
class UnmappedServer:
    """A configured server that supplies no capability of the tree."""

    id: str
    software: str
    """The key of what is launched, such as `npm:@playwright/mcp`."""
    runtimes: tuple[str, ...]
    """The ids of the runtimes that declare it."""
    known: bool
    """Whether the catalogue lists the server, although no capability of this tree fits it."""


@attrs.frozen
class Unmapped:
    """The configured servers that have no place on the tree."""

    servers: tuple[UnmappedServer, ...]
    placed: int
    """The number of servers that do have a place."""


@attrs.frozen
class ExportedNode:
    """One node of an exported graph."""

    id: str
    kind: str
    """The part of its id before the colon, such as `combo`, `mcp` or `credential`."""
    name: str
    state: State


@attrs.frozen
class ExportedEdge:
    """One edge of an exported graph, which points from a dependency to its dependant."""

    source: str
    target: str
    kind: Literal["requires", "supplies", "follows"]
    """Whether the target requires the source, is supplied by it, or usually follows it."""


@attrs.frozen
class GraphExport:
    """The whole graph of a setup as plain nodes and edges, which can also be drawn."""

    nodes: tuple[ExportedNode, ...]
    edges: tuple[ExportedEdge, ...]

    def to_dot(self) -> str:
        """Return the graph in Graphviz's DOT language, with nodes coloured by state."""
        return formats.dot(map(_box, self.nodes), map(_edge, self.edges))

    def to_mermaid(self) -> str:
        """Return the graph as a Mermaid flowchart, with nodes coloured by state.

        Actions are left out, as they would take the chart over Mermaid's limit of 500 edges.
        """
        boxes = (_box(node) for node in self.nodes if node.kind != "act")
        return formats.mermaid(boxes, map(_edge, self.edges))


def outline(view: View) -> Outline:
    """List every capability of a view's tree, with its state and the tree's keystones."""
    rows = tuple(_row(view, each) for each in view.tree.capabilities.values())
    return Outline(view.tree.eras, rows, keystones(view.graph))


def combos(view: View) -> Combos:
    """List the capabilities that have requirements or combinations, and the near misses."""
    rows = tuple(row for row in outline(view).capabilities if row.requires or row.combinations)
    return Combos(rows, near_misses(view.graph, failed=view.failed))


def unmapped(view: View) -> Unmapped:
    """List the servers of a view that supply no capability."""
    servers = [entry for entry in view.entries.values() if entry.kind == "mcp"]
    rows = tuple(
        UnmappedServer(entry.id, software, entry.runtimes, short_name(software) is not None)
        for entry in servers
        if not entry.provides
        for software in [entry.declarations[0].software]
    )
    return Unmapped(rows, placed=len(servers) - len(rows))


def _row(view: View, capability: Capability) -> CapabilityRow:
    node = view.graph[capability.id]
    return CapabilityRow(
        id=node.id,
        name=node.name,
        era=capability.era,
        domain=capability.domain,
        state=view.state(node.id),
        proven=node.id in view.proven,
        depth=view.depth(node.id),
        suppliers=tuple(each for each in node.suppliers if each in view.usable),
        requires=node.requires,
        missing=tuple(each for each in node.requires if each not in view.usable),
        no_single_runtime=needs_several_runtimes(view, node.id),
        combinations=tuple(view.graph[i].requires for i in node.suppliers if is_combination(i)),
    )


def export(view: View) -> GraphExport:
    """List every node and edge of a view's graph."""
    graph = view.graph
    nodes = (ExportedNode(i, kind_of(i), graph[i].name, _state(view, i)) for i in graph)
    edges = (ExportedEdge(each.source, each.target, each.kind) for each in formats.edges(graph))
    return GraphExport(tuple(nodes), tuple(edges))


def _state(view: View, node_id: str) -> State:
    """Return a node's state for export, where only a capability can be a next step."""
    state = view.state(node_id)
    return "blocked" if state == "next" and node_id not in view.tree.capabilities else state


def _box(node: ExportedNode) -> formats.Box:
    label = node.name if node.kind in ("combo", "combination", "decl") else node.id
    return formats.Box(node.id, label, node.state)


def _edge(edge: ExportedEdge) -> formats.Edge:
    return formats.Edge(edge.source, edge.target, edge.kind)
