"""Mixtures with diagonal, tied and full covariances."""
