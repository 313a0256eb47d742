"""The text of answers about the graph: the tree, plans, outages and `ambit why`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ambit_cli.text.findings import finding_lines, runtime_names
from ambit_cli.text.style import (
    Lines,
    and_list,
    bad,
    bold,
    comma_list,
    count,
    dim,
    duration,
    good,
    grouped,
    heading,
    is_or_are,
    notice,
    section,
    short_id,
    short_path,
    suggest,
    table,
    text_section,
    wrapped,
)

if TYPE_CHECKING:
    from ambit_core import NotAGoalError, results

_MARKS = {"reached": good("✓"), "failing": bad("✗"), "next": notice("○"), "blocked": dim("·")}
_CAPABILITY_STATES = {
    "reached": "is reached",
    "failing": "is reached, but failing",
    "next": "is a next step: it only lacks a supplier",
    "blocked": "is blocked",
}
_OTHER_STATES = {"reached": "is up", "failing": "is failing", "off": "is switched off"}
_RELATED_SHOWN = 12
_WEAK_POINTS_SHOWN = 10
_CUTS_SHOWN = 5


def render_outline(outline: results.Outline) -> Lines:
    """Render every capability with its state, era by era."""
    rows = outline.capabilities
    reached = sum(row.state in ("reached", "failing") for row in rows)
    ready = sum(row.state == "next" for row in rows)
    yield bold(f"{reached} of {count(len(rows), 'capability')} reached; {ready} more a step away.")
    yield f"  {'  '.join(f'{mark} {state}' for state, mark in _MARKS.items())}  ★ keystone"
    keystones = {keystone.id for keystone in outline.keystones}
    cells = [_capability_row(row, is_keystone=row.id in keystones) for row in rows]
    lines = list(zip(rows, table(cells), strict=True))
    for era in sorted({row.era for row in rows}):
        yield heading(outline.eras[era - 1] if era <= len(outline.eras) else f"Era {era}")
        yield from (line for row, line in lines if row.era == era)
    yield suggest("next")


def _capability_row(row: results.CapabilityRow, *, is_keystone: bool = False) -> tuple[str, str]:
    detail = {
        "reached": comma_list(row.suppliers or row.requires, 3),
        "failing": "failing",
        "next": "",
        "blocked": f"needs {comma_list(row.missing)}",
    }[row.state]
    if row.proven:
        detail += f" (proven by a {row.depth})"
    if row.no_single_runtime:
        detail += " (in no single runtime)"
    return f"{_MARKS[row.state]} {short_id(row.id)}{' ★' if is_keystone else ''}", detail


def render_combos(report: results.Combos) -> Lines:
    """Render the capabilities that a combination supplies, the near misses, and then the rest."""
    reached = sum(row.state == "reached" for row in report.combos)
    yield bold(
        f"{reached} of the {len(report.combos)} capabilities that build on others are reached."
    )
    joined = [row for row in report.combos if row.combinations]
    yield from section("Combinations", table(map(_combo_row, joined)))
    misses = report.near_misses
    rows = [(short_id(miss.id), f"lacks {comma_list(miss.missing)}") for miss in misses]
    yield from section("Near misses", table(rows))
    rest = (row for row in report.combos if not row.combinations)
    yield from section("Others that build on a capability", table(map(_combo_row, rest)))
    yield suggest("goal", short_id(misses[0].id)) if misses else suggest("next")


def _combo_row(row: results.CapabilityRow) -> tuple[str, str]:
    name, detail = _capability_row(row)
    if row.combinations and not detail:
        ways = (" + ".join(map(short_id, parts)) for parts in row.combinations)
        return name, f"comes with {', or '.join(ways)}"
    return name, detail or f"can be added now, as you have {comma_list(row.requires)}"


def render_unmapped(report: results.Unmapped) -> Lines:
    """Render the servers that supply no capability, with an example of how to place one."""
    servers = report.servers
    if not servers:
        yield bold("No server lacks a place on the tree.")
        yield suggest("graph")
        return
    total = count(len(servers) + report.placed, "server")
    yield bold(f"{len(servers)} of {total} {is_or_are(len(servers))} on no capability.")
    yield from table(
        (s.id, s.software, "known; fits none" if s.known else "unknown") for s in servers
    )
    yield ""
    yield wrapped(
        "To place one, name its capabilities in ~/.config/ambit/ambit.toml, like this:", 0
    )
    example = next((each for each in servers if not each.known), servers[0])
    yield f'\n  [placements]\n  {json.dumps(example.id, ensure_ascii=False)} = ["data-access"]'
    yield suggest("graph")


def step_lines(steps: Sequence[results.NextStep]) -> Iterator[str]:
    """Yield next steps as a numbered list, each with its evidence and what it unlocks."""
    if steps and not any(step.evidence for step in steps):
        yield wrapped("Nothing in this project or the ledger points to a step. These are general.")
    for number, step in enumerate(steps, 1):
        yield _step_title(number, step)
        yield wrapped(f"{step.description} {step.how}".strip(), 5)
        reasons = " ".join(each.text for each in step.evidence)
        if any(each.evidence for each in steps):
            yield wrapped(
                f"Why: {reasons or 'Nothing here points to it. It is of general use.'}", 5
            )
        if step.unlocks and all(each.kind != "combination" for each in step.evidence):
            yield wrapped(f"Also brings {comma_list(step.unlocks, 6)}.", 5)
        if step.opens:
            yield wrapped(f"Opens the way to {comma_list(step.opens, 6)}.", 5)


def _step_title(number: int, step: results.NextStep | results.PlanStep) -> str:
    return f"{number:3}. {bold(step.name)}  {dim('about ' + duration(step.minutes))}"


def render_next_steps(report: results.NextSteps) -> Lines:
    """Render the best next steps, and say what they were ranked by."""
    if not report.steps:
        rest = (
            "what is left does not apply here" if report.left_out else "all that can be reached is"
        )
        yield bold(f"There is no next step: {rest}.")
        yield suggest("status")
        return
    yield bold(f"Best next step: {report.steps[0].name}.")
    yield ""
    yield from step_lines(report.steps)
    more = f" There are {report.more} more." if report.more > 1 else ""
    if report.left_out:
        more += f" Left out, as of no use here: {report.left_out}. `ambit graph` lists them all."
    yield ""
    yield dim(wrapped(f"Ranked by {report.basis}.{more}", 0))
    yield suggest("goal", short_id(report.steps[0].id), "--simulate")


def render_goal(goal: results.Goal) -> Lines:
    """Render the steps that reach a goal, or say that it is reached already."""
    if goal.steps:
        size = f"{count(len(goal.steps), 'step')}, about {duration(goal.minutes)}"
        yield bold(f"{goal.name} takes {size}.")
        yield ""
    else:
        through = f", through {comma_list(goal.suppliers, 4)}" if goal.suppliers else ""
        yield bold(wrapped(f"{goal.name} is already reached{through}.", 0))
    for number, step in enumerate(goal.steps, 1):
        yield _step_title(number, step)
        yield wrapped(step.how, 5)
    if goal.evidence:
        yield ""
        yield wrapped(f"Why: {' '.join(each.text for each in goal.evidence)}", 0)
    if goal.simulation and goal.steps:
        yield from _simulation_lines(goal.simulation)
    if goal.also_matched:
        yield dim(f"\nYou might also mean: {comma_list(goal.also_matched)}")
    if goal.command:
        yield f"\nTo draft it: {bold(goal.command)}"
    if goal.steps and not goal.simulation:
        yield suggest("goal", short_id(goal.id), "--simulate")
    else:
        yield suggest("why", short_id(goal.id))


def render_task(task: NotAGoalError) -> Lines:
    """Render the command that does a task which was given as a goal."""
    yield wrapped(task.reason, 0)
    yield suggest(*task.command.split()[1:], same_view=False)


def _simulation_lines(simulation: results.Simulation) -> Iterator[str]:
    before, after = simulation.reached_before, simulation.reached_after
    yield heading(f"That would take you from {before} to {count(after, 'capability')}")
    groups = {"Gains": simulation.gained, "Actions": simulation.actions, "Opens": simulation.opened}
    yield from table((title, comma_list(ids)) for title, ids in groups.items() if ids)


def render_outage(outage: results.Outage) -> Lines:
    """Render what stops and what survives when some nodes are lost."""
    others = [stop for stop in outage.stops if stop.id not in outage.removed]
    capabilities = [stop for stop in outage.stops if stop.id.startswith("combo:")]
    entries = [stop for stop in others if not stop.id.startswith(("combo:", "act:", "decl:"))]
    actions = [stop.id for stop in outage.stops if stop.id.startswith("act:")]
    subject = and_list([short_id(each) for each in outage.removed])
    if outage.already_down == outage.removed:
        yield bold(f"{subject} {is_or_are(len(outage.removed))} down already, so nothing stops.")
        yield suggest("why", outage.removed[0])
        return
    lost = [count(len(capabilities), "capability"), count(outage.actions_lost, "action")]
    lost = [count(len(entries), "entry"), *lost] if entries else lost
    finding = (
        f"you lose {and_list(lost)}" if entries or capabilities or actions else "nothing else stops"
    )
    yield bold(wrapped(f"Without {subject}, {finding}.", 0))
    stops = [(f"{bad('✗')} {short_id(s.id)}", _cause_chain(s)) for s in entries + capabilities]
    yield from section("Stops", table(stops))
    yield from text_section("Actions lost", comma_list(actions))
    yield from section("Survives", table(map(_survivor_row, outage.survives)))
    yield from _weak_point_lines("One more loss would then take", outage.exposed, _CUTS_SHOWN)
    yield suggest("why", short_id(capabilities[0].id) if capabilities else outage.removed[0])


def render_weak_points(report: results.WeakPoints) -> Lines:
    """Render the nodes that take the most with them, alone and in pairs or threes."""
    if not report.alone:
        yield bold("No single loss takes anything else down.")
    else:
        worst = report.alone[0]
        kind = "capability" if worst.capabilities else "entry"
        lost = count(len(worst.capabilities or worst.entries), kind)
        yield bold(wrapped(f"The most falls with {short_id(worst.ids[0])}: {lost}.", 0))
    yield from _weak_point_lines("Lost alone", report.alone, _WEAK_POINTS_SHOWN)
    yield from _weak_point_lines("Lost together", report.together, _CUTS_SHOWN)
    if report.not_searched:
        names = comma_list(report.not_searched, 4)
        yield dim(wrapped(f"Some pairs or threes are left out, as there are too many for {names}."))
    yield suggest("impact", report.alone[0].ids[0]) if report.alone else suggest("status")


def _weak_point_lines(title: str, points: Sequence[results.WeakPoint], most: int) -> Iterator[str]:
    def row(point: results.WeakPoint) -> tuple[str, str]:
        return _joined(point.ids), comma_list(point.capabilities or point.entries, 3)

    yield from section(title, table(map(row, points[:most])))
    yield from _rest_line(len(points) - most)


def _joined(ids: Sequence[str]) -> str:
    return " + ".join(map(short_id, ids))


def _rest_line(left_out: int) -> Iterator[str]:
    if left_out > 0:
        yield f"  and {left_out:,} more (--json lists them)"


def _cause_chain(stop: results.StoppedNode) -> str:
    """Return why a node stops, as "needs a ← b ← c", leaving out the middle of a long chain."""
    causes = [short_id(each) for each in stop.via[:-1] if not each.startswith("decl:")]
    if len(causes) > 5:
        causes[2:-2] = ["…"]
    return f"needs {' ← '.join(reversed(causes))}" if causes else ""


def _survivor_row(survivor: results.Survivor) -> tuple[str, str]:
    name = f"{notice('~')} {short_id(survivor.id)}"
    if survivor.id.startswith(("combo:", "act:")):
        return name, f"on {count(survivor.providers, 'supplier')}"
    return name, f"in {count(survivor.providers, 'runtime')}"


def render_why(why: results.Why) -> Lines:
    """Render one node's state, what supplies it, and what depends on it."""
    yield bold(wrapped(_verdict(why), 0))
    if why.description:
        yield wrapped(why.description)
    if why.software:
        targets = [host for host in why.hosts if host not in why.software]
        yield wrapped(f"It is {why.software}{', for ' + comma_list(targets) if targets else ''}.")
    if why.lifecycle != "configured" and not why.errors:
        yield f"  Its record shows it to be {check_words(why.lifecycle, why.depth)}."
    if why.changed and not why.errors:
        yield wrapped(f"Changed since it last passed: {comma_list(why.changed)}.")
    yield from section("What is wrong", finding_lines([*why.errors, *why.findings]))
    yield from section("Found in", table(map(_declaration_row, why.declared)))
    yield from _related_lines("Supplied by", why.suppliers)
    yield from _related_lines("Supplies", why.supplies)
    yield from _related_lines("Combines into", why.combines_into)
    if why.id.startswith("mcp:") and all(link.basis == "kind" for link in why.supplies):
        yield wrapped("Nothing places it on a capability of its own; see: ambit graph unmapped")
    yield from _related_lines("Requires", why.requires)
    yield from _dependency_lines(why)
    if why.errors:
        yield suggest("verify", why.errors[0].id or why.id)
    elif _is_dropped(why):
        yield suggest("doctor")
    else:
        yield suggest("impact", why.id) if why.state == "reached" else suggest("goal", why.id)


