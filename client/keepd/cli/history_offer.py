"""Telling a newcomer about the transcripts that wait to be imported."""

from keepd.cli.invocation import Invocation
from keepd.history_text import waiting_words
from keepd_protocol.errors import KeepdError
from keepd_protocol.history import GetHistoryStatus


def mention_history(invocation: Invocation, all_projects: bool = False) -> None:
    """The command's own work is done, so a failure here is left to `keepd status`."""
    try:
        status = None if invocation.json else invocation.call(GetHistoryStatus(all_projects))
    except KeepdError:
        return
    if not (status and status.waiting):
        return
    print(f"{waiting_words(status, 'keepd history import' + ' --all' * all_projects)}.")
