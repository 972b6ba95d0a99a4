"""An entry keeps its id, and stays forgotten or superseded, through ordinary edits."""

import shutil
from textwrap import fill

import pytest

from keepd import KeepdError
from keepd_daemon.memory.knowledge.drafts import draft
from tests.support.sandbox import wait_for

BODY = (
    "The harbour office will recieve the seat_map by fax, and a clerk types it in before the noon crossing."
)
EDITS = {
    "typo": lambda text: text.replace("recieve", "receive"),
    "typo in the title": lambda text: text.replace("Seat maps", "Seat map"),
    "re-wrap": lambda text: text.replace(BODY, fill(BODY, 40)),
    "formatter": lambda text: text.replace("[", "\\[").replace("]", "\\]").replace("_", "\\_"),
    "re-wrap and typo": lambda text: text.replace(BODY, fill(BODY, 40)).replace("recieve", "receive"),
}
LARGER_EDITS = {
    "a sentence": lambda text: text.replace("crossing.", "crossing. Ask for Form 7."),
    "title and body": lambda text: text.replace("Seat maps", "Seating maps").replace("a clerk", "someone"),
    "date": lambda text: text.replace("] Seat maps", " 09:30] Seat maps").replace("[20", "[19", 1),
}


def edit(sandbox, change, name="decisions"):
    path = sandbox.memory / f"project/{name}.md"
    before = path.read_text()
    path.write_text(change(before))
    assert path.read_text() != before


def problems(client):
    return [problem.message for problem in client.status().problems]


def lose_own_state(sandbox):
    """As on a machine that has only cloned the repository."""
    sandbox.keepd("daemon", "stop")
    shutil.rmtree(sandbox.state / "marks")
    for path in sandbox.home.rglob("forgotten-entries.jsonl"):
        path.unlink()


@pytest.mark.parametrize("change", (EDITS | LARGER_EDITS).values(), ids=EDITS | LARGER_EDITS)
def test_ids_and_records_survive_an_edit_and_a_restart(enabled, client, change):
    held, gone, old = (client.add(kind, "Seat maps", BODY).id for kind in ("fact", "gotcha", "decision"))
    new = client.add("decision", "Use the portal", "No more faxes.", supersedes=old[:4]).id
    client.forget(gone)
    enabled.keepd("daemon", "stop")
    for name in ("facts", "gotchas", "decisions"):
        edit(enabled, change, name)
    for _ in range(2):
        assert [entry.id for entry in client.list("fact")] == [held] == [client.show(held[:5]).id]
        assert [(entry.id, entry.superseded_by) for entry in client.list("decision")] == [
            (old, new),
            (new, ""),
        ]
        assert client.list("gotcha") == [] == problems(client)
        assert gone not in [hit.id for hit in client.search("harbour office")]
        enabled.keepd("daemon", "stop")
    assert enabled.json("forget", "--undo", gone[:4])["id"] == gone == client.list("gotcha")[0].id


@pytest.mark.parametrize("name", EDITS)
def test_records_are_matched_where_the_earlier_text_was_never_seen(enabled, client, name):
    gone, old = (draft(kind, "Seat maps", BODY) for kind in ("gotcha", "decision"))
    new = draft("decision", "Use the portal", "No more faxes.", supersedes=old.id)
    files = {
        "gotchas": f"{gone.text}\n<!-- keepd: forget {gone.id} -->\n",
        "decisions": f"{old.text}\n{new.text}",
    }
    for stem, text in files.items():
        enabled.write(enabled.memory / f"project/{stem}.md", EDITS[name](text))
    if "typo" in name:  # only `doctor` searches for those
        assert ["doctor --fix" in problem.remedy for problem in client.status().problems] == [True, True]
        enabled.keepd("doctor", "--fix", status=None)
    assert client.list("gotcha") == [] == problems(client)
    assert [entry.superseded_by for entry in client.list("decision")] == [new.id, ""]


def test_a_tombstone_of_an_earlier_version_finds_its_entry_by_title(enabled, client):
    client.forget(client.add("decision", "Seat maps", BODY).id)
    enabled.keepd("daemon", "stop")
    shutil.rmtree(enabled.state / "marks")
    edit(enabled, LARGER_EDITS["a sentence"])
    assert client.list("decision") == [] == problems(client)


