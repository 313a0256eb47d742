import json
import shlex
import sys

import pytest
import tomli

from ambit_core import AmbitError, ProposalError
from tests.support import (
    FIXTURES,
    configure,
    npx,
    on_terminal,
    stdio_server,
    without_terminal,
    write,
)

SECRET = "FAKE-q7Lm2Xv9Rt4Kp8Wz"
SCRIPT = str(FIXTURES / "servers/stdio_server.py")


def entries(home):
    return json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]


def declared(ambit):
    return sorted((each.runtime, each.name) for each in ambit.setup().servers)


def carry_out(ambit, draft, **options):
    ambit.approve(draft.id)
    return ambit.apply(draft.id, **options)


@pytest.mark.slow
def test_on_a_terminal_adding_and_removing_each_take_one_question(home, ambit):
    before = configure(home, "cursor").read_bytes()
    words = ("add", "acme", "--", sys.executable, SCRIPT)
    code, shown = on_terminal(*words, answer="n")
    assert (code, entries(home), ambit.proposals(pending=True).proposals) == (1, {}, ())
    assert without_terminal(*words).returncode == 0
    assert on_terminal("add", "--draft", *words[1:], answer="y")[1].count("[y/N]") == 0
    assert entries(home) == {}

    code, shown = on_terminal(*words, answer="y")
    assert (code, shown.count("[y/N]"), "its check passed" in shown) == (0, 1, True)
    code, shown = on_terminal("remove", "acme", answer="y")
    assert (code, shown.count("[y/N]"), "With it go its tools" in shown) == (0, 1, True)
    assert (home / ".cursor/mcp.json").read_bytes() == before


@pytest.mark.parametrize(
    ("words", "name", "lines"),
    [
        ("persistent-memory", "memory", "@modelcontextprotocol/server-memory@"),
        ("remember things", "memory", "@modelcontextprotocol/server-memory@"),
        ("playwright", "playwright", "@playwright/mcp@"),
        ("@playwright/mcp", "playwright", "@playwright/mcp@"),
        ("playwright --name web", "web", "@playwright/mcp@"),
        ("n -- npx -y notes-mcp --to x", "n", '["-y", "notes-mcp", "--to", "x"]'),
        ("-- npx -y @acme/notes-mcp@2", "notes", '["-y", "@acme/notes-mcp@2"]'),
        ("'npx -y notes-mcp \"a b\"'", "notes", '["-y", "notes-mcp", "a b"]'),
        ("n 'REGION=eu uvx notes-mcp'", "n", 'env: {"REGION": "eu"}'),
        ("n uvx notes-mcp -e REGION", "n", 'env: {"REGION": "${env:REGION}"}'),
        ("'docker run -i --rm mcp/time'", "time", '["run", "-i", "--rm", "mcp/time"]'),
        ("n node server.js", "n", 'command: "node"'),
        ("n 'acme --stdio'", "n", 'command: "acme"'),
        ("node 'uvx notes-mcp'", "node", 'command: "uvx"'),
        ("http://127.0.0.1:8123/sse", "http-server", 'type: "sse"'),
        ("https://mcp.acme.example/mcp", "acme", 'url: "https://mcp.acme.example/mcp"'),
        ("-t http w https://w.example -H 'X-Team: a:b'", "w", '{"X-Team": "a:b"}'),
        ("w https://w.example -H 'Authorization: Bearer $T'", "w", "Bearer ${env:T}"),
    ],
)
def test_add_reads_each_way_of_naming_a_server(home, run, words, name, lines):
    configure(home, "cursor")
    draft = json.loads(run("--json", "add", "--draft", *shlex.split(words)).stdout)
    assert draft["diff"][1] == f"+ mcpServers.{name}:"
    assert lines in "\n".join(draft["diff"])


@pytest.mark.parametrize(
    ("wish", "reason"),
    [
        ({"what": "zzqqx"}, "ambit add NAME -- COMMAND"),
        ({"what": " "}, "Say what to add"),
        ({"what": "ftp://a.example"}, "starts with https"),
        ({"what": "http://localhost:8000/mcp", "env": {"A": "b"}}, "takes no variables"),
        ({"what": "two words", "command": ["x"]}, "one short word"),
        ({"what": "n", "command": ["x"], "headers": {"A": "b"}}, "takes no headers"),
        ({"what": "playwright", "source": "cursor"}, "Cursor has no server called"),
    ],
)
def test_what_cannot_be_added_is_refused_with_a_reason(home, ambit, wish, reason):
    configure(home, "cursor")
    with pytest.raises(AmbitError, match=reason):
        ambit.add(**wish)
    assert ambit.proposals().proposals == ()


