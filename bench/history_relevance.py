"""Finding the conversation that made a commit, from the commit's subject.

    python -m bench.history_relevance CHECKPOINTS_FOLDER GIT_DIRECTORY [MODEL_FOLDER]

The folder is a checkout of the branch entire/checkpoints/v1 of entireio/git-sync (MIT), and the git directory
holds that project's history. Every row that quotes a subject is left out. With a model, meaning counts too.
"""

import re
import subprocess
import sys
from collections import defaultdict
from statistics import mean

import re2
from tantivy import Document, Index, Occur, Query, SchemaBuilder

import keepd
from bench.harness import Result
from bench.history_corpus import checkpoints, is_codex, place, session_path
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.text.terms import ANALYZER
from tests.support.sandbox import Sandbox, wait_for

GAIN = 0.03
MIN_WORDS = 6
_LOG_FORMAT = "--format=%s%x00%(trailers:key=Entire-Checkpoint,valueonly,separator=%x20)"
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def questions(git_directory, sessions):
    """Subjects, with the sessions that made them."""
    command = ["git", "--git-dir", git_directory, "log", "--all", "--reverse", _LOG_FORMAT]
    found = defaultdict(set)
    for line in subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines():
        subject, _, named = line.partition("\0")
        for checkpoint in named.split():
            if checkpoint in sessions and len(subject.split()) >= MIN_WORDS:
                found[subject] |= sessions[checkpoint]
    return dict(found)


def quoting(subjects):
    """Tells whether a row quotes one of them, however deeply it is escaped."""

    def bare(data):
        return re.sub(rb"\\u[0-9a-f]{4}|[\\<>&\x80-\xff]", b"", data).lower()

    pattern = re2.compile(b"|".join(re2.escape(bare(subject.encode())) for subject in subjects))
    return lambda row: pattern.search(bare(row)) is not None


def plain_text(turn):
    texts = [item.text for item in turn.items if item.kind in ("request", "reply", "command")]
    files = dict.fromkeys(file for item in turn.items for file in item.files)
    return _HUMP.sub(" ", "\n".join([*texts, *files]))


def baseline(conversations):
    """BM25 over whole turns, words joined by OR, and conversations ranked by their best turn."""
    builder = SchemaBuilder()
    builder.add_text_field("conversation", stored=True, tokenizer_name="raw")
    builder.add_text_field("text", tokenizer_name="en_stem")
    schema = builder.build()
    index = Index(schema)
    with index.writer(50_000_000, 1) as writer:
        for each in conversations:
            for turn in each.turns:
                writer.add_document(Document(conversation=each.conversation, text=plain_text(turn)))
    index.reload()
    searcher = index.searcher()

    def search(question):
        words = ANALYZER.analyze(_HUMP.sub(" ", question))
        query = Query.boolean_query(
            [(Occur.Should, Query.term_query(schema, "text", word)) for word in words]
        )
        hits = searcher.search(query, searcher.num_docs).hits
        return list(dict.fromkeys(searcher.doc(address)["conversation"][0] for _, address in hits))

    return search


def all_embedded(sandbox):
    import sqlite3

    with sqlite3.connect(sandbox.state / "history-index/2/catalog.sqlite3") as catalog:
        return not catalog.execute("SELECT 1 FROM turns WHERE vector IS NULL").fetchone()


def run(folder, git_directory, model="false"):
    fullest, sessions = checkpoints(folder)
    made_by = questions(git_directory, sessions)
    quotes, owners = quoting(made_by), {}
    with Sandbox() as sandbox, sandbox.entered(), keepd.Client(sandbox.project) as client:
        for session, path in fullest.items():
            data = b"".join(row for row in path.read_bytes().splitlines(keepends=True) if not quotes(row))
            placed = place(sandbox.home, session_path(session, data), data)
            source = HOSTS["codex" if is_codex(data) else "claude"].history
            owners[session] = source.identify(str(placed)).conversation
        client.set_config("semantic_model", model, global_scope=True)
        client.history_import(all_projects=True)
        if model != "false":
            client.history_search("start embedding", all_projects=True)
            wait_for(lambda: all_embedded(sandbox), timeout=600)
        ours = {
            subject: [hit.conversation for hit in client.history_search(subject, 5, all_projects=True)]
            for subject in made_by
        }
        search = baseline(
            client.history_show(each.conversation) for each in client.history(999, all_projects=True)
        )
    plain = {subject: search(subject) for subject in made_by}
    for k in (1, 5):
        new, old = (
            mean(
                any(owners[each] in found[subject][:k] for each in made) for subject, made in made_by.items()
            )
            for found in (ours, plain)
        )
        name = f"hit@{k} above BM25 over turns ({len(made_by)} questions)"
        yield Result(name, new - old, unit="", at_least=GAIN, detail=f"{new:.3f} - {old:.3f}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    results = list(run(*sys.argv[1:]))
    print(*results, sep="\n")
    sys.exit(not all(result.met for result in results))
