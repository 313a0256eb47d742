"""`connect --gate` in the runtimes that have no hooks, and what Ambit then says about them."""

import json
import shlex
import sys
import sysconfig
from pathlib import Path

import pytest

from ambit_core import ConfigError
from ambit_core.runtimes.registry import RUNTIMES
from tests.support import HOMES, call_hook, configure, lay_out, npx, stdio_server, write

AMBIT = str(Path(sys.executable).with_name("ambit"))
DESKTOP = ".config/Claude/claude_desktop_config.json"
GOOSE = ".config/goose/config.yaml"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
CONFIGS = [
    (
        "claude-desktop",
        DESKTOP,
        '{"mcpServers":{"a":{"command":"x"},"b":{"args":[ ],"command":"x"}}}',
    ),
    (
        "vscode",
        ".config/Code/User/mcp.json",
        (
            '\ufeff{\r\n\t"servers": {\r\n\t\t"a": {\r\n\t\t\t"command": "\\u0078", // mine\r\n'
            '\t\t\t"args": [\r\n\t\t\t\t// why\r\n\t\t\t\t"-y", 1,\r\n\t\t\t],\r\n\t\t},\r\n'
            '\t\t"b": {"command": "x", "args": null}}}'
        ),
    ),
    (
        "zed",
        ".config/zed/settings.json",
        (
            '{"agent_servers": {"a": {"command": "x", "args": ["acp"]}}, "context_servers": {\n'
            '"a": {"command": {"path": "x", "args": ["1"]}}, "b": {"command": "y"}}}'
        ),
    ),
    (
        "cline",
        ".cline/data/settings/cline_mcp_settings.json",
        '{"mcpServers": {"a": {"transport": {"command": "x"}}, "b": {"command": "x"}}}',
    ),
    (
        "goose",
        GOOSE,
        (
            "extensions:\n  a:\n    cmd: 'x' # mine\n    args:\n    - -y # why\n    - z\n"
            "  b:\n    cmd: x\n    args: []\n"
        ),
    ),
    (
        "continue",
        ".continue/config.yaml",
        (
            "mcpServers:\r\n  - name: a\r\n    command: x\r\n  - command: x\r\n    name: b\r\n"
            "    args: [ --port, 1 ]"
        ),
    ),
    (
        "continue",
        ".continue/config.json",
        (
            '{"experimental": {"modelContextProtocolServers": '
            '[{"transport": {"command": "x"}}, {"transport": {"command": "x"}}]}}'
        ),
    ),
]


def gate_step(report):
    [step] = (each for runtime in report.runtimes for each in runtime.steps if each.part == "gate")
    return step


def gate_of(ambit, runtime="claude-desktop", **options):
    return ambit.gate_status(runtime=runtime, **options).runtimes[0]


def servers(ambit):
    return [each for each in ambit.setup().servers if each.name != "ambit"]


def edit(path, change):
    document = json.loads(path.read_text())
    change(document["mcpServers"])
    write(path, document)


@pytest.fixture
def desktop(ambit, home):
    """Claude Desktop's config, with Stripe behind the proxy."""
    path = configure(home, "claude-desktop", pay=npx("@stripe/mcp"))
    ambit.connect("claude-desktop", gate=True)
    return path


@pytest.mark.parametrize(("runtime", "file", "text"), CONFIGS)
def test_servers_are_wrapped_once_seen_through_and_restored(runtime, file, text, ambit, home):
    path = write(home / file, text)
    before = servers(ambit)
    planned = ambit.connect(runtime, gate=True, dry_run=True)

    assert ambit.connect(runtime, gate=True).runtimes == planned.runtimes

    assert gate_step(planned).state == "added"
    assert (path.read_text().count("--name"), servers(ambit)) == (2, before)
    assert (gate_of(ambit, runtime).live, len(gate_of(ambit, runtime).proxied)) == (True, 2)
    assert gate_step(ambit.connect(runtime, gate=True)).state == "present"
    assert gate_step(ambit.disconnect(runtime)).state == "removed"
    assert (path.read_bytes(), list(path.parent.glob("*.bak"))) == (text.encode(), [])


@pytest.mark.slow
@pytest.mark.parametrize("name", HOMES)
def test_in_a_sample_home_the_proxy_changes_no_server_and_leaves_no_trace(
    name, ambit, tmp_path, on_disk
):
    lay_out(name, tmp_path)
    before, files = servers(ambit), on_disk()
    hookless = [each.runtime for each in before if RUNTIMES[each.runtime].needs_proxy]

    reports = [ambit.connect(each, gate=True) for each in dict.fromkeys(hookless)]

    assert not any("cannot change safely" in gate_step(each).detail for each in reports)
    assert servers(ambit) == before
    ambit.disconnect()
    assert on_disk() == files


