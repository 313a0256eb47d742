"""Read the fields of a prompt's file, and name each flaw that some runtime would stumble on.

Every runtime has a parser of its own, and each forgives different mistakes. So a file is read once,
as generously as possible, and a runtime's `PromptFormat` lists the flaws that it tolerates.
"""

import codecs
import json
import re
import warnings
from collections import Counter
from functools import lru_cache
from typing import Literal, NamedTuple

from ambit_core._base.documents import MAX_DEPTH, parse_document
from ambit_core._base.errors import ConfigError
from ambit_core._base.files import decode
from ambit_core.runtimes.values import Fields

FlawKind = Literal[
    "missing",  # There is no front matter.
    "misplaced",  # It is not at the very top, or it never ends.
    "bom",
    "utf-16",
    "not-utf-8",
    "colon",  # description: Use when: a test fails
    "wrapped-colon",  # The same, where the value ends in the colon or goes on in the next line.
    "nested-colon",  # The same, in an indented key.
    "quoted-colon",  # description: "Tidy" means: sort the imports
    "bom-and-colon",  # A byte order mark can defeat a runtime's own repair of a colon.
    "symbol",  # argument-hint: [file] [line]
    "tab",
    "repeated",  # The name or the description is given twice.
    "repeated-other",
    "invalid",  # Any other syntax error.
]

# The patterns are compiled on first use, since many machines have no prompts.
_OPENING, _CLOSING = r"---[ \t]*\n", r"(?m)^---[ \t]*$"
_LATE_OPENING = r"\s*+(?:(?!```).*\n){0,3}?[ \t]*---[ \t]*\n[ \t]*(?:name|description):"
_ENTRY = r"(?m)^([A-Za-z][\w-]*):( .*|)\n((?:(?:[ -].*)?\n)*)"
_PAIR = r"( *)([\w-]+): +(\S.*)"
_PLAIN = r"(?!.*(?:: | #|:$))(?:[A-Za-z].*|\d+\.\d+\.\d+)"
_MOST_REPAIRS = 8
_MOST_CHARACTERS = 64 * 1024
_SAVE_AS_UTF8 = "Save it as UTF-8, without a byte order mark."


class Flaw(NamedTuple):
    """One mistake in how a file is written."""

    kind: FlawKind
    cause: str
    """A clause about the file, such as "it has no front matter"."""
    fix: str


class FrontMatter(NamedTuple):
    """A file's fields, as they were meant, and its flaws. The fields must not be changed."""

    fields: Fields
    flaws: tuple[Flaw, ...] = ()


def read_markdown(data: bytes) -> FrontMatter:
    """Return the YAML front matter of a Markdown file."""
    text, flaws = _decoded(data)
    opening = re.match(_OPENING, text)
    if opening is None:
        if re.match(_LATE_OPENING, text):
            cause = "its front matter does not start on the first line"
            flaw = Flaw("misplaced", cause, "Remove everything before the first ---.")
        else:
            fix = "Start it with front matter: a name: and a description: line between two ---."
            flaw = Flaw("missing", "it has no front matter with a name and a description", fix)
        return FrontMatter({}, (flaw, *flaws))
    rest = text[opening.end() : _MOST_CHARACTERS]
    closing = re.search(_CLOSING, rest)
    if closing is None:
        fix = "Add a line of --- after the last field."
        return FrontMatter({}, (Flaw("misplaced", "its front matter never ends", fix), *flaws))
    front = _parse(rest[: closing.start()])
    flaws += front.flaws
    if data.startswith(codecs.BOM_UTF8):
        colons = [each for each in flaws if each.kind.endswith("colon")]
        flaws += tuple(each._replace(kind="bom-and-colon") for each in colons)
    return FrontMatter(front.fields, flaws)


def read_toml(data: bytes) -> FrontMatter:
    """Return the fields of a prompt that is a TOML file."""
    text, flaws = _decoded(data)
    try:
        return FrontMatter(parse_document(text, "TOML", ""), flaws)
    except ConfigError as error:
        return FrontMatter(
            {}, (*flaws, Flaw("invalid", f"it is {error.reason}", "Repair the TOML."))
        )


