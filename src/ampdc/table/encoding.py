"""Encoding of cells under a fitted column, whatever their dtype."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ampdc._typing import FloatArray
from ampdc.exceptions import CellError
from ampdc.table.arrays import factorize_texts, read_cells
from ampdc.table.cells import (
    SECONDS_PER_DAY,
    Cells,
    ColumnCounts,
    Labels,
    Lists,
    Numbers,
    Times,
    gather,
)
from ampdc.table.column import CODED_KINDS, Column
from ampdc.table.embedding import count_terms
from ampdc.table.inference.scales import score_answers
from ampdc.table.inference.text_parsing.detection import (
    KIND_NOUNS,
    ParsedColumn,
    parse_dictionary,
)
from ampdc.table.levels import Level, to_level
from ampdc.table.terms import Terms, split_options, split_words


def encode_cells(column: Column, cells: Cells) -> list[NDArray[Any]]:
    """Return one array for each of `column.parts`. Text of numbers or times is already parsed."""
    if column.kind in KIND_NOUNS:
        return [_encode_measurements(column, cells)]
    if column.kind == "vector":
        return _encode_vectors(column, cells)
    if column.kind == "boolean" and (codes := _encode_two_numbers(column, cells)) is not None:
        return [codes]
    labels = to_labels(column.name, cells)
    if column.kind == "text":
        return encode_terms(column, labels, split_words(labels))
    if column.kind == "multilabel":
        return encode_terms(column, labels, split_options(labels, column.format.delimiters))
    levels = list(map(to_level, labels.to_list()))
    if labels is cells and all(type(level) in (int, float) for level in column.levels):
        levels = _parse_numeric_levels(column, labels, levels)
    return [encode_levels(column, labels, levels)]


def check_finite(name: str, values: NDArray[Any]) -> None:
    """Raise CellError at the first infinity."""
    if values.dtype.kind == "f" and np.count_nonzero(is_infinite := np.isinf(values)):
        row = int(is_infinite.argmax())
        problem = "which is infinity; replace it with a number, or with NaN for a missing value."
        raise CellError(name, row, values[row].item(), problem)


def to_labels(name: str, cells: Cells) -> Labels:
    """Dictionary-encode cells of any type."""
    if isinstance(cells, Labels):
        return cells
    if isinstance(cells, Lists):
        return factorize_texts(cells.join_items())
    if isinstance(cells, Numbers):
        check_finite(name, cells.values)
    encoded = pc.dictionary_encode(cells.to_arrow(), "encode")
    return Labels(encoded.indices.to_numpy(), encoded.dictionary.to_pylist())


def _make_type_error(column: Column, cells: Cells, expected: str) -> CellError:
    row = int(cells.find_missing().argmin())
    return CellError(column.name, row, cells.to_arrow()[row].as_py(), f"which is not {expected}.")


def _encode_measurements(column: Column, cells: Cells) -> FloatArray:
    if isinstance(cells, Numbers) and column.kind == "numeric":
        check_finite(column.name, cells.values)
        return cells.to_floats(column.origin)
    if isinstance(cells, Times) and column.kind == cells.kind:
        seconds = _convert_timezone(cells, column.timezone).to_floats(column.origin)
        return seconds % SECONDS_PER_DAY if column.subtype == "cyclic" else seconds
    if (missing := cells.find_missing()).all():  # A column of nulls may have any dtype.
        return np.full(len(missing), np.nan)
    raise _make_type_error(column, cells, KIND_NOUNS[column.kind])


def _convert_timezone(times: Times, timezone: str | None) -> Times:
    """If only one of the fitted column and the new rows has a zone, keep the local time."""
    if (times.timezone is None) == (timezone is None):
        return times
    stamps = times.to_arrow()
    if timezone is None:
        stamps = pc.local_timestamp(stamps)
    else:
        stamps = pc.assume_timezone(stamps, timezone, ambiguous="earliest", nonexistent="latest")
    converted = read_cells(stamps)
    assert isinstance(converted, Times)
    return converted


def _encode_two_numbers(column: Column, cells: Cells) -> NDArray[np.int32] | None:
    """Encode by comparison, if every cell is a number that equals one of the two levels."""
    if not isinstance(cells, Numbers) or cells.missing is not None:
        return None
    if any(isinstance(level, str) or abs(level) >= 2**63 for level in column.levels):
        return None
    low, high = column.levels
    is_high = cells.values == high
    is_complete = np.count_nonzero(is_high | (cells.values == low)) == len(is_high)
    return np.asarray(is_high, np.int32) if is_complete else None


def _parse_numeric_levels(
    column: Column, labels: Labels, levels: list[Level | None]
) -> list[Level | None]:
    """Replace texts such as "$5" or "1,5" with the numbers that they spell."""
    if all(not isinstance(level, str) or level.isdigit() for level in levels):
        return levels
    cell_format = replace(column.format, decimal=column.format.decimal or ".")
    text_column = ParsedColumn(column.name, labels, ColumnCounts(len(labels.codes)), cell_format)
    numbers: Any = parse_dictionary(text_column, "numeric")
    pairs = zip(numbers.to_pylist(), levels, strict=True)
    return [level if number is None else number for number, level in pairs]


def encode_levels(column: Column, labels: Labels, levels: Sequence[Level | None]) -> NDArray[Any]:
    """Return each row's code or rank, given the level of each dictionary value."""
    codes = list(map(column.level_index.get_code, levels))
    if column.subtype == "checkbox":
        codes = [
            1 if level is True else max(code, 0) for level, code in zip(levels, codes, strict=True)
        ]
        return gather(np.array([*codes, 0], np.int32), labels.codes)
    if column.kind not in CODED_KINDS:
        ranks = [_get_rank(column, *pair) for pair in zip(levels, codes, strict=True)]
        return gather(np.array([*ranks, np.nan]), labels.codes)
    if codes == list(range(len(codes))):
        return labels.codes.astype(np.int32, copy=False)
    return gather(np.array([*codes, -1], np.int32), labels.codes)


