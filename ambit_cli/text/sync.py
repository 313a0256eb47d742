"""The text of drift between runtimes, and of saved servers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ambit_cli.text.findings import runtime_names
from ambit_cli.text.style import (
    Lines,
    and_list,
    bold,
    bullet,
    comma_list,
    count,
    grouped,
    note,
    section,
    short_path,
    suggest,
    wrapped,
)

if TYPE_CHECKING:
    from ambit_core import results


def render_drift(report: results.SyncReport, mend: Sequence[str], *, is_check: bool) -> Lines:
    """Render how runtimes differ. `mend` holds the words of the command that would mend it."""
    if report.drift:
        yield bold(f"Found {count(len(report.drift), 'difference')}. Nothing was changed.")
    else:
        yield bold(f"There is no drift in {and_list(runtime_names(report.runtimes))}.")
    for runtime, drift in grouped(report.drift, lambda each: each.runtime).items():
        lines = (bullet(f"{each.name or 'Its config'} {each.what}.") for each in drift)
        yield from section(runtime_names([runtime])[0], lines)
    disputed = [each for each in report.drift if each.name in report.undecided]
    shown = {(each.name, each.runtime) for each in disputed if each.what != "is missing"}
    rest = [each for each in report.left_alone if (each.name, each.runtime) not in shown]
    left = list(_left_alone(rest))
    if report.undecided:
        names = and_list(report.undecided)
        left.append(bullet(f"{names}: The runtimes disagree. Say which is right with --from."))
    yield from section("Left alone", left)
    if is_check and len(report.drift) > len(disputed):
        yield suggest(*mend)
    else:
        yield suggest(*mend, "--from", "RUNTIME") if report.undecided else suggest("status")


def render_saved(saved: results.SavedServers) -> Lines:
    """Render which servers a file now holds, and which it does not."""
    servers, path = count(len(saved.servers), "server"), short_path(saved.path)
    yield bold(f"Saved {servers} to {path}." if saved.changed else f"{path} is up to date.")
    yield wrapped(comma_list(saved.servers))
    yield from section("Notes", map(note, saved.notes))
    yield from section("Not saved", _left_alone(saved.left_alone))
    yield suggest("sync", "--file", saved.path, "--check")


def _left_alone(rows: Sequence[results.LeftAlone]) -> Iterator[str]:
    for same in grouped(rows, lambda each: f"{each.name} {each.why}").values():
        holders = and_list(runtime_names([each.runtime for each in same if each.runtime]))
        subject = " in ".join(filter(None, (same[0].name, holders)))
        yield note(f"{subject}: {same[0].why}")
