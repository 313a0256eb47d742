"""Store the results of checks, and read the history of checks and capabilities back."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.evidence import CheckRun, CheckSubject, LastPass, RecentResults
from ambit_core._base.inventory import Declaration
from ambit_core._base.times import parse_moment
from ambit_core.store.checks import (
    ToolList,
    latest_tool_lists,
    load_moves,
    load_records,
    load_runs,
    load_tool_lists,
    save_run,
    save_tool_list,
)
from ambit_core.store.database import Connection
from ambit_core.store.inventories import load_inventory
from ambit_core.workspace.checks.edits import hash_parts
from ambit_core.workspace.checks.repairs import record_of
from ambit_core.workspace.checks.selection import select_checks
from ambit_core.workspace.probes.model import ProbeResult
from ambit_core.workspace.recording import record_changes
from ambit_core.workspace.reports.history import (
    History,
    Incidents,
    ToolChanges,
    history,
    incidents,
    tool_changes,
)
from ambit_core.workspace.state import Workspace, WorkspaceState
from ambit_core.workspace.views.evidence import Check, has_call, hash_call, hash_variables


@attrs.frozen(repr=False)
class CompletedCheck:
    """A check that has run, with its result."""

    check: Check
    variables: Mapping[str, str]
    """The environment variables that its launch referred to, with their values."""
    result: ProbeResult


@attrs.frozen
class ToolChangeEvent:
    """A change in a server's tool list that a check noticed."""

    at: datetime
    """The time of the check that first saw the new list."""
    id: str
    """The id of the server's entry."""
    subject: str
    """The id of the declaration that was checked."""
    changes: ToolChanges


@attrs.frozen
class CheckHistory:
    """The stored runs of checks, and the changes in tool lists that they noticed."""

    runs: tuple[CheckRun, ...]
    """The runs that passed or failed, newest first."""
    tool_changes: tuple[ToolChangeEvent, ...]
    """The changes in tool lists, newest first."""


def record_checks(
    workspace: Workspace, state: WorkspaceState, completed: Sequence[CompletedCheck]
) -> dict[str, ToolChanges]:
    """Store the results of checks, and return the changes to tool lists by check id.

    Tool lists, audit records and capability changes are written in the same transaction.
    """
    if not completed:
        return {}
    entries = {
        each.check.subject: record_of(workspace, state, each.check.subject.id, each.result)
        for each in completed
        if each.result.outcome == "passed"
    }
    with workspace.database.writing() as connection:
        now = datetime.now(UTC)
        changes = _record_tools(connection, workspace, completed, now)
        # Both views use the new tool lists, so learning what a server is for is not a gain.
        records = load_records(connection, workspace.project)
        recent = dict(records.recent_results)
        for each in completed:
            check, result = each.check, each.result
            passes = [result.outcome == "passed"]
            hashes = hash_variables(workspace.key, each.variables)
            parts = hash_parts(state, check, each.variables)
            latest = RecentResults(
                check.fingerprint,
                hashes,
                passes,
                now,
                result.detail,
                result.fix,
                cause=result.cause,
                flaws=result.flaws,
                last_pass=LastPass(now, parts, entries[check.subject]) if passes[0] else None,
                call=hash_call(workspace.key, check.node, result.call) if result.call else None,
                listed_at=None if result.tools is None else now,
            )
            listed = {tool.name for tool in result.tools or ()}
            calls = [key for key, call in check.calls.items() if has_call([call], listed)]
            recent[check.subject] = latest.after(recent.get(check.subject), calls)
        before = state.builder.with_records(records, now)
        after = state.builder.with_records(attrs.evolve(records, recent_results=recent), now)
        view = after.build(state.view.inventory)
        for each in completed:
            subject, result = each.check.subject, each.result
            run = CheckRun(
                at=now,
                id=each.check.node,
                subject=subject.id,
                outcome=result.outcome,
                cause=result.cause,
                detail=result.detail,
                seconds=result.seconds,
                took_down=view.taken_down_by(subject.id) if result.outcome == "failed" else (),
                depth=each.check.depth_of(result.call),
            )
            # A handshake does not end the incident of a call that failed.
            is_overruled = run.outcome == "passed" and not recent[subject].passes[-1]
            save_run(
                connection, workspace.host, subject, None if is_overruled else run, recent[subject]
            )
            workspace.audit(connection, "check", run.id, f"{run.outcome}: {run.detail}")
        for key in (state.key.user_scope, state.key):
            if inventory := load_inventory(connection, key):
                record_changes(connection, key, (before, inventory), (after, inventory), now)
    return changes


def _record_tools(
    connection: Connection, workspace: Workspace, completed: Sequence[CompletedCheck], now: datetime
) -> dict[str, ToolChanges]:
    """Store each tool list that is new or has changed, and return the changes by check id."""
    latest = latest_tool_lists(connection, workspace.project)
    changes = {}
    for each in completed:
        check, tools = each.check, each.result.tools
        if tools is None or not isinstance(check.definition, Declaration):
            continue
        known = latest.get((check.subject, check.definition.identity))
        if known is not None and (changed := tool_changes(known.tools, tools)):
            changes[check.subject.id] = changed
        extras = each.result.extras
        if known is None or check.subject.id in changes or known.extras != extras:
            listed = ToolList(check.subject, check.definition.identity, now, tools, extras)
            save_tool_list(connection, workspace.host, listed)
    return changes


def check_history(workspace: Workspace, names: Sequence[str], runtime: str | None) -> CheckHistory:
    """Read the history of the checks that `names` and `runtime` cover, or of all checks."""
    view = workspace.view(runtime)
    wanted = select_checks(view, names) if names or runtime else None
    with workspace.database.reading() as connection:
        runs = [run for _, run in load_runs(connection, workspace.project)]
        lists = list(load_tool_lists(connection, workspace.project))
    changed = []
    previous: dict[tuple[CheckSubject, str], ToolList] = {}
    for listed in lists:
        known = previous.get((listed.subject, listed.identity))
        if known and (changes := tool_changes(known.tools, listed.tools)):
            entry = view.inventory.ids.get(listed.identity, listed.subject.id)
            changed.append(ToolChangeEvent(listed.at, entry, listed.subject.id, changes))
        previous[listed.subject, listed.identity] = listed
    return CheckHistory(
        tuple(run for run in reversed(runs) if wanted is None or run.subject in wanted),
        tuple(each for each in reversed(changed) if wanted is None or each.subject in wanted),
    )


def read_incidents(workspace: Workspace) -> Incidents:
    """Read the project's check runs, and group their failures into incidents."""
    view = workspace.view(None)
    with workspace.database.reading() as connection:
        return incidents(view, load_runs(connection, workspace.project))


def read_history(
    workspace: Workspace, since: str | datetime | None, until: str | datetime | None
) -> History:
    """Read the capability changes in a period, whose ends may be text such as `7d`."""
    state = workspace.load()
    now = datetime.now(UTC)
    start = None if since is None else parse_moment(since, now)
    end = None if until is None else parse_moment(until, now, end_of_day=True)
    if start and end and end < start:
        raise AmbitError("That period ends before it starts. Give the earlier time first.")
    with workspace.database.reading() as connection:
        projects = (workspace.project.project, state.key.project)
        return history(load_moves(connection, workspace.host, projects, start), start, end)
