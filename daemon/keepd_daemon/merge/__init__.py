"""The git merge driver for memory files, and its registration in a clone."""
