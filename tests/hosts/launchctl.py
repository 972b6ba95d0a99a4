"""Stands in for `launchctl`. After `bootout`, a job is listed for a while, and refused for longer."""

import os
import plistlib
import subprocess
import sys
import time
from pathlib import Path

LISTED_SECONDS, REFUSED_SECONDS = 0.8, 1.4
home, action = Path.home(), sys.argv[1]
loaded, leaving = home / "job-loaded", home / "job-leaving"
since_bootout = time.time() - leaving.stat().st_mtime if leaving.exists() else float("inf")

if action == "print":
    sys.exit(0 if loaded.exists() or since_bootout < LISTED_SECONDS else 113)
if action == "bootstrap":
    if loaded.exists() or since_bootout < REFUSED_SECONDS or (home / "no-login").exists():
        print("Bootstrap failed: 5: Input/output error", file=sys.stderr)
        sys.exit(5)
    loaded.touch()
if not loaded.exists():
    sys.exit(113)
if action == "bootout":
    loaded.unlink()
    leaving.touch()
else:
    job = plistlib.loads((home / "Library/LaunchAgents/keepd.plist").read_bytes())
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    env = job["EnvironmentVariables"] | {"HOME": os.environ["HOME"]}
    subprocess.Popen(job["ProgramArguments"], env=env, start_new_session=True, **quiet)
