"""Report the gate's verdicts: on a question, and on a shell line."""

import re
import time
from collections.abc import Sequence

import attrs

from ambit_core._base.findings import name_list
from ambit_core._base.inventory import slug
from ambit_core._base.modes import VERDICTS, Verdict
from ambit_core._base.redaction import (
    distinctive,
    redact,
    redact_and_cut,
    redact_words,
    storable,
    written_secrets,
)
from ambit_core.control.blocked_work import MISSING, record_blocked
from ambit_core.control.connect.liveness import gate_status
from ambit_core.control.rules import (
    actions_under,
    effective_rules,
    needed_for,
    request_about,
    resolve_subject,
    user_scope_view,
)
from ambit_core.control.spending import parse_amount, unpriced_warnings
from ambit_core.graph.model import ACTION, is_combination
from ambit_core.graph.plans import plan
from ambit_core.policy.calls import Call, CallSite
from ambit_core.policy.decide import budgets_for, decide
from ambit_core.policy.mcp_names import server_id_in
from ambit_core.policy.model import ActionRequest, Budget, Decision, Policy
from ambit_core.policy.reasons import without_secrets
from ambit_core.policy.requests import (
    SHELL_RUN,
    call_site,
    is_builtin,
    requests_of,
    shell_requests,
    with_default_branches,
)
from ambit_core.policy.scopes import expand_scope
from ambit_core.policy.snapshot import ProjectRules
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.workspace.reports.steps import way_to
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.view import SHELL, View

_SHELL_CALL = re.compile(r"(?i:bash|shell)\((.*)\)", re.DOTALL)
_TOOL_CALL = re.compile(r"(\w+)(?:\((.*)\))?", re.DOTALL)
_DEFAULT_RUNTIME = next(iter(RUNTIMES))
# The kind of blocked work that each rule of `unusable_refusal` stands for.
_BLOCKED_KINDS = {
    "it is failing": "failing",
    "it is not reached": MISSING,
    "it is not set up": MISSING,
}


@attrs.frozen
class ActionVerdict:
    """The verdict on one of the actions that a call takes or that a capability offers."""

    action: str
    target: str | None
    """What the action is taken on, such as `branch:main`, or None if that is not known."""
    verdict: Verdict
    rule: str
    """The grant or default that decided."""
    part: str = ""
    """The part of the shell line that takes the action, with secrets masked, if any."""


@attrs.frozen
class Answer:
    """Whether something may be done, and why."""

    verdict: Verdict
    reason: str
    rule: str
    """The grant, budget or default that decided."""
    change: str
    """How a person can change the verdict."""
    missing: tuple[str, ...]
    """The ids of what would have to be set up or repaired first."""
    actions: tuple[ActionVerdict, ...]
    """For a call, its actions. For a capability or entry, the actions that do not run unasked."""
    warning: str = ""
    """Why the verdict may not hold: the runtime has no live gate, or a budget lacks a price."""


@attrs.frozen
class Explanation:
    """How the gate reads a shell line, and the verdict that it gives."""

    verdict: Verdict
    reason: str
    change: str
    """How a person can change the verdict."""
    commands: tuple[tuple[str, ...], ...]
    """The words of each simple command that could run, with its wrappers taken off."""
    actions: tuple[ActionVerdict, ...]


@attrs.frozen
class _Question:
    """What `ambit can` was asked, as the requests that the policy must judge."""

    requests: Sequence[ActionRequest]
    needs: str | None
    """The id of the capability or entry that must be usable, or else the answer is "no"."""
    listed: Sequence[ActionRequest] = ()
    """The actions under a capability or entry, which the answer lists but does not depend on."""


