"""List, give and revoke grants. A change that could loosen a verdict needs consent first."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

import attrs

from ambit_core._base.errors import AmbitError, UnknownIdError
from ambit_core._base.modes import MODES, Mode
from ambit_core._base.redaction import redact, storable
from ambit_core._base.times import parse_span
from ambit_core._base.worktrees import Surroundings
from ambit_core.control.grant_reach import (
    GrantReach,
    actors_meant_by,
    no_such_actor,
    runtime_spelled,
    scope_subject,
)
from ambit_core.control.other_hosts import find_host
from ambit_core.control.rules import (
    as_grant,
    effective_rules,
    has_gone,
    resolve_subject,
    save_snapshot,
)
from ambit_core.control.scope_spelling import ScopeReader, lacks_targets, unmatchable
from ambit_core.graph.model import ACTION
from ambit_core.policy.model import ADMINISTER, Grant, epoch_seconds
from ambit_core.policy.scopes import DEFAULT_BRANCH, USUAL_DEFAULTS
from ambit_core.policy.snapshot import forget_last_policies, is_on_a_server
from ambit_core.store.authority import (
    ALL_HOSTS,
    StoredGrant,
    add_grant,
    grants_given,
    revoke_grants,
)
from ambit_core.store.database import Connection
from ambit_core.workspace.state import LOST_GRANTS, Workspace, WorkspaceState
from ambit_core.workspace.views.view import View

PRESET_NOTE, UNATTENDED_NOTE = "protect", "unattended"
"""The notes that mark the grants of `protect`, by which `authority revoke` takes them back."""
_OWN_WORDS = (PRESET_NOTE, UNATTENDED_NOTE, LOST_GRANTS)

Consent = Callable[[Sequence[str]], None]
"""A callback that is given one line for each thing about to be loosened, and raises to refuse."""

_LOG = logging.getLogger("ambit")
_MAX_TTL = timedelta(days=3650)
_MODE_PHRASES = {"autonomous": "runs unasked", "confirm": "asks first", "forbidden": "is forbidden"}


@attrs.frozen
class GrantRow:
    """One grant, from the store or from an ambit.toml file."""

    id: int | None
    """The grant's number, or None if it is written in a file."""
    subject: str
    """The id of the action, capability or entry that the grant is for, or `ENTRY/TOOL`."""
    mode: Mode
    scope: str | None
    """The targets that the grant is limited to, such as `branch:main`, or None for all."""
    actor: str | None
    """The runtime or embedded gate that the grant is limited to, or None for all."""
    expires: datetime | None
    """When the grant ends, or None if it does not."""
    project: str | None
    """The folder of the project that the grant is limited to, or None for all projects."""
    rule: str
    """The name by which verdicts refer to this grant, such as `grant 3`."""
    note: str
    expired: bool
    gone: bool
    """Whether the entry or capability that the grant names is missing from this setup."""
    needs_trust: bool
    """Whether this is a project's grant that loosens nothing until the project is trusted."""
    host: str | None = None
    """The host that the grant was given for, "*" for all, or None if a host gave it to itself."""
    successors: tuple[str, ...] = ()
    """The ids that the grant's server has since it was edited, which the grant covers too."""
    fault: str | None = None
    """Why no call can match the grant as it is written, or None if one can."""


@attrs.frozen
class Grants:
    """The grants that bear on a project, expired ones included."""

    grants: tuple[GrantRow, ...]


@attrs.frozen
class GrantChange:
    """The grants that one call gave or revoked."""

    granted: tuple[GrantRow, ...] = ()
    revoked: tuple[GrantRow, ...] = ()
    outranked_by: tuple[GrantRow, ...] = ()
    """The stricter grants that still decide where a new grant applies."""


def could_loosen(grant: Grant, defaults: Mapping[str, Mode]) -> bool:
    """Tell whether a grant could make any verdict less strict than it is without the grant."""
    lifts_a_forbid = defaults.get(grant.subject.removeprefix(ACTION)) == "forbidden"
    return grant.mode == "autonomous" or (grant.mode == "confirm" and lifts_a_forbid)


