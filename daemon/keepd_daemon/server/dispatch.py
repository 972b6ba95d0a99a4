"""From frames to handlers and back. Nothing a client sends can stop the daemon."""

import contextlib
import logging
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.conversations.hook_runner import HookRunner
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.disk.writer import Writer
from keepd_daemon.hook_priority import urgent
from keepd_daemon.server.call import Call
from keepd_daemon.server.look import Look
from keepd_daemon.server.receipts import Receipts
from keepd_daemon.server.routes import Route
from keepd_daemon.server.timers import Timers
from keepd_daemon.text.credentials import mask
from keepd_daemon.text.credentials.own_patterns import masking_also
from keepd_protocol.address import log_path
from keepd_protocol.daemon import DaemonInfo
from keepd_protocol.envelope import Envelope, Failure, Response
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.hook import HOOK_TAG, STATUS_OK, STATUS_OUTDATED, decode_header
from keepd_protocol.version import PROTOCOL, VERSION, is_newer

MAX_WAITING_REQUESTS = 1024
MAX_REQUEST_ID = 128
MAX_SERIAL_BYTES = 64 * 1024
REQUEST_THREADS = 48
HOOK_THREADS = 8

log = logging.getLogger(__name__)

ReturnPath = list[bytes]


class Daemon(Struct, frozen=True):
    """What the server needs of a daemon. `app.py` builds it."""

    info: DaemonInfo
    writer: Writer
    receipts: Receipts
    conversations: Conversations
    routes: Sequence[Route]
    hooks: HookRunner
    timers: Timers
    stopping: threading.Event  # a handler that waits on the network gives up at this
    on_stop: Sequence[Callable[[], object]]  # run while the writer still accepts plans
    before_request: Callable[[Call], None]  # runs before each handler that is not serial


class _Method(Struct):
    method: str


class _WouldBlock(Exception):
    """A request on the serial thread needs a worker thread."""


