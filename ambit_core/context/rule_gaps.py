"""Find the gaps in a repository's rule files. Nothing here runs a program or needs a database.

A rule has a gap if it matches no file, if most of the team's runtimes never see it, or if it points
to a file that is gone.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from ambit_core._base.findings import Finding, name_list, safe_finding
from ambit_core._base.secret_names import word_set
from ambit_core.context.file_index import FileIndex
from ambit_core.context.globs import literal_prefix
from ambit_core.context.rule_pointers import Pointer, imported_file, pointers_in
from ambit_core.context.rule_reader import (
    MISSING,
    RuleReader,
    holds_home,
    matching_pattern,
    rules_root,
)
from ambit_core.policy import disk
from ambit_core.runtimes.descriptor import Runtime
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.hook_findings import read_hooks
from ambit_core.runtimes.integration import is_shim_for, runs_part
from ambit_core.runtimes.machine import this_machine
from ambit_core.runtimes.registry import RUNTIMES
from ambit_core.runtimes.rule_files import Rule, RuleLoader, folders_above

MOST_FILES = 500_000
"""The size of a folder beyond which its rule files are not examined."""

_INSTALLED = word_set(".git .hg .svn .aegis .venv node_modules __pycache__")
_MARKS_OF_FOREIGN_FOLDERS = word_set(".git pyvenv.cfg conda-meta CACHEDIR.TAG")
_BUILT = _INSTALLED | word_set("""
    dist build out target coverage tmp temp logs venv vendor generated __generated__ .next .cache
""")
_PERSONAL = ("CLAUDE.local.md", "AGENTS.override.md")
_MOST_POINTERS = 1000


class _Checkout:
    """A repository's files, and the places in it where a clone may lack some."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.files: list[str] = []
        self.unlisted: set[str] = set()
        """The folders that are ignored, installed or other repositories, each with its slash."""
        self._ignores: dict[str, GitIgnoreSpec] = {}
        waiting = [""]
        while waiting and len(self.files) + len(waiting) <= MOST_FILES:
            waiting += self._list(waiting.pop())
        self.is_whole = not waiting and len(self.files) <= MOST_FILES
        modules = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", self.text(".gitmodules"))
        self.unlisted.update(f"{each}/" for each in modules)

    def _list(self, folder: str) -> list[str]:
        """Record a folder's files, and return the subfolders to list next."""
        try:
            with os.scandir(os.path.join(self.root, folder)) as entries:
                is_folder = {each.name: each.is_dir(follow_symlinks=False) for each in entries}
        except OSError:
            is_folder = {}
        if folder and not (is_folder and _MARKS_OF_FOREIGN_FOLDERS.isdisjoint(is_folder)):
            self.unlisted.add(folder)
            return []
        if ".gitignore" in is_folder:
            self._ignores[folder] = _ignore_rules(self.text(f"{folder}.gitignore"))
        self.files += (folder + name for name in is_folder if not is_folder[name])
        inner = {f"{folder}{name}/": name for name in is_folder if is_folder[name]}
        self.unlisted.update(e for e in inner if inner[e] in _INSTALLED or self.is_ignored(e))
        return [each for each in inner if each not in self.unlisted]

    @cached_property
    def index(self) -> FileIndex:
        return FileIndex(self.files)

    def text(self, path: str) -> str:
        full = os.path.join(self.root, path)
        return "" if os.path.islink(full) else disk.text_of(full) or ""

    def has(self, path: str) -> bool:
        return os.path.exists(os.path.join(self.root, path))

    def is_ignored(self, path: str) -> bool:
        folders = (each for each in reversed(folders_above(path)) if each in self._ignores)
        verdicts = (self._ignores[each].check_file(path[len(each) :]).include for each in folders)
        return next((each for each in verdicts if each is not None), False)

    def may_lack(self, path: str) -> bool:
        """Return whether a sound clone may lack this path, as it is built, ignored or elsewhere."""
        return (
            path.startswith("../")
            or not _BUILT.isdisjoint(path.split("/")[:-1])
            or ".local." in path
            or not self.unlisted.isdisjoint(folders_above(path))
            or self.is_ignored(path)
        )


def _ignore_rules(text: str) -> GitIgnoreSpec:
    lines = text.removeprefix("\ufeff").splitlines()
    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):  # Git skips a malformed line, and keeps the others.
        return GitIgnoreSpec.from_lines(
            each for each in lines if not re.search(r"[\\\[]|^!\s*$", each)
        )


