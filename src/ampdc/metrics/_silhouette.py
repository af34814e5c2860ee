"""Rousseeuw's silhouette under a model's own distance."""

from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from ampdc._typing import FloatArray
from ampdc._validation import validate_integer
from ampdc.explain.distinct_rows import DistinctRows
from ampdc.metrics._rows import label_distinct_rows
from ampdc.models import ClusterModel, get_model
from ampdc_c import compute_silhouette_widths

MAX_ROWS = 10_000


def compute_silhouettes(
    model: ClusterModel, rows: DistinctRows, max_rows: int | None = MAX_ROWS
) -> tuple[float, FloatArray]:
    """Return the mean silhouette of all rows, and that of each cluster (NaN if it is empty)."""
    sample = rows.draw_sample(max_rows or len(rows))
    counts = np.bincount(sample.labels)
    if np.count_nonzero(counts) < 2:
        raise ValueError("A silhouette needs rows in two or more clusters, but all are in one.")
    columns = sample.to_columns()
    widths = compute_silhouette_widths(model.compiled, columns, counts[counts > 0], model.n_threads)
    sizes = sample.compute_sizes()
    totals = np.bincount(sample.labels, widths * sample.weights, len(sizes))
    means = totals / np.where(sizes > 0, sizes, np.nan)
    return float(np.average(np.nan_to_num(means), weights=rows.compute_sizes())), means


@overload
def silhouette(
    model: object,
    X: object,
    *,
    sample_weight: ArrayLike | None = ...,
    max_rows: int | None = ...,
    per_cluster: Literal[False] = ...,
) -> float: ...
@overload
def silhouette(
    model: object,
    X: object,
    *,
    sample_weight: ArrayLike | None = ...,
    max_rows: int | None = ...,
    per_cluster: Literal[True],
) -> FloatArray: ...
def silhouette(
    model: object,
    X: object,
    *,
    sample_weight: ArrayLike | None = None,
    max_rows: int | None = MAX_ROWS,
    per_cluster: bool = False,
) -> float | FloatArray:
    """Return the mean silhouette of the rows of `X` in the clusters that `model` predicts.

    Parameters
    ----------
    model : estimator
        A fitted ampdc estimator, whose own distance is used.
    X : table
        The rows to score, usually the training table.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of w counts as w copies of the row.
    max_rows : int or None, default 10000
        With more distinct rows than this, a sample of this size is scored. None is always exact,
        in quadratic time and linear memory.
    per_cluster : bool, default False
        Whether to return the mean of each cluster.

    Returns
    -------
    float or ndarray of shape (n_clusters,)
        From -1 to 1: near 1 for compact, distant clusters, and near 0 for adjacent ones.

    Examples
    --------
    >>> import ampdc
    >>> table = {"age": [21, 22, 23, 61, 62, 63]}
    >>> round(ampdc.metrics.silhouette(ampdc.KPrototypes(2).fit(table), table), 2)
    0.97
    """
    limit = None if max_rows is None else validate_integer("max_rows", max_rows, 2)
    fitted = get_model(model)
    mean, means = compute_silhouettes(fitted, label_distinct_rows(fitted, X, sample_weight), limit)
    return means if per_cluster else mean
