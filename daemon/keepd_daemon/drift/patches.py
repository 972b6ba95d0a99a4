"""The symbols and scripts that a patch takes out of the code, and those that it renames."""

import re
from collections.abc import Iterator

from keepd_daemon.drift.mentions import SCRIPT, is_distinctive
from keepd_daemon.hook_priority import give_way

SCRIPT_FILES = ("package.json", "Makefile", "makefile", "GNUmakefile", "justfile", "Justfile")

_LONGEST_LINE = 400  # a longer one was not typed
_NAME = re.compile(r"\b[A-Za-z_]\w{2,}")
_PIECE = re.compile(r"\w+|\S")
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|fun|sub|struct|enum|interface|trait|type|module|const|define)"
    r"\s+(?:\([^()]*\)\s*)?(\w+)|^(?:export |let |var )*(\w+)\s*(?::[^=]*)?=(?!=)"
    r"|(?<!\w)(\w+)\([^()]*\)[^(){};]*\{\s*$"
)
_SCRIPT = re.compile(r'^\s*"([\w:-]+)"\s*:|^([\w-]+)[^:=\n]*:(?!=)', re.M)


def removed_names(patch: str) -> dict[str, str]:
    """Each with its new name, or an empty one. They may live on elsewhere in the code."""
    removed: set[str] = set()
    added: set[str] = set()
    renamed: dict[str, str] = {}
    for is_scripts, old, new in _hunks(patch):
        names = script_names if is_scripts else _symbols
        removed |= names("\n".join(old))
        added |= names("\n".join(new))
        if len(old) == len(new):
            renamed |= _renamed_scripts(old, new) if is_scripts else _renamed_symbols(old, new)
    return {name: "" if renamed.get(name) in removed else renamed.get(name, "") for name in removed - added}


def script_names(text: str) -> set[str]:
    return {SCRIPT + (key or target) for key, target in _SCRIPT.findall(text)}


def _hunks(patch: str) -> Iterator[tuple[bool, list[str], list[str]]]:
    for file in patch.split("\ndiff --git ")[1:]:
        give_way()
        header, *hunks = file.split("\n@@ ")
        is_scripts = header.partition("\n")[0].rpartition("/")[2] in SCRIPT_FILES
        for hunk in hunks:
            lines = [line for line in hunk.split("\n")[1:] if 0 < len(line) < _LONGEST_LINE]
            old, new = ([line[1:] for line in lines if line[0] == sign] for sign in "-+")
            yield is_scripts, old, new


def _symbols(text: str) -> set[str]:
    """A plain word counts only where it is defined: elsewhere it may be a comment's, or a command."""
    defined = {name for line in text.split("\n") if (name := _defined(line))}
    return defined.union(filter(is_distinctive, set(_NAME.findall(text))))


def _defined(line: str) -> str:
    found = _DEFINITION.search(line)
    return found[found.lastindex or 0] if found else ""


def _renamed_symbols(old: list[str], new: list[str]) -> dict[str, str]:
    """A definition that changed only its name, among lines that did little else."""
    names = {_defined(before): _defined(after) for before, after in zip(old, new, strict=True)}
    names = {before: after for before, after in names.items() if before and after and before != after}
    if not names:
        return {}
    same = [
        before
        for before, after in zip(old, new, strict=True)
        if [names.get(piece, piece) for piece in _PIECE.findall(before)] == _PIECE.findall(after)
    ]
    kept = map(_defined, same) if 2 * len(same) > len(old) else ()
    return {name: names[name] for name in kept if name in names}


def _renamed_scripts(old: list[str], new: list[str]) -> dict[str, str]:
    return {
        min(script_names(before)): min(script_names(after))
        for before, after in zip(old, new, strict=True)
        if _SCRIPT.match(before) and _SCRIPT.match(after)
        if _SCRIPT.sub("", before) == _SCRIPT.sub("", after)
    }
