"""Report what depends on what: the impact of a loss, each credential, and why a node is up."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import filterfalse
from typing import Literal

import attrs

from ambit_core._base.errors import AmbitError, GraphError, UnknownIdError
from ambit_core._base.evidence import Depth, Lifecycle
from ambit_core._base.findings import Finding, name_list
from ambit_core._base.inventory import Declaration, Scope
from ambit_core.graph.catalogue import tool_signs
from ambit_core.graph.impact import Survivor, impact, single_points
from ambit_core.graph.model import ACTION, is_capability, is_combination, kind_of
from ambit_core.workspace.reports.health import Health
from ambit_core.workspace.reports.status import FailedCheck, failed_checks, needs_several_runtimes
from ambit_core.workspace.reports.steps import way_to
from ambit_core.workspace.views.view import View

_CUT_SIZE = 3
_MOST_CUTS = 200


@attrs.frozen
class StoppedNode:
    """A capability, entry or other node that an outage takes down."""

    id: str
    name: str
    via: tuple[str, ...]
    """The chain of ids that leads from a removed node to this one, both included."""


@attrs.frozen
class WeakPoint:
    """One node, or a few together, whose loss would take other things down."""

    ids: tuple[str, ...]
    capabilities: tuple[str, ...]
    """The ids of the capabilities that would go down, and would survive any smaller loss."""
    entries: tuple[str, ...] = ()
    """For one node alone, the ids of the servers and other entries that would go down with it."""


@attrs.frozen
class WeakPoints:
    """What a setup would miss the most."""

    alone: tuple[WeakPoint, ...]
    """Each node that takes a capability or an entry with it, those that take the most first."""
    together: tuple[WeakPoint, ...]
    """The pairs, and then the threes, that take down a capability which survives any fewer."""
    not_searched: tuple[str, ...]
    """The ids of the capabilities that have too many pairs or threes to list them all."""


@attrs.frozen
class Outage:
    """What would stop working, and what would survive, if some things were taken away."""

    removed: tuple[str, ...]
    """The ids of the things that are taken away."""
    stops: tuple[StoppedNode, ...]
    """The nodes that go down, each after its cause. Removed nodes that were up are included."""
    survives: tuple[Survivor, ...]
    """The nodes that lose a supplier but stay up."""
    actions_lost: int
    """The number of actions among `stops`."""
    already_down: tuple[str, ...]
    """The ids in `removed` that were not usable to begin with."""
    exposed: tuple[WeakPoint, ...] = attrs.field(default=(), kw_only=True)
    """The nodes that would then be single points of capabilities which now survive their loss."""


@attrs.frozen
class CredentialHolder:
    """One declaration that uses a credential."""

    id: str
    """The id of the declaration's entry."""
    runtime: str | None
    """The runtime that declares it, or None for something on the machine, such as a CLI tool."""
    name: str
    enabled: bool


@attrs.frozen
class CredentialPlace:
    """A line on which a credential is written, or which refers to the variable that holds it."""

    path: str
    line: int
    """The number of the line, counting from 1."""
    kind: Literal["config", "skill", "script", "instructions", "backup", "shell", "reference"]
    """The kind of file that holds the value, or `reference` if the line only names a variable."""


@attrs.frozen
class CredentialRow:
    """One credential, with what uses it. It never holds the secret itself."""

    id: str
    name: str
    """Its variable, header or flag, with its holder added if another credential has the same."""
    form: Literal["literal", "variable", "declared"]
    """Whether a file spells the secret out, configs name a variable, or only ambit.toml has it."""
    holders: tuple[CredentialHolder, ...]
    shared: bool
    """Whether more than one entry uses it."""
    stops: tuple[str, ...]
    """The ids of the entries and capabilities that go down if it is revoked."""
    places: tuple[CredentialPlace, ...] = attrs.field(default=(), kw_only=True)
    """Where it is written or referred to. Only `credentials` searches for these."""
    warnings: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """Sentences that say that its rotation may be half done. Only `credentials` gives these."""