def check_words(lifecycle: str, depth: str | None) -> str:
    """Return the rating of a thing's checks with their depth, as in "verified by a call"."""
    if not depth:
        return lifecycle
    has_failed = lifecycle in ("broken", "degraded")
    return f"{lifecycle} at the {depth}" if has_failed else f"{lifecycle} by a {depth}"


def _verdict(why: results.Why) -> str:
    """Return one sentence on a node's state, which names the runtimes in which it is failing."""
    is_capability = why.id.startswith("combo:")
    name = why.name if is_capability else why.id
    if _is_dropped(why):
        return f"No runtime loads {name}."
    by_state = grouped(why.by_runtime, _state_words)
    if by_state.keys() > {"failing"}:
        failing = _runtimes_of(by_state.pop("failing"))
        others = [f"{state} in {_runtimes_of(each)}" for state, each in by_state.items()]
        return f"{name} is failing in {failing}. It is {'; '.join(others)}."
    state = "failing" if by_state.keys() == {"failing"} else why.state
    where = f" in {_runtimes_of(why.by_runtime)}" if "failing" in by_state else ""
    if not is_capability:
        return f"{name} {_OTHER_STATES.get(state, 'is down')}{where}."
    proof = f" and proven by a {why.depth}" if why.proven else ", but unproven"
    return f"{name} {_CAPABILITY_STATES[state]}{proof if state == 'reached' else where}."


