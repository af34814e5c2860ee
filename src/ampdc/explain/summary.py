"""The per-cluster statistics that a model stores in order to describe itself."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampdc._typing import FloatArray, NamedArrays
from ampdc.persistence.arrays import get_saved_array
from ampdc.table import Schema
from ampdc_c import Columns, compute_cluster_statistics

# The deciles of fewer rows than this reproduce those rows, so they are not written to files.
MIN_REPORTED_ROWS = 5

# These mirror the core's structs, and their field order is part of the model file format.
_LEVEL_COUNT = np.dtype([(name, "f8") for name in ("code", "weight", "table_weight")])
_QUANTILE = np.dtype(
    [(name, "f8") for name in ("value", "below", "through", "table_below", "table_through")]
)
NUMBER_PROFILE = np.dtype([("observed_weight", "f8"), ("quantiles", _QUANTILE, 3)])
LEVEL_PROFILE = np.dtype(
    [
        ("missing", _LEVEL_COUNT),
        ("mode", _LEVEL_COUNT),
        ("table_mode", _LEVEL_COUNT),
        ("typical", _LEVEL_COUNT, 3),
    ]
)


def _find_component_indices(schema: Schema) -> list[int]:
    """Return the indices, among the numeric core columns, of the components of embeddings."""
    sources = {column.name for column in schema.used_columns if column.embedding is not None}
    return [index for index, part in enumerate(schema.numeric_columns) if part.source in sources]


@dataclass(frozen=True, eq=False)
class Summary:
    """Statistics of k clusters. Along an axis of length k + 1, the last entry is the whole table.

    Attributes
    ----------
    sizes : ndarray of shape (k + 1,)
        The sums of the row weights.
    is_small : ndarray of shape (k + 1,)
        Whether the statistics come from fewer than `MIN_REPORTED_ROWS` rows.
    numbers, levels : ndarray of shape (columns, k + 1, fields)
        A `NUMBER_PROFILE` for each numeric column and a `LEVEL_PROFILE` for each categorical one.
    component_means : ndarray of shape (components, k + 1)
        The mean of each component of the columns that have an embedding.
    exemplar_rows : ndarray of shape (k,)
        The index of each cluster's exemplar in the table.
    exemplars : ndarray of shape (columns, k), or None
        The exemplars' encoded cells, numeric columns first; None after `remove_rows`.
    """

    sizes: FloatArray
    is_small: NDArray[np.bool_]
    numbers: FloatArray
    levels: FloatArray
    component_means: FloatArray
    exemplar_rows: NDArray[np.int64]
    exemplars: FloatArray | None

    @classmethod
    def compute(
        cls,
        schema: Schema,
        columns: Columns,
        labels: NDArray[np.integer[Any]],
        exemplar_indices: ArrayLike,
        exemplar_rows: ArrayLike | None = None,
        *,
        is_normalized: bool = False,
        n_threads: int = 0,
    ) -> Self:
        """Summarize `columns` by `labels`.

        `exemplar_indices` has an index into `columns` for each cluster. If `columns` is a sample,
        `exemplar_rows` has the same rows' indices in the whole table. `is_normalized` means that
        the rows are a model's distinct rows, with weights that the core has already normalized.
        """
        indices = np.array(exemplar_indices, np.int64)
        sizes, numbers, levels, cells = compute_cluster_statistics(
            columns, labels, indices, is_normalized, n_threads
        )
        row_counts = sizes
        if columns.row_weights is not None and not is_normalized:
            counts = np.bincount(labels, columns.row_weights > 0, len(indices))
            row_counts = np.append(counts, counts.sum())
        rows = indices if exemplar_rows is None else np.array(exemplar_rows, np.int64)
        components = _find_component_indices(schema)
        sums = np.zeros((len(components), len(indices)))
        weights = (
            1
            if columns.row_weights is None
            else columns.row_weights / columns.row_weights.sum() * sizes[-1]
        )
        for row, index in enumerate(components):
            sums[row] = np.bincount(
                labels, np.nan_to_num(columns.numeric[index]) * weights, len(indices)
            )
        observed = numbers.view(NUMBER_PROFILE)["observed_weight"][components, :, 0]
        means = np.column_stack([sums, sums.sum(axis=1)]) / np.where(observed > 0, observed, np.inf)
        return cls(sizes, row_counts < MIN_REPORTED_ROWS, numbers, levels, means, rows, cells)

    @property
    def is_suppressed(self) -> NDArray[np.bool_]:
        """Whether `remove_rows` has erased the statistics, of shape (k + 1,)."""
        return self.is_small & (self.exemplars is None)

    def remove_rows(self) -> Self:
        """Return a copy without exemplars, and with only the size of each small cluster."""
        numbers, levels = (
            np.where(self.is_small[:, None], 0.0, array) for array in (self.numbers, self.levels)
        )
        means = np.where(self.is_small, 0.0, self.component_means)
        return replace(self, numbers=numbers, levels=levels, component_means=means, exemplars=None)

    def reorder_clusters(self, order: ArrayLike) -> Self:
        """Return a copy whose cluster i is this summary's cluster `order[i]`."""
        clusters = np.asarray(order)
        with_table = np.append(clusters, -1)
        return type(self)(
            self.sizes[with_table],
            self.is_small[with_table],
            self.numbers.take(with_table, axis=1),
            self.levels.take(with_table, axis=1),
            self.component_means[:, with_table],
            self.exemplar_rows[clusters],
            None if self.exemplars is None else self.exemplars[:, clusters],
        )

    def get_typical_values(self) -> FloatArray:
        """Return the median or modal code by column and cluster, and NaN where there is none."""
        numbers = self.numbers.view(NUMBER_PROFILE)[:, :-1, 0]
        modes = self.levels.view(LEVEL_PROFILE)[:, :-1, 0]["mode"]
        values = np.vstack([numbers["quantiles"]["value"][..., 1], modes["code"]])
        weights = np.vstack([numbers["observed_weight"], modes["weight"]])
        return np.where(weights > 0, values, np.nan)

    def to_arrays(self, include_rows: bool) -> NamedArrays:
        """Return the flat arrays of a model file."""
        summary = self if include_rows else self.remove_rows()
        arrays: NamedArrays = {
            "summary_sizes": summary.sizes,
            "summary_numbers": summary.numbers.ravel(),
            "summary_levels": summary.levels.ravel(),
            "summary_exemplar_rows": summary.exemplar_rows,
            "summary_exemplars": np.ravel([] if summary.exemplars is None else summary.exemplars),
        }
        if summary.component_means.size:
            arrays["summary_component_means"] = summary.component_means.ravel()
        # Without sample weights, the sizes determine `is_small`.
        if (self.is_small != (self.sizes < MIN_REPORTED_ROWS)).any():
            arrays["summary_is_small"] = self.is_small.view(np.uint8)
        return arrays

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, NDArray[Any]], schema: Schema, n_clusters: int
    ) -> Self:
        """Invert `to_arrays`; raise ValueError unless `arrays` fit `schema` and `n_clusters`."""

        def read_array(key: str, *shape: int, dtype: type = np.float64) -> NDArray[Any]:
            return get_saved_array(arrays, key, dtype, math.prod(shape)).reshape(shape)

        n_numeric, n_categorical = len(schema.numeric_columns), len(schema.categorical_columns)
        n_components = len(_find_component_indices(schema))
        sizes = read_array("summary_sizes", n_clusters + 1)
        summary = cls(
            sizes,
            read_array("summary_is_small", len(sizes), dtype=np.uint8) > 0
            if "summary_is_small" in arrays
            else sizes < MIN_REPORTED_ROWS,
            read_array("summary_numbers", n_numeric, len(sizes), NUMBER_PROFILE.itemsize // 8),
            read_array("summary_levels", n_categorical, len(sizes), LEVEL_PROFILE.itemsize // 8),
            read_array("summary_component_means", n_components, len(sizes))
            if n_components
            else np.empty((0, len(sizes))),
            read_array("summary_exemplar_rows", n_clusters, dtype=np.int64),
            read_array("summary_exemplars", n_numeric + n_categorical, n_clusters)
            if len(get_saved_array(arrays, "summary_exemplars", np.float64))
            or not n_numeric + n_categorical
            else None,
        )
        if not summary._has_valid_ranges(schema):
            raise ValueError("its summary of the clusters has values out of range")
        return summary

    def _has_valid_ranges(self, schema: Schema) -> bool:
        numbers, counts = self.numbers.view(NUMBER_PROFILE), self.levels.view(_LEVEL_COUNT)
        quantiles, sizes, total = numbers["quantiles"], self.sizes[:, None], self.sizes[-1]
        level_counts = np.array([len(column.levels) for column in schema.categorical_columns])
        max_float = np.finfo(float).max
        ranges: list[tuple[Any, Any, Any]] = [
            (total, 0.5, 1e30),
            (self.sizes, 0, total),
            (self.exemplar_rows, 0, 2**62),
            (numbers["observed_weight"], 0, sizes),
            (quantiles["value"], -max_float, max_float),
            (self.component_means, -max_float, max_float),
            (quantiles["below"], 0, quantiles["through"]),
            (quantiles["through"], 0, numbers["observed_weight"][..., None]),
            (quantiles["table_below"], 0, quantiles["table_through"]),
            (quantiles["table_through"], 0, total),
            (counts["code"], -1, level_counts[:, None, None]),
            (counts["weight"], 0, sizes),
            (counts["table_weight"], counts["weight"], total),
        ]
        if self.exemplars is not None:
            ranges.append((self.exemplars[len(numbers) :], -1, level_counts[:, None]))
            ranges.append((self.exemplars[~np.isnan(self.exemplars)], -max_float, max_float))
        return all(np.all((low <= values) & (values <= high)) for values, low, high in ranges)
