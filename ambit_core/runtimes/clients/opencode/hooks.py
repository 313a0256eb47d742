"""OpenCode's hook dialect, built-in tools and plugin files. On the hook path."""

from __future__ import annotations

from ambit_core.policy.calls import Conventions, by_word
from ambit_core.runtimes.hooks import HookDialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ambit_core.policy.calls import Call
    from ambit_core.policy.events import CallEvent
    from ambit_core.runtimes.hooks import Payload

CONVENTIONS = Conventions(
    tools=by_word(
        run="bash",
        list="glob list",
        read="read grep",
        write="edit multiedit write",
        patch="apply_patch patch",
        fetch="webfetch",
        search_web="websearch codesearch",
        delegate="task",
        # Without this, the underscore would make these look like the tools of an MCP server.
        other="plan_enter plan_exit lsp_diagnostics lsp_hover",
    ),
    mcp_separators={"opencode": "_"},
    numbered_calls=("opencode",),
    hook_parents=("/.opencode", "/.opencode/plugins", "/.config/opencode", "/opencode/plugins"),
    own_plugins=("plugin/ambit*.js", "plugins/ambit*.js"),
    settings=by_word(plugin_list="plugin"),
    settings_files=("/opencode.json", "/opencode.jsonc"),
    permissions={
        f"{agent}permission{depth}": "deny ask - allow"
        for agent in ("", "agent.*.")
        for depth in ("", ".*", ".*.*")
    },
)

_QUICKEST_ANSWER_MILLISECONDS = 400
_DENIALS = ("The user has specified a rule", "Ambit: ", "Ambit's gate ")


class OpenCodeDialect(HookDialect):
    """The payloads that Ambit's own plugin passes on from OpenCode, which cannot ask."""

    runtime = "opencode"
    before_events = ("tool.execute.before",)
    guideline_event = "tool.execute.after"

    def recognises(self, payload: Payload) -> bool:
        return "hook" in payload

    def event_of(self, payload: Payload) -> object:
        return payload.get("hook")

    def call_in(self, payload: Payload) -> Call:
        part = _tool_part(payload)
        about = part or payload["input"]
        return self.make_call(
            about["tool"],
            part["state"].get("input") if part else payload["output"].get("args"),
            cwd=payload.get("cwd"),
            conversation=about.get("sessionID"),
        )

    def shell_payload(self, command: str, folder: str) -> dict[str, Any]:
        call = {"input": {"tool": "bash"}, "output": {"args": {"command": command}}}
        return {"hook": self.before_events[0], "cwd": folder, **call}

    def answer(self, decision: str, reason: str) -> dict[str, Any]:
        return {"decision": decision, "reason": reason}

    def guideline_answer(self, text: str) -> dict[str, Any]:
        return {"additional_context": text}

    def omitting_answer(self, files: Sequence[str]) -> dict[str, Any]:
        return {"already_given": list(files)} if files else {}

    def empties_context(self, payload: Payload) -> bool:
        return self.event_of(payload) == "session.compacted"

    def conversation_of(self, payload: Payload) -> str:
        return str(payload["input"]["sessionID"])

    def reported_call(self, payload: Payload) -> Call | None:
        return self.call_in(payload) if _tool_part(payload) else None

    def call_id(self, payload: Payload) -> object:
        return (_tool_part(payload) or payload["input"]).get("callID")

    def with_outcome(self, event: CallEvent, payload: Payload) -> CallEvent:
        """Also count the wait for a prompt, which Ambit's plugin reports as `waited`."""
        from ambit_core.policy.events import milliseconds_in  # The gate's hook does not need it.

        event = after_opencode(event, _tool_part(payload)["state"])
        if (waited := milliseconds_in(payload.get("waited"))) is None:
            return event
        if waited < _QUICKEST_ANSWER_MILLISECONDS and event.outcome != "refused":
            return event  # OpenCode answered its own prompt, as it does with `--auto`.
        took = event.milliseconds and max(event.milliseconds - waited, 0)
        return event._replace(asked=True, waited_milliseconds=waited, milliseconds=took)


DIALECT = OpenCodeDialect()


def after_opencode(event: CallEvent, state: Payload) -> CallEvent:
    """Return a call's event with its outcome, read from the `state` that OpenCode gives a call."""
    from ambit_core.policy.events import milliseconds_in, with_failure

    status, times = state.get("status"), state.get("time") or {}
    if status not in ("completed", "error"):
        return event
    start, end = times["start"], times["end"]
    took, error = milliseconds_in(end - start), str(state.get("error"))
    event = event._replace(at=start / 1000, began=start / 1000, ended=end / 1000)
    if status == "completed":
        event = event._replace(outcome="ok", milliseconds=took)
        has_failed = (state.get("metadata") or {}).get("exit")
        return with_failure(event, state.get("output")) if has_failed else event
    if error.startswith("The user rejected permission"):
        # `opencode run` gives the same message at once, with nobody there to reject anything.
        if (took or 0) < _QUICKEST_ANSWER_MILLISECONDS:
            return event._replace(outcome="denied")
        return event._replace(outcome="refused", asked=True, waited_milliseconds=took)
    if error.startswith(_DENIALS):
        return event._replace(outcome="denied")
    if error.startswith("Tool execution aborted"):
        return event._replace(outcome="interrupted")
    return with_failure(event._replace(milliseconds=took), error)


def _tool_part(payload: Payload) -> Payload:
    """Return OpenCode's record of the tool call that an event is about, or else an empty map."""
    part = payload["input"]["properties"].get("part", {}) if payload.get("hook") == "event" else {}
    return part if part.get("type") == "tool" else {}
