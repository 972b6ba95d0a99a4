"""Fault isolation: an exception in one host's transcript source becomes a problem that names the host."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence

from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.hosts.transcripts.items import Item
from keepd_daemon.hosts.transcripts.source import Gained, Source, Transcript
from keepd_daemon.hosts.transcripts.stream import Position
from keepd_protocol.project import Problem

log = logging.getLogger(__name__)


class GuardedSource(Source):
    """Never raises. A failed read sets `Gained.problem`; any other failure sets `error`."""

    def __init__(self, host: str, source: Source) -> None:
        self.host, self.title = host, HOSTS[host].title
        self.error = ""
        self._source = source

    def list_problems(self) -> list[Problem]:
        message = f"Listing the transcripts of {self.title} failed: {self.error}."
        remedy = "Other hosts are unaffected. Upgrade keepd, then run `keepd history import`."
        return [Problem(message, remedy)] if self.error else []

    def transcripts(self, env: Mapping[str, str]) -> list[Transcript]:
        return self._call_guarded(lambda: self._source.transcripts(env), [])

    def find_by_name(self, id_prefix: str, env: Mapping[str, str]) -> list[Transcript]:
        return self._call_guarded(lambda: self._source.find_by_name(id_prefix, env), [])

    def of_conversation(
        self, conversation: str, paths: Sequence[str], env: Mapping[str, str]
    ) -> list[Transcript]:
        return self._call_guarded(lambda: self._source.of_conversation(conversation, paths, env), [])

    def stamp(self, transcript: Transcript) -> tuple[int, int]:
        return self._call_guarded(lambda: self._source.stamp(transcript), (0, 0))

    def gained(self, transcript: Transcript, position: Position) -> Gained:
        return _GuardedStream(self._source, transcript, position)

    def list_excluded_keys(self, path: str) -> set[str]:
        return self._call_guarded(lambda: self._source.list_excluded_keys(path), set())

    def _call_guarded[T](self, operation: Callable[[], T], default: T) -> T:
        try:
            return operation()
        except Exception as error:
            if not self.error:
                self.error = _format_error(error)
                log.warning("The transcript source of %s raised %s", self.title, type(error).__name__)
            return default


class _GuardedStream:
    def __init__(self, source: Source, transcript: Transcript, position: Position) -> None:
        self.position, self.skipped, self.problem = position, 0, ""
        self._source, self._transcript = source, transcript

    def __iter__(self) -> Iterator[Item]:
        try:
            stream = self._source.gained(self._transcript, self.position)
            yield from stream
            self.position, self.skipped, self.problem = stream.position, stream.skipped, stream.problem
        except Exception as error:
            self.problem = _format_error(error)
            log.warning("Reading %s raised %s", self._transcript.path, type(error).__name__)


def create_source(host: str) -> GuardedSource | None:
    """Return None if `host` is unknown or has no transcripts."""
    source = HOSTS[host].history if host in HOSTS else None
    return GuardedSource(host, source) if source else None


def create_sources() -> list[GuardedSource]:
    return [source for host in HOSTS if (source := create_source(host))]


def _format_error(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error)[:200]}".rstrip(": .")
