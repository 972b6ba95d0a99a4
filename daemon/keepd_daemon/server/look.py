"""One look at a project's files, for all the requests that were waiting when it began."""

import time

from keepd_daemon.lazy import Memo


class Look(Memo):
    """Never stale: whatever changed before a request arrived had changed before its look began."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = folder
        self._began_at = time.monotonic_ns()

    def serves(self, folder: str, arrived_at: int) -> bool:
        return folder == self._folder and arrived_at < self._began_at
