"""Join failed checks with the errors in configs, and work out what each runtime is left with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import attrs

from ambit_core._base.evidence import Depth
from ambit_core._base.findings import AffectedServer, Finding, name_list, worst_first
from ambit_core._base.inventory import Declaration
from ambit_core.graph.model import Graph, is_capability, is_combination, walk
from ambit_core.graph.reach import up_ids
from ambit_core.runtimes.liveness import RuntimeGate
from ambit_core.workspace.views.entries import runtime_name
from ambit_core.workspace.views.evidence import Check
from ambit_core.workspace.views.view import View, shallowest

ChangesSincePass = Callable[[Check], tuple[str, ...]]


class Health:
    """A setup with its findings, from which follows what works in each runtime.

    Call `assess` to make one, as it adds the failed checks to the findings.

    Args:
        view: The setup.
        findings: Its findings.
        changes: A function that says what was edited in an entry since its check last passed.
        dead_gates: The gates that are connected, but would not run here.
    """

    def __init__(
        self,
        view: View,
        findings: Iterable[Finding],
        changes: ChangesSincePass,
        dead_gates: tuple[RuntimeGate, ...] = (),
    ) -> None:
        self.view, self.findings, self.dead_gates = view, tuple(findings), dead_gates
        self._changes = changes

    @property
    def errors(self) -> tuple[Finding, ...]:
        """Return the errors that concern the view's runtimes."""
        errors = (each for each in self.findings if each.severity == "error")
        return tuple(each for each in errors if each.concerns(self.view.runtime))

    @cached_property
    def _declarations(self) -> Mapping[AffectedServer, str]:
        declared = self.view.declarations.values()
        return {_affected(each): each.id for each in declared if each.kind == "mcp"}

    def stopped_by(self, finding: Finding) -> tuple[str, ...]:
        """Return the ids of the declarations and other nodes that a finding keeps from working."""
        if not finding.stops_servers:
            return ()
        graph, declared = self.view.graph, map(self._declarations.get, finding.servers)
        nodes = [each for each in declared if each and graph[each].enabled]
        return (*nodes, finding.id) if finding.id in self.view.failed_checks else tuple(nodes)

    def findings_about(self, node_id: str) -> tuple[Finding, ...]:
        """Return the findings that name a node or one of its declarations."""
        own = self.view.graph[node_id].suppliers if node_id in self.view.entries else ()
        return tuple(
            each
            for each in self.findings
            if each.id == node_id or any(self._declarations.get(s) in own for s in each.servers)
        )

    @cached_property
    def broken(self) -> frozenset[str]:
        """Return the ids of the nodes that failed their check, or that an error stops."""
        return self.view.failed.union(*map(self.stopped_by, self.findings))

    @cached_property
    def working(self) -> frozenset[str]:
        """Return the ids of the nodes that are up without the broken ones."""
        view = self.view
        return view.usable if self.broken == view.failed else up_ids(view.graph, failed=self.broken)

    @cached_property
    def _working_by_runtime(self) -> Mapping[str, frozenset[str]]:
        return {
            runtime: up if up.isdisjoint(self.broken) else self.view.alone(runtime, self.broken)
            for runtime, up in self.view.by_runtime.items()
        }

    def failing_in(self, node_id: str) -> tuple[str, ...]:
        """Return the ids of the runtimes that have a node, and in which it does not work."""
        if not self.broken:
            return ()
        having = (runtime for runtime, up in self.view.by_runtime.items() if node_id in up)
        return tuple(each for each in having if node_id not in self._working_by_runtime[each])

    def proof(self, node_id: str, runtime: str | None = None) -> Depth | None:
        """Return a node's deepest proof by what works in one runtime, or else in any."""
        up = self._working_by_runtime[runtime] if runtime else self.working
        if node_id not in up:
            return None
        node = self.view.graph[node_id]
        if is_combination(node_id):
            return shallowest(self.proof(part, runtime) for part in node.requires)
        suppliers = node.suppliers if is_capability(node_id) else ()
        proofs = (proof for each in (node_id, *suppliers) for proof in self._proofs.get(each, ()))
        depths = {self.proof(each, runtime) for each in suppliers if is_combination(each)}
        depths.update(check.depth for check in proofs if check.subject.id in up)
        return "call" if "call" in depths else "handshake" if "handshake" in depths else None

    @cached_property
    def _proofs(self) -> Mapping[str, Sequence[Check]]:
        proofs: dict[str, list[Check]] = {}
        for check in self.view.checks.values():
            if check.proven_at:
                proofs.setdefault(check.node, []).append(check)
        return proofs

    def taken_down_by(self, nodes: Sequence[str]) -> tuple[str, ...]:
        """Return the ids of the capabilities that these broken nodes take from any runtime.

        A capability that every server supplies, such as the tool protocol, is left out.
        """
        graph, known = self.view.graph, self.view.tree.capabilities
        fallen = {each for lost in self._losses for each in _fallen(graph, lost, nodes)}
        return tuple(each for each in known if each in fallen and "mcp" not in known[each].kinds)

    def causes_of(self, node_id: str) -> frozenset[str]:
        """Return the ids of the broken nodes that take a node from any runtime, or belong to it."""
        graph = self.view.graph
        own = [node_id, *(graph[node_id].suppliers if node_id in self.view.entries else ())]
        upstream = (each for lost in self._losses for each in _causes(graph, lost, node_id))
        return self.broken.intersection([*own, *upstream])

    @cached_property
    def _losses(self) -> Sequence[frozenset[str]]:
        """Return the reached nodes that do not work, for the whole setup and for each runtime."""
        reached, working = self.view.by_runtime, self._working_by_runtime
        return [self.view.reached - self.working, *(reached[i] - working[i] for i in reached)]

    def changed(self, nodes: Iterable[str]) -> tuple[str, ...]:
        """Name what was edited in these declarations or other nodes since each last passed."""
        checks = filter(None, map(self.view.checks.get, nodes))
        return tuple(dict.fromkeys(part for check in checks for part in self._changes(check)))

    def servers(self) -> dict[str, bool]:
        """Return whether each enabled server is broken in any runtime, by its entry's id.

        A server that its runtime drops has no entry, so it goes by its name.
        """
        view, found = self.view, dict[str, bool]()
        for entry in view.entries.values():
            if entry.kind == "mcp" and any(each.enabled for each in entry.declarations):
                found[entry.id] = bool(self.failing_in(entry.id))
        ids, declared = view.inventory.ids, view.declarations.values()
        entries = {each.name: ids[each.identity] for each in declared if each.kind == "mcp"}
        in_use = {(each.runtime, each.name) for each in self._declarations}
        for finding in self.findings:
            for server in finding.servers if finding.stops_servers else ():
                if (server.runtime, server.name) not in in_use and server.runtime in view.runtimes:
                    found[entries.get(server.name, server.name)] = True
        return found


