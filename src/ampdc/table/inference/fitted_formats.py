"""Parsing of new rows under fitted formats, and adaptation to a table that is written otherwise."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ampdc.exceptions import CellError
from ampdc.table.adapters import Table
from ampdc.table.arrays import UnusableCellsError
from ampdc.table.column import Column
from ampdc.table.formats import CellFormat, ParseOptions, find_common_choice
from ampdc.table.inference.text_parsing.detection import (
    AmbiguousCellError,
    ParsedColumn,
    parse_column,
)
from ampdc.table.overrides import Overrides


def parse_fitted_column(
    column: Column, table: Table, index: int, cell_format: CellFormat
) -> ParsedColumn:
    """Read the column at `index` of `table` as the kind of `column`."""
    try:
        array, counts = table.get_column(index), table.get_counts(index)
        return parse_column(column.name, array, counts, cell_format, column.kind)
    except UnusableCellsError as error:
        raise TypeError(f"Column {column.name!r} {error}.") from None


def adapt_formats(
    table: Table, columns: Mapping[int, Column], options: ParseOptions, fitted_default: str | None
) -> dict[str, CellFormat]:
    """Return the format in `table` of each fitted column; `columns` is by index in `table`."""
    overrides = Overrides(table, options, {})
    given = {name: getattr(options, name) for name in ("decimal", "dayfirst", "keep_spelling")}
    given = {name: value for name, value in given.items() if value is not None}
    formats = {
        index: replace(column.format.add_markers(overrides.get_format(index).missing), **given)
        for index, column in columns.items()
    }
    for kind, option in {"numeric": "decimal", "datetime": "dayfirst"}.items():
        if option in given or not table.n_rows:
            continue
        evidence: dict[int, Any] = {i: None for i, c in columns.items() if c.kind == kind}
        errors = {}
        for index in evidence:
            unset = replace(formats[index], decimal=None, dayfirst=None)
            try:
                parsed = parse_fitted_column(columns[index], table, index, unset)
                evidence[index] = getattr(parsed.format, option)
            except CellError as error:
                errors[index] = error
        fitted = {index: getattr(formats[index], option) for index in evidence}
        default = options.default_decimal if option == "decimal" else None
        is_outdated = (option == "decimal" and default != fitted_default) or any(
            len({choice, fitted[index]} - {None}) > 1 for index, choice in evidence.items()
        )
        common = find_common_choice(evidence.values())
        for index in evidence:
            previous = None if is_outdated else fitted[index]
            choices: list[Any] = [evidence[index], previous, common, default]
            if (choice := next((c for c in choices if c is not None), None)) is not None:
                formats[index] = replace(formats[index], **{option: choice})
            elif isinstance(errors.get(index), AmbiguousCellError):
                raise errors[index]
    return {column.name: formats[index] for index, column in columns.items()}
