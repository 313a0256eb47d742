"""Draft a proposal to reach a capability, or to port or switch a server. No config is written."""

import re
from collections.abc import Callable, Mapping, Sequence

import attrs

from ambit_core._base.errors import AmbitError, UnknownIdError
from ambit_core._base.inventory import Declaration
from ambit_core.control.proposals import (
    ChangeContent,
    ProposalService,
    ProposalView,
    RuntimeChange,
    combined,
    content_as_json,
    declaration_state,
    distinct,
    view_of,
)
from ambit_core.graph.catalogue import short_name
from ambit_core.graph.impact import impact
from ambit_core.graph.model import is_capability
from ambit_core.graph.names import declared_name
from ambit_core.graph.reach import simulate
from ambit_core.graph.tree import REPAIR_MINUTES
from ambit_core.runtimes.editing.model import ConfigChange, PortableServer
from ambit_core.runtimes.editing.porting import portable_of
from ambit_core.runtimes.editing.recipes import Recipe, recipes_for
from ambit_core.runtimes.editing.servers import add_server
from ambit_core.runtimes.editing.switches import switch_server
from ambit_core.workspace.reports.steps import plan_goal
from ambit_core.workspace.state import Workspace, WorkspaceState
from ambit_core.workspace.views.entries import runtime_id, runtime_name
from ambit_core.workspace.views.view import View

ValuePrompt = Callable[[str, str], str]
"""A callback that is given a missing value's name and a question, and returns the value."""

_RUNS_CODE = "Checking {} runs its code and may download it, which a rollback does not undo."
_SENDS_DATA = "What an agent sends to {} cannot be called back."


@attrs.frozen
class _Addition:
    """A server to add, with what the person should know about it."""

    name: str
    server: PortableServer
    step: str
    provides: Sequence[str]
    costs: Sequence[str] = ()
    irreversible: Sequence[str] = ()
    notes: Sequence[str] = ()
    copies: Declaration | None = None
    """The declaration that the server is ported from, or None if it comes from a recipe."""
    asks: Sequence[str] = ()
    """The names of the values that the server's recipe takes."""


@attrs.frozen
class _Work:
    """Everything that one proposal does, whichever runtime it is applied to."""

    additions: Sequence[_Addition] = ()
    switches: Sequence[tuple[Declaration, bool]] = ()
    by_hand: Sequence[str] = ()
    minutes: int = REPAIR_MINUTES


def propose(
    workspace: Workspace,
    goal: str,
    to: str | None,
    option: str | None,
    values: Mapping[str, str],
    ask: ValuePrompt | None,
    by: str,
) -> ProposalView:
    """Draft the change that reaches the capability `goal`."""
    state, view = workspace.load(), workspace.view(to)
    planned = plan_goal(view, goal, simulated=False)
    additions: list[_Addition] = []
    switches, by_hand = [], []
    steps = list(planned.steps)
    # The goal's own server comes first, as it may bring the requirements with it.
    if option or not steps or any(step.id == planned.id and step.action == "add" for step in steps):
        if recipe := _recipe(view, planned.id, option):
            additions.append(_from_recipe(recipe, values, ask))
            steps = [step for step in steps if step.action == "add" and step.id != planned.id]
        elif not steps:
            raise AmbitError(
                f"{planned.name} is already reached, and there is no other server to add."
            )
    for step in steps:
        if any(step.id in addition.provides for addition in additions):
            continue
        if step.action == "enable":
            switches.append((view.declarations[step.id], True))
        elif step.action == "port" and view.portable[step.id].kind == "mcp":
            source = next(each for each in view.portable[step.id].declarations if each.enabled)
            additions.append(_from_runtime(state, source))
        elif step.action != "repair" and (recipe := _recipe(view, step.id, None)):
            additions.append(_from_recipe(recipe, values, ask))
        else:
            by_hand.append(step.how)
    if not (additions or switches):
        raise AmbitError(
            f"No change to a config reaches {planned.name}. By hand: {' '.join(by_hand)}"
        )
    _refuse_unused_values(values, additions)
    work = _Work(additions, switches, by_hand, planned.minutes or REPAIR_MINUTES)
    return _draft(workspace, view, planned.id, f"Reach {planned.name}", work, by)


