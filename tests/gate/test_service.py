"""A gate that many users and replicas share: actors, durable budgets, async use and its store."""

import asyncio
import os
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from ambit_core import Ambit, AmbitError, ProposalError, StoreError, UnknownIdError
from ambit_core._base.locations import EMBEDDED_HOST
from ambit_core._base.signing import Keyring
from ambit_core.control.call_approvals import ExactCall, resolve_approval
from ambit_core.control.proposals import ProposalService
from ambit_core.policy.model import ActionRequest
from ambit_core.store.database import Database
from ambit_gate import Blocked, Budget, Gate, Grant, Policy
from tests.support import configure, ids, npx, write

ACTION, KEY = "payments.transfer", b"k" * 32
FREE = Grant(ACTION, "autonomous")
RENT = "wire", {"amount": 30}


@pytest.fixture
def url(tmp_path):
    """An empty database, which is on PostgreSQL if the tests were asked to use it."""
    return os.environ.get("AMBIT_DB") or f"sqlite:///{tmp_path}/service.db"


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def engine_for(url, stack):
    def make(**options):
        stack.callback((engine := sa.create_engine(url, **options)).dispose)
        return engine

    return make


@pytest.fixture
def gate_for(stack):
    def make(*rules, **options):
        grants, budgets = ([r for r in rules if type(r) is kind] for kind in (Grant, Budget))
        gate = stack.enter_context(Gate(Policy(grants, budgets), key=KEY, **options))
        gate.register("wire", ACTION, spend="amount")
        return gate

    return make


def admits(gate, amount=30, **caller):
    with suppress(Blocked):
        return bool(gate.require("wire", {"amount": amount}, **caller))
    return False


def sql(engine, statement):
    with engine.begin() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


def test_approvals_rejections_and_drafts_are_each_users_own(gate_for):
    gate = gate_for()
    asked = {user: gate.challenge(*RENT, actor=user).proposal for user in ("a", "b", "c", None)}
    assert ids(gate.pending()) == list(asked.values())
    assert [(each.id, each.actor) for each in gate.pending(actor="b")] == [(asked["b"], "b")]
    gate.approve(asked["a"], by="reviewer")
    gate.reject(asked["b"], why="Not yours.")
    verdicts = [gate.challenge(*RENT, actor=user).verdict for user in (*asked, "the program")]
    assert verdicts == ["yes", "no", "ask", "ask", "ask"]
    assert ids(gate.pending())[:2] == [asked["c"], asked[None]]
    assert [admits(gate, actor=user) for user in ("c", None, "a", "a")] == [
        False,
        False,
        True,
        False,
    ]
    with pytest.raises(Blocked, match=asked["c"]):
        gate.require(*RENT, actor="c")
    with pytest.raises(UnknownIdError) as unknown:
        gate.proposal(asked["c"][:-1])
    assert unknown.value.candidates == ()


def test_an_approval_whose_actor_is_edited_is_void(gate_for, engine_for):
    gate = gate_for(db=(engine := engine_for()))
    mine, theirs = (gate.challenge(*RENT, actor=user).proposal for user in "ab")
    gate.approve(mine, by="reviewer")
    topic = f"(SELECT topic FROM ambit_proposals WHERE id = '{theirs}')"
    sql(engine, f"UPDATE ambit_proposals SET topic = {topic} WHERE id = '{mine}'")
    assert not admits(gate, actor="b")
    assert mine in ids(gate.pending())


def test_a_draft_of_the_first_release_is_not_drafted_again(gate_for, url, stack):
    stack.callback((database := Database(url)).close)
    service, gate = ProposalService(database, Keyring([KEY]), EMBEDDED_HOST, ""), gate_for(db=url)
    unbound = ExactCall("the program", *RENT, [ActionRequest(ACTION)])
    old = resolve_approval(service, unbound, gate.check(*RENT), spending=False).proposal
    assert (gate.challenge(*RENT).proposal, ids(gate.pending())) == (old, [old])


