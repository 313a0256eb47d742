"""When Claude Code runs a hook. This was found by running Claude Code 2.1.358 on Linux."""

import shlex
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from ambit_core._base.findings import Finding
from ambit_core.runtimes.clients.claude_code.descriptor import managed_folder, managed_settings
from ambit_core.runtimes.clients.claude_code.plugins import (
    installed_root,
    local_root,
    roots_among_skills,
)
from ambit_core.runtimes.clients.claude_code.prompts import MANIFEST
from ambit_core.runtimes.clients.claude_code.settings import HOOKS, REJECTED_SYNTAX, wrong_settings
from ambit_core.runtimes.files import (
    ConfigFile,
    ScopedPath,
    inside,
    last_to_set,
    programs_on_path,
    setting,
)
from ambit_core.runtimes.gate_entries import GateEntry
from ambit_core.runtimes.hook_format import HookEntry
from ambit_core.runtimes.hook_matchers import Matching, lists_or_searches
from ambit_core.runtimes.liveness import HookLoader, HookSource, Obstacle, plugin_hooks
from ambit_core.runtimes.values import dig, is_yes, mapping, texts

_SHARED, _LOCAL = ".claude/settings.json", ".claude/settings.local.json"
_BARE_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_MARKETS_WITHOUT_INSTALLS = ("builtin", "inline", "skills-dir")
_TOOL_EVENTS = "PreToolUse PostToolUse PostToolUseFailure PermissionRequest PermissionDenied"
# The last few are from earlier versions, and linger harmlessly in people's matchers.
_TOOLS = """
    Bash Edit Write Read Glob Grep WebFetch WebSearch Agent Skill NotebookEdit PowerShell Monitor
    Workflow SendMessage TodoWrite AskUserQuestion ExitPlanMode Task MultiEdit LS NotebookRead
"""
_FIRES = lists_or_searches("|,")


