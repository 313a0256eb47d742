"""The store's tables. A change here needs a migration, and a test checks that the two agree."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import sqlalchemy as sa

from ambit_core.store.private_files import WITHOUT_STORE
from ambit_core.store.schema import DamagedTimeError, Schema

metadata = sa.MetaData(naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s"})

SCHEMA = Schema(
    metadata,
    revision="0013",
    version_table="ambit_version",
    migrations=Path(__file__).parent / "migrations",
    elsewhere=f"Point AMBIT_DB at a new file or an empty database. {WITHOUT_STORE}",
)


USER_SCOPE = ""
"""The project name under which rows that belong to no project are stored."""


class ViewKey(NamedTuple):
    """The host and the project whose rows a query is about."""

    host: str
    project: str

    @property
    def user_scope(self) -> "ViewKey":
        """The key of the same host's rows that belong to no project."""
        return self._replace(project=USER_SCOPE)

    def rows_of(self, table: sa.Table) -> sa.ColumnElement[bool]:
        """Return a condition that selects exactly this host's and project's rows."""
        return (table.c.host == self.host) & (table.c.project == self.project)

    def sees(self, table: sa.Table) -> sa.ColumnElement[bool]:
        """Return a condition that selects this project's rows and those of user scope."""
        return (table.c.host == self.host) & table.c.project.in_((USER_SCOPE, self.project))


def columns_for(table: sa.Table, record: type[attrs.AttrsInstance]) -> list[sa.Column[Any]]:
    """Return the columns of `table` that have the names of `record`'s fields, in their order."""
    return [table.c[name] for name in attrs.fields_dict(record)]


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A time stored in UTC. SQLite has no time zones, so neither engine stores one."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, _: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, _: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)

    def result_processor(self, dialect: sa.Dialect, coltype: Any) -> Callable[[Any], Any]:
        parse = super().result_processor(dialect, coltype)
        assert parse

        def parse_or_report_damage(value: Any) -> Any:
            try:
                return parse(value)
            except (ValueError, TypeError) as error:
                raise DamagedTimeError from error

        return parse_or_report_damage


def _view_key_columns() -> tuple[sa.Column[str], sa.Column[str]]:
    """Return the primary key columns that hold a `ViewKey`."""
    return (
        sa.Column("host", sa.Text, primary_key=True),
        sa.Column("project", sa.Text, primary_key=True),
    )


# All hosts share this table and no row is ever deleted, so an id never changes its meaning.
identities = sa.Table(
    "identities",
    metadata,
    sa.Column("identity", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True, index=True),
)

hosts = sa.Table(
    "hosts",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("scanned_at", UtcDateTime, nullable=False),
    sa.Column("home", sa.Text, nullable=False),
    sa.Column("key_id", sa.Text, nullable=False),
    sa.Column("declared", sa.JSON, nullable=False),
)

scans = sa.Table(
    "scans",
    metadata,
    *_view_key_columns(),
    sa.Column("changed_at", UtcDateTime, nullable=False),
    sa.Column("runtimes", sa.JSON, nullable=False),
    sa.Column("problems", sa.JSON, nullable=False),
)

