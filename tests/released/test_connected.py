"""A person who connected their agents with a release upgrades, and all of it goes on working."""

import json
import re
import time
from collections import Counter

import click
import pytest

from ambit_cli.root import cli
from ambit_core import Ambit
from ambit_gate import Blocked
from ambit_gate.adapters._shared import GatedCall
from tests.released.connected import (
    ANY_MACHINES_FOLDER,
    APPROVED,
    CANCEL,
    EVERY_PART,
    FORBIDDEN,
    command_lines,
    config_files,
    put_in_place,
    run_hook,
    service_gate,
    shell_call,
    tool_event,
)
from tests.released.pins import each_release
from tests.released.stores import PLACES
from tests.support import write

pytestmark = [each_release, pytest.mark.sqlite_only]

GATED = {"claude-code", "codex", "copilot-cli", "cursor", "gemini-cli", "opencode"}
FOLLOWED = GATED - {"copilot-cli"}


@pytest.fixture(autouse=True)
def written(release, tmp_path, bare_path):
    """The files that the release's `connect` wrote."""
    return put_in_place(release, tmp_path)


@pytest.fixture
def hooks(written, tmp_path):
    """The command line that each runtime has for one hook, such as "gate context"."""

    def by_runtime(hook):
        lines = command_lines(written, tmp_path)
        return {argv[-1]: argv for argv in lines if argv[1:-1] == (*hook.split(), "--runtime")}

    return by_runtime


def served_runtimes(files):
    texts = (file.read_text(encoding="utf-8") for file in files)
    return sorted(
        name for text in texts for name in re.findall(r"agent\W+runtime\W+([\w-]+)", text)
    )


def test_each_server_entry_is_read_and_names_a_command_that_exists(written, ambit):
    runtimes = served_runtimes(written)
    assert set(runtimes) > GATED
    servers = (each for each in ambit.setup().servers if each.name == "ambit")
    assert sorted(each.runtime for each in servers) == runtimes
    findings = (each for each in ambit.doctor().findings if each.severity != "note")
    untrusting = [each.message for each in findings if "memory" not in each.message]
    assert [re.findall("Codex has not|Gemini CLI does not", each) for each in untrusting] == [
        ["Codex has not"],
        ["Gemini CLI does not"],
    ]
    context = click.Context(cli)
    for runtime in runtimes:
        arguments = ["--profile=agent", "--runtime", runtime]
        cli.get_command(context, "mcp").make_context("mcp", arguments, context)


@pytest.mark.parametrize("store", ["kept", "lost"])
def test_connecting_again_adds_no_second_entry(written, tmp_path, store):
    def entries():
        texts = {file: file.read_text(encoding="utf-8") for file in written}
        # An entry's PowerShell command, in which the program is quoted, is not a second entry.
        return {file: len(re.findall(r"/ambit\b(?![-/'])", text)) for file, text in texts.items()}

    before = entries()
    if store == "lost":
        (tmp_path / PLACES["ambit.db"]).unlink()
    with Ambit.open() as ambit:
        connected = ambit.connect(**EVERY_PART).runtimes
    assert sorted(each.runtime for each in connected) == served_runtimes(written)
    paths = set(map(str, written))
    steps = [step for each in connected for step in each.steps if step.path in paths]
    states = {step.state for step in steps if step.part not in ("gate", "context")}
    gates = Counter(step.state for step in steps if step.part == "gate")
    # The gate's entries are renewed even without the store. OpenCode's plugin has not changed.
    assert gates == ({"updated": 6} if store == "kept" else {"updated": 5, "present": 1})
    # With its store, Ambit sees that its program has moved, and writes the entries anew.
    assert states == {"updated" if store == "kept" else "present"}
    # The guideline hook has gained one event, for a compaction, in each of three runtimes.
    gained = {
        file.parent.name: now - before[file]
        for file, now in entries().items()
        if now != before[file]
    }
    assert gained == {".codex": 1, ".cursor": 1, ".gemini": 1}
    guidelines = Counter(step.state for step in steps if step.part == "context")
    assert guidelines == ({"updated": 5} if store == "kept" else {"added": 3, "present": 2})
    assert '"onFailure": "block"' in (tmp_path / "home/.claude/settings.json").read_text()


def test_connecting_again_makes_the_gate_fail_closed_although_the_program_has_not_moved(
    ambit, home, tmp_path, monkeypatch
):
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path / "bin"))
    marks = {
        ".claude/settings.json": '"onFailure": "block"',
        ".codex/hooks.json": '"onFailure": "block"',
        ".copilot/hooks/ambit-gate.json": '"powershell"',
        ".cursor/hooks.json": "|| exit 2",
        ".gemini/settings.json": "|| exit 2",
    }
    assert not any(mark in (home / name).read_text() for name, mark in marks.items())
    assert not ambit.connect().failed
    assert all(mark in (home / name).read_text() for name, mark in marks.items())
    assert "NotebookEdit|Bash" in (home / ".claude/settings.json").read_text()
    assert ambit.connect().written == ()
    ambit.disconnect()
    assert config_files(tmp_path) == [home / ".claude.json"]


