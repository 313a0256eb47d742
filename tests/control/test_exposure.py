"""`exposure` follows each runtime's real settings, and its draft closes what it finds open."""

import json

import pytest

from ambit_core import AmbitError
from tests.support import configure, npx, stdio_server, tools_file, write

CLAUDE, CODEX = "home/.claude/settings.json", "home/.codex/config.toml"
GEMINI, OPENCODE = "home/.gemini/settings.json", "home/.config/opencode/opencode.json"
STATE = "home/.claude.json"
GITHUB, SLACK = (npx(f"@modelcontextprotocol/server-{name}") for name in ("github", "slack"))
SERVERS = {"mcpServers": {"github": GITHUB, "slack": SLACK}}
WRITE = 'sandbox_mode = "workspace-write"\n'
ONLINE = "[sandbox_workspace_write]\nnetwork_access = true\n"
CODEX_SLACK = f'[mcp_servers.slack]\ncommand = "npx"\nargs = {json.dumps(SLACK["args"])}\n'
SANDBOX = {"enabled": True, "failIfUnavailable": True, "autoAllowBashIfSandboxed": True}
SEALED = SANDBOX | {"allowUnsandboxedCommands": False, "network": {"strictAllowlist": True}}


def claude(*allow, mode="default", sandbox=None, **rules):
    permissions = {"defaultMode": mode, "allow": allow, **rules}
    return {CLAUDE: {"permissions": permissions, "sandbox": sandbox or {}}}


def lay_out(root, files):
    for path, content in files.items():
        write(root / path, content)


def only(ambit):
    [found] = ambit.exposure().runtimes
    return found


def names(channels):
    return [each.name for each in channels]


