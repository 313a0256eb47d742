"""Work out the edits that switch a server or its tools, or remove it. No file is written.

Where Ambit itself made the opposite change, its edits are taken back, so that no trace is left.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

from ambit_core._base.documents import format_of, read_config
from ambit_core._base.errors import AmbitError, ConfigError
from ambit_core.runtimes.descriptor import FileEdits, ManualSwitchError, Runtime
from ambit_core.runtimes.editing.files import is_writable
from ambit_core.runtimes.editing.history import PastEdit, past_edits
from ambit_core.runtimes.editing.model import ConfigChange, Edit, Patch
from ambit_core.runtimes.editing.patches import apply_edit, value_at
from ambit_core.runtimes.files import ConfigFile, Files, load_to_edit
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.values import Keys, dig, mapping, string, texts

_ASK_ADMINISTRATOR = "by asking your administrator, whose settings decide it"


def switch_server(files: Files, server: ServerConfig, on: bool) -> ConfigChange:
    """Return the change that switches a server on or off. It is empty if none is needed."""
    runtime, state = RUNTIMES[server.runtime], "on" if on else "off"
    wish = f"Switch {server.name!r} {state}"
    project = files.machine.project_folders[:1] if runtime.switch.is_per_project else ()
    label = " ".join(["on", runtime.id, server.name, *map(str, project)])
    try:
        edits = _switch_edits(files, runtime, server, on, label)
        patches = _patches(files, edits, label if on else "")
    except ManualSwitchError as error:
        return ConfigChange(by_hand=f"{wish} {error}.")
    if not patches:
        return ConfigChange(notes=(f"It is already {state}.",))
    is_local = runtime.switch.is_per_project and not on
    notes = [f"{runtime.name} keeps this switch for each project."] if is_local else []
    return _if_writable(runtime, wish, patches, notes)


def switch_tools(
    files: Files, server: ServerConfig, tools: Sequence[str], on: bool, offered: Sequence[str] = ()
) -> ConfigChange:
    """Return the change that switches some of a server's tools. It is empty if none is needed.

    `offered` names all the server's tools, if they are known. A runtime that can only list the
    tools to keep needs them in order to switch the first one off.
    """
    runtime, state = RUNTIMES[server.runtime], "on" if on else "off"
    wish = f"Switch {state} {', '.join(tools)} of {server.name!r}"
    hidden = runtime.tool_switch.hidden(files, server.name)
    pending = sorted({t for t in tools if on != (server.tools.allows(t) and hidden.allows(t))})
    if not pending:
        return ConfigChange(notes=(f"In {runtime.name}, that is already {state}.",))
    subject = " ".join([server.source, server.name, *pending])
    history = past_edits(files.machine)
    edits = _reversals(history, f"tools {'off' if on else 'on'} {subject}")
    reverted = {(path, edit.keys) for path, edit in edits}
    try:
        if on or not edits:  # Something else may have hidden the tools too, since Ambit did.
            edits += [
                (path, _exact(history, path, edit))
                for path, edit in _tool_edits(files, server, pending, on, offered)
                if (path, edit.keys) not in reverted
            ]
        edits += _shorthands_restored(history, edits)
        patches = _patches(files, edits, f"tools {state} {subject}")
    except ManualSwitchError as error:
        return ConfigChange(by_hand=f"{wish} {error}.")
    starts_list = any(isinstance(edit.value, list) for _, edit in edits)
    note = f"{runtime.name} lists the tools to keep, so any that the server gains will be off too."
    return _if_writable(runtime, wish, patches, [note] if starts_list else [])


def remove_server(files: Files, server: ServerConfig) -> ConfigChange:
    """Return the change that removes a server, and its name from the lists that keep it off.

    Every entry of that name that the runtime reads here goes, or another would take its place.
    """
    runtime, wish = RUNTIMES[server.runtime], f"Remove {server.name!r}"
    history = past_edits(files.machine)
    if server.source not in (source for source, _ in server.places):
        return ConfigChange(by_hand=f"{wish} by uninstalling what brings it: {server.source}.")
    edits = [
        (Path(source), edit)
        for source, keys in server.places
        for edit in _entry_removal(runtime, history, source, keys)
    ]
    notes = []
    if len(server.places) > 1:
        notes.append(f"{runtime.name} reads {len(server.places)} entries of this name. All go.")
    if server.plugin_source:  # Its switches are then that server's too.
        notes.append(f"The server of the same name in {server.plugin_source} takes its place.")
    else:
        edits += _off_list_removal(files, runtime, server, history)
        edits += _tool_rule_removal(files, runtime, server, history)
        edits += _shorthands_restored(history, edits)
    try:
        patches = _patches(files, edits)
    except ManualSwitchError as error:
        return ConfigChange(by_hand=f"{wish} {error}.")
    return _if_writable(runtime, wish, patches, notes)


def _patches(
    files: Files, edits: Iterable[tuple[Path, Edit]], label: str = ""
) -> tuple[Patch, ...]:
    """Group edits by file. Raises `ManualSwitchError` for a file that is not the person's."""
    by_path: dict[Path, list[Edit]] = {}
    for path, edit in edits:
        if files.machine.is_system_wide(path):
            raise ManualSwitchError(_ASK_ADMINISTRATOR)
        if not path.is_absolute():  # The config is the value of a variable, not a file.
            raise ManualSwitchError(f"in {path}")
        by_path.setdefault(path, []).append(edit)
    return tuple(
        Patch(str(path), format_of(path), tuple(each), label=label)
        for path, each in by_path.items()
    )


