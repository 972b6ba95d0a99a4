"""Keeping memory true: correcting entries, pinning them, and listing those that need a look."""
