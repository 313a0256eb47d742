"""A real client stops offering a tool that `toggle` switched off, and offers it again after."""

import json

import pytest

from ambit_core import Ambit
from tests.support import stdio_server, tools_file

pytestmark = pytest.mark.e2e


def test_a_single_tool_is_switched_off_and_on(client, tmp_path):
    tools = tools_file(tmp_path / "tools.json", "create_refund", "list_charges")
    waits = {"required": True} if client.runtime == "codex" else {}
    client.use_server("shop", stdio_server("--tools", tools, **waits))
    if client.runtime == "codex":  # Its own models look tools up, and are sent no list of them.
        client.configure(model="qwen3-coder")
    # On a busy machine, Claude Code would otherwise begin before the server has started.
    client.env |= {"MCP_CONNECTION_NONBLOCKING": "false", "MCP_CONNECT_TIMEOUT_MS": "60000"}

    def offered_after_switching(*, on):
        with Ambit.open() as ambit:
            assert ambit.verify("shop").ok
            draft = ambit.toggle("shop", on=on, tools="create_refund", runtime=client.runtime)
            ambit.approve(draft.id)
            assert ambit.apply(draft.id).written
        request = json.dumps(client.converse([{"text": "done"}])[-1])
        return {tool for tool in ("create_refund", "list_charges") if tool in request}

    assert offered_after_switching(on=False) == {"list_charges"}
    assert offered_after_switching(on=True) == {"create_refund", "list_charges"}
