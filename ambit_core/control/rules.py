"""Gather the rules that decide calls in a project, and keep a snapshot of them for hooks.

The rules come from the store, the ambit.toml files and the tree. This module also resolves the
names that grants and budgets are given for.
"""

import difflib
import os
import re
import shutil
import sys
import time
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from weakref import WeakKeyDictionary

import attrs

from ambit_core._base.errors import AmbitError, ConfigError, StoreError, UnknownIdError
from ambit_core._base.files import stamp
from ambit_core._base.inventory import keyed_hash, slug
from ambit_core._base.locations import IN_MEMORY
from ambit_core._base.modes import Mode
from ambit_core._base.redaction import redact, storable
from ambit_core.control.grant_reach import GivenGrant, GrantInterpreter, GrantReach
from ambit_core.control.scope_spelling import as_typed
from ambit_core.control.spending import current_budgets
from ambit_core.graph.ambit_toml import AmbitToml
from ambit_core.graph.catalogue import short_name
from ambit_core.graph.model import ACTION, CAPABILITY, is_capability
from ambit_core.graph.placement import server_by_software
from ambit_core.graph.reach import up_ids
from ambit_core.graph.tree_file import CURATED_TREE, tree_policy
from ambit_core.policy.calls import ConfiguredServer, ProgramRule
from ambit_core.policy.model import ADMINISTER, ActionRequest, Grant, Policy
from ambit_core.policy.scopes import expand_scope, in_project, with_real_scopes
from ambit_core.policy.snapshot import ProjectRules, RulesSnapshot, write_snapshot
from ambit_core.runtimes.hooks import all_conventions, hook_modules
from ambit_core.runtimes.machine import this_machine
from ambit_core.store.authority import StoredGrant, load_grants
from ambit_core.store.checks import ToolList, load_tool_lists, trusted_fingerprints
from ambit_core.store.database import Connection, generation_of
from ambit_core.store.server_changes import ServerChange, load_server_changes, project_servers
from ambit_core.store.tables import ViewKey
from ambit_core.workspace.server_history import removed_servers
from ambit_core.workspace.state import HOW_TO_RECOVER, Workspace, WorkspaceState
from ambit_core.workspace.views.view import View

_FILE_READERS = ("act:shell.run", "act:fs.read")
_ANY_ACTION = re.compile(r"act:[\w.-]+")

_UNINSTALLS = [
    ProgramRule((*remover.split(), "uninstall", "ambit-sdk"), ADMINISTER)
    for remover in ("pip", "pipx", "uv pip", "uv tool")
]


@attrs.frozen
class FileGrant:
    """A grant that is written in an ambit.toml file."""

    grant: Grant
    file: AmbitToml
    note: str
    fingerprint: str
    """A keyed hash of the grant. Trust in a project's grant is bound to it."""
    given: GivenGrant


@attrs.frozen
class EffectiveRules:
    """A project's rules, with the stored and the written grants that they were made from."""

    rules: ProjectRules
    stored: Sequence[StoredGrant]
    written: Sequence[FileGrant]
    reach: Mapping[str, GrantReach]
    """All that each grant covers, by the name of its rule."""


# A view is replaced whenever a file or the store changes, so an entry here never goes stale.
_RULES_CACHE: WeakKeyDictionary[View, EffectiveRules] = WeakKeyDictionary()


def effective_rules(workspace: Workspace, state: WorkspaceState | None = None) -> EffectiveRules:
    """Return the rules that hold in the workspace's project, cached per view."""
    state = state or workspace.load()
    if state.view not in _RULES_CACHE:
        _RULES_CACHE[state.view] = _gather(workspace, state)
    return _RULES_CACHE[state.view]


def open_workspace(folder: str) -> closing[Workspace]:
    """Open this machine's workspace for the project that holds `folder`, for a `with` block."""
    return closing(Workspace(this_machine(project=folder)))


def refresh_snapshot(folder: str) -> ProjectRules:
    """Read the rules for `folder` from the store, and save a snapshot for the next hook call."""
    with open_workspace(folder) as workspace:
        return save_snapshot(workspace)


