"""Bounded, mergeable summaries of columns, from which a schema can be inferred."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from ampdc._typing import FloatArray
from ampdc.exceptions import CellError
from ampdc.table import ParseOptions, Schema, Table, as_table, infer_schema
from ampdc.table.arrays import read_cells, unwrap_pandas
from ampdc.table.cells import Cells, ColumnCounts, Labels, Lists, Mask, Times, to_mask
from ampdc.table.embedding import hash_vectors
from ampdc.table.formats import CellFormat
from ampdc.table.inference.identifiers import RARE_RATIO
from ampdc.table.inference.text_parsing.detection import (
    ParsedColumn,
    mask_number_markers,
    parse_dictionary,
)
from ampdc.table.levels import merge_orders

# Up to this many distinct values a sketch is exact. Past it, it counts them to about 1%.
MAX_LISTED = 8192

_EXTREME_COUNT = 4  # Values kept at each end of the range: sentinels, and the next value.


@dataclass(frozen=True)
class ColumnSketch:
    """A column's distinct values, and the number of rows with each.

    Past a limit it lists the values with the lowest hashes, which do not depend on the
    partitioning, and also the missing markers, the modes, and values that could change the kind.
    """

    values: pd.Series
    copies: NDArray[np.int64]
    row_count: int
    markers: frozenset[str]  # The caller's markers of a missing value.
    is_categorical: bool
    category_order: tuple[object, ...] | None  # None unless the dtype is an ordered categorical.
    coverage: float = 1.0  # The fraction of the hash range whose values are listed.
    sampled_count: int = 0  # The number of values that are listed for their hashes.

    @property
    def is_complete(self) -> bool:
        """Whether every distinct value is listed."""
        return self.coverage == 1

    def count_unlisted(self) -> int:
        """Estimate the number of distinct values that are not listed."""
        estimate = self.sampled_count * (1 / self.coverage - 1)
        upper_bound = self.row_count - int(self.copies.sum())
        # If no listed value repeats and the estimate allows it, all values are distinct.
        if estimate > 0.95 * upper_bound > 0:
            repeated = self.values[self.copies > 1]
            if repeated.empty or self._find_markers(_read_series(repeated)).all():
                return upper_bound
        return min(round(estimate), upper_bound)

    def _find_markers(self, cells: Cells) -> Mask:
        cells = cells.mask_markers(self.markers)
        if isinstance(cells, Labels):
            return cells.expand_mask(to_mask(mask_number_markers(cells).is_null()), True)
        return cells.find_missing()

    def compress(self, limit: int) -> ColumnSketch:
        """Merge equal values, and sample at most `limit` of them."""
        try:
            codes, values = _factorize(self.values)
            cells = _read_series(values)
        except TypeError, ValueError, NotImplementedError:
            # Inference needs only a few unusable cells to ignore the column.
            values = self.values.dropna().iloc[:limit].copy()
            return replace(self, values=values, copies=np.ones(len(values), np.int64))
        copies = np.bincount(codes, self.copies, len(values)).astype(np.int64)
        is_kept, coverage = self._find_markers(cells).copy(), self.coverage
        is_sampled = ~is_kept
        if is_sampled.any() and (coverage < 1 or np.count_nonzero(is_sampled) > limit):
            hashes = _hash_cells(cells)
            if np.count_nonzero(is_sampled) > limit:
                coverage = min(coverage, np.partition(hashes[is_sampled], limit)[limit])
            is_kept[_find_type_witnesses(cells, np.flatnonzero(is_sampled))] = True
            is_sampled &= hashes < coverage
            modes = np.argsort(-copies, kind="stable")[:RARE_RATIO]
            is_kept[modes[copies[modes] > 1]] = True
        rows = np.flatnonzero(is_kept | is_sampled)
        values = values.iloc[rows].reset_index(drop=True)
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.cat.remove_unused_categories()
        return replace(
            self,
            values=values,
            copies=copies[rows],
            coverage=coverage,
            sampled_count=int(np.count_nonzero(is_sampled)),
        )


def sketch_partition(
    frame: pd.DataFrame, indices: Iterable[int], limit: int, declared: Mapping[str, Any]
) -> dict[int, ColumnSketch]:
    """Sketch the columns at `indices`; `declared` holds the arguments of `infer_schema`."""
    markers = frozenset[str]().union(
        *ParseOptions(missing=declared.get("missing")).get_markers().values()
    )
    sketches = {}
    for index in indices:
        series = frame.iloc[:, index]
        is_categorical = isinstance(series.dtype, pd.CategoricalDtype)
        order = tuple(series.cat.categories) if is_categorical and series.cat.ordered else None
        copies = np.ones(len(series), np.int64)
        sketch = ColumnSketch(series, copies, len(series), markers, is_categorical, order)
        sketches[index] = sketch.compress(limit)
    return sketches


def merge_sketches(
    partitions: Sequence[Mapping[int, ColumnSketch]], limit: int
) -> dict[int, ColumnSketch]:
    """Merge the results of `sketch_partition`, or of this function."""
    merged = {}
    for index, first in partitions[0].items():
        sketches = [p[index] for p in partitions if p[index].row_count] or [first]
        orders = [s.category_order for s in sketches if s.category_order is not None]
        merged[index] = ColumnSketch(
            pd.concat([sketch.values for sketch in sketches], ignore_index=True),
            np.concatenate([sketch.copies for sketch in sketches]),
            sum(sketch.row_count for sketch in sketches),
            first.markers,
            any(sketch.is_categorical for sketch in sketches),
            tuple(merge_orders(orders)) if len(orders) == len(sketches) else None,
            min(sketch.coverage for sketch in sketches),
        ).compress(limit)
    return merged


def infer_sketched_schema(
    empty_frame: pd.DataFrame, sketches: Mapping[int, ColumnSketch], declared: Mapping[str, Any]
) -> Schema:
    """Infer the schema of a table from its header and a sketch of every column."""
    try:
        return infer_schema(_SketchTable(empty_frame, sketches), **declared)[0]
    except CellError as error:
        error.row = None  # An index into a sketch is not a row of the table.
        raise


class _SketchTable(Table):
    def __init__(self, empty_frame: pd.DataFrame, sketches: Mapping[int, ColumnSketch]) -> None:
        header = as_table(empty_frame, allow_no_rows=True)
        shape = sketches[0].row_count, header.n_columns
        super().__init__(sketches, shape, header.names if header.has_names else None)

    def get_column(self, index: int) -> Any:
        sketch: ColumnSketch = self._native[index]
        values = sketch.values
        if sketch.category_order is not None:
            values = values.astype(object).astype(pd.CategoricalDtype(sketch.category_order, True))
        elif sketch.is_categorical:
            values = values.astype("category").cat.as_unordered()
        return unwrap_pandas(values)

    def get_counts(self, index: int) -> ColumnCounts:
        sketch: ColumnSketch = self._native[index]
        return ColumnCounts(sketch.row_count, sketch.copies, sketch.count_unlisted())

    def _take_rows(self, indices: NDArray[np.intp]) -> Table:
        raise TypeError("A table of sketches has no rows.")


def _read_series(series: pd.Series) -> Cells:
    return read_cells(unwrap_pandas(series))


def _factorize(series: pd.Series) -> tuple[NDArray[np.intp], pd.Series]:
    """Return each row's code and the distinct values. Lists of options become strings."""
    try:
        codes, distinct = pd.factorize(series, use_na_sentinel=False)
        return codes, pd.Series(distinct)
    except TypeError, NotImplementedError:
        if not isinstance(lists := _read_series(series), Lists):
            raise
    if not lists.is_vector():
        return _factorize(pd.Series(lists.join_items(), dtype="str"))
    _, first_rows, codes = np.unique(_hash_cells(lists), return_index=True, return_inverse=True)
    return codes, series.iloc[first_rows]


