"""Whether a conversation is still below the ceiling that the daemon last gave it."""

import os
import re

_MAX_GAINED_BYTES = 1024 * 1024
_COUNT = re.compile(rb'"(input|output|cache_read_input|cache_creation_input)_tokens": ?(\d{1,15})')


class Headroom:
    """The daemon does the measuring. This only rules out that one reply has leapt past the ceiling."""

    def __init__(self) -> None:
        self.ceiling = 0  # in tokens; 0 if there is none
        self._transcript = ""
        self._read_to = 0

    def remains(self, transcript: str) -> bool:
        """Ask at every event. In any doubt, it is False."""
        known, self._transcript = transcript == self._transcript, transcript
        try:
            if not os.path.isfile(transcript):
                return False
            with open(transcript, "rb") as file:
                size = os.fstat(file.fileno()).st_size
                if not (known and 0 <= size - self._read_to <= _MAX_GAINED_BYTES):
                    self._read_to = size
                    return False
                file.seek(self._read_to)
                gained = file.read(_MAX_GAINED_BYTES)
        except OSError:
            return False
        self._read_to += gained.rfind(b"\n") + 1
        most: dict[bytes, int] = {}
        for name, count in _COUNT.findall(gained):
            most[name] = max(most.get(name, 0), int(count))
        return sum(most.values()) < self.ceiling
