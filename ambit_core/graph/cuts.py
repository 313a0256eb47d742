"""Find the few losses that together take a node down, and rank nodes by what falls with them.

What a node rests on is a fault tree, and its minimal cut sets are built from the bottom up. Any cut
of a requirement is a cut, and so is the union of one cut from each supplier. Three reductions keep
the families of sets small:

- A part whose fall alone takes the node down hands its cuts straight to the answer, so that nothing
  after it carries them along.
- Nodes in series are interchangeable, so one stands for them all until the answer is spelled out.
- A set of the greatest size cannot grow, so it is set aside, and all of those are tried at once.

In a tangled graph, the families grow although the answer is small. Sets of three are then found by
trial instead, which `_Triples` makes quick.
"""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import partial, reduce
from itertools import combinations, islice, product
from math import comb, prod
from operator import and_, or_

import attrs

from ambit_core._base.errors import GraphError
from ambit_core.graph.impact import single_point_bits
from ambit_core.graph.model import Graph, counted, resolve, walk
from ambit_core.graph.reach import up_ids

_Cut = frozenset[int]
_Family = Set[_Cut]
"""Cuts of which none contains another."""

_STEPS_PER_SET = 10
_FEWEST_STEPS = 200_000
# Python copies or intersects about this many members of a set in the time of one step.
_MEMBERS_PER_STEP = 20
_TRIED_AT_ONCE = 50_000
_BITS_PER_STEP = 400_000
# Beyond this, the trials of sets of three would take too much memory.
_MOST_PARTS_TO_TRY = 4_000


@attrs.frozen
class NodeImpact:
    """How much falls with the loss of one node, as `rank_by_impact` reports it."""

    id: str
    stops: int
    """The number of other nodes that go down with it. `impact` lists them."""
    capabilities: int
    """How many of those are capabilities. In a graph that has none, every node counts as one."""


def rank_by_impact(graph: Graph, *, failed: Iterable[str] = ()) -> tuple[NodeImpact, ...]:
    """Return every node with how much its loss alone takes down, the most first.

    The counts are exact, and no node is tried in turn. Ties keep the graph's own order.

    Args:
        graph: The graph to analyse.
        failed: The ids of nodes to count as failed. Nothing falls with a node that is down.

    Raises:
        UnknownIdError: An id in `failed` is not in the graph.
    """
    points = single_point_bits(graph, failed)
    ids = list(points)
    stops = _times_set(points.values(), ids)
    capabilities = _times_set((points[i] for i in ids if i in counted(graph)), ids)
    ranked = (NodeImpact(node_id, stops[node_id], capabilities[node_id]) for node_id in graph)
    return tuple(sorted(ranked, key=lambda each: (-each.stops, -each.capabilities)))


def _times_set(rows: Iterable[int], ids: list[str]) -> Counter[str]:
    """Count the rows in which each id's bit is set, by adding in binary in all columns at once."""
    digits: defaultdict[int, int] = defaultdict(int)
    for carry in rows:
        place = 1
        while carry:
            digits[place], carry = digits[place] ^ carry, digits[place] & carry
            place *= 2
    counts: Counter[str] = Counter()
    for place, bits in digits.items():
        counts.update({ids[index]: place for index in _set_bits(bits)})
    return counts


def _set_bits(bits: int) -> list[int]:
    return [digit.start() for digit in re.finditer("1", f"{bits:b}"[::-1])]


