"""The part of the facade that drafts, approves, makes and undoes changes."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ambit_core import control
from ambit_core._base.errors import AmbitError
from ambit_core._base.files import StrPath
from ambit_core.control import connect
from ambit_core.graph.model import flat_ids
from ambit_core.workspace import checks
from ambit_core.workspace.state import Workspace

if TYPE_CHECKING:
    from ambit_core.runtimes.descriptor import Part


class Changes:
    """The methods of `Ambit` that concern proposals and changes to agents' configs."""

    _workspace: Workspace

    def add(
        self,
        what: str = "",
        *,
        to: str | Sequence[str] | None = None,
        command: Sequence[str] = (),
        name: str | None = None,
        env: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        transport: Literal["http", "sse"] | None = None,
        source: str | None = None,
        option: str | None = None,
        values: Mapping[str, str] | None = None,
        ask: control.additions.ValuePrompt | None = None,
        by: str = "",
    ) -> control.proposals.ProposalView:
        """Draft adding a server to one or more runtimes, and write no config.

        A literal secret in any argument becomes a reference to a variable, and is not stored.

        Args:
            what: A command line or URL, a server that a runtime has, a name in the catalogue, or a
                capability. With `command`, it is the new server's name.
            to: The runtimes to change. The default is every one here that lacks it.
            command: The program that starts the server, and its arguments.
            name: What to call the server.
            env: The variables to start it with, by name.
            headers: The headers to send to it, by name.
            transport: How to reach a URL. The default is `sse` if it ends in `/sse`, else `http`.
            source: The runtime to copy it from, if several have it.
            option: For a capability, another server that supplies it, by name or number.
            values: Values that the server's recipe needs, by name.
            ask: A callback that is asked for each value that is missing.
            by: Who drafts it, for the record.

        Raises:
            AmbitError: Nothing has that name, or no runtime lacks it and can take it.
        """
        wish = control.additions.Wish(
            what=what,
            to=_listed(to),
            command=_listed(command),
            name=name,
            env=env or {},
            headers=headers or {},
            transport=transport,
            source=source,
            option=option,
            values=values or {},
            ask=ask,
            by=by,
        )
        return control.additions.add(self._workspace, wish)

    def remove(
        self, server: str, *, runtime: str | Sequence[str] | None = None, by: str = ""
    ) -> control.proposals.ProposalView:
        """Draft removing a server, and write no config.

        Args:
            server: The server.
            runtime: The runtimes to change. The default is every runtime that has the server.
            by: Who drafts it, for the record.

        Raises:
            UnknownIdError: None of the runtimes has the server.
        """
        return control.removals.remove(self._workspace, server, _listed(runtime), by)

    def propose(
        self,
        goal: str,
        *,
        to: str | Sequence[str] | None = None,
        option: str | None = None,
        values: Mapping[str, str] | None = None,
        ask: control.additions.ValuePrompt | None = None,
        by: str = "",
    ) -> control.proposals.ProposalView:
        """Draft the change that reaches a capability, and write no config.

        Args:
            goal: The capability, by name or described in a plain sentence.
            to: The runtimes to change. With none, each runtime is an alternative for `apply`.
            option: Another server that supplies the capability, by name or number.
            values: Values that the server needs, by name.
            ask: A callback that is asked for each value that is missing.
            by: Who drafts it, for the record.

        Raises:
            AmbitError: There is nothing to add, or no change to a config reaches the goal.
        """
        wish = control.additions.Wish(
            what=goal, to=_listed(to), option=option, values=values or {}, ask=ask, by=by
        )
        return control.additions.propose(self._workspace, wish)

    def port(
        self, server: str, *, source: str, to: str | Sequence[str], by: str = ""
    ) -> control.proposals.ProposalView:
        """Draft a copy of one runtime's server for other runtimes.

        Args:
            server: The server.
            source: The runtime that has it.
            to: The runtimes that are to get it.
            by: Who drafts it, for the record.

        Raises:
            AmbitError: `source` lacks the server, or all of `to` have it already.
        """
        return control.additions.port(self._workspace, server, source, _listed(to), by)

    def fix(
        self,
        *,
        project: bool = False,
        ignore: Collection[str] = (),
        runtime: str | None = None,
        by: str = "",
    ) -> control.repairs.Repairs:
        """Draft one proposal that repairs each of `doctor`'s findings that has one right answer.

        Args:
            project: Whether to repair only the repository's own files, as `diagnose_project` does.
            ignore: The kinds of finding to leave as they are, such as `unpinned`.
            runtime: Narrows the repairs to what this agent reads.
            by: Who drafts it, for the record.

        Raises:
            UnknownIdError: There is no such kind of finding, or no such runtime.
        """
        if not project:
            return control.repairs.draft_repairs(self._workspace, runtime, ignore, by)
        from ambit_core.sdk.project import judge_project

        judge = partial(judge_project, self._workspace.machine)
        return control.repairs.draft_project_repairs(self._workspace, judge, runtime, ignore, by)

    def toggle(
        self,
        server: str,
        *,
        on: bool,
        runtime: str | Sequence[str] | None = None,
        tools: str | Sequence[str] | None = None,
        by: str = "",
    ) -> control.proposals.ProposalView:
        """Draft switching a server, or some of its tools, on or off.

        Args:
            server: The server.
            on: Whether it is to be on.
            runtime: The runtimes to change. The default is every runtime that has the server.
            tools: The tools to switch, in place of the whole server.
            by: Who drafts it, for the record.

        Raises:
            AmbitError: The server is in that state already, or the runtime has no switch.
        """
        runtimes = _listed(runtime)
        return control.removals.toggle(self._workspace, server, on, runtimes, by, _listed(tools))

    def sync(
        self,
        *,
        source: str | None = None,
        file: StrPath | None = None,
        to: Sequence[str] = (),
        project: bool = False,
        prune: bool = False,
        check: bool = False,
        by: str = "",
    ) -> control.sync.SyncReport:
        """Find where runtimes differ in their servers, and draft what makes them agree.

        With neither `source` nor `file`, each runtime is to get the servers that the others have,
        except those on which they disagree.

        Args:
            source: The runtime whose servers are right.
            file: A file from `save_servers`, whose servers are right.
            to: The runtimes to change. The default is all that are installed.
            project: Whether to change the repository's own files, and not the person's.
            prune: Whether to remove the servers, variables and headers that the source lacks.
            check: Whether to report the drift only, and draft nothing.
            by: Who drafts it, for the record.

        Raises:
            ConfigError: The source cannot be read.
            AmbitError: There is no runtime to change.
        """
        return control.sync.sync(
            self._workspace,
            source=source,
            file=None if file is None else _full_path(file),
            to=[to] if isinstance(to, str) else to,
            project=project,
            prune=prune,
            check=check,
            by=by,
        )

    def save_servers(
        self, file: StrPath, *, source: str | None = None, project: bool = False
    ) -> control.sync.SavedServers:
        """Write servers to a portable file, with variables in place of their secrets.

        Args:
            file: The file. One that exists is replaced only if it holds saved servers.
            source: The runtime whose servers to save. The default is every runtime.
            project: Whether to save the repository's servers, and not the person's.

        Raises:
            AmbitError: There is no server to save, or the file holds something else.
        """
        return control.sync.save(self._workspace, _full_path(file), source, project)

    def propose_cut(
        self, *, runtime: str | None = None, by: str = ""
    ) -> control.proposals.ProposalView:
        """Draft the smallest change to agents' settings after which `exposure` finds no path.

        Args:
            runtime: The runtime to change. The default is every runtime that is open.
            by: Who drafts it, for the record.

        Raises:
            AmbitError: No runtime is open, or all of the change must be made by hand.
        """
        return control.exposure.draft_cut(self._workspace, runtime, by)

    def switch(self, server: str, *, runtime: str, on: bool) -> control.apply.SwitchResult:
        """Switch a server on or off at once, with no proposal. This uses a person's authority.

        Args:
            server: The name under which the runtime declares the server.
            runtime: The runtime to change.
            on: Whether the server is to be on.

        Raises:
            UnknownIdError: No readable config of the runtime has that server.
        """
        return control.apply.switch(self._workspace, server, runtime, on)

    def rotate_credential(
        self,
        name: str,
        value: str | Callable[[], str],
        *,
        consent: control.grants.Consent | None = None,
        progress: checks.verify.OnProgress | None = None,
    ) -> control.rotation.CredentialRotation:
        """Replace a secret in the agents' configs and check it. This uses a person's authority.

        Args:
            name: The credential.
            value: The new value, or a callback that is asked for it after `consent`.
            consent: A callback that is first shown what will happen, and raises to refuse.
            progress: A callback that is told when each check starts and ends.

        Raises:
            AmbitError: No config holds the old value, or the new one cannot take its place.
        """
        return control.rotation.rotate(self._workspace, name, value, consent, progress)

    def proposals(self, *, pending: bool = False) -> control.proposals.Proposals:
        """List proposals, newest first, guideline proposals included.

        Args:
            pending: Whether to list only those that still wait for a person.
        """
        return control.approvals.list_all(self._workspace, pending=pending)

    def proposal(self, proposal_id: str) -> control.proposals.ProposalView:
        """Return one proposal in full.

        Args:
            proposal_id: The proposal's id.

        Raises:
            UnknownIdError: There is no such proposal.
        """
        return control.approvals.show(self._workspace, proposal_id)

    def approve(
        self,
        *ids: str | Iterable[str],
        by: str | None = None,
        grant_for: str | timedelta | None = None,
        consent: control.approvals.ApprovalConsent | None = None,
    ) -> control.proposals.Proposals:
        """Sign all of these proposals or none of them. This uses a person's authority.

        Args:
            *ids: The proposals' ids.
            by: Who decides. The default is the one person in `ambit.toml`, else the login name.
            grant_for: For proposed calls, also grants that kind of call here for this long, such as
                "1h".
            consent: A callback that is first shown the proposals and grants, and raises to refuse.

        Raises:
            ProposalError: A proposal is in a state in which it cannot be approved.
        """
        return control.approvals.approve(self._workspace, flat_ids(ids), by, grant_for, consent)

    def reject(
        self, *ids: str | Iterable[str], by: str | None = None, why: str = ""
    ) -> control.proposals.Proposals:
        """Turn proposals down, and void any approval of them.

        Args:
            *ids: The proposals' ids.
            by: Who decides. The default is the one person in `ambit.toml`, else the login name.
            why: The reason, which is shown if the same thing is proposed again.

        Raises:
            ProposalError: A proposal is in a state in which it cannot be rejected.
        """
        return control.approvals.reject(self._workspace, flat_ids(ids), by, why)

    def apply(
        self,
        proposal_id: str,
        *,
        to: str | Sequence[str] | None = None,
        dry_run: bool = False,
        timeout: float | None = None,
        progress: checks.verify.OnProgress | None = None,
    ) -> control.apply.ApplyResult:
        """Make an approved change and check it. If its server cannot start, it is undone.

        If the check only ran out of time, the proposal stays approved and can be applied again.

        Args:
            proposal_id: The proposal's id.
            to: Which of the proposal's runtimes to change: one, or several.
            dry_run: Whether only to show the change, and write nothing.
            timeout: The seconds that each check may take. The default is 30.
            progress: A callback that is told when each check starts and ends.

        Raises:
            ProposalError: The proposal has no valid approval, or no longer fits the config.
        """
        options = checks.verify.CheckOptions(False, timeout, progress)
        return control.apply.apply(self._real, proposal_id, _listed(to), dry_run, options)

    def rollback(self, proposal_id: str) -> control.apply.ApplyResult:
        """Undo an applied change, and keep every other edit that was made since.

        Args:
            proposal_id: The proposal's id.

        Raises:
            ProposalError: The proposal is not applied, or its edit cannot be undone.
        """
        return control.apply.rollback(self._real, proposal_id)

    def notify(
        self,
        proposal_id: str,
        url: str,
        *,
        style: control.notifications.NotificationStyle | None = None,
    ) -> control.notifications.Notification:
        """Send a one-line summary of a draft to an ntfy topic or a webhook.

        Args:
            proposal_id: The draft's id.
            url: Where to send it.
            style: `ntfy` or `webhook`. The default is chosen from the URL's host.

        Raises:
            ProposalError: The proposal is no longer a draft.
            AmbitError: The URL cannot be reached, or refuses the message.
        """
        return control.notifications.notify(self._workspace, proposal_id, url, style)

    def execute(
        self,
        argv: Sequence[str],
        *,
        capability: str | None = None,
        adapter: str | None = None,
        break_glass: str | None = None,
        timeout: float = 300,
    ) -> control.execution.Execution:
        """Run a command in a sandbox if it is authorized, and otherwise draft a proposal for it.

        Args:
            argv: The command and its arguments.
            capability: The capability or action that the command exercises.
            adapter: The kind of sandbox to use.
            break_glass: A reason to run it unauthorized, which only the simulated sandbox accepts.
            timeout: The seconds that the command may take.

        Raises:
            AmbitError: The command is empty, or the timeout is not positive.
            TypeError: `argv` is one string, and not a list of words.
        """
        if isinstance(argv, str):
            raise TypeError("Give the command as a list of words, not one string.")
        order = control.execution.ExecRequest(argv, capability, adapter, break_glass, timeout)
        return control.execution.execute(self._real, order)

    def connect(
        self,
        runtime: str | None = None,
        *,
        gate: bool = False,
        context: bool = False,
        ledger: bool = False,
        statusline: bool = False,
        dry_run: bool = False,
    ) -> control.connect.additions.Connections:
        """Register Ambit's MCP server, and the hooks that are asked for, in agents' configs.

        Args:
            runtime: The runtime to connect. The default is every one that is installed.
            gate: Whether to add the hook that judges each tool call. In a runtime that has no
                hooks, the gate's proxy is put before each of the person's local servers instead.
            context: Whether to add the hook that delivers guidelines.
            ledger: Whether to add the hooks that record calls and prompts.
            statusline: Whether to add the status line.
            dry_run: Whether only to show the change, and write nothing.

        Raises:
            AmbitError: The store is in memory, so it cannot remember how to undo this.
        """
        asked: dict[Part, bool]
        asked = {"gate": gate, "context": context, "ledger": ledger, "statusline": statusline}
        extras = [part for part in asked if asked[part]]
        return connect.install.connect(self._real, runtime, ["server", *extras], dry_run)

    def protect(
        self,
        *,
        unattended: str | timedelta | None = None,
        consent: control.grants.Consent | None = None,
    ) -> control.protect.Protection:
        """Connect the gate, give a preset of grants and test each hook, with a person's authority.

        By the preset, pushes run unasked, with or without a lease, except to the default branch.
        So do a `docker compose down` that keeps data and a reset of a framework's test database.

        Args:
            unattended: A span, or text such as "10h", for which the default branch, merges,
                production and secrets are also forbidden. It replaces any earlier span.
            consent: A callback that is first shown all that would be done, and raises to refuse.

        Raises:
            AmbitError: The span cannot be read, or the store is in memory.
        """
        return control.protect.protect(self._real, unattended, consent)

    def disconnect(
        self, runtime: str | None = None, *, dry_run: bool = False
    ) -> control.connect.additions.Connections:
        """Take out what `connect` added, and keep every other edit that was made since.

        Args:
            runtime: The runtime to disconnect. The default is every one that was connected.
            dry_run: Whether only to show the change, and write nothing.
        """
        return connect.install.disconnect(self._real, runtime, dry_run)

    def init_rules(
        self, file: StrPath | None = None, *, dry_run: bool = False
    ) -> control.connect.instructions.RulesFiles:
        """Write a short block that tells agents to ask Ambit into a file of instructions.

        Args:
            file: The file. The default is each file of instructions that the project has.
            dry_run: Whether only to show the change, and write nothing.
        """
        return connect.instructions.init_rules(self._workspace, file, dry_run)

    @property
    def _real(self) -> Workspace:
        if self._workspace.is_sample:
            raise AmbitError("A sample setup has no files to change, and runs nothing.")
        return self._workspace


def _listed(names: str | Sequence[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _full_path(file: StrPath) -> Path:
    return Path(os.path.abspath(os.path.expanduser(file)))
