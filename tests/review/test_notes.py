"""Durable notes: the vault, the five decisions, and evidence."""

import re

import pytest
import yaml

import keepd
from tests.support.chat import usage_row
from tests.support.proposals import block

NOTE = {
    "kind": "knowledge",
    "name": "Tide tables are UTC",
    "body": "The harbour feed carries no zone.\n\n## Not a section\n\n```sh\n# a comment\n```",
    "uncertainty": "Only the 2026 feed was checked.",
    "source": "docs/feed.md:2",
    "excerpt": "all times are UTC, even in summer",
    "tags": ["tides"],
}
FEED = "# Feed\nNote that all times are UTC,\n  even in summer.\n"
FEED += "<private>The desk code is otter.</private>\nIt is daily.\n"


@pytest.fixture(autouse=True)
def feed(sandbox):
    return sandbox.write("project/docs/feed.md", FEED)


def propose(client, **changes):
    return client.propose(**NOTE | changes)[0]


def properties(path):
    return yaml.safe_load(path.read_text().split("---\n")[1])


def headings(path):
    return re.findall(r"(?m)^## (.*)", path.read_text())


def test_setup_makes_three_folders_and_the_setting_is_inherited(sandbox, client):
    mine = sandbox.write("shared/context-keeper/knowledge/Mine.md", "Moorings cost extra in July.\n")
    change = client.set_config("knowledge_workspace", str(sandbox.home / "shared"), global_scope=True)
    managed = mine.parent.parent
    assert change.note == "" and str(managed) in str(client.config().settings)
    assert sorted(path.name for path in managed.rglob("*")) == [
        "Mine.md",
        "knowledge",
        "projects",
        "proposals",
    ]
    assert "Mine: Moorings cost extra in July. (in the vault, not reviewed" in client.brief().text
    shown = propose(client)
    assert client.review()[0].destinations[0].path == str(managed / "knowledge/Tide tables are UTC.md")

    (sandbox.home / "own").mkdir()
    client.set_config("knowledge_workspace", str(sandbox.home / "own"))
    with pytest.raises(keepd.KeepdError, match="id changes"):
        client.approve(shown.id)
    assert "/own/context-keeper/" in client.review()[0].destinations[0].path
    for value in ("false", "~/shared", "shared"):
        sandbox.write("project/.ai/memory/.memory-config.md", f"---\nknowledge_workspace: {value}\n---\n")
        assert "no vault" in client.review()[0].problem and "Moorings" not in client.brief().text


def test_symlinks_and_agents_folders_are_refused(sandbox, client):
    for name in ("real", ".codex/notes", "linked-inside"):
        (sandbox.home / name).mkdir(parents=True)
    (sandbox.home / "link").symlink_to(sandbox.home / "real")
    (sandbox.home / "around").symlink_to(sandbox.home / ".codex")
    (sandbox.home / "linked-inside/context-keeper").symlink_to(sandbox.home / "real")
    propose(client)
    for name, cause in (
        ("link", "symlink"),
        ("linked-inside", "symlink"),
        (".codex/notes", ".codex"),
        ("around/notes", ".codex"),
    ):
        with pytest.raises(keepd.KeepdError, match=cause):
            client.set_config("knowledge_workspace", str(sandbox.home / name))
        sandbox.write(
            "project/.ai/memory/.memory-config.md", f"---\nknowledge_workspace: {sandbox.home / name}\n---\n"
        )
        with pytest.raises(keepd.KeepdError, match=cause):
            client.approve(client.review()[0].id)
        assert cause in client.status().problems[0].message
    assert not [*(sandbox.home / "real").iterdir(), *(sandbox.home / ".codex/notes").iterdir()]


