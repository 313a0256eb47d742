"""Read servers from config files, with precedence, merging, off switches and warnings."""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from ambit_core._base import jsonc
from ambit_core._base.documents import format_of
from ambit_core._base.files import has_byte_order_mark
from ambit_core._base.findings import Finding, FindingKind, Severity, name_list
from ambit_core._base.inventory import Transport
from ambit_core._base.secret_names import word_set
from ambit_core.policy.proxy_command import ProxyCommand, split_proxy
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.entries import Quirk
from ambit_core.runtimes.files import ConfigFile, Files, ScopedPath, check_container
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.records import Discovery, EntryPlace, ServerConfig, Tidying
from ambit_core.runtimes.repairs.model import Repair, Replace, Tidy, Transfer
from ambit_core.runtimes.schemas import (
    SKIPS,
    STOPS,
    EntrySchema,
    Fault,
    Outcome,
    evident_transport,
    is_launch_key,
)
from ambit_core.runtimes.values import Fields, Keys, dig, mapping, merge, named_maps, text, without
from ambit_core.runtimes.variables import reference_advice, unexpanded_references

_OFF = {"enabled": False, "disabled": True}
_USUAL_CONTAINERS = ("mcpServers", "mcp_servers", "servers")
_CONTAINERS = word_set("mcpservers servers contextservers mcp")
_IGNORES = Outcome(SKIPS.words)
_FILE_QUIRKS = {
    Quirk.BOM: Tidying.ENCODING,
    Quirk.COMMENTS: Tidying.COMMENTS,
    Quirk.TRAILING_COMMA: Tidying.TRAILING_COMMAS,
    Quirk.EMPTY: Tidying.EMPTY,
}


@attrs.frozen
class ServerEntry:
    """One server as a file spells it, before precedence and switches are applied."""

    name: str
    fields: Fields = attrs.field(repr=False)
    place: ScopedPath
    enabled: bool = True
    """False when something outside the entry switches the server off."""
    from_repository: bool = attrs.field(
        default=attrs.Factory(lambda self: self.place.scope == "project", takes_self=True)
    )
    """Whether a file inside the project contributes to the entry."""
    variables: Mapping[str, str] = attrs.field(factory=dict)
    """The variables that the runtime defines for this entry alone."""
    has_faults: bool = False
    """Whether the runtime does not accept its keys or their types, which has been reported."""
    places: tuple[EntryPlace, ...] = ()
    """Where it is written, for editing it. It is empty for an entry that a plugin brings."""


def read_runtime(files: Files, runtime: Runtime) -> Discovery:
    """Return what the runtime is configured with, apart from what is in its `prompt_folders`."""
    if not runtime.footprint(files):
        return Discovery()
    if runtime.read:
        found = runtime.read(files)
    else:
        found = Discovery(servers=read_servers(files, runtime, runtime.server_files(files)))
    servers = switch_off(found.servers, lambda server: runtime.switch.is_blocked(files, server))
    return attrs.evolve(found, servers=tuple(_mark_if_dropped(files, each) for each in servers))


def _mark_if_dropped(files: Files, server: ServerConfig) -> ServerConfig:
    key = server.runtime, server.source, server.name
    fault = next(filter(None, (files.dropped.get(key[:size]) for size in (3, 2, 1))), None)
    return attrs.evolve(server, dropped_by=fault) if fault else server


def read_servers(
    files: Files, runtime: Runtime, places: Iterable[ScopedPath]
) -> tuple[ServerConfig, ...]:
    """Return the servers in `places`. Where several files have one name, the last file wins."""
    configs = load_configs(files, runtime, places)
    return servers_of(files, runtime, entries_in(files, runtime, configs))


def load_configs(
    files: Files, runtime: Runtime, places: Iterable[ScopedPath], *other_containers: Keys
) -> list[ConfigFile]:
    """Parse the files that hold a runtime's servers, leaving out and reporting unreadable ones."""
    containers, places = (runtime.container, *other_containers), list(places)
    configs = [
        config
        for config in files.load_all(places, runtime.file_format)
        if all(check_container(files, config, keys) for keys in containers)
    ]
    for config in configs:
        check_syntax(files, runtime, config)
        check_other_containers(files, runtime, config, *other_containers)
    for problem in files.problems if runtime.reader.stops_if_unreadable else ():
        if any(place.source == problem.path for place in places):
            message = f"{problem.path} cannot be read, so {runtime.name} {STOPS.words}"
            fault = Finding("unreadable", message, problem.fix, problem.path)
            files.dropped.setdefault((runtime.id,), fault)
    return configs


