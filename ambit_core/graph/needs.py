"""Tell which capabilities a project needs, and which do not fit it, by the signs in needs.toml."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal

import attrs

from ambit_core._base.wildcards import matches_wildcard
from ambit_core.graph.catalogue import load_data, tool_capabilities
from ambit_core.graph.tree import capability_id

EvidenceKind = Literal[
    "blocked", "failing", "dependency", "file", "program", "runtime", "combination", "off"
]

FAINT, WEAK, FAIR, STRONG = 1, 2, 4, 6
"""The weights of evidence. Those of different sources are added up."""
_WEIGHTS = {"strong": STRONG, "fair": FAIR, "weak": WEAK, "faint": FAINT}
# An agent may run any program once or twice, only to see whether it is there.
_FEWEST_RUNS = 3


@attrs.frozen
class StepEvidence:
    """One reason to think that a step is worth taking."""

    kind: EvidenceKind
    """Where it comes from: work that was `blocked`, a supplier that is `failing` or `off`, a
    `dependency` or `file` of the project, a `program` that agents ran, another `runtime`, or a
    `combination` that the step completes."""
    subject: str
    """The name of the package, file, program, runtime or node that it is about."""
    text: str
    """The evidence in one sentence."""


@attrs.frozen
class Need:
    """A piece of evidence for one capability."""

    capability: str
    weight: int
    evidence: StepEvidence
    product: str | None = None
    """The product that it points to, such as `stripe`, or None if any supplier would do."""


@attrs.frozen(slots=False)
class ProjectFacts:
    """What is known about a project. Each mapping has the outermost or most used first."""

    dependencies: Mapping[str, str] = attrs.field(factory=dict)
    """The path of the manifest that names each dependency."""
    files: Mapping[str, str] = attrs.field(factory=dict)
    """The path of the first file or folder of each name, relative to the project."""
    programs: Mapping[str, int] = attrs.field(factory=dict)
    """How often agents ran each program in it, or tried to, in the last month."""

    def find(self, signs: str) -> Iterator[StepEvidence]:
        """Yield the evidence for each of the signs that the project shows."""
        for sign in signs.split():
            prefix, _, rest = sign.partition(":")
            if prefix == "ran":
                if (times := self.programs.get(rest, 0)) >= _FEWEST_RUNS:
                    text = f"Agents ran {rest} here {times:,} times in the last month."
                    yield StepEvidence("program", rest, text)
            elif prefix in ("file", "top"):
                name = _first(rest, self.files, self._file_lines)
                if name and (prefix == "file" or self.files[name] == name):
                    yield StepEvidence("file", name, f"The project has {self.files[name]}.")
            elif name := _first(sign, self.dependencies, self._dependency_lines):
                text = f"{self.dependencies[name]} depends on {name}."
                yield StepEvidence("dependency", name, text)

    @cached_property
    def _file_lines(self) -> str:
        return "\n".join(self.files)

    @cached_property
    def _dependency_lines(self) -> str:
        return "\n".join(self.dependencies)


def _first(pattern: str, names: Mapping[str, str], joined: str) -> str | None:
    """Return the first of `names` that matches. One search of them `joined` rules most out."""
    if "*" not in pattern:
        return pattern if pattern in names else None
    if not all(part in joined for part in pattern.split("*")):
        return None
    return next((name for name in names if matches_wildcard(pattern, name)), None)


def needs_of(project: ProjectFacts) -> list[Need]:
    """List what a project shows a need for, the weightiest first."""
    data = load_data("needs")
    needs = [
        Need(capability, weight, evidence, None if product == "any" else product)
        for table, weight in _WEIGHTS.items()
        for heading, products in data[table].items()
        for product, signs in products.items()
        for evidence in project.find(signs)
        for capability in _ids(heading.split())
    ]
    listed = {each.evidence for each in needs}
    needs += (
        Need(capability, FAIR, evidence)
        for program in project.programs
        for evidence in project.find(f"ran:{program}")
        if evidence not in listed
        for capability in _ids(tool_capabilities().get(program, ()))
    )
    return sorted(needs, key=lambda need: -need.weight)


def specialised() -> frozenset[str]:
    """Return the ids of the capabilities that only some kinds of project have a use for."""
    kinds = load_data("needs")["kinds"].values()
    return frozenset(_ids(each for kind in kinds for each in kind["fits"].split()))


def misfits_of(project: ProjectFacts) -> frozenset[str]:
    """Return the ids of the capabilities that a project of this kind has no use for."""
    data = load_data("needs")
    if kinds := [kind for kind in data["kinds"].values() if any(project.find(kind["signs"]))]:
        return specialised().difference(*(_ids(kind["fits"].split()) for kind in kinds))
    other = data["other-code"]
    return frozenset(_ids(other["misfits"].split()) if any(project.find(other["signs"])) else ())


def is_taken_by_hand(capability: str) -> bool:
    """Return whether the usual step to a capability is something other than adding a server."""
    return capability in _ids(load_data("needs")["by-hand"].split())


def _ids(names: Iterable[str]) -> list[str]:
    return list(map(capability_id, names))
