"""What Copilot CLI submits as a prompt, though the user did not type it so."""

import json

SKILL = (
    'The user explicitly invoked the "/memory-review" skill. Follow its instructions now.\n\n'
    '<skill-context name="memory-review">\nLong text\n\nARGUMENTS: approve 0123456789ab\n</skill-context>'
)


def test_a_notice_a_skill_and_a_subagents_task_pass_the_block(enabled):
    usage = {"model": "m", "inputTokens": 155_000, "maxPromptTokens": 200_000}
    row = {
        "type": "session.usage_record",
        "data": {"usage": usage | {"interactionType": "conversation-agent"}},
    }
    enabled.write(".copilot/session-state/c1/events.jsonl", json.dumps(row) + "\n")

    def submit(prompt, **fields):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "c1", "prompt": prompt, **fields}
        return json.loads(enabled.keepd("hook", "copilot", stdin=json.dumps(event)).stdout or "{}")

    # The host would drop anything added to these two, so the briefing waits.
    assert submit("<system_notification>\nA shell command ended.\n</system_notification>") == {}
    assert submit("Find the almanac", session_id="a1", agent_id="a1", parent_agent_id="c1") == {}
    told = submit(SKILL)["additionalContext"]
    assert "<keepd-briefing" in told and "<keepd-sync-request" in told and "0123456789ab" in told
    assert submit("Go on")["decision"] == "block"
