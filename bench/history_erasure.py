"""The cost of `history forget`, in two generated archives of which one is ten times the other."""

import os
import random
import statistics
import time
from contextlib import ExitStack

import keepd
from bench.harness import ratio
from tests.support.history import past_conversation, ran, said
from tests.support.sandbox import Sandbox

CONVERSATION_COUNT = int(os.environ.get("CONVERSATIONS", "200"))
TURN_COUNT = 5
ROUND_COUNT = 15
WORDS = [f"term{index}" for index in range(20_000)]


def populate_archive(sandbox, client, conversation_count):
    generator = random.Random(0)

    def generate_text(word_count):
        return " ".join(WORDS[int(len(WORDS) ** generator.random()) - 1] for _ in range(word_count))

    for index in range(conversation_count):
        turns = (
            said(generate_text(30), generate_text(150), ran(generate_text(5))) for _ in range(TURN_COUNT)
        )
        past_conversation(sandbox, f"c{index:06}", *turns)
    client.init()
    client.set_config("semantic_model", "false")
    assert client.history_import().conversations == conversation_count
    assert client.history_search("term5")


def time_erasure(sandbox, client, expected_count, **selection):
    """Includes the next search, which would pay for any deferred work."""
    with sandbox.entered():
        start = time.perf_counter()
        forgotten = client.history_forget(**selection).conversations
        client.history_search("term5 term300")
        seconds = time.perf_counter() - start
    assert len(forgotten) == expected_count
    return seconds


def measure():
    with ExitStack() as stack:
        archives = {}
        for count in (CONVERSATION_COUNT, 10 * CONVERSATION_COUNT):
            sandbox = stack.enter_context(Sandbox())
            with sandbox.entered():
                client = stack.enter_context(keepd.Client(sandbox.project))
                populate_archive(sandbox, client, count)
            archives[count] = sandbox, client
        os.sync()
        times = {count: [] for count in archives}
        for index in range(ROUND_COUNT):
            for count, archive in archives.items():
                times[count].append(
                    time_erasure(*archive, 1, conversation=f"c{index * count // ROUND_COUNT:06}")
                )
        sizes = f"{10 * CONVERSATION_COUNT:,} conversations / {CONVERSATION_COUNT:,}"
        small, large = map(statistics.median, times.values())
        yield ratio(f"forget one, then search: {sizes}", large, small, at_most=1.5)
        small, large = (
            time_erasure(sandbox, client, count - ROUND_COUNT, project=str(sandbox.project))
            for count, (sandbox, client) in archives.items()
        )
        yield ratio(f"forget --project, then search: {sizes}", large, small, at_most=12)