def can(
    workspace: Workspace,
    what: str,
    *,
    target: str | None,
    spend: float | str | None,
    actor: str | None,
    runtime: str | None,
    by_agent: bool,
) -> Answer:
    """Decide whether something may be done, refusing what is not set up or is failing."""
    state, machine = workspace.load(), workspace.machine
    view, rules = workspace.view(runtime, state), effective_rules(workspace, state).rules
    question = _parse_question(workspace, view, rules, what.strip())
    target = target and expand_scope(target, machine.home, machine.project_folders[-1], what)
    amount = None if spend is None else parse_amount(spend)

    def completed(requests: Sequence[ActionRequest]) -> list[ActionRequest]:
        return [
            each._replace(target=each.target or target, actor=actor or view.runtime, spend=amount)
            for each in requests
        ]

    requests = completed(question.requests)
    if target:
        requests = with_default_branches(requests, site_here(workspace, rules))
    decision = _decide_with_suppliers(view, rules.policy, requests, question.needs)
    actions = _action_verdicts(rules.policy, completed(question.listed) or requests)
    if question.listed:
        actions = tuple(each for each in actions if each.verdict != "yes")
    missing: tuple[str, ...] = ()
    if question.needs and question.needs not in view.usable:
        refusal, missing = unusable_refusal(view, question.needs)
        decision = decision if decision.verdict == "no" else refusal
    if by_agent and decision.verdict == "no":
        _record_refusal(workspace, view, question, decision)
    # An agent should follow the verdict, and is not told that it could ignore it.
    warning = (
        _unenforced(workspace, runtime, decision, requests) if runtime and not by_agent else ""
    )
    if budgets := _budgets_behind(view, rules.policy, requests, question.needs):
        unpriced = unpriced_warnings(workspace, user_scope_view(state), budgets)
        warning = " ".join([warning, *unpriced]).strip()
    decision = without_secrets(decision, {"command": "; ".join(each.part for each in requests)})
    reason = storable(decision.reason)
    return Answer(
        decision.verdict, reason, decision.rule, decision.change, missing, actions, warning
    )


def _budgets_behind(
    view: View, policy: Policy, requests: Sequence[ActionRequest], node: str | None
) -> list[Budget]:
    """Return the budgets that the requests count against, and those of `node`'s suppliers."""
    suppliers = view.graph[node].suppliers if node and node in view.graph else ()
    own = [budget for request in requests for budget in budgets_for(policy, request)]
    return own + [budget for budget in policy.budgets if budget.subject in suppliers]


def _unenforced(
    workspace: Workspace, runtime: str, decision: Decision, requests: Sequence[ActionRequest]
) -> str:
    """Return a warning if a runtime's gate is dead, or is absent and would have had to act."""
    if workspace.is_sample or workspace.is_other_host:
        return ""
    [gate] = gate_status(workspace, runtime).runtimes
    has_to_act = decision.verdict != "yes" and decision.rule not in _BLOCKED_KINDS
    if gate.proxied and has_to_act:
        servers = effective_rules(workspace).rules.servers
        gated = {s.entry for s in servers if s.runtime == gate.runtime and s.name in gate.proxied}
        if requests and all(each.entry in gated for each in requests):
            return ""
        return f"In {gate.name}, your rules hold only for the calls of {name_list(gate.proxied)}."
    if gate.live or not (gate.connected or has_to_act):
        return ""
    return f"Nothing enforces your rules in {gate.name} here. {gate.why} {gate.fix}".strip()


def explain(workspace: Workspace, command: str, runtime: str | None) -> Explanation:
    """Return what the hook would say of a shell line, without asking if its tools are set up."""
    from ambit_core.policy.shell.walker import parse_shell  # Most questions name no shell line.

    rules = effective_rules(workspace).rules
    site = site_here(workspace, rules)
    call = Call(runtime or _DEFAULT_RUNTIME, "Bash", {"command": command}, site.cwd)
    requests = requests_of(call, rules, site)
    decision = decide(rules.policy, requests, now=time.time())
    # The `echo` of `echo PASSWORD | sudo -S` gives nothing away once it stands alone.
    secrets = distinctive(written_secrets(command))
    commands = tuple(
        tuple(map(storable, redact_words(words, secrets))) for words in parse_shell(command, site)
    )
    decision = without_secrets(decision, call.arguments)
    actions = _action_verdicts(rules.policy, requests, secrets)
    return Explanation(
        decision.verdict, storable(decision.reason), decision.change, commands, actions
    )


def site_here(workspace: Workspace, rules: ProjectRules) -> CallSite:
    """Return the `CallSite` of a call that is made in this workspace's working folder."""
    machine = workspace.machine
    root, cwd = machine.project_folders[0], machine.project_folders[-1]
    return call_site(rules, str(cwd), str(machine.home), str(root))


def unusable_refusal(view: View, node: str) -> tuple[Decision, tuple[str, ...]]:
    """Return the refusal for a node that is not usable, and the ids of what it is missing."""
    if node not in view.graph:
        return Decision("no", f"{node} is not set up here.", "it is not set up"), (node,)
    found = plan(view.graph, node, failed=view.failed)
    missing = tuple(step.id for step in found.steps) if found else (node,)
    state = "failing" if node in view.reached else "not reached"
    others = ", ".join(each for each in missing if each != node)
    reason = f"{node.removeprefix(ACTION)} is {state}{f'; it needs {others}' if others else ''}."
    return Decision("no", reason, f"it is {state}", way_to(view, node)), missing


