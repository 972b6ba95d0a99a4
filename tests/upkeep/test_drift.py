"""Entries against the code, through real git."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd_daemon.drift.mentions import mentions
from keepd_daemon.drift.patches import removed_names
from tests.support.chat import Chat
from tests.support.sandbox import wait_for

FILES = {
    ".gitignore": "dist/\n",
    "src/timeouts.py": "MAX_WAIT = 60\n\n\ndef parse_timeout(text):\n    return min(int(text), MAX_WAIT)\n",
    "src/auth.py": "class DigestAuth:\n    realm = 'ferry'\n\n\ndef login():\n    return 'ok'\n",
    "src/legacy/fares.py": "FARES = {'adult': 4, 'child': 2}\n",
    "src/legacy/rates.py": "RATES = [1, 2, 3, 5, 8, 13]\n",
    "docs/My notes.md": "DigestAuth is described here.\n",
    "scripts/deploy.sh": "#!/bin/sh\nrsync -a . pier:/srv\n",
    "package.json": '{\n  "scripts": {\n    "lint": "eslint .",\n    "e2e": "playwright test"\n  }\n}\n',
    "Makefile": "all:\n\ttrue\n\nseed:\n\tpython seed.py\n",
}
NAMING_NOTHING = [
    "Speeds are in km/h, and/or knots, as Node.js 20.1 prints them, e.g. over TCP/IP.",
    "See https://example.invalid/src/gone.py and example.invalid/docs/a.html.",
    "The billing repo keeps its rates in src/billing.py, and Rust's are in src/main.rs.",
    "The bundle is dist/app.js, from `webpack`; it fails with `ECONNRESET` under `useEffect`.",
    "Logs go to /var/log/ferry.log and ~/ferry/state.json. Match src/*.py or src/<name>.py.",
]


@pytest.fixture
def repo(enabled):
    for name, text in FILES.items():
        enabled.write(f"project/{name}", text)
    enabled.commit()
    return enabled


def rewrite(repo, name, old, new):
    repo.write(f"project/{name}", (repo.project / name).read_text().replace(old, new))


def details(client):
    return [concern.detail for concern in client.check().concerns]


def test_a_rename_is_followed_in_the_briefing_in_recall_and_in_search(repo, client):
    entry = client.add("gotcha", "Waits are capped", "Raising the cap in src/timeouts.py starves the pool.")
    repo.git("mv", "src/timeouts.py", "src/limits.py")
    repo.commit()
    said = "src/timeouts.py is now src/limits.py"
    assert f"- [{said}] Waits are capped" in wait_for(
        lambda: said in (text := Chat(repo).start().context) and text
    )
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(repo.project / "src/limits.py")}}
    assert said in wait_for(lambda: Chat(repo).send("PreToolUse", **edit).context)
    assert [(hit.id, hit.drift) for hit in client.search("limits.py")] == [(entry.id, said)]
    assert repo.json("check", status=1) == [{"id": entry.id, "problem": "renamed", "detail": said}]
    assert client.show(entry.id).body == "Raising the cap in src/timeouts.py starves the pool."

    client.edit(entry.id, body="Raising the cap in src/limits.py starves the pool.")
    assert "is now" not in client.brief().text and repo.json("check") == []


def test_what_names_something_gone_is_marked_ranks_lower_and_survives_a_restart(repo, client):
    kept = client.add("gotcha", "Pier login", "It needs a cookie, whatever the quay or the hour may be.")
    gone = client.add("gotcha", "Login realm", "The login realm in src/auth.py is fixed.")
    assert [hit.id for hit in client.search("login")] == [gone.id, kept.id]
    repo.git("rm", "-q", "src/auth.py")
    repo.commit()
    assert [(hit.id, hit.drift) for hit in client.search("login")] == [
        (kept.id, ""),
        (gone.id, "src/auth.py is gone"),
    ]
    repo.keepd("daemon", "stop")
    repo.keepd("daemon", "start")
    briefing = Chat(repo).start().context
    assert briefing.index("Pier login") < briefing.index("[src/auth.py is gone] Login realm")


@pytest.mark.parametrize(
    "written",
    ["`src/auth.py`", "./src/auth.py:12", "(src/auth.py).", "[it](src/auth.py#L3)", "auth.py,",
     "src\\auth.py", "**src/auth.py**", "src/auth.py's", "src/auth.py::login", "{project}/src/auth.py"],
)  # fmt: skip
def test_a_path_is_read_as_people_write_it(written):
    paths = mentions(f"Look at {written.format(project='/home/you/app')} first").paths
    assert [path.rpartition("/")[2] for path in paths] == ["auth.py"]


def test_folders_symbols_and_scripts_of_an_old_entry_written_by_hand(repo, client):
    texts = ["src/legacy/", "`parse_timeout()`", "`DigestAuth`", "`login`", "npm run e2e", "`npm run lint`"]
    texts += ["`make seed`", "`docs/My notes.md`", "`MAX_WAIT`", "deploy.sh"]
    entries = (f"## [2021-03-04] Part {at}\r\n\r\nMind {text} here.\r\n\r\n" for at, text in enumerate(texts))
    repo.write(repo.memory / "project/facts.md", "".join(entries))
    repo.commit()
    assert details(client) == []
    repo.git("mv", "src/legacy", "src/tariffs")
    repo.git("mv", "docs/My notes.md", "docs/notes.md")
    repo.git("mv", "scripts/deploy.sh", "scripts/ship.sh")
    rewrite(repo, "src/timeouts.py", "parse_timeout", "read_wait")
    rewrite(
        repo,
        "package.json",
        '"lint": "eslint .",\n    "e2e": "playwright test"',
        '"style": "eslint .",\n    "x": "y"',
    )
    repo.commit()
    repo.git("mv", "scripts/ship.sh", "ship.sh")
    rewrite(repo, "src/timeouts.py", "read_wait", "read_limit")
    repo.write("project/src/auth.py", "")
    repo.write("project/Makefile", "all:\n\ttrue\n")
    expected = [
        "src/legacy/ is now src/tariffs/",
        "`parse_timeout` is now `read_limit`",
        "`DigestAuth` is gone",
        "`login` is gone",
        "script `e2e` is gone",
        "script `lint` is now script `style`",
        "script `seed` is gone",
        "docs/My notes.md is now docs/notes.md",
        "deploy.sh is now ship.sh",
    ]
    assert details(client) == expected  # before it is committed, too
    repo.commit()
    assert details(client) == expected
    repo.git("checkout", "-q", "HEAD~2")
    assert details(client) == []


def test_no_alarm_for_what_was_never_the_projects_or_is_known_to_be_gone(repo, client):
    repo.write("project/dist/app.js", "built")
    repo.git("add", "-f", "dist/app.js")
    repo.commit()
    for number, text in enumerate(NAMING_NOTHING):
        client.add("fact", f"Remark {number}", text)
    client.add("fact", "A function that only moved", "`parse_timeout` takes seconds.")
    repo.git("rm", "-q", "dist/app.js", "src/auth.py")
    repo.write("project/src/parsing.py", "import re\n\ndef parse_timeout(raw, unit):\n    pass\n")
    repo.write("project/src/timeouts.py", "MAX_WAIT = 60\n")
    repo.commit()
    client.add("decision", "No own auth", "We removed src/auth.py and `DigestAuth`; the proxy does it.")
    client.add("fact", "Elsewhere", "Look at src/auth.py.", global_scope=True)
    assert repo.keepd("check").stdout.startswith("Nothing needs a look")


def test_still_right_is_quiet_until_the_code_moves_again(repo, client):
    entry = client.add("gotcha", "Realm", "src/auth.py and src/timeouts.py share it.")
    repo.git("rm", "-q", "src/auth.py")
    repo.commit()
    refused = repo.keepd("check", "--still-right", entry.id, env={"CLAUDE_CODE_SESSION_ID": "c1"}, status=1)
    assert "Only a person" in refused.stderr
    assert [concern.detail for concern in client.still_right(entry.id)] == ["src/auth.py is gone"]
    repo.commit("Something else")
    assert details(client) == [] and "is gone" not in client.brief().text
    repo.git("rm", "-q", "src/timeouts.py")
    assert details(client) == ["src/timeouts.py is gone"]


def test_a_rename_on_a_merged_branch_is_followed_though_the_file_was_then_rewritten(repo, client):
    client.add("fact", "Realm", "See src/auth.py.")
    repo.commit()
    repo.git("checkout", "-qb", "topic")
    repo.git("mv", "src/auth.py", "src/access.py")
    repo.commit()
    repo.write("project/src/access.py", "nothing = 'of the old text is left'\n")
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
    assert details(client) == ["src/auth.py is now src/access.py"]


def test_a_record_that_matches_nothing_and_an_unreadable_file_are_listed(repo, client):
    repo.write(repo.memory / "project/facts.md", "<!-- keepd: forget 0123456789ab -->\n")
    repo.write(repo.memory / "upkeep/aaaaaaaaaaaa.json", "{")
    assert [(found.id, found.problem) for found in client.check().concerns] == [
        ("0123456789ab", "dangling"),
        ("", "unreadable"),
    ]


@given(st.text("ab_A/.`:() \n-+@\\"))
def test_any_text_can_be_read(text):
    named = mentions(text)
    assert all(path in text.replace("\\", "/") for path in named.paths)
    assert all(name in text for name in named.symbols)
    assert all(name in text for name in removed_names(f"\ndiff --git a b\n@@ -1 +1 @@\n{text}"))
