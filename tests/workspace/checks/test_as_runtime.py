"""A check starts a server as its runtime would, and judges it as that runtime does."""

import json
import re

import pytest

from ambit_core import Ambit, to_dict
from tests.support import stdio_server, tools_file, write
from tests.workspace.checks.flaws import CLIENTS, FLAWS, flawed, give
from tests.workspace.probes.peers import serving

pytestmark = pytest.mark.slow

TOKEN = "FAKE-shop-5Hn8Vc2Qe7"


def only(ambit, name="shop", **options):
    [result] = ambit.verify(name, **options).results
    return result


def session_findings(ambit):
    return [each for each in ambit.doctor().findings if each.kind == "session"]


@pytest.mark.parametrize(
    ("runtime", "key"), [("codex", "enabled_tools"), ("gemini-cli", "includeTools")]
)
def test_an_entry_that_allows_none_of_its_tools_proves_nothing(runtime, key, home, ambit):
    give(home, runtime, {"shop": flawed("none", **{key: ["mistyped"]})})
    result = only(ambit)

    assert (result.outcome, result.proves) == ("passed", False)
    assert "lets no tools through" in result.detail
    [finding] = session_findings(ambit)
    assert "none of the tools that its entry allows" in finding.message

    give(home, runtime, {"shop": flawed("none")})
    assert session_findings(ambit) == []
    assert only(ambit).proves


def test_each_flaw_fails_or_warns_in_just_the_runtimes_that_trip_over_it(home, ambit):
    servers = {flaw: flawed(flaw) for flaw in FLAWS}
    for runtime in CLIENTS:
        model = {"model": "anthropic/claude-sonnet-4-5"} if runtime == "opencode" else {}
        give(home, runtime, servers, **model)
    rows = ambit.verify().results
    names = dict(
        zip(CLIENTS, ["Claude Code", "Codex", "Gemini CLI", "OpenCode", "Copilot"], strict=True)
    )

    def verdict(flaw, runtime):
        [row] = [row for row in rows if row.name == flaw and runtime in row.runtimes]
        if row.outcome == "failed":
            assert FLAWS[flaw][1] in row.detail
            assert names[runtime] in row.detail
            assert row.fix
            return "X"
        own = [each for each in row.warnings if names[runtime] in each.message]
        for warning in own:
            assert warning.message.startswith(f"{flaw} ")
            assert FLAWS[flaw][1] in warning.message
            assert warning.fix
        return "." if not own else "d" if "leaves such a tool out" in own[0].message else "w"

    said = {flaw: "".join(verdict(flaw, runtime) for runtime in CLIENTS) for flaw in FLAWS}
    assert said == {flaw: verdicts for flaw, (verdicts, _) in FLAWS.items()}
    warned = sorted(each.message for row in rows for each in row.warnings)
    assert sorted(each.message for each in session_findings(ambit)) == warned
    failing = [each for each in ambit.doctor().findings if each.kind == "failing"]
    assert any("stdout" in each.message and "Gemini CLI" in each.message for each in failing)


@pytest.mark.parametrize(
    ("runtime", "settings", "flaw", "words"),
    [
        ("opencode", {"model": "openai/gpt-5.5"}, "long-name", "prefix shop_, is longer than 64"),
        ("opencode", {}, "long-name", "longer than 64 characters"),
        ("opencode", {"model": "anthropic/claude-sonnet-4-5"}, "long-name", None),
        ("opencode", {"model": "openai/gpt-5.5"}, "unknown-type", None),
        ("cursor", {}, "long-name", "longer than 60 characters"),
        ("vscode", {}, "bare-array", 'no "items" in the tool odd (tags)'),
        ("vscode", {}, "look-alike", None),
        ("claude-desktop", {}, "greeting", "stdout"),
        ("claude-desktop", {}, "first-version", None),
    ],
)
def test_what_was_not_seen_is_a_warning_that_says_so(home, ambit, runtime, settings, flaw, words):
    give(home, runtime, {"shop": flawed(flaw)}, **settings)
    result = only(ambit)
    assert result.outcome == "passed"
    found = [words in each.message and "reported" in each.message for each in result.warnings]
    assert found == ([True] if words else [])


def test_following_a_fix_clears_its_warning_with_no_new_check(home, ambit, run):
    give(home, "opencode", {"shop": flawed("top-choice")})
    give(home, "codex", {"shop": flawed("top-choice")})
    shown = " ".join(run("verify").output.split())
    assert '"shop_odd": "deny"' in shown
    assert '"odd" under disabled_tools' in shown
    assert "oneOf" in run("doctor", "--exit-code", code=1).output
    give(home, "opencode", {"shop": flawed("top-choice")}, permission={"shop_odd": "deny"})
    give(home, "codex", {"shop": flawed("top-choice", disabled_tools=["odd"])})
    assert session_findings(ambit) == []


