"""Every kind of transaction. A scenario prepares a HOME, and returns the act that is to meet the faults.

An act is a request, or a function of the daemon for what nobody waits for: an event, a chore.
"""

import json
import os
import uuid
from collections.abc import Callable
from typing import NamedTuple

from keepd_daemon.history.importing import CONVERSATIONS_PER_COMMIT
from keepd_daemon.remote.connect import schema_sql
from keepd_daemon.search.importers.importing import BATCH
from keepd_daemon.server.receipts import MAX_BYTES
from keepd_daemon.text.entry import content_id
from keepd_protocol import (
    canon,
    context,
    history,
    knowledge,
    project,
    recall,
    remote,
    review,
    sessions,
    todos,
    upkeep,
)
from tests.support.canon import PENDING, Workspace, claim
from tests.support.chat import Chat
from tests.support.history import past_conversation, said
from tests.support.proposals import FIELDS, block, numbered


class Scenario(NamedTuple):
    prepare: Callable
    series: bool = False  # of whole changes, and not just one
    also: tuple[str, ...] = ()  # the files of keepd's bookkeeping that count here
    ignoring: tuple[str, ...] = ()  # files and folders that a fault can rightly leave in other states
    remote: bool = False  # `prepare` also takes a database


SCENARIOS = {}


def scenario(**options):
    def register(prepare):
        SCENARIOS[prepare.__name__] = Scenario(prepare, **options)
        return prepare

    return register


def configure(daemon, **settings):
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
    daemon.sandbox.write(daemon.sandbox.memory / ".memory-config.md", f"---\n{lines}---\n")


# Projects and settings


@scenario()
def init(daemon):
    return project.Init()


@scenario(also=("projects.json",))
def record_a_move(daemon):
    sandbox = daemon.sandbox
    daemon.call(project.Init())
    index = sandbox.home / ".local/share/keepd/projects.json"
    index.write_text(index.read_text().replace(str(sandbox.project), str(sandbox.home / "former")))
    return lambda daemon: daemon.call(project.GetConfig())


@scenario(series=True, also=("projects.json",))
def apply_a_migration(daemon):
    sandbox = daemon.sandbox
    sandbox.memory.mkdir(parents=True)
    sandbox.write(sandbox.state / "written-projects.json", json.dumps({"folders": [str(sandbox.project)]}))
    return lambda daemon: None


@scenario()
def share_a_private_memory(daemon):
    daemon.call(project.Init("private"))
    daemon.call(knowledge.Remember("First"))
    return project.Init()


@scenario()
def make_a_team_memory(daemon):
    daemon.call(knowledge.Remember("First"))
    daemon.sandbox.write(daemon.sandbox.memory / "progress.md", "# Progress\n")
    return project.Init("team")


@scenario()
def repair(daemon):
    daemon.call(knowledge.Remember("First"))
    for name in ("one", "two"):
        daemon.sandbox.write(daemon.sandbox.memory / f"decisions/ADR-001-{name}.md", f"# ADR-001: {name}\n")
    daemon.sandbox.write(daemon.sandbox.memory / "decisions/INDEX.md", "# Decision Index\n")
    return project.Repair()


@scenario()
def move_private_text(daemon):
    daemon.call(knowledge.Remember("First"))
    daemon.sandbox.write(
        daemon.sandbox.memory / "glossary.md", "# Glossary\n\nPier <private>code</private>\n"
    )
    return project.MovePrivateText()


@scenario(series=True)
def edit_allowing_a_secret(daemon):
    added = daemon.call(knowledge.Remember("First"))
    return upkeep.Edit(added.id, body="DB_PASSWORD=hunter2hunter2", allow_secret=True)


@scenario()
def everywhere(daemon):
    return project.Everywhere(on=True, exclude=True)


@scenario()
def remember_for_me(daemon):
    return knowledge.Remember("Mine", audience="me")


@scenario()
def config(daemon):
    return project.SetConfig("hard_block_threshold", "80")


@scenario()
def trust(daemon):
    configure(daemon, hard_block_threshold=80)
    daemon.sandbox.commit()
    return project.Trust()


@scenario()
def pause(daemon):
    return project.Pause()


