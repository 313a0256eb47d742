"""Tell from a machine's files which hooks a runtime loads here, and whether it runs the gate.

A runtime's folder under `clients/` may hold a `liveness.py`. It defines `Loader`, a subclass of
`HookLoader` that says where that runtime finds hooks and what makes it skip one.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import attrs

from ambit_core._base.findings import Finding
from ambit_core._base.inventory import Problem
from ambit_core.runtimes import clients
from ambit_core.runtimes.descriptor import OR_BLOCK, HookSetup, Runtime
from ambit_core.runtimes.entries import Quirk
from ambit_core.runtimes.files import ConfigFile, Files, ScopedPath, inside
from ambit_core.runtimes.gate_entries import GateEntry, alteration, entries_under, program_fault
from ambit_core.runtimes.hook_format import Flaw, HookEntry, HookFormat, read_hooks_in
from ambit_core.runtimes.hook_matchers import Matching
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.servers import file_quirks
from ambit_core.runtimes.values import dig, is_yes, one_or_more, sequence

STRICT_JSON = (Quirk.BOM, Quirk.COMMENTS, Quirk.TRAILING_COMMA)
"""The quirks that a runtime rejects if it reads nothing but standard JSON."""

_SHORTEST_TIMEOUT_SECONDS = 1


@attrs.frozen
class RuntimeGate:
    """Whether one runtime would run the gate before a tool call in the current folder."""

    runtime: str
    name: str
    """The runtime's name, as people write it."""
    live: bool
    why: str
    """What keeps the gate from running or, if it is live, what that answer rests on."""
    fix: str = ""
    """What would make the gate live, or make a live one fail closed. It may be empty."""
    path: str = ""
    """The file that decides the answer, or `$NAME` for a variable. It is empty if there is none."""
    connected: bool = False
    """Whether the gate was ever put into this runtime, and has not been disconnected."""
    fails_closed: bool = False
    """Whether the runtime stops a call when the gate's program cannot run."""
    unhooked: tuple[str, ...] = ()
    """The known kinds of call that reach no hook in this runtime, so that no rule stops them."""
    by_proxy: bool = False
    """Whether the runtime has no hook, so that the gate can stand only before its local servers."""
    proxied: tuple[str, ...] = ()
    """The names of the servers that a working proxy stands before, even if others lack one."""


@attrs.frozen
class Obstacle:
    """One thing that keeps a runtime from running a hook."""

    why: str
    fix: str
    path: str
    """The file to blame, or `$NAME` for a variable."""
    is_deliberate: bool = False
    """Whether it is a switch that someone set, and not a mistake."""
    awaits_trust: bool = False
    """Whether the runtime only waits for the person to trust the hook or its folder."""


class HookSource(NamedTuple):
    """A file from which a runtime takes hooks."""

    config: ConfigFile
    plugin: str = ""
    """The name of the plugin or extension that it belongs to, if any."""
    variables: Mapping[str, str] = {}
    """The variables that the runtime sets for this file's hooks alone."""
    obstacle: Obstacle | None = None
    """What keeps the runtime from reading the file here, if anything does."""
    is_borrowed: bool = False
    """Whether it is another runtime's file, whose form is for that runtime to judge."""


