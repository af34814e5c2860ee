"""Inference of one parsed column's kind, which also encodes it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ampdc.exceptions import Argument, CellError
from ampdc.table.cells import (
    TICKS_PER_SECOND,
    Labels,
    Lists,
    Numbers,
    Times,
    mask_texts,
    to_mask,
)
from ampdc.table.column import Column, Kind
from ampdc.table.encoding import check_finite, encode_cells, encode_levels, to_labels
from ampdc.table.formats import MISSING_MARKERS
from ampdc.table.inference import identifiers
from ampdc.table.inference.compound_types import fit_multilabel, fit_text, fit_vector
from ampdc.table.inference.results import CONSTANT, EMPTY, Inferred, ignore_column
from ampdc.table.inference.scales import score_answers
from ampdc.table.inference.sentinels import find_date_sentinels, find_numeric_sentinels
from ampdc.table.inference.text_parsing.detection import ParsedColumn
from ampdc.table.inference.text_parsing.labels import parse_levels
from ampdc.table.inference.text_parsing.temporal import get_max_year
from ampdc.table.levels import Level, get_level_key, sort_levels, to_level
from ampdc.table.terms import choose_declared_delimiter, detect_multilabel

_FEW_VALUES = 10
_MIN_UNCHECKED_FRACTION = 0.1  # With fewer blanks, one value is a constant with missing cells.
_TIME_REASONS = {"datetime": "dates", "time": "times of day", "duration": "durations"}
# An origin keeps float64 precise. It is rounded down so that it does not disclose a cell.
_TIME_ORIGIN_STEP = 2**20
_INTEGER_ORIGIN_STEP = 2**32


def infer_column(column: ParsedColumn) -> Inferred:
    """Infer the kind of a column that is not declared."""
    cells = column.cells
    if column.name.startswith("__index_level_"):
        return ignore_column(column, "the index of a pandas frame")
    if isinstance(cells, Labels):
        return _infer_labels(column, cells)
    if isinstance(cells, Lists):
        if cells.is_vector():
            return fit_vector(column, cells, cells.get_vector_length() or 0)
        return fit_multilabel(column, to_labels(column.name, cells), "", "lists")
    if isinstance(cells, Times):
        return _fit_times(column, cells, _TIME_REASONS[cells.kind] + column.note, is_declared=False)
    return _fit_numbers(column, cells, "numbers" + column.note, is_declared=False)


def fit_declared_column(
    column: ParsedColumn, kind: str, reason: str, levels: tuple[Level, ...] = ()
) -> Inferred:
    """Fit a column as `kind`, the name of the parameter that declares it."""
    cells = column.cells
    if kind in ("numeric", "text") and isinstance(cells, Lists):
        if length := cells.get_vector_length():
            return fit_vector(column, cells, length)
        if kind == "numeric":
            raise TypeError(
                f"Column {column.name!r} holds lists that are not equal-length vectors."
            )
    if kind == "numeric" and isinstance(cells, Times):
        return _fit_times(column, cells, reason, is_declared=True)
    if kind == "numeric" and isinstance(cells, Numbers):
        return _fit_numbers(column, cells, reason, is_declared=True)
    labels = to_labels(column.name, cells)
    if kind == "text":
        return fit_text(column, labels)
    if kind == "multilabel":
        return fit_multilabel(column, labels, choose_declared_delimiter(labels), reason)
    if isinstance(cells, Lists):
        raise TypeError(f"Column {column.name!r} holds lists, which cannot be {kind}.")
    if kind == "ordinal":
        return _fit_ordinal(column, labels, reason, levels)
    values = parse_levels(column.name, labels, column.counts, column.format)
    return _fit_levels(column, labels, values, "categorical", reason, sort_levels(values))


def _count_missing(column: ParsedColumn, labels: Labels, values: list[Level | None]) -> int:
    if None not in values:
        return column.counts.count_rows(labels.codes < 0)
    return column.counts.count_rows(labels.expand_mask([value is None for value in values], True))


def _fit_levels(
    column: ParsedColumn,
    labels: Labels,
    values: list[Level | None],
    kind: Kind,
    reason: str,
    levels: tuple[Level, ...],
    **fields: Any,
) -> Inferred:
    """Make a column of `levels`; `values` holds the level of each dictionary value."""
    missing_count = _count_missing(column, labels, values)
    if missing_count == column.counts.row_count:
        return ignore_column(column, EMPTY, missing_count)
    fitted = Column(
        column.name, kind, reason, missing_count, levels, format=column.format, **fields
    )
    return fitted, [encode_levels(fitted, labels, values)]


def _fit_ordinal(
    column: ParsedColumn, labels: Labels, reason: str, levels: tuple[Level, ...]
) -> Inferred:
    index = Column(column.name, "ordinal", reason, levels=levels, format=column.format).level_index
    codes = np.array([index.get_code(to_level(value)) for value in labels.to_list()], np.intp)
    if (is_unknown := labels.expand_mask(codes == len(levels))).any():
        row = int(is_unknown.argmax())
        problem = t"which is not among its levels in {Argument('ordinal')}, {list(levels)}."
        raise CellError(column.name, row, labels.to_list()[labels.codes[row]], problem)
    values = [None if code < 0 else levels[code] for code in codes]
    return _fit_levels(column, labels, values, "ordinal", reason, levels)


def _fit_constant(column: ParsedColumn, value: Level, missing_count: int) -> Inferred:
    """Make a checkbox of a column with one value and blanks; ignore any other constant."""
    row_count = column.counts.row_count
    min_missing = max(2, _MIN_UNCHECKED_FRACTION * row_count)
    # Survey tools write a checked box as the option's label or number.
    is_mark = value.lower() != "false" if isinstance(value, str) else value in range(1, 100)
    if not (is_mark and min_missing <= missing_count <= row_count - 2):
        return ignore_column(column, CONSTANT, missing_count)
    fitted = Column(
        column.name,
        "boolean",
        "a checkbox: one value, or blank",
        levels=(False, True if value == 1 else value if isinstance(value, str) else int(value)),
        subtype="checkbox",
        format=column.format,
    )
    return fitted, encode_cells(fitted, column.cells)


def _mask_sentinels(column: ParsedColumn, sentinels: list[str]) -> Inferred:
    cells, cell_format = column.cells.mask_markers(sentinels), column.format.add_markers(sentinels)
    fitted, arrays = infer_column(replace(column, cells=cells, format=cell_format))
    if fitted.kind == "ignored":
        return fitted, arrays
    note = f"; {', '.join(sentinels)} read as missing (declare it numeric to keep)"
    return replace(fitted, reason=fitted.reason + note), arrays


def _fit_numbers(
    column: ParsedColumn, cells: Numbers, reason: str, *, is_declared: bool
) -> Inferred:
    name, counts, values, missing = column.name, column.counts, cells.values, cells.missing
    low = values.min().item()
    if low != low:
        missing = np.isnan(values)
    present = values if missing is None else values[~missing]
    missing_count = 0 if missing is None else counts.count_rows(missing)
    if not len(present):
        return ignore_column(column, EMPTY, missing_count)
    if missing is not None:
        low = present.min().item()
    high = present.max().item()
    if math.isinf(low) or math.isinf(high):
        check_finite(name, values)
    if not is_declared:
        if low == high:
            return _fit_constant(column, low, missing_count)
        if identifiers.are_personal_numbers(name, present):
            return ignore_column(column, "an identifier, by its name", missing_count)
        head_count = len(set(present[:32].tolist()))  # Rules out most columns cheaply.
        if head_count <= 2 and ((present == low) | (present == high)).all():
            codes = (values == high).astype(np.int32)
            if missing is not None:
                codes[missing] = -1
            reason = "true or false" if values.dtype == bool else "exactly two values"
            levels = (low, high)
            return Column(name, "boolean", reason, missing_count, levels, format=column.format), [
                codes
            ]
        present_count = counts.row_count - missing_count
        if ignore_reason := identifiers.detect_numeric_identifier(
            name, present, (low, high), present_count, counts
        ):
            return ignore_column(column, ignore_reason, missing_count)
        if identifiers.are_named_codes(name, present):
            reason = "whole numbers that its name marks as codes"
            return fit_declared_column(column, "categorical", reason)
        if sentinels := find_numeric_sentinels(values, present, (low, high), counts):
            return _mask_sentinels(column, sentinels)
        if head_count <= _FEW_VALUES and _are_few_integers(present, high - low):
            reason += " with few whole values: declare it categorical if they are codes"
    is_integer = values.dtype.kind != "f"
    origin = low - low % _INTEGER_ORIGIN_STEP if is_integer and max(-low, high) > 2**53 else 0
    unit = "int" if is_integer else None
    fitted = Column(
        name, "numeric", reason, missing_count, origin=origin, unit=unit, format=column.format
    )
    return fitted, [cells.to_floats(origin)]


def _are_few_integers(values: NDArray[Any], value_range: float) -> bool:
    return identifiers.are_integers(values) and (
        value_range < _FEW_VALUES
        or all(
            len(np.unique(part, sorted=False)) <= _FEW_VALUES for part in (values[:4096], values)
        )
    )


def _fit_times(column: ParsedColumn, cells: Times, reason: str, *, is_declared: bool) -> Inferred:
    missing = cells.find_missing()
    missing_count = column.counts.count_rows(missing)
    present = cells.ticks[~missing] if missing_count else cells.ticks
    if not len(present):
        return ignore_column(column, EMPTY, missing_count)
    low, high, rate = int(present.min()), int(present.max()), TICKS_PER_SECOND[cells.unit]
    if not is_declared:
        if low == high:
            return ignore_column(column, CONSTANT, missing_count)
        if cells.kind == "datetime" and (sentinels := find_date_sentinels(cells, low, high)):
            return _mask_sentinels(column, sentinels)
    origin = low // rate // _TIME_ORIGIN_STEP * _TIME_ORIGIN_STEP
    if cells.kind == "time":
        copies = column.counts.copies
        hours = present // (3600 * rate) % 24
        hour = _find_sparsest_hour(
            np.bincount(hours, None if copies is None else copies[~missing], 24)
        )
        origin, reason = 3600 * hour, f"{reason}, on a 24-hour cycle from {hour:02}:00"
    fitted = Column(
        column.name,
        cells.kind,
        reason,
        missing_count,
        origin=origin,
        unit="D" if cells.is_date else cells.unit,
        timezone=cells.timezone,
        subtype="cyclic" if cells.kind == "time" else None,
        format=replace(column.format, max_year=get_max_year()),
    )
    return fitted, encode_cells(fitted, cells)


def _find_sparsest_hour(hour_counts: NDArray[Any]) -> int:
    """Return the hour of lowest circular kernel density, where the cycle is cut."""
    offsets = np.abs(np.arange(24) + 0.5 - np.arange(24)[:, None])
    kernel = 4.0 ** -(np.minimum(offsets, 24 - offsets) - 0.5)
    return int((kernel * hour_counts).sum(axis=1).argmin())


def _infer_labels(column: ParsedColumn, labels: Labels) -> Inferred:
    name = column.name
    if labels.dtype == "text" and (delimiter := detect_multilabel(labels)) is not None:
        reason = f"options delimited by {delimiter!r}" if delimiter else "lists"
        return fit_multilabel(column, labels, delimiter, reason)
    # Identifiers are detected first, in Arrow, so that a million of them never reach Python.
    has_many_values = len(labels.values) > identifiers.MANY_VALUES
    if has_many_values and (ignored := _ignore_text(column, labels)):
        return ignored
    values = parse_levels(name, labels, column.counts, column.format)
    levels = sort_levels(values)
    missing_count = _count_missing(column, labels, values)
    if not levels:
        return ignore_column(column, EMPTY, missing_count)
    mostly_differ = 2 * len(levels) > column.counts.row_count - missing_count
    is_suspect = mostly_differ or identifiers.get_name_hint(name) == "personal"
    if is_suspect and not has_many_values and (ignored := _ignore_text(column, labels)):
        return ignored
    if len(levels) == 1:
        return _fit_constant(column, levels[0], missing_count)
    if labels.dtype == "ordered":
        levels = tuple({get_level_key(v): v for v in values if v is not None}.values())
        return _fit_levels(
            column, labels, values, "ordinal", "stored as ordered categories", levels
        )
    if len(levels) == 2 and [str(level).lower() for level in levels] == ["false", "true"]:
        return _fit_levels(column, labels, values, "boolean", "true or false", levels)
    if labels.dtype == "categorical":
        return _fit_levels(column, labels, values, "categorical", "stored as categories", levels)
    if scores := score_answers(levels):
        ordered = tuple(sorted(scores, key=scores.__getitem__))
        reason = f"an answer scale from {ordered[0]!r} to {ordered[-1]!r}"
        if unscored := [repr(level) for level in levels if level not in scores]:
            reason += f"; {', '.join(unscored)} read as missing"
        values = [value if value in scores else None for value in values]
        return _fit_levels(column, labels, values, "ordinal", reason, ordered, subtype="scale")
    reason = f"{len(levels):,} different labels{column.note}"
    return _fit_levels(column, labels, values, "categorical", reason, levels)


def _ignore_text(column: ParsedColumn, labels: Labels) -> Inferred | None:
    """Return an ignored column if the labels are identifiers or free text."""
    if labels.dtype == "ordered":
        return None
    texts = mask_texts(labels.texts, MISSING_MARKERS) if labels.dtype == "text" else labels.texts
    is_missing = to_mask(texts.is_null())
    missing_count = column.counts.count_rows(labels.expand_mask(is_missing, True))
    is_distinct = not isinstance(labels.values, list) and texts.equals(labels.values)
    reason = identifiers.detect_unusable_text(
        column.name,
        (texts if is_distinct else texts.unique()).drop_null(),
        column.counts.row_count - missing_count,
        column.counts,
        lambda: int(column.counts.count_values(labels)[~is_missing].max()),
    )
    return ignore_column(column, reason + column.note, missing_count) if reason else None
