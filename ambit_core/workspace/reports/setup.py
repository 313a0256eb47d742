"""Report what the configs hold, and what a rescan found changed in them."""

from collections.abc import Container, Iterable, Iterator
from datetime import datetime

import attrs

from ambit_core._base.activity import ServerUse
from ambit_core._base.evidence import Depth, Lifecycle
from ambit_core._base.inventory import (
    Declaration,
    Inventory,
    Problem,
    Scope,
    StoredInventories,
    Transport,
)
from ambit_core._base.redaction import safe_text, storable
from ambit_core.runtimes.hook_findings import read_hooks
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.entries import runtime_name
from ambit_core.workspace.views.view import View


@attrs.frozen
class RuntimeRow:
    """One agent runtime that has a config on this machine."""

    id: str
    name: str
    servers: int
    """The number of MCP servers that it declares."""
    reached: int
    """The number of capabilities that it reaches with no help from another runtime."""


@attrs.frozen
class ServerRow:
    """One runtime's declaration of an MCP server."""

    runtime: str
    name: str
    """The name that the runtime's config gives the server."""
    id: str
    """The id of the server's entry, which all declarations of the same server share."""
    transport: Transport | None
    enabled: bool
    credentials: tuple[str, ...]
    """The ids of the credentials that it uses."""
    provides: tuple[str, ...]
    """The ids of the capabilities that the server is for, whether or not they are reached."""
    inferred: bool
    """Whether `provides` is only a guess from words in the server's name."""
    software: str
    """The key of what is launched, such as `npm:@playwright/mcp`."""
    scope: Scope
    source: str
    """The path of the config file that declares it."""
    stale: bool
    """Whether it is kept from an earlier scan, because its config cannot be read now."""
    lifecycle: Lifecycle
    """The rating of the server's recent checks, such as `reliable`, `degraded` or `broken`."""
    depth: Depth | None = attrs.field(default=None, kw_only=True)
    """Whether its latest check was a `handshake` or a `call`, or None if it has had none."""
    proven: bool = attrs.field(default=False, kw_only=True)
    """Whether its recent checks passed, with the call that it needs for proof, if any."""
    needs_trust: bool
    """Whether the project's files define the server, and the person has yet to trust it."""
    loaded: bool = True
    """Whether the runtime loads it here. A switch, a fault or a lack of trust can prevent that."""


@attrs.frozen
class EntryRow:
    """A skill, agent, command, provider, model, CLI tool or tool that the project uses."""

    name: str
    id: str
    runtimes: tuple[str, ...]
    """The ids of the runtimes that declare it."""
    provides: tuple[str, ...]
    """The ids of the capabilities that it is for."""
    on_disk: bool
    """Whether it was found on the machine itself, and not only in a runtime's config."""
    lacks_sign: bool = attrs.field(default=False, kw_only=True)
    """Whether it is a program on PATH that supplies nothing, as nothing shows it to be usable."""


@attrs.frozen
class HookRow:
    """One hook of a runtime. A hook that the runtime drops as malformed is not listed."""

    runtime: str
    event: str
    """The runtime's name for the event, or `plugin` for a plugin that chooses its own events."""
    program: str
    """The program or script that it runs, or the host or tool that it calls, with no argument."""
    source: str
    """The path of the file that declares it."""
    type: str
    """What kind of hook it is, such as `command`, `http`, `prompt` or `plugin`."""
    loaded: bool
    """Whether the runtime loads it here. A switch or a lack of trust can keep it from that."""


@attrs.frozen
class UnmappedUse:
    """A server that an agent has called, but that supplies no capability on the map."""

    runtime: str
    name: str
    id: str | None
    """The id of its entry, or None if no config names it, as with an account's connector."""
    calls: int
    """The number of calls in the last month."""
    last_called: datetime


@attrs.frozen
class Setup:
    """Everything that the agents' configs, the machine and the project hold."""

    runtimes: tuple[RuntimeRow, ...]
    servers: tuple[ServerRow, ...]
    """One row for each runtime's declaration of an MCP server."""
    skills: tuple[EntryRow, ...]
    """Each names the runtimes that load it. A skill that they all drop names none."""
    agents: tuple[EntryRow, ...]
    """The subagents that runtimes define."""
    commands: tuple[EntryRow, ...]
    providers: tuple[EntryRow, ...]
    """The providers of models."""
    models: tuple[EntryRow, ...]
    tools: tuple[EntryRow, ...]
    """The known CLI tools that are on PATH."""
    project: tuple[EntryRow, ...]
    """The tools that the project's files show, such as a test runner or a CI workflow."""
    used_off_the_map: tuple[UnmappedUse, ...]
    """The servers that agents called in the last month, but that supply no capability."""
    problems: tuple[Problem, ...]
    """The config files that cannot be read."""
    warnings: tuple[Problem, ...]
    """The mistakes that were found in files that could be read."""
    runtime: str | None
    """The runtime that the answer is narrowed to, or None for the whole setup."""
    hooks: tuple[HookRow, ...] = ()
    """The hooks in this machine's files. They are not stored, so another host shows none."""


@attrs.frozen
class ScanChange:
    """One declaration that a scan found added, changed or removed."""

    id: str
    """The id of the declaration's entry."""
    runtime: str | None
    """The runtime that declares it, or None for something on the machine, such as a CLI tool."""
    name: str


