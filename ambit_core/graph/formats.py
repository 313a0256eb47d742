"""Turn a graph into plain values, a drawing or a networkx graph, and read one back."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import attrs

from ambit_core._base.conversion import structure, to_dict
from ambit_core._base.errors import ConfigError, GraphError, how_to_install
from ambit_core.graph.model import Graph, Node
from ambit_core.graph.reach import up_ids

EdgeKind = Literal["requires", "supplies", "follows"]

_VERSION = 1
_FIELD_OF: Mapping[Any, str] = {
    "requires": "requires",
    "supplies": "suppliers",
    "follows": "follows",
}
_ATTRIBUTES = ("name", "kind", "enabled", "needs_supplier", "minutes")

_FILL = {"reached": "#c6f0d0", "failing": "#ffc9c9", "next": "#fff3bf", "blocked": "#e9ecef"}
_DOT_LINE = {"requires": "bold", "supplies": "solid", "follows": "dotted"}
_MERMAID_LINE = {"requires": "==>", "supplies": "-->", "follows": "-.->"}
_PLAIN_WORDS = re.compile(r"[^\W_]+(?:[ :./-][^\W_]+)*")
# Mermaid reads these as statements, icons or links, even between quotes.
_MERMAID_WORDS = re.compile(r"style|classDef|direction\s|:fa-|www\.")


class Edge(NamedTuple):
    """An edge, which points from a node to one that depends on it."""

    source: str
    target: str
    kind: EdgeKind


class Box(NamedTuple):
    """A node as it is drawn. Its state chooses its colour."""

    id: str
    label: str
    state: str


def edges(graph: Graph) -> Iterator[Edge]:
    """Yield every edge of the graph, node by node."""
    for node in graph.values():
        for kind, field in _FIELD_OF.items():
            yield from (Edge(source, node.id, kind) for source in getattr(node, field))


def boxes(graph: Graph, failed: Iterable[str]) -> Iterator[Box]:
    """Yield a box for each node, which is up, taken down by a failure, or down anyway."""
    reached, usable = up_ids(graph), up_ids(graph, failed=failed)
    for node in graph.values():
        state = "reached" if node.id in usable else "failing" if node.id in reached else "blocked"
        yield Box(node.id, node.name or node.id, state)


def dot(nodes: Iterable[Box], arrows: Iterable[Edge]) -> str:
    """Return a drawing in Graphviz's DOT language."""
    lines = ["digraph ambit {", "  rankdir=LR;", '  node [shape=box, style="rounded,filled"];']
    for node in nodes:
        label = _dot_string(_one_line(node.label).replace("&", "&amp;"))
        lines.append(f'  {_dot_string(node.id)} [label={label}, fillcolor="{_FILL[node.state]}"];')
    lines += [
        f"  {_dot_string(source)} -> {_dot_string(target)} [style={_DOT_LINE[kind]}];"
        for source, target, kind in arrows
    ]
    return "\n".join([*lines, "}", ""])


def mermaid(nodes: Iterable[Box], arrows: Iterable[Edge]) -> str:
    """Return a Mermaid flowchart, without the edges of any node that is not among `nodes`."""
    lines, keys = ["flowchart LR"], dict[str, str]()
    for node in nodes:
        keys[node.id] = key = f"n{len(keys)}"
        lines.append(f'  {key}["{_mermaid_text(_one_line(node.label))}"]:::{node.state}')
    lines += [
        f"  {keys[edge.source]} {_MERMAID_LINE[edge.kind]} {keys[edge.target]}"
        for edge in arrows
        if edge.source in keys and edge.target in keys
    ]
    lines += [f"  classDef {state} fill:{fill},color:#000" for state, fill in _FILL.items()]
    return "\n".join([*lines, ""])


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _dot_string(text: str) -> str:
    escaped = re.sub(r'(["\\])', r"\\\1", text)
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in escaped) + '"'


def _mermaid_text(text: str) -> str:
    """Write all but letters and digits as entities, unless the text is only plain words."""
    if _PLAIN_WORDS.fullmatch(text) and not _MERMAID_WORDS.search(text):
        return text
    return re.sub(r"[\W_]", lambda match: f"#{ord(match[0])};", text or " ")


