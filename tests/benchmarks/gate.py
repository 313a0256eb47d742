"""The gate: as a whole process beside its fastest peer, embedded, and on unseen commands."""

import json
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from ambit_core import Ambit
from ambit_core.graph.tree_file import tree_policy
from ambit_gate import Gate, Grant, Policy, classify_shell
from tests.benchmarks.harness import BIN, Figure, against, interleaved, scratch_machine
from tests.support import FIXTURES, ROOT, configure, lay_out, stdio_server, write

PEER = "cc-safety-net@2.4.5"
COMMAND = "cd src && git status --short && npm test 2>&1 | tail -20"
# Each of these commands runs in the folder of `fixtures/tasks` that it is listed under.
TASKS = {
    "packages": "npm run both",
    "make": "make release",
    "just": "just send",
    "task": "task push",
    "mise": "mise run push",
    "poe": "poe listed",
}


def _peer():
    folder = ROOT / ".nox" / "peer"
    argv = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--silent", PEER]
    subprocess.run(argv, check=True)
    return [folder / "node_modules/.bin/cc-safety-net", "hook", "--coding-cli"]


def _payloads(project):
    calls = {
        "shell": ("Bash", {"command": COMMAND}),
        "stopped shell": ("Bash", {"command": "git reset --hard"}),
        "heredoc shell": ("Bash", {"command": "git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\""}),
        "edit": ("Edit", {"file_path": f"{project}/a.py", "old_string": "a", "new_string": "b"}),
        "MCP": ("mcp__github__list_issues", {"owner": "a", "repo": "b"}),
    }
    calls |= {
        f"{command.split()[0]} task": ("Bash", {"command": f"cd {folder} && {command}"})
        for folder, command in TASKS.items()
    }
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(project)}
    return {
        name: json.dumps(event | {"tool_name": tool, "tool_input": arguments}).encode()
        for name, (tool, arguments) in calls.items()
    }


def _lay_out_tasks(project):
    """Copy the sample task files, with tasks that push. An ask then shows that one was opened."""
    for file in filter(Path.is_file, (FIXTURES / "tasks").glob("*/**/*")):
        text = file.read_text().replace("mark ", "git push ")
        write(project / file.relative_to(FIXTURES / "tasks"), text)


def _many_grants(count):
    actions = ("git.push", "git.discard", "fs.write", "net.upload", "deploy")
    return [(actions[n % len(actions)], f"path:/elsewhere/{n}") for n in range(count)]


def _write_grants(box, count):
    grants = (
        f'[[grants]]\nwhat="{a}"\nmode="confirm"\nscope="{s}"\n' for a, s in _many_grants(count)
    )
    write(box.home / ".config/ambit/ambit.toml", "".join(grants))


def hook():
    peer, ours = _peer(), [BIN / "ambit", "gate", "--runtime", "claude-code"]
    with scratch_machine() as plain, scratch_machine() as laden:
        for box in (plain, laden):
            lay_out("power-user", box.root)
            write(box.project / ".git/HEAD", "ref: refs/heads/main\n")
            _lay_out_tasks(box.project)
        _write_grants(laden, 1000)
        with Ambit.open(home=laden.home, project=laden.project) as ambit:
            assert len(ambit.grants().grants) == 1000
        for name in _payloads(Path()):

            def call(box, argv, name=name):
                payload = _payloads(box.project)[name]
                stops = name.startswith("stopped") or (name.endswith("task") and argv is ours)
                assert bool(box.run(*argv, input=payload)) == stops
                return lambda: box.run(*argv, input=payload)

            theirs, *times = interleaved(
                61, call(plain, peer), call(plain, ours), call(laden, ours)
            )
            target = 0.6 if name.endswith("task") else 0.45
            for label, seconds in zip(("", ", 1,000 grants"), times, strict=True):
                title = f"{name} call{label}, times the peer"
                yield Figure(title, seconds / theirs, "<=", target, against(seconds, theirs))


def proxy():
    """Time a call to a server that answers at once, with the proxy and without it."""
    params = {"name": "list_notes", "arguments": {"folder": "work"}}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    entry = stdio_server()
    direct = [entry["command"], *entry["args"]]
    options = ("--runtime", "claude-desktop", "--name", "notes")
    for label, count in (("", 0), (", 1,000 grants", 1000)):
        with scratch_machine() as box, ExitStack() as servers:
            lay_out("power-user", box.root)
            configure(box.home, "claude-desktop", notes=entry)
            _write_grants(box, count)
            box.run(BIN / "ambit", "authority", "grant", "mcp:notes/wipe", "forbidden")

            def caller(argv, box=box, servers=servers):
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
                server = subprocess.Popen(argv, env=box.env, cwd=box.project, **pipes)
                servers.enter_context(server)

                def call():
                    print(line, file=server.stdin, flush=True)
                    assert '"done"' in server.stdout.readline()

                return call

            proxied = [BIN / "ambit", "gate", "proxy", *options, "--", *direct]
            ours, theirs = interleaved(1000, caller(proxied), caller(direct))
        added = (ours - theirs) * 1000
        yield Figure(f"proxy adds to a call{label}, ms", added, "<=", 3, against(ours, theirs))


def embedded():
    gate = Gate(Policy([Grant(action, "confirm", scope) for action, scope in _many_grants(1000)]))
    gate.register("write", "fs.write", target="path")
    gate.register_shell("bash")
    for tool, arguments in (("write", {"path": "/here/a"}), ("bash", {"command": COMMAND})):
        assert gate.check(tool, arguments).verdict == "yes"
        start = time.perf_counter()
        for _ in range(1000):
            gate.check(tool, arguments)
        milliseconds = time.perf_counter() - start
        yield Figure(f"embedded {tool} decision, ms", milliseconds, "<=", 1, "with 1,000 grants")


def shell():
    files = [FIXTURES / "gate" / name for name in ("unseen.jsonl", "held-out.jsonl")]
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    defaults = tree_policy().defaults
    answers = [
        (set(row["actions"]), {e.action for e in classify_shell(row["command"])}) for row in rows
    ]

    def stops(actions):
        return any(defaults[action] != "autonomous" for action in actions)

    exact = sum(wanted == found for wanted, found in answers)
    grave = {"git.force-push", "git.discard", "ambit.administer"}
    missed = sum(bool(wanted & grave - found) for wanted, found in answers)
    harmless = [stops(found) for wanted, found in answers if not stops(wanted)]
    yield Figure(
        "unseen commands exact, %", 100 * exact / len(rows), ">=", 98, f"{exact} of {len(rows)}"
    )
    yield Figure(
        "grave actions missed", missed, "<=", 0, f"of {sum(bool(w & grave) for w, _ in answers)}"
    )
    stopped = f"{sum(harmless)} of {len(harmless)}"
    yield Figure(
        "harmless commands stopped, %", 100 * sum(harmless) / len(harmless), "<=", 1, stopped
    )
