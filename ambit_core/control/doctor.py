"""List everything that is wrong with a setup, each with its fix, without running anything."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

import attrs

from ambit_core import control
from ambit_core._base.findings import Diagnosis, Finding, Severity, diagnosis_of, safe_finding
from ambit_core._base.locations import find_checkout
from ambit_core.control.connect.liveness import connected_gates
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.finding_lines import with_line
from ambit_core.runtimes.inspection import inspect
from ambit_core.runtimes.liveness import RuntimeGate
from ambit_core.runtimes.posture_findings import unasked_findings
from ambit_core.runtimes.risks.findings import content_findings
from ambit_core.store.authority import has_grants
from ambit_core.workspace import checks
from ambit_core.workspace.checks.edits import changes_since_pass
from ambit_core.workspace.reports.health import Health, assess
from ambit_core.workspace.state import HOW_TO_RECOVER, Workspace, WorkspaceState
from ambit_core.workspace.views.entries import runtime_id
from ambit_core.workspace.views.view import View

if TYPE_CHECKING:
    from ambit_core.runtimes.repairs.plan import RepairContext, RepairPlan

_GENERIC_FIX = "Correct or remove it."


def diagnose(workspace: Workspace, runtime: str | None, ignore: Collection[str]) -> Diagnosis:
    """Return the findings about a setup, leaving out the kinds in `ignore`."""
    return examine_with_repairs(workspace, runtime, ignore)[0]


def examine_with_repairs(
    workspace: Workspace, runtime: str | None, ignore: Collection[str]
) -> tuple[Diagnosis, "RepairPlan"]:
    """Return the findings about a setup, and the repairs of those that have one right answer."""
    from ambit_core.runtimes.repairs.plan import RepairPlan, plan_repairs  # `status` needs neither.

    def examined() -> tuple[Health, RepairPlan]:
        health, state = examine(workspace, runtime, ignore), workspace.load()
        is_elsewhere = workspace.is_sample or workspace.is_other_host
        if is_elsewhere or workspace.machine.held is not None or not health.findings:
            return health, RepairPlan()
        context = repair_context(workspace, health.findings, runtime, ignore)
        return health, plan_repairs(state.files, state.scan.found, health.findings, context)

    try:
        # A broken ambit.toml is a finding here, where any other command would stop at it.
        health, plan = workspace.ignoring_broken_files(examined)
        gaps = workspace.ignoring_broken_files(lambda: _rule_gaps(workspace, runtime))
    finally:
        workspace.forget_broken_files()
    files, machine = Files(workspace.machine), workspace.machine
    checkout = find_checkout(str(machine.project_folders[0]), str(machine.home))
    located = (with_line(files, each) for each in health.findings)
    report = diagnosis_of([*located, *gaps], ignore, checkout)
    return attrs.evolve(report, fixable=sum(map(plan.mends, report.findings))), plan


def repair_context(
    workspace: Workspace, findings: Sequence[Finding], runtime: str | None, ignore: Collection[str]
) -> "RepairContext":
    """Return what this machine and its past checks can add to the repair of `findings`."""
    from ambit_core.runtimes.repairs.plan import RepairContext

    state = workspace.load()
    context = RepairContext(
        host=workspace.machine, runtime=runtime and runtime_id(runtime), ignore=ignore
    )
    if not state.view.context.records.recent_results:
        return context
    passed = checks.repairs
    return attrs.evolve(
        context,
        verified_version=partial(passed.verified_version, workspace, state),
        verified_elsewhere=passed.verified_pins(state),
        after_checks=list(passed.failure_repairs(workspace, state, findings)),
    )


def _rule_gaps(workspace: Workspace, runtime: str | None) -> list[Finding]:
    """Return the gaps in the project's rule files. This walks it, so `examine` leaves it out."""
    from ambit_core.context.rule_gaps import RuleSurvey

    if workspace.is_other_host or workspace.is_sample:
        return []
    state = workspace.load()
    gaps = RuleSurvey(state.files, state.scan.found.runtimes).gaps()
    return [each for each in gaps if each.concerns(workspace.view(runtime, state).runtime)]


def examine(workspace: Workspace, runtime: str | None, ignore: Collection[str] = ()) -> Health:
    """Return the setup with all of its findings.

    A finding of a kind in `ignore` is left out early, so that it does not stand for a failed check.
    """
    state = workspace.load()
    view, gates = workspace.view(runtime, state), connected_gates(workspace, runtime, state)
    found = [
        *_own_file_findings(workspace, state),
        *_grant_findings(workspace, state),
        *_config_findings(workspace, state, view),
        *_content_findings(workspace, state, view),
        *_check_warnings(state, view),
        *_gate_findings(gates),
        *_unasked_findings(state, view, gates),
    ]
    kept = (each for each in found if each.kind not in ignore)
    dead = tuple(gate for gate in gates if not gate.live)
    return assess(view, kept, partial(changes_since_pass, state), dead)


def examine_servers(workspace: Workspace, runtime: str | None) -> Health:
    """Return the setup with only the findings about configs and failed checks, which is quicker."""
    state = workspace.load()
    view = workspace.view(runtime, state)
    return assess(
        view, _config_findings(workspace, state, view), partial(changes_since_pass, state)
    )


def _own_file_findings(workspace: Workspace, state: WorkspaceState) -> Iterator[Finding]:
    """Yield the findings about Ambit's own files: each ambit.toml, and a store that is lost."""
    until_then = "Until then, the gate asks about every call."
    for each in workspace.broken_files.values():
        yield Finding("unreadable", each.reason, f"Correct it. {until_then}", each.path)
    if state.loss:
        yield Finding(
            "unreadable", state.loss, f"{HOW_TO_RECOVER} {until_then}", workspace.where().db
        )
    for warning in state.view.overlay.warnings:
        yield Finding("config", warning.message, warning.fix or _GENERIC_FIX, warning.path)


