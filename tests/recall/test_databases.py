"""Other tools' databases. These are made here, with the columns that matter of each published schema."""

import contextlib
import json
import sqlite3

import pytest

CLAUDE_MEM = {
    "schema_versions": "version",
    "sdk_sessions": "memory_session_id project cwd project_key_source",
    "observations": "memory_session_id project merged_into_project text type title subtitle facts narrative"
    " concepts files_read files_modified created_at superseded_by",
    "session_summaries": "memory_session_id project request learned next_steps created_at",
}
ENGRAM = {
    "sessions": "project directory started_at summary",
    "observations": "sync_id session_id type title content project scope topic_key created_at updated_at"
    " deleted_at superseded_by_sync_id",
    "memory_relations": "source_id target_id relation judgment_status",
}


def make(path, schema, **tables):
    path.parent.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        for table, columns in schema.items():
            connection.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, {', '.join(columns.split())})")
            for row in tables.get(table, ()):
                marks = ", ".join("?" * len(row))
                connection.execute(
                    f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()]
                )
    return path


def observed(title, **more):
    return {
        "project": "project",
        "type": "discovery",
        "title": title,
        "created_at": "2026-03-04 10:00:00",
    } | more


def test_claude_mem(sandbox, client):
    namesake = sandbox.repository("other/project")
    rows = [
        observed("Sign tickets", type="decision", narrative="Kiosks are offline.", facts='["Ed25519"]'),
        observed("In a worktree", project="project/fix", text="Open <private>wombat</private>"),
        observed("wombat", project="another"),
        observed("wombat", memory_session_id="b", files_read=json.dumps([f"{namesake}/a.py"])),
    ]
    summary = {"project": "project", "request": "Refunds", "next_steps": "Quokka", "created_at": "2026-03-05"}
    tables = {"observations": rows, "session_summaries": [summary], "schema_versions": [{"version": 81}]}
    path = make(sandbox.home / ".claude-mem/claude-mem.db", CLAUDE_MEM, **tables)
    before = sandbox.files(path.parent)
    result = client.import_("claude-mem")
    assert (result.added, result.for_me, len(result.skipped)) == (3, 3, 2)
    assert client.import_(path).existing == 3 and sandbox.files(path.parent) == before
    (decision,) = client.list("decisions")
    assert (decision.date, decision.body) == ("2026-03-04", "Kiosks are offline.\n\n- Ed25519")
    assert client.search("wombat") == [] and client.search("quokka")[0].title == "Past session: Refunds"
    assert "Sign tickets" in client.brief().text and "Quokka" not in client.brief().text


def import_sessions(sandbox, client, sessions):
    """Import one claude-mem observation per `title: (project key, cwd, key source)`. Return the titles."""
    session_rows = [
        {"memory_session_id": title, "project": key, "cwd": cwd and str(cwd), "project_key_source": source}
        for title, (key, cwd, source) in sessions.items()
    ]
    rows = [
        observed(title, memory_session_id=title, project=key, narrative=f"About {title}.")
        for title, (key, _, _) in sessions.items()
    ]
    path = make(sandbox.home / "data/other.db", CLAUDE_MEM, sdk_sessions=session_rows, observations=rows)
    client.import_(path)
    return {entry.title for entry in client.list("facts")}


def test_claude_mem_sessions_are_attributed_by_cwd(sandbox, client):
    namesake = sandbox.repository("other/project")
    sessions = {
        "root": ("project", sandbox.project, "path"),
        "deleted subdirectory": ("project", sandbox.project / "build", "path"),
        "named environment": ("work", sandbox.project, "environment"),
        "no cwd": ("project", None, None),
        "namesake": ("project", namesake, "path"),
        "worktree in namesake": ("project/fix", namesake / ".claude/worktrees/fix", "path"),
        "ambiguous worktree": ("project/fix", "/deleted/fix", "path"),
        "same environment": ("work", namesake, "environment"),
    }
    expected = {"root", "deleted subdirectory", "named environment", "no cwd"}
    assert import_sessions(sandbox, client, sessions) == expected


@pytest.mark.parametrize(
    "origin",
    [
        "git@example.invalid:harbour/Ferry.git",
        "https://example.invalid:8443/group/harbour/ferry.git/",
        "https://example.invalid/company/harbour/_git/ferry",
    ],
)
def test_claude_mem_keys_of_origins_and_deleted_worktrees(sandbox, client, origin):
    sandbox.git("remote", "add", "origin", origin)
    sessions = {
        "root": ("project", sandbox.project, "path"),
        "slug": ("harbour/ferry", None, None),
        "slug in deleted clone": ("harbour/ferry", "/deleted/clone", "git-remote"),
        "deleted worktree": ("project/fix", "/deleted/fix", "path"),
        "deleted namesake": ("project", "/deleted/project", "path"),
        "fork": ("rival/ferry", None, "git-remote"),
        "owner with this name": ("project/website", "/deleted/website", "git-remote"),
    }
    expected = {"root", "slug", "slug in deleted clone", "deleted worktree"}
    assert import_sessions(sandbox, client, sessions) == expected


def test_claude_mem_row_saved_for_another_project_is_skipped(sandbox, client):
    session = {"memory_session_id": "a", "project": "project", "cwd": str(sandbox.project)}
    rows = [observed(key, project=key, memory_session_id="a", text="Text.") for key in ("project", "another")]
    client.import_(
        make(sandbox.home / "data/other.db", CLAUDE_MEM, sdk_sessions=[session], observations=rows)
    )
    assert [entry.title for entry in client.list("facts")] == ["project"]


