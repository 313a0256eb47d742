"""The text of verdicts, grants, budgets and the gate."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ambit_cli.text.style import (
    Lines,
    bad,
    bar,
    bold,
    bullet,
    comma_list,
    count,
    dim,
    good,
    grouped,
    heading,
    local_date,
    local_time,
    notice,
    section,
    short_id,
    short_path,
    suggest,
    table,
    warning,
    wrapped,
)

if TYPE_CHECKING:
    from ambit_core import results

_VERDICTS = {"yes": good("yes"), "ask": notice("ask"), "no": bad("no")}
_VERDICT_TITLES = {"no": "Forbidden", "ask": "Asks first", "yes": "Runs unasked"}
_RULES_SHOWN = 12
_STOPS_SHOWN = 25
_ABOUT_THE_PRESET = (
    "The branch @default is main, master, trunk, or the one that a repository's remote calls its "
    "default. A push with a bare --force still asks."
)
_ABOUT_THE_GATE = (
    "An agent's runtime runs it before each tool call. It works out what the call does, and asks "
    "or denies where your grants or the defaults say so. It never allows what the runtime would "
    "not. Add --observe to record its verdicts and stop nothing, or --runtime for another agent."
)


def render_answer(answer: results.Answer) -> Lines:
    """Render a verdict and its reason, and list its actions if they add anything."""
    yield _verdict_line(answer.verdict, answer.reason)
    if len(answer.actions) > 1 or any(each.verdict != answer.verdict for each in answer.actions):
        yield from section("Its actions", _action_lines(answer.actions))
    if answer.verdict != "yes" and answer.change:
        yield f"\n{answer.change}"
    if answer.warning:
        yield warning(answer.warning)


def render_gate_status(status: results.GateStatus) -> Lines:
    """Render whether the gate is live in each runtime, and what it cannot see there."""
    live = sum(gate.live for gate in status.runtimes)
    yield bold(
        f"In this folder, the gate is live in {live} of {count(len(status.runtimes), 'runtime')}."
    )
    for gate in status.runtimes:
        yield ""
        yield from gate_lines(gate)
        if gate.live:
            part = "proxy" if gate.by_proxy else "hook"
            yield from (wrapped(f"No {part} sees {calls}.", 4) for calls in gate.unhooked)
    if live:
        yield suggest("authority")
    elif any(gate.fix and not gate.connected for gate in status.runtimes):
        yield suggest("protect")


def gate_lines(gate: results.RuntimeGate) -> Iterator[str]:
    """Yield the state of one runtime's gate, its cause and its fix."""
    mark = good("✓") if gate.live else bad("✗") if gate.connected else dim("-")
    yield f"  {mark} {gate.name}: {'live' if gate.live else 'not live'}"
    yield wrapped(gate.why, 4)
    if gate.live and not gate.fails_closed:
        yield wrapped("If its program breaks, calls may run without a verdict.", 4)
    if gate.fix:
        yield wrapped(f"Fix: {gate.fix}", 4)


def render_protection(report: results.Protection) -> Lines:
    """Render where the gate is live, the rules that now hold, and how to undo it all."""
    live, total = sum(gate.live for gate in report.runtimes), len(report.runtimes)
    if total:
        yield bold(f"In this folder, the gate is live in {live} of {count(total, 'runtime')}.")
    else:
        yield bold("No runtime was found, so nothing is protected. Install one and run this again.")
    connections = {each.runtime: each for each in report.connections.runtimes}
    for gate in report.runtimes:
        yield from gate_lines(gate)
        if connection := connections.get(gate.runtime):
            refused = (step for step in connection.steps if step.state in ("failed", "by_hand"))
            yield from (wrapped(f"{step.path}: {step.detail}", 4) for step in refused)
            yield from (wrapped(note, 4) for note in connection.notes if gate.live)
    yield from section("These grants hold in every project", _grant_lines(report.grants))
    yield wrapped(_ABOUT_THE_PRESET)
    yield from section("Your stricter grants still decide", _grant_lines(report.stricter))
    yield from map(warning, report.withheld)
    undo = [
        ("ambit authority revoke protect", "takes back the preset"),
        ("ambit disconnect", "takes Ambit out of your runtimes"),
    ]
    if report.unattended_until:
        ends = f"ends the span now, and not at {local_time(report.unattended_until)}"
        undo.insert(0, ("ambit authority revoke unattended", ends))
    yield from section("To undo this", table(undo))
    yield suggest("gate", "log" if total and live == total else "status")


def _verdict_line(verdict: str, reason: str) -> str:
    return wrapped(reason, len(verdict) + 2, f"{bold(_VERDICTS[verdict])}: ")


def _action_lines(actions: Sequence[results.ActionVerdict]) -> Iterator[str]:
    yield from table(
        (_VERDICTS[a.verdict], f"{a.action} {a.target or ''}".strip(), a.rule) for a in actions
    )