@scenario()
def resume(daemon):
    daemon.call(project.Pause())
    return project.Resume()


# Knowledge and working memory


@scenario()
def first_add(daemon):
    return knowledge.Add("note", "First", "Body", agent="planner")


@scenario()
def add(daemon):
    daemon.call(knowledge.Add("fact", "First", "Body"))
    return knowledge.Add("fact", "Second", "Body <private>and more</private>")


@scenario()
def forget(daemon):
    return review.Forget(daemon.call(add(daemon)).id)


@scenario()
def restore(daemon):
    return review.Restore(daemon.call(forget(daemon)).id)


@scenario(series=True)
def import_notes(daemon):
    notes = [{"kind": "fact", "title": f"Buoy {number}", "body": "Red."} for number in range(BATCH + 1)]
    notes[1:1] = [{"kind": "gotcha", "title": "Fog", "body": "Thick."}]
    return recall.Import("-", "\n".join(map(json.dumps, notes)))


@scenario(series=True)
def import_a_memory_bank(daemon):
    daemon.sandbox.write("bank/decisionLog.md", "[2026-01-02 10:00:00] - Sign tickets\n")
    daemon.sandbox.write("bank/activeContext.md", "## Current Focus\n\nRefunds\n\n## Next Steps\n\n- Test\n")
    return recall.Import(str(daemon.sandbox.home / "bank"))


def at_work(daemon):
    chat = Chat(daemon.sandbox)
    daemon.call(project.Init())
    daemon.hook(chat.fill(50).payload("UserPromptSubmit", prompt="No, use Celsius"))
    return chat


@scenario()
def sync(daemon):
    adr = context.DecisionRecord("Use a cache", "On disk.")
    update = context.Update(summary="Saved", focus="Next", done=["Cache"], adrs=[adr])
    return context.Sync(at_work(daemon).id, update)


@scenario(series=True)
def handoff(daemon):
    return context.Handoff(at_work(daemon).id, context.Update(summary="Saved", focus="Next"))


@scenario()
def retrospective(daemon):
    return context.Reflect(at_work(daemon).id, context.Retrospective("It went well."))


# Sessions and todos


@scenario()
def first_session(daemon):
    return sessions.StartSession("/kon:team", "A task")


def running(daemon):
    return sessions.SessionRef(daemon.call(first_session(daemon)).id)


@scenario()
def start_session(daemon):
    running(daemon)
    return sessions.StartSession("/kon:quick", "The new task")


@scenario()
def log_turn(daemon):
    return sessions.ChangeSession(running(daemon), sessions.LogTurn("Yui", "Wrote the store"))


@scenario()
def reopen_session(daemon):
    first = running(daemon)
    daemon.call(sessions.StartSession("/kon:quick", "The new task"))
    return sessions.ChangeSession(first, sessions.SetStatus("in_progress"))


@scenario()
def refresh_task_agents(daemon):
    session = running(daemon)
    for event in (
        sessions.SetTaskAgent("Yui", "a1"),
        sessions.CompleteAgent("Yui", "Done", sessions.Usage(900)),
    ):
        daemon.call(sessions.ChangeSession(session, event))
    return sessions.RefreshTaskAgents(session, budget=1000, clear=True)


@scenario()
def delete_session(daemon):
    session = running(daemon)
    plan = daemon.sandbox.write(daemon.call(sessions.SessionPath(session, "plan.md")), "The plan")
    plan.with_name("link.md").symlink_to("plan.md")
    return sessions.DeleteSession(session)


@scenario()
def add_todo(daemon):
    return todos.AddTodo("Paint the pier")


@scenario()
def finish_todo(daemon):
    return todos.SetTodoStatus(daemon.call(add_todo(daemon)).id, "done")


@scenario()
def delete_todo(daemon):
    return todos.DeleteTodo(daemon.call(add_todo(daemon)).id)


# Review


def proposal(**changes):
    return review.Propose(proposals=[review.Proposal(**FIELDS | changes)])


def decision(item_id, action="approve", **options):
    return review.Decide([review.Decision(item_id, action, **options)])


@scenario(series=True, ignoring=("store", "keepd.json"))
def first_proposal(daemon):
    """It also claims the repository's folder."""
    return proposal()


