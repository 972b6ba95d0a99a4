"""`keepd --help`, and each command's examples."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from keepd.cli import commands
from keepd.cli.main import build_parser, command_names, main


def help_of(capsys, *words):
    with pytest.raises(SystemExit):
        main([*words, "--help"])
    return capsys.readouterr().out


def keepd_calls(examples):
    """The arguments of each `keepd` in these lines of shell."""
    for line in examples.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(re.sub(r'"?\$\((.*)\)"?', r" \1", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(lexer)
        if "keepd" in words:
            words = words[words.index("keepd") + 1 :]
            yield words[: next((n for n, word in enumerate(words) if word in ("|", ">", "<")), None)]


def test_every_command_module_is_in_exactly_one_group():
    modules = Path(commands.__file__).parent.glob("[a-z]*.py")
    assert command_names() == sorted(path.stem.rstrip("_") for path in modules)


@pytest.mark.parametrize("words", [[], ["--json"]])
def test_help_lists_every_command_with_the_daily_ones_first(capsys, words):
    text = help_of(capsys, *words)
    listed = re.findall(r"(?m)^  ([a-z][a-z-]*) +[A-Z]", text)
    assert sorted(listed) == command_names()
    assert re.findall(r"(?m)^(\w.*):$", text)[0] == "every day"
    assert listed[:2] == ["status", "search"]


@pytest.mark.parametrize("name", command_names())
def test_a_command_has_examples_that_parse(capsys, monkeypatch, name):
    examples = help_of(capsys, name).partition("\nexamples:\n")[2].partition("\n\n")[0]
    parsed = []
    for words in keepd_calls(examples):
        monkeypatch.setattr(sys, "argv", ["keepd", *words])
        parsed.append(build_parser(words[:1]).parse_args(words).command)
    assert name in parsed
