"""Where Gemini CLI keeps its transcripts."""

import glob
import os
import re
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from keepd_daemon.hosts.decoding import decode_or
from keepd_daemon.hosts.gemini.reader import GeminiReader
from keepd_daemon.hosts.transcripts.files import UNREADABLE, opened
from keepd_daemon.hosts.transcripts.items import Reader
from keepd_daemon.hosts.transcripts.source import FileSource, Transcript
from keepd_protocol.address import home_directory

_RUNTIME_DIRECTORIES = (".gemini", ".cache/.gemini")  # the second is used under the macOS sandbox
_HEAD_BYTES = 4096
_MAX_REGISTRY_BYTES = 4 * 1024 * 1024
# An older file is one object, too large to decode for the two fields that open it.
_FIELD = re.compile(rb'"(sessionId|projectHash)"\s*:\s*"([\w-]+)"')


class _Registry(Struct):
    projects: dict[str, str] = {}  # the name of each root's folder


_REGISTRY = msgspec.json.Decoder(_Registry)


class GeminiSource(FileSource):
    def paths(self, env: Mapping[str, str]) -> list[str]:
        """A resumed .json is listed beside the .jsonl that copies it. Their items have the same keys."""
        home = glob.escape(env.get("GEMINI_CLI_HOME") or home_directory())
        patterns = (
            f"{home}/{directory}/tmp/*/chats/{name}"
            for name in ("session-*", "*/*")
            for directory in _RUNTIME_DIRECTORIES
        )
        found = (path for pattern in patterns for path in sorted(glob.glob(pattern)))
        return [path for path in found if path.endswith((".json", ".jsonl"))]

    def identify(self, path: str) -> Transcript | None:
        fields = {name.decode(): value.decode() for name, value in reversed(_FIELD.findall(_head(path)))}
        if not (session := fields.get("sessionId")):
            return None
        project, inside, below = path.rpartition("/chats/")
        parent = os.path.dirname(below) if inside else ""
        cwd = _root(project) if inside else ""
        return Transcript(
            path, parent or session, cwd, fields.get("projectHash", ""), session if parent else ""
        )

    def reader(self, transcript: Transcript) -> Reader:
        return GeminiReader(transcript.cwd, bool(transcript.subagent))


def _root(project: str) -> str:
    if marked := os.fsdecode(_head(f"{project}/.project_root")).strip():
        return marked
    temporary, name = os.path.split(project)
    listed = _head(f"{os.path.dirname(temporary)}/projects.json", _MAX_REGISTRY_BYTES)
    roots = decode_or(_REGISTRY, listed, _Registry()).projects
    return next((root for root, folder in roots.items() if folder == name), "")


def _head(path: str, size: int = _HEAD_BYTES) -> bytes:
    try:
        with opened(path) as file:
            return file.read(size)
    except UNREADABLE:
        return b""
