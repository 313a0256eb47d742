"""Suggest a grant, a runtime's rule or a repair that would end a repeated prompt or failure."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

import attrs

from ambit_core._base.activity import ToolCall
from ambit_core.control.blocked_work import capabilities_of
from ambit_core.graph.model import ACTION
from ambit_core.ledger.history import (
    MIN_APPROVALS,
    UNRECORDED_PATH,
    CallHistory,
    ProjectGrant,
    is_shell,
    subject_of,
    was_approved,
)
from ambit_core.policy.calls import APPROVE_GUIDELINES, OPAQUE
from ambit_core.policy.model import ADMINISTER, Decision, Grant
from ambit_core.runtimes.editing.recipes import recipes_for
from ambit_core.runtimes.logs import LogFormat, PromptedCall, log_formats
from ambit_core.workspace.views.entries import runtime_name

_COMMANDS = {"git.commit": "git commit", "git.push": "git push", "pr.merge": "gh pr merge"}
# A person must always judge these actions, so no grant or rule is suggested for them.
_NEVER_SUGGESTED = frozenset({ADMINISTER, APPROVE_GUIDELINES, OPAQUE})
# Without their branch or host, a grant would be far wider than its evidence.
_NEED_A_TARGET = ("git.push", "git.force-push", "net.", "remote.exec")
_REPAIRS = {
    "permission": "Renew its credential, or give it the right that it lacks.",
    "reliability": "See its quota, or use another server for the job.",
    "infrastructure": "See why it does not start or answer.",
    "missing": "Its program or one of its tools has gone: install it, or mend its entry.",
    "failing": "Its check fails: see why.",
}
_SIGN_IN = "Sign in again, or give the account the right that it lacks."
# For a program and a kind of failure, these give the fix and the command that starts it.
_PROGRAM_REPAIRS = {
    ("az", "permission"): (_SIGN_IN, "az login"),
    ("firebase", "permission"): (_SIGN_IN, "firebase login --reauth"),
    ("fly", "permission"): (_SIGN_IN, "fly auth login"),
    ("flyctl", "permission"): (_SIGN_IN, "flyctl auth login"),
    ("gcloud", "permission"): (_SIGN_IN, "gcloud auth login"),
    ("gh", "permission"): (_SIGN_IN, "gh auth login"),
    ("glab", "permission"): (_SIGN_IN, "glab auth login"),
    ("heroku", "permission"): (_SIGN_IN, "heroku login"),
    ("netlify", "permission"): (_SIGN_IN, "netlify login"),
    ("op", "permission"): (_SIGN_IN, "op signin"),
    ("railway", "permission"): (_SIGN_IN, "railway login"),
    ("stripe", "permission"): (_SIGN_IN, "stripe login"),
    ("supabase", "permission"): (_SIGN_IN, "supabase login"),
    ("vercel", "permission"): (_SIGN_IN, "vercel login"),
    ("wrangler", "permission"): (_SIGN_IN, "wrangler login"),
    ("aws", "permission"): (_SIGN_IN, "aws sts get-caller-identity"),
    ("kubectl", "permission"): (_SIGN_IN, "kubectl auth whoami"),
    ("git", "permission"): ("Renew its key or token for the remote.", "git ls-remote"),
    ("docker", "permission"): ("Get access to its daemon, or sign in again.", "docker info"),
    ("docker", "infrastructure"): ("Start its daemon before your agents.", "docker info"),
    ("kubectl", "infrastructure"): ("Make its cluster reachable.", "kubectl cluster-info"),
    ("psql", "infrastructure"): ("Start its database before your agents.", "pg_isready"),
}
# Many systems have these programs only under another name.
_OTHER_NAMES = {"python": "python3", "pip": "pip3", "docker-compose": "docker compose"}


RemedyKind = Literal["grant", "allow", "set up", "repair", "switch off"]


@attrs.frozen
class Remedy:
    """One thing that a person can do, in words and if possible as a shell command."""

    kind: RemedyKind
    title: str
    how: str
    command: str | None = None


@attrs.frozen
class RepeatedPrompt:
    """A permission prompt that the person has approved again and again, and never refused."""

    subject: str
    calls: Sequence[ToolCall]
    remedy: Remedy


def find_repeated_prompts(history: CallHistory) -> Iterator[RepeatedPrompt]:
    """Yield each prompt that was approved often enough for a grant or a rule to replace it."""
    approved: dict[tuple[str, str | None, str, str, str], list[ToolCall]] = defaultdict(list)
    for call in filter(was_approved, history.calls):
        decision = history.replayer.decision(call)
        if decision.verdict != "no" and _NEVER_SUGGESTED.isdisjoint(a.action for a in call.acts):
            target = decision.target if decision.verdict == "ask" else _fetched_host(decision)
            subject = subject_of(call, decision)
            approved[subject, target, call.runtime, call.project, decision.verdict].append(call)
    refused = [call for call in history.calls if call.outcome == "refused"]
    for (subject, target, *_, verdict), calls in approved.items():
        if len(calls) >= MIN_APPROVALS:
            suggest = _suggest_grant if verdict == "ask" else _suggest_runtime_rule
            if prompt := suggest(history, subject, target, calls, refused):
                yield prompt


def _fetched_host(decision: Decision) -> str | None:
    """Return the host that a web fetch goes to, or None for any other call.

    Runtimes' own permission rules can be limited to such a host, but to no other target.
    """
    return decision.target if decision.action == "web.fetch" else None


def _suggest_grant(
    history: CallHistory,
    subject: str,
    scope: str | None,
    calls: list[ToolCall],
    refused: list[ToolCall],
) -> RepeatedPrompt | None:
    """Suggest a grant that ends the prompts for `calls`, which Ambit's policy asks about.

    Return None if the grant could not be limited to the targets that the person approved, would
    save too few prompts, or would also cover a call in `refused`.
    """
    first = calls[0]
    lacks_scope = scope == UNRECORDED_PATH or (not scope and subject.startswith(_NEED_A_TARGET))
    if lacks_scope or "*" in (scope or "") or (first.server and not first.entry):
        return None
    candidate = ProjectGrant(Grant(subject, "autonomous", scope, first.runtime), first.project)
    # A refusal counts in any runtime, as it is the same person's judgment of the same action.
    anywhere = attrs.evolve(candidate, grant=candidate.grant._replace(actor=None))
    replayer = history.replayer.with_grant(candidate)
    saved = [call for call in calls if replayer.decision(call).verdict == "yes"]
    if len(saved) < MIN_APPROVALS or any(replayer.is_covered(anywhere, c) for c in refused):
        return None
    name = runtime_name(first.runtime)
    rule = rule_that_allows(first, history.replayer.decision(first))
    if history.was_gated(saved[-1]):
        how = f"Ambit's policy asked, and the grant ends that. If {name} still asks, {rule}."
    else:
        how = (
            f"{name} asked by itself, as Ambit's gate was not connected, so {rule}. That rule is "
            "wider: with `ambit connect --gate` and this grant, Ambit still asks about the rest."
        )
    if scope and scope.startswith("path:"):
        how += " Only top folders are recorded, so narrow the scope if you can."
    title = f"Let {name} do {subject}{f' on {scope}' if scope else ''} unasked"
    command = _grant_command(history, candidate, first)
    return RepeatedPrompt(subject, saved, Remedy("grant", title, how, command))


def _grant_command(history: CallHistory, candidate: ProjectGrant, call: ToolCall) -> str:
    """Return the shell command that gives the grant."""
    subject, scope = candidate.grant.subject, candidate.grant.scope
    is_known = call.server or subject in history.replayer.policy.defaults
    words = ["ambit", "authority", "grant", subject if is_known else ACTION + subject, "autonomous"]
    words += ["--scope", scope] if scope else []
    words += ["--actor", call.runtime, *(["--here"] if candidate.project else [])]
    is_elsewhere = candidate.project not in ("", history.project)
    return (f"cd {shlex.quote(candidate.project)} && " if is_elsewhere else "") + shlex.join(words)


def _suggest_runtime_rule(
    history: CallHistory,
    subject: str,
    host: str | None,
    calls: list[ToolCall],
    refused: list[ToolCall],
) -> RepeatedPrompt | None:
    """Suggest an allow rule in the runtime's settings, for prompts that are not Ambit's.

    Return None if the person has refused a call of the same kind in the same project.
    """
    first = calls[0]
    for call in refused:
        decision = history.replayer.decision(call)
        is_alike = subject_of(call, decision) == subject and _fetched_host(decision) == host
        if is_alike and call.project == first.project:
            return None
    name = runtime_name(first.runtime)
    rule = rule_that_allows(first, history.replayer.decision(first))
    how = f"Ambit does not ask about this, so no grant helps. The prompt is {name}'s own: {rule}."
    title = f"Allow {subject}{f' on {host}' if host else ''} in {name}"
    return RepeatedPrompt(subject, calls, Remedy("allow", title, how))


def rule_that_allows(call: ToolCall, decision: Decision) -> str:
    """Return advice, as a clause, on which rule in the runtime's settings would end this prompt."""
    prompted = PromptedCall(
        tool=call.tool,
        server=call.server,
        action=decision.action,
        target=decision.target,
        is_shell=is_shell(call),
        command=_COMMANDS.get(decision.action or ""),
    )
    return log_formats().get(call.runtime, LogFormat(call.runtime)).suggest_rule(prompted)


