"""Hypothesis strategies for trees and setups. They use few ids, so that sharing is common."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import attrs
from hypothesis import strategies as st

from ambit_core.graph.model import CAPABILITY, Graph
from ambit_core.graph.tree import Capability, Provider, Tree
from ambit_core.graph.tree_diff import with_requirements

_SHARED = ("runtime:a", "runtime:b", "credential:x", "credential:y")


@attrs.frozen(slots=False, repr=False)
class Scenario:
    """A generated setup: providers on a tree, and the nodes whose last check failed."""

    tree: Tree
    providers: tuple[Provider, ...]
    failed: frozenset[str]
    focus: str
    """One node picked at random, for a law that needs something to remove or to aim at."""

    @cached_property
    def graph(self) -> Graph:
        """The graph of the tree with these providers."""
        return self.tree.graph(self.providers)

    def __repr__(self) -> str:
        return f"<Scenario: {'; '.join(described(self))}; the focus is {self.focus}>"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """Keep Hypothesis from printing the whole tree with a failing example."""
        printer.text(repr(self))


def described(setup: Scenario) -> list[str]:
    """Return a short line for each provider of a setup, and one for its failed checks."""

    def names(ids: Iterable[str]) -> str:
        return ", ".join(each.removeprefix(CAPABILITY) for each in ids)

    lines = [
        f"{each.id} provides {names(each.provides) or 'nothing'}"
        + (f" and requires {names(each.requires)}" if each.requires else "")
        + ("" if each.enabled else " (switched off)")
        for each in setup.providers
    ] or ["there is no provider"]
    return [*lines, f"{names(sorted(setup.failed))} failed"] if setup.failed else lines


def least_setup(tree: Tree, capability: str) -> Scenario:
    """Return the setup that supplies only a capability and what it requires.

    Whatever is up in this setup is up in every setup that reaches the capability.
    """
    supplied = _needing_suppliers(tree, capability)
    providers = (Provider("mcp:p0", supplied),) if supplied else ()
    return Scenario(tree, providers, frozenset(), capability)


def _needing_suppliers(tree: Tree, capability: str) -> list[str]:
    return [i for i in with_requirements(tree, capability) if not tree.capabilities[i].capstone]


def _some(ids: Sequence[str], most: int) -> st.SearchStrategy[list[str]]:
    return _some_of(tuple(ids), most) if ids else st.just([])


@lru_cache(maxsize=1024)  # Making and validating a strategy costs more than drawing from it.
def _some_of(ids: tuple[str, ...], most: int) -> st.SearchStrategy[list[str]]:
    return st.lists(st.sampled_from(ids), max_size=most, unique=True)


@st.composite
def trees(draw: st.DrawFn, max_capabilities: int = 8) -> Tree:
    """Generate valid trees, with hard and soft edges, combinations, capstones and actions.

    Args:
        max_capabilities: The most capabilities that a tree may have.
    """
    capabilities: list[Capability] = []
    for number in range(draw(st.integers(1, max_capabilities))):
        earlier = [capability.id for capability in capabilities]
        requires = draw(_some(earlier, 3))
        drawn = [draw(_some(earlier, 3)) for _ in range(draw(st.integers(0, 2)))]
        capabilities.append(
            Capability(
                f"c{number}",
                requires=requires,
                follows=draw(_some(earlier, 1)),
                capstone=bool(requires) and draw(st.booleans()),
                minutes=draw(st.sampled_from((1, 5, 15, 60))),
                actions={f"c{number}.run": "confirm"} if draw(st.booleans()) else {},
                combinations=[parts for parts in drawn if len(parts) > 1],
            )
        )
    return Tree(draw(st.permutations(capabilities)))


@st.composite
def setups(draw: st.DrawFn, tree: Tree | None = None, max_providers: int = 8) -> Scenario:
    """Generate setups with shared credentials, disabled providers and failed checks.

    Most setups are aimed at one capability or at all of them, and supply all or nearly all that
    it takes. So even a capability with many requirements is often up, and often just short of it.

    Args:
        tree: The tree to put the setups on. By default, trees are generated too.
        max_providers: The most providers that a setup may have.
    """
    tree = draw(trees()) if tree is None else tree
    suppliable = [each.id for each in tree.capabilities.values() if not each.capstone]
    aimed = _aimed(draw, tree, suppliable)
    sharers = draw(st.integers(1, min(3, max_providers))) if aimed and max_providers else 0
    providers = tuple(
        Provider(f"mcp:p{number}", aimed[number::sharers], draw(_some(_SHARED, 1)))
        for number in range(sharers)
    )
    providers += tuple(
        Provider(
            f"mcp:p{number}",
            provides=draw(_some(suppliable, max(3, len(suppliable) // 3))),
            requires=draw(_some(_SHARED, 2)),
            enabled=draw(st.sampled_from((True, True, True, False))),
        )
        for number in range(sharers, draw(st.integers(sharers, max_providers)))
    )
    graph = tree.graph(providers)
    checkable = [node.id for node in graph.values() if node.minutes is not None]
    failed = frozenset(draw(_some(checkable, 2)))
    return Scenario(tree, providers, failed, draw(st.sampled_from(list(graph))))


def _aimed(draw: st.DrawFn, tree: Tree, suppliable: list[str]) -> list[str]:
    """Draw capabilities to supply: none, those behind one capability, or all, less a few."""
    aim = draw(st.sampled_from(("none", "all", "one", "all")))
    if aim == "none" or not suppliable:
        return []
    wanted = suppliable
    if aim == "one":
        wanted = _needing_suppliers(tree, draw(st.sampled_from(list(tree.capabilities))))
    left_out = draw(_some(wanted, min(1 + len(wanted) // 8, 4)))
    return [each for each in wanted if each not in left_out]