OPEN = {
    "a model decides by default": ({CLAUDE: {}}, 1),
    "bypass": (claude(mode="bypassPermissions"), 1),
    "bypass with curl denied": (
        claude(mode="bypassPermissions", deny=["WebFetch", "Bash(curl:*)"]),
        1,
    ),
    "bypass in a sandbox, which leaves WebFetch": (
        claude(mode="bypassPermissions", sandbox=SEALED),
        1,
    ),
    "bypass and a rule behind it": (claude("Bash(wget:*)", mode="bypassPermissions"), 2),
    "fetching alone": (claude("WebFetch"), 1),
    "curl with options": (claude("Bash(curl -s:*)", "Bash(npm test)"), 1),
    "an interpreter": (claude("Bash(python3:*)"), 1),
    "one input and two exits": (claude("WebSearch", "Bash(git push:*)", "Bash(gh gist:*)"), 1),
    "a sandbox that takes any host": (
        claude(sandbox=SANDBOX | {"network": {"allowedDomains": ["*"]}}),
        1,
    ),
    "a command outside the sandbox": (
        claude("Bash(curl:*)", sandbox=SEALED | {"excludedCommands": ["curl"]}),
        1,
    ),
    "a sandbox that cannot start": (
        claude("Bash", sandbox=SEALED | {"failIfUnavailable": False}),
        1,
    ),
    "servers' tools": (
        claude("mcp__github__get_*", "mcp__slack__slack_post_message") | {STATE: SERVERS},
        1,
    ),
    "full access": ({CODEX: f'sandbox_mode = "danger-full-access"\n{ONLINE}'}, 1),
    "a sandbox with the network": ({CODEX: WRITE + ONLINE}, 1),
    "an approved server": ({CODEX: CODEX_SLACK + 'default_tools_approval_mode = "approve"\n'}, 1),
    "a model that answers prompts": ({CODEX: 'approvals_reviewer = "auto_review"\n'}, 1),
    "auto_edit": ({GEMINI: {"general": {"defaultApprovalMode": "auto_edit"}}}, 1),
    "a trusted server": ({GEMINI: {"mcpServers": {"slack": SLACK | {"trust": True}}}}, 1),
    "an allowed prefix": ({GEMINI: {"tools": {"allowed": ["run_shell_command(curl)"]}}}, 1),
    "OpenCode's default": ({OPENCODE: {}}, 1),
    "OpenCode's short form": ({OPENCODE: {"permission": "allow"}}, 1),
    "a rule over the default": (
        {OPENCODE: {"permission": {"bash": {"curl *": "allow", "rm *": "deny"}}}},
        2,
    ),
    "a map with comments": (
        {OPENCODE: '{\r\n  "permission": {\r\n    // Mine.\r\n    "edit": "deny"\r\n  }\r\n}'},
        1,
    ),
    "reading by command": (
        {OPENCODE: {"permission": {"*": "ask", "webfetch": "allow", "bash": {"cat *": "allow"}}}},
        1,
    ),
    "a map on lines": ({OPENCODE: json.dumps({"permission": {"edit": "deny"}}, indent=2)}, 1),
    "a compact map": ({OPENCODE: '{"permission":{"edit":"deny"}}'}, 1),
    "Goose told not to ask": ({"home/.config/goose/config.yaml": "GOOSE_MODE: auto\n"}, 1),
    "Goose's default": ({"home/.config/goose/config.yaml": "GOOSE_MODEL: some\n"}, 1),
}
CLOSED = {
    "prompts": claude("Bash(npm test:*)", "Bash(git status)", "Bash(python -m pytest:*)"),
    "no auto mode": {CLAUDE: {"disableAutoMode": "disable"}},
    "a barred bypass": claude(
        mode="bypassPermissions", disableBypassPermissionsMode="disable", disableAutoMode="disable"
    ),
    "stronger rules": claude("WebFetch", "Bash(curl:*)", deny=["WebFetch"], ask=["Bash(curl:*)"]),
    "a named host, and search": claude("WebFetch(domain:docs.python.org)", "WebSearch"),
    "an exit with no input": claude("Bash(git push:*)"),
    "no private data": claude("WebFetch", deny=["Read"]),
    "a sealed sandbox": claude("Bash", mode="bypassPermissions", sandbox=SEALED, deny=["WebFetch"]),
    "an untrusted project": claude()
    | {"project/.claude/settings.json": {"permissions": {"allow": ["WebFetch"]}}},
    "reading tools": claude("mcp__github__get_issue", "mcp__slack__*_history") | {STATE: SERVERS},
    "a network setting of another mode": {CODEX: ONLINE},
    "a server that asks": {CODEX: WRITE + CODEX_SLACK},
    "barred full access": {
        CODEX: 'sandbox_mode = "danger-full-access"\n',
        "system/etc/codex/requirements.toml": 'allowed_sandbox_modes = ["read-only"]\n',
    },
    "a filtered server": {
        GEMINI: {"mcpServers": {"github": GITHUB | {"trust": True, "includeTools": ["get_issue"]}}}
    },
    "an untrusted folder": {"project/.gemini/settings.json": {"tools": {"allowed": ["web_fetch"]}}},
    "tools switched off": {OPENCODE: {"tools": {"bash": False, "webfetch": False}}},
    "OpenCode told to ask": {OPENCODE: {"permission": {"bash": "ask", "webfetch": "deny"}}},
}


@pytest.mark.parametrize(("files", "size"), OPEN.values(), ids=OPEN)
def test_an_open_runtime_is_closed_by_its_draft(ambit, tmp_path, files, size):
    lay_out(tmp_path, files)
    found = only(ambit)
    assert (found.open, len(found.cut)) == (True, size)
    before = {path: (tmp_path / path).read_bytes() for path in files}
    draft = ambit.propose_cut()
    ambit.approve(draft.id)
    ambit.apply(draft.id)
    assert not only(ambit).open
    ambit.rollback(draft.id)
    assert {path: (tmp_path / path).read_bytes() for path in files} == before


@pytest.mark.parametrize("files", CLOSED.values(), ids=CLOSED)
def test_a_look_alike_is_closed(ambit, tmp_path, files):
    lay_out(tmp_path, files)
    found = only(ambit)
    assert (found.open, found.path, found.cut) == (False, "", ())