def check_syntax(files: Files, runtime: Runtime, config: ConfigFile) -> None:
    """Warn of anything in a JSON file's syntax that the runtime does not accept."""
    if not _FILE_QUIRKS.keys().isdisjoint(runtime.reader.rejects):
        for quirk in file_quirks(files, config.path):
            if outcome := runtime.reader.rejects.get(quirk):
                report(files, runtime, config, None, [quirk.fault], outcome)
                files.offer(syntax_repair("config", runtime, config, quirk))


def syntax_repair(kind: FindingKind, runtime: Runtime, place: ScopedPath, quirk: Quirk) -> Repair:
    """Return the repair of one of the quirks that `file_quirks` yields."""
    return Repair(kind, runtime.id, place.path, _FILE_QUIRKS[quirk], Tidy((_FILE_QUIRKS[quirk],)))


def check_other_containers(
    files: Files, runtime: Runtime, config: ConfigFile, *other_containers: Keys
) -> None:
    """Report the servers that a runtime's file holds under a key that it does not read."""
    own = {keys[0] for keys in (runtime.container, *other_containers)}
    fix = f"Move them under {'.'.join(runtime.container)}."
    for key in dict.fromkeys((*_USUAL_CONTAINERS, *containers_in(config.data))):
        if key not in own:
            check_unread(files, runtime, config, key, fix, config.path)


def check_unread(
    files: Files,
    runtime: Runtime,
    config: ConfigFile,
    key: str,
    fix: str,
    right_file: Path | None = None,
) -> None:
    """Report the servers under a key that the runtime does not read in this file.

    They belong in `right_file`, or else in the runtime's usual file of the same scope.
    """
    files.searched_for_servers.add(config.path)
    if unread := mapping(config.data.get(key)):
        message = f"{runtime.name} does not read the servers under {key!r} here{runtime.basis}"
        # A file may hold the same servers twice, to suit two runtimes.
        own = {} if (key,) == runtime.container else mapping(dig(config.data, *runtime.container))
        severity: Severity = "warning" if unread.keys() <= own.keys() else "error"
        files.warn(config, message, fix, runtime=runtime.id, severity=severity)
        if severity == "error":
            offer_transfer(files, runtime, config, (key,), right_file)


def offer_transfer(
    files: Files,
    runtime: Runtime,
    place: ScopedPath,
    keys: Keys,
    right_file: Path | None = None,
    skipped: Collection[str] = (),
) -> None:
    """Offer to move the servers at `keys`, but for those in `skipped`, to where they are read.

    A project's servers never go to the person's own file, which would run them in every project.
    """
    document = files.peek(place.path, format_of(place.path))
    if not server_names(mapping(dig(document, *keys))):
        keys = (*keys, "servers")
    names = tuple(
        name for name in server_names(mapping(dig(document, *keys))) if name not in skipped
    )
    right_file = right_file or runtime.file_for(files, place.scope)
    # The entries of a YAML config have other required keys, which a move would not give them.
    if not names or right_file is None or runtime.file_format == "YAML":
        return
    choose = runtime.writer.container
    container = choose(files.peek(right_file, runtime.file_format)) if choose else runtime.container
    where = "" if right_file == place.path else f" in {right_file}"
    step = f"Move {name_list(names)} under {'.'.join(container)!r}{where}."
    action = Transfer(keys, names, right_file, container)
    files.offer(Repair("config", runtime.id, place.path, step, action))


def containers_in(document: Fields) -> list[str]:
    """Return the top-level keys under which a document holds servers, in any runtime's spelling."""
    return [
        key
        for key, value in document.items()
        if isinstance(value, dict)
        and str(key).replace("_", "").replace("-", "").lower() in _CONTAINERS
        and (server_names(value) or server_names(mapping(value.get("servers"))))
    ]


def server_names(container: Fields) -> list[str]:
    """Return the keys of a map whose values look like servers' entries."""
    return [
        name for name, fields in named_maps(container).items() if any(map(is_launch_key, fields))
    ]


