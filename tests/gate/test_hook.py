import json
import queue
import shlex
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from unittest.mock import Mock

import pytest
import sqlalchemy as sa

from ambit_core.control import rules
from ambit_gate import hook as gate_hook
from ambit_gate import rebuild
from tests.support import FIXTURES, configure, npx, on_terminal, write


def captured(runtime, name, project, command=None):
    payload = json.loads((FIXTURES / "hooks" / runtime / f"{name}.json").read_bytes())
    if command:
        (payload.get("tool_input") or payload["output"]["args"])["command"] = command
    return payload | {"cwd": str(project)}


def shell_call(runtime, command, project):
    if runtime == "cursor":
        event = {"hook_event_name": "beforeShellExecution", "conversation_id": "c"}
        return event | {"command": command, "cwd": str(project)}
    if runtime == "copilot-cli":
        return {
            "toolName": "bash",
            "toolArgs": json.dumps({"command": command}),
            "cwd": str(project),
        }
    names = {"gemini-cli": "BeforeTool-shell", "opencode": "tool.execute.before-shell"}
    return captured(runtime, names.get(runtime, "PreToolUse-shell"), project, command)


class Reason(str):
    def __eq__(self, other):
        return other.startswith("Ambit")

    __hash__ = None


def expected(runtime, decision):
    flat = {"permissionDecision": decision, "permissionDecisionReason": Reason()}
    return {
        "claude-code": {"hookSpecificOutput": {"hookEventName": "PreToolUse", **flat}},
        "codex": {"hookSpecificOutput": {"hookEventName": "PreToolUse", **flat}},
        "gemini-cli": {"decision": decision, "reason": Reason()},
        "opencode": {"decision": decision, "reason": Reason()},
        "cursor": {"permission": decision, "user_message": Reason(), "agent_message": Reason()},
        "copilot-cli": flat,
    }[runtime]


@pytest.mark.parametrize(
    ("runtime", "on_ask"),
    [
        ("claude-code", "ask"),
        ("codex", "deny"),
        ("gemini-cli", "deny"),
        ("opencode", "deny"),
        ("cursor", "ask"),
        ("copilot-cli", "ask"),
    ],
)
def test_each_runtime_is_answered_in_its_own_dialect(hook, project, runtime, on_ask):
    named = ("--runtime", runtime)
    assert hook(shell_call(runtime, "git status", project), *named) is None
    assert expected(runtime, "deny") == hook(shell_call(runtime, "ambit trust", project), *named)
    assert expected(runtime, on_ask) == hook(shell_call(runtime, "git push", project), *named)
    assert expected(runtime, on_ask) == hook(shell_call(runtime, "git push", project))
    assert expected(
        runtime, "ask" if runtime in ("claude-code", "copilot-cli") else "deny"
    ) == hook(b"{", *named)


@pytest.mark.parametrize("runtime", ["claude-code", "codex", "gemini-cli", "opencode"])
def test_every_captured_payload_of_harmless_work_passes(hook, project, runtime):
    events = [path.stem for path in (FIXTURES / "hooks" / runtime).glob("*.json")]
    before = [name for name in events if name.startswith(("Pre", "BeforeTool", "tool.execute"))]
    for name in [*before, *(name for name in events if name.endswith(("Use-shell", "End")))]:
        assert hook(captured(runtime, name, project), f"--runtime={runtime}") is None, name


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"null",
        b"[]",
        b"\xff\xfe{",
        b"[" * 100_000,
        b"{}",
        b'{"tool_name": "Bash", "tool_input": 3}',
    ],
    ids=lambda data: str(data[:12]),
)
def test_input_that_cannot_be_judged_is_never_silently_allowed(hook, data):
    answer = hook(data, "--no-such-flag", "--runtime")["hookSpecificOutput"]
    assert answer["permissionDecision"] == "ask"
    assert "could not judge" in answer["permissionDecisionReason"]


