"""The real daemon, killed just before its Nth step: a change to a file in a folder, or a git command there.

Each line of input, `N FOLDER`, starts one. Forking spares each the imports.
"""

import itertools
import os
import signal
import sys

from keepd_daemon.app import build
from keepd_daemon.server.run import run

CHANGES = ("os.rename", "os.link", "os.remove", "os.mkdir")
GIT_WRITES = {"read-tree", "update-index", "commit"}


def serve(last_step, folder):
    steps = itertools.count(1)

    def watch(event, arguments):
        if event == "subprocess.Popen":
            is_step = folder in arguments[1] and GIT_WRITES.intersection(arguments[1])
        else:
            path = str(arguments[0]) if event in CHANGES else ""
            is_step = path.startswith(f"{folder}/") and (event == "os.mkdir" or os.path.lexists(path))
        if is_step and next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    os._exit(run(build, service=False))


signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for line in sys.stdin:
    number, folder = line.split()
    if not (pid := os.fork()):
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        serve(int(number), folder)
    print(pid, flush=True)
