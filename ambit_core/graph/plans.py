"""Find the cheapest plan for a goal, and rank the capabilities that are worth adding next.

A node that lacks a supplier offers a choice: set up a new supplier, or bring up an existing one.
Choices interact, as two suppliers may wait on one credential, so finding the cheapest plan is
NP-hard. The search uses branch and bound, tries the most promising choice first, and stops after a
fixed amount of work. Real setups need a tiny part of that amount.
"""

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Literal

import attrs

from ambit_core.graph.model import Graph, Node, counted, is_combination, resolve
from ambit_core.graph.reach import propagate, up_ids

_SEARCH_LIMIT = 200_000
# An estimate counts a shared node once for each path to it, so without a cap it could overflow.
_HIGHEST_ESTIMATE = 1e18

# Ranking rounds shorter plans up to this, or tiny differences in time would decide the order.
_SHORTEST_MINUTES = 5


@attrs.frozen
class Step:
    """One node that a plan adds a supplier for, switches on or repairs."""

    id: str
    action: Literal["add", "enable", "repair"]
    """Whether to `add` a supplier, `enable` the node or `repair` it. `add` covers all three."""
    minutes: int
    """The estimated time that the step takes."""


@attrs.frozen
class Plan:
    """The steps that bring one goal up."""

    goal: str
    """The id of the node that the plan brings up."""
    steps: tuple[Step, ...]
    """The steps, each after those that it needs. There are none if the goal is already up."""
    cheapest: bool = True
    """False if the search was cut short. The plan still works, but a cheaper one may exist."""

    @property
    def minutes(self) -> int:
        """Return the total time of all the steps."""
        return sum(step.minutes for step in self.steps)


@attrs.frozen
class RankedCapability:
    """A capability that is worth adding next, with its plan and what adding it gains."""

    id: str
    plan: Plan
    """The cheapest plan that brings it up."""
    unlocks: tuple[str, ...]
    """The ids of the other capabilities that come up with it."""
    opens: tuple[str, ...]
    """The ids of the capabilities whose last missing requirement it meets."""
    blocked: int
    """The number of times that lacking it, or what it unlocks, has blocked work."""
    human_minutes: float
    """The minutes of a person's time that lacking it, or what it unlocks, has cost."""

    @property
    def per_hour(self) -> float:
        """Return the number of capabilities gained or opened per hour of setup.

        A plan counts as taking at least five minutes.
        """
        gain = 1 + len(self.unlocks) + len(self.opens)
        return gain * 60 / max(self.plan.minutes, _SHORTEST_MINUTES)


@attrs.frozen
class NearMiss:
    """A capability that lacks only a few requirements, or one part of a combination."""

    id: str
    missing: tuple[str, ...]
    """The ids of the requirements, or of the part, that are down, with those that they require."""


def plan(graph: Graph, goal: str, *, failed: Iterable[str] = ()) -> Plan | None:
    """Return the plan that brings `goal` up in the fewest minutes, or None if no plan can.

    Args:
        graph: The graph as it is now. Only nodes that have `minutes` can become steps.
        goal: The id of the node to bring up.
        failed: The ids of nodes to count as failed, which a plan may repair.

    Raises:
        UnknownIdError: An id is not in the graph.
    """
    return _Planner(graph, graph.known(failed)).plan(resolve(graph, goal))


