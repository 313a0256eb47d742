"""A handshake is not a working tool: where a server has a call, only that call proves it."""

import json
import os
import sqlite3
import sys
from contextlib import closing

import pytest

from ambit_core import Ambit, ConfigError
from ambit_core.graph.catalogue import known_servers, load_data, tool_names
from ambit_core.graph.proofs import catalogue_calls, program_checks
from tests.support import configure, stdio_server, tools_file, write

pytestmark = pytest.mark.slow

GITHUB = "@modelcontextprotocol/server-github"
POSTGRES = "@modelcontextprotocol/server-postgres"
LOCAL_DATABASE = "postgresql://localhost/shop"
TOKEN = "FAKE-shop-9Rb3Kd7Yp2"


def program(path, script):
    write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return path


def text(answer, **fields):
    body = answer if isinstance(answer, str) else json.dumps(answer)
    return {"result": {"content": [{"type": "text", "text": body}], **fields}}


class Server:
    """A server called `shop`, whose `npx` starts the suite's own server for any package."""

    def __init__(self, home):
        self._home = home
        files = ("--tools", home / "tools", "--answer", home / "answer", "--calls", home / "calls")
        entry = stdio_server(*files)
        self._npx = program(home / "npx", f"exec {entry['command']} {' '.join(entry['args'])}")
        self.answer(text("done"))

    def install(self, package, tools, *args):
        tools_file(self._home / "tools", *tools.split())
        entry = {"command": str(self._npx), "args": [package, *args], "env": {"TOKEN": TOKEN}}
        configure(self._home, shop=entry)

    def answer(self, message):
        write(self._home / "answer", json.dumps(message))

    @property
    def calls(self):
        log = self._home / "calls"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


@pytest.fixture
def shop(home):
    return Server(home)


def check(ambit, *names, **options):
    (result,) = ambit.verify(*names, **options).results
    return result


def stored(home):
    files = (home / ".local/share/ambit").rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file())


def test_a_local_call_is_made_unasked_and_every_report_gives_its_depth(shop, ambit, run):
    shop.install(POSTGRES, "drop_table query", LOCAL_DATABASE)
    result = check(ambit)
    assert (result.outcome, result.depth, result.proves) == ("passed", "call", True)
    assert shop.calls == [["query", {"sql": "SELECT 1"}]]
    assert (ambit.why("data-access").proven, ambit.why("data-access").depth) == (True, "call")
    assert [(each.depth, each.proven) for each in ambit.setup().servers] == [("call", True)]
    assert ambit.status().proven_by_call == ambit.status().proven
    assert "call" in run("verify", "--history", "shop").stdout


def test_a_remote_call_waits_to_be_asked_for_and_no_handshake_stands_in(shop, ambit):
    shop.install(GITHUB, "get_me create_issue")
    assert ambit.status().provable_remotely > 0
    result = check(ambit)
    assert (result.outcome, result.depth, result.proves) == ("passed", "handshake", False)
    assert "--remote" in result.fix
    assert (shop.calls, ambit.why("issue-tracking").proven) == ([], False)

    assert check(ambit, remote=True).proves
    assert check(ambit).depth == "handshake"
    assert ambit.why("issue-tracking").depth == "call"

    shop.answer(text("401 Bad credentials", isError=True))
    assert check(ambit, "shop").cause == "credential-refused"
    assert check(ambit).outcome == "skipped"
    assert ambit.why("issue-tracking").state == "failing"
    assert len(shop.calls) == 2


@pytest.mark.parametrize("address", ["postgresql://db.invalid/shop", "${DATABASE_URL:-}"])
def test_a_database_that_may_be_elsewhere_is_remote(shop, ambit, address):
    shop.install(POSTGRES, "query", address)
    assert (check(ambit).proves, shop.calls) == (False, [])


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (text("connect ECONNREFUSED 127.0.0.1:5432", isError=True), "unreachable"),
        (
            {"error": {"code": -32603, "message": "password authentication failed"}},
            "credential-refused",
        ),
        (text("Error: relation does not exist"), None),
        (text("Error getting database size: Connection refused"), "unreachable"),
        (text("### Error\nChromium distribution 'chrome' is not found"), "not-found"),
        (text({"ok": False, "error": "invalid_auth"}), "credential-refused"),
        (text({"status": 401, "object": "error"}), "credential-refused"),
        ({"result": {"content": "not a list"}}, None),
        ("crash", None),
    ],
)
def test_a_failure_is_seen_however_the_server_reports_it(shop, ambit, answer, cause):
    shop.install(POSTGRES, "query", LOCAL_DATABASE)
    shop.answer(answer)
    result = check(ambit)
    assert (result.outcome, result.depth, result.cause) == ("failed", "call", cause)
    assert "combo:data-access" in result.takes_down


