"""Partitions with non-convex clusters."""
