"""The fitted schema of a table, and the arrays that it encodes rows as."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd

from ampdc._typing import NamedArrays
from ampdc.exceptions import CellError
from ampdc.table.adapters import Table, as_table, to_row_indices
from ampdc.table.cells import Numbers
from ampdc.table.column import CODED_KINDS, Column
from ampdc.table.encoding import encode_cells
from ampdc.table.formats import ParseOptions
from ampdc.table.inference.fitted_formats import adapt_formats, parse_fitted_column
from ampdc.table.overrides import format_names
from ampdc.table.serialization import deserialize_column, serialize_column, serialize_embedding


@dataclass(frozen=True, eq=False)
class Encoded:
    """Encoded rows: one contiguous, unscaled array for each part of a column.

    The arrays may share memory with the input, so do not write to them.

    Attributes
    ----------
    n_rows : int
    numeric : list of ndarray of float64
        One for each of `Schema.numeric_columns`, with NaN for missing.
    codes : list of ndarray of int32
        One for each of `Schema.categorical_columns`, with -1 for missing and the number of levels
        for a level that was not seen at fit.

    Examples
    --------
    >>> from ampdc.table import infer_schema
    >>> infer_schema({"town": ["Oslo", "Bern", None]})[1].codes
    [array([ 1,  0, -1], dtype=int32)]
    """

    n_rows: int
    numeric: list[NDArray[np.float64]]
    codes: list[NDArray[np.int32]]

    @classmethod
    def from_parts(cls, row_count: int, part_arrays: Iterable[Iterable[NDArray[Any]]]) -> Self:
        """Collect the arrays of each column's parts, which are in table order."""
        arrays = list(chain.from_iterable(part_arrays))
        numeric = [array for array in arrays if array.dtype.kind == "f"]
        return cls(row_count, numeric, [array for array in arrays if array.dtype.kind != "f"])

    def take(self, indices: ArrayLike) -> Encoded:
        """Return the rows at these indices, or under this mask."""
        rows = to_row_indices(indices)
        return Encoded(len(rows), [a[rows] for a in self.numeric], [a[rows] for a in self.codes])


