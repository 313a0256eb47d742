"""`ambit gate proxy` as a real process, between a scripted client and a server that mirrors it."""

import json
import os
import select
import signal
import sqlite3
import sys
from contextlib import closing, suppress

import anyio
import pytest
from mcp import Client, StdioServerParameters, types

from ambit_core.control.rules import refresh_snapshot
from ambit_gate import classify_mcp, classify_shell
from tests.forking import exit_code, start_python
from tests.support import configure, mirror_server, stdio_server, without_terminal, write

ELICITS = {"elicitation": {}}
STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
}
YES = {"action": "accept", "content": {"approve": True}}
NAMED = ("--runtime", "claude-desktop", "--name", "notes")


def call(tool, number=1, arguments=None, **params):
    params = {"name": tool, "arguments": arguments or {}, **params}
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}


def refusal(reply):
    assert reply["result"]["isError"] is True
    return reply["result"]["content"][0]["text"]


class Session:
    """The client's end of a proxy."""

    def __init__(self, words, seen, errors, prelude):
        self.seen = seen
        (theirs_in, self.input), (self.output, theirs_out) = os.pipe(), os.pipe()
        with open(errors, "wb") as file:
            code = f"{prelude}\nimport ambit_cli.__main__"
            streams = [theirs_in, theirs_out, file.fileno()]
            self.process = start_python(code, "gate", "proxy", *words, streams=streams)
        os.close(theirs_in)
        os.close(theirs_out)
        self.unread = b""

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n"
        with open(self.input, "wb", closefd=False) as stream:
            stream.write(line)

    def line(self):
        while b"\n" not in self.unread:
            assert select.select([self.output], [], [], 30)[0], "The proxy says nothing."
            if not (data := os.read(self.output, 2**20)):
                return b""
            self.unread += data
        line, _, self.unread = self.unread.partition(b"\n")
        return line + b"\n"

    def ask(self, message):
        self.send(message)
        return json.loads(self.line())

    def greet(self, capabilities, name="a client"):
        params = {"capabilities": capabilities, "clientInfo": {"name": name}}
        self.ask({"id": 0, "method": "initialize", "params": params})
        return self

    def calls(self):
        """The tools that the server was asked to run, up to now."""
        assert self.ask({"id": "flush", "method": "ping"})["id"] == "flush"
        messages = map(json.loads, self.seen.read_bytes().splitlines())
        return [each["params"]["name"] for each in messages if each.get("method") == "tools/call"]

    def end_input(self):
        os.close(self.input)
        self.input = None

    def close(self):
        for descriptor in filter(None, (self.input, self.output)):
            os.close(descriptor)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


@pytest.fixture
def start(ambit, home, tmp_path):
    """Start a proxy before the server `notes` of Claude Desktop, or before another entry."""
    seen, sessions = tmp_path / "seen", []
    configure(home, "claude-desktop", notes=mirror_server(seen))
    refresh_snapshot(".")  # This spares each proxy the reading of the store.

    def started(options=NAMED, entry=None, prelude=""):
        entry = entry or mirror_server(seen)
        words = [*options, "--", entry["command"], *entry["args"]]
        sessions.append(Session(words, seen, tmp_path / "errors", prelude))
        return sessions[-1]

    yield started
    for each in sessions:
        each.close()


