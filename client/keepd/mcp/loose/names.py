"""Which argument, or which of a few choices, a word stands for."""

import re
from collections.abc import Collection
from difflib import get_close_matches

# A word counts for a name only where that name is expected, and not where it is a name itself.
_OTHER_WORDS = {
    "summary": "session_summary",
    "focus": "current_focus current_task",
    "next_steps": "next next_actions steps",
    "decisions": "recent_decisions key_decisions decisions_made",
    "questions": "open_questions",
    "blockers": "blocked blocked_by blocked_on",
    "resolved": "resolved_questions resolved_blockers",
    "done": "completed finished completed_tasks",
    "in_progress": "doing wip",
    "adrs": "decision_records architecture_decisions",
    "handled_corrections": "handled",
    "conversation": "conversation_id session_id",
    "kind": "type",
    "title": "name heading subject",
    "name": "title",
    "body": "content text description details",
    "text": "content body note description",
    "file": "file_name path target",
    "rationale": "reason why",
    "excerpt": "quote",
    "agent": "agent_name",
    "supersedes": "replaces",
    "retrospective": "retro",
    "improvements": "recommendations",
    "query": "q search search_query question text keywords terms",
    "limit": "n k top_k max max_results num_results count",
    "since": "from after",
    "until": "to",
    "sessions": "include_sessions",
    "id": "entry entry_id memory_id",
    "args": "argv arguments",
}
_MIN_LETTERS_FOR_A_TYPO = 6


def meant(word: str, names: Collection[str]) -> str | None:
    """Whatever the letter case, separators and number. A long name may have one letter wrong."""
    if word in names:
        return word
    key, keys = _key(word), {_key(name): name for name in names}
    others = {_key(other): name for name in names for other in _OTHER_WORDS.get(name, "").split()}
    if found := keys.get(key) or others.get(key):
        return found
    # So near in length and with the same start that `unresolved` is never `resolved`.
    near = [name for name in keys if name[0] == key[:1] and abs(len(name) - len(key)) <= 1]
    close = get_close_matches(key, near, cutoff=0.85)
    return keys[close[0]] if len(close) == 1 and len(close[0]) >= _MIN_LETTERS_FOR_A_TYPO else None


def _key(word: str) -> str:
    return re.sub(r"ies\Z", "y", re.sub(r"[\W_]", "", word.lower())).removesuffix("s")
