"""`sync` makes runtimes agree, judges drift by meaning, and saves servers for another machine."""

import json
import sys
from contextlib import suppress

import pytest

from ambit_core import AmbitError, ConfigError, to_dict
from ambit_core.control.proposals import ProposalService, combined, content_of
from ambit_core.runtimes.editing.changesets import patched
from ambit_core.runtimes.registry import RUNTIMES
from tests.support import HOMES, ROOT, lay_out, npx, write

SECRET = "p3Hv8nXc5TkQ1wZe7RbL4yDs"
OTHER_SECRET = "Zq7Lm2Wx9Rt4Yb6Nc8Vd1KfA"
URL = "https://mcp.example.com/mcp"
FILES = {
    "claude-code": ".claude.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
    "cursor": ".cursor/mcp.json",
    "gemini-cli": ".gemini/settings.json",
    "kiro": ".kiro/settings/mcp.json",
    "cline": ".cline/data/settings/cline_mcp_settings.json",
}
# The default run has one runtime for each format of file.
EVERY_RUNTIME = [
    pytest.param(
        each, id=each, marks=() if each in ("codex", "continue", "gemini-cli") else pytest.mark.slow
    )
    for each in RUNTIMES
]
SAVED = {
    "plain": npx("notes-mcp@1.0.0", "${HOME}/notes", startupTimeoutSec=90, toolTimeoutSec=20),
    "keyed": npx("wiki-mcp", env={"WIKI_TOKEN": "${WIKI_TOKEN}"}, excludeTools=["drop"]),
    "dsn": npx("db-mcp", env={"DATABASE_URL": "postgres://me:${DB_PASSWORD}@db/app"}),
    "few": npx("shop-mcp", includeTools=["lookup"]),
    "off": npx("clock-mcp", disabled=True),
    "remote": {"type": "http", "url": URL, "headers": {"X-Team": "shop"}},
    "events": {"type": "sse", "url": "https://events.example.com/sse"},
}


@pytest.fixture
def give(home):
    return lambda runtime, **servers: write(home / FILES[runtime], {"mcpServers": servers})


@pytest.fixture
def saved(tmp_path):
    return lambda **servers: write(tmp_path / "saved.json", {"version": 1, "mcpServers": servers})


@pytest.fixture
def make(ambit):
    """Sync, and write the draft's edits without its checks, so that no server is started."""

    def make(**options):
        report = ambit.sync(**options)
        if report.draft:
            service = ProposalService.of(ambit._workspace)
            with service.database.reading() as connection:
                content = content_of(service.get(connection, report.draft.id))
            patched(combined(content.variants).patches)[0].write()
        return report

    return make


def working(*tools):
    return {"command": sys.executable, "args": [f"{ROOT}/fixtures/servers/named_server.py", *tools]}


def servers_in(path):
    return json.loads(path.read_text())["mcpServers"]


def reasons(report):
    return {each.name: each.why for each in report.left_alone}


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ("python3 s.py --db s.db", "python3 /srv/a/s.py --db s.db"),
        ("node ./dist/index.js", "node /srv/a/dist/index.js"),
        (".venv/bin/python s.py", "/srv/a/.venv/bin/python /srv/a/s.py"),
        ("./serve --stdio", "/srv/a/serve --stdio"),
        ("uv --directory . run s.py", "uv --directory /srv/a run s.py"),
    ],
)
def test_a_script_is_found_by_a_runtime_that_ignores_its_folder(ambit, give, make, line, written):
    command, *args = line.split()
    give("gemini-cli", a={"command": command, "args": args, "cwd": "/srv/a"})
    target = give("claude-code")
    make(source="gemini-cli")
    entry = servers_in(target)["a"]
    assert " ".join([entry["command"], *entry["args"]]) == written
    assert "cwd" not in entry
    assert not ambit.sync(source="gemini-cli").draft
    assert not ambit.sync().draft