def with_quotes(text: str) -> str:
    """Return a Markdown file in which each one-line value that YAML stumbles on is in quotes."""
    lines = text.split("\n")
    end = next((n for n, line in enumerate(lines) if n and line.rstrip() == "---"), 0)
    for number in range(1, end):
        line = lines[number].rstrip()
        pair = re.fullmatch(_PAIR, line)
        if not pair or lines[number + 1].startswith(f"{pair[1]} "):
            continue
        attempt = [*lines]
        quoted = json.dumps(pair[3], ensure_ascii=False)
        attempt[number] = line[: pair.start(3)] + quoted + lines[number][len(line) :]
        # A line that only looks flawed, as inside a block of text, changes what the file says.
        old, new = (read_markdown("\n".join(each).encode()) for each in (lines, attempt))
        if len(new.flaws) < len(old.flaws) and new.fields == old.fields:
            lines = attempt
    return "\n".join(lines)


def with_field(text: str, key: str, value: str) -> str:
    """Return a Markdown file whose front matter starts with one more field, if it lacks that."""
    opening = re.match(r"---[ \t]*(\r?\n)", text)
    if not opening or key in read_markdown(text.encode()).fields:
        return text
    written = value if re.fullmatch(r"[a-z][a-z\d-]*", value) else json.dumps(value)
    return f"{opening[0]}{key}: {written}{opening[1]}{text[opening.end() :]}"


def _decoded(data: bytes) -> tuple[str, tuple[Flaw, ...]]:
    flaws = []
    if data.startswith(codecs.BOM_UTF8):
        flaws.append(Flaw("bom", "it starts with a byte order mark (BOM)", _SAVE_AS_UTF8))
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        flaws.append(Flaw("utf-16", "it is saved as UTF-16", _SAVE_AS_UTF8))
    try:
        text = decode(data)
    except UnicodeDecodeError:
        text = decode(data, "replace")
        flaws.append(Flaw("not-utf-8", "it is not UTF-8 text", _SAVE_AS_UTF8))
    return text.replace("\r\n", "\n"), tuple(flaws)


@lru_cache(maxsize=4096)
def _parse(text: str) -> FrontMatter:
    """Parse the lines between the two `---`. Several runtimes often read the same ones."""
    try:
        front = FrontMatter(_simple_fields(text))
    except (ValueError, RecursionError):
        front = _parse_yaml(text)
    keys = Counter(key for key, _, _ in re.findall(_ENTRY, text))
    repeats = [
        Flaw(
            "repeated" if key in ("name", "description") else "repeated-other",
            f"its front matter gives {key} twice",
            f"Remove one of the {key} lines.",
        )
        for key in keys
        if keys[key] > 1
    ]
    return FrontMatter(front.fields, (*front.flaws, *repeats))


def _simple_fields(text: str) -> Fields:
    """Return front matter in the few forms that most files use, or raise `ValueError`.

    Every command reads every prompt, and the YAML library takes a millisecond for each, after 40 to
    import it.
    """
    if re.sub(_ENTRY, "", text).strip("\n") or not text.replace("\n", "").isprintable():
        raise ValueError
    return {
        key: _simple_value(value.strip(" "), below.rstrip("\n"))
        for key, value, below in re.findall(_ENTRY, text)
    }


def _simple_value(value: str, below: str) -> object:
    if not below:
        return _simple_scalar(value)
    indent = below[: len(below) - len(below.lstrip(" "))]
    lines = [line.removeprefix(indent) for line in below.split("\n")]
    if not re.fullmatch(rf"(?:{indent}\S.*\n)+", below + "\n"):
        raise ValueError
    if indent and value in (">", ">-", "|", "|-"):
        ending = "" if value.endswith("-") else "\n"
        return (" " if value.startswith(">") else "\n").join(lines) + ending
    if not value and all(line.startswith("- ") for line in lines):
        return [_simple_scalar(line[2:].strip(" ")) for line in lines]
    if not value and indent:
        return _simple_fields("\n".join(lines) + "\n")
    raise ValueError


