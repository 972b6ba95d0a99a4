import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from keepd_daemon.search.line_index import blocks_of
from tests.support.sandbox import wait_for


def test_output_and_exit_codes(sandbox):
    path = sandbox.write(sandbox.memory / "a.md", "\ufeff# Été\r\nf(x)\r\n\r\n\r\n## été 2\r\nno été\r\nend")
    assert sandbox.keepd("grep", "-F", "f(x)").stdout == f"{path}:2:f(x)\n"
    assert sandbox.keepd("grep", "-i", "-A", "1", "--headings", "ÉTÉ").stdout.replace(str(path), "") == (
        ":1:# Été\n-2-f(x)\n--\n:5:## été 2\n-6-no été\n"
    )
    assert sandbox.keepd("grep", "absent", status=1).stdout == ""
    assert "Use -F" in sandbox.keepd("grep", "f(x", status=2).stderr
    assert sandbox.json("grep", "^end$") == [{"path": str(path), "line": 7, "text": "end", "match": True}]


def test_it_agrees_with_a_plain_scan(client, sandbox):
    words = ["ab", "Ab", "abc", "straße", "ΟΔΟΣ", "数据", "x.y", "x_y", ""]
    lines = [" ".join(words[n * k % 9] for k in range(n % 7)) + f" {n}" * (n % 3) for n in range(1500)]
    sandbox.write(sandbox.memory / "a.md", "\n".join(lines) + "\n")
    atoms = st.sampled_from([*words, " ", "1", "23", ".", "b+", "c?", "[0-4]", "(ab|x)"])

    @settings(max_examples=60)
    @given(
        st.sampled_from(["", "^", r"\A"]),
        st.lists(atoms, max_size=3),
        st.booleans(),
        st.booleans(),
        st.integers(0, 2),
    )
    def check(anchor, parts, ignore_case, fixed, after):
        pattern = anchor + "".join(parts)
        regex = re.compile(re.escape(pattern) if fixed else pattern, re.I * ignore_case)
        matching = {n for n, line in enumerate(lines) if regex.search(line)}
        shown = sorted({n + more for n in matching for more in range(after + 1) if n + more < len(lines)})
        found = client.grep(pattern, ignore_case=ignore_case, fixed=fixed, after=after)
        assert [(line.line, line.text, line.match) for line in found] == [
            (n + 1, lines[n], n in matching) for n in shown
        ]

    check()


def test_a_literal_is_found_wherever_it_was_cut(client, sandbox):
    """Large enough that its common words are in hundreds of blocks, and its numbers in few."""
    chooser = random.Random(0)
    words = ["the", "Of", "straße", "e\u0301te\u0301", "数据", "a.b_c", "İx", "z" * 39, "y" * 41, "--"]
    lines = [" ".join(chooser.choices([*words, str(n)], k=9)) for n in range(6000)]
    sandbox.write(sandbox.memory / "a.md", "\n".join(lines) + "\n")
    for line in chooser.sample(lines, 60):
        start = chooser.randrange(len(line))
        literal = line[start : start + chooser.randrange(12, 70)]
        found = client.grep(literal, fixed=True)
        assert [line.text for line in found] == [line for line in lines if literal in line]


def test_line_numbers_follow_an_edit(client, sandbox):
    text = "".join(f"line {n}\n" for n in range(1, 3001))
    sandbox.write(sandbox.memory / "a.md", text)
    assert client.grep("line 2999")[0].line == 2999
    sandbox.write(sandbox.memory / "a.md", "new\n<private>\n</private>\n" + text)
    wait_for(lambda: [line.line for line in client.grep("line 2999")] == [3002])
    assert len(client.grep("line")) == 3000 and len(client.grep("line", limit=5)) == 5


def test_an_edit_changes_few_blocks():
    text = "".join(f"{'word ' * (n * 7919 % 61)}{n}\n" for n in range(5000))
    before, after = ({block for _, block in blocks_of(version)} for version in (text, "pad\n" * 150 + text))
    assert "".join(block for _, block in blocks_of(text)) == text
    assert len(before) > 200 and len(after - before) < 10


def test_pathological_patterns_end(client, sandbox):
    sandbox.write(sandbox.memory / "a.md", "a" * 200_000 + "!\n")
    assert client.grep("^(a+)+$") == client.grep("(a|aa)*b") == []
    assert "can run" in sandbox.keepd("grep", "((a{1000}){1000}){1000}", status=2).stderr


def test_only_active_canon_records_are_shown(client, sandbox):
    record = (
        '<a id="{0}"></a>\n### {0}\n---\nrecord_id: {0}\nsummary: "Rule"\nstatus: {1}\n---\nquokka {1}\n\n'
    )
    statuses = enumerate(["deprecated", "active", "corrected"], 1)
    text = "".join(record.format(f"fct-2026-01-01-00{number}", status) for number, status in statuses)
    sandbox.write("canon/core/user/knowledge/facts.md", text)
    sandbox.keepd("config", "set", "canon_workspace", sandbox.home / "canon")
    assert [(line.line, line.text) for line in client.grep("quokka", after=5)] == [(17, "quokka active")]
    assert [hit.id for hit in client.search("quokka")] == ["fct-2026-01-01-002"]

    edited = "# Facts\n\n" + text.replace("status: corrected", "status: active")
    sandbox.write("canon/core/user/knowledge/facts.md", edited)
    wait_for(lambda: [line.line for line in client.grep("quokka")] == [19, 28])
    assert sorted(hit.line for hit in client.search("quokka")) == [12, 21]


def test_a_purged_entry_stays_hidden_when_its_file_is_restored(sandbox, client):
    client.add("fact", "Berth", "Four metres.")
    added = client.add("fact", "Quokka", "It sleeps in the locker.")
    path = sandbox.memory / "project/facts.md"
    with_entry = path.read_text()
    client.forget(added.id, purge=True)
    assert client.search("berth")  # loads the entry index alone
    path.write_text(with_entry)
    assert client.grep("Quokka") == []  # loads the line index before the watcher reports the change
