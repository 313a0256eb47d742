"""OpenCode, an open-source terminal agent.

Servers come from `config.json` and `opencode.json[c]` in `XDG/opencode`, and then from
`opencode.json[c]` in `./`, `./.opencode`, `~/.opencode` and `SYSTEM`. Entries of the same name are
merged field by field. `OPENCODE_CONFIG`, `OPENCODE_CONFIG_DIR` and `OPENCODE_CONFIG_CONTENT` each
add a layer. `SYSTEM` is `/etc/opencode` on Linux, `/Library/Application Support/opencode` on macOS,
and `C:/ProgramData/opencode` on Windows. Each folder from the project down to the working
directory counts as `./`, unless `OPENCODE_DISABLE_PROJECT_CONFIG` is set.

Versions 1 and 2 of the format can share a file, and a new entry is written in the version that the
file already uses. The `agent` and `command` keys of a config count as agents and commands.
Permission rules are read from `permission` and `permissions`, but not from those of single agents.

Its logs are the database and the older files in `~/.local/share/opencode`, which `XDG_DATA_HOME`
moves.

Ambit's reading of its servers was confirmed by running OpenCode 1.19.5 on Linux.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import attrs

from ambit_core._base.documents import parse_document
from ambit_core._base.errors import ConfigError
from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.clients.opencode import permissions, rule_loader, sessions
from ambit_core.runtimes.clients.opencode.prompts import (
    declared_prompts,
    is_disabled,
    prompt_folders,
    section,
)
from ambit_core.runtimes.descriptor import AgentInputs, HookSetup, Runtime, ServerSwitch, ToolSwitch
from ambit_core.runtimes.entries import (
    EntryFields,
    EntryReader,
    EntryWriter,
    Quirk,
    TimeLimit,
    common_launch,
    mcp_add_command,
    oauth_settings,
)
from ambit_core.runtimes.files import (
    ConfigFile,
    Files,
    ScopedPath,
    check_container,
    inside,
    last_to_set,
    setting,
    unique,
)
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.posture import Posture
from ambit_core.runtimes.records import (
    Discovery,
    LegacyDeclarations,
    ModelConfig,
    ModelProvider,
)
from ambit_core.runtimes.schemas import (
    SKIPS,
    STOPS,
    EntrySchema,
    Fault,
    Shape,
    type_mismatches,
    words_in,
)
from ambit_core.runtimes.servers import (
    ServerEntry,
    entries_of,
    load_configs,
    merge_entries,
    report,
    servers_of,
)
from ambit_core.runtimes.sessions import seconds_in
from ambit_core.runtimes.values import (
    Fields,
    Keys,
    dig,
    flatten,
    mapping,
    merge,
    named_maps,
    string,
    text_map,
    texts,
    without,
)
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

_NAMES = ("opencode.json", "opencode.jsonc")
_INLINE = "OPENCODE_CONFIG_CONTENT"
_INLINE_PLACE = ScopedPath(Path(f"${_INLINE}"))
_VERSION_2 = ("mcp", "servers")
_VERSION_2_KEYS = {"providers", "agents", "commands", "plugins", "permissions"}
_LEGACY_KEYS = ("credentials", "combos", "actors")


def _entry_faults(fields: Fields, switch: str = "enabled") -> Iterator[Fault]:
    """Yield what keeps an entry from being either a server or a switch for one."""
    needed = {"local": "command", "remote": "url"}.get(string(fields.get("type")) or "")
    if "command" in fields or "url" in fields:
        yield from type_mismatches(fields)
        if "type" not in fields:
            kind = "remote" if "url" in fields else "local"
            mended = None if fields.keys() >= {"command", "url"} else {"type": kind, **fields}
            yield Fault("has no type", f'Add "type": "{kind}".', mended)
    elif switch not in fields and "enabled" not in fields:
        fix = f"Add {needed!r}." if needed else "Add one of them, or switch it with 'enabled'."
        yield Fault(Quirk.NO_LAUNCH.description, fix)


def _with_one_list(fields: Fields) -> Fields | None:
    """Return the entry with its program and all of its arguments in `command`."""
    command, args = fields.get("command"), fields.get("args", [])
    if isinstance(command, str):
        is_path = command.startswith("/") and args and " -" not in command
        command = [command] if is_path else words_in(command)
    if not (isinstance(command, list) and isinstance(args, list)):
        return None
    argv = [*command, *args] if command[-len(args) :] != args or not command[1:] else command
    is_scalars = len(texts(argv)) == len(argv)
    return {**without(fields, "args"), "command": list(texts(argv))} if is_scalars else None


_SCHEMA = EntrySchema(
    keys=word_set("type command environment cwd url headers timeout"),
    is_exact=True,
    shapes={
        "command": Shape.TEXTS,
        "environment": Shape.TEXT_MAP,
        "url": Shape.TEXT,
        "headers": Shape.TEXT_MAP,
        "oauth": Shape.MAP_OR_FALSE,
        "timeout": Shape.NUMBER,
        "enabled": Shape.FLAG,
    },
    types=("local", "remote"),
    rules=_entry_faults,
    # With a valid `enabled`, a faulty entry passes as a switch for a server that does not exist.
    outcome=lambda fields: SKIPS if isinstance(fields.get("enabled"), bool) else STOPS,
    advice={
        "command": "Write 'command' as one list of the program and its arguments.",
        "args": "Move the items of 'args' to the end of the list in 'command'.",
    },
    mends={"command": _with_one_list, "args": _with_one_list},
)
_VERSION_2_SCHEMA = attrs.evolve(
    _SCHEMA,
    shapes={**_SCHEMA.shapes, "timeout": Shape.MAP},
    rules=lambda fields: _entry_faults(fields, "disabled"),
    outcome=lambda _: SKIPS,
)


def _global_folder(files: Files) -> list[ScopedPath]:
    return files.find(files.machine.xdg_config / "opencode")


def _system_folder(files: Files) -> list[ScopedPath]:
    folder = files.machine.system_folder(
        linux="etc/opencode",
        macos="Library/Application Support/opencode",
        windows="ProgramData/opencode",
    )
    return files.find(folder)


def _path_in_variable(files: Files, variable: str) -> list[ScopedPath]:
    machine = files.machine
    return files.find(machine.folder(variable, Path())) if machine.overrides.get(variable) else []


def _in_project(files: Files, *names: str) -> list[ScopedPath]:
    return [] if is_disabled(files, "PROJECT_CONFIG") else files.find_on_the_way(*names)


def _dot_folders(files: Files) -> list[ScopedPath]:
    return [
        *_in_project(files, ".opencode"),
        *files.find(files.machine.home / ".opencode"),
        *_path_in_variable(files, "OPENCODE_CONFIG_DIR"),
    ]


def config_folders(files: Files) -> list[ScopedPath]:
    """Return the folders from which OpenCode takes agents, commands, skills and plugins."""
    return unique(_global_folder(files) + _dot_folders(files))


def _loose_files(files: Files) -> list[ScopedPath]:
    return _path_in_variable(files, "OPENCODE_CONFIG") + _in_project(files, *_NAMES)


def _footprint(files: Files) -> list[ScopedPath]:
    inline = [_INLINE_PLACE] if files.machine.overrides.get(_INLINE) else []
    return config_folders(files) + _loose_files(files) + _system_folder(files) + inline


def _read(files: Files) -> Discovery:
    configs = all_configs(files)
    entries = [entry for config in configs for entry in _entries(files, config)]
    return attrs.evolve(
        _providers_and_models(configs),
        servers=servers_of(files, RUNTIME, merge_entries(RUNTIME, entries)),
        prompts=tuple(declared_prompts(RUNTIME.id, configs)),
        blocks=tuple(_legacy_declarations(configs)),
    )


def all_configs(files: Files) -> list[ConfigFile]:
    """Return every config that OpenCode merges, in rising order of precedence."""
    places = [
        *inside(_global_folder(files), "config.json", *_NAMES),
        *_loose_files(files),
        *inside(_dot_folders(files), *_NAMES),
    ]
    return [
        *load_configs(files, RUNTIME, places, _VERSION_2),
        *_inline_config(files),
        *load_configs(files, RUNTIME, inside(_system_folder(files), *_NAMES), _VERSION_2),
    ]


def _inline_config(files: Files) -> list[ConfigFile]:
    try:
        data = parse_document(files.machine.overrides.get(_INLINE, ""), "JSON", _INLINE)
    except ConfigError as error:
        files.reject(_INLINE_PLACE, error.reason, "Repair the variable's value, or unset it.")
        return []
    config = ConfigFile(_INLINE_PLACE.path, "user", data)
    return [config] if data and check_container(files, config, _VERSION_2) else []


def _entries(files: Files, config: ConfigFile) -> list[ServerEntry]:
    mcp = mapping(config.data.get("mcp"))
    # These keys are version 2's, unless they hold a server that happens to have the name.
    reserved = [key for key in ("servers", "timeout") if not string(dig(mcp, key, "type"))]
    old = {name: fields for name, fields in mcp.items() if name not in reserved}
    new = mapping(mcp.get("servers")) if "servers" in reserved else {}
    for name in filter(old.__contains__, new):
        message = f"server {name!r} is under both 'mcp' and 'mcp.servers'; the first is listed"
        files.warn(
            config,
            message,
            "Remove one: versions of OpenCode differ on which they use.",
            runtime=RUNTIME.id,
            server=str(name),
        )
    only_new = [item for item in new.items() if item[0] not in old]
    entries = entries_of(files, RUNTIME, config, only_new, _VERSION_2_SCHEMA, container=_VERSION_2)
    entries += entries_of(files, RUNTIME, config, old.items(), container=RUNTIME.container)
    for entry in entries:
        lost = sorted(entry.fields.keys() & _SCHEMA.keys)
        if lost and entry.name in old and "type" not in lost and not entry.has_faults:
            what = f"server {entry.name!r} has no type, so {RUNTIME.name} takes it as a switch"
            fix = "Repeat the server's type, and its command or URL, in this entry."
            message = f"{what} and ignores {', '.join(map(repr, lost))}"
            files.warn(config, message, fix, runtime=RUNTIME.id, server=entry.name)
    if not files.machine.repository_only and "{file:" in repr(mcp):
        for entry in entries:
            if faults := list(_missing_files(files, entry)):
                report(files, RUNTIME, config, entry.name, faults, STOPS)
    return entries


def _missing_files(files: Files, entry: ServerEntry) -> Iterator[Fault]:
    for value in flatten(entry.fields, "").values():
        for written in re.findall(VariableSyntax.FILE.pattern, value):
            folder = files.machine.home if written.startswith("~/") else entry.place.path.parent
            if not files.exists(folder / written.removeprefix("~/")):
                fix = "Create the file, or correct its path."
                yield Fault(f"refers to the missing file {written}", fix)


def _launch(fields: Fields) -> Launch:
    command = fields.get("command")
    argv = texts(command if isinstance(command, list) else [string(command)])
    # Merging can leave an earlier file's command in a server that a later file made remote.
    if fields.get("type") == "remote" and string(fields.get("url")):
        argv = ()
    return common_launch(
        fields,
        command=string(argv[0]) if argv else None,
        args=argv[1:],
        env=text_map(fields.get("environment")),
        settings=oauth_settings(fields),
    )


def _providers_and_models(configs: list[ConfigFile]) -> Discovery:
    """Return the providers and models that the configs declare or select."""
    layers = [(config, section(config, "provider")) for config in configs]
    sources = {name: config for config, declared in layers for name in declared}
    merged = merge(declared for _, declared in layers)
    providers = tuple(_provider(name, fields, sources[name]) for name, fields in merged.items())
    if chosen := last_to_set(configs, "enabled_providers"):
        # OpenCode knows the usual providers itself, so a name is enough to switch one on.
        names = texts(chosen.data["enabled_providers"])
        providers += tuple(_provider(name, {}, chosen) for name in names if name not in merged)
    models = [
        ModelConfig(RUNTIME.id, model, name, config.source, config.scope)
        for config, declared in layers
        for name, fields in declared.items()
        for model in named_maps(fields.get("models"))
    ]
    for key in "model", "small_model":
        provider, _, model = (string(setting(configs, key)) or "").partition("/")
        if provider and model and (config := last_to_set(configs, key)):
            models.append(ModelConfig(RUNTIME.id, model, provider, config.source, config.scope))
    return Discovery(providers=providers, models=tuple(models))


def _provider(name: str, fields: Fields, config: ConfigFile) -> ModelProvider:
    options = merge([mapping(fields.get("settings")), mapping(fields.get("options"))])
    return ModelProvider(
        RUNTIME.id,
        name,
        config.source,
        config.scope,
        base_url=string(options.get("baseURL")),
        settings=text_map({"apiKey": options.get("apiKey")}) | text_map(options.get("headers")),
        forwarded=texts(fields.get("env")),
    )


def _legacy_declarations(configs: list[ConfigFile]) -> Iterator[LegacyDeclarations]:
    for config in configs:
        if blocks := {key: config.data[key] for key in _LEGACY_KEYS if key in config.data}:
            yield LegacyDeclarations(RUNTIME.id, config.source, config.scope, blocks)


def _user_files(files: Files) -> list[Path]:
    folder, legacy = files.machine.xdg_config / "opencode", files.machine.home / ".opencode"
    names = (*_NAMES, "config.json")
    return [folder / name for name in names] + [legacy / name for name in _NAMES]


def _container(document: Fields) -> Keys:
    """Return the keys that lead to the servers, in the version of the config that a file uses."""
    mcp = mapping(document.get("mcp"))
    if "servers" in mcp:  # With a `type`, it is a server that happens to have this name.
        is_version_2 = not string(dig(mcp, "servers", "type"))
    else:
        is_version_2 = mcp.keys() <= {"timeout"} and not _VERSION_2_KEYS.isdisjoint(document)
    return _VERSION_2 if is_version_2 else RUNTIME.container


def _finish_entry(_: str, entry: EntryFields) -> EntryFields:
    if "command" in entry:
        entry["command"] = [entry["command"], *entry.pop("args")]
    return entry


def _reshape(container: Keys, entry: EntryFields) -> EntryFields:
    """Return an entry in version 2's words, if that is where it goes."""
    if container != _VERSION_2:
        return entry
    if "timeout" in entry:  # OpenCode 1.19.5 heeds these two if they are equal and alone.
        entry["timeout"] = dict.fromkeys(("catalog", "execution"), entry["timeout"])
    if "enabled" in entry:
        entry["disabled"] = not entry.pop("enabled")
    return entry


