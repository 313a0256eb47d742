"""Decide whether a call's requests may run, must ask first, or are refused. On the hook path.

This is pure: the policy and the time are arguments. docs/gate.md states the rules in words.
"""

from __future__ import annotations

from ambit_core._base.modes import MODES, VERDICTS
from ambit_core.policy.model import ADMINISTER, Decision, Grant, epoch_seconds, shortened
from ambit_core.policy.scopes import DEFAULT_BRANCH, covers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from ambit_core._base.modes import Mode
    from ambit_core.policy.model import ActionRequest, Budget, Policy

# A grant can name these kinds of subject, from the least specific to the most.
_CAPABILITY, _ENTRY, _ACTION, _TOOL = range(4)
_MODE_PHRASES = {
    "autonomous": "runs unasked",
    "confirm": "needs a person's approval",
    "forbidden": "is forbidden",
}
# These often accompany a graver action, which a decision should name in their place.
_LESSER_ACTIONS = (
    "shell.run",
    "git.push",
    "privilege.escalate",
    "remote.exec",
    "fs.read",
    "fs.write",
)
_LEASED_PUSH = "git.push-with-lease"
_LONGEST_PART = 160


class _Ruling:
    """The mode that applies to a request, and the rule and grant that set it."""

    def __init__(self, mode: Mode, rule: str, grant: Grant | None = None) -> None:
        self.mode = mode
        self.rule = rule
        self.grant = grant
        self.strictness = MODES.index(mode)


def decide(policy: Policy, requests: Iterable[ActionRequest], *, now: float) -> Decision:
    """Return the strictest decision on a call's requests. `now` is in seconds since the epoch."""
    decisions = (_decide(policy, request, now) for request in requests)
    nothing = Decision("yes", "It takes no action that Ambit knows.", "the default")
    decision = max(decisions, key=_severity, default=nothing)
    if policy.fault and decision.verdict == "yes":
        reason = f"Not all rules can be read, so a person must judge this call: {policy.fault}"
        return Decision("ask", reason, "a broken rule file", "A person can run: ambit doctor")
    return decision


def _severity(decision: Decision) -> tuple[int, bool]:
    return VERDICTS.index(decision.verdict), decision.action not in _LESSER_ACTIONS


def subjects_of(policy: Policy, request: ActionRequest) -> dict[str, int]:
    """Return the subjects that a grant or budget may name to cover a request, each with a rank.

    A higher rank is more specific. A server's tool, an action, an entry and a capability can each
    be a subject.
    """
    owner = policy.owners.get(request.action or "")
    capabilities = (*request.capabilities, owner) if owner else request.capabilities
    subjects = {
        name: _CAPABILITY for each in capabilities for name in (each, each.removeprefix("combo:"))
    }
    if request.entry:
        subjects[request.entry] = _ENTRY
    if request.action:
        subjects[request.action] = subjects[f"act:{request.action}"] = _ACTION
    if _is_leased(request):
        subjects[_LEASED_PUSH] = subjects[f"act:{_LEASED_PUSH}"] = _ACTION
    if request.entry and request.tool:
        subjects[f"{request.entry}/{request.tool}"] = _TOOL
    return subjects


def _is_leased(request: ActionRequest) -> bool:
    """Return whether this is a forced push with a lease, which has a grant of its own."""
    return request.routine and request.action == "git.force-push"


def budgets_for(policy: Policy, request: ActionRequest) -> Iterator[Budget]:
    """Yield the budgets that a request counts against. An unknown target is in every scope."""
    subjects = subjects_of(policy, request) if policy.budgets else ()
    for budget in policy.budgets:
        is_in_scope = not (budget.scope and request.target) or covers(budget.scope, request.target)
        if budget.subject in subjects and is_in_scope:
            yield budget


