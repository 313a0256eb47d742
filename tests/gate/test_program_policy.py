"""No mistake in a program's policy or registrations lets a call through without a word."""

import copy
import enum
import pickle
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace
from uuid import UUID

import pytest

from ambit_core import AmbitError
from ambit_gate import Budget, Gate, Grant, Policy

ACTION = "payments.transfer"


def gate_with(*rules, action=ACTION, defaults=(), **options):
    grants, budgets = (
        (r for r in rules if type(r) is Grant),
        [r for r in rules if type(r) is Budget],
    )
    gate = Gate(Policy(grants, budgets, dict(defaults)))
    usual = {"target": "to", "spend": "amount", "default": "autonomous"}
    gate.register("wire_funds", action, **(usual | options))
    return gate


def verdict(gate, amount=5, to="shop", **caller):
    return gate.check("wire_funds", {"amount": amount, "to": to}, **caller).verdict


@pytest.mark.parametrize("pattern", ["payments.*", "act:payments.*", "*.transfer", "*"])
def test_a_pattern_covers_the_actions_that_it_matches(pattern):
    rules = Grant(pattern, "forbidden"), Grant(pattern, "confirm"), Budget(pattern, 4)
    assert [verdict(gate_with(rule)) for rule in rules] == ["no", "ask", "no"]
    assert verdict(gate_with(defaults={pattern: "forbidden"})) == "no"
    assert verdict(gate_with(Grant(pattern, "autonomous"), default=None)) == "yes"


def test_a_pattern_yields_to_an_action_and_lifts_nothing_that_needs_naming():
    assert verdict(gate_with(Grant("payments.*", "confirm"), Grant(ACTION, "autonomous"))) == "yes"
    for mode in ("autonomous", "confirm"):
        gate = gate_with(Grant("*", mode), action="payments.refund")
        assert (verdict(gate), gate.check("unknown").verdict) == ("no", "ask")
    assert gate_with(Grant("*", "forbidden")).check("unknown").verdict == "no"


@pytest.mark.parametrize(("mode", "expected"), [("forbidden", "no"), ("confirm", "ask")])
def test_a_pattern_covers_the_files_of_a_shell_line(mode, expected):
    gate = Gate(Policy([Grant("fs.*", mode, "vault")]))
    gate.register_shell("sh")
    lines = "echo x > vault/a", "cat vault/a", "cat src/a"
    assert [gate.check("sh", {"command": each}).verdict for each in lines] == [expected] * 2 + [
        "yes"
    ]


@pytest.mark.parametrize(
    "subject",
    ["payments.tranfser", "payment.transfer", "Payments_Transfer", "paymnets.*", "wire_funds"],
)
def test_a_misspelt_restriction_holds_and_is_reported(subject):
    gates = {
        gate_with(Grant(subject, "forbidden")): "no",
        gate_with(Grant(subject, "confirm", "shop"), Grant(ACTION, "autonomous")): "ask",
        gate_with(Budget(subject, 4)): "no",
        gate_with(defaults={subject: "forbidden"}): "no",
    }
    for gate, expected in gates.items():
        with pytest.warns(UserWarning, match=f"taken to mean {ACTION}") as warned:
            assert verdict(gate) == verdict(gate) == expected
        assert [each.filename for each in warned] == [__file__]
        with pytest.raises(AmbitError, match="names no registered action"):
            gate.validate()
    assert verdict(gate_with(Grant(subject, "autonomous"), default=None)) == "ask"


@pytest.mark.parametrize(
    ("subject", "action"), [("payments.refund", "payment.refund"), ("git", "git.commit")]
)
def test_a_forbid_holds_for_a_misspelt_registration_and_for_an_actions_first_word(subject, action):
    with pytest.warns(UserWarning, match="taken to mean"):
        assert verdict(gate_with(Grant(subject, "forbidden"), action=action)) == "no"


def test_a_rule_that_covers_or_counts_nothing_is_reported_until_its_tool_is_registered():
    gate = gate_with(Grant("orders.cancel", "forbidden"), Grant("git.push", "forbidden"))
    with pytest.warns(UserWarning, match=r"orders.cancel covers nothing"):
        assert verdict(gate) == "yes"
    gate.register("cancel", "orders.cancel")
    gate.validate()
    with pytest.raises(AmbitError, match="counts nothing of wire_funds"):
        gate_with(Budget("payments", 4), spend=None).validate()


def test_an_action_that_the_policy_declares_is_not_taken_for_another():
    gate = Gate(Policy([Grant("users.list", "forbidden")], owners={"users.list": "users"}))
    gate.register("wire_funds", "user.list", default="autonomous")
    assert verdict(gate) == "yes"


