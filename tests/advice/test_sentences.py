"""`goal` finds a capability, points a task to its command, or admits that it does not know."""

import json
import re

import pytest

from ambit_cli.root import cli
from ambit_core import NotAGoalError, UnknownIdError
from ambit_core.graph.catalogue import load_data
from ambit_core.graph.goals import read_goal
from ambit_core.graph.tree_file import load_tree
from tests.support import FIXTURES, configure


def answer(sentence):
    try:
        return read_goal(load_tree(), sentence)[0].removeprefix("combo:")
    except NotAGoalError as task:
        return re.match(r"ambit(?: [a-z]+)+", task.command)[0]
    except UnknownIdError:
        return "?"


def test_each_labelled_sentence_gets_its_answer():
    lines = (FIXTURES / "advice/sentences.txt").read_text().splitlines()
    labels = dict(line.split(" | ")[::-1] for line in lines if not line.startswith("#"))
    assert {sentence: answer(sentence) for sentence in labels} == labels


def test_every_task_names_a_command_and_options_that_exist():
    for task in load_data("sentences")["tasks"]:
        _, name, *rest = task["command"].split()
        options = {
            option
            for each in cli.commands[name].params
            for option in each.opts + each.secondary_opts
        }
        assert {word for word in rest if word.startswith("--")} <= options, task["command"]


def test_a_task_prints_its_command_and_may_name_the_persons_own_server(run, home):
    configure(home, tillbox={"command": "tillbox"})
    assert "Next: ambit credentials rotate" in run("goal", "Rotate my token!", code=1).stdout
    error = json.loads(run("goal", "get rid of tillbox", "--json", code=1).stdout)["error"]
    assert "`ambit remove SERVER`" in error


def test_a_stray_word_is_offered_as_a_question_and_never_as_the_answer(ambit):
    with pytest.raises(UnknownIdError, match="only one word fits") as raised:
        ambit.goal("review my mortgage options")
    assert raised.value.candidates == ("combo:review-loop",)


def test_an_essay_is_refused(ambit):
    with pytest.raises(UnknownIdError, match="at most 400 characters"):
        ambit.goal("deploy " * 100)
