"""The result of inferring one column."""

from typing import Any

from numpy.typing import NDArray

from ampdc.table.column import Column
from ampdc.table.inference.text_parsing.detection import ParsedColumn

EMPTY = "empty: every cell is missing"
CONSTANT = "constant: it has only one value"

# The column, and the encoded values of each of its parts.
type Inferred = tuple[Column, list[NDArray[Any]]]


def ignore_column(column: ParsedColumn, reason: str, missing_count: int | None = None) -> Inferred:
    """Return an ignored column. `reason` must not quote a cell, since it is saved."""
    if missing_count is None:
        missing_count = column.counts.count_rows(column.cells.find_missing())
    return Column(column.name, "ignored", reason, missing_count), []
