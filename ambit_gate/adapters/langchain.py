"""The gate as LangChain middleware. An "ask" is a LangGraph interrupt."""

from collections.abc import Awaitable, Callable
from typing import Any

from ambit_gate.adapters._shared import GatedCall, actor_in, needs_extra, with_defaults
from ambit_gate.gate import Gate

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
    from langchain_core.messages import ToolMessage
    from langgraph.prebuilt import ToolRuntime
    from langgraph.types import Command, interrupt

ToolResult = ToolMessage | Command[Any]


class GateMiddleware(AgentMiddleware[Any, Any]):
    """Middleware that judges each tool call. List it last, so that it sees what others changed.

    Args:
        gate: The gate that judges the calls.
        actor: The user of the run, or a function that finds them in the run's `ToolRuntime`. The
            default is `actor` in the run's `configurable`. With none, an approval holds for the
            run's thread alone.
    """

    def __init__(
        self, gate: Gate, *, actor: str | Callable[[ToolRuntime[Any, Any]], object] | None = None
    ) -> None:
        super().__init__()
        self._gate = gate
        self._actor = _configured_actor if actor is None else actor

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        """Run the tool if the gate admits the call, and otherwise return an error message.

        Args:
            request: The tool call, as LangChain gives it.
            handler: The function that runs the tool.
        """
        call = self._call(request)
        if question := call.question():
            interrupt(question)  # On resume this method starts again, and `interrupt` returns.
        reason = call.refusal()
        return _error(request, reason) if reason else handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        """Do the same as `wrap_tool_call` in an async run, without blocking its event loop.

        Args:
            request: The tool call, as LangChain gives it.
            handler: The function that runs the tool.
        """
        call = self._call(request)
        if question := await call.aquestion():
            interrupt(question)
        reason = await call.arefusal()
        return _error(request, reason) if reason else await handler(request)

    def _call(self, request: ToolCallRequest) -> GatedCall:
        call, runtime = request.tool_call, request.runtime
        arguments = with_defaults(call["args"], request.tool.args if request.tool else {})
        thread = _configured(runtime, "thread_id")
        run = f"call {call['id']}" if thread is None else f"thread {thread}"
        return GatedCall(
            self._gate, call["name"], arguments, run, lambda: actor_in(self._actor, runtime)
        )


def _configured(runtime: ToolRuntime[Any, Any] | None, name: str) -> object:
    return runtime.config.get("configurable", {}).get(name) if runtime else None


def _configured_actor(runtime: ToolRuntime[Any, Any]) -> object:
    return _configured(runtime, "actor")


def _error(request: ToolCallRequest, reason: str) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(reason, name=call["name"], tool_call_id=call["id"], status="error")
