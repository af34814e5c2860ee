"""One interface to every container that is accepted as a table."""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
lazy import narwhals.stable.v2 as nw
lazy import pandas as pd

from ampdc.table.arrays import (
    UnusableCellsError,
    is_arrow_text,
    normalize_layout,
    read_cells,
    unwrap_pandas,
)
from ampdc.table.cells import ColumnCounts, Labels, gather
from ampdc.table.levels import to_level
from ampdc_c import available_threads

MAX_COLUMNS = 100_000

_CACHED_CELLS = 1 << 15
_MAX_COPIED_ROWS = 2000
# In shorter columns, threads mostly wait for the GIL. Text takes far longer than other cells.
_MIN_THREADED_TEXT_ROWS = 20_000
_MIN_THREADED_ROWS = 500_000
_MAX_THREADS = 4  # Each thread holds one or two columns of scratch memory.
_RESHAPE_ADVICE = (
    "Reshape your data into rows and columns: array.reshape(-1, 1) if it is one column, "
    "array.reshape(1, -1) if it is one row."
)


class Table(ABC):
    """A view of rows and columns, made by `as_table`. Unnamed columns are x0, x1, ..."""

    def __init__(self, native: Any, shape: tuple[int, int], names: list[str] | None) -> None:
        self._native = native
        self.n_rows, self.n_columns = shape
        if self.n_columns > MAX_COLUMNS:
            raise ValueError(
                f"The table has {self.n_columns:,} columns, and the limit is {MAX_COLUMNS:,}."
            )
        self.has_names = names is not None
        self.names = [f"x{i}" for i in range(self.n_columns)] if names is None else names

    @abstractmethod
    def get_column(self, index: int) -> Any:
        """Return a column in a form that `read_cells` accepts."""

    @abstractmethod
    def _take_rows(self, indices: NDArray[np.intp]) -> Table: ...

    def get_counts(self, index: int) -> ColumnCounts:
        """Return how the cells of `get_column` map to rows."""
        return ColumnCounts(self.n_rows)

    def has_arrow_text(self) -> bool:
        """Return whether a column holds text that can be read without the GIL."""
        return False

    def to_column_major(self) -> Table:
        """Return the same table, laid out for reading every column."""
        return self

    def take(self, indices: ArrayLike) -> Table:
        """Return the rows at these indices, or under this mask."""
        return self._take_rows(to_row_indices(indices))

    def select(self, indices: Sequence[int]) -> Table:
        """Return the columns at these indices."""
        return _ColumnSubset(self, indices)

    def get_values(self, index: int) -> NDArray[np.object_]:
        """Return a column's cells as Python objects, with None for each missing one."""
        column = self.get_column(index)
        if isinstance(column, Labels):
            return gather(np.fromiter([*column.to_list(), None], object), column.codes)
        if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
            column = read_cells(column).to_arrow()  # NumPy would turn nanoseconds into integers.
        values = column.tolist() if isinstance(column, np.ndarray) else column.to_pylist()
        is_null = [not isinstance(v, Iterable) and to_level(v) is None for v in values]
        return np.where(is_null, np.array(None), np.fromiter(values, object))

    def map_columns[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], n_threads: int | None
    ) -> list[Result]:
        """Apply `function` to one item for each column, on threads if the columns are long."""
        if self.n_rows >= _MIN_THREADED_ROWS or (
            self.n_rows >= _MIN_THREADED_TEXT_ROWS and self.has_arrow_text()
        ):
            thread_limit = n_threads or min(available_threads(), pa.cpu_count())
            if (thread_count := min(thread_limit, _MAX_THREADS, len(items))) > 1:
                with ThreadPoolExecutor(thread_count) as pool:
                    return list(pool.map(function, items))
        return list(map(function, items))


class _ColumnSubset(Table):
    def __init__(self, table: Table, indices: Sequence[int]) -> None:
        super().__init__(table, (table.n_rows, len(indices)), [table.names[i] for i in indices])
        self._indices = indices

    def get_column(self, index: int) -> Any:
        return self._native.get_column(self._indices[index])

    def _take_rows(self, indices: NDArray[np.intp]) -> Table:
        return _ColumnSubset(self._native.take(indices), self._indices)


