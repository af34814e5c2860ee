"""Tasks over the partitions of a Dask DataFrame, and the reduction of their results."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from ampdc._columns import encode_rows, replace_row_weights
from ampdc._typing import FloatArray
from ampdc._validation import validate_sample_weight
from ampdc.exceptions import Argument, CellError, ParameterError
from ampdc.table import Schema
from ampdc_c import Columns

_FAN_IN = 8  # The most results that one task merges.
_WEIGHT_COLUMN = "__ampdc_weight__"

# These parts of Dask have no type annotations.
delayed: Any = vars(dask)["delayed"]
dask_frames: Any = dd


def check_frame(frame: object) -> None:
    """Raise TypeError unless the Dask collection `frame` is a DataFrame."""
    if not isinstance(frame, dask_frames.DataFrame):
        raise TypeError(f"X must be a Dask DataFrame, not a Dask {type(frame).__name__}.")


def share_value(value: object) -> Any:
    """Wrap `value` so that the graph holds it once, however many tasks use it."""
    return delayed(value, traverse=False)


def reduce_tree[Result](tasks: list[Any], merge: Callable[[Sequence[Result]], Result]) -> Result:
    """Compute `tasks`, and merge adjacent results in a tree to bound each task's memory."""
    while len(tasks) > 1:
        starts = range(0, len(tasks), _FAN_IN)
        tasks = [delayed(merge)(tasks[start : start + _FAN_IN]) for start in starts]
    result: Result = tasks[0].compute()
    return result


class WeightedPartitions:
    """The partitions of a Dask DataFrame, each with its rows' sample weights."""

    def __init__(self, frame: Any, sample_weight: Any) -> None:
        check_frame(frame)
        self.frame = weighted = frame
        if sample_weight is not None:
            if not isinstance(sample_weight, dask_frames.Series):
                raise TypeError("With a Dask DataFrame, sample_weight must be a Dask Series.")
            if sample_weight.npartitions != frame.npartitions:
                raise _make_alignment_error()
            meta = frame._meta.assign(**{_WEIGHT_COLUMN: 1.0})
            weighted = dask_frames.map_partitions(
                _attach_weights, frame, sample_weight, meta=meta, enforce_metadata=False
            )
        self._partitions = weighted.to_delayed()

    def make_tasks(self, function: Callable[..., object], *arguments: object) -> list[Any]:
        """Return the delayed `function(partition, partition_index, *arguments)` of each one."""
        shared = [share_value(argument) for argument in arguments]
        return [delayed(function)(each, i, *shared) for i, each in enumerate(self._partitions)]


def _make_alignment_error() -> ParameterError:
    argument = Argument("sample_weight")
    return ParameterError(t"{argument} must have the same partitions and index as X.")


def _attach_weights(partition: pd.DataFrame, weights: pd.Series) -> pd.DataFrame:
    if not partition.index.equals(weights.index):
        raise _make_alignment_error()
    values = weights.to_numpy(np.float64, na_value=np.nan)
    validated = validate_sample_weight(values, len(partition), allow_all_zero=True)
    return partition.assign(**{_WEIGHT_COLUMN: validated})


def split_weights(partition: pd.DataFrame) -> tuple[pd.DataFrame, FloatArray | None]:
    """Return the user's columns of a partition, and its rows' weights if it has any."""
    if _WEIGHT_COLUMN not in partition.columns:
        return partition, None
    return partition.drop(columns=_WEIGHT_COLUMN), partition[_WEIGHT_COLUMN].to_numpy()


def get_row_weights(columns: Columns) -> FloatArray:
    """Return the weights of `columns`, which are 1 if it has none."""
    return np.ones(columns.n_rows) if columns.row_weights is None else columns.row_weights


def encode_partition(
    partition: pd.DataFrame, partition_index: int | None, schema: Schema
) -> Columns:
    """Return a partition's encoded rows with their weights, using one thread."""
    rows, weights = split_weights(partition)
    try:
        return replace_row_weights(encode_rows(schema, rows, n_threads=1), weights)
    except CellError as error:
        error.partition = partition_index
        raise
