"""Repeats and contradictions, and saving one thought in one place."""

import pytest

from keepd_daemon.memory.working.tasks import meant_by
from keepd_daemon.text.likeness import relation, wording
from tests.support.mcp_client import mcp_session
from tests.support.proposals import offer


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Cap|The cap is 60 seconds.", "cap|The cap is 120 seconds.", "contradiction"),
        ("The cap is 60s|", "The cap is 120s|", "contradiction"),
        ("Mocks|Mock the clock in tests.", "Clock|Never mock the clock in tests.", "contradiction"),
        ("Fixtures|Fixtures live in tests/data.", "Fixture|The fixtures live in tests/data!", "repeat"),
        ("Buoy 1|It is red.", "Buoy 2|It is red.", ""),
        ("Slow|src/a.py is slow to import.", "Slow|src/b.py is slow to import.", ""),
        ("Staging|The staging database is in Frankfurt.", "Live|The live database is in Dublin.", ""),
        ("Deploys|They need a signed tag.", "Deploys|Fridays are frozen by the harbour office.", ""),
    ],
)
def test_which_entries_are_alike(one, other, expected):
    assert relation(wording(*one.split("|")), wording(*other.split("|"))) == expected


@pytest.mark.parametrize("layout", [(), ("--team",)])
def test_the_newer_of_a_contradiction_ranks_first_until_it_is_settled(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    old = client.add("fact", "Timeout cap", "The cap is 60 seconds.")
    new = client.add("fact", "Timeout cap", "The cap is 120 seconds, since the noon crossing.")
    assert [(match.id, match.contradicts) for match in new.matches] == [(old.id, True)] and not old.matches
    assert [hit.id for hit in client.search("timeout cap")] == [new.id, old.id]
    (row,) = sandbox.json("check", status=1)
    assert (row["id"], row["problem"]) == (old.id, "contradiction") and new.id in row["detail"]
    client.still_right(new.id)
    assert sandbox.json("check") == []


def test_the_reply_says_how_to_supersede_and_a_pin_passes_on(enabled, client):
    old = enabled.json("remember", "--pin", "The cap is 60 seconds.")["id"]
    reply = enabled.keepd("remember", "The cap is 120 seconds.").stdout
    assert f"may contradict fact {old}" in reply and f"--supersedes {old}" in reply
    assert "may" not in enabled.keepd("remember", "The cap is 120 seconds.", "--supersedes", old).stdout
    assert "## Pinned\n- The cap is 120" in client.brief().text and "60 seconds" not in client.brief().text
    _, (result,) = mcp_session(
        enabled, ("add", {"kind": "fact", "title": "Cap", "body": "The cap is 120 seconds"})
    )
    assert "It may repeat fact" in result.content[0].text


@pytest.mark.parametrize(
    ("done", "closes"),
    [
        ("Added retry logic to the uploader", "Add retries to uploader"),
        ("Wrote the fare parser", "Implement fare parser"),
        ("Wrote tests for the fare parser", ""),
        ("Started the fare parser", ""),
        ("Migrated the users table", ""),
        ("Migrated the tickets table", ""),
        ("Upgraded to Python 3.12", ""),
    ],
)
def test_which_task_a_done_means(done, closes):
    tasks = ["Add retries to uploader", "Implement fare parser", "Migrate users and orders tables"]
    assert meant_by(done, [*tasks, "Migrate the seats table", "Upgrade to Python 3.13"])[0] == closes


def test_a_sync_closes_a_reworded_task_drops_an_abandoned_one_and_says_what_it_did_not(enabled, client):
    tasks = ["--doing", "Add retries to uploader", "--doing", "Port the kiosk", "--backlog", "Try gRPC"]
    enabled.keepd("sync", *tasks, "--decision", "Use Redis for holds")
    done = enabled.keepd("sync", "--done", "Added the uploader's retries", "--done", "Kiosk screens drawn")
    assert "to finish the task 'Add retries to uploader'" in done.stderr
    assert "closed no task. Still open: 'Port the kiosk'" in done.stderr
    dropped = enabled.keepd(
        "sync", "--drop", "try grpc", "--drop", "Using Redis for the holds", "--drop", "Tea"
    )
    assert "Not dropped, as no task or decision plainly reads 'Tea'" in dropped.stderr
    files = "".join((enabled.memory / name).read_text() for name in ("progress.md", "active-context.md"))
    assert "[ ] Port the kiosk" in files and not any(word in files for word in ("gRPC", "Redis", "[ ] Add"))
    assert "gRPC" not in client.brief().text and "Redis" not in client.brief().text


def test_a_proposal_needs_only_its_text(enabled, client):
    enabled.keepd("propose", "Rule: put [new] fixtures in tests/data. Keep them small.")
    _, (result,) = mcp_session(enabled, ("propose", {"text": "日本語で答える"}))
    assert not result.is_error
    for item in enabled.json("review", "list"):
        client.approve(item["id"])
    assert "Keep them small." in client.brief().text and "日本語で答える" in client.brief().text
    enabled.keepd("propose", "my reply.md", status=1)


def test_list_all_and_status_cover_every_store(enabled, client):
    ids = {client.add("gotcha", "Door", "It sticks.").id, client.approve(offer(client).id).entry}
    assert ids == {entry.id for entry in client.list("all")}
    assert "  gotcha  [" in enabled.keepd("list", "all").stdout
    assert "1 gotcha" in (status := enabled.keepd("status").stdout) and "1 reviewed memory" in status
