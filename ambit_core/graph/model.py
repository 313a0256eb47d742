"""The acyclic AND/OR graph that every answer is computed from, and the ids of its nodes."""

import graphlib
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cached_property
from typing import Any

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


def flat_ids(arguments: Iterable[str | Iterable[str]]) -> tuple[str, ...]:
    """Return the distinct ids in `*arguments`, each of which is one id or a list of ids."""
    return id_tuple(each for argument in arguments for each in id_tuple(argument))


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


class _NotGiven(tuple[str, ...]):
    """The empty tuple that tells suppliers that were left out from an empty list of them."""

    __slots__ = ()


def _supplier_ids(ids: Iterable[str]) -> tuple[str, ...]:
    return ids if isinstance(ids, _NotGiven) else id_tuple(ids)


def _has_suppliers(node: "Node") -> bool:
    if not (node.suppliers or isinstance(node.suppliers, _NotGiven)):
        # Without the id in the message, Python shows it once for a line that makes many nodes.
        warnings.warn(
            "This node has an empty list of suppliers, so it needs none and can be up. Pass "
            "needs_supplier=True to keep it down, or needs_supplier=False if this is meant.",
            stacklevel=3,
        )
    return bool(node.suppliers)


def _prefix(node: "Node") -> str:
    prefix, colon, _ = str(node.id).partition(":")
    return prefix if colon else ""


def _copied(data: Mapping[str, Any]) -> Mapping[str, Any]:
    return dict(data)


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
    suppliers: tuple[str, ...] = attrs.field(default=_NotGiven(), converter=_supplier_ids)
    """The ids of interchangeable nodes, of which one must be up."""
    needs_supplier: bool = attrs.field(
        default=attrs.Factory(_has_suppliers, takes_self=True), kw_only=True
    )
    """Whether a supplier must be up. By default, this is true if `suppliers` names any.

    An empty `suppliers` could mean either, so it gives a warning unless this is set too.
    """
    follows: tuple[str, ...] = attrs.field(default=(), converter=id_tuple, kw_only=True)
    """The ids of nodes that usually come first. These soft edges never block the node."""
    enabled: bool = attrs.field(default=True, kw_only=True)
    """Whether the node is switched on. A node that is switched off is never up."""
    minutes: int | None = attrs.field(default=None, kw_only=True)
    """The time to supply, switch on or repair this node, or None if no plan may do so."""
    name: str = attrs.field(default="", kw_only=True)
    """The name to show to people."""
    kind: str = attrs.field(default=attrs.Factory(_prefix, takes_self=True), kw_only=True)
    """What sort of thing it is, in your own words. The default is the id's prefix, if it has one.

    The kind `capability` makes the node a capability, whatever its id.
    """
    data: Mapping[str, Any] = attrs.field(factory=dict, converter=_copied, hash=False, kw_only=True)
    """Your own values, which are saved with the graph and never affect an answer."""


