"""Reading the few values that keepd needs from a host's own settings."""

import contextlib
import re
import tomllib
from collections.abc import Callable

import msgspec

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.hosts.decoding import decode_json
from keepd_protocol.address import home_directory
from keepd_protocol.errors import KeepdError

MAX_SETTINGS_BYTES = 16 * 1024 * 1024
_STRING = r'("[^"\\\n]*(?:\\.[^"\\\n]*)*"?)'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[]}}])", re.S)


def settings_reader[T](kind: type[T]) -> Callable[[str], T]:
    """Reads TOML, or JSON with comments and trailing commas. A missing or broken file gives the defaults.

    Give each field of `kind` the type `object`, so that one odd value does not void the others.
    """
    decoder = msgspec.json.Decoder(kind)

    def load(path: StorePath) -> T:
        with contextlib.suppress(KeepdError, ValueError, RecursionError):
            if file := read_text(path, limit=MAX_SETTINGS_BYTES):
                if str(path).endswith(".toml"):
                    return msgspec.convert(tomllib.loads(file.text), kind)
                return decode_jsonc(decoder, file.text)
        return kind()

    files = FileCache(load)
    return lambda path: files.get(StorePath(path, path))


def decode_jsonc[T](decoder: msgspec.json.Decoder[T], text: str) -> T:
    """Decode JSON that may have comments and trailing commas. Raises ValueError."""
    with contextlib.suppress(ValueError):  # most have no comments, and some are large
        return decode_json(decoder, text.encode())
    plain = _STRING_OR_LAST_COMMA.sub(r"\1", _STRING_OR_COMMENT.sub(r"\1", text))
    return decode_json(decoder, plain.encode())


def host_path(path: str) -> str:
    """A path as a host's settings and variables may give it, from `~`."""
    return home_directory() + path[1:] if path.partition("/")[0] == "~" else path


def table(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def whole_number(value: object) -> int:
    """0 for anything else."""
    return int(value) if type(value) is int or (isinstance(value, float) and value.is_integer()) else 0