class Loader(HookLoader):
    """Claude Code's hooks, from every level of its settings and from its plugins."""

    unhooked = ("the inline shell commands of a skill (! and backticks)",)
    rejected_syntax = REJECTED_SYNTAX
    format = HOOKS
    matching: ClassVar = {
        **dict.fromkeys(_TOOL_EVENTS.split(), Matching(_TOOLS.split(), _FIRES, "mcp__")),
        "SessionStart": Matching(("startup", "resume", "clear", "compact"), _FIRES),
    }
    project_variables = ("CLAUDE_PROJECT_DIR",)

    def places(self) -> list[ScopedPath]:
        # Of a repository's root, only the local settings hold when it is started in a subfolder.
        folders = self.files.project_folders
        project = [
            *(each / _SHARED for each in folders[-1:]),
            *(each / _LOCAL for each in folders),
        ]
        return [self.own_file, *project, *managed_settings(self.files)]

    @cached_property
    def _settings(self) -> list[ConfigFile]:
        """The settings that Claude Code accepts. The last wins."""
        configs = self.files.load_all(self.places())
        return [each for each in configs if self._is_managed(each) or not self.rejection(each)]

    @cached_property
    def _enabled_plugins(self) -> dict[str, ConfigFile]:
        """The key of each plugin that is switched on, with the file that decides it."""
        last = {
            key: (config, is_on)
            for config in self._settings
            for key, is_on in mapping(config.data.get("enabledPlugins")).items()
        }
        return {key: config for key, (config, is_on) in last.items() if is_on is True}

    def _plugin_root(self, key: str) -> ScopedPath | None:
        home = ScopedPath(self.own_file.path.parent)
        installed = installed_root(self.files, home, key)
        return installed or local_root(self.files, home, key, self._settings)

    def find_sources(self) -> Iterator[HookSource]:
        yield from super().find_sources()
        roots = {key: self._plugin_root(key) for key in self._enabled_plugins}
        roots |= roots_among_skills(
            self.files, ScopedPath(self.own_file.path.parent), self._settings
        )
        if self.files.machine.repository_only:  # The repository may be a plugin's own.
            root = self.files.project_folders[0]
            roots = {root.path.name: root} if self.files.exists(root.path / MANIFEST) else {}
        for key, folder in roots.items():
            if folder:
                for config in plugin_hooks(self.files, folder, MANIFEST, "hooks/hooks.json"):
                    yield HookSource(config, key, {"CLAUDE_PLUGIN_ROOT": folder.source})

    def unread_places(self) -> Iterator[tuple[ScopedPath, Path]]:
        own = ScopedPath(self.own_file.path.parent)
        for folder in own, *inside(self.files.project_folders, ".claude"):
            if not self.files.exists(folder.path / MANIFEST):
                for place in inside([folder], "hooks.json", "hooks/hooks.json"):
                    yield place, folder.path / "settings.json"
        yield ScopedPath(self.runtime.user_file(self.files)), self.own_file.path

    def other_findings(self) -> Iterator[Finding]:
        if self.files.machine.repository_only:
            return
        local = self.own_file.path.with_name("settings.local.json")
        if self.files.peek(local).get("hooks") and all(
            each.path != local for each in self.places()
        ):
            message = (
                f"Claude Code reads the hooks in {local} only if it starts in the home folder."
            )
            fix = f'Move them to "hooks" in {self.own_file.source}.'
            yield Finding("hook", message, fix, str(local), severity="warning")
        for key, config in self._enabled_plugins.items():
            name, _, market = key.partition("@")
            # The gate's status speaks for its own plugin.
            is_exempt = name == "ambit-gate" or market in _MARKETS_WITHOUT_INSTALLS
            if not (is_exempt or self._plugin_root(key)):
                message = (
                    f"The plugin {key} is switched on but not installed, "
                    "so Claude Code loads nothing from it."
                )
                fix = f"Run `claude plugin install {shlex.quote(key)}`, or switch it off."
                yield Finding("config", message, fix, config.source)

    def variables_in_settings(self) -> Collection[str]:
        return {name for each in self._settings for name in mapping(each.data.get("env"))}

    def _is_managed(self, place: ScopedPath) -> bool:
        return place.path.is_relative_to(managed_folder(self.files))

    def find_entries(self) -> Iterator[GateEntry]:
        yield from super().find_entries()
        keys = (key for each in self._settings for key in mapping(each.data.get("enabledPlugins")))
        for key in dict.fromkeys(key for key in keys if key.startswith("ambit-gate@")):
            enabling = [each for each in self._settings if dig(each.data, "enabledPlugins", key)]
            if enabling:
                yield GateEntry(enabling[-1], self._plugin_command(), "PreToolUse", plugin=key)

    def _plugin_command(self) -> str:
        """Return the command that the plugin's launch script would run."""
        linked = str(self.files.machine.home / ".local/bin/ambit")
        program = programs_on_path(self.files, ["ambit"]).get("ambit", linked)
        return shlex.join([program, "gate", "--runtime", self.runtime.id])

    def _drops_whole(self, place: ScopedPath) -> bool:
        """Return whether a fault loses all of a file. An administrator's loses only that key."""
        return place.path.name.startswith("settings.") and not self._is_managed(place)

    def rejections(self, config: ConfigFile) -> Iterator[Obstacle]:
        if self._drops_whole(config):
            yield from (self.rejected(config, *each) for each in wrong_settings(config))
        yield from super().rejections(config)

    def rejected(self, place: ScopedPath, fault: str, fix: str) -> Obstacle:
        if not self._drops_whole(place):
            return super().rejected(place, fault, fix)
        why = (
            f"Claude Code ignores the whole of {place.source}, with every hook and deny rule "
            f"in it, because it {fault}."
        )
        return Obstacle(why, fix, place.source)

    def switches(self, entry: HookEntry) -> Iterator[Obstacle]:
        managed = [each for each in self._settings if self._is_managed(each)]
        is_managed = self._is_managed(entry.place)
        if config := self._disabling(managed if is_managed else self._settings):
            yield self.switched_off(config, "disableAllHooks")
        if not is_managed:
            yield from self._lockdowns(entry, managed)
        if entry.plugin and isinstance(entry, GateEntry):
            yield from self._plugin_switches(entry.plugin)
        own = [each for each in self._settings if each.scope == "user"]
        for name in _BARE_MODES:
            if self.variable_is_on(name):
                yield self.unset(name)
            elif (config := last_to_set(own, "env", name)) and is_yes(setting(own, "env", name)):
                yield self.switched_off(config, f"env.{name}")

    def _disabling(self, settings: list[ConfigFile]) -> ConfigFile | None:
        """Return the file whose `disableAllHooks` holds, if it is true."""
        for config in reversed(settings):
            value = config.data.get("disableAllHooks")
            # A project's shared settings can switch hooks off, but not back on.
            is_shared = config.scope == "project" and config.path.name == "settings.json"
            if value or (value is False and not is_shared):
                return config if value else None
        return None

    def _lockdowns(self, entry: HookEntry, managed: list[ConfigFile]) -> Iterator[Obstacle]:
        key = "allowManagedHooksOnly"
        if (config := last_to_set(managed, key)) and config.data[key] is True:
            yield self.managed_only(config, key)
        key = "strictPluginOnlyCustomization"
        config = None if entry.plugin else last_to_set(managed, key)
        if config and (config.data[key] is True or "hooks" in texts(config.data[key])):
            yield self.managed_only(config, key)

    def _plugin_switches(self, key: str) -> Iterator[Obstacle]:
        config = last_to_set(self._settings, "enabledPlugins", key)
        index = self.own_file.path.parent / "plugins/installed_plugins.json"
        if config and not dig(config.data, "enabledPlugins", key):
            why = f"The gate's plugin is switched off by enabledPlugins in {config.source}."
            yield Obstacle(why, f"Remove {key} from enabledPlugins there.", config.source)
        elif not self._plugin_root(key):
            fix = f"Run `claude plugin install {shlex.quote(key)}`."
            yield Obstacle("The gate's plugin is enabled, but not installed.", fix, str(index))

    def doubt(self, entry: GateEntry) -> str:
        root = self.files.project_folders[0].path
        is_below = len(self.files.project_folders) > 1
        if is_below and self.files.peek(root / _SHARED).get("disableAllHooks") is True:
            return f"If it is started in {root}, it does not, because of disableAllHooks there."
        return ""

    def fails_closed(self, entry: GateEntry) -> bool:
        return bool(entry.plugin) or super().fails_closed(entry)

    def repair(self, entry: GateEntry) -> str:
        if entry.plugin:
            return "Run ./bootstrap.sh in a clone of Ambit, and link the command as it says."
        return super().repair(entry)
