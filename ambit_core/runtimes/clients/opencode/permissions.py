"""OpenCode's permission rules, as OpenCode 1.19.5 applies them.

The last rule that matches decides. The configs are merged first, so a pattern that a later file
repeats keeps its earlier place.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ambit_core._base.wildcards import matches_wildcard
from ambit_core.runtimes.descriptor import FileEdits
from ambit_core.runtimes.editing.model import Edit
from ambit_core.runtimes.files import ConfigFile, ScopedPath, last_to_set
from ambit_core.runtimes.permission_rules import (
    ApprovalSetting,
    PermissionRule,
    RuleEffect,
    ToolPattern,
)
from ambit_core.runtimes.posture import Allowance, Posture, sweeping_in_repository, with_mode
from ambit_core.runtimes.records import ServerConfig, ToolFilter
from ambit_core.runtimes.values import Fields, dig, mapping, merge, sequence, string

_EFFECTS: dict[str | None, RuleEffect] = {"allow": "allow", "ask": "ask", "deny": "deny"}
_MEANINGS = {
    "allow": "Every call runs unasked, unless a rule says otherwise or it leaves the project.",
    "ask": "Every call asks, unless a rule says otherwise.",
    "deny": "Every call is refused, unless a rule says otherwise.",
}
# Paths are matched as relative to the project, with nothing in front.
_NEVER_MATCHED = ("/", "./", "~", "$HOME")

_Triple = tuple[object, object, object]


def approval_settings(configs: list[ConfigFile]) -> list[ApprovalSetting]:
    """Return what OpenCode does with a call that no narrower rule matches."""
    general = (rule for rule in permission_rules(configs) if rule.text == "*")
    rule = next(general, None)
    effect = rule.effect if rule else "allow"
    return [ApprovalSetting("permission", effect, _MEANINGS[effect], rule.place if rule else None)]


def posture(configs: list[ConfigFile], user_file: ScopedPath) -> Posture:
    """Return what OpenCode runs unasked, which is every call that no rule names."""
    rules = [*permission_rules(configs), *_switched_off(configs)]
    # The new rule goes before all others, since the last one that matches decides.
    first = next((each for each in configs if "permission" in each.data), None)
    default = Allowance(
        "its default permission is allow",
        'Put "*": "ask" first under permission.',
        ScopedPath(first.path, first.scope) if first else user_file,
        (Edit(("permission", "*"), "prepend", "ask"),),
        is_default=True,
    )
    return Posture(
        tools={"shell.run": "bash", "fs.read": "read", "web.fetch": "webfetch"},
        modes=with_mode((default,)),
        rules=rules,
        server_prefix="{}_",
        fixed_rules_ask=True,
        from_repository=sweeping_in_repository(_deciding_first(rules)),
    )


def _switched_off(configs: list[ConfigFile]) -> Iterator[PermissionRule]:
    """Yield a deny rule for each tool that `tools` switches off. Any `permission` outranks it."""
    for tool, is_on in merge(mapping(each.data.get("tools")) for each in configs).items():
        if is_on is False and (config := last_to_set(configs, "tools", tool)):
            yield PermissionRule("deny", f"tools.{tool}", config, _uses(tool, "*"))


def _deciding_first(rules: list[PermissionRule]) -> list[PermissionRule]:
    """Return the one rule that decides about a command that no narrower rule names, if any."""
    return [rule for rule in rules if rule.text in ("*", "bash", "shell")][:1]


def permission_rules(configs: list[ConfigFile]) -> list[PermissionRule]:
    """Return the rules of both versions of the config, the strongest first."""
    layers = [(config, _by_pattern(config.data.get("permission"))) for config in configs]
    sources = {triple[:2]: config for config, layer in layers for triple in _triples(layer)}
    merged = merge(layer for _, layer in layers)
    written = [(triple, sources[triple[:2]]) for triple in _triples(merged)]
    written += [
        ((rule.get("action"), rule.get("resource"), rule.get("effect")), config)
        for config in configs
        for rule in map(mapping, sequence(config.data.get("permissions")))
    ]
    rules = []
    for triple, config in reversed(written):
        tool, pattern, word = map(string, triple)
        if tool and pattern and (effect := _EFFECTS.get(word)):
            text = tool if pattern == "*" else f"{tool}: {pattern}"
            undo = _made_to_ask(config, tool, pattern)
            rules.append(PermissionRule(effect, text, config, _uses(tool, pattern), undo=undo))
    return rules


def _made_to_ask(config: ConfigFile, tool: str, pattern: str) -> Edit | None:
    """Return the edit that makes a rule ask, in whichever short form `permission` holds it."""
    for keys in ("permission", tool, pattern), ("permission", tool), ("permission",):
        if isinstance(dig(config.data, *keys), str):
            return None if "permissions" in config.data else Edit(keys, "replace", "ask")
    return None


def _uses(tool: str, pattern: str) -> tuple[ToolPattern, ...]:
    if tool == "write":  # Its write tool obeys the rules for `edit`.
        return ()
    if tool not in ("read", "edit"):
        return (ToolPattern(tool, pattern),)
    # `**` is no more than `*` twice, so `**/x` needs a folder above `x`.
    glob = pattern.replace("**", "*")
    return () if pattern.startswith(_NEVER_MATCHED) else (ToolPattern(tool, glob),)


def _triples(permission: Fields) -> Iterator[_Triple]:
    """Yield the tool, pattern and effect of each rule under `permission`."""
    for tool, patterns in permission.items():
        for pattern, word in _by_pattern(patterns).items():
            yield tool, pattern, word


def _by_pattern(value: object) -> Fields:
    return {"*": value} if isinstance(value, str) else mapping(value)


# Switching a server's tools


def hidden_tools(configs: list[ConfigFile], server: str) -> ToolFilter:
    """Return the filter that the rules which name a server put on its tools."""
    prefix, rules = _tool_name(server, ""), _rules_on_tools(configs)
    named = dict.fromkeys(name.removeprefix(prefix) for name, _ in rules if name.startswith(prefix))
    denied = [tool for tool in named if _effect(rules, prefix + tool) == "deny"]
    if "*" in denied:
        return ToolFilter(tuple(each for each in named if each not in denied), (), matches_wildcard)
    return ToolFilter(None, tuple(denied))


def tool_edits(configs: list[ConfigFile], server: ServerConfig, tool: str, on: bool) -> FileEdits:
    """Yield the edits that hide a tool with a rule that denies it, or that offer it again."""
    name, rules = _tool_name(server.name, tool), _rules_on_tools(configs)
    if on == (_effect(rules, name) == "deny"):
        yield from _add_rules(configs, server, {name: _usual_effect(rules) if on else "deny"})


def offer_only(configs: list[ConfigFile], server: ServerConfig, tools: Sequence[str]) -> FileEdits:
    """Yield the edits that deny all of a server's tools, and then let these through again."""
    usual = _usual_effect(_rules_on_tools(configs))
    rules = {_tool_name(server.name, "*"): "deny"}
    rules |= {_tool_name(server.name, tool): usual for tool in tools}
    yield from _add_rules(configs, server, rules)


