"""`python -m keepd_daemon [--service]` runs the daemon in the foreground."""

import os
import sys

from keepd_daemon.app import build
from keepd_daemon.server.run import run
from keepd_protocol.errors import KeepdError

try:
    status = run(build, service="--service" in sys.argv)
except (KeepdError, OSError) as error:
    print(f"keepd: {error}", file=sys.stderr)
    status = 1
sys.stderr.flush()
# Everything acknowledged is on disk, and a worker waiting on git or the network must not delay the exit.
os._exit(status)
