"""The daemon's life: take the lock, recover, serve, and stop cleanly."""

import contextlib
import gc
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable

from keepd_daemon.allocator import keep_heap_small
from keepd_daemon.disk.writer import Writer
from keepd_daemon.server.dispatch import Daemon, Dispatcher
from keepd_daemon.server.lock import InstanceLock
from keepd_daemon.server.log import open_log
from keepd_daemon.server.notify import Notifier
from keepd_daemon.server.timers import Timers
from keepd_daemon.server.transport import Transport
from keepd_protocol.address import socket_path, state_directory
from keepd_protocol.daemon import EXIT_ALREADY_RUNNING, DaemonInfo
from keepd_protocol.version import PROTOCOL, VERSION

TICK_SECONDS = 1.0
STOP_GRACE_SECONDS = 3.0

log = logging.getLogger(__name__)


def run(build: Callable[[DaemonInfo, Writer], Daemon], service: bool) -> int:
    lock = InstanceLock.acquire()
    if lock is None:
        print("keepd: another daemon is already running.", file=sys.stderr)
        # launchd starts a job again after any status but 0, and cannot be told of an exception.
        return 0 if service and sys.platform == "darwin" else EXIT_ALREADY_RUNNING
    keep_heap_small()
    notifier = Notifier()
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    info = DaemonInfo(os.getpid(), VERSION, PROTOCOL, socket_path(), time.time(), service)
    lock.describe(info)
    open_log()
    transport = Transport(info.socket)
    signal.set_wakeup_fd(transport.wake_descriptor, warn_on_full_buffer=False)

    writer = Writer(state_directory())
    writer.start()
    daemon = build(info, writer)
    daemon.timers.start()
    dispatcher = Dispatcher(daemon, transport.send)
    # By default, a hook would wait 5 ms each time it needs the interpreter while a busy thread has it.
    sys.setswitchinterval(0.0002)
    gc.freeze()
    log.info("keepd %s is serving as process %d", VERSION, info.pid)

    notifier.ready()
    _serve(transport, dispatcher, daemon.timers, lock, info, stopping, notifier)
    notifier.stopping()
    _stop(transport, dispatcher, daemon, lock)
    log.info("Stopped")
    return 0


def _serve(
    transport: Transport,
    dispatcher: Dispatcher,
    timers: Timers,
    lock: InstanceLock,
    info: DaemonInfo,
    stopping: threading.Event,
    notifier: Notifier,
) -> None:
    next_tick = time.monotonic() + TICK_SECONDS
    while not stopping.is_set():
        for frames in transport.receive(TICK_SECONDS):
            dispatcher.accept(frames)
            timers.note_message()
        if time.monotonic() >= next_tick:
            next_tick = time.monotonic() + TICK_SECONDS
            dispatcher.heartbeat()
            notifier.alive()
            if not (lock.is_intact() and transport.is_reachable()):
                log.warning("The lock or the socket was removed; making way for a new daemon")
                return
            with contextlib.suppress(OSError):  # tried again at the next tick
                lock.describe(info)


def _stop(transport: Transport, dispatcher: Dispatcher, daemon: Daemon, lock: InstanceLock) -> None:
    """Requests that arrive now are dropped, and their clients send them to the next daemon."""
    daemon.stopping.set()
    daemon.timers.stop()
    if not lock.is_intact():
        return  # the socket and the journal may be a successor's by now
    transport.stop_accepting()
    give_up_at = time.monotonic() + STOP_GRACE_SECONDS
    while dispatcher.busy and time.monotonic() < give_up_at:
        for _ in transport.receive(0.02):
            pass
    for finish in daemon.on_stop:
        try:
            finish()
        except Exception:
            log.exception("A step of stopping failed")
    daemon.writer.close()
    transport.close()
