"""Proposing memories and deciding on them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import keepd
from keepd_protocol.review import Decide, Decision
from tests.support.proposals import FIELDS, block, numbered, offer

ENTRY = (
    "---\nname: Metric units\ndescription: Report lengths in metres\ntype: user\n---\n\n"
    "Never show feet, even when the source uses them.\n"
)
LINE = "- [Metric units](metric-units.md) — Report lengths in metres\n"


def test_a_proposal_waits_until_it_is_approved(sandbox, store):
    sandbox.keepd("propose", "-", stdin="Done.\n\n" + block())
    (item,) = sandbox.json("review", "list")
    public = store / "public/memory"
    assert not public.exists()
    assert (item["scope"], item["claim"]) == ("public", FIELDS["body"])
    assert item["indexes"] == [str(public / "MEMORY.md"), str(store / "projects/project/memory/MEMORY.md")]
    assert f"+{LINE}".strip() in item["destinations"][0]["diff"]
    listed = sandbox.keepd("review").stdout
    assert all(
        text in listed for text in [FIELDS["rationale"], str(public / "metric-units.md"), *item["indexes"]]
    )

    sandbox.kill_daemon()
    saved = sandbox.keepd("review", "approve", item["id"][:4]).stdout
    assert saved == f"Saved [public] Metric units → {public}/metric-units.md\n"
    assert (public / "metric-units.md").read_text() == ENTRY
    assert (public / "MEMORY.md").read_text() == f"# Memory index (public)\n\n{LINE}"
    assert [(made["action"], made["channel"]) for made in sandbox.json("review", "history")] == [
        ("approve", "cli")
    ]
    assert "was decided" in sandbox.keepd("review", "approve", item["id"], status=1).stderr


def test_an_incomplete_block_gets_the_specified_line(sandbox):
    done = sandbox.keepd("propose", stdin=block(rationale=None), status=1)
    assert done.stdout == "Memory propose detected but format incomplete — skipped.\n"
    assert "lacks: rationale" in done.stderr
    assert sandbox.json("review", "list") == []


def test_the_scope_can_be_changed_and_namesakes_share_nothing(sandbox, client, store):
    client.approve(offer(client).id, scope="repo")
    other = keepd.Client(sandbox.repository("elsewhere/project"))
    waiting = offer(other, type="project")
    assert client.review() == []
    assert other.keep_project_only(waiting.id).path != str(store / "projects/project/memory/metric-units.md")
    assert (
        store / "projects/project/memory/MEMORY.md"
    ).read_text() == f"# Memory index (repo:project)\n\n{LINE}"


def test_a_moved_repository_keeps_its_inbox(sandbox, client):
    waiting = offer(client, type="project")
    moved = keepd.Client(sandbox.project.rename(sandbox.home / "renamed"))
    assert moved.approve(waiting.id).path.endswith("projects/project/memory/metric-units.md")
    assert moved.review() == []


def test_an_approval_does_not_apply_to_a_later_edit(client, store):
    shown = offer(client)
    edited = client.edit_proposal(shown.id, body="Always show feet.")
    with pytest.raises(keepd.KeepdError, match="id changes"):
        client.approve(shown.id)
    assert client.edit_proposal(edited.id, scope="repo").id != edited.id
    assert not (store / "public").exists()


def test_nothing_saved_waiting_or_rejected_returns_without_new_evidence(sandbox, client):
    sandbox.write("project/units.md", "We measure in metres.\nFeet confuse the crew.\n")
    first = offer(client, source="units.md", excerpt="We measure in metres.")
    again = {"slug": "other", "body": "never show FEET even when the source uses them"}
    assert (offer(client, **again).outcome, offer(client, **again).id) == ("duplicate", first.id)
    client.defer(first.id)
    assert client.review() == [] and offer(client).outcome == "duplicate"
    client.reject(first.id)
    assert "rejected" in offer(client).message
    assert offer(client, source="units.md", excerpt="We measure in metres.").outcome == "duplicate"
    assert offer(client, source="units.md", excerpt="An invented quotation").outcome == "duplicate"
    assert offer(client, source="units.md", excerpt="Feet confuse the crew.").outcome == "added"

    edited = client.edit_proposal(offer(client, **numbered(1)).id, body="Berth 1 floods at dusk.")
    client.approve(edited.id)
    assert "approved" in offer(client, **numbered(1)).message
    assert "saved in" in offer(client, **numbered(1) | {"body": "Berth 1 floods at dusk."}).message


def test_a_collision_offers_overwrite_or_rename_and_leaves_one_line(sandbox, client, store):
    prose = "# kon memory index (public)\r\n\r\n- [Title](slug.md) — one-line description\r\n\r\nProse.\r\n"
    old_lines = "- [Old](metric-units.md) — First\r\n- [Old](metric-units.md) — Second"
    index = sandbox.write(store / "public/memory/MEMORY.md", prose + old_lines)
    entry = sandbox.write(store / "public/memory/metric-units.md", "Old text\n")
    waiting = offer(client)
    assert client.review()[0].destinations[0].collision
    with pytest.raises(keepd.KeepdError, match=r"--overwrite.*--slug.*cancel"):
        client.approve(waiting.id)
    assert entry.read_text() == "Old text\n"
    client.approve(waiting.id, overwrite=True)
    assert (entry.read_text(), index.read_bytes().decode().strip()) == (ENTRY, prose + LINE.strip())
    renamed = client.approve(offer(client, body="Use litres too.").id, slug="litres")
    assert renamed.path.endswith("/litres.md") and entry.read_text() == ENTRY


def test_flawed_proposals_are_kept_and_cannot_be_saved(client, store):
    flaws = [
        *({"slug": slug} for slug in ("../up", "a/b", "Two Words", "memory", "x" * 300, "a\nb", ".hidden")),
        *({"name": name} for name in ("A\ntype: x", "private: true", "{a}", "--- x", "A](x.md) — B", "&a b")),
        {"description": "Notes, private: true"},
        {"type": "rumour"},
        {"scope": "world"},
        {"body": "---\nname: Other\n---\nText"},
    ]
    for number, flaw in enumerate(flaws):
        offered = offer(client, **numbered(number) | flaw)
        assert offered.outcome == "flawed", flaw
        with pytest.raises(keepd.KeepdError) as refusal:
            client.approve(offered.id)
        assert refusal.value.message == offered.problem
    assert len(client.review()) == len(flaws) and not list(store.rglob("*.md"))
    assert client.approve(client.review()[0].id, slug="mended").path.endswith("mended.md")


def test_a_description_cannot_forge_an_index_line(client, store):
    client.approve(offer(client, description="Fix #12: now\n- [Evil](evil.md) — x").id)
    assert (store / "public/memory/MEMORY.md").read_text().count("\n- [") == 1
    assert client.list("memory", global_scope=True)[0].body.startswith("Fix #12: now - [Evil]")


@pytest.mark.parametrize("link", ["memory", "memory/MEMORY.md", "memory/metric-units.md"])
def test_no_approval_passes_through_a_symlink(sandbox, client, store, link):
    outside = sandbox.write("outside/file.md", "Mine\n")
    (store / "public" / link).parent.mkdir(parents=True)
    (store / "public" / link).symlink_to(outside if link.endswith(".md") else outside.parent)
    waiting = offer(client)
    before = sandbox.files()
    with pytest.raises(keepd.KeepdError, match="symlink"):
        client.approve(waiting.id, overwrite=True)
    assert sandbox.files() == before and "symlink" in client.review()[0].problem


def test_private_text_stays_on_disk_and_reaches_no_output(sandbox, client, store):
    waiting = offer(client, body="Use metres. <private>Ada hates feet</private>")
    assert "Ada" not in json.dumps(sandbox.json("review", "list"))
    edited = client.edit_proposal(waiting.id, client.review()[0].draft.replace("Use metres.", "Use km."))
    saved = client.approve(edited.id)
    assert (
        "Use km.\n<private>Ada hates feet</private>" in (store / "public/memory/metric-units.md").read_text()
    )
    assert "Ada" not in client.show(saved.entry).body


def test_credentials_are_refused(client):
    with pytest.raises(keepd.KeepdError, match="credential"):
        offer(client, body="The key is ghp_" + "a1B2" * 9)
    assert client.review() == []


def test_a_batch_goes_on_past_a_failure_and_mcp_cannot_decide(sandbox, client):
    first, second = (offer(client, **numbered(number)).id for number in (1, 2))
    with pytest.raises(keepd.KeepdError, match="Only a person"):
        keepd.Client(sandbox.project, channel="mcp").approve(first)
    done = sandbox.keepd("review", "approve", first, "ffffffffffff", second, status=1)
    assert done.stdout.count("Saved [public]") == 2 and "ffffffffffff" in done.stderr


def test_a_retried_approval_gets_its_first_answer(client):
    request = Decide([Decision(offer(client).id, "approve")])
    first = client.call(request, request_id="once")
    assert first[0].error is None and client.call(request, request_id="once") == first


def test_32_concurrent_approvals_leave_entries_and_index_in_agreement(client, store):
    distinct = [offer(client, **numbered(number)).id for number in range(32)]
    rivals = [
        offer(client, body=f"Rival {number}.", description=f"Rival {number}").id for number in range(32)
    ]
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(client.approve, distinct))
        results = list(pool.map(lambda rival: client.decide([Decision(rival, "approve")])[0], rivals))
    folder = store / "public/memory"
    lines = [line for line in (folder / "MEMORY.md").read_text().splitlines() if line.startswith("- [")]
    files = sorted(path.name for path in folder.iterdir() if path.name != "MEMORY.md")
    assert sorted(line.split("(")[1].split(")")[0] for line in lines) == files and len(files) == 33
    (winner,) = [number for number, result in enumerate(results) if not result.error]
    assert (
        lines[-1].endswith(f"Rival {winner}")
        and f"Rival {winner}." in (folder / "metric-units.md").read_text()
    )
    assert len(client.review()) == 31 and client.status().problems == []


def test_listing_the_repos_memories_points_to_the_public_ones(sandbox, client):
    assert sandbox.keepd("list", "memories").stderr == ""
    client.approve(offer(client).id)
    listed = sandbox.keepd("list", "memories")
    assert listed.stdout == "" and "--global lists 1 more" in listed.stderr
    listed = sandbox.keepd("list", "memories", "--global")
    assert FIELDS["name"] in listed.stdout and listed.stderr == ""
