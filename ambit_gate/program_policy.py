"""Check the `Policy` that a program gives its gate, and fit it to the tools that it registers.

A rule that matches nothing would be void without a word. So one that cannot be understood is an
error, and one that restricts a misspelt subject holds for what it resembles, with a warning.
"""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.modes import MODES, PERIODS, Mode
from ambit_core._base.wildcards import matches_wildcard
from ambit_core.policy.calls import OPAQUE
from ambit_core.policy.decide import subjects_of
from ambit_core.policy.model import Budget, Grant, Policy, epoch_seconds
from ambit_core.policy.scopes import is_about_paths
from ambit_gate.tools import Tool, request_for_action

UNREGISTERED = "unregistered."
"""What stands before the name of a tool that is not registered, to make its action."""

_CLOSE_ENOUGH = 0.8


def check_mode(mode: object) -> None:
    """Raise `AmbitError` if `mode` is not one that a grant or a default can have."""
    if mode not in MODES:
        raise AmbitError(f"There is no mode {mode!r}; there are {', '.join(MODES)}.")


def bare(subject: str) -> str:
    """Return an action or a capability without the `act:` or `combo:` that may stand before it."""
    return subject.removeprefix("act:").removeprefix("combo:")


def checked(policy: Policy) -> Policy:
    """Return a copy of the policy with plain numbers for amounts and times.

    Raises:
        AmbitError: A part of the policy cannot be understood.
    """
    if not isinstance(policy, Policy):
        raise AmbitError(f"A gate takes a Policy, and not a {type(policy).__name__}.")
    for mode in policy.defaults.values():
        check_mode(mode)
    return policy._replace(
        grants=list(map(_checked_grant, policy.grants)),
        budgets=list(map(_checked_budget, policy.budgets)),
        defaults={action.removeprefix("act:"): mode for action, mode in policy.defaults.items()},
        owners=dict(policy.owners),
    )


def _checked_grant(grant: Grant) -> Grant:
    _check_texts(grant, Grant, "subject", "scope", "actor")
    check_mode(grant.mode)
    if grant.mode == "autonomous" and grant.scope == "":
        raise AmbitError(f"The scope of the grant on {grant.subject} is empty. None covers all.")
    if grant.mode == "forbidden" and grant.up_to is not None:
        raise AmbitError(
            f"A forbid takes no `up_to`, or larger spends on {grant.subject} would escape it."
        )
    return grant._replace(
        exceptions=tuple(grant.exceptions),
        expires=_time(grant.expires, "expires"),
        up_to=None if grant.up_to is None else _number(grant.up_to, "up_to"),
        rule=f"the {grant.mode} grant on {grant.subject}"
        if grant.rule == "a grant"
        else grant.rule,
    )


def _checked_budget(budget: Budget) -> Budget:
    _check_texts(budget, Budget, "subject", "scope")
    period = budget.period
    is_span = isinstance(period, timedelta) and period > timedelta(0)
    if not (period is None or period in PERIODS or is_span):
        raise AmbitError(
            f"There is no period {period!r}. Give a positive timedelta, or one of: "
            f"{', '.join(PERIODS)}."
        )
    if period and (budget.spent or budget.resets is not None):
        raise AmbitError(
            "A budget with a `period` keeps count itself, without `spent` or `resets`."
        )
    return budget._replace(
        limit=_number(budget.limit, "limit"),
        spent=_number(budget.spent, "spent"),
        resets=_time(budget.resets, "resets"),
    )


def _check_texts(rule: object, kind: type, *fields: str) -> None:
    if not isinstance(rule, kind):
        raise AmbitError(f"The policy has {rule!r} where it takes a {kind.__name__}.")
    for field in fields:
        value = getattr(rule, field)
        if not (isinstance(value, str) or (value is None and field != "subject")):
            raise AmbitError(f"The {field} of a {kind.__name__} is a string, and not {value!r}.")


def _number(value: object, field: str) -> float:
    if not isinstance(value, int | float | Decimal) or math.isnan(value):
        raise AmbitError(f"`{field}` takes a number, and not {value!r}.")
    return float(value)


