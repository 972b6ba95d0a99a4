"""What was forgotten or purged stays hidden, whatever git, an import or a conversation brings back."""

import zlib

import msgspec
import pytest

import keepd
from keepd_daemon.disk.operations import Replace
from tests.support import erasure
from tests.support.erasure import create_sentence, list_outputs_with
from tests.support.history import holding, live_turn, past_conversation, said
from tests.support.sandbox import wait_for

MARKER = "quokka4411"
SENTENCE = create_sentence(MARKER)
ENTRY_KINDS = [
    erasure.add_fact,
    erasure.add_short_fact,
    erasure.add_note,
    erasure.add_edited_fact,
    erasure.add_section,
    erasure.add_document,
    erasure.add_decision_record,
    erasure.add_team_rule,
]


def discard_changes(sandbox):
    sandbox.git("stash", "--include-untracked")


def list_bodies(client, kind="fact", **options):
    return [entry.body for entry in client.list(kind, **options)]


@pytest.mark.parametrize("purge", [False, True], ids=["forget", "purge"])
@pytest.mark.parametrize("add_entry", ENTRY_KINDS, ids=lambda add_entry: add_entry.__name__)
def test_an_erased_entry_stays_hidden_after_a_stash(enabled, client, add_entry, purge):
    entry_id = add_entry(enabled, client, MARKER)
    enabled.commit()
    assert {"list", "search", "grep", "export"} <= set(list_outputs_with(client, MARKER))
    client.forget(entry_id, purge=purge)
    discard_changes(enabled)
    assert holding(enabled, MARKER)
    assert list_outputs_with(client, MARKER, [entry_id]) == []
    assert entry_id in [erased.id for erased in client.forgotten()]
    if purge:
        with pytest.raises(keepd.KeepdError, match=r"purged|no entry"):
            client.restore(entry_id)
    else:
        client.restore(entry_id)
        assert MARKER in client.show(entry_id).body


@pytest.mark.parametrize("purge", [False, True], ids=["forget", "purge"])
def test_a_team_entry_stays_hidden_in_another_worktree(sandbox, client, purge):
    sandbox.keepd("init", "--team")
    entry_id = erasure.add_fact(sandbox, client, MARKER)
    sandbox.commit()
    sandbox.git("worktree", "add", "-q", sandbox.home / "worktree")
    with keepd.Client(project=sandbox.home / "worktree") as other:
        assert "search" in list_outputs_with(other, MARKER)
        client.forget(entry_id, purge=purge)
        assert list_outputs_with(other, MARKER, [entry_id]) == []


def test_an_earlier_version_stays_hidden_after_a_checkout_and_a_restart(enabled, client):
    entry_id = erasure.add_edited_fact(enabled, client, MARKER)
    client.forget(entry_id)
    enabled.commit()
    enabled.git("checkout", "-q", "HEAD~1")
    enabled.keepd("daemon", "stop")
    assert list_outputs_with(client, MARKER) == []
    client.restore(client.forgotten()[0].id)
    assert list_bodies(client) == [f"The first {MARKER} gate closes before the tram."]


def test_quotations_stay_masked_after_a_revert(enabled, client):
    client.set_config("prompt_recall", "true")
    entry_id = erasure.add_fact(enabled, client, MARKER)
    quoting_id = client.add("decision", "Pier staffing", f"Nobody waits. {SENTENCE}").id
    client.sync(focus=f"Pier staffing. {SENTENCE}", summary=f"Learnt this. {SENTENCE}")
    client.add_todo(f"Check this first. {SENTENCE}")
    enabled.commit()
    client.forget(entry_id, purge=True)
    enabled.commit()
    enabled.git("revert", "--no-edit", "HEAD")
    assert list_outputs_with(client, MARKER, [entry_id, quoting_id]) == []
    assert list_bodies(client, "decision") == ["Nobody waits. [purged]."]
    context = erasure.run_hooks(enabled, "How does pier staffing work after the last ferry?")
    assert "Pier staffing" in context and MARKER not in context


def test_a_second_purge_removes_what_git_restored(enabled, client):
    entry_id = erasure.add_fact(enabled, client, MARKER)
    client.add("decision", "Pier staffing", f"Nobody waits. {SENTENCE}")
    enabled.commit()
    client.forget(entry_id, purge=True)
    discard_changes(enabled)
    (problem,) = client.status().problems
    assert f"keepd forget --purge {entry_id}" in problem.remedy
    client.forget(entry_id, purge=True)
    assert client.status().problems == []
    assert holding(enabled, MARKER) == []


