"""Where Codex keeps its transcripts."""

import glob
import os
from collections.abc import Mapping

from keepd_daemon.hosts.codex.imports import has_imported_turns
from keepd_daemon.hosts.codex.prompts import stated_cwd
from keepd_daemon.hosts.codex.reader import CodexReader
from keepd_daemon.hosts.codex.rows import ROW, header_of, text_of
from keepd_daemon.hosts.codex.titles import TitledStream, compute_stamp_offset, find_codex_home, find_title
from keepd_daemon.hosts.decoding import decode_rows
from keepd_daemon.hosts.transcripts.files import first_rows
from keepd_daemon.hosts.transcripts.items import Item, Reader
from keepd_daemon.hosts.transcripts.source import FileSource, Gained, Transcript
from keepd_daemon.hosts.transcripts.stream import Position
from keepd_protocol.address import home_directory

_SEARCHED_ROWS = 10


class CodexSource(FileSource):
    def paths(self, env: Mapping[str, str]) -> list[str]:
        home = glob.escape(env.get("CODEX_HOME") or f"{home_directory()}/.codex")
        patterns = (f"{home}/{folder}/**/rollout-*" for folder in ("sessions", "archived_sessions"))
        found = {path for pattern in patterns for path in glob.glob(pattern, recursive=True)}
        plain = {path for path in found if path.endswith(".jsonl")}
        packed = {path for path in found if path.endswith(".jsonl.zst") and path[:-4] not in plain}
        # A name opens with its time, so a thread comes before its forks.
        return sorted(plain | packed, key=lambda path: path.rpartition("/")[2])

    def identify(self, path: str) -> Transcript | None:
        rows = first_rows(path, _SEARCHED_ROWS)
        try:
            header = header_of(next(rows, b""))
        except ValueError:
            return None
        stated = (stated_cwd(text_of(row.content)) for row in decode_rows(ROW, rows))
        cwd = header.cwd or next(filter(None, stated), "")
        subagent = header.id if header.is_subagent() else ""
        if not header.id:
            return None
        return Transcript(
            path, header.conversation(), cwd, subagent=subagent, starts_excluded=has_imported_turns(path)
        )

    def reader(self, transcript: Transcript) -> Reader:
        return CodexReader(has_import=transcript.starts_excluded)

    def create_unfiltered_reader(self, transcript: Transcript) -> Reader:
        return CodexReader(keep_imported=True)

    def list_excluded_keys(self, path: str) -> set[str]:
        """Codex may have archived or compressed the rollout since it was read at `path`."""
        archived_path = f"{find_codex_home(path)}/archived_sessions/{os.path.basename(path)}"
        candidates = (base + suffix for base in (path, archived_path) for suffix in ("", ".zst"))
        return super().list_excluded_keys(next(filter(os.path.isfile, candidates), path))

    def stamp(self, transcript: Transcript) -> tuple[int, int]:
        size, modified_ns = super().stamp(transcript)
        title = _find_own_title(transcript)
        return size, modified_ns + (compute_stamp_offset(title) if title else 0)

    def gained(self, transcript: Transcript, position: Position) -> Gained:
        stream, title = super().gained(transcript, position), _find_own_title(transcript)
        return TitledStream(stream, title) if title else stream


def _find_own_title(transcript: Transcript) -> Item | None:
    """An imported thread's name may be that of its source conversation."""
    if transcript.subagent or transcript.starts_excluded:
        return None
    return find_title(transcript.path, transcript.conversation)
