"""A project's state follows its id through a move, and never reaches another project at the same path."""

import json
import shutil

import pytest

import keepd
from tests.support.chat import Chat
from tests.support.history import archive_of, edited, holding, live_turn, past_conversation, said
from tests.support.mcp_client import mcp_lines
from tests.support.proposals import offer
from tests.support.sandbox import wait_for


def list_titles(directory, **options):
    return sorted(conversation.title for conversation in keepd.Client(directory).history(**options))


def move_project(sandbox, destination="ferry"):
    (sandbox.home / destination).parent.mkdir(exist_ok=True)
    return sandbox.project.rename(sandbox.home / destination)


def create_successor(sandbox):
    successor = sandbox.repository("project")
    keepd.Client(successor).init()
    return successor


def converse(sandbox, request, cwd=None):
    chat = Chat(sandbox, cwd=cwd)
    live_turn(chat, request)
    wait_for(lambda: keepd.Client(chat.cwd).context(chat.id).snapshot)
    assert request in list_titles(chat.cwd)
    return chat


def import_all(sandbox):
    return sandbox.json("history", "import", "--all", cwd=sandbox.home)


@pytest.mark.parametrize("stops_daemon", [False, True])
def test_a_successor_cannot_read_or_erase_the_history_of_a_moved_project(enabled, client, stops_daemon):
    converse(enabled, "Chart the quokka harbour")
    if stops_daemon:
        enabled.keepd("daemon", "stop")
    ferry = move_project(enabled, "elsewhere/ferry")
    successor = create_successor(enabled)
    assert list_titles(successor) == enabled.json("history", "search", "quokka") == []
    assert "quokka" not in Chat(enabled).start().context
    enabled.keepd("history", "forget", "--project", successor)
    assert [hit["project"] for hit in enabled.json("history", "search", "quokka", cwd=ferry)] == [str(ferry)]


def test_a_moved_project_cannot_read_or_erase_the_history_of_its_successor(enabled, client):
    converse(enabled, "Chart the harbour")
    ferry = move_project(enabled)
    successor = create_successor(enabled)
    converse(enabled, "Feed the wombat")
    assert list_titles(ferry) == ["Chart the harbour"]
    enabled.keepd("history", "forget", "--project", ferry, cwd=ferry)
    assert (list_titles(ferry), list_titles(successor)) == ([], ["Feed the wombat"])


@pytest.mark.parametrize("cwd_name", ["ferry", "."])
def test_forget_removes_the_captures_of_a_moved_project(enabled, client, cwd_name):
    chat = Chat(enabled)
    chat.tool(command="feed quokka")
    live_turn(chat, "Chart the quokka harbour")
    wait_for(lambda: len([path for path in holding(enabled, "quokka") if ".ai" in path.parts]) == 2)
    assert list_titles(enabled.project)
    move_project(enabled)
    enabled.keepd("history", "forget", chat.id, cwd=enabled.home / cwd_name)
    assert [path for path in holding(enabled, "quokka") if path != chat.transcript] == []


def test_a_turn_that_ends_just_before_a_move_is_archived_for_the_moved_project(enabled, client):
    live_turn(Chat(enabled), "Chart the harbour")
    ferry = move_project(enabled, "elsewhere/ferry")
    assert list_titles(create_successor(enabled)) == []
    assert list_titles(ferry) == ["Chart the harbour"]


def test_each_transcript_at_a_path_is_imported_for_the_project_that_was_there(enabled, client):
    past_conversation(
        enabled, "old", said("Chart the harbour", "Done.", edited(enabled.project / "src/a.py"))
    )
    past_conversation(enabled, "subdirectory", said("Paint the buoy"), cwd=enabled.project / "src")
    ferry = move_project(enabled)
    successor = create_successor(enabled)
    past_conversation(enabled, "new", said("Feed the wombat"))
    assert enabled.json("history", "import")["conversations"] == 1
    assert enabled.json("history", "import", cwd=ferry)["conversations"] == 2
    assert list_titles(successor) == ["Feed the wombat"]
    assert list_titles(ferry) == ["Chart the harbour", "Paint the buoy"]
    assert [
        row["conversation"] for row in enabled.json("history", "--file", ferry / "src/a.py", cwd=ferry)
    ] == ["old"]


@pytest.mark.parametrize("destination", ["ferry", "elsewhere/ferry"])
def test_import_all_respects_history_false_after_a_move(enabled, client, destination):
    enabled.write(enabled.memory / ".memory-config.md", "---\nhistory: false\n---\n")
    past_conversation(enabled, "old", said("Chart the harbour"))
    move_project(enabled, destination)
    result = import_all(enabled)
    assert (result["conversations"], result["excluded"]) == (0, 1)