class Dispatcher:
    """Hooks have threads of their own, so no request can keep them waiting."""

    def __init__(self, daemon: Daemon, send: Callable[[list[bytes]], None]) -> None:
        self._daemon = daemon
        self._routes = {route.method: route for route in daemon.routes}
        self._send = send
        self._requests = ThreadPoolExecutor(REQUEST_THREADS, "request")
        self._serial = ThreadPoolExecutor(1, "serial")
        self._serial_look = Look("")
        self._hooks = ThreadPoolExecutor(HOOK_THREADS, "hook")
        self._waiting: dict[str, list[ReturnPath]] = {}
        self._hooks_running: set[object] = set()
        self._lock = threading.Lock()

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._hooks_running)

    def accept(self, frames: list[bytes]) -> None:
        # A REQ socket puts an empty frame after its identity, and expects it back.
        split = 2 if len(frames) > 2 and not frames[1] else 1
        sender, body = frames[:split], frames[split:]
        if len(body) == 3 and body[0] == HOOK_TAG:
            self._accept_hook(sender, body[1], body[2])
            return
        try:
            (frame,) = body
            envelope = msgspec.json.decode(frame, type=Envelope)
        except (ValueError, RecursionError) as error:
            self._answer([sender], _failure("", ErrorCode.BAD_REQUEST, f"Not a keepd request: {error}."))
        else:
            self._accept_request(sender, envelope)

    def heartbeat(self) -> None:
        """Tell waiting clients that the daemon is alive, so that they can tell slow from frozen."""
        for request_id in list(self._waiting):
            self._progress(request_id, "")

    def _accept_request(self, sender: ReturnPath, envelope: Envelope) -> None:
        with self._lock:
            if envelope.id in self._waiting:
                self._waiting[envelope.id].append(sender)
            elif len(self._waiting) >= MAX_WAITING_REQUESTS:
                message = f"{MAX_WAITING_REQUESTS:,} requests wait already."
                self._answer([sender], _failure(envelope.id, ErrorCode.BUSY, message, "Try again."))
            else:
                self._waiting[envelope.id] = [sender]
                if self._is_serial(envelope):
                    self._serial.submit(self._serve_in_turn, envelope, time.monotonic_ns())
                else:
                    self._requests.submit(self._serve_request, envelope, Look(envelope.caller.cwd))

    def _serve_in_turn(self, envelope: Envelope, arrived_at: int) -> None:
        if not self._serial_look.serves(envelope.caller.cwd, arrived_at):
            self._serial_look = Look(envelope.caller.cwd)
        self._serve_request(envelope, self._serial_look)

    def _serve_request(self, envelope: Envelope, look: Look) -> None:
        try:
            reply = self._reply(envelope, look)
        except _WouldBlock:
            self._requests.submit(self._serve_request, envelope, Look(envelope.caller.cwd))
            return
        except Exception as error:
            reply = Future()
            reply.set_exception(error)
        if isinstance(reply, Future):
            reply.add_done_callback(lambda done: self._finish(envelope.id, done.result))
        else:
            self._finish(envelope.id, lambda: reply)

    def _finish(self, request_id: str, reply: Callable[[], object]) -> None:
        try:
            response = Response(request_id, Raw(msgspec.json.encode(reply())))
        except KeepdError as error:
            response = _failure(request_id, error.code, error.message, error.remedy)
        except Exception as error:
            _log_fault(error)
            message = f"keepd failed unexpectedly ({type(error).__name__})."
            response = _failure(request_id, ErrorCode.INTERNAL, message, f"Details are in {log_path()}.")
        with self._lock:
            self._answer(self._waiting[request_id], response)
            del self._waiting[request_id]

    def _reply(self, envelope: Envelope, look: Look) -> object:
        """The handler's reply, a future of it, or the receipt of an earlier one."""
        if envelope.protocol > PROTOCOL:
            message = f"This daemon speaks protocol {PROTOCOL}, not {envelope.protocol}."
            raise KeepdError(ErrorCode.UNSUPPORTED_PROTOCOL, message, "Upgrade keepd.")
        if not 0 < len(envelope.id) <= MAX_REQUEST_ID:
            raise KeepdError(ErrorCode.BAD_REQUEST, f"A request id has 1 to {MAX_REQUEST_ID} characters.")
        if (receipt := self._daemon.receipts.find(envelope.id)) is not None:
            return receipt
        route = self._route(envelope)
        daemon, progress = self._daemon, partial(self._progress, envelope.id)
        call = Call(
            envelope.id, envelope.caller, progress, daemon.conversations, daemon.receipts, daemon.writer, look
        )
        with masking_also(lambda: call.known_settings.secret_patterns):
            request = _decode(envelope, route.request_type)
            if route.get_preparation and (prepare := route.get_preparation(call, request)):
                if look is self._serial_look:
                    raise _WouldBlock
                prepare()
            if not route.serial:
                daemon.before_request(call)
            return route.handler(call, request)

    def _accept_hook(self, sender: ReturnPath, header: bytes, payload: bytes) -> None:
        if len(self._hooks_running) >= MAX_WAITING_REQUESTS:
            self._send([*sender, STATUS_OK])
            return
        future = self._hooks.submit(self._serve_hook, sender, header, payload)
        self._hooks_running.add(future)
        future.add_done_callback(self._hooks_running.discard)

    def _serve_hook(self, sender: ReturnPath, header_frame: bytes, payload: bytes) -> None:
        status, output = STATUS_OK, b""
        try:
            header = decode_header(header_frame)
            status = STATUS_OUTDATED if is_newer(header.version, VERSION) else STATUS_OK
            with urgent():
                output = self._daemon.hooks.answer(header, payload)
        except KeepdError as error:
            log.warning("A hook event was let through: %s", error.message)
        except Exception as error:
            _log_fault(error)
        self._send([*sender, status + output])

    def _route(self, envelope: Envelope) -> Route:
        method = _decode(envelope, _Method).method
        if method not in self._routes:
            message = f"keepd {VERSION} has no method {method[:80]!r}."
            raise KeepdError(ErrorCode.UNKNOWN_METHOD, message, "Upgrade keepd.")
        return self._routes[method]

    def _is_serial(self, envelope: Envelope) -> bool:
        """A large request would hold up the small ones behind it."""
        with contextlib.suppress(KeepdError):  # its worker reports it
            return len(envelope.request) <= MAX_SERIAL_BYTES and self._route(envelope).serial
        return False

    def _progress(self, request_id: str, text: str) -> None:
        with self._lock, contextlib.suppress(KeyError):
            # A REQ socket takes exactly one reply, so it is sent no progress.
            dealers = [sender for sender in self._waiting[request_id] if len(sender) == 1]
            self._answer(dealers, Response(request_id, progress=text))

    def _answer(self, senders: list[ReturnPath], response: Response) -> None:
        frame = msgspec.json.encode(response)
        for sender in senders:
            self._send([*sender, frame])


def _decode[T](envelope: Envelope, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(envelope.request, type=kind)
    except (ValueError, RecursionError) as error:
        raise KeepdError(ErrorCode.BAD_REQUEST, f"The request is malformed: {error}.") from None


def _failure(request_id: str, code: str, message: str, remedy: str = "") -> Response:
    # A path from the disk may hold bytes that JSON cannot carry.
    return Response(request_id, error=Failure(code, message.encode(errors="replace").decode(), remedy))


def _log_fault(error: Exception) -> None:
    """An exception's message can quote a user's text, so it is cut and masked."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s: %s\n%s", type(error).__name__, mask(str(error)[:4000])[:200], frames)
