"""What follows an `add`: the project's code is watched, and the entry is compared by meaning."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor

from msgspec.structs import replace

from keepd_daemon.drift.watch import CodeWatch
from keepd_daemon.memory.knowledge.repeats import MAX_MATCHES, as_match
from keepd_daemon.search.service import SearchService
from keepd_daemon.server.call import Call
from keepd_daemon.text.likeness import COMPARED_KINDS, relation_of_kin, wording
from keepd_daemon.text.privacy import public_text
from keepd_protocol.errors import KeepdError
from keepd_protocol.knowledge import Add, Added


class AfterAdd:
    def __init__(self, watch: CodeWatch, search: SearchService) -> None:
        self._watch = watch
        self._search = search
        self._pool = ThreadPoolExecutor(2, "matching")

    def __call__(self, call: Call, request: Add, added: Future[Added]) -> Future[Added]:
        """On the thread that all adds share, so it waits for nothing."""
        self._watch.follow(call.project)
        if request.kind in COMPARED_KINDS and call.shared("meaning", lambda: self._search.has_meaning(call)):
            return self._pool.submit(lambda: self._with_meaning(call, request, added.result()))
        return added

    def _with_meaning(self, call: Call, request: Add, added: Added) -> Added:
        if added.matches or not added.created:
            return added
        body = public_text(request.body)
        new = wording(added.title, body)
        with contextlib.suppress(KeepdError):  # entries are still being embedded
            close = self._search.finder(call).close_to(f"{added.title}\n{body}", request.global_scope)
            matches = [
                as_match(entry, how)
                for entry in close
                if entry.id != added.id and entry.kind in COMPARED_KINDS
                if (how := relation_of_kin(new, wording(entry.title, entry.body)))
            ]
            return replace(added, matches=matches[:MAX_MATCHES])
        return added
