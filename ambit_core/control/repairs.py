"""Draft, as one proposal, every repair of `doctor`'s findings that has one right answer."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.findings import Finding, diagnosis_of, name_list
from ambit_core._base.redaction import safe_text
from ambit_core.control.doctor import examine_with_repairs, repair_context
from ambit_core.control.drafts import RUNS_CODE, Step, declaration_id, draft_steps
from ambit_core.control.proposals import ProposalView
from ambit_core.control.sealed_patches import sealed
from ambit_core.runtimes.editing.model import ConfigChange
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.records import Discovery
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.repairs.model import Repair
from ambit_core.runtimes.repairs.plan import RepairPlan, paths_of, plan_repairs
from ambit_core.workspace.state import Workspace

_DOWN = ("failing", "missing-command")
"""The kinds of finding which say that a server does not start."""


@attrs.frozen
class Repairs:
    """The draft that repairs what can be repaired, and the findings that it leaves."""

    id: str | None
    """The id of the draft, or None if no finding has one right answer."""
    proposal: ProposalView | None
    repaired: tuple[Finding, ...]
    """The findings that are gone once the draft is applied."""
    findings: tuple[Finding, ...]
    """The findings that are left for a person, with the most severe first."""


def draft_repairs(
    workspace: Workspace, runtime: str | None, ignore: Collection[str], by: str
) -> Repairs:
    """Draft the repairs of the findings about a whole setup."""
    _refuse_unchangeable(workspace)
    diagnosis, plan = examine_with_repairs(workspace, runtime, ignore)
    return _drafted(workspace, diagnosis.findings, plan, ignore, by)


def draft_project_repairs(
    workspace: Workspace,
    judge: Callable[[str | None], tuple[Files, Discovery, list[Finding]]],
    runtime: str | None,
    ignore: Collection[str],
    by: str,
) -> Repairs:
    """Draft the repairs of a repository's own files, which `judge` reads for a runtime."""
    _refuse_unchangeable(workspace)
    context = repair_context(workspace, (), runtime, ignore)
    files, found, findings = judge(context.runtime)
    plan = plan_repairs(files, found, findings, context)
    return _drafted(workspace, findings, plan, ignore, by)


def _refuse_unchangeable(workspace: Workspace) -> None:
    if workspace.is_sample or workspace.is_other_host or workspace.machine.held is not None:
        raise AmbitError("Only a setup on this machine's disk can be repaired.")


def _drafted(
    workspace: Workspace,
    findings: Sequence[Finding],
    plan: RepairPlan,
    ignore: Collection[str],
    by: str,
) -> Repairs:
    findings = diagnosis_of(findings, ignore, "").findings
    repaired = tuple(filter(plan.mends, findings))
    left = (*(each for each in findings if each not in repaired), *plan.uncovered)
    left = diagnosis_of(left, ignore, "").findings
    if not plan.patches:
        return Repairs(None, None, (), left)
    title = f"Repair {len(repaired)} findings" if repaired[1:] else "Repair a finding"
    proposal = draft_steps(workspace, title, list(_steps(workspace, plan)), by)
    return Repairs(proposal.id, proposal, repaired, left)


def _steps(workspace: Workspace, plan: RepairPlan) -> Iterator[Step]:
    """Yield a step for each repair. The first that touches a file carries all the edits to it."""
    checks, waiting = workspace.load().view.checks, list(plan.patches)
    variables = {name for repair in plan.repairs for name in repair.variables}
    for repair in plan.repairs:
        paths = paths_of(repair)
        own = [p for p in waiting if any(map(Path(p.path).is_relative_to, paths))]
        waiting = [each for each in waiting if each not in own]
        change = ConfigChange(
            tuple(sealed(workspace.keyring, each, variables) for each in own),
            variables=repair.variables,
            notes=tuple(map(safe_text, repair.notes)),
        )
        step = Step(repair.runtime, _text(repair, plan, workspace), change)
        server = declaration_id(repair.runtime, repair.server)
        # Only a server that worked can undo the repairs: another may be down for a second reason.
        if server in checks and checks[server].passed_at:
            step = attrs.evolve(step, checks=[server])
        elif repair.server and repair.kind in _DOWN:
            step = attrs.evolve(step, retries=[server], irreversible=[RUNS_CODE])
        yield step
    assert not waiting


def _text(repair: Repair, plan: RepairPlan, workspace: Workspace) -> str:
    """Word a repair, naming each runtime in which a server of that name gets the same one."""
    if not repair.server:
        machine = workspace.machine
        roots = [*zip(machine.project_folders[:1], [""], strict=False), (machine.home, "~")]
        inside = (
            Path(short) / repair.path.relative_to(root)
            for root, short in roots
            if repair.path.is_relative_to(root)
        )
        return safe_text(f"{next(inside, repair.path)}: {repair.step}")
    alike = (e for e in plan.repairs if (e.server, e.step) == (repair.server, repair.step))
    runtimes = name_list(dict.fromkeys(RUNTIMES[each.runtime].name for each in alike))
    return safe_text(f"{repair.server} in {runtimes}: {repair.step}")
