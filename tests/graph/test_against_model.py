"""The library and the model must agree on arbitrary graphs, not only on those that trees make."""

from functools import cache
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambit_core import (
    Graph,
    Node,
    impact,
    keystones,
    near_misses,
    plan,
    rank,
    reach,
    simulate,
    single_points,
)
from ambit_core.testing import setups
from tests.graph import model

pytestmark = pytest.mark.slow


@cache  # Making a strategy costs more than drawing from it.
def some(ids, most):
    return st.lists(st.sampled_from(ids), max_size=most, unique=True) if ids else st.just([])


@st.composite
def worlds(draw):
    nodes = []
    for number in range(draw(st.integers(1, 9))):
        earlier = tuple(node.id for node in nodes)
        suppliers = draw(some(earlier, 3))
        nodes.append(
            Node(
                f"{draw(st.sampled_from(['combo', 'combo', 'mcp']))}:{number}",
                requires=draw(some(earlier, 2)),
                suppliers=suppliers,
                needs_supplier=bool(suppliers) != draw(st.sampled_from([False] * 4 + [True])),
                follows=draw(some(earlier, 1)),
                enabled=draw(st.sampled_from([True] * 5 + [False])),
                minutes=draw(st.sampled_from([3, 5, 8, 20, 0, None])),
            )
        )
    ids = tuple(node.id for node in nodes)
    return draw(st.permutations(nodes)), draw(some(ids, 2)), draw(some(ids, 2))


WORLDS = worlds() | setups().map(lambda s: (list(s.graph.values()), s.failed, [s.focus]))
thorough = settings(max_examples=300)


@thorough
@given(WORLDS)
def test_reach(world):
    nodes, failed, _ = world
    assert reach(Graph(nodes), failed=failed) == model.up(nodes, failed)


@thorough
@given(WORLDS)
def test_impact_and_its_chains(world):
    nodes, failed, removed = world
    graph = Graph(nodes)
    found = impact(graph, removed, failed=failed)
    lost = model.lost(nodes, removed, failed)
    assert sorted(loss.id for loss in found.stops) == sorted(lost)
    assert {s.id: s.providers for s in found.survives} == model.survivors(nodes, removed, failed)
    for loss in found.stops:
        assert loss.via[0] in removed
        assert loss.via[-1] == loss.id
        assert lost.issuperset(loss.via)
        assert all(a in graph[b].requires + graph[b].suppliers for a, b in pairwise(loss.via))


@thorough
@given(WORLDS)
def test_single_points(world):
    nodes, failed, _ = world
    assert dict(single_points(Graph(nodes), failed=failed)) == model.single_points(nodes, failed)


@thorough
@given(worlds())
def test_a_plan_is_the_cheapest_and_each_step_can_be_taken_in_turn(world):
    nodes, failed, _ = world
    goal = max(nodes, key=lambda node: node.id[-1]).id
    found = plan(Graph(nodes), goal, failed=failed)
    assert (found and found.minutes) == model.fewest_minutes(nodes, goal, failed)
    if found:
        taken = [step.id for step in found.steps]
        assert found.cheapest
        assert goal in model.up(nodes, failed, taken)
        assert all(step in model.up(nodes, failed, taken[: n + 1]) for n, step in enumerate(taken))


@thorough
@given(WORLDS)
def test_simulation(world):
    nodes, failed, assumed = world
    before, after = model.up(nodes, failed), model.up(nodes, failed, assumed)
    unlock = simulate(Graph(nodes), assumed, failed=failed)
    assert sorted(unlock.gained) == sorted(after - before)
    assert set(unlock.opened) == model.next_steps(nodes, after) - model.next_steps(nodes, before)


@pytest.mark.filterwarnings("ignore:No node has `minutes`")
@given(WORLDS)
def test_ranking_covers_every_next_step_and_orders_by_gain_per_hour(world):
    nodes, failed, _ = world
    graph = Graph(nodes)
    before = model.up(nodes, failed)
    ready = model.next_steps(nodes, before)
    ranked = rank(graph, failed=failed)
    rates, covered = [], set()
    for candidate in ranked:
        after = model.up(nodes, failed, {step.id for step in candidate.plan.steps})
        gained = {each for each in after - before if each in model.capabilities(nodes)}
        opened = model.next_steps(nodes, after) - ready
        assert {candidate.id, *candidate.unlocks} == gained
        rates.append((len(gained) + len(opened)) * 60 / max(candidate.plan.minutes, 5))
        covered |= gained
    assert rates == sorted(rates, reverse=True)
    assert {candidate.id for candidate in ranked} <= ready
    assert {each for each in ready if plan(graph, each, failed=failed)} <= covered


@given(WORLDS)
def test_near_misses(world):
    nodes, failed, _ = world
    up = model.up(nodes, failed)
    missing = {
        node.id: model.upstream(nodes, node.id, lambda n: set(n.requires) - up) for node in nodes
    }
    by_id = {node.id: node for node in nodes}
    found = {miss.id: set(miss.missing) for miss in near_misses(Graph(nodes), failed=failed)}
    for node in nodes:
        ways = [missing[node.id]]
        if not missing[node.id] and up.isdisjoint(node.suppliers):
            joined = [each for each in node.suppliers if each.startswith("combination:")]
            ways = [missing[each] for each in joined if len(set(by_id[each].requires) - up) == 1]
        near = [ids for ids in ways if 1 <= len(ids) <= 2 and node.id in model.capabilities(nodes)]
        nearest = [ids for ids in near if len(ids) == min(map(len, near))]
        assert found.get(node.id) in (nearest or [None])


@given(WORLDS)
def test_keystones(world):
    nodes, _, _ = world
    capabilities = model.capabilities(nodes)
    rests_on = [model.upstream(nodes, c, lambda n: n.requires + n.suppliers) for c in capabilities]
    counts = {each: sum(each in sources for sources in rests_on) for each in capabilities}
    found = {keystone.id: keystone.dependants for keystone in keystones(Graph(nodes))}
    assert found == {each: count for each, count in counts.items() if count >= 3}