@pytest.mark.parametrize("purge", [False, True], ids=["forget", "purge"])
def test_adding_the_text_again_shows_it(enabled, client, purge):
    entry_id = client.add("fact", "Door", SENTENCE).id
    enabled.commit()
    client.forget(entry_id, purge=purge)
    discard_changes(enabled)
    client.add("fact", "Door", SENTENCE)
    assert list_bodies(client) == [SENTENCE]
    assert [hit.id for hit in client.search(MARKER)] == [entry_id]


def test_adding_one_sentence_again_leaves_the_others_masked(enabled, client):
    harmless = "Staging listens on the usual port for the kiosk."
    entry_id = client.add("fact", "Staging", f"{harmless} {SENTENCE}").id
    client.add("decision", "Pier staffing", f"Nobody waits. {SENTENCE}")
    enabled.commit()
    client.forget(entry_id, purge=True)
    discard_changes(enabled)
    client.add("fact", "Staging", harmless)
    assert list_bodies(client) == [harmless]
    assert list_outputs_with(client, MARKER) == []


def test_a_fragment_is_masked_only_in_the_summary_that_had_it(enabled, client):
    entry_id = client.add("fact", "Door", SENTENCE).id
    similar_sentence = create_sentence("numbat")
    client.add("fact", "Other door", similar_sentence)
    client.sync(summary=f"Typed {MARKER} twice. {similar_sentence}")
    enabled.commit()
    client.forget(entry_id, purge=True)
    discard_changes(enabled)
    assert list_bodies(client) == [similar_sentence]
    assert list_outputs_with(client, MARKER) == []


def test_a_purge_masks_nothing_in_another_project(enabled, client):
    with keepd.Client(project=enabled.repository("other")) as other:
        other.add("fact", "Door", SENTENCE)
        client.forget(client.add("fact", "Door", SENTENCE).id, purge=True)
        assert list_bodies(other) == [SENTENCE]


def test_a_live_conversation_does_not_write_purged_text_again(enabled, client, chat):
    entry_id = client.add("fact", "Door", SENTENCE).id
    live_turn(chat, f"Note this. {SENTENCE}")
    client.forget(entry_id, purge=True)
    live_turn(chat, f"Once more. {SENTENCE}")
    client.sync(chat.id, focus=f"Doors. {SENTENCE}", summary=SENTENCE, next_steps=[SENTENCE])
    assert "Doors. [purged]" in client.brief().text
    assert holding(enabled, MARKER) == []


@pytest.mark.parametrize(
    "edit",
    [("ferry", "fery"), ("# Door", "# Doors"), ("left.", "left.\n\nSo they say.")],
    ids=["body", "title", "addition"],
)
def test_a_purged_note_is_not_imported_again_after_an_edit(enabled, client, edit):
    note = enabled.write("notes/door.md", f"# Door\n\n{SENTENCE}\n")
    client.import_(note.parent)
    client.forget(erasure.find_entry_id(client, MARKER), purge=True)
    note.write_text(note.read_text().replace(*edit))
    imported = client.import_(note.parent)
    assert imported.added == 0 and "forgotten" in imported.skipped[0].reason
    assert holding(enabled, MARKER) == [note]


def test_an_import_masks_a_quotation_of_purged_text(enabled, client):
    client.forget(client.add("fact", "Door", SENTENCE).id, purge=True)
    note = enabled.write("notes/pier.md", f"# Pier\n\nNobody waits. {SENTENCE}\n")
    assert [client.import_(note.parent).added for _ in range(2)] == [1, 0]
    assert holding(enabled, MARKER) == [note]


def test_a_purge_masks_a_code_in_a_transcript_that_is_imported_later(enabled, client):
    past_conversation(
        enabled, "older", said("I typed K7-4411-Z twice at the pier.", "Then K7-4411-Z is wrong.")
    )
    client.forget(client.add("fact", "Locker", "The locker code is K7-4411-Z.").id, purge=True)
    client.history_import()
    assert "I typed [purged] twice at the pier." in repr(client.history_show("older"))
    assert holding(enabled, "k7-4411") == []


