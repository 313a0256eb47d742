"""Store and load evidence: check results, probed tool lists, trust, and changes in capabilities."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import attrs
import sqlalchemy as sa

from ambit_core._base.evidence import (
    PASS_LASTS,
    CapabilityChange,
    CheckRun,
    CheckSubject,
    Flaw,
    LastPass,
    ListExtras,
    RecentResults,
    StoredEvidence,
    ToolInfo,
)
from ambit_core.store.tables import (
    USER_SCOPE,
    ViewKey,
    check_runs,
    moves,
    proposals,
    standings,
    tool_calls,
    tool_lists,
    trusted,
)

_ENTRY = "encrypted"
"""The key in `passed_parts` that holds the whole entry, and not the hash of a part."""


@attrs.frozen
class ToolList:
    """One version of the list of tools that a server offers."""

    subject: CheckSubject
    identity: str
    at: datetime
    """When this version was first seen."""
    tools: tuple[ToolInfo, ...]
    extras: ListExtras


def load_records(connection: sa.Connection, view: ViewKey) -> StoredEvidence:
    """Return the stored check results, tool names, trust and open proposals for one project."""
    rows = connection.execute(standings.select().where(view.sees(standings)))
    latest = {
        CheckSubject(row.subject, row.project): RecentResults(
            row.fingerprint,
            row.variables,
            row.passes,
            row.at,
            row.detail,
            row.fix,
            cause=row.cause,
            flaws=tuple(map(Flaw._make, row.flaws or ())),
            last_pass=_last_pass(row.passed_at, row.passed_parts) if row.passed_at else None,
            call=row.call,
            listed_at=row.listed_at,
        )
        for row in rows
    }
    columns = sa.select(tool_lists.c.subject, tool_lists.c.identity, tool_lists.c.names)
    lists = connection.execute(columns.where(view.sees(tool_lists)).order_by("number")).all()
    names = {row.identity: row.names for row in lists}
    listed = {(row.subject, row.identity): row.names for row in lists}
    trust = trusted_fingerprints(connection, view)
    is_open = proposals.c.state.in_(("draft", "approved")) | proposals.c.job.is_not(None)
    query = sa.select(proposals.c.id, proposals.c.state, proposals.c.title).filter_by(
        host=view.host
    )
    found = connection.execute(query.where(is_open).order_by(proposals.c.number)).all()
    waiting = [(row.id, row.state, row.title) for row in found if row.state != "applied"]
    worked = _last_successes(connection, view.host, datetime.now(UTC) - PASS_LASTS)
    return StoredEvidence(
        latest, names, trust, waiting, len(waiting) < len(found), worked, listed=listed
    )


def _last_successes(
    connection: sa.Connection, host: str, since: datetime
) -> dict[tuple[str, str], datetime]:
    """Return the time of the latest successful call, by runtime and entry."""
    call = tool_calls.c
    query = sa.select(call.runtime, call.entry, sa.func.max(call.at)).where(
        call.host == host, call.at >= since, call.entry.is_not(None), call.outcome == "ok"
    )
    rows = connection.execute(query.group_by(call.runtime, call.entry))
    return {(runtime, entry): at for runtime, entry, at in rows}


def save_run(
    connection: sa.Connection,
    host: str,
    subject: CheckSubject,
    run: CheckRun | None,
    recent: RecentResults,
) -> None:
    """Log any run of a check, and store `recent` as the latest results of what it checked."""
    view = ViewKey(host, subject.project)
    if run:
        connection.execute(check_runs.insert(), view._asdict() | attrs.asdict(run))
    values = attrs.asdict(recent, recurse=False)
    if last_pass := values.pop("last_pass"):
        entry = {_ENTRY: last_pass.entry} if last_pass.entry else {}
        values |= {"passed_at": last_pass.at, "passed_parts": {**last_pass.parts, **entry}}
    key = view._asdict() | {"subject": subject.id}
    if not connection.execute(standings.update().filter_by(**key).values(values)).rowcount:
        connection.execute(standings.insert(), key | values)


def _last_pass(at: datetime, stored: dict[str, str]) -> LastPass:
    parts = {name: digest for name, digest in stored.items() if name != _ENTRY}
    return LastPass(at, parts, stored.get(_ENTRY))


def load_notified(
    connection: sa.Connection, view: ViewKey, address: str
) -> dict[CheckSubject, bool]:
    """Return whether each check passed as far as one address of `verify --notify` knows."""
    rows = connection.execute(standings.select().where(view.sees(standings)))
    return {
        CheckSubject(row.subject, row.project): row.notified[address]
        for row in rows
        if address in (row.notified or {})
    }


def save_notified(
    connection: sa.Connection, host: str, address: str, passed: Mapping[CheckSubject, bool]
) -> None:
    """Store whether each of these checks passed as far as one address knows."""
    for subject, value in passed.items():
        key = {"host": host, "project": subject.project, "subject": subject.id}
        known = connection.scalar(sa.select(standings.c.notified).filter_by(**key)) or {}
        update = standings.update().filter_by(**key).values(notified=known | {address: value})
        connection.execute(update)


def load_runs(connection: sa.Connection, view: ViewKey) -> Iterator[tuple[CheckSubject, CheckRun]]:
    """Yield the check runs of this project and of user scope, oldest first."""
    for row in connection.execute(
        check_runs.select().where(view.sees(check_runs)).order_by("number")
    ):
        fields = {name: getattr(row, name) for name in attrs.fields_dict(CheckRun)}
        # Before depth was recorded, a server's check was a handshake and any other a command.
        depth = row.depth or ("handshake" if row.subject.startswith("decl:") else "call")
        fields.update(took_down=tuple(row.took_down), depth=depth)
        yield CheckSubject(row.subject, row.project), CheckRun(**fields)


def load_tool_lists(connection: sa.Connection, view: ViewKey) -> Iterator[ToolList]:
    """Yield every version of each server's list of tools, oldest first."""
    for row in connection.execute(
        tool_lists.select().where(view.sees(tool_lists)).order_by("number")
    ):
        yield _tool_list(row)


