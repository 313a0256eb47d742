"""`doctor --fix` makes each repair that has one right answer, and no other."""

import hashlib
import json
import sys
from contextlib import ExitStack

import pytest

from ambit_core import Ambit, diagnose_project, to_dict
from ambit_core._base.documents import read_document
from ambit_core._base.errors import ProposalError
from ambit_core.runtimes.discovery import discover
from ambit_core.runtimes.editing.changesets import patched, restored
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.inspection import inspect
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.machine import this_machine
from ambit_core.runtimes.repairs import versions
from ambit_core.runtimes.repairs.plan import RepairContext, plan_repairs
from tests.support import configure, npx, on_terminal, stdio_server, write
from tests.workspace.probes.peers import serving

SECRET, OTHER = "g6Ut1kWb9FyM4cPx2JhV7eNa", "Zq81mVt4Lk0Xw7Rb3Hn6YcPd"
URL = "https://docs.example.com/mcp"
SKILL = "---\nname: release\ndescription: Publishes a version\n---\n\nFollow the list.\n"
HOOK = {"type": "command", "command": "echo hello"}
GONE = object()


@pytest.fixture(autouse=True)
def programs(bare_path):
    for name in ["npx", "uvx", "bunx", "pnpm", "pipx", "yarn", "node", "docker", "shop", "python3"]:
        write(bare_path / name, "#!/bin/sh\n").chmod(0o755)


@pytest.fixture
def repair(tmp_path, home, project):
    """Write files, repair them, and return them. Then a rollback must restore every byte."""
    undo, opened = [], ExitStack()
    (project / ".git").mkdir()

    def snapshot():
        files = (each for root in (home, project) for each in root.rglob("*") if each.is_file())
        return {f: f.read_bytes() for f in files if "ambit" not in f.parts and ".bak" not in f.name}

    def repair(files, **options):
        ambit = opened.enter_context(Ambit.open())  # It must see the variables that a test sets.
        for name, content in files.items():
            write(tmp_path / name, content)
        before = snapshot()
        draft = ambit.fix(**options)
        assert snapshot() == before
        if draft.id:
            ambit.approve(draft.id)
            applied = ambit.apply(draft.id)
            assert not applied.undone
            undo.append((ambit, draft.id, before))
            assert SECRET not in json.dumps(to_dict([draft, applied]))
            again = ambit.fix(**options)
            assert again.id is None
            # An edit lets a failure lapse, which a draft does not count as a repair.
            now, left = (
                {f.message for f in each.findings if f.kind != "failing"} for each in (again, draft)
            )
            assert now == left
        return draft

    yield repair
    for ambit, proposal, before in undo:
        ambit.rollback(proposal)
        assert snapshot() == before
    opened.close()
    copies = [*project.rglob("*.bak*"), *home.glob(".local/*/ambit/**/*")]
    assert not [each for each in copies if each.is_file() and SECRET.encode() in each.read_bytes()]


@pytest.fixture
def repair_files(tmp_path):
    """Do as `repair` does, but with no store, which is several times quicker."""
    undo = []

    def plan():
        files = Files(this_machine())
        found = discover(files)
        findings = inspect(files, found)
        return findings, plan_repairs(files, found, findings, RepairContext(host=files.machine))

    def repair(files):
        for name, content in files.items():
            write(tmp_path / name, content)
        patches = plan()[1].patches
        changeset, record = patched(patches)
        changeset.write()
        undo.append((patches, record, changeset.old))
        left, again = plan()
        assert not again.patches
        return patches, left

    yield repair
    for patches, record, before in undo:
        assert restored(patches, record).new == before


def claude(**servers):
    return {"mcpServers": servers}


def shop(*args, **fields):
    return {"command": "shop", "args": list(args), **fields}


def codex(body):
    return f"# Mine\n[mcp_servers.a]\n{body}\n"


def local(*argv, **fields):
    return {"mcp": {"a": {"type": "local", "command": list(argv), **fields}}}


def hooks(**events):
    return {"hooks": events}


