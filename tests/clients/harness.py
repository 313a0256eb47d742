"""Driving the real agent clients, which `nox -s real_clients` installs, against a scripted model.

Each runs on its default model in a scratch home, with a cleared environment, a scratch /etc and
/tmp, and no network but its own loopback. Its own rules allow every call, so that only a hook can
stop one.
"""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.clients.offline import URL
from tests.support import ROOT, write

LINUX = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"
AMBIT = Path(sys.executable).with_name("ambit")
KEY = "FAKE-TOKEN-1"
TIMEOUT_SECONDS = 120
TASK = {"description": "Look", "prompt": "Look around."}
WORKFLOW = "export const meta = {name: 'look', description: 'Look'}; await agent('Look around.')"
KEPT_FROM_ETC = ("passwd", "group", "hosts", "ld.so.cache", "alternatives", "ssl/certs")
# Codex's sandbox makes /tmp/.git, and a client that saw it would take /tmp for its repository.
MOUNT_ETC_AND_TMP = """
etc=$1 stage=$2; shift 2
mount --bind "$etc" /etc
mount -t tmpfs tmpfs "$stage"
while [ "$1" != -- ]; do mkdir "$stage/$1"; mount --bind "/tmp/$1" "$stage/$1"; shift; done; shift
mount --move "$stage" /tmp
cd "$PWD"
exec "$@"
"""


