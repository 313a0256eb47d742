"""Make runtimes agree on their servers: report the drift, draft its repair, or save the servers."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from ambit_core._base.errors import AmbitError, ConfigError
from ambit_core._base.inventory import Scope
from ambit_core._base.redaction import safe_text
from ambit_core.control.apply import forbidding
from ambit_core.control.drafts import RUNS_CODE, Step, declaration_id, draft_steps
from ambit_core.control.proposals import ProposalView
from ambit_core.graph.placement import place_server
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.editing.holdings import Holding, Holdings, with_own_variables
from ambit_core.runtimes.editing.model import ConfigChange, PortableServer, launch_of
from ambit_core.runtimes.editing.readers import runtime_that_reads
from ambit_core.runtimes.editing.server_file import write_server_file
from ambit_core.runtimes.editing.servers import add_server, plain_name
from ambit_core.runtimes.editing.settings import off_settings
from ambit_core.runtimes.editing.switches import remove_server
from ambit_core.runtimes.editing.updates import narrowings, update_server
from ambit_core.runtimes.files import programs_on_path
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.entries import runtime_id

_UNDECIDED = "Say which is right with --from."


@attrs.frozen
class Drift:
    """One way in which a runtime's server departs from what it should be."""

    name: str
    """The server's name."""
    runtime: str
    what: str
    """A phrase such as "is missing" or "lacks the variable DEBUG". It quotes no value."""


@attrs.frozen
class LeftAlone:
    """A server, or a whole runtime, that is neither copied nor changed."""

    name: str
    """The server's name, or an empty string for all of the runtime's servers."""
    runtime: str
    """The runtime, or an empty string for a server in the file that was given."""
    why: str


@attrs.frozen
class SyncReport:
    """How some runtimes differ in their servers, and the draft that makes them agree."""

    runtimes: tuple[str, ...]
    """The runtimes that were compared with the source, or with each other."""
    drift: tuple[Drift, ...]
    left_alone: tuple[LeftAlone, ...]
    undecided: tuple[str, ...]
    """The servers on which runtimes disagree, when no source says which is right."""
    draft: ProposalView | None = None
    """The proposal, or None if this was only a check or there is nothing to write."""


@attrs.frozen
class SavedServers:
    """The outcome of saving servers to a portable file."""

    path: str
    servers: tuple[str, ...]
    changed: bool
    """Whether the file was written. It is not if it says the same already."""
    notes: tuple[str, ...]
    """Which variables stand for secrets, and what the file cannot hold."""
    left_alone: tuple[LeftAlone, ...]
    undecided: tuple[str, ...]
    """The servers that were not saved because runtimes disagree on them."""