def describe_grant(grant: Grant, project: str | None = None, host: str | None = None) -> str:
    """Put a grant into words, such as "git.push is forbidden on branch:main"."""
    until = grant.expires and datetime.fromtimestamp(epoch_seconds(grant.expires), UTC).astimezone()
    parts = (
        f"{grant.subject.removeprefix(ACTION)} {_MODE_PHRASES[grant.mode]}",
        grant.scope and f"on {grant.scope}",
        grant.actor and f"for {grant.actor}",
        project and f"in {project}",
        host and ("on every host" if host == ALL_HOSTS else f"on the host {host}"),
        until and f"until {until:%Y-%m-%d %H:%M}",
    )
    return " ".join(str(part) for part in parts if part)


def list_grants(workspace: Workspace, state: WorkspaceState | None = None) -> Grants:
    """Return the grants that bear on this project, the stored ones first."""
    state = state or workspace.load()
    view, effective = workspace.view(None, state), effective_rules(workspace, state)
    rows = [_stored_row(view, stored) for stored in effective.stored]
    for written in effective.written:
        grant = written.grant
        project = workspace.project.project if written.file.scope == "project" else None
        row = _row(view, grant, None, project, written.note)
        needs_trust = not grant.trusted and could_loosen(grant, effective.rules.policy.defaults)
        rows.append(attrs.evolve(row, needs_trust=needs_trust))
    return Grants(tuple(_with_reach(row, effective.reach[row.rule]) for row in rows))


def stranded_grants(workspace: Workspace, state: WorkspaceState | None = None) -> list[StoredGrant]:
    """Return this machine's grants for a project whose folder has been moved or deleted."""
    if workspace.is_other_host or workspace.is_sample:
        return []
    with workspace.database.reading() as connection:
        given = [grant for _, grant in grants_given(connection, workspace.host)]
    holding = effective_rules(workspace, state).stored
    return [
        grant
        for grant in given
        if grant.project and not (grant.for_host or grant in holding)
        if not os.path.isdir(grant.project)
    ]


def _with_reach(row: GrantRow, reach: GrantReach) -> GrantRow:
    is_gone = row.gone and not reach.successors
    return attrs.evolve(row, gone=is_gone, successors=reach.successors, fault=reach.fault)


def draft_grant(
    workspace: Workspace,
    what: str,
    mode: Mode,
    *,
    scope: str | None = None,
    ttl: str | timedelta | None = None,
    actor: str | None = None,
    here: bool = False,
    note: str = "",
    host: str | None = None,
) -> StoredGrant:
    """Check a grant as a person typed it, and return it ready to be stored."""
    view = workspace.view(None)
    subject = resolve_subject(view, effective_rules(workspace).rules.policy.defaults, what)
    span = parse_span(ttl) if isinstance(ttl, str) else ttl
    if mode not in MODES:
        raise UnknownIdError(f"There is no mode {mode!r}.", MODES)
    if subject == ACTION + ADMINISTER:
        raise AmbitError("No grant applies to ambit.administer: it is for a person alone.")
    if ttl is not None and not (span and timedelta() < span <= _MAX_TTL):
        raise AmbitError(f"{ttl!r} is not a time to live. Write it like 30m, 8h or 7d.")
    return StoredGrant(
        storable(subject),
        mode,
        None if scope is None else storable(_checked_scope(workspace, scope, subject, mode)),
        actor=storable(_checked_actor(actor, mode)) if actor else None,
        expires=datetime.now(UTC) + span if span else None,
        note=storable(redact(note, keep_ids=True)),
        project=workspace.project.project if here else "",
        for_host=_other_host(workspace, host),
    )


