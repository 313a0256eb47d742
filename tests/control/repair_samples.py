"""Faulty setups, each with what `doctor --fix` must make of it."""

from tests.support import npx

SECRET, OTHER = "g6Ut1kWb9FyM4cPx2JhV7eNa", "Zq81mVt4Lk0Xw7Rb3Hn6YcPd"
URL = "https://docs.example.com/mcp"
SKILL = "---\nname: release\ndescription: Publishes a version\n---\n\nFollow the list.\n"
HOOK = {"type": "command", "command": "echo hello"}
GONE = object()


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