def _parse_question(workspace: Workspace, view: View, rules: ProjectRules, what: str) -> _Question:
    site, runtime = site_here(workspace, rules), view.runtime or _DEFAULT_RUNTIME
    if shell := _SHELL_CALL.fullmatch(what):
        return _Question(
            shell_requests(shell[1], rules, site), SHELL if SHELL in view.graph else None
        )
    if what.startswith("mcp__"):
        requests = requests_of(Call(runtime, what, {}, site.cwd), rules, site)
        entry = next((request.entry for request in requests if request.entry), None)
        unknown = None if what.startswith(rules.conventions.bundled_servers) else server_id_in(what)
        return _Question(requests, entry or unknown)
    full_view, written = view.full_view or view, _TOOL_CALL.fullmatch(what)
    if written and is_builtin(written[1], rules.conventions) and not full_view.names.matches(what):
        tool, given = written[1], written[2] or ""
        arguments = dict.fromkeys(("command", "file_path", "url"), given)
        call = Call(runtime, tool, arguments, site.cwd)
        return _Question(requests_of(call, rules, site), None)
    subject = resolve_subject(full_view, rules.policy.defaults, what)
    request = request_about(full_view, subject)
    if request.tool:
        server = full_view.entries[request.entry or ""].declarations[0]
        call = Call(server.runtime or "", what, {}, site.cwd, server.name, request.tool)
        return _Question(requests_of(call, rules, site), request.entry)
    if request.action:
        return _Question([request], needed_for(view, request.action))
    return _Question([request], subject, actions_under(full_view, rules.policy, subject))


def _decide_with_suppliers(
    view: View, policy: Policy, requests: list[ActionRequest], node: str | None
) -> Decision:
    """Decide on requests, taking the grants on a capability's suppliers into account.

    If a question is about one capability or action, and every usable supplier of it would get the
    same verdict, that verdict is the answer.
    """
    now = time.time()
    plain = decide(policy, requests, now=now)
    first = requests[0] if len(requests) == 1 and not requests[0].part else None
    capability = policy.owners.get(first.action, node) if first and first.action else node
    if first is None or first.entry or capability not in view.tree.capabilities:
        return plain
    if first.action and needed_for(view, first.action) not in (None, ACTION + first.action):
        return plain  # The action can be taken without any supplier of its capability.

    def by_supplier(supplied: str) -> list[Decision]:
        return [through(each) for each in view.graph[supplied].suppliers if each in view.usable]

    def through(supplier: str) -> Decision:
        if not is_combination(supplier):
            return decide(policy, [first._replace(entry=supplier)], now=now)
        # A combination needs every part, and each part needs only one of its own suppliers.
        parts = map(by_supplier, view.graph[supplier].requires)
        return max((min(each, key=_strictness, default=plain) for each in parts), key=_strictness)

    decisions = by_supplier(capability or "")
    verdicts = {decision.verdict for decision in decisions}
    return decisions[0] if len(verdicts) == 1 and plain.verdict not in verdicts else plain


def _strictness(decision: Decision) -> int:
    return VERDICTS.index(decision.verdict)


def _action_verdicts(
    policy: Policy, requests: Sequence[ActionRequest], secrets: Sequence[str] = ()
) -> tuple[ActionVerdict, ...]:
    """Return the verdict on each distinct action, except a plain `shell.run` that is allowed."""
    rows = []
    for request in requests:
        decision = decide(policy, [request], now=time.time())
        if request.action and (request.action, decision.verdict) != (SHELL_RUN, "yes"):
            verdict, part = decision.verdict, redact_and_cut(request.part, secrets=secrets)
            target = request.target and redact(request.target, secrets, keep_ids=True)
            rows.append(ActionVerdict(request.action, target, verdict, decision.rule, part))
    return tuple(dict.fromkeys(rows))


def _record_refusal(
    workspace: Workspace, view: View, question: _Question, decision: Decision
) -> None:
    """Count a refusal that an agent was given as blocked work."""
    kind = _BLOCKED_KINDS.get(decision.rule)
    subject = question.needs if kind or not decision.action else ACTION + decision.action
    record_blocked(workspace, slug(subject or "unnamed"), kind or "forbidden", view.runtime)
