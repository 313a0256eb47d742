"""Rule files as a runtime gets them from `ambit gate context`."""

import json
import re
import time

import pytest

from tests.context.bases import document, edge, publish
from tests.context.test_rule_files import API, lay_out
from tests.support import call_hook, write

SCOPED = ".cursor/rules/api.mdc"
WORDS = "Rule-\\w+"


def scoped(text, globs="src/api/**"):
    return f"---\nglobs: {globs}\n---\n{text}\n"


class Agent:
    """One conversation. A call returns the words like `Rule-api` that the hook gave the model."""

    def __init__(self, project, runtime, folder="", **fields):
        self.project, self.runtime = project, runtime
        self.fields = {"session_id": runtime + folder, "cwd": str(project / folder)} | fields

    def send(self, **payload):
        self.answer = call_hook("gate", "context", self.runtime, payload=self.fields | payload)
        self.is_held = '"deny"' in self.answer
        return re.findall(WORDS, self.answer)

    def call(self, tool, **arguments):
        return self.send(hook_event_name="PreToolUse", tool_name=tool, tool_input=arguments)

    def read(self, path=API):
        return self.call("Read", file_path=str(self.project / path))

    def edit(self, path=API):
        return self.call("Write", file_path=str(self.project / path), content="")

    def shell(self, command):
        return self.call("Bash", command=command)

    @property
    def text(self):
        return json.loads(self.answer)["hookSpecificOutput"]["additionalContext"]


@pytest.fixture(autouse=True)
def repository(project):
    (project / ".git").mkdir()
    write(project / API, "")


@pytest.fixture
def claude(project):
    return Agent(project, "claude-code")


@pytest.fixture
def codex(project):
    return Agent(project, "codex")


def test_an_edit_waits_once_for_the_rules_that_the_runtime_lacks(project, claude, codex):
    lay_out(project, {"AGENTS.md": "Rule-all", "src/AGENTS.md": "Rule-src"})
    lay_out(project, {SCOPED: scoped("Rule-api"), "web/AGENTS.md": "Rule-web"})
    assert (codex.edit(), codex.is_held) == (["Rule-api", "Rule-src"], True)
    assert f"--- {SCOPED} (for src/api/**) ---\nRule-api" in codex.text
    assert (codex.edit(), codex.answer) == ([], "")
    assert Agent(project, "codex", "src").edit() == ["Rule-api"]
    assert (claude.read(), claude.is_held) == (["Rule-api"], False)
    assert (claude.edit(), claude.answer) == ([], "")


def test_a_text_comes_once_whichever_files_hold_it(project, claude, codex):
    lay_out(
        project,
        {
            "AGENTS.md": "Rule-all\n\n@docs/style.md",
            "docs/style.md": "Rule-style",
            "CLAUDE.md": "@AGENTS.md",
            ".cursorrules": "Rule-all\r\n@docs/style.md\r\n",
            ".claude/rules/web.md": "---\npaths: web/**\n---\n@../../docs/eager.md",
            "docs/eager.md": "Rule-eager",
            "src/AGENTS.md": "@../docs/style.md @../docs/eager.md",
            SCOPED: scoped("Rule-api"),
            "web/AGENTS.md": "# AGENTS.md\n\nRule-api",
        },
    )
    assert codex.edit() == ["Rule-api", "Rule-style", "Rule-eager"]
    assert claude.read() == ["Rule-api"]
    assert codex.edit("web/a.ts") == claude.read("web/a.ts") == []


def test_edits_additions_and_deletions_count_in_a_running_conversation(project, codex):
    lay_out(project, {"AGENTS.md": "Rule-one", SCOPED: scoped("Rule-api", "web/api/**")})
    time.sleep(0.11)  # Only a file that has settled is noted in the cache.
    assert codex.edit() == []
    lay_out(project, {"AGENTS.md": "Rule-two", SCOPED: scoped("Rule-api")})
    assert codex.edit() == ["Rule-api", "Rule-two"]
    assert "AGENTS.md, which has changed" in codex.text
    lay_out(project, {"AGENTS.md": "Rule-one", ".cursor/rules/new.mdc": scoped("Rule-new")})
    assert codex.edit() == ["Rule-new", "Rule-one"]
    (project / SCOPED).unlink()
    assert Agent(project, "codex", "src").edit() == ["Rule-new"]


