"""Count what is spent against a program's own budgets, in memory or in the gate's database."""

from __future__ import annotations

import math
import time
from bisect import bisect_left
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Protocol

from ambit_core import store
from ambit_core._base.locations import EMBEDDED_HOST
from ambit_core._base.times import period_around
from ambit_core.policy.decide import budgets_for, decide
from ambit_core.policy.model import ActionRequest, Budget, Decision, Policy, epoch_seconds
from ambit_gate.program_policy import bare

if TYPE_CHECKING:
    from ambit_core.store.database import Connection

_MILLION = 1_000_000

Account = tuple[str, str | None]
"""The subject and scope of a budget. Budgets that differ only in limit or period share one."""


class Spends(Protocol):
    """A record of spends, at times in seconds since the epoch. The caller holds the lock."""

    def since(self, account: Account, start: float) -> float: ...

    def add(self, account: Account, amount: float, now: float) -> None: ...


class SpendsInMemory:
    """The spends of a gate that has no database."""

    def __init__(self, budgets: Sequence[Budget]) -> None:
        self._budgets = budgets
        self._times: dict[Account, list[float]] = {}
        self._totals: dict[Account, list[int]] = {}
        """The millionths that had been spent before each of the times, and lastly by now."""

    def since(self, account: Account, start: float) -> float:
        totals = self._totals.get(account, [0])
        return (totals[-1] - totals[bisect_left(self._times.get(account, []), start)]) / _MILLION

    def add(self, account: Account, amount: float, now: float) -> None:
        times, totals = self._times.setdefault(account, []), self._totals.setdefault(account, [0])
        budgets = [each for each in self._budgets if _account(each) == account]
        if times and not any(_may_part(budget, times[-1], now) for budget in budgets):
            totals[-1] += round(amount * _MILLION)
        else:
            times.append(max([now, *times[-1:]]))
            totals.append(totals[-1] + round(amount * _MILLION))
        ended = bisect_left(times, min((_start(each, now) for each in budgets), default=0))
        del times[:ended], totals[:ended]


class StoredSpends:
    """The spends in a gate's database, which all of its replicas share."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def since(self, account: Account, start: float) -> float:
        at = datetime.fromtimestamp(start, UTC)
        return store.authority.spent_since(self._connection, EMBEDDED_HOST, *account, at)

    def add(self, account: Account, amount: float, now: float) -> None:
        view, at = store.tables.ViewKey(EMBEDDED_HOST, ""), datetime.fromtimestamp(now, UTC)
        store.authority.add_spend(self._connection, view, *account, amount, at)


def with_spent(spends: Spends, policy: Policy, now: float) -> Policy:
    """Return the policy with what each of its budgets has spent in its current period."""

    def current(budget: Budget) -> Budget:
        before = 0 if _has_reset(budget, now) else budget.spent
        spent = spends.since(_account(budget), _start(budget, now))
        return budget._replace(spent=before + spent, resets=None)

    return policy._replace(budgets=list(map(current, policy.budgets)))


def decide_and_charge(
    spends: Spends, policy: Policy, requests: Sequence[ActionRequest]
) -> Decision:
    """Decide a call by what has been spent so far and, unless it is refused, count its spend."""
    now = time.time()
    decision = decide(with_spent(spends, policy, now), requests, now=now)
    if decision.verdict != "no" and (amount := requests[0].spend):
        # Rounding up keeps many spends of less than a millionth from being free.
        amount = max(math.ceil(round(amount * _MILLION, 1)), 1) / _MILLION
        for account in {_account(b) for each in requests for b in budgets_for(policy, each)}:
            spends.add(account, amount, now)
    return decision


def _account(budget: Budget) -> Account:
    return bare(budget.subject), budget.scope or None


def _has_reset(budget: Budget, now: float) -> bool:
    return budget.resets is not None and epoch_seconds(budget.resets) <= now


def _start(budget: Budget, now: float) -> float:
    """Return when a budget's current period began."""
    if isinstance(budget.period, timedelta):
        return max(now - budget.period.total_seconds(), 0)
    if budget.period:
        # Replicas in different time zones must agree on where a day begins.
        return period_around(budget.period, datetime.fromtimestamp(now, UTC), UTC)[0].timestamp()
    return epoch_seconds(budget.resets or 0) if _has_reset(budget, now) else 0


def _may_part(budget: Budget, earlier: float, later: float) -> bool:
    """Return whether a period of the budget can begin between two times."""
    return isinstance(budget.period, timedelta) or _start(budget, later) > earlier