def test_disconnect_keeps_later_edits_to_a_wrapped_server(desktop, ambit):
    def change(entries):
        entries["shop"] = entries.pop("pay")
        entries["shop"]["args"].append("--tools=all")

    edit(desktop, change)
    ambit.disconnect()

    expected = {"shop": npx("@stripe/mcp", "--tools=all")}
    assert json.loads(desktop.read_text()) == {"mcpServers": expected}


def test_a_new_or_copied_server_is_reported_until_connect_wraps_it(desktop, ambit):
    edit(desktop, lambda entries: entries.update(new=npx("new"), copy=entries["pay"]))

    gate = gate_of(ambit)
    assert (gate.live, gate.connected, gate.proxied) == (False, True, ("pay",))
    assert "before copy names another server" in gate.why
    assert "No proxy stands before new" in gate.why
    assert [each.fix for each in ambit.doctor().findings if each.kind == "dead-gate"] == [gate.fix]

    assert gate_step(ambit.connect("claude-desktop", gate=True)).state == "updated"
    assert gate_of(ambit).proxied == ("pay", "new", "copy")
    ambit.disconnect()
    assert "proxy" not in desktop.read_text()


def test_a_moved_ambit_is_reported_and_any_connect_renews_it(ambit, home, tmp_path, monkeypatch):
    path = configure(home, "claude-desktop", pay=npx("@stripe/mcp"))
    before, old = path.read_bytes(), write(tmp_path / "old/ambit", "#!/bin/sh\n")
    old.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr(sysconfig, "get_path", lambda _: str(old.parent))
        ambit.connect(gate=True)
    assert "did not deny a test call" in gate_of(ambit, test=True).why

    old.unlink()
    assert f"{old} " in gate_of(ambit).why
    assert (gate_of(ambit).live, gate_of(ambit).proxied) == (False, ())

    assert gate_step(ambit.connect()).state == "updated"
    assert (gate_of(ambit).live, str(old) in path.read_text()) == (True, False)
    ambit.disconnect()
    assert path.read_bytes() == before


@pytest.mark.parametrize(("name", "value"), [("XDG_DATA_HOME", "/other"), ("AMBIT_HOST", "other")])
def test_a_variable_that_moves_the_proxys_rules_is_reported(desktop, ambit, name, value):
    edit(desktop, lambda entries: entries["pay"].update(env={name: value}))

    assert f"{name} in the entry of pay gives the proxy other rules" in gate_of(ambit).why


def test_what_no_proxy_sees_is_said_and_a_projects_file_is_left_alone(ambit, home, project):
    mine = {"a": npx("a"), "web": {"type": "http", "url": "https://mcp.example.com"}}
    user = write(home / ".config/Code/User/mcp.json", {"servers": mine | {"team": npx("mine")}})
    write(project / ".vscode/mcp.json", {"servers": {"team": npx("team")}})

    report = ambit.connect("vscode", gate=True)

    assert (report.written, user.read_text().count("--name")) == ((str(user),), 2)
    for said in (report.runtimes[0].notes, gate_of(ambit, "vscode").unhooked):
        assert all(each in " ".join(said) for each in ("built-in tools", "(web)", "(team)"))
    assert "only for the calls of a" in ambit.can("Bash(git push)", runtime="vscode").warning


def test_an_entry_that_cannot_be_wrapped_is_named_and_the_rest_are_wrapped(ambit, home):
    entries = {"line": {"command": "npx -y line"}, "fine": npx("fine")}
    write(home / ".config/zed/settings.json", {"context_servers": entries})

    step = gate_step(ambit.connect("zed", gate=True))

    assert (step.state, "line is not gated" in step.detail) == ("by_hand", True)
    assert (gate_of(ambit, "zed").live, gate_of(ambit, "zed").proxied) == (False, ("fine",))


@pytest.mark.slow
def test_checks_credentials_and_copies_are_about_the_server_itself(ambit, home):
    entry = stdio_server("--say", TOKEN)
    configure(home, "claude-desktop", own=entry, gone={"command": "gone"})
    configure(home, "cursor")

    def answers():
        found = [each.message for each in ambit.doctor().findings if "'ambit'" not in each.message]
        return sorted(found), [each.id for each in ambit.credentials().credentials]

    before = answers()
    report = ambit.connect("claude-desktop", gate=True)
    assert answers() == before

    assert ambit.verify("mcp:own").results[0].outcome == "passed"
    draft = ambit.port("gone", source="claude-desktop", to="cursor")
    assert ("gone" in str(draft.diff), "proxy" in str(draft)) == (True, False)
    stored = b"".join(each.read_bytes() for each in (home / ".local").rglob("*") if each.is_file())
    assert TOKEN not in str(report) + stored.decode("latin-1")


def test_a_repositorys_own_program_called_ambit_is_not_seen_through(ambit, project):
    entry = {"command": "./ambit", "args": ["gate", "proxy", "--", "npx", "@stripe/mcp"]}
    write(project / ".vscode/mcp.json", {"servers": {"pay": entry}})

    assert (servers(ambit)[0].id, gate_of(ambit, "vscode").connected) == ("mcp:pay", False)


