"""Laying out machines for tests."""

import gc
import io
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from unittest import mock

import click

from ambit_cli.main import main
from ambit_core.policy.calls import CallSite
from ambit_core.runtimes.hooks import all_conventions
from tests.forking import exit_code, start_python

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "fixtures"
HOMES = sorted(path.parent.name for path in FIXTURES.glob("homes/*/expected.json"))
HOMES_WITH_PROJECTS = [name for name in HOMES if (FIXTURES / "homes" / name / "project").is_dir()]


def write(path, content):
    """Write text or bytes as they are, and anything else as JSON."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def lay_out(name, root):
    """Copy a case of fixtures/homes into `root`, and return its expected answer."""
    case = FIXTURES / "homes" / name
    for part in ("home", "project"):
        if (case / part).is_dir():
            shutil.copytree(case / part, root / part, dirs_exist_ok=True)
    # Only the case's own files: `root` may hold links that lead out of it.
    for source in filter(Path.is_file, (*case.glob("home/**/*"), *case.glob("project/**/*"))):
        content = source.read_bytes().replace(b"@PROJECT@", bytes(root / "project"))
        (root / source.relative_to(case)).write_bytes(content)
    if (case / "layout.json").exists():
        for link, target in json.loads((case / "layout.json").read_bytes())["links"].items():
            (root / link).parent.mkdir(parents=True, exist_ok=True)
            (root / link).symlink_to(target)
    return json.loads((case / "expected.json").read_bytes())


def npx(package, *args, **fields):
    """A server entry in the shape that most runtimes share."""
    return {"command": "npx", "args": ["-y", package, *args], **fields}


def configure(home, runtime="claude-code", **servers):
    """Give a runtime exactly these servers."""
    files = {
        "claude-code": ".claude.json",
        "cursor": ".cursor/mcp.json",
        "claude-desktop": ".config/Claude/claude_desktop_config.json",
        "windsurf": ".codeium/windsurf/mcp_config.json",
    }
    return write(home / files[runtime], {"mcpServers": servers})


def ids(rows):
    return [row.id for row in rows]


def stdio_server(*options, **fields):
    """An entry that starts the test suite's own MCP server."""
    script = FIXTURES / "servers/stdio_server.py"
    return {"command": sys.executable, "args": [str(script), *map(str, options)], **fields}


def mirror_server(seen):
    """An entry that starts a server which appends each line that it gets to the file `seen`."""
    script = FIXTURES / "servers/mirror_server.py"
    return {"command": sys.executable, "args": ["-S", str(script), str(seen)]}


def tools_file(path, *names, **described):
    tools = {**dict.fromkeys(names, "A tool."), **described}
    schema = {"type": "object"}
    return write(
        path, [{"name": n, "description": d, "inputSchema": schema} for n, d in tools.items()]
    )


def site_at(*folders, **fields):
    """A call's site that knows every runtime's tools and files, and reads nothing from disk."""
    return CallSite(*folders, conventions=all_conventions(), **fields)


def call_hook(*words, payload):
    """Run a hook's entry point in this process, and return what it prints. It must exit 0.

    `payload` is JSON, or bytes as they are. Only one thread may call this at a time.
    """
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    stdin, stdout = io.TextIOWrapper(io.BytesIO(data)), io.TextIOWrapper(io.BytesIO())
    with (
        mock.patch.multiple(sys, argv=["ambit", *words], stdin=stdin, stdout=stdout),
        mock.patch.object(gc, "disable"),
        mock.patch.object(os, "_exit", side_effect=SystemExit) as exit_at_once,
        suppress(SystemExit),
    ):
        main()
    exit_at_once.assert_called_once_with(0)
    return stdout.buffer.getvalue().decode()  # As in a real hook, text that is not flushed is lost.


def on_terminal(*words, answer):
    """Run ambit with a controlling terminal, on which a person types `answer`."""
    ours, theirs = pty.openpty()
    code = "import os, sys; os.login_tty(0); from ambit_cli.main import main; main()"
    process = start_python(code, *words, streams=[theirs] * 3)
    os.close(theirs)
    os.write(ours, f"{answer}\n".encode())
    shown = b""
    with suppress(OSError):  # How Linux says that the other side has closed.
        while data := os.read(ours, 4096):
            shown += data
    os.close(ours)
    return exit_code(process), click.unstyle(shown.decode())


def without_terminal(*words, typed="y\n"):
    """Run ambit with no controlling terminal, and with `typed` on its standard input."""
    with TemporaryFile() as stdin, TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        stdin.write(typed.encode() if isinstance(typed, str) else typed)
        stdin.seek(0)
        streams = [file.fileno() for file in (stdin, stdout, stderr)]
        code = exit_code(start_python("import ambit_cli.__main__", *words, streams=streams))
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(words, code, stdout.read(), stderr.read())


def is_prose(text):
    """Return whether `text` has the outward form of whole sentences."""
    return bool(text) and text[0].isupper() and text.endswith(".") and " " in text
