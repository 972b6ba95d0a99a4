"""History in words, for a terminal and for an agent."""

from collections.abc import Callable, Iterator
from datetime import datetime

from keepd_protocol.errors import KeepdError
from keepd_protocol.history import (
    Among,
    ConversationHit,
    ConversationText,
    HistoryItem,
    HistoryStatus,
    PastConversation,
    SearchHistory,
    Turn,
)
from keepd_protocol.recall import Where

FEW_CONVERSATIONS = 3

_SPEAKERS = {
    "request": "User",
    "interjection": "User, during the turn",
    "reply": "Agent",
    "summary": "The host's summary",
    "recap": "The host's recap",
}
_MARKS = {
    "compaction": "(The context was compacted.)",
    "sync": "(The work was saved.)",
    "gap": "(Something is left out here, because of a pause.)",
}


def local_time(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


def some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def size(count: int) -> str:
    return f"{count / 1e6:,.0f} MB" if count >= 1e6 else f"{max(1, round(count / 1e3))} kB"


def waiting_words(status: HistoryStatus, command: str = "keepd history import") -> str:
    waiting = some(status.waiting, "past conversation")
    return f"{waiting} ({size(status.waiting_bytes)}) can be imported with `{command}`"


def heading(past: PastConversation, with_project: bool = False) -> str:
    facts = [past.host, past.branch, past.project * with_project]
    line = (
        f"{past.conversation}  [{local_time(past.updated)}] {past.title} ({', '.join(filter(None, facts))})"
    )
    return " ".join(line.splitlines())


def hit_lines(hits: list[ConversationHit], with_project: bool = False) -> Iterator[str]:
    for hit in hits:
        yield heading(hit, with_project)
        yield f"    turn {hit.turn}: {hit.snippet}"


def beside_entries(query: str, limit: int, where: Where) -> SearchHistory:
    return SearchHistory(query, limit, Among(since=where.since, until=where.until))


def conversations_after_entries(
    call: Callable[[SearchHistory], list[ConversationHit]], query: str, limit: int, where: Where
) -> list[str]:
    """The best few, unless only some entries are wanted. A fault here must not cost the entries."""
    if where.kinds or where.category or where.agent or not query.strip():
        return []
    try:
        return list(hit_lines(call(beside_entries(query, min(limit, FEW_CONVERSATIONS), where))))
    except KeepdError as error:
        return [f"History could not be searched: {error.message}"]


def conversation_lines(text: ConversationText) -> Iterator[str]:
    yield heading(text, with_project=True)
    for turn in text.turns:
        yield from turn_lines(turn, text.total_turns)


def turn_lines(turn: Turn, total: int) -> Iterator[str]:
    """Further lines of a text are indented, so that none can pass for another speaker's."""
    yield f"\nTurn {turn.turn} of {total}, {datetime.fromtimestamp(turn.items[0].time):%Y-%m-%d %H:%M}"
    for item in turn.items:
        if words := item_words(item):
            yield "(subagent) " * item.subagent + "\n    ".join(words.splitlines())


def item_words(item: HistoryItem) -> str:
    match item.kind:
        case "command":
            return f"$ {item.text}" + f"\nFailed: {item.error}".rstrip(": ") * item.failed
        case "edit" | "read":
            return f"{'Changed' if item.kind == 'edit' else 'Read'} {', '.join(item.files)}"
        case "commit":
            return " ".join(filter(None, ["Committed", item.about, item.text]))
        case "tasks":
            tasks = (f"[{' ' if task.open else 'x'}] {task.text or f'task {task.id}'}" for task in item.tasks)
            return "\n".join(["Tasks:", *tasks])
        case "plan":
            return f"Plan ({item.about}): {item.text}"
        case "refusal":
            return f"User, refusing {item.about or 'a tool'}: {item.text}"
        case "answer":
            return f'User, asked "{item.about}": {item.text}'
    return f"{_SPEAKERS[item.kind]}: {item.text}" if item.kind in _SPEAKERS else _MARKS.get(item.kind, "")
