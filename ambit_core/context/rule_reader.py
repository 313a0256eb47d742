"""Read the rule files that a repository keeps for agents, as they are now. On the hook path.

The rules of a path can only be in the folders above it, so finding them never walks the repository.
Nothing outside the repository is read, and no secret file, whatever an import or a link names.
"""

from __future__ import annotations

import marshal
import os
import stat
import time
from zlib import crc32

from ambit_core._base.files import write_atomically
from ambit_core._base.locations import find_checkout, find_project
from ambit_core.context import rule_text
from ambit_core.runtimes.rule_files import FORMATS, Rule, RuleText, folders_above

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Sequence

    from ambit_core.runtimes.rule_files import RuleFormat

    _Clues = tuple[tuple[str, ...], ...]
    """Groups of texts. A rule can apply to a path only if that holds every text of some group."""

LARGEST_FILE = 1024 * 1024
MISSING = "is missing"
"""The reason given for an import whose file does not exist."""
_DEEPEST_IMPORT = 5
_MOST_IMPORTS = 200
_PUNCTUATION = ".,;:!?)"
"""What may follow an import that stands in a sentence."""
_MANAGED = "<!-- aegis:managed -->"
_VENDORED = (
    *("node_modules", "bower_components", "site-packages", "__pycache__", "Pods", ".git"),
    *("vendor", "vendored", "third_party", "third-party"),
)
_MARKS_OF_FOREIGN_FOLDERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", ".git")
_NOT_RULES = (".clinerules/workflows", ".clinerules/hooks", ".clinerules/skills")
_HAS_IMPORTS = ("\0",)
"""The clue of a rule that imports a file. No path holds it."""
_CACHE_FORMAT = 2
_SETTLED_NANOSECONDS = 100_000_000
"""How old a change must be for a further one to show in the file's times."""


def rules_root(folder: str, home: str) -> str:
    """Return the root of the repository that holds `folder`, or else of its project."""
    return find_checkout(find_project(folder, home), home)


def holds_home(root: str, home: str) -> bool:
    """Return whether a folder is the home folder or one above it, and so is no repository.

    What it holds are the person's own settings and files, which no rule may import.
    """
    return os.path.join(os.path.realpath(home), "").startswith(os.path.join(root, ""))


def place_of(path: str) -> tuple[RuleFormat, str] | None:
    """Return the format of the rule file at a relative path and the folder that it governs.

    Return None if a file at that path would be no rule file. The disk is not read.
    """
    path = f"/{path}"
    for form in sorted(FORMATS, key=lambda each: (not each.endings, -len(each.place))):
        if form.endings and path.lower().endswith(form.endings):
            if (at := path.find(f"/{form.place}/")) >= 0:
                return form, path[1 : at + 1]
        elif not form.endings and path.endswith(f"/{form.place}"):
            return form, path[1 : -len(form.place)]
    return None


def matching_pattern(rule: Rule, file: str) -> str | None:
    """Return the first of a rule's patterns that makes it apply to a file, if there is one."""
    if rule.is_unconditional:
        return rule.patterns[0] if file.startswith(rule.folder) else None
    from ambit_core.context.globs import matches_with_dots

    folders = folders_above(file)[1:] if rule.format.matches_folders else ()
    paths = (file, *(each[:-1] for each in folders))

    def is_match(pattern: str) -> bool:
        return any(matches_with_dots(pattern, path) for path in paths)

    return (
        None if any(map(is_match, rule.exclusions)) else next(filter(is_match, rule.patterns), None)
    )


