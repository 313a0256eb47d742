"""Read the names of a project's direct dependencies from its manifests.

Nothing is run or resolved. A manifest that is too large, or that does not parse, gives no names.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from ambit_core._base.documents import Format
from ambit_core.runtimes.files import Files
from ambit_core.runtimes.values import dig, mapping, sequence

_MOST_MANIFESTS = 100
_MOST_BYTES = 256 * 1024

_Reader = Callable[[Files, Path], Iterable[object]]

_NAME = r"[\w@][\w@./:-]{0,99}"
_REQUIREMENT = r"[A-Za-z][\w.-]{0,99}"
_HASH_COMMENT = r"(?:^|(?<=\s))#.*"
_SLASH_COMMENT = r"(?:^|(?<=\s))//.*|(?:^|(?<=\s))/\*(?s:.*?)(?:\*/|\Z)"
_XML_COMMENT = r"<!--(?s:.*?)(?:-->|\Z)"


def dependencies(files: Files, listings: Iterable[tuple[Path, list[str]]]) -> dict[str, Path]:
    """Return the first manifest that names each dependency, given folders and the names in them.

    Names are in lower case, with `-` for `_`. A container image goes by its last segment.
    """
    found: dict[str, Path] = {}
    for path, read in islice(_manifests(listings), _MOST_MANIFESTS):
        for name in read(files, path) if files.size(path) <= _MOST_BYTES else ():
            if isinstance(name, str) and re.fullmatch(_NAME, name, re.ASCII):
                found.setdefault(name.lower().replace("_", "-"), path)
    return found


def _manifests(listings: Iterable[tuple[Path, list[str]]]) -> Iterator[tuple[Path, _Reader]]:
    any_manifest = re.compile("|".join(f"({each})" for each in _READERS), re.IGNORECASE)
    readers = list(_READERS.values())
    for folder, names in listings:
        prefix = "requirements-" if folder.name == "requirements" else ""
        for name in names:
            if (match := any_manifest.fullmatch(prefix + name)) and match.lastindex:
                yield folder / name, readers[match.lastindex - 1]


def _tables(file_format: Format, *paths: str) -> _Reader:
    """Make a reader of the tables and lists at dotted `paths`, in which `*` is any key."""

    def read(files: Files, path: Path) -> Iterator[object]:
        document = files.peek(path, file_format)
        for table in (each for keys in paths for each in _values_at(document, keys.split("."))):
            # Cargo lets a dependency go by another name than its package's.
            yield from (dig(value, "package") or key for key, value in mapping(table).items())
            for line in sequence(table):
                if isinstance(line, str) and (name := re.match(_REQUIREMENT, line.strip())):
                    yield name[0]

    return read


def _values_at(value: object, keys: list[str]) -> Iterator[object]:
    if not keys:
        yield value
        return
    table = mapping(value)
    for inner in table.values() if keys[0] == "*" else [table.get(keys[0])]:
        yield from _values_at(inner, keys[1:])


def _matches(comment: str, *patterns: str) -> _Reader:
    """Make a reader of what `patterns` capture outside comments. A colon joins two captures."""

    def read(files: Files, path: Path) -> Iterator[str]:
        text = re.sub(comment, "", files.text(path), flags=re.MULTILINE)
        for pattern in patterns:
            yield from (
                ":".join(each.groups()) for each in re.finditer(pattern, text, re.MULTILINE)
            )

    return read


_READERS: dict[str, _Reader] = {
    r"package\.json": _tables(
        "JSON", "dependencies", "devDependencies", "peerDependencies", "optionalDependencies"
    ),
    r"deno\.jsonc?": _matches(_SLASH_COMMENT, r'"(?:npm|jsr):/?(@?[\w./-]+)'),
    r"composer\.json": _tables("JSON", "require", "require-dev"),
    r"pyproject\.toml|pipfile|pixi\.toml": _tables(
        "TOML",
        "project.dependencies",
        "project.optional-dependencies.*",
        "dependency-groups.*",
        "tool.*.dependencies",
        "tool.*.dev-dependencies",
        "tool.poetry.group.*.dependencies",
        "packages",
        "dev-packages",
        "dependencies",
        "pypi-dependencies",
    ),
    r"[\w.-]*requirements[\w.-]*\.(?:txt|in)": _matches(_HASH_COMMENT, rf"^[ \t]*({_REQUIREMENT})"),
    r"setup\.py": _matches(
        _HASH_COMMENT, rf"""(?:[\[,]|^)[ \t]*["']({_REQUIREMENT})[\[<>=~!;"']"""
    ),
    r"setup\.cfg": _matches(_HASH_COMMENT, rf"^[ \t]+({_REQUIREMENT})[ \t]*(?:[\[<>=~!;]|\r?$)"),
    r"(?:environment|conda)\.ya?ml": _matches(
        _HASH_COMMENT, rf"^[ \t]*- (?:[\w-]+::)?({_REQUIREMENT})"
    ),
    r"cargo\.toml": _tables(
        "TOML",
        "dependencies",
        "dev-dependencies",
        "workspace.dependencies",
        "target.*.dependencies",
    ),
    r"go\.mod": _matches(r"^.*// indirect.*|//.*", rf"^(?:require)?[ \t]*({_NAME})[ \t]+v\d"),
    r"gemfile|gems\.rb|podfile|.+\.gemspec": _matches(
        _HASH_COMMENT, rf"""^[ \t]*(?:gem|pod|\w+\.add_\w+)[ \t(]+["']({_NAME})"""
    ),
    r"build\.gradle(?:\.kts)?|build\.sbt|libs\.versions\.toml": _matches(
        f"{_SLASH_COMMENT}|{_HASH_COMMENT}",
        r"""["']([a-z][\w.-]{1,60}):([\w.-]{1,60})""",
        r"""group ?[:=] ?["']([\w.-]+)["'], ?name ?[:=] ?["']([\w.-]+)""",
        r'"([\w.-]+)" %%? "([\w.-]+)"',
        r"""\bid[ (=]{1,3}["']([\w.-]+)""",
    ),
    r"pom\.xml": _matches(
        rf"{_XML_COMMENT}|<exclusions>(?s:.*?)(?:</exclusions>|\Z)",
        r"<groupId>\s*([\w.-]+)\s*</groupId>\s*<artifactId>\s*([\w.-]+)",
    ),
    r".+\.(?:cs|fs|vb)proj|directory\.packages\.props": _matches(
        _XML_COMMENT,
        r"""<Package(?:Reference|Version)\s[^<>]{0,200}?Include=["']([\w.-]+)""",
        r'<Project\s+Sdk="([\w.]+)',
    ),
    r"(?:docker-)?compose(?:[.-][\w.-]+)?\.ya?ml": _matches(
        _HASH_COMMENT, r"""^[ \t]+image:[ \t]*["']?(?:[\w.:-]+/)*([\w.-]+)"""
    ),
    r"pubspec\.yaml": _matches(_HASH_COMMENT, r"^  (\w+):"),
    r"mix\.exs": _matches(_HASH_COMMENT, r"\{:(\w+),"),
    r"package\.swift": _matches(
        _SLASH_COMMENT, r'url: ?"[^"\s]{0,200}/([\w-]+)(?:\.git|\.swift)*"'
    ),
}
