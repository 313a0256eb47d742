"""The tools of the `ambit` MCP server.

Each tool makes one SDK call. None approves, applies, grants, or runs a command that it is given.
Agents pay for every description in every conversation, so the sentences here are short.
"""

from collections.abc import Callable
from typing import Any

import attrs

from ambit_core import Ambit, AmbitError, results, to_dict
from ambit_mcp.schemas import Tool, one_of, text, texts, typed


@attrs.frozen
class AmbitTool(Tool):
    """One tool of the `ambit` server."""

    description: str
    call: Callable[..., object]
    """The function to call with the `Ambit`, and with `runtime` and the arguments as keywords."""
    result: type | None = None
    """The type that the output schema describes, or None if the tool has no single result type."""
    starts_servers: bool = False
    """Whether it starts configured servers, which may reach the network."""
    limits_own_size: bool = False
    """Whether its result has a size limit of its own, so that the server must not shorten it."""


_ID = text("Give an id or name, such as playwright.")
_CAPABILITY = text("Name it, such as hosting.")
_LIMIT = typed("integer", "List at most this many.", minimum=1, maximum=50)

_GRAPH_VIEWS = {
    "capabilities": Ambit.outline,
    "combos": Ambit.combos,
    "unmapped": Ambit.unmapped,
    "edges": Ambit.export_graph,
}
_RECORDS: dict[str, Callable[[Ambit], object]] = {
    "grants": Ambit.grants,
    "budgets": Ambit.budgets,
    "observed": Ambit.observed,
    "incidents": Ambit.incidents,
    "checks": Ambit.check_history,
    "proposals": Ambit.proposals,
    "locations": Ambit.where,
}


def _can(ambit: Ambit, runtime: str | None, capability: str, **options: Any) -> object:
    return ambit.can(capability, runtime=runtime, by_agent=True, **options)


def _verify(ambit: Ambit, runtime: str | None, **given: str) -> object:
    names = [given["id"]] if "id" in given else []
    return ambit.verify(*names, runtime=runtime)


def _propose(ambit: Ambit, runtime: str | None, capability: str, **options: Any) -> object:
    return ambit.propose(capability, to=runtime, by=runtime or "agent", **options)


def _context(ambit: Ambit, runtime: str | None, files: list[str]) -> object:
    return to_dict(ambit.guidelines.compile_with_rules(files, runtime=runtime), omit_unset=True)


def _propose_change(
    ambit: Ambit, runtime: str | None, server: str, change: str, **given: str
) -> object:
    to = given["to"].split(",") if "to" in given else runtime
    by = runtime or "agent"
    if change == "remove":
        return ambit.remove(server, runtime=to, by=by)
    if change != "port":
        return ambit.toggle(server, on=change == "on", runtime=to, by=by)
    if not (to and "source" in given):
        raise AmbitError('To port a server, give "source" and "to": the two runtimes.')
    return ambit.port(server, source=given["source"], to=to, by=by)


AGENT_TOOLS: dict[str, AmbitTool] = {
    "ambit_briefing": AmbitTool(
        "Learn what works here, what fails, what waits for the person and what to add. Call it "
        "first.",
        Ambit.briefing,
        results.Briefing,
    ),
    "ambit_can": AmbitTool(
        "Ask before you use an unfamiliar or risky tool. The verdict is yes (go ahead), "
        "ask (get the person's approval) or no (final: do not work around it).",
        _can,
        results.Answer,
        required={
            "capability": text(
                "Give a capability (hosting), action (git.push), Bash(COMMAND) or "
                "mcp__server__tool."
            )
        },
        optional={
            "target": text("Give branch:NAME, host:NAME or a path."),
            "spend": typed("number", "Give its cost.", minimum=0),
        },
    ),
    "ambit_next": AmbitTool(
        "List what is best to add next.",
        Ambit.next,
        results.NextSteps,
        optional={"limit": _LIMIT},
    ),
    "ambit_goal": AmbitTool(
        "Find a goal's capability, and the steps to it.",
        Ambit.goal,
        results.Goal,
        required={"goal": text("Use plain words: know when my site goes down.")},
    ),
    "ambit_plan": AmbitTool(
        "Plan the cheapest steps to a capability, and all they bring.",
        lambda ambit, runtime, capability: ambit.goal(capability, simulate=True, runtime=runtime),
        results.Goal,
        required={"capability": _CAPABILITY},
    ),
    "ambit_impact": AmbitTool(
        "Simulate losing a server, credential or capability.",
        lambda ambit, runtime, **given: ambit.impact(given["id"], runtime=runtime),
        results.Outage,
        required={"id": _ID},
    ),
    "ambit_verify": AmbitTool(
        "Start or contact configured servers to prove that they work: one id, or all local ones.",
        _verify,
        results.Verification,
        optional={"id": _ID},
        writes=True,
        starts_servers=True,
    ),
    "ambit_propose": AmbitTool(
        "Draft the config change that adds a capability. Nothing changes until the person runs "
        "`ambit approve ID` and `ambit apply ID`; tell them so.",
        _propose,
        results.ProposalView,
        required={"capability": _CAPABILITY},
        optional={
            "option": text("Pick another server for it."),
            "values": typed(
                "object",
                "Give what the server asks for, such as path, but never a secret.",
                additionalProperties={"type": "string"},
            ),
        },
        writes=True,
    ),
    "ambit_record_failure": AmbitTool(
        "Report a tool that failed, so that what blocks work gets fixed. The message is not kept.",
        Ambit.record_failure,
        results.RecordedFailure,
        required={"tool": text("Name the tool or program."), "message": text("Quote the error.")},
        writes=True,
    ),
    "ambit_context": AmbitTool(
        "Get the project's guidelines for files before you edit them.",
        _context,
        required={"files": texts("List their paths.")},
        limits_own_size=True,
    ),
}
"""The tools that the agent profile lists."""

