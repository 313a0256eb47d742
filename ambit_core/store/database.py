"""Open a store, run transactions on it, and copy its rows to another store."""

import copy
import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ambit_core._base.errors import StoreError, how_to_install
from ambit_core._base.files import stamp
from ambit_core._base.locations import IN_MEMORY
from ambit_core.store import tables
from ambit_core.store.private_files import make_private_folder
from ambit_core.store.schema import RESTORE, DamagedTimeError, Schema
from ambit_core.store.table_prefix import TablePrefix

Connection = sa.Connection
"""The type of an open transaction, for modules that may not import SQLAlchemy."""


LOCK_WAIT_SECONDS = 30

_BRIEF_WAIT_SECONDS = 0.5
_CONNECT_SECONDS = 4
_ROWS_PER_COPY = 5000
_COPIED_TABLES = [
    table
    for table in tables.metadata.sorted_tables
    if table not in (tables.generation, tables.store_identity)
]
_POSTGRESQL_WRITE_LOCK = int.from_bytes(b"ambit")
# Alembic keeps the running migration in module globals, so only one thread may migrate.
_MIGRATING = threading.Lock()

_SQLITE_ADVICE = {
    sqlite3.SQLITE_CORRUPT: RESTORE,
    sqlite3.SQLITE_NOTADB: RESTORE,
    sqlite3.SQLITE_FULL: "Free some space, and try again.",
    sqlite3.SQLITE_IOERR: "If the disk is full, free some space and try again.",
    sqlite3.SQLITE_BUSY: "Another program is writing to it. Try again once it has finished.",
}


