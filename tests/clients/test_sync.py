"""After `sync --file` in an empty home, each real client offers the tools that the file says."""

import json
import re
import shutil
import sys

import pytest

from ambit_core import Ambit
from tests.clients.harness import CLIENTS, Codex, CopilotCli
from tests.support import ROOT, write

pytestmark = pytest.mark.e2e

# A tool's name is its description too, and is a word that nothing else in a request holds.
OFFERED = {"notesqq_read", "notesqq_write", "ordersqq_find", "wikiqq_search"}


def saved_servers(home):
    shutil.copy(ROOT / "fixtures/servers/named_server.py", home / "server.py")

    def server(*tools, **fields):
        return {"command": sys.executable, "args": ["${HOME}/server.py", *tools], **fields}

    # This one starts only if the runtime has filled in its variable.
    guard = 'test "$(printenv WIKI_TOKEN)" = "$(cat "$1")" && shift && exec "$@"'
    start = [str(write(home / "expected", "FAKE-TOKEN-2")), sys.executable, "${HOME}/server.py"]
    script = write(home / "guard.sh", guard)
    return {
        "notes": server("notesqq_read", "notesqq_write", startupTimeoutSec=90, toolTimeoutSec=60),
        "orders": server("ordersqq_find", "ordersqq_refund", excludeTools=["ordersqq_refund"]),
        "wiki": {
            "command": "/bin/sh",
            "args": [str(script), *start, "wikiqq_search"],
            "env": {"WIKI_TOKEN": "${WIKI_TOKEN}"},
        },
        "clock": server("clockqq_now", disabled=True),
    }


def offered_tools(client):
    steps = [{"text": "done"}]
    if isinstance(client, Codex):  # It does not wait for a server, and a script finds its tools.
        listing = {"name": "exec", "input": "text(JSON.stringify(ALL_TOOLS))"}
        steps = [{"calls": [client.shell("sleep 5")]}, {"calls": [listing]}, *steps]
    return set(re.findall(r"[a-z]+qq_[a-z]+", json.dumps(client.converse(steps)[-1])))


@pytest.mark.parametrize(
    "kind", [each for each in CLIENTS if each is not CopilotCli], ids=lambda kind: kind.runtime
)
def test_a_client_offers_the_saved_tools_and_none_that_is_off(kind, tmp_path, home, monkeypatch):
    assert list(home.iterdir()) == []
    file = write(tmp_path / "servers.json", {"version": 1, "mcpServers": saved_servers(home)})
    monkeypatch.setenv("WIKI_TOKEN", "FAKE-TOKEN-2")
    with Ambit.open() as ambit:
        draft = ambit.sync(file=file, to=[kind.runtime]).draft
        ambit.approve(draft.id)
        assert [each.outcome for each in ambit.apply(draft.id).results] == ["passed"] * 3

    # The harness's own settings, which lead to the mock model, go beside those that sync wrote.
    path = home / kind.settings_file
    written = json.loads(path.read_text()) if path.suffix == ".json" else {}
    client = kind(tmp_path)
    if written:
        client.configure(**written)
    client.env |= {"WIKI_TOKEN": "FAKE-TOKEN-2", "MCP_CONNECTION_NONBLOCKING": "false"}
    client.env["MCP_CONNECT_TIMEOUT_MS"] = "60000"
    assert offered_tools(client) == OFFERED
