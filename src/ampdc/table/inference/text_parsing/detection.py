"""Decides whether a column of text holds numbers, times or labels, and parses it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ampdc.exceptions import Argument, CellError
from ampdc.table.arrays import is_arrow_text, read_cells
from ampdc.table.cells import (
    Cells,
    ColumnCounts,
    Labels,
    Mask,
    Numbers,
    Times,
    mask_texts,
    match_pattern,
    to_mask,
)
from ampdc.table.formats import (
    AMBIGUOUS_OPTIONS,
    ANSWER_MARKERS,
    MISSING_MARKERS,
    MISSING_NUMBER_MARKERS,
    CellFormat,
)
from ampdc.table.inference.identifiers import are_digit_codes, get_name_hint
from ampdc.table.inference.text_parsing.numbers import CURRENCY_CODES, NumberParser, cast_numbers
from ampdc.table.inference.text_parsing.temporal import (
    DateParser,
    DurationParser,
    TimeParser,
    cast_iso_dates,
)

type Parser = NumberParser | DateParser | TimeParser

KIND_NOUNS = {
    "numeric": "a number",
    "datetime": "a date",
    "time": "a time of day",
    "duration": "a duration",
}
_PARSERS: dict[str, type[Parser]] = {
    parser.kind: parser for parser in (NumberParser, DateParser, TimeParser, DurationParser)
}
_SAMPLE_SIZE = 64
_FEW_VALUES = 10
_MAX_STRAY_FRACTION = 0.05  # Of the rows.
_MAX_ROWS_OF_STRAY_LEVEL = 2  # Beside a few integers, a word with more rows is a level.

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17}|(0|[1-9]\d*)?\.\d+|(0|[1-9]\d*)\.)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# A cheap test that rules out most labels. Every parser needs a digit after at most a sign, a
# currency, or the name of a month or a weekday.
_VALUE_START = re.compile(
    rf"\W{{0,4}}(([A-Z]{{1,2}}\$|PT?|{CURRENCY_CODES})\W{{0,2}})?\d"
    r"|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun).*\d"
)
_EXACT_MARKERS = MISSING_MARKERS | {
    spell(marker)
    for marker in MISSING_NUMBER_MARKERS - ANSWER_MARKERS
    for spell in (str, str.upper)
}
# Texts that show their neighbors to be labels too: V57 among 401 and 428, the list 1,2,3 among
# 1 and 2, the season 2012-13 among 2010-11 and 2011-12.
_CODE = r"^([A-Za-z]+[-_]?\d[\w.]*|\d+[A-Za-z]|\d\d?([,;|] ?\d\d?)+|(19|20)\d\d[-/]\d\d)$"
_OPEN_INTERVAL = r"^[<>≤≥]=? ?\d|^\d+ ?\+"


class AmbiguousCellError(CellError):
    """A cell has two readings, and the parse option named by `option` chooses between them."""

    def __init__(self, column: str, row: int, value: str, option: str) -> None:
        self.option = option
        first, second = (Argument(option, choice) for choice in AMBIGUOUS_OPTIONS[option])
        problem = {
            "decimal": "could hold a decimal mark or a thousands separator",
            "dayfirst": "could start with the day or the month",
        }[option]
        super().__init__(column, row, value, t"which {problem}; pass {first} or {second}.")


@dataclass(slots=True)
class ParsedColumn:
    """A column's cells after parsing, with the format that was used."""

    name: str
    cells: Cells
    counts: ColumnCounts
    format: CellFormat
    note: str = ""  # Appended to the column's reason.


@dataclass
class _Attempt:
    """The result of parsing a column's distinct texts as one kind."""

    parser: Parser
    format: CellFormat
    values: pa.Array
    is_ambiguous: Mask | None = None


def parse_column(
    name: str, array: Any, counts: ColumnCounts, cell_format: CellFormat, kind: str | None
) -> ParsedColumn:
    """Read a column, and parse its text if that holds numbers or times.

    `kind` is None to infer the type; "measurement" or a key of KIND_NOUNS to require it; or any
    other kind to leave text as labels. An option that is None in `cell_format` is inferred.
    """
    is_measurement = kind == "measurement" or kind in KIND_NOUNS
    column = None
    if (kind is None or is_measurement) and is_arrow_text(array):
        column = _cast_plain_text(name, array, counts, cell_format)
    if column is None:
        try:
            cells = read_cells(array)
        except ValueError as error:
            raise ValueError(f"{error} (column {name!r}).") from None
        column = ParsedColumn(name, cells, counts, cell_format)
    if cell_format.missing:
        column.cells = column.cells.mask_markers(cell_format.missing)
    labels = column.cells
    if isinstance(labels, Labels) and (is_measurement or (kind is None and labels.dtype == "text")):
        column = _parse_labels(column, labels, kind)
        if column.cells is not labels:
            column.cells = column.cells.mask_markers(cell_format.missing)
    return column


