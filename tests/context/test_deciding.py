import json
import shutil

import anyio
import pytest
from mcp import Client

from ambit_core import Ambit, AmbitError, StoreError
from ambit_core._base.errors import GuidelineError
from ambit_core.context import Guidelines, changes
from ambit_core.context.proposals import propose
from ambit_mcp.aegis.server import make_server
from tests.context.bases import document, edge, publish
from tests.support import on_terminal, without_terminal, write


@pytest.fixture(autouse=True)
def two_documents(base):
    publish(base, document("a"), document("b"), edge("src/**", "a"), edge("a", "b", "doc"))


def draft(base, *drafts, **options):
    with base.writing() as connection:
        return propose(base, connection, drafts, **options).proposal_ids


def new(doc_id, **fields):
    return changes.write_document(
        doc_id, "Text.\n", exists=False, title="T", kind="pattern", **fields
    )


def applying(guidelines, file):
    return [each.doc_id for each in guidelines.compile([file]).base.documents]


def test_nothing_applies_before_approval_and_the_approver_is_kept(guidelines):
    [proposal] = guidelines.link("b", ("path", "lib/**")).proposals
    assert applying(guidelines, "lib/x") == []
    assert "ambit proposals" in " ".join(guidelines.compile(["lib/x"]).notices)
    assert guidelines.approve(proposal.proposal_id, by="ops").knowledge_version == 2
    assert applying(guidelines, "lib/x") == ["b"]
    assert guidelines.proposal(proposal.proposal_id).decided_by == "ops"
    with pytest.raises(GuidelineError, match="already approved"):
        guidelines.approve(proposal.proposal_id, by="ops")


def test_a_bundle_is_one_version_and_its_members_cannot_go_alone(base, guidelines):
    drafts = changes.add_edge("path", "x/**", "c"), new("c", tags=["t"])
    ids = draft(base, *drafts, bundle_id="mine", separable=False)
    with pytest.raises(GuidelineError, match="only with its bundle"):
        guidelines.approve(ids[1], by="ops")
    preflight = guidelines.preflight("mine")
    assert (preflight.ok, preflight.ordered_proposal_ids) == (True, (ids[1], ids[0]))
    assert guidelines.knowledge().version == 1
    assert guidelines.approve_bundle("mine", by="ops").knowledge_version == 2
    assert (applying(guidelines, "x/y"), guidelines.known_tags().tags) == (["c"], ("t",))


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (changes.add_edge("doc", "b", "a"), "cycle"),
        (changes.add_edge("path", "src/**", "a"), "already leads"),
        (changes.add_edge("path", "", "a"), "empty"),
        (changes.add_edge("path", "x", "gone"), "not an approved document"),
        (changes.deprecate("document", "c"), "deprecates and changes"),
        (new("a"), "already a document"),
    ],
)
def test_a_bundle_with_one_bad_member_changes_nothing(base, guidelines, bad, said):
    before = guidelines.knowledge()
    _, bad_id = draft(base, new("c"), bad, bundle_id="mine")
    [leaf] = [each for each in guidelines.preflight("mine").leaves if not each.ok]
    assert (leaf.proposal_id, said in leaf.error) == (bad_id, True)
    with pytest.raises(GuidelineError, match=said):
        guidelines.approve_bundle("mine", by="ops")
    assert guidelines.knowledge() == before
    assert guidelines.proposals(status="pending").total == 2


def test_modifications_are_checked_and_applied(base, guidelines):
    [proposal_id] = draft(base, new("c"))
    wrong = [{"doc_id": "d"}, {"title": 3}, {"kind": "law"}, {"source_path": "../x"}]
    for modifications in [*wrong, {"ownership": "file-anchored"}, {"source_refs_json": "{"}]:
        with pytest.raises(GuidelineError):
            guidelines.approve(proposal_id, by="ops", modifications=modifications)
    guidelines.approve(proposal_id, by="ops", modifications={"content": "B", "source_path": "./c"})
    expected = document("c", "B", "pattern", title="T", source_path="c")
    assert guidelines.knowledge().documents["c"] == expected


def test_a_rejection_sticks_against_what_drafts_by_itself(base, guidelines):
    [proposal_id] = draft(base, changes.add_edge("path", "x/**", "a"))
    guidelines.reject(proposal_id, "too wide", by="ops")
    assert draft(base, changes.add_edge("path", "x/**", "a"), unless_rejected=True) == []
    assert guidelines.proposal(proposal_id).review_comment == "too wide"
    assert guidelines.link("a", ("path", "x/**")).proposals