def _is_dropped(why: results.Why) -> bool:
    return why.state == "off" and any(each.kind == "not-loaded" for each in why.findings)


def _state_words(row: results.RuntimeState) -> str:
    return f"proven by a {row.depth}" if row.depth else row.state


def _runtimes_of(rows: Sequence[results.RuntimeState]) -> str:
    return and_list(runtime_names([each.runtime for each in rows]))


def _declaration_row(declaration: results.DeclarationRow) -> tuple[str, str, str]:
    off = "" if declaration.enabled else " (off)" if declaration.runtime else " (not usable here)"
    stale = " (last known)" if declaration.stale else ""
    runtime = declaration.runtime or "this machine"
    return runtime, declaration.name + off + stale, short_path(declaration.source)


def _related_lines(title: str, links: Sequence[results.RelatedNode]) -> Iterator[str]:
    yield from section(title, table(map(_related_row, links[:_RELATED_SHOWN])))
    yield from _rest_line(len(links) - _RELATED_SHOWN)


def _related_row(link: results.RelatedNode) -> tuple[str, str]:
    mark = good("✓") if link.up else bad("✗")
    reason = f"inferred: {link.why}" if link.basis == "inferred" else link.why
    if link.lacks:
        reason = link.lacks
    elif not link.up and link.basis != "combination":
        reason = f"{'switched off' if link.off else 'down'}; {reason}".removesuffix("; ")
    return f"{mark} {short_id(link.id)}", reason


def _dependency_lines(why: results.Why) -> Iterator[str]:
    actions = [link.id for link in why.required_by if link.id.startswith("act:")]
    others = [link.id for link in why.required_by if not link.id.startswith("act:")]
    yield from text_section("Confers", comma_list(actions))
    yield from text_section("Required by", comma_list(others, _RELATED_SHOWN))
    yield from text_section("Falls with any one of", comma_list(why.single_points, _RELATED_SHOWN))
    cuts = [wrapped(_joined(cut)) for cut in why.cut_sets[:_CUTS_SHOWN]]
    cuts += _rest_line(len(why.cut_sets) - _CUTS_SHOWN)
    if why.cut_size < 3:
        cuts.append(f"  There are too many sets of {why.cut_size + 1} to list.")
    yield from section("Falls if these go together", cuts)
    if why.id.startswith("combo:"):
        by_state = grouped(why.by_runtime, _state_words)
        lines = list(table((state, _runtimes_of(each)) for state, each in by_state.items()))
        if why.no_single_runtime and not lines:
            lines = [wrapped("No single runtime: its parts are spread over several.")]
        yield from section("Runtimes that have it", lines)
    if not (why.errors or _is_dropped(why)):
        yield from text_section("To get it", why.hint)
