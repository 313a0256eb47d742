"""Choose the repairs for a setup's findings, and make sure in memory that they do repair it.

The checks offer most repairs along with their findings. One repair often uncovers the next, as
when a renamed key brings a server to light, so the checks run again on the repaired files until
they offer no more.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import attrs

from ambit_core._base.documents import read_config
from ambit_core._base.errors import ConfigError
from ambit_core._base.findings import Finding, name_list
from ambit_core.runtimes.discovery import discover
from ambit_core.runtimes.editing.files import is_writable
from ambit_core.runtimes.editing.model import Patch
from ambit_core.runtimes.editing.patches import apply_edit
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.inspection import inspect
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.records import Discovery, EntryPlace, ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.repairs import references, versions
from ambit_core.runtimes.repairs.draft import Draft, is_in_project
from ambit_core.runtimes.repairs.launches import changed_behind_proxy, with_launch
from ambit_core.runtimes.repairs.model import (
    Move,
    Relaunch,
    Repair,
    Replace,
    Tidy,
    Transfer,
    server_repair,
)
from ambit_core.runtimes.risks.findings import content_findings
from ambit_core.runtimes.values import Fields, Keys, mapping, value_at

_MOST_ROUNDS = 20
_INSTALLED_FOLDERS = frozenset({"plugins", "extensions", "node_modules", "installed-plugins"})


@attrs.frozen(kw_only=True, repr=False)
class RepairContext:
    """What repairs may draw on besides the files, and which repairs are wanted."""

    host: Machine
    """The machine whose variables and launchers' caches count."""
    runtime: str | None = None
    ignore: Collection[str] = ()
    verified_version: Callable[[ServerConfig], str] = lambda _: ""
    """Return the version of its package with which a server passed a check, if that is known."""
    verified_elsewhere: Mapping[str, str] = attrs.field(factory=dict)
    """The one version with which each package passed in any entry, by the package's identity."""
    after_checks: Sequence[Repair] = ()
    """The repairs of servers that are down, best first. One that mends a path is preferred."""


@attrs.frozen(repr=False)
class RepairPlan:
    """The repairs to make, in order, and what comes of them. Its patches can hold secrets."""

    repairs: tuple[Repair, ...] = ()
    patches: tuple[Patch, ...] = ()
    repaired: frozenset[tuple[str, ...]] = frozenset()
    """The path, message and severity of each finding that is gone afterwards."""
    uncovered: tuple[Finding, ...] = ()
    """The findings that only show afterwards."""

    def mends(self, finding: Finding) -> bool:
        """Return whether a finding is gone once the repairs are made."""
        revived = {(each.runtime, each.server) for each in self.repairs if each.kind == "failing"}
        servers = {(each.runtime, each.name) for each in finding.servers}
        is_revived = finding.kind == "failing" and bool(servers) and servers <= revived
        return is_revived or _key(finding) in self.repaired


def plan_repairs(
    files: Files, found: Discovery, findings: Sequence[Finding], context: RepairContext
) -> RepairPlan:
    """Return the repairs for `findings`, which include all that `inspect(files, found)` gave."""
    refused: set[tuple[Path, str, str]] = set()
    while True:
        attempt = _Attempt(files, found, findings, context, refused)
        if not attempt.made:
            return RepairPlan()
        patches = attempt.draft.patches()
        if not (culprits := attempt.harmful() or attempt.unwritable(patches)):
            break
        refused.update((each.path, each.server, each.step) for each in culprits)
    before, after = attempt.judged(files, found), attempt.findings
    was, now = (set(map(_key, side)) for side in (before, after))
    uncovered = (each for each in after if _key(each) not in was)
    return RepairPlan(tuple(attempt.made), tuple(patches), frozenset(was - now), tuple(uncovered))


