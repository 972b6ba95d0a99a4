"""What a cross-encoder over the best hits would gain on LoCoMo. keepd does not use one.

LOCOMO and MODEL are as for `relevance`. RERANKER=FOLDER holds its `model.onnx` and `tokenizer.json`.
"""

import json
import os
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

import keepd
from bench.harness import Result
from bench.relevance import conversation, network
from tests.support.sandbox import Sandbox

ONLY_BY_NAME = True
DEPTHS = (20, 30, 50)
MAX_TOKENS = 256
WAYS = ("reranked", "blended")
FUSION = 60  # the usual constant of reciprocal rank fusion


def scorer(folder):
    import numpy
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
    encode = tokenizer.compile().encode
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(f"{folder}/model.onnx", options, ["CPUExecutionProvider"])

    def score(question, text):
        """And the processor time that it took."""
        started = time.process_time()
        first, second = list(encode(question).ids), list(encode(text).ids)[1:]
        known = {
            "input_ids": first + second,
            "attention_mask": [1] * len(first + second),
            "token_type_ids": [0] * len(first) + [1] * len(second),
        }
        inputs = {given.name: numpy.array([known[given.name]], "int64") for given in session.get_inputs()}
        return session.run(None, inputs)[0].item(), time.process_time() - started

    return score


def orders(titles, scores):
    """By the cross-encoder alone, and by its order and keepd's together."""
    reranked = sorted(titles, key=scores.get, reverse=True)
    fused = {
        title: sum(1 / (FUSION + order.index(title)) for order in (titles, reranked)) for title in titles
    }
    return zip(WAYS, (reranked, sorted(titles, key=fused.get, reverse=True)), strict=True)


def measure():
    score, model = scorer(os.environ["RERANKER"]), os.environ["MODEL"]
    paths = sorted(Path(os.environ["LOCOMO"]).resolve().glob("*.json"))
    before, after, seconds = [], defaultdict(list), defaultdict(list)
    with Sandbox() as sandbox:
        sandbox.env |= network()
        with sandbox.entered():
            sandbox.keepd("config", "set", "semantic_model", model, "--global")
            sandbox.keepd("model", "download", timeout=600)
            for path in paths:
                before += conversation(sandbox, path, "hybrid")
                data = json.loads(path.read_text())
                texts = {turn["id"]: f"{turn['speaker']}: {turn['text']}" for turn in data["turns"]}
                with keepd.Client(sandbox.home / path.stem) as client:
                    for asked in data["questions"]:
                        question, evidence = asked["question"], set(asked["evidence"])
                        titles = [hit.title for hit in client.search(question, max(DEPTHS))]
                        scores = {title: score(question, texts[title]) for title in titles}
                        for depth in DEPTHS:
                            for way, order in orders(titles[:depth], scores):
                                after[depth, way].append(len(evidence & set(order[:10])) / len(evidence))
                            seconds[depth].append(sum(scores[title][1] for title in titles[:depth]))
    for depth in DEPTHS:
        for way in WAYS:
            old, new = mean(before), mean(after[depth, way])
            name = f"best {depth} {way}: gain in Recall@10"
            yield Result(name, new - old, "", at_least=0.03, detail=f"{old:.3f} to {new:.3f}")
        yield Result(f"best {depth} reranked: a query", 1000 * median(seconds[depth]), "ms", at_most=300)
