"""The gate inside a program, which judges that program's own tools."""

from __future__ import annotations

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import Any, ParamSpec, Self, TypeVar, cast

from ambit_core import control, results
from ambit_core._base.errors import AmbitError, ProposalError
from ambit_core._base.files import StrPath
from ambit_core._base.modes import Mode
from ambit_core._base.redaction import redact, storable
from ambit_core.policy.model import Decision, Policy
from ambit_core.store.location import URL, Engine
from ambit_gate.admission import Caller, Judge, Stage, caller_for, calling_as, refusal_of
from ambit_gate.policy_sources import ProgramPolicySource, UserPolicySource
from ambit_gate.program_policy import check_mode
from ambit_gate.tools import GuardedFunction, Tool, UnreadableCallError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Blocked(AmbitError):  # noqa: N818
    """A guarded call did not run, because it needs a person's approval or is refused.

    Args:
        decision: The decision that stopped the call.
    """

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision
        """The decision that stopped the call. Its verdict is "ask" or "no"."""

    def __str__(self) -> str:
        reason, proposal = self.decision.reason, self.decision.proposal
        is_waiting = proposal and self.decision.verdict == "ask"
        return f"{reason} It waits as proposal {proposal}." if is_waiting else reason


class Gate:
    """A gate that judges a program's own tools. Threads and async tasks may share one.

    No runtime's prompt stands behind this gate, so a tool that is not registered gets "ask". Gates
    with the same `key` and `db` share their approvals, their spending and one audit trail. Any
    method that needs the database raises `StoreError` if it cannot be used.

    Args:
        policy: The grants, budgets and defaults to judge by, on top of Ambit's own defaults.
        key: The key that signs approvals. To rotate it, give a list: the first key signs, and any
            of them verifies. By default the gate makes a random key.
        db: The SQLite or PostgreSQL database that keeps approvals and spending, as a path, a URL
            or your own SQLAlchemy engine. By default they are kept in memory.
        actor: The name of the program. A grant with this `actor` holds for all of its calls.
        on_ask: A function, plain or async, that is given each new proposal once it is stored. An
            error in it is logged to `ambit_gate`, and changes no verdict.
        allow_self_approval: Whether the actor of a call may be the one who approves it.

    Raises:
        AmbitError: A part of the policy cannot be understood, or `db` lacks a usable `key`.
    """

    def __init__(
        self,
        policy: Policy | None = None,
        *,
        key: bytes | Sequence[bytes] | None = None,
        db: StrPath | URL | Engine | None = None,
        actor: str | None = None,
        on_ask: Callable[[results.ProposalView], object] | None = None,
        allow_self_approval: bool = True,
    ) -> None:
        source = ProgramPolicySource(policy or Policy(), key, db, allow_self_approval)
        self._judge = Judge(source, actor, on_ask)
        self._tools: dict[str, Tool] = {}

    @classmethod
    def open(
        cls,
        *,
        project: StrPath | None = None,
        actor: str | None = None,
        on_ask: Callable[[results.ProposalView], object] | None = None,
        allow_self_approval: bool = True,
    ) -> Self:
        """Return a gate that follows the person's own grants and budgets as they change.

        Args:
            project: A folder in the project whose rules apply. The default is the working folder.
            actor: The name of the program. A grant with this `actor` holds for all of its calls.
            on_ask: A function, plain or async, that is given each new proposal once it is stored.
                An error in it is logged to `ambit_gate`, and changes no verdict.
            allow_self_approval: Whether the actor of a call may be the one who approves it.
        """
        gate = cls(actor=actor)
        gate._judge = Judge(UserPolicySource(project, allow_self_approval), actor, on_ask)
        return gate

    def close(self) -> None:
        """Close the gate's database, but not an engine of yours. Approvals in memory are lost."""
        self._judge.source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def register(
        self,
        tool: str,
        action: str,
        *,
        target: str | Callable[[Mapping[str, Any]], object] | None = None,
        spend: str | Callable[[Mapping[str, Any]], object] | None = None,
        default: Mode | None = None,
    ) -> None:
        """Tell the gate which action a tool takes.

        Args:
            tool: The name by which calls will refer to the tool.
            action: The dotted id of the action that the tool takes, such as `payments.transfer`.
            target: Where a call holds the action's target. This is an argument's name, a dotted
                path such as `order.account`, or a function that is given the arguments by name.
            spend: Where a call holds the amount to count against budgets, in the same forms.
            default: The mode to use if the policy has no default for the action. Without either,
                the action asks. It can make one of Ambit's own defaults stricter, but not looser.

        Raises:
            AmbitError: `action`, `target`, `spend` or `default` is not what it should be.
        """
        self._add(_checked_tool(tool, action, target, spend, default))

    def register_shell(self, tool: str, *, command: str = "command") -> None:
        """Tell the gate that a tool runs a shell line, so that each call is judged by that line.

        Args:
            tool: The name by which calls will refer to the tool.
            command: The name of the argument that holds the shell line, or a dotted path to it.
        """
        self._add(Tool(tool, None, target=command))

    def validate(self) -> None:
        """Check that every forbid, confirm and budget fits a registered tool.

        Call this after registering. Without it, the same mistakes are warnings at the first call.

        Raises:
            AmbitError: A rule is misspelt or covers nothing, or a budget has no spend to count.
        """
        if problems := self._judge.source.problems():
            raise AmbitError(" ".join(problems))

    def check(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, actor: str | None = None
    ) -> Decision:
        """Return the decision on a call. This changes nothing, and it ignores approvals.

        Args:
            tool: The name under which the tool was registered.
            arguments: The arguments of the call, by name.
            actor: The user for whom the call is made. An approval holds for that user alone.
        """
        return self._decide(tool, arguments, actor, "check")

    def challenge(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, actor: str | None = None
    ) -> Decision:
        """Return the decision on a call, and draft a proposal if the call needs approval.

        A call that a person has approved gets "yes", and its approval is not spent. Any other
        "ask" names the draft in its `proposal`.

        Args:
            tool: The name under which the tool was registered.
            arguments: The arguments of the call, by name.
            actor: The user for whom the call is made. An approval holds for that user alone.
        """
        return self._decide(tool, arguments, actor, "challenge")

    def require(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, actor: str | None = None
    ) -> Decision:
        """Admit a call, spending its approval and counting its spend, or else raise `Blocked`.

        Call this exactly once, just before the tool runs. If the tool then fails, its approval
        stays spent and its spend stays counted, because it may have had its effect.

        Args:
            tool: The name under which the tool was registered.
            arguments: The arguments of the call, by name.
            actor: The user for whom the call is made. An approval holds for that user alone.

        Raises:
            Blocked: The call is refused, or needs an approval that it does not have.
        """
        return _admitted(self._decide(tool, arguments, actor, "require"))

    def guard(
        self,
        action: str,
        *,
        target: str | Callable[[Mapping[str, Any]], object] | None = None,
        spend: str | Callable[[Mapping[str, Any]], object] | None = None,
        default: Mode | None = None,
        actor: str | Callable[[Mapping[str, Any]], object] | None = None,
        bind: str | Callable[[Any], object] | None = None,
    ) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
        """Return a decorator that registers a function and calls `require` before each call of it.

        The function may be sync or async, and is registered under its own name. A call that may
        not run raises `Blocked`, which an async generator does when its first item is awaited. In a
        method, a path may start with `self`.

        Args:
            action: The dotted id of the action that the tool takes, such as `payments.transfer`.
            target: Where a call holds the action's target. This is an argument's name, a dotted
                path such as `order.account`, or a function that is given the arguments by name.
            spend: Where a call holds the amount to count against budgets, in the same forms.
            default: The mode to use if the policy has no default for the action. Without either,
                the action asks. It can make one of Ambit's own defaults stricter, but not looser.
            actor: Where a call holds the user for whom it is made, in the forms of `target`.
            bind: What tells a method's objects apart, so that an approval holds for one of them.
                This is an attribute's name, a dotted path, or a function that is given the object.
                A method without it gives a warning.

        Raises:
            AmbitError: An option is not what it should be, or names an argument that is not there.
        """

        def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
            tool = _checked_tool(function.__name__, action, target, spend, default)
            calls = GuardedFunction(function, tool, actor, bind)
            self._add(tool)

            def require(args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
                given = calls.arguments(args, kwargs)
                try:
                    caller = Caller(calls.actor(given), binding=calls.binding(given))
                except UnreadableCallError as error:
                    raise Blocked(refusal_of(tool.name, error)) from error.__cause__
                _admitted(self._judge.judge(tool.name, tool, given, caller, "require"))

            return cast(Callable[Parameters, Result], _preceded_by(require, function))

        return decorate

    def pending(self, *, actor: str | None = None) -> list[results.ProposalView]:
        """Return the proposals that wait for a person, oldest first.

        Those are the drafts, and those whose approval has expired or is void.

        Args:
            actor: The only user whose proposals are wanted.
        """
        from ambit_core.control.call_approvals import pending_calls

        with self._judge.source.proposal_service() as service:
            return pending_calls(service, Caller(actor).actor)

    def proposal(self, proposal_id: str) -> results.ProposalView:
        """Return a proposal, to show to the person who decides on it.

        Args:
            proposal_id: The `proposal` of a decision.

        Raises:
            ProposalError: `proposal_id` is not a string.
            UnknownIdError: There is no proposal with this id.
        """
        with self._judge.source.proposal_service() as service:
            return control.proposals.show_proposal(service, _checked_id(proposal_id))

    def approve(self, proposal_id: str, *, by: str, shown: str | None = None) -> None:
        """Approve a proposal, so that its call can run once. Call this only on a person's word.

        Args:
            proposal_id: The `proposal` of a decision.
            by: The name of the person who approves.
            shown: The `hash` of the proposal that the person saw, to be sure that it is unchanged.

        Raises:
            ProposalError: `proposal_id` is not a string, or the proposal has changed since it was
                shown, or it can no longer be approved, or `by` may not approve their own call.
            UnknownIdError: There is no proposal with this id.
        """
        from ambit_core.control.call_approvals import approve_call

        with self._judge.source.proposal_service() as service:
            approve_call(service, _checked_id(proposal_id), storable(str(by or "")), shown)

    def reject(self, proposal_id: str, *, by: str = "", why: str = "") -> None:
        """Reject a proposal, which also voids any approval that it has.

        Args:
            proposal_id: The `proposal` of a decision.
            by: The name of the person who rejects.
            why: The reason, which is kept with the proposal.

        Raises:
            ProposalError: `proposal_id` is not a string, or the proposal cannot be rejected now.
            UnknownIdError: There is no proposal with this id.
        """
        by, why = storable(str(by or "")), storable(redact(why, keep_ids=True))
        with (
            self._judge.source.proposal_service() as service,
            service.database.writing() as connection,
        ):
            service.reject(connection, _checked_id(proposal_id), by, why)

    def audit(self, query: str = "", *, limit: int = 50, offset: int = 0) -> results.AuditPage:
        """Return a page of the audit trail, newest record first.

        Args:
            query: Words that a record must all contain, such as an actor or a proposal's id.
            limit: The most records to return.
            offset: The number of matching records to skip.
        """
        with self._judge.source.proposal_service() as service:
            return control.audit.search_trail(service.database, service.host, query, limit, offset)

    def verify_audit(self) -> results.AuditCheck:
        """Check that no record of the audit trail was edited or removed."""
        with self._judge.source.proposal_service() as service:
            return control.audit.verify_trail(service.database, service.host, service.keys)

    async def acheck(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, actor: str | None = None
    ) -> Decision:
        """Do the same as `check` without blocking the event loop.

        Args:
            tool: The name under which the tool was registered.
            arguments: The arguments of the call, by name.
            actor: The user for whom the call is made. An approval holds for that user alone.
        """
        with calling_as(caller_for(actor)):
            return await _in_thread(self.check, tool, arguments)

    async def achallenge(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, actor: str | None = None
    ) -> Decision:
        """Do the same as `challenge` without blocking the event loop.

        Args:
            tool: The name under which the tool was registered.
            arguments: The arguments of the call, by name.
            actor: The user for whom the call is made. An approval holds for that user alone.
        """
        with calling_as(caller_for(actor)):
            return await _in_thread(self.challenge, tool, arguments)

    async def arequire(
        self, tool: str, arguments: Mapping[str, Any] | None = None, *, actor: str | None = None
    ) -> Decision:
        """Do the same as `require` without blocking the event loop.

        Args:
            tool: The name under which the tool was registered.
            arguments: The arguments of the call, by name.
            actor: The user for whom the call is made. An approval holds for that user alone.
        """
        with calling_as(caller_for(actor)):
            return await _in_thread(self.require, tool, arguments)

    async def apending(self, *, actor: str | None = None) -> list[results.ProposalView]:
        """Do the same as `pending` without blocking the event loop.

        Args:
            actor: The only user whose proposals are wanted.
        """
        return await _in_thread(lambda: self.pending(actor=actor))

    async def aproposal(self, proposal_id: str) -> results.ProposalView:
        """Do the same as `proposal` without blocking the event loop.

        Args:
            proposal_id: The `proposal` of a decision.
        """
        return await _in_thread(self.proposal, proposal_id)

    async def aapprove(self, proposal_id: str, *, by: str, shown: str | None = None) -> None:
        """Do the same as `approve` without blocking the event loop.

        Args:
            proposal_id: The `proposal` of a decision.
            by: The name of the person who approves.
            shown: The `hash` of the proposal that the person saw, to be sure that it is unchanged.
        """
        await _in_thread(lambda: self.approve(proposal_id, by=by, shown=shown))

    async def areject(self, proposal_id: str, *, by: str = "", why: str = "") -> None:
        """Do the same as `reject` without blocking the event loop.

        Args:
            proposal_id: The `proposal` of a decision.
            by: The name of the person who rejects.
            why: The reason, which is kept with the proposal.
        """
        await _in_thread(lambda: self.reject(proposal_id, by=by, why=why))

    def _add(self, tool: Tool) -> None:
        self._judge.source.add_tool(tool)
        self._tools[tool.name] = tool

    def _decide(
        self, name: str, arguments: Mapping[str, Any] | None, actor: str | None, stage: Stage
    ) -> Decision:
        tool, caller = self._tools.get(name), caller_for(actor)
        return self._judge.judge(name, tool, arguments or {}, caller, stage)


async def _in_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    from ambit_gate.threads import in_thread  # Only an async program pays for importing anyio.

    return await in_thread(function, *arguments)


def _preceded_by(
    require: Callable[[Sequence[Any], Mapping[str, Any]], None], function: Callable[..., Any]
) -> Callable[..., Any]:
    """Return a function of the same kind that first gives its arguments to `require`."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        require(args, kwargs)
        return function(*args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        await _in_thread(require, args, kwargs)
        return await function(*args, **kwargs)

    async def generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        await _in_thread(require, args, kwargs)
        items = function(*args, **kwargs)
        step = items.asend(None)
        while True:  # This is `yield from`, which async generators lack.
            try:
                item = await step
            except StopAsyncIteration:
                return
            try:
                step = items.asend((yield item))
            except GeneratorExit:
                await items.aclose()
                raise
            except BaseException as error:
                step = items.athrow(error)

    if inspect.isasyncgenfunction(function):
        return functools.wraps(function)(generator)
    return functools.wraps(function)(coroutine if inspect.iscoroutinefunction(function) else plain)


def _admitted(decision: Decision) -> Decision:
    if decision.verdict != "yes":
        raise Blocked(decision)
    return decision


def _checked_tool(name: str, action: str, target: Any, spend: Any, default: Mode | None) -> Tool:
    if not isinstance(action, str) or not action.removeprefix("act:"):
        raise AmbitError(f"An action is a dotted id such as payments.transfer, and not {action!r}.")
    if default is not None:
        check_mode(default)
    return Tool(name, action.removeprefix("act:"), target, spend, default)


def _checked_id(proposal_id: object) -> str:
    """Return `proposal_id`, or raise an error that explains why a decision may have none."""
    if not isinstance(proposal_id, str):
        raise ProposalError(
            f"{proposal_id!r} is not a proposal's id. A decision names a proposal only when "
            '`challenge` or `require` gives the verdict "ask".'
        )
    return proposal_id
