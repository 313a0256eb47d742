"""The view, which is a setup as one graph, either whole or as a single runtime has it."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import attrs

from ambit_core._base.errors import ConfigError, CycleError, UnknownIdError
from ambit_core._base.evidence import Depth, Lifecycle, StoredEvidence
from ambit_core._base.findings import Finding
from ambit_core._base.inventory import Declaration, Inventory, Problem
from ambit_core.graph.ambit_toml import AmbitToml, TomlTables
from ambit_core.graph.model import ACTION, Graph, Node, is_capability, is_combination, kind_of, walk
from ambit_core.graph.reach import up_ids
from ambit_core.graph.tree import REPAIR_MINUTES, Tree, capability_id
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.workspace.views.credentials import (
    distinct_names,
    join_equal_credentials,
    namings_in,
)
from ambit_core.workspace.views.entries import (
    NameIndex,
    SetupEntry,
    aliases_of,
    group_entries,
    place_entries,
    runtime_id,
    runtime_name,
)
from ambit_core.workspace.views.evidence import Check, CheckContext, builtin_checks, checks_of
from ambit_core.workspace.views.overlay import DeclaredCheck, DeclaredEdge, Overlay, resolve_overlay

State = Literal["reached", "failing", "next", "blocked"]
"""A node is usable, reached but taken down by something that failed, a next step, or blocked."""

_WORST_FIRST: tuple[Lifecycle, ...] = ("broken", "degraded", "verified", "reliable")
_PORTABLE = ("mcp", "skill", "agent", "command")

SHELL = "combo:shell-execution"
_ABSENT_MINUTES = 10
"""The time to set up an entry that a combo requires and that no config has."""


@attrs.frozen(slots=False, eq=False, repr=False)
class View:
    """A setup's entries laid over a tree, with the graph and the evidence computed on first use."""

    tree: Tree
    """The tree of capabilities, including the person's own combos."""
    inventory: Inventory
    overlay: Overlay
    runtimes: tuple[str, ...]
    entries: Mapping[str, SetupEntry]
    context: CheckContext
    warnings: tuple[Problem, ...] = ()
    runtime: str | None = None
    """The runtime that the view is narrowed to, or None for the whole setup."""
    portable: Mapping[str, SetupEntry] = attrs.field(factory=dict)
    """For a narrowed view, another runtime's entry that could be ported, by capability id."""
    full_view: "View | None" = None
    """For a narrowed view, the view of the whole setup."""
    dropped: Mapping[str, Finding] = attrs.field(factory=dict)
    """The fault in a config that keeps a runtime from loading a server, by declaration id."""
    unstartable: Container[str] = frozenset()
    """The ids of the declarations whose command or script is missing."""
    _narrowed: dict[str, "View"] = attrs.field(init=False, factory=dict)

    @cached_property
    def graph(self) -> Graph:
        """Return the graph of the tree, the entries and the overlay."""
        return _build_graph(self)

    @cached_property
    def reached(self) -> frozenset[str]:
        """Return the ids of the nodes that are up, judging by configuration alone."""
        return up_ids(self.graph)

    @cached_property
    def usable(self) -> frozenset[str]:
        """Return the ids of the nodes that are up when the `failed` ones count as down."""
        return up_ids(self.graph, failed=self.failed) if self.failed else self.reached

    @cached_property
    def checks(self) -> Mapping[str, Check]:
        """Return the setup's checks, each by the id of the node that goes down if it fails."""
        declared = {
            node: check for node, check in self.overlay.checks.items() if node in self.graph
        }
        builtin = builtin_checks(e for e in self.entries.values() if e.id in self.reached)
        # A shell on this machine says nothing of one that only a server supplies.
        if SHELL in self.graph and "runtime" in map(kind_of, self.graph[SHELL].suppliers):
            builtin = {SHELL: DeclaredCheck((), None, builtin=True), **builtin}
        return checks_of(self.entries, builtin | declared, self.overlay, self.context)

    @cached_property
    def failed(self) -> frozenset[str]:
        """Return the ids of the enabled nodes that failed their check, or that a runtime drops."""
        dropped = (i for i in self.dropped if i in self.graph and self.graph[i].enabled)
        return self.failed_checks.union(dropped)

    @cached_property
    def failed_checks(self) -> frozenset[str]:
        """Return the ids of the enabled nodes whose latest check failed."""
        broken = (node for node, check in self.checks.items() if check.lifecycle == "broken")
        return frozenset(node for node in broken if self.checks[node].enabled)

    @cached_property
    def proven(self) -> frozenset[str]:
        """Return the ids of the usable capabilities that a passed check proves."""
        return self.proven_by(node for node, c in self.checks.items() if c.proven_at)

    @cached_property
    def proven_by_call(self) -> frozenset[str]:
        """Return the ids of the proven capabilities whose proof is more than a handshake."""
        checks = self.checks.items()
        return self.proven_by(node for node, c in checks if c.proven_at and c.depth == "call")

    def depth(self, node_id: str) -> Depth | None:
        """Return how deep a capability's proof is, or how far another node's checks went.

        It is None for an unproven capability, and for a node that no check has reached.
        """
        if is_combination(node_id):
            return shallowest(map(self.depth, self.graph[node_id].requires))
        if node_id in self.tree.capabilities:
            is_deep = node_id in self.proven_by_call
            return "call" if is_deep else "handshake" if node_id in self.proven else None
        found = {check.depth for check in self._own_checks(node_id)}
        return "call" if "call" in found else "handshake" if "handshake" in found else None

    def _own_checks(self, node_id: str) -> list[Check]:
        """List the enabled checks of a node, which for an entry include its declarations'."""
        entry = self.entries.get(node_id)
        subjects = [node_id, *(each.id for each in entry.declarations)] if entry else [node_id]
        return [check for each in subjects if (check := self.checks.get(each)) and check.enabled]

    def proven_by(self, passing: Iterable[str]) -> frozenset[str]:
        """Return the usable capabilities that would be proven if the given checks passed.

        A capability is proven by its own check, or by the check of one of its suppliers. A
        combination proves it when every part is proven.
        """
        usable = self.usable
        sound = {self.checks[each].node for each in passing if each in usable}
        for node in self._provable:
            if is_combination(node.id):
                is_proven = sound.issuperset(node.requires)
            else:
                is_proven = not sound.isdisjoint(node.suppliers)
            if is_proven:
                sound.add(node.id)
        return frozenset(sound & usable).intersection(self.tree.capabilities)

    @cached_property
    def _provable(self) -> Sequence[Node]:
        """Return the usable capabilities and combinations, each after all that it depends on."""
        usable = (node for node in self.graph.ordered if node.id in self.usable)
        return [node for node in usable if is_capability(node.id) or is_combination(node.id)]

    def lifecycle(self, node_id: str) -> Lifecycle:
        """Return the rating of a node's recent checks, such as `reliable` or `broken`.

        An entry gets the worst rating among its declarations.
        """
        found = {check.lifecycle for check in self._own_checks(node_id)}
        return next((each for each in _WORST_FIRST if each in found), "configured")

    def causes_among(self, points: Iterable[str]) -> list[str]:
        """Sort single points, and leave out the declarations and combinations among them.

        One of those is a single point only where its entry, or each of its parts, is one too.
        """
        return sorted(i for i in points if not (i in self.declarations or is_combination(i)))

    def taken_down_by(self, failed: str) -> tuple[str, ...]:
        """Return the ids of the failing capabilities that depend on this failed node."""
        failing = self.reached - self.usable
        if failed not in failing:
            return ()
        fallen = walk([failed], lambda i: (d for d in self.graph.dependants[i] if d in failing))
        return tuple(filter(is_capability, fallen))

    @cached_property
    def declarations(self) -> Mapping[str, Declaration]:
        return {each.id: each for entry in self.entries.values() for each in entry.declarations}

    @cached_property
    def names(self) -> NameIndex:
        ids = self.inventory.ids
        uses = (use for each in self.declarations.values() for use in each.credentials)
        aliases = (
            *aliases_of(self.tree, self.entries, self.inventory),
            *((node.name, node.id) for node in self.graph.values()),
            *((use.label, ids[use.identity]) for use in uses),
        )
        return NameIndex(self.graph, aliases)

    @cached_property
    def by_runtime(self) -> Mapping[str, frozenset[str]]:
        """Return the ids of the nodes that each runtime reaches with no help from another."""
        return {runtime: self.alone(runtime) for runtime in self.runtimes}

    def alone(self, runtime: str, failed: Iterable[str] = ()) -> frozenset[str]:
        """Return the ids of the nodes that are up in one runtime, without the `failed` ones."""
        unread = (entry.id for entry in self.entries.values() if _no_runtime_reads(entry))
        others = (f"runtime:{each}" for each in self.runtimes if each != runtime)
        return up_ids(self.graph, failed={*failed, *unread, *others})

    def resolve(self, name: str) -> str:
        """Return the one id that `name` means, or raise `UnknownIdError`."""
        whole = self.full_view
        if whole and not self.names.matches(name) and (found := whole.names.matches(name)):
            has = [each for each, up in whole.by_runtime.items() if found[0] in up]
            others = f" It is in {', '.join(has)}." if has else ""
            raise UnknownIdError(f"{runtime_name(self.runtime)} does not have {found[0]}.{others}")
        return self.names.resolve(name)

    def caveats(self) -> Iterator[str]:
        """Yield the warnings that apply to every answer that is computed from this view."""
        if self.full_view and not self.runtimes:
            present = ", ".join(self.full_view.runtimes) or "none"
            yield f"{runtime_name(self.runtime)} has no config here. Runtimes that do: {present}."
        for path in dict.fromkeys(each.source for each in self.declarations.values() if each.stale):
            yield f"{path} cannot be read, so its last known entries are used."
        yield from (f"{warning.path}: {warning.message}" for warning in self.overlay.warnings)

    def state(self, node_id: str) -> State:
        """Return whether a node is reached, failing, a next step or blocked."""
        if node_id in self.reached:
            return "reached" if node_id in self.usable else "failing"
        return "next" if self.usable.issuperset(self.graph[node_id].requires) else "blocked"

    def credentials_of(self, declaration: Declaration) -> tuple[str, ...]:
        """Return the ids of the credentials found in a declaration or declared for its entry."""
        ids = self.inventory.ids
        found = [ids[use.identity] for use in declaration.credentials]
        needs = self.graph[ids[declaration.identity]].requires
        return tuple(dict.fromkeys(found + [i for i in needs if kind_of(i) == "credential"]))

    def narrowed(self, runtime: str) -> "View":
        """Return the view of what one runtime has, cached per runtime."""
        if runtime not in self._narrowed:
            self._narrowed[runtime] = self._as_seen_by(runtime_id(runtime))
        return self._narrowed[runtime]

    def _is_worth_copying(self, entry: SetupEntry) -> bool:
        usable = (each.id for each in entry.declarations if each.runtime and each.id in self.usable)
        return entry.id in self.usable and any(each not in self.unstartable for each in usable)

    def _as_seen_by(self, runtime: str) -> "View":
        kept: dict[str, SetupEntry] = {}
        portable: dict[str, SetupEntry] = {}
        for entry in self.entries.values():
            own = tuple(each for each in entry.declarations if each.runtime in (runtime, None))
            if own and not _no_runtime_reads(attrs.evolve(entry, declarations=own)):
                kept[entry.id] = attrs.evolve(entry, declarations=own)
            elif entry.kind in _PORTABLE and self._is_worth_copying(entry):
                for placement in entry.placements:
                    portable.setdefault(placement.capability, entry)
        return attrs.evolve(
            self,
            runtime=runtime,
            runtimes=(runtime,) if runtime in self.runtimes else (),
            entries=kept,
            portable=portable,
            full_view=self,
        )


