"""Development tasks. They run in the locked environment that `./bootstrap.sh test` installs."""

import os
import platform
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"
nox.options.sessions = ["check"]

AEGIS = ("@fuwasegu/aegis@1.7.0", "--omit=optional")  # Without its tagger's large runtime.
EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"
PROCESSOR = "arm64" if platform.machine() == "aarch64" else "x64"
NODE = f"node-linux-{PROCESSOR}@22.24.0"  # What the package `node` fetches in its script.


@nox.session
def check(session: nox.Session) -> None:
    """Lint, type-check, check the layers and run the tests."""
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports", "--no-logo")
    session.run("pytest", "--quiet", "--numprocesses=auto", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Measure the figures of tests/benchmarks/README.md, or only those named after `--`."""
    if not session.posargs or "guidelines" in session.posargs:
        npm_install(session, *AEGIS)
    if not session.posargs or {"usage", "published"} & set(session.posargs):
        # A folder of its own, as its program is an optional dependency.
        npm_install(session, "ccusage@20.0.24", folder_name="ccusage")
    session.run("python", "-m", "tests.benchmarks", *session.posargs)


@nox.session(tags=["e2e"])
def slow(session: nox.Session) -> None:
    """Run the tests that `check` leaves out because of their length."""
    session.run("pytest", "--quiet", "--numprocesses=auto", "-m", "slow", *session.posargs)


@nox.session(tags=["e2e"])
def fresh_install(session: nox.Session) -> None:
    """Run bootstrap.sh in a fresh checkout, on a machine that has only Python."""
    session.run("pytest", "--quiet", "-m", "e2e", "tests/cli/test_bootstrap.py")


@nox.session(tags=["e2e"])
def install(session: nox.Session) -> None:
    """Install from a wheel and from a git URL, on Python 3.11 and 3.13, and through pre-commit."""
    session.run("pytest", "--quiet", "-m", "e2e", "tests/install", *session.posargs)


@nox.session(tags=["e2e"])
def real_servers(session: nox.Session) -> None:
    """Verify the reference MCP servers, over stdio, streamable HTTP and SSE.

    Playwright's and PostgreSQL's need Chromium and PostgreSQL's programs.
    """
    names = ("everything", "filesystem", "memory")
    reference = (f"@modelcontextprotocol/server-{name}@2026.8.31" for name in names)
    backed = ("@playwright/mcp@0.0.86", "@modelcontextprotocol/server-postgres@0.6.2")
    npm_install(session, *reference, *backed)
    session.run("pytest", "--quiet", "-m", "e2e", "tests/workspace/probes/test_real_servers.py")


@nox.session
def recipes(session: nox.Session) -> None:
    """Install and start every recipe offline, or only those named after `--`. Linux only."""
    start_recipes(session, *session.posargs)


@nox.session(tags=["e2e"])
def common_recipes(session: nox.Session) -> None:
    """Install and start the most used of the recipes that are quick to download. Linux only."""
    common = ("chroma", "context7", "fetch", "filesystem", "git", "memory", "playwright", "slack")
    start_recipes(session, *common)


@nox.session(tags=["e2e"])
def real_clients(session: nox.Session) -> None:
    """Run Claude Code, Codex, Gemini CLI, OpenCode and Copilot CLI offline. Linux only.

    This includes the differential test, which compares what each client loads with what Ambit says.
    """
    npm_install(
        session,
        "@anthropic-ai/claude-code@2.1.358",
        "@openai/codex@0.177.3",
        "@google/gemini-cli@0.72.0",
        "opencode-ai@1.19.5",
        "@github/copilot@1.0.102",
        EVERYTHING,
    )
    pytest = ("pytest", "--quiet", "-m", "e2e", "--ignore=tests/clients/test_inspector.py")
    if session.posargs:
        session.run(*pytest, "tests/clients", *session.posargs)
        return
    # Clients wait only briefly for Ambit's MCP server to start, so its tests get the whole machine.
    alone = "tests/clients/test_connect.py"
    session.run(*pytest, alone)
    session.run(*pytest, "--numprocesses=auto", "tests/clients", f"--ignore={alone}")


@nox.session(tags=["e2e"])
def real_aegis(session: nox.Session) -> None:
    """Exchange guidelines with the original Aegis, and compare compiles."""
    npm_install(session, *AEGIS)
    session.run("pytest", "--quiet", "-m", "e2e", "tests/context/test_real_aegis.py")


@nox.session(tags=["e2e"])
def postgresql(session: nox.Session) -> None:
    """Run the tests that use the store with it on PostgreSQL. Needs its programs; Linux only."""
    checks = ("workspace/checks/test_history", "workspace/checks/test_trust")
    files = (*checks, "gate/test_authority", "gate/test_service")
    folders = ("store", "sdk/fleet", "control", "ledger")
    tests = (*(f"tests/{name}.py" for name in files), *(f"tests/{name}" for name in folders))
    options = ("--quiet", "--postgresql", "--numprocesses=auto", "-m", "not e2e")
    session.run("pytest", *options, *tests, *session.posargs)


@nox.session(tags=["e2e"])
def inspector(session: nox.Session) -> None:
    """Check the MCP server and the proxy with the MCP Inspector, on a newer Node. Linux only."""
    npm_install(session, "@modelcontextprotocol/inspector@2.12.0", EVERYTHING, NODE)
    session.run("pytest", "--quiet", "-m", "e2e", "tests/clients/test_inspector.py")


@nox.session(tags=["e2e"])
def browser(session: nox.Session) -> None:
    """Use the map in Chromium, which must be on PATH, and check it with axe-core."""
    npm_install(session, "axe-core@4.14.1")
    session.run("pytest", "--quiet", "-m", "e2e", "tests/cli/web", *session.posargs)


@nox.session(tags=["e2e"])
def sandboxes(session: nox.Session) -> None:
    """Run commands in a real bubblewrap sandbox. Needs bwrap on PATH; Linux only."""
    tests = ("tests/control",)
    session.run("pytest", "--quiet", "-m", "e2e", *tests, *session.posargs)


@nox.session(tags=["e2e"])
def faults(session: nox.Session) -> None:
    """Crowd, kill and damage Ambit, and fill its disk, in a mount namespace. Linux only."""
    pytest = ("pytest", "--quiet", "--numprocesses=auto", "-m", "e2e", "tests/faults")
    session.run("unshare", "--map-root-user", "--mount", *pytest, *session.posargs)


@nox.session(tags=["e2e"])
def frameworks(session: nox.Session) -> None:
    """Type-check the adapters and run them in each framework's agent loop, offline. Linux only.

    The example service also runs here, and needs PostgreSQL's programs.
    """
    folder = install_frameworks(session)
    # The project's own mypy settings leave the adapters out.
    strictly = ("--config-file=", "--strict", f"--cache-dir={folder / 'mypy'}")
    session.run(folder / "bin/mypy", *strictly, "ambit_gate/adapters", "docs/examples")
    session.run(folder / "bin/pytest", "--quiet", "-m", "e2e", "tests/frameworks", *session.posargs)


@nox.session(tags=["e2e"])
def pyright(session: nox.Session) -> None:
    """Check with pyright every Python example of the README and the docs."""
    npm_install(session, "pyright@1.1.414")
    folder = install_frameworks(session)  # Some of the examples import them.
    session.run(folder / "bin/pytest", "--quiet", "-m", "e2e", "tests/test_docs.py")


def start_recipes(session: nox.Session, *names: str) -> None:
    """Run the tests that start the named recipes, or all of them."""
    npm_install(session, NODE, folder_name="recipes")
    pytest = ("pytest", "--quiet", "-rfs", "-m", "e2e", "tests/recipes")
    session.run(*pytest, env={"RECIPES": " ".join(names)})


def install_frameworks(session: nox.Session) -> Path:
    """Install Ambit with the agent frameworks into an environment of their own, and return it."""
    folder = Path(".nox", "frameworks").absolute()
    environment = {"UV_PROJECT_ENVIRONMENT": str(folder), "VIRTUAL_ENV": None}
    wanted = ("--all-extras", "--no-extra=slm", "--group=examples")
    locked = ("--frozen", *wanted, f"--python={sys.executable}")
    session.run("uv", "sync", "--quiet", *locked, env=environment)
    return folder


def npm_install(session: nox.Session, *packages: str, folder_name: str = "") -> None:
    """Install into the session's own folder, and put the packages' commands first on its PATH."""
    folder = Path(".nox", "npm", folder_name or session.name).absolute()
    quietly = ("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
    session.run("npm", "install", f"--prefix={folder}", "--ignore-scripts", *quietly, *packages)
    path = session.env.get("PATH") or os.environ["PATH"]
    session.env["PATH"] = f"{folder / 'node_modules' / '.bin'}{os.pathsep}{path}"
