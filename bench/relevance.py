"""How well search ranks, and how well the prompt hook chooses.

LOCOMO=FOLDER adds conversations of LoCoMo (Maharana et al., ACL 2024), as JSON files of turns and questions.
MODEL=FOLDER, or a name on the Hugging Face hub, adds search by meaning.
"""

import json
import os
import re
from pathlib import Path
from statistics import mean

import keepd
from bench.harness import Result
from keepd.launch import daemon_environment
from tests.support.chat import Chat
from tests.support.sandbox import Sandbox, wait_for

NOTES = Path(__file__).parent / "data/engineering_notes.txt"
SHORT_PROMPT_WORDS = 5
LOCOMO_TARGETS = {"lexical": 0.68, "hybrid": 0.74}


def measure():
    locomo, model = os.environ.get("LOCOMO"), os.environ.get("MODEL")
    conversations = sorted(Path(locomo).resolve().glob("*.json")) if locomo else []
    with Sandbox() as sandbox:
        sandbox.env |= network()
        with sandbox.entered():
            keys = write_notes(sandbox)
            yield from prompts(sandbox, keys)
            for mode in ["lexical", "hybrid"] if model else ["lexical"]:
                if mode == "hybrid":
                    sandbox.keepd("config", "set", "semantic_model", model, "--global")
                    sandbox.keepd("model", "download", timeout=600)
                yield from notes(sandbox, keys, mode)
                if conversations:
                    shares = [share for path in conversations for share in conversation(sandbox, path, mode)]
                    detail = f"{len(shares)} questions"
                    yield Result(
                        f"LoCoMo, {mode}: Recall@10",
                        mean(shares),
                        "",
                        at_least=LOCOMO_TARGETS[mode],
                        detail=detail,
                    )


def network():
    """The variables that a download needs."""
    variables = daemon_environment().items()
    return {name: value for name, value in variables if re.search("HF_HUB|HF_END|SSL|CA_B|(?i:proxy)", name)}


def rows(kind):
    lines = NOTES.read_text().splitlines()
    return [line.removeprefix(f"{kind} ").split(" | ") for line in lines if line.startswith(f"{kind} ")]


def write_notes(sandbox):
    """Returns each note's key by its title."""
    for kind in ("fact", "decision", "gotcha"):
        entries = [
            f"## [{date}] {title}\n\n{body}\n" for _, of, date, title, body in rows("note") if of == kind
        ]
        sandbox.write(sandbox.memory / f"project/{kind}s.md", "\n".join(entries))
    return {title: key for key, _, _, title, _ in rows("note")}


def rankings(project, questions, mode):
    with keepd.Client(project) as client:
        wait_for(lambda: "being embedded" not in client.model().note, timeout=600)
        assert client.search_page("anything").mode == mode, client.model().note
        return [[hit.title for hit in client.search(question)] for question in questions]


def notes(sandbox, keys, mode):
    wanted = [set(answers.split()) for answers, _ in rows("ask")]
    found = [
        [keys.get(title) for title in titles]
        for titles in rankings(sandbox.project, [text for _, text in rows("ask")], mode)
    ]
    pairs = list(zip(wanted, found, strict=True))
    for depth in (10, 3):
        share = mean(len(answers.intersection(hits[:depth])) / len(answers) for answers, hits in pairs)
        yield Result(f"notes, {mode}: Recall@{depth}", share, "", detail=f"{len(pairs)} questions")
    ranks = [next((1 / n for n, key in enumerate(hits, 1) if key in answers), 0) for answers, hits in pairs]
    yield Result(f"notes, {mode}: mean reciprocal rank", mean(ranks), "")


def prompts(sandbox, keys):
    sandbox.keepd("search", "anything")
    helped, helped_if_short, silent, apt = [], [], [], []
    for answers, text in rows("prompt"):
        chat = Chat(sandbox)
        chat.start()
        recalled = chat.prompt(text).context.partition("<keepd-recall>")[2]
        told = {key for title, key in keys.items() if f"- {title}:" in recalled}
        apt += [key in answers.split() for key in told]
        if answers == "-":
            silent.append(not told)
        else:
            (helped if len(text.split()) > SHORT_PROMPT_WORDS else helped_if_short).append(
                not told.isdisjoint(answers.split())
            )
    for name, outcomes, target in (
        ("prompts that got their note", helped, None),
        (f"prompts of {SHORT_PROMPT_WORDS} words or fewer that got theirs", helped_if_short, None),
        ("unrelated prompts that got nothing", silent, 0.95),
        ("recalled notes that were wanted", apt, None),
    ):
        yield Result(name, mean(outcomes), "", at_least=target, detail=f"{sum(outcomes)} of {len(outcomes)}")


def conversation(sandbox, path, mode):
    data = json.loads(path.read_text())
    project = sandbox.repository(path.stem)
    turns = [
        f"## [{turn['date']}] {turn['id']}\n\n{turn['speaker']}: {turn['text']}\n" for turn in data["turns"]
    ]
    sandbox.write(project / ".ai/memory/project/facts.md", "\n".join(turns))
    found = rankings(project, [asked["question"] for asked in data["questions"]], mode)
    for asked, titles in zip(data["questions"], found, strict=True):
        yield len(set(asked["evidence"]).intersection(titles)) / len(set(asked["evidence"]))
