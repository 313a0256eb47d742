"""Check a database's schema version, and create or migrate its tables if Ambit owns it."""

import re
from pathlib import Path

import attrs
import sqlalchemy as sa

from ambit_core._base.errors import StoreError
from ambit_core.store.table_prefix import PREFIX

RESTORE = "If it is Ambit's, restore it from a backup, or move it away to start afresh."

_SCRIPTS = Path(__file__).parent / "migrations"


class DamagedTimeError(ValueError):
    """A time column holds a value that is not a time."""


@attrs.frozen
class SchemaState:
    """What was found in a database on opening it."""

    is_current: bool
    """Whether it has Ambit's tables, at the newest revision."""
    is_prefixed: bool
    """Whether the names of Ambit's tables have the prefix, or will when they are made."""


@attrs.frozen
class Schema:
    """The tables and migrations of one kind of database."""

    metadata: sa.MetaData
    revision: str
    """The newest migration. Comparing with it spares most commands the slow import of Alembic."""
    version_table: str
    """The table that holds the revision.

    It is not Alembic's default, so that another program's database is never mistaken for Ambit's.
    """
    migrations: Path
    elsewhere: str
    """A sentence for error messages that tells the user how to choose another database."""

    def state_of(self, connection: sa.Connection, label: str, *, is_shared: bool) -> SchemaState:
        """Return what the database holds. Only a shared one may hold other tables and no store.

        Raises:
            StoreError: Another program or a newer Ambit made it, or its version is damaged.
        """
        inspector = sa.inspect(connection)
        names = inspector.get_table_names() or inspector.get_view_names()
        if self.version_table not in names:
            if is_shared or not names:
                return SchemaState(is_current=False, is_prefixed=is_shared)
            raise StoreError(
                f"{label} is not a database that Ambit made, so it is left alone. {self.elsewhere}"
            )
        versions = sa.Table(self.version_table, sa.MetaData(), sa.Column("version_num"))
        revision = connection.scalar(versions.select())
        if not (isinstance(revision, str) and re.fullmatch("[0-9]{4}", revision)):
            raise StoreError(f"Cannot use the store at {label}: its version is damaged. {RESTORE}")
        if str(revision) > self.revision:
            raise StoreError(f"{label} was written by a newer Ambit. Upgrade Ambit to open it.")
        prefixed = sum(PREFIX + name in names for name in self.metadata.tables)
        # Most of the tables decide, as a program may have one that is called `ambit_runs`.
        return SchemaState(revision == self.revision, 2 * prefixed > len(self.metadata.tables))

    def bring_up_to_date(self, connection: sa.Connection) -> None:
        """Migrate an existing database, or create a new one's tables without importing Alembic."""
        if sa.inspect(connection).has_table(self.version_table):
            self.migrate(connection)
            return
        self.metadata.create_all(connection, checkfirst=False)
        number = sa.Column("version_num", sa.String(32), primary_key=True)
        versions = sa.Table(self.version_table, sa.MetaData(), number)
        versions.create(connection)
        connection.execute(versions.insert().values(version_num=self.revision))

    def migrate(self, connection: sa.Connection, revision: str = "head") -> None:
        """Run Alembic's migrations up to `revision`, inside the connection's transaction."""
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection, "version_table": self.version_table})
        config.set_main_option("path_separator", "newline")
        folders = {"script_location": _SCRIPTS, "version_locations": self.migrations / "versions"}
        for option, folder in folders.items():
            config.set_main_option(option, str(folder).replace("%", "%%"))
        command.upgrade(config, revision)
