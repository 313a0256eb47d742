"""Let one exact call through once, after a person approves it.

The call's proposal holds a keyed hash of the call, and a description with its secrets masked. An
embedded gate uses this module with no workspace, so it must not import one.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from types import BuiltinFunctionType, FunctionType
from typing import Any

import attrs

from ambit_core._base.errors import AmbitError, ProposalError
from ambit_core._base.redaction import MAX_SEARCHED_LENGTH, redact_and_cut, redact_value, storable
from ambit_core.control.proposals import ProposalService, ProposalView, view_of
from ambit_core.policy.decide import decide
from ambit_core.policy.model import ActionRequest, Decision, Policy
from ambit_core.store.database import Connection
from ambit_core.store.proposals import Proposal, load_proposals, save_proposal

_BINDING = "binding"
_MAX_TITLE_LENGTH = 80
_SCALARS = (str, bytes, int, float, type)
# For this long, a retry of a rejected call is refused instead of drafting a new proposal.
_REJECTION_LIFETIME = timedelta(minutes=10)


@attrs.frozen
class ExactCall:
    """A tool call that needs approval. An approval covers every field, and the project too."""

    actor: str
    tool: str
    arguments: Mapping[str, Any]
    asks: Sequence[ActionRequest]
    """The call's requests whose verdict is "ask"."""
    folder: str = ""
    """The folder that the call would run in, since a command's effect depends on it."""
    binding: Mapping[str, Any] | None = None
    """What else an embedded gate binds the approval to, such as a run or a method's object."""
    unbound_actor: str | None = None
    """The actor under which the first release, which had no `binding`, approved the same call."""


def asks_in(policy: Policy, requests: Sequence[ActionRequest], now: float) -> list[ActionRequest]:
    """Return the requests whose verdict is "ask"."""
    return [request for request in requests if decide(policy, [request], now=now).verdict == "ask"]


def resolve_approval(
    service: ProposalService,
    call: ExactCall,
    decision: Decision,
    *,
    spending: bool,
    charge: Callable[[Connection], Decision] | None = None,
    on_draft: Callable[[ProposalView], object] | None = None,
) -> Decision:
    """Return the final decision on a call that the policy asks about.

    It is "yes" if a person has approved the call, and "no" if one has just rejected it. Otherwise
    it stays "ask", and names a drafted proposal. With `spending`, a "yes" uses up the approval,
    unless `charge` refuses the call in the same transaction. `on_draft` is given a proposal that
    is new, once it is stored.
    """
    topics = _topics(service, call)
    with service.database.writing() as connection:
        earlier = load_proposals(connection, service.host, topic=topics)
        if rejection := _recent_rejection(earlier):
            return rejection
        candidates = earlier
        if call.unbound_actor:
            unbound = _topics(service, attrs.evolve(call, actor=call.unbound_actor, binding=None))
            found = load_proposals(connection, service.host, topic=unbound, state=["approved"])
            candidates = earlier + [each for each in found if _BINDING not in each.content]
        if approved := next((p for p in candidates if is_usable(service, connection, p)), None):
            if spending:
                if charge and (charged := charge(connection)).verdict == "no":
                    return charged
                save_proposal(connection, service.spend(connection, approved))
                summary = f"let through once: {approved.title}"
                service.audit(connection, "run", approved.id, summary, call.actor)
            rule = f"the approval of {approved.id} by {approved.decided_by}"
            allowed = Decision("yes", f"It may run once, by {rule}.", rule, proposal=approved.id)
            return allowed._replace(action=decision.action, target=decision.target)
        title, content = _title_and_content(call)
        as_released = {key: value for key, value in content.items() if key != _BINDING}
        if any(each.state == "draft" and each.content == as_released for each in earlier):
            content = as_released  # The first release drafted this very call, which still waits.
        draft = service.draft(connection, "call", topics[0], title, content, call.actor)
        is_new = all(each.id != draft.id for each in earlier)
        view = view_of(service, connection, draft) if on_draft and is_new else None
    if on_draft and view:
        on_draft(view)
    change = f"A person can let this exact call through once: ambit approve {draft.id}"
    return decision._replace(change=change, proposal=draft.id)


def is_usable(service: ProposalService, connection: Connection, proposal: Proposal) -> bool:
    """Return whether a call's proposal has an approval that the service accepts."""
    if service.void_reason(connection, proposal):
        return False
    return service.allows_self_approval or not _is_own(proposal, proposal.decided_by or "")


def approve_call(service: ProposalService, proposal_id: str, by: str, shown: str | None) -> None:
    """Sign an approval, unless the service requires an approver other than the call's actor."""
    with service.database.writing() as connection:
        if not service.allows_self_approval and _is_own(service.get(connection, proposal_id), by):
            raise ProposalError(
                f"{proposal_id} must be approved by a named person other than its actor."
            )
        service.approve(connection, proposal_id, by, shown)


