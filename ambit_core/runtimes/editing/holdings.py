"""Gather the servers that runtimes hold in one scope, and tell which entries are one server."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import attrs

from ambit_core._base.errors import AmbitError, ConfigError
from ambit_core._base.inventory import Scope
from ambit_core._base.redaction import safe_text
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.editing.drift import (
    Difference,
    Meaning,
    differences,
    is_same_instance,
    meaning_of,
)
from ambit_core.runtimes.editing.model import PortableServer, fill, rewrite
from ambit_core.runtimes.editing.porting import (
    PortedServer,
    port_launch,
    variable_name,
    with_settings,
)
from ambit_core.runtimes.editing.server_file import read_server_file, with_settings_of
from ambit_core.runtimes.editing.servers import draft_entry, plain_name
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.integration import is_own_server
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.servers import read_runtime
from ambit_core.runtimes.values import texts
from ambit_core.runtimes.variables import reference

_APM_LOCKFILES = ("apm.lock.yaml", "apm.lock")


@attrs.frozen(repr=False, eq=False)
class Holding:
    """One server as a runtime, or a file of saved servers, holds it. It can hold secrets."""

    config: ServerConfig
    runtime: str
    """The runtime's id, or an empty string for a file."""
    ported: PortedServer | None
    """Its portable form, or None if it has none."""
    hands_off: str = ""
    """Why it is neither copied, changed nor removed, or an empty string."""

    @property
    def name(self) -> str:
        """Its name, safe to print."""
        return safe_text(self.config.name)

    @property
    def server(self) -> PortableServer:
        """Its portable form, for a holding that has one."""
        assert self.ported
        return self.ported.server

    @cached_property
    def meaning(self) -> Meaning | None:
        """What it starts and passes on, if that can be told."""
        return meaning_of(self.ported) if self.ported else None


def relative_to(server: PortableServer, folder: Path, stand_in: str) -> PortableServer:
    """Return a server with `stand_in` at the start of each path that begins with `folder`."""
    if folder == folder.parent:
        return server
    spellings = "|".join(map(re.escape, {str(folder), folder.as_posix(), os.path.realpath(folder)}))
    pattern = rf"""(?:(?<=[\s=:,;"'])|(?<=://)|(?<=:///)|^)(?:{spellings})(?=[/\\\s:,;"']|$)"""
    return rewrite(server, lambda text: re.sub(pattern, lambda _: stand_in, text))


def with_own_variables(holdings: Sequence[Holding]) -> list[Holding]:
    """Give servers a variable each, where one name would stand for their different secrets."""
    ported = [each.ported for each in holdings if each.ported]
    uses = Counter(name for name, _ in {pair for each in ported for pair in each.secrets.items()})

    def renamed(holding: Holding) -> Holding:
        assert holding.ported
        secrets, notes = holding.ported.secrets, holding.ported.notes
        names = {old: variable_name(f"{holding.name} {old}") for old in secrets if uses[old] > 1}
        for old, new in names.items():
            notes = tuple(note.replace(f"Set {old} ", f"Set {new} ") for note in notes)
        server = fill(holding.server, {old: reference(new) for old, new in names.items()})
        secrets = {names.get(name, name): value for name, value in secrets.items()}
        return attrs.evolve(holding, ported=PortedServer(server, notes, secrets))

    return [renamed(each) for each in holdings]


