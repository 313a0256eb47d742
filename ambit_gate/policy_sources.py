"""The two sources of an embedded gate's policy: the program's own, and the person's.

Both have the same methods, which give the rules, count spending and keep approvals.
"""

from __future__ import annotations

import os
import secrets
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import attrs

from ambit_core._base.errors import AmbitError
from ambit_core._base.files import StrPath
from ambit_core._base.locations import (
    EMBEDDED_HOST,
    IN_MEMORY,
    database_location,
    find_project,
    home_folder,
    locate,
)
from ambit_core._base.signing import Keyring
from ambit_core.control.scope_spelling import ScopeReader, has_own_kind
from ambit_core.graph.tree_file import tree_policy
from ambit_core.policy.model import ActionRequest, Budget, Decision, Grant, Policy
from ambit_core.policy.scopes import expand_scope, is_about_paths, with_real_scopes
from ambit_core.policy.snapshot import ProjectRules, read_snapshot
from ambit_core.runtimes.hooks import all_conventions
from ambit_core.store.location import URL, Engine, store_location
from ambit_gate.program_policy import FittedPolicy, checked, fit
from ambit_gate.spending import SpendsInMemory, StoredSpends, decide_and_charge, with_spent
from ambit_gate.tools import Tool

if TYPE_CHECKING:
    from ambit_core.control.proposals import ProposalService
    from ambit_core.store.database import Connection

    Charge = Callable[[Connection], Decision]
    """A function that, in a write transaction, decides a call by its budgets and counts it."""


class ProgramPolicySource:
    """A program's own policy, which needs no home folder, and no file unless it has a database."""

    def __init__(
        self,
        policy: Policy,
        key: bytes | Sequence[bytes] | None,
        db: StrPath | URL | Engine | None,
        allows_self_approval: bool,
    ) -> None:
        self.home = os.path.expanduser("~")
        self.folder = self.project = os.getcwd()
        own = checked(policy)
        self._own = own._replace(budgets=list(map(self._with_full_scope, own.budgets)))
        self.own_defaults = own.defaults
        if db is not None and key is None:
            raise AmbitError(
                "A gate with a database needs a key, to sign the approvals kept there."
            )
        if db == "":
            warnings.warn("`db` is empty, so the gate keeps its state in memory.", stacklevel=3)
        key = secrets.token_bytes(32) if key is None else key
        self._keys = Keyring([key] if isinstance(key, bytes) else key)
        self._store = store_location(db or IN_MEMORY)
        self._location = database_location(self._store.text)
        is_durable = self._location != IN_MEMORY
        self._spends = None if is_durable else SpendsInMemory(self._own.budgets)
        self._allows_self_approval = allows_self_approval
        self._service: ProposalService | None = None
        # Opening a database can take long, so nothing else waits for the lock that guards it.
        self._lock, self._opening = threading.Lock(), threading.Lock()
        self._tools: dict[tuple[object, ...], Tool] = {}
        self._expansions = {grant: self._expanded(grant) for grant in own.grants}
        self._fitted: tuple[FittedPolicy, ProjectRules] | None = None
        self._warned: set[str] = set()

    def _expanded(self, grant: Grant) -> list[Grant]:
        """Return a copy of the grant for each scope that it covers."""
        if not (text := grant.scope):
            return [grant]
        scopes = [expand_scope(text, self.home, self.folder, grant.subject)]
        reader = ScopeReader(self.home, self.folder, self.project)
        try:
            if grant.mode != "autonomous":
                scopes += reader.covering(text, grant.subject)
        except AmbitError:
            # A program may give any action targets of its own kind.
            grant = grant._replace(is_unclear=not has_own_kind(text))
        return with_real_scopes(grant._replace(scope=scope) for scope in dict.fromkeys(scopes))

    def _with_full_scope(self, budget: Budget) -> Budget:
        """Return the budget with a path in its scope spelled as the targets of calls are."""
        subject, scope = budget.subject, budget.scope
        if scope and (is_about_paths(subject) or scope.startswith("path:")):
            return budget._replace(scope=expand_scope(scope, self.home, self.folder, subject))
        return budget

    def add_tool(self, tool: Tool) -> None:
        """Note a tool, whose action the policy's subjects may then stand for."""
        traits = tool.name, tool.action, tool.spend is None
        with self._lock:
            if traits not in self._tools:
                self._tools[traits], self._fitted = tool, None

    def _fit(self) -> tuple[FittedPolicy, ProjectRules]:
        with self._lock:
            if self._fitted is None:
                fitted = fit(self._own, tree_policy(), self._tools.values())
                grants = [
                    copy
                    for grant in fitted.policy.grants
                    for copy in self._expansions.get(grant) or self._expanded(grant)
                ]
                rules = ProjectRules(fitted.policy._replace(grants=grants), all_conventions())
                self._fitted = fitted, rules
            return self._fitted

    def problems(self) -> Sequence[str]:
        """Return a sentence for each rule that may not do what its author meant."""
        return self._fit()[0].problems

    def rules(self) -> ProjectRules:
        fitted, rules = self._fit()
        for problem in fitted.problems:
            if problem not in self._warned:
                warnings.warn(problem, stacklevel=5)
                self._warned.add(problem)  # Where warnings are errors, every call raises.
        return rules

    def also_under(self, action: str) -> tuple[str, ...]:
        """Return the patterns and misspelt subjects that an action falls under."""
        fitted = (self._fitted or self._fit())[0]
        return fitted.also_under(action) if fitted.patterns or fitted.aliases else ()

    def with_spent(self, policy: Policy) -> Policy:
        """Return the policy with what its budgets have spent by now."""
        if self._spends:
            with self._lock:
                return with_spent(self._spends, policy, time.time())
        with self.proposal_service() as service, service.database.reading() as connection:
            return with_spent(StoredSpends(connection), policy, time.time())

    def spend(self, policy: Policy, requests: Sequence[ActionRequest]) -> Decision:
        """Decide on the requests and, unless they are refused, count their spend, in one step."""
        if self._spends:
            with self._lock:
                return decide_and_charge(self._spends, policy, requests)
        with self.proposal_service() as service, service.database.appending() as connection:
            return decide_and_charge(StoredSpends(connection), policy, requests)

    @contextmanager
    def charging(
        self, policy: Policy, requests: Sequence[ActionRequest]
    ) -> Iterator[tuple[ProposalService, Charge]]:
        """Yield the proposal service, and a way to `spend` inside one of its transactions."""

        def charge(connection: Connection) -> Decision:
            if self._spends:
                return self.spend(policy, requests)
            return decide_and_charge(StoredSpends(connection), policy, requests)

        with self.proposal_service() as service:
            yield service, charge

    @contextmanager
    def proposal_service(self) -> Iterator[ProposalService]:
        """Yield the service that keeps the gate's proposals, opening its database on first use."""
        with self._opening:
            service = self._service = self._service or self._open()
        yield service

    def _open(self) -> ProposalService:
        # These are slow to import, and many gates never ask.
        from ambit_core.control.proposals import ProposalService
        from ambit_core.store.database import Database

        # Any database but a file that the gate itself makes may come to hold the program's tables.
        is_own_file = "://" not in self._store.text and not os.path.exists(self._location)
        is_shared = self._store.is_shared or not is_own_file
        database = Database(self._location, engine=self._store.engine, is_shared=is_shared)
        return ProposalService(database, self._keys, EMBEDDED_HOST, "", self._allows_self_approval)

    def close(self) -> None:
        with self._opening:
            if self._service:
                self._service.database.close()
            self._service = None


