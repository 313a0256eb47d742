"""The workspace, which owns the store and caches the current state of a machine's setup.

Every call of the SDK gets its files, its database and its keys from here. The store and the
modules that scan a setup load on first use, so that a command pays only for what it needs.
"""

from __future__ import annotations

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import attrs

from ambit_core import store
from ambit_core._base.errors import AmbitError, ConfigError
from ambit_core._base.files import Stamp, StrPath, stamp
from ambit_core._base.inventory import Inventory, StoredInventories
from ambit_core._base.locations import IN_MEMORY, locate, project_config
from ambit_core._base.redaction import storable
from ambit_core._base.signing import Keyring
from ambit_core._base.worktrees import RelatedProject, Surroundings, surroundings_of
from ambit_core.graph.ambit_toml import AmbitToml, from_legacy_blocks, load_ambit_toml
from ambit_core.graph.tree import Tree
from ambit_core.graph.tree_file import load_tree
from ambit_core.policy.snapshot import remove_snapshots
from ambit_core.policy.statusline_cache import update_counts
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.machine import Machine
from ambit_core.store.location import StoreLocation
from ambit_core.store.private_files import load_host, load_keys

if TYPE_CHECKING:
    from ambit_core.context.store import GuidelineStore
    from ambit_core.workspace.scan import MachineScan
    from ambit_core.workspace.views.view import View, ViewBuilder

_T = TypeVar("_T")

_LOG = logging.getLogger("ambit")
_LOG.addHandler(logging.NullHandler())

# A passed check expires with time, so even an unchanged setup is evaluated again this often.
_REEVALUATE_AFTER = timedelta(minutes=1)

LOST_GRANTS = "lost"
"""The word that `ambit authority revoke` takes to give up the grants of a store that has gone."""
HOW_TO_RECOVER = (
    "A person can restore a backup with `ambit import --replace FILE`, or start afresh with "
    f"`ambit authority revoke {LOST_GRANTS}` and give their grants again."
)


@attrs.frozen
class FileLocations:
    """The places where Ambit keeps and looks for its own files."""

    db: str
    """The path or URL of the store, without any password."""
    key: str
    """The path of the key that signs approvals and hashes secrets."""
    config: str
    """The path of the person's own ambit.toml."""
    project: str
    """The root folder of the current project."""
    project_config: str
    """The path of the project's ambit.toml."""
    tree: str | None
    """The path of the custom tree file, or None if no such file is in use."""


@attrs.frozen(eq=False, repr=False)
class WorkspaceState:
    """The setup as it was last read, with all that is needed to tell when it is out of date."""

    files: Files
    scan: MachineScan
    builder: ViewBuilder
    view: View
    key: store.tables.ViewKey
    """The host and folder under which the store keeps this scan's inventory."""
    earlier: StoredInventories
    """The inventories that the store held before this scan."""
    generation: int
    """The store's write counter at the time that it was read."""
    surroundings: Surroundings
    loss: str | None = None
    """A sentence that says that the store has been lost, or None if it has not."""


