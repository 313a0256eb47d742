"""Claude Code, Anthropic's terminal agent.

Servers come from plugins, `~/.claude.json`, the `.mcp.json` of the working directory and of every
folder above it, and this project's section of `~/.claude.json`. An entry's `cwd` does nothing.
`CLAUDE_CONFIG_DIR` moves the files in the home folder. A plugin's servers are named
`plugin:PLUGIN:SERVER`. A server in `.mcp.json` that is not yet approved is listed as enabled, but
does not replace a user server of the same name.

Settings rise from `~/.claude/settings.json` through `./.claude/settings.json` and
`./.claude/settings.local.json` to `SYSTEM/managed-settings.json` and
`SYSTEM/managed-settings.d/*.json`. `SYSTEM` is `/etc/claude-code` on Linux,
`/Library/Application Support/ClaudeCode` on macOS, and `C:/Program Files/ClaudeCode` on Windows.
Settings that an MDM profile carries are not read. Permission rules are read from
`permissions.allow`, `ask` and `deny` in each of these files, or in the administrator's alone under
`allowManagedPermissionRulesOnly`. Its approval mode is `permissions.defaultMode`.

A server is switched off by `disabledMcpServers`, `disabledMcpjsonServers` or `enabledPlugins`, or
by `allowedMcpServers` and `deniedMcpServers` in any settings file. An administrator's
`strictPluginOnlyCustomization` leaves only the servers, skills and agents of plugins. If
`SYSTEM/managed-mcp.json` exists, its servers are the only ones.

A plugin counts if it is installed, if a marketplace on this disk holds it, or if it lies among the
person's skills. Its server can also refer to `${CLAUDE_PLUGIN_ROOT}`, which it gets in its
environment along with `CLAUDE_PROJECT_DIR`.

Its logs are in `~/.claude/projects` and `XDG/claude/projects`.

Ambit's reading of its servers was confirmed by running Claude Code 2.1.358 on Linux. That a server
inherits the whole environment is not confirmed.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import attrs

from ambit_core._base.secret_names import word_set
from ambit_core._base.wildcards import matches_wildcard
from ambit_core.runtimes.clients.claude_code import permissions, rule_loader, sessions
from ambit_core.runtimes.clients.claude_code.plugins import read_plugins
from ambit_core.runtimes.clients.claude_code.prompts import prompt_folders
from ambit_core.runtimes.clients.claude_code.settings import is_accepted
from ambit_core.runtimes.descriptor import (
    AgentInputs,
    FileEdits,
    GuidelineAdapter,
    HookSetup,
    ManualSwitchError,
    Part,
    Runtime,
    ServerSwitch,
    denied_tools,
    discard_name,
    grouped_hook_with_on_failure,
)
from ambit_core.runtimes.editing.model import Edit
from ambit_core.runtimes.entries import (
    STANDARD_TYPES,
    EntryFields,
    EntryReader,
    EntryWriter,
    Quirk,
    TimeLimit,
    common_launch,
    oauth_settings,
)
from ambit_core.runtimes.files import (
    ConfigFile,
    Files,
    ScopedPath,
    check_container,
    inside,
    last_to_set,
    load_to_edit,
    setting,
    unique,
)
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.models import selected_model
from ambit_core.runtimes.permission_rules import (
    PermissionRule,
)
from ambit_core.runtimes.posture import Posture
from ambit_core.runtimes.prompts.formats import PromptFolder
from ambit_core.runtimes.records import Discovery, ModelProvider, ServerConfig
from ambit_core.runtimes.schemas import (
    COMMON_SHAPES,
    REJECTS_FILE,
    SKIPS,
    EntrySchema,
    Shape,
    evident_transport,
    type_mismatches,
)
from ambit_core.runtimes.servers import (
    ServerEntry,
    check_other_containers,
    check_unread,
    containers_in,
    entries_in,
    load_configs,
    offer_transfer,
    server_names,
    servers_of,
    switch_off,
)
from ambit_core.runtimes.values import (
    Fields,
    dig,
    mapping,
    merge,
    renamed,
    sequence,
    string,
    text_map,
    texts,
)
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "amazon-bedrock",
    "CLAUDE_CODE_USE_VERTEX": "google-vertex",
    "CLAUDE_CODE_USE_FOUNDRY": "azure",
}
_PROVIDER_VARIABLES = ("ANTHROPIC_", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
_WHERE_TO_ADD = "Add them with `claude mcp add`, or move them to .mcp.json at the project's root."
_OWN_PLUGINS = {"server": "ambit", "ledger": "ambit", "gate": "ambit-gate"}


def user_folder(files: Files) -> Path:
    """Return the folder that holds the person's settings, skills and logs."""
    return files.machine.folder("CLAUDE_CONFIG_DIR", files.machine.home / ".claude")