class Database:
    """A store at a path, at a SQLAlchemy URL or `IN_MEMORY`. It allows one writer at a time."""

    def __init__(
        self,
        location: str,
        on_write: Callable[[], None] = lambda: None,
        schema: Schema = tables.SCHEMA,
        *,
        engine: sa.Engine | None = None,
        is_shared: bool = False,
    ) -> None:
        """Open the store, and create or migrate its tables.

        `on_write` is called at the start of each `writing()` transaction, while the lock is held.
        `engine` and `is_shared` are those of a `StoreLocation`.
        """
        self._on_write = on_write
        self._schema = schema
        url = _url_of(location)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self._path = url.database if self._is_sqlite and url.database != IN_MEMORY else None
        self.label = describe_location(location)
        self._lock = threading.RLock()
        self._is_durable, self._refusal = True, ""
        self._lock_timeout: float = LOCK_WAIT_SECONDS
        self._is_borrowed, self._is_shared = engine is not None, is_shared
        self._elsewhere = "Check the `db` that Ambit was given." if is_shared else schema.elsewhere
        self._prefix: TablePrefix | None = None
        with self._translating_errors():
            make_engine = self._sqlite_engine if self._is_sqlite else _postgresql_engine
            self._engine = engine or make_engine(url)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise
        self._inode = self._current_inode()

    def close(self) -> None:
        if not self._is_borrowed:
            self._engine.dispose()

    def has_moved(self) -> bool:
        """Return whether the store's file was deleted, emptied or replaced after it was opened."""
        return self._current_inode() != self._inode

    def _current_inode(self) -> int | None:
        found = stamp(self._path) if self._path else None
        return found[-1] if found and found[0] else None

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """Open a read transaction, which sees one consistent state of the store."""
        return self._transaction(writes=False)

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Open a write transaction, and invalidate cached views and snapshots.

        The write lock is held from the start, so what the transaction reads stays true.
        """
        with self._transaction(writes=True) as connection:
            self._on_write()
            yield connection
            counter = tables.generation
            if not connection.execute(
                counter.update().values(writes=counter.c.writes + 1)
            ).rowcount:
                connection.execute(counter.insert().values(writes=1))

    def appending(self, *, durable: bool = True) -> AbstractContextManager[sa.Connection]:
        """Open a write transaction for rows that no cached view or snapshot depends on.

        Unless `durable` is true, it does not wait for the disk, and a power cut may lose it.
        """
        return self._transaction(writes=True, durable=durable)

    @contextmanager
    def brief_write_lock(self) -> Iterator[sa.Connection]:
        """Hold the write lock, but give up after half a second if the store is busy."""
        with self._lock:
            self._set_lock_timeout(_BRIEF_WAIT_SECONDS)
            try:
                with self._transaction(writes=True, durable=False) as connection:
                    yield connection
            finally:
                self._set_lock_timeout(LOCK_WAIT_SECONDS)

    def read_only(self, refusal: str) -> "Database":
        """Return a handle on the same store whose writes raise `StoreError(refusal)`."""
        reader = copy.copy(self)
        reader._refusal = refusal
        return reader

    def scrub(self) -> None:
        """Erase deleted rows from a SQLite file's free pages and its write-ahead log."""
        if not self._path:
            return
        with self._lock, self._translating_errors(), self._engine.connect() as connection:
            _end_implicit_transaction(connection)
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StoreError(
                    f"Another program is reading {self.label}, so the file still holds traces of "
                    "what was deleted. Try again once it has finished."
                )

    def generation(self) -> int:
        """Return a number that every `writing()` transaction changes."""
        with self.reading() as connection:
            return generation_of(connection)

    def _set_lock_timeout(self, seconds: float) -> None:
        self._lock_timeout = seconds
        if self._is_sqlite and not self._is_borrowed:
            with self.reading() as connection:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    @contextmanager
    def _transaction(self, *, writes: bool, durable: bool = True) -> Iterator[sa.Connection]:
        if writes and self._refusal:
            raise StoreError(self._refusal)
        with self._turn(writes), self._translating_errors(), self._engine.begin() as connection:
            if self._is_borrowed:  # Neither reflection nor migrations would follow such a map.
                connection.execution_options(schema_translate_map=None)
            if self._prefix:
                self._prefix.apply_to(connection)
            if self._is_sqlite:
                self._begin_on_sqlite(connection, writes, durable)
                is_autocommit = getattr(_driver(connection), "autocommit", None) is True
            else:
                is_autocommit = bool(_driver(connection).autocommit)
            with _ending_by_hand(connection) if is_autocommit else nullcontext():
                if not self._is_sqlite:
                    self._begin_on_postgresql(connection, writes, is_autocommit)
                yield connection

    @contextmanager
    def _turn(self, writes: bool) -> Iterator[None]:
        """Wait for the other threads. Writers give up, or their waits for a lock would add up."""
        if not self._lock.acquire(timeout=LOCK_WAIT_SECONDS if writes else -1):
            raise StoreError(f"Cannot use the store at {self.label}: it is busy. Try again later.")
        try:
            yield
        finally:
            self._lock.release()

    def _begin_on_sqlite(self, connection: sa.Connection, writes: bool, durable: bool) -> None:
        if self._is_borrowed:
            _end_implicit_transaction(connection)
        elif writes and durable != self._is_durable:
            connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._is_durable = durable
        # A caller's engine has a timeout of its own, which may be short.
        patience = self._lock_timeout if self._is_borrowed else 0
        _retry_while_busy(connection, "BEGIN IMMEDIATE" if writes else "BEGIN", patience)

    def _begin_on_postgresql(
        self, connection: sa.Connection, writes: bool, is_autocommit: bool
    ) -> None:
        # At any higher level, a writer would not see what was committed while it waited.
        level = "READ COMMITTED" if writes else "REPEATABLE READ"
        verb = "BEGIN" if is_autocommit else "SET TRANSACTION"
        connection.exec_driver_sql(f"{verb} ISOLATION LEVEL {level}")
        if writes:
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = {int(self._lock_timeout * 1000)}")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_POSTGRESQL_WRITE_LOCK)))

    def _sqlite_engine(self, url: sa.URL) -> sa.Engine:
        if self._path and not os.path.exists(self._path):
            make_private_folder(Path(self._path).parent)
            os.close(os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600))
        # With no isolation level the driver leaves BEGIN to us, so a failed migration rolls back.
        options = {
            "timeout": LOCK_WAIT_SECONDS,
            "isolation_level": None,
            "check_same_thread": False,
        }
        return sa.create_engine(url, connect_args=options, poolclass=sa.StaticPool)

    def _prepare(self) -> None:
        """Create or migrate the tables, unless they are current."""
        if self._is_sqlite and not (self._path or self._is_borrowed):
            with self.appending() as connection:
                self._schema.metadata.create_all(connection)
            return
        with self.reading() as connection:
            if self._is_current(connection):
                return
        if self._is_sqlite and not (self._is_borrowed or self._prefix):
            with self._translating_errors(), self._engine.connect() as connection:
                # SQLite does not wait for the lock when two processes change the mode at once.
                _retry_while_busy(connection, "PRAGMA journal_mode=WAL", LOCK_WAIT_SECONDS)
        with _MIGRATING, self.appending() as connection:
            self._on_write()
            if not self._is_current(connection):
                self._schema.bring_up_to_date(connection)

    def _is_current(self, connection: sa.Connection) -> bool:
        """Return whether the tables are current, and from now on call them by their names."""
        plain = connection.dialect = self._engine.dialect
        state = self._schema.state_of(connection, self.label, is_shared=self._is_shared)
        self._prefix = TablePrefix(plain, self._schema.metadata) if state.is_prefixed else None
        if self._prefix:
            self._prefix.apply_to(connection)
        return state.is_current

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        """Turn driver and file errors into a `StoreError` that says what to do."""
        try:
            yield
        except sa.exc.DBAPIError as error:
            reason = str(error.orig).strip().partition("\n")[0]
            raise StoreError(
                f"Cannot use the store at {self.label}: {reason}. {self._advice_for(error)}"
            ) from error
        except sa.exc.TimeoutError as error:
            raise StoreError(
                f"Cannot use the store at {self.label}: its engine has no connection to spare."
            ) from error
        except (json.JSONDecodeError, DamagedTimeError) as error:
            raise StoreError(
                f"Cannot use the store at {self.label}: a value in it is damaged. {RESTORE}"
            ) from error
        except UnicodeEncodeError as error:
            raise StoreError("Nothing was stored: some of the text is not valid UTF-8.") from error
        except (OSError, ImportError, sa.exc.ArgumentError) as error:
            raise StoreError(
                f"Cannot use the store at {self.label}: {error}. {self._elsewhere}"
            ) from error

    def _advice_for(self, error: sa.exc.DBAPIError) -> str:
        if not self._is_sqlite:
            # Switching to another store is bad advice, as it would lack the person's grants.
            where = "its URL" if self._is_shared else "the URL in AMBIT_DB"
            return f"Check the server and {where}, and try again."
        if self._is_borrowed and isinstance(self._engine.pool, sa.SingletonThreadPool):
            return "Without a StaticPool, each thread sees a different database in memory."
        code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
            return f"It and its folder must be writable, even to read it. {self._elsewhere}"
        return _SQLITE_ADVICE.get(code, self._elsewhere)


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    timeout = {} if "connect_timeout" in url.query else {"connect_timeout": _CONNECT_SECONDS}
    try:
        # The ping lets a long-lived process survive a restart of the database server.
        return sa.create_engine(url, connect_args=timeout, pool_pre_ping=True)
    except ImportError:
        raise StoreError(f"PostgreSQL needs a driver. {how_to_install('postgresql')}") from None


