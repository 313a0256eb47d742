"""What Gemini CLI 0.72.0 puts into every request, as recorded from it."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from ambit_core.runtimes.clients.gemini_cli.descriptor import (
    active_extensions,
    all_settings,
    user_folder,
)
from ambit_core.runtimes.clients.gemini_cli.rule_loader import Loader
from ambit_core.runtimes.files import ScopedPath, inside, setting
from ambit_core.runtimes.instructions import InstructionFile, distinct, front_matter, with_imports
from ambit_core.runtimes.records import Prompt
from ambit_core.runtimes.values import dig, one_or_more, string
from ambit_core.runtimes.weights import Offer, Trim, Weigher, command, json_size

_DEFAULT_NAMES = ("GEMINI.md",)
_AROUND_TOOL = 285
"""The size of the argument `wait_for_previous`, which it adds to every tool, and longer keys."""
_AROUND_INSTRUCTIONS = 140


class RequestWeigher(Weigher):
    """Gemini CLI sends everything whole."""

    invoking_tools: ClassVar = {"skill": ("activate_skill",), "agent": ("invoke_agent",)}
    file_heading = "--- Context from: {path} ---\n\n--- End of Context from: {path} ---\n"
    preambles: ClassVar = {"instructions": 900}

    @property
    def basis(self) -> str:
        """A sentence that says that every definition is sent."""
        return "Gemini CLI sends every tool's definition."

    def server_bytes(self, offer: Offer) -> int:
        """Return the size of a server's definitions and instructions."""
        around = json_size(f"mcp_{offer.server.name}_") + _AROUND_TOOL
        size = sum(tool.bytes + around for tool in offer.tools)
        return size + (offer.instructions() and offer.instructions() + _AROUND_INSTRUCTIONS)

    def instruction_files(self) -> Iterable[InstructionFile]:
        """Return the context files of the person, the extensions and the project, with imports."""
        files = self.files
        names = one_or_more(setting(all_settings(files), "context", "fileName")) or _DEFAULT_NAMES
        places = inside([ScopedPath(user_folder(files)), *files.folders_from_project], *names)
        for extension in active_extensions(files):
            named = files.peek(extension.path / "gemini-extension.json").get("contextFileName")
            places += inside([extension], *one_or_more(named) or _DEFAULT_NAMES)
        return distinct(
            file for place in places for file in with_imports(files, place, Loader.import_depth)
        )

    def entry(self, prompt: Prompt) -> str:
        """Return the XML that lists a skill or an agent."""
        about = (
            f"    <name>{prompt.name}</name>\n    <description>{prompt.description}</description>\n"
        )
        if prompt.kind == "skill":
            # The tool that activates a skill names each one twice more.
            listed = f"  <skill>\n{about}    <location>{prompt.source}</location>\n  </skill>\n"
            return f"{listed}'{prompt.name}', '{prompt.name}',"
        if prompt.kind == "agent" and (prompt.scope == "user" or self._is_acknowledged(prompt)):
            return f"  <subagent>\n{about}  </subagent>\n"
        return ""

    def _is_acknowledged(self, agent: Prompt) -> bool:
        """Return whether the person has said yes to a project's agent."""
        projects = self.files.peek(user_folder(self.files) / "acknowledgments/agents.json")
        return any(dig(projects, key, agent.name) for key in self.files.for_this_project(projects))

    def trim_prompt(self, prompt: Prompt) -> Trim:
        """Return the command that switches a skill off, or how to set an agent aside."""
        if prompt.kind != "skill":
            return super().trim_prompt(prompt)
        name = string(front_matter(self.files, Path(prompt.source)).get("name")) or prompt.name
        scope = "user" if prompt.scope == "user" else "workspace"
        line = command("gemini", "skills", "disable", name, "--scope", scope)
        return Trim("Shorten its description, or switch it off.", line)
