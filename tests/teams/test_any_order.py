"""Three clones and a worktree write and merge at random. All end with the same entries."""

import random

import pytest

from keepd_daemon.text.markdown import section_bodies
from keepd_protocol.context import DecisionRecord, Note
from tests.support.sandbox import LONG
from tests.teams.people import people

STEPS = 70
# Few and alike, so that branches keep writing the same lines.
TITLES = ("Retries", "Timeouts", "Fares")
LINES = (
    "Run the tests.",
    "```sh\nmake clean\nmake\nmake test\nmake install\n```",
    "",
    "- one\n- two",
    "See above.",
)
TAGS = ((), ("api",), ("api", "kiosk", "fares", "slow"))


class Team:
    def __init__(self, clones, seed, team):
        self.random, self.clones, self.team = random.Random(seed), clones, team
        self.worktree = clones[0].worktree("side")
        self.written, self.forgotten, self.superseded, self.done, self.records = (
            {},
            set(),
            set(),
            set(),
            set(),
        )
        self.focus = {}

    def step(self, number):
        who = self.random.choice([*self.clones, self.worktree])
        acts = (self.add, self.supersede, self.forget, self.sync, self.catch_up, self.publish)
        self.random.choices(acts, (5, 2, 1, 3, 2, 2))[0](who, number)

    def add(self, who, number, supersedes=""):
        pick = self.random.choice
        lines = [pick(LINES[:2]), *self.random.sample(LINES, pick((0, 0, 2)))]
        lines.insert(pick((0, 1, len(lines))), f"Number {number}.")
        kind, title, body, tags = pick(("fact", "gotcha")), pick(TITLES), "\n".join(lines).strip(), pick(TAGS)
        added = who.client.add(kind, title, body, tags=tags, category="bugfix", supersedes=supersedes)
        self.written[added.id] = (kind, title, body, tags, ("bugfix",))

    def supersede(self, who, number):
        if current := self._current(who):
            self.superseded.add(old := self.random.choice(current))
            self.add(who, number, old)

    def forget(self, who, _):
        # Forgetting a successor brings back what it superseded, which is no revival.
        entries = who.entries()
        if current := [entry_id for entry_id in self._current(who) if not entries[entry_id].supersedes]:
            self.forgotten.add(gone := self.random.choice(current))
            who.client.forget(gone)

    def sync(self, who, number):
        steps = [f"Step {number}", *["Build", "Test", "Review", "Ship"][: self.random.choice((0, 1, 4))]]
        records = [DecisionRecord(f"Record {number}", decision="Yes.")] * (self.random.random() < 0.3)
        who.sync(
            summary=f"Summary {number}",
            focus=f"Focus {number}.",
            next_steps=steps,
            done=[f"Done {number}"],
            backlog=[f"Later {number}"],
            decisions=[f"Chose {number}"],
            blockers=[f"Blocked {number}"],
            adrs=records,
            notes=[Note("patterns", f"Convention {number}", "Code Conventions")] * (not self.team),
        )
        self.done.add(number)
        self.records |= {record.title for record in records}
        self.focus[who.sandbox] = number, steps

    def catch_up(self, who, _=0):
        """A conflict makes git fail, and so the test."""
        for checkout in (self.clones[0], who) if who is self.worktree else (who,):
            checkout.commit()
        who.git("fetch", "-q")
        who.git(*self.random.choice((("merge", "-q", "--no-edit"), ("rebase", "-q"))), "origin/main")

    def publish(self, who, _=0):
        self.catch_up(who)
        who.git("push", "-q", "origin", "HEAD:main")

    def _current(self, who):
        return sorted(
            entry.id
            for entry in who.entries().values()
            if not entry.superseded_by and entry.id in self.written
        )


@pytest.mark.parametrize("seed", range(20 if LONG else 2))
@pytest.mark.parametrize("team", [False, True], ids=["plain", "team"])
def test_every_clone_ends_with_the_same_entries(team, seed):
    with people("Ada", "Ben", "Cy", init=["--team"] * team) as clones:
        run = Team(clones, seed, team)
        for number in range(STEPS):
            run.step(number)
        everyone = [run.worktree, *clones]
        for who in everyone:
            run.publish(who)
        for who in everyone:
            run.catch_up(who)
        assert run.forgotten or run.superseded
        for who in everyone:
            listed = [entry for kind in ("fact", "gotcha") for entry in who.client.list(kind)]
            read = [
                (entry.id, (entry.kind, entry.title, entry.body, entry.tags, entry.categories))
                for entry in listed
            ]
            assert sorted(read) == sorted(
                pair for pair in run.written.items() if pair[0] not in run.forgotten
            )
            assert {entry.id for entry in listed if entry.superseded_by} == run.superseded - run.forgotten
            records = who.client.list("adr")
            assert sorted(record.title.partition(": ")[2] for record in records) == sorted(run.records)
            assert len({record.id for record in records}) == len(records)
            assert [
                problem for problem in who.client.status().problems if "numbered" not in problem.message
            ] == []
            if who.sandbox in run.focus:
                number, steps = run.focus[who.sandbox]
                first = who.brief().partition("Focus: ")[2]
                assert first.startswith(
                    f"Focus {number}.\nNext steps:\n" + "".join(f"- {step}\n" for step in steps)
                )
        text = "".join(path.read_text() for path in clones[0].memory.rglob("*.md"))
        if team:
            assert max(text.count(f"Number {number}.") for number in range(STEPS)) == 1
            assert not any(word in text for word in ("Focus", "Summary", "Done"))
        else:
            check_headings(clones[0].memory, run.done)


def check_headings(memory, numbers):
    wanted = {
        "progress.md": {"completed recent": "Done", "backlog": "Later"},
        "active-context.md": {"recent decisions": "Chose", "blockers": "Blocked"},
        "patterns.md": {"code conventions": "Convention"},
    }
    for name, words in wanted.items():
        bodies = section_bodies((memory / name).read_text())
        for heading, word in words.items():
            items = {
                line.rpartition("] ")[2].removeprefix("- ") for line in bodies[heading].split("\n") if line
            }
            assert items == {f"{word} {number}" for number in numbers}
