"""What someone meets who has used neither kon nor the extras."""

import json
import re
from pathlib import Path

import pytest

import keepd
from keepd.cli.main import build_parser, command_names
from keepd.mcp.tools import all_tools
from keepd_daemon.sessions.workflows import BUILT_IN

AGENTS = {step for workflow in BUILT_IN.values() for step in workflow.steps} - {"User", "pre-plan-gate"}
KONS_WORDS = re.compile(rf"\b(?:{'|'.join(AGENTS)})\b|/kon:\w|Loaded memory entries|kon memory index")


def helps(parser):
    yield parser.format_help()
    for action in parser._actions:
        if isinstance(action.choices, dict):
            yield from (text for child in action.choices.values() for text in helps(child))


def approve_a_memory(client):
    fields = {"name": "Metres", "slug": "metres", "type": "project", "rationale": "Asked for twice"}
    (offer,) = client.propose(description="Report lengths in metres", body="Never feet.", **fields)
    client.approve(offer.id, scope="public")
    return Path(client.paths().store, "public/memory/MEMORY.md").read_text()


def test_help_tools_skills_and_the_demo_have_none_of_kons_words():
    package = Path(keepd.__file__).parent
    files = [*package.glob("skills/*/SKILL.md"), *package.glob("demo/*.py"), *package.rglob("*.html")]
    texts = [
        *helps(build_parser(command_names())),
        *(tool.description + json.dumps(tool.schema()) for tool in all_tools().values()),
        *(path.read_text("utf-8") for path in files),
    ]
    assert [word for text in texts for word in KONS_WORDS.findall(text)] == []


def test_memories_and_sessions_work_without_them(enabled, client):
    index = approve_a_memory(client)
    enabled.keepd("session", "init", "--command", "task", "--task", "Paint", "--pending", "Builder")
    briefing = client.brief().text
    assert "## Reviewed memories" in briefing and "Steps to come: Builder" in briefing
    assert not KONS_WORDS.search(index + briefing + enabled.keepd("status").stdout)


@pytest.mark.parametrize("sign", ["store", "workflow"])
def test_someone_who_uses_kon_keeps_its_headings(enabled, client, sign):
    if sign == "store":
        (enabled.home / ".kon").mkdir()
    else:
        client.start_session("/kon:quick", "Paint")
    assert approve_a_memory(client).startswith("# kon memory index (public)") == (sign == "store")
    assert "## Loaded memory entries" in client.brief().text


def test_search_says_once_that_meaning_could_be_added(enabled, client):
    note = client.search_page("engine").note
    assert note and note in enabled.keepd("search", "engine").stderr
    enabled.keepd("daemon", "stop")
    assert enabled.keepd("search", "boat").stderr == ""
    assert note in enabled.keepd("model").stdout


@pytest.mark.semantic
def test_search_always_says_that_a_chosen_model_is_broken(enabled):
    enabled.keepd("config", "set", "semantic_model", enabled.home / "nowhere")
    assert all("does not hold" in enabled.keepd("search", "engine").stderr for _ in range(2))
