"""Parsing of numbers, times and labels that are written as text."""