@pytest.mark.parametrize(
    "answer",
    [
        "Errors: 0",
        "Error rate is low",
        "- 0: (current) [Error: page not found](about:blank)",
        {"ok": True, "error": None, "status": 200},
        [{"name": "failed to launch"}],
    ],
)
def test_an_answer_that_only_mentions_errors_is_a_pass(shop, ambit, answer):
    shop.install(POSTGRES, "query", LOCAL_DATABASE)
    shop.answer(text(answer))
    assert check(ambit).proves


@pytest.mark.parametrize(
    "answer",
    [
        {"error": {"code": -32602, "message": "sql is not an argument"}},
        text({"ok": False, "error": "missing_scope"}),
        text("Browser is already in use for /profile", isError=True),
    ],
)
def test_a_call_that_does_not_suit_the_server_neither_fails_nor_proves_it(shop, ambit, answer):
    shop.install(POSTGRES, "query", LOCAL_DATABASE)
    shop.answer(answer)
    result = check(ambit)
    assert (result.outcome, result.depth, result.proves) == ("passed", "handshake", False)
    assert (ambit.why("data-access").state, ambit.why("data-access").proven) == ("reached", False)


def test_a_call_that_is_never_answered_times_out(shop, ambit, declare):
    shop.install("acme-mcp", "ping")
    shop.answer("hang")
    declare('checks.shop = { tool = "ping", timeout = 1 }')
    result = check(ambit)
    assert (result.cause, result.depth) == ("timed-out", "call")


def test_an_answer_is_masked_when_shown_and_never_stored(home, shop, ambit):
    shop.install(POSTGRES, "query", LOCAL_DATABASE)
    shop.answer(text("the customer Zebedee"))
    assert "Zebedee" not in check(ambit).detail
    shop.answer(text(f"Zebedee may not use {TOKEN}", isError=True))
    assert check(ambit).detail.endswith("Zebedee may not use ***")
    assert b"Zebedee" not in stored(home)


def test_a_backend_that_was_missing_is_proven_at_once_and_a_flaky_one_is_not(shop, ambit):
    shop.install(POSTGRES, "query", LOCAL_DATABASE)
    lifecycles = []
    for is_down in (True, False, True, False):
        shop.answer(text("rows", isError=is_down))
        lifecycles.append(check(ambit).lifecycle)
    assert lifecycles == ["broken", "verified", "broken", "degraded"]


def test_a_tool_that_is_not_listed_is_never_called(shop, ambit, declare):
    shop.install(POSTGRES, "run_statement", LOCAL_DATABASE)
    assert (check(ambit).outcome, ambit.why("data-access").depth) == ("passed", "handshake")
    declare('checks."mcp:shop".tool = "run"')
    assert not ambit.why("data-access").proven
    assert check(ambit).detail == "it lists no tool called run"
    assert shop.calls == []

    declare('checks."mcp:shop" = { tool = "run_statement", arguments = { n = [1, true] } }')
    assert check(ambit, failing=True).lifecycle == "verified"
    assert shop.calls == [["run_statement", {"n": [1, True]}]]


def test_a_pass_from_before_there_were_calls_proves_nothing(home, shop, ambit):
    shop.install(POSTGRES, "query", LOCAL_DATABASE)
    check(ambit)
    with closing(sqlite3.connect(home / ".local/share/ambit/ambit.db")) as store, store:
        store.execute("UPDATE standings SET call = NULL, listed_at = NULL")
    with Ambit.open() as later:
        assert not later.why("data-access").proven


def test_a_server_with_no_tools_proves_nothing(shop, ambit):
    shop.install(POSTGRES, "", LOCAL_DATABASE)
    assert check(ambit).detail == "0 tools, which proves nothing"
    assert (ambit.why("data-access").proven, ambit.status().provable) == (False, 0)


def test_weigh_makes_no_call_and_weighs_a_server_whose_call_failed(shop, ambit):
    shop.install(POSTGRES, "query", LOCAL_DATABASE)
    shop.answer(text("no", isError=True))
    check(ambit)
    for refresh in (False, True):
        assert ambit.weigh("shop", refresh=refresh).runtimes[0].servers[0].tools == 1
    assert len(shop.calls) == 1
    assert [each.state for each in ambit.incidents().incidents] == ["open"]