def test_claude_mem_needs_no_known_version_and_no_legacy_column(sandbox, client):
    schema = CLAUDE_MEM | {"observations": "project type title narrative created_at future_column"}
    tables = {"observations": [observed("Region", narrative="Oslo")], "schema_versions": [{"version": 999}]}
    assert client.import_(make(sandbox.home / "data/other.db", schema, **tables)).added == 1


def test_sensitive_and_superseded_rows_are_never_stored(sandbox, client):
    rows = [
        observed("Salary", type="sensitive", narrative="wombat"),
        observed("Old region", narrative="wombat", superseded_by=3),
        observed("Region", narrative="Oslo"),
    ]
    result = client.import_(make(sandbox.home / "data/other.db", CLAUDE_MEM, observations=rows))
    assert [entry.title for entry in client.list("facts")] == ["Region"]
    assert {skipped.reason for skipped in result.skipped} == {
        "They are marked sensitive.",
        "They were superseded there.",
    }


@pytest.mark.parametrize(
    ("schema", "column", "assignment"),
    [
        (CLAUDE_MEM, "narrative", "superseded_by = 2"),
        (CLAUDE_MEM, "narrative", "type = 'sensitive'"),
        (ENGRAM, "content", "superseded_by_sync_id = 'new', deleted_at = '2026-03-05'"),
    ],
)
def test_a_row_withdrawn_after_its_import_leaves_the_briefing(sandbox, client, schema, column, assignment):
    path = make(
        sandbox.home / "data/other.db", schema, observations=[observed("Dublin", **{column: "Text."})]
    )
    client.import_(path)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(f"UPDATE observations SET {assignment}")
    sandbox.keepd("import", str(path), "--dry-run")
    assert "Dublin" in client.brief().text
    (warning,) = client.import_(path).warnings
    assert "no longer briefed" in warning
    assert "Dublin" not in client.brief().text and "Withdrawn" not in client.brief().text
    assert client.import_(path).warnings == []


def test_engram_keeps_the_first_name_of_a_renamed_repository(sandbox, client):
    binding = {"version": 1, "id": "0" * 32, "project": "ferry"}
    (sandbox.project / ".git/engram-project-identity.json").write_text(json.dumps(binding))
    directories = {"before": "/renamed/ferry", "after": str(sandbox.project), "namesake": "/deleted/ferry"}
    sessions = [
        {"project": "ferry", "directory": directory, "started_at": f"2026-03-0{day} 10:00:00"}
        for day, directory in enumerate(directories.values(), 1)
    ]
    rows = [
        observed(title, project="ferry", session_id=session_id, content=f"About {title}.")
        for session_id, title in enumerate(directories, 1)
    ]
    client.import_(make(sandbox.home / "data/other.db", ENGRAM, sessions=sessions, observations=rows))
    assert {entry.title for entry in client.list("facts")} == {"before", "after"}


def test_engram_while_it_is_running(sandbox, client):
    sandbox.git("remote", "add", "origin", "git@example.invalid:harbour/Ferry.git")
    sessions = [{"project": "ferry", "directory": str(place)} for place in (sandbox.project, "/gone/ferry")]
    rows = [
        observed("Region", project="ferry", session_id=1, content="Dublin"),
        observed("Old fares", project="ferry", session_id=1, content="Quokka", sync_id="old"),
        observed("wombat", project="ferry", session_id=1, deleted_at="2026-03-05 10:00:00"),
        observed("wombat", project="ferry", session_id=2),
    ]
    relation = {"source_id": "new", "target_id": "old", "relation": "supersedes", "judgment_status": "judged"}
    tables = {"sessions": sessions, "observations": rows, "memory_relations": [relation]}
    path = make(sandbox.home / "data/engram.db", ENGRAM, **tables)
    env = {"ENGRAM_DATA_DIR": str(path.parent)}
    assert "has no database" in sandbox.keepd("import", "engram", status=1).stderr
    assert sandbox.json("import", "engram", env=env)["added"] == 1
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as running:
        running.execute("UPDATE observations SET content = 'Oslo' WHERE id = 1")
        assert sandbox.json("import", "engram", env=env)["added"] == 1
    briefing = client.brief().text
    assert [word in briefing for word in ("Oslo", "Dublin", "Quokka", "wombat")] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("name", "schema", "tables", "named"),
    [
        (
            "claude-mem",
            CLAUDE_MEM | {"observations": "project type created_at"},
            {},
            "lacks narrative or text",
        ),
        ("claude-mem", {"memories": "text"}, {}, "no table observations"),
        (
            "engram",
            ENGRAM | {"observations": "session_id type title project created_at"},
            {},
            "lacks content",
        ),
    ],
)
def test_an_unknown_schema_is_refused_by_name(sandbox, name, schema, tables, named):
    path = make(sandbox.home / f".{name}/{name}.db", schema, **tables)
    refusal = sandbox.keepd("import", name, status=1).stderr
    assert f"does not know the {name} schema" in refusal and named in refusal
    path.write_text("Not a database at all, whatever its name says.")
    assert "cannot be read" in sandbox.keepd("import", name, status=1).stderr
