"""What the ledger knows of MCP servers: when they changed, which are idle, and what they cost."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import attrs

from ambit_core._base.activity import ServerUse, TimeRange
from ambit_core._base.inventory import Declaration
from ambit_core.control.grants import describe_grant
from ambit_core.control.proposals import applied_runtimes, combined, content_of
from ambit_core.control.rules import as_grant
from ambit_core.ledger.history import MIN_CONVERSATIONS, ProjectGrant
from ambit_core.ledger.log_reader import ProgressCallback
from ambit_core.ledger.tokens import update_tokens
from ambit_core.runtimes.integration import is_own_server
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.store.audit import applied_at
from ambit_core.store.authority import grants_given
from ambit_core.store.calls import conversations_by_runtime, server_use
from ambit_core.store.proposals import Proposal, load_proposals
from ambit_core.store.responses import ModelUse, load_use
from ambit_core.workspace.reports.weights import stored_lists, weights
from ambit_core.workspace.state import Workspace


class ServerKey(NamedTuple):
    """A server as one runtime declares it."""

    runtime: str
    name: str


@attrs.frozen
class AppliedChange:
    """A proposal that was applied, or a grant that was given."""

    id: str
    """A proposal's id, or a grant's number."""
    title: str
    at: datetime
    until: datetime | None = None
    """When the grant expires, if it does."""
    grant: ProjectGrant | None = None
    added: tuple[ServerKey, ...] = ()
    removed: tuple[ServerKey, ...] = ()
    supplies: tuple[str, ...] = ()
    """The ids of the capabilities that the added servers were meant to supply."""
    project: str = ""
    """The project in which a server was switched off, or an empty string if it is off in all."""

    def is_for(self, runtime: str) -> bool:
        """Return whether the change affects this runtime."""
        if self.grant:
            return self.grant.grant.actor in (None, runtime)
        return any(server.runtime == runtime for server in (*self.added, *self.removed))

    def holds_in(self, project: str) -> bool:
        """Return whether the change affects work in this project."""
        return self.grant.holds_in(project) if self.grant else self.project in ("", project)


def load_changes(workspace: Workspace) -> list[AppliedChange]:
    """Return the applied proposals and the unrevoked grants, newest first."""
    with workspace.database.reading() as connection:
        applied = load_proposals(connection, workspace.host, kind=["change"], state=["applied"])
        times = applied_at(connection, workspace.host)
        given = grants_given(connection, workspace.host)
    changes = [_applied(each, times[each.id]) for each in applied if each.id in times]
    for at, stored in given:
        grant = ProjectGrant(as_grant(stored), stored.project)
        title = f"Grant: {describe_grant(grant.grant, grant.project)}"
        changes.append(AppliedChange(str(stored.number), title, at, stored.expires, grant))
    return sorted(changes, key=lambda change: change.at, reverse=True)


def _applied(proposal: Proposal, at: datetime) -> AppliedChange:
    content = content_of(proposal)
    variant = combined(content.changes_in(applied_runtimes(proposal)))
    change = AppliedChange(proposal.id, proposal.title, at)
    if variant.checks:
        supplies = proposal.topic, *content.unlocks
        return attrs.evolve(change, added=_servers(variant.checks), supplies=supplies)
    # A switch adds the server's name to a list. A removal adds nothing, and holds everywhere.
    is_listed = any(edit.operation == "append" for each in variant.patches for edit in each.edits)
    project = proposal.project if is_listed and switches_per_project(variant.runtime) else ""
    return attrs.evolve(change, removed=_servers(variant.takes_away or ()), project=project)


def _servers(declaration_ids: Iterable[str]) -> tuple[ServerKey, ...]:
    parts = (each.removeprefix("decl:").partition("/mcp:") for each in declaration_ids)
    return tuple(ServerKey(runtime, name) for runtime, _, name in parts)


def switches_per_project(runtime: str) -> bool:
    """Return whether switching a server off in this runtime holds for one project alone."""
    return runtime in RUNTIMES and RUNTIMES[runtime].switch.is_per_project


@attrs.frozen
class ServerActivity:
    """Which servers were called in a period, and which were loaded but never called."""

    idle: Mapping[ServerKey, str]
    """The servers that were never called, each with the id of its entry."""
    used: Sequence[ServerUse]
    conversations: Mapping[str, int]
    """The number of conversations of each runtime, for the runtimes that have a recorded call."""


def load_server_activity(workspace: Workspace, since: datetime) -> ServerActivity:
    """Find the servers that were called since `since`, and those that were idle all that time."""
    with workspace.database.reading() as connection:
        used = server_use(connection, workspace.host, since)
        conversations = conversations_by_runtime(connection, workspace.host, since)
    new = {s for change in load_changes(workspace) if change.at > since for s in change.added}
    idle = {}
    for entry in workspace.view(None).entries.values():
        for each in entry.declarations if entry.kind == "mcp" else ():
            server = ServerKey(each.runtime or "", each.name)
            is_carried = each.enabled and each.scope == "user" and server not in new
            is_known = conversations.get(server.runtime, 0) >= MIN_CONVERSATIONS
            is_called = any(use.is_of(server.runtime, server.name, entry.id) for use in used)
            if is_carried and is_known and not is_called and not _is_ambit(workspace, each):
                idle[server] = entry.id
    return ServerActivity(idle, used, conversations)


def _is_ambit(workspace: Workspace, declaration: Declaration) -> bool:
    """Return whether this is Ambit's own server, which is useful even if it is never called."""
    server = workspace.load().scan.servers.get(declaration.id)
    # The plugin starts it through a script, and its name there ends in the server's own.
    return declaration.name.rpartition(":")[2] == "ambit" or bool(server and is_own_server(server))


@attrs.frozen
class Traffic:
    """The responses of one conversation and model within a quarter hour."""

    runtime: str
    project: str
    at: datetime
    responses: int
    dollars_per_token: float | None
    """The total cost in dollars of adding one cached token to each of these responses' prompts."""


@attrs.frozen
class Overhead:
    """What is needed to estimate the tokens that servers add to responses."""

    weights: Mapping[ServerKey, int]
    """The tokens that each probed server adds to a request, under today's settings."""
    traffic: Sequence[Traffic]


def load_overhead(
    workspace: Workspace, period: TimeRange, progress: ProgressCallback | None
) -> Overhead:
    """Read new logs, and return the weight of each server and the period's responses."""
    update_tokens(workspace, progress)
    with workspace.database.reading() as connection:
        traffic = list(map(_traffic, load_use(connection, workspace.host, period)))
    return Overhead(_stored_weights(workspace), traffic)


def _stored_weights(workspace: Workspace) -> Mapping[ServerKey, int]:
    """Estimate the tokens that each server adds to a request, without starting any server."""
    state, lists = workspace.load(), stored_lists(workspace)
    return {
        ServerKey(runtime.runtime, server.name): server.tokens
        for runtime in weights(state, state.view, lists, lists, with_prompts=False).runtimes
        for server in runtime.servers
    }


def _traffic(use: ModelUse) -> Traffic:
    origin, total = use.origin, use.total
    prompt = (total.tokens - total.output) // total.responses + 1
    cost = use.price.cost(int(use.at.timestamp()), prompt, (0, 0, total.responses, 0, 0))
    return Traffic(origin.runtime, origin.project, use.at, total.responses, cost)
