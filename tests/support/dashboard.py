"""A running `keepd dashboard`, and Chromium to look at it with."""

import contextlib
import shutil
import subprocess
import tempfile

import httpx

from tests.support.sandbox import BIN, require_program

VIEWS = ("/", *(f"/view/{name}" for name in ("sessions", "waiting", "todos", "review", "memory", "history")))
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


class Served:
    def __init__(self, process, url):
        self.process = process
        self.url = url
        self.origin, _, self.token = url.partition("/?token=")
        self.stranger = httpx.Client(base_url=self.origin, trust_env=False, timeout=120)
        self.script = httpx.Client(
            base_url=self.origin,
            trust_env=False,
            timeout=120,
            headers={"Authorization": f"Bearer {self.token}"},
        )


@contextlib.contextmanager
def serving(sandbox, *arguments, env=None):
    """A fault in the server's output fails the test."""
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(
            [BIN / "keepd", *(arguments or ("dashboard", "--port", "0", "--no-open"))],
            cwd=sandbox.project,
            env=sandbox.env | (env or {}),
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process:
            served = Served(process, process.stdout.readline().strip())
            try:
                with served.stranger, served.script:
                    yield served
            finally:
                process.terminate()
        errors.seek(0)
        assert not (printed := errors.read()), printed


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium-browser") or require_program("chromium")
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home,
        sync_playwright() as playwright,
    ):
        env = {"HOME": home, "PATH": "/usr/bin:/bin"}
        with playwright.chromium.launch(executable_path=program, args=_OFFLINE, env=env) as browser:
            yield browser