@scenario()
def propose(daemon):
    daemon.call(proposal(**numbered(1)))
    return proposal()


@scenario()
def edit_proposal(daemon):
    return review.EditReview(daemon.call(proposal())[0].id, fields={"body": "Fathoms are allowed."})


@scenario()
def approve(daemon):
    return decision(daemon.call(proposal())[0].id, scope="repo")


@scenario()
def overwrite(daemon):
    daemon.call(approve(daemon))
    (offered,) = daemon.call(proposal(body="Fathoms are allowed.", description="Depths may differ"))
    return decision(offered.id, scope="repo", overwrite=True)


@scenario(series=True, ignoring=("inbox",))  # either decision may be the only one in it
def several_decisions(daemon):
    return review.Decide([*approve(daemon).decisions, *accept_claim(daemon).decisions])


@scenario()
def purge(daemon):
    return review.Forget(daemon.call(approve(daemon))[0].entry, purge=True)


@scenario()
def choose_vault(daemon):
    daemon.sandbox.write("vault/Mine.md", "My own note.\n")
    return project.SetConfig("knowledge_workspace", str(daemon.sandbox.home / "vault"))


@scenario()
def propose_note(daemon):
    daemon.call(choose_vault(daemon))
    daemon.call(proposal())
    daemon.sandbox.write("project/feed.md", "All in UTC.")
    fields = {"name": "Zones", "body": "Times are UTC.", "source": "feed.md", "excerpt": "in UTC"}
    return review.Propose(proposals=[review.Proposal(kind="knowledge", **fields)])


def waiting_note(daemon):
    return daemon.call(propose_note(daemon))[0].id


@scenario()
def defer_note(daemon):
    return decision(waiting_note(daemon), "defer")


@scenario()
def approve_deferred_note(daemon):
    return decision(daemon.call(defer_note(daemon))[0].id)


@scenario()
def keep_note_in_project(daemon):
    return decision(waiting_note(daemon), "project-only")


# Canon


@scenario(series=True)
def canon_init(daemon):
    return canon.CanonInit(str(daemon.sandbox.home / "canon"))


@scenario()
def canon_claim(daemon):
    return canon.CanonClaim(canon.ClaimDraft(text="The harbour is charted."))


@scenario()
def accept_claim(daemon):
    return decision(daemon.call(canon_claim(daemon)).item)


@scenario(series=True)
def canon_apply(daemon):
    workspace = Workspace(daemon.sandbox)
    skipped = claim(3, target_file="../outside.md")
    workspace.write(
        PENDING, claim(1) + claim(2, decision="defer") + skipped + claim(4, "Pier <private>4</private>.")
    )
    workspace.commit()
    return canon.CanonApply(workspace=str(workspace.root))


@scenario(series=True)
def canon_verify(daemon):
    return canon.CanonVerify(daemon.call(canon_apply(daemon)).workspace)


# Correcting and checking


@scenario()
def edit(daemon):
    return upkeep.Edit(daemon.call(add(daemon)).id, body="Another body", pin=True)


@scenario()
def pin(daemon):
    return upkeep.Edit(daemon.call(add(daemon)).id, pin=True)


@scenario()
def retract(daemon):
    return upkeep.Retract(daemon.call(add(daemon)).id, "It was never so")


@scenario(series=True)
def edit_canon(daemon):
    daemon.call(add(daemon))  # so that the project is already known as one that was written to
    daemon.call(proposal())  # and has its folder in the store, which an edit can do without
    configure(daemon, canon_workspace=daemon.call(canon_apply(daemon)).workspace)
    return upkeep.Edit(daemon.call(knowledge.ListEntries("canon"))[0].id, body="Depths are in metres.")


@scenario(ignoring=("drift",))  # a cache
def still_right(daemon):
    daemon.call(restore(daemon))  # gives the repository its marker, which the cache would otherwise make
    chart = daemon.sandbox.write("project/src/chart.py", "DEPTH = 4\n")
    daemon.sandbox.commit()
    chart.unlink()
    daemon.sandbox.commit()
    daemon.sandbox.write(
        daemon.sandbox.memory / "project/facts.md", "## [2026-01-02] Depth\n\nIn src/chart.py.\n"
    )
    return upkeep.StillRight(content_id("fact", "2026-01-02", "Depth", "In src/chart.py."))


