"""What Claude Code 2.1.358 puts into every request, as recorded from it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from ambit_core._base.wildcards import matches_wildcard
from ambit_core.runtimes.clients.claude_code.descriptor import (
    all_settings,
    managed_folder,
    state_file,
    user_folder,
)
from ambit_core.runtimes.clients.claude_code.rule_loader import OWN_FILES, Loader
from ambit_core.runtimes.files import ConfigFile, ScopedPath, inside, setting
from ambit_core.runtimes.instructions import (
    InstructionFile,
    distinct,
    front_matter,
    matching_files,
    read_instructions,
    with_imports,
    without_front_matter,
)
from ambit_core.runtimes.records import Prompt, ServerConfig
from ambit_core.runtimes.values import dig, mapping, merge, one_or_more, string, text_map, texts
from ambit_core.runtimes.weights import (
    CarriedKind,
    Offer,
    Trim,
    Weigher,
    command,
    json_size,
    within_budget,
)

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_LONGEST_SERVER_TEXT = 4096
"""The most characters that are sent of a tool's description or a server's instructions."""
_LONGEST_DESCRIPTION = 1536
_INSTRUCTIONS_HEADING = 130
_BUNDLED_SKILLS = 6200
"""The part of the list of skills that Claude Code's own take."""
_MEMORY_LINES, _MEMORY_CHARACTERS = 200, 25_000
_COMMENT_BLOCK = r"(?ms)^ {0,3}<!--.*?(?:-->\s*|\Z)"


