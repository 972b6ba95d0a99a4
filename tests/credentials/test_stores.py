"""Credentials on their way into todos, sessions and imports, and patterns of the user's own."""

import pytest

from keepd import KeepdError
from keepd_protocol.sessions import LogTurn
from tests.credentials.made_up import filled
from tests.support.chat import Chat
from tests.support.sandbox import wait_for

VALUE, _ = filled("¤a36")
KEY = f"ghp_{VALUE}"
CONFIG = "project/.ai/memory/.memory-config.md"


def holders(sandbox, value):
    wanted = value.lower()[:12]
    files = sandbox.files().items()
    return [path for path, data in files if wanted.encode() in data.lower() or wanted in str(path)]


def test_a_todo_is_masked_and_says_so(sandbox, client):
    added = sandbox.keepd("todo", "add", "--text", f"Rotate {KEY} today")
    assert "an API key" in added.stderr and added.stdout.endswith("-rotate-masked-today\n")
    assert [todo.text for todo in client.list_todos().todos] == ["Rotate [masked] today"]
    assert not holders(sandbox, VALUE)
    assert not client.add_todo("Use Client(api_key=api_key)").warnings


def test_a_task_and_a_summary_are_masked_and_say_so(sandbox, client):
    started = client.start_session("/kon:design", f"Rotate {KEY}")
    logged = client.record(started.id, LogTurn("Yui", f"Tried password={VALUE} twice"))
    assert "an API key" in started.warnings[0] and "a password" in logged.warnings[0]
    assert client.show_session(started.id).log[-1].summary == "Tried password=[masked] twice"
    assert not holders(sandbox, VALUE)


def test_an_import_masks_the_value_and_keeps_the_note(sandbox, client):
    note = sandbox.write("notes/deploy.md", f"# Deploy\n\nLog in with {KEY}, then push.\n")
    first, second = client.import_(note.parent), client.import_(note.parent)
    assert (first.added, first.skipped, second.added, second.existing) == (1, [], 0, 1)
    assert "deploy.md" in first.warnings[0] and "an API key" in first.warnings[0]
    assert [entry.body for entry in client.export()] == ["Log in with [masked], then push."]
    assert len(holders(sandbox, VALUE)) == 1


def test_an_entry_is_not_imported_again_in_its_masked_form(sandbox, client):
    client.add("fact", "Local database", "Start it with POSTGRES_PASSWORD=postgres")
    exported = sandbox.write("memory.jsonl", sandbox.keepd("export").stdout)
    imported = client.import_(exported)
    assert (imported.added, imported.existing) == (0, 1)


def test_own_patterns_reach_captures_syncs_todos_and_refusals(sandbox, client):
    client.init()
    sandbox.keepd("config", "set", "secret_patterns", r"[A-Z]{4}-\d{6}", "--global")
    sandbox.keepd("config", "set", "secret_patterns", r"['door (?P<secret>\d+)']")
    said = "Open door 918273645 with ACME-550132"
    chat = Chat(sandbox)
    chat.start()
    chat.prompt(said)
    chat.tool(command=f"echo {said}")
    chat.stop(said)
    client.sync(summary=said)
    assert client.add_todo(said).text == "Open door [masked] with [masked]"
    with pytest.raises(KeepdError, match="secret_patterns"):
        client.add("fact", "Door", said)
    wait_for(lambda: any("observations" in path.name for path in holders(sandbox, "echo Open")))
    assert not holders(sandbox, "918273645") and not holders(sandbox, "550132")
    other = sandbox.repository("other")
    assert (
        sandbox.json("todo", "add", "--text", said, cwd=other)["text"] == "Open door 918273645 with [masked]"
    )


@pytest.mark.parametrize(
    "typed, cause",
    [
        ("acme(", "missing )"),
        ("(?<=a)b", "lookaround"),
        ("a*", "empty text"),
        (r'["acme\d"]', "single quotes"),
        (r'["\bacme"]', "control character"),
    ],
)
def test_a_bad_pattern_is_refused(sandbox, typed, cause):
    assert cause in sandbox.keepd("config", "set", "secret_patterns", typed, status=1).stderr


def test_a_bad_pattern_in_the_file_is_named_and_the_others_hold(sandbox, client):
    sandbox.write(CONFIG, "---\r\nsecret_patterns:\r\n  - 'acme('\r\n  - acme-\\d+\r\n---\r\n")
    (problem,) = client.config().problems
    assert "Pattern 1 of secret_patterns" in problem.message
    assert client.add_todo("Use acme-17").text == "Use [masked]"


def test_add_stores_a_likely_secret_as_private_text_and_says_so(sandbox, client):
    body = "Start it with DB_PASSWORD=hunter2hunter2"
    said = sandbox.keepd("add", "fact", "Local database", body).stderr
    (entry,) = client.export()
    assert entry.body == "Start it with DB_PASSWORD=" and "a password" in said and "hunter2" not in said
    assert f"`keepd edit {entry.id} --allow-secret`" in said and holders(sandbox, "hunter2hunter2")
    sandbox.keepd("forget", "--purge", entry.id)
    assert not holders(sandbox, "hunter2hunter2")
    assert not client.add("fact", "Allowed", body, allow_secret=True).warning
    assert not client.add("fact", "Client", "Use Client(api_key=api_key)").warning
