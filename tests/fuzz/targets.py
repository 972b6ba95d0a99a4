"""Each target takes any text, and fails on an unexpected exception or a broken promise."""

import contextlib
import datetime
import json
import re
import tomllib
from pathlib import Path

import msgspec

from keepd.dashboard import markup
from keepd.setup import jsonc
from keepd.setup.toml_table import TomlTable
from keepd_daemon.briefing.layout import quoted
from keepd_daemon.canon.batch import Batch
from keepd_daemon.canon.records import RecordFile
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.entries.json_file import parse_object
from keepd_daemon.hosts.events import Reply
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.memory.knowledge.parser import parse_knowledge_file
from keepd_daemon.memory.knowledge.syntax import render_entry
from keepd_daemon.memory.observations import Observation, parse_observations, render_observation
from keepd_daemon.memory.snapshots import parse_snapshot
from keepd_daemon.memory.working.adr import parse_adr
from keepd_daemon.memory.working.document import Document
from keepd_daemon.memory.working.focus import read_focuses, set_focus
from keepd_daemon.projects import config
from keepd_daemon.projects.settings import KEYS
from keepd_daemon.remote import snapshots
from keepd_daemon.remote.merging import MergeableFile, received
from keepd_daemon.review.durable_notes.format import Revision, parse_note
from keepd_daemon.review.memories.format import (
    Memory,
    index_lines,
    parse_memory,
    render_memory,
    with_index_line,
)
from keepd_daemon.review.slash_command import parse_typed
from keepd_daemon.search.importers.notes import read_export
from keepd_daemon.sessions import workflows
from keepd_daemon.sessions.session import Place, Session
from keepd_daemon.sessions.wording import find_command
from keepd_daemon.text import (
    cleaning,
    credentials,
    encoding,
    front_matter,
    markdown,
    privacy,
    proposals,
    terms,
)
from keepd_daemon.text.corrections import classify
from keepd_daemon.text.dates import BadDate, in_utc, iso_date
from keepd_daemon.text.erasing import Eraser
from keepd_daemon.text.urls import shown_url
from keepd_daemon.text.wording import gist
from keepd_daemon.text.yaml_reader import BadYaml, load_yaml
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import KeepdError
from keepd_protocol.hook import decode_header
from keepd_protocol.plain_text import without_tags
from keepd_protocol.review import Decision
from tests.fuzz import readers
from tests.fuzz.target import SECRET, TARGETS, TOKEN, around, as_read, target, with_secret
from tests.support.canon import claim
from tests.support.chat import usage_row
from tests.support.proposals import block

__all__ = ["TARGETS", "readers"]

NOWHERE = StorePath("/nowhere", "/nowhere/file")


def keeps_every_line(old, new):
    remaining = iter(new.split("\n"))
    return all(line in remaining for line in old.split("\n") if line.strip())


@target("\ufeff# One\r\ntwo\nthree\r")
def encodings(text):
    for data in (text.encode(), text.encode("utf-16"), text.encode("latin-1", "replace")):
        with contextlib.suppress(encoding.NotText):
            file = encoding.decode(data)
            assert file.encode(file.text) == data
            edited = f"top\n{file.text}\nend\n"
            assert encoding.decode(file.encode(edited)).text == edited


@target("# T\n## A ##\n```py\n## no\n```\n<!-- @tag: x -->\n<!-- c -->\n---\n*Last updated: now*\n")
def headings(text):
    text = as_read(text)
    markdown.section_bodies(text)
    markdown.split_tags(text)
    markdown.without_comments(text)
    assert len(markdown.sections(markdown.inert(text), deepest=6)) == 1


