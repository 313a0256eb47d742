"""Draft adding a server: for a capability, from the catalogue or another runtime, or as typed."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import attrs

from ambit_core._base.errors import AmbitError, NotAGoalError, UnknownIdError
from ambit_core._base.findings import name_list
from ambit_core._base.inventory import Declaration
from ambit_core._base.redaction import safe_text
from ambit_core.control.drafts import Step, declaration_id, draft_steps
from ambit_core.control.proposals import ProposalView
from ambit_core.control.removals import find_declarations, runtime_ids, server_config, switch_step
from ambit_core.graph.catalogue import known_servers, server_by_key
from ambit_core.graph.model import Node, is_capability
from ambit_core.graph.names import declared_name
from ambit_core.graph.placement import place_server
from ambit_core.graph.tree import REPAIR_MINUTES, capability_id
from ambit_core.runtimes.editing import typed
from ambit_core.runtimes.editing.drift import is_same_instance, meaning_of
from ambit_core.runtimes.editing.model import ConfigChange, PortableServer, launch_of
from ambit_core.runtimes.editing.porting import port_launch, portable_of
from ambit_core.runtimes.editing.recipes import Recipe, all_recipes, recipes_for
from ambit_core.runtimes.editing.servers import add_server, plain_name
from ambit_core.runtimes.launch.identity import identify
from ambit_core.workspace.reports.steps import (
    PlanStep,
    best_to_copy,
    goal_candidates,
    is_drafted,
    plan_for,
    steps_of,
    usual_recipe,
    with_own_supplier,
)
from ambit_core.workspace.state import Workspace, WorkspaceState
from ambit_core.workspace.views.entries import runtime_id, runtime_name
from ambit_core.workspace.views.view import View

ValuePrompt = Callable[[str, str], str]
"""A callback that is given a missing value's name and a question, and returns the value."""

_RUNS_CODE = "Checking {} runs its code and may download it, which a rollback does not undo."
_SENDS_DATA = "What an agent sends to {} cannot be called back."
_PACKAGE_RUNNERS = {"npm": ("npx", "-y"), "pypi": ("uvx",)}
_TOOL_PROTOCOL = "combo:tool-protocol"


@attrs.frozen(kw_only=True, repr=False)
class Wish:
    """What a person asks to add, and where. It may hold secrets that they typed."""

    what: str
    to: Sequence[str] = ()
    command: Sequence[str] = ()
    name: str | None = None
    env: Mapping[str, str] = attrs.field(factory=dict)
    headers: Mapping[str, str] = attrs.field(factory=dict)
    transport: typed.RemoteTransport | None = None
    source: str | None = None
    option: str | None = None
    values: Mapping[str, str] = attrs.field(factory=dict)
    ask: ValuePrompt | None = None
    by: str = ""


@attrs.frozen
class _Addition:
    """A server to add, with what the person should know about it."""

    name: str
    server: PortableServer
    step: str
    provides: Sequence[str]
    costs: Sequence[str] = ()
    leaves_machine: bool = False
    notes: Sequence[str] = ()
    copies: Declaration | None = None
    """The declaration that the server is copied from, if it is."""
    asks: Sequence[str] = ()
    """The names of the values that the server's recipe takes."""


@attrs.frozen
class _Work:
    """What it takes to give a runtime what was asked for."""

    additions: Sequence[_Addition] = ()
    switches_on: Sequence[Declaration] = ()
    by_hand: Sequence[str] = ()
    minutes: int = REPAIR_MINUTES


@attrs.frozen
class _Subject:
    """The thing to add."""

    topic: str
    name: str
    work_for: Callable[[str], _Work]
    """A function that returns a runtime's work, or raises `AmbitError` if it has none."""


@attrs.frozen
class _Plan:
    """The steps of each runtime that has any, with notes on why the others have none."""

    by_runtime: Mapping[str, Sequence[Step]]
    notes: Sequence[str]
    minutes: int

    @property
    def steps(self) -> list[Step]:
        """Return the steps, starting with those of the runtimes whose files Ambit can write."""
        own = sorted(self.by_runtime.values(), key=lambda steps: not _writes(steps))
        return [step for steps in own for step in steps]

    @property
    def runtime_names(self) -> str:
        return name_list(map(runtime_name, self.by_runtime))


class _AlreadyThereError(AmbitError):
    """A runtime already has what was asked for. The message names what it has."""