class Graph(Mapping[str, Node]):
    """An acyclic graph, as a read-only mapping from ids to nodes in the order given.

    Wherever an id is expected, the bare name after its prefix will do, such as `hosting` for
    `combo:hosting`. If several ids have that name, it means the one that starts with `combo:`.

    Args:
        nodes: All the nodes. Every id that a node refers to must belong to one of them.

    Raises:
        GraphError: An id is defined twice, an edge names a missing node, or a node's `minutes` is
            negative.
        CycleError: The edges form a cycle. Soft edges count too.
    """

    def __init__(self, nodes: Iterable[Node] | Mapping[str, Node]) -> None:
        self._nodes: dict[str, Node] = {}
        for node in nodes.values() if isinstance(nodes, Mapping) else nodes:
            if not isinstance(node, Node):
                raise TypeError(f"A graph is made of Node values, and {node!r} is not one.")
            if node.id in self._nodes:
                raise GraphError(f"{node.id} is defined twice")
            if node.minutes is not None and node.minutes < 0:
                raise GraphError(f"{node.id} cannot take {node.minutes} minutes")
            self._nodes[node.id] = node
        defined = set(self._nodes)
        for node in list(self._nodes.values()):
            if not defined.issuperset(_sources(node)):
                self._nodes[node.id] = self._with_full_ids(node)
        self.ordered: tuple[Node, ...] = _in_dependency_order(self._nodes)
        """The nodes in dependency order, in which each comes after all that it depends on."""

    def __getitem__(self, node_id: str) -> Node:
        try:
            return self._nodes[node_id]
        except KeyError:
            if (found := full_id(self, node_id)) is None:
                raise
            return self._nodes[found]

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __repr__(self) -> str:
        return f"<Graph of {len(self)} nodes>"

    @cached_property
    def capabilities(self) -> tuple[str, ...]:
        """Return the ids of the nodes that are capabilities, in the order given."""
        nodes = self._nodes.values()
        return tuple(n.id for n in nodes if n.kind == "capability" or is_capability(n.id))

    @cached_property
    def dependants(self) -> Mapping[str, list[str]]:
        """Return, for each node's id, the ids of the nodes that require it or that it supplies."""
        dependants: dict[str, list[str]] = {node_id: [] for node_id in self._nodes}
        for node in self._nodes.values():
            for source in dict.fromkeys(node.requires + node.suppliers):
                dependants[source].append(node.id)
        return dependants

    def known(self, ids: Iterable[str]) -> frozenset[str]:
        """Return the full ids that `ids` mean, after checking that each one is in the graph.

        Without this check, a mistyped id would look like a node that nothing depends on.

        Args:
            ids: Several ids or bare names, or one as a string.

        Raises:
            UnknownIdError: An id is not in the graph, or a bare name fits several. The error
                suggests ids.
        """
        return frozenset(i if i in self._nodes else resolve(self, i) for i in id_tuple(ids))

    def to_dict(self) -> dict[str, Any]:
        """Return the whole graph as the plain values of JSON, which `from_dict` reads.

        Raises:
            GraphError: A node's `data` holds something that JSON cannot.
        """
        from ambit_core.graph import formats

        return formats.to_saved(self)

    _asdict = to_dict  # `ambit_core.to_dict` looks for this name.

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Graph":
        """Return the graph that `to_dict` saved.

        Args:
            data: A mapping with a list of `nodes`. Each has an `id`, and any fields of a `Node`.

        Raises:
            GraphError: The data is not a valid graph. The message names the key.
        """
        from ambit_core.graph import formats

        return cls(formats.saved_nodes(data))

    def to_dot(self, *, failed: Iterable[str] = ()) -> str:
        """Return a drawing in Graphviz's DOT language, with nodes coloured by whether they are up.

        Args:
            failed: The ids of nodes to count as failed.
        """
        from ambit_core.graph import formats

        return formats.dot(formats.boxes(self, failed), formats.edges(self))

    def to_mermaid(self, *, failed: Iterable[str] = ()) -> str:
        """Return a drawing as a Mermaid flowchart, with nodes coloured by whether they are up.

        Args:
            failed: The ids of nodes to count as failed.
        """
        from ambit_core.graph import formats

        return formats.mermaid(formats.boxes(self, failed), formats.edges(self))

    def to_networkx(self) -> Any:
        """Return a `networkx.DiGraph` whose edges point from each node to those that depend on it.

        An edge's `kind` is `requires`, `supplies` or `follows`, or several of these with spaces
        between. A node's attributes are its other fields and the items of its `data`.
        """
        from ambit_core.graph import formats

        return formats.to_networkx(self)

    @classmethod
    def from_networkx(cls, digraph: Any) -> "Graph":
        """Return the graph that a directed networkx graph describes, as `to_networkx` writes it.

        Args:
            digraph: The graph. An edge with no `kind` means that its target requires its source.
                Keys become ids through `str`, and attributes that are not fields go into `data`.

        Raises:
            GraphError: The graph is undirected or has a cycle, or an attribute is not valid.
        """
        from ambit_core.graph import formats

        return cls(formats.networkx_nodes(digraph))

    @cached_property
    def _counted(self) -> Mapping[str, int]:
        return {node_id: index for index, node_id in enumerate(self.capabilities or self._nodes)}

    @cached_property
    def _ids_by_bare_name(self) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = {}
        for node_id in self._nodes:
            found.setdefault(str(node_id).partition(":")[2], []).append(node_id)
        return found

    def _matches(self, name: object) -> tuple[str, ...]:
        """Return the ids that a full id or a bare name could mean."""
        if not isinstance(name, str):
            return ()
        if name in self._nodes:
            return (name,)
        if not name or ":" in name:
            return ()
        if CAPABILITY + name in self._nodes:
            return (CAPABILITY + name,)
        return tuple(self._ids_by_bare_name.get(name, ()))

    def _with_full_ids(self, node: Node) -> Node:
        def full(source: str) -> str:
            found = (source,) if source in self._nodes else self._matches(source)
            if len(found) != 1:
                fault = f"could be {' or '.join(found)}" if found else "is not in the graph"
                raise GraphError(f"{node.id} rests on {source}, which {fault}")
            return found[0]

        edges = (node.requires, node.suppliers, node.follows)
        requires, suppliers, follows = ([full(source) for source in each] for each in edges)
        return attrs.evolve(node, requires=requires, suppliers=suppliers, follows=follows)


