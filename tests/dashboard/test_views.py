import json
import re
from pathlib import Path

from playwright.sync_api import expect

from keepd_protocol.sessions import CompleteAgent, FailAgent, StartAgent, WaitForUser
from tests.support.canon import PENDING, Workspace, claim
from tests.support.chat import Chat
from tests.support.dashboard import VIEWS, button, link
from tests.support.history import past_conversation, ran, said
from tests.support.proposals import numbered, offer


def test_empty_views_say_what_to_do_and_keys_reach_them(page):
    advice = [
        "keepd session init",
        "stops at a gate",
        "keepd todo add",
        "keepd propose",
        "keepd add",
        "keepd history import",
        "keepd setup",
    ]
    for key, text in zip("2345671", advice, strict=True):
        page.keyboard.press(key)
        expect(page.locator(".list .empty, main > .card .empty")).to_contain_text(text)
    button(page, "Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", "rgb(15, 18, 21)")


def test_now_follows_a_conversation_and_releases_it(page, chat):
    chat.fill(40).prompt("Paint the hull")
    card = page.get_by_role("article")
    expect(card).to_contain_text(
        re.compile("project.*Working.*Paint the hull.*147k of 367k.*Claude Code", re.S)
    )
    expect(card.get_by_role("meter")).to_have_attribute("aria-valuenow", "40")
    assert chat.fill(96).prompt("And the deck").blocked
    expect(page).to_have_title("(1) Now · keepd")
    button(page, "Snapshot and release").click()
    expect(card).to_contain_text("Your turn")
    assert not chat.prompt().blocked and "Paint the hull" in Path(chat.context()["snapshot"]).read_text()
    chat.compact()
    expect(card.get_by_role("img")).to_have_accessible_name(re.compile("1 sync and 1 compaction"))
    chat.send("SessionEnd")
    expect(card).to_have_count(0)


def test_an_open_page_lets_the_daemon_stop_and_recovers_with_the_next(page, enabled, client):
    page.clock.install()
    page.goto("/view/todos")
    page.get_by_label("New todo").fill("Half typed")
    enabled.keepd("daemon", "stop")
    expect(page.get_by_role("alert")).to_contain_text("The daemon has stopped")
    with page.expect_response(lambda response: response.status == 503):
        page.clock.fast_forward(31_000)
    assert enabled.daemon_pid() is None
    client.add_todo("Added by the next daemon")
    expect(page.locator("#todos")).to_contain_text("Added by the next daemon")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label("New todo")).to_have_value("Half typed")
    expect(page.get_by_label("New todo")).to_be_focused()


def test_sessions_show_steps_log_and_artifacts_and_are_finished_and_deleted(page, enabled, client):
    session = client.start_session("/kon:quick", "Paint the hull").id
    page.goto("/view/sessions")
    client.record(session, CompleteAgent("Yui", "Painted it red"))
    client.record(session, StartAgent("Mio"))
    for step in ("Yui: done", "Mio: active", "Nodoka: pending"):
        expect(page.get_by_role("img", name=step)).to_be_visible()
    link(page, "Paint the hull").click()
    expect(page.locator(".timeline")).to_contain_text("Painted it red")
    enabled.write(client.session_path(session, "plan.md"), "# Two coats\n\n| a |\n|--:|\n| 1 |\n")
    expect(link(page, "plan.md")).to_be_visible()
    link(page, "plan.md").click()
    expect(page.get_by_role("heading", name="Two coats")).to_be_visible()
    button(page, "Finish Paint the hull").click()
    button(page, "End session").click()
    expect(link(page, "Past 1")).to_be_visible()
    assert client.show_session(session).log[-1].summary == "Session closed by user."
    button(page, "Delete Paint the hull").click()
    button(page, "Cancel").click()
    assert client.list_sessions().counts["all"] == 1
    button(page, "Delete Paint the hull").click()
    button(page, "Delete").click()
    expect(page.get_by_role("heading", name="No sessions")).to_be_visible()
    blocked = client.start_session("/kon:quick", "Stuck").id
    client.record(blocked, FailAgent("Yui", "No paint"))
    expect(page.get_by_role("img", name="Yui: failed")).to_be_visible()
    button(page, "Finish Stuck").click()
    button(page, "End session").click()
    expect(page.locator(".session")).to_contain_text("Completed")


