"""Keeping private text and likely secrets out of the files that git can track."""