def add(workspace: Workspace, wish: Wish) -> ProposalView:
    """Draft adding something to the chosen runtimes, or else to each one that lacks it."""
    state = workspace.load()
    workspace.view(None, state)  # This warns of any config that cannot be read.
    subject = _subject(state, _asking_once(wish))
    plan = _plan(state, subject, _targets(state, wish))
    if not wish.to:
        plan = _by_default(plan)
    return draft_steps(
        workspace,
        f"Add {subject.name} to {plan.runtime_names}",
        plan.steps,
        wish.by,
        topic=subject.topic,
        minutes=plan.minutes,
        notes=plan.notes,
    )


def propose(workspace: Workspace, wish: Wish) -> ProposalView:
    """Draft reaching a capability. With no runtime chosen, each runtime is an alternative."""
    state, wish = workspace.load(), _asking_once(wish)
    first = workspace.view(wish.to[0] if wish.to else None, state)
    goal = first.graph[goal_candidates(first, wish.what)[0]]
    shared = None if wish.to else _work_towards(state, first, goal.id, wish)

    def work_for(runtime: str) -> _Work:
        return shared or _work_towards(state, state.view.narrowed(runtime), goal.id, wish)

    if shared and not shared.additions:
        targets: Sequence[str] = [shared.switches_on[0].runtime or ""]
    else:
        targets = _targets(state, wish)
    plan = _plan(state, _Subject(goal.id, goal.name, work_for), targets)
    return draft_steps(
        workspace,
        f"Reach {goal.name}",
        plan.steps,
        wish.by,
        topic=goal.id,
        minutes=plan.minutes,
        notes=plan.notes if wish.to else (),
        is_joint=bool(wish.to),
    )


def port(workspace: Workspace, name: str, source: str, to: Sequence[str], by: str) -> ProposalView:
    """Draft copying a server, as it is, from the runtime `source` to other runtimes."""
    state = workspace.load()
    if not to:
        raise AmbitError("Name a runtime to copy it to.")
    original = find_declarations(workspace.view(source, state), name)[0]
    subject = _server_subject(state, _copy_of(state, original), may_switch_on=False)
    plan = _plan(state, subject, runtime_ids(to))
    title = f"Port {original.name} from {runtime_name(original.runtime)} to {plan.runtime_names}"
    return draft_steps(workspace, title, plan.steps, by, topic=subject.topic, notes=plan.notes)


def _asking_once(wish: Wish) -> Wish:
    """Return the wish with a prompt that asks each question once, however many runtimes need it."""
    return attrs.evolve(wish, ask=wish.ask and cache(wish.ask))


def _targets(state: WorkspaceState, wish: Wish) -> Sequence[str]:
    if targets := runtime_ids(wish.to) or state.view.runtimes:
        return targets
    raise AmbitError("No agent is set up here. Name one with --to.")


def _plan(state: WorkspaceState, subject: _Subject, runtimes: Sequence[str]) -> _Plan:
    """Return the plan for these runtimes, or raise `AmbitError` if none of them has any steps."""
    steps, refusals, minutes = {}, [], 0
    having: dict[str, list[str]] = {}
    for runtime in runtimes:
        try:
            work = subject.work_for(runtime)
            steps[runtime] = _steps(state, runtime, work)
            minutes = max(minutes, work.minutes)
        except _AlreadyThereError as there:
            having.setdefault(str(there), []).append(runtime_name(runtime))
        except AmbitError as refusal:
            refusals.append(refusal)
    notes = [
        f"{name_list(names)} already {'have' if names[1:] else 'has'} {what}."
        for what, names in having.items()
    ]
    notes += dict.fromkeys(map(str, refusals))
    if not steps:
        raise refusals[0] if refusals and len(notes) == 1 else AmbitError(" ".join(notes))
    return _Plan(steps, notes, minutes)


def _by_default(plan: _Plan) -> _Plan:
    """Fit a plan to a person who named no runtime: leave out those that must be changed by hand."""
    kept = {runtime: steps for runtime, steps in plan.by_runtime.items() if _writes(steps)}
    if not kept:
        return plan
    notes = [
        f"{runtime_name(runtime)} must be changed by hand. To see how, add --to {runtime}."
        for runtime in plan.by_runtime
        if runtime not in kept
    ]
    if len(kept) > 1:
        notes.insert(0, "It goes to each agent here that lacks it. To choose, add --to RUNTIME.")
    return _Plan(kept, [*notes, *plan.notes], plan.minutes)


