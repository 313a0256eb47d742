import json
import re

import pytest

from ambit_cli.commands.guidelines.root import context
from ambit_core import Ambit
from ambit_core.context.setup.adapters import adapters_notice
from ambit_core.store.guidelines.compiles import load_compile_status
from ambit_core.store.guidelines.knowledge import save_setting
from ambit_mcp.tools import AGENT_TOOLS, ALL_TOOLS
from tests.context.bases import publish
from tests.support import write

START, END = "<!-- aegis:start -->", "<!-- aegis:end -->"
SKILL = ".claude/skills/aegis-setup/SKILL.md"


@pytest.fixture
def deploy(base, guidelines):
    publish(base)

    def statuses(*targets):
        files = guidelines.setup.deploy_adapters(targets or ("cursor", "claude", "codex")).files
        return {file.path: file.status for file in files}

    return statuses


def test_no_runtime_drops_the_skills(deploy, home, project):
    deploy()
    for folder in ".config/opencode", ".copilot":
        (home / folder).mkdir(parents=True)

    with Ambit.open(project=project) as ambit:
        assert [len(skill.runtimes) for skill in ambit.setup().skills] == [5, 5, 5]


def test_each_agent_gets_its_rules_and_three_skills_once(deploy, project):
    skills = {
        f".{agent}/skills/aegis-{name}/SKILL.md"
        for agent in ("cursor", "claude", "codex")
        for name in ("setup", "bulk-import", "triage")
    }
    rule = ".cursor/rules/aegis-process.mdc"
    assert deploy() == dict.fromkeys({"CLAUDE.md", "AGENTS.md", rule, *skills}, "created")
    assert set(deploy().values()) == {"unchanged"}
    assert (project / "CLAUDE.md").read_text().startswith(f"# CLAUDE.md\n\n{START}\n")
    assert (project / rule).read_text().startswith("<!-- aegis:managed -->\n---\n")
    assert "\n---\n<!-- aegis:managed-skill -->\n" in (project / SKILL).read_text()


def test_the_texts_name_only_tools_of_the_server_that_connect_registers(deploy, project, home, run):
    (home / ".cursor").mkdir()
    run("connect", "cursor", "--context")
    [entry] = json.loads((home / ".cursor/mcp.json").read_bytes())["mcpServers"].values()
    words = entry["args"][entry["args"].index("mcp") :]
    profile = words[words.index("--profile") + 1] if "--profile" in words else "full"
    text = "".join((project / path).read_text() for path in deploy())
    named = set(re.findall(r"\b(?:aegis|ambit)_\w+", text))
    assert set() < named <= (AGENT_TOOLS if profile == "agent" else ALL_TOOLS).keys()
    assert set(re.findall(r"`aegis ([a-z][\w-]+)", text)) <= context.commands.keys()
    assert not re.search(r"npx|uvx|(pip|npm|tool) install", text)


@pytest.mark.parametrize("line", ["proposals", "approve 2f5eebc1", "reject 2f5eebc1"])
def test_aegis_points_to_the_commands_that_decide(aegis, line):
    assert f"run: ambit {line}" in aegis(*line.split(), code=2).output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_only_the_block_changes(deploy, project, encoding):
    before, after = f"\ufeff# Mine \r\n{START}\r\n", f"{END}\r\nMore é"
    path = write(project / "CLAUDE.md", f"{before}old\r\n{after}".encode(encoding))
    assert deploy("claude")["CLAUDE.md"] == "updated"
    text = path.read_bytes().decode(encoding)
    assert text.startswith(f"{before}## Project guidelines\r\n")
    assert text.endswith(after)
    assert "\n" not in text.replace("\r\n", "")
    assert not list(project.rglob("*.bak*"))


def test_a_block_is_added_after_a_blank_line(deploy, project):
    path = write(project / "AGENTS.md", b"Caf\xe9")
    deploy("codex")
    assert path.read_bytes().startswith(b"Caf\xe9\n\n" + START.encode())


def test_a_managed_file_keeps_its_line_ends(deploy, project):
    path = write(project / SKILL, "---\r\n---\r\n<!-- aegis:managed-skill -->\r\nold\r\n")
    assert deploy("claude")[SKILL] == "updated"
    assert path.read_bytes().startswith(b"---\r\nname: aegis-setup\r\n")
    assert deploy("claude")[SKILL] == "unchanged"


@pytest.mark.parametrize(
    ("name", "content"),
    [(SKILL, "Mine."), (".cursor/rules/aegis-process.mdc", ""), ("CLAUDE.md", f"{START}\nMine.")],
)
def test_a_persons_own_file_is_a_conflict(deploy, aegis, project, name, content):
    path = write(project / name, content)
    assert deploy()[name] == "conflict"
    assert "conflict" in aegis("deploy-adapters").output
    assert path.read_text() == content


def test_links_are_followed_only_within_the_project(deploy, project, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (project / ".claude").symlink_to(outside)
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    statuses = deploy()
    assert (statuses[SKILL], statuses["AGENTS.md"]) == ("conflict", "unchanged")
    assert (project / "CLAUDE.md").is_symlink()
    assert (project / "AGENTS.md").read_text().count(START) == 1
    assert not list(outside.iterdir())


def test_a_failure_fails_the_command_but_not_the_other_files(deploy, aegis, project):
    (project / "CLAUDE.md").mkdir()
    assert "not a regular file" in aegis("deploy-adapters", "--targets", "claude", code=1).output
    assert (project / SKILL).exists()


@pytest.mark.parametrize("targets", ["claude,vim", ","])
def test_unknown_targets_write_nothing(deploy, aegis, project, targets):
    assert "Choose targets" in aegis("deploy-adapters", "--targets", targets, code=1).output
    assert not (project / "CLAUDE.md").exists()


def test_the_notice_speaks_only_of_older_texts(deploy, base):
    def notice():
        with base.reading() as connection:
            return adapters_notice(load_compile_status(connection).adapters)

    assert notice() is None
    with base.writing() as connection:
        save_setting(connection, "adapters", {"texts": "older", "targets": ["claude", "codex"]})
    assert notice().endswith("aegis deploy-adapters --targets claude,codex")
    deploy("claude")
    assert notice() is None
