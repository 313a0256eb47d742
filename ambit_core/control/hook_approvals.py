"""Turn the hook's "ask" into a proposal, for runtimes that cannot ask a person themselves."""

import time

from ambit_core.control.call_approvals import ExactCall, asks_in, resolve_approval
from ambit_core.control.proposals import ProposalService
from ambit_core.control.rules import effective_rules, open_workspace, save_snapshot
from ambit_core.policy.calls import Call, ConfiguredServer
from ambit_core.policy.decide import decide
from ambit_core.policy.model import Decision
from ambit_core.policy.requests import call_site, requests_of

# A model rewrites these arguments on each try, so an approval of a built-in tool ignores them.
# They do count for an MCP tool, where a description may be the point of the call.
_IGNORED = frozenset({
    "description", "explanation", "instruction", "justification", "max_output_tokens", "timeout",
    "timeout_ms", "yield_time_ms",
})  # fmt: skip


def decide_with_approval(folder: str, call: Call, unlisted: ConfiguredServer | None) -> Decision:
    """Decide a call from the store, spending its approval or drafting a proposal for it.

    The snapshot is not used, because the policy may have tightened since the approval.
    `unlisted` is the call's server, if no config declares it.
    """
    with open_workspace(folder) as workspace:
        rules, machine, now = effective_rules(workspace).rules, workspace.machine, time.time()
        site = call_site(rules, call.cwd, str(machine.home), str(machine.project_folders[0]))
        requests = requests_of(call, rules.with_server(unlisted), site)
        decision = decide(rules.policy, requests, now=now)
        if decision.verdict == "ask":
            is_mcp = any(request.tool for request in requests)
            arguments = {k: v for k, v in call.arguments.items() if is_mcp or k not in _IGNORED}
            asks = asks_in(rules.policy, requests, now)
            exact = ExactCall(call.runtime, call.tool, arguments, asks, site.cwd or "")
            service = ProposalService.of(workspace)
            decision = resolve_approval(service, exact, decision, spending=True)
        save_snapshot(workspace)
        return decision