def test_a_reason_names_the_part_the_safer_form_and_the_way_to_approval(hook, project):
    reason = hook(shell_call("gemini-cli", "ls && git reset --hard HEAD~1 | cat", project))[
        "reason"
    ]
    assert "`git reset --hard HEAD~1`" in reason
    assert "git stash" in reason
    assert "ambit approve p-" in reason


def test_push_freely_except_to_main(ambit, verdict, project):
    ambit.grant("git.push", "autonomous")
    ambit.grant("git.push", "forbidden", scope="branch:main")
    pushes = ["git push origin dev", "git push origin dev:main", "git push", 'git push origin "$B"']
    assert [verdict(push) for push in pushes] == [None, "deny", "deny", "ask"]
    write(project / ".git/HEAD", "ref: refs/heads/dev\n")
    assert [verdict("git push"), verdict("git push -f")] == [None, "ask"]


def test_built_in_tools_and_mcp_calls_are_judged_by_what_they_do(verdict, project):
    assert verdict("Read", file_path=str(project / "README.md")) is None
    assert verdict("Read", file_path=str(project / ".env")) == "ask"
    assert verdict("mcp__pay__list_customers", limit=3) is None
    assert verdict("mcp__pay__create_refund", payment_intent="x") == "deny"
    assert [verdict("rm -rf node_modules dist"), verdict("rm -rf dist src")] == [None, "ask"]


def test_a_grant_on_an_entry_covers_its_calls(ambit, verdict):
    ambit.grant("pay", "autonomous")
    assert verdict("mcp__pay__create_payment_link", price="x") is None
    assert verdict("mcp__pay__create_refund", payment_intent="x") == "deny"
    ambit.grant("pay/list_customers", "forbidden")
    ambit.grant("tool:git", "forbidden")
    assert verdict("mcp__pay__list_customers", limit=3) == "deny"
    assert [verdict("ls | sudo git status"), verdict("echo git")] == ["deny", None]


def test_an_agent_cannot_use_or_change_the_persons_authority(verdict, home, project, run):
    entry = json.loads(run("gate", "settings", "--json").stdout)["content"]
    settings = write(home / ".claude/settings.json", entry)
    assert verdict("ambit authority grant git.push autonomous") == "deny"
    assert verdict("Write", file_path=str(home / ".config/ambit/ambit.toml"), content="") == "deny"
    assert verdict("Write", file_path=str(project / ".ambit/ambit.toml"), content="") == "deny"
    assert verdict("Write", file_path=str(settings), content="{}") == "deny"
    assert (
        verdict(
            "Edit",
            file_path=str(settings),
            old_string='{\n  "hooks"',
            new_string='{"model": "x", "hooks"',
        )
        is None
    )
    assert verdict("ambit status") is None


def test_a_store_that_a_variable_has_moved_is_protected_too(verdict, tmp_path, monkeypatch):
    monkeypatch.setenv("AMBIT_DB", str(tmp_path / "elsewhere.db"))
    assert verdict(f"rm {tmp_path}/elsewhere.db") == "deny"


def test_a_snapshot_never_outlives_what_it_was_made_from(ambit, verdict, home, project):
    data = home / ".local/share/ambit"
    (granted,) = ambit.grant("deploy", "autonomous").granted
    assert verdict("make deploy") is None
    ambit.revoke(granted.id)
    assert verdict("make deploy") == "ask"

    write(project / ".ambit/ambit.toml", '[[grants]]\nwhat = "deploy"\nmode = "forbidden"')
    assert verdict("make deploy") == "deny"
    (project / ".ambit/ambit.toml").unlink()
    ambit.grant("deploy", "autonomous")
    assert verdict("make deploy") is None

    (snapshot,) = (data / "snapshots").iterdir()
    assert snapshot.stat().st_mode & 0o777 == 0o600
    snapshot.write_bytes(snapshot.read_bytes().replace(b"autonomous", b"forbidden!"))
    assert verdict("make deploy") is None
    ambit.close()
    (data / "ambit.db").unlink()
    assert verdict("make deploy") == "ask"


