"""The user's own locations, shared by every project."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.spelling import true_path
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.writer import Writer
from keepd_protocol.address import home_directory, state_directory


class ServiceRegistry:
    """Objects that `app.py` builds once, for code that is given only a `Project` or a `Home`."""

    def __init__(self) -> None:
        self._services: dict[type, Any] = {}

    def register(self, service: object) -> None:
        self._services[type(service)] = service

    def get[T](self, service_type: type[T]) -> T:
        service: T = self._services[service_type]
        return service


class Home(Struct, frozen=True, dict=True):
    path: Path
    state: StorePath
    data: StorePath

    @cached_property
    def services(self) -> ServiceRegistry:
        return ServiceRegistry()

    def store(self, env: Mapping[str, str], cwd: str) -> StorePath:
        """Where sessions and public and repo memories are written."""
        return self.stores(env, cwd)[0]

    def stores(self, env: Mapping[str, str], cwd: str) -> list[StorePath]:
        """The store in use, then an older one that exists beside it and is still read."""
        if explicit := env.get("KON_DATA_DIR"):
            return [StorePath.at(Path(cwd, os.path.expanduser(explicit)))]
        default, older = StorePath.at(f"{self.data}/store", private=True), StorePath.at(self.path / ".kon")
        return [store for store in (default, older) if store.is_dir()] or [default]


class _DataLocation(State):
    path: str


def open_home(writer: Writer) -> Home:
    """The data directory is chosen once and recorded, since a later daemon may lack XDG_DATA_HOME."""
    state = StorePath.at(state_directory(), private=True)
    record = state / "data-location.json"
    home = Path(true_path(home_directory()))
    location = read_state(record, _DataLocation)
    if location is None:
        import platformdirs  # only at the very first start

        data = Path(true_path(platformdirs.user_data_path("keepd")))
        # Relative to HOME where possible, so that a restored or renamed HOME still finds it.
        chosen = _DataLocation(str(data.relative_to(home) if data.is_relative_to(home) else data))
        writer.submit(lambda transaction: write_state(transaction, record, chosen))
        location = chosen
    return Home(home, state, StorePath.at(home / location.path, private=True))
