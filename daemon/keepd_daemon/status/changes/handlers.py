"""The stream of changes. Its socket and thread exist only once someone has subscribed."""

import contextlib
import os
import threading
from collections.abc import Sequence

from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.conversations.service import Conversations
from keepd_daemon.disk.transaction import Change
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.store import ChangeSource
from keepd_daemon.lazy import OnDemand
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.status.changes.classifier import ChangeClassifier
from keepd_daemon.status.changes.poller import ChangePoller
from keepd_daemon.status.changes.publisher import Publisher
from keepd_protocol.changes import Subscribe, Subscription
from keepd_protocol.daemon import DaemonInfo


class ChangeFeed:
    def __init__(
        self,
        info: DaemonInfo,
        conversations: Conversations,
        catalog: Catalog,
        sources: Sequence[ChangeSource],
        stopping: threading.Event,
    ) -> None:
        classifier = ChangeClassifier(conversations, sources)
        poller = ChangePoller(conversations.registry, catalog, sources)
        self._publisher = OnDemand(lambda: Publisher(info.socket, classifier, poller, stopping))

    def routes(self) -> list[Route]:
        return [route(Subscribe, self.subscribe)]

    def subscribe(self, call: Call, request: Subscribe) -> Subscription:
        publisher = self._publisher.get()
        publisher.renew(call.project)
        return Subscription(publisher.path, str(call.project.base))

    def on_change(self, change: Change) -> None:
        if publisher := self._publisher.made:
            publisher.hint_path(change.path)

    def on_hook(self, hook: HookCall) -> None:
        if publisher := self._publisher.made:
            publisher.hint_conversation(hook.conversation.id)

    def close(self) -> None:
        if publisher := self._publisher.made:
            with contextlib.suppress(OSError):
                os.unlink(publisher.path)
