"""The descriptor of a runtime: all that the rest of Ambit needs to know about it.

Each module or folder in `clients/` defines one `Runtime`. The defaults describe a runtime that
keeps a plain `mcpServers` map in a JSON file, so such a runtime gives only its id, name and file.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

import attrs

from ambit_core._base.documents import Format
from ambit_core._base.findings import Finding
from ambit_core._base.inventory import Scope
from ambit_core._base.wildcards import matches_wildcard
from ambit_core.runtimes.editing.model import Edit
from ambit_core.runtimes.entries import EntryReader, EntryWriter
from ambit_core.runtimes.files import ConfigFile, Files, ScopedPath, inside, load_to_edit
from ambit_core.runtimes.permission_rules import ApprovalSetting, PermissionRule
from ambit_core.runtimes.posture import Posture
from ambit_core.runtimes.prompts.formats import PromptFolder
from ambit_core.runtimes.records import Discovery, ServerConfig, ToolFilter
from ambit_core.runtimes.rule_files import RuleLoader
from ambit_core.runtimes.sessions import SessionRules
from ambit_core.runtimes.values import Fields, Keys, dig, texts
from ambit_core.runtimes.variables import LaunchRules

Part = Literal["server", "gate", "context", "ledger", "statusline"]
"""A part of Ambit that `connect` can put into a runtime."""

FileEdits = Iterator[tuple[Path, Edit]]
"""Edits, each with the file that it is for."""

HOOK_TIMEOUT_SECONDS = 30
OR_BLOCK = " || exit 2"
"""The end of a shell line that turns any failure into the exit code that stops a call."""


class ManualSwitchError(Exception):
    """Raised when a server's switch is in no file that Ambit may edit.

    The message completes the sentence "Switch it on ...".
    """


@attrs.frozen(kw_only=True)
class ServerSwitch:
    """How a runtime turns a server on and off.

    With neither `keys` nor `edits`, Ambit tells the person to use the runtime's own interface.
    """

    keys: Keys = ()
    """Which of the keys `enabled` and `disabled` work in an entry. The first one is written."""
    other_containers: Mapping[Keys, str] = attrs.field(factory=dict)
    """The keys of any further maps of servers, each with its switch: `enabled` or `disabled`."""
    layers: Callable[[Files], list[ConfigFile]] | None = None
    """Return the files whose entries are merged field by field, if the runtime merges them."""
    edits: Callable[[Files, ServerConfig, bool], FileEdits] | None = None
    """Yield the edits that turn a server on or off, if the switch is outside its entry."""
    keep_off: Callable[[Files, ServerConfig], FileEdits] | None = None
    """Yield the edits that keep a new server off throughout its scope, if its entry cannot."""
    is_blocked: Callable[[Files, ServerConfig], bool] = lambda *_: False
    """Return whether an administrator's settings keep a server off."""
    is_per_project: bool = False
    """Whether turning a server off holds for the current project alone."""
    by_hand: str = ""
    """Where the switch is in the runtime's own interface. It completes "Switch it on ..."."""
    advice: str = ""
    """The fix to suggest for an `enabled` or `disabled` key that the runtime ignores, if any."""


def discard_name(config: ConfigFile, keys: Keys, name: str) -> FileEdits:
    """Yield the edit that takes `name` out of the list at `keys`, if it is in that list."""
    if name in texts(dig(config.data, *keys)):
        yield config.path, Edit(keys, "discard", name)


@attrs.frozen(kw_only=True)
class ToolSwitch:
    """How a runtime keeps single tools of a server from its model. The default is no way at all."""

    only: str = ""
    """The key of an entry that lists the only tools to offer."""
    without: str = ""
    """The key of an entry that lists the tools to leave out."""
    edits: Callable[[Files, ServerConfig, str, bool], FileEdits] | None = None
    """Yield the edits that turn a tool on or off, if the switch is outside the server's entry."""
    offer_only: Callable[[Files, ServerConfig, Sequence[str]], FileEdits] | None = None
    """Yield the edits outside a server's entry that turn off all its tools but these."""
    hidden: Callable[[Files, str], ToolFilter] = lambda *_: ToolFilter()
    """Return the filter that settings outside its entry put on the server with this name."""