class _ArrayTable(Table):
    def __init__(self, array: NDArray[Any]) -> None:
        fields = array.dtype.names
        column_count = array.shape[1] if fields is None else len(fields)
        super().__init__(array, (len(array), column_count), list(fields) if fields else None)

    def get_column(self, index: int) -> Any:
        return self._native[self.names[index] if self._native.ndim == 1 else np.s_[:, index]]

    def to_column_major(self) -> Table:
        array = self._native
        if array.dtype != np.float64 or array.flags.f_contiguous or type(array) is not np.ndarray:
            return self
        # Each column must be copied anyway. Copying blocks of rows reads memory only once.
        columns = np.empty(array.shape, order="F")
        step = max(64, _CACHED_CELLS // self.n_columns)
        for start in range(0, self.n_rows, step):
            columns[start : start + step] = array[start : start + step]
        return _ArrayTable(columns)

    def _take_rows(self, indices: NDArray[np.intp]) -> Table:
        return _ArrayTable(self._native[indices])


class _PandasTable(Table):
    def __init__(self, frame: pd.DataFrame) -> None:
        labels = frame.columns.tolist()
        is_unnamed = labels == list(range(len(labels)))
        super().__init__(frame, frame.shape, None if is_unnamed else list(map(str, labels)))
        self._series: list[pd.Series] = []

    def get_column(self, index: int) -> Any:
        if not self._series:  # `items` is the cheapest public access to columns by index.
            self._series = [series for _, series in self._native.items()]
        return unwrap_pandas(self._series[index])

    def has_arrow_text(self) -> bool:
        return any(isinstance(t, pd.StringDtype | pd.ArrowDtype) for t in self._native.dtypes)

    def to_column_major(self) -> Table:
        # Making a Series costs more than copying a short column.
        if self.n_rows < _MAX_COPIED_ROWS < self.n_rows * self.n_columns and (
            set(self._native.dtypes) == {np.dtype(np.float64)}
        ):
            table = _ArrayTable(self._native.to_numpy()).to_column_major()
            table.names, table.has_names = self.names, self.has_names
            return table
        return self

    def _take_rows(self, indices: NDArray[np.intp]) -> Table:
        return _PandasTable(self._native.take(indices))


class _ArrowTable(Table):
    def __init__(self, table: pa.Table) -> None:
        super().__init__(table, table.shape, table.column_names)

    def get_column(self, index: int) -> Any:
        return self._native.column(index)

    def has_arrow_text(self) -> bool:
        return any(map(is_arrow_text, self._native.columns))

    def _take_rows(self, indices: NDArray[np.intp]) -> Table:
        rows = pa.array(np.where(indices < 0, indices + self.n_rows, indices))
        columns = []
        for column in map(normalize_layout, self._native.columns):
            try:
                columns.append(column.take(rows))
            except pa.ArrowNotImplementedError:  # A nested layout, which no kind can use.
                columns.append(pa.nulls(len(rows)))
        return _ArrowTable(pa.table(columns, self.names))


class _PolarsTable(Table):
    def __init__(self, frame: Any) -> None:
        super().__init__(frame, frame.shape, list(frame.columns))

    def get_column(self, index: int) -> Any:
        series = self._native.to_series(index)
        if self.n_rows == 1 and type(cell := series[0]) is str:  # Faster than through Arrow.
            return np.array([cell], object)
        if type(series.dtype).__name__ in ("Object", "Int128", "UInt128"):  # Not Arrow types.
            return np.fromiter(series.to_list(), object, self.n_rows)
        try:
            return series.to_arrow()
        except pa.ArrowInvalid:
            raise UnusableCellsError from None

    def has_arrow_text(self) -> bool:
        return "String" in map(str, self._native.dtypes)

    def _take_rows(self, indices: NDArray[np.intp]) -> Table:
        return _PolarsTable(self._native[np.where(indices < 0, indices + self.n_rows, indices)])


def to_row_indices(indices: ArrayLike) -> NDArray[np.intp]:
    """Return row indices, given either indices or a mask."""
    array = np.asarray(indices)
    return np.flatnonzero(array) if array.dtype == bool else array.astype(np.intp, copy=False)


def as_table(X: object, *, allow_no_rows: bool = False) -> Table:
    """View a container of rows and columns as a `Table`.

    Parameters
    ----------
    X : table
        A data frame, an array, a list of rows or of dicts, or a mapping of columns.
    allow_no_rows : bool, default False
        Accept a table that has columns but no rows.

    Returns
    -------
    Table

    Examples
    --------
    >>> as_table([[1, "a"], [2, "b"]]).names
    ['x0', 'x1']
    """
    table = X if isinstance(X, Table) else _make_table(X)
    shape = (table.n_rows, table.n_columns)
    if len(set(table.names)) < table.n_columns:
        name, count = Counter(table.names).most_common(1)[0]
        raise ValueError(f"Duplicate column name: {count} columns are called {name!r}.")
    if allow_no_rows and table.n_columns:
        return table
    for size, axis, unit in zip(shape, ("rows", "columns"), ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"The table is empty: it has no {axis}. "
                f"Found 0 {unit}(s) (shape={shape}) while a minimum of 1 is required."
            )
    return table


def is_dask(X: object) -> bool:
    """Return whether `X` is a Dask collection, without importing Dask."""
    return hasattr(type(X), "__dask_graph__")


def _make_table(X: Any) -> Table:
    if isinstance(X, getattr(sys.modules.get("pandas"), "DataFrame", ())):
        return _PandasTable(X)
    if isinstance(X, np.ndarray):
        return _wrap_array(X)
    if isinstance(X, pa.Table | pa.RecordBatch):
        return _ArrowTable(X)
    if isinstance(X, list | tuple):
        return _wrap_rows(X)
    if is_dask(X):
        raise TypeError(
            "X is a Dask collection, which only DensityPeaks accepts, and only to fit, predict, "
            "transform, score outliers and measure drift. Pass rows that fit in memory, such as "
            "X.sample(frac=0.01).compute()."
        )
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        raise TypeError("Sparse input is not supported: convert it with X.toarray().")
    if isinstance(X, Mapping):
        if not any(map(is_list_like, X.values())):
            return _wrap_rows([X] if X else [])
        return _PandasTable(pd.DataFrame(dict(X)))
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        if frame.implementation.is_polars():
            return _PolarsTable(frame.to_native())
        return _ArrowTable(frame.to_arrow())
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame: collect or compute it first.")
    if hasattr(X, "__array__"):
        return _wrap_array(np.asarray(X))
    raise TypeError(
        f"X must be a data frame, an array or a list of rows, not {type(X).__name__}. "
        "To read a file, use ampdc.read_table."
    )


def is_list_like(value: object) -> bool:
    """Return whether `value` is an iterable other than a string."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _wrap_array(array: NDArray[Any]) -> Table:
    if type(array) is not np.ndarray and not np.ma.isMaskedArray(array):
        array = np.asarray(array)
    expected = 2 if array.dtype.names is None else 1
    if array.ndim != expected:
        raise ValueError(
            f"Expected a {expected}D array, got a {array.ndim}D array of shape {array.shape}. "
            + _RESHAPE_ADVICE
        )
    return _ArrayTable(array)


def _wrap_rows(rows: Sequence[Any]) -> Table:
    types = set(map(type, rows))
    if all(issubclass(row_type, Mapping) for row_type in types):
        return _PandasTable(pd.DataFrame(list(map(dict, rows)), dtype=object))
    if any(issubclass(t, str | bytes | Mapping) or not hasattr(t, "__len__") for t in types):
        raise ValueError(
            f"Expected a 2D table, got a list whose items are not rows. {_RESHAPE_ADVICE}"
        )
    lengths = np.fromiter(map(len, rows), np.intp, len(rows))
    if (ragged := np.flatnonzero(lengths != lengths[0])).size:
        row = ragged[0]
        raise ValueError(f"Row {row} has {lengths[row]} cells, but row 0 has {lengths[0]}.")
    return _wrap_array(np.array(rows, dtype=object, ndmax=2))
