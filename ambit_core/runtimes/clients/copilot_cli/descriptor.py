"""GitHub Copilot CLI, the terminal agent.

Servers come from `~/.copilot/mcp-config.json` and `./.github/mcp.json`, and `COPILOT_HOME` moves
`~/.copilot`. Copilot CLI prefers `./.mcp.json` to `./.github/mcp.json`, but Ambit lists
`./.mcp.json` for Claude Code alone. Each folder from the project down to the working directory
counts as `./`, and its servers load only if Copilot CLI trusts the folder.

A server is switched off by `disabledMcpServers` in `~/.copilot/settings.json`, and an entry's
`tools` filters its tools. A URL without a type uses streamable HTTP. Agents are read from
`~/.copilot`, `./.github` and `./.claude`, and commands from `./.claude/commands`. Its logs are
`~/.copilot/session-state/*/events.jsonl`.

Ambit's reading of its servers, the gate's hook and the names of its tools were confirmed by running
Copilot CLI 1.0.102 on Linux, with a custom model provider. Its web tools, its PowerShell tools and
the hook's `powershell` command were not run.
"""

from pathlib import Path

from ambit_core._base.secret_names import word_set
from ambit_core._base.wildcards import matches_wildcard
from ambit_core.runtimes.clients.copilot_cli import prompts
from ambit_core.runtimes.descriptor import (
    HOOK_TIMEOUT_SECONDS,
    AgentInputs,
    FileEdits,
    HookSetup,
    Runtime,
    ServerSwitch,
    ToolSwitch,
    discard_name,
)
from ambit_core.runtimes.editing.model import Edit
from ambit_core.runtimes.entries import (
    STANDARD_TYPES,
    EntryReader,
    EntryWriter,
    Quirk,
    TimeLimit,
    mcp_add_command,
    tool_filter,
    typed_transport,
)
from ambit_core.runtimes.files import Files, ScopedPath, inside, load_to_edit, setting
from ambit_core.runtimes.models import selected_model
from ambit_core.runtimes.prompts.formats import PromptFolder
from ambit_core.runtimes.records import Discovery, ServerConfig
from ambit_core.runtimes.rule_files import loader_of
from ambit_core.runtimes.schemas import (
    COMMON_SHAPES,
    SKIPS,
    EntrySchema,
    Outcome,
    Shape,
    type_mismatches,
)
from ambit_core.runtimes.servers import (
    entries_in,
    hold_back,
    load_configs,
    server_names,
    servers_of,
    switch_off,
)
from ambit_core.runtimes.sessions import EVERY_CLIENT, SessionRules
from ambit_core.runtimes.values import texts
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

HOW_TO_TRUST = "Run `copilot` here, and trust the folder when it asks."
_PROJECT_FILE = ".github/mcp.json"


def user_folder(files: Files) -> Path:
    """Return the folder that holds the person's settings, skills and logs."""
    return files.machine.folder("COPILOT_HOME", files.machine.home / ".copilot")


def _home(files: Files) -> list[ScopedPath]:
    return files.find(user_folder(files))


def is_trusted(files: Files) -> bool:
    """Return whether Copilot CLI trusts the working directory."""
    trusted = texts(files.peek(user_folder(files) / "config.json").get("trustedFolders"))
    return files.machine.overrides.get("COPILOT_ALLOW_ALL") == "true" or any(
        files.same_folder(folder, each)
        for here in files.machine.project_folders[-1:]
        for folder in (here, *here.parents)
        for each in trusted
    )


def _read(files: Files) -> Discovery:
    home = _home(files)
    entries = []
    for config in load_configs(
        files, RUNTIME, inside(home, "mcp-config.json") + _project_files(files)
    ):
        # A project's file may hold the servers with no key around them.
        is_bare = config.scope == "project" and "mcpServers" not in config.data
        keys = () if is_bare and server_names(config.data) else RUNTIME.container
        entries += entries_in(files, RUNTIME, [config], keys)
    servers = servers_of(files, RUNTIME, entries)
    settings = files.load_all(inside(home, "settings.json"))
    off = set(texts(setting(settings, "disabledMcpServers")))
    servers = switch_off(servers, lambda server: server.name in off)

    def awaits_trust(server: ServerConfig) -> bool:
        return server.scope == "project" and bool(home) and not is_trusted(files)

    cause = f"{RUNTIME.name} does not trust this folder"
    return Discovery(
        servers=hold_back(files, servers, awaits_trust, cause, HOW_TO_TRUST),
        models=selected_model(RUNTIME.id, RUNTIME.provider, settings, "model"),
    )


