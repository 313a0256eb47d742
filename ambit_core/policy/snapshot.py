"""Cache a project's rules in a small file, which a hook reads in place of the store.

Every write to the store removes all snapshots while it holds the write lock, and a snapshot is put
in place only under that lock, so a revoked grant cannot live on in one.

Other hosts can write to a store on a server unnoticed, so there a snapshot lasts only a minute.
Because a server can be down, a snapshot that a write outdates is set aside as the last policy,
unless a grant has changed.
"""

from __future__ import annotations

import marshal
import os
import sys
import time
import zlib

from ambit_core._base.files import remove_file, stamp, write_atomically
from ambit_core._base.named_tuple import NamedTuple
from ambit_core.policy.calls import ConfiguredServer, Conventions, ProgramRule
from ambit_core.policy.model import Budget, Grant, Policy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from ambit_core._base.files import Stamp
    from ambit_core._base.locations import Locations

_FORMAT = 2
SHARED_FOR_SECONDS = 60
"""How long a snapshot of a store on a server lasts."""
_LAST = ".last"
_last_read: tuple[bytes | None, Any, RulesSnapshot | None] = None, None, None
"""The bytes, sources and content of the last snapshot read. A proxy reads one for every call."""


class ProjectRules(NamedTuple):
    """Everything that is needed to judge a call in one project."""

    policy: Policy
    conventions: Conventions
    servers: Sequence[ConfiguredServer] = ()
    programs: Sequence[ProgramRule] = ()
    own_paths: Sequence[str] = ()
    hook_files: Sequence[str] = ()
    production: Sequence[str] = ()

    def with_server(self, unlisted: ConfiguredServer | None) -> ProjectRules:
        """Return the rules with one more server, which no config declares."""
        if unlisted is None:
            return self
        # Under the id of another server, it would get that one's grants.
        is_taken = any(each.entry == unlisted.entry for each in self.servers)
        unlisted = unlisted._replace(entry="") if is_taken else unlisted
        return self._replace(servers=[*self.servers, unlisted])


class RulesSnapshot(NamedTuple):
    """A project's rules as they stood at one moment."""

    rules: ProjectRules
    made: float
    """When the snapshot was made, in seconds since the epoch."""
    configs: Sequence[tuple[str, Stamp | None]]
    """Each path where an agent's config is or could be, with its size, times and inode, or None.

    Configs change often, so a difference does not outdate the snapshot for most calls.
    """


def is_on_a_server(locations: Locations) -> bool:
    """Return whether the store is on a database server, and not in a local file."""
    return locations.database.startswith("postgres")


def read_snapshot(locations: Locations, project: str) -> RulesSnapshot | None:
    """Return the project's snapshot, or None if it is missing, damaged or out of date."""
    path = _path(locations, project)
    if is_on_a_server(locations):
        written = stamp(path)
        if not written or not 0 <= time.time() - written[1] / 1e9 < SHARED_FOR_SECONDS:
            return None
    return _read(path, locations, project)


def last_policy(locations: Locations, project: str) -> RulesSnapshot | None:
    """Return the latest snapshot, however old, for use while a database server is down.

    A store in a local file keeps no such fallback, and gives None.
    """
    path = _path(locations, project)
    if not is_on_a_server(locations):
        return None
    return _read(path, locations, project) or _read(path + _LAST, locations, project)


def renew_last_policy(locations: Locations, project: str) -> None:
    """Reuse the outdated snapshot for another minute, so that few calls wait for a dead server."""
    path = _path(locations, project)
    try:
        if not _read(path, locations, project):
            os.replace(path + _LAST, path)
        os.utime(path)
    except OSError:
        pass