@attrs.frozen
class Credentials:
    """All the credentials that a setup uses."""

    credentials: tuple[CredentialRow, ...]
    """The shared credentials first, and then those that take down the most."""
    not_searched: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """The kinds of place, and the files, in which no credential was looked for."""


@attrs.frozen
class RelatedNode:
    """A node at the other end of an edge from the one that `why` explains."""

    id: str
    name: str
    up: bool
    """Whether the node is usable."""
    off: bool
    """Whether the node is switched off everywhere that it is declared."""
    basis: str = ""
    """How Ambit knows that one node supplies the other, or "" for any other edge.

    It is one of `declared`, `catalogue`, `tools`, `inferred`, `kind`, `builtin` and `combination`.
    """
    why: str = ""
    """The evidence for a supply edge in words, or "" for any other edge."""
    lacks: str = attrs.field(default="", kw_only=True)
    """For a program on PATH that is not shown to be usable, a sentence on what is lacking."""


@attrs.frozen
class DeclarationRow:
    """One place where an entry is declared."""

    runtime: str | None
    """The runtime that declares it, or None for something on the machine, such as a CLI tool."""
    name: str
    source: str
    """The path of the file that it was found in."""
    scope: Scope
    enabled: bool
    stale: bool
    """Whether it is kept from an earlier scan, because its file cannot be read now."""


@attrs.frozen
class RuntimeState:
    """How a capability or another node fares in one runtime that has it."""

    runtime: str
    state: Literal["proven", "unproven", "failing"]
    """It is `failing` if a failed check or an error in a config takes it down there."""
    depth: Depth | None
    """Whether its proof there is a `handshake` or a `call`, or None if it has none."""


@attrs.frozen
class Why:
    """An explanation of one node: its state, what it depends on and what depends on it."""

    id: str
    name: str
    state: Literal["reached", "failing", "next", "blocked", "off"]
    lifecycle: Lifecycle
    """The rating of the node's recent checks, such as `reliable`, `degraded` or `broken`."""
    proven: bool
    """Whether it is a capability that a recent check or successful call proves."""
    failed_checks: tuple[FailedCheck, ...]
    """Its own failed checks, and those that take it down in at least one runtime."""
    description: str
    """A capability's description, a credential's note or a person's role."""
    software: str
    """For a server, the key of what is launched, such as `npm:@playwright/mcp`."""
    hosts: tuple[str, ...]
    """For an entry, the hosts that its config names."""
    declared: tuple[DeclarationRow, ...]
    """For an entry, each place where it is declared."""
    requires: tuple[RelatedNode, ...]
    """The nodes that it cannot work without, including an entry's credentials."""
    suppliers: tuple[RelatedNode, ...]
    """The nodes that supply it. For an entry this is empty, and `declared` lists them."""
    supplies: tuple[RelatedNode, ...]
    """The nodes that it supplies."""
    required_by: tuple[RelatedNode, ...]
    """The nodes that cannot work without it."""
    single_points: tuple[str, ...]
    """The ids of the nodes whose loss alone would take it down."""
    runtimes: tuple[str, ...]
    """The ids of the runtimes that reach it with no help from another."""
    no_single_runtime: bool
    """Whether it is a capability that several runtimes reach together, but none alone."""
    hint: str
    """The cheapest way to bring it up, in sentences, or "" if it is up or there is no way."""
    depth: Depth | None = attrs.field(default=None, kw_only=True)
    """Whether a capability's proof, or another node's latest check, is a `handshake` or `call`."""
    by_runtime: tuple[RuntimeState, ...] = attrs.field(default=(), kw_only=True)
    """Its state in each of `runtimes`. It may be proven in one, and failing in another."""
    errors: tuple[Finding, ...] = attrs.field(default=(), kw_only=True)
    """The failed checks and the errors in configs that take it from at least one runtime."""
    findings: tuple[Finding, ...] = attrs.field(default=(), kw_only=True)
    """What else `doctor` says about it, such as why a runtime drops a skill, or a warning."""
    changed: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """What was changed in it since it last passed a check, such as "the arguments"."""
    combines_into: tuple[RelatedNode, ...] = attrs.field(default=(), kw_only=True)
    """The capabilities that it can supply with others. `up` says whether all the parts are."""
    cut_sets: tuple[tuple[str, ...], ...] = attrs.field(default=(), kw_only=True)
    """The minimal pairs and threes of nodes whose loss together would take it down."""
    cut_size: int = attrs.field(default=_CUT_SIZE, kw_only=True)
    """The size up to which `cut_sets` is complete. It is below 3 if there are over 200 sets."""