def _cast_plain_text(
    name: str, array: Any, counts: ColumnCounts, cell_format: CellFormat
) -> ParsedColumn | None:
    """Cast plain numbers or ISO dates without a dictionary; the general path gives the same."""
    if len(array) <= _SAMPLE_SIZE:
        return None
    first = array[0].as_py() or ""
    if first not in _EXACT_MARKERS and not _VALUE_START.match(first):
        return None
    markers = _EXACT_MARKERS.union(cell_format.missing)
    head = [text for text in array[:_SAMPLE_SIZE].to_pylist() if text is not None]
    sample = [text for text in head if text not in markers]
    are_dates = all(map(_ISO_DATE.match, sample))
    if not sample or not (are_dates or all(map(_PLAIN_NUMBER.fullmatch, sample))):
        return None
    has_point = any("." in text and not _THOUSANDS.fullmatch(text) for text in sample)
    cast = cast_iso_dates if are_dates else _cast_floats if has_point else cast_numbers
    values = None
    if not are_dates and len(sample) == len(head) and not cell_format.missing:
        with suppress(pa.ArrowInvalid):
            values = cast(array)
    if values is None:
        array = mask_texts(array, markers)
        with suppress(pa.ArrowInvalid):
            values = cast(array)
    if values is None:
        return None
    if pa.types.is_integer(values.type):
        if pc.any(pc.and_(pc.starts_with(array, "0"), pc.cast(values, pa.bool_()))).as_py():
            return None
    elif not are_dates:
        if (cell_format.decimal or ("." if has_point else None)) != ".":
            return None
        cell_format = replace(cell_format, decimal=".")
    return ParsedColumn(name, read_cells(values), counts, cell_format)


def _cast_floats(texts: pa.Array) -> pa.Array:
    return texts.cast(pa.float64())


