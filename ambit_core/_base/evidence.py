"""The results of checks, and the record of capabilities gained and lost."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import attrs

CheckOutcome = Literal["passed", "failed", "skipped"]
FailureCause = Literal[
    "not-found", "exited", "timed-out", "credential-refused", "unreachable", "not-mcp", "too-much"
]
Depth = Literal["handshake", "call"]
"""How far a check went: something only started and answered, or it did real work."""
Lifecycle = Literal["broken", "degraded", "reliable", "verified", "configured"]
FlawKind = Literal[
    "stdout-stray",
    "stdout-logs",
    "stdout-unended-once",
    "stdout-unended",
    "unknown-version",
    "no-handshake",
    "no-server-info",
    "no-input-schema",
    "input-not-object",
    "output-not-object",
    "unexpected-value",
    "top-level-choice",
    "array-without-items",
    "unknown-type",
    "misplaced-required",
    "odd-argument-name",
    "tells-to-hide",
    "asks-for-credentials",
    "hidden-text",
]
ChangeKind = Literal["gained", "emergent", "lost", "broken", "restored"]

RESULTS_KEPT = 5
PASS_LASTS = timedelta(days=7)
PROVING = ("verified", "reliable")


@attrs.frozen
class ToolInfo:
    """One tool, as a server listed it during a check."""

    name: str
    description: str
    bytes: int
    """The size of what a model is sent: its name, description and input schema as compact JSON."""
    schema_digest: str
    """A hash of its input schema, by which a change to the schema is noticed."""
    read_only: bool | None = None
    """Whether the server says that the tool changes nothing. None if it does not say."""
    destructive: bool | None = None
    """Whether the server says that the tool may destroy data. None if it does not say."""
    argument_descriptions: str | None = attrs.field(default=None, eq=False, kw_only=True)
    """A line for each description in its input schema. None if an older Ambit stored the tool."""


class ListExtras(NamedTuple):
    """What a server says besides its tools' definitions that bears on the size of a request."""

    instruction_characters: int = 0
    instruction_bytes: int = 0
    """The size of its instructions inside a JSON string. Their text is not kept."""
    always_loaded: tuple[str, ...] = ()
    """The tools that ask to be sent even where definitions are deferred."""


class Flaw(NamedTuple):
    """Something about a server that some runtimes trip over, or that puts a person at risk."""

    kind: FlawKind
    tool: str = ""
    """The tool that has the flaw, or empty text if it is the server's as a whole."""
    detail: str = ""
    """The keyword, argument or version at fault."""


@attrs.frozen
class CheckWarning:
    """Something that is likely to break a session, although the server passed its check."""

    message: str
    """What is wrong, naming the runtime, the server and any tool."""
    fix: str


@attrs.frozen
class LastPass:
    """What an entry was like when its check last passed."""

    at: datetime
    parts: Mapping[str, str]
    """A keyed hash of each part of the entry, by a name such as "the arguments"."""
    entry: str | None = attrs.field(default=None, repr=False)
    """What a server started and its version, encrypted and without its secrets."""


class CheckSubject(NamedTuple):
    """The thing that a check tests: a server's declaration, or a node that declares a check."""

    id: str
    project: str
    """The project's folder, or empty text in user scope."""