def state_file(files: Files) -> Path:
    """Return the path of `.claude.json`."""
    return files.machine.folder("CLAUDE_CONFIG_DIR", files.machine.home) / ".claude.json"


def _settings_file(files: Files) -> Path:
    return user_folder(files) / "settings.json"


def managed_folder(files: Files) -> Path:
    """Return the folder in which an administrator keeps settings for Claude Code."""
    return files.machine.system_folder(
        linux="etc/claude-code",
        macos="Library/Application Support/ClaudeCode",
        windows="Program Files/ClaudeCode",
    )


def _folders(files: Files) -> list[ScopedPath]:
    """Return the person's `.claude`, then each from the project down to the working directory."""
    return unique(files.find(user_folder(files)) + files.find_on_the_way(".claude"))


def _prompt_folders(files: Files) -> list[PromptFolder]:
    def is_allowed(folder: PromptFolder) -> bool:
        key = "agents" if folder.format.kind == "agent" else "skills"
        return not _allows_only_plugins(files, key)

    settings = all_settings(files)
    own = prompt_folders(files, _folders(files), settings)
    managed = prompt_folders(files, files.find(managed_folder(files) / ".claude"), settings)
    return [*filter(is_allowed, own), *managed]


def _allows_only_plugins(files: Files, key: str) -> bool:
    """Return whether an administrator lets `mcp`, `skills` or `agents` come from plugins alone."""
    locked = setting(managed_settings(files), "strictPluginOnlyCustomization")
    return locked is True or key in texts(locked)


def _footprint(files: Files) -> list[ScopedPath]:
    user = state_file(files), user_folder(files), managed_folder(files)
    return files.find(*user, project=[".claude"]) + _project_files(files)


def _project_files(files: Files) -> list[ScopedPath]:
    """Return the `.mcp.json` of the working directory and each folder above it. The last wins."""
    above = inside(files.folders_above_project, ".mcp.json")
    return [each for each in above if files.exists(each.path)] + files.find_on_the_way(".mcp.json")


def all_settings(files: Files) -> list[ConfigFile]:
    """Return the person's, the project's and the administrator's settings. The last wins.

    A file that Claude Code drops is left out.
    """
    managed = managed_settings(files)
    project = [".claude/settings.json", ".claude/settings.local.json"]
    own = files.load_all(files.find(_settings_file(files), project=project))
    return [config for config in own if is_accepted(files, config)] + managed


def managed_settings(files: Files) -> list[ConfigFile]:
    """Return the administrator's settings, the main file first. The last wins."""
    folder = ScopedPath(managed_folder(files))
    fragments = files.children(folder / "managed-settings.d")
    places = [place for place in fragments if place.path.suffix == ".json"]
    return files.load_all([folder / "managed-settings.json", *places])


# Reading servers, models and prompts