CLAUDE, MCP, CURSOR = "home/.claude.json", "project/.mcp.json", "project/.cursor/mcp.json"
CODEX, GEMINI = "home/.codex/config.toml", "home/.gemini/settings.json"
OPENCODE, SETTINGS = "home/.config/opencode/opencode.json", "home/.claude/settings.json"
GOOSE, ZED = "home/.config/goose/config.yaml", "project/.zed/settings.json"
BLOCK = "project/.continue/mcpServers/a.yaml"
GROUP = [{"matcher": "Bash", "hooks": [HOOK]}]

# Each case has the files before, and those that differ afterwards. Text must match to the byte.
REPAIRS = {
    "top-level key": ({MCP: {"servers": {"a": shop()}}}, {MCP: claude(a=shop())}),
    "no key": ({MCP: {"a": shop()}}, {MCP: claude(a=shop())}),
    "both keys": (
        {MCP: {"mcpServers": {"a": shop()}, "servers": {"b": shop("b")}}},
        {MCP: claude(a=shop(), b=shop("b"))},
    ),
    "both keys, and a name in both": (
        {MCP: {"mcpServers": {"a": shop()}, "servers": {"a": shop("x"), "b": shop("b")}}},
        {MCP: {**claude(a=shop(), b=shop("b")), "servers": {"a": shop("x")}}},
    ),
    "key in a file with comments": (
        {
            "project/.vscode/mcp.json": '{\r\n // Ours\r\n "mcpServers": {"a": {"url": "http://a"},}\r\n}'
        },
        {
            "project/.vscode/mcp.json": '{\r\n // Ours\r\n "servers": {"a": {"url": "http://a"},}\r\n}'
        },
    ),
    "key of TOML tables": (
        {CODEX: '[mcpServers.a] # Mine\ncommand = "shop"\n[mcpServers.a.env]\nX = "1"\n'},
        {CODEX: '[mcp_servers.a] # Mine\ncommand = "shop"\n[mcp_servers.a.env]\nX = "1"\n'},
    ),
    "another runtime's whole shape": (
        {OPENCODE: claude(a=shop("--token", SECRET, env={"X": "${HOME}/x", "PORT": 1}))},
        {
            OPENCODE: local(
                "shop", "--token", SECRET, environment={"X": "{env:HOME}/x", "PORT": "1"}
            )
        },
    ),
    "both keys in an entry": (
        {OPENCODE: local("shop", env={"A": "1"}, environment={"B": "2"})},
        {OPENCODE: local("shop", environment={"A": "1", "B": "2"})},
    ),
    "Codex's keys": (
        {CODEX: codex('command = "shop"\ntype = "stdio"\ntools = ["x"]\nargs = "--port 1"')},
        {CODEX: codex('command = "shop"\nenabled_tools = ["x"]\nargs = ["--port", "1"]')},
    ),
    "Codex's headers": (
        {CODEX: codex(f'url = "{URL}"\nheaders = {{ Authorization = "Bearer ${{T}}", R = "eu" }}')},
        {
            CODEX: {
                "mcp_servers": {
                    "a": {"url": URL, "http_headers": {"R": "eu"}, "bearer_token_env_var": "T"}
                }
            }
        },
    ),
    "Codex's variables": (
        {CODEX: codex('command = "shop"\ndisabled = true\n[mcp_servers.a.env]\nKEY = "${KEY}"')},
        {CODEX: {"mcp_servers": {"a": {"command": "shop", "enabled": False, "env_vars": ["KEY"]}}}},
    ),
    "Goose's keys": (
        {GOOSE: "extensions:\n  a: # Mine\n    command: shop\n    env:\n      KEY: ${KEY}\n"},
        {GOOSE: {"extensions": {"a": {"cmd": "shop", "env_keys": ["KEY"]}}}},
    ),
    "types": (
        {MCP: claude(a={"serverUrl": URL}, b={"url": URL}, c={"type": "remote", "url": URL})},
        {MCP: claude(**{name: {"type": "http", "url": URL} for name in "abc"})},
    ),
    "references": (
        {GEMINI: claude(a=shop("${env:A}", env={"K": "${process.env.K}", "L": "${L:-x}"}))},
        {GEMINI: claude(a=shop("${A}", env={"K": "${K}", "L": "${L:-x}"}))},
    ),
    "references that a shell expands": (
        {CURSOR: claude(a=shop("sh", "-c", "go ${A}", env={"K": "${K}"}))},
        {CURSOR: claude(a=shop("sh", "-c", "go ${A}", env={"K": "${env:K}"}))},
    ),
    "syntax": (
        {MCP: '{\r\n  // Ours\r\n  "mcpServers": {"a": {"command": "shop",},}, // Two\r\n}'},
        {MCP: '{\r\n  "mcpServers": {"a": {"command": "shop"}}\r\n}'},
    ),
    "byte order mark, and then a key": (
        {GEMINI: '\ufeff{"servers": {"a": {"command": "shop"}}}'},
        {GEMINI: '{"mcpServers": {"a": {"command": "shop"}}}'},
    ),
    "commands": (
        {
            MCP: claude(
                a={"command": "cmd", "args": ["/c", "shop", "x"]},
                b={"command": "shop.cmd"},
                c={"command": "shop -v", "args": ["x"]},
                d={"command": ["shop", "x"]},
            )
        },
        {MCP: claude(a=shop("x"), b={"command": "shop"}, c=shop("-v", "x"), d=shop("x"))},
    ),
    "tilde in a shared file": (
        {"home/s.js": "", MCP: claude(a={"command": "node", "args": ["~/s.js"]})},
        {MCP: claude(a={"command": "node", "args": ["${HOME}/s.js"]})},
    ),
    "folder that is ignored": (
        {"project/x/s.js": "", MCP: claude(a={"command": "node", "args": ["s.js"], "cwd": "x"})},
        {MCP: claude(a={"command": "node", "args": ["x/s.js"]})},
    ),
    "secrets": (
        {
            MCP: claude(
                a=shop("--api-key", SECRET, env={"DB_URL": "postgres://postgres:postgres@db/x"}),
                b={
                    "type": "http",
                    "url": f"{URL}?token={OTHER}",
                    "headers": {"Authorization": f"Bearer {SECRET}"},
                },
            )
        },
        {
            MCP: claude(
                a=shop(
                    "--api-key",
                    "${A_API_KEY}",
                    env={"DB_URL": "postgres://postgres:${A_PASSWORD}@db/x"},
                ),
                b={
                    "type": "http",
                    "url": f"{URL}?token=${{B_TOKEN}}",
                    "headers": {"Authorization": "Bearer ${B_TOKEN_2}"},
                },
            )
        },
    ),
    "two secrets of one name": (
        {CURSOR: claude(a=shop(env={"API_KEY": SECRET}), b=shop("b", env={"API_KEY": OTHER}))},
        {
            CURSOR: claude(
                a=shop(env={"API_KEY": "${env:API_KEY}"}),
                b=shop("b", env={"API_KEY": "${env:B_API_KEY}"}),
            )
        },
    ),
    "Codex's literal token": (
        {CODEX: codex(f'url = "{URL}"\nbearer_token = "{SECRET}"')},
        {CODEX: codex(f'url = "{URL}"\nbearer_token_env_var = "A_TOKEN"')},
    ),
    "provider's key": (
        {"project/opencode.json": {"provider": {"acme": {"options": {"apiKey": SECRET}}}}},
        {
            "project/opencode.json": {
                "provider": {"acme": {"options": {"apiKey": "{env:ACME_API_KEY}"}}}
            }
        },
    ),
    "editor's variable": (
        {
            "project/s.js": "",
            MCP: claude(a={"command": "node", "args": ["${workspaceFolder}/s.js"]}),
        },
        {MCP: claude(a={"command": "node", "args": ["./s.js"]})},
    ),
    "token under a key of its own": (
        {BLOCK: f"mcpServers:\n  - name: a\n    url: {URL}\n    apiKey: {SECRET}\n"},
        {BLOCK: {"mcpServers": [{"name": "a", "url": URL, "apiKey": "${{ secrets.A_TOKEN }}"}]}},
    ),
    "secret as a default": (
        {MCP: claude(a=shop(env={"API_KEY": f"${{API_KEY:-{SECRET}}}"}))},
        {MCP: claude(a=shop(env={"API_KEY": "${API_KEY}"}))},
    ),
    "secret that can only be inherited": (
        {
            ZED: {
                "context_servers": {
                    "a": {"command": {"path": "shop", "env": {"API_KEY": SECRET, "R": "eu"}}}
                }
            }
        },
        {ZED: {"context_servers": {"a": {"command": {"path": "shop", "env": {"R": "eu"}}}}}},
    ),
    "file that is never read": (
        {SETTINGS: {}, "project/.claude/mcp.json": '{"servers": {"a": {"command": "shop"}}}'},
        {"project/.claude/mcp.json": GONE, MCP: '{"mcpServers": {"a": {"command": "shop"}}}'},
    ),
    "file with a secret, where the right one exists": (
        {"home/.claude/mcp.json": claude(a=shop(env={"API_KEY": SECRET})), CLAUDE: {"n": 1}},
        {
            "home/.claude/mcp.json": GONE,
            CLAUDE: {"n": 1, **claude(a=shop(env={"API_KEY": SECRET}))},
        },
    ),
    "servers in settings, with a secret": (
        {"project/.claude/settings.json": {"model": "m", **claude(a=shop(env={"KEY": SECRET}))}},
        {
            "project/.claude/settings.json": {"model": "m"},
            MCP: claude(a=shop(env={"KEY": "${KEY}"})),
        },
    ),
    "servers for another format": (
        {CODEX: "# Mine\n", "home/.codex/mcp.json": claude(a=shop("x"))},
        {CODEX: {"mcp_servers": {"a": shop("x")}}, "home/.codex/mcp.json": GONE},
    ),
    "flat skill": (
        {SETTINGS: {}, "project/.claude/skills/release.md": SKILL},
        {
            "project/.claude/skills/release.md": GONE,
            "project/.claude/skills/release/SKILL.md": SKILL,
        },
    ),
    "skill in a misnamed folder and file": (
        {"home/.claude/skill/release/skill.md": SKILL, "home/.claude/skill/release/.x": "x"},
        {
            "home/.claude/skill/release/skill.md": GONE,
            "home/.claude/skills/release/SKILL.md": SKILL,
            "home/.claude/skills/release/.x": "x",
        },
    ),
    "front matter": (
        {GEMINI: {}, "home/.gemini/agents/x.md": "---\r\ndescription: Use when: a\r\n---\r\nGo"},
        {"home/.gemini/agents/x.md": '---\r\nname: x\r\ndescription: "Use when: a"\r\n---\r\nGo'},
    ),
    "hooks of the wrong shape": (
        {SETTINGS: hooks(preToolUse=[{"matcher": "bash", "command": "echo hello"}], Stop=HOOK)},
        {SETTINGS: hooks(PreToolUse=GROUP, Stop=[{"hooks": [HOOK]}])},
    ),
    "hooks in a list": (
        {SETTINGS: {"hooks": [{"event": "PreToolUse", "matcher": ["Bash"], **HOOK}]}},
        {SETTINGS: hooks(PreToolUse=GROUP)},
    ),
    "hooks that are never read": (
        {SETTINGS: hooks(Stop=[{"hooks": [HOOK]}]), "home/.claude/hooks.json": hooks(Stop=GROUP)},
        {SETTINGS: hooks(Stop=[{"hooks": [HOOK]}, *GROUP]), "home/.claude/hooks.json": GONE},
    ),
}

