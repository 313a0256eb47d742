"""Undoing a change is exact and shows no secret, and a lost change is not called applied."""

import json
import sys
from pathlib import Path

import pytest

from ambit_core import ConfigError, ProposalError
from ambit_core._base.documents import read_document
from tests.support import FIXTURES, configure, stdio_server, write

SECRET = "p3Hv8nXc5TkQ1wZe7RbL4yDs"
NOTES = stdio_server()
CODEX = f"""# Kept by hand.
[mcp_servers.notes]
command = "notes"

# The shop.
[mcp_servers.orders]
command = "orders"  # slow
# It was {SECRET}-old.
args = []

[tui]
animations = false

[mcp_servers.orders.env]
ORDERS_TOKEN = '{SECRET}'
"""


def carry_out(ambit, draft):
    ambit.approve(draft.id)
    return ambit.apply(draft.id)


def test_a_removed_secret_is_kept_only_encrypted_and_still_comes_back(home, tmp_path, ambit, run):
    path = write(home / ".codex/config.toml", CODEX)
    path.chmod(0o644)
    draft = ambit.remove("orders")
    result = carry_out(ambit, draft)

    assert path.read_text() == (
        '# Kept by hand.\n[mcp_servers.notes]\ncommand = "notes"\n\n'
        "# The shop.\n\n[tui]\nanimations = false\n"
    )
    assert Path(f"{path}.bak").stat().st_mode & 0o777 == 0o600
    ambit.export_store(tmp_path / "export.db")
    kept = [tmp_path / "export.db", *filter(Path.is_file, (home / ".local").rglob("*"))]
    assert [each for each in kept if SECRET.encode() in each.read_bytes()] == []
    shown = repr((draft, result)) + run("proposals", "--json").stdout + run("audit").stdout
    assert SECRET not in shown

    ambit.rotate_key()
    ambit.forget_secrets()
    path.write_text("# Added since.\n" + path.read_text())
    ambit.rollback(draft.id)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("# Added since.\n" + CODEX, 0o644)


def test_without_its_key_a_removal_is_not_rolled_back_and_says_why(home, ambit):
    path = write(home / ".codex/config.toml", CODEX)
    draft = ambit.remove("orders")
    carry_out(ambit, draft)
    ambit.rotate_key()
    key = home / ".local/share/ambit/key"
    both, removed = key.read_bytes(), path.read_bytes()

    key.write_bytes(both.splitlines(keepends=True)[-1])
    with pytest.raises(ProposalError, match="Restore that key"):
        ambit.rollback(draft.id)
    assert path.read_bytes() == removed

    key.write_bytes(both)
    ambit.rollback(draft.id)
    assert path.read_text() == CODEX


@pytest.mark.parametrize(
    "fields",
    [
        {"env": {"WIKI_TOKEN": "correct-horse-9"}},
        {"args": ["--password", "correct-horse-9"]},
        {"args": ["--api-key=correct-horse-9"]},
        {"args": ["postgresql://app:correct-horse-9@db/app"]},
        {"args": [SECRET]},
    ],
)
def test_no_backup_with_a_secret_is_left_in_a_repository(project, ambit, fields):
    (project / ".git").mkdir()
    servers = {"wiki": {"command": "wiki", **fields}, "notes": {"command": "notes"}}
    path = write(project / ".cursor/mcp.json", json.dumps({"mcpServers": servers}, indent=2))

    carry_out(ambit, ambit.remove("wiki"))
    assert list(path.parent.iterdir()) == [path]
    carry_out(ambit, ambit.remove("notes"))
    assert "notes" in Path(f"{path}.bak").read_text()


def test_removing_a_server_takes_every_entry_and_switch_that_is_its_alone(home, project, ambit):
    here = {"mcpServers": {"a": {"command": "mine"}}, "disabledMcpServers": ["a", "b"]}
    projects = {str(project): here, "/other": {"disabledMcpServers": ["a"]}}
    path = write(home / ".claude.json", {"mcpServers": {"a": NOTES}, "projects": projects})
    switches = write(home / ".gemini/mcp-server-enablement.json", {"a": {"enabled": False}})
    write(home / ".gemini/settings.json", {"mcpServers": {"a": NOTES}})

    carry_out(ambit, ambit.remove("a"))

    assert ambit.setup().servers == ()
    projects[str(project)] = {"mcpServers": {}, "disabledMcpServers": ["b"]}
    assert json.loads(path.read_text()) == {"mcpServers": {}, "projects": projects}
    assert switches.read_text() == "{}"


def test_a_server_that_an_extension_brings_is_not_cut_out_of_it(home, ambit):
    manifest = {"name": "kit", "version": "1", "mcpServers": {"a": NOTES}}
    write(home / ".gemini/extensions/kit/gemini-extension.json", manifest)
    draft = ambit.remove("a")
    assert (draft.diff, "uninstalling" in draft.by_hand[0]) == ((), True)


