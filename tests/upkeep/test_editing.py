"""Correcting, pinning and retracting, by a person and by an agent."""

import pytest

import keepd
from keepd_protocol.context import DecisionRecord, Sync, Update
from tests.support.chat import Chat
from tests.support.mcp_client import mcp_session
from tests.support.proposals import offer


def said(sandbox, *calls):
    return [result.content[0].text for result in mcp_session(sandbox, *calls)[1]]


@pytest.mark.parametrize("layout", [(), ("--team",), ("--private",)])
def test_every_old_id_leads_to_the_entry_and_an_edit_can_be_undone(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    oldest = client.add("fact", "Limit", "There is none.")
    first = client.add("fact", "Cap", "It is sixty seconds.", tags=["pool"], supersedes=oldest.id)
    second = client.edit(first.id, body="It is ninety seconds.", pin=True)
    third = client.edit(first.id[:6], title="Wait cap", reason="Clearer")
    shown = client.show(first.id)
    assert (shown.id, shown.title, shown.body) == (third.id, "Wait cap", "It is ninety seconds.")
    assert shown.tags == ("pool",) and third.pinned and client.forgotten() == []
    assert [(old.id, old.reason) for old in client.versions(second.id)] == [
        (first.id, ""),
        (second.id, "Clearer"),
        (third.id, ""),
    ]
    assert not client.search("sixty") and "sixty" not in sandbox.keepd("grep", "sixty", status=None).stdout

    assert client.undo_edit(first.id).id == second.id
    assert client.edit(third.id, body="It is sixty seconds.").id == first.id
    assert [entry.id for entry in client.list("fact") if not entry.superseded_by] == [first.id]
    assert client.show(third.id).id == first.id and client.check().concerns == []
    assert "## Pinned\n- Cap: It is sixty" in client.brief().text
    client.forget(first.id, purge=True)
    assert not any(b"ninety" in data or b"sixty" in data for data in sandbox.files().values())


def test_the_editor_gets_private_text_and_a_deleted_block_stays_in_the_version(enabled, client):
    entry = client.add("gotcha", "Door", "It sticks. <private>Code 4417</private>")
    script = enabled.write(
        "editor", 'cp "$1" ~/draft; printf "\\r\\n# Pier door\\r\\n\\r\\nIt jams.\\r\\n" > "$1"'
    )
    enabled.keepd("edit", entry.id, env={"EDITOR": f"sh {script}"})
    assert (enabled.home / "draft").read_text() == "# Door\n\nIt sticks. <private>Code 4417</private>\n"
    assert (client.show(entry.id).title, client.show(entry.id).body) == ("Pier door", "It jams.")
    assert "Code 4417" in enabled.read_private_text()
    assert "4417" not in enabled.keepd("edit", entry.id, "--versions").stdout
    assert "unchanged" in enabled.keepd("edit", entry.id, env={"EDITOR": "true"}).stdout


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"title": " "}, "cannot be empty"),
        ({"body": "<private>open"}, "unclosed"),
        ({"body": "Use ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"}, "credential"),
    ],
)
def test_a_bad_edit_changes_nothing(enabled, client, change, message):
    entry = client.add("fact", "Cap", "Sixty.")
    before = enabled.files(enabled.memory)
    with pytest.raises(keepd.KeepdError, match=message):
        client.edit(entry.id, **change)
    assert enabled.files(enabled.memory) == before


def test_a_section_and_a_decision_record_are_edited_in_place(enabled, client):
    path = enabled.write(
        enabled.memory / "pier.md", "# Pier\r\n\r\n## Gate\r\nOpens at six.\r\n\r\n## Bell\r\nLoud.\r\n"
    )
    old = client.search("six")[0].id
    new = client.edit(old, title="Pier: North gate", body="Opens at seven.").id
    assert path.read_bytes() == b"# Pier\r\n\r\n## North gate\r\nOpens at seven.\r\n\r\n## Bell\r\nLoud.\r\n"
    assert client.show(old).id == new != old
    with pytest.raises(keepd.KeepdError, match="one section"):
        client.edit(new, body="Seven.\n\n## Forged\nText.")

    client.call(Sync(update=Update(adrs=[DecisionRecord("Use tokens", "Brass ones.")])))
    (record,) = client.list("adr")
    client.edit(record.id, title="Use tickets", body=record.body.replace("Brass", "Paper"))
    assert "ADR-001 Use tickets: Paper ones." in client.brief().text


def test_a_personal_entry_stays_out_of_the_working_tree(enabled, client):
    entry = client.add("fact", "Port", "Mine is 5544.", audience="me")
    before = enabled.files(enabled.project)
    client.edit(entry.id, body="Mine is 5545.", pin=True)
    assert enabled.files(enabled.project) == before and "5545" in client.brief().text


