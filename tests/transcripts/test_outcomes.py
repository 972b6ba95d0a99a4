"""What is kept of a command and of its error."""

import pytest

from keepd_daemon.hosts.events import ToolCall
from keepd_daemon.hosts.transcripts.commands import outcome, trimmed
from keepd_daemon.hosts.transcripts.errors import telling_end
from keepd_daemon.hosts.transcripts.items import Commit, FileRead

NOISE = "".join(f"step {n}\n" for n in range(40))
KEY_LINES = "".join(f"HIDDEN{n:02}{'aB3x' * 14}\n" for n in range(20))


def ran(command, output=""):
    return outcome(ToolCall("Bash", "execute", command=command), "/shop", output)


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        (
            f"Exit code 1\n{NOISE}E   assert 1 == 2\nFAILED t.py::tax\n1 failed",
            "Exit code 1\nE   assert 1 == 2\nFAILED t.py::tax",
        ),
        (f"\x1b[31ma.go:3:9: undefined: tax\x1b[0m\n{NOISE}", "a.go:3:9: undefined: tax"),
        (f"{NOISE}KeyError: 'tax'\n", "KeyError: 'tax'"),
        (NOISE, "\n".join(NOISE.splitlines()[-8:])),
    ],
)
def test_the_telling_end(output, kept):
    assert telling_end(output) == kept == telling_end(kept)


@pytest.mark.parametrize(
    "output",
    [
        f"<private>\n{NOISE}error: HIDDEN\n</private>",
        f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_LINES}-----END RSA PRIVATE KEY-----",
        "x" * 225 + " ghp_HIDDEN" + "a1" * 15,
    ],
)
def test_cutting_an_error_uncovers_no_secret(output):
    assert "HIDDEN" not in telling_end(output)


@pytest.mark.parametrize(
    ("command", "output", "found"),
    [
        ("git -C a commit -m Tax", "[main (root-commit) 12ab34c] Tax", [Commit("12ab34c", "Tax")]),
        (
            "git commit -q -F - <<'E'\nTax\n\nWhy.\nE\ngit log --oneline",
            "12ab34c Tax",
            [Commit("12ab34c", "Tax")],
        ),
        ('git add . && git commit -qm "Tax"', "", [Commit("", "Tax")]),
        ("git commit -q -m \"$(cat <<'E'\nTax\nE\n)\"", "", [Commit("", "Tax")]),
        ("git log", "[main 12ab34c] Tax", []),
        ("echo 'git commit -q -m \"Tax\"'", "", []),
        ("sed -n '1,9p' a.py && nl -ba b.py | head", "", [FileRead("/shop/a.py"), FileRead("/shop/b.py")]),
        ("cd lib && cat a.py", "", []),
        ("head -n 20", "", []),
    ],
)
def test_commits_made_and_files_read(command, output, found):
    assert ran(command, output)[1:] == found


def test_a_file_written_by_a_command_is_left_out():
    call = ran("cat > a.py <<'E'\nCONTENTS\nE\npython - <<E\nprint(1)\nE")[0]
    assert call.command == "cat > a.py <<'E'\nE\npython - <<E\nprint(1)\nE" and trimmed(call) == call