def test_a_damaged_cache_changes_no_answer(project, home):
    write(project / SCOPED, scoped("Rule-api"))
    time.sleep(0.11)
    for number, damage in enumerate([None, b"", b"\xff" * 9, b"i1234"]):
        if damage is not None:
            [cache] = (home / ".local/state/ambit/seen").glob("rules-*")
            cache.write_bytes(damage)
        assert Agent(project, "codex", session_id=str(number)).edit() == ["Rule-api"]


def test_a_subagent_and_a_compacted_conversation_are_told_again(project, codex):
    lay_out(project, {"AGENTS.md": "Rule-all", SCOPED: scoped("Rule-api")})
    assert codex.edit() == Agent(project, "codex", agent_id="a").edit() == ["Rule-api"]
    codex.send(hook_event_name="SessionStart", source="compact")
    assert codex.edit() == ["Rule-api"]


def test_gemini_cli_is_told_again_only_after_a_compression_that_was_asked_for(project):
    write(project / SCOPED, scoped("Rule-api"))
    gemini, told = Agent(project, "gemini-cli"), []
    for trigger in ("auto", "auto", "manual"):
        gemini.send(hook_event_name="PreCompress", trigger=trigger)
        told.append(gemini.edit())
    assert told == [["Rule-api"], [], ["Rule-api"]]


@pytest.mark.parametrize(
    ("command", "is_edit"),
    [
        ("sed -i s/a/b/ src/api/orders.py", True),
        ("cd src && cat > api/new.py <<EOF\nx\nEOF", True),
        ("find src -name '*.py' | xargs perl -pi -e s/a/b/", True),
        ("cp README.md src/api/", True),
        ("python -c \"open('src/api/a.py', 'w').write('')\"", True),
        ("cat src/api/orders.py > /tmp/copy; grep -r x src; git status", False),
        ("git checkout main && git stash && git pull", False),
        ("apply_patch <<E\n*** Begin Patch\n*** Add File: src/api/a.py\n*** End Patch\nE", True),
        ("pytest > src/api/run.log 2>/dev/null; mkdir src/api/v2; chmod +x src/api/*.py", False),
        ("ssh host 'echo > src/api/orders.py'", False),
    ],
)
def test_files_that_the_shell_edits_bring_their_rules(project, codex, command, is_edit):
    write(project / SCOPED, scoped("Rule-api"))
    assert (codex.shell(command), codex.is_held) == (["Rule-api"] * is_edit, is_edit)


def test_claude_codes_own_rules_come_with_a_shell_edit_unless_a_read_brought_them(project, claude):
    lay_out(project, {"src/CLAUDE.md": "Rule-src", "web/CLAUDE.md": "Rule-web"})
    assert claude.read() == claude.shell(f"echo > {API}") == []
    assert claude.shell("echo > web/a.ts") == ["Rule-web"]


def test_claude_code_keeps_its_starting_folder_after_a_cd(project, monkeypatch):
    lay_out(project, {"CLAUDE.md": "@a.md", "a.md": "Rule-imported", "src/CLAUDE.md": "Rule-src"})
    assert Agent(project, "claude-code", "web").read() == ["Rule-src", "Rule-imported"]
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    assert Agent(project, "claude-code", "docs").read() == []


def test_a_rule_file_that_the_agent_reads_is_not_given_as_well(project, claude):
    write(project / ".cursorrules", "Rule-all")
    assert claude.read(".cursorrules") == claude.read() == []


def test_the_adapter_block_of_one_runtime_is_not_given_to_another(project, codex):
    block = "<!-- aegis:start -->\nRule-adapter\n<!-- aegis:end -->\n"
    lay_out(project, {"CLAUDE.md": f"# CLAUDE.md\n\n{block}", "src/CLAUDE.md": f"{block}Rule-own"})
    assert (codex.edit(), codex.text.count("CLAUDE.md")) == (["Rule-own"], 1)


def test_codex_is_given_the_end_that_it_cuts_off(project, codex):
    write(project / "AGENTS.md", "Rule-start\n" + "Be kind.\n" * 3700 + "Rule-end")
    assert codex.edit() == ["Rule-end"]


