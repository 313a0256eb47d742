"""The framework examples of docs/embedding.md, run as written with a person who says yes or no."""

import asyncio
import importlib
import inspect

import pytest

from tests.support import ROOT, write
from tests.test_docs import blocks

pytestmark = [pytest.mark.e2e, pytest.mark.parametrize("answer", ["yes", "no"])]


def run_example(adapter, answer, argument, **names):
    """Run the opening block and the adapter's own. Return the questions that the person got."""
    opening, *examples = (block.text for block in blocks(ROOT / "docs/embedding.md", "py"))
    [example] = (text for text in examples if f"adapters.{adapter} " in text)
    asked = []
    scope = {"input": lambda question: asked.append(question) or answer}
    exec(opening, scope)
    scope |= names
    exec(example, scope)
    with scope["gate"], asyncio.Runner() as loop:
        if inspect.iscoroutine(running := scope["run_agent"](argument)):
            loop.run(running)
    return asked


@pytest.mark.parametrize("adapter", ["langchain", "openai_agents", "pydantic_ai"])
def test_an_example_pays_only_after_a_yes(adapter, answer):
    sent = []

    def wire(account: str, amount: float) -> str:
        """Send money."""
        sent.append(account)
        return "sent"

    loop = importlib.import_module(f"tests.frameworks.{adapter}_loop")
    model = loop.model_calling({"account": "landlord", "amount": 60})
    [question] = run_example(adapter, answer, model, wire=wire)
    assert "landlord" in question
    assert sent == (["landlord"] if answer == "yes" else [])


def test_the_claude_example_deletes_only_after_a_yes(answer, tmp_path, project):
    from claude_agent_sdk import ClaudeAgentOptions

    from tests.frameworks.offline_cli import OfflineCli, bash

    plan = write(project / "notes/plan", "")
    cli = OfflineCli(tmp_path)
    cli.play(bash("rm -r notes"))
    options = ClaudeAgentOptions(**cli.options, tools=["Bash"], allowed_tools=["Bash"])
    [question] = run_example("claude_agent", answer, options)
    assert "rm -r notes" in question
    assert plan.exists() == (answer == "no")