def _writes(steps: Sequence[Step]) -> bool:
    return any(step.change.patches for step in steps)


def _steps(state: WorkspaceState, runtime: str, work: _Work) -> list[Step]:
    steps = [_add_step(state, runtime, each) for each in work.additions]
    steps += [
        attrs.evolve(switch_step(state, each, True), runtime=runtime) for each in work.switches_on
    ]
    return steps + [Step(runtime, "", ConfigChange(by_hand=each)) for each in work.by_hand]


def _add_step(state: WorkspaceState, runtime: str, addition: _Addition) -> Step:
    name, server = addition.name, addition.server
    change, added = add_server(state.files, runtime, name, server), declaration_id(runtime, name)
    irreversible = [_RUNS_CODE.format(name)] if server.command and server.enabled else []
    irreversible += [_SENDS_DATA.format(name)] if addition.leaves_machine else []
    return Step(
        runtime,
        addition.step,
        attrs.evolve(change, notes=(*addition.notes, *change.notes)),
        expects=[added, addition.copies.id] if addition.copies else [added],
        checks=[added] if server.enabled else [],
        brings=addition.provides if server.enabled else [],
        costs=addition.costs,
        irreversible=irreversible,
    )


# Finding out what was asked for


def _subject(state: WorkspaceState, wish: Wish) -> _Subject:
    """Read a wish as a command or URL, a server that is here, a known server, or a capability."""
    what = wish.what.strip()
    if wish.command:
        return _server_subject(state, _as_typed(state, wish, what, wish.command))
    if not what:
        raise AmbitError("Say what to add: a capability, a server's name, a command or a URL.")
    if launch := typed.split_typed(what, state.files):
        return _server_subject(state, _as_typed(state, wish, *launch))
    if wish.transport:
        raise AmbitError("--transport is for a URL.")
    if not wish.option and (addition := _by_name(state, wish, what)):
        _refuse_unused_values(wish, [addition])
        # Switching an entry on would drop the variables and headers that were given.
        is_as_it_is = not (wish.env or wish.headers)
        return _server_subject(state, _as_wished(state, addition, wish), may_switch_on=is_as_it_is)
    try:
        goal = state.view.graph[goal_candidates(state.view, what)[0]]
    except NotAGoalError:
        raise
    except UnknownIdError as error:
        if " " in what:
            raise
        servers = (each.name for each in state.view.entries.values() if each.kind == "mcp")
        known = [*servers, *all_recipes(), *state.view.tree.capabilities]
        raise UnknownIdError.among(
            f"No capability or known server is called {safe_text(what)!r}. For any other server, "
            "run `ambit add NAME -- COMMAND` or `ambit add NAME URL`.",
            what,
            known,
        ) from error
    if not is_capability(goal.id):
        raise AmbitError(f"{goal.id} is not a server or a capability, so it cannot be added.")
    return _capability_subject(state, goal, wish)


def _by_name(state: WorkspaceState, wish: Wish, name: str) -> _Addition | None:
    """Return the server of this name that a runtime has, or else the one in the catalogue."""
    view = state.view.narrowed(runtime_id(wish.source)) if wish.source else state.view
    try:
        return _copy_of(state, best_to_copy(view, find_declarations(view, name)), switched_on=True)
    except UnknownIdError:
        if wish.source:
            raise
    if capability_id(name) in view.tree.capabilities:
        return None
    short = name.lower().removeprefix("mcp:")
    if recipe := all_recipes().get(short):
        return _from_recipe(recipe, wish)
    if known := next((each for each in known_servers() if each.name == short), None):
        return _from_catalogue(known.name, known.software[0])
    for software in (f"{registry}:{name}" for registry in _PACKAGE_RUNNERS):
        if known := server_by_key().get(software):
            recipe = all_recipes().get(known.name)
            if recipe and identify(launch_of(recipe.template)).software == software:
                return _from_recipe(recipe, wish)
            return _from_catalogue(known.name, software)
    return None


def _server_subject(
    state: WorkspaceState, addition: _Addition, *, may_switch_on: bool = True
) -> _Subject:
    original = addition.copies
    entry = state.view.entries[state.view.inventory.ids[original.identity]] if original else None
    is_renamed = original and addition.name != _plain_name(original.name)

    def work_for(runtime: str) -> _Work:
        twins = entry.declarations if entry and not is_renamed else ()
        own = [each for each in twins if each.runtime == runtime]
        own = [each for each in own if original and _stands_for(state, each, original)]
        own.sort(key=lambda each: each.name != addition.name)
        if not own:
            return _Work([addition])
        if may_switch_on and not any(each.enabled for each in own):
            return _Work(switches_on=own[:1])
        raise _AlreadyThereError(own[0].name)

    return _Subject(entry.id if entry else f"mcp:{addition.name}", addition.name, work_for)


