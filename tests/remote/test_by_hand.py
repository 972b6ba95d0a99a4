"""Knowledge files that someone has edited by hand."""

import pytest

from tests.remote.test_merging import SNAPSHOT, entry

FACTS = "project/facts.md"
KEY = "ghp_" + "madeUp01" * 4


@pytest.mark.parametrize("added_since", [False, True])
@pytest.mark.parametrize("left", [None, "", "# Facts\n", entry("Deck", "Twelve cars.")])
def test_a_pull_restores_what_a_lost_or_older_file_lacks(direct, left, added_since):
    machine = direct.machine()
    machine.write(FACTS, entry("Deck", "Twelve cars.") + entry("Deck", "Six bikes.") + entry("Bar", "Tea."))
    machine.remote_push()
    (machine.memory / FACTS).unlink()
    if left is not None:
        machine.write(FACTS, left)
    if added_since:
        machine.add("fact", "New", "")
    machine.remote_push()
    lacking = 3 - (left or "").count("Deck")
    assert machine.remote_pull().entries == lacking
    assert machine.titles() == ["Bar", "Deck", "Deck", *["New"] * added_since]


def test_a_corrected_entry_reaches_other_machines_once_with_its_new_text(direct):
    author, early, late = (direct.machine() for _ in range(3))
    added = author.add("fact", "Deck", "Twelve cars.")
    author.remote_push()
    early.remote_pull()
    author.edit(added.id, body="Fourteen cars.")
    author.remote_push()
    for machine in (early, late):
        machine.remote_pull()
        assert [found.body for found in machine.list("fact")] == ["Fourteen cars."]


def test_no_credential_is_pushed_and_the_user_is_told(remote):
    machine = remote.machine(push_snapshot_details=True)
    machine.write(FACTS, f"# Facts\n\nUse {KEY}\n\n" + entry("Plain") + entry("Deploy", f"Log in with {KEY}"))
    machine.write("sessions/2026-11-09-0930.md", f"{SNAPSHOT} with {KEY}\n\nAlso {KEY}\n")
    held = machine.list("fact")[-1].id
    for _ in range(2):
        warning = machine.keepd("remote", "push").stderr
        assert held in warning and KEY not in warning
    rows = remote.rows()
    assert len(rows) == 2 and KEY not in "".join(rows.values()) and "Plain" in rows["facts"]
    assert held in machine.remote_status().problems[0].message
    pulled = machine.remote_pull()
    assert (pulled.entries, pulled.snapshots) == (0, 0)

    machine.write(FACTS, machine.read(FACTS).replace(KEY, f"<private>{KEY}</private>"))
    assert machine.remote_push().warnings == machine.remote_status().problems == []
    assert "Log in with" in remote.rows()["facts"] and KEY not in remote.rows()["facts"]


def test_private_tags_erase_a_credential_that_the_row_holds(direct):
    direct.insert("project", None, "facts", entry("Deploy", f"Log in with {KEY}"))
    machine = direct.machine()
    machine.write(FACTS, entry("Deploy", f"Log in with <private>{KEY}</private>"))
    machine.remote_push()
    assert "Deploy" in direct.rows()["facts"] and KEY not in direct.rows()["facts"]


def test_an_edit_brings_back_nothing_on_either_machine(direct):
    here, there = direct.machine(), direct.machine()
    kept, gone = (
        here.add("fact", title, f"{title} are posted at teh pier.").id for title in ("Fares", "Tides")
    )
    here.remote_push()
    here.forget(gone)
    here.write(FACTS, here.read(FACTS).replace("teh", "the"))
    here.remote_push()
    assert here.remote_pull().entries == 0
    assert [(found.id, "the pier" in found.body) for found in here.list("fact")] == [(kept, True)]
    there.remote_pull()
    assert "Tides" not in there.titles() and there.status().problems == []


def test_a_hand_edited_entry_is_current_once_on_every_machine(direct):
    here, there = direct.machine(), direct.machine()
    entry_id = here.add("fact", "Fares", "Fares are posted at teh pier.").id
    here.remote_push()
    there.remote_pull()
    for old, new in (("teh", "the"), ("pier", "quay")):
        here.write(FACTS, here.read(FACTS).replace(old, new))
        here.remote_push()
        assert here.remote_pull().entries == 0
    there.remote_push()
    for machine in (there, direct.machine()):
        machine.remote_pull()
        assert list_current_bodies(machine) == ["Fares are posted at the quay."]
    here.add("fact", "Online fares", "They are on the website.", supersedes=entry_id)
    here.remote_push()
    for machine in (here, there):
        machine.remote_pull()
        assert list_current_bodies(machine) == ["They are on the website."]


def list_current_bodies(machine):
    return [entry.body for entry in machine.list("fact") if not entry.superseded_by]


def test_list_items_and_plain_headings_arrive_as_the_same_entries(direct):
    here, there = direct.machine(), direct.machine()
    there.add("fact", "Own", "Text.")
    here.write(FACTS, "# Facts\n\n- Otters steal ropes\n- **Gulls**: bins\n\n## Fog\nThick.\n")
    here.remote_push()
    assert (there.remote_pull().entries, here.remote_pull().entries) == (3, 0)
    assert [found.id for found in there.list("fact")[1:]] == [found.id for found in here.list("fact")]