def rank(
    graph: Graph,
    *,
    failed: Iterable[str] = (),
    blocked: Mapping[str, int] | None = None,
    human_minutes: Mapping[str, float] | None = None,
) -> tuple[RankedCapability, ...]:
    """Return the capabilities that are down although their requirements are met, best first.

    They are ordered by work blocked, then by gain per hour, then by human time, and then by the
    graph's own order. When the same steps bring up several capabilities, only the one furthest
    upstream is listed. In a graph that has no capabilities, every node counts as one.

    Args:
        graph: The graph as it is now.
        failed: The ids of nodes to count as failed.
        blocked: How many times the lack of each capability has blocked work, by id.
        human_minutes: How many minutes the lack of each capability has cost a person, by id.

    Raises:
        UnknownIdError: An id is not in the graph.
    """
    planner = _Planner(graph, graph.known(failed))
    blocked = {resolve(graph, name): times for name, times in (blocked or {}).items()}
    human_minutes = {resolve(graph, name): spent for name, spent in (human_minutes or {}).items()}
    if len(planner.up) < len(graph) and all(node.minutes is None for node in graph.ordered):
        warnings.warn("No node has `minutes`, so there is no step to rank.", stacklevel=2)
    position = counted(graph)
    by_steps: dict[frozenset[str], RankedCapability] = {}
    for node in graph.ordered:
        ready = node.id not in planner.up and planner.up.issuperset(node.requires)
        found = planner.plan(node.id) if ready and node.id in position else None
        if found is None or (steps := frozenset(step.id for step in found.steps)) in by_steps:
            continue
        unlock = propagate(graph, planner.up, steps, planner.failed)
        gained = [each for each in unlock.gained if each in position]
        by_steps[steps] = RankedCapability(
            node.id,
            found,
            unlocks=tuple(other for other in gained if other != node.id),
            opens=unlock.opened,
            blocked=sum(blocked.get(capability, 0) for capability in gained),
            human_minutes=sum(human_minutes.get(capability, 0) for capability in gained),
        )
    return tuple(
        sorted(
            by_steps.values(),
            key=lambda c: (-c.blocked, -c.per_hour, -c.human_minutes, position[c.id]),
        )
    )


def near_misses(
    graph: Graph, *, within: int = 2, failed: Iterable[str] = ()
) -> tuple[NearMiss, ...]:
    """Return the blocked capabilities that lack only a few requirements, the nearest first.

    A capability that only lacks a supplier is listed too, if one of its combinations lacks just
    one part. In a graph that has no capabilities, every node counts as one.

    Args:
        graph: The graph as it is now.
        within: The greatest number of missing requirements, counting indirect ones.
        failed: The ids of nodes to count as failed.

    Raises:
        UnknownIdError: An id in `failed` is not in the graph.
    """
    up = up_ids(graph, failed=failed)
    missing: dict[str, list[str]] = {}
    for node in graph.ordered:
        lacking = (need for need in node.requires if need not in up)
        chain = dict.fromkeys(each for need in lacking for each in (*missing[need], need))
        # Keeping one id more than the limit is enough to show that a node is over it.
        missing[node.id] = list(chain)[: within + 1]
    near = []
    for capability in counted(graph):
        node, lacks = graph[capability], missing[capability]
        if not lacks and up.isdisjoint(node.suppliers):
            joined = filter(is_combination, node.suppliers)
            one_short = (missing[i] for i in joined if len(set(graph[i].requires) - up) == 1)
            lacks = min(one_short, key=len, default=[])
        if lacks:
            near.append(NearMiss(capability, tuple(lacks)))
    close_enough = [miss for miss in near if len(miss.missing) <= within]
    return tuple(sorted(close_enough, key=lambda miss: len(miss.missing)))


class _Planner:
    """A planner for any number of goals, which shares its cost estimates between them."""

    def __init__(self, graph: Graph, failed: frozenset[str]) -> None:
        self.graph = graph
        self.failed = failed
        self.up = up_ids(graph, failed=failed)
        self._position = {node.id: index for index, node in enumerate(graph.ordered)}
        self._estimates = dict.fromkeys(self.up, 0.0)
        for node in graph.ordered:
            if node.id not in self.up:
                self._estimates[node.id] = self._estimate(node)

    def plan(self, goal: str) -> Plan | None:
        if self._estimates[goal] == math.inf:
            return None
        ids, cheapest = _PlanSearch(self).run(goal)
        steps = (self._step(self.graph[i]) for i in sorted(ids, key=self._position.__getitem__))
        return Plan(goal, tuple(steps), cheapest)

    def options(self, node: Node) -> list[str]:
        """List the ways to mend a node, cheapest first.

        A way is either the id of a supplier to bring up, or the node's own id for a step on it.
        """
        suppliers = () if self._needs_own_step(node) else node.suppliers
        ways = [way for way in (*suppliers, node.id) if self._price(node, way) < math.inf]
        return sorted(ways, key=lambda way: self._price(node, way))

    def waits_only_on_requirements(self, node: Node) -> bool:
        unsupplied = node.needs_supplier and self.up.isdisjoint(node.suppliers)
        return not (unsupplied or self._needs_own_step(node))

    def _needs_own_step(self, node: Node) -> bool:
        return node.id in self.failed or not node.enabled

    def _price(self, node: Node, way: str) -> float:
        if way != node.id:
            return self._estimates[way]
        return math.inf if node.minutes is None else node.minutes

    def _estimate(self, node: Node) -> float:
        """Estimate the minutes that bringing the node up takes, or infinity if nothing can."""
        total = sum(self._estimates[requirement] for requirement in node.requires)
        if not self.waits_only_on_requirements(node):
            ways = self.options(node)
            total += self._price(node, ways[0]) if ways else math.inf
        return total if total == math.inf else min(total, _HIGHEST_ESTIMATE)

    def _step(self, node: Node) -> Step:
        minutes = node.minutes or 0
        if node.needs_supplier and self.up.isdisjoint(node.suppliers):
            return Step(node.id, "add", minutes)
        return Step(node.id, "repair" if node.id in self.failed else "enable", minutes)


