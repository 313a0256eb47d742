"""Choose the checks that a request covers, and decide whether and how each may run here."""

import os
import re
from collections.abc import Sequence
from itertools import chain

import attrs

from ambit_core._base.findings import safe_finding
from ambit_core._base.inventory import Declaration
from ambit_core.graph.model import ACTION, is_combination, kind_of, walk
from ambit_core.runtimes.launch.commands import with_defaults
from ambit_core.runtimes.launch.model import Endpoint, Launch, Process, Resolved, Unresolved
from ambit_core.runtimes.launch.secrets import secrets_of
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.workspace.checks.as_runtime import RuntimeLaunch
from ambit_core.workspace.checks.builtin import resolve_builtin
from ambit_core.workspace.state import WorkspaceState
from ambit_core.workspace.views.evidence import Check
from ambit_core.workspace.views.overlay import DeclaredCheck
from ambit_core.workspace.views.view import View

_PROJECT_NAMES = "|".join(
    re.escape(name)
    for runtime in RUNTIMES.values()
    for name, meaning in runtime.launch_rules.builtins.items()
    if meaning == "project"
)
_PROJECT_VARIABLE = re.compile(rf"^(?:\$?\{{(?:env:)?(?:{_PROJECT_NAMES}|PWD)[^}}]*\}}|\$PWD)")

_UNTRUSTED = Unresolved("it comes with this project, which is not trusted yet", "Run: ambit trust")
_SWITCHED_OFF = Unresolved("it is switched off")
_UNREADABLE = Unresolved("its config cannot be read", "Run: ambit doctor")
_REMOTE = Unresolved("it is remote, and was not asked for", "Name it, or add --remote.")
_REMOTE_CALL = Unresolved("the call that proves it may reach a remote service", _REMOTE.fix)
_UNTRUSTED_CALL = Unresolved("the project's call of it is not trusted yet", _UNTRUSTED.fix)


def select_checks(view: View, names: Sequence[str]) -> dict[str, bool]:
    """Map the id of each check that `names` cover to whether it was named directly.

    With no names, all the routine checks are chosen.
    """
    if not names:
        return {node: False for node, check in view.checks.items() if check.is_routine}
    chosen: dict[str, bool] = {}
    for node in map(view.resolve, names):
        covered = _covered(view, node)
        # A check that is switched off is reported only if the name covers no enabled one.
        for check in [each for each in covered if each.enabled] or covered:
            named = node in (check.node, check.subject.id)
            chosen[check.subject.id] = named or chosen.get(check.subject.id, False)
    return chosen


def _covered(view: View, start: str) -> list[Check]:
    """List the checks of a node and of its suppliers, however far upstream.

    A capstone, an action or a complete combination stands for its requirements, and a credential
    or a runtime also stands for the nodes that require it.
    """
    graph = view.graph

    def parts(node_id: str) -> tuple[str, ...]:
        if is_combination(node_id) and node_id in view.reached:
            return graph[node_id].requires
        capability = view.tree.capabilities.get(node_id)
        is_composite = node_id.startswith(ACTION) or (capability and capability.capstone)
        return graph[node_id].requires if is_composite else graph[node_id].suppliers

    starts = [start]
    if kind_of(start) in ("credential", "runtime"):
        starts += [each for each in graph.dependants[start] if start in graph[each].requires]
    return [view.checks[each] for each in walk(starts, parts) if each in view.checks]


def prepare(check: Check, state: WorkspaceState, *, may_be_remote: bool) -> Resolved | Unresolved:
    """Resolve a check into a process or an endpoint to probe, or say why it cannot run here."""
    server = state.scan.servers.get(check.subject.id)
    if not check.enabled:
        return _SWITCHED_OFF
    if isinstance(check.definition, Declaration) and server is None:
        return _UNREADABLE
    # Trust is checked first, because resolving a launch opens the files that it names.
    trusted = state.builder.context.records.trusted
    if involves_project(check, state) and check.fingerprint not in trusted:
        return _UNTRUSTED
    if check.remote and not may_be_remote:
        return _REMOTE
    # Another handshake would pass, and say nothing about the call that failed.
    call_failed = check.lifecycle == "broken" and check.depth == "call"
    if call_failed and (waiting := why_call_waits(check, may_be_remote=may_be_remote)):
        return waiting
    if isinstance(check.definition, DeclaredCheck):
        return _resolve_declared_check(check.node, check.definition, state)
    assert server
    if fault := server.dropped_by:
        return Unresolved(f"it is not loaded: {safe_finding(fault).message}", fault.fix)
    ready = RuntimeLaunch(server, state.files).resolve()
    if isinstance(ready, Unresolved):
        return ready
    # A result lapses with the shell's variables, and a runtime's own files may have set others.
    shell = state.files.machine.env
    variables = {name: value for name, value in ready.variables.items() if shell.get(name) == value}
    return attrs.evolve(_with_likely_secrets(ready, server), variables=variables)


