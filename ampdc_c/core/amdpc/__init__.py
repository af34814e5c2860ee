"""AMDPC and classic density peaks, over all pairs of rows."""
