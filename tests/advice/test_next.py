"""`next` ranks by evidence, shows it, and leaves out what does not apply."""

import tomllib

import pytest

from ambit_core.graph.catalogue import load_data
from ambit_core.graph.tree_file import load_tree
from ambit_core.policy.failures import KNOWN_PROGRAMS
from tests.support import FIXTURES, configure, ids, npx, write

PROJECTS = tomllib.loads((FIXTURES / "advice/projects.toml").read_text())


@pytest.fixture(autouse=True)
def agent_with_git(home, bare_path, monkeypatch):
    for variable in load_data("needs")["hosted-models"].split():
        monkeypatch.delenv(variable[1:], raising=False)
    configure(home)
    write(bare_path / "git", "").chmod(0o755)


def depend_on(project, *packages):
    write(project / "package.json", {"dependencies": dict.fromkeys(packages, "1")})


@pytest.mark.parametrize("name", PROJECTS)
def test_the_advice_suits_the_project(ambit, project, name):
    verdict = PROJECTS[name]
    for path, text in verdict["files"].items():
        write(project / path, text)
    steps = ambit.next(99).steps
    offered = [step.id.removeprefix("combo:") for step in steps]
    assert offered[0] in verdict["first"].split()
    assert steps[0].evidence
    assert set(verdict.get("top", "").split()) <= set(offered[:5])
    assert not set(verdict.get("never", "").split()) & set(offered)
    # What is commented out, indirect or downloaded is no evidence.
    cited = {each.subject for step in steps for each in step.evidence}
    assert not cited & {"posthog-ruby", "@sentry/node", "com.stripe:stripe-java"}


def test_the_signs_name_capabilities_and_programs_that_exist():
    data = load_data("needs")
    tables = [data[weight] for weight in ("strong", "fair", "weak", "faint")]
    named = [data["by-hand"], *(kind["fits"] for kind in data["kinds"].values())]
    named += [heading for table in tables for heading in table]
    assert {f"combo:{each}" for each in " ".join(named).split()} <= load_tree().capabilities.keys()
    signs = " ".join(s for table in tables for group in table.values() for s in group.values())
    assert {each[4:] for each in signs.split() if each.startswith("ran:")} <= KNOWN_PROGRAMS


def test_every_front_end_shows_the_evidence(ambit, run, project):
    depend_on(project, "express", "stripe")
    said = "package.json depends on stripe."
    assert said in run("next").stdout
    assert said in run().stdout
    assert said in run("goal", "payments").stdout
    assert said in ambit.scene().headline.detail
    assert "`payments` (30 min, dependency: `stripe`)" in ambit.briefing().text


def test_with_no_evidence_it_says_so_and_offers_what_is_of_general_use(ambit, run):
    steps = ambit.next().steps
    assert not any(step.evidence for step in steps)
    assert "combo:browser-automation" not in ids(steps)
    assert "Nothing in this project or the ledger points to a step" in run("next").stdout


def test_the_server_advised_is_the_one_for_the_product_in_use(ambit, project):
    depend_on(project, "posthog-js", "@clerk/nextjs")
    assert ambit.goal("product-analytics").steps[0].server == "posthog"
    depend_on(project, "@adyen/api-library")
    goal = ambit.goal("payments")
    assert "adyen" in goal.steps[0].how
    assert (goal.steps[0].server, goal.command) == (None, None)


def test_what_another_runtime_has_counts_unless_it_does_not_fit(ambit, home, project):
    configure(
        home, "cursor", notes=npx("@modelcontextprotocol/server-memory"), web=npx("@playwright/mcp")
    )
    write(project / "platformio.ini", "")
    steps = ambit.next(99, runtime="claude-code").steps
    assert steps[0].evidence[0].text == "Cursor has it, through notes."
    assert "combo:browser-automation" not in ids(steps)


def test_a_server_is_not_switched_on_while_its_command_is_missing(ambit, home, tmp_path):
    entry = {"type": "local", "command": [str(tmp_path / "sentry-mcp")], "enabled": False}
    write(home / ".config/opencode/opencode.json", {"mcp": {"sentry": entry}})
    assert [step.action for step in ambit.goal("error-tracking").steps] == ["add"]
    assert not any("Switch on" in step.how for step in ambit.next(99).steps)
    write(tmp_path / "sentry-mcp", "").chmod(0o755)
    assert [step.action for step in ambit.goal("error-tracking").steps] == ["enable"]


def test_a_server_is_copied_only_from_a_runtime_that_can_start_it(ambit, home, tmp_path):
    def steps():
        return ambit.goal("browser-automation", runtime="claude-code").steps

    def started_from(folder):
        return npx("@playwright/mcp") | {"command": str(tmp_path / folder / "npx")}

    configure(home, "cursor", web=started_from("gone"))
    configure(home, "windsurf", web=started_from("later"))
    assert [step.action for step in steps()] == ["add"]
    assert not any("Port" in step.how for step in ambit.next(99, runtime="claude-code").steps)
    write(tmp_path / "later/npx", "").chmod(0o755)
    assert [step.how for step in steps()] == ["Port web from Windsurf to Claude Code."]


def test_hosted_inference_is_offered_only_to_someone_who_shows_no_sign_of_it(ambit, home):
    def is_offered(**config):
        local = {"provider": {"lab": {"options": {"baseURL": "http://localhost:8080/v1"}}}}
        write(home / ".config/opencode/opencode.json", local | config)
        return "combo:hosted-inference" in ids(ambit.next(99, runtime="opencode").steps)

    assert is_offered()
    assert not is_offered(enabled_providers=["lab", "openai"])
    write(home / ".local/share/opencode/auth.json", "")
    assert not is_offered()


@pytest.mark.parametrize("content", [b"\xff\x00\xfe", b"[" * 5000, b"[]", b" " * 300_000])
def test_a_manifest_that_cannot_be_read_is_passed_over(ambit, project, content):
    for name in ("package.json", "pyproject.toml", "pubspec.yaml", "pom.xml", "go.mod", "setup.py"):
        write(project / name, content)
    write(project / "api/requirements/base.txt", "sentry-sdk\n")
    (project / "api/loop").symlink_to(project)
    assert ambit.next().steps[0].id == "combo:error-tracking"
    assert not ambit.setup().problems