class _Attempt:
    """One run of repairs in memory, until the checks offer no more."""

    def __init__(
        self,
        files: Files,
        found: Discovery,
        findings: Sequence[Finding],
        context: RepairContext,
        refused: Collection[tuple[Path, str, str]],
    ) -> None:
        self.draft, self.made = Draft(files), list[Repair]()
        self.files, self.found, self.findings = files, found, findings
        self._before, self._context, self._refused = (files, found), context, refused
        self._taken = dict(context.host.env)
        for _ in range(_MOST_ROUNDS):
            if not self._make_round():
                break
            self.files = self.draft.view()
            self.found = discover(self.files)
            self.findings = self.judged(self.files, self.found)

    def judged(self, files: Files, found: Discovery) -> list[Finding]:
        """Return the findings that the repairs so far could have changed."""
        findings = inspect(files, found, self._context.runtime)
        if any(each.kind == "literal-secret" and not each.server for each in self.made):
            findings += content_findings(files, found)
        return [each for each in findings if each.concerns(self._context.runtime)]

    def harmful(self) -> list[Repair]:
        """Return the repairs that may be why a runtime now loads less, if one does.

        A server that comes to light may have a fault that stops its whole runtime.
        """
        files, found = self._before
        was, now = (
            {(each.runtime, each.name) for each in side.servers if not each.dropped_by}
            for side in (found, self.found)
        )
        stopped = {key for key in self.files.dropped.keys() - files.dropped.keys() if not key[1:]}
        runtimes = {key[0] for key in (was - now) | stopped}
        suspects = [each for each in self.made if each.runtime in runtimes]
        return [each for each in suspects if isinstance(each.action, Transfer | Move)] or suspects

    def unwritable(self, patches: Iterable[Patch]) -> list[Repair]:
        """Return the repairs behind the first edit that a file's way of writing does not allow."""
        for patch in patches:
            keys: Keys = ()
            try:
                data = read_config(patch.moved_from or patch.path) if patch.edits else None
                for edit in patch.edits:
                    keys = edit.keys
                    data = apply_edit(data, patch, edit)[0]
            except ConfigError:
                paths = {Path(each) for each in (patch.path, patch.moved_from) if each}
                in_file = [each for each in self.made if not paths.isdisjoint(paths_of(each))]
                nearest = [each for each in in_file if each.server in keys and each.server]
                return nearest[-1:] or in_file[-1:] or self.made
        return []

    def _make_round(self) -> bool:
        """Make the repairs that are on offer, and return whether there were any."""
        offered = [*self.files.repairs.values(), *self._prompt_repairs()]
        # Moves come alone, since every other repair names a place that a move may change.
        moves = [each for each in offered if isinstance(each.action, Move | Transfer)]
        if self._make(moves):
            return True
        explained = [each for each in offered if each.kind == "missing-command"] + self.made
        settled = {(each.runtime, each.server) for each in explained}
        checked = [e for e in self._context.after_checks if (e.runtime, e.server) not in settled]
        others = [each for each in offered if not isinstance(each.action, Move | Transfer)]
        return self._make([*checked, *others, *self._server_repairs(), *self._setting_repairs()])

    def _make(self, repairs: Iterable[Repair]) -> bool:
        # An entry takes one repair in a round. The others find it changed, and wait for the next.
        exact = [
            each for repair in filter(self._is_wanted, repairs) for each in self._exact(repair)
        ]
        made = [each for each in exact if self._may_edit(each) and self._apply(each)]
        self.made += made
        return bool(made)

    def _is_wanted(self, repair: Repair) -> bool:
        context = self._context
        return context.runtime in (None, repair.runtime) and repair.kind not in context.ignore

    def _exact(self, repair: Repair) -> Iterator[Repair]:
        """Yield a repair, turning a change of launch into the change of each entry that has it."""
        if not isinstance(repair.action, Relaunch):
            yield repair
            return
        runtime = RUNTIMES[repair.runtime]
        for path, keys, fields in self._entries(_places_in_use(repair.action.server)):
            launch = changed_behind_proxy(runtime.reader.launch(fields), repair.action.change)
            if (entry := with_launch(runtime, fields, launch)) is not None:
                yield repair._replace(path=path, action=Replace(keys, fields, entry))

    def _apply(self, repair: Repair) -> bool:
        match repair.action:
            case Move(destination):
                return self.draft.move(repair.path, destination)
            case Tidy(how):
                return self.draft.tidy(repair.path, how)
            case Transfer():
                return self.draft.transfer(repair.path, repair.action)
            case Replace():
                return self.draft.replace(repair.path, repair.action)
        raise AssertionError("A change of launch must be made exact first.")

    def _may_edit(self, repair: Repair) -> bool:
        is_refused = (repair.path, repair.server, repair.step) in self._refused
        return not is_refused and all(map(self._is_own_file, paths_of(repair)))

    def _is_own_file(self, path: Path) -> bool:
        """Return whether a path is the person's or the project's to change, and can be written."""
        machine = self.files.machine
        if not path.is_absolute() or not is_writable(path / "x" if os.path.isdir(path) else path):
            return False
        if is_in_project(machine, path):  # A repository's link must not steer an edit elsewhere.
            return is_in_project(machine, Path(os.path.realpath(path)))
        if machine.is_system_wide(path):
            return False
        inner = path.relative_to(machine.home) if path.is_relative_to(machine.home) else path
        return not machine.repository_only and _INSTALLED_FOLDERS.isdisjoint(inner.parts)

    def _entries(self, places: Iterable[EntryPlace]) -> Iterator[tuple[Path, Keys, Fields]]:
        for source, keys in places:
            if fields := mapping(value_at(self.draft.document(Path(source)), keys)):
                yield Path(source), keys, fields

    # The repairs that take more work than a check can spare

    def _prompt_repairs(self) -> Iterator[Repair]:
        """Yield the repair of each prompt that has a finding. None is moved from where it loads."""
        reported = {each.path for each in self.findings if each.kind == "not-loaded"}
        loaded = {each.source for each in self.found.prompts if each.runtime}
        for prompt in self.found.faulty_prompts:
            fault, path = prompt.fault, Path(prompt.source)
            if not fault or prompt.source not in reported:
                continue
            offer = partial(Repair, "not-loaded", prompt.runtime or "")
            if fault.move and prompt.source not in loaded:
                old, new = fault.move
                yield offer(
                    old, f"Move it to {new.relative_to(os.path.commonpath([old, new]))}.", Move(new)
                )
            if how := fault.tidying:
                yield offer(path, how[0], Tidy(how))

    def _server_repairs(self) -> Iterator[Repair]:
        servers = {(each.runtime, each.name): each for each in self.found.servers}
        makers = {"literal-secret": self._secret_repairs, "unpinned": self._pin_repairs}
        wanted = [(f.kind, each.runtime, each.name) for f in self.findings for each in f.servers]
        wanted += ((e.kind, e.runtime, e.server) for e in self.made if e.kind == "literal-secret")
        for kind, runtime, name in dict.fromkeys(wanted):
            if kind in makers and (server := servers.get((runtime, name))):
                yield from makers[kind](server)
        for finding in self.findings:
            for runtime in finding.runtimes if finding.kind == "config" else ():
                if server := servers.pop((runtime, finding.server or ""), None):
                    yield from self._reference_repairs(server)

    def _pin_repairs(self, server: ServerConfig) -> Iterator[Repair]:
        software, context = identify(server.launch).software, self._context
        version, origin = context.verified_version(server), "which passed its check"
        if not version and not context.host.repository_only:
            cached = versions.cached_versions(Files(context.host), server.launch)
            version, origin = cached[0] if len(cached) == 1 else "", "which its launcher has"
            passed = context.verified_elsewhere.get(software, "")
            if not version and passed and versions.takes_any_version(server.launch):
                version, origin = passed, "which passed a check in another entry"
        if version:
            step = f"Pin {software.partition(':')[2]} to {version}, {origin}."
            action = Relaunch(server, partial(versions.pinned, version=version))
            yield server_repair("unpinned", server, step, action)

    def _secret_repairs(self, server: ServerConfig) -> Iterator[Repair]:
        runtime = RUNTIMES[server.runtime]
        for path, keys, fields in self._entries(_places_in_use(server)):
            if str(path) != server.source and not is_in_project(self.files.machine, path):
                continue
            if new := references.without_literal_secrets(runtime, server.name, fields, self._taken):
                action = Replace(keys, fields, new.fields)
                repair = self._secret_repair(server.runtime, path, action, new.variables)
                yield repair._replace(server=server.name)

    def _setting_repairs(self) -> Iterator[Repair]:
        for finding in self.findings:
            if finding.kind != "literal-secret" or finding.servers:
                continue
            path = Path(finding.path)
            for runtime in map(RUNTIMES.__getitem__, finding.runtimes):
                document = self.draft.document(path) if runtime.inputs.referring_keys else {}
                for action, name, value in references.secret_settings(
                    runtime, document, self._taken
                ):
                    yield self._secret_repair(runtime.id, path, action, {name: value})

    def _secret_repair(
        self, runtime: str, path: Path, action: Replace, variables: Mapping[str, str]
    ) -> Repair:
        self._taken |= {name: value for name, value in variables.items() if value}
        env = self._context.host.env
        unset = [name for name, value in variables.items() if env.get(name) != value]
        notes = references.notes_on_setting(self.files, RUNTIMES[runtime], path, unset)
        step = f"Refer to {name_list(variables)} in place of a secret."
        return Repair("literal-secret", runtime, path, step, action, "", tuple(unset), tuple(notes))

    def _reference_repairs(self, server: ServerConfig) -> Iterator[Repair]:
        runtime, machine = RUNTIMES[server.runtime], self.files.machine
        project = machine.project_folders[0] if server.scope == "project" else None
        for path, keys, fields in self._entries(server.places):
            if entry := references.with_own_references(self.files, runtime, fields, project):
                step = f"Write its references in a way that {runtime.name} understands."
                repair = server_repair("config", server, step, Replace(keys, fields, entry.fields))
                unset = tuple(
                    each for each in entry.variables if each not in self._context.host.env
                )
                yield repair._replace(path=path, variables=unset)


def _key(finding: Finding) -> tuple[str, ...]:
    return finding.path, finding.message, finding.severity


def paths_of(repair: Repair) -> list[Path]:
    """Return the files and folders that a repair changes."""
    action = repair.action
    return [repair.path, *([action.destination] if isinstance(action, Move | Transfer) else [])]


def _places_in_use(server: ServerConfig) -> Sequence[EntryPlace]:
    """Return the entry that declares a server, or all of its name where the runtime merges them."""
    return server.places if RUNTIMES[server.runtime].switch.layers else server.places[-1:]
