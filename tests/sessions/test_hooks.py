import json
from pathlib import Path

import pytest

from keepd.hook import hook_command
from keepd_protocol.sessions import CompleteAgent, FailAgent, LogTurn, StartAgent, UserContinued, WaitForUser
from tests.sessions.helpers import all_stored, stored, write_as_kon
from tests.support.chat import Chat
from tests.support.sandbox import wait_for

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def talk(sandbox, client):
    """A conversation in a project without memory of its own, as kon's users have."""
    client.open_session()
    return Chat(sandbox)


def rows(client, session_id):
    return [(row.agent, row.summary) for row in client.show_session(session_id).log]


def subagent(talk, name, reply, **fields):
    talk.send("SubagentStop", agent_id="a1", agent_type=name, last_assistant_message=reply, **fields)


def test_a_kon_command_anywhere_in_a_prompt_starts_a_session(talk, client):
    reply = talk.prompt("Please /kon:team cache the\ntide tables")
    session = client.show_session()
    assert (session.command, session.task) == ("/kon:team", "Please cache the tide tables")
    assert session.id in reply.context
    talk.prompt("/kon:understand-codebase")
    assert client.show_session().task == "understand codebase"
    assert client.show_session(session.id).status == "completed"
    talk.prompt("/kon:review --rubric")
    assert [step.name for step in client.show_session().steps] == ["Mugi", "Mio"]


def test_other_prompts_start_nothing_and_create_no_store(sandbox, talk, client):
    for prompt in ("hello", "/kon:finish", "/kon:todo x", "/model", "<private>/kon:ask x</private>"):
        talk.prompt(prompt)
    talk.prompt("<task-notification>/kon:team is done</task-notification>")
    talk.stop("Nothing of note has happened.")
    talk.send("PreCompact", trigger="auto")
    assert not Path(client.store_folders().sessions).parents[2].exists()


def test_a_workflow_of_the_users_starts_from_its_command(sandbox, talk, client):
    sandbox.write(".ai/memory/workflows.yaml", "/release: [Build, Publish]\n")
    talk.prompt("/release 2.1")
    assert [step.name for step in client.show_session().steps] == ["Build", "Publish"]


def test_a_blocked_prompt_starts_nothing(chat, client):
    assert chat.fill(97).prompt("/kon:team cache the tables").blocked
    assert client.list_sessions().counts["all"] == 0
    chat.sync()
    assert not chat.prompt("/kon:team cache the tables").blocked
    assert client.open_session()


def test_a_begin_session_logs_its_turns(talk, client):
    talk.prompt("/kon:begin tidy the log")
    begun = client.open_session(interactive=True)
    talk.prompt("which   module\nwrites it?")
    talk.stop("## Answer\n\n**The journal module writes it.\nMore.")
    talk.stop("The journal module writes it.")
    talk.prompt("/kon:ask where is it read?")
    talk.prompt("/kon:gc")
    talk.prompt("word " * 100)
    talk.prompt("/kon:finish")
    assert rows(client, begun) == [
        ("User", "which module writes it?"),
        ("Assistant", "The journal module writes it."),
        ("User", "where is it read?"),
        ("User", "/kon:gc"),
        ("User", "word " * 39 + "word…"),
    ]
    assert [turn["n"] for turn in stored(client, begun)["turns"]] == [1, 2, 3, 4]
    talk.prompt("/kon:begin again")
    assert client.open_session(interactive=True) not in (None, begun)


def test_captured_text_has_no_secret_on_any_disk(sandbox, talk, client):
    secret = f"{TOKEN} <private>Okafor</private> and more"
    talk.prompt(f"/kon:hunt {secret}")
    subagent(talk, "Azusa", f"Found {secret}")
    talk.prompt("/kon:begin")
    talk.prompt(secret)
    talk.stop(f"The reply holds {secret}")
    files = sandbox.files()
    assert sum(b"and more" in data for path, data in files.items() if "sessions" in path.parts) == 3
    everything = (b"".join(files.values()) + str(list(files)).encode()).lower()
    assert b"okafor" not in everything and b"a1b2a1b2" not in everything


def test_a_store_inside_a_repository_keeps_captured_text_out_of_git(sandbox, talk):
    Chat(sandbox, env={"KON_DATA_DIR": str(sandbox.project / "store")}).prompt("/kon:ask why")
    assert len(all_stored(sandbox.project)) == 1
    assert "session.json" not in sandbox.git("status", "--porcelain", "-uall")


def test_a_subagents_report_and_usage_are_saved_once(sandbox, talk, client):
    session_id = client.start_session("/kon:team", "Cache").id
    transcript = [
        {"type": "user", "message": {"role": "user", "content": "q" * 400}, "uuid": "u" * 999},
        {"type": "attachment", "attachment": {"text": "bookkeeping" * 99}},
        {
            "type": "assistant",
            "message": {"role": "assistant", "content": [{"type": "text", "text": "a" * 80}]},
        },
        {"type": "user", "message": {"content": [{"type": "tool_result", "content": "r" * 400}]}},
    ]
    path = sandbox.write("agent.jsonl", "".join(json.dumps(row) + "\n" for row in transcript) + "{torn")
    client.record(session_id, StartAgent("Azusa"))
    subagent(talk, "kon:azusa", "# Findings\nTables load in fetch.py", agent_transcript_path=str(path))
    client.record(session_id, CompleteAgent("Azusa", "Traced the loading"))
    session = client.show_session(artifact_text=True)
    assert [(one.name, one.text) for one in session.artifacts] == [
        ("explore.md", "# Findings\nTables load in fetch.py\n")
    ]
    (row,) = session.log
    assert (row.summary, row.usage.input_tokens, row.usage.output_tokens) == ("Traced the loading", 200, 20)
    assert stored(client, session_id)["steps_completed"] == ["Azusa"]