def save_snapshot(workspace: Workspace) -> ProjectRules:
    """Write the project's rules to its snapshot, and return them.

    An ambit.toml that cannot be read is left out, so that the forbids of the other files still
    hold.
    """
    places = workspace.locations
    # The stamps are taken first, so that an edit during the reading invalidates the snapshot.
    watched = [*workspace.surroundings().git_files, *workspace.declaration_files()]
    watched.append(places.tree or str(CURATED_TREE))
    watched += [str(module.__file__) for module in hook_modules()]  # They hold the conventions.
    stamps = [(path, stamp(path)) for path in watched]

    def gathered() -> tuple[WorkspaceState, ProjectRules]:
        workspace.load(force=True)
        state = workspace.load()  # The first load may have written a scan to the store.
        return state, effective_rules(workspace, state).rules

    state, rules = workspace.ignoring_broken_files(gathered)
    if places.database != IN_MEMORY:
        snapshot = RulesSnapshot(rules, time.time(), state.files.config_stamps())
        # A snapshot is only a cache: without one, the next hook call is slower but still right.
        with suppress(StoreError, OSError), workspace.database.brief_write_lock() as connection:
            if generation_of(connection) == state.generation:
                write_snapshot(places, str(workspace.machine.project_folders[0]), snapshot, stamps)
    return rules


def as_grant(stored: StoredGrant) -> Grant:
    """Convert a stored grant into the policy's form, which says how to revoke it."""
    expires = stored.expires.timestamp() if stored.expires else None
    rule, revoke = f"grant {stored.number}", f"ambit authority revoke {stored.number}"
    return Grant(stored.subject, stored.mode, stored.scope, stored.actor, expires, rule, revoke)


def user_scope_view(state: WorkspaceState) -> View:
    """Return the view without the project's ambit.toml, which must not loosen a verdict."""
    if all(file.scope == "user" for file in state.builder.declared):
        return state.view
    return state.builder.lenient(include_project=False).build(state.view.inventory)


def resolve_subject(view: View, actions: Container[str], text: str) -> str:
    """Return the id of the action, capability, entry or `ENTRY/TOOL` that `text` names.

    Any `act:NAME` is accepted as it is, because a program that embeds the gate has actions of its
    own. Any other unknown name raises `UnknownIdError`.
    """
    if text in actions or _ANY_ACTION.fullmatch(text):
        return ACTION + text.removeprefix(ACTION)
    server, _, tool = text.rpartition("/")
    if tool and server and not view.names.matches(text):
        found = [each for each in view.names.matches(server) if each.startswith("mcp:")]
        if len(found) == 1:
            return f"{found[0]}/{tool}"
    node = view.resolve(text)
    if not (is_capability(node) or node.startswith(ACTION) or node in view.entries):
        raise UnknownIdError(f"{node} is not a capability, an entry or an action.")
    return node


def has_gone(view: View, subject: str) -> bool:
    """Tell whether a grant's subject is an entry or capability that this setup does not have."""
    is_there = subject in view.graph or subject.rpartition("/")[0] in view.entries
    return not (is_there or subject.startswith(ACTION))


def request_about(view: View, subject: str) -> ActionRequest:
    """Return the request by which to judge an action, capability, entry or tool, with no target."""
    if subject.startswith(ACTION):
        return ActionRequest(subject.removeprefix(ACTION))
    if is_capability(subject):
        return ActionRequest(None, capabilities=(subject,))
    entry, _, tool = (subject, "", "") if subject in view.entries else subject.rpartition("/")
    return ActionRequest(None, entry=entry, tool=tool or None)


def needed_for(view: View, action: str) -> str | None:
    """Return the id of the node without which an agent cannot take `action`, or None if none is."""
    # Its capability is a vault, but any agent that reads files can read a secret.
    nodes = _FILE_READERS if action == "secrets.read" else ()
    reader = next((node for node in nodes if node in view.usable), None)
    return reader or (ACTION + action if ACTION + action in view.graph else None)


def actions_under(view: View, policy: Policy, subject: str) -> list[ActionRequest]:
    """Return a request for each action of a capability, or of the capabilities of an entry."""
    entry = view.entries.get(subject)
    capabilities = [each.capability for each in entry.placements] if entry else [subject]
    return [
        ActionRequest(action, entry=entry.id if entry else None)
        for action, owner in policy.owners.items()
        if owner in capabilities
    ]


