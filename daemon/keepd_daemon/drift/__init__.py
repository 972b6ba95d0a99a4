"""Noticing that the code has moved on from what an entry names."""
