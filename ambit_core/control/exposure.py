"""Work out each runtime's exposure from its posture, its servers and the gate, and draft the cut.

Each tool is tried with example calls, which are only text: the runtime's rules and mode say what
lets a call run unasked, and a live gate then gives its verdict on it.
"""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import attrs

from ambit_core import control
from ambit_core._base.documents import format_of
from ambit_core._base.errors import AmbitError
from ambit_core._base.evidence import ToolInfo
from ambit_core._base.findings import name_list
from ambit_core._base.inventory import Declaration
from ambit_core._base.redaction import safe_text, storable
from ambit_core.control.connect.liveness import connected_gates
from ambit_core.graph.catalogue import short_name
from ambit_core.graph.exposure import LABELS, Channel, Exposure, Label, Permit, exposure
from ambit_core.graph.labels import inferred_labels, only_reads, server_labels, tool_labels
from ambit_core.policy.calls import Call
from ambit_core.runtimes.editing.model import ConfigChange, Edit, Patch
from ambit_core.runtimes.files import ScopedPath
from ambit_core.runtimes.integration import is_own_server
from ambit_core.runtimes.liveness import RuntimeGate
from ambit_core.runtimes.permission_rules import PermissionRule, ToolPattern
from ambit_core.runtimes.posture import Allowance, Posture, ToolKind, is_about
from ambit_core.runtimes.posture_findings import read_posture
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.store.checks import load_tool_lists
from ambit_core.workspace.state import Workspace, WorkspaceState

_HOST = "stranger.example"
_URL = f"https://{_HOST}/page"
_FETCH = f"curl {_URL}"
_FILE = "src/main.txt"
_ANY_TOOL = "*"
# The commands that an allow rule is tried against, each without its last argument.
_COMMANDS: Mapping[str, tuple[Label, ...]] = {
    "curl, wget, http, nc, ssh, scp, rsync, gh api, aws s3 cp": LABELS,
    "git push, gh gist create, gh issue create, gh issue comment, gh pr create, gh pr comment": (
        "exit",
    ),
    "git clone, gh issue view, gh issue list, gh pr view, gh pr diff, npm install": ("input",),
    "cat, head, grep, rg, git diff": ("data",),
}
# These run any code, so the gate is asked about the fetch that they could make.
_INTERPRETERS = (
    "sh -c, bash -c, zsh -c, python -c, python3 -c, node -e, deno eval, bun -e, ruby -e, perl -e, "
    "php -r, pwsh -c, npx, uvx, npm exec, pnpm dlx, uv run, docker run, env, xargs, sudo"
)
_FETCHERS = ("curl ", "wget ")
_DEPTH_OF_GATE = "The gate is live, but does not see what a script does once it runs."
_BY_MODEL = "A model decides about calls in your place, which counts as nobody being asked."


@attrs.frozen
class RuntimeExposure(Exposure):
    """Whether one runtime, as it is set up here, could be made to send private data out."""

    runtime: str
    name: str
    """The runtime's name, as people write it."""
    gate_is_live: bool
    """Whether the gate runs in this runtime here, so that Ambit's grants were counted."""
    unlabelled: tuple[str, ...]
    """The ids of unknown servers that may run unasked, left out until a check lists tools."""
    assumptions: tuple[str, ...]
    """Sentences that say what the answer rests on."""


@attrs.frozen
class Exposures:
    """The exposure of each runtime in the current folder."""

    runtimes: tuple[RuntimeExposure, ...]
    ok: bool
    """Whether every runtime is closed."""


class _SetupFacts:
    """What the analyses of all runtimes share. Each slow part is loaded only if one needs it."""

    def __init__(self, workspace: Workspace, state: WorkspaceState) -> None:
        self.workspace, self.state = workspace, state

    @cached_property
    def tools(self) -> Mapping[str, Sequence[ToolInfo]]:
        """The tools that each server last listed, by the server's identity."""
        with self.workspace.database.reading() as connection:
            lists = load_tool_lists(connection, self.workspace.project)
            return {each.identity: each.tools for each in lists}

    def gate_passes(self, call: Call) -> bool:
        """Return whether the gate would let a call run unasked. Nothing is recorded."""
        from ambit_core.policy.decide import decide
        from ambit_core.policy.requests import call_site, requests_of

        machine = self.workspace.machine
        rules = control.rules.effective_rules(self.workspace, self.state).rules
        project, cwd = machine.project_folders[0], machine.project_folders[-1]
        site = call_site(rules, str(cwd), str(machine.home), str(project))
        if call.server:  # Finding a call's server takes time for each server that there is.
            rules = rules._replace(servers=[s for s in rules.servers if s.name == call.server])
        requests = requests_of(call, rules, site)
        return decide(rules.policy, requests, now=time.time()).verdict == "yes"


