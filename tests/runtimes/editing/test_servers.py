import json
import shlex
import tomllib
from pathlib import Path

import attrs
import pytest

from ambit_core._base.errors import AmbitError, ConfigError
from ambit_core.runtimes.discovery import discover
from ambit_core.runtimes.editing.model import PortableServer
from ambit_core.runtimes.editing.patches import apply_edit
from ambit_core.runtimes.editing.servers import add_server
from ambit_core.runtimes.editing.switches import switch_server
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.resolution import resolve
from tests.runtimes.samples import RUN, USER_CONFIGS, every_config, mcp, save, save_server
from tests.support import HOMES, lay_out, write

VALUE = "value-from-the-shell"
URL = "https://mcp.example.com/mcp"
LOCAL = PortableServer(
    "npx", ("-y", "notes-mcp@1.0.0"), {"NOTES_TOKEN": "${NOTES_TOKEN}", "MODE": "ro"}
)
REMOTE = PortableServer(
    url=URL, headers={"Authorization": "Bearer ${NOTES_TOKEN}"}, transport="http"
)
SERVERS = {
    "keyed-local": LOCAL,
    "keyed-remote": REMOTE,
    "open-local": PortableServer("npx", LOCAL.args),
    "open-remote": PortableServer(url=URL, transport="http"),
    "open-sse": PortableServer(url="https://mcp.example.com/sse", transport="sse"),
}
TYPED_BY_HAND = {
    ("claude-desktop", "keyed-local"),
    ("claude-desktop", "keyed-remote"),
    ("zed", "keyed-remote"),
}
SWITCHED_IN_THE_APP = {"cursor", "vscode", "claude-desktop", "continue", "amp"}


@pytest.fixture
def machine(home, project, tmp_path):
    return Machine(home, "linux", tmp_path / "system", (project,), {"NOTES_TOKEN": VALUE})


def apply(change):
    for patch in change.patches:
        path = Path(patch.path)
        for edit in patch.edits:
            write(path, apply_edit(path.read_bytes() if path.exists() else None, patch, edit)[0])
    return change


def servers(machine):
    return {(each.runtime, each.name): each for each in discover(Files(machine)).servers}


def add(machine, runtime, server, name="notes"):
    return add_server(Files(machine), runtime, name, server)


def switch(machine, runtime, name, on):
    return switch_server(Files(machine), servers(machine)[runtime, name], on)


def entry_of(change):
    return change.patches[0].edits[-1].value


@pytest.mark.parametrize("lived_in", [False, True])
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_added_server_is_found_and_gets_its_secret(runtime, lived_in, machine, tmp_path):
    for path, document in every_config(str(tmp_path / "project")).items():
        if lived_in and path == USER_CONFIGS[runtime][0]:
            save(tmp_path / path, document)
    if lived_in and not servers(machine):
        save_server(tmp_path, runtime, RUN)
    before = discover(Files(machine))

    changes = {name: apply(add(machine, runtime, each, name)) for name, each in SERVERS.items()}

    after, found = discover(Files(machine)), servers(machine)
    assert set(after.warnings + after.problems) <= set(before.warnings)
    assert all(server in after.servers for server in before.servers)
    assert VALUE not in repr(changes)
    for name, wanted in SERVERS.items():
        if (runtime, name) in TYPED_BY_HAND:
            assert not changes[name].patches
            assert "<NOTES_TOKEN>" in changes[name].by_hand
            continue
        server = found[runtime, name]
        assert server.source == str(tmp_path / USER_CONFIGS[runtime][0])
        is_unlisted = lived_in and runtime == "gemini-cli"  # That sample has `mcp.allowed`.
        assert server.enabled != is_unlisted
        assert any("keeps it off" in note for note in changes[name].notes) == is_unlisted
        assert server.transport in (wanted.transport, None) or server.launch.command == "npx"
        launch = Launch(wanted.command, wanted.args, wanted.env, url=wanted.url)
        assert identify(server.launch).digest == identify(launch).digest
        assert changes[name].variables == (() if name.startswith("open") else ("NOTES_TOKEN",))
        if name == "keyed-local":
            env = resolve(server, machine).target.env
            assert (env["NOTES_TOKEN"], env["MODE"]) == (VALUE, "ro")
        if name == "keyed-remote":
            assert resolve(server, machine).target.headers == {"Authorization": f"Bearer {VALUE}"}


