"""The driver: `python -m keepd_daemon.merge BASE OURS THEIRS MARKER_SIZE PATH`. It overwrites OURS."""

import os
import sys

from keepd_daemon.merge.command import EXIT_CONFLICT, EXIT_UNSUPPORTED
from keepd_daemon.merge.markdown import merge_markdown
from keepd_daemon.merge.upkeep import merge_upkeep
from keepd_daemon.text.encoding import decode
from keepd_daemon.text.privacy import unclosed_line


def merge_bytes(path: str, base: bytes, ours: bytes, theirs: bytes, marker_size: int) -> tuple[bytes, int]:
    """Return the merged file and its conflict count. Raise ValueError if only a line merge is possible."""
    base_file, our_file, their_file = files = [decode(data) for data in (base, ours, theirs)]
    if path.endswith(".json"):
        text, conflict_count = merge_upkeep(base_file.text, our_file.text, their_file.text), 0
    elif any(unclosed_line(file.text) for file in files):
        raise ValueError("an unclosed private tag would hide the other side's additions")
    else:
        text, conflict_count = merge_markdown(
            path, base_file.text, our_file.text, their_file.text, marker_size
        )
    has_their_form = not ours or (base and our_file.form == base_file.form != their_file.form)
    return (their_file if has_their_form else our_file).encode(text), conflict_count


def main(base_path: str, our_path: str, their_path: str, marker_size: str, path: str) -> int:
    base, ours, theirs = map(_read_file, (base_path, our_path, their_path))
    try:
        merged, conflict_count = merge_bytes(path, base, ours, theirs, int(marker_size))
    except ValueError as error:
        print(f"keepd: cannot merge {path} by entry: {error}", file=sys.stderr)
        return EXIT_UNSUPPORTED
    try:
        with open(our_path, "wb") as result_file:
            result_file.write(merged)
    except OSError:
        os.unlink(our_path)  # the fallback would take a truncated file for our side
        raise
    return EXIT_CONFLICT if conflict_count else 0


def _read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
