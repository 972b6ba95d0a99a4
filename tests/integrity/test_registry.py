"""The conversation registry saves only consistent states, and changes memory only after a commit."""

import json
from concurrent.futures import ThreadPoolExecutor

from keepd_daemon.conversations.registry import MAX_IN_MEMORY, Registry
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction


def create_registry(directory, conversation_count):
    registry = Registry(StorePath.at(directory))
    for number in range(conversation_count):
        conversation = Conversation(
            id=str(number), host="claude", project="", worktree="", started_at=0, last_event_at=number
        )
        with registry.hold(conversation.id, lambda conversation=conversation: conversation):
            pass
    return registry


def save_on_another_thread(registry, conversation_id):
    transaction = Transaction()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(registry.save, transaction, conversation_id).result()
    return json.loads(transaction.pending(registry.path(conversation_id)))


def test_a_change_in_progress_is_saved_only_after_its_checkpoint(tmp_path):
    registry = create_registry(tmp_path, 1)
    with registry.hold("0") as conversation:
        conversation.ended = True
        assert save_on_another_thread(registry, "0")["ended"] is False
        registry.checkpoint("0")
        assert save_on_another_thread(registry, "0")["ended"] is True


def test_prune_evicts_only_after_its_commit(tmp_path):
    registry, transaction = create_registry(tmp_path, MAX_IN_MEMORY + 1), Transaction()
    registry.take_touched()
    registry.prune(transaction)
    assert len(registry.recent()) == MAX_IN_MEMORY + 1
    for callback in transaction.callbacks:
        callback()
    assert len(registry.recent()) == MAX_IN_MEMORY
