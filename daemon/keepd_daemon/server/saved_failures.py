"""Keeping failed writes across a restart."""

import contextlib

from keepd_daemon.disk.failures import WriteFailure
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Writer
from keepd_daemon.projects.home import Home
from keepd_protocol.errors import KeepdError


class _SavedFailures(State):
    failures: list[WriteFailure] = []


def keep_failures(home: Home, writer: Writer) -> None:
    """So that a briefing mentions a failed write even after a restart, if the disk allows that much."""
    failures, path = writer.failures, home.state / "failures.json"

    def save(transaction: Transaction) -> None:
        write_state(transaction, path, _SavedFailures(failures.all()))

    def on_change() -> None:
        with contextlib.suppress(KeepdError):  # stopping
            writer.submit(save)

    with contextlib.suppress(KeepdError):
        failures.restore((read_state(path, _SavedFailures) or _SavedFailures()).failures)
        failures.on_change = on_change
        if failures.all():
            on_change()
