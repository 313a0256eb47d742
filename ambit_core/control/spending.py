"""Work out what has been spent against each budget in its current period, model use included."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.times import period_around
from ambit_core.policy.model import Budget
from ambit_core.policy.scopes import covers
from ambit_core.store.authority import StoredBudget, load_budgets, spent_since
from ambit_core.store.database import Connection
from ambit_core.workspace.state import Workspace

if TYPE_CHECKING:
    from ambit_core.workspace.views.view import View

_MODEL_KINDS = ("model", "provider")
_MODEL_FAMILIES = ("opus", "sonnet", "haiku")

_MAX_AMOUNT = 1e12


@attrs.frozen
class ModelSpending:
    """The model use that counts against one budget."""

    cost: float = 0
    """The cost in dollars of the responses that have a price."""
    unpriced: int = 0
    """How many responses `cost` leaves out because their model has no known price."""
    unpriced_models: tuple[str, ...] = ()


def parse_amount(value: float | str) -> float:
    """Read an amount of money, given like 25, "25.50" or "$1,200"."""
    text = str(value).strip().removeprefix("$")
    if re.fullmatch(r"\d{1,3}(,\d{3})+(\.\d*)?", text):
        text = text.replace(",", "")
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0 <= amount <= _MAX_AMOUNT:
        raise AmbitError(f"{value!r} is not an amount. Write it like 25 or 19.99.")
    return amount


def current_budgets(
    connection: Connection, workspace: Workspace, view: View | None, now: datetime
) -> Iterator[Budget]:
    """Yield each budget with what has been spent in its current period.

    `view` tells which models a budget covers. Without it, the cost of model use is left out.
    """
    for budget in load_budgets(connection, workspace.host):
        start, end = period_around(budget.period, now)
        spent = spent_since(connection, workspace.host, budget.subject, budget.scope, start)
        spent += model_spending(connection, workspace, view, budget, start).cost
        yield Budget(budget.subject, budget.limit, budget.scope, spent, end.timestamp())


def may_cover_models(subject: str) -> bool:
    """Tell whether a budget on this subject could count the cost of model use."""
    return subject.partition(":")[0] in (*_MODEL_KINDS, "combo")


def has_model_budget(workspace: Workspace) -> bool:
    """Tell whether any of this host's budgets could count the cost of model use."""
    with workspace.database.reading() as connection:
        budgets = load_budgets(connection, workspace.host)
    return any(may_cover_models(budget.subject) for budget in budgets)


def model_matches(model: str, name: str) -> bool:
    """Tell whether a model id from a log is the model `name`, which may lack the date suffix."""
    model, name = _bare_model_name(model), _bare_model_name(name)
    undated = re.sub(r"[-@]\d{4}-?\d\d-?\d\d$", "", model)
    return name in (model, undated) or (name in _MODEL_FAMILIES and name in model.split("-"))


def _bare_model_name(name: str) -> str:
    return name.lower().rpartition("/")[2].removesuffix("[1m]").removesuffix(":latest")


def model_spending(
    connection: Connection,
    workspace: Workspace,
    view: View | None,
    budget: StoredBudget,
    start: datetime,
) -> ModelSpending:
    """Return the model use since `start` that counts against a budget.

    A response counts once, however many of the budget's entries it belongs to. With no `view`,
    none counts.
    """
    names = set(_covered_models(view, budget.subject)) if view else ()
    if not names:
        return ModelSpending()
    # These are imported here, because most setups have no budget on models.
    from ambit_core._base.activity import TimeRange
    from ambit_core.store.responses import load_use
    from ambit_core.workspace.projects import find_projects

    projects = find_projects(connection, workspace) if budget.scope else None

    @cache
    def is_covered(project: str, model: str, provider: str) -> bool:
        # Work in a worktree counts against a budget on its main checkout too.
        folders = project, projects.of(project) if projects else project
        is_in_scope = not budget.scope or any(covers(budget.scope, f"path:{f}") for f in folders)
        return is_in_scope and any(
            model_matches(model, name) if kind == "model" else name.lower() == provider.lower()
            for kind, name in names
        )

    providers = [name for kind, name in names if kind == "provider"]
    cost, unpriced, models = 0.0, 0, set()
    for use in load_use(connection, workspace.host, TimeRange(start)):
        origin, provider = use.origin, use.origin.provider or use.price.seller
        if not provider and use.total.unpriced and providers:
            provider = providers[0]  # An unknown model of an unknown maker may be any provider's.
        if is_covered(origin.project, origin.model, provider):
            cost += use.total.cost or 0
            if use.total.unpriced:
                unpriced += use.total.unpriced
                models.add(origin.model)
    return ModelSpending(cost, unpriced, tuple(sorted(models)))


def unpriced_warning(budget: StoredBudget, spending: ModelSpending) -> str:
    """Return a warning that a budget leaves out unpriced use, or "" if it leaves out none."""
    if not spending.unpriced:
        return ""
    responses = f"{spending.unpriced:,} response{'' if spending.unpriced == 1 else 's'}"
    scope = f" on {budget.scope}" if budget.scope else ""
    return (
        f"The budget for {budget.subject}{scope} may be overspent already. It leaves out "
        f"{responses} of this {budget.period}, because no price is known for "
        f"{', '.join(spending.unpriced_models)}. Upgrade the package genai-prices, or set input "
        f'and output under [prices."{spending.unpriced_models[0]}"] in your own ambit.toml.'
    )


def unpriced_warnings(workspace: Workspace, view: View, budgets: Iterable[Budget]) -> Iterator[str]:
    """Yield a warning for each of these budgets that leaves out unpriced use."""
    wanted = {(each.subject, each.scope) for each in budgets if may_cover_models(each.subject)}
    if not wanted:
        return
    with workspace.database.reading() as connection:
        for budget in load_budgets(connection, workspace.host):
            if (budget.subject, budget.scope) in wanted:
                start, _ = period_around(budget.period, datetime.now(UTC))
                spending = model_spending(connection, workspace, view, budget, start)
                if spending.unpriced:
                    yield unpriced_warning(budget, spending)


def _covered_models(view: View, subject: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each model and provider that is the subject or supplies it."""
    kind, _, name = subject.partition(":")
    if kind in _MODEL_KINDS:
        yield kind, name  # The subject counts even if no config names it any longer.
    for entry in view.entries.values():
        if entry.kind in _MODEL_KINDS and subject in (entry.id, *entry.provides):
            yield from ((entry.kind, name) for name in (entry.name, *entry.names))