@attrs.frozen
class Scan:
    """The result of rescanning the configs, compared with what the store held before."""

    first: bool
    """Whether this project had never been scanned before."""
    runtimes: tuple[str, ...]
    """The ids of the runtimes that were found."""
    entries: int
    """The number of distinct entries that were found."""
    added: tuple[ScanChange, ...]
    changed: tuple[ScanChange, ...]
    removed: tuple[ScanChange, ...]
    problems: tuple[Problem, ...]
    """The config files that cannot be read."""


def hook_rows(workspace: Workspace, view: View) -> tuple[HookRow, ...]:
    """List the hooks of a view's runtimes, as the files have them now."""
    hooks = [] if workspace.is_other_host else read_hooks(workspace.load().files, view.runtimes)
    return tuple(
        HookRow(
            runtime=each.runtime,
            event=each.entry.event,
            program=safe_text(each.program),
            source=storable(each.entry.place.source),
            type=each.type,
            loaded=not each.obstacles,
        )
        for each in hooks
    )


def setup(
    view: View,
    hooks: tuple[HookRow, ...],
    used: Iterable[ServerUse] = (),
    held_back: Container[str] = (),
) -> Setup:
    """List the entries of a view.

    `used` is the ledger's count of recent calls to servers, and `held_back` holds the ids of the
    sound servers that their runtime does not load in this folder.
    """

    def rows(kind: str) -> tuple[EntryRow, ...]:
        return tuple(
            EntryRow(
                entry.name,
                entry.id,
                entry.runtimes,
                entry.provides,
                entry.on_machine,
                lacks_sign=entry.lacks_sign,
            )
            for entry in view.entries.values()
            if entry.kind == kind
        )

    servers = tuple(
        _server(view, each, is_held_back=each.id in held_back)
        for each in view.inventory.declarations
        if each.kind == "mcp" and each.id in view.declarations
    )
    runtimes = tuple(
        RuntimeRow(
            id=runtime,
            name=runtime_name(runtime),
            servers=sum(server.runtime == runtime for server in servers),
            reached=len(view.by_runtime[runtime].intersection(view.tree.capabilities)),
        )
        for runtime in view.runtimes
    )
    return Setup(
        runtimes=runtimes,
        servers=servers,
        skills=rows("skill"),
        agents=rows("agent"),
        commands=rows("command"),
        providers=rows("provider"),
        models=rows("model"),
        tools=rows("tool"),
        project=rows("project"),
        used_off_the_map=tuple(_unmapped_uses(view, used)),
        problems=view.inventory.problems,
        warnings=view.warnings,
        runtime=view.runtime,
        hooks=hooks,
    )


def _unmapped_uses(view: View, used: Iterable[ServerUse]) -> Iterator[UnmappedUse]:
    for use in used:
        # An entry that this view lacks is skipped, as it is another project's or has been removed.
        entry = view.entries.get(use.entry or "")
        is_unmapped = not use.entry or (entry and not entry.provides)
        if is_unmapped and view.runtime in (None, use.runtime):
            yield UnmappedUse(use.runtime, use.server, use.entry, use.calls, use.last_called)


def _server(view: View, declaration: Declaration, *, is_held_back: bool) -> ServerRow:
    entry = view.entries[view.inventory.ids[declaration.identity]]
    return ServerRow(
        runtime=declaration.runtime or "",
        name=declaration.name,
        id=entry.id,
        transport=declaration.transport,
        enabled=declaration.enabled,
        credentials=view.credentials_of(declaration),
        provides=entry.provides,
        inferred=any(placement.basis == "inferred" for placement in entry.placements),
        software=declaration.software,
        scope=declaration.scope,
        source=declaration.source,
        stale=declaration.stale,
        lifecycle=view.checks[declaration.id].lifecycle,
        depth=view.checks[declaration.id].depth,
        proven=view.checks[declaration.id].proven_at is not None,
        needs_trust=view.checks[declaration.id].needs_trust,
        loaded=declaration.enabled
        and not (is_held_back or declaration.stale or declaration.id in view.dropped),
    )


def compare_scans(earlier: StoredInventories, now: Inventory) -> Scan:
    """Report how the inventory `now` differs from the ones that the store held before."""
    sides = (earlier.project, earlier.user_scope, now)
    old, user, new = ({d.id: d for d in side.declarations} if side else {} for side in sides)
    ids = {identity: name for side in sides if side for identity, name in side.ids.items()}
    # A change in user scope that a scan in another folder already saw is not reported again.
    keys = [
        key
        for key, either in (old | new).items()
        if old.get(key) != new.get(key)
        and (either.scope == "project" or user.get(key) != new.get(key))
    ]

    def changes(declarations: list[Declaration]) -> tuple[ScanChange, ...]:
        return tuple(
            ScanChange(ids[each.identity], each.runtime, each.name) for each in declarations
        )

    return Scan(
        first=earlier.project is None,
        runtimes=now.runtimes,
        entries=len({each.identity for each in now.declarations}),
        added=changes([new[key] for key in keys if key not in old]),
        changed=changes([new[key] for key in keys if key in old and key in new]),
        removed=changes([old[key] for key in keys if key not in new]),
        problems=now.problems,
    )
