"""Roo Code, the editor extension.

Servers come from `STORAGE/rooveterinaryinc.roo-cline/settings/mcp_settings.json` and
`./.roo/mcp.json`. An entry's `disabledTools` filters its tools, and the modes in `./.roomodes`
count as agents. Permission rules are read from a server's `autoApprove` and `alwaysAllow`. Its
model providers are in the editor's secret store, which Ambit does not read.

The format of its servers was taken from its source code. `${workspaceFolder}` and a server's
starting folder are not confirmed.
"""

from collections.abc import Iterator
from pathlib import Path

from ambit_core.runtimes.descriptor import AgentInputs, Runtime, ServerSwitch, ToolSwitch
from ambit_core.runtimes.entries import (
    STANDARD_TYPES,
    EntryReader,
    EntryWriter,
    Quirk,
    TimeLimit,
    tool_filter,
)
from ambit_core.runtimes.files import Files, ScopedPath, inside, user_paths
from ambit_core.runtimes.permission_rules import approved_tools
from ambit_core.runtimes.prompts.formats import STRICTLY_NAMED_SKILL, folders_of, skills_under
from ambit_core.runtimes.records import Discovery, Prompt
from ambit_core.runtimes.schemas import (
    SKIPS,
    EntrySchema,
)
from ambit_core.runtimes.servers import read_servers
from ambit_core.runtimes.values import dig, sequence, string
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

_EXTENSION = "rooveterinaryinc.roo-cline"
_SETTINGS = "settings/mcp_settings.json"


def _storage(files: Files) -> list[ScopedPath]:
    return files.find(*files.machine.extension_storage(_EXTENSION))


def _footprint(files: Files) -> list[ScopedPath]:
    return _storage(files) + files.find(files.machine.home / ".roo", project=[".roo", ".roomodes"])


def _server_files(files: Files) -> list[ScopedPath]:
    user = inside(_storage(files), _SETTINGS)
    return user + files.find(project=[".roo/mcp.json"])


def _read(files: Files) -> Discovery:
    servers = read_servers(files, RUNTIME, _server_files(files))
    return Discovery(servers=servers, prompts=tuple(_modes(files)))


def _modes(files: Files) -> Iterator[Prompt]:
    for place in files.find(project=[".roomodes"]):
        config = files.load(place, "JSON" if files.peek(place.path) else "YAML")
        for mode in sequence(config.data.get("customModes")) if config else []:
            if slug := string(dig(mode, "slug")):
                yield Prompt(RUNTIME.id, "agent", slug, place.source, place.scope)


def _user_files(files: Files) -> list[Path]:
    in_vscode = files.machine.extension_storage(_EXTENSION)[-1]
    return [*user_paths(_server_files(files)), in_vscode / _SETTINGS]


RUNTIME = Runtime(
    id="roo-code",
    name="Roo Code",
    position=90,
    builtin=("shell-execution", "file-editing", "subagents", "context-compaction"),
    inputs=AgentInputs(
        instructions=("AGENTS.md", ".roorules", ".roo/rules"), user_instructions=("rules",)
    ),
    user_files=_user_files,
    where_to_add="Move them to .roo/mcp.json in the project.",
    footprint=_footprint,
    read=_read,
    prompt_folders=lambda files: folders_of(
        STRICTLY_NAMED_SKILL, skills_under(files, ".agents", ".roo")
    ),
    reader=EntryReader(
        tools=lambda fields: tool_filter(without=fields.get("disabledTools")),
        rejects={Quirk.UNTYPED_URL: SKIPS},
        schema=EntrySchema(types=("stdio", "streamable-http", "sse"), outcome=lambda _: SKIPS),
    ),
    writer=EntryWriter(
        types=STANDARD_TYPES | {"http": "streamable-http"},
        project_files=(".roo/mcp.json",),
        time_limits=(TimeLimit("timeout", 1, calls=True),),
    ),
    tool_switch=ToolSwitch(without="disabledTools"),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.PREFIXED,),
        builtins={"workspaceFolder": "project"},
        inherits=False,
        folder="project",
    ),
    switch=ServerSwitch(keys=("disabled",), advice='Write "disabled": true.'),
    permission_rules=lambda files: approved_tools(files, _server_files(files)),
)
