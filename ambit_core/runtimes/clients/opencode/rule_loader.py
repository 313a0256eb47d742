"""The rule files that OpenCode loads by itself. Found by running 1.19.5. On the hook path."""

from __future__ import annotations

import os

from ambit_core.runtimes.rule_files import RuleLoader, json_setting, texts_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambit_core.runtimes.rule_files import Rule


class Loader(RuleLoader):
    """OpenCode loads AGENTS.md or else CLAUDE.md, and the files that `instructions` names."""

    places = nested_places = ("AGENTS.md", "CLAUDE.md")
    loading_uses = ("read",)
    rereads = True
    _instructions: list[str] | None = None

    def loads(self, rule: Rule) -> bool:
        if not super().loads(rule):
            return False
        # At the start, one AGENTS.md anywhere on the way hides every CLAUDE.md there.
        folders = self.folders_to_start() if self.start.startswith(rule.folder) else [rule.folder]
        return rule.format.place == "AGENTS.md" or not any(
            self.has(f"{folder}AGENTS.md") for folder in folders
        )

    def is_named_in_settings(self, path: str) -> bool:
        if self._instructions is None:
            self._instructions = self._read_instructions()
        if not self._instructions:
            return False
        from ambit_core.policy.globs import alternatives, matches_path

        return any(
            matches_path(f"/{folder}{pattern}", path)
            for written in self._instructions
            for pattern in alternatives(written.removeprefix(f"{self.root}/").removeprefix("./"))
            for folder in self.folders_to_start()
        )

    def _read_instructions(self) -> list[str]:
        user = self.env.get("XDG_CONFIG_HOME") or os.path.join(self.home, ".config")
        project = [os.path.join(self.root, each) for each in self.folders_to_start()]
        folders = [f"{user}/opencode", *project, *(f"{each}/.opencode" for each in project)]
        files = [f"{each}/opencode.{ending}" for each in folders for ending in ("json", "jsonc")]
        files.append(self.env.get("OPENCODE_CONFIG", ""))
        return [each for file in files for each in texts_in(json_setting(file, "instructions"))]
