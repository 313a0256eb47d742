"""Build what the web map shows: the drawing, its headline, its timeline and a copy to share.

A map holds names, kinds, states and geometry, and nothing else from a config.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from typing import Literal

import attrs

from ambit_core._base.evidence import CapabilityChange, ChangeKind, Depth, Lifecycle
from ambit_core.graph.impact import downstream_capabilities, keystones
from ambit_core.graph.layout import Grid, corner_of, curve, lay_out
from ambit_core.graph.model import is_capability, is_combination, kind_of
from ambit_core.graph.tree import Tree
from ambit_core.workspace.reports.health import Health
from ambit_core.workspace.reports.status import failed_checks
from ambit_core.workspace.reports.steps import RankingInputs, next_steps
from ambit_core.workspace.views.entries import runtime_name
from ambit_core.workspace.views.view import State, View

_GRID = Grid(width=136, height=62, gap=36, gutter=18, top=58)

_NOUNS = {"combo": "capability", "mcp": "server", "human": "person", "project": "project file"}

_MOST_FRAMES = 100
_STATE_BEFORE: dict[ChangeKind, State | None] = {
    "gained": None,
    "emergent": None,
    "restored": "failing",
}
"""A capability's state before each kind of change. Before any other kind, it was reached."""


@attrs.frozen
class MapEra:
    """The heading of one column of the map."""

    name: str
    x: int
    """The position of the column's left edge, in pixels."""
    reached: int
    """The number of the era's capabilities that are usable."""
    total: int
    """The number of capabilities in the era."""


@attrs.frozen
class MapBox:
    """One capability, drawn as a box on the map."""

    id: str
    name: str
    era: int
    """The number of its era, counted from 1."""
    domain: str
    state: State
    lifecycle: Lifecycle
    """The rating of its own and its suppliers' checks, such as `verified` or `broken`."""
    depth: Depth | None = attrs.field(default=None, kw_only=True)
    """Whether its proof is a `handshake` or a `call`, or None if it is unproven."""
    keystone: bool
    """Whether three or more other capabilities depend on it."""
    x: int
    """The position of the box's left edge, in pixels."""
    y: int
    """The position of the box's top edge, in pixels."""
    suppliers: tuple[str, ...]
    """The ids of its suppliers, the usable ones first."""
    related: tuple[str, ...]
    """The ids of the capabilities upstream or downstream of it, or one soft edge away."""


@attrs.frozen
class MapPart:
    """An entry, runtime, credential, device, person or combination, listed beside the boxes."""

    id: str
    name: str
    kind: str
    """The part of its id before the colon, such as `mcp` or `credential`."""
    state: Literal["reached", "failing", "off"]
    lifecycle: Lifecycle
    """The rating of its recent checks, such as `reliable`, `degraded` or `broken`."""
    depth: Depth | None = attrs.field(default=None, kw_only=True)
    """Whether its latest check was a `handshake` or a `call`, or None if it has had none."""
    related: tuple[str, ...]
    """The ids of the capabilities that depend on it, directly or indirectly."""


@attrs.frozen
class MapLine:
    """An edge between two capabilities, drawn as a line on the map."""

    source: str
    target: str
    kind: Literal["requires", "follows", "combines"]
    """Whether the target requires the source, usually follows it, or has it in a combination."""
    path: str
    """The line's shape, as SVG path data."""


@attrs.frozen
class Map:
    """A drawing of the setup, with one column for each era. All sizes are in pixels."""

    width: int
    height: int
    box_width: int
    box_height: int
    eras: tuple[MapEra, ...]
    capabilities: tuple[MapBox, ...]
    parts: tuple[MapPart, ...]
    edges: tuple[MapLine, ...]


@attrs.frozen
class Headline:
    """The one thing that a person should notice on the map."""

    kind: Literal["failing", "next", "complete", "empty"]
    """Whether it is about something broken, a next step, a complete setup or an empty one."""
    text: str
    """The headline itself, as one sentence."""
    detail: str
    """Further sentences that explain it or say what to do."""
    id: str | None = None
    """The id of the node that it is about, or None if it is about the whole setup."""


@attrs.frozen
class Scene:
    """Everything that the web map's main page shows."""

    headline: Headline
    map: Map
    runtimes: Mapping[str, str]
    """The display name of each runtime that the map can be narrowed to, by its id."""


@attrs.frozen
class TimelineFrame:
    """The state of every capability at one moment of the timeline."""

    at: datetime | None
    """The time of the changes, or None for the first frame, which comes before them all."""
    moves: tuple[CapabilityChange, ...]
    """The changes that happened at that moment."""
    states: Mapping[str, State]
    """The state of each capability after those changes, by its id."""


