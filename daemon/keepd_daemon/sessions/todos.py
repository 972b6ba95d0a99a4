"""A project's todo list, `.kon/todos.json`."""

from collections.abc import Callable

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import unreadable
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import ERASED_TEXT
from keepd_daemon.entries.json_file import Fields, read_object, typed, write_object
from keepd_daemon.sessions.ids import free_id, replace_slug, todo_slug
from keepd_daemon.text.dates import timestamp
from keepd_daemon.text.erasing import MARK
from keepd_daemon.text.privacy import public_text
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.todos import Todo, TodoStatus

FILE_NAME = "todos.json"
VERSION = 1


class _Item(Struct):
    id: str
    text: str = ""
    status: str = "open"
    created_at: str | None = None
    completed_at: str | None = None


class _Contents(Struct):
    version: int = VERSION
    items: list[_Item] | None = None


def todos_path(folder: str) -> StorePath:
    return StorePath.at(folder) / ".kon" / FILE_NAME


class TodoFile:
    def __init__(self, folder: str, transaction: Transaction | None = None) -> None:
        """Raises KeepdError for a damaged file, which is therefore never written over."""
        self._folder = folder
        self._path = todos_path(folder)
        self._fields = read_object(self._path, transaction) or {"version": VERSION}
        if typed(self._path, self._fields, _Contents).version > VERSION:
            raise unreadable(self._path, "is in a newer format", "Upgrade keepd.")
        self._items: list[Fields] = self._fields.get("items") or []
        for item in self._items:
            if isinstance(text := item.get("text"), str):
                self._mask_item(item, ERASED_TEXT.mask_phrases(self._path, text))

    def erase_text(self, transaction: Transaction, erase: Callable[[str], str]) -> None:
        """Apply `erase` to each text, and remove from its id the words that the text has lost."""
        items_before = [dict(item) for item in self._items]
        for item in self._items:
            self._mask_item(item, erase(item.get("text") or ""))
        if self._items != items_before:
            write_object(transaction, self._path, self._fields | {"items": self._items})

    def _mask_item(self, item: Fields, masked_text: str) -> None:
        if MARK in masked_text:
            taken_ids = {other["id"] for other in self._items if other is not item}
            item |= {"text": masked_text, "id": replace_slug(item["id"], todo_slug(masked_text), taken_ids)}

    def todos(self) -> list[Todo]:
        return [self._view(item) for item in self._items]

    def add(self, transaction: Transaction, text: str) -> Todo:
        now, taken = timestamp(), {item["id"] for item in self._items}
        todo_id = free_id(now, todo_slug(text), taken.__contains__)
        item = {"id": todo_id, "text": text, "status": "open", "created_at": now, "completed_at": None}
        self._items.append(item)
        return self._save(transaction, item)

    def set_status(self, transaction: Transaction, todo_id: str, status: TodoStatus) -> Todo:
        item = self._find(todo_id)
        if self._view(item).status == status:
            return self._view(item)
        item |= {"status": status, "completed_at": timestamp() if status == "done" else None}
        return self._save(transaction, item)

    def delete(self, transaction: Transaction, todo_id: str) -> Todo:
        item = self._find(todo_id)
        self._items.remove(item)
        return self._save(transaction, item)

    def _find(self, todo_id: str) -> Fields:
        for item in self._items:
            if item["id"] == todo_id:
                return item
        raise KeepdError(ErrorCode.NOT_FOUND, f"todo not found: {todo_id[:240]}")

    def _save(self, transaction: Transaction, changed: Fields) -> Todo:
        write_object(transaction, self._path, self._fields | {"items": self._items})
        return self._view(changed)

    def _view(self, fields: Fields) -> Todo:
        item = typed(self._path, fields, _Item)
        status = "done" if item.status.strip().lower() == "done" else "open"
        text = public_text(item.text)
        return Todo(item.id, text, status, item.created_at or "", item.completed_at, self._folder)
