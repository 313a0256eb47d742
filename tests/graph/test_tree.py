import pytest

from ambit_core import Capability, ConfigError, Provider, UnknownIdError, load_tree, reach
from ambit_core.graph.goals import read_goal
from ambit_core.graph.tree_lint import tree_warnings
from tests.support import write

TREE = load_tree()


def test_the_curated_tree_fills_nine_eras_and_lints_clean():
    assert len(TREE.eras) == 9
    assert {capability.era for capability in TREE.capabilities.values()} == set(range(1, 10))
    assert list(tree_warnings(TREE)) == []
    assert all(each.hint or each.capstone for each in TREE.capabilities.values())


@pytest.mark.parametrize(
    "capability",
    ["error-tracking", "tool-protocol", "notifications", "extended-context", "backups"],
)
def test_progression_through_the_eras_blocks_nothing(capability):
    assert f"combo:{capability}" in reach(TREE.graph([Provider("mcp:x", capability)]))


def test_working_offline_needs_no_hosted_model():
    local = Provider("model:x", ["local-runtime", "local-tool-calling", "local-embeddings"])
    assert "combo:offline-capable" in reach(TREE.graph([local]))


@pytest.mark.parametrize(
    ("sentence", "capability"),
    [
        ("deploy my app to production", "hosting"),
        ("know when my site goes down", "uptime-monitoring"),
        ("take payments", "payments"),
        ("back up my database", "backups"),
        ("launch my SaaS", "launch-ready"),
        ("add login to my app", "user-accounts"),
        ("send a welcome email", "transactional-email"),
        ("see what errors users hit", "error-tracking"),
        ("I want it to work offline!", "offline-capable"),
        ("running the tests", "automated-tests"),
        ("deploy on every push", "continuous-delivery"),
        ("remembering things between sessions", "persistent-memory"),
    ],
)
def test_a_sentence_finds_its_capability(sentence, capability):
    assert read_goal(TREE, sentence)[0] == f"combo:{capability}"


@pytest.mark.parametrize("sentence", ["more storage", "write it down", "go back", ""])
def test_parts_of_words_and_phrases_match_nothing(sentence):
    with pytest.raises(UnknownIdError):
        read_goal(TREE, sentence)


def test_every_goal_phrase_leads_to_its_own_capability():
    for capability in TREE.capabilities.values():
        for phrase in capability.goals:
            assert read_goal(TREE, phrase)[0] == capability.id, phrase


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[capabilities.a]\nminutes = '5'", "capabilities.a.minutes: must be a whole number"),
        ("[capabilities.a]\nminutes = -5", "capabilities.a.minutes: must not be negative"),
        ("[capabilities.a]\nrequires = 'b'", "capabilities.a.requires: must be a list"),
        ("[capabilities.a]\ngoals = [1]", r"capabilities.a.goals\[0\]: must be text"),
        ("[capabilities.a]\ncapstone = 'no'", "capabilities.a.capstone: must be true or false"),
        ("[capabilities.a]\nrequire = []", "capabilities.a: unknown key 'require'"),
        ("[capabilities.a]\nactions.go = 'yes'", "capabilities.a.actions.go: must be one of"),
        (
            "[capabilities.alpha]\nrequires = ['alpah']",
            "alpha.requires: .* Did you mean combo:alpha",
        ),
        ("eras = ['One']\n[capabilities.a]\nera = 2", "capabilities.a.era: must be from 1 to 1"),
        ("[capabilities.'a b']", "capabilities.a b: an id may hold only"),
        ("capabilities.a = 1", "capabilities.a: must be a table"),
        ("[capabilities]", "the tree is empty"),
        ("eras = []", "capabilities: is missing"),
        (
            "capabilities.a.requires = ['b']\ncapabilities.b.requires = ['a']",
            "capabilities.a: .* cycle: combo:a -> combo:b -> combo:a",
        ),
        ("[capabilities.a]\ncombinations = ['b']", r"a.combinations\[0\]: must be a list"),
        ("[capabilities.a]\ncombinations = [[]]", "a.combinations: each must list at least two"),
        (
            "capabilities.b = {}\ncapabilities.a.combinations = [['b', 'combo:b']]",
            "a.combinations: each must list at least two different",
        ),
        (
            "capabilities.beta = {}\ncapabilities.a.combinations = [['beta', 'beat']]",
            "a.combinations: there is no capability 'combo:beat'.* Did you mean combo:beta",
        ),
        (
            "capabilities.b = {}\ncapabilities.a.combinations = [['a', 'b']]",
            "capabilities.a.combinations: .* cycle: combo:a -> combo:a",
        ),
        (
            "[capabilities]\nb.requires = ['a']\nc = {}\na.combinations = [['b', 'c']]",
            "capabilities.a.combinations: .* cycle: combo:[ab] -> combo:[ab] -> combo:[ab]",
        ),
        (
            "capabilities.a.actions.go = 'confirm'\ncapabilities.b.actions.go = 'confirm'",
            "capabilities.b.actions: 'go' already belongs to capabilities.a",
        ),
    ],
)
def test_an_error_in_a_tree_names_the_file_and_the_key(home, text, message):
    path = write(home / "tree.toml", text)
    with pytest.raises(ConfigError, match=message) as caught:
        load_tree(path)
    assert caught.value.path == str(path)


def test_a_tree_may_be_json_or_yaml(home):
    toml = load_tree(write(home / "t.toml", "capabilities.a.minutes = 3"))
    assert load_tree(write(home / "t.json", {"capabilities": {"a": {"minutes": 3}}})) == toml
    assert load_tree(write(home / "t.yaml", "capabilities:\n  a: {minutes: 3}")) == toml


def test_a_capability_built_from_lists_equals_one_built_from_tuples():
    fields = {
        "aliases": ["ci"],
        "goals": ["run the build"],
        "kinds": ["mcp"],
        "software": ["npm:builder"],
        "words": ["build"],
        "check": ["test", "a", "=", "a"],
    }
    from_lists = Capability("build", **fields)
    assert {from_lists} == {Capability("build", **{k: tuple(v) for k, v in fields.items()})}
    assert from_lists.check == ("test", "a", "=", "a")
