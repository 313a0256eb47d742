"""The text of proposals, their outcomes, sandboxed runs and the audit trail."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ambit_cli.text.checks import OUTCOME_MARKS
from ambit_cli.text.findings import render_left, runtime_names
from ambit_cli.text.style import (
    Lines,
    Suggestion,
    and_list,
    bad,
    bold,
    bullet,
    comma_list,
    count,
    dim,
    duration,
    good,
    heading,
    local_time,
    note,
    section,
    short_id,
    short_path,
    suggest,
    table,
    wrapped,
)

if TYPE_CHECKING:
    from ambit_core import results

_PATIENT_SECONDS = 300
"""The time that a second try is advised to give a check, which is enough for a first download."""
_MINUTES_WORTH_SAYING = 5


def render_proposal(proposal: results.ProposalView) -> Lines:
    """Render one proposal in full."""
    yield from _proposal_lines(proposal)
    yield _next_command(proposal)


def render_repairs(repairs: results.Repairs) -> Lines:
    """Render the draft of `doctor --fix`, if there is one, and the findings that it leaves."""
    if repairs.proposal:
        yield from _proposal_lines(repairs.proposal, is_brief=True)
    else:
        yield bold(
            "There is nothing that Ambit can repair."
            if repairs.findings
            else "Nothing is wrong, so there is nothing to repair."
        )
    yield from render_left(repairs.findings)
    yield _next_command(repairs.proposal) if repairs.proposal else suggest("verify")


def _proposal_lines(proposal: results.ProposalView, *, is_brief: bool = False) -> Iterator[str]:
    """Yield a proposal's lines. A brief one has no estimate, and of the past only any reasons."""
    yield f"{bold(proposal.title)}  {dim(f'{proposal.id}, {_state_text(proposal)}')}"
    if proposal.kind == "call":
        yield f"  In {short_path(proposal.project)}. {proposal.steps[0]}"
        yield from (f"    {line}" for line in proposal.steps[1:])
    else:
        yield from section("Steps", map(bullet, proposal.steps))
    changed = and_list(runtime_names(proposal.runtimes)) or "the guidelines"
    yield from section(f"The change, in {changed}", _diff_lines(proposal.diff))
    minutes = 0 if is_brief else proposal.minutes or 0
    time = [f"about {duration(minutes)}"] if minutes >= _MINUTES_WORTH_SAYING else []
    facts = {
        "Unlocks": comma_list(proposal.unlocks),
        "Loses": comma_list(proposal.loses),
        "Costs": "; ".join([*time, *proposal.costs]),
    }
    if rows := [(bold(name), text) for name, text in facts.items() if text]:
        yield ""
        yield from table(rows, indent=0)
    values = [each for each in proposal.notes if _says_to_set(each, proposal.variables)]
    left = _manual_steps(proposal.variables, proposal.by_hand, values)
    yield from section("Left to you", [*map(note, values), *left])
    notes = [each for each in (*proposal.notes, proposal.note) if each and each not in values]
    yield from section("Notes", map(note, notes))
    for other in proposal.alternatives:
        yield heading(f"Or, with apply --to {other.runtime}")
        yield from _diff_lines(other.diff)
        yield from _manual_steps(other.variables, other.by_hand)
        yield from map(note, other.notes)
    yield from section("Cannot be undone", map(bullet, proposal.irreversible))
    past = [
        f"{each.title} ({each.id}): {each.state.replace('_', ' ')}, {each.by}, "
        f"{local_time(each.at)}. {each.note}".strip()
        for each in proposal.related
        if each.at and (each.note or not is_brief) and _bears_on(each, proposal)
    ]
    yield from section("Decided before", map(bullet, past))


def _bears_on(past: results.PastDecision, proposal: results.ProposalView) -> bool:
    """Return whether a past decision is worth reading. For a change, only a setback is."""
    return proposal.kind != "change" or past.state == "rejected" or "failed its check" in past.note


def _state_text(proposal: results.ProposalView) -> str:
    by = f" by {proposal.decided_by}" if proposal.state in ("approved", "rejected") else ""
    used = proposal.kind == "call" and proposal.state == "applied"
    state = "used" if used else proposal.state.replace("_", " ") + by
    return f"{state}, but {proposal.void}" if proposal.void else state


