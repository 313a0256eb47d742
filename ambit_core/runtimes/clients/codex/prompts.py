"""The skills, subagents and instructions that Codex loads. Confirmed by running 0.177.3."""

import os
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from ambit_core._base.findings import Finding
from ambit_core.runtimes.clients.codex.rule_loader import DEFAULT_MAX_BYTES
from ambit_core.runtimes.files import ConfigFile, Files, ScopedPath, inside, setting
from ambit_core.runtimes.prompts.formats import (
    ANY_DEPTH,
    DESCRIPTION,
    NAME,
    Field,
    PromptFolder,
    PromptFormat,
    folders_of,
    one_of,
    skills_on_the_way,
    skills_under,
)
from ambit_core.runtimes.prompts.front_matter import read_toml
from ambit_core.runtimes.records import Prompt
from ambit_core.runtimes.values import dig, merge, named_maps, sequence, string, text, texts

# An agent's file may hold any key of config.toml, and nothing else. These are the usual mistakes.
_FOREIGN_KEYS = (
    *("prompt", "system_prompt", "color", "allowed_tools", "max_turns", "temperature"),
    *("reasoning_effort", "mode", "display_name", "permission_mode"),
)
_SKILL = PromptFormat(
    "skill",
    depth=6,
    tolerates={"colon", "nested-colon", "symbol", "repeated-other"},
    fields=(
        Field(
            "name",
            accepts=lambda name: not isinstance(name, list | dict) and len(text(name) or "") <= 64,
            wanted="text of at most 64 characters",
        ),
        Field("description", required=True, accepts=lambda value: string(text(value))),
    ),
    in_root=True,
    in_skills=True,
)
_AGENT = PromptFormat(
    "agent",
    suffix=".toml",
    depth=ANY_DEPTH,
    named_by_field=True,
    tolerates={"bom"},
    fields=(
        NAME,
        DESCRIPTION,
        Field("developer_instructions", required=True),
        one_of("sandbox_mode", "read-only", "workspace-write", "danger-full-access"),
        *(
            Field(key, accepts=lambda value: isinstance(value, dict), wanted="a table")
            for key in ("tools", "skills", "mcp_servers")
        ),
    ),
    unknown_keys=lambda fields: filter(fields.__contains__, _FOREIGN_KEYS),
)
_UNTRUSTED = "the project is not trusted", "Start Codex in the project and choose to trust it."


def prompt_folders(
    files: Files, roots: list[ScopedPath], configs: list[ConfigFile], *, is_trusted: bool
) -> list[PromptFolder]:
    """Return the folders of prompts in each of Codex's own `roots`, and the shared ones."""
    switches = [each for c in configs for each in sequence(dig(c.data, "skills", "config"))]
    off = [each for each in switches if dig(each, "enabled") is False]
    names = {string(each.get("name")) for each in off}
    paths = {os.path.realpath(path) for each in off if (path := _path(each.get("path")))}
    # A file that a config names needs no fields of its own.
    declared = {path for _, _, _, path in _declared(configs) if path}

    def is_off(skill: Prompt) -> bool:
        return skill.name in names or bool(paths and os.path.realpath(skill.source) in paths)

    skills = skills_on_the_way(files, ".agents") + inside(roots, "skills")
    folders = folders_of(_SKILL, skills, is_off)
    for root in roots:
        agents = PromptFolder(root / "agents", _AGENT, is_off=lambda a: Path(a.source) in declared)
        if root.scope == "project" and not is_trusted:
            agents = agents._replace(held_back=_UNTRUSTED)
        folders.append(agents)
        if root.scope == "user":
            folders.append(PromptFolder(root / "prompts", PromptFormat("command")))
    return folders


def repository_skills(files: Files) -> list[PromptFolder]:
    """Return `.agents/skills` for a repository that is judged alone, since Codex may open it."""
    return (
        folders_of(_SKILL, skills_under(files, ".agents")) if files.machine.repository_only else []
    )


def declared_agents(files: Files, runtime: str, configs: list[ConfigFile]) -> Iterator[Prompt]:
    """Yield the agents of the `[agents.NAME]` tables, which count only with a description."""
    for config, name, fields, path in _declared(configs):
        own = read_toml(files.content(path)).fields if path else {}
        if description := string(own.get("description")) or string(dig(fields, "description")):
            called = string(own.get("name")) or name
            yield Prompt(runtime, "agent", called, config.source, config.scope, description)


def _declared(configs: list[ConfigFile]) -> Iterator[tuple[ConfigFile, str, object, Path | None]]:
    """Yield the config, name, merged fields and file of each agent that a config declares."""
    merged = merge(named_maps(config.data.get("agents")) for config in configs)
    for config in configs:
        for name, fields in named_maps(config.data.get("agents")).items():
            written = _path(fields.get("config_file"))
            path = Path(os.path.normpath(config.path.parent / written)) if written else None
            yield config, name, merged[name], path


def _path(value: object) -> str | None:
    written = string(value)
    return written if written and "\0" not in written else None


def instruction_files(files: Files, configs: list[ConfigFile]) -> list[Path]:
    """Return the project's instruction files in the order in which Codex joins them.

    It takes one file from each folder, from the project's root down to the working directory.
    """
    if not files.machine.project_folders:
        return []
    root, here = files.machine.project_folders[0], files.machine.project_folders[-1]
    folders = [each for each in (*reversed(here.parents), here) if each.is_relative_to(root)]
    fallbacks = texts(setting(configs, "project_doc_fallback_filenames"))
    names = ("AGENTS.override.md", "AGENTS.md", *fallbacks)
    found = (next(filter(files.is_file, map(each.joinpath, names)), None) for each in folders)
    return [path for path in found if path]


def instruction_limit(configs: list[ConfigFile]) -> int:
    """Return the most bytes that Codex reads of the project's instruction files together."""
    limit = setting(configs, "project_doc_max_bytes")
    return limit if isinstance(limit, int) else DEFAULT_MAX_BYTES


def cut_instructions(files: Files, configs: list[ConfigFile]) -> Iterator[Finding]:
    """Yield a finding if the project's instructions, taken together, pass Codex's limit."""
    limit = instruction_limit(configs)
    sizes = {path: files.size(path) for path in instruction_files(files, configs)}
    total = sum(sizes.values())
    # A limit of 0 is the way to switch these files off.
    if not 0 < limit < total:
        return
    path = next(
        path for path, end in zip(sizes, accumulate(sizes.values()), strict=True) if end > limit
    )
    name = path.relative_to(files.machine.project_folders[0]).as_posix()
    subject = "it has" if len(sizes) == 1 else f"the {len(sizes)} instruction files here have"
    yield Finding(
        "cut-off",
        f"{name} is cut off in Codex: {subject} {total:,} bytes, and only the first {limit:,}"
        " are read (project_doc_max_bytes)",
        f"Shorten it by {total - limit:,} bytes, or write project_doc_max_bytes ="
        f" {1 << total.bit_length()} at the top of Codex's config.toml.",
        str(path),
    )
