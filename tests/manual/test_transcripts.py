"""What the manual shows is what keepd prints."""

import importlib
import importlib.util
import re

import pytest

from tests.manual.transcripts import Reader, Step, match, steps
from tests.support.references import DOCS

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def needs_of(page):
    name = f"tests.manual.pages.{page.stem.lower().replace('-', '_')}"
    return vars(importlib.import_module(name)) if importlib.util.find_spec(name) else {}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if steps(page.read_text())], ids=lambda page: page.stem
)
def test_a_page_shows_what_keepd_prints(page, sandbox, request):
    reader, needs, script = Reader(sandbox, request), needs_of(page), steps(page.read_text())
    before, statuses = dict(needs.get("BEFORE", {})), needs.get("STATUS", {})
    if not any(step.typed == "keepd init" for step in script):
        sandbox.keepd("init")
    differences = []
    for step in script:
        for start in [start for start in before if step.typed.startswith(start)]:
            before.pop(start)(reader)
        status = next((status for start, status in statuses.items() if step.typed.startswith(start)), 0)
        differences.append(reader.difference(step, status))
    if any(differences):
        pytest.fail("\n".join(filter(None, differences)), pytrace=False)
    assert not before, "the page no longer has these commands"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_transcript_stands_where_it_would_not_be_run(page):
    text = page.read_text()
    assert len(re.findall(r"(?m)^ *\$ ", text)) == sum(not step.is_prompt for step in steps(text))


def test_a_block_is_split_into_commands_and_their_output():
    lines = ["$ one \\", "    two", "a", "", "b", "$ cat <<'EOF'", "c", "EOF", "> hi", "d"]
    page = "Text:\n\n" + "".join(f"    {line}".rstrip() + "\n" for line in lines) + "\nText\n"
    assert steps(page) == [
        Step(False, "one \\\n    two", "a\n\nb\n"),
        Step(False, "cat <<'EOF'\nc\nEOF", ""),
        Step(True, "hi", "d\n"),
    ]


def test_only_ids_dates_spacing_and_what_is_left_out_may_differ():
    shown = "Added 274a253e059d on 2026-12-25\n…\nat 96%"
    assert match(shown, "Added  00ff00ff00ff on 2027-01-02\nmore\nat 96%\n") == {
        "274a253e059d": "00ff00ff00ff",
        "2026-12-25": "2027-01-02",
    }
    for printed in (
        "Added 00ff00ff00ff on 2027-01-02 at 95%",
        "Added nothing on 2027-01-02 at 96%",
        "Added 00ff00ff00ff on 2027-01-02 at 96% and more",
        "",
    ):
        assert match(shown, printed) is None
