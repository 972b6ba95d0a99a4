import pytest

from tests.support.hosts import Claude, Codex, Step


@pytest.mark.timeout(600)
def test_claude_code_passes_recall_to_the_model(enabled):
    enabled.keepd("config", "set", "auto_load", "false")
    enabled.keepd("add", "fact", "Harbour almanac", "It is printed in Lisbon.")
    enabled.keepd("add", "gotcha", "Units", "tides.py counts in fathoms.")
    enabled.keepd("search", "anything", "--global")
    write = Step(
        tool="Write", arguments={"file_path": str(enabled.project / "tides.py"), "content": "x = 1\n"}
    )
    run = Claude(enabled).say("Load the harbour almanac", write)
    assert run.times_in_last_request("printed in Lisbon") == 1, run.output
    assert run.times_in_last_request("counts in fathoms") == 1


@pytest.mark.timeout(600)
@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_commands_gotcha_comes_from_the_hook_before_it(enabled, kind):
    enabled.keepd("config", "set", "auto_load", "false")
    enabled.keepd("add", "gotcha", "Stamps", "`touch -c` creates nothing.")
    enabled.keepd("search", "anything", "--global")
    config = enabled.memory / ".memory-config.md"
    off = enabled.write("off.md", "---\nauto_load: false\nedit_recall: false\n---\n")
    host = kind(enabled)
    # The command switches recall off, so only the hook before it can have told.
    run = host.say(
        "Stamp it",
        host.shell(f"touch -c x; cp {off} {config}"),
        flags=["--sandbox", "danger-full-access"] * (kind is Codex),
    )
    assert config.read_text() == off.read_text(), run.output
    assert run.times_in_last_request("creates nothing") == 1, run.output
