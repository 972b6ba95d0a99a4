"""Show or download the model that lets search find entries by meaning.

It needs the semantic extra. The setting semantic_model names another model or a folder.

examples:
  keepd model
  keepd model download
"""

import argparse

from keepd.cli.invocation import Invocation
from keepd_protocol.recall import GetModel, ModelState


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["status", "download"], default="status")


def run(invocation: Invocation) -> None:
    invocation.show(invocation.call(GetModel(invocation.options.action == "download")), _describe)


def _describe(model: ModelState) -> list[str]:
    where = [f"Model: {model.name}", f"Folder: {model.folder}"] if model.name else []
    return [*where, model.note or "Search uses both words and meaning."]
