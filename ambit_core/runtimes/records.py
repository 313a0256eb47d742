"""What discovery finds, exactly as the configs state it. These records can hold secrets."""

import operator
from collections.abc import Callable, Collection, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs

from ambit_core._base.findings import Finding, Severity
from ambit_core._base.inventory import Problem, Scope, Transport
from ambit_core.policy.proxy_command import ProxyCommand
from ambit_core.runtimes.launch.model import Launch

EntryPlace = tuple[str, tuple[str, ...]]
"""A file's path, and the keys of an entry in it. Under a list, a key is a name or an index."""


@attrs.frozen
class ToolFilter:
    """The lists with which an entry limits the tools that its server offers."""

    only: tuple[str, ...] | None = None
    """The names or patterns of the tools to offer, or None to offer all."""
    without: tuple[str, ...] = ()
    matches: Callable[[str, str], bool] = operator.eq
    """Return whether an item of `only` matches a tool's name."""

    def allows(self, tool_name: str) -> bool:
        """Return whether the runtime may show this tool to its model."""
        if tool_name in self.without:
            return False
        if self.only is None or tool_name in self.only:
            return True
        return any(self.matches(pattern, tool_name) for pattern in self.only)


@attrs.frozen
class ServerConfig:
    """An MCP server as one runtime's config declares it."""

    runtime: str
    name: str
    source: str
    """The file that declares it. Of merged files, it is the one with the command or URL."""
    scope: Scope
    launch: Launch
    transport: Transport | None
    enabled: bool = True
    proxy: ProxyCommand | None = attrs.field(default=None, kw_only=True)
    """The gate's proxy, if the entry starts that. `launch` is then the server behind it."""
    hides: tuple["ServerConfig", ...] = attrs.field(default=(), kw_only=True, eq=False, repr=False)
    """The entries of the same name, in earlier files, that this one takes the place of."""
    from_repository: bool = False
    """Whether a file in the project contributes to its launch, so that starting it needs trust."""
    tools: ToolFilter = attrs.field(factory=ToolFilter)
    dropped_by: Finding | None = None
    """The fault in a config that keeps the runtime from loading it, if there is one."""
    is_held_back: bool = False
    """Whether it is sound, but the runtime does not load it when started in this folder."""
    has_client_id: bool = False
    """Whether its entry names an OAuth client, so that the runtime need not register one."""
    start_seconds: float | None = None
    """How long the entry gives the server to start, if it says."""
    fields: Mapping[str, Any] = attrs.field(factory=dict, repr=False, eq=False)
    """Its entry as the config spells it."""
    always_loaded: bool = False
    """Whether the entry has its tools' definitions sent, where others' are deferred."""
    places: tuple[EntryPlace, ...] = attrs.field(default=(), eq=False)
    """Where each entry of its name is that the runtime read, except in plugins. The last wins."""
    plugin_source: str = attrs.field(default="", eq=False)
    """The file of a plugin that also has a server of its name, which this one may override."""


@attrs.frozen
class ModelProvider:
    """A service or local store that supplies models."""

    runtime: str | None
    """The runtime that uses it, or None for a model store on disk."""
    name: str
    source: str
    scope: Scope = "user"
    base_url: str | None = attrs.field(default=None, repr=False)
    settings: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    """Its values that may be secret, by key. Each is a literal or a variable reference."""
    forwarded: tuple[str, ...] = ()
    """The names of the variables that hold its key."""


@attrs.frozen
class ModelConfig:
    """A model that a config selects or declares, or that is on disk."""

    runtime: str | None
    """The runtime that uses it, or None for a model on disk."""
    name: str
    provider: str | None
    """The name of a `ModelProvider` with the same runtime."""
    source: str
    scope: Scope = "user"


class Tidying(StrEnum):
    """A correction to how a file is written. Proposals store its value, so that must not change."""

    ENCODING = "Save it as UTF-8, without a byte order mark."
    COMMENTS = "Remove its comments."
    TRAILING_COMMAS = "Remove each comma before a closing bracket."
    EMPTY = "Write {} in it."
    QUOTES = "Put quotes around the values in its front matter that need them."
    NAME = "Add its name to its front matter."


PromptKind = Literal["skill", "agent", "command"]
PromptEffect = Literal["fatal", "dropped", "stray", "misread"]


class PromptFault(NamedTuple):
    """Why a runtime does not load a prompt as its author meant it to."""

    effect: PromptEffect
    """The runtime will not start, drops the file, never finds it, or ignores its fields."""
    cause: str
    """A clause about the file, such as "it has no front matter"."""
    fix: str
    severity: Severity
    is_confirmed: bool = True
    """Whether this was seen by running the runtime, and is not only in its documentation."""
    move: tuple[Path, Path] | None = None
    """The file or folder that is out of place, and where it belongs, if that is certain."""
    tidying: tuple[str, ...] = ()
    """The `Tidying` that mends the file, and any value that it needs, if there is one."""


@attrs.frozen
class Prompt:
    """Instructions that a runtime loads: a skill, a subagent or a slash command."""

    runtime: str | None
    """The runtime that loads it, or None in a shared folder that no installed runtime reads."""
    kind: PromptKind
    name: str
    source: str
    scope: Scope = "user"
    description: str = attrs.field(default="", repr=False)
    """What its file tells the model about when to use it. It may be empty."""
    fault: PromptFault | None = None

    @property
    def is_loaded(self) -> bool:
        """Whether the runtime has it at all."""
        return self.fault is None or self.fault.effect == "misread"


@attrs.frozen
class LegacyDeclarations:
    """The `credentials`, `combos` and `actors` that the original Ambit kept in a config."""

    runtime: str
    source: str
    scope: Scope
    document: Mapping[str, Any] = attrs.field(repr=False)


@attrs.frozen
class Discovery:
    """All that was found in one runtime's configs, or on a whole machine."""

    runtimes: tuple[str, ...] = ()
    """The ids of the runtimes that have a config or folder on this machine."""
    servers: tuple[ServerConfig, ...] = ()
    providers: tuple[ModelProvider, ...] = ()
    models: tuple[ModelConfig, ...] = ()
    prompts: tuple[Prompt, ...] = ()
    """For a whole machine, only those that are loaded."""
    faulty_prompts: tuple[Prompt, ...] = ()
    """For a whole machine, those that have a fault, once for each runtime that it affects."""
    blocks: tuple[LegacyDeclarations, ...] = ()
    problems: tuple[Problem, ...] = ()
    """The files from which nothing could be read."""
    unreadable: Mapping[str, Collection[str]] = attrs.field(factory=dict, kw_only=True)
    """The paths of those files, by the id of each runtime that reads them."""
    warnings: tuple[Finding, ...] = ()
    """Findings about what was read, but is skipped, rejected or ignored by its runtime."""
