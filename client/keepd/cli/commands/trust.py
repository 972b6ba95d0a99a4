"""Let the settings in this project's git-tracked configuration take effect.

Settings that reach outside the project, or lower the block, wait for this. A later change waits again.
So does your own link from .ai or .ai/memory to a folder elsewhere. One that git tracks cannot be trusted.

examples:
  keepd trust
"""

from collections.abc import Iterator

from keepd.cli.invocation import Invocation
from keepd_protocol.project import Trust, Trusted


def run(invocation: Invocation) -> None:
    invocation.show(invocation.call(Trust()), _describe)


def _describe(trusted: Trusted) -> Iterator[str]:
    yield "Trusted:" if trusted.settings or trusted.links else "No setting here needs trust."
    yield from (f"- the link {link}, to the memory in {store}" for link, store in trusted.links.items())
    yield from (f"- {key}: {value}" for key, value in trusted.settings.items())
