"""Laws that must hold for every setup on any tree. Each takes a `Scenario` and asserts."""

from collections.abc import Callable
from itertools import pairwise

import attrs

from ambit_core.graph.impact import impact, single_points
from ambit_core.graph.model import Graph
from ambit_core.graph.plans import plan, rank
from ambit_core.graph.reach import reach, simulate
from ambit_core.testing.strategies import Scenario

Law = Callable[[Scenario], bool | None]


def _usable(setup: Scenario) -> frozenset[str]:
    return reach(setup.graph, failed=setup.failed)


def a_failed_check_never_widens(setup: Scenario) -> None:
    widened = reach(setup.graph, failed=setup.failed | {setup.focus}) - _usable(setup)
    assert not widened, f"failing {setup.focus} brings up {sorted(widened)}"


def another_provider_never_narrows(setup: Scenario) -> None:
    lost = reach(setup.tree.graph(setup.providers[:-1])) - reach(setup.graph)
    assert not lost, f"the last provider takes down {sorted(lost)}"


def order_changes_nothing(setup: Scenario) -> None:
    backwards = Graph(reversed(list(setup.graph.values())))
    assert reach(backwards, failed=setup.failed) == _usable(setup), "reach depends on order"


def soft_edges_never_block(setup: Scenario) -> None:
    without = Graph(attrs.evolve(node, follows=()) for node in setup.graph.values())
    assert reach(without, failed=setup.failed) == _usable(setup), "a soft edge blocks"


def impact_is_what_was_up_and_no_longer_is(setup: Scenario) -> None:
    stops = impact(setup.graph, [setup.focus], failed=setup.failed).stops
    lost = _usable(setup) - reach(setup.graph, failed=setup.failed | {setup.focus})
    assert {loss.id for loss in stops} == lost, f"{setup.focus} takes down {sorted(lost)}"
    for loss in stops:
        assert (loss.via[0], loss.via[-1]) == (setup.focus, loss.id), f"{loss} has loose ends"
        for cause, effect in pairwise(loss.via):
            assert effect in setup.graph.dependants[cause], f"{loss} follows no edge"


def single_points_are_exact(setup: Scenario) -> None:
    points = single_points(setup.graph, failed=setup.failed)
    falls = {node for node in points if setup.focus in points[node]}
    stops = {loss.id for loss in impact(setup.graph, [setup.focus], failed=setup.failed).stops}
    assert falls == stops - {setup.focus}, f"{setup.focus} takes down {sorted(stops)}"


def every_goal_has_a_plan_that_works(setup: Scenario) -> None:
    found = plan(setup.graph, setup.focus, failed=setup.failed)
    assert found is not None, f"no steps lead to {setup.focus}"
    gained = simulate(setup.graph, [step.id for step in found.steps], failed=setup.failed).gained
    assert setup.focus in _usable(setup).union(gained), f"{found} falls short"


def next_steps_are_down_and_unblocked(setup: Scenario) -> None:
    usable = _usable(setup)
    for step in rank(setup.graph, failed=setup.failed):
        assert step.id not in usable, f"{step.id} is already usable"
        assert usable.issuperset(setup.graph[step.id].requires), f"{step.id} is blocked"


LAWS: tuple[Law, ...] = (
    a_failed_check_never_widens,
    another_provider_never_narrows,
    order_changes_nothing,
    soft_edges_never_block,
    impact_is_what_was_up_and_no_longer_is,
    single_points_are_exact,
    every_goal_has_a_plan_that_works,
    next_steps_are_down_and_unblocked,
)
"""The laws that `check_laws` tries by default. Add your own to them to test a custom tree."""
