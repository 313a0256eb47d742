"""A tool call, the place where it happens, and the effects that it has. On the hook path."""

from __future__ import annotations

from ambit_core._base.named_tuple import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

OPAQUE = "opaque"
"""The action of a command that cannot be read well enough to tell what it does."""
APPROVE_GUIDELINES = "guidelines.approve"
COMPOSE_CONTAINERS = "compose-containers"
"""The target of a local `docker compose down` that leaves the volumes and images."""
TEST_DATABASE = "test-database"
"""The target of a framework's task that resets the database which it keeps for tests."""
LOOSEN_SETTINGS = "settings.loosen"
"""The action of a change to a runtime's settings that may let its agent do more unasked."""
PROD_CHANGE = "prod.change"
"""The action that joins any other which changes something in a production environment."""


class Effect(NamedTuple):
    """One action that a tool call or a shell line takes, and what it acts on."""

    action: str
    """The action's dotted id, such as `git.push`."""
    target: str | None = None
    """The target as `branch:NAME`, `path:PATH`, `host:NAME` or `env:NAME`, if it is known."""
    part: str = ""
    """The piece of the call that has this effect."""
    routine: bool = False
    """Whether it only clears away what tools make again, or forces a push with a lease."""


class FileUse(NamedTuple):
    """One use of a file, or of all the files that match a pattern."""

    kind: str
    """What happens to the file: "read", "write", "delete" or "move"."""
    path: str
    """The path as far as it is known. It may hold wildcards, with `**` for any depth."""
    part: str = ""
    """The piece of the call that uses the file."""
    selects: Callable[[str], bool] | None = None
    """A further test that a file must pass, if the call uses only some of those that match."""
    destination: str | None = None
    """Where a file that is moved goes."""


class CallDetails:
    """The files and programs that a call uses. They are no effects, but grants can name them."""

    def __init__(self) -> None:
        self.files: list[FileUse] = []
        self.sifted: set[str | None] = set()
        """The folders, as targets, from which the call deletes only the files that pass a test."""
        self.programs: list[str] = []
        """The names of the programs that the call runs, without their wrappers."""
        self.takers: dict[tuple[str, str | None], list[str]] = {}
        """The names of the programs that take each action on each target."""


class Call(NamedTuple):
    """A call of a tool, as a runtime reports it."""

    runtime: str
    tool: str
    """The tool's name, as the runtime spells it."""
    arguments: Mapping[str, Any]
    cwd: str | None = None
    server: str | None = None
    """The real name of the tool's MCP server, if the runtime reports it."""
    server_tool: str | None = None
    """The server's own name for the tool, if the runtime reports it."""
    conversation: str | None = None


class ConfiguredServer(NamedTuple):
    """An MCP server that a runtime is configured with."""

    runtime: str
    name: str
    """The name under which the runtime's config declares the server."""
    entry: str
    product: str | None
    """The catalogue's short name for the server, or None if the catalogue does not know it."""
    capabilities: tuple[str, ...]
    """The full ids of the capabilities that the server supplies, such as `combo:payments`."""
    tools: tuple[str, ...] = ()
    """The tools that the server listed when it was last probed."""
    destructive: tuple[str, ...] = ()
    """The tools that the server itself marks as destructive."""


class ProgramRule(NamedTuple):
    """A person's own rule, which tells the shell classifier the action that a command takes."""

    words: tuple[str, ...]
    """The program, followed by any subcommands and flags that must all be present."""
    action: str


