"""The MCP server and the gate's proxy, as the protocol's own inspector sees them."""

import json
import subprocess

import pytest

from tests.clients.harness import AMBIT, Client
from tests.support import configure, npx, stdio_server, write

pytestmark = pytest.mark.e2e
MODERN = stdio_server("--mode=modern")


class Inspector(Client):
    session = "inspector"
    executable = ".bin/mcp-inspector"

    def set_up(self):
        self.env["MCP_INSPECTOR_SECRET_STORE"] = "memory"  # Otherwise it opens the OS keychain.
        configure(self.home, memory=npx("@modelcontextprotocol/server-memory"))

    def ask(self, era, profile, method, *words):
        server = {"command": str(AMBIT), "args": ["mcp", f"--profile={profile}"]}
        return json.loads(self.command(*self.argv(server, era, method, *words)))

    def argv(self, server, era, method, *words):
        # The inspector passes on only a few variables of its own environment.
        servers = {"it": server | {"env": self.env}}
        config = write(self.root / "inspector.json", {"mcpServers": servers})
        target = ("--config", config, "--server", "it", "--protocol-era", era)
        return [self.program, "--cli", *target, "--method", method, *words]


@pytest.fixture(params=["legacy", "modern"])
def inspect(request, tmp_path):
    inspector = Inspector(tmp_path)
    return lambda *words: inspector.ask(request.param, *words)


def test_both_profiles_list_portable_tools(inspect):
    agent, full = (
        {tool["name"] for tool in inspect(profile, "tools/list", "--strict")["tools"]}
        for profile in ("agent", "full")
    )

    assert {"ambit_briefing", "ambit_can", "ambit_propose"} <= agent < full


def test_a_tool_answers(inspect):
    call = ("--tool-name", "ambit_can", "--tool-arg", "capability=persistent-memory")

    result = inspect("full", "tools/call", *call)

    assert json.loads(result["content"][0]["text"])["verdict"] == "yes"


def test_the_briefing_is_a_resource(inspect):
    [briefing] = inspect("agent", "resources/read", "--uri", "ambit://briefing")["contents"]

    assert briefing["text"].startswith("Ambit's briefing")


@pytest.mark.parametrize(
    "question",
    [
        "tools/list",
        "resources/list",
        "prompts/get --prompt-name simple-prompt",
        "tools/call --tool-name get-tiny-image",
        "tools/call --tool-name get-sum --tool-arg a=2 b=3",
    ],
)
def test_the_proxy_changes_no_answer_of_the_reference_server(question, tmp_path):
    inspector = Inspector(tmp_path)

    direct, proxied = (
        inspector.command(
            *inspector.argv(inspector.everything(behind_proxy=each), "legacy", *question.split())
        )
        for each in (False, True)
    )

    assert json.loads(proxied) == json.loads(direct) != {}


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector_reads_the_proxys_refusal(era, tmp_path):
    inspector = Inspector(tmp_path)
    # The reference server does not speak the stateless revision.
    server = inspector.everything(behind_proxy=False) if era == "legacy" else MODERN
    configure(inspector.home, "claude-desktop", demo=server)
    inspector.ambit("connect", "claude-desktop", "--gate")
    inspector.ambit("authority", "grant", "tool.call", "forbidden")
    config = json.loads((inspector.home / ".config/Claude/claude_desktop_config.json").read_text())
    call = ("tools/call", "--tool-name", "echo", "--tool-arg", "message=hello")

    argv = inspector.argv(config["mcpServers"]["demo"], era, *call)
    with inspector.start(*argv, stdin=subprocess.DEVNULL) as process:
        result = json.loads(process.communicate()[0])

    assert (result["isError"], "is forbidden" in result["content"][0]["text"]) == (True, True)
