"""Answer questions about all the hosts that share a store."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import attrs

from ambit_core._base.errors import AmbitError, UnknownIdError
from ambit_core.control.other_hosts import OtherHostWorkspace, workspace_of
from ambit_core.graph.impact import impact
from ambit_core.graph.model import flat_ids, is_capability
from ambit_core.sdk.answers import Answers
from ambit_core.store import hosts as stored
from ambit_core.store.inventories import known_ids
from ambit_core.store.tables import USER_SCOPE, ViewKey
from ambit_core.workspace.host_records import key_id
from ambit_core.workspace.reports.status import FailedCheck, failed_checks
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.view import View


@attrs.frozen
class HostRow:
    """One host that has written to the store."""

    name: str
    this: bool
    """Whether it is the host that asks."""
    last_scan: datetime
    runtimes: tuple[str, ...]
    servers: int
    same_key: bool
    """Whether it has this host's key, without which it cannot recognise the same secrets."""


@attrs.frozen
class Hosts:
    """All the hosts that share the store."""

    hosts: tuple[HostRow, ...]


@attrs.frozen
class HostOutage:
    """What stops on one host, in user scope or in one of its projects."""

    host: str
    project: str | None
    """The project, or None for user scope. A project omits what stops in user scope too."""
    stops: tuple[str, ...]
    """The ids of the entries and capabilities that stop."""


@attrs.frozen
class FleetOutage:
    """What stops on every host if some things are taken away."""

    removed: tuple[str, ...]
    hosts: tuple[HostOutage, ...]
    other_keys: tuple[str, ...]
    """The hosts with another key, on which the same secret would go unrecognised."""


@attrs.frozen
class HostFailure:
    """A failed check, with the host and the project in which it failed."""

    host: str
    project: str | None
    check: FailedCheck


@attrs.frozen
class FleetFailures:
    """The failed checks of every host."""

    failures: tuple[HostFailure, ...]


@attrs.frozen
class FleetGap:
    """A capability or server that works on other hosts and not on this one."""

    id: str
    """The id of the capability or server."""
    hosts: tuple[str, ...]
    suppliers: tuple[str, ...]
    """For a capability, the entries that supply it on those hosts."""


@attrs.frozen
class FleetGaps:
    """All that works on other hosts and not on this one."""

    lacks: tuple[FleetGap, ...]