@pytest.mark.parametrize(
    "wish",
    [
        {"command": ["acme-mcp"], "env": {"ACME_TOKEN": SECRET}},
        {"command": ["acme-mcp", "--api-key", SECRET]},
        {"command": ["acme-mcp", f"postgresql://me:{SECRET}@db/shop"]},
        {"command": [f"https://acme.example/mcp?token={SECRET}"]},
        {"command": ["https://acme.example"], "headers": {"Authorization": f"Bearer {SECRET}"}},
    ],
)
def test_a_typed_secret_becomes_a_reference_and_is_stored_nowhere(home, ambit, wish):
    configure(home, "cursor")
    draft = ambit.add("acme", **wish)
    assert [each.outcome for each in carry_out(ambit, draft).results] == ["skipped"]
    assert f"${{env:{draft.variables[0]}}}" in json.dumps(entries(home))
    files = [path for path in home.rglob("*") if path.is_file()]
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]


def test_a_secret_that_the_shell_filled_in_refers_to_its_variable(home, monkeypatch, ask):
    configure(home, "cursor")
    monkeypatch.setenv("WORK_TOKEN", SECRET)
    header = f"Authorization: Bearer {SECRET}"
    assert ask("add", "--draft", "https://a.example", "-H", header)["variables"] == ["WORK_TOKEN"]


def test_a_script_in_this_folder_is_added_by_its_full_path(home, project, ambit):
    configure(home, "cursor")
    script = write(project / "server.py", "")
    assert json.dumps([str(script), "run"]) in "".join(
        ambit.add("a", command=["python3", "server.py", "run"]).diff
    )


@pytest.mark.slow
def test_with_no_runtime_named_it_goes_to_each_that_lacks_it_and_is_undone_in_all(home, ambit):
    configure(home, acme=stdio_server())
    configure(home, "windsurf", acme=stdio_server(disabled=True))
    paths = [configure(home, "cursor"), write(home / ".codex/config.toml", "# Mine.\n")]
    before = [path.read_bytes() for path in paths]
    draft = ambit.add("acme")
    assert draft.title == "Add acme to Codex, Cursor and Windsurf"
    assert "Claude Code already has acme." in draft.notes
    assert carry_out(ambit, draft).runtimes == ("codex", "cursor", "windsurf")
    assert [each.enabled for each in ambit.setup().servers] == [True] * 4
    with pytest.raises(AmbitError, match="Codex, Cursor and Windsurf already have acme"):
        ambit.add("acme")
    ambit.rollback(draft.id)
    assert [path.read_bytes() for path in paths] == before


def test_a_capability_comes_from_the_runtime_that_has_it_before_any_recipe(home, ambit):
    configure(home, pw=npx("@playwright/mcp@1.2.3"))
    configure(home, "cursor")
    draft = ambit.add("browser-automation")
    assert (draft.runtimes, draft.steps) == (("cursor",), ("Copy the server pw from Claude Code.",))
    assert "combo:browser-automation" in draft.unlocks


def test_a_runtime_with_the_capability_built_in_is_left_out_unless_named(home, ambit):
    configure(home)
    configure(home, "claude-desktop")
    values = {"path": str(home)}
    assert ambit.add("file-editing", values=values).runtimes == ("claude-desktop",)
    assert ambit.add("file-editing", values=values, to="claude-code").runtimes == ("claude-code",)


def test_a_runtime_that_must_be_changed_by_hand_is_left_out_unless_named(home, ambit, run):
    configure(home, acme=npx("acme", env={"ACME_TOKEN": SECRET}))
    configure(home, "claude-desktop")
    configure(home, "cursor")
    draft = ambit.add("acme")
    assert (draft.runtimes, "--to claude-desktop" in " ".join(draft.notes)) == (("cursor",), True)
    said = run("add", "acme", "--to", "claude-desktop", "--draft").stdout
    [entry] = [line for line in said.splitlines() if line.strip().startswith('"acme"')]
    assert json.loads(f"{{{entry}}}")["acme"]["env"] == {"ACME_TOKEN": "<ACME_TOKEN>"}