def _stands_for(state: WorkspaceState, twin: Declaration, original: Declaration) -> bool:
    """Return whether a declaration of the same software is the same server, as `sync` judges it."""
    if _plain_name(twin.name) == _plain_name(original.name):
        return True
    configs = (server_config(state, each) for each in (twin, original))
    try:
        one, other = (meaning_of(port_launch(each, state.files.machine)) for each in configs)
    except AmbitError:  # It cannot be compared, so its software decides.
        return True
    return is_same_instance(one, other)


def _capability_subject(state: WorkspaceState, goal: Node, wish: Wish) -> _Subject:
    if wish.source:
        raise AmbitError("--from is for a server that another runtime has.")

    whole = state.view
    is_lacked = not wish.to and any(
        goal.id not in whole.narrowed(each).usable for each in whole.runtimes
    )

    def work_for(runtime: str) -> _Work:
        view = whole.narrowed(runtime)
        if goal.id in view.usable and not wish.option:
            suppliers = view.usable.intersection(view.graph[goal.id].suppliers)
            servers = sorted(view.graph[each].name for each in suppliers if each.startswith("mcp:"))
            if servers:
                raise _AlreadyThereError(f"{goal.name}, through {name_list(servers)}")
            # A built-in tool or a program supplies it, so a server is added only if meant for it.
            if is_lacked:
                raise _AlreadyThereError(goal.name)
        work = _work_towards(state, view, goal.id, wish)
        if not (wish.name or wish.env or wish.headers):
            return work
        if len(work.additions) != 1:
            raise AmbitError("--name, --env and --header are for a change that adds one server.")
        return attrs.evolve(work, additions=[_as_wished(state, work.additions[0], wish)])

    return _Subject(goal.id, goal.name, work_for)


# The work that reaches a capability


def _work_towards(state: WorkspaceState, view: View, goal_id: str, wish: Wish) -> _Work:
    steps, name = _steps_to_draft(view, goal_id, wish.option), view.graph[goal_id].name
    if not steps:
        raise AmbitError(f"{name} is already reached, and there is no other server to add.")
    additions, switches, by_hand = [], [], []
    for step in steps:
        if not is_drafted(view, step):
            by_hand.append(step.how)
        elif step.server:
            additions.append(_from_recipe(all_recipes()[step.server], wish))
        elif step.action == "port":
            source = best_to_copy(state.view, view.portable[step.id].declarations)
            additions.append(_copy_of(state, source))
        else:
            switches.append(view.declarations[step.id])
    if not (additions or switches):
        raise AmbitError(f"No change to a config reaches {name}. By hand: {' '.join(by_hand)}")
    _refuse_unused_values(wish, additions)
    return _Work(additions, switches, by_hand, sum(step.minutes for step in steps))


def _steps_to_draft(view: View, goal_id: str, option: str | None) -> Sequence[PlanStep]:
    """Return the steps that `goal` shows, with a server added if those alone draft nothing."""
    found = plan_for(view, goal_id)
    steps = steps_of(view, found, None)
    unserved = [step for step in steps if step.action == "add" and not step.server]
    is_all_by_hand = bool(unserved) and not any(is_drafted(view, step) for step in steps)
    wants_own = option or not steps or is_all_by_hand or any(i.id == goal_id for i in unserved)
    if wants_own and (recipe := _recipe(view, goal_id, option)):
        return steps_of(view, with_own_supplier(view, found), recipe.name)
    if not is_all_by_hand:
        return steps
    recipes = {step.id: usual_recipe(view, step.id) for step in unserved}
    return [attrs.evolve(i, server=r.name) if (r := recipes.get(i.id)) else i for i in steps]


def _refuse_unused_values(wish: Wish, additions: Sequence[_Addition]) -> None:
    if unused := set(wish.values).difference(*(each.asks for each in additions)):
        raise AmbitError(f"This change takes no value named {', '.join(sorted(unused))}.")


