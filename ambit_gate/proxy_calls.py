"""Judge the calls that reach the proxy as the hook judges its own, and record those that stop."""

from __future__ import annotations

import json
import os
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ambit_core._base.locations import find_project, home_folder, locate
from ambit_core._base.redaction import MAX_SEARCHED_LENGTH, redact_value, safe_text
from ambit_core.policy.calls import Call, ConfiguredServer
from ambit_core.policy.model import Decision
from ambit_core.policy.reasons import without_secrets
from ambit_core.policy.snapshot import read_snapshot
from ambit_gate import hook
from ambit_gate.ledger import log_verdict, record_stop

_UNKNOWN_RUNTIME = "proxy"
_LONGEST_ARGUMENT = 1000


class ToolCall(NamedTuple):
    """A call of one of the server's tools."""

    tool: str
    arguments: Mapping[str, Any]
    client: str
    """The name that the client gives itself, or an empty string."""


class Ruling(NamedTuple):
    """What the gate says about a call."""

    call: Call
    decision: Decision | None
    """The decision, or None if the gate itself failed."""
    failure: str = ""
    """What to say about that failure."""
    can_draft: bool = False
    """Whether the rules are whole, so that a proposal may stand in for asking."""

    @property
    def verdict(self) -> str:
        """The decision's verdict. A failure counts as "ask"."""
        return self.decision.verdict if self.decision else "ask"

    def advice(self) -> str:
        """Return what the agent is told when the call is stopped."""
        if not self.decision:
            return self.failure
        return hook.advice(without_secrets(self.decision, self.call.arguments), can_ask=False)

    def question(self) -> str:
        """Return what the person is asked: the reason, and the call with its secrets masked."""
        call = self.call
        reason = self.failure
        if self.decision:
            reason = f"Ambit: {without_secrets(self.decision, call.arguments).reason}"
        lines = [reason, f"Run {call.server_tool} of {call.server}?"]
        lines += [f"{name}: {_shown(name, value)}" for name, value in call.arguments.items()]
        # A line break in a name must not start a line that seems to be Ambit's.
        return "\n".join(" ".join(safe_text(line).splitlines()) for line in lines)


class _Identity(NamedTuple):
    runtime: str
    name: str
    unlisted: ConfiguredServer | None = None
    """What the catalogue knows of the server, if no config declares it."""


class ServerGate:
    """The gate for the calls of one server. No method raises or takes longer than the hook may."""

    def __init__(self, runtime: str, name: str, argv: Sequence[str]) -> None:
        self._given, self._argv = _Identity(runtime, name), argv
        self._identity: _Identity | None = None
        self._drafting = threading.Lock()
        try:
            self._folder = os.getcwd()
        except OSError:  # A desktop app may start a server in a folder that is gone.
            self._folder = home_folder()

    def judge(self, tool_call: ToolCall) -> Ruling:
        """Return the ruling on a call, by the rules as they are now."""

        def judged() -> Ruling:
            self._identity = self._identity or self._identify(tool_call.client)
            call = self._call(tool_call)
            decision, rules = hook.judge(call, self._identity.unlisted)
            return Ruling(call, decision, can_draft=not rules.policy.fault)

        return self._guarded(tool_call, judged)

    def by_proposal(self, tool_call: ToolCall) -> Ruling:
        """Return the ruling on a call that nobody can be asked about, by a one-call proposal."""

        def judged() -> Ruling:
            call, unlisted = self._call(tool_call), (self._identity or self._given).unlisted
            with self._drafting:
                return Ruling(call, hook.decide_with_approval(call, unlisted))

        return self._guarded(tool_call, judged)

    def record(self, ruling: Ruling, *, asks: bool, call_id: str = "") -> str:
        """Note that a call was put to the person or, if not `asks`, denied. Return its id.

        `call_id` is the id from an earlier note about the same call, which is logged only once.
        """
        key = call_id or uuid.uuid4().hex

        def write() -> None:
            if not call_id:
                log_verdict(ruling.call.runtime, ruling.call, ruling.decision)
            record_stop(ruling.call, key, asks=asks)

        with suppress(Exception):  # A fault in recording must not cost the answer.
            hook.within(hook.RECORDING_SECONDS, write)
        return key

    def _guarded(self, tool_call: ToolCall, work: Callable[[], Ruling]) -> Ruling:
        try:
            return hook.within(hook.DEADLINE_SECONDS, work)
        except BaseException as error:
            return Ruling(self._call(tool_call), None, hook.failure_reason(error, "proxy"))

    def _call(self, tool_call: ToolCall) -> Call:
        runtime, name, _ = self._identity or self._given
        name, tool = name or "server", tool_call.tool
        runtime, spelled = runtime or _UNKNOWN_RUNTIME, f"mcp__{name}__{tool}"
        return Call(runtime, spelled, tool_call.arguments, self._folder, name, tool)

    def _identify(self, client: str) -> _Identity:
        """Work out which server this is. The configs are read only if the options do not tell."""
        given, home = self._given, home_folder()
        snapshot = read_snapshot(locate(home, os.environ), find_project(self._folder, home))
        listed = snapshot.rules.servers if snapshot else ()
        if any((each.runtime, each.name) == (given.runtime, given.name) for each in listed):
            return given
        from ambit_core.control.proxied_server import identify_server

        folder = hook.existing_folder(self._folder)
        return _Identity(*identify_server(folder, self._argv, given.runtime, given.name, client))


def _shown(name: str, value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    masked = redact_value(name, text[:MAX_SEARCHED_LENGTH])
    if len(masked) <= _LONGEST_ARGUMENT:
        return masked
    return f"{masked[:_LONGEST_ARGUMENT]}... (cut short, of {len(text):,} characters)"
