"""The rule files that Claude Code loads by itself. Found by running 2.1.358. On the hook path."""

from __future__ import annotations

import os

from ambit_core._base.wildcards import matches_wildcard
from ambit_core.runtimes.rule_files import RuleLoader, json_setting, texts_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ambit_core.runtimes.rule_files import Rule, RuleText

OWN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_ALLOWS_OUTSIDE_IMPORTS = "hasClaudeMdExternalIncludesApproved"


class Loader(RuleLoader):
    """Claude Code loads its own files, and AGENTS.md in a project that has none of them."""

    places = nested_places = (*OWN_FILES, ".claude/rules", "AGENTS.md")
    import_depth = 4
    eager_imports = ".claude/rules"
    start_variable = "CLAUDE_PROJECT_DIR"
    _excluded: list[str] | None = None

    def loads(self, rule: Rule) -> bool:
        if not super().loads(rule) or self.is_switched_off(rule):
            return False
        if rule.globs and all(each.startswith("./") for each in rule.globs):
            return False  # It matches no file with such a glob.
        folders = (*self.folders_to_start(), rule.folder)
        return rule.format.place != "AGENTS.md" or not any(
            self.has(folder + name) for folder in folders for name in OWN_FILES
        )

    def loaded_texts(self, rule: Rule) -> list[RuleText]:
        """Leave out the imports from outside the starting folder, until the person allows them."""
        texts = super().loaded_texts(rule)
        near = [each for each in texts if not each.depth or each.path.startswith(self.start)]
        if near == texts:
            return texts
        state = os.path.join(self.env.get("CLAUDE_CONFIG_DIR") or self.home, ".claude.json")
        is_allowed = json_setting(state, "projects", self.root, _ALLOWS_OUTSIDE_IMPORTS)
        return texts if is_allowed else near

    def is_switched_off(self, rule: Rule) -> bool:
        if self._excluded is None:
            user = self.env.get("CLAUDE_CONFIG_DIR") or os.path.join(self.home, ".claude")
            project = os.path.join(self.root, self.start, ".claude")
            files = [(user, "settings"), (project, "settings"), (project, "settings.local")]
            found = (json_setting(f"{at}/{name}.json", "claudeMdExcludes") for at, name in files)
            self._excluded = [pattern for each in found for pattern in texts_in(each)]
        path = os.path.join(self.root, rule.path).replace(os.sep, "/")
        return any(matches_wildcard(pattern, path) for pattern in self._excluded)