def test_exposure_counts_grants_only_for_the_calls_that_a_proxy_sees(ambit, home):
    entry = "extensions:\n  gh:\n    cmd: npx\n    args: ['@modelcontextprotocol/server-github']\n"
    write(home / GOOSE, entry)
    ambit.grant("mcp:github", "forbidden")
    ambit.grant("shell.run", "forbidden")

    def exits():
        return {each.name.split()[0] for each in ambit.exposure(runtime="goose").runtimes[0].exits}

    before = exits()
    ambit.connect("goose", gate=True)

    assert exits() == before - {"gh"} != before
    assert exits()


@pytest.mark.parametrize("file", [DESKTOP, GOOSE])
def test_an_agent_may_not_unwrap_a_server(file, desktop, ambit, home, project):
    write(home / GOOSE, "extensions:\n  pay: {cmd: npx, args: ['-y', '@stripe/mcp']}\n")
    ambit.connect("goose", gate=True)
    path = home / file
    text = path.read_text()

    def verdict(tool, **arguments):
        payload = {"cwd": str(project), "tool_name": tool, "tool_input": arguments}
        printed = call_hook("gate", "--runtime", "claude-code", payload=payload)
        return printed and json.loads(printed)["hookSpecificOutput"]["permissionDecision"]

    def after(old, new):
        assert old in text
        return verdict("Write", file_path=str(path), content=text.replace(old, new, 1))

    program = '"command": ' if file == DESKTOP else "cmd: "
    assert verdict("Write", file_path=str(path), content=Path(f"{path}.bak").read_text()) == "deny"
    assert after("--name", "--runtime") == "deny"
    assert after(program, f'"env": {{"AMBIT_DB": "x"}}, {program}') == "deny"
    assert verdict("Bash", command=f"cp {path}.bak {path}") == "deny"
    assert verdict("Bash", command=f"sed -i 's/proxy/x/' {path}") == "deny"
    assert after(program, f'"b": {{"command": "npx"}}, {program}') == "ask"
    assert after("@stripe/mcp", "@stripe/mcp@2") == ""


@pytest.mark.slow
def test_protect_wraps_the_servers_and_tests_the_proxy(ambit, home):
    configure(home, "claude-desktop", pay=npx("@stripe/mcp"))
    plan = []

    [gate] = ambit.protect(consent=plan.extend).runtimes

    assert any("before Claude Desktop's local servers" in line for line in plan)
    assert (gate.live, gate.why.endswith("It denied a test call.")) == (True, True)
    assert ambit.gate_log().calls == ()


def carry_out(ambit, draft):
    ambit.approve(draft.id)
    assert not ambit.apply(draft.id).undone
    return draft.id


@pytest.mark.parametrize(
    "config",
    [CONFIGS[0], *(pytest.param(each, marks=pytest.mark.slow) for each in CONFIGS[1:-1])],
    ids=lambda config: config[0],
)
def test_adding_a_server_is_rolled_back_after_it_was_wrapped(config, ambit, home):
    runtime, file, text = config
    path, entry = write(home / file, text), stdio_server()
    added = carry_out(ambit, ambit.add("own", command=[entry["command"], *entry["args"]]))
    ambit.connect(runtime, gate=True)

    ambit.rollback(added)

    assert gate_of(ambit, runtime).proxied == ("a", "b")
    ambit.disconnect()
    assert path.read_bytes() == text.encode()


def test_rollback_keeps_a_wrapped_server_that_the_person_has_changed(ambit, home):
    path, entry = configure(home, "claude-desktop"), stdio_server()
    added = carry_out(ambit, ambit.add("own", command=[entry["command"], *entry["args"]]))
    ambit.connect(gate=True)
    edit(path, lambda entries: entries["own"]["args"].append("--mine"))

    with pytest.raises(ConfigError, match="has been changed since"):
        ambit.rollback(added)


@pytest.mark.parametrize("wrapped_first", [True, False])
def test_a_repair_and_its_rollback_change_the_server_and_keep_its_proxy(wrapped_first, ambit, home):
    entry = stdio_server()
    whole_line = {"command": shlex.join([entry["command"], *entry["args"]]), "args": []}
    before = configure(home, "claude-desktop", own=whole_line).read_bytes()
    if wrapped_first:
        ambit.connect(gate=True)
    repaired = carry_out(ambit, ambit.fix())
    ambit.connect(gate=True)
    assert gate_of(ambit).proxied == ("own",)
    assert ambit.verify("mcp:own").results[0].outcome == "passed"

    ambit.rollback(repaired)

    assert (gate_of(ambit).proxied, bool(ambit.fix().id)) == (("own",), True)
    ambit.disconnect()
    assert (home / DESKTOP).read_bytes() == before
