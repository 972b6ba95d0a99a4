"""Every form of an argument that has one meaning is taken, and the reply says what became of it."""

import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd.mcp.tool import Session
from keepd.mcp.tools import all_tools
from tests.support.mcp_client import mcp_lines


def taken(name, arguments):
    """The arguments that reach the tool, without those at their default, and the reply."""
    seen = []
    tool = all_tools()[name]
    listening = msgspec.structs.replace(tool, run=lambda _, fitted: seen.append(fitted) or "")
    answer = listening.call(Session(None, "", None), arguments)
    return (without_defaults(seen[0]) if seen else None), answer.text.strip()


def without_defaults(value):
    if isinstance(value, list):
        return [without_defaults(member) for member in value]
    if not isinstance(value, msgspec.Struct):
        return value
    return {
        field.name: without_defaults(member)
        for field in msgspec.structs.fields(value)
        if (member := getattr(value, field.name)) != ([] if field.default_factory is list else field.default)
    }


@pytest.mark.parametrize(
    ("steps", "meant"),
    [
        ('["a", "b"]', ["a", "b"]),
        (json.dumps('["a", "b"]'), ["a", "b"]),
        ("['a', \"b's\",]", ["a", "b's"]),
        ('```json\n["a"]\n```', ["a"]),
        (['["a", "b"]'], ["a", "b"]),
        ("Run the tests, then push", ["Run the tests, then push"]),
        ("[WIP] Run it", ["[WIP] Run it"]),
        ("3. Liga scores", ["3. Liga scores"]),
        ("- a\r\n  more\r\n\r\n* b\r\n", ["a\nmore", "b"]),
        ("  1. a\n  2) b", ["a", "b"]),
        ("a\nb", ["a", "b"]),
        ([["a"], None, 7], ["a", "7"]),
        ([{"text": "a"}, {"step": "b", "owner": "me"}], ["a", "step: b; owner: me"]),
        ({"items": ["a"]}, ["a"]),
        ("[]", []),
    ],
)
def test_lists(steps, meant):
    fitted, said = taken("sync", {"next_steps": steps})
    assert fitted == {"next_steps": meant} and said.startswith("Took `next_steps`")


NOTE = {"file": "patterns", "text": "Retry twice"}
FACT = {"kind": "fact", "title": "T", "body": "B"}
INIT = ["init", "--command", "/kon:team", "--task", "Fix the_Pier"]


@pytest.mark.parametrize(
    ("tool", "sent", "meant"),
    [
        ("sync", {"nextSteps": ["a"], "Next-Step": "b"}, {"next_steps": ["a", "b"]}),
        ("sync", {"sumary": ["a", "b"], "completed": "c"}, {"summary": "- a\n- b", "done": ["c"]}),
        ("sync", {"conversation_id": " `c1` ", "handoff": "Yes"}, {"conversation": "c1", "handoff": True}),
        ("sync", {"conversation": "null", "blockers": "None", "next_steps": "", "focus": None}, {}),
        ("sync", '{"summary": "a"}', {"summary": "a"}),
        ("sync", {"update": '{"summary": "a"}'}, {"summary": "a"}),
        ("sync", {"handled": "c1, c2"}, {"handled_corrections": ["c1", "c2"]}),
        ("sync", {"notes": NOTE}, {"notes": [NOTE]}),
        ("sync", {"notes": [json.dumps(NOTE)]}, {"notes": [NOTE]}),
        ("sync", {"notes": {"patterns": ["Retry twice"]}}, {"notes": [NOTE]}),
        ("sync", {"notes": "patterns: Retry twice"}, {"notes": [NOTE]}),
        (
            "sync",
            {"adr": '{"Title": "T", "decision": "D", "tags": "a, b", "supersedes": "ADR-003"}'},
            {"adrs": [{"title": "T", "decision": "D", "tags": ["a", "b"], "supersedes": 3}]},
        ),
        ("add", {"type": "Facts", "name": ["T"], "content": "B", "agent": None}, FACT),
        ("add", FACT | {"title": 404}, FACT | {"title": "404"}),
        ("search", {"q": ["a", "b"], "max_results": "5"}, {"query": "a b", "limit": 5}),
        (
            "search",
            {"query": "a", "since": 2026, "sessions": 1},
            {"query": "a", "since": "2026", "sessions": True},
        ),
        ("search", "a b", {"query": "a b"}),
        ("read", {"entry_id": 1234, "offset": "20,000"}, {"id": "1234", "offset": 20_000}),
        ("propose", {"title": "N", "tags": "a, b"}, {"name": "N", "tags": ["a", "b"]}),
        ("reflect", {"retrospective": "Went well"}, {"retrospective": {"summary": "Went well"}}),
        (
            "reflect",
            {"summary": "S", "improvements": "- a"},
            {"retrospective": {"summary": "S", "improvements": [{"text": "a"}]}},
        ),
        ("session", {"args": json.dumps(INIT)}, {"args": INIT}),
        (
            "session",
            {"args": ["keepd session init --command /kon:team --task 'Fix the_Pier'"]},
            {"args": INIT},
        ),
        ("session", {"action": "Init", "command": "/kon:team", "Task": "Fix the_Pier"}, {"args": INIT}),
        ("session", {"argv": ["list", "--limit", 5]}, {"args": ["list", "--limit", "5"]}),
        ("session", {"args": "Todos LIST --status Done"}, {"args": ["todo", "list", "--status", "done"]}),
        ("session", {"args": ["start_agent", "--ID", "X"]}, {"args": ["start-agent", "--id", "X"]}),
    ],
)
def test_loose_forms(tool, sent, meant):
    fitted, said = taken(tool, sent)
    assert fitted == meant and "Took" in said and "Ignored" not in said