class _Sync:
    """Works out the servers that are wanted, and what each runtime needs in order to have them."""

    def __init__(self, workspace: Workspace, project: bool) -> None:
        self.workspace, self.state = workspace, workspace.load()
        self.scope: Scope = "project" if project else "user"
        self.holdings = Holdings(self.state.files, self.scope)
        self.wanted: list[Holding] = []
        self.kept: list[Holding] = []
        """The source's servers that are not copied. Their like is not removed either."""
        self.drift: list[Drift] = []
        self.left_alone: list[LeftAlone] = []
        self.undecided: list[str] = []
        self.disputed: list[list[Holding]] = []
        """The holdings of each of the `undecided` servers."""
        self.steps: list[Step] = []

    # The servers that are wanted

    def take(self, held: Sequence[Holding]) -> list[Holding]:
        """Return the holdings that may be copied, and record why the others are not."""
        for each in held:
            if each.hands_off:
                self.kept.append(each)
                self._leave(each.name, each.runtime, each.hands_off)
        return [each for each in held if not each.hands_off]

    def held_by(self, runtime: Runtime) -> list[Holding]:
        """Return the servers that a runtime can give to this scope."""
        own, others = self.holdings.of(runtime), self.holdings.elsewhere(runtime)
        if self.scope == "project":
            names = {each.name for each in own}
            return self.take(own + [each for each in others if each.name not in names])
        why = "It is declared for this project alone. Use --project."
        return self.take(own + [attrs.evolve(each, hands_off=why) for each in others])

    def want_from(self, source: str) -> None:
        """Want the servers of one runtime."""
        runtime = RUNTIMES[source]
        if not runtime.footprint(self.state.files):
            raise AmbitError(f"{runtime.name} is not set up here, so it has no servers to copy.")
        self.wanted = with_own_variables(self.held_by(runtime))

    def want_from_all(self) -> None:
        """Want each server that some runtime has, unless two disagree on it."""
        readable: dict[Runtime, list[Holding]] = {}
        for runtime in (RUNTIMES[each] for each in self.state.view.runtimes):
            try:
                readable[runtime] = self.holdings.of(runtime)
            except ConfigError as error:
                self._leave("", runtime.id, str(error))
        # A repository that has servers of its own is not given the person's as well.
        is_shared = self.scope == "project" and any(readable.values())
        held = [
            self.take(own) if is_shared else self.held_by(each) for each, own in readable.items()
        ]
        for first, *others in self.holdings.groups(held):
            rivals = [each for each in others if not self.holdings.agree(first, each)]
            if not rivals:
                self.wanted.append(first)
                continue
            self.undecided.append(first.name)
            self.disputed.append([first, *others])
            for rival in rivals:
                whats = ", and ".join(each.what for each in self.holdings.differences(first, rival))
                what = f"differs from {RUNTIMES[first.runtime].name}'s: it {whats}"
                self.drift.append(Drift(first.name, rival.runtime, what))
                self._leave(first.name, rival.runtime, f"It {what}. {_UNDECIDED}")
        self.wanted = with_own_variables(self.wanted)

    # The runtimes that get them

    def targets(self, named: Sequence[str], source: str | None, *, is_new: bool) -> list[Runtime]:
        """Return the runtimes to change: those named, or else those that are installed."""
        if named:
            chosen = [RUNTIMES[runtime_id(each)] for each in named]
        else:
            files = self.state.files if self.scope == "project" else self.holdings.files
            chosen = [each for each in RUNTIMES.values() if each.footprint(files)]
            if is_new and not chosen:
                found = programs_on_path(
                    files, filter(None, (each.program for each in RUNTIMES.values()))
                )
                chosen = [each for each in RUNTIMES.values() if each.program in found]
        if self.scope == "user":
            chosen = [each for each in chosen if each.id != source]
        else:
            chosen = [kept for each in chosen if (kept := self._in_project(each, chosen))]
        if not chosen:
            why = "".join(f"{each.why} " for each in self.left_alone if not each.name)
            raise AmbitError(f"{why}There is no other runtime to sync. Name one with --to.")
        return list(dict.fromkeys(chosen))

    def _in_project(self, runtime: Runtime, chosen: Sequence[Runtime]) -> Runtime | None:
        """Return the runtime whose file in the repository gives `runtime` its servers, if any."""
        files = self.state.files
        if other := RUNTIMES.get(runtime.writer.prefers_file_of):
            path = other.file_for(files, "project")
            if other in chosen or (path and files.exists(path)):
                self._leave("", runtime.id, f"It reads {other.name}'s file, {path}.")
                runtime = other
        path = runtime.file_for(files, "project")
        if path is None:
            self._leave("", runtime.id, f"{runtime.name} reads no servers from a project's files.")
        elif not Path(os.path.realpath(path)).is_relative_to(files.machine.project_folders[0]):
            self._leave("", runtime.id, f"{path} leads out of the repository.")
        else:
            return runtime
        return None

    def compare(self, runtime: Runtime, *, has_source: bool, prune: bool) -> None:
        """Record a runtime's drift from the wanted servers, and the steps that mend it."""
        try:
            actual = self.holdings.of(runtime)
        except ConfigError as error:
            self._leave("", runtime.id, str(error))
            self.drift.append(Drift("", runtime.id, f"cannot be read: {error}"))
            return
        for group in self.disputed:
            if not self.holdings.pair(group, actual):
                self.drift.append(Drift(group[0].name, runtime.id, "is missing"))
        pairs = self.holdings.pair(self.wanted, actual)
        for wanted in self.wanted:
            match = pairs.get(wanted)
            try:
                if match is None:
                    self._add(runtime, wanted)
                elif has_source and match.ported:
                    self._update(runtime, wanted, match, prune)
            except AmbitError as error:  # One server's trouble does not hold up the others.
                self._leave(wanted.name, runtime.id, str(error))
        others = [each for each in actual if each not in pairs.values() and not each.hands_off]
        spared = self.holdings.pair(self.kept, others).values()
        for extra in (each for each in others if prune and each not in spared):
            self.drift.append(Drift(extra.name, runtime.id, "is only here, and not in the source"))
            self._remove(runtime, extra)

    def _add(self, runtime: Runtime, wanted: Holding) -> None:
        files, server = self.holdings.files, self._as_written(wanted)
        name = plain_name(wanted.name) if runtime.writer.needs_plain_name else wanted.name
        source = str(runtime.file_for(files, self.scope))
        place = attrs.evolve(wanted.config, runtime=runtime.id, source=source, scope=self.scope)
        if not server.enabled and off_settings(files, place).is_empty:
            raise AmbitError(f"It is switched off, and {runtime.name} has no switch in this file.")
        self.drift.append(Drift(wanted.name, runtime.id, "is missing"))
        change = add_server(files, runtime.id, name, server, self.scope)
        text = f"Add the server {name}{'' if server.enabled else ', switched off'}."
        self._step(runtime, name, text, change, wanted, starts=server.enabled)

    def _update(self, runtime: Runtime, wanted: Holding, actual: Holding, prune: bool) -> None:
        files, found = self.holdings.files, self.holdings.differences(wanted, actual)
        is_other = any(each.part == "software" for each in found) and not prune
        settings = (
            {} if is_other else narrowings(files, actual.config, actual.server, wanted.server)
        )
        alias = "" if actual.name == wanted.name else f" (it is called {actual.name} there)"
        whats = [*(each.what for each in found), *settings]
        self.drift += (Drift(wanted.name, runtime.id, what + alias) for what in whats)
        if whats and actual.hands_off:
            raise AmbitError(actual.hands_off)
        if wanted.server.enabled and not actual.server.enabled:
            self._leave(actual.name, runtime.id, "It stays off until you run `ambit toggle --on`.")
        mends = [each for each in found if prune or not each.is_extra]
        for each in (each for each in found if each not in mends):
            why = f"It {each.what}. Nothing is removed without --prune."
            self._leave(actual.name, runtime.id, why)
        if mends or settings:
            server = self._as_written(wanted)
            change = update_server(files, actual.config, server, mends, list(settings.values()))
            mended = ", and ".join([*(each.what for each in mends), *settings])
            text = f"Update {runtime.name}'s {actual.name}, which {mended}."
            starts = bool(mends) and actual.server.enabled and server.enabled
            self._step(runtime, actual.name, text, change, wanted, starts=starts)

    def _remove(self, runtime: Runtime, extra: Holding) -> None:
        change = remove_server(self.holdings.files, extra.config)
        if not change.patches:
            self._leave(extra.name, runtime.id, change.by_hand)
            return
        text, own = f"Remove {runtime.name}'s {extra.name}.", declaration_id(runtime.id, extra.name)
        self.steps.append(Step(runtime.id, text, _as_part(change, own), takes_away=[own]))

    def _step(
        self,
        runtime: Runtime,
        name: str,
        text: str,
        change: ConfigChange,
        wanted: Holding,
        *,
        starts: bool,
    ) -> None:
        """Record a change that gives a runtime a wanted server, or raise if it cannot be made."""
        if not change.patches:
            raise AmbitError(" ".join([*change.notes, *change.by_hand.splitlines()]))
        brings = self._brought_by(wanted) if starts else []
        if refusal := forbidding(self.workspace, runtime.id, brings):
            raise AmbitError(refusal)
        assert wanted.ported
        own = declaration_id(runtime.id, name)
        notes = (f"{wanted.name}: {note}" for note in (*wanted.ported.notes, *change.notes))
        # An entry in the other scope may hide this one here, and would be checked in its place.
        known = self.state.view.declarations.get(own)
        is_checked = starts and (known is None or known.scope == self.scope)
        step = Step(
            runtime.id,
            text,
            attrs.evolve(_as_part(change, own), notes=tuple(notes)),
            expects=[
                own,
                *([declaration_id(wanted.runtime, wanted.name)] if wanted.runtime else []),
            ],
            checks=[own] if is_checked else [],
            brings=brings,
            irreversible=[RUNS_CODE] if is_checked and wanted.server.command else [],
        )
        self.steps.append(step)

    def _brought_by(self, wanted: Holding) -> list[str]:
        """Return a server's entry, if the graph has one, and the capabilities that it supplies."""
        view = self.state.view
        known = view.declarations.get(declaration_id(wanted.runtime, wanted.name))
        if known and known.source == wanted.config.source:
            entry = view.entries[view.inventory.ids[known.identity]]
            return [entry.id, *entry.provides]
        identity = identify(launch_of(wanted.server))
        placed = place_server(identity.software, [wanted.name], schemes=identity.schemes)
        return [each.capability for each in placed]

    def _as_written(self, wanted: Holding) -> PortableServer:
        return self.holdings.portable(wanted.server) if self.scope == "project" else wanted.server

    def _leave(self, name: str, runtime: str, why: str) -> None:
        if (each := LeftAlone(name, runtime, why)) not in self.left_alone:
            self.left_alone.append(each)