@pytest.mark.parametrize(
    "words", ["port acme --from claude-code", "propose persistent-memory", "add --draft acme"]
)
def test_every_runtime_that_is_named_is_changed(home, ask, words):
    configure(home, acme=stdio_server())
    draft = ask(*words.split(), "--to", "codex", "--to", "cursor", "--to", "Codex")
    assert (draft["runtimes"], draft["other_runtimes"]) == (["codex", "cursor"], [])


def test_an_option_that_takes_one_runtime_refuses_a_second(run):
    refused = run("setup", "--runtime", "codex", "--runtime", "cursor", code=2)
    assert "only once" in refused.stderr


def test_a_forbid_for_one_of_the_runtimes_stops_the_whole_change(home, ambit):
    draft = ambit.add("playwright", to=["codex", "cursor"])
    ambit.grant("browser-automation", "forbidden", actor="cursor")
    with pytest.raises(ProposalError, match="forbid"):
        carry_out(ambit, draft)
    assert declared(ambit) == []
    assert ambit.apply(draft.id, to="codex", dry_run=True).runtimes == ("codex",)


def test_a_failed_check_undoes_the_change_in_every_runtime(home, ambit):
    command = [sys.executable, SCRIPT, "--mode", "crash"]
    applied = carry_out(ambit, ambit.add("acme", command=command, to=["codex", "cursor"]))
    assert (applied.state, applied.timed_out, declared(ambit)) == ("rolled_back", False, [])


@pytest.mark.slow
def test_a_change_whose_check_timed_out_can_be_applied_again(home, ambit, run):
    downloaded = home / "downloaded"
    line = f'[ -e "$0" ] || sleep 30; exec {shlex.join([sys.executable, SCRIPT])}'
    draft = ambit.add(
        "acme", command=["/bin/sh", "-c", f"PATH=/bin; {line}", str(downloaded)], to="cursor"
    )
    expires = ambit.approve(draft.id).proposals[0].expires
    said = run("apply", draft.id, "--timeout", "0.3", code=1).stdout
    assert f"ambit apply {draft.id} --timeout 300" in said
    said = run("apply", draft.id, "--to", "cursor", "--timeout", "0.3", code=1).stdout
    assert f"ambit apply {draft.id} --to cursor --timeout 300" in said
    assert (declared(ambit), ambit.proposal(draft.id).expires) == ([], expires)
    write(downloaded, "")
    assert "its check passed" in run("apply", draft.id).stdout
    assert "it is applied" in run("apply", draft.id, code=1).stderr
    assert ambit.verify_audit().ok


def test_apply_takes_several_ids_and_one_that_fails_stops_no_other(home, ambit, ask):
    configure(home, "cursor", **{name: npx(name) for name in "abc"})
    a, b, c = (ambit.remove(name).id for name in "abc")
    ambit.approve(a, c)
    assert "no proposal" in ask("apply", a, "p-typo", code=1)["error"]
    outcomes = ask("apply", a, b, c, code=1)["proposals"]
    assert [each.get("state") for each in outcomes] == ["applied", None, "applied"]
    assert list(entries(home)) == ["b"]


def test_two_drafts_for_a_file_that_is_not_there_yet_both_apply(ambit):
    env = {"ACME_TOKEN": "${ACME_TOKEN}"}
    for draft in [ambit.add(name, command=[name], env=env, to="continue") for name in "ab"]:
        carry_out(ambit, draft)
    assert declared(ambit) == [("continue", "a"), ("continue", "b")]


def test_remove_shows_what_a_runtime_loses_and_leaves_the_others_alone(home, ambit):
    configure(home, pw=npx("@playwright/mcp"))
    configure(home, "cursor", pw=npx("@playwright/mcp", "--headless"), twin=npx("twin"))
    with pytest.raises(AmbitError, match="Codex does not have pw"):
        ambit.remove("pw", runtime="codex")
    assert ambit.remove("pw").runtimes == ("claude-code", "cursor")
    draft = ambit.remove("pw", runtime="cursor")
    assert "combo:browser-automation" in draft.loses
    assert "It stays in Claude Code." in draft.notes
    carry_out(ambit, draft)
    assert declared(ambit) == [("claude-code", "pw"), ("cursor", "twin")]


