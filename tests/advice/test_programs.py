"""A program on PATH supplies a capability only when something shows that it is usable."""

import os

import pytest

from ambit_core.graph.catalogue import load_data, tool_names, tool_signs
from tests.support import configure, write


@pytest.fixture
def install(home, bare_path, monkeypatch):
    for name in set(os.environ) - {"HOME", "USERPROFILE", "PATH"}:
        if not name.startswith(("AMBIT_", "PYTEST_")):
            monkeypatch.delenv(name)
    configure(home)
    return lambda *names: [write(bare_path / name, "#!/bin/sh\n").chmod(0o755) for name in names]


def test_every_program_has_signs_or_is_said_to_need_none():
    ready = load_data("tool_signs")["ready"].split()
    assert sorted([*ready, *tool_signs()]) == sorted(tool_names())


def test_being_installed_is_enough_only_for_the_programs_that_need_nothing(ambit, install):
    install(*tool_names())
    usable = {row.name for row in ambit.setup().tools if not row.lacks_sign}
    assert usable == set(load_data("tool_signs")["ready"].split())


@pytest.mark.parametrize(
    ("program", "capability", "sign"),
    [
        ("aws", "hosting", "home/.aws/credentials"),
        ("gcloud", "hosting", "home/.config/gcloud/credentials.db"),
        ("vercel", "hosting", "home/.local/share/com.vercel.cli/auth.json"),
        ("terraform", "hosting", "project/infra/prod/main.tf"),
        ("gh", "issue-tracking", "home/.config/gh/hosts.yml"),
        ("kubectl", "containers", "home/.kube/config"),
        ("bw", "secret-management", "home/.config/Bitwarden CLI/data.json"),
        ("pgbackrest", "backups", "system/etc/pgbackrest.conf"),
        ("rust-analyzer", "code-intelligence", "project/apps/desk/src-tauri/Cargo.toml"),
        ("pyright", "code-intelligence", "project/src/shop/cart.py"),
    ],
)
def test_a_file_shows_that_a_program_is_usable(ambit, install, tmp_path, program, capability, sign):
    install(program)
    before = ambit.why(capability)
    assert before.state == "next"
    assert before.suppliers[0].lacks.startswith(f"{program} is on PATH, but nothing shows ")
    write(tmp_path / sign, "").chmod(0)  # It counts without being opened.
    assert ambit.why(capability).state == "reached"


def test_a_variable_is_a_sign_and_no_move_in_history(run, ask, install, monkeypatch):
    install("aws")
    monkeypatch.setenv("AWS_PROFILE", "")
    assert "~/.aws/credentials" in run("why", "hosting").stdout
    assert "nothing shows a sign-in" in run("why", "tool:aws").stdout
    monkeypatch.setenv("AWS_PROFILE", "shop")
    assert ask("why", "hosting")["state"] == "reached"
    assert ask("history")["moves"] == []


def test_code_that_was_downloaded_is_no_sign(ambit, install, project):
    install("rust-analyzer")
    write(project / "package.json", {})
    write(project / "node_modules/swc/Cargo.toml", "")
    assert ambit.why("code-intelligence").state == "next"


def test_a_person_can_vouch_for_a_program(ambit, install, home):
    install("aws")
    write(home / ".config/ambit/ambit.toml", '[placements]\n"tool:aws" = ["hosting"]\n')
    assert ambit.why("hosting").state == "reached"