class Workspace:
    """One machine's files and its store, kept in step.

    Nothing is opened or created until it is needed, and a store in memory needs no files at all.

    Args:
        machine: The machine whose configs are read.
        database: The store's location, in place of the default.
        tree: A custom tree or its file, in place of the default.
        is_sample: Whether the setup is made up, so that nothing in it may be run or changed.
        recover: A function that cleans up after a killed command and returns messages for the
            person.
    """

    is_other_host = False
    """Whether this workspace shows another host's stored setup, and not this machine's."""

    def __init__(
        self,
        machine: Machine,
        database: StoreLocation | str | None = None,
        tree: Tree | StrPath | None = None,
        *,
        is_sample: bool = False,
        recover: Callable[[Workspace], list[str]] | None = None,
    ) -> None:
        self._store = (
            database if isinstance(database, StoreLocation) else StoreLocation(database or "")
        )
        given = {
            "AMBIT_DB": self._store.text,
            "AMBIT_TREE": None if isinstance(tree, Tree) else tree,
        }
        variables = {name: os.fspath(value) for name, value in given.items() if value}
        self.machine = machine
        self.locations = locate(str(machine.home), {**machine.overrides, **variables})
        self.is_sample = is_sample
        self._given_tree = tree if isinstance(tree, Tree) else None
        self._in_memory = self.locations.database == IN_MEMORY
        self.broken_files: dict[str, ConfigError] = {}
        """The error of each ambit.toml that is being ignored, by its path."""
        self._stamps_when_broken: dict[str, Stamp | None] = {}
        self._recover = recover
        self._has_written = False
        self._state: WorkspaceState | None = None
        self._lock = threading.RLock()

    def close(self) -> None:
        """Update the status line, and close whichever stores have been opened."""
        with self._lock:
            if "database" in self.__dict__:
                self.update_statusline()
                self.__dict__.pop("database").close()
            if "guidelines" in self.__dict__:
                self.guidelines.close()
            self._state = None

    @cached_property
    def guidelines(self) -> GuidelineStore:
        """Return the project's guideline store."""
        # The import is deferred because most commands never use guidelines.
        from ambit_core.context.store import GuidelineStore, InMemoryGuidelineStore

        store_type = InMemoryGuidelineStore if self.is_sample else GuidelineStore
        return store_type(self.machine.project_folders[0])

    @cached_property
    def database(self) -> store.database.Database:
        """Return the store, opening it on first use."""
        if self._in_memory:
            return store.database.Database(IN_MEMORY)
        database = store.database.Database(
            self.locations.database,
            self._on_write,
            engine=self._store.engine,
            is_shared=self._store.is_shared,
        )
        self._has_written = False  # Making the tables changes nothing that the status line shows.
        return database

    @cached_property
    def key(self) -> bytes:
        """Return the key that hashes secrets, which stays the same when the signing key rotates."""
        # Hashes that are never stored need no secret key, and a fixed one keeps ids repeatable.
        return bytes(32) if self._in_memory else load_keys(Path(self.locations.key))[0]

    @cached_property
    def host(self) -> str:
        """Return the name that this machine's rows have in the store."""
        if self._in_memory:
            return "localhost"
        return self.locations.host or load_host(Path(self.locations.host_file))

    @property
    def project(self) -> store.tables.ViewKey:
        """Return the key of the current project's rows in the store."""
        return store.tables.ViewKey(self.host, storable(str(self.machine.project_folders[0])))

    @property
    def is_ledger_off(self) -> bool:
        """Whether nothing may be recorded: by `AMBIT_NO_LEDGER`, or as this is another host."""
        return self.is_other_host or self.machine.env.get("AMBIT_NO_LEDGER") == "1"

    @property
    def keyring(self) -> Keyring:
        """Return the current and the retired signing keys."""
        # The file is read every time, so that a long-running process notices a key rotation.
        *retired, current = [self.key] if self._in_memory else load_keys(Path(self.locations.key))
        return Keyring([current], retired)

    def audit(
        self,
        connection: store.database.Connection,
        kind: str,
        subject: str,
        summary: str,
        actor: str = "",
    ) -> None:
        """Add a record to the audit trail, inside the caller's write transaction."""
        store.audit.append(connection, self.host, self.keyring, kind, subject, summary, actor)

    def view(self, runtime: str | None, state: WorkspaceState | None = None) -> View:
        """Return the view of the whole setup or of one runtime, and log its caveats as warnings."""
        state = state or self.load()
        view = state.view if runtime is None else state.view.narrowed(runtime)
        if state.loss:
            _LOG.warning("%s %s", state.loss, HOW_TO_RECOVER)
        for caveat in view.caveats():
            _LOG.warning(caveat)
        return view

    def where(self) -> FileLocations:
        """Return the locations of Ambit's own files."""
        project = str(self.machine.project_folders[0])
        places = self.locations
        return FileLocations(
            store.database.describe_location(places.database),
            places.key,
            places.config,
            project,
            project_config(project),
            None if self._given_tree else places.tree,
        )

    def load(self, *, force: bool = False) -> WorkspaceState:
        """Return the current state, rescanning only if a config has changed or `force` is set."""
        with self._lock:
            previous = self._state
            self._drop_what_is_stale()
            if force or self._state is None or self._state.files.changed():
                self._state = self._read()
            elif self._is_outdated(self._state):
                self._state = self._reevaluate(self._state)
            if self._state.builder.context.records.has_unfinished_job and self._recover:
                for message in self._recover(self):
                    _LOG.warning(message)
                    self._state = self._read()
            if self._state is not previous and not self._in_memory:
                self._write_statusline_cache(self._state.view)
            return self._state

    def _drop_what_is_stale(self) -> None:
        """Let go of a store whose file has gone, and of errors that an edit may have mended."""
        if "database" in self.__dict__ and self.database.has_moved():
            self.__dict__.pop("database").close()
            self._state = None
        if self.broken_files:
            is_edited = any(stamp(path) != was for path, was in self._stamps_when_broken.items())
            if is_edited or (self._state and self._state.files.changed()):
                self.forget_broken_files()

    def accept_store(self, reason: str | None = None) -> None:
        """Take the store as it is for the person's own, though it may lack what it once held.

        The caller must have a person's consent. A `reason` is added to the audit trail.
        """
        with self.database.writing() as connection:
            if reason:
                self.audit(connection, "grant", LOST_GRANTS, reason)
            if witness := self._witness():
                witness.forget()

    def _witness(self) -> store.witness.Witness | None:
        if self.database.label == IN_MEMORY:
            return None
        folder = Path(self.locations.data)
        is_default = Path(self.locations.database) == folder / "ambit.db"
        return store.witness.Witness(self.database, folder / "stores", self.key, is_default)

    def store_loss(self) -> str | None:
        """Return a sentence that says that the store has been lost, or None if it has not."""
        witness = self._witness()
        if not (witness and witness.is_store_lost()):
            return None
        return (
            f"The store at {self.database.label} was deleted, emptied or replaced, so the grants "
            "and forbids that it held are gone."
        )

    def update_statusline(self) -> None:
        """Bring the status line's cached counts up to date, if anything has been written."""
        if self._has_written:
            self._has_written = False
            with suppress(AmbitError):  # A stale status line must not fail the command.
                self.load()

    def _write_statusline_cache(self, view: View) -> None:
        from ambit_core.workspace.views.evidence import statusline_counts

        drafts = sum(state == "draft" for _, state, _ in view.context.records.waiting)
        counts = statusline_counts(view.checks.values(), view.context.project)
        with suppress(OSError):
            update_counts(self.locations, drafts, counts)

    def _on_write(self) -> None:
        remove_snapshots(self.locations)
        self._has_written = True

    def ignoring_broken_files(self, work: Callable[[], _T]) -> _T:
        """Call `work`, and retry without each ambit.toml that makes it fail.

        The files stay ignored, and listed in `broken_files`, until a config or one of them changes,
        or `forget_broken_files` is called.
        """
        while True:
            # The stamps are taken first, so that a repair during the work is noticed.
            stamps = {path: stamp(path) for path in self.declaration_files()}
            try:
                return work()
            except ConfigError as error:
                if error.path in self.broken_files or error.path not in stamps:
                    raise
                self.broken_files[error.path] = error
                self._stamps_when_broken[error.path] = stamps[error.path]
                self._state = None

    def forget_broken_files(self) -> None:
        """Stop ignoring broken ambit.toml files, so that the next load reports them again."""
        if self.broken_files:
            self.broken_files, self._stamps_when_broken, self._state = {}, {}, None

    def _is_outdated(self, state: WorkspaceState) -> bool:
        is_old = abs(datetime.now(UTC) - state.builder.context.now) > _REEVALUATE_AFTER
        return is_old or state.generation != self.database.generation()

    def _reevaluate(self, state: WorkspaceState) -> WorkspaceState:
        """Rebuild the view from the same scan, with the evidence that the store holds now."""

        generation = self.database.generation()
        with self.database.reading() as connection:
            records = store.checks.load_records(connection, self.project)
        builder = state.builder.with_records(records, datetime.now(UTC))
        view = builder.build(state.view.inventory)
        loss = self.store_loss()
        return attrs.evolve(state, builder=builder, view=view, generation=generation, loss=loss)

    def _read(self) -> WorkspaceState:
        """Scan the machine, store the inventory if it has changed, and build the view."""
        from ambit_core.workspace.host_records import record_host
        from ambit_core.workspace.recording import record_inventories, replaced_literals
        from ambit_core.workspace.scan import UnstartableServers, scan_machine
        from ambit_core.workspace.views.evidence import CheckContext
        from ambit_core.workspace.views.view import ViewBuilder

        files = self._state.files.for_machine(self.machine) if self._state else Files(self.machine)
        if self.locations.tree:
            files.exists(Path(self.locations.tree))  # This makes `files` watch it for edits.
        tree = self._given_tree or load_tree(self.locations.tree)
        scan = scan_machine(files, self.key)
        surroundings = self.surroundings()
        for path in surroundings.git_files:
            files.exists(Path(path))
        declared = self._declared(files, scan, surroundings)
        key = store.tables.ViewKey(self.host, storable(self._project_of(files, scan)))
        generation, loss = self.database.generation(), self.store_loss()
        with self.database.reading() as connection:
            earlier = store.inventories.load_earlier(connection, key)
            records = store.checks.load_records(connection, self.project)
        filters = {subject: server.tools for subject, server in scan.servers.items()}
        context = CheckContext(
            records, self.project.project, self.key, self.machine.env, datetime.now(UTC), filters
        )
        builder = ViewBuilder(
            tree,
            declared,
            scan.warnings,
            context,
            scan.dropped,
            scan.variable_values,
            UnstartableServers(files, scan.servers),
        )
        if earlier.project and earlier.project == scan.inventory.keeping_unreadable(earlier):
            inventory = earlier.project
        else:
            user_scope = self._inventory_in(files)
            with self.database.writing() as connection:
                inventory = record_inventories(connection, key, builder, user_scope, scan.inventory)
                for old, new in replaced_literals(earlier, inventory).items():
                    self.audit(connection, "credential", old, f"replaced in a config by {new}")
        state = WorkspaceState(
            files,
            scan,
            builder,
            builder.build(inventory),
            key,
            earlier,
            generation,
            surroundings,
            loss,
        )
        record_host(self.database, self.host, str(self.machine.home), builder)
        return state

    def surroundings(self) -> Surroundings:
        """Return the folders whose rules bear on the project, as they are on disk now."""
        return surroundings_of(str(self.machine.project_folders[0]), str(self.machine.home))

    def declaration_files(self) -> list[str]:
        """List the possible ambit.toml paths: the person's, the project's, then related ones."""
        return [self.locations.config, *_project_files(self.surroundings())]

    def _declared(self, files: Files, scan: MachineScan, around: Surroundings) -> list[AmbitToml]:
        declared = [
            from_legacy_blocks(
                each.document, runtime=each.runtime, source=each.source, scope=each.scope
            )
            for each in scan.blocks
        ]
        for path, project in {self.locations.config: None, **_project_files(around)}.items():
            if files.exists(Path(path)) and path not in self.broken_files:
                file = load_ambit_toml(Path(path), "project" if project else "user")
                if project and project is not around.projects[0]:
                    file = attrs.evolve(file.for_nested_project(), enclosing=project.is_enclosing)
                declared.append(file)
        return declared

    def _project_of(self, files: Files, scan: MachineScan) -> str:
        """Return the project's root, or the working folder if that has configs of its own."""
        root, *deeper = self.machine.project_folders
        if deeper and self._inventory_in(files, root) != scan.inventory:
            return str(deeper[-1])
        return str(root)

    def _inventory_in(self, files: Files, *folders: Path) -> Inventory:
        from ambit_core.workspace.scan import scan_machine

        machine = attrs.evolve(self.machine, project_folders=folders)
        return scan_machine(files.for_machine(machine), self.key).inventory


def _project_files(around: Surroundings) -> dict[str, RelatedProject]:
    """Return each project whose ambit.toml counts here, by the path of that file."""
    counted = (each for each in around.projects if not each.is_in_other_worktree)
    return {project_config(each.folder): each for each in counted}