@target('# T\n---\na: "x" # c\nb:\n  - 1\nc: [&d e, *d, {f: g}]\nprivate: false\n---\nbody\n')
def fields(text):
    text = as_read(text)
    for field in front_matter.read_fields(text).values():
        with contextlib.suppress(BadYaml):
            field.value()
    with contextlib.suppress(BadYaml):
        load_yaml(text)
    found = front_matter.find_front_matter(text)
    if found is None or found.closed:
        before = {key: field.raw for key, field in front_matter.read_fields(text).items()}
        after = front_matter.read_fields(front_matter.set_field(text, "a", "1"))
        assert {key: field.raw for key, field in after.items() if key != "a"} == {
            key: raw for key, raw in before.items() if key != "a"
        }
        assert after["a"].value() == "1"
    if (words := text[:200].strip()).replace(" ", "").replace("\xa0", "").isalnum():
        assert front_matter.read_fields(f"---\na: {words} # c\n---\n")["a"].value() == words
    value = cleaning.one_line(text[:200])
    written = front_matter.set_field("", "a", front_matter.format_value(value))
    assert front_matter.read_fields(written)["a"].value() == value


@target("---\nprivate: no\n---\na <private>b\n</private> <Private x> <!-- | --> <keepd>\x1b[0m")
def private(text):
    privacy.markup_warning(text)
    privacy.private_line_ranges(text)
    assert len(privacy.public_lines(text)) == text.count("\n") + 1
    assert "<keepd" not in without_tags(text).lower()
    for size in (1, 8, len(text) // 6):
        assert privacy.public_start(text, size) == privacy.public_text(text)[:size]
    hidden = with_secret(text)
    for shown in (privacy.public_file(hidden), privacy.public_text(hidden), cleaning.captured(hidden, 9000)):
        assert SECRET not in shown
    cell = cleaning.table_cell(text)
    assert "<!--" not in cell and "-->" not in cell and "\n" not in cell


@target(
    'API_KEY="abc123def" token: a1b2c3d4 --password x1 Bearer a1b2c3d4e5 db://u:p@h/d?x=1',
    "curl -u a:b mysql -pX sk-ant-a eyJabcdefghi.abcdefghij.c _KEY=1 -----BEGIN PRIVATE KEY-----",
)
def secrets(text):
    assert credentials.mask(text) == text or credentials.credential_kinds(text)
    assert SECRET not in credentials.mask(around(text, f" {TOKEN} "))
    assert SECRET not in shown_url(f"postgresql://user:{around(text, SECRET)}@host/db")
    assert len(cleaning.captured(text, 50)) <= 50


@target("2026-03-04 10:00", "4th March, 2026", 'No, use "K7-4411-Z". It is {"a": "wrong\\n"}')
def wording(text):
    with contextlib.suppress(BadDate):
        assert datetime.date.fromisoformat(day := iso_date(text)).isoformat() == day == iso_date(day)
    classify(text, "medium")
    gist(text)
    eraser = Eraser("A title to erase", text[:200], fragments=True)
    assert eraser.erase(text).count("\n") == text.count("\n")
    eraser.erase_json(text)
    erased = json.loads(eraser.erase_json(json.dumps({"a": f"{text[:2000]} A title to erase"})))
    assert "A title to erase" not in "".join(erased.values())


@target("# F\n## [2026-03-04] T\n\n\\## [b\n<!-- @tag: x -->\n<!-- keepd: supersedes a1 -->\n")
def knowledge(text):
    def read(text):
        return parse_knowledge_file(text, "fact")

    read(as_read(text))
    with contextlib.suppress(KeepdError):
        file = read(render_entry("2026-03-04", "Title", cleaning.explicit(text, "body")))
        assert len(file.entries) == 1 and not file.records.forgotten


@target(claim(1) + "[SKIPPED: x]\n", "## claim-1\n- claim: <private>a</private>\n- links: [{}]\n")
def batches(text):
    text = as_read(text)
    batch = Batch(text)
    assert batch.text == text
    assert SECRET not in Batch(with_secret(text)).public_text
    assert [section.id for section in Batch(batch.with_sections(batch.sections)).sections] == [
        section.id for section in batch.sections
    ]


@target('<a id="fct-1"></a>\n### f\n---\nrecord_id: fct-1\nevidence:\n  - "a"\nlinks:\n  - rel: a\n---\nb\n')
def records(text):
    text = as_read(text)
    file = RecordFile(text)
    assert file.text == text
    for record in file.records:
        assert record.body in record.text and isinstance(record.supersedes, str)
        record.add_evidence("intake/a.md#claim-1")
        record.set("status", "deprecated")
    assert [record.id for record in RecordFile(file.text).records] == [record.id for record in file.records]


@target(block(tags="[a, b]"), "## Memory propose\n```\nname: a\nbody: |\n  b\n---\n```\n")
def proposed(text):
    assert keeps_every_line(proposals.without_proposals(text), encoding.unix_newlines(text))
    text = cleaning.printable(text)
    for proposal in proposals.find_proposals(text):
        (again,) = proposals.find_proposals(proposals.render_proposal(proposal, proposals.FIELDS))
        assert privacy.OPEN in text or again.body.split() == proposal.body.split()


@target("---\ntags: [a]\n---\n# T\n## Claim\nc\n## Sources and evidence\nSource: `a`\n> q\n```\nr\n```\n")
def notes(text):
    text = as_read(text)
    note = parse_note(privacy.public_file(text), "stem")
    assert isinstance(note.claim + note.review_state, str) and isinstance(note.citations, list)
    revision = Revision(with_secret(text), "Title")
    revision.set_title("Other")
    revision.set_property("tags", ["b"])
    revision.add_to_section("Claim", "more")
    revision.set_section("Claim", "other")
    assert SECRET not in privacy.public_file(revision.text)


@target(
    '{"task": "t", "status": "waiting", "started_at": "2026-03-04T10:00:00+01:00", "mode": null,'
    ' "log": [{"ts": "", "agent": "a", "summary": "s"}], "turns": [{}], "task_context": {"a": {"tokens": 1}}}'
)
def sessions(text):
    assert in_utc(in_utc(text)) == in_utc(text)
    with contextlib.suppress(KeepdError):
        session = Session(Place(NOWHERE, "id"), NOWHERE, parse_object(NOWHERE, text))
        assert session.is_open or not session.gate
        in_utc(session.loaded.started_at)
        session.snapshot()


def _tool_event(event, tool, **arguments):
    return json.dumps(
        {"session_id": "s", "conversation_id": "s", "hook_event_name": event, "tool_name": tool}
        | {"tool_input": arguments, "tool_response": {"llmContent": "Exit Code: 1"}}
    )


@target(
    _tool_event("PostToolUse", "Bash", command="ls"),
    _tool_event("PostToolUse", "apply_patch", command="*** Update File: a\n"),
    _tool_event("AfterTool", "run_shell_command", command="ls"),
    _tool_event("postToolUse", "Write", file_path="a"),
    '{"event": "prompt", "conversation": "c", "cwd": "/", "prompt": "\\ud83d", "used": 1}',
)
def payloads(text):
    for host in HOSTS.values():
        try:
            event = host.parse(text.encode(), Caller("/"))
        except ValueError:
            continue
        if event:
            msgspec.json.encode(event)  # what is kept of it must be storable
            output = host.render(event, Reply([text], [text], text, text))
            assert not output or isinstance(json.loads(output), dict)


@target(
    json.dumps(usage_row(100)),
    '{"type": "user", "message": {"content": "<command-name>a</command-name> b"}}',
    '{"type": "event_msg", "payload": {"type": "token_count", "info": {"last_token_usage": {}}}}',
    '{"type": "gemini", "content": [{"text": "a"}], "tokens": {"input": 1}, "toolCalls": [{"name": "a"}]}',
)
def transcripts(text):
    rows = text.encode().split(b"\n")
    for host in HOSTS.values():
        msgspec.json.encode(host.facts(rows))
    claude, usage = HOSTS["claude"], [json.dumps(usage_row(100)).encode()]
    assert claude.facts(rows + usage) == claude.facts(rows) + claude.facts(usage)


@target('{ // c\n  "a": [1, "\\"",], /* d */ "hooks": {"x": [{}, 2]},\n}\n')
def json_settings(text):
    try:
        old = jsonc.load(text)
    except ValueError, RecursionError:
        return
    # Each edit reads the text again, and setup makes only a few.
    if isinstance(old, dict) and len(str(old.get("hooks"))) < 100:
        new = {key: value for key, value in old.items() if key != "a"} | {"hooks": {"x": [2], "y": 3}}
        with contextlib.suppress(ValueError, RecursionError):
            assert jsonc.load(jsonc.update(text, new)) == new


@target('# c\na = [\n1,\n]\nb = """\nx\n"""\n[[c]]\n[mcp_servers.keepd]\ncommand = "old"\n')
def toml_settings(text):
    table = TomlTable(Path("config.toml"), "", ("mcp_servers", "keepd"), {"command": "keepd"})
    with contextlib.suppress(ValueError, RecursionError):
        added = table.added(text)
        assert tomllib.loads(added)["mcp_servers"]["keepd"]["command"] == "keepd"
        assert "keepd" not in tomllib.loads(table.removed(added, [])).get("mcp_servers", {})


@target(
    "## Session 1\nBranch: main | a\n",
    "- **10:00** | `Bash` | execute | `a` | b | success\n",
)
def logs(text):
    text = as_read(text)
    parse_observations(text)
    parse_snapshot(NOWHERE, text)
    assert "\n#" not in quoted(text)
    row = render_observation(Observation("10:00:00", text, "execute", text, True), text, full=True)
    assert [(read.action, read.failed) for read in parse_observations(row)] == [("execute", True)]


@target("parseHTTPConfig src/a_b-c.py C++ 2026-03-04 café 東京都 the")
def search_terms(text):
    terms.whole_identifiers(text)
    found = terms.query_terms(text)
    assert len(found) == len(set(found))
    own = set(terms.terms_of(text))
    assert not own or own & set(found)  # a text is found by its own words


@target(
    "# Facts\nA note\n\n## [2026-03-04] T\n\nb\n<!-- keepd: forget 0123456789ab -->\n"
    "## [2026-03-05] U\n\nc\n",
    "---\na: b\n---\n## Session 10:00 — Branch: main |\nNext: a\n<!-- keepd: pulled 2026-03-04 a1 -->\n",
)
def remote_rows(text):
    try:
        text = received(text)
    except encoding.NotText:
        return
    halves = [text[: len(text) // 2], text[len(text) // 2 :]]
    merged = []
    for first, second in (halves, halves[::-1]):
        merged.append(MergeableFile("fact", "", first))
        merged[-1].merge(MergeableFile("fact", "", second))
    live = [
        {entry for entry in mergeable.entries if not mergeable.is_forgotten(entry)} for mergeable in merged
    ]
    assert live[0] == live[1] and merged[0].turns == merged[1].turns
    again = MergeableFile("fact", "", merged[0].render())
    assert again.entries.keys() == merged[0].entries.keys() and again.turns == merged[0].turns
    hidden = with_secret(text)
    assert SECRET not in MergeableFile("fact", "", hidden).render() + snapshots.row_content(
        hidden, details=True
    )
    if pulled := snapshots.pulled_file("2026-03-04-1000", text):
        assert snapshots.pulled_from(pulled) == "2026-03-04-1000" and snapshots.is_as_pulled(pulled)


@target(
    "# T\n## Current Focus\n<!-- keepd: a 1 0f -->\nx\n<!-- keepd: end -->\n"
    "## Done\n- [x] a\n  b\n<!-- @tag: c -->\n"
    "```\n- d\n```\n---\n*Last updated: now*\n",
    "# ADR-001: T\n**Status:** Accepted | **Date:** 2026-03-04\n## Decision\nd\n",
    "# Index\n- [Units](units.md) — metres <private>a</private>\n1. **[B](./b.md)**: c\n",
)
def working_files(text):
    text = as_read(text)
    parse_adr(StorePath("/nowhere", "/nowhere/decisions/ADR-001-a.md"), text)
    read_focuses(text)
    hidden = with_secret(text)
    with contextlib.suppress(KeepdError):
        document = Document(NOWHERE, hidden)
        document.add_item("Done", "A new item")
        once = document.text
        document.add_item("Done", "A new item")
        # Private text within a first `---` leaves front matter to the public view alone.
        assert document.text == once or privacy.is_private_file("\n".join(document.public))
        set_focus(document, "mine", "The focus", ["A step"])
        assert keeps_every_line(hidden, document.text) and SECRET not in privacy.public_file(document.text)
    memory = Memory("Units", cleaning.one_line(text[:200]).strip("\"'"), "user", "Body")
    assert parse_memory(render_memory(memory)).body == "Body"
    index = with_index_line(hidden, "units.md", Memory("Units", "Metres", "user", ""))
    assert SECRET in index and SECRET not in privacy.public_file(index)
    assert sum(line.file.lower() == "units.md" for line in index_lines(index)) <= 1


@target(
    'approve a1b2,c3d4 repo --slug=x; reject 1f --reason "no"\nedit a1b2 --body b',
    "/kon:review --rubric a",
    "[~/src, /a b]",
    "/release:\n  steps: [Build, Publish]\n  closing: user\n/b: [A]\n",
    '{"title": "t", "body": "b", "date": "4 March 2026", "format": 1}\n',
    "0.1.0\0claude\x001.5\x000\0/\0A=b",
)
def requests(text):
    """What people type, and the small formats that arrive with a request."""
    with contextlib.suppress(KeepdError):
        for command in parse_typed(text):
            assert not isinstance(command, Decision) or command.action in re.sub(r"[\\'\"]", "", text.lower())
    command = find_command(with_secret(text))
    assert command is None or SECRET not in command.task + command.name
    for name in ("project_search_paths", "knowledge_workspace", "hard_block_threshold", "postgres_url"):
        with contextlib.suppress(KeepdError):
            value = config.parse_value(KEYS[name], text)
            written = front_matter.set_field("", name, front_matter.format_value(value))
            assert KEYS[name].parse(front_matter.read_fields(written)[name].value()) == value
    with contextlib.suppress(ValueError):
        assert all(workflow.command.strip() for workflow in workflows._parse(as_read(text), ""))
    with contextlib.suppress(KeepdError):
        assert len(read_export(text, "-").found) <= text.count("\n") + 1
    with contextlib.suppress(KeepdError):
        assert decode_header(text.encode()).host == text.split("\0")[1]


_HARMLESS_TAG = re.compile(
    r"</?(?:p|h[3-6]|[uo]l|li|em|strong|s|code|pre|blockquote|table|thead|tbody|t[rhd]|a)>|<[hb]r />"
    r'|<(?:ol start|li value)="\d+">|<t[hd] class="align-\w+">|'
    r'<a href="(?:(?i:https?)://[^"<>]*)?"(?: (?:rel|target|title)="[^"<>]*")+>'
)


@target(
    '# T\n[a](https://a.invalid "t") ![i](x) <b>c</b> <http://d.invalid>\n'
    "|a|b|\n|-:|-|\n|`c`|~~d~~|\n```js\ne\n```\n2. f"
)
def pages(text):
    assert "<" not in _HARMLESS_TAG.sub("", str(markup.markdown(text)))
    kinds = {kind for kind, _ in markup.diff_lines(text)}
    assert kinds <= {"file", "hunk", "added", "removed", "same"}