def involves_project(check: Check, state: WorkspaceState) -> bool:
    """Return whether the project has a say in what a check runs, so that it must be trusted."""
    if isinstance(check.definition, DeclaredCheck):
        return check.definition.scope == "project"
    server = state.scan.servers.get(check.subject.id)
    return server is not None and (server.from_repository or _runs_project_file(server, state))


def _with_likely_secrets(ready: Resolved, server: ServerConfig) -> Resolved:
    """Add the server's variables and headers that might be secrets to the values to mask.

    A server may print any value that it was given, and a variable's name does not always mark it as
    a secret.
    """
    target = ready.target
    if isinstance(target, Endpoint):
        given = target.headers
    else:
        given = {name: target.env.get(name, "") for name in server.launch.env}
    doubtful = [
        value
        for name, value in (*given.items(), *ready.variables.items())
        if len(value) >= 6 and not (os.path.isabs(value) or "://" in value or value.isdecimal())
        if "PASS" in name.upper() or not value.isalpha()
    ]
    return attrs.evolve(ready, secrets=(*ready.secrets, *doubtful))


def _runs_project_file(server: ServerConfig, state: WorkspaceState) -> bool:
    """Return whether a launch names a relative path that exists in the current project.

    Even a person's own `node server.js` runs whichever file has that name in the project.
    """
    launch = server.launch
    program, *rest = (launch.command or "").split() or [""]
    words = [*rest, *(part for arg in launch.args for part in arg.split()), launch.env_file or ""]
    words += [program] if "/" in program or "\\" in program else []
    cwd = _PROJECT_VARIABLE.sub(".", launch.cwd or ".")
    paths = []
    for word in (*words, *map(with_defaults, words)):
        in_project, is_anchored = _PROJECT_VARIABLE.subn(".", word)
        paths.append(in_project if is_anchored else os.path.join(cwd, word))
    folders = [each.path for each in state.files.project_folders if each.scope == "project"]
    relative = [path for path in paths if not os.path.isabs(path)]
    return any(os.path.isfile(folder / path) for folder in folders for path in relative)


def why_call_waits(check: Check, *, may_be_remote: bool) -> Unresolved | None:
    """Say why the call that proves a server may not be made now, or return None if it may."""
    if check.call_needs_trust:
        return _UNTRUSTED_CALL
    return _REMOTE_CALL if check.call_is_remote and not may_be_remote else None


def _resolve_declared_check(
    node: str, check: DeclaredCheck, state: WorkspaceState
) -> Resolved | Unresolved:
    """Resolve a command or a URL.

    A person's own command runs in their home folder, so that it cannot pick up a repository's
    files. A credential's result lapses with the value of the variable that holds it.
    """
    machine, view = state.files.machine, state.view
    command, *args = check.command or (None,)
    launch = Launch(command=command, args=tuple(map(str, args)), url=check.url)
    servers = (server.launch for server in state.scan.servers.values())
    found = chain(*map(secrets_of, (launch, Launch(env=machine.env), *servers)))
    secrets = tuple(secret.value for secret in found if not secret.is_reference)
    names = [
        use.label
        for declaration in view.declarations.values()
        for use in declaration.credentials
        if use.is_reference and view.inventory.ids[use.identity] == node
    ]
    variables = {name: machine.env[name] for name in names if name in machine.env}
    if names and not variables:
        return Unresolved(f"{names[0]} is not set in this shell", "Set it, and check again.")
    secrets += tuple(variables.values())
    if check.builtin:
        process = resolve_builtin(check, state)
        return process if isinstance(process, Unresolved) else Resolved(process, secrets)
    if check.url:
        return Resolved(Endpoint(check.url, has_credential=True), secrets, variables)
    folder = machine.project_folders[0] if check.scope == "project" else machine.home
    return Resolved(Process(check.command, machine.env, str(folder)), secrets, variables)
