from keepd_daemon.server import timers
from tests.support.sandbox import wait_for


def test_a_quiet_daemon_slows_its_timers_until_the_next_message(monkeypatch):
    monkeypatch.setattr(timers, "_QUIET_SECONDS", 0.2)
    monkeypatch.setattr(timers, "_SLOW_BEAT", 3600)
    runs, waits = [], []
    housekeeping = timers.Timers((0.01, lambda: runs.append(True)))
    wait = housekeeping._woken.wait
    monkeypatch.setattr(housekeeping._woken, "wait", lambda seconds: (waits.append(seconds), wait(seconds)))
    housekeeping.start()
    try:
        wait_for(lambda: 3600 in waits)
        while_quiet = len(runs)
        housekeeping.note_message()
        wait_for(lambda: len(runs) > while_quiet)
    finally:
        housekeeping.stop()