ALL_TOOLS: dict[str, AmbitTool] = AGENT_TOOLS | {
    "ambit_status": AmbitTool(
        "List what is broken or proven, and the single points.",
        Ambit.status,
        results.Status,
    ),
    "ambit_setup": AmbitTool(
        "List every server, skill, model and tool.",
        Ambit.setup,
        results.Setup,
    ),
    "ambit_why": AmbitTool(
        "Explain what supplies, needs or blocks something.",
        lambda ambit, runtime, **given: ambit.why(given["id"], runtime=runtime),
        results.Why,
        required={"id": _ID},
    ),
    "ambit_graph": AmbitTool(
        "List the tree's capabilities, combos, unplaced servers or edges.",
        lambda ambit, runtime, view="capabilities": _GRAPH_VIEWS[view](ambit, runtime=runtime),
        optional={"view": one_of(_GRAPH_VIEWS, "The default is capabilities.")},
    ),
    "ambit_credentials": AmbitTool(
        "Show where each secret is and who shares it, with no value.",
        Ambit.credentials,
        results.Credentials,
    ),
    "ambit_doctor": AmbitTool(
        "List the setup's faults and fixes.",
        Ambit.doctor,
        results.Diagnosis,
    ),
    "ambit_weigh": AmbitTool(
        "Show what every conversation carries. It may start servers.",
        Ambit.weigh,
        results.Weights,
        writes=True,
        starts_servers=True,
    ),
    "ambit_history": AmbitTool(
        "List capabilities gained, lost and broken over time.",
        lambda ambit, runtime, **period: ambit.history(**period),
        results.History,
        optional={"since": text("Start here, as 7d or a date."), "until": text("End here.")},
    ),
    "ambit_authority": AmbitTool(
        "Show which actions run unasked, ask or are forbidden, and by which rule.",
        lambda ambit, runtime, **given: ambit.authority(given.get("id"), runtime=runtime),
        results.Authority,
        optional={"id": _ID},
    ),
    "ambit_explain": AmbitTool(
        "Show how the gate judges a shell line, without running it.",
        Ambit.explain,
        results.Explanation,
        required={"command": text("Give the shell line.")},
    ),
    "ambit_propose_change": AmbitTool(
        "Draft switching a server on or off, removing it, or porting it.",
        _propose_change,
        results.ProposalView,
        required={
            "server": text("Name the server."),
            "change": one_of(["on", "off", "remove", "port"], "Choose the change."),
        },
        optional={
            "source": text("Name the runtime to port from."),
            "to": text("Name runtimes to change: a,b."),
        },
        writes=True,
    ),
    "ambit_list": AmbitTool(
        "List what Ambit has on record.",
        lambda ambit, runtime, what: _RECORDS[what](ambit),
        required={"what": one_of(_RECORDS, "Choose the records.")},
    ),
    "ambit_audit": AmbitTool(
        "Search the trail of proposals, approvals, grants, checks and runs.",
        lambda ambit, runtime, query="", limit=20: ambit.audit(query, limit=limit),
        results.AuditPage,
        optional={"query": text("Search for this text."), "limit": _LIMIT},
    ),
}
"""The tools that the full profile lists. They can be called under either profile."""