def assess(
    view: View,
    findings: Iterable[Finding],
    changes: ChangesSincePass,
    dead_gates: tuple[RuntimeGate, ...] = (),
) -> Health:
    """Add the view's failed checks to `findings`, so that each cause is one finding, worst first.

    An error in a config that explains a failed check stands for both, as its fix is the more exact.
    """
    health = Health(view, (_with_servers(view, each) for each in findings), changes, dead_gates)
    explained, joined = set[str](), []
    for finding in health.findings:
        stopped = health.stopped_by(finding)
        explained.update(stopped)
        # Once its check has failed too, `--ignore missing-command` must not hide the server.
        has_failed = finding.kind == "missing-command" and view.failed_checks.intersection(stopped)
        joined.append(attrs.evolve(finding, kind="failing") if has_failed else finding)
    by_cause: dict[object, list[Check]] = {}
    for node, check in view.checks.items():
        if node in view.failed_checks and node not in explained:
            by_cause.setdefault(_cause_of(view, check), []).append(check)
    joined += (_failure(view, checks) for checks in by_cause.values())
    # Failed checks were counted as broken from the start, so nothing that is cached changes.
    health.findings = worst_first(_with_effects(health, each) for each in joined)
    return health


def _fallen(graph: Graph, lost: frozenset[str], causes: Iterable[str]) -> list[str]:
    """List the nodes in `lost` that are among `causes`, or that depend on one of them."""
    return walk(lost.intersection(causes), lambda each: lost.intersection(graph.dependants[each]))


