"""The manual's references say what the code does."""

import re
import textwrap

import pytest

from keepd_protocol.envelope import FORWARDED_VARIABLES
from keepd_protocol.errors import ErrorCode
from keepd_protocol.version import PROTOCOL
from tests.support.references import DOCS, PAGES, up_to_date

README = DOCS.parent / "README.md"


@pytest.mark.parametrize("page", PAGES)
def test_generated_tables_are_current(page):
    assert (DOCS / page).read_text() == up_to_date(page), "run: python -m tests.support.references"


def test_the_protocol_page_has_the_version_and_every_code_and_variable():
    text = (DOCS / "protocol.md").read_text()
    assert f'"protocol": {PROTOCOL}' in text
    assert [name for name in (*ErrorCode, *FORWARDED_VARIABLES) if f"`{name}" not in text] == []


def test_the_readme_lists_every_page_and_every_link_leads_somewhere():
    pages = list(DOCS.glob("*.md"))
    assert [page.name for page in pages if f"(docs/{page.name})" not in README.read_text()] == []
    for page in [README, README.with_name("CHANGELOG.md"), *pages]:
        prose = re.sub(r"(?ms)^```.*?^```|^    [^\n]*|`[^`\n]*`", "", page.read_text())
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor else [""]
            assert anchor in [
                re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings
            ], target


def test_every_skill_is_in_the_manual():
    listed = re.findall(r"(?m)^\| `/([a-z-]+)` ", (DOCS / "commands.md").read_text())
    assert sorted(listed) == sorted(
        path.parent.name for path in DOCS.parent.glob("client/keepd/skills/*/SKILL.md")
    )


def test_the_examples_of_the_formats_page_are_read_as_it_says(enabled):
    blocks = re.findall(r"(?m)^    .*\n(?:\n*    .*\n)*", (DOCS / "formats.md").read_text())
    entry, by_hand, memory, index, batch = (textwrap.dedent(block) for block in blocks if "$ " not in block)
    enabled.keepd("canon", "init")
    paths = enabled.json("paths")
    enabled.write(enabled.memory / "project/decisions.md", entry)
    enabled.write(enabled.memory / "project/gotchas.md", by_hand)
    enabled.write(f"{paths['store']}/public/memory/fixture-location.md", memory)
    enabled.write(f"{paths['store']}/public/memory/MEMORY.md", index)
    enabled.write(f"{paths['canon']}/intake/pending/2026-11-03.md", batch)
    enabled.keepd("canon", "apply")
    briefing = enabled.keepd("brief").stdout
    for text in ("Tables now change nightly", "Put new fixtures", "under 250 lines"):
        assert text in briefing
    assert len(enabled.json("list", "gotchas")) == 5
    problems = enabled.json("status")["problems"]
    assert len(problems) == 1 and "supersedes" in str(problems), "the example names an entry that is not here"
