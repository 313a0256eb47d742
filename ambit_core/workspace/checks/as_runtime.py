"""Start a server with what its runtime would give it, and judge it as that runtime would."""

import math
import re
from collections.abc import Iterator

import attrs

from ambit_core._base.redaction import redact
from ambit_core._base.secret_names import is_dsn_name, is_secret_name, words_of
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.launch.model import Endpoint, Process, Resolved, Unresolved
from ambit_core.runtimes.launch_faults import launch_faults
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.resolution import resolve
from ambit_core.runtimes.sessions import how_to_declare
from ambit_core.workspace.checks.session_warnings import describe, offered_tools
from ambit_core.workspace.probes.model import DEFAULT_SECONDS, ProbeResult

_LONGEST_DEFAULT_SECONDS = 60
"""The longest wait for a server whose limit nobody chose, so that one that hangs is soon named."""

_LONGEST_SECONDS = 600
_TRANSPORT_NAMES = {"http": "streamable HTTP", "sse": "SSE"}
_ABOUT_CREDENTIALS = r"(?i)token|key\b|secret|password|credential|authenticat|environment variable"


class RuntimeLaunch:
    """One server as its runtime starts it and takes its answers."""

    def __init__(self, server: ServerConfig, files: Files) -> None:
        self._server, self._files = server, files
        self._runtime = RUNTIMES[server.runtime]
        self._rules = self._runtime.session(files)
        env = {**files.machine.env, **self._rules.variables}
        self._machine = attrs.evolve(files.machine, env=env)
        self._chosen_limit = server.start_seconds or self._rules.configured_seconds
        self._limit = self._chosen_limit or self._rules.default_seconds

    @property
    def seconds(self) -> float:
        """The time to wait, which may pass the runtime's to tell a slow server from a dead one."""
        longest = _LONGEST_SECONDS if self._chosen_limit else _LONGEST_DEFAULT_SECONDS
        return max(DEFAULT_SECONDS, min(self._limit or 0, longest))

    def resolve(self) -> Resolved | Unresolved:
        """Return the process or endpoint, with the environment that the runtime would give it."""
        ready, rules = resolve(self._server, self._machine), self._rules
        if isinstance(ready, Unresolved):
            return ready
        target = ready.target
        if isinstance(target, Process):
            target = attrs.evolve(target, env=dict(self._passed_on(target)))
        elif target.transport == "http" and rules.falls_back_to_sse:
            target = attrs.evolve(target, transport=None)
        return attrs.evolve(ready, target=target)

    def judge(self, ready: Resolved, result: ProbeResult) -> ProbeResult:
        """Return a probe's result as it holds for the runtime, with the fix that suits it."""
        if fatal := self._fatal_flaw(result) or self._too_slow(result):
            return attrs.evolve(
                fatal, seconds=result.seconds, command=result.command, last_lines=result.last_lines
            )
        if result.outcome != "failed":
            return result
        if result.cause == "timed-out" and result.tools is None:
            result = self._with_limit(result)
        if isinstance(ready.target, Endpoint):
            return self._with_transport(result)
        if fix := self._fix_for_missing_file(result):
            return attrs.evolve(result, fix=redact(fix, ready.secrets))
        return self._with_withheld(ready.target, result)

    def _fix_for_missing_file(self, result: ProbeResult) -> str:
        """Return `doctor`'s fix if a missing program, script or folder kept the server down."""
        if result.tools is not None or result.cause not in ("not-found", "exited"):
            return ""
        faults = launch_faults(self._files, self._server)
        missing = (f for f in faults if f.kind == "missing-command" and f.severity == "error")
        return next((each.fix for each in missing), "")

    def _passed_on(self, process: Process) -> Iterator[tuple[str, str]]:
        own, inherited = self._server.launch.env, self._machine.env
        for name, value in process.env.items():
            if name in own and name.upper() not in self._rules.ignored_variables:
                yield name, value
            elif name in own:
                yield from [(name, inherited[name])] if name in inherited else ()
            elif not self._rules.withholds(name, value):
                yield name, value

    def _fatal_flaw(self, result: ProbeResult) -> ProbeResult | None:
        """Return a failure if the server's flaws leave the runtime with none of its tools."""
        effects = self._rules.effects
        fatal = [flaw for flaw in result.flaws if effects.get(flaw.kind) == "no-tools"]
        dropped = [flaw for flaw in result.flaws if effects.get(flaw.kind) == "drops-tool"]
        tools = offered_tools(self._server, self._rules, (tool.name for tool in result.tools or ()))
        if tools and {flaw.tool for flaw in dropped}.issuperset(tools):
            fatal += dropped
        if not fatal:
            return None
        alike = [flaw for flaw in fatal if flaw.kind == fatal[0].kind]
        words = describe(self._server, self._rules, alike)
        return ProbeResult("failed", f"it {words.message}", "not-mcp", words.fix)

    def _too_slow(self, result: ProbeResult) -> ProbeResult | None:
        if self._limit is None or result.start_seconds <= self._limit:
            return None
        took = f"it took {result.start_seconds:.1f} s to start"
        again = "" if self._chosen_limit else "Try again, as a first start can be slow. "
        fix = again + self._how_to_wait(result.start_seconds)
        return ProbeResult("failed", f"{took}, and {self._waits()}", "timed-out", fix)

    def _with_limit(self, result: ProbeResult) -> ProbeResult:
        """Add to a time-out how long the runtime would have waited, and how to change that."""
        if self._limit is None:
            return result
        if result.seconds < self._limit:
            advice = f"To wait as long, add --timeout {self._limit:g}."
        else:
            advice = self._how_to_wait(result.seconds)
        return attrs.evolve(result, fix=f"{result.fix} {self._waits()}. {advice}")

    def _waits(self) -> str:
        verb = "waits" if self._runtime.was_run else "is reported to wait"
        return f"{self._runtime.name} {verb} {self._limit:g} s"

    def _how_to_wait(self, needed: float) -> str:
        seconds = max(30, 10 * math.ceil(needed / 5))  # About twice as long.
        return self._rules.how_to_wait.format(seconds=seconds, milliseconds=seconds * 1000)

    def _with_transport(self, result: ProbeResult) -> ProbeResult:
        """Add to a failure how to declare the transport that would have worked, if one would."""
        transport, writer = result.working_transport, self._runtime.writer
        if transport is None:
            return result
        if transport in writer.bridged:
            fix = (
                f"{self._runtime.name} does not speak {_TRANSPORT_NAMES[transport]}. Use the "
                "server's /mcp address if it has one, or start it as: npx -y mcp-remote URL"
            )
        else:
            fix = how_to_declare(writer.types.get(transport, transport))
        detail = f"{result.detail}, but it works over {_TRANSPORT_NAMES[transport]}"
        return attrs.evolve(result, detail=detail, fix=fix)

    def _with_withheld(self, process: Process, result: ProbeResult) -> ProbeResult:
        """Add to a failure the variables that the runtime kept back, if they may be the cause."""
        if result.cause == "not-found":
            return result
        name, own = self._runtime.name, self._server.launch.env
        if ignored := [each for each in own if each.upper() in self._rules.ignored_variables]:
            fix = f"Export it before starting {name}, or start the server through env. {result.fix}"
            why = f"{name} does not let an entry set {', '.join(ignored)}"
            result = attrs.evolve(result, detail=f"{result.detail} ({why})", fix=fix)
        withheld = [each for each in self._machine.env if each not in process.env]
        if not (wanted := self._wanted(withheld, result)):
            return result
        verb = "withholds" if self._runtime.was_run else "is reported to withhold"
        why = f"{name} {verb} {', '.join(wanted)} from a server whose entry does not name it"
        fix = self._rules.how_to_pass.format(name=wanted[0])
        return attrs.evolve(result, detail=f"{result.detail} ({why})", fix=fix)

    def _wanted(self, withheld: list[str], result: ProbeResult) -> list[str]:
        """Return the variables that the error names, or else the secrets named after the server."""
        error = f"{result.detail} {result.reply}"
        secrets = [name for name in withheld if is_secret_name(name) or is_dsn_name(name)]
        in_error = set(re.findall(r"\w{3,}", error))
        in_output = set(re.findall(r"\w+", " ".join(result.last_lines)))
        named = [name for name in withheld if name in in_error and name.isupper()]
        if named := named or [name for name in secrets if name in in_output]:
            return named
        if result.cause != "credential-refused" and not re.search(_ABOUT_CREDENTIALS, error):
            return []
        own_words = set(words_of(self._server.name)) - {"mcp", "server", "api"}
        return [name for name in secrets if words_of(name)[0] in own_words]
