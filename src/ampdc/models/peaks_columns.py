"""Per-column options and results of DensityPeaks, between input columns and core columns.

An input column, such as a multilabel one, may encode to several core columns.
"""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from ampdc._typing import FloatArray
from ampdc._validation import make_parameter_error
from ampdc.exceptions import Argument, ParameterError
from ampdc.table import Schema


def _list_sources(schema: Schema) -> list[str]:
    """Return the name of each core column's input column."""
    return [part.source for part in schema.numeric_columns + schema.categorical_columns]


def list_column_groups(schema: Schema) -> list[int]:
    """Return, for each core column, the first core column of the same input column."""
    firsts: dict[str, int] = {}
    return [firsts.setdefault(name, index) for index, name in enumerate(_list_sources(schema))]


def _find_column_name(schema: Schema, key: object) -> str:
    names = [column.name for column in schema.columns]
    if str(key) in names:
        return str(key)
    if isinstance(key, Integral) and -len(names) <= int(key) < len(names):
        return names[int(key)]
    raise ParameterError(t"Unknown column {key!r} in {Argument('informative_missing')}.")


def flag_informative_missing(schema: Schema, value: object) -> list[bool]:
    """Flag one core column of each selected input column that has missing cells."""
    if isinstance(value, bool | np.bool_) or value is None:
        names = {column.name for column in schema.columns if value}
    elif isinstance(value, Iterable):
        keys = [value] if isinstance(value, str) else value
        names = {_find_column_name(schema, key) for key in keys}
    else:
        raise make_parameter_error("informative_missing", "True, False or a list of columns", value)
    names &= {column.name for column in schema.columns if column.n_missing}
    pairs = zip(_list_sources(schema), list_column_groups(schema), strict=True)
    return [name in names and first == index for index, (name, first) in enumerate(pairs)]


def sum_by_input_column(schema: Schema, values: FloatArray) -> FloatArray:
    """Sum the `values` of the core columns for each input column, with 0 for an unused one."""
    indices = {column.name: index for index, column in enumerate(schema.columns)}
    totals = np.zeros(len(indices))
    np.add.at(totals, np.array([indices[name] for name in _list_sources(schema)], np.intp), values)
    return totals


def mark_redundant_columns(schema: Schema, sources: NDArray[np.int32]) -> Schema:
    """Add the redundancy that the core found between different input columns to the reasons."""
    names, groups = _list_sources(schema), np.array(list_column_groups(schema), np.intp)
    is_single = np.bincount(groups, minlength=len(names))[groups] == 1
    for index in np.flatnonzero((sources >= 0) & is_single):
        if names[index] != names[sources[index]]:
            schema = schema.mark_redundant(names[index], names[sources[index]])
    return schema