def test_a_rollback_keeps_the_header_that_a_later_server_needs(home, ambit):
    (home / ".continue").mkdir()
    first, second = (
        carry_out(ambit, ambit.add(name, command=["srv", "${NOT_SET}"], to=["continue"]))
        for name in ("one", "two")
    )
    assert first.state == second.state == "applied"
    ambit.rollback(first.id)
    left = read_document(home / ".continue/config.yaml")
    assert list(left) == ["name", "version", "schema", "mcpServers"]
    assert [each["name"] for each in left["mcpServers"]] == ["two"]


def test_a_rollback_does_not_overwrite_a_server_that_was_added_again(home, ambit):
    configure(home, a={"command": "old"})
    draft = ambit.remove("a")
    carry_out(ambit, draft)
    path = configure(home, a={"command": "new"})
    with pytest.raises(ConfigError, match="added again"):
        ambit.rollback(draft.id)
    assert "new" in path.read_text()


@pytest.mark.parametrize("own_switch", [{}, {"enabled": True}])
def test_a_proposal_and_the_maps_switch_undo_each_other(home, ambit, own_switch):
    path = write(home / ".config/zed/settings.json", {"context_servers": {"a": NOTES | own_switch}})
    before = path.read_bytes()

    carry_out(ambit, ambit.toggle("a", on=False))
    ambit.switch("a", runtime="zed", on=True)
    assert path.read_bytes() == before

    ambit.switch("a", runtime="zed", on=False)
    draft = ambit.toggle("a", on=True)
    shown = (
        "+ context_servers.a.enabled: true" if own_switch else "- context_servers.a.enabled: false"
    )
    assert draft.diff[1:] == (shown,)
    carry_out(ambit, draft)
    assert path.read_bytes() == before


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(
    "file", [".claude.json", ".gemini/settings.json", ".copilot/mcp-config.json"]
)
def test_whichever_server_is_switched_on_last_leaves_nothing_behind(home, ambit, file, order):
    path = write(home / file, {"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}})
    [runtime] = {each.runtime for each in ambit.setup().servers}
    for name in "ab":
        ambit.switch(name, runtime=runtime, on=False)
    for name in order:
        ambit.switch(name, runtime=runtime, on=True)

    assert json.loads(path.read_text()).keys() == {"mcpServers"}
    assert [each for each in path.parent.glob("*.json*") if path.name not in each.name] == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (
            ".codex/config.toml",
            "[mcp_servers.a]\ncommand = 'a'\ndisabled_tools = ['x', 'w'] # no\n",
        ),
        (
            ".codex/config.toml",
            "[mcp_servers.a]\ncommand = 'a'\nenabled_tools = [\n 'y',\n 'z',\n]",
        ),
        (
            ".config/goose/config.yaml",
            "extensions:\n a:\n  cmd: a\n  available_tools:\n  - y\n  - z\n  - w",
        ),
        (
            ".config/opencode/opencode.json",
            '{"permission": "ask", "mcp": {"a": {"type": "local", "command": ["a"]}}}',
        ),
    ],
)
def test_tools_that_are_switched_and_switched_back_leave_no_trace(home, ambit, file, text):
    path = write(home / file, text)

    def switch(tools, on):
        return carry_out(ambit, ambit.toggle("a", on=on, tools=tools)).written

    assert switch(["y", "z"], on=False)
    assert [switch([tool], on=True) for tool in "zy"] == [(str(path),)] * 2
    assert path.read_text() == text
    if "opencode" not in file:  # In the others, x is off to begin with.
        assert switch(["x"], on=True) == switch(["x"], on=False) == (str(path),)
        assert path.read_text() == text


def test_a_switch_works_without_the_history_of_edits(home, ambit):
    path = write(home / ".codex/config.toml", '[mcp_servers.a]\ncommand = "a"\n')
    ambit.switch("a", runtime="codex", on=False)
    write(home / ".local/state/ambit/edits.json", "[{")
    ambit.switch("a", runtime="codex", on=True)
    assert path.read_text().endswith("enabled = true\n")


@pytest.mark.parametrize("keeps_the_change", [False, True])
def test_apply_notices_when_the_runtime_saves_its_file_during_the_check(
    home, ambit, keeps_the_change
):
    path = configure(home)
    saved = f"json.load(open({str(path)!r}))" if keeps_the_change else "{'mcpServers': {}}"
    script = write(
        home / "saves.py",
        f"import json, runpy\nsaved = {saved} | {{'n': 1}}\n"
        f"with open({str(path)!r}, 'w') as file: json.dump(saved, file)\n"
        f"runpy.run_path({str(FIXTURES / 'servers/stdio_server.py')!r}, run_name='__main__')",
    )
    configure(home, "cursor", a={"command": sys.executable, "args": [str(script)]})
    draft = ambit.port("a", source="cursor", to="claude-code")

    if keeps_the_change:
        assert carry_out(ambit, draft).state == "applied"
        return
    with pytest.raises(ProposalError, match=f"not applied.*Close the agent.*apply {draft.id}"):
        carry_out(ambit, draft)
    assert json.loads(path.read_text()) == {"mcpServers": {}, "n": 1}
    script.write_text("import runpy\n" + script.read_text().splitlines()[-1])
    assert ambit.apply(draft.id).state == "applied"
    assert "a" in json.loads(path.read_text())["mcpServers"]
