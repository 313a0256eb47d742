"""Work out the repairs that rest on checks: what a failure showed, and what last passed.

The record of what a server started when it passed is encrypted, and holds a keyed hash in place
of each secret.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from ambit_core._base.findings import Finding
from ambit_core._base.inventory import keyed_hash
from ambit_core._base.redaction import mask
from ambit_core.graph.catalogue import short_name
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.launch.secrets import literal_secrets
from ambit_core.runtimes.launch_faults import launch_faults
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.repairs import versions
from ambit_core.runtimes.repairs.model import Relaunch, Repair, Replace, server_repair
from ambit_core.runtimes.repairs.references import with_variable
from ambit_core.runtimes.sessions import how_to_declare
from ambit_core.runtimes.values import Fields, renamed
from ambit_core.workspace.probes.model import ProbeResult
from ambit_core.workspace.state import Workspace, WorkspaceState

_PARTS = ("command", "args", "env", "cwd", "url", "headers", "forwarded")
_HASHED = "\0[0-9a-f]+\0"
_UNKNOWN = "\0f\0"


def record_of(
    workspace: Workspace, state: WorkspaceState, subject: str, result: ProbeResult
) -> str | None:
    """Return the encrypted record of a server that has just passed. Other checks have none."""
    if (server := state.scan.servers.get(subject)) is None:
        return None
    marks = _marks(workspace, server.launch)

    def hidden(text: str) -> str:
        if not marks:
            return text
        either = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
        text = re.sub(either, lambda match: marks[match[0]], text)
        # A secret that is spelled in some other way cannot be put back, and is not kept either.
        is_clean = all(mask(part, marks) == part for part in re.split(_HASHED, text))
        return text if is_clean else _UNKNOWN

    record = {
        "launch": {part: _changed(getattr(server.launch, part), hidden) for part in _PARTS},
        "software": identify(server.launch).software,
        "version": _version_that_ran(state, server, result),
    }
    return workspace.keyring.encrypt(record)


def verified_version(workspace: Workspace, state: WorkspaceState, server: ServerConfig) -> str:
    """Return the version of its package with which a server last passed, or an empty string."""
    record = _record(workspace, state, server)
    is_same = record.get("software") == identify(server.launch).software
    if not (is_same and record["version"]):
        return ""
    # The person may since have asked for a range or a tag, which that version need not fit.
    is_as_it_was = list(server.launch.args) == record["launch"]["args"]
    return record["version"] if is_as_it_was or versions.takes_any_version(server.launch) else ""


def verified_pins(state: WorkspaceState) -> dict[str, str]:
    """Return the version of each package that the working entries which name one agree on."""
    found: dict[str, set[str]] = {}
    for subject, server in state.scan.servers.items():
        check = state.view.checks.get(subject)
        if check and check.passed_at and (version := versions.version_in(server.launch)):
            found.setdefault(identify(server.launch).software, set()).add(version)
    return {software: each.pop() for software, each in found.items() if len(each) == 1}


def failure_repairs(
    workspace: Workspace, state: WorkspaceState, findings: Sequence[Finding]
) -> Iterator[Repair]:
    """Yield a repair for each server that is down, if its checks show one right answer."""
    causes = {
        (server.runtime, server.name): finding
        for finding in findings
        if finding.kind in ("failing", "missing-command")
        for server in finding.servers
    }
    for server in state.scan.servers.values():
        if not (cause := causes.get((server.runtime, server.name))) or server.dropped_by:
            continue
        for source, keys in server.places[-1:]:
            for step, entry in _advised_entries(state, server, cause.fix):
                action = Replace(keys, server.fields, entry)
                yield server_repair("failing", server, step, action)._replace(path=Path(source))
        if cause.changed:
            yield from _reversal(workspace, state, server)


def _advised_entries(
    state: WorkspaceState, server: ServerConfig, fix: str
) -> Iterator[tuple[str, Fields]]:
    """Yield the entry that a failed check's `fix` describes, if it describes one, with its step."""
    runtime = RUNTIMES[server.runtime]
    how_to_pass = runtime.session(state.files).how_to_pass
    for name in filter(fix.__contains__, state.files.machine.env):
        is_advised = fix.startswith(how_to_pass.format(name=name))
        if is_advised and (entry := with_variable(runtime, server.fields, name)):
            yield f"Pass it {name}, which {runtime.name} withholds.", entry
    for transport in "http", "sse":
        kind = runtime.writer.types.get(transport, transport)
        if fix.startswith(how_to_declare(kind)):
            entry = (
                renamed(server.fields, "httpUrl", "url")
                if "httpUrl" in server.fields
                else server.fields
            )
            if entry and "url" in entry:
                yield how_to_declare(kind), {**entry, "type": kind}