# Drift


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (npx("a-mcp@latest"), {"command": "cmd", "args": ["/c", "npx", "a-mcp"]}),
        (npx("a-mcp", "--x", "1", "--y=2"), {"command": "bunx a-mcp --y 2 --x=1"}),
        (npx("a-mcp", env={"A_TOKEN": SECRET}), npx("a-mcp", env={"A_TOKEN": "${env:A_TOKEN}"})),
        (npx("a-mcp", "--api-key", SECRET), npx("a-mcp", "--api-key", SECRET)),
        (npx("a-mcp", "--api-key", SECRET), npx("a-mcp", "--api-key", "${env:MY_KEY}")),
        (npx("a-mcp", env={"A": "1", "B": "x"}), npx("a-mcp", env={"B": "x", "A": 1})),
        (npx("a-mcp", "${HOME}/a", timeout=5000), npx("a-mcp", "${userHome}/a")),
        (
            {"type": "http", "url": URL, "headers": {"Authorization": f"Bearer {SECRET}"}},
            npx("mcp-remote", f"{URL}/", "--header", "authorization: Bearer ${env:A_TOKEN}"),
        ),
    ],
)
def test_the_same_server_in_other_words_and_by_another_name_is_no_drift(one, other, give, ambit):
    give("claude-code", a=one)
    give("cursor", renamed=other)
    assert ambit.sync(source="claude-code", prune=True).drift == ()
    assert ambit.sync().drift == ()


@pytest.mark.parametrize(
    ("one", "other", "what"),
    [
        (npx("a-mcp@1.0.0"), npx("a-mcp@2.0.0"), "other arguments"),
        (npx("a-mcp", "/srv/a"), npx("a-mcp", "/srv/b"), "other arguments"),
        (npx("a-mcp", "--read-only"), npx("a-mcp"), "--read-only"),
        (npx("a-mcp", "--api-key", SECRET), npx("a-mcp", "--api-key", OTHER_SECRET), "--api-key"),
        (npx("a-mcp", env={"MODE": "ro"}), npx("a-mcp", env={"MODE": "rw"}), "MODE"),
        (npx("a-mcp", env={"MODE": "ro"}), {"command": "env MODE=rw npx a-mcp"}, "MODE"),
        (npx("a-mcp", env={"A_KEY": "${A}"}), npx("a-mcp", env={"A_KEY": "${env:B}"}), "A_KEY"),
        (npx("a-mcp", env={"A_KEY": SECRET}), npx("a-mcp", env={"A_KEY": OTHER_SECRET}), "A_KEY"),
        (npx("a-mcp", "--x"), {"command": "npx -y a-mcp"}, "--x"),
        ({"type": "http", "url": URL}, {"url": f"{URL}/v2"}, "URL"),
        ({"type": "http", "url": URL, "headers": {"X-Team": "a"}}, {"url": URL}, "x-team"),
    ],
)
def test_a_difference_is_named_without_its_secret_and_mended(one, other, what, give, ambit, make):
    give("claude-code", a=one)
    config = give("cursor", a=other | {"note": "mine"})
    report = make(source="claude-code")
    [drift] = report.drift
    assert (drift.name, drift.runtime, what in drift.what) == ("a", "cursor", True)
    assert SECRET not in f"{to_dict(report)}{config.read_text()}"
    assert OTHER_SECRET not in str(to_dict(report))
    assert servers_in(config)["a"]["note"] == "mine"
    assert ambit.sync(source="claude-code").drift == ()


def test_the_gates_proxy_is_no_drift_is_not_copied_and_survives_an_update(give, ambit, make):
    source = give("claude-code", a=npx("a-mcp@1.0.0"))
    config = give("claude-desktop", a=npx("a-mcp@1.0.0"), b=npx("b-mcp"))
    ambit.connect("claude-desktop", gate=True)
    make(source="claude-desktop")
    assert servers_in(source)["b"]["command"] == "npx"
    assert "proxy" not in source.read_text()

    give("claude-code", a=npx("a-mcp@2.0.0"), c=npx("c-mcp"))
    report = make(source="claude-code")

    assert "ambit connect claude-desktop --gate" in str(to_dict(report))
    assert ambit.gate_status(runtime="claude-desktop").runtimes[0].proxied == ("a", "b")
    ambit.disconnect()
    assert servers_in(config)["a"] == npx("a-mcp@2.0.0")