def test_disconnect_removes_every_entry_and_nothing_else(ambit, tmp_path, home):
    steps = [step for each in ambit.disconnect().runtimes for step in each.steps]
    assert {step.state for step in steps} == {"removed"}
    assert config_files(tmp_path) == [home / ".claude.json"]
    assert list(json.loads((home / ".claude.json").read_bytes())["mcpServers"]) == ["memory"]


def test_the_gate_entries_judge_by_the_releases_snapshot_or_store(hooks, project):
    assert hooks("gate").keys() == GATED
    for runtime, argv in hooks("gate").items():
        answer = run_hook(argv, shell_call(runtime, FORBIDDEN, project))
        assert '"deny"' in answer, runtime
        assert "grant 1" in answer, runtime
    assert run_hook(hooks("gate")["codex"], shell_call("codex", "git status", project)) == ""


def test_a_new_forbid_is_not_hidden_by_the_releases_snapshot(hooks, project, ambit):
    ambit.grant("git.commit", "forbidden")
    call = shell_call("claude-code", "git commit -m x", project)
    assert '"deny"' in run_hook(hooks("gate")["claude-code"], call)


def test_the_guideline_entries_deliver_the_releases_guidelines(release, hooks, tmp_path, project):
    write(tmp_path / PLACES["context.db"], (release / "stores/context.db").read_bytes())
    path = {"file_path": "src/billing/tax.py"}
    reads = {
        "claude-code": ("before", "Read", path),
        "codex": ("before", "Write", path),
        "cursor": ("after", "Read", path),
        "gemini-cli": ("after", "read_file", path),
        "opencode": ("after", "read", {"filePath": path["file_path"]}),
    }
    assert hooks("gate context").keys() == FOLLOWED
    for runtime, argv in hooks("gate context").items():
        assert "whole cents" in run_hook(argv, tool_event(runtime, *reads[runtime], project))


def test_the_ledger_entries_record_calls(hooks, project, ambit):
    assert hooks("ledger").keys() == FOLLOWED
    now = time.time_ns() // 1_000_000
    state = {"status": "completed", "input": {}, "time": {"start": now - 5, "end": now}}
    part = {"type": "tool", "tool": "lookup", "callID": "1", "sessionID": "s", "state": state}
    event = {"type": "message.part.updated", "properties": {"part": part}}
    for runtime, argv in hooks("ledger").items():
        payload = tool_event(runtime, "after", "lookup", {}, project)
        if runtime == "opencode":
            payload = {"hook": "event", "input": event, "cwd": str(project)}
        assert run_hook(argv, payload) == ""
    assert {run.runtime for run in ambit.ledger.work(since=None).runs} == FOLLOWED


def test_the_status_line_entry_prints_the_status(written, tmp_path, project, ambit):
    ambit.toggle("memory", on=False)
    [argv] = (each for each in command_lines(written, tmp_path) if each[1] == "statusline")
    assert "1 proposal" in run_hook(argv, {"cwd": str(project)})


def test_what_the_gate_observed_is_still_reported(ask):
    assert "git.push" in json.dumps(ask("gate", "observed"))


def test_approvals_that_the_release_signed_are_still_good(ambit):
    waiting = {each.kind: each for each in ambit.proposals().proposals}
    assert {kind: (each.state, each.void) for kind, each in waiting.items()} == {
        "change": ("approved", None),
        "call": ("approved", None),
    }
    assert any("server-memory" in line for line in waiting["change"].diff)


def test_an_approved_call_of_an_agent_is_let_through_and_spent(hooks, ambit):
    assert (
        run_hook(hooks("gate")["codex"], shell_call("codex", APPROVED, ANY_MACHINES_FOLDER)) == ""
    )
    [call] = (each for each in ambit.proposals().proposals if each.kind == "call")
    assert call.state == "applied"
    assert ambit.verify_audit().ok


def test_a_run_that_paused_before_approvals_were_bound_goes_on_once(tmp_path):
    def run(gate, thread):
        return GatedCall(gate, *CANCEL, thread, actor=lambda: None).refusal()

    with service_gate(tmp_path) as gate:
        assert gate.challenge(*CANCEL, actor="customer").verdict == "ask"
        assert run(gate, "thread 1") is None
        gate.approve(gate.challenge(*CANCEL).proposal, by="owner")
        assert "did not run" in run(gate, "thread 1")


def test_an_approved_call_of_a_program_runs_once(tmp_path):
    with service_gate(tmp_path) as gate:
        assert gate.require(*CANCEL).verdict == "yes"
        with pytest.raises(Blocked):
            gate.require(*CANCEL)
