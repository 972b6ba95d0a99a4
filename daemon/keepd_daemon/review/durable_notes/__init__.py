"""Durable notes, in an Obsidian vault."""