def cut_sets(
    graph: Graph,
    node: str,
    size: int = 3,
    *,
    failed: Iterable[str] = (),
    among: Iterable[str] | None = None,
    limit: int = 500_000,
) -> tuple[frozenset[str], ...]:
    """Return the minimal sets of other nodes whose loss takes `node` down, the smallest first.

    The answer is exact. A set is minimal if the node survives the loss of any part of it, so the
    sets of one are its single points. A node that is down already has none, and gives a warning.

    Args:
        graph: The graph to analyse.
        node: The id of the node.
        size: The most nodes that a set may have.
        failed: The ids of nodes that have already failed.
        among: The ids of the only nodes that can be lost. By default, any can.
        limit: The most sets that the answer may have. The work is bounded in proportion.

    Raises:
        UnknownIdError: An id is not in the graph.
        GraphError: The answer, or the work of finding it, is over the limit.
        ValueError: `size` is less than 1.
    """
    if size < 1:
        raise ValueError(f"A cut set has at least one node, so `size` cannot be {size}.")
    node, up = resolve(graph, node), up_ids(graph, failed=failed)
    losable = (up if among is None else graph.known(among)) - {node}
    if node not in up:
        warnings.warn(f"{node} is down already, so no loss takes it down.", stacklevel=2)
        return ()
    parts = _fault_tree(graph, node, up, losable)
    # A pair that is a cut is in no larger minimal one, so finding those first spares much work.
    pairs = _Search(node, 2, limit).cuts(parts) if size > 2 else frozenset()
    search = _Search(node, size, limit, pairs)
    cuts = [[parts[index].ids for index in cut] for cut in _by_quicker_way(search, parts)]
    if sum(prod(map(len, cut)) for cut in cuts) > limit:
        raise search.refusal()
    spelled_out = sorted(sorted(ids) for cut in cuts for ids in product(*cut))
    return tuple(map(frozenset, sorted(spelled_out, key=len)))


@attrs.define
class _Part:
    """A node of the fault tree. It falls with any input, or with all if they are alternatives."""

    inputs: set[int]
    has_alternatives: bool
    ids: list[str]
    """The nodes of the graph whose loss takes this part down, and nothing else directly."""
    is_vital: bool = False
    """Whether its fall alone takes the last part down."""


def _fault_tree(graph: Graph, node: str, up: Set[str], losable: Set[str]) -> list[_Part]:
    """List the parts that `node` rests on, each after its inputs, and the node's own last."""

    def suppliers(node_id: str) -> list[str]:
        each = graph[node_id]
        return [i for i in each.suppliers if i in up] if each.needs_supplier else []

    upstream = set(walk([node], lambda i: (*graph[i].requires, *suppliers(i))))
    parts: list[_Part] = []
    index_of: dict[str | frozenset[int], int] = {}
    for each in (each for each in graph.ordered if each.id in upstream):
        inputs = {index_of[i] for i in each.requires}
        alternatives = frozenset(index_of[i] for i in suppliers(each.id))
        if len(alternatives) > 1:
            if alternatives not in index_of:
                index_of[alternatives] = len(parts)
                parts.append(_Part(set(alternatives), True, []))
            inputs.add(index_of[alternatives])
        else:
            inputs |= alternatives
        index_of[each.id] = len(parts)
        parts.append(_Part(inputs, False, [each.id] if each.id in losable else []))
    _mark_vital(parts)
    _merge_series(parts)
    return parts


def _mark_vital(parts: list[_Part]) -> None:
    for index in _set_bits(_trials_lost(parts, (1 << index for index in range(len(parts))))):
        parts[index].is_vital = True


def _trials_lost(parts: list[_Part], losses: Iterable[int]) -> int:
    """Return the trials, as bits, in which the last part falls, given those that remove each."""
    down: list[int] = []
    for part, removed in zip(parts, losses, strict=True):
        inputs = [down[each] for each in part.inputs]
        fallen = reduce(and_, inputs) if part.has_alternatives else reduce(or_, inputs, 0)
        down.append(fallen | removed)
    return down[-1]


def _merge_series(parts: list[_Part]) -> None:
    """Move a part's ids to the part that requires it, if nothing else depends on it."""
    uses = Counter(each for part in parts for each in part.inputs)
    stands_for: dict[int, _Part] = {}
    for index, part in reversed(list(enumerate(parts))):
        head = stands_for.get(index, part)
        if head is not part:
            head.ids += part.ids
            part.ids = []
        if not part.has_alternatives:
            stands_for.update((each, head) for each in part.inputs if uses[each] == 1)


