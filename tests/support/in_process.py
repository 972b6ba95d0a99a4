"""The daemon's handlers and writer inside the test's own process, where faults can be injected."""

import contextlib
import os
import time
from concurrent.futures import Future

import msgspec

from keepd_daemon.app import build
from keepd_daemon.disk.writer import Writer
from keepd_daemon.server.dispatch import Dispatcher
from keepd_daemon.server.look import Look
from keepd_protocol.daemon import DaemonInfo
from keepd_protocol.envelope import Caller, Envelope
from keepd_protocol.errors import KeepdError
from keepd_protocol.hook import HookHeader
from keepd_protocol.version import PROTOCOL, VERSION


class InProcessDaemon:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        sandbox.state.mkdir(parents=True, exist_ok=True)
        writer = Writer(str(sandbox.state))
        writer.start()
        self.app = build(
            DaemonInfo(os.getpid(), VERSION, PROTOCOL, str(sandbox.root / "keepd.sock"), 0), writer
        )
        self.on_stop = list(self.app.on_stop)
        self._dispatcher = Dispatcher(self.app, lambda frames: None)
        try:
            self.settle()
        except Exception:
            self.__exit__()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        while self.on_stop:
            with contextlib.suppress(Exception):  # the disk may be broken
                self.on_stop.pop(0)()
        self.app.writer.close()

    @property
    def catalog(self):
        return next(route.handler.__self__._catalog for route in self.app.routes if route.method == "forget")

    @property
    def erasure_participants(self):
        handlers = next(route.handler.__self__ for route in self.app.routes if route.method == "forget")
        return handlers._erasure._participants

    def call(self, request, request_id=None):
        caller = Caller(str(self.sandbox.project), channel="cli")
        encoded = msgspec.Raw(msgspec.json.encode(request))
        result = self._dispatcher._reply(
            Envelope(PROTOCOL, request_id or os.urandom(8).hex(), caller, encoded), Look(caller.cwd)
        )
        encoded = msgspec.json.encode(result.result() if isinstance(result, Future) else result)
        return msgspec.json.decode(encoded, type=request.reply_type())

    def hook(self, payload):
        header = HookHeader(VERSION, "claude", time.time() + 60, False, Caller(str(self.sandbox.project)))
        return self.app.hooks.answer(header, payload.encode())

    def run_timers(self):
        for timer in self.app.timers._timers:
            with contextlib.suppress(KeepdError):
                timer.run()

    def settle(self):
        """Wait for the writes that nobody waits for."""
        self.app.writer.commit(lambda _: None)
