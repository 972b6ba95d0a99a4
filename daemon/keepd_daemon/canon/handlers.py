"""Canon's requests: making a workspace, adding claims, applying and verifying."""

from msgspec.structs import replace

from keepd_daemon.canon.auto_apply import AutoApply
from keepd_daemon.canon.claims.add import claim_plan
from keepd_daemon.canon.service import Canon
from keepd_daemon.canon.workspace import Workspace, chosen_workspace, configured_workspace
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text.dates import BadDate, iso_date
from keepd_protocol import canon as messages
from keepd_protocol.errors import ErrorCode, KeepdError


class CanonHandlers:
    def __init__(self, canon: Canon, auto_apply: AutoApply) -> None:
        self._canon = canon
        self._auto_apply = auto_apply

    def routes(self) -> list[Route]:
        return [
            route(messages.CanonInit, self.init),
            route(messages.CanonClaim, self.claim),
            route(messages.CanonApply, self.apply),
            route(messages.CanonVerify, self.verify),
        ]

    def init(self, call: Call, request: messages.CanonInit) -> messages.CanonCreated:
        workspace = self._workspace(call, request.workspace)
        created, commit = self._canon.create(workspace, call.caller.env)
        in_use = str(configured_workspace(call.project, call.config.settings)) == str(workspace)
        return messages.CanonCreated(str(workspace), created, commit, in_use)

    def claim(self, call: Call, request: messages.CanonClaim) -> messages.ClaimAdded:
        draft = replace(request.claim, source=request.claim.source or f"keepd:{call.caller.channel}")
        return call.commit(claim_plan(self._workspace(call, request.workspace), draft))

    def apply(self, call: Call, request: messages.CanonApply) -> messages.CanonApplied:
        try:
            date = request.date and iso_date(request.date.removesuffix(".md"))
        except BadDate as error:
            raise KeepdError(ErrorCode.INVALID, f"{error}.", "Write YYYY-MM-DD.") from None
        workspace = self._workspace(call, request.workspace)
        if request.dry_run:
            return self._canon.preview(workspace, date, call.progress)
        return self._canon.apply(workspace, date, call.caller.env, call.progress)

    def verify(self, call: Call, request: messages.CanonVerify) -> messages.CanonVerified:
        workspace = self._workspace(call, request.workspace)
        return self._canon.verify(workspace, call.caller.env, call.progress)

    def _workspace(self, call: Call, named: str) -> Workspace:
        self._auto_apply.watch(call.caller.cwd)
        workspace = chosen_workspace(call.project, call.config, named)
        self._auto_apply.note_caller(workspace, call.caller.env)
        return workspace
