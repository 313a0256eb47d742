"""Add Ambit to runtimes' settings, and remove it again.

A file that cannot be changed is reported, and the other files are still changed.
"""

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from ambit_core._base.documents import read_config, read_document
from ambit_core._base.errors import AmbitError, ConfigError
from ambit_core._base.locations import IN_MEMORY
from ambit_core._base.redaction import safe_text
from ambit_core.control.connect.additions import (
    Addition,
    Connections,
    ConnectStep,
    RuntimeConnection,
    WholeFile,
    ambit_command,
    hook_text,
    lost_variables,
    missing_hook,
    missing_server,
    renewed_server,
    server_for,
)
from ambit_core.control.connect.proxies import describe_wrapped, proxy_for, proxy_notes
from ambit_core.control.proposals import ProposalService
from ambit_core.policy.proxy_command import ProxyCommand
from ambit_core.runtimes.descriptor import Part
from ambit_core.runtimes.editing.changesets import missing_folders, remove_empty_folders
from ambit_core.runtimes.editing.edited_file import Undo
from ambit_core.runtimes.editing.files import remove_backup, write_config
from ambit_core.runtimes.editing.model import Patch
from ambit_core.runtimes.editing.patches import apply_edit, undo_edit, value_at
from ambit_core.runtimes.editing.wrapping import unwrap, wrap
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.gate_entries import GateEntry
from ambit_core.runtimes.liveness import loader_for
from ambit_core.runtimes.proxied import BY_HAND, argv_of, gateable, proxy_fault, wrappable
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.servers import read_runtime
from ambit_core.store.connections import (
    StoredConnection,
    add_connection,
    delete_connections,
    load_connections,
)
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.entries import runtime_id

_TITLES = {
    "gate": "gate hook",
    "context": "guideline hook",
    "ledger": "ledger hook",
    "statusline": "status line",
}


def connect(
    workspace: Workspace, runtime: str | None, parts: Sequence[Part], dry_run: bool
) -> Connections:
    """Add these parts of Ambit to one runtime, or to every one that is installed."""
    if workspace.locations.database == IN_MEMORY and not dry_run:
        raise AmbitError("Connecting needs a store on disk, to remember how to undo it.")
    files, records = Files(workspace.machine), _records(workspace)
    present = [each.id for each in RUNTIMES.values() if each.footprint(files)]
    connections, written = [], []
    for each in [runtime_id(runtime)] if runtime else present:
        job = _RuntimeJob(files, each, records)
        job.connect(parts)
        if not dry_run:
            written += job.save(workspace)
        connections.append(job.report())
    return Connections(tuple(connections), tuple(written), dry_run)


def disconnect(workspace: Workspace, runtime: str | None, dry_run: bool) -> Connections:
    """Remove all that `connect` wrote in one runtime, or in every one that it connected."""
    files, records = Files(workspace.machine), _records(workspace)
    connected = dict.fromkeys(record.runtime for record in records if record.runtime in RUNTIMES)
    connections, written = [], []
    for each in [runtime_id(runtime)] if runtime else connected:
        job = _RuntimeJob(files, each, records)
        job.disconnect()
        if not dry_run:
            written += job.save(workspace)
        if job.steps:
            connections.append(job.report())
    remaining = _records(workspace)
    remove_empty_folders(_folders_made(record for record in records if record not in remaining))
    return Connections(tuple(connections), tuple(written), dry_run)


def _records(workspace: Workspace) -> list[StoredConnection]:
    with workspace.database.reading() as connection:
        return load_connections(connection, workspace.host)