class Conventions(NamedTuple):
    """What the classifier must know about runtimes, as plain data that a snapshot can carry.

    Each runtime declares its own in its `hooks.py`. A call is judged by all of them merged, because
    one runtime's agent can edit another's settings, and some runtimes run each other's hooks.
    """

    tools: Mapping[str, str] = {}
    """The kind of each built-in tool, by its lower-cased name.

    The kinds are the keys of `builtin_tools.CLASSIFIERS`, and "other" for a tool that takes no
    action. No two runtimes may give one name different kinds.
    """
    powershell_tools: tuple[str, ...] = ()
    """The lower-cased names of the built-in tools whose commands are always PowerShell."""
    powershell_on_windows: tuple[str, ...] = ()
    """The runtimes whose ordinary shell tool runs PowerShell when they run on Windows."""
    mcp_separators: Mapping[str, str] = {}
    """What joins a server's name to its tool's, for each runtime that adds no `mcp` prefix."""
    bundled_servers: tuple[str, ...] = ()
    """The prefixes of the MCP tools that the runtime supplies itself, which no config names."""
    numbered_calls: tuple[str, ...] = ()
    """The runtimes whose models may number their calls (`call_0`), so that ids repeat."""
    searches_list_files: tuple[str, ...] = ()
    """The runtimes whose search tool prints only the names of files, unless asked for more."""
    hook_files: tuple[str, ...] = ()
    """The files that can hold or switch off Ambit's hook, each as `/FOLDER/NAME`."""
    settings_files: tuple[str, ...] = ()
    """Wildcard patterns for the ends of other paths whose settings bear on hooks or permissions."""
    rule_folders: tuple[str, ...] = ()
    """The folders whose files hold nothing but permission rules, each as a part of its path."""
    permissions: Mapping[str, str] = {}
    """The scale of each settings key that holds permissions. `settings_changes` explains it."""
    hook_folders: tuple[str, ...] = ()
    """The folders in which any file can hold a hook, each given as the end of its path."""
    hook_parents: tuple[str, ...] = ()
    """Other folders whose removal would remove Ambit's hook, each as the end of its path."""
    movable_files: Mapping[str, tuple[str, ...]] = {}
    """The hook files inside a runtime's folder, by the variable that can move that folder."""
    own_paths: tuple[str, ...] = ()
    """The paths under `~` at which a runtime installs Ambit's files, such as its plugin."""
    own_plugins: tuple[str, ...] = ()
    """Wildcard patterns, as `FOLDER/NAME`, for the plugin files that Ambit installs."""
    disabling_commands: Mapping[str, tuple[str, ...]] = {}
    """The commands that switch Ambit off, by program, as patterns like those of `ACTIONS`."""
    settings: Mapping[str, str] = {}
    """The role of each dotted settings key that bears on hooks, from `settings_changes`."""
    ordered_hooks: tuple[str, ...] = ()
    """Text that marks the path of a settings file whose hooks stop running if they are moved."""
    commented_json: tuple[str, ...] = ()
    """Text that marks the path of a JSON settings file that may safely hold comments."""


def by_word(**kinds: str) -> dict[str, str]:
    """Map each word to its kind, so that `read="cat head"` maps "cat" and "head" to "read"."""
    return {word: kind for kind, words in kinds.items() for word in words.split()}


def words_of_name(name: str) -> list[str]:
    """Split a name in snake, kebab, dotted or camel case into lower-case words."""
    spaced = []
    for before, char, after in zip(" " + name, name, name[1:] + " ", strict=False):
        if char.isupper() and (not before.isupper() or after.islower()):
            spaced.append(" ")
        spaced.append(char if char.isalnum() else " ")
    return "".join(spaced).lower().split()


def host_in(address: str) -> str:
    """Return the host of a URL, a `user@host:path` or a bare name, without the slow `urllib`."""
    scheme, found, rest = address.partition("://")
    authority = rest if found and scheme.isalnum() else address
    for end in "/?#":
        authority = authority.partition(end)[0]
    host = authority.rpartition("@")[2]
    host = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return host.lower().rstrip(".")


def _unknown(_: str) -> None:
    return None


class CallSite(NamedTuple):
    """The surroundings of a call. The classifier sees the disk only through these functions."""

    cwd: str | None = None
    home: str | None = None
    project: str | None = None
    own_paths: Sequence[str] = ()
    """Ambit's own files and folders, wherever environment variables have moved them."""
    hook_files: Sequence[str] = ()
    """The hook files that environment variables have moved, and the configs with a proxy."""
    programs: Sequence[ProgramRule] = ()
    production: Sequence[str] = ()
    """The names that a person has listed as production, besides those that say so themselves."""
    conventions: Conventions = Conventions()
    """The conventions of all runtimes. Without them, no built-in tool or hook file is known."""
    branch_in: Callable[[str], str | None] = _unknown
    """A function that returns the branch that is checked out in a folder."""
    default_branches_in: Callable[[str], Sequence[str] | None] = _unknown
    """A function that returns the default branches of the remotes of a folder's repository."""
    text_of: Callable[[str], str | None] = _unknown
    """A function that returns the text of a file."""
    real_path: Callable[[str], str] = str
    """A function that returns a path with its links followed."""
    environment: Mapping[str, str] | None = None
    """The variables that a shell line inherits, or None if they are not known."""
    kind_of: Callable[[str], str | None] = _unknown
    """A function that returns "file" or "folder" for a path that exists."""
    list_folder: Callable[[str], Mapping[str, bool] | None] = _unknown
    """A function that returns the names in a folder, each with whether it is a folder itself."""
    ignores_case: bool = False
    """Whether the disk takes names that differ only in case for the same name."""
    is_windows: bool = False
    """Whether the call is made on Windows itself, and not in WSL."""
    language: str = "bash"
    """The language of the call's command line: "bash", "powershell" or "cmd"."""
    details: CallDetails | None = None
    """Where the classifier notes the call's files and programs, if some grant depends on them."""
    pushing_folders: list[str] | None = None
    """Where the classifier notes the folder of each push, if a grant is about default branches."""
    programs_run: list[str] | None = None
    """Where the classifier notes each program that a shell line runs, for the ledger."""