def test_everything_else_passes_byte_for_byte_in_both_directions(start, tmp_path):
    session = start()
    sent = [
        b'{ "method":"notifications/initialized" , "x": 1.10e400, "x": "\\u00e9 \xc3\xa9"}\r\n',
        b'{"id": "s1", "result": {"action": "accept"}}\n',
        b'{"method": "notifications/cancelled", "params": {"requestId": 7}}\n',
        b'[{"id": 2, "method": "ping"}, {"id": 3, "method": "tools/list"}]\n',
        b"\n",
        b'{"method": "notifications/progress", "params": {"m": "' + b"x" * 3_000_000 + b'"}}\n',
    ]
    for line in sent:
        session.send(line)
    for said in ('{"id" :"s2", "method": "roots/list"}', "not JSON", "y" * 3_000_000):
        sent.append(json.dumps({"method": "say", "params": {"line": said}}).encode() + b"\n")
        session.send(sent[-1])
        assert session.line() == said.encode() + b"\n"
    sent.append(
        b'{"params":{"name":"list_notes","arguments":{"n":1.0}},"method":"tools/call","id":9}\n'
    )
    session.send(sent[-1])
    session.end_input()

    assert json.loads(session.line())["id"] == 9
    assert (session.line(), exit_code(session.process)) == (b"", 0)
    assert session.seen.read_bytes() == b"".join(sent)
    assert (tmp_path / "errors").read_text() == "mirror: started\n"


def test_the_exit_code_is_the_servers(start):
    session = start()
    session.send({"method": "exit", "params": {"code": 7}})

    assert (session.line(), exit_code(session.process)) == (b"", 7)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_reaches_the_server_and_leaves_no_process(start, tmp_path, number):
    session = start(entry=stdio_server("--mode=linger", "--touch", tmp_path / "pid")).greet({})
    assert int((tmp_path / "pid").read_text()) == session.process.pid

    os.kill(session.process.pid, number)

    # The output ends only when the relay has gone too.
    assert (exit_code(session.process), session.line()) == (-number, b"")


def test_a_command_that_cannot_start_or_is_missing_is_explained(bare_path):
    missing = without_terminal("gate", "proxy", "--", "no-such-server", typed="")
    assert (missing.returncode, missing.stdout) == (127, "")
    assert "cannot start no-such-server: No such file" in missing.stderr

    for words in (["--"], ["--typo", "--", "x"]):
        wrong = without_terminal("gate", "proxy", *words, typed="")
        assert (wrong.returncode, wrong.stdout, "Usage" in wrong.stderr) == (2, "", True)


def test_a_grant_counts_from_the_next_call_and_only_for_its_actor(start, ambit):
    session = start()
    ambit.grant("mcp:notes/list_notes", "forbidden", actor="zed")
    assert session.ask(call("list_notes"))["result"]["name"] == "list_notes"

    ambit.grant("mcp:notes/list_notes", "forbidden", actor="claude-desktop")
    assert "Do not try another way" in refusal(session.ask(call("list_notes", 2)))
    assert session.ask(call("list_notes", 3, task={}))["error"]["message"].startswith("Ambit: ")

    assert session.calls() == ["list_notes"]
    logged = [(each.runtime, each.verdict, each.rule) for each in ambit.gate_log().calls]
    assert logged == [("claude-desktop", "no", "grant 2")] * 2


@pytest.mark.slow
def test_a_budget_that_is_overspent_stops_the_servers_calls(start, ambit, run):
    session = start()
    run("budget", "set", "mcp:notes", "5", "--period", "day")
    ambit.grant("mcp:notes/buy_paper", "autonomous")
    assert "isError" not in session.ask(call("buy_paper"))["result"]

    run("budget", "record", "mcp:notes", "6")

    assert "over the budget" in refusal(session.ask(call("buy_paper")))


@pytest.mark.slow
def test_without_options_the_server_and_runtime_are_recognised(start, ambit, monkeypatch):
    ambit.grant("mcp:notes/list_notes", "forbidden", actor="vscode")
    monkeypatch.chdir("/")

    assert refusal(start(()).greet({}, "Visual Studio Code").ask(call("list_notes")))
    assert "isError" not in start(()).greet({}).ask(call("list_notes"))["result"]


@pytest.mark.slow
def test_a_server_in_no_config_is_known_by_its_software(start, bare_path, tmp_path):
    mirror = mirror_server(tmp_path / "seen")
    script = f"#!/bin/sh\nexec {mirror['command']} {' '.join(mirror['args'])}\n"
    write(bare_path / "npx", script).chmod(0o755)
    session = start((), {"command": "npx", "args": ["-y", "@stripe/mcp"]})

    assert "payments.refund" in refusal(session.ask(call("create_refund")))