def _gate_findings(connected: Iterable[RuntimeGate]) -> Iterator[Finding]:
    """Yield one finding for each cause of a dead gate, and a note for a gate that fails open."""
    by_cause: dict[str, list[RuntimeGate]] = {}
    for gate in connected:
        if not gate.live:
            by_cause.setdefault(gate.why, []).append(gate)
        elif not gate.fails_closed:
            message = f"If the gate's program breaks, {gate.name} may run calls without a verdict."
            yield Finding("config", message, gate.fix, gate.path, severity="note")
    for why, gates in by_cause.items():
        message = f"The gate is not live in {' or '.join(gate.name for gate in gates)}. {why}"
        fix = " ".join(dict.fromkeys(gate.fix for gate in gates))
        runtimes = tuple(gate.runtime for gate in gates)
        yield Finding("dead-gate", message, fix, gates[0].path, runtimes=runtimes)


def _unasked_findings(
    state: WorkspaceState, view: View, gates: Iterable[RuntimeGate]
) -> Iterator[Finding]:
    runtimes = [each for each in state.scan.found.runtimes if each in view.runtimes]
    gated = {gate.runtime for gate in gates if gate.live and not gate.by_proxy}
    return map(safe_finding, unasked_findings(state.files, runtimes, gated))


def _config_findings(workspace: Workspace, state: WorkspaceState, view: View) -> Iterator[Finding]:
    """Yield the findings about runtimes' configs, each with the id of its entry, if it has one."""
    declared = view.declarations.values()
    servers = {(d.runtime, d.name): d for d in declared if d.kind == "mcp"}
    by_name = {(d.kind, d.name): d for d in declared}
    prompts = {p.source: by_name.get((p.kind, p.name)) for p in state.scan.found.faulty_prompts}
    for finding in inspect(state.files, state.scan.found, view.runtime):
        # An unreadable file counts for every runtime's `--exit-code`, as it did in a release.
        if not (finding.concerns(view.runtime) or finding.kind == "unreadable"):
            continue
        named = (servers.get((runtime, finding.server or "")) for runtime in finding.runtimes)
        about = next(filter(None, named), None) or prompts.get(finding.path)
        # The demo's programs are not meant to be installed.
        if not (finding.kind == "missing-command" and workspace.is_sample):
            yield attrs.evolve(finding, id=view.inventory.ids[about.identity] if about else None)


def _content_findings(workspace: Workspace, state: WorkspaceState, view: View) -> Iterator[Finding]:
    """Yield the risks in what agents read and run, and in the descriptions that checks saw."""
    if not workspace.is_other_host:
        found = content_findings(state.files, state.scan.found)
        yield from (each for each in found if each.concerns(view.runtime))
    if view.context.records.listed:
        yield from checks.descriptions.description_findings(workspace, state, view)


def _grant_findings(workspace: Workspace, state: WorkspaceState) -> Iterator[Finding]:
    if workspace.is_other_host:  # Whether a scope can match depends on that host's files.
        return
    with workspace.database.reading() as connection:
        is_any_stored = has_grants(connection)
    # Working out the rules is slow, and the first screen waits for this.
    if is_any_stored or any(file.tables.grants for file in state.builder.declared):
        yield from _void_grants(workspace, state)
        yield from _stranded_forbids(workspace, state)


def _check_warnings(state: WorkspaceState, view: View) -> Iterator[Finding]:
    """Yield what the latest checks saw that is likely to break a session."""
    if not view.context.records.recent_results:
        return
    found = checks.session_warnings.session_warnings(state, view)
    each_server = [(key, each) for key, warnings in found.by_server.items() for each in warnings]
    for subject, warning in (*each_server, *found.by_runtime.values()):
        server = view.declarations[subject]
        yield Finding(
            "session",
            warning.message,
            warning.fix,
            server.source,
            view.checks[subject].node,
            runtimes=(server.runtime or "",),
        )


def _void_grants(workspace: Workspace, state: WorkspaceState) -> Iterator[Finding]:
    """Yield a finding for each grant that covers no call."""
    store, written = workspace.where().db, control.rules.effective_rules(workspace, state).written
    sources = {each.grant.rule: each.file.source for each in written}
    for grant in control.grants.list_grants(workspace, state).grants:
        if grant.expired:
            continue
        fix = f"Run: ambit authority revoke {grant.id}" if grant.id else _GENERIC_FIX
        path = sources.get(grant.rule, store)
        if grant.fault:
            message = f"{grant.rule} does not work as written: {grant.fault}"
            severity: Severity = "warning" if grant.id and grant.mode == "autonomous" else "error"
            yield Finding("config", message, fix, path, severity=severity)
        elif grant.gone:
            message = f"{grant.rule} is for {grant.subject}, which is not in this setup"
            yield Finding("config", message, fix, path)


def _stranded_forbids(workspace: Workspace, state: WorkspaceState) -> Iterator[Finding]:
    """Yield a note for each forbid whose project has gone, as it may only have been moved."""
    for grant in control.grants.stranded_grants(workspace, state):
        if grant.mode == "forbidden" and not (grant.expires and grant.expires < datetime.now(UTC)):
            message = (
                f"grant {grant.number} forbids {grant.subject} in {grant.project}, "
                "but that folder is gone"
            )
            fix = (
                "If the project has moved, give the grant again there. "
                f"Then run: ambit authority revoke {grant.number}"
            )
            yield Finding("config", message, fix, workspace.where().db, severity="note")
