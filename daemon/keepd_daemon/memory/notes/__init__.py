"""Markdown that keepd did not write. One set of readers serves the memory, `memory_folders` and `import`."""