def test_what_the_person_keeps_from_a_runtime_is_not_delivered(project, home, claude, codex):
    lay_out(project, {"src/AGENTS.md": "Rule-old", "src/AGENTS.override.md": "Rule-new"})
    write(project / "src/CLAUDE.md", "Rule-claude")
    write(home / ".claude/settings.json", {"claudeMdExcludes": ["**/src/CLAUDE.md"]})
    assert claude.read() == ["Rule-old", "Rule-new"]
    assert codex.edit() == ["Rule-new", "Rule-claude"]
    write(home / ".codex/config.toml", f'[projects."{project}"]\ntrust_level = "untrusted"')
    write(home / ".gemini/trustedFolders.json", {str(project): "DO_NOT_TRUST"})
    assert [Agent(project, each, "src").edit() for each in ("codex", "gemini-cli")] == [[], []]


def test_an_agent_started_above_the_repository_gets_its_rules_but_none_of_the_home_folder(
    project, home
):
    lay_out(project, {"AGENTS.md": "Rule-all"})
    write(home / ".claude/CLAUDE.md", "Rule-private")
    assert Agent(project, "codex", "..").edit() == ["Rule-all"]
    assert Agent(home, "codex").edit("notes.md") == []


@pytest.mark.parametrize("globs", ["web/**", "src/**, !*.py", ""])
def test_an_import_stops_coming_where_its_rule_stops_applying(
    guidelines, base, project, codex, globs
):
    write(project / SCOPED, scoped("Rule-api"))
    publish(base, document("other", "Be kind."))
    guidelines.approve_bundle(guidelines.imports.import_rules().bundle_id, by="tester")
    linked = guidelines.link("cursor-api", ("path", "lib/**"))
    guidelines.approve_bundle(linked.bundle_id, by="tester")
    write(project / SCOPED, scoped("Rule-api", globs))
    assert codex.edit() == []
    assert guidelines.compile_with_rules([API]).base.documents == ()
    assert codex.edit("lib/a.py") == ["Rule-api"]
    assert len(guidelines.compile_with_rules(["lib/a.py"]).base.documents) == 1


def test_an_approved_copy_gives_way_to_the_rule_file(base, project, codex):
    lay_out(project, {"AGENTS.md": "# A\nRule-all\n# B\nMore.", "src/AGENTS.md": "Rule-edited"})
    documents = [
        document("section", "# A\n\nRule-all\n"),
        document("edited", "Rule-before", source_path="src/AGENTS.md"),
        document("deleted", "Rule-deleted", source_path="src/api/AGENTS.md"),
        document("own", "Rule-own"),
    ]
    publish(base, *documents, *(edge("src/**", each.doc_id) for each in documents))
    assert codex.edit() == ["Rule-own", "Rule-edited"]


@pytest.mark.parametrize("is_approved", [False, True])
def test_over_the_cap_whole_sections_come_by_relevance(base, project, codex, is_approved):
    topics = ["Layout", "Builds", "Releases", "Docs", "Billing", "Orders"]
    body = "```sh\n# No heading\n```\n" + "Be kind.\n" * 400
    text = "# Shop\nRule-opening\n" + "".join(f"## {t}\nRule-{t}\n{body}Rule-end\n" for t in topics)
    if is_approved:
        write(project / "docs/shop.md", text)
        publish(base, document("shop", text, source_path="docs/shop.md"), edge("**", "shop"))
    else:
        write(project / "src/AGENTS.md", text)
    assert codex.edit() == ["Rule-opening", "Rule-Orders", "Rule-end", "Rule-Layout", "Rule-end"]
    assert f"For the rest, read {'docs/shop.md' if is_approved else 'src/AGENTS.md'}" in codex.text
    assert codex.edit() == codex.edit("src/cart.py") == []
    assert codex.edit("src/billing/tax.py") == ["Rule-Billing", "Rule-end"]


def test_rules_with_no_room_come_with_the_next_calls_and_hold_the_edit_once(project, codex):
    names = [f"Rule-{number}" for number in range(40)]
    lay_out(
        project, {f".cursor/rules/{n.lower()}.mdc": scoped(n + " Be kind." * 50) for n in names}
    )
    told, holds = [], []
    for _ in range(3):
        told += codex.edit()
        holds.append(codex.is_held)
    assert (sorted(told), holds) == (sorted(names), [True, False, False])