def test_an_update_keeps_the_secret_and_the_comments_that_agree_already(give, home, make):
    give("claude-code", a=npx("a-mcp", "eu", env={"A_TOKEN": "${A_TOKEN}", "MODE": "ro"}))
    text = '[mcp_servers.a] # Mine.\ncommand = "npx"\nargs = ["-y", "a-mcp", "us"]\n'
    text += f'env = {{ A_TOKEN = "{SECRET}", MODE = "rw" }}\n'
    config = write(home / ".codex/config.toml", text)
    assert make(source="claude-code").draft.variables == ()
    assert config.read_text() == text.replace('"us"', '"eu"').replace('"rw"', '"ro"')


def test_an_entry_that_must_be_respelled_puts_no_secret_into_the_draft(give, ambit, make):
    give("claude-code", a=npx("a-mcp", "--x", env={"A_TOKEN": "${A_TOKEN}"}))
    give("cline", a={"transport": npx("a-mcp", type="stdio", env={"A_TOKEN": SECRET})})
    report = make(source="claude-code")
    assert (SECRET in str(to_dict(report)), report.draft.variables) == (False, ("A_TOKEN",))
    assert ambit.sync(source="claude-code").drift == ()


def test_without_a_source_it_copies_what_is_agreed_and_guesses_nothing(give, make, run):
    give("claude-code", a=npx("a-mcp", "--region", "eu"), b=npx("b-mcp"))
    cursor = give("cursor", a=npx("a-mcp", "--region", "us"), c=npx("c-mcp"))
    kiro = give("kiro")
    assert make().undecided == ("a",)
    assert servers_in(kiro).keys() == {"b", "c"}
    assert servers_in(cursor)["a"]["args"][-1] == "us"
    assert "--from" in run("sync", code=1).stdout


def test_a_check_names_a_dispute_once_with_who_lacks_the_server(give, run):
    give("claude-code", a=npx("a-mcp", "--region", "eu"))
    give("cursor", a=npx("a-mcp", "--region", "us"))
    give("kiro")
    said = run("sync", "--check", code=1).stdout
    assert said.count("--region") == 1
    assert "Kiro\n  - a is missing." in said
    assert said.endswith("ambit sync --from RUNTIME\n")


def in_docker(*words):
    return {"command": "docker", "args": ["run", "-i", *words]}


@pytest.mark.parametrize(
    ("one", "other", "is_one_server"),
    [
        (npx("a-mcp", "--region", "eu"), npx("a-mcp", "--region=us"), False),
        (npx("a-mcp", "eu"), npx("a-mcp", "us"), False),
        (npx("a-mcp", env={"REGION": "eu"}), npx("a-mcp", env={"REGION": "us"}), False),
        (in_docker("-e", "REGION=eu", "acme/a"), in_docker("-e", "REGION=us", "acme/a"), False),
        ({"type": "http", "url": f"{URL}?team=a"}, {"url": f"{URL}?team=b"}, False),
        (npx("a-mcp@2.0.0", "--region", "eu"), npx("a-mcp@1.0.0", "--region", "eu"), True),
        (npx("a-mcp@2.0.0"), {"command": "bunx", "args": ["a-mcp@1.0.0"]}, True),
        (in_docker("acme/a:2"), in_docker("acme/a:1"), True),
    ],
)
def test_another_name_with_another_value_is_another_server(one, other, is_one_server, give, make):
    give("claude-code", theirs=one)
    config = give("cursor", own=other)
    make(source="claude-code")
    after = servers_in(config)
    assert (after["own"] != other, "theirs" not in after) == (is_one_server, is_one_server)


def test_nothing_is_removed_or_replaced_unless_asked(give, ambit, make):
    give("claude-code", a=npx("a-mcp"), b=npx("b-mcp"))
    own = {"a": npx("a-mcp", env={"DEBUG": "1"}), "b": npx("other-mcp"), "c": npx("c-mcp")}
    config = give("kiro", **own)
    report = make(source="claude-code")
    assert (report.draft, servers_in(config)) == (None, own)
    assert [each.name for each in report.drift] == ["a", "b"]
    assert all("--prune" in why for why in reasons(report).values())

    make(source="claude-code", prune=True)
    assert servers_in(config) == {"a": npx("a-mcp"), "b": npx("b-mcp")}
    with pytest.raises(AmbitError, match="which ones are right"):
        ambit.sync(prune=True)


