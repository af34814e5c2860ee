"""Small tables in the form of `ampdc.reference.peaks`, and their compiled fits."""

import numpy as np

from ampdc.reference.peaks import Table
from ampdc_c import Columns, PeaksModel


def make_table(numbers=(), codes=(), weights=None, column_weights=None):
    """Build a table from lists of columns."""
    n_rows = len([*numbers, *codes][0])
    return Table(
        np.array(numbers, float).reshape(-1, n_rows).T,
        np.array(codes, int).reshape(-1, n_rows).T,
        np.ones(n_rows) if weights is None else np.asarray(weights, float),
        np.ones(len(numbers) + len(codes)) if column_weights is None else np.array(column_weights),
    )


def make_columns(table, training_table=None):
    n_levels = (training_table or table).codes.max(axis=0).clip(min=1) + 1
    numbers, codes = table.numbers.T, table.codes.T
    return Columns(
        len(table.weights), numbers, codes, n_levels, table.column_weights, table.weights
    )


def fit_compiled(table, n_clusters=None, **options):
    return PeaksModel.fit(make_columns(table), n_clusters, n_threads=1, **options)[0]
