"""The gate's entry in a runtime's settings, and what about the entry itself can stop it running.

Nothing here runs anything. What is particular to one runtime is in its `liveness.py`.
"""

import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path

import attrs

from ambit_core.runtimes.files import Files, ScopedPath
from ambit_core.runtimes.hook_commands import cannot_start, interpreter_of, located
from ambit_core.runtimes.hook_format import HookEntry
from ambit_core.runtimes.hooks import dialect_in
from ambit_core.runtimes.integration import command_of, is_ambit, runs_part
from ambit_core.runtimes.values import mapping, sequence

_EVERY_TOOL = (None, "", "*", ".*", "^.*$", ".+", "^.+$")
_ASSIGNMENT = re.compile(r"\w+=")
_HOME = re.compile(r"^(~|\$HOME|\$\{HOME\})(?=/)")
_SHELL_WORDS = ("&", "exec", "command", "cd", "test", "[", "if", ".", "source", "export")


@attrs.frozen
class GateEntry(HookEntry):
    """One hook that runs the gate."""

    @property
    def words(self) -> list[str]:
        """The words of the command."""
        return shlex.split(self.command)

    @property
    def is_plain(self) -> bool:
        """Whether the command is as `connect` writes it, with no launcher, variable or option."""
        program, *arguments = (word for word in self.words if word != "-m")
        is_module = arguments[:1] == ["ambit_cli"]
        options = arguments[1:-1] if is_module else arguments[:-1]
        return (is_module or is_ambit(program)) and options == ["gate", "--runtime"]

    @property
    def only_observes(self) -> bool:
        """Whether the gate records its verdicts and stops nothing."""
        return "--observe" in self.words


def entries_under(place: ScopedPath, event: str, groups: object) -> Iterator[GateEntry]:
    """Yield the hooks that run the gate in one event's list, grouped under a matcher or not."""
    for group_index, group in enumerate(map(mapping, sequence(groups))):
        for index, hook in enumerate(map(mapping, sequence(group.get("hooks")) or [group])):
            if runs_part(command := command_of(hook), "gate"):
                matcher, position = group.get("matcher"), (group_index, index)
                yield GateEntry(place, command, event, matcher, hook, position, hook is not group)


def alteration(entry: GateEntry, runtime: str, wanted_matcher: str | None) -> str | None:
    """Return how an entry differs from one that stops calls, as words that follow "the entry"."""
    named = dialect_in(entry.words)
    if entry.only_observes:
        return "has --observe, so it stops nothing"
    if not _covers(entry.matcher, wanted_matcher):
        return f"is only for the tools that match {entry.matcher}"
    if "if" in entry.fields:
        return 'is only for the calls that match its "if"'
    if entry.fields.get("async") or entry.fields.get("asyncRewake"):
        return "runs in the background, where it cannot stop a call"
    if entry.fields.get("type", "command") != "command":
        return 'is not of the type "command"'
    if named and named.runtime != runtime:
        return f"answers in the format of {named.runtime}"
    if entry.command.lstrip().startswith("#"):
        return "is commented out"
    return None


def _covers(matcher: object, wanted: str | None) -> bool:
    if matcher in _EVERY_TOOL:
        return True
    return wanted is not None and set(wanted.split("|")) <= set(str(matcher).split("|"))


def program_fault(files: Files, entry: GateEntry) -> str | None:
    """Return a sentence that says why the entry's program cannot start, or None if it can."""
    first = next(dropwhile(_ASSIGNMENT.match, entry.words), "")
    # A bare `ambit` after a launcher such as `uvx` is the launcher's to find.
    by_path = [word for word in entry.words if is_ambit(word) and Path(word).is_absolute()]
    programs = (each for each in dict.fromkeys([first, *by_path]) if each not in _SHELL_WORDS)
    return next(filter(None, (starting_fault(files, each) for each in programs)), None)


def starting_fault(files: Files, written: str) -> str | None:
    """Return a sentence that says why a program of the gate cannot start, or None if it may."""
    program = _HOME.sub(lambda _: str(files.machine.home), written)
    if "$" in program:
        return None
    if fault := cannot_start(files, program):
        return f"The gate's program {program} {fault}."
    interpreter = interpreter_of(Path(located(files, program) or ""))
    if interpreter and (fault := cannot_start(files, interpreter)):
        return f"The gate's program {program} needs {interpreter}, which {fault}."
    return None