class RuleReader:
    """Reads one repository's rule files. It reads each once, so make a new one for each question.

    Args:
        root: The repository's folder.
        cache: A folder in which to note which paths each rule may apply to. With it, a rule that is
            unchanged and is about other paths is not opened.
    """

    def __init__(self, root: str, cache: str | None = None) -> None:
        self.root = os.path.realpath(root)
        self._inside = os.path.join(self.root, "")
        self._cache = cache
        self._rules: dict[str, Rule] = {}
        self._imported: dict[str, str] = {}
        self._listings: dict[str, dict[str, _Clues]] = {}

    def applying_to(self, files: Sequence[str]) -> list[Rule]:
        """Return the rules that apply to any of these normalised paths, the most specific first."""
        rules = [
            rule
            for rule in self.candidates(files)
            if rule.texts and any(matching_pattern(rule, file) for file in files)
        ]
        return sorted(rules, key=_specificity, reverse=True)

    def candidates(self, files: Sequence[str]) -> list[Rule]:
        """Return the rules above these paths that may apply to them, and those that are faulty."""
        folders = dict.fromkeys(folder for file in files for folder in folders_above(file))
        own = (each for each in folders if not any(map(_VENDORED.__contains__, each.split("/"))))
        is_in_paths = "\n".join(files).__contains__

        def may_apply(clues: _Clues) -> bool:
            for group in clues:  # noqa: SIM110 - A generator for each of many rules is slow.
                if all(map(is_in_paths, group)):
                    return True
            return False

        return self._rules_in(own, may_apply)

    def importing(self, folders: Sequence[str], place: str) -> list[Rule]:
        """Return the rules that import a file, of those in the rule folder `place` of `folders`."""
        return [
            self._rule(path, form, folder)
            for form in FORMATS
            if form.place == place
            for folder in folders
            for path, clues in self._listing(form, folder).items()
            if _HAS_IMPORTS in clues
        ]

    def all(self, ignored: Collection[str] = ()) -> list[Rule]:
        """Return every rule file, outside vendored folders, other checkouts and `ignored`.

        This walks the whole repository. `ignored` holds folders, each with a slash at its end.
        """
        return self._rules_in(self._own_folders(ignored), lambda _: True)

    def at(self, path: str) -> Rule | None:
        """Return the rule at a normalised path, or None if no rule file is there."""
        place = place_of(path)
        return self._rule(path, *place) if place and os.path.isfile(self._inside + path) else None

    def _own_folders(self, ignored: Collection[str]) -> Iterator[str]:
        for here, folders, files in os.walk(self.root):
            folder = os.path.join(here, "")[len(self._inside) :].replace(os.sep, "/")
            names = {*folders, *files}
            if folder and not names.isdisjoint(_MARKS_OF_FOREIGN_FOLDERS):
                folders.clear()
                continue
            if any(form.place.partition("/")[0] in names for form in FORMATS):
                yield folder
            folders[:] = sorted(
                name for name in folders if not (name in _VENDORED or f"{folder}{name}/" in ignored)
            )

    def _rules_in(self, folders: Iterator[str], wanted: Callable[[_Clues], bool]) -> list[Rule]:
        found: dict[str, Rule] = {}
        for folder in folders:
            for form in FORMATS:
                place = folder + form.place
                if not os.access(self._inside + place, os.F_OK):
                    continue
                if form.endings:
                    listing = self._listing(form, folder)
                    paths = sorted(path for path, clues in listing.items() if wanted(clues))
                else:
                    paths = [] if os.path.isdir(self._inside + place) else [place]
                for path in paths:
                    found.setdefault(path, self._rule(path, form, folder))
        return [rule for rule in found.values() if rule.texts or rule.fault]

    # The files of a rule folder

    def _listing(self, form: RuleFormat, folder: str) -> dict[str, _Clues]:
        """Return the clues of each file in a rule folder, and read only those that have changed."""
        place = folder + form.place
        if place in self._listings:
            return self._listings[place]
        known, settled = self._cached(place), time.time_ns() - _SETTLED_NANOSECONDS
        listing = self._listings[place] = {}
        current = {}
        for path, status in self._files_under(place, form.endings, set()):
            stamp = status.st_size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino
            entry = known.get(path)
            if not entry or entry[0] != stamp:
                entry = stamp, _clues(self._rule(path, form, folder))
            listing[path] = entry[1]
            if stamp[1] < settled:
                current[path] = entry
        if self._cache and current != known:
            try:
                os.makedirs(self._cache, mode=0o700, exist_ok=True)
                write_atomically(self._cache_file(place), marshal.dumps(current))
            except OSError:
                pass  # The next call reads the files again.
        return listing

    def _cache_file(self, place: str) -> str:
        key = crc32(os.fsencode(self._inside + place))
        return os.path.join(self._cache or "", f"rules-{_CACHE_FORMAT}-{key:08x}")

    def _cached(self, place: str) -> dict[str, tuple[tuple[int, ...], _Clues]]:
        if not self._cache:
            return {}
        try:
            with open(self._cache_file(place), "rb") as file:
                return dict(marshal.loads(file.read()))
        except (OSError, ValueError, EOFError, TypeError):
            return {}

    def _files_under(
        self, folder: str, endings: tuple[str, ...], visited: set[str]
    ) -> Iterator[tuple[str, os.stat_result]]:
        real = os.path.join(os.path.realpath(self._inside + folder), "")
        if real in visited or not real.startswith(self._inside) or folder.endswith(_NOT_RULES):
            return
        visited.add(real)
        try:
            entries = list(os.scandir(real))
        except OSError:
            return
        for entry in entries:
            try:
                if entry.is_dir():
                    yield from self._files_under(f"{folder}/{entry.name}", endings, visited)
                elif entry.name.lower().endswith(endings):
                    yield f"{folder}/{entry.name}", entry.stat()
            except OSError:  # It is a link to nothing, or has just been removed.
                continue

    # One rule

    def _rule(self, path: str, form: RuleFormat, folder: str) -> Rule:
        if path not in self._rules:
            try:
                self._rules[path] = self._read_rule(Rule(path, form, folder))
            except ValueError as error:
                self._rules[path] = Rule(path, form, folder, fault=str(error))
        return self._rules[path]

    def _read_rule(self, rule: Rule) -> Rule:
        real = self._resolved(rule.path)
        text = self._text(real, may_be_secret=real != rule.path)
        if _MANAGED in text and _MANAGED in text.split("\n"):
            return rule  # `deploy-adapters` wrote it for one runtime, and the others have theirs.
        form = rule.format
        front, body = rule_text.split_front_matter(text) if form.globs_key else ({}, text)
        globs = rule_text.written_globs(form, front)
        excluded = [glob for glob in globs or () if rule_text.is_exclusion(glob)]
        included = ["**"] if globs is None else [glob for glob in globs if glob not in excluded]
        texts, skipped = [RuleText(real, rule_text.without_adapter(body).strip())], []
        if form.has_imports:
            skipped = self._follow_imports(texts)
        return rule._replace(
            patterns=tuple(dict.fromkeys(self._pattern(rule.folder, glob) for glob in included)),
            exclusions=tuple(self._pattern(rule.folder, glob[1:]) for glob in excluded),
            is_unconditional=globs is None,
            description=rule_text.scalar(front, "description").strip(),
            texts=tuple(texts),
            skipped_imports=tuple(skipped),
            globs=tuple(included) if globs else (),
        )

    def _pattern(self, folder: str, glob: str) -> str:
        """Convert a glob from the rules of `folder` to a pattern from the repository's root.

        In the folder `web/`, both `src/*.ts` and `web/src/*.ts` become `web/src/*.ts`.
        """
        from ambit_core.context.globs import escape

        if folder and glob.startswith(folder):
            glob = f"/{glob.removeprefix(folder)}"
        is_folder = "*" not in glob and os.path.isdir(self._inside + folder + glob.lstrip("/"))
        return escape(folder) + rule_text.as_pattern(glob, is_folder=is_folder)

    def _follow_imports(self, texts: list[RuleText]) -> list[tuple[str, str]]:
        """Add the texts that the one in `texts` imports, and return the skipped imports."""
        skipped, seen, room = [], {texts[0].path}, LARGEST_FILE
        for at, (path, text, depth) in enumerate(texts):  # The list grows as it is walked.
            names = rule_text.imports_in(text) if depth < _DEEPEST_IMPORT else []
            for name in names[:_MOST_IMPORTS]:
                try:
                    real = self._import_target(os.path.dirname(path), name)
                    if real in seen:
                        continue
                    if room < 0 or len(seen) > _MOST_IMPORTS:
                        raise ValueError("is past the limit of what one rule may import")
                    seen.add(real)
                    imported = self._imported_text(real)
                except ValueError as error:
                    # Such a word as `@octocat` or `@types/node` names no file.
                    if str(error) != MISSING or os.path.splitext(name.rstrip("."))[1]:
                        skipped.append((name.rstrip(_PUNCTUATION), str(error)))
                    continue
                room -= len(imported)
                texts.append(RuleText(real, imported, depth + 1))
            if names and all(word.startswith("@") for word in text.replace("\\ ", "").split()):
                texts[at] = RuleText(path, "", depth)
        return skipped

    def _imported_text(self, path: str) -> str:
        if path not in self._imported:
            text = _without_front_matter(path, self._text(path, may_be_secret=True))
            self._imported[path] = rule_text.without_adapter(text).strip()
        return self._imported[path]

    def _import_target(self, folder: str, name: str) -> str:
        if name.startswith("~"):
            raise ValueError("is outside the repository")
        path = os.path.join(folder, name)
        is_there = os.path.lexists(os.path.join(self.root, path))
        return self._resolved(path if is_there else path.rstrip(_PUNCTUATION))

    def _resolved(self, path: str) -> str:
        """Return a path from the root with its links followed, or raise if it leads elsewhere."""
        real = os.path.realpath(os.path.join(self.root, path))
        if not real.startswith(self._inside):
            raise ValueError("is outside the repository")
        return real[len(self._inside) :].replace(os.sep, "/")

    def _text(self, path: str, *, may_be_secret: bool) -> str:
        try:
            status = os.stat(self._inside + path)
            if not stat.S_ISREG(status.st_mode):
                raise ValueError("is not a file")
            if status.st_size > LARGEST_FILE:
                raise ValueError("is larger than 1 MiB")
            if may_be_secret and self._is_secret(path):
                raise ValueError("is a secret file")
            with open(self._inside + path, "rb", 0) as file:
                text = file.read().decode("utf-8-sig", "replace")
        except (FileNotFoundError, NotADirectoryError):
            raise ValueError(MISSING) from None
        except OSError:
            raise ValueError("cannot be read") from None
        if "\0" in text:
            raise ValueError("is not UTF-8 text")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def _is_secret(self, path: str) -> bool:
        from ambit_core.policy import disk
        from ambit_core.policy.calls import CallSite
        from ambit_core.policy.secret_files import is_secret_file

        site = CallSite(self.root, project=self.root, text_of=disk.text_of, ignores_case=True)
        # A remote's address in git's own files may hold a token.
        return ".git" in path.lower().split("/") or is_secret_file(self._inside + path, site)