NO_ONE_ANSWER = {
    "no version is known": {CLAUDE: claude(a=npx("a-mcp"))},
    "keys that disagree": {OPENCODE: local("shop", env={"A": "1"}, environment={"A": "2"})},
    "URL that does not tell its transport": {MCP: claude(a={"url": "https://a.example.com"})},
    "secret where no variable can be": {ZED: {"context_servers": {"a": shop("--token", SECRET)}}},
    "variable of another name": {CODEX: codex('command = "shop"\nenv = { A = "${B}" }')},
    "default that would be lost": {CURSOR: claude(a=shop(env={"A": "${A:-x}"}))},
    "script on another machine": {MCP: claude(a={"command": "node", "args": ["/Users/x/s.js"]})},
    "place that is taken": {
        "home/.claude/skills/a.md": SKILL.replace("release", "a"),
        "home/.claude/skills/a/SKILL.md/x": "",
    },
    "page among skills": {"home/.claude/skills/common.md": "Shared words."},
    "server that would stop its runtime": {OPENCODE: claude(a=shop(oauth="yes"))},
    "administrator's file": {"system/etc/claude-code/managed-mcp.json": claude(a={"url": URL})},
}


@pytest.mark.parametrize("name", REPAIRS)
def test_a_fault_with_one_right_answer_is_repaired(name, repair, repair_files, tmp_path):
    before, after = REPAIRS[name]
    # The store is needed to show that no secret gets into it.
    left = repair(before).findings if SECRET in repr(before) else repair_files(before)[1]
    for file, wanted in after.items():
        path = tmp_path / file
        if wanted is GONE:
            assert not path.exists()
        else:
            read = path.read_bytes().decode() if isinstance(wanted, str) else read_document(path)
            assert read == wanted
    assert len(left) == ("a name in both" in name)


