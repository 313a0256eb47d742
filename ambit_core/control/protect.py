"""Set the gate up in one step: connect it, give a preset of grants, and test its hooks."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import attrs

from ambit_core._base.modes import Mode
from ambit_core.control.connect.additions import Connections
from ambit_core.control.connect.install import connect
from ambit_core.control.connect.liveness import gate_status, prove_gate
from ambit_core.control.grants import (
    PRESET_NOTE,
    UNATTENDED_NOTE,
    Consent,
    GrantRow,
    describe_grant,
    draft_grant,
    give_grants,
    list_grants,
    revoke_grant,
)
from ambit_core.control.rules import actions_under, as_grant, effective_rules
from ambit_core.policy.calls import COMPOSE_CONTAINERS, TEST_DATABASE
from ambit_core.policy.decide import decide
from ambit_core.policy.model import ActionRequest, Grant
from ambit_core.policy.scopes import DEFAULT_BRANCH
from ambit_core.runtimes.liveness import RuntimeGate
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.store.authority import StoredGrant, grants_given
from ambit_core.workspace.state import Workspace

_PRESET: tuple[tuple[str, Mode, str | None], ...] = (
    ("git.push", "confirm", DEFAULT_BRANCH),
    ("git.push", "autonomous", None),
    ("git.push-with-lease", "autonomous", None),
    ("container.remove", "autonomous", COMPOSE_CONTAINERS),
    ("db.destroy", "autonomous", TEST_DATABASE),
)
_FORBIDDEN_UNATTENDED = (
    ("git.push", DEFAULT_BRANCH),
    ("pr.merge", None),  # A merge changes the default branch too, and does not name its base.
    ("prod.change", None),
    ("secrets.read", None),
)
_FREED_REQUESTS = {
    "act:git.push": ActionRequest("git.push"),
    "act:git.push-with-lease": ActionRequest("git.force-push", routine=True),
    "act:container.remove": ActionRequest("container.remove", COMPOSE_CONTAINERS),
    "act:db.destroy": ActionRequest("db.destroy", TEST_DATABASE),
}
_PROGRAMS = {
    "git.push": "tool:git",
    "git.force-push": "tool:git",
    "container.remove": "tool:docker",
}


@attrs.frozen
class Protection:
    """What `protect` has set up, and where the gate is live."""

    connections: Connections
    """What was written to each runtime's settings."""
    runtimes: tuple[RuntimeGate, ...]
    """Whether the gate is live in each runtime, in the current folder and after a test call."""
    grants: tuple[GrantRow, ...]
    """The grants in force that this or an earlier `protect` gave."""
    withheld: tuple[str, ...]
    """A sentence for each grant that was left out, as it would override a stricter one."""
    stricter: tuple[GrantRow, ...]
    """The person's own grants that, in this project, still stop calls which the preset frees."""
    unattended_until: datetime | None
    """When the forbids for unattended work end, or None if there are none."""


def protect(
    workspace: Workspace, unattended: str | timedelta | None, consent: Consent | None
) -> Protection:
    """Connect the gate in every installed runtime and give the preset, after one consent."""
    drafts = [
        draft_grant(workspace, what, mode, scope=scope, note=PRESET_NOTE)
        for what, mode, scope in _PRESET
    ]
    drafts += [
        draft_grant(workspace, what, "forbidden", scope=scope, ttl=unattended, note=UNATTENDED_NOTE)
        for what, scope in (() if unattended is None else _FORBIDDEN_UNATTENDED)
    ]
    rows = list_grants(workspace).grants
    replaced = [row for row in rows if unattended and row.id and row.note == UNATTENDED_NOTE]
    missing = [draft for draft in drafts if not any(_is_standing(row, draft) for row in rows)]
    overridden = {draft: _overridden_by(workspace, draft) for draft in missing}
    new = [draft for draft in missing if not overridden[draft]]
    if consent:
        consent(list(_plan(connect(workspace, None, ["gate"], dry_run=True), new, replaced)))

    connections = connect(workspace, None, ["gate"], dry_run=False)
    if new:
        give_grants(workspace, new, None)
    for row in replaced:  # They go last, so that nothing is allowed in between.
        revoke_grant(workspace, str(row.id), None)

    rows = tuple(row for row in list_grants(workspace).grants if not row.expired)
    ours = tuple(row for row in rows if row.id and row.note in (PRESET_NOTE, UNATTENDED_NOTE))
    deciding = {grant.rule for grant in _still_stricter(workspace)}
    return Protection(
        connections=connections,
        runtimes=tuple(_tested_gates(workspace)),
        grants=ours,
        withheld=tuple(_why_withheld(draft, by[0]) for draft, by in overridden.items() if by),
        stricter=tuple(row for row in rows if row.rule in deciding and row not in ours),
        unattended_until=max((row.expires for row in ours if row.expires), default=None),
    )


