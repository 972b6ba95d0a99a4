"""A sentence-embedding model in ONNX form."""

import hashlib
from pathlib import Path

import numpy
import onnxruntime
from tokenizers import Tokenizer, Truncation

MAX_TOKENS = 256
_MAX_CHARACTERS = 16 * MAX_TOKENS


class Model:
    def __init__(self, weights: Path, vocabulary: Path) -> None:
        with weights.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").digest()
        tokenizer = Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # it works behind the user's back
        self._session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.dimensions = len(self.embed("a trial"))

    def embed(self, text: str) -> numpy.ndarray:
        """A unit vector. One text at a time, since a quantised model's answer depends on the whole batch."""
        tokens = self._tokenizer.encode(text[:_MAX_CHARACTERS])
        known = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        output = self._session.run(
            None, {name: numpy.array([known[name]], "int64") for name in self._inputs}
        )[0][0]
        vector = output.mean(axis=0) if output.ndim == 2 else output
        return (vector / (numpy.linalg.norm(vector) or 1)).astype("float32")
