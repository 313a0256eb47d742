"""A repository's own rule files, as `Guidelines.rules` and `ambit context rules` report them."""

import os

import pytest

from ambit_core import GuidelineError
from ambit_core.context import Guidelines
from tests.support import write

API = "src/api/orders.py"


@pytest.fixture(autouse=True)
def repository(project):
    (project / ".git").mkdir()


def lay_out(project, files):
    for path, text in files.items():
        write(project / path, text)


def rules_of(path=API, project=None):
    with Guidelines.open(project) as guidelines:
        return guidelines.rules(path)


def loaders(path=API):
    return {rule.path: set(rule.runtimes) for rule in rules_of(path).rules}


@pytest.mark.parametrize(
    ("path", "front", "applies", "runtime"),
    [
        (".cursor/rules/a.mdc", "globs: *.ts,*.py", True, "cursor"),
        (".cursor/rules/deep/a.mdc", 'globs: ["web/**", "src/**/*.{ts, py}"]', True, "cursor"),
        (".cursor/rules/a.mdc", "globs:\nalwaysApply: true", True, "cursor"),
        (".cursor/rules/a.mdc", "globs: src/api # Handlers", True, "cursor"),
        (".cursor/rules/a.mdc", "globs: src/**, !**/orders.py", False, None),
        (".cursor/rules/a.mdc", "description: On request\nglobs:", False, None),
        ("src/.cursor/rules/a.mdc", "globs: api/*.py", True, "cursor"),
        ("web/.cursor/rules/a.mdc", "alwaysApply: true", False, None),
        (".claude/rules/a.md", "paths:\n  - web/**\n  - '**/*.py'", True, "claude-code"),
        (".claude/rules/a.md", "description: All", True, "claude-code"),
        (".github/instructions/a.instructions.md", "applyTo: '*.md,**/*.py'", True, "vscode"),
        (".github/instructions/a.instructions.md", "description: On request", False, None),
        (".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: src/**", True, "kiro"),
        (".kiro/steering/a.md", "inclusion: manual\nfileMatchPattern: src/**", False, None),
        (".windsurf/rules/a.md", "trigger: always_on\nglobs: web/**", True, "windsurf"),
        (".windsurf/rules/a.md", "trigger: model_decision\nglobs: src/**", False, None),
        (".clinerules/a.md", "paths: [src/**]", True, "cline"),
        (".clinerules/workflows/a.md", "description: A command", False, None),
        (".clinerules", "paths: web/**", False, None),
    ],
)
def test_front_matter_is_read_as_people_write_it(project, path, front, applies, runtime):
    write(project / API, "")
    clean = f"---\n{front}\n---\nBe kind.\n"
    for text in (clean, "\ufeff" + clean.replace("\n", "\r\n")):
        write(project / path, text.encode())
        found = [(each.path, each.bytes, runtime in each.runtimes) for each in rules_of().rules]
        assert found == [(path, len("Be kind."), True)] * applies


def test_the_most_specific_comes_first_with_its_reason_and_no_database_is_made(project, ask):
    lay_out(
        project,
        {
            "AGENTS.md": "# All\nLint.",
            ".github/AGENTS.md": "Pin actions.",
            ".cursor/rules/ci.mdc": "---\ndescription: CI\nglobs: .github/workflows/*\n---\nCache.",
            "node_modules/left-pad/AGENTS.md": "A stranger's.",
        },
    )
    found = ask("context", "rules", ".github/workflows/ci.yml")["rules"]
    assert [(each["title"], each["why"]) for each in found] == [
        ("CI", "it matches .github/workflows/*"),
        (".github/AGENTS.md", "it covers .github/"),
        ("All", "it covers every file"),
    ]
    assert list(loaders(".github")) == [".github/AGENTS.md", "AGENTS.md"]
    assert list(loaders("node_modules/left-pad/index.js")) == list(loaders(".")) == ["AGENTS.md"]
    assert rules_of("a.yml", project / ".github").file == ".github/a.yml"
    assert not (project / ".aegis").exists()
    with pytest.raises(GuidelineError, match="outside the repository"):
        rules_of("../home/a.py")


