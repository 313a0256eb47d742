"""Record what blocks agents' work, and count it for rankings and briefings."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.inventory import slug
from ambit_core._base.redaction import redact, storable
from ambit_core.graph.catalogue import tool_capabilities
from ambit_core.graph.model import ACTION
from ambit_core.graph.tree import capability_id
from ambit_core.policy.failures import failure_kind, program_not_found
from ambit_core.policy.mcp_names import server_id_in
from ambit_core.runtimes.editing.recipes import recipes_for
from ambit_core.store.deficits import (
    add_deficit,
    count_deficits,
    count_setup_failures,
    has_deficit_since,
)
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.view import View

MISSING = "missing"
WEEK, MONTH = timedelta(days=7), timedelta(days=30)

# Repeats within this time count as one block, because agents retry.
_REPEAT_WINDOW = timedelta(minutes=10)
_SERVER_FAILURES = ("permission", "reliability", "infrastructure")
_ADVICE = {
    "permission": "Do not work around it. Tell the person which credential or right is lacking.",
    MISSING: "Tell the person that it is not installed.",
    "reliability": "It may pass. Wait before trying once more.",
    "infrastructure": "Call ambit_verify to see whether it is down.",
    "other": "This does not look like a fault of the setup.",
}


@attrs.frozen
class RecordedFailure:
    """A tool failure that an agent reported, with advice on what to do next."""

    subject: str
    """The id of the entry or program that failed."""
    kind: str
    """The kind of failure: missing, permission, reliability, infrastructure or other."""
    times_this_week: int
    """How often this kind of failure of the subject blocked work in the last seven days."""
    advice: str


def record_blocked(workspace: Workspace, subject: str, kind: str, runtime: str | None) -> None:
    """Record that work was blocked, unless the same was recorded in the last ten minutes."""
    now, key = datetime.now(UTC), workspace.project
    subject, runtime = storable(subject), runtime or ""
    with workspace.database.appending() as connection:
        if not has_deficit_since(connection, key, subject, kind, runtime, now - _REPEAT_WINDOW):
            add_deficit(connection, key, subject, kind, runtime, now)


def record_failure(
    workspace: Workspace, tool: str, message: str, runtime: str | None
) -> RecordedFailure:
    """Record a failure that an agent reports, and return advice.

    Only the kind of failure is kept, not the message. Only a check changes what counts as working,
    and a report never does.
    """
    if not tool.strip():
        raise AmbitError("Name the tool or the program that failed.")
    view, kind = workspace.view(runtime), failure_kind(message)
    subject = _subject_of(view, program_not_found(message) or tool)
    record_blocked(workspace, subject, kind, view.runtime)
    advice = _ADVICE[kind]
    if kind == MISSING and (goal := next(filter(recipes_for, capabilities_of(view, subject)), "")):
        advice += f" Or call ambit_propose with {goal} to draft a server that does the same."
    times_this_week = count_blocked(workspace, WEEK).get((subject, kind), 0)
    return RecordedFailure(subject, kind, times_this_week, advice)


def count_blocked(
    workspace: Workspace, span: timedelta, runtime: str | None = None
) -> dict[tuple[str, str], int]:
    """Count how often agents were blocked during `span`, by what failed and the kind of failure.

    The counts come from the agents' own reports and from the failed calls in the ledger.
    """
    since = datetime.now(UTC) - span
    with workspace.database.reading() as connection:
        counts = count_deficits(connection, workspace.host, since, runtime)
        for failure in count_setup_failures(connection, workspace.host, since, runtime):
            # An agent may also have reported what the ledger saw.
            key = failure.subject, failure.kind
            counts[key] = max(failure.conversations, counts.get(key, 0))
    return counts


def blocking_subjects(amounts: Mapping[tuple[str, str], int]) -> Counter[str]:
    """Add up amounts by subject, over the kinds of failure that a change of setup would end."""
    totals: Counter[str] = Counter()
    for (subject, kind), amount in amounts.items():
        is_server_fault = subject.startswith("mcp:") and kind in _SERVER_FAILURES
        if is_server_fault or kind in (MISSING, "failing"):
            totals[subject] += amount
    return totals


def minutes_lost(workspace: Workspace, view: View) -> dict[str, float]:
    """Return the minutes spent approving calls that failed, by the capability that they lacked."""
    since = datetime.now(UTC) - MONTH
    with workspace.database.reading() as connection:
        found = count_setup_failures(connection, workspace.host, since, view.runtime)
    waits: Counter[str] = Counter()
    by_subject = blocking_subjects({(t.subject, t.kind): t.waited_milliseconds for t in found})
    for subject, waited in by_subject.items():
        waits.update(dict.fromkeys(capabilities_of(view, subject), waited))
    return {each: waited / 60_000 for each, waited in waits.items() if each in view.graph}


def capabilities_of(view: View, subject: str) -> tuple[str, ...]:
    """Return the ids of the capabilities behind an entry, program, action or capability."""
    if subject.startswith(ACTION) and subject in view.graph:
        return view.graph[subject].requires
    if entry := (view.full_view or view).entries.get(subject):
        return entry.provides
    found = tool_capabilities().get(subject.removeprefix("tool:"), (subject,))
    return tuple(each for each in map(capability_id, found) if each in view.tree.capabilities)


def _subject_of(view: View, tool: str) -> str:
    """Return an id for a tool from its first word, since a whole command line may hold a secret."""
    word = tool.split()[0][:200]
    name = server_id_in(word) if word.startswith("mcp__") else word.rpartition("/")[2]
    found = (view.full_view or view).names.matches(name)
    programs = [each for each in found if each.startswith("tool:")]
    unknown = slug(redact(name if ":" in name else f"tool:{name.partition('=')[0]}"))
    return next(iter(programs or found), unknown)
