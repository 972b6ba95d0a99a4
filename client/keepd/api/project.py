import json
from typing import Literal

from keepd.connection import Connection
from keepd_protocol.daemon import DaemonInfo, Ping
from keepd_protocol.project import (
    ConfigChange,
    Configuration,
    Everywhere,
    EverywhereState,
    GetConfig,
    Init,
    Initialized,
    Locations,
    Paths,
    Pause,
    PauseState,
    ProjectStatus,
    Resume,
    SetConfig,
    SettingValue,
    Status,
    Trust,
    Trusted,
)


class ProjectApi(Connection):
    def ping(self) -> DaemonInfo:
        """Ask the daemon who it is, starting it if need be."""
        return self.call(Ping())

    def init(self, *, layout: Literal["", "private", "team"] = "", dry_run: bool = False) -> Initialized:
        """Give this project a memory, and switch the guard on for it. Safe to repeat."""
        return self.call(Init(layout, dry_run))

    def everywhere(self, on: bool | None = None, *, exclude: bool = False) -> EverywhereState:
        """Give every repository without a memory a private one, end that rule, or exclude this project."""
        return self.call(Everywhere(on, exclude))

    def status(self) -> ProjectStatus:
        """What is stored, who is working, and what needs attention."""
        return self.call(Status())

    def paths(self) -> Locations:
        """Where everything is stored."""
        return self.call(Paths())

    def config(self, *, global_scope: bool = False) -> Configuration:
        """Every setting, with its value and where that comes from."""
        return self.call(GetConfig(global_scope))

    def set_config(self, key: str, value: SettingValue, *, global_scope: bool = False) -> ConfigChange:
        """Change one setting. None removes the key."""
        written = value if value is None or isinstance(value, str) else json.dumps(value)
        return self.call(SetConfig(key, written, global_scope))

    def trust(self) -> Trusted:
        """Let the settings in this project's git-tracked configuration take effect."""
        return self.call(Trust())

    def pause(self, *, here: bool = False) -> PauseState:
        """Stop the guard, capture and recall until `resume`: everywhere, or with `here` in this project."""
        return self.call(Pause(here))

    def resume(self) -> PauseState:
        """End a pause."""
        return self.call(Resume())
