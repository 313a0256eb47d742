"""The rule files that Gemini CLI loads by itself. Found by running 0.72.0. On the hook path."""

from __future__ import annotations

import os

from ambit_core.policy import disk, hook_json
from ambit_core.runtimes.rule_files import RuleLoader, json_setting, texts_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Loader(RuleLoader):
    """Gemini CLI loads GEMINI.md, and the files that its setting `context.fileName` names."""

    import_depth = 5

    def __init__(self, root: str, start: str, home: str, env: Mapping[str, str]) -> None:
        super().__init__(root, start, home, env)
        self._user = os.path.join(env.get("GEMINI_CLI_HOME") or home, ".gemini")
        folders = os.path.join(root, start, ".gemini"), self._user
        named = (json_setting(f"{each}/settings.json", "context", "fileName") for each in folders)
        self.places = self.nested_places = (*texts_in(next(filter(None, named), None)), "GEMINI.md")

    def is_distrusted(self) -> bool:
        path = self.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        text = disk.text_of(path or os.path.join(self._user, "trustedFolders.json")) or ""
        levels = hook_json.value_at(text) if "DO_NOT_TRUST" in text else None
        if not isinstance(levels, dict):
            return False
        here = os.path.join(self.root, self.start, "")
        around = (each for each in levels if here.startswith(os.path.join(each, "")))
        return levels.get(max(around, key=len, default=None)) == "DO_NOT_TRUST"