def outage(view: View, names: Sequence[str]) -> Outage:
    """Report what would stop if all the named things were taken away at once."""
    if not names:
        raise AmbitError("Name at least one thing to take away.")
    removed = tuple(dict.fromkeys(map(view.resolve, names)))
    found = impact(view.graph, removed, failed=view.failed)

    def is_shown(node_id: str) -> bool:
        return node_id in removed or not is_combination(node_id)

    stops = tuple(
        StoppedNode(loss.id, view.graph[loss.id].name, tuple(filter(is_shown, loss.via)))
        for loss in found.stops
        if is_shown(loss.id)
    )
    return Outage(
        removed=removed,
        stops=stops,
        survives=found.survives,
        actions_lost=sum(loss.id.startswith(ACTION) for loss in found.stops),
        already_down=tuple(each for each in removed if each not in view.usable),
        exposed=_exposed(view, removed) if found.survives else (),
    )


def _exposed(view: View, removed: Sequence[str]) -> tuple[WeakPoint, ...]:
    before = single_points(view.graph, failed=view.failed)
    after = single_points(view.graph, failed=view.failed.union(removed))
    falls: dict[tuple[str, ...], list[str]] = {}
    for capability in filter(is_capability, after):
        for cause in view.causes_among(after[capability] - before[capability]):
            falls.setdefault((cause,), []).append(capability)
    return _worst_first(WeakPoint(ids, tuple(lost)) for ids, lost in falls.items())


def weak_points(view: View) -> WeakPoints:
    """Rank the nodes by what falls with each, and find the pairs and threes that do harm."""
    points = single_points(view.graph, failed=view.failed)
    falls: dict[str, list[str]] = {}
    for node_id in (each for each in points if each in view.entries or is_capability(each)):
        for cause in view.causes_among(points[node_id]):
            falls.setdefault(cause, []).append(node_id)
    alone = (
        WeakPoint(
            (cause,), tuple(filter(is_capability, lost)), tuple(filterfalse(is_capability, lost))
        )
        for cause, lost in falls.items()
    )
    cut_by: dict[tuple[str, ...], list[str]] = {}
    not_searched = []
    for capability in filter(is_capability, points):
        cuts, size = _cut_sets(view, capability, points[capability])
        for cut in cuts:
            cut_by.setdefault(cut, []).append(capability)
        if size < _CUT_SIZE:
            not_searched.append(capability)
    together = (WeakPoint(ids, tuple(lost)) for ids, lost in cut_by.items())
    return WeakPoints(_worst_first(alone), _worst_first(together), tuple(not_searched))


def _worst_first(points: Iterable[WeakPoint]) -> tuple[WeakPoint, ...]:
    def order(point: WeakPoint) -> tuple[int, int, int, tuple[str, ...]]:
        return len(point.ids), -len(point.capabilities), -len(point.entries), point.ids

    return tuple(sorted(points, key=order))


def _cut_sets(
    view: View, node_id: str, points: frozenset[str]
) -> tuple[tuple[tuple[str, ...], ...], int]:
    """Return a node's cuts of two or more, with the size up to which they are few enough to list.

    Declarations and combinations are left out, as entries, runtimes and parts say the same.
    """
    from ambit_core.graph.cuts import cut_sets  # Most reports never need it.

    if node_id not in view.usable:
        return (), _CUT_SIZE
    among = view.causes_among(view.usable - points)
    for size in range(_CUT_SIZE, 1, -1):
        with suppress(GraphError):
            cuts = cut_sets(
                view.graph, node_id, size, failed=view.failed, among=among, limit=_MOST_CUTS
            )
            return tuple(tuple(sorted(cut)) for cut in cuts), size
    return (), 1


