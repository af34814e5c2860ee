"""The stages of the compiled sampler, run over the partitions of a Dask DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ampdc._columns import replace_row_weights
from ampdc.distributed.partitions import (
    WeightedPartitions,
    dask_frames,
    delayed,
    encode_partition,
    get_row_weights,
    reduce_tree,
)
from ampdc.table import Schema
from ampdc_c import Columns, _sampling
from ampdc_c._redundancy import ColumnReducer

type Fingerprints = NDArray[np.uint64]


@dataclass(frozen=True)
class PartitionedSample:
    """The sample that `draw_sample` gives for the whole table."""

    columns: Columns  # In content order, with the columns of the schema and the sample's weights.
    row_indices: NDArray[np.int64]  # Of each row's first occurrence in the table.
    rows_per_weight: float
    is_complete: bool  # Whether it has every distinct row.


@dataclass(frozen=True)
class _RowEncoder:
    """Encodes partitions, and removes the redundancy that `first_sample` has, if there is one."""

    schema: Schema
    first_sample: Columns | None

    def __reduce__(self) -> tuple[Any, ...]:
        """Omit `reducer`, which cannot be pickled; each worker computes it once."""
        return type(self), (self.schema, self.first_sample)

    @cached_property
    def reducer(self) -> ColumnReducer | None:
        sample = self.first_sample
        return None if sample is None else ColumnReducer(sample, sample.n_rows, n_threads=1)

    def reduce_columns(self, columns: Columns) -> Columns:
        return columns if self.reducer is None else self.reducer.reduce(columns, n_threads=1)

    def encode_reduced(self, partition: pd.DataFrame, index: int) -> Columns:
        return self.reduce_columns(encode_partition(partition, index, self.schema))


@dataclass(frozen=True)
class _ShortlistedRows:
    """The shortlisted rows, in order of fingerprint, among `scanned_row_count` consecutive rows."""

    fingerprints: Fingerprints
    row_indices: NDArray[np.int64]
    columns: Columns
    scanned_row_count: int
    scanned_weight: float


def compute_weight_scale(row_count: int, total_weight: float) -> float:
    """Return the factor that raises a mean weight below 1 to 1, as a fit in memory does."""
    return max(1.0, row_count / total_weight)


def draw_samples(
    partitions: WeightedPartitions, schema: Schema, size: int, row_count: int
) -> tuple[PartitionedSample, PartitionedSample]:
    """Return the sample on which a fit finds redundant columns, and the sample that it learns from.

    They differ only if there are redundant columns. `row_count` excludes rows of weight 0.
    """
    first = _draw_sample(partitions, _RowEncoder(schema, None), size, row_count)
    encoder = _RowEncoder(schema, first.columns)
    if first.is_complete or encoder.reducer is None or not encoder.reducer.get_relations()[0].any():
        return first, first
    return first, _draw_sample(partitions, encoder, size, row_count)


def _draw_sample(
    partitions: WeightedPartitions, encoder: _RowEncoder, size: int, row_count: int
) -> PartitionedSample:
    extremes = reduce_tree(partitions.make_tasks(_find_extremes, encoder), _sampling.merge_extremes)
    sketches = reduce_tree(
        partitions.make_tasks(_sketch_keys, encoder, extremes), partial(reduce, np.minimum)
    )
    key_arguments = encoder, extremes, sketches
    shortlist = _compute_shortlist(partitions.make_tasks(_list_fingerprints, *key_arguments), size)
    fingerprints = shortlist["fingerprint"].to_numpy()
    tasks = partitions.make_tasks(_find_rows, *key_arguments, fingerprints)
    rows = reduce_tree(tasks, _merge_rows)
    if not np.array_equal(rows.fingerprints, fingerprints):
        raise ValueError("X gave different rows when it was computed again: persist it first.")
    scale = compute_weight_scale(row_count, rows.scanned_weight)
    shortlisted = replace_row_weights(rows.columns, shortlist["weight"].to_numpy() * scale)
    indices, weights, rows_per_weight = _sampling.select_sample(
        encoder.reduce_columns(shortlisted), fingerprints, size, rows.scanned_weight * scale
    )
    columns = replace_row_weights(shortlisted.take(indices), weights)
    is_complete = len(shortlist) <= size
    return PartitionedSample(columns, rows.row_indices[indices], rows_per_weight, is_complete)


def _find_extremes(partition: pd.DataFrame, index: int, encoder: _RowEncoder) -> NDArray[np.void]:
    return _sampling.find_extremes(encoder.encode_reduced(partition, index))


def _sketch_keys(
    partition: pd.DataFrame, index: int, encoder: _RowEncoder, extremes: NDArray[np.void]
) -> NDArray[np.uint32]:
    return _sampling.sketch_key_prefixes(encoder.encode_reduced(partition, index), extremes)


def _list_fingerprints(
    partition: pd.DataFrame,
    index: int,
    encoder: _RowEncoder,
    extremes: NDArray[np.void],
    sketches: NDArray[np.uint32],
) -> pd.DataFrame:
    """Return the fingerprint, the weight and the key of each distinct row."""
    columns = encoder.encode_reduced(partition, index)
    fingerprints = _sampling.compute_fingerprints(columns, extremes, sketches)
    rows = pd.DataFrame({"fingerprint": fingerprints, "weight": get_row_weights(columns)})
    distinct = _merge_shortlists([rows], size=max(1, len(rows)))
    return distinct.assign(key=(distinct["fingerprint"].to_numpy() >> 32).astype(np.uint32))


def _compute_shortlist(tasks: list[Any], size: int) -> pd.DataFrame:
    """Return the table's shortlist in order of fingerprint, from `_list_fingerprints` tasks."""
    meta = {"fingerprint": np.uint64, "weight": np.float64, "key": np.uint32}
    listed = dask_frames.from_delayed(tasks, meta=meta, verify_meta=False)
    merge = partial(_merge_shortlists, size=size)
    groups = listed.shuffle("key", ignore_index=True).to_delayed()
    shortlist = reduce_tree([delayed(merge)([group]) for group in groups], merge)
    return shortlist.sort_values("fingerprint")


