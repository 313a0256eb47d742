"""Guidelines as a runtime gets them from `ambit gate context`."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ambit_core._base.knowledge import LayerRule
from ambit_core.context.delivery import guidance_in
from ambit_core.context.index import DamagedIndexError, documents_for, indexed_documents
from ambit_core.context.packing import Cap, pack
from tests.context.bases import document, edge, publish
from tests.context.test_adoption import DATABASE, run_sql
from tests.support import write

STYLE = document("style", "Name things plainly.")
MONEY = document("money", "Never hold money in a float.", "constraint")
ROWS = (STYLE, MONEY, edge("src/**", "style"), edge("src/pay/**", "money"))
PAY, CART = "src/pay/refund.ts", "src/cart.ts"


def run(payload, runtime="claude-code", *options):
    argv = [sys.executable, *options, "-m", "ambit_cli", "gate", "context", "--runtime", runtime]
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return subprocess.run(argv, input=data, capture_output=True, check=True, timeout=60)


def read_of(path, project):
    payload = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(project)}
    return payload | {"tool_name": "Read", "tool_input": {"file_path": path}}


def hook(payload, runtime="claude-code"):
    done = run(payload, runtime)
    assert done.stderr == b""
    return json.loads(done.stdout) if done.stdout else None


@pytest.fixture
def claude(project):
    """What Claude Code is told: "deny" or "context" and the text, or None."""

    def call(tool=None, path="", event="PreToolUse", **more):
        payload = {"hook_event_name": event, "session_id": "one", "cwd": str(project)}
        payload |= {"tool_name": tool, "tool_input": {"file_path": str(project / path)}} | more
        if not (answer := hook(payload)):
            return None
        told = answer["hookSpecificOutput"]
        if "permissionDecision" not in told:
            return "context", told["additionalContext"]
        assert "aegis list" in told["additionalContext"]
        return told["permissionDecision"], told["permissionDecisionReason"]

    return call


@pytest.fixture
def index(base, project):
    publish(base, *ROWS)
    return project / ".aegis/context.db.index"


def test_a_read_brings_the_documents_once_and_frees_the_edit(index, claude):
    kind, text = claude("Read", PAY)
    assert kind == "context"
    assert text.index(MONEY.content) < text.index(STYLE.content)
    assert [claude("Read", CART), claude("Edit", PAY), claude("Read", "README.md")] == [None] * 3


def test_only_an_unseen_constraint_holds_an_edit_and_only_once(index, claude):
    assert claude("Write", CART)[0] == "context"
    kind, reason = claude("Edit", PAY)
    assert (kind, MONEY.content in reason, STYLE.content in reason) == ("deny", True, False)
    assert claude("Edit", PAY) is None


def test_a_new_version_brings_only_what_changed(base, index, claude):
    claude("Read", PAY)
    publish(base, *ROWS, document("money", "Use whole cents.", "constraint"))
    kind, reason = claude("Edit", PAY)
    assert (kind, "Use whole cents." in reason, STYLE.content in reason) == ("deny", True, False)


def test_each_context_is_told_for_itself(index, claude):
    claude("Read", PAY)
    assert claude("Edit", PAY, agent_id="helper")[0] == "deny"
    assert claude("Edit", PAY, session_id="../../two")[0] == "deny"
    claude(event="SessionStart", source="resume")
    assert claude("Edit", PAY) is None
    claude(event="SessionStart", source="compact")
    assert claude("Edit", PAY)[0] == "deny"


def test_edits_written_in_the_same_turn_are_held_together(index, claude):
    claude(event="PostToolBatch")
    assert MONEY.content in claude("Edit", PAY)[1]
    kind, reason = claude("Edit", "src/pay/charge.ts")
    assert (kind, "money" in reason, MONEY.content in reason) == ("deny", True, False)
    claude(event="PostToolBatch")
    assert claude("Edit", PAY) is None


def test_a_turn_whose_end_is_never_reported_holds_nothing_for_good(index, home, claude):
    claude(event="PostToolBatch")
    assert claude("Edit", PAY)[0] == "deny"
    [marks] = (home / ".local/state/ambit/seen").iterdir()
    os.utime(marks, (0, 0))
    assert claude("Edit", PAY) is None


def test_of_reads_side_by_side_one_brings_the_text(index, claude):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: claude("Read", PAY), range(6)))
    assert answers.count(None) == 5


def test_the_rest_of_a_constraint_that_a_read_began_holds_the_edit(base, claude):
    rules = [document(name, name * 6000, "constraint", source_path=f"{name}.md") for name in "ab"]
    publish(base, *rules, edge("**", "a"), edge("**", "b"))
    _, text = claude("Read", CART)
    assert "a" * 6000 in text
    assert text.endswith("b\n[For the rest, read b.md or run `aegis list b`]")
    assert claude("Read", CART) is None
    start, rest = (re.search("b{9,}", each)[0] for each in (text, claude("Edit", CART)[1]))
    assert start + rest == "b" * 6000
    assert claude("Edit", CART) is None


def test_a_constraint_too_big_to_give_holds_the_edit_once(base, claude):
    publish(base, document("big", "🚀" * 6000, "constraint"), edge("**", "big"))
    assert claude("Edit", CART)[1].endswith("🚀\n[For the rest, run `aegis list big`]")
    assert claude("Edit", CART) is None


@given(st.lists(st.sampled_from([0, 40, 700, 1900, 5000]), min_size=1, max_size=60))
def test_the_text_keeps_to_the_cap_and_accounts_for_every_document(sizes):
    items = [guidance_in(document(f"d{number}", "x" * size)) for number, size in enumerate(sizes)]
    text, whole, _ = pack("Opening.", items, [CART], Cap(2000, len))
    waiting = sum(map(int, re.findall(r"(\d+) more will come", text)))
    assert len(text) <= 2000
    assert all(f"{each.id}) ---\n{each.text}" in text for each in whole)
    assert len(whole) + len(re.findall(r"x{400}\n\[For the rest", text)) + waiting == len(sizes)


def test_codex_is_held_for_any_file_of_a_patch_and_its_cap_is_in_bytes(base, project):
    publish(base, *ROWS, document("style", "あ" * 4000))
    patch = f"*** Begin Patch\n*** Add File: a.md\n+a\n*** Update File: ../{PAY}\n*** End Patch"
    (project / "docs").mkdir()
    payload = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": f"{project}/docs"}
    answer = hook(payload | {"tool_name": "apply_patch", "tool_input": {"command": patch}}, "codex")
    reason = answer["hookSpecificOutput"]["permissionDecisionReason"]
    assert MONEY.content in reason
    assert reason.endswith("あ\n[For the rest, run `aegis list style`]")
    assert 9000 < len(reason.encode()) <= 9800


def test_cursor_is_held_before_a_write_and_told_after_a_read(index, project):
    def cursor(event, tool, path):
        payload = {"conversation_id": "c", "workspace_roots": [str(project)], "tool_name": tool}
        return hook(payload | {"hook_event_name": event, "tool_input": {"path": path}}, "cursor")

    assert cursor("preToolUse", "Write", CART) is None
    assert STYLE.content in cursor("postToolUse", "Read", CART)["additional_context"]
    held = cursor("preToolUse", "Write", PAY)
    assert (held["permission"], MONEY.content in held["agent_message"]) == ("deny", True)


def test_a_link_does_not_hide_a_file_and_other_projects_get_nothing(base, project, claude):
    publish(base, *ROWS, edge("!src/**", "style"))
    assert claude("Read", "../elsewhere/a.ts") is None
    (project / "pay").symlink_to("src/pay")
    assert claude("Edit", "pay/refund.ts")[0] == "deny"


def test_it_gates_nothing_and_no_fault_stops_a_call(index, project, home, claude):
    assert claude("Bash", tool_input={"command": "ambit trust"}) is None
    assert claude("Edit", PAY, session_id=None) is None
    assert [hook(data) for data in (b"", b"[", b"[]", b'{"tool_name": 1}')] == [None] * 4
    blocker = write(home / ".local/state/ambit/seen", "Marks cannot be kept, so a hold never ends.")
    assert claude("Edit", PAY) is None
    blocker.unlink()
    index.unlink()
    for file in index.parent.glob("context.db*"):
        file.write_bytes(b"Not a database. " * 100)
    assert claude("Edit", PAY) is None


def test_a_project_without_guidelines_is_left_as_it_is(claude, project, home):
    assert [claude("Edit", PAY), claude(event="PostToolBatch")] == [None, None]
    assert [*project.iterdir(), *home.iterdir()] == []


def test_old_marks_are_pruned_when_a_conversation_starts(index, home, claude):
    old, recent = (write(home / ".local/state/ambit/seen" / name, "") for name in ("old", "new"))
    os.utime(old, (0, 0))
    claude("Read", CART)
    assert (old.exists(), recent.exists()) == (False, True)


def test_the_index_follows_layers_and_dependencies_and_leaves_out_templates(base, project):
    odd = document("odd", "\0\ufeffÿ🚀\r\n", title="Two\nlines")
    publish(
        base,
        *(STYLE, MONEY, odd, document("stub", kind="template"), document("review")),
        LayerRule("r", "src/pay/**", "domain"),
        edge("domain", "money", "layer", priority=9),
        edge("**/*.ts", "stub"),
        edge("**/*.ts", "style", priority=10),
        edge("stub", "odd", "doc"),
        edge("review", "review", "command"),
    )
    assert documents_for(str(project), [PAY]) == [MONEY, STYLE, odd]
    assert len(indexed_documents(str(base.path), [PAY])[0]) == 4


def test_no_damaged_byte_of_the_index_changes_an_answer(base, index):
    whole = index.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole)))
    for data in (*flipped, *(whole[:end] for end in range(len(whole))), bytes(len(whole))):
        index.write_bytes(data)
        try:
            assert indexed_documents(str(base.path), [PAY])[0] == [MONEY, STYLE]
        except DamagedIndexError:
            continue


@pytest.mark.parametrize("replace", [lambda _: None, os.mkfifo, lambda path: write(path, "junk")])
def test_the_index_is_only_a_cache(index, project, replace):
    whole = index.read_bytes()
    index.unlink()
    replace(index)
    assert documents_for(str(project), [PAY]) == [MONEY, STYLE]
    assert index.read_bytes() == whole


def test_a_project_with_only_the_database_of_aegis_is_served(project):
    run_sql(write(project / ".aegis/aegis.db", ""), DATABASE)
    assert b"(pattern a) ---\\nText" in run(read_of(CART, project)).stdout
    assert (project / ".aegis/context.db.index").exists()


def test_an_index_is_neither_read_nor_written_through_a_link(base, index, project, tmp_path):
    outside = index.rename(tmp_path / "outside")
    whole = outside.read_bytes()
    for name in (index.name, f".{index.name}.ambit-draft"):
        index.with_name(name).symlink_to(outside)
    with pytest.raises(OSError, match="symbolic links"):
        indexed_documents(str(base.path), [PAY])
    publish(base, STYLE, edge("**", "style"))
    assert indexed_documents(str(base.path), [PAY])[0] == [STYLE]
    assert outside.read_bytes() == whole


def test_the_hook_imports_nothing_heavy(index, project):
    write(project / ".cursor/rules/pay.mdc", "---\nglobs: src/**\n---\nRound half to even.")
    write(project / "CLAUDE.md", "@README.md")
    write(project / "README.md", "A shop.")
    done = run(read_of(PAY, project), "claude-code", "-X", "importtime")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert MONEY.content.encode() in done.stdout
    assert b"Round half to even." in done.stdout
    assert "ambit_core.context.routing" in loaded
    assert loaded.isdisjoint({"re", "typing", "json", "pathlib", "attrs", "sqlalchemy", "click"})


def test_an_agent_started_above_the_project_gets_its_guidelines_and_one_beside_it_does_not(
    index, project, home
):
    assert STYLE.content in json.dumps(hook(read_of(f"project/{CART}", project.parent)))
    assert hook(read_of(str(project / PAY), home) | {"session_id": "other"}) is None
