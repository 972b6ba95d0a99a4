"""A project that CKS set up: its config.yaml, its rows and its queue."""

import json
import shutil

import pytest

from tests.support.postgrest import LEGACY_KEY

FACTS = "# Facts\n\n## [2026-11-02] Vessel capacity\n\nThe small ferry takes 12 cars."
NOTES = "## [2026-12-25] Timetable source\n\nWinter times live in data/winter.csv."
DAILY = "\n## Session 2026-12-25 04:28 [auto-stub]\nBranch: main | Phase: ** 03\nNext: ** Wire it"


@pytest.fixture
def cks(supabase):
    machine = supabase.machine()
    shutil.rmtree(machine.project / ".ai")
    supabase.names["org_id"] = "harbour-co"
    machine.memory = machine.project / ".cks/control-plane/memory"
    machine.config = (
        f"org: harbour-co\npersonas:\n  enabled: false\n  project_id: nested\n"
        f"supabase_url: {supabase.api.url}\n"
        f'supabase_service_key: {LEGACY_KEY}  # rotate\nproject_id: "{supabase.names["project_id"]}"\n'
    )
    machine.write("../config.yaml", machine.config)
    machine.write("project/facts.md", FACTS + "\n")
    machine.write("project/gotchas.md", "")
    return machine


def queue(supabase, machine, number, memory_type, agent_id, key, content, **other):
    body = {
        **supabase.names,
        "memory_type": memory_type,
        "agent_id": agent_id,
        "key": key,
        "content": content,
    }
    return machine.write(
        f"../sync-queue/failed-{number}.json", json.dumps(body | {"updated_at": "now()"} | other)
    )


def test_a_new_row_is_posted_as_cks_does(supabase, cks):
    cks.remote_push()
    (request,) = supabase.api.writes
    slot = {"memory_type": "project", "agent_id": None, "key": "facts"}
    assert json.loads(request.body) == {**supabase.names, **slot, "content": FACTS, "updated_at": "now()"}
    assert (request.method, request.headers["authorization"]) == ("POST", f"Bearer {LEGACY_KEY}")
    assert not (cks.project / ".ai").exists()


def test_rows_that_cks_wrote_are_merged_into(supabase, cks):
    supabase.insert(
        "project", None, "facts", "# Facts\n\n## [2026-10-01] Theirs\nText.<private>SECRET</private>"
    )
    supabase.insert("session", None, "2026-12-25", DAILY)
    supabase.database.query(
        "update memory set updated_at = null where project_id = %s", supabase.names["project_id"]
    )
    cks.write("sessions/2026-12-25.md", DAILY + "\n")
    assert cks.remote_push().rows == 1
    (request,) = supabase.api.writes
    assert request.method == "PATCH" and b"SECRET" not in request.body
    assert "Theirs" in supabase.rows()["facts"] and "12 cars" in supabase.rows()["facts"]
    pulled = cks.remote_pull()
    assert (pulled.entries, pulled.snapshots) == (1, 0)
    assert "Theirs" in cks.read("project/facts.md")


def test_the_queue_is_drained_without_private_text_or_overwriting(supabase, cks):
    supabase.insert("agent", "planner", "memory", "## [2026-12-26] Newer\n\nPushed since.")
    cks.write("project/facts.md", FACTS.replace("12 cars", "<private>12 cars</private>"))
    queue(supabase, cks, 1, "agent", "planner", "memory", NOTES + "<private>SECRET</private>")
    queue(supabase, cks, 2, "project", None, "facts", FACTS)
    queue(supabase, cks, 3, "session", None, "2026-11-09-0428", "## Session 04:28 — Branch: main\nNext: Sail")
    cks.write("../sync-queue/failed-4.json", "")
    assert "CKS's sync queue holds 4 items" in cks.keepd("brief").stdout

    assert cks.remote_push().drained == 4
    rows = supabase.rows()
    assert (
        "Newer" in rows["planner"] and "winter.csv" in rows["planner"] and "Sail" in rows["2026-11-09-0428"]
    )
    assert not any(
        b"SECRET" in request.body or b"12 cars" in request.body for request in supabase.api.requests
    )
    assert cks.remote_status().cks_queue == 0


def test_queue_items_that_cannot_be_taken_stay(supabase, cks):
    foreign = queue(supabase, cks, 1, "project", None, "facts", NOTES, project_id="another")
    broken = cks.write("../sync-queue/failed-2.json", '{"org_id": ')
    status = cks.keepd("remote", "status").stdout
    assert "another org_id or project_id" in status and "drains" not in status
    errors = cks.keepd("remote", "push", status=1).stderr
    assert "another org_id or project_id" in errors and "is not a queued upload" in errors
    assert foreign.exists() and broken.exists()
    assert supabase.rows() == {"facts": FACTS}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: f"\ufeff# Control plane\n---\n\n{text}",
        lambda text: text.replace("supabase_url: ", "Supabase_URL:   '").replace(
            "\nsupabase_s", "/'\nsupabase_s"
        ),
        lambda text: text.replace("org: harbour-co", "org_id: harbour-co\norg: another"),
    ],
)
def test_the_config_reads_the_same_however_it_was_saved(supabase, cks, save):
    cks.write("../config.yaml", save(cks.config))
    cks.remote_push()
    assert {json.loads(request.body)["org_id"] for request in supabase.api.writes} == {"harbour-co"}
    assert supabase.rows() == {"facts": FACTS}


def test_a_generated_config_names_no_remote_and_asks_for_no_trust(supabase, cks):
    cks.write("../config.yaml", cks.config.replace("supabase_url", "# supabase_url"))
    cks.sandbox.commit(cwd=cks.project)
    assert "no remote" in cks.keepd("remote", "push", status=1).stderr
    assert cks.status().problems == []
    assert supabase.api.requests == []


def test_a_tracked_config_gets_nothing_before_trust_or_after_a_change(supabase, cks):
    cks.sandbox.commit(cwd=cks.project)
    for action in ("push", "pull"):
        assert "keepd trust" in cks.keepd("remote", action, status=1).stderr
    queue(supabase, cks, 1, "project", None, "facts", FACTS)
    assert "keepd trust" in cks.keepd("brief").stdout and "keepd trust" in cks.keepd("remote").stdout
    assert supabase.api.requests == []

    trusted = cks.keepd("trust").stdout
    assert supabase.api.url in trusted and LEGACY_KEY not in trusted
    assert cks.remote_push().rows == 1

    cks.write("../config.yaml", cks.config.replace("127.0.0.1", "localhost"))
    assert "keepd trust" in cks.keepd("remote", "push", status=1).stderr