def test_a_deprecated_document_hands_over_its_links_and_can_come_back(base, guidelines):
    guidelines.approve_bundle(guidelines.deprecate("a", replaced_by="b").bundle_id, by="ops")
    assert [each.link for each in guidelines.knowledge().edges.values()] == [
        ("path", "src/**", "b")
    ]
    [proposal_id] = draft(base, changes.write_document("a", "Back.", exists=True))
    guidelines.approve(proposal_id, by="ops")
    assert guidelines.knowledge().documents["a"] == document("a", "Back.")


def test_what_changes_while_a_person_reads_is_not_approved(base, guidelines):
    [proposal_id] = draft(base, changes.write_document("a", "New.\n", exists=True))

    def meanwhile(review):
        assert review.diff == ("@ a", "- About a.", "+ New.")
        publish(base, document("a", "A teammate's.\n"))

    with pytest.raises(GuidelineError, match="changed since it was shown"):
        guidelines.approve(proposal_id, by="ops", consent=meanwhile)
    with Ambit.open() as ambit, pytest.raises(AmbitError, match="changed since it was shown"):
        ambit.approve(proposal_id, consent=lambda *_: publish(base, document("a", "Other.\n")))
    assert guidelines.proposal(proposal_id).status == "pending"


def test_ambit_lists_a_bundle_as_one_proposal_and_only_a_person_signs_it(aegis, guidelines, ask):
    short = aegis("link", "b", "--path", "lib/**", "--command", "review").output.split()[-1]
    [listed] = ask("proposals")["proposals"]
    assert (listed["id"], listed["kind"], len(listed["steps"])) == (short, "guideline", 2)
    assert without_terminal("approve", short).returncode == 1
    assert on_terminal("approve", short, answer="n")[0] == 1
    assert applying(guidelines, "lib/x") == []

    code, shown = on_terminal("approve", short, "--by", "ops", answer="y")
    assert (code, "Link lib/** -> b" in shown) == (0, True)
    assert applying(guidelines, "lib/x") == ["b"]
    [signed] = ask("proposals")["proposals"]
    assert (signed["state"], signed["decided_by"], signed["hash"]) == (
        "applied",
        "ops",
        listed["hash"],
    )
    assert short in json.dumps(ask("audit"))


def test_one_part_of_a_bundle_can_be_rejected_and_the_rest_approved(guidelines, ambit):
    proposed = guidelines.link("b", ("path", "lib/**"), ("path", "doc/**"))
    [unwanted] = [each.proposal_id for each in proposed.proposals if "doc/" in each.summary]
    with pytest.raises(AmbitError, match="not both"):
        ambit.approve(proposed.bundle_id, unwanted)
    ambit.reject(unwanted[:8], why="not there")
    ambit.approve(proposed.bundle_id[:8])
    assert (applying(guidelines, "lib/x"), applying(guidelines, "doc/x")) == (["b"], [])
    again = guidelines.link("b", ("path", "doc/**"))
    assert [each.note for each in ambit.proposal(again.bundle_id).related] == ["not there"]
    assert ambit.verify_audit().ok


def through_the_admin_server(guidelines, tool, **arguments):
    async def call():
        async with Client(make_server(guidelines, "admin")) as client:
            assert not (await client.call_tool(tool, arguments)).is_error

    anyio.run(call)


def trail(ambit, short_id):
    return [each.summary for each in reversed(ambit.audit(short_id).records)]


@pytest.mark.parametrize(
    "approve",
    [
        lambda ambit, alone, row: ambit.approve(row.bundle_id, by="ops"),
        lambda ambit, alone, row: ambit.guidelines.approve_bundle(row.bundle_id, by="ops"),
        lambda ambit, alone, row: alone.approve_bundle(row.bundle_id, by="ops"),
        lambda ambit, alone, row: alone.approve(row.proposal_id, by="ops", consent=print),
        lambda ambit, alone, row: through_the_admin_server(
            alone, "aegis_approve_proposal_bundle", bundle_id=row.bundle_id
        ),
        lambda ambit, alone, row: through_the_admin_server(
            alone, "aegis_approve_proposal", proposal_id=row.proposal_id
        ),
    ],
    ids=["ambit", "ambit.guidelines", "bundle", "proposal", "mcp bundle", "mcp proposal"],
)
def test_every_way_of_approving_is_signed_and_audited_alike(guidelines, ambit, approve):
    [row] = guidelines.link("b", ("path", "lib/**")).proposals
    approve(ambit, guidelines, row)
    assert applying(guidelines, "lib/x") == ["b"]
    [signed] = ambit.proposals().proposals
    assert signed.id in (row.bundle_id[:8], row.proposal_id[:8])
    assert (signed.kind, signed.state) == ("guideline", "applied")
    assert signed.decided_by == guidelines.proposal(row.proposal_id).decided_by
    assert trail(ambit, signed.id) == ["drafted: Link lib/** -> b", "approved: Link lib/** -> b"]
    assert ambit.verify_audit().ok


