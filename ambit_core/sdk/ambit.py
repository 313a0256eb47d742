"""The facade: one object that answers every question about a person's setup."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from ambit_core import context, control, ledger, sdk
from ambit_core._base.errors import AmbitError
from ambit_core._base.files import StrPath
from ambit_core._base.findings import Diagnosis
from ambit_core._base.locations import IN_MEMORY
from ambit_core.graph.model import flat_ids, id_tuple
from ambit_core.graph.tree import Tree
from ambit_core.graph.tree_file import TreeLint, lint_tree
from ambit_core.runtimes.machine import Machine, this_machine
from ambit_core.sdk.answers import Answers
from ambit_core.sdk.changes import Changes
from ambit_core.sdk.permissions import Permissions
from ambit_core.store.location import URL, Engine, store_location
from ambit_core.workspace import checks, reports
from ambit_core.workspace.state import FileLocations, Workspace

_DEMO = Path(__file__).parent / "demo_setup"


def _recover(workspace: Workspace) -> list[str]:
    return control.apply.recover(workspace)


class Ambit(Answers, Permissions, Changes):
    """One person's agent setup, and every question and change that concerns it.

    Get one from `open`, `demo` or `imagine`, and close it or use it in a `with` block. Every call
    notices changed configs, and threads may share one object. Any call can raise `StoreError` if
    Ambit's own database cannot be used, or `ConfigError` if an `ambit.toml` is broken.
    """

    @classmethod
    def open(
        cls,
        *,
        home: StrPath | None = None,
        project: StrPath | None = None,
        db: StrPath | URL | Engine | None = None,
        tree: Tree | StrPath | None = None,
    ) -> Self:
        """Open a person's setup, as seen from one project.

        Args:
            home: The home folder whose configs are read. The default is the user's own.
            project: The folder to look from. The default is the working directory.
            db: The store, as a path, a SQLAlchemy URL or ":memory:". The default is `AMBIT_DB`,
                else a file in the home folder. Given your own SQLAlchemy engine or URL object,
                Ambit keeps its tables beside yours, under names that start with `ambit_`.
            tree: A custom tree or its file. The default is `AMBIT_TREE`, else Ambit's own tree.
        """
        location = None if db is None else store_location(db)
        return cls(Workspace(this_machine(home, project), location, tree, recover=_recover))

    @classmethod
    def demo(cls, *, lived_in: bool = False) -> Self:
        """Open a bundled sample setup, which reads nothing of this machine and writes nothing.

        Args:
            lived_in: Whether to give it made-up checks, history, proposals and guidelines.
        """
        machine = Machine(_DEMO / "home", "linux", _DEMO / "system", (_DEMO / "project",))
        workspace = Workspace(machine, IN_MEMORY, is_sample=True)
        if lived_in:
            sdk.demo.add_sample_history(workspace)
        return cls(workspace)

    @classmethod
    def imagine(cls, config: str | None = None, *, servers: Sequence[str] = ()) -> Self:
        """Open a setup that exists only in memory, made from one config or from a list of servers.

        Args:
            config: The text of any supported runtime's config file.
            servers: Names from `known_servers`, which are used if there is no `config`.

        Raises:
            AmbitError: The text is too long, cannot be parsed or lists no servers.
            UnknownIdError: A server is not a known one.
        """
        machine = sdk.in_memory.machine_with(config, id_tuple(servers))
        return cls(Workspace(machine, IN_MEMORY, is_sample=True))

    def close(self) -> None:
        """Close the store and the project's guidelines."""
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def guidelines(self) -> context.Guidelines:
        """This project's guidelines, which are closed together with this object."""
        return context.Guidelines(self._workspace.guidelines, workspace=self._workspace)

    @cached_property
    def fleet(self) -> sdk.fleet.Fleet:
        """The questions about all the hosts that share this store."""
        return sdk.fleet.Fleet(self._workspace)

    def scan(self) -> reports.setup.Scan:
        """Read the configs again, and return what changed since they were last read."""
        state = self._workspace.load(force=True)
        return reports.setup.compare_scans(state.earlier, state.view.inventory)

    def verify(
        self,
        *names: str | Iterable[str],
        failing: bool = False,
        remote: bool = False,
        timeout: float | None = None,
        runtime: str | None = None,
        progress: checks.verify.OnProgress | None = None,
        trust: str | None = None,
        notify: str | None = None,
    ) -> checks.verify.Verification:
        """Start servers and run declared checks, to prove what works, and record the results.

        A check that a project brings is skipped until the project is trusted.

        Args:
            *names: What to check. The default is everything.
            failing: Whether to check only what failed its last check, even if edited since.
            remote: Whether to contact remote servers that were not named.
            timeout: The seconds that each check may take. The default is 30, or a server's own
                limit in its runtime if that is longer.
            runtime: Checks only what this agent has.
            progress: A callback that is told when each check starts and ends.
            trust: The `digest` that a person took from `trust`. The repository's own servers and
                checks then run, and no others, and nothing is recorded.
            notify: An ntfy topic or a webhook, which is told what newly broke or recovered.

        Raises:
            AmbitError: The repository's servers and checks do not match the digest, or `notify`
                cannot be reached. In that case the next call with that address sends the news.
        """
        ids, options = flat_ids(names), checks.verify.CheckOptions(remote, timeout, progress)

        def run(workspace: Workspace) -> checks.verify.Verification:
            return checks.verify.verify(workspace, ids, options, runtime=runtime, failing=failing)

        if trust is not None and notify is not None:
            raise AmbitError("A check by digest records nothing, so it has no news to notify of.")
        if notify is not None:
            return control.notifications.notify_of_checks(self._workspace, notify, run)
        if trust is None:
            return run(self._workspace)
        with control.trust_digest.trusted_by_digest(self._workspace, trust) as workspace:
            return run(workspace)

    def weigh(
        self,
        *names: str | Iterable[str],
        refresh: bool = False,
        probe: bool = True,
        remote: bool = False,
        timeout: float | None = None,
        runtime: str | None = None,
        progress: checks.verify.OnProgress | None = None,
    ) -> reports.weights.Weights:
        """Return what servers, instruction files, skills and subagents add to every conversation.

        Args:
            *names: The servers to weigh. The default is all of them, and all the rest.
            refresh: Whether to check again even a server that passed within the last hour.
            probe: Whether to check servers first. If false, only stored tool lists are weighed.
            remote: Whether to contact remote servers that were not named.
            timeout: The seconds that each check may take. The default is 30.
            runtime: Narrows the answer to what this agent has.
            progress: A callback that is told when each check starts and ends.
        """
        options = checks.verify.CheckOptions(remote, timeout, progress) if probe else None
        weights = checks.verify.weigh(
            self._workspace, flat_ids(names), options, runtime=runtime, refresh=refresh
        )
        return ledger.setup_reports.weights_with_use(self._workspace, weights)

    def doctor(self, *, ignore: Collection[str] = (), runtime: str | None = None) -> Diagnosis:
        """Return what is wrong with the setup, each finding with its fix, and run nothing.

        Args:
            ignore: The kinds of finding to leave out, such as `unpinned`.
            runtime: Narrows the answer to what this agent has.

        Raises:
            UnknownIdError: There is no such kind of finding.
        """
        return control.doctor.diagnose(self._workspace, runtime, ignore)

    def exposure(self, *, runtime: str | None = None) -> control.exposure.Exposures:
        """Say whether untrusted text, private data and a way out all meet with nobody asked.

        Args:
            runtime: Narrows the answer to this agent.
        """
        return control.exposure.exposures(self._workspace, runtime)

    def changed_descriptions(
        self, *names: str | Iterable[str], runtime: str | None = None
    ) -> tuple[checks.records.ToolChangeEvent, ...]:
        """Return the tool descriptions that checks saw change, and that nobody has accepted.

        Args:
            *names: The servers to ask about. The default is all of them.
            runtime: Narrows the answer to what this agent has.
        """
        return checks.descriptions.changed_descriptions(self._workspace, flat_ids(names), runtime)

    def accept_descriptions(self, shown: Collection[checks.records.ToolChangeEvent]) -> None:
        """Accept exactly the descriptions that a person was shown, once they have agreed.

        Args:
            shown: The result of `changed_descriptions` that they saw.
        """
        checks.descriptions.accept_descriptions(self._workspace, shown)

    def trust_request(self) -> control.trust.Trust:
        """Return what the project brings that needs a person's trust, to be shown to them."""
        request = control.trust.trust_state(self._workspace)
        return control.trust_digest.with_digest(self._workspace, request)

    def trust(self, shown: control.trust.Trust) -> control.trust.Trust:
        """Trust exactly what a person was shown. Call this only once they have agreed.

        Args:
            shown: The result of `trust_request` that they saw.
        """
        return control.trust.grant_trust(self._workspace, shown)

    def distrust(self) -> control.trust.Trust:
        """Withdraw all trust from the project."""
        return control.trust.revoke_trust(self._workspace)

    def briefing(self, *, runtime: str | None = None) -> reports.summaries.Briefing:
        """Return what an agent should know before it starts, in at most 4,800 characters.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        workspace = self._workspace
        health = control.doctor.examine_servers(workspace, runtime)
        this_week = control.blocked_work.count_blocked(
            workspace, control.blocked_work.WEEK, health.view.runtime
        )
        inputs = control.advice.ranking_inputs(workspace, health.view)
        exposed = control.exposure.exposed_runtimes(workspace, runtime)
        return reports.summaries.briefing(health, this_week, inputs, exposed)

    def record_failure(
        self, tool: str, message: str, *, runtime: str | None = None
    ) -> control.blocked_work.RecordedFailure:
        """Record that a tool failed an agent, and return advice.

        Args:
            tool: The name of the tool or program.
            message: The error text. Only the kind of failure that it shows is kept.
            runtime: The agent that met the failure.

        Raises:
            AmbitError: The tool's name is empty.
        """
        return control.blocked_work.record_failure(self._workspace, tool, message, runtime)

    def verify_audit(self, *, gate_keys: Sequence[bytes] = ()) -> control.audit.AuditCheck:
        """Check that no record of this host's audit trail was edited or removed.

        Args:
            gate_keys: The keys of a `Gate` that uses this store, to verify its trail instead.

        Raises:
            AmbitError: `gate_keys` are given, and no gate has a trail in this store.
        """
        return control.audit.verify_audit(self._workspace, gate_keys)

    def rotate_key(
        self, *, consent: control.grants.Consent | None = None
    ) -> control.audit.KeyRotation:
        """Start signing with a new key. This voids open approvals, and uses a person's authority.

        Args:
            consent: A callback that is first shown what will happen, and raises to refuse.

        Raises:
            AmbitError: The store is in memory, so it has no key file.
        """
        return control.audit.rotate_key(self._workspace, consent)

    def forget_secrets(
        self, *, consent: control.grants.Consent | None = None
    ) -> control.stored_secrets.ForgottenSecrets:
        """Mask the secrets that an earlier release stored, and seal the audit trail again.

        Args:
            consent: A callback that is first shown what will happen, and raises to refuse.

        Raises:
            StoreError: Another program is reading the store, so traces remain in its file.
        """
        return control.stored_secrets.forget_secrets(self._workspace, consent)

    def export_store(self, file: StrPath) -> control.backups.StoreCopy:
        """Write the whole store, with every host's records, to a new file.

        Args:
            file: The file to create.

        Raises:
            AmbitError: The file exists already.
        """
        return control.backups.export_store(self._workspace, Path(file))

    def import_store(
        self,
        file: StrPath,
        *,
        replace: bool = False,
        consent: control.grants.Consent | None = None,
    ) -> control.backups.StoreCopy:
        """Fill the store from a file that `export_store` wrote.

        Args:
            file: The exported file.
            replace: Whether to replace all that the store holds, if it is not empty.
            consent: A callback that is first shown what would be replaced or loosened, and raises
                to refuse.

        Raises:
            AmbitError: The file is not an export, or the store is not empty and `replace` is false.
        """
        return control.backups.import_store(self._workspace, Path(file), replace, consent)

    def lint_tree(self, path: StrPath | None = None) -> TreeLint:
        """Check a capability tree for likely mistakes.

        Args:
            path: The tree's file. The default is the tree in use.

        Raises:
            ConfigError: The file is not a valid tree.
        """
        return lint_tree(path or self._workspace.where().tree)

    def where(self) -> FileLocations:
        """Return where Ambit keeps its files, and create none of them."""
        return self._workspace.where()
