"""Say a server's switch, tool filter and time-outs in a runtime's words, and name what is lost."""

import math
import operator
from collections.abc import Sequence
from pathlib import Path

import attrs

from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.editing.model import Edit, PortableServer
from ambit_core.runtimes.entries import EntryFields
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES


@attrs.define
class ServerSettings:
    """What gives a server its switch, tool filter and time-outs in one runtime."""

    fields: EntryFields = attrs.field(factory=dict)
    """The keys that go into its entry."""
    edits: list[tuple[Path, Edit]] = attrs.field(factory=list)
    """The edits that go outside its entry, each with its file."""
    notes: list[str] = attrs.field(factory=list)
    """What the runtime has no way to say."""

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to write."""
        return not (self.fields or self.edits)


def settings_for(files: Files, place: ServerConfig, server: PortableServer) -> ServerSettings:
    """Return what gives the entry at `place` all the settings of `server` that it can have."""
    parts = [
        time_settings(RUNTIMES[place.runtime], server),
        filter_settings(files, place, server.only_tools, server.without_tools),
        ServerSettings() if server.enabled else off_settings(files, place),
    ]
    return ServerSettings(
        {key: value for part in parts for key, value in part.fields.items()},
        [edit for part in parts for edit in part.edits],
        [note for part in parts for note in part.notes],
    )


def off_settings(files: Files, place: ServerConfig) -> ServerSettings:
    """Return what keeps a server off, in every project that has it."""
    runtime = RUNTIMES[place.runtime]
    switch = runtime.switch
    if switch.keys:
        return ServerSettings({switch.keys[0]: switch.keys[0] == "disabled"})
    if edits := list(switch.keep_off(files, place) if switch.keep_off else ()):
        return ServerSettings(edits=edits)
    lost = f"It is switched off where it comes from, and will be on in {runtime.name}."
    advice = f" Switch it off {switch.by_hand}." if switch.by_hand else ""
    return ServerSettings(notes=[lost + advice])


def filter_settings(
    files: Files, place: ServerConfig, only: Sequence[str] | None, without: Sequence[str]
) -> ServerSettings:
    """Return what makes a server offer the tools in `only`, or all, except those in `without`."""
    runtime, found = RUNTIMES[place.runtime], ServerSettings()
    switch = runtime.tool_switch
    lost = f"Its tool filter does not carry over to {runtime.name}, which will"
    if only is not None:
        kept = [tool for tool in only if tool not in without]
        if _can_list(runtime, kept):
            found.fields[switch.only] = kept
        elif switch.offer_only:
            found.edits += switch.offer_only(files, place, kept)
        else:
            found.notes.append(f"{lost} offer other tools than {', '.join(kept) or 'none'}.")
        if not (found.is_empty or any(map(_is_pattern, kept))):
            without = [tool for tool in without if _is_pattern(tool) and tool != "*"]

    left = list(without)
    if switch.without:
        left = [tool for tool in without if _is_pattern(tool)]
        if named := [tool for tool in without if tool not in left]:
            found.fields[switch.without] = named
    elif switch.edits:
        found.edits += (edit for tool in left for edit in switch.edits(files, place, tool, False))
        left = []
    if left:
        found.notes.append(f"{lost} also offer {', '.join(left)}.")
    return found


def _can_list(runtime: Runtime, tools: list[str]) -> bool:
    """Return whether a runtime would read this as the only tools. Some take none to mean all."""
    read = runtime.reader.tools({runtime.tool_switch.only: tools})
    takes_patterns = read.matches is not operator.eq
    return read.only is not None and (takes_patterns or not any(map(_is_pattern, tools)))


def _is_pattern(tool: str) -> bool:
    return any(sign in tool for sign in "*?[")


def time_settings(runtime: Runtime, server: PortableServer) -> ServerSettings:
    """Return a server's time-outs in a runtime's keys and units."""
    found, limits = ServerSettings(), runtime.writer.time_limits
    start, call = server.start_seconds, server.call_seconds
    for limit in limits:
        given = [each for each in (limit.starts and start, limit.calls and call) if each]
        if not given:
            continue
        found.fields[limit.key] = math.ceil(round(max(given) * limit.units_per_second, 6))
        if limit.starts and limit.calls and start != call:
            both = f"one time-out for starting and for calls, so both get {max(given):g} s"
            found.notes.append(f"{runtime.name} has {both}.")
    for seconds, what, is_kept in (
        (start, "starting", any(limit.starts for limit in limits)),
        (call, "calls", any(limit.calls for limit in limits)),
    ):
        if seconds and not is_kept:
            lost = f"does not carry over to {runtime.name}"
            found.notes.append(f"Its time-out for {what}, of {seconds:g} s, {lost}.")
    return found
