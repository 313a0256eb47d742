"""The gate around OpenAI Agents function tools. An "ask" is one of the run's interruptions."""

import copy
import json
from collections.abc import Callable, Iterable
from typing import Any

import attrs

from ambit_core._base.errors import AmbitError
from ambit_gate.adapters._shared import (
    ApprovalRequest,
    GatedCall,
    actor_in,
    needs_extra,
    with_defaults,
)
from ambit_gate.gate import Gate

with needs_extra("openai-agents"):
    from agents import (
        FunctionTool,
        RunContextWrapper,
        Tool,
        ToolApprovalItem,
        ToolGuardrailFunctionOutput,
        ToolInputGuardrail,
        ToolInputGuardrailData,
    )
    from agents.tool_context import ToolContext


def gated_tools(
    gate: Gate,
    tools: Iterable[Tool],
    *,
    actor: str | Callable[[RunContextWrapper[Any]], object] | None = None,
) -> list[Tool]:
    """Return copies of the tools, each of which runs only when the gate admits the call.

    Args:
        gate: The gate that judges the calls.
        tools: The function tools to guard.
        actor: The user of the run, or a function that finds them in its `RunContextWrapper`. With
            none, an approval holds only for the tool call with the same id.

    Raises:
        AmbitError: A tool is not a function tool, or it sets `needs_approval` itself.
    """
    return [_gated(gate, tool, actor) for tool in tools]


async def approval_request(
    gate: Gate, item: ToolApprovalItem, *, context: RunContextWrapper[Any] | None = None
) -> ApprovalRequest | None:
    """Return what to ask a person about an interruption, or None if no answer is needed.

    Args:
        gate: The gate that judges the calls.
        item: One of the `interruptions` of a paused run.
        context: The `context_wrapper` of the run's result, in which an `actor` function looks.

    Raises:
        AmbitError: The tool was given an `actor` function, and there is no `context`.
    """
    for tool in item.agent.tools:
        if isinstance(tool, FunctionTool) and tool.qualified_name == item.qualified_name:
            own = tool.needs_approval
            actor = own.actor if isinstance(own, _Keeper) else None
            if callable(actor) and context is None:
                raise AmbitError("To find the actor, give `context=result.context_wrapper`.")
            if (given := _parsed(item.arguments)) is not None:
                return (
                    await _Keeper(gate, tool, actor).call(context, given, item.call_id).aquestion()
                )
    return None


@attrs.frozen
class _Keeper:
    """The gate before one tool. Calling it answers the SDK's `needs_approval`."""

    gate: Gate
    tool: FunctionTool
    actor: str | Callable[[Any], object] | None

    def call(self, context: object, given: dict[str, Any], call_id: str | None) -> GatedCall:
        name, schema = self.tool.qualified_name, self.tool.params_json_schema
        arguments = with_defaults(given, schema.get("properties", {}))
        # A run has no id that survives being stored, but its calls have.
        run = f"call {call_id}"
        return GatedCall(self.gate, name, arguments, run, lambda: actor_in(self.actor, context))

    async def __call__(self, context: object, given: dict[str, Any], call_id: str) -> bool:
        return await self.call(context, given, call_id).aquestion() is not None

    async def admit(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        context = data.context
        reason: str | None = "The call did not run. Its arguments are not a JSON object."
        if (given := _parsed(context.tool_arguments)) is not None:
            reason = await self.call(context, given, context.tool_call_id).arefusal()
        if reason:
            return ToolGuardrailFunctionOutput.reject_content(reason)
        return ToolGuardrailFunctionOutput.allow()


def _gated(gate: Gate, tool: Tool, actor: str | Callable[[Any], object] | None) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        raise AmbitError(f"The gate can stop only function tools, and {tool.name} is not one.")
    if tool.needs_approval:
        raise AmbitError(f"{tool.name} sets needs_approval. Put that rule in the gate's Policy.")

    async def invoke(context: ToolContext[Any], text: str) -> Any:
        return await tool.on_invoke_tool(context, text)

    gated, keeper = copy.copy(tool), _Keeper(gate, tool, actor)
    gated.needs_approval = keeper
    guardrail: ToolInputGuardrail[Any] = ToolInputGuardrail(keeper.admit)
    gated.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), guardrail]
    # If the SDK sees its own invoker, it pauses without calling `needs_approval` whenever
    # validation would change an argument, even by filling in a default.
    gated.on_invoke_tool = invoke
    return gated


def _parsed(text: str | None) -> dict[str, Any] | None:
    try:
        given = json.loads(text or "{}")
    except ValueError:
        return None
    return given if isinstance(given, dict) else None
