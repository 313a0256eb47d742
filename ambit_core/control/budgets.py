"""List, set and charge budgets. A budget can only refuse a call, and never allows one."""

import logging
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import get_args

import attrs

from ambit_core._base.errors import UnknownIdError
from ambit_core._base.times import period_around
from ambit_core.control.grants import Consent
from ambit_core.control.rules import (
    effective_rules,
    request_about,
    resolve_subject,
    user_scope_view,
)
from ambit_core.control.spending import (
    current_budgets,
    has_model_budget,
    may_cover_models,
    model_spending,
    parse_amount,
    unpriced_warning,
    unpriced_warnings,
)
from ambit_core.policy.decide import budgets_for, decide
from ambit_core.policy.model import ActionRequest, Decision, Policy
from ambit_core.policy.scopes import expand_scope
from ambit_core.store.authority import (
    BudgetPeriod,
    StoredBudget,
    add_spend,
    delete_budget,
    load_budgets,
    save_budget,
    spent_since,
)
from ambit_core.store.database import Connection
from ambit_core.workspace.state import Workspace


@attrs.frozen
class BudgetRow:
    """One budget, with what has been spent in its current period."""

    subject: str
    """The id of the action, capability or entry that the budget is for."""
    scope: str | None
    """The targets that the budget is limited to, or None for all."""
    limit: float
    """The most that may be spent in one period."""
    period: BudgetPeriod
    spent: float
    resets: datetime
    """When the current period ends, and `spent` starts again from zero."""
    on_models: float = 0
    """The part of `spent` that is the cost of model use, in US dollars."""
    unpriced: int = 0
    """How many responses `spent` leaves out because their model has no known price."""
    unpriced_models: tuple[str, ...] = ()
    warning: str = ""
    """What `spent` leaves out and how to have it counted, if any use is unpriced."""


@attrs.frozen
class Budgets:
    """All of this host's budgets."""

    budgets: tuple[BudgetRow, ...]


def list_budgets(workspace: Workspace) -> Budgets:
    """Return this host's budgets, with what has been spent against each."""
    rows = []
    view = user_scope_view(workspace.load()) if has_model_budget(workspace) else None
    with workspace.database.reading() as connection:
        for budget in load_budgets(connection, workspace.host):
            start, end = period_around(budget.period, datetime.now(UTC))
            spent = spent_since(connection, workspace.host, budget.subject, budget.scope, start)
            models = model_spending(connection, workspace, view, budget, start)
            used = round(models.cost, 6)
            row = BudgetRow(
                **attrs.asdict(budget),
                spent=spent + used,
                resets=end,
                on_models=used,
                unpriced=models.unpriced,
                unpriced_models=models.unpriced_models,
                warning=unpriced_warning(budget, models),
            )
            rows.append(row)
    return Budgets(tuple(rows))


def set_budget(
    workspace: Workspace,
    what: str,
    amount: float | str,
    period: BudgetPeriod,
    scope: str | None,
    consent: Consent | None,
) -> None:
    """Set a budget, asking for consent first if that raises a limit or changes a period."""
    if period not in get_args(BudgetPeriod):
        raise UnknownIdError(f"There is no period {period!r}.", get_args(BudgetPeriod))
    subject, scope, old = _find_budget(workspace, what, scope)
    new = StoredBudget(subject, scope, parse_amount(amount), period)
    if consent and old and (new.limit > old.limit or new.period != old.period):
        consent([f"change the budget of {_in_words(old)} to {new.limit:,.2f} a {new.period}"])
    with workspace.database.writing() as connection:
        save_budget(connection, workspace.host, new)
        workspace.audit(connection, "budget", subject, f"set to {_in_words(new)}")


def clear_budget(
    workspace: Workspace, what: str, scope: str | None, consent: Consent | None
) -> Budgets:
    """Remove a budget after asking for consent, and return the budgets that remain."""
    subject, scope, old = _find_budget(workspace, what, scope)
    if old is None:
        raise UnknownIdError(f"{subject} has no such budget; see: ambit budget")
    if consent:
        consent([f"remove the budget of {_in_words(old)}"])
    with workspace.database.writing() as connection:
        delete_budget(connection, workspace.host, old)
        workspace.audit(connection, "budget", subject, f"removed: {_in_words(old)}")
    return list_budgets(workspace)


def record_spend(
    workspace: Workspace, what: str, amount: float | str, target: str | None
) -> Budgets:
    """Count money that has been spent already, whether or not the policy would have allowed it."""
    view, policy = workspace.view(None), effective_rules(workspace).rules.policy
    request = request_about(view, resolve_subject(view, policy.defaults, what))
    spend, target = parse_amount(amount), _expanded_scope(workspace, target)
    request = request._replace(spend=spend, target=target)
    if not any(budgets_for(policy, request)):
        logging.getLogger("ambit").warning("No budget covers %s, so nothing is counted.", what)
    with workspace.database.writing() as connection:
        _charge(connection, workspace, policy, request)
    return list_budgets(workspace)


def spender(
    workspace: Workspace, policy: Policy, requests: Sequence[ActionRequest]
) -> Callable[[Connection], Decision]:
    """Return a function that decides a call by the current budgets, and charges it unless refused.

    It must be given a write transaction, so that two callers cannot both spend a budget's last.
    """
    covering = [budget for each in requests for budget in budgets_for(policy, each)]
    view = None
    if any(may_cover_models(budget.subject) for budget in covering):
        view = user_scope_view(workspace.ignoring_broken_files(workspace.load))
        for warning in unpriced_warnings(workspace, view, covering):
            logging.getLogger("ambit").warning(warning)

    def decide_and_charge(connection: Connection) -> Decision:
        now = datetime.now(UTC)
        current = policy._replace(budgets=list(current_budgets(connection, workspace, view, now)))
        decision = decide(current, requests, now=now.timestamp())
        if decision.verdict != "no":
            _charge(connection, workspace, current, requests[0])
        return decision

    return decide_and_charge


def _charge(
    connection: Connection, workspace: Workspace, policy: Policy, request: ActionRequest
) -> None:
    if amount := request.spend:
        now = datetime.now(UTC)
        for budget in budgets_for(policy, request):
            add_spend(connection, workspace.project, budget.subject, budget.scope, amount, now)


def _expanded_scope(workspace: Workspace, text: str | None) -> str | None:
    machine = workspace.machine
    return None if text is None else expand_scope(text, machine.home, machine.project_folders[-1])


def _find_budget(
    workspace: Workspace, what: str, scope: str | None
) -> tuple[str, str | None, StoredBudget | None]:
    """Resolve a budget's subject and scope, and return them with the budget if there is one."""
    view, defaults = workspace.view(None), effective_rules(workspace).rules.policy.defaults
    with workspace.database.reading() as connection:
        budgets = load_budgets(connection, workspace.host)
    stored = {(each.subject, each.scope): each for each in budgets}
    scope = _expanded_scope(workspace, scope)
    subject = what if (what, scope) in stored else resolve_subject(view, defaults, what)
    return subject, scope, stored.get((subject, scope))


def _in_words(budget: StoredBudget) -> str:
    scope = f" on {budget.scope}" if budget.scope else ""
    return f"{budget.limit:,.2f} a {budget.period} for {budget.subject}{scope}"
