"""The rule files that Codex loads by itself. Found by running 0.177.3. On the hook path."""

from __future__ import annotations

import os

from ambit_core.policy import disk
from ambit_core.runtimes.rule_files import RuleLoader, texts_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from ambit_core.runtimes.rule_files import Rule, RuleText

DEFAULT_MAX_BYTES = 32 * 1024
_OVERRIDE = "AGENTS.override.md"


class Loader(RuleLoader):
    """Codex loads one file from each folder, from the root down to where it was started."""

    loading_uses = ()

    def __init__(self, root: str, start: str, home: str, env: Mapping[str, str]) -> None:
        super().__init__(root, start, home, env)
        settings = _settings_in(env.get("CODEX_HOME") or os.path.join(home, ".codex"))
        folders = [os.path.normpath(os.path.join(root, each)) for each in self.folders_to_start()]
        self._trust = _trust_level(settings.get("projects"), folders)
        for folder in folders if self._trust == "trusted" else ():
            settings |= _settings_in(os.path.join(folder, ".codex"))
        limit = str(settings.get("project_doc_max_bytes")).replace("_", "")
        room = int(limit) if limit.isdecimal() else DEFAULT_MAX_BYTES
        names = (_OVERRIDE, "AGENTS.md", *texts_in(settings.get("project_doc_fallback_filenames")))
        self._excess: dict[str, int] = {}
        """The files that it loads, each with how many of its bytes pass the limit they share."""
        for folder in () if self.is_distrusted() else self.folders_to_start():
            path = next(filter(self.has, (folder + name for name in names)), None)
            if path and room > 0:
                room -= os.path.getsize(os.path.join(root, path))
                self._excess[path] = max(-room, 0)

    def loads(self, rule: Rule) -> bool:
        return rule.path in self._excess

    def loaded_texts(self, rule: Rule) -> list[RuleText]:
        end = -self._excess[rule.path] or None
        return [
            each._replace(text=each.text.encode()[:end].decode(errors="ignore"))
            for each in rule.texts[:1]
        ]

    def is_switched_off(self, rule: Rule) -> bool:
        return rule.format.place == "AGENTS.md" and self.has(rule.folder + _OVERRIDE)

    def is_distrusted(self) -> bool:
        return self._trust == "untrusted"


def _settings_in(folder: str) -> dict[str, Any]:
    text = disk.text_of(os.path.join(folder, "config.toml")) or ""
    if "project_doc_" not in text and "trust_level" not in text:
        return {}
    from ambit_core.policy.formats import plain_toml

    return plain_toml.loads(text)


def _trust_level(projects: object, folders: list[str]) -> object:
    """Return what the `projects` table says of the innermost of these folders that it names."""
    entries = projects.items() if isinstance(projects, dict) else ()
    levels = {
        os.path.normcase(os.path.normpath(folder)): entry.get("trust_level")
        for folder, entry in entries
        if isinstance(entry, dict)
    }
    return next(filter(None, (levels.get(os.path.normcase(each)) for each in folders[::-1])), None)
