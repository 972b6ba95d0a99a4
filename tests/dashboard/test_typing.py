"""What is typed or chosen is neither lost nor filed somewhere else."""

from pathlib import Path

from playwright.sync_api import expect

from tests.support.chat import Chat
from tests.support.dashboard import button, link
from tests.support.proposals import numbered, offer

BODY = "Use pnpm.\nSource: team wiki\nNever use npm install here.\n\nScope: all\n## Heading\n- **type**: x"


def test_an_edit_is_saved_as_typed_and_holds_back_every_decision_until_then(page, client):
    offer(client, **numbered(1)), offer(client, **numbered(2))
    page.goto("/view/review")
    page.get_by_label("Select Rule 1").check()
    page.get_by_role("radio", name="This project").check()
    link(page, "Edit").click()
    button(page, "Save").click()
    expect(page.locator("#toasts")).to_contain_text("Edited.")  # its scope
    page.get_by_label("Select Rule 1").check()
    link(page, "Edit").click()
    button(page, "Save").click()
    expect(page.locator("#toasts")).to_contain_text("Nothing was changed.")
    link(page, "Edit").click()
    page.get_by_label("Body").fill("")
    button(page, "Save").click()
    expect(page.locator(".toast.problem")).to_contain_text("lacks: body")
    page.get_by_label("Body").fill(BODY)
    button(page, "Approve: the selected items").click()
    expect(page.locator("#toasts")).to_contain_text("First save or discard your edit of “Rule 1”")
    assert len(client.review()) == 2

    link(page, "Rule 2").click()
    expect(page.locator("#drafts")).to_contain_text("Not saved: Rule 1")
    page.reload()
    link(page, "Rule 1").click()
    expect(page.get_by_label("Body")).to_have_value(BODY)
    button(page, "Save").click()
    expect(page.get_by_role("radio", name="This project")).to_be_checked()
    button(page, "Approve").click()
    expect(link(page, "Pending 1")).to_be_visible()
    (verdict,) = client.review_history()
    assert "/projects/project/" in verdict.path and Path(verdict.path).read_text().endswith(f"\n{BODY}\n")

    page.get_by_role("radio", name="This project").check()
    page.get_by_label("Select Rule 2").check()
    button(page, "Approve: the selected items").click()
    expect(link(page, "Pending 0")).to_be_visible()
    assert "/projects/project/" in client.review_history()[-1].path


def test_a_draft_outlasts_an_edit_and_a_decision_made_elsewhere(page, client):
    item = offer(client)
    page.goto("/view/review")
    link(page, "Edit").click()
    page.get_by_label("Body").fill("Mine")
    item = client.edit_proposal(item.id, body="Theirs", rationale="Their reason")
    expect(page.locator("#changed")).to_contain_text("Theirs")
    expect(page.get_by_label("Body")).to_have_value("Mine")
    expect(page.get_by_label("Rationale")).to_have_value("Their reason")
    button(page, "Save").click()
    expect(page.locator(".diff:visible")).to_contain_text("+Mine")
    link(page, "Edit").click()
    page.get_by_label("Body").fill("Mine again")
    client.reject(client.review()[0].id)
    expect(page.get_by_text("Mine again")).to_be_visible()
    button(page, "Discard this draft").click()
    expect(page.locator("#drafts")).to_be_hidden()


def test_todos_typed_ahead_of_slow_answers_all_reach_the_chosen_project(page, enabled, client):
    other, third = enabled.repository("other"), enabled.repository("third")
    Chat(enabled, other).start(), Chat(enabled, third).start()
    page.goto("/view/todos")
    page.get_by_label("Add to project").select_option(str(other))
    held = []
    page.route("**/do/add-todo", lambda route: held.append(route), times=1)
    page.get_by_label("New todo").press_sequentially("one\ntwo\nthr", delay=80)
    Chat(enabled, other).start()  # this changes the order of the projects
    held[0].continue_()
    expect(page.locator(".todo")).to_have_count(2)
    page.keyboard.type("ee\n")
    expect(page.locator(".todo")).to_have_count(3)
    added = {(todo.text, todo.project_path) for todo in client.list_todos(everywhere=True).todos}
    assert added == {(text, str(other)) for text in ("one", "two", "three")}

    enabled.write(other / ".kon/todos.json", "damaged")
    page.keyboard.type("refused\n")
    expect(page.locator(".toast.problem")).to_be_visible()
    expect(page.get_by_label("New todo")).to_have_value("refused")


def test_a_date_is_typed_slowly_and_a_search_follows_to_a_project_that_only_has_entries(page, enabled):
    other = enabled.repository("other")
    enabled.keepd("init", cwd=other)
    enabled.keepd("add", "fact", "Tides", "Edit src/__init__.py and **/*.py", cwd=other)
    enabled.keepd("daemon", "stop")
    page.goto("/view/memory")
    page.get_by_label("Since").press_sequentially("12012020", delay=250)
    expect(page.get_by_label("Since")).to_have_value("2020-12-01")
    page.get_by_role("searchbox").fill("tide")
    page.get_by_label("Project", exact=True).select_option(str(other))
    expect(page.locator(".hit")).to_contain_text("src/__init__.py and **/*.py")
    expect(page.get_by_role("searchbox")).to_have_value("tide")
    assert "since=2020-12-01" in page.url
    link(page, "Tides").click()
    expect(page.locator(".detail .body")).to_have_text("Edit src/__init__.py and **/*.py")
