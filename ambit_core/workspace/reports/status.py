"""Report what is broken, how many capabilities work, and where the setup is fragile."""

from collections import Counter
from collections.abc import Container
from datetime import datetime

import attrs

from ambit_core._base.evidence import RESULTS_KEPT, Depth
from ambit_core._base.findings import Finding
from ambit_core._base.inventory import Problem
from ambit_core.graph.impact import single_points
from ambit_core.graph.model import ACTION, kind_of
from ambit_core.runtimes.liveness import RuntimeGate
from ambit_core.workspace.reports.health import Health
from ambit_core.workspace.views.evidence import Check
from ambit_core.workspace.views.view import View

# Single points that take down equally much are listed in this order, the easiest to fix first.
_CAUSE_ORDER = ("credential", "device", "human", "mcp")


@attrs.frozen
class DomainCount:
    """The number of reached capabilities in one domain, and the number that the domain has."""

    name: str
    reached: int
    total: int


@attrs.frozen
class SinglePoint:
    """A node whose loss alone would take usable capabilities down."""

    cause: str
    """The id of the node."""
    capabilities: tuple[str, ...]
    """The ids of the capabilities that would go down with it."""
    obvious: bool
    """Whether the node is the setup's only runtime, or something built into that runtime."""


@attrs.frozen
class FailedCheck:
    """A check whose latest run failed."""

    id: str
    """The id of what was checked. For a server, this is the id of its entry."""
    name: str
    detail: str
    """One line that says what happened, with secrets removed."""
    fix: str
    """What to do about the failure."""
    at: datetime
    """The time of the latest run."""
    source: str
    """The path of the file that declares the server or the check, or "the tree"."""
    takes_down: tuple[str, ...]
    """The ids of the capabilities that are failing because of it."""
    depth: Depth = attrs.field(default="handshake", kw_only=True)
    """`call` if a server started and its call failed, or a command failed. Else `handshake`."""


@attrs.frozen
class WaitingProposal:
    """A proposal that waits to be decided, or that is approved and waits to be used."""

    id: str
    state: str
    """Either `draft` or `approved`."""
    title: str


@attrs.frozen
class Status:
    """A summary of what is broken in a setup, what it can do, and where it is fragile.

    The counts `proven`, `unproven` and `failing` add up to `reached`.
    """

    reached: int
    """The number of capabilities that are up, judging by configuration alone."""
    proven: int
    """The number of reached capabilities that a recent check or successful call proves."""
    unproven: int
    """The number of usable capabilities that nothing proves yet."""
    failing: int
    """The number of reached capabilities that a failed check or a dropped server takes down."""
    provable: int
    """The number of unproven capabilities that `verify` could prove now."""
    provable_remotely: int
    """The number of further capabilities that `verify --remote` could prove."""
    failed_checks: tuple[FailedCheck, ...]
    """The checks whose latest run failed, those that take down the most first."""
    untrusted: tuple[str, ...]
    """The ids of the project's servers and checks that do not run until the person trusts them."""
    waiting: tuple[WaitingProposal, ...]
    """The proposals that need a decision, and the approved ones that are not used yet."""
    total: int
    """The number of capabilities in the tree."""
    actions: int
    """The number of actions that the usable capabilities confer."""
    total_actions: int
    """The number of actions in the graph."""
    domains: tuple[DomainCount, ...]
    single_points: tuple[SinglePoint, ...]
    """The single points of failure, the most costly first and the obvious ones last."""
    no_single_runtime: tuple[str, ...]
    """The ids of capabilities that several runtimes reach together, but none reaches alone."""
    last_check: datetime | None
    """The time of the latest check, or None if none has run."""
    runtime: str | None
    """The runtime that the answer is narrowed to, or None for the whole setup."""
    runtimes: tuple[str, ...]
    """The ids of the runtimes that the answer covers."""
    problems: tuple[Problem, ...]
    """The config files that cannot be read."""
    dead_gates: tuple[RuntimeGate, ...] = ()
    """The runtimes whose gate is connected, but would not run in the current folder."""
    proven_by_call: int = attrs.field(default=0, kw_only=True)
    """How many of the proven capabilities did real work. The rest have only had a handshake."""
    errors: tuple[Finding, ...] = attrs.field(default=(), kw_only=True)
    """The errors that `doctor` finds, failed checks among them, with one for each cause."""
    warnings: int = attrs.field(default=0, kw_only=True)
    """The number of warnings that `doctor` finds."""
    servers: int = attrs.field(default=0, kw_only=True)
    """The number of servers that are switched on."""
    failed_servers: int = attrs.field(default=0, kw_only=True)
    """How many of them, in at least one runtime, fail a check or are stopped by an error."""
    unreadable_configs: int = attrs.field(default=0, kw_only=True)
    """The number of config files that cannot be read, among those of `runtimes`."""
    working: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """The ids of the reached capabilities that no failed check or error takes down everywhere."""
    stopped: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """The ids of the capabilities that errors take down, and that `failing` does not count."""
    partly_failing: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """The ids in `working` that a failed check or an error takes from some runtime."""
    unchecked_edits: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """The ids of what failed its last check, and has been edited since."""


