"""When Codex runs a hook. This was found by running Codex 0.177.3 on Linux."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from ambit_core.runtimes.clients.codex.descriptor import all_configs, is_trusted, system_folder
from ambit_core.runtimes.clients.codex.settings import HOOKS, SECONDS, read_hooks, why_it_stops
from ambit_core.runtimes.files import ConfigFile, ScopedPath, inside, last_to_set
from ambit_core.runtimes.hook_format import (
    Flaw,
    HookEntry,
    quoted,
)
from ambit_core.runtimes.hook_matchers import Matching, lists_or_searches
from ambit_core.runtimes.liveness import STRICT_JSON, HookLoader, HookSource, Obstacle, hook_named
from ambit_core.runtimes.values import dig, mapping

_DEFAULT_TIMEOUT_SECONDS = 600
_BRIEF_EVENTS, _BRIEF_DEFAULT_SECONDS, _BRIEF_MOST_SECONDS = ("SessionEnd", "Interrupt"), 1, 3
_EVENTS_WITHOUT_MATCHER = ("UserPromptSubmit", "Stop", "Interrupt")
_HASHED_KEYS = ("type", "command", "timeout", "async", "statusMessage", "onFailure")
_HASHED_KEYS_OF_TOOLS = ("type", "server", "tool", "input", "timeout", "statusMessage")
_HOOK_FILE_KEYS = ("hooks", "description")
_TOOLS = Matching(
    ("Bash", "apply_patch", "Edit", "Write", "spawn_agent", "Agent", "view_image", "update_plan"),
    lists_or_searches("|"),
    "mcp__",
)


class Loader(HookLoader):
    """Codex's hooks, each of which runs only once the person has trusted it as it stands."""

    unhooked = (
        "input to a program that is already running (write_stdin), such as an open shell",
        "web search, which runs at the model's provider",
    )
    rejected_syntax = STRICT_JSON
    format = HOOKS
    matching: ClassVar = dict.fromkeys(("PreToolUse", "PermissionRequest", "PostToolUse"), _TOOLS)

    def places(self) -> list[ScopedPath]:
        folders = [ScopedPath(self.own_file.path.parent), *system_folder(self.files)]
        if is_trusted(self.files, [each for each in self._configs if each.scope == "user"]):
            folders += self.files.find_on_the_way(".codex")
        return [*inside(folders, "hooks.json", "config.toml"), *self._managed]

    def find_sources(self) -> Iterator[HookSource]:
        yield from super().find_sources()
        why = "Codex does not trust this project, so it loads none of the project's hooks."
        fix, read = "Start Codex in the project and choose to trust it.", self.places()
        places = self.files.find_on_the_way(".codex/hooks.json", ".codex/config.toml")
        for config in self.files.load_all(each for each in places if each not in read):
            yield HookSource(config, obstacle=Obstacle(why, fix, config.source, awaits_trust=True))

    def unread_places(self) -> Iterator[tuple[ScopedPath, Path]]:
        for folder in self.files.find(self.own_file.path.parent, project=[".codex"]):
            for place in inside([folder], "hooks/hooks.json", "settings.json"):
                yield place, folder.path / "hooks.json"

    @cached_property
    def _configs(self) -> list[ConfigFile]:
        return all_configs(self.files)

    @cached_property
    def _managed(self) -> list[ConfigFile]:
        """The administrator's files that outrank every config."""
        names = "managed_config.toml", "requirements.toml"
        return self.files.load_all(inside(system_folder(self.files), *names))

    def read(self, config: ConfigFile) -> Iterator[HookEntry | Flaw]:
        return read_hooks(config)

    def rejections(self, config: ConfigFile) -> Iterator[Obstacle]:
        known = {*_HOOK_FILE_KEYS, *self.format.events}
        if config.path.suffix == ".json" and (unknown := config.data.keys() - known):
            fix = f"Remove every top-level key but {' and '.join(_HOOK_FILE_KEYS)}."
            fault = f"has a key that Codex does not know, {quoted(min(unknown))}"
            yield self.rejected(config, fault, fix)
        yield from super().rejections(config)

    def rejected(self, place: ScopedPath, fault: str, fix: str) -> Obstacle:
        if place.path.suffix == ".json":
            return super().rejected(place, fault, fix)
        return Obstacle(why_it_stops(place, fault), fix, place.source)

    def switches(self, entry: HookEntry) -> Iterator[Obstacle]:
        yield from self._feature_switch()
        if any(entry.place.path.parent == each.path for each in system_folder(self.files)):
            return
        key = "allow_managed_hooks_only"
        if (config := last_to_set(self._managed, key)) and config.data[key] is True:
            yield self.managed_only(config, key)
        else:
            yield from self._trust(entry)

    def _feature_switch(self) -> Iterator[Obstacle]:
        for name in "hooks", "codex_hooks":  # The older name counts only without the newer.
            if config := last_to_set([*self._configs, *self._managed], "features", name):
                if dig(config.data, "features", name) is False:
                    yield self.switched_off(config, f"features.{name}")
                return

    def _trust(self, entry: HookEntry) -> Iterator[Obstacle]:
        """Yield why the person's config does not let Codex run this entry."""
        path = self.own_file.path.with_name("config.toml")
        config = self.files.load(ScopedPath(path))
        source = entry.place.path
        if self.files.machine.overrides.get("CODEX_HOME") and source.parent == path.parent:
            source = source.parent.resolve() / source.name
        group, index = entry.position
        key = f"{source}:{_event_name(entry)}:{group}:{index}"
        state = mapping(dig(config and config.data, "hooks", "state", key))
        trusted = state.get("trusted_hash")
        hook, is_off = hook_named(entry), state.get("enabled") is False
        if is_off:
            why, action = f"The {hook} is switched off in Codex.", "switch it on"
        elif trusted == trust_hash(entry):
            return
        elif trusted:
            why, action = f"The {hook} has changed since Codex trusted it.", "trust it again"
        else:
            why, action = f"Codex has not trusted the {hook}, so it skips it.", "trust it"
        fix = f"Run `codex`, type /hooks, and {action}."
        yield Obstacle(why, fix, str(path), awaits_trust=not is_off)


def _event_name(entry: HookEntry) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", entry.event or "PreToolUse").lower()


def trust_hash(entry: HookEntry) -> str:
    """Return the hash that Codex stores when the person trusts this entry."""
    is_tool, is_brief = entry.fields.get("type") == "mcp_tool", entry.event in _BRIEF_EVENTS
    timeout = _BRIEF_DEFAULT_SECONDS if is_brief else _DEFAULT_TIMEOUT_SECONDS
    hook: dict[str, Any] = {"timeout": timeout, **({"input": {}} if is_tool else {"async": False})}
    keys = _HASHED_KEYS_OF_TOOLS if is_tool else _HASHED_KEYS
    hook |= {key: entry.fields[key] for key in keys if entry.fields.get(key) is not None}
    if SECONDS.fits(given := hook["timeout"]):
        hook["timeout"] = max(1, min(given, _BRIEF_MOST_SECONDS) if is_brief else given)
    identity: dict[str, object] = {"event_name": _event_name(entry), "hooks": [hook]}
    if entry.matcher is not None and entry.event not in _EVENTS_WITHOUT_MATCHER:
        identity["matcher"] = entry.matcher
    text = json.dumps(
        identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str
    )
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
