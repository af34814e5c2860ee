"""Fitted metrics, the tiled row layout and neighbor search."""