def _call_seconds(fields: Fields) -> float | None:
    return seconds_in(dig(fields, "timeout", "execution") or fields.get("timeout"), 1000)


def _posture(files: Files) -> Posture:
    return permissions.posture(all_configs(files), ScopedPath(RUNTIME.user_file(files)))


RUNTIME = Runtime(
    id="opencode",
    name="OpenCode",
    position=40,
    builtin=("shell-execution", "file-editing", "web-research", "subagents", "context-compaction"),
    provider="opencode",
    shell_variables=("OPENCODE",),
    program="opencode",
    in_terminal=True,
    was_run=True,
    inputs=AgentInputs(
        instructions=("CLAUDE.md",),
        user_instructions=("AGENTS.md",),
        referring_keys=("provider", "providers"),
    ),
    user_files=_user_files,
    stray_files=(".opencode.json",),
    where_to_add="Add them with `opencode mcp add`, or under 'mcp' in opencode.json.",
    container=("mcp",),
    footprint=_footprint,
    read=_read,
    prompt_folders=lambda files: prompt_folders(files, config_folders(files), all_configs(files)),
    reader=EntryReader(
        start_seconds=lambda fields: seconds_in(fields.get("timeout"), 1000),
        call_seconds=_call_seconds,
        launch=_launch,
        rejects={Quirk.NOT_A_MAP: STOPS},
        schema=_SCHEMA,
        stops_if_unreadable=True,
    ),
    writer=EntryWriter(
        types={"stdio": "local", "http": "remote", "sse": "remote"},
        keys={"env": "environment"},
        finish=_finish_entry,
        container=_container,
        keeps_cwd=False,
        command=mcp_add_command("opencode", "--url"),
        reshape=_reshape,
        project_files=(*_NAMES, *(f".opencode/{name}" for name in _NAMES)),
        time_limits=(TimeLimit("timeout", 1000, starts=True, calls=True),),
    ),
    tool_switch=ToolSwitch(
        edits=lambda files, *change: permissions.tool_edits(all_configs(files), *change),
        offer_only=lambda files, *change: permissions.offer_only(all_configs(files), *change),
        hidden=lambda files, name: permissions.hidden_tools(all_configs(files), name),
    ),
    launch_rules=LaunchRules(syntaxes=(VariableSyntax.ENV, VariableSyntax.FILE)),
    session=lambda files: sessions.session_rules(all_configs(files)),
    switch=ServerSwitch(
        keys=("enabled", "disabled"), other_containers={_VERSION_2: "disabled"}, layers=all_configs
    ),
    permission_rules=lambda files: permissions.permission_rules(all_configs(files)),
    approval_settings=lambda files: permissions.approval_settings(all_configs(files)),
    posture=_posture,
    instruction_file="AGENTS.md",
    rule_loader=rule_loader.Loader,
    hooks=HookSetup(
        file=lambda files, part: files.machine.xdg_config / f"opencode/plugins/ambit-{part}.js",
        shims={
            part: Path(__file__).with_name(f"{part}.js") for part in ("gate", "context", "ledger")
        },
    ),
)