class _Search:
    """The operations on families of cuts, which count their steps before they take them."""

    def __init__(self, node: str, size: int, limit: int, known: _Family = frozenset()) -> None:
        self.node = node
        self.size = size
        self.limit = limit
        self.known = known
        """The cuts of the last part that an earlier search found."""
        self.steps_left = max(limit * _STEPS_PER_SET, _FEWEST_STEPS)
        self.largest: set[_Cut] = set()
        """The unions of the greatest size, which may or may not take the last part down."""

    def refusal(self) -> GraphError:
        return GraphError(
            f"The cut sets of {self.node} of size {self.size}, or the sets to compare on the way, "
            f"are over the limit of {self.limit:,}. Lower `size`, narrow `among` or raise `limit`."
        )

    def cuts(self, parts: list[_Part]) -> _Family:
        """Return the minimal cuts of the last part, as sets of indexes into `parts`."""
        uses = Counter(each for part in parts for each in part.inputs)
        families: dict[int, _Family] = {}
        found = set(self.known)
        for index, part in enumerate(parts):
            inputs = sorted((families[each] for each in sorted(part.inputs)), key=len)
            family = reduce(self._both, inputs) if part.has_alternatives else self._any(inputs)
            if part.ids:
                self._spend(len(family) // _MEMBERS_PER_STEP)
                family = family | {frozenset([index])}
            if part.is_vital:
                found |= family
                family = frozenset()
            families[index] = family
            uses.subtract(part.inputs)
            for each in (each for each in part.inputs if not uses[each]):
                del families[each]
        self._spend(len(self.largest) * sum(len(part.inputs) for part in parts) // _TRIED_AT_ONCE)
        found.update(_fatal(parts, list(self.largest)))
        return self._minimal(found, found)

    def _spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise self.refusal()

    def _any(self, families: list[_Family]) -> _Family:
        """Return the minimal cuts that take down at least one of several parts."""
        families = [each for each in families if each]
        if len(families) < 2:
            return families[0] if families else frozenset()
        self._spend(sum(map(len, families)) // _MEMBERS_PER_STEP)
        every, common = frozenset[_Cut]().union(*families), reduce(and_, families)
        return self._minimal(every - common, every) | common

    def _both(self, first: _Family, second: _Family) -> _Family:
        """Return the minimal cuts that take down both of two parts."""
        self._spend((len(first) + len(second)) // _MEMBERS_PER_STEP)
        common = first & second
        groups = product(_by_size(first - common), _by_size(second - common))
        unions = {cut for some, others in groups for cut in self._unions(some, others)}
        smaller = {cut for cut in unions if len(cut) < self.size}
        self.largest |= unions - smaller
        return self._minimal(smaller - self.known, smaller | common) | common

    def _unions(self, some: list[_Cut], others: list[_Cut]) -> Iterator[_Cut]:
        """Yield the unions of a cut from each list that are small enough."""
        sizes = len(some[0]), len(others[0])
        overlap = max(sum(sizes) - self.size, 0)
        indexing = len(some) * comb(sizes[0], overlap) + len(others) * comb(sizes[1], overlap)
        groups = [(some, others)]
        if indexing < len(some) * len(others):
            # Only cuts that have `overlap` members in common can fit together.
            self._spend(indexing)
            left, right = _by_subset(some, overlap), _by_subset(others, overlap)
            groups = [(left[shared], right[shared]) for shared in left.keys() & right.keys()]
        self._spend(sum(len(ones) * len(twos) for ones, twos in groups))
        unions = (one | two for group in groups for one, two in product(*group))
        return (union for union in unions if len(union) <= self.size)

    def _minimal(self, cuts: _Family, rivals: _Family) -> set[_Cut]:
        """Return the cuts that have no smaller rival inside them."""
        self._spend(sum(min(2 ** len(cut) // 2, len(rivals)) for cut in cuts))

        def has_rival(cut: _Cut) -> bool:
            if 2 ** len(cut) > len(rivals):
                return any(rival < cut for rival in rivals)
            smaller = (each for size in range(1, len(cut)) for each in combinations(cut, size))
            return any(frozenset(each) in rivals for each in smaller)

        return {cut for cut in cuts if not has_rival(cut)}


def _by_quicker_way(search: _Search, parts: list[_Part]) -> _Family:
    """Run the search, but turn to trying sets of three once it has cost as much as they would."""
    if search.size != 3 or len(parts) > _MOST_PARTS_TO_TRY:
        return search.cuts(parts)
    triples = _Triples(parts, search.known)
    if triples.steps > search.steps_left:
        return search.cuts(parts)
    search.steps_left = triples.steps
    try:
        return search.cuts(parts)
    except GraphError:
        return {*search.known, *islice(triples, search.limit + 1)}


class _Triples:
    """The minimal cuts of three parts, found by trial, given all the smaller cuts.

    A support is a set of parts that is enough to keep the last one up, so every cut has a member in
    it. The first loss is therefore taken from a support, and the second from one that does without
    the first. Every second loss is tried with every third at once, each pair in its own bit.
    """

    def __init__(self, parts: list[_Part], smaller: _Family) -> None:
        self.parts = parts
        self.losable = [index for index, part in enumerate(parts) if part.ids and not part.is_vital]
        self.bit = {index: 1 << position for position, index in enumerate(self.losable)}
        self.partners = dict.fromkeys(self.losable, 0)
        """For each part, the bits of those that make a cut of two with it."""
        for one, other in (cut for cut in smaller if len(cut) == 2):
            self.partners[one] |= self.bit[other]
            self.partners[other] |= self.bit[one]
        self.firsts = self._members(self._support())
        edges = sum(len(part.inputs) for part in parts)
        bits = len(self.firsts) * len(self.losable)
        self.steps = len(self.firsts) * (edges + edges * bits // _BITS_PER_STEP)
        """About how many steps of a `_Search` take as long as the trials."""

    def __iter__(self) -> Iterator[_Cut]:
        untried = sum(self.bit.values())
        for first in self.firsts:
            untried ^= self.bit[first]
            yield from self._cuts_with(first, untried & ~self.partners[first])

    def _cuts_with(self, first: int, others: int) -> Iterator[_Cut]:
        """Fill a table of trials, with a row for each second loss and a column for each third."""
        seconds, width = self._members(self._support(first) & others), len(self.losable)
        thirds = _set_bits(others)
        losses, column, minimal = defaultdict[int, int](int), 0, 0
        for row, second in enumerate(seconds):
            others ^= self.bit[second]
            losses[second] = ((1 << width) - 1) << (row * width)
            column |= 1 << (row * width)
            minimal |= (others & ~self.partners[second]) << (row * width)
        losses[first] = minimal
        for position in thirds:
            losses[self.losable[position]] |= column << position
        fatal = _trials_lost(self.parts, (losses[index] for index in range(len(self.parts))))
        for trial in _set_bits(fatal & minimal):
            yield frozenset([first, seconds[trial // width], self.losable[trial % width]])

    def _support(self, lost: int | None = None) -> int:
        """Return the bits of a small support that does without the part `lost`."""
        supports: dict[int, int] = {}
        for index, part in enumerate(self.parts):
            up = [supports[each] for each in part.inputs if each in supports]
            if part.has_alternatives and up:
                supports[index] = min(up, key=int.bit_count)
            elif len(up) == len(part.inputs) and index != lost:
                supports[index] = reduce(or_, up, self.bit.get(index, 0))
        return supports[len(self.parts) - 1]

    def _members(self, bits: int) -> list[int]:
        return [self.losable[position] for position in _set_bits(bits)]


def _fatal(parts: list[_Part], cuts: list[_Cut]) -> Iterator[_Cut]:
    """Yield the sets that take the last part down. Each is tried in its own bit of an integer."""
    for start in range(0, len(cuts), _TRIED_AT_ONCE):
        batch = cuts[start : start + _TRIED_AT_ONCE]
        lost: defaultdict[int, bytearray] = defaultdict(partial(bytearray, len(batch) // 8 + 1))
        for position, cut in enumerate(batch):
            byte, bit = position >> 3, 1 << (position & 7)
            for index in cut:
                lost[index][byte] |= bit
        losses = [int.from_bytes(lost.get(index, b""), "little") for index in range(len(parts))]
        yield from (batch[position] for position in _set_bits(_trials_lost(parts, losses)))


def _by_size(cuts: Iterable[_Cut]) -> list[list[_Cut]]:
    groups: defaultdict[int, list[_Cut]] = defaultdict(list)
    for cut in cuts:
        groups[len(cut)].append(cut)
    return list(groups.values())


def _by_subset(cuts: Iterable[_Cut], size: int) -> dict[tuple[int, ...], list[_Cut]]:
    groups: defaultdict[tuple[int, ...], list[_Cut]] = defaultdict(list)
    for cut in cuts:
        for subset in combinations(sorted(cut), size):
            groups[subset].append(cut)
    return groups