def test_a_server_whose_only_tool_is_left_out_fails(home, ambit):
    tools = write(home / "tools.json", [{"name": "lookup", "inputSchema": {}}])
    give(home, "claude-code", {"shop": stdio_server("--tools", tools)})
    result = only(ambit)
    assert (result.outcome, "lookup" in result.detail) == ("failed", True)


def test_too_many_tools_across_servers_is_one_finding(home, ambit):
    def server(name, size):
        names = (f"{name}_{number}" for number in range(size))
        return stdio_server("--tools", tools_file(home / f"{name}.json", *names))

    servers = {"few": server("few", 29), "many": server("many", 100)}
    give(home, "vscode", servers)
    give(home, "claude-code", servers)
    give(home, "windsurf", servers | {"few": servers["few"] | {"disabled": True}})
    weighed = {row.runtime: row.warnings for row in ambit.weigh().runtimes}
    [warning] = weighed.pop("vscode")
    assert weighed == {"claude-code": (), "windsurf": ()}
    assert "129 tools (many has 100 and few has 29), which is more than 128" in warning.message
    assert [each.message for each in session_findings(ambit)] == [warning.message]
    assert only(ambit, "few", runtime="vscode").warnings == (warning,)


@pytest.mark.parametrize(
    ("runtime", "name", "advice", "mended"),
    [
        (
            "gemini-cli",
            "SHOP_TOKEN",
            '"SHOP_TOKEN": "$SHOP_TOKEN"',
            {"env": {"SHOP_TOKEN": "$SHOP_TOKEN"}},
        ),
        ("gemini-cli", "DB_URI", '"DB_URI": "$DB_URI"', {"env": {"DB_URI": "${DB_URI}"}}),
        ("codex", "SHOP_REGION", 'env_vars = ["SHOP_REGION"]', {"env_vars": ["SHOP_REGION"]}),
        ("claude-desktop", "SHOP_TOKEN", 'under "env"', {"env": {"SHOP_TOKEN": TOKEN}}),
    ],
)
def test_a_withheld_variable_is_named_with_how_to_pass_it(
    home, bare_path, monkeypatch, runtime, name, advice, mended
):
    monkeypatch.setenv(name, TOKEN)
    give(home, runtime, {"shop": flawed("none", name)})
    with Ambit.open() as ambit:
        result = only(ambit)
        assert result.outcome == "failed"
        assert re.search(f"withholds? {name}", result.detail)
        assert advice in result.fix
        assert TOKEN not in json.dumps(to_dict(result))
        give(home, runtime, {"shop": flawed("none", name, **mended)})
        assert only(ambit, failing=True).outcome == "passed"
        assert ambit.verify(failing=True).results == ()


def test_gemini_cli_withholds_by_name_by_value_and_by_its_settings(home, bare_path, monkeypatch):
    given = {
        "SHOP_REGION": ("eu", "passed"),
        "GEMINI_CLI_KEY": ("a", "passed"),
        "ALLOWED_TOKEN": ("a", "passed"),
        "MONKEY": ("a", "failed"),
        "SHOP_PROXY": ("https://me:hunter22@proxy.test", "failed"),
        "BLOCKED_REGION": ("eu", "failed"),
    }
    for name, (value, _) in given.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    servers = {name: flawed("none", name) for name in given}
    servers["own"] = flawed("none", "PYTHONPATH", env={"PYTHONPATH": "/lib"})
    redaction = {"allowed": ["allowed_token"], "blocked": ["BLOCKED_REGION"]}
    give(home, "gemini-cli", servers, security={"environmentVariableRedaction": redaction})
    with Ambit.open() as ambit:
        rows = {row.name: row for row in ambit.verify().results}
    assert "does not let an entry set PYTHONPATH" in rows.pop("own").detail
    assert {name: row.outcome for name, row in rows.items()} == {
        name: outcome for name, (_, outcome) in given.items()
    }


