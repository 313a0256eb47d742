"""Visual Studio Code, with GitHub Copilot.

Servers come from `settings.json`, `profiles/*/mcp.json` and `mcp.json` in `APP/Code/User`, or the
same folder of Insiders, and then from `./.vscode/mcp.json`. An entry may name an `envFile`, and its
`PATH` is appended to the inherited one. The app keeps its switches where Ambit cannot see them.
Agents and prompt files are read from `./.github` and each profile's `prompts`, and agents also from
`~/.copilot/agents` and `./.claude/agents`.

Its approval mode is read from `chat.tools.global.autoApprove` in the user's settings, which was not
confirmed by running it.

The format of its servers was taken from its documentation. Its paths come from users' reports.
"""

import json
from pathlib import Path

from ambit_core.runtimes.descriptor import AgentInputs, Runtime, ServerSwitch
from ambit_core.runtimes.entries import STANDARD_TYPES, EntryReader, EntryWriter, common_launch
from ambit_core.runtimes.files import Files, ScopedPath, check_container, inside, user_paths
from ambit_core.runtimes.permission_rules import ApprovalKey, ApprovalSetting
from ambit_core.runtimes.prompts.formats import (
    STRICTLY_NAMED_SKILL,
    PromptFolder,
    PromptFormat,
    folders_of,
    in_github,
    skills_under,
)
from ambit_core.runtimes.records import Discovery
from ambit_core.runtimes.rule_files import loader_of
from ambit_core.runtimes.servers import (
    ServerEntry,
    check_unread,
    entries_in,
    load_configs,
    servers_of,
)
from ambit_core.runtimes.sessions import DESKTOP_APP, Limit, SessionRules
from ambit_core.runtimes.values import string
from ambit_core.runtimes.variables import EDITOR_VARIABLES, LaunchRules, VariableSyntax

_EDITOR_ONLY = ("command:", "config:", "workspace", "file", "relativeFile", "cwd", "execPath")
_LEGACY_CONTAINERS = (("mcp", "servers"), ("mcp.servers",))
_WHERE_TO_ADD = "Move them under 'servers' in .vscode/mcp.json, or in your profile's mcp.json."
_AGENT = PromptFormat("agent", skips_readme=True, is_confirmed=False, named_by_field=True)
_COMMAND = PromptFormat("command", ".prompt.md", is_confirmed=False)
_MODE = ApprovalKey(
    ("chat.tools.global.autoApprove",),
    "false",
    {"false": "Commands and MCP calls ask, unless approved.", "true": "Every call runs unasked."},
    unasked={"true": False},
)


def _user_folders(files: Files) -> list[ScopedPath]:
    apps = files.machine.app_config
    return files.find(apps / "Code - Insiders/User", apps / "Code/User")


def _profiles(files: Files) -> list[ScopedPath]:
    """Return the folder of each profile. The default one's, which is the user folder, is last."""
    user = _user_folders(files)
    return [each for folder in inside(user, "profiles") for each in files.children(folder)] + user


def _project_files(files: Files) -> list[ScopedPath]:
    return files.find(project=[".vscode/mcp.json"])


def _read(files: Files) -> Discovery:
    user = _user_folders(files)
    places = inside(_profiles(files), "mcp.json") + _project_files(files)
    current = entries_in(files, RUNTIME, load_configs(files, RUNTIME, places))
    return Discovery(
        servers=servers_of(files, RUNTIME, _legacy_entries(files, user) + current),
    )


def _legacy_entries(files: Files, folders: list[ScopedPath]) -> list[ServerEntry]:
    entries = []
    for config in files.load_all(inside(folders, "settings.json")):
        check_unread(
            files, RUNTIME, config, "mcpServers", _WHERE_TO_ADD, config.path.with_name("mcp.json")
        )
        if all(check_container(files, config, keys) for keys in _LEGACY_CONTAINERS):
            for keys in _LEGACY_CONTAINERS:
                entries += entries_in(files, RUNTIME, [config], keys)
    return entries


def _prompt_folders(files: Files) -> list[PromptFolder]:
    copilot = files.find(files.machine.home / ".copilot")
    skills = skills_under(files, ".claude", ".agents") + inside(copilot, "skills")
    agents = inside(copilot + files.find(project=[".claude"]), "agents")
    own = inside(_profiles(files), "prompts")
    return [
        *folders_of(STRICTLY_NAMED_SKILL, skills + in_github(files, "skills")),
        *folders_of(_AGENT, agents + in_github(files, "agents")),
        *folders_of(_AGENT._replace(suffix=".agent.md"), own),
        *folders_of(_COMMAND, own + in_github(files, "prompts")),
    ]


def _user_files(files: Files) -> list[Path]:
    installed = user_paths(inside(_user_folders(files), "mcp.json"))
    return [*installed, files.machine.app_config / "Code/User/mcp.json"]


def _approval_settings(files: Files) -> list[ApprovalSetting]:
    return [_MODE.read(files.load_all(inside(_user_folders(files), "settings.json")))]


RUNTIME = Runtime(
    id="vscode",
    name="VS Code",
    position=120,
    provider="github-copilot",
    client_names=("visual-studio-code",),
    signs_in_to=("api.githubcopilot.com",),
    inputs=AgentInputs(
        instructions=("AGENTS.md", ".github/copilot-instructions.md", ".github/instructions")
    ),
    user_files=_user_files,
    stray_folders=(".vscode",),
    where_to_add=_WHERE_TO_ADD,
    container=("servers",),
    footprint=lambda files: _user_folders(files) + _project_files(files),
    read=_read,
    prompt_folders=_prompt_folders,
    always_read={
        "AGENTS.md": None,
        ".github/copilot-instructions.md": None,
        ".github/instructions/**/*.instructions.md": lambda fields: fields.get("applyTo") == "**",
    },
    repository_prompts=lambda files: folders_of(_COMMAND, in_github(files, "prompts")),
    reader=EntryReader(
        launch=lambda fields: common_launch(fields, env_file=string(fields.get("envFile")))
    ),
    writer=EntryWriter(
        types=STANDARD_TYPES,
        command=lambda name, entry: ["code", "--add-mcp", json.dumps({"name": name, **entry})],
        project_files=(".vscode/mcp.json",),
    ),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.PREFIXED, VariableSyntax.INPUT),
        builtins=EDITOR_VARIABLES,
        private_prefixes=_EDITOR_ONLY,
        expands_tilde=True,
        extends_path=True,
        folder="project",
    ),
    approval_settings=_approval_settings,
    session=lambda _: SessionRules(
        falls_back_to_sse=True,
        effects={**DESKTOP_APP, "array-without-items": "refuses"},
        tool_limit=Limit(128, "refuses"),
        how_to_hide="untick {tool} under Configure Tools, which Ambit cannot see",
    ),
    switch=ServerSwitch(
        by_hand="with the command 'MCP: List Servers' in VS Code",
        advice="Switch it off in VS Code's list of MCP servers, or remove it.",
    ),
    rule_loader=loader_of("AGENTS.md .github/copilot-instructions.md .github/instructions"),
)
