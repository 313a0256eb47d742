"""The text of reports on hosts, backups, scans, file locations and custom trees."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ambit_cli.text.status import problem_lines
from ambit_cli.text.style import (
    Lines,
    bad,
    bold,
    comma_list,
    count,
    dim,
    good,
    heading,
    local_time,
    notice,
    section,
    short_id,
    short_path,
    suggest,
    table,
    text_section,
    warning,
    wrapped,
)

if TYPE_CHECKING:
    from ambit_core import results

_HOSTS_NAMED = 6
_CHANGES_SHOWN = 30


def render_hosts(report: results.Hosts) -> Lines:
    """Render the hosts that share the store, with the last scan of each."""
    yield bold(f"{count(len(report.hosts), 'host')}, with the last scan of each.")
    yield from table(map(_host_row, report.hosts))
    if len(report.hosts) == 1:
        yield wrapped("To share a store, give each machine the same AMBIT_DB=postgresql://… URL.")
    yield suggest("hosts", "failing")


def _host_row(host: results.HostRow) -> tuple[str, ...]:
    note = "this host" if host.this else "" if host.same_key else "another key"
    runtimes = comma_list(host.runtimes) or "no runtime"
    return host.name, dim(note), local_time(host.last_scan), count(host.servers, "server"), runtimes


def render_fleet_failures(report: results.FleetFailures) -> Lines:
    """Render each failing check under the name of its host."""
    hosts = {each.host for each in report.failures}
    yield bold(
        f"Checks fail on {count(len(hosts), 'host')}." if hosts else "No check fails anywhere."
    )
    for each in report.failures:
        yield heading(_host_and_project(each.host, each.project))
        check = each.check
        lost = f" It takes down {comma_list(check.takes_down)}." if check.takes_down else ""
        failure = f"{check.name}: {check.detail} ({local_time(check.at)}).{lost}"
        yield wrapped(failure, 4, f"  {bad('✗')} ")
    yield suggest("hosts", "lacking")


def _host_and_project(host: str, project: str | None) -> str:
    return f"{host}, in {project}" if project else host


def render_fleet_gaps(report: results.FleetGaps) -> Lines:
    """Render what works on other hosts and not on this one."""
    if not report.lacks:
        yield bold("No other host has anything that this one lacks.")
        return
    yield bold("These work elsewhere, and not here:")
    yield from table(map(_gap_row, report.lacks))
    first = report.lacks[0]
    yield suggest("goal", short_id(first.id)) if first.id.startswith("combo:") else suggest("next")


def _gap_row(gap: results.FleetGap) -> tuple[str, str]:
    through = f", through {comma_list(gap.suppliers, 3)}" if gap.suppliers else ""
    return short_id(gap.id), f"on {comma_list(gap.hosts, _HOSTS_NAMED)}{through}"


def render_fleet_outage(report: results.FleetOutage) -> Lines:
    """Render what stops on each host when some nodes are lost."""
    hosts = {each.host for each in report.hosts}
    effect = (
        f"something stops on {count(len(hosts), 'host')}" if hosts else "nothing stops anywhere"
    )
    yield bold(f"Without {comma_list(report.removed)}, {effect}.")
    yield from table(
        (_host_and_project(each.host, each.project), comma_list(each.stops))
        for each in report.hosts
    )
    if report.other_keys:
        others = comma_list(report.other_keys, _HOSTS_NAMED)
        yield warning(
            f"the same secret would not be recognised on {others}, for want of this host's key."
        )


def render_exported_store(copied: results.StoreCopy) -> Lines:
    """Render where a backup was written, and which other files to keep with it."""
    yield bold(
        f"Wrote {_row_count(copied)} of {short_path(copied.store)} to {short_path(copied.file)}."
    )
    yield wrapped(
        f"Keep a copy of {short_path(copied.key)} and the file `host` beside it too. Without them "
        "the audit trail cannot be verified, nor the same secrets recognised.",
        0,
    )


def _row_count(copied: results.StoreCopy) -> str:
    return count(sum(copied.rows.values()), "row")


def render_imported_store(copied: results.StoreCopy) -> Lines:
    """Render how many rows were restored from a backup."""
    yield bold(
        f"Read {_row_count(copied)} from {short_path(copied.file)} into {short_path(copied.store)}."
    )
    yield suggest("audit", "--verify")


def render_scan(scan: results.Scan) -> Lines:
    """Render the entries that were added, changed or removed since the last scan."""
    size = f"{count(scan.entries, 'entry')} in {count(len(scan.runtimes), 'runtime')}"
    marked = ((good("+"), scan.added), (notice("~"), scan.changed), (bad("-"), scan.removed))
    rows = [(f"{mark} {c.id}", c.runtime or "") for mark, changes in marked for c in changes]
    if scan.first:
        yield bold(f"Read {size}.")
    elif rows:
        yield bold(f"{count(len(rows), 'change')} since the last look; now {size}.")
        yield from table(rows[:_CHANGES_SHOWN])
        if len(rows) > _CHANGES_SHOWN:
            yield f"  and {len(rows) - _CHANGES_SHOWN:,} more"
    else:
        yield bold(f"Nothing changed: {size}.")
    yield from problem_lines(scan.problems)
    yield suggest("status")


def render_locations(where: results.FileLocations) -> Lines:
    """Render the paths of Ambit's own files."""
    rows = {
        "Store": where.db,
        "Key": where.key,
        "Your declarations": where.config,
        "Project": where.project,
        "Its declarations": where.project_config,
        "Tree": where.tree or "the curated one",
    }
    width = max(map(len, rows))
    yield from (f"{bold(title.ljust(width))}  {value}" for title, value in rows.items())


