"""Claims: what is said to canon, from being added to becoming a record."""
