"""Private text and likely secrets stay out of every file that git can track, and stay on this machine."""

import stat
from pathlib import Path

import pytest

import keepd
from tests.support.canon import PENDING, Workspace, claim
from tests.support.proposals import offer

MARKER = "quokka"
BODY = f"Port 8443. <private>Key under the {MARKER}.</private> Rebuilt on Mondays."
SECRET = "hunter2hunter2"
SETTING = f"Staging starts with DB_PASSWORD={SECRET} in its shell."
LAYOUTS = pytest.mark.parametrize("layout", [(), ("--team",)], ids=["plain", "team"])


def find_in_git(sandbox, word, repository=None):
    """Return the files that hold `word`, in name or content, among all that `git add -A` stages."""
    sandbox.git("add", "-A", cwd=repository)
    names = sandbox.git("ls-files", cwd=repository).split("\n")
    contents = sandbox.run("git", "grep", "--cached", "-l", "-i", word, cwd=repository).stdout.split()
    return contents + [name for name in names if word in name]


def find_local_copies(sandbox, word):
    directory = sandbox.home / ".local/share/keepd/private/text"
    return [path for path, data in sandbox.files(directory).items() if word.encode() in data]


def assert_only_local(sandbox, word, repository=None):
    assert find_in_git(sandbox, word, repository) == []
    copies = find_local_copies(sandbox, word)
    assert copies and {stat.S_IMODE(path.stat().st_mode) for path in copies} == {0o600}


def get_status_messages(client):
    return [problem.message for problem in client.status().problems]