@attrs.frozen
class _SavedNode:
    """The types that a saved node's fields must have. `Node` supplies the defaults."""

    id: str
    requires: tuple[str, ...] = ()
    suppliers: tuple[str, ...] = ()
    needs_supplier: bool = False
    follows: tuple[str, ...] = ()
    enabled: bool = True
    minutes: float | None = None
    name: str = ""
    kind: str = ""
    data: Mapping[str, Any] = attrs.field(factory=dict)


def to_saved(graph: Graph) -> dict[str, Any]:
    """Return the graph as the plain values of JSON."""
    return {"version": _VERSION, "nodes": [_saved(node) for node in graph.values()]}


def _saved(node: Node) -> Any:
    try:
        saved = to_dict(node)
        json.dumps(saved["data"])
    except (TypeError, RecursionError) as error:
        raise GraphError(f"The data of {node.id} cannot be saved: {error}.") from None
    return saved


def saved_nodes(saved: object) -> list[Node]:
    """Return the nodes that `to_saved` wrote, or raise `GraphError` with the key at fault."""
    if not (isinstance(saved, Mapping) and isinstance(saved.get("nodes"), list)):
        raise GraphError("A saved graph is a mapping with a list of `nodes`, as `to_dict` returns.")
    if (version := saved.get("version", _VERSION)) != _VERSION:
        raise GraphError(f"The graph was saved in version {version!r}, and Ambit reads {_VERSION}.")
    if unknown := saved.keys() - {"version", "nodes"}:
        keys = ", ".join(sorted(map(repr, unknown)))
        raise GraphError(f"A saved graph has only `version` and `nodes`, and not {keys}.")
    return [_node(fields, f"nodes[{index}]") for index, fields in enumerate(saved["nodes"])]


def _node(fields: Any, key: str) -> Node:
    try:
        structure(fields, _SavedNode, "", key)
    except ConfigError as error:
        raise GraphError(f"The graph is not valid: {error.reason}") from None
    return Node(**fields)


def to_networkx(graph: Graph) -> Any:
    """Return the graph as a `networkx.DiGraph`."""
    try:
        import networkx
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"This needs networkx. {how_to_install('networkx')}") from error

    digraph = networkx.DiGraph()
    digraph.add_nodes_from((node.id, _attributes(node)) for node in graph.values())
    kinds: dict[tuple[str, str], list[str]] = {}
    for edge in edges(graph):
        kinds.setdefault((edge.source, edge.target), []).append(edge.kind)
    digraph.add_edges_from((*ends, {"kind": " ".join(each)}) for ends, each in kinds.items())
    return digraph


def _attributes(node: Node) -> dict[str, Any]:
    """Return a node's fields and data side by side, nesting only the data that would clash."""
    attributes = dict(node.data)
    clashing = {key: attributes.pop(key) for key in (*_ATTRIBUTES, "data") if key in attributes}
    if clashing:
        attributes["data"] = clashing
    # Formats such as GraphML cannot hold None.
    fields = {key: getattr(node, key) for key in _ATTRIBUTES if getattr(node, key) is not None}
    return attributes | fields


def networkx_nodes(digraph: Any) -> Iterator[Node]:
    """Yield a node for each one of a directed networkx graph."""
    if not (hasattr(digraph, "is_directed") and digraph.is_directed()):
        raise GraphError("A directed networkx graph is needed, to say what depends on what.")
    for key, attributes in digraph.nodes(data=True):
        data = dict(attributes)
        fields = {name: data.pop(name) for name in _ATTRIBUTES if name in data}
        if isinstance(data.get("data"), Mapping):
            data.update(data.pop("data"))
        for source, _, kinds in digraph.in_edges([key], data="kind", default="requires"):
            for kind in str(kinds).split(" "):
                if kind not in _FIELD_OF:
                    known = ", ".join(_FIELD_OF)
                    raise GraphError(f"Edge {source} -> {key} is {kind!r}, not one of {known}.")
                fields.setdefault(_FIELD_OF[kind], []).append(str(source))
        yield _node({**fields, "id": str(key), "data": data}, str(key))
