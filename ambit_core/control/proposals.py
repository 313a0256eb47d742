"""Proposals: their states, their content, how they are shown, and the service that signs them.

An embedded gate uses this module with no workspace, so it must not import one at run time.
"""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

import attrs
import cattrs

from ambit_core._base.errors import ProposalError, UnknownIdError
from ambit_core._base.inventory import Declaration
from ambit_core._base.locations import EMBEDDED_HOST
from ambit_core._base.redaction import redact, redact_value
from ambit_core._base.signing import Keyring
from ambit_core.runtimes.editing.model import Patch, patch_lines
from ambit_core.store import audit
from ambit_core.store.database import Connection, Database
from ambit_core.store.proposals import (
    Kind,
    Proposal,
    State,
    add_proposal,
    is_spent,
    load_proposals,
    mark_spent,
    save_proposal,
)

if TYPE_CHECKING:
    from ambit_core.workspace.state import Workspace


APPROVAL_LIFETIME = timedelta(hours=24)

_MAX_RELATED = 5
_MAX_FINISHED = 100
_WAITING = ("draft", "approved")

ProposalEvent = Literal["approve", "reject", "apply", "roll back"]

TRANSITIONS: dict[tuple[State, ProposalEvent], State] = {
    ("draft", "approve"): "approved",
    ("draft", "reject"): "rejected",
    ("approved", "approve"): "approved",  # An approval that has expired can be given again.
    ("approved", "reject"): "rejected",
    ("approved", "apply"): "applied",
    ("applied", "roll back"): "rolled_back",
}
"""The state that each event moves a proposal to. Any step that is not listed is refused."""


def next_state(proposal: Proposal, event: ProposalEvent) -> State:
    """Return the state that `event` moves a proposal to, or raise `ProposalError` if it cannot."""
    if state := TRANSITIONS.get((proposal.state, event)):
        return state
    current = {"draft": "a draft", "rolled_back": "rolled back"}.get(proposal.state, proposal.state)
    message = f"Cannot {event} {proposal.id}: it is {current}."
    if (proposal.state, event) == ("draft", "apply"):
        message += f" A person must first run: ambit approve {proposal.id}"
    raise ProposalError(message)


