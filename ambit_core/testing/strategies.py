"""Hypothesis strategies for trees and setups. They use few ids, so that sharing is common."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import attrs
from hypothesis import strategies as st

from ambit_core.graph.model import Graph
from ambit_core.graph.tree import Capability, Provider, Tree

_SHARED = ("runtime:a", "runtime:b", "credential:x", "credential:y")


@attrs.frozen(slots=False)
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

    Args:
        tree: The tree to put the setups on. By default, trees are generated too.
        max_providers: The most providers that a setup may have.
    """
    tree = draw(trees()) if tree is None else tree
    suppliable = [each.id for each in tree.capabilities.values() if not each.capstone]
    providers = tuple(
        Provider(
            f"mcp:p{number}",
            provides=draw(_some(suppliable, max(3, len(suppliable) // 3))),
            requires=draw(_some(_SHARED, 2)),
            enabled=draw(st.sampled_from((True, True, True, False))),
        )
        for number in range(draw(st.integers(0, max_providers)))
    )
    graph = tree.graph(providers)
    checkable = [node.id for node in graph.values() if node.minutes is not None]
    failed = frozenset(draw(_some(checkable, 2)))
    return Scenario(tree, providers, failed, draw(st.sampled_from(list(graph))))
