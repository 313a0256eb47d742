"""List the hooks that each runtime has here, and find those that it drops or cannot run."""

import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs

from ambit_core._base.findings import Finding, Severity
from ambit_core.runtimes.files import ConfigFile, Files, ScopedPath
from ambit_core.runtimes.hook_commands import (
    NOT_ON_PATH,
    StartFault,
    Surroundings,
    file_fault,
    program_in,
    start_fault,
)
from ambit_core.runtimes.hook_format import Flaw, HookEntry, quoted
from ambit_core.runtimes.hook_matchers import why_it_never_fires
from ambit_core.runtimes.integration import commands_in, runs_part
from ambit_core.runtimes.launch.urls import parse_url
from ambit_core.runtimes.liveness import HookLoader, HookSource, Obstacle, loader_for
from ambit_core.runtimes.records import Discovery
from ambit_core.runtimes.repairs.model import Action, Move, Repair, Replace, Transfer
from ambit_core.runtimes.servers import file_quirks, syntax_repair
from ambit_core.runtimes.values import mapping, string, texts, value_at

# No program starts and answers in this time, and a number this small was meant as seconds.
_TOO_FEW_MILLISECONDS = 120


class Hook(NamedTuple):
    """A well-formed hook in a file that its runtime accepts. It can hold secrets."""

    runtime: str
    entry: HookEntry
    source: HookSource
    obstacles: list[Obstacle]
    """The switches and the missing trust that keep the runtime from loading it here."""

    @property
    def type(self) -> str:
        """The kind of hook, such as `command`, `http` or `prompt`."""
        return string(self.entry.fields.get("type")) or "command"

    @property
    def command(self) -> str:
        """The whole shell line, also where the hook gives a program and a list of arguments."""
        fields = self.entry.fields
        if "exec" not in fields and "args" not in fields:
            return self.entry.command
        words = [string(fields.get("exec")) or self.entry.command, *texts(fields.get("args"))]
        # The runtime fills in variables, but no shell splits the words.
        return " ".join(f'"{each}"' if "${" in each else shlex.quote(each) for each in words)

    @property
    def program(self) -> str:
        """The program, script, host or tool that the hook calls, without any of its arguments."""
        fields = self.entry.fields
        if self.type == "command":
            line = self.command
            return program_in(line.replace("\\", "/") if ":\\" in line or ".\\" in line else line)
        if self.type == "mcp_tool":
            return f"{fields['server']}/{fields['tool']}"
        if self.type == "plugin" and "://" not in self.entry.command:
            return self.entry.command
        # The path and query of an address can hold a secret.
        url = parse_url(string(fields.get("url")) or self.entry.command)
        return url.hosts[0].name if url and url.hosts else ""


def read_hooks(files: Files, runtimes: Iterable[str]) -> list[Hook]:
    """Return the hooks of these runtimes, without those that they drop as malformed."""
    return [hook for loader in _loaders(files, runtimes) for hook in _hooks_of(loader)]


def hooks_with_surroundings(files: Files, runtime: str) -> Iterator[tuple[Hook, Surroundings]]:
    """Yield each of a runtime's hooks, whether or not it is switched on, with where it runs."""
    for loader in _loaders(files, [runtime]):
        yield from ((hook, _surroundings(loader, hook)) for hook in _hooks_of(loader))


def hook_findings(files: Files, found: Discovery, only: str | None) -> list[Finding]:
    """Return a finding for each cause of a hook not running, unless the gate's status names it."""
    said = {(each.path, each.fix) for each in found.warnings}
    unreadable = {each.path for each in found.problems}
    findings: list[Finding] = []
    starts: dict[StartFault, list[tuple[HookLoader, Hook]]] = {}
    for loader in _loaders(files, (each for each in found.runtimes if only in (None, each))):
        hooks = list(_hooks_of(loader))
        working = [each for each in hooks if all(one.awaits_trust for one in each.obstacles)]
        own = [
            *_file_findings(loader),
            *_switch_findings(loader, hooks),
            *(each for hook in working for each in _entry_findings(loader, hook)),
        ]
        faults = [(fault, hook) for hook in working if (fault := _start_fault(loader, hook))]
        dead_gate = _dead_gate(loader) if own or faults else ""
        findings += [
            attrs.evolve(each, runtimes=(loader.runtime.id,))
            for each in own
            if not (each.path in unreadable or (each.path, each.fix) in said)
            and each.message not in dead_gate
        ]
        for fault, hook in faults:
            if f" {fault.program} " not in dead_gate:
                starts.setdefault(fault, []).append((loader, hook))
    return findings + [_start_finding(fault, users) for fault, users in starts.items()]


