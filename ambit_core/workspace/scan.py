"""Scan a machine's agent configs, PATH and project files into an inventory.

Whatever discovery finds is reduced to names, hosts and keyed hashes, so that the inventory holds no
secret and can be stored or shown.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import attrs

from ambit_core._base.findings import Finding, safe_finding
from ambit_core._base.inventory import (
    CredentialUse,
    Declaration,
    EntryKind,
    Inventory,
    Problem,
    Scope,
    keyed_hash,
    slug,
)
from ambit_core._base.redaction import safe_text, storable
from ambit_core._base.wildcards import matches_wildcard
from ambit_core.graph.catalogue import (
    ProjectMarker,
    project_markers,
    short_name,
    tool_names,
    tool_signs,
)
from ambit_core.graph.placement import is_local_provider
from ambit_core.runtimes.discovery import discover
from ambit_core.runtimes.files import Files, programs_on_path
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.launch.secrets import Secret, secrets_in, secrets_in_variable, secrets_of
from ambit_core.runtimes.launch.urls import parse_url
from ambit_core.runtimes.records import (
    Discovery,
    LegacyDeclarations,
    ModelConfig,
    ModelProvider,
    ServerConfig,
)
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.workspace.signs import Signs

# Every command scans, so the search for a program's signs lists only this many folders.
_FOLDERS_SEARCHED = 40
_LOOPBACK = ("127.0.0.1", "localhost", "::1", "[::1]", "0.0.0.0")
# A config may give a local model runner any name, so its port is used to recognise it.
_RUNNER_BY_PORT = {"11434": "ollama", "1234": "lmstudio"}
_RELATIVE_SCRIPT = re.compile(r"script:(?![/~]|\w:)")

# A credential's label that is made only of these words does not say whose secret it is.
_GENERIC_WORDS = frozenset({
    "access", "api", "apikey", "argument", "auth", "authorization", "bearer", "client",
    "experimental", "key", "oauth", "options", "pass", "password", "path", "refresh", "secret",
    "token", "tokens", "url", "user", "userinfo", "x",
})  # fmt: skip


@attrs.frozen(repr=False)
class MachineScan:
    """Everything that one scan of a machine found."""

    inventory: Inventory
    """The entries that were found. The store has not assigned their ids yet."""
    warnings: tuple[Finding, ...]
    blocks: tuple[LegacyDeclarations, ...]
    """The original Ambit's declarations that were found inside runtimes' configs."""
    servers: Mapping[str, ServerConfig]
    """Each server's config by declaration id. These hold secrets, and never leave the process."""
    found: Discovery = attrs.field(factory=Discovery)
    """All that discovery found, which can hold secrets too."""
    variable_values: Mapping[str, str] = attrs.field(factory=dict)
    """For the identity of each variable that holds a credential here, that of its value."""

    @property
    def dropped(self) -> dict[str, Finding]:
        """Return the fault that keeps each dropped server from loading, by declaration id."""
        faults = {subject: server.dropped_by for subject, server in self.servers.items()}
        return {subject: safe_finding(fault) for subject, fault in faults.items() if fault}


def scan_machine(files: Files, key: bytes) -> MachineScan:
    """Scan the machine behind `files`, hashing every secret with `key`."""
    found = discover(files)
    project = str(next(iter(files.machine.project_folders), ""))
    servers = _distinct(_declare_server(server, key, project) for server in found.servers)
    providers = {
        (each.runtime, each.name): _declare_provider(each, key) for each in found.providers
    }
    programs, markers = programs_on_path(files, tool_names()), _markers_in_project(files)
    signs = Signs(files, _FOLDERS_SEARCHED)
    others = [
        *(_declare(p.kind, p.runtime, p.name, p.source, p.scope) for p in found.prompts),
        *_dropped_skills(found),
        *providers.values(),
        *(_declare_model(m, providers.get((m.runtime, m.provider or ""))) for m in found.models),
        *(_declare_program(name, programs[name], signs) for name in sorted(programs)),
        *(_declare("project", None, name, path, "project") for name, path in markers.items()),
    ]
    declarations = (*servers, *{each.id: each for each in others}.values())
    problems = tuple(map(_safe_problem, found.problems))
    return MachineScan(
        inventory=Inventory(found.runtimes, declarations, problems),
        warnings=tuple(map(safe_finding, found.warnings)),
        blocks=found.blocks,
        servers={each.id: server for each, server in zip(servers, found.servers, strict=True)},
        found=found,
        variable_values={
            variable: credential_identity(key, value)
            for variable, value in values_of_variables(files, declarations).items()
        },
    )


