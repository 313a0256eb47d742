import pytest

from ambit_core import GuidelineError, UnknownIdError
from ambit_core.context import Guidelines
from ambit_mcp.tools import ALL_TOOLS
from tests.context.bases import document, edge, publish
from tests.support import write

API = ".cursor/rules/api.mdc"


@pytest.fixture(autouse=True)
def rules(project):
    write(project / ".git/HEAD", "")
    write(project / "AGENTS.md", "Lint first.")
    write(project / "CLAUDE.md", "@AGENTS.md")
    write(project / API, "---\nglobs: src/**, !*.md\n---\nPage lists.")


def texts(guidelines, file="src/a.py", **options):
    documents = guidelines.compile_with_rules([file], **options).base.documents
    return {each.doc_id: each.content or each.delivery for each in documents}


def test_the_tool_gives_each_rule_once_with_no_database(ambit, project):
    result = ALL_TOOLS["ambit_context"].call(ambit, runtime=None, files=["src/a.py"])
    contents = [each["content"] for each in result["base"]["documents"]]
    assert (contents, result["warnings"]) == (["Page lists.", "Lint first."], [])
    assert not (project / ".aegis").exists()


def test_a_runtime_is_not_given_what_it_loads(guidelines):
    assert texts(guidelines, runtime="codex") == {API: "Page lists.", "AGENTS.md": "omitted"}


def test_a_rule_file_stands_in_for_its_import(guidelines, base, project):
    publish(base, document("own", "Be kind."), edge("src/**", "own"))
    guidelines.approve_bundle(guidelines.imports.import_rules().bundle_id, by="tester")
    write(project / API, "---\nglobs: src/**\n---\nStream lists.")
    (project / "AGENTS.md").unlink()
    assert texts(guidelines) == {"own": "Be kind.", "cursor-api": "Stream lists."}
    drawing = guidelines.drawing("src/a.py", with_rules=True)
    assert {box.doc_id for box in drawing.boxes} == {None, "own", "cursor-api"}
    [shown] = guidelines.documents("cursor-api", with_rules=True).documents
    assert (shown.content, len(shown.links)) == ("Stream lists.\n", 1)


def test_a_document_that_a_rule_says_too_comes_once(guidelines, base):
    publish(base, document("twin", "Page lists.\n"), edge("src/**", "twin"))
    assert texts(guidelines) == {"twin": "Page lists.", "AGENTS.md": "Lint first."}
    assert guidelines.drawing(with_rules=True).documents == 2


def test_rules_over_the_budget_are_deferred(guidelines, project):
    write(project / "src/AGENTS.md", "Long. " * 30_000)
    assert texts(guidelines)["src/AGENTS.md"] == "deferred"


@pytest.mark.parametrize(("file", "applies"), [("src/.env.py", True), ("src/a.md", False)])
def test_the_map_matches_as_a_rule_does(guidelines, file, applies):
    explained = guidelines.explain(file, with_rules=True)
    [box] = [each for each in guidelines.drawing(file, with_rules=True).boxes if each.doc_id == API]
    assert (API in [each.doc_id for each in explained.applies], box.applies) == (applies, applies)


def test_a_project_below_the_repositorys_root_gets_its_rules(project, tmp_path):
    write(project / "src/a.py", "")
    write(tmp_path / "AGENTS.md", "Private.")
    with Guidelines.open(project / "src") as inner:
        assert texts(inner, "a.py") == {f"../{API}": "Page lists.", "../AGENTS.md": "Lint first."}
        assert inner.documents("../AGENTS.md", with_rules=True).documents[0].content
        with pytest.raises(UnknownIdError):
            inner.documents("../../AGENTS.md", with_rules=True)


@pytest.mark.parametrize("folder", [".", ".."])
def test_the_home_folder_is_no_repository(home, folder):
    write(home / ".claude/CLAUDE.md", "Mine. @../diary.md")
    write(home / "diary.md", "Private.")
    with Guidelines.open(home / folder) as outside:
        assert texts(outside, str(home / "a.py")) == {}
        with pytest.raises(UnknownIdError):
            outside.documents(str(home / ".claude/CLAUDE.md"), with_rules=True)
        with pytest.raises(GuidelineError, match="not a project"):
            outside.rules(str(home / "a.py"))