def _read(files: Files) -> Discovery:
    settings = all_settings(files)
    for config in settings:
        for key in dict.fromkeys(("mcpServers", *containers_in(config.data))):
            check_unread(files, RUNTIME, config, key, _WHERE_TO_ADD)

    plugins, prompts = read_plugins(files, RUNTIME, ScopedPath(user_folder(files)), settings)
    return attrs.evolve(
        _providers_and_models(settings),
        servers=_servers(files, settings, plugins),
        prompts=prompts,
    )


def _servers(
    files: Files, settings: list[ConfigFile], plugins: list[ServerEntry]
) -> tuple[ServerConfig, ...]:
    """Return the servers of every scope, or only the administrator's if their file exists."""
    state, projects = _state(files)
    for config in state:
        check_other_containers(files, RUNTIME, config)
    user = entries_in(files, RUNTIME, state)
    local = [
        attrs.evolve(entry, from_repository=False) for entry in entries_in(files, RUNTIME, projects)
    ]
    approved, unapproved = _project_entries(files, projects + settings)
    user_names = {entry.name for entry in user}
    for entry in unapproved:
        if entry.enabled and entry.name in user_names:
            message = f"server {entry.name!r} is not approved, so your own of that name is used"
            files.warn(
                entry.place,
                message,
                "Approve it in Claude Code, or rename one of the two.",
                runtime=RUNTIME.id,
                server=entry.name,
            )

    own = unapproved + user + approved + local
    if own and _allows_only_plugins(files, "mcp"):
        own = [attrs.evolve(entry, enabled=False) for entry in own]
    entries = plugins + own
    managed_file = ScopedPath(managed_folder(files) / "managed-mcp.json")
    for managed in load_configs(files, RUNTIME, [managed_file]):
        for entry in entries:
            message = f"{RUNTIME.name} ignores the servers here, as {managed.source} exists"
            files.warn(
                entry.place,
                message,
                "Ask your administrator to add them to that file.",
                runtime=RUNTIME.id,
            )
        entries = entries_in(files, RUNTIME, [managed])
    off = _listed(projects, "disabledMcpServers")
    denied, allowed = _joined(settings, "deniedMcpServers"), _joined(settings, "allowedMcpServers")
    return switch_off(
        servers_of(files, RUNTIME, entries),
        lambda server: server.name in off or _is_kept_off(server, denied, allowed),
    )


def _state(files: Files) -> tuple[list[ConfigFile], list[ConfigFile]]:
    """Return `.claude.json` if it is readable, and its sections for this project."""
    state = files.load(ScopedPath(state_file(files)))
    if state is None:
        return [], []
    keys = files.for_this_project(mapping(state.data.get("projects")))
    sections = {key: mapping(dig(state.data, "projects", key)) for key in keys}
    containers = [("projects", key, "mcpServers") for key in keys if sections[key]]
    if not all(check_container(files, state, each) for each in [("mcpServers",), *containers]):
        return [], []
    return [state], [
        ConfigFile(state.path, "project", section, ("projects", key))
        for key, section in sections.items()
    ]


def _project_entries(
    files: Files, settings: list[ConfigFile]
) -> tuple[list[ServerEntry], list[ServerEntry]]:
    """Return the entries of `.mcp.json` that the person has approved, and the others."""
    accepted = _listed(settings, "enabledMcpjsonServers")
    refused = _listed(settings, "disabledMcpjsonServers")
    accepts_all = setting(settings, "enableAllProjectMcpServers") is True
    approved, others = [], []
    configs = load_configs(files, RUNTIME, _project_files(files))
    for config in configs:
        # Only a plugin's file may leave the key out.
        if server_names(config.data) and not files.exists(config.path.with_name(".claude-plugin")):
            message = f"{RUNTIME.name} does not read servers that are not under 'mcpServers'"
            fix = 'Put them inside {"mcpServers": {...}}.'
            files.warn(config, message, fix, runtime=RUNTIME.id, severity="error")
            offer_transfer(files, RUNTIME, config, (), config.path)
    for entry in entries_in(files, RUNTIME, configs):
        if entry.name in refused:
            others.append(attrs.evolve(entry, enabled=False))
        elif accepts_all or entry.name in accepted:
            approved.append(entry)
        else:
            others.append(entry)
    return approved, others


