import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keepd_daemon.text.condensing import SHORTEST, condensed, shared_out
from keepd_daemon.text.shell import invocations

PIECES = ["word ", "Never do it. ", "潮汐。", "1. ", "&& ", "'", '"', "<<E\n", "$(", ")", "\n", "sh -c ", "#"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=150).map("".join)


@pytest.mark.parametrize(
    "command, text, named",
    [
        ("terraform apply -auto-approve", "Terraform apply needs the VPN.", True),
        ("terraform plan", "`terraform apply` needs the VPN.", False),
        ("CI=1 timeout 60 uv run pytest -q", "pytest hangs without -p no:xdist", True),
        ("python -m alembic upgrade head", "Never `alembic downgrade`.", False),
        (".venv/bin/alembic revision", "Alembic misses enum changes", True),
        ("npm run build", "`npm run build:prod` wipes dist", False),
        ("git push", "Never `git push --force`.", False),
        ("git push origin main --force", "Never `git push --force`.", True),
        ("make", "Make sure that it is on", False),
        ("rm -rf build", "`rm -rf` follows the mount", True),
        ("ls -la # then make seed", "`make seed` truncates", False),
        ("cat > notes <<'E'\nmake seed\nE", "`make seed` truncates", False),
        ("bash -lc 'make seed'", "`make seed` truncates", True),
        ("python -c 'print(1)'", "Python must be 3.12", False),
    ],
)
def test_a_text_names_what_a_command_runs(command, text, named):
    assert any(step.named_in(text) for step in invocations(command, "/") if step.words) == named


@settings(derandomize=True, deadline=None)
@given(TEXTS)
def test_any_command_can_be_read(command):
    assert all(step.name for step in invocations(command, "/"))


@settings(derandomize=True, deadline=None)
@given(TEXTS, st.integers(SHORTEST, 600))
def test_condensed_text_keeps_its_start_within_its_limit(text, limit):
    short = condensed(text, limit)
    assert len(short) <= limit and short.startswith(text[: SHORTEST - 1].rstrip())
    assert short == text or "…" in short


def test_a_question_after_a_paste_and_a_rule_within_it_survive():
    paste = "at frame 17 " * 100
    short = condensed(f"Look. {paste}. You must keep the API. {paste} why is this slow?", 300)
    assert "You must keep the API." in short and short.endswith("why is this slow?")


def test_the_oldest_lines_go_first_but_not_the_opening_or_a_rule():
    lines = [f"{'Never' if number == 5 else 'Line'} {number} {'and so on ' * 9}" for number in range(50)]
    assert list(shared_out(lines, 1000)) == [0, 5, *range(41, 50)]