@LAYOUTS
def test_add_keeps_private_text_on_this_machine(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    added = client.add("fact", "Staging", BODY)
    assert added.seen_by.endswith("Its private text stays on this machine.")
    assert_only_local(sandbox, MARKER)
    assert client.show(added.id).body == "Port 8443.  Rebuilt on Mondays."
    assert get_status_messages(client) == []


def test_a_clone_reads_the_entry_under_the_same_id(enabled, client):
    added = client.add("fact", "Staging", "Port <private>one\ntwo\n\nthree</private> 8443.")
    enabled.commit()
    enabled.git("clone", "-q", enabled.project, enabled.home / "clone")
    assert [entry["id"] for entry in enabled.json("list", "facts", cwd=enabled.home / "clone")] == [added.id]


def test_a_project_that_becomes_a_repository_later(sandbox):
    directory = sandbox.home / "later"
    directory.mkdir()
    sandbox.keepd("add", "fact", "Staging", BODY, cwd=directory)
    sandbox.git("init", "-q", cwd=directory)
    assert_only_local(sandbox, MARKER, directory)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_append_keeps_the_encoding_and_line_endings(enabled, client, encoding):
    before = "# Facts\r\n\r\n## [2026-01-02] Old\r\n\r\nText <private>by hand</private>\r\n"
    path = enabled.write(enabled.memory / "project/facts.md", before.encode(encoding))
    client.add("fact", "Staging", f"Port <PRIVATE>the\n{MARKER}</PRIVATE> 8443.")
    after = path.read_bytes().decode(encoding)
    assert after.startswith(before) and MARKER not in after and "\n" not in after.replace("\r\n", "")
    assert find_local_copies(enabled, MARKER)


@LAYOUTS
def test_a_sync_keeps_private_text_out_of_every_file(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    texts = {name: [f"{name} {BODY}"] for name in ("next_steps", "done", "blockers", "decisions")}
    update = {
        "focus": BODY,
        "summary": BODY,
        "notes": [{"file": "patterns", "text": BODY}],
        "adrs": [{"title": f"Pier <private>{MARKER}</private>", "decision": BODY}],
        **texts,
    }
    assert client.sync(**update).seen_by.endswith("Its private text stays on this machine.")
    assert_only_local(sandbox, MARKER)


def test_a_repeated_sync_changes_nothing(enabled, client):
    update = {"focus": BODY, "blockers": [BODY], "adrs": [{"title": "Pier", "decision": BODY}]}
    client.sync(**update)
    before = enabled.files(enabled.memory)
    client.sync(**update)
    assert {path for path, data in enabled.files(enabled.memory).items() if data != before.get(path)} <= {
        enabled.memory / ".last-sync"
    }


def test_a_sync_replaces_a_focus_and_resolves_a_blocker_with_private_text(enabled, client):
    client.sync(focus=BODY, blockers=[f"Blocked. <private>{MARKER}</private>"])
    client.sync(focus=BODY.replace(MARKER, "wombat"))
    assert find_local_copies(enabled, "wombat")
    client.sync(focus="Timetables", resolved=[f"Blocked. <private>{MARKER}</private>"])
    text = (enabled.memory / "active-context.md").read_text()
    assert "Timetables" in text and "8443" not in text and "Blocked" not in text


def test_the_users_stores_in_a_repository_of_dotfiles(enabled, client):
    enabled.git("init", "-q", cwd=enabled.home)
    enabled.write(".gitignore", "/project/\n")
    client.add("fact", "Staging", BODY, global_scope=True)
    client.add_todo(BODY)
    client.start_session("/kon:quick", BODY)
    client.sync(focus=BODY)
    client.approve(offer(client, body=BODY).id)
    client.canon_claim(BODY, excerpt=f"Seen <private>{MARKER}</private> twice")
    assert_only_local(enabled, MARKER, enabled.home)


def test_a_team_rule(enabled, client):
    client.approve(offer(client, body=f"{BODY} {SETTING}").id, scope="team")
    assert_only_local(enabled, MARKER)
    assert_only_local(enabled, SECRET)


@LAYOUTS
def test_init_moves_a_private_memory_without_its_private_text(sandbox, client, layout):
    sandbox.keepd("init", "--private")
    added = client.add("fact", "Staging", BODY)
    memory = Path(client.paths().memory)
    sandbox.write(memory / "diary.md", "---\nprivate: true\n---\nThe wombat door.\n")
    sandbox.write(memory / "project/gotchas.md", f"# Gotchas\n\n## [2026-01-02] Shell\n\n{SETTING}\n")
    sandbox.keepd("init", *layout)
    for word in (MARKER, "wombat", SECRET):
        assert_only_local(sandbox, word)
    assert client.show(added.id).title == "Staging"


def test_canon_commits_no_private_text_that_a_curator_wrote(enabled, client):
    workspace = Workspace(enabled)
    hidden = f"<private>\n{claim(3, 'The wombat door.')}</private>\n"
    workspace.write(PENDING, claim(1, BODY) + claim(2, SETTING) + hidden)
    assert client.canon_apply(workspace=str(workspace.root)).batches[0].applied == 2
    history = enabled.git("log", "-p", "--all", cwd=workspace.root)
    assert "8443" in history and not any(word in history for word in (MARKER, SECRET, "wombat"))
    assert find_local_copies(enabled, MARKER) and "wombat" in (workspace.root / PENDING).read_text()


# Likely secrets


@LAYOUTS
@pytest.mark.parametrize("command", [("add", "fact", "Shell"), ("remember",)], ids=["add", "remember"])
def test_a_likely_secret_becomes_private_text(sandbox, command, layout):
    sandbox.keepd("init", *layout)
    assert "stored as private text" in sandbox.keepd(*command, SETTING).stderr
    assert_only_local(sandbox, SECRET)
    assert "in its shell" in sandbox.json("list", "facts")[0]["body"]


def test_an_allowed_secret_is_stored_and_not_reported(enabled, client):
    client.remember(SETTING, allow_secret=True)
    assert find_in_git(enabled, SECRET) and get_status_messages(client) == []


def test_a_likely_secret_in_a_claim(enabled, client):
    workspace = Workspace(enabled)
    added = client.canon_claim(SETTING, excerpt=SETTING, workspace=str(workspace.root))
    assert "stored as private text" in added.warning
    assert_only_local(enabled, SECRET, workspace.root)


def test_a_likely_secret_in_a_proposals_description_is_refused(enabled, client):
    with pytest.raises(keepd.KeepdError, match="description seems to hold a password"):
        offer(client, description=SETTING)


# Typed by hand


def test_doctor_moves_what_was_typed_by_hand(enabled, client):
    above = "\ufeff# Facts\r\n\r\n## [2026-01-02] Staging\r\n\r\nPort "
    below = f" 8443.\r\n\r\n## [2026-01-03] Shell\r\n\r\n{SETTING}\n"
    path = enabled.write(
        enabled.memory / "project/facts.md", f"{above}<private>a\r\n{MARKER}</private>{below}"
    )
    ids = [entry.id for entry in client.list("fact")]
    (message,) = get_status_messages(client)
    assert message.startswith(f"{path}:5 holds private text and what looks like a password")
    assert "line 10" in message and "history" not in message

    enabled.commit()
    findings = enabled.json("doctor", "--fix", status=None)["findings"]
    (finding,) = (finding for finding in findings if finding["check"] == "privacy")
    assert finding["level"] == "fixed" and "git's history" in finding["message"]
    assert_only_local(enabled, MARKER)
    assert_only_local(enabled, SECRET)
    text = path.read_bytes().decode()
    assert text.startswith(above) and below.partition(SECRET)[0] in text and text.endswith("its shell.\n")
    assert [entry.id for entry in client.list("fact")] == ids and get_status_messages(client) == []


def test_a_private_file_is_moved_whole_and_stays_private(enabled, client):
    original = f"---\nprivate: true\n---\n# Facts\n\n## [2026-01-02] Door\n\nThe {MARKER} door.\n"
    path = enabled.write(enabled.memory / "project/facts.md", original)
    assert get_status_messages(client)[-1].startswith(f"{path}:1 holds private text")
    enabled.keepd("doctor", "--fix", status=None)
    assert [copy.read_text() for copy in find_local_copies(enabled, MARKER)] == [original]
    client.add("fact", "Gate", "The wombat gate.")
    assert_only_local(enabled, MARKER)
    assert_only_local(enabled, "wombat")


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_an_entry_added_to_a_hand_made_private_file_stays_local(enabled, client, encoding, newline):
    original = "---\nprivate: true\n---\n# Facts\n\nBy hand.\n".replace("\n", newline)
    path = enabled.write(enabled.memory / "project/facts.md", original.encode(encoding))
    client.add("fact", f"Gate {MARKER}", f"The {MARKER} gate.")
    assert path.read_bytes().decode(encoding).startswith(original)
    assert MARKER not in path.read_bytes().decode(encoding)
    assert_only_local(enabled, MARKER)
    enabled.keepd("doctor", "--fix", status=None)
    shown = enabled.keepd("show", path, "--private").stdout
    assert "By hand." in shown and f"The {MARKER} gate." in shown


def test_a_sync_to_a_hand_made_private_file_stays_local(enabled, client):
    original = "---\nprivate: true\n---\n## Blockers\n- Fog\n\n## Notes\nBy hand.\n"
    path = enabled.write(enabled.memory / "active-context.md", original)
    client.sync(focus=f"The {MARKER} gate", blockers=[f"First {MARKER}"])
    client.sync(blockers=[f"Second {MARKER}"])
    assert MARKER not in path.read_text() and "- Fog\n" in path.read_text()
    shown = enabled.keepd("show", path, "--private").stdout
    assert all(text in shown for text in ("By hand.", f"{MARKER} gate", "First", "Second"))


def test_doctor_takes_a_secret_out_of_a_team_entrys_file_name(sandbox, client):
    sandbox.keepd("init", "--team")
    added = client.remember("Use DB_PASSWORD=$VALUE")
    path = Path(added.path)
    path.write_text(path.read_text().replace("$VALUE", SECRET))
    path.rename(path.with_name(path.name.replace("value", SECRET)))
    sandbox.keepd("doctor", "--fix", status=None)
    assert_only_local(sandbox, SECRET)
    assert [entry.id for entry in client.list("fact")] == [added.id]


def test_doctor_moves_a_claim_that_is_marked_private(enabled, client):
    workspace = Workspace(enabled)
    client.set_config("canon_workspace", str(workspace.root))
    workspace.write(PENDING, claim(1) + claim(2, f"The {MARKER} door.", own={"private": True}))
    assert "holds private text" in get_status_messages(client)[-1]
    enabled.keepd("doctor", "--fix", status=None)
    assert_only_local(enabled, MARKER, workspace.root)
    (batch,) = client.canon_apply().batches
    assert (batch.applied, [skipped.reason for skipped in batch.skipped]) == (
        1,
        ["the claim is marked private"],
    )


def test_an_ignored_file_is_not_reported(enabled, client):
    enabled.write(enabled.project / ".gitignore", "glossary.md\n")
    enabled.write(enabled.memory / "glossary.md", f"# Glossary\n\n{BODY}\n")
    assert get_status_messages(client) == []


def test_a_forgotten_section_can_be_restored_without_its_secret(enabled, client):
    path = enabled.write(
        enabled.memory / "patterns.md", f"# Patterns\n\n## Shell\n\nUse DB_PASSWORD={SECRET}\nthen go.\n"
    )
    (hit,) = client.search("shell")
    client.forget(hit.id)
    assert "then go." in path.read_text()
    enabled.keepd("doctor", "--fix", status=None)
    client.restore(hit.id)
    assert_only_local(enabled, SECRET)
    assert client.show(hit.id).body == "Use DB_PASSWORD=\nthen go."


# Reading it back, and editing


def show_private(sandbox, entry_id, **options):
    return sandbox.json("show", entry_id, "--private", **options)["body"]


def edit_in_editor(sandbox, entry_id, expression, *flags):
    return sandbox.keepd("edit", entry_id, *flags, env={"EDITOR": f"sed -i.bak -e '{expression}'"})


@LAYOUTS
def test_private_text_follows_its_entry_through_a_move_and_a_checkout(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    sandbox.commit()
    sandbox.git("checkout", "-qb", "topic")
    added = client.add("fact", "Staging", BODY)
    client.add("fact", "Gate", "<private>wombat</private> It opens at six.")
    sandbox.commit()
    sandbox.git("checkout", "-q", "main")
    moved = sandbox.project.rename(sandbox.home / "moved")
    sandbox.git("checkout", "-q", "topic", cwd=moved)
    assert show_private(sandbox, added.id, cwd=moved) == BODY
    assert BODY in show_private(sandbox, Path(added.path).relative_to(sandbox.project), cwd=moved)


def test_an_agent_is_not_shown_private_text(enabled, client):
    added, agent = client.add("fact", "Staging", BODY), {"CLAUDE_CODE_SESSION_ID": "c1"}
    assert "only to a person" in enabled.keepd("show", added.id, "--private", env=agent, status=1).stderr
    draft = enabled.keepd("edit", added.id, env=agent | {"EDITOR": "cat"}).stdout
    assert "8443" in draft and MARKER not in draft


def test_entries_that_differ_only_in_private_text_show_both(enabled, client):
    (entry_id,) = {client.add("fact", "Shell", SETTING.replace("2", digit)).id for digit in "23"}
    assert all(secret in show_private(enabled, entry_id) for secret in (SECRET, "hunter3hunter3"))


@LAYOUTS
def test_an_edit_keeps_private_text_that_it_was_not_given(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    edited = client.edit(client.add("fact", "Staging", BODY).id, title="Staging host")
    assert show_private(sandbox, edited.id) == BODY
    edited = client.edit(edited.id, body="Port 9443.")
    assert show_private(sandbox, edited.id) == f"Port 9443.\n<private>Key under the {MARKER}.</private>"
    edited = client.undo_edit(edited.id)
    assert show_private(sandbox, edited.id) == BODY
    assert_only_local(sandbox, MARKER)
    client.forget(edited.id, purge=True)
    assert find_local_copies(sandbox, MARKER) == []


@LAYOUTS
def test_the_editor_changes_private_text_alone(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    added, below = client.add("fact", "Staging", BODY), client.add("fact", "Gate", "It opens at six.")
    edit_in_editor(sandbox, added.id, f"s/{MARKER}/wombat/")
    assert show_private(sandbox, added.id) == BODY.replace(MARKER, "wombat")
    assert {entry.id for entry in client.list("fact")} == {added.id, below.id}
    assert_only_local(sandbox, "wombat")


@LAYOUTS
def test_an_edit_that_makes_words_private_hides_them_in_every_version(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    first = client.add("fact", f"Staging {MARKER}", f"Port 80. Key under the {MARKER}.")
    second = client.edit(first.id, body=f"Port 443. Key under the {MARKER}.")
    third = client.edit(second.id, title=f"Staging <private>{MARKER}</private>", body=BODY)
    versions = sandbox.keepd("edit", first.id, "--versions").stdout
    assert "Port" in versions and MARKER not in versions
    assert not client.grep(MARKER) and MARKER not in repr(client.export())
    assert_only_local(sandbox, MARKER)
    assert [entry.id for entry in client.list("fact")] == [client.show(first.id).id] == [third.id]
    assert get_status_messages(client) == []


def test_an_edit_of_a_section_hides_the_words_in_its_version(enabled, client):
    enabled.write(
        enabled.memory / "patterns.md", f"# Patterns\n\n## Shell\n\nPort 8443. Key under the {MARKER}.\n"
    )
    edited = client.edit(client.search("shell")[0].id, body=BODY)
    assert MARKER not in repr(client.versions(edited.id)) and show_private(enabled, edited.id) == BODY
    assert_only_local(enabled, MARKER)


def test_a_likely_secret_in_an_edit_can_be_allowed_afterwards(enabled, client):
    edited = client.edit(client.add("fact", "Shell", "It starts.").id, body=SETTING)
    assert "stored as private text" in edited.message
    assert_only_local(enabled, SECRET)
    edit_in_editor(enabled, edited.id, "s,</*private>,,g", "--allow-secret")
    assert client.show(edited.id).body == SETTING and get_status_messages(client) == []


def test_an_edit_that_removes_a_hand_typed_secret_leaves_no_copy(enabled, client):
    enabled.write(enabled.memory / "project/facts.md", f"# Facts\n\n## [2026-01-02] Shell\n\n{SETTING}\n")
    client.edit(client.list("fact")[0].id, body="The password is in the vault.")
    assert_only_local(enabled, SECRET)


# Erasure


@LAYOUTS
def test_a_purge_erases_the_private_text_of_its_entry_alone(sandbox, client, layout):
    sandbox.keepd("init", *layout)
    added = client.add("fact", "Staging", BODY)
    client.add("fact", "Gate", "It opens at six. <private>wombat</private>")
    client.forget(added.id)
    client.restore(added.id)
    (copy,) = find_local_copies(sandbox, MARKER)
    assert str(copy) in sandbox.json("forget", added.id, "--purge", "--dry-run")["files"] and copy.exists()
    client.forget(added.id, purge=True)
    assert not any(MARKER.encode() in data for data in sandbox.files().values())
    assert find_local_copies(sandbox, "wombat")


def test_a_purge_reaches_a_quotation_in_private_text(enabled, client):
    sentence = f"The {MARKER} door opens after the last ferry has left the pier."
    client.add("fact", "Gate", f"It opens at six. <private>{sentence}</private>")
    client.forget(client.add("gotcha", "Quoted", sentence).id, purge=True)
    assert find_local_copies(enabled, MARKER) == []
