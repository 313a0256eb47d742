import pytest

from ambit_core import Ambit, UnknownIdError, impact
from tests.support import configure, ids, lay_out, npx, write

POSTGRES = "@modelcontextprotocol/server-postgres"
PLAYWRIGHT = npx("@playwright/mcp")


def states(ambit, **options):
    return {
        row.id.removeprefix("combo:"): row.state for row in ambit.outline(**options).capabilities
    }


def test_one_server_in_two_runtimes_is_one_entry_and_no_redundancy(home, ambit):
    configure(home, pw=PLAYWRIGHT)
    configure(home, "cursor", **{"My Browser": PLAYWRIGHT})
    assert ids(ambit.why("browser-automation").suppliers) == ["mcp:playwright"]
    assert {ambit.why(name).id for name in ("pw", "my browser", "mcp:pw", "PLAYWRIGHT")} == {
        "mcp:playwright"
    }
    points = {point.cause: point.capabilities for point in ambit.status().single_points}
    assert "combo:browser-automation" in points["mcp:playwright"]
    assert ("mcp:playwright", 1) in [
        (s.id, s.providers) for s in ambit.impact("runtime:cursor").survives
    ]


def test_what_is_launched_decides_the_place_and_not_the_name(home, ambit):
    github = npx("@modelcontextprotocol/server-github")
    manual = {"command": "node", "args": ["/srv/index.js"]}
    configure(home, gh=github, postgres=PLAYWRIGHT, **{"postgres-documentation": manual})
    provides = {server.name: server.provides for server in ambit.setup().servers}
    assert "combo:version-control" in provides["gh"]
    assert provides["postgres"] == ("combo:browser-automation",)
    assert provides["postgres-documentation"] == ("combo:docs-lookup",)
    assert ambit.why("postgres-documentation").supplies[0].basis == "inferred"


def test_a_disabled_server_supplies_nothing_and_is_the_quickest_way(home, ambit, bare_path):
    (bare_path / "npx").touch(0o755)
    configure(home, "windsurf", pay=npx("@stripe/mcp", disabled=True))
    assert ambit.setup().servers[0].provides == ("combo:payments",)
    assert states(ambit)["payments"] == "next"
    assert ambit.why("pay").state == "off"
    (step,) = ambit.goal("take payments").steps
    assert (step.action, step.how) == ("enable", "Switch on pay in Windsurf.")


def test_a_cli_tool_counts_for_an_agent_with_a_shell(home, ambit, bare_path):
    write(bare_path / "git", "").chmod(0o755)
    assert states(ambit)["version-control"] == "next"
    configure(home)
    configure(home, "claude-desktop")
    assert states(ambit)["version-control"] == "reached"
    assert states(ambit, runtime="claude-desktop")["version-control"] == "next"


def test_the_project_shows_its_tests_and_ci_from_any_subfolder(home, project, bare_path):
    write(bare_path / "git", "").chmod(0o755)
    configure(home)
    write(project / ".git", "gitdir: elsewhere")
    write(project / "pyproject.toml", "[tool.pytest.ini_options]")
    write(project / ".github/workflows/ci.yml", "")
    write(project / ".mcp.json", {"mcpServers": {"pw": PLAYWRIGHT}})
    write(project / "web/.mcp.json", {"mcpServers": {"pay": npx("@stripe/mcp")}})
    with Ambit.open(project=project / "web") as ambit:
        assert ambit.where().project == str(project)
        found = states(ambit)
    wanted = ("automated-tests", "continuous-delivery", "browser-automation", "payments")
    assert {found[each] for each in wanted} == {"reached"}


def test_the_search_for_a_project_stops_short_of_home(home):
    (home / ".git").mkdir()
    (home / "notes").mkdir()
    with Ambit.open(project=home / "notes") as ambit:
        assert ambit.where().project == str(home / "notes")


def test_what_another_runtime_has_is_a_step_to_port(home, ambit):
    configure(home)
    configure(home, "cursor", errors={"url": "https://mcp.sentry.dev/mcp"})
    assert states(ambit)["error-tracking"] == "reached"
    (step,) = ambit.goal("error-tracking", runtime="claude-code").steps
    assert (step.action, step.how) == ("port", "Port errors from Cursor to Claude Code.")
    assert "combo:error-tracking" in ids(ambit.next(10, runtime="Claude Code").steps)


