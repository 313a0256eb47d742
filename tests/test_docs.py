"""The manual: its examples run and type-check, its links work, and its references are current.

A page's examples run in order, on a copy of the sample setup. They are its fenced blocks:

- A `pycon` block is a doctest. A `python` block is run, with any test functions that it defines.
- A `py` block needs an agent framework, so tests/frameworks runs it, after the page's first one.
- In a `console` block, each `$` line must print what follows it, where `...` is anything.
- A block with `title="FILE"` is saved as that file.
"""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from ambit_core import Ambit
from docs import generate
from tests.support import ROOT, on_terminal, without_terminal, write

REFERENCES = sorted(ROOT.glob("docs/reference/*.md"))
HAND_WRITTEN = [ROOT / "docs/reference/actions.md", ROOT / "docs/reference/formats.md"]
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *HAND_WRITTEN]
PAGES = sorted({*GUIDES, *REFERENCES, ROOT / "docs/llms.txt", ROOT / "tests/benchmarks/README.md"})

FENCE = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)
PROPOSAL_ID = re.compile(r"ambit (?:approve|rollback) ([\w-]+)")


class Block(NamedTuple):
    kind: str
    file: str | None
    text: str
    line: int
    """The number of lines of the page before the text."""


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page, *kinds):
    text = read(page)
    found = (Block(*m.groups(), text.count("\n", 0, m.start(3))) for m in FENCE.finditer(text))
    return [block for block in found if block.kind in kinds or not kinds]


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def output_of(line, expected, run):
    """Run a command as the reader would, typing the `y` that the page shows after a question."""
    program, *words = shlex.split(line, comments=True)
    words = {"ambit": words, "aegis": ["context", *words]}[program]
    if "[y/N] y\n" in expected:
        code, shown = on_terminal(*words, answer="y")
        assert code == 0, shown
        return shown.replace("\r", "").removeprefix("y\n").replace("[y/N] ", "[y/N] y\n")
    if "<" in words:
        return without_terminal(*words[:-2], typed=read(Path(words[-1]))).stdout
    code = 2 if expected.startswith("AMBIT_BLOCKED") else int(expected.startswith("Error:"))
    return run(*words, code=code).output


def check_console(text, run, real_ids):
    """Proposal ids are random, so `real_ids` maps those on the page to those of this run."""

    def with_real_ids(words):
        return re.sub(r"[\w-]+", lambda word: real_ids.get(word[0], word[0]), words)

    for example in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        line, _, expected = example.partition("\n")
        actual = output_of(with_real_ids(line), expected, run)
        real_ids.update(zip(*map(PROPOSAL_ID.findall, (expected, actual)), strict=False))
        expected = with_real_ids(expected)
        if not doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS):
            assert actual == expected, line


def check_doctest(block, names, page):
    test = doctest.DocTestParser().get_doctest(block.text, names, page.name, str(page), block.line)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    assert runner.run(test, clear_globs=False).failed == 0
    names.update(test.globs)


def check_script(block, names, page):
    exec(compile("\n" * block.line + block.text, str(page), "exec"), names)
    for name in re.findall(r"^def (test_\w+)", block.text, re.MULTILINE):
        names[name]()


@each_of([page for page in GUIDES if blocks(page, "console", "pycon", "python")])
def test_examples(page, tmp_path, run, monkeypatch):
    shutil.copytree(ROOT / "ambit_core/sdk/demo_setup", tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("COLUMNS", "100")
    names, real_ids = {}, {}
    for block in blocks(page):
        if block.file:
            write(Path(block.file).expanduser(), block.text)
        elif block.kind == "console":
            check_console(block.text, run, real_ids)
        elif block.kind == "pycon":
            check_doctest(block, names, page)
        elif block.kind == "python":
            check_script(block, names, page)
    for value in names.values():
        if isinstance(value, Ambit):
            value.close()


def as_module(examples):
    """Join examples into one module, in which each line has the number that it has on the page."""
    lines = []
    for block in examples:
        lines += [""] * (block.line - len(lines))
        for line in block.text.splitlines():
            is_code = block.kind != "pycon" or line.startswith((">>>", "..."))
            lines.append("" if not is_code else line[4:] if block.kind == "pycon" else line)
    return "\n".join(lines) + "\n"


@pytest.mark.e2e
def test_pyright_accepts_every_python_example(tmp_path):
    modules = {}
    for page in GUIDES:
        if examples := blocks(page, "pycon", "python"):
            modules[f"{page.stem}_md"] = examples
        frameworks = blocks(page, "py")
        modules |= {f"{page.stem}_md_{each.line}": [frameworks[0], each] for each in frameworks[1:]}
    assert modules

    folder = tmp_path / "examples"
    for name, examples in modules.items():
        write(folder / f"{name}.py", as_module(examples))
    write(folder / "pyrightconfig.json", {"reportUnusedExpression": False})  # Doctests show values.
    command = ["pyright", "--warnings", "--pythonpath", sys.executable, "--project", folder]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


@pytest.mark.parametrize("name", generate.PAGES)
def test_a_generated_reference_is_current(name):
    is_current = read(generate.page_path(name)) == generate.generate(name)  # Too long to diff.
    assert is_current, "Run `.ci/scratch python -m docs.generate`."


def test_every_page_with_the_marker_is_generated():
    marked = {page.stem for page in REFERENCES if generate.MARKER in read(page)}
    assert marked == set(generate.PAGES)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", read(page)), re.MULTILINE)
    return set(map(generate.anchor, headings))


@each_of(PAGES)
def test_links_lead_somewhere(page):
    links = set(re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", read(page))))
    targets = {file: page.parent / file if file else page for file, _ in links}
    assert [file for file, target in targets.items() if not target.exists()] == []
    known = {file: anchors(targets[file]) for file in {file for file, anchor in links if anchor}}
    assert [f"{file}#{name}" for file, name in links if name and name not in known[file]] == []


def test_the_files_that_the_manual_names_exist():
    pattern = r"(?<![\w/.])(?:ambit_(?:core|cli|gate|mcp)|tests|fixtures)/[\w./-]*\w"
    named = {path for page in PAGES for path in re.findall(pattern, read(page))}
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_pages_that_the_source_names_exist():
    sources = [*ROOT.glob("ambit_*/**/*.py"), *ROOT.glob("ambit_*/**/*.toml")]
    named = {path for file in sources for path in re.findall(r"docs/[\w/-]+\.md", read(file))}
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_every_test_that_the_security_page_names_exists():
    named = re.findall(r"`(test_\w+)`", read(ROOT / "docs/security.md"))
    sources = "".join(map(read, ROOT.glob("tests/**/test_*.py")))
    assert named
    assert [name for name in named if f"def {name}(" not in sources] == []


def test_the_readme_leads_to_every_page():
    readme = read(ROOT / "README.md")
    pages = [page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page})" not in readme] == []


@pytest.mark.parametrize("words", [[], ["context"]], ids=["ambit", "aegis"])
def test_help_gives_each_command_one_line(words, run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    sections = run(*words, "--help").output.partition("Show this message and exit.")[2]
    assert "doctor" in sections
    assert [line for line in sections.splitlines() if line.startswith("   ")] == []
