"""Validation of the kinds, weights and parse options that the caller declares for columns."""

import math
from collections.abc import Mapping, Set
from numbers import Integral, Real
from typing import Any
lazy import difflib

import numpy as np

from ampdc.exceptions import Argument, ParameterError
from ampdc.table.adapters import Table, is_list_like
from ampdc.table.formats import CellFormat, ParseOptions
from ampdc.table.levels import Level, get_level_key, to_level

_MAX_LISTED_NAMES = 10


class Overrides:
    """Declared kinds, ordinal levels, weights and formats, each by column index."""

    def __init__(
        self,
        table: Table,
        options: ParseOptions,
        kinds: Mapping[str, Any],
        ordinal: Any = None,
        weights: Any = None,
    ) -> None:
        self._table = table
        self._indices = {name: index for index, name in enumerate(table.names)}
        self.options = options
        self.kinds: dict[int, str] = {}
        self.levels: dict[int, tuple[Level, ...]] = {}
        self.weights: dict[int, float] = {}
        for kind, keys in kinds.items():
            if keys is not None:
                for key in keys if is_list_like(keys) else [keys]:
                    self._declare_kind(key, kind)
        for key, levels in _get_items(ordinal, "ordinal", "its levels, in order"):
            self.levels[self._declare_kind(key, "ordinal")] = _validate_levels(key, levels)
        for key, weight in _get_items(weights, "weights", "its weight"):
            if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
                raise ParameterError(
                    t"The weight of column {key!r} in {Argument('weights')} must be a finite "
                    t"number, 0 or more, not {weight!r}."
                )
            index = self._find_column(key, "weights")
            if self.weights.setdefault(index, float(weight)) != float(weight):
                raise ParameterError(f"Column {table.names[index]!r} is given two weights.")
        markers = options.get_markers()
        shared_markers = tuple(sorted(markers.pop(None, ())))
        self._format = CellFormat(
            options.decimal, options.dayfirst, shared_markers, bool(options.keep_spelling)
        )
        self._markers = {self._find_column(key, "missing"): m for key, m in markers.items()}

    def get_format(self, index: int) -> CellFormat:
        """Return the part of a column's format that the options determine."""
        return self._format.add_markers(self._markers.get(index, ()))

    def is_excluded(self, index: int) -> bool:
        """Return whether a column is declared ignored, or has a weight of 0."""
        return self.kinds.get(index) == "ignore" or self.weights.get(index) == 0

    def _declare_kind(self, key: object, kind: str) -> int:
        index = self._find_column(key, kind)
        if (other_kind := self.kinds.setdefault(index, kind)) != kind:
            raise ParameterError(
                t"Column {self._table.names[index]!r} is named under both "
                t"{Argument(other_kind)} and {Argument(kind)}."
            )
        return index

    def _find_column(self, key: object, parameter: str) -> int:
        if isinstance(key, bool | np.bool_):
            raise ParameterError(
                t"{Argument(parameter)} takes column names or indices, not a mask."
            )
        if str(key) in self._indices:
            return self._indices[str(key)]
        column_count = self._table.n_columns
        if isinstance(key, Integral) and -column_count <= int(key) < column_count:
            return int(key) % column_count
        if isinstance(key, Integral) or not self._table.has_names:
            hint = f"Indices run from 0 to {column_count - 1}."
        elif similar := difflib.get_close_matches(str(key), self._table.names, n=1):
            hint = f"Did you mean {similar[0]!r}?"
        else:
            hint = f"The columns are {format_names(self._table.names)}."
        raise ParameterError(t"Unknown column {key!r} in {Argument(parameter)}. {hint}")


def format_names(names: list[str]) -> str:
    """Return a quoted list of the first names, for an error message."""
    listed = ", ".join(map(repr, names[:_MAX_LISTED_NAMES]))
    omitted_count = len(names) - _MAX_LISTED_NAMES
    return f"{listed} and {omitted_count} more" if omitted_count > 0 else listed


def _get_items(mapping: Any, parameter: str, description: str) -> list[tuple[Any, Any]]:
    if mapping is None:
        return []
    if not hasattr(mapping, "items"):  # A pandas Series is accepted too.
        raise ParameterError(
            t"{Argument(parameter)} must be a dict from each column to {description}."
        )
    return list(mapping.items())


def _validate_levels(key: object, given: Any) -> tuple[Level, ...]:
    is_ordered = is_list_like(given) and not isinstance(given, Set)
    values = list(map(to_level, given)) if is_ordered else []
    levels = tuple(level for level in values if level is not None)
    if not levels or len(set(map(get_level_key, levels))) < len(values):
        raise ParameterError(
            t"The levels of column {key!r} in {Argument('ordinal')} must be a list of different "
            t"values, in order and none missing, not {given!r}."
        )
    return levels
