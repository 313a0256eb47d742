"""Cursor's hook dialect, built-in tools and hook file. On the hook path."""

from __future__ import annotations

from ambit_core.policy.calls import Conventions, by_word
from ambit_core.runtimes.hooks import HookDialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ambit_core.policy.calls import Call
    from ambit_core.runtimes.hooks import Payload

CONVENTIONS = Conventions(
    tools=by_word(
        run="shell run_terminal_cmd",
        list="glob ls list_dir file_search glob_file_search codebase_search",
        read="read read_file grep grep_search",
        write="write edit_file search_replace strreplace editnotebook",
        patch="applypatch",
        delete="delete delete_file",
        fetch="webfetch",
        search_web="websearch web_search",
        delegate="task",
    ),
    powershell_on_windows=("cursor",),
    hook_files=("/.cursor/hooks.json",),
    settings_files=("/.cursor/cli.json", "/.cursor/cli-config.json"),
    permissions=by_word(allow="permissions.allow", deny="permissions.deny"),
)

_ASKING_EVENTS = ("beforeShellExecution", "beforeMCPExecution")


class CursorDialect(HookDialect):
    """Cursor's hooks, which have events of their own for shell calls, MCP calls and reads."""

    runtime = "cursor"
    after_events = (*HookDialect.after_events, "afterShellExecution", "afterMCPExecution")
    reports_prompts = False
    guideline_event = "postToolUse"

    def recognises(self, payload: Payload) -> bool:
        return "conversation_id" in payload

    def call_in(self, payload: Payload) -> Call:
        event, tool = self.event_of(payload), payload.get("tool_name")
        fields = {"cwd": self.folder_of(payload), "conversation": payload.get("conversation_id")}
        if event in ("beforeShellExecution", "afterShellExecution"):
            return self.make_call("Shell", {"command": payload.get("command")}, **fields)
        if event == "beforeReadFile":
            return self.make_call("Read", {"file_path": payload.get("file_path")}, **fields)
        if event in ("beforeMCPExecution", "afterMCPExecution"):
            fields |= {"server": payload.get("mcp_server_name"), "server_tool": tool}
        return self.make_call(tool, payload.get("tool_input"), **fields)

    def pending_call(self, payload: Payload) -> Call | None:
        if self.event_of(payload) in (*_ASKING_EVENTS, "beforeReadFile"):
            return self.call_in(payload)
        return super().pending_call(payload)

    def can_ask(self, payload: Payload) -> bool:
        return self.event_of(payload) in _ASKING_EVENTS

    def answer(self, decision: str, reason: str) -> dict[str, Any]:
        return {"permission": decision, "user_message": reason, "agent_message": reason}

    def guideline_answer(self, text: str) -> dict[str, Any]:
        return {"additional_context": text}

    def empties_context(self, payload: Payload) -> bool:
        return self.event_of(payload) == "preCompact"

    def conversation_of(self, payload: Payload) -> str:
        return str(payload["conversation_id"])


DIALECT = CursorDialect()
