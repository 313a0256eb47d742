"""The text of the first screen, `ambit status` and `ambit setup`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ambit_cli.text.findings import finding_lines
from ambit_cli.text.graph import check_words, step_lines
from ambit_cli.text.style import (
    Lines,
    Suggestion,
    and_list,
    bad,
    bar,
    bold,
    comma_list,
    count,
    dim,
    grouped,
    heading,
    is_or_are,
    local_time,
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
    from ambit_core import results

_FIRST_STEP = (
    "First step: install an agent such as Claude Code, Codex, Gemini CLI, OpenCode or Cursor, and "
    "start it once so that it writes its config. Until then, a sample setup shows what Ambit does."
)
_ERRORS_SHOWN = 5
_POINTS_SHOWN = 4


def render_overview(report: results.Overview) -> Lines:
    """Render the first screen: what is broken, what was found, and what it adds up to."""
    setup, status = report.setup, report.status
    yield from _error_lines(status)
    if not setup.runtimes:
        yield from _no_runtime_lines(setup.runtime, setup, with_problems=False)
        return
    yield bold(wrapped(_found_sentence(setup), 0))
    yield from table(
        (each.name, count(each.servers, "server"), count(each.reached, "capability"))
        for each in setup.runtimes
    )
    yield ""
    yield from _reach_lines(status)
    if report.shared_credentials or report.exposed:
        yield ""
    if exposed := [each.name for each in setup.runtimes if each.id in report.exposed]:
        text = f"A stranger's text could make {and_list(exposed)} leak data: ambit exposure"
        yield wrapped(text, 4, f"  {notice('!')} ")
    for credential in report.shared_credentials[:2]:
        names = list(dict.fromkeys(holder.name for holder in credential.holders))
        text = f"One credential is behind {comma_list(names, 5)}: {credential.id}"
        yield wrapped(text, 4, f"  {notice('!')} ")
    yield from _waiting_lines(status)
    if not status.errors:  # What is broken comes before anything new.
        yield from section("Best next steps", step_lines(report.next.steps))
    shared = [each.id for each in report.shared_credentials]
    yield _repair(status) or (suggest("impact", shared[0]) if shared else suggest("status"))


def _error_lines(status: results.Status, *, in_full: bool = False) -> Iterator[str]:
    """Yield what is broken, with the worst errors and their fixes, or nothing if nothing is."""
    if not status.errors:
        return
    yield bold(wrapped(_damage_sentence(status), 0))
    shown = status.errors if in_full else status.errors[:_ERRORS_SHOWN]
    yield from finding_lines(shown)
    rest = {"more error": len(status.errors) - len(shown), "warning": status.warnings}
    if counts := [count(number, noun) for noun, number in rest.items() if number]:
        yield f"  `ambit doctor` also lists {and_list(counts)}."
    yield ""


def _damage_sentence(status: results.Status) -> str:
    failed = status.failed_servers
    servers = (
        f"{failed:,} of {status.servers:,} enabled servers" if status.servers > 1 else "1 server"
    )
    parts = {
        f"{servers} {is_or_are(failed)} broken": failed,
        f"{count(status.unreadable_configs, 'config')} cannot be read": status.unreadable_configs,
        "the gate would not run here": status.dead_gates,
    }
    damage = and_list([part for part, applies in parts.items() if applies])
    return f"{count(len(status.errors), 'error')} to fix{damage and ': '}{damage}."


def _repair(status: results.Status) -> Suggestion | None:
    """Return the command that does the most to mend or prove the setup, if any would help."""
    if any(each.kind != "failing" for each in status.errors):
        return suggest("doctor")
    if status.errors or status.unchecked_edits:
        return suggest("verify", "--failing")
    return suggest("verify") if status.provable else None


def _no_runtime_lines(
    runtime: str | None, setup: results.Setup | None = None, *, with_problems: bool = True
) -> Lines:
    """Yield what to do first when there is no config of `runtime`, or of any runtime."""
    if runtime:
        yield bold(f"There is no config of {runtime}.")
        yield suggest("setup", same_view=False)
        return
    yield bold("No agent config was found.")
    if setup:
        yield from _other_entry_lines(setup)
        yield from problem_lines(setup.problems if with_problems else ())
    yield ""
    yield wrapped(_FIRST_STEP, 0)
    yield suggest("--demo", same_view=False)


def _other_entry_lines(setup: results.Setup) -> Lines:
    groups = {
        "Skills": setup.skills,
        "Agents": setup.agents,
        "Commands": setup.commands,
        "Providers": setup.providers,
        "Models": [model for model in setup.models if not model.on_disk],
        "Models on disk": [model for model in setup.models if model.on_disk],
        "CLI tools": [tool for tool in setup.tools if not tool.lacks_sign],
        "Not usable here": [tool for tool in setup.tools if tool.lacks_sign],
        "Project": setup.project,
    }
    unloaded = {e.id for e in (*setup.skills, *setup.agents, *setup.commands) if not e.runtimes}
    rows = [
        (
            bold(title),
            ", ".join(f"{e.name} (not loaded)" if e.id in unloaded else e.name for e in group),
        )
        for title, group in groups.items()
        if group
    ]
    if rows:
        yield ""
        yield from table(rows, indent=0)


def _found_sentence(setup: results.Setup) -> str:
    counts = {
        "runtime": len(setup.runtimes),
        "server": len({server.id for server in setup.servers}),
        "skill": len(setup.skills),
        "agent": len(setup.agents),
        "command": len(setup.commands),
        "local model": sum(model.on_disk for model in setup.models),
        "CLI tool": len(setup.tools),
    }
    found = [count(number, noun) for noun, number in counts.items() if number]
    return f"Found {and_list(found)}." if found else ""


def _reach_lines(status: results.Status) -> Iterator[str]:
    """Yield the counts of capabilities, what qualifies them, and the names of those that work."""
    evidence = f"{status.proven} proven, {status.unproven} unproven, {status.failing} failing"
    yield bold(f"{status.reached} of {status.total} capabilities reached: {evidence}.")
    actions = f"{status.actions} of {status.total_actions} actions"
    yield f"  {bar(status.reached, status.total, 40)}  {actions}"
    remarks = {
        "Down until the errors are fixed": status.stopped,
        "Failing in some runtimes": status.partly_failing,
        "Edited after a failed check, and not checked since": status.unchecked_edits,
        "Not started until you run `ambit trust`": status.untrusted,
    }
    yield from (wrapped(f"{text}: {comma_list(ids, 4)}.") for text, ids in remarks.items() if ids)
    if status.proven:
        depths = {"a call": status.proven_by_call}
        depths["a handshake alone"] = status.proven - status.proven_by_call
        yield f"  Proof: {', '.join(f'{n} by {depth}' for depth, n in depths.items() if n)}."
    remotely = status.provable_remotely
    if status.provable:
        more = f", and {remotely} more with --remote" if remotely else ""
        yield f"  `ambit verify` could prove {status.provable} now{more}."
    elif remotely:
        yield f"  `ambit verify --remote` could prove {remotely}."
    if status.warnings and not status.errors:
        yield f"  `ambit doctor` finds no error, and {count(status.warnings, 'warning')}."
    yield from text_section("What it can do", comma_list(status.working))


def _waiting_lines(status: results.Status) -> list[str]:
    awaits = {"draft": "for your decision", "approved": "to be used"}
    waiting = [(each.id, awaits[each.state], each.title) for each in status.waiting[-5:]]
    return section("Waiting", table(waiting))


def render_status(status: results.Status, *, in_full: bool) -> Lines:
    """Render the state of a setup. `in_full` adds the domains, and leaves nothing out."""
    yield from _error_lines(status, in_full=in_full)
    yield from _reach_lines(status)
    if not status.runtimes and not status.reached:
        yield ""
        yield from _no_runtime_lines(status.runtime)
        return
    yield from _waiting_lines(status)
    if in_full:
        bars = (
            (d.name, bar(d.reached, d.total), f"{d.reached} of {d.total}") for d in status.domains
        )
        yield from section("Domains", table(bars))
    yield from text_section("Reached by no single runtime", comma_list(status.no_single_runtime))
    telling = [point for point in status.single_points if _is_telling(point, status)]
    points = status.single_points if in_full else telling[:_POINTS_SHOWN]
    rows = [(short_id(p.cause), comma_list(p.capabilities, None if in_full else 4)) for p in points]
    yield from section("Single points: lose one, and these go with it", table(rows))
    if points and (hidden := len(status.single_points) - len(points)):
        yield dim(f"  and {hidden} more (--all lists them)")
    checked = local_time(status.last_check) if status.last_check else "never"
    yield f"\nLast check: {checked}"
    drafts = [each.id for each in status.waiting if each.state == "draft"]
    if drafts and not status.errors:
        yield suggest("proposals", drafts[-1])
    else:
        yield _repair(status) or (
            suggest("impact", telling[0].cause) if telling else suggest("next")
        )


def _is_telling(point: results.SinglePoint, status: results.Status) -> bool:
    """Return whether a single point may be news, as a credential or a long chain is."""
    kind = point.cause.partition(":")[0]
    if point.obvious or kind in ("runtime", "combo"):
        return False
    is_only_provider = kind == "provider" and len(status.runtimes) == 1
    return kind == "credential" or (len(point.capabilities) > 1 and not is_only_provider)


def render_setup(setup: results.Setup) -> Lines:
    """Render each runtime's servers, then the other entries and the problems."""
    if not setup.runtimes:
        yield from _no_runtime_lines(setup.runtime, setup)
        return
    yield bold(wrapped(_found_sentence(setup), 0))
    rows = table(_server_row(server) for server in setup.servers)
    lines = list(zip(setup.servers, rows, strict=True))
    for runtime in setup.runtimes:
        yield heading(runtime.name)
        yield from (line for server, line in lines if server.runtime == runtime.id)
        if not runtime.servers:
            yield dim("  no servers")
        yield from table(_hook_row(hook) for hook in setup.hooks if hook.runtime == runtime.id)
    yield from _other_entry_lines(setup)
    unmapped = table(map(_unmapped_use_row, setup.used_off_the_map))
    yield from section("Used in the last month, and on no node", unmapped)
    yield from problem_lines(setup.problems)
    yield from section(count(len(setup.warnings), "warning"), _warning_lines(setup.warnings))
    yield suggest("status")