class HookLoader:
    """How one runtime finds its hooks on one machine, and which of them it runs."""

    unhooked: tuple[str, ...] = ()
    """The kinds of call that reach no hook, each as a noun phrase."""
    rejected_syntax: Collection[Quirk] = ()
    """What the runtime does not accept in a JSON file of hooks."""
    format = HookFormat(events=(), types={})
    matching: ClassVar[Mapping[str, Matching]] = {}
    """How the matchers of each event are compared, for the events where that is known."""
    project_variables: tuple[str, ...] = ()
    """The variables in which the runtime gives a hook the project's folder."""
    quotes_variables = False
    """Whether the runtime fills those into a command itself, with any quotes that they need."""
    timeout_key, timeout_units_per_second = "timeout", 1

    def __init__(self, files: Files, runtime: Runtime, hooks: HookSetup) -> None:
        self.files, self.runtime, self.hooks = files, runtime, hooks
        self.own_file = ScopedPath(hooks.file(files, "gate"))
        self.folder = (files.machine.home, *files.machine.project_folders)[-1]
        self.connect = f"ambit connect {runtime.id} --gate"
        self.print_entry = f"ambit gate settings --runtime {runtime.id}"

    # What a runtime's own loader may replace

    def places(self) -> list[ScopedPath]:
        """Return the files in which the runtime looks for hooks here."""
        return [self.own_file]

    def find_entries(self) -> Iterator[GateEntry]:
        """Yield every hook that runs the gate, whether or not the runtime would run it."""
        for config in self.files.load_all(self.places()):
            for event in self.hooks.events["gate"]:
                yield from entries_under(config, event, dig(config.data, "hooks", event))

    def find_sources(self) -> Iterator[HookSource]:
        """Yield every file that may hold hooks here, with those of plugins."""
        return map(HookSource, self.files.load_all(self.places()))

    def read(self, config: ConfigFile) -> Iterator[HookEntry | Flaw]:
        """Yield the well-formed hooks of a file, and the flaws of the others."""
        return read_hooks_in(config, self.format)

    def rejections(self, config: ConfigFile) -> Iterator[Obstacle]:
        """Yield each reason why the runtime ignores all the hooks of a file that Ambit can read."""
        for flaw in self.read(config):
            if isinstance(flaw, Flaw) and self.format.is_fatal(flaw):
                yield self.rejected(config, f"has {flaw.what}", flaw.fix)
        if config.path.suffix == ".json":
            for quirk in file_quirks(self.files, config.path):
                if quirk in self.rejected_syntax:
                    yield self.rejected(config, quirk.description, quirk.fix)

    def unread_places(self) -> Iterator[tuple[ScopedPath, Path]]:
        """Yield the files in which people put hooks by mistake, each with the right file."""
        return iter(())

    def other_findings(self) -> Iterator[Finding]:
        """Yield the findings about hooks and plugins that only this runtime has."""
        return iter(())

    def start_folders(self, source: HookSource) -> list[Path]:
        """Return the folders in which a file's hooks may start, or none if that is not known."""
        return list(self.files.machine.project_folders[-1:])

    def variables_in_settings(self) -> Collection[str]:
        """Return the names of the variables that the runtime's settings give to every hook."""
        return ()

    def alteration(self, entry: GateEntry) -> str | None:
        """Return how an entry differs from one that stops calls, in words after "the entry"."""
        timeout: Any = entry.fields.get(self.timeout_key)
        if timeout is not None and type(timeout) not in (int, float):
            return "has a timeout that is not a number"
        if timeout and timeout / self.timeout_units_per_second < _SHORTEST_TIMEOUT_SECONDS:
            return "has a timeout of less than a second"
        if self.format.grouping == "required" and not entry.is_grouped:
            return 'is not inside a list called "hooks"'
        wanted = self.hooks.events.get("gate", {}).get(entry.event)
        return alteration(entry, self.runtime.id, wanted)

    def switches(self, entry: HookEntry) -> Iterator[Obstacle]:
        """Yield each setting that makes the runtime skip this entry here."""
        return iter(())

    def doubt(self, entry: GateEntry) -> str:
        """Return a sentence on what a live answer assumes, or an empty string."""
        return ""

    def fails_closed(self, entry: GateEntry) -> bool:
        """Return whether the runtime stops a call when the entry's program cannot run."""
        return entry.fields.get("onFailure") == "block" or entry.command.endswith(OR_BLOCK)

    def is_outdated(self, entry: GateEntry) -> bool:
        """Return whether an entry is as an earlier release wrote it, so `connect` may renew it."""
        return entry.is_plain and not self.fails_closed(entry)

    def reconnect(self) -> str:
        """Return the fix that writes the gate's entry anew in the file that `connect` uses."""
        return f"Run `{self.connect}`."

    def repair(self, entry: GateEntry) -> str:
        """Return the fix for an entry that is altered, or whose program cannot start."""
        if entry.place.path == self.own_file.path:
            return self.reconnect()
        return f"Remove the entry from {entry.place.source}, and run `{self.connect}`."

    # Obstacles that several runtimes share

    def rejected(self, place: ScopedPath, fault: str, fix: str) -> Obstacle:
        """Return the obstacle of a file with a `fault`, such as "has comments"."""
        why = f"{self.runtime.name} loads no hook from {place.source}, because it {fault}."
        return Obstacle(why, fix, place.source)

    def broken(self, problem: Problem) -> Obstacle:
        """Return the obstacle of a file that cannot be parsed."""
        place = ScopedPath(Path(problem.path))
        return self.rejected(place, f"is broken ({problem.message})", problem.fix)

    def switched_off(self, config: ScopedPath, key: str) -> Obstacle:
        """Return the obstacle of a key in a file that switches hooks off."""
        why = f"{self.runtime.name}'s hooks are switched off by {key} in {config.source}."
        return Obstacle(
            why, f"Remove {key} from {config.source}.", config.source, is_deliberate=True
        )

    def managed_only(self, config: ScopedPath, key: str) -> Obstacle:
        """Return the obstacle of an administrator's key that allows none of the person's hooks."""
        why = f"{self.runtime.name} runs only managed hooks, because of {key} in {config.source}."
        fix = f"Ask your administrator to add the hook that `{self.print_entry}` prints."
        return Obstacle(why, fix, config.source)

    def variable_is_on(self, name: str) -> bool:
        """Return whether a variable of this process has a value that means yes."""
        return is_yes(self.files.machine.overrides.get(name))

    def unset(self, name: str) -> Obstacle:
        """Return the obstacle of a variable that switches hooks off."""
        why = f"{self.runtime.name} loads no hook while the variable {name} has its present value."
        return Obstacle(why, f"Run `unset {name}`.", f"${name}")

    # The answer

    @cached_property
    def sources(self) -> list[HookSource]:
        """The files that may hold hooks here."""
        return list(self.find_sources())

    def rejection(self, config: ConfigFile) -> Obstacle | None:
        """Return the first reason why the runtime ignores all the hooks of a file, if it does."""
        return next(self.rejections(config), None)

    @cached_property
    def entries(self) -> list[GateEntry]:
        """The hooks that run the gate, whether or not the runtime would run them."""
        return list(self.find_entries())

    def fault_in(self, entry: GateEntry) -> Obstacle | None:
        """Return what is wrong with an entry itself, which writing it anew would mend."""
        why = program_fault(self.files, entry)
        if not why and (altered := self.alteration(entry)):
            why = f"The gate's entry in {entry.place.source} {altered}."
        return Obstacle(why, self.repair(entry), entry.place.source) if why else None

    def obstacles_to(self, entry: GateEntry) -> list[Obstacle]:
        """Return all that keeps the runtime from running an entry, in the order of fixing it."""
        rejection = self.rejection(entry.place) if isinstance(entry.place, ConfigFile) else None
        return list(filter(None, (rejection, self.fault_in(entry), *self.switches(entry))))

    def working_entries(self) -> list[GateEntry]:
        """Return the entries that the runtime would run."""
        return [entry for entry in self.entries if not self.obstacles_to(entry)]

    def status(self, *, was_connected: bool) -> RuntimeGate:
        """Return whether the gate is live. `was_connected` says that `connect` once wrote it."""
        gate = RuntimeGate(
            self.runtime.id,
            self.runtime.name,
            live=False,
            why="The gate is not connected.",
            fix=f"Run `{self.connect}`.",
            unhooked=self.unhooked,
        )
        if not (self.entries or was_connected):
            return gate
        closed = [self.fails_closed(entry) for entry in self.entries]
        gate = attrs.evolve(gate, connected=True, fails_closed=any(closed))
        # Each event needs one entry that works. The one that is nearest to that is reported.
        chosen = []
        for event in self.hooks.events.get("gate", [""]):
            candidates = [entry for entry in self.entries if entry.event == event]
            if not candidates:
                return stopped_by(gate, [self._missing(event)])
            chosen.append(min(candidates, key=lambda entry: len(self.obstacles_to(entry))))
            if obstacles := self.obstacles_to(chosen[-1]):
                return stopped_by(gate, obstacles)
        entry = chosen[0]
        source = f"the plugin {entry.plugin}" if entry.plugin else entry.place.source
        why = f"{self.runtime.name} loads the gate from {source}. {self.doubt(entry)}".strip()
        fix = "" if gate.fails_closed else f"Replace it with what `{self.print_entry}` prints."
        if self.is_outdated(entry) and entry.place.path == self.own_file.path:
            fix = self.reconnect()
        return attrs.evolve(gate, live=True, why=why, fix=fix, path=entry.place.source)

    def _missing(self, event: str) -> Obstacle:
        source = self.own_file.source
        for problem in self.files.problems:
            if problem.path == source:
                return self.broken(problem)
        which = f"{event} entry" if self.entries else "entry"
        return Obstacle(f"The gate's {which} is gone from {source}.", self.reconnect(), source)


