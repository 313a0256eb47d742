"""Read the text of a rule file: its front matter, its globs and its imports. On the hook path.

Front matter is read line by line, because rule files hold values such as `globs: *.ts,*.tsx`, which
no YAML parser accepts. A function raises `ValueError` with words that follow the file's name.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from ambit_core.runtimes.rule_files import RuleFormat

    FrontMatter = Mapping[str, list[str]]
    """The lines of each value in a rule's front matter, by its key in lower case."""

_QUOTES = "\"'"
_NOTHING = ("", "null", "~")
_BLOCK_STYLES = ("|", "|-", "|+", ">", ">-", ">+")
_ALWAYS_MODES = ("always", "always_on")
_GLOB_MODES = ("", "filematch", "glob")
_LONGEST_IMPORT = 1000


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """Return a rule file's front matter and its body."""
    lines = text.lstrip().split("\n")
    if lines[0].rstrip() != "---":
        return {}, text
    front: dict[str, list[str]] = {}
    value: list[str] = []
    for number, line in enumerate(lines[1:], 2):
        if line.rstrip() == "---":
            return front, "\n".join(lines[number:])
        key, colon, rest = line.partition(":")
        if colon and key[:1].isalpha() and key.rstrip().replace("-", "_").isidentifier():
            value = front[key.rstrip().lower()] = []
            line = rest
        line = f" {line}".replace("\t", " ").partition(" #")[0].strip()
        if line and line not in _BLOCK_STYLES:
            value.append(line)
    raise ValueError("has front matter with no closing ---")


def without_adapter(text: str) -> str:
    """Return a rule's text without what `deploy-adapters` wrote: its block, and a lone title."""
    before, is_there, rest = f"\n{text}".partition("\n<!-- aegis:start -->\n")
    if not is_there:
        return text
    left = (before + rest.partition("\n<!-- aegis:end -->")[2]).strip()
    return "" if left in ("# AGENTS.md", "# CLAUDE.md") else left


def bare_lines(text: str) -> str:
    """Return a text's lines without their spacing, each between two line breaks."""
    return "\n".join(["", *filter(None, map(str.strip, text.split("\n"))), ""])


def scalar(front: FrontMatter, key: str) -> str:
    """Return one front matter value as text without quotes, which is empty if the key is absent."""
    return " ".join(front.get(key, ())).strip(_QUOTES)


def written_globs(form: RuleFormat, front: FrontMatter) -> list[str] | None:
    """Return the globs of a rule as its author wrote them, or None if it applies to every file."""
    mode = scalar(front, form.mode_key).lower()
    if mode in _ALWAYS_MODES or scalar(front, "alwaysapply").lower() == "true":
        return None
    if mode not in _GLOB_MODES:
        return []
    listed = ",".join(line.removeprefix("- ") for line in front.get(form.globs_key, ()))
    globs = [glob for glob in _split(listed) if glob not in _NOTHING]
    return None if form.applies_without_globs and not (globs or mode) else globs


def is_exclusion(glob: str) -> bool:
    """Return whether a glob names files that its rule leaves out."""
    return glob.startswith("!") and not glob.startswith("!(")


def as_pattern(glob: str, *, is_folder: bool) -> str:
    """Convert a rule's glob to a pattern from the root. In a rule, `*.ts` means any depth."""
    pattern = glob.removeprefix("./").strip("/").replace("[!", "[^")
    if pattern in ("", ".", "*", "**"):
        return "**"
    if is_folder or glob.endswith("/"):
        return f"{pattern}/**"
    return pattern if "/" in glob else f"**/{pattern}"


def _split(listed: str) -> Iterator[str]:
    """Yield each glob of a list, which may be in brackets and divided by commas or spaces."""
    listed = listed.strip(_QUOTES)
    if listed.startswith("[") and listed.endswith("]"):
        listed = listed[1:-1]
    for piece in _between_commas(listed):
        words = [word.strip(_QUOTES) for word in piece.split()]
        if all("*" in word for word in words):
            yield from words
        else:
            yield piece.strip(_QUOTES)


def _between_commas(listed: str) -> Iterator[str]:
    """Split at commas, except for those inside braces, as in `*.{ts, tsx}`."""
    parts: list[str] = []
    depth = 0
    for part in listed.split(","):
        parts.append(part.strip())
        depth = max(depth + part.count("{") - part.count("}"), 0)
        if not depth:
            yield ",".join(parts)
            parts = []
    if parts:
        raise ValueError("has a glob with a { that is never closed")


def marked_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each line of Markdown, with whether it belongs to a fenced block of code."""
    fence = ""
    for line in text.split("\n"):
        start = line.lstrip()
        if fence:
            yield line, True
            fence = "" if start.startswith(fence) else fence
            continue
        if start.startswith(("```", "~~~")) and "`" not in (rest := start.lstrip(start[0])):
            fence = start[: len(start) - len(rest)]
        yield line, bool(fence)


def is_heading(line: str) -> bool:
    """Return whether a line of Markdown is a heading."""
    return line.startswith("#") and line.lstrip("#").startswith(" ")


def imports_in(text: str) -> list[str]:
    """Return the paths that a text names as `@path`, outside code and comments."""
    if "@" not in text:
        return []
    prose = "\n".join(line for line, is_code in marked_lines(text) if not is_code)
    first, *commented = prose.split("<!--")
    prose = " ".join([first, *(each.partition("-->")[2] for each in commented)])
    lines = (line for line in prose.split("\n") if "@" in line)
    spans = (span.replace("\\ ", "\0") for line in lines for span in line.split("`")[::2])
    words = (word for span in spans for word in span.split() if word.startswith("@"))
    names = (word[1:].partition("#")[0].replace("\0", " ") for word in words)
    return [name for name in dict.fromkeys(names) if 0 < len(name) <= _LONGEST_IMPORT]
