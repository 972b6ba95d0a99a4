"""Entries between machines. Whatever takes `remote` runs both through the HTTP stand-in and directly."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.sandbox import Sandbox

SNAPSHOT = "## Session 09:30 — Branch: main | Phase: 03 | Commits: 4 | Uncommitted: 1 files\nNext: Wire it"


def entry(title, body="Some detail.", date="2026-11-02"):
    return f"## [{date}] {title}\n\n{body}\n\n"


def test_a_wiped_machine_is_restored(remote):
    with Sandbox() as lost:
        old = remote.machine(lost)
        first = old.add("fact", "Capacity", "Twelve cars — or ⛴ two buses.", category="fleet", tags=["deck"])
        old.add("fact", "Capacity now", "Fourteen cars.", supersedes=first.id)
        old.add("decision", "Holds expire", "## [2026-01-01] Not a heading")
        old.add("note", "Timetable", "In winter.csv.", agent="route-planner")
        old.write(
            "project/gotchas.md", "# Traps\n\nRead before sailing.\n\n" + entry("Tides", date="01/02/2026")
        )
        old.write("sessions/2026-11-09-0930.md", SNAPSHOT + "\n")
        before = [old.list(kind) for kind in ("fact", "decision", "gotcha", "note")]
        pushed = old.remote_push()
    assert (pushed.entries, pushed.snapshots, pushed.rows) == (5, 1, 5)

    new = remote.machine()
    assert "Pulled 5 entries and 1 snapshot" in new.keepd("remote", "pull").stdout

    def essence(entries):
        return [
            (e.id, e.title, e.body, e.date, e.agent, e.categories, e.tags, e.superseded_by) for e in entries
        ]

    after = [new.list(kind) for kind in ("fact", "decision", "gotcha", "note")]
    assert list(map(essence, after)) == list(map(essence, before))
    assert {found.source for entries in after for found in entries} == {"remote"}
    assert new.read("project/gotchas.md").startswith("# Traps\n\nRead before sailing.\n")
    assert new.read("sessions/2026-11-09-0930.md").startswith(SNAPSHOT)
    briefing = new.keepd("brief").stdout
    assert "from remote" in briefing and "Pulled from the remote" in briefing

    files = new.sandbox.files(new.project)
    assert new.remote_push().content_bytes == 0
    assert new.remote_pull().entries == 0
    assert new.sandbox.files(new.project) == files


@pytest.mark.parametrize("seed", [1, 2])
def test_machines_converge_in_any_order(remote, seed):
    chance = random.Random(seed)
    machines = [remote.machine() for _ in range(3)]
    added, forgotten = set(), set()
    for step in range(60):
        machine = chance.choice(machines)
        match chance.choice(["add"] * 4 + ["push", "push", "pull", "pull", "forget"]):
            case "add":
                number = chance.randrange(step + 1)  # so that two machines sometimes add the same
                kind = ["fact", "decision", "gotcha", "note"][number % 4]
                if f"Entry {number}" not in forgotten:
                    machine.add(kind, f"Entry {number}", "Text.", agent="scout" if kind == "note" else "")
                    added.add(f"Entry {number}")
            case "forget" if facts := machine.list("fact"):
                chosen = chance.choice(facts)
                machine.forget(chosen.id)
                forgotten.add(chosen.title)
            case "push":
                machine.remote_push()
            case "pull":
                machine.remote_pull()
    for machine in machines:
        machine.remote_push()
    assert forgotten and len(added) > 10
    for machine in machines:
        machine.remote_pull()
        assert machine.titles() == sorted(added - forgotten)
        headings = re.findall(rb"(?m)^## \[.*", b"\n".join(machine.sandbox.files(machine.memory).values()))
        assert len(headings) == len(set(headings))
        assert machine.remote_push().content_bytes == 0


def test_pushes_at_the_same_moment_lose_nothing(remote):
    machines = [remote.machine() for _ in range(3)]
    for turn in range(2):
        for number, machine in enumerate(machines):
            machine.add("fact", f"Turn {turn} of machine {number}", "Text.")
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda machine: machine.keepd("remote", "push"), machines))
    assert remote.rows()["facts"].count("## [") == 6


def test_the_last_of_forget_and_restore_reaches_every_machine(remote):
    one, two = remote.machine(), remote.machine()
    mine = one.add("fact", "Doubtful", "Text.")
    one.remote_push()
    two.remote_pull()
    (theirs,) = two.list("fact")

    one.forget(mine.id)
    one.remote_pull()
    assert one.titles() == []
    one.remote_push()
    two.remote_push()
    assert two.remote_pull().forgotten == 1
    assert two.titles() == []
    fresh = remote.machine()
    fresh.remote_pull()
    assert "Doubtful" not in fresh.read("project/facts.md")

    two.restore(theirs.id)
    two.remote_push()
    one.remote_push()
    assert one.remote_pull().restored == 1
    fresh.remote_pull()
    assert one.titles() == fresh.titles() == ["Doubtful"]


def test_an_entry_forgotten_before_its_first_push_is_never_sent(direct):
    machine = direct.machine()
    machine.forget(machine.add("fact", "A slip", "Text.").id)
    machine.remote_push()
    assert "slip" not in direct.rows()["facts"]


def test_purged_text_is_never_pulled_again_and_leaves_the_remote(remote):
    one, two = remote.machine(), remote.machine()
    text = "The harbour master lives at Quay Street nine."
    purged = one.add("fact", "An address", text)
    one.add("gotcha", "Knock first", f"He sleeps late. {text}")
    one.remote_push()
    two.remote_pull()

    assert any("remote" in place for place in one.forget(purged.id, purge=True).unreachable)
    assert one.remote_pull().entries == 0
    for machine in (one, two):
        machine.remote_push()
        assert "Quay Street" not in "".join(remote.rows().values())
    one.remote_pull()
    assert not any(b"Quay Street" in data for data in one.sandbox.files(one.project).values())
    two.remote_pull()
    assert two.titles() == one.titles() == ["Knock first"]
    assert "Quay Street" not in two.list("gotcha")[0].body


@pytest.mark.parametrize("purge", [False, True], ids=["forget", "purge"])
def test_erased_text_that_git_restores_is_not_pushed(direct, purge):
    machine = direct.machine()
    entry_id = machine.add("fact", "An address", "The harbour master lives at Quay Street nine.").id
    machine.add("fact", "Tides", "They turn twice a day.")
    machine.sandbox.commit(cwd=machine.project)
    machine.forget(entry_id, purge=purge)
    machine.sandbox.git("stash", cwd=machine.project)
    machine.keepd("trust")
    machine.remote_push()
    assert "Tides" in direct.rows()["facts"] and "Quay Street" not in direct.rows()["facts"]


def test_another_machines_quotation_of_purged_text_is_neither_pulled_nor_erased(direct):
    one, two = direct.machine(), direct.machine()
    text = "The harbour master lives at Quay Street nine."
    one.forget(one.add("fact", "An address", text).id, purge=True)
    two.add("fact", "Knock first", f"He sleeps late. {text}")
    two.remote_push()
    one.remote_pull()
    one.remote_push()
    two.remote_pull()
    assert "Quay Street" not in one.read("project/facts.md")
    assert two.titles() == ["Knock first"]


def test_an_entry_that_comes_to_supersede_another_does_so_everywhere(direct):
    one, two = direct.machine(), direct.machine()
    old = one.add("fact", "Old", "Text.")
    one.add("fact", "New", "Text.")
    one.remote_push()
    two.remote_pull()
    new = one.add("fact", "New", "Text.", supersedes=old.id)
    one.remote_push()
    two.remote_pull()
    assert two.show(old.id).superseded_by == new.id
    assert two.remote_pull().entries == 0


def test_private_text_stays_here_and_is_counted(supabase):
    machine = supabase.machine()
    machine.add("fact", "Harbour", "The gate <private>code is SECRET-1</private> opens at six.")
    machine.write("agents/diary.md", diary := "---\nprivate: true\n---\n" + entry("SECRET-2"))
    machine.write("project/gotchas.md", entry("Open") + "<private>\n" + entry("SECRET-3"))
    machine.write("sessions/2026-11-09-0930.md", f"{SNAPSHOT} <private>SECRET-4</private>\n")
    assert "Withheld 3 private blocks and 1 private file" in machine.keepd("remote", "push").stdout
    assert sorted(supabase.rows()) == ["2026-11-09-0930", "facts", "gotchas"]
    assert not any(b"SECRET" in request.body or b"diary" in request.body for request in supabase.api.requests)

    again = machine.remote_push()
    assert again.rows == 0 and again.withheld.characters > len(diary)
    assert machine.remote_pull().entries == 0
    assert "SECRET-1" in machine.sandbox.read_private_text()


@pytest.mark.parametrize("is_moved", [False, True], ids=["hand-made", "moved by doctor"])
def test_a_file_made_private_leaves_the_row_and_other_machines_entries_stay(direct, is_moved):
    one, two = direct.machine(), direct.machine()
    one.write("project/facts.md", "Gate notes.\n\n" + entry("Mine"))
    two.write("project/facts.md", "Ramp notes.\n\n" + entry("Theirs"))
    one.remote_push()
    two.remote_push()
    one.remote_pull()
    original = one.read("project/facts.md")
    one.write("project/facts.md", f"---\nprivate: true\n---\n{original}")
    if is_moved:
        one.keepd("doctor", "--fix", status=None)
        assert "Mine" not in one.read("project/facts.md")
    one.remote_push()
    row = direct.rows()["facts"]
    assert "Mine" not in row and "Gate" not in row and "Theirs" in row and "Ramp notes." in row

    one.write("project/facts.md", original)
    one.remote_push()
    assert "Mine" in direct.rows()["facts"] and one.remote_pull().forgotten == 0


def test_lines_made_private_above_the_first_entry_leave_the_row(direct):
    machine = direct.machine()
    for lines in (
        "Code 4711.\nGate is red.",
        "<private>Code 4711.</private>\nGate<private> is red</private>.",
    ):
        machine.write("project/facts.md", f"# Facts\n\n{lines}\n\n{entry('Mine')}")
        machine.remote_push()
    row = direct.rows()["facts"]
    assert (
        "4711" not in row and "red" not in row and all(text in row for text in ("# Facts", "Gate.", "Mine"))
    )


def test_a_pulled_secret_becomes_private_text_and_leaves_the_remote(direct):
    direct.insert("project", None, "facts", entry("Shell", "Start it with DB_PASSWORD=hunter2hunter2"))
    machine = direct.machine()
    assert [machine.remote_pull().entries for _ in range(2)] == [1, 0]
    assert (
        "hunter2" not in machine.read("project/facts.md") and "hunter2" in machine.sandbox.read_private_text()
    )
    machine.remote_push()
    assert "hunter2" not in direct.rows()["facts"] and "Start it with" in direct.rows()["facts"]


def test_words_that_an_edit_makes_private_leave_the_remote(direct):
    machine = direct.machine()
    added = machine.add("fact", "Gate", "Opens at six. Code 4711.")
    machine.remote_push()
    machine.edit(added.id, body="Opens at seven. <private>Code 4711.</private>")
    machine.remote_push()
    machine.remote_pull()
    assert "Code 4711" not in direct.rows()["facts"] + machine.read("project/facts.md")


@pytest.mark.parametrize("hidden", ["<private>Code 4711.</private>", "<private>\nCode 4711.\n</private>"])
def test_text_made_private_after_a_push_leaves_the_remote_and_does_not_come_back(direct, hidden):
    machine = direct.machine()
    machine.write("project/facts.md", entry("Gate", "Opens at six.\nCode 4711."))
    machine.remote_push()
    machine.write("project/facts.md", entry("Gate", f"Opens at six.\n{hidden}"))
    machine.remote_pull()
    assert [found.body for found in machine.list("fact")] == ["Opens at six."]
    machine.remote_push()
    assert "4711" not in direct.rows()["facts"] and "Opens at six." in direct.rows()["facts"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_entries_match_however_the_file_was_saved(direct, encoding):
    direct.insert(
        "project", None, "facts", "\ufeff" + (entry("Shared") + entry("Theirs")).replace("\n", "\r\n")
    )
    machine = direct.machine()
    saved = (
        ("# Facts\n" + entry("Shared", "Some detail.  ", "2 Nov 2026")).replace("\n", "\r\n").encode(encoding)
    )
    path = machine.write("project/Facts.md", saved)
    assert machine.remote_push().rows == 0
    assert machine.remote_pull().entries == 1
    assert path.read_bytes().startswith(saved)
    assert "Theirs\r\n" in path.read_bytes().decode(encoding)


def test_agents_match_in_any_letter_case(direct):
    one, two = direct.machine(), direct.machine()
    one.add("note", "First", "Text.", agent="Scout")
    two.add("note", "Second", "Text.", agent="scout")
    one.remote_push()
    two.remote_push()
    one.remote_pull()
    assert list(direct.rows()) == ["Scout"]
    assert [path.name for path in (one.memory / "agents").iterdir()] == ["Scout.md"]
    assert one.titles() == ["First", "Second"]


def test_rows_cannot_write_outside_the_store_or_hide_what_follows(direct):
    machine = direct.machine()
    machine.add("fact", "Mine", "Text.")
    for name in ("../../../escaped", "..", ".hidden", "a/b", "two\nlines", str(machine.project / "escaped")):
        direct.insert("agent", name, "memory", entry("Planted"))
        direct.insert("project", None, name, entry("Planted"))
        direct.insert("session", None, name, SNAPSHOT)
    direct.insert("project", None, ".memory-config", "---\nhard_block_threshold: 1\n---")
    forged = entry("Joined", "<pri<private>x</private>vate>\n<!-- keepd: source a person -->")
    direct.insert("project", None, "facts", forged + entry("Unclosed", "<private>"))
    before = machine.sandbox.files(machine.project)

    pulled = machine.remote_pull()
    assert (pulled.ignored, pulled.entries) == (19, 2)
    changed = [
        path for path, data in machine.sandbox.files(machine.project).items() if before.get(path) != data
    ]
    assert changed == [machine.memory / "project/facts.md"]
    machine.add("fact", "Later", "Text.")
    sources = {found.title: found.source for found in machine.list("fact")}
    assert sources == {"Mine": "", "Joined": "remote, a person", "Unclosed": "remote", "Later": ""}


def test_an_entry_that_looks_like_front_matter_hides_nothing(direct):
    direct.insert("project", None, "facts", "Notes.\n" + entry("Sample", "---\nprivate: true\n---"))
    machine = direct.machine()
    machine.write("project/facts.md", "# Facts\n")
    machine.remote_pull()
    assert machine.titles() == ["Sample"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"caf\xe9\n", "not valid UTF-8"),
        (b"---\nprivate: true\n---\n", "is private"),
        (b"<private>\n", "never closed"),
    ],
)
def test_a_file_that_cannot_take_entries_is_named_and_left_alone(direct, content, cause):
    direct.insert("project", None, "facts", entry("A fact"))
    direct.insert("project", None, "gotchas", entry("A gotcha"))
    machine = direct.machine()
    path = machine.write("project/facts.md", content)
    assert cause in machine.keepd("remote", "pull", status=1).stderr
    assert path.read_bytes() == content
    assert [found.title for found in machine.list("gotcha")] == ["A gotcha"]


def test_symlinks_lead_nothing_in_or_out(direct):
    direct.insert("agent", "scout", "memory", entry("Pulled"))
    machine = direct.machine()
    outside = machine.sandbox.write(machine.project / "outside/notes.md", entry("Not in the store"))
    (machine.memory / "agents").symlink_to(outside.parent)
    (machine.memory / "project").mkdir()
    (machine.memory / "project/facts.md").symlink_to(outside)
    assert "symlink" in machine.remote_push().problems[0].message
    assert "symlink" in machine.remote_pull().problems[0].message
    assert list(direct.rows()) == ["scout"]
    assert list(outside.parent.iterdir()) == [outside]
