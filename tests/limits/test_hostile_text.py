"""Text that once broke a parser, or took it time by the square of its length."""

import signal

import pytest

from keepd.setup import jsonc
from keepd_daemon.text.encoding import decode
from tests.fuzz.targets import TARGETS

LENGTH = 1_000_000
CPU_SECONDS = 15
EVIDENCE = "## Sources and evidence\n"
# The target, the text before, the piece that is repeated, and the text after.
REPEATED = [
    ("headings", "<!-- @tag:", " ", "!"),
    ("knowledge", "## [2026-03-04] T\n<!-- @tag:", " ", "!"),
    ("fields", "---\na:\n", " b\n", "---\n"),
    ("fields", "---\na: b", '"\\', "\n---\n"),
    ("logs", "", "\n", "!"),
    ("logs", "## Session ", "Branch: ", ""),
    ("logs", "- **1** | `", "` | a | `", "!"),
    ("encodings", "\r\n", "".join(f"{number}\n" for number in range(1000, 1200)), ""),
    ("wording", '"', '\\"', ""),
    ("notes", EVIDENCE, "`", "\n!"),
    ("notes", EVIDENCE, "-" * 9 + "\n", "!"),
    ("notes", f"{EVIDENCE}source:", "*", "["),
    ("batches", "<private>\n", "## claim-1\n<<<<>>>>\n", ""),
    ("json_settings", "", "/* ", ""),
    ("json_settings", '"', '\\"', ""),
    ("toml_settings", "a = '''\n", "a line\n", "'''\n"),
]


@pytest.fixture
def cpu_cap():
    previous = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail(f"over {CPU_SECONDS} s of CPU time"))
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


@pytest.mark.parametrize(("name", "before", "piece", "after"), REPEATED, ids=[case[0] for case in REPEATED])
def test_a_megabyte_of_it_is_read_within_the_cap(cpu_cap, name, before, piece, after):
    TARGETS[name].check(before + piece * (LENGTH // len(piece)) + after)


@pytest.mark.parametrize("name", TARGETS)
def test_each_fuzz_target_passes_on_its_seeds(name):
    for seed in TARGETS[name].seeds:
        TARGETS[name].check(seed)


FOUND_BY_FUZZING = {
    "removing a private tag forms a comment": ("private", "<!</pri<!--vate>--"),
    "a CR and a new LF become one line end": ("encodings", "\n\r"),
    "an edit ends front matter below a title": ("fields", "# T\n---\na: 1\nstray\nb: 2\na: 3\n---\n"),
    "an edit cuts a record that ends in mid-line": ("records", "record_id: fct-1"),
    "a value ends at a no-break space": ("fields", "5\xa0km"),
    "a line indented by odd space joins the wrong key": ("fields", "---\na:\n\xa0b:\n---\n"),
    "trimming makes an entry of an indented line": (
        "remote_rows",
        "\n" * 30 + "    ## [2026-03-04] T\n\nBody\n",
    ),
    "a wrapped citation is repeated": ("records", '<a id="fct-1"\nevidence:\n  - a\n    record_id:'),
    "a body opens front matter below its heading": ("knowledge", "---\n-:"),
    "a setting is written as invalid YAML": ("requests", "/a\x7f"),
}


@pytest.mark.parametrize("fault", FOUND_BY_FUZZING)
def test_what_the_fuzzer_found_stays_mended(fault):
    name, text = FOUND_BY_FUZZING[fault]
    TARGETS[name].check(text)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_line_end_closes_a_json_comment(end):
    assert jsonc.update(f'{{ // c{end}  "a": 1, /* d */}}', {}) == f"{{ // c{end}   /* d */}}"
    assert jsonc.update(f'{{"a": 1 // c{end}}}', {"a": 1, "b": 2}) == f'{{"a": 1, // c{end}"b": 2{end}}}'


@pytest.mark.parametrize("lines", [10, 20_000])
def test_mixed_line_ends_survive_an_edit_at_both_ends(lines):
    data = b"".join(b"%d\n%d\r\n\n" % (number % 200, number % 200) for number in range(lines))
    file = decode(data)
    assert file.encode(f"top\n{file.text}end\n") == b"top\n" + data + b"end\n"