def _if_writable(
    runtime: Runtime, wish: str, patches: tuple[Patch, ...], notes: Sequence[str]
) -> ConfigChange:
    """Return the patches as a change, or else what to do by hand if a file is read-only."""
    for patch in patches:
        if not is_writable(patch.path):
            by_hand = f"{wish} in {runtime.name}, or in {patch.path}."
            return ConfigChange(by_hand=by_hand, notes=(f"Ambit cannot write {patch.path}.",))
    return ConfigChange(patches, notes=tuple(notes))


def _exact(history: Sequence[PastEdit], path: Path, edit: Edit) -> Edit:
    """Return the reversal of Ambit's own opposite edit if that still stands, or else `edit`."""
    opposite = (each for each in history if each.path == str(path) and each.is_opposite_of(edit))
    return next((each.reversal for each in opposite if each.stands()), edit)


def _reversals(history: Sequence[PastEdit], label: str) -> list[tuple[Path, Edit]]:
    """Return the edits that take back what still stands of the change with this label."""
    labelled = (each for each in history if each.label == label and each.stands())
    return [(Path(each.path), each.reversal) for each in labelled]


def _shorthands_restored(
    history: Sequence[PastEdit], edits: Sequence[tuple[Path, Edit]]
) -> list[tuple[Path, Edit]]:
    """Return the edits that put back a word which Ambit spelt out as a map to add a rule to it.

    They apply where `edits` take the last such rule out of that map.
    """
    restored = []
    for past in history:
        if past.undo["did"] == "replace" and isinstance(past.undo["value"], dict):
            path, patch = Path(past.path), Patch(past.path, past.file_format, ())
            inner = [edit for at, edit in edits if at == path and edit.keys[:-1] == past.keys]
            data = read_config(path) if inner else None
            for edit in inner:
                data, _ = apply_edit(data, patch, edit)
            if past.undone(data) != data:
                restored.append((path, past.reversal))
    return restored


# Switching a server


def _switch_edits(
    files: Files, runtime: Runtime, server: ServerConfig, on: bool, label: str
) -> list[tuple[Path, Edit]]:
    switch = runtime.switch
    if not (switch.keys or switch.edits):
        unknown = f"in {runtime.name}, which has no known switch in its files"
        raise ManualSwitchError(switch.by_hand or unknown)
    if server.enabled == on:
        return []
    if switch.is_blocked(files, server):
        raise ManualSwitchError(_ASK_ADMINISTRATOR)
    history = past_edits(files.machine)
    # The server may have been kept off by another list than the one that Ambit would write to.
    if switch.edits and not on and (reversals := _reversals(history, label)):
        return reversals
    edits = (switch.edits or _edits_in_entry)(files, server, on)
    return [(path, _exact(history, path, edit)) for path, edit in edits]