@attrs.frozen
class Timeline:
    """The states that the map went through, over its last 100 moments of change."""

    frames: tuple[TimelineFrame, ...]
    """The frames, oldest first. The last one is the present."""


def draw(view: View) -> Map:
    """Lay a view's capabilities out as a map."""
    graph, tree = view.graph, view.tree
    by_era: dict[int, list[str]] = {}
    for each in sorted(tree.capabilities.values(), key=lambda each: each.era):
        by_era.setdefault(each.era, []).append(each.id)
    hard = [
        (need, i) for i in tree.capabilities for need in filter(is_capability, graph[i].requires)
    ]
    soft = [(earlier, i) for i in tree.capabilities for earlier in graph[i].follows]
    combined = dict.fromkeys(
        (part, i)
        for i in tree.capabilities
        for joined in filter(is_combination, graph[i].suppliers)
        for part in graph[joined].requires
        if part not in graph[i].requires
    )
    layout = lay_out(list(by_era.values()), [*hard, *combined], _GRID)
    corners, downstream = layout.corners, downstream_capabilities(graph)
    related: dict[str, set[str]] = {i: set() for i in tree.capabilities}
    for source, target in (*soft, *((i, far) for i in tree.capabilities for far in downstream[i])):
        related[source].add(target)
        related[target].add(source)
    keystone_ids = {each.id for each in keystones(graph)}
    eras = (
        MapEra(
            name=tree.eras[era - 1] if 0 < era <= len(tree.eras) else f"Era {era}",
            x=corner_of((column, 0), _GRID)[0],
            reached=len(view.usable.intersection(ids)),
            total=len(ids),
        )
        for column, (era, ids) in enumerate(by_era.items())
    )
    boxes = (
        MapBox(
            id=i,
            name=graph[i].name,
            era=era,
            domain=tree.capabilities[i].domain,
            state=view.state(i),
            lifecycle=_lifecycle(view, i),
            depth=view.depth(i),
            keystone=i in keystone_ids,
            x=corners[i][0],
            y=corners[i][1],
            suppliers=tuple(sorted(graph[i].suppliers, key=lambda each: each not in view.usable)),
            related=tuple(sorted(related[i])),
        )
        for era, ids in by_era.items()
        for i in ids
    )
    lines = [
        MapLine(a, b, "combines" if (a, b) in combined else "requires", path)
        for (a, b), path in layout.paths.items()
    ]
    lines += [MapLine(a, b, "follows", curve(corners[a], corners[b], _GRID)) for a, b in soft]
    return Map(
        width=layout.width,
        height=layout.height,
        box_width=_GRID.width,
        box_height=_GRID.height,
        eras=tuple(eras),
        capabilities=tuple(boxes),
        parts=tuple(_parts(view, downstream)),
        edges=tuple(lines),
    )


def _lifecycle(view: View, capability: str) -> Lifecycle:
    """Return a capability's rating, such as `verified`, from its own and its suppliers' checks."""
    if view.state(capability) != "reached":
        return "broken" if view.state(capability) == "failing" else "configured"
    if capability in view.proven:
        return "verified"
    shown = map(view.lifecycle, (capability, *view.graph[capability].suppliers))
    return "degraded" if "degraded" in shown else "configured"


def _parts(view: View, downstream: Mapping[str, Collection[str]]) -> Iterator[MapPart]:
    for node in view.graph.values():
        if (kind := kind_of(node.id)) not in ("combo", "act", "decl"):
            is_up, is_there = node.id in view.usable, node.id in view.reached
            yield MapPart(
                id=node.id,
                name=node.name,
                kind=kind,
                state="reached" if is_up else "failing" if is_there else "off",
                lifecycle=view.lifecycle(node.id),
                depth=view.depth(node.id),
                related=tuple(sorted(downstream[node.id])),
            )


