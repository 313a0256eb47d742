import json
import shutil
import subprocess
import tarfile
import zipfile

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.cli.web.serving import client_for
from tests.install.running import environment, output
from tests.support import FIXTURES, configure, npx

pytestmark = pytest.mark.e2e


def tracked(clone, *patterns):
    return set(output("git", "ls-files", "-z", *patterns, cwd=clone).split("\0")) - {""}


def called(installed, argv, tool, arguments):
    """The result of one call to an MCP server."""

    async def call():
        command, *args = argv
        server = StdioServerParameters(
            command=installed.program(command), args=args, env=environment(PATH=installed.folder)
        )
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    result = anyio.run(call)
    assert not result.is_error, result
    return result.content[0].text


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(clone, dist):
    with zipfile.ZipFile(*dist.glob("*.whl")) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert held == tracked(clone, "ambit_*")


def test_the_sdist_holds_the_repository_and_no_more(clone, dist):
    with tarfile.open(*dist.glob("*.tar.gz")) as sdist:
        held = {name.partition("/")[2] for name in sdist.getnames()}
    assert held == tracked(clone) | {"PKG-INFO"}


def test_every_file_is_installed_outside_the_checkout(installed, clone):
    [packages] = installed.folder.glob("lib/*/site-packages")
    assert not [name for name in tracked(clone, "ambit_*") if not (packages / name).is_file()]
    code = "import ambit_core; print(ambit_core.__file__)"
    assert installed("python", "-c", code).startswith(str(packages))


def test_ambit_makes_its_store_and_places_a_server(installed, home):
    configure(home, browser=npx("@playwright/mcp"))
    [server] = json.loads(installed("ambit", "setup", "--json"))["servers"]
    assert "combo:browser-automation" in server["provides"]
    assert list(home.rglob("*.db"))
    assert "Found 3 runtimes" in installed("ambit", "--demo")


@pytest.mark.parametrize("package", ["store", "store.guidelines"])
def test_the_migrations_run(installed, package):
    code = f"""
import sqlalchemy
from ambit_core.{package}.tables import SCHEMA

with sqlalchemy.create_engine("sqlite://").begin() as connection:
    SCHEMA.migrate(connection)
    print(SCHEMA.state_of(connection, "it", is_shared=False).is_current)
"""
    assert installed("python", "-c", code) == "True\n"


def test_the_gate_reads_a_shell_line_with_its_grammar(installed, project):
    call = {"tool_name": "Bash", "tool_input": {"command": "if true; then git push -f; fi"}}
    event = json.dumps({"hook_event_name": "PreToolUse", "cwd": str(project), **call})
    assert "force-push" in installed("ambit", "gate", typed=event)


def test_ambit_web_serves_its_files_and_the_map(installed, clone):
    argv = [installed.program("ambit"), "web", "--demo", "--no-open", "--port", "0"]
    with subprocess.Popen(argv, env=environment(), stdout=subprocess.PIPE, text=True) as server:
        try:
            with client_for(server.stdout.readline().strip()) as client:
                assert "/static/app.js" in client.get("/").text
                for name in ("app.js", "base.css", "vendor/preact.js"):
                    wanted = (clone / "ambit_cli/web/static" / name).read_bytes()
                    assert client.get(f"/static/{name}").content == wanted
                assert "combo:version-control" in client.get("/api/scene").text
        finally:
            server.terminate()


def test_ambit_mcp_answers(installed, home):
    configure(home, browser=npx("@playwright/mcp"))
    answer = called(installed, ["ambit", "mcp"], "ambit_impact", {"id": "mcp:browser"})
    assert "browser-automation" in answer


def test_aegis_serves_guidelines_and_names_the_taggers_extra(installed, project):
    shutil.copytree(FIXTURES / "guidelines/web-shop/aegis-share", project / "aegis-share")
    installed("aegis", "share-hydrate")
    asked = {"target_files": ["app/(shop)/checkout/a.ts"], "plan": "Take a payment"}
    answer = called(installed, ["aegis", "--slm"], "aegis_compile_context", asked)
    assert "Checkout keeps its state in the URL." in answer
    assert json.dumps('pip install ".[slm]"').strip('"') in answer
    installed("aegis", "deploy-adapters", "--targets", "claude")
    assert "ambit_context" in (project / "CLAUDE.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("extra", "module"),
    [
        ("testing", "ambit_core.testing"),
        ("langchain", "ambit_gate.adapters.langchain"),
        ("openai-agents", "ambit_gate.adapters.openai_agents"),
        ("pydantic-ai", "ambit_gate.adapters.pydantic_ai"),
        ("claude-agent", "ambit_gate.adapters.claude_agent"),
    ],
)
def test_a_module_without_its_extra_names_the_install_command(installed, extra, module):
    complaint = installed("python", "-c", f"import {module}", code=1)
    assert f'pip install ".[{extra}]"' in complaint.splitlines()[-1]


def test_postgresql_without_its_extra_names_the_install_command(installed, project):
    store = f"postgresql+psycopg:///ambit?host={project}"
    complaint = installed("ambit", "status", AMBIT_DB=store, code=1)
    assert 'pip install ".[postgresql]"' in complaint
    assert "Traceback" not in complaint


def test_the_suite_passes_on_the_newer_python(uv, python_for, clone, tmp_path):
    """A few parts that lean on the standard library: parsers, files, SQLite and processes."""
    parts = (
        "fuzz",
        "runtimes/editing/test_writing.py",
        "context/test_share.py",
        "ledger/test_logs.py",
    )
    words = ("run", "--frozen", f"--python={python_for('3.13')}", "pytest", "--quiet")
    tests = [f"tests/{part}" for part in parts]
    assert " passed" in uv(*words, *tests, cwd=clone, UV_PROJECT_ENVIRONMENT=tmp_path / "venv")