def generation_of(connection: sa.Connection) -> int:
    """Return the store's write counter, as this transaction sees it."""
    return connection.scalar(tables.generation.select()) or 0


def describe_location(location: str) -> str:
    """Return a store's location for display, without a URL's password and options."""
    url = _url_of(location)
    if url.get_backend_name() == "sqlite":
        return url.database or IN_MEMORY
    return url.set(query={}).render_as_string(hide_password=True)


def _url_of(location: str) -> sa.URL:
    if "://" not in location:
        return sa.URL.create("sqlite", database=location)
    try:
        url = sa.make_url(re.sub("^postgres://", "postgresql://", location))
    except (sa.exc.ArgumentError, ValueError):
        raise StoreError("The store's location is neither a path nor a database URL.") from None
    if url.get_backend_name() not in ("sqlite", "postgresql"):
        raise StoreError("The store must be SQLite or PostgreSQL.")
    if url.get_backend_name() == "sqlite" and url.query:
        raise StoreError("A SQLite store's URL takes no options.")
    return url


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.dbapi_connection


def _end_implicit_transaction(connection: sa.Connection) -> None:
    """End the transaction that a caller's SQLite engine may begin by itself, without the lock."""
    if not connection.in_transaction():
        connection.begin()
    if _driver(connection).in_transaction:
        connection.exec_driver_sql("ROLLBACK")


@contextmanager
def _ending_by_hand(connection: sa.Connection) -> Iterator[None]:
    """Commit or roll back in SQL, which a driver in autocommit mode may not do when it is told."""
    try:
        yield
        connection.exec_driver_sql("COMMIT")
    except BaseException:
        with suppress(sa.exc.SQLAlchemyError):
            connection.exec_driver_sql("ROLLBACK")
        raise


def _retry_while_busy(connection: sa.Connection, statement: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            connection.exec_driver_sql(statement)
            return
        except sa.exc.OperationalError as error:
            is_busy = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if not is_busy or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def count_rows(connection: sa.Connection) -> dict[str, int]:
    """Return the number of rows in each table that is not empty."""
    counts = {
        table.name: connection.scalar(sa.select(sa.func.count()).select_from(table)) or 0
        for table in _COPIED_TABLES
    }
    return {name: rows for name, rows in counts.items() if rows}


def replace_rows(source: sa.Connection, target: sa.Connection) -> None:
    """Replace all of `target`'s rows with those of `source`, on either engine.

    Approvals that the target has spent stay spent, so restoring an old backup revives none.
    """
    spent = [row._asdict() for row in target.execute(tables.spent_approvals.select())]
    for table in _COPIED_TABLES:
        target.execute(table.delete())
        rows = source.execute(table.select(), execution_options={"yield_per": _ROWS_PER_COPY})
        for batch in rows.partitions():
            target.execute(table.insert(), [row._asdict() for row in batch])
        if target.dialect.name == "postgresql" and table.autoincrement_column is not None:
            _resume_numbering(target, table.autoincrement_column)
    nonces = set(target.scalars(sa.select(tables.spent_approvals.c.nonce)))
    if lost := [row for row in spent if row["nonce"] not in nonces]:
        target.execute(tables.spent_approvals.insert(), lost)


def _resume_numbering(connection: sa.Connection, column: sa.Column[int]) -> None:
    """Move a PostgreSQL sequence past the numbers that were copied into its column."""
    table = connection.dialect.identifier_preparer.quote(column.table.name)
    sequence = sa.func.pg_get_serial_sequence(table, column.name)
    highest = sa.select(sa.func.coalesce(sa.func.max(column), 0)).scalar_subquery()
    connection.execute(sa.select(sa.func.setval(sequence, highest + 1, False)))
