"""Read and write the command that puts the gate before a server: `ambit gate proxy -- COMMAND`."""

from __future__ import annotations

from ambit_core._base.named_tuple import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

SUBCOMMAND = ("gate", "proxy")
_AS_MODULE = ("-m", "ambit_cli")
_NESTED = (("command",), ("transport",))
_PROGRAM_KEYS = ("command", "cmd", "path")


class ProxyCommand(NamedTuple):
    """The words that stand before a server's own command."""

    ambit: tuple[str, ...]
    """The words that start Ambit."""
    runtime: str = ""
    """The id of the runtime that starts the server, or an empty string if it is not given."""
    name: str = ""
    """The server's name in that runtime's config, or an empty string if it is not given."""

    @property
    def words(self) -> list[str]:
        """The words as `connect` writes them."""
        return [*self.ambit, *SUBCOMMAND, "--runtime", self.runtime, "--name", self.name, "--"]


class WrittenCommand(NamedTuple):
    """A map in a parsed config that holds a program and its `args`."""

    route: tuple[str | int, ...]
    """The keys and indexes that lead to the map."""
    fields: dict[Any, Any]
    key: str
    """The key of the program."""

    @property
    def argv(self) -> list[str]:
        """The program and its arguments."""
        args = self.fields.get("args")
        return [self.fields[self.key], *map(str, args if isinstance(args, list) else ())]

    @property
    def names(self) -> list[object]:
        """The keys and values of which one is the server's name."""
        if self.route and isinstance(self.route[-1], int):
            return [self.fields.get("name")]
        return [*self.route[-2 if self.route[-1:] in _NESTED else -1 :]]


def read_options(words: Sequence[str]) -> tuple[str, str, Sequence[str]] | None:
    """Return the runtime, name and command in the words after `gate proxy`, or None if wrong."""
    given, at = {"--runtime": "", "--name": ""}, 0
    while at < len(words) and words[at].startswith("-"):
        option, equals, value = words[at].partition("=")
        at += 1
        if option == "--" and not equals:
            break
        if option not in given or at == len(words):
            return None
        given[option] = value if equals else words[at]
        at += 0 if equals else 1
    return (given["--runtime"], given["--name"], words[at:]) if words[at:] else None


def split_proxy(argv: Sequence[str]) -> tuple[ProxyCommand, Sequence[str]] | None:
    """Return the proxy and the command behind it, or None if `argv` does not start the proxy."""
    program = argv[0].replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
    is_module = program.startswith(("python", "pypy")) and tuple(argv[1:3]) == _AS_MODULE
    start = 3 if is_module else 1
    if not (is_module or program == "ambit") or tuple(argv[start : start + 2]) != SUBCOMMAND:
        return None
    if (options := read_options(argv[start + 2 :])) is None:
        return None
    runtime, name, command = options
    return ProxyCommand(tuple(argv[:start]), runtime, name), command


def written_commands(document: Any) -> Iterator[WrittenCommand]:
    """Yield each map of a parsed config that names a program, wherever the runtime keeps them."""
    waiting: list[tuple[tuple[str | int, ...], Any]] = [((), document)]
    seen = set()  # YAML's aliases could double the work at each level.
    for route, value in waiting:
        if not isinstance(value, dict | list) or id(value) in seen:
            continue
        seen.add(id(value))
        # Zed once wrote the program as `command.path`. Any other `path` is no program.
        keys = _PROGRAM_KEYS if route[-1:] == ("command",) else _PROGRAM_KEYS[:-1]
        members = value if isinstance(value, dict) else dict(enumerate(value))
        if key := next((each for each in keys if isinstance(members.get(each), str)), None):
            yield WrittenCommand(route, members, key)
        waiting += [((*route, name), member) for name, member in members.items()]