def test_it_switches_off_what_the_source_has_off_and_switches_nothing_on(give, saved, make):
    config = give("kiro", a=npx("a-mcp", disabledTools=["x"]), b=npx("b-mcp", disabled=True))
    file = saved(a=npx("a-mcp", excludeTools=["y"], disabled=True), b=npx("b-mcp"))
    assert "stays off" in reasons(make(file=file))["b"]
    assert servers_in(config) == {
        "a": npx("a-mcp", disabledTools=["x", "y"], disabled=True),
        "b": npx("b-mcp", disabled=True),
    }


def test_what_others_look_after_is_neither_copied_nor_removed(give, home, project, tmp_path, make):
    own = {"command": "ambit", "args": ["mcp"]}
    give("gemini-cli", ambit=own, packaged=npx("p-mcp"), a=npx("a-mcp"))
    extension = {"name": "x", "version": "1", "mcpServers": {"brought": npx("x-mcp")}}
    write(home / ".gemini/extensions/x/gemini-extension.json", extension)
    write(tmp_path / "system/etc/gemini-cli/settings.json", {"mcpServers": {"firm": npx("f-mcp")}})
    write(project / ".gemini/settings.json", {"mcpServers": {"local": npx("l-mcp")}})
    write(home / ".apm/apm.lock.yaml", "mcp_servers:\n- packaged\n- other\n")
    config = give("kiro", ambit=own, other=npx("o-mcp"), copy=npx("x-mcp"))

    why = reasons(make(source="gemini-cli", prune=True))
    assert servers_in(config).keys() == {"ambit", "other", "copy", "a"}
    words = {"ambit": "own", "packaged": "APM", "brought": "plugin", "firm": "administrator"}
    assert [
        name for name, word in (words | {"local": "--project"}).items() if word not in why[name]
    ] == []


def test_a_server_or_runtime_that_cannot_be_synced_holds_up_no_other(give, home, make, run):
    socket = {"type": "ws", "url": "wss://mcp.example.com"}
    give("claude-code", a=npx("a-mcp"), keyed=npx("k-mcp", env={"K_TOKEN": SECRET}), socket=socket)
    config = give("claude-desktop")
    write(home / FILES["cursor"], "{broken")
    notes = " ".join(make(source="claude-code").draft.notes)
    assert servers_in(config).keys() == {"a"}
    assert all(word in notes for word in ("WebSocket", "<K_TOKEN>", "mcp.json"))
    assert "cannot be read" in run("sync", "--from", "claude-code", code=1).stdout
    assert "mcp.json" in run("sync", "--from", "cursor", "--prune", code=1).stderr


@pytest.mark.slow
def test_a_server_that_does_not_start_is_taken_back_alone(saved, home, ambit):
    file = saved(broken={"command": "no-such-program"}, good=working("look"))
    draft = ambit.sync(file=file, to=["codex", "continue"]).draft
    ambit.approve(draft.id)
    applied = ambit.apply(draft.id)
    assert applied.taken_back == ("decl:codex/mcp:broken", "decl:continue/mcp:broken")
    assert {each.name for each in ambit.sync(file=file, check=True).drift} == {"broken"}

    ambit.rollback(draft.id)
    assert not (home / ".codex").exists()
    assert not (home / ".continue").exists()


# A new machine, and a repository


@pytest.mark.parametrize("runtime", EVERY_RUNTIME)
def test_a_file_sets_up_any_runtime_and_a_second_sync_has_nothing_to_do(runtime, saved, make):
    first = make(file=saved(**SAVED), to=[runtime])
    second = make(file=saved(**SAVED), to=[runtime], prune=True)
    assert {each.name for each in first.drift} >= SAVED.keys() - {"off"}
    by_hand = {"keyed", "dsn"} if runtime == "claude-desktop" else set()
    assert (second.draft, {each.name for each in second.drift}) == (None, by_hand)


