import json
import os
import pty
import shlex
import subprocess
import sys

import pytest

import ambit_core
from ambit_cli.commands.glossary import TERMS
from ambit_cli.root import cli
from tests.support import configure, lay_out, npx, write

AMBIT = [sys.executable, "-m", "ambit_cli"]
READING = [
    "",
    "setup",
    "scan",
    "status",
    "next",
    "goal hosting",
    "goal back up my database --simulate",
    "impact playwright github",
    "why launch-ready",
    "why slack",
    "credentials",
    "graph",
    "graph combos",
    "graph unmapped",
    "verify",
    "verify --history",
    "weigh",
    "doctor",
    "history",
    "incidents",
    "authority",
    "authority payments",
]


@pytest.mark.parametrize("command", READING)
def test_text_ends_with_a_next_command_that_works(command, run, tmp_path):
    last = run(*command.split(), "--demo").stdout.splitlines()[-1]
    program, *words = shlex.split(last.removeprefix("Next: "))
    assert program == "ambit"
    assert run(*words).stdout
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("command", [*READING, "where", "graph export"])
def test_json_is_one_object_wherever_the_flags_stand(command, run):
    after = json.loads(run(*command.split(), "--demo", "--json").stdout)
    assert isinstance(after, dict)
    assert json.loads(run("--json", "--demo", *command.split()).stdout) == after


def test_the_fixed_json_keys(tmp_path, ask):
    lay_out("power-user", tmp_path)
    status = ask("status")
    assert status["reached"] == status["proven"] + status["unproven"] + status["failing"] > 0
    assert {"cause", "capabilities"} <= status["single_points"][0].keys()
    assert [step["minutes"] > 0 and step["id"][:6] for step in ask("next")["steps"]] == [
        "combo:"
    ] * 3
    outage = ask("impact", "playwright")
    assert outage["stops"][1]["via"] == ["mcp:playwright", "combo:browser-automation"]
    assert outage["survives"][0].keys() == {"id", "providers"}


def test_the_first_screen_says_what_was_found_what_it_adds_up_to_and_what_is_next(run):
    text = run("--demo").stdout
    marks = ["Found 3 runtimes", "capabilities reached", "█", "  1. ", "  3. ", "Next: ambit"]
    assert sorted(marks, key=text.index) == marks


@pytest.mark.parametrize("command", [[], ["setup"], ["status"]])
def test_an_empty_machine_gets_a_first_step(run, command):
    text = run(*command).stdout
    assert "First step: install an agent" in text
    assert text.endswith("Next: ambit --demo\n")


def test_a_runtime_that_is_not_set_up_is_said_to_be_so(run):
    assert (
        "Kiro has no config here. Runtimes that do: claude-code"
        in run("status", "--demo", "--runtime", "kiro").stderr
    )


def test_a_miss_exits_1_and_a_usage_error_exits_2(run, ask):
    assert "mcp:playwright" in run("impact", "playwrite", "--demo", code=1).stderr
    assert ask("why", "playwrite", "--demo", code=1)["candidates"][0] == "mcp:playwright"
    assert "combo:" in run("goal", "hostng", code=1).stderr
    assert "status" in run("stats", code=2).stderr
    assert "cursor" in run("status", "--runtime", "curser", code=2).stderr
    run("impact", "--all-hosts", code=2)
    run("next", "0", code=2)
    run("--runtime", "codex", "scan", code=2)


def test_seed_is_scan(ask):
    assert ask("seed")["first"]
    assert not ask("scan")["first"]


def test_help_explains_commands_and_terms(run):
    assert "--simulate" in run("help", "goal").stdout
    assert "--format" in run("help", "graph", "export").stdout
    assert "loss alone" in run("help", "single", "points").stdout
    assert "keystone" in run("help", "keyston", code=1).stderr
    everything = run("help", "--manual").stdout
    assert all(f"Usage: ambit {name}" in everything for name in cli.commands)
    assert all(term in everything for term in TERMS)
    assert run("--version").stdout.startswith("ambit, version ")


def test_impact_and_why_show_what_falls_together(run, ask):
    ranking = run("impact", "--demo").stdout
    assert ranking.startswith("The most falls with runtime:claude-code: 7 capabilities.")
    assert "Lost together\n  runtime:claude-code + runtime:cursor" in ranking
    assert ask("impact", "--demo")["alone"][1]["ids"] == ["credential:github-token"]
    after = run("impact", "claude-code", "--demo").stdout
    assert "One more loss would then take\n  runtime:cursor" in after
    assert "together\n  mcp:github + mcp:github-" in run("why", "version-control", "--demo").stdout


