"""When Copilot CLI runs a hook. This was found by running Copilot CLI 1.0.102 on Linux.

That version ignores `disableAllHooks` in the person's own settings, although its help lists it.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from ambit_core.runtimes.clients.copilot_cli.descriptor import HOW_TO_TRUST, is_trusted
from ambit_core.runtimes.files import ConfigFile, ScopedPath, inside, last_to_set
from ambit_core.runtimes.gate_entries import GateEntry
from ambit_core.runtimes.hook_format import NUMBER, Flaw, HookEntry, HookFormat
from ambit_core.runtimes.hook_matchers import Matching
from ambit_core.runtimes.liveness import (
    STRICT_JSON,
    HookLoader,
    HookSource,
    Obstacle,
    hook_named,
    plugin_hooks,
)
from ambit_core.runtimes.values import dig, mapping, sequence, string, texts

_BORROWED_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_OWN_SETTINGS = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
_PROJECT_SETTINGS = (*_BORROWED_SETTINGS, *_OWN_SETTINGS)
_PLUGIN_VARIABLES = ("PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT")
_EVENTS = """
    preToolUse postToolUse postToolUseFailure preMcpToolCall permissionRequest sessionStart
    sessionEnd userPromptSubmitted userPromptTransformed agentStop subagentStart subagentStop
    preCompact errorOccurred notification
    PreToolUse PostToolUse PostToolUseFailure PreMcpToolCall PermissionRequest SessionStart
    SessionEnd UserPromptSubmit Stop SubagentStart SubagentStop PreCompact ErrorOccurred
    Notification
