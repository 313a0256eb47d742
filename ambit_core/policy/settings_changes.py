"""Judge a change to a runtime's settings by what it does to Ambit's hook and to permissions.

For the hook, a file's settings become two sets of facts: those that keep it running as it is, and
those that work against it. A change may only add to the first set and take from the second. The
gate's proxy before a server counts as a hook.

`Conventions.settings` gives each key that bears on hooks one of these roles:

- `off_when_true` and `off_when_false`: a switch that turns all hooks off.
- `profiles`: a table of named settings, each of which may hold switches of its own.
- `plugin_table` and `plugin_list`: the enabled plugins, of which Ambit's must stay enabled.
- `disabled_list`: the names of disabled hooks, which Ambit's must not join.
- `trust_table`: the trusted project folders, whose hooks would stop if they lost that trust.
- `pinned`: a table in which nothing may be added, changed or removed.
- `variables`: environment variables, of which those that locate Ambit's files are pinned.

`Conventions.permissions` gives each dotted key, in which `*` stands for any name, one of these:

- `allow`, `ask` or `deny`: the key holds a list of rules that have this effect.
- The key's values from the strictest to the loosest, with `|` between equal ones and `-` for the
  key being absent. A value that is not listed counts as the loosest of all.
"""

from __future__ import annotations

import json
import re

import tomli

from ambit_core._base import jsonc
from ambit_core.policy.calls import LOOSEN_SETTINGS
from ambit_core.policy.model import ADMINISTER
from ambit_core.policy.proxy_command import split_proxy, written_commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from ambit_core.policy.calls import Conventions

_AMBIT = re.compile(r"(?<![a-z])ambit(?![a-z])", re.IGNORECASE)
_MAY_AFFECT_HOOK = re.compile(rf"{_AMBIT.pattern}|hooks|XDG_", re.IGNORECASE)
_COMMAND_KEYS = ("command", "args", "bash", "powershell")
_YAML_ENDINGS = (".yaml", ".yml")
_SETTINGS_ENDINGS = (".json", ".jsonc", ".toml", *_YAML_ENDINGS)
_PROXY_VARIABLES = ("AMBIT_", "XDG_", "PYTHON", "HOME", "USERPROFILE")
_SWITCH_ROLES = ("off_when_true", "off_when_false", "disabled_list", "pinned")
_OWN_SETTING = re.compile(r"AMBIT_|XDG_|\bambit[\w-]*@")
_WORD = re.compile(r"\w+")
_PLAIN_JSON = "plain JSON"
_RULE_LEVELS = {"deny": -2, "ask": -1, "allow": 1}
_UNLISTED = 100
_ALLOWING = re.compile(r"""decision\s*=\s*["']allow|\ballow_?[a-z]""")
_LAYOUT = re.compile(r"^\s*#.*|[ \t\r]", re.MULTILINE)


def action_of_change(path: str, before: str, after: str, conventions: Conventions) -> str | None:
    """Return the action, if any, of changing a settings file's text from `before` to `after`."""
    path = path.lower()
    if after == before:
        return None
    if _disturbs_hook(path, before, after, conventions):
        return ADMINISTER
    if any(mark in path for mark in conventions.rule_folders):
        return LOOSEN_SETTINGS if _loosens_rules(before, after) else None
    if not path.endswith(_SETTINGS_ENDINGS):
        return None
    new = _readable(path, after)
    # A runtime drops a file that it cannot read, along with the rules in it.
    old = _readable(path, before)
    is_looser = new is None or _loosens(old, new, conventions.permissions)
    return LOOSEN_SETTINGS if is_looser or _adds_server(old, new) else None


def action_of_unknown_change(
    path: str, before: str, request: str, conventions: Conventions, *, is_partial: bool
) -> str:
    """Return the action of a change whose result is unknown, from the text that asks for it.

    A change `is_partial` if it can only replace text that is like some in `request`.
    """
    path = path.lower()
    try:
        needed = " ".join(_facts(path, before, conventions)[0] - {_PLAIN_JSON})
    except (ValueError, RecursionError):
        needed = before if _AMBIT.search(before) else ""
    words = set(_WORD.findall(request))
    switches = (key for key, role in conventions.settings.items() if role in _SWITCH_ROLES)
    if _OWN_SETTING.search(request) or any(words >= set(key.split(".")) for key in switches):
        return ADMINISTER
    may_reach_hook = not is_partial or not words.isdisjoint(["hooks", *_WORD.findall(needed)])
    return ADMINISTER if needed and may_reach_hook else LOOSEN_SETTINGS