@pytest.mark.parametrize(
    ("tool", "sent"),
    [
        ("add", FACT | {"body": '["a", "b"]'}),
        ("add", FACT | {"body": "null"}),
        ("sync", {"next_steps": ["- a\n- b", "[1]"], "done": ["[1]"], "notes": [NOTE]}),
        ("sync", {"next_steps": []}),
        ("session", {"args": ["--project=/My_Code", "finish", "--id", "", "--summary", "A_B"]}),
        ("session", {"args": ["patch-orchestrator-model", "--model-params", '["a"]']}),
    ],
)
def test_exact_arguments_are_left_alone(tool, sent):
    assert taken(tool, sent) == (sent, "")


@pytest.mark.parametrize(
    ("tool", "sent", "meant", "reason"),
    [
        ("sync", {"unresolved": ["a"]}, {}, "Ignored `unresolved`"),
        ("sync", {"current_focus": "b", "focus": "a"}, {"focus": "a"}, "Ignored a second `focus`"),
        ("sync", {"next_steps": [True]}, {}, "Ignored item 1 of `next_steps`"),
        (
            "sync",
            {"notes": [{"text": "a"}, NOTE]},
            {"notes": [NOTE]},
            "item 1 of `notes`, which lacks `file`",
        ),
        ("search", {"query": "a", "limit": "many"}, {"query": "a"}, "`limit`, which must be a whole number"),
        ("add", FACT | {"kind": "idea"}, None, "must be one of `decision`, `fact`"),
        ("add", {"kind": "fact", "body": "B"}, None, "lacks `title`"),
        ("read", {"id": ["a", "b"]}, None, "not several"),
        ("session", {"args": "log-turn --summary it's"}, None, "quote that is not closed"),
    ],
)
def test_what_is_ambiguous_is_named_and_never_guessed(tool, sent, meant, reason):
    fitted, said = taken(tool, sent)
    assert fitted == meant and reason in said


WORDS = st.sampled_from(
    [
        "summary",
        "notes",
        "adrs",
        "next",
        "file",
        "text",
        "args",
        "id",
        "kind",
        "tags",
        "retro",
        "query",
        "",
        "-",
    ]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | WORDS
    | st.text("[{'\"-1. \n\r\x1c"),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3) | inner.map(json.dumps)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize("tool", all_tools())
@given(VALUES | st.dictionaries(WORDS, VALUES, max_size=4))
def test_any_arguments_are_fitted_or_refused_with_a_reason(tool, sent):
    fitted, said = taken(tool, sent)
    assert fitted is not None or said.startswith("Nothing was done")


@pytest.mark.parametrize(
    ("part", "named"),
    [
        ({"adrs": [{"title": "No decision"}]}, "adrs"),
        ({"mood": "good"}, "mood"),
        ({"handoff": "maybe"}, "handoff"),
        ({"notes": [{"file": "diary", "text": "a"}]}, "item 1 of `notes`. Notes cannot go to 'diary'"),
        ({"summary": "<private>a", "handoff": True}, "`summary`. The summary has an unclosed"),
        ({"focus": "a" * 1_100_000}, "`focus`. The focus is longer"),
    ],
)
def test_a_sync_with_an_unusable_part_saves_the_rest_and_lifts_the_block(chat, enabled, part, named):
    assert chat.fill(96).prompt().blocked
    with mcp_lines(enabled) as server:
        text, failed = server.call("sync", {"conversation": chat.id, "next_steps": "Tar the pier", **part})
    assert not failed and text.startswith("Saved") and "The block is lifted." in text and named in text
    assert "Tar the pier" in (enabled.memory / "active-context.md").read_text()
    assert not chat.prompt().blocked


def test_the_good_items_of_a_list_are_saved_however_many_they_are(enabled):
    done = [f"Plank {number}" for number in range(250)]
    with mcp_lines(enabled) as server:
        text, _ = server.call("sync", {"done": [*done[:7], "<private>Wombat", *done[7:]]})
    stored = b"".join(enabled.files(enabled.memory).values()).decode()
    assert "Ignored item 8 of `done`" in text and "Wombat" not in stored
    assert all(f"{item}\n" in stored for item in done)


def test_a_write_of_which_nothing_was_usable_does_not_claim_success(chat, enabled):
    assert chat.fill(96).prompt().blocked
    with mcp_lines(enabled) as server:
        text, failed = server.call("sync", {"conversation": chat.id, "mood": "good"})
        assert failed and text.startswith("Nothing of what you sent was saved. The block is lifted.")
        text, failed = server.call("reflect", {"retrospective": {"backlog": ["a"]}})
        assert failed and "lacks `summary`" in text


def test_loose_kinds_and_ids_find_their_entries(enabled):
    with mcp_lines(enabled) as server:
        for kind in ("fact", "gotcha", "decision"):
            server.call("add", {"kind": kind, "title": f"Pier {kind}", "body": "Planks."})
        for kinds in (["Facts", "GOTCHA"], "fact, gotchas", '["fact", "gotcha"]'):
            text, _ = server.call("search", {"query": "planks", "kinds": kinds})
            assert "Pier fact" in text and "Pier gotcha" in text and "Pier decision" not in text
        assert "Planks." in server.call("read", {"ID": f"`{text.split()[0].upper()}`"})[0]
