"""Goose, an open-source agent, which calls its servers extensions.

Servers come from `config.yaml` in `XDG/goose`, or `APP/Block/goose/config` on Windows. An entry's
`available_tools` filters its tools, and its `env_keys` names the variables that it needs.
References work only in a URL or a header, where they name the entry's `envs` and `env_keys`, so a
secret in an argument must be written by hand.

Its approval mode is read from `GOOSE_MODE` in that file, which was not confirmed by running it.

The format of its servers was taken from its documentation. A server's environment and starting
folder are not confirmed.
"""

from pathlib import Path

from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.descriptor import AgentInputs, Runtime, ServerSwitch, ToolSwitch
from ambit_core.runtimes.entries import (
    EntryFields,
    EntryReader,
    EntryWriter,
    Quirk,
    TimeLimit,
    common_launch,
    tool_filter,
)
from ambit_core.runtimes.files import ConfigFile, Files, ScopedPath, setting
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.models import selected_model
from ambit_core.runtimes.permission_rules import ApprovalKey, ApprovalSetting
from ambit_core.runtimes.prompts.formats import (
    STANDARD_SKILL,
    PromptFolder,
    folders_of,
    skills_under,
    xdg_skills,
)
from ambit_core.runtimes.records import Discovery, ModelProvider
from ambit_core.runtimes.schemas import (
    EntrySchema,
    Outcome,
    Shape,
)
from ambit_core.runtimes.servers import entries_in, load_configs, servers_of
from ambit_core.runtimes.sessions import SessionRules, seconds_in
from ambit_core.runtimes.values import Fields, string, text_map, texts
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax, variables_in

_NOT_SERVERS = ("builtin", "platform", "frontend", "inline_python")
_MODE = ApprovalKey(
    ("GOOSE_MODE",),
    "auto",
    {
        "auto": "Every call runs unasked.",
        "smart_approve": "A call asks unless Goose judges it harmless.",
        "approve": "Every call asks.",
        "chat": "It calls no tools.",
    },
    unasked={"auto": "approve", "smart_approve": "approve"},
    by_model="smart_approve",
)


def _user_folder(files: Files) -> Path:
    machine = files.machine
    if machine.platform == "windows":
        return machine.app_config / "Block/goose/config"
    return machine.xdg_config / "goose"


def _read(files: Files) -> Discovery:
    configs = load_configs(files, RUNTIME, [ScopedPath(_user_folder(files) / "config.yaml")])
    entries = entries_in(files, RUNTIME, configs)
    entries = [entry for entry in entries if entry.fields.get("type") not in _NOT_SERVERS]
    provider = string(setting(configs, "GOOSE_PROVIDER"))
    return Discovery(
        servers=servers_of(files, RUNTIME, entries),
        providers=(_provider(provider, configs[0]),) if provider else (),
        models=selected_model(RUNTIME.id, provider, configs, "GOOSE_MODEL"),
    )


def _provider(name: str, config: ConfigFile) -> ModelProvider:
    host, key = f"{name.upper()}_HOST", f"{name.upper()}_API_KEY"
    return ModelProvider(
        RUNTIME.id,
        name,
        config.source,
        base_url=string(config.data.get(host)),
        settings=text_map({key: config.data.get(key)}),
    )


def _launch(fields: Fields) -> Launch:
    return common_launch(
        fields,
        command=string(fields.get("cmd")),
        env=text_map(fields.get("envs")),
        forwarded=texts(fields.get("env_keys")),
        url=string(fields.get("uri")),
    )


def _prompt_folders(files: Files) -> list[PromptFolder]:
    roots = skills_under(files, ".claude", ".agents") + xdg_skills(files)
    roots += files.find(project=[".goose/skills"])
    return folders_of(STANDARD_SKILL, roots)


def _finish_entry(name: str, entry: EntryFields) -> EntryFields:
    if used := variables_in(entry.get("uri", ""), *entry.get("headers", {}).values()):
        entry["env_keys"] = list(used)
    return {"name": name, "enabled": True, **entry, "timeout": entry.get("timeout", 300)}


def _approval_settings(files: Files) -> list[ApprovalSetting]:
    return [_MODE.read(files.load_all([ScopedPath(_user_folder(files) / "config.yaml")]))]


RUNTIME = Runtime(
    id="goose",
    name="Goose",
    position=150,
    builtin=("shell-execution", "file-editing", "context-compaction"),
    inputs=AgentInputs(
        instructions=("AGENTS.md", ".goosehints"), user_instructions=(".goosehints",)
    ),
    user_files=lambda files: [_user_folder(files) / "config.yaml"],
    file_format="YAML",
    container=("extensions",),
    footprint=lambda files: files.find(_user_folder(files), project=[".goose"]),
    read=_read,
    prompt_folders=_prompt_folders,
    reader=EntryReader(
        start_seconds=lambda fields: seconds_in(fields.get("timeout")),
        launch=_launch,
        tools=lambda fields: tool_filter(fields.get("available_tools") or None),
        rejects={Quirk.SSE: Outcome("no longer connects to it", "server")},
        schema=EntrySchema(
            keys=word_set("cmd args envs uri headers"),
            shapes={"cmd": Shape.TEXT, "args": Shape.LIST, "envs": Shape.MAP},
        ),
    ),
    writer=EntryWriter(
        types={"stdio": "stdio", "http": "streamable_http"},
        keys={"command": "cmd", "env": "envs", "url": "uri"},
        finish=_finish_entry,
        bridged=("sse",),
        forwards="env_keys",
        keeps_cwd=False,
        time_limits=(TimeLimit("timeout", 1, starts=True, calls=True),),
    ),
    tool_switch=ToolSwitch(only="available_tools"),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.BRACED, VariableSyntax.BARE),
        variable_store="its keyring",
        how_to_refer="Name the variable in env_keys; a URL or header can then use it as ${NAME}.",
        expands_requests_only=True,
    ),
    approval_settings=_approval_settings,
    session=lambda _: SessionRules(how_to_wait="Set timeout: {seconds} in its entry."),
    switch=ServerSwitch(keys=("enabled",), advice="Write enabled: false."),
)