def _disturbs_hook(path: str, before: str, after: str, conventions: Conventions) -> bool:
    if not path.endswith(_SETTINGS_ENDINGS):
        is_rules = any(mark in path for mark in conventions.rule_folders)
        return not is_rules and bool(_AMBIT.search(before))  # It is a program, such as a plugin.
    try:
        old_for, old_against = _facts(path, before, conventions)
    except (ValueError, RecursionError):
        if _AMBIT.search(before):
            return True
        old_for, old_against = set(), set()
    try:
        new_for, new_against = _facts(path, after, conventions)
    except (ValueError, RecursionError):
        # The runtime may drop the whole file, or may read more of it than Ambit can.
        return bool(old_for or old_against or _MAY_AFFECT_HOOK.search(after))
    return not (old_for <= new_for and new_against <= old_against)


def _parsed(path: str, text: str) -> Any:
    text = text.encode(errors="replace").decode("utf-8-sig")  # This is how it reads once saved.
    if not text.strip():
        return {}
    if path.endswith(_YAML_ENDINGS):
        from ambit_core._base.documents import parse_document
        from ambit_core._base.errors import ConfigError

        try:
            return parse_document(text, "YAML", path)
        except ConfigError:
            raise ValueError(path) from None
    return tomli.loads(text) if path.endswith(".toml") else jsonc.loads(text)


def _readable(path: str, text: str) -> Any:
    try:
        return _parsed(path, text)
    except (ValueError, RecursionError):
        return None


def _facts(path: str, text: str, conventions: Conventions) -> tuple[set[str], set[str]]:
    """Return the settings in a file that keep Ambit's hook running, and those that hinder it.

    Each setting is given as a string, so that the sets from before and after an edit compare.
    """
    settings = _parsed(path, text)
    is_ordered = any(mark in path for mark in conventions.ordered_hooks)
    entries = {
        _fact(event, position if is_ordered else None, entry)
        for event, position, entry in _hook_entries(settings)
    }
    states = [*_switches(settings, conventions), *_listings(settings, conventions)]
    pinned = {_fact(name, value) for name, value in _pinned(settings, conventions)}
    keeping = entries | pinned | set(_proxies(settings)) | {name for name, is_on in states if is_on}
    allows_comments = any(mark in path for mark in conventions.commented_json)
    if entries and not allows_comments and _is_plain_json(text):
        keeping.add(_PLAIN_JSON)  # The runtime may drop a file that gains comments.
    return keeping, pinned | {name for name, is_on in states if not is_on}


def _proxies(settings: Any) -> Iterator[str]:
    """Yield a fact for each server behind the gate's proxy, with all that decides its rules."""
    for entry in written_commands(settings):
        if split := split_proxy(entry.argv):
            fields = entry.fields
            variables = _table(fields.get("env")) | _table(fields.get("envs"))
            own = {k: v for k, v in variables.items() if str(k).startswith(_PROXY_VARIABLES)}
            others = [fields.get(key) for key in ("cwd", "envFile", "url", "type")]
            yield _fact(entry.names, "args", split[0].words, own, others)


def _adds_server(before: Any, after: Any) -> bool:
    """Return whether a file with a proxy gains a command, which could be an ungated copy."""
    old, new = (
        {
            *_proxies(each),
            *(_fact(c.argv) for c in written_commands(each) if not split_proxy(c.argv)),
        }
        for each in (before, after)
    )
    return not new <= old and any(_proxies(before))


def _is_plain_json(text: str) -> bool:
    try:
        json.loads(text.removeprefix("\ufeff"))
    except ValueError:
        return False
    return True


def _hook_entries(settings: Any) -> Iterator[tuple[str, tuple[int, int], dict[str, Any]]]:
    """Yield the event, position and content of each hook in the settings that runs Ambit."""
    for event, groups in _table(_table(settings).get("hooks")).items():
        for row, group in enumerate(_list(groups)):
            shared = {key: value for key, value in _table(group).items() if key != "hooks"}
            for column, handler in enumerate(_list(_table(group).get("hooks", [group]))):
                if _AMBIT.search(str([_table(handler).get(key) for key in _COMMAND_KEYS])):
                    yield event, (row, column), {"group": shared, "handler": handler}


