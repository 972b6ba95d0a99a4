"""The one pipeline for forgetting, purging and expiry, of entries and of conversations."""
