"""Gemini CLI's hook dialect, built-in tools and hook files. On the hook path."""

from __future__ import annotations

from ambit_core.policy.calls import Conventions, by_word
from ambit_core.runtimes.hooks import HookDialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ambit_core.policy.calls import Call
    from ambit_core.policy.events import CallEvent
    from ambit_core.runtimes.hooks import Payload

CONVENTIONS = Conventions(
    tools=by_word(
        run="run_shell_command",
        list="glob list_directory",
        read="read_file read_many_files grep_search search_file_content",
        write="replace write_file",
        fetch="web_fetch",
        search_web="google_web_search",
        delegate="invoke_agent delegate_to_agent",
    ),
    powershell_on_windows=("gemini-cli",),
    hook_files=("/.gemini/settings.json",),
    settings=by_word(
        off_when_false="hooks.enabled hooksConfig.enabled tools.enableHooks",
        disabled_list="hooks.disabled hooksConfig.disabled",
    ),
    commented_json=("gemini",),
    settings_files=("/.gemini/policies/*.toml",),
    rule_folders=("/.gemini/policies/",),
    permissions={
        **by_word(allow="tools.allowed context.includeDirectories", deny="tools.exclude"),
        "general.defaultApprovalMode": "-|default|plan auto_edit yolo",
        "mcpServers.*.trust": "-|false true",
        "mcpServers.*.excludeTools": "deny",
        "security.disableYoloMode": "true -|false",
        "security.folderTrust.enabled": "-|true false",
        "security.toolSandboxing": "true -|false",
        "tools.autoAccept": "-|false true",
        "tools.sandbox": "true|docker|podman|sandbox-exec -|false",
        "tools.sandboxNetworkAccess": "-|false true",
    },
)

# A prompt names only a kind of tool. An edit's prompt may be for `write_file` as well.
_PROMPTED_TOOLS = {"exec": "run_shell_command", "edit": "replace", "info": "web_fetch"}


class GeminiDialect(HookDialect):
    """Gemini CLI's hooks.

    The gate never asks here: Gemini CLI hangs on an "ask" when nobody is there, and its payload
    does not say whether anybody is.
    """

    runtime = "gemini-cli"
    guideline_event = "AfterTool"

    def recognises(self, payload: Payload) -> bool:
        return self.event_of(payload) in ("BeforeTool", "AfterTool")

    def call_in(self, payload: Payload) -> Call:
        if self.event_of(payload) == "Notification":
            payload = {**payload, **_prompted_tool(payload["details"])}
        return super().call_in(payload)

    def answer(self, decision: str, reason: str) -> dict[str, Any]:
        return {"decision": decision, "reason": reason}

    def empties_context(self, payload: Payload) -> bool:
        """Count only `/compress`, as the automatic event comes before every request."""
        return self.event_of(payload) == "PreCompress" and payload.get("trigger") == "manual"

    def is_prompt(self, payload: Payload) -> bool:
        is_notification = self.event_of(payload) == "Notification"
        return is_notification and payload.get("notification_type") == "ToolPermission"

    def with_outcome(self, event: CallEvent, payload: Payload) -> CallEvent:
        response = payload.get("tool_response") or {}
        error = response.get("error")
        message = error.get("message", "error") if isinstance(error, dict) else error
        return after_gemini(event, response.get("llmContent"), message)


DIALECT = GeminiDialect()


def after_gemini(event: CallEvent, output: object, error: object) -> CallEvent:
    """Return the event with the outcome of a tool's response, from a hook or a transcript."""
    from ambit_core.policy.events import with_failure  # The gate's hook does not need it.

    if error:
        is_blocked = str(error).startswith(("Tool execution blocked", "Tool execution denied"))
        return event._replace(outcome="denied") if is_blocked else with_failure(event, error)
    if event.tool == "run_shell_command" and isinstance(output, str):
        # Only the last lines are read, because the command's own output may say anything.
        for line in output[-300:].splitlines()[-4:]:
            if line.startswith("Exit Code: ") and line != "Exit Code: 0":
                return with_failure(event, output.rpartition("\nProcess Group PGID")[0] or output)
    return event._replace(outcome="ok")


def _prompted_tool(details: Payload) -> Payload:
    """Convert the details of a permission prompt into the fields that describe a tool call."""
    if details["type"] == "mcp":
        context = {"server_name": details["serverName"], "tool_name": details["toolName"]}
        return {"tool_name": details["toolName"], "mcp_context": context}
    return {"tool_name": _PROMPTED_TOOLS[details["type"]], "tool_input": details}