def test_a_projects_call_needs_trust_and_hides_no_failure(project, shop, ambit):
    shop.install(POSTGRES, "query drop_table", LOCAL_DATABASE)
    write(project / ".ambit/ambit.toml", 'checks.shop = { tool = "drop_table", arguments.n = 1 }')
    assert ("ambit trust" in check(ambit, "shop").fix, shop.calls) == (True, [])
    assert ambit.status().untrusted == ("mcp:postgres",)
    request = ambit.trust_request()
    assert [item.shown for item in request.items] == [('calls "drop_table" with {"n": 1}',)]
    ambit.trust(request)
    shop.answer(text("no", isError=True))
    assert check(ambit).outcome == "failed"

    write(project / ".ambit/ambit.toml", 'checks.shop = { tool = "drop_table", arguments.n = 2 }')
    assert check(ambit).depth == "handshake"
    assert shop.calls == [["drop_table", {"n": 1}]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('checks.shop = { tool = "a", command = ["b"] }', "needs either"),
        ('checks.hosting = { command = ["b"], arguments.n = 1 }', "only a tool takes them"),
        ('checks.hosting.tool = "a"', "only a server's check can name a tool"),
        ('checks.shop = { tool = "a", arguments = [1] }', "must be a table"),
    ],
)
def test_a_mistaken_call_names_its_key(shop, ambit, declare, table, message):
    shop.install("acme-mcp", "a")
    declare(table)
    with pytest.raises(ConfigError, match=message):
        ambit.status()


def test_a_credentials_check_takes_its_servers_down_until_it_changes(home, declare, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", TOKEN)
    configure(home, shop=stdio_server(env={"SHOP_TOKEN": "${SHOP_TOKEN}"}))
    command = json.dumps([sys.executable, "-c", f"raise SystemExit('{TOKEN} has expired')"])
    declare(f'checks."credential:shop-token" = {{ command = {command}, remote = true }}')
    with Ambit.open() as ambit:
        outcomes = {result.id: result.outcome for result in ambit.verify().results}
        assert outcomes["credential:shop-token"] == "skipped"
        results = {each.id: each for each in ambit.verify("credential:shop-token").results}
        assert results["credential:shop-token"].detail.endswith("*** has expired")
        assert ambit.why("shop").state == "failing"
    monkeypatch.setenv("SHOP_TOKEN", "FAKE-shop-renewed-1")
    with Ambit.open() as ambit:
        assert ambit.why("shop").state == "reached"
    monkeypatch.delenv("SHOP_TOKEN")
    with Ambit.open() as ambit:
        assert {each.outcome for each in ambit.verify(remote=True).results} == {"skipped"}


def test_a_credentials_check_follows_it_when_it_is_replaced(home, declare, ambit):
    command = json.dumps([sys.executable, "-c", "raise SystemExit(1)"])
    declare(f'checks."credential:shop-token".command = {command}')
    for token in (TOKEN, "FAKE-shop-renewed-1"):
        configure(home, shop=stdio_server(env={"SHOP_TOKEN": token}))
        assert ambit.why("shop").state == "reached"
        assert not ambit.verify("credential:shop-token").ok
        assert ambit.why("shop").state == "failing"


@pytest.fixture
def on_path(home, bare_path, monkeypatch):
    """Put a program on PATH that logs its runs, and return that log."""
    configure(home)
    monkeypatch.setenv("SHELL", "/usr/sbin/nologin")

    def install(path, code=0):
        program(path, f'echo "$@" >> {path}.log; exit {code}')
        monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
        return path.with_suffix(".log")

    return install


def test_the_shell_and_git_are_checked_unasked_and_are_no_excuse_for_a_pass(
    home, on_path, run, ask
):
    on_path(home / "bin/git")
    run("verify", "shell-execution", "--exit-code")
    run("verify", "--exit-code", code=1)
    assert ask("why", "version-control")["depth"] == "call"
    on_path(home / "bin/bash", code=3)
    run("verify", "shell-execution", "--exit-code", code=1)


def test_a_tool_that_needs_an_account_is_only_started_and_only_when_named(home, on_path, ask):
    log = on_path(home / "bin/gh")
    write(home / ".config/gh/hosts.yml", "")
    ask("verify")
    assert not log.exists()
    (result,) = ask("verify", "issue-tracking")["results"]
    assert (result["outcome"], result["depth"]) == ("passed", "handshake")
    assert not ask("why", "issue-tracking")["proven"]


def test_no_built_in_check_runs_what_a_repository_put_on_path(home, project, on_path, ask):
    logs = [on_path(project / "bin" / name) for name in ("git", "bash", "node")]
    on_path(home / "bin/tsc")
    for source in ("app.ts", "app.py"):
        write(project / source, "")
    write(home / "bin/tsc", "#!/usr/bin/env node\n")
    (home / "bin/ruff").symlink_to(project / "bin/git")
    results = ask("verify", "shell-execution", "tool:git", "tool:ruff", "tool:tsc")["results"]
    assert [each["outcome"] for each in results] == ["passed", "skipped", "skipped", "failed"]
    assert not any(log.exists() for log in logs)


def test_every_built_in_check_belongs_to_something_in_the_catalogue():
    servers = {each.name: each for each in known_servers()}
    called = [
        name
        for name in load_data("proofs")["servers"]
        if catalogue_calls(servers[name].software[0])
    ]
    assert len(called) == len(load_data("proofs")["servers"]) >= 25
    assert set(program_checks()) <= set(tool_names())