def render_authority(report: results.Authority) -> Lines:
    """Render actions grouped by verdict, then the grants and the runtimes' own rules."""
    shown = [row for row in report.actions if row.reached or report.subject]
    counts: Counter[str] = Counter(row.verdict for row in shown)
    of = f"of {short_id(report.subject)}" if report.subject else "that you can reach"
    summary = f"{counts['yes']} run unasked, {counts['ask']} ask and {counts['no']} are forbidden"
    yield bold(f"Of the actions {of}, {summary}.")
    for verdict, title in _VERDICT_TITLES.items():
        by_rule = grouped((row for row in shown if row.verdict == verdict), lambda row: row.rule)
        rows = [(dim(f"by {rule}"), comma_list(a.id for a in by_rule[rule])) for rule in by_rule]
        yield from section(title, table(rows))
    yield from section("Your grants", _grant_lines(g for g in report.grants if not g.expired))
    modes = _approval_mode_lines(report.approval_modes)
    yield from section("What each runtime does itself, unless a flag overrides its settings", modes)
    yield from _runtime_rule_lines(report.runtime_rules)
    if any(rule.offers for rule in report.runtime_rules):
        yield suggest("authority", "import", "--dry-run", same_view=False)
    else:
        yield suggest("gate", "explain", "git push --force origin main")


def _grant_lines(grants: Iterable[results.GrantRow]) -> Iterator[str]:
    yield from table(
        (str(g.id or "file"), short_id(g.subject), g.mode, _grant_details(g)) for g in grants
    )


def _grant_details(grant: results.GrantRow) -> str:
    parts = (
        grant.scope and f"on {grant.scope}",
        grant.actor and f"for {grant.actor}",
        grant.project and grant.id and f"in {grant.project}",
        grant.host and ("on every host" if grant.host == "*" else f"on the host {grant.host}"),
        grant.expires and f"{'expired' if grant.expired else 'until'} {local_time(grant.expires)}",
        not grant.id and grant.rule,
        grant.gone and "which is not in this setup",
        grant.successors and f"which is now {' and '.join(map(short_id, grant.successors))}",
        grant.fault and f"but {grant.fault}",
        grant.needs_trust and "inactive until `ambit trust`",
        grant.note,
    )
    return ", ".join(str(part) for part in parts if part)


def _approval_mode_lines(modes: Sequence[results.ApprovalMode]) -> Iterator[str]:
    for mode in modes:
        origin = f"in {short_path(mode.source)}" if mode.source else "by default"
        yield f"  {mode.runtime}: {mode.key} is {bold(mode.value)} {dim(origin)}"
        yield wrapped(mode.meaning, 4)


def _runtime_rule_lines(rules: Sequence[results.RuntimeRule]) -> Iterator[str]:
    for runtime, own in grouped(rules, lambda rule: rule.runtime).items():
        yield heading(f"The rules of {runtime}, and Ambit's verdict on each")
        rows = [(r.effect, r.text, _VERDICTS[r.verdict] if r.verdict else "-") for r in own]
        yield from table(rows[:_RULES_SHOWN])
        if len(rows) > _RULES_SHOWN:
            yield dim(f"  and {len(rows) - _RULES_SHOWN:,} more (--json lists them)")


def render_grants(report: results.Grants) -> Lines:
    """Render a table of grants."""
    yield bold(
        f"{count(len(report.grants), 'grant')}." if report.grants else "You have made no grant."
    )
    yield from _grant_lines(report.grants)
    yield suggest("authority")


def render_grant_change(change: results.GrantChange) -> Lines:
    """Render what was granted or revoked, and any stricter grants that still decide."""
    rows = change.granted or change.revoked
    if not rows:
        yield bold("The grants of the lost store are given up. Give again those that you need.")
        yield suggest("authority", "list")
        return
    yield bold("Granted:" if change.granted else "Revoked:")
    yield from _grant_lines(rows)
    stricter = _grant_lines(change.outranked_by)
    yield from section("These are stricter, and decide until you revoke them", stricter)
    if rows[0].host not in (None, "*"):
        yield suggest("authority", "list", "--host", str(rows[0].host))
    else:
        yield suggest("authority") if rows[0].gone else suggest("authority", rows[0].subject)


def render_imported_rules(report: results.ImportedRules) -> Lines:
    """Render the grants that were made, or would be made, from runtimes' own rules."""
    if not report.offers:
        yield bold("No rule of your runtimes adds anything to Ambit's.")
    else:
        done = "Granted" if report.granted else "Would grant"
        yield bold(f"{done} {len(report.offers)}, from your runtimes' own rules:")
        yield from (bullet(offer) for offer in report.offers)
    is_preview = report.offers and not report.granted
    yield suggest("authority", "import") if is_preview else suggest("authority")


