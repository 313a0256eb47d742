"""Judge one call of a program's tool: decide it, settle its approval and count its spend."""

from __future__ import annotations

import inspect
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

import attrs

from ambit_core import results
from ambit_core._base.errors import AmbitError
from ambit_core.policy.decide import budgets_for, decide, subjects_of
from ambit_core.policy.model import ActionRequest, Decision, Policy
from ambit_core.policy.reasons import without_secrets
from ambit_core.policy.requests import call_site
from ambit_gate.policy_sources import ProgramPolicySource, UserPolicySource
from ambit_gate.program_policy import UNREGISTERED, stricter
from ambit_gate.tools import Tool, UnreadableCallError

Stage = Literal["check", "challenge", "require"]

_LOG = logging.getLogger("ambit_gate")


@attrs.frozen
class Caller:
    """Who makes a call, and what else an approval of it is bound to."""

    actor: str | None = None
    run: str | None = None
    """The thread or run of an agent framework, which stands in for an actor that is not known."""
    binding: Mapping[str, Any] = attrs.field(factory=dict)

    def __attrs_post_init__(self) -> None:
        actor = self.actor
        if not (
            actor is None or (isinstance(actor, str) and actor.strip() and actor.isprintable())
        ):
            raise AmbitError(f"An actor is a name in a string, and not {actor!r}.")


_NOBODY = Caller()
_caller = ContextVar("ambit_gate_caller", default=_NOBODY)


@contextmanager
def calling_as(caller: Caller) -> Iterator[None]:
    """Set the caller of the calls that name no actor.

    Adapters use this, so that they also work with a subclass of `Gate` whose methods take no actor.
    """
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def caller_for(actor: str | None) -> Caller:
    """Return the caller of a call that was given this `actor`."""
    return _caller.get() if actor is None else Caller(actor)


def refusal_of(name: str, error: UnreadableCallError) -> Decision:
    """Return the decision on a call whose target, spend, actor or object cannot be read."""
    if error.__cause__:
        _LOG.error("%s is refused: %s.", name, error, exc_info=error.__cause__)
    rule = "a spend must be known" if "spend" in str(error) else "a call must be readable"
    return Decision("no", f"{name} is refused: {error}.", rule)


@attrs.frozen
class Judge:
    """The part of a `Gate` that gives verdicts."""

    source: ProgramPolicySource | UserPolicySource
    actor: str | None
    """The name of the program itself. Its grants hold for every call, whoever makes it."""
    on_ask: Callable[[results.ProposalView], object] | None

    def judge(
        self,
        name: str,
        tool: Tool | None,
        arguments: Mapping[str, Any],
        caller: Caller,
        stage: Stage,
    ) -> Decision:
        """Return the decision on a call. What it may change besides depends on the `stage`."""
        source, now = self.source, time.time()
        rules = source.rules()
        site = call_site(rules, source.folder, source.home, source.project)
        try:
            found = tool.requests(arguments, rules, site) if tool else None
        except UnreadableCallError as error:
            return refusal_of(name, error)
        requests = [ActionRequest(UNREGISTERED + name)] if found is None else found
        requests = [self._completed(request, caller) for request in requests]
        policy = self._narrowed(rules.policy, tool, requests, caller)
        current = source.with_spent(policy) if policy.budgets else policy
        decision = self._worded(decide(current, requests, now=now), arguments)
        is_charged = stage == "require" and policy.budgets and requests[0].spend
        if decision.verdict == "yes" and is_charged:
            counted = source.spend(policy, requests)
            return self._worded(counted, arguments) if counted.verdict == "no" else decision
        if decision.verdict != "ask" or stage == "check":
            return decision

        from ambit_core.control.call_approvals import ExactCall, asks_in, resolve_approval

        binding = dict(caller.binding)
        if caller.actor:
            binding["program"] = self.actor
        elif caller.run:
            binding["run"] = caller.run
        program = self.actor or "the program"
        call = ExactCall(
            caller.actor or program,
            name,
            arguments,
            asks_in(current, requests, now),
            binding=binding,
            # A run that paused under the first release goes on with the approval that it got.
            unbound_actor=program if caller.run else None,
        )
        drafts: list[results.ProposalView] = []
        with source.charging(policy if is_charged else Policy(), requests) as (service, charge):
            decision = resolve_approval(
                service,
                call,
                decision,
                spending=stage == "require",
                charge=charge if is_charged else None,
                on_draft=drafts.append if self.on_ask else None,
            )
        for draft in drafts:
            self._announce(draft)
        if isinstance(source, ProgramPolicySource) and decision.verdict == "ask":
            return decision._replace(change=f"A person can approve {decision.proposal}.")
        is_over_budget = decision.verdict == "no" and not decision.proposal
        return self._worded(decision, arguments) if is_over_budget else decision

    def _completed(self, request: ActionRequest, caller: Caller) -> ActionRequest:
        """Return the request with its actor, and with the patterns that it falls under."""
        actor, more = caller.actor or self.actor, self.source.also_under(request.action or "")
        if not (actor or more):
            return request
        return request._replace(actor=actor, capabilities=(*request.capabilities, *more))

    def _narrowed(
        self, policy: Policy, tool: Tool | None, requests: Sequence[ActionRequest], caller: Caller
    ) -> Policy:
        """Return the policy as it holds for one call, with only the rules that can bear on it."""
        subjects = {subject for each in requests for subject in subjects_of(policy, each)}
        grants = [grant for grant in policy.grants if grant.subject in subjects]
        covering = [budget for each in requests for budget in budgets_for(policy, each)]
        defaults = policy.defaults
        if caller.actor and self.actor:
            grants = [g._replace(actor=None) if g.actor == self.actor else g for g in grants]
        if tool is None:  # No pattern lets a tool that nobody has described run unasked.
            grants = [g for g in grants if g.mode != "autonomous" or "*" not in g.subject]
        elif tool.action:
            # A scope that no shell line could match may well be one of this tool's own targets.
            grants = [g._replace(is_unclear=False) if g.is_unclear else g for g in grants]
            if tool.default and tool.action not in self.source.own_defaults:
                mode = stricter(tool.default, defaults.get(tool.action, tool.default))
                defaults = {tool.action: mode}
        return policy._replace(grants=grants, budgets=covering, defaults=defaults)

    def _worded(self, decision: Decision, arguments: Mapping[str, Any]) -> Decision:
        decision = without_secrets(decision, arguments)
        if isinstance(self.source, ProgramPolicySource):
            return decision._replace(change="Change the gate's Policy.")
        return decision

    def _announce(self, draft: results.ProposalView) -> None:
        """Call `on_ask`. If it fails, the proposal is still stored and `pending` lists it."""
        try:
            with calling_as(_NOBODY):
                if self.on_ask and inspect.isawaitable(result := self.on_ask(draft)):
                    from ambit_gate.threads import wait_for

                    wait_for(result)
        except Exception:
            _LOG.exception("on_ask failed for %s, which still waits for a person.", draft.id)