def test_the_grants_of_both_the_program_and_the_user_hold(gate_for):
    limited = Grant(ACTION, "autonomous", actor="billing", up_to=50)
    gate = gate_for(limited, Grant(ACTION, "forbidden", actor="b"), actor="billing")
    assert [gate.check(*RENT, actor=user).verdict for user in "ab"] == ["yes", "no"]
    stopped = gate_for(FREE, Grant(ACTION, "forbidden", actor="billing"), actor="billing")
    assert stopped.check(*RENT, actor="a").verdict == "no"


@pytest.mark.parametrize("actor", ["", " ", "a\0", 7, object()])
def test_an_actor_that_is_no_name_is_an_error(gate_for, actor):
    with pytest.raises(AmbitError, match="An actor is a name"):
        gate_for().challenge(*RENT, actor=actor)
    with pytest.raises(AmbitError, match="An actor is a name"):
        gate_for().pending(actor=actor)


def test_a_gate_can_refuse_an_approver_who_is_the_actor(gate_for, url):
    strict, lax = gate_for(db=url, allow_self_approval=False), gate_for(db=url)
    draft = strict.challenge(*RENT, actor="tenant").proposal
    for by in ("tenant", " Tenant", ""):
        with pytest.raises(ProposalError, match="other than its actor"):
            strict.approve(draft, by=by)
    lax.approve(draft, by="tenant")
    assert (admits(strict, actor="tenant"), ids(strict.pending())) == (False, [draft])
    strict.approve(draft, by="reviewer")
    assert admits(strict, actor="tenant")


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Blocked as blocked:
        return blocked.decision


@pytest.mark.parametrize("bind", ["name", "self.name", "self", lambda bank: bank.name])
def test_an_approval_of_a_method_holds_for_one_object(gate_for, bind):
    gate = gate_for()

    class Bank:
        def __init__(self, name):
            self.name = name

        @gate.guard(ACTION, bind=bind)
        def pay(self, amount):
            return self.name

    gate.approve(draft := outcome(Bank("A").pay, 1).proposal, by="reviewer")
    assert "Bank" in gate.proposal(draft).steps[-1]
    assert (outcome(Bank("B").pay, 1).verdict, Bank("A").pay(1)) == ("ask", "A")


def test_a_method_whose_object_is_not_bound_warns_and_a_wrong_binding_refuses(gate_for):
    class Bank:
        def pay(self, amount):
            raise AssertionError("it ran")

    gate = gate_for(FREE)
    for method in (Bank.pay, Bank().pay):
        with pytest.warns(UserWarning, match=r"Bank.pay for one object.*bind=") as warned:
            gate.guard(ACTION)(method)
        assert warned[0].filename == __file__
    assert outcome(gate.guard(ACTION, bind="nmae")(Bank().pay), 1).verdict == "no"
    with pytest.raises(AmbitError, match="is for methods"):
        gate.guard(ACTION, bind="name")(lambda amount: amount)


def test_a_guarded_function_takes_its_actor_from_the_call_and_hides_no_argument(gate_for):
    gate = gate_for()
    pay = gate.guard(ACTION, actor="user.id")(lambda user, cls: "paid")
    gate.approve(outcome(pay, {"id": 7}, "first").proposal, by="reviewer")
    others = [({"id": 7}, "second"), ({"id": 8}, "first"), ({}, "first")]
    assert [outcome(pay, *each).verdict for each in others] == ["ask", "ask", "no"]
    assert (pay({"id": 7}, "first"), [each.actor for each in gate.pending()]) == (
        "paid",
        ["7", "8"],
    )


def test_an_approval_holds_for_one_value_of_cls(gate_for):
    gate = gate_for()

    class Bank:
        @classmethod
        @gate.guard(ACTION)
        def pay(cls):
            return "paid"

    first, second = (type(name, (Bank,), {}).pay for name in "AB")
    book = gate.guard(ACTION)(lambda cls: "paid")
    for mine, other in (first, second), (Bank.pay, first), (lambda: book(2), lambda: book(1)):
        gate.approve(outcome(mine).proposal, by="reviewer")
        assert (outcome(other).verdict, mine()) == ("ask", "paid")


