"""Arguments as agents really send them: every form that has one meaning is taken."""
