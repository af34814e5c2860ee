"""Inference of a schema from mergeable sketches of a Dask DataFrame's columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from ampdc.distributed.column_sketch import (
    MAX_LISTED,
    ColumnSketch,
    infer_sketched_schema,
    merge_sketches,
    sketch_partition,
)
from ampdc.distributed.partitions import WeightedPartitions, reduce_tree, split_weights
from ampdc.exceptions import Argument, ParameterError
from ampdc.table import Column, Schema, as_table
from ampdc.table.embedding import MAX_FITTED_ROWS

MAX_LEVELS = 1_000_000

# The distinct values to gather for each kind that is fitted to them. A fit in memory uses the same
# vectors, those with the lowest hashes.
_MAX_FITTED_VALUES = {"multilabel": 100_000, "text": 100_000, "vector": MAX_FITTED_ROWS}


def infer_partitioned_schema(
    partitions: WeightedPartitions, options: Mapping[str, Any]
) -> tuple[Schema, int]:
    """Return the schema of the whole table, and the number of its rows of positive weight."""
    empty_frame = partitions.frame._meta
    as_table(empty_frame, allow_no_rows=True)  # Validates the column names.
    sketches = _sketch_columns(partitions, range(empty_frame.shape[1]), MAX_LISTED, options)
    row_count = sketches[0].row_count
    if not row_count:
        raise ValueError("The table is empty: it has no rows, or sample_weight is zero for all.")
    schema = infer_sketched_schema(empty_frame, sketches, options)
    indices_by_limit = defaultdict(list)
    for index, sketch in sketches.items():
        if limit := _choose_sketch_limit(schema.columns[index], sketch):
            indices_by_limit[limit].append(index)
    for limit, indices in indices_by_limit.items():
        sketches |= _sketch_columns(partitions, indices, limit, options)
    if indices_by_limit:
        schema = infer_sketched_schema(empty_frame, sketches, options)
    return schema, row_count


def _choose_sketch_limit(column: Column, sketch: ColumnSketch) -> int | None:
    """Return the number of distinct values that `column` needs, or None if `sketch` suffices."""
    if sketch.is_complete:
        return None
    if column.kind in _MAX_FITTED_VALUES or not column.levels:
        return _MAX_FITTED_VALUES.get(column.kind)
    if sketch.count_unlisted() > MAX_LEVELS:
        raise ParameterError(
            t"Column {column.name!r} has over {MAX_LEVELS:,} levels, too many to send to every "
            t"worker; add it to {Argument('ignore')}."
        )
    return 2 * MAX_LEVELS


def _sketch_columns(
    partitions: WeightedPartitions, indices: Sequence[int], limit: int, options: Mapping[str, Any]
) -> dict[int, ColumnSketch]:
    tasks = partitions.make_tasks(_sketch_weighted_partition, indices, limit, options)
    return reduce_tree(tasks, partial(merge_sketches, limit=limit))


def _sketch_weighted_partition(
    partition: pd.DataFrame, _: int, indices: Sequence[int], limit: int, options: Mapping[str, Any]
) -> dict[int, ColumnSketch]:
    rows, weights = split_weights(partition)
    rows = rows if weights is None or weights.all() else rows[weights > 0]
    return sketch_partition(rows, indices, limit, options)
