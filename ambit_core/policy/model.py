"""What a policy holds, what it is asked, and what it answers. On the hook path."""

from __future__ import annotations

from ambit_core._base import modes
from ambit_core._base.named_tuple import NamedTuple

TYPE_CHECKING = False
if not TYPE_CHECKING:  # `get_type_hints` needs these names, and `collections` is slow to import.
    from _collections_abc import Collection, Mapping, Sequence
else:
    from collections.abc import Collection, Mapping, Sequence

ADMINISTER = "ambit.administer"
"""The action of using or altering a person's authority. No grant allows it."""


class Grant(NamedTuple):
    """A rule that lets something run unasked, makes it ask first, or forbids it."""

    subject: str
    """An action, a capability, an entry, or one tool of a server (`mcp:github/delete_file`).

    A `Gate` also takes a pattern such as `payments.*`, which ranks as a capability does.
    """
    mode: modes.Mode
    """Whether the subject runs unasked, needs a person's approval, or is forbidden."""
    scope: str | None = None
    """The targets that the grant covers, such as `branch:release/*`. None covers all of them."""
    actor: str | None = None
    """The only runtime or program that the grant applies to. None applies it to every actor."""
    expires: modes.Moment | None = None
    """When the grant ends, as a datetime or in seconds since the epoch. None means never."""
    rule: str = "a grant"
    """The name by which a decision refers to this grant."""
    change: str = ""
    """The command or edit with which a person takes the grant back."""
    trusted: bool = True
    """Whether a person stands behind the grant. An untrusted one only makes verdicts stricter."""
    exceptions: tuple[str, ...] = ()
    """The scopes inside `scope` that the grant does not cover."""
    is_unclear: bool = False
    """Whether the scope cannot be understood, so that any target may be the one that was meant."""
    up_to: float | None = None
    """The largest spend of one call that the grant covers. None covers any call."""


class Budget(NamedTuple):
    """A limit on what may be spent through an action, a capability or an entry."""

    subject: str
    """The action, capability or entry whose spending counts."""
    limit: float
    """The most that may be spent, in the same unit as the calls' spends."""
    scope: str | None = None
    """The targets whose spending counts. None counts all of them."""
    spent: float = 0.0
    """How much has been spent so far."""
    resets: modes.Moment | None = None
    """When `spent` stops counting, as a datetime or in seconds since the epoch. None is never."""
    period: modes.Period | None = None
    """How often the limit starts afresh. None means that it never does.

    A name from "hour" to "year" is a calendar period in UTC. A `timedelta` is a sliding window.
    """


class Policy(NamedTuple):
    """The grants, budgets and defaults by which calls are decided."""

    grants: Sequence[Grant] = ()
    """The grants, in any order. A forbid wins, and otherwise the most specific grant decides."""
    budgets: Sequence[Budget] = ()
    """The spending limits. A call that would exceed one is refused."""
    defaults: Mapping[str, modes.Mode] = {}
    """The mode of each action when no grant covers it. An action without a default asks."""
    owners: Mapping[str, str] = {}
    """The capability that each action belongs to."""
    failing: Collection[str] = ()
    """The capabilities and entries that are down because a check failed."""
    fault: str | None = None
    """Why some of the person's rules could not be read. While it is set, nothing runs unasked."""


class ActionRequest(NamedTuple):
    """One action of a call, with all that a grant or a budget can match it by."""

    action: str | None
    """The action's id, or None to ask about `entry` or `capabilities` themselves."""
    target: str | None = None
    entry: str | None = None
    tool: str | None = None
    capabilities: tuple[str, ...] = ()
    """The capabilities that the request falls under, besides the one that owns its action."""
    actor: str | None = None
    spend: float | None = None
    routine: bool = False
    """Whether this is a harmless case of its action, which by default runs unasked.

    A forced push with a lease still asks, until `git.push-with-lease` is granted.
    """
    part: str = ""
    """The piece of the call that takes the action, which the decision quotes."""
    on_default_branch: bool = False
    """Whether the target is a branch that a remote of the call's repository calls its default."""
    is_partial: bool = False
    """Whether a recursive delete takes only some of what is in its target, as `find` may."""
    ignores_case: bool = False
    """Whether the call is made on a disk that ignores the case of paths."""


class Decision(NamedTuple):
    """The verdict on a call, with the rule that decided and the way to change it."""

    verdict: modes.Verdict
    """Whether the call may run ("yes"), needs a person's approval ("ask") or may not ("no")."""
    reason: str
    """A sentence that explains the verdict."""
    rule: str = ""
    """The name of the rule that decided."""
    change: str = ""
    """How a person can change the verdict."""
    action: str | None = None
    """The action that decided the verdict, or None if no single action did."""
    target: str | None = None
    """What that action acts on, or None if that is not known."""
    proposal: str | None = None
    """The id of the draft that a person can approve, or of the approval that let the call pass."""


def epoch_seconds(moment: modes.Moment) -> float:
    """Return a time in seconds since the epoch. A datetime with no zone is local time."""
    return moment if isinstance(moment, int | float) else moment.timestamp()


def shortened(command: str, length: int, mark: str) -> str:
    """Cut a command between words, as a cut word could hold part of a secret that no mask finds."""
    if len(command) <= length:
        return command
    return (command[: length + 1].rpartition(" ")[0] or command[:length]) + mark
