"""Hennig's clusterwise stability: how well a fit to half of the rows reproduces each cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import sparse

from ampdc._typing import FloatArray, IndexArray, LabelArray
from ampdc._validation import validate_integer
from ampdc.explain.distinct_rows import DistinctRows
from ampdc.metrics._rows import label_distinct_rows
from ampdc.models import ClusterModel, get_model
from ampdc.models.base import Refitter

# Hennig's guidelines: a cluster is reproducible from the first, and dissolved below the second.
STABLE_JACCARD, UNSTABLE_JACCARD = 0.85, 0.6
_MAX_ROW_COUNT = 2**62


@dataclass(frozen=True)
class Resample:
    """A random half of some `DistinctRows`, as indices into them and numbers of copies."""

    indices: IndexArray
    counts: IndexArray
    refit_labels: Refitter


def draw_rows(
    rows: DistinctRows, fraction: float, max_rows: int, rng: np.random.Generator
) -> tuple[IndexArray, IndexArray]:
    """Draw `fraction` of the rows, up to `max_rows`, without replacement. Weights are copies.

    Return the indices of the distinct rows that were drawn, and their counts.
    """
    cumulative = rows.weights.cumsum()
    row_count = min(round(cumulative[-1]), _MAX_ROW_COUNT)
    size = min(max_rows, int(np.ceil(row_count * fraction)))
    drawn = np.sort(rng.choice(row_count, size, replace=False, shuffle=False))
    indices = cumulative[:-1].searchsorted((drawn + 0.5) * (cumulative[-1] / row_count))
    return np.unique(indices, return_counts=True)


def draw_resamples(
    model: ClusterModel,
    rows: DistinctRows,
    n_resamples: int,
    max_rows: int,
    rng: np.random.Generator,
) -> Iterator[Resample]:
    """Yield resamples of `rows`, each ready for the method and parameters of `model`."""
    for _ in range(n_resamples):
        indices, counts = draw_rows(rows, 0.5, max_rows, rng)
        columns, seed = rows.take_rows(indices, counts).to_columns(), int(rng.integers(2**31))
        row_fraction = counts.sum() / rows.weights.sum()
        yield Resample(indices, counts, model.make_refitter(columns, seed, row_fraction))


def _compute_best_jaccard(rows: DistinctRows, other_labels: LabelArray) -> FloatArray:
    """Return each cluster's highest Jaccard similarity to a cluster of `other_labels`."""
    shared = sparse.coo_array((rows.weights, (rows.labels, other_labels)))
    shared.sum_duplicates()
    other_sizes = np.bincount(other_labels, rows.weights)
    unions = rows.compute_sizes()[shared.row] + other_sizes[shared.col] - shared.data
    best = np.zeros(rows.n_clusters)
    np.maximum.at(best, shared.row, shared.data / unions)
    return best


def compute_stabilities(rows: DistinctRows, resamples: Iterable[Resample]) -> FloatArray:
    """Return the stability of each cluster of `rows`."""
    totals, counts = np.zeros((2, rows.n_clusters))
    for resample in resamples:
        drawn = rows.take_rows(resample.indices, resample.counts)
        sizes = drawn.compute_sizes()
        labels = resample.refit_labels(int(np.count_nonzero(sizes)))
        # A single outlier would be reproduced every time, like a real cluster.
        totals += _compute_best_jaccard(drawn, labels) * (sizes > 1)
        counts += sizes > 1
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))


def stability(
    model: object,
    X: object,
    *,
    sample_weight: ArrayLike | None = None,
    n_resamples: int = 20,
    max_rows: int | None = 10_000,
    random_state: int | np.random.Generator | None = 0,
) -> FloatArray:
    """Return each cluster's mean Jaccard similarity to the closest cluster of a new fit.

    Parameters
    ----------
    model : estimator
        A fitted ampdc estimator. It is not modified.
    X : table
        The rows to resample, usually the training table.
    sample_weight : array-like of shape (n_rows,), optional
        A weight of w counts as w copies of the row.
    n_resamples : int, default 20
        The number of fits, each to a random half of the rows.
    max_rows : int or None, default 10000
        The maximum number of rows in a resample.
    random_state : int, numpy.random.Generator or None, default 0
        Seeds the resamples and the fits.

    Returns
    -------
    ndarray of shape (n_clusters,)
        From 0 to 1. A cluster is stable from 0.85, and unstable below 0.6. It is NaN for a
        cluster that has fewer than two rows in every resample.

    Examples
    --------
    >>> import ampdc
    >>> table = {"age": [20, 21, 22, 23, 60, 61, 62, 63] * 10}
    >>> ampdc.metrics.stability(ampdc.KPrototypes(2).fit(table), table)
    array([1., 1.])
    """
    n_resamples = validate_integer("n_resamples", n_resamples)
    limit = _MAX_ROW_COUNT if max_rows is None else validate_integer("max_rows", max_rows, 2)
    fitted, rng = get_model(model), np.random.default_rng(random_state)
    rows = label_distinct_rows(fitted, X, sample_weight)
    return compute_stabilities(rows, draw_resamples(fitted, rows, n_resamples, limit, rng))