def _time(value: Any, field: str) -> float | None:
    if value is None or isinstance(value, datetime):
        return None if value is None else epoch_seconds(value)
    if not isinstance(value, int | float | Decimal) or math.isnan(value):
        raise AmbitError(f"`{field}` takes a datetime or seconds since the epoch, not {value!r}.")
    return float(value)


@attrs.frozen
class FittedPolicy:
    """A program's policy, as it holds for the tools that are registered."""

    policy: Policy
    patterns: tuple[str, ...]
    """The subjects with a `*`. A call of an action that one matches falls under it."""
    aliases: Mapping[str, tuple[str, ...]]
    """The misspelt subjects of budgets that each action is counted under."""
    problems: tuple[str, ...]
    """A sentence for each rule that may not do what its author meant."""

    def also_under(self, action: str) -> tuple[str, ...]:
        """Return the subjects that cover an action besides its own name and its capability."""
        matching = (each for each in self.patterns if matches_wildcard(bare(each), action))
        return (*matching, *self.aliases.get(action, ()))


def fit(own: Policy, curated: Policy, tools: Collection[Tool]) -> FittedPolicy:
    """Lay a program's checked policy over Ambit's defaults, and find what its subjects mean."""
    base = own._replace(
        defaults={**curated.defaults, **own.defaults}, owners={**curated.owners, **own.owners}
    )
    names, problems = _Names(base, curated, tools), []
    defaults = dict(base.defaults)
    for subject, mode in own.defaults.items():
        if mode != "autonomous" and subject not in names.actions:
            meant = names.covered_by(subject) or names.resembled_by(subject)
            problems += names.problem(f"The default for {subject}", subject, is_usual=True)
            for action in meant - own.defaults.keys():
                defaults[action] = stricter(mode, defaults.get(action, mode))
    grants = list(own.grants)
    for grant in own.grants:
        if grant.mode != "autonomous":
            grants += _copies(grant, names, own, defaults)
            problems += names.problem(f"The {grant.mode} grant on {grant.subject}", grant.subject)
    aliases: dict[str, tuple[str, ...]] = {}
    for budget in own.budgets:
        for action in names.resembled_by(budget.subject):
            aliases[action] = (*aliases.get(action, ()), budget.subject)
        problems += names.problem(f"The budget for {budget.subject}", budget.subject)
        problems += _uncounted(budget, names, tools)
    misspelt = {subject for each in aliases.values() for subject in each}
    grants = [each for each in grants if each.subject not in misspelt]
    subjects = dict.fromkeys([g.subject for g in own.grants] + [b.subject for b in own.budgets])
    return FittedPolicy(
        base._replace(grants=grants, defaults=defaults),
        tuple(subject for subject in subjects if "*" in subject),
        aliases,
        tuple(dict.fromkeys(problems)),
    )


def _copies(grant: Grant, names: _Names, own: Policy, defaults: Mapping[str, Mode]) -> list[Grant]:
    """Return a copy of a forbid or confirm for each action that it must name in order to hold."""
    meant = names.resembled_by(grant.subject)
    if "*" in grant.subject:
        # The files that a shell line uses are judged only by grants that name their action.
        meant = meant | set(filter(is_about_paths, names.covered_by(grant.subject)))
    if grant.mode == "confirm":
        # A copy must neither lift a forbidden default, nor outrank a grant that a pattern does not.
        meant = {action for action in meant if defaults.get(action) != "forbidden"}
        if "*" in grant.subject and not grant.scope:
            meant -= {bare(each.subject) for each in own.grants if not (each.scope or each.actor)}
    return [grant._replace(subject=action) for action in sorted(meant)]


def stricter(first: Mode, second: Mode) -> Mode:
    return max(first, second, key=MODES.index)


