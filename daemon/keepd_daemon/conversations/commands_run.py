"""Which of a conversation's commands still fail, and which build and test its work."""

from keepd_daemon.conversations.state import Activity
from keepd_daemon.hosts.events import ToolCall
from keepd_daemon.hosts.transcripts.errors import error_line
from keepd_daemon.text.cleaning import captured, one_line
from keepd_daemon.text.shell import Invocation, hides_status, invocations

MAX_FAILURES = 5
MAX_CHECKS = 6
CHECKS_OF_ONE_PROGRAM = 2
COMMAND_CHARACTERS = 200
ERROR_CHARACTERS = 400


def note_command(activity: Activity, call: ToolCall, worktree: str) -> None:
    steps = acting_steps(call.command)
    checks = [step for step in steps if step.is_check]
    if not (steps and (call.failed or checks or activity.failures)):
        return
    command = one_line(captured(call.command.removeprefix(f"cd {worktree} && "), COMMAND_CHARACTERS))
    # A newer failure stands for an older one as well as a success does.
    failures = {
        failed: error for failed, error in activity.failures.items() if not repeats(command, steps, failed)
    }
    if call.failed:
        failures[command] = one_line(captured(error_line(call.error, ERROR_CHARACTERS), ERROR_CHARACTERS))
    elif checks and "\n" not in call.command.strip() and not command.endswith("…"):
        alike = [known for known in activity.checks if _programs(known) == _programs(command)]
        gone = [command, *[known for known in alike if known != command][CHECKS_OF_ONE_PROGRAM - 1 :]]
        activity.checks = [*(known for known in activity.checks if known not in gone), command][-MAX_CHECKS:]
    activity.failures = dict(list(failures.items())[-MAX_FAILURES:])


def note_commit(activity: Activity) -> None:
    """The work has moved on from whatever else failed. A check fails until it is seen to pass."""
    activity.failures = {command: error for command, error in activity.failures.items() if _programs(command)}


def acting_steps(command: str) -> list[Invocation]:
    """None for a command that only looks, where a failure just means that nothing was found."""
    return [step for step in invocations(command, "") if not step.only_looks]


def repeats(command: str, steps: list[Invocation], earlier: str) -> bool:
    """Whether it settles the earlier command's outcome. A check must cover as much, and show its status."""
    if command == earlier:
        return True
    before = acting_steps(earlier)
    if checks := [step for step in before if step.is_check]:
        covered = all(any(step.covers(check) for step in steps) for check in checks)
        return covered and not hides_status(command)
    return bool(before) and {step.name for step in before} <= {step.name for step in steps}


def _programs(command: str) -> set[str]:
    return {step.name for step in invocations(command, "") if step.is_check}
