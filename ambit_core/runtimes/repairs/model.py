"""The repairs that a check offers along with its finding. These records can hold secrets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ambit_core._base.findings import FindingKind
from ambit_core.runtimes.launch.model import Launch
from ambit_core.runtimes.records import ServerConfig
from ambit_core.runtimes.values import Keys


class Replace(NamedTuple):
    """Put `new` at `keys`, provided that `old` is still there. Under a list, a key is an index."""

    keys: Keys
    old: Any
    new: Any


class Relaunch(NamedTuple):
    """Change what a server starts, in whichever of its entries the change applies to."""

    server: ServerConfig
    change: Callable[[Launch], Launch]


class Transfer(NamedTuple):
    """Move members of the map at `keys` to the map at `new_keys` in `destination`."""

    keys: Keys
    names: tuple[str, ...]
    destination: Path
    new_keys: Keys
    joins_lists: bool = False
    """Whether a list is added to one of the same name. Any other member then stays where it is."""


class Move(NamedTuple):
    """Move a file or a folder to a path where there is nothing yet."""

    destination: Path


class Tidy(NamedTuple):
    """Correct how a file is written, as `editing.tidying.tidied` does."""

    how: tuple[str, ...]


Action = Replace | Relaunch | Transfer | Move | Tidy


class Repair(NamedTuple):
    """The one right answer to a finding."""

    kind: FindingKind
    runtime: str
    path: Path
    step: str
    """What it does, as a sentence in the imperative."""
    action: Action
    server: str = ""
    variables: tuple[str, ...] = ()
    """The variables that the person must then set."""
    notes: tuple[str, ...] = ()


def server_repair(kind: FindingKind, server: ServerConfig, step: str, action: Action) -> Repair:
    """Return a repair of the entry that declares a server."""
    return Repair(kind, server.runtime, Path(server.source), step, action, server.name)