@pytest.mark.parametrize("name", NO_ONE_ANSWER)
def test_any_other_fault_is_left_for_a_person(name, repair_files):
    patches, left = repair_files(NO_ONE_ANSWER[name])
    assert left
    assert not patches


def test_a_path_of_the_persons_own_is_made_absolute(repair, home, bare_path, monkeypatch):
    nvm = home / ".nvm/versions/node/v22.1.0/bin"
    for name in "node", "tool":
        write(nvm / name, "#!/bin/sh\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{bare_path}:{nvm}")
    mounts = ["run", "-v", "~/d:/d", "a:1.0.0", "~/inside"]
    own = claude(
        a={"command": "python3", "args": ["~/s.py"], "env": {"CONFIG": "~/c"}},
        b={"command": "python3", "args": ["./s.py"]},
        c={"command": "docker", "args": mounts},
    )
    desktop = configure(home, "claude-desktop", d={"command": "tool"})
    assert len(repair({"home/s.py": "", CLAUDE: own}).repaired) == 4
    a, b, c = read_document(home / ".claude.json")["mcpServers"].values()
    assert a["args"] == b["args"] == [f"{home}/s.py"]
    assert a["env"] == {"CONFIG": f"{home}/c"}
    assert c["args"][2:] == [f"{home}/d:/d", "a:1.0.0", "~/inside"]
    d = read_document(desktop)["mcpServers"]["d"]
    assert (d["command"], d["env"]["PATH"].split(":")[0]) == (f"{nvm}/tool", str(nvm))


