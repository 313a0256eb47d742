"""Gemini CLI, Google's terminal agent.

Servers come from extensions, and then from `settings.json` in `~/.gemini`, `./.gemini` and
`SYSTEM`. `GEMINI_CLI_HOME` moves the files in the home folder. `SYSTEM` is `/etc/gemini-cli` on
Linux, `/Library/Application Support/GeminiCli` on macOS, and `C:/ProgramData/gemini-cli` on
Windows.

A server is switched off by `mcp.excluded`, `mcp.allowed`, `mcp-server-enablement.json` or
`extension-enablement.json`, and `includeTools` and `excludeTools` filter its tools. An extension's
server can also refer to `${extensionPath}`.

Permission rules are read from `tools.allowed`, `tools.confirmationRequired`, `tools.exclude`, a
server's `trust`, and `policies/*.toml` in `~/.gemini` and `SYSTEM`. Its approval mode is
`general.defaultApprovalMode`. Its logs are in `~/.gemini/tmp/*/chats`.

Ambit's reading of its servers was confirmed by running Gemini CLI 0.72.0 on Linux.
"""

from pathlib import Path

import attrs

from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.clients.gemini_cli import permissions, prompts, rule_loader, sessions
from ambit_core.runtimes.descriptor import (
    HOOK_TIMEOUT_SECONDS,
    OR_BLOCK,
    AgentInputs,
    FileEdits,
    HookCommand,
    HookSetup,
    ManualSwitchError,
    Runtime,
    ServerSwitch,
    ToolSwitch,
    discard_name,
    grouped_hook,
)
from ambit_core.runtimes.editing.model import Edit
from ambit_core.runtimes.entries import (
    EntryFields,
    EntryReader,
    EntryWriter,
    Quirk,
    TimeLimit,
    common_launch,
    oauth_settings,
    repeat_flag,
    tool_filter,
    typed_transport,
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
)
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.machine import Machine
from ambit_core.runtimes.models import selected_model
from ambit_core.runtimes.permission_rules import (
    PermissionRule,
)
from ambit_core.runtimes.posture import Posture
from ambit_core.runtimes.prompts.formats import PromptFolder
from ambit_core.runtimes.records import Discovery, ServerConfig, ToolFilter
from ambit_core.runtimes.schemas import (
    CANNOT_START,
    COMMON_SHAPES,
    STOPS,
    EntrySchema,
    Fault,
    Outcome,
    Shape,
)
from ambit_core.runtimes.servers import (
    ServerEntry,
    entries_in,
    hold_back,
    load_configs,
    report,
    servers_of,
    switch_off,
)
from ambit_core.runtimes.sessions import seconds_in
from ambit_core.runtimes.values import (
    Fields,
    dig,
    encodable,
    mapping,
    string,
    texts,
)
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

_ELSEWHERE = (
    "Gemini CLI reads only the folder in which it starts",
    "Start Gemini CLI at the root of the project.",
)


def _home(files: Files) -> Path:
    return files.machine.folder("GEMINI_CLI_HOME", files.machine.home)


def user_folder(files: Files) -> Path:
    """Return the person's `.gemini` folder."""
    return _home(files) / ".gemini"


def _folders(files: Files) -> list[ScopedPath]:
    return files.find(user_folder(files), project=[".gemini"])


def system_folder(files: Files) -> Path:
    """Return the folder in which an administrator keeps settings for Gemini CLI."""
    return files.machine.system_folder(
        linux="etc/gemini-cli",
        macos="Library/Application Support/GeminiCli",
        windows="ProgramData/gemini-cli",
    )


def _footprint(files: Files) -> list[ScopedPath]:
    return _folders(files) + files.find(system_folder(files))


def _known_projects(files: Files) -> list[str]:
    folder = user_folder(files)
    opened = mapping(files.peek(folder / "projects.json").get("projects"))
    return [*opened, *files.peek(folder / "trustedFolders.json")]


