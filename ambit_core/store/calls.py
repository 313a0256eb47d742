"""Store, load and count tool calls and runs.

Reports load calls as `ToolCall`. The code that merges new events into stored calls loads them as
`CallEvent`, whose times are in seconds.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

import attrs
import sqlalchemy as sa

from ambit_core._base.activity import (
    AgentRun,
    CallAction,
    RecordedSpan,
    ServerUse,
    TimeRange,
    ToolCall,
)
from ambit_core.policy.events import UNPAIRED, CallEvent
from ambit_core.store.tables import columns_for, origins, runs, tool_calls

_KEYS_PER_QUERY = 500


@attrs.frozen
class StoredRun:
    """A conversation's row, with its times in seconds since 1970."""

    project: str
    started: float
    ended: float
    end_reason: str | None
    stops: tuple[float, ...]
    """The times at which the person interrupted the agent."""


def load_calls(
    connection: sa.Connection, host: str, period: TimeRange, runtime: str | None = None
) -> Iterator[ToolCall]:
    """Yield the calls in the period, oldest first, of one runtime or of all."""
    query = sa.select(*tool_calls.c[ToolCall._fields]).filter_by(host=host)
    if runtime:
        query = query.filter_by(runtime=runtime)
    query = query.where(*_within(tool_calls.c.at, period)).order_by(tool_calls.c.at)
    for call in map(ToolCall._make, connection.execute(query)):
        yield call._replace(acts=tuple(map(CallAction._make, call.acts)))


def count_calls(
    connection: sa.Connection, host: str, period: TimeRange
) -> Iterator[tuple[ToolCall, int]]:
    """Count the period's calls of each conversation by their outcome and whether they were asked.

    Each count comes with a call that stands for its group, and has only those facts.
    """
    group = tool_calls.c["runtime", "conversation", "outcome", "asked"]
    query = sa.select(*group, sa.func.min(tool_calls.c.at), sa.func.count()).filter_by(host=host)
    query = query.where(*_within(tool_calls.c.at, period)).group_by(*group)
    for *facts, at, count in connection.execute(query):
        runtime, conversation, outcome, asked = facts
        yield ToolCall(runtime, "", at, conversation, "", "", outcome=outcome, asked=asked), count


def load_runs(connection: sa.Connection, host: str, period: TimeRange) -> list[AgentRun]:
    """Return the runs that ended in the period, newest first."""
    query = sa.select(*runs.c[AgentRun._fields]).filter_by(host=host)
    query = query.where(*_within(runs.c.ended, period)).order_by(runs.c.ended.desc())
    return list(map(AgentRun._make, connection.execute(query)))


def load_stops(
    connection: sa.Connection, host: str, period: TimeRange, runtime: str | None = None
) -> list[datetime]:
    """Return the times in the period at which the person stopped an agent between calls."""
    query = sa.select(runs.c.stops).filter_by(host=host)
    if runtime:
        query = query.filter_by(runtime=runtime)
    query = query.where(runs.c.interruptions > 0, *_within(runs.c.ended, TimeRange(period.since)))
    times = (datetime.fromtimestamp(at, UTC) for each in connection.scalars(query) for at in each)
    return [at for at in times if (period.since or at) <= at <= (period.until or at)]


def span_of_calls(connection: sa.Connection, host: str, runtime: str | None) -> RecordedSpan | None:
    """Return when the first and last calls were made, or None if none is recorded."""
    return _span(connection, host, runtime, tool_calls.c.at, tool_calls.c.at)


def span_of_runs(connection: sa.Connection, host: str, runtime: str | None) -> RecordedSpan | None:
    """Return when the first run started and the last one ended, or None if none is recorded."""
    return _span(connection, host, runtime, runs.c.started, runs.c.ended)


def _span(
    connection: sa.Connection,
    host: str,
    runtime: str | None,
    start: sa.Column[Any],
    end: sa.Column[Any],
) -> RecordedSpan | None:
    query = sa.select(sa.func.min(start), sa.func.max(end)).where(start.table.c.host == host)
    if runtime:
        query = query.where(start.table.c.runtime == runtime)
    first, last = connection.execute(query).one()
    return RecordedSpan(first, last) if first else None


def call_times(connection: sa.Connection, host: str, run: AgentRun) -> list[tuple[float, float]]:
    """Return the spans, in seconds since 1970, in which a run's calls are known to have run.

    A call that may have waited for a person gives only the moments of its start and its end.
    """
    query = sa.select(*tool_calls.c["at", "ended", "milliseconds", "asked"])
    query = query.filter_by(host=host, runtime=run.runtime, conversation=run.conversation)
    spans = []
    for at, ended, milliseconds, asked in connection.execute(query):
        start = at.timestamp()
        end = ended or start
        ran = (milliseconds or 0) / 1000 if asked is False else 0
        spans += [(start, start), (end - ran, end)]
    return spans


