"""Report the best next steps, and the plan that reaches a goal, with advice in words."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import attrs

from ambit_core._base.errors import AmbitError, UnknownIdError
from ambit_core._base.findings import name_list
from ambit_core._base.inventory import Declaration
from ambit_core.graph.catalogue import short_name
from ambit_core.graph.model import ACTION, CAPABILITY, is_capability
from ambit_core.graph.needs import (
    FAINT,
    FAIR,
    STRONG,
    WEAK,
    Need,
    StepEvidence,
    is_taken_by_hand,
    specialised,
)
from ambit_core.graph.plans import Plan, RankedCapability, Step, plan, rank
from ambit_core.graph.reach import simulate
from ambit_core.runtimes.editing.recipes import Recipe, all_recipes, recipes_for
from ambit_core.workspace.views.entries import runtime_name
from ambit_core.workspace.views.view import State, View

_MOST_EVIDENCE = 3
# What was set up and has stopped working is wanted more surely than anything new.
_REPAIR = 2 * STRONG


@attrs.frozen
class PlanStep:
    """One step towards a goal, with advice on how to take it."""

    id: str
    """The id of the node that the step sets up."""
    name: str
    action: Literal["add", "enable", "repair", "port"]
    """What to do. `port` means copying an entry that another runtime already has."""
    minutes: int
    """The estimated time that the step takes."""
    how: str
    """Advice on how to take the step, in whole sentences."""
    server: str | None = attrs.field(default=None, kw_only=True)
    """The catalogue's name of the server that an `add` step adds, or None if it is done by hand."""


@attrs.frozen
class NextStep:
    """A capability that is worth adding next."""

    id: str
    name: str
    minutes: int
    """The estimated time of its cheapest plan."""
    description: str
    how: str
    """Advice on how to add it, in whole sentences."""
    unlocks: tuple[str, ...]
    """The ids of the other capabilities that come up with it."""
    opens: tuple[str, ...]
    """The ids of the capabilities that become next steps once it is up."""
    blocked: int
    """The number of times in the last month that lacking it has blocked an agent."""
    evidence: tuple[StepEvidence, ...] = attrs.field(default=(), kw_only=True)
    """What points to it, the weightiest first. With none, it is only a general suggestion."""


@attrs.frozen
class NextSteps:
    """The capabilities that are most worth adding next, best first."""

    steps: tuple[NextStep, ...]
    basis: str
    """A phrase that says what decided the order."""
    more: int
    """The number of further next steps that the limit left out."""
    left_out: int = attrs.field(default=0, kw_only=True)
    """The number of possible steps that are not offered, as they do not apply here."""


@attrs.frozen
class RankingInputs:
    """What the project and the ledger say about which capabilities are worth having."""

    needs: Sequence[Need] = ()
    """The evidence: blocked work first, and then the weightiest."""
    misfits: frozenset[str] = frozenset()
    """The ids of the capabilities that do not apply here, unless one of `needs` says otherwise."""
    absences: Mapping[str, int] = attrs.field(factory=dict)
    """How often the lack of each capability blocked work in the last month."""


@attrs.frozen
class Simulation:
    """What would change if every step of a goal's plan were taken."""

    gained: tuple[str, ...]
    """The ids of the capabilities that would come up."""
    opened: tuple[str, ...]
    """The ids of the capabilities that would become next steps."""
    actions: tuple[str, ...]
    """The ids of the actions that would become possible."""
    reached_before: int
    """The number of capabilities that are usable now."""
    reached_after: int
    """The number of capabilities that would be usable afterwards."""


@attrs.frozen
class Goal:
    """The capability or entry that a goal names, and the cheapest plan that reaches it."""

    id: str
    name: str
    state: State
    steps: tuple[PlanStep, ...]
    """The steps to take, in order. There are none if the goal is already usable."""
    minutes: int
    """The estimated time of all the steps."""
    suppliers: tuple[str, ...]
    """The ids of the usable nodes that supply it now."""
    also_matched: tuple[str, ...]
    """The ids of up to three other capabilities that the sentence could mean."""
    simulation: Simulation | None = None
    """What taking the steps would change, or None if a simulation was not asked for."""
    evidence: tuple[StepEvidence, ...] = attrs.field(default=(), kw_only=True)
    """What in the project, the ledger or the setup points to it, the weightiest first."""
    command: str | None = attrs.field(default=None, kw_only=True)
    """The command that drafts these steps, or None if they are to be taken by hand."""


