"""Controls say what they do, and do nothing to what has changed since it was shown."""

import html
import re

import pytest
from playwright.sync_api import expect

from keepd.dashboard.markup import markdown
from keepd_protocol.overview import ListConversations
from keepd_protocol.sessions import CompleteAgent, FailAgent, UserContinued, WaitForUser
from tests.support.canon import PENDING, Workspace, claim
from tests.support.dashboard import button, link
from tests.support.proposals import block, numbered, offer


def stale_tab(page, address):
    """A second tab, which hears of no change."""
    tab = page.context.new_page()
    tab.route("**/events", lambda route: route.abort())
    tab.goto(address)
    return tab


@pytest.mark.parametrize(
    "text",
    [
        r"src/__init__.py and **/*.py",
        r"a*b*c, _x_, ~~y~~",
        r"C:\_old\*.txt &amp; **/a/**/b",
        "2**3**4",
        "[a]: b",
    ],
)
def test_markdown_takes_no_character_from_a_path_or_a_pattern(text):
    assert html.unescape(markdown(text)) == f"<p>{text}</p>\n"
    assert "<strong>two words</strong>" in markdown(f"See **two words**: {text}")


def test_finishing_asks_first_and_a_stale_finish_does_nothing(page, client):
    session = client.start_session("/kon:team", "Paint").id
    client.record(session, WaitForUser("Approve the plan?", "plan"))
    tab = stale_tab(page, "/view/waiting")
    expect(button(tab, "Finish Paint")).to_have_text("Finish…")
    button(tab, "Finish Paint").click()
    expect(tab.get_by_role("dialog")).to_contain_text("This does not answer its question")
    client.record(session, UserContinued())
    button(tab, "End session").click()
    expect(tab.locator(".toast.problem")).to_contain_text("has moved on")
    expect(tab.locator(".session")).to_have_count(0)
    assert client.show_session(session).status == "in_progress"


def test_every_view_agrees_on_which_sessions_need_the_user(page, client):
    client.record(client.start_session("/kon:quick", "Stuck").id, FailAgent("Yui", "No paint"))
    client.record(
        client.start_session("/kon:quick", "Ran out", pending=["Yui"]).id, CompleteAgent("Yui", "Done")
    )
    expect(page.locator("#stuck")).to_contain_text("BLOCKED: No paint")
    expect(page.locator(".tile strong").first).to_have_text("1")
    link(page, "Stuck").click()
    expect(page.locator(".tabs a")).to_have_text(["All 2", "Active 2", "Blocked 1", "Past 0"])
    expect(page.locator(".list .pill")).to_have_text(["Ready to finish", "Blocked"])
    link(page, "Past 0").click()
    expect(page.get_by_role("heading", name="No past sessions")).to_be_visible()


def test_a_release_that_saves_nothing_is_no_sync_and_a_stale_one_does_nothing(page, enabled, client, chat):
    sessions = enabled.memory / "sessions"
    sessions.rename(enabled.root / "moved") if sessions.exists() else None
    enabled.write(sessions, "A file in the folder's place")
    (enabled.memory / ".last-sync").unlink(missing_ok=True)
    assert chat.fill(96).prompt("Paint").blocked
    tab = stale_tab(page, "/")
    page.bring_to_front()
    button(page, "Snapshot and release").click()
    expect(page.locator("#toasts")).to_contain_text("The block is lifted")
    expect(page.get_by_role("article").get_by_role("img")).to_have_accessible_name(re.compile("0 syncs"))
    sessions.unlink()
    button(tab, "Snapshot and release").click()
    expect(tab.locator(".toast.problem")).to_contain_text("no longer blocked")
    (live,) = client.call(ListConversations())
    assert not any(sample.mark for sample in live.history)


def test_a_batch_is_paged_names_its_outcome_and_leaves_out_a_newcomer(page, client):
    client.propose("\n".join(block(**numbered(number)) for number in range(42)))
    page.goto("/view/review")
    link(page, "Next").click()
    expect(page.locator(".proposed")).to_have_count(2)
    page.get_by_label("Select all").check()
    offer(client)
    expect(page.locator(".proposed")).to_have_count(3)
    expect(page.get_by_label("Select all")).not_to_be_checked()
    button(page, "Reject: the selected items").click()
    expect(page.locator("#toasts")).to_contain_text("2 items rejected.")
    link(page, "Previous").click()
    for number in (0, 1):
        page.get_by_label(f"Select Rule {number}", exact=True).check()
    button(page, "Approve: the selected items").click()
    expect(page.locator("#toasts")).to_contain_text("2 items approved.")
    decided = [(verdict.title, verdict.action) for verdict in client.review_history()]
    assert decided == [
        ("Rule 40", "reject"),
        ("Rule 41", "reject"),
        ("Rule 0", "approve"),
        ("Rule 1", "approve"),
    ]


def test_durable_notes_and_claims_are_edited_approved_and_kept_for_the_project(page, enabled, client):
    canon, vault = Workspace(enabled), enabled.repository("vault")
    client.set_config("canon_workspace", str(canon.root))
    client.set_config("knowledge_workspace", str(vault))
    canon.write(PENDING, claim(1, "Ships on Fridays.", decision=None))
    cited = {"kind": "knowledge", "source": "notes.md", "excerpt": "The feed has no zone"}
    enabled.write(enabled.project / "notes.md", "The feed has no zone.")
    client.propose(name="Tides are UTC", body="Convert on display.", **cited)
    client.propose(name="Berths are numbered", body="From the north.", **cited)
    page.goto("/view/review")
    for title, left in (("Ships on Fridays", 2), ("Tides are UTC", 1)):
        page.get_by_role("link", name=title).first.click()
        expect(page.locator(".detail h2")).to_contain_text(title)
        link(page, "Edit").click()
        page.get_by_label("Body").fill(f"{title}, always.\nSource: team wiki\n## Why\nScope: all")
        button(page, "Save").click()
        expect(page.locator("form:not(.editor) .claim")).to_contain_text("Scope: all")
        button(page, "Approve").click()
        expect(link(page, f"Pending {left}")).to_be_visible()
    button(page, "Project only").click()
    expect(link(page, "Pending 0")).to_be_visible()
    assert all(
        text in canon.read(PENDING) for text in ("decision: accept", "Source: team wiki", "Scope: all")
    )
    note = client.show(client.search("tides utc")[0].id)
    assert "Source: team wiki" in note.body and "Scope: all" in note.body
    assert [entry.title for entry in client.list("fact")] == ["Berths are numbered"]
