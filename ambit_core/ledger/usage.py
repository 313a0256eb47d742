"""Report the tokens that were used, and what they cost at list prices."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

import attrs

from ambit_core._base.activity import RecordedSpan, TimeRange
from ambit_core._base.errors import UnknownIdError
from ambit_core._base.times import period_around
from ambit_core.ledger.tokens import PriceList, price_list
from ambit_core.store.responses import Basis, ModelUse, load_use, span_of_responses, sum_totals
from ambit_core.workspace.projects import load_projects
from ambit_core.workspace.state import Workspace

Grouping = Literal["day", "week", "month", "model", "project", "runtime", "window"]

_WINDOW = timedelta(hours=5)
_FORMATS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m", "window": "%Y-%m-%d %H:%M"}

_Span = tuple[datetime, datetime]


@attrs.frozen
class Tokens:
    """Counts of tokens by kind. No token is in more than one count."""

    input: int
    """Input tokens that were neither read from the cache nor written to it."""
    output: int
    """Output tokens, reasoning included."""
    cache_read: int
    cache_write: int


@attrs.frozen
class UsageRow:
    """The tokens and cost of one group of responses."""

    name: str
    """The model, runtime, project's path or local start time. An unknown project is empty."""
    tokens: Tokens
    responses: int
    cost: float | None
    """The cost in dollars of the responses that have a price, or None if none has."""
    unpriced: int
    """How many responses `cost` leaves out because their model has no known price."""
    local: int
    """How many responses `cost` leaves out because their model runs locally."""
    start: datetime | None = None
    end: datetime | None = None
    current: bool = False
    """Whether the row is for a span of time that has not yet ended."""


@attrs.frozen
class Usage:
    """The tokens used in a period, and their cost."""

    by: Grouping
    since: datetime | None
    until: datetime | None
    rows: tuple[UsageRow, ...]
    """The groups: in order of time if grouped by time, and otherwise the most costly first."""
    total: UsageRow
    totals: Mapping[str, Tokens]
    """The tokens of each runtime."""
    prices: PriceList
    unpriced_models: tuple[str, ...]
    local_models: tuple[str, ...]
    repriced_models: tuple[str, ...]
    """The models whose price comes from the person's ambit.toml."""
    reads_logs: bool
    """Whether logs are being read. It is false under `AMBIT_NO_LEDGER=1`."""
    outside_period: RecordedSpan | None = None
    """When responses were recorded, if the period has none but other times do."""


def usage(
    workspace: Workspace,
    by: Grouping,
    period: TimeRange,
    runtime: str | None,
) -> Usage:
    """Sum the period's stored responses in groups."""
    if by not in get_args(Grouping):
        raise UnknownIdError(f"There is no grouping {by!r}.", get_args(Grouping))
    # Where a window starts depends on all that came before it.
    loaded = period._replace(since=None) if by == "window" else period
    with workspace.database.reading() as connection:
        uses = list(load_use(connection, workspace.host, loaded, runtime))
    # Every report looks for worktrees, so that it knows them after they are deleted.
    projects = load_projects(workspace)
    if by in _FORMATS:
        groups = _spans(by, uses)
        if by == "window" and period.since:
            groups = {span: found for span, found in groups.items() if span[1] > period.since}
            uses = [use for found in groups.values() for use in found]
        rows = list(_timed_rows(by, groups))
    else:
        named = _grouped(uses, by, projects.of if by == "project" else str)
        rows = [_row(name, found) for name, found in named.items()]
        rows.sort(key=lambda row: (-(row.cost or 0), -sum(attrs.astuple(row.tokens)), row.name))

    def models(basis: Basis) -> tuple[str, ...]:
        return tuple(sorted({use.origin.model for use in uses if use.price.basis == basis}))

    with workspace.database.reading() as connection:
        outside = None if uses else span_of_responses(connection, workspace.host, runtime)
    by_runtime = sorted(_grouped(uses, "runtime").items())
    return Usage(
        by=by,
        since=period.since,
        until=period.until,
        rows=tuple(rows),
        total=_row("total", uses),
        totals={name: _row(name, found).tokens for name, found in by_runtime},
        prices=price_list(),
        unpriced_models=models("unpriced"),
        local_models=models("local"),
        repriced_models=models("own"),
        reads_logs=workspace.is_other_host or not workspace.is_ledger_off,
        outside_period=outside,
    )


def _grouped(
    uses: Sequence[ModelUse], field: str, name_of: Callable[[str], str] = str
) -> dict[str, list[ModelUse]]:
    """Group `uses` by the name that `name_of` gives to one field of their origin."""
    groups: dict[str, list[ModelUse]] = {}
    for use in uses:
        groups.setdefault(name_of(getattr(use.origin, field)), []).append(use)
    return groups


def _spans(by: Grouping, uses: Sequence[ModelUse]) -> dict[_Span, list[ModelUse]]:
    """Group `uses`, which are in order of time, into days, weeks, months or five-hour windows."""
    groups: dict[_Span, list[ModelUse]] = {}
    span = None
    for use in uses:
        if span is None or use.at >= span[1]:
            span = _span_from(by, use.at)
        groups.setdefault(span, []).append(use)
    return groups


def _span_from(by: Grouping, at: datetime) -> _Span:
    """Return the start and end of the day, week or month that `at` is in.

    A five-hour window starts at the full hour before `at`.
    """
    if by == "day" or by == "week" or by == "month":
        return period_around(by, at)
    start = at.replace(minute=0, second=0, microsecond=0)
    return start.astimezone(), (start + _WINDOW).astimezone()


def _timed_rows(by: Grouping, groups: Mapping[_Span, list[ModelUse]]) -> Iterator[UsageRow]:
    now = datetime.now(UTC)
    for (start, end), uses in groups.items():
        row = _row(f"{start:{_FORMATS[by]}}", uses)
        yield attrs.evolve(row, start=start, end=end, current=start <= now < end)


def _row(name: str, uses: Sequence[ModelUse]) -> UsageRow:
    total = sum_totals(use.total for use in uses)
    tokens = Tokens(total.input, total.output, total.cache_read, total.cache_write)
    cost = None if total.cost is None else round(total.cost, 6)
    return UsageRow(name, tokens, total.responses, cost, total.unpriced, total.local)
