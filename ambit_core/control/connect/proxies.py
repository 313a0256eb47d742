"""Work out the proxy that `connect` puts before a server, and give a proxy a test call."""

import json
import os
import sys
from collections.abc import Iterator

from ambit_core._base.errors import ConfigError
from ambit_core._base.findings import name_list
from ambit_core._base.redaction import safe_text
from ambit_core.control.connect.additions import ambit_command
from ambit_core.control.connect.trial_call import DENIED_COMMAND, failure_to_deny
from ambit_core.policy.model import ADMINISTER
from ambit_core.policy.proxy_command import ProxyCommand
from ambit_core.runtimes.descriptor import Runtime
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


def proxy_failure(ambit: tuple[str, ...], machine: Machine) -> str:
    """Return how a proxy failed to deny a test call, or an empty string.

    A program that does nothing stands in for the server, so none of the person's is started.
    """
    idle = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    params = {"name": "run_command", "arguments": {"command": DENIED_COMMAND}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    program = str(machine.home) + ambit[0][1:] if ambit[0].startswith("~/") else ambit[0]
    return failure_to_deny(
        "proxy",
        [*ProxyCommand((program, *ambit[1:]), "", "test").words, *idle],
        json.dumps(call).encode() + b"\n",
        lambda output: ADMINISTER.encode() in output,
        machine=machine,
        folder=machine.project_folders[-1],
    )