def _diff_lines(diff: Sequence[str]) -> Iterator[str]:
    for line in diff:
        sign, rest = line[0], line[2:]
        colour = good if sign == "+" else bad
        yield f"  {short_path(rest)}" if sign == "@" else f"    {colour(line)}"


def _says_to_set(text: str, variables: Sequence[str]) -> bool:
    return any(f"Set {name} to " in text for name in variables)


def _manual_steps(
    variables: Sequence[str], by_hand: Sequence[str], said: Sequence[str] = ()
) -> Iterator[str]:
    """Yield what a person must do, leaving out the variables that a text in `said` names."""
    named = re.findall(r"\w+", " ".join(said))
    variables = [name for name in variables if name not in named]
    if variables:
        them = "them" if variables[1:] else "it"
        yield bullet(f"Set {comma_list(variables)} where the runtime will see {them}.")
    for step in by_hand:
        # An entry to paste follows an escaped line break, and must not be wrapped.
        words, has_entry, entry = step.partition(":\\n")
        yield f"{bullet(words)}:\n      {entry}" if has_entry else bullet(step)


def _next_command(proposal: results.ProposalView) -> Suggestion:
    if proposal.state == "draft" or proposal.void:
        return suggest("approve", proposal.id, same_view=False)
    if proposal.state == "approved" and proposal.kind == "change":
        return suggest("apply", proposal.id, same_view=False)
    if proposal.state == "applied" and proposal.kind == "guideline":
        return suggest("context", "list", same_view=False)
    return suggest("proposals")


def review_text(proposals: Sequence[results.ProposalView], grants: Sequence[str]) -> str:
    """Return what a person reads before they approve proposals and any grants with them."""
    parts = ["\n".join(_proposal_lines(proposal)) for proposal in proposals]
    grant_section = "\n".join(["", *section("And these grants", map(bullet, grants))])
    return "\n\n".join(parts) + grant_section.rstrip()


def question_text(proposal: results.ProposalView) -> str:
    """Return what a person reads before they agree to a change that is then made at once."""
    return "\n".join(_proposal_lines(proposal, is_brief=True))


def render_proposals(report: results.Proposals) -> Lines:
    """Render a table of proposals."""
    drafts = [each for each in report.proposals if each.state == "draft"]
    if not report.proposals:
        yield bold("There is no proposal.")
        yield suggest("next")
        return
    yield bold(f"{count(len(report.proposals), 'proposal')}, {len(drafts) or 'none'} to decide.")
    yield from table(
        (p.id, local_time(p.drafted_at), _state_text(p), p.title) for p in report.proposals
    )
    yield suggest("proposals", (drafts or report.proposals)[0].id)


def render_decisions(report: results.Proposals) -> Lines:
    """Render the new state of each proposal that was just approved or rejected."""
    for proposal in report.proposals:
        until = f", until {local_time(proposal.expires)}" if proposal.expires else ""
        yield f"{bold(proposal.id)} is {_state_text(proposal)}{until}: {proposal.title}"
        if proposal.state == "approved" and proposal.kind == "call":
            yield "  The same call will now pass once."
    changes = [p.id for p in report.proposals if p.state == "approved" and p.kind == "change"]
    if changes:
        yield suggest("apply", *changes, same_view=False)
    else:
        yield _next_command(report.proposals[0])


def render_applied(
    applied: results.ApplyResult,
    *,
    with_diff: bool = True,
    timeout: float | None = None,
    to: Sequence[str] = (),
) -> Lines:
    """Render the outcome of a rollback, or of applying a change with `timeout` and `to`."""
    yield bold(_apply_summary(applied))
    is_taken_back = applied.undone or applied.state == "rolled_back"
    if with_diff and not is_taken_back:
        yield from _diff_lines(applied.diff)
    for result in applied.results:
        depth = "" if result.outcome == "skipped" else f" ({result.depth})"
        outcome = f"{result.name}{depth}: {result.detail}. {result.fix}".strip()
        yield wrapped(outcome, 4, f"  {OUTCOME_MARKS[result.outcome]} ")
    if applied.written and not (with_diff or is_taken_back):
        yield dim(f"  To undo it: ambit rollback {applied.id}")
    if not is_taken_back:
        said = [each.detail for each in applied.results if each.outcome == "skipped"]
        yield from section("Left to you", _manual_steps(applied.variables, applied.by_hand, said))
    if applied.timed_out:
        longer = max(_PATIENT_SECONDS, 2 * (timeout or 0))
        chosen = (word for runtime in to for word in ("--to", runtime))
        yield suggest("apply", applied.id, *chosen, "--timeout", f"{longer:g}")
    else:
        yield suggest("proposals", applied.id) if applied.dry_run else suggest("status")


