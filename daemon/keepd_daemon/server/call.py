"""What a handler is given."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property

import msgspec
from msgspec import Struct

from keepd_daemon.conversations.callers import callers_conversation, callers_project
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.merge.registration import register_on_write
from keepd_daemon.projects.config import Config, load_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.project import Project, find_project
from keepd_daemon.projects.repo_folder import is_registered, register_project
from keepd_daemon.projects.settings import Settings
from keepd_daemon.server.look import Look
from keepd_daemon.server.receipts import Receipts
from keepd_protocol.envelope import Caller


class Call(Struct, dict=True, eq=False):
    _request_id: str
    caller: Caller
    progress: Callable[[str], None]  # shown to a caller at a terminal
    _conversations: Conversations
    _receipts: Receipts
    writer: Writer
    _look: Look

    @cached_property
    def project(self) -> Project:
        here = self._look.once("project", lambda: find_project(self._conversations.home, self.caller))
        self._conversations.follow_move(here)
        return callers_project(self._conversations, here.for_caller(self.caller))

    @cached_property
    def config(self) -> Config:
        return load_config(self.project, REQUEST_WAIT)

    @cached_property
    def known_settings(self) -> Settings:
        """Never waits for git, since even a plan may ask."""
        return self.shared("settings", lambda: load_config(self.project, git_wait=0).settings)

    def shared[T](self, question: str, answer: Callable[[], T]) -> T:
        """For what depends on the project's files alone. Requests that wait together ask once."""
        return self._look.once((question, self.project.worktree), answer)

    def conversation(self, named: str | None = None) -> str | None:
        """The one that the request comes from, or names. None means a terminal."""
        return callers_conversation(self._conversations, self.project, named)

    def commit[T](self, plan: Plan[T], groupable: bool = False) -> T:
        """Commit a plan whose result is the handler's reply. A retry is answered from the receipt."""
        return self.submit(plan, groupable).result()

    def submit[T](self, plan: Plan[T], groupable: bool = False) -> Future[T]:
        """`commit` without the wait, for a handler that returns the future."""
        return self.writer.submit(self._with_receipt(plan, self._request_id), groupable)

    def commit_once(self, make_plan: Callable[[], Plan[str]]) -> str:
        """For a handler that works out its reply after the commit. A retry gets the first plan's result."""
        receipt_id = f"{self._request_id}\0step"
        if (receipt := self._receipts.find(receipt_id)) is not None:
            return msgspec.json.decode(receipt, type=str)
        return self.writer.commit(self._with_receipt(make_plan(), receipt_id))

    def _with_receipt[T](self, plan: Plan[T], receipt_id: str) -> Plan[T]:
        def with_receipt(transaction: Transaction) -> T:
            result = plan(transaction)
            if transaction.operations:
                if project := vars(self).get("project"):
                    register_on_write(transaction, project)
                self._receipts.add(transaction, receipt_id, result)
                self._register_project(transaction)
            return result

        return with_receipt

    def _register_project(self, transaction: Transaction) -> None:
        project = vars(self).get("project")  # if the handler has asked for it
        if project and project.enabled and not self.shared("is registered", lambda: is_registered(project)):
            register_project(transaction, project)