def _recipe(view: View, capability: str, option: str | None) -> Recipe | None:
    """Return the recipe that `option` names, or else the first whose server is not yet set up."""
    if option is None:
        return usual_recipe(view, capability)
    recipes = recipes_for(capability)
    for number, recipe in enumerate(recipes, 1):
        if option in (recipe.name, str(number)):
            return recipe
    raise UnknownIdError(
        f"{capability} has no option {option!r}.", tuple(each.name for each in recipes)
    )


# Where a server comes from


def _from_recipe(recipe: Recipe, wish: Wish) -> _Addition:
    values = {}
    for name, question in recipe.asks.items():
        if name in wish.values:
            values[name] = wish.values[name]
        elif wish.ask:
            values[name] = wish.ask(name, question)
        else:
            raise AmbitError(
                f"{recipe.name} needs a value: {question} Give it with --set {name}=VALUE"
            )
    return _Addition(
        recipe.name,
        recipe.server(values),
        recipe.step,
        (*recipe.provides, _TOOL_PROTOCOL),
        costs=[f"{recipe.name}: {recipe.cost}"],
        leaves_machine=recipe.leaves_machine,
        asks=tuple(recipe.asks),
    )


def _from_catalogue(name: str, software: str) -> _Addition:
    """Return a known server that has no recipe, if it is a package that a runner can start."""
    kind, _, package = software.partition(":")
    # Any other package is a program with many commands, of which the server is one.
    if kind not in _PACKAGE_RUNNERS or not re.search("mcp|server", package):
        how = "URL" if kind == "host" else "-- COMMAND"
        raise AmbitError(
            f"Ambit knows {name} ({package}), but not how to set it up. "
            f"See its own documentation, then run: ambit add {name} {how}"
        )
    command, *args = _PACKAGE_RUNNERS[kind]
    note = (
        f"Ambit has no recipe for {name}, so its version is not pinned, and it may need arguments "
        "or variables. Its own documentation says."
    )
    return _placed(name, PortableServer(command, (*args, package)), [note])


def _as_typed(state: WorkspaceState, wish: Wish, name: str, words: Sequence[str]) -> _Addition:
    if wish.source or wish.option or wish.values:
        raise AmbitError("--from, --option and --set do not go with a command or a URL.")
    if name and wish.name not in (None, name):
        raise AmbitError("Give the server one name.")
    server = typed.typed_server(words, wish.env, wish.headers, wish.transport)
    name = _checked_name(wish.name or name or typed.name_for(server))
    return _placed(name, *typed.keep_secrets_out(server, name, state.files.machine))


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name) or safe_text(name) != name:
        raise AmbitError("A server's name is one short word of letters, digits, - and _.")
    return name


def _placed(name: str, server: PortableServer, notes: Sequence[str]) -> _Addition:
    """Return a server that has no recipe, with the capabilities that it seems to supply."""
    identity = identify(launch_of(server))
    placements = place_server(identity.software, [name], schemes=identity.schemes)
    provides = [*(capability_id(each.capability) for each in placements), _TOOL_PROTOCOL]
    return _Addition(name, server, f"Add the server {name}.", provides, notes=notes)


def _copy_of(state: WorkspaceState, source: Declaration, *, switched_on: bool = False) -> _Addition:
    portable, notes = portable_of(server_config(state, source), state.files)
    check, origin = state.view.checks[source.id], runtime_name(source.runtime)
    if check.needs_trust:
        warning = f"It comes from {source.source}, which you have not trusted, and will be run."
        notes = (*notes, warning)
    if not source.enabled:
        copy = "but the copy is on" if switched_on else "and so is the copy"
        notes = (*notes, f"It is switched off in {origin}, {copy}.")
    return _Addition(
        _plain_name(source.name),
        attrs.evolve(portable, enabled=True) if switched_on else portable,
        f"Copy the server {source.name} from {origin}.",
        (check.node, *state.view.entries[check.node].provides),
        notes=notes,
        copies=source,
    )


def _plain_name(name: str) -> str:
    return plain_name(declared_name(name))


def _as_wished(state: WorkspaceState, addition: _Addition, wish: Wish) -> _Addition:
    """Return a known server with the name, variables and headers that the person gave it."""
    name = _checked_name(wish.name) if wish.name else addition.name
    if not (wish.env or wish.headers):
        return attrs.evolve(addition, name=name)
    server = typed.with_given(addition.server, wish.env, wish.headers)
    server, notes = typed.keep_secrets_out(server, name, state.files.machine)
    return attrs.evolve(addition, name=name, server=server, notes=(*addition.notes, *notes))
