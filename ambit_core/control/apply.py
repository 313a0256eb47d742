"""Write changes to agents' configs: apply an approved proposal, roll one back, or switch a server.

Before a proposal's files are written, the store records how to undo the change and which process is
at work. If that process dies, the next command undoes what it had done.
"""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import attrs
import psutil

from ambit_core._base.errors import AmbitError, ConfigError, ProposalError, UnknownIdError
from ambit_core.control.audit import current_person
from ambit_core.control.proposals import (
    ChangeContent,
    ProposalService,
    RuntimeChange,
    applied_runtimes,
    combined,
    content_of,
    declaration_state,
    next_state,
)
from ambit_core.control.rules import effective_rules, request_about
from ambit_core.control.sealed_patches import opened
from ambit_core.policy.decide import decide
from ambit_core.runtimes.editing import history
from ambit_core.runtimes.editing.changesets import overwritten, patched, restored
from ambit_core.runtimes.editing.model import Patch
from ambit_core.runtimes.editing.patches import may_hold_secret
from ambit_core.runtimes.editing.switches import switch_server
from ambit_core.store.database import Connection
from ambit_core.store.proposals import Proposal, State, load_proposals, save_proposal
from ambit_core.workspace.checks.verify import CheckOptions, CheckResult, verify
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.entries import runtime_id


@attrs.frozen
class ApplyResult:
    """The outcome of applying a proposal or rolling it back."""

    id: str
    """The proposal's id."""
    state: State
    """The state that the proposal is in now."""
    runtime: str
    """The first of `runtimes`."""
    diff: tuple[str, ...]
    """The proposal's edits, as lines that start with `@` (a file), `+` or `-`."""
    written: tuple[str, ...]
    """The paths of the files that were written, each with a backup. A dry run writes none."""
    results: tuple[CheckResult, ...] = ()
    """The results of checking the servers that were added, repaired or switched on."""
    undone: bool = False
    """Whether the change was rolled back at once, because a check failed."""
    by_hand: tuple[str, ...] = ()
    """The steps that the person must still take, because no edit to a config can."""
    variables: tuple[str, ...] = ()
    """The environment variables that the person must set for the change to work."""
    dry_run: bool = False
    runtimes: tuple[str, ...] = ()
    """The runtimes whose configs the change is for."""
    timed_out: bool = False
    """Whether it was undone only as a check ran out of time. It can then be applied again."""
    taken_back: tuple[str, ...] = ()
    """The declarations whose part of a sync was undone as they did not start, if the rest stays."""


@attrs.frozen
class SwitchResult:
    """The outcome of switching a server on or off in one runtime."""

    written: tuple[str, ...]
    """The paths of the files that were written, each with a backup beside it."""
    by_hand: str
    """What the person must do instead if no file of theirs holds the switch, or an empty string."""
    notes: tuple[str, ...]