class Client:
    """A client set up under `root`, a test's `tmp_path`.

    A subclass writes its settings (`set_up`, `use_server`), words the model's calls (`shell`,
    `create`, `mcp`) and finds their results in a request (`results_in`).
    """

    session = "real_clients"
    """The nox session that installs it."""
    runtime: str
    executable: str
    """Under node_modules: never a copy from PATH, which may be the developer's own."""
    arguments: str
    settings_file: str
    folder_argument: str | None = None
    """How its shell tool is told where to run; without one, a `cd` lasts until the next call."""
    delegations: tuple[dict, ...]
    """A call of each tool with which its model hands work to another agent."""

    def __init__(self, root):
        self.root, self.home, self.project = root, root / "home", root / "project"
        self.program = ROOT / ".nox/npm" / self.session / "node_modules" / self.executable
        node = shutil.which("node")
        assert self.program.exists(), f"Run these tests with `nox -s {self.session}`."
        assert node, "The clients need Node.js."
        temporary = root / "tmp"
        temporary.mkdir()
        self.etc = root / "system/etc"
        self.etc.mkdir(parents=True, exist_ok=True)
        kept = filter(os.path.exists, (f"/etc/{name}" for name in KEPT_FROM_ETC))
        subprocess.run(["cp", "-R", "--parents", *kept, self.etc.parent], check=True)
        stage = root / "system/tmp"
        stage.mkdir(exist_ok=True)
        needed = (Path(each).resolve() for each in (root, ROOT, self.program, node, sys.prefix))
        in_tmp = {each.parts[2] for each in needed if each.is_relative_to("/tmp")}
        self.mounting = ["sh", "-ec", MOUNT_ETC_AND_TMP, "sh", self.etc, stage, *in_tmp, "--"]
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{Path(node).parent}:/usr/bin:/bin",
            "AMBIT_SYSTEM_ROOT": str(root / "system"),
            **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(temporary)),
        }
        self.set_up()

    def settings(self):
        path = self.home / self.settings_file
        load = tomllib.loads if path.suffix == ".toml" else json.loads
        return load(path.read_text()) if path.exists() else {}

    def configure(self, **settings):
        """Set top-level keys of the client's settings, and keep the others."""
        path = self.home / self.settings_file
        dump = to_toml if path.suffix == ".toml" else json.dumps
        write(path, dump(self.settings() | settings))

    def allow_server(self, name):
        """Let the model call a registered server's tools at once, where that takes a setting."""

    def ambit(self, *words):
        """Run Ambit as the client's user would, and return what it prints with --json."""
        return json.loads(self.command(AMBIT, *words, "--json"))

    def everything(self, *, behind_proxy):
        """An entry that starts the reference server that uses every feature of the protocol."""
        folder = ROOT / ".nox/npm" / self.session / "node_modules/@modelcontextprotocol"
        argv = ["node", str(folder / "server-everything/dist/index.js")]
        command, *args = [str(AMBIT), "gate", "proxy", "--", *argv] if behind_proxy else argv
        return {"command": command, "args": args}

    def add_gate(self, *options):
        """Register the hook exactly as `ambit gate settings` prints it."""
        setting = self.ambit("gate", "settings", "--runtime", self.runtime, *options)
        path = setting["path"].removeprefix("~/")
        if path == self.settings_file:
            self.configure(**json.loads(setting["content"]))
        else:
            write(self.home / path, setting["content"])

    def shell_in(self, folder, command):
        """The calls that run a command in another folder."""
        call = self.shell(command)
        if self.folder_argument is None:
            return [self.shell(f"cd {folder}"), call]
        return [call | {"input": call["input"] | {self.folder_argument: str(folder)}}]

    def run(self, *calls):
        """Have the model make these calls, one a turn. Return what it was told about each."""
        last = self.converse([*({"calls": [call]} for call in calls), {"text": "done"}])[-1]
        results = [r if isinstance(r, str) else json.dumps(r) for r in self.results_in(last)]
        assert len(results) == len(calls), results
        return results

    def converse(self, steps):
        """Play a script of the mock model to its end. Return the request that took each step."""
        requests, output = self.play(steps)
        assert len(requests) == len(steps), output
        return requests

    def play(self, steps):
        """Return the requests for as many steps as the client takes, and what it prints."""
        streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
        with self.start_with_model(steps, self.arguments, **streams) as process:
            output, _ = process.communicate()
        requests = map(json.loads, (self.root / "requests.jsonl").read_bytes().splitlines())
        return [request["body"] for request in requests if request["step"] is not None], output

    def start_with_model(self, steps, arguments, **streams):
        """Start the client beside a mock model that replies with these steps."""
        script = write(self.root / "script.json", steps)
        record = write(self.root / "requests.jsonl", "")
        offline = ["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", "tests.clients.offline"]
        client = ["env", "-u", "PYTHONPATH", self.program, *arguments.split()]
        return self.start(*offline, script, record, *client, **streams)

    def command(self, *argv):
        """The output of a command that must succeed."""
        with self.start(*argv, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate()
        assert process.returncode == 0, output + errors
        return output

    @contextmanager
    def start(self, *argv, **streams):
        """Start a command in namespaces of its own, and end its process group afterwards."""
        unshare = ["unshare", "-nm" if os.geteuid() == 0 else "-rnm"]
        with subprocess.Popen(
            [*unshare, *self.mounting, "timeout", "--signal=KILL", str(TIMEOUT_SECONDS), *argv],
            cwd=self.project,
            env=self.env,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **streams,
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def to_toml(table, separator="\n"):
    def inline(value):
        return f"{{{to_toml(value, ', ')}}}" if isinstance(value, dict) else json.dumps(value)

    return separator.join(f"{json.dumps(key)} = {inline(value)}" for key, value in table.items())


def anthropic_results(request):
    contents = (message["content"] for message in request["messages"])
    blocks = (block for content in contents if isinstance(content, list) for block in content)
    return [block["content"] for block in blocks if block["type"] == "tool_result"]


def answer_in(told):
    """Claude Code hands the model an answer either as text or as a list of blocks."""
    answer, _ = json.JSONDecoder().raw_decode(told)
    return json.loads(answer[0]["text"]) if isinstance(answer, list) else answer


class ClaudeCode(Client):
    runtime = "claude-code"
    executable = f"@anthropic-ai/claude-code-{LINUX}/claude"
    arguments = "-p go --permission-mode default --allowedTools Bash"
    settings_file = ".claude/settings.json"
    delegations = (
        {"name": "Agent", "input": TASK | {"subagent_type": "general-purpose"}},
        {"name": "Workflow", "input": {"script": WORKFLOW}},
    )
    results_in = staticmethod(anthropic_results)

    def set_up(self):
        self.configure(permissions={"allow": ["Read", "Edit", "Write"]})
        self.env |= {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": KEY,
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def use_server(self, name, launch):
        write(self.home / ".claude.json", {"mcpServers": {name: launch}})
        self.allow_server(name)

    def allow_server(self, name):
        self.arguments += f" --allowedTools mcp__{re.sub('[.:]', '_', name)}"

    def shell(self, command):
        return {"name": "Bash", "input": {"command": command}}

    def create(self, path, line):
        return {"name": "Write", "input": {"file_path": str(path), "content": line}}

    def read(self, path):
        return {"name": "Read", "input": {"file_path": str(path)}}

    def mcp(self, server, tool, **arguments):
        return {"name": re.sub("[.:]", "_", f"mcp__{server}__{tool}"), "input": arguments}


class Codex(Client):
    runtime = "codex"
    executable = "@openai/codex/bin/codex.js"
    arguments = "exec --skip-git-repo-check -s workspace-write go"
    settings_file = ".codex/config.toml"
    delegations = tuple(
        {"namespace": "collaboration", "name": name, "input": {key: "look", "message": "Look."}}
        for name, key in (("spawn_agent", "task_name"), ("followup_task", "target"))
    )

    def set_up(self):
        mock = {"name": "mock", "base_url": f"{URL}/v1", "wire_api": "responses"}
        self.configure(
            model_provider="mock",
            model_providers={"mock": mock | {"env_key": "MOCK_KEY"}},
            check_for_update_on_startup=False,
            analytics={"enabled": False},
        )
        self.env["MOCK_KEY"] = KEY

    def add_gate(self, *options):
        super().add_gate(*options)
        self.trust_hooks()

    def trust_hooks(self):
        """Store what the interactive client stores when a person trusts each hook."""
        questions = {
            "initialize": {"clientInfo": {"name": "tests", "version": "1"}},
            "hooks/list": {"cwds": [str(self.project)]},
        }
        with self.start(self.program, "app-server", stdin=subprocess.PIPE) as server:
            for method, params in questions.items():
                question = {"id": method, "method": method, "params": params}
                print(json.dumps(question), file=server.stdin, flush=True)
                answer = next(m for m in map(json.loads, server.stdout) if m.get("id") == method)
        hooks = answer["result"]["data"][0]["hooks"]
        assert hooks, answer
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
        self.configure(hooks={"state": state})

    def use_server(self, name, launch):
        self.configure(mcp_servers={name: launch})
        self.allow_server(name)

    def allow_server(self, name):
        # Unless a server is required, Codex does not wait for its tools.
        options = {"required": True, "default_tools_approval_mode": "approve"}
        self.configure(mcp_servers={name: self.settings()["mcp_servers"][name] | options})

    def script(self, tool, arguments):
        """The default model calls each tool from inside a script."""
        return {"name": "exec", "input": f"text(await tools.{tool}({json.dumps(arguments)}))"}

    def shell(self, command):
        return self.script("exec_command", {"cmd": command})

    def shell_in(self, folder, command):
        return [self.script("exec_command", {"cmd": command, "workdir": str(folder)})]

    def create(self, path, line):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return self.script("apply_patch", patch)

    def mcp(self, server, tool, **arguments):
        return self.script(re.sub("[.-]", "_", f"mcp__{server}__{tool}"), arguments)

    def results_in(self, request):
        return [item["output"] for item in request["input"] if "output" in item]


class CodexWithDirectCalls(Codex):
    """Codex on an older model, which calls its shell tool without a script."""

    arguments = f"{Codex.arguments} -m gpt-5.5"

    def shell(self, command):
        return {"name": "exec_command", "input": {"cmd": command}}


class GeminiCli(Client):
    runtime = "gemini-cli"
    executable = "@google/gemini-cli/bundle/gemini.js"
    arguments = "-p go --approval-mode yolo"
    settings_file = ".gemini/settings.json"
    folder_argument = "dir_path"
    delegations = ({"name": "invoke_agent", "input": {"agent_name": "generalist", "prompt": "Go"}},)

    def set_up(self):
        self.configure(
            security={"auth": {"selectedType": "gemini-api-key"}},
            privacy={"usageStatisticsEnabled": False},
            telemetry={"enabled": False},
            general={"enableAutoUpdate": False},
        )
        write(self.home / ".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})
        self.env |= {
            "GOOGLE_GEMINI_BASE_URL": URL,
            "GEMINI_API_KEY": KEY,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def use_server(self, name, launch):
        self.configure(mcpServers={name: launch})

    def shell(self, command):
        return {"name": "run_shell_command", "input": {"command": command}}

    def create(self, path, line):
        return {"name": "write_file", "input": {"file_path": str(path), "content": line}}

    def read(self, path):
        return {"name": "read_file", "input": {"file_path": str(path)}}

    def mcp(self, server, tool, **arguments):
        return {"name": re.sub(r"[^\w.:-]", "_", f"mcp_{server}_{tool}"), "input": arguments}

    def results_in(self, request):
        parts = (part for content in request["contents"] for part in content["parts"])
        return [p["functionResponse"]["response"] for p in parts if "functionResponse" in p]


class OpenCode(Client):
    runtime = "opencode"
    executable = f"opencode-{LINUX}/bin/opencode"
    arguments = "run go"
    settings_file = ".config/opencode/opencode.json"
    folder_argument = "workdir"
    delegations = ({"name": "task", "input": TASK | {"subagent_type": "general"}},)
    results_in = staticmethod(anthropic_results)

    def set_up(self):
        self.configure(
            provider={"anthropic": {"options": {"baseURL": f"{URL}/v1", "apiKey": KEY}}},
            permission="allow",
            autoupdate=False,
            share="disabled",
            enabled_providers=["anthropic"],  # Setting up the others slows each start.
        )
        # Without these, each start loads an installer to fetch the types for plugins' authors.
        folder = (self.home / self.settings_file).parent
        (folder / "node_modules").mkdir(exist_ok=True)
        locked = {"dependencies": {"@opencode-ai/plugin": "*"}}
        write(folder / "package-lock.json", {"packages": {"": locked}})
        downloads = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in downloads}
        self.env["npm_config_offline"] = "true"

    def use_server(self, name, launch):
        command = [launch["command"], *launch["args"]]
        self.configure(mcp={name: {"type": "local", "command": command}})

    def shell(self, command):
        return {"name": "bash", "input": {"command": command, "description": "A step"}}

    def create(self, path, line):
        return {"name": "write", "input": {"filePath": str(path), "content": line}}

    def read(self, path):
        return {"name": "read", "input": {"filePath": str(path)}}

    def mcp(self, server, tool, **arguments):
        return {"name": f"{server}_{tool}".replace(".", "_"), "input": arguments}


class CopilotCli(Client):
    runtime = "copilot-cli"
    executable = f"@github/copilot-{LINUX}/copilot"
    arguments = "-p go --allow-all"
    settings_file = ".copilot/settings.json"
    delegations = ({"name": "task", "input": TASK | {"agent_type": "explore", "name": "look"}},)
    results_in = staticmethod(anthropic_results)

    def set_up(self):
        self.configure(autoUpdate=False)
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": URL,
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "claude-sonnet-4.5",  # It has no default for another's provider.
            # It unpacks 200 MB on its first start, which all the tests share.
            "COPILOT_PKG_CACHE_HOME": str(ROOT / ".nox/npm" / self.session / "unpacked"),
        }

    def hook_keys(self):
        """The keys that the client would write under `disabledHooks`."""
        question = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "hooks.discover", "params": {}})
        with self.start(self.program, "--headless", "--stdio", stdin=subprocess.PIPE) as server:
            server.stdin.write(f"Content-Length: {len(question)}\r\n\r\n{question}")
            server.stdin.flush()
            length = int(server.stdout.readline().partition(":")[2])
            server.stdout.readline()
            answer = json.loads(server.stdout.read(length))
        return [hook["disableKey"] for hook in answer["result"]["hooks"]]

    def shell_in(self, folder, command):
        return [self.shell(f"cd {folder} && {command}")]  # Each call starts in the project.

    def use_server(self, name, launch):
        entry = launch | {"type": "local", "tools": ["*"]}
        write(self.home / ".copilot/mcp-config.json", {"mcpServers": {name: entry}})

    def shell(self, command):
        return {"name": "bash", "input": {"command": command, "description": "A step"}}

    def create(self, path, line):
        path.parent.mkdir(exist_ok=True)  # Its tool makes no folder.
        return {"name": "create", "input": {"path": str(path), "file_text": line}}

    def read(self, path):
        return {"name": "view", "input": {"path": str(path)}}

    def mcp(self, server, tool, **arguments):
        return {"name": f"{server}-{tool}".replace(".", "-"), "input": arguments}


CLIENTS = (ClaudeCode, Codex, GeminiCli, OpenCode, CopilotCli)