def test_the_audit_holds_the_text_as_the_approver_modified_it(base, guidelines, ambit):
    [proposal_id] = draft(base, new("c"))
    guidelines.approve(proposal_id, by="ops", modifications={"content": "Reworded."})
    assert ambit.proposal(proposal_id[:8]).diff[-1] == "+ Reworded."


def test_a_rejection_is_audited_too(guidelines, ambit):
    [row] = guidelines.link("b", ("path", "lib/**")).proposals
    guidelines.reject(row.proposal_id, "too wide", by="ops")
    assert trail(ambit, row.proposal_id[:8])[-1] == "rejected: Link lib/** -> b (too wide)"


def test_what_cannot_be_audited_is_not_approved(guidelines, tmp_path, monkeypatch):
    bundle_id = guidelines.link("b", ("path", "lib/**")).bundle_id
    monkeypatch.setenv("AMBIT_DB", str(write(tmp_path / "notes.db", "Not a database.\n" * 100)))
    with pytest.raises(StoreError):
        guidelines.approve_bundle(bundle_id, by="ops")
    assert (guidelines.knowledge().version, guidelines.proposals(status="pending").total) == (1, 1)


def test_a_copy_of_the_project_can_approve_the_same_proposal(base, guidelines, ambit, tmp_path):
    bundle_id = guidelines.link("b", ("path", "lib/**")).bundle_id
    base.close()
    guidelines.close()
    with Guidelines.open(shutil.copytree(guidelines.root, tmp_path / "copy")) as copy:
        copy.approve_bundle(bundle_id, by="ops")
    ambit.approve(bundle_id)
    assert applying(guidelines, "lib/x") == ["b"]
    assert trail(ambit, bundle_id[:8]).count("approved: Link lib/** -> b") == 2


def test_an_unrelated_change_while_a_person_reads_does_not_stop_the_approval(base, guidelines):
    [proposal_id] = draft(base, changes.write_document("a", "New.\n", exists=True))
    approved = guidelines.approve(
        proposal_id, by="ops", consent=lambda _: publish(base, document("a"), document("z"))
    )
    assert (approved.knowledge_version, sorted(guidelines.knowledge().documents)) == (3, ["a", "z"])


def test_everyday_upkeep_from_the_command_line(aegis, ambit):
    def approved(*words):
        ambit.approve(aegis(*words).output.split()[-1])

    approved("layer", "ui", "web/**")
    approved("link", "b", "--layer", "ui")
    assert "About b." in aegis("compile", "web/x").output
    approved("unlink", "b", "--needed-by", "a")
    assert "About b." not in aegis("compile", "src/x").output
    approved("layer", "ui", "web/**", "--remove")
    approved("deprecate", "a")
    assert [each["doc_id"] for each in json.loads(aegis("list", "--json").stdout)["documents"]] == [
        "b"
    ]
    assert "About b." in aegis("list", "b").output


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["link", "aa", "--path", "x"], "Did you mean a?"),
        (["link", "a", "--path", "src/**"], "already so"),
        (["link", "a", "--needed-by", "b"], "cycle"),
        (["link", "a", "--path", " "], "empty"),
        (["link", "a", "--path", "\udcff"], "UTF-8"),
        (["unlink", "a", "--path", "lib/**"], "These do: path src/**"),
        (["layer", "ui", "x", "--remove"], "No rule"),
        (["deprecate", "a", "--replaced-by", "a"], "itself"),
    ],
)
def test_what_could_not_be_approved_is_not_drafted(aegis, guidelines, words, said):
    assert said in aegis(*words, code=1).output
    assert guidelines.proposals().total == 0


def test_explain_says_why_and_why_not(aegis, guidelines, project, monkeypatch):
    because = {each.doc_id: each.because for each in guidelines.explain("src/x").applies}
    assert because == {"a": "it matches src/**", "b": "needed by a, as it matches src/**"}
    [absent] = guidelines.explain("lib/x", "b").does_not_apply
    assert absent.reasons == ("a needs it, but does not apply either",)
    assert "upper case" in guidelines.explain("SRC/x").does_not_apply[0].reasons[0]
    assert "src/** (for a) skips this file" in aegis("explain", "src/.config/x").output
    assert guidelines.explain("src/x").warnings == ()
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert "it matches src/**" in aegis("explain", "x").output


