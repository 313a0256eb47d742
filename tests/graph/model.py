"""A slow, obvious model of the graph. It reads the fields of nodes and shares no logic with it."""

from itertools import combinations


def up(nodes, failed=(), assumed=()):
    """Keep adding whatever can be up, until nothing changes."""
    found = set()
    while True:
        more = {node.id for node in nodes if _stands(node, found, failed, assumed)}
        if more == found:
            return found
        found = more


def _stands(node, found, failed, assumed):
    if any(need not in found for need in node.requires):
        return False
    if node.id in assumed:
        return True
    if node.id in failed or not node.enabled:
        return False
    return not node.needs_supplier or any(supplier in found for supplier in node.suppliers)


def lost(nodes, removed, failed=()):
    return up(nodes, failed) - up(nodes, {*failed, *removed})


def survivors(nodes, removed, failed=()):
    before, after = up(nodes, failed), up(nodes, {*failed, *removed})
    counts = {}
    for node in nodes:
        had = [supplier for supplier in node.suppliers if supplier in before]
        has = [supplier for supplier in node.suppliers if supplier in after]
        if node.needs_supplier and node.id in after and had != has:
            counts[node.id] = len(has)
    return counts


def single_points(nodes, failed=()):
    falls = {node.id: lost(nodes, [node.id], failed) for node in nodes}
    return {
        node: {cause for cause in falls if cause != node and node in falls[cause]}
        for node in up(nodes, failed)
    }


def cut_sets(nodes, goal, size, failed=(), among=None):
    """Try every set of other nodes, the smallest first."""
    others = sorted(n.id for n in nodes if n.id != goal and (among is None or n.id in among))
    found = []
    for count in range(1, size + 1):
        for tried in map(frozenset, combinations(others, count)):
            if not any(cut < tried for cut in found) and goal not in up(nodes, {*failed, *tried}):
                found.append(tried)
    return found


def capabilities(nodes):
    return [n.id for n in nodes if n.id.startswith("combo:")] or [n.id for n in nodes]


def fewest_minutes(nodes, goal, failed=()):
    """Try every set of steps."""
    steps = [node for node in nodes if node.minutes is not None]
    prices = [
        sum(node.minutes for node in chosen)
        for size in range(len(steps) + 1)
        for chosen in combinations(steps, size)
        if goal in up(nodes, failed, {node.id for node in chosen})
    ]
    return min(prices, default=None)


def next_steps(nodes, found):
    return {
        node.id
        for node in nodes
        if node.id in capabilities(nodes)
        and node.id not in found
        and all(need in found for need in node.requires)
    }


def upstream(nodes, start, edges):
    by_id = {node.id: node for node in nodes}
    return {
        each for source in edges(by_id[start]) for each in {source} | upstream(nodes, source, edges)
    }
