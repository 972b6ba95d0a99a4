"""Pushing to and pulling from the remote."""

import threading
from collections.abc import Callable
from concurrent import futures

from keepd_daemon.remote.connect import apply_schema, schema_sql
from keepd_daemon.remote.hooks import Pusher
from keepd_daemon.remote.service import Remotes
from keepd_daemon.remote.target import find_target, has_remote
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem
from keepd_protocol.remote import GetRemoteStatus, GetSchema, Pull, Pulled, Push, Pushed, RemoteStatus, Schema

_STOP_CHECK_SECONDS = 0.05


class RemoteHandlers:
    def __init__(self, remotes: Remotes, pusher: Pusher, stopping: threading.Event) -> None:
        self._remotes = remotes
        self._pusher = pusher
        self._stopping = stopping

    def routes(self) -> list[Route]:
        return [
            route(Push, self.push),
            route(Pull, self.pull),
            route(GetRemoteStatus, self.status),
            route(GetSchema, self.schema),
        ]

    def push(self, call: Call, request: Push) -> Pushed:
        self._pusher.remember(call.project.id, call.caller)
        return self._until_stop(lambda: self._remotes.push(call.project, call.config, call.progress))

    def pull(self, call: Call, request: Pull) -> Pulled:
        return self._until_stop(lambda: self._remotes.pull(call.project, call.config, call.progress))

    def status(self, call: Call, request: GetRemoteStatus) -> RemoteStatus:
        found = self._remotes.status(call.project, call.config)
        if not has_remote(call.project, call.config):
            try:
                find_target(call.project, call.config)
            except KeepdError as error:  # asked outright, it also says why there is no remote
                found.problems.insert(0, Problem(error.message, error.remedy))
        return found

    def schema(self, call: Call, request: GetSchema) -> Schema:
        if not request.apply:
            return Schema(schema_sql())
        target = find_target(call.project, call.config, needs_names=False)
        self._until_stop(lambda: apply_schema(target))
        return Schema(schema_sql(), target.shown)

    def _until_stop[T](self, work: Callable[[], T]) -> T:
        """A stopping daemon waits for its requests, so this one leaves the network to a thread of its own."""
        outcome: futures.Future[T] = futures.Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, name="remote", daemon=True).start()
        while not futures.wait([outcome], _STOP_CHECK_SECONDS).done:
            if self._stopping.is_set():
                raise KeepdError(
                    ErrorCode.REMOTE_FAILED, "The daemon was stopped meanwhile.", "Run this again."
                )
        return outcome.result()
