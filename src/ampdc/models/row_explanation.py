"""The cells that contribute most to each row's distance from its cluster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from ampdc._columns import group_core_indices
from ampdc._typing import FloatArray, LabelArray
from ampdc.table import Schema, Table


def _to_objects(values: NDArray[Any]) -> NDArray[np.object_]:
    """Convert through pandas, since NumPy would turn nanosecond times into integers."""
    return values if values.dtype == object else np.asarray(pd.Series(values), object)


def tabulate_contributions(
    schema: Schema,
    table: Table,
    labels: LabelArray,
    contributions: FloatArray,
    typical_values: FloatArray,
    top: int,
) -> pd.DataFrame:
    """Return the `top` input columns of each row, as `explain_rows` documents.

    `contributions` is by row and core column, and `typical_values` by core column and label.
    """
    groups = group_core_indices(schema)
    matches_by_name = schema.has_names and table.has_names
    names = table.names if matches_by_name else [column.name for column in schema.columns]
    table_indices = {name: index for index, name in enumerate(names)}
    by_column = np.zeros((len(labels), len(groups)))
    for index, (_, core_indices) in enumerate(groups):
        by_column[:, index] = contributions[:, core_indices].sum(axis=1)
    ranking = np.argsort(-by_column, axis=1, kind="stable")[:, :top]
    rows, column_indices = np.arange(len(labels)).repeat(ranking.shape[1]), ranking.ravel()
    values, typical = np.empty((2, len(rows)), object)
    for index, (column, core_indices) in enumerate(groups):
        entries = np.flatnonzero(column_indices == index)
        values[entries] = (
            table.select([table_indices[column.name]]).take(rows[entries]).get_values(0)
        )
        by_label = _to_objects(column.decode_parts(list(typical_values[core_indices])))
        typical[entries] = by_label[labels[rows[entries]]]
    return pd.DataFrame(
        {
            "row": rows,
            "column": np.array([column.name for column, _ in groups], object)[column_indices],
            "value": pd.Series(values, dtype=object),
            "typical_value": pd.Series(typical, dtype=object),
            "contribution": by_column[rows, column_indices],
        }
    )