def _sample_texts(labels: Labels) -> list[str]:
    """Return evenly spaced dictionary values that are not missing markers."""
    values = labels.values[:: max(1, len(labels.values) // _SAMPLE_SIZE)]
    values = values if isinstance(values, list) else values.to_pylist()
    texts = map(str.strip, map(str, values))
    return [text for text in texts if text.lower() not in MISSING_NUMBER_MARKERS]


def _find_candidate_kinds(name: str, sample: Sequence[str]) -> list[str]:
    """Return the kinds whose syntax a third of the sample has, in order of preference."""
    values = list(filter(_VALUE_START.match, sample))
    if not values or 3 * len(values) < len(sample):
        return []
    if all(map(_PLAIN_NUMBER.fullmatch, values)):
        return ["numeric"]
    kinds = list(_PARSERS)
    if re.search(r"(?i)duration|elapsed|runtime|length|spent|logged|\blap", name):
        kinds = ["numeric", "duration", "datetime", "time"]
    elif re.search(r"(?i)^time$", name):  # 10.11.12 is both a date and a time.
        kinds = ["numeric", "time", "datetime", "duration"]
    return [k for k in kinds if 3 * sum(map(_PARSERS[k].is_candidate, values)) >= len(sample)]


def _attempt_parse(kind: str, texts: pa.Array, column: ParsedColumn, is_declared: bool) -> _Attempt:
    """Parse `texts` with the value of the parser's option that fits more of them."""
    parser = _PARSERS[kind](texts)
    cell_format = parser.infer_format(column.format, column.name, is_declared)
    option = parser.option
    if option is None or getattr(cell_format, option) is not None or not parser.depends_on_option():
        return _Attempt(parser, cell_format, parser.parse(cell_format))
    formats = [replace(cell_format, **{option: choice}) for choice in AMBIGUOUS_OPTIONS[option]]
    first, second = (_Attempt(parser, f, parser.parse(f)) for f in formats)
    if first.values.null_count != second.values.null_count:
        return min(first, second, key=lambda attempt: attempt.values.null_count)
    differs = to_mask(pc.not_equal(first.values, second.values))
    differs |= to_mask(first.values.is_valid()) != to_mask(second.values.is_valid())
    return _Attempt(parser, cell_format, first.values, differs if differs.any() else None)


def _find_best_attempt(
    kinds: Sequence[str], texts: pa.Array, column: ParsedColumn, is_declared: bool
) -> _Attempt:
    attempts = []
    for kind in kinds:
        attempts.append(_attempt_parse(kind, texts, column, is_declared))
        if attempts[-1].values.null_count == texts.null_count:
            break
    return min(attempts, key=lambda attempt: attempt.values.null_count)


def mask_number_markers(labels: Labels) -> pa.Array:
    """Return the dictionary's texts, with null for every marker of a missing number."""
    return mask_texts(labels.texts, MISSING_NUMBER_MARKERS, ignore_case=True)


def parse_dictionary(column: ParsedColumn, kind: str | None = None) -> pa.Array | None:
    """Parse each dictionary value as `kind`, or as the likeliest kind; null where that fails."""
    labels = column.cells
    assert isinstance(labels, Labels)
    kinds = [kind] if kind else _find_candidate_kinds(column.name, _sample_texts(labels))
    if not kinds:
        return None
    return _find_best_attempt(kinds, mask_number_markers(labels), column, bool(kind)).values


def _parse_labels(column: ParsedColumn, labels: Labels, kind: str | None) -> ParsedColumn:
    name, is_declared = column.name, kind is not None
    sample = _sample_texts(labels)
    kinds = [str(kind)] if kind in KIND_NOUNS else _find_candidate_kinds(name, sample)
    if not kinds and not is_declared:
        if sample and {"true", "false"}.issuperset(map(str.lower, sample)):
            return _parse_booleans(column, labels)
        return column
    texts = mask_number_markers(labels)
    if texts.null_count == len(texts):
        return replace(column, cells=Numbers(np.full(len(labels.codes), np.nan)))
    if not is_declared and kinds[0] == "numeric" and _are_numeric_labels(column, labels, texts):
        return column
    attempt = _find_best_attempt(kinds or ["numeric"], texts, column, is_declared)
    is_stray = to_mask(texts.is_valid()) & to_mask(attempt.values.is_null())
    if is_stray.any():
        if not is_declared and (note := _explain_strays(column, attempt, is_stray)) is not None:
            return replace(column, note=note)
        row, value = _find_first_cell(labels, is_stray)
        noun = KIND_NOUNS[attempt.parser.kind]
        if attempt.format.unit and attempt.parser.kind == "numeric":
            noun += f" in {attempt.format.unit}"
        advice = t"correct it, or pass {Argument('missing', {name: [value]})}"
        if not is_declared:
            advice += t", {Argument('categorical', [name])} or {Argument('ignore', [name])}"
        raise CellError(name, row, value, t"which is not {noun}; " + advice + t".")
    if attempt.is_ambiguous is not None:
        row, value = _find_first_cell(labels, attempt.is_ambiguous)
        raise AmbiguousCellError(name, row, value, str(attempt.parser.option))
    cells = read_cells(attempt.values)
    assert isinstance(cells, Numbers | Times)
    note = _describe_format(attempt)
    return ParsedColumn(
        name, cells.expand_dictionary(labels.codes), column.counts, attempt.format, note
    )


def _describe_format(attempt: _Attempt) -> str:
    """Return a note on the unit, and on a parse option that affected the values."""
    cell_format, parser = attempt.format, attempt.parser
    note = f" in {cell_format.unit}" if cell_format.unit and parser.kind == "numeric" else ""
    if parser.option == "decimal" and cell_format.decimal == "," and parser.depends_on_option():
        return note + " (decimal comma)"
    if parser.option == "dayfirst" and cell_format.dayfirst is not None:
        order = " (day first)" if cell_format.dayfirst else " (month first)"
        return order if parser.depends_on_option() else ""
    return note


def _parse_booleans(column: ParsedColumn, labels: Labels) -> ParsedColumn:
    try:
        cells = read_cells(mask_number_markers(labels).cast(pa.bool_()))
    except pa.ArrowInvalid:
        return column
    assert isinstance(cells, Numbers)
    if _has_answer_marker(labels):
        return column
    return replace(column, cells=cells.expand_dictionary(labels.codes))


def _has_answer_marker(labels: Labels) -> bool:
    return mask_texts(labels.texts, ANSWER_MARKERS, ignore_case=True) is not labels.texts


def _are_numeric_labels(column: ParsedColumn, labels: Labels, texts: pa.Array) -> bool:
    """Return whether digits are codes, or a few answers beside one such as None."""
    present = texts.drop_null()
    if are_digit_codes(column.name, present):
        return True
    are_few = len(present) <= _FEW_VALUES and pc.all(pc.ascii_is_decimal(present)).as_py()
    return bool(are_few) and _has_answer_marker(labels)


def _explain_strays(column: ParsedColumn, attempt: _Attempt, is_stray: Mask) -> str | None:
    """Return a note if unparsed texts show that the column holds labels, or else None."""
    labels = column.cells
    assert isinstance(labels, Labels)
    strays = labels.texts.filter(is_stray)
    row_counts = column.counts.count_values(labels)[is_stray]
    is_rare = row_counts.sum() <= _MAX_STRAY_FRACTION * column.counts.row_count
    parser = attempt.parser
    may_mix_units = attempt.format.unit and not is_rare
    if may_mix_units and isinstance(parser, NumberParser) and parser.has_other_units(is_stray):
        return "; numbers in mixed units"
    parsed_count = len(attempt.values) - attempt.values.null_count
    are_few = parsed_count <= 2 * _FEW_VALUES
    if (
        get_name_hint(column.name) in ("identifier", "personal", "code", "key")
        or match_pattern(strays, _CODE + f"|{_OPEN_INTERVAL}" * are_few).any()
    ):
        return ""
    is_continuous = parsed_count > _FEW_VALUES or not pa.types.is_integer(attempt.values.type)
    if is_continuous and 4 * len(strays) <= parsed_count:
        return None
    is_isolated = is_rare and row_counts.max() <= _MAX_ROWS_OF_STRAY_LEVEL
    return None if is_isolated and len(strays) < parsed_count else ""


def _find_first_cell(labels: Labels, is_selected: Mask) -> tuple[int, str]:
    """Return the first row whose dictionary value is selected, and its text."""
    row = int(labels.expand_mask(is_selected).argmax())
    return row, labels.texts[int(labels.codes[row])].as_py()