def test_expiry_is_judged_at_call_time(ambit, verdict, home, monkeypatch):
    (granted,) = ambit.grant("deploy", "autonomous", ttl="1h").granted
    assert verdict("make deploy") is None
    (snapshot,) = (home / ".local/share/ambit/snapshots").iterdir()
    made = snapshot.read_bytes()
    for seconds_after, expected in ((-1, None), (0, "ask")):
        now = granted.expires.timestamp() + seconds_after
        monkeypatch.setattr(time, "time", lambda now=now: now)
        assert verdict("make deploy") == expected
    assert snapshot.read_bytes() == made


def test_a_broken_gate_says_so_and_asks(hook, home, project):
    path = write(
        home / ".config/ambit/ambit.toml", '[[grants]]\nwhat = "git.psuh"\nmode = "forbidden"'
    )
    answer = hook(shell_call("claude-code", "ls", project))["hookSpecificOutput"]
    assert answer["permissionDecision"] == "ask"
    assert f"{path}: grants[0].what" in answer["permissionDecisionReason"]


def test_the_reason_for_a_lost_store_quotes_whole_commands(hook, home, project):
    assert hook(shell_call("claude-code", "ls", project)) is None
    (home / ".local/share/ambit/ambit.db").unlink()
    answer = hook(shell_call("claude-code", "ls", project))["hookSpecificOutput"]
    assert answer["permissionDecisionReason"].startswith("Ambit: Not all rules can be read")
    assert "`ambit authority revoke lost`" in answer["permissionDecisionReason"]