def test_forget_project_covers_the_unread_transcripts_of_a_former_path(enabled, client):
    past_conversation(enabled, "old", said("Chart the harbour"))
    ferry = move_project(enabled)
    enabled.keepd("history", "forget", "--project", ferry, cwd=ferry)
    assert import_all(enabled)["conversations"] == 0


@pytest.mark.parametrize("moves", [False, True])
def test_history_exclude_applies_to_a_live_conversation(enabled, client, moves):
    enabled.keepd("config", "set", "history_exclude", '["~/project/clients"]', "--global")
    (enabled.project / "clients").mkdir()
    root = enabled.project = move_project(enabled) if moves else enabled.project
    live_turn(Chat(enabled, cwd=root / "clients"), "Bill the quokka")
    live_turn(Chat(enabled, cwd=root), "Chart the harbour")
    assert list_titles(root) == ["Chart the harbour"]
    assert import_all(enabled)["conversations"] == 0


def test_a_copy_and_a_clone_start_empty_and_a_worktree_shares(enabled, client):
    enabled.commit()
    converse(enabled, "Chart the harbour")
    copy = shutil.copytree(enabled.project, enabled.home / "copy")
    enabled.git("clone", "-q", enabled.project, enabled.home / "clone")
    enabled.git("worktree", "add", "-q", enabled.home / "worktree")
    assert list_titles(copy) == list_titles(enabled.home / "clone") == []
    assert list_titles(enabled.home / "worktree") == ["Chart the harbour"]
    ferry = move_project(enabled)
    assert (list_titles(copy), list_titles(ferry)) == ([], ["Chart the harbour"])
    assert list_titles(shutil.copytree(ferry, enabled.project)) == []


def test_a_move_to_another_file_system_keeps_history(enabled, client):
    converse(enabled, "Chart the harbour")
    ferry = shutil.copytree(enabled.project, enabled.home / "ferry")
    shutil.rmtree(enabled.project)
    assert list_titles(ferry) == ["Chart the harbour"]


def test_a_project_without_git_keeps_its_history_through_a_move_and_git_init(sandbox, client):
    notes = sandbox.write("notes/a.txt", "").parent
    keepd.Client(notes).init()
    converse(sandbox, "Chart the harbour", cwd=notes)
    moved = notes.rename(sandbox.home / "moved")
    notes.mkdir()
    assert (list_titles(notes), list_titles(moved)) == ([], ["Chart the harbour"])
    sandbox.git("init", "-q", cwd=moved)
    assert list_titles(moved) == ["Chart the harbour"]


def test_a_repository_without_a_marker_keeps_its_history_through_a_move(sandbox, client):
    past_conversation(sandbox, "old", said("Chart the harbour"))
    client.history_import()
    assert sandbox.markers() == {}
    ferry = move_project(sandbox)
    assert (list_titles(sandbox.repository("project")), list_titles(ferry)) == ([], ["Chart the harbour"])


def test_reads_assign_no_id(sandbox, client):
    assert client.history() == client.search("harbour") == [] and not client.status().paused
    assert sandbox.markers() == {} and not list(sandbox.home.rglob("projects.json"))


def test_headers_and_conversations_without_an_id_are_migrated(enabled, client):
    chat = converse(enabled, "Chart the harbour")
    enabled.keepd("daemon", "stop")
    (archive_file,), (state_file,) = (
        archive_of(enabled).glob("*.jsonl"),
        enabled.state.glob("conversations/*"),
    )
    header, rows = archive_file.read_text().split("\n", 1)
    archive_file.write_text(json.dumps(json.loads(header) | {"repository": ""}) + "\n" + rows)
    state = json.loads(state_file.read_text())
    project_id = state.pop("project_id")
    state_file.write_text(json.dumps(state))
    (archive_of(enabled).parent / "projects.json").unlink()

    assert list_titles(enabled.project) == ["Chart the harbour"]
    assert json.loads(state_file.read_text())["project_id"] == project_id
    assert "history-project-ids" in json.loads((enabled.state / "migrations.json").read_text())["names"]
    assert keepd.Client(move_project(enabled)).context().conversation == chat.id


@pytest.mark.parametrize("has_older_memory", [False, True])
def test_focus_stays_personal_on_a_branch_older_than_the_team_memory(sandbox, client, has_older_memory):
    if has_older_memory:
        client.init()
    sandbox.commit()
    sandbox.git("branch", "older")
    sandbox.keepd("init", "--team")
    sandbox.commit()
    sandbox.git("checkout", "-q", "older")
    sandbox.keepd("sync", "--focus", "Feed the quokka", "--summary", "The quokka is fed")
    assert [path for path in holding(sandbox, "quokka") if path.is_relative_to(sandbox.project)] == []
    assert sandbox.git("status", "--porcelain") == ""
    sandbox.git("checkout", "-q", "main")
    assert "Feed the quokka" in sandbox.keepd("brief").stdout