def counted(graph: Graph) -> Mapping[str, int]:
    """Map each id that rankings count to its position: the capabilities, or else every node."""
    return graph._counted


def resolve(graph: Graph, name: str | Iterable[str]) -> str:
    """Return the id that a name, or a list of one name, means, or raise `UnknownIdError`."""
    if isinstance(name, list | tuple | Set) and len(name) == 1:
        [name] = name
    if not isinstance(name, str):
        raise TypeError(f"One id was expected, as a string, but got {name!r}.")
    found = graph._matches(name)
    if len(found) > 1:
        raise UnknownIdError(f"{name!r} names more than one node.", found)
    if not found:
        raise UnknownIdError.among(f"There is no node {name!r}.", name, graph)
    return found[0]


def full_id(graph: Graph, name: object) -> str | None:
    """Return the one id that `name` means, or None, with a warning if it could mean several."""
    found = graph._matches(name)
    if len(found) > 1:
        message = f"{name!r} could be {' or '.join(found)}, so it is not found. Use a full id."
        warnings.warn(message, stacklevel=3)
    return found[0] if len(found) == 1 else None


class IdSet(frozenset[str]):
    """A frozen set of one graph's ids, in which `in` also finds a node by its bare name."""

    __slots__ = ("_graph",)
    _graph: Graph

    @classmethod
    def of(cls, graph: Graph, ids: Iterable[str]) -> frozenset[str]:
        members = cls(ids)
        members._graph = graph
        return members

    def __contains__(self, name: object) -> bool:
        if super().__contains__(name):
            return True
        # A library that copies a set by calling its class gives the copy no graph.
        return hasattr(self, "_graph") and super().__contains__(full_id(self._graph, name))

    def __repr__(self) -> str:
        return repr(frozenset(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return frozenset, (list(self),)


def _sources(node: Node) -> tuple[str, ...]:
    return node.requires + node.suppliers + node.follows


def _in_dependency_order(nodes: Mapping[str, Node]) -> tuple[Node, ...]:
    sources = {node.id: _sources(node) for node in nodes.values()}
    try:
        order = graphlib.TopologicalSorter(sources).static_order()
        return tuple(nodes[node_id] for node_id in order)
    except graphlib.CycleError as error:
        raise CycleError(tuple(error.args[1])) from None