def test_a_guarded_async_generator_is_judged_off_the_loop_and_is_otherwise_itself(gate_for):
    gate, seen = gate_for(FREE, Budget(ACTION, 3)), []

    def spend(arguments):
        assert threading.current_thread() is not threading.main_thread()
        return 1

    @gate.guard(ACTION, spend=spend)
    async def stream():
        try:
            yield (yield "first")
        except KeyError:
            seen.append("caught")
        finally:
            seen.append("closed")

    async def use():
        items = stream()
        assert (await anext(items), await items.asend("sent")) == ("first", "sent")
        await items.aclose()
        async with asynccontextmanager(stream)():
            raise KeyError
        assert [each async for each in stream()] == ["first", None]
        with pytest.raises(Blocked, match="over the budget"):
            await anext(stream())

    asyncio.run(use())
    assert seen == ["closed", "caught", "closed", "closed"]


def test_where_warnings_are_errors_a_void_forbid_stops_every_call(gate_for):
    gate = gate_for(FREE, Grant("billing.wire", "forbidden"))
    with warnings.catch_warnings(action="error"):
        for _ in range(2):
            with pytest.raises(UserWarning, match="covers nothing"):
                gate.require(*RENT)


def test_an_empty_db_warns_that_nothing_is_kept(gate_for):
    with pytest.warns(UserWarning, match="in memory") as warned:
        gate_for(db="")
    assert warned[0].filename == __file__


def test_a_write_does_not_wait_for_ever_behind_other_threads(url, stack, monkeypatch):
    stack.callback((database := Database(url)).close)
    monkeypatch.setattr("ambit_core.store.database.LOCK_WAIT_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as pool, database.writing(), pytest.raises(StoreError, match="busy"):
        pool.submit(database.writing().__enter__).result(30)


def test_on_ask_hears_of_each_proposal_once_and_cannot_change_a_verdict(gate_for, url, caplog):
    def on_ask(proposal):
        heard.append(second.proposal(proposal.id).actor)
        raise OSError("the pager is off")

    heard, first, second = [], gate_for(db=url, on_ask=on_ask), gate_for(db=url, on_ask=on_ask)
    for gate in (first, second):
        gate.check(*RENT, actor="c")
        assert [gate.challenge(*RENT, actor=user).verdict for user in "aba"] == ["ask"] * 3
    assert (heard, "the pager is off" in caplog.text) == (["a", "b"], True)


def test_an_async_on_ask_runs_on_the_callers_loop_and_may_use_the_gate(gate_for):
    async def on_ask(proposal):
        loops.append(asyncio.get_running_loop())
        await gate.aapprove(proposal.id, by="reviewer")

    async def ask_all():
        await asyncio.gather(*(gate.achallenge(*RENT, actor=str(n)) for n in range(45)))
        assert loops == [asyncio.get_running_loop()] * 45
        gate.challenge(*RENT, actor="from the loop's own thread")

    loops, gate = [], gate_for(on_ask=on_ask)
    asyncio.run(asyncio.wait_for(ask_all(), 60))
    assert (len(loops), gate.pending()) == (46, [])


def test_the_loop_goes_on_while_the_store_is_locked(gate_for, url, stack):
    gate = gate_for(Budget(ACTION, 100), db=url)
    first, second = (gate.challenge(*RENT, actor=user).proposal for user in "ab")
    stack.callback((other := Database(url)).close)

    @gate.guard(ACTION, spend="amount")
    async def pay(amount):
        raise AssertionError("it ran")

    async def use():
        with other.writing():  # Only this loop can let go of the lock.
            calls = gate.achallenge(*RENT), gate.arequire(*RENT), pay(1)
            decisions = gate.aapprove(first, by="reviewer"), gate.areject(second)
            waiting = [asyncio.ensure_future(each) for each in (*calls, *decisions)]
            await asyncio.sleep(0.1)
            assert not any(each.done() for each in waiting)
            reads = gate.acheck(*RENT), gate.apending(), gate.aproposal(first)
            waiting += map(asyncio.ensure_future, reads)
            await asyncio.sleep(0.05)
        return await asyncio.gather(*waiting, return_exceptions=True)

    found = [type(each).__name__ for each in asyncio.run(use())]
    assert (
        " ".join(found) == "Decision Blocked Blocked NoneType NoneType Decision list ProposalView"
    )
    assert asyncio.run(gate.arequire(*RENT, actor="a")).proposal == first


def begins_by_itself(engine):
    if engine.name == "sqlite":  # This is the recipe in SQLAlchemy's manual.
        sa.event.listen(engine, "connect", lambda raw, _: setattr(raw, "isolation_level", None))
        sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


@pytest.mark.parametrize("level", [None, "AUTOCOMMIT", "SERIALIZABLE"])
def test_racing_replicas_spend_one_budget_exactly(gate_for, engine_for, url, level):
    def database():
        engine = level and engine_for(isolation_level=level)
        return begins_by_itself(engine) if level == "SERIALIZABLE" else engine or url

    replicas = [gate_for(FREE, Budget(ACTION, 3), db=database()) for _ in range(4)]
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda n: admits(replicas[n % 4], 0.1), range(48))) == 30
    assert gate_for(FREE, Budget(ACTION, 3), db=url).check("wire", {"amount": 0.01}).verdict == "no"
    assert admits(gate_for(FREE, Budget(f"act:{ACTION}", 4), db=url), 1)


