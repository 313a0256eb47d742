"""Say which rule files apply to a path, why, and which runtimes load each by themselves."""

import os
from collections.abc import Iterator
from pathlib import Path

import attrs

from ambit_core._base.errors import GuidelineError
from ambit_core._base.locations import home_folder
from ambit_core.context.paths import normalised
from ambit_core.context.rule_reader import (
    MISSING,
    RuleReader,
    holds_home,
    matching_pattern,
    rules_root,
)
from ambit_core.context.rule_text import is_heading, marked_lines
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.rule_files import Rule, RuleLoader

_LONGEST_PATH = 4096


@attrs.frozen
class AppliedRule:
    """A rule file that applies to a path."""

    path: str
    """The rule file, from the repository's root."""
    title: str
    """The rule's description, or else its first heading or its path."""
    why: str
    """Why it applies, such as `it matches src/api/**`."""
    runtimes: tuple[str, ...]
    """The runtimes that load it by themselves when started at the root, installed or not."""
    bytes: int
    """The size of its text, with that of the files that it imports."""
    imports: tuple[str, ...]
    """The files that it imports, directly or through others."""


@attrs.frozen
class ApplicableRules:
    """The rule files of a repository that apply to one path."""

    file: str
    """The path that was asked about, from the repository's root."""
    rules: tuple[AppliedRule, ...]
    """The rules, the most specific first."""
    warnings: tuple[str, ...]
    """A sentence for each rule file that cannot be used, and for each import that is left out."""


class NativeLoading:
    """Says which runtimes load a rule by themselves, when they are started at the root."""

    def __init__(self, reader: RuleReader) -> None:
        self._reader = reader
        self._loaders = {
            runtime.id: runtime.rule_loader(reader.root, "", home_folder(), os.environ)
            for runtime in RUNTIMES.values()
        }

    def runtimes(self, rule: Rule) -> tuple[str, ...]:
        """Return the runtimes that load the rule's file, directly or through an import or link."""
        folder = rule.folder
        neighbours = [each for each in self._reader.candidates([folder]) if each.is_unconditional]
        return tuple(
            runtime
            for runtime, loader in self._loaders.items()
            if _loads(loader, rule, neighbours) and not loader.is_distrusted()
        )


def _loads(loader: RuleLoader, rule: Rule, neighbours: list[Rule]) -> bool:
    if loader.loads(rule) or loader.is_named_in_settings(rule.path):
        return True
    loaded = filter(loader.loads, neighbours)
    paths = {text.path for each in loaded for text in loader.loaded_texts(each)}
    return bool(rule.texts) and rule.texts[0].path in paths


def reader_for(project: Path) -> RuleReader:
    """Return a reader of the repository that holds `project`."""
    return RuleReader(rules_root(str(project), home_folder()))


def title_of(rule: Rule) -> str:
    """Return a rule's description, or else its first heading or its path."""
    lines = (line for each in rule.texts for line, code in marked_lines(each.text) if not code)
    headings = (line.strip("# \t") for line in lines if is_heading(line))
    return rule.description or next(headings, "") or rule.path


def import_warnings(rule: Rule) -> Iterator[str]:
    """Yield a sentence for each import that is left out. A word such as `@app.route` is none."""
    from ambit_core.context.rule_pointers import imported_file  # A compile must not wait for it.

    for name, reason in rule.skipped_imports:
        if reason != MISSING or ((pointer := imported_file(name)) and pointer.is_certain):
            yield f"{rule.path} imports {name}, which {reason}."


def applicable_rules(project: Path, path: str) -> ApplicableRules:
    """Return the rule files that apply to a path, which is absolute or relative to `project`."""
    if len(path) > _LONGEST_PATH or "\0" in path:
        raise GuidelineError(
            "That is not a file's path: it is too long, or holds a null character."
        )
    reader, full = reader_for(project), os.path.join(project, normalised(path))
    if holds_home(reader.root, home_folder()):
        raise GuidelineError(f"{reader.root} is not a project. Ask from inside a repository.")
    file = normalised(full, reader.root) if os.path.realpath(full) != reader.root else ""
    if os.path.isabs(file):
        raise GuidelineError(f"{path} is outside the repository {reader.root}.")
    # A folder stands for a file in it, of no particular name.
    asked = os.path.join(file, "*").replace(os.sep, "/") if os.path.isdir(full) else file
    rules, native = reader.applying_to([asked]), NativeLoading(reader)
    warnings = [f"{each.path} {each.fault}." for each in reader.candidates([asked]) if each.fault]
    warnings += (each for rule in rules for each in import_warnings(rule))
    applied = (
        AppliedRule(
            path=rule.path,
            title=title_of(rule),
            why=_why(rule, asked),
            runtimes=native.runtimes(rule),
            bytes=sum(len(each.text.encode()) for each in rule.texts),
            imports=tuple(each.path for each in rule.texts[1:]),
        )
        for rule in rules
    )
    return ApplicableRules(file or ".", tuple(applied), tuple(warnings))


def _why(rule: Rule, file: str) -> str:
    if not rule.is_unconditional:
        return f"it matches {matching_pattern(rule, file)}"
    return f"it covers {rule.folder}" if rule.folder else "it covers every file"
