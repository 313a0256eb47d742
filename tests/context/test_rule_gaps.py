import json

import pytest

from ambit_core import diagnose_project
from ambit_core.context import rule_gaps
from tests.support import write

RULE = ".cursor/rules/a.mdc"


@pytest.fixture(autouse=True)
def repository(project):
    write(project / ".git/HEAD", "")
    write(project / ".gitignore", "*.gen.ts\r\nreports/\r\n[\r\n!\r\n")
    write(project / ".gitmodules", '[submodule "x"]\n\tpath = src/shared\n')
    for file in "src/app.ts", "docs/a guide.md", "web/src/page.tsx", ".github/ci.yml":
        write(project / file, "")


def gaps(project, kind):
    return [each for each in diagnose_project(project).findings if each.kind == kind]


@pytest.mark.parametrize(
    ("globs", "is_gap"),
    [
        ("lib/**", True),
        ("*.{py,rb}", True),
        ("*.ts, !src/**", True),
        ("*.py, *.ts", False),
        ("*.yml", False),
        ("reports/**", False),
        ("*.gen.ts", False),
        ("src/shared/**/*.c", False),
        ("", False),
    ],
)
def test_a_rule_that_matches_no_file(project, globs, is_gap):
    write(project / RULE, f"---\nglobs: {globs}\n---\nBe plain.")
    assert [each.path for each in gaps(project, "unused-rule")] == [str(project / RULE)] * is_gap


@pytest.mark.parametrize(
    ("text", "gone", "severity"),
    [
        ("@docs/old.md", "docs/old.md", "warning"),
        ("The [guide](manual/old.md#setup) has more.", "manual/old.md", "warning"),
        ("Use [`old`](mdc:src/old.ts).", "src/old.ts", "warning"),
        ("See `STYLE.md`.", "STYLE.md", "warning"),
        ("Read manual/old.md first.", "manual/old.md", "warning"),
        ("Never guess. Routes are in `src/routes.ts:12`.", "src/routes.ts", "note"),
        ("- `src/legacy/`: the first version", "src/legacy/", "note"),
    ],
)
def test_a_pointer_to_a_file_that_is_gone(project, text, gone, severity):
    write(project / "AGENTS.md", f"# Rules\n\n{text}\n")
    [gap] = gaps(project, "dead-pointer")
    assert (f" {gone}," in gap.message, gap.severity, gap.line) == (True, severity, 3)


def test_what_only_looks_like_a_pointer_is_no_gap(project):
    paragraphs = (
        "See [the guide](docs/a%20guide.md), `src/page.tsx`, `./src/app.ts` and [this](#top).",
        "See https://example.org/docs/x.md, [x](https://a.org/b.md) and [api](/docs/api).",
        "Tests are `src/**/*.test.ts`, `src/<area>/index.ts` and `src/{a,b}.ts`.",
        "Bundles are in `dist/app.js`, `src/api.gen.ts`, `reports/a.md` and `src/shared/a.c`.",
        "Name it for its subject, e.g. `src/orders.ts`. Create `docs/plan.md` first.",
        "Pages are `src/MyPage.tsx`, `src/foo.ts` or `src/path/to/file.ts`.",
        "Do not use\n`src/utils.ts`. Read `NOTES.md` if there is one.",
        "Import `next/image.js` and `react-dom/client`, as Node.js/Next.js do.",
        "Use @pytest.mark.slow, ask @octocat, and see `~/.config/a.md` or [it](../other/a.md).",
        "We sign with @solana/web3.js.",
        "Examples:\n\n- `src/cart.ts`",
        "```\nSee docs/old.md\n```",
        "<!-- [old](docs/old.md) --> Links are written `[text](docs/old.md)`.",
    )
    write(project / "AGENTS.md", "\n\n".join(paragraphs))
    write(project / "web/AGENTS.md", "See [it](../src/app.ts), `src/page.tsx` and `src/app.ts`.")
    write(project / "reports/AGENTS.md", "@gone.md")
    assert diagnose_project(project).findings == ()


def test_a_rule_that_one_runtime_sees_until_the_hook_is_connected(project, home, ambit, run):
    def unshared():
        return [each for each in ambit.doctor().findings if each.kind == "unshared-rule"]

    write(project / RULE, "---\nglobs: *.ts\n---\nBe plain.")
    write(project / "AGENTS.md", "Run the tests.")
    assert unshared() == []
    (home / ".claude").mkdir()
    [gap] = unshared()
    assert gap.message == f"{RULE} is not loaded by Claude Code, but only by Cursor"
    assert gaps(project, "unshared-rule") == []
    run("connect", "claude-code", "--context")
    assert unshared() == []


def test_an_import_or_a_copy_shares_a_rule(project):
    write(project / RULE, "---\nglobs: *.ts\n---\nBe plain.")
    write(project / "AGENTS.md", "Run the tests.")
    write(project / "CLAUDE.md", "@AGENTS.md")
    assert [each.runtimes for each in gaps(project, "unshared-rule")] == [("claude-code",)]
    write(project / ".claude/rules/a.md", "---\npaths: *.ts\n---\nBe plain.")
    assert gaps(project, "unshared-rule") == []


def test_coverage_and_doctor_need_no_database(project, aegis):
    where = "--project-root", project
    write(project / "web/AGENTS.md", "Be plain.")
    assert "Nothing needs attention" in aegis("doctor", *where).output
    write(project / RULE, "---\nglobs: lib/**\n---\nBe plain.")
    write(project / "AGENTS.md", "Be brief.")
    report = json.loads(aegis("coverage", "--json", *where).stdout)
    assert report["general_rules"] == ["AGENTS.md"]
    assert (report["covered"], len(report["rule_gaps"])) == (2, 1)
    assert f"{RULE} is for lib/**" in aegis("coverage", *where).output
    assert "have 1 gap" in aegis("doctor", *where).output
    assert not (project / ".aegis").exists()


def test_only_doctor_walks_the_repository_and_within_a_limit(project, ambit, monkeypatch):
    monkeypatch.setattr(rule_gaps, "MOST_FILES", 3)
    assert ["not examined" in each.message for each in ambit.doctor().findings] == [True]
    monkeypatch.delattr(rule_gaps, "RuleSurvey")
    assert not ambit.status().problems


def test_a_claude_rule_that_matches_only_a_folder_is_used(project):
    write(project / ".claude/rules/a.md", "---\npaths: web/*\n---\nBe plain.")
    assert gaps(project, "unused-rule") == []