def in_npx(spec, name, version):
    folder = f"home/.npm/_npx/{hashlib.sha512(spec.encode()).hexdigest()[:16]}"
    return {
        f"{folder}/package.json": {"dependencies": {spec.rpartition("@")[0] or spec: "*"}},
        f"{folder}/node_modules/{name}/package.json": {"version": version},
    }


def test_a_package_is_pinned_only_if_one_version_is_cached(repair, tmp_path):
    cache = in_npx("a", "a", "1.2.0") | in_npx("b@1", "b", "1.0.0") | in_npx("b@2", "b", "2.0.0")
    repair({CLAUDE: claude(a=npx("a", "--token", SECRET), b=npx("b")), **cache})
    assert read_document(tmp_path / CLAUDE) == claude(
        a=npx("a@1.2.0", "--token", SECRET), b=npx("b")
    )


WHEEL = {"home/.cache/uv/wheels-v5/pypi/a-mcp/1.2.0-py3-none-any.http": ""}
PINS = [
    ("npx -y @x/a@latest", in_npx("@x/a@latest", "@x/a", "1.2.0"), ["npx -y @x/a@1.2.0"]),
    ("npx a@^1", in_npx("a@^1", "a", "1.2.0") | in_npx("a", "a", "2.0.0"), ["npx a@1.2.0"]),
    ("npx --package=a a", in_npx("a@latest", "a", "1.2.0"), ["npx --package=a@1.2.0 a"]),
    ("npx a@^1", in_npx("a", "a", "2.0.0"), []),
    (
        "npx a",
        in_npx("a@1", "a", "1.0.0") | in_npx("a@2", "a", "2.0.0"),
        ["npx a@1.0.0", "npx a@2.0.0"],
    ),
    ("npx a", in_npx("b", "a", "1.2.0"), []),
    ("bunx @x/a", {"home/.bun/install/cache/@x/a@1.2.0@@@1/x": ""}, ["bunx @x/a@1.2.0"]),
    (
        "pnpm dlx a",
        {"home/.cache/pnpm/dlx/b2/pkg/node_modules/a/package.json": {"version": "1.2.0"}},
        ["pnpm dlx a@1.2.0"],
    ),
    (
        "yarn dlx @x/a",
        {"home/.yarn/berry/cache/@x-a-npm-1.2.0-0123456789-10c0.zip": ""},
        ["yarn dlx @x/a@1.2.0"],
    ),
    ("uvx a-mcp@latest", WHEEL, ["uvx a-mcp@1.2.0"]),
    ("uvx --from A_MCP[x] a-mcp", WHEEL, ["uvx --from A_MCP[x]==1.2.0 a-mcp"]),
    (
        "uvx a-mcp",
        {"home/.cache/uv/archive-v0/u1/a_mcp-1.2.0.dist-info/RECORD": ""},
        ["uvx a-mcp==1.2.0"],
    ),
    (
        "pipx run a",
        {"home/.cache/pipx/b2/lib/python3.11/site-packages/a-1.2.0.dist-info/x": ""},
        ["pipx run a==1.2.0"],
    ),
    ("uvx a", in_npx("a", "a", "1.2.0"), []),
]


