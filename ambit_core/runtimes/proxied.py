"""Find the servers that the gate's proxy stands before, and say whether it would work there.

Discovery reports the server behind a proxy as the entry's launch, and notes the proxy beside it.
Nothing here runs anything.
"""

import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs

from ambit_core._base.findings import name_list
from ambit_core._base.locations import locate
from ambit_core._base.redaction import safe_text
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.gate_entries import starting_fault
from ambit_core.runtimes.integration import is_own_server
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.liveness import Obstacle, RuntimeGate, stopped_by
from ambit_core.runtimes.records import ServerConfig

# In a shared store, the key and the host's name say which grants are this machine's.
_SOURCES_OF_RULES = operator.attrgetter("database", "config", "key", "host")

BY_HAND = "put `ambit gate proxy --` before its command"


def argv_of(server: ServerConfig) -> list[str]:
    """Return a local server's own program and arguments."""
    return [server.launch.command or "", *server.launch.args]


def gateable(servers: Iterable[ServerConfig], runtime: str) -> list[ServerConfig]:
    """Return a runtime's servers apart from Ambit's own.

    An entry of the person's that another hides here is included, because it may load in another
    folder or profile.
    """
    found = [each for each in servers if each.runtime == runtime]
    hidden = [each for server in found for each in server.hides if each.scope == "user"]
    return [each for each in (*found, *hidden) if not is_own_server(each)]


def wrappable(servers: Sequence[ServerConfig]) -> list[ServerConfig]:
    """Return the local servers in the person's own files, which `connect` puts behind the proxy."""
    return [each for each in servers if each.launch.command and each.scope == "user"]


def uncovered(runtime: Runtime, servers: Sequence[ServerConfig]) -> tuple[str, ...]:
    """Return a noun phrase for each kind of call that no proxy sees in a runtime."""
    bare = [each for each in servers if each.enabled and not each.proxy]
    kinds = {
        "remote servers and extensions": [s for s in bare if not s.launch.command],
        "this project's own servers": [s for s in bare if s.launch.command and s.scope != "user"],
    }
    named = (f"{kind} ({_names(found)})" for kind, found in kinds.items() if found)
    return (f"{runtime.name}'s built-in tools, or servers that were added in the app", *named)


def proxy_fault(files: Files, server: ServerConfig) -> str | None:
    """Return why an entry's proxy would not judge it rightly, which wrapping it anew would mend."""
    proxy = server.proxy
    assert proxy
    if fault := starting_fault(files, proxy.ambit[0]):
        return f"{fault} The servers behind it do not start."
    if proxy.runtime not in ("", server.runtime) or proxy.name not in ("", server.name):
        return f"The proxy before {_names([server])} names another server or runtime."
    return None


def proxy_status(
    files: Files, runtime: Runtime, servers: Sequence[ServerConfig], *, was_connected: bool
) -> RuntimeGate:
    """Return whether a working proxy stands before each of the person's local servers."""
    reconnect = f"Run `ambit connect {runtime.id} --gate`."
    gate = RuntimeGate(
        runtime.id,
        runtime.name,
        live=False,
        why=f"Ambit has no hook for {runtime.name}.",
        unhooked=uncovered(runtime, servers),
        by_proxy=True,
    )
    active = [each for each in servers if each.enabled and not each.dropped_by]
    wrapped = [each for each in active if each.proxy]
    bare = [each for each in wrappable(active) if not each.proxy]
    if not (wrapped or bare):
        return attrs.evolve(gate, why=f"{gate.why} It has no local server to put behind the proxy.")
    if not (wrapped or was_connected):
        why = f"{gate.why} The proxy, which can gate its local servers, is not connected."
        return attrs.evolve(gate, why=why, fix=reconnect)
    faults = [(each, list(_obstacles(files, each, reconnect))) for each in wrapped]
    obstacles = [obstacle for _, found in faults for obstacle in found]
    if bare:
        why = f"No proxy stands before {_names(bare)}."
        obstacles.append(Obstacle(why, reconnect, bare[0].source))
    failing = {each.name for each in (*bare, *(each for each, found in faults if found))}
    working = [each for each in wrapped if each.name not in failing]
    names = tuple(dict.fromkeys(safe_text(each.name) for each in working))
    gate = attrs.evolve(gate, connected=True, fails_closed=True, proxied=names)
    if obstacles:
        return stopped_by(gate, list({each.why: each for each in obstacles}.values()))
    why = f"{runtime.name} starts {_names(working)} through the gate's proxy."
    is_bare = any(each.proxy and not os.path.dirname(each.proxy.ambit[0]) for each in working)
    if is_bare and not runtime.launch_rules.terminal_path:
        why += " That assumes that it finds `ambit` on its own PATH."
    return attrs.evolve(gate, live=True, why=why, path=working[0].source)


def _obstacles(files: Files, server: ServerConfig, reconnect: str) -> Iterator[Obstacle]:
    if why := proxy_fault(files, server):
        fix = reconnect if server.scope == "user" else f"Correct the entry in {server.source}."
        yield Obstacle(why, fix, server.source)
    # The proxy gets the variables of its server, and with other files it would miss every grant.
    home, shell = str(files.machine.home), files.machine.overrides
    usual = locate(home, shell)
    for name, value in server.launch.env.items():
        is_home = name in ("HOME", "USERPROFILE")
        moved = locate(value if is_home else home, {**shell, name: value})
        if "${" not in value and _SOURCES_OF_RULES(moved) != _SOURCES_OF_RULES(usual):
            why = (
                f"{name} in the entry of {_names([server])} gives the proxy other rules than yours."
            )
            fix = f"Set it for the server alone, with `env {name}=...` after the `--`."
            yield Obstacle(why, fix, server.source)


def _names(servers: Sequence[ServerConfig]) -> str:
    return safe_text(name_list(dict.fromkeys(each.name for each in servers)))


def server_started_by(
    servers: Sequence[ServerConfig], argv: Sequence[str], runtime: str, env: Mapping[str, str]
) -> ServerConfig | None:
    """Return the server that a running proxy with this command and environment stands before."""
    started = identify(Launch(argv[0], tuple(argv[1:])))

    def could_be(server: ServerConfig) -> bool:
        written = identify(server.launch)
        # The runtime has filled in any variable among the arguments.
        is_filled_in = server.proxy and any("$" in word or "~" in word for word in argv_of(server))
        return (
            argv_of(server) == list(argv)
            or written.digest == started.digest
            or (bool(is_filled_in) and written.software == started.software)
        )

    def likeness(server: ServerConfig) -> tuple[bool, ...]:
        has_env = all(
            "$" in text or env.get(name) == text for name, text in server.launch.env.items()
        )
        is_exact = argv_of(server) == list(argv)
        return has_env, server.runtime == runtime, bool(server.proxy), is_exact

    local = (each for each in servers if each.launch.command)
    return max(filter(could_be, local), key=likeness, default=None)
