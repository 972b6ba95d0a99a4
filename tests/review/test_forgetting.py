"""Forgetting, undoing and purging, in each kind of store."""

import re

import pytest

import keepd
from keepd_protocol.context import DecisionRecord
from tests.support.chat import Chat
from tests.support.proposals import offer
from tests.support.sandbox import wait_for

CODE_PATTERN = re.compile(rb"(?<![0-9a-f.])7731(?![0-9a-f])")  # not inside a hash or a timestamp
TITLE = "Boathouse entry"
TEXT = "The quokka door opens with code QK-7731-ZB after the last ferry has left the pier."


@pytest.fixture(params=["fact", "global fact", "memory", "knowledge", "document", "context", "adr"])
def entry(request, enabled, client):
    """The id of an entry that holds the text, with a neighbour that must survive."""
    kind = request.param
    client.add("fact", "Before", "The wombat comes first.")
    if kind.endswith("fact"):
        client.add("fact", TITLE, TEXT, global_scope=kind != "fact")
    elif kind == "memory":
        client.approve(offer(client, name=TITLE, slug="door", description="On the quokka door", body=TEXT).id)
    elif kind == "knowledge":
        request.getfixturevalue("vault")
        enabled.write("project/README.md", "See the door.")
        fields = {"name": TITLE, "body": TEXT, "source": "README.md", "excerpt": "See the door"}
        client.approve(client.propose(kind=kind, **fields)[0].id)
    elif kind == "adr":
        client.sync(adrs=[DecisionRecord(TITLE, TEXT)])
    else:
        name = "notes" if kind == "document" else "patterns"
        text = f"# Notes\n\n## Door\n{TEXT} <private>Mine</private> Knock, quokka.\n\n## Other\nAn emu.\n"
        enabled.write(enabled.memory / f"{name}.md", text.replace("\n", "\r\n"))
    client.add("fact", "After", "The wombat comes last.")
    return wait_for(lambda: client.search("quokka", include_global=True))[0].id


def recalled(client, word):
    lines = client.grep(word, include_global=True, sessions=True)
    return bool(
        client.search(word, include_global=True, sessions=True) or lines or word in client.brief().text
    )


def test_forgetting_hides_an_entry_everywhere_and_can_be_undone(enabled, client, entry):
    path = enabled.home / client.show(entry).path
    before = path.read_bytes()
    assert f"keepd forget --undo {entry}" in enabled.keepd("forget", entry).stdout
    assert not recalled(client, "quokka") and len(client.search("wombat")) == 2
    with pytest.raises(keepd.KeepdError, match="no entry"):
        client.show(entry)
    assert TEXT.encode() in path.read_bytes()
    client.forget(entry)
    assert [(gone.id, gone.state) for gone in client.forgotten()] == [(entry, "forgotten")]

    enabled.kill_daemon()
    client.restore(entry)
    assert TEXT in client.show(entry).body and recalled(client, "quokka") and client.forgotten() == []
    assert path.read_bytes().startswith(before) if path.name == "facts.md" else path.read_bytes() == before
    with pytest.raises(keepd.KeepdError, match="not forgotten"):
        client.restore(entry)


@pytest.mark.parametrize("forgotten_first", [False, True])
def test_a_purge_leaves_the_text_in_no_file(enabled, client, entry, forgotten_first):
    if forgotten_first:
        client.forget(entry)
    client.forget(entry, purge=True)
    assert [
        path for path, data in enabled.files().items() if b"quokka" in data or CODE_PATTERN.search(data)
    ] == []
    assert not recalled(client, "quokka") and len(client.search("wombat")) == 2
    assert client.status().problems == []
    with pytest.raises(keepd.KeepdError, match="cannot be undone"):
        client.restore(entry)


