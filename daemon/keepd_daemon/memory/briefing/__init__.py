"""The briefing's sections on project memory."""