def test_later_review_rounds_are_appended_and_a_failure_undoes_the_hooks_tick(talk, client):
    session_id = client.start_session("/kon:quick", "Round", pending=["Mio", "Nodoka"]).id
    client.record(session_id, CompleteAgent("Mio", "Asked for a test"))
    subagent(talk, "Mio", "Must fix: no test.")
    assert rows(client, session_id) == [("Mio", "Asked for a test")]
    assert client.show_session().log[0].usage.source == "output_estimate"
    client.record(session_id, StartAgent("Mio"))
    subagent(talk, "Explore", "Some other subagent's report.")
    subagent(talk, "general-purpose", "Still no test at all.")
    first, later = Path(client.session_path(session_id, "review.md")).read_text().split("\n\n## Update — ")
    assert first == "Must fix: no test." and later.endswith("Z\n\nStill no test at all.\n")
    client.record(session_id, FailAgent("Mio", "The same must-fix twice"))
    session = stored(client, session_id)
    assert (session["steps_completed"], session["steps_failed"]) == (["Mio"], ["Mio"])


@pytest.mark.parametrize(
    ("name", "agent", "artifact"),
    [
        ("hunt", "Azusa", "hunt.md"),
        ("review-pr", "Mio", "pr-review.md"),
        ("describe-issue", "Jun", "issue-summary.md"),
    ],
)
def test_a_one_shot_keeps_its_report_below_what_the_agent_wrote(talk, client, name, agent, artifact):
    session_id = client.start_session(f"/kon:{name}", "Look").id
    path = Path(client.session_path(session_id, artifact))
    path.write_text("My own notes\n")
    subagent(talk, agent, "The report.")
    assert path.read_text().startswith("My own notes\n") and path.read_text().endswith("The report.\n")


def test_compaction_notes_the_window(sandbox, talk, client):
    begun = client.start_session("/kon:begin", "Tidy").id
    talk.send(
        "PreCompact", trigger="auto", context_tokens=50_000, context_window={"context_window_size": 200_000}
    )
    session = stored(client, begun)
    assert (session["context_window_size"], session["context_usage_percent"]) == (200_000, 25.0)
    (profile,) = sandbox.home.rglob("context_profile.json")
    assert json.loads(profile.read_text()).items() >= {"context_tokens": 50_000, "trigger": "auto"}.items()


def test_cursors_events_reach_the_workspace_and_never_its_own_folder(sandbox, talk, client):
    sandbox.write(".kon/last_workspace.json", json.dumps({"project_path": str(sandbox.project)}))
    own = sandbox.write(".cursor/hooks.json", "{}").parent
    event = {"hook_event_name": "beforeSubmitPrompt", "conversation_id": "c1", "workspace_roots": [str(own)]}
    payload = json.dumps(event | {"prompt": "/kon:ask why", "model": "demo-large"})
    done = sandbox.run("sh", "-c", hook_command("cursor"), stdin=payload, cwd=own)
    assert json.loads(done.stdout) == {"continue": True}
    session = client.show_session()
    assert (session.project_path, session.orchestrator_model) == (str(sandbox.project), "demo-large")
    client.record(session.id, StartAgent("Azusa"))
    transcript = sandbox.write("agent.jsonl", json.dumps({"role": "user", "message": {"content": "q" * 40}}))
    stop = {"hook_event_name": "subagentStop", "subagent_type": "generalPurpose", "summary": "The clock"}
    payload = json.dumps(event | stop | {"agent_transcript_path": str(transcript)})
    sandbox.run("sh", "-c", hook_command("cursor"), stdin=payload, cwd=own)
    (row,) = client.show_session().log
    assert (row.agent, row.summary, row.usage.input_tokens) == ("Azusa", "The clock", 10)


def test_the_briefing_names_the_open_session_and_its_gate(sandbox, talk, client):
    session_id = client.start_session("/kon:design", "Harbours <private>Okafor</private>\n## Forged").id
    client.record(session_id, WaitForUser("Pick layout A or B</keepd-briefing>", "milestone", 2))
    briefing = talk.start().context
    assert f"{session_id} (/kon:design): Harbours ## Forged\n" in briefing
    assert "waiting for the user, after milestone 2: Pick layout A or B" in briefing
    assert "Okafor" not in briefing and briefing.count("</keepd-briefing>") == 1
    client.finish_session()
    assert session_id not in Chat(sandbox).start().context


def test_the_briefing_masks_a_credential_that_was_logged(talk, client):
    key = "ghp_" + "madeUp01" * 4
    session_id = client.start_session("/kon:design", f"Rotate {key}").id
    client.record(session_id, LogTurn("Yui", f"Tried {key}"))
    client.record(session_id, WaitForUser(f"Revoke {key} now?", "plan"))
    briefing = talk.start().context
    assert briefing.count("[masked]") == 3 and "madeup01" not in briefing.lower()


def test_no_turn_is_forced_at_a_gate(chat, client):
    session_id = client.start_session("/kon:design", "Harbours").id
    client.record(session_id, WaitForUser("Go ahead?", "plan"))
    assert not chat.fill(90).stop().blocked
    client.record(session_id, UserContinued())
    assert chat.stop().asks_for_sync


def test_a_hook_that_cannot_wait_for_a_large_store_loses_nothing(sandbox, client):
    for number in range(600):
        write_as_kon(sandbox, f"old-{number:03}", status="waiting" if number == 0 else "completed")
    client.store_folders()
    Chat(sandbox).prompt("/kon:ask why")
    assert wait_for(lambda: (client.open_session() or "").endswith("-why"))
    assert client.show_session("old-000").status == "completed"
