"""The system's Firefox, which Playwright cannot drive, through its own Marionette protocol."""

import contextlib
import itertools
import json
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.sandbox import require_program, wait_for

ENTER = "\ue007"
_PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'


class Firefox:
    """Elements are named by XPath, and waited for."""

    def __init__(self, stream):
        self._stream, self._numbers = stream, itertools.count(1)
        self._receive()  # its greeting
        self.ask("NewSession", timeouts={"implicit": 20_000})
        self.ask("SetWindowRect", width=1360, height=900)

    def ask(self, command, **arguments):
        message = json.dumps([0, next(self._numbers), f"WebDriver:{command}", arguments]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def find(self, path):
        (element,) = self.ask("FindElement", using="xpath", value=path)["value"].values()
        return element

    def click(self, path):
        self.ask("ElementClick", id=self.find(path))

    def type(self, path, text):
        self.ask("ElementSendKeys", id=self.find(path), text=text)

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextlib.contextmanager
def firefox():
    program = shutil.which("firefox-esr") or require_program("firefox")
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        Path(home, "user.js").write_text(_PREFERENCES)
        announced = Path(home, "MarionetteActivePort")
        with subprocess.Popen(
            [program, "--headless", "--marionette", "--no-remote", "--profile", home],
            env={"HOME": home, "PATH": "/usr/bin:/bin"},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                port = wait_for(lambda: announced.exists() and announced.read_text(), timeout=90)
                with (
                    socket.create_connection(("127.0.0.1", int(port)), 90) as link,
                    link.makefile("rwb") as stream,
                ):
                    yield Firefox(stream)
            finally:
                process.terminate()
