"""The record of one thing that is wrong with a setup, and the kinds that there are."""

from collections.abc import Collection, Iterable
from typing import Literal, get_args

import attrs

from ambit_core._base.errors import UnknownIdError
from ambit_core._base.redaction import safe_text, storable

FindingKind = Literal[
    "unreadable",
    "dead-gate",
    "failing",
    "missing-command",
    "literal-secret",
    "hook",
    "not-loaded",
    "cut-off",
    "unasked",
    "permissive",
    "runs-download",
    "hidden-text",
    "tool-orders",
    "tool-changed",
    "whole-home",
    "placeholder",
    "session",
    "config",
    "unpinned",
    "unused-rule",
    "dead-pointer",
    "unshared-rule",
]
Severity = Literal["error", "warning", "note"]
KINDS: dict[FindingKind, Severity] = {
    "unreadable": "error",
    "dead-gate": "error",
    "failing": "error",
    "missing-command": "error",
    "literal-secret": "error",
    "hook": "error",
    "not-loaded": "error",
    "cut-off": "warning",
    "unasked": "warning",
    "permissive": "warning",
    "runs-download": "warning",
    "hidden-text": "warning",
    "tool-orders": "warning",
    "tool-changed": "warning",
    "whole-home": "warning",
    "placeholder": "warning",
    "session": "warning",
    "config": "warning",
    "unpinned": "warning",
    "unused-rule": "warning",
    "dead-pointer": "warning",
    "unshared-rule": "note",
}
"""Each kind of finding with its usual severity, in the order in which they are listed."""


@attrs.frozen
class AffectedServer:
    """One runtime's entry for a server that a finding is about."""

    runtime: str
    name: str
    """The name that the file gives to the server."""
    path: str


@attrs.frozen
class Finding:
    """One thing that is wrong with a setup, and how to fix it."""

    kind: FindingKind
    message: str
    fix: str
    path: str
    """The file that the finding is about."""
    id: str | None = None
    """The id of the entry or other node that the finding is about, if there is one."""
    severity: Severity = attrs.field(
        default=attrs.Factory(lambda self: KINDS[self.kind], takes_self=True)
    )
    """How much it matters.

    An `error` means that something will not start or load, or that a secret is exposed. A
    `warning` is about something that is risky or likely to misbehave. A `note` is worth knowing.
    """
    runtimes: tuple[str, ...] = ()
    """The ids of the runtimes that it affects, if it is about any in particular."""
    server: str | None = None
    """The name that the file gives to the server that the finding is about, if there is one."""
    servers: tuple[AffectedServer, ...] = attrs.field(default=(), kw_only=True)
    """Every server that shares the cause, once for each runtime that declares it."""
    line: int | None = attrs.field(default=None, kw_only=True)
    """The line of the file, counted from 1, if `doctor` can tell which it is."""
    takes_down: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """The ids of the capabilities that it takes from at least one runtime."""
    changed: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    """What was changed in its entries since they last passed a check, such as "the arguments"."""

    def concerns(self, runtime: str | None) -> bool:
        """Return whether it affects a runtime.

        Args:
            runtime: The runtime's id, or None for the whole setup, which every finding concerns.
        """
        return runtime is None or not self.runtimes or runtime in self.runtimes

    @property
    def stops_servers(self) -> bool:
        """Whether it keeps the servers that it is about from working."""
        return self.severity == "error" and self.kind != "literal-secret"


@attrs.frozen
class Diagnosis:
    """Everything that `doctor` found wrong with a setup."""

    findings: tuple[Finding, ...]
    """The findings, with the most severe first."""
    ok: bool
    """Whether there are no errors and no warnings. Notes do not count."""
    repository: str = ""
    """The root of the git checkout that holds the project, or else the project's folder."""
    fixable: int = attrs.field(default=0, kw_only=True)
    """How many of the findings have one right answer, which `doctor --fix` drafts."""


def diagnosis_of(found: Iterable[Finding], ignore: Collection[str], repository: str) -> Diagnosis:
    """Return the findings in order of severity, leaving out the kinds in `ignore`."""
    ignore = [ignore] if isinstance(ignore, str) else ignore
    for ignored in ignore:
        if ignored not in KINDS:
            raise UnknownIdError(f"There is no kind of finding {ignored!r}.", tuple(KINDS))
    kept = worst_first(each for each in found if each.kind not in ignore)
    return Diagnosis(kept, all(each.severity == "note" for each in kept), repository)


def name_list(names: Iterable[str], *, joined_by: str = "and", most: int = 5) -> str:
    """Join names in the form "a, b and c". A list much longer than `most` ends in "N more"."""
    every = list(names)
    if len(every) > most + 1:
        every[most:] = [f"{len(every) - most} more"]
    return f"{', '.join(every[:-1])} {joined_by} {every[-1]}" if every[1:] else "".join(every)


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Sort findings by severity, then by kind, and then by how much they take down."""
    severities, kinds = get_args(Severity), list(KINDS)

    def rank(finding: Finding) -> tuple[int, int, int]:
        return (
            severities.index(finding.severity),
            kinds.index(finding.kind),
            -len(finding.takes_down),
        )

    return tuple(sorted(findings, key=rank))


def safe_finding(finding: Finding) -> Finding:
    """Return the finding with any secret masked, and with only text that can be stored."""
    return attrs.evolve(
        finding,
        message=safe_text(finding.message),
        fix=safe_text(finding.fix),
        path=storable(finding.path),
        server=finding.server and safe_text(finding.server),
        servers=tuple(
            AffectedServer(each.runtime, safe_text(each.name), storable(each.path))
            for each in finding.servers
        ),
    )
