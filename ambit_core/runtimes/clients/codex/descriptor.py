"""Codex, OpenAI's terminal agent.

Servers come from `SYSTEM/config.toml`, `~/.codex/config.toml`, `./.codex/config.toml` and
`SYSTEM/managed_config.toml`, and entries of the same name are merged field by field. Each folder
from the project down to the working directory counts as `./`, and its file is loaded only if the
user's file trusts the project. A server that `mcp_servers` in `SYSTEM/requirements.toml` does not
allow is off. `CODEX_HOME` moves `~/.codex`, and `SYSTEM` is `/etc/codex` on Linux and macOS.

A URL without a type uses streamable HTTP, and `enabled_tools` and `disabled_tools` filter a
server's tools. In place of references, `env_vars`, `env_http_headers` and `bearer_token_env_var`
name variables, so a secret in an argument or a URL must be written by hand. An unset name in the
first two is left out of a check, unless it names a secret.

Permission rules are read from the literal `prefix_rule` calls in `rules/*.rules`, and from a
project's only if it is trusted. Its approval mode is `approval_policy` with `sandbox_mode`. Its
logs are in `~/.codex/sessions` and `~/.codex/archived_sessions`.

Ambit's reading of its servers was confirmed by running Codex 0.177.3 on Linux.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from ambit_core.runtimes.clients.codex import permissions, prompts, rule_loader, sessions
from ambit_core.runtimes.clients.codex.settings import check_hooks
from ambit_core.runtimes.descriptor import (
    AgentInputs,
    GuidelineAdapter,
    HookSetup,
    Runtime,
    ServerSwitch,
    ToolSwitch,
    grouped_hook_with_on_failure,
)
from ambit_core.runtimes.entries import (
    EntryFields,
    EntryReader,
    EntryWriter,
    Quirk,
    TimeLimit,
    common_launch,
    mcp_add_command,
    tool_filter,
)
from ambit_core.runtimes.files import (
    ConfigFile,
    Files,
    ScopedPath,
    inside,
    last_to_set,
    setting,
    unique,
)
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.models import selected_model
from ambit_core.runtimes.permission_rules import (
    ApprovalSetting,
    PermissionRule,
)
from ambit_core.runtimes.posture import Posture
from ambit_core.runtimes.prompts.formats import PromptFolder
from ambit_core.runtimes.records import Discovery, ModelConfig, ModelProvider, ServerConfig
from ambit_core.runtimes.schemas import (
    CANNOT_START,
    STOPS,
    EntrySchema,
    Fault,
    Shape,
)
from ambit_core.runtimes.servers import entries_in, load_configs, merge_entries, report, servers_of
from ambit_core.runtimes.values import (
    Fields,
    dig,
    mapping,
    merge,
    named_maps,
    renamed,
    sequence,
    string,
    text_map,
    texts,
    without,
)
from ambit_core.runtimes.variables import LaunchRules, sole_variable

_LOCAL_KEYS = ("args", "env", "env_vars", "cwd")
_REMOTE_KEYS = ("url", "http_headers", "env_http_headers", "bearer_token_env_var")
_SHAPES = {
    **dict.fromkeys(("command", "cwd", "url", "bearer_token_env_var"), Shape.TEXT),
    **dict.fromkeys(("args", "enabled_tools", "disabled_tools", "scopes"), Shape.TEXTS),
    **dict.fromkeys(("env", "http_headers", "env_http_headers"), Shape.TEXT_MAP),
    **dict.fromkeys(
        ("startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"), Shape.NUMBER
    ),
    **dict.fromkeys(("enabled", "required"), Shape.FLAG),
    "env_vars": Shape.LIST,
    "tools": Shape.TABLES,
}
_APPROVAL_KEY = "default_tools_approval_mode"
_APPROVAL_MODES = ("auto", "prompt", "writes", "approve")


def user_folder(files: Files) -> Path:
    """Return the folder that holds the person's config, skills and logs."""
    return files.machine.folder("CODEX_HOME", files.machine.home / ".codex")


def _folders(files: Files) -> list[ScopedPath]:
    return files.find(user_folder(files), project=[".codex"])


def system_folder(files: Files) -> list[ScopedPath]:
    """Return the folder in which an administrator keeps settings for Codex, if it exists."""
    machine = files.machine
    return [] if machine.platform == "windows" else files.find(machine.system_root / "etc/codex")


