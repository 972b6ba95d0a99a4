"""keepd's clients. In Python: `keepd.Client(project=path)`."""

import time
from typing import TYPE_CHECKING, Any

from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.version import VERSION as __version__

if TYPE_CHECKING:
    from keepd.client import Client

__all__ = ["Client", "ErrorCode", "KeepdError", "__version__"]

# Taken before the slow imports, so that it is close to the start of a command's process.
IMPORTED_AT_NS = time.monotonic_ns()


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a command imports only the messages it sends.
    if name == "Client":
        from keepd.client import Client

        return Client
    raise AttributeError(f"module 'keepd' has no attribute {name!r}")