def _listed(configs: Sequence[ConfigFile], key: str) -> set[str]:
    """Return the names that any of the configs lists under `key`."""
    return {name for config in configs for name in texts(config.data.get(key))}


def _providers_and_models(settings: list[ConfigFile]) -> Discovery:
    """Return the provider and models that the settings and their `env` select."""
    env = text_map(merge(mapping(config.data.get("env")) for config in settings))
    clouds = [key for key in _CLOUDS if env.get(key, "").lower() in ("1", "true")]
    name = _CLOUDS[clouds[0]] if clouds else "anthropic"
    models = selected_model(RUNTIME.id, name, settings, "model")
    own = {key: value for key, value in env.items() if key.startswith(_PROVIDER_VARIABLES)}
    for key in [key for key in own if key.endswith("_MODEL")]:
        models += selected_model(RUNTIME.id, name, settings, "env", key)
        del own[key]

    sources = [last_to_set(settings, "env", key) for key in (*clouds, *own)]
    config = next((config for config in reversed(settings) if config in sources), None)
    if config is None:
        return Discovery(models=models)
    base_url = string(own.pop("ANTHROPIC_BASE_URL", None))
    provider = ModelProvider(RUNTIME.id, name, config.source, config.scope, base_url, own)
    return Discovery(providers=(provider,), models=models)


def _launch(fields: Fields) -> Launch:
    helper = string(fields.get("headersHelper"))
    return common_launch(fields, headers_helper=helper, settings=oauth_settings(fields))


def _with_url_from(key: str, fields: Fields) -> Fields | None:
    entry = renamed(fields, key, "url")
    return entry and {"type": evident_transport(fields[key]) or "http", **entry}


def _is_blocked(files: Files, server: ServerConfig) -> bool:
    """Return whether the administrator's lists of denied and allowed servers keep one off."""
    managed = managed_settings(files)
    denied, allowed = _joined(managed, "deniedMcpServers"), _joined(managed, "allowedMcpServers")
    return _is_kept_off(server, denied, allowed)


def _is_kept_off(
    server: ServerConfig, denied: list[object] | None, allowed: list[object] | None
) -> bool:
    if denied is None and allowed is None:
        return False
    if _has_name(denied, server) or any(_launch_matches(denied, server.launch)):
        return True
    if allowed is None:
        return False
    # Anyone can choose a name, so names count only where no rule gives a launch.
    matches = _launch_matches(allowed, server.launch)
    return not (any(matches) if matches else _has_name(allowed, server))


def _joined(configs: Sequence[ConfigFile], key: str) -> list[object] | None:
    """Return the items of all the configs' lists under `key`, or None if none has such a list."""
    lists = [value for config in configs if isinstance(value := config.data.get(key), list)]
    return [item for each in lists for item in each] if lists else None


def _has_name(rules: object, server: ServerConfig) -> bool:
    return any(string(dig(rule, "serverName")) == server.name for rule in sequence(rules))


def _launch_matches(rules: object, launch: Launch) -> list[bool]:
    """Return whether a server fits each of an administrator's allow or deny `rules`.

    A local server is compared with the `serverCommand` rules, and a remote one with `serverUrl`.
    """
    if launch.command:
        commands = (texts(dig(rule, "serverCommand")) for rule in sequence(rules))
        return [argv == (launch.command, *launch.args) for argv in commands if argv]
    patterns = (string(dig(rule, "serverUrl")) for rule in sequence(rules))
    return [matches_wildcard(pattern, launch.url or "") for pattern in patterns if pattern]


# Writing entries, and switching servers


