"""The same promises in each framework's real agent loop.

Each `*_loop.py` drives one framework, and is imported only when its tests run. `start` and `resume`
return what waits for a person. `resume` always tells the framework "approved".
"""

import importlib
import threading

import pytest

from ambit_gate import Gate, Grant, Policy
from tests.frameworks.bank import ACTION, Bank

pytestmark = pytest.mark.e2e

RENT = {"account": "landlord", "amount": 60}
LOOPS = [
    *("langchain-sync", "openai_agents-sync", "pydantic_ai-sync"),
    *("langchain-async", "openai_agents-async", "pydantic_ai-async", "claude_agent-async"),
]


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def other_loop(loop, tmp_path):
    """A second run in the same framework, with a bank of its own."""
    (tmp_path / "other").mkdir()
    return type(loop)(Bank(), tmp_path / "other", sync=getattr(loop, "sync", False))


@pytest.fixture(params=LOOPS)
def loop(request, bank, tmp_path):
    name, style = request.param.split("-")
    module = importlib.import_module(f"tests.frameworks.{name}_loop")
    return module.Loop(bank, tmp_path, sync=style == "sync")


@pytest.fixture
def gate(loop, gate_for):
    return gate_for(tool=loop.tool)


def test_an_allowed_call_runs_and_is_counted_once(loop, gate, bank):
    assert loop.start(gate, {"account": "savings", "amount": 40}) == []
    assert (bank.sent, loop.told()) == ([("savings", 40)], ["sent"])
    left = [gate.check(loop.tool, {"account": "savings", "amount": n}).verdict for n in (60, 61)]
    assert left == ["yes", "no"]


def test_a_denied_call_tells_the_model_why(loop, gate, bank):
    call = {"account": "offshore", "amount": 1}
    assert loop.start(gate, call) == []
    assert bank.sent == []
    assert gate.check(loop.tool, call).reason in loop.told()[0]


def test_an_approved_call_runs_once(loop, gate, bank):
    call = RENT | {"amount": 10}
    [request] = loop.start(gate, call)
    assert (request["tool"], request["arguments"]) == (loop.tool, call)
    assert (gate.proposal(request["proposal"]).state, bank.sent) == ("draft", [])

    gate.approve(request["proposal"], by="tester")
    assert loop.resume(gate) == []
    assert (bank.sent, loop.told()) == ([("landlord", 10)], ["sent"])
    assert gate.proposal(request["proposal"]).state == "applied"

    [again] = loop.start(gate, call)
    assert again["proposal"] != request["proposal"]
    assert len(bank.sent) == 1


@pytest.mark.parametrize("actors", [(None, None), ("tenant", "lodger")], ids=["runs", "actors"])
def test_one_run_cannot_spend_the_approval_of_another(loop, other_loop, gate, bank, actors):
    loop.actor, other_loop.actor = actors
    [mine], [theirs] = loop.start(gate, RENT), other_loop.start(gate, RENT)
    assert [(each.id, each.actor) for each in gate.pending()] == [
        (mine["proposal"], actors[0] or "the program"),
        (theirs["proposal"], actors[1] or "the program"),
    ]
    gate.approve(mine["proposal"], by="tester")
    assert other_loop.resume(gate) == loop.resume(gate) == []
    assert (bank.sent, other_loop.bank.sent) == ([("landlord", 60)], [])


def test_a_forbid_for_one_user_holds_in_their_run(loop, bank, gate_for):
    loop.actor = "lodger"
    gate = gate_for(Policy([Grant(ACTION, "forbidden", actor="lodger")]), loop.tool)
    assert (loop.start(gate, RENT), bank.sent) == ([], [])


def test_a_rejected_call_does_not_run(loop, gate, bank):
    [request] = loop.start(gate, RENT)
    gate.reject(request["proposal"])
    assert loop.resume(gate) == []
    assert bank.sent == []
    assert "did not run" in loop.told()[0]


def test_the_frameworks_own_approval_is_not_enough(loop, gate, bank):
    [request] = loop.start(gate, RENT)
    assert loop.resume(gate) == []
    assert (gate.proposal(request["proposal"]).state, bank.sent) == ("draft", [])
    assert "needs a person's approval" in loop.told()[0]


def test_an_approval_does_not_cover_changed_arguments(loop, gate, bank):
    [request] = loop.start(gate, RENT)
    gate.approve(request["proposal"], by="tester")
    assert loop.resume(gate, account="stranger", amount=1) == []
    assert bank.sent == []
    assert "needs a person's approval" in loop.told()[0]


def test_an_approval_does_not_outlast_a_tighter_policy(loop, bank, tmp_path, gate_for):
    storage = {"key": b"k" * 32, "db": tmp_path / "gate.db"}
    gate = gate_for(tool=loop.tool, **storage)
    [request] = loop.start(gate, RENT)
    gate.approve(request["proposal"], by="tester")
    tighter = gate_for(Policy(grants=[Grant(ACTION, "forbidden")]), loop.tool, **storage)
    assert loop.resume(tighter) == []
    assert bank.sent == []
    assert tighter.check(loop.tool, RENT).reason in loop.told()[0]


def test_an_allowed_call_beside_a_paused_one_runs_once(loop, gate, bank):
    [request] = loop.start(gate, {"account": "savings", "amount": 40}, RENT)
    assert bank.sent == [("savings", 40)]
    gate.approve(request["proposal"], by="tester")
    assert loop.resume(gate) == []
    assert bank.sent == [("savings", 40), ("landlord", 60)]


@pytest.mark.parametrize("loop", LOOPS[:3], indirect=True)
def test_an_omitted_argument_is_judged_by_its_default(loop, gate, bank):
    assert loop.start(gate, {"amount": 5}) == []
    assert bank.sent == [("savings", 5)]


def test_a_gate_that_fails_stops_the_call(loop, bank, caplog, gate_for):
    class Broken(Gate):
        def check(self, tool, arguments=None):
            raise OSError("the database is away")

        challenge = require = check

    assert loop.start(gate_for(tool=loop.tool, kind=Broken), RENT) == []
    assert bank.sent == []
    assert "could not judge" in loop.told()[0]
    assert "the database is away" in caplog.text


@pytest.mark.parametrize("loop", LOOPS[3:], indirect=True)
def test_the_gate_never_waits_on_the_event_loop(loop, gate_for):
    threads = []

    class Watched(Gate):
        def challenge(self, *call):
            threads.append(threading.current_thread())
            return super().challenge(*call)

        def require(self, *call):
            threads.append(threading.current_thread())
            return super().require(*call)

    gate = gate_for(tool=loop.tool, kind=Watched)
    loop.start(gate, RENT)
    loop.resume(gate)
    assert len(threads) >= 2
    assert threading.current_thread() not in threads
