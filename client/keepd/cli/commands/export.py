"""Print entries as JSON Lines, which `keepd import` reads back.

Private text and forgotten entries are left out.

examples:
  keepd export > memory.jsonl
"""

import argparse

import msgspec

from keepd.cli.invocation import Invocation
from keepd.cli.terminal import print_json
from keepd.cli.where import add_where_flags, where_of
from keepd_protocol.recall import EXPORT_FORMAT, Export


def configure(parser: argparse.ArgumentParser) -> None:
    add_where_flags(parser)


def run(invocation: Invocation) -> None:
    for entry in invocation.call(Export(where_of(invocation.options))):
        line = {"format": EXPORT_FORMAT, **msgspec.structs.asdict(entry)}
        print_json(msgspec.json.encode(line))
