"""Read the hooks in a config, and tell those that a runtime loads from those that it drops.

Each runtime's `liveness.py` describes its form of hooks with one `HookFormat`.
"""

import difflib
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import attrs

from ambit_core.runtimes.files import ConfigFile, ScopedPath
from ambit_core.runtimes.integration import command_of
from ambit_core.runtimes.values import Fields, Keys, mapping, sequence, string, without

_LONGEST_QUOTE = 60


class Shape(NamedTuple):
    """What a value must be like."""

    fits: Callable[[Any], bool]
    noun: str
    """The words that complete "Make it ..."."""


TEXT = Shape(lambda value: isinstance(value, str), "a string")
FLAG = Shape(lambda value: isinstance(value, bool), "true or false")
NUMBER = Shape(lambda value: type(value) in (int, float), "a number")
POSITIVE = Shape(lambda value: NUMBER.fits(value) and value > 0, "a number above 0")
MAP = Shape(lambda value: isinstance(value, dict), "a map")
LIST = Shape(lambda value: isinstance(value, list), "a list")
TEXTS = Shape(lambda value: LIST.fits(value) and all(map(TEXT.fits, value)), "a list of strings")


def one_of(*choices: str) -> Shape:
    """Return the shape of a value that must be one of these words."""
    noun = f"one of {', '.join(choices)}" if len(choices) > 1 else f'"{choices[0]}"'
    return Shape(lambda value: value in choices, noun)


def or_null(shape: Shape) -> Shape:
    """Return a shape that null fits too."""
    return Shape(lambda value: value is None or shape.fits(value), shape.noun)


def by_key(shapes: Mapping[str, Shape]) -> dict[str, Shape]:
    """Return each key's shape, given the shape of each run of keys that spaces separate."""
    return {key: shape for keys, shape in shapes.items() for key in keys.split()}


@attrs.frozen
class HookEntry:
    """One hook, as a runtime's settings or a plugin give it. It can hold secrets."""

    place: ScopedPath
    command: str = attrs.field(repr=False)
    """The shell line that the runtime runs, or an empty string for a hook of another type."""
    event: str = ""
    matcher: object = None
    """The pattern of the tools that the hook is for, if it has one."""
    fields: Fields = attrs.field(factory=dict, repr=False)
    """The hook's own keys, as they are written."""
    position: tuple[int, int] = (0, 0)
    """The index of its group in the event's list, and its own index in that group."""
    is_grouped: bool = True
    """Whether it is in a group's list of `hooks`, and not straight in the event's list."""
    plugin: str = ""
    """The key of the plugin that brings it, or an empty string if it is in a settings file."""


class Flaw(NamedTuple):
    """A part of a file's hooks that the runtime does not load."""

    part: Literal["outside", "hooks", "event", "list", "nesting", "entry", "unsupported"]
    event: str
    value: Any
    """The part as it is written."""
    what: str
    """A noun phrase for it, which fits both "Codex skips ..." and "The file has ..."."""
    fix: str
    mended: Any = None
    """What to write in place of the value at `keys`, if there is one right way."""
    keys: Keys = ()


class HookFormat(NamedTuple):
    """The form in which one runtime takes hooks."""

    events: Collection[str]
    types: Mapping[str, tuple[str, ...]]
    """Each type of hook, with the keys that it needs. Of `a|b`, either will do."""
    fields: Mapping[str, Shape] = {}
    """The shapes of a hook's optional keys."""
    matcher: Shape = or_null(TEXT)
    default_type: str = ""
    """The type of a hook that names none, if it need not."""
    unsupported_types: tuple[str, ...] = ()
    """The types that the runtime knows but does not run."""
    grouping: Literal["required", "optional", "none"] = "required"
    """Whether an event's hooks are in groups, each with a list called `hooks`."""
    takes_one_group: bool = False
    """Whether an event may hold one group in place of a list of them."""
    other_keys: tuple[str, ...] = ()
    """The keys under `hooks` that are not events."""
    is_fatal: Callable[[Flaw], bool] = lambda _: False
    """Return whether a flaw makes the runtime drop the whole file, and not only that part."""