def _gather(workspace: Workspace, state: WorkspaceState) -> EffectiveRules:
    machine, places, declared = workspace.machine, workspace.locations, state.builder.declared
    own = user_scope_view(state)
    with workspace.database.reading() as connection:
        stored = _stored_grants(connection, workspace.host, state)
        interpreter = _interpreter(connection, workspace, state)
        trusted = {
            fingerprint
            for each in state.surroundings.projects
            if each.may_loosen
            for fingerprint in trusted_fingerprints(
                connection, ViewKey(workspace.host, storable(each.folder))
            )
        }
        budgets = list(current_budgets(connection, workspace, own, datetime.now(UTC)))
        tool_lists = list(load_tool_lists(connection, workspace.project))
    policy, programs = tree_policy(state.view.tree), _program_rules(declared)
    defaults: dict[str, Mode] = {rule.action: "confirm" for rule in programs}
    defaults |= policy.defaults
    written = list(_file_grants(declared, interpreter, defaults, trusted))
    given = [*(_as_given(each, state) for each in stored), *(each.given for each in written)]
    reach = {each.grant.rule: interpreter.reach_of(each) for each in given}
    removed = list(_removed_servers(state, interpreter.changes))
    # Something else may now answer to a removed server's name, so it keeps no autonomous grant.
    absent = {each.entry for each in removed} - state.view.entries.keys()
    grants = (
        grant
        for each in reach.values()
        for grant in each.grants
        if grant.mode != "autonomous"
        or absent.isdisjoint((grant.subject, grant.subject.rpartition("/")[0]))
    )
    loss = [f"{state.loss} {HOW_TO_RECOVER}"] if state.loss else []
    policy = policy._replace(
        grants=with_real_scopes(grants),
        fault="; ".join((*map(str, workspace.broken_files.values()), *loss)) or None,
        budgets=budgets,
        defaults=defaults,
        failing=_failing(own) | _failing(state.view),
    )
    state_folder = os.path.dirname(places.observations)
    # The `ambit` script is guarded too, because every hook needs it.
    script = shutil.which("ambit", path=os.path.dirname(sys.executable))
    own_paths = [places.data, state_folder, places.config, places.tree, script]
    if "://" not in places.database and places.database != IN_MEMORY:
        own_paths.append(places.database)
    conventions = all_conventions()
    hook_files = [
        str(machine.folder(variable, machine.home) / name)
        for variable, names in conventions.movable_files.items()
        if variable in machine.overrides
        for name in names
    ]
    servers = (each for server in state.scan.found.servers for each in (server, *server.hides))
    hook_files += dict.fromkeys(each.source for each in servers if each.proxy)
    rules = ProjectRules(
        policy,
        conventions,
        servers=[*_known_servers(own, tool_lists), *removed],
        programs=[*programs, *_UNINSTALLS],
        own_paths=list(filter(None, own_paths)),
        hook_files=hook_files,
        production=[name for file in declared for name in file.tables.environments.prod],
    )
    return EffectiveRules(rules, stored, written, reach)


def _stored_grants(connection: Connection, host: str, state: WorkspaceState) -> list[StoredGrant]:
    """Return the stored grants that hold in the project, for all projects or for a related one."""
    related = {storable(each.folder): each for each in state.surroundings.projects}

    def holds(grant: StoredGrant) -> bool:
        project = related.get(grant.project)
        if project is None or project.may_loosen or grant.mode == "forbidden":
            return True
        return grant.mode == "confirm" and not project.is_enclosing

    return list(filter(holds, load_grants(connection, host, related)))


def _as_given(stored: StoredGrant, state: WorkspaceState) -> GivenGrant:
    loosening = (storable(each.folder) for each in state.surroundings.projects if each.may_loosen)
    is_trusted = stored.mode != "confirm" or stored.project in ("", *loosening)
    grant = in_project(as_grant(stored), state.surroundings.projects[0].folder)
    grant = grant._replace(trusted=is_trusted)
    # A scope that `in_project` changes came from an import, and so holds no typo.
    is_typed = grant.scope == stored.scope
    folder, text = as_typed(grant.scope) if grant.scope and is_typed else ("", None)
    return GivenGrant(grant, stored.project, text, folder or stored.project, stored.number)


def _interpreter(
    connection: Connection, workspace: Workspace, state: WorkspaceState
) -> GrantInterpreter:
    """Load what is known of how the project's servers have changed, and of their other copies."""
    inventory, around = state.view.inventory, state.surroundings
    # A server that runs a script of the project has another id in each checkout.
    here = {
        (each.runtime, each.name): inventory.ids[each.identity]
        for each in inventory.declarations
        if each.kind == "mcp" and each.scope == "project"
    }
    others = [storable(each.folder) for each in around.projects[1:] if not each.is_enclosing]
    elsewhere = project_servers(connection, workspace.host, others) if here and others else ()
    twins = [(i, here[runtime, name]) for runtime, name, i in elsewhere if (runtime, name) in here]
    changes = load_server_changes(connection, workspace.host)
    return GrantInterpreter(state.view, str(workspace.machine.home), around, changes, twins)