declarations = sa.Table(
    "declarations",
    metadata,
    *_view_key_columns(),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("runtime", sa.Text),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("identity", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("enabled", sa.Boolean, nullable=False),
    sa.Column("transport", sa.Text),
    sa.Column("software", sa.Text, nullable=False),
    sa.Column("hosts", sa.JSON, nullable=False),
    sa.Column("schemes", sa.JSON, nullable=False),
    sa.Column("local", sa.Boolean, nullable=False),
    sa.Column("provider", sa.Text),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("from_repository", sa.Boolean, nullable=False),
    sa.Column("stale", sa.Boolean, nullable=False),
)

credential_uses = sa.Table(
    "credential_uses",
    metadata,
    *_view_key_columns(),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("declaration", sa.Integer, nullable=False),
    sa.Column("identity", sa.Text, nullable=False),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("is_reference", sa.Boolean, nullable=False),
)


def _log_table(name: str, *columns: sa.schema.SchemaItem) -> sa.Table:
    """Define an append-only table. Rows are ordered by `number`, as clocks can tie and jump."""
    return sa.Table(
        name,
        metadata,
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("at", UtcDateTime, nullable=False),
        *columns,
        sa.Index(None, "host", "project"),
    )


# This table's single row counts writes, so that a long-lived process can tell its cache is stale.
generation = sa.Table("generation", metadata, sa.Column("writes", sa.BigInteger, nullable=False))

# This table's single row is a random id, which tells the store from a new one in its place.
store_identity = sa.Table("store_identity", metadata, sa.Column("id", sa.Text, nullable=False))

# A row says that a name in a config has stopped launching `entry`, so that a forbid can follow it.
server_changes = sa.Table(
    "server_changes",
    metadata,
    *_view_key_columns(),
    sa.Column("runtime", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("entry", sa.Text, primary_key=True),
    sa.Column("successor", sa.Text, primary_key=True),
    sa.Column("software", sa.Text, nullable=False),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Column("last_grant", sa.Integer, nullable=False),
)

# The recent results of each check are kept here, so that no command reads all of `check_runs`.
standings = sa.Table(
    "standings",
    metadata,
    *_view_key_columns(),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("variables", sa.JSON, nullable=False),
    sa.Column("passes", sa.JSON, nullable=False),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("fix", sa.Text, nullable=False),
    sa.Column("flaws", sa.JSON),
    sa.Column("passed_parts", sa.JSON),
    # Whether each address of `verify --notify` takes the check to pass, by a hash of the address.
    sa.Column("notified", sa.JSON),
    sa.Column("passed_at", UtcDateTime),
    sa.Column("cause", sa.Text),
    sa.Column("call", sa.Text),
    sa.Column("listed_at", UtcDateTime),
)

trusted = sa.Table(
    "trusted",
    metadata,
    *_view_key_columns(),
    sa.Column("fingerprint", sa.Text, primary_key=True),
    sa.Column("at", UtcDateTime, nullable=False),
)

check_runs = _log_table(
    "check_runs",
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("cause", sa.Text),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("took_down", sa.JSON, nullable=False),
    sa.Column("depth", sa.Text),
)

# A row is added when a server's list of tools changes, not each time it is probed.
tool_lists = _log_table(
    "tool_lists",
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("identity", sa.Text, nullable=False),
    sa.Column("names", sa.JSON, nullable=False),
    sa.Column("tools", sa.JSON, nullable=False),
    sa.Column("extras", sa.JSON),
    sa.Column("accepted_at", UtcDateTime),
)

moves = _log_table(
    "moves",
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("because", sa.JSON, nullable=False),
)

# A revoked grant keeps its row, so that its number is never reused.
grants = _log_table(
    "grants",
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("mode", sa.Text, nullable=False),
    sa.Column("scope", sa.Text),
    sa.Column("actor", sa.Text),
    sa.Column("expires", UtcDateTime),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("revoked_at", UtcDateTime),
    # A grant may be for a host other than the one that gave it, or for all hosts ("*").
    sa.Column("for_host", sa.Text),
)

# Amounts are whole millionths, which both engines add exactly. An empty `scope` means no scope.
budgets = sa.Table(
    "budgets",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("millionths", sa.BigInteger, nullable=False),
    sa.Column("period", sa.Text, nullable=False),
)

# A spend has one row for each budget that it counted against.
spends = _log_table(
    "spends",
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("scope", sa.Text, nullable=False),
    sa.Column("millionths", sa.BigInteger, nullable=False),
    sa.Index(None, "host", "subject", "scope", "at"),
)

proposals = _log_table(
    "proposals",
    sa.Column("id", sa.Text, nullable=False, unique=True, index=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("topic", sa.Text, nullable=False, index=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("content", sa.JSON, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("decided_by", sa.Text),
    sa.Column("decided_at", UtcDateTime),
    sa.Column("note", sa.Text, nullable=False),
    sa.Column("approval", sa.JSON(none_as_null=True)),
    sa.Column("undo", sa.JSON(none_as_null=True)),
    sa.Column("job", sa.JSON(none_as_null=True)),
)

# Spent approvals have their own table, so that restoring a proposal's row cannot revive one.
spent_approvals = sa.Table(
    "spent_approvals",
    metadata,
    sa.Column("nonce", sa.Text, primary_key=True),
    sa.Column("host", sa.Text, nullable=False),
)

# Each host has its own hash chain, in which a seal covers its record and the previous seal.
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("seal", sa.Text, nullable=False),
)

# The end of each audit chain is sealed too, or cutting records off its end would go unnoticed.
audit_heads = sa.Table(
    "audit_heads",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("length", sa.Integer, nullable=False),
    sa.Column("last", sa.Text, nullable=False),
    sa.Column("seal", sa.Text, nullable=False),
)

deficits = _log_table(
    "deficits",
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("runtime", sa.Text, nullable=False),
)

# Each row says how to undo one thing that `connect` wrote.
connections = _log_table(
    "connections",
    sa.Column("runtime", sa.Text, nullable=False),
    sa.Column("part", sa.Text, nullable=False),
    sa.Column("undo", sa.JSON, nullable=False),
)

tool_calls = sa.Table(
    "tool_calls",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("runtime", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("at", UtcDateTime, nullable=False),
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("project", sa.Text, nullable=False),
    sa.Column("tool", sa.Text, nullable=False),
    sa.Column("server", sa.Text),
    sa.Column("entry", sa.Text),
    sa.Column("acts", sa.JSON, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("asked", sa.Boolean),
    sa.Column("failure", sa.Text),
    sa.Column("missing", sa.Text),
    sa.Column("milliseconds", sa.BigInteger),
    sa.Column("waited_milliseconds", sa.BigInteger),
    # These times, in seconds since 1970, match a hook event that has no id to its call.
    sa.Column("began", sa.Double),
    sa.Column("prompted", sa.Double),
    sa.Column("ended", sa.Double),
    sa.Column("reported", sa.Double),
    sa.Column("program", sa.Text),
    sa.Index(None, "host", "at"),
    sa.Index(None, "host", "runtime", "conversation"),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("runtime", sa.Text, primary_key=True),
    sa.Column("conversation", sa.Text, primary_key=True),
    sa.Column("project", sa.Text, nullable=False),
    sa.Column("started", UtcDateTime, nullable=False),
    sa.Column("ended", UtcDateTime, nullable=False),
    sa.Column("end_reason", sa.Text),
    sa.Column("interruptions", sa.Integer, nullable=False),
    # The time of each interruption is kept, so that reading a log again counts none twice.
    sa.Column("stops", sa.JSON),
    sa.Index(None, "host", "ended"),
)

worktrees = sa.Table(
    "worktrees",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("folder", sa.Text, primary_key=True),
    sa.Column("project", sa.Text, nullable=False),
)

log_cursors = sa.Table(
    "log_cursors",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("purpose", sa.Text, primary_key=True),
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("offset", sa.BigInteger, nullable=False),
    sa.Column("mark", sa.Text, nullable=False),
    sa.Column("state", sa.JSON, nullable=False),
)

forgettings = sa.Table(
    "forgettings",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("before", UtcDateTime, nullable=False),
)

origins = sa.Table(
    "origins",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("runtime", sa.Text, nullable=False),
    sa.Column("conversation", sa.Text, nullable=False),
    sa.Column("project", sa.Text, nullable=False),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("provider", sa.Text, nullable=False),
    sa.Column("fast", sa.Boolean, nullable=False),
)

# There are very many responses, so rows hold numbers and are stored in the order they are summed.
responses = sa.Table(
    "responses",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("quarter_hour", sa.BigInteger, primary_key=True),
    sa.Column("origin", sa.BigInteger, primary_key=True),
    sa.Column("key", sa.BigInteger, primary_key=True),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("input", sa.BigInteger, nullable=False),
    sa.Column("output", sa.BigInteger, nullable=False),
    sa.Column("cache_read", sa.BigInteger, nullable=False),
    sa.Column("cache_write", sa.BigInteger, nullable=False),
    sa.Column("hour_cache_write", sa.BigInteger, nullable=False),
    sa.Index(None, "host", "key", unique=True),
    sqlite_with_rowid=False,
)

# Each used model's price is cached here, so that most commands need not load the price list.
prices = sa.Table(
    "prices",
    metadata,
    sa.Column("host", sa.Text, primary_key=True),
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("provider", sa.Text, primary_key=True),
    sa.Column("fast", sa.Boolean, primary_key=True),
    sa.Column("edition", sa.Text, nullable=False),
    sa.Column("basis", sa.Text, nullable=False),
    sa.Column("seller", sa.Text, nullable=False),
    sa.Column("tariffs", sa.JSON, nullable=False),
)
