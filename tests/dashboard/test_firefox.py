"""The main path in Firefox."""

from pathlib import Path

from tests.support.firefox import ENTER, firefox
from tests.support.history import live_turn
from tests.support.proposals import offer


def saying(tag, text):
    return f"//{tag}[starts-with(normalize-space(), '{text}') and not(@disabled)]"


def test_release_todos_review_and_history(served, client, chat):
    live_turn(chat, "Paint the hull", "Red it is.")
    assert chat.fill(96).prompt().blocked
    with firefox() as page:
        page.ask("Navigate", url=served.url)
        page.click(saying("button", "Snapshot and release"))
        page.find(saying("span", "Your turn"))

        page.click(saying("a", "Todos"))
        page.type("//input[@name='text']", f"one{ENTER}two{ENTER}")
        page.find("//ul[@id='todos']/li[2]")
        assert {todo.text for todo in client.list_todos().todos} == {"one", "two"}

        offer(client)
        page.click(saying("a", "Review 1"))  # which only a live update can show
        page.click(saying("a", "Edit"))
        page.type("//textarea[@name='body']", f"{ENTER}Source: team wiki{ENTER}")
        page.click(saying("button", "Save"))
        page.click("//button[@data-key='a']")
        page.find(saying("h2", "Nothing to review"))
        assert "Source: team wiki" in Path(client.review_history()[0].path).read_text()

        page.click(saying("a", "History"))
        page.type("//input[@name='q']", "hul")
        page.click("//li[p[@class='snippet']]/a")
        page.click("(//a[@data-passage])[2]")
        page.type("//input[@name='title']", f"Colour{ENTER}")
        page.find(saying("p", "Added."))
        assert [(entry.title, entry.body) for entry in client.list("fact")] == [("Colour", "Red it is.")]