def _read(files: Files) -> Discovery:
    settings = load_configs(files, RUNTIME, inside(_footprint(files), "settings.json"))
    extension_entries, _ = _read_extensions(files)
    servers = servers_of(files, RUNTIME, extension_entries + entries_in(files, RUNTIME, settings))
    servers = _apply_switches(files, settings, servers)
    return Discovery(
        servers=hold_back(files, servers, lambda s: _is_above(files, Path(s.source)), *_ELSEWHERE),
        models=selected_model(RUNTIME.id, RUNTIME.provider, settings, "model", "name"),
    )


def _is_above(files: Files, path: Path) -> bool:
    """Return whether a path is in the `.gemini` or `.agents` of a project that is entered below."""
    if files.machine.repository_only:
        return False
    above = (each for each in files.project_folders[:-1] if each.scope == "project")
    return any(path.is_relative_to(each.path) for each in inside(above, ".gemini", ".agents"))


def _apply_switches(
    files: Files, settings: list[ConfigFile], servers: tuple[ServerConfig, ...]
) -> tuple[ServerConfig, ...]:
    enablement = files.load_all([ScopedPath(user_folder(files) / "mcp-server-enablement.json")])
    excluded = {name for each in settings for name in texts(dig(each.data, "mcp", "excluded"))}
    allowed = setting(settings, "mcp", "allowed")
    if isinstance(allowed, list):
        excluded |= {server.name for server in servers}.difference(texts(allowed))
    return switch_off(
        servers,
        lambda server: (
            server.name in excluded or setting(enablement, server.name.lower(), "enabled") is False
        ),
    )


def _read_extensions(files: Files) -> tuple[list[ServerEntry], list[ScopedPath]]:
    """Return the entries of all extensions, and the folders of those that are on."""
    root = ScopedPath(user_folder(files) / "extensions")
    enablement = files.load_all([root / "extension-enablement.json"])
    entries: list[ServerEntry] = []
    folders = []
    for folder in files.children(root):
        manifest = files.load(folder / "gemini-extension.json")
        if manifest is None or not check_container(files, manifest, ("mcpServers",)):
            continue
        name = string(manifest.data.get("name")) or encodable(folder.path.name)
        enabled = _extension_is_on(files.machine, texts(setting(enablement, name, "overrides")))
        entries += [
            attrs.evolve(
                entry, enabled=enabled, variables={"extensionPath": folder.source}, places=()
            )
            for entry in entries_in(files, RUNTIME, [manifest])
        ]
        missing = [key for key in ("name", "version") if not manifest.data.get(key)]
        if enabled and missing:
            faults = [Fault(f"has no {key}", f'Add the key "{key}".') for key in missing]
            report(files, RUNTIME, manifest, None, faults, Outcome("skips the extension", "file"))
        elif enabled:
            folders.append(folder)
    # Of two extensions with one server name, the one that is on should win.
    return sorted(entries, key=lambda entry: entry.enabled), folders


def active_extensions(files: Files) -> list[ScopedPath]:
    """Return the folders of the extensions that are on here."""
    return _read_extensions(files)[1]


def _extension_is_on(machine: Machine, rules: tuple[str, ...]) -> bool:
    """Return whether an extension is on here. The last rule that matches the folder decides.

    A rule that starts with `!` disables, and one that ends in `*` also covers subfolders.
    """
    # Gemini CLI writes "off for this user" as a rule for the home folder.
    here = machine.comparable(str((machine.home, *machine.project_folders)[-1])).lstrip("/")
    for rule in reversed(rules):
        folder = machine.comparable(rule.removeprefix("!").removesuffix("*")).lstrip("/")
        if here.startswith(folder) if rule.endswith("*") else here == folder:
            return not rule.startswith("!")
    return True


def _launch(fields: Fields) -> Launch:
    url = string(fields.get("httpUrl")) or string(fields.get("url"))
    return common_launch(fields, url=url, settings=oauth_settings(fields))


def _outcome(fields: Fields) -> Outcome:
    """Return what comes of an invalid entry, which Gemini CLI complains of but tries to start."""
    starts = (
        isinstance(fields.get("command", ""), str)
        and isinstance(fields.get("args", []), list)
        and all(isinstance(each, str | None) for each in mapping(fields.get("env")).values())
    )
    return Outcome("reports invalid settings") if starts else CANNOT_START


