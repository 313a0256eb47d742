"""Gather the evidence by which next steps are ranked, from the project and from the ledger."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from ambit_core._base.redaction import safe_text
from ambit_core.control import blocked_work
from ambit_core.graph.catalogue import load_data
from ambit_core.graph.model import is_capability
from ambit_core.graph.needs import Need, ProjectFacts, StepEvidence, misfits_of, needs_of
from ambit_core.runtimes.files import Files
from ambit_core.store.calls import program_use
from ambit_core.workspace.manifests import dependencies
from ambit_core.workspace.reports.steps import RankingInputs
from ambit_core.workspace.signs import Signs
from ambit_core.workspace.state import Workspace
from ambit_core.workspace.views.view import View

_FOLDERS_SEARCHED = 150
_HOSTED = ("combo:hosted-inference", "combo:extended-context")


def ranking_inputs(workspace: Workspace, view: View) -> RankingInputs:
    """Return what the project's files and the ledger say about the capabilities of `view`."""
    # The workspace would rescan whenever a file changed that its own `Files` had looked at.
    signs = Signs(Files(workspace.machine), _FOLDERS_SEARCHED)
    project = _project_facts(workspace, view, signs)
    blocked = blocked_work.count_blocked(workspace, blocked_work.MONTH, view.runtime)
    blocks = list(_blocks(view, blocked_work.blocking_subjects(blocked)))
    absences: Counter[str] = Counter()
    for need in blocks:
        absences[need.capability] += need.weight
    hosted = _HOSTED if _uses_hosted_models(view, signs) else ()
    return RankingInputs([*blocks, *needs_of(project)], misfits_of(project).union(hosted), absences)


def _project_facts(workspace: Workspace, view: View, signs: Signs) -> ProjectFacts:
    root = workspace.machine.project_folders[0]
    since = datetime.now(UTC) - blocked_work.MONTH
    with workspace.database.reading() as connection:
        used = program_use(connection, workspace.host, since, view.runtime)
    programs: Counter[str] = Counter()
    for where, program, times in used:
        if Path(where).is_relative_to(workspace.project.project):
            programs[program.removeprefix("tool:")] += times
    files: dict[str, str] = {}
    prefixes: dict[Path, str] = {}
    for folder, names in signs.listings:
        prefixes[folder] = safe_text(
            "".join(f"{part}/" for part in folder.parts[len(root.parts) :])
        )
        for name in filter(str.isprintable, names):
            files.setdefault(name, prefixes[folder] + name)
    manifests = dependencies(signs.files, signs.listings).items()
    named = {name: prefixes[path.parent] + path.name for name, path in manifests}
    return ProjectFacts(named, files, dict(programs.most_common()))


def _blocks(view: View, subjects: Counter[str]) -> Iterator[Need]:
    """Yield the evidence from blocked work, each piece weighted by how often it happened."""
    for subject, times in subjects.most_common():
        name = "it" if is_capability(subject) else subject.partition(":")[2]
        often = {1: "once", 2: "twice"}.get(times, f"{times:,} times")
        text = f"Work was blocked {often} in the last month for want of {name}."
        for capability in blocked_work.capabilities_of(view, subject):
            if capability in view.graph:
                yield Need(capability, times, StepEvidence("blocked", subject, text))


def _uses_hosted_models(view: View, signs: Signs) -> bool:
    """Return whether some agent has hosted models, even if its config does not say so.

    An agent must think with something, and a local model has to be named in a config.
    """
    named = {each.runtime for each in view.declarations.values() if each.kind == "provider"}
    if _HOSTED[0] in view.reached or not named.issuperset(view.runtimes):
        return True
    return signs.on_machine(load_data("needs")["hosted-models"].split())
