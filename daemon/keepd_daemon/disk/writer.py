"""The one writer. Every change to every store is a plan that it runs and commits."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from typing import Any, Protocol

from msgspec import Struct

from keepd_daemon.disk.cache import changing
from keepd_daemon.disk.failures import Failures
from keepd_daemon.disk.journal import Journal
from keepd_daemon.disk.operations import OutsideEdit
from keepd_daemon.disk.transaction import Change, Transaction, describe_change
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.permissions import denial_remedy

type Plan[T] = Callable[[Transaction], T]

MAX_GROUP = 128
MAX_ATTEMPTS = 20

log = logging.getLogger(__name__)


class ContentFilter(Protocol):
    def apply(self, transaction: Transaction) -> None:
        """Rewrite what `transaction` has staged. Called after its plans and before its commit."""

    def expand(self, text: str) -> str:
        """Return stored `text` as it was before `apply`."""


class _Job(Struct):
    plan: Plan[Any]
    groupable: bool
    future: Future[Any]


class Writer:
    """Plans run one at a time on the writer's thread, so they must be quick and must not wait for anything.

    A plan is run again if a file changes under it. It therefore changes memory only in `on_commit`.
    """

    def __init__(self, state_directory: str) -> None:
        self.failures = Failures()
        self.last_write_at: float | None = None
        self._journal = Journal(state_directory, self.failures.record)
        # Called on the writer's thread for each changed path, before the writer's caller hears back.
        # Each gets all of a commit's changes before the next, so a later one may read an earlier one's cache.
        self.subscribers: Sequence[Callable[[Change], None]] = ()
        self.content_filter: ContentFilter | None = None
        self._jobs: deque[_Job] = deque()
        self._wake = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="writer", daemon=True)

    def start(self) -> None:
        """Recover from the last run, before anything reads a store."""
        try:
            self._journal.retry_set_aside()
            self._journal.settle()
        except OSError as error:
            self._failure(error)  # the guard still works, and the next write tries again
        self._thread.start()

    def close(self) -> None:
        """Finish what is queued."""
        with self._wake:
            self._closed = True
            self._wake.notify()
        self._thread.join()

    def commit[T](self, plan: Plan[T], groupable: bool = False) -> T:
        """Return the plan's result once its changes are on disk.

        A groupable plan may share one commit with others. It sees their changes only through the
        transaction, so it must not depend on memory that `on_commit` updates.
        """
        return self.submit(plan, groupable).result()

    def submit[T](self, plan: Plan[T], groupable: bool = False) -> Future[T]:
        context = copy_context()  # so that the plan masks by its own project's patterns
        job = _Job(lambda transaction: context.run(plan, transaction), groupable, Future())
        with self._wake:
            if self._closed:
                raise KeepdError(ErrorCode.STOPPING, "The daemon is stopping.", "Try again.")
            self._jobs.append(job)
            self._wake.notify()
        return job.future

    def _serve(self) -> None:
        while group := self._next_group():
            self._run(group)

    def _next_group(self) -> list[_Job]:
        with self._wake:
            self._wake.wait_for(lambda: self._jobs or self._closed)
            group = [self._jobs.popleft()] if self._jobs else []
            while self._jobs and group[0].groupable and self._jobs[0].groupable and len(group) < MAX_GROUP:
                group.append(self._jobs.popleft())
            return group

    def _run(self, group: list[_Job]) -> None:
        try:
            answers = self._attempt_until_stable(group)
        except Exception as error:
            if len(group) == 1:
                group[0].future.set_exception(self._failure(error))
            else:
                for job in group:  # so that one project's full disk fails no other's write
                    self._run([job])
            return
        for answer in answers:
            answer()

    def _attempt_until_stable(self, group: list[_Job]) -> list[Callable[[], None]]:
        for _ in range(MAX_ATTEMPTS - 1):
            try:
                return self._attempt(group)
            except OutsideEdit as edit:
                log.info("%s changed during a write; planning again", edit.path)
        return self._attempt(group)

    def _attempt(self, group: list[_Job]) -> list[Callable[[], None]]:
        self._journal.settle()
        transaction = Transaction(self.content_filter.expand if self.content_filter else str)
        answers: list[Callable[[], None]] = []
        for job in group:
            try:
                with transaction.savepoint():
                    answers.append(partial(job.future.set_result, job.plan(transaction)))
            except Exception as error:
                answers.append(partial(job.future.set_exception, error))
        if self.content_filter:
            self.content_filter.apply(transaction)
        operations = transaction.operations
        with changing(operation.path for operation in operations):
            if operations:
                self._journal.commit(operations)
                self.last_write_at = time.time()
            self._announce(transaction, [describe_change(operation) for operation in operations])
        return answers

    def _announce(self, transaction: Transaction, changes: list[Change]) -> None:
        notices: list[Callable[[], None]] = [
            partial(subscriber, change) for subscriber in self.subscribers for change in changes
        ]
        for callback in [*transaction.callbacks, *notices]:
            try:
                callback()
            except Exception:
                log.exception("A callback failed after a commit")

    def _failure(self, error: Exception) -> Exception:
        if isinstance(error, OutsideEdit):
            path, cause = error.path, "another program keeps changing it"
        elif isinstance(error, OSError):
            path, cause = str(error.filename), error.strerror or str(error)
        else:
            return error
        message = f"Could not write {path}: {cause}."
        self.failures.record(path, message)
        remedy = "Check free space and permissions, then try again."
        if isinstance(error, PermissionError):
            remedy = denial_remedy(path, remedy)
        return KeepdError(ErrorCode.WRITE_FAILED, message, remedy)