class Fleet:
    """The hosts that share a store, each as it was at its last scan. Get one as `Ambit.fleet`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def hosts(self) -> Hosts:
        """List the hosts, each with its runtimes and its number of servers."""
        workspace = self._workspace
        workspace.load()
        with workspace.database.reading() as connection:
            runtimes, servers = (
                stored.runtimes_by_host(connection),
                stored.servers_by_host(connection),
            )
            known = stored.load_hosts(connection)
        rows = (
            HostRow(
                each.host,
                each.host == workspace.host,
                each.scanned_at,
                tuple(runtimes.get(each.host, ())),
                servers.get(each.host, 0),
                each.key_id == key_id(workspace.key),
            )
            for each in known
        )
        return Hosts(tuple(rows))

    def host(self, name: str) -> Answers:
        """Return an object that answers `Ambit`'s read-only questions for another host.

        Args:
            name: The host's name.

        Raises:
            UnknownIdError: No host has that name.
        """
        return Answers(workspace_of(self._workspace, name))

    def impact(self, *names: str | Iterable[str]) -> FleetOutage:
        """Return what stops on which hosts and projects if all of the named things go at once.

        Args:
            *names: The servers, credentials, runtimes or other nodes to take away.

        Raises:
            UnknownIdError: A name matches nothing on any host, or more than one thing.
        """
        workspace = self._workspace
        if not (wanted := flat_ids(names)):
            raise AmbitError("Name at least one thing to take away.")
        ids = tuple(dict.fromkeys(_resolve(workspace, name) for name in wanted))
        # The store keeps a variable apart from the literal that has its value here.
        aliases = workspace.load().view.inventory.aliases
        ids += tuple(old for old, new in aliases.items() if new in ids)
        with workspace.database.reading() as connection:
            keys = stored.views_holding(connection, ids)
            keys = stored.stored_views(connection) if keys is None else keys
        rows, everywhere = [], set[tuple[str, str]]()
        for (host, project), view in _views(workspace, keys):
            lost = impact(
                view.graph, [each for each in ids if each in view.graph], failed=view.failed
            )
            stops = [
                each.id for each in lost.stops if each.id in view.entries or is_capability(each.id)
            ]
            if stops := [each for each in stops if (host, each) not in everywhere]:
                rows.append(HostOutage(host, project or None, tuple(stops)))
            everywhere.update((host, each) for each in stops if not project)
        is_secret = any(each.startswith("credential:") for each in ids)
        blind = (each.name for each in self.hosts().hosts if is_secret and not each.same_key)
        return FleetOutage(ids, tuple(rows), tuple(blind))

    def failing(self) -> FleetFailures:
        """List every failed check, with its host."""
        workspace = self._workspace
        workspace.load()
        with workspace.database.reading() as connection:
            keys = stored.views_with_failures(connection)
        rows: dict[tuple[str, FailedCheck], HostFailure] = {}
        for (host, project), view in _views(workspace, keys):
            for check in failed_checks(view):
                # User scope comes first, and each of its projects repeats its failures.
                same = host, attrs.evolve(check, takes_down=())
                rows.setdefault(same, HostFailure(host, project or None, check))
        return FleetFailures(tuple(rows.values()))

    def lacking(self) -> FleetGaps:
        """List the capabilities and servers that work in other hosts' user scope and not here."""
        workspace = self._workspace
        ours = workspace.view(None)
        with workspace.database.reading() as connection:
            keys = stored.stored_views(connection, project=USER_SCOPE)
            key_ids = {each.host: each.key_id for each in stored.load_hosts(connection)}
        software = {_software(ours, each) for each in ours.usable if each in ours.entries}
        having: dict[str, list[str]] = {}
        suppliers: dict[str, set[str]] = {}
        for (host, _), view in _views(
            workspace, (key for key in keys if key.host != workspace.host)
        ):
            # A server's target is hashed with the key, so under another only its software compares.
            alike = set() if key_ids[host] == key_id(workspace.key) else software
            for each in view.usable - ours.usable:
                is_new_server = each.startswith("mcp:") and _software(view, each) not in alike
                if is_capability(each) or is_new_server:
                    having.setdefault(each, []).append(host)
                    up = (
                        view.usable.intersection(view.graph[each].suppliers)
                        - view.declarations.keys()
                    )
                    suppliers.setdefault(each, set()).update(up)
        order = sorted(having, key=lambda each: (not is_capability(each), -len(having[each]), each))
        return FleetGaps(
            tuple(FleetGap(i, tuple(having[i]), tuple(sorted(suppliers[i]))) for i in order)
        )


def _software(view: View, entry: str) -> str:
    """Return the package, image or host that an entry launches."""
    return view.entries[entry].declarations[0].software


def _resolve(workspace: Workspace, name: str) -> str:
    """Return the one id that `name` means on all hosts, which may each use it differently."""
    view = workspace.view(None)
    if view.names.matches(name):
        return view.resolve(name)
    with workspace.database.reading() as connection:
        ids = list(known_ids(connection).values())
    found = [each for each in ids if name.casefold() in (each, each.partition(":")[2])]
    if len(found) != 1:
        reason = f"{name!r} names {'more than one thing' if found else 'nothing on any host'}."
        raise UnknownIdError.among(reason, name, found or [*view.graph, *ids])
    return found[0]


def _views(workspace: Workspace, keys: Iterable[ViewKey]) -> Iterator[tuple[ViewKey, View]]:
    with workspace.database.reading() as connection:
        known = {each.host: each for each in stored.load_hosts(connection)}
    for key in keys:
        if key.host in known:
            yield key, OtherHostWorkspace(workspace, known[key.host], key.project).load().view
