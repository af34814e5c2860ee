"""Encoded values as a DataFrame in the user's columns and units."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray
lazy import pandas as pd

from ampdc._columns import group_core_indices
from ampdc.table import Schema


def decode_frame(schema: Schema, core_values: Sequence[NDArray[Any]]) -> pd.DataFrame:
    """Decode the values, or means, of each core column, numeric columns first."""
    decoded = {
        column.name: column.decode_parts([core_values[index] for index in indices])
        for column, indices in group_core_indices(schema)
    }
    return pd.DataFrame(decoded).infer_objects()