def for_sharing(drawn: Map, curated: Tree, *, redact: bool) -> Map:
    """Return a copy of a map that is safe to show to others.

    Ids are made from names, so all but the curated capabilities' are replaced by a kind and a
    number. People's names, and names that look like a path or a URL, are replaced too. With
    `redact`, so is every name that is not in the curated tree.
    """
    numbers: Counter[str] = Counter()
    ids, names = {}, {}
    nodes: list[MapBox | MapPart] = [*drawn.capabilities, *drawn.parts]
    for each in nodes:
        known = curated.capabilities.get(each.id)
        if known and known.name == each.name:
            ids[each.id], names[each.id] = each.id, each.name
            continue
        kind = kind_of(each.id)
        numbers[kind] += 1
        ids[each.id] = f"{kind}:{numbers[kind]}"
        # A server or a model may be named by its URL, path or command.
        is_private = redact or kind == "human" or any(mark in each.name for mark in "/\\@=")
        names[each.id] = f"{_NOUNS.get(kind, kind)} {numbers[kind]}" if is_private else each.name

    def renamed(some: Collection[str]) -> tuple[str, ...]:
        return tuple(ids[each] for each in some)

    domains = {each.domain for each in curated.capabilities.values()}
    boxes = (
        attrs.evolve(
            box,
            id=ids[box.id],
            name=names[box.id],
            domain="other" if redact and box.domain not in domains else box.domain,
            suppliers=renamed(box.suppliers),
            related=renamed(box.related),
        )
        for box in drawn.capabilities
    )
    return attrs.evolve(
        drawn,
        eras=tuple(
            attrs.evolve(era, name=f"Era {n}") if redact and era.name not in curated.eras else era
            for n, era in enumerate(drawn.eras, 1)
        ),
        capabilities=tuple(boxes),
        parts=tuple(
            attrs.evolve(part, id=ids[part.id], name=names[part.id], related=renamed(part.related))
            for part in drawn.parts
        ),
        edges=tuple(
            attrs.evolve(e, source=ids[e.source], target=ids[e.target]) for e in drawn.edges
        ),
    )


def scene(health: Health, inputs: RankingInputs) -> Scene:
    """Build the map and its headline."""
    view = health.view
    runtimes = {each: runtime_name(each) for each in (view.full_view or view).runtimes}
    return Scene(_headline(health, inputs), draw(view), runtimes)


def _headline(health: Health, inputs: RankingInputs) -> Headline:
    view, errors = health.view, health.errors
    if not (view.runtimes or errors):
        advice = "Start an agent such as Claude Code or Codex once, so that it writes its config."
        return Headline("empty", "No agent config was found.", advice)
    if failures := failed_checks(view):
        worst, lost = failures[0], [view.graph[each].name for each in failures[0].takes_down]
        listed = " and ".join(lost) if len(lost) < 3 else f"{len(lost)} capabilities"
        cost = f", and takes {listed} with it" if lost else ""
        others = f" {len(failures) - 1} more failed too." if failures[1:] else ""
        detail = f"{worst.detail[:1].upper()}{worst.detail[1:].rstrip('.')}. {worst.fix}{others}"
        return Headline("failing", f"{worst.name} fails its check{cost}.", detail.strip(), worst.id)
    if errors:
        first = errors[0]
        text = (
            "The setup has an error."
            if len(errors) == 1
            else f"The setup has {len(errors)} errors."
        )
        detail = f"{first.path}: {first.message.rstrip('.')}. {first.fix}"
        others = " `ambit doctor` lists the others." if errors[1:] else ""
        return Headline("failing", text, detail + others, first.id)
    for step in next_steps(view, 1, inputs).steps:
        text = f"Best next step: {step.name}, in about {step.minutes} minutes."
        reason = step.evidence[0].text if step.evidence else "Nothing here points to it."
        return Headline("next", text, f"{reason} {step.how}", step.id)
    return Headline("complete", "There is no next step.", "Everything within reach is set up.")


def timeline(view: View, moves: Sequence[CapabilityChange]) -> Timeline:
    """Rebuild past states by undoing `moves` from the present, the only state that is stored."""
    up: dict[str, State | None] = {
        each: view.state(each) if each in view.reached else None for each in view.tree.capabilities
    }
    known = [move for move in moves if move.id in up]
    earlier: dict[CapabilityChange, State | None] = {}
    latest: dict[str, ChangeKind] = {}
    for move in known:
        # Only a capability's previous change tells whether it was failing when it was lost.
        was_failing = move.kind == "lost" and latest.get(move.id) == "broken"
        earlier[move] = "failing" if was_failing else _STATE_BEFORE.get(move.kind, "reached")
        latest[move.id] = move.kind
    moments = [(at, tuple(group)) for at, group in groupby(known, lambda move: move.at)]
    frames = []
    for at, moved in reversed(moments[-_MOST_FRAMES:]):
        frames.append(TimelineFrame(at, moved, _frame_states(view, up)))
        up.update((move.id, earlier[move]) for move in reversed(moved))
    return Timeline((TimelineFrame(None, (), _frame_states(view, up)), *reversed(frames)))


def _frame_states(view: View, up: Mapping[str, State | None]) -> dict[str, State]:
    def is_met(need: str) -> bool:
        return up[need] == "reached" if is_capability(need) else need in view.usable

    return {
        each: state or ("next" if all(map(is_met, view.graph[each].requires)) else "blocked")
        for each, state in up.items()
    }