@attrs.frozen(eq=False, repr=False)
class ViewBuilder:
    """The tree, declarations and evidence that turn any inventory into a view."""

    tree: Tree
    declared: Sequence[AmbitToml]
    warnings: Sequence[Finding]
    context: CheckContext
    dropped: Mapping[str, Finding] = attrs.field(factory=dict)
    variable_values: Mapping[str, str] = attrs.field(factory=dict)
    """For the identity of each variable that holds a credential here, that of its value."""
    unstartable: Container[str] = frozenset()

    def build(self, inventory: Inventory) -> View:
        """Return the view of `inventory`. A mistake in an ambit.toml raises `ConfigError`."""
        inventory = join_equal_credentials(inventory, self.variable_values)
        tree, entries = self.tree, group_entries(inventory)
        overlay = resolve_overlay(self.declared, tree, inventory, entries)
        if overlay.combos:
            tree = Tree([*tree.capabilities.values(), *overlay.combos], (*tree.eras, "Your combos"))
        placed = place_entries(entries, tree, overlay.placements, self.context.records.tool_names)
        found = (Problem(each.path, each.message, each.fix) for each in self.warnings)
        warnings = (*found, *overlay.warnings)
        runtimes, context = inventory.runtimes, self.context
        view = View(
            tree,
            inventory,
            overlay,
            runtimes,
            placed,
            context,
            warnings,
            dropped=self.dropped,
            unstartable=self.unstartable,
        )
        try:
            if any(file.lenient for file in self.declared):
                _ = view.graph
        except ConfigError as cycle:
            # If a leniently read file has a cycle, its tables are dropped and the rest is kept.
            if not any(file.lenient and file.source == cycle.path for file in self.declared):
                raise
            files = [
                attrs.evolve(f, tables=TomlTables(), faults=(cycle.reason,))
                if f.source == cycle.path
                else f
                for f in self.declared
            ]
            return attrs.evolve(self, declared=files).build(inventory)
        return view

    def with_records(self, records: StoredEvidence, now: datetime) -> "ViewBuilder":
        """Return a copy that uses the check results in `records`, judged as of `now`."""
        return attrs.evolve(self, context=attrs.evolve(self.context, records=records, now=now))

    def lenient(self, *, include_project: bool) -> "ViewBuilder":
        """Return a builder that only warns about names in ambit.toml that do not resolve.

        It suits an earlier or narrower inventory, which may lack entries that the files name. The
        project's own files are left out unless `include_project` is set. Which servers are dropped
        is known only of today's inventory, so that is left out too.
        """
        files = [each for each in self.declared if include_project or each.scope == "user"]
        declared = [attrs.evolve(each, lenient=True) for each in files]
        return attrs.evolve(self, declared=declared, dropped={})