def port(workspace: Workspace, name: str, source: str, to: str, by: str) -> ProposalView:
    """Draft copying a server from the runtime `source` to the runtime `to`."""
    state, view = workspace.load(), workspace.view(to)
    declaration = _declaration(workspace.view(source), name)
    entry = state.view.inventory.ids[declaration.identity]
    if entry in view.entries:
        raise AmbitError(f"{runtime_name(view.runtime)} already has {entry}.")
    route = f"from {runtime_name(runtime_id(source))} to {runtime_name(view.runtime)}"
    title = f"Port {declaration.name} {route}"
    return _draft(workspace, view, entry, title, _Work([_from_runtime(state, declaration)]), by)


def toggle(workspace: Workspace, name: str, on: bool, runtime: str | None, by: str) -> ProposalView:
    """Draft switching a server on or off, in one runtime or in all that have it."""
    view = workspace.view(runtime)
    entry = view.entries[_server_id(view, name)]
    switches = [(each, on) for each in entry.declarations if each.enabled != on]
    word = "on" if on else "off"
    if not switches:
        raise AmbitError(f"{entry.id} is {word} already.")
    title = f"Switch {word} {entry.name}"
    return _draft(workspace, view, entry.id, title, _Work(switches=switches), by)


@attrs.frozen
class Step:
    """One thing that a proposal does in one runtime."""

    runtime: str
    text: str
    """What it does, as a sentence. Steps with the same text are listed once."""
    change: ConfigChange
    expects: Sequence[str] = ()
    """The declarations that must still be as they are now, or absent, when it is applied."""
    checks: Sequence[str] = ()
    """The declarations to check afterwards. If one cannot start, every step is undone."""
    brings: Sequence[str] = ()
    """The capabilities, entries and declarations that it brings up. None may be forbidden."""
    takes_away: Sequence[str] = ()
    """The declarations that it removes or switches off."""
    costs: Sequence[str] = ()
    irreversible: Sequence[str] = ()


def declaration_id(runtime: str, name: str) -> str:
    """Return the id that a runtime's server of this name has, or will have once it is added."""
    return f"decl:{runtime}/mcp:{name}"


def draft_steps(
    workspace: Workspace,
    title: str,
    steps: Sequence[Step],
    by: str = "",
    *,
    topic: str | None = None,
    minutes: int = REPAIR_MINUTES,
    is_joint: bool = True,
) -> ProposalView:
    """Store one draft of all the steps, which are applied together and undone together.

    Past decisions on the same `topic` are shown with it. Unless `is_joint`, only the first
    runtime's steps are applied, and the other runtimes' steps are alternatives to them.
    """
    state = workspace.load()
    by_runtime: dict[str, list[Step]] = {}
    for step in steps:
        by_runtime.setdefault(step.runtime, []).append(step)
    effects = [_effect(state.view, runtime, own) for runtime, own in by_runtime.items()]
    content = ChangeContent(
        distinct([step.text] for step in steps),
        unlocks=distinct(gained for gained, _ in effects),
        loses=distinct(lost for _, lost in effects),
        minutes=minutes,
        costs=distinct(step.costs for step in steps),
        irreversible=distinct(step.irreversible for step in steps),
        needs_leave=(),
        variants=tuple(
            combined([_runtime_change(state.view, step) for step in own])
            for own in by_runtime.values()
        ),
        is_joint=is_joint,
    )
    return _store(workspace, topic or title, title, content, by)


def _runtime_change(view: View, step: Step) -> RuntimeChange:
    change, declarations = step.change, view.declarations
    touched = (*step.expects, *step.checks, *step.takes_away)
    return RuntimeChange(
        step.runtime,
        patches=change.patches,
        by_hand=(change.by_hand,) if change.by_hand else (),
        variables=change.variables,
        notes=change.notes,
        expects={each: declaration_state(declarations.get(each)) for each in touched},
        checks=tuple(step.checks),
        takes_away=tuple(step.takes_away),
        needs_leave=tuple(
            view.inventory.ids[declarations[each].identity] if each in declarations else each
            for each in step.brings
        ),
    )