def test_an_approval_that_loses_the_race_for_a_budget_is_not_spent(gate_for, url, monkeypatch):
    replicas = [gate_for(Budget(ACTION, 50), db=url) for _ in range(2)]
    drafts = [replicas[0].challenge(*RENT, actor=user).proposal for user in "ab"]
    for draft in drafts:
        replicas[0].approve(draft, by="reviewer")
    both_have_read, writing = threading.Barrier(2), Database.writing
    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(Database, "writing", lambda db: (both_have_read.wait(30), writing(db))[1])
        assert sum(pool.map(lambda gate, user: admits(gate, actor=user), replicas, "ab")) == 1
    assert sorted(replicas[0].proposal(each).state for each in drafts) == ["applied", "approved"]
    assert replicas[0].audit("let through").total == 1


@pytest.mark.parametrize("is_durable", [False, True])
def test_budgets_start_afresh_with_each_period(gate_for, url, monkeypatch, is_durable):
    def spends(hours, *amounts):
        now = datetime(2027, 1, 29, 23, tzinfo=UTC) + timedelta(hours=hours)
        monkeypatch.setattr(time, "time", now.timestamp)
        return [admits(gate, amount) for amount in amounts]

    periods = {"day": 10, "month": 25, timedelta(hours=3): 15}
    budgets = (Budget(ACTION, limit, period=period) for period, limit in periods.items())
    gate = gate_for(FREE, *budgets, db=url if is_durable else None)
    assert spends(0, 4, 6, 1) == [True, True, False]
    assert spends(1, 6, 5) == [False, True]  # The day is new, and the window is not.
    assert spends(3.5, 6, 5) == [False, True]
    assert spends(25, 6, 5) == [False, True]  # The month is used up.
    assert spends(49, 10) == [True]


@pytest.mark.parametrize("is_durable", [False, True])
def test_a_call_that_raises_and_a_tiny_spend_are_both_counted(gate_for, url, is_durable):
    gate = gate_for(FREE, Budget(ACTION, 5.000002), db=url if is_durable else None)
    with pytest.raises(ZeroDivisionError):
        gate.guard(ACTION, spend="amount")(lambda amount: amount / 0)(5)
    assert [admits(gate, 1e-9) for _ in range(3)] == [True, True, False]


THEIRS = ("audit", "runs", "proposals", "alembic_version")


@pytest.mark.parametrize("given", ["engine", "object", "text"])
def test_the_store_lives_beside_the_callers_tables(gate_for, engine_for, url, home, given):
    engine = engine_for()
    for table in THEIRS[:2]:
        sql(engine, f"CREATE TABLE {table} (mine TEXT)")
        sql(engine, f"INSERT INTO {table} VALUES ('kept')")
    db, pool = {"engine": engine, "object": engine.url, "text": url}[given], engine.pool
    with gate_for(Budget(ACTION, 50), db=db) as gate:
        gate.approve(gate.challenge(*RENT).proposal, by="reviewer")
        assert admits(gate)
    for table in THEIRS[2:]:
        sql(engine, f"CREATE TABLE {table} (id TEXT)")
    sql(engine, "CREATE INDEX ix_proposals_id ON proposals (id)")
    configure(home, pw=npx("@playwright/mcp"))
    with Ambit.open(db=db) as ambit:
        ambit.grant("git.push", "forbidden")
        assert (ids(ambit.setup().servers), ambit.verify_audit().ok) == (["mcp:playwright"], True)
    names = sa.inspect(engine).get_table_names()
    assert {name for name in names if not name.startswith("ambit_")} == {*THEIRS}
    assert [sql(engine, f"SELECT * FROM {table}") for table in THEIRS] == [[("kept",)]] * 2 + [
        []
    ] * 2
    assert (engine.pool, pool.checkedout()) == (pool, 0)
    if engine.name == "sqlite":
        assert sql(engine, "PRAGMA journal_mode") == [("delete",)]
        assert sql(engine, "PRAGMA busy_timeout") == [(5000,)]