def _read(files: Files) -> Discovery:
    configs = all_configs(files)
    for config in configs:
        check_hooks(files, RUNTIME.id, config)
    entries = merge_entries(RUNTIME, entries_in(files, RUNTIME, configs))
    for entry in entries:
        if not entry.has_faults and (faults := list(_keys_of_other_transport(entry.fields))):
            report(files, RUNTIME, entry.place, entry.name, faults, STOPS)
        elif not re.fullmatch(r"[\w:@/.-]+", entry.name, re.ASCII):
            fault = Fault("has a name that is not allowed", "Use only letters, digits, - and _.")
            report(files, RUNTIME, entry.place, entry.name, [fault], CANNOT_START)
    servers = servers_of(files, RUNTIME, entries)
    _requirements(files)  # An unreadable file is reported even if there is no server to check.
    return Discovery(
        servers=servers,
        providers=_providers(files, configs),
        models=_models(configs),
        prompts=tuple(prompts.declared_agents(files, RUNTIME.id, configs)),
    )


def _keys_of_other_transport(fields: Fields) -> Iterator[Fault]:
    """Yield the keys that a local server may not have, or a remote one, once files are merged."""
    what, refused = ("a command", _REMOTE_KEYS) if "command" in fields else ("a URL", _LOCAL_KEYS)
    keys = ", ".join(repr(key) for key in refused if key in fields)
    if keys and ("command" in fields or "url" in fields):
        yield Fault(f"has both {what} and {keys}", f"Remove {keys}.")


def _refused_values(fields: Fields) -> Iterator[Fault]:
    if "bearer_token" in fields:
        fix = "Put the token in a variable, and name that in 'bearer_token_env_var'."
        token = string(fields["bearer_token"])
        as_header = {**fields, "bearer_token": {"Authorization": f"Bearer {token}"}}
        is_free = token and "url" in fields and "bearer_token_env_var" not in fields
        mended = renamed(as_header, "bearer_token", "http_headers") if is_free else None
        yield Fault("has 'bearer_token'", fix, mended, moves_secret=True)
    if fields.get(_APPROVAL_KEY, "auto") not in _APPROVAL_MODES:
        yield Fault(
            f"has an unknown {_APPROVAL_KEY!r}", f"Write one of {', '.join(_APPROVAL_MODES)}."
        )


def _with_enabled_tools(fields: Fields) -> Fields | None:
    if fields["tools"] == ["*"]:
        return without(fields, "tools")
    return renamed(fields, "tools", "enabled_tools") if Shape.TEXTS.fits(fields["tools"]) else None


def _without_type(fields: Fields) -> Fields | None:
    """Return the entry without a `type`, unless that names a transport which Codex lacks."""
    return None if fields["type"] in ("sse", "ws") else without(fields, "type")


def _own_configs(files: Files) -> list[ConfigFile]:
    """Return the system's and the person's config, which say whether a project is trusted."""
    folders = [*system_folder(files), ScopedPath(user_folder(files))]
    return load_configs(files, RUNTIME, inside(folders, "config.toml"))


def all_configs(files: Files) -> list[ConfigFile]:
    """Return the system's, the person's, a trusted project's and the managed config, in turn."""
    managed = load_configs(files, RUNTIME, inside(system_folder(files), "managed_config.toml"))
    user, own = ScopedPath(user_folder(files) / "config.toml"), _own_configs(files)
    project = [place for place in files.find_on_the_way(".codex/config.toml") if place != user]
    if project and (files.machine.repository_only or is_trusted(files, own)):
        return own + load_configs(files, RUNTIME, project) + managed
    for place in project:
        files.searched_for_servers.add(place.path)
        message = f"{RUNTIME.name} ignores this file, as {user.source} does not trust the project"
        files.warn(
            place, message, "Start Codex in the project and choose to trust it.", runtime=RUNTIME.id
        )
    return own + managed


def is_trusted(files: Files, configs: list[ConfigFile]) -> bool:
    """Return whether these configs trust the current project."""
    return trust_level(files, configs) == "trusted"


def trust_level(files: Files, configs: list[ConfigFile]) -> object:
    """Return what these configs say of the current project, or None if they do not name it."""
    projects = merge(mapping(config.data.get("projects")) for config in configs)
    levels = [dig(projects, key, "trust_level") for key in files.for_this_project(projects)]
    return next(filter(None, reversed(levels)), None)