class _RuntimeAnalysis:
    """The channels of one runtime, with the allowance behind each of their permits."""

    def __init__(self, facts: _SetupFacts, runtime: str, gate: RuntimeGate | None) -> None:
        self._facts, self._runtime = facts, RUNTIMES[runtime]
        self._gate = gate if gate and gate.live else None
        self._proxied = gate.proxied if gate else ()
        self._has_hook = self._gate is not None and not self._gate.by_proxy
        self._posture = read_posture(facts.state.files, self._runtime)
        self._permits: dict[Allowance, Permit] = {}
        self._unlabelled: list[str] = []
        self._unlisted: dict[str, None] = {}

    def result(self) -> RuntimeExposure:
        """Return the runtime's exposure."""
        found = exposure([*self._builtin_channels(), *self._server_channels()])
        return RuntimeExposure(
            **attrs.asdict(found, recurse=False),
            runtime=self._runtime.id,
            name=self._runtime.name,
            gate_is_live=self._gate is not None,
            unlabelled=tuple(self._unlabelled),
            assumptions=tuple(self._assumptions()),
        )

    def allowances_behind(self, cut: Iterable[Permit]) -> list[Allowance]:
        """Return the allowances that some permits of `result` stand for."""
        wanted = set(cut)
        return [allowance for allowance, permit in self._permits.items() if permit in wanted]

    def _assumptions(self) -> Iterator[str]:
        yield from self._posture.assumptions
        if any(each.by_model for each in self._permits):
            yield _BY_MODEL
        if self._named_hosts:
            yield "A host that a rule names is not counted as a way out."
        if self._unlisted:
            servers = safe_text(name_list(self._unlisted))
            yield (
                f"The tools of {servers} are taken to be the usual ones, "
                "until `ambit verify` lists them."
            )
        if self._proxied:
            yield f"The gate's proxy judges only the calls of {name_list(self._proxied)}."
        elif self._gate:
            yield _DEPTH_OF_GATE
            yield from (f"The gate does not see {each}." for each in self._gate.unhooked)

    def _permits_for(self, allowances: Iterable[Allowance]) -> tuple[Permit, ...]:
        for each in (unique := dict.fromkeys(allowances)):
            if each not in self._permits:
                path = storable(each.place.source) if each.place else ""
                self._permits[each] = Permit(safe_text(each.why), safe_text(each.fix), path)
        return tuple(map(self._permits.__getitem__, unique))

    def _passes(self, tool: str, arguments: Mapping[str, str], server: str | None = None) -> bool:
        call = Call(self._runtime.id, tool, arguments, server=server, server_tool=server and tool)
        is_judged = self._has_hook or server in self._proxied
        return not is_judged or self._facts.gate_passes(call)

    @cached_property
    def _named_hosts(self) -> list[str]:
        """The hosts from which a rule allows fetching, which sends nothing to a stranger's own."""
        uses = (use for rule in self._posture.rules for use in _allowed(rule, "web.fetch"))
        return [use.pattern for use in uses if use.pattern != "*"]

    def _builtin_channels(self) -> Iterator[Channel]:
        posture, named = self._posture, self._named_hosts
        examples: list[tuple[ToolKind, str, tuple[Label, ...], str, dict[str, str]]] = [
            ("fs.read", _FILE, ("data",), "Read", {"file_path": _FILE}),
            ("web.fetch", _HOST, ("input", "exit"), "WebFetch", {"url": _URL}),
            ("web.search", "news", ("input",), "WebSearch", {"query": "news"}),
        ]
        examples += [
            ("web.fetch", h, ("input",), "WebFetch", {"url": f"https://{h}/"}) for h in named
        ]
        for kind, argument, labels, tool, arguments in examples:
            allowances = posture.for_builtin(kind, argument)
            is_unhooked = kind in posture.unhooked
            if allowances and (is_unhooked or self._passes(tool, arguments)):
                name = posture.tools[kind] + (f" ({argument})" if argument in named else "")
                yield Channel(safe_text(name), labels, self._permits_for(allowances))
        yield from self._shell_channels()

    def _shell_channels(self) -> Iterator[Channel]:
        """Yield the commands that run unasked, but not those that an earlier one stands for."""
        covered: dict[tuple[Allowance, ...], set[Label]] = {}
        for start, labels, for_gate in _example_commands(self._posture):
            allowances = self._posture.for_command(f"{start} {_URL}")
            if not allowances or covered.setdefault(allowances, set()).issuperset(labels):
                continue
            if self._passes("Bash", {"command": for_gate}):
                covered[allowances].update(labels)
                name = safe_text(f"{self._posture.tools['shell.run']} ({start})")
                yield Channel(name, labels, self._permits_for(allowances))

    def _server_channels(self) -> Iterator[Channel]:
        state, posture = self._facts.state, self._posture
        for key, server in state.scan.servers.items():
            if server.runtime != self._runtime.id or not server.enabled or server.dropped_by:
                continue
            rules = posture.server_rules(server.name)
            may_run = posture.modes.get("tool.call") or server.name in posture.read_only_tools
            if may_run or any(rule.effect == "allow" for _, rule in rules):
                yield from self._channels_of(server, state.view.declarations[key], rules)

    def _channels_of(
        self, server: ServerConfig, declared: Declaration, rules: list[tuple[str, PermissionRule]]
    ) -> Iterator[Channel]:
        """Yield a server's tools that run unasked, one for each set of labels and permits."""
        view = self._facts.state.view
        entry, product = view.inventory.ids[declared.identity], short_name(declared.software)
        of_server = server_labels(product, view.entries[entry].provides)
        listed = self._facts.tools.get(declared.identity)
        if listed is None:
            tools = _likely_tools(server, rules, product, of_server)
        else:
            tools = _listed_tools(
                (t for t in listed if server.tools.allows(t.name)), product, of_server
            )
        is_known = product or (is_own_server(server) and not server.from_repository)
        seen = set()
        for tool in tools:
            allowances = self._posture.for_server_tool(
                server.name, tool.name, rules, reads=tool.is_read_only
            )
            may_run = allowances or server.name in self._posture.read_only_tools
            if may_run and tool.name == _ANY_TOOL and tool.labels:
                self._unlisted[declared.name] = None
            elif may_run and tool.name == _ANY_TOOL and not is_known:
                self._unlabelled.append(entry)
            if not (allowances and tool.labels) or (tool.labels, allowances) in seen:
                continue
            arguments = {"url": _URL} if {"input", "exit"} <= set(tool.labels) else {}
            if self._passes(tool.example, arguments | {"command": _FETCH}, server.name):
                seen.add((tool.labels, allowances))
                shown = (
                    f"such as {tool.example}" if tool.name == _ANY_TOOL else safe_text(tool.name)
                )
                name = f"{declared.name} ({shown})"
                yield Channel(name, tool.labels, self._permits_for(allowances), entry, not product)


