import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import keepd
from tests.sessions.helpers import command

RECORDED = (Path(__file__).parent / "recorded/todos.json").read_text()
OPEN_ID, DONE_ID = (item["id"] for item in json.loads(RECORDED)["items"])


@pytest.fixture
def todo(sandbox, client):
    return lambda *words: command("todo", "--project", sandbox.project, *words)


def test_a_recorded_list_is_read_and_changed_in_place(sandbox, todo):
    path = sandbox.write("project/.kon/todos.json", RECORDED)
    assert (
        todo("list").stdout
        == f"[ ] {OPEN_ID}  Label the moon phase icon\n[✓] {DONE_ID}  Retire the v1 feed\n"
    )
    assert todo("done", "--id", OPEN_ID) == (f"{OPEN_ID}\n", "", 0)
    assert todo("list", "--status", "open").stdout == ""
    assert json.loads(path.read_text())["items"][0]["completed_at"].endswith("Z")
    assert todo("open", "--id", OPEN_ID).stdout == f"{OPEN_ID}\n"
    added = todo("add", "--text", "Repaint the harbour wall before the spring tides").stdout.strip()
    assert re.fullmatch(r"\d{8}-\d{6}-repaint-the-harbour-wall-before", added)
    assert todo("delete", "--id", added).stdout == f"{added}\n"
    assert path.read_text() == RECORDED
    assert todo("done", "--id", "nope") == ("", "todo not found: nope\n", 1)
    assert todo("add", "--text", " ") == ("", "text must be non-empty\n", 1)
    assert todo("list", "--status", "late").status == 2


def test_a_null_or_a_capital_does_not_hide_the_list(sandbox, todo):
    sandbox.write("project/.kon/todos.json", '{"items": [{"id": "a", "text": null, "status": "Done"}]}')
    assert todo("list") == ("[✓] a  \n", "", 0)


def test_listing_creates_nothing(sandbox, todo):
    assert todo("list") == ("", "", 0)
    assert not (sandbox.project / ".kon").exists()


@pytest.mark.parametrize("damaged", ["", "{", "[]", '{"items": [3]}', '{"version": 2, "items": []}'])
def test_a_damaged_list_reads_as_empty_and_is_never_overwritten(sandbox, todo, damaged):
    path = sandbox.write("project/.kon/todos.json", damaged)
    listed = todo("list")
    assert (listed.stdout, listed.status) == ("", 0) and str(path) in listed.stderr
    assert todo("add", "--text", "New").status == 1
    assert path.read_text() == damaged


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_unknown_keys_and_the_form_of_the_file_survive(sandbox, client, encoding):
    fields = json.loads(RECORDED) | {"owner": "pier"}
    fields["items"][0]["due"] = "Friday"
    text = json.dumps(fields, indent=2).replace("\n", "\r\n")
    path = sandbox.write("project/.kon/todos.json", text.encode(encoding))
    client.delete_todo(DONE_ID)
    text = path.read_bytes().decode(encoding)
    assert "\r\n" in text and json.loads(text) == fields | {"items": fields["items"][:1]}


def test_racing_adds_all_land_with_ids_of_their_own(client):
    with ThreadPoolExecutor(16) as pool:
        ids = {todo.id for todo in pool.map(client.add_todo, ["Same text"] * 32)}
    assert len(ids) == 32 and {todo.id for todo in client.list_todos().todos} == ids


def test_private_text_is_stored_but_not_shown(sandbox, client):
    added = client.add_todo("Call <private>Captain Okafor</private> back")
    assert "okafor" not in repr([added, client.list_todos()]).lower()
    assert "Okafor" not in (sandbox.project / ".kon/todos.json").read_text()
    assert "Okafor" in sandbox.read_private_text()


def test_todos_are_reached_across_known_projects_only(sandbox, client):
    sandbox.write("project/.kon/todos.json", RECORDED.replace("2026-", "2020-"))
    theirs = keepd.Client(project=sandbox.repository("ferry")).add_todo("Grease the ramp")
    assert [todo.id for todo in client.list_todos(everywhere=True).todos] == [theirs.id, DONE_ID, OPEN_ID]
    assert client.set_todo_status(theirs.id, "done", project_path=theirs.project_path).completed_at
    assert client.delete_todo(theirs.id, project_path=theirs.project_path).text == "Grease the ramp"
    stranger = sandbox.write("stranger/.kon/todos.json", RECORDED).parent.parent
    with pytest.raises(keepd.KeepdError, match="not a project that keepd knows"):
        client.delete_todo(OPEN_ID, project_path=str(stranger))


@pytest.mark.parametrize(
    ("text", "shown"), [("---\nDone: all berths", True), ("---\nprivate: true\nall berths", False)]
)
def test_a_rule_above_a_label_hides_no_todo_or_task(client, text, shown):
    client.add_todo(text)
    client.start_session("/kon:team", text)
    assert client.list_todos().todos[0].text == client.show_session().task == text * shown
    assert ("all berths" in client.brief().text) == shown