def test_a_change_to_two_runtimes_says_to_restart_both(ambit, run, tmp_path, home):
    lay_out(tmp_path, claude("WebFetch"))
    write(home / ".codex/config.toml", 'sandbox_mode = "danger-full-access"')
    proposal = ambit.propose_cut()
    ambit.approve(proposal.id)
    said = run("apply", proposal.id).stdout
    assert "Restart Claude Code and Codex" in said


def test_a_rule_that_ambit_cannot_edit_is_left_to_the_person(ambit, home):
    rules = write(home / ".codex/rules/default.rules", 'prefix_rule(["curl"], decision="allow")')
    assert [each.path for each in only(ambit).cut] == [str(rules)]
    with pytest.raises(AmbitError, match=r"By hand: .*default\.rules.*'curl'"):
        ambit.propose_cut()


@pytest.mark.parametrize(
    "options", ['-H "Authorization: Bearer {}" *', "-u shop:{}:*", "https://shop:{}@db.example/*"]
)
def test_a_secret_in_a_rule_is_neither_shown_nor_drafted(run, tmp_path, options):
    secret = "plum7tree"
    lay_out(tmp_path, claude("WebFetch", f"Bash(curl {options.format(secret)})"))
    shown = [run("exposure", *more).stdout for more in ([], ["--json"], ["--draft"])]
    assert all("curl" in text and secret not in text for text in shown)
    stored = (path for path in (tmp_path / "home/.local").rglob("*") if path.is_file())
    assert {secret.encode() in path.read_bytes() for path in stored} == {False}


def test_an_unknown_server_is_labelled_from_the_tools_that_it_lists(ambit, tmp_path, home):
    tools = tools_file(tmp_path / "tools.json", "read_inbox", "send_email", "get_weather")
    configure(home, acme=stdio_server("--tools", tools))
    lay_out(tmp_path, claude("mcp__acme"))
    assert (only(ambit).open, only(ambit).unlabelled) == (False, ("mcp:acme",))
    ambit.verify("acme")
    found = only(ambit)
    assert (found.open, found.unlabelled) == (True, ())
    assert [(each.name, each.inferred) for each in found.exits] == [("acme (send_email)", True)]
    lay_out(tmp_path, claude("mcp__acme", ask=["mcp__acme__send_email"]))
    assert not only(ambit).open


def test_grants_count_only_where_the_gate_is_live(ambit, tmp_path):
    lay_out(tmp_path, claude("WebFetch", "mcp__slack") | {STATE: SERVERS})
    ambit.grant("web.fetch", "confirm")
    assert names(only(ambit).exits) == ["WebFetch", "slack (such as send_message)"]
    ambit.connect("claude-code", gate=True)
    gated = only(ambit)
    assert (gated.gate_is_live, gated.exits, gated.unlabelled) == (True, (), ())
    ambit.grant("mcp:slack", "autonomous")
    assert names(only(ambit).exits) == ["slack (such as send_message)"]
    write(tmp_path / "project/.claude/settings.local.json", {"disableAllHooks": True})
    assert len(only(ambit).exits) == 2


def test_the_command_the_first_screen_and_the_briefing_agree(run, tmp_path):
    lay_out(tmp_path, {CLAUDE: {}})
    text = " ".join(run("exposure", "--exit-code", code=1).stdout.split())
    assert "Claude Code: open" in text
    assert "A model decides about calls in your place" in text
    assert 'Set permissions.defaultMode to "default".' in text
    assert "could make Claude Code leak data" in run().stdout
    assert "nobody asked in: Claude Code." in run("briefing").stdout
    lay_out(tmp_path, claude())
    assert "Claude Code: closed" in run("exposure", "--exit-code").stdout
    assert "leak data" not in run().stdout
    assert "nobody asked" not in run("briefing").stdout
    assert "No runtime is open" in run("exposure", "--draft", code=1).stderr
