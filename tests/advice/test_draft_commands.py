"""The command that `goal` and the map print drafts the steps shown, for the runtime shown."""

import json
import re
import shlex

import pytest
from click.testing import CliRunner

from ambit_cli.root import cli
from ambit_core import AmbitError
from ambit_core.runtimes.editing.recipes import all_recipes
from tests.support import configure, lay_out, npx, write

SOME = ["payments", "launch-ready", "production-database", "browser-automation", "retrieval"]


@pytest.fixture
def mixed_home(home, project, bare_path):
    """One server to copy, one that is off, one named like a capability, and a project's choices."""
    (bare_path / "npx").touch(0o755)
    configure(home, web=npx("@playwright/mcp"), retrieval={"command": "unplaced"})
    configure(home, "windsurf", pay=npx("@stripe/mcp", disabled=True))
    write(project / "package.json", {"dependencies": {"posthog-js": "1", "@supabase/ssr": "1"}})


def check_commands(ambit, capabilities, runtimes):
    """Run each goal's command, compare its draft with the goal, and return the commands."""
    commands = []
    for runtime in runtimes:
        for capability in capabilities:
            try:
                goal = ambit.goal(capability, runtime=runtime)
            except AmbitError:
                continue
            if goal.command:
                check_draft(goal, runtime)
                commands.append(goal.command)
    return commands


def check_draft(goal, runtime):
    asks = {name for step in goal.steps if step.server for name in all_recipes()[step.server].asks}
    answers = [f"--set={name}=https://example.com" for name in asks]
    done = CliRunner().invoke(cli, [*shlex.split(goal.command)[1:], *answers, "--json"])
    assert done.exit_code == 0, (goal.command, done.output)
    draft = json.loads(done.stdout)
    expected = set()
    for step in goal.steps:
        if step.server:
            expected.add(all_recipes()[step.server].step)
        elif step.action == "enable":
            expected.add(step.how)
        elif not any(step.how in line for line in draft["by_hand"]):
            assert step.action == "port", goal.command
            expected.add(re.sub(r"Port (.*) to .*", r"Copy the server \1.", step.how))
    assert set(draft["steps"]) == expected, goal.command
    if runtime:
        assert draft["runtimes"] == [runtime], goal.command


def test_the_command_drafts_the_steps_shown(ambit, mixed_home):
    commands = check_commands(ambit, [*SOME, "product-analytics"], [None, "windsurf"])
    assert "ambit add payments --to windsurf" in commands
    assert "ambit add browser-automation --to windsurf" in commands
    assert "ambit add product-analytics --option posthog" in commands


@pytest.mark.slow
@pytest.mark.parametrize("name", ["power-user", "opencode-v1", "roo-and-kiro", "mixed"])
def test_that_holds_for_every_capability(ambit, tmp_path, bare_path, request, name):
    (bare_path / "npx").touch(0o755)
    request.getfixturevalue("mixed_home") if name == "mixed" else lay_out(name, tmp_path)
    runtimes = [None, ambit.setup().runtimes[-1].id]
    assert (
        len(check_commands(ambit, [row.id for row in ambit.outline().capabilities], runtimes)) > 20
    )
