"""What a release stored opens whole today, and what a later one stores is never overwritten."""

import contextlib
import json

import msgspec
import pytest

from keepd import KeepdError
from keepd.setup.connect import set_up
from keepd.setup.record import read_record
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import State, read_state
from keepd_protocol import context, project, review
from keepd_protocol.knowledge import Add
from tests.released.recording import RECORDINGS, answers, lay_out
from tests.support.chat import Chat
from tests.support.in_process import InProcessDaemon
from tests.support.proposals import FIELDS, numbered

each_release = pytest.mark.parametrize("recording", RECORDINGS, ids=lambda path: path.stem)


def as_far_as_in(old, new):
    """`new`, without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as_in(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as_in, old, new, strict=False))
    return new


def as_json(value):
    return json.loads(msgspec.json.encode(value, order="deterministic"))


def is_migrated(path):
    names = ("forgotten.json", "pause.json", "written-projects.json", "trust.json", "queue.json")
    return path.name in names or path.parent.name in ("conversations", "inbox", "projects")


def state_files(sandbox):
    files = sandbox.files() | sandbox.markers()
    return [path for path, data in files.items() if path.suffix == ".json" and b'"format":' in data]


@each_release
def test_today_gives_the_answers_that_the_release_gave(sandbox, client, recording):
    conversation, released = lay_out(recording, sandbox)
    before = sandbox.files()
    assert as_far_as_in(released, as_json(answers(client, conversation))) == released
    assert client.search("berth depth")[0].title == "Berth depth"
    assert sandbox.json("status", cwd=sandbox.home / "other")["paused"]
    messages = [problem.message for problem in client.status().problems]
    assert {"cook.md" in message for message in messages if "holds private text" not in message} == {True}
    assert any("facts.md:5 holds private text" in message for message in messages)
    after = sandbox.files()
    changed = [path for path, data in before.items() if after.get(path) != data]
    unexpected = {path.name for path in changed if not is_migrated(path)}
    assert unexpected == {"journal", "receipts.jsonl"}

    # The change that the release left in its journal is finished.
    assert b'"id":"interrupted"' in (sandbox.state / "receipts.jsonl").read_bytes()
    for item in client.review(deferred=True):
        assert client.approve(item.id).error is None
    assert client.canon_apply().batches[0].applied == 1
    assert client.canon_verify().findings == []


@each_release
def test_doctor_moves_the_private_text_that_the_release_wrote_and_keeps_the_ids(sandbox, client, recording):
    lay_out(recording, sandbox)
    before = client.export()
    sandbox.keepd("doctor", "--fix", status=None)
    assert not any("holds private text" in problem.message for problem in client.status().problems)
    assert client.export() == before and sandbox.read_private_text()


@each_release
def test_no_field_of_a_state_file_is_lost_in_reading(sandbox, recording):
    lay_out(recording, sandbox)
    with sandbox.entered(), InProcessDaemon(sandbox):  # which imports every kind
        readings = [as_json(read_record())]
    assert len(state_files(sandbox)) >= 14
    for path in state_files(sandbox):
        for kind in State.__subclasses__():
            with contextlib.suppress(KeepdError):
                readings.append(as_json(read_state(StorePath.at(path), kind)))
        stored = json.loads(path.read_text())
        assert unordered(stored) in [unordered(as_far_as_in(stored, read)) for read in readings], path


def unordered(value):
    """Sets are stored in any order."""
    if isinstance(value, dict):
        return {key: unordered(item) for key, item in value.items()}
    return sorted(map(unordered, value), key=repr) if isinstance(value, list) else value


def write_to_every_state_file(sandbox, conversation):
    chat = Chat(sandbox)
    chat.id = conversation
    with contextlib.suppress(KeepdError), InProcessDaemon(sandbox) as daemon:
        steps = [
            lambda: daemon.hook(chat.payload("SessionStart", source="compact")),
            lambda: daemon.call(context.Sync(chat.id, context.Update(summary="Again"))),
            lambda: daemon.call(context.Reflect(chat.id, context.Retrospective("Again"))),
            lambda: daemon.call(project.SetConfig("hard_block_threshold", "80")),
            lambda: daemon.call(review.Propose(proposals=[review.Proposal(**FIELDS | numbered(9))])),
            lambda: daemon.call(review.Forget(daemon.call(Add("fact", "New", "New")).id)),
            lambda: daemon.call(project.Pause()),
            lambda: daemon.app.writer.failures.record("somewhere", "It failed."),
        ]
        for step in steps:
            with contextlib.suppress(KeepdError):
                step()
    set_up(["gemini"], str(sandbox.project))


def test_a_state_file_of_a_newer_format_is_never_overwritten(sandbox):
    conversation, _ = lay_out(RECORDINGS[-1], sandbox)
    before = {path: path.read_bytes() for path in state_files(sandbox)}
    with sandbox.entered():
        write_to_every_state_file(sandbox, conversation)
        after = sandbox.files() | sandbox.markers()  # a file that was named after a path has moved
        written = {path.name for path, data in before.items() if after.get(path) != data}
        assert {"setup.json", "last-write.json", "failures.json", "trust.json", "pause.json"} < written
        for path, data in before.items():
            sandbox.write(".gemini/settings.json", "{}")
            lay_out(RECORDINGS[-1], sandbox)
            (sandbox.state / "journal").write_bytes(b"")
            newer = json.dumps(json.loads(data) | {"format": 2, "added": "later"})
            path.write_text(newer)
            write_to_every_state_file(sandbox, conversation)
            assert path.read_text() == newer, path


@pytest.mark.parametrize(
    "content, cause", [('{"format": 2, "created": 1}', "newer keepd"), ("{", "cannot be read")]
)
def test_setup_works_beside_a_record_that_it_cannot_read_and_says_so(sandbox, content, cause):
    record = sandbox.write(sandbox.state / "setup.json", content)
    done = sandbox.keepd("setup", "gemini")
    assert cause in done.stdout + done.stderr and record.read_text() == content
    assert "keepd" in (sandbox.home / ".gemini/settings.json").read_text()