def test_a_locked_store_does_not_run_out_the_runtimes_timeout(
    ambit, hook, verdict, home, project, run, monkeypatch
):
    entry = json.loads(run("gate", "settings", "--json").stdout)["content"]
    timeout = json.loads(entry)["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"]
    assert timeout > 2 * gate_hook.DEADLINE_SECONDS
    ambit.scan()
    with closing(sqlite3.connect(ambit.where().db)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert verdict("ls") is None
        configure(home, other=npx("other-mcp"))
        monkeypatch.setattr(gate_hook, "DEADLINE_SECONDS", 0.1)
        # The hook's work is not over when it answers, and ends only once the lock has gone.
        results = queue.SimpleQueue()
        monkeypatch.setattr(rules, "refresh_snapshot", reporting(rules.refresh_snapshot, results))
        with watching_for("BEGIN IMMEDIATE") as asked_for_the_lock:
            answer = hook(shell_call("claude-code", "ls", project))["hookSpecificOutput"]
            # A slow machine misses the deadline too, so make sure that the work meets the lock.
            assert asked_for_the_lock.wait(60)
        assert answer["permissionDecision"] == "ask"
        assert "did not answer within 0.1 seconds" in answer["permissionDecisionReason"]
        assert results.empty()
    assert "other" in [server.name for server in results.get(timeout=60).servers]


@contextmanager
def watching_for(statement):
    """Give an event that is set once any store is about to run this SQL."""
    seen = threading.Event()

    def watch(_connection, _cursor, text, *_):
        if text == statement:
            seen.set()

    sa.event.listen(sa.Engine, "before_cursor_execute", watch)
    try:
        yield seen
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", watch)


def reporting(function, results):
    return lambda *arguments: results.put(function(*arguments))


def as_a_process(data, prelude=""):
    """Run the hook as runtimes do. It must exit 0 in silence, or with one line of JSON."""
    argv = [sys.executable, "-c", f"{prelude}from ambit_cli.main import main; main()", "gate"]
    done = subprocess.run(argv, input=data, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else None


def test_the_process_prints_nothing_or_one_answer_and_exits_0(setup, project):
    harmless, push = (shell_call("claude-code", line, project) for line in ("ls", "git push"))
    assert as_a_process(json.dumps(harmless).encode()) is None
    for data in (json.dumps(push).encode("utf-8-sig"), b"{"):
        answer = as_a_process(data)
        assert answer["permissionDecision"] == "ask"
        assert ("could not judge" in answer["permissionDecisionReason"]) == (data == b"{")


# It exits 3 unless the work got stuck, so that work which is merely slow cannot pass the test.
STUCK = """
import os, threading, time
import {module} as module
from ambit_gate import hook
is_stuck, exit_at_once = threading.Event(), os._exit
def stuck(*_):
    is_stuck.set()
    while True:
        {step}
hook.DEADLINE_SECONDS = hook.RECORDING_SECONDS = 0.1
module.{function} = stuck
os._exit = lambda code: exit_at_once(code if is_stuck.wait(30) else 3)
"""


def test_the_process_exits_at_its_deadline_though_its_store_is_stuck(setup, project):
    stuck = STUCK.format(module="ambit_gate.rebuild", function="_load_rules", step="time.sleep(9)")
    answer = as_a_process(json.dumps(shell_call("claude-code", "ls", project)).encode(), stuck)
    assert "did not answer within 0.1 seconds" in answer["permissionDecisionReason"]


def test_a_call_that_has_a_snapshot_has_a_deadline_too(hook, project):
    call = shell_call("claude-code", "ls", project)
    assert hook(call) is None
    stuck = STUCK.format(module="ambit_core.policy.requests", function="classify_call", step="pass")
    without_a_store = "import sys; sys.modules['ambit_gate.rebuild'] = None\n"
    answer = as_a_process(json.dumps(call).encode(), without_a_store + stuck)
    assert answer["permissionDecision"] == "ask"
    assert "did not answer within 0.1 seconds" in answer["permissionDecisionReason"]


HOLDING_THE_LOCK = """
import sys
from ambit_cli.main import main
from ambit_gate import rebuild
rebuild._load_rules = lambda *_: (print("holding", flush=True), rebuild.time.sleep(600))
main()
"""


@pytest.mark.parametrize("holder_saves", [True, False])
def test_a_hook_waits_for_the_one_that_rebuilds_and_takes_over_if_that_dies(
    ambit, verdict, project, monkeypatch, holder_saves
):
    ambit.grant("package.install", "forbidden")
    loads, load = [], rebuild._load_rules
    monkeypatch.setattr(rebuild, "_load_rules", lambda *args: loads.append(args) or load(*args))
    argv, pipe = [sys.executable, "-c", HOLDING_THE_LOCK, "gate"], subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, text=True) as holder:
        holder.stdin.write(json.dumps(shell_call("claude-code", "ls", project)))
        holder.stdin.close()
        assert holder.stdout.readline() == "holding\n"
        waits = []

        def meanwhile(_):
            waits.append(True)
            if holder_saves:
                rules.refresh_snapshot(str(project))
            else:
                holder.kill()
                holder.wait()

        monkeypatch.setattr(rebuild, "time", Mock(wraps=time, sleep=meanwhile))
        answer = verdict("npm i x")
        holder.kill()
    assert (answer, len(waits), len(loads)) == ("deny", 1, 0 if holder_saves else 1)


def test_a_projects_grants_only_narrow_until_trusted_and_hold_in_subfolders(
    ambit, verdict, project
):
    grants = [{"what": "deploy", "mode": "autonomous"}, {"what": "git.commit", "mode": "forbidden"}]
    toml = "".join(f'[[grants]]\nwhat = "{g["what"]}"\nmode = "{g["mode"]}"\n' for g in grants)
    path = write(project / ".ambit/ambit.toml", toml)
    write(project / "vendor/inner/.git/HEAD", "ref: refs/heads/main\n")
    assert [verdict("make deploy"), verdict("git commit", project / "vendor")] == ["ask", "deny"]
    request = ambit.trust_request()
    assert [item.shown for item in request.items] == [("deploy runs unasked",)]
    ambit.trust(request)
    assert verdict("make deploy") is None
    inner = project / "vendor/inner"
    assert [verdict("make deploy", inner), verdict("git commit", inner)] == ["ask", "deny"]
    write(path, toml.replace("deploy", "infra.destroy"))
    assert verdict("terraform destroy") == "ask"


def test_a_project_cannot_move_a_server_out_from_under_a_forbid(ambit, verdict, project):
    ambit.grant("payments", "forbidden")
    write(project / ".ambit/ambit.toml", "placements.pay = []")
    assert verdict("mcp__pay__frobnicate", x=1) == "deny"


def test_observing_stops_nothing_and_records_no_command(hook, project, home, ambit, run):
    for command in ("ls MARKER", "git push -o MARKER", "git push", "ambit trust"):
        assert hook(shell_call("codex", command, project), "--observe") is None
    assert hook(b"{", "--observe") is None
    seen = ambit.observed()
    assert (seen.calls, seen.would_ask, seen.would_deny) == (4, 2, 1)
    assert (seen.stops[0].action, seen.stops[0].target, seen.stops[0].calls) == (
        "git.push",
        "branch:main",
        2,
    )
    assert "asked about 2" in run("gate", "observed").stdout
    assert b"MARKER" not in (home / ".local/state/ambit/observed.jsonl").read_bytes()


def test_on_a_terminal_it_prints_a_settings_entry_that_works(setup, project):
    code, shown = on_terminal("gate", "--runtime", "codex", answer="")
    entry, _ = json.JSONDecoder().raw_decode(shown[shown.index("{") :])
    argv = shlex.split(entry["hooks"]["PreToolUse"][0]["hooks"][0]["command"])
    payload = json.dumps(shell_call("codex", "git push", project)).encode()
    assert code == 0
    assert b'"deny"' in subprocess.check_output(argv, input=payload)


def modules_loaded(payload):
    """Those that the hook loads beyond a bare Python's."""

    def loaded(code):
        argv = [sys.executable, "-X", "importtime", "-c", code, "gate", "--runtime", "claude-code"]
        done = subprocess.run(argv, input=json.dumps(payload), capture_output=True, text=True)
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    return loaded("from ambit_cli.main import main; main()") - loaded("pass")


def test_the_hook_imports_only_what_it_is_allowed(hook, project):
    allowed = {
        "__future__", "_collections", "_json", "encodings.utf_8_sig", "gc", "itertools", "zlib",
        "ambit_cli", "ambit_cli.main", "ambit_core", "ambit_core.runtimes",
        "ambit_core.runtimes.hooks", "ambit_core.runtimes.clients",
        "ambit_core.runtimes.clients.claude_code", "ambit_core.runtimes.clients.claude_code.hooks",
    }  # fmt: skip
    light = ("ambit_gate", "ambit_core.policy", "ambit_core._base")
    push = shell_call("claude-code", "if true; then git push; fi", project)
    hook(push)
    edit, mcp = (captured("claude-code", f"PreToolUse-{kind}", project) for kind in ("edit", "mcp"))
    for payload in (edit, mcp, push):
        loaded = modules_loaded(payload)
        assert "ambit_core.policy.decide" in loaded
        assert {name for name in loaded - allowed if not name.startswith(light)} == set()


def test_masking_a_stopped_call_loads_no_heavy_library(hook, project):
    push = shell_call("claude-code", "git push -f origin topic:main", project)
    hook(push)
    loaded = modules_loaded(push)
    assert "ambit_core._base.redaction" in loaded
    assert loaded.isdisjoint({"re", "attrs", "typing", "json", "urllib.parse"})


def test_a_broken_project_file_never_softens_a_forbid(ambit, verdict, project):
    ambit.grant("git.push", "forbidden")
    path = write(project / ".ambit/ambit.toml", "[[grants")
    assert [verdict(line) for line in ("git push", "ambit trust", "ls")] == ["deny", "deny", "ask"]
    assert (ambit.doctor().findings[0].kind, ambit.doctor().findings[0].path) == (
        "unreadable",
        str(path),
    )


def test_a_protected_path_holds_for_tools_links_and_the_shell(ambit, verdict, project):
    ambit.grant("file-editing", "forbidden", scope="migrations/")
    write(project / "migrations/1.sql", "")
    (project / "link").symlink_to("migrations")
    for path in ("migrations/1.sql", "link/1.sql"):
        assert verdict("Write", file_path=str(project / path), content="") == "deny"
    lines = ("echo x >> migrations/1.sql", "cat migrations/1.sql", "cat docs/migrations")
    assert [verdict(line) for line in lines] == ["deny", "deny", None]


def test_a_shell_line_is_matched_against_every_protected_path(ambit, verdict, project):
    for folder in ("db/migrations", "vendor"):
        ambit.grant("fs.write", "forbidden", scope=f"{folder}/")
    ambit.grant("fs.delete-recursive", "autonomous")
    changes = ["cp a vendor/b # migrations", "cd db && touch migrations/1", "rm -r db # migrations"]
    assert [verdict(line) for line in changes] == ["deny"] * 3
    assert verdict("Bash", command="touch migrations/1", workdir="db") == "deny"
    others = ["touch migrations/1 a/vendor", "cp vendor/a b", "cat vendor/*", "cat vendor/key"]
    assert [verdict(line) for line in others] == [None] * 4


def test_a_reason_names_the_gravest_action_and_no_secret(hook, project):
    def reason(line):
        return str(hook(shell_call("claude-code", line, project)))

    assert "(git.force-push on branch:main)" in reason("sudo git push -f")
    assert "FAKE-TOKEN" not in reason(
        "curl -d x -H 'Authorization: Bearer FAKE-TOKEN-1' example.com"
    )


def test_an_agent_cannot_remove_the_gates_own_program(verdict):
    assert [verdict(f"rm -rf {sys.prefix}"), verdict("pip uninstall -y ambit-sdk")] == ["deny"] * 2


def test_approving_guidelines_asks_and_changing_them_directly_is_refused(verdict, project):
    assert verdict("aegis share-hydrate") == "ask"
    assert verdict("mcp__docs__aegis_approve_proposal", proposal_id="1") == "ask"
    assert verdict("Write", file_path=f"{project}/.aegis/context.db.index") == "deny"
    assert verdict("Write", file_path=f"{project}/aegis-share/source/documents/a.md") is None
    assert verdict("mcp__docs__aegis_compile_context", target_files=["a"]) is None


def test_a_forbid_on_production_covers_listed_names_and_takes_a_scope(ambit, verdict, home):
    scale = "kubectl --context {} scale deploy web --replicas=0".format
    ambit.grant("prod.change", "forbidden", scope="env:prod-*")
    assert [verdict(scale(name)) for name in ("prod-eu", "live", "blue")] == ["deny", "ask", None]
    write(home / ".config/ambit/ambit.toml", '[environments]\nprod = ["blue"]\n')
    assert verdict(scale("blue")) == "ask"


def test_a_denial_suggests_no_other_means(ambit, hook, project):
    def reason():
        answer = hook(shell_call("claude-code", "rm -rf src", project))
        return answer["hookSpecificOutput"]["permissionDecisionReason"]

    assert "Safer: leave it in place" in reason()
    ambit.grant("fs.delete-recursive", "forbidden")
    assert "Safer" not in reason()
    assert "Do not try another way" in reason()


def test_the_files_of_a_line_are_shown_only_where_a_grant_covers_them(ambit, project):
    ambit.grant("fs.write", "forbidden", scope="vendor/")
    shown = ambit.explain("cat a > b; touch vendor/c vendor/d").actions
    assert [(each.action, each.target) for each in shown] == [
        ("fs.write", f"path:{project}/vendor/c")
    ]
