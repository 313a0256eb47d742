import subprocess

import pytest

from tests.context.bases import document, edge, publish
from tests.support import write

CURSOR, CLAUDE = ".cursor/rules/a.mdc", ".claude/rules/a.md"
COPILOT = ".github/instructions/a.instructions.md"


@pytest.fixture
def imported(base, guidelines):
    publish(base)

    def run():
        report = guidelines.imports.import_rules()
        if report.bundle_id:
            guidelines.approve_bundle(report.bundle_id, by="tester")
        return report

    return run


def patterns(guidelines):
    return sorted(each.source_value for each in guidelines.knowledge().edges.values())


@pytest.mark.parametrize(
    ("file", "front", "expected"),
    [
        (CURSOR, "globs: *.ts,*.tsx\nalwaysApply: false", ["**/*.ts", "**/*.tsx"]),
        (CURSOR, "globs: src/**/*.{ts, tsx}, ./Makefile", ["Makefile", "src/**/*.{ts,tsx}"]),
        (CURSOR, "globs: [\"**/*.py\", 'lib/'] # Python", ["**/*.py", "lib/**"]),
        (CURSOR, 'globs: [\n  "a/*",\n  "b/*"\n]', ["a/*", "b/*"]),
        (CURSOR, "globs: *.c *.h", ["**/*.c", "**/*.h"]),
        (CURSOR, "globs: app/[id]/**, !*.test.ts", ["app/[id]/**"]),
        (CURSOR, "description: Use: always\nglobs: *.ts\nalwaysApply: true", ["**"]),
        (CURSOR, "globs:\nalwaysApply: false", []),
        (f"web/{CURSOR}", "globs: *.css, web/src/**", ["web/**/*.css", "web/src/**"]),
        (CLAUDE, 'paths:\n  - "src/**"\n  # Tests\n  - **/*.spec.ts', ["**/*.spec.ts", "src/**"]),
        (CLAUDE, "description: Style", ["**"]),
        (COPILOT, 'applyTo: "**/*.ts,docs/*.md"', ["**/*.ts", "docs/*.md"]),
    ],
)
def test_globs_are_read_as_people_write_them(imported, guidelines, project, file, front, expected):
    text = f"---\n{front}\n---\n\n# Style\n\nBe plain.\n"
    write(project / file, "\ufeff" + text.replace("\n", "\r\n"))
    imported()
    for line_end in ("\n", "\r"):
        write(project / file, text.replace("\n", line_end))
        assert imported().bundle_id is None
    [rule] = guidelines.knowledge().documents.values()
    title = "Use: always" if "Use" in front else "Style"
    assert (rule.title, rule.content) == (title, "# Style\n\nBe plain.\n")
    assert patterns(guidelines) == expected


def test_only_the_projects_own_nested_files_count(imported, guidelines, project):
    subprocess.run(["git", "init", "-q", project], check=True)
    write(project / ".gitignore", "out/\n")
    write(project / "env/pyvenv.cfg", "")
    for folder in ("", "app/(shop)", "node_modules/x", "env/x", "out", "vendor/x", ".claude"):
        write(project / folder / "AGENTS.md", f"About {folder}.")
    write(project / "app/(shop)/CLAUDE.md", "@AGENTS.md\n")
    write(project / ".cursor/rules/aegis-process.mdc", "<!-- aegis:managed -->\n---\n---\nOurs.")
    report = imported()
    ids = [each.doc_id for each in report.documents]
    assert ids == ["agents-root", "agents-claude", "agents-app-shop"]
    [warning] = report.warnings
    assert warning == "Skipped app/(shop)/CLAUDE.md: it only imports app/(shop)/AGENTS.md."
    assert patterns(guidelines) == ["**", ".claude/**", r"app/\(shop\)/**"]


def test_a_broken_file_is_reported_and_the_rest_go_on(imported, project, tmp_path):
    rules = project / ".claude/rules"
    write(rules / "binary.md", b"\xff\xfe\x00")
    write(rules / "empty.md", "---\n---\n")
    write(rules / "good.md", "Good.")
    write(rules / "open.md", "---\npaths: a\n")
    write(rules / "twin.md", "Good.")
    (rules / "outside.md").symlink_to(write(tmp_path / "outside.md", "Private."))
    report = imported()
    assert [each.doc_id for each in report.documents] == ["claude-good"]
    causes = "UTF-8", "blank", "closing ---", "outside the repository", "the same as"
    assert all(cause in each for cause, each in zip(causes, report.warnings, strict=True))


