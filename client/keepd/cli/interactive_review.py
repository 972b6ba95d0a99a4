"""`keepd review` in a terminal: one item at a time, one key for each decision."""

import os
import sys
import termios
import tty

from keepd.cli.invocation import Invocation
from keepd.cli.proposals import edited
from keepd_protocol.errors import KeepdError
from keepd_protocol.review import Action, Decide, Decision, EditReview, ListReview, ReviewItem, ShowReview

_END_OF_INPUT = (b"", b"\x04")
_DECISIONS: dict[str, tuple[Action, str, str]] = {
    "a": ("approve", "", "approve"),
    "p": ("approve", "public", "save to public"),
    "r": ("approve", "repo", "save to repo"),
    "o": ("project-only", "", "project only"),
    "d": ("defer", "", "defer"),
    "x": ("reject", "", "reject"),
}


def review_interactively(invocation: Invocation, deferred: bool) -> None:
    waiting = invocation.call(ListReview(deferred=True))
    items = [item for item in waiting if deferred or item.state == "pending"]
    for number, listed in enumerate(items, 1):
        try:
            # Read again, since an earlier decision may have taken its file name.
            item = invocation.call(ShowReview(listed.id))
        except KeepdError as error:
            _say(invocation, str(error))
            continue
        if not _settle(invocation, item, f"Candidate {number}/{len(items)}"):
            break
    if not items:
        _say(invocation, "Nothing waits for review.")
    if later := len(waiting) - len(items):
        _say(invocation, f"Deferred earlier: {later}. `keepd review --deferred` includes them.")


def _settle(invocation: Invocation, item: ReviewItem, heading: str) -> bool:
    """False if the user is done."""
    _say(invocation, f"\n{heading}\n{item.text}")
    draft = item.draft
    while (key := _ask(_choices(item))) != "s":
        try:
            if key == "q":
                return False
            if key == "v":
                _say(invocation, item.destinations[0].diff)
            elif key == "e":
                # If the daemon refuses the edit, the next one starts from it, so no typing is lost.
                draft = edited(draft) or "\n"
                item = invocation.call(EditReview(item.id, draft))
                draft = item.draft
                _say(invocation, f"\n{heading}, as edited\n{item.text}")
            elif _decide(invocation, item, Decision(item.id, *_DECISIONS[key][:2])):
                break
        except KeepdError as error:
            _say(invocation, str(error))
    return True


def _decide(invocation: Invocation, item: ReviewItem, decision: Decision) -> bool:
    scope = decision.scope or ("repo" if decision.action == "project-only" else item.scope)
    saves = decision.action == "approve" or (decision.action, item.kind) == ("project-only", "memory")
    if saves and any(place.collision for place in item.destinations if place.scope == scope):
        _say(invocation, "An entry of that name exists.")
        key = _ask({"o": "overwrite", "r": "rename slug", "c": "cancel"}, at_end="c")
        decision.overwrite = key == "o"
        if key == "r":
            print("New slug: ", end="", flush=True)
            decision.slug = sys.stdin.readline().strip()
        if not (decision.overwrite or decision.slug):
            return False
    (decided,) = invocation.call(Decide([decision]))
    _say(invocation, decided.message)
    return decided.error is None


def _choices(item: ReviewItem) -> dict[str, str]:
    scopes = {"", *(place.scope for place in item.destinations)}
    choices = {
        key: label
        for key, (action, scope, label) in _DECISIONS.items()
        if action in item.actions and scope in scopes
    }
    choices |= {"e": "edit"} if item.draft else {}
    choices |= {"v": "view diff"} if item.destinations else {}
    return choices | {"s": "skip", "q": "done"}


def _ask(choices: dict[str, str], at_end: str = "q") -> str:
    descriptor = sys.stdin.fileno()
    modes = termios.tcgetattr(descriptor)
    try:
        # This discards what was typed ahead, so that a key never decides an item that was not yet shown.
        tty.setcbreak(descriptor, termios.TCSAFLUSH)
        print("  ".join(f"[{key}] {label}" for key, label in choices.items()), end=" ? ", flush=True)
        # An arrow key or a paste arrives as several bytes, and so matches no choice.
        key = ""
        while key not in choices:
            typed = os.read(descriptor, 4096)
            key = at_end if typed in _END_OF_INPUT else typed.decode(errors="replace").strip().lower()
    finally:
        termios.tcsetattr(descriptor, termios.TCSANOW, modes)
    print(choices[key])
    return key


def _say(invocation: Invocation, text: str) -> None:
    invocation.show(text, str.splitlines)