def _checked_scope(workspace: Workspace, text: str, subject: str, mode: Mode) -> str:
    """Return the one scope that a person means, or raise `AmbitError` if no call can match it."""
    machine, subject = workspace.machine, scope_subject(workspace.load().view, subject)
    folder = str(machine.project_folders[-1])
    try:
        reader = ScopeReader(str(machine.home), folder, folder)
        scopes = reader.read(text, subject, may_widen=mode == "forbidden")
    except AmbitError as error:
        raise AmbitError(f"Nothing was granted: {unmatchable(text, error)}.") from None
    if len(scopes) > 1:
        raise AmbitError(f"A grant has one scope. Give a grant for each of: {', '.join(scopes)}")
    if lacks_targets(subject, scopes[0]):
        _LOG.warning(
            "The hook cannot tell what %s is done to, so with a scope, this grant %s. "
            "For changes to production, give a grant on prod.change.",
            subject.removeprefix(ACTION),
            "frees none of its calls" if mode == "autonomous" else "makes all of its calls ask",
        )
    return scopes[0]


def _checked_actor(actor: str, mode: Mode) -> str:
    """Return the actor to store, or raise `AmbitError` if a guess at it would loosen a verdict."""
    if runtime := runtime_spelled(actor):
        return runtime
    if not (meant := actors_meant_by(actor)):
        _LOG.warning(
            "%r is no runtime's id, so only an embedded gate of that name gets this.", actor
        )
    elif mode == "autonomous":
        raise AmbitError(f"Nothing was granted: {no_such_actor(actor)}.")
    else:
        names = " and ".join(each or "every runtime" for each in meant)
        _LOG.warning("%r is no runtime's id, so this also holds for %s.", actor, names)
    return actor


def _other_host(workspace: Workspace, host: str | None) -> str | None:
    if host is None or host == workspace.host:
        return None
    return host if host == ALL_HOSTS else find_host(workspace, host).host


def give_grants(
    workspace: Workspace, drafts: Sequence[StoredGrant], consent: Consent | None
) -> GrantChange:
    """Store grants, asking for consent first if any of them could loosen a verdict."""
    defaults = effective_rules(workspace).rules.policy.defaults
    if consent and any(could_loosen(as_grant(draft), defaults) for draft in drafts):
        consent([_in_words(draft) for draft in drafts])
    around = workspace.load().surroundings
    drafts = [d if could_loosen(as_grant(d), defaults) else _lasting(d, around) for d in drafts]
    with workspace.database.writing() as connection:
        numbers = save_grants(workspace, connection, drafts)
    _save_fallback_snapshot(workspace)
    view, rows = workspace.view(None), list_grants(workspace).grants
    new = tuple(
        _stored_row(view, attrs.evolve(d, number=n)) for d, n in zip(drafts, numbers, strict=True)
    )
    in_effect = {row.id for row in rows}
    outranking = (r for r in rows if any(n.id in in_effect and _outranks(r, n) for n in new))
    return GrantChange(new, outranked_by=tuple(outranking))


def _lasting(draft: StoredGrant, around: Surroundings) -> StoredGrant:
    """Move a grant that is given in a worktree to the main checkout, so that it outlasts it."""
    checkouts = next(iter(around.repositories), None)
    if not (checkouts and draft.project) or checkouts.current == checkouts.main:
        return draft
    scope = draft.scope
    if scope and scope.startswith("path:"):
        path = scope.removeprefix("path:")
        if checkouts.holding(path) not in (None, checkouts.current):
            return draft  # It is about another checkout, as seen from this one.
        scope = storable(f"path:{checkouts.moved(path, checkouts.main)}")
    project = storable(checkouts.moved(draft.project, checkouts.main))
    return attrs.evolve(draft, project=project, scope=scope)


def save_grants(
    workspace: Workspace, connection: Connection, drafts: Sequence[StoredGrant], by: str = ""
) -> list[int]:
    """Store and audit grants inside the caller's write transaction, and return their numbers."""
    numbers = []
    if drafts:
        forget_last_policies(workspace.locations)
    for draft in drafts:
        numbers.append(add_grant(connection, workspace.host, draft, datetime.now(UTC)))
        summary = f"grant {numbers[-1]}: {_in_words(draft)}"
        workspace.audit(connection, "grant", draft.subject, summary, by)
    return numbers