def test_waiting_is_first_in_first_out_and_lists_are_paged(page, enabled, client):
    for number in range(45):
        gate = {"ts": f"2026-01-01T10:{59 - number}:00Z"}
        enabled.write(
            f".kon/projects/repo-{number % 3}/sessions/s{number}/session.json",
            json.dumps({"task": f"Task {number}", "status": "waiting", "checkpoint": gate}),
        )
    page.goto("/view/waiting")
    expect(page.locator(".title")).to_have_text([f"Task {number}" for number in range(44, 4, -1)])
    link(page, "Next").click()
    expect(page.locator(".title")).to_have_text([f"Task {number}" for number in range(4, -1, -1)])
    client.record(client.start_session("/kon:team", "Latest").id, WaitForUser("Plan ready", "plan"))
    expect(page.locator(".session").last).to_contain_text(re.compile("46.*Latest.*Plan ready", re.S))


def test_todos_are_added_completed_reopened_and_deleted(page, client):
    page.goto("/view/todos?show=all")
    page.keyboard.press("/")
    page.keyboard.type("Paint\n")
    button(page, "Complete Paint").click()
    expect(link(page, "Done 1")).to_be_visible()
    button(page, "Reopen Paint").click()
    expect(link(page, "Open 1")).to_be_visible()
    button(page, "Delete Paint").click()
    button(page, "Delete").click()
    expect(link(page, "All 0")).to_be_visible()
    assert client.list_todos().todos == []


def test_an_item_is_shown_with_evidence_and_diff_then_edited_and_approved(page, enabled, client):
    enabled.write(enabled.project / "notes.md", "We use metres here.")
    offer(client, source="notes.md", excerpt="We use metres")
    page.goto("/view/review")
    expect(page.locator(".finding")).to_contain_text("Verified: the excerpt is in the cited file")
    expect(page.locator(".diff:visible")).to_contain_text("+Never show feet")
    page.keyboard.press("e")
    draft = page.get_by_label("Body")
    draft.fill(draft.input_value().replace("feet", "fathoms"))
    page.keyboard.press("Control+Enter")
    expect(page.locator(".diff:visible")).to_contain_text("+Never show fathoms")
    page.get_by_role("radio", name="This project").check()
    page.get_by_label("Reason").fill("Agreed")
    page.keyboard.press("Enter")  # decides nothing
    button(page, "Approve").click()
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    (verdict,) = client.review_history()
    assert (verdict.action, verdict.channel, verdict.reason) == ("approve", "dashboard", "Agreed")
    assert "/projects/project/" in verdict.path and "fathoms" in Path(verdict.path).read_text()

    offer(client, scope="repo", body="Use cables.", description="Another unit")
    expect(page.locator(".collision")).to_be_visible()
    button(page, "Approve").click()
    expect(page.locator(".toast.problem")).to_contain_text("exists already")
    page.get_by_label("Overwrite it").check()
    button(page, "Approve").click()
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    assert "Use cables." in Path(verdict.path).read_text()


def test_the_inbox_is_worked_through_by_keyboard_singly_and_in_batches(page, client):
    for number in range(7):
        offer(client, **numbered(number))
    page.goto("/view/review")
    for key, following in (("a", 1), ("p", 2), ("d", 3), ("r", 4), ("x", 4), ("j", 5), ("x", 5), ("R", 6)):
        page.keyboard.press(key)
        expect(page.locator(".detail h2")).to_have_text(f"Rule {following}")
    page.get_by_label("Select all").check()
    button(page, "Approve: the selected items").click()
    expect(link(page, "Pending 0")).to_be_visible()
    actions = ["approve", "project-only", "defer", "reject", "reject", "reject", "approve"]
    assert [verdict.action for verdict in client.review_history()] == actions
    link(page, "Deferred 1").click()
    expect(page.locator(".detail h2")).to_have_text("Rule 2")


