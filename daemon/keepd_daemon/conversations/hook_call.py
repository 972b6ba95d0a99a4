"""One event on its way through the reactions."""

import logging
import math
import time
from collections.abc import Callable
from concurrent import futures
from functools import cached_property

from keepd_daemon.conversations.context_level import ContextLevel, read_level
from keepd_daemon.conversations.state import Conversation
from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.hosts.events import Event, Reply
from keepd_daemon.hosts.host import Host
from keepd_daemon.projects.config import Config
from keepd_daemon.projects.project import Project
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.hook import HookHeader
from keepd_protocol.plain_text import printable

# Left for the reply to travel, before the hook gives up.
_REPLY_MARGIN = 0.15

log = logging.getLogger(__name__)


class HookCall:
    """The conversation is locked for as long as this lives."""

    def __init__(
        self,
        header: HookHeader,
        host: Host,
        event: Event,
        project: Project,
        config: Config,
        conversation: Conversation,
        writer: Writer,
    ) -> None:
        self.header = header
        self.host = host
        self.event = event
        self.project = project
        self.config = config
        self.settings = config.settings
        self.conversation = conversation
        self.reply = Reply()
        self._writer = writer

    @cached_property
    def level(self) -> ContextLevel:
        return read_level(self.conversation, self.settings, self.project.enabled)

    @property
    def time_left(self) -> float:
        return max(0.0, self.header.deadline - time.time() - _REPLY_MARGIN)

    @property
    def room(self) -> int:
        """Bytes that the host will still take."""
        cap = self.host.context_cap if self.event.takes_context else 0
        return cap - sum(len(text.encode()) + 1 for text in self.reply.context)

    def tell(self, text: str) -> bool:
        """Add to the model's context. False if it does not fit or the hook has gone: then tell it later."""
        delivered = self.time_left > 0 and len(text.encode()) <= self.room
        if delivered:
            self.reply.context.append(printable(text))
        return delivered

    def notify(self, text: str) -> None:
        """A line for the user, unless they asked for quiet."""
        if self.settings.output_style != "quiet":
            self.reply.notices.append(text)

    def commit(self, plan: Plan[object], patience: float = math.inf) -> bool:
        """Wait for the disk, but never so long that the reply is lost. True if it was written."""
        future = write_in_background(self._writer, self.project, plan)
        futures.wait([future], min(patience, self.time_left * 0.6))
        return future.done() and not future.exception()


Reaction = Callable[[HookCall], None]


def write_in_background(writer: Writer, project: Project, plan: Plan[object]) -> futures.Future[object]:
    """Nobody is there to hear of a failure, so it waits for the project's next briefing."""

    def report(future: futures.Future[object]) -> None:
        error = future.exception()
        # The writer notes a failed write itself, and a memory that the user has deleted is no failure.
        if isinstance(error, KeepdError) and error.code not in (ErrorCode.WRITE_FAILED, ErrorCode.NOT_FOUND):
            writer.failures.record(str(project.base), f"A write was refused: {error}")
        elif error and not isinstance(error, KeepdError):
            log.error("A background write failed", exc_info=error)

    future = writer.submit(plan)
    future.add_done_callback(report)
    return future
