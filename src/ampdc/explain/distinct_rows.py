"""Order and sample the labeled rows of a table by their content, not by their position."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ampdc._typing import FloatArray, IndexArray, LabelArray
from ampdc_c import Columns, find_distinct_rows


@dataclass(frozen=True)
class DistinctRows:
    """The distinct rows of `table`, sorted by cluster and then by hash.

    `indices` locates them in `table`, and `weights` sums the weights of each row's duplicates.
    """

    table: Columns
    n_clusters: int
    indices: IndexArray
    labels: LabelArray
    weights: FloatArray

    @classmethod
    def find(cls, table: Columns, labels: LabelArray, n_clusters: int, n_threads: int = 0) -> Self:
        """Group the duplicate rows of `table`, and drop the rows of weight 0."""
        if not table.n_rows:
            raise ValueError("X has no rows.")
        return cls(table, n_clusters, *find_distinct_rows(table, labels, n_clusters, n_threads))

    def __len__(self) -> int:
        return len(self.indices)

    def compute_sizes(self) -> FloatArray:
        """Return the total weight of each cluster."""
        return np.asarray(np.bincount(self.labels, self.weights, self.n_clusters), np.float64)

    def to_columns(self) -> Columns:
        """Return a copy of these rows, with their weights."""
        rows = self.table.take(self.indices)
        return Columns(
            len(self), rows.numeric, rows.codes, rows.n_levels, rows.column_weights, self.weights
        )

    def take_rows(self, indices: IndexArray, weights: ArrayLike) -> Self:
        """Return the rows at `indices` among these, with new `weights`."""
        rows = self.indices[indices], self.labels[indices], np.asarray(weights, np.float64)
        return type(self)(self.table, self.n_clusters, *rows)

    def draw_sample(self, size: int) -> Self:
        """Return a systematic sample of about `size` rows, stratified by cluster.

        Half of it is allocated in proportion to the clusters' sizes and half equally, so that
        small clusters are represented. The weights of a cluster's rows still sum to its size.
        """
        if len(self) <= size:
            return self
        sizes = self.compute_sizes()
        quotas = np.ceil(size / 2 * (sizes / sizes.sum() + 1 / np.count_nonzero(sizes))).clip(2)
        bounds = np.searchsorted(self.labels, np.arange(len(sizes) + 1))
        strata = []
        for start, stop, quota in zip(bounds[:-1], bounds[1:], quotas, strict=True):
            weights = self.weights[start:stop]
            if len(weights) <= quota:
                strata.append((np.arange(start, stop), weights))
                continue
            cumulative = weights.cumsum()
            drawn = cumulative.searchsorted((np.arange(quota) + 0.5) * cumulative[-1] / quota)
            indices, counts = np.unique(drawn, return_counts=True)
            strata.append((start + indices, counts * cumulative[-1] / quota))
        return self.take_rows(*map(np.concatenate, zip(*strata, strict=True)))
