"""Cursor, the editor and its terminal agent.

Servers come from `~/.cursor/mcp.json` and `./.cursor/mcp.json`, and an entry may name an `envFile`.
The app keeps its switches where Ambit cannot see them. Permission rules are read from the
`permissions` of its CLI.

Its approval mode is read from its CLI's `approvalMode`, which was not confirmed by running it.

The format of its servers was taken from users' reports and public files. How it starts a server is
not confirmed by its source or documentation.
"""

from collections.abc import Iterator

from ambit_core.runtimes.clients.cursor import rule_loader
from ambit_core.runtimes.descriptor import (
    HOOK_TIMEOUT_SECONDS,
    OR_BLOCK,
    AgentInputs,
    GuidelineAdapter,
    HookCommand,
    HookSetup,
    Runtime,
    ServerSwitch,
    in_home,
)
from ambit_core.runtimes.editing.model import Edit
from ambit_core.runtimes.entries import STANDARD_TYPES, EntryReader, EntryWriter, common_launch
from ambit_core.runtimes.files import Files, inside
from ambit_core.runtimes.permission_rules import (
    ApprovalKey,
    ApprovalSetting,
    PermissionRule,
    ToolPattern,
    listed_permissions,
    split_call,
    starting_with,
)
from ambit_core.runtimes.prompts.formats import (
    ANY_DEPTH,
    STANDARD_SKILL,
    PromptFolder,
    PromptFormat,
    folders_of,
    home_and_project,
    skills_under,
)
from ambit_core.runtimes.records import Discovery
from ambit_core.runtimes.servers import read_servers
from ambit_core.runtimes.sessions import DESKTOP_APP, Limit, SessionRules
from ambit_core.runtimes.values import string
from ambit_core.runtimes.variables import EDITOR_VARIABLES, LaunchRules, VariableSyntax

# Shell and MCP calls have events of their own, so the general events match only these tools.
_FILE_TOOLS = "Read|Write|Delete|Grep"
_MODE = ApprovalKey(
    ("approvalMode",),
    "allowlist",
    {
        "allowlist": "In its CLI, a command or MCP call asks unless a rule allows it.",
        "unrestricted": "In its CLI, every call runs unasked unless a rule denies it.",
    },
    unasked={"unrestricted": "allowlist"},
)


def _read(files: Files) -> Discovery:
    folders = RUNTIME.footprint(files)
    return Discovery(
        servers=read_servers(files, RUNTIME, inside(folders, "mcp.json")),
    )


def _prompt_folders(files: Files) -> list[PromptFolder]:
    roots = RUNTIME.footprint(files)
    skills = skills_under(files, ".codex", ".claude", ".agents", ".cursor")
    agent = PromptFormat("agent", named_by_field=True, skips_readme=True, is_confirmed=False)
    return [
        *folders_of(STANDARD_SKILL._replace(depth=ANY_DEPTH), skills),
        *folders_of(agent, inside(roots, "agents")),
        *folders_of(PromptFormat("command", is_confirmed=False), inside(roots, "commands")),
    ]


def _permission_rules(files: Files) -> Iterator[PermissionRule]:
    places = [
        folder / ("cli-config.json" if folder.scope == "user" else "cli.json")
        for folder in RUNTIME.footprint(files)
    ]
    for effect, text, config in listed_permissions(files.load_all(places)):
        tool, pattern = split_call(text)
        head, _, tail = pattern.partition(":")
        if tool == "Mcp":
            use = ToolPattern(tail.strip() or "*", server=head.strip())
        elif tool == "Shell":
            use = ToolPattern(
                tool, f"{head} {tail}" if tail and " " not in head else starting_with(pattern)
            )
        else:
            use = ToolPattern(tool, pattern)
        undo = Edit(("permissions", effect), "discard", text)
        yield PermissionRule(effect, text, config, (use,), undo=undo)


def _hook_entry(hook: HookCommand) -> dict[str, object]:
    # Users report that Cursor's own `failClosed` also blocks when a hook prints nothing, which is
    # how the gate lets a call pass.
    ending = OR_BLOCK if hook.fails_closed and not hook.on_windows else ""
    entry = {"command": hook.shell_line + ending, "timeout": HOOK_TIMEOUT_SECONDS}
    return {**entry, "matcher": hook.matcher} if hook.matcher else entry


_ALWAYS_APPLIED = """---
description: Fetch this project's guidelines before changing code
globs:
alwaysApply: true
---

"""


def _approval_settings(files: Files) -> list[ApprovalSetting]:
    return [_MODE.read(files.load_all(files.find(files.machine.home / ".cursor/cli-config.json")))]


RUNTIME = Runtime(
    id="cursor",
    name="Cursor",
    position=50,
    builtin=("shell-execution", "file-editing", "web-research", "context-compaction"),
    provider="cursor",
    inputs=AgentInputs(instructions=(".cursor/rules", "AGENTS.md")),
    user_files=in_home(".cursor/mcp.json"),
    where_to_add="Move them to .cursor/mcp.json.",
    footprint=lambda files: home_and_project(files, ".cursor"),
    read=_read,
    prompt_folders=_prompt_folders,
    always_read={
        "AGENTS.md": None,
        ".cursorrules": None,
        ".cursor/rules/**/*.mdc": lambda fields: fields.get("alwaysApply") is True,
    },
    reader=EntryReader(
        launch=lambda fields: common_launch(fields, env_file=string(fields.get("envFile")))
    ),
    writer=EntryWriter(
        types=STANDARD_TYPES,
        project_files=(".cursor/mcp.json",),
    ),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.PREFIXED, VariableSyntax.INPUT),
        builtins=EDITOR_VARIABLES,
        expands_tilde=True,
        splits_command=True,
        folder="project",
    ),
    session=lambda _: SessionRules(
        falls_back_to_sse=True, effects=DESKTOP_APP, name_limit=Limit(60, "drops-tool")
    ),
    switch=ServerSwitch(
        by_hand="in Cursor's settings, under MCP",
        advice="Switch it off in Cursor's settings, or remove it.",
    ),
    approval_settings=_approval_settings,
    permission_rules=_permission_rules,
    instruction_file=".cursorrules",
    guideline_adapter=GuidelineAdapter(
        "cursor", ".cursor/skills", ".cursor/rules/aegis-process.mdc", _ALWAYS_APPLIED
    ),
    rule_loader=rule_loader.Loader,
    hooks=HookSetup(
        file=lambda files, _: files.machine.home / ".cursor/hooks.json",
        events={
            "gate": {
                "beforeShellExecution": None,
                "beforeMCPExecution": None,
                "preToolUse": _FILE_TOOLS,
            },
            "context": {
                "preToolUse": "Write|Shell",
                "postToolUse": "Read|Write|Shell",
                "preCompact": None,
            },
            "ledger": {
                "afterShellExecution": None,
                "afterMCPExecution": None,
                "postToolUse": _FILE_TOOLS,
                "postToolUseFailure": None,
                "sessionEnd": None,
            },
        },
        entry=_hook_entry,
        header={"version": 1},
        caveat="The hooks for Cursor are unproven: they follow documentation, and were not run.",
    ),
)