def denied_tools(
    configs: Callable[[Files], list[ConfigFile]],
    keys: Keys,
    file_for: Callable[[Files, ServerConfig], Path],
) -> ToolSwitch:
    """Return the switch of a runtime whose settings list `mcp__SERVER__TOOL` names at `keys`."""

    def prefix(server: str) -> str:
        return f"mcp__{re.sub(r'[^A-Za-z0-9_-]', '_', server)}__"

    def hidden(files: Files, server: str) -> ToolFilter:
        start = prefix(server)
        rules = [rule for each in configs(files) for rule in texts(dig(each.data, *keys))]
        names = [rule.removeprefix(start) for rule in rules if rule.startswith(start)]
        hides_all = "*" in names or start.removesuffix("__") in rules
        return ToolFilter(() if hides_all else None, tuple(dict.fromkeys(names)), matches_wildcard)

    def edits(files: Files, server: ServerConfig, tool: str, on: bool) -> FileEdits:
        rule = prefix(server.name) + re.sub(r"[^A-Za-z0-9_*-]", "_", tool)
        if on:
            for config in configs(files):
                yield from discard_name(config, keys, rule)
        elif not any(rule in texts(dig(each.data, *keys)) for each in configs(files)):
            config = load_to_edit(files, file_for(files, server), "JSON", keys, list)
            yield config.path, Edit(keys, "append", rule)

    return ToolSwitch(edits=edits, hidden=hidden)


@attrs.frozen(kw_only=True)
class HookCommand:
    """One of Ambit's hooks, as a runtime should run it on one event."""

    argv: Sequence[str]
    matcher: str | None
    """The pattern of the tools that it is for, if the event takes one."""
    fails_closed: bool
    """Whether a call must be stopped when the hook cannot run."""
    on_windows: bool

    @property
    def shell_line(self) -> str:
        """The command as a POSIX shell reads it."""
        return shlex.join(self.argv)

    @property
    def powershell_line(self) -> str:
        """The command as PowerShell reads it, where a quoted program needs `&` before it."""
        program = self.argv[0].replace("'", "''")
        return f"& '{program}' {shlex.join(self.argv[1:])}"


def grouped_hook(hook: HookCommand, **fields: object) -> dict[str, object]:
    """Return the most common form of hook entry: a list of commands under an optional matcher.

    `fields` are added to the command's own, or replace them.
    """
    common = {"type": "command", "command": hook.shell_line, "timeout": HOOK_TIMEOUT_SECONDS}
    hooks = [common | fields]
    return {"matcher": hook.matcher, "hooks": hooks} if hook.matcher else {"hooks": hooks}


def grouped_hook_with_on_failure(hook: HookCommand) -> dict[str, object]:
    """Return the common form of hook entry, for a runtime that knows the key `onFailure`."""
    return grouped_hook(hook, onFailure="block") if hook.fails_closed else grouped_hook(hook)


@attrs.frozen(kw_only=True)
class HookSetup:
    """What `connect` writes so that a runtime calls Ambit's hooks."""

    file: Callable[[Files, Part], Path]
    """Return the file, in user scope, that holds the hook for a part of Ambit."""
    events: Mapping[Part, Mapping[str, str | None]] = attrs.field(factory=dict)
    """The runtime's events on which each of Ambit's hooks runs, each with its tool pattern."""
    entry: Callable[[HookCommand], dict[str, object]] = grouped_hook
    """Return the entry to list under `hooks.EVENT`."""
    header: Mapping[str, object] = attrs.field(factory=dict)
    """Top-level values that the file must also hold."""
    shims: Mapping[Part, Path] = attrs.field(factory=dict)
    """The plugin source to install for each part, where a runtime has no command hooks."""
    status_line_key: str = ""
    """The key of the status line's command in the file. Empty if there is no status line."""
    plugin_with: Callable[[Files, Part], str | None] = lambda *_: None
    """Return the name of an enabled plugin that already runs a hook, such as "gate", or None."""
    caveat: str = ""
    """What a person should know once the hooks are written."""

    def supports(self, part: Part) -> bool:
        """Return whether `connect` can install `part`, such as "gate", in this runtime."""
        if part == "statusline":
            return bool(self.status_line_key)
        return part in self.events or part in self.shims