@pytest.mark.parametrize("layout", [["--team"], []], ids=["team", "plain"])
def test_a_forgotten_shared_entry_can_be_added_as_a_personal_one(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    client.forget(client.add("fact", "Door", SENTENCE).id)
    shared_files = sandbox.files(sandbox.project)
    added = sandbox.json("add", "fact", "Door", SENTENCE, "--for", "me")
    assert [hit.path for hit in client.search(MARKER)] == [added["path"]]
    assert [entry.path for entry in client.list("fact")] == [added["path"]] == [client.show(added["id"]).path]
    assert MARKER in client.brief().text
    assert sandbox.files(sandbox.project) == shared_files
    client.forget(added["id"])
    assert list_outputs_with(client, MARKER) == []


def test_forgetting_a_global_entry_with_the_id_of_a_forgotten_project_entry(enabled, client):
    entry_id = client.add("fact", "Door", SENTENCE).id
    client.forget(entry_id)
    client.add("fact", "Door", SENTENCE, global_scope=True)
    assert list_bodies(client, global_scope=True) == [SENTENCE]
    client.forget(entry_id)
    assert list_outputs_with(client, MARKER, [entry_id]) == []


def test_a_dry_run_changes_no_file(enabled, client, chat):
    entry_id = erasure.add_edited_fact(enabled, client, MARKER)
    live_turn(chat, f"Note this. {SENTENCE}")
    past_conversation(enabled, "older", said(SENTENCE))
    client.history_import()
    filler = (f"## [2026-01-01] Fare {number}\n\n{'It costs more. ' * 40}\n\n" for number in range(1000))
    erasure.write_document(enabled, "project/gotchas.md", "".join(filler))
    client.search("fare")
    wait_for(lambda: list(enabled.state.glob(".indexes/*/seal")))
    enabled.keepd("daemon", "stop")  # which writes what timers would

    def read_files():
        files = enabled.files() | enabled.markers()
        return {path: data for path, data in files.items() if not path.name.startswith("daemon.")}

    enabled.keepd("daemon", "start")
    wait_for(lambda: b"history-excluded-items" in read_files().get(enabled.state / "migrations.json", b""))
    files_before = read_files()
    preview = client.forget(entry_id, purge=True, dry_run=True)
    files_after = read_files()
    assert [
        path for path in files_before | files_after if files_before.get(path) != files_after.get(path)
    ] == []
    assert any("/history/" in path for path in preview.files)


def test_a_purge_removes_the_words_from_a_todo_id(enabled, client):
    for _ in range(2):
        client.add_todo(SENTENCE)
    client.forget(client.add("fact", "Door", SENTENCE).id, purge=True)
    assert holding(enabled, MARKER) == []
    first, second = client.list_todos().todos
    assert first.id != second.id and client.set_todo_status(second.id, "done").status == "done"


def test_a_purge_reaches_the_log_the_vectors_and_an_unapplied_journal_record(enabled, client):
    entry_id = client.add("fact", "Door", SENTENCE).id
    body = msgspec.msgpack.encode([Replace("/missing/facts.md", None, SENTENCE.encode(), False)])
    record = b"keepd journal 1\n" + zlib.crc32(body).to_bytes(4) + body
    journal = enabled.write(enabled.state / "unapplied/1-journal", record)
    vectors = enabled.write(enabled.state / "vectors-1.sqlite3", b"vectors")
    with (enabled.state / "daemon.log").open("a") as log:
        log.write(f"{SENTENCE}\n")
    client.forget(entry_id, purge=True)
    assert holding(enabled, MARKER) == [] and not vectors.exists()
    assert b"/missing/facts.md" in journal.read_bytes()
    log_before = enabled.log()
    enabled.keepd("daemon", "stop")
    assert len(enabled.log()) > len(log_before)


def test_adding_a_tombstone_appends_one_line_however_many_exist(enabled, client):
    client.forget(client.add("fact", "Door", SENTENCE).id)
    log = enabled.home / client.paths().data / "forgotten-entries.jsonl"
    content_before, inode_before = log.read_bytes(), log.stat().st_ino
    client.forget(client.add("fact", "Gate", "It closes early.").id)
    assert log.stat().st_ino == inode_before
    assert log.read_bytes().removeprefix(content_before).count(b"\n") == 1


def test_a_tombstone_log_that_an_editor_saved_still_applies(enabled, client):
    entry_ids = [client.add("fact", title, SENTENCE).id for title in ("Door", "Gate")]
    enabled.commit()
    client.forget(entry_ids[0])
    log = enabled.home / client.paths().data / "forgotten-entries.jsonl"
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    client.forget(entry_ids[1])
    discard_changes(enabled)
    enabled.keepd("daemon", "stop")
    assert client.list("fact") == []


@pytest.mark.parametrize("is_restored_again", [True, False])
def test_two_purges_of_similar_sentences_leave_no_word_of_either(enabled, client, is_restored_again):
    markers = ("quokka", "numbat")
    entry_ids = [client.add("fact", "Door", create_sentence(marker)).id for marker in markers]
    client.sync(summary=" ".join(map(create_sentence, markers)))
    enabled.commit()
    client.forget(entry_ids[0], purge=True)
    discard_changes(enabled)
    client.forget(entry_ids[1], purge=True)
    if is_restored_again:
        discard_changes(enabled)
    assert [list_outputs_with(client, marker) for marker in markers] == [[], []]