def test_tree_lint_reports_errors_and_oddities(home, run, ask, monkeypatch):
    assert ask("tree", "lint")["warnings"] == []
    broken = write(home / "broken.toml", 'capabilities.a.requires = ["b"]')
    assert f"{broken}: capabilities.a.requires" in run("tree", "lint", str(broken), code=1).stderr
    monkeypatch.setenv(
        "AMBIT_TREE", str(write(home / "odd.toml", "capabilities.a.capstone = true"))
    )
    assert "always reached" in run("tree", "lint").stdout
    assert not (home / ".local").exists()


HOSTILE = 'x"]; evil -> y \\ <b>\x1b[2J\n$(id)'


def test_a_name_stays_text_in_the_terminal_and_in_drawings(home, run, ask):
    configure(home, **{HOSTILE: {"command": "x"}})
    (server,) = ask("setup")["servers"]
    assert server["name"] == HOSTILE
    assert shlex.quote(server["id"]) == server["id"]
    assert "\\x1b[2J\\n" in run("setup").stdout
    dot = run("graph", "export", "--format", "dot").stdout
    unescaped = dot.replace("\\\\", "").replace('\\"', "")
    assert all(line.count('"') % 2 == 0 for line in unescaped.splitlines())
    assert "evil" not in "".join(unescaped.split('"')[::2])
    mermaid = run("graph", "export", "--format", "mermaid").stdout
    assert "x#34;#93;#59;#32;evil#32;#45;#62;#32;y" in mermaid


def test_every_exported_edge_joins_exported_nodes(ask):
    exported = ask("graph", "export", "--demo")
    ends = {edge[end] for edge in exported["edges"] for end in ("source", "target")}
    assert {"mcp:playwright", "act:deploy"} <= ends <= {node["id"] for node in exported["nodes"]}


COLOURED = [*AMBIT, "gate", "settings"]  # It opens no store, so it starts quickly.


def on_terminal(**env):
    ours, theirs = pty.openpty()
    subprocess.run(COLOURED, stdout=theirs, env=os.environ | env, check=True)
    try:
        return os.read(ours, 65536)
    finally:
        os.close(ours)
        os.close(theirs)


def test_colour_is_for_terminals_only():
    assert b"\x1b[" in on_terminal()
    assert b"\x1b[" not in on_terminal(NO_COLOR="1")
    assert b"\x1b[" not in subprocess.check_output(COLOURED)


def test_a_terminal_that_lacks_the_bar_characters_still_gets_an_answer():
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"capabilities reached" in subprocess.check_output([*AMBIT, "status", "--demo"], env=env)


def imported_by(*words):
    argv = [sys.executable, "-X", "importtime", *AMBIT[1:], *words]
    lines = subprocess.run(argv, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_slow_imports_wait_until_they_are_needed():
    assert imported_by("--help").isdisjoint({"sqlalchemy", "attrs", "cattrs"})
    for _store in ("new", "existing"):
        assert imported_by("status") & {"sqlalchemy", "alembic", "ruamel.yaml"} == {"sqlalchemy"}


def test_every_public_name_loads():
    names = set(ambit_core.__all__) - {"__version__"}
    assert {getattr(ambit_core, name).__name__ for name in names} == names


@pytest.mark.parametrize(
    ("line", "offer"),
    [
        ("ambit cred", "credentials"),
        ("ambit impact play", "playwright"),
        ("ambit next --runtime cu", "cursor"),
    ],
)
def test_the_shell_completes_commands_ids_and_runtimes(home, line, offer):
    configure(home, pw=npx("@playwright/mcp"))
    script = f"""
        eval "$(ambit completion bash)"
        COMP_WORDS=({line}) COMP_CWORD={line.count(" ")}
        _ambit_completion ambit
        echo "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:/usr/bin:/bin"}
    assert subprocess.check_output(["bash", "-c", script], env=env, text=True).split() == [offer]


def test_combos_lead_with_the_combinations_and_the_near_misses(run):
    said = run("graph", "combos", "--demo").stdout
    assert said.index("retrieval") < said.index("Near misses") < said.index("parallel-execution")
    assert "can be added now, as you have subagents" in said
