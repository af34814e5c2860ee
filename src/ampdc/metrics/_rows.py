"""The rows of a table under a fitted model."""

from numpy.typing import ArrayLike

from ampdc.explain.distinct_rows import DistinctRows
from ampdc.models import ClusterModel


def label_distinct_rows(
    model: ClusterModel, X: object, sample_weight: ArrayLike | None
) -> DistinctRows:
    """Return the distinct rows of `X`, in the clusters that `model` predicts."""
    columns = model.encode(X, sample_weight)
    labels = model.predict_columns(columns)
    return DistinctRows.find(columns, labels, model.n_clusters, model.n_threads)