def remedy_for_failure(history: CallHistory, subject: str, failure: str) -> Remedy | None:
    """Suggest a fix for a failure, or return None if it is fixed or is no fault of the setup."""
    view = history.view
    name, entry = subject.partition(":")[2] or subject, view.entries.get(subject)
    if subject.startswith("mcp:") or (entry and failure == "failing"):
        if failure not in _REPAIRS or (entry and not any(d.enabled for d in entry.declarations)):
            return None
        check = shlex.join(["ambit", "verify", subject]) if entry else None
        where = "" if entry else " No config here names it: look in its project or your account."
        return Remedy("repair", f"Repair {name}", _REPAIRS[failure] + where, check)
    if subject.startswith("tool:") and (repair := _PROGRAM_REPAIRS.get((name, failure))):
        return Remedy("repair", f"Repair {name}", *repair)
    if failure not in ("missing", "failing") or entry or subject in history.installed:
        return None
    lacking = [each for each in capabilities_of(view, subject) if each not in view.usable]
    goal = next(filter(recipes_for, lacking), None)
    draft = shlex.join(["ambit", "add", goal.removeprefix("combo:")]) if goal else None
    if subject.startswith("tool:"):
        instead = f"to use `{_OTHER_NAMES[name]}`" if name in _OTHER_NAMES else "not to use it"
        how = f"Install {name}, or tell your agents in their rules {instead}."
        how += f" Or draft a server for {view.tree.capabilities[goal].name}." if goal else ""
        return Remedy("set up", f"Install {name}", how, draft)
    if not lacking:
        return None
    plan = shlex.join(["ambit", "goal", lacking[0].removeprefix("combo:")])
    how = "Agents needed it, and nothing that works supplies it."
    return Remedy("set up", f"Set up {name}", how, draft or plan)