def pending_calls(service: ProposalService, actor: str | None) -> list[ProposalView]:
    """Return the proposals of the project's calls that wait for a person, oldest first."""
    waiting = {"kind": ["call"], "project": [service.project], "state": ["draft", "approved"]}
    with service.database.reading() as connection:
        return [
            view_of(service, connection, each)
            for each in reversed(load_proposals(connection, service.host, **waiting))
            if actor in (None, each.content["actor"]) and not is_usable(service, connection, each)
        ]


def _is_own(proposal: Proposal, approver: str) -> bool:
    """Return whether the approver is the actor of a call, or has no name to tell by."""
    actor = proposal.content["actor"] if proposal.kind == "call" else ""
    return approver.strip().casefold() in ("", actor.strip().casefold())


def _topics(service: ProposalService, call: ExactCall) -> list[str]:
    """Return the call's hash under each accepted key."""
    # The targets are hashed too, or a bare `git push` approved on one branch would pass on another.
    targets = sorted({f"{each.action} {each.target}" for each in call.asks})
    fields = [[service.project, call.folder], call.actor, call.tool]
    fields += [_canonical_arguments(call.arguments), targets]
    if call.binding:
        fields.append(_canonical_arguments(call.binding))
    return service.keys.hashes(*fields)


def _recent_rejection(proposals: Sequence[Proposal]) -> Decision | None:
    """Return a refusal if the newest of a call's proposals has just been rejected."""
    latest = proposals[0] if proposals else None
    rejected_at = latest.decided_at if latest and latest.state == "rejected" else None
    if not (latest and rejected_at and datetime.now(UTC) - rejected_at < _REJECTION_LIFETIME):
        return None
    why = f": {latest.note.rstrip('.')}" if latest.note else ""
    reason = f"A person rejected this call ({latest.id}){why}."
    return Decision("no", reason, f"the rejection of {latest.id}", proposal=latest.id)


def _canonical(value: Any) -> Any:
    """Convert any value to JSON so that unequal values stay unequal, as a `repr` may not."""
    if value is None or isinstance(value, _SCALARS):
        return ascii(value)
    if isinstance(value, FunctionType | BuiltinFunctionType):
        return f"{value.__module__}.{value.__qualname__}"
    if isinstance(value, Mapping):
        return {"map": sorted(map(_canonical, value.items()), key=str)}
    if isinstance(value, list | tuple):
        return [_canonical(each) for each in value]
    if isinstance(value, set | frozenset):
        return {"set": sorted(map(_canonical, value), key=str)}
    # The pickle protocol gives all that an object holds: its class, arguments, state and items.
    parts = [list(each) if isinstance(each, Iterator) else each for each in value.__reduce_ex__(2)]
    return {"object": _canonical(parts)}


def _canonical_arguments(arguments: Mapping[str, Any]) -> Any:
    try:
        return _canonical(arguments)
    except (TypeError, ValueError, AttributeError, RecursionError):
        raise AmbitError("This call cannot be approved: an argument is not plain data.") from None


def _title_and_content(call: ExactCall) -> tuple[str, dict[str, Any]]:
    """Return the title and the content of a call's proposal, with secrets masked."""
    arguments = {
        storable(str(name)): _masked_argument(str(name), value)
        for name, value in call.arguments.items()
    }
    asks = [
        {
            "action": each.action or each.entry or next(iter(each.capabilities), ""),
            "target": each.target and redact_and_cut(each.target),
            "tool": each.entry and each.tool and storable(f"{each.entry}/{each.tool}"),
        }
        for each in call.asks
    ]
    content: dict[str, Any] = {
        "actor": call.actor,
        "tool": storable(f"{call.tool} in {call.folder}" if call.folder else call.tool),
        "arguments": arguments,
        "asks": asks,
    }
    if call.binding is not None:
        shown = {name: _masked_argument(name, each) for name, each in call.binding.items() if each}
        content[_BINDING] = shown
    return call_title(call.tool, arguments), content


def call_title(tool: str, masked_arguments: Mapping[str, str]) -> str:
    """Return the title of the proposal for a call."""
    summary = masked_arguments.get("command") or f"{tool} {' '.join(masked_arguments.values())}"
    title = " ".join(summary.split())
    if len(title) > _MAX_TITLE_LENGTH:
        title = title[: _MAX_TITLE_LENGTH - 3] + "..."
    return storable(f"Run once: {title}")


def _masked_argument(name: str, value: Any) -> str:
    try:
        text = (
            value if isinstance(value, str) else json.dumps(value, default=repr, ensure_ascii=False)
        )
    except (TypeError, ValueError):
        text = repr(value)
    if len(text) > MAX_SEARCHED_LENGTH:
        raise AmbitError(
            f"This call cannot be approved: an argument is over {MAX_SEARCHED_LENGTH:,} characters,"
            " too long to show in full. Make it in smaller parts."
        )
    return redact_value(name, text)
