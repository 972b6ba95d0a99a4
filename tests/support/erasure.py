"""Entries of every kind that git tracks, and every output in which an erased one could appear."""

import contextlib

import keepd
from tests.support.chat import Chat


def create_sentence(marker):
    return f"The {marker} door opens after the last ferry has left."


def write_document(sandbox, name, text):
    return sandbox.write(sandbox.project / ".ai/memory" / name, text)


def add_fact(sandbox, client, marker):
    return client.add("fact", f"Door {marker}", f"{create_sentence(marker)} Ask {marker}.").id


def add_short_fact(sandbox, client, marker):
    return client.add("gotcha", "Pin", marker).id


def add_note(sandbox, client, marker):
    return client.add("note", "Door", create_sentence(marker), agent="planner").id


def add_edited_fact(sandbox, client, marker):
    entry_id = client.add("fact", "Gate", f"The first {marker} gate closes before the tram.").id
    sandbox.commit()
    return client.edit(entry_id, body=create_sentence(marker), pin=True).id


def add_section(sandbox, client, marker):
    path = sandbox.project / ".ai/memory/product-context.md"
    heading = "## Project Overview\n"
    sandbox.write(
        path, path.read_text().replace(heading, f"{heading}\n{create_sentence(marker)}\n- {marker}\n")
    )
    return find_entry_id(client, marker)


def add_document(sandbox, client, marker):
    name = f"guide-{len(list(sandbox.project.glob('.ai/memory/guide-*')))}.md"
    write_document(sandbox, name, f"# Guide\n\n## Doors\n\n{create_sentence(marker)}\n- {marker}\n")
    return find_entry_id(client, marker)


def add_decision_record(sandbox, client, marker):
    text = (
        f"# ADR-001: Doors\n\n**Status:** Accepted\n\n## Decision\n\n{create_sentence(marker)}\n- {marker}\n"
    )
    write_document(sandbox, "decisions/ADR-001-doors.md", text)
    return find_entry_id(client, marker)


def add_team_rule(sandbox, client, marker):
    text = f"---\nname: Doors\ndescription: Lock {marker}\ntype: feedback\n---\n\n{create_sentence(marker)}\n"
    write_document(sandbox, "rules/doors.md", text)
    return find_entry_id(client, marker)


def find_entry_id(client, marker):
    (entry,) = (entry for entry in client.list("all") if marker in entry.body)
    return entry.id


def collect_outputs(client, markers, entry_ids=()):
    """Return, by name, what `client` prints when it is asked for everything and for each of `markers`."""
    exported = client.export(sessions=True, include_global=True)
    outputs = {
        "briefing": client.brief().text,
        "list": repr(client.list("all")),
        "export": repr(exported),
        "grep": repr(client.grep(".", sessions=True, include_global=True)),
        "search": repr([client.search(marker, sessions=True, include_global=True) for marker in markers]),
        "history": repr([client.history(), *(client.history_search(marker) for marker in markers)]),
        "todos": repr(client.list_todos()),
    }
    for entry_id in entry_ids:
        for name in ("show", "versions"):
            with contextlib.suppress(keepd.KeepdError):
                outputs[f"{name} {entry_id}"] = repr(getattr(client, name)(entry_id))
    return outputs


def list_outputs_with(client, marker, entry_ids=()):
    return [name for name, text in collect_outputs(client, [marker], entry_ids).items() if marker in text]


def run_hooks(sandbox, prompt):
    """Return the context that a new conversation receives at its start and for `prompt`."""
    chat = Chat(sandbox)
    return chat.start().context + chat.prompt(prompt).context