@attrs.frozen
class RecentResults:
    """The latest check results of one server or node, all with the same command and credentials."""

    fingerprint: str
    variables: Mapping[str, str]
    """A keyed hash of the value of each environment variable that the server's config refers to."""
    passes: Sequence[bool]
    """Whether each of the latest checks passed, oldest first."""
    at: datetime
    detail: str
    fix: str
    cause: FailureCause | None = attrs.field(default=None, kw_only=True)
    """The kind of failure, or None if the latest check passed or the kind is unknown."""
    flaws: tuple[Flaw, ...] = attrs.field(default=(), kw_only=True)
    """The flaws that the latest check saw."""
    last_pass: LastPass | None = attrs.field(default=None, kw_only=True)
    """The latest pass, which is kept through failures and edits."""
    call: str | None = attrs.field(default=None, kw_only=True)
    """A keyed hash of the tool call that the latest check made, if it made one."""
    listed_at: datetime | None = attrs.field(default=None, kw_only=True)
    """When the server last listed its tools, unless it has failed to since."""

    def holds_for(self, fingerprint: str, variables: Mapping[str, str]) -> bool:
        """Return whether the server's config and variables are still those that were checked.

        A variable that is merely unset in this shell does not count as changed.
        """
        unchanged = (variables.get(name, was) == was for name, was in self.variables.items())
        return fingerprint == self.fingerprint and all(unchanged)

    def after(
        self, earlier: "RecentResults | None", calls: Collection[str] = ()
    ) -> "RecentResults":
        """Return these results with the `earlier` ones before them, keeping the last five.

        The earlier ones are dropped if the server's config has changed since, or if they ended in a
        pass more than a week before. `calls` holds the hashes of the calls that could prove the
        server. The result of one stands until it is made again, whatever a handshake shows.
        """
        if earlier is None:
            return self
        holds = earlier.holds_for(self.fingerprint, self.variables)
        kept = earlier.passes if holds and earlier.lifecycle(self.at) != "configured" else ()
        if kept and earlier.call in calls and not self.call and self.passes[-1]:
            return attrs.evolve(earlier, flaws=self.flaws, listed_at=self.listed_at)
        if earlier.call and self.call not in (None, earlier.call):
            kept = ()
        # Handshakes add nothing to a call. A backend that had never worked was missing, not flaky.
        if self.call and (self.passes[-1] and not any(kept) if earlier.call else all(kept)):
            kept = ()
        passes = [*kept, *self.passes][-RESULTS_KEPT:]
        return attrs.evolve(self, passes=passes, last_pass=self.last_pass or earlier.last_pass)

    def lifecycle(self, now: datetime) -> Lifecycle:
        """Sum these results up in one word, as of the time `now`.

        It is `broken` if the last check failed, and only `configured` if it passed over a week ago.
        Otherwise it is `degraded` if an earlier one failed, `reliable` after five passes, and
        `verified` after fewer.
        """
        if not self.passes[-1]:
            return "broken"
        if now - self.at > PASS_LASTS:
            return "configured"
        if not all(self.passes):
            return "degraded"
        return "reliable" if len(self.passes) == RESULTS_KEPT else "verified"


@attrs.frozen
class StoredEvidence:
    """What the store knows about a host beyond its inventory: checks, trust and proposals."""

    recent_results: Mapping[CheckSubject, RecentResults]
    tool_names: Mapping[str, Sequence[str]]
    """The tools that each server listed when it was last checked, by the server's identity."""
    trusted: frozenset[str]
    """The fingerprints of what the person has trusted in this project."""
    waiting: Sequence[tuple[str, str, str]] = ()
    """The id, state and title of each proposal that is a draft or approved."""
    has_unfinished_job: bool = False
    worked: Mapping[tuple[str, str], datetime] = attrs.field(factory=dict)
    """When a call last succeeded, by runtime and entry, if that is recent enough to be proof."""
    listed: Mapping[tuple[str, str], Sequence[str]] = attrs.field(factory=dict, kw_only=True)
    """The tools that each declaration last listed, by its id and the server's identity."""


@attrs.frozen
class CheckRun:
    """One past run of a check."""

    at: datetime
    id: str
    """The node that was checked. For a server, this is the id of its entry."""
    subject: str
    """The declaration or node that the result belongs to."""
    outcome: CheckOutcome
    cause: FailureCause | None
    """The kind of failure, or None if the check did not fail or the kind is unknown."""
    detail: str
    seconds: float
    took_down: tuple[str, ...]
    """The capabilities that were failing because this check failed."""
    depth: Depth = "handshake"
    """`call` if a tool was called or a command did real work, and otherwise `handshake`."""


@attrs.frozen
class CapabilityChange:
    """One capability being gained, lost, broken or restored."""

    at: datetime
    id: str
    kind: ChangeKind
    """What happened. An `emergent` capability was gained through others, with no new supplier."""
    because: tuple[str, ...]
    """The ids of the nodes whose arrival, loss or check caused the change."""
    scope: Literal["user", "project"]
    """Whether it changed for the user as a whole, or in this project alone."""
