"""Continue, the editor extension.

Servers come from `~/.continue/config.yaml`, or from `config.json` if that is absent, and then from
the YAML and JSON files in `~/.continue/mcpServers` and `./.continue/mcpServers`.
`CONTINUE_GLOBAL_DIR` moves `~/.continue`. `${NAME}` is expanded in the `env` of a JSON file. If
only `config.json` exists, a new server goes into `mcpServers/ambit.yaml`.

The format of its servers was taken from its source code. A server's environment and starting folder
are not confirmed.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import attrs

from ambit_core._base.documents import format_of
from ambit_core.runtimes.descriptor import AgentInputs, Runtime, ServerSwitch
from ambit_core.runtimes.entries import (
    EntryFields,
    EntryReader,
    EntryWriter,
    TimeLimit,
    common_launch,
)
from ambit_core.runtimes.files import ConfigFile, Files, ScopedPath, check_container, inside
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.records import Discovery, ModelConfig, ModelProvider
from ambit_core.runtimes.servers import ServerEntry, entries_in, entries_of, servers_of
from ambit_core.runtimes.sessions import SessionRules, seconds_in
from ambit_core.runtimes.values import Fields, Keys, dig, mapping, sequence, string, text, text_map
from ambit_core.runtimes.variables import LaunchRules, VariableSyntax

_SERVERS = ("mcpServers",)
_LEGACY_SERVERS = ("experimental", "modelContextProtocolServers")


def _user_folder(files: Files) -> Path:
    return files.machine.folder("CONTINUE_GLOBAL_DIR", files.machine.home / ".continue")


def _folders(files: Files) -> list[ScopedPath]:
    return files.find(_user_folder(files), project=[".continue"])


def _read(files: Files) -> Discovery:
    current = ScopedPath(_user_folder(files) / "config.yaml")
    legacy = ScopedPath(_user_folder(files) / "config.json")
    is_legacy = not files.exists(current.path)
    config = files.load(legacy if is_legacy else current)
    entries, found = [], Discovery()
    if config and check_container(files, config, _LEGACY_SERVERS if is_legacy else _SERVERS, list):
        entries = _legacy_entries(files, config) if is_legacy else _listed_entries(files, config)
        found = _providers_and_models(config)
    if not is_legacy and dig(files.peek(legacy.path), *_LEGACY_SERVERS):
        message = f"{RUNTIME.name} ignores the servers here, as config.yaml exists"
        files.warn(legacy, message, "Move them to config.yaml.", runtime=RUNTIME.id)
    for folder in inside(_folders(files), "mcpServers"):
        for place in files.children(folder):
            entries += _block_entries(files, place)
    return attrs.evolve(found, servers=servers_of(files, RUNTIME, entries))


def _legacy_entries(files: Files, config: ConfigFile) -> list[ServerEntry]:
    files.searched_for_servers.add(config.path)
    entries = []
    for index, item in enumerate(sequence(dig(config.data, *_LEGACY_SERVERS))):
        name, keys = f"continue-mcp-server-{index + 1}", (*_LEGACY_SERVERS, str(index))
        entries += _entry_at(files, config, keys, name, dig(item, "transport"))
    return entries


def _listed_entries(files: Files, config: ConfigFile) -> list[ServerEntry]:
    files.searched_for_servers.add(config.path)
    entries = []
    for index, item in enumerate(sequence(config.data.get("mcpServers"))):
        unnamed = string(dig(item, "uses")) or f"{config.path.stem}-{index + 1}"
        keys = (*_SERVERS, string(dig(item, "name")) or str(index))
        entries += _entry_at(files, config, keys, text(dig(item, "name")) or unnamed, item)
    return entries


def _entry_at(
    files: Files, config: ConfigFile, keys: Keys, name: str, fields: object
) -> list[ServerEntry]:
    """Return the entry at `keys`, whose name is not its key, or nothing if it is not a map."""
    entries = entries_of(files, RUNTIME, config, [(name, fields)])
    return [attrs.evolve(entry, places=((config.source, keys),)) for entry in entries]


def _block_entries(files: Files, place: ScopedPath) -> list[ServerEntry]:
    """Return the entries of a file in `mcpServers/`, which may be copied from another runtime."""
    if place.path.suffix.lower() not in (".yaml", ".yml", ".json", ".jsonc"):
        return []
    is_yaml = format_of(place.path) == "YAML"
    config = files.load(place)
    if config is None or not check_container(files, config, _SERVERS, list if is_yaml else dict):
        return []
    if is_yaml:
        return _listed_entries(files, config)
    if config.data and "mcpServers" not in config.data:
        entries = _entry_at(files, config, (), place.path.stem, config.data)
    else:
        entries = entries_in(files, RUNTIME, [config])
    return [_with_secrets(entry) for entry in entries]


def _with_secrets(entry: ServerEntry) -> ServerEntry:
    """Rewrite each `${NAME}` in a server's `env` as `${{ secrets.NAME }}`, as Continue does."""
    env = {
        name: re.sub(VariableSyntax.BRACED.pattern, r"${{ secrets.\1 }}", value)
        for name, value in text_map(entry.fields.get("env")).items()
    }
    return attrs.evolve(entry, fields={**entry.fields, "env": env})


