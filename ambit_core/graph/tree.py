"""A tree of capabilities, and the graph that it makes with its providers."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, cast

import attrs

from ambit_core._base.errors import GraphError, UnknownIdError
from ambit_core._base.modes import Mode
from ambit_core.graph.model import ACTION, CAPABILITY, COMBINATION, Graph, Node, id_tuple

SupplierKind = Literal["mcp", "skill", "agent", "command", "model", "provider", "tool", "device"]

# Switching on or repairing something is assumed to be quicker than any new setup.
REPAIR_MINUTES = 2


def capability_id(name: str) -> str:
    """Return the full id for a bare name, such as `combo:hosting`. A full id is left unchanged."""
    return name if ":" in name else CAPABILITY + name


def _capability_ids(names: Iterable[str]) -> tuple[str, ...]:
    return id_tuple(map(capability_id, id_tuple(names)))


def _combinations(lists: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    return tuple(dict.fromkeys(map(_capability_ids, lists)))


def _strings(items: Iterable[str]) -> tuple[str, ...]:
    return (items,) if isinstance(items, str) else tuple(items)


def _command(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(shlex.split(words) if isinstance(words, str) else words)


def _kinds(kinds: SupplierKind | Iterable[SupplierKind]) -> tuple[SupplierKind, ...]:
    return cast("tuple[SupplierKind, ...]", _strings(kinds))


def _name_from_id(capability: "Capability") -> str:
    return capability.id.removeprefix(CAPABILITY).replace("-", " ").capitalize()


@attrs.frozen
class Capability:
    """Something that a setup can do, such as version control or hosting.

    The fields are also the keys of a capability's table in a tree file. Every field that holds a
    tuple accepts a list too, or one item as a string. A `check` that is one string is split into
    words, as a shell would split it.
    """

    id: str = attrs.field(converter=capability_id)
    """The full id, such as `combo:hosting`. A bare name such as `hosting` gets the prefix."""
    name: str = attrs.field(default=attrs.Factory(_name_from_id, takes_self=True))
    """The name to show to people. By default, it is made from the id."""
    era: int = 1
    """The number of its column on the map, counted from 1."""
    domain: str = "general"
    """The group that `ambit status` counts it in."""
    description: str = ""
    """A sentence that says what it is."""
    hint: str = ""
    """A sentence that says how to get it."""
    minutes: int = 15
    """The estimated time to set up a supplier for it."""
    capstone: bool = False
    """Whether it needs no supplier, and is reached as soon as its requirements are."""
    requires: tuple[str, ...] = attrs.field(default=(), converter=_capability_ids)
    """The ids of the capabilities that it cannot work without. Bare names get the prefix."""
    follows: tuple[str, ...] = attrs.field(default=(), converter=_capability_ids)
    """The ids of the capabilities that usually come first. These never block it."""
    aliases: tuple[str, ...] = attrs.field(default=(), converter=_strings)
    """Other names that commands accept for it."""
    goals: tuple[str, ...] = attrs.field(default=(), converter=_strings)
    """Phrases that `ambit goal` looks for in a sentence."""
    kinds: tuple[SupplierKind, ...] = attrs.field(default=(), converter=_kinds)
    """The kinds of entry that always supply it. With `mcp`, for example, every server does."""
    software: tuple[str, ...] = attrs.field(default=(), converter=_strings)
    """The software keys, such as `npm:@playwright/mcp`, or ids of entries that supply it."""
    words: tuple[str, ...] = attrs.field(default=(), converter=_strings)
    """Whole words that make an entry supply it when they occur in its package or name."""
    check: tuple[str, ...] = attrs.field(default=(), converter=_command)
    """The program and arguments of a command that exits with 0 if the capability works."""
    actions: Mapping[str, Mode] = attrs.field(factory=dict, hash=False)
    """The actions that it confers, each with its default mode."""
    combinations: tuple[tuple[str, ...], ...] = attrs.field(
        default=(), converter=_combinations, kw_only=True
    )
    """Lists of two or more other capabilities. Those of any one list together supply it."""

    def nodes(self, suppliers: Iterable[str] = ()) -> Iterator[Node]:
        """Yield the capability's own graph node, and one for each action and each combination.

        A combination's node requires its parts and is one more supplier of the capability. Its id
        is like `combination:retrieval/vector-store+embeddings`.

        Args:
            suppliers: The ids of the nodes that supply it. A capstone ignores them.
        """
        joined = [] if self.capstone else [_combination(self.id, p) for p in self.combinations]
        yield Node(
            self.id,
            self.requires,
            () if self.capstone else (*id_tuple(suppliers), *(node.id for node in joined)),
            needs_supplier=not self.capstone,
            follows=self.follows,
            minutes=self.minutes,
            name=self.name,
        )
        for action in self.actions:
            yield Node(ACTION + action, self.id, name=action)
        yield from joined


def _combination(capability: str, parts: tuple[str, ...]) -> Node:
    if len(parts) < 2:
        raise GraphError(f"a combination for {capability} needs at least two capabilities")
    supplied, *names = (each.removeprefix(CAPABILITY) for each in (capability, *parts))
    return Node(f"{COMBINATION}{supplied}/{'+'.join(names)}", parts, name=" + ".join(names))


@attrs.frozen
class Provider:
    """Anything that supplies capabilities, such as `Provider("mcp:db", ["data-access"])`."""

    id: str
    """The id of its node in the graph."""
    provides: tuple[str, ...] = attrs.field(default=(), converter=_capability_ids)
    """The ids of the capabilities that it supplies. Bare names get the `combo:` prefix."""
    requires: tuple[str, ...] = attrs.field(default=(), converter=_capability_ids)
    """The ids of the capabilities, providers and other things that it needs.

    An id that is neither a capability nor a provider, such as `credential:work`, becomes a node
    that is up.
    """
    enabled: bool = True
    """Whether it is switched on. A provider that is switched off supplies nothing."""


class _ByBareName(dict[str, Capability]):
    """Capabilities by their full ids, which a look-up may give without the prefix."""

    def __missing__(self, name: str) -> Capability:
        if name not in self:
            raise KeyError(name)
        return self[capability_id(name)]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and super().__contains__(capability_id(name))

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def _by_id(capabilities: Iterable[Capability] | Mapping[str, Capability]) -> dict[str, Capability]:
    listed = capabilities.values() if isinstance(capabilities, Mapping) else capabilities
    by_id = _ByBareName()
    for capability in listed:
        if by_id.setdefault(capability.id, capability) is not capability:
            raise GraphError(f"{capability.id} is defined twice")
    return by_id


@attrs.frozen
class Tree:
    """A set of capabilities and the edges between them, with nothing supplying them yet.

    Args:
        capabilities: The capabilities, as any iterable or as a mapping's values.
        eras: The names of the eras, starting with era 1.

    Raises:
        GraphError: A capability is defined twice, an edge names one that is missing, or a
            combination has fewer than two parts.
        CycleError: The edges form a cycle.
    """

    capabilities: Mapping[str, Capability] = attrs.field(converter=_by_id, hash=False, repr=False)
    """The capabilities by their full ids, in the order given. A bare name finds one too."""
    eras: tuple[str, ...] = attrs.field(default=(), converter=id_tuple)
    """The names of the eras, starting with era 1."""

    def __attrs_post_init__(self) -> None:
        self.graph()

    def graph(self, providers: Provider | Iterable[Provider] = ()) -> Graph:
        """Return the graph of this tree's capabilities and actions, as `providers` supply them.

        Args:
            providers: The servers, tools and other things that the setup has.

        Raises:
            UnknownIdError: A provider supplies a capability that is not in the tree.
            GraphError: A provider supplies a capstone, requires a capability that is not in the
                tree, or repeats an id.
            CycleError: The providers' requirements form a cycle.
        """
        providers = (providers,) if isinstance(providers, Provider) else tuple(providers)
        suppliers: dict[str, list[str]] = {capability: [] for capability in self.capabilities}
        for provider in providers:
            for capability in provider.provides:
                if capability not in suppliers:
                    reason = f"{provider.id} provides {capability}, which is not in the tree."
                    raise UnknownIdError.among(reason, capability, suppliers)
                if self.capabilities[capability].capstone:
                    raise GraphError(f"{provider.id} cannot provide the capstone {capability}")
                suppliers[capability].append(provider.id)
        nodes = [
            node for each in self.capabilities.values() for node in each.nodes(suppliers[each.id])
        ]
        for p in providers:
            # A bare name that is no capability's may be a provider's, which `Graph` looks for.
            needs = (i if i in suppliers else i.removeprefix(CAPABILITY) for i in p.requires)
            nodes.append(Node(p.id, needs, enabled=p.enabled, minutes=REPAIR_MINUTES))
        defined = {node.id for node in nodes}
        nodes += [
            Node(need, minutes=REPAIR_MINUTES)
            for need in id_tuple(need for provider in providers for need in provider.requires)
            if need not in defined and not need.startswith((CAPABILITY, ACTION))
        ]
        return Graph(nodes)