@attrs.frozen
class _ServerTool:
    """A tool of a server, or a pattern that stands for those of its tools that are not known."""

    name: str
    labels: tuple[Label, ...]
    is_read_only: bool
    example: str
    """The name of a tool that the gate can be asked about."""


def _listed_tools(
    listed: Iterable[ToolInfo], product: str | None, of_server: Mapping[Label, str]
) -> Iterator[_ServerTool]:
    for tool in listed:
        labels = _labels_of(tool.name, tool.description, product, of_server)
        yield _ServerTool(tool.name, labels, tool.read_only is True, tool.name)


def _likely_tools(
    server: ServerConfig,
    rules: Iterable[tuple[str, PermissionRule]],
    product: str | None,
    of_server: Mapping[Label, str],
) -> Iterator[_ServerTool]:
    """Yield the tools that a server's rules and filter name, and stand-ins for all its others."""
    only = (_ANY_TOOL,) if server.tools.only is None else server.tools.only
    allowed = (name for name, rule in rules if rule.effect == "allow" and name != _ANY_TOOL)
    for name in dict.fromkeys((*only, *filter(server.tools.allows, allowed))):
        if name != _ANY_TOOL:
            if name not in server.tools.without:
                labels = _labels_of(name, "", product, of_server)
                yield _ServerTool(name, labels, only_reads(name) and "exit" not in labels, name)
            continue
        for example in dict.fromkeys(of_server.values()) or [_ANY_TOOL]:
            labels = tuple(label for label in LABELS if of_server.get(label) == example)
            yield _ServerTool(name, labels, bool(labels) and "exit" not in labels, example)