def _effect(whole: View, runtime: str, steps: Sequence[Step]) -> tuple[list[str], list[str]]:
    """Return the capabilities that a runtime would gain by its steps, and those it would lose."""
    brought = distinct(step.brings for step in steps)
    taken = distinct(step.takes_away for step in steps)
    if not (brought or taken):
        return [], []
    view = whole.narrowed(runtime)
    graph, failed = view.graph, view.failed
    gained = simulate(graph, [each for each in brought if each in graph], failed=failed).gained
    stops = impact(graph, [each for each in taken if each in graph], failed=failed).stops
    lost = (loss.id for loss in stops if loss.id not in brought)
    return list(filter(is_capability, gained)), list(filter(is_capability, lost))


def draft_settings(
    workspace: Workspace, title: str, steps: Sequence[str], change: RuntimeChange, by: str
) -> ProposalView:
    """Draft a change to runtimes' own settings, which gains and loses no capability."""
    content = ChangeContent(
        tuple(steps),
        unlocks=(),
        loses=(),
        minutes=REPAIR_MINUTES,
        costs=(),
        irreversible=(),
        needs_leave=(),
        variants=(change,),
    )
    return _store(workspace, f"runtime:{change.runtime}", title, content, by)


def _refuse_unused_values(values: Mapping[str, str], additions: Sequence[_Addition]) -> None:
    if unused := set(values).difference(*(each.asks for each in additions)):
        raise AmbitError(f"This change takes no value named {', '.join(sorted(unused))}.")


def _server_id(view: View, name: str) -> str:
    matches = view.names.matches(f"mcp:{name}") or view.names.matches(name)
    servers = [each for each in matches if each.startswith("mcp:")]
    found = servers[0] if len(servers) == 1 else view.resolve(name)
    if not (found.startswith("mcp:") and found in view.entries):
        raise UnknownIdError(f"{found} is not a server.")
    return found


def _declaration(view: View, name: str) -> Declaration:
    for declaration in view.declarations.values():
        if declaration.kind == "mcp" and declaration.name == name:
            return declaration
    return view.entries[_server_id(view, name)].declarations[0]


def _recipe(view: View, capability: str, option: str | None) -> Recipe | None:
    """Return the recipe that `option` names, or else the first whose server is not yet set up."""
    recipes = recipes_for(capability)
    if option is None:
        have = {
            short_name(each.software) for each in view.declarations.values() if each.kind == "mcp"
        }
        return next((recipe for recipe in recipes if recipe.name not in have), None)
    for number, recipe in enumerate(recipes, 1):
        if option in (recipe.name, str(number)):
            return recipe
    raise UnknownIdError(
        f"{capability} has no option {option!r}.", tuple(each.name for each in recipes)
    )


def _from_recipe(recipe: Recipe, given: Mapping[str, str], ask: ValuePrompt | None) -> _Addition:
    values = {}
    for name, question in recipe.asks.items():
        if name in given:
            values[name] = given[name]
        elif ask:
            values[name] = ask(name, question)
        else:
            raise AmbitError(
                f"{recipe.name} needs a value: {question} Give it with --set {name}=VALUE"
            )
    server = recipe.server(values)
    irreversible = [_RUNS_CODE.format(recipe.name)] if server.command else []
    irreversible += [_SENDS_DATA.format(recipe.name)] if recipe.leaves_machine else []
    step = f"Add the server {recipe.name}. {recipe.summary}"
    return _Addition(
        recipe.name,
        server,
        step,
        (*recipe.provides, "combo:tool-protocol"),
        costs=[f"{recipe.name}: {recipe.cost}"],
        irreversible=irreversible,
        asks=tuple(recipe.asks),
    )


def _from_runtime(state: WorkspaceState, source: Declaration) -> _Addition:
    server, check = state.scan.servers.get(source.id), state.view.checks[source.id]
    if server is None:
        raise AmbitError(f"{source.source} cannot be read, so {source.name} cannot be ported.")
    portable, notes = portable_of(server, state.files)
    if check.needs_trust:
        warning = f"It comes from {source.source}, which you have not trusted, and will be run."
        notes = (*notes, warning)
    return _Addition(
        # Some runtimes accept no other characters in a server's name.
        re.sub(r"[^A-Za-z0-9_-]+", "-", declared_name(source.name)).strip("-") or "server",
        portable,
        f"Copy the server {source.name} from {runtime_name(source.runtime)}.",
        state.view.entries[check.node].provides,
        irreversible=[_RUNS_CODE.format(source.name)] if portable.command else [],
        notes=notes,
        copies=source,
    )