def render_tree_lint(lint: results.TreeLint) -> Lines:
    """Render the size of a tree that loads, and the warnings about it."""
    size = f"{count(lint.capabilities, 'capability')} and {count(lint.actions, 'action')}"
    yield bold(f"{lint.path} loads: {size}, {count(len(lint.warnings), 'warning')}.")
    yield from (wrapped(warning, 4, f"  {notice('!')} ") for warning in lint.warnings)


def render_tree_diff(diff: results.TreeDiff) -> Lines:
    """Render the edits between two trees, after the needs and default modes that they change."""
    if diff.same:
        yield bold("The trees are the same.")
        return
    added, changed = count(len(diff.added), "capability"), count(len(diff.changed), "key")
    yield bold(f"{added} added, {len(diff.removed):,} removed, and {changed} changed.")
    yield from text_section("Less strict by default", comma_list(diff.loosened))
    needs = [
        (short_id(each.id), f"{verb} {comma_list(ids, 6)}")
        for each in diff.needs
        for verb, ids in (("no longer requires", each.dropped), ("now requires", each.gained))
        if ids
    ]
    yield from section("Needs", table(needs))
    yield from text_section("Added", comma_list(diff.added))
    yield from text_section("Removed", comma_list(diff.removed))
    yield from section("Changed", table(map(_tree_change_row, diff.changed)))


def _tree_change_row(change: results.TreeChange) -> tuple[str, str]:
    def written(value: object) -> str:
        if isinstance(value, tuple | list):
            return f"[{', '.join(map(written, value))}]"
        if isinstance(value, bool):
            return str(value).lower()
        return "none" if value is None else short_id(str(value)) or '""'

    key = f"{short_id(change.capability)}.{change.key}" if change.capability else change.key
    before, after = change.before, change.after
    if isinstance(before, tuple | list) and change.key not in ("check", "eras"):
        edits = [f"-{written(each)}" for each in before if each not in after]
        edits += [f"+{written(each)}" for each in after if each not in before]
        return key, ", ".join(edits)
    return key, f"{written(before)} → {written(after)}"


def render_forgotten_secrets(forgotten: results.ForgottenSecrets) -> Lines:
    """Render in how many stored records secrets were masked, and what is left to do."""
    numbers = {
        "proposal": len(forgotten.proposals),
        "audit record": forgotten.audit_records,
        "other record": forgotten.other_records,
    }
    if not (masked := [count(number, noun) for noun, number in numbers.items() if number]):
        yield bold("No secret was found in the store.")
        return
    yield bold(f"Masked secrets in {comma_list(masked)}.")
    if forgotten.rejected:
        yield f"Rejected {comma_list(forgotten.rejected)}. Propose those changes again."
    yield "Earlier exports and backups still hold the secrets. Delete those, or change the secrets."