def _removed_servers(
    state: WorkspaceState, changes: Sequence[ServerChange]
) -> Iterator[ConfiguredServer]:
    """Yield the servers that have left their configs, but that a running agent may still call."""
    projects = state.key.project, state.builder.context.project
    for each in removed_servers(changes, state.view.inventory, projects):
        yield server_by_software(each.software, each.name, each.entry)._replace(
            runtime=each.runtime
        )


def _program_rules(files: Collection[AmbitToml]) -> list[ProgramRule]:
    return [
        ProgramRule(tuple(words.split()), action.removeprefix(ACTION))
        for file in files
        for words, action in file.tables.programs.items()
    ]


def _file_grants(
    files: Collection[AmbitToml],
    interpreter: GrantInterpreter,
    actions: Collection[str],
    trusted: Container[str],
) -> Iterator[FileGrant]:
    view, home = interpreter.view, interpreter.home
    for file in files:
        project = str(Path(file.source).parents[1]) if file.scope == "project" else ""
        # A relative scope starts at the project, or at home for the person's own file.
        folder, status = project or home, stamp(file.source)
        saved = datetime.fromtimestamp(status[1] / 1e9 if status else 0, UTC)
        for index, table in enumerate(file.tables.grants):
            if file.enclosing and table.mode != "forbidden":
                continue
            subject, *former = _file_subjects(file, index, saved, interpreter, actions)
            scope = table.scope
            with suppress(AmbitError):  # An empty scope is reported with the grant's other faults.
                scope = expand_scope(scope, home, folder, subject)
            grant = Grant(
                subject,
                table.mode,
                scope or None,
                table.actor or None,
                table.expires.timestamp() if table.expires else None,
                f"grants[{index}] in {file.source}",
                f"edit {file.source}",
            )
            terms = subject, grant.mode, grant.scope, grant.actor, grant.expires
            fingerprint = keyed_hash(view.context.key, "grant", *terms)
            grant = grant._replace(trusted=file.scope == "user" or fingerprint in trusted)
            given = GivenGrant(grant, project, table.scope or None, folder, saved, former)
            yield FileGrant(grant, file, redact(table.note), fingerprint, given)


def _file_subjects(
    file: AmbitToml,
    index: int,
    saved: datetime,
    interpreter: GrantInterpreter,
    actions: Collection[str],
) -> list[str]:
    """Return what a file's grant is for, followed by any ids that its name once stood for.

    Raises `ConfigError` if the name looks like a typo.
    """
    table, view = file.tables.grants[index], interpreter.view
    what, key = table.what, f"grants[{index}].what"
    try:
        subject = resolve_subject(view, actions, what)
        return interpreter.subjects_named(what, subject, table.mode, saved)
    except UnknownIdError as miss:
        if former := interpreter.subjects_named(what, None, table.mode, saved):
            return former
        # A mistyped forbid must not pass silently, but an unknown server may be set up elsewhere.
        known = [*actions, *(each.removeprefix(CAPABILITY) for each in view.tree.capabilities)]
        is_typo = difflib.get_close_matches(what.removeprefix(CAPABILITY), known, cutoff=0.8)
        is_wrong = is_typo or view.names.matches(what) or what.startswith(CAPABILITY)
        if is_wrong and not file.enclosing:
            raise ConfigError(file.source, redact(f"{key}: {miss}")) from None
        return [redact(what) if ":" in what else f"missing:{slug(redact(what))}"]


def _failing(view: View) -> frozenset[str]:
    """Return the ids of the failing capabilities, and of entries with any failed declaration.

    One failed declaration counts for its whole entry, because grants name entries.
    """
    failed = {view.checks[node].node for node in view.failed_checks}
    # A server that its runtime drops makes no calls, so only failed checks suspend a grant.
    up = up_ids(view.graph, failed=view.failed_checks) if view.dropped else view.usable
    return (view.reached - up).intersection(view.tree.capabilities) | failed


def _known_servers(view: View, tool_lists: Sequence[ToolList]) -> Iterator[ConfiguredServer]:
    tools_by_identity = {each.identity: each.tools for each in tool_lists}
    for entry in view.entries.values():
        for declaration in entry.declarations if entry.kind == "mcp" else ():
            tools = tools_by_identity.get(declaration.identity, ())
            yield ConfiguredServer(
                declaration.runtime or "",
                declaration.name,
                entry.id,
                short_name(declaration.software),
                entry.provides,
                tuple(tool.name for tool in tools),
                tuple(tool.name for tool in tools if tool.destructive and not tool.read_only),
            )
