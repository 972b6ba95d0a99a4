"""What a project keeps in the user's data folder, and which projects keep their whole memory there."""

import os
import re
from pathlib import Path
from typing import Literal

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.state import State, read_state, write_state
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.identity import find_index_entry
from keepd_daemon.text.entry import content_id

MAX_REPO_NAME = 100

Choice = Literal["", "private", "excluded"]


class _Chosen(State):
    choice: Choice = ""


class _Everywhere(State):
    on: bool = False


def own_store(home: Home) -> StorePath:
    return home.data / "private"


def folder_name(checkout: Path) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", checkout.name).strip("-")[:MAX_REPO_NAME] or "project"


def unique_name(checkout: Path) -> str:
    """No namesake has it, so a folder of this name can be written before it is claimed."""
    return f"{folder_name(checkout)}-{content_id(str(checkout))[:8]}"


def choice_in(own_folder: StorePath) -> Choice:
    return _choices.get(own_folder / "choice.json").choice


def choose(transaction: Transaction, own_folder: StorePath, choice: Choice) -> None:
    write_state(transaction, own_folder / "choice.json", _Chosen(choice))


def is_private_folder(home: Home, folder: str) -> bool:
    """Whether `folder` is the base of a private project without git."""
    projects = own_store(home) / "projects"
    if not os.path.isdir(projects):
        return False
    entry = find_index_entry(home, Path(folder))
    names = (*(entry.store_names if entry else ()), unique_name(Path(folder)))
    return any(choice_in(projects / name) == "private" for name in names)


def is_everywhere(home: Home) -> bool:
    return _rules.get(own_store(home) / "everywhere.json").on


def set_everywhere(transaction: Transaction, home: Home, on: bool) -> None:
    keep_out_of_git(transaction, home)
    write_state(transaction, own_store(home) / "everywhere.json", _Everywhere(on))


def keep_out_of_git(transaction: Transaction, home: Home) -> None:
    """HOME may be a repository of dotfiles."""
    if not transaction.exists(path := own_store(home) / ".gitignore"):
        transaction.write(path, b"*\n")


_choices = FileCache(lambda path: read_state(path, _Chosen) or _Chosen())
_rules = FileCache(lambda path: read_state(path, _Everywhere) or _Everywhere())
