import asyncio

from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelResponse,
    TextPart,
    ToolApproved,
    ToolCallPart,
    ToolReturnPart,
    models,
)
from pydantic_ai.models.function import FunctionModel

from ambit_gate.adapters.pydantic_ai import GateCapability

models.ALLOW_MODEL_REQUESTS = False


def model_calling(*calls):
    calls = [ToolCallPart("wire", each, f"c{n}") for n, each in enumerate(calls)]
    replies = iter([calls, [TextPart("done")]])
    return FunctionModel(lambda messages, info: ModelResponse(next(replies)))


class Loop:
    tool = "wire"
    actor = None

    def __init__(self, bank, root, *, sync):
        self.bank, self.sync = bank, sync

    def start(self, gate, *calls):
        self.model = model_calling(*calls)
        return self.run(gate, user_prompt="go")

    def resume(self, gate, **changes):
        approvals = {
            call.tool_call_id: ToolApproved(override_args=call.args | changes if changes else None)
            for call in self.result.output.approvals
        }
        results = DeferredToolResults(approvals=approvals)
        history = self.result.all_messages()
        return self.run(gate, message_history=history, deferred_tool_results=results)

    def run(self, gate, **given):
        given["user_id"] = self.actor
        agent = Agent(
            self.model,
            tools=[self.bank.wire],
            capabilities=[GateCapability(gate)],
            output_type=[str, DeferredToolRequests],
        )
        with asyncio.Runner() as loop:  # It closes the loop that run_sync would leave open.
            self.result = agent.run_sync(**given) if self.sync else loop.run(agent.run(**given))
        return [] if self.result.output == "done" else list(self.result.output.metadata.values())

    def told(self):
        parts = (part for message in self.result.all_messages() for part in message.parts)
        return [part.content for part in parts if isinstance(part, ToolReturnPart)]
