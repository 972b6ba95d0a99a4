"""Print the script that gives a shell completion for keepd.

examples:
  eval "$(keepd completion bash)"    # in ~/.bashrc
  eval "$(keepd completion zsh)"     # in ~/.zshrc, after compinit
  keepd completion fish | source     # in ~/.config/fish/config.fish
"""

import argparse

from keepd.cli.invocation import Invocation
from keepd.cli.main import build_parser, command_names

# Each asks keepd for the candidates, so it stays right after an upgrade. With none, it completes files.
_SCRIPTS = {
    "bash": """\
_keepd() {
    COMPREPLY=($(keepd completion bash --words "${COMP_WORDS[@]:0:COMP_CWORD+1}" 2>/dev/null))
}
complete -o default -F _keepd keepd""",
    "zsh": """\
_keepd() {
    local -a found=($(keepd completion zsh --words "${(@)words[1,CURRENT]}" 2>/dev/null))
    if (($#found)); then compadd -a found; else _files; fi
}
compdef _keepd keepd""",
    "fish": """\
function __keepd_candidates
    set -l current (commandline -ct)
    keepd completion fish --words (commandline -opc) "$current" 2>/dev/null
    or __fish_complete_path "$current"
end
complete -c keepd -f -a '(__keepd_candidates)'""",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=list(_SCRIPTS))
    parser.add_argument("--words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(invocation: Invocation) -> int:
    words = invocation.options.words
    lines = [_SCRIPTS[invocation.options.shell]] if words is None else _candidates(words[1:] or [""])
    invocation.show(lines, iter)
    return 0 if lines else 1


def _candidates(words: list[str]) -> list[str]:
    *typed, current = words
    names = command_names()
    parser = build_parser([name for name in names if name in typed])
    at_top = True
    pending: argparse.Action | None = None  # an option that waits for its value
    positionals = 0
    for word in typed:
        actions = _positionals(parser)[positionals:]
        if pending:
            pending = None
        elif word.startswith("-"):
            pending = next((a for a in parser._actions if word in a.option_strings and a.nargs != 0), None)
        elif actions and isinstance(commands := actions[0].choices, dict) and word in commands:
            parser, positionals, at_top = commands[word], 0, False
        elif actions and actions[0].nargs not in ("*", "+"):
            positionals += 1
    if pending:
        options = list(pending.choices or ())
    elif current.startswith("-"):
        shown = (action for action in parser._actions if action.help != argparse.SUPPRESS)
        options = [option for action in shown for option in action.option_strings]
    else:
        expected = _positionals(parser)[positionals : positionals + 1]
        options = names if at_top else [choice for action in expected for choice in action.choices or ()]
    return [option for option in map(str, options) if option.startswith(current)]


def _positionals(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [action for action in parser._actions if not action.option_strings]