def test_claude_code_loads_agents_md_until_the_root_has_a_file_of_its_own(project):
    lay_out(project, {"AGENTS.md": "Lint.", "src/AGENTS.md": "Type."})

    def loaded():
        return {path for path, runtimes in loaders().items() if "claude-code" in runtimes}

    assert loaded() == {"AGENTS.md", "src/AGENTS.md"}
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    assert loaded() == {"AGENTS.md", "CLAUDE.md"}
    (project / "CLAUDE.md").unlink()
    write(project / ".claude/CLAUDE.md", "Commit.")
    assert loaded() == {".claude/CLAUDE.md"}


def test_settings_add_to_what_a_runtime_loads(project, home):
    lay_out(
        project, {"CLAUDE.md": "Lint.", ".cursor/rules/a.mdc": "---\nglobs: src/**\n---\nType."}
    )
    write(home / ".codex/config.toml", 'project_doc_fallback_filenames = ["CLAUDE.md"]')
    write(home / ".gemini/settings.json", '{"context": {"fileName": "CLAUDE.md",}} // Mine')
    write(project / "opencode.json", {"instructions": [".cursor/rules/*.mdc"]})
    assert loaders()["CLAUDE.md"] >= {"codex", "gemini-cli"}
    assert loaders()[".cursor/rules/a.mdc"] == {"cursor", "opencode"}


def test_imports_are_followed_in_sentences_but_not_in_code_and_a_cycle_ends(project):
    text = "See @docs/a.md. Ask @octocat, `@no.md` <!-- @no.md -->\n~~~\n@no.md\n~~~\n@gone.md"
    lay_out(
        project,
        {
            "CLAUDE.md": text,
            "docs/a.md": "@b\\ c.md#top @../CLAUDE.md",
            "docs/b c.md": "Type.",
            "no.md": "No.",
        },
    )
    found = rules_of()
    assert found.rules[0].imports == ("docs/a.md", "docs/b c.md")
    assert found.rules[0].bytes == len(text) + len("Type.")
    assert found.warnings == ("CLAUDE.md imports gone.md, which is missing.",)


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("../home/notes.md", "is outside the repository"),
        ("out/notes.md", "is outside the repository"),
        (".env", "is a secret file"),
        ("keys/server.pem", "is a secret file"),
        ("harmless.md", "is a secret file"),
        (".git/config", "is a secret file"),
        ("huge.md", "is larger than 1 MiB"),
        ("logo.png", "is not UTF-8 text"),
        ("pipe.md", "is not a file"),
    ],
)
def test_neither_an_import_nor_a_link_reads_what_it_must_not(project, home, target, reason):
    write(home / "notes.md", "Private.")
    lay_out(project, dict.fromkeys((".env", "keys/server.pem", ".git/config"), "Private."))
    lay_out(project, {"huge.md": "x" * 1_100_000, "logo.png": "\0", "CLAUDE.md": f"Do @{target}"})
    os.mkfifo(project / "pipe.md")
    for link, to in {"out": home, "harmless.md": ".env", "AGENTS.md": target}.items():
        (project / link).symlink_to(to)
    found = rules_of()
    assert [(each.path, each.imports) for each in found.rules] == [("CLAUDE.md", ())]
    assert found.warnings == (
        f"AGENTS.md {reason}.",
        f"CLAUDE.md imports {target}, which {reason}.",
    )


def test_a_linked_rule_folder_counts_only_inside_the_repository(project, home):
    write(home / "rules/private.md", "Private.")
    lay_out(project, {"shared/a.md": "Lint.", ".claude/rules/b.md": "---\npaths: src/**\nType."})
    for name, to in {"out": home / "rules", "in": project / "shared", "loop": "."}.items():
        (project / ".claude/rules" / name).symlink_to(to)
    assert list(loaders()) == [".claude/rules/in/a.md"]
    assert rules_of().warnings == (".claude/rules/b.md has front matter with no closing ---.",)


@pytest.mark.parametrize(
    ("glob", "is_loaded"),
    [("src/*", True), ("api", True), ("**/api", True), ("./src/**", False), ("src/*.py", None)],
)
def test_claude_codes_globs_match_folders(project, glob, is_loaded):
    write(project / ".claude/rules/a.md", f"---\npaths:\n  - '{glob}'\n---\nBe plain.")
    found = loaders().get(".claude/rules/a.md")
    assert (None if found is None else "claude-code" in found) is is_loaded


def test_a_decorator_or_a_package_is_no_missing_import(project):
    write(project / "AGENTS.md", "Use @pytest.mark.slow and @solana/web3.js. See @docs/gone.md.")
    assert rules_of().warnings == ("AGENTS.md imports docs/gone.md, which is missing.",)