class _RuntimeJob:
    """The work of `connect` or `disconnect` on one runtime, held in memory until it is saved."""

    def __init__(self, files: Files, runtime: str, records: list[StoredConnection]) -> None:
        self.files, self.runtime = files, RUNTIMES[runtime]
        self.records = [record for record in records if record.runtime == runtime]
        self.steps: dict[Part, ConnectStep] = {}
        self._drafts: dict[str, _FileDraft] = {}

    def connect(self, wanted: Sequence[Part]) -> None:
        """Add the wanted server and hooks, and rewrite any that start Ambit in an outdated way."""
        renewed = self._remove_stale()
        for part in dict.fromkeys([*wanted, *renewed]):
            try:
                self.steps[part] = self._add(part, renewed.get(part))
            except ConfigError as error:
                self.steps[part] = ConnectStep(part, "failed", error.path, error.reason)
            except AmbitError as error:
                self.steps[part] = ConnectStep(part, "failed", detail=str(error))

    def disconnect(self) -> None:
        for record in reversed(self.records):
            part, path = record.part, record.undo["path"]
            try:
                if self._draft(path).remove(record):
                    self.steps.setdefault(part, ConnectStep(part, "removed", path))
            except ConfigError as error:
                self.steps[part] = ConnectStep(part, "failed", path, error.reason)
        detail = "It was removed or edited by hand, and is left as it is."
        gone = {
            each.part: ConnectStep(each.part, "gone", each.undo["path"], detail)
            for each in self.records
        }
        self.steps = gone | self.steps

    def save(self, workspace: Workspace) -> list[str]:
        """Write the changed files, and return their paths."""
        written = []
        for draft in self._drafts.values():
            try:
                if draft.save(workspace):
                    written.append(draft.path)
            except ConfigError as error:
                for part in (record.part for record in (*draft.added, *draft.removed)):
                    self.steps[part] = ConnectStep(part, "failed", draft.path, error.reason)
        return written

    def report(self) -> RuntimeConnection:
        steps, notes = tuple(self.steps.values()), tuple(self._notes())
        return RuntimeConnection(self.runtime.id, self.runtime.name, steps, notes)

    def _remove_stale(self) -> dict[Part, StoredConnection]:
        """Undo `connect` in each file that starts Ambit in an outdated way, and return what went.

        Ambit's up-to-date entries in such a file go too, because only undoing the newest edit first
        restores the exact bytes.
        """
        stale = {
            record.undo["path"]
            for record in self.records
            if record.undo["launch"] != self._launch(record.part)
        }
        removed = {}
        for record in reversed(self.records):
            with suppress(ConfigError):  # An entry that the person has changed stays.
                if record.undo["path"] in stale and self._draft(record.undo["path"]).remove(record):
                    removed[record.part] = record
        return dict(reversed(removed.items()))

    def _add(self, part: Part, earlier: StoredConnection | None) -> ConnectStep:
        if part == "gate" and self.runtime.needs_proxy:
            return self._wrap_servers(is_renewal=earlier is not None)
        missing = self._missing(part, earlier)
        if isinstance(missing, ConnectStep):
            return missing
        self._draft(missing.path).add(part, missing, self._launch(part))
        diff = _diff(missing)
        replaces = earlier or any(line.startswith("-") for line in diff)
        return ConnectStep(part, "updated" if replaces else "added", missing.path, diff=diff)

    @cached_property
    def _servers(self) -> list[ServerConfig]:
        return gateable(read_runtime(self.files, self.runtime).servers, self.runtime.id)

    def _wrap_servers(self, *, is_renewal: bool) -> ConnectStep:
        """Put the gate's proxy before each of the person's local servers that lacks a sound one."""
        for config in filter(self.files.exists, self.runtime.user_files(self.files)):
            read_document(config)  # This raises for a broken file, whose servers are not known.
        servers = wrappable(self._servers)
        if not servers:
            detail = f"Ambit has no gate hook for {self.runtime.name} yet."
            return ConnectStep("gate", "unsupported", detail=detail)
        added, refused, diff, path = [], [], [], servers[0].source
        for server in servers:
            draft = self._draft(server.source)
            is_sound = server.proxy and not proxy_fault(self.files, server)
            if is_sound and not draft.has_unwrapped(server):
                continue
            try:
                proxy = proxy_for(server, self.runtime)
                draft.wrap(server, proxy, self._launch("gate"))
            except ConfigError as error:
                refused.append(safe_text(f"{server.name} is not gated, as {error.reason}."))
                continue
            added.append(server.name)
            diff.append(f"+ {server.name}: {shlex.join(proxy.words)} ...")
            path = server.source
        said = [describe_wrapped(added)] if added else []
        if refused:
            detail = " ".join([*said, *refused, f"To gate a server yourself, {BY_HAND}."])
            return ConnectStep("gate", "by_hand", path, detail)
        if not added:
            return ConnectStep("gate", "present", path)
        is_update = is_renewal or any(each.proxy for each in servers)
        return ConnectStep("gate", "updated" if is_update else "added", path, said[0], tuple(diff))

    def _missing(self, part: Part, earlier: StoredConnection | None) -> Addition | ConnectStep:
        files, runtime, hooks = self.files, self.runtime, self.runtime.hooks
        if hooks and (plugin := hooks.plugin_with(files, part)):
            return ConnectStep(part, "present", detail=f"The plugin {plugin} provides it.")
        if part == "server":
            if earlier:
                return renewed_server(files, runtime, earlier.undo)
            return missing_server(files, runtime)
        if not (hooks and hooks.supports(part)):
            detail = f"Ambit has no {_TITLES[part]} for {runtime.name} yet."
            return ConnectStep(part, "unsupported", detail=detail)
        data = self._draft(str(hooks.file(files, part))).data
        return missing_hook(files, runtime.id, hooks, part, data)

    def _launch(self, part: Part) -> list[object]:
        """Return the command, and its variables or entry, that `connect` would write today."""
        if part in ("gate", "context") and (hooks := self.runtime.hooks) and hooks.supports(part):
            return [ambit_command(), hook_text(self.files, self.runtime.id, hooks, part)]
        env = server_for(self.files.machine, self.runtime).env if part == "server" else {}
        return [ambit_command(), env]

    def _draft(self, path: str) -> "_FileDraft":
        if path not in self._drafts:
            self._drafts[path] = _FileDraft(self.runtime.id, path, self.records)
        return self._drafts[path]

    def _notes(self) -> Iterator[str]:
        name, hooks = self.runtime.name, self.runtime.hooks
        steps = self.steps.values()
        is_wrapped = any(each.part == "gate" for d in self._drafts.values() for each in d.added)
        is_wrapped &= "gate" in self.steps and self.steps["gate"].state == "by_hand"
        if is_wrapped or any(step.state in ("added", "updated", "removed") for step in steps):
            yield f"Restart {name} for this to take effect."
        installed = {step.part for step in steps if step.state in ("added", "updated", "present")}
        if self.runtime.needs_proxy and ("gate" in installed or is_wrapped):
            yield from proxy_notes(self.runtime, self._servers)
        elif "gate" in self.steps and self.steps["gate"].state == "unsupported":
            yield f"{name} has no hook, and no local server of yours to put behind the proxy."
        has_hooks = bool(installed - {"server"})
        if hooks and installed - {"server", "statusline"}:
            obstacles = list(self._obstacles()) if "gate" in installed or not hooks.caveat else []
            yield from obstacles or filter(None, [hooks.caveat])
        lost = lost_variables(self.files.machine, self.runtime, has_hooks=has_hooks)
        if installed and lost:
            names = ", ".join(lost)
            yield f"{name} may not pass on {names}. Set that there, or Ambit will use other files."

    def _obstacles(self) -> Iterator[str]:
        """Yield each setting that keeps Ambit's hooks from running here, with its fix."""
        if loader := loader_for(self.files, self.runtime.id):
            # A new entry is not on disk in a dry run, so a blank one stands for it.
            is_new = "gate" not in self.steps or self.steps["gate"].state != "present"
            blank = GateEntry(loader.own_file, "")
            for each in loader.switches(blank if is_new else next(iter(loader.entries), blank)):
                yield f"{each.why} {each.fix}"


