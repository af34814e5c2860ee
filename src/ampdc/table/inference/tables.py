"""Inference and parsing of whole tables."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ampdc._typing import ColumnLevels, ColumnList, ColumnWeights
from ampdc.exceptions import Argument, ParameterError
from ampdc.table.adapters import Table, as_table
from ampdc.table.arrays import UnusableCellsError, is_arrow_text, normalize_layout, read_cells
from ampdc.table.cells import Labels, Times, gather, mask_texts
from ampdc.table.column import Column
from ampdc.table.formats import (
    AMBIGUOUS_OPTIONS,
    MISSING_MARKERS,
    CellFormat,
    MissingMarkers,
    ParseOptions,
    find_common_choice,
)
from ampdc.table.inference.column_types import fit_declared_column, infer_column
from ampdc.table.inference.identifiers import MANY_VALUES, get_name_hint
from ampdc.table.inference.results import CONSTANT, EMPTY, Inferred, ignore_column
from ampdc.table.inference.text_parsing.detection import (
    AmbiguousCellError,
    ParsedColumn,
    parse_column,
)
from ampdc.table.inference.text_parsing.labels import parse_levels
from ampdc.table.levels import fold_spelling
from ampdc.table.overrides import Overrides
from ampdc.table.schema import Encoded, Schema


def infer_schema(
    X: object,
    *,
    numeric: ColumnList = None,
    categorical: ColumnList = None,
    ordinal: ColumnLevels = None,
    multilabel: ColumnList = None,
    text: ColumnList = None,
    ignore: ColumnList = None,
    weights: ColumnWeights = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    missing: MissingMarkers = None,
    keep_spelling: bool | None = None,
    default_decimal: str | None = ".",
    numeric_options: bool = False,
    n_threads: int | None = None,
) -> tuple[Schema, Encoded]:
    """Infer the kind of each column that is not declared, and encode the table.

    Parameters
    ----------
    X : table
        A data frame, an array, a list of rows or of dicts, or a mapping of columns.
    numeric, categorical, multilabel, text, ignore : list of names or indices, optional
        Columns that are declared to be of that kind.
    ordinal : dict, optional
        From a column to its levels, in order.
    weights : dict, optional
        From a column to its weight. A weight of 0 ignores the column.
    decimal, dayfirst, missing, keep_spelling, default_decimal : optional
        How text is parsed; see `ParseOptions`.
    numeric_options : bool, default False
        Encode the options of a multilabel column as the numbers 0 and 1, not as booleans. Methods
        that use distances need this: the mode of an option that few rows select is always False.
    n_threads : int, optional
        The maximum number of threads.

    Returns
    -------
    schema : Schema
    encoded : Encoded

    Raises
    ------
    CellError
        If a cell is ambiguous, or is not a number or date like the rest of its column.

    Examples
    --------
    >>> schema, encoded = infer_schema({"weight": ["66kg", "92kg", "58kg"]})
    >>> schema.columns[0].kind, encoded.numeric
    ('numeric', [array([66., 92., 58.])])
    """
    table = as_table(X).to_column_major()
    options = ParseOptions(decimal, dayfirst, missing, keep_spelling, default_decimal)
    kinds = {
        "numeric": numeric,
        "categorical": categorical,
        "multilabel": multilabel,
        "text": text,
        "ignore": ignore,
    }
    overrides = Overrides(table, options, kinds, ordinal, weights)

    def fit_column(index: int, cell_format: CellFormat) -> tuple[Inferred, CellFormat]:
        return _fit_column(table, overrides, index, cell_format)

    results, common_options = _map_resolving_options(fit_column, table, overrides, n_threads)
    if not any(arrays for _, arrays in results):
        _restore_numeric_identifiers(table, overrides, results)
    columns = []
    for index, (column, arrays) in enumerate(results):
        if numeric_options and column.kind == "multilabel" and not column.embedding:
            column = replace(column, subtype="numeric", option_weight=1 / len(column.levels))
            for part, codes in enumerate(arrays):
                arrays[part] = gather(np.array([0, 1, np.nan]), codes)
        if index in overrides.weights:
            column = replace(column, weight=overrides.weights[index])
        # A column that does not determine an option takes the table's value, for new rows.
        unset = {k: v for k, v in common_options.items() if getattr(column.format, k) is None}
        if unset and column.kind != "ignored":
            column = replace(column, format=replace(column.format, **unset))
        columns.append(column)
    schema = Schema(tuple(columns), table.has_names, options.default_decimal)
    return schema, Encoded.from_parts(table.n_rows, (arrays for _, arrays in results))


def _map_resolving_options[Result](
    function: Callable[[int, CellFormat], tuple[Result, CellFormat]],
    table: Table,
    overrides: Overrides,
    n_threads: int | None,
) -> tuple[list[Result], dict[str, Any]]:
    """Apply `function` to each column, and again to an ambiguous one with the others' options.

    Return the results, and the options on which all the columns that determine them agree.
    """

    def attempt(index: int) -> tuple[Result, CellFormat] | AmbiguousCellError:
        try:
            return function(index, overrides.get_format(index))
        except AmbiguousCellError as error:
            return error.with_traceback(None)

    outcomes = table.map_columns(attempt, range(table.n_columns), n_threads)
    formats = [outcome[1] for outcome in outcomes if isinstance(outcome, tuple)]
    common = {o: find_common_choice(getattr(f, o) for f in formats) for o in AMBIGUOUS_OPTIONS}
    common = {option: choice for option, choice in common.items() if choice is not None}
    choices: dict[str, Any] = {"decimal": overrides.options.default_decimal} | common

    def resolve(index: int) -> Result:
        if isinstance(outcome := outcomes[index], tuple):
            return outcome[0]
        if choices.get(outcome.option) is None:
            raise outcome
        resolved = replace(overrides.get_format(index), **{outcome.option: choices[outcome.option]})
        return function(index, resolved)[0]

    thread_limit = 1 if len(formats) == len(outcomes) else n_threads
    return table.map_columns(resolve, range(table.n_columns), thread_limit), common


def _parse_declared(
    table: Table, index: int, cell_format: CellFormat, kind: str | None
) -> ParsedColumn:
    array, counts = table.get_column(index), table.get_counts(index)
    kind = "measurement" if kind == "numeric" else kind
    return parse_column(table.names[index], array, counts, cell_format, kind)


def _fit_column(
    table: Table, overrides: Overrides, index: int, cell_format: CellFormat
) -> tuple[Inferred, CellFormat]:
    name, kind = table.names[index], overrides.kinds.get(index)
    if overrides.is_excluded(index):
        reason = "declared ignored" if kind == "ignore" else "given a weight of 0"
        try:
            parsed = _parse_declared(table, index, cell_format, "ignore")
        except UnusableCellsError, ValueError:
            return (Column(name, "ignored", reason), []), cell_format
        return ignore_column(parsed, reason), cell_format
    try:
        parsed = _parse_declared(table, index, cell_format, kind)
    except UnusableCellsError as error:
        if kind is not None:
            raise TypeError(f"Column {name!r} {error}.") from None
        return (Column(name, "ignored", str(error)), []), cell_format
    if kind is None:
        return infer_column(parsed), parsed.format
    levels = overrides.levels.get(index, ())
    return fit_declared_column(parsed, kind, f"declared {kind}", levels), parsed.format


def _restore_numeric_identifiers(
    table: Table, overrides: Overrides, results: list[Inferred]
) -> None:
    """With every column ignored, use numeric identifiers. Identical rows need no column."""
    columns = [column for column, _ in results]
    eligible = [index for index in range(table.n_columns) if not overrides.is_excluded(index)]
    varying = [index for index in eligible if columns[index].reason not in (EMPTY, CONSTANT)]
    if eligible and not varying:
        return
    reason = "like an identifier, but used because no other column varies"
    for index in varying:
        if get_name_hint(table.names[index]) != "personal":
            with suppress(TypeError, ValueError):
                parsed = _parse_declared(table, index, overrides.get_format(index), "numeric")
                results[index] = fit_declared_column(parsed, "numeric", reason)
    if not any(arrays for _, arrays in results):
        reasons = "; ".join(f"{column.name!r} ({column.reason})" for column in columns[:10])
        raise ParameterError(
            t"No column is left to cluster on: {reasons}. To use a column, name it in "
            t"{Argument('numeric')}, {Argument('categorical')} or {Argument('text')}."
        )


def parse_table(
    cells: pa.Table,
    options: ParseOptions,
    *,
    numeric: ColumnList = None,
    categorical: ColumnList = None,
    ignore: ColumnList = None,
    keep_strings: bool = False,
    n_threads: int | None = None,
) -> pa.Table:
    """Parse the text columns of an Arrow table, as `infer_schema` does.

    Parameters
    ----------
    cells : pyarrow.Table
    options : ParseOptions
    numeric, categorical, ignore : list of names or indices, optional
        Columns to parse as numbers or times, to dictionary-encode, and to leave unparsed.
    keep_strings : bool, default False
        Parse only the `numeric` and `categorical` columns. In the others, only `options.missing`
        become null.
    n_threads : int, optional
        The maximum number of threads.

    Returns
    -------
    pyarrow.Table
        Numbers, booleans and times in their Arrow types, and labels in one spelling.
        Timestamps with a zone are converted to UTC, and have no zone.

    Examples
    --------
    >>> parse_table(pa.table({"price": ["1,5", "n/a"]}), ParseOptions()).to_pydict()
    {'price': [1.5, None]}
    """
    table = as_table(cells, allow_no_rows=True)
    kinds = {"numeric": numeric, "categorical": categorical, "ignore": ignore}
    overrides = Overrides(table, options, kinds)

    def parse_array(index: int, cell_format: CellFormat) -> tuple[Any, CellFormat]:
        array, kind = table.get_column(index), overrides.kinds.get(index)
        if is_arrow_text(array) and keep_strings and kind in (None, "ignore"):
            array = mask_texts(array, cell_format.missing) if cell_format.missing else array
        elif is_arrow_text(array) and kind == "ignore":
            array = mask_texts(array, MISSING_MARKERS.union(cell_format.missing))
        elif is_arrow_text(array) and table.n_rows:
            parsed = _parse_declared(table, index, cell_format, kind)
            array, cell_format = _convert_to_arrow(parsed), parsed.format
        elif cell_format.missing and table.n_rows:
            array = _mask_typed_array(array, cell_format.missing)
        return array.dictionary_encode() if kind == "categorical" else array, cell_format

    arrays, _ = _map_resolving_options(parse_array, table, overrides, n_threads)
    return pa.table(arrays, table.names)


def _mask_typed_array(array: Any, markers: tuple[str, ...]) -> Any:
    """Replace `markers` with null in a column that keeps its Arrow type."""
    try:
        cells = read_cells(array)
    except UnusableCellsError:
        return array
    if (masked := cells.mask_markers(markers)) is cells:
        return array
    rows = pa.array(np.arange(len(array)), mask=masked.find_missing())
    taken = normalize_layout(array).take(rows)
    with suppress(pa.ArrowException):
        return taken.cast(array.type)
    return taken


def _convert_to_arrow(column: ParsedColumn) -> pa.Array:
    cells = column.cells
    if isinstance(cells, Times) and cells.kind == "datetime":
        stamps = replace(cells, timezone=None).to_arrow()
        return stamps.cast(pa.timestamp("us")) if cells.is_date else stamps
    if not isinstance(cells, Labels):
        return cells.to_arrow()
    if len(cells.values) > max(MANY_VALUES, column.counts.row_count // 2):
        return cells.mask_markers(MISSING_MARKERS).to_arrow()  # Identifiers or free text.
    levels = parse_levels(column.name, cells, column.counts, column.format)
    if not any(levels):
        return pa.nulls(len(cells.codes), pa.float64())
    array = Labels(cells.codes, levels).to_arrow()
    # A categorical dtype keeps the spellings apart in a later fit.
    texts = {str(level) for level in levels if level is not None}
    has_variants = column.format.keep_spelling and len(set(map(fold_spelling, texts))) < len(texts)
    return array.dictionary_encode() if has_variants else array