def test_an_edited_entry_that_is_forgotten_is_so_in_a_clone_too(enabled, client):
    first = client.add("decision", "Seat maps", BODY).id
    edit(enabled, LARGER_EDITS["title and body"])
    assert client.forget(first).id == first
    lose_own_state(enabled)
    assert client.list("decision") == []


def test_status_names_a_record_that_matches_nothing_and_not_one_of_a_purge(enabled, client):
    client.forget(client.add("fact", "Tides", "They turn twice a day at the pier.").id, purge=True)
    old, gone = client.add("decision", "Seat maps", BODY).id, client.add("gotcha", "Seat maps", BODY).id
    client.add("decision", "Use the portal", "No more faxes.", supersedes=old)
    client.forget(gone)
    for name in ("decisions", "gotchas"):
        edit(enabled, lambda text: text.replace("Seat maps", "Otters").replace(BODY, "Ropes vanish."), name)
    assert client.list("gotcha")[0].title == "Otters"
    lose_own_state(enabled)
    assert [problem.rsplit("/", 1)[1] for problem in problems(client)] == [
        f"decisions.md:7: the `supersedes` record for {old} no longer matches an entry.",
        f"gotchas.md:7: the `forget` record for {gone} no longer matches an entry.",
    ]


def test_a_correction_written_below_the_record_is_another_entry(enabled, client):
    gone = draft("decision", "Seat maps", BODY)
    client.forget(client.add("decision", "Seat maps", BODY).id)
    edit(enabled, lambda text: text.replace(gone.text, "") + EDITS["typo"](gone.text))
    (entry,) = client.list("decision")
    assert entry.id != gone.id


def test_a_deleted_entry_does_not_pass_its_id_to_a_lookalike(enabled, client):
    first, second = (client.add("fact", "Berth depth", f"Berth {number} is deep.").id for number in (1, 2))
    edit(enabled, lambda text: "## " + text.split("## ")[2], "facts")
    assert [entry.id for entry in client.list("fact")] == [second]
    with pytest.raises(KeepdError, match="no entry"):
        client.forget(first)


def test_adding_either_text_of_an_edited_entry(enabled, client):
    first = client.add("fact", "Port", "The kiosk listens on 8080.").id
    edit(enabled, lambda text: text.replace("8080", "8081"), "facts")
    again = client.add("fact", "Port", "The kiosk listens on 8081.")
    assert (again.id, again.created) == (first, False)
    assert client.add("fact", "Port", "The kiosk listens on 8080.").created
    assert [entry.body[-5:] for entry in client.list("fact")] == ["8081.", "8080."]


def test_marks_are_saved_unasked_hold_no_text_and_go_with_a_purge(enabled, client):
    added = client.add("fact", "Seat maps", BODY).id
    wait_for(lambda: list(enabled.state.glob("marks/*.json")))
    (path,) = enabled.state.glob("marks/*.json")
    assert added in path.read_text() and "harbour" not in path.read_text()
    client.forget(added, purge=True)
    assert added not in path.read_text()


@pytest.mark.filterwarnings("ignore:.*a merge conflict is not resolved")
def test_a_merge_conflict_changes_no_id_and_an_append_loses_nothing(enabled, client):
    ids = [
        client.add("fact", title, f"{title} are posted.\nSee the board.").id for title in ("Fares", "Tides")
    ]
    client.forget(ids[0])
    path = enabled.memory / "project/facts.md"
    sides = "<<<<<<< HEAD\n{}\n=======\n{}\n>>>>>>> other\n"
    conflicted = path.read_text().replace("See the board.\n", sides.format("See the board.", "Ask."))
    conflicted += sides.format("## [2026-01-01] Ours\nOne.", "## [2026-01-01] Theirs\nTwo.")
    path.write_text(conflicted)
    added = client.add("fact", "Markers", sides.format("a", "b")).id
    assert path.read_text().startswith(conflicted)
    assert [entry.id for entry in client.list("fact")] == [ids[1], added]
    assert "Ask." not in client.show(ids[1]).body
    assert client.show(added).body == sides.format("a", "b").strip()
    with pytest.raises(KeepdError, match="merge conflict"):
        client.forget(ids[1], purge=True)
    edit(enabled, lambda text: text.replace(sides.format("See the board.", "Ask."), "Ask.\n"), "facts")
    assert [entry.id for entry in client.list("fact")] == [ids[1], added]