def _loaders(files: Files, runtimes: Iterable[str]) -> Iterator[HookLoader]:
    return filter(None, (loader_for(files, each) for each in runtimes))


def _hooks_of(loader: HookLoader) -> Iterator[Hook]:
    for source in loader.sources:
        if not source.is_borrowed and loader.rejection(source.config):
            continue
        for each in loader.read(source.config):
            if isinstance(each, HookEntry):
                entry = attrs.evolve(each, plugin=source.plugin)
                obstacles = [source.obstacle] if source.obstacle else list(loader.switches(entry))
                yield Hook(loader.runtime.id, entry, source, obstacles)


def _dead_gate(loader: HookLoader) -> str:
    """Return the reason that `doctor` gives for this runtime's dead gate, or an empty string."""
    if loader.files.machine.repository_only:
        return ""
    gate = loader.status(was_connected=False)
    return gate.why if gate.connected and not gate.live else ""


def _finding(loader: HookLoader, message: str, fix: str, path: str) -> Finding:
    if loader.runtime.was_run:
        return Finding("hook", message, fix, path)
    return Finding("hook", f"{message} This is as documented.", fix, path, severity="warning")


def _file_findings(loader: HookLoader) -> Iterator[Finding]:
    """Yield a finding for each file, and each part of one, that the runtime does not load."""
    name = loader.runtime.name
    for source in loader.sources:
        config = source.config
        if source.is_borrowed:
            continue
        if rejections := list(loader.rejections(config)):
            _offer_syntax(loader, config)
        for each in rejections:
            finding = _finding(loader, each.why, each.fix, each.path)
            yield attrs.evolve(finding, severity="note") if each.is_deliberate else finding
        for flaw in loader.read(config):
            if not isinstance(flaw, Flaw) or _is_gate(flaw):
                continue
            if flaw.mended:
                old = value_at(config.data, flaw.keys)
                _offer(loader, config, flaw.fix, Replace(flaw.keys, old, flaw.mended))
            if not loader.format.is_fatal(flaw):
                message = f"{name} skips {flaw.what} in {config.source}."
                yield _finding(loader, message, flaw.fix, config.source)
    for problem in loader.files.problems:
        yield Finding("unreadable", loader.broken(problem).why, problem.fix, problem.path)
    yield from _unread_file_findings(loader)
    yield from loader.other_findings()


def _unread_file_findings(loader: HookLoader) -> Iterator[Finding]:
    name = loader.runtime.name
    for place, right_file in loader.unread_places():
        data = loader.files.peek(place.path)
        if data.get("hooks") or not data.keys().isdisjoint(loader.format.events):
            message = f"{name} never reads the hooks in {place.source}."
            fix = f'Move them to "hooks" in {right_file}.'
            yield _finding(loader, message, fix, place.source)
            keys = ("hooks",) if data.get("hooks") else ()
            events = [e for e in mapping(value_at(data, keys)) if keys or e in loader.format.events]
            is_whole = not loader.files.exists(right_file) and place.path.name == right_file.name
            action = Transfer(keys, tuple(events), right_file, ("hooks",), joins_lists=True)
            _offer(loader, place, fix, Move(right_file) if is_whole else action)


def _offer(loader: HookLoader, place: ScopedPath, step: str, action: Action) -> None:
    loader.files.offer(Repair("hook", loader.runtime.id, place.path, step, action))


def _offer_syntax(loader: HookLoader, config: ConfigFile) -> None:
    for quirk in file_quirks(loader.files, config.path) if config.path.suffix == ".json" else ():
        if quirk in loader.rejected_syntax:
            loader.files.offer(syntax_repair("hook", loader.runtime, config, quirk))