def next_steps(
    view: View, limit: int, inputs: RankingInputs, minutes_lost: Mapping[str, float] | None = None
) -> NextSteps:
    """Rank the next steps by their evidence, and return the best `limit` of them.

    `minutes_lost` is the time that the lack of each capability cost the person.
    """
    if limit < 1:
        raise AmbitError("Ask for at least one step.")
    ranked = rank(
        view.graph, failed=view.failed, blocked=inputs.absences, human_minutes=minutes_lost
    )
    needs = {each.id: _needs(view, each.plan, each.unlocks, inputs) for each in ranked}
    fitting = [each for each in ranked if _applies(view, each, needs[each.id], inputs)]
    special = specialised()
    # The sort is stable, so that `rank` settles ties.
    fitting.sort(key=lambda c: (-c.blocked, -_weight(needs[c.id]), c.id in special))
    shown = fitting[:limit]
    steps = tuple(_next_step(view, each, needs[each.id]) for each in shown)
    basis = "what each step opens per hour of setup"
    if any(each.kind != "blocked" for step in steps for each in step.evidence):
        basis = f"the evidence shown, then {basis}"
    if shown and shown[0].blocked:
        basis = f"how often its absence blocked work, then {basis}"
    if any(candidate.human_minutes for candidate in shown):
        basis += ", then the time that it has cost you"
    return NextSteps(steps, basis, len(fitting) - len(steps), left_out=len(ranked) - len(fitting))


def plan_goal(
    view: View, text: str, *, simulated: bool, inputs: RankingInputs | None = None
) -> Goal:
    """Plan the goal that `text` names, which may be an id, a name or a plain sentence."""
    goal_id, *others = goal_candidates(view, text)
    found, node = plan_for(view, goal_id), view.graph[goal_id]
    needs = _needs(view, found, (), inputs or RankingInputs()) if found.steps else []
    product = _product(view, goal_id, needs)
    steps = steps_of(view, found, product)
    return Goal(
        id=goal_id,
        name=node.name,
        state=view.state(goal_id),
        steps=steps,
        minutes=sum(step.minutes for step in steps),
        suppliers=tuple(supplier for supplier in node.suppliers if supplier in view.usable),
        also_matched=tuple(others[:3]),
        simulation=_simulation(view, [step.id for step in found.steps]) if simulated else None,
        evidence=_evidence(needs),
        command=None if view.context.is_other_host else _draft_command(view, goal_id, steps),
    )


def plan_for(view: View, goal_id: str) -> Plan:
    """Return the cheapest plan for a node, or raise `AmbitError` if there is none."""
    if found := plan(view.graph, goal_id, failed=view.failed):
        return found
    raise AmbitError(f"No steps lead to {goal_id}. See what blocks it: ambit why {goal_id}")


def steps_of(view: View, found: Plan, product: str | None) -> tuple[PlanStep, ...]:
    """Word a plan's steps, and choose their servers. Drafts are made from these same steps.

    `product` is what should supply the goal itself, or None for the usual choice. A step that the
    goal's own server makes needless is left out.
    """
    steps = [
        _with_server(view, _plan_step(view, step), product if step.id == found.goal else None)
        for step in found.steps
    ]
    own = next((step.server for step in steps if step.id == found.goal), None)
    brought = {*all_recipes()[own].provides} - {found.goal} if own else set()
    # One server may supply several of the capabilities, and is then ported or added only once.
    first: dict[str, PlanStep] = {}
    for step in steps:
        if brought.isdisjoint(_supplied_by(view, step.id)):
            first.setdefault(step.server or (step.how if step.action == "port" else step.id), step)
    return tuple(first.values())


def with_own_supplier(view: View, found: Plan) -> Plan:
    """Return a plan that adds a supplier of the goal itself, however `found` would reach it."""
    node = view.graph[found.goal]
    if any(step.id == node.id and step.action == "add" for step in found.steps):
        return found
    needed = dict.fromkeys(step for each in node.requires for step in plan_for(view, each).steps)
    return Plan(node.id, (*needed, Step(node.id, "add", node.minutes or 0)))


def is_drafted(view: View, step: PlanStep) -> bool:
    """Return whether a change to a config takes this step, so that nobody need do it by hand."""
    if step.action == "port":
        return view.portable[step.id].kind == "mcp"
    declaration = view.declarations.get(step.id) if step.action == "enable" else None
    return bool(step.server or (declaration and declaration.kind == "mcp"))


def best_to_copy(view: View, declarations: Sequence[Declaration]) -> Declaration:
    """Return the declaration to copy: one that is on, works and is the person's own, if any is."""
    return min(
        declarations,
        key=lambda each: (
            not each.enabled,
            each.id in view.failed or each.id in view.unstartable,
            each.from_repository,
        ),
    )


