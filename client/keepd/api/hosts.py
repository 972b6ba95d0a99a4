"""Each method imports its own work, which most programs never need."""

# inspect.signature would otherwise evaluate the names that are imported for type checking only.
from __future__ import annotations

from typing import TYPE_CHECKING

from keepd.connection import Connection

if TYPE_CHECKING:
    from keepd.doctor.checkup import Checkup
    from keepd.service.install import ServiceChange
    from keepd.setup.connect import HostSetup


class HostsApi(Connection):
    def setup(
        self,
        *hosts: str,
        remove: bool = False,
        dry_run: bool = False,
        statusline: bool = False,
        tool_events: str = "",
    ) -> list[HostSetup]:
        """Connect hosts to keepd, or disconnect them. With no host named, those that are installed."""
        from keepd.setup.connect import set_up

        return set_up(hosts, self.project, remove, dry_run, statusline, tool_events)

    def doctor(self, *, fix: bool = False) -> Checkup:
        """Check that keepd is working. With `fix`, mend what it can."""
        from keepd.doctor.checkup import check_up

        return check_up(self, fix)

    def install_service(self, *, dry_run: bool = False) -> ServiceChange:
        """Run the daemon as a systemd or launchd user service."""
        from keepd.service.install import install_service

        return install_service(dry_run)

    def uninstall_service(self, *, dry_run: bool = False) -> ServiceChange:
        """Remove the user service. The daemon then starts when it is needed."""
        from keepd.service.install import uninstall_service

        return uninstall_service(dry_run)
