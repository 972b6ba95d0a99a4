"""A command names what keeps it from seeing every entry, and flags nothing that it cannot judge."""

import pytest

CONFLICT = "<<<<<<< HEAD\n{}=======\n{}>>>>>>> topic\n"
NAMED = "decisions.md:3: a merge conflict is not resolved"


@pytest.fixture
def conflicted_id(enabled, client):
    """The id of a decision on one side of an unresolved conflict."""
    entry_id = client.add("decision", "Queue", "Use Redis.").id
    path = enabled.memory / "project/decisions.md"
    heading, _, entry_text = path.read_text().partition("\n\n")
    path.write_text(f"{heading}\n\n" + CONFLICT.format(entry_text, "## [2026-01-01] Queue\nUse SQS.\n"))
    return entry_id


@pytest.mark.parametrize("kind", ["decisions", "all"])
def test_list_names_a_merge_conflict(enabled, conflicted_id, kind):
    listed = enabled.keepd("list", kind, "--json")
    assert listed.stderr.count(NAMED) == 1 and "Queue" not in listed.stdout


def test_list_of_another_kind_does_not_name_it(enabled, conflicted_id):
    assert not enabled.keepd("list", "facts").stderr


def test_the_python_client_warns_of_a_merge_conflict(client, conflicted_id):
    with pytest.warns(UserWarning, match=NAMED):
        assert client.list("decision") == []


def test_check_fails_on_a_merge_conflict(enabled, conflicted_id):
    (row,) = enabled.json("check", status=1)
    assert row["problem"] == "conflict" and NAMED in row["detail"]


def test_show_names_the_conflict_that_may_hold_the_entry(enabled, conflicted_id):
    assert NAMED in enabled.keepd("show", conflicted_id, status=1).stderr


def test_a_conflict_in_a_decision_record_is_named(enabled):
    text = "# ADR-001: Queue\n## Decision\n" + CONFLICT.format("Redis\n", "SQS\n")
    enabled.write(enabled.memory / "decisions/ADR-001-queue.md", text)
    assert "ADR-001-queue.md:3: a merge conflict" in enabled.keepd("list", "adr").stderr
    assert "ADR-001-queue.md:3: a merge conflict" in enabled.keepd("check", status=1).stdout


def test_an_entry_with_a_conflict_in_its_body_is_not_edited(enabled, client):
    text = "## [2026-01-01] Queue\nWe chose one.\n" + CONFLICT.format("Redis\n", "SQS\n")
    path = enabled.write(enabled.memory / "project/decisions.md", text)
    refused = enabled.keepd("edit", client.search("chose")[0].id, "--title", "Broker", status=1)
    assert "merge conflict" in refused.stderr and path.read_text() == text


@pytest.fixture
def shallow_clone(enabled, client):
    enabled.write("project/src/db.py", "engine = None\n")
    enabled.write("project/src/auth.py", "realm = None\n")
    client.add("gotcha", "Pooling", "src/db.py must not use `NullPool`.")
    client.add("fact", "Cookies", "Flask signs them in src/flask/sessions.py, and Click has src/utils.py.")
    client.add("fact", "Realm", "It is fixed in src/auth.py.")
    enabled.commit()
    enabled.commit("Another")
    enabled.git("clone", "-q", "--depth=1", f"file://{enabled.project}", str(enabled.home / "ci"))
    return enabled.home / "ci"


def test_a_shallow_clone_counts_what_it_cannot_judge_and_flags_none_of_it(enabled, shallow_clone):
    checked = enabled.keepd("check", cwd=shallow_clone)
    assert checked.stdout.startswith("Nothing needs a look")
    assert "lacks history, and 3 paths and symbols" in checked.stderr


def test_a_shallow_clone_flags_a_removal_that_it_has_seen(enabled, shallow_clone):
    enabled.git("rm", "-q", "src/auth.py", cwd=shallow_clone)
    enabled.commit(cwd=shallow_clone)
    rows = enabled.json("check", status=1, cwd=shallow_clone)
    assert [row["detail"] for row in rows] == ["src/auth.py is gone"]