def _add_command(name: str, entry: EntryFields) -> list[str]:
    return ["claude", "mcp", "add-json", "--scope", "user", name, json.dumps(entry)]


def _settings_beside(files: Files, server: ServerConfig) -> Path:
    """Return the settings file that holds wherever a server's entry does."""
    if server.scope == "user":
        return _settings_file(files)
    name = "settings.json" if server.from_repository else "settings.local.json"
    return files.machine.project_folders[0] / ".claude" / name


def _keep_off(files: Files, server: ServerConfig) -> FileEdits:
    """Yield the edit that keeps a new server off. The switch of /mcp holds for one project only."""
    edit = Edit(("deniedMcpServers",), "append", {"serverName": server.name})
    if server.from_repository:
        edit = Edit(("disabledMcpjsonServers",), "append", server.name)
    yield load_to_edit(files, _settings_beside(files, server), "JSON", edit.keys, list).path, edit


def _switch_edits(files: Files, server: ServerConfig, on: bool) -> FileEdits:
    """Yield the edits to the lists of disabled servers, which are kept for each project."""
    state = load_to_edit(files, state_file(files), "JSON", ("projects",))
    projects = files.for_this_project(mapping(state.data.get("projects")))
    if not on:
        if not files.machine.project_folders:
            raise ManualSwitchError(
                "with /mcp in Claude Code, which keeps this switch for each project"
            )
        # Claude Code spells a project with forward slashes on Windows too.
        keys = "projects", projects[-1] if projects else files.machine.project_folders[0].as_posix()
        yield state.path, Edit((*keys, "disabledMcpServers"), "append", server.name)
        return

    settings = all_settings(files)
    home = ScopedPath(user_folder(files))
    plugins, _ = read_plugins(files, RUNTIME, home, settings)
    if {entry.name: entry.enabled for entry in plugins}.get(server.name) is False:
        raise ManualSwitchError("by enabling its plugin with /plugin in Claude Code")
    for project in projects:
        yield from discard_name(state, ("projects", project, "disabledMcpServers"), server.name)
    denial = {"serverName": server.name}
    for config in settings:
        if denial in sequence(config.data.get("deniedMcpServers")):
            yield config.path, Edit(("deniedMcpServers",), "discard", denial)
    if server.from_repository:
        refusals = [(state, ("projects", project)) for project in projects]
        for config, section in [*refusals, *((each, ()) for each in settings)]:
            yield from discard_name(config, (*section, "disabledMcpjsonServers"), server.name)


# Permission rules, and Ambit's own plugins


def _permission_rules(files: Files) -> Iterator[PermissionRule]:
    return permissions.permission_rules(all_settings(files), managed_settings(files))


def _posture(files: Files) -> Posture:
    projects = mapping(files.peek(state_file(files)).get("projects"))
    trusted = [key for key in projects if dig(projects, key, "hasTrustDialogAccepted") is True]
    folders = (*files.folders_above_project, *files.project_folders)
    return permissions.posture(
        files,
        all_settings(files),
        managed_settings(files),
        ScopedPath(_settings_file(files)),
        is_trusted=any(files.same_folder(each.path, key) for each in folders for key in trusted),
    )


def _plugin_with(files: Files, part: Part) -> str | None:
    """Return the name of Ambit's enabled plugin that provides `part`, such as "gate", or None."""
    for key, is_on in mapping(files.peek(_settings_file(files)).get("enabledPlugins")).items():
        if is_on is True and key.partition("@")[0] == _OWN_PLUGINS.get(part):
            return str(key)
    return None


