"""What keepd takes on disk, installed without pip and extras. It needs the package index."""

import subprocess
import sys
import tempfile
from pathlib import Path

from bench.harness import Result


def measure():
    with tempfile.TemporaryDirectory() as folder:
        install = ["pip", "install", "-q", "--compile-bytecode", "--link-mode", "copy", "--target", folder]
        source = Path(__file__).parent.parent
        subprocess.run([sys.executable, "-m", "uv", *install, "--python", sys.executable, source], check=True)
        size = sum(path.lstat().st_blocks * 512 for path in Path(folder).rglob("*"))
        packages = len(list(Path(folder).glob("*.dist-info")))
    yield Result("installed, with bytecode", size / 1e6, "MB", at_most=60, detail=f"{packages} packages")