def read_hooks_in(config: ConfigFile, form: HookFormat) -> Iterator[HookEntry | Flaw]:
    """Yield each well-formed hook in a file, and a flaw for each part that is not."""
    outside = {key: value for key, value in config.data.items() if key in form.events and value}
    if outside:
        event = next(iter(outside))
        fix = 'Put the events inside a top-level key called "hooks".'
        mended = _joined(config.data.get("hooks", {}), outside)
        whole = mended and {**without(config.data, *outside), "hooks": mended}
        yield Flaw("outside", event, outside, f'{event} hooks outside the key "hooks"', fix, whole)
    hooks = config.data.get("hooks")
    if hooks and not isinstance(hooks, dict):
        fix = f'Make "hooks" a map keyed by event, such as {{"{next(iter(form.events))}": [...]}}.'
        what = 'a "hooks" key that is not a map by event'
        yield Flaw("hooks", "", hooks, what, fix, _by_event(sequence(hooks)), ("hooks",))
    elif hooks:
        for event, groups in hooks.items():
            if event not in form.other_keys:
                yield from _read_event(config, form, str(event), groups)


def _read_event(
    config: ConfigFile, form: HookFormat, event: str, groups: object
) -> Iterator[HookEntry | Flaw]:
    if event not in form.events:
        # A comment or an empty list loses no hook.
        if isinstance(groups, dict) or any(isinstance(each, dict) for each in sequence(groups)):
            what = f"hooks under the unknown event {quoted(event)}"
            mended = _with_known_event(config.data["hooks"], event, form)
            yield Flaw("event", event, groups, what, _event_fix(event, form), mended, ("hooks",))
        return
    keys = ("hooks", event)
    if form.takes_one_group and isinstance(groups, dict):
        groups = [groups]
    if not isinstance(groups, list | None):
        fix = f"Put the entries under {event} in a list, inside [ and ]."
        mended_list = [groups] if groups and isinstance(groups, dict | str) else None
        what = f"a value under {event} that is not a list"
        yield Flaw("list", event, groups, what, fix, mended_list, keys)
    for index, group in enumerate(sequence(groups)):
        if flaw := _flaw_of_group(form, event, group):
            yield flaw._replace(keys=(*keys, str(index)))
            continue
        is_grouped = form.grouping != "none" and "hooks" in group
        for inner, hook in enumerate(group["hooks"] if is_grouped else [group]):
            if flaw := _flaw_of_hook(form, event, hook):
                inside = ("hooks", str(inner)) if is_grouped else ()
                yield flaw._replace(keys=(*keys, str(index), *inside))
            else:
                matcher, position = group.get("matcher"), (index, inner)
                yield HookEntry(
                    config, command_of(hook), event, matcher, hook, position, is_grouped
                )


def _joined(hooks: object, more: Fields) -> Fields | None:
    """Return two maps by event as one, or None if an event in both is not a list in both."""
    if not isinstance(hooks, dict):
        return None
    both = {event: (hooks[event], more[event]) for event in more if event in hooks}
    if not all(isinstance(each, list) for pair in both.values() for each in pair):
        return None
    return {**hooks, **more, **{event: old + new for event, (old, new) in both.items()}}


def _by_event(items: list[Any]) -> Fields | None:
    """Return a list of hooks that each name their `event` as a map by event."""
    events = [string(mapping(each).get("event")) for each in items]
    if not (events and all(events)):
        return None
    return {
        event: [without(each, "event") for each in items if each["event"] == event]
        for event in events
    }


def _with_known_event(hooks: Fields, event: str, form: HookFormat) -> Fields | None:
    """Return the hooks with an event's name corrected, if only its case or separators are wrong."""
    if event == "hooks" and isinstance(hooks[event], dict):
        return _joined(without(hooks, event), hooks[event])
    letters = event.lower().replace("_", "").replace("-", "")
    known = next((each for each in form.events if each.lower() == letters), None)
    return _joined(without(hooks, event), {known: hooks[event]}) if known else None