def _apply_summary(applied: results.ApplyResult) -> str:
    if applied.dry_run:
        return f"Applying {applied.id} would make this change. Nothing was written."
    if applied.timed_out:
        return f"The check ran out of time, so {applied.id} was undone. You can try it again."
    if applied.undone:
        return f"The check failed, so {applied.id} was undone."
    if applied.state == "rolled_back":
        return f"Rolled back {applied.id}."
    runtime = and_list(runtime_names(applied.runtimes))
    if not applied.written:
        return f"Ambit cannot write this change to {runtime}, so it is yours to make."
    if applied.taken_back:
        names = and_list(sorted({each.partition("/mcp:")[2] for each in applied.taken_back}))
        return (
            f"Applied {applied.id}, but the change to {names} was undone where its check failed. "
            f"The rest stays. Restart {runtime} to load it, and sync again once that is mended."
        )
    proof = ""
    if any(result.outcome == "failed" for result in applied.results):
        proof = ", but the server does not work yet"
    elif applied.results:
        is_proven = all(result.proves for result in applied.results)
        proof = ", and its check passed" if is_proven else ", unproven"
    return f"Applied {applied.id}{proof}. Restart {runtime} to load it."


def render_notification(sent: results.Notification) -> Lines:
    """Render where a draft's summary was sent."""
    yield bold(f"Sent {sent.id} to {sent.host}.")
    yield suggest("approve", sent.id)


def execution_text(execution: results.Execution) -> str:
    """Return a summary of how a command ran in its sandbox, or of why it did not run."""
    lines = [bold(execution.status), execution.reason, execution.change]
    if execution.status == "AMBIT_BLOCKED_UNAUTHORIZED":
        if execution.proposal and execution.proposal not in execution.change:
            lines.append(f"Once that is mended, the challenge is {execution.proposal}.")
    elif execution.adapter == "simulated":
        lines.append("Simulated: nothing was run. Choose a sandbox with --adapter.")
    else:
        ending = "Timed out" if execution.timed_out else f"Exited with {execution.exit_code}"
        cut = "; its output was cut" if execution.truncated else ""
        lines.append(
            f"{ending} in {execution.adapter}, {'online' if execution.network else 'offline'}{cut}."
        )
    return "\n".join(filter(None, lines))


def render_audit(audit: results.AuditPage) -> Lines:
    """Render one page of the audit trail."""
    yield bold(f"{count(audit.total, 'record')}." if audit.total else "No record matches.")
    yield from table(map(_audit_row, audit.records))
    if hidden := audit.total - len(audit.records):
        yield dim(f"  and {hidden:,} earlier (--limit shows more)")
    yield suggest("audit", "--verify")


def _audit_row(record: results.AuditRecord) -> tuple[str, ...]:
    summary = f"{record.summary} ({record.actor})" if record.actor else record.summary
    return local_time(record.at), record.kind, short_id(record.subject), summary


def render_audit_check(check: results.AuditCheck) -> Lines:
    """Render whether the audit trail is intact, and each fault in it."""
    if check.faults:
        yield bold("The trail has been tampered with.")
    elif check.ok:
        yield bold(f"The trail is whole: {count(check.records, 'record')}.")
    yield from (f"  {bad('✗')} {fault}" for fault in check.faults)
    if check.unverified:
        records = count(check.unverified, "record")
        yield f"Not verified: {records} of an embedded gate, whose key is needed for that."
        yield suggest("audit", "--verify", "--gate-key", "FILE")


def render_key_rotation(rotation: results.KeyRotation) -> Lines:
    """Render a change of signing key, with the approvals that it made void."""
    yield bold("Approvals are now signed with a new key.")
    if rotation.voided:
        yield f"These must be approved again: {comma_list(rotation.voided)}"
    yield suggest("proposals", "--pending")
