"""The map's routes under /api.

Each route makes one SDK call. None of them adds an entry, applies a proposal or runs anything.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import attrs
import msgspec

from ambit_cli.text.style import count
from ambit_core import Ambit, AmbitError, ProposalError, known_servers

if TYPE_CHECKING:
    from ambit_core import results

_PAGE_SIZE = 50
_MOST_DECIDED_AT_ONCE = 50


class ReadQuery(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The query string of a GET route. Each route uses only some of its fields."""

    runtime: str | None = None
    id: str = ""
    text: str = ""
    by: str = "day"
    since: str = "30d"
    page: str = "0"

    @property
    def offset(self) -> int:
        """How many records come before the page that was asked for."""
        if not (self.page.isascii() and self.page.isdecimal() and len(self.page) < 8):
            raise AmbitError("A page is a whole number.")
        return int(self.page) * _PAGE_SIZE


class _DecisionRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The body of a request to approve or reject proposals."""

    shown: dict[str, str]
    """Each proposal's id, with its hash as it was when the person read it."""
    why: str = ""

    def ids(self) -> list[str]:
        if not 0 < len(self.shown) <= _MOST_DECIDED_AT_ONCE:
            raise AmbitError(f"Decide from 1 to {_MOST_DECIDED_AT_ONCE} proposals at a time.")
        return list(self.shown)

    def require_unchanged(self, proposals: Sequence[results.ProposalView]) -> None:
        for each in proposals:
            if self.shown.get(each.id) != each.hash:
                raise ProposalError(f"{each.id} has changed since it was shown. Read it again.")


class _SwitchRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The body of a request to switch a server on or off."""

    server: str
    runtime: str
    on: bool


@attrs.frozen
class _Mark:
    """A short, coloured label that the map draws on one capability."""

    label: str
    tone: Literal["good", "warn", "bad"]


@attrs.frozen
class _Overlay:
    """A report as the map draws it: one sentence, and a label for each capability's id."""

    summary: str
    marks: dict[str, _Mark]


def _attention_overlay(report: results.Attention) -> _Overlay:
    if not report.calls:
        return _Overlay("No tool call is on record yet. `ambit connect --ledger` records them.", {})
    totals = {each.key: each.counts.total for each in report.by_capability}
    most = max(totals.values(), default=0)
    marks = {
        key: _Mark(count(total, "interruption"), "bad" if total * 2 > most else "warn")
        for key, total in totals.items()
    }
    return _Overlay(f"You were interrupted {count(report.counts.total, 'time')} in 30 days.", marks)


def _authority_overlay(report: results.Authority) -> _Overlay:
    verdicts: dict[str, Counter[str]] = {}
    for action in report.actions:
        if action.capability and action.reached:
            verdicts.setdefault(action.capability, Counter())[action.verdict] += 1
    total = sum(verdicts.values(), Counter[str]())
    summary = (
        f"Actions within reach: {total['yes']} unasked, {total['ask']} after asking you, "
        f"{total['no']} forbidden."
    )
    return _Overlay(summary, {key: _strictest_mark(counts) for key, counts in verdicts.items()})


def _strictest_mark(verdicts: Counter[str]) -> _Mark:
    if verdicts["no"]:
        return _Mark(f"{verdicts['no']} of {verdicts.total()} forbidden", "bad")
    if verdicts["ask"]:
        return _Mark(f"asks on {verdicts['ask']} of {verdicts.total()}", "warn")
    return _Mark("runs unasked", "good")


def _usage(ambit: Ambit, query: ReadQuery) -> object:
    by: Any = query.by  # The ledger rejects a grouping that it does not know.
    return ambit.ledger.usage(by, since=query.since or None, runtime=query.runtime)


def _approve(ambit: Ambit, request: _DecisionRequest) -> object:
    def consent(proposals: Sequence[results.ProposalView], _grants: Sequence[str]) -> None:
        request.require_unchanged(proposals)
        for each in proposals:
            if each.kind == "guideline":
                advice = f"In a terminal: ambit approve {each.id}"
                raise ProposalError(f"This would apply at once. {advice}")

    return ambit.approve(*request.ids(), consent=consent)


def _reject(ambit: Ambit, request: _DecisionRequest) -> object:
    request.require_unchanged([ambit.proposal(each) for each in request.ids()])
    return ambit.reject(*request.ids(), why=request.why)


def _switch(ambit: Ambit, request: _SwitchRequest) -> object:
    return ambit.switch(request.server, runtime=request.runtime, on=request.on)


READS: dict[str, Callable[[Ambit, ReadQuery], object]] = {
    "scene": lambda ambit, q: ambit.scene(runtime=q.runtime),
    "why": lambda ambit, q: ambit.why(q.id, runtime=q.runtime),
    "impact": lambda ambit, q: ambit.impact(q.id, runtime=q.runtime),
    "goal": lambda ambit, q: ambit.goal(q.id, simulate=True, runtime=q.runtime),
    "timeline": lambda ambit, _: ambit.timeline(),
    "lens/attention": lambda ambit, q: _attention_overlay(
        ambit.ledger.attention(runtime=q.runtime)
    ),
    "lens/authority": lambda ambit, q: _authority_overlay(ambit.authority(runtime=q.runtime)),
    "setup": lambda ambit, _: ambit.setup(),
    "checks": lambda ambit, _: ambit.check_history(),
    "weights": lambda ambit, _: ambit.weigh(probe=False),
    "credentials": lambda ambit, _: ambit.credentials(),
    "briefing": lambda ambit, q: ambit.briefing(runtime=q.runtime),
    "usage": _usage,
    "attention": lambda ambit, q: ambit.ledger.attention(since=q.since or None),
    "opportunities": lambda ambit, _: ambit.ledger.opportunities(),
    "authority": lambda ambit, _: ambit.authority(),
    "history": lambda ambit, q: ambit.history(q.since or None),
    "proposals": lambda ambit, _: ambit.proposals(),
    "audit": lambda ambit, q: ambit.audit(q.text, limit=_PAGE_SIZE, offset=q.offset),
    "guidelines": lambda ambit, q: ambit.guidelines.drawing(q.text or None, with_rules=True),
    "guidelines/explain": lambda ambit, q: ambit.guidelines.explain(q.text, with_rules=True),
    "guidelines/document": lambda ambit, q: ambit.guidelines.documents(q.id, with_rules=True),
    "offers": lambda _ambit, _: {"servers": known_servers()},
}
"""The handler of each GET route, by its path below /api."""

WRITES: dict[str, tuple[type, Callable[[Ambit, Any], object]]] = {
    "approve": (_DecisionRequest, _approve),
    "reject": (_DecisionRequest, _reject),
    "switch": (_SwitchRequest, _switch),
}
"""The type of the body and the handler of each POST route that a read-only map refuses."""
