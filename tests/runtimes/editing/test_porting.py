import attrs
import pytest

from ambit_core._base.errors import AmbitError
from ambit_core.runtimes.discovery import discover
from ambit_core.runtimes.editing.model import PortableServer
from ambit_core.runtimes.editing.porting import portable_of
from ambit_core.runtimes.editing.servers import add_server
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.registry import RUNTIMES
from tests.runtimes.samples import save_server
from tests.support import HOMES, lay_out

SECRET = "k7Qw2ZpL9xVb4TnR8mYc"
URL = "https://mcp.example.com/mcp"


@pytest.fixture
def machine(home, project, tmp_path):
    return Machine(home, "linux", tmp_path / "system", (project,))


@pytest.fixture
def port(machine, tmp_path):
    def port(runtime, folders=machine.project_folders, **entry):
        save_server(tmp_path, runtime, entry)
        here = attrs.evolve(machine, project_folders=folders)
        (server,) = discover(Files(here)).servers
        return portable_of(server, Files(here))

    return port


@pytest.mark.parametrize("case", HOMES)
def test_no_secret_of_a_sample_machine_survives(case, machine, tmp_path):
    secrets = lay_out(case, tmp_path).get("secrets", [])
    empty = Files(Machine(tmp_path / "elsewhere", "linux", tmp_path / "system"))
    for server in discover(Files(machine)).servers:
        if server.transport == "ws" or not (server.launch.command or server.launch.url):
            with pytest.raises(AmbitError):
                portable_of(server, Files(machine))
            continue
        portable, notes = portable_of(server, Files(machine))
        changes = [add_server(empty, runtime, "ported", portable) for runtime in RUNTIMES]
        assert all(bool(change.patches) != bool(change.by_hand) for change in changes)
        result = repr((portable, notes, changes))
        assert [secret for secret in secrets if secret in result] == []


@pytest.mark.parametrize(
    ("written", "ported"),
    [
        (["--api-key", SECRET], ["--api-key", "${A_API_KEY}"]),
        (["--a-key", SECRET], ["--a-key", "${A_KEY}"]),
        ([f"--token={SECRET}"], ["--token=${A_TOKEN}"]),
        (["-e", f"DB_PASSWORD={SECRET}"], ["-e", "DB_PASSWORD=${DB_PASSWORD}"]),
        (["mysql://u:p%40ss-w0rd@db/app"], ["mysql://u:${A_PASSWORD}@db/app"]),
        (["mysql://mysql:mysql@db/mysql"], ["mysql://mysql:${A_PASSWORD}@db/mysql"]),
        (
            ["mysql://u:longer-pass1@db/a", "mysql://u:0ther-pass@db/b"],
            ["mysql://u:${A_PASSWORD}@db/a", "mysql://u:${A_PASSWORD_2}@db/b"],
        ),
    ],
)
def test_a_secret_in_an_argument_becomes_a_reference(written, ported, port):
    portable, notes = port("claude-desktop", command="run", args=written)
    assert list(portable.args) == ported
    assert notes[0].startswith("Set ")


def test_a_secret_in_env_keeps_its_key_and_a_like_word_stays(port):
    portable, notes = port("cursor", command="run", env={"PGUSER": "admin", "PGPASSWORD": "admin"})
    assert portable.env == {"PGUSER": "admin", "PGPASSWORD": "${PGPASSWORD}"}
    assert [note.split()[1] for note in notes] == ["PGPASSWORD"]


def test_secrets_in_a_url_and_a_header_become_references(port):
    headers = {"Authorization": f"Bearer {SECRET}"}
    portable, _ = port("cursor", url=f"{URL}?apiKey={SECRET[::-1]}", headers=headers)
    assert portable == PortableServer(
        url=URL + "?apiKey=${A_API_KEY}",
        headers={"Authorization": "Bearer ${A_TOKEN}"},
        transport="http",
    )


def test_a_bridges_own_variables_mean_the_same_in_any_runtime(port):
    args = ["mcp-remote", URL, "--header", "Authorization:${AUTH}", "--header", "Team:${TEAM}"]
    env = {"AUTH": f"Bearer {SECRET}", "TEAM": "red"}
    portable, notes = port("claude-desktop", command="npx", args=args, env=env)
    assert portable.args[3::2] == ("Authorization:${AUTH}", "Team:red")
    assert portable.env == {"AUTH": "${AUTH}", "TEAM": "red"}
    assert [note.split()[1] for note in notes] == ["AUTH"]


@pytest.mark.parametrize(
    ("runtime", "written", "note"),
    [
        ("cursor", "${env:MY_KEY}", ""),
        ("opencode", "{env:MY_KEY}", ""),
        ("gemini-cli", "$MY_KEY", ""),
        ("continue", "${{ secrets.MY_KEY }}", ""),
        ("claude-code", f"${{MY_KEY:-{SECRET}}}", "default value of MY_KEY"),
        ("vscode", "${input:my-key}", "Set MY_KEY"),
        ("opencode", "{file:~/.keys/my-key}", "Set MY_KEY"),
    ],
)
def test_each_runtimes_references_become_one_kind(runtime, written, note, port):
    portable, notes = port(runtime, command="run", env={"API_KEY": written})
    assert portable.env == {"API_KEY": "${MY_KEY}"}
    assert [note in each for each in notes] == ([True] if note else [])
    assert SECRET not in repr(notes)


def test_codex_names_become_references_even_where_a_token_was_pasted(port):
    portable, _ = port(
        "codex", url=URL, bearer_token_env_var=SECRET, env_http_headers={"T": "TEAM"}
    )
    assert portable.headers == {"T": "${TEAM}", "Authorization": "Bearer ${A_TOKEN}"}
    assert port("codex", command="run", env_vars=["KEY"])[0].env == {"KEY": "${KEY}"}


def test_a_line_is_split_and_an_editors_variables_are_filled_in(port, home, project):
    line = 'run "${workspaceFolder}/two words" ${userHome} ~/notes'
    portable, _ = port("cursor", command=line, cwd="src")
    args = (f"{project}/two words", str(home), f"{home}/notes")
    assert portable == PortableServer("run", args, cwd=f"{project}/src")
    with pytest.raises(AmbitError, match="inside its project"):
        port("cursor", folders=(), command=line)


@pytest.mark.parametrize(
    ("runtime", "fields", "word"),
    [
        ("gemini-cli", {"trust": True}, "trust"),
        ("claude-code", {"oauth": {"clientSecret": SECRET}}, "OAuth"),
        ("claude-code", {"headersHelper": f"sign --token {SECRET}"}, "headersHelper"),
        ("vscode", {"envFile": ".env"}, "envFile"),
        ("kiro", {"timeout": 5000, "autoApprove": []}, "over: timeout."),
    ],
)
def test_what_does_not_carry_over_is_named(runtime, fields, word, port):
    portable, (note,) = port(runtime, type="http", url=URL, **fields)
    assert portable == PortableServer(url=URL, transport="http")
    assert word in note


@pytest.mark.parametrize(
    ("runtime", "entry"),
    [
        ("zed", {"settings": {"token": SECRET}}),
        ("continue", {"uses": "owner/block"}),
        ("claude-code", {"type": "ws", "url": "wss://example.com"}),
        ("cursor", {"command": "run", "env": {f"ghp_{SECRET}{SECRET[:16]}": "1"}}),
    ],
)
def test_what_cannot_be_ported_is_refused(runtime, entry, port):
    with pytest.raises(AmbitError) as raised:
        port(runtime, **entry)
    assert SECRET not in str(raised.value)
