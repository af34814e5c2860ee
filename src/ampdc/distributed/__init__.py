"""Fitting and prediction over the partitions of a Dask DataFrame."""