def _reversal(
    workspace: Workspace, state: WorkspaceState, server: ServerConfig
) -> Iterator[Repair]:
    old = _last_launch(workspace, state, server)
    if old is None or old == server.launch or bool(old.command) != bool(server.launch.command):
        return
    # What it started then may be gone by now, which is why the entry was edited.
    files = state.files.for_machine(state.files.machine)
    faults = launch_faults(files, attrs.evolve(server, launch=old))
    if not any(each.kind == "missing-command" for each in faults):
        step = "Go back to the entry that last passed its check."
        action = Relaunch(server, partial(_reverted, server.launch, old))
        yield server_repair("failing", server, step, action)


def _reverted(current: Launch, old: Launch, launch: Launch) -> Launch:
    return old if launch == current else launch


def _last_launch(
    workspace: Workspace, state: WorkspaceState, server: ServerConfig
) -> Launch | None:
    """Return the launch that last passed, or None if its secrets were not today's."""
    parts = _record(workspace, state, server).get("launch")
    secrets = {mark: secret for secret, mark in _marks(workspace, server.launch).items()}
    needed: set[str] = set()

    def filled(text: str) -> str:
        needed.update(re.findall(_HASHED, text))
        return re.sub(_HASHED, lambda match: secrets.get(match[0], ""), text)

    old = {part: _changed(value, filled) for part, value in (parts or {}).items()}
    return attrs.evolve(server.launch, **old) if parts and needed == secrets.keys() else None


def _record(workspace: Workspace, state: WorkspaceState, server: ServerConfig) -> dict[str, Any]:
    check = state.view.checks.get(f"decl:{server.runtime}/mcp:{server.name}")
    token = check.last_pass.entry if check and check.last_pass else None
    return (workspace.keyring.decrypt(token) if token else None) or {}


def _marks(workspace: Workspace, launch: Launch) -> dict[str, str]:
    """Return the text that stands for each secret in the parts of a launch that are recorded."""
    recorded = Launch(**{part: getattr(launch, part) for part in _PARTS})
    values = (secret.value for secret in literal_secrets(recorded))
    return {value: f"\0{keyed_hash(workspace.key, 'secret', value)[:16]}\0" for value in values}


def _changed(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: change(each) for key, each in value.items()}
    return tuple(map(change, value)) if isinstance(value, list | tuple) else value and change(value)


def _version_that_ran(state: WorkspaceState, server: ServerConfig, result: ProbeResult) -> str:
    """Return the version of its package that a server has just run with, if that can be told.

    The version in a handshake is often that of a library, so it counts only if the launcher's cache
    bears it out, or has nothing and the server goes by its package's name.
    """
    identity, (name, version) = identify(server.launch), result.introduced_as
    if identity.pinned is not False:
        return versions.version_in(server.launch)
    if cached := versions.cached_versions(state.files, server.launch):
        return version if version in cached else cached[-1]  # A launcher fetches the newest.
    package = identity.software.partition(":")[2]
    own_names = (package, package.rpartition("/")[2], short_name(identity.software))
    return version if name.lower() in own_names else ""