def usual_recipe(view: View, capability: str) -> Recipe | None:
    """Return a capability's first recipe whose server is not yet set up, or None."""
    have = {short_name(each.software) for each in view.declarations.values() if each.kind == "mcp"}
    return next((recipe for recipe in recipes_for(capability) if recipe.name not in have), None)


def way_to(view: View, node_id: str) -> str:
    """Describe the cheapest plan for a node in sentences, or return "" if it is up or has none."""
    found = plan(view.graph, node_id, failed=view.failed)
    return " ".join(_plan_step(view, step).how for step in found.steps) if found else ""


def goal_candidates(view: View, text: str) -> tuple[str, ...]:
    """Return the ids that a goal's text could mean, the likeliest first."""
    named = view.names.matches(text)
    if re.fullmatch(r"\w+:\S+", text.strip()) or (named and is_capability(named[0])):
        return (view.resolve(text),)
    from ambit_core.graph.goals import read_goal  # Only a sentence needs the lists of words.

    servers = (name for each in view.entries.values() if each.kind == "mcp" for name in each.names)
    try:
        return read_goal(view.tree, text, servers)
    except UnknownIdError:
        if not named:
            raise
    return (view.resolve(text),)


def _needs(view: View, found: Plan, unlocks: Sequence[str], inputs: RankingInputs) -> list[Need]:
    """List the evidence for a plan's goal and for what comes up with it, the weightiest first."""
    needs = [each for each in inputs.needs if each.capability in (found.goal, *unlocks)]
    needs += _needs_in_setup(view, found, [i for i in unlocks if i not in inputs.misfits])
    return sorted(needs, key=lambda need: (need.evidence.kind != "blocked", -need.weight))


def _needs_in_setup(view: View, found: Plan, unlocks: Sequence[str]) -> Iterator[Need]:
    for step in found.steps:
        name = view.graph[step.id].name
        if step.action == "repair":
            text = f"{name} is set up, but fails."
            yield Need(found.goal, _REPAIR, StepEvidence("failing", step.id, text))
        elif step.action == "enable":
            text = f"{name} is set up, but off."
            yield Need(found.goal, FAINT, StepEvidence("off", step.id, text))
        elif entry := view.portable.get(step.id):
            donor = best_to_copy(view.full_view or view, entry.declarations).runtime or ""
            what = "it" if step.id == found.goal else name
            text = f"{runtime_name(donor)} has {what}, through {entry.name}."
            # Every server supplies the protocol, so having that elsewhere says nothing.
            if step.id in entry.provides or entry.kind != "mcp":
                yield Need(found.goal, FAIR, StepEvidence("runtime", donor, text))
        elif unlocks and step.id == found.goal:
            completed = name_list(view.graph[each].name for each in unlocks)
            text = f"With what you have, it completes {completed}."
            yield Need(found.goal, WEAK, StepEvidence("combination", unlocks[0], text))


def _applies(view: View, step: RankedCapability, needs: list[Need], inputs: RankingInputs) -> bool:
    """Return whether a step fits the project. That it suits some other project is not enough."""
    if any(each.evidence.kind not in ("runtime", "off") for each in needs):
        return True
    gained = [step.id, *step.unlocks]
    # The protocol comes with any server, so such a step is judged by what else it brings.
    own = [i for i in gained if "mcp" not in view.tree.capabilities[i].kinds] or gained
    return not inputs.misfits.issuperset(own)


def _weight(needs: Sequence[Need]) -> int:
    """Add up the weightiest piece of each source. The project's files are one source."""
    best: dict[str, int] = {}
    for need in needs:
        source = "file" if need.evidence.kind == "dependency" else need.evidence.kind
        best[source] = max(best.get(source, 0), need.weight)
    return sum(weight for source, weight in best.items() if source != "blocked")


def _evidence(needs: Sequence[Need]) -> tuple[StepEvidence, ...]:
    """Return the best few pieces of evidence, and at most one of a kind for each product."""
    first: dict[object, StepEvidence] = {}
    for need in needs:
        first.setdefault((need.evidence.kind, need.product), need.evidence)
    return tuple(dict.fromkeys(first.values()))[:_MOST_EVIDENCE]


def _product(view: View, capability: str, needs: Sequence[Need]) -> str | None:
    """Return the product that the evidence names, unless another runtime has one to copy."""
    if capability in view.portable:
        return None
    return next((n.product for n in needs if n.product and n.capability == capability), None)


def _next_step(view: View, candidate: RankedCapability, needs: Sequence[Need]) -> NextStep:
    steps = steps_of(view, candidate.plan, _product(view, candidate.id, needs))
    return NextStep(
        id=candidate.id,
        name=view.graph[candidate.id].name,
        minutes=candidate.plan.minutes,
        description=view.tree.capabilities[candidate.id].description,
        how=" ".join(step.how for step in steps),
        unlocks=candidate.unlocks,
        opens=candidate.opens,
        blocked=candidate.blocked,
        evidence=_evidence(needs),
    )