def test_neither_a_live_update_nor_a_double_click_approves_another_item(page, client):
    first, _ = offer(client, **numbered(1)), offer(client, **numbered(2))
    page.goto("/view/review")
    expect(page.locator("#connection")).to_have_text("Live")
    client.reject(first.id)
    expect(page.locator(".detail")).to_contain_text("no longer waits")
    expect(page.locator("[data-key=a]")).to_have_count(0)
    link(page, "Go to the next").click()
    expect(page.locator(".detail h2")).to_have_text("Rule 2")
    button(page, "Approve").hover()
    page.mouse.down(click_count=2)  # the second half of a double click that was meant for another item
    page.mouse.up(click_count=2)
    button(page, "Defer").click()
    expect(link(page, "Deferred 1")).to_be_visible()


def test_memory_is_searched_filtered_traced_and_forgotten(page, client):
    old = client.add("decision", "Refresh hourly", "The tidal feed is small.")
    client.add("decision", "Refresh nightly", "The tidal feed is limited.", supersedes=old.id)
    client.add("gotcha", "Tidal times are UTC", "No summer time.")
    client.add("fact", "Fares are cents", "Round once.")
    page.goto("/view/memory")
    briefing = page.get_by_role("region", name="Briefing")
    expect(briefing).to_contain_text("Tidal times are UTC")
    expect(briefing.locator(".reading strong")).to_have_text(f"{client.brief().tokens:,}")
    page.keyboard.press("/")
    page.keyboard.type("tid")
    expect(page.locator(".hit")).to_have_count(3)
    page.get_by_label("Kind").select_option("decision")
    expect(page.locator(".hit .title")).to_have_text(["Refresh nightly", "Refresh hourly"])
    link(page, "Refresh nightly").click()
    expect(page.locator(".detail")).to_contain_text("~/project/.ai/memory/project/decisions.md:")
    expect(page.locator(".timeline")).to_contain_text("Refresh hourly")
    button(page, "Forget").click()
    expect(page.locator(".hit .title")).to_have_text(["Refresh hourly"])
    button(page, "Restore Refresh nightly").click()
    expect(page.locator(".hit")).to_have_count(2)
    expect(page.get_by_role("searchbox")).to_have_value("tid")


def test_no_view_overflows_a_phone_and_every_control_has_a_name(page, enabled, client, chat):
    word = "Long" * 40
    chat.fill(96).prompt(word)
    client.add("fact", word, word)
    client.add_todo(word)
    client.record(client.start_session("/kon:team", word).id, WaitForUser(word, "plan"))
    offer(client, name=word, body=word)
    past_conversation(enabled, "long", said(word, word, ran(word), gitBranch=word))
    client.history_import()
    page.set_viewport_size({"width": 340, "height": 700})
    for view in VIEWS:
        page.goto(view)
        for _ in range(2):  # the list, then its first item
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
            nameless = r"^\s*- (?:button|link|checkbox|radio|textbox|searchbox|combobox|meter|img)(?! \")"
            assert not re.findall(nameless, page.locator("body").aria_snapshot(), re.M), view
            if page.locator(".title:visible").count():
                page.locator(".title").first.click()
                expect(page.locator(".list")).to_be_hidden()


def test_claims_that_projects_share_are_listed_once_beside_durable_notes(page, enabled, client):
    canon, other, vault = Workspace(enabled), enabled.repository("other"), enabled.repository("vault")
    enabled.write(".ai/memory/.memory-config.md", f'---\ncanon_workspace: "{canon.root}"\n---\n')
    canon.write(PENDING, claim(1, "Ships on Fridays.", decision=None))
    Chat(enabled, other).start()
    client.set_config("knowledge_workspace", str(vault))
    client.propose(kind="knowledge", name="Tides are UTC", body="The feed has no zone.")
    page.goto("/view/review")
    expect(page.locator(".proposed")).to_have_count(2)
    expect(link(page, "Review 2 pending")).to_be_visible()
    link(page, "Tides are UTC").click()
    expect(page.locator(".diff:visible")).to_contain_text("The feed has no zone.")
    page.get_by_label("Project", exact=True).select_option(str(other))
    expect(link(page, "Review 1 pending")).to_be_visible()
    expect(page.locator(".claim")).to_have_text("Ships on Fridays.")
    button(page, "Reject").click()
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    assert "decision: reject" in canon.read(PENDING)