def _read(path: str, locations: Locations, project: str) -> RulesSnapshot | None:
    global _last_read
    try:
        with open(path, "rb") as file:
            checksum, data = file.read(4), file.read()
        if checksum != _checksum(data):
            return None
        known, sources, snapshot = _last_read
        if data != known:
            sources, *content = marshal.loads(data)
            snapshot = None
        made_for, store, stamps = sources
    except (OSError, ValueError, EOFError, TypeError):
        return None
    if made_for != _made_for(locations, project) or store != _store_identity(locations):
        return None
    if any(stamp(path) != was for path, was in stamps):
        return None
    if snapshot is None:
        made, configs, rules = content
        snapshot = RulesSnapshot(_rules_from(rules), made, configs)
        _last_read = data, sources, snapshot
    return snapshot


def write_snapshot(
    locations: Locations,
    project: str,
    snapshot: RulesSnapshot,
    stamps: Iterable[tuple[str, Stamp | None]],
) -> None:
    """Save a snapshot, which is valid until one of the files in `stamps` changes.

    The caller must hold the store's write lock.
    """
    sources = _made_for(locations, project), _store_identity(locations), list(stamps)
    content: Any = sources, snapshot.made, snapshot.configs, _plain_rules(snapshot.rules)
    data = marshal.dumps(content)
    os.makedirs(locations.snapshots, mode=0o700, exist_ok=True)
    write_atomically(_path(locations, project), _checksum(data) + data)


def remove_snapshots(locations: Locations) -> None:
    """Remove every snapshot or, if the store is on a server, set each aside for `last_policy`."""
    for path in _snapshot_paths(locations):
        try:
            if is_on_a_server(locations):
                os.replace(path, path.removesuffix(_LAST) + _LAST)
            else:
                os.unlink(path)
        except FileNotFoundError:
            pass


def forget_last_policies(locations: Locations) -> None:
    """Delete every snapshot, even those kept for when the server is down, after grants change."""
    for path in _snapshot_paths(locations):
        remove_file(path)


def _snapshot_paths(locations: Locations) -> list[str]:
    names = os.listdir(locations.snapshots) if os.path.isdir(locations.snapshots) else ()
    return [os.path.join(locations.snapshots, name) for name in names]


def _plain_rules(rules: ProjectRules) -> dict[str, Any]:
    """Return the rules as the built-in types that `marshal` accepts."""
    policy = rules.policy._asdict() | {
        "grants": list(map(tuple, rules.policy.grants)),
        "budgets": list(map(tuple, rules.policy.budgets)),
        "defaults": dict(rules.policy.defaults),
        "owners": dict(rules.policy.owners),
        "failing": frozenset(rules.policy.failing),
    }
    return rules._asdict() | {
        "policy": policy,
        "conventions": tuple(rules.conventions),
        "servers": list(map(tuple, rules.servers)),
        "programs": list(map(tuple, rules.programs)),
    }


def _rules_from(plain: dict[str, Any]) -> ProjectRules:
    policy = Policy(**plain["policy"])
    return ProjectRules(**plain)._replace(
        policy=policy._replace(
            grants=list(map(Grant._make, policy.grants)),
            budgets=list(map(Budget._make, policy.budgets)),
        ),
        conventions=Conventions._make(plain["conventions"]),
        servers=list(map(ConfiguredServer._make, plain["servers"])),
        programs=list(map(ProgramRule._make, plain["programs"])),
    )


def _made_for(locations: Locations, project: str) -> str:
    """Return what must match for a snapshot to be used: its format, Python's version and paths."""
    records = (ProjectRules, Policy, Grant, Budget, Conventions, ConfiguredServer, ProgramRule)
    shape = [record._fields for record in records]
    paths = _checksum(ascii(locations).encode())
    return ascii((_FORMAT, sys.version_info[:2], shape, project, paths))


def _store_identity(locations: Locations) -> int | None:
    """Return the inode of the store's file, or None if the file is missing or empty."""
    found = stamp(locations.database)
    return found[-1] if found and found[0] else None


def _path(locations: Locations, project: str) -> str:
    name = _checksum(ascii((project, locations.database)).encode()).hex()
    return os.path.join(locations.snapshots, name)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)
