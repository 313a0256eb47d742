"""The gate as a Pydantic AI capability. An "ask" is a deferred tool request."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ambit_gate.adapters._shared import GatedCall, actor_in, needs_extra
from ambit_gate.gate import Gate
from ambit_gate.tools import read

with needs_extra("pydantic-ai"):
    from pydantic_ai import ApprovalRequired, RunContext, ToolCallPart, ToolDefinition
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import ToolFailed


@dataclass
class GateCapability(AbstractCapability[Any]):
    """A capability that judges each tool call by its validated arguments.

    Args:
        gate: The gate that judges the calls.
        actor: The user of the run, or a function that finds them in its `RunContext`. The default
            is the run's `user_id`. With none, an approval holds for the run's conversation alone.
    """

    gate: Gate
    actor: str | Callable[[RunContext[Any]], object] | None = field(default=None, kw_only=True)

    @classmethod
    def get_serialization_name(cls) -> None:
        """Return None, because a gate cannot be built from an agent spec."""

    def get_ordering(self) -> CapabilityOrdering:
        """Put this capability last, so that it sees what other capabilities have changed."""
        return CapabilityOrdering(position="innermost")

    async def before_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
    ) -> dict[str, Any]:
        """Return the arguments unchanged if the gate admits the call.

        Args:
            ctx: The context of the run.
            call: The call that the model made.
            tool_def: The definition of the tool.
            args: The validated arguments.

        Raises:
            ApprovalRequired: The call waits for a person. The metadata is an `ApprovalRequest`.
            ToolFailed: The gate refuses the call.
        """
        gated = GatedCall(
            self.gate,
            call.tool_name,
            _OneModel(args) if len(args) == 1 else args,
            f"conversation {ctx.conversation_id or ctx.run_id}",
            lambda: ctx.user_id if self.actor is None else actor_in(self.actor, ctx),
        )
        if not ctx.tool_call_approved and (request := await gated.aquestion()):
            raise ApprovalRequired(metadata=dict(request))
        if reason := await gated.arefusal():
            raise ToolFailed(reason)
        return args


class _OneModel(dict[str, Any]):
    """The arguments of a tool that takes one model, whose fields can also be looked up by name.

    Pydantic AI shows those fields as the tool's own parameters, so a `target` may well name one.
    """

    def __missing__(self, name: str) -> object:
        [model] = self.values()
        fields = getattr(type(model), "model_fields", {})
        aliased = (key for key, each in fields.items() if name == each.validation_alias)
        return read("argument", next(aliased, name), model)