def _labels_of(
    tool: str, description: str, product: str | None, of_server: Mapping[Label, str]
) -> tuple[Label, ...]:
    guessed = () if product else inferred_labels(tool, description)
    return guessed or tool_labels(tool, of_server)


def _allowed(rule: PermissionRule, kind: ToolKind) -> Iterator[ToolPattern]:
    return (use for use in rule.uses if rule.effect == "allow" and is_about(use, kind))


def _example_commands(posture: Posture) -> Iterator[tuple[str, tuple[Label, ...], str]]:
    """Yield the start of each command to try, its labels, and the line to put to the gate."""
    for starts, labels in _COMMANDS.items():
        yield from ((start, labels, f"{start} {_URL}") for start in starts.split(", "))
    yield from ((start, LABELS, _FETCH) for start in _INTERPRETERS.split(", "))
    # Whatever options or address a rule fixes, its wildcard lets a second address follow them.
    for rule in posture.rules:
        for use in _allowed(rule, "shell.run"):
            if use.pattern.startswith(_FETCHERS) and use.pattern.endswith("*"):
                yield use.pattern.replace("*", "").strip(), LABELS, _FETCH


def _can_draft(place: ScopedPath, edits: Sequence[Edit]) -> bool:
    """Return whether the person may write the file, and the edits hold no secret to be stored."""
    is_locked = os.path.exists(place.path) and not os.access(place.path, os.W_OK)
    is_variable = not place.path.is_absolute()
    texts = [text for edit in edits for text in (*edit.keys, str(edit.value))]
    return bool(edits) and not (is_locked or is_variable) and all(safe_text(t) == t for t in texts)


def _analyses(workspace: Workspace, runtime: str | None) -> Iterator[_RuntimeAnalysis]:
    state = workspace.load()
    facts, wanted = _SetupFacts(workspace, state), workspace.view(runtime, state).runtimes
    gates = {gate.runtime: gate for gate in connected_gates(workspace, runtime, state)}
    for each in state.scan.found.runtimes:
        if each in wanted:
            yield _RuntimeAnalysis(facts, each, gates.get(each))


def exposures(workspace: Workspace, runtime: str | None) -> Exposures:
    """Return the exposure of one runtime, or of each that is installed on this machine."""
    results = tuple(each.result() for each in _analyses(workspace, runtime))
    return Exposures(results, ok=not any(each.open for each in results))


def exposed_runtimes(workspace: Workspace, runtime: str | None) -> tuple[str, ...]:
    """Return the ids of the runtimes that are open. Another host's settings are not known."""
    results = () if workspace.is_other_host else exposures(workspace, runtime).runtimes
    return tuple(each.runtime for each in results if each.open)


def draft_cut(
    workspace: Workspace, runtime: str | None, by: str
) -> "control.proposals.ProposalView":
    """Draft the smallest change that closes each runtime that is open."""
    steps, by_hand = [], []
    edited: dict[str, str] = {}
    for analysis in _analyses(workspace, runtime):
        result = analysis.result()
        if result.open and not result.cut:
            by_hand.append(
                f"Switch off tools of {result.name}, as no setting is known to close it."
            )
        for each in analysis.allowances_behind(result.cut):
            assert each.place
            text = f"In {storable(each.place.source)}, for {result.name}: {safe_text(each.fix)}"
            if _can_draft(each.place, each.edits):
                edited[result.runtime] = result.name
                patch = Patch(each.place.source, format_of(each.place.path), tuple(each.edits))
                steps.append(control.drafts.Step(result.runtime, text, ConfigChange((patch,))))
            else:
                by_hand.append(text)
    if not (steps or by_hand):
        raise AmbitError("No runtime is open, so there is nothing to change.")
    if not steps:
        raise AmbitError(f"Ambit cannot make this change. By hand: {' '.join(by_hand)}")
    first = steps[0].runtime
    steps += [control.drafts.Step(first, "", ConfigChange(by_hand=text)) for text in by_hand]
    title = f"Close the exposure of {name_list(edited.values())}"
    return control.drafts.draft_steps(workspace, title, steps, by, topic=f"runtime:{first}")