def _uncounted(budget: Budget, names: _Names, tools: Collection[Tool]) -> Iterator[str]:
    """Yield a sentence if the tools that a budget is plainly for do not say what they spend."""
    actions = names.covered_by(budget.subject) or names.resembled_by(budget.subject)
    under = [tool for tool in tools if tool.action in actions]
    silent = [tool for tool in under if tool.spend is None]
    # A capability also has tools that cost nothing, such as those that read.
    if silent and (len(silent) == len(under) or bare(budget.subject) in actions):
        listed = ", ".join(sorted({tool.name for tool in silent}))
        yield f"The budget for {budget.subject} counts nothing of {listed}, which has no `spend`."


class _Names:
    """The subjects by which a rule can name the actions of a gate's tools."""

    def __init__(self, policy: Policy, curated: Policy, tools: Collection[Tool]) -> None:
        def subjects(action: str) -> Collection[str]:
            return subjects_of(policy, request_for_action(action, policy))

        self.actions = {tool.action for tool in tools if tool.action}
        self._open_ended: tuple[str, ...] = (UNREGISTERED,)
        """How those subjects start whose rest may be any name."""
        if any(tool.action is None for tool in tools):
            self.actions |= {*curated.defaults, OPAQUE}
            self._open_ended += ("tool:",)  # A shell line can run any program.
        self._covered: dict[str, set[str]] = {}
        self._spellings: dict[str, set[str]] = {}
        for action in self.actions:
            for subject in subjects(action):
                self._covered.setdefault(subject, set()).add(action)
            words = action.split(".")
            prefixes = (".".join(words[:length]) for length in range(1, len(words)))
            for spelling in (*map(bare, subjects(action)), *prefixes):
                self._spellings.setdefault(spelling, set()).add(action)
        for tool in tools:
            if tool.action:
                self._spellings.setdefault(tool.name, set()).add(tool.action)
        self._curated = {name for action in curated.defaults for name in subjects(action)}
        self._declared = {name for action in policy.owners for name in subjects(action)}
        self._resembled: dict[str, set[str]] = {}

    def covered_by(self, subject: str) -> set[str]:
        """Return the tools' actions that a subject or a pattern covers as it is written."""
        if "*" in subject:
            return {each for each in self.actions if matches_wildcard(bare(subject), each)}
        return self._covered.get(subject, set())

    def resembled_by(self, subject: str) -> set[str]:
        """Return the actions that a subject may be meant for, if it covers none as written.

        It may be misspelt, or be a tool's name or the first words of an action.
        """
        if subject not in self._resembled:
            found: set[str] = set()
            is_own = subject in self._declared and subject not in self._curated
            if not (is_own or subject.startswith(self._open_ended) or self.covered_by(subject)):
                wanted = bare(subject).removesuffix(".*")
                for spelling, actions in self._spellings.items():
                    are_both_real = subject in self._curated and spelling in self._curated
                    if _resembles(wanted, spelling) and not are_both_real:
                        found |= actions
            self._resembled[subject] = found
        return self._resembled[subject]

    def problem(self, rule: str, subject: str, *, is_usual: bool = False) -> list[str]:
        """Return a sentence if a rule's subject is not a known name, or else nothing.

        With `is_usual`, a subject that resembles nothing may be the action of another gate.
        """
        if meant := ", ".join(sorted(self.resembled_by(subject))):
            return [f"{rule} names no registered action, so it is taken to mean {meant}."]
        is_known = is_usual or subject in self._declared or subject.startswith(self._open_ended)
        if is_known or self.covered_by(subject):
            return []
        return [f"{rule} covers nothing, because no registered tool takes such an action."]


def _resembles(first: str, second: str) -> bool:
    """Return whether two names differ only in case, separators and slips of a letter or so."""
    ones, others = (re.findall(r"[^\W_]+", each.casefold()) for each in (first, second))
    if "".join(ones) == "".join(others):
        return True
    return len(ones) == len(others) and all(map(_is_slip, ones, others))


def _is_slip(one: str, other: str) -> bool:
    if sorted(one) == sorted(other):
        return True
    likeness = difflib.SequenceMatcher(None, one, other).ratio
    return abs(len(one) - len(other)) <= 1 and likeness() >= _CLOSE_ENOUGH
