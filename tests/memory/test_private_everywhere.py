"""Text marked private reaches no output of any command, hook or tool, and nothing that keepd captures."""

import contextlib
import io
import json

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from keepd.cli.main import main
from keepd.mcp.tool import Session
from keepd.mcp.tools import all_tools
from keepd_daemon.text.dates import today
from tests.support.chat import Chat
from tests.support.proposals import block
from tests.support.sandbox import wait_for

SECRET = "hushword"
HIDDEN = st.sampled_from(
    [
        f"<private>{SECRET}</private>",
        f"\n  <private>\n{SECRET}\n<!-- @tag: {SECRET} -->\n  </private>\n",
        f"<private>\n## [2026-01-01] {SECRET}\n## Current Focus\n- {SECRET}\n</private>",
        f"\n```\n<private>{SECRET}</private>\n```\n",
        f"<private>{SECRET} <private>{SECRET}</private>",
        f"<private>{'x' * 5000} {SECRET}</private>",
        f"<private></private><private>{SECRET}</private>",
    ]
)
VISIBLE = st.sampled_from(["harbour ", "\nharbour\n", "No, use harbour ", "harbour " * 40])
TEXTS = st.lists(st.tuples(VISIBLE, HIDDEN).map("".join), min_size=1, max_size=3).map("".join)
SAVED_AS = st.sampled_from([("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
FILES = {
    "project/facts.md": "## [2026-01-01] Fact {text}\n{text}",
    "agents/planner.md": "## [2026-01-01] Note\n{text}",
    "active-context.md": "## Current Focus\n{text}\n## Blockers\n- {text}",
    "progress.md": "## In Progress\n- [ ] {text}",
    "friction.md": "## Conventions\n{text}\n<private>\n" + SECRET,
    "patterns.md": "---\nPrivate: 'True'\n---\n# " + SECRET,
    "glossary.md": "---\nprivate: [\n## Terms\n" + SECRET,
    "decisions/ADR-001-x.md": "# ADR-001: {text}\n## Decision\n{text}",
    "sessions/{today}-topic.md": "## Summary\n{text}",
    "sessions/{today}-0000.md": "## Session 00:00 — Branch: main | {text}\nNext: {text}",
    "../../.prd/PRD-STATE.md": "Next Action: {text}",
}
READS = [
    *(["status"], ["context"], ["config"], ["brief"], ["handoff"], ["reflect"], ["sync"], ["export"]),
    *(["list", kind] for kind in ("facts", "gotchas", "notes", "context", "adrs", "snapshots", "summaries")),
    *(["search", query, "--sessions", "--limit", "100"] for query in ("harbour", SECRET.upper())),
    *(["grep", "-A", "9", "--sessions", "."], ["review", "list"], ["session", "show"], ["todo", "list"]),
]


def run(sandbox, *arguments):
    """The command line in this process, since hundreds of interpreter starts would make the test slow."""
    with io.TextIOWrapper(io.BytesIO(), write_through=True) as output:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            main(["--project", str(sandbox.project), *arguments])
        return output.buffer.getvalue().decode()


def converse(sandbox, text):
    chat = Chat(sandbox)
    chat.append({"type": "user", "message": {"content": f"Earlier {text}"}})
    replies = [
        chat.start(),
        chat.prompt(f"/kon:begin {text}"),
        chat.prompt(f"{text}<private>{SECRET}"),
        chat.send("PreToolUse", tool_name="Edit", tool_input={"file_path": "harbour"}),
        chat.tool(command=text, error=text),
        chat.tool("TodoWrite", todos=[{"content": text, "status": "pending"}]),
        chat.send("SubagentStart", agent_id="a", agent_type="planner"),
        chat.send("SubagentStop", agent_id="a", agent_type="Azusa", last_assistant_message=text),
        chat.stop(f"{text}\n\n{block(body=text)}"),
        chat.fill(96).prompt(text),
        chat.prompt("/memory-review"),
    ]
    return chat, [json.dumps(reply.raw) for reply in replies]


@settings(max_examples=8, phases=[Phase.generate])
@given(TEXTS, SAVED_AS)
def test_private_text_reaches_no_output(sandbox, client, text, saved_as):
    encoding, newline = saved_as
    sandbox.project = client.project = sandbox.repository(f"p{len(list(sandbox.home.iterdir()))}")
    client.project, memory = str(client.project), sandbox.project / ".ai/memory"
    written = set()
    for name, template in FILES.items():
        content = template.format(text=text).replace("\n", newline).encode(encoding)
        written.add(sandbox.write(memory / name.format(today=today()), content).resolve())
    client.set_config("auto_clear", True)
    earlier = {path for path, data in sandbox.files().items() if SECRET.encode() in data}
    chat, outputs = converse(sandbox, text)
    wait_for(lambda: list(memory.glob("sessions/*-observations.md")))
    assert {path for path, data in sandbox.files().items() if SECRET.encode() in data} <= earlier | written

    outputs += [
        run(sandbox, "context"),
        run(sandbox, "add", "gotcha", f"Gotcha <private>{SECRET}</private>", text),
    ]
    outputs.append(run(sandbox, "sync", "--summary", text, "--focus", text, "--next", text, "--done", text))
    outputs += [
        run(sandbox, "todo", "add", "--text", text),
        run(sandbox, "session", "init", "--command", "/kon:begin", "--task", text),
    ]
    outputs += [run(sandbox, *command, *form) for command in READS for form in ([], ["--json"])]
    ids = [hit.id for hit in client.search("harbour", limit=100)]
    outputs += [run(sandbox, "show", id) for id in ids]
    calls = [
        ("sync", {"handoff": True}),
        ("reflect", {}),
        ("search", {"query": "harbour"}),
        ("read", {"id": ids[0]}),
    ]
    for name, arguments in calls:
        tool = all_tools()[name]
        outputs.append(tool.run(Session(client, "", chat.id), tool.arguments(**arguments)))
    outputs.append(chat.compact().context)

    assert "harbour" in outputs[0] and "harbour" in outputs[-1] and len(ids) > 3
    assert [output for output in outputs if SECRET in output] == []
    assert SECRET in sandbox.read_private_text()
    assert SECRET not in (memory / "project/gotchas.md").read_text()