class Holdings:
    """The servers of a machine's runtimes, in the person's own files or in a repository's."""

    def __init__(self, here: Files, scope: Scope) -> None:
        machine, self.scope, self._here = here.machine, scope, here
        if scope == "user":
            alone = attrs.evolve(machine, project_folders=())
        elif any(folder.scope == "project" for folder in here.project_folders[:1]):
            alone = attrs.evolve(
                machine, project_folders=machine.project_folders[:1], repository_only=True
            )
        else:
            raise AmbitError("This folder is in no project. Run it in the repository.")
        self.files = here.for_machine(alone)
        """The files of this scope, with those of the other out of sight."""
        self._as_written: dict[tuple[Holding, str], Meaning] = {}

    def of(self, runtime: Runtime) -> list[Holding]:
        """Return a runtime's servers in this scope, or raise `ConfigError` for a broken file."""
        servers = _read_whole(self.files, runtime)
        if self.scope == "user" and runtime.switch.is_per_project:
            here = read_runtime(self._here, runtime).servers
            off = {each.name for each in here if each.scope == "user" and not each.enabled}
            servers = [attrs.evolve(s, enabled=s.enabled and s.name not in off) for s in servers]
        return [self._holding(each, self.files) for each in servers]

    def elsewhere(self, runtime: Runtime) -> list[Holding]:
        """Return the servers that a runtime loads here from files outside this scope."""
        own = {(each.source, each.name) for each in read_runtime(self.files, runtime).servers}
        if self.scope == "project":
            servers = _read_whole(self._here.for_machine(self._here.machine), runtime)
        else:
            here = read_runtime(self._here, runtime).servers
            servers = [each for each in here if each.scope == "project"]
        is_new = (
            each for each in servers if (each.source, each.name) not in own or self.scope == "user"
        )
        return [self._holding(each, self._here) for each in is_new]

    def in_file(self, path: Path) -> list[Holding]:
        """Return the servers in a file of saved servers."""
        found = []
        for config, settings in read_server_file(path):
            holding = self._holding(config, None)
            if holding.ported:
                server = with_settings_of(holding.server, settings)
                holding = attrs.evolve(holding, ported=attrs.evolve(holding.ported, server=server))
            found.append(holding)
        return found

    def _holding(self, config: ServerConfig, files: Files | None) -> Holding:
        """Port a server that was read through `files`, which is None for a saved one."""
        runtime = config.runtime if files else ""
        hands_off = self._owner(config) if files or is_own_server(config) else ""
        try:
            ported = self._port(config, is_saved=files is None)
        except AmbitError as error:
            return Holding(config, runtime, None, hands_off or str(error))
        if files:
            ported = attrs.evolve(ported, server=with_settings(ported.server, config, files))
        if self.scope == "user" and not hands_off:
            try:
                port_launch(config, self.files.machine)
            except AmbitError:
                hands_off = "It refers to the project's folder. Use --project."
        return Holding(config, runtime, ported, hands_off)

    def _port(self, config: ServerConfig, *, is_saved: bool = False) -> PortedServer:
        """Return a server's launch with full paths, except that a project's own are relative."""
        machine = self._here.machine
        ported = port_launch(config, machine)
        server, home = ported.server, str(machine.home)
        if server.cwd and not re.search(r"^[/\\~]|^[A-Za-z]:|[${]", config.launch.cwd or ""):
            server = attrs.evolve(server, cwd=config.launch.cwd)
        if is_saved:
            server = rewrite(server, lambda text: re.sub(r"^~(?=/|$)", reference("HOME"), text))
        server = fill(server, {"HOME": home})
        if self.scope == "project":
            server = relative_to(server, machine.project_folders[0], ".")
        return attrs.evolve(ported, server=server)

    def _owner(self, config: ServerConfig) -> str:
        """Return who else looks after a server, as a sentence, or an empty string."""
        if is_own_server(config):
            return "It is Ambit's own entry, which `ambit connect` writes for each runtime."
        if config.source not in (source for source, _ in config.places):
            return "It comes with a plugin or extension."
        if self._here.machine.is_system_wide(Path(config.source)):
            return "An administrator's settings declare it."
        # APM puts a project's servers in the person's file if the runtime reads no project's.
        folders = [self._here.machine.home / ".apm"] if config.scope == "user" else []
        if config.scope == "project" or not RUNTIMES[config.runtime].writer.project_files:
            folders += self._here.machine.project_folders[:1]
        locks = (
            self._here.peek(each / name, "YAML") for each in folders for name in _APM_LOCKFILES
        )
        if any(config.name in texts(lock.get("mcp_servers")) for lock in locks):
            return "APM installed it. Change apm.yml, and run `apm install`."
        return ""

    def portable(self, server: PortableServer) -> PortableServer:
        """Return a server with a reference to HOME in place of this machine's home folder."""
        return relative_to(server, self._here.machine.home, reference("HOME"))

    def differences(self, wanted: Holding, actual: Holding) -> list[Difference]:
        """Return how `actual` departs from `wanted`, beyond what its runtime's words force."""
        assert wanted.meaning
        assert actual.meaning
        found = list(differences(wanted.meaning, actual.meaning))
        if found:
            written = self._written_in(wanted, actual.runtime)
            # The wording may name other flags once it is written, so only the places are compared.
            still = {(each.part, each.key) for each in differences(written, actual.meaning)}
            found = [each for each in found if (each.part, each.key) in still]
        return found

    def _written_in(self, holding: Holding, runtime_id: str) -> Meaning:
        """Return what a server would mean once it had been written into a runtime's config."""
        if (holding, runtime_id) not in self._as_written:
            assert holding.ported
            runtime = RUNTIMES[runtime_id]
            entry = draft_entry(self.files, runtime, holding.name, holding.server).entry
            launch = runtime.reader.launch(entry)
            config = ServerConfig(runtime_id, holding.name, "", "user", launch, None)
            ported = attrs.evolve(holding.ported, server=self._port(config).server)
            self._as_written[holding, runtime_id] = meaning_of(ported)
        return self._as_written[holding, runtime_id]

    def agree(self, one: Holding, other: Holding) -> bool:
        """Return whether two holdings are the same server, with the same arguments and values."""
        if not (one.meaning and other.meaning):
            return False
        pairs = (one, other), (other, one)
        return any(not self.differences(a, b) for a, b in pairs if b.runtime)

    def pair(self, wanted: Sequence[Holding], actual: Sequence[Holding]) -> dict[Holding, Holding]:
        """Return the one of `actual` that stands for each of `wanted`, where there is one."""

        def share_name(one: Holding, other: Holding) -> bool:
            return plain_name(one.name) == plain_name(other.name)

        def share_identity(one: Holding, other: Holding) -> bool:
            ones, others = one.meaning, other.meaning
            return bool(ones and others and is_same_instance(ones, others))

        def agree(one: Holding, other: Holding) -> bool:
            ones, others = one.meaning, other.meaning
            return bool(
                ones and others and ones.software == others.software and self.agree(one, other)
            )

        tests: tuple[Callable[[Holding, Holding], bool], ...] = (
            lambda one, other: share_name(one, other) and agree(one, other),
            agree,
            share_name,
            share_identity,
        )
        pairs: dict[Holding, Holding] = {}
        # A plugin that is switched off stands for nothing.
        free = [each for each in actual if each.config.enabled or each.config.places]
        for test in tests:
            for one in (each for each in wanted if each not in pairs):
                if match := next((other for other in free if test(one, other)), None):
                    pairs[one] = match
                    free.remove(match)
        return pairs

    def groups(self, held: Sequence[Sequence[Holding]]) -> Iterator[list[Holding]]:
        """Yield each server's holdings across runtimes, with the best one to copy first."""
        groups: dict[Holding, list[Holding]] = {}
        for own in held:
            pairs = self.pair(list(groups), own)
            for first, match in pairs.items():
                groups[first].append(match)
            groups |= {each: [each] for each in own if each not in pairs.values()}
        return (sorted(group, key=_worth_copying) for group in groups.values())


def _worth_copying(holding: Holding) -> tuple[bool, ...]:
    """Put first a holding that is on, that needs no bridge, and that limits its tools."""
    server = holding.server
    is_filtered = server.only_tools is not None or bool(server.without_tools)
    return not server.enabled, not server.url, not is_filtered


def _read_whole(files: Files, runtime: Runtime) -> Sequence[ServerConfig]:
    """Return a runtime's servers, or raise `ConfigError` if one of its files is unreadable."""
    earlier = len(files.rejected)
    servers = read_runtime(files, runtime).servers
    for problem in files.problems:
        if problem.path in files.rejected[earlier:]:
            raise ConfigError(problem.path, problem.message)
    return servers
