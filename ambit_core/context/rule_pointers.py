"""Find the files that a rule's text points to, and leave out what only looks like such a file.

A missed pointer costs little and a false alarm costs trust, so a doubtful word is left out.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import attrs

from ambit_core._base.secret_names import word_set
from ambit_core.context.rule_text import marked_lines

_DOCUMENT_ENDINGS = word_set("md mdc mdx rst txt adoc")
_ENDINGS = _DOCUMENT_ENDINGS | word_set("""
    json jsonc yaml yml toml ini cfg xml csv sql proto graphql prisma tf html css scss py pyi ipynb
    js jsx mjs cjs ts tsx mts vue svelte astro go rs rb php java kt kts gradle scala swift m c h cc
    cpp hpp cs csproj dart ex exs lua zig sh bash ps1 bat nix pdf png svg
""")
_LONGEST_LINE = 5000
_LONGEST_PATH = 300
_NEARBY = 40

_SPAN = re.compile(r"(`+)([^`]+)\1")
_LINK = re.compile(
    r"\[[^\[\]]*\]\((?:<([^<>]+)>|((?:[^\s()]|\([^\s()]*\))+))(?: +\"[^\"]*\")?\)"
    r"|^ {0,3}\[[^\[\]^]+\]: +(\S+)$"
    r"|#\[\[file:([^\[\]]+)\]\]"
)
_PATH = re.compile(r"(?:[\w.][\w.-]*/)*(?:[\w.][\w.-]*)?")
_PACKAGE = re.compile(r"[\w-]+/[\w-]+\.js")
_PLACE_IN_FILE = re.compile(r"(?:#.*|::.*|:\d[\d:-]*)$")
_SENTENCE_END = re.compile(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+")
_PLACEHOLDER = re.compile(
    r"(?i:(?<![a-z])(?:foo|bar|baz|x{3,}|my|your|some|name|example|yyyy\w*|nnn+|path/to)(?![a-z]))"
    r"|(?:My|Your|Some|Foo|Example|New)[A-Z]|[a-z]Name\b|\.\.\.|(?:^|/)[XYZN](?:[/.]|$)"
)
_NOT_MEANT_TO_EXIST = re.compile(
    r"""(?ix) \b(?: e\.g | eg | examples?(?=[\s:,)*]) | for\ instance | such\ as | like
    | creat\w+ | generat\w+ | new | add | writes?\ (?:it\ |them\ )?to | written | save[sd]? | put
    | outputs? | produce[sd]? | becomes | renam\w+ | moved | removed | deleted | formerly | was
    | no | not | never | don['\u2019]t | avoid | instead\ of | rather\ than | bad | wrong
    | exists? | present | optional\w* | planned | future | todo | (?:git)?ignored | upstream
    | (?:other|another|separate|sibling)\ repo\w* )\b | \u274c | \u2192 | ->"""
)
_SENDS_THERE = re.compile(
    r"(?i)\b(?:see|read|follow|consult|refer to|(?:described|documented|explained) in)\b"
    r"[ :]+(?:also |the )?[`*]*$"
)


@attrs.frozen
class Pointer:
    """A file or folder that a rule names."""

    path: str
    """The path as it is written, without a line number or a heading."""
    is_certain: bool
    """Whether the rule links to it or says to read it, and does not merely mention it."""


def imported_file(name: str) -> Pointer | None:
    """Return what an `@name` that leads to no file points to, or None if it names no file."""
    # A package such as `@solana/web3.js` is spelled like a file.
    return Pointer(name, not _PACKAGE.fullmatch(name)) if _is_file_name(name) else None


def _is_file_name(word: str) -> bool:
    """Return whether a word ends as a file's name does, unlike `app.route` or `example.com`."""
    stem, _, ending = word.rpartition(".")
    return bool(stem) and not stem.endswith("/") and ending.lower() in _ENDINGS


def pointers_in(text: str) -> Iterator[Pointer]:
    """Yield what a Markdown text points to, outside blocks of code, comments and examples."""
    prose = "\n".join("" if is_code else line for line, is_code in marked_lines(text))
    prose = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", prose)
    is_under_examples = False
    # A paragraph's lines are joined, while each heading, list item and table row stands alone.
    for block in re.split(r"\n[ \t]*\n|\n(?=[ \t]*(?:[-*+] |[#|\[]|\d+\. ))", prose):
        line = " ".join(block[:_LONGEST_LINE].split())
        if not re.match(r"[-*+] |\||\d+\. |$", line):
            is_lead_in = line.rstrip("*").endswith(":") or block.startswith("#")
            is_under_examples = is_lead_in and _is_doubtful(_SENTENCE_END.split(line)[-1])
        if "/" not in line and "." not in line:
            continue
        yield from _links(line)
        for sentence in _SENTENCE_END.split(_LINK.sub(" ", line)):
            if found := list(_mentions(sentence)):
                is_doubtful = is_under_examples or _is_doubtful(sentence)
                yield from (each for each in found if each.is_certain or not is_doubtful)


def _is_doubtful(sentence: str) -> bool:
    """Return whether a sentence may name files that are examples, forbidden or yet to be made."""
    return bool(_NOT_MEANT_TO_EXIST.search(re.sub(r"`[^`]*`|(?<!\S)[^\s/]*+/\S*", " ", sentence)))


def _links(line: str) -> Iterator[Pointer]:
    for link in _LINK.finditer(_SPAN.sub("code", line)):
        target = next(filter(None, link.groups())).removeprefix("mdc:")
        path = unquote(_PLACE_IN_FILE.sub("", target.partition("?")[0]))
        is_local = not re.search(r"[:*{}<>$~\\\0]|^//|^www\.", path)
        # Without an ending, a target is more likely a page of a site, or a word such as `url`.
        names_file = _is_file_name(path) or (path.endswith("/") and not path.startswith("/"))
        if is_local and names_file and _could_be_real(path):
            yield Pointer(path, is_certain=True)


def _mentions(sentence: str) -> Iterator[Pointer]:
    for word in re.finditer(r"`([^`]+)`|[^\s`]+", sentence):
        path = word[1] or word[0].rstrip(".,;:!?)*").lstrip("(*").removeprefix("@")
        path = _PLACE_IN_FILE.sub("", path)
        is_folder = bool(word[1]) and path.endswith("/")
        if not (
            (_is_file_name(path) or is_folder) and _could_be_real(path) and _PATH.fullmatch(path)
        ):
            continue
        before, after = sentence[: word.start()][-_NEARBY:], sentence[word.end() :][:_NEARBY]
        is_document = path.rpartition(".")[2] in _DOCUMENT_ENDINGS
        is_certain = is_document and bool(_SENDS_THERE.search(before))
        is_certain &= not re.search(r"(?i)\b(?:if|when|unless|not|never)\b", after)
        if is_certain or "/" in path.rstrip("/"):
            yield Pointer(path, is_certain)


def _could_be_real(path: str) -> bool:
    return len(path) <= _LONGEST_PATH and not _PLACEHOLDER.search(path)
