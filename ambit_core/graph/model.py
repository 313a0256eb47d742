"""The acyclic AND/OR graph that every answer is computed from, and the ids of its nodes."""

import graphlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

import attrs

from ambit_core._base.errors import CycleError, GraphError, UnknownIdError

CAPABILITY = "combo:"
ACTION = "act:"
COMBINATION = "combination:"


def kind_of(node_id: str) -> str:
    """Return the part of an id before its colon, such as `mcp` for `mcp:playwright`."""
    return node_id.partition(":")[0]


def is_capability(node_id: str) -> bool:
    """Return whether the id names a capability, as ids that start with `combo:` do."""
    return node_id.startswith(CAPABILITY)


def is_combination(node_id: str) -> bool:
    """Return whether the id names a node that joins several capabilities to supply another."""
    return node_id.startswith(COMBINATION)


def id_tuple(ids: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct ids in order. A lone string counts as one id, not as its letters."""
    return (ids,) if isinstance(ids, str) else tuple(dict.fromkeys(ids))


def walk(starts: Iterable[str], onward: Callable[[str], Iterable[str]]) -> list[str]:
    """List `starts` and every id that `onward` leads to from them, each once, the nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node_id in found:
        for each in onward(node_id):
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


def _has_suppliers(node: "Node") -> bool:
    return bool(node.suppliers)


@attrs.frozen
class Node:
    """One thing in a graph, with the ids of the nodes that it depends on.

    A node is up when it is enabled and has not failed, every node that it requires is up and, if it
    needs a supplier, at least one of its suppliers is up. Wherever a node takes several ids, it
    accepts any iterable of them, or one id as a string.
    """

    id: str
    """The node's unique id. An id that starts with `combo:` makes the node a capability."""
    requires: tuple[str, ...] = attrs.field(default=(), converter=id_tuple)
    """The ids of the nodes that must all be up."""
    suppliers: tuple[str, ...] = attrs.field(default=(), converter=id_tuple)
    """The ids of interchangeable nodes, of which one must be up."""
    needs_supplier: bool = attrs.field(
        default=attrs.Factory(_has_suppliers, takes_self=True), kw_only=True
    )
    """Whether a supplier must be up. By default, this is true if `suppliers` names any."""
    follows: tuple[str, ...] = attrs.field(default=(), converter=id_tuple, kw_only=True)
    """The ids of nodes that usually come first. These soft edges never block the node."""
    enabled: bool = attrs.field(default=True, kw_only=True)
    """Whether the node is switched on. A node that is switched off is never up."""
    minutes: int | None = attrs.field(default=None, kw_only=True)
    """The time to supply, switch on or repair this node, or None if no plan may do so."""
    name: str = attrs.field(default="", kw_only=True)
    """The name to show to people."""


class Graph(Mapping[str, Node]):
    """An acyclic graph, as a read-only mapping from ids to nodes in the order given.

    Args:
        nodes: All the nodes. Every id that a node refers to must belong to one of them.

    Raises:
        GraphError: An id is defined twice, an edge names a missing node, or a node's `minutes` is
            negative.
        CycleError: The edges form a cycle. Soft edges count too.
    """

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._nodes: dict[str, Node] = {}
        for node in nodes:
            if node.id in self._nodes:
                raise GraphError(f"{node.id} is defined twice")
            if node.minutes is not None and node.minutes < 0:
                raise GraphError(f"{node.id} cannot take {node.minutes} minutes")
            self._nodes[node.id] = node
        self.ordered: tuple[Node, ...] = _in_dependency_order(self._nodes)
        """The nodes in dependency order, in which each comes after all that it depends on."""

    def __getitem__(self, node_id: str) -> Node:
        return self._nodes[node_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __repr__(self) -> str:
        return f"<Graph of {len(self)} nodes>"

    @cached_property
    def capabilities(self) -> tuple[str, ...]:
        """Return the ids of the nodes that are capabilities, in the order given."""
        return tuple(filter(is_capability, self._nodes))

    @cached_property
    def dependants(self) -> Mapping[str, list[str]]:
        """Return, for each node's id, the ids of the nodes that require it or that it supplies."""
        dependants: dict[str, list[str]] = {node_id: [] for node_id in self._nodes}
        for node in self._nodes.values():
            for source in dict.fromkeys(node.requires + node.suppliers):
                dependants[source].append(node.id)
        return dependants

    def known(self, ids: Iterable[str]) -> frozenset[str]:
        """Return `ids` as a set, after checking that each one is in the graph.

        Without this check, a mistyped id would look like a node that nothing depends on.

        Args:
            ids: Several ids, or one id as a string.

        Raises:
            UnknownIdError: An id is not in the graph. The error suggests similar ids.
        """
        wanted = id_tuple(ids)
        for node_id in wanted:
            if node_id not in self._nodes:
                raise UnknownIdError.among(f"There is no node {node_id!r}.", node_id, self._nodes)
        return frozenset(wanted)


def _in_dependency_order(nodes: Mapping[str, Node]) -> tuple[Node, ...]:
    sources = {node.id: node.requires + node.suppliers + node.follows for node in nodes.values()}
    for node_id, rests_on in sources.items():
        for source in rests_on:
            if source not in nodes:
                raise GraphError(f"{node_id} rests on {source}, which is not in the graph")
    try:
        order = graphlib.TopologicalSorter(sources).static_order()
        return tuple(nodes[node_id] for node_id in order)
    except graphlib.CycleError as error:
        raise CycleError(tuple(error.args[1])) from None
