"""Cut sets and the ranking of losses agree with brute force, and cope with extreme graphs."""

import random
from collections import Counter

import pytest

from ambit_core import Ambit, Graph, GraphError, Node, cut_sets, rank_by_impact, reach
from tests.graph import model


def random_world(seed):
    """Most nodes have several suppliers, so that cuts of three are common."""
    rng, nodes = random.Random(seed), []
    for number in range(rng.randint(6, 11)):
        earlier = [node.id for node in nodes] if number > 2 else []
        suppliers = rng.sample(earlier, min(len(earlier), rng.choice((0, 1, 2, 3, 3, 4))))
        nodes.append(
            Node(
                f"{rng.choice(('combo', 'mcp'))}:{number}",
                requires=rng.sample(earlier, min(len(earlier), rng.choice((0, 0, 0, 1, 2)))),
                suppliers=suppliers,
                needs_supplier=bool(suppliers) != (rng.random() < 0.05),
                follows=earlier[:1],
                enabled=rng.random() > 0.05,
            )
        )
    ids = [node.id for node in nodes]
    return rng, nodes, rng.sample(ids, rng.choice((0, 0, 1)))


def compare_with_brute_force(seeds):
    sizes = Counter()
    for rng, nodes, failed in map(random_world, seeds):
        graph, goal, size = Graph(rng.sample(nodes, len(nodes))), nodes[-1].id, rng.randint(1, 4)
        among = rng.choice((None, None, rng.sample(list(graph), len(graph) - 2)))
        if goal in model.up(nodes, failed):
            found = cut_sets(graph, goal, size, failed=failed, among=among)
            assert list(found) == model.cut_sets(nodes, goal, size, failed, among)
            sizes.update(map(len, found))
        else:
            with pytest.warns(UserWarning, match="is down already"):
                assert cut_sets(graph, goal, size, failed=failed) == ()
            sizes["down"] += 1
    assert min(sizes[each] for each in (1, 2, 3, 4, "down")) > 5, sizes


def test_cut_sets_are_those_that_trying_every_set_finds():
    compare_with_brute_force(range(600))


@pytest.mark.slow
def test_cut_sets_on_many_more_graphs():
    compare_with_brute_force(range(600, 4_000))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_cut_sets_of_a_dense_graph_whose_families_are_large(seed):
    rng, nodes = random.Random(seed), [Node(str(number)) for number in range(9)]
    for number in range(9, 24):
        earlier = [node.id for node in nodes[-12:]]
        nodes.append(Node(str(number), rng.sample(earlier, 1), rng.sample(earlier, 2)))
    nodes.append(Node("top", suppliers=["22", "23"]))
    size = 3 + seed % 2
    assert list(cut_sets(Graph(nodes), "top", size)) == model.cut_sets(nodes, "top", size)


def test_a_tangled_graph_is_not_refused_while_its_answer_is_within_the_limit():
    rng, nodes = random.Random(1), [Node(str(number)) for number in range(30)]
    for number in range(30, 300):
        earlier = [node.id for node in nodes[-30:]]
        requires = rng.sample(earlier, rng.choice((0, 1, 2)))
        nodes.append(Node(str(number), requires, rng.sample(earlier, rng.choice((2, 3)))))
    graph = Graph(nodes)
    found = cut_sets(graph, "299", limit=2_000)
    smaller = {cut for cut in found if len(cut) < 3}
    assert len(found) == 2_000 > len(smaller)
    # A minimal three is one loss with a pair that only then is a cut.
    for first in [each for each in graph if {each} not in smaller][:-1:8]:
        pairs = {cut for cut in cut_sets(graph, "299", 2, failed=first) if len(cut) == 2} - smaller
        assert pairs == {cut - {first} for cut in found if len(cut) == 3 and first in cut}
    with pytest.raises(GraphError, match="over the limit"):
        cut_sets(graph, "299", limit=1_999)


def test_the_ranking_counts_what_removing_each_node_takes():
    for _, nodes, failed in map(random_world, range(100)):
        ranked = rank_by_impact(Graph(nodes), failed=failed)
        falls = {node.id: model.lost(nodes, [node.id], failed) - {node.id} for node in nodes}
        counts = {i: (len(f), len(f & {*model.capabilities(nodes)})) for i, f in falls.items()}
        expected = sorted(counts.items(), key=lambda item: item[1], reverse=True)
        assert [(each.id, (each.stops, each.capabilities)) for each in ranked] == expected


def chains(count, length):
    nodes = [
        Node(f"{c}.{n}", [f"{c}.{n - 1}"] if n else []) for c in range(count) for n in range(length)
    ]
    return Graph([*nodes, Node("top", suppliers=[f"{c}.{length - 1}" for c in range(count)])])


def test_deep_graphs_meet_no_recursion_limit():
    chain = chains(1, 3_000)
    assert len(cut_sets(chain, "top")) == rank_by_impact(chain)[0].stops == 3_000
    ladder = [Node("a0"), Node("b0")]
    for n in range(1, 3_000):
        ladder += [Node(f"{side}{n}", suppliers=[f"a{n - 1}", f"b{n - 1}"]) for side in "ab"]
    assert set(cut_sets(Graph(ladder), "a2999")) == {
        frozenset([f"a{n}", f"b{n}"]) for n in range(2_999)
    }


def test_an_enormous_answer_is_refused_but_a_small_one_of_a_like_graph_is_given():
    with pytest.raises(GraphError, match="over the limit of 500,000"):
        cut_sets(chains(3, 500), "top")
    assert cut_sets(chains(4, 500), "top") == ()
    assert len(cut_sets(chains(2, 10), "top", limit=100)) == 100
    with pytest.raises(GraphError, match="limit of 99"):
        cut_sets(chains(2, 10), "top", limit=99)
    assert list(map(len, cut_sets(chains(40, 1), "top", size=100))) == [40]
    with pytest.raises(ValueError, match="`size` cannot be 0"):
        cut_sets(chains(1, 1), "top", size=0)


def test_enormous_work_is_refused_before_it_is_done():
    shared = [Node(f"{side}{n}") for side in "ab" for n in range(3_000)]
    ends = [Node(f"{s}:{k}", [f"{s}{n}" for n in range(3_000)]) for s in "ab" for k in "xy"]
    pairs = [Node(k, suppliers=[f"a:{k}", f"b:{k}"]) for k in "xy"]
    with pytest.raises(GraphError, match="over the limit"):
        cut_sets(Graph([*shared, *ends, *pairs, Node("top", ["x", "y"])]), "top")


def test_what_the_reports_of_a_setup_say_is_what_impact_confirms():
    with Ambit.demo() as ambit:
        graph, report = ambit.graph(), ambit.weak_points()
        up = reach(graph)

        def lost(ids):
            return {each for each in up - reach(graph, failed=ids) if each.startswith("combo:")}

        assert {len(point.ids) for point in report.together} == {2, 3}
        for point in report.alone + report.together:
            with_fewer = (lost({*point.ids} - {each}) for each in point.ids)
            assert {*point.capabilities} == lost(point.ids).difference(point.ids, *with_fewer)
        counts = [len(point.capabilities) for point in report.alone]
        assert counts == sorted(counts, reverse=True)

        browser = "combo:browser-automation"
        pair = ("runtime:claude-code", "runtime:cursor")
        assert ambit.why(browser).cut_sets == (pair,)
        exposed = {point.ids: point.capabilities for point in ambit.impact(pair[0]).exposed}
        assert browser in exposed[pair[1:]]
