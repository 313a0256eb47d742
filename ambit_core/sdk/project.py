"""Judge a repository's own files, with no home and no store.

This runs before every commit, so it must not import the store or the graph.
"""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import attrs

from ambit_core._base.errors import ConfigError
from ambit_core._base.files import StrPath
from ambit_core._base.findings import Diagnosis, Finding, diagnosis_of, safe_finding
from ambit_core._base.locations import find_checkout, project_config
from ambit_core.context.rule_gaps import RuleSurvey
from ambit_core.runtimes.discovery import discover
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.finding_lines import with_line
from ambit_core.runtimes.inspection import inspect
from ambit_core.runtimes.machine import Machine, this_machine
from ambit_core.runtimes.records import Discovery
from ambit_core.runtimes.risks.findings import content_findings

_NOWHERE = Path(os.path.abspath(os.sep), "nonexistent")


def diagnose_project(
    project: StrPath | None = None, *, ignore: Collection[str] = (), runtime: str | None = None
) -> Diagnosis:
    """Return what is wrong with a repository's own files, whichever machine it is on.

    It reads nothing outside the project, needs no store, writes nothing and runs nothing. A runtime
    counts as used if the project has its files.

    Args:
        project: A folder in the project. The default is the working directory.
        ignore: The kinds of finding to leave out, such as `unpinned`.
        runtime: Narrows the answer to what this agent reads.

    Raises:
        AmbitError: The folder does not exist.
        UnknownIdError: There is no such kind of finding, or no such runtime.
    """
    here = this_machine(project=project)
    if runtime is not None:
        from ambit_core.sdk.runtimes import find_runtime

        runtime = find_runtime(runtime).id
    files, found, findings = judge_project(here, runtime)
    checkout = find_checkout(str(here.project_folders[0]), str(here.home))
    gaps = RuleSurvey(files, found.runtimes, home=here.home).gaps()
    every = [*findings, *(each for each in gaps if each.concerns(runtime))]
    located = (_with_relative_paths(each, checkout) for each in every)
    report = diagnosis_of(located, ignore, checkout)
    # Only a machine knows which version to pin, so a sound repository needs none of this code.
    if all(each.kind == "unpinned" or each.kind in ignore for each in findings):
        return report
    from ambit_core.runtimes.repairs.plan import RepairContext, plan_repairs

    context = RepairContext(host=files.machine, runtime=runtime, ignore=ignore)
    plan = plan_repairs(files, found, findings, context)
    fixable = sum(plan.mends(each) for each in findings if each.kind not in ignore)
    return attrs.evolve(report, fixable=fixable)


def judge_project(here: Machine, runtime: str | None) -> tuple[Files, Discovery, list[Finding]]:
    """Return a view of a machine's project alone, what is declared there, and its findings."""
    alone = attrs.evolve(
        here, home=_NOWHERE, system_root=_NOWHERE, env={}, overrides={}, repository_only=True
    )
    files = Files(alone)
    found = discover(files)
    findings = [
        *_ambit_toml_findings(files),
        *inspect(files, found),
        *content_findings(files, found),
    ]
    return files, found, [with_line(files, each) for each in findings if each.concerns(runtime)]


def _with_relative_paths(finding: Finding, checkout: str) -> Finding:
    """Make the paths in a finding's message and fix relative, so that they hold in any clone."""
    root = re.compile(rf"(?<![^\s'\"`]){re.escape(checkout)}(?:([/\\])|(?=,))")

    def relative(text: str) -> str:
        return root.sub(lambda match: "" if match[1] else "the repository's root", text)

    return attrs.evolve(finding, message=relative(finding.message), fix=relative(finding.fix))


def _ambit_toml_findings(files: Files) -> Iterator[Finding]:
    """Yield a finding if the project's ambit.toml is malformed. Its names are not looked up."""
    path = Path(project_config(str(files.machine.project_folders[0])))
    if not files.exists(path):
        return
    from ambit_core.graph.ambit_toml import load_ambit_toml

    try:
        load_ambit_toml(path, "project")
    except ConfigError as error:
        fix = "Correct it. Until then, the gate asks about every call."
        yield safe_finding(Finding("unreadable", error.reason, fix, str(path)))