@pytest.mark.parametrize("runtime", EVERY_RUNTIME)
def test_any_runtimes_entries_can_be_updated(runtime, saved, make):
    make(file=saved(a=npx("a-mcp", env={"MODE": "rw"}), b={"url": URL}), to=[runtime])
    changed = npx("a-mcp", "--x", env={"MODE": "ro", "NEW": "1"}, excludeTools=["drop"])
    file = saved(a=changed, b={"url": f"{URL}/v2", "headers": {"X-Team": "a"}})
    assert make(file=file).draft
    assert make(file=file).drift == ()


@pytest.mark.parametrize(
    "runtime", [each for each in EVERY_RUNTIME if RUNTIMES[each.id].writer.project_files]
)
def test_a_repository_gets_references_and_no_path_of_this_machine(
    runtime, give, home, project, make
):
    give("claude-code", a=npx("a-mcp", f"{project}/docs", env={"A_TOKEN": SECRET}))
    before = set(home.rglob("*.json"))
    assert make(source="claude-code", to=[runtime], project=True).draft.variables == ("A_TOKEN",)
    [text] = [each.read_text() for each in project.rglob("*.*") if each.is_file()]
    assert ("./docs" in text, SECRET in text) == (True, False)
    assert make(source="claude-code", to=[runtime], project=True).drift == ()
    assert not any(
        each.suffix == ".json" and "ambit" not in each.parts
        for each in set(home.rglob("*.json")) - before
    )


def test_a_repositorys_own_servers_are_shared_without_the_persons(give, project, make):
    give("cursor", mine=npx("m-mcp"))
    write(project / ".mcp.json", {"mcpServers": {"ours": npx("o-mcp"), "apm": npx("p-mcp")}})
    write(project / "apm.lock.yaml", "mcp_servers:\n- apm\n")
    report = make(project=True, to=["cursor", "windsurf", "copilot-cli"])
    assert servers_in(project / ".cursor/mcp.json").keys() == {"ours"}
    assert report.runtimes == ("cursor", "claude-code")


def test_with_no_config_yet_the_runtimes_on_the_path_are_set_up(saved, bare_path, ambit):
    with pytest.raises(AmbitError, match="--to"):
        ambit.sync(file=saved(a=npx("a-mcp")))
    write(bare_path / "codex", "#!/bin/sh\n").chmod(0o755)
    assert ambit.sync(file=saved(a=npx("a-mcp"))).runtimes == ("codex",)


@pytest.mark.parametrize(
    ("runtime", "kept", "lost"),
    [
        ("codex", ("startup_timeout_sec: 90", "tool_timeout_sec: 20", "enabled: false"), ()),
        ("gemini-cli", ("timeout: 90000", 'excludeTools: ["drop"]', "includeTools"), ("both",)),
        ("claude-code", ("timeout: 20000", "mcp__keyed__drop", "deniedMcp"), ("90 s", "lookup")),
        ("opencode", ("timeout: 90000", "keyed_drop", "few_*", "few_lookup"), ()),
        ("copilot-cli", ("timeout: 20000", 'tools: ["lookup"]'), ("also offer drop",)),
        ("roo-code", ("timeout: 20", "disabledTools", "disabled: true"), ("lookup",)),
        ("cursor", ("X-Team",), ("90 s", "20 s", "drop", "lookup", "no switch")),
    ],
)
def test_settings_carry_over_and_a_note_names_the_rest(runtime, kept, lost, saved, ambit):
    draft = ambit.sync(file=saved(**SAVED), to=[runtime]).draft
    assert [each for each in kept if each not in " ".join(draft.diff)] == []
    assert [each for each in lost if each not in " ".join(draft.notes)] == []


def test_a_port_carries_the_rules_that_hide_tools_outside_the_entry(give, home, ambit):
    give("claude-code", a=npx("a-mcp", timeout=1500))
    write(home / ".claude/settings.json", {"permissions": {"deny": ["mcp__a__drop", "mcp__b__x"]}})
    diff = " ".join(ambit.port("a", source="claude-code", to="codex").diff)
    assert 'disabled_tools: ["drop"]' in diff
    assert "tool_timeout_sec: 2" in diff


