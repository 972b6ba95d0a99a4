import pytest

from tests.support.chat import Chat
from tests.support.sandbox import wait_for

NAME = "2026-11-09-0930"
FILE = f"sessions/{NAME}.md"
DETAILS = "\n\n### Open tasks\n- Fix the fares<private> SECRET</private>\n\n<!-- keepd: snapshot 1a2b 0 -->\n"


def headline(branch, commits=4):
    return (
        f"## Session 09:30 — Branch: {branch} | Phase: — | Commits: {commits} | Uncommitted: 0 files\nNext: —"
    )


def test_only_two_lines_are_sent_unless_the_user_opts_in(remote):
    machine = remote.machine()
    machine.write(FILE, headline("main") + DETAILS)
    machine.write("sessions/2026-11-09-observations.md", "- ran a command\n")
    machine.write("sessions/2026-11-08.md", "# A summary\n\nNot a snapshot.\n")
    machine.remote_push()
    assert remote.rows() == {NAME: headline("main")}

    machine.configure(push_snapshot_details=True)
    machine.remote_push()
    assert remote.rows() == {NAME: headline("main") + "\n\n### Open tasks\n- Fix the fares"}
    assert machine.remote_pull().snapshots == 0

    machine.configure(push_snapshot_details=False)
    machine.remote_push()
    assert remote.rows() == {NAME: headline("main")}


def test_two_machines_snapshots_of_one_minute_both_survive(remote):
    one, two = remote.machine(), remote.machine()
    for commits in (4, 5):
        one.write(FILE, headline("one", commits))
        two.write(FILE, headline("two", commits))
        one.remote_push()
        two.remote_push()
        assert remote.rows() == {NAME: headline("one", commits), f"{NAME}-2": headline("two", commits)}
        for machine, own, other in ((one, "one", "two"), (two, "two", "one")):
            assert machine.remote_pull().snapshots == 1
            assert machine.read(FILE) == headline(own, commits)
            assert machine.read(f"sessions/{NAME}-2.md").startswith(headline(other, commits))
            assert len(list((machine.memory / "sessions").iterdir())) == 2
            assert machine.remote_push().rows == 0


def test_the_briefing_says_that_another_branchs_snapshot_was_pulled(direct):
    direct.insert("session", None, NAME, headline("elsewhere"))
    machine = direct.machine()
    machine.remote_pull()
    assert "from another branch\nPulled from the remote" in machine.keepd("brief").stdout


@pytest.mark.parametrize("purge", [False, True])
def test_a_forgotten_snapshot_is_not_pulled_again(direct, purge):
    direct.insert("session", None, NAME, headline("main") + " Call the harbour master about the tides")
    machine = direct.machine()
    machine.remote_pull()
    (snapshot,) = machine.list("snapshot")
    machine.forget(snapshot.id, purge=purge)
    (machine.memory / FILE).unlink()
    assert machine.remote_pull().snapshots == 0


def test_a_pulled_snapshot_that_was_edited_here_is_kept(direct):
    one, two = direct.machine(), direct.machine()
    one.write(FILE, headline("main"))
    one.remote_push()
    two.remote_pull()
    two.write(FILE, edited := two.read(FILE) + "My note.\n")
    one.write(FILE, headline("main", commits=9))
    one.remote_push()
    assert two.remote_pull().snapshots == 0
    assert two.read(FILE) == edited


def test_a_pulled_snapshot_is_ignored_by_git_and_displaces_no_newer_work(direct):
    direct.insert("session", None, "2020-01-01-0930", headline("main") + DETAILS)
    machine = direct.machine()
    chat = Chat(machine.sandbox, cwd=machine.project)
    machine.remote_status()
    chat.start()
    chat.prompt("Repaint the hull")
    chat.sync(cwd=machine.project)
    assert machine.remote_pull().snapshots == 1
    assert "<!-- keepd: snapshot" not in machine.read("sessions/2020-01-01-0930.md")
    assert "0930" not in machine.sandbox.git("status", "--porcelain", "-uall", cwd=machine.project)
    briefing = Chat(machine.sandbox, cwd=machine.project).start().context
    assert "Repaint the hull" in briefing and "Fix the fares" not in briefing


@pytest.mark.parametrize("purge", [False, True])
def test_a_push_erases_a_forgotten_snapshot_and_keeps_another_machines(remote, purge):
    one, two = remote.machine(), remote.machine()
    for machine, branch in ((one, "one"), (two, "two")):
        machine.write(FILE, headline(branch))
        machine.remote_push()
    (snapshot,) = two.list("snapshot")
    two.forget(snapshot.id, purge=purge)
    two.remote_push()
    assert remote.rows() == {NAME: headline("one"), f"{NAME}-2": ""}
    assert two.remote_push().rows == 0 and one.remote_pull().snapshots == 0


def test_a_private_snapshot_leaves_its_row_until_it_is_public_again(direct):
    machine = direct.machine()
    for front_matter, expected in (("", headline("main")), ("---\nprivate: true\n---\n", "")) * 2:
        machine.write(FILE, front_matter + headline("main"))
        machine.remote_push()
        assert direct.rows() == {NAME: expected}


def test_a_snapshot_that_was_deleted_by_hand_keeps_its_row(direct):
    machine = direct.machine()
    path = machine.write(FILE, headline("main"))
    machine.remote_push()
    path.unlink()
    machine.remote_push()
    assert direct.rows() == {NAME: headline("main")} and machine.remote_pull().snapshots == 1


def test_a_push_erases_the_snapshot_of_a_forgotten_conversation(direct):
    machine = direct.machine()
    chat = Chat(machine.sandbox, cwd=machine.project)
    chat.start()
    chat.prompt("Repaint the hull")
    chat.sync(cwd=machine.project)
    chat.send("SessionEnd")
    wait_for(lambda: machine.remote_push() and direct.rows())
    (key,) = direct.rows()
    machine.keepd("history", "forget", chat.id)
    machine.remote_push()
    assert direct.rows() == {key: ""}
