"""Which folder the tools work in, even if the host has left a placeholder in its name."""

import os
import re

from keepd_protocol.envelope import FORWARDED_VARIABLES
from keepd_protocol.hosts import DEFAULT_HOST, PROJECT_VARIABLES

_PLACEHOLDER = r"\$\{(?:workspace(?:Folder|Root)(?::[^}]*)?|" + "|".join(PROJECT_VARIABLES) + r")\}"


def settle_workspace(given: str | None) -> str:
    """The project's folder. Placeholders in the variables that travel to the daemon are filled in too."""
    workspace = _workspace()

    def filled(text: str) -> str:
        return re.sub(_PLACEHOLDER, lambda _: workspace, text)

    for name, value in os.environ.items():
        if name.startswith(FORWARDED_VARIABLES) and "${" in value:
            os.environ[name] = filled(value)
    project = given or os.environ.get(DEFAULT_HOST.project_variable) or "."
    return filled(project) if "${" in project else project


def _workspace() -> str:
    """An editor may start a server in HOME, and lists the open folders with commas between them."""
    listed = os.environ.get("WORKSPACE_FOLDER_PATHS", "")
    # The default host's variable comes last, since other hosts imitate it.
    named = [os.environ.get(name, "") for name in reversed(PROJECT_VARIABLES)]
    return os.path.abspath(next(filter(os.path.isdir, [listed, *listed.split(","), *named]), "."))