@pytest.mark.slow
def test_a_draft_asks_for_no_value_even_on_a_terminal(home):
    configure(home, "claude-desktop")
    code, shown = on_terminal("add", "--draft", "file-editing", answer=str(home))
    assert (code, "--set path=VALUE" in shown) == (1, True)


def test_another_use_of_the_same_program_is_not_taken_for_the_server(home, ambit):
    configure(home, eu=npx("orders-mcp", "--region", "eu"))
    configure(home, "windsurf", us=npx("orders-mcp", "--region", "us", disabled=True))
    configure(home, "cursor", orders=npx("orders-mcp@1.0.0", "--region", "eu"))
    draft = ambit.add("eu", source="claude-code")
    assert (draft.runtimes, draft.diff[1]) == (("windsurf",), "+ mcpServers.eu:")


def test_a_given_variable_is_not_dropped_by_switching_an_entry_on(home, ambit):
    configure(home, "windsurf", acme=npx("acme", disabled=True))
    with pytest.raises(AmbitError, match="already has acme"):
        ambit.add("acme", env={"MODE": "ro"})


def test_a_proposal_says_each_thing_once_and_in_a_persons_words(home, ambit, run):
    configure(home, notes=npx("notes-mcp", env={"NOTES_TOKEN": SECRET}))
    said = run("add", "notes", "--to", "codex", "--draft").stdout
    assert "The change, in Codex" in said
    assert (said.count("Set NOTES_TOKEN"), str(home) in said, " min" in said) == (1, False, False)
    draft = ambit.add("notes", to="codex")
    ambit.approve(draft.id)
    after = run("apply", draft.id).stdout
    assert ("NOTES_TOKEN is not set" in after, "Left to you" in after) == (True, False)


def test_only_a_setback_of_the_same_thing_is_recalled(home, ambit, run):
    configure(home, "cursor", a=npx("a-mcp", env={"A_TOKEN": "${env:A_TOKEN}"}), b=npx("b-mcp"))
    configure(home, "windsurf")
    ambit.reject(ambit.sync().draft.id, why="Not b.")
    assert "Not b." in run("sync", "--draft").stdout
    carry_out(ambit, ambit.remove("b"))
    assert "Decided before" not in run("sync", "--draft").stdout
    carry_out(ambit, ambit.add("a", to="codex"))
    assert "Decided before" not in run("remove", "a", "--draft").stdout


def test_toggle_switches_single_tools(home, ambit, ask):
    path = write(home / ".codex/config.toml", '[mcp_servers.acme]\ncommand = "acme"\n')
    draft = ask("toggle", "acme", "--off", "--tool", "drop", "--tool", "send")
    carry_out(ambit, ambit.proposal(draft["id"]))
    entry = tomli.loads(path.read_text())["mcp_servers"]["acme"]
    assert entry == {"command": "acme", "disabled_tools": ["drop", "send"]}
    with pytest.raises(AmbitError, match="drop of acme is off already"):
        ambit.toggle("acme", on=False, tools="drop")


@pytest.mark.parametrize(
    ("line", "is_for_a_person"),
    [
        ("ambit add playwright", True),
        ("ambit --json remove x --from codex", True),
        ("ambit add x -- npx y --draft --help", True),
        ("ambit add x --name --draft", True),
        ("ambit sync --file --check", True),
        ("ambit sync --to codex", True),
        ("ambit doctor --fix", True),
        ("ambit add --draft x -- npx y", False),
        ("ambit remove x --draft", False),
        ("ambit sync --check", False),
        ("ambit sync --save servers.toml", False),
        ("ambit doctor --fix --draft", False),
        ("ambit doctor", False),
        ("ambit port x --from codex --to cursor", False),
        ("ambit goal add a database", False),
    ],
)
def test_the_gate_lets_an_agent_draft_but_not_carry_out(ambit, line, is_for_a_person):
    assert (ambit.explain(line).verdict == "no") == is_for_a_person


@pytest.mark.parametrize(
    ("line", "has_draft"),
    [
        ("ambit add x -- npx y --draft", True),
        ("cd a && uv run ambit remove x", True),
        ("ambit doctor --fix --ignore --draft", True),
        ("ambit approve add", False),
    ],
)
def test_the_gates_refusal_names_the_draft_where_there_is_one(ambit, line, has_draft):
    answer = ambit.explain(line)
    assert answer.verdict == "no"
    assert ("with --draft is allowed" in answer.change) == has_draft