class _FileDraft:
    """The changes to one file, which are written together so that one backup precedes them all."""

    def __init__(self, runtime: str, path: str, earlier: list[StoredConnection]) -> None:
        self.runtime, self.path = runtime, path
        self.earlier = [record for record in earlier if record.undo["path"] == path]
        self.old = self.data = read_config(path)
        self.added: list[StoredConnection] = []
        self.removed: list[StoredConnection] = []

    def add(self, part: Part, addition: Addition, launch: object) -> None:
        """Add Ambit's server or hook to the file in memory, and record how to undo that.

        `launch` is the command and variables that were written. It is kept to tell when they are
        out of date.
        """
        made = missing_folders(self.path) + _folders_made(self.removed)
        undo: dict[str, Any] = {"path": self.path, "launch": launch, "made": made}
        if isinstance(addition, WholeFile):
            data: bytes | None = addition.text.encode()
            undo["text"] = addition.text
        else:
            data = self.data
            undo |= {"format": addition.file_format, "edits": []}
            for edit in addition.edits:
                data, inverse = apply_edit(data, addition, edit)
                undo["edits"].append(inverse)
        self.data = data
        self.added.append(StoredConnection(self.runtime, part, undo))

    def wrap(self, server: ServerConfig, proxy: ProxyCommand, launch: object) -> None:
        """Put the gate's proxy before a server in memory, and record how to undo that."""
        data, undo = wrap(self.data or b"", self.path, argv_of(server), proxy)
        if undo:
            # An earlier record for this name is of a proxy that has since been taken out.
            self.removed += [
                each
                for each in self.earlier
                if each.undo.get("words") == proxy.words and each not in self.removed
            ]
            self.data, undo = data, {"path": self.path, "launch": launch, "made": [], **undo}
            self.added.append(StoredConnection(self.runtime, "gate", undo))

    def has_unwrapped(self, server: ServerConfig) -> bool:
        """Return whether a server's proxy is on disk, but was taken out of the file in memory."""
        words = server.proxy.words if server.proxy else []
        return any(each.undo.get("words") == words for each in self.removed)

    def remove(self, record: StoredConnection) -> bool:
        """Undo in memory what `connect` added to the file, and return whether it was there."""
        data, undo = self.data, record.undo
        if "words" in undo:
            data = data and unwrap(data, self.path, dict(undo))
        elif "text" not in undo:
            patch = Patch(self.path, undo["format"], ())
            for inverse in reversed(undo["edits"]):
                if not _is_needed_header(data, patch, inverse):
                    data = undo_edit(data, patch, inverse)
        elif data in (None, undo["text"].encode()):
            data = None
        else:
            raise ConfigError(self.path, "has been changed since Ambit wrote it; remove it by hand")
        was_there, self.data = data != self.data, data
        self.removed.append(record)
        return was_there

    def save(self, workspace: Workspace) -> bool:
        """Write the file, and return whether it changed.

        The undo is stored before the write, so that a kill in between loses nothing.
        """
        if not (self.added or self.removed):
            return False
        service = ProposalService.of(workspace)
        with service.database.writing() as connection:
            stored = [add_connection(connection, workspace.project, each) for each in self.added]
        try:
            self._write()
        except ConfigError:
            with service.database.writing() as connection:
                delete_connections(connection, stored)
            raise
        with service.database.writing() as connection:
            delete_connections(connection, self.removed)
            for did, records in ("removed from", self.removed), ("added to", self.added):
                if parts := ", ".join(dict.fromkeys(record.part for record in records)):
                    service.audit(connection, "connect", self.runtime, f"{parts} {did} {self.path}")
        return self.data != self.old

    def _write(self) -> None:
        if self.data == self.old:
            return
        write_config(self.path, self.data, expected=self.old)
        if not self.added and len(self.removed) == len(self.earlier):
            remove_backup(self.path)


def _folders_made(records: Iterable[StoredConnection]) -> list[str]:
    """Return the folders that `connect` created when it wrote the entries in `records`."""
    return list(dict.fromkeys(path for record in records for path in record.undo["made"]))


def _is_needed_header(data: bytes | None, patch: Patch, undo: Undo) -> bool:
    """Return whether an edit set a header, such as `version`, that other content now relies on."""
    if len(undo["keys"]) > 1 or isinstance(undo["value"], dict | list):
        return False
    return any(
        each and isinstance(each, dict | list) for each in value_at(data, patch, ()).values()
    )


def _diff(addition: Addition) -> tuple[str, ...]:
    """Return the lines that show an addition. `[]` after the keys marks an item of a list."""
    if isinstance(addition, WholeFile):
        return tuple(f"+ {line}".rstrip() for line in addition.text.splitlines())
    lines = []
    for edit in addition.edits:
        brackets = "" if edit.operation == "set" else "[]"
        sign = "-" if edit.operation == "discard" else "+"
        lines.append(f"{sign} {'.'.join(edit.keys)}{brackets}: {json.dumps(edit.value)}")
    return tuple(lines)