def test_a_store_beside_other_tables_is_migrated_and_copied(engine_for, tmp_path):
    engine = engine_for()
    sql(engine, "CREATE TABLE spends (mine TEXT)")
    with Ambit.open(db=engine) as ambit:
        ambit.grant("git.push", "forbidden")
        ambit.export_store(tmp_path / "copy.db")
    sql(engine, "DROP INDEX ambit_ix_spends_host_subject_scope_at")
    sql(engine, "UPDATE ambit_version SET version_num = '0012'")
    with Ambit.open(db=engine) as ambit:
        ambit.import_store(tmp_path / "copy.db", replace=True)
        ambit.grant("deploy", "forbidden")
        assert ambit.can("git.push").verdict == "no"
    assert [len(sa.inspect(engine).get_indexes(each)) for each in ("spends", "ambit_spends")] == [
        0,
        2,
    ]


def test_an_engine_opens_a_store_that_a_url_made(engine_for, url):
    with Ambit.open(db=url) as ambit:
        ambit.grant("git.push", "forbidden")
    with Ambit.open(db=(engine := engine_for())) as ambit:
        assert ambit.audit().total == len(sql(engine, "SELECT * FROM audit")) == 1


def test_an_engine_in_memory_keeps_its_rows_after_the_gate_closes(gate_for, stack):
    engine = sa.create_engine("sqlite://", poolclass=sa.StaticPool)
    stack.callback(engine.dispose)
    for expected in (True, False):
        with gate_for(FREE, Budget(ACTION, 50), db=engine) as gate:
            assert admits(gate) == expected


def test_an_engine_that_maps_schemas_has_the_store_in_its_default_one(gate_for, engine_for):
    engine = engine_for(execution_options={"schema_translate_map": {None: "tenant"}})
    assert [admits(gate_for(FREE, Budget(ACTION, 50), db=engine)) for _ in "12"] == [True, False]


def test_a_database_that_cannot_be_used_is_a_clear_error(engine_for):
    with pytest.raises(StoreError, match="async engine or driver"):
        Gate(key=KEY, db=sa.make_url("postgresql+asyncpg://db.example/shop"))
    with engine_for().connect() as connection, pytest.raises(StoreError, match="not a Connection"):
        Gate(key=KEY, db=connection)


def test_a_service_lists_and_verifies_its_trail(gate_for, engine_for, url, run, monkeypatch, home):
    gate = gate_for(db=(engine := engine_for()))
    gate.approve(gate.challenge(*RENT, actor="tenant").proposal, by="reviewer")
    gate.require(*RENT, actor="tenant")
    trail = [(each.kind, each.actor) for each in gate.audit().records]
    assert trail == [("run", "tenant"), ("approval", "reviewer"), ("proposal", "tenant")]
    assert (gate.verify_audit().ok, gate.audit("reviewer").total) == (True, 1)

    monkeypatch.setenv("AMBIT_DB", url)
    verify = "audit", "--verify", "--gate-key", str(write(home / "key", f"\ufeff{KEY.hex()}\r\n"))
    assert run("audit").output.startswith("3 records")
    assert run("audit", "--verify", code=1).output.startswith("Not verified: 3 records")
    assert "whole: 3 records" in run(*verify).output
    sql(engine, "UPDATE ambit_audit SET actor = 'another' WHERE position = 2")
    assert "Record 2 was edited" in run(*verify, code=1).output
    assert not gate.verify_audit().ok
    write(home / "key", "not hex")
    assert "in hex" in run(*verify, code=2).output
