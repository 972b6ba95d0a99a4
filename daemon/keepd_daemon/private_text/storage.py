"""The private text that placeholders refer to, and the secrets that a person has allowed in git.

A reference names no project, path or entry, so it survives a move, a checkout and an edit.
"""

import os
from functools import cached_property
from re import Match

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_bytes
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.hashing import sha256_hex
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.private import keep_out_of_git, own_store
from keepd_daemon.text.placeholders import PLACEHOLDER, REFERENCE_BYTES, STUB_FRONT_MATTER
from keepd_daemon.text.privacy import is_private_file
from keepd_daemon.text.secrets import find_secrets

# Stored text can hold placeholders, as a private file can. The limit ends a cycle made by a hand edit.
_MAX_NESTING = 4


class PrivateTextStorage:
    """One file for each reference, with mode 600. An instance reads the allowed secrets once."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.directory = own_store(home) / "text"
        self._allowed_path = own_store(home) / "allowed-secrets"

    def get_path(self, reference: str) -> StorePath:
        return self.directory / f"{reference}.txt"

    def load_text(self, reference: str) -> str | None:
        """Return None if `reference` was written on another machine, or was purged."""
        data = read_bytes(self.get_path(reference))
        return None if data is None else data.decode(errors="replace")

    def save_text(self, transaction: Transaction, text: str) -> str:
        """Stage `text`, and return its new random reference."""
        reference = os.urandom(REFERENCE_BYTES).hex()
        keep_out_of_git(transaction, self._home)
        transaction.write(self.get_path(reference), text.encode(errors="replace"))
        return reference

    def expand_placeholders(self, text: str, depth: int = _MAX_NESTING) -> str:
        """Replace each placeholder by its text. One whose text is not on this machine stays."""

        def expand(placeholder: Match[str]) -> str:
            stored = self.load_text(placeholder[1]) if depth else None
            return placeholder[0] if stored is None else self.expand_placeholders(stored, depth - 1)

        expanded = PLACEHOLDER.sub(expand, text)
        original = expanded.removeprefix(STUB_FRONT_MATTER)
        return original if is_private_file(original) else expanded

    def allow_secrets(self, transaction: Transaction, text: str) -> None:
        """Record that a person stored the secrets in `text` on purpose, so that `status` passes them."""
        digests = {_hash_secret(text[finding.start : finding.end]) for finding in find_secrets(text)}
        if new_digests := sorted(digests - self._allowed_digests):
            keep_out_of_git(transaction, self._home)
            transaction.append(self._allowed_path, "".join(f"{digest}\n" for digest in new_digests).encode())

    def is_allowed(self, secret: str) -> bool:
        return _hash_secret(secret) in self._allowed_digests

    @cached_property
    def _allowed_digests(self) -> set[str]:
        return set((read_bytes(self._allowed_path) or b"").decode(errors="replace").split())


def _hash_secret(secret: str) -> str:
    return sha256_hex(secret.encode(errors="replace"))
