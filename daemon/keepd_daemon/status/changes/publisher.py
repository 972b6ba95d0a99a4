"""The PUB socket. Hooks and the writer only leave a hint here, so no subscriber can slow them."""

import itertools
import logging
import threading
import time
from collections.abc import Iterator

import msgspec
import zmq

from keepd_daemon.projects.project import Project
from keepd_daemon.server.transport import bind_privately
from keepd_daemon.status.changes.classifier import ChangeClassifier
from keepd_daemon.status.changes.poller import ChangePoller
from keepd_protocol.changes import ALIVE, DAEMON, LEASE_SECONDS, Change

# Short, since the main socket's path may be within three bytes of the limit.
SOCKET_SUFFIX = ".ev"
MAX_QUEUED = 1000  # for each subscriber; past it, that one loses messages
GATHER_SECONDS = 0.03
LOOK_SECONDS = 1.0
_MAX_INCOMING_BYTES = 1024

log = logging.getLogger(__name__)


class Publisher:
    """Made at the first subscription, and idle again once the last lease has run out."""

    def __init__(
        self, socket: str, classifier: ChangeClassifier, poller: ChangePoller, stopping: threading.Event
    ) -> None:
        self.path = socket + SOCKET_SUFFIX
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PUB)
        self._socket.setsockopt(zmq.SNDHWM, MAX_QUEUED)
        self._socket.setsockopt(zmq.MAXMSGSIZE, _MAX_INCOMING_BYTES)
        self._socket.setsockopt(zmq.LINGER, 0)
        bind_privately(self._socket, self.path)
        self._stopping = stopping
        self._classifier = classifier
        self._poller = poller
        self._sequence = itertools.count(1)
        self._paths: set[str] = set()
        self._conversations: set[str] = set()
        self._subscribers: dict[str, Project] = {}  # since the last round
        self._leased_until = 0.0
        self._wake = threading.Event()
        threading.Thread(target=self._serve, name="publisher", daemon=True).start()

    def renew(self, project: Project) -> None:
        if not self._leased:
            next(self._sequence)  # the gap tells a subscriber that was asleep to look again
        self._leased_until = time.monotonic() + LEASE_SECONDS
        self._subscribers[str(project.base)] = project
        self._wake.set()

    def hint_path(self, path: str) -> None:
        self._hint(self._paths, path)

    def hint_conversation(self, conversation_id: str) -> None:
        self._hint(self._conversations, conversation_id)

    @property
    def _leased(self) -> bool:
        return time.monotonic() < self._leased_until

    def _hint(self, hints: set[str], hint: str) -> None:
        if self._leased:
            hints.add(hint)
            self._wake.set()

    def _serve(self) -> None:
        look_at = 0.0
        while not self._stopping.is_set():
            self._wake.wait(LOOK_SECONDS if self._leased else None)
            time.sleep(GATHER_SECONDS)  # a burst becomes one message for each thing
            self._wake.clear()
            if look := time.monotonic() >= look_at:
                look_at = time.monotonic() + LOOK_SECONDS
            try:
                for change in self._round(look):
                    change.sequence = next(self._sequence)
                    self._socket.send(msgspec.json.encode(change), zmq.NOBLOCK)
            except Exception:
                log.exception("Publishing failed")

    def _round(self, look: bool) -> Iterator[Change]:
        subscribers = [self._subscribers.popitem()[1] for _ in range(len(self._subscribers))]
        for project in subscribers:
            self._poller.serve(project)
        paths = _drain(self._paths)
        self._poller.expect(paths)
        if look or subscribers:
            paths |= self._poller.changed()
        yield from self._classifier.changes(paths, _drain(self._conversations), self._poller.projects)
        if subscribers:
            yield Change(DAEMON, time.time(), state=ALIVE)


def _drain(hints: set[str]) -> set[str]:
    """Safe while other threads add to it."""
    return {hints.pop() for _ in range(len(hints))}