def revoke_grant(
    workspace: Workspace, which: int | str, consent: Consent | None, of: Workspace | None = None
) -> GrantChange:
    """Revoke the grant with the number `which`, or all grants with that subject or note.

    The grants are chosen from those that hold in the workspace `of`, by default this one. If the
    store has been lost, the word `lost` gives up the grants that it held.
    """
    if which == LOST_GRANTS and (loss := workspace.load().loss):
        if consent:
            consent([f"go on without the lost grants. {loss}"])
        workspace.accept_store("the grants of the lost store were given up")
        return GrantChange()
    view, effective = (of or workspace).view(None), effective_rules(of or workspace)
    text = str(which)
    chosen = [grant for grant in effective.stored if text in (str(grant.number), grant.subject)]
    if not chosen and text and not (text.isdecimal() or view.names.matches(text)):
        chosen = [
            grant for grant in effective.stored if grant.note in (text, redact(text, keep_ids=True))
        ]
    if not chosen and text.isdecimal():
        chosen = [grant for grant in stranded_grants(of or workspace) if str(grant.number) == text]
    elif not chosen and (text not in _OWN_WORDS or view.names.matches(text)):
        subject = resolve_subject(view, effective.rules.policy.defaults, text)
        chosen = [
            grant
            for grant in effective.stored
            if subject in (grant.subject, *effective.reach[as_grant(grant).rule].successors)
        ]
    if not chosen:
        raise UnknownIdError(
            f"There is no grant {text!r} to revoke here; see: ambit authority list"
        )
    rows = tuple(_stored_row(view, grant) for grant in chosen)
    if consent and any(row.mode != "autonomous" and not row.expired for row in rows):
        consent([f"revoke grant {g.number}: {_in_words(g)}" for g in chosen])
    with workspace.database.writing() as connection:
        forget_last_policies(workspace.locations)
        revoke_grants(connection, [grant.number for grant in chosen], datetime.now(UTC))
        for grant in chosen:
            workspace.audit(connection, "grant", grant.subject, f"grant {grant.number} revoked")
    _save_fallback_snapshot(workspace)
    return GrantChange(revoked=rows)


def _save_fallback_snapshot(workspace: Workspace) -> None:
    """Save a new snapshot if the store is on a server, for hooks to use while it is down."""
    if is_on_a_server(workspace.locations):
        save_snapshot(workspace)


def _in_words(stored: StoredGrant) -> str:
    return describe_grant(as_grant(stored), stored.project, stored.for_host)


def _outranks(old: GrantRow, new: GrantRow) -> bool:
    is_stricter = MODES.index(old.mode) > MODES.index(new.mode) and not old.expired
    is_same = old.scope == new.scope or (
        old.scope == DEFAULT_BRANCH and new.scope in USUAL_DEFAULTS
    )
    is_as_wide = is_same or (old.scope is None and old.mode == "forbidden")
    subjects = old.subject, *old.successors
    is_for_the_same = new.subject in subjects and old.actor in (None, new.actor)
    return is_stricter and is_as_wide and is_for_the_same


def _stored_row(view: View, stored: StoredGrant) -> GrantRow:
    row = _row(view, as_grant(stored), stored.number, stored.project or None, stored.note)
    return attrs.evolve(row, host=stored.for_host)


def _row(view: View, grant: Grant, number: int | None, project: str | None, note: str) -> GrantRow:
    expires = (
        None if grant.expires is None else datetime.fromtimestamp(epoch_seconds(grant.expires), UTC)
    )
    return GrantRow(
        number,
        grant.subject,
        grant.mode,
        grant.scope,
        grant.actor,
        expires,
        project,
        grant.rule,
        note,
        expired=expires is not None and expires <= datetime.now(UTC),
        gone=has_gone(view, grant.subject),
        needs_trust=False,
    )