def _tools(fields: Fields) -> ToolFilter:
    only = fields.get("includeTools")
    if isinstance(only, list):  # A name may be followed by its arguments in brackets.
        only = [name.partition("(")[0] for name in texts(only)]
    return tool_filter(only, fields.get("excludeTools"))


def _prompt_folders(files: Files) -> list[PromptFolder]:
    _, extensions = _read_extensions(files)
    shared = inside(files.find(_home(files) / ".agents", project=[".agents"]), "skills")
    return [
        each._replace(held_back=_ELSEWHERE) if _is_above(files, each.place.path) else each
        for each in prompts.prompt_folders(
            extensions + _folders(files), shared, all_settings(files)
        )
    ]


def _finish_entry(_: str, entry: EntryFields) -> EntryFields:
    if "url" in entry and "type" not in entry:
        return {"httpUrl": entry.pop("url"), **entry}
    return entry


def _add_command(name: str, entry: EntryFields) -> list[str] | None:
    if entry.keys() & {"cwd", "timeout", "includeTools", "excludeTools"}:
        return None
    start = ["gemini", "mcp", "add", "--scope", "user", name]
    if "command" in entry:
        env = repeat_flag("--env", entry.get("env", {}), "=")
        return [*start, entry["command"], *env, "--", *entry["args"]]
    url, headers = entry.get("httpUrl") or entry["url"], entry.get("headers", {})
    transport = entry.get("type", "http")
    return [*start, url, "--transport", transport, *repeat_flag("--header", headers, ": ")]


def _switch_edits(files: Files, server: ServerConfig, on: bool) -> FileEdits:
    """Yield the edits that switch a server on or off in `mcp-server-enablement.json`.

    Switching one on also takes it out of `mcp.excluded`, and adds it to any `mcp.allowed` list.
    """
    path, key = user_folder(files) / "mcp-server-enablement.json", server.name.lower()
    enablement = load_to_edit(files, path, "JSON", (key,))
    if not on or dig(enablement.data, key, "enabled") is False:
        yield path, Edit((key, "enabled"), "set", on)
    if not on:
        return

    entries, _ = _read_extensions(files)
    for entry in entries:
        if entry.place.source == server.source and not entry.enabled:
            raise ManualSwitchError("by enabling its extension with `gemini extensions enable`")
    settings = all_settings(files)
    for config in settings:
        yield from discard_name(config, ("mcp", "excluded"), server.name)
    if deciding := last_to_set(settings, "mcp", "allowed"):
        allowed = dig(deciding.data, "mcp", "allowed")
        if isinstance(allowed, list) and server.name not in texts(allowed):
            yield deciding.path, Edit(("mcp", "allowed"), "append", server.name)


def _keep_off(files: Files, server: ServerConfig) -> FileEdits:
    if server.scope == "user":
        yield from _switch_edits(files, server, False)
    else:
        yield Path(server.source), Edit(("mcp", "excluded"), "append", server.name)


def all_settings(files: Files) -> list[ConfigFile]:
    """Return the settings files that Gemini CLI applies. The last wins."""
    return files.load_all(inside(_footprint(files), "settings.json"))


def _permission_rules(files: Files) -> list[PermissionRule]:
    user, system = ScopedPath(user_folder(files)), ScopedPath(system_folder(files))
    return permissions.permission_rules(files, all_settings(files), user, system)


def _posture(files: Files) -> Posture:
    settings, is_trusted = all_settings(files), True
    if any(each.scope == "project" for each in settings):
        from ambit_core.runtimes.clients.gemini_cli.liveness import Loader

        assert RUNTIME.hooks
        is_trusted = not any(Loader(files, RUNTIME, RUNTIME.hooks).distrust())
    user, system = ScopedPath(user_folder(files)), ScopedPath(system_folder(files))
    return permissions.posture(files, settings, user, system, is_trusted=is_trusted)