@attrs.frozen
class _Branch:
    """One of several ways to bring up a node, with the search's state to restore before trying it.

    `needed`, `choices` and `steps` are the lengths of the search's three lists at that point.
    """

    way: str
    choice: int
    needed: int
    choices: int
    steps: int
    minutes: int


class _PlanSearch:
    """A depth-first search for one plan, which uses a stack so that deep graphs cannot overflow.

    It backtracks by truncating its lists of needed nodes, choices and steps.
    """

    def __init__(self, planner: _Planner) -> None:
        self.planner = planner
        self.needed: dict[str, None] = {}
        self.choices: list[Node] = []
        self.steps: list[str] = []
        self.minutes = 0
        self.work = 0

    def run(self, goal: str) -> tuple[list[str], bool]:
        """Return the ids of the best plan's steps, and whether the search was exhaustive."""
        best: list[str] = []
        best_minutes = math.inf
        self._need(goal)
        branches: list[_Branch] = []
        choice = -1
        while True:
            if self.minutes < best_minutes:
                onward = self._branches_after(choice)
                branches.extend(reversed(onward))
                if not onward:
                    best, best_minutes = list(self.steps), self.minutes
            if not branches or (self.work > _SEARCH_LIMIT and best_minutes < math.inf):
                return best, not branches
            choice = self._take(branches.pop())

    def _need(self, goal: str) -> None:
        """Add `goal` and its requirements to the plan, as steps or as choices between suppliers."""
        pending = [goal]
        while pending:
            node = self.planner.graph[pending.pop()]
            self.work += 1
            if node.id in self.planner.up or node.id in self.needed:
                continue
            self.needed[node.id] = None
            pending.extend(node.requires)
            if self.planner.waits_only_on_requirements(node):
                continue
            if self.planner.options(node) == [node.id]:
                self._add_step(node)
            else:
                self.choices.append(node)

    def _add_step(self, node: Node) -> None:
        self.steps.append(node.id)
        self.minutes += node.minutes or 0

    def _branches_after(self, settled: int) -> list[_Branch]:
        """Return the ways to bring up the first undecided node after `choices[settled]`."""
        for choice in range(settled + 1, len(self.choices)):
            node = self.choices[choice]
            self.work += 1
            # A supplier that the plan brings up anyway settles the choice at no cost.
            if self.needed.keys().isdisjoint(node.suppliers):
                needed, choices, steps = len(self.needed), len(self.choices), len(self.steps)
                ways = self.planner.options(node)
                return [_Branch(way, choice, needed, choices, steps, self.minutes) for way in ways]
        return []

    def _take(self, branch: _Branch) -> int:
        """Undo the search back to `branch`, try it, and return its node's index in `choices`."""
        while len(self.needed) > branch.needed:
            self.needed.popitem()
        del self.choices[branch.choices :], self.steps[branch.steps :]
        self.minutes = branch.minutes
        node = self.choices[branch.choice]
        if branch.way == node.id:
            self._add_step(node)
        else:
            self._need(branch.way)
        return branch.choice
