"""`doctor --fix` makes each repair that has one right answer, and no other."""

import hashlib
import json
import shlex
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
from tests.control.repair_samples import (
    CLAUDE,
    CODEX,
    CURSOR,
    GEMINI,
    GONE,
    GROUP,
    HOOK,
    MCP,
    NO_ONE_ANSWER,
    OTHER,
    REPAIRS,
    SECRET,
    URL,
    claude,
    codex,
    hooks,
    shop,
)
from tests.support import configure, npx, on_terminal, stdio_server, write
from tests.workspace.probes.peers import serving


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


def test_a_path_that_works_only_from_here_is_noted_and_never_tied_to_a_repository(
    repair_files, home, project, monkeypatch
):
    own = claude(a={"command": "python3", "args": ["./tools/s.py"]})
    write(project / "tools/s.py", "")
    patches, (note,) = repair_files({CLAUDE: own})
    assert (note.severity, patches) == ("note", ())
    assert f"{project}/tools/s.py" in note.fix
    monkeypatch.chdir(home)
    assert not repair_files({"home/tools/s.py": ""})[1]
    assert read_document(home / ".claude.json")["mcpServers"]["a"]["args"] == [f"{home}/tools/s.py"]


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


@pytest.mark.parametrize(("mode", "outcome"), [((), "passed"), (("--mode", "crash"), "failed")])
def test_a_repair_that_should_start_a_server_is_checked_and_stays(ambit, home, mode, outcome):
    entry = stdio_server(*mode)
    program = write(
        home / "serve", f"#!/bin/sh\nexec {shlex.join([entry['command'], *entry['args']])}\n"
    )
    program.chmod(0o755)
    path = configure(home, a={"command": "~/serve"})
    draft = ambit.fix()
    assert draft.proposal.irreversible
    ambit.approve(draft.id)
    applied = ambit.apply(draft.id)
    assert [each.outcome for each in applied.results] == [outcome]
    assert applied.state == "applied"
    assert read_document(path) == claude(a={"command": str(program)})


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
