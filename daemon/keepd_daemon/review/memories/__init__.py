"""Public and repo memories, in kon's layout."""
