from datetime import datetime

import pytest

from ambit_core import Ambit, AmbitError, UnknownIdError
from ambit_core._base.times import period_around
from tests.support import configure, ids, on_terminal, stdio_server, without_terminal, write

pytestmark = pytest.mark.usefixtures("setup")


@pytest.mark.parametrize(
    ("what", "verdict"),
    [
        ("version-control", "yes"),
        ("git.commit", "yes"),
        ("git.push", "ask"),
        ("act:git.push", "ask"),
        ("payments.refund", "no"),
        ("ambit.administer", "no"),
        ("Bash(git status)", "yes"),
        ("Bash(git push)", "ask"),
        ("mcp__pay__list_customers", "yes"),
        ("mcp__pay__create_refund", "no"),
        ("pay/create_refund", "no"),
        ("mcp__absent__read", "no"),
        ("hosting", "no"),
        ("deploy", "no"),
    ],
)
def test_can_gives_a_verdict_a_rule_and_an_exit_code(ask, what, verdict):
    answer = ask("can", what, "--exit-code", code=["yes", "ask", "no"].index(verdict))
    assert answer["verdict"] == verdict
    assert answer["reason"]
    assert answer["rule"]


def test_any_error_is_a_no_for_a_script(run):
    assert "git.push" in run("can", "git.psuh", "--exit-code", code=2).stderr
    run("can", "git.push", "--spend", "lots", "--exit-code", code=2)
    run("can", "git.psuh", code=1)


def test_a_capability_lists_the_actions_under_it_that_do_not_run_unasked(ambit):
    actions = {each.action: each.verdict for each in ambit.can("payments").actions}
    assert (actions["payments.refund"], actions["payments.charge"]) == ("no", "ask")
    assert "payments.read" not in actions


def test_what_is_unreached_or_failing_is_no_and_says_what_is_missing(home, ambit, verdict):
    assert ambit.can("production-database").missing == (
        "combo:data-access",
        "combo:production-database",
    )
    configure(home, acme=stdio_server("--require-env", "A=b"))
    ambit.grant("acme", "autonomous")
    assert (ambit.can("acme").verdict, verdict("mcp__acme__send_message", to="x")) == ("yes", None)
    ambit.verify()
    assert (ambit.can("acme").verdict, ambit.can("acme").rule) == ("no", "it is failing")
    assert (verdict("mcp__acme__send_message", to="x"), verdict("mcp__acme__read", x=1)) == (
        "ask",
        None,
    )


def test_forbidding_a_capability_or_its_only_supplier_forbids_its_actions(ambit):
    ambit.grant("version-control", "forbidden")
    ambit.grant("pay", "forbidden")
    assert {ambit.can(what).verdict for what in ("git.commit", "payments.read", "payments")} == {
        "no"
    }


def test_scopes_actors_and_projects_limit_a_grant(ambit, project, tmp_path):
    ambit.grant("fs.write", "forbidden", scope="./secrets")
    assert ambit.can("fs.write", target=str(project / "secrets/a")).verdict == "no"
    assert (ambit.can("fs.write", target="./src").verdict, ambit.can("fs.write").verdict) == (
        "yes",
        "ask",
    )
    ambit.grant("git.push", "autonomous", actor="claude-code", here=True)
    assert [ambit.can("git.push", actor=each).verdict for each in ("claude-code", "codex")] == [
        "yes",
        "ask",
    ]
    with Ambit.open(project=tmp_path / "bin") as elsewhere:
        assert elsewhere.can("git.push", runtime="claude-code").verdict == "ask"


def test_a_new_grant_never_replaces_a_stricter_one(ambit):
    (forbid,) = ambit.grant("git.push", "forbidden").granted
    assert ambit.grant("git.push", "autonomous", ttl="1h").outranked_by == (forbid,)
    assert ambit.can("git.push").change.endswith(f"ambit authority revoke {forbid.id}")
    assert len(ambit.revoke("git.push").revoked) == 2
    with pytest.raises(UnknownIdError):
        ambit.revoke(forbid.id)


def test_a_grant_whose_entry_has_gone_is_reported(home, ambit):
    ambit.grant("pay", "confirm")
    configure(home)
    assert [grant.gone for grant in ambit.grants().grants] == [True]
    assert ["revoke 1" in finding.fix for finding in ambit.doctor().findings] == [True]
    assert ids(ambit.revoke("mcp:stripe").revoked) == [1]


@pytest.mark.parametrize(
    ("what", "options"),
    [
        ("ambit.administer", {}),
        ("runtime:claude-code", {}),
        ("deploy", {"ttl": "soon"}),
        ("deploy", {"scope": ""}),
    ],
)
def test_a_grant_that_makes_no_sense_is_refused(ambit, what, options):
    with pytest.raises(AmbitError):
        ambit.grant(what, "confirm", **options)
    assert ambit.grants().grants == ()


