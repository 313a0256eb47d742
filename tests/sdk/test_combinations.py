"""Every answer about a capability that a combination of others supplies."""

import sys

import pytest

from ambit_core import Ambit, Capability, GraphError, Tree, load_tree
from ambit_core.graph.tree_lint import tree_warnings
from tests.support import configure, ids, npx, stdio_server, write

JOINED = "combination:retrieval/vector-store+embeddings"
QDRANT = {"command": "uvx", "args": ["mcp-server-qdrant==0.8.1"]}
MODEL = ".lmstudio/models/nomic-ai/nomic-embed-text-v1.5-GGUF/nomic-embed-text-v1.5.Q4_K_M.gguf"


@pytest.fixture
def store(home, bare_path):
    for launcher in ("uvx", "npx"):
        write(bare_path / launcher, "#!/bin/sh\n").chmod(0o755)
    configure(home, vectors=QDRANT)


@pytest.fixture
def model(home, store):
    return write(home / MODEL, "GGUF")


def test_one_part_is_not_enough_and_the_other_is_shown_as_the_step(store, ambit, run):
    why = ambit.why("semantic-search")
    assert (why.state, why.suppliers[0].why) == ("next", "it lacks Embeddings")
    assert ids(ambit.goal("retrieval").steps) == ["combo:embeddings"]
    misses = {miss.id: miss.missing for miss in ambit.combos().near_misses}
    assert misses["combo:retrieval"] == misses["combo:persistent-memory"] == ("combo:embeddings",)
    assert "combo:uptime-monitoring" not in misses
    assert "comes with vector-store + embeddings" in run("graph", "combos").stdout
    [step] = [each for each in ambit.next(limit=50).steps if each.id == "combo:embeddings"]
    assert "combo:retrieval" in step.unlocks


def test_with_no_part_one_server_is_the_plan(home, ambit):
    configure(home)
    assert ids(ambit.goal("retrieval").steps) == ["combo:retrieval"]
    assert "combo:retrieval" not in ids(ambit.combos().near_misses)


def test_both_parts_reach_it_and_each_is_a_single_point(model, ambit, run):
    why = ambit.why("retrieval")
    assert (why.state, why.runtimes, ids(why.suppliers)) == ("reached", ("claude-code",), [JOINED])
    assert {"combo:embeddings", "combo:vector-store", "mcp:qdrant"} <= set(why.single_points)
    causes = [point.cause for point in ambit.status().single_points]
    assert JOINED not in [*why.single_points, *causes]
    assert "✓ vector-store + embeddings" in run("why", "retrieval").stdout
    part = ambit.why("embeddings")
    assert JOINED not in ids(part.required_by)
    assert ("combo:retrieval", "together with Vector store") in [
        (each.id, each.why) for each in part.combines_into
    ]
    stops = {stop.id: stop.via for stop in ambit.impact("qdrant").stops}
    assert stops["combo:retrieval"] == ("mcp:qdrant", "combo:vector-store", "combo:retrieval")
    assert JOINED not in stops


def test_a_server_and_a_combination_back_each_other_up(model, home, ambit):
    configure(home, vectors=QDRANT, wiki=npx("@notionhq/notion-mcp-server"))
    for lost in ("qdrant", "notion"):
        left = {each.id: each.providers for each in ambit.impact(lost).survives}
        assert left["combo:retrieval"] == 1
    assert "combo:retrieval" in ids(ambit.impact("qdrant", "notion").stops)


def test_only_the_runtime_with_the_store_has_it_and_another_can_port_the_store(model, home, ambit):
    configure(home, "cursor")
    assert ambit.why("retrieval").runtimes == ("claude-code",)
    [step] = ambit.goal("retrieval", runtime="cursor").steps
    assert (step.id, step.action) == ("combo:vector-store", "port")


