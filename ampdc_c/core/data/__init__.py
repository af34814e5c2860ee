"""The table type, its validation, deduplication and hashing."""