def render_budgets(report: results.Budgets) -> Lines:
    """Render each budget with a bar that shows how much of it is used."""
    if not report.budgets:
        yield bold("No budget is set.")
        yield suggest("budget", "set", "--help")
        return
    over = sum(row.spent >= row.limit for row in report.budgets)
    unsure = sum(bool(row.unpriced) and row.spent < row.limit for row in report.budgets)
    if unsure:
        state = f"{over} used up, " if over else ""
        state += f"{unsure} with use that cannot be priced"
    else:
        state = f"{over or 'none'} used up"
    yield bold(f"{count(len(report.budgets), 'budget')}, {state}.")
    yield from table(
        (
            f"{short_id(row.subject)} {row.scope or ''}".strip(),
            bar(round(min(row.spent, row.limit) * 100), round(row.limit * 100)),
            ("at least " if row.unpriced else "")
            + f"{row.spent:,.2f} of {row.limit:,.2f} this {row.period}"
            + (f", {row.on_models:,.2f} of it on models" if row.on_models else ""),
        )
        for row in report.budgets
    )
    yield from (warning(row.warning) for row in report.budgets if row.warning)
    yield suggest("can", report.budgets[0].subject, "--spend", "10")


def render_hook_setting(setting: results.HookSetting) -> Lines:
    """Render the entry that a person pastes into a runtime's settings to install the gate."""
    yield bold("The gate is a hook.")
    yield wrapped(_ABOUT_THE_GATE, 0)
    yield heading(f"For {setting.runtime}, put this in {setting.path}")
    yield setting.content
    if setting.note:
        yield f"\n{setting.note}"
    yield suggest("gate", "explain", "git push --force origin main")


def render_explanation(report: results.Explanation) -> Lines:
    """Render the verdict on a shell line, with its commands and the rule for each action."""
    yield _verdict_line(report.verdict, report.reason)
    commands = (f"  {shlex.join(words)[:200]}" for words in report.commands[:50])
    yield from section("Commands that could run", commands)
    yield from section("Actions, and the rule for each", _action_lines(report.actions))
    if report.verdict != "yes":
        yield f"\n{report.change}"


def render_gate_log(log: results.GateLog) -> Lines:
    """Render the calls that the gate stopped, by project, and the drafts that wait for a person."""
    since = f" since {local_time(log.since)}" if log.since else ""
    denied = sum(call.verdict == "no" for call in log.calls)
    if log.calls:
        stopped, held = count(len(log.calls), "call"), len(log.calls) - denied
        verdicts = f"{denied:,} forbidden, {held:,} needing your approval"
        yield bold(f"The gate stopped {stopped}{since}: {verdicts}.")
    else:
        yield bold(f"The gate has recorded no call that it asked about or denied{since}.")
    for project, calls in grouped(log.calls, lambda call: call.project or "").items():
        title = f"In {short_path(project)}" if project else "In an unknown folder"
        yield from section(title, _stopped_call_lines(calls))
    if not log.recording:
        yield warning("Recording is off, as AMBIT_NO_LEDGER is set, so calls may be missing here.")
    if any(call.proposal for call in log.calls):
        yield suggest("proposals")
    else:
        yield suggest("authority") if log.calls else suggest("gate", "status")


def _stopped_call_lines(calls: Sequence[results.StoppedCall]) -> Iterator[str]:
    """Yield a line for each of the latest calls. Like calls on one day share the first one's."""

    def likeness(call: results.StoppedCall) -> str:
        return repr((local_date(call.time), call.runtime, call.action, call.target, call.rule))

    groups = list(grouped(calls, likeness).values())
    if earlier := sum(map(len, groups[:-_STOPS_SHOWN])):
        yield dim(f"  {count(earlier, 'earlier call')} (--json lists them)")
    rows = []
    for group in groups[-_STOPS_SHOWN:]:
        call, proposals = group[0], dict.fromkeys(each.proposal for each in group if each.proposal)
        target = "" if call.target == f"path:{call.project}" else call.target or ""
        what = f"{call.action or call.tool} {target.removeprefix(f'path:{call.project}/')}"
        details = (
            f"by {call.rule}",
            len(group) > 1 and f"{len(group):,} times",
            proposals and f"proposal {comma_list(proposals, 3)}",
        )
        said = ", ".join(each for each in details if isinstance(each, str))
        rows.append((local_time(call.time), call.runtime, _VERDICTS[call.verdict], what, said))
    yield from table(rows)


def render_observed(report: results.ObservedCalls) -> Lines:
    """Render the calls that the gate would have stopped while it only observed."""
    if report.since is None:
        yield bold("The gate has observed no call.")
        yield suggest("gate", "settings", "--observe")
        return
    would = f"asked about {report.would_ask:,} and denied {report.would_deny:,}"
    yield bold(
        f"Of {count(report.calls, 'call')} since {local_time(report.since)}, it would have {would}."
    )
    yield from table(
        (f"{s.calls:,}", _VERDICTS[s.verdict], f"{s.action} {s.target or ''}".strip(), s.rule)
        for s in report.stops[:30]
    )
    yield suggest("authority")
