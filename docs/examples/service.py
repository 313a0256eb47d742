"""A payments service for many users: FastAPI, a LangGraph agent and Ambit's gate, on PostgreSQL.

Any number of replicas may run, and be killed at any time. docs/embedding.md says how to start it.
"""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Any
from uuid import uuid4

import sqlalchemy as sa
from fastapi import Body, Depends, FastAPI, Header, HTTPException, Request
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.types import Command

from ambit_core import ProposalError, UnknownIdError, results, to_dict
from ambit_gate import Budget, Gate, Grant, Policy
from ambit_gate.adapters.langchain import GateMiddleware

DATABASE_URL = os.environ["DATABASE_URL"]
REVIEWERS = os.environ["REVIEWERS"].split(",")

# The service's own tables. Ambit's go beside them.
engine = sa.create_engine(DATABASE_URL, pool_pre_ping=True)
metadata = sa.MetaData()
payments = sa.Table(
    "payments",
    metadata,
    sa.Column("payer", sa.Text),
    sa.Column("account", sa.Text),
    sa.Column("amount", sa.Double),
)


def notify_reviewers(proposal: results.ProposalView) -> None:
    logging.getLogger("uvicorn").info("%s asks: %s", proposal.actor, proposal.title)


gate = Gate(
    Policy(
        grants=[
            Grant("payments.transfer", "autonomous", up_to=10),
            Grant("payments.transfer", "forbidden", scope="offshore"),
        ],
        budgets=[Budget("payments.transfer", 600, period="month")],
    ),
    key=bytes.fromhex(os.environ["GATE_KEY"]),
    db=engine,
    on_ask=notify_reviewers,
    allow_self_approval=False,
)
gate.register("pay", "payments.transfer", target="account", spend="amount")
gate.validate()


@dataclass
class Context:
    user: str


def pay(account: str, amount: float, runtime: ToolRuntime[Context]) -> str:
    """Send money to an account."""
    with engine.begin() as connection:
        row = {"payer": runtime.context.user, "account": account, "amount": amount}
        connection.execute(payments.insert(), row)
    return "Paid."


class StandInModel(BaseChatModel):
    """A model that needs no network, and understands only messages like "pay 30 to landlord"."""

    @property
    def _llm_type(self) -> str:
        return "stand-in"

    def bind_tools(self, *_: Any, **__: Any) -> "StandInModel":
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        match messages[-1].type, messages[-1].text.split():
            case "human", ["pay", amount, "to", account]:
                arguments = {"account": account, "amount": amount}
                reply = AIMessage("", tool_calls=[{"name": "pay", "args": arguments, "id": "1"}])
            case _:
                reply = AIMessage(messages[-1].text)
        return ChatResult(generations=[ChatGeneration(message=reply)])


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
    async with AsyncPostgresSaver.from_conn_string(DATABASE_URL) as checkpointer:
        agent = create_agent(
            os.environ.get("MODEL") or StandInModel(),
            [pay],
            middleware=[GateMiddleware(gate, actor=lambda runtime: runtime.context.user)],
            context_schema=Context,
            checkpointer=checkpointer,
        )
        with gate:
            yield {"agent": agent}


app = FastAPI(lifespan=lifespan)


def signed_in(x_user: Annotated[str, Header()]) -> str:
    """Return who makes the request. A real service checks a session or a token here."""
    return x_user


User = Annotated[str, Depends(signed_in)]


def reviewing(user: User) -> str:
    if user not in REVIEWERS:
        raise HTTPException(403, "Only a reviewer may do this.")
    return user


Reviewer = Annotated[str, Depends(reviewing)]


def thread_of(user: str, run: str) -> dict[str, Any]:
    """Return the config of a run. The user is part of its thread, so nobody else can resume it."""
    return {"configurable": {"thread_id": f"{run}/{user}"}}


async def advance(request: Request, user: str, run: str, given: object) -> dict[str, Any]:
    """Run the agent until it has finished or waits for a person."""
    result = await request.state.agent.ainvoke(given, thread_of(user, run), context=Context(user))
    waiting = [pause.value["proposal"] for pause in result.get("__interrupt__", [])]
    return {"run": run, "waiting": waiting, "reply": result["messages"][-1].text}


@app.post("/runs")
async def start(
    request: Request, user: User, message: Annotated[str, Body(embed=True)]
) -> dict[str, Any]:
    return await advance(request, user, uuid4().hex, {"messages": [("user", message)]})


@app.post("/runs/{run}/resume")
async def resume(request: Request, user: User, run: str) -> dict[str, Any]:
    """Go on with a paused run. Its call runs only if the gate holds an approval of it."""
    state = await request.state.agent.aget_state(thread_of(user, run))
    if not state.interrupts:
        raise HTTPException(409, "You have no paused run with this id.")
    answers = {pause.id: True for pause in state.interrupts}
    return await advance(request, user, run, Command(resume=answers))


@app.get("/proposals")
async def pending(_: Reviewer) -> Any:
    return to_dict(await gate.apending())


@app.post("/proposals/{proposal}", status_code=204)
async def decide(
    reviewer: Reviewer,
    proposal: str,
    approve: Annotated[bool, Body()],
    shown: Annotated[str, Body(description="The hash of the proposal that the reviewer saw.")],
) -> None:
    try:
        if approve:
            await gate.aapprove(proposal, by=reviewer, shown=shown)
        else:
            await gate.areject(proposal, by=reviewer)
    except UnknownIdError:
        raise HTTPException(404, "There is no such proposal.") from None
    except ProposalError as error:
        raise HTTPException(409, str(error)) from None


if __name__ == "__main__":  # This is run once, to make the tables. The gate makes its own.
    metadata.create_all(engine)
    with PostgresSaver.from_conn_string(DATABASE_URL) as saver:
        saver.setup()
