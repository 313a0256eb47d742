"""Sessions with the runtimes in `made_up/`, which test_descriptors.py runs in fresh processes."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

from ambit_core import Ambit, AmbitError
from ambit_core.control.connect.additions import hook_setting
from tests.support import configure, npx, stdio_server, write

ALL_PARTS = {"gate": True, "context": True, "ledger": True, "statusline": True}


def servers(ambit, runtime):
    return {each.name: each.enabled for each in ambit.setup(runtime=runtime).servers}


def states(report):
    (runtime,) = report.runtimes
    return {step.part: step.state for step in runtime.steps}


def port_to(ambit, runtime):
    configure(Path.home(), "claude-code", ported=stdio_server())
    draft = ambit.port("ported", source="claude-code", to=runtime)
    ambit.approve(draft.id, by="owner")
    assert [each.outcome for each in ambit.apply(draft.id).results] == ["passed"]


def plain(ambit):
    assert ambit.setup().servers == ()
    config = write(Path.home() / ".plain/mcp.json", {"mcpServers": {"web": npx("@playwright/mcp")}})
    assert [(each.runtime, each.id) for each in ambit.setup().servers] == [
        ("plain", "mcp:playwright")
    ]

    assert "server-memory" in "".join(ambit.propose("persistent-memory", to="plain").diff)
    port_to(ambit, "plain")
    assert json.loads(config.read_text())["mcpServers"]["ported"] == stdio_server()

    # What the descriptor leaves out is explained.
    assert (
        "Plain, which has no known switch" in ambit.switch("web", runtime="plain", on=False).by_hand
    )
    assert ambit.authority(runtime="plain").runtime_rules == ()
    with pytest.raises(AmbitError, match="The gate has no hook for plain"):
        hook_setting("plain")

    before = config.read_bytes()
    report = ambit.connect("plain", **ALL_PARTS)
    added = {"server": "added", "gate": "added"}
    assert states(report) == dict.fromkeys(ALL_PARTS, "unsupported") | added
    assert report.runtimes[0].steps[2].detail == "Ambit has no guideline hook for Plain yet."
    assert servers(ambit, "plain") == {"web": True, "ported": True, "ambit": True}
    ambit.disconnect("plain")
    assert config.read_bytes() == before


def acme(ambit):
    config = write(Path.home() / ".acme/config.toml", 'permissions.deny = ["git push *"]\n')
    write(Path(".acme.toml"), '[tools.web]\nrun = "npx"\nargs = ["@playwright/mcp"]\n')
    assert [(each.runtime, each.id) for each in ambit.setup().servers] == [
        ("acme", "mcp:playwright")
    ]
    (rule,) = ambit.authority().runtime_rules
    assert [(offer.subject, offer.mode) for offer in rule.offers] == [("act:git.push", "forbidden")]

    assert "{env:STRIPE_SECRET_KEY}" in "".join(ambit.propose("payments", to="acme").diff)
    port_to(ambit, "acme")
    assert tomllib.loads(config.read_text())["tools"]["ported"]["run"] == sys.executable
    ambit.switch("ported", runtime="acme", on=False)
    assert servers(ambit, "acme") == {"web": True, "ported": False}

    instructions = write(Path("ACME.md"), "Be brief.\n")
    ambit.init_rules()
    assert "## Ambit" in instructions.read_text()

    before, hooks = config.read_bytes(), config.with_name("hooks.json")
    report = ambit.connect("acme", gate=True, ledger=True)
    assert states(report) == {"server": "added", "gate": "added", "ledger": "unsupported"}
    ((hook,),) = (group["hooks"] for group in json.loads(hooks.read_text())["hooks"]["PreToolUse"])
    assert hook["command"].endswith(" gate --runtime acme")
    ambit.disconnect("acme")
    assert (config.read_bytes(), hooks.exists()) == (before, False)


def main(name):
    with Ambit.open() as ambit:
        {"plain": plain, "acme": acme}[name](ambit)
