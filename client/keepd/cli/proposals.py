"""What `propose` and `review` share: a proposal's fields as flags, and editing it in $EDITOR."""

import argparse
import contextlib
import os
from collections.abc import Iterator

from keepd.cli.invocation import read_input
from keepd_protocol.errors import ErrorCode, KeepdError

_FIELDS = {
    "name": "a short title",
    "slug": "the file's name, without .md",
    "description": "one line, by which briefings choose it",
    "body": "the text, or - to read standard input",
    "type": "user, feedback, project or reference",
    "rationale": "why it is worth keeping",
    "scope": "public or repo",
    "uncertainty": "what is not sure about it",
    "source": "a file, conversation:ID or correction:ID",
    "excerpt": "the source's exact words",
    "supersedes": "the id or title of the durable note that it replaces",
    "triggers": "skills, separated by commas",
    "tags": "a durable note's tags, separated by commas",
}


def add_field_flags(parser: argparse.ArgumentParser) -> None:
    for name, meaning in _FIELDS.items():
        parser.add_argument(f"--{name}", metavar="TEXT", help=meaning)


def given_fields(options: argparse.Namespace) -> dict[str, str]:
    fields = {name: text for name in _FIELDS if (text := getattr(options, name)) is not None}
    return fields | {"body": read_input("-")} if fields.get("body") == "-" else fields


def edited(draft: str) -> str:
    """The draft after the user's editor has had it."""
    import subprocess
    import tempfile

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("vi" if os.isatty(0) else "")
    if not editor:
        raise KeepdError(
            ErrorCode.INVALID, "There is no terminal, and EDITOR is not set.", "Give the changes as flags."
        )
    with tempfile.TemporaryDirectory(prefix="keepd-") as folder:
        path = os.path.join(folder, "proposal.md")
        with open(path, "w", encoding="utf-8") as file:
            file.write(draft)
        # Through the shell, as git does, since the variable may hold options.
        if status := subprocess.run(["sh", "-c", f'{editor} "$1"', "keepd", path], check=False).returncode:
            raise KeepdError(ErrorCode.INVALID, f"The editor ended with status {status}.", "Nothing changed.")
        return read_input(path)


@contextlib.contextmanager
def kept_if_refused(draft: str, next_step: str = "mend it, and give it with --from") -> Iterator[None]:
    """What was typed in the editor is left in a file, which the error names."""
    import tempfile

    try:
        yield
    except KeepdError as error:
        if not draft.strip():
            raise
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", prefix="keepd-", suffix=".md", delete=False
        ) as file:
            file.write(draft)
        remedy = f"{error.remedy} Your text is in {file.name}: {next_step}."
        raise KeepdError(error.code, error.message, remedy.strip()) from None
