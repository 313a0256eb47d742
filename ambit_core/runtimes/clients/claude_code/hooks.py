"""Claude Code's hook dialect, built-in tools and hook files. On the hook path."""

from __future__ import annotations

from ambit_core.policy.calls import Conventions, by_word
from ambit_core.runtimes.hooks import HookDialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambit_core.runtimes.hooks import Payload

CONVENTIONS = Conventions(
    tools=by_word(
        run="bash powershell monitor",
        list="glob ls",
        read="read grep notebookread",
        write="edit multiedit write notebookedit",
        fetch="webfetch",
        search_web="websearch",
        delegate="agent task workflow sendmessage",
    ),
    powershell_tools=("powershell",),
    bundled_servers=("mcp__ide__", "mcp__claude_ai_", "mcp__claude-in-chrome__"),
    searches_list_files=("claude-code",),
    hook_files=("/.claude/settings.json", "/.claude/settings.local.json"),
    movable_files={"CLAUDE_CONFIG_DIR": ("settings.json",)},
    own_paths=("~/.claude/plugins/cache/ambit",),
    disabling_commands={
        "claude": (
            "plugin|plugins disable|uninstall|remove ... ambit*",
            "plugin|plugins disable --all",
            "plugin|plugins marketplace remove|rm ambit",
        )
    },
    settings=by_word(
        off_when_true="disableAllHooks allowManagedHooksOnly strictPluginOnlyCustomization"
        " env.CLAUDE_CODE_SIMPLE env.CLAUDE_CODE_SAFE_MODE",
        plugin_table="enabledPlugins",
        variables="env",
    ),
    settings_files=("/managed-settings.json", "/managed-settings.d/*.json"),
    permissions={
        **by_word(
            allow="permissions.allow permissions.additionalDirectories enabledMcpjsonServers"
            " sandbox.excludedCommands sandbox.network.allowedDomains"
            " sandbox.filesystem.allowWrite",
            ask="permissions.ask",
            deny="permissions.deny disabledMcpjsonServers deniedMcpServers"
            " sandbox.filesystem.denyRead sandbox.filesystem.denyWrite",
        ),
        "permissions.defaultMode": "-|default|manual|plan|dontAsk acceptEdits auto"
        " bypassPermissions",
        "permissions.disableBypassPermissionsMode": "disable -",
        "enableAllProjectMcpServers": "-|false true",
        "skipDangerousModePermissionPrompt": "-|false true",
        "allowManagedPermissionRulesOnly": "true -|false",
        "sandbox.enabled": "true -|false",
        "sandbox.failIfUnavailable": "true -|false",
        "sandbox.network.strictAllowlist": "true -|false",
        "sandbox.autoAllowBashIfSandboxed": "-|false true",
        "sandbox.allowUnsandboxedCommands": "false -|true",
    },
)


class ClaudeCodeDialect(HookDialect):
    """Claude Code's hooks, whose format is the one that the other runtimes borrowed."""

    runtime = "claude-code"
    is_default = True
    guideline_event = "PreToolUse"
    adds_text_to_denial = True

    def can_ask(self, payload: Payload) -> bool:
        return True


DIALECT = ClaudeCodeDialect()