def _hook_entry(hook: HookCommand) -> dict[str, object]:
    """Return a hook's entry. Gemini CLI runs the call after exit code 1, which a crash gives."""
    if hook.on_windows:
        line, or_block = hook.powershell_line, " ; if (-not $?) { exit 2 }"
    else:
        line, or_block = hook.shell_line, OR_BLOCK
    command = line + or_block if hook.fails_closed else line
    return grouped_hook(hook, command=command, timeout=HOOK_TIMEOUT_SECONDS * 1000)


RUNTIME = Runtime(
    id="gemini-cli",
    name="Gemini CLI",
    position=70,
    builtin=("shell-execution", "file-editing", "web-research", "context-compaction"),
    provider="google",
    client_names=("gemini",),
    shell_variables=("GEMINI_CLI",),
    program="gemini",
    in_terminal=True,
    was_run=True,
    folder_variable="GEMINI_CLI_HOME",
    inputs=AgentInputs(
        instructions=("GEMINI.md", ".gemini/GEMINI.md"),
        user_instructions=("GEMINI.md",),
        command_keys=("tools.discoveryCommand", "tools.callCommand"),
    ),
    user_files=lambda files: [user_folder(files) / "settings.json"],
    where_to_add="Add them with `gemini mcp add`, or under 'mcpServers' in .gemini/settings.json.",
    footprint=_footprint,
    read=_read,
    known_projects=_known_projects,
    prompt_folders=_prompt_folders,
    reader=EntryReader(
        start_seconds=lambda fields: seconds_in(fields.get("timeout"), 1000),
        launch=_launch,
        transport=lambda fields: (
            "http" if string(fields.get("httpUrl")) else typed_transport(fields)
        ),
        tools=_tools,
        rejects={
            Quirk.BOM: STOPS,
            Quirk.TRAILING_COMMA: STOPS,
            Quirk.EMPTY: STOPS,
            Quirk.NOT_A_MAP: Outcome("cannot list its servers", "server"),
        },
        schema=EntrySchema(
            keys=word_set(
                "type command args env cwd url httpUrl headers timeout trust"
                " includeTools excludeTools"
            ),
            is_exact=True,
            shapes={
                **COMMON_SHAPES,
                **dict.fromkeys(("cwd", "httpUrl"), Shape.TEXT),
                **dict.fromkeys(("includeTools", "excludeTools"), Shape.TEXTS),
            },
            types=("stdio", "http", "sse"),
            outcome=_outcome,
        ),
        stops_if_unreadable=True,
    ),
    writer=EntryWriter(
        types={"sse": "sse"},
        finish=_finish_entry,
        command=_add_command,
        project_files=(".gemini/settings.json",),
        time_limits=(TimeLimit("timeout", 1000, starts=True, calls=True),),
    ),
    tool_switch=ToolSwitch(only="includeTools", without="excludeTools"),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.BRACED, VariableSyntax.BARE, VariableSyntax.DEFAULTED),
        builtins={"workspacePath": "project", "pathSeparator": "separator", "/": "separator"},
        variable_store="a .env file",
        blanks_unknown=True,
    ),
    session=lambda files: sessions.session_rules(files, all_settings(files), _home(files)),
    switch=ServerSwitch(
        edits=_switch_edits,
        keep_off=_keep_off,
        advice="Add its name to mcp.excluded in settings.json.",
    ),
    permission_rules=_permission_rules,
    approval_settings=lambda files: permissions.approval_settings(all_settings(files)),
    posture=_posture,
    rule_loader=rule_loader.Loader,
    hooks=HookSetup(
        file=lambda files, _: user_folder(files) / "settings.json",
        events={
            "gate": {"BeforeTool": "*"},
            "context": {
                "BeforeTool": "^(replace|write_file|run_shell_command)$",
                "AfterTool": "^(read_file|replace|write_file|run_shell_command)$",
                "PreCompress": "manual",
            },
            "ledger": {"AfterTool": "*", "Notification": None, "SessionEnd": None},
        },
        entry=_hook_entry,
    ),
)