@attrs.frozen(eq=False, repr=False)
class UnstartableServers:
    """The ids of the servers whose command or script is missing. Each is looked at on demand."""

    files: Files
    servers: Mapping[str, ServerConfig]

    def __contains__(self, subject: object) -> bool:
        server = self.servers.get(str(subject))
        # A known server that was added in place of one that is on would need these launchers too.
        if server is None or (server.enabled and server.launch.command in ("npx", "uvx")):
            return False
        from ambit_core.runtimes.launch_faults import launch_faults  # Most setups never need it.

        faults = launch_faults(self.files, server)
        return any((each.kind, each.severity) == ("missing-command", "error") for each in faults)


def credential_identity(key: bytes, value: str, *, is_reference: bool = False) -> str:
    """Return the keyed hash by which a secret, or a reference to one, is recognised."""
    return keyed_hash(key, "credential", is_reference, value)


def literals_in(found: Discovery) -> list[str]:
    """Return the secrets that are written in the servers' and the providers' entries."""
    secrets = [secret for each in found.servers for secret in secrets_of(each.launch)]
    for each in found.providers:
        secrets += secrets_in(each.settings, each.forwarded, each.base_url)
    return [each.value for each in secrets if not each.is_reference]


def values_of_variables(files: Files, declarations: Iterable[Declaration]) -> dict[str, str]:
    """Return the secret in each variable that the declarations refer to, by its identity.

    A variable is left out if it is unset, or if it has different values in different runtimes.
    """
    users = {
        (each.runtime, use): None
        for each in declarations
        for use in each.credentials
        if use.is_reference and each.runtime
    }
    own = {runtime: RUNTIMES[runtime].own_variables(files) for runtime in {r for r, _ in users}}
    values: dict[str, set[str]] = {}
    for runtime, use in users:
        if text := own[runtime].get(use.label) or files.machine.env.get(use.label):
            values.setdefault(use.identity, set()).update(secrets_in_variable(use.label, text))
    return {identity: each.pop() for identity, each in values.items() if len(each) == 1}


def _dropped_skills(found: Discovery) -> Iterator[Declaration]:
    """Declare each skill that is on disk but that no runtime loads. It supplies nothing."""
    loaded = {each.name for each in found.prompts if each.kind == "skill"}
    for each in found.faulty_prompts:
        is_dropped = each.fault and each.fault.effect == "dropped"
        if each.kind == "skill" and is_dropped and each.name not in loaded:
            declared = _declare("skill", None, each.name, each.source, each.scope)
            yield attrs.evolve(declared, enabled=False)


def wanted_ids(declarations: Iterable[Declaration]) -> dict[str, str]:
    """Return the preferred id of each entry and credential, by its identity.

    The store settles clashes in order, so those with the better claim to an id come first.
    """
    named = [(_short_name(each), each) for each in declarations]
    named.sort(key=lambda pair: (slug(pair[1].name) != pair[0], not pair[1].enabled))
    wanted: dict[str, str] = {}
    for name, declaration in named:
        wanted.setdefault(declaration.identity, f"{declaration.kind}:{name}")
    labels = [(_words(use.label), name, use) for name, each in named for use in each.credentials]
    for _, holder, use in sorted(labels, key=lambda row: _GENERIC_WORDS.issuperset(row[0])):
        wanted.setdefault(use.identity, wanted_credential_id(use.label, holder))
    return wanted


def wanted_credential_id(label: str, holder: str) -> str:
    """Return the preferred id of a credential, which names its holder if its label is generic."""
    words = _words(label)
    if _GENERIC_WORDS.issuperset(words):
        words = [holder, "token" if words == ["authorization"] else "-".join(words[-2:])]
    return f"credential:{slug('-'.join(words))}"


def _safe_problem(problem: Problem) -> Problem:
    return Problem(storable(problem.path), safe_text(problem.message), safe_text(problem.fix))


