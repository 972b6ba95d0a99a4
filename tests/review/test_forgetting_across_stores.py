"""Where forgetting meets sessions, todos, canon and another machine's decisions."""

import json

import pytest

import keepd
from keepd_protocol.sessions import LogTurn, StartAgent, WaitForUser
from tests.support.canon import PENDING, SAMPLE, Workspace
from tests.support.chat import Chat

TEXT = "The quokka door opens after the last ferry has left the pier."


def entry_of(client, task):
    return next(entry.id for entry in client.list("session") if entry.title == task)


def json_files(sandbox):
    files = sandbox.files(sandbox.home / ".local/share/keepd/store")
    return {path: json.loads(data) for path, data in files.items() if path.suffix == ".json"}


@pytest.fixture
def canon(sandbox, client):
    workspace = Workspace(sandbox)
    client.set_config("canon_workspace", str(workspace.root))
    workspace.write(PENDING, SAMPLE)
    client.canon_apply()
    return workspace


@pytest.mark.parametrize("folder", ["tidepool", "my own tide pool code"])
@pytest.mark.parametrize("body", ["completed", "/kon:team", "{folder}", "It is in {folder} now."])
def test_a_purge_leaves_states_and_paths_that_spell_the_entry(sandbox, client, folder, body):
    project = sandbox.repository(folder)
    here = keepd.Client(project)
    here.start_session("/kon:team", "First")
    latest = here.start_session("/kon:team", "Second")
    added = here.add("fact", "tidepool", body.format(folder=project))
    chat = Chat(sandbox, cwd=project)
    chat.start()
    before = json_files(sandbox)
    assert here.forget(added.id, purge=True).files == [added.path]
    assert json_files(sandbox) == before and latest.id in here.brief().text


def test_a_title_of_one_word_is_not_erased_from_history(enabled, client):
    client.start_session("/kon:team", "Move the Database tonight")
    client.forget(client.add("fact", "Database", TEXT).id, purge=True)
    assert client.show_session().task == "Move the Database tonight"


def test_a_purge_reaches_todos_and_names_the_session_ids_that_it_cannot_change(enabled, client):
    client.add_todo(f"Check this. {TEXT}")
    client.start_session("/kon:team", TEXT)
    purged = client.forget(client.add("fact", "Door", TEXT).id, purge=True)
    assert "Check this. [purged]." in enabled.keepd("todo", "list").stdout
    assert any("ids of sessions" in place for place in purged.unreachable)
    assert client.list_todos().todos[0].id.endswith("-check-this-purged")


def test_a_forgotten_session_leaves_the_briefing_and_its_predecessors_entry(enabled, client):
    client.start_session("/kon:team", "First")
    client.start_session("/kon:team", "Quokka door")
    entry = client.forget(entry_of(client, "Quokka door"))
    assert "uokka" not in client.brief().text and client.search("quokka", sessions=True) == []
    client.restore(entry.id)
    assert "Quokka door" in client.brief().text


def test_sessions_stay_superseded_when_one_is_purged(enabled, client):
    first, second, last = (client.start_session("/kon:team", task).id for task in ("One", "Two", "Three"))
    client.record(second, LogTurn("Azusa", TEXT))
    client.forget(entry_of(client, "Two"), purge=True)
    for late in (first, second):
        assert client.record(late, StartAgent("Yui")).status == "completed"
    assert client.show_session().id == last
    assert TEXT not in str(client.show_session(second).log)


def test_a_superseded_canon_record_can_be_forgotten_and_purged(enabled, client, canon):
    old, new = "fct-2026-11-03-001", "fct-2026-11-03-002"
    body = client.show(old).body
    client.forget(old)
    assert client.show(new).history == []
    client.restore(old)
    assert [version.id for version in client.show(new).history] == [old, new]
    client.forget(old, purge=True)
    assert [path for path, data in enabled.files().items() if body.encode() in data] == []
    assert new in [entry.id for entry in client.list("canon")]
    assert client.canon_verify().findings == []


