"""Work out what fails with what: the impact of a loss, single points of failure and keystones.

The last two keep sets of nodes as the bits of an integer, so that a union or an intersection is one
operation.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs

from ambit_core.graph.model import Graph, IdSet, counted, full_id
from ambit_core.graph.reach import up_ids

_KEYSTONE_DEPENDANTS = 3


class Loss:
    """A node that was up and that a removal takes down."""

    # All losses share one map of causes: a chain stored in each would make deep graphs quadratic.
    __slots__ = ("_causes", "_id")

    def __init__(self, node_id: str, causes: Mapping[str, str | None]) -> None:
        self._id = node_id
        self._causes = causes

    @property
    def id(self) -> str:
        """Return the id of the node that is lost."""
        return self._id

    @property
    def via(self) -> tuple[str, ...]:
        """Return the chain of ids that leads from a removed node to this one, both included."""
        chain = [self._id]
        while (cause := self._causes[chain[-1]]) is not None:
            chain.append(cause)
        return tuple(reversed(chain))

    def _asdict(self) -> dict[str, object]:
        """Return the fields that `ambit_core.to_dict` writes for a loss."""
        return {"id": self.id, "via": self.via}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Loss) and self.via == other.via

    def __hash__(self) -> int:
        return hash(self._id)

    def __repr__(self) -> str:
        return f"Loss(id={self._id!r}, via={self.via!r})"


@attrs.frozen
class Survivor:
    """A node that loses a supplier but stays up, because it has another."""

    id: str
    providers: int
    """The number of its suppliers that are still up."""


@attrs.frozen
class Impact:
    """The effect of removing some nodes from a graph, as `impact` reports it."""

    stops: tuple[Loss, ...]
    """The nodes that go down, each after its cause. Removed nodes that were up are included."""
    survives: tuple[Survivor, ...]
    """The nodes that lose a supplier but stay up."""


@attrs.frozen
class Keystone:
    """A capability that at least three other capabilities depend on."""

    id: str
    dependants: int
    """The number of other capabilities that depend on it, directly or indirectly."""


def impact(graph: Graph, removed: Iterable[str], *, failed: Iterable[str] = ()) -> Impact:
    """Return what stops working, and what survives, if all the `removed` nodes go at once.

    Args:
        graph: The graph as it is now.
        removed: The ids of the nodes to take away, or one id as a string.
        failed: The ids of nodes that have already failed. What they take down is not reported.

    Raises:
        UnknownIdError: An id is not in the graph.
    """
    gone = graph.known(removed)
    still_up = set(up_ids(graph, failed=failed))
    causes: dict[str, str | None] = {}
    survivors = []
    for node in graph.ordered:
        if node.id not in still_up:
            continue
        cause = None
        if node.id not in gone:
            cause = _first_lost(node.requires, causes)
            if cause is None:
                cause = _first_lost(node.suppliers, causes) if node.needs_supplier else None
                if cause is None:
                    continue
                if remaining := len(still_up.intersection(node.suppliers)):
                    survivors.append(Survivor(node.id, remaining))
                    continue
        causes[node.id] = cause
        still_up.remove(node.id)
    return Impact(tuple([Loss(node_id, causes) for node_id in causes]), tuple(survivors))


def _first_lost(ids: tuple[str, ...], lost: Mapping[str, object]) -> str | None:
    for node_id in ids:
        if node_id in lost:
            return node_id
    return None


def single_points(graph: Graph, *, failed: Iterable[str] = ()) -> Mapping[str, frozenset[str]]:
    """Map the id of each node that is up to the other nodes whose loss alone would take it down.

    The answer is exact and takes one pass. A node falls with anything that one of its requirements
    falls with, and with anything that all of its working suppliers fall with.

    Args:
        graph: The graph to analyse.
        failed: The ids of nodes to count as failed.

    Raises:
        UnknownIdError: An id in `failed` is not in the graph.
    """
    return _SinglePoints(graph, single_point_bits(graph, failed))


def single_point_bits(graph: Graph, failed: Iterable[str]) -> dict[str, int]:
    """Map each node that is up to its single points, where bit n stands for the nth key."""
    up = up_ids(graph, failed=failed)
    nodes = [node for node in graph.ordered if node.id in up]
    position = {node.id: index for index, node in enumerate(nodes)}
    points: dict[str, int] = {}
    for node in nodes:
        bits = 0
        if node.needs_supplier:
            bits = -1
            for supplier in node.suppliers:
                if supplier in up:
                    bits &= points[supplier] | 1 << position[supplier]
        for requirement in node.requires:
            bits |= points[requirement] | 1 << position[requirement]
        points[node.id] = bits
    return points


def _members(bits: int, ids: Sequence[str]) -> list[str]:
    members = []
    while bits:
        highest = bits.bit_length() - 1
        members.append(ids[highest])
        bits ^= 1 << highest
    return members


class _SinglePoints(Mapping[str, frozenset[str]]):
    """A mapping that turns a node's bit set into ids only when that node is looked up.

    A chain of n nodes has n²/2 single points in all, which is too many to list in advance.
    """

    def __init__(self, graph: Graph, bits_by_id: Mapping[str, int]) -> None:
        self._graph = graph
        self._bits_by_id = bits_by_id
        self._ids = list(bits_by_id)

    def __getitem__(self, node_id: str) -> frozenset[str]:
        if node_id not in self._bits_by_id:
            node_id = full_id(self._graph, node_id) or node_id
        return IdSet.of(self._graph, _members(self._bits_by_id[node_id], self._ids))

    def __iter__(self) -> Iterator[str]:
        return iter(self._bits_by_id)

    def __len__(self) -> int:
        return len(self._bits_by_id)

    def __repr__(self) -> str:
        return f"<single points of {len(self)} nodes>"


def keystones(graph: Graph) -> tuple[Keystone, ...]:
    """Return the capabilities that three or more others depend on, the most depended on first.

    A capability counts whether or not it is up. Soft edges do not count. In a graph that has no
    capabilities, every node counts as one.

    Args:
        graph: The graph to analyse.
    """
    downstream = _downstream_bits(graph)
    every = [Keystone(node_id, downstream[node_id].bit_count()) for node_id in counted(graph)]
    found = [keystone for keystone in every if keystone.dependants >= _KEYSTONE_DEPENDANTS]
    return tuple(sorted(found, key=lambda keystone: -keystone.dependants))


def downstream_capabilities(graph: Graph) -> Mapping[str, frozenset[str]]:
    """Map each node's id to the capabilities that depend on it, directly or indirectly."""
    ids = list(counted(graph))
    return {i: frozenset(_members(bits, ids)) for i, bits in _downstream_bits(graph).items()}


def _downstream_bits(graph: Graph) -> dict[str, int]:
    position = counted(graph)
    downstream: dict[str, int] = {}
    for node in reversed(graph.ordered):
        bits = 0
        for dependant in graph.dependants[node.id]:
            bits |= downstream[dependant]
            if dependant in position:
                bits |= 1 << position[dependant]
        downstream[node.id] = bits
    return downstream