def _is_blocked(files: Files, server: ServerConfig) -> bool:
    """Return whether an administrator's list lacks the server, or gives it another launch."""
    allowed = setting(_requirements(files), "mcp_servers")
    if not isinstance(allowed, dict):
        return False
    identity = text_map(dig(allowed, server.name, "identity"))
    actual = {"command": server.launch.command, "url": server.launch.url}
    return server.name not in allowed or any(
        identity.get(key, value) != value for key, value in actual.items()
    )


def _requirements(files: Files) -> list[ConfigFile]:
    return files.load_all(inside(system_folder(files), "requirements.toml"))


def _providers(files: Files, configs: list[ConfigFile]) -> tuple[ModelProvider, ...]:
    """Return the selected provider, then the declared ones."""
    profile = string(setting(configs, "profile")) or ""
    keys = ["profiles", profile, "model_provider"]
    selecting = last_to_set(configs, *keys) or last_to_set(configs, "model_provider")
    place = selecting or next(iter([*configs, *_folders(files), *system_folder(files)]))
    name = string(setting(configs, *keys)) or _default_provider(configs)
    providers = [ModelProvider(RUNTIME.id, name, place.source, place.scope)]

    layers = [(config, named_maps(config.data.get("model_providers"))) for config in configs]
    sources = {name: config for config, declared in layers for name in declared}
    for name, fields in merge(declared for _, declared in layers).items():
        token = text_map({"experimental_bearer_token": fields.get("experimental_bearer_token")})
        variables = [fields.get("env_key"), *mapping(fields.get("env_http_headers")).values()]
        provider = ModelProvider(
            RUNTIME.id,
            name,
            sources[name].source,
            sources[name].scope,
            base_url=string(fields.get("base_url")),
            settings=token | text_map(fields.get("http_headers")),
            forwarded=texts(variables),
        )
        providers.append(provider)
    return tuple(providers)


def _default_provider(configs: list[ConfigFile]) -> str:
    return string(setting(configs, "model_provider")) or "openai"


def _models(configs: list[ConfigFile]) -> tuple[ModelConfig, ...]:
    default = _default_provider(configs)
    models = list(selected_model(RUNTIME.id, default, configs, "model"))
    for name, profile in merge(named_maps(each.data.get("profiles")) for each in configs).items():
        provider = string(profile.get("model_provider")) or default
        models += selected_model(RUNTIME.id, provider, configs, "profiles", name, "model")
    return tuple(models)


def _launch(fields: Fields) -> Launch:
    # A variable to forward is a name, or a table with one.
    names = [dig(each, "name") or each for each in sequence(fields.get("env_vars"))]
    return common_launch(
        fields,
        forwarded=texts(names),
        headers=text_map(fields.get("http_headers")),
        header_variables=text_map(fields.get("env_http_headers")),
        bearer_variable=string(fields.get("bearer_token_env_var")),
    )


def _prompt_folders(files: Files) -> list[PromptFolder]:
    trusted = files.machine.repository_only or is_trusted(files, _own_configs(files))
    own = system_folder(files) + files.find(user_folder(files))
    roots = unique(own + files.find_on_the_way(".codex"))
    return prompts.prompt_folders(files, roots, all_configs(files), is_trusted=trusted)


def _header_variable(header: str, value: str) -> str | None:
    """Return the variable that is a header's whole value, or the whole of its bearer token."""
    is_authorization = header.lower() == "authorization"
    return sole_variable(value.removeprefix("Bearer ") if is_authorization else value)


def _finish_entry(_: str, entry: EntryFields) -> EntryFields:
    for header, value in entry.pop("headers", {}).items():
        variable = _header_variable(header, value)
        if variable is None:
            entry.setdefault("http_headers", {})[header] = value
        elif sole_variable(value):
            entry.setdefault("env_http_headers", {})[header] = variable
        else:
            entry["bearer_token_env_var"] = variable
    return entry


def _permission_rules(files: Files) -> list[PermissionRule]:
    trusted = files.machine.repository_only or is_trusted(files, _own_configs(files))
    folders = [each for each in RUNTIME.footprint(files) if trusted or each.scope == "user"]
    return permissions.permission_rules(files, folders)


def _approval_settings(files: Files) -> list[ApprovalSetting]:
    trusted = is_trusted(files, _own_configs(files))
    return permissions.approval_settings(all_configs(files), is_trusted=trusted)


