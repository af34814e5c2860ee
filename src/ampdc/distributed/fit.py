"""What a fit needs from a Dask DataFrame: its schema, a sample of it, and the cluster sizes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ampdc._columns import replace_row_weights
from ampdc._typing import FloatArray
from ampdc.distributed.partitions import WeightedPartitions
from ampdc.distributed.predict import sum_partitions
from ampdc.distributed.sampling import compute_weight_scale, draw_samples
from ampdc.distributed.schema import infer_partitioned_schema
from ampdc_c import Columns, PeaksModel, compute_row_hashes


class PartitionedTable:
    """A Dask DataFrame with its schema and a sample of its rows.

    Attributes
    ----------
    frame : dask.dataframe.DataFrame
        The table.
    schema : Schema
        The schema of the whole table.
    first_sample : Columns
        The sample on which a fit in memory would find the redundant columns, in content order.
    sample : Columns
        The sample that a fit in memory would learn from, with every column of `schema`.
    rows_per_weight : float
        The weight in the table that a weight of 1 in `sample` represents.
    sample_rows : ndarray
        The index in the table of the first copy of each sampled row, in ascending order.
    """

    def __init__(
        self, frame: Any, sample_weight: Any, options: Mapping[str, Any], sample_size: int
    ) -> None:
        self.frame = frame
        self._partitions = partitions = WeightedPartitions(frame, sample_weight)
        self.schema, self._row_count = infer_partitioned_schema(partitions, options)
        first, final = draw_samples(partitions, self.schema, sample_size, self._row_count)
        order = np.argsort(final.row_indices)
        self.first_sample = first.columns
        self.sample, self.sample_rows = final.columns.take(order), final.row_indices[order]
        self.rows_per_weight = final.rows_per_weight

    def remap_sample_indices(self, model: PeaksModel) -> PeaksModel:
        """Return a model of `sample` whose row indices refer to the whole table."""
        rows = self.sample_rows[model.get_sample_rows()]
        return PeaksModel.from_arrays(model.to_arrays() | {"sample_rows": rows})

    def calibrate_sample(self, model: PeaksModel, n_threads: int) -> Columns:
        """Return `sample`, reweighted so that each cluster has its weight in the whole table."""
        sizes = sum_partitions(self._partitions, self.schema, partial(_sum_cluster_weights, model))
        sizes = sizes * compute_weight_scale(self._row_count, sizes.sum())
        labels = model.predict(self.sample, n_threads)
        weights = np.array(self.sample.row_weights) * self.rows_per_weight
        for label, size in enumerate(sizes):
            # Rounding the cumulative weights, in order of hash, keeps an integer size exact.
            rows = np.flatnonzero(labels == label)
            rows = rows[np.argsort(compute_row_hashes(self.sample.take(rows), n_threads))]
            cumulative = weights[rows].cumsum()
            cumulative *= size / cumulative[-1]
            is_integral = size.is_integer() and weights[rows].min() >= 1
            weights[rows] = np.diff(np.rint(cumulative) if is_integral else cumulative, prepend=0)
        return replace_row_weights(self.sample, weights)


def _sum_cluster_weights(model: PeaksModel, columns: Columns) -> FloatArray:
    sizes = np.bincount(model.predict(columns, 1), columns.row_weights, model.n_clusters)
    return np.asarray(sizes, np.float64)
