"""Change a launch, and write it back into a server's entry, however its runtime spells that."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from ambit_core.policy.proxy_command import split_proxy
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.launch.commands import SHELLS, program_of
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.values import Fields, mapping, sequence, text, text_map, texts, without


def with_program(old: str | None, argv: Sequence[str], launch: Launch) -> Launch:
    """Return a launch with `argv` in place of the command `old`, before its own arguments."""
    if launch.command != old:
        return launch
    return attrs.evolve(launch, command=argv[0], args=(*argv[1:], *launch.args))


def with_argv(old: Launch, argv: Sequence[str], launch: Launch) -> Launch:
    """Return a launch with `argv` in place of the whole command line of `old`."""
    if (launch.command, launch.args) != (old.command, old.args):
        return launch
    return attrs.evolve(launch, command=argv[0], args=tuple(argv[1:]))


def with_word(old: str, new: str, launch: Launch) -> Launch:
    """Return a launch with `new` for each command or argument that is the path `old`."""
    command, *args = (
        new if word and word.removeprefix("./") == old.removeprefix("./") else word
        for word in (launch.command or "", *launch.args)
    )
    return attrs.evolve(launch, command=command or None, args=tuple(args))


def from_anywhere(script: str, full: str, launch: Launch) -> Launch:
    """Return a launch that names its script by the path `full`, and has no folder to start in."""
    return attrs.evolve(with_word(script, full, launch), cwd=None)


def with_home(home: str, launch: Launch, *, only_mounts: bool) -> Launch:
    """Return a launch with `home` for each `~` that starts a path, unless a shell expands it.

    With `only_mounts`, the launch starts a container, whose own paths have another home.
    """

    def expanded(word: str) -> str:
        return re.sub(r"^((?:--[\w-]+=)?)~(?=/|$|:/)", lambda match: match[1] + home, word)

    has_shell = not SHELLS.isdisjoint(map(program_of, (launch.command or "", *launch.args)))
    args = (
        word
        if (has_shell and " " in word) or (only_mounts and flag not in ("-v", "--volume"))
        else expanded(word)
        for flag, word in zip(("", *launch.args), launch.args, strict=False)
    )
    return attrs.evolve(
        launch,
        command=launch.command and expanded(launch.command),
        args=tuple(args),
        env={k: v if only_mounts or v == "~" else expanded(v) for k, v in launch.env.items()},
        cwd=launch.cwd and expanded(launch.cwd),
    )


def changed_behind_proxy(launch: Launch, change: Callable[[Launch], Launch]) -> Launch:
    """Return a launch with `change` made to the server itself, behind the same proxy if any."""
    if not (split := split_proxy([launch.command or "", *launch.args])):
        return change(launch)
    command, *args = split[1]
    new = changed_behind_proxy(attrs.evolve(launch, command=command, args=tuple(args)), change)
    if not new.command:
        return launch
    words = launch.args[: -len(split[1])]
    return attrs.evolve(new, command=launch.command, args=(*words, new.command, *new.args))


def with_launch(runtime: Runtime, fields: Fields, wanted: Launch) -> Fields | None:
    """Return an entry that starts `wanted` and is otherwise like `fields`, or None.

    Some runtimes keep part of a launch in an inner map, so each is tried. The runtime's own reader
    says which attempt is right.
    """
    fields = _with_token(fields, runtime.reader.launch(fields), wanted)
    old = runtime.reader.launch(fields)
    attempts = [_written(runtime, fields, old, wanted)] + [
        {**fields, key: _written(runtime, inner, old, wanted)}
        for key, inner in fields.items()
        if isinstance(inner, dict)
    ]
    return next((each for each in attempts if runtime.reader.launch(each) == wanted), None)


def _with_token(fields: Fields, old: Launch, new: Launch) -> Fields:
    """Change the bearer token where an entry gives it under a key of its own, not as a header."""
    was, token = (each.headers.get("Authorization", "") for each in (old, new))
    if not token.startswith("Bearer "):
        return fields
    return {
        key: token.removeprefix("Bearer ")
        if isinstance(value, str) and f"Bearer {value}" == was
        else value
        for key, value in fields.items()
    }


def _written(runtime: Runtime, fields: Fields, old: Launch, new: Launch) -> Fields:
    entry, writer = dict(fields), runtime.writer
    if isinstance(entry.get("command"), list):
        entry["command"] = _as_written([new.command or "", *new.args], entry["command"])
        old = attrs.evolve(old, command=new.command, args=new.args)
    for part in ("command", "args", "cwd", "url", "env", "headers", "forwarded"):
        was, value = getattr(old, part), getattr(new, part)
        if was == value:
            continue
        usual = writer.forwards if part == "forwarded" else writer.keys.get(part, part)
        holders = (key for key, each in fields.items() if was and _reads_as(each, was))
        key = usual if usual in fields else next(holders, usual)
        if value:
            entry[key] = _as_written(value, fields.get(key))
        else:
            entry = without(entry, key)
    return entry


def _reads_as(written: Any, value: Any) -> bool:
    return value in (written, texts(written), text_map(written))


def _as_written(value: Any, old: Any) -> Any:
    """Return a new value in which each unchanged item keeps its type, such as a number."""
    if isinstance(value, str):
        return value
    kept = {text(each): each for each in sequence(old)}
    if isinstance(value, Mapping):
        return {k: old[k] if text(mapping(old).get(k)) == v else v for k, v in value.items()}
    return [kept.get(each, each) for each in value]