def _hash_cells(cells: Cells) -> FloatArray:
    """Return hashes from 0 to 1. An integer and the equal float have the same hash."""
    if isinstance(cells, Labels):
        texts = cells.texts.fill_null("").to_numpy(zero_copy_only=False)
        bits = pd.util.hash_array(texts, categorize=False)[cells.codes]
    elif isinstance(cells, Lists):
        bits = np.zeros(len(cells.values), np.uint64)
        bits[~cells.find_missing()] = hash_vectors(cells.to_matrix())
    elif isinstance(cells, Times):
        bits = pd.util.hash_array(cells.ticks)
    else:
        floats = cells.to_floats() + 0.0
        bits = pd.util.hash_array(floats)
        if cells.values.dtype.kind != "f":
            is_rounded = np.abs(floats) > 2.0**53
            bits[is_rounded] = pd.util.hash_array(cells.values[is_rounded])
    return np.asarray(bits / 2.0**64)


def _find_type_witnesses(cells: Cells, rows: NDArray[np.intp]) -> list[int]:
    """Select from `rows` the extremes, a fraction, a leading zero, and a word among numbers."""
    if isinstance(cells, Lists) or not len(rows):
        return []
    if not isinstance(cells, Labels):
        values = (cells.ticks if isinstance(cells, Times) else cells.values)[rows]
        order = np.argsort(values)
        fraction = (values != np.rint(values)).argmax() if values.dtype.kind == "f" else 0
        return list(rows[np.r_[order[:_EXTREME_COUNT], order[-_EXTREME_COUNT:], fraction]])
    parsed = parse_dictionary(ParsedColumn("", cells, ColumnCounts(len(rows)), CellFormat()))
    if parsed is None:
        return []
    rows = rows[pc.sort_indices(cells.texts.take(cells.codes[rows])).to_numpy()]
    is_parsed = cells.expand_mask(to_mask(parsed.is_valid()))[rows]
    measurements = read_cells(parsed.take(np.maximum(cells.codes, 0)))
    extremes = _find_type_witnesses(measurements, rows[is_parsed])
    return [*rows[:_EXTREME_COUNT], *rows[~is_parsed][:1], *extremes]
