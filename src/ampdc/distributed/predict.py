"""Results for each row of a Dask DataFrame, and totals over its rows."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from operator import add
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from ampdc.distributed.partitions import (
    WeightedPartitions,
    check_frame,
    encode_partition,
    reduce_tree,
    share_value,
)
from ampdc.table import Schema
from ampdc_c import Columns

type RowFunction = Callable[[Columns], NDArray[Any]]


def predict_partitions(frame: Any, schema: Schema, function: RowFunction, name: str) -> Any:
    """Apply `function` lazily to the encoded rows of each partition.

    The result has the index and partitions of `frame`. It is a Series of this `name` if `function`
    returns a vector, and a DataFrame if it returns a matrix.
    """
    check_frame(frame)
    meta = _predict_partition(frame._meta, schema, function, name)  # Raises if a column is absent.
    shared = share_value(schema), share_value(function)
    return frame.map_partitions(_predict_partition, *shared, name, meta=meta)


def sum_partitions[Total](
    partitions: WeightedPartitions, schema: Schema, function: Callable[[Columns], Total]
) -> Total:
    """Return the sum of `function` of the encoded, weighted rows of each partition."""
    tasks = partitions.make_tasks(_apply_to_partition, schema, function)
    total: Total = reduce_tree(tasks, partial(reduce, add))
    return total


def _apply_to_partition[Total](
    partition: pd.DataFrame, index: int, schema: Schema, function: Callable[[Columns], Total]
) -> Total:
    return function(encode_partition(partition, index, schema))


def _predict_partition(
    partition: pd.DataFrame,
    schema: Schema,
    function: RowFunction,
    name: str,
    partition_info: Mapping[str, int] | None = None,
) -> pd.Series | pd.DataFrame:
    partition_index = None if partition_info is None else partition_info["number"]
    values = function(encode_partition(partition, partition_index, schema))
    if values.ndim == 1:
        return pd.Series(values, partition.index, name=name)
    return pd.DataFrame(values, partition.index)
