"""Conversion of fitted models to and from named arrays, and of those to and from bytes."""
