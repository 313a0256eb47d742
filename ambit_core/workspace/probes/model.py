"""The description of a probe, and its result."""

from typing import Literal

import attrs

from ambit_core._base.evidence import CheckOutcome, FailureCause, Flaw, ListExtras, ToolInfo
from ambit_core.graph.proofs import ProofCall
from ambit_core.runtimes.launch.model import Endpoint, Process

DEFAULT_SECONDS = 30.0
"""The default time limit, which is long because a first `npx` start downloads its package."""


@attrs.frozen(repr=False)
class Probe:
    """A process to start or a URL to contact, and what counts as a pass."""

    target: Process | Endpoint
    expects: Literal["mcp", "success"]
    """`mcp` needs a handshake and a tool list. `success` needs exit code 0 or a 2xx status."""
    lane: str
    """A name shared by probes that must not run at the same time.

    Two first starts of one package would race to fill its download cache.
    """
    seconds: float = DEFAULT_SECONDS
    secrets: tuple[str, ...] = ()
    """The values to remove from whatever the result quotes."""
    calls: tuple[ProofCall, ...] = attrs.field(default=(), kw_only=True)
    """The calls that could prove an MCP server. The first whose tool it lists is made."""
    call_seconds: float | None = attrs.field(default=None, kw_only=True)
    """The caller's time limit for that call, or None for the call's own."""


@attrs.frozen
class ProbeResult:
    """The outcome of a probe. The runner removes all secrets from it before returning it."""

    outcome: CheckOutcome
    detail: str
    """One line that says what happened."""
    cause: FailureCause | None = None
    fix: str = ""
    seconds: float = 0.0
    tools: tuple[ToolInfo, ...] | None = None
    """The tools that an MCP server listed, or None if no list was received."""
    extras: ListExtras = attrs.field(factory=ListExtras, kw_only=True)
    call: ProofCall | None = attrs.field(default=None, kw_only=True)
    """The call that decided the outcome, if one did."""
    reply: str = attrs.field(default="", kw_only=True)
    """What the server answered to a call that did not work. It is shown, and never stored."""
    flaws: tuple[Flaw, ...] = ()
    """What the server does that only some runtimes accept."""
    introduced_as: tuple[str, str] = attrs.field(default=("", ""), kw_only=True, repr=False)
    """The name and version that a server gave in its handshake. They are never shown."""
    last_lines: tuple[str, ...] = ()
    """The end of what a process printed, other than MCP messages."""
    command: str = ""
    """The command line of the process, or empty text for a URL."""
    start_seconds: float = 0.0
    """The time that a server took for its handshake or its tool list, whichever took longer."""
    working_transport: Literal["http", "sse"] | None = None
    """The transport that a server speaks, if that is not the one that its entry declares."""