class RuleSurvey:
    """All the rule files of the repository that holds a machine's project. Making it walks that.

    Args:
        files: The machine's files.
        runtimes: The ids of the runtimes that are known to be in use.
        home: The folder at which the search for the repository stops, if not the machine's home.
    """

    def __init__(self, files: Files, runtimes: Collection[str], home: Path | None = None) -> None:
        machine, home = files.machine, home or files.machine.home
        self._files, self._known = files.for_machine(machine), runtimes
        self._reader = RuleReader(rules_root(str(machine.project_folders[0]), str(home)))
        self.root = self._reader.root
        self.rules: list[Rule] = []
        self._is_too_large = False
        if not holds_home(self.root, str(home)):
            self._checkout = _Checkout(self.root)
            self._is_too_large = not self._checkout.is_whole
            self.rules = [] if self._is_too_large else self._reader.all(self._checkout.unlisted)

    def general(self) -> list[str]:
        """Return the rule files that apply to every file, and so say nothing of any one folder."""
        return [rule.path for rule in self.rules if "**" in rule.patterns and _texts(rule)]

    def covered(self, project: Path) -> set[str]:
        """Return the project's files that a rule other than a general one applies to."""
        folder = f"{project.relative_to(self.root).as_posix()}/".removeprefix("./")
        scoped = (rule for rule in self.rules if "**" not in rule.patterns and _texts(rule))
        rules = {(r.patterns, r.exclusions): r for r in scoped}.values()
        files = (file for rule in rules for file in self._matches(rule))
        return {file.removeprefix(folder) for file in files if file.startswith(folder)}

    def gaps(self, *, most_named: int = 5) -> list[Finding]:
        """Return a finding for each gap. One that many rules share names up to `most_named`."""
        if self._is_too_large:
            message = f"Rule files were not examined, as there are over {MOST_FILES:,} files"
            fix = "Have git ignore the folders that are generated."
            return [Finding("config", message, fix, self.root, severity="note")]
        found = [each for rule in self.rules for each in self._faults(rule)]
        found += self._dead_pointers()
        found += self._unshared(most_named) if self.rules else ()
        return list(dict.fromkeys(map(safe_finding, found)))

    def _at(self, path: str) -> str:
        return str(Path(self.root, path))

    # Rules that apply to nothing

    def _matches(self, rule: Rule) -> Iterator[str]:
        index = self._checkout.index
        if rule.is_unconditional:
            return index.under(rule.folder)
        inside = (f"{each}/**" for each in rule.patterns if rule.format.matches_folders)
        patterns = (*rule.patterns, *inside)
        files = (file for each in patterns for file in index.matching(each, dots=True))
        return (file for file in files if not rule.exclusions or matching_pattern(rule, file))

    def _faults(self, rule: Rule) -> Iterator[Finding]:
        if rule.fault:
            message = f"{rule.path} {rule.fault}, so Ambit gives it to no agent"
            yield Finding(
                "unused-rule", message, "Correct it.", self._at(rule.path), severity="note"
            )
        if rule.is_unconditional or not rule.patterns or any(self._matches(rule)):
            return
        samples = (literal_prefix(each) + "/x" for each in rule.patterns)
        samples_and_names = (*samples, *(re.sub(r"\*+", "x", each) for each in rule.patterns))
        if not any(self._checkout.may_lack(each.replace("//", "/")) for each in samples_and_names):
            message = f"{rule.path} is for {name_list(rule.patterns)}, and matches no file"
            fix = "Correct its patterns, or delete the rule."
            yield Finding("unused-rule", message, fix, self._at(rule.path))

    # Pointers to files that are gone

    def _dead_pointers(self) -> Iterator[Finding]:
        examined: set[str] = set()
        for rule in self.rules:
            # An imported file, such as a README, is not written as a rule, and is not searched.
            if not rule.texts or rule.texts[0].path in examined:
                continue
            path, text, _ = rule.texts[0]
            examined.add(path)
            missing = (name for name, why in rule.skipped_imports if why == MISSING)
            found = [*filter(None, map(imported_file, missing)), *pointers_in(text)]
            gone: dict[str, Pointer] = {}
            for pointer in list(dict.fromkeys(found))[:_MOST_POINTERS]:
                if self._is_gone(pointer, rule):
                    gone.setdefault(pointer.path, pointer)
            for name, pointer in gone.items():
                before, is_there, _ = self._checkout.text(path).partition(name)
                yield Finding(
                    "dead-pointer",
                    f"{path} points to {name}, which is not in the repository",
                    "Correct the path, or take it out of the rule.",
                    self._at(path),
                    severity="warning" if pointer.is_certain else "note",
                    line=before.count("\n") + 1 if is_there else None,
                )

    def _is_gone(self, pointer: Pointer, rule: Rule) -> bool:
        """Return whether a path leads nowhere, from any folder that its author may have meant."""
        checkout, written = self._checkout, pointer.path.lstrip("/")
        slash = "/" if written.endswith("/") else ""
        holders = (each.path for each in rule.texts)
        bases = {base for each in (rule.path, *holders) for base in folders_above(each)}
        if written.startswith("../"):
            bases = {folders_above(rule.path)[-1], folders_above(rule.texts[0].path)[-1]}
            bases |= {rule.folder} - {""}
        places = [posixpath.normpath(base + written) + slash for base in bases]
        ending = re.sub(r"^(\.\.?/)+", "", written).rstrip("/")
        # A folder of rules may itself be ignored, which says nothing about what they point to.
        own = (f"{rule.folder}{rule.format.place.partition('/')[0]}/",)
        meant = [each for each in places if not each.startswith(own)] or places
        if any(map(checkout.may_lack, meant)) or any(map(checkout.has, places)) or not ending:
            return False
        if pointer.is_certain:
            return "/" in written or not checkout.index.ending_in(ending)
        # A mention may start in any folder, and counts only if its first folder is really here.
        first = written.removeprefix("./").partition("/")[0]
        is_ours = first != ".." and any(checkout.has(f"{base}{first}/") for base in bases)
        return is_ours and not checkout.index.ending_in(ending)

    # Rules that the team's other runtimes never see

    def _unshared(self, most_named: int) -> Iterator[Finding]:
        shared = [r for r in self.rules if r.patterns and r.format.place not in _PERSONAL]
        shared = [rule for rule in shared if _texts(rule)]
        team = self._team(shared)
        if len(team) <= 1:
            return
        loaded = {runtime: self._loaded(loader) for runtime, loader in team.items()}
        lacking = [runtime for runtime in team if not self._has_hook(RUNTIMES[runtime])]
        groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for rule in shared:
            own = rule.texts[0]
            seeing = tuple(
                runtime
                for runtime, loader in team.items()
                if loader.is_named_in_settings(rule.path)
                or not loaded[runtime].isdisjoint((own.path, _texts(rule)[0]))
            )
            if own.text and len(seeing) <= 1 and set(lacking).difference(seeing):
                groups[seeing].append(rule.path)
        for seeing, paths in groups.items():
            others = [RUNTIMES[each] for each in lacking if each not in seeing]
            rules = name_list(paths, most=most_named)
            names = name_list((each.name for each in others), joined_by="or")
            message = f"{rules} {'is' if len(paths) == 1 else 'are'} not loaded by {names}"
            message += f", but only by {RUNTIMES[seeing[0]].name}" if seeing else ""
            ids = tuple(each.id for each in others)
            yield Finding(
                "unshared-rule", message, _sharing_fix(others), self._at(paths[0]), runtimes=ids
            )

    def _team(self, rules: Sequence[Rule]) -> dict[str, RuleLoader]:
        """Return the loaders of the runtimes in use, counting one that has rules written for it."""
        machine = self._files.machine
        loaders = {
            runtime.id: runtime.rule_loader(self.root, "", str(machine.home), machine.env)
            for runtime in RUNTIMES.values()
            if runtime.rule_loader is not RuleLoader
        }
        team = set(self._known)
        for place in dict.fromkeys(rule.format.place for rule in rules):
            readers = [each for each, loader in loaders.items() if place in loader.places]
            if place != "AGENTS.md" and team.isdisjoint(readers):
                team.update(readers[:1])
        return {
            key: each for key, each in loaders.items() if key in team and not each.is_distrusted()
        }

    def _loaded(self, loader: RuleLoader) -> set[str]:
        """Return the path and the text of each file that a runtime loads by itself."""
        texts = (
            text for rule in filter(loader.loads, self.rules) for text in loader.loaded_texts(rule)
        )
        return {each for text in texts for each in (text.path, text.text)}

    def _has_hook(self, runtime: Runtime) -> bool:
        """Return whether a runtime runs Ambit's hook that gives it the rules that it lacks."""
        if not (runtime.hooks and runtime.hooks.supports("context")):
            return False
        if "context" in runtime.hooks.shims:
            plugin = runtime.hooks.file(self._files, "context")
            return is_shim_for(self._files.text(plugin), "context")
        hooks = read_hooks(self._files, [runtime.id])
        return any(runs_part(each.command, "context") and not each.obstacles for each in hooks)


def survey_of(project: Path) -> RuleSurvey:
    """Return the survey of a project's repository, for the runtimes of this machine."""
    files = Files(this_machine(project=project))
    return RuleSurvey(files, [key for key, runtime in RUNTIMES.items() if runtime.footprint(files)])


def _texts(rule: Rule) -> list[str]:
    """Return the texts of a rule and its imports that people wrote."""
    return [each.text for each in rule.texts if each.text]


def _sharing_fix(runtimes: Sequence[Runtime]) -> str:
    without = [
        each.name for each in runtimes if not (each.hooks and each.hooks.supports("context"))
    ]
    fixes = ["Run `ambit connect --context`."] if len(without) < len(runtimes) else []
    if without:
        fixes.append(f"For {name_list(without)}, put the text in a rule file that is loaded there.")
    return " ".join(fixes)
