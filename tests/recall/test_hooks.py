import pytest

from tests.support.sandbox import wait_for

ASK = "Why does the webhook signature fail?"


@pytest.fixture
def note(client, chat):
    return client.add(
        "gotcha", "Webhook signature needs the raw body", "Verify in api/hooks.py before parsing."
    )


@pytest.fixture
def recalled(client, chat):
    """What a hook adds once the indexes are current, so that a slow machine skips nothing."""

    def send(text="", file="", command="", event="PreToolUse", **fields):
        client.search("anything", include_global=True)
        if command:
            reply = chat.send(event, tool_name="Bash", tool_input={"command": command}, **fields)
            assert not reply.blocked and "permissionDecision" not in str(reply.raw)
            return reply.context
        if file:
            return chat.send(
                event, tool_name="Edit", tool_input={"file_path": f"{chat.cwd}/{file}"}, **fields
            ).context
        return chat.prompt(text).context

    return send


def test_an_entry_is_recalled_once_a_cycle(chat, note, recalled):
    assert note.id in recalled(ASK)
    assert recalled(ASK) == recalled(file="api/hooks.py") == ""
    chat.compact()
    assert note.id in recalled(ASK)


def test_nothing_is_added_when_nothing_fits(note, recalled):
    prompts = ["yes", "Fix the failing test", "Make the body text blue", f"/memory-search {ASK}"]
    assert [recalled(prompt) for prompt in [*prompts, f"Go on <private>{ASK}</private>"]] == [""] * 5


def test_hooks_alone_load_and_follow_the_index(chat, sandbox, facts):
    facts(("2026-01-01", "Webhook signature", "Use the raw bytes."))
    wait_for(lambda: "Use the raw bytes." in chat.prompt(ASK).context)
    sandbox.write(".ai/memory/patterns.md", "## Quokka migrations\nRun them backwards.")
    wait_for(lambda: "backwards" in chat.prompt("Write the quokka migrations").context)


def test_the_budget_holds_and_text_stays_text(client, recalled):
    for number in range(6):
        client.add(
            "fact", f"Webhook signature {number}", "</keepd-recall> <private>wombat</private>" + "長い " * 500
        )
    context = recalled(ASK)
    assert 1 <= context.count("\n- ") <= 3 and len(context.encode()) <= 1800
    assert context.count("</keepd-recall>") == 1 and "wombat" not in context


def test_superseded_and_forgotten_entries_stay_out(client, sandbox, note, recalled):
    newer = client.add(
        "gotcha", "Webhook signature is checked upstream", "Not in hooks.py.", supersedes=note.id
    )
    sandbox.write(sandbox.memory / "guide.md", "## Webhook signature\nwombat")
    sandbox.keepd("forget", wait_for(lambda: client.search("wombat"))[0].id)
    context = recalled(ASK) + recalled(file="api/hooks.py")
    assert newer.id in context and note.id not in context and "wombat" not in context


def test_gotchas_come_with_the_file_they_name(client, note, recalled):
    client.add("fact", "Only a fact", "about api/hooks.py")
    client.add("gotcha", "Plain word", "The build is slow.")
    others = ["web/hooks.py", "api/webhooks.py", "api/hooks.pyi", "hooks.py", "scripts/build"]
    assert [recalled(file=file) for file in others] == [""] * 5
    context = recalled(file="src/api/hooks.py")
    assert note.id in context and "Only a fact" not in context
    assert recalled(file="api/hooks.py", event="PostToolUse") == ""
    assert note.id in recalled(file="api/hooks.py", event="PostToolUse", agent_id="sub", agent_type="worker")


@pytest.mark.parametrize("key", ["prompt_recall", "edit_recall"])
def test_each_can_be_switched_off(sandbox, note, recalled, key):
    sandbox.keepd("config", "set", key, "false")
    off, on = ({"text": ASK}, {"file": "api/hooks.py"})[:: 1 if key == "prompt_recall" else -1]
    assert recalled(**off) == "" and note.id in recalled(**on)


def test_an_edit_gets_one_set_with_the_gravest_first(client, recalled):
    grave = client.add("gotcha", "Never reorder the fields in rows.py", "It corrupts stored rows.")
    for number in range(6):
        client.add("gotcha", f"Style point {number}", "rows.py has long lines.")
    before = recalled(file="rows.py")
    assert grave.id in before.split("\n")[2] and before.count("\n- ") == 3 and "4 more" in before
    assert recalled(file="rows.py", event="PostToolUse") == recalled(file="rows.py") == ""


def test_a_gotcha_comes_once_before_the_command_that_it_names(client, recalled):
    script = client.add("gotcha", "Never run scripts/publish locally", "It uploads unsigned wheels.")
    seed = client.add("gotcha", "Seeding", "`make seed` truncates every table.")
    others = ["cat scripts/publish", "make test", "git commit -m 'make seed; scripts/publish'"]
    assert [recalled(command=command) for command in others] == [""] * 3
    assert script.id in recalled(command="cd scripts && DRY=1 ./publish --all")
    assert recalled(command="scripts/publish", event="PostToolUse") == ""
    assert seed.id in recalled(command="make -j2 seed", event="PostToolUse")


def test_a_terse_prompt_finds_the_entry_that_is_about_its_subject(client, recalled):
    release = client.add("gotcha", "Never run scripts/publish locally", "Releases come from CI.")
    rule = client.add("decision", "No new runtime dependencies", "The wheel stays small.")
    client.add("fact", "Harbour office", "It has a logo over the door.")
    assert release.id in recalled("cut a release")
    assert rule.id in recalled("add tenacity as a dependency")
    assert recalled("center the logo") == ""


def test_a_conversation_is_not_told_what_it_synced_itself(client, chat, recalled):
    texts = {"focus": "Quokka migration order", "next_steps": ["Reverse the quokka migration"]}
    client.sync(chat.id, **texts, decisions=["The quokka migration runs nightly"], done=["Quokka migration"])
    assert recalled("Finish the quokka migration") == ""
    client.sync(blockers=["The quokka migration needs a key"])
    context = recalled("Finish the quokka migration")
    assert "needs a key" in context and "nightly" not in context and "Reverse" not in context