def _switches(settings: Any, conventions: Conventions) -> Iterator[tuple[str, bool]]:
    """Yield each setting that turns all hooks on or off, and whether it leaves them on."""
    for profile, table in [("", settings), *_items(settings, "profiles", conventions)]:
        # Hooks run without a switch that is off when true, so a false one is free to go.
        for key, value in _values(table, "off_when_true", conventions):
            for item in _list(value) or ([True] if value else []):
                yield f"{profile}:{key}:{item}", False
        for key, value in _values(table, "off_when_false", conventions):
            yield f"{profile}:{key}", bool(value)


def _listings(settings: Any, conventions: Conventions) -> Iterator[tuple[str, bool]]:
    """Yield each list item that Ambit's hook depends on, and whether it lets that hook run.

    The items are Ambit's plugin, Ambit's hook in a list of disabled hooks, and trusted folders.
    """
    for name, value in _items(settings, "plugin_table", conventions):
        if _AMBIT.search(name):
            yield name, bool(value.get("enabled", True) if isinstance(value, dict) else value)
    for name in map(str, _elements(settings, "plugin_list", conventions)):
        if _AMBIT.search(name):
            yield name, True
    hook_names = [entry["handler"].get("name") for _, _, entry in _hook_entries(settings)]
    for name in _elements(settings, "disabled_list", conventions):
        if name in hook_names or _AMBIT.search(str(name)):
            yield f"disabled:{name}", False
    for folder, project in _items(settings, "trust_table", conventions):
        if _table(project).get("trust_level") == "trusted":
            yield f"trusted:{folder}", True


def _pinned(settings: Any, conventions: Conventions) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each setting in which any change could disturb Ambit's hook."""
    yield from _items(settings, "pinned", conventions)
    for name, value in _items(settings, "variables", conventions):
        if name.startswith(("AMBIT_", "XDG_")) or name == "HOME":
            yield name, value


def _values(settings: Any, role: str, conventions: Conventions) -> Iterator[tuple[str, Any]]:
    """Yield the key and value of each setting to which `conventions.settings` gives `role`."""
    for key, key_role in conventions.settings.items():
        value = settings
        for name in key.split("."):
            value = _table(value).get(name)
        if key_role == role and value is not None:
            yield key, value


def _items(settings: Any, role: str, conventions: Conventions) -> Iterator[tuple[str, Any]]:
    for _, value in _values(settings, role, conventions):
        yield from _table(value).items()


def _elements(settings: Any, role: str, conventions: Conventions) -> Iterator[Any]:
    for _, value in _values(settings, role, conventions):
        yield from _list(value)


def _fact(*parts: Any) -> str:
    return json.dumps(parts, sort_keys=True, default=str)


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _loosens(before: Any, after: Any, scales: Mapping[str, str]) -> bool:
    """Return whether any permission is looser in the parsed settings `after` than in `before`."""
    old, new = _levels(before, scales), _levels(after, scales)
    return any(new.get(name, 0) > old.get(name, 0) for name in old.keys() | new.keys())


def _loosens_rules(before: str, after: str) -> bool:
    """Return whether a file of rules changes other than by gaining rules that ask or deny."""
    old, new = (_LAYOUT.sub("", text).strip() for text in (before, after))
    added = new.replace(old, "", 1)
    # A rule of Codex's allows its command unless it names another decision.
    has_default = added.count("prefix_rule(") > added.count("decision=")
    return old not in new or has_default or bool(_ALLOWING.search(added))


def _levels(settings: Any, scales: Mapping[str, str]) -> dict[str, int]:
    """Return how loose each setting or rule is, where 0 is as loose as its absence."""
    levels: dict[str, int] = {}
    for key, scale in scales.items():
        for path, value in _matching_keys(settings, key.split("."), ""):
            if scale in _RULE_LEVELS and isinstance(value, list):
                # The lists in one table share their rules, and the strictest list wins.
                for rule in value:
                    name = f"{path.rpartition('.')[0]} {rule}"
                    levels[name] = min(levels.get(name, _UNLISTED), _RULE_LEVELS[scale])
            elif scale in _RULE_LEVELS or not isinstance(value, dict):
                levels[path] = _level(str(value).lower(), scale)
    return levels


def _level(value: str, scale: str) -> int:
    steps = enumerate(scale.lower().split())
    positions = {name: position for position, step in steps for name in step.split("|")}
    return positions[value] - positions["-"] if {value, "-"} <= positions.keys() else _UNLISTED


def _matching_keys(value: Any, names: list[str], path: str) -> Iterator[tuple[str, Any]]:
    if not names:
        yield path, value
    elif isinstance(value, dict):
        for name in value if names[0] == "*" else value.keys() & {names[0]}:
            yield from _matching_keys(value[name], names[1:], f"{path}.{name}")