@attrs.frozen
class GuidelineAdapter:
    """Where `aegis deploy-adapters` writes the rules and skills that point to the guidelines."""

    target: str
    """The runtime's name in `--targets`."""
    skills_folder: str
    rules_file: str
    front_matter: str = ""
    """The front matter of the rules file, if Ambit writes that file whole.

    Without it, Ambit's rules go into a marked block of a file that others write too.
    """


@attrs.frozen(kw_only=True)
class AgentInputs:
    """The further places where `doctor` looks for risky content that a runtime reads or runs."""

    instructions: tuple[str, ...] = ()
    """A project's files and folders of instructions, besides `instruction_file` and the rules."""
    user_instructions: tuple[str, ...] = ()
    """The files and folders of instructions in the person's own folder for the runtime."""
    env_keys: tuple[str, ...] = ()
    """The dotted keys of the settings that give variables to every command."""
    command_keys: tuple[str, ...] = ()
    """The dotted keys of the settings that hold commands, apart from the hooks that Ambit lists."""
    referring_keys: tuple[str, ...] = ()
    """The top-level keys of the settings in which it expands references, besides its servers."""


def in_home(*names: str) -> Callable[[Files], list[Path]]:
    """Return a `Runtime.user_files` for files at fixed paths under the home folder."""
    return lambda files: [files.machine.home / name for name in names]