def test_an_approved_note_holds_what_was_reviewed_and_is_flagged_when_its_source_changes(
    sandbox, client, vault, feed
):
    saved = client.approve(propose(client, body=NOTE["body"] + "\n<private>Ask Ada.</private>").id)
    path = vault / "knowledge/Tide tables are UTC.md"
    found = properties(path)
    assert (found["ck_id"], found["ck_status"], found["ck_review_state"]) == (
        saved.entry,
        "current",
        "approved",
    )
    assert (found["tags"], found["aliases"]) == (["tides"], [])
    assert headings(path) == ["Claim", "Sources and evidence", "Interpretation and uncertainty", "Review"]
    assert f"> {NOTE['excerpt']}" in path.read_text() and "Ada" not in path.read_text()
    assert "Ask Ada." in sandbox.keepd("show", saved.entry, "--private").stdout
    assert propose(client).outcome == "duplicate"

    path.rename(vault / "knowledge/Renamed.md")
    assert (client.show(saved.entry).body, client.show(saved.entry).trust) == (NOTE["body"], "approved")
    assert [hit.id for hit in client.search("harbour zone", include_global=True)] == [saved.entry]
    assert "(approved; uncertainty: Only" in client.brief().text and client.status().problems == []
    for change in (lambda: feed.write_text("All times are local.\n"), feed.unlink):
        change()
        reports = (client.brief().text, client.status().problems[0].message, client.show(saved.entry).source)
        assert all("possibly stale: docs/feed.md:2" in report for report in reports)


def test_without_real_public_evidence_a_note_stays_pending(sandbox, client, vault):
    sandbox.write("project/secret.md", "---\nprivate: true\n---\nThe desk code is otter.\n")
    cases = [
        ({"excerpt": "all times are local"}, "does not occur"),
        ({"excerpt": "The desk code is otter"}, "only in private text"),
        ({"excerpt": "even in summer. It is daily"}, "does not occur"),
        ({"source": "secret.md", "excerpt": "code is otter"}, "only in private text"),
        ({"source": "docs/missing.md"}, "not a file or transcript"),
        ({"source": "docs"}, "not a file or transcript"),
        ({"excerpt": "e"}, "too short"),
        ({"source": "", "excerpt": ""}, "no source and excerpt"),
    ]
    for number, (changes, reason) in enumerate(cases):
        offered = propose(client, body=f"Claim {number}", **changes)
        with pytest.raises(keepd.KeepdError, match=reason):
            client.approve(offered.id)
        assert reason in client.review()[-1].problem
    assert "otter" not in sandbox.keepd("review", "list", "--json").stdout + client.handoff().prompt
    assert not list(vault.rglob("*.md"))
    assert client.approve(client.edit_proposal(client.review()[1].id, excerpt="It is daily").id).entry


def test_evidence_is_checked_again_at_approval(client, vault, feed):
    waiting = propose(client)
    feed.write_text(f"<private>{NOTE['excerpt']}</private>")
    with pytest.raises(keepd.KeepdError, match="private"):
        client.approve(waiting.id)
    assert (
        "summer" not in str(client.review())
        and "summer" not in (vault / client.defer(waiting.id).path).read_text()
    )


def test_a_transcript_counts_for_what_was_said_and_never_for_the_proposal_itself(client, vault, chat):
    said = {"type": "user", "message": {"content": 'Say "Tōkyō", please. <private>I live there.</private>'}}
    chat.append(said, usage_row(100, "The feed is slow.\n" + block(excerpt="Only in the block")))
    chat.prompt()
    findings = {
        'Say "Tōkyō", please': "the user wrote",
        "The feed is slow": "an agent wrote",
        "I live there": "only in private",
        "Only in the block": "does not occur",
        "Echoed afterwards": "does not occur",
    }
    for excerpt in findings:
        client.propose(
            **NOTE | {"body": excerpt[::-1], "source": "conversation", "excerpt": excerpt},
            conversation=chat.id,
        )
    chat.append(usage_row(200, "I quoted: Echoed afterwards"))
    assert all(
        finding in item.evidence for item, finding in zip(client.review(), findings.values(), strict=True)
    )
    assert propose(client, source=str(chat.transcript), excerpt='Say "Tōkyō"').problem == ""


