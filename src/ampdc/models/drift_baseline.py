"""The aggregates of the training table against which drift is measured. They contain no row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ampdc._columns import get_level_counts, replace_row_weights
from ampdc._typing import FloatArray, NamedArrays
from ampdc.explain.summary import MIN_REPORTED_ROWS
from ampdc.persistence.arrays import get_saved_array
from ampdc.table import Column, Schema
from ampdc_c import Columns, count_column_bins

# For a method without an outlier threshold of its own, the farthest 1% of the rows are outliers.
OUTLIER_QUANTILE = 0.99
# Bin edges are at these quantiles of the rows, and again of the distinct values. The second set
# resolves a column such as capital gains, in which most rows have the same value.
_EDGE_QUANTILES = np.r_[0, 0.01, np.arange(1, 12) / 12, 0.99, 1]
# An edge is this fraction of the way from one value to the next, so that rounding a repeated value
# to float32 does not change its bin.
_EDGE_OFFSET = 1 / 1024


@dataclass(frozen=True, eq=False)
class DriftCounts:
    """Sums of row weights in a batch. The counts of two batches can be added.

    Attributes
    ----------
    clusters : ndarray of shape (n_clusters,)
        The weight of each label.
    outliers : float
        The weight of the outliers.
    columns : list of ndarray
        For each core column, the weight of each bin, or of each level and then of unseen levels,
        followed by that of missing values.
    """

    clusters: FloatArray
    outliers: float
    columns: list[FloatArray]

    @property
    def total(self) -> float:
        """The weight of all rows."""
        return float(self.clusters.sum())

    def __add__(self, other: DriftCounts) -> DriftCounts:
        columns = [
            first + second for first, second in zip(self.columns, other.columns, strict=True)
        ]
        return DriftCounts(self.clusters + other.clusters, self.outliers + other.outliers, columns)


def _compute_edges(column: Column, values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return bin edges, none of which is at a value among the few most extreme rows."""
    if column.kind == "ordinal":
        return np.arange(len(column.levels) - 1) + 0.5
    is_observed = ~np.isnan(values) & (weights > 0)
    distinct, inverse = np.unique(values[is_observed], return_inverse=True)
    cumulative = np.bincount(inverse, weights[is_observed]).cumsum()
    if len(distinct) < 2 or cumulative[-1] < 2 * MIN_REPORTED_ROWS:
        return np.empty(0)
    total = cumulative[-1]
    first, last = np.searchsorted(cumulative, [MIN_REPORTED_ROWS, total - MIN_REPORTED_ROWS + 1e-6])
    by_weight = np.searchsorted(cumulative, _EDGE_QUANTILES * total)
    by_rank = (_EDGE_QUANTILES * len(distinct)).astype(np.intp)
    indices = np.unique(np.r_[by_weight, by_rank].clip(first, last))
    offsets = np.diff(distinct * _EDGE_OFFSET)
    with np.errstate(over="ignore"):
        edges = distinct[indices] + np.append(offsets, offsets[-1])[indices]
        if first == 0:  # The minimum is frequent, so the values below it get a bin.
            edges = np.append(edges, distinct[0] - offsets[0])
    return np.unique(edges[np.isfinite(edges)])


@dataclass(frozen=True, eq=False)
class DriftBaseline:
    """Counts in a sample of the training table.

    Attributes
    ----------
    sample_size : float
        The number of independent rows that the sample is worth; each column's counts sum to it.
    outlier_threshold, outlier_count : float
        The score above which a row is an outlier, and the number of such rows.
    edges : list of ndarray
        The bin edges of each numeric core column.
    columns : list of ndarray
        As in `DriftCounts`.
    """

    sample_size: float
    outlier_threshold: float
    outlier_count: float
    edges: list[FloatArray]
    columns: list[FloatArray]

    @classmethod
    def compute(
        cls,
        schema: Schema,
        sample: Columns,
        sample_size: float,
        outlier_scores: NDArray[np.floating],
        outlier_threshold: float | None,
    ) -> Self:
        """Aggregate a weighted `sample`. A threshold of None selects `OUTLIER_QUANTILE`."""
        weights = np.ones(sample.n_rows) if sample.row_weights is None else sample.row_weights
        weights = weights / weights.sum() * sample_size
        if outlier_threshold is None:
            quantile = np.quantile(
                outlier_scores, OUTLIER_QUANTILE, weights=weights, method="inverted_cdf"
            )
            # The margin keeps tied scores on one side, whichever SIMD path computes them.
            outlier_threshold = float(quantile) * (1 + 1e-5)
        pairs = zip(schema.numeric_columns, sample.numeric, strict=True)
        edges = [_compute_edges(column, values, weights) for column, values in pairs]
        outlier_count = float(weights[outlier_scores > outlier_threshold].sum())
        columns = count_column_bins(replace_row_weights(sample, weights), edges, 1)
        return cls(sample_size, outlier_threshold, outlier_count, edges, columns)

    def count_batch(
        self,
        columns: Columns,
        cluster_weights: FloatArray,
        outlier_scores: NDArray[np.floating],
        n_threads: int,
    ) -> DriftCounts:
        """Count new rows in the same bins."""
        is_outlier, weights = outlier_scores > self.outlier_threshold, columns.row_weights
        outliers = np.count_nonzero(is_outlier) if weights is None else weights[is_outlier].sum()
        column_counts = count_column_bins(columns, self.edges, n_threads)
        return DriftCounts(cluster_weights, float(outliers), column_counts)

    def to_arrays(self) -> NamedArrays:
        """Return the flat arrays of a model file."""
        return {
            "drift_totals": np.array(
                [self.sample_size, self.outlier_threshold, self.outlier_count]
            ),
            "drift_edge_counts": np.array([len(edges) for edges in self.edges], np.int64),
            "drift_edges": np.concatenate([[], *self.edges]),
            "drift_counts": np.concatenate([[], *self.columns]),
        }

    @classmethod
    def from_arrays(cls, arrays: NamedArrays, schema: Schema) -> Self | None:
        """Invert `to_arrays`; return None if `arrays` have no baseline, as in format 1."""
        if not any(name.startswith("drift_") for name in arrays):
            return None
        size, threshold, outliers = get_saved_array(arrays, "drift_totals", np.float64, 3).tolist()
        numeric_count = len(schema.numeric_columns)
        edge_counts = get_saved_array(arrays, "drift_edge_counts", np.int64, numeric_count).tolist()
        lengths = [count + 2 for count in edge_counts + get_level_counts(schema)]
        flat_edges = get_saved_array(arrays, "drift_edges", np.float64, sum(edge_counts))
        counts = get_saved_array(arrays, "drift_counts", np.float64, sum(lengths))
        edges = _split_array(flat_edges, edge_counts)
        all_counts = np.append(counts, outliers)
        if not (
            0 < size <= 1e30
            and threshold == threshold
            and min(edge_counts, default=0) >= 0
            and np.isfinite(flat_edges).all()
            and all((each[1:] > each[:-1]).all() for each in edges)
            and ((all_counts >= 0) & (all_counts <= 1.001 * size)).all()
        ):
            raise ValueError("its drift baseline has values out of range")
        return cls(size, threshold, outliers, edges, _split_array(counts, lengths))


def _split_array(array: FloatArray, lengths: list[int]) -> list[FloatArray]:
    return np.split(array, np.cumsum(lengths, dtype=np.intp))[:-1]
