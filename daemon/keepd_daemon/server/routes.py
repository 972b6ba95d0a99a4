"""Which handler answers which request."""

from collections.abc import Callable
from typing import Any, NamedTuple

from keepd_daemon.server.call import Call
from keepd_protocol.envelope import Request


class Route(NamedTuple):
    request_type: type[Request[Any]]
    handler: Callable[[Call, Any], object]
    serial: bool
    get_preparation: Callable[[Call, Any], Callable[[], None] | None] | None

    @property
    def method(self) -> str:
        return str(self.request_type.__struct_config__.tag)


def route[RequestT: Request[Any]](
    request_type: type[RequestT],
    handler: Callable[[Call, RequestT], object],
    serial: bool = False,
    get_preparation: Callable[[Call, Any], Callable[[], None] | None] | None = None,
) -> Route:
    """Handlers run on worker threads, several at a time.

    Those marked `serial` share one thread, which spares many small requests from competing for the
    interpreter. They never wait: they return the future of `call.submit`. If `get_preparation` returns a
    function, the request moves to a worker thread, which runs that function and then the handler.
    """
    return Route(request_type, handler, serial, get_preparation)