def _server_row(server: results.ServerRow) -> tuple[str, str, str]:
    notes = {
        "off": not server.enabled,
        "not loaded": server.enabled and not (server.loaded or server.stale),
        "inferred": server.inferred,
        "this project": server.scope == "project",
        "not trusted": server.needs_trust,
        check_words(server.lifecycle, server.depth): server.lifecycle != "configured",
        "unproven": server.lifecycle in ("verified", "reliable") and not server.proven,
        "last known": server.stale,
    }
    remarks = ", ".join(note for note, applies in notes.items() if applies)
    purpose = comma_list(server.provides) or "-"
    name = server.name if server.enabled else dim(server.name)
    return name, dim(server.id), f"{purpose} ({remarks})" if remarks else purpose


def _hook_row(hook: results.HookRow) -> tuple[str, str, str]:
    runs = short_path(hook.program) if hook.program else f"a {hook.type}"
    remark = "" if hook.loaded else " (not loaded)"
    return f"{hook.event} hook", runs + remark, dim(short_path(hook.source))


def _unmapped_use_row(used: results.UnmappedUse) -> tuple[str, str, str, str]:
    why = "fits no capability; place it in ambit.toml" if used.id else "no config names it"
    return used.name, used.runtime, count(used.calls, "call"), why


def _warning_lines(warnings: Sequence[results.Problem]) -> Iterator[str]:
    for file, in_file in grouped(warnings, lambda warning: warning.path).items():
        yield f"  {notice('!')} {short_path(file)}"
        yield from (wrapped(warning.message, 4) for warning in in_file)


def problem_lines(problems: Sequence[results.Problem]) -> Iterator[str]:
    """Yield a section on the config files that could not be read, if there are any."""
    if problems:
        yield heading(f"{count(len(problems), 'file')} could not be read")
    for problem in problems:
        yield f"  {bad('✗')} {short_path(problem.path)}"
        yield wrapped(problem.message, 4)
