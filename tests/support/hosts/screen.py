"""A host's interactive screen, in a tmux server of its own inside the namespace."""

import contextlib
import subprocess

from tests.support.hosts.drivers import Run
from tests.support.hosts.isolation import isolated
from tests.support.sandbox import require_program, wait_for

PATIENCE = 90


class Screen:
    def __init__(self, host):
        self._host = host
        self.socket = host.sandbox.root / "tmux.sock"
        self.tmux = [require_program("tmux"), "-u", "-f", "/dev/null", "-S", str(self.socket)]

    def run(self, *arguments):
        return self._host.sandbox.run(*self.tmux, "-N", *arguments, env=self._host.env)

    @property
    def lines(self):
        return self.run("capture-pane", "-p").stdout.splitlines()

    @property
    def text(self):
        """With lines joined, since the host wraps them."""
        return " ".join(" ".join(self.lines).replace("┃", "").split())

    def shows(self, text):
        try:
            return wait_for(lambda: text in self.text, PATIENCE, interval=0.1)
        except AssertionError:
            raise AssertionError(f"{text!r} is not on the screen: {self.text}") from None

    def press(self, *keys):
        self.run("send-keys", *keys)

    def say(self, prompt, *steps, until=None):
        """Submit a prompt, and wait until the screen shows the last of the model's `steps`, or `until`."""
        if self._host.busy:
            wait_for(lambda: self._host.busy not in self.text, PATIENCE, interval=0.1)
        self._host.model.steps, self._host.model.requests = list(steps), []
        before = set(self.lines)
        self.press("-l", f"{prompt} ")  # the space closes a menu of commands
        # Sent any sooner, Enter would count as pasted.
        wait_for(lambda: any(prompt in line for line in set(self.lines) - before), PATIENCE, interval=0.1)
        self.press("Enter")
        self.shows(steps[-1].text if until is None else until)
        return Run(self.text, self._host.model.requests)


@contextlib.contextmanager
def screen_of(host):
    screen, project = Screen(host), host.sandbox.project
    with isolated([*screen.tmux, "-D"], host.model, cwd=project, env=host.env, stdin=subprocess.DEVNULL):
        wait_for(lambda: screen.run("list-sessions").returncode == 0)
        command = ["env", host.program, *host.screen_flags]
        screen.run("new-session", "-d", "-x", "120", "-y", "80", "-c", project, *command)
        try:
            screen.shows(host.ready)
            yield screen
        finally:
            screen.run("kill-server")  # hangs up on the host, which is in no process group of ours
