"""The daemon's changes, passed on to each open page as server-sent events."""

import asyncio
import contextlib
import threading
import time
from collections.abc import AsyncIterator

import msgspec
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from keepd.changes import follow
from keepd.dashboard.request import Site
from keepd_protocol.changes import CONNECTED, DAEMON, DISCONNECTED, MISSED, Change

MAX_QUEUED = 200
QUIET_SECONDS = 15
RETRY_MILLISECONDS = 1000


class Listener:
    """One page's queue. A page that falls behind is told so, and costs nobody else anything."""

    def __init__(self) -> None:
        self.queue: asyncio.Queue[Change | None] = asyncio.Queue()
        self._loop = asyncio.get_running_loop()

    def offer(self, change: Change | None) -> None:
        """From any thread. None ends the stream."""
        with contextlib.suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self._put, change)

    def _put(self, change: Change | None) -> None:
        if self.queue.qsize() >= MAX_QUEUED:
            while not self.queue.empty():
                self.queue.get_nowait()
            self.queue.put_nowait(Change(DAEMON, time.time(), state=MISSED))
        self.queue.put_nowait(change)


class Stream:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._listeners: set[Listener] = set()
        self._connection: Change | None = None  # the latest word on it
        self._closed = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._relay, name="changes", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._tell(None)

    async def respond(self, request: Request) -> Response:
        return StreamingResponse(self._events(), media_type="text/event-stream")

    def _relay(self) -> None:
        for change in follow(self._site.project, self._site.everywhere, self._closed.is_set):
            if change.topic == DAEMON and change.state in (CONNECTED, DISCONNECTED):
                self._connection = change
            self._tell(change)

    def _tell(self, change: Change | None) -> None:
        for listener in self._listeners.copy():
            listener.offer(change)

    async def _events(self) -> AsyncIterator[bytes]:
        listener = Listener()
        self._listeners.add(listener)
        try:
            if self._connection:
                listener.queue.put_nowait(self._connection)
            yield b"retry: %d\n\n" % RETRY_MILLISECONDS
            while not self._closed.is_set():
                try:
                    if change := await asyncio.wait_for(listener.queue.get(), QUIET_SECONDS):
                        yield b"data: %s\n\n" % msgspec.json.encode(change)
                except TimeoutError:
                    yield b":\n\n"
        finally:
            self._listeners.discard(listener)
