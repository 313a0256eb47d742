import json
import os
import sys

import anyio
import pytest
from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters, types

from ambit_mcp.server import make_server, runtime_of_client
from ambit_mcp.tools import ALL_TOOLS
from tests.support import configure, lay_out, npx, stdio_server

AGENT_TOOLS = {
    f"ambit_{name}"
    for name in (
        "briefing",
        "can",
        "next",
        "goal",
        "plan",
        "impact",
        "verify",
        "propose",
        "record_failure",
        "context",
    )
}
ARGUMENTS = {
    "ambit_context": {"files": ["src/a.py"]},
    "ambit_can": {"capability": "git.push"},
    "ambit_goal": {"goal": "take payments"},
    "ambit_plan": {"capability": "launch-ready"},
    "ambit_impact": {"id": "acme"},
    "ambit_why": {"id": "acme"},
    "ambit_propose": {"capability": "docs-lookup"},
    "ambit_propose_change": {
        "server": "acme",
        "change": "port",
        "source": "claude-code",
        "to": "codex",
    },
    "ambit_record_failure": {"tool": "gh", "message": "gh: command not found"},
    "ambit_explain": {"command": "git push"},
    "ambit_list": {"what": "proposals"},
}


def talk(server, conversation, name="test", mode="auto"):
    async def run():
        info = types.Implementation(name=name, version="1")
        async with Client(server, mode=mode, client_info=info) as client:
            return await conversation(client)

    return anyio.run(run)


@pytest.fixture
def call(ambit):
    def one(tool, /, client="test", **arguments):
        server = make_server(ambit, profile="agent")
        return talk(server, lambda session: session.call_tool(tool, arguments), client)

    return one


def size(tools):
    listed = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
    return len(json.dumps({"tools": listed}).encode())


def test_the_profiles_keep_to_their_budgets(ambit):
    agent, full = (
        talk(make_server(ambit, profile=profile), lambda client: client.list_tools()).tools
        for profile in ("agent", "full")
    )
    assert {tool.name for tool in agent} == AGENT_TOOLS
    assert size(agent) <= 4400
    assert size(full) < 14_000
    assert all(tool.output_schema and tool.annotations for tool in full)
    assert not [
        t.name for t in full for word in ("approve", "apply", "grant", "trust") if word in t.name
    ]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.slow
def test_every_tool_answers_by_its_schema_over_stdio_in_both_eras(home, bare_path, mode):
    async def use_everything(client):
        for tool in (await client.list_tools()).tools:
            result = await client.call_tool(tool.name, ARGUMENTS.get(tool.name, {}))
            assert not result.is_error, result.content
            assert json.loads(result.content[0].text) == result.structured_content
            Draft202012Validator(tool.output_schema).validate(result.structured_content)
        (resource,) = (await client.list_resources()).resources
        briefing = (await client.read_resource(resource.uri)).contents[0].text
        return client.protocol_version, client.instructions, briefing

    configure(home, acme=stdio_server())
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "ambit_cli", "mcp"], env=dict(os.environ)
    )
    era, instructions, briefing = talk(server, use_everything, "claude-code", mode)
    assert (era >= "2026") == (mode == "auto")
    assert all(words in instructions for words in ("call ambit_can", "ask:", "refusal is final"))
    assert "Claude Code's setup" in briefing


def test_answers_are_for_the_caller_and_follow_the_configs(home, call):
    def verdict(client):
        return call("ambit_can", client, capability="payments").structured_content["verdict"]

    configure(home)
    configure(home, "cursor", pay=npx("@stripe/mcp"))
    assert [verdict(client) for client in ("cursor-vscode", "claude-code", "other")] == [
        "yes",
        "no",
        "yes",
    ]
    configure(home, pay=npx("@stripe/mcp"))
    assert verdict("claude-code") == "yes"


@pytest.mark.parametrize(
    ("name", "runtime"),
    [
        ("codex-mcp-client", "codex"),
        ("Visual Studio Code", "vscode"),
        ("Roo Code", "roo-code"),
        ("example", None),
    ],
)
def test_clients_are_known_by_whole_words(name, runtime):
    assert runtime_of_client(name) == runtime


def test_unlisted_tools_stay_callable(call):
    assert "ambit_status" in ALL_TOOLS.keys() - AGENT_TOOLS
    assert call("ambit_status").structured_content["reached"] == 0


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("ambit_can", {}, "takes capability (string), target (string, optional)"),
        ("ambit_verify", {"name": "x"}, "'name' was unexpected"),
        ("ambit_verify", {"command": None}, "'command' was unexpected"),
        ("ambit_next", {"limit": "many"}, "limit: 'many' is not of type 'integer'"),
        ("ambit_can", {"capability": "hostng"}, "Did you mean combo:hosting"),
        ("ambit_cann", {}, "Did you mean ambit_can"),
        ("ambit_propose_change", {"server": "x", "change": "port"}, '"source"'),
    ],
)
def test_an_error_says_how_to_correct_the_call(call, tool, arguments, advice):
    result = call(tool, **arguments)
    assert (result.is_error, advice in result.content[0].text) == (True, True)


def test_an_agent_drafts_a_removal_from_several_runtimes(home, call):
    for runtime in ("claude-code", "cursor", "windsurf"):
        configure(home, runtime, acme=npx("acme"))
    result = call("ambit_propose_change", server="acme", change="remove", to="cursor, windsurf")
    draft = result.structured_content
    assert (draft["state"], draft["runtimes"]) == ("draft", ["cursor", "windsurf"])


def test_a_long_answer_is_capped_and_says_so(home, call):
    configure(home, **{f"s{number}": npx(f"tool-{number}") for number in range(500)})
    result = call("ambit_setup")
    assert len(result.content[0].text) <= 20_000
    assert result.structured_content["servers"]
    assert "Too long" in result.structured_content["truncated"]


def test_only_an_agents_refusal_is_blocked_work_and_it_raises_the_step(tmp_path, ambit, call):
    lay_out("power-user", tmp_path)
    ambit.can("user-accounts")
    for _ in range(3):
        call("ambit_can", capability="backups")
    call("ambit_can", capability="bakups")
    steps = ambit.next()
    assert (steps.steps[0].id, [step.blocked for step in steps.steps]) == (
        "combo:backups",
        [1, 0, 0],
    )
    assert "blocked work" in steps.basis
    assert "Blocked work this week: `backups` (missing, 1x)." in ambit.briefing().text


def test_a_failure_is_classified_and_its_text_is_not_kept(home, ambit, call):
    configure(home, pay=npx("@stripe/mcp"))
    failure = call(
        "ambit_record_failure", tool="mcp__pay__list", message="401 MARKER"
    ).structured_content
    assert (failure["subject"], failure["kind"]) == ("mcp:stripe", "permission")
    call("ambit_record_failure", tool="restic backup MARKER", message="command not found")
    assert (ambit.next().steps[0].id, ambit.status().failing) == ("combo:backups", 0)
    assert b"marker" not in b"".join(p.read_bytes() for p in home.rglob("ambit.db*")).lower()
