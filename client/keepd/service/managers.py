"""systemd and launchd: where each keeps keepd's unit, what it says, and the commands that control it."""

import os
import plistlib
import string
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from keepd_protocol.address import home_directory
from keepd_protocol.errors import ErrorCode, KeepdError

Command = list[str]
_TIMEOUT = 30


@dataclass(frozen=True)
class Manager:
    unit: Path
    render: Callable[[Command, dict[str, str]], str]  # from the daemon's command and environment
    start: Command
    enable: list[Command]  # once the unit is written; it ends up running
    disable: Command
    # For a manager whose `disable` returns before it is done: succeeds while the job is still there.
    is_loaded: Command | None = None


def service_manager() -> Manager:
    return launchd() if sys.platform == "darwin" else systemd()


def systemd() -> Manager:
    control, name = ["systemctl", "--user"], "keepd.service"
    return Manager(
        unit=Path(home_directory(), ".config/systemd/user", name),
        render=_systemd_unit,
        start=[*control, "start", name],
        enable=[[*control, "daemon-reload"], [*control, "enable", name], [*control, "restart", name]],
        disable=[*control, "disable", "--now", name],
    )


def launchd() -> Manager:
    unit, domain = Path(home_directory(), "Library/LaunchAgents/keepd.plist"), f"gui/{os.getuid()}"
    return Manager(
        unit=unit,
        render=_launchd_unit,
        start=["launchctl", "kickstart", f"{domain}/keepd"],
        enable=[["launchctl", "bootstrap", domain, str(unit)]],
        disable=["launchctl", "bootout", f"{domain}/keepd"],
        is_loaded=["launchctl", "print", f"{domain}/keepd"],
    )


def control(command: Command) -> None:
    # Some hosts strip the variable by which systemctl finds the user's manager.
    env = {"XDG_RUNTIME_DIR": f"/run/user/{os.getuid()}", **os.environ}
    try:
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_TIMEOUT
        )
        cause = (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else ""
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    if cause:
        raise KeepdError(
            ErrorCode.UNAVAILABLE,
            f"`{' '.join(command)}` failed: {cause.rstrip('.')}.",
            "The service is optional: without it, the daemon starts when it is needed.",
        )


def _template(name: str) -> Path:
    """Beside this module in a wheel, and at the top of a checkout."""
    here = Path(__file__).parent
    return here / name if (here / name).exists() else here.parents[2] / name


def _systemd_unit(command: Command, env: dict[str, str]) -> str:
    return string.Template(_template("systemd/keepd.service").read_text()).substitute(
        command=" ".join(map(_quoted, command)),
        environment=" ".join(_quoted(f"{name}={value}") for name, value in env.items()),
    )


def _quoted(word: str) -> str:
    return '"' + word.translate({ord("\\"): r"\\", ord('"'): r"\"", ord("\n"): r"\n", ord("%"): "%%"}) + '"'


def _launchd_unit(command: Command, env: dict[str, str]) -> str:
    unit = plistlib.loads(_template("launchd/keepd.plist").read_bytes())
    return plistlib.dumps(unit | {"ProgramArguments": command, "EnvironmentVariables": env}).decode()
