"""Nothing to show, too much to show, names that look like markup, and the shared file."""

import pytest
from playwright.sync_api import expect

from tests.cli.web.browsing import PHONE
from tests.cli.web.serving import TOKEN, serving
from tests.cli.web.setups import crowd, marked, name_all_in_markup
from tests.context.bases import document, edge, publish
from tests.support import configure, lay_out, npx

pytestmark = pytest.mark.e2e


def test_an_empty_home_is_told_what_to_do(tab, serve):
    tab.open(serve())
    advice = {
        "Map": "Start an agent",
        "My setup": "ambit web --demo",
        "Time and cost": "ambit connect --ledger",
        "Proposals": "ambit add",
        "Audit": "Nothing is on record yet",
        "Guidelines": "aegis init",
    }
    for view, words in advice.items():
        tab.view(view)
        tab.says(words)
        tab.audit()


def test_an_error_names_its_cause_and_the_way_on(tab, ambit, home):
    configure(home)
    with serving(ambit) as url:
        tab.open(url.replace(f"token={TOKEN}", "no=token"))
        tab.says("Open the address that ambit web printed")
        tab.forgive("401")
        tab.audit()
        tab.open(url, "/map?lens=standard&node=gone&simulate=outage")
        tab.says("Best next step", "h1")
        tab.open(url, "/map?runtime=nobody")
        tab.says("nobody", "[role=alert]")
        tab.forgive("400")
        tab.audit()
        tab.page.get_by_role("link", name="Show all runtimes").click()
        tab.says("Best next step", "h1")
        tab.settle()
    tab.view("Audit")
    tab.says("Ambit has stopped. Run ambit web again.")
    tab.forgive("net::ERR_")


def test_500_entries_stay_within_reach(tab, serve, home):
    crowd(home)
    tab.open(serve())
    tab.page.get_by_label("Search the map").fill("skill-99")
    tab.page.keyboard.press("Enter")
    tab.says("skill-99", ".panel h2")
    tab.box("skill-library").click()
    tab.page.locator(".panel").get_by_role("button", name="Show all 100").click()
    expect(tab.page.get_by_role("list", name="Supplied by").locator("li")).to_have_count(100)
    tab.view("My setup")
    rows = tab.page.locator("tr.server")
    expect(rows).to_have_count(30)
    tab.button("Show all 200").first.click()
    expect(rows).to_have_count(215)
    tab.page.get_by_label("Filter servers").fill("cursor-199")
    expect(rows).to_have_count(1)


def test_a_home_with_many_runtimes_and_a_broken_config(tab, serve, tmp_path):
    lay_out("power-user", tmp_path)
    tab.open(serve(), "/setup")
    tab.says("mcp_config.json: not valid JSON")
    tab.page.set_viewport_size(PHONE)
    assert tab.overflowing() == []


def test_markup_in_a_name_stays_text_everywhere(tab, serve, ambit, home, project, run):
    def shows(*kinds):
        for kind in kinds:
            tab.says(marked(kind))
        expect(tab.page.locator("img")).to_have_count(0)
        assert tab.overflowing() == []

    def finds(*kinds):
        for kind in kinds:
            tab.page.get_by_label("Search the map").fill(f"{kind}<")
            shows(kind)
            tab.page.keyboard.press("Enter")
            tab.says(marked(kind), ".panel h2")
            shows(kind)

    name_all_in_markup(home, project)
    ambit.toggle(marked("server"), on=False)
    guide = document("d", marked("text"), title=marked("title"))
    publish(ambit._workspace.guidelines, guide, edge("src/**", "d"))
    tab.page.set_viewport_size(PHONE)
    tab.open(serve())
    finds("server", "skill", "combo", "person")
    for view, kinds in {
        "My setup": ("server", "skill"),
        "Time and cost": ("model",),
        "Proposals": ("server",),
        "Audit": ("server",),
        "Guidelines": ("title",),
    }.items():
        tab.view(view)
        shows(*kinds)
    tab.page.locator("button.box").press("Enter")
    shows("text")

    # A slash makes a name look like a path, and a shared file numbers those.
    configure(home, **{"<!--<script><img src onerror>": npx("@playwright/mcp")})
    run("share", "--out", "map.html")
    tab.open((project / "map.html").as_uri())
    expect(tab.box("browser-automation")).to_contain_text("<!--<script><img src onerror>")
    shows()


@pytest.mark.parametrize("redact", [False, True])
def test_a_shared_file_opens_from_disk(tab, run, project, redact):
    run("share", "--demo", "--out", "map.html", *["--redact"] * redact)
    tab.open((project / "map.html").as_uri())
    tab.says("This agent setup reaches", "h1")
    tab.box("hosting").click()
    tab.page.get_by_role("list", name="Supplied by").get_by_role("button").first.click()
    tab.says("server " if redact else "vercel", ".panel h2")
    assert ("vercel" in tab.page.locator("main").inner_text()) != redact
    tab.audit()
