"""The pure library on large generated graphs."""

import math
import random
from itertools import combinations

import networkx

from ambit_core import Graph, Node, cut_sets, impact, reach, single_points
from ambit_core.graph.model import walk
from tests.benchmarks.harness import Figure, against, interleaved

ROOT = "runtime:root"
LAYERS = 12
BASELINE_SAMPLE = 50


def layered_graph(size):
    """Every node has one or two requirements and up to three suppliers in the layer before it.

    All are up and rest on one root, so that no traversal can skip any.
    """
    rng = random.Random(size)
    nodes, previous = [Node(ROOT)], [ROOT]
    for layer in range(LAYERS):
        width = (size - len(nodes)) // (LAYERS - layer)
        ids = [f"combo:{layer}-{number}" for number in range(width)]
        for node_id in ids:
            requires = rng.choices(previous, k=rng.choice((1, 1, 2)))
            suppliers = rng.choices(previous, k=rng.randint(0, 3))
            nodes.append(Node(node_id, requires, suppliers, needs_supplier=bool(suppliers)))
        previous = ids
    return Graph(nodes)


def points():
    graph = layered_graph(10_000)
    sample = random.Random(0).sample(list(graph), BASELINE_SAMPLE)
    up, answer = reach(graph), dict(single_points(graph))
    for cause in sample:
        fallen = up - reach(graph, failed=[cause]) - {cause}
        assert fallen == {node for node in answer if cause in answer[node]}
    ours, sampled = interleaved(
        7,
        lambda: dict(single_points(graph)),
        lambda: [up - reach(graph, failed=[cause]) for cause in sample],
    )
    naive = sampled * len(graph) / len(sample)
    detail = f"{against(ours, naive)}; {sum(map(len, answer.values())):,} pairs"
    yield Figure("single points, times faster than trying each", naive / ours, ">=", 100, detail)


def cuts():
    """Take the node that rests on the most, and try only the sets of what it rests on."""
    graph = layered_graph(1_000)
    walks = (walk([i], lambda each: graph[each].requires + graph[each].suppliers) for i in graph)
    node, *upstream = max(walks, key=len)
    answer = set(cut_sets(graph, node))
    # A sensible search would not try a set that holds a single point.
    candidates = [each for each in upstream if frozenset([each]) not in answer]
    rng, part = random.Random(0), Graph(graph[each] for each in (node, *upstream))
    sample = [frozenset(rng.sample(candidates, 3)) for _ in range(2_000)]
    for tried in sample:
        assert (node not in reach(part, failed=tried)) == any(
            frozenset(each) in answer for size in (2, 3) for each in combinations(tried, size)
        )
    for cut in rng.sample(sorted(answer, key=sorted), min(len(answer), 500)):
        assert node not in reach(part, failed=cut)
        assert all(node in reach(part, failed=cut - {each}) for each in cut)
    ours, sampled = interleaved(
        3, lambda: cut_sets(graph, node), lambda: [reach(part, failed=each) for each in sample]
    )
    sets = len(upstream) + math.comb(len(candidates), 2) + math.comb(len(candidates), 3)
    naive = sampled * sets / len(sample)
    detail = (
        f"{against(ours, naive)}; {len(answer):,} cut sets among {sets:,}, of {len(upstream)} nodes"
    )
    yield Figure("cut sets, times faster than trying each", naive / ours, ">=", 100, detail)


def traversal():
    graph = layered_graph(100_000)
    plain = networkx.DiGraph((s, n.id) for n in graph.values() for s in n.requires + n.suppliers)
    assert (
        len(impact(graph, ROOT).stops) == len(networkx.descendants(plain, ROOT)) + 1 == len(graph)
    )
    theirs, *ours = interleaved(
        9,
        lambda: networkx.descendants(plain, ROOT),
        lambda: reach(graph),
        lambda: impact(graph, ROOT),
    )
    for name, seconds in zip(("reach", "impact"), ours, strict=True):
        detail = f"{against(seconds, theirs)}; {plain.number_of_edges():,} edges"
        yield Figure(f"{name}, times networkx", seconds / theirs, "<=", 3, detail)
