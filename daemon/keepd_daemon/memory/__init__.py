"""Project and global memory: the knowledge base, working files, sync, snapshots, capture and handoffs."""
