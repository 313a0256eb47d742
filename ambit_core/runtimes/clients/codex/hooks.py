"""Codex's hook dialect, built-in tools and hook files. On the hook path."""

from __future__ import annotations

from ambit_core.policy.calls import Conventions, by_word
from ambit_core.runtimes.hooks import HookDialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambit_core.policy.calls import Call
    from ambit_core.policy.events import CallEvent
    from ambit_core.runtimes.hooks import Payload

CONVENTIONS = Conventions(
    tools=by_word(
        run="bash shell exec_command shell_command local_shell",
        send_input="write_stdin",
        list="list_dir",
        read="read_file view_image grep_files",
        patch="apply_patch",
        search_web="web_search",
        # A hook is given some tools' names with their namespace joined on in front.
        delegate=(
            "spawn_agent followup_task resume_agent send_input spawn_agents_on_csv "
            "collaborationspawn_agent collaborationfollowup_task "
            "multi_agent_v1spawn_agent multi_agent_v1resume_agent multi_agent_v1send_input"
        ),
    ),
    powershell_on_windows=("codex",),
    numbered_calls=("codex",),
    searches_list_files=("codex",),
    hook_files=("/.codex/hooks.json", "/.codex/config.toml"),
    movable_files={"CODEX_HOME": ("hooks.json", "config.toml")},
    settings=by_word(
        off_when_true="allow_managed_hooks_only",
        off_when_false="features.hooks features.codex_hooks",
        profiles="profiles",
        plugin_table="plugins",
        trust_table="projects",
        pinned="hooks.state",
        variables="shell_environment_policy.set",
    ),
    # Codex trusts a hook by its position in the list, so a hook that is moved stops running.
    ordered_hooks=("codex",),
    settings_files=("/.codex/*.config.toml", "/.codex/rules/*.rules"),
    rule_folders=("/.codex/rules/",),
    permissions={
        "approval_policy": "untrusted -|on-request on-failure never",
        "sandbox_mode": "read-only - workspace-write danger-full-access",
        "sandbox_workspace_write.network_access": "-|false true",
        "sandbox_workspace_write.writable_roots": "allow",
        "projects.*.trust_level": "untrusted - trusted",
        "mcp_servers.*.default_tools_approval_mode": "prompt -|auto approve",
        "mcp_servers.*.tools.*.approval_mode": "prompt -|auto approve",
        "mcp_servers.*.disabled_tools": "deny",
    },
)


class CodexDialect(HookDialect):
    """Codex's hooks. Codex cannot ask, and it ignores a denial that has an unexpected key."""

    runtime = "codex"
    guideline_event = "PreToolUse"
    adds_text_to_denial = True

    def recognises(self, payload: Payload) -> bool:
        return "turn_id" in payload

    def size_of(self, text: str) -> int:
        return len(text.encode(errors="replace"))

    def reported_call(self, payload: Payload) -> Call | None:
        """Put a subagent's call in the subagent's own conversation, as its transcript does."""
        call, agent = super().reported_call(payload), payload.get("agent_id")
        return (
            call._replace(conversation=agent) if call and agent and isinstance(agent, str) else call
        )

    def with_outcome(self, event: CallEvent, payload: Payload) -> CallEvent:
        """Leave a command's outcome unknown, because only the transcript has its exit code."""
        return event if event.tool == "Bash" else event._replace(outcome="ok")


DIALECT = CodexDialect()