def _is_gate(flaw: Flaw) -> bool:
    """Return whether a flaw is in the gate's own entry, which its status explains."""
    return any(runs_part(each, "gate") for each in commands_in([flaw.value]))


def _switch_findings(loader: HookLoader, hooks: list[Hook]) -> Iterator[Finding]:
    """Yield a note for each switch that holds hooks back, since a person may mean it to."""
    held = {each for hook in hooks for each in hook.obstacles[:1]}
    of_gate = {each.fix for entry in loader.entries for each in loader.switches(entry)}
    for each in sorted(held, key=lambda each: each.why):
        is_personal = each.awaits_trust and loader.files.machine.repository_only
        if not (is_personal or each.fix in of_gate):
            yield Finding("hook", each.why, each.fix, each.path, severity="note")


def _entry_findings(loader: HookLoader, hook: Hook) -> Iterator[Finding]:
    entry, name = hook.entry, loader.runtime.name
    if hook.source.is_borrowed or runs_part(entry.command, "gate"):
        return
    subject, path = f"{name}'s {entry.event} hook in {entry.place.source}", entry.place.source
    group = ("hooks", entry.event, str(entry.position[0]))
    matching = loader.matching.get(entry.event)
    matcher = entry.matcher if isinstance(entry.matcher, str) else ""
    if matching and (dead := why_it_never_fires(matcher, matching)):
        message = f"{subject} has the matcher {quoted(matcher)}, which {dead.why}."
        yield Finding("hook", message, dead.fix, path, severity="warning")
        if dead.mended:
            _offer(
                loader, entry.place, dead.fix, Replace((*group, "matcher"), matcher, dead.mended)
            )
    timeout = entry.fields.get(loader.timeout_key)
    in_milliseconds = loader.timeout_units_per_second > 1 and isinstance(timeout, int | float)
    if in_milliseconds and timeout and 0 < timeout <= _TOO_FEW_MILLISECONDS:
        message = f"{subject} is stopped after {timeout} milliseconds, the unit of its timeout."
        meant = timeout * loader.timeout_units_per_second
        fix = f"Make the timeout {meant:g}."
        yield Finding("hook", message, fix, path, severity="warning")
        keys = (*group, "hooks", str(entry.position[1])) if entry.is_grouped else group
        _offer(loader, entry.place, fix, Replace((*keys, loader.timeout_key), timeout, meant))


def _start_fault(loader: HookLoader, hook: Hook) -> StartFault | None:
    files, fields = loader.files, hook.entry.fields
    if hook.type == "plugin" and hook.entry.command.startswith(("/", ".")):
        return file_fault(files, hook.entry.command, [hook.entry.place.path.parent], is_run=False)
    is_powershell = fields.get("shell") == "powershell" or hook.command == fields.get("powershell")
    if hook.type != "command" or is_powershell or files.machine.platform == "windows":
        return None
    for name in (*mapping(fields.get("env")), *loader.variables_in_settings()):
        if f"${name}" in hook.command or f"${{{name}" in hook.command:
            return None
    return start_fault(files, hook.command, _surroundings(loader, hook))


def _surroundings(loader: HookLoader, hook: Hook) -> Surroundings:
    variables = dict.fromkeys(loader.project_variables, str(loader.folder))
    variables |= hook.source.variables
    own = string(hook.entry.fields.get("cwd")) or ""
    folders = [each / own for each in loader.start_folders(hook.source)]
    return Surroundings(folders, variables, loader.quotes_variables)


def _start_finding(fault: StartFault, users: list[tuple[HookLoader, Hook]]) -> Finding:
    """Return one finding for all the hooks that one program's fault stops."""
    runtimes = {loader.runtime.id: loader.runtime.name for loader, _ in users}
    events = dict.fromkeys(hook.entry.event for _, hook in users)
    first = users[0][1].entry.place
    subject = f"The {' and '.join(events)} hook of {' and '.join(runtimes.values())}"
    message = f"{subject} runs {fault.program}, which {fault.why}."
    # The runtime may be started from a shell with another PATH.
    severity: Severity = "note" if fault.why.endswith(NOT_ON_PATH) else "error"
    return Finding("hook", message, fault.fix, first.source, None, severity, tuple(runtimes))
