"""Run, start, stop or check the daemon.

Other commands start it when they need it. `status` never does, and exits 1 if it is not running.

examples:
  keepd daemon status
  keepd daemon stop
"""

import argparse
import os
import time
from collections.abc import Iterator

from keepd import launch
from keepd.cli.invocation import Invocation
from keepd_protocol.daemon import DaemonInfo, Ping, running_daemon
from keepd_protocol.errors import ErrorCode, KeepdError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", choices=["run", "start", "stop", "status"], help="`run` stays in the foreground"
    )
    parser.add_argument("--service", action="store_true", help="with `run`: as the service manager does")


def run(invocation: Invocation) -> None:
    match invocation.options.action:
        case "run" if invocation.options.service:
            launch.make_way_for_service()
            os.execv(launch.DAEMON_COMMAND[0], [*launch.DAEMON_COMMAND, "--service"])
        case "run":
            os.execv(launch.DAEMON_COMMAND[0], launch.DAEMON_COMMAND)
        case "start":
            invocation.show(invocation.call(Ping()), _describe)
        case "stop":
            stopped = launch.stop_daemon()
            message = f"Stopped process {stopped.pid}." if stopped else "The daemon was not running."
            invocation.show({"stopped": stopped is not None}, lambda _: [message])
        case "status":
            launch.wait_until(launch.lock_is_true, 2)
            daemon = running_daemon()
            if daemon is None:
                raise KeepdError(
                    ErrorCode.UNAVAILABLE, "The daemon is not running.", "Run `keepd daemon start`."
                )
            invocation.show(daemon, _describe)


def _describe(daemon: DaemonInfo) -> Iterator[str]:
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(daemon.started_at))
    role = "as a service" if daemon.service else "on demand"
    yield f"keepd {daemon.version} is running {role}: process {daemon.pid}, since {since}."