def _launch(fields: Fields) -> Launch:
    headers = text_map(fields.get("headers")) | text_map(dig(fields, "requestOptions", "headers"))
    if key := string(fields.get("apiKey")):
        headers.setdefault("Authorization", f"Bearer {key}")
    return common_launch(
        fields,
        headers=headers,
        extension=string(fields.get("uses")),
        settings=text_map(fields.get("with")),
    )


def _providers_and_models(config: ConfigFile) -> Discovery:
    """Return the models, with one provider for each kind and address that they name."""
    groups: dict[tuple[str, str | None], list[tuple[str, Fields]]] = {}
    for kind, model, fields in _models(config):
        groups.setdefault((kind, string(fields.get("apiBase"))), []).append((model, fields))

    providers, models = [], []
    seen = Counter[str]()
    for (kind, base_url), members in groups.items():
        seen[kind] += 1
        name = kind if seen[kind] == 1 else f"{kind}-{seen[kind]}"
        settings: dict[str, str] = {}
        for model, fields in members:
            keys = text_map({"apiKey": fields.get("apiKey")}) | text_map(fields.get("with"))
            settings |= {f"{model}.{key}": value for key, value in keys.items()}
            models.append(ModelConfig(RUNTIME.id, model, name, config.source))
        providers.append(ModelProvider(RUNTIME.id, name, config.source, "user", base_url, settings))
    return Discovery(providers=tuple(providers), models=tuple(models))


def _models(config: ConfigFile) -> Iterator[tuple[str, str, Fields]]:
    """Yield the provider, name and fields of each model. A hub block is `provider/model`."""
    for fields in map(mapping, sequence(config.data.get("models"))):
        owner, _, slug = (string(fields.get("uses")) or "").partition("/")
        provider = string(fields.get("provider")) or owner
        model = string(fields.get("model")) or slug
        if provider and model:
            yield provider, model, fields


def _user_files(files: Files) -> list[Path]:
    folder = _user_folder(files)
    # A new config.yaml would hide an old config.json, models and all.
    if files.exists(folder / "config.json") and not files.exists(folder / "config.yaml"):
        return [folder / "mcpServers/ambit.yaml"]
    return [folder / "config.yaml"]


def _finish_entry(name: str, entry: EntryFields) -> EntryFields:
    if "headers" in entry:
        entry["requestOptions"] = {"headers": entry.pop("headers")}
    return {"name": name, **entry}


RUNTIME = Runtime(
    id="continue",
    name="Continue",
    position=100,
    inputs=AgentInputs(instructions=(".continue/rules",), user_instructions=("rules",)),
    user_files=_user_files,
    file_format="YAML",
    footprint=_folders,
    read=_read,
    reader=EntryReader(
        start_seconds=lambda fields: seconds_in(fields.get("connectionTimeout"), 1000),
        launch=_launch,
    ),
    writer=EntryWriter(
        types={"http": "streamable-http", "sse": "sse"},
        finish=_finish_entry,
        is_list=True,
        header={"name": "Local Config", "version": "1.0.0", "schema": "v1"},
        variables_file=lambda files: _user_folder(files) / ".env",
        project_files=(".continue/mcpServers/ambit.yaml",),
        time_limits=(TimeLimit("connectionTimeout", 1000, starts=True),),
    ),
    launch_rules=LaunchRules(
        syntaxes=(VariableSyntax.SECRET,), variable_store="a .env file or its hub", folder="project"
    ),
    session=lambda _: SessionRules(
        how_to_wait="Set connectionTimeout: {milliseconds} in its entry."
    ),
    switch=ServerSwitch(
        by_hand="in Continue's tool settings", advice="Remove the entry, or comment it out."
    ),
)
