"""The gate's proxy in front of the reference server, in each real client, with no hook."""

import re

import pytest

from tests.support import on_terminal

pytestmark = pytest.mark.e2e


def test_a_client_gets_what_is_allowed_and_an_approved_call_runs_once(client):
    client.use_server("demo", client.everything(behind_proxy=True))
    [server] = client.ambit("setup")["servers"]
    for tool, mode in (("get-env", "forbidden"), ("echo", "confirm")):
        grant = (f"{server['id']}/{tool}", mode, "--actor", client.runtime)
        client.ambit("authority", "grant", *grant)
    echo = client.mcp("demo", "echo", message="hello")

    added, forbidden, asked = client.run(
        client.mcp("demo", "get-sum", a=2, b=3), client.mcp("demo", "get-env"), echo
    )

    assert "The sum of 2 and 3 is 5" in added
    assert "is forbidden" in forbidden
    if client.runtime == "copilot-cli":  # With nobody to ask, it declines every form.
        assert "declined" in asked
        return
    [proposal] = re.findall(r"ambit approve ([\w-]+)", asked)
    assert on_terminal("approve", proposal, answer="y")[0] == 0
    first, second = client.run(echo, echo)
    assert ("Echo: hello" in first, "ambit approve" in second) == (True, True)
