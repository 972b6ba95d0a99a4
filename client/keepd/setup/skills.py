"""keepd's skills, with placeholders for a host or its setup to fill in."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from keepd.setup.own_file import OwnFile

CONVERSATION_ID = "${CONVERSATION_ID}"
_FOLDER = Path(__file__).parent.parent / "skills"
_SKILL = re.compile(r"---\n.*?^description: *([^\n]*).*?^---\n+(.*)", re.S | re.M)


def portable_skills(folder: Path, sigil: str = "/") -> list[OwnFile]:
    """For hosts that fill in no placeholders, and show the model the user's whole prompt."""
    skills = skill_texts()
    mention = re.compile(rf"(?<![\w/])/(?={'|'.join(skills)})")
    return [
        OwnFile(folder / name / "SKILL.md", "skill", mention.sub(sigil, without_placeholders(text)))
        for name, text in skills.items()
    ]


def tagged_commands(arguments: str) -> Iterator[tuple[str, str, str]]:
    """The name, description and prompt of each skill, for a host that expands a command before keepd sees it.

    Each prompt opens with what was typed. `arguments` is the host's placeholder for the rest of that line.
    """
    for name, text in skill_texts().items():
        match = _SKILL.match(without_placeholders(text))
        assert match, name
        typed = f'<keepd-command name="{name}">{arguments}</keepd-command>'
        yield name, match[1].partition(". ")[0], f"{typed}\n{match[2]}"


def markdown_commands(folder: Path) -> list[OwnFile]:
    return [
        OwnFile(
            folder / f"{name}.md", "command", f"---\ndescription: {json.dumps(description)}\n---\n{prompt}"
        )
        for name, description, prompt in tagged_commands("$ARGUMENTS")
    ]


def skill_texts() -> dict[str, str]:
    return {path.parent.name: path.read_text("utf-8") for path in sorted(_FOLDER.glob("*/SKILL.md"))}


def without_placeholders(text: str) -> str:
    text = re.sub(r"\n+\$ARGUMENTS\s*\Z", "\n", text)
    text = re.sub(r"`?\$ARGUMENTS`?", "what the user typed after the command", text)
    return re.sub(f"`?{re.escape(CONVERSATION_ID)}`?", "the conversation id in keepd's briefing", text)
