"""Errors that a person can act on. Each message is complete without a traceback."""

from collections.abc import Iterable


def how_to_install(extra: str) -> str:
    """Return the sentence that says how to install one of Ambit's optional extras.

    It installs from a clone, because `ambit` on PyPI is another project.
    """
    return f'In your clone of Ambit, run: pip install ".[{extra}]"'


def _masked(message: str) -> str:
    from ambit_core._base.redaction import redact  # Most processes never word an error.

    return redact(message, keep_ids=True)


class AmbitError(Exception):
    """The base of every error that Ambit raises on purpose. Its message has secrets masked."""

    def __str__(self) -> str:
        return _masked(super().__str__())


class ConfigError(AmbitError):
    """A file cannot be used. The message never quotes a value that could be a secret.

    Args:
        path: The file.
        reason: What is wrong with it, with the line where that is known.
    """

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return _masked(f"{self.path}: {self.reason}")


class GraphError(AmbitError):
    """The nodes do not form a valid graph, for example because one needs a missing node."""


class CycleError(GraphError):
    """Some nodes depend on each other in a circle.

    Args:
        cycle: The ids along the circle.
    """

    def __init__(self, cycle: tuple[str, ...]) -> None:
        super().__init__(cycle)
        self.cycle = cycle

    def __str__(self) -> str:
        return f"these depend on each other in a cycle: {' -> '.join(self.cycle)}"


class UnknownIdError(AmbitError):
    """A name matches nothing, or more than one thing.

    Args:
        reason: What was looked for, as a sentence.
        candidates: The ids that may have been meant.
    """

    def __init__(self, reason: str, candidates: tuple[str, ...] = ()) -> None:
        super().__init__(reason, candidates)
        self.reason = reason
        self.candidates = candidates

    @classmethod
    def among(cls, reason: str, wanted: str, known: Iterable[str]) -> "UnknownIdError":
        """Make an error that suggests the ids most like the one that was asked for.

        Args:
            reason: What was looked for, as a sentence.
            wanted: The name that was asked for.
            known: All the ids that exist.
        """
        import difflib  # Only a miss pays for this import.

        def bare(name: str) -> str:
            return name.split(":", 1)[-1].casefold()

        ids_by_name: dict[str, list[str]] = {}
        for known_id in known:
            ids_by_name.setdefault(bare(known_id), []).append(known_id)
        text = bare(wanted)[:100]
        names = difflib.get_close_matches(text, ids_by_name, cutoff=0.7)
        names += [name for name in ids_by_name if text and text in name]
        names = names or difflib.get_close_matches(text, ids_by_name, cutoff=0.4)
        candidates = dict.fromkeys(each for name in names for each in ids_by_name[name])
        return cls(reason, tuple(candidates)[:5])

    def __str__(self) -> str:
        question = f" Did you mean {', '.join(self.candidates)}?" if self.candidates else ""
        return _masked(self.reason) + question


class NotAGoalError(UnknownIdError):
    """A sentence that was given as a goal describes a task that one of Ambit's commands does.

    Args:
        command: The command, with capitals for what the person fills in.
        does: What the command does, as it follows the command in a sentence.
    """

    def __init__(self, command: str, does: str) -> None:
        super().__init__(f"That is a task, and not a capability to set up. `{command}` {does}.")
        self.args = command, does
        self.command = command


class StoreError(AmbitError):
    """Ambit's own database or key cannot be used."""


class ProposalError(AmbitError):
    """A proposal cannot be drafted, or cannot be approved, applied or undone as it stands."""


class GuidelineError(AmbitError):
    """A project's guidelines cannot be read or changed as asked."""