def test_a_purge_reaches_what_keepd_captured_and_names_what_it_cannot(enabled, client, chat):
    added = client.add("gotcha", TITLE, TEXT)
    enabled.commit()
    chat.prompt(f"No, use this: {TEXT}")
    chat.tool(command=f'echo "the | {TEXT}"', error="Is QK-7731-ZB right?")
    chat.stop(f"Noted:\n> {TEXT.replace(' after', chr(10) + '> after')}")
    chat.sync("--summary", f"Learnt this. {TEXT}", "--focus", TEXT)
    offer(client, body=TEXT)
    offer(client, body="Another matter.", rationale=TEXT)
    assert chat.fill(96).prompt(TEXT).blocked
    client.set_config("postgres_url", "postgresql:///unused?host=" + str(enabled.root))
    client.set_config("project_id", "ferry")

    def dry_run_names_every_copy():
        paths = " ".join(enabled.json("forget", "--purge", "--dry-run", added.id)["files"])
        names = ("conversations/", "inbox/", "-observations.md", "corrections-queue.md", "active-context.md")
        return all(name in paths for name in names)

    wait_for(dry_run_names_every_copy)  # a dry run does not flush the batched observations
    assert TEXT in client.show(added.id).body

    printed = enabled.keepd("forget", "--purge", added.id).stdout
    assert f"git history of {added.path}" in printed and "remote" in printed and "transcripts" in printed
    chat.sync("--summary", "Later")
    enabled.keepd("daemon", "stop")
    words = (b"quokka", b"Boathouse", b"last ferry")
    assert [path for path, data in enabled.files().items() if any(word in data for word in words)] == []
    assert [path for path, data in enabled.files().items() if CODE_PATTERN.search(data)] == []
    assert [item.claim for item in client.review()] == ["Another matter."]
    assert "Learnt this." in Chat(enabled).start().context + client.search("Learnt", sessions=True)[0].snippet


def test_a_purge_keeps_other_entries_forgotten_superseded_and_private(enabled, client):
    old = client.add("fact", "Quoting", f"Someone said: {TEXT}")
    hidden = client.add("fact", "Hidden", f"An emu said: {TEXT}")
    client.add("fact", "Newer", "Nothing of the kind.", supersedes=old.id)
    target = client.add("fact", TITLE, TEXT)
    client.forget(hidden.id)
    client.add("fact", "Last", "Plain <private>mine</private>")
    client.forget(target.id, purge=True)
    listed = [(fact.body, bool(fact.superseded_by)) for fact in client.list("fact")]
    assert listed == [("Someone said: [purged].", True), ("Nothing of the kind.", False), ("Plain", False)]
    assert client.show(client.add("fact", TITLE, TEXT).id).body == TEXT


def test_a_canon_record_is_forgotten_and_purged_with_its_claim(sandbox, client):
    sandbox.keepd("canon", "init")
    client.approve(client.propose(kind="claim", name=TITLE, body=TEXT, type="fact")[0].id)
    sandbox.keepd("canon", "apply")
    (hit,) = client.search("quokka", include_global=True)
    client.forget(hit.id)
    assert not recalled(client, "quokka")
    client.restore(hit.id)
    assert "git history" in client.forget(hit.id, purge=True).unreachable[0]
    assert [path for path, data in sandbox.files().items() if b"quokka" in data] == []
    assert client.list("canon", global_scope=True) == []
    sandbox.keepd("canon", "verify")


def test_forgetting_is_one_projects_and_follows_a_move(enabled, client):
    other = keepd.Client(enabled.repository("other"))
    ids = {each.approve(offer(each, body=TEXT, type="project").id).entry for each in (client, other)}
    (entry,) = ids
    client.forget(entry)
    moved = keepd.Client(enabled.project.rename(enabled.home / "moved"))
    assert not recalled(moved, "quokka") and "forgotten" in offer(moved, body=TEXT, type="project").message
    moved.forget(entry, purge=True)
    assert TEXT in other.show(entry).body
    assert moved.approve(offer(moved, body="A new rule.", type="project").id).entry == entry
    assert "A new rule." in moved.brief().text


@pytest.mark.parametrize("purge", [False, True])
def test_an_import_revives_nothing(enabled, client, purge):
    ids = [client.add("fact", TITLE, TEXT).id, client.approve(offer(client, type="project").id).entry]
    export = enabled.root / "export.jsonl"
    export.write_text(enabled.keepd("export").stdout)
    assert "quokka" in export.read_text() and "feet" in export.read_text()
    for entry in ids:
        client.forget(entry, purge=purge)
    enabled.keepd("import", export)
    assert not recalled(client, "quokka") and not recalled(client, "feet")
