"""Clusters of any shape."""