def _simple_scalar(value: str) -> object:
    if re.fullmatch(_PLAIN, value) and value.lower() not in ("true", "false", "null"):
        return value
    if re.fullmatch(r"'[^']*'", value):
        return value[1:-1]
    if re.fullmatch(r'"[^\\]*"|\[[^\[{\\]*\]|true|false|\d{1,9}(?:\.\d+)?', value):
        return json.loads(value)
    raise ValueError


def _parse_yaml(text: str) -> FrontMatter:
    """Parse any YAML, repairing one line after another as the lenient runtimes do."""
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import ConstructorError
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    # This parser, unlike the runtimes' own, refuses a tab inside a value.
    lines = [
        re.sub(r"(?<=\S)[ \t]+", " ", line) if "\t" in line else line for line in text.split("\n")
    ]
    flaws: list[Flaw] = []
    numbers = [0]
    for _ in range(_MOST_REPAIRS):
        parser = YAML(typ="safe", pure=True)
        parser.allow_duplicate_keys, parser.max_depth = True, MAX_DEPTH
        try:
            with warnings.catch_warnings(action="ignore"):  # They quote the file.
                fields = parser.load("\n".join(lines))
            return FrontMatter(fields if isinstance(fields, dict) else {}, tuple(flaws))
        except (ConstructorError, ValueError, TypeError, LookupError):
            # The syntax is right, and only Python has no value for it, as for the date 2025-13-01.
            return FrontMatter(_fields_by_line(text), tuple(flaws))
        except MarkedYAMLError as error:
            numbers = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
        except (YAMLError, RecursionError):
            break
        flaw = next(filter(None, (_repair(lines, number) for number in numbers)), None)
        if flaw is None:
            break
        flaws.append(flaw)
    cause = f"its front matter is not valid YAML near line {min(numbers, default=0) + 2}"
    fix = "Keep each value on one line, and in quotes if it holds a colon or starts with a symbol."
    return FrontMatter(_fields_by_line(text), (*flaws, Flaw("invalid", cause, fix)))


def _repair(lines: list[str], number: int) -> Flaw | None:
    """Repair a line in place if it has a well-known flaw, and return that flaw."""
    line = lines[number] if number < len(lines) else ""
    if line.lstrip(" ").startswith("\t"):
        lines[:] = [each.expandtabs(2) for each in lines]
        return Flaw("tab", "its front matter is indented with a tab", "Indent it with spaces.")
    pair = re.fullmatch(_PAIR, line.rstrip(" "))
    if pair is None:
        return None
    indent, key, value = pair.groups()
    end = number + 1
    while end < len(lines) and lines[end].startswith(f"{indent} "):
        end += 1
    kind = _kind_of_flaw(value, is_nested=bool(indent), goes_on=end > number + 1)
    if kind is None:
        return None
    whole = " ".join([value, *(each.strip() for each in lines[number + 1 : end])])
    # Blank lines keep the numbers of the later ones.
    lines[number:end] = [f"{indent}{key}: {json.dumps(whole)}", *[""] * (end - number - 1)]
    what = f"starts with {value[0]}" if kind == "symbol" else "holds a colon"
    cause = f"the {key} in its front matter {what} but is not in quotes, which is not valid YAML"
    return Flaw(kind, cause, f"Put the whole value of {key} in quotes.")


def _kind_of_flaw(value: str, *, is_nested: bool, goes_on: bool) -> FlawKind | None:
    if value[0] in "\"'":
        return "quoted-colon" if ": " in value and value[-1] != value[0] else None
    if value.endswith(":") or (": " in value and goes_on):
        return "wrapped-colon"
    if ": " in value:
        return "nested-colon" if is_nested else "colon"
    return "symbol" if value[0] in "[{`@*&!%|>" and not goes_on else None


def _fields_by_line(text: str) -> Fields:
    """Return each top-level value as text, which is all that can be had from broken YAML."""
    return {
        key: " ".join(f"{value} {below}".split()).strip("\"'>| ")
        for key, value, below in re.findall(_ENTRY, text)
    }