def test_a_grant_covers_spends_up_to_its_amount():
    small, large = (Grant(ACTION, "autonomous", up_to=each) for each in (Decimal(50), 500))
    for others in ([], [Grant("payments", "autonomous")]):
        gate = gate_with(small, large._replace(actor="chief"), *others)
        assert [verdict(gate, each) for each in (0, 50, 50.01)] == ["yes", "yes", "ask"]
        assert [verdict(gate, each, actor="chief") for each in (500, 501)] == ["yes", "ask"]
    assert "limit of 50.00" in gate.check("wire_funds", {"amount": 51}).reason
    assert verdict(gate_with(small, spend=None)) == "ask"
    assert verdict(gate_with(small._replace(scope="savings")), 99) == "yes"
    refunds = gate_with(Grant("payments.refund", "confirm", up_to=50), action="payments.refund")
    assert [verdict(refunds, each) for each in (50, 51)] == ["ask", "no"]


@pytest.mark.parametrize("zone", [UTC, None])
def test_a_time_may_be_a_datetime(zone):
    for minutes, expected in ((1, "no"), (-1, "yes")):
        time = datetime.now(zone) + timedelta(minutes=minutes)
        assert verdict(gate_with(Grant(ACTION, "forbidden", expires=time))) == expected
        assert verdict(gate_with(Budget(ACTION, 9, spent=9, resets=time))) == expected


@pytest.mark.parametrize(
    "rule",
    [
        Grant(ACTION, "forbidden", up_to=5),
        Grant(ACTION, "forbidden", expires=float("nan")),
        Grant(ACTION, "forbidden", expires=timedelta(hours=1)),
        Grant(ACTION, "forbidden", scope=42),
        Grant(ACTION, "forbidden", actor=42),
        Grant([ACTION], "forbidden"),
        Grant(ACTION, "autonomous", scope=""),
        Grant(ACTION, "autonomous", up_to="50"),
        Budget(ACTION, float("nan")),
        Budget(ACTION, 5, period="daily"),
        Budget(ACTION, 5, period=timedelta(0)),
        Budget(ACTION, 5, period="day", spent=1),
    ],
)
def test_a_rule_that_cannot_be_understood_is_an_error_at_once(rule):
    with pytest.raises(AmbitError):
        gate_with(rule)


def test_a_budget_among_the_grants_is_an_error():
    with pytest.raises(AmbitError, match="where it takes a Grant"):
        Gate(Policy([Budget(ACTION, 5)]))


def test_policies_share_no_dict():
    first = Policy()
    first.defaults[ACTION] = first.owners[ACTION] = "autonomous"
    assert (Policy().defaults, Policy().owners) == ({}, {})
    assert pickle.loads(pickle.dumps(first)) == copy.deepcopy(first) == first


def test_a_tools_own_default_can_be_stricter_than_ambits():
    assert verdict(gate_with(action="fs.write", default="forbidden")) == "no"
    own = {"fs.write": "autonomous"}
    assert verdict(gate_with(action="fs.write", default="forbidden", defaults=own)) == "yes"


def test_a_budget_on_a_folder_counts_what_is_in_it():
    gate = gate_with(Budget("fs.write", 4, "out"), action="fs.write")
    assert [verdict(gate, to=each) for each in ("out/a", "src/a")] == ["no", "yes"]


class Account(str, enum.Enum):  # noqa: UP042 - Unlike a StrEnum, this prints as its name.
    OFFSHORE = "offshore"


@pytest.mark.parametrize(("scope", "to"), [("offshore", Account.OFFSHORE), ("0000*", UUID(int=1))])
def test_a_target_is_judged_by_its_value(scope, to):
    assert verdict(gate_with(Grant(ACTION, "forbidden", scope)), to=to) == "no"


@pytest.mark.parametrize(
    "readers",
    [
        {"target": "order.payees.0", "spend": "order.total"},
        {"target": lambda call: call["order"].payees[0], "spend": lambda call: call["order"].total},
    ],
)
def test_a_target_and_a_spend_may_lie_inside_an_argument(readers):
    gate = gate_with(Grant(ACTION, "forbidden", "offshore"), Budget(ACTION, 9), **readers)
    orders = [("shop", 9), ("shop", 10), ("offshore", 1)]
    calls = [{"order": SimpleNamespace(payees=[to], total=total)} for to, total in orders]
    assert [gate.check("wire_funds", each).verdict for each in (*calls, {})] == ["yes"] + ["no"] * 3


def test_an_argument_that_is_named_like_the_path_hides_nothing():
    gate = gate_with(Grant(ACTION, "forbidden", "offshore"), target="order.to", spend=None)
    calls = {"order.to": "shop"}, {"order.to": "shop", "order": {"to": "offshore"}}
    assert [gate.check("wire_funds", each).verdict for each in calls] == ["yes", "no"]


async def later(arguments):
    return 1


@pytest.mark.parametrize("reader", ["", "order.", 0, ["to"], lambda: 1, later])
@pytest.mark.parametrize("option", ["target", "spend"])
def test_a_reader_that_cannot_work_is_an_error_at_once(option, reader):
    with pytest.raises(AmbitError, match=f"`{option}` takes a name"):
        gate_with(**{option: reader})
