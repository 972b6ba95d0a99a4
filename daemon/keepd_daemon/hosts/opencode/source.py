"""OpenCode's conversations. A transcript's path is that of the database, then `#` and the session's id."""

import contextlib
import glob
import os
import re
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence

from keepd_daemon.hosts.decoding import decode_json, decode_rows
from keepd_daemon.hosts.opencode.database import Database, Session, opened
from keepd_daemon.hosts.opencode.messages import MESSAGE, PART, items_in
from keepd_daemon.hosts.settings import host_path
from keepd_daemon.hosts.transcripts.items import Item, Title
from keepd_daemon.hosts.transcripts.source import Gained, Source, Transcript, file_stamp, with_top_parents
from keepd_daemon.hosts.transcripts.stream import Position

_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")


class OpenCodeSource(Source):
    def transcripts(self, env: Mapping[str, str]) -> list[Transcript]:
        found: list[Transcript] = []
        for path in _databases(env):
            try:
                with opened(path) as database:
                    found += [_transcript(path, session) for session in database.sessions()]
            except sqlite3.Error:
                found.append(Transcript(f"{path}#", ""))  # so that it is reported
        return with_top_parents(found)

    def of_conversation(
        self, conversation: str, paths: Sequence[str], env: Mapping[str, str]
    ) -> list[Transcript]:
        found: list[Transcript] = []
        for path in _databases(env):
            with contextlib.suppress(sqlite3.Error), opened(path) as database:
                family = database.sessions("id = ?", conversation)
                for member in family:
                    family += [
                        child
                        for child in database.sessions("parent_id = ?", member.id)
                        if child not in family
                    ]
                found += [_transcript(path, session) for session in family]
        return with_top_parents(found)

    def stamp(self, transcript: Transcript) -> tuple[int, int]:
        path, _, session_id = transcript.path.rpartition("#")
        if not session_id:
            return file_stamp(path)
        with contextlib.suppress(sqlite3.Error), opened(path) as database:
            return next(map(database.stamp, database.sessions("id = ?", session_id)), (0, 0))
        return 0, 0

    def gained(self, transcript: Transcript, position: Position) -> Gained:
        return _Gained(transcript, position)


class _Gained:
    """Messages change in place, so the offset is the time of the first one that still may."""

    def __init__(self, transcript: Transcript, position: Position) -> None:
        self.position = position
        self.skipped = 0
        self.problem = ""
        self._transcript = transcript

    def __iter__(self) -> Iterator[Item]:
        path, _, session_id = self._transcript.path.rpartition("#")
        try:
            with opened(path) as database:
                for session in database.sessions("id = ?", session_id):
                    yield from self._read(database, session)
        except sqlite3.Error as error:
            self.problem = str(error)

    def _read(self, database: Database, session: Session) -> Iterator[Item]:
        size, modified_ns = database.stamp(session)
        offset, waiting = self.position.offset, False
        for stored in database.messages(session, since=offset):
            offset = offset if waiting else stored.created
            try:
                message = decode_json(MESSAGE, stored.data)
            except ValueError:
                self.skipped += 1
                continue
            if rows := database.parts(stored):
                message.content = list(decode_rows(PART, rows))
                self.skipped += len(rows) - len(message.content)
            message.role = message.role or stored.type
            waiting |= message.is_open
            yield from items_in(message, session.directory, subagent=bool(session.parent))
        if session.title and not (session.parent or _UNTITLED.match(session.title)):
            yield Item(Title(session.title), f"{session.id}/title/{zlib.crc32(session.title.encode()):x}")
        self.position = Position(offset, size=size, modified_ns=modified_ns)


def _databases(env: Mapping[str, str]) -> list[str]:
    """Each release channel has its own."""
    folder = os.path.join(env.get("XDG_DATA_HOME") or host_path("~/.local/share"), "opencode")
    paths = [
        *sorted(glob.glob(f"{glob.escape(folder)}/opencode*.db")),
        os.path.join(folder, env.get("OPENCODE_DB", "")),
    ]
    return [path for path in dict.fromkeys(paths) if os.path.isabs(path) and os.path.isfile(path)]


def _transcript(path: str, session: Session) -> Transcript:
    subagent = session.id if session.parent else ""
    return Transcript(
        f"{path}#{session.id}", session.parent or session.id, session.directory, subagent=subagent
    )