def test_what_another_machine_forgot_is_listed_and_can_be_restored(enabled, client):
    added = client.add("fact", "Door", TEXT)
    with open(added.path, "a") as file:  # as a pull, of git or of the remote, leaves it
        file.write(f"\n<!-- keepd: forget {added.id} -->\n")
    assert [(gone.id, gone.title) for gone in client.forgotten()] == [(added.id, "Door")]
    client.restore(added.id)
    assert client.forgotten() == []


@pytest.mark.parametrize("purge", [False, True])
def test_a_forgotten_canon_record_is_not_proposed_again(enabled, client, canon, purge):
    record = client.show("fct-2026-11-03-002")
    client.forget(record.id, purge=purge)
    (offered,) = client.propose(kind="claim", name=record.title, body=record.body)
    assert "was forgotten" in offered.message and client.review() == []


def holders(sandbox, *words):
    return [path for path, data in sandbox.files().items() if any(word.encode() in data for word in words)]


@pytest.mark.parametrize(("type", "stray"), [("fact", ""), ("identity", "</private>")])
def test_a_purge_leaves_no_word_of_a_canon_record_however_short(enabled, client, type, stray):
    client.canon_claim("Likes the early ferry.", type=type, summary="Ferry")
    body = f"Gout.{stray} <private>In the hallux.</private>"
    client.canon_claim(body, type=type, summary="Podagra", excerpt="my toe throbs", rationale="Shapes menus")
    kept, item = client.review()
    kept = client.approve(kept.id).entry
    client.defer(item.id)
    purged = client.approve(item_id(client)).entry
    client.canon_apply()
    client.forget(purged, purge=True)
    assert holders(enabled, "Gout", "hallux", "Podagra", "throbs", "menus") == []
    assert (client.show(kept).title, client.show(kept).evidence[0].text) == (
        "Ferry",
        "Likes the early ferry.",
    )
    assert client.canon_verify().findings == []


def test_each_record_of_a_batch_from_elsewhere_can_be_purged(enabled, client, canon):
    for record in client.list("canon"):
        client.forget(record.id, purge=True)
        assert holders(enabled, record.title, record.body) == []
        assert client.canon_verify().findings == []


def test_a_purge_leaves_no_short_row_of_a_session(enabled, client):
    session = client.start_session("/kon:begin", "Mend the gate").id
    client.record(session, LogTurn("User", "PIN is 4411x"))
    client.record(session, WaitForUser("Oil hinges?", "plan"))
    client.forget(entry_of(client, "Mend the gate"), purge=True)
    assert holders(enabled, "4411x", "hinges") == []
    assert client.show_session(session).status == "waiting"


@pytest.mark.parametrize("kind", ["memory", "knowledge"])
def test_a_purge_from_another_project_leaves_no_title_in_the_history(sandbox, client, kind):
    client.set_config("knowledge_workspace", str(sandbox.write("vault/a.md", "").parent), global_scope=True)
    damaged = sandbox.write(".local/share/keepd/inbox/000000000000.json", "{")
    sandbox.write("project/feed.md", "All times are given in UTC.")
    fields = {"slug": "podagra", "description": "Diet", "type": "user", "rationale": "Said twice"}
    if kind == "knowledge":
        fields = {"source": "feed.md", "excerpt": "times are given in UTC"}
    (offered,) = client.propose(kind=kind, name="Podagra", body=TEXT, **fields)
    client.defer(offered.id)
    saved = client.approve(item_id(client))
    with keepd.Client(sandbox.repository("other")) as other:
        purged = other.forget(saved.entry, purge=True)
    assert saved.path in purged.files and str(damaged) in purged.unreachable[0]
    assert holders(sandbox, "odagra", TEXT) == []
    assert [verdict.action for verdict in client.review_history()] == ["defer", "approve"]


def item_id(client):
    (item,) = client.review(deferred=True)
    return item.id
