"""A repository's rule files, as each real client's model gets them after `connect --context`."""

import json
import re
import subprocess

import pytest

from tests.clients.harness import ClaudeCode, Codex, GeminiCli, OpenCode
from tests.clients.test_guidelines import DONE, FIRST, SECOND, connect, told
from tests.support import write

pytestmark = pytest.mark.e2e

RULES = {
    "AGENTS.md": "Rule-root",
    "src/AGENTS.md": "Rule-src",
    "src/api/AGENTS.md": "Rule-api",
    "src/db/AGENTS.md": "Rule-db",
    "web/AGENTS.md": "Rule-web",
    ".cursor/rules/always.mdc": "---\nalwaysApply: true\n---\nRule-always",
    ".cursor/rules/paging.mdc": "---\nglobs: src/api/*.py,*.proto\n---\nRule-paging",
    ".cursor/rules/sql.mdc": "---\nglobs: *.sql\n---\nRule-sql",
    ".cursor/rules/css.mdc": "---\nglobs: *.css\n---\nRule-css",
    ".cursor/rules/release.mdc": "---\ndescription: Releases\n---\nRule-release",
}
FOR_API = ["always", "api", "paging", "root", "src"]


@pytest.fixture(params=[ClaudeCode, Codex, GeminiCli, OpenCode], ids=lambda kind: kind.runtime)
def client(request, tmp_path, project):
    """Each client for which Ambit has a guideline hook, in a repository with only these rules."""
    subprocess.run(["git", "init", "-q", project], check=True)
    for path, text in RULES.items():
        write(project / path, text)
    client = request.param(tmp_path)
    connect(client)
    return client


def rules_in(request):
    return sorted(re.findall(r"Rule-([a-z]+)", request))


def first_touch(client, file):
    """Codex has no read tool, so its first use of a file is an edit."""
    write(file, "")
    return client.create(file, FIRST) if isinstance(client, Codex) else client.read(file)


def test_each_rule_that_applies_arrives_once_and_before_the_file_changes(client, project):
    orders, schema = project / "src/api/orders.py", project / "src/db/schema.sql"
    append = client.shell("echo line >> src/db/schema.sql")

    _, touched, _, edited, held, last = told(
        client,
        first_touch(client, orders),
        client.shell("test -s src/api/orders.py || touch unchanged"),
        client.create(orders, SECOND),
        append,
        append,
    )

    assert rules_in(touched) == rules_in(edited) == FOR_API
    assert rules_in(held) == rules_in(last) == sorted([*FOR_API, "db", "sql"])
    assert (project / "unchanged").exists()
    assert (orders.read_text().strip(), schema.read_text()) == (SECOND, "line\n")


def test_a_new_file_brings_each_rule_once(client, project):
    file = project / "src/api/refunds.py"

    calls = client.create(file, FIRST), client.create(file, SECOND)

    *_, last = told(client, *calls, first_touch(client, file.with_name("orders.py")))

    assert rules_in(last) == FOR_API
    assert file.read_text().strip() == SECOND


@pytest.mark.parametrize("claude_md", ["link", "import"])
def test_nothing_comes_twice_from_a_subfolder_with_a_claude_md(client, project, claude_md):
    write(project / "AGENTS.md", "Rule-root\n\n@docs/style.md")
    write(project / "docs/style.md", "Rule-style")
    if claude_md == "link":
        (project / "CLAUDE.md").symlink_to("AGENTS.md")
    else:
        write(project / "CLAUDE.md", "@AGENTS.md")
    client.project = project / "src"

    *_, last = told(client, first_touch(client, project / "src/api/orders.py"))

    assert rules_in(last) == [*FOR_API, "style"]


@pytest.mark.parametrize(
    "client", [ClaudeCode, Codex], indirect=True, ids=lambda kind: kind.runtime
)
def test_claude_codes_globs_mean_the_same_to_every_client(client, project):
    globs = {"star": "src/*", "bare": "api", "dotted": "./src/**", "shallow": "src/*.py"}
    for name, glob in globs.items():
        write(project / f".claude/rules/{name}.md", f'---\npaths:\n  - "{glob}"\n---\nRule-{name}')

    *_, last = told(client, first_touch(client, project / "src/api/orders.py"))

    assert rules_in(last) == sorted([*FOR_API, "star", "bare", "dotted"])


@pytest.mark.parametrize("client", [Codex, OpenCode], indirect=True, ids=lambda kind: kind.runtime)
def test_the_rules_come_again_after_a_compaction(client, project):
    touch = {"calls": [client.create(project / "src/api/orders.py", FIRST)]}
    fill = {"calls": [client.shell("true")], "usage": {"input": 990_000}}
    summary = [DONE] if isinstance(client, Codex) else []  # Its request for one takes a step.

    *_, compacted, last = client.converse([touch, fill, *summary, touch, DONE])

    assert "paging" not in rules_in(json.dumps(compacted))
    assert rules_in(json.dumps(last)) == FOR_API