def _merge_shortlists(frames: Sequence[pd.DataFrame], size: int) -> pd.DataFrame:
    rows = pd.concat(frames)
    fingerprints = rows["fingerprint"].to_numpy()
    indices, weights = _sampling.build_shortlist(fingerprints, rows["weight"].to_numpy(), size)
    return pd.DataFrame({"fingerprint": fingerprints[indices], "weight": weights})


def _find_rows(
    partition: pd.DataFrame,
    index: int,
    encoder: _RowEncoder,
    extremes: NDArray[np.void],
    sketches: NDArray[np.uint32],
    shortlist: Fingerprints,
) -> _ShortlistedRows:
    columns = encode_partition(partition, index, encoder.schema)
    weights = get_row_weights(columns)
    fingerprints = _sampling.compute_fingerprints(
        encoder.reduce_columns(columns), extremes, sketches
    )
    matches = np.flatnonzero(pd.Index(fingerprints).isin(shortlist) & (weights > 0))
    fingerprints, first_indices = np.unique(fingerprints[matches], return_index=True)
    rows = matches[first_indices]
    return _ShortlistedRows(fingerprints, rows, columns.take(rows), columns.n_rows, weights.sum())


def _merge_rows(parts: Sequence[_ShortlistedRows]) -> _ShortlistedRows:
    offsets = np.cumsum([0] + [part.scanned_row_count for part in parts])
    row_indices = np.concatenate([part.row_indices + offsets[i] for i, part in enumerate(parts)])
    fingerprints, first_indices = np.unique(
        np.concatenate([part.fingerprints for part in parts]), return_index=True
    )
    columns = Columns(
        len(row_indices),
        map(np.concatenate, zip(*(part.columns.numeric for part in parts), strict=True)),
        map(np.concatenate, zip(*(part.columns.codes for part in parts), strict=True)),
        parts[0].columns.n_levels,
        parts[0].columns.column_weights,
    )
    return _ShortlistedRows(
        fingerprints,
        row_indices[first_indices],
        columns.take(first_indices),
        int(offsets[-1]),
        sum(part.scanned_weight for part in parts),
    )