class RequestWeigher(Weigher):
    """Claude Code names its servers' tools, and sends a definition when the model asks for it."""

    invoking_tools: ClassVar = {"skill": ("Skill",), "agent": ("Agent", "Task", "Workflow")}
    file_heading = "Contents of {path} (project instructions, checked into the codebase):\n\n\n"
    preambles: ClassVar = {"instructions": 250}

    @cached_property
    def _settings(self) -> list[ConfigFile]:
        return all_settings(self.files)

    @cached_property
    def _env(self) -> Mapping[str, str]:
        own = (text_map(config.data.get("env")) for config in self._settings)
        return merge([self.files.machine.overrides, *own])

    def _variable(self, name: str) -> str:
        return self._env.get(name, "").strip().lower()

    def _listed(self, *keys: str) -> list[str]:
        return [each for config in self._settings for each in texts(dig(config.data, *keys))]

    @cached_property
    def _denied(self) -> list[str]:
        return self._listed("permissions", "deny")

    @property
    def model(self) -> str:
        """The model that a variable or the settings select."""
        return self._variable("ANTHROPIC_MODEL") or string(setting(self._settings, "model")) or ""

    # Servers

    @cached_property
    def _sends_all_because(self) -> str:
        """The reason that no definition is deferred, or empty text if they are."""
        search = self._variable("ENABLE_TOOL_SEARCH")
        if self._variable("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS") in _ON:
            return "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS is set. Unset it to send only names"
        if "ToolSearch" in self._denied:
            return "a rule denies ToolSearch. Remove the rule to send only names"
        if "claude-3" in self.model:
            return "a Claude 3 model cannot search for tools"
        if search in _OFF:
            return "ENABLE_TOOL_SEARCH is off. Unset it to send only names"
        if search.startswith("auto") and search != "auto:0":
            return (
                "ENABLE_TOOL_SEARCH is auto, and they are assumed to stay under its threshold."
                " Unset it to send only names"
            )
        if not search and self._variable("CLAUDE_CODE_USE_VERTEX") in _ON:
            return "it is reported not to search for tools on Vertex AI"
        return ""

    @property
    def basis(self) -> str:
        """A sentence that says whether definitions are deferred, and if not, why."""
        if self._sends_all_because:
            return f"Claude Code sends every tool's definition, as {self._sends_all_because}."
        basis = "Claude Code sends the tools' names, and a definition once the model asks for it."
        if any(offer.server.always_loaded for offer in self.loaded):
            basis += " A server with alwaysLoad in its entry is sent whole."
        return basis

    def defers(self, offer: Offer | None = None) -> bool:
        """Return whether neither a setting nor the entry has every definition sent."""
        return not (self._sends_all_because or (offer and offer.server.always_loaded))

    def hides(self, server: ServerConfig, tool: str) -> bool:
        """Return whether a rule denies the tool or its whole server."""
        names = _full_name(server, tool), _full_name(server, "").removesuffix("__")
        return any(matches_wildcard(rule, name) for rule in self._denied for name in names)

    def server_bytes(self, offer: Offer) -> int:
        """Return the size of a server's names or definitions, and of its instructions."""
        size = offer.instructions(_LONGEST_SERVER_TEXT)
        if size:
            size += json_size(f"## {offer.server.name}\n\n\n")
        for tool in offer.tools:
            size += json_size(_full_name(offer.server, tool.name) + "\n")
            if not self.defers(offer) or tool.name in offer.extras.always_loaded:
                cut = json_size(tool.description[_LONGEST_SERVER_TEXT:])
                size += tool.bytes - json_size(tool.name) - cut
        return size

    def shared_bytes(self, offers: Sequence[Offer]) -> int:
        """Return the size of the heading over servers' instructions."""
        return _INSTRUCTIONS_HEADING if any(offer.instructions() for offer in offers) else 0

    # Instruction files

    def instruction_files(self) -> Iterable[InstructionFile]:
        """Return the CLAUDE.md files and rules that always apply, their imports, and the memory."""
        excluded = self._listed("claudeMdExcludes")
        projects = mapping(self.files.peek(state_file(self.files)).get("projects"))
        may_leave = any(
            dig(projects, key, "hasClaudeMdExternalIncludesApproved") is True
            for key in self.files.for_this_project(projects)
        )
        found = (
            file
            for place in self._starting_files()
            if not any(matches_wildcard(each, place.path.as_posix()) for each in excluded)
            for file in with_imports(
                self.files, place, Loader.import_depth, may_leave_project=may_leave, trim=_sent_part
            )
            # A rule for some paths waits until one is touched, but its imports do not.
            if not (
                "rules" in place.path.parts
                and file.imported_by is None
                and front_matter(self.files, place.path).get("paths")
            )
        )
        return distinct([*found, *self._memory()])

    def _starting_files(self) -> list[ScopedPath]:
        files, user = self.files, ScopedPath(user_folder(self.files))
        folders = [*files.folders_above_project, *files.folders_from_project]
        own = [each for each in inside(folders, *OWN_FILES) if each.path.parent != user.path]
        if not any(files.is_file(each.path) for each in own):
            own = inside(folders, "AGENTS.md")
        rules = [
            rule
            for folder in (user, *inside(folders, ".claude"))
            for rule in matching_files(files, folder, "rules/**/*.md")
        ]
        return [*inside([ScopedPath(managed_folder(files)), user], "CLAUDE.md"), *own, *rules]

    def _memory(self) -> Iterator[InstructionFile]:
        """Yield the start of the notes that Claude Code keeps on this project."""
        if setting(self._settings, "autoMemoryEnabled") is False:
            return
        if self._variable("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in _ON:
            return
        for project in self.files.machine.project_folders[:1]:
            folder = (
                user_folder(self.files) / "projects" / re.sub("[^A-Za-z0-9]", "-", str(project))
            )
            file = read_instructions(self.files, ScopedPath(folder / "memory/MEMORY.md"))
            lines = file.text[:_MEMORY_CHARACTERS].splitlines()[:_MEMORY_LINES]
            yield file._replace(text="".join(f"> {line}\n" for line in lines))

    # Skills, subagents and commands

    def entry(self, prompt: Prompt) -> str:
        """Return a prompt's line, unless its fields or the settings keep it from the model."""
        path = Path(prompt.source)
        fields = {} if prompt.fault else front_matter(self.files, path)
        if prompt.kind == "agent":
            if {"Agent", "Task", f"Agent({prompt.name})"}.intersection(self._denied):
                return ""
            tools = ", ".join(one_or_more(fields.get("tools"))) or "All tools"
            return f"- {prompt.name}: {prompt.description} (Tools: {tools})\n"
        override = setting(self._settings, "skillOverrides", prompt.name)
        is_manual = fields.get("disable-model-invocation") in (True, "true")
        if is_manual or fields.get("paths") or "Skill" in self._denied:
            return ""
        if override in ("name-only", "user-invocable-only", "off"):
            return f"- {prompt.name}\n" if override == "name-only" else ""
        body = without_front_matter(read_instructions(self.files, ScopedPath(path)).text)
        description = prompt.description or body.strip().partition("\n")[0][:100]
        if when := string(fields.get("when_to_use")):
            description += f" - {when}"
        return f"- {prompt.name}: {description[:_LONGEST_DESCRIPTION]}\n"

    def entry_sizes(self, entries: Mapping[Prompt, str]) -> Iterable[int]:
        """Return the entries' sizes. Once the list of skills is full, the rest are only named."""
        if any(each.kind == "agent" for each in entries):
            return super().entry_sizes(entries)
        sizes = [(json_size(text), json_size(f"- {p.name}\n")) for p, text in entries.items()]
        return within_budget(sizes, self._skill_budget - _BUNDLED_SKILLS)

    @property
    def _skill_budget(self) -> int:
        """The most characters in the list of skills, which is 1% of the model's context."""
        if (chosen := self._variable("SLASH_COMMAND_TOOL_CHAR_BUDGET")[:9]).isdecimal():
            return int(chosen)
        if not re.search(r"claude-3|-4(?!-[7-9]\b)\b", self.model):
            return 30_000
        return 40_000 if "[1m]" in self.model else 8000

    def trim_prompt(self, prompt: Prompt) -> Trim:
        """Return how to switch off a prompt's plugin, or how to keep the prompt from the model."""
        plugin, colon, _ = prompt.name.partition(":")
        if colon and any(
            str(key).partition("@")[0] == plugin
            for config in self._settings
            for key in mapping(config.data.get("enabledPlugins"))
        ):
            fix = f"Switch off the plugin {plugin}, with all that it brings."
            return Trim(fix, command("claude", "plugin", "disable", plugin))
        if prompt.kind == "agent":
            return super().trim_prompt(prompt)
        return Trim(
            "Add disable-model-invocation: true to its front matter. You can still run it by name."
        )

    def last_uses(self, kind: CarriedKind) -> Mapping[str, datetime] | None:
        """Return when each skill or command was last used, as `.claude.json` has it."""
        record = self.files.peek(state_file(self.files)).get("skillUsage")
        if kind not in ("skill", "command") or not isinstance(record, dict):
            return None
        times = {name: dig(use, "lastUsedAt") for name, use in record.items()}
        return {
            name: datetime.fromtimestamp(at / 1000, UTC)
            for name, at in times.items()
            if isinstance(at, int | float) and 0 < at < 1e13
        }


def _full_name(server: ServerConfig, tool: str) -> str:
    return re.sub(r"[^\w-]", "_", f"mcp__{server.name}__{tool}")


def _sent_part(text: str) -> str:
    return re.sub(_COMMENT_BLOCK, "", without_front_matter(text))