def has_runs(connection: sa.Connection, host: str, runtime: str) -> bool:
    """Return whether any run of this runtime is recorded."""
    query = sa.select(runs.c.runtime).filter_by(host=host, runtime=runtime).limit(1)
    return connection.scalar(query) is not None


def server_use(connection: sa.Connection, host: str, since: datetime) -> list[ServerUse]:
    """Count each server's calls and failures since `since`, the most called first."""
    call = tool_calls.c
    key = call.runtime, call.server, call.entry
    query = sa.select(
        *key,
        sa.func.count(),
        sa.func.count().filter(call.outcome == "failed"),
        sa.func.max(call.at),
    ).where(call.host == host, call.at >= since, call.server.is_not(None))
    found = map(ServerUse._make, connection.execute(query.group_by(*key)))
    return sorted(found, key=lambda use: (-use.calls, use.runtime, use.server))


def program_use(
    connection: sa.Connection, host: str, since: datetime, runtime: str | None
) -> list[tuple[str, str, int]]:
    """Count the calls that ran or missed a program, by their folder and the program's id."""
    call = tool_calls.c
    program = sa.func.coalesce(call.missing, call.program)
    query = sa.select(call.project, program, sa.func.count())
    query = query.where(call.host == host, call.at >= since, program.is_not(None))
    if runtime:
        query = query.where(call.runtime == runtime)
    rows = connection.execute(query.group_by(call.project, program).order_by(program))
    return [(folder, name, times) for folder, name, times in rows]


def builtin_tools_called(
    connection: sa.Connection, host: str, since: datetime
) -> set[tuple[str, str]]:
    """Return the runtime and the name of each built-in tool that was called since `since`."""
    call = tool_calls.c
    query = sa.select(call.runtime, call.tool).distinct()
    query = query.where(call.host == host, call.at >= since, call.server.is_(None))
    return {(runtime, tool) for runtime, tool in connection.execute(query)}


def conversations_by_runtime(
    connection: sa.Connection, host: str, since: datetime
) -> dict[str, int]:
    """Count the conversations since `since`, for each runtime that has called a tool since then."""
    call = tool_calls.c
    callers = sa.select(call.runtime).where(call.host == host, call.at >= since)
    query = sa.select(runs.c.runtime, sa.func.count()).where(
        runs.c.host == host, runs.c.ended >= since, runs.c.runtime.in_(callers)
    )
    return {row[0]: row[1] for row in connection.execute(query.group_by(runs.c.runtime))}


def calls_by_key(
    connection: sa.Connection, host: str, runtime: str, keys: Collection[str]
) -> dict[str, CallEvent]:
    """Return those stored calls that have one of these keys."""
    query = sa.select(*tool_calls.c[CallEvent._fields]).filter_by(host=host, runtime=runtime)
    return _events_by_key(_select_in_batches(connection, query, tool_calls.c.key, keys))


def conversations_to_pair(
    connection: sa.Connection, host: str, runtime: str, conversations: Collection[str]
) -> Iterator[dict[str, CallEvent]]:
    """Yield all stored calls, by key, of each conversation in which a hook's report is unmatched.

    Such a report came without a call id, and has yet to be merged into the call that it is about.
    """
    unpaired = sa.select(tool_calls.c.conversation).distinct().filter_by(host=host, runtime=runtime)
    unpaired = unpaired.where(tool_calls.c.key.startswith(UNPAIRED))
    query = sa.select(*tool_calls.c[CallEvent._fields]).filter_by(host=host, runtime=runtime)
    for (conversation,) in list(
        _select_in_batches(connection, unpaired, tool_calls.c.conversation, conversations)
    ):
        yield _events_by_key(connection.execute(query.filter_by(conversation=conversation)))


def change_calls(
    connection: sa.Connection,
    host: str,
    runtime: str,
    before: Mapping[str, CallEvent],
    after: Mapping[str, CallEvent],
) -> None:
    """Replace the calls that were loaded as `before` with `after`, writing only what differs."""
    stale = [key for key, call in before.items() if after.get(key) != call]
    rows = [
        {**call._asdict(), "at": _to_datetime(call.at), "host": host}
        for key, call in after.items()
        if before.get(key) != call
    ]
    _replace_rows(connection, tool_calls.c.key, host, runtime, stale, rows)


def runs_by_conversation(
    connection: sa.Connection, host: str, runtime: str, conversations: Collection[str]
) -> dict[str, StoredRun]:
    """Return the stored runs of these conversations."""
    query = sa.select(runs.c.conversation, *columns_for(runs, StoredRun))
    query = query.filter_by(host=host, runtime=runtime)
    rows = _select_in_batches(connection, query, runs.c.conversation, conversations)
    return {
        name: StoredRun(project, started.timestamp(), ended.timestamp(), reason, tuple(stops or ()))
        for name, project, started, ended, reason, stops in rows
    }


