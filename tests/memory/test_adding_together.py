"""Adds that wait together share one look at the project. None is told anything stale, or another's."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from keepd import KeepdError
from keepd_protocol.knowledge import Add


@pytest.fixture
def crowd(client):
    """Keeps the daemon's queue of adds from ever running empty."""
    client.init()
    done = threading.Event()

    def add_on(number):
        while not done.is_set():
            client.add("gotcha", f"Noise {number}", "The same again.")

    with ThreadPoolExecutor(12) as pool:
        adders = [pool.submit(add_on, number) for number in range(12)]
        yield
        done.set()
    for adder in adders:
        adder.result()


def test_a_setting_and_a_branch_count_from_the_next_add(sandbox, client, crowd):
    sandbox.git("commit", "--allow-empty", "-m", "Start")
    for number in range(10):
        sandbox.write(
            sandbox.home / ".ai/memory/.memory-config.md", f"---\nsecret_patterns: [pass{number}x]\n---\n"
        )
        with pytest.raises(KeepdError, match="credential"):
            client.add("fact", "Gate", f"Say pass{number}x.")
        sandbox.git("switch", "-c", f"work-{number}")
        added = client.add("fact", f"Door {number}", "It opens late.")
        assert f"end {added.id} on work-{number} " in (sandbox.memory / "project/facts.md").read_text()


def test_each_add_keeps_its_own_project_and_conversation(sandbox, client, crowd):
    projects = [sandbox.project, sandbox.project, sandbox.project, sandbox.repository("other")]

    def add(number):
        request = Add("fact", f"Fact {number}", "")
        return client.call(request, project=str(projects[number % 4]), conversation=f"chat-{number}")

    with ThreadPoolExecutor(8) as pool:
        added = list(pool.map(add, range(80)))
    origins = (sandbox.state / "origins.jsonl").read_text()
    for number, entry in enumerate(added):
        assert entry.path == str(projects[number % 4] / ".ai/memory/project/facts.md")
        assert f'"entry":"{entry.id}","conversation":"chat-{number}"' in origins
