"""Windsurf, the editor, and Devin, which succeeds it.

Servers come from `~/.codeium/windsurf/mcp_config.json` and `XDG/devin/mcp_config.json`. An entry's
`disabledTools` filters its tools.

The format of its servers was taken from users' reports and public files. How it starts a server is
not confirmed by its source or documentation.
"""

from collections.abc import Iterator
from pathlib import Path

from ambit_core._base.findings import Finding
from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.descriptor import AgentInputs, Runtime, ServerSwitch, ToolSwitch
from ambit_core.runtimes.entries import EntryReader, EntryWriter, common_launch, tool_filter
from ambit_core.runtimes.files import Files, ScopedPath, inside
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.prompts.formats import (
    STANDARD_SKILL,
    PromptFolder,
    folders_of,
    skills_under,
)
from ambit_core.runtimes.records import Discovery
from ambit_core.runtimes.rule_files import loader_of
from ambit_core.runtimes.schemas import (
    EntrySchema,
)
from ambit_core.runtimes.sessions import DESKTOP_APP, Limit, SessionRules
from ambit_core.runtimes.values import Fields, string
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

_GLOBAL_LIMIT = 6_000
_RULE_LIMIT = 12_000


def _folders(files: Files) -> list[ScopedPath]:
    return files.find(files.machine.home / ".codeium/windsurf", project=[".windsurf"])


def _user_files(files: Files) -> list[Path]:
    folders = files.machine.home / ".codeium/windsurf", files.machine.xdg_config / "devin"
    return [folder / "mcp_config.json" for folder in folders]


def _launch(fields: Fields) -> Launch:
    return common_launch(fields, url=string(fields.get("serverUrl")) or string(fields.get("url")))


def _cut_rules(files: Files, _: Discovery) -> Iterator[Finding]:
    """Yield a finding for each file of rules that is longer than the documentation allows."""
    limits = {files.machine.home / ".codeium/windsurf/memories/global_rules.md": _GLOBAL_LIMIT}
    for folder in files.find(project=[".windsurf/rules", ".devin/rules"]):
        limits |= {each.path: _RULE_LIMIT for each in files.walk(folder)}
    for path, limit in limits.items():
        if path.suffix == ".md" and (length := len(files.text(path))) > limit:
            message = (
                f"{path.name} is cut off in {RUNTIME.name}: it has {length:,} characters, and the"
                f" documented limit is {limit:,}"
            )
            fix = "Shorten it, or move part of it to another file in .windsurf/rules."
            yield Finding("cut-off", message, fix, str(path))


def _prompt_folders(files: Files) -> list[PromptFolder]:
    roots = skills_under(files, ".agents") + inside(_folders(files), "skills")
    return folders_of(STANDARD_SKILL, roots)


RUNTIME: Runtime = Runtime(
    id="windsurf",
    name="Windsurf",
    position=60,
    builtin=("shell-execution", "file-editing", "web-research"),
    provider="windsurf",
    inputs=AgentInputs(
        instructions=("AGENTS.md", ".windsurfrules", ".windsurf/rules", ".windsurf/workflows"),
        user_instructions=("memories/global_rules.md",),
        command_keys=("hooks",),
    ),
    user_files=_user_files,
    stray_folders=(".windsurf",),
    footprint=lambda files: _folders(files) + RUNTIME.server_files(files),
    inspect=_cut_rules,
    prompt_folders=_prompt_folders,
    always_read={
        "AGENTS.md": None,
        ".windsurf/rules/*.md": lambda fields: fields.get("trigger") == "always_on",
    },
    reader=EntryReader(
        launch=_launch,
        tools=lambda fields: tool_filter(without=fields.get("disabledTools")),
        schema=EntrySchema(keys=word_set("command args env url serverUrl headers")),
    ),
    writer=EntryWriter(keys={"url": "serverUrl"}),
    tool_switch=ToolSwitch(without="disabledTools"),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.PREFIXED,), private_prefixes=("file:",), folder="project"
    ),
    session=lambda _: SessionRules(
        effects=DESKTOP_APP,
        tool_limit=Limit(100, "drops-excess"),
        how_to_hide='list {tool} under "disabledTools" in the entry',
    ),
    switch=ServerSwitch(keys=("disabled",), advice='Write "disabled": true.'),
    rule_loader=loader_of(".windsurfrules", nested="AGENTS.md .windsurf/rules"),
)
