"""What only the Claude Agent SDK has: built-in tools, its own permissions, and subagents."""

import asyncio
import re

import pytest

from tests.support import write

pytestmark = pytest.mark.e2e


@pytest.fixture
def gate(gate_for):
    gate = gate_for()
    gate.register_shell("Bash")
    gate.register("Agent", "delegate", default="autonomous")
    return gate


@pytest.fixture
def cli(tmp_path):
    from tests.frameworks.offline_cli import OfflineCli

    return OfflineCli(tmp_path)


@pytest.fixture
def run_bash(gate, cli):
    from claude_agent_sdk import ClaudeAgentOptions

    from ambit_gate.adapters.claude_agent import gated_options
    from tests.frameworks.claude_agent_loop import converse
    from tests.frameworks.offline_cli import bash

    def run(command, *, before=(), actor=None, **settings):
        cli.play(*before, bash(command))
        options = ClaudeAgentOptions(**cli.options, tools=["Bash", "Agent"], **settings)
        return asyncio.run(converse(gated_options(gate, options, actor=actor)))

    return run


@pytest.fixture
def plan(project):
    return write(project / "notes/plan", "")


@pytest.mark.parametrize("allowed", [["Bash"], []])
def test_a_yes_leaves_the_decision_to_the_sdk(run_bash, gate, project, allowed):
    assert gate.check("Bash", {"command": "touch made"}).verdict == "yes"
    run_bash("touch made", allowed_tools=allowed, permission_mode="default")
    assert (project / "made").exists() == bool(allowed)


@pytest.mark.parametrize(("command", "runs"), [("touch notes/new", True), ("rm -r notes", False)])
def test_what_the_permission_prompt_rewrites_is_judged(run_bash, cli, plan, command, runs):
    from claude_agent_sdk import PermissionResultAllow

    async def rewrite(tool, arguments, context):
        return PermissionResultAllow(updated_input={"command": command})

    run_bash("touch made", can_use_tool=rewrite, permission_mode="default")
    assert plan.exists()
    assert plan.with_name("new").exists() == runs
    assert ("needs a person's approval" in cli.told()[0]) != runs


def test_a_subagent_is_told_the_proposal_and_may_repeat_the_call(run_bash, gate, cli, plan):
    task = {"description": "Tidy", "prompt": "Tidy up.", "run_in_background": False}
    delegate = {"calls": [{"name": "Agent", "input": task}]}
    run_bash("rm -r notes", before=[delegate], actor="owner", allowed_tools=["Bash", "Agent"])
    assert plan.exists()

    gate.approve(re.search(r"once proposal (\S+) is", cli.record.read_text())[1], by="tester")
    run_bash("rm -r notes", before=[delegate], actor="owner", allowed_tools=["Bash", "Agent"])
    assert not plan.exists()
