"""What holds for every store. A new store fails here until it says how it comes to hold a text."""

import pytest

import keepd
from keepd_daemon.entries.store import ChangeSource
from keepd_daemon.projects.project import find_project
from keepd_protocol.envelope import Caller
from tests.support.canon import PENDING, Workspace, claim
from tests.support.history import past_conversation, said
from tests.support.in_process import InProcessDaemon
from tests.support.proposals import offer

TEXT = "The quokka door opens after the last ferry has left the pier."


def fact(sandbox, client):
    client.add("fact", "Pier door", TEXT)


def memory(sandbox, client):
    client.approve(offer(client, body=TEXT).id)


def skill(sandbox, client):
    client.add_todo("Claims the repository's folder")
    sandbox.write(f"{client.paths().repo_store}/skills/doors/SKILL.md", f"---\nname: doors\n---\n{TEXT}\n")


def durable_note(sandbox, client):
    sandbox.write("vault/context-keeper/knowledge/Pier door.md", f"{TEXT}\n")
    client.set_config("knowledge_workspace", str(sandbox.home / "vault"))


def session(sandbox, client):
    client.start_session("/kon:quick", TEXT)


def canon_record(sandbox, client):
    workspace = Workspace(sandbox)
    client.set_config("canon_workspace", str(workspace.root))
    workspace.write(PENDING, claim(1, TEXT))
    client.canon_apply()


def todo(sandbox, client):
    client.add_todo(f"Check this first. {TEXT}")


def proposal(sandbox, client):
    offer(client, body=TEXT)


def queued_upload(sandbox, client):
    sandbox.write("project/.cks/control-plane/sync-queue/1.json", f'{{"content": "{TEXT}"}}')


def conversation(sandbox, client):
    past_conversation(sandbox, "c1", said(TEXT))
    client.history_import()
    next(sandbox.home.glob(".claude/projects/*/c1.jsonl")).unlink()  # the host's own is out of reach


def earlier_version(sandbox, client):
    client.edit(client.approve(offer(client, body=TEXT).id).entry, body="It stays shut.")


WITH_ENTRIES = {
    "MemoryStore": fact,
    "MemoriesStore": memory,
    "SkillStore": skill,
    "NoteStore": durable_note,
    "SessionStore": session,
    "CanonStore": canon_record,
}
WITH_COPIES = {
    "ArchiveErasure": conversation,
    "TodoStore": todo,
    "InboxStore": proposal,
    "RemoteStore": queued_upload,
    "UpkeepStore": earlier_version,
}
EVERY = WITH_ENTRIES | WITH_COPIES
READ_ONLY = {"FolderStore"}  # a purge names its files and leaves them; see tests/recall/test_other_memory.py
# tests/recall/test_cache.py and tests/integrity/test_erasure.py cover these.
DAEMON_STATE = {
    "IndexCacheErasure",
    "StateFileErasure",
    "ConversationStateErasure",
    "ReceiptErasure",
    "LogErasure",
    "JournalErasure",
    "PendingTranscriptErasure",
}
DAEMON_STATE.add("PrivateTextErasure")  # tests/integrity/test_private_text.py
# tests/integrity/test_conversation_erasure.py covers these.
DAEMON_STATE |= {"HistoryIndexErasure", "DeferredCaptureErasure"}
DAEMON_STATE |= {"SnapshotErasure", "HandoffErasure", "ToolLogErasure", "CorrectionErasure"}


def holding_the_text(sandbox):
    return {str(path) for path, data in sandbox.files().items() if TEXT.encode() in data}


def found(client):
    return [hit.id for hit in client.search("quokka", sessions=True, include_global=True)]


def test_the_contract_covers_every_store(sandbox):
    with sandbox.entered(), InProcessDaemon(sandbox) as daemon:
        participants = daemon.erasure_participants
        assert {type(store).__name__ for store in participants} == EVERY.keys() | DAEMON_STATE | READ_ONLY
        assert set(daemon.catalog.stores) <= set(participants)


@pytest.mark.parametrize("name", WITH_ENTRIES)
def test_an_entry_is_read_forgotten_restored_and_purged(enabled, client, name):
    WITH_ENTRIES[name](enabled, client)
    (entry_id,) = found(client)
    shown = client.show(entry_id)
    assert TEXT in shown.title + shown.body
    assert [entry.id for entry in client.list(shown.kind, global_scope=shown.scope == "global")] == [entry_id]

    client.forget(entry_id)
    assert found(client) == [] and "quokka" not in client.brief().text
    assert [gone.id for gone in client.forgotten()] == [entry_id]
    with pytest.raises(keepd.KeepdError, match="no entry"):
        client.show(entry_id)
    client.restore(entry_id)
    assert found(client) == [entry_id]

    client.forget(entry_id, purge=True)
    assert found(client) == [] and holding_the_text(enabled) == set()


@pytest.mark.parametrize("name", WITH_ENTRIES)
def test_an_entry_is_corrected_pinned_and_purged_with_its_versions(enabled, client, name):
    WITH_ENTRIES[name](enabled, client)
    (entry_id,) = found(client)
    new = "The wombat gate closes before the first tram."
    edited = client.edit(entry_id, pin=True, **{"title" if name == "SessionStore" else "body": new})
    assert [hit.id for hit in client.search("wombat", sessions=True, include_global=True)] == [edited.id]
    assert client.show(entry_id).id == edited.id
    assert new in client.brief().text.partition("## Pinned\n")[2].partition("\n")[0]
    assert TEXT not in client.brief().text
    assert found(client) == [edited.id] * (name == "SessionStore")  # whose id holds its first words
    old, present = client.versions(entry_id)
    assert TEXT in old.title + old.body and new in present.title + present.body

    client.forget(edited.id, purge=True)
    assert holding_the_text(enabled) == set()


@pytest.mark.parametrize("name", EVERY)
def test_a_purge_elsewhere_reaches_the_store(enabled, client, name):
    EVERY[name](enabled, client)
    assert holding_the_text(enabled)
    client.forget(client.add("gotcha", "Quoted", TEXT).id, purge=True)
    assert holding_the_text(enabled) == set()


@pytest.mark.parametrize("name", EVERY)
def test_a_file_has_one_store(enabled, client, name):
    EVERY[name](enabled, client)
    enabled.keepd("daemon", "stop")
    with InProcessDaemon(enabled) as daemon:
        catalog, participants = daemon.catalog, daemon.erasure_participants
        project = find_project(daemon.app.conversations.home, Caller(str(enabled.project)))
        (own,) = (store for store in participants if type(store).__name__ == name)
        files = {copy.path.location for copy in own.list_copies(project)} & holding_the_text(enabled)
        assert files
        listed = [path.location for collection in catalog.collections(project) for path in collection.files()]
        assert len(listed) == len(set(listed))
        if name not in ("RemoteStore", "UpkeepStore"):  # their files may lie in the memory's folder
            for store in (
                store for store in participants if store is not own and isinstance(store, ChangeSource)
            ):
                assert not any(store.get_subject(path, [project]) for path in files), store
