import json
import sys

import pytest

from ambit_core.workspace.probes.runner import run_probes
from tests.support import write
from tests.workspace.probes.support import SECRET, command, run_named, server

pytestmark = pytest.mark.slow


def saying(text, *options, **fields):
    return server("--say", text, *options, **fields)


def shell(script, **fields):
    return command("sh", "-c", script, expects="mcp", **fields)


CASES = {
    "well-behaved": (server(), "passed", "2 tools"),
    "paged": (server("--page-size=1"), "passed", "2 tools"),
    "modern": (server("--mode=modern"), "passed", "2 tools"),
    "slow and modern": (server("--mode=modern", "--delay=3.2"), "passed", "2 tools"),
    "hangs": (server("--mode=hang", seconds=0.5), "timed-out", "timed out after 0.5 s"),
    "sign-in": (saying("Please authorize this client by visiting:", "--mode=hang"), "skipped", ""),
    "garbage": (shell("echo '<html>'; cat >/dev/null", seconds=3), "not-mcp", "<html>"),
    "serves HTTP": (shell("echo 'Listening on port 80'; cat >/dev/null", seconds=3), "not-mcp", ""),
    "no tools": (server("--mode=no-tools"), "passed", "0 tools"),
    "chatty": (server("--mode=chatty"), "passed", "2 tools"),
    "sign-in, but serves": (saying("Waiting for authorization..."), "passed", "2 tools"),
    "crashes": (saying("no disk", "--mode=crash", "--code=3"), "exited", "code 3: no disk"),
    "killed": (shell("kill -9 $$"), "exited", "code 137"),
    "leaves": (server("--mode=crash", "--code=0"), "not-mcp", "code 0 without answering"),
    "echoes": (command("cat", expects="mcp"), "not-mcp", "Method not found"),
    "bad token": (server("--require-env=KEY=a"), "credential-refused", "token in KEY is invalid"),
    "good token": (server("--require-env=KEY=a", env={"KEY": "a"}), "passed", "2 tools"),
    "refuses": (saying("401 Unauthorized", "--mode=refuse"), "credential-refused", "401"),
    "errs": (saying("out of order", "--mode=refuse"), "not-mcp", "-32603: out of order"),
    "floods stdout": (server("--mode=flood-stdout"), "too-much", "8 MB"),
    "floods stderr": (server("--mode=flood-stderr"), "too-much", "128 MB"),
    "floods messages": (server("--mode=flood-messages"), "too-much", "lines"),
    "pages for ever": (server("--mode=endless-pages"), "too-much", "500 pages"),
    "missing": (command("no-such-program", expects="mcp"), "not-found", "no-such-program"),
}


@pytest.fixture(scope="module")
def findings():
    return run_named({name: probe for name, (probe, _, _) in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_a_finding_says_what_happened_and_what_to_do(findings, name):
    _, verdict, words = CASES[name]
    finding = findings[name]
    assert (finding.cause or finding.outcome) == verdict, finding
    assert words in finding.detail
    assert bool(finding.fix) == (finding.tools is None) == (verdict != "passed")


def test_a_server_that_listens_on_a_port_is_told_to_use_stdio(findings):
    assert [name for name in CASES if "not stdio" in findings[name].fix] == ["serves HTTP"]


def listing(tmp_path, *lists, **fields):
    files = [write(tmp_path / f"{index}.json", tools) for index, tools in enumerate(lists)]
    return run_probes([server("--tools", file, **fields) for file in files])


def tool(name="a", schema=(), **fields):
    return {"name": name, "inputSchema": {"type": "object", **dict(schema)}, **fields}


def test_a_tool_is_measured_as_it_was_sent(tmp_path):
    schema = {"properties": {"x": {"default": None}, "y": True}, "$defs": {}}
    hints = {"readOnlyHint": True, "destructiveHint": False}
    tools = [
        tool(description="Größe", title="Not counted", annotations=hints),
        tool(schema=schema),
        tool(schema=reversed(schema.items())),
    ]
    [finding] = listing(tmp_path, tools)
    first, second, third = finding.tools
    sent = '{"name":"a","description":"Größe","inputSchema":{"type":"object"}}'
    assert (first.bytes, first.read_only, first.destructive) == (len(sent.encode()), True, False)
    assert second.bytes == len(json.dumps(tools[1]).replace(" ", ""))
    assert (second.description, second.read_only) == ("", None)
    assert first.schema_digest != second.schema_digest == third.schema_digest


def test_a_malformed_or_huge_list_fails(tmp_path):
    malformed, huge = listing(tmp_path, [{"inputSchema": {}}], [tool()] * 5001)
    assert (malformed.cause, huge.cause) == ("not-mcp", "too-much")
    assert "tools.0." in malformed.detail


def test_tools_come_back_masked_and_storable(tmp_path):
    tools = [tool(f"postgres_{SECRET}\0", description=f"Uses {SECRET}\0 \ud83d")]
    [finding] = listing(tmp_path, tools, secrets=(SECRET, "postgres"))
    assert [(t.name, t.description) for t in finding.tools] == [("postgres_***", "Uses *** \ufffd")]


def test_no_part_of_a_secret_survives_in_a_detail():
    def printing(expression, secret=SECRET):
        script = f"import os, sys; key = os.environ['KEY']; sys.exit({expression})"
        fields = {"env": {"KEY": secret}, "secrets": (secret,), "expects": "mcp"}
        return command(sys.executable, "-Sc", script, **fields)

    leaky = server("--leak=KEY", "--mode=crash", env={"KEY": "postgres"}, secrets=("postgres",))
    found = run_named(
        {
            "weak": leaky,
            "cut at the end": printing("'x ' * 134 + key + ' y' * 99"),
            "cut at the start": printing("key + ' ' * (32768 - 16)"),
            "coloured": printing(r"key[:9] + '\x1b[0m\0' + key[9:]"),
            "several lines": printing("key", f"first line\nsecond line\n{SECRET}"),
            "in a URL": printing("f'no https://me:{key}@a.test:81/staple?horse here'", "other"),
            "never declared": printing("'with ghp_' + 'staple01' * 4"),
        }
    )
    assert found["weak"].detail == "exited with code 1: Error: could not connect with ***"
    assert found["in a URL"].detail == "exited with code 1: no https://a.test:81 here"
    for finding in found.values():
        assert finding.cause == "exited"
        assert len(finding.detail) <= 300
        assert finding.detail.isprintable()
        assert not any(word in finding.detail for word in SECRET.split("-")), finding
