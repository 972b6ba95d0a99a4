"""Erasing from history's cache in place, and reading history while the cache is busy."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from keepd_daemon.history import index as index_module
from keepd_daemon.history import segments
from keepd_daemon.history.archive import Header, Row
from keepd_daemon.history.catalog import Catalog
from keepd_daemon.history.guarded_source import GuardedSource
from keepd_daemon.history.index import HistoryIndex
from keepd_protocol.history import ForgetHistory, GetHistoryStatus, ImportHistory, SearchHistory
from keepd_protocol.project import Status
from tests.support.chat import Chat
from tests.support.history import archive_of, past_conversation, said
from tests.support.in_process import InProcessDaemon


@pytest.fixture
def small_segments(monkeypatch):
    for module in (segments, index_module):
        monkeypatch.setattr(module, "MAX_SEGMENT_WEIGHT", 30_000)


def build_index(directory, numbers):
    index = HistoryIndex(str(directory))
    for number in numbers:
        index.add(number, "project", 1, f"unique{number}word " + "tide " * number + "harbour")
        if number % 3 == 0:
            index.commit()
    index.commit()
    return index


def test_removal_rewrites_few_segments_and_ranks_like_a_new_index(small_segments, tmp_path):
    index = build_index(tmp_path / "erased", range(50))
    segments_before = set(index.storage.segments)
    index.remove_conversations([7])
    assert len(segments_before) > 4 and len(segments_before - set(index.storage.segments)) == 1
    assert index.frequency("unique7word") == 0 and index.frequency("unique8word") == 1
    stems = {path.stem for path in (tmp_path / "erased").glob("*.store")}
    assert stems == {segment.file_stem for segment in index.storage.segments}
    expected = build_index(tmp_path / "new", [number for number in range(50) if number != 7])
    assert set(index.search("tide harbour", 50)) == set(expected.search("tide harbour", 50))


def test_no_removed_text_stays_in_the_catalog_file(tmp_path):
    generator, catalog, words = random.Random(1), Catalog(str(tmp_path / "catalog")), {}
    for index in range(1000):
        record = catalog.begin(f"c{index}", Header(conversation=f"c{index}"))
        own_words = words[record.number] = [f"w{generator.getrandbits(64):016x}" for _ in range(8)]
        for word in own_words[1:]:
            text = word + "x" * generator.randrange(80)
            catalog.add(record, [(Row("title", text, about="user", files=(text,), turn=1), 10)])
            catalog.save(record, 0, 0)
        catalog.add_content(record.number, "vector", own_words[0].encode() * generator.randrange(1, 400))
    removed = generator.sample(sorted(words), 250)
    for number in removed:
        catalog.remove_conversation(number)
    catalog.commit(0)
    content = (tmp_path / "catalog").read_bytes()
    stored = set(re.findall(rb"w[0-9a-f]{16}", content))
    assert not stored & {word.encode() for number in removed for word in words[number]}
    assert len(stored) > 5000


@pytest.fixture
def daemon(enabled):
    enabled.keepd("daemon", "stop")
    past_conversation(enabled, "c1", said("Chart the harbour"))
    with enabled.entered(), InProcessDaemon(enabled) as daemon:
        daemon.call(ImportHistory())
        yield daemon


def spy_on_listing():
    return mock.patch.object(
        GuardedSource, "transcripts", autospec=True, side_effect=GuardedSource.transcripts
    )


def test_status_answers_while_the_cache_is_locked(daemon):
    past_conversation(daemon.sandbox, "c2", said("Waiting"))
    handlers = next(route.handler.__self__ for route in daemon.app.routes if route.method == "history.status")
    with ThreadPoolExecutor(1) as executor, handlers._history._lock:
        assert executor.submit(daemon.call, Status()).result(20).enabled
        status = executor.submit(daemon.call, GetHistoryStatus()).result(20)
    assert (status.conversations, status.waiting) == (1, 1) and status == daemon.call(GetHistoryStatus())


def test_status_lists_each_hosts_transcripts_once(daemon):
    with spy_on_listing() as listing:
        daemon.call(Status())
        daemon.call(GetHistoryStatus())
    hosts = [call.args[0].host for call in listing.call_args_list]
    assert "claude" in hosts and len(hosts) == len(set(hosts))


@pytest.mark.parametrize("conversation", ["c1", "pending"])
def test_forgetting_by_id_does_not_survey_the_transcripts(daemon, conversation):
    past_conversation(daemon.sandbox, "pending", said("Waiting"))
    with spy_on_listing() as listing:
        assert daemon.call(ForgetHistory(conversation)).conversations == [conversation]
    assert not listing.called


def test_a_search_does_not_write_a_turn_in_progress(daemon):
    chat = Chat(daemon.sandbox)
    chat.append(*said("Paint the pier"))
    daemon.hook(chat.payload("UserPromptSubmit", prompt="Paint the pier"))
    assert [hit.conversation for hit in daemon.call(SearchHistory("harbour"))] == ["c1"]
    assert [path.name for path in archive_of(daemon.sandbox).iterdir()] == ["c1.jsonl"]