def _decide(policy: Policy, request: ActionRequest, now: float) -> Decision:
    if request.action == ADMINISTER:
        reason = f"{_describe(request)} is for a person alone: it uses or alters their authority."
        change = "No grant lifts this. The person can do it themselves, in their own terminal."
        if _can_be_drafted(request.part):
            change += " The same command with --draft is allowed, and drafts it for them."
        return Decision("no", reason, "self-protection", change, request.action, request.target)
    subjects = subjects_of(policy, request)
    is_failing = any(subject in policy.failing for subject in subjects)
    applicable = [
        grant
        for grant in policy.grants
        if grant.subject in subjects
        and (grant.expires is None or now < epoch_seconds(grant.expires))
        and grant.actor in (None, request.actor)
    ]
    ruling = _ruling_with_trust(policy, request, subjects, applicable, is_failing)
    if outgrown := [g for g in applicable if g.up_to is not None and _is_outgrown(g, request)]:
        others = [grant for grant in applicable if grant not in outgrown]
        without = _ruling_with_trust(policy, request, subjects, others, is_failing)
        if without.mode != "forbidden":
            without = _ruling_over_limit(request, subjects, outgrown, without)
        # Spending more must never escape a grant that asks about spending less.
        ruling = max(without, ruling, key=lambda each: each.strictness)
    if ruling.mode != "forbidden" and (refusal := _over_budget(policy, request, now)):
        return refusal
    reason = f"{_describe(request)} {_MODE_PHRASES[ruling.mode]}, by {ruling.rule}."
    is_suspended = is_failing and any(g.trusted and g.mode == "autonomous" for g in applicable)
    if is_suspended and ruling.mode != "autonomous":
        reason += " Grants to run it unasked are suspended while its check is failing."
    verdict, change = VERDICTS[ruling.strictness], _how_to_change(request, ruling)
    return Decision(verdict, reason, ruling.rule, change, request.action, request.target)


def _ruling_with_trust(
    policy: Policy,
    request: ActionRequest,
    subjects: dict[str, int],
    grants: Sequence[Grant],
    is_failing: bool,
) -> _Ruling:
    """Return the ruling of the trusted grants in force, or a stricter one of the untrusted."""
    in_force = [g for g in grants if g.trusted and not (is_failing and g.mode == "autonomous")]
    ruling = _find_ruling(policy, request, subjects, in_force)
    if untrusted := [grant for grant in grants if not grant.trusted]:
        with_project = _find_ruling(policy, request, subjects, in_force + untrusted)
        return max(ruling, with_project, key=lambda each: each.strictness)
    return ruling


def _find_ruling(
    policy: Policy, request: ActionRequest, subjects: dict[str, int], grants: Sequence[Grant]
) -> _Ruling:
    """Return the ruling of the grant that wins among `grants`, or else that of the default."""
    default = _default_ruling(policy, request)
    covering = [grant for grant in grants if _covers(grant, request)]
    forbids = [grant for grant in covering if grant.mode == "forbidden"]
    if default.mode == "forbidden" and all(subjects[g.subject] != _ACTION for g in covering):
        covering = []

    def precedence(grant: Grant) -> tuple[int, int, int, str]:
        return subjects[grant.subject], len(grant.scope or ""), MODES.index(grant.mode), grant.rule

    winner = max(forbids or covering, key=precedence, default=None)
    ruling = _Ruling(winner.mode, winner.rule, winner) if winner else default
    if ruling.mode == "autonomous":
        strict = (grant for grant in grants if grant.scope and grant.mode != "autonomous")
        might_cover = [grant for grant in strict if request.target is None or grant.is_unclear]
        if possible := max(might_cover, key=precedence, default=None):
            rule = f"{possible.rule}, as its target may be {possible.scope}"
            return _Ruling("confirm", rule, possible)
    return ruling


def _is_outgrown(grant: Grant, request: ActionRequest) -> bool:
    """Return whether a request spends more than the grant's `up_to`, or an unknown amount."""
    return request.spend is None or not request.spend <= (grant.up_to or 0)