@dataclass(frozen=True, repr=False)
class Schema:
    """The kind, levels, weight and text format of every column, frozen at fit.

    Attributes
    ----------
    columns : tuple of Column
        One for each input column.
    has_names : bool
        Whether the input had column names.
    default_decimal : str or None
        The decimal mark that the input's format implied.

    Examples
    --------
    >>> from ampdc.table import infer_schema
    >>> schema, _ = infer_schema({"price": ["$5.50", "$12", "$1,200"]})
    >>> schema.encode({"price": ["$2,500.25"]}).numeric
    [array([2500.25])]
    """

    columns: tuple[Column, ...]
    has_names: bool
    default_decimal: str | None = "."

    @cached_property
    def used_columns(self) -> tuple[Column, ...]:
        """The input columns that are not ignored."""
        return tuple(column for column in self.columns if column.kind != "ignored")

    @cached_property
    def numeric_columns(self) -> tuple[Column, ...]:
        """The columns, or parts of columns, that `Encoded.numeric` holds."""
        return tuple(p for c in self.columns for p in c.parts if p.kind not in CODED_KINDS)

    @cached_property
    def categorical_columns(self) -> tuple[Column, ...]:
        """The columns, or parts of columns, that `Encoded.codes` holds."""
        return tuple(p for c in self.columns for p in c.parts if p.kind in CODED_KINDS)

    def group_parts[Item](
        self, numeric_items: Iterable[Item], categorical_items: Iterable[Item]
    ) -> list[tuple[Column, list[Item]]]:
        """Pair each used column with the items of its parts.

        Parameters
        ----------
        numeric_items, categorical_items : iterable
            One item for each of `numeric_columns`, and of `categorical_columns`.

        Returns
        -------
        list of (Column, list)
            In table order.
        """
        items = iter(numeric_items), iter(categorical_items)
        return [
            (column, [next(items[part.kind in CODED_KINDS]) for part in column.parts])
            for column in self.used_columns
        ]

    def encode(self, X: object, *, n_threads: int | None = None) -> Encoded:
        """Encode new rows, in any dtypes.

        Parameters
        ----------
        X : table
            Columns are matched by name, or by index if either table has no names.
        n_threads : int, optional
            The maximum number of threads.

        Returns
        -------
        Encoded
        """
        table = as_table(X, allow_no_rows=True).to_column_major()
        try:
            return self._encode_table(table, n_threads)
        except CellError:  # The text may be ambiguous, or use the other decimal mark or date order.
            if (adapted := self.adapt(table)) == self:
                raise
        return adapted._encode_table(table, n_threads)

    def _encode_table(self, table: Table, n_threads: int | None) -> Encoded:
        indices = self._match_columns(table)

        def encode_column(column: Column) -> list[NDArray[Any]]:
            if not table.n_rows:  # The dtypes of an empty partition are arbitrary.
                return encode_cells(column, Numbers(np.empty(0)))
            parsed = parse_fitted_column(column, table, indices[column.name], column.format)
            return encode_cells(column, parsed.cells)

        arrays = table.map_columns(encode_column, self.used_columns, n_threads)
        return Encoded.from_parts(table.n_rows, arrays)

    def adapt(self, X: object, options: ParseOptions | None = None) -> Self:
        """Return the schema with the text formats of another table.

        The fitted decimal mark and date order are kept unless `X` shows the other one.

        Parameters
        ----------
        X : table
            The new rows, or their first batch.
        options : ParseOptions, optional
            Options that override the fitted ones. Its missing markers are added.

        Returns
        -------
        Schema
        """
        table = as_table(X, allow_no_rows=True)
        indices = self._match_columns(table)
        options = options or ParseOptions(default_decimal=self.default_decimal)
        columns = {indices[column.name]: column for column in self.used_columns}
        formats = adapt_formats(table, columns, options, self.default_decimal)
        adapted = (replace(c, format=formats.get(c.name, c.format)) for c in self.columns)
        return replace(self, columns=tuple(adapted))

    def _match_columns(self, table: Table) -> dict[str, int]:
        """Return the index in `table` of each used column, by its fitted name."""
        if not (self.has_names and table.has_names):
            if table.n_columns != len(self.columns):
                raise ValueError(
                    f"X has {table.n_columns} features, but ampdc is expecting "
                    f"{len(self.columns)} features as input."
                )
            return {column.name: index for index, column in enumerate(self.columns)}
        indices = {name: index for index, name in enumerate(table.names)}
        if absent := [column.name for column in self.used_columns if column.name not in indices]:
            raise ValueError(f"X is missing columns that were used at fit: {format_names(absent)}.")
        return indices

    def mark_redundant(self, name: str, other_name: str) -> Self:
        """Return the schema with a note in one column's reason; its encoding is unchanged.

        Parameters
        ----------
        name : str
            The redundant column.
        other_name : str
            The column that holds the same information.

        Returns
        -------
        Schema
        """
        columns = {column.name: column for column in self.columns}
        note = f"; redundant with {columns[other_name].name!r}"
        columns[name] = replace(
            columns[name], reason=columns[name].reason.removesuffix(note) + note
        )
        return replace(self, columns=tuple(columns.values()))

    def to_json(self) -> dict[str, Any]:
        """Return everything but `to_arrays` as plain values for `json.dumps`."""
        return {
            "has_names": self.has_names,
            "default_decimal": self.default_decimal,
            "columns": list(map(serialize_column, self.columns)),
        }

    def to_arrays(self) -> NamedArrays:
        """Return the arrays of the columns that have an embedding."""
        arrays: NamedArrays = {}
        for index, column in enumerate(self.columns):
            if column.embedding:
                arrays |= serialize_embedding(index, column.embedding)
        return arrays

    @classmethod
    def from_json(cls, record: object, arrays: Mapping[str, NDArray[Any]] | None = None) -> Self:
        """Invert `to_json` and `to_arrays`; raise ValueError for what they cannot produce."""
        match record:
            case {
                "has_names": bool(has_names),
                "default_decimal": "." | "," | None as default_decimal,
                "columns": [_, *_] as records,
            }:
                columns = [deserialize_column(*pair, arrays or {}) for pair in enumerate(records)]
                if len({column.name for column in columns}) < len(columns):
                    raise ValueError("Invalid schema: two columns have the same name.")
                return cls(tuple(columns), has_names, default_decimal)
        raise ValueError("Invalid schema: it needs has_names, default_decimal and columns.")

    def to_frame(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each column: its kind, counts, weight and reason."""
        rows = [
            (c.name, c.kind, c.n_missing, len(c.levels), c.weight, c.reason) for c in self.columns
        ]
        return pd.DataFrame(rows, columns=["name", "kind", "missing", "levels", "weight", "reason"])

    def __repr__(self) -> str:
        width = max(len(column.name) for column in self.columns)
        lines = [f"Schema: {len(self.used_columns)} of {len(self.columns)} columns used"]
        for column in self.columns:
            notes = column.reason
            if column.n_missing:
                notes += f"; {column.n_missing:,} missing"
            if column.weight != 1:
                notes += f"; weight {column.weight:g}"
            lines.append(f"  {column.name:<{width}}  {column.kind:<11}  {notes}")
        return "\n".join(lines)