def _edits_in_entry(files: Files, server: ServerConfig, on: bool) -> FileEdits:
    """Yield the edits that set `enabled` or `disabled` in a server's own entry.

    They go to the last file that has either key, or else to the file that declares the server.
    """
    runtime = RUNTIMES[server.runtime]
    switch = runtime.switch
    if switch.layers:
        configs = switch.layers(files)
    else:
        configs = [load_to_edit(files, Path(server.source), runtime.file_format, runtime.container)]
    entries = [
        (config, keys, dig(config.data, *keys))
        for config in configs
        if (keys := _entry_keys(config, runtime, server.name))
    ]
    switched = [entry for entry in entries if entry[2].keys() & switch.keys]
    declaring = [entry for entry in entries if entry[0].source == server.source]
    if not (switched or declaring):
        raise AmbitError(f"{server.source} no longer has a server called {server.name!r}.")
    config, keys, fields = (switched or declaring)[-1]
    usual = switch.other_containers.get(keys[:-1], switch.keys[0])
    for key in [key for key in switch.keys if key in fields] or [usual]:
        value = on == (key == "enabled")
        if not isinstance(fields.get(key), bool | None):
            how = f"in {config.source}, where its {key!r} is neither true nor false"
            raise ManualSwitchError(how)
        if fields.get(key) is not value:
            yield config.path, Edit((*keys, key), "set", value)


def _entry_keys(config: ConfigFile, runtime: Runtime, name: str) -> Keys:
    """Return the keys that lead to a server's entry in this file, or none if it has no entry."""
    routes = [(*keys, name) for keys in (runtime.container, *runtime.switch.other_containers)]
    return next((keys for keys in routes if isinstance(dig(config.data, *keys), dict)), ())


# Switching tools


def _tool_edits(
    files: Files, server: ServerConfig, tools: Sequence[str], on: bool, offered: Sequence[str]
) -> FileEdits:
    runtime = RUNTIMES[server.runtime]
    switch = runtime.tool_switch
    if not (on or switch.without or switch.edits):
        yield from _narrow_allow_list(files, server, tools, offered)
        return
    for tool in tools:
        if switch.without and (tool in server.tools.without or not on):
            path, keys, _ = _entry_list(files, server, switch.without)
            yield path, Edit(keys, "discard" if on else "append", tool)
        if on and not attrs.evolve(server.tools, without=()).allows(tool):
            path, keys, _ = _entry_list(files, server, switch.only)
            yield path, Edit(keys, "append", tool)
        if switch.edits:
            edits = list(switch.edits(files, server, tool, on))
            if on and not (edits or switch.hidden(files, server.name).allows(tool)):
                raise ManualSwitchError(
                    f"in {runtime.name}'s settings, where a wider rule hides it"
                )
            yield from edits


def _narrow_allow_list(
    files: Files, server: ServerConfig, tools: Sequence[str], offered: Sequence[str]
) -> FileEdits:
    """Yield the edits that leave tools out of an entry's list of the only tools to offer."""
    runtime = RUNTIMES[server.runtime]
    key = runtime.tool_switch.only
    if not key:
        raise ManualSwitchError(f"in {runtime.name}, which has no filter on tools in its files")
    path, keys, listed = _entry_list(files, server, key)

    def hides_tools(names: Sequence[str]) -> bool:
        return not any(map(runtime.reader.tools({key: list(names)}).allows, tools))

    if listed and hides_tools([name for name in listed if name not in tools]):
        yield from ((path, Edit(keys, "discard", tool)) for tool in tools)
        return
    kept = [name for name in offered if server.tools.allows(name) and name not in tools]
    if not offered:
        how = f"by listing the others under {key!r} in {path}, or run `ambit verify` and try again"
        raise ManualSwitchError(how)
    if not hides_tools(kept):
        raise ManualSwitchError("by switching the server off, as no tool would be left")
    yield path, Edit(keys, "replace", kept)