@pytest.mark.parametrize(("line", "cache", "pinned"), PINS)
def test_the_versions_that_a_launcher_has_are_found(line, cache, pinned, tmp_path):
    for name, content in cache.items():
        write(tmp_path / name, content)
    command, *args = line.split()
    launch = Launch(command, tuple(args))
    found = [
        versions.pinned(launch, each)
        for each in versions.cached_versions(Files(this_machine()), launch)
    ]
    assert [" ".join((each.command, *each.args)) for each in found] == pinned


@pytest.mark.slow
def test_a_package_is_pinned_to_the_version_that_passed(repair, ambit, home, bare_path, tmp_path):
    write(bare_path / "npx", f"#!/bin/sh\nexec {sys.executable} {stdio_server()['args'][0]}\n")
    configure(home, a=npx("a"))
    for version in "1.2.0", "2.0.0":
        for name, content in in_npx("a", "a", version).items():
            write(tmp_path / name, content)
        assert version == "2.0.0" or ambit.verify("a").ok
    repair({})
    assert read_document(home / ".claude.json") == claude(a=npx("a@1.2.0"))
    assert len(ambit.check_history("a").runs) == 2


def test_an_entry_that_broke_goes_back_and_keeps_its_secret(repair, ambit, home):
    good = stdio_server("--say", SECRET, env={"API_KEY": SECRET, "REGION": "eu"})
    configure(home, a=good, b=good)
    assert ambit.verify().ok
    crashing = stdio_server("--mode", "crash", env={"API_KEY": SECRET, "NEW": "1"})
    rotated = {**crashing, "env": {"API_KEY": OTHER}}
    path = configure(home, a=crashing, b=rotated)
    assert not ambit.verify().ok
    repair({})
    assert read_document(path) == claude(a=good, b=rotated)


def test_no_server_is_started_that_did_not_work_before(repair, ambit, home, tmp_path):
    crashing = stdio_server("--mode", "crash", env={"K": "${env:HOME}"})
    configure(home, failing=crashing)
    assert not ambit.verify().ok
    marker = {"command": sys.executable, "args": ["-c", f"open('{tmp_path}/ran', 'w')"]}
    assert repair({MCP: {"servers": {"new": marker}}}).id
    assert not (tmp_path / "ran").exists()