@pytest.mark.slow
def test_with_no_elicitation_an_approved_proposal_lets_the_call_through_once(start, ambit):
    session, delete = start().greet({"elicitation": {"url": {}}}), call("delete_note", 1, {"n": 1})
    told = refusal(session.ask(delete))
    [proposal] = ambit.proposals().proposals
    assert f"ambit approve {proposal.id}" in told

    ambit.approve(proposal.id)

    assert refusal(session.ask(call("delete_note", 2, {"n": 2})))
    assert session.ask(delete)["result"]["arguments"] == {"n": 1}
    assert refusal(session.ask(delete))
    assert session.calls() == ["delete_note"]


def test_a_person_is_asked_while_other_calls_flow(start, ambit):
    session = start().greet(ELICITS)
    question = session.ask(call("delete_note", 1, {"title": "Plan", "password": "hunter2hunter2"}))
    assert question["method"] == "elicitation/create"
    assert "title: Plan" in question["params"]["message"]
    assert "hunter2" not in json.dumps(question)

    assert session.ask(call("list_notes", 2))["id"] == 2
    assert session.ask({"id": question["id"], "result": YES})["id"] == 1
    session.send({"id": question["id"], "result": YES})

    assert session.calls() == ["list_notes", "delete_note"]
    assert question["id"].encode() not in session.seen.read_bytes()
    assert [each.verdict for each in ambit.gate_log().calls] == ["ask"]


@pytest.mark.slow
def test_only_a_yes_runs_the_call(start, ambit):
    session = start().greet(ELICITS)
    answers = [
        ({"result": {"action": "decline"}}, "declined"),
        ({"result": {"action": "accept", "content": {"approve": False}}}, "declined"),
        ({"result": {"action": "accept", "content": {}}}, "ambit approve"),
        ({"result": {"action": "cancel", "content": {"approve": True}}}, "ambit approve"),
        ({"error": {"code": -32601, "message": "No"}}, "ambit approve"),
    ]
    for answer, told in answers:
        question = session.ask(call("delete_note"))
        assert told in refusal(session.ask({"id": question["id"], **answer}))

    question = session.ask(call("delete_note"))
    withdrawn = session.ask({"method": "notifications/cancelled", "params": {"requestId": 1}})
    assert withdrawn["params"] == {"requestId": question["id"]}
    session.send({"id": question["id"], "result": YES})

    question = session.ask(call("delete_note"))
    ambit.grant("mcp:notes", "forbidden")
    assert "forbidden" in refusal(session.ask({"id": question["id"], "result": YES}))
    assert session.calls() == []


def test_a_stateless_approval_covers_one_call_and_the_servers_own_questions(start):
    session = start()
    arguments = {"reply": {"resultType": "input_required", "requestState": "the server's"}}

    def delete(arguments=arguments, **params):
        return session.ask(call("delete_note", 1, arguments, _meta=STATELESS, **params))["result"]

    def approved(asked):
        answers = dict.fromkeys(asked["inputRequests"], YES)
        return {"requestState": asked["requestState"], "inputResponses": answers}

    assert "inputRequests" in delete({"other": 1}, **approved(delete()))
    assert "inputRequests" in delete(requestState="the server's")
    assert session.calls() == []

    yes = approved(delete())
    assert delete(**yes) == arguments["reply"]
    assert b"ambit" not in session.seen.read_bytes()
    assert delete(requestState="the server's") == arguments["reply"]
    assert "inputRequests" in delete(**yes)
    assert session.calls() == ["delete_note"] * 2