def test_a_vague_refusal_names_only_the_servers_own_withheld_secret(home, bare_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", TOKEN)
    crashes = ("--mode=crash", "--say")
    servers = {
        "shop": stdio_server(*crashes, "Error: no API key"),
        "shop-db": stdio_server(*crashes, "Error: no disk"),
        "other": stdio_server(*crashes, "Error: no API key."),
    }
    give(home, "gemini-cli", servers)
    with Ambit.open() as ambit:
        assert [row.name for row in ambit.verify().results if "SHOP_API_KEY" in row.fix] == ["shop"]


@pytest.mark.parametrize(
    ("runtime", "file", "content", "fields"),
    [
        ("claude-code", ".claude/settings.json", {"env": {"SHOP_TOKEN": TOKEN}}, {}),
        ("codex", ".codex/.env", f"SHOP_TOKEN={TOKEN}", {"env_vars": ["SHOP_TOKEN"]}),
        (
            "gemini-cli",
            ".gemini/.env",
            f"SHOP_TOKEN={TOKEN}",
            {"env": {"SHOP_TOKEN": "$SHOP_TOKEN"}},
        ),
    ],
)
def test_a_runtimes_own_variables_count_but_not_a_projects(
    home, project, ambit, runtime, file, content, fields
):
    give(home, runtime, {"shop": stdio_server("--leak=SHOP_TOKEN", **fields)})
    write(project / file, content)
    assert only(ambit).outcome != "passed"
    write(home / file, content)
    assert only(ambit).outcome == "passed"
    assert TOKEN not in json.dumps(to_dict(ambit.weigh())) + json.dumps(
        to_dict(ambit.check_history())
    )


@pytest.mark.parametrize(
    ("runtime", "short", "long", "advice"),
    [
        (
            "codex",
            {"startup_timeout_sec": 0.2},
            {"startup_timeout_sec": 90},
            "startup_timeout_sec = 30",
        ),
        (
            "codex",
            {"startup_timeout_ms": 200},
            {},
            "startup_timeout_sec",
        ),
        ("gemini-cli", {"timeout": 60}, {"timeout": 60_000}, '"timeout": 30000'),
        ("opencode", {"timeout": 200}, {}, '"timeout": 30000'),
    ],
)
def test_a_server_that_is_slower_than_its_entry_allows_fails(
    home, ambit, runtime, short, long, advice
):
    give(home, runtime, {"shop": flawed("slow", **short)})
    give(home, "claude-code", {"shop": flawed("slow", **short)})
    rows = {row.runtimes: row for row in ambit.verify().results}
    assert (rows[runtime,].cause, rows["claude-code",].outcome) == ("timed-out", "passed")
    assert advice in rows[runtime,].fix
    give(home, runtime, {"shop": flawed("slow", **long)})
    assert only(ambit, failing=True).outcome == "passed"


def test_claude_codes_time_limit_is_in_its_settings(home, project, ambit):
    give(home, "claude-code", {"shop": flawed("slow")})
    write(project / ".claude/settings.json", {"env": {"MCP_TIMEOUT": "200"}})
    result = only(ambit)
    assert "Claude Code waits 0.2 s" in result.detail
    assert "MCP_TIMEOUT" in result.fix


@pytest.mark.parametrize(
    ("runtime", "fields", "outcome"),
    [
        ("codex", {"startup_timeout_sec": 90}, "passed"),
        ("gemini-cli", {}, "passed"),
        ("cursor", {}, "failed"),
    ],
)
def test_a_check_outwaits_its_default_if_the_runtime_would(
    home, ambit, monkeypatch, runtime, fields, outcome
):
    monkeypatch.setattr("ambit_core.workspace.checks.as_runtime.DEFAULT_SECONDS", 0.1)
    give(home, runtime, {"shop": flawed("slow", **fields)})
    assert only(ambit).outcome == outcome


def test_a_wait_that_was_cut_short_says_how_long_the_runtime_waits(home, ambit):
    give(home, "gemini-cli", {"shop": flawed("slow")})
    assert (
        "Gemini CLI waits 600 s. To wait as long, add --timeout 600."
        in only(ambit, timeout=0.1).fix
    )


@pytest.mark.parametrize(
    ("runtime", "kind", "path", "advice"),
    [
        ("gemini-cli", "http", "/sse", '"type": "sse"'),
        ("claude-code", "sse", "/mcp?strict", '"type": "http"'),
        ("codex", "http", "/sse", "mcp-remote"),
        ("claude-code", "http", "/sse", None),
    ],
)
def test_a_failure_names_the_transport_that_would_have_worked(
    home, ambit, runtime, kind, path, advice
):
    with serving() as peer:
        give(home, runtime, {"shop": {"type": kind, "url": peer.url + path}})
        result = only(ambit)
    if advice is None:  # Claude Code falls back by itself.
        assert result.outcome == "passed"
    else:
        assert (result.outcome, "but it works over" in result.detail) == ("failed", True)
        assert advice in result.fix


def test_a_failure_shows_the_command_and_its_last_lines_and_stores_neither(home, ambit, run):
    said = "\n".join(
        [*(f"step {number}" for number in range(20)), f"using {TOKEN}", "Error: no disk"]
    )
    script = write(home / "my server.sh", f"echo '{said}' >&2; exit 3")
    entry = {
        "command": "/bin/sh",
        "args": [str(script), "--token", TOKEN, "postgres://me:hunter2@db/shop"],
    }
    give(home, "claude-code", {"shop": entry})
    result = only(ambit)
    assert result.command == f"/bin/sh '{script}' --token '***' postgres://db"
    assert result.last_lines == (
        *(f"step {n}" for n in range(14, 20)),
        "using ***",
        "Error: no disk",
    )
    shown = run("verify").output
    assert f"$ {result.command}" in shown
    assert "| step 19" in shown
    assert not any(secret in shown for secret in (TOKEN, "hunter2"))
    assert "step 19" not in json.dumps([to_dict(ambit.check_history()), to_dict(ambit.doctor())])
