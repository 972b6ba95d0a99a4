"""Adding, correcting and checking entries in the Memory view."""

import time

from playwright.sync_api import expect

from tests.support.dashboard import button, link
from tests.support.history import live_turn
from tests.support.proposals import offer
from tests.support.sandbox import wait_for


def test_an_entry_is_added_for_me_edited_pinned_and_taken_back(page, enabled, client):
    page.goto("/view/memory")
    page.keyboard.press("n")
    expect(page.get_by_role("radio", name="Your team will see it")).to_be_checked()
    page.get_by_label("Text").fill("Use __init__.py\nSource: team wiki")
    page.get_by_role("radio", name="Me, in this project").check()
    button(page, "Save").click()
    expect(page.locator(".toast.problem")).to_contain_text("title")
    page.get_by_label("Title").fill("Layout")
    button(page, "Save").click()
    expect(page.locator(".pairs")).to_contain_text("Only you will see it.")
    (added,) = client.list("fact")
    assert added.body == "Use __init__.py\nSource: team wiki" and str(enabled.project) not in added.path

    link(page, "Edit").click()
    page.get_by_label("Text").fill("Use namespace packages")
    client.edit(added.id, title="Package layout")
    expect(page.get_by_label("Title")).to_have_value("Package layout")
    page.get_by_label("Why it changes").fill("We moved")
    button(page, "Save").click()
    expect(page.locator(".timeline")).to_contain_text("We moved")
    assert [(one.title, one.body) for one in client.list("fact")] == [
        ("Package layout", "Use namespace packages")
    ]
    button(page, "Pin").click()
    expect(page.locator(".hit")).to_contain_text("pinned")
    button(page, "Unpin").click()
    expect(page.locator(".hit")).not_to_contain_text("pinned")
    button(page, "Undo this edit").click()
    expect(page.locator(".detail .body")).to_contain_text("Use __init__.py")


def test_a_draft_is_refused_and_kept_if_its_field_was_edited_elsewhere(page, enabled, client):
    entry_id = client.add("fact", "Cap", "Sixty.").id
    page.goto(f"/view/memory?entry={entry_id}&edit=1")
    page.get_by_label("Text").fill("Eighty.")
    client.edit(entry_id, title="Wait cap", body="Ninety.")
    expect(page.get_by_label("Title")).to_have_value("Wait cap")
    button(page, "Save").click()
    expect(page.locator(".toast.problem")).to_contain_text("has changed since")
    expect(page.get_by_label("Text")).to_have_value("Eighty.")
    assert client.show(entry_id).body == "Ninety."
    button(page, "Save").click()  # the page now shows the other edit
    expect(page.locator(".detail .body")).to_have_text("Eighty.")


def test_what_an_agent_wrote_or_proposed_leads_to_its_turn(page, enabled, client, chat):
    live_turn(chat, "Paint the hull")
    live_turn(chat, "Never show feet")
    second = int(time.time())
    wait_for(lambda: int(time.time()) > second)  # a proposal's time is in whole seconds
    env = {"CLAUDE_CODE_SESSION_ID": chat.id}
    added = enabled.json("add", "fact", "Metres", "Not feet", env=env)["id"]
    approved = client.approve(offer(client, conversation=chat.id, excerpt="Never show feet").id).entry
    live_turn(chat, "Sand the deck")
    for entry in (client.edit(added, body="Never feet").id, approved):
        page.goto(f"/view/memory?entry={entry}")
        link(page, "Paint the hull").click()
        expect(page.locator("[data-here]")).to_contain_text("Never show feet")


def test_what_check_finds_is_listed_with_its_remedies(page, enabled, client):
    names = ("hull", "deck", "mast")
    for name in names:
        enabled.write(enabled.project / f"src/{name}.py", name)
    enabled.git("add", "src")
    enabled.git("commit", "-m", "Add")
    for name, text in zip(names, ("Red paint", "Teak planks", "Ten metres"), strict=True):
        client.add("fact", name.title(), f"{text}: `src/{name}.py`.")
    enabled.git("rm", "-r", "src")
    enabled.git("commit", "-m", "Remove")
    page.goto("/view/memory")
    link(page, "Check").click()
    expect(page.locator(".concern", has_text="Hull")).to_contain_text("src/hull.py")
    button(page, "Still right: Hull").click()
    expect(page.locator(".concern")).to_have_count(2)
    button(page, "Forget: Deck").click()
    expect(page.locator(".concern")).to_have_count(1)
    link(page, "Edit: Mast").click()
    page.get_by_label("Text").fill("Ten metres.")
    button(page, "Save").click()
    expect(page.locator(".detail .body")).to_have_text("Ten metres.")
    assert client.check().concerns == []
