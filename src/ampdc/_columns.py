"""Conversion of a user's table to the `Columns` that the core reads."""

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ampdc._typing import FloatArray
from ampdc._validation import validate_sample_weight
from ampdc.table import Column, Encoded, Schema, as_table, infer_schema
from ampdc_c import Columns, available_threads


def get_level_counts(schema: Schema) -> list[int]:
    """Return the number of levels of each categorical core column."""
    return [len(column.levels) for column in schema.categorical_columns]


def group_core_indices(schema: Schema) -> list[tuple[Column, list[int]]]:
    """Return each used input column with the indices of its core columns, numeric ones first."""
    numeric_count = len(schema.numeric_columns)
    return schema.group_parts(range(numeric_count), count(numeric_count))


def make_columns(schema: Schema, encoded: Encoded, row_weights: ArrayLike | None = None) -> Columns:
    """Combine encoded rows with the schema's level counts and column weights."""
    return Columns(
        encoded.n_rows,
        encoded.numeric,
        encoded.codes,
        get_level_counts(schema),
        [column.weight for column in schema.numeric_columns + schema.categorical_columns],
        row_weights,
    )


def replace_row_weights(columns: Columns, row_weights: ArrayLike | None) -> Columns:
    """Return the same cells with other row weights."""
    cells = columns.numeric, columns.codes, columns.n_levels, columns.column_weights
    return Columns(columns.n_rows, *cells, row_weights)


def _count_encoding_threads(n_threads: int) -> int:
    return n_threads if n_threads > 0 else max(1, available_threads() + min(0, n_threads + 1))


def encode_rows(
    schema: Schema, X: object, sample_weight: ArrayLike | None = None, n_threads: int = 0
) -> Columns:
    """Encode the rows of `X` under a fitted schema."""
    encoded = schema.encode(X, n_threads=_count_encoding_threads(n_threads))
    if sample_weight is None:
        return make_columns(schema, encoded)
    return make_columns(schema, encoded, validate_sample_weight(sample_weight, encoded.n_rows))


def encode_training_rows(
    X: object, sample_weight: ArrayLike | None = None, n_threads: int = 0, **options: Any
) -> tuple[Schema, Columns]:
    """Infer a schema from `X` with the `options` of `infer_schema`, and encode its rows."""
    table = as_table(X)
    weights = None if sample_weight is None else validate_sample_weight(sample_weight, table.n_rows)
    n_threads = _count_encoding_threads(n_threads)
    if weights is None or weights.all():
        schema, encoded = infer_schema(table, **options, n_threads=n_threads)
    else:  # A row of weight 0 counts as absent, so it must not affect kinds or levels.
        schema, _ = infer_schema(table.take(weights > 0), **options, n_threads=n_threads)
        encoded = schema.encode(table, n_threads=n_threads)
    return schema, make_columns(schema, encoded, weights)


def compute_numeric_bounds(columns: Columns) -> FloatArray:
    """Return the minimum and the maximum of each numeric column, of shape (2, columns)."""
    weights = columns.row_weights
    rows = slice(None) if weights is None or weights.all() else weights > 0
    return np.array(
        [[ufunc.reduce(values[rows]) for values in columns.numeric] for ufunc in (np.fmin, np.fmax)]
    )
