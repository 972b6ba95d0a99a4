"""An edit carries the version that it was made from, in every store and through every interface."""

import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import keepd
from tests.stores.test_contract import TEXT, canon_record, durable_note, fact, memory, skill
from tests.support.mcp_client import mcp_lines
from tests.support.proposals import offer
from tests.support.sandbox import BIN


def write_document(sandbox, client):
    sandbox.write(sandbox.memory / "pier.md", f"# Pier\n\n## Door\n{TEXT}\n")


def add_team_fact(sandbox, client):
    sandbox.keepd("init", "--team")
    fact(sandbox, client)


STORES = [fact, add_team_fact, write_document, memory, skill, durable_note, canon_record]


@pytest.fixture(params=STORES, ids=lambda create_entry: create_entry.__name__)
def hit(request, enabled, client):
    request.param(enabled, client)
    return client.search("quokka")[0]


def list_current_bodies(client):
    return [client.show(hit.id).body for hit in client.search("quokka") if not hit.superseded_by]


def test_an_edit_from_an_outdated_version_is_refused(hit, client):
    assert client.show(hit.id).version == hit.version
    client.edit(hit.id, body="The quokka door opens at six.", version=hit.version)
    with pytest.raises(keepd.KeepdError, match=r"has changed since|is superseded") as refusal:
        client.edit(hit.id, body="The quokka door opens at nine.", version=hit.version)
    assert refusal.value.code == "conflict"
    assert list_current_bodies(client) == ["The quokka door opens at six."]


def test_of_several_simultaneous_edits_of_one_version_exactly_one_succeeds(hit, enabled, client):
    bodies = [f"The quokka door opens at {hour}." for hour in ("six", "seven", "eight", "nine")]
    barrier = threading.Barrier(len(bodies))

    def edit_entry(body):
        with keepd.Client(project=enabled.project) as own_client:
            own_client.paths()
            barrier.wait()
            try:
                own_client.edit(hit.id, body=body, version=hit.version)
            except keepd.KeepdError as error:
                return error.code
        return body

    with ThreadPoolExecutor(len(bodies)) as pool:
        results = list(pool.map(edit_entry, bodies))
    assert [result for result in results if result != "conflict"] == list_current_bodies(client)
    assert results.count("conflict") == len(bodies) - 1


@pytest.mark.parametrize("layout", [(), ("--team",)])
def test_of_two_edit_commands_at_once_one_is_refused(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    for attempt in range(3):
        entry_id = client.add("fact", f"Cap {attempt}", "Sixty.").id
        # Each command has started, and waits for its body, before either sends its request.
        options = {"cwd": sandbox.project, "env": sandbox.env, "text": True}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [BIN / "keepd", "edit", entry_id, "--body", "-"]
        processes = {body: subprocess.Popen(command, **options, **pipes) for body in ("Eighty.", "Ninety.")}
        for process in processes.values():
            process.stdin.write(" " * 200_000)  # more than a pipe holds, so it returns once the command reads
            process.stdin.flush()
        errors = [process.communicate(body)[1] for body, process in processes.items()]
        assert [process.returncode for process in processes.values()] == [0, 1]
        assert "has changed since" in errors[1]
        bodies = [entry.body.strip() for entry in client.list("fact") if entry.title == f"Cap {attempt}"]
        assert bodies == ["Eighty."]


def test_a_script_may_edit_one_id_repeatedly_without_a_version(enabled, client):
    entry_id = client.add("fact", "Cap", "Sixty.").id
    for body in ("Eighty.", "Ninety."):
        enabled.keepd("edit", entry_id, "--body", body)
    enabled.keepd("edit", entry_id, "--undo")
    assert [entry.body for entry in client.list("fact")] == ["Eighty."]


@pytest.mark.parametrize("flags", [("--body", "Eighty."), ("--undo",), ("--pin",)])
def test_if_version_refuses_an_outdated_version(enabled, client, flags):
    entry_id = client.add("fact", "Cap", "Sixty.").id
    version = enabled.json("show", entry_id)["version"]
    client.edit(entry_id, body="Ninety.")
    refused = enabled.keepd("edit", entry_id, *flags, "--if-version", version, status=1)
    assert "has changed since" in refused.stderr and client.show(entry_id).body == "Ninety."


def test_the_draft_is_kept_if_the_entry_changes_while_the_editor_is_open(enabled, client):
    entry_id = client.add("fact", "Cap", "Sixty.").id
    script = enabled.write("editor", f'keepd edit {entry_id} --body Ninety.; echo "Eighty." >> "$1"')
    env = {"EDITOR": f"sh {script}", "TMPDIR": str(enabled.root)}
    refused = enabled.keepd("edit", entry_id, env=env, status=1)
    draft_path = Path(re.search(r"Your text is in (\S+):", refused.stderr)[1])
    assert draft_path.read_text() == "# Cap\n\nSixty.\nEighty.\n"
    assert client.show(entry_id).body == "Ninety."


@pytest.mark.parametrize("change", [{"body": "Eighty."}, {"retract": True}])
def test_an_agent_must_read_again_after_a_hand_edit(enabled, client, change):
    path = enabled.write(enabled.memory / "pier.md", "# Pier\n\n## Cap\nSixty.\n")
    entry_id = client.search("Sixty")[0].id
    arguments = {"id": entry_id[:6], "reason": "Measured", **change}
    with mcp_lines(enabled) as server:
        server.call("search", {"query": "Sixty"})
        path.write_text("# Pier\n\n## Cap\nNinety.\n")
        text, is_error = server.call("correct", arguments)
        assert is_error and "has changed since" in text and client.show(entry_id).body == "Ninety."
        server.call("read", {"id": entry_id})
        assert not server.call("correct", arguments)[1]


def test_an_id_from_a_briefing_stands_for_its_version(enabled, client):
    entry_id = client.add("fact", "Cap", "Sixty.").id
    client.edit(entry_id, body="Ninety.")
    with mcp_lines(enabled) as server:
        text, is_error = server.call("correct", {"id": entry_id, "reason": "Measured", "body": "Eighty."})
        assert is_error and "has changed since" in text
        server.call("read", {"id": entry_id})
        for body in ("Eighty.", "Seventy."):  # its own edit does not outdate what the agent knows
            assert not server.call("correct", {"id": entry_id, "reason": "Measured", "body": body})[1]
    assert client.show(entry_id).body == "Seventy."


def test_of_two_proposed_edits_approved_together_one_is_refused(enabled, client):
    entry_id = client.approve(offer(client, body="Fixtures stay under 50 kB.").id).entry
    for body in ("Fixtures stay under 90 kB.", "Fixtures have no limit."):
        enabled.keepd("edit", entry_id, "--body", body, env={"CLAUDE_CODE_SESSION_ID": "c1"})
    item_ids = [item["id"] for item in enabled.json("review", "list")]
    assert "has changed since" in enabled.keepd("review", "approve", *item_ids, status=1).stderr
    assert len(client.versions(entry_id)) == 2