def test_the_least_proven_part_decides_the_proof_and_a_failed_one_is_the_repair(model, home, ambit):
    def declare(check):
        placed = 'placements.vectors = ["vector-store"]\n'
        command = f"checks.embeddings.command = {[sys.executable, '-c', check]}"
        write(home / ".config/ambit/ambit.toml", placed + command)

    def proofs():
        [row] = [each for each in ambit.outline().capabilities if each.id == "combo:retrieval"]
        return row.depth, ambit.why("retrieval").depth

    configure(home, vectors=stdio_server())
    declare("pass")
    ambit.verify("vectors")
    assert proofs() == (None, None)
    assert set(ids(ambit.verify("retrieval").results)) == {"mcp:vectors", "combo:embeddings"}
    assert proofs() == ("handshake", "handshake")

    declare("exit(1)")
    ambit.verify("embeddings")
    why = ambit.why("retrieval")
    assert (why.state, ids(why.failed_checks)) == ("failing", ["combo:embeddings"])
    assert [(s.id, s.action) for s in ambit.goal("retrieval").steps] == [
        ("combo:embeddings", "repair")
    ]


def test_history_names_the_part_that_came_or_went(store, home, ambit):
    ambit.scan()
    write(home / MODEL, "GGUF")
    ambit.scan()
    configure(home)
    ambit.scan()
    moves = [move for frame in ambit.timeline().frames for move in frame.moves]
    assert [(m.kind, m.because) for m in moves if m.id == "combo:retrieval"] == [
        ("emergent", ("combo:embeddings",)),
        ("lost", ("combo:vector-store",)),
    ]


def test_a_forbid_on_the_only_supplier_of_a_part_holds_for_the_whole(model, ambit, run, ask):
    assert ask("can", "retrieval")["verdict"] == "yes"
    run("authority", "grant", "mcp:qdrant", "forbidden")
    assert ask("can", "retrieval")["verdict"] == "no"


def test_the_map_draws_the_parts_and_names_the_supplier(model, ambit):
    drawn = ambit.scene().map
    edges = {(edge.source, edge.target) for edge in drawn.edges if edge.kind == "combines"}
    assert {(f"combo:{part}", "combo:retrieval") for part in ("embeddings", "vector-store")} < edges
    [box] = [each for each in drawn.capabilities if each.id == "combo:retrieval"]
    [part] = [each for each in drawn.parts if each.id in box.suppliers]
    assert (part.name, part.state) == ("vector-store + embeddings", "reached")


def test_combinations_nest_in_a_tree_of_ones_own_and_a_tool_may_be_part_of_the_shell(
    home, bare_path
):
    write(bare_path / "git", "").chmod(0o755)
    configure(home, "claude-desktop", pw=npx("@playwright/mcp"))
    text = """
        [capabilities]
        version-control = {}
        browser-automation = {}
        shell-execution.combinations = [["version-control", "browser-automation"]]
        release.combinations = [["shell-execution", "browser-automation"]]
    """
    tree = load_tree(write(home / "tree.toml", text))
    assert list(tree_warnings(tree)) == []
    with Ambit.open(tree=tree) as ambit:
        assert ambit.why("release").state == "reached"
        assert "combo:release" in ids(ambit.impact("tool:git").stops)


def test_a_combination_that_does_nothing_is_a_warning_and_one_of_a_single_part_an_error():
    parts = [Capability(name, words=[name]) for name in "abc"]
    wide = Capability("x", combinations=[["a", "b"], ["a", "b", "c"]])
    capstone = Capability("y", capstone=True, requires=["a"], combinations=[["b", "c"]])
    assert list(tree_warnings(Tree([*parts, wide, capstone]))) == [
        "capabilities.x.combinations: a + b + c adds nothing to a + b",
        "capabilities.y: a capstone has no supplier, so combinations do nothing",
    ]
    with pytest.raises(GraphError, match="combo:x needs at least two"):
        Tree([*parts, Capability("x", combinations=["a", "b"])])


def test_a_draft_adds_a_server_when_the_missing_part_has_no_recipe(store, run):
    shown = run("propose", "retrieval", "--to", "claude-code", "--set", "path=/srv/notes").stdout
    assert "Add the server chroma" in shown
    assert "ollama pull" not in shown