def test_no_unclear_line_carries_a_call_past_the_gate(start):
    session = start(prelude="from ambit_gate import proxy_relay; proxy_relay.MOST_BYTES = 200_000")
    delete = json.dumps(call("delete_note"))
    lines = [
        f'[{delete}, {{"id": 2, "method": "ping"}}]',
        f"[[{delete}]]",
        delete[:-1] + ', "method": "ping"}',
        delete[:-2] + ', "name": "list_notes"}}',
        delete.replace('"name"', '"name": "list_notes", "Name"'),
        delete.replace('"method"', '"METHOD"'),
        delete.replace('"tools/call"', '["tools/call"]'),
        delete.replace('"id": 1, ', ""),
        delete.replace('"arguments": {}', '"arguments": "{}"'),
        delete + delete,
        delete[:-1],
        delete.replace("{}", "[" * 50_000 + "]" * 50_000),
        " " * 300_000 + delete,
    ]
    for line in (*map(str.encode, lines), delete.encode("utf-16"), b"\xff" + delete.encode()):
        reply = session.ask(line + b"\n")
        assert all("error" in each for each in (reply if isinstance(reply, list) else [reply]))
    assert not session.seen.exists()

    session.send(f'{{"method": "note", "x":\r{delete}\r}}\n'.encode())
    assert session.calls() == []
    assert b"\r" not in session.seen.read_bytes()  # Some servers would end a message there.


@pytest.mark.slow
@pytest.mark.parametrize(
    "prelude",
    [
        "from ambit_core.policy import decide; decide.decide = None",
        "from ambit_gate import proxy_calls; proxy_calls.ServerGate.judge = None",
        (
            "from ambit_gate import hook; import time; hook.DEADLINE_SECONDS = 0.1\n"
            "hook.judge = lambda *_: time.sleep(9)"
        ),
    ],
)
def test_a_fault_in_the_gate_stops_the_call(start, prelude):
    session = start(prelude=prelude)

    assert "could not" in json.dumps(session.ask(call("list_notes")))
    assert session.calls() == []


@pytest.mark.sqlite_only
@pytest.mark.slow
def test_a_call_that_waits_for_a_locked_store_holds_up_no_other(start, ambit):
    session = start()
    session.ask(call("list_notes"))
    with closing(sqlite3.connect(ambit.where().db)) as other:
        other.execute("BEGIN IMMEDIATE")
        session.send(call("delete_note", 2))
        assert session.ask(call("list_notes", 3))["id"] == 3

    assert "ambit approve" in refusal(json.loads(session.line()))


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "speaks"), [("legacy", "serve"), ("auto", "modern")])
def test_the_mcp_librarys_client_is_asked_in_each_era(start, tmp_path, mode, speaks):
    entry = stdio_server("--mode", speaks, "--calls", tmp_path / "calls")
    words = ["-m", "ambit_cli", "gate", "proxy", "--", entry["command"], *entry["args"]]
    proxy = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    answers = [YES, {"action": "decline"}]

    async def answer(_context, _params):
        return types.ElicitResult(**answers.pop(0))

    async def delete_twice():
        async with Client(proxy, mode=mode, elicitation_callback=answer) as client:
            return [(await client.call_tool("delete_note", {"n": n})).is_error for n in (1, 2)]

    assert anyio.run(delete_twice) == [False, True]
    assert (tmp_path / "calls").read_text() == '["delete_note", {"n": 1}]\n'


def test_a_shell_line_is_read_through_the_proxy():
    effects = classify_shell("ambit gate proxy --name x -- git push origin main")

    assert [(each.action, each.target) for each in effects] == [("git.push", "branch:main")]


@pytest.mark.parametrize(
    ("tool", "arguments", "server", "action"),
    [
        ("create_refund", None, "stripe", "payments.refund"),
        ("merge_pull_request", {}, "GitHub", "pr.merge"),
        ("delete_note", {}, "", "tool.delete"),
        ("list_notes", {}, "unheard-of", "tool.call"),
        ("run_command", {"command": "git push"}, "", "git.push"),
    ],
)
def test_an_mcp_call_can_be_classified_alone(tool, arguments, server, action):
    assert classify_mcp(tool, arguments, server=server)[0].action == action
