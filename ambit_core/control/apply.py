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

from ambit_core._base.documents import read_config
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
from ambit_core.policy.decide import decide
from ambit_core.runtimes.editing.files import write_config
from ambit_core.runtimes.editing.model import Patch
from ambit_core.runtimes.editing.patches import apply_edit, undo_edit
from ambit_core.runtimes.editing.servers import switch_server
from ambit_core.store.database import Connection
from ambit_core.store.proposals import Proposal, State, load_proposals, save_proposal
from ambit_core.workspace.checks.verify import CheckOptions, CheckResult, verify
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.entries import runtime_id

_Contents = dict[str, bytes | None]
"""The bytes of each file by its path, with None for a file that does not exist."""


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
    """The results of checking the servers that were added or switched on."""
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
    old, new, undo = _patched(variant.patches)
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
    record = {"runtime": variant.runtime, "runtimes": runtimes, "edits": undo}
    proposal = _begin(service, proposal, record)
    try:
        for path, data in new.items():
            write_config(path, data, expected=old[path])
        view = workspace.load(force=True).view
        names = [each for each in variant.checks if each in view.checks]
        results = verify(workspace, names, options).results if names else ()
    except BaseException:
        # A cause such as a full disk may stop the undo too. The next command then retries it.
        with suppress(ConfigError):
            _restore_files(service, proposal, "draft", "was interrupted, and undone")
        raise
    report = attrs.evolve(report, written=tuple(new), results=results)
    # A server that starts was added rightly, even if its browser or database is not there yet.
    if failed := [r for r in results if r.outcome == "failed" and r.depth == "handshake"]:
        outcome = f"failed its check, and was undone: {failed[0].detail}"
        # A first start may spend its time on a download, so the approval is good for another try.
        timed_out = all(each.cause == "timed-out" for each in failed)
        state: State = "approved" if timed_out else "rolled_back"
        _undo(service, proposal, state, outcome)
        workspace.load(force=True)
        return attrs.evolve(report, state=state, undone=True, timed_out=timed_out)
    _finish(service, proposal, "applied", f"applied to {', '.join(runtimes)}")
    return attrs.evolve(report, state="applied")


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
        old, new = _restored(variant, proposal.undo)
        proposal = attrs.evolve(proposal, job=_job("rolled_back"))
        save_proposal(connection, proposal)
    _undo(service, proposal, "rolled_back", "rolled back")
    workspace.load(force=True)
    written = tuple(path for path in new if new[path] != old[path])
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
            _undo(service, proposal, proposal.job["then"], "was interrupted, and undone")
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
    old, new, _ = _patched(change.patches)
    if new:
        by = current_person(workspace, None)
        summary = f"switched {'on' if on else 'off'} {state.view.graph[declaration].name}"
        with workspace.database.writing() as connection:
            workspace.audit(connection, "switch", declaration, summary, by)
            for path, data in new.items():
                write_config(path, data, expected=old[path])
    return SwitchResult(tuple(new), change.by_hand, change.notes)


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
    view, policy = workspace.view(None), effective_rules(workspace).rules.policy
    for declaration, expected in variant.expects.items():
        if declaration_state(view.declarations.get(declaration)) != expected:
            advice = "Propose it again."
            if proposal.project != workspace.project.project:
                advice = f"Run this in {proposal.project}, or propose it again."
            name = declaration.removeprefix("decl:").replace("/mcp:", "'s ", 1)
            raise ProposalError(
                f"Cannot apply {proposal.id}: {name} has changed since it was drafted. {advice}"
            )
    requests = [
        request_about(view, each)._replace(actor=variant.runtime)
        for each in (*content.needs_leave, *variant.needs_leave)
        if each in view.graph
    ]
    decision = decide(policy._replace(budgets=()), requests, now=time.time())
    if decision.verdict == "no":
        raise ProposalError(f"Cannot apply {proposal.id}: {decision.reason} {decision.change}")


def _patched(patches: Sequence[Patch]) -> tuple[_Contents, _Contents, list[Any]]:
    """Return the files' contents before and after the patches, and the inverse of each edit."""
    old = {patch.path: read_config(patch.path) for patch in patches}
    new, undo = dict(old), []
    for patch in patches:
        for edit in patch.edits:
            new[patch.path], inverse = apply_edit(new[patch.path], patch, edit)
            undo.append(inverse)
    return old, new, undo


def _restored(variant: RuntimeChange, undo: dict[str, Any]) -> tuple[_Contents, _Contents]:
    """Return the files' contents now, and as they would be with the change undone."""
    old = {patch.path: read_config(patch.path) for patch in variant.patches}
    new = dict(old)
    patches = [patch for patch in variant.patches for _ in patch.edits]
    for patch, inverse in reversed(list(zip(patches, undo["edits"], strict=True))):
        new[patch.path] = undo_edit(new[patch.path], patch, inverse)
    return old, new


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


def _undo(service: ProposalService, proposal: Proposal, state: State, outcome: str) -> None:
    """Undo a change. If its files cannot be restored, mark it as still applied, and raise."""
    try:
        _restore_files(service, proposal, state, outcome)
    except ConfigError as error:
        _finish(service, proposal, "applied", f"could not be undone: {error}")
        raise


def _restore_files(
    service: ProposalService, proposal: Proposal, state: State, outcome: str
) -> None:
    variant = combined(content_of(proposal).changes_in(applied_runtimes(proposal)))
    old, new = _restored(variant, proposal.undo)
    for path, data in new.items():
        if data != old[path]:
            write_config(path, data, expected=old[path])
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