def test_opencodes_own_rules_and_version_are_kept(saved, home, make):
    path = write(
        home / ".config/opencode/opencode.json", {"permission": "ask", "mcp": {"servers": {}}}
    )
    make(file=saved(**SAVED))
    config = json.loads(path.read_text())
    rules = [("*", "ask"), ("keyed_drop", "deny"), ("few_*", "deny"), ("few_lookup", "ask")]
    assert list(config["permission"].items()) == rules
    assert config["mcp"]["servers"]["off"]["disabled"] is True
    assert config["mcp"]["servers"]["plain"]["timeout"] == {"catalog": 90000, "execution": 90000}


def test_a_server_that_claude_code_got_switched_off_can_be_switched_on(saved, ambit, make):
    make(file=saved(off=SAVED["off"]), to=["claude-code"])
    assert [each.enabled for each in ambit.setup().servers] == [False]
    ambit.switch("off", runtime="claude-code", on=True)
    assert [each.enabled for each in ambit.setup().servers] == [True]


# The saved file


def test_the_saved_file_is_portable_and_stable(give, home, tmp_path, ambit):
    file = tmp_path / "dotfiles/servers.json"
    b = npx("b-mcp", f"--root={home}/b", f"{home}2", env={"B_TOKEN": SECRET}, timeout=2500)
    give("gemini-cli", b=b, a={"httpUrl": URL, "excludeTools": ["z", "y"]})
    assert ambit.save_servers(file).changed
    assert json.loads(file.read_text()) == {
        "version": 1,
        "mcpServers": {
            "a": {"type": "http", "url": URL, "excludeTools": ["y", "z"]},
            "b": npx("b-mcp", "--root=${HOME}/b", f"{home}2", env={"B_TOKEN": "${B_TOKEN}"})
            | {"startupTimeoutSec": 2.5, "toolTimeoutSec": 2.5},
        },
    }
    assert not ambit.save_servers(file).changed
    assert ambit.sync(file=file).drift == ()
    assert list(file.parent.iterdir()) == [file]


def test_two_accounts_of_one_server_get_a_variable_each(give, make):
    work, own = (npx("a-mcp", env={"A_TOKEN": each}) for each in (SECRET, OTHER_SECRET))
    give("claude-code", work=work, own=own)
    config = give("kiro")
    assert make().draft.variables == ("WORK_A_TOKEN", "OWN_A_TOKEN")
    assert servers_in(config)["own"]["env"] == {"A_TOKEN": "${OWN_A_TOKEN}"}
    assert make().drift == ()


def test_saving_replaces_no_other_file(give, home, project, tmp_path, ambit):
    other = write(tmp_path / "package.json", {"name": "mine"})
    with pytest.raises(AmbitError, match="no server to save"):
        ambit.save_servers(other)
    give("cursor", a=npx("a-mcp"))
    for path in other, project / ".mcp.json", home / ".claude.json":
        with pytest.raises(AmbitError, match="Name another file"):
            ambit.save_servers(path)
    assert json.loads(other.read_text()) == {"name": "mine"}


@pytest.mark.parametrize(
    "name",
    [
        "{home}/.continue/mcpServers/new.json",
        "{home}/.continue/config.json",
        "{home}/.Cursor/MCP.json",
        "{home}/.gemini/extensions/new/gemini-extension.json",
        "{home}/.config/Code/User/profiles/new/mcp.json",
        "{root}/system/etc/claude-code/managed-mcp.json",
        "{root}/other/.continue/mcpServers/new.yaml",
        "{root}/other/.mcp.json",
        "{root}/linked/new.json",
        "{root}/awaited.json",
    ],
)
def test_saving_makes_no_file_that_a_runtime_would_load(name, give, home, project, tmp_path, ambit):
    give("claude-code", a=npx("a-mcp"))
    for link, target in (".continue/mcpServers", "linked"), (".roo/mcp.json", "awaited.json"):
        (project / link).parent.mkdir()
        (project / link).symlink_to(tmp_path / target)
    path = tmp_path / name.format(home=home, root=tmp_path)
    with pytest.raises(AmbitError, match="as a config"):
        ambit.save_servers(path)
    assert not path.exists()


