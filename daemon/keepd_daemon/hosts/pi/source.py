"""Where pi keeps its transcripts."""

import glob
import os
from collections.abc import Mapping

from msgspec import Struct

from keepd_daemon.hosts.decoding import decode_rows
from keepd_daemon.hosts.pi.reader import ROW, PiReader
from keepd_daemon.hosts.settings import host_path, settings_reader
from keepd_daemon.hosts.transcripts.files import first_rows
from keepd_daemon.hosts.transcripts.items import Reader
from keepd_daemon.hosts.transcripts.source import FileSource, Transcript
from keepd_protocol.hosts import PI


class _Settings(Struct, rename="camel"):
    session_dir: object = None


_read = settings_reader(_Settings)


class PiSource(FileSource):
    def paths(self, env: Mapping[str, str]) -> list[str]:
        folder = host_path(env.get(PI.folder_variable) or f"~/{PI.folder}")
        patterns = [f"{glob.escape(folder)}/sessions/*/*.jsonl"]
        moved = env.get("PI_CODING_AGENT_SESSION_DIR") or _read(f"{folder}/settings.json").session_dir
        if isinstance(moved, str) and os.path.isabs(moved := host_path(moved)):
            patterns.append(f"{glob.escape(moved)}/*.jsonl")
        # A name opens with its time, so a conversation comes before its forks.
        return sorted({path for pattern in patterns for path in glob.glob(pattern)}, key=os.path.basename)

    def identify(self, path: str) -> Transcript | None:
        headers = (row for row in decode_rows(ROW, first_rows(path, 1)) if row.type == "session" and row.id)
        return next((Transcript(path, header.id, header.cwd) for header in headers), None)

    def reader(self, transcript: Transcript) -> Reader:
        return PiReader()
