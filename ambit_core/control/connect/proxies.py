"""Work out the proxy that `connect` puts before a server, and give a proxy a test call."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from ambit_core._base.errors import ConfigError
from ambit_core._base.findings import name_list
from ambit_core._base.redaction import safe_text
from ambit_core.control.connect.additions import ambit_command
from ambit_core.policy.model import ADMINISTER
from ambit_core.policy.proxy_command import ProxyCommand
from ambit_core.runtimes.descriptor import HOOK_TIMEOUT_SECONDS, Runtime
from ambit_core.runtimes.editing.files import is_writable
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.proxied import uncovered
from ambit_core.runtimes.records import ServerConfig


def proxy_for(server: ServerConfig, runtime: Runtime) -> ProxyCommand:
    """Return the proxy to write before a server, or raise `ConfigError` with why none can be."""
    program = server.launch.command or ""
    if not is_writable(server.source):
        raise ConfigError(server.source, "the file is read-only")
    if safe_text(program) != program or safe_text(server.name) != server.name:
        raise ConfigError(server.source, "its name or program holds what may be a secret")
    if runtime.launch_rules.splits_command and program.split()[1:] and not os.path.isfile(program):
        raise ConfigError(server.source, "its command is a whole line; move the arguments to args")
    return ProxyCommand(tuple(ambit_command()), runtime.id, server.name)


def proxy_notes(runtime: Runtime, servers: list[ServerConfig]) -> Iterator[str]:
    """Yield what a person should know once a runtime's servers are behind the proxy."""
    yield from (f"No proxy sees {calls}." for calls in uncovered(runtime, servers))
    yield "Connect again after you add a server."


def describe_wrapped(names: list[str]) -> str:
    """Return the sentence that says which servers the proxy stands before."""
    return f"The gate's proxy stands before {safe_text(name_list(dict.fromkeys(names)))}."


def is_testable(program: str) -> bool:
    """Return whether a program's path holds no variable, and is the same from every folder."""
    is_fixed = os.path.isabs(program) or program.startswith("~/") or not os.path.dirname(program)
    return is_fixed and "$" not in program


def proxy_failure(ambit: tuple[str, ...], machine: Machine, command: str) -> str:
    """Return how a proxy failed to deny a call of the shell line `command`, or an empty string.

    A program that does nothing stands in for the server, so none of the person's is started.
    """
    idle = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    params = {"name": "run_command", "arguments": {"command": command}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    homes = dict.fromkeys(("HOME", "USERPROFILE"), str(machine.home))
    program = str(machine.home) + ambit[0][1:] if ambit[0].startswith("~/") else ambit[0]
    try:
        done = subprocess.run(
            [*ProxyCommand((program, *ambit[1:]), "", "test").words, *idle],
            input=json.dumps(call).encode() + b"\n",
            capture_output=True,
            cwd=machine.project_folders[-1],
            env={**machine.env, **homes, "AMBIT_NO_LEDGER": "1"},
            timeout=HOOK_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"The gate's proxy did not answer a test call in {HOOK_TIMEOUT_SECONDS} seconds."
    except (OSError, ValueError):
        return "The gate's proxy could not be started for a test call."
    if done.returncode:
        return f"The gate's proxy exited with code {done.returncode} on a test call."
    is_denied = ADMINISTER.encode() in done.stdout
    return "" if is_denied else "The gate's proxy did not deny a test call that it must deny."