def _declare_server(server: ServerConfig, key: bytes, project: str) -> Declaration:
    identity = identify(server.launch)
    digest = identity.digest
    if server.scope == "project" and _RELATIVE_SCRIPT.match(identity.software):
        digest = _identity(digest, project)  # `node build/index.js` differs in each project.
    if identity.has_target and not identity.software.startswith("host:"):
        digest = keyed_hash(key, digest)  # An argument may be an unmarked password.
    return Declaration(
        kind="mcp",
        runtime=server.runtime,
        name=safe_text(server.name),
        identity=digest,
        source=storable(server.source),
        scope=server.scope,
        enabled=server.enabled,
        transport=server.transport,
        software=identity.software,
        hosts=identity.hosts,
        schemes=identity.schemes,
        credentials=_credential_uses(secrets_of(server.launch), key),
        fingerprint=keyed_hash(key, server.transport, attrs.astuple(server.launch, recurse=False)),
        from_repository=server.from_repository,
    )


def _declare_provider(provider: ModelProvider, key: bytes) -> Declaration:
    url = parse_url(provider.base_url or "")
    host = url.hosts[0] if url and url.hosts and not url.doubtful else None
    loopback = host is not None and host.name.lower() in _LOOPBACK
    name = safe_text(provider.name)
    product = _RUNNER_BY_PORT.get(host.port, name) if host and loopback else name
    hosts = (safe_text(host.name).lower(),) if host and not loopback else ()
    return attrs.evolve(
        _declare("provider", provider.runtime, name, provider.source, provider.scope),
        identity=_identity("provider", product.lower(), *hosts),
        software=product.lower(),
        hosts=hosts,
        local=is_local_provider(product, loopback=loopback),
        credentials=_credential_uses(
            secrets_in(provider.settings, provider.forwarded, provider.base_url), key
        ),
    )


def _declare_model(model: ModelConfig, provider: Declaration | None) -> Declaration:
    local = provider is not None and provider.local
    # The tag is left out so that a config's `qwen3` is the `qwen3:latest` on disk.
    name = safe_text(model.name).removesuffix(":latest")
    return attrs.evolve(
        _declare("model", model.runtime, model.name, model.source, model.scope),
        identity=_identity("model", name, local),
        local=local,
        provider=provider.identity if provider else None,
    )


def _declare_program(name: str, path: str, signs: Signs) -> Declaration:
    """Declare a program on PATH, which is enabled only if something shows that it is usable."""
    needed = tool_signs().get(name)
    if needed is None or signs.on_machine(needed.signs):
        return _declare("tool", None, name, path)
    if signs.in_project(needed.signs):
        return _declare("tool", None, name, path, "project")
    return attrs.evolve(_declare("tool", None, name, path), enabled=False)


def _declare(
    kind: EntryKind, runtime: str | None, name: str, source: str, scope: Scope = "user"
) -> Declaration:
    """Declare an entry whose identity is just its kind and name."""
    name = safe_text(name)
    return Declaration(kind, runtime, name, _identity(kind, name), storable(source), scope)


def _identity(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _credential_uses(secrets: Iterable[Secret], key: bytes) -> tuple[CredentialUse, ...]:
    uses = []
    for secret in secrets:
        identity = credential_identity(key, secret.value, is_reference=secret.is_reference)
        names_a_variable = secret.is_reference and secret.value.isidentifier()
        label = secret.value if names_a_variable else secret.label
        uses.append(CredentialUse(identity, safe_text(label), secret.is_reference))
    return tuple(uses)


def _markers_in_project(files: Files) -> dict[str, str]:
    """Return each tool that the project's files reveal, such as pytest, with the telling file."""
    shown: dict[str, str] = {}
    for folder in files.project_folders:
        for marker in project_markers() if folder.scope == "project" else ():
            if marker.name not in shown and (path := _marker_file(files, folder.path, marker)):
                shown[marker.name] = str(path)
    return shown


def _marker_file(files: Files, root: Path, marker: ProjectMarker) -> Path | None:
    for pattern in marker.paths:
        parent, _, leaf = pattern.rpartition("/")
        folder = root / parent if parent else root
        for name in files.names(folder):
            if matches_wildcard(leaf, name) and (
                marker.contains is None or marker.contains in files.text(folder / name)
            ):
                return folder / name
    return None


def _distinct(declarations: Iterable[Declaration]) -> list[Declaration]:
    """Add a number to declarations whose names became equal when a token in them was masked."""
    by_id: dict[str, Declaration] = {}
    for each in declarations:
        name = f"{each.name} {len(by_id)}"
        numbered = attrs.evolve(each, name=name) if each.id in by_id else each
        by_id[numbered.id] = numbered
    return list(by_id.values())


def _short_name(declaration: Declaration) -> str:
    if declaration.kind == "mcp":
        return short_name(declaration.software) or slug(declaration.name)
    return slug(declaration.software or declaration.name)


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", label.casefold())