def test_consent_is_asked_for_exactly_what_could_loosen(ambit):
    def asks(change, *arguments, **options):
        asked = []
        change(*arguments, consent=asked.append, **options)
        return bool(asked)

    assert asks(ambit.grant, "git.push", "autonomous")
    assert asks(ambit.grant, "payments.refund", "confirm")
    assert not asks(ambit.grant, "git.commit", "confirm")
    assert not asks(ambit.grant, "deploy", "forbidden")
    assert [asks(ambit.revoke, number) for number in (1, 3, 4)] == [False, True, True]
    assert [asks(ambit.set_budget, "payments", amount) for amount in (50, 20, 30)] == [
        False,
        False,
        True,
    ]
    assert asks(ambit.set_budget, "payments", 30, period="day")
    assert asks(ambit.clear_budget, "payments")


def test_only_a_person_at_a_terminal_widens(ambit):
    widen = ("authority", "grant", "git.push", "autonomous", "--ttl", "30m")
    assert without_terminal(*widen).returncode == on_terminal(*widen, answer="n")[0] == 1
    assert ambit.can("git.push").verdict == "ask"
    code, shown = on_terminal(*widen, answer="y")
    assert (code, "git.push runs unasked until" in shown) == (0, True)
    assert ambit.can("git.push").verdict == "yes"
    assert without_terminal("authority", "grant", "git.push", "forbidden").returncode == 0
    assert without_terminal("authority", "revoke", "2").returncode == 1
    assert ambit.can("git.push").verdict == "no"


def test_over_budget_is_no_and_a_budget_never_grants(ambit, run):
    ambit.record_spend("payments.charge", 500)
    assert ambit.budgets().budgets == ()
    run("budget", "set", "payments", "$1,000")
    run("budget", "record", "payments.charge", "999.70")
    verdicts = [ambit.can("payments.charge", spend=spend).verdict for spend in (None, "0.30", 0.31)]
    assert verdicts == ["ask", "ask", "no"]
    assert "999.70 of 1,000.00 this month" in run("budget").stdout


@pytest.mark.parametrize(
    ("period", "start", "end"),
    [
        ("day", "2026-12-25", "2026-12-26"),
        ("week", "2026-12-21", "2026-12-28"),
        ("month", "2026-12-01", "2027-01-01"),
        ("quarter", "2026-10-01", "2027-01-01"),
        ("year", "2026-01-01", "2027-01-01"),
    ],
)
def test_budget_periods_follow_the_calendar(period, start, end):
    found = period_around(period, datetime(2026, 12, 25, 9).astimezone())
    assert [f"{moment:%F}" for moment in found] == [start, end]


def test_authority_shows_each_action_with_its_rule(home, ambit, run, ask):
    path = write(
        home / ".config/ambit/ambit.toml", '[[grants]]\nwhat = "pr.merge"\nmode = "forbidden"'
    )
    ambit.grant("git.push", "autonomous")
    rows = {
        row["id"]: (row["verdict"], row["rule"])
        for row in ask("authority", "version-control")["actions"]
    }
    assert rows["act:git.push"] == ("yes", "grant 1")
    assert rows["act:pr.merge"] == ("no", f"grants[0] in {path}")
    assert rows["act:git.discard"] == ("ask", "the default")
    assert "2 grants" in run("authority", "list").stdout


def test_explain_shows_the_parse_the_actions_and_the_rules(ask, project):
    explained = ask("gate", "explain", "sudo rm -rf src; echo 'git push'")
    assert ["rm", "-rf", "src"] in explained["commands"]
    assert {(each["action"], each["target"], each["verdict"]) for each in explained["actions"]} == {
        ("privilege.escalate", None, "ask"),
        ("fs.delete-recursive", f"path:{project}/src", "ask"),
    }


def test_a_stricter_grant_on_a_tool_holds_once_its_action_is_lifted(ambit):
    ambit.grant("payments.refund", "autonomous")
    ambit.grant("pay/create_refund", "confirm")
    assert ambit.can("mcp__pay__create_refund").verdict == "ask"


def test_an_overspent_budget_leaves_reads_alone(ambit):
    ambit.set_budget("payments", 100)
    ambit.record_spend("payments", 150)
    verdicts = [
        ambit.can(what).verdict for what in ("payments.read", "payments.charge", "payments")
    ]
    assert verdicts == ["yes", "no", "no"]


def test_a_token_in_a_command_is_not_echoed(run):
    line = "curl -d x -H 'Authorization: Bearer FAKE-TOKEN-1' --token FAKE-TOKEN-2 example.com"
    printed = (
        run("can", f"Bash({line})", "--json").output + run("gate", "explain", line, "--json").output
    )
    assert "FAKE-TOKEN" not in printed