def _project_files(files: Files) -> list[ScopedPath]:
    """Return the project's files, except where Copilot CLI prefers a `.mcp.json`.

    The servers of a `.mcp.json` are listed for Claude Code alone.
    """
    places = []
    for folder in files.folders_from_project:
        place = folder / _PROJECT_FILE
        if not files.exists(folder.path / ".mcp.json"):
            places.append(place)
        elif files.exists(place.path):
            message = f"{RUNTIME.name} reads .mcp.json in place of this file"
            files.warn(place, message, "Move its servers to .mcp.json.", runtime=RUNTIME.id)
    return places


def _prompt_folders(files: Files) -> list[PromptFolder]:
    home = _home(files)
    return prompts.prompt_folders(files, home, files.load_all(inside(home, "settings.json")))


def _switch_edits(files: Files, server: ServerConfig, on: bool) -> FileEdits:
    keys = ("disabledMcpServers",)
    settings = load_to_edit(files, user_folder(files) / "settings.json", "JSON", keys, list)
    if on:
        yield from discard_name(settings, keys, server.name)
    else:
        yield settings.path, Edit(keys, "append", server.name)


def _keep_off(files: Files, server: ServerConfig) -> FileEdits:
    if server.scope == "user":  # A project has no file for the switch.
        yield from _switch_edits(files, server, False)


RUNTIME = Runtime(
    id="copilot-cli",
    name="Copilot CLI",
    position=130,
    builtin=("shell-execution", "file-editing", "web-research", "subagents", "context-compaction"),
    provider="github-copilot",
    client_names=("copilot",),
    program="copilot",
    in_terminal=True,
    was_run=True,
    signs_in_to=("api.githubcopilot.com",),
    folder_variable="COPILOT_HOME",
    inputs=AgentInputs(
        instructions=(".github/instructions", "AGENTS.md", ".github/copilot-instructions.md"),
        user_instructions=("copilot-instructions.md",),
    ),
    user_files=lambda files: [user_folder(files) / "mcp-config.json"],
    stray_folders=(".copilot",),
    stray_files=(".github/mcp-config.json",),
    where_to_add="Add them with `copilot mcp add`, or move them to .github/mcp.json.",
    footprint=lambda files: _home(files) + files.find(project=[_PROJECT_FILE, ".github/hooks"]),
    read=_read,
    known_projects=lambda files: texts(
        files.peek(user_folder(files) / "config.json").get("trustedFolders")
    ),
    prompt_folders=_prompt_folders,
    repository_prompts=prompts.github_folders,
    reader=EntryReader(
        always_loaded=lambda fields: fields.get("deferTools") == "never",
        transport=lambda fields: typed_transport(fields) or "http",
        tools=lambda fields: tool_filter(fields.get("tools"), matches=matches_wildcard),
        rejects={Quirk.EMPTY: Outcome("reports an error")},
        schema=EntrySchema(
            keys=word_set("type command args env cwd url headers timeout tools"),
            is_exact=True,
            shapes={
                **COMMON_SHAPES,
                "cwd": Shape.TEXT,
                "timeout": Shape.NUMBER,
                "tools": Shape.TEXTS,
            },
            types=("local", "stdio", "http", "streamable-http", "sse"),
            rules=type_mismatches,
            outcome=lambda _: SKIPS,
        ),
    ),
    writer=EntryWriter(
        types=STANDARD_TYPES | {"stdio": "local"},
        finish=lambda _, entry: {**entry, "tools": entry.get("tools", ["*"])},
        command=mcp_add_command("copilot", "--transport", "http"),
        project_files=(_PROJECT_FILE,),
        prefers_file_of="claude-code",
        time_limits=(TimeLimit("timeout", 1000, calls=True),),
    ),
    tool_switch=ToolSwitch(only="tools"),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.BRACED, VariableSyntax.BARE, VariableSyntax.DEFAULTED),
        expands_tilde_in_cwd=True,
    ),
    session=lambda _: SessionRules(
        default_seconds=60,
        effects={**EVERY_CLIENT, "stdout-unended-once": "late"},
    ),
    switch=ServerSwitch(
        edits=_switch_edits,
        keep_off=_keep_off,
        advice="Add its name to disabledMcpServers in Copilot CLI's settings.json.",
    ),
    rule_loader=loader_of(
        ".github/copilot-instructions.md .github/instructions .claude/rules CLAUDE.md GEMINI.md",
        nested="AGENTS.md",
    ),
    hooks=HookSetup(
        file=lambda files, _: user_folder(files) / "hooks/ambit-gate.json",
        events={"gate": {"preToolUse": None}},
        # Copilot CLI stops the call whenever a hook fails, unless it is by timing out.
        entry=lambda hook: {
            "type": "command",
            "bash": hook.shell_line,
            "powershell": hook.powershell_line,
            "timeoutSec": HOOK_TIMEOUT_SECONDS,
        },
        header={"version": 1},
    ),
)