def test_saving_refuses_every_runtimes_own_files_but_not_one_beside_them(
    give, home, project, ambit
):
    give("cursor", a=npx("a-mcp"))
    files = ambit._workspace.load().files
    for runtime in RUNTIMES.values():
        for path in (
            *runtime.user_files(files),
            *map(project.joinpath, runtime.writer.project_files),
        ):
            with pytest.raises(AmbitError, match="as a config"):
                ambit.save_servers(path)
    for path in home / ".cursor/saved.json", home / "dotfiles/mcp.json", project / "servers.json":
        assert ambit.save_servers(path).changed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_hand_edited_file_gives_the_same_draft(encoding, saved, home, ambit):
    file = saved(a=npx("a-mcp", "8080", f"{home}/a", env={"A_TOKEN": "${A_TOKEN}"}))
    clean = ambit.sync(file=file, to=["codex"]).draft
    entry = (
        f'"command": "npx", "args": ["-y", "a-mcp", 8080, "~/a",], "env": {{"A_TOKEN": "{SECRET}"}}'
    )
    write(file, f'// Mine.\r\n{{"mcpServers": {{"a": {{{entry}}},}}}}\r\n'.encode(encoding))
    assert ambit.sync(file=file, to=["codex"]).draft.diff == clean.diff


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"mcpServers": {', "line 1"),
        ("", "mcpServers"),
        ({"version": 2, "mcpServers": {}}, "upgrade"),
        ({"mcpServers": []}, "mcpServers"),
        ({"mcpServers": dict.fromkeys(range(501))}, "more than 500"),
        ({"mcpServers": {"a": "npx"}}, "'a' is not a map"),
        ({"mcpServers": {"a": {}}}, "'command' or a 'url'"),
        ({"mcpServers": {"a": {"command": "x", "args": "-y"}}}, "'args'"),
        ({"mcpServers": {"a": {"command": "x", "disabled": "yes"}}}, "true or false"),
        ({"mcpServers": {"a": {"command": "x", "toolTimeoutSec": -1}}}, "seconds"),
        ({"mcpServers": {"a": {"command": "x", "exludeTools": []}}}, "exludeTools"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(content, cause, tmp_path, ambit):
    with pytest.raises(ConfigError, match=cause):
        ambit.sync(file=write(tmp_path / "saved.json", content), to=["codex"], prune=True)


@pytest.mark.slow
@pytest.mark.parametrize("case", HOMES)
def test_a_sample_machine_settles_after_one_sync_and_gives_away_no_secret(
    case, tmp_path, ambit, make
):
    secrets, file = lay_out(case, tmp_path).get("secrets", []), tmp_path / "saved.json"
    shown = str(to_dict(make(to=["codex", "opencode", "goose", "claude-code", "claude-desktop"])))
    assert make(to=["codex", "opencode", "goose", "claude-code", "claude-desktop"]).draft is None
    with suppress(AmbitError):
        shown += str(to_dict(ambit.save_servers(file))) + file.read_text()
        make(file=file)
    assert not file.exists() or make(file=file).draft is None
    assert [each for each in secrets if each in shown] == []


@pytest.mark.parametrize(("year", "is_drift"), [("2025", True), ("2026", False)])
def test_a_secret_that_the_target_cannot_refer_to_hides_no_other_drift(
    ambit, give, home, year, is_drift
):
    give("claude-code", books={"command": "books", "args": ["--token", SECRET, "--year", "2026"]})
    args = json.dumps(["--token", SECRET, "--year", year])
    write(home / ".codex/config.toml", f'[mcp_servers.books]\ncommand = "books"\nargs = {args}\n')
    report = ambit.sync(source="claude-code")
    assert [each.what for each in report.drift] == ["has other arguments (--year)"] * is_drift
    assert any("by hand" in each.why for each in report.left_alone) == is_drift
    assert SECRET not in json.dumps(to_dict(report))