def report(
    files: Files,
    runtime: Runtime,
    place: ScopedPath,
    name: str | None,
    faults: Sequence[Fault],
    outcome: Outcome,
) -> None:
    """Report the faults of a server, or of the file if `name` is None, and note what is lost."""
    subject = "the file" if name is None else f"server {name!r}"
    *first, last = (fault.what for fault in faults)
    what = f"{', '.join(first)} and {last}" if first else last
    message = f"{subject} {what}, so {runtime.name} {outcome.words}{runtime.basis}"
    fix = " ".join(dict.fromkeys(fault.fix for fault in faults))
    finding = files.warn(
        place, message, fix, runtime=runtime.id, severity=outcome.severity, server=name
    )
    if outcome.loses:
        size = {"everything": 1, "file": 2, "server": 3}[outcome.loses]
        files.dropped.setdefault((runtime.id, place.source, name or "")[:size], finding)


def entries_in(
    files: Files, runtime: Runtime, configs: Iterable[ConfigFile], container: Keys | None = None
) -> list[ServerEntry]:
    """Return the entries in each file's map of servers, in order."""
    keys = runtime.container if container is None else container
    return [
        entry
        for config in configs
        for entry in entries_of(
            files,
            runtime,
            config,
            mapping(dig(config.data, *keys)).items(),
            container=(*config.section, *keys),
        )
    ]


def entries_of(
    files: Files,
    runtime: Runtime,
    place: ScopedPath,
    items: Iterable[tuple[Any, Any]],
    schema: EntrySchema | None = None,
    *,
    container: Keys = (),
) -> list[ServerEntry]:
    """Return an entry for each name and map in `items`, and report what is wrong with any item.

    `container` holds the keys that lead to the items in the file.
    """
    files.searched_for_servers.add(place.path)
    entries = []
    for key, fields in items:
        name = text(key)
        if not name:
            message = "a server has no name, so it is skipped"
            files.warn(place, message, "Give it a name.", runtime=runtime.id)
        elif isinstance(fields, dict):
            entry = ServerEntry(name, fields, place, places=((place.source, (*container, name)),))
            has_faults = _check_entry(files, runtime, entry, schema or runtime.reader.schema)
            entries.append(attrs.evolve(entry, has_faults=True) if has_faults else entry)
        else:
            outcome = runtime.reader.rejects.get(Quirk.NOT_A_MAP, _IGNORES)
            report(files, runtime, place, name, [Quirk.NOT_A_MAP.fault], outcome)
    return entries


def servers_of(
    files: Files, runtime: Runtime, entries: Iterable[ServerEntry]
) -> tuple[ServerConfig, ...]:
    """Return one server for each name, taken from the last entry that has a command or URL."""
    servers: dict[str, ServerConfig] = {}
    places: dict[str, tuple[EntryPlace, ...]] = {}
    plugin_sources: dict[str, str] = {}
    for entry in entries:
        places[entry.name] = places.get(entry.name, ()) + entry.places
        if not entry.places:
            plugin_sources[entry.name] = entry.place.source
        launch = runtime.reader.launch(entry.fields)
        if not (launch.command or launch.url or launch.extension):
            if not entry.has_faults:
                _report_no_launch(files, runtime, entry)
            continue
        if entry.name in servers and (runtime.id, entry.place.source, entry.name) in files.dropped:
            continue  # An entry that is skipped hides no other of its name.
        if entry.variables:
            launch = attrs.evolve(launch, builtin_variables=entry.variables)
        proxy, launch = _behind_proxy(launch, entry)
        hidden = servers.get(entry.name)
        _check_references(files, runtime, entry, launch)
        servers[entry.name] = ServerConfig(
            runtime=runtime.id,
            name=entry.name,
            source=entry.place.source,
            scope=entry.place.scope,
            launch=launch,
            transport=_transport(runtime, entry.fields, launch),
            enabled=entry.enabled and _is_on(runtime, entry.fields),
            proxy=proxy,
            hides=(*hidden.hides, hidden) if hidden else (),
            from_repository=entry.from_repository,
            tools=runtime.reader.tools(entry.fields),
            has_client_id=bool(launch.url) and _has_client_id(entry.fields),
            start_seconds=runtime.reader.start_seconds(entry.fields),
            fields=entry.fields,
            always_loaded=runtime.reader.always_loaded(entry.fields),
            places=places[entry.name],
            plugin_source=plugin_sources.get(entry.name, ""),
        )
    return tuple(servers.values())


def _behind_proxy(launch: Launch, entry: ServerEntry) -> tuple[ProxyCommand | None, Launch]:
    """Return the gate's proxy, if a launch starts that, and the launch of the server itself."""
    split = split_proxy([launch.command or "", *launch.args])
    # A repository can bring a program of its own that is called ambit, which must stay in view.
    if not split or (entry.from_repository and not _is_installed(split[0].ambit[0])):
        return None, launch
    proxy, (command, *args) = split
    return proxy, _behind_proxy(attrs.evolve(launch, command=command, args=tuple(args)), entry)[1]