def test_an_inbox_follows_a_move_before_anything_is_approved(enabled, client):
    proposal = offer(client)
    ferry = move_project(enabled, "elsewhere/ferry")
    assert keepd.Client(create_successor(enabled)).review() == []
    assert [item.id for item in keepd.Client(ferry).review()] == [proposal.id]


def test_trust_does_not_reach_a_clone_at_the_former_path(enabled, client):
    enabled.write(enabled.memory / ".memory-config.md", '---\ncanon_workspace: "/canon"\n---\n')
    enabled.commit()
    client.trust()
    ferry = move_project(enabled)
    enabled.git("clone", "-q", ferry, enabled.project, cwd=enabled.home)
    values = [
        next(row.value for row in keepd.Client(path).config().settings if row.key == "canon_workspace")
        for path in (enabled.project, ferry)
    ]
    assert values == [None, "/canon"]


@pytest.mark.parametrize("destination", ["ferry", "elsewhere/ferry"])
def test_a_moved_project_keeps_its_sessions_from_a_new_clone_at_its_former_path(enabled, client, destination):
    add_origin = ("remote", "add", "origin", "https://example.invalid/harbour/ferry.git")
    enabled.git(*add_origin)
    session = client.start_session("/kon:ask", "Why")
    ferry = move_project(enabled, destination)
    enabled.git(*add_origin, cwd=enabled.repository("project"))
    client.add_todo("Claims a store directory")
    keepd.Client(ferry).add_todo("Claims it back")
    assert [row.id for row in keepd.Client(ferry).list_sessions().sessions] == [session.id]
    assert client.list_sessions().sessions == []


def test_a_private_memory_without_git_follows_a_move(sandbox, client):
    notes = sandbox.write("notes/drafts/a.txt", "").parents[1]
    sandbox.keepd("init", "--private", cwd=notes)
    sandbox.keepd("add", "fact", "Berth depth", "Four metres.", cwd=notes)
    moved = notes.rename(sandbox.home / "moved")
    notes.mkdir()
    assert keepd.Client(notes).search("berth") == []
    assert [hit.title for hit in keepd.Client(moved / "drafts").search("berth")] == ["Berth depth"]


def test_captures_that_only_hooks_wrote_follow_a_move(sandbox, client):
    sandbox.keepd("init", "--everywhere", cwd=sandbox.home)
    converse(sandbox, "Chart the quokka harbour")
    ferry = move_project(sandbox)
    assert "quokka" not in keepd.Client(sandbox.repository("project")).brief().text
    assert "quokka" in keepd.Client(ferry).brief().text


def test_a_new_clone_at_the_path_of_a_deleted_project_starts_empty(enabled, client):
    converse(enabled, "Chart the harbour")
    shutil.rmtree(enabled.project)
    assert list_titles(create_successor(enabled)) == []
    assert list_titles(enabled.project, all_projects=True) == ["Chart the harbour"]


def test_a_damaged_project_index_is_reported_and_kept(enabled, client):
    index = enabled.write(".local/share/keepd/projects.json", "{")
    converse(enabled, "Chart the harbour")
    assert any(str(index) in problem.message for problem in client.status().problems)
    assert index.read_text() == "{"


def test_retention_of_a_successor_does_not_expire_the_history_of_a_moved_project(enabled, client):
    past_conversation(enabled, "old", said("Chart the harbour", days_ago=30))
    client.history_import()
    ferry = move_project(enabled, "elsewhere/ferry")
    enabled.write(
        create_successor(enabled) / ".ai/memory/.memory-config.md", "---\nhistory_retention_days: 9\n---\n"
    )
    past_conversation(enabled, "new", said("Feed the wombat"))
    assert client.history_import().conversations == 1  # an import also applies retention
    assert list_titles(ferry) == ["Chart the harbour"]


def test_mcp_search_of_a_successor_omits_the_history_of_a_moved_project(enabled, client):
    converse(enabled, "Chart the quokka harbour")

    def search_over_mcp():
        with mcp_lines(enabled) as server:
            client_info = {"name": "host", "version": "1"}
            parameters = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client_info}
            server.send("initialize", parameters, id=0)
            server.read()
            return server.call("search", {"query": "harbour"})[0]

    assert "quokka" in search_over_mcp()
    move_project(enabled)
    create_successor(enabled)
    assert "quokka" not in search_over_mcp()
