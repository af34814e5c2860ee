"""Mixture fitting."""