def test_a_capability_that_no_single_runtime_reaches_is_labelled(home, ambit):
    configure(home, pw=PLAYWRIGHT)
    configure(home, "cursor", pay=npx("@stripe/mcp"))
    combo = 'combos.shop.requires = ["payments", "browser-automation"]'
    write(home / ".config/ambit/ambit.toml", combo)
    assert ambit.status().no_single_runtime == ("combo:shop",)
    assert ambit.why("shop").no_single_runtime


def test_status_names_every_single_point_with_the_only_runtime_last(home, ambit):
    token = {"env": {"TOKEN": "FAKE-TOKEN-1"}}
    configure(home, a=npx("@playwright/mcp", **token), b=npx("chrome-devtools-mcp", **token))
    points = ambit.status().single_points
    assert points[0].cause.startswith("credential:")
    assert "combo:browser-automation" in points[0].capabilities
    assert [point.obvious for point in points] == sorted(point.obvious for point in points)
    assert "runtime:claude-code" in [point.cause for point in points if point.obvious]


def test_single_points_agree_with_removing_each_node(tmp_path, ambit):
    lay_out("power-user", tmp_path)
    graph = ambit.graph()
    falls = {
        node: {s.id for s in impact(graph, node).stops if s.id.startswith("combo:")} - {node}
        for node in graph
        if not node.startswith(("decl:", "combination:"))
    }
    reported = {point.cause: set(point.capabilities) for point in ambit.status().single_points}
    assert reported == {cause: lost for cause, lost in falls.items() if lost}


def test_a_plan_lists_requirements_first_and_its_simulation_changes_nothing(home, ambit):
    configure(home)
    before = ambit.status()
    goal = ambit.goal("launch my saas", simulate=True)
    order = ids(goal.steps)
    assert order.index("combo:data-access") < order.index("combo:production-database")
    assert goal.minutes == sum(step.minutes for step in goal.steps)
    assert set(goal.simulation.gained) == {*order, "combo:launch-ready"}
    assert ambit.status() == before


def test_an_alias_names_its_capability(ambit):
    assert ambit.goal("semantic-search").id == "combo:retrieval"


def test_a_miss_or_a_tie_is_an_error_with_candidates(home, ambit):
    configure(home, db=npx(POSTGRES, "postgresql://one/db"), pw=PLAYWRIGHT)
    configure(home, "cursor", db=npx("mongodb-mcp-server"))
    with pytest.raises(UnknownIdError) as miss:
        ambit.impact("playwrite")
    assert miss.value.candidates[0] == "mcp:playwright"
    with pytest.raises(UnknownIdError) as tie:
        ambit.impact("db")
    assert set(tie.value.candidates) == {"mcp:postgres", "mcp:mongodb"}
    assert ambit.impact("db", runtime="cursor").removed == ("mcp:mongodb",)
    with pytest.raises(UnknownIdError, match="claude-code"):
        ambit.status(runtime="claude-cod")


def test_another_home_is_not_moved_by_this_users_variables(tmp_path, monkeypatch):
    write(tmp_path / "mine/config.toml", '[mcp_servers.mine]\ncommand = "mine"')
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "mine"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    configure(tmp_path / "other", pw=PLAYWRIGHT)
    with Ambit.open(home=tmp_path / "other") as other, Ambit.open() as own:
        assert ids(other.setup().servers) == ["mcp:playwright"]
        assert other.where().db == str(tmp_path / "other/.local/share/ambit/ambit.db")
        assert ids(own.setup().servers) == ["mcp:mine"]
        assert own.where().db == str(tmp_path / "data/ambit/ambit.db")


def test_a_miss_says_which_runtime_has_it_and_an_id_is_never_read_as_a_sentence():
    with Ambit.demo() as demo:
        with pytest.raises(UnknownIdError, match=r"Codex does not have mcp:playwright.*cursor"):
            demo.impact("playwright", runtime="codex")
        with pytest.raises(UnknownIdError):
            demo.goal("skill:pdf-browser")
        assert demo.why("notifications").hint == demo.goal("notifications").steps[0].how
