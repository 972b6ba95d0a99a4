"""Killing the real daemon again and again under many clients. KEEPD_TEST_LONG=1 makes it 500 rounds."""

import itertools
import os
import random
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from keepd import KeepdError
from tests.support.sandbox import LONG, wait_for

ROUNDS = 500 if LONG else 8
WORD = re.compile(r"\bw\d+x\d+\b")


class Workload:
    """Each write holds a word of its own. Once acknowledged, the word must be in its store exactly once."""

    def __init__(self, sandbox, client, weights):
        """`weights` says how often each kind of write is chosen."""
        self.sandbox, self.client, self.weights = sandbox, client, weights
        self.acknowledged = []
        self.kinds = {}  # by word
        self.stopping = threading.Event()

    def call(self, request, word):
        """A client gives up after a few restarts. Its user tries again, with the same request id."""
        while True:
            try:
                return self.client.call(request, request_id=f"{word} {type(request).__name__}")
            except KeepdError as error:
                if error.code != "unavailable":
                    raise

    def words_of(self, *kinds):
        return sorted(word for word in self.acknowledged if self.kinds.get(word) in kinds)

    def work(self, number):
        choose = random.Random(number).choices
        for count in itertools.takewhile(lambda _: not self.stopping.is_set(), itertools.count()):
            word = f"w{number}x{count}"
            (self.kinds[word],) = choose(list(self.weights), list(self.weights.values()))
            self.kinds[word](word)
            self.acknowledged.append(word)

    def run_under_kills(self, clients, most_between, *others):
        """`most_between` is how many writes may be acknowledged from one kill to the next."""
        dice = random.Random(0)
        with ThreadPoolExecutor(clients + len(others)) as pool:
            running = [*(pool.submit(self.work, n) for n in range(clients)), *map(pool.submit, others)]

            def has_reached(count):
                return len(self.acknowledged) >= count or any(job.done() for job in running)

            try:
                for _ in range(ROUNDS):
                    target = len(self.acknowledged) + dice.randint(1, most_between)
                    wait_for(lambda target=target: has_reached(target), 120)
                    pid = wait_for(self.sandbox.daemon_pid)
                    os.kill(pid, signal.SIGKILL)
                    wait_for(lambda pid=pid: self.sandbox.daemon_pid() != pid)
            finally:
                self.stopping.set()
        assert [job.result() for job in running] == [None] * len(running)
        assert not [path for path in self.sandbox.files() if path.name.endswith("keepd-tmp")]