def stopped_by(gate: RuntimeGate, obstacles: Sequence[Obstacle]) -> RuntimeGate:
    """Return `gate` as one that is not live because of these obstacles."""
    why = " ".join(each.why for each in obstacles)
    first, *later = dict.fromkeys(each.fix for each in obstacles)
    fix = " Then ".join([first, *(each[0].lower() + each[1:] for each in later)])
    return attrs.evolve(gate, live=False, why=why, fix=fix, path=obstacles[0].path)


def plugin_hooks(files: Files, root: ScopedPath, manifest: str, *usual: str) -> list[ConfigFile]:
    """Return a plugin's `usual` files of hooks, those that its manifest names, and its own."""
    declared = files.peek(root.path / manifest).get("hooks")
    configs = files.load_all(inside([root], *usual, *one_or_more(declared)), "JSON")
    inline = [each for each in sequence(declared) or [declared] if isinstance(each, dict)]
    return configs + [ConfigFile(root.path / manifest, root.scope, {"hooks": x}) for x in inline]


def hook_named(entry: HookEntry) -> str:
    """Return the words by which a sentence names a hook after "the"."""
    return "gate's hook" if isinstance(entry, GateEntry) else f"hook in {entry.place.source}"


def loader_for(files: Files, runtime_id: str) -> HookLoader | None:
    """Return a runtime's loader on a fresh view of `files`, or None if it cannot run the gate."""
    runtime = RUNTIMES.get(runtime_id)
    if not (runtime and runtime.hooks and runtime.hooks.supports("gate")):
        return None
    name = f"{clients.__name__}.{runtime_id.replace('-', '_')}.liveness"
    kind: type[HookLoader] = import_module(name).Loader if find_spec(name) else HookLoader
    view = files.for_machine(files.machine)
    view.repairs = files.repairs
    return kind(view, runtime, runtime.hooks)


def has_gate(files: Files, runtime: str) -> bool:
    """Return whether a runtime's settings have the gate judge calls, not only observe them."""
    loader = loader_for(files, runtime)
    return loader is not None and any(
        not (entry.only_observes or any(loader.switches(entry))) for entry in loader.entries
    )
