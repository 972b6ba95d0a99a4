"""The one way keepd runs git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.permissions import denial_remedy

USUAL_SECONDS = 30
_SAFE_OPTIONS = (
    # A repository's own settings must not make a read run a program.
    *("-c", "core.fsmonitor=false", "-c", "log.showSignature=false"),
    # A folder that came with a clone can pose as a bare repository, with settings and hooks of its own.
    *("-c", "safe.bareRepository=explicit"),
    *("-c", "core.quotePath=false"),
)
# What decides who commits, with which settings, and how the commit is signed.
_USER_VARIABLES = (
    *("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"),
    *("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "XDG_CONFIG_HOME"),
    *("GNUPGHOME", "GPG_TTY", "SSH_AUTH_SOCK"),
)


def user_variables(caller_env: Mapping[str, str]) -> dict[str, str]:
    return {name: caller_env[name] for name in _USER_VARIABLES if name in caller_env}


def git(
    directory: str | Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    timeout: float = USUAL_SECONDS,
) -> str:
    """Standard output. A failure raises KeepdError with git's own explanation."""
    return git_bytes(directory, *arguments, stdin=stdin, env=env, timeout=timeout).decode(errors="replace")


def git_bytes(
    directory: str | Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    timeout: float = USUAL_SECONDS,
) -> bytes:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    own = {"GIT_TERMINAL_PROMPT": "0"}
    # Hooks inherit options and variables alike, and must see what the user's own commit would show them.
    options = () if arguments[0] == "commit" else _SAFE_OPTIONS
    if options:
        own |= {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    if "--" in arguments:
        own["GIT_LITERAL_PATHSPECS"] = "1"
    try:
        done = subprocess.run(
            ["git", *options, "-C", str(directory), *arguments],
            input=stdin,
            capture_output=True,
            env={**inherited, **own, **(env or {})},
            timeout=timeout,
        )
    except OSError as error:
        raise KeepdError(ErrorCode.GIT_FAILED, f"Cannot run git: {error.strerror}.", "Install git.") from None
    except subprocess.TimeoutExpired:
        raise KeepdError(ErrorCode.GIT_FAILED, f"git {arguments[0]} took over {timeout:g} seconds.") from None
    if done.returncode:
        explanation = (done.stderr or done.stdout).decode(errors="replace").strip()
        remedy = denial_remedy(directory, "") if "Operation not permitted" in explanation else ""
        raise KeepdError(
            ErrorCode.GIT_FAILED, f"git {arguments[0]} failed in {directory}: {explanation}", remedy
        )
    return done.stdout


def try_git(directory: str | Path, *arguments: str, env: Mapping[str, str] | None = None) -> str | None:
    """For questions where a failure just means no answer, such as the log of an empty repository."""
    try:
        return git(directory, *arguments, env=env)
    except KeepdError:
        return None
