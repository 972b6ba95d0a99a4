"""`keepd review` in a real pseudo-terminal, and editing in $EDITOR."""

import contextlib
import os
import pty
import re
import select
import subprocess
import termios
from pathlib import Path

from tests.support.proposals import numbered, offer
from tests.support.sandbox import BIN, wait_for


class Terminal:
    def __init__(self, sandbox, **env):
        self.master, self.slave = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = subprocess.Popen(
            [BIN / "keepd", "review"], cwd=sandbox.project, env=sandbox.env | env, **streams
        )
        self._unread = b""

    def until(self, text):
        def arrived():
            while select.select([self.master], [], [], 0)[0]:
                self._unread += os.read(self.master, 65536)
            return text.encode() in self._unread

        wait_for(arrived)
        seen, _, self._unread = self._unread.partition(text.encode())
        return seen.decode()

    def press(self, keys, after=" ? "):
        """Returns what was shown up to the prompt."""
        seen = self.until(after)
        os.write(self.master, keys.encode())
        return seen

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)


def editor(sandbox, script):
    path = sandbox.write("my editor.sh", f"#!/bin/sh\n{script}\n")
    return f"sh '{path}'"


def test_one_key_makes_each_decision(sandbox, client, store):
    client.approve(offer(client).id)
    for number in range(6):
        offer(client, **numbered(number))
    for body in ("Use litres.", "Use kilograms.", "Use kelvins."):
        offer(client, body=body)
    command = editor(sandbox, 'sed "s/at noon/at dusk/" "$1" >"$1.new" && mv "$1.new" "$1"')
    with contextlib.closing(Terminal(sandbox, EDITOR=command)) as terminal:
        first = terminal.press("v")
        assert all(text in first for text in ("Candidate 1/9", "Berth 0 floods", "public/memory/rule-0.md"))
        assert "+name: Rule 0" in terminal.press("a")
        assert "Saved [public] Rule 0" in terminal.press("r")
        terminal.press("e")
        assert "Berth 2 floods at dusk" in terminal.press("p")
        for key in "dxs":
            terminal.press(key)
        for key in "acao" + "ar":
            terminal.press(key)
        terminal.press("kilograms\n", after="New slug: ")
        terminal.press("q")
        assert terminal.process.wait(20) == 0
        assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO
    public = store / "public/memory"
    assert sorted(path.stem for path in public.iterdir()) == [
        "MEMORY",
        "kilograms",
        "metric-units",
        "rule-0",
        "rule-2",
    ]
    assert (
        "at dusk" in (public / "rule-2.md").read_text()
        and "litres" in (public / "metric-units.md").read_text()
    )
    assert (store / "projects/project/memory/rule-1.md").exists()
    waiting = [(item.claim, item.state) for item in client.review(deferred=True)]
    assert waiting == [
        ("Berth 5 floods at noon.", "pending"),
        ("Use kelvins.", "pending"),
        ("Berth 3 floods at noon.", "deferred"),
    ]


def test_a_key_does_not_approve_what_was_edited_after_it_was_shown(sandbox, client, store):
    shown = offer(client)
    with contextlib.closing(Terminal(sandbox)) as terminal:
        terminal.until(" ? ")
        client.edit_proposal(shown.id, body="Always show feet.")
        os.write(terminal.master, b"a")
        assert "id changes" in terminal.press("\x04")
        assert terminal.process.wait(20) == 0
    assert not (store / "public").exists()


def test_editing_without_a_terminal(sandbox, client, store):
    first = offer(client).id
    for script, cause in (("exit 3", "status 3"), (': >"$1"', "lacks: name")):
        failed = sandbox.keepd("review", "edit", first, env={"EDITOR": editor(sandbox, script)}, status=1)
        assert cause in failed.stderr
    assert "EDITOR is not set" in sandbox.keepd("review", "edit", first, status=1).stderr
    second = sandbox.json("review", "edit", first, "--scope", "repo")["id"]
    assert "Saved [repo] SI" in sandbox.keepd("review", "edit", second, "--name", "SI", "--approve").stdout


TYPED = ["Source: team wiki", "Never use npm install here.", "", "Scope: all", "## Heading", "if a:", "    b"]


def test_lines_typed_below_the_body_stay_in_it(sandbox, client):
    for number, body in enumerate(("One line.", "Two lines,\n  the second indented.")):
        item = client.review_item(offer(client, **numbered(number) | {"body": body}).id)
        draft = item.draft.replace("- **type**", "\n".join([*TYPED, "- **type**"]))
        command = editor(sandbox, f"cp '{sandbox.write('typed.md', draft)}' \"$1\"")
        edited = sandbox.json("review", "edit", item.id, env={"EDITOR": command})
        assert edited["fields"] == item.fields | {"body": "\n".join([body, *TYPED])}


def test_an_unclear_draft_is_refused_and_left_in_a_file(sandbox, client):
    item = client.review_item(offer(client).id)
    for old, new, cause in (
        ("- **slug**", "A second line\n- **slug**", "The name takes one line"),
        ("- **name**", "A remark\n- **name**", "above the first field"),
        ("- **type**", "- **body**: again\n- **type**", "`body` twice"),
        ("- **source**:", "Source: team wiki", "may be text, or the field `source`"),
    ):
        draft = item.draft.replace(old, new)
        command = editor(sandbox, f"cp '{sandbox.write('typed.md', draft)}' \"$1\"")
        env = {"EDITOR": command, "TMPDIR": str(sandbox.root)}
        said = sandbox.keepd("review", "edit", item.id, env=env, status=1).stderr
        assert cause in said
        assert Path(re.search(r"Your text is in (.+): mend", said)[1]).read_text() == draft
    assert [waiting.id for waiting in client.review()] == [item.id]