def test_a_repair_can_be_narrowed(repair, home, project):
    entry = shop(env={"API_KEY": SECRET, "R": "${process.env.R}"})
    files = {CLAUDE: claude(a={"url": URL}), MCP: claude(b=entry), CURSOR: claude(c=entry)}
    repair(files, project=True, runtime="claude-code", ignore=["literal-secret"])
    assert read_document(project / ".mcp.json")["mcpServers"]["b"]["env"] == {
        "API_KEY": SECRET,
        "R": "${R}",
    }
    assert read_document(project / ".cursor/mcp.json") == files[CURSOR]
    assert read_document(home / ".claude.json") == files[CLAUDE]
    assert diagnose_project().fixable == 3


def test_a_variable_that_means_something_else_here_is_not_used(repair, project, monkeypatch):
    monkeypatch.setenv("API_KEY", OTHER)
    draft = repair({MCP: claude(a=shop(env={"API_KEY": SECRET}))})
    assert draft.proposal.variables == ("A_API_KEY",)
    assert any("export A_API_KEY=" in note for note in draft.proposal.notes)


def test_a_link_in_a_repository_does_not_steer_a_repair_out_of_it(repair, home, project):
    (project / ".mcp.json").symlink_to(write(home / "mine.json", {"servers": {"a": shop()}}))
    assert repair({}).id is None


def test_a_draft_is_refused_once_what_it_repairs_has_changed(ambit, home):
    path = write(home / ".claude/settings.json", hooks(Stop=[HOOK]))
    draft = ambit.fix()
    ambit.approve(draft.id)
    write(path, hooks(Stop=[*GROUP, HOOK]))
    with pytest.raises(ProposalError, match="has changed since"):
        ambit.apply(draft.id)
    write(path, {"model": "m", **hooks(Stop=[HOOK])})
    assert not ambit.apply(draft.id).undone


@pytest.mark.slow
def test_it_is_one_question_on_a_terminal_and_a_draft_without_one(project, run, ask):
    path = write(project / ".mcp.json", {"servers": {"a": shop(), "b": {"command": "gone"}}})
    assert "--fix` can repair 1 finding." in run("doctor").stdout
    assert ask("doctor", "--fix", "--draft")["id"] == ask("proposals")["proposals"][0]["id"]
    assert "servers" in read_document(path)
    code, shown = on_terminal("doctor", "--fix", answer="y")
    assert (code, shown.count("[y/N]")) == (0, 1)
    assert "runs gone, which is not found" in shown.partition("left for you")[2]
    assert "nothing that Ambit can repair" in run("doctor", "--fix", "--exit-code", code=1).stdout


@pytest.mark.parametrize(
    ("file", "content", "part"),
    [
        (GEMINI, json.dumps(claude(a={"command": "needy"})), '"${SHOP_TOKEN}"'),
        (CODEX, codex('command = "needy"'), 'env_vars = ["SHOP_TOKEN"]'),
    ],
)
def test_a_variable_that_a_runtime_withheld_is_passed_on(
    file, content, part, repair, tmp_path, bare_path, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    start = f"exec {sys.executable} {stdio_server()['args'][0]}"
    write(bare_path / "needy", f"#!/bin/sh\n: ${{SHOP_TOKEN:?}}\n{start}\n").chmod(0o755)
    path = write(tmp_path / file, content)
    with Ambit.open() as ambit:
        assert not ambit.verify("a").ok
        assert repair({}).repaired
        assert part in path.read_text()
        assert ambit.verify("a").ok


def test_no_backup_in_a_repository_holds_a_password(repair, project):
    repair({MCP: json.dumps(claude(a=shop("--password", "hunter22")), indent=2)})
    assert not [
        each for each in project.iterdir() if each.is_file() and "hunter22" in each.read_text()
    ]


def test_a_server_that_works_over_another_transport_is_declared_so(repair, ambit, home):
    with serving() as peer:
        path = configure(home, a={"type": "sse", "url": f"{peer.url}/mcp?strict"})
        assert not ambit.verify("a").ok
        assert repair({}).repaired
        assert read_document(path)["mcpServers"]["a"]["type"] == "http"
        assert ambit.verify("a").ok