# History


@scenario(series=True)
def import_history(daemon):
    for number in range(CONVERSATIONS_PER_COMMIT + 1):
        past_conversation(daemon.sandbox, f"c{number}", said(f"Chart buoy {number}"))
    return history.ImportHistory()


@scenario()
def import_more_history(daemon):
    past_conversation(daemon.sandbox, "c1", said("Chart the harbour"))
    daemon.call(history.ImportHistory())
    past_conversation(daemon.sandbox, "c1", said("And the buoys"))
    return history.ImportHistory()


@scenario()
def forget_history(daemon):
    chat = at_work(daemon)
    chat.append(*said("No, use Celsius"))
    daemon.hook(chat.payload("PreCompact", trigger="auto"))
    return history.ForgetHistory(chat.id)


@scenario(series=True)
def expired_history(daemon):
    past_conversation(daemon.sandbox, "c1", said("Chart the harbour", days_ago=90))
    daemon.call(history.ImportHistory())
    configure(daemon, history_retention_days=30)
    return lambda daemon: daemon.run_timers()


@scenario(series=True)
def restored_history(daemon):
    past_conversation(daemon.sandbox, "c1", said("Chart the harbour", days_ago=90))
    past_conversation(daemon.sandbox, "c2", said("Paint the pier"))
    configure(daemon, history_retention_days=30)
    daemon.call(history.ImportHistory())
    configure(daemon, history_retention_days=100)
    return history.ImportHistory()


@scenario(series=True)
def deferred_erasure(daemon):
    request, sandbox = forget_history(daemon), daemon.sandbox
    daemon.settle()
    sandbox.commit()
    sandbox.git("stash", "--all")
    daemon.call(request)
    sandbox.git("stash", "pop")
    return lambda daemon: daemon.run_timers()


# The remote


def connect(daemon, database):
    database.query(f"set role keepd; {schema_sql()}")
    configure(daemon, postgres_url=database.url, org_id="harbour", project_id="chart")


@scenario(series=True, remote=True, ignoring=("queue.json",))
def push(daemon, database):
    connect(daemon, database)
    daemon.call(add(daemon))
    daemon.sandbox.write(daemon.sandbox.memory / "sessions/2026-01-05-0900.md", SNAPSHOT)
    queued = {"org_id": "harbour", "project_id": "chart", "memory_type": "project", "agent_id": None}
    queued |= {"key": "gotchas", "content": "## [2026-01-05] Fog\n\nThick."}
    daemon.sandbox.write("project/.cks/control-plane/sync-queue/1.json", json.dumps(queued))
    return remote.Push()


SNAPSHOT = "## Session 2026-01-05 09:00 [auto-stub]\nBranch: main | Phase: 1\n"


@scenario(series=True, remote=True)
def pull_a_lost_file(daemon, database):
    connect(daemon, database)
    daemon.call(add(daemon))
    daemon.call(remote.Push())
    (lost,) = (daemon.sandbox.memory / "project").iterdir()
    lost.unlink()
    return remote.Pull()


@scenario(series=True, remote=True)
def pull(daemon, database):
    connect(daemon, database)
    daemon.call(add(daemon))
    rows = [
        (
            "project",
            "facts",
            "## [2026-01-05] Depth\n\nFour metres.\n\n## [2026-01-06] Width\n\nNine metres.",
        ),
        ("project", "gotchas", "# Gotchas\n\n## [2026-01-05] Fog\n\nThick."),
        ("session", "2026-01-05-0900", SNAPSHOT),
    ]
    for row in rows:
        columns = "org_id, project_id, memory_type, key, content"
        database.query(f"insert into memory ({columns}) values ('harbour', 'chart', %s, %s, %s)", *row)
    return remote.Pull()


# What nobody waits for


def event(chat, name, **fields):
    return lambda daemon: daemon.hook(chat.payload(name, **fields))


