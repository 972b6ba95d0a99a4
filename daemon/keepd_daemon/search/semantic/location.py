"""Where the model's files are, and fetching them when the user asks."""

import contextlib
import os
import re
import time
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from keepd_daemon.extras import how_to_install
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.settings import KEYS, Settings
from keepd_protocol.errors import ErrorCode, KeepdError

VOCABULARY = "tokenizer.json"
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")

_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.A)


class NotSetUp(KeepdError):
    """Search by meaning is optional, and the user has not set it up."""


class Location(Struct, frozen=True):
    name: str
    folder: Path
    on_hub: bool

    def files(self) -> tuple[Path, Path]:
        """The weights and the vocabulary. Raises KeepdError."""
        if (self.folder / VOCABULARY).is_file():
            for weights in (self.folder / name for name in WEIGHTS):
                if weights.is_file():
                    return weights, self.folder / VOCABULARY
        if self.on_hub:
            raise NotSetUp(ErrorCode.NOT_FOUND, "The model is not here yet.", "Run `keepd model download`.")
        message = f"{self.folder} does not hold {VOCABULARY} and model.onnx."
        raise KeepdError(ErrorCode.NOT_FOUND, message, "Check the setting semantic_model.")

    def download(self) -> None:
        with contextlib.suppress(KeepdError):
            self.files()
            return
        if not self.on_hub:
            return
        # The vocabulary comes first: it shows that the hub answers, before weights are looked for.
        failure = self._fetch(VOCABULARY)
        if failure is None and all(map(self._fetch, WEIGHTS)):
            failure = f"none of {', '.join(WEIGHTS)} could be fetched"
        if failure:
            remedy = "Check the name and the network, or set semantic_model to a folder that holds the model."
            raise KeepdError(ErrorCode.NOT_FOUND, f"{self.name} was not downloaded ({failure}).", remedy)

    def _fetch(self, name: str) -> str | None:
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(self.name, name, local_dir=self.folder, token=False)
        except Exception as error:  # its HTTP library, and so its errors, vary with its version
            return type(error).__name__
        return None


def locate(home: Home, settings: Settings) -> Location:
    """Raises KeepdError if meaning cannot be used at all."""
    setting = settings.semantic_model
    if setting is False:
        raise NotSetUp(ErrorCode.INVALID, "The setting semantic_model is false.")
    if not _has_extra(int(time.monotonic())):
        message = "Search by meaning needs the extra keepd[semantic]."
        raise NotSetUp(ErrorCode.NOT_FOUND, message, how_to_install("semantic"))
    name = str(KEYS["semantic_model"].default if setting is True else setting)
    if name.startswith(("/", "~")):
        return Location(name, Path(os.path.expanduser(name)), on_hub=False)
    if not _HUB_NAME.fullmatch(name):
        message = "semantic_model is neither a name like owner/model nor an absolute path."
        raise KeepdError(ErrorCode.INVALID, message, "Change it with `keepd config set`.")
    return Location(name, Path(home.data, "models", name.replace("/", "--")), on_hub=True)


@lru_cache(maxsize=1)
def _has_extra(second: int) -> bool:
    """Looked up anew each second, so that installing it needs no restart."""
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")))