def _without_front_matter(path: str, text: str) -> str:
    try:
        is_markdown = path.endswith((".md", ".mdc"))
        return rule_text.split_front_matter(text)[1] if is_markdown else text
    except ValueError:
        return text


def _clues(rule: Rule) -> _Clues:
    """Return the pieces of plain text in each of a rule's patterns, which any match must hold."""
    clues: list[tuple[str, ...]] = [()] if rule.fault else []
    for pattern in (each for written in rule.patterns for each in _without_braces(written)):
        end = min((at for mark in '{([!\\+@"' if (at := pattern.find(mark)) >= 0), default=None)
        pieces = ("" if "|" in pattern else pattern[:end]).replace("?", "*").split("*")
        clues.append(tuple(filter(None, (piece.strip("/") for piece in pieces))))
    return (*clues, _HAS_IMPORTS) if len(rule.texts) > 1 or rule.skipped_imports else tuple(clues)


def _without_braces(pattern: str) -> list[str]:
    """Spell out a pattern's first braces, if they only list words, as in `*.{ts,tsx}`."""
    before, _, rest = pattern.partition("{")
    choices, is_closed, after = rest.partition("}")
    if is_closed and "," in choices and choices.replace(",", "").isalnum():
        return [before + choice + after for choice in choices.split(",")]
    return [pattern]


def _specificity(rule: Rule) -> tuple[int, bool]:
    """Rank a rule by how deep in the repository its files are, and then by whether it names any."""
    depth = max(pattern.partition("*")[0].count("/") for pattern in rule.patterns)
    return depth, not rule.is_unconditional
