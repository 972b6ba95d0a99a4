"""Working out the title and body that an `Edit` asks for."""

from typing import NamedTuple

from msgspec.structs import replace

from keepd_daemon.text.cleaning import explicit, one_line, refuse_credentials
from keepd_daemon.text.privacy import private_spans, public_text
from keepd_daemon.text.secrets import format_secret_warning, hide_secrets
from keepd_daemon.upkeep.editor import Editor
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.upkeep import Edit


class NewText(NamedTuple):
    title: str
    body: str
    warning: str = ""  # says that a likely secret became private text


def build_new_text(editor: Editor, request: Edit) -> NewText:
    """Equals the title and body of `editor.editable` if `request` changes neither."""
    entry, old = editor.entry, editor.editable
    if request.undo:
        if request.title is not None or request.body is not None:
            raise KeepdError(ErrorCode.INVALID, "An undo takes no new text.", "Nothing was changed.")
        if not editor.upkeep.earlier:
            raise KeepdError(ErrorCode.CONFLICT, f"Entry {entry.id} has no earlier version.")
        request = replace(request, title=editor.upkeep.earlier[-1].title, body=editor.upkeep.earlier[-1].body)
    title = None if request.title is None else one_line(explicit(request.title, "title"))
    body = None if request.body is None else explicit(request.body, "body")
    if title == "" and entry.title:
        raise KeepdError(ErrorCode.INVALID, "The title cannot be empty.", "Nothing was changed.")
    title = _merge_field(editor, title, entry.title, old.title, " ", request.with_private)
    body = _merge_field(editor, body, entry.body, old.body, "\n", request.with_private)
    if request.allow_secret or (title, body) == (old.title, old.body):
        return NewText(title, body)
    if not request.undo:
        known = {entry.title, *entry.body.split("\n")}
        lines = public_text(f"{title}\n{body}").split("\n")
        refuse_credentials("\n".join(line for line in lines if line not in known), "entry")
    hidden_title, hidden_body = (hide_secrets(text, editor.private_text.is_allowed) for text in (title, body))
    is_changed = (hidden_title, hidden_body) != (title, body)
    return NewText(hidden_title, hidden_body, format_secret_warning(title, body) * is_changed)


def _merge_field(
    editor: Editor, new: str | None, shown: str, stored: str, separator: str, with_private: bool
) -> str:
    """Return `new` with the private blocks of `stored`, unless its author saw them (`with_private`)."""
    expand = editor.private_text.expand_placeholders
    if new is None or new == (expand(stored) if with_private else shown):
        return stored
    if with_private:
        return new
    expanded = expand(new)
    blocks = (stored[start:end] for start, end in private_spans(stored))
    return separator.join(
        [*filter(None, [new]), *(block for block in blocks if expand(block) not in expanded)]
    )