def shallowest(depths: Iterable[Depth | None]) -> Depth | None:
    """Return the depth of a combination's proof, which is that of its least proven part."""
    found = set(depths)
    return None if None in found else "handshake" if "handshake" in found else "call"


def _no_runtime_reads(entry: SetupEntry) -> bool:
    return entry.kind in _PORTABLE and not entry.runtimes


def _build_graph(view: View) -> Graph:
    """Lay a view's runtimes, entries, credentials and overlay over its tree, as nodes."""
    tree, overlay, suppliers = view.tree, view.overlay, _suppliers(view)
    # Copying a supplier from another runtime takes no longer than a repair.
    nodes = {
        node.id: attrs.evolve(node, minutes=REPAIR_MINUTES) if node.id in view.portable else node
        for capability in tree.capabilities.values()
        for node in capability.nodes(suppliers[capability.id])
    }
    for runtime in view.runtimes:
        nodes[f"runtime:{runtime}"] = Node(f"runtime:{runtime}", name=runtime_name(runtime))
    for node in _entry_nodes(tree, view.entries, view.inventory):
        # A node with no minutes is never a step of a plan.
        is_useless = not node.enabled and node.id in view.unstartable
        nodes.setdefault(node.id, attrs.evolve(node, minutes=None) if is_useless else node)
    for node_id, name in overlay.nodes.items():
        if not node_id.startswith(ACTION):
            nodes[node_id] = Node(node_id, minutes=REPAIR_MINUTES, name=name)
        elif node_id not in nodes:
            people = suppliers[node_id]
            nodes[node_id] = Node(node_id, (), people, needs_supplier=bool(people), name=name)
    _add_edges(nodes, overlay.requires, "requires")
    _add_edges(nodes, overlay.follows, "follows")
    try:
        return Graph(nodes.values())
    except CycleError as error:
        raise overlay.blame(error) from None