def apply(
    workspace: Workspace, proposal_id: str, to: Sequence[str], dry_run: bool, options: CheckOptions
) -> ApplyResult:
    """Spend a proposal's approval, make its change and check it, undoing it if a start fails."""
    workspace.load()
    service = ProposalService.of(workspace)
    with service.database.reading() as connection:
        proposal = service.get(connection, proposal_id)
    content = content_of(proposal)
    changes = _chosen_changes(proposal, content, to)
    variant, runtimes = combined(changes), tuple(each.runtime for each in changes)
    if not (dry_run and proposal.state == "draft"):
        next_state(proposal, "apply")
    for change in changes:
        _check_still_valid(workspace, proposal, content, change)
    changeset, undo = patched(opened(service.keys, variant.patches))
    report = ApplyResult(
        proposal.id,
        proposal.state,
        variant.runtime,
        variant.diff(),
        written=(),
        by_hand=variant.by_hand,
        variables=variant.variables,
        dry_run=dry_run,
        runtimes=runtimes,
    )
    if dry_run:
        return report
    record = {"runtime": variant.runtime, "runtimes": runtimes, **_encrypted(service, undo)}
    proposal = _begin(service, proposal, record)
    try:
        changeset.write()
        workspace.load(force=True)
        results = _check(workspace, variant.checks, options)
        retried = _check(workspace, variant.retries, options)
        lost = overwritten(variant.patches, undo, changeset.new)
    except BaseException:
        # A cause such as a full disk may stop the undo too. The next command then retries it.
        with suppress(ConfigError):
            _restore_files(workspace, proposal, "draft", "was interrupted, and undone")
        raise
    if lost:
        cause = f"another program saved {lost[0]} without the change"
        _undo(workspace, proposal, "approved", f"was not applied, as {cause}")
        workspace.load(force=True)
        raise ProposalError(
            f"{proposal.id} is not applied: {cause}, just after Ambit wrote it. "
            f"Close the agent that uses that file, and run: ambit apply {proposal.id}"
        )
    report = attrs.evolve(report, written=changeset.changed, results=(*results, *retried))
    # A server that starts was added rightly, even if its browser or database is not there yet.
    failed = [r for r in results if r.outcome == "failed" and r.depth == "handshake"]
    faulty = {f"decl:{runtime}/mcp:{each.name}" for each in failed for runtime in each.runtimes}
    if faulty and faulty < {patch.part for patch in variant.patches if patch.part}:
        return _keep_the_rest(workspace, proposal, report, tuple(sorted(faulty)))
    if failed:
        outcome = f"failed its check, and was undone: {failed[0].detail}"
        # A first start may spend its time on a download, so the approval is good for another try.
        timed_out = all(each.cause == "timed-out" for each in failed)
        state: State = "approved" if timed_out else "rolled_back"
        _undo(workspace, proposal, state, outcome)
        workspace.load(force=True)
        return attrs.evolve(report, state=state, undone=True, timed_out=timed_out)
    history.remember(workspace.machine, variant.patches, undo["edits"], changeset.new)
    _finish(service, proposal, "applied", f"applied to {', '.join(runtimes)}")
    return attrs.evolve(report, state="applied")


def _check(
    workspace: Workspace, declarations: Sequence[str], options: CheckOptions
) -> tuple[CheckResult, ...]:
    """Run the checks of those declarations that have one."""
    checkable = [each for each in declarations if each in workspace.load().view.checks]
    return verify(workspace, checkable, options).results if checkable else ()


def _keep_the_rest(
    workspace: Workspace, proposal: Proposal, report: ApplyResult, faulty: tuple[str, ...]
) -> ApplyResult:
    """Undo a change, and make it again without the parts that are for the `faulty` servers."""
    service = ProposalService.of(workspace)
    restored(_patches_made(proposal), _undo_record(service, proposal)).write()
    proposal = attrs.evolve(proposal, undo=proposal.undo | {"taken_back": faulty})
    patches = _patches_made(proposal)
    changeset, undo = patched(patches)
    proposal = attrs.evolve(proposal, undo=proposal.undo | _encrypted(service, undo))
    with service.database.writing() as connection:
        save_proposal(connection, proposal)
    changeset.write()
    history.remember(workspace.machine, patches, undo["edits"], changeset.new)
    outcome = f"applied to {', '.join(report.runtimes)}, except for {', '.join(faulty)}"
    _finish(service, proposal, "applied", outcome)
    workspace.load(force=True)
    return attrs.evolve(report, state="applied", written=changeset.changed, taken_back=faulty)


def _patches_made(proposal: Proposal) -> list[Patch]:
    """Return the patches that an applied proposal's undo record is for."""
    variant = combined(content_of(proposal).changes_in(applied_runtimes(proposal)))
    return [
        each for each in variant.patches if each.part not in proposal.undo.get("taken_back", ())
    ]


