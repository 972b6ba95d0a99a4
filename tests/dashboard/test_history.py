import re

from playwright.sync_api import expect

from tests.support.dashboard import button, link
from tests.support.history import at, edited, live_turn, new_id, past_conversation, ran, said
from tests.support.transcript_rows import claude


def test_history_is_listed_by_day_searched_filtered_and_paged(page, enabled, client):
    elsewhere = enabled.repository("elsewhere")
    past_conversation(enabled, new_id(), said("Paint the hull", "Red.", edited(enabled.project / "hull.py")))
    past_conversation(enabled, new_id(), said("Migrate the tides", days_ago=1, gitBranch="tides"))
    for number in range(40):
        past_conversation(
            enabled, new_id(), said(f"Chore {number}", days_ago=9 + number / 1e4), cwd=elsewhere
        )
    client.history_import(all_projects=True)
    page.goto("/view/history")
    titles = page.locator(".title")
    expect(page.locator(".group")).to_contain_text(["Today", "Yesterday", re.compile(r"day, \d+ \w+ \d{4}")])
    link(page, "Next").click()
    expect(titles).to_have_text(["Chore 38", "Chore 39"])
    for label, typed, title in (
        ("Search", "migr", "Migrate the tides"),
        ("File or folder", "hull.py", "Paint the hull"),
        ("Branch", "tides", "Migrate the tides"),
    ):
        page.get_by_label(label, exact=True).fill(typed)
        expect(titles).to_have_text([title])
        page.get_by_label(label, exact=True).fill("")
    page.get_by_label("Project", exact=True).select_option(str(elsewhere))  # known from history alone
    expect(titles.first).to_have_text("Chore 0")
    page.get_by_label("Host").select_option("codex")
    expect(page.get_by_role("heading", name="Nothing matches")).to_be_visible()


def test_a_hit_opens_at_its_turn_and_a_passage_becomes_an_entry_that_leads_back(page, enabled, client):
    name, committed = new_id(), ran("git commit -m 'Store UTC'", "[main 3fa9c21] Store UTC")
    reply = "The feed ignores summer time.\n\nSee src/__init__.py."
    compacted = claude("system", subtype="compact_boundary", compactMetadata={}, timestamp=at())
    turns = [said(f"Step {number}") for number in range(1, 41)]
    turns[26] = said("Why is it late?", reply, ran("pytest", "boom", True), committed, ran("keepd sync"))
    past_conversation(enabled, name, *turns[:27], [compacted], *turns[27:])
    client.history_import()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/view/history?q=summer")
    page.locator(".title").click()
    turn = page.locator("#turn-27")
    expect(turn.get_by_text("See src/__init__.py.")).to_be_in_viewport()
    expect(turn.locator(".mark")).to_contain_text(["Committed", "Work saved", "Context compacted"])
    expect(turn.get_by_text("$ pytest")).to_be_hidden()
    turn.get_by_text("1 failed").click()
    client.add_todo("A change that redraws the page")
    button(page, "Copy digest").click()
    expect(page.locator("#toasts")).to_contain_text("Digest copied")
    assert page.evaluate("navigator.clipboard.readText()") == client.history_digest(name).text

    turn.get_by_text("The feed ignores summer time.").select_text()
    turn.get_by_role("link", name="Remember…").last.click()
    expect(page.get_by_label("Text")).to_have_value("The feed ignores summer time.")
    expect(turn.get_by_text("$ pytest")).to_be_visible()
    page.get_by_label("Title").fill("Tides are UTC")
    page.get_by_label("Kind").select_option("gotcha")
    button(page, "Save").click()
    expect(page.locator("#toasts")).to_contain_text("Added.")
    (entry,) = client.list("gotcha")
    assert (entry.title, entry.body) == ("Tides are UTC", "The feed ignores summer time.")
    page.goto(f"/view/memory?entry={entry.id}")
    link(page, "Step 1").click()
    expect(turn).to_be_in_viewport()
    link(page, "Later turns").click()
    expect(page.locator(".turn")).to_have_count(10)

    button(page, "Forget…").click()
    button(page, "Forget for good").click()
    expect(page.get_by_role("heading", name="No conversation is kept yet")).to_be_visible()
    assert client.history() == []


def test_a_live_conversation_is_read_from_now_and_grows_on_the_page(page, chat):
    live_turn(chat, "Paint the hull", "Which colour?")
    link(page, "Read this conversation").click()
    expect(page.locator(".said")).to_have_text(["Paint the hull", "Which colour?"])
    live_turn(chat, "Red", "Painted.")
    expect(page.locator(".said").last).to_have_text("Painted.")
