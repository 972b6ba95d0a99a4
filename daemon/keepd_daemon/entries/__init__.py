"""What every store shares: its roles, the catalog, tombstones and file helpers."""
