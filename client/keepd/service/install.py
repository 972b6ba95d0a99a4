"""Installing and removing the service."""

import contextlib
import os
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from keepd import launch
from keepd.hook import keepd_command
from keepd.service.managers import Command, Manager, control, service_manager
from keepd_protocol.address import log_path
from keepd_protocol.errors import ErrorCode, KeepdError

# A unit is readable by others, so it gets no variable that could hold a password.
_UNIT_VARIABLES = ("PATH", "LANG", "KEEPD_SOCKET", "XDG_DATA_HOME", "XDG_CACHE_HOME", "HF_HOME")
_UNLOAD_SECONDS = 20.0  # launchd gives a job 15 to end
_RETRY_SECONDS = 5.0


class ServiceChange(Struct):
    unit: str
    commands: list[list[str]]  # empty if there was nothing to do
    content: str = ""


def install_service(dry_run: bool = False) -> ServiceChange:
    manager = service_manager()
    env = {name: os.environ[name] for name in _UNIT_VARIABLES if name in os.environ}
    content = manager.render(keepd_command("daemon", "run", "--service"), env)
    if not dry_run:
        with launch.launch_lock():  # so that no client starts a daemon in between
            earlier = manager.unit.read_bytes() if manager.unit.exists() else None
            try:
                _replace(manager, content.encode())
            except KeepdError:
                if earlier is None:
                    _remove(manager)  # or every client would try it first
                else:
                    with contextlib.suppress(KeepdError):
                        _replace(manager, earlier)
                raise
    return ServiceChange(str(manager.unit), manager.enable, content)


def uninstall_service(dry_run: bool = False) -> ServiceChange:
    manager = service_manager()
    change = ServiceChange(str(manager.unit), [manager.disable] if manager.unit.exists() else [])
    if not dry_run:
        _remove(manager)
    return change


def _replace(manager: Manager, content: bytes) -> None:
    _unload(manager)
    manager.unit.parent.mkdir(parents=True, exist_ok=True)
    manager.unit.unlink(missing_ok=True)
    manager.unit.write_bytes(content)
    manager.unit.chmod(0o644)
    for command in manager.enable:
        # launchd refuses a job for a moment even after it has stopped listing the former one.
        if not (manager.is_loaded and _wait_for_manager(partial(_succeeds, command), _RETRY_SECONDS)):
            control(command)
    if not launch.wait_until(
        lambda: (daemon := launch.listening_daemon()) and daemon.service, launch.START_TIMEOUT
    ):
        raise KeepdError(ErrorCode.UNAVAILABLE, "The service did not start.", f"See {log_path()}.")


def _remove(manager: Manager) -> None:
    if manager.unit.exists():
        _unload(manager)
        manager.unit.unlink()


def _unload(manager: Manager) -> None:
    is_loaded = manager.is_loaded
    if manager.unit.exists() or (is_loaded and _succeeds(is_loaded)):
        _succeeds(manager.disable)  # it fails if the job is not loaded, or the manager is out of reach
        if is_loaded:
            _wait_for_manager(lambda: not _succeeds(is_loaded), _UNLOAD_SECONDS)
        if (daemon := launch.listening_daemon()) and daemon.service:
            launch.stop_daemon()


def _wait_for_manager(condition: Callable[[], bool], timeout: float) -> bool:
    return launch.wait_until(condition, timeout, interval=0.2)


def _succeeds(command: Command) -> bool:
    try:
        control(command)
    except KeepdError:
        return False
    return True