def latest_tool_lists(
    connection: sa.Connection, view: ViewKey
) -> dict[tuple[CheckSubject, str], ToolList]:
    """Return the list that each server last gave, by its check's subject and its identity."""
    return {(each.subject, each.identity): each for each in load_tool_lists(connection, view)}


def load_unaccepted_lists(connection: sa.Connection, view: ViewKey) -> list[list[ToolList]]:
    """Return the versions of each list that has changed since it was first seen or last accepted.

    The versions of one list start with that first or accepted one.
    """
    column = tool_lists.c
    keys = column.project, column.subject, column.identity
    accepted = sa.func.max(sa.case((column.accepted_at.is_not(None), column.number)))
    start = sa.func.coalesce(accepted, sa.func.min(column.number))
    changed = sa.select(*keys, start.label("start")).where(view.sees(tool_lists)).group_by(*keys)
    histories = []
    for row in connection.execute(changed.having(start < sa.func.max(column.number))).all():
        own = tool_lists.select().where(column.host == view.host, column.number >= row.start)
        own = own.filter_by(project=row.project, subject=row.subject, identity=row.identity)
        histories.append(list(map(_tool_list, connection.execute(own.order_by("number")))))
    return histories


def _tool_list(row: sa.Row[Any]) -> ToolList:
    tools = tuple(ToolInfo(**tool) for tool in row.tools)
    characters, size, always_loaded = row.extras or ListExtras()
    extras = ListExtras(characters, size, tuple(always_loaded))
    return ToolList(CheckSubject(row.subject, row.project), row.identity, row.at, tools, extras)


def save_acceptance(
    connection: sa.Connection, host: str, subject: CheckSubject, seen: datetime, now: datetime
) -> None:
    """Record that a person accepts the version of a tool list that was first seen at `seen`."""
    key = {"host": host, "project": subject.project, "subject": subject.id, "at": seen}
    connection.execute(tool_lists.update().filter_by(**key).values(accepted_at=now))


def save_tool_list(connection: sa.Connection, host: str, listed: ToolList) -> None:
    row = {
        "host": host,
        "project": listed.subject.project,
        "subject": listed.subject.id,
        "identity": listed.identity,
        "at": listed.at,
        "names": [tool.name for tool in listed.tools],
        "tools": [attrs.asdict(tool) for tool in listed.tools],
        "extras": list(listed.extras),
    }
    connection.execute(tool_lists.insert(), row)


def save_trust(
    connection: sa.Connection, view: ViewKey, fingerprints: Iterable[str], now: datetime
) -> None:
    """Add these fingerprints to what the person trusts in this project."""
    new = set(fingerprints) - trusted_fingerprints(connection, view)
    rows = [{"fingerprint": each, "at": now, **view._asdict()} for each in new]
    if rows:
        connection.execute(trusted.insert(), rows)


def trusted_fingerprints(connection: sa.Connection, view: ViewKey) -> frozenset[str]:
    """Return the keyed hashes of all that a person has trusted in one project."""
    query = sa.select(trusted.c.fingerprint).where(view.rows_of(trusted))
    return frozenset(connection.scalars(query))


def delete_trust(connection: sa.Connection, view: ViewKey) -> None:
    """Withdraw all trust in this project."""
    connection.execute(trusted.delete().where(view.rows_of(trusted)))


def save_moves(connection: sa.Connection, view: ViewKey, found: Iterable[CapabilityChange]) -> None:
    """Log the capabilities that were gained, lost, broken or restored."""
    rows = [{"at": m.at, "id": m.id, "kind": m.kind, "because": m.because} for m in found]
    if rows:
        connection.execute(moves.insert().values(view._asdict()), rows)


def load_moves(
    connection: sa.Connection, host: str, projects: Iterable[str], since: datetime | None = None
) -> list[CapabilityChange]:
    """Return the changes in capabilities of user scope and of `projects`, oldest first."""
    query = moves.select().where(moves.c.host == host, moves.c.project.in_((USER_SCOPE, *projects)))
    if since:
        query = query.where(moves.c.at >= since)
    return [
        CapabilityChange(
            row.at, row.id, row.kind, tuple(row.because), "project" if row.project else "user"
        )
        for row in connection.execute(query.order_by(moves.c.number))
    ]