def _with_server(view: View, step: PlanStep, product: str | None) -> PlanStep:
    """Return a step with the server that it adds, if a recipe suits. `product` rules out a port."""
    if step.action != "add" and not (product and step.action == "port"):
        return step
    if product:
        recipe = next((each for each in recipes_for(step.id) if each.name == product), None)
        if recipe is None:
            how = f"Add a server or a CLI for {product}, which this project uses."
            return attrs.evolve(step, how=how)
    else:
        recipe = None if is_taken_by_hand(step.id) else usual_recipe(view, step.id)
    if recipe is None:
        return step
    others = [] if product else [r.name for r in recipes_for(step.id) if r.name != recipe.name]
    choices = f" Or choose {name_list(others, joined_by='or')}." if others else ""
    return attrs.evolve(step, action="add", how=recipe.step + choices, server=recipe.name)


def _supplied_by(view: View, node_id: str) -> tuple[str, ...]:
    """Return the capabilities that a step on this node is taken for."""
    if declaration := view.declarations.get(node_id):
        return view.entries[view.inventory.ids[declaration.identity]].provides
    return (node_id,)


def _draft_command(view: View, goal_id: str, steps: Sequence[PlanStep]) -> str | None:
    """Return the command that drafts exactly `steps`, or None if there is no such command."""
    if not (any(is_drafted(view, step) for step in steps) and (view.runtime or view.runtimes)):
        return None
    own = next((step for step in steps if step.id == goal_id and step.action == "add"), None)
    usual, options = usual_recipe(view, goal_id), []
    if own and own.server != (usual and usual.name):
        if own.server is None:  # The draft would add a server that the steps do not show.
            return None
        options = ["--option", own.server]
    runtimes = [view.runtime] if view.runtime else _runtimes_taking(view, goal_id, steps, own)
    # `add` works out each runtime's own steps, and `propose` takes those of the whole setup.
    verb = "add" if runtimes and is_capability(goal_id) else "propose"
    if view.runtime or len(runtimes) < len(view.runtimes):
        options += (word for runtime in runtimes for word in ("--to", runtime))
    name = goal_id.removeprefix(CAPABILITY)
    is_a_servers_name = (view.full_view or view).names.matches(f"mcp:{name}")
    return shlex.join(["ambit", verb, goal_id if is_a_servers_name else name, *options])


def _runtimes_taking(
    view: View, goal_id: str, steps: Sequence[PlanStep], own: PlanStep | None
) -> list[str]:
    """List the runtimes in which the plan for a goal is the same as the whole setup's `steps`."""

    def has_same_plan(narrowed: View) -> bool:
        if goal_id not in narrowed.graph:
            return False
        found = plan(narrowed.graph, goal_id, failed=narrowed.failed)
        its_steps = steps_of(narrowed, found, own.server if own else None) if found else ()
        return [(i.id, i.action, i.server) for i in its_steps] == shown

    shown = [(step.id, step.action, step.server) for step in steps]
    return [runtime for runtime in view.runtimes if has_same_plan(view.narrowed(runtime))]


def _simulation(view: View, assumed: list[str]) -> Simulation:
    unlock = simulate(view.graph, assumed, failed=view.failed)
    gained = tuple(filter(is_capability, unlock.gained))
    actions = tuple(each for each in unlock.gained if each.startswith(ACTION))
    before = len(view.usable.intersection(view.tree.capabilities))
    return Simulation(gained, unlock.opened, actions, before, before + len(gained))


def _plan_step(view: View, step: Step) -> PlanStep:
    name = view.graph[step.id].name
    if step.action == "enable":
        how = f"Switch on {name}."
    elif step.action == "repair" and (fault := view.dropped.get(step.id)):
        how = f"Repair {name}: {fault.message.rstrip('.')}. {fault.fix}"
    elif step.action == "repair":
        last = view.checks[step.id].recent
        how = f"Repair {name}: {last.detail.rstrip('.')}. {last.fix}".strip() if last else ""
    elif entry := view.portable.get(step.id):
        donor = best_to_copy(view.full_view or view, entry.declarations)
        how = (
            f"Port {donor.name} from {runtime_name(donor.runtime)} to {runtime_name(view.runtime)}."
        )
        return PlanStep(step.id, name, "port", step.minutes, how)
    elif capability := view.tree.capabilities.get(step.id):
        how = capability.hint or f"Add something that supplies {step.id}."
    else:
        how = f"Set up {step.id}."
    return PlanStep(step.id, name, step.action, step.minutes, how)