@scenario(series=True, also=("data-location.json", "last-write.json"))
def first_start_and_stop(daemon):
    daemon.on_stop.clear()
    (daemon.sandbox.state / "data-location.json").unlink()
    return lambda daemon: daemon.app.writer.failures.record("somewhere", f"Failure {uuid.uuid4()}")


@scenario(series=True, also=("receipts.jsonl", "conversations"))
def timers(daemon):
    state = daemon.sandbox.state
    receipts = [json.dumps({"id": name, "result": "x" * size}) for name, size in [("a", MAX_BYTES), ("b", 1)]]
    daemon.sandbox.write(state / "receipts.jsonl", "\n".join(receipts) + "\n")
    os.utime(daemon.sandbox.write(state / "conversations/old.json", '{"format": 1}'), (0, 0))
    return lambda daemon: daemon.run_timers()


@scenario(series=True, also=("marks",))
def marks_of_entries(daemon):
    daemon.sandbox.write(
        daemon.sandbox.memory / "project/facts.md", "## [2026-01-05] Depth\n\nFour metres.\n"
    )
    return lambda daemon: daemon.call(knowledge.ListEntries("fact")) and daemon.run_timers()


@scenario(series=True, also=("conversations",))
def start_without_memory(daemon):
    return event(Chat(daemon.sandbox), "SessionStart", source="startup")


@scenario(series=True, ignoring=("keepd.json",))
def start_with_old_observations(daemon):
    """If the first transaction that assigns the project's id fails, a later one writes the marker."""
    configure(daemon, observation_retention_days=30)
    daemon.sandbox.write(daemon.sandbox.memory / "sessions/2020-01-01-observations.md", "Old\n")
    return event(Chat(daemon.sandbox), "SessionStart", source="startup")


@scenario(series=True)
def correction(daemon):
    return event(at_work(daemon), "UserPromptSubmit", prompt="No, use metres instead")


@scenario(series=True)
def paused_prompt(daemon):
    chat = at_work(daemon)
    daemon.call(project.Pause())
    return event(chat, "UserPromptSubmit", prompt="Off the record")


@scenario(series=True)
def observation(daemon):
    return event(at_work(daemon), "PostToolUse", tool_name="Bash", tool_input={"command": "make"})


def after_a_tool_call(daemon):
    chat = at_work(daemon)
    daemon.hook(chat.payload("PostToolUse", tool_name="Write", tool_input={"file_path": "chart.py"}))
    return chat


@scenario(series=True)
def background_snapshot(daemon):
    return event(after_a_tool_call(daemon), "Stop", last_assistant_message="Done.")


@scenario(series=True)
def proposal_in_a_reply(daemon):
    return event(Chat(daemon.sandbox), "Stop", last_assistant_message=block())


@scenario(series=True)
def edit_typed_into_the_prompt(daemon):
    command = f"/memory-review edit {daemon.call(proposal())[0].id} --name Fathoms"
    return event(at_work(daemon), "UserPromptSubmit", prompt=command)


@scenario(series=True)
def compaction(daemon):
    daemon.call(sessions.StartSession("/kon:begin", "Chart"))
    return event(at_work(daemon), "PreCompact", trigger="auto")


@scenario(series=True)
def blocked_prompt(daemon):
    chat = at_work(daemon)
    configure(daemon, auto_clear=True)
    return event(chat.fill(96), "UserPromptSubmit", prompt="And the buoys")


@scenario(series=True)
def handoff_delivered(daemon):
    chat = at_work(daemon)
    configure(daemon, auto_clear=True)
    daemon.hook(chat.fill(96).payload("UserPromptSubmit", prompt="And the buoys"))
    daemon.hook(chat.payload("SessionEnd", reason="clear"))
    return event(Chat(daemon.sandbox), "SessionStart", source="clear")


@scenario(series=True)
def session_from_a_prompt(daemon):
    return event(at_work(daemon), "UserPromptSubmit", prompt="/kon:team chart the harbour")


@scenario(series=True)
def subagent_report(daemon):
    running(daemon)
    report = {"agent_id": "a1", "agent_type": "Azusa", "last_assistant_message": "Read the old chart."}
    return event(Chat(daemon.sandbox), "SubagentStop", **report)
