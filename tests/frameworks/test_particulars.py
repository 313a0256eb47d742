"""Cases that arise in one framework alone."""

import asyncio
from importlib import import_module
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

from ambit_core._base.errors import AmbitError
from ambit_gate import Grant, Policy
from tests.frameworks.bank import ACTION, Bank

pytestmark = pytest.mark.e2e

RENT = {"account": "landlord", "amount": 60}


class Note(BaseModel):
    text: str


def test_the_middleware_gates_a_bare_langgraph_tool_node(gate_for):
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode

    from ambit_gate.adapters.langchain import GateMiddleware
    from tests.frameworks.langchain_loop import model_calling

    bank = Bank()
    node = ToolNode([bank.wire], wrap_tool_call=GateMiddleware(gate_for()).wrap_tool_call)
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
    calls = model_calling({"amount": 1}, {"account": "offshore", "amount": 2}).invoke("go")
    results = graph.invoke({"messages": [calls]})["messages"][1:]
    assert [each.status for each in results] == ["success", "error"]
    assert bank.sent == [("savings", 1)]


def test_openai_tools_that_cannot_be_gated_are_refused(gate_for):
    from agents import WebSearchTool, function_tool

    from ambit_gate.adapters.openai_agents import gated_tools

    with pytest.raises(AmbitError, match="only function tools"):
        gated_tools(gate_for(), [WebSearchTool()])
    with pytest.raises(AmbitError, match="sets needs_approval"):
        gated_tools(gate_for(), [function_tool(Bank().wire, needs_approval=True)])


def test_an_openai_tool_with_typed_output_can_be_refused(gate_for):
    from agents import Agent, Runner, function_tool

    from ambit_gate.adapters.openai_agents import gated_tools
    from tests.frameworks.openai_agents_loop import model_calling

    @function_tool(output_type=Note)
    def wire(account: str, amount: float) -> Note:
        return Note(text="sent")

    model = model_calling({"account": "offshore", "amount": 1})
    agent = Agent(name="teller", model=model, tools=gated_tools(gate_for(), [wire]))
    result = asyncio.run(Runner.run(agent, "go"))
    assert "The call did not run." in result.to_input_list()[2]["output"]


def test_openai_guardrails_before_approval_refuse_an_ask(gate_for):
    from agents import Agent, RunConfig, Runner, ToolExecutionConfig, function_tool

    from ambit_gate.adapters.openai_agents import gated_tools
    from tests.frameworks.openai_agents_loop import model_calling

    bank = Bank()
    tools = gated_tools(gate_for(), [function_tool(bank.wire)])
    agent = Agent(name="teller", model=model_calling(RENT), tools=tools)
    early = RunConfig(tool_execution=ToolExecutionConfig(pre_approval_tool_input_guardrails=True))
    result = asyncio.run(Runner.run(agent, "go", run_config=early))
    assert (result.interruptions, bank.sent) == ([], [])


@pytest.mark.parametrize(("text", "runs"), [("rent", True), ("gift", False)])
def test_pydantic_ai_approvals_cover_validated_objects(text, runs, tmp_path, gate_for):
    from tests.frameworks.pydantic_ai_loop import Loop

    class TypedBank(Bank):
        def wire(self, account: str, amount: float, note: Note, receipt: Path) -> str:
            return super().wire(amount, account)

    gate, bank = gate_for(), TypedBank()
    loop = Loop(bank, tmp_path, sync=True)
    [request] = loop.start(gate, RENT | {"note": {"text": "rent"}, "receipt": "rent.pdf"})
    gate.approve(request["proposal"], by="tester")
    assert loop.resume(gate, note={"text": text}) == []
    assert bool(bank.sent) == runs


class Transfer(BaseModel):
    account: str = Field(alias="to")
    amount: float


@pytest.mark.parametrize("target", ["account", "to", "order.account"])
def test_a_pydantic_ai_tool_that_takes_one_model_is_judged_by_its_fields(
    target, tmp_path, gate_for
):
    from tests.frameworks.pydantic_ai_loop import Loop

    class OrderBank(Bank):
        def wire(self, order: Transfer) -> str:
            return super().wire(order.amount, order.account)

    gate, bank = gate_for(), OrderBank()
    gate.register("wire", ACTION, target=target, spend="amount")
    loop = Loop(bank, tmp_path, sync=True)
    assert loop.start(gate, {"to": "offshore", "amount": 1}, {"to": "savings", "amount": 2}) == []
    assert ("forbidden" in loop.told()[0], bank.sent) == (True, [("savings", 2)])


@pytest.mark.parametrize("framework", ["langchain", "openai_agents"])
def test_a_number_given_as_text_does_not_escape_a_forbid(framework, tmp_path, gate_for):
    class NumberedBank(Bank):
        def wire(self, amount: float, account: int) -> str:
            """Send money."""
            return super().wire(amount, account)

    gate = gate_for(Policy([Grant(ACTION, "autonomous"), Grant(ACTION, "forbidden", "42")]))
    bank = NumberedBank()
    loop = import_module(f"tests.frameworks.{framework}_loop").Loop(bank, tmp_path, sync=True)
    loop.start(gate, *({"account": each, "amount": 1} for each in ("042", "42.0", "43")))
    assert bank.sent == [(43, 1)]


def test_an_actor_that_cannot_be_found_refuses_the_call(gate_for, caplog):
    from langchain.agents import create_agent

    from ambit_gate.adapters.langchain import GateMiddleware
    from tests.frameworks.langchain_loop import model_calling

    bank, middleware = Bank(), GateMiddleware(gate_for(), actor=lambda run: run.context.user)
    agent = create_agent(model_calling({"amount": 1}), [bank.wire], middleware=[middleware])
    assert "could not judge" in agent.invoke({"messages": [("user", "go")]})["messages"][2].content
    assert (bank.sent, "no attribute 'user'" in caplog.text) == ([], True)