def status(health: Health) -> Status:
    """Summarise the errors, capabilities, evidence and single points of failure of a setup."""
    view, servers = health.view, health.servers()
    capabilities, records = view.tree.capabilities, view.context.records
    reached = [each for each in capabilities if each in view.reached]
    usable = [each for each in reached if each in view.usable]
    working = tuple(each for each in usable if each in health.working)
    unreadable = {each.path for each in view.inventory.problems}
    actions = [each for each in view.graph if each.startswith(ACTION)]
    totals = Counter(capability.domain for capability in capabilities.values())
    counts = Counter(capabilities[each].domain for each in reached)
    checks, locally = view.checks.values(), _provable(health, remote=False)
    depths = [depth for each in view.proven if (depth := health.proof(each))]
    return Status(
        reached=len(reached),
        proven=len(depths),
        unproven=len(usable) - len(depths),
        failing=len(reached) - len(usable),
        provable=len(locally),
        provable_remotely=len(_provable(health, remote=True) - locally),
        failed_checks=failed_checks(view),
        untrusted=tuple(
            dict.fromkeys(
                c.node for c in checks if (c.needs_trust or c.call_needs_trust) and c.enabled
            )
        ),
        waiting=tuple(WaitingProposal(key, state, title) for key, state, title in records.waiting),
        total=len(capabilities),
        actions=len(view.usable.intersection(actions)),
        total_actions=len(actions),
        domains=tuple(DomainCount(name, counts[name], total) for name, total in totals.items()),
        single_points=_ranked_single_points(view, usable),
        no_single_runtime=tuple(each for each in reached if needs_several_runtimes(view, each)),
        last_check=max((each.at for each in records.recent_results.values()), default=None),
        runtime=view.runtime,
        runtimes=view.runtimes,
        problems=view.inventory.problems,
        dead_gates=health.dead_gates,
        proven_by_call=depths.count("call"),
        errors=health.errors,
        warnings=sum(each.severity == "warning" for each in health.findings),
        servers=len(servers),
        failed_servers=sum(servers.values()),
        unreadable_configs=len(unreadable.intersection(each.path for each in health.errors)),
        working=working,
        stopped=tuple(each for each in usable if each not in health.working),
        partly_failing=tuple(filter(health.failing_in, working)),
        unchecked_edits=tuple(
            dict.fromkeys(check.node for check in checks if check.lapsed_failure and check.enabled)
        ),
    )


def failed_checks(view: View, among: Container[str] | None = None) -> tuple[FailedCheck, ...]:
    """List the failed checks of all nodes or those `among` some, the most costly first."""
    found = [
        FailedCheck(
            id=check.node,
            name=view.graph[node].name,
            detail=last.detail,
            fix=last.fix,
            at=last.at,
            source=check.definition.source,
            takes_down=view.taken_down_by(node),
            depth=check.depth or "handshake",
        )
        for node, check in view.checks.items()
        if node in view.failed_checks
        and (among is None or node in among)
        and (last := check.recent)
    ]
    return tuple(sorted(found, key=lambda failure: -len(failure.takes_down)))


def _provable(health: Health, *, remote: bool) -> frozenset[str]:
    """Return the unproven capabilities that would be proven if each check passed once more.

    Only remote checks count if `remote` is set, and otherwise only local ones.
    """
    view = health.view
    runnable = (
        node
        for node, check in view.checks.items()
        if check.can_prove
        and node in health.working
        and (check.remote or _waits_for_remote(check)) == remote
        and not (check.needs_trust or check.lacks_variable)
        and _one_pass_proves(check)
    )
    return view.proven_by(runnable) - view.proven


def _waits_for_remote(check: Check) -> bool:
    """Return whether a server has a call that may leave this machine, or may turn out to."""
    return check.call_is_remote and (check.needs_call or check.recent is None)


def _one_pass_proves(check: Check) -> bool:
    """Return whether one more pass would leave no failure among the check's recent results."""
    if check.recent is None or check.lifecycle == "configured":
        return True
    return all(check.recent.passes[1 - RESULTS_KEPT :])


def needs_several_runtimes(view: View, node_id: str) -> bool:
    """Return whether a node is reached only by adding up what several runtimes have."""
    if len(view.runtimes) < 2 or node_id not in view.reached:
        return False
    return not any(node_id in alone for alone in view.by_runtime.values())


def _ranked_single_points(view: View, capabilities: list[str]) -> tuple[SinglePoint, ...]:
    points = single_points(view.graph, failed=view.failed)
    falls: dict[str, list[str]] = {}
    for capability in capabilities:
        for cause in view.causes_among(points[capability]):
            falls.setdefault(cause, []).append(capability)

    def is_obvious(cause: str) -> bool:
        if len(view.runtimes) != 1:
            return False
        runtime = f"runtime:{view.runtimes[0]}"
        return cause == runtime or runtime in view.graph[cause].suppliers

    def order(point: SinglePoint) -> tuple[bool, int, int, str]:
        kind = kind_of(point.cause)
        rank = _CAUSE_ORDER.index(kind) if kind in _CAUSE_ORDER else len(_CAUSE_ORDER)
        return point.obvious, -len(point.capabilities), rank, point.cause

    found = (SinglePoint(cause, tuple(lost), is_obvious(cause)) for cause, lost in falls.items())
    return tuple(sorted(found, key=order))