def stops_since(connection: sa.Connection, host: str, runtime: str, since: float) -> set[float]:
    """Return the interruption times of the runs that ended at or after `since`."""
    query = sa.select(runs.c.stops).filter_by(host=host, runtime=runtime)
    query = query.where(runs.c.ended >= _to_datetime(since), runs.c.interruptions > 0)
    return {stop for stops in connection.scalars(query) for stop in stops or ()}


def change_runs(
    connection: sa.Connection,
    host: str,
    runtime: str,
    before: Mapping[str, StoredRun],
    after: Mapping[str, StoredRun],
) -> None:
    """Replace the runs that were loaded as `before` with those in `after`."""
    rows = [
        attrs.asdict(run)
        | {"started": _to_datetime(run.started), "ended": _to_datetime(run.ended)}
        | {"host": host, "runtime": runtime, "conversation": name, "interruptions": len(run.stops)}
        for name, run in after.items()
    ]
    _replace_rows(connection, runs.c.conversation, host, runtime, before, rows)


def move_to_parent(
    connection: sa.Connection,
    host: str,
    runtime: str,
    conversation: str,
    parent: str,
    key: str | None,
) -> None:
    """Give a conversation's call to its parent, or without a `key` all that its run holds."""
    own = {"host": host, "runtime": runtime, "conversation": conversation}
    calls = tool_calls.update().filter_by(**own).values(conversation=parent)
    if key is not None:
        connection.execute(calls.filter_by(key=key))
        return
    connection.execute(calls)
    connection.execute(origins.update().filter_by(**own).values(conversation=parent))
    connection.execute(runs.delete().filter_by(**own))


def delete_calls(connection: sa.Connection, host: str, before: datetime) -> int:
    """Delete the calls made before `before`, and return how many there were."""
    statement = tool_calls.delete().filter_by(host=host).where(tool_calls.c.at < before)
    return connection.execute(statement).rowcount


def delete_runs(connection: sa.Connection, host: str, before: datetime) -> int:
    """Delete the runs that ended before `before`, and return how many there were.

    A run that went on past that time keeps only its later part.
    """
    statement = runs.delete().filter_by(host=host).where(runs.c.ended < before)
    deleted = connection.execute(statement).rowcount
    query = sa.select(*runs.c["runtime", "conversation", "stops"]).filter_by(host=host)
    for runtime, name, stops in connection.execute(query.where(runs.c.started < before)).all():
        later = [stop for stop in stops or () if stop >= before.timestamp()]
        update = runs.update().filter_by(host=host, runtime=runtime, conversation=name)
        connection.execute(update.values(started=before, stops=later, interruptions=len(later)))
    return deleted


def _within(column: sa.Column[object], period: TimeRange) -> list[sa.ColumnElement[bool]]:
    since, until = period.since, period.until
    return [*([column >= since] if since else []), *([column <= until] if until else [])]


def _events_by_key(rows: Iterable[sa.Row[*tuple[Any, ...]]]) -> dict[str, CallEvent]:
    return {
        row.key: CallEvent._make(row)._replace(
            at=row.at.timestamp(), acts=tuple(map(tuple, row.acts))
        )
        for row in rows
    }


def _select_in_batches(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    column: sa.Column[str],
    keys: Collection[str],
) -> Iterator[sa.Row[*tuple[Any, ...]]]:
    """Yield the rows whose `column` is among `keys`, within the engine's limit on parameters."""
    listed, query = list(keys), query.where(column.in_(sa.bindparam("some")))
    for start in range(0, len(listed), _KEYS_PER_QUERY):
        some = listed[start : start + _KEYS_PER_QUERY]
        yield from connection.execute(query, {"some": some})


def _replace_rows(
    connection: sa.Connection,
    key: sa.Column[str],
    host: str,
    runtime: str,
    stale: Collection[str],
    rows: list[dict[str, Any]],
) -> None:
    if stale:
        statement = key.table.delete().filter_by(host=host, runtime=runtime)
        connection.execute(
            statement.where(key == sa.bindparam("stale")), [{"stale": each} for each in stale]
        )
    if rows:
        _insert(connection, key.table, rows)


def _insert(connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]]) -> None:
    """Insert rows that have every column. Binding them by name takes longer than writing them."""
    if not connection.dialect.positional:
        connection.execute(table.insert(), rows)
        return
    columns = []
    for column in table.c:
        encode = column.type.dialect_impl(connection.dialect).bind_processor(connection.dialect)
        values = map(itemgetter(column.key), rows)
        columns.append(map(encode, values) if encode else values)
    statement = str(table.insert().compile(connection))
    connection.exec_driver_sql(statement, list(zip(*columns, strict=True)))


def _to_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
