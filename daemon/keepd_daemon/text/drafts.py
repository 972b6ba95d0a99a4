"""A proposal that keepd laid out and a person edited. Nothing that they typed is dropped or moved."""

import re

from keepd_daemon.text.encoding import unix_newlines
from keepd_daemon.text.proposals import HEADING, PARAGRAPHS, field_named, field_value
from keepd_protocol.errors import ErrorCode, KeepdError

_LABEL = re.compile(r"- \*\*(\w+)\*\*: ?(.*)")
_MARGIN = "    "


def edited_fields(draft: str, shown: str, editable: tuple[str, ...]) -> dict[str, str] | None:
    """Only keepd's own labels start a field. None if the draft is not in keepd's layout."""
    lines = unix_newlines(draft).split("\n")
    labels = [
        (at, label[1], label[2])
        for at, line in enumerate(lines)
        if (label := _LABEL.fullmatch(line)) and label[1] in editable
    ]
    names = [name for _, name, _ in labels]
    if len(set(names)) <= len(editable) // 2:
        return None
    if stray := [line for line in lines[: labels[0][0]] if line.strip() not in ("", HEADING)]:
        if set(names) != set(editable):
            return None
        raise _unclear(f"{stray[0][:60]!r} stands above the first field.", "Move it into one.")
    if twice := [name for name in editable if names.count(name) > 1]:
        raise _unclear(f"The draft has `{twice[0]}` twice.", "Remove one, or indent it if it is only text.")
    for line in lines:
        if (name := field_named(line)) in editable and name not in names and not line.startswith(" "):
            raise _unclear(
                f"{line[:60]!r} may be text, or the field `{name}`.",
                f"Indent it if it is text, or else start it with `- **{name}**:`.",
            )
    ends, old_lines = [*(at for at, _, _ in labels[1:]), len(lines)], set(shown.split("\n"))
    return dict.fromkeys(editable, "") | {
        name: _value(name, first, lines[at + 1 : end], old_lines)
        for (at, name, first), end in zip(labels, ends, strict=True)
    }


def _value(name: str, first: str, rest: list[str], old_lines: set[str]) -> str:
    filled = [line for line in (first, *rest) if line.strip()]
    if name in PARAGRAPHS and (extra := [line for line in filled[1:] if not line.startswith(" ")]):
        raise _unclear(f"The {name} takes one line, but {extra[0][:60]!r} follows it.", "Move that line.")
    if name in PARAGRAPHS:
        return field_value(name, first, [line for line in rest if line.strip()])
    if all(line.startswith((" ", "\t")) for line in rest if line.strip()):
        return field_value(name, first, rest)
    # Below a line that was typed at the left edge, indentation is the person's own.
    kept, at_edge = [first], False
    for line in rest:
        if line.strip():
            at_edge = line not in old_lines and (at_edge or not line.startswith(_MARGIN))
        kept.append(line if at_edge else line.removeprefix(_MARGIN))
    return "\n".join(kept).strip("\n").rstrip()


def _unclear(cause: str, remedy: str) -> KeepdError:
    return KeepdError(ErrorCode.INVALID, cause, f"{remedy} The item is unchanged.")