class UserPolicySource:
    """The policy that the person's hooks follow, which is read from the same snapshot."""

    def __init__(self, folder: StrPath | None, allows_self_approval: bool) -> None:
        self.home = home_folder()
        self.folder = os.path.realpath(folder or os.curdir)
        self.project = find_project(self.folder, self.home)
        self.own_defaults = Policy().defaults
        self._locations = locate(self.home, os.environ)
        self._allows_self_approval = allows_self_approval

    def add_tool(self, tool: Tool) -> None:
        """Do nothing, because the person's rules are for many programs and not for one's tools."""

    def problems(self) -> Sequence[str]:
        return [fault] if (fault := self.rules().policy.fault) else []

    def rules(self) -> ProjectRules:
        if snapshot := read_snapshot(self._locations, self.project):
            return snapshot.rules
        from ambit_core.control.rules import refresh_snapshot

        return refresh_snapshot(self.folder)

    def also_under(self, action: str) -> tuple[str, ...]:
        return ()

    def with_spent(self, policy: Policy) -> Policy:
        """Return the policy as it is, because a snapshot's budgets say what they have spent."""
        return policy

    def spend(self, policy: Policy, requests: Sequence[ActionRequest]) -> Decision:
        with (
            self.charging(policy, requests) as (service, charge),
            service.database.writing() as connection,
        ):
            return charge(connection)

    @contextmanager
    def charging(
        self, policy: Policy, requests: Sequence[ActionRequest]
    ) -> Iterator[tuple[ProposalService, Charge]]:
        from ambit_core.control.budgets import spender
        from ambit_core.control.proposals import ProposalService
        from ambit_core.control.rules import open_workspace

        with open_workspace(self.folder) as workspace:
            service = ProposalService.of(workspace)
            yield (
                attrs.evolve(service, allows_self_approval=self._allows_self_approval),
                spender(workspace, policy, requests),
            )

    @contextmanager
    def proposal_service(self) -> Iterator[ProposalService]:
        with self.charging(Policy(), ()) as (service, _):
            yield service

    def close(self) -> None:
        """Do nothing, because this source keeps nothing open."""