def _entry_list(files: Files, server: ServerConfig, key: str) -> tuple[Path, Keys, tuple[str, ...]]:
    """Return the file, keys and names of the list under `key` in a server's entry.

    Where entries are merged, it is the last one's that has the key.
    """
    runtime = RUNTIMES[server.runtime]
    own = [place for place in server.places if place[0] == server.source]
    if not own:
        raise ManualSwitchError(f"in {runtime.name}, as the entry is not yours: {server.source}")
    for source, keys in reversed(server.places if runtime.switch.layers else own[-1:]):
        config = load_to_edit(files, Path(source), runtime.file_format, (*keys, key), list)
        if (names := dig(config.data, *keys, key)) is not None:
            return config.path, (*keys, key), texts(names)
    return Path(server.source), (*own[-1][1], key), ()


# Removing a server


def _entry_removal(
    runtime: Runtime, history: Sequence[PastEdit], source: str, keys: Keys
) -> list[Edit]:
    """Return the edits that remove one entry, and whatever else Ambit wrote in order to add it."""
    own = [each for each in history if each.path == source and _is_to_entry(each, keys)]
    if not (keys and any(len(each.keys) <= len(keys) for each in own)):
        return [Edit(keys, "remove")]
    data, patch = read_config(source), Patch(source, own[0].file_format, ())
    for each in own:
        if data == (data := each.undone(data)):  # The person has changed the entry since.
            return [Edit(keys, "remove")]
    header = runtime.writer.header
    if header and mapping(value_at(data, patch, ())).keys() == header.keys():
        own += [
            each
            for each in history
            if each.path == source and each.keys[0] in header and each.stands()
        ]
    return [each.reversal for each in own]


def _is_to_entry(edit: PastEdit, keys: Keys) -> bool:
    """Return whether an edit added the entry at `keys`, or changed something in it."""
    if edit.undo["did"] == "append" and edit.keys == keys[:-1]:
        return string(dig(edit.undo["value"], "name")) == keys[-1]
    return edit.keys[: len(keys)] == keys


def _off_list_removal(
    files: Files, runtime: Runtime, server: ServerConfig, history: Sequence[PastEdit]
) -> FileEdits:
    """Yield the edits that forget a server's switch, where that is kept outside its entry."""
    switch, sources = runtime.switch, {Path(source) for source, _ in server.places}
    # A list for all projects may name another project's server too.
    is_only_one = switch.is_per_project or server.scope == "user"
    with suppress(ManualSwitchError, ConfigError):
        for path, edit in switch.edits(files, server, True) if switch.edits else ():
            exact = _exact(history, path, edit)
            if (
                edit.operation == "append"
                or files.machine.is_system_wide(path)
                or not is_writable(path)
            ):
                continue
            if exact.operation == "revert" or is_only_one or path in sources:
                yield path, Edit(edit.keys[:-1], "remove") if exact.operation == "set" else exact


def _tool_rule_removal(
    files: Files, runtime: Runtime, server: ServerConfig, history: Sequence[PastEdit]
) -> FileEdits:
    """Yield the edits that take back Ambit's rules on a server's tools. A person's rules stay."""
    if not (edits_for := runtime.tool_switch.edits):
        return
    hidden = runtime.tool_switch.hidden(files, server.name)
    switches = [(tool, True) for tool in hidden.without]
    if hidden.only is not None:
        switches += [("*", True), *((tool, False) for tool in hidden.only)]
    for tool, on in dict.fromkeys(switches):
        for path, edit in edits_for(files, server, tool, on):
            exact = _exact(history, path, edit)
            if exact.operation == "revert" and exact.value["did"] != "discard":
                yield path, exact