def test_a_rerun_follows_the_file_and_keeps_what_people_did(imported, guidelines, base, project):
    write(project / CURSOR, "---\nglobs: a/**, b/**\n---\nOld.")
    imported()
    assert imported().bundle_id is None
    known = guidelines.knowledge()
    stricter = known.documents["cursor-a"]._replace(kind="constraint")
    publish(base, stricter, *known.edges.values(), edge("mine/**", "cursor-a"))
    write(project / CURSOR, "---\nglobs: b/**, c/**\n---\nNew.")
    assert len(imported().proposal_ids) == 3
    rule = guidelines.knowledge().documents["cursor-a"]
    assert (rule.content, rule.kind, rule.ownership) == ("New.\n", "constraint", "derived")
    assert patterns(guidelines) == ["b/**", "c/**", "mine/**"]


def test_a_deprecated_rule_stays_retired(imported, base, project):
    write(project / CLAUDE, "Old.")
    imported()
    publish(base)
    assert imported().warnings == (f"Skipped {CLAUDE}: claude-a was deprecated.",)


def test_a_dry_run_drafts_nothing(imported, aegis, project):
    write(project / CLAUDE, "Be plain.")
    words = "import", "--rules", "--project-root", project
    assert "claude-a" in aegis(*words, "--dry-run").output
    assert "Drafted 2 proposals" in aegis(*words).output


def test_every_rule_file_is_drafted_or_warned_of(imported, guidelines, project):
    drafted = ".cursorrules", ".github/copilot-instructions.md", ".kiro/steering/a.md"
    drafted += ".github/workflows/AGENTS.md", ".clinerules/a.md", "GEMINI.md"
    for file in (*drafted, "CLAUDE.local.md"):
        write(project / file, f"About {file}.")
    guidelines.setup.deploy_adapters(["claude"])
    report = imported()
    assert {each.file for each in report.documents} == set(drafted)
    assert [each.split(":")[0] for each in report.warnings] == [
        "Skipped CLAUDE.md",
        "Skipped CLAUDE.local.md",
    ]


@pytest.mark.parametrize(
    ("file", "text", "proposals"),
    [
        (CLAUDE, "---\npaths: a/**\n---\nNew. @../../more.md", 1),
        (CLAUDE, "---\npaths: b/**\n---\nOld. @../../more.md", 2),
        ("more.md", "Other.", 1),
    ],
)
def test_sync_and_doctor_notice_a_change(imported, guidelines, project, file, text, proposals):
    upkeep = guidelines.upkeep
    write(project / CLAUDE, "---\npaths: a/**\n---\nOld. @../../more.md")
    write(project / "more.md", "More.")
    imported()
    assert (upkeep.doctor().problems, upkeep.maintenance().findings) == ((), ())
    write(project / file, text)
    assert [each.summary for each in upkeep.doctor().problems] == ["Source has changed: claude-a"]
    created = upkeep.sync_docs().proposals_created
    assert (len(created), upkeep.sync_docs().skipped_pending) == (proposals, ("claude-a",))
    for each in created:
        guidelines.approve(each, by="tester")
    assert (upkeep.sync_docs().up_to_date, imported().bundle_id) == (1, None)


def test_a_deleted_rule_is_noticed_by_a_teammate_too(imported, guidelines, project):
    write(project / CURSOR, "---\nglobs: a/**\n---\nOld.")
    imported()
    guidelines.share.export()
    guidelines.share.hydrate(replace=True)
    (project / CURSOR).unlink()
    assert guidelines.upkeep.sync_docs().not_found == ("cursor-a",)
    assert guidelines.upkeep.doctor().health.stale_docs_count == 1
    assert "aegis deprecate cursor-a" in imported().warnings[0]


def test_a_rule_that_was_imported_without_its_source_gains_it(imported, guidelines, base, project):
    write(project / CLAUDE, "Old.")
    publish(base, document("claude-a", "Old.\n"))
    imported()
    [rule] = guidelines.knowledge().documents.values()
    assert (rule.doc_id, rule.source_path) == ("claude-a", CLAUDE)


def test_a_small_budget_defers(imported, guidelines, base, aegis, project):
    write(project / "a/AGENTS.md", "Long. " * 100)
    imported()
    [rule] = guidelines.compile(["a/b"], max_inline_bytes=50).base.documents
    assert (rule.delivery, rule.source_path) == ("deferred", "a/AGENTS.md")
    publish(base, document("alone", "Long. " * 100), edge("a/**", "alone"))
    words = "compile", "a/b", "--max-inline-bytes", 50, "--project-root", project
    assert "aegis list alone" in aegis(*words).output


def test_a_split_warns_of_a_section_that_no_file_brings_in(imported, guidelines, project):
    write(project / "guide.md", "## Routes\n\nSee src/api/ first.\n\n## Naming\n\nUse verbs.\n")
    [warning] = guidelines.imports.import_files(["guide.md"], split=True).warnings
    assert warning.startswith("No edge leads to naming-1")
