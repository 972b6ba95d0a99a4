"""The git attributes that select the driver: the memory's `.gitattributes`, and `.git/info/attributes`."""

import re

ATTRIBUTES_NAME = ".gitattributes"
DRIVER_NAME = "keepd"

# Settings, team rules and decision records are absent: git merges them by line.
_PATTERNS = (
    *("/project/*.md", "/agents/*.md", "/sessions/*.md", "/archive/*.md", "/decisions/INDEX.md"),
    *("/active-context.md", "/progress.md", "/product-context.md"),
    *("/patterns.md", "/glossary.md", "/friction.md", "/upkeep/*.json"),
)
_SELECT_DRIVER = f"merge={DRIVER_NAME}"
_HEADER = "# keepd merges these files by entry. Where it is not installed, git merges them by line."
_LEGACY_HEADER = "# When two branches add to one of these files, git keeps both sides."
_UNION = re.compile(r"(?<=\s)merge=union(?: -whitespace)?(?!\S)")
_MERGE_SETTING = re.compile(
    r"^[ \t]*([^\s#\"\[!]\S*)[ \t](?:.*[ \t])?([-!]?merge(?:=\S+)?|binary)(?!\S)", re.M
)
_BLOCK_START, _BLOCK_END = "# keepd: start (later lines take precedence)\n", "# keepd: end\n"
_BLOCK = re.compile(f"{re.escape(_BLOCK_START)}.*?{re.escape(_BLOCK_END)}", re.S)


def update_committed_attributes(text: str) -> str:
    """Return the memory's `.gitattributes` with the driver selected in place of `merge=union`."""
    lines = [
        _UNION.sub(_SELECT_DRIVER, line) if line.strip() and line.split()[0] in _PATTERNS else line
        for line in text.replace(_LEGACY_HEADER, _HEADER).split("\n")
    ]
    present = {line.split()[0] for line in lines if line.strip()}
    missing = [f"{pattern} {_SELECT_DRIVER}" for pattern in _PATTERNS if pattern not in present]
    if not text.strip():
        return "\n".join([_HEADER, *missing, ""])
    index = int(lines[0] == _HEADER)  # above the user's lines, which then take precedence
    return "\n".join([*lines[:index], *missing, *lines[index:]])


def update_local_attributes(text: str, committed: dict[str, str]) -> str:
    """Return `.git/info/attributes` with keepd's block, which overrides any committed `merge=union`.

    `committed` maps each memory directory, relative to the worktree, to its `.gitattributes` text.
    Other merge settings found there are repeated, so that they stay in effect.
    """
    lines = []
    for directory, committed_text in committed.items():
        settings = [(pattern, _SELECT_DRIVER) for pattern in _PATTERNS] + [
            (pattern, "-merge" if setting == "binary" else setting)
            for pattern, setting in _MERGE_SETTING.findall(committed_text)
            if setting not in (_SELECT_DRIVER, "merge=union")
        ]
        lines += [f"{_prefix_pattern(directory, pattern)} {setting}\n" for pattern, setting in settings]
    block = "".join([_BLOCK_START, *lines, _BLOCK_END])
    return _BLOCK.sub(lambda _: block, text, 1) if _BLOCK.search(text) else block + text


def _prefix_pattern(directory: str, pattern: str) -> str:
    literal_directory = re.sub(r"[*?\[\\]", r"\\\g<0>", directory)
    prefixed = f"/{literal_directory}/{pattern.removeprefix('/') if '/' in pattern else f'**/{pattern}'}"
    return quote_value(prefixed) if re.search(r'[\s"]', prefixed) else prefixed


def quote_value(value: str) -> str:
    """Return `value` in double quotes, as git reads it in an attributes or configuration file."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", value).replace("\n", "\\n") + '"'
