"""Where Copilot CLI keeps its transcripts."""

import glob
from collections.abc import Mapping

from keepd_daemon.hosts.copilot.journal import JournalStream, get_journal_stamp, list_segments
from keepd_daemon.hosts.copilot.reader import DATA, ROW, CopilotReader, Data
from keepd_daemon.hosts.decoding import decode_or, decode_rows
from keepd_daemon.hosts.settings import host_path
from keepd_daemon.hosts.transcripts.files import first_rows
from keepd_daemon.hosts.transcripts.items import Reader
from keepd_daemon.hosts.transcripts.source import FileSource, Gained, Transcript, file_stamp
from keepd_daemon.hosts.transcripts.stream import Position
from keepd_protocol.hosts import COPILOT


def transcript_path(conversation: str, env: Mapping[str, str]) -> str:
    return f"{_sessions(env)}/{conversation}/events.jsonl"


class CopilotSource(FileSource):
    def paths(self, env: Mapping[str, str]) -> list[str]:
        """A name says nothing of its time, so the one that was left first comes first."""
        found = glob.glob(f"{glob.escape(_sessions(env))}/*/events.jsonl")
        return sorted(found, key=lambda path: file_stamp(path)[1])

    def identify(self, path: str) -> Transcript | None:
        # If the oldest segment was deleted, a copy of `session.start` follows the link to it.
        for row in decode_rows(ROW, first_rows(list_segments(path)[0], 2)):
            start = decode_or(DATA, row.data, Data())
            if row.type == "session.start" and start.session_id:
                return Transcript(path, start.session_id, start.context.cwd if start.context else "")
        return None

    def reader(self, transcript: Transcript) -> Reader:
        return CopilotReader()

    def stamp(self, transcript: Transcript) -> tuple[int, int]:
        return get_journal_stamp(transcript.path)

    def gained(self, transcript: Transcript, position: Position) -> Gained:
        return JournalStream(transcript.path, self.reader(transcript), position)


def _sessions(env: Mapping[str, str]) -> str:
    return host_path(env.get(COPILOT.folder_variable) or f"~/{COPILOT.folder}") + "/session-state"