def _as_part(change: ConfigChange, declaration: str) -> ConfigChange:
    """Mark a change as one server's, so that it is taken back alone if that server fails."""
    patches = (attrs.evolve(patch, part=declaration) for patch in change.patches)
    return attrs.evolve(change, patches=tuple(patches))


def sync(
    workspace: Workspace,
    *,
    source: str | None,
    file: Path | None,
    to: Sequence[str],
    project: bool,
    prune: bool,
    check: bool,
    by: str,
) -> SyncReport:
    """Compare runtimes with a source, and unless `check`, draft what makes them agree with it."""
    if source and file:
        raise AmbitError("Give either a runtime or a file to sync from, and not both.")
    if prune and not (source or file):
        raise AmbitError("To remove servers, say which ones are right with --from or --file.")
    work, source = _Sync(workspace, project), source and runtime_id(source)
    if file:
        work.wanted = with_own_variables(work.take(work.holdings.in_file(file)))
    elif source:
        work.want_from(source)
    else:
        work.want_from_all()
    targets = work.targets(to, source, is_new=file is not None)
    for runtime in targets:
        work.compare(runtime, has_source=bool(source or file), prune=prune)

    ids, draft = tuple(each.id for each in targets), None
    if work.steps and not check:
        origin = safe_text(file.name) if file else source and RUNTIMES[source].name
        title = "Sync the project's servers" if project else "Sync servers"
        title += f" from {origin}" if origin else ""
        steps = [_with_notes(step, work) for step in _with_shared_edits_first(work.steps)]
        draft = draft_steps(workspace, title, steps, by)
    return SyncReport(ids, tuple(work.drift), tuple(work.left_alone), tuple(work.undecided), draft)