def _posture(files: Files) -> Posture:
    trusted = is_trusted(files, _own_configs(files))
    configs, rules = all_configs(files), _permission_rules(files)
    return permissions.posture(configs, _requirements(files), rules, is_trusted=trusted)


RUNTIME = Runtime(
    id="codex",
    name="Codex",
    position=30,
    builtin=("shell-execution", "file-editing", "web-research", "context-compaction"),
    provider="openai",
    shell_variables=("CODEX_THREAD_ID", "CODEX_SANDBOX"),
    program="codex",
    in_terminal=True,
    was_run=True,
    folder_variable="CODEX_HOME",
    inputs=AgentInputs(
        instructions=("AGENTS.override.md",),
        user_instructions=("AGENTS.md", "AGENTS.override.md"),
        env_keys=("shell_environment_policy.set",),
        command_keys=("notify",),
    ),
    user_files=lambda files: [user_folder(files) / "config.toml"],
    where_to_add="Add them with `codex mcp add`, or under [mcp_servers] in .codex/config.toml.",
    file_format="TOML",
    container=("mcp_servers",),
    footprint=lambda files: _folders(files) + system_folder(files),
    read=_read,
    known_projects=lambda files: mapping(
        files.peek(user_folder(files) / "config.toml", "TOML").get("projects")
    ),
    prompt_folders=_prompt_folders,
    repository_prompts=prompts.repository_skills,
    inspect=lambda files, _: prompts.cut_instructions(files, all_configs(files)),
    reader=EntryReader(
        always_loaded=lambda fields: "deferred" in texts(fields.get("omit_tools_from")),
        start_seconds=sessions.start_seconds,
        launch=_launch,
        transport=lambda _: "http",
        tools=lambda fields: tool_filter(fields.get("enabled_tools"), fields.get("disabled_tools")),
        rejects={Quirk.NOT_A_MAP: STOPS, Quirk.NO_LAUNCH: STOPS},
        schema=EntrySchema(
            keys=frozenset({*_SHAPES, _APPROVAL_KEY}),
            is_exact=True,
            shapes=_SHAPES,
            rules=_refused_values,
            outcome=lambda _: STOPS,
            advice={
                "tools": "To choose tools, list them under 'enabled_tools' in place of 'tools'.",
                "type": "Remove 'type': a command means stdio, and a URL means streamable HTTP.",
                "timeout": "Write 'startup_timeout_sec' or 'tool_timeout_sec', in seconds.",
            },
            mends={"tools": _with_enabled_tools, "type": _without_type},
        ),
        stops_if_unreadable=True,
    ),
    writer=EntryWriter(
        finish=_finish_entry,
        needs_plain_name=True,
        bridged=("sse",),
        forwards="env_vars",
        header_variable=_header_variable,
        command=mcp_add_command("codex", "--url"),
        project_files=(".codex/config.toml",),
        time_limits=(
            TimeLimit("startup_timeout_sec", 1, starts=True),
            TimeLimit("tool_timeout_sec", 1, calls=True),
        ),
    ),
    tool_switch=ToolSwitch(only="enabled_tools", without="disabled_tools"),
    launch_rules=LaunchRules(
        how_to_refer="Name the variable in env_vars, env_http_headers or bearer_token_env_var.",
        inherits=False,
    ),
    session=lambda files: sessions.session_rules(files, user_folder(files)),
    switch=ServerSwitch(
        keys=("enabled",),
        layers=all_configs,
        is_blocked=_is_blocked,
        advice="Write enabled = false.",
    ),
    permission_rules=_permission_rules,
    approval_settings=_approval_settings,
    posture=_posture,
    instruction_file="AGENTS.md",
    guideline_adapter=GuidelineAdapter("codex", ".codex/skills", "AGENTS.md"),
    rule_loader=rule_loader.Loader,
    hooks=HookSetup(
        file=lambda files, _: user_folder(files) / "hooks.json",
        events={
            "gate": {"PreToolUse": "*"},
            "context": {"PreToolUse": "Edit|Write|Bash", "SessionStart": "compact|clear"},
            "ledger": {"PostToolUse": "*", "PermissionRequest": "*", "SessionEnd": None},
        },
        entry=grouped_hook_with_on_failure,
        caveat="Codex skips a hook without a word until you trust it in its interactive client.",
    ),
)