def test_coverage_names_bare_folders_dead_patterns_and_lost_documents(base, aegis, project):
    publish(
        base, *map(document, "abc"), edge("src/**", "a"), edge("old/**", "b"), edge("a", "c", "doc")
    )
    for name in ("src/a", "lib/a", "lib/b", "node_modules/x/a"):
        write(project / name, "")
    report = json.loads(aegis("coverage", "--json").stdout)
    assert report == {
        "knowledge_version": 2,
        "rule_gaps": [],
        "general_rules": [],
        "files": 3,
        "covered": 1,
        "gaps": [{"path": "lib", "files": 2, "covered": 0}],
        "unused_patterns": ["old/**"],
        "unreachable": ["b"],
    }
    assert "1 of 3 files" in aegis("coverage").output


def test_a_document_cannot_drive_the_terminal(base, aegis):
    publish(base, document("a", "x\x1b[2J\n\ty\n", title="\x1b]0;t\x07"), edge("\x1b[1m|f", "a"))
    for words in (["compile", "f"], ["list"], ["list", "a"], ["explain", "f"]):
        assert "\x07" not in aegis(*words).output
    assert "x\\x1b[2J\n\ty" in aegis("list", "a").output


@pytest.mark.parametrize(
    ("pattern", "advised"),
    [
        ("lib", "lib/**"),
        ("./new/", "new/**"),
        (".", "**"),
        ("lib\\**", "lib/**"),
        ("lib\\pay\\*.py", "lib/pay/*.py"),
        ("/lib/*.py", "lib/*.py"),
        ("{project}/lib/**", "lib/**"),
        ("../lib/**", "src/**"),
    ],
)
def test_a_pattern_that_could_match_no_file_is_not_drafted(guidelines, project, pattern, advised):
    write(project / "lib/a.md", "Text.\n")
    pattern = pattern.format(project=project)
    hints = [{"source_type": "path", "source_value": pattern}]
    for attempt in (
        lambda: guidelines.link("b", ("path", pattern)),
        lambda: guidelines.layer("core", pattern),
        lambda: guidelines.imports.import_files(["lib/a.md"], edge_hints=hints),
    ):
        with pytest.raises(GuidelineError, match="matches no file") as caught:
            attempt()
        assert f"'{advised}'" in str(caught.value)
    assert guidelines.proposals().total == 0
    drafted = guidelines.imports.import_doc(
        doc_id="c", title="C", kind="pattern", content="C.", edge_hints=hints
    )
    assert str(caught.value) in drafted.warnings


@pytest.mark.parametrize("file", ["lib/../src/x", "src/./x", "src//x", "../{name}/src/x"])
def test_a_roundabout_path_gets_its_guidelines(guidelines, project, file):
    assert applying(guidelines, file.format(name=project.name)) == ["a", "b"]
    assert applying(guidelines, "src/../lib/x") == []


@pytest.mark.parametrize("field", ["plan", "agent_id", "command", "target_layers", "intent_tags"])
def test_no_field_of_a_request_can_flood_the_log(guidelines, field):
    value = ["x" * 200] * 1000 if field.endswith("s") else "x" * 200_000
    with pytest.raises(GuidelineError, match=f"{field} may have at most"):
        guidelines.compile(["src/x"], **{field: value})


def test_a_report_that_asks_for_another_text_is_no_evidence_and_stays_open(guidelines):
    for text in ("One.", "Two.", "One."):
        note = {"content": "Wrong.", "target_doc_id": "a", "proposed_content": text}
        guidelines.upkeep.observe("manual_note", note)
    guidelines.upkeep.process_observations()
    [listed] = guidelines.proposals(status="pending").proposals
    assert len(guidelines.proposal(listed.proposal_id).evidence) == 2
    [left] = guidelines.upkeep.list_observations(outcome="skipped").observations
    assert left.payload["proposed_content"] == "Two."


@pytest.mark.parametrize("name", [".env", "config/server.key", ".git/config"])
def test_a_file_of_secrets_is_never_drafted(aegis, guidelines, project, name):
    write(project / name, "PASSWORD=hunter2\n")
    assert "may hold secrets" in aegis("import", name, "--id", "x", code=1).output
    payload = {"doc_id": "x", "title": "X", "kind": "reference", "file_path": name}
    with pytest.raises(GuidelineError, match="may hold secrets"):
        guidelines.upkeep.observe(event_type="document_import", payload=payload)


def test_a_link_from_an_unknown_type_of_source_names_the_types(base, guidelines):
    publish(base, document("a"))
    with pytest.raises(GuidelineError, match="one of path, layer, command, doc, not 'folder'"):
        guidelines.link("a", ("folder", "src"))