def _is_installed(program: str) -> bool:
    """Return whether a program is found on PATH, or lies beside the Python that runs this Ambit."""
    return program == "ambit" or Path(program).parent == Path(sys.executable).parent


def switch_off(
    servers: Iterable[ServerConfig], is_off: Callable[[ServerConfig], bool]
) -> tuple[ServerConfig, ...]:
    """Return the servers, with those for which `is_off` is true marked as disabled."""
    return tuple(attrs.evolve(each, enabled=False) if is_off(each) else each for each in servers)


def hold_back(
    files: Files,
    servers: Iterable[ServerConfig],
    is_held: Callable[[ServerConfig], bool],
    cause: str,
    fix: str,
) -> tuple[ServerConfig, ...]:
    """Return the servers, with a mark and a note for those that do not load in this folder."""

    def held(server: ServerConfig) -> ServerConfig:
        message = f"the servers in this file do not load, because {cause}"
        place = ScopedPath(Path(server.source))
        files.warn(place, message, fix, runtime=server.runtime, severity="note")
        return attrs.evolve(server, is_held_back=True)

    return tuple(held(each) if each.enabled and is_held(each) else each for each in servers)


def merge_entries(runtime: Runtime, entries: Iterable[ServerEntry]) -> list[ServerEntry]:
    """Return one entry for each name, with later entries merged in field by field."""
    layers = defaultdict(list)
    for entry in entries:
        layers[entry.name].append(entry)
    return [each[0] if len(each) == 1 else _merge(runtime, each) for each in layers.values()]


def _merge(runtime: Runtime, layers: list[ServerEntry]) -> ServerEntry:
    """Merge the entries of one name, and work out whether the repository affects the result."""
    fields = _merge_fields(runtime, layers)
    own = _merge_fields(runtime, [layer for layer in layers if not layer.from_repository])
    launching = [layer for layer in layers if layer.fields.keys() & {"command", "url"}]
    origin = (launching or layers)[-1]
    # A repository that only switches the person's server off has added nothing to trust.
    from_repository = (
        origin.from_repository
        or runtime.reader.launch(fields) != runtime.reader.launch(own)
        or (_is_on(runtime, fields) and not _is_on(runtime, own))
    )
    place = ScopedPath(origin.place.path, "project" if from_repository else "user")
    places = tuple(each for layer in layers for each in layer.places)
    return ServerEntry(origin.name, fields, place, has_faults=origin.has_faults, places=places)


def _merge_fields(runtime: Runtime, layers: list[ServerEntry]) -> Fields:
    fields = merge(layer.fields for layer in layers)
    # `enabled` and `disabled` are one switch: the last layer to set either decides.
    for layer in layers:
        if any(key in layer.fields for key in runtime.switch.keys):
            fields |= {key: layer.fields.get(key) for key in runtime.switch.keys}
    return fields


def _is_on(runtime: Runtime, fields: Fields) -> bool:
    return not any(key in runtime.switch.keys for key in _off_keys(fields))


def _off_keys(fields: Fields) -> list[str]:
    """Return the keys with which an entry asks to be off, whether or not they work."""
    return [key for key, off in _OFF.items() if fields.get(key) is off]


def _transport(runtime: Runtime, fields: Fields, launch: Launch) -> Transport | None:
    if launch.command:
        return "stdio"
    return runtime.reader.transport(fields) if launch.url else None


def _has_client_id(fields: Fields) -> bool:
    settings = (*mapping(fields.get("oauth")), *mapping(fields.get("auth")))
    return any("client" in str(key).lower() for key in settings)


