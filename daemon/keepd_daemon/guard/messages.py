"""What the guard says, to the agent and to the user."""

from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.conversations.prompts import SYNC_REQUEST_TAG, is_filler, is_users_request


def sync_request(hook: HookCall, afterwards: str) -> str:
    conversation = hook.conversation.id
    return (
        f'<{SYNC_REQUEST_TAG} conversation="{conversation}">\n'
        f"Context is at {hook.level.describe()}, and what is not saved may soon be lost."
        f' Sync now: call keepd\'s `sync` tool with conversation "{conversation}", a summary, the focus,'
        " next steps, and any decisions or progress. Without the tool, run"
        f" `keepd sync --conversation {conversation} --summary ... --next ...`."
        f" This is working memory, so it needs no review. {afterwards}\n</{SYNC_REQUEST_TAG}>"
    )


def bracket(hook: HookCall, critical: bool) -> str:
    level = hook.level
    first_threshold = min(hook.settings.bracket_warn, hook.settings.auto_sync_threshold)
    if level.synced_for(first_threshold) and not level.owed:
        prompt = hook.event.prompt
        asks_more = not hook.event.from_host and is_users_request(prompt) and not is_filler(prompt)
        if asks_more or hook.conversation.activity.later:
            note = "The work up to the last sync is saved, and keepd keeps the user's later words. Carry on."
        else:
            note = "The work is saved. Carry on."
    elif critical:
        note = (
            f"[CRITICAL] Context at {level.percent}%. Sync now. Be brief, start nothing big, skip no checks."
        )
    else:
        note = f"[WARN] Context at {level.percent}%. Finish the current step and sync, or hand off."
    return f"<keepd-context>{note}</keepd-context>"


def refusal(hook: HookCall) -> str:
    return (
        f"keepd held this prompt back: context is at {hook.level.describe()} and the work is not saved yet.\n"
        f"The limit is {hook.level.source}.\n"
        "To go on, do one of these, then send the prompt again (`keepd context` shows it):\n"
        f"  {hook.host.command_prefix}memory-sync   have the agent save its work\n"
        f"  {'keepd sync':<14} in a terminal in this project: snapshot and release this conversation\n"
        f"  {'keepd pause':<14} in a terminal: switch the guard off until `keepd resume`\n"
        "Compacting or clearing the conversation also ends the block."
    )