@pytest.mark.parametrize(
    ("runtime", "entry"),
    [
        ("claude-code", {"type": "http", "url": URL}),
        ("gemini-cli", {"httpUrl": URL}),
        ("windsurf", {"serverUrl": URL}),
        ("opencode", {"type": "remote", "url": URL}),
        ("cline", {"type": "streamableHttp", "url": URL}),
        ("roo-code", {"type": "streamable-http", "url": URL}),
        ("copilot-cli", {"type": "http", "url": URL, "tools": ["*"]}),
        ("continue", {"name": "notes", "type": "streamable-http", "url": URL}),
    ],
)
def test_a_url_is_written_in_the_runtimes_own_words(runtime, entry, machine):
    assert entry_of(add(machine, runtime, SERVERS["open-remote"])) == entry


@pytest.mark.parametrize(
    ("document", "keys"),
    [
        ({"mcp": {"servers": {}}}, ("mcp", "servers", "notes")),
        ({"providers": {}}, ("mcp", "servers", "notes")),
        ({"mcp": {"servers": {"type": "local", "command": ["run"]}}}, ("mcp", "notes")),
    ],
)
def test_opencode_keeps_the_version_that_its_file_uses(document, keys, machine, home):
    path = write(home / ".config/opencode/opencode.jsonc", document)
    (patch,) = add(machine, "opencode", LOCAL).patches
    assert (patch.path, patch.edits[0].keys) == (str(path), keys)


def test_an_old_continue_config_is_not_hidden_by_a_new_one(machine, home):
    old = {"experimental": {"modelContextProtocolServers": [{"transport": RUN}]}}
    write(home / ".continue/config.json", old)
    change = apply(add(machine, "continue", LOCAL))
    assert {name for _, name in servers(machine)} == {"continue-mcp-server-1", "notes"}
    assert change.notes == (f"Continue reads variables from {home}/.continue/.env.",)


@pytest.mark.parametrize("runtime", ["codex", "goose", "zed", "claude-desktop"])
def test_a_reference_that_would_stay_text_is_left_to_the_person(runtime, machine):
    change = add(machine, runtime, PortableServer("run", ("--token", "${NOTES_TOKEN}")))
    assert not change.patches
    assert '["--token", "<NOTES_TOKEN>"]' in change.by_hand
    assert "cannot refer to a variable" in change.notes[-1]


def test_what_to_type_into_codex_is_toml(machine):
    server = attrs.evolve(REMOTE, headers={"X-Api-Key": "Key ${NOTES_TOKEN}"})
    typed = tomllib.loads(add(machine, "codex", server).by_hand.partition("\n")[2])
    assert typed == {"notes": {"url": URL, "http_headers": {"X-Api-Key": "Key <NOTES_TOKEN>"}}}


def test_codex_passes_on_a_variable_under_the_name_that_the_server_reads(machine, home):
    change = add(machine, "codex", PortableServer("run", ("${HOME}/a",), {"API_KEY": "${MY_KEY}"}))
    assert entry_of(change) == {"command": "run", "args": [f"{home}/a"], "env_vars": ["API_KEY"]}
    assert change.variables == ("API_KEY",)
    assert "set API_KEY to ${MY_KEY}" in change.notes[0]


def test_a_bridge_is_given_the_variables_of_its_headers(machine):
    entry = entry_of(add(machine, "codex", attrs.evolve(REMOTE, transport="sse")))
    assert entry["args"][-2:] == ["--header", "Authorization:Bearer ${NOTES_TOKEN}"]
    assert entry["env_vars"] == ["NOTES_TOKEN"]