def rollback(workspace: Workspace, proposal_id: str) -> ApplyResult:
    """Undo an applied proposal's edits, keeping any later edits to the same files."""
    workspace.load()
    service = ProposalService.of(workspace)
    with service.database.writing() as connection:
        proposal = service.get(connection, proposal_id)
        content = content_of(proposal)
        next_state(proposal, "roll back")
        _refuse_if_busy(service, connection)
        runtimes = applied_runtimes(proposal)
        variant = combined(content.changes_in(runtimes))
        undo, patches = _undo_record(service, proposal), _patches_made(proposal)
        written = restored(patches, undo).changed
        proposal = attrs.evolve(proposal, job=_job("rolled_back"))
        save_proposal(connection, proposal)
    _undo(workspace, proposal, "rolled_back", "rolled back")
    history.forget(workspace.machine, patches, undo["edits"])
    workspace.load(force=True)
    return ApplyResult(
        proposal.id, "rolled_back", variant.runtime, variant.diff(), written, runtimes=runtimes
    )


def recover(workspace: Workspace) -> list[str]:
    """Undo any change whose process died while making it, and return messages for the person."""
    service, messages = ProposalService.of(workspace), []
    with service.database.writing() as connection:
        applied = load_proposals(connection, service.host, state=["applied"])
        orphans = [
            attrs.evolve(each, job=_job(each.job["then"]))
            for each in applied
            if each.job and not _is_alive(each.job)
        ]
        for proposal in orphans:
            save_proposal(connection, proposal)
    for proposal in orphans:
        assert proposal.job
        try:
            _undo(workspace, proposal, proposal.job["then"], "was interrupted, and undone")
            messages.append(f"Work on {proposal.id} was interrupted. Its change is now undone.")
        except AmbitError as error:
            messages.append(f"Work on {proposal.id} was interrupted, and cannot be undone: {error}")
    return messages


def switch(workspace: Workspace, name: str, runtime: str, on: bool) -> SwitchResult:
    """Switch an existing server on or off at once, with no proposal and no check."""
    if workspace.is_sample:
        raise AmbitError("The sample setup has no configs to change.")
    state, declaration = workspace.load(force=True), f"decl:{runtime_id(runtime)}/mcp:{name}"
    if declaration not in state.scan.servers:
        raise UnknownIdError(f"No readable config of {runtime} has a server called {name!r}.")
    change = switch_server(state.files, state.scan.servers[declaration], on)
    changeset, undo = patched(change.patches)
    if changeset.changed:
        by = current_person(workspace, None)
        summary = f"switched {'on' if on else 'off'} {state.view.graph[declaration].name}"
        with workspace.database.writing() as connection:
            workspace.audit(connection, "switch", declaration, summary, by)
            changeset.write()
            history.remember(workspace.machine, change.patches, undo["edits"], changeset.new)
    return SwitchResult(changeset.changed, change.by_hand, change.notes)


def _chosen_changes(
    proposal: Proposal, content: ChangeContent, to: Sequence[str]
) -> tuple[RuntimeChange, ...]:
    wanted, offered = list(map(runtime_id, to)), [each.runtime for each in content.variants]
    if missing := [each for each in wanted if each not in offered]:
        raise ProposalError(
            f"{proposal.id} holds no change for {missing[0]}, only for {', '.join(offered)}."
        )
    return content.changes_in(wanted)


def _check_still_valid(
    workspace: Workspace, proposal: Proposal, content: ChangeContent, variant: RuntimeChange
) -> None:
    """Raise `ProposalError` if a declaration has changed since the draft, or a grant forbids it."""
    view = workspace.view(None)
    for declaration, expected in variant.expects.items():
        if declaration_state(view.declarations.get(declaration)) != expected:
            advice = "Propose it again."
            if proposal.project != workspace.project.project:
                advice = f"Run this in {proposal.project}, or propose it again."
            name = declaration.removeprefix("decl:").replace("/mcp:", "'s ", 1)
            raise ProposalError(
                f"Cannot apply {proposal.id}: {name} has changed since it was drafted. {advice}"
            )
    needed = (*content.needs_leave, *variant.needs_leave)
    if refusal := forbidding(workspace, variant.runtime, needed):
        raise ProposalError(f"Cannot apply {proposal.id}: {refusal}")


