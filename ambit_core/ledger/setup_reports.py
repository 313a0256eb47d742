"""Add recorded use to the reports about the setup. Each reads the logs only for a moment."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from ambit_core import control
from ambit_core.control import blocked_work
from ambit_core.ledger.calls import update_calls
from ambit_core.store.calls import builtin_tools_called, server_use
from ambit_core.workspace.reports import setup, steps
from ambit_core.workspace.state import Workspace

if TYPE_CHECKING:
    from ambit_core.workspace.reports.weights import Weights

_BRIEF_SECONDS = 0.5
_WEIGHING_SECONDS = 3.0


def next_steps(workspace: Workspace, limit: int, runtime: str | None) -> steps.NextSteps:
    """Rank the next steps, using the project's files and what the ledger has recorded."""
    update_calls(workspace, seconds=_BRIEF_SECONDS)
    view = workspace.view(runtime)
    inputs = control.advice.ranking_inputs(workspace, view)
    minutes = blocked_work.minutes_lost(workspace, view)
    return steps.next_steps(view, limit, inputs, minutes)


def setup_with_use(workspace: Workspace, runtime: str | None) -> setup.Setup:
    """Report the setup, with how often each server was called in the last month."""
    update_calls(workspace, seconds=_BRIEF_SECONDS)
    view = workspace.view(runtime)
    with workspace.database.reading() as connection:
        used = server_use(connection, workspace.host, datetime.now(UTC) - blocked_work.MONTH)
    held = {key for key, server in workspace.load().scan.servers.items() if server.is_held_back}
    return setup.setup(view, setup.hook_rows(workspace, view), used, held)


def weights_with_use(workspace: Workspace, report: Weights) -> Weights:
    """Add recorded use to `report`. Nothing is called unused until all logs are read."""
    # These are imported here, because `next` and `setup` start faster without them.
    from ambit_core.ledger.servers import load_server_activity
    from ambit_core.workspace.reports.weights import with_use

    if not update_calls(workspace, seconds=_WEIGHING_SECONDS):
        return report
    since = datetime.now(UTC) - blocked_work.MONTH
    activity = load_server_activity(workspace, since)
    with workspace.database.reading() as connection:
        called = builtin_tools_called(connection, workspace.host, since)
    return with_use(report, activity.idle, activity.used, activity.conversations, called)
