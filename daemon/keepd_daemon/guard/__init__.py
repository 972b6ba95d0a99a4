"""The context guard: thresholds, the block and its messages."""
