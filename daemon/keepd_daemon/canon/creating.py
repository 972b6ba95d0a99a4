"""A new workspace: its folders, the pages that explain it, and its repository."""

import os
from collections.abc import Mapping

from keepd_daemon.canon.repository import Repository
from keepd_daemon.canon.schema import SCHEMA_VERSION
from keepd_daemon.canon.workspace import CHECKPOINT, LOCK, PENDING, PROCESSED, Workspace
from keepd_daemon.disk.git import git, try_git, user_variables
from keepd_daemon.disk.reading import read_bytes
from keepd_daemon.disk.transaction import Transaction
from keepd_protocol.errors import ErrorCode, KeepdError

_FRONT_MATTER = f'---\nschema_version: "{SCHEMA_VERSION}"\n---\n'
_FILES = {
    "core/system/CANON.md": _FRONT_MATTER
    + """# Canon

Long-term memory. Every record was accepted by a curator, and cites the claim it came from.

| Type | File | Holds |
|---|---|---|
| event | `core/user/timeline/YYYY/MM/DD.md` | What happened on a day |
| fact | `core/user/knowledge/DOMAIN.md` | What stays true |
| state | `core/user/state/current.md` | What is true for now |
| identity | `core/user/identity/current.md` | Who the user is |
| competence | `core/agents/ROLE/` | What an agent role has learned |

A record is never deleted: a newer one supersedes it. `core/meta/` is derived from the records.
""",
    "core/system/curator-runbook.md": _FRONT_MATTER
    + """# Curating

1. Claims arrive in `intake/pending/`, from `keepd canon claim` or from an agent.
2. Decide on each with `keepd review`. Accept what will still matter in a month and has evidence.
3. `keepd canon apply` writes the accepted claims as records, and commits.
4. `keepd canon verify` checks the records, and rebuilds `core/meta/`.
""",
    "core/agents/_index.md": _FRONT_MATTER
    + """# Roles

Each role has a folder here, named as the subagent is. Describe your roles below.
""",
    f"{PENDING}/.gitkeep": "",
    f"{PROCESSED}/.gitkeep": "",
    ".gitignore": f"/{CHECKPOINT}\n/{LOCK}\n",
}


def create_files(transaction: Transaction, workspace: Workspace) -> list[str]:
    """Those that were missing."""
    if workspace.root.exists() and not workspace.root.is_dir():
        raise KeepdError(ErrorCode.INVALID, f"{workspace} is not a folder.", "Choose another --workspace.")
    missing = [name for name in _FILES if not transaction.exists(workspace.path(name))]
    for name in missing:
        transaction.write(workspace.path(name), _FILES[name].encode())
    return missing


def commit_files(workspace: Workspace, caller_env: Mapping[str, str]) -> str:
    """Only those that hold keepd's own text, so this can finish an earlier attempt."""
    env = user_variables(caller_env)
    if not _has_repository(workspace, env):
        git(str(workspace), "init", "--quiet", env=env)
    own = [name for name, text in _FILES.items() if read_bytes(workspace.path(name)) == text.encode()]
    return Repository(workspace, env).commit("memory: create the canon workspace", own) if own else ""


def _has_repository(workspace: Workspace, env: Mapping[str, str]) -> bool:
    """One around it counts, unless it holds the user's dotfiles or ignores the workspace."""
    top = (try_git(str(workspace), "rev-parse", "--show-toplevel", env=env) or "").rstrip("\n")
    if not top or os.path.samefile(top, workspace.root):
        return bool(top)
    if workspace.is_default or os.path.samefile(top, workspace.home.path):
        return False
    return not Repository(workspace, env).ignored(["core/system/CANON.md"])
