"""Kiro, the editor and its terminal agent.

Servers come from `~/.kiro/settings/mcp.json`, including its `powers`, and from
`./.kiro/settings/mcp.json`. An entry's `disabledTools` filters its tools. Permission rules are read
from a server's `autoApprove` and `alwaysAllow`.

The format of its servers was taken from its documentation. Of how it starts a server, only
`${NAME}` is confirmed there.
"""

from ambit_core.runtimes.descriptor import AgentInputs, Runtime, ServerSwitch, ToolSwitch, in_home
from ambit_core.runtimes.entries import EntryReader, EntryWriter, tool_filter
from ambit_core.runtimes.files import Files, ScopedPath, inside
from ambit_core.runtimes.permission_rules import approved_tools
from ambit_core.runtimes.prompts.formats import (
    STRICTLY_NAMED_SKILL,
    PromptFolder,
    PromptFormat,
    folders_of,
    home_and_project,
)
from ambit_core.runtimes.records import Discovery
from ambit_core.runtimes.rule_files import loader_of
from ambit_core.runtimes.servers import entries_in, load_configs, servers_of
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

_POWERS = ("powers", "mcpServers")


def _server_files(files: Files) -> list[ScopedPath]:
    return inside(RUNTIME.footprint(files), "settings/mcp.json")


def _read(files: Files) -> Discovery:
    configs = load_configs(files, RUNTIME, _server_files(files), _POWERS)
    powers = entries_in(files, RUNTIME, [each for each in configs if each.scope == "user"], _POWERS)
    return Discovery(
        servers=servers_of(files, RUNTIME, powers + entries_in(files, RUNTIME, configs)),
    )


def _prompt_folders(files: Files) -> list[PromptFolder]:
    roots, agent = RUNTIME.footprint(files), PromptFormat("agent", ".json", is_confirmed=False)
    skills = folders_of(STRICTLY_NAMED_SKILL, inside(roots, "skills"))
    return skills + folders_of(agent, inside(roots, "agents"))


RUNTIME = Runtime(
    id="kiro",
    name="Kiro",
    position=160,
    builtin=("shell-execution", "file-editing", "context-compaction"),
    provider="kiro",
    inputs=AgentInputs(
        instructions=("AGENTS.md", ".kiro/steering"), user_instructions=("steering",)
    ),
    user_files=in_home(".kiro/settings/mcp.json"),
    where_to_add="Move them to .kiro/settings/mcp.json.",
    footprint=lambda files: home_and_project(files, ".kiro"),
    read=_read,
    prompt_folders=_prompt_folders,
    always_read={".kiro/steering/*.md": lambda fields: fields.get("inclusion") in (None, "always")},
    reader=EntryReader(tools=lambda fields: tool_filter(without=fields.get("disabledTools"))),
    writer=EntryWriter(project_files=(".kiro/settings/mcp.json",)),
    tool_switch=ToolSwitch(without="disabledTools"),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.BRACED, VariableSyntax.PREFIXED), folder="project"
    ),
    switch=ServerSwitch(
        keys=("disabled",), other_containers={_POWERS: "disabled"}, advice='Write "disabled": true.'
    ),
    permission_rules=lambda files: approved_tools(files, _server_files(files)),
    rule_loader=loader_of(".kiro/steering"),
)