def test_a_deferred_note_keeps_its_id_properties_and_history_and_a_move_approves_nothing(client, vault):
    waiting = propose(client)
    client.defer(waiting.id, reason="ask the harbour")
    (path,) = (vault / "proposals").iterdir()
    ck_id = properties(path)["ck_id"]
    assert headings(path) == [
        "Proposed claim",
        "Destination and effect",
        "Sources and evidence",
        "Uncertainty",
        "Review",
    ]
    assert [(item.id, item.state) for item in client.review(deferred=True)] == [(waiting.id, "deferred")]

    text = (
        path.read_text().replace("ck_status:", "rating: 5 # mine\nck_status:").replace("no zone", "no offset")
    )
    path.write_bytes((text + "\n## My notes\nCall on Monday.\n").replace("\n", "\r\n").encode())
    with pytest.raises(keepd.KeepdError, match="id changes"):
        client.approve(waiting.id)
    moved = path.rename(vault / "knowledge/Approved.md")
    assert "harbour" not in client.brief().text and client.search("harbour", include_global=True) == []
    assert client.list("knowledge", global_scope=True) == []

    edited = client.edit_proposal(client.review(deferred=True)[0].id, uncertainty="None.")
    saved = client.approve(edited.id)
    assert (saved.entry, saved.path, properties(moved)["rating"]) == (ck_id, str(moved), 5)
    assert re.findall(r"(?m)^- [\d: -]+: (.*)", moved.read_text()) == [
        "deferred (api): ask the harbour",
        "edited (api)",
        "approved (api)",
    ]
    assert "no offset" in client.show(ck_id).body and "Call on Monday." in moved.read_text()
    assert client.review(deferred=True) == []


def test_proposals_that_the_vault_already_holds_are_reviewed_and_rejections_persist(sandbox, client, vault):
    def held(name, state, claim):
        front = f"---\nck_review_state: {state}\ntags:\n  - sea\n---\n"
        evidence = "## Sources and evidence\n- **Source:** docs/feed.md\n\n```\nIt is daily.\n```\n"
        return sandbox.write(vault / f"proposals/{name}.md", f"{front}## Proposed claim\n{claim}\n{evidence}")

    kept, dropped = (
        held("Daily feed", "Pending", "It comes daily."),
        held("Weekly", "pending", "It comes weekly."),
    )
    held("Hourly", "rejected", "It comes hourly.")
    first, second = client.review()
    client.approve(first.id, scope="repo")
    note = vault / "projects/project/Daily feed.md"
    assert (
        not kept.exists()
        and "tags:\n  - sea\n" in note.read_text()
        and "```\nIt is daily." in note.read_text()
    )
    client.reject(second.id)
    assert properties(dropped)["ck_review_state"] == "rejected" and client.review() == []
    for claim in ("It comes weekly.", "It comes hourly."):
        assert "rejected" in propose(client, body=claim, excerpt="It is daily.").message
    assert propose(client, body="It comes hourly.").outcome == "added"


def test_changing_and_superseding_preserve_the_old_note(sandbox, client, vault):
    first = client.approve(propose(client).id)
    path = vault / "knowledge/Tide tables are UTC.md"
    path.write_text(
        path.read_text()
        .replace("aliases: []", "aliases: [Zones]\nowner: me")
        .replace("## Claim\n", "## Claim\n<private>Mine</private>\n")
    )
    change = propose(client, body="The feed is in UTC all year.", tags=["time"])
    with pytest.raises(keepd.KeepdError, match="exists already"):
        client.approve(change.id)
    assert "Mine" not in client.review()[0].destinations[0].diff
    assert client.approve(change.id, overwrite=True).entry == first.entry
    assert (properties(path)["owner"], properties(path)["tags"]) == ("me", ["tides", "time"])
    assert "  > The harbour feed carries no zone." in path.read_text() and "<private>Mine" in path.read_text()
    assert client.show(first.entry).body == "The feed is in UTC all year."

    assert "No note is called" in propose(client, name="X", body="Y", supersedes="Nothing").problem
    last = client.approve(
        propose(client, name="Feed: local time?", body="It moved to CET.", supersedes="Zones").id
    )
    assert "supersedes [[Tide tables are UTC]]" in (vault / "knowledge/Feed local time.md").read_text()
    assert client.show(first.entry).superseded_by == last.entry
    assert "CET" in client.brief().text and "all year" not in client.brief().text