def _add_rules(configs: list[ConfigFile], server: ServerConfig, rules: dict[str, str]) -> FileEdits:
    """Yield the edits that put rules last under `permission`, in the file of a server's entry."""
    path = Path(server.source)
    written = next((each.data.get("permission") for each in configs if each.path == path), None)
    if isinstance(written, str):  # One word stands for a map with the one pattern `*`.
        yield path, Edit(("permission",), "replace", {"*": written})
    for name, effect in rules.items():
        yield path, Edit(("permission", name), "replace", effect)


def _rules_on_tools(configs: list[ConfigFile]) -> list[tuple[str, object]]:
    """Return the pattern and effect of each rule about whole tools. The last match decides."""
    switches = merge(mapping(each.data.get("tools")) for each in configs)
    rules: list[tuple[str, object]] = [
        (str(name), "allow" if is_on else "deny") for name, is_on in switches.items()
    ]
    whole = (rule for rule in reversed(permission_rules(configs)) if ": " not in rule.text)
    return rules + [(rule.text, rule.effect) for rule in whole]


def _effect(rules: list[tuple[str, object]], name: str) -> object:
    return next((word for each, word in reversed(rules) if matches_wildcard(each, name)), "allow")


def _usual_effect(rules: list[tuple[str, object]]) -> str:
    """Return the effect that offers a tool, and asks about it wherever other tools ask."""
    return "allow" if _effect(rules, "*") == "allow" else "ask"


def _tool_name(server: str, tool: str) -> str:
    return re.sub(r"[^A-Za-z0-9_*-]", "_", f"{server}_{tool}")