def _causes(graph: Graph, lost: frozenset[str], node_id: str) -> list[str]:
    """List a node and all that it depends on, as far as they are in `lost`."""
    return walk(lost & {node_id}, lambda i: lost & {*graph[i].requires, *graph[i].suppliers})


def _affected(declaration: Declaration) -> AffectedServer:
    return AffectedServer(declaration.runtime or "", declaration.name, declaration.source)


def _with_servers(view: View, finding: Finding) -> Finding:
    """Fill in the servers that a finding is about: for an unreadable file, the last known."""
    servers = list(finding.servers)
    if finding.kind == "unreadable":
        declared = (each for each in view.declarations.values() if each.kind == "mcp")
        servers += (_affected(each) for each in declared if each.source == finding.path)
    elif finding.server and not servers:
        servers += (AffectedServer(each, finding.server, finding.path) for each in finding.runtimes)
    return attrs.evolve(finding, servers=tuple(servers))


def _with_effects(health: Health, finding: Finding) -> Finding:
    if not (nodes := health.stopped_by(finding)):
        return finding
    return attrs.evolve(
        finding, takes_down=health.taken_down_by(nodes), changed=health.changed(nodes)
    )


def _cause_of(view: View, check: Check) -> object:
    """Return a value that is equal for failed checks that have the same cause."""
    assert check.recent  # A check that has failed has run.
    cause, detail = check.recent.cause, check.recent.detail
    if not isinstance(check.definition, Declaration):
        return (check.node,)
    if cause == "credential-refused" and (held := view.credentials_of(check.definition)):
        return tuple(sorted(held))
    # Two servers can each time out, or exit in silence, for a reason of their own.
    names_cause = cause in ("not-found", "unreachable") or (cause == "exited" and ": " in detail)
    return None if names_cause else check.node, detail, check.recent.fix


def _failure(view: View, checks: Sequence[Check]) -> Finding:
    """Return the one finding for failed checks that have the same cause."""
    # A credential's own check says the most about it, so it speaks for its holders.
    first = next((c for c in checks if not isinstance(c.definition, Declaration)), checks[0])
    assert first.recent
    declared = [each.definition for each in checks if isinstance(each.definition, Declaration)]
    servers, ids = tuple(map(_affected, declared)), tuple(dict.fromkeys(c.node for c in checks))
    subject = _server_names(servers)
    labels = dict.fromkeys(use.label for each in declared for use in each.credentials)
    if not isinstance(first.definition, Declaration):
        own = view.graph[first.node].name
        subject = f"{own}, and with it {subject}," if servers else own
    elif first.recent.cause == "credential-refused" and labels:
        subject = f"The credential in {' or '.join(labels)} was refused, so {subject}"
    owner = "its" if len(ids) == 1 else "their"
    message = f"{subject} failed {owner} last check, at the {first.depth}: {first.recent.detail}"
    again = first.node if len(ids) == 1 else "--failing"
    return Finding(
        "failing",
        message,
        f"{first.recent.fix} Then run: ambit verify {again}".strip(),
        first.definition.source,
        first.node,
        runtimes=tuple(dict.fromkeys(each.runtime for each in servers)),
        server=servers[0].name if servers else None,
        servers=servers,
    )


def _server_names(servers: Iterable[AffectedServer]) -> str:
    """Name servers with their runtimes, as in "shop and till in Codex, and shop in Cursor"."""
    runtimes: dict[str, list[str]] = {}
    for server in servers:
        runtimes.setdefault(server.name, []).append(runtime_name(server.runtime))
    names: dict[str, list[str]] = {}
    for name, each in runtimes.items():
        names.setdefault(name_list(each), []).append(name)
    return ", and ".join(f"{name_list(each)} in {where}" for where, each in names.items())
