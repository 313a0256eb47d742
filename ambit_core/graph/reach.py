"""Work out which nodes are up, and which would come up if more were set up."""

from collections.abc import Container, Iterable

import attrs

from ambit_core.graph.model import Graph, IdSet, counted


@attrs.frozen
class Unlock:
    """What setting up some nodes would change, as `simulate` reports it."""

    gained: tuple[str, ...]
    """The ids of the nodes that come up, each after those that it depends on."""
    opened: tuple[str, ...]
    """The ids of the capabilities that stay down, but whose requirements are now all met."""


def reach(graph: Graph, *, failed: Iterable[str] = ()) -> frozenset[str]:
    """Return the ids of all the nodes that are up.

    `in` also finds a node in the result by its bare name, as in `"hosting" in reach(graph)`.

    Args:
        graph: The graph to evaluate.
        failed: The ids of nodes to count as failed.

    Raises:
        UnknownIdError: An id in `failed` is not in the graph.
    """
    return IdSet.of(graph, up_ids(graph, failed=failed))


def up_ids(graph: Graph, *, failed: Iterable[str] = ()) -> frozenset[str]:
    """Do the work of `reach`, and return a plain set, in which full ids are found faster."""
    broken = graph.known(failed)
    up: set[str] = set()
    for node in graph.ordered:
        if (
            up.issuperset(node.requires)
            and not (node.needs_supplier and up.isdisjoint(node.suppliers))
            and node.enabled
            and node.id not in broken
        ):
            up.add(node.id)
    return frozenset(up)


def simulate(graph: Graph, assumed: Iterable[str], *, failed: Iterable[str] = ()) -> Unlock:
    """Return what would change if the `assumed` nodes were supplied, switched on and repaired.

    An assumed node comes up only if all the nodes that it requires are up.

    Args:
        graph: The graph as it is now.
        assumed: The ids of the nodes to treat as set up.
        failed: The ids of nodes to count as failed, unless they are also assumed.

    Raises:
        UnknownIdError: An id is not in the graph.
    """
    broken = graph.known(failed)
    return propagate(graph, up_ids(graph, failed=broken), graph.known(assumed), broken)


def propagate(
    graph: Graph, up: Container[str], assumed: frozenset[str], failed: Container[str]
) -> Unlock:
    """Do the work of `simulate`, given the nodes that are already up.

    Only the nodes downstream of a gain are visited, so it is cheap to call for many candidates.
    """
    gained: dict[str, None] = {}
    opened: dict[str, None] = {}

    def is_up(node_id: str) -> bool:
        return node_id in up or node_id in gained

    queue = sorted(assumed)
    for node_id in queue:
        node = graph[node_id]
        if is_up(node_id) or not all(map(is_up, node.requires)):
            continue
        supplied = not node.needs_supplier or any(map(is_up, node.suppliers))
        if node_id in assumed or (supplied and node.enabled and node_id not in failed):
            gained[node_id] = None
            opened.pop(node_id, None)
            queue.extend(graph.dependants[node_id])
        elif node_id in counted(graph) and any(need in gained for need in node.requires):
            opened[node_id] = None
    return Unlock(tuple(gained), tuple(opened))
