"""Cline, the editor extension and its terminal agent.

Servers come from `settings/cline_mcp_settings.json` in `STORAGE/saoudrizwan.claude-dev` and
`~/.cline/data`. `CLINE_DIR`, `CLINE_DATA_DIR` and `CLINE_MCP_SETTINGS_PATH` move the file. A URL
without a type uses SSE. Permission rules are read from a server's `autoApprove` and `alwaysAllow`.
Its model providers share a file with their keys and logins, so Ambit does not read them.

The format of its servers was taken from its source code. A server's environment and starting folder
are not confirmed.
"""

from pathlib import Path

from ambit_core._base.inventory import Transport
from ambit_core.runtimes.descriptor import AgentInputs, Runtime, ServerSwitch
from ambit_core.runtimes.entries import (
    STANDARD_TYPES,
    EntryReader,
    EntryWriter,
    TimeLimit,
    common_launch,
    oauth_settings,
    typed_transport,
)
from ambit_core.runtimes.files import Files, ScopedPath, inside, user_paths
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.permission_rules import approved_tools
from ambit_core.runtimes.prompts.formats import (
    STRICTLY_NAMED_SKILL,
    PromptFolder,
    folders_of,
    skills_under,
)
from ambit_core.runtimes.records import Discovery
from ambit_core.runtimes.rule_files import loader_of
from ambit_core.runtimes.servers import read_servers
from ambit_core.runtimes.values import Fields, mapping
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

_SETTINGS = "settings/cline_mcp_settings.json"


def _home(files: Files) -> Path:
    return files.machine.folder("CLINE_DIR", files.machine.home / ".cline")


def _folders(files: Files) -> list[ScopedPath]:
    return files.find(_home(files), project=[".cline"])


def _storage(files: Files) -> list[ScopedPath]:
    return files.find(*files.machine.extension_storage("saoudrizwan.claude-dev"))


def _user_file(files: Files) -> Path:
    data = files.machine.folder("CLINE_DATA_DIR", _home(files) / "data")
    return files.machine.folder("CLINE_MCP_SETTINGS_PATH", data / _SETTINGS)


def _server_files(files: Files) -> list[ScopedPath]:
    return inside(_storage(files), _SETTINGS) + files.find(_user_file(files))


def _read(files: Files) -> Discovery:
    return Discovery(servers=read_servers(files, RUNTIME, _server_files(files)))


def _connection(fields: Fields) -> Fields:
    """Return a server's command or URL fields, which newer Cline nests under `transport`."""
    return mapping(fields.get("transport")) or fields


def _launch(fields: Fields) -> Launch:
    return common_launch(_connection(fields), settings=oauth_settings(fields))


def _transport(fields: Fields) -> Transport:
    return typed_transport(_connection(fields)) or typed_transport(fields, "transportType") or "sse"


def _prompt_folders(files: Files) -> list[PromptFolder]:
    roots = skills_under(files, ".agents") + inside(_folders(files), "skills")
    return folders_of(STRICTLY_NAMED_SKILL, roots)


RUNTIME = Runtime(
    id="cline",
    name="Cline",
    position=80,
    builtin=("shell-execution", "file-editing", "context-compaction"),
    provider="cline",
    inputs=AgentInputs(instructions=("AGENTS.md", ".clinerules")),
    user_files=lambda files: [_user_file(files), *user_paths(_server_files(files))],
    footprint=lambda files: _folders(files) + files.find(_user_file(files)) + _storage(files),
    read=_read,
    prompt_folders=_prompt_folders,
    always_read={
        "AGENTS.md": None,
        ".cursorrules": None,
        ".clinerules": None,
        ".clinerules/**/*.md": lambda fields: not fields.get("paths"),
    },
    reader=EntryReader(launch=_launch, transport=_transport),
    writer=EntryWriter(
        types=STANDARD_TYPES | {"http": "streamableHttp"},
        time_limits=(TimeLimit("timeout", 1, calls=True),),
    ),
    launch_rules=LaunchRules(syntaxes=(VariableSyntax.PREFIXED,), folder="project"),
    switch=ServerSwitch(keys=("disabled",), advice='Write "disabled": true.'),
    permission_rules=lambda files: approved_tools(files, _server_files(files)),
    rule_loader=loader_of("AGENTS.md .clinerules .cursorrules"),
)
