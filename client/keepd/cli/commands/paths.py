"""Show where everything is stored.

examples:
  keepd paths
"""

import msgspec

from keepd.cli.invocation import Invocation, columns
from keepd_protocol.project import Locations, Paths


def run(invocation: Invocation) -> None:
    invocation.show(invocation.call(Paths()), _describe)


def _describe(paths: Locations) -> list[str]:
    return columns((name, path) for name, path in msgspec.structs.asdict(paths).items() if path)
