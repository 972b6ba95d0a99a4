"""A canon commit is made as the user's own would be: with their settings, their key and their hooks."""

import pytest

from tests.support.canon import PENDING, claim
from tests.support.sandbox import require_program, wait_for


def test_a_hook_that_scans_by_pattern_sees_the_files(sandbox, canon):
    canon.hook("pre-commit", "git diff --cached --name-only -- '*.md' | grep . >&2 && exit 1; exit 0")
    canon.write(PENDING, claim(1))
    assert "knowledge/work.md" in sandbox.keepd("canon", "apply", status=1).stderr
    assert canon.subjects() == []


def test_a_hook_gets_the_callers_variables_and_none_of_keepds_options(sandbox, canon):
    sandbox.keepd("daemon", "start", env={"SSH_AUTH_SOCK": "/of/another/login"})
    seen = sandbox.root / "seen"
    canon.hook("pre-commit", f"env >{seen}")
    canon.write(PENDING, claim(1))
    env = {name: f"{sandbox.root}/{name}" for name in ("GPG_TTY", "SSH_AUTH_SOCK", "GNUPGHOME")}
    sandbox.keepd("canon", "apply", env=env)
    found = dict(line.split("=", 1) for line in seen.read_text().splitlines())
    assert found.items() >= env.items()
    assert not {"GIT_LITERAL_PATHSPECS", "GIT_CONFIG_PARAMETERS", "GIT_OPTIONAL_LOCKS", "LC_ALL"} & {*found}


@pytest.mark.parametrize(
    "variable, value", [("GIT_CONFIG_GLOBAL", "work/git/config"), ("XDG_CONFIG_HOME", "work")]
)
def test_the_callers_configuration_makes_and_signs_every_commit(sandbox, variable, value):
    key = sandbox.home / "made-up-key"
    assert (
        sandbox.run(require_program("ssh-keygen"), "-q", "-N", "", "-f", key, "-t", "ed25519").returncode == 0
    )
    (sandbox.home / ".gitconfig").unlink()
    sandbox.write(
        "work/git/config",
        f"[user]\nname = At work\nemail = work@example.invalid\nsigningKey = {key}\n"
        "[gpg]\nformat = ssh\n[commit]\ngpgSign = true\n[init]\ndefaultBranch = trunk\n",
    )
    sandbox.keepd("daemon", "start")
    env, root = {variable: str(sandbox.home / value)}, sandbox.home / "canon"
    sandbox.keepd("canon", "init", "--workspace", root, env=env)
    sandbox.write(root / PENDING, claim(1))
    for action in ("apply", "verify"):
        sandbox.keepd("canon", action, "--workspace", root, env=env)
    log = sandbox.git("log", "--format=raw", "trunk", cwd=root)
    assert log.count("\nauthor At work") == log.count("BEGIN SSH SIGNATURE") == 3


def test_auto_apply_commits_as_whoever_decided(sandbox, canon):
    config = sandbox.write("work.gitconfig", "[user]\nname = At work\nemail = work@example.invalid\n")
    sandbox.keepd("config", "set", "canon_auto_apply", "true", "--global")
    sandbox.keepd("canon", "claim", "Wants short pull requests.", "--domain", "preferences")
    (item,) = sandbox.json("review", "list")
    sandbox.keepd("review", "approve", item["id"], env={"GIT_CONFIG_GLOBAL": str(config)})
    wait_for(canon.subjects)
    assert canon.git("log", "-1", "--format=%an") == "At work\n"