@attrs.frozen
class ProposalService:
    """The steps in the life of one host's proposals: drafting, approving, rejecting and spending.

    Each method works inside the caller's transaction. Drafts and decisions are audited.
    """

    database: Database
    keys: Keyring
    host: str
    project: str
    allows_self_approval: bool = True
    """Whether the actor of a call may be the one who approves it."""

    @classmethod
    def of(cls, workspace: "Workspace") -> "ProposalService":
        """Return the service for a workspace's store, keys, host and project."""
        return cls(workspace.database, workspace.keyring, workspace.host, workspace.project.project)

    def audit(
        self, connection: Connection, kind: str, subject: str, summary: str, actor: str = ""
    ) -> None:
        """Add a record to the audit trail."""
        audit.append(connection, self.host, self.keys, kind, subject, summary, actor)

    def get(self, connection: Connection, proposal_id: str) -> Proposal:
        """Return the proposal with this id, or raise `UnknownIdError`."""
        if found := load_proposals(connection, self.host, id=[proposal_id]):
            return found[0]
        # In a service, a suggestion could be the id of another user's proposal.
        others = () if self.host == EMBEDDED_HOST else load_proposals(connection, self.host)
        known = [each.id for each in others]
        raise UnknownIdError.among(f"There is no proposal {proposal_id!r}.", proposal_id, known)

    def draft(
        self,
        connection: Connection,
        kind: Literal["change", "call"],
        topic: str,
        title: str,
        content: Mapping[str, Any],
        by: str,
    ) -> Proposal:
        """Store and return a new draft, or return an equal proposal that is still waiting."""
        for earlier in load_proposals(connection, self.host, topic=[topic], state=_WAITING):
            if (earlier.project, earlier.title, earlier.content) == (self.project, title, content):
                return earlier
        proposal_id = f"p-{secrets.token_hex(5)}"
        proposal = Proposal(
            proposal_id, self.host, self.project, datetime.now(UTC), kind, topic, title, content
        )
        self.add(connection, proposal, by)
        return proposal

    def add(self, connection: Connection, proposal: Proposal, by: str = "") -> None:
        """Store a new proposal, and audit that it was drafted."""
        add_proposal(connection, proposal)
        self.audit(connection, "proposal", proposal.id, f"drafted: {proposal.title}", by)

    def approve(
        self, connection: Connection, proposal_id: str, by: str, shown: str | None
    ) -> Proposal:
        """Sign an approval. If `shown` is given, it must be the proposal's current hash."""
        proposal, now = self.get(connection, proposal_id), datetime.now(UTC)
        if shown not in (None, proposal.hash):
            raise ProposalError(
                f"{proposal_id} has changed since it was shown, so it was not approved."
            )
        approval = self.keys.approve(proposal.id, proposal.hash, by, now + APPROVAL_LIFETIME)
        state = next_state(proposal, "approve")
        proposal = attrs.evolve(
            proposal, state=state, approval=approval, decided_by=by, decided_at=now
        )
        save_proposal(connection, proposal)
        self.audit(connection, "approval", proposal.id, f"approved: {proposal.title}", by)
        return proposal

    def reject(self, connection: Connection, proposal_id: str, by: str, why: str) -> Proposal:
        """Reject a proposal, and void any approval that it has."""
        proposal = self.get(connection, proposal_id)
        state, now = next_state(proposal, "reject"), datetime.now(UTC)
        if proposal.approval and not is_spent(connection, proposal.approval.nonce):
            mark_spent(connection, self.host, proposal.approval.nonce)
        proposal = attrs.evolve(
            proposal, state=state, approval=None, decided_by=by, decided_at=now, note=why
        )
        save_proposal(connection, proposal)
        summary = f"rejected: {proposal.title} ({why})" if why else f"rejected: {proposal.title}"
        self.audit(connection, "approval", proposal.id, summary, by)
        return proposal

    def void_reason(self, connection: Connection, proposal: Proposal) -> str | None:
        """Return the reason why a proposal's approval cannot be spent, or None if it can."""
        approval = proposal.approval
        if proposal.state != "approved" or approval is None:
            return "it is not approved"
        is_genuine = self.keys.has_signed(proposal.id, proposal.hash, approval)
        if not is_genuine or approval.approver != proposal.decided_by:
            return "it was edited after approval, or the key has changed"
        if is_spent(connection, approval.nonce):
            return "its approval has been used"
        return "its approval has expired" if datetime.now(UTC) >= approval.expiry else None

    def spend(self, connection: Connection, proposal: Proposal) -> Proposal:
        """Use up a proposal's approval, and return the proposal as applied for the caller to save.

        The caller must hold a write transaction, which is what lets only one process succeed.
        """
        state = next_state(proposal, "apply")
        if fault := self.void_reason(connection, proposal):
            raise ProposalError(
                f"Cannot apply {proposal.id}: {fault}. Run: ambit approve {proposal.id}"
            )
        assert proposal.approval
        mark_spent(connection, self.host, proposal.approval.nonce)
        return attrs.evolve(proposal, state=state)

    def renewed(self, proposal: Proposal) -> Proposal:
        """Return a proposal with a new approval, which expires when its spent one does."""
        assert proposal.approval
        approver, expiry = proposal.approval.approver, proposal.approval.expiry
        approval = self.keys.approve(proposal.id, proposal.hash, approver, expiry)
        return attrs.evolve(proposal, approval=approval)


@attrs.frozen
class RuntimeChange:
    """A proposed change, as it would be made in one runtime."""

    runtime: str
    patches: tuple[Patch, ...]
    by_hand: tuple[str, ...]
    variables: tuple[str, ...]
    notes: tuple[str, ...]
    expects: Mapping[str, str]
    """The `declaration_state` of each touched or copied declaration, when the draft was made."""
    checks: tuple[str, ...]
    """The ids of the declarations that must pass their check after the change."""
    needs_leave: tuple[str, ...] = ()
    """The capabilities and entries that must not be forbidden to this runtime."""
    takes_away: tuple[str, ...] | None = None
    """The declarations that it removes or switches off. Older proposals hold None."""
    retries: tuple[str, ...] = ()
    """The declarations that were down before. They are checked, but a failure undoes nothing."""

    def diff(self) -> tuple[str, ...]:
        """Return the edits as lines that start with `@` (a file), `+` or `-`."""
        by_file: dict[str, list[str]] = {}
        for heading, *edits in map(patch_lines, self.patches):
            by_file.setdefault(heading, [heading]).extend(edits)
        return tuple(line for lines in by_file.values() for line in lines)


@attrs.frozen
class ChangeContent:
    """The content of a proposal to change configs. All of it is signed, and none of it is secret.

    The names of the fields here and in `RuntimeChange` are stored, so they must not change.
    """

    steps: tuple[str, ...]
    unlocks: tuple[str, ...]
    loses: tuple[str, ...]
    minutes: int
    costs: tuple[str, ...]
    irreversible: tuple[str, ...]
    needs_leave: tuple[str, ...]
    """The capabilities and entries that must not be forbidden when the change is applied."""
    variants: tuple[RuntimeChange, ...]
    """The change for each runtime."""
    is_joint: bool = False
    """Whether all the variants are applied together. If not, they are alternatives to the first."""

    def changes_in(self, runtimes: Sequence[str]) -> tuple[RuntimeChange, ...]:
        """Return the changes for these runtimes or, with none, those that are made by default."""
        if runtimes:
            return tuple(each for each in self.variants if each.runtime in runtimes)
        return self.variants if self.is_joint else self.variants[:1]