"""
_TOOLS = Matching(
    ("bash", "edit", "create", "view", "glob", "grep", "powershell", "web_fetch", "task"),
    lambda matcher, name: re.fullmatch(matcher, name) is not None,
)
# The events that are spelt as in Claude Code take its * for every tool.
_REFUSED_MATCHERS = {
    **dict.fromkeys(("preToolUse", "postToolUse"), ("", "*")),
    **dict.fromkeys(("PreToolUse", "PostToolUse"), ("",)),
}
_HASHED_KEYS = ("type", "bash", "powershell", "timeoutSec")


class Loader(HookLoader):
    """Copilot CLI's hooks, which a trusted repository's settings can switch off."""

    format = HookFormat(
        events=_EVENTS.split(),
        types={
            "command": ("bash|powershell|command|exec",),
            "http": ("url",),
            "prompt": ("prompt",),
        },
        default_type="command",
        fields={"timeoutSec": NUMBER},
        grouping="optional",
        is_fatal=lambda flaw: flaw.part in ("hooks", "list"),
    )
    matching: ClassVar = dict.fromkeys(("preToolUse", "postToolUse"), _TOOLS)
    project_variables = ("COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR")
    timeout_key = "timeoutSec"
    rejected_syntax = STRICT_JSON

    @cached_property
    def _home(self) -> ScopedPath:
        return ScopedPath(self.own_file.path.parents[1])

    @cached_property
    def _trusted_root(self) -> list[ScopedPath]:
        """The project's root, if Copilot CLI trusts the current folder."""
        return self.files.project_folders[:1] if is_trusted(self.files) else []

    @cached_property
    def _system(self) -> Path:
        return self.files.machine.system_folder(
            linux="etc/github-copilot",
            macos="Library/Application Support/GitHubCopilot",
            windows="Program Files/GitHubCopilot",
        )

    def places(self) -> list[ScopedPath]:
        folders = [
            self._home / "hooks",
            *inside(self._trusted_root, ".github/hooks"),
            ScopedPath(self._system / "policy.d"),
        ]
        return [*self._json_files(folders), self._home / "settings.json"]

    def _json_files(self, folders: list[ScopedPath]) -> list[ScopedPath]:
        places = (place for folder in folders for place in self.files.walk(folder))
        return [place for place in places if place.path.suffix == ".json"]

    def find_sources(self) -> Iterator[HookSource]:
        yield from super().find_sources()
        for config in self.files.load_all(inside(self._trusted_root, *_OWN_SETTINGS)):
            yield HookSource(config)
        for place in inside(self._trusted_root, *_BORROWED_SETTINGS):
            config = ConfigFile(place.path, place.scope, self.files.peek(place.path))
            yield HookSource(config, is_borrowed=True)
        root = [] if self._trusted_root else self.files.project_folders[:1]
        places = self._json_files(inside(root, ".github/hooks")) + inside(root, *_OWN_SETTINGS)
        why = "Copilot CLI does not trust this folder, so it loads none of the project's hooks."
        state = self._home.path / "config.json"
        for config in self.files.load_all(places):
            yield HookSource(
                config, obstacle=Obstacle(why, HOW_TO_TRUST, str(state), awaits_trust=True)
            )
        yield from self._plugin_sources(sequence(self.files.peek(state).get("installedPlugins")))

    def _plugin_sources(self, plugins: list[object]) -> Iterator[HookSource]:
        switches = self.files.peek(self._home.path / "settings.json").get("enabledPlugins")
        for plugin in map(mapping, plugins):
            name, folder = string(plugin.get("name")), string(plugin.get("cache_path"))
            switch = dig(switches, f"{name}@{plugin.get('marketplace')}")
            if name and folder and False not in (plugin.get("enabled"), switch):
                root, usual = ScopedPath(Path(folder)), ("hooks.json", "hooks/hooks.json")
                for config in plugin_hooks(self.files, root, "plugin.json", *usual):
                    yield HookSource(config, name, dict.fromkeys(_PLUGIN_VARIABLES, folder))

    def unread_places(self) -> Iterator[tuple[ScopedPath, Path]]:
        yield self._home / "hooks.json", self._home.path / "hooks/hooks.json"
        for root in self.files.project_folders[:1]:
            yield root / ".github/hooks.json", root.path / ".github/hooks/hooks.json"

    def start_folders(self, source: HookSource) -> list[Path]:
        if source.plugin:
            return [Path(source.variables["PLUGIN_ROOT"])]
        return list(self.files.machine.project_folders)

    def read(self, config: ConfigFile) -> Iterator[HookEntry | Flaw]:
        for each in super().read(config):
            if isinstance(each, HookEntry) and each.matcher in _REFUSED_MATCHERS.get(
                each.event, ()
            ):
                what = f"a hook under {each.event} whose matcher is {each.matcher or 'empty'}"
                fix = 'Remove "matcher", so that it runs for every tool.'
                yield Flaw("entry", each.event, each.fields, what, fix)
            else:
                yield each

    def rejections(self, config: ConfigFile) -> Iterator[Obstacle]:
        if config.path.name.startswith("settings."):
            return
        if config.data.get("version", 1) != 1:
            yield self.rejected(config, "has an unknown version", "Set its version to 1.")
        if config.data.get("disableAllHooks") is True:
            yield self.switched_off(config, "disableAllHooks")
        yield from super().rejections(config)

    def alteration(self, entry: GateEntry) -> str | None:
        shell = "powershell" if self.files.machine.platform == "windows" else "bash"
        if not (entry.fields.get(shell) or entry.fields.get("command")):
            return f"has no command for {shell}"
        if entry.matcher == "*":
            return "has the matcher *, which is no regular expression"
        return super().alteration(entry)

    def switches(self, entry: HookEntry) -> Iterator[Obstacle]:
        if entry.place.path.is_relative_to(self._system):
            return
        managed = self.files.load(ScopedPath(self._system / "managed-settings.json"))
        for key in "allowManagedHooksOnly", "strictPluginOnlyCustomization":
            if managed and (
                managed.data.get(key) is True or "hooks" in texts(managed.data.get(key))
            ):
                yield self.managed_only(managed, key)
        project = self.files.load_all(inside(self._trusted_root, *_PROJECT_SETTINGS))
        config = last_to_set(project, "disableAllHooks")
        if config and config.data["disableAllHooks"] is True:
            yield self.switched_off(config, "disableAllHooks")
        settings = self._home / "settings.json"
        if (key := _key_of(entry)) in texts(self.files.peek(settings.path).get("disabledHooks")):
            why = f"The {hook_named(entry)} is listed under disabledHooks in {settings.source}."
            yield Obstacle(why, f"Remove {key} from that list.", settings.source)

    def fails_closed(self, entry: GateEntry) -> bool:
        return True

    def is_outdated(self, entry: GateEntry) -> bool:
        return entry.is_plain and "powershell" not in entry.fields


def _key_of(entry: HookEntry) -> str:
    """Return the hash by which Copilot CLI's `disabledHooks` names an entry."""
    hook = {key: entry.fields[key] for key in _HASHED_KEYS if key in entry.fields}
    text = json.dumps(hook, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(f"{entry.event}\0{text}".encode(errors="replace")).hexdigest()
