"""The append-only knowledge base: facts, decisions, gotchas and each agent's scratchpad."""
