"""Density, delta and label assignment, shared by both density-peak methods."""