def _ruling_over_limit(
    request: ActionRequest, subjects: dict[str, int], outgrown: Sequence[Grant], ruling: _Ruling
) -> _Ruling:
    """Ask about a spend over a grant's `up_to`, unless a grant that is as specific has decided.

    Otherwise a default or a broader grant would let through what the limit was meant to stop.
    """

    def rank(grant: Grant | None) -> tuple[int, int]:
        return (subjects[grant.subject], len(grant.scope or "")) if grant else (-1, 0)

    for grant in outgrown:
        if rank(grant) > rank(ruling.grant) and (request.target is None or _covers(grant, request)):
            return _Ruling("confirm", f"the limit of {grant.up_to:,.2f} in {grant.rule}", grant)
    return ruling


def _default_ruling(policy: Policy, request: ActionRequest) -> _Ruling:
    if request.routine and not _is_leased(request):
        return _Ruling("autonomous", "the default for build output and temporary files")
    mode = policy.defaults.get(request.action, "confirm") if request.action else "autonomous"
    return _Ruling(mode, "the default")


def _covers(grant: Grant, request: ActionRequest) -> bool:
    if not grant.scope or request.target is None:
        return not grant.scope
    if grant.scope == DEFAULT_BRANCH and request.on_default_branch:
        return True
    target, ignores_case = request.target, request.ignores_case
    if grant.exceptions and any(
        covers(each, target, ignores_case=ignores_case) for each in grant.exceptions
    ):
        return False
    # Deleting a folder also deletes any protected path inside it.
    is_whole_folder = request.action == "fs.delete-recursive" and not request.is_partial
    reaches_into = is_whole_folder and grant.mode != "autonomous"
    return covers(grant.scope, target, ignores_case=ignores_case) or (
        reaches_into and covers(target, grant.scope, ignores_case=ignores_case)
    )


def _over_budget(policy: Policy, request: ActionRequest, now: float) -> Decision | None:
    """Return a refusal if the request would exceed one of its budgets."""
    if request.spend is None and policy.defaults.get(request.action or "") == "autonomous":
        return None  # A read costs nothing, however much has been spent.
    for budget in budgets_for(policy, request):
        has_reset = budget.resets is not None and now >= epoch_seconds(budget.resets)
        spent = 0 if has_reset else budget.spent
        left = round(budget.limit - spent, 6)
        # The comparison is negated so that a spend of NaN is refused too.
        if not 0 <= (request.spend or 0) <= left:
            rule = f"the budget of {budget.limit:,.2f} for {budget.subject}"
            reason = f"{_describe(request)} is over {rule}, of which {max(left, 0):,.2f} is left."
            subject = _shell_quoted(budget.subject)
            change = f"A person can raise it: ambit budget set {subject} AMOUNT"
            return Decision("no", reason, rule, change, request.action, request.target)
    return None


def _subject_name(request: ActionRequest) -> str:
    return request.action or request.entry or next(iter(request.capabilities), "it")


def _can_be_drafted(command: str) -> bool:
    """Return whether a command line runs one of Ambit's commands that take `--draft`."""
    words = command.partition("ambit ")[2].split()
    return not {"add", "remove", "sync", "doctor"}.isdisjoint(words[:1])


def _describe(request: ActionRequest) -> str:
    name = _subject_name(request)
    what = f"{name} on {request.target}" if request.target else name
    part = shortened(" ".join(request.part.split()[:_LONGEST_PART]), _LONGEST_PART, "...")
    return f"`{part}` ({what[: 2 * _LONGEST_PART]})" if part else what


def _how_to_change(request: ActionRequest, ruling: _Ruling) -> str:
    if ruling.grant and ruling.grant.change:
        return f"A person can change that: {ruling.grant.change}"
    mode = {"autonomous": "confirm", "confirm": "autonomous", "forbidden": "confirm"}[ruling.mode]
    command = f"ambit authority grant {_shell_quoted(_subject_name(request))} {mode}"
    if request.target and ruling.mode != "autonomous" and len(request.target) <= _LONGEST_PART:
        command += f" --scope {_shell_quoted(request.target)}"
    return f"A person can change that: {command}"


def _shell_quoted(word: str) -> str:
    """Quote a word as `shlex.quote` does, without the import that would slow the hook."""
    if word and all(each.isalnum() or each in "@%+=:,./-_" for each in word):
        return word
    return "'" + word.replace("'", "'\"'\"'") + "'"