def _suppliers(view: View) -> defaultdict[str, list[str]]:
    """Return the ids of the suppliers of each capability and human action."""
    suppliers: defaultdict[str, list[str]] = defaultdict(list)
    for entry in view.entries.values():
        for placement in entry.placements:
            suppliers[placement.capability].append(entry.id)
    for runtime in filter(RUNTIMES.__contains__, view.runtimes):
        for builtin in RUNTIMES[runtime].builtin:
            suppliers[capability_id(builtin)].append(f"runtime:{runtime}")
    for edge in view.overlay.supplies:
        suppliers[edge.target].append(edge.source)
    for capability in view.tree.capabilities.values():
        if "device" in capability.kinds:
            suppliers[capability.id] += [i for i in view.overlay.nodes if kind_of(i) == "device"]
    return suppliers


def _entry_nodes(
    tree: Tree, entries: Mapping[str, SetupEntry], inventory: Inventory
) -> Iterator[Node]:
    """Yield a node for each entry, for each of its declarations and for their credentials."""
    ids, credential_names = inventory.ids, distinct_names(namings_in(inventory))
    before_shell = _upstream_of_shell(tree)
    providers = {
        (declaration.runtime, declaration.identity): declaration
        for entry in entries.values()
        if entry.kind == "provider"
        for declaration in entry.declarations
    }
    for entry in entries.values():
        declared = [each for each in entry.declarations if each.runtime]
        needs = [ids[d.provider] for d in entry.declarations if d.provider and not d.runtime]
        # An agent needs a shell to use a CLI tool, or a tool that the project is set up for.
        runs_in_shell = entry.kind in ("tool", "project")
        if runs_in_shell and before_shell and before_shell.isdisjoint(entry.provides):
            needs.append(SHELL)
        yield Node(
            entry.id,
            needs,
            [each.id for each in declared],
            needs_supplier=entry.is_dropped or entry.lacks_sign or not entry.on_machine,
            minutes=REPAIR_MINUTES if entry.on_machine and not entry.lacks_sign else None,
            name=entry.name,
        )
        for declaration in declared:
            provider = providers.get((declaration.runtime, declaration.provider or ""))
            credentials = [
                Node(each, minutes=REPAIR_MINUTES, name=credential_names[each])
                for each in dict.fromkeys(ids[use.identity] for use in declaration.credentials)
            ]
            requires = [f"runtime:{declaration.runtime}", *(each.id for each in credentials)]
            yield Node(
                declaration.id,
                [*requires, provider.id] if provider else requires,
                enabled=declaration.enabled,
                minutes=REPAIR_MINUTES,
                name=f"{declaration.name} in {runtime_name(declaration.runtime)}",
            )
            yield from credentials


def _upstream_of_shell(tree: Tree) -> set[str]:
    """Return the shell capability and all that it depends on, whose suppliers need no shell."""
    known = tree.capabilities
    starts = [SHELL] if SHELL in known else []

    def sources(capability: str) -> Iterable[str]:
        each = known[capability]
        return chain(each.requires, each.follows, *each.combinations)

    return set(walk(starts, sources))


def _add_edges(nodes: dict[str, Node], edges: Iterable[DeclaredEdge], field: str) -> None:
    """Add edges from ambit.toml to `field`, such as `requires`, of the nodes that they lead to.

    An edge's source that the setup lacks is added as a node that is down.
    """
    sources: defaultdict[str, list[str]] = defaultdict(list)
    for edge in edges:
        if edge.target in nodes:
            sources[edge.target].append(edge.source)
    for target, added in sources.items():
        for source in (source for source in added if source not in nodes):
            name = source.partition(":")[2]
            nodes[source] = Node(source, needs_supplier=True, minutes=_ABSENT_MINUTES, name=name)
        changes: dict[str, Any] = {field: [*getattr(nodes[target], field), *added]}
        nodes[target] = attrs.evolve(nodes[target], **changes)
