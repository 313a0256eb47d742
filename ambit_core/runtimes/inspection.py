"""Find what is wrong with a machine's configs, or a repository's, with no store and nothing run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs

from ambit_core._base.documents import format_of
from ambit_core._base.findings import AffectedServer, Finding, Severity, name_list, safe_finding
from ambit_core._base.inventory import Problem
from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.files import Files, ScopedPath
from ambit_core.runtimes.hook_findings import hook_findings
from ambit_core.runtimes.launch.secrets import literal_secrets
from ambit_core.runtimes.launch_faults import LaunchFault, launch_faults
from ambit_core.runtimes.posture_findings import repository_findings
from ambit_core.runtimes.prompts.findings import prompt_findings
from ambit_core.runtimes.records import Discovery, ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.schemas import STOPS
from ambit_core.runtimes.servers import containers_in, offer_transfer, server_names

# The names that people give to a file of servers, in the folder of any runtime.
_USUAL_NAMES = word_set("""
    mcp.json .mcp.json mcp.jsonc mcp_config.json mcp-config.json mcp_servers.json mcp-servers.json
    mcpServers.json mcp_settings.json claude_desktop_config.json config.json settings.json
    settings.local.json mcp.toml config.toml
""")


def inspect(files: Files, found: Discovery, only: str | None = None) -> list[Finding]:
    """Return every finding about the configs that `discover(files)` read as `found`.

    With `only`, the servers of other runtimes are not judged.
    """
    findings = [_unreadable(files, each, found) for each in found.problems]
    findings += found.warnings
    findings += prompt_findings(found)
    for runtime in found.runtimes:
        findings += [
            attrs.evolve(each, runtimes=each.runtimes or (runtime,))
            for each in RUNTIMES[runtime].inspect(files, found)
        ]
    findings += hook_findings(files, found, only)
    findings = [_with_dropped_servers(each, found) for each in findings]
    findings += repository_findings(files, found.runtimes)
    findings += _stray_files(files, found)
    findings += _server_findings(files, [s for s in found.servers if only in (None, s.runtime)])
    return list(dict.fromkeys(map(safe_finding, findings)))


def _unreadable(files: Files, problem: Problem, found: Discovery) -> Finding:
    readers = tuple(each for each, paths in found.unreadable.items() if problem.path in paths)
    message = problem.message
    if stopped := [each for each in readers if problem.path == _stopping_file(files, each)]:
        message += f", so {name_list(RUNTIMES[each].name for each in stopped)} {STOPS.words}"
    return Finding("unreadable", message, problem.fix, problem.path, runtimes=readers)


def _stopping_file(files: Files, runtime: str) -> str | None:
    fault = files.dropped.get((runtime,))
    return fault.path if fault else None


def _with_dropped_servers(finding: Finding, found: Discovery) -> Finding:
    """List the servers that a fault costs, which may be all those of its file or its runtime."""

    def is_cause(fault: Finding | None) -> bool:
        if fault and fault.kind == finding.kind in ("unreadable", "not-loaded"):
            return fault.path == finding.path
        return fault == finding

    lost = [
        AffectedServer(s.runtime, s.name, s.source) for s in found.servers if is_cause(s.dropped_by)
    ]
    return attrs.evolve(finding, servers=tuple(lost)) if lost else finding


def _server_findings(files: Files, servers: Iterable[ServerConfig]) -> Iterator[Finding]:
    """Yield one finding for each fault in a launch, however many servers share it."""
    by_fault: dict[LaunchFault, list[ServerConfig]] = {}
    for server in servers:
        if server.scope == "project" and _is_shared(files, server):
            yield from (_finding(fault, [server]) for fault in _written_secrets(server))
        if server.enabled:
            for fault in launch_faults(files, server):
                by_fault.setdefault(fault, []).append(server)
    yield from (_finding(fault, sharing) for fault, sharing in by_fault.items())


def _finding(fault: LaunchFault, servers: list[ServerConfig]) -> Finding:
    runtimes = tuple(dict.fromkeys(server.runtime for server in servers))
    first = servers[0].name
    having = name_list(RUNTIMES[each.runtime].name for each in servers if each.name == first)
    message = f"{first} in {having} {fault.what}"
    others = [f"{s.name} in {RUNTIMES[s.runtime].name}" for s in servers if s.name != first]
    if others:
        message += f". The same goes for {name_list(others)}"
    return Finding(
        fault.kind,
        message,
        fault.fix,
        servers[0].source,
        severity=fault.severity,
        runtimes=runtimes,
        server=first,
        servers=tuple(AffectedServer(each.runtime, each.name, each.source) for each in servers),
    )


def _written_secrets(server: ServerConfig) -> Iterator[LaunchFault]:
    if labels := dict.fromkeys(each.label for each in literal_secrets(server.launch)):
        what = f"has a secret written into a project file ({', '.join(labels)})"
        fix = "Refer to a variable instead, and replace the secret if the file was ever committed."
        yield LaunchFault("literal-secret", what, fix, "error")


def _is_shared(files: Files, server: ServerConfig) -> bool:
    """Return whether a server is in a project's file, which may be committed and shared."""
    folder, machine = Path(server.source).parent, files.machine
    if machine.project_folders[0] != folder and machine.project_folders[0].is_relative_to(folder):
        return server.from_repository and files.exists(folder / ".git")
    in_project = folder.is_relative_to(machine.project_folders[0]) and folder != machine.home
    return server.from_repository or in_project


def _stray_files(files: Files, found: Discovery) -> Iterator[Finding]:
    """Yield a finding for each file of servers that lies where its runtime never looks."""
    known = files.searched_for_servers | {Path(each.path) for each in found.problems}
    for runtime in RUNTIMES.values():
        for place in _stray_places(files, runtime, is_present=runtime.id in found.runtimes):
            if place.path in known or not (names := _servers_in(files, place.path)):
                continue
            if any(files.is_same_file(place.path, each) for each in known):
                continue
            known.add(place.path)
            # With its servers loaded from elsewhere, it is only a leftover or a template.
            is_copy = {each.name for each in found.servers}.issuperset(names)
            verb = "does" if len(names) == 1 else "do"
            message = f"{runtime.name} never reads servers from this file{runtime.basis}"
            if not is_copy:
                message += f", so {name_list(names)} {verb} not load"
            fix = runtime.where_to_add or f"Move its servers to {runtime.user_file(files)}."
            # Another program may read it, or a flag may name it.
            severity: Severity = "note" if is_copy else "warning"
            yield Finding("config", message, fix, place.source, None, severity, (runtime.id,))
            own = {each.name for each in found.servers if each.runtime == runtime.id}
            for key in (
                () if is_copy else containers_in(files.peek(place.path, format_of(place.path)))
            ):
                offer_transfer(files, runtime, place, (key,), skipped=own)


def _stray_places(files: Files, runtime: Runtime, *, is_present: bool) -> list[ScopedPath]:
    home = files.machine.home
    folders = files.find(
        *(home / each for each in runtime.stray_folders), project=runtime.stray_folders
    )
    places = []
    if is_present or files.machine.repository_only:
        folders += runtime.footprint(files)
        places = files.find(
            *(home / each for each in runtime.stray_files), project=runtime.stray_files
        )
    for folder in folders:
        places += [folder / name for name in files.names(folder.path) if name in _USUAL_NAMES]
    return places


def _servers_in(files: Files, path: Path) -> list[str]:
    document = files.peek(path, format_of(path))
    containers = (document[key] for key in containers_in(document))
    return [name for container in containers for name in server_names(container)]
