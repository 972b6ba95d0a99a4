"""Under each setting, keepd's limit is where the real host compacts."""

import json

import pytest

from tests.support import limits
from tests.support.hosts import Claude, Codex, Gemini, Step

pytestmark = pytest.mark.timeout(600)


def start(kind, sandbox, case):
    """Connected, and with a guard that only measures."""
    host = kind(sandbox)
    case.write(sandbox)
    host.env |= case.env | {"KEEPD_GUARD": "off"}
    sandbox.project = sandbox.home / case.folder
    return host


def call(host, tokens):
    step = host.shell(f"seq 3000; echo {tokens}")
    step.tokens = tokens
    return step


def claudes_compactions(sandbox):
    paths = sandbox.home.glob(".claude/projects/*/*.jsonl")
    rows = (json.loads(line) for path in paths for line in path.read_text().splitlines())
    return [row["compactMetadata"]["preTokens"] for row in rows if "compactMetadata" in row]


def climb(claude, *usages, **options):
    """The host moves its point if the first reply is already large."""
    reads = (Step(tool="Read", arguments={"file_path": f"/{n}"}, tokens=n) for n in (20_000, 30_000, *usages))
    return claude.say("Work", *reads, Step("Done."), Step("Done.", tokens=9_000), new=True, **options)


@pytest.mark.parametrize("case", limits.CLAUDE.values(), ids=limits.CLAUDE)
def test_claude_code(enabled, case):
    claude = start(Claude, enabled, case)
    point = case.limit if case.compacts else 970_000
    climb(claude, point - 3_000, point + 100, flags=["--model", case.model or limits.OPUS])
    assert [0 < tokens - point < 3_000 for tokens in claudes_compactions(enabled)] == [True] * case.compacts
    assert enabled.json("context")["limit"] == case.limit


@pytest.mark.parametrize(
    ("kind", "case"),
    [
        pytest.param(kind, case, id=f"{kind.name} {name}")
        for kind, cases in ((Codex, limits.CODEX), (Gemini, limits.GEMINI))
        for name, case in cases.items()
    ],
)
def test_the_others(enabled, kind, case):
    host = start(kind, enabled, case)
    host.say("Begin", call(host, 20_000))
    run = host.say("Work", call(host, case.limit - 8_000), call(host, case.limit + 100), Step(tokens=9_000))
    assert [bool(request.get("tools")) for request in run.requests[:3]] == [True, True, False]
    assert enabled.json("context")["limit"] == case.limit


def test_what_autocompact_saves_is_guarded(enabled):
    claude = Claude(enabled)
    claude.say("/autocompact 200k")
    assert climb(claude, 165_000).model_saw("<keepd-sync-request")


def test_a_flag_that_no_hook_can_see_is_learned_and_unlearned(enabled):
    claude = start(Claude, enabled, limits.Case(0))
    for expected in (367_000, 217_000):
        climb(claude, 210_000, 217_100, flags=["--autocompact", "250k"])
        climb(claude)
        assert enabled.json("context")["limit"] == pytest.approx(expected, abs=1_000)
    climb(claude, 260_000)
    assert enabled.json("context")["limit"] == 367_000


@pytest.mark.parametrize("kind", [Codex, Gemini])
def test_the_others_teach_too(enabled, kind):
    """Each is given its limit in a way that keepd does not read."""
    hidden = limits.Case(0, {".gemini/settings.json": limits.threshold("$SHARE")}, {"SHARE": "0.125"})
    host = start(kind, enabled, hidden)
    flags = ["-c", "model_auto_compact_token_limit=131072"] * (kind is Codex)
    for _ in range(2):
        host.say("Begin", call(host, 20_000), new=True, flags=flags)
        host.say("Work", call(host, 132_000), call(host, 9_000), flags=flags)
    host.say("Hello", new=True)
    assert enabled.json("context")["limit"] == 132_000
