"""People who share a repository, each with a HOME, a daemon and a clone of their own."""

import contextlib

import keepd
from keepd_protocol.context import Sync, Update
from tests.support.sandbox import Sandbox


class ClientIn(keepd.Client):
    """A client finds its daemon by HOME at each call, so each call enters the sandbox."""

    def __init__(self, sandbox, project):
        super().__init__(project)
        self._sandbox = sandbox

    def call(self, request, **options):
        with self._sandbox.entered():
            return super().call(request, **options)


class Checkout:
    def __init__(self, sandbox, path, stack):
        self.sandbox, self.path, self._stack = sandbox, path, stack
        self.memory = path / ".ai/memory"
        self.client = stack.enter_context(ClientIn(sandbox, path))

    def git(self, *arguments):
        return self.sandbox.git(*arguments, cwd=self.path)

    def keepd(self, *arguments, **options):
        return self.sandbox.keepd(*arguments, cwd=self.path, **options)

    def commit(self, message="Work"):
        self.git("add", "-A")
        if self.git("status", "--porcelain"):
            self.git("commit", "-qm", message)

    def change_code(self, name):
        (self.path / name).write_text(name)
        self.git("add", name)
        self.git("commit", "-qm", name)

    def sync(self, **update):
        synced = self.client.call(Sync(None, Update(**update)))
        assert synced.saved, synced.warnings
        return synced

    def entries(self):
        return {
            entry.id: entry for kind in ("fact", "decision", "gotcha") for entry in self.client.list(kind)
        }

    def brief(self):
        return self.client.brief().text

    def worktree(self, branch):
        path = self.sandbox.home / branch
        self.git("worktree", "add", "-q", "-b", branch, path)
        return Checkout(self.sandbox, path, self._stack)


@contextlib.contextmanager
def people(*names, init=()):
    """The first starts the memory and pushes it. The others only clone."""
    with contextlib.ExitStack() as stack:
        boxes = [stack.enter_context(Sandbox()) for _ in names]
        origin, clones = boxes[0].home / "origin.git", []
        boxes[0].git("init", "-q", "--bare", origin)
        for name, box in zip(names, boxes, strict=True):
            box.git("config", "--global", "user.name", name)
            box.git("clone", "-q", origin, box.home / "clone")
            clones.append(Checkout(box, box.home / "clone", stack))
            if box is boxes[0]:
                clones[0].keepd("init", *init)
                clones[0].commit()
                clones[0].git("push", "-q", "origin", "main")
        yield clones
        for box in boxes:
            assert '  File "' not in box.log(), box.log()