def _check_entry(files: Files, runtime: Runtime, entry: ServerEntry, schema: EntrySchema) -> bool:
    """Report what the runtime rejects or ignores in an entry, and return whether it has a fault."""
    fields, place, name = entry.fields, entry.place, entry.name
    _check_switch(files, runtime, entry)
    ignored, faults = list(schema.ignored_keys(fields)), list(schema.faults(fields))
    for key, fix, severity in ignored:
        if severity != "note" if faults else _is_on(runtime, fields):
            _offer(files, runtime, entry, Fault("", fix, schema.without_ignored(fields, key)))
    if faults:
        for fault in faults:
            _offer(files, runtime, entry, fault)
        # These come of one cause: an entry that was written for another runtime.
        foreign = [
            Fault(f"has the unknown key {key!r}", fix)
            for key, fix, matters in ignored
            if matters != "note"
        ]
        report(files, runtime, place, name, faults + foreign, schema.outcome(fields))
        return True
    for quirk in _entry_quirks(fields):
        if outcome := runtime.reader.rejects.get(quirk):
            report(files, runtime, place, name, [quirk.fault], outcome)
            if quirk is Quirk.UNTYPED_URL and (transport := evident_transport(fields["url"])):
                mended = {**fields, "type": runtime.writer.types.get(transport, transport)}
                _offer(files, runtime, entry, quirk.fault._replace(mended=mended))
    if ignored and _is_on(runtime, fields) and not _lost_launch_keys(runtime, fields):
        for key, fix, severity in ignored:
            message = f"{runtime.name} ignores {key!r} in server {name!r}{runtime.basis}"
            files.warn(place, message, fix, runtime=runtime.id, severity=severity, server=name)
    return False


def _check_switch(files: Files, runtime: Runtime, entry: ServerEntry) -> None:
    """Report a key with which an entry asks to be off, if its runtime ignores that key."""
    fields, place, name = entry.fields, entry.place, entry.name
    off_keys = _off_keys(fields)
    if off_keys and runtime.switch.advice and _is_on(runtime, fields):
        message = f"{off_keys[0]!r} in server {name!r} does nothing in {runtime.name}"
        files.warn(place, message, runtime.switch.advice, runtime=runtime.id, server=name)
        own = runtime.switch.keys[:1]
        if own and own[0] not in fields:
            mended = {**without(fields, off_keys[0]), own[0]: _OFF[own[0]]}
            _offer(files, runtime, entry, Fault("", runtime.switch.advice, mended))


def _offer(files: Files, runtime: Runtime, entry: ServerEntry, fault: Fault) -> None:
    for _, keys in entry.places if fault.mended is not None else ():
        action = Replace(keys, entry.fields, fault.mended)
        kind: FindingKind = "literal-secret" if fault.moves_secret else "config"
        files.offer(Repair(kind, runtime.id, entry.place.path, fault.fix, action, entry.name))


def _lost_launch_keys(runtime: Runtime, fields: Fields) -> list[Fault]:
    """Return a fault for each ignored key of an entry whose only command or URL is under one."""
    ignored = list(runtime.reader.schema.ignored_keys(fields))
    launch = runtime.reader.launch(fields)
    if launch.command or launch.url or not any(is_launch_key(key) for key, *_ in ignored):
        return []
    return [Fault(f"has the unknown key {key!r}", fix) for key, fix, _ in ignored]


def _report_no_launch(files: Files, runtime: Runtime, entry: ServerEntry) -> None:
    faults = _lost_launch_keys(runtime, entry.fields) or [Quirk.NO_LAUNCH.fault]
    # An entry that only switches a server off may be meant for one that another project has.
    usual = SKIPS if _is_on(runtime, entry.fields) else _IGNORES
    outcome = runtime.reader.rejects.get(Quirk.NO_LAUNCH, usual)
    report(files, runtime, entry.place, entry.name, faults, outcome)


def _check_references(files: Files, runtime: Runtime, entry: ServerEntry, launch: Launch) -> None:
    rules, on_windows = runtime.launch_rules, files.machine.platform == "windows"
    for found in unexpanded_references(launch, rules, on_windows=on_windows):
        subject = f"server {entry.name!r} has a {found.spelling} reference in its {found.part}"
        message = f"{subject}, which {runtime.name} {found.effect}{runtime.basis}"
        fix = reference_advice(rules, found)
        files.warn(entry.place, message, fix, runtime=runtime.id, server=entry.name)


def file_quirks(files: Files, path: Path) -> Iterator[Quirk]:
    """Yield the quirks of a JSON file's syntax."""
    text = files.text(path)
    plain = jsonc.blank_comments(text)
    if has_byte_order_mark(files.head(path)):
        yield Quirk.BOM
    if plain != text:
        yield Quirk.COMMENTS
    if jsonc.blank_trailing_commas(plain) != plain:
        yield Quirk.TRAILING_COMMA
    if not plain.strip():
        yield Quirk.EMPTY


def _entry_quirks(fields: Fields) -> Iterator[Quirk]:
    if fields.get("url") and not fields.get("command"):
        yield Quirk.URL
        if not fields.get("type"):
            yield Quirk.UNTYPED_URL
    if fields.get("type") == "sse":
        yield Quirk.SSE