def test_a_file_that_cannot_be_written_gives_the_runtimes_command(machine, home):
    blocked = write(home / "a file", "") / "folder"
    moved = dict.fromkeys(["CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"], str(blocked))
    machine = attrs.evolve(machine, overrides=moved)
    server = PortableServer("run", ("two words",))

    *words, entry = shlex.split(add(machine, "claude-code", server).by_hand)
    assert words == ["claude", "mcp", "add-json", "--scope", "user", "notes"]
    assert json.loads(entry) == {"type": "stdio", "command": "run", "args": ["two words"]}
    assert add(machine, "codex", server).by_hand == "codex mcp add notes -- run 'two words'"
    assert add(machine, "opencode", server).by_hand == "opencode mcp add notes -- run 'two words'"
    assert add(machine, "zed", server).by_hand.startswith("Add this under context_servers in")


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_taken_name_or_a_broken_file_is_refused(runtime, machine, tmp_path):
    path = save_server(tmp_path, runtime, RUN)
    with pytest.raises(AmbitError, match="already has a server called 'a'"):
        add(machine, runtime, LOCAL, "a")
    for broken in "{ [", {USER_CONFIGS[runtime][1]: 3}:
        save(path, broken)
        with pytest.raises(ConfigError) as raised:
            add(machine, runtime, LOCAL)
        assert raised.value.path == str(path)


@pytest.mark.parametrize(
    ("runtime", "name", "server", "message"),
    [
        (
            "cursor",
            "a",
            PortableServer("run", env={"API_KEY": "s3cr3t-v4lue"}),
            "API_KEY is a secret",
        ),
        ("cursor", "a", PortableServer(url=URL), "needs a command"),
        ("cursor", " ", LOCAL, "needs a name"),
        ("codex", "plugin:kit:a", LOCAL, "only letters"),
        ("cursr", "a", LOCAL, "Did you mean cursor"),
    ],
)
def test_bad_input_is_refused(runtime, name, server, message, machine):
    with pytest.raises(AmbitError, match=message):
        add(machine, runtime, server, name)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_server_is_switched_off_and_on(runtime, machine, tmp_path):
    save_server(tmp_path, runtime, RUN)
    for on in False, True, False:
        change = apply(switch(machine, runtime, "a", on))
        assert bool(change.by_hand) == (runtime in SWITCHED_IN_THE_APP)
        assert servers(machine)[runtime, "a"].enabled == (on or runtime in SWITCHED_IN_THE_APP)
        assert not discover(Files(machine)).warnings
    assert not switch(machine, runtime, "a", False).patches


@pytest.mark.parametrize("case", HOMES)
def test_a_switch_changes_that_server_alone(case, machine, tmp_path):
    lay_out(case, tmp_path)
    files = Files(machine)
    expected = servers(machine)
    for key, server in expected.items():
        change = apply(switch_server(files, server, not server.enabled))
        assert bool(change.patches) != bool(change.by_hand)
        expected[key] = attrs.evolve(server, enabled=server.enabled == bool(change.by_hand))
        files = files.for_machine(machine)
        states = {(each.runtime, each.name): each.enabled for each in discover(files).servers}
        assert states == {key: each.enabled for key, each in expected.items()}


def test_every_list_that_holds_a_server_off_is_changed(machine, home, project):
    write(home / ".gemini/settings.json", {**mcp(A=RUN), "mcp": {"excluded": ["A"], "allowed": []}})
    write(home / ".gemini/mcp-server-enablement.json", {"a": {"enabled": False}})
    refused = {"disabledMcpjsonServers": ["A"]}
    write(project / ".mcp.json", mcp(A=RUN))
    write(project / ".claude/settings.local.json", refused)
    section = {**refused, "disabledMcpServers": ["A"]}
    write(home / ".claude.json", {"projects": {str(project): section}})
    for runtime in "gemini-cli", "claude-code":
        apply(switch(machine, runtime, "A", True))
        assert servers(machine)[runtime, "A"].enabled


@pytest.mark.parametrize(
    ("runtime", "path", "document"),
    [
        ("claude-code", "claude-code/managed-settings.json", {"allowedMcpServers": []}),
        ("codex", "codex/requirements.toml", {"mcp_servers": {}}),
        ("gemini-cli", "gemini-cli/settings.json", {"mcp": {"excluded": ["a"]}}),
        ("opencode", "opencode/opencode.json", {"mcp": {"a": {"enabled": False}}}),
    ],
)
def test_an_administrators_switch_is_left_alone(runtime, path, document, machine, tmp_path):
    save_server(tmp_path, runtime, RUN)
    save(tmp_path / "system/etc" / path, document)
    change = switch(machine, runtime, "a", True)
    assert not change.patches
    assert "administrator" in change.by_hand
