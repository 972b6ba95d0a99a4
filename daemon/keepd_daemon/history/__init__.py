"""The archive of conversations: keeping them, finding them again, and forgetting them."""