def credentials(view: View) -> Credentials:
    """List each credential with the declarations that use it and what depends on it alone."""
    held: dict[str, list[Declaration]] = {i: [] for i in view.graph if kind_of(i) == "credential"}
    for declaration in view.declarations.values():
        for credential in view.credentials_of(declaration):
            held[credential].append(declaration)
    stops: dict[str, list[str]] = {credential: [] for credential in held}
    points = single_points(view.graph, failed=view.failed)
    for node_id in points:
        if node_id in view.entries or is_capability(node_id):
            for credential in filter(held.__contains__, points[node_id]):
                stops[credential].append(node_id)
    rows = [_credential(view, each, held[each], tuple(stops[each])) for each in held]
    rows.sort(key=lambda row: (not row.shared, -len(row.stops), row.id))
    return Credentials(tuple(rows))


def _credential(
    view: View, credential: str, declarations: list[Declaration], stops: tuple[str, ...]
) -> CredentialRow:
    ids = view.inventory.ids
    uses = [u for each in declarations for u in each.credentials if ids[u.identity] == credential]
    holders = tuple(
        CredentialHolder(ids[d.identity], d.runtime, d.name, d.enabled) for d in declarations
    )
    is_variable = all(use.is_reference for use in uses)
    return CredentialRow(
        id=credential,
        name=view.graph[credential].name,
        form="declared" if not uses else "variable" if is_variable else "literal",
        holders=holders,
        shared=len({holder.id for holder in holders}) > 1,
        stops=stops,
    )


def why(health: Health, name: str) -> Why:
    """Explain the node that `name` means."""
    view = health.view
    node = view.graph[_resolve_or_explain(health, name)]
    capability = view.tree.capabilities.get(node.id)
    entry = view.entries.get(node.id)
    declarations = entry.declarations if entry else ()
    dependants = [view.graph[each] for each in view.graph.dependants[node.id]]
    supplies = [_supply(view, node.id, d.id, d.id) for d in dependants if node.id in d.suppliers]
    joined = [each.id for each in dependants if is_combination(each.id)]
    points = single_points(view.graph, failed=view.failed).get(node.id, frozenset())
    cuts, cut_size = _cut_sets(view, node.id, points)
    needs = (*node.requires, *(i for each in declarations for i in view.credentials_of(each)))
    runtimes = tuple(each for each, alone in view.by_runtime.items() if node.id in alone)
    causes = health.causes_of(node.id)
    errors = tuple(f for f in health.findings if not causes.isdisjoint(health.stopped_by(f)))
    return Why(
        id=node.id,
        name=node.name,
        state="off" if _is_off(view, node.id) else view.state(node.id),
        lifecycle=view.lifecycle(node.id),
        proven=capability is not None and health.proof(node.id) is not None,
        depth=health.proof(node.id) if capability else view.depth(node.id),
        failed_checks=failed_checks(view, among=causes),
        description=capability.description if capability else view.overlay.notes.get(node.id, ""),
        software=declarations[0].software if entry and entry.kind == "mcp" else "",
        hosts=declarations[0].hosts if entry else (),
        declared=tuple(
            DeclarationRow(
                each.runtime, each.name, each.source, each.scope, each.enabled, each.stale
            )
            for each in declarations
        ),
        requires=tuple(_related(view, each) for each in dict.fromkeys(needs)),
        suppliers=() if entry else tuple(_supply(view, s, node.id, s) for s in node.suppliers),
        supplies=tuple(sorted(supplies, key=lambda link: link.basis == "kind")),
        required_by=tuple(
            _related(view, each.id)
            for each in dependants
            if node.id in each.requires and each.id not in joined
        ),
        combines_into=tuple(_combined(view, each, node.id) for each in joined),
        single_points=tuple(view.causes_among(points)),
        cut_sets=cuts,
        cut_size=cut_size,
        runtimes=runtimes,
        changed=health.changed([node.id, *(each.id for each in declarations)]),
        by_runtime=tuple(_state_in(health, each, node.id) for each in runtimes),
        errors=errors,
        findings=tuple(each for each in health.findings_about(node.id) if each not in errors),
        no_single_runtime=is_capability(node.id) and needs_several_runtimes(view, node.id),
        hint=_lacking_sign(view, node.id) or way_to(view, node.id),
    )


