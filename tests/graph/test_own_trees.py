"""A tree of one's own is tested, linted and compared, and a check that tests nothing fails."""

import json
import tomllib
from collections import Counter
from contextlib import nullcontext
from itertools import combinations, product
from pathlib import Path

import pytest
from hypothesis import assume, given, settings

from ambit_core import (
    Capability,
    Graph,
    Node,
    Provider,
    Tree,
    UnknownIdError,
    diff_trees,
    impact,
    load_tree,
    reach,
)
from ambit_core.graph.tree_file import CURATED_TREE
from ambit_core.testing import (
    assert_lint_clean,
    assert_needs,
    assert_never_autonomous,
    assert_no_single_point,
    check_laws,
    setups,
    trees,
)
from tests.support import ROOT, write
from tests.test_docs import blocks

MANUAL = ROOT / "docs/graphs.md"
SMALL = Tree([Capability("review"), Capability("deploy", requires="review")])


def follows_for_requires(name):
    def plant(tree):
        tree["launch-ready"]["requires"].remove(name)
        tree["launch-ready"]["follows"] = [name]

    return plant


def repeat(key, phrase):
    def plant(tree):
        for name in ("hosting", "backups"):
            tree[name][key] = [phrase]

    return plant


MISTAKES = {
    "launch-ready is reached without combo:backups": follows_for_requires("backups"),
    "launch-ready is reached without combo:hosting": follows_for_requires("hosting"),
    "set capstone": lambda tree: tree["launch-ready"].pop("capstone"),
    "a capstone has no supplier": lambda tree: tree["production-database"].update(capstone=True),
    "backups.delete is autonomous": lambda tree: tree["backups"]["actions"].update(
        {"backups.delete": "autonomous"}
    ),
    "also among the words": repeat("words", "render"),
    "also among the goals": repeat("goals", "never lose data"),
    "belongs to a later era": lambda tree: tree["launch-ready"].update(era=1),
}


def failures_of_the_manuals_suite(source, plant):
    """Run the manual's code as it stands, beside a tree.toml with a mistake planted in it."""
    document = tomllib.loads(source)
    plant(document["capabilities"])
    tables = [f"[capabilities.{name}]\n{toml(t)}" for name, t in document["capabilities"].items()]
    write(Path("tree.toml"), "\n".join([toml({"eras": document["eras"]}), *tables]))
    [suite], names = blocks(MANUAL, "python"), {}
    exec(suite.text, names)
    for test in (each for name, each in names.items() if name.startswith("test_")):
        try:
            test()
        except AssertionError as error:
            yield str(error)


def toml(table, between="\n"):
    def written(value):
        if isinstance(value, dict):
            return f"{{{toml(value, ', ')}}}"
        return json.dumps(value)

    return between.join(f'"{key}" = {written(value)}' for key, value in table.items())


@pytest.fixture(params=["manual", pytest.param("curated", marks=pytest.mark.slow)])
def source(request):
    if request.param == "curated":
        return CURATED_TREE.read_text(encoding="utf-8")
    return next(block.text for block in blocks(MANUAL) if block.file == "tree.toml")


def test_the_manuals_suite_passes_a_clean_tree(source):
    assert list(failures_of_the_manuals_suite(source, lambda tree: None)) == []


@pytest.mark.parametrize("message", MISTAKES)
def test_the_manuals_suite_catches_a_planted_mistake(source, message):
    failures = failures_of_the_manuals_suite(source, MISTAKES[message])
    assert any(message in each for each in failures)


def test_every_capability_is_often_up_and_often_down():
    tree, up = load_tree(), []

    @given(setups(tree))
    @settings(max_examples=100, derandomize=True)
    def record(setup):
        up.append(reach(setup.graph, failed=setup.failed))

    record()
    counts = Counter(each for ids in up for each in ids)
    assert {each for each in tree.capabilities if not 10 <= counts[each] <= 90} == set()


TYPO = "combo:reveiw"


def misspells_a_bare_name(setup):
    assert "deplyo" not in reach(setup.graph) or "review" in reach(setup.graph)


def misspells_an_id_in_a_plain_set(setup):
    assert "combo:deplyo" not in {loss.id for loss in impact(setup.graph, "review").stops}


def misspells_a_variable(setup):
    assert setup.focus != TYPO


def has_a_premise_that_never_holds(setup):
    up = reach(setup.graph)
    if "deploy" in up and "review" not in up:
        assert not up


def assumes_what_never_holds(setup):
    assume(len(setup.providers) > 8)


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (misspells_a_bare_name, "names 'deplyo', which no setup has. Did you mean combo:deploy"),
        (misspells_an_id_in_a_plain_set, "names 'combo:deplyo'"),
        (misspells_a_variable, "names 'combo:reveiw'"),
        (has_a_premise_that_never_holds, "never met its premise"),
        (assumes_what_never_holds, "never met its premise"),
    ],
)
def test_a_law_that_tests_nothing_fails(law, message):
    with pytest.raises(AssertionError, match=f"The law {law.__name__} .*{message}"):
        check_laws(SMALL, law, examples=5)


def test_a_law_that_returns_false_fails():
    check_laws(SMALL, lambda setup: "deploy" in setup.graph, examples=5)
    with pytest.raises(AssertionError, match="does not hold: it returned False"):
        check_laws(SMALL, lambda setup: "deploy" not in reach(setup.graph), examples=5)


def test_a_law_that_skips_some_setups_passes():
    def deploys_are_reviewed(setup):
        assume("deploy" in reach(setup.graph))
        assert "review" in reach(setup.graph)

    check_laws(SMALL, [deploys_are_reviewed, lambda setup: None], examples=5)