def _with_shared_edits_first(steps: Sequence[Step]) -> Iterator[Step]:
    """Give an edit that several servers need, such as a new file's header, a patch of its own.

    It is then made once, and stays if one of those servers has to be taken back.
    """
    patches = [patch for step in steps for patch in step.change.patches if patch.part]
    uses = Counter((patch.path, repr(edit)) for patch in patches for edit in patch.edits)
    for step in steps:
        split = []
        for patch in step.change.patches:
            shared = tuple(edit for edit in patch.edits if uses[patch.path, repr(edit)] > 1)
            own = tuple(edit for edit in patch.edits if edit not in shared)
            split += [attrs.evolve(patch, edits=shared, part=""), attrs.evolve(patch, edits=own)]
        kept = tuple(patch for patch in split if patch.edits)
        yield attrs.evolve(step, change=attrs.evolve(step.change, patches=kept))


def _with_notes(step: Step, work: _Sync) -> Step:
    """Add what is left alone to a step's notes, so that the person who approves it reads that."""
    notes = [*step.change.notes]
    for each in work.left_alone:
        holder = RUNTIMES[each.runtime].name if each.runtime else "the file"
        subject = f"{each.name} in {holder}" if each.name else holder
        notes.append(f"Left alone: {subject}. {each.why}")
    if work.scope == "project":
        notes.append("A runtime may load a project's servers only once you trust them in it.")
    return attrs.evolve(step, change=attrs.evolve(step.change, notes=tuple(notes)))


def save(workspace: Workspace, file: Path, source: str | None, project: bool) -> SavedServers:
    """Write the servers of one runtime, or of all, to a file that holds no secret."""
    work = _Sync(workspace, project)
    # Saving asks nobody, so it must not give a runtime servers.
    if reader := runtime_that_reads(work.state.files.machine, file):
        raise AmbitError(f"{reader.name} would read {file} as a config. Name another file.")
    if source:
        work.want_from(runtime_id(source))
    else:
        work.want_from_all()
    if not work.wanted:
        why = "".join(f" {each.name or each.runtime}: {each.why}" for each in work.left_alone)
        raise AmbitError(f"There is no server to save, so {file} was not written.{why}")
    servers = {each.name: work.holdings.portable(each.server) for each in work.wanted}
    notes = [
        f"{each.name}: {note}" for each in work.wanted if each.ported for note in each.ported.notes
    ]
    return SavedServers(
        str(file),
        tuple(sorted(servers)),
        write_server_file(file, servers),
        tuple(notes),
        tuple(work.left_alone),
        tuple(work.undecided),
    )
