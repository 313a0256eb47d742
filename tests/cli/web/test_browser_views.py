"""The other five views, and what a person can decide in them."""

import pytest
from playwright.sync_api import expect

from tests.support import configure, npx, write

pytestmark = pytest.mark.e2e


def test_my_setup_and_time_and_cost(demo):
    demo.view("My setup")
    for shown in ("tokens in every conversation", "claude_ai_Gmail", "CLI tools", "Briefing"):
        demo.says(shown)
    expect(demo.page.get_by_role("switch").first).to_be_disabled()
    expect(demo.page.locator("tr.server", has_text="supabase")).to_contain_text("handshake only")
    demo.audit()
    demo.page.get_by_label("Filter servers").fill("vercel ")
    expect(demo.page.locator("tr.server")).to_have_count(1)
    demo.page.get_by_role("link", name="See what revoking it stops").first.click()
    demo.says("Without GITHUB_TOKEN", "h1")

    demo.view("Time and cost")
    for shown in ("$", "git.push", "run unasked", "error-tracking"):
        demo.says(shown)
    demo.audit()
    days = demo.page.get_by_role("group", name="Cost by day").get_by_role("img")
    assert days.count() > 20
    demo.button("7 days").click()
    expect(days.nth(8)).to_have_count(0)
    demo.button("Runtime").click()
    expect(demo.page.locator(".bars").first).to_contain_text("claude-code")
    demo.page.go_back()
    demo.says("Without GITHUB_TOKEN", "h1")


def test_the_guidelines_say_what_applies_and_why(demo):
    demo.view("Guidelines")
    demo.says("7 approved documents")
    demo.page.get_by_label("A file's path").fill("src/billing/invoice.ts")
    demo.says("4 documents apply")
    demo.says("it matches src/billing/**")
    demo.audit()
    demo.button("Money is whole cents").click()
    demo.says("Never hold an amount in a float.")
    demo.audit()


def test_rule_files_are_guidelines_with_no_set_up(tab, serve, home, project):
    configure(home)
    write(project / "AGENTS.md", "# House style\n\nRun the linter first.")
    write(project / "CLAUDE.md", "@AGENTS.md")
    write(project / "web/AGENTS.md", "# Pages\n\nUse the design tokens.")
    rule = "---\ndescription: API routes\nglobs: src/api/**\n---\nPage <b>every</b> list."
    write(project / ".cursor/rules/api.mdc", rule)
    tab.open(serve(), "/guidelines")
    tab.says("3 rule files.")
    tab.page.get_by_label("A file's path").fill("src/api/orders.ts")
    tab.says("2 documents apply")
    tab.says("it matches src/api/**")
    tab.audit()
    tab.button("API routes").click()
    tab.says("Page <b>every</b> list.")
    tab.audit()
    assert not (project / ".aegis").exists()


def test_the_audit_is_paged_and_searched(tab, serve, ambit, home):
    configure(home)
    for number in range(51):
        ambit.grant("git.push", "forbidden", scope=f"branch:b{number}")
    tab.open(serve(), "/audit")
    tab.says("branch:b50", "tbody tr:first-child")
    tab.button("Older").click()
    tab.says("branch:b0", "tbody")
    tab.audit()
    tab.page.get_by_label("Search the audit").fill("branch:b42")
    tab.says("Page 1 of 1, 1 record")
    tab.page.get_by_label("Search the audit").fill("zebra")
    tab.says("No record holds")


def test_proposals_are_decided_alone_or_together(tab, serve, ambit, home):
    config = configure(home, **{name: npx(name) for name in "abcde"})
    before = config.read_bytes()
    drafts = [ambit.toggle(name, on=False) for name in "abcde"]
    cards = [tab.page.get_by_role("article", name=each.title) for each in drafts]
    tab.open(serve(), "/proposals")
    expect(cards[0]).to_contain_text(drafts[0].hash[:12])
    cards[0].get_by_role("button", name="Approve").press("Enter")
    tab.says(f"ambit apply {drafts[0].id}")
    for card in cards[1:3]:
        card.get_by_role("checkbox").check()
    tab.audit()
    tab.button("Approve 2").click()
    tab.says("2 proposals to decide", "h1")
    for card in cards[3:]:
        card.get_by_role("checkbox").check()
    tab.page.locator(".bulk").get_by_label("Reason for rejecting").fill("Needed.")
    tab.button("Reject 2").click()
    tab.says("Nothing waits for you.")
    now = [ambit.proposal(each.id) for each in drafts]
    assert [each.state for each in now] == ["approved"] * 3 + ["rejected"] * 2
    assert (now[-1].note, config.read_bytes()) == ("Needed.", before)


def test_the_switch_changes_the_config(tab, serve, home):
    config = write(home / ".codex/config.toml", '[mcp_servers.a]\ncommand = "a"\nenabled = true\n')
    tab.open(serve(), "/setup")
    switch = tab.page.get_by_role("switch", name="a in Codex")
    switch.press("Space")
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
    tab.says("Restart Codex")
    assert "enabled = false" in config.read_text()


def test_a_read_only_map_offers_no_write_and_says_why(tab, serve, ambit, home):
    configure(home, a=npx("a"))
    ambit.toggle("a", on=False)
    tab.open(serve(writable=False), "/proposals")
    tab.says("read-only", ".top")
    expect(tab.button("Approve")).to_be_disabled()
    expect(tab.button("Reject")).to_be_disabled()
    tab.audit()
    tab.view("My setup")
    expect(tab.page.get_by_role("switch")).to_be_disabled()
    tab.says("start the map in a terminal")