def test_a_failure_on_a_large_tree_is_a_few_lines():
    def money_is_watched(setup):
        up = reach(setup.graph, failed=setup.failed)
        assert not {"combo:payments", "combo:hosting"} <= up, "money moves"

    with pytest.raises(AssertionError) as caught:
        check_laws(load_tree(), money_is_watched)
    first, *setup, _ = str(caught.value).splitlines()
    assert first == "The law money_is_watched does not hold: money moves"
    provided = sorted(name for line in setup for name in line.split(" provides ")[1].split(", "))
    assert provided == ["hosting", "payments"]
    assert (caught.value.__context__, getattr(caught.value, "__notes__", [])) == (None, [])


@given(trees(5))
@settings(max_examples=40)
def test_assert_needs_agrees_with_trying_every_setup(tree):
    suppliable = [each.id for each in tree.capabilities.values() if not each.capstone]
    subsets = (c for n in range(len(suppliable) + 1) for c in combinations(suppliable, n))
    reached = [reach(tree.graph(Provider("mcp:x", each))) for each in subsets]
    ids = [each for each in tree.graph() if not each.startswith("combination:")]
    for goal, need in product(ids, ids):
        holds = all(need in up for up in reached if goal in up)
        with nullcontext() if holds else pytest.raises(AssertionError, match="is reached without"):
            assert_needs(tree, goal, need)


def test_assert_needs_takes_several_capabilities():
    assert_needs(SMALL, ["deploy", "review"], "review")
    with pytest.raises(AssertionError, match=r"^combo:review is reached without combo:deploy"):
        assert_needs(SMALL, ["deploy", "review"], "deploy")


def test_an_assertion_about_an_unknown_id_or_about_none_is_an_error():
    with pytest.raises(UnknownIdError, match="combo:review"):
        assert_needs(SMALL, "deploy", "reveiw")
    with pytest.raises(UnknownIdError, match=r"db\.drop"):
        assert_never_autonomous(SMALL, "db.dorp")
    with pytest.raises(ValueError, match="at least one"):
        assert_needs(SMALL, "deploy", [])


def test_no_single_point_looks_through_capabilities():
    both = [Provider(f"mcp:{name}", ["review", "deploy"], "credential:k") for name in "ab"]
    assert_no_single_point(SMALL.graph(both), "deploy", allow="k")
    with pytest.raises(AssertionError, match=r"^combo:deploy falls with any one of credential:k.$"):
        assert_no_single_point(SMALL.graph(both), "deploy")
    with pytest.raises(AssertionError, match="combo:deploy is down"):
        assert_no_single_point(SMALL.graph(), ["deploy"])
    with pytest.raises(AssertionError, match="any one of db"):
        assert_no_single_point(Graph([Node("db"), Node("app", "db")]), "app")


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ({"words": ["GitHub"]}, "'GitHub' is also among the words of capabilities.a"),
        ({"words": ["x", "x"]}, "'x' is listed twice"),
        ({"goals": ["Running tests"]}, "'Running tests' is also among the goals"),
        ({"aliases": ["CI"]}, "'CI' is also among the aliases"),
        ({"follows": "a"}, "follows: combo:a belongs to a later era"),
        ({"actions": {"queue.purgeAll": "autonomous"}}, "'queue.purgeAll' looks destructive"),
        ({"actions": {"payments.refund": "autonomous"}}, "'payments.refund' looks destructive"),
    ],
)
def test_the_lint_finds_a_likely_mistake(fields, warning):
    first = Capability("a", era=2, words="git-hub", goals="run tests", aliases="ci")
    tree = Tree([first, Capability("b", kinds="mcp", **fields)])
    with pytest.raises(AssertionError, match=warning):
        assert_lint_clean(tree)
    assert_lint_clean(tree, allow=warning)


def test_a_dropped_forbid_and_a_new_autonomous_action_are_less_strict():
    old = Tree([Capability("a", actions={"a.wreck": "forbidden", "a.look": "autonomous"})])
    new = Tree([Capability("a", actions={"a.go": "autonomous", "a.ask": "confirm"})])
    assert diff_trees(old, new).loosened == ("a.go", "a.wreck")
    assert diff_trees(new, old).loosened == ("a.look",)


def test_a_diff_ignores_order_and_follows_needs_through_others():
    a, b, top = Capability("a"), Capability("b", requires="a"), Capability("top", requires="b")
    assert diff_trees(
        Tree([a, b, Capability("c", requires=["a", "b"])]),
        Tree([Capability("c", requires=["b", "a"]), b, a]),
    ).same
    new = Capability("new", actions={"db.drop": "confirm"})
    diff = diff_trees(Tree([a, b, top]), Tree([Capability("b"), top, new], ["One"]))
    assert (diff.added, diff.removed, diff.loosened) == (("combo:new",), ("combo:a",), ("db.drop",))
    assert [(c.capability, c.key) for c in diff.changed] == [
        (None, "eras"),
        ("combo:b", "requires"),
    ]
    assert {each.id: each.dropped for each in diff.needs} == dict.fromkeys(
        ["combo:b", "combo:top"], ("combo:a",)
    )


def test_lint_and_diff_exit_with_1_only_when_asked(home, run, ask):
    odd = str(write(home / "odd.toml", "capabilities.a.capstone = true"))
    run("tree", "lint", "--exit-code")
    run("tree", "lint", odd)
    run("tree", "lint", odd, "--exit-code", code=1)
    assert "the same" in run("tree", "diff", odd, odd, "--exit-code").stdout
    assert "1 capability added" in run("tree", "diff", odd, "--exit-code", code=1).stdout
    assert ask("tree", "diff", odd)["added"] == ["combo:a"]
    assert "gone.toml" in run("tree", "diff", odd, "gone.toml", code=1).stderr
