"""Store and load grants, budgets, and the spending that counts against budgets."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import attrs
import sqlalchemy as sa

from ambit_core._base.modes import Mode
from ambit_core.store.tables import USER_SCOPE, ViewKey, budgets, columns_for, grants, spends

BudgetPeriod = Literal["day", "week", "month", "quarter", "year"]

ALL_HOSTS = "*"

_MILLION = 1_000_000


@attrs.frozen
class StoredGrant:
    """A grant as it is stored."""

    subject: str
    mode: Mode
    scope: str | None
    actor: str | None
    expires: datetime | None
    note: str
    project: str
    """The project in which the grant holds, or "" for all projects."""
    number: int = 0
    """The grant's number, or 0 until it is stored."""
    for_host: str | None = None
    """The host that the grant is for, `ALL_HOSTS`, or None for the host that gave it."""


@attrs.frozen
class StoredBudget:
    """A limit on what may be spent on a subject in each period."""

    subject: str
    scope: str | None
    limit: float
    period: BudgetPeriod


def load_grants(connection: sa.Connection, host: str, projects: Iterable[str]) -> list[StoredGrant]:
    """Return the unrevoked grants for all projects and for `projects`, expired ones included."""
    query = sa.select(*columns_for(grants, StoredGrant)).where(
        sa.func.coalesce(grants.c.for_host, grants.c.host).in_((host, ALL_HOSTS)),
        grants.c.project.in_((USER_SCOPE, *projects)),
        grants.c.revoked_at.is_(None),
    )
    return [StoredGrant(*row) for row in connection.execute(query.order_by(grants.c.number))]


def has_grants(connection: sa.Connection) -> bool:
    """Return whether the store holds any grant that has not been revoked."""
    query = sa.select(grants.c.number).where(grants.c.revoked_at.is_(None)).limit(1)
    return connection.scalar(query) is not None


def grants_given(connection: sa.Connection, host: str) -> list[tuple[datetime, StoredGrant]]:
    """Return each unrevoked grant that `host` gave, in any project, with when it was given."""
    query = sa.select(grants.c.at, *columns_for(grants, StoredGrant)).where(
        grants.c.host == host, grants.c.revoked_at.is_(None)
    )
    rows = connection.execute(query.order_by(grants.c.number))
    return [(at, StoredGrant(*fields)) for at, *fields in rows]


def add_grant(connection: sa.Connection, host: str, grant: StoredGrant, now: datetime) -> int:
    """Store a grant, and return its number."""
    row = attrs.asdict(grant) | {"host": host, "at": now}
    del row["number"]
    return int(connection.execute(grants.insert().returning(grants.c.number), row).scalar_one())


def revoke_grants(connection: sa.Connection, numbers: Iterable[int], now: datetime) -> None:
    connection.execute(grants.update().where(grants.c.number.in_(numbers)).values(revoked_at=now))


def load_budgets(connection: sa.Connection, host: str) -> list[StoredBudget]:
    query = budgets.select().where(budgets.c.host == host).order_by("subject", "scope")
    return [
        StoredBudget(row.subject, row.scope or None, row.millionths / _MILLION, row.period)
        for row in connection.execute(query)
    ]


def save_budget(connection: sa.Connection, host: str, budget: StoredBudget) -> None:
    """Store a budget, replacing any that has the same subject and scope."""
    delete_budget(connection, host, budget)
    amount = {"millionths": round(budget.limit * _MILLION), "period": budget.period}
    connection.execute(budgets.insert(), _budget_key(host, budget.subject, budget.scope) | amount)


def delete_budget(connection: sa.Connection, host: str, budget: StoredBudget) -> None:
    connection.execute(
        budgets.delete().filter_by(**_budget_key(host, budget.subject, budget.scope))
    )


def spent_since(
    connection: sa.Connection, host: str, subject: str, scope: str | None, start: datetime
) -> float:
    """Return the total recorded since `start` against the budget with this subject and scope."""
    total = sa.select(sa.func.sum(spends.c.millionths)).where(spends.c.at >= start)
    key = _budget_key(host, subject, scope)
    return int(connection.scalar(total.filter_by(**key)) or 0) / _MILLION


def add_spend(
    connection: sa.Connection,
    view: ViewKey,
    subject: str,
    scope: str | None,
    amount: float,
    now: datetime,
) -> None:
    """Record that `amount` was spent against the budget with this subject and scope."""
    row = {"project": view.project, "at": now, "millionths": round(amount * _MILLION)}
    connection.execute(spends.insert(), _budget_key(view.host, subject, scope) | row)


def _budget_key(host: str, subject: str, scope: str | None) -> dict[str, object]:
    return {"host": host, "subject": subject, "scope": scope or ""}
