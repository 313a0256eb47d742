import asyncio
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ambit_gate.adapters.langchain import GateMiddleware


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def model_calling(*calls):
    calls = [{"name": "wire", "args": each, "id": f"c{n}"} for n, each in enumerate(calls)]
    return Model(messages=iter([AIMessage("", tool_calls=calls), AIMessage("done")]))


class Rewrite(AgentMiddleware):
    def __init__(self, changes):
        self.changes = changes

    def wrap_tool_call(self, request, handler):
        call = request.tool_call
        return handler(request.override(tool_call=call | {"args": call["args"] | self.changes}))

    async def awrap_tool_call(self, request, handler):
        return await self.wrap_tool_call(request, handler)


class Loop:
    tool = "wire"
    actor = None

    def __init__(self, bank, root, *, sync):
        self.bank, self.sync, self.saver = bank, sync, InMemorySaver()

    def start(self, gate, *calls):
        self.model, self.thread = model_calling(*calls), uuid4()
        return self.run(gate, {"messages": [("user", "go")]}, {})

    def resume(self, gate, **changes):
        answers = {pause.id: "approve" for pause in self.result["__interrupt__"]}
        return self.run(gate, Command(resume=answers), changes)

    def run(self, gate, given, changes):
        middleware = [Rewrite(changes), GateMiddleware(gate)]
        agent = create_agent(
            self.model, [self.bank.wire], middleware=middleware, checkpointer=self.saver
        )
        config = {"configurable": {"thread_id": str(self.thread), "actor": self.actor}}
        self.result = (
            agent.invoke(given, config) if self.sync else asyncio.run(agent.ainvoke(given, config))
        )
        return [pause.value for pause in self.result.get("__interrupt__", [])]

    def told(self):
        return [each.content for each in self.result["messages"] if isinstance(each, ToolMessage)]
