"""Canon: curated claims, turned into records in a git workspace."""
