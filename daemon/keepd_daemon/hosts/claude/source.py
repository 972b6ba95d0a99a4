"""Where Claude Code keeps its transcripts."""

import glob
import os
from collections.abc import Mapping

from keepd_daemon.hosts.claude.reader import ClaudeReader
from keepd_daemon.hosts.claude.rows import ROW, is_warmup_prompt
from keepd_daemon.hosts.decoding import decode_rows
from keepd_daemon.hosts.transcripts.files import first_rows
from keepd_daemon.hosts.transcripts.items import Reader
from keepd_daemon.hosts.transcripts.source import FileSource, Transcript, file_stamp
from keepd_protocol.address import home_directory

# Titles and other bookkeeping can come before the first message.
_SEARCHED_ROWS = 500


class ClaudeSource(FileSource):
    def paths(self, env: Mapping[str, str]) -> list[str]:
        projects = glob.escape(env.get("CLAUDE_CONFIG_DIR") or f"{home_directory()}/.claude") + "/projects"
        patterns = ("*/*.jsonl", "*/*/subagents/**/agent-*.jsonl")
        found = (path for each in patterns for path in glob.glob(f"{projects}/{each}", recursive=True))
        # A fork has no link to its parent, but is usually written to later.
        return sorted(found, key=lambda path: (file_stamp(path)[1], path))

    def identify(self, path: str) -> Transcript | None:
        """The folder's name cannot be turned back into a path, and a file can hold two session ids."""
        row = next((row for row in decode_rows(ROW, first_rows(path, _SEARCHED_ROWS)) if row.cwd), None)
        if row is None:
            return None
        name = os.path.basename(path).removesuffix(".jsonl")
        if not name.startswith("agent-"):
            return Transcript(path, name, row.cwd or "", starts_excluded=is_warmup_prompt(row))
        parent = os.path.basename(path.rpartition("/subagents/")[0]) or row.session_id
        if not parent:
            return None
        agent_id = name.removeprefix("agent-")  # as the hooks report it
        return Transcript(
            path, parent, row.cwd or "", subagent=agent_id, starts_excluded=is_warmup_prompt(row)
        )

    def reader(self, transcript: Transcript) -> Reader:
        return ClaudeReader()

    def create_unfiltered_reader(self, transcript: Transcript) -> Reader:
        return ClaudeReader(keep_warmup=True)
