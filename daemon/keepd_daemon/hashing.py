"""Hashes without `hashlib` at the top of a module, since it loads OpenSSL: 3 MB of an idle daemon."""

from _blake2 import blake2b as blake2b  # the very one that hashlib has


def sha256_hex(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()