def forbidding(workspace: Workspace, runtime: str, nodes: Sequence[str]) -> str:
    """Return why a runtime may not be given these capabilities or entries, or an empty string."""
    view, policy = workspace.view(None), effective_rules(workspace).rules.policy
    known = (each for each in nodes if each in view.graph)
    requests = [request_about(view, each)._replace(actor=runtime) for each in known]
    decision = decide(policy._replace(budgets=()), requests, now=time.time())
    return f"{decision.reason} {decision.change}" if decision.verdict == "no" else ""


def _encrypted(service: ProposalService, record: dict[str, Any]) -> dict[str, Any]:
    """Return an undo record as it is stored: any part that may hold a secret is encrypted."""
    edits = [
        {"encrypted": service.keys.encrypt(each)} if may_hold_secret(each) else each
        for each in record["edits"]
    ]
    return record | {"edits": edits}


def _undo_record(service: ProposalService, proposal: Proposal) -> dict[str, Any]:
    """Return the record that undoes an applied proposal, decrypted."""
    edits = [
        service.keys.decrypt(each["encrypted"]) if "encrypted" in each else each
        for each in proposal.undo["edits"]
    ]
    if None in edits:
        reason = "what it replaced is encrypted with a key that this host no longer has"
        raise ProposalError(f"Cannot undo {proposal.id}: {reason}. Restore that key.")
    return {**proposal.undo, "edits": edits}


def _begin(service: ProposalService, shown: Proposal, undo: dict[str, Any]) -> Proposal:
    """Start applying a proposal: use up its approval, and store its undo and this process's id."""
    with service.database.writing() as connection:
        _refuse_if_busy(service, connection)
        proposal = service.get(connection, shown.id)
        if proposal.hash != shown.hash:
            raise ProposalError(f"Cannot apply {shown.id}: it has just been edited.")
        proposal = attrs.evolve(service.spend(connection, proposal), undo=undo, job=_job("draft"))
        save_proposal(connection, proposal)
    return proposal


def _undo(workspace: Workspace, proposal: Proposal, state: State, outcome: str) -> None:
    """Undo a change. If its files cannot be restored, mark it as still applied, and raise."""
    try:
        _restore_files(workspace, proposal, state, outcome)
    except (ConfigError, ProposalError) as error:
        _finish(ProposalService.of(workspace), proposal, "applied", f"could not be undone: {error}")
        raise


def _restore_files(workspace: Workspace, proposal: Proposal, state: State, outcome: str) -> None:
    service = ProposalService.of(workspace)
    restored(_patches_made(proposal), _undo_record(service, proposal)).write()
    if state == "approved":
        proposal = service.renewed(proposal)
    if state != "rolled_back":
        proposal = attrs.evolve(proposal, undo=None)
    _finish(service, proposal, state, outcome)


def _finish(service: ProposalService, proposal: Proposal, state: State, outcome: str) -> None:
    with service.database.writing() as connection:
        save_proposal(connection, attrs.evolve(proposal, state=state, job=None, note=outcome))
        service.audit(connection, "proposal", proposal.id, f"{outcome}: {proposal.title}")


def _job(then: State) -> dict[str, Any]:
    """Return this process's id and start time, to store on a proposal while its files change.

    `then` is the state that the proposal gets if the process dies and its work is undone.
    """
    return {"pid": os.getpid(), "started": psutil.Process().create_time(), "then": then}


def _is_alive(job: Any) -> bool:
    """Tell whether the process that `_job` recorded is still running, and not one with its id."""
    try:
        process = psutil.Process(job["pid"])
        is_the_same = abs(process.create_time() - job["started"]) < 2
        return bool(is_the_same and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _refuse_if_busy(service: ProposalService, connection: Connection) -> None:
    for each in load_proposals(connection, service.host, state=["applied"]):
        if each.job:
            raise ProposalError(f"Another command is at work on {each.id}. Try again when it ends.")
