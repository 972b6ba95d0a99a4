"""Finding entries: in-memory indexes that follow the disk, ranked search and grep."""
