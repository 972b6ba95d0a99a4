"""Work in the real Claude Code with no sync, compact, and go on in the real Codex."""

import json

import pytest

from tests.continuity.test_digest import FILLER, TICKET
from tests.support.hosts import Claude, Codex, Step
from tests.support.sandbox import wait_for

SUMMARY = "<summary>1. Primary Request: retries\n7. Pending Tasks: honour the Retry-After header</summary>"
FAILING = (
    "#!/bin/sh\necho '=== test session starts ==='; seq 50; echo 'E   RuntimeError: no event loop'; exit 1\n"
)


def texts_in(value):
    if isinstance(value, dict | list):
        return [
            text for part in (value.values() if isinstance(value, dict) else value) for text in texts_in(part)
        ]
    return [value] * isinstance(value, str)


def briefing_in(run):
    """The latest in the model's first request. What the host itself kept must not pass for keepd's."""
    sent = "\n".join(texts_in(run.requests[0]))
    assert "<keepd-briefing" in sent, run.output
    return sent.rpartition("<keepd-briefing")[2].partition("</keepd-briefing>")[0]


@pytest.mark.timeout(900)
def test_the_work_goes_on_after_a_compaction_and_in_another_host(enabled):
    claude, codex = Claude(enabled), Codex(enabled)
    enabled.write("project/run-tests.sh", FAILING)
    enabled.write("project/lint.sh", "true\n")
    write = Step(
        tool="Write", arguments={"file_path": str(enabled.project / "retry.py"), "content": "x = 1\n"}
    )
    claude.say(
        TICKET, write, claude.shell("sh lint.sh"), claude.shell("git add lint.sh; git commit -m 'Add lint'")
    )
    claude.say("No, it must work on trio", claude.shell("sh run-tests.sh"))
    for filler in FILLER:
        claude.say(filler)
    claude.say("/compact", Step(SUMMARY))
    own = briefing_in(claude.say("continue"))
    wait_for(lambda: any("Retry-After" in path.read_text() for path in enabled.memory.glob("sessions/*.md")))
    digest = codex.shell(f"keepd history digest {enabled.json('history')[0]['conversation']}")
    taken_up = codex.say("$memory-continue retries", digest, flags=["--sandbox", "danger-full-access"])
    other = briefing_in(taken_up)
    printed = json.dumps(taken_up.requests[-1]).partition("Digest of conversation")[2]

    wanted = ["HX-41", "NOT touch _client.py", "must work on trio", "retry.py", "Add lint", "`sh lint.sh`"]
    for text in (own, other, printed):
        assert [part for part in [*wanted, "E RuntimeError: no event loop"] if part not in text] == [], text
        assert "looks good" not in text and "keep going" not in text and "session starts" not in text
    assert "Retry-After" not in own and "Retry-After" in other and "Retry-After" in printed
    assert taken_up.model_saw("Tell the user in two or three lines")
    assert not list(enabled.memory.glob("sessions/*-sync-*"))