def _resolve_or_explain(health: Health, name: str) -> str:
    """Return the id that `name` means. If there is none, raise with any finding that names it.

    A subagent, plugin or server that its runtime never loads has no node, but people ask about it.
    """
    try:
        return health.view.resolve(name)
    except UnknownIdError as error:
        bare = name.rpartition(":")[2]
        if health.view.names.matches(name) or not bare.strip():
            raise
        word = re.compile(rf"(?<![\w-]){re.escape(bare)}(?![\w-])")
        for finding in health.findings:
            if bare in (each.name for each in finding.servers) or word.search(finding.message):
                said = f"{finding.path}: {finding.message.rstrip('.')}. Fix: {finding.fix}"
                reason = f"{error.reason} `ambit doctor` says this about {said}"
                raise UnknownIdError(reason) from None
        raise


def _state_in(health: Health, runtime: str, node_id: str) -> RuntimeState:
    if runtime in health.failing_in(node_id):
        return RuntimeState(runtime, "failing", None)
    depth = health.proof(node_id, runtime)
    return RuntimeState(runtime, "proven" if depth else "unproven", depth)


def _lacking_sign(view: View, node_id: str) -> str:
    """Say what would show that a program on PATH is usable, or return "" for any other node."""
    entry = view.entries.get(node_id)
    if not (entry and entry.lacks_sign and (needed := tool_signs().get(entry.name))):
        return ""
    signs = (each.replace("config:", "~/.config/").replace("%20", " ") for each in needed.signs[:3])
    examples = name_list(signs, joined_by="or")
    return f"{entry.name} is on PATH, but nothing shows {needed.shows}, such as {examples}."


def _is_off(view: View, node_id: str) -> bool:
    if entry := view.entries.get(node_id):
        return entry.kind != "tool" and not any(each.enabled for each in entry.declarations)
    return not view.graph[node_id].enabled


def _related(view: View, node_id: str, basis: str = "", reason: str = "") -> RelatedNode:
    return RelatedNode(
        id=node_id,
        name=view.graph[node_id].name,
        up=node_id in view.usable,
        off=_is_off(view, node_id),
        basis=basis,
        why=reason,
        lacks=_lacking_sign(view, node_id),
    )


def _combined(view: View, combination: str, part: str) -> RelatedNode:
    """Return a row for the capability that `part` helps to supply through a combination."""
    [supplied] = view.graph.dependants[combination]
    others = (each for each in view.graph[combination].requires if each != part)
    row = _related(view, supplied, "combination", f"together with {_names(view, others)}")
    return attrs.evolve(row, up=combination in view.usable)


def _names(view: View, ids: Iterable[str]) -> str:
    return name_list([view.graph[each].name for each in ids])


def _supply(view: View, supplier: str, supplied: str, shown: str) -> RelatedNode:
    """Return a row for `shown`, one of the two nodes, saying why one supplies the other."""
    if entry := view.entries.get(supplier):
        placement = next(each for each in entry.placements if each.capability == supplied)
        return _related(view, shown, placement.basis, placement.why)
    if is_combination(supplier):
        lacking = [each for each in view.graph[supplier].requires if each not in view.usable]
        reason = f"it lacks {_names(view, lacking)}" if lacking else "these together supply it"
        return _related(view, shown, "combination", reason)
    if kind_of(supplier) == "runtime":
        return _related(view, shown, "builtin", f"built into {view.graph[supplier].name}")
    for edge in view.overlay.supplies:
        if (edge.source, edge.target) == (supplier, supplied):
            return _related(view, shown, "declared", f"{edge.key} in {edge.file}")
    if kind_of(supplier) == "device":
        return _related(view, shown, "kind", "every device counts")
    return _related(view, shown)
