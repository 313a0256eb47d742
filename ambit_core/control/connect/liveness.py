"""Say whether each runtime would really run the gate here, and prove a hook with a test call."""

import json
import os
import shutil

import attrs

from ambit_core.control.connect.trial_call import DENIED_COMMAND, failure_to_deny
from ambit_core.policy.model import ADMINISTER
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.gate_entries import GateEntry
from ambit_core.runtimes.hooks import HookDialect, dialect_named
from ambit_core.runtimes.liveness import HookLoader, Obstacle, RuntimeGate, loader_for, stopped_by
from ambit_core.runtimes.proxied import gateable, proxy_status, wrappable
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.values import flatten
from ambit_core.store.connections import gated_since
from ambit_core.workspace.state import Workspace, WorkspaceState
from ambit_core.workspace.views.entries import runtime_id


@attrs.frozen
class GateStatus:
    """Whether each runtime would run the gate before a tool call in the current folder."""

    runtimes: tuple[RuntimeGate, ...]
    """One answer for each runtime that is installed or connected."""
    ok: bool
    """Whether every connected gate is live."""


@attrs.frozen
class GateProof:
    """What a runtime's hook answered to a test call that it must deny."""

    runtime: str
    stopped: bool
    detail: str
    """A sentence that says what happened."""


def gate_status(
    workspace: Workspace, runtime: str | None = None, *, test: bool = False
) -> GateStatus:
    """Return whether the gate is live in one runtime, or in each that is installed or connected.

    With `test`, a gate that the files show to be live must also deny a test call.
    """
    gates = _gates(workspace, workspace.load(), runtime, test=test)
    return GateStatus(tuple(gates), ok=all(gate.live for gate in gates if gate.connected))


def _gates(
    workspace: Workspace, state: WorkspaceState, runtime: str | None, *, test: bool
) -> list[RuntimeGate]:
    files = state.files
    with workspace.database.reading() as connection:
        connected = gated_since(connection, workspace.host)
    present = (key for key, each in RUNTIMES.items() if key in connected or each.footprint(files))
    gates = []
    failures: dict[tuple[str, ...], str] = {}
    for each in [runtime_id(runtime)] if runtime else present:
        if (loader := loader_for(files, each)) is None:
            servers = gateable(state.scan.found.servers, each)
            gate = proxy_status(files, RUNTIMES[each], servers, was_connected=each in connected)
            is_tested = test and gate.live
            gates.append(_tested_proxy(gate, files, servers, failures) if is_tested else gate)
            continue
        gate = loader.status(was_connected=each in connected)
        gates.append(_tested(gate, loader) if test and gate.live else gate)
    return gates


def connected_gates(
    workspace: Workspace, runtime: str | None, state: WorkspaceState
) -> tuple[RuntimeGate, ...]:
    """Return the gates that are connected on this machine, judging by its files alone."""
    if workspace.is_other_host or workspace.is_sample:
        return ()
    return tuple(gate for gate in _gates(workspace, state, runtime, test=False) if gate.connected)


def prove_gate(workspace: Workspace, runtime: str) -> GateProof:
    """Run a runtime's gate entry as the runtime would, on a test call that it must deny.

    This shows that the entry works, but not that the runtime loads it, which `gate_status` tells.
    The call is not recorded, and an entry that a repository brings is never run.
    """
    runtime = runtime_id(runtime)
    loader = loader_for(workspace.load().files, runtime)
    entries = [each for each in loader.entries if each.place.scope == "user"] if loader else []
    if not (loader and entries):
        return GateProof(runtime, False, "Your settings have no entry for the gate.")
    entry = min(entries, key=lambda each: len(loader.obstacles_to(each)))
    failure = _failure_of(entry, loader)
    return GateProof(runtime, not failure, failure or "The hook denied a test call.")


def _tested(gate: RuntimeGate, loader: HookLoader) -> RuntimeGate:
    """Return a live gate as it stands after a test call to the person's own entries."""
    entries = {
        each.command: each for each in loader.working_entries() if each.place.scope == "user"
    }
    obstacles = []
    for entry in entries.values():
        if not (failure := _failure_of(entry, loader)):
            return attrs.evolve(gate, why=f"{gate.why} The hook denied a test call.")
        fix = f"Remove the entry from {entry.place.source}, and run `{loader.connect}`."
        obstacles.append(Obstacle(failure, fix, entry.place.source))
    return stopped_by(gate, obstacles[:1]) if obstacles else gate


def _tested_proxy(
    gate: RuntimeGate,
    files: Files,
    servers: list[ServerConfig],
    failures: dict[tuple[str, ...], str],
) -> RuntimeGate:
    """Return a live gate as it stands after a test call to each program that its proxies run.

    `failures` holds the outcome for each program that has been tested, so that none is run twice.
    """
    from ambit_core.control.connect.proxies import is_testable, proxy_failure

    programs = {
        each.proxy.ambit: each.source
        for each in wrappable(servers)
        if each.proxy and is_testable(each.proxy.ambit[0])
    }
    for ambit, source in programs.items():
        if ambit not in failures:
            failures[ambit] = proxy_failure(ambit, files.machine)
        if failures[ambit]:
            fix = f"Install Ambit again, and run `ambit connect {gate.runtime} --gate`."
            obstacle = Obstacle(failures[ambit], fix, source)
            return stopped_by(attrs.evolve(gate, proxied=()), [obstacle])
    return attrs.evolve(gate, why=f"{gate.why} It denied a test call.") if programs else gate


def _failure_of(entry: GateEntry, loader: HookLoader) -> str:
    """Give an entry the test call. Return how it failed, or an empty string if it denied it."""
    machine, dialect = loader.files.machine, dialect_named(loader.runtime.id)
    assert dialect
    return failure_to_deny(
        "hook",
        _argv_for(entry.command),
        json.dumps(dialect.shell_payload(DENIED_COMMAND, str(loader.folder))).encode(),
        lambda output: _is_denial(output, dialect),
        machine=machine,
        folder=loader.folder,
    )


def _argv_for(command: str) -> list[str]:
    if os.name != "nt":
        return ["/bin/sh", "-c", command]
    # The entries that are not PowerShell's are a program and its arguments, quoted for POSIX.
    line = command if command.startswith("& ") else f"& {command}"
    return [shutil.which("pwsh") or "powershell", "-NoProfile", "-Command", line]


def _is_denial(output: bytes, dialect: HookDialect) -> bool:
    """Return whether `output` is the runtime's form of denial, and gives the expected reason."""
    try:
        answer = flatten(json.loads(output), "")
    except (ValueError, RecursionError):
        return False
    found = {key: ADMINISTER if ADMINISTER in text else text for key, text in answer.items()}
    return found == flatten(dialect.answer("deny", ADMINISTER), "")