@attrs.frozen(kw_only=True, eq=False)
class Runtime:
    """An agent program: where its configs are, their format, and how `connect` adds Ambit."""

    id: str
    name: str
    position: int = 1000
    """Its place in the order of runtimes. The first one to declare a server gives it its name."""
    builtin: tuple[str, ...] = ("shell-execution", "file-editing")
    """The ids of the capabilities that its own tools supply out of the box."""
    provider: str | None = None
    """The model provider that it uses when its configs name none."""
    client_names: tuple[str, ...] = ()
    """Words of the name that it gives as an MCP client, if that is not its id."""
    program: str = ""
    """The command that starts it, by which it is found before it has a config."""
    in_terminal: bool = False
    """Whether it starts from a shell, and so has that shell's variables."""
    was_run: bool = False
    """Whether how it loads and starts servers was seen by running it, and is not only reported."""
    signs_in_to: tuple[str, ...] = ()
    """The hosts that know it as an OAuth client, though they let no client register itself."""
    shell_variables: tuple[str, ...] = ()
    """The variables that it sets for the commands that it runs."""
    folder_variable: str = ""
    """The variable that moves its folder, which `connect` passes on to Ambit's server."""

    user_files: Callable[[Files], list[Path]]
    """Return the person's files that can take a new server, the preferred one first."""
    project_files: tuple[str, ...] = ()
    """The files in a project that hold servers, for the default `footprint` and `read`."""
    stray_folders: tuple[str, ...] = ()
    """Folders in a home or project, besides its `footprint`, where its servers get misplaced."""
    stray_files: tuple[str, ...] = ()
    """Files in a home or project that it never reads, though people put its servers in them."""
    where_to_add: str = ""
    """Where its servers belong, if `project_files` and `user_files` do not say it well."""
    file_format: Format = "JSON"
    container: Keys = ("mcpServers",)
    """The keys that lead to the servers in a file."""
    footprint: Callable[[Files], list[ScopedPath]] = attrs.field(
        default=attrs.Factory(lambda self: self._default_footprint, takes_self=True)
    )
    """Return the runtime's files and folders that exist. With none, it is not installed."""
    read: Callable[[Files], Discovery] | None = None
    """Return its servers, models and prompts. By default, `server_files` are read for servers."""
    inspect: Callable[[Files, Discovery], Iterable[Finding]] = lambda *_: ()
    """Return the findings that take more work than reading does, which most commands can skip."""
    prompt_folders: Callable[[Files], list[PromptFolder]] = lambda _: []
    """Return the folders from which it loads skills, subagents and commands."""
    repository_prompts: Callable[[Files], list[PromptFolder]] = lambda _: []
    """Return those of `prompt_folders` that a project can have where it is not installed."""

    known_projects: Callable[[Files], Iterable[str]] = lambda _: ()
    """Return the folders that its own files list as projects, which may no longer exist."""
    own_variables: Callable[[Files], Mapping[str, str]] = lambda _: {}
    """Return the variables that its settings give to its servers, in place of the shell's."""

    reader: EntryReader = attrs.field(factory=EntryReader)
    writer: EntryWriter = attrs.field(factory=EntryWriter)
    launch_rules: LaunchRules = attrs.field(factory=LaunchRules)
    session: Callable[[Files], SessionRules] = lambda _: SessionRules()
    """Return how it treats a server once it starts it, for checks to do the same."""
    switch: ServerSwitch = attrs.field(factory=ServerSwitch)
    tool_switch: ToolSwitch = attrs.field(factory=ToolSwitch)
    permission_rules: Callable[[Files], Iterable[PermissionRule]] = lambda _: ()
    """Return its own allow, ask and deny rules. Of two that match a call, the earlier decides."""
    approval_settings: Callable[[Files], Iterable[ApprovalSetting]] = lambda _: ()
    """Return the settings that decide whether it asks about a call that no rule names."""
    posture: Callable[[Files], Posture] | None = None
    """Return what it runs unasked, if `permission_rules` and `approval_settings` cannot say it."""
    instruction_file: str = ""
    """The file of instructions for the agent that it reads at a project's root."""
    always_read: Mapping[str, Callable[[Fields], bool] | None] = attrs.field(factory=dict)
    """Globs of the project's files that every conversation is reported to hold.

    Each may have a test that a file's front matter must pass. A runtime that was run has none.
    """
    inputs: AgentInputs = attrs.field(factory=AgentInputs)
    rule_loader: type[RuleLoader] = RuleLoader
    """Which of a repository's rule files it loads by itself."""
    guideline_adapter: GuidelineAdapter | None = None
    hooks: HookSetup | None = None
    """How to install Ambit's hooks in it, or None if Ambit has no hooks for it."""

    @property
    def basis(self) -> str:
        """What to add to a claim about its servers, if that was not seen by running it."""
        return "" if self.was_run else " (reported)"

    @property
    def needs_proxy(self) -> bool:
        """Whether it has no hook for the gate, which must then stand before each local server."""
        return not (self.hooks and self.hooks.supports("gate"))

    def user_file(self, files: Files) -> Path:
        """Return the file for a new server: the first that exists, or else the preferred one."""
        candidates = self.user_files(files)
        return next(filter(files.exists, candidates), candidates[0])

    def file_for(self, files: Files, scope: Scope) -> Path | None:
        """Return the file for a new server in a scope, or None if that scope has no such file."""
        if scope == "user":
            return self.user_file(files)
        candidates = [
            each.path for each in inside(files.project_folders[:1], *self.writer.project_files)
        ]
        return next(filter(files.exists, candidates), next(iter(candidates), None))

    def server_files(self, files: Files) -> list[ScopedPath]:
        """Return those of `user_files`, then of `project_files`, that exist."""
        return files.find(*self.user_files(files), project=self.project_files)

    def _default_footprint(self, files: Files) -> list[ScopedPath]:
        folders = (path.parent for path in self.user_files(files))
        own_folders = files.find(*(each for each in folders if each != files.machine.home))
        return self.server_files(files) + own_folders
