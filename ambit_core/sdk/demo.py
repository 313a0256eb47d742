"""A made-up past for the sample setup, so that the map has something to show in every view."""

from datetime import UTC, datetime, timedelta

import attrs

from ambit_core._base.evidence import CapabilityChange, ChangeKind, ToolInfo
from ambit_core._base.knowledge import EDGE_TYPES, Document, Edge, Knowledge, LayerRule
from ambit_core.context import Guidelines
from ambit_core.context.serialization import text_hash
from ambit_core.control import additions, approvals, removals
from ambit_core.ledger.sample import add_sample
from ambit_core.store.checks import save_moves
from ambit_core.workspace.checks.records import CompletedCheck, record_checks
from ambit_core.workspace.probes.model import ProbeResult
from ambit_core.workspace.state import Workspace

_SOMEONE = "sample"
_TOOLS = {"github": 46, "playwright": 22, "memory": 9, "figma": 8, "vercel": 11, "supabase": 20}
_BYTES_OF_A_TOOL = 620
_BROKEN = ProbeResult(
    "failed",
    "the server refused its credential",
    "credential-refused",
    "Renew SUPABASE_ACCESS_TOKEN, then run: ambit verify supabase",
)
_CAPABILITY_CHANGES: tuple[tuple[int, ChangeKind, str, str], ...] = (
    (40, "gained", "version-control", "mcp:github"),
    (40, "emergent", "continuous-delivery", "combo:version-control"),
    (40, "gained", "issue-tracking", "mcp:github"),
    (31, "gained", "browser-automation", "mcp:playwright"),
    (24, "gained", "local-runtime", "model:qwen3:8b"),
    (24, "gained", "local-tool-calling", "model:qwen3:8b"),
    (17, "gained", "data-access", "mcp:supabase"),
    (17, "gained", "production-database", "mcp:supabase"),
    (11, "lost", "notifications", "mcp:slack"),
    (6, "gained", "hosting", "mcp:vercel"),
    (3, "gained", "error-tracking", "mcp:sentry"),
    (3, "emergent", "fix-from-report", "combo:error-tracking"),
)
_DOCUMENTS = (
    ("billing", "Billing", "guideline", "Every charge has an idempotency key."),
    ("api", "API handlers", "pattern", "Validate input at the edge, and return typed errors."),
    ("components", "Components", "pattern", "A component takes data and fetches none."),
    ("testing", "Tests", "guideline", "Test through public interfaces, with a real database."),
    ("money", "Money is whole cents", "constraint", "Never hold an amount in a float."),
    ("errors", "Error codes", "reference", "A code is stable. Its message may change."),
    ("accessibility", "Accessibility", "constraint", "All that a mouse can do, a keyboard can."),
)
_EDGES = (
    ("path", "src/billing/**", "billing"),
    ("layer", "server", "api"),
    ("path", "src/**/*.tsx", "components"),
    ("path", "**/*.test.ts", "testing"),
    ("command", "review", "testing"),
    ("doc", "billing", "money"),
    ("doc", "billing", "errors"),
    ("doc", "api", "errors"),
    ("doc", "components", "accessibility"),
)


def add_sample_history(workspace: Workspace) -> None:
    """Give the sample setup past gains and losses, checks, guidelines, calls and proposals."""
    workspace.load()
    _add_capability_changes(workspace)
    for broken in ((), (), ("mcp:supabase",)):
        _add_checks(workspace, broken)
    _add_guidelines(workspace)
    add_sample(workspace)
    declined = removals.toggle(workspace, "memory", False, (), "claude-code")
    approvals.reject(workspace, [declined.id], _SOMEONE, "It holds the notes on this project.")
    additions.port(workspace, "playwright", "claude-code", ["codex"], "codex")
    additions.propose(
        workspace, additions.Wish(what="docs-lookup", to=["claude-code"], by="claude-code")
    )


def _add_capability_changes(workspace: Workspace) -> None:
    now = datetime.now(UTC)
    moves = (
        CapabilityChange(
            now - timedelta(days=days), f"combo:{capability}", kind, (because,), "user"
        )
        for days, kind, capability, because in _CAPABILITY_CHANGES
    )
    with workspace.database.writing() as connection:
        save_moves(connection, workspace.project.user_scope, moves)


def _add_checks(workspace: Workspace, broken: tuple[str, ...]) -> None:
    state, results = workspace.load(), []
    for check in state.view.checks.values():
        name = check.node.removeprefix("mcp:")
        if name in _TOOLS:
            tools = tuple(
                ToolInfo(f"{name}_{n}", "", _BYTES_OF_A_TOOL, "") for n in range(_TOOLS[name])
            )
            passed = ProbeResult("passed", f"{len(tools)} tools", seconds=0.8, tools=tools)
            if call := next(iter(check.calls.values()), None):
                passed = attrs.evolve(passed, call=call)
            results.append(CompletedCheck(check, {}, _BROKEN if check.node in broken else passed))
    record_checks(workspace, state, results)


def _add_guidelines(workspace: Workspace) -> None:
    documents = {row[0]: Document(*row, text_hash(row[-1])) for row in _DOCUMENTS}
    edges = {f"e{n}": Edge(f"e{n}", *row, EDGE_TYPES[row[0]]) for n, row in enumerate(_EDGES)}
    rules = {"r0": LayerRule("r0", "src/{api,billing}/**", "server")}
    base = workspace.guidelines
    with base.writing() as connection:
        base.publish(connection, Knowledge(documents, edges, rules))
    Guidelines(base).link("money", ("path", "src/checkout/**"))
