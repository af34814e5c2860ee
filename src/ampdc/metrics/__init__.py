"""Scores of a clustering: against known classes, and from the data alone."""

from ampdc.metrics._silhouette import silhouette
from ampdc.metrics._stability import stability
lazy from ampdc.metrics._agreement import accuracy, ari, f_score, nmi, rand_index

__all__ = ["accuracy", "ari", "f_score", "nmi", "rand_index", "silhouette", "stability"]
