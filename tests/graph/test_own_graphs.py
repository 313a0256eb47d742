"""A graph that is built by hand is saved, drawn and asked about without a quiet wrong answer."""

import json
import pickle
from datetime import date

import networkx
import pytest

import ambit_core
from ambit_core import (
    Ambit,
    Capability,
    CycleError,
    Graph,
    GraphError,
    Node,
    Provider,
    Tree,
    UnknownIdError,
    cut_sets,
    impact,
    keystones,
    near_misses,
    plan,
    rank,
    reach,
    simulate,
    single_points,
    to_dict,
)
from ambit_core.context import Request

ODD = Graph(
    [
        Node("zone:a", name="Zone A", data={"name": "own", "data": [1], "cost": {"eur": 2.5}}),
        Node("b", enabled=False, minutes=0, kind="machine"),
        Node("idle", needs_supplier=True, minutes=7),
        Node("both", ["zone:a"], ["zone:a", "b"], follows=["zone:a", "idle"], kind="capability"),
    ]
)


def test_a_graph_comes_back_whole_from_json_networkx_and_pickle():
    assert Graph.from_dict(json.loads(json.dumps(ODD.to_dict()))) == ODD
    assert to_dict(ODD) == ODD.to_dict()
    assert Graph.from_networkx(ODD.to_networkx()) == ODD
    assert pickle.loads(pickle.dumps((ODD, reach(ODD)))) == (Graph(ODD), {"zone:a", "both"})
    assert [node.kind for node in ODD.values()] == ["zone", "machine", "", "capability"]
    assert len(set(ODD.values())) == 4


def test_a_networkx_graph_of_ones_own_is_read():
    digraph = networkx.MultiDiGraph([(1, 3), (2, 3, {"kind": "supplies"})])
    digraph.nodes[1].update(owner="ops", minutes=3)
    assert list(Graph.from_networkx(digraph).values()) == [
        Node("1", minutes=3, data={"owner": "ops"}),
        Node("3", "1", "2"),
        Node("2"),
    ]
    with pytest.raises(GraphError, match="directed"):
        Graph.from_networkx(networkx.path_graph(2))
    with pytest.raises(GraphError, match="1 -> 2 is 'needs', not one of"):
        Graph.from_networkx(networkx.DiGraph([(1, 2, {"kind": "needs"})]))
    with pytest.raises(CycleError):
        Graph.from_networkx(networkx.DiGraph([(1, 2), (2, 1)]))


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ('{"nodes": []}', "a mapping with a list of `nodes`"),
        ({"nodes": {"a": {}}}, "a mapping with a list of `nodes`"),
        ({"version": 2, "nodes": []}, "saved in version 2"),
        ({"nodes": [], "edges": []}, "not 'edges'"),
        ({"nodes": ["a"]}, r"nodes\[0\]: must be a table"),
        ({"nodes": [{}]}, r"nodes\[0\].id: is missing"),
        ({"nodes": [{"id": "a", "require": []}]}, "unknown key 'require'"),
        ({"nodes": [{"id": "a", "enabled": "false"}]}, "enabled: must be true or false"),
        ({"nodes": [{"id": "a", "minutes": "5"}]}, "minutes: must be a number"),
        ({"nodes": [{"id": "a", "requires": ["b"]}]}, "a rests on b, which is not in the graph"),
    ],
)
def test_bad_saved_data_is_an_error_that_names_the_fault(saved, message):
    with pytest.raises(GraphError, match=message):
        Graph.from_dict(saved)


def test_data_is_saved_as_plain_values_or_refused():
    dated = Graph([Node("a", data={"since": date(2027, 1, 31), "tags": {"y", "x"}})])
    assert dated.to_dict()["nodes"][0]["data"] == {"since": "2027-01-31", "tags": ["x", "y"]}
    with pytest.raises(GraphError, match="The data of a cannot be saved"):
        Graph([Node("a", data={"client": object()})]).to_dict()


def test_the_result_of_every_pure_function_is_plain_as_a_dict():
    tree = Tree([Capability("a"), *(Capability(name, requires="a") for name in "bcd")])
    empty, graph = tree.graph(), tree.graph([Provider(f"mcp:{n}", ["a", "b"]) for n in "xy"])
    results = [
        *(each(graph) for each in (reach, single_points, keystones, ambit_core.rank_by_impact)),
        *(each(empty) for each in (rank, near_misses)),
        *(each(graph, "b") for each in (impact, cut_sets)),
        *(each(empty, "a") for each in (plan, simulate)),
        ambit_core.diff_trees(tree, Tree([Capability("b", actions={"b.go": "confirm"})])),
        tree,
        graph["x"],
    ]
    for result in results:
        assert json.loads(json.dumps(to_dict(result))) == to_dict(result) != []
    assert to_dict(cut_sets(graph, "b")) == [["combo:a"], ["mcp:x", "mcp:y"]]


