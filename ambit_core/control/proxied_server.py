"""Tell which server a running proxy stands before, from the configs alone."""

import os
from collections.abc import Sequence

from ambit_core._base.inventory import slug
from ambit_core.graph.catalogue import short_name
from ambit_core.graph.names import software_name
from ambit_core.graph.placement import server_by_software
from ambit_core.policy.calls import ConfiguredServer
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.machine import this_machine
from ambit_core.runtimes.proxied import server_started_by
from ambit_core.runtimes.registry import RUNTIMES, runtime_of_client
from ambit_core.runtimes.servers import read_runtime


def identify_server(
    folder: str, argv: Sequence[str], runtime: str, name: str, client: str
) -> tuple[str, str, ConfiguredServer | None]:
    """Return the runtime and name of the server that `argv` starts, and its `unlisted` record.

    `runtime` and `name` are the proxy's options, and `client` is the name that the MCP client
    gives. Each may be empty. The record is None unless no config declares the server, which is
    then known by its software alone.
    """
    files = Files(this_machine(project=folder))
    servers = [each for known in RUNTIMES.values() for each in read_runtime(files, known).servers]
    runtime = runtime or runtime_of_client(client) or ""
    named = (each for each in servers if each.name == name and runtime in ("", each.runtime))
    if found := next(named, None) or server_started_by(servers, argv, runtime, os.environ):
        return runtime or found.runtime, found.name, None
    software = identify(Launch(argv[0], tuple(argv[1:]))).software
    entry = f"mcp:{slug(name or short_name(software) or software_name(software))}"
    if not name:
        name = entry.removeprefix("mcp:")
        # Under the name of another server, it would get that one's grants.
        name += "-unlisted" if any(each.name == name for each in servers) else ""
    return runtime, name, server_by_software(software, name, entry)
