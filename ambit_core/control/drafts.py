"""Turn steps, each for one runtime, into one stored proposal. No config is written."""

import hashlib
from collections.abc import Sequence

import attrs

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
from ambit_core.graph.impact import impact
from ambit_core.graph.model import is_capability
from ambit_core.graph.reach import simulate
from ambit_core.graph.tree import REPAIR_MINUTES
from ambit_core.runtimes.editing.model import ConfigChange
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.view import View

RUNS_CODE = "The checks run the servers' code and may download it, which a rollback does not undo."


@attrs.frozen
class Step:
    """One thing that a proposal does in one runtime."""

    runtime: str
    text: str
    """What it does, as a sentence. An empty text is not listed, and a repeated one only once."""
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
    retries: Sequence[str] = ()
    """The declarations that are down now. They are checked too, but a failure undoes nothing."""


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
    notes: Sequence[str] = (),
    is_joint: bool = True,
) -> ProposalView:
    """Store one draft of all the steps, which are applied together and undone together.

    Past decisions on the same `topic` are shown with it, and so are `notes`. Unless `is_joint`,
    only the first runtime's steps are applied, and the other runtimes' are alternatives to them.
    """
    state = workspace.load()
    by_runtime: dict[str, list[Step]] = {}
    for step in [*steps, Step(steps[0].runtime, "", ConfigChange(notes=tuple(notes)))]:
        by_runtime.setdefault(step.runtime, []).append(step)
    effects = [_effect(state.view, runtime, own) for runtime, own in by_runtime.items()]
    content = ChangeContent(
        distinct([step.text] for step in steps if step.text),
        unlocks=distinct(gained for gained, _ in effects),
        loses=distinct(lost for _, lost in effects),
        minutes=minutes,
        costs=distinct(step.costs for step in steps),
        irreversible=distinct(step.irreversible for step in steps),
        needs_leave=(topic,) if topic and any(step.brings for step in steps) else (),
        variants=tuple(
            combined([_runtime_change(state.view, step) for step in own])
            for own in by_runtime.values()
        ),
        is_joint=is_joint,
    )
    return _store(workspace, topic or _topic_of(content), title, content, by)


def _topic_of(content: ChangeContent) -> str:
    """Return a topic that only proposals with the same steps in the same runtimes share."""
    steps = sorted(content.steps), sorted(each.runtime for each in content.variants)
    return f"steps:{hashlib.sha256(repr(steps).encode()).hexdigest()[:16]}"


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
        retries=tuple(step.retries),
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


def _store(
    workspace: Workspace, topic: str, title: str, content: ChangeContent, by: str
) -> ProposalView:
    service = ProposalService.of(workspace)
    with service.database.writing() as connection:
        draft = service.draft(connection, "change", topic, title, content_as_json(content), by)
        shown = view_of(service, connection, draft)
    workspace.update_statusline()
    return shown
