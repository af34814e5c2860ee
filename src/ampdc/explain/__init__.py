"""Descriptions, names, rules and outcomes of clusters."""