def _variant(state: WorkspaceState, runtime: str, work: _Work) -> RuntimeChange:
    changes = [add_server(state.files, runtime, each.name, each.server) for each in work.additions]
    added = [f"decl:{runtime}/mcp:{each.name}" for each in work.additions]
    for declaration, on in work.switches:
        if declaration.id not in state.scan.servers:
            raise AmbitError(
                f"{declaration.source} cannot be read, so nothing in it can be switched."
            )
        changes.append(switch_server(state.files, state.scan.servers[declaration.id], on))
    touched = [*added, *(each.id for each, _ in work.switches)]
    copied = [each.copies.id for each in work.additions if each.copies]
    noted = [each.notes for each in work.additions] + [change.notes for change in changes]
    return RuntimeChange(
        runtime,
        patches=tuple(patch for change in changes for patch in change.patches),
        by_hand=(*(change.by_hand for change in changes if change.by_hand), *work.by_hand),
        variables=tuple(dict.fromkeys(name for change in changes for name in change.variables)),
        notes=tuple(note for notes in noted for note in notes),
        expects={
            each: declaration_state(state.view.declarations.get(each))
            for each in (*touched, *copied)
        },
        checks=(*added, *(each.id for each, on in work.switches if on)),
    )


def _variants(state: WorkspaceState, view: View, work: _Work) -> list[RuntimeChange]:
    """Return a proposal's edits for the chosen runtime, or else for each one that can take them."""
    if not work.additions:
        return [_variant(state, work.switches[0][0].runtime or "", work)]
    runtimes = (view.runtime,) if view.runtime else view.runtimes
    if not runtimes:
        raise AmbitError("No agent is set up here. Name one with --to.")
    variants, refusals = [], []
    for runtime in runtimes:
        try:
            variants.append(_variant(state, runtime, work))
        except AmbitError as refusal:
            refusals.append(refusal)
    if not variants:
        raise refusals[0]
    return sorted(variants, key=lambda variant: not variant.patches)


def _draft(
    workspace: Workspace, view: View, topic: str, title: str, work: _Work, by: str
) -> ProposalView:
    """Work out what a change would gain and lose, and store it as a draft."""
    provided = [
        each for addition in work.additions for each in addition.provides if each in view.graph
    ]
    on = [each.id for each, wanted in work.switches if wanted]
    off = [each.id for each, wanted in work.switches if not wanted]
    gained = simulate(view.graph, [*provided, *on], failed=view.failed).gained
    lost = impact(view.graph, off, failed=view.failed).stops
    switched_on = [view.inventory.ids[view.declarations[each].identity] for each in on]
    steps = [each.step for each in work.additions]
    steps += [
        f"Switch {'on' if wanted else 'off'} {view.graph[each.id].name}."
        for each, wanted in work.switches
    ]
    content = ChangeContent(
        tuple(steps),
        unlocks=tuple(filter(is_capability, gained)),
        loses=tuple(loss.id for loss in lost if is_capability(loss.id)),
        minutes=work.minutes,
        costs=tuple(cost for each in work.additions for cost in each.costs),
        irreversible=tuple(line for each in work.additions for line in each.irreversible),
        needs_leave=() if off else tuple(dict.fromkeys([topic, *provided, *switched_on])),
        variants=tuple(_variants(workspace.load(), view, work)),
    )
    return _store(workspace, topic, title, content, by)


def _store(
    workspace: Workspace, topic: str, title: str, content: ChangeContent, by: str
) -> ProposalView:
    service = ProposalService.of(workspace)
    with service.database.writing() as connection:
        draft = service.draft(connection, "change", topic, title, content_as_json(content), by)
        shown = view_of(service, connection, draft)
    workspace.update_statusline()
    return shown