def _is_standing(row: GrantRow, draft: StoredGrant) -> bool:
    """Tell whether `row` already says what `draft` does, everywhere and for good."""
    is_limited = row.actor or row.project or row.expires
    return not is_limited and (row.subject, row.mode, row.scope) == (
        draft.subject,
        draft.mode,
        draft.scope,
    )


def _plan(
    connections: Connections, new: Sequence[StoredGrant], replaced: Sequence[GrantRow]
) -> Iterator[str]:
    """Yield a line for each thing that `protect` is about to do."""
    for runtime in connections.runtimes:
        for step in runtime.steps:
            if step.state in ("added", "updated"):
                verb = "add" if step.state == "added" else "update"
                if RUNTIMES[runtime.runtime].needs_proxy and step.part == "gate":
                    yield f"put the gate before {runtime.name}'s local servers in {step.path}"
                else:
                    yield f"{verb} the {step.part} entry for {runtime.name} in {step.path}"
    for draft in new:
        yield f"grant, in every project: {describe_grant(as_grant(draft))}"
    if any(not row.expired for row in replaced):
        yield "end the earlier unattended span, which this one replaces"
    yield "test each hook with a call that it must deny"


def _overridden_by(workspace: Workspace, draft: StoredGrant) -> list[Grant]:
    """Return the stricter grants, in any project, that would no longer decide after `draft`.

    That happens to a confirm on a capability or an entry, as a grant on an action outranks it.
    """
    if draft.mode != "autonomous":
        return []
    with workspace.database.reading() as connection:
        everywhere = [as_grant(each) for _, each in grants_given(connection, workspace.host)]
    request, new = _FREED_REQUESTS[draft.subject], as_grant(draft)
    return [
        grant
        for grant in (*effective_rules(workspace).rules.policy.grants, *everywhere)
        if _stops(workspace, grant, request, []) and not _stops(workspace, grant, request, [new])
    ]


def _still_stricter(workspace: Workspace) -> list[Grant]:
    """Return the grants in this project that stop a call which the preset would let through."""
    grants = effective_rules(workspace).rules.policy.grants
    freeing = [each for each in grants if each.mode == "autonomous"]
    return [
        grant
        for grant in grants
        if any(_stops(workspace, grant, request, freeing) for request in _FREED_REQUESTS.values())
    ]


def _stops(workspace: Workspace, grant: Grant, freed: ActionRequest, others: list[Grant]) -> bool:
    """Tell whether `grant`, beside the `others`, stops some call like `freed` within its terms."""
    if grant.mode == "autonomous":
        return False
    policy = effective_rules(workspace).rules.policy
    can_act = grant.subject == _PROGRAMS.get(freed.action or "") or (
        grant.subject.startswith("mcp:")
        and any(
            each.action == freed.action
            for each in actions_under(workspace.view(None), policy, grant.subject)
        )
    )
    request = freed._replace(
        target=freed.target or grant.scope or "branch:any",
        actor=grant.actor,
        entry=grant.subject if can_act else None,
        capabilities=("combo:tool-protocol",),
    )
    alone = policy._replace(
        grants=[grant._replace(trusted=True), *others], budgets=(), failing=(), fault=None
    )
    return decide(alone, [request], now=time.time()).rule == grant.rule


def _why_withheld(draft: StoredGrant, stricter: Grant) -> str:
    return (
        f'"{describe_grant(as_grant(draft))}" was not granted, as it would override '
        f'{stricter.rule}, "{describe_grant(stricter)}".'
    )


def _tested_gates(workspace: Workspace) -> Iterator[RuntimeGate]:
    for gate in gate_status(workspace, test=True).runtimes:
        # A hook that its runtime does not load yet is tested too, so that one fix is enough.
        if gate.connected and not gate.live and prove_gate(workspace, gate.runtime).stopped:
            yield attrs.evolve(gate, why=f"{gate.why} Run by itself, the hook denied a test call.")
        else:
            yield gate
