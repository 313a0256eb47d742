"""Work out the edits that bring a server's entry into line with another, and keep all else."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.wildcards import matches_wildcard
from ambit_core.runtimes.editing.drift import Difference
from ambit_core.runtimes.editing.files import is_writable
from ambit_core.runtimes.editing.model import ConfigChange, Edit, PortableServer, fill, launch_of
from ambit_core.runtimes.editing.porting import LAUNCH_KEYS, PortedServer, port_launch
from ambit_core.runtimes.editing.servers import EntryDraft, draft_entry, patches_of
from ambit_core.runtimes.editing.settings import ServerSettings, filter_settings, off_settings
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.launch.commands import command_of, unwrap
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.values import Fields, Keys, flatten

_COMMAND_LINE_KEYS = ("command", "cmd", "args")


def update_server(
    files: Files,
    old: ServerConfig,
    wanted: PortableServer,
    mends: Sequence[Difference],
    settings: Sequence[ServerSettings],
) -> ConfigChange:
    """Return the change that mends these differences in an entry, and gives it these settings.

    What agrees already stays as it is written, even a literal secret.
    """
    runtime = RUNTIMES[old.runtime]
    source, keys = next(place for place in reversed(old.places) if place[0] == old.source)
    if not (Path(source).is_absolute() and is_writable(source)):
        raise AmbitError(f"Ambit cannot write {source}.")
    edits, draft = _launch_edits(files, old, wanted, mends, keys) if mends else ([], None)
    fields = {key: value for each in settings for key, value in each.fields.items()}
    for key, value in runtime.writer.reshape(keys[:-1], fields).items():
        edits.append(Edit((*keys, key), "overwrite", value))
    located = [(Path(source), edit) for edit in edits]
    located += (edit for each in settings for edit in each.edits)
    written = repr([edit.value for edit in edits])
    return ConfigChange(
        patches_of(runtime, located, old.scope),
        variables=tuple(name for name in (draft.variables if draft else ()) if name in written),
        notes=(*(draft.notes if draft else ()), *(note for s in settings for note in s.notes)),
    )


def _launch_edits(
    files: Files, old: ServerConfig, wanted: PortableServer, mends: Sequence[Difference], keys: Keys
) -> tuple[list[Edit], EntryDraft]:
    runtime, ported = RUNTIMES[old.runtime], port_launch(old, files.machine)
    actual = _launch_fields(old.fields)

    def edits_from(current: PortableServer, before: Fields) -> tuple[list[Edit], EntryDraft]:
        draft = draft_entry(files, runtime, old.name, _mended(current, wanted, mends))
        if draft.needs_filling_in:
            raise AmbitError(f"{draft.notes[-1]} Edit it by hand, in {old.source}.")
        after = _launch_fields(draft.entry)
        if any(before.get(key) != after.get(key) for key in _COMMAND_LINE_KEYS):
            # The file may hold the whole line in `command`, so these keys change together.
            before = {**before, **{k: actual.get(k) for k in _COMMAND_LINE_KEYS if k in after}}
            after = _behind_same_proxy(after, old)
        return list(_edits_between(before, after, keys)), draft

    # The secrets are put back for the comparison, so that no edit touches one that stays.
    literal = fill(ported.server, ported.secrets)
    usual = _launch_fields(draft_entry(files, runtime, old.name, literal).entry)
    is_usual = usual.keys() - {"type", "args"} <= actual.keys() <= {"type", *usual}
    edits, draft = edits_from(literal, {"type": actual.get("type")} | usual if is_usual else actual)
    if _holds_secret(edits, ported):
        return edits_from(ported.server, actual)
    return edits, draft


def _behind_same_proxy(fields: dict[str, Any], old: ServerConfig) -> dict[str, Any]:
    """Return a new launch's fields with the gate's proxy before its command, if `old` has one."""
    key = next((key for key in _COMMAND_LINE_KEYS[:2] if isinstance(fields.get(key), str)), None)
    if not (old.proxy and key):
        return fields
    ambit, *words = old.proxy._replace(runtime=old.runtime, name=old.name).words
    return fields | {key: ambit, "args": [*words, fields[key], *fields.get("args", ())]}


def _launch_fields(entry: Fields) -> dict[str, object]:
    return {key: value for key, value in entry.items() if key in LAUNCH_KEYS and value != {}}


def _holds_secret(edits: Sequence[Edit], ported: PortedServer) -> bool:
    values = flatten([edit.value for edit in edits], "").values()
    return any(secret in value for secret in ported.secrets.values() for value in values)


def _mended(
    current: PortableServer, wanted: PortableServer, mends: Sequence[Difference]
) -> PortableServer:
    """Return `current` with the parts that `mends` name taken from `wanted`."""
    parts = {each.part for each in mends}
    if "software" in parts or bool(current.command) != bool(wanted.command):
        return wanted

    def merged(own: Mapping[str, str], other: Mapping[str, str], part: str) -> dict[str, str]:
        keys = {each.key for each in mends if each.part == part}
        fold = str.lower if part == "header" else str
        kept = {key: value for key, value in own.items() if fold(key) not in keys}
        return kept | {key: value for key, value in other.items() if fold(key) in keys}

    # A command line can set variables, as `env NAME=x` does, and a bridge's holds its headers.
    bare = (attrs.evolve(launch_of(each), env={}) for each in (current, wanted))
    on_line = {name for launch in bare for name in unwrap(command_of(launch)).env}
    is_on_line = (
        "line" in parts
        or any(each.key in on_line for each in mends)
        or ("header" in parts and bool(current.command))
    )
    return attrs.evolve(
        wanted if is_on_line else current,
        env=merged(current.env, wanted.env, "variable"),
        headers=merged(current.headers, wanted.headers, "header"),
        cwd=wanted.cwd if "folder" in parts else current.cwd,
    )


def _edits_between(before: Fields, after: Fields, keys: Keys) -> Iterator[Edit]:
    for key in dict.fromkeys((*before, *after)):
        old, new = before.get(key), after.get(key)
        if old == new:
            continue
        if new is None:
            yield Edit((*keys, key), "remove")
        elif isinstance(old, dict) and isinstance(new, dict):
            yield from _edits_between(old, new, (*keys, key))
        else:
            yield Edit((*keys, key), "overwrite", new)


def narrowings(
    files: Files, old: ServerConfig, actual: PortableServer, wanted: PortableServer
) -> dict[str, ServerSettings]:
    """Return what switches off the server and the tools that `wanted` has off, by what is amiss.

    Whatever the runtime cannot say is left out, and nothing is ever switched on.
    """
    found = {"offers tools that its filter should leave out": _filter(files, old, actual, wanted)}
    if actual.enabled and not wanted.enabled:
        found["is switched on, and should be off"] = off_settings(files, old)
    return {what: settings for what, settings in found.items() if not settings.is_empty}


def _filter(
    files: Files, old: ServerConfig, actual: PortableServer, wanted: PortableServer
) -> ServerSettings:
    switch = RUNTIMES[old.runtime].tool_switch
    named = (*wanted.without_tools, *(actual.only_tools or ()))
    exposed = [tool for tool in named if _offers(actual, tool) and not _offers(wanted, tool)]
    if wanted.only_tools is not None and actual.only_tools is None:
        only: Sequence[str] | None = wanted.only_tools
    elif exposed:
        only = None if switch.without or switch.edits else actual.only_tools
    else:
        return ServerSettings()
    found = filter_settings(
        files, old, only, list(dict.fromkeys((*actual.without_tools, *exposed)))
    )
    found.fields = {key: v for key, v in found.fields.items() if old.fields.get(key) != v}
    return found


def _offers(server: PortableServer, tool: str) -> bool:
    def lists(patterns: Sequence[str]) -> bool:
        return any(matches_wildcard(pattern, tool) for pattern in patterns)

    only = server.only_tools
    return not lists(server.without_tools) and (only is None or lists(only))
