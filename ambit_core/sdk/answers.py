"""The questions that change and run nothing, so that any host can be asked them."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from ambit_core import control, ledger
from ambit_core.graph.model import Graph, flat_ids
from ambit_core.graph.tree_file import load_tree
from ambit_core.workspace import checks, reports
from ambit_core.workspace.state import Workspace


class Answers:
    """The read-only questions of `Ambit`, which `Fleet.host` also answers for another host.

    Wherever a call takes the name of something, a full id, a bare id or a declared name
    will do, and a call that takes several also takes a list. A name or a runtime that matches
    nothing raises `UnknownIdError`.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @cached_property
    def ledger(self) -> ledger.facade.Ledger:
        """The reports on where tokens and attention go, and on what is worth fixing."""
        return ledger.facade.Ledger(self._workspace)

    def overview(self, *, runtime: str | None = None) -> reports.summaries.Overview:
        """Return what is broken, what was found, what it adds up to, and the three best next steps.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        health = control.doctor.examine(self._workspace, runtime)
        inputs = control.advice.ranking_inputs(self._workspace, health.view)
        hooks = reports.setup.hook_rows(self._workspace, health.view)
        exposed = control.exposure.exposed_runtimes(self._workspace, runtime)
        return reports.summaries.overview(health, inputs, hooks, exposed)

    def setup(self, *, runtime: str | None = None) -> reports.setup.Setup:
        """List everything that the configs hold, and the files that cannot be read.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        return ledger.setup_reports.setup_with_use(self._workspace, runtime)

    def status(self, *, runtime: str | None = None) -> reports.status.Status:
        """List what is broken, count what works, and list the single points of failure.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        return reports.status.status(control.doctor.examine(self._workspace, runtime))

    def next(self, limit: int = 3, *, runtime: str | None = None) -> reports.steps.NextSteps:
        """Return the best things to set up next, best first.

        Args:
            limit: The most steps to return.
            runtime: Narrows the answer to what this agent has.
        """
        return ledger.setup_reports.next_steps(self._workspace, limit, runtime)

    def goal(
        self, goal: str, *, simulate: bool = False, runtime: str | None = None
    ) -> reports.steps.Goal:
        """Return the cheapest plan that reaches a capability.

        Args:
            goal: The capability, by name or described in a plain sentence.
            simulate: Whether to also say what else the plan would bring.
            runtime: Narrows the answer to what this agent has.

        Raises:
            NotAGoalError: The sentence describes a task that another command does.
            AmbitError: No capability clearly fits the goal, or no steps lead to it.
        """
        view = self._workspace.view(runtime)
        inputs = control.advice.ranking_inputs(self._workspace, view)
        return reports.steps.plan_goal(view, goal, simulated=simulate, inputs=inputs)

    def impact(
        self, *names: str | Iterable[str], runtime: str | None = None
    ) -> reports.dependencies.Outage:
        """Return what stops, and what survives, if all of the named things go at once.

        Args:
            *names: The servers, credentials, runtimes or other nodes to take away.
            runtime: Narrows the answer to what this agent has.

        Raises:
            AmbitError: No name was given.
        """
        return reports.dependencies.outage(self._workspace.view(runtime), flat_ids(names))

    def weak_points(self, *, runtime: str | None = None) -> reports.dependencies.WeakPoints:
        """Rank what there is by how much falls with it, alone or with one or two others.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        return reports.dependencies.weak_points(self._workspace.view(runtime))

    def why(self, name: str, *, runtime: str | None = None) -> reports.dependencies.Why:
        """Explain what places, supplies or blocks something.

        Args:
            name: A capability, an entry or any other node.
            runtime: Narrows the answer to what this agent has.
        """
        return reports.dependencies.why(control.doctor.examine(self._workspace, runtime), name)

    def credentials(self, *, runtime: str | None = None) -> reports.dependencies.Credentials:
        """List each credential, its places, its holders and what it stops, but never its value.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        return control.credentials.credentials(self._workspace, runtime)

    def outline(self, *, runtime: str | None = None) -> reports.outline.Outline:
        """List every capability with its state, and the ones on which the most depends.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        return reports.outline.outline(self._workspace.view(runtime))

    def combos(self, *, runtime: str | None = None) -> reports.outline.Combos:
        """List the capabilities that build on others, and those that are nearly reached.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        return reports.outline.combos(self._workspace.view(runtime))

    def unmapped(self, *, runtime: str | None = None) -> reports.outline.Unmapped:
        """List the servers that supply no known capability.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        return reports.outline.unmapped(self._workspace.view(runtime))

    def export_graph(self, *, runtime: str | None = None) -> reports.outline.GraphExport:
        """Return every node and edge as data, which can also be drawn with Graphviz or Mermaid.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        return reports.outline.export(self._workspace.view(runtime))

    def scene(self, *, runtime: str | None = None) -> reports.web_map.Scene:
        """Return the laid-out map, headed by what is broken or else by the best next step.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        health = control.doctor.examine(self._workspace, runtime)
        inputs = control.advice.ranking_inputs(self._workspace, health.view)
        return reports.web_map.scene(health, inputs)

    def timeline(self) -> reports.web_map.Timeline:
        """Return the state of every capability after each recorded gain or loss."""
        return reports.web_map.timeline(self._workspace.view(None), self.history().moves)

    def share(self, *, redact: bool = False, runtime: str | None = None) -> reports.web_map.Map:
        """Return a map that is safe to pass on, as it holds no command, URL, path or person's name.

        Args:
            redact: Whether to also hide every name that is not in Ambit's own tree.
            runtime: Narrows the answer to what this agent has.
        """
        drawn = reports.web_map.draw(self._workspace.view(runtime))
        return reports.web_map.for_sharing(drawn, load_tree(), redact=redact)

    def graph(self, *, runtime: str | None = None) -> Graph:
        """Return the setup's graph, for pure functions such as `reach` and `impact`.

        Args:
            runtime: Narrows the answer to what this agent has.
        """
        return self._workspace.view(runtime).graph

    def check_history(
        self, *names: str | Iterable[str], runtime: str | None = None
    ) -> checks.records.CheckHistory:
        """Return past checks and past changes to servers' tool lists, and run nothing.

        Args:
            *names: What to report on. The default is everything.
            runtime: Narrows the answer to what this agent has.
        """
        return checks.records.check_history(self._workspace, flat_ids(names), runtime)

    def history(
        self, since: str | datetime | None = None, until: str | datetime | None = None
    ) -> reports.history.History:
        """Return the capabilities that were gained, lost, broken and repaired over time.

        Args:
            since: The start of the period, as a time or as text such as "7d", "yesterday" or a
                date.
            until: The end of the period, in the same forms.

        Raises:
            AmbitError: A time cannot be read, or the period ends before it starts.
        """
        return checks.records.read_history(self._workspace, since, until)

    def incidents(self) -> reports.history.Incidents:
        """List each period that began with a failed check and ended with the next pass."""
        return checks.records.read_incidents(self._workspace)

    def grants(self) -> control.grants.Grants:
        """List every grant that bears on this project, from the store and from `ambit.toml`."""
        return control.grants.list_grants(self._workspace)

    def audit(
        self, query: str = "", *, limit: int = 50, offset: int = 0
    ) -> control.audit.AuditPage:
        """Return a page of the audit trail, newest record first.

        Args:
            query: Words that a record must all contain.
            limit: The most records to return.
            offset: The number of matching records to skip.
        """
        return control.audit.search_audit(self._workspace, query, limit, offset)