RUNTIME = Runtime(
    id="claude-code",
    name="Claude Code",
    position=10,
    builtin=("shell-execution", "file-editing", "web-research", "subagents", "context-compaction"),
    provider="anthropic",
    shell_variables=("CLAUDECODE",),
    program="claude",
    in_terminal=True,
    was_run=True,
    folder_variable="CLAUDE_CONFIG_DIR",
    inputs=AgentInputs(
        instructions=(
            ".claude/rules",
            "CLAUDE.local.md",
            ".claude/CLAUDE.md",
            ".claude/output-styles",
        ),
        user_instructions=("CLAUDE.md", "rules", "output-styles"),
        env_keys=("env",),
        command_keys=(
            "statusLine",
            "fileSuggestion",
            "apiKeyHelper",
            "awsAuthRefresh",
            "awsCredentialExport",
            "otelHeadersHelper",
        ),
    ),
    user_files=lambda files: [state_file(files)],
    stray_files=("mcp.json", ".claude.json", ".claude/.claude.json"),
    where_to_add=_WHERE_TO_ADD,
    footprint=_footprint,
    read=_read,
    known_projects=lambda files: mapping(files.peek(state_file(files)).get("projects")),
    own_variables=lambda files: merge(
        text_map(each.data.get("env")) for each in all_settings(files)
    ),
    prompt_folders=_prompt_folders,
    reader=EntryReader(
        launch=_launch,
        always_loaded=lambda fields: fields.get("alwaysLoad") is True,
        rejects={
            Quirk.COMMENTS: REJECTS_FILE,
            Quirk.TRAILING_COMMA: REJECTS_FILE,
            Quirk.UNTYPED_URL: SKIPS,
        },
        schema=EntrySchema(
            keys=word_set("type command args env url headers timeout"),
            is_exact=True,
            shapes={**COMMON_SHAPES, "timeout": Shape.NUMBER},
            types=("stdio", "http", "streamable-http", "sse", "ws", "sdk"),
            rules=type_mismatches,
            outcome=lambda _: SKIPS,
            advice={
                **dict.fromkeys(("serverUrl", "httpUrl"), 'Name it "url", and add "type": "http".'),
                "cwd": "Remove 'cwd', and give the server full paths.",
                "envFile": "Move its variables to 'env', as ${NAME} references.",
            },
            mends={key: partial(_with_url_from, key) for key in ("serverUrl", "httpUrl")},
        ),
    ),
    writer=EntryWriter(
        types=STANDARD_TYPES,
        keeps_cwd=False,
        command=_add_command,
        project_files=(".mcp.json",),
        time_limits=(TimeLimit("timeout", 1000, calls=True),),
    ),
    tool_switch=denied_tools(all_settings, ("permissions", "deny"), _settings_beside),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.BRACED, VariableSyntax.DEFAULTED),
        builtins={"CLAUDE_PROJECT_DIR": "project"},
        private_prefixes=("user_config.",),
        variable_store="its settings",
        exports_builtins=True,
        ignores_cwd=True,
    ),
    session=lambda files: sessions.session_rules(files, all_settings(files)),
    switch=ServerSwitch(
        edits=_switch_edits,
        keep_off=_keep_off,
        is_blocked=_is_blocked,
        is_per_project=True,
        advice="Switch it off with /mcp in Claude Code, or remove it.",
    ),
    permission_rules=_permission_rules,
    approval_settings=lambda files: permissions.approval_settings(all_settings(files)),
    posture=_posture,
    instruction_file="CLAUDE.md",
    guideline_adapter=GuidelineAdapter("claude", ".claude/skills", "CLAUDE.md"),
    rule_loader=rule_loader.Loader,
    hooks=HookSetup(
        file=lambda files, _: _settings_file(files),
        events={
            "gate": {"PreToolUse": "*"},
            "context": {
                "PreToolUse": "Read|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell",
                "PostToolBatch": None,
                "SessionStart": "compact|clear",
            },
            "ledger": {
                "PostToolUse": "*",
                "PostToolUseFailure": "*",
                "PermissionRequest": "*",
                "SessionEnd": None,
            },
        },
        entry=grouped_hook_with_on_failure,
        status_line_key="statusLine",
        plugin_with=_plugin_with,
    ),
)
