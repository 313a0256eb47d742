"""Zed, the editor.

Servers come from `settings.json` in `XDG/zed`, or `APP/Zed` on Windows, and in `./.zed`. A server
inherits its secrets from the environment, so one in an argument, a URL or a header must be written
by hand.

Its approval mode is read from `agent.tool_permissions.default` in the user's file, which was not
confirmed by running it.

The format of its servers was taken from its source code. Its paths come from users' reports, and
that it expands `~` is not confirmed.
"""

from collections.abc import Iterator
from pathlib import Path

import attrs

from ambit_core.runtimes.descriptor import AgentInputs, Runtime, ServerSwitch
from ambit_core.runtimes.entries import EntryReader, EntryWriter, common_launch
from ambit_core.runtimes.files import ConfigFile, Files, ScopedPath, inside, setting
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.models import selected_model
from ambit_core.runtimes.permission_rules import ApprovalKey, ApprovalSetting
from ambit_core.runtimes.records import Discovery, ModelConfig, ModelProvider
from ambit_core.runtimes.schemas import (
    EntrySchema,
    Shape,
)
from ambit_core.runtimes.servers import ServerEntry, entries_in, load_configs, servers_of
from ambit_core.runtimes.values import Fields, dig, flatten, mapping, named_maps, sequence, string
from ambit_core.runtimes.variables import LaunchRules

_DEFAULT_MODEL = ("agent", "default_model")
_MODE = ApprovalKey(
    ("agent", "tool_permissions", "default"),
    "confirm",
    {
        "confirm": "A call that changes something asks, unless a rule says otherwise.",
        "allow": "Every call runs unasked, unless a rule says otherwise.",
        "deny": "Every call is refused, unless a rule says otherwise.",
    },
    unasked={"allow": "confirm"},
)


def _user_folder(files: Files) -> Path:
    machine = files.machine
    return (
        machine.app_config / "Zed" if machine.platform == "windows" else machine.xdg_config / "zed"
    )


def _folders(files: Files) -> list[ScopedPath]:
    return files.find(_user_folder(files), project=[".zed"])


def _read(files: Files) -> Discovery:
    configs = load_configs(files, RUNTIME, inside(_folders(files), "settings.json"))
    entries = map(_name_extension, entries_in(files, RUNTIME, configs))
    providers, models = [], []
    for config, name, fields in _language_models(configs):
        url = string(fields.get("api_url"))
        providers.append(ModelProvider(RUNTIME.id, name, config.source, config.scope, url))
        models += [
            ModelConfig(RUNTIME.id, model, name, config.source, config.scope)
            for each in sequence(fields.get("available_models"))
            if (model := string(dig(each, "name")))
        ]
    provider = string(setting(configs, *_DEFAULT_MODEL, "provider"))
    models += selected_model(RUNTIME.id, provider, configs, *_DEFAULT_MODEL, "model")
    return Discovery(
        servers=servers_of(files, RUNTIME, entries),
        providers=tuple(providers),
        models=tuple(models),
    )


def _language_models(configs: list[ConfigFile]) -> Iterator[tuple[ConfigFile, str, Fields]]:
    for config in configs:
        declared = named_maps(config.data.get("language_models"))
        compatible = named_maps(declared.pop("openai_compatible", None))
        for name, fields in (declared | compatible).items():
            yield config, name, fields


def _name_extension(entry: ServerEntry) -> ServerEntry:
    """Mark a server that has `settings` but no command or URL as coming from a Zed extension."""
    fields = entry.fields
    is_extension = "settings" in fields and not (fields.get("command") or fields.get("url"))
    extension = entry.name if is_extension else None
    return attrs.evolve(entry, fields={**fields, "extension": extension})


def _launch(fields: Fields) -> Launch:
    old = mapping(fields.get("command"))
    return common_launch(
        {**old, "command": old.get("path")} if old else fields,
        settings=flatten(fields.get("settings"), "settings"),
        extension=fields.get("extension"),
    )


def _approval_settings(files: Files) -> list[ApprovalSetting]:
    return [_MODE.read(files.load_all([ScopedPath(_user_folder(files) / "settings.json")]))]


RUNTIME = Runtime(
    id="zed",
    name="Zed",
    position=110,
    provider="zed.dev",
    inputs=AgentInputs(instructions=("AGENTS.md", ".rules")),
    user_files=lambda files: [_user_folder(files) / "settings.json"],
    container=("context_servers",),
    footprint=_folders,
    read=_read,
    reader=EntryReader(
        launch=_launch, schema=EntrySchema(shapes={"args": Shape.LIST, "env": Shape.MAP})
    ),
    writer=EntryWriter(
        bridged=("sse",),
        keeps_cwd=False,
        project_files=(".zed/settings.json",),
    ),
    launch_rules=LaunchRules(expands_tilde=True, splits_command=True, folder="project"),
    approval_settings=_approval_settings,
    switch=ServerSwitch(keys=("enabled",), advice='Write "enabled": false.'),
)