def combined(changes: Sequence[RuntimeChange]) -> RuntimeChange:
    """Return changes as one, under the first one's runtime.

    Runtimes may share a file, so a patch that several changes hold is made once.
    """
    patches: list[Patch] = []
    for change in changes:
        patches += [patch for patch in change.patches if patch not in patches]
    return RuntimeChange(
        changes[0].runtime,
        patches=tuple(patches),
        by_hand=distinct(each.by_hand for each in changes),
        variables=distinct(each.variables for each in changes),
        notes=distinct(each.notes for each in changes),
        expects={name: state for each in changes for name, state in each.expects.items()},
        checks=distinct(each.checks for each in changes),
        needs_leave=distinct(each.needs_leave for each in changes),
        takes_away=distinct(map(_taken_away, changes)),
        retries=distinct(each.retries for each in changes),
    )


def _taken_away(change: RuntimeChange) -> Iterable[str]:
    if change.takes_away is None:  # An older proposal with nothing to check switched servers off.
        return () if change.checks else change.expects
    return change.takes_away


def distinct(lists: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """Return the texts of all the lists in order, each once."""
    return tuple(dict.fromkeys(text for texts in lists for text in texts))


def applied_runtimes(proposal: Proposal) -> tuple[str, ...]:
    """Return the runtimes in which a proposal's change was made, or none if it has not been."""
    if not proposal.undo:
        return ()
    return tuple(proposal.undo.get("runtimes") or [proposal.undo["runtime"]])


def declaration_state(declaration: Declaration | None) -> str:
    """Return a text that changes when a declaration is added, removed, edited or switched."""
    return f"{declaration.fingerprint} {declaration.enabled}" if declaration else "absent"


def content_as_json(content: ChangeContent) -> Any:
    """Return the content as the plain JSON values that the store gives back."""
    return json.loads(json.dumps(cattrs.unstructure(content)))


def content_of(proposal: Proposal) -> ChangeContent:
    """Return the content of a proposal to change configs. Other kinds raise `ProposalError`."""
    if proposal.kind == "guideline":
        raise ProposalError(f"{proposal.id} changes guidelines, which its approval alone does.")
    if proposal.kind == "call":
        raise ProposalError(
            f"{proposal.id} changes no config. Once it is approved, make its call again."
        )
    try:
        return cattrs.structure(proposal.content, ChangeContent)
    except (cattrs.BaseValidationError, TypeError):
        raise ProposalError(f"{proposal.id} is damaged. Reject it, and propose it again.") from None


@attrs.frozen
class PastDecision:
    """A person's decision on another proposal about the same thing."""

    id: str
    title: str
    state: State
    by: str | None
    """The name of the person who decided."""
    at: datetime | None
    """When the decision was made."""
    note: str
    """The reason for a rejection, or the outcome of applying the proposal."""


@attrs.frozen
class Alternative:
    """A proposed change, as `apply --to` would make it in another runtime."""

    runtime: str
    diff: tuple[str, ...]
    """The edits, as lines that start with `@` (a file), `+` or `-`."""
    variables: tuple[str, ...]
    """The environment variables that the person must set for the change to work."""
    by_hand: tuple[str, ...]
    """The steps that the person must take, because no edit to a config can."""
    notes: tuple[str, ...]


@attrs.frozen
class ProposalView:
    """A proposal, as it is shown to the person who decides on it."""

    id: str
    kind: Kind
    """Whether the proposal changes configs, lets one call through, or changes guidelines."""
    state: State
    title: str
    hash: str
    """A hash of the proposal's whole content. An approval is bound to it."""
    project: str
    """The folder of the project in which the proposal was drafted."""
    drafted_at: datetime
    decided_by: str | None
    """The name of the person who approved or rejected it, or None if nobody has."""
    note: str
    """The reason for a rejection, or the outcome of applying the proposal."""
    expires: datetime | None
    """When the approval expires, or None if there is no approval that can be used."""
    void: str | None
    """The reason why the proposal's approval can no longer be used, or None."""
    related: tuple[PastDecision, ...]
    """The decisions on up to five other proposals about the same thing, newest first."""
    steps: tuple[str, ...] = ()
    """What the proposal does, in words. For a call, these lines show its arguments."""
    diff: tuple[str, ...] = ()
    """The edits, as lines that start with `@` (a file), `+` or `-`, with no context lines."""
    runtime: str | None = None
    """The first of `runtimes`, or the actor who makes the call."""
    runtimes: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """The runtimes whose configs change. They are changed together, and undone together."""
    other_runtimes: tuple[str, ...] = ()
    """The runtimes in which `apply --to` can make the change instead."""
    alternatives: tuple[Alternative, ...] = ()
    """The change for each of `other_runtimes`. One approval covers them all."""
    unlocks: tuple[str, ...] = ()
    """The ids of the capabilities that the change would gain."""
    loses: tuple[str, ...] = ()
    """The ids of the capabilities that the change would lose."""
    minutes: int | None = None
    """The estimated time that the setup takes, or None if the proposal changes no config."""
    costs: tuple[str, ...] = ()
    """What each added server costs to use, in words."""
    irreversible: tuple[str, ...] = ()
    """The effects that a rollback would not undo, in words."""
    variables: tuple[str, ...] = ()
    """The environment variables that the person must set for the change to work."""
    by_hand: tuple[str, ...] = ()
    """The steps that the person must take, because no edit to a config can."""
    notes: tuple[str, ...] = ()
    actor: str | None = None
    """The user, program or runtime that makes the call, or None if the proposal is not a call."""


@attrs.frozen
class Proposals:
    """The proposals that were listed, approved or rejected."""

    proposals: tuple[ProposalView, ...]
    """The proposals. A listing has the newest first."""


def list_proposals(service: ProposalService, *, pending: bool) -> list[ProposalView]:
    """List the waiting proposals and, unless `pending`, the latest finished ones."""
    with service.database.reading() as connection:
        found = load_proposals(connection, service.host, state=_WAITING)
        if not pending:
            every = load_proposals(connection, service.host)
            found += [each for each in every if each.state not in _WAITING][:_MAX_FINISHED]
        return [view_of(service, connection, each) for each in found]


def show_proposal(service: ProposalService, proposal_id: str) -> ProposalView:
    """Return the stored proposal with this id as it is shown, or raise `UnknownIdError`."""
    with service.database.reading() as connection:
        return view_of(service, connection, service.get(connection, proposal_id))


def view_of(service: ProposalService, connection: Connection, proposal: Proposal) -> ProposalView:
    """Return a proposal as it is shown to a person."""
    alike = load_proposals(connection, service.host, topic=[proposal.topic])
    decided = [each for each in alike if each.id != proposal.id and each.decided_by]
    void = service.void_reason(connection, proposal) if proposal.state == "approved" else None
    is_usable = proposal.state == "approved" and not void
    view = ProposalView(
        proposal.id,
        proposal.kind,
        proposal.state,
        _shown_title(proposal),
        proposal.hash,
        proposal.project,
        drafted_at=proposal.at,
        decided_by=proposal.decided_by,
        note=proposal.note,
        expires=proposal.approval.expiry if proposal.approval and is_usable else None,
        void=void,
        related=tuple(
            PastDecision(p.id, _shown_title(p), p.state, p.decided_by, p.decided_at, p.note)
            for p in decided[:_MAX_RELATED]
        ),
    )
    if proposal.kind == "guideline":
        content = proposal.content
        return attrs.evolve(view, steps=tuple(content["steps"]), diff=tuple(content["diff"]))
    return _with_call(view, proposal) if proposal.kind == "call" else _with_change(view, proposal)


def _shown_title(proposal: Proposal) -> str:
    return redact(proposal.title, keep_ids=True)  # An earlier release may have stored a secret.


def _with_call(view: ProposalView, proposal: Proposal) -> ProposalView:
    call = proposal.content
    asks = (f"{each['action']} {each['target'] or ''}".strip() for each in call["asks"])
    steps = [f"Let {call['actor']} call {call['tool']} once, with:"]
    steps += [f"{name}: {redact_value(name, value)}" for name, value in call["arguments"].items()]
    steps += [f"Only for this {name}: {each}" for name, each in call.get("binding", {}).items()]
    irreversible = f"Ambit cannot undo what the call does: {', '.join(asks) or call['tool']}."
    actor = call["actor"]
    return attrs.evolve(
        view, steps=tuple(steps), runtime=actor, actor=actor, irreversible=(irreversible,)
    )


def _with_change(view: ProposalView, proposal: Proposal) -> ProposalView:
    content = content_of(proposal)
    applied_to = applied_runtimes(proposal)
    changes = content.changes_in(applied_to)
    variant = combined(changes)
    others = () if applied_to else content.variants[len(changes) :]
    return attrs.evolve(
        view,
        steps=content.steps,
        diff=variant.diff(),
        runtime=variant.runtime,
        runtimes=tuple(each.runtime for each in changes),
        other_runtimes=tuple(each.runtime for each in others),
        alternatives=tuple(
            Alternative(each.runtime, each.diff(), each.variables, each.by_hand, each.notes)
            for each in others
        ),
        unlocks=content.unlocks,
        loses=content.loses,
        minutes=content.minutes,
        costs=content.costs,
        irreversible=content.irreversible,
        variables=variant.variables,
        by_hand=variant.by_hand,
        notes=variant.notes,
    )
