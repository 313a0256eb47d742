"""When Gemini CLI runs a hook. This was found by running Gemini CLI 0.72.0 on Linux."""

import operator
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from ambit_core.runtimes.clients.gemini_cli.descriptor import active_extensions, system_folder
from ambit_core.runtimes.entries import Quirk
from ambit_core.runtimes.files import ConfigFile, ScopedPath, inside, last_to_set, setting
from ambit_core.runtimes.gate_entries import GateEntry
from ambit_core.runtimes.hook_format import HookEntry, HookFormat
from ambit_core.runtimes.hook_matchers import Matching, searches
from ambit_core.runtimes.liveness import HookLoader, HookSource, Obstacle, hook_named
from ambit_core.runtimes.values import dig, string, texts

_TRUST_VARIABLE = "GEMINI_CLI_TRUST_WORKSPACE"
_DISTRUSTING = {"GEMINI_RESTRICTED_MODE": "true", _TRUST_VARIABLE: "false"}
_TRUSTING_LEVELS = ("TRUST_FOLDER", "TRUST_PARENT")
_EVENTS = """
    BeforeTool AfterTool BeforeAgent AfterAgent BeforeModel AfterModel BeforeToolSelection
    SessionStart SessionEnd PreCompress Notification
"""
_TOOLS = """
    run_shell_command replace write_file read_file read_many_files list_directory glob grep_search
    web_fetch google_web_search invoke_agent activate_skill write_todos save_memory
"""


class Loader(HookLoader):
    """Gemini CLI's hooks, of which none runs in a folder that it does not trust."""

    rejected_syntax = (Quirk.BOM, Quirk.TRAILING_COMMA)
    timeout_units_per_second = 1000
    format = HookFormat(
        events=_EVENTS.split(),
        types={"command": ("command",)},
        takes_one_group=True,
        other_keys=("enabled", "disabled", "notifications"),
    )
    matching: ClassVar = {
        **dict.fromkeys(("BeforeTool", "AfterTool"), Matching(_TOOLS.split(), searches)),
        "SessionStart": Matching(("startup", "resume", "clear"), operator.eq),
    }
    project_variables = ("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR")
    quotes_variables = True

    def places(self) -> list[ScopedPath]:
        """Return the settings files in rising order of precedence."""
        machine = self.files.machine
        system = system_folder(self.files) / "settings.json"
        system = machine.folder("GEMINI_CLI_SYSTEM_SETTINGS_PATH", system)
        defaults = system.parent / "system-defaults.json"
        defaults = machine.folder("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", defaults)
        project = [each / ".gemini/settings.json" for each in self.files.project_folders[-1:]]
        return [ScopedPath(defaults), self.own_file, *project, ScopedPath(system)]

    @cached_property
    def _settings(self) -> list[ConfigFile]:
        return self.files.load_all(self.places())

    def find_sources(self) -> Iterator[HookSource]:
        yield from super().find_sources()
        for folder in active_extensions(self.files):
            variables = {"extensionPath": folder.source, "workspacePath": str(self.folder)}
            for config in self.files.load_all([folder / "hooks/hooks.json"]):
                yield HookSource(config, folder.path.name, variables)

    def unread_places(self) -> Iterator[tuple[ScopedPath, Path]]:
        for folder in self.files.find(self.own_file.path.parent, project=[".gemini"]):
            for place in inside([folder], "hooks.json", "hooks/hooks.json"):
                yield place, folder.path / "settings.json"

    def switches(self, entry: HookEntry) -> Iterator[Obstacle]:
        if not entry.plugin:
            yield from self.distrust()
        config = last_to_set(self._settings, "hooksConfig", "enabled")
        if config and not dig(config.data, "hooksConfig", "enabled"):
            yield self.switched_off(config, "hooksConfig.enabled")
        name = string(entry.fields.get("name")) or entry.command
        for config in self._settings:
            if name in texts(dig(config.data, "hooksConfig", "disabled")):
                hook = hook_named(entry)
                why = f"The {hook} is listed under hooksConfig.disabled in {config.source}."
                yield Obstacle(why, "Run `gemini`, and type /hooks enable-all.", config.source)

    def distrust(self) -> Iterator[Obstacle]:
        """Yield why Gemini CLI does not trust the current folder."""
        machine = self.files.machine
        for name, value in _DISTRUSTING.items():
            if machine.overrides.get(name) == value:
                yield self.unset(name)
                return
        own = [each for each in self._settings if each.scope == "user"]
        checks_trust = setting(own, "security", "folderTrust", "enabled") is not False
        if not checks_trust or machine.overrides.get(_TRUST_VARIABLE) == "true":
            return
        path = self.own_file.path.with_name("trustedFolders.json")
        path = machine.folder("GEMINI_CLI_TRUSTED_FOLDERS_PATH", path)
        if self._trust_level(path) not in _TRUSTING_LEVELS:
            why = "Gemini CLI does not trust this folder, so it loads no hook from settings here."
            fix = "Run `gemini` here, and trust the folder when it asks or with /permissions trust."
            yield Obstacle(why, fix, str(path), awaits_trust=True)

    def _trust_level(self, rules_file: Path) -> object:
        """Return the level of the longest rule that covers the current folder, if any does."""
        machine, rules = self.files.machine, self.files.peek(rules_file)
        here = machine.comparable(str(self.folder))
        for rule in sorted(rules, key=len, reverse=True):
            folder = os.path.dirname(rule) if rules[rule] == "TRUST_PARENT" else rule
            if self.files.exists(Path(folder)):
                folder = os.path.realpath(folder)
            if folder and here.startswith(machine.comparable(folder)):
                return rules[rule]
        return None

    def fails_closed(self, entry: GateEntry) -> bool:
        return entry.command.endswith("{ exit 2 }") or super().fails_closed(entry)