def test_project_only_writes_nothing_to_the_vault(client, vault):
    saved = client.keep_project_only(propose(client).id)
    fact = client.show(saved.entry)
    assert (fact.kind, fact.source) == ("fact", NOTE["source"]) and NOTE["excerpt"] in fact.body
    assert not list(vault.rglob("*.md")) and "this project only" in propose(client).message


def test_with_the_vault_unavailable_a_deferred_note_goes_to_the_session_file(enabled, client, vault):
    propose(client)
    away = vault.parent.rename(enabled.home / "unmounted")
    (item,) = client.review()
    with pytest.raises(keepd.KeepdError, match="unavailable"):
        client.approve(item.id)
    session_file = enabled.home / client.defer(item.id).path
    assert (
        "## Pending knowledge candidates" in session_file.read_text()
        and NOTE["excerpt"] in session_file.read_text()
    )
    assert not vault.parent.exists() and "harbour" not in client.brief().text
    away.rename(vault.parent)
    client.approve(client.review(deferred=True)[0].id)
    assert "harbour" not in session_file.read_text()


def test_a_purge_takes_the_proposals_that_replaced_the_claim(sandbox, client, vault):
    other = propose(client, name="Moorings", body="They cost extra in July.").id
    client.defer(other)
    client.approve(propose(client).id)
    for body in ("Zones vary.", "No zone."):
        client.defer(propose(client, body=body).id)
        (item,) = (item for item in client.review(deferred=True) if item.claim == body)
        saved = client.approve(item.id, overwrite=True)
    client.forget(saved.entry, purge=True)
    assert [path.name[:8] for path in sandbox.files(vault)] == ["Moorings"]
    assert [path for path, data in sandbox.files().items() if b"Tide tables" in data] == []


def test_a_fence_that_is_left_open_swallows_no_section(client, vault):
    client.defer(propose(client, body="Run:\n```sh\nmake", uncertainty="Or:\n````\nmake all").id)
    (item,) = client.review(deferred=True)
    assert (item.claim, item.uncertainty) == ("Run:\n```sh\nmake\n```", "Or:\n````\nmake all\n````")
    assert client.show(client.approve(item.id).entry).body == item.claim


@pytest.mark.parametrize("kind", ["knowledge", "claim"])
def test_a_rule_above_a_label_hides_no_proposal(client, vault, kind):
    saved = client.approve(propose(client, kind=kind, body="---\nZone: none given").id)
    if kind == "claim":
        client.canon_apply()
    assert client.show(saved.entry).body.endswith("---\nZone: none given")


def test_a_copy_with_the_same_id_is_reported_and_stops_a_purge(sandbox, client, vault):
    saved = client.approve(propose(client).id)
    original = vault / "knowledge/Tide tables are UTC.md"
    copy = sandbox.write(vault / "knowledge/Moorings.md", original.read_text().replace("zone", "berth"))
    (problem,) = client.status().problems
    assert str(copy) in problem.message and str(original) in problem.message
    with pytest.raises(keepd.KeepdError, match="same ck_id"):
        client.forget(saved.entry, purge=True)
    assert original.exists() and copy.exists()
    copy.write_text("Moorings cost extra in July.")
    client.forget(saved.entry, purge=True)
    assert copy.exists() and not original.exists()


def test_a_note_is_superseded_by_the_start_of_its_id(client, vault):
    first = client.approve(propose(client).id).entry
    last = client.approve(propose(client, name="Later", body="It moved.", supersedes=first[:4]).id).entry
    assert client.show(first).superseded_by == last
