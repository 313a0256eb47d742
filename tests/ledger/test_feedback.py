import shutil

from ambit_core import Ambit
from ambit_core._base.activity import AgentRun
from tests.ledger.rows import ago, call, put
from tests.support import configure, npx, stdio_server


def conversations(number, runtime="claude-code"):
    return [AgentRun(runtime, f"c{n}", "", ago(hours=2), ago(hours=1)) for n in range(number)]


def test_a_program_that_is_missing_again_and_again_raises_its_step(home, ambit):
    configure(home)
    assert ambit.next().steps[0].id != "combo:containers"
    lacks = {"outcome": "failed", "failure": "missing", "missing": "tool:docker"}
    put(ambit, *(call("shell.run", conversation=f"c{n % 3}", **lacks) for n in range(9)))
    put(ambit, call("shell.run", conversation="old", at=ago(days=40), **lacks))
    first = ambit.next()
    assert (first.steps[0].id, first.steps[0].blocked) == ("combo:containers", 3)
    assert "cost you" not in first.basis
    assert "docker" in ambit.briefing().text

    put(ambit, call("shell.run", conversation="c0", asked=True, waited_milliseconds=9000, **lacks))
    assert "cost you" in ambit.next().basis


def test_a_program_that_agents_run_in_this_project_is_evidence(home, project, ambit):
    configure(home)
    put(ambit, *(call(program="tool:kubectl", project=f"{project}-other") for _ in range(9)))
    put(ambit, *(call(program="tool:psql", project=project / "api") for _ in range(4)))
    first, second = ambit.next(2).steps
    assert first.id == "combo:data-access"
    assert first.evidence[0].text == "Agents ran psql here 4 times in the last month."
    assert not second.evidence


def test_a_failing_server_raises_its_repair_and_a_failing_test_does_not(home, ambit):
    configure(home, postgres={"command": "/no/such/program"})
    ambit.verify()
    [server] = ambit.setup().servers
    fails = {"tool": "query", "server": "postgres", "entry": server.id, "outcome": "failed"}
    put(ambit, *(call(conversation=f"c{n}", failure="other", **fails) for n in range(4)))
    assert {step.blocked for step in ambit.next(50).steps} == {0}
    put(ambit, *(call(conversation=f"c{n}", failure="infrastructure", **fails) for n in range(4)))
    [step] = ambit.next(1).steps
    assert ("postgres" in step.how, step.blocked) == (True, 4)


def test_weigh_gives_each_name_of_one_server_its_own_calls(home, ambit):
    configure(home, work=stdio_server(), personal=stdio_server())
    [entry] = {server.id for server in ambit.setup().servers}
    put(ambit, *conversations(5), call(tool="get", server="work", entry=entry))
    servers = ambit.weigh().runtimes[0].servers
    assert {each.name: each.calls for each in servers} == {"work": 1, "personal": 0}


def test_weigh_names_a_server_that_every_conversation_carries_and_none_calls(home, ambit, run):
    idle = stdio_server()
    idle["args"][0] = shutil.copy(idle["args"][0], home / "idle.py")
    configure(home, busy=stdio_server(), idle={**idle, "args": list(map(str, idle["args"]))})
    ids = {server.name: server.id for server in ambit.setup().servers}

    def weighed():
        return {s.name: (s.calls, s.unused) for s in ambit.weigh().runtimes[0].servers}

    assert weighed() == {"busy": (None, False), "idle": (None, False)}
    few, more = conversations(5)[:4], conversations(5)[4:]
    put(ambit, *few, call(tool="get", server="busy", entry=ids["busy"]))
    assert weighed() == {"busy": (1, False), "idle": (0, False)}
    put(ambit, *more, call(tool="get", server="idle", entry=ids["idle"], runtime="codex"))
    assert weighed() == {"busy": (1, False), "idle": (0, True)}
    said = run("weigh").output
    assert "None of 5 conversations" in said
    assert f"ambit toggle {ids['idle']} --off --to claude-code" in said


def test_setup_lists_what_was_used_and_is_on_no_node(home, ambit, run):
    configure(home, playwright=npx("@playwright/mcp"), zorb=npx("zorb"))
    put(
        ambit,
        call(tool="click", server="playwright", entry="mcp:playwright"),
        call(tool="roll", server="zorb", entry="mcp:zorb"),
        call(tool="roll", server="elsewhere", entry="mcp:of-another-project"),
        *(call(tool="search", server="claude_ai_Gmail") for _ in range(2)),
    )
    used = [(each.name, each.id, each.calls) for each in ambit.setup().used_off_the_map]
    assert used == [("claude_ai_Gmail", None, 2), ("zorb", "mcp:zorb", 1)]
    assert "claude_ai_Gmail  claude-code  2 calls  no config names it" in run("setup").output


def test_a_recent_successful_call_proves_only_a_server_that_cannot_be_probed(home, ambit):
    remote = {"type": "http", "url": "https://mcp.sentry.dev/mcp"}
    configure(home, sentry=remote, playwright=npx("@playwright/mcp"))
    sentry = {"tool": "find", "server": "sentry", "entry": "mcp:sentry"}

    def lifecycles():
        with Ambit.open() as fresh:
            return {s.name: s.lifecycle for s in fresh.setup().servers}, fresh.status().proven

    put(ambit, call(tool="click", server="playwright", entry="mcp:playwright"))
    put(ambit, call(**sentry, at=ago(days=8)), call(**sentry, outcome="failed"))
    put(ambit, call(**sentry, runtime="codex"))
    assert lifecycles() == ({"sentry": "configured", "playwright": "configured"}, 0)
    put(ambit, call(**sentry))
    states, proven = lifecycles()
    assert (states, proven > 0) == ({"sentry": "verified", "playwright": "configured"}, True)
