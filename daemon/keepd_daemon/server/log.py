"""The daemon's log, bounded in size."""

import logging
import sys
from logging.handlers import RotatingFileHandler

from keepd_protocol.address import log_path

MAX_LOG_BYTES = 1024 * 1024


def open_log() -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(log_path(), maxBytes=MAX_LOG_BYTES, backupCount=1, errors="replace", delay=True)
    ]
    if sys.stderr.isatty():
        handlers.append(logging.StreamHandler())
    logging.raiseExceptions = False  # a full disk is no reason to stop
    logging.basicConfig(handlers=handlers, format="%(asctime)s %(levelname)s %(message)s")
    # Libraries log addresses and file names at this level.
    logging.getLogger("keepd_daemon").setLevel(logging.INFO)


def reopen_log() -> None:
    """Make the next record open the log file again, which may have been replaced."""
    for handler in logging.getLogger().handlers:
        if isinstance(handler, RotatingFileHandler):
            handler.close()
