"""The text of findings, as `doctor`, the first screen and `ambit why` show them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import ambit_core
from ambit_cli.text.style import (
    Lines,
    and_list,
    bad,
    bold,
    comma_list,
    count,
    dim,
    grouped,
    heading,
    notice,
    short_path,
    suggest,
    wrapped,
)

if TYPE_CHECKING:
    from ambit_core import results

_MARKS = {"error": bad("✗"), "warning": notice("!"), "note": dim("-")}


def render_diagnosis(report: results.Diagnosis, options: Sequence[str] = ()) -> Lines:
    """Render the doctor's findings, grouped by severity and then by file.

    `options` are those of the command that narrowed them, which its suggestion repeats.
    """
    groups = grouped(report.findings, lambda finding: finding.severity)
    if report.ok:
        yield bold("Nothing is wrong that can be seen without running a check.")
    else:
        to_fix = len(report.findings) - len(groups.get("note", ()))
        yield bold(f"{count(to_fix, 'thing')} to fix.")
    for severity, findings in groups.items():
        yield heading(count(len(findings), severity))
        yield from finding_lines(findings, with_kinds=True)
    if report.fixable:
        yield ""
        yield f"`ambit doctor --fix` can repair {count(report.fixable, 'finding')}."
        yield suggest("doctor", "--fix", *options)
        return
    has_failed = any(finding.kind == "failing" for finding in report.findings)
    yield suggest("verify", "--failing") if has_failed else suggest("verify")


def render_left(findings: Sequence[results.Finding]) -> Lines:
    """Render the findings that `doctor --fix` leaves, as they have no one right answer."""
    if findings:
        yield heading(f"{count(len(findings), 'finding')} left for you")
        yield from finding_lines(findings, with_kinds=True)


def finding_lines(
    findings: Sequence[results.Finding], *, with_kinds: bool = False
) -> Iterator[str]:
    """Yield findings under the names of their files, each with its effects and its fix."""
    for path, in_file in grouped(findings, lambda finding: finding.path).items():
        if path:
            yield f"  {bold(short_path(path))}"
        for finding in in_file:
            kind = f" [{finding.kind}]" if with_kinds else ""
            yield wrapped(_headline(finding) + kind, 6, f"    {_MARKS[finding.severity]} ")
            yield from (wrapped(line, 6) for line in _details(finding))


def _headline(finding: results.Finding) -> str:
    """Return a finding's message, after the names of its runtimes unless it has them."""
    names = runtime_names(finding.runtimes)
    message = finding.message.replace(finding.path, short_path(finding.path))
    is_named = not names or any(name in message for name in names)
    return message if is_named else f"{and_list(names)}: {message}"


def _details(finding: results.Finding) -> Iterator[str]:
    others = dict.fromkeys(each.path for each in finding.servers if each.path != finding.path)
    if others:
        yield f"It also affects {comma_list(map(short_path, others), 4)}."
    if finding.changed:
        yield f"Changed since it last passed: {comma_list(finding.changed, 6)}."
    if finding.takes_down:
        yield f"Takes down {comma_list(finding.takes_down, 6)}."
    # A command gets a line of its own, so that it can be copied whole.
    yield from re.split(r"(?<=\.) (?=(?:Then run|Run): )", f"Fix: {finding.fix}")


def runtime_names(ids: Sequence[str]) -> list[str]:
    """Return the names of runtimes as people write them. Another host may have unknown ones."""
    names = {each.id: each.name for each in ambit_core.known_runtimes()} if ids else {}
    return [names.get(each, each) for each in ids]
