import asyncio
import json
from uuid import uuid4

from agents import Agent, Runner, RunState, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from ambit_gate.adapters.openai_agents import approval_request, gated_tools

set_tracing_disabled(True)


def model_calling(*calls):
    calls = [function_call("wire", each, call_id=uuid4().hex) for each in calls]
    return ScriptedModel([calls, [assistant_message("done")]])


class Loop:
    tool = "wire"
    actor = None

    def __init__(self, bank, root, *, sync):
        self.bank, self.sync = bank, sync

    def start(self, gate, *calls):
        self.model = model_calling(*calls)
        return self.run(gate, self.agent(gate), "go")

    def resume(self, gate, **changes):
        """Go through the stored state, which is where arguments could be changed."""
        agent, stored = self.agent(gate), self.result.to_state().to_string()
        if changes:
            before = self.result.interruptions[0].arguments
            after = json.dumps(json.loads(before) | changes)
            stored = stored.replace(json.dumps(before), json.dumps(after))
            # The SDK's own check is a plain digest, which whoever edits the state can drop.
            state = json.loads(stored)
            state["context"]["tool_invocations"] = {}
            stored = json.dumps(state)
        state = asyncio.run(
            RunState.from_string(agent, stored, context_override={"user": self.actor})
        )
        for item in state.get_interruptions():
            state.approve(item)
        return self.run(gate, agent, state)

    def agent(self, gate):
        actor = self.actor and (lambda run: run.context["user"])
        tools = gated_tools(gate, [function_tool(self.bank.wire)], actor=actor)
        return Agent(name="teller", model=self.model, tools=tools)

    def run(self, gate, agent, given):
        with asyncio.Runner() as loop:  # It closes the loop that run_sync would leave open.
            start = {"context": {"user": self.actor}} if isinstance(given, str) else {}
            if self.sync:
                self.result = Runner.run_sync(agent, given, **start)
            else:
                self.result = loop.run(Runner.run(agent, given, **start))
            known = {"context": self.result.context_wrapper} if self.actor else {}
            items = self.result.interruptions
            return [loop.run(approval_request(gate, item, **known)) for item in items]

    def told(self):
        items = self.result.to_input_list()
        return [item["output"] for item in items if item.get("type") == "function_call_output"]
