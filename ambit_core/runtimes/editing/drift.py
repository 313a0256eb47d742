"""Compare two servers by what they start and pass on, whichever runtime's words they are in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import attrs

from ambit_core._base.redaction import safe_text
from ambit_core._base.secret_names import word_set
from ambit_core.runtimes.editing.model import PortableServer, fill, launch_of
from ambit_core.runtimes.editing.porting import PortedServer
from ambit_core.runtimes.launch.commands import basename, command_of, is_rooted, program_of, unwrap
from ambit_core.runtimes.launch.identity import identify
from ambit_core.runtimes.launch.software import find_software
from ambit_core.runtimes.variables import sole_variable

# These words choose a launcher or keep it quiet, and change nothing about what it starts.
_LAUNCHER_WORDS = word_set("-y --yes -q --quiet --silent -- dlx exec x tool run")
_CONTAINER_FLAGS = word_set("-e --env --env-file -v --volume --mount")
_SLOT = re.compile(r"(\$\{\w+\}|\0[^\0]*\0)")
"""A reference, or a literal secret between two NUL characters."""

Part = Literal["software", "line", "variable", "header", "folder"]


class Difference(NamedTuple):
    """One way in which a server departs from the one that it should agree with."""

    part: Part
    what: str
    """A phrase such as "lacks the variable DEBUG". It quotes no value."""
    key: str = ""
    """The name of the variable or header."""
    is_extra: bool = False
    """Whether mending it would take away something that only this server has."""


@attrs.frozen(repr=False)
class Meaning:
    """What a server starts and passes on, in one spelling. It can hold secrets."""

    software: str
    digest: str
    program: str
    """The command, if it is a full path."""
    words: Sequence[Sequence[str]]
    """The URL or the leading operands, and then each flag with its values, in order of name."""
    options: Sequence[Sequence[str]]
    """Those of `words` that the server itself is given, without its launcher's or its version."""
    variables: Mapping[str, str]
    headers: Mapping[str, str]
    folder: str


def meaning_of(ported: PortedServer) -> Meaning:
    """Reduce a server to what `differences` compares."""
    plain = _unbridged(ported.server)
    identity = identify(launch_of(plain))
    server = fill(plain, {name: f"\0{value}\0" for name, value in ported.secrets.items()})
    command = unwrap(command_of(launch_of(server)))
    if server.url:
        address, mark, query = server.url.partition("?")
        words = [address.rstrip("/").replace("//localhost", "//127.0.0.1") + mark + query]
        options = [f"--{each}" for each in query.split("&") if each]
    else:
        own = find_software(command).args
        leading = command.argv[1 : max(1, len(command.argv) - len(own))]
        words = [word.removesuffix("@latest") for word in leading if word not in _LAUNCHER_WORDS]
        words += own
        passed_in = (pair for pair in pairwise(leading) if pair[0] in _CONTAINER_FLAGS)
        options = [*own, *(word for pair in passed_in for word in pair)]
    return Meaning(
        identity.software,
        identity.digest,
        next(filter(is_rooted, command.argv[:1]), ""),
        _grouped_by_flag(words),
        _grouped_by_flag(options),
        command.env,
        {name.lower(): value.strip() for name, value in server.headers.items()},
        command.cwd,
    )


def _unbridged(server: PortableServer) -> PortableServer:
    """Return the remote server that a command reaches through mcp-remote, or else `server`."""
    programs = (program_of(word).partition("@")[0] for word in (server.command or "", *server.args))
    url = next((word for word in server.args if word.startswith(("http://", "https://"))), None)
    if not (url and "mcp-remote" in programs):
        return server
    written = (word for flag, word in pairwise(server.args) if flag == "--header")
    headers = dict(each.partition(":")[::2] for each in written)
    return fill(PortableServer(url=url, headers=headers, transport="http"), server.env)


def _grouped_by_flag(words: Sequence[str]) -> list[list[str]]:
    groups: list[list[str]] = [[""]]
    for word in words:
        if re.match(r"--?[A-Za-z][\w-]*(?:=|$)", word):
            groups.append(word.split("=", 1))
        else:
            groups[-1].append(word)
    return sorted(groups, key=lambda group: group[0])


def differences(wanted: Meaning, actual: Meaning) -> Iterator[Difference]:
    """Yield each way in which `actual` departs from `wanted`."""
    flags = _differing_flags(wanted.words, actual.words)
    if wanted.software.startswith("host:") and actual.software.startswith("host:"):
        if flags:
            yield Difference("line", "has another URL")
    elif _short_name(wanted) != _short_name(actual):
        what = f"has a command or arguments that start other software ({actual.software})"
        yield Difference("software", what, is_extra=True)
        return
    elif flags:
        named = ", ".join(safe_text(flag) for flag in flags if flag)
        yield Difference("line", f"has other arguments ({named})".removesuffix(" ()"))
    elif wanted.program and actual.program and wanted.program != actual.program:
        yield Difference("line", "has another command")
    yield from _in_map("variable", wanted.variables, actual.variables)
    yield from _in_map("header", wanted.headers, actual.headers)
    if wanted.folder and wanted.folder.rstrip("/\\") != actual.folder.rstrip("/\\"):
        yield Difference("folder", "starts in another folder")


def is_same_instance(one: Meaning, other: Meaning) -> bool:
    """Return whether entries of different names are one server, and not two uses of one program.

    They are two if they give different values to a flag, an operand, a variable or a header.
    """
    ones, others = ({flag for flag, *values in each.options if values} for each in (one, other))
    maps = (one.variables, other.variables), (one.headers, other.headers)
    return (
        one.digest == other.digest
        and (ones & others).isdisjoint(_differing_flags(one.options, other.options))
        and all(_same(a[key], b[key]) for a, b in maps for key in a.keys() & b.keys())
    )


def _short_name(meaning: Meaning) -> str:
    """Return the name of a server's software, such that a script keeps it when it is moved."""
    kind, _, name = meaning.software.partition(":")
    return f"{kind}:{basename(name)}" if kind == "script" else meaning.software


def _differing_flags(wanted: Sequence[Sequence[str]], actual: Sequence[Sequence[str]]) -> list[str]:
    """Return the flags whose values differ. An empty one stands for the leading operands."""

    def uses(groups: Sequence[Sequence[str]], flag: str) -> list[str]:
        return [word for group in groups if group[0] == flag for word in group]

    def agree(one: list[str], other: list[str]) -> bool:
        return len(one) == len(other) and all(map(_same, one, other))

    flags = dict.fromkeys(group[0] for group in (*wanted, *actual))
    return [flag for flag in flags if not agree(uses(wanted, flag), uses(actual, flag))]


def _in_map(
    part: Part, wanted: Mapping[str, str], actual: Mapping[str, str]
) -> Iterator[Difference]:
    for key in dict.fromkeys((*wanted, *actual)):
        named = f"the {part} {safe_text(key)}"
        if key not in actual:
            yield Difference(part, f"lacks {named}", key)
        elif key not in wanted:
            yield Difference(part, f"also has {named}", key, is_extra=True)
        elif not _same(wanted[key], actual[key]):
            yield Difference(part, f"has a different value for {named}", key)


def _same(one: str, other: str) -> bool:
    """Return whether two texts agree. A literal secret agrees with a reference in its place."""
    if ("\0" in one and sole_variable(other)) or ("\0" in other and sole_variable(one)):
        return True
    ones, others = _SLOT.split(one), _SLOT.split(other)
    return len(ones) == len(others) and all(
        a == b or (index % 2 and a[0] != b[0])
        for index, (a, b) in enumerate(zip(ones, others, strict=True))
    )