@pytest.mark.parametrize("layout", [(), ("--team",)])
def test_edits_and_pins_on_two_branches_merge_and_reach_a_clone(enabled, client, layout):
    enabled.keepd("init", *layout)
    cap, door = client.add("fact", "Cap", "Sixty."), client.add("gotcha", "Door", "Sticks.")
    client.pin(cap.id)
    enabled.commit()
    enabled.git("checkout", "-qb", "topic")
    client.edit(cap.id, body="Ninety.")
    enabled.commit()
    enabled.git("checkout", "-q", "main")
    client.edit(door.id, body="Jams.")
    enabled.commit()
    enabled.git("merge", "-q", "-m", "Merge", "topic")
    enabled.git("clone", "-q", str(enabled.project), str(enabled.home / "clone"))
    assert enabled.json("show", cap.id, cwd=enabled.home / "clone")["body"] == "Ninety."
    assert "## Pinned\n- Cap: Ninety." in enabled.keepd("brief", cwd=enabled.home / "clone").stdout


def test_an_agent_corrects_and_retracts_working_memory_and_a_person_undoes_it(enabled, client):
    cap, door = client.add("fact", "Cap", "Sixty."), client.add("gotcha", "Door", "Sticks.")
    corrected, retracted, unreasoned, empty = said(
        enabled,
        ("correct", {"id": cap.id, "body": "Ninety.", "reason": "limits.py says so"}),
        ("correct", {"id": door.id, "retract": True, "reason": "It was oiled"}),
        ("correct", {"id": cap.id, "body": "Eighty.", "reason": " "}),
        ("correct", {"id": cap.id, "reason": "Because"}),
    )
    assert "keepd edit --undo" in corrected and "keepd forget --undo" in retracted
    assert "reason" in unreasoned and "Nothing was changed" in empty
    assert "changed by an agent" in (listed := enabled.keepd("edit", cap.id, "--versions").stdout)
    assert "(retracted: It was oiled)" in enabled.keepd("forget", "--list").stdout
    assert "limits.py says so" in listed and "Sticks" not in client.brief().text
    enabled.keepd("edit", "--undo", cap.id)
    enabled.keepd("forget", "--undo", door.id)
    assert "Cap: Sixty." in client.brief().text and "Sticks" in client.brief().text


def test_an_agents_change_to_reviewed_memory_waits_for_a_decision(enabled, client):
    entry_id = client.approve(offer(client, body="Fixtures stay under 50 kB.").id).entry
    (reply,) = said(
        enabled, ("correct", {"id": entry_id, "body": "Fixtures stay under 90 kB.", "reason": "CI"})
    )
    in_shell = enabled.keepd("edit", entry_id, "--body", "No limit.", env={"CLAUDE_CODE_SESSION_ID": "c1"})
    assert "waits in `keepd review`" in reply and "waits" in in_shell.stdout
    assert "50 kB" in client.brief().text and "90 kB" not in client.brief().text
    items = {item["claim"]: item for item in enabled.json("review", "list")}
    assert "+Fixtures stay under 90 kB." in items["Fixtures stay under 90 kB."]["destinations"][0]["diff"]
    client.approve(items["Fixtures stay under 90 kB."]["id"])
    assert "90 kB" in client.brief().text and "50 kB" not in client.brief().text
    with pytest.raises(keepd.KeepdError, match="has changed since"):
        client.approve(items["No limit."]["id"])

    said(enabled, ("correct", {"id": entry_id, "retract": True, "reason": "No fixtures are left"}))
    assert "90 kB" in client.brief().text
    client.approve(
        next(item["id"] for item in enabled.json("review", "list") if item["type"] == "retraction")
    )
    assert "90 kB" not in client.brief().text


def test_a_pin_is_in_every_briefing_ahead_of_the_rest_and_an_overflow_is_reported(enabled, client):
    old = client.add("fact", "Harbour master", "She signs every timetable.")
    client.approve(offer(client).id)
    ids = [client.add("gotcha", f"Trap {at}", f"Never moor at post {at}. " * 30).id for at in range(40)]
    enabled.keepd("edit", old.id, "--pin")
    chat = Chat(enabled)
    briefing = chat.start().context
    assert briefing.count("Harbour master") == 1 and "quoted text" not in briefing
    assert briefing.index("Harbour master") < briefing.index("(approved") < briefing.index("Trap")
    assert "Harbour master" in chat.send("SubagentStart", agent_id="a1", agent_type="planner").context
    assert client.status().problems == []
    for entry_id in ids[:20]:
        client.pin(entry_id)
    assert "pinned entries alone overflow" in enabled.keepd("status").stdout
    for entry_id in [old.id, *ids[:20]]:
        client.pin(entry_id, False)
    assert "## Pinned" not in client.brief().text and not enabled.files(enabled.memory / "upkeep")
