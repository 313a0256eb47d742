"""Amp, the terminal agent and editor extension.

Servers come from `settings.json[c]` in `XDG/amp` and `./.amp`, and `AMP_SETTINGS_FILE` moves the
user's file. No switch is known, and an entry's `includeTools` filters its tools. Permission rules
are read from `amp.permissions`. Its logs are in `~/.local/share/amp/threads`, which `XDG_DATA_HOME`
moves.

Its approval mode is read from `amp.dangerouslyAllowAll`, which was not confirmed by running it.

Ambit's reading of its servers was confirmed by running Amp 0.0.1790142911 on Linux. How it starts a
server is not confirmed by its source or documentation.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import attrs

from ambit_core.runtimes.descriptor import AgentInputs, Runtime, denied_tools
from ambit_core.runtimes.entries import (
    EntryReader,
    EntryWriter,
    Quirk,
    mcp_add_command,
    tool_filter,
)
from ambit_core.runtimes.files import ConfigFile, Files, ScopedPath
from ambit_core.runtimes.permission_rules import (
    ApprovalKey,
    ApprovalSetting,
    PermissionRule,
    RuleEffect,
    ToolPattern,
)
from ambit_core.runtimes.prompts.formats import (
    STANDARD_SKILL,
    PromptFolder,
    folders_of,
    skills_under,
    xdg_skills,
)
from ambit_core.runtimes.schemas import (
    Outcome,
)
from ambit_core.runtimes.values import Fields, flatten, mapping, one_or_more, sequence, string
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

_EFFECTS: dict[str | None, RuleEffect] = {"allow": "allow", "ask": "ask", "reject": "deny"}
_PROJECT_FILES = (".amp/settings.json", ".amp/settings.jsonc")
_MATCHED_ARGUMENTS = ("cmd", "command", "path")
_MODE = ApprovalKey(
    ("amp.dangerouslyAllowAll",),
    "false",
    {"false": "Its permission rules decide which calls ask.", "true": "Every call runs unasked."},
    unasked={"true": False},
)


def _user_files(files: Files) -> list[Path]:
    defaults = [files.machine.xdg_config / "amp" / f"settings.{end}" for end in ("json", "jsonc")]
    return [files.machine.folder("AMP_SETTINGS_FILE", default) for default in defaults]


def _footprint(files: Files) -> list[ScopedPath]:
    folders = files.find(files.machine.xdg_config / "amp", project=[".amp"])
    return RUNTIME.server_files(files) + folders


def _settings(files: Files) -> list[ConfigFile]:
    return files.load_all(RUNTIME.server_files(files), "JSON")


def _prompt_folders(files: Files) -> list[PromptFolder]:
    roots = skills_under(files, ".claude", ".agents") + xdg_skills(files)
    roots += files.find(files.machine.xdg_config / "amp/skills")
    return folders_of(STANDARD_SKILL, roots)


def _matches_glob(pattern: str, name: str) -> bool:
    """Match a tool's name against a full glob, in which `?` and `[...]` are special too."""
    return fnmatchcase(name, pattern)


def _permission_rules(files: Files) -> Iterator[PermissionRule]:
    """Yield the project's rules, then the person's. The first one that matches decides."""
    for config in reversed(_settings(files)):
        for rule in map(mapping, sequence(config.data.get("amp.permissions"))):
            tool, effect = string(rule.get("tool")), _EFFECTS.get(string(rule.get("action")))
            if tool and effect:
                matches = ", ".join(flatten(rule.get("matches"), "").values())
                text = f"{tool}: {matches}" if matches else tool
                uses = tuple(ToolPattern(tool, each) for each in _globs(rule))
                yield PermissionRule(effect, text, config, uses)


def _globs(rule: Fields) -> list[str]:
    """Return the globs that an Amp permission rule matches, or none if globs cannot express it."""
    match rule.get("context"), rule.get("matches") or None:
        case None, None:
            return ["*"]
        case None, dict(matches) if len(matches) == 1 and next(iter(matches)) in _MATCHED_ARGUMENTS:
            [value] = matches.values()
            patterns = one_or_more(value)
            return [each for each in patterns if not (each.startswith("/") and each.endswith("/"))]
    return []


def _approval_settings(files: Files) -> list[ApprovalSetting]:
    return [_MODE.read(_settings(files))]


RUNTIME = Runtime(
    id="amp",
    name="Amp",
    position=140,
    builtin=("shell-execution", "file-editing", "web-research", "subagents"),
    provider="amp",
    program="amp",
    in_terminal=True,
    inputs=AgentInputs(instructions=("AGENTS.md", "AGENT.md"), user_instructions=("AGENTS.md",)),
    user_files=_user_files,
    project_files=_PROJECT_FILES,
    container=("amp.mcpServers",),
    footprint=_footprint,
    prompt_folders=_prompt_folders,
    reader=EntryReader(
        transport=lambda _: None,
        tools=lambda fields: tool_filter(fields.get("includeTools") or None, matches=_matches_glob),
        rejects={
            Quirk.BOM: Outcome("reports an error"),
            Quirk.EMPTY: Outcome("reports an error"),
            Quirk.NOT_A_MAP: Outcome("cannot list its servers", "server"),
        },
    ),
    writer=EntryWriter(
        command=mcp_add_command("amp"),
        project_files=_PROJECT_FILES,
    ),
    tool_switch=attrs.evolve(
        denied_tools(_settings, ("amp.tools.disable",), lambda _, server: Path(server.source)),
        only="includeTools",
    ),
    launch_rules=LaunchRules(syntaxes=(VariableSyntax.BRACED,)),
    approval_settings=_approval_settings,
    permission_rules=_permission_rules,
)