def _get_rank(column: Column, level: Level | None, code: int) -> float:
    if 0 <= code < len(column.levels):
        return code
    if column.subtype == "scale" and level is not None and code > 0:
        # An unseen answer of the same scale is interpolated between the fitted ones.
        scores = score_answers([*column.levels, level]) or {}
        if len(scores) > len(column.levels):
            *fitted_scores, score = scores.values()
            return float(np.interp(score, fitted_scores, range(len(column.levels))))
    return np.nan


def encode_terms(column: Column, labels: Labels, terms: Terms) -> list[NDArray[Any]]:
    """Return an indicator for each option, or the components of the column's embedding."""
    term_codes = list(map(column.level_index.get_code, map(to_level, terms.labels.to_list())))
    codes = gather(np.array([*term_codes, -1], np.int32), terms.labels.codes)
    cell_count = len(terms.is_missing) + 1  # The last cell stands for code -1.
    if column.embedding:
        shape = cell_count, len(column.embedding.terms)
        by_cell: Any = column.embedding.project(count_terms(terms.cell_indices, codes, shape))
    else:
        # The last two rows receive the unseen and the missing options.
        dtype, missing = (np.float64, np.nan) if column.subtype == "numeric" else (np.int32, -1)
        by_cell = np.zeros((len(column.levels) + 2, cell_count), dtype)
        by_cell[codes, terms.cell_indices] = 1
        by_cell[:, np.append(terms.is_missing, True)] = missing
    return [gather(values, labels.codes) for values in by_cell[: len(column.parts)]]


def _encode_vectors(column: Column, cells: Cells) -> list[NDArray[Any]]:
    assert column.embedding
    length, missing = len(column.embedding.feature_values), cells.find_missing()
    scores = np.full((len(column.parts), len(missing)), np.nan)
    if not missing.all():
        if not isinstance(cells, Lists):
            raise _make_type_error(column, cells, f"a vector of {length} numbers")
        scores[:, ~missing] = column.embedding.project(read_vectors(column.name, cells, length))
    return list(scores)


def read_vectors(name: str, lists: Lists, length: int) -> NDArray[Any]:
    """Return the vectors that are not missing; raise CellError unless all are finite numbers."""
    rows = np.flatnonzero(~lists.find_missing())
    if lists.get_vector_length() == length:
        vectors = lists.to_matrix()
        if (is_valid := np.isfinite(vectors).all(axis=1)).all():
            return vectors
    else:
        is_valid = pc.list_value_length(lists.values).drop_null().to_numpy() == length
    row = int(rows[np.argmin(is_valid)])
    problem = f"which is not a vector of {length} finite numbers."
    raise CellError(name, row, lists.values[row].as_py(), problem)