@pytest.mark.parametrize(
    ("name", "in_dot", "in_mermaid"),
    [
        ('a"]; \\N', r'"a\"]; \\N"', '"a#34;#93;#59;#32;#92;N"'),
        ("&lt;\n", '"&amp;lt; "', '"#38;lt#59;#32;"'),
        ("_a_", '"_a_"', '"#95;a#95;"'),
        ("direction TB", '"direction TB"', '"direction#32;TB"'),
        ("fa:fa-car", '"fa:fa-car"', '"fa#58;fa#45;car"'),
        ("mcp:café 1.2", '"mcp:café 1.2"', '"mcp:café 1.2"'),
    ],
)
def test_a_name_stays_text_in_drawings(name, in_dot, in_mermaid):
    graph = Graph([Node("end", name=name), Node("b", "end")])
    assert f'"end" [label={in_dot},' in graph.to_dot()
    assert f"n0[{in_mermaid}]:::failing\n" in graph.to_mermaid(failed="end")
    assert "  n0 ==> n1\n" in graph.to_mermaid()


def service(**kind):
    users = (Node(name, "llm", needs_supplier=True, minutes=1, **kind) for name in "abc")
    return Graph([Node("llm", needs_supplier=True, minutes=5), *users])


def test_every_node_counts_in_a_graph_that_has_no_capabilities():
    graph = service()
    assert [(each.id, each.opens) for each in rank(graph)] == [("llm", ("a", "b", "c"))]
    assert [each.id for each in near_misses(graph)] == ["a", "b", "c"]
    assert [(each.id, each.dependants) for each in keystones(graph)] == [("llm", 3)]
    assert simulate(graph, "llm").opened == ("a", "b", "c")


def test_a_kind_makes_a_capability():
    graph = service(kind="capability")
    assert graph.capabilities == simulate(graph, "llm").opened == ("a", "b", "c")
    assert keystones(graph) == ()


def test_ranking_with_no_minutes_warns():
    with pytest.warns(UserWarning, match="No node has `minutes`"):
        assert rank(Graph([Node("llm", needs_supplier=True)])) == ()


@pytest.mark.parametrize("empty", [[], (), iter([])])
def test_an_empty_list_of_suppliers_stays_up_but_warns_at_the_callers_line(empty):
    with pytest.warns(UserWarning, match="has an empty list of suppliers") as caught:
        node = Node("llm", suppliers=empty)
    assert (node, caught[0].filename) == (Node("llm"), __file__)
    assert reach(Graph([node, Node("x", suppliers=[], needs_supplier=True)])) == {"llm"}


def test_a_bare_name_works_wherever_a_full_id_does():
    tree = Tree([Capability("db"), Capability("app", requires="db")])
    graph = tree.graph([Provider("mcp:db", "db"), Provider("mcp:web", "app", "pg"), Provider("pg")])
    assert graph["db"] is graph["combo:db"]
    assert tree.capabilities["db"] is tree.capabilities.get("db") is tree.capabilities["combo:db"]
    assert "app" in reach(graph)
    assert "app" not in reach(graph, failed="pg")
    assert "web" in single_points(graph)["app"]
    assert impact(graph, "web") == impact(graph, ["mcp:web"])
    assert plan(graph, "app", failed="web").goal == "combo:app"
    assert plan(graph, ["app"]) == plan(graph, "app")
    assert cut_sets(graph, ["app"]) == cut_sets(graph, "combo:app")
    assert rank(tree.graph(), blocked={"db": 2}, human_minutes={"db": 3})[0].blocked == 2
    assert Graph([Node("mcp:a"), Node("b", "a")])["b"].requires == ("mcp:a",)
    assert "db" in reach(tree.graph(Provider("mcp:x", "db")))


def test_a_bare_name_that_fits_several_nodes_is_never_guessed():
    nodes = [Node("mcp:git"), Node("tool:git")]
    with pytest.raises(UnknownIdError, match=r"more than one node.*mcp:git, tool:git"):
        impact(Graph(nodes), "git")
    with pytest.warns(UserWarning, match="mcp:git or tool:git"):
        assert "git" not in reach(Graph(nodes))
    with pytest.raises(GraphError, match="could be mcp:git or tool:git"):
        Graph([*nodes, Node("x", "git")])
    with pytest.raises(TypeError, match="One id was expected"):
        plan(Graph(nodes), ["mcp:git", "tool:git"])


def test_a_string_is_never_read_as_its_letters():
    fields = {
        "aliases": "ci",
        "goals": "go",
        "kinds": "mcp",
        "software": "npm:b",
        "words": "b",
    }
    assert Capability("x", **fields) == Capability("x", **{k: [v] for k, v in fields.items()})
    assert Capability("x", check="test -d 'a b'").check == ("test", "-d", "a b")
    assert Request(["a"], intent_tags="db", target_layers="ui").intent_tags == ["db"]
    with pytest.raises(TypeError, match="not one string"):
        Request("a.py")
    with Ambit.imagine(servers="github") as ambit:
        assert ambit.doctor(ignore="unpinned") == ambit.doctor(ignore=["unpinned"])
        assert ambit.impact(["github"], "hosting") == ambit.impact("mcp:github", "combo:hosting")
        assert ambit.check_history(["github"]) == ambit.check_history("github")
        assert ambit.weigh(["github"], probe=False) == ambit.weigh("github", probe=False)
        with pytest.raises(TypeError, match="not one string"):
            ambit.execute("git status")
