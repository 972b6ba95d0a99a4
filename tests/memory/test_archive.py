"""The lists of recent things stay short, and nothing that leaves them is lost."""

import pytest


def items(count, start=0):
    return "".join(f"- Chose berth {number}\n" for number in range(start, start + count))


def archive(sandbox):
    return "".join(path.read_text() for path in sandbox.memory.glob("archive/*.md"))


@pytest.mark.parametrize(
    ("name", "title", "flag"),
    [
        ("active-context.md", "Recent Decisions", "--decision"),
        ("progress.md", "Completed (Recent)", "--done"),
    ],
)
def test_past_a_hundred_items_all_but_fifty_move_and_are_still_found(enabled, name, title, flag):
    oldest = "- Dredge the fairway\n  before spring\n<!-- @category: decision -->\n"
    path = enabled.write(enabled.memory / name, f"# Notes\n\n## {title}\nBy hand.\n{oldest}{items(98)}")
    enabled.keepd("sync", flag, "The hundredth")
    assert archive(enabled) == ""

    assert "/archive/" in enabled.keepd("sync", flag, "One more").stdout
    assert archive(enabled).partition(f"## {title}\n")[2] == oldest + items(50)
    assert f"## {title}\nBy hand.\n{items(48, start=50)}- " in path.read_text()
    assert "/archive/" in enabled.json("search", "dredge fairway")[0]["path"]


def test_private_text_and_items_below_a_subheading_stay(enabled):
    private = "- Paid <private>900</private>\n<private>\n- Discount\n</private>\n"
    grouped = f"### March\n{items(110, start=5)}"
    path = enabled.write(
        enabled.memory / "active-context.md", f"## Recent Decisions\n{private}{items(5)}{grouped}"
    )
    enabled.keepd("sync", "--decision", "One more")
    assert path.read_text() == f"## Recent Decisions\n{private}{grouped}- One more\n"
    assert archive(enabled).endswith(f"## Recent Decisions\n{items(5)}")


def test_repeating_a_sync_that_archived_changes_nothing(enabled):
    enabled.write(enabled.memory / "active-context.md", f"## Recent Decisions\n{items(100)}")
    sync = ("sync", "--decision", "Chose berth 0", "--decision", "One more")
    assert len(enabled.json(*sync)["written"]) == 3
    assert enabled.json(*sync)["written"] == [] and "berth 0" not in archive(enabled)


def test_without_a_place_for_the_archive_the_list_stays_whole(enabled):
    path = enabled.write(enabled.memory / "active-context.md", f"## Recent Decisions\n{items(100)}")
    (enabled.memory / "archive").symlink_to(enabled.root)
    assert "was not archived" in enabled.keepd("sync", "--decision", "One more").stderr
    assert path.read_text() == f"## Recent Decisions\n{items(100)}- One more\n"


def test_nothing_leaves_a_private_file(enabled):
    text = f"---\nprivate: true\n---\n## Recent Decisions\n{items(100)}"
    path = enabled.write(enabled.memory / "active-context.md", text)
    enabled.keepd("sync", "--decision", "One more")
    enabled.keepd("grep", "berth", status=1)
    assert path.read_text().startswith(text)
    assert enabled.keepd("show", path, "--private").stdout.strip() == f"{text}- One more"


def test_items_that_were_commented_out_stay(enabled):
    dropped = "<!-- Dropped:\n- Sell the ferry\n-->\n"
    text = f"## Recent Decisions\n{items(5)}{dropped}{items(100, start=5)}"
    path = enabled.write(enabled.memory / "active-context.md", text)
    enabled.keepd("sync", "--decision", "One more")
    assert dropped in path.read_text() and archive(enabled).endswith(items(5))