def _command_hook(line: object) -> Fields | None:
    return {"type": "command", "command": line} if string(line) else None


def _event_fix(event: str, form: HookFormat) -> str:
    if event == "hooks":
        return 'Remove one level of "hooks", so that the events are straight under it.'
    by_folded = {each.lower(): each for each in reversed(list(form.events))}
    close = difflib.get_close_matches(event[:_LONGEST_QUOTE].lower(), by_folded, 1, cutoff=0.8)
    if close:
        return f"Rename the event to {by_folded[close[0]]}."
    return f"Use one of these events: {', '.join(form.events)}."


def _flaw_of_group(form: HookFormat, event: str, group: object) -> Flaw | None:
    entry = f"an entry under {event}"
    inner = '{"hooks": [{"type": "command", "command": "..."}]}'
    if not isinstance(group, dict):
        example = inner if form.grouping == "required" else '{"command": "..."}'
        what, fix = f"{entry} that is not a map", f"Write it as {example}."
        return Flaw("entry", event, group, what, fix, _command_hook(group))
    if "matcher" in group and not form.matcher.fits(group["matcher"]):
        fix = 'Write the matcher as one string, with | between names, or remove "matcher".'
        names = group["matcher"]
        mended = {**group, "matcher": "|".join(names)} if names and TEXTS.fits(names) else None
        what = f"{entry} whose matcher is not {form.matcher.noun}"
        return Flaw("entry", event, group, what, fix, mended)
    if "hooks" not in group:
        what, fix = f'{entry} with no inner "hooks" list', f"Wrap the hook in one, as in {inner}."
        if form.grouping != "required":
            return None
        matcher = {key: group[key] for key in group.keys() & {"matcher"}}
        is_hook = not group.keys().isdisjoint(("type", "command"))
        mended = {**matcher, "hooks": [without(group, "matcher")]} if is_hook else None
        return Flaw("nesting", event, group, what, fix, mended)
    if form.grouping == "none":
        fix = f'Put each hook straight in the list under {event}, as {{"command": "..."}}.'
        return Flaw("nesting", event, group, f'{entry} with an inner "hooks" list', fix)
    if not isinstance(group["hooks"], list):
        what = f'{entry} whose "hooks" is not a list'
        mended = {**group, "hooks": [group["hooks"]]} if mapping(group["hooks"]) else None
        return Flaw("entry", event, group, what, f"Write it as {inner}.", mended)
    return None


def _flaw_of_hook(form: HookFormat, event: str, hook: Any) -> Flaw | None:
    def flaw(what: str, fix: str, mended: Fields | None = None) -> Flaw:
        return Flaw("entry", event, hook, f"a hook under {event} {what}", fix, mended)

    if not isinstance(hook, dict):
        return flaw(
            "that is not a map",
            'Write it as {"type": "command", "command": "..."}.',
            _command_hook(hook),
        )
    kind = hook.get("type", form.default_type)
    if not string(kind):
        mended = {**hook, "type": "command"} if string(hook.get("command")) else None
        return flaw('with no "type"', 'Add "type": "command" to it.', mended)
    if kind not in form.types:
        fix = f"Make its type {one_of(*form.types).noun}."
        unknown = flaw(f"of the unsupported type {quoted(kind)}", fix)
        return unknown._replace(part="unsupported") if kind in form.unsupported_types else unknown
    for needed in form.types[kind]:
        keys = needed.split("|")
        if not any(isinstance(hook.get(key), str) for key in keys):
            return flaw(f'whose "{keys[0]}" is missing or not a string', "Give it as one string.")
    for key, shape in form.fields.items():
        if key in hook and not shape.fits(hook[key]):
            return flaw(f'whose "{key}" is not {shape.noun}', f'Make "{key}" {shape.noun}.')
    return None


def quoted(text: str) -> str:
    """Return a config's text in quotes, or a stand-in if it is too long to show whole."""
    return repr(text) if len(text) <= _LONGEST_QUOTE else "(too long to show)"
