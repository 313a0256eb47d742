"""Read and verify the audit trail, and rotate the key that seals it and signs approvals.

An embedded gate uses this module with no workspace, so it must not import one at run time.
"""

import getpass
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.locations import EMBEDDED_HOST, IN_MEMORY
from ambit_core._base.redaction import redact, storable
from ambit_core._base.signing import Keyring
from ambit_core.store import audit
from ambit_core.store.database import Database
from ambit_core.store.private_files import add_key
from ambit_core.store.proposals import load_proposals

if TYPE_CHECKING:
    from ambit_core.workspace.state import Workspace

_MAX_ROWS = 2**31


@attrs.frozen
class AuditRecord:
    """One record of the audit trail."""

    number: int
    """The record's position in the trail, counting from 1."""
    at: datetime
    kind: str
    """One of proposal, approval, grant, budget, trust, check, run, switch, connect and key."""
    subject: str
    """What the record is about, such as a proposal's id or a grant's subject."""
    actor: str
    """Who acted, or an empty string if that was not recorded."""
    summary: str


@attrs.frozen
class AuditPage:
    """One page of the audit records that match a query."""

    records: tuple[AuditRecord, ...]
    """The records on this page, newest first."""
    total: int
    """How many records match, on all pages together."""


@attrs.frozen
class AuditCheck:
    """The outcome of verifying the audit trail."""

    ok: bool
    """Whether the trail is intact. It is false if all of the store's records are `unverified`."""
    records: int
    """How many records the trail holds."""
    faults: tuple[str, ...]
    """A sentence for each sign that a record was edited or removed."""
    unverified: int = 0
    """How many more records an embedded gate wrote, which only that gate's key can verify."""


@attrs.frozen
class KeyRotation:
    """The outcome of replacing the key that signs approvals."""

    voided: tuple[str, ...]
    """The ids of the approved proposals that must now be approved again."""


def current_person(workspace: "Workspace", by: str | None) -> str:
    """Return the name under which a person's decision is recorded.

    That is `by`, or else the only person in the user's own ambit.toml, or else the login name.
    """
    files = [file for file in workspace.load().builder.declared if file.scope == "user"]
    people = [name for file in files for name in file.tables.people]
    return storable(by or (people[0] if len(people) == 1 else _login_name()))


def search_audit(workspace: "Workspace", query: str, limit: int, offset: int) -> AuditPage:
    """Search this host's trail or, in a store where it has none, that of the embedded gates."""
    database, host = workspace.database, workspace.host
    has_own = workspace.is_other_host or _length(database, host)
    return search_trail(database, host if has_own else EMBEDDED_HOST, query, limit, offset)


def search_trail(database: Database, host: str, query: str, limit: int, offset: int) -> AuditPage:
    """Return a page of a host's records that hold every word of `query`, newest first."""
    limit, offset = (min(max(number, 0), _MAX_ROWS) for number in (limit, offset))
    with database.reading() as connection:
        entries, total = audit.search(connection, host, query.split(), limit, offset)
    # An earlier release may have stored a secret.
    records = (
        AuditRecord(e.position, e.at, e.kind, e.subject, e.actor, redact(e.summary, keep_ids=True))
        for e in entries
    )
    return AuditPage(tuple(records), total)


def verify_audit(workspace: "Workspace", gate_keys: Sequence[bytes] = ()) -> AuditCheck:
    """Verify this host's audit trail or, given their keys, that of the store's embedded gates."""
    database = workspace.database
    if gate_keys:
        check = verify_trail(database, EMBEDDED_HOST, Keyring(gate_keys))
        if check.ok and not check.records:
            raise AmbitError(f"The store at {database.label} has no trail of an embedded gate.")
        return check
    check = verify_trail(database, workspace.host, workspace.keyring)
    unverified = 0 if workspace.host == EMBEDDED_HOST else _length(database, EMBEDDED_HOST)
    is_vacuous = unverified and not check.records
    return attrs.evolve(check, ok=check.ok and not is_vacuous, unverified=unverified)


def verify_trail(database: Database, host: str, keys: Keyring) -> AuditCheck:
    """Check that no record of a host's audit trail was edited or removed."""
    with database.reading() as connection:
        faults = tuple(audit.find_faults(connection, host, keys))
        _, total = audit.search(connection, host, [], 0)
    return AuditCheck(not faults, total, faults)


def _length(database: Database, host: str) -> int:
    return search_trail(database, host, "", 0, 0).total


def rotate_key(workspace: "Workspace", consent: Callable[[list[str]], None] | None) -> KeyRotation:
    """Add a new signing key after consent. The old keys still verify the audit trail."""
    if workspace.locations.database == IN_MEMORY:
        raise AmbitError("A store in memory has no key to rotate.")
    if consent:
        consent(["replace the key that signs approvals; those that are waiting become void"])
    host, _ = workspace.host, workspace.key  # This makes the first key, if there is none yet.
    with workspace.database.writing() as connection:
        add_key(Path(workspace.locations.key))
        workspace.audit(connection, "key", "key", "rotated")
        waiting = load_proposals(connection, host, state=["approved"])
    return KeyRotation(tuple(each.id for each in waiting))


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unnamed"
