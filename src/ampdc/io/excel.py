"""Workbooks, through calamine."""

import datetime as dt
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath
from types import ModuleType, NoneType
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ampdc.exceptions import Argument, ParameterError
from ampdc.io.footer import FooterFilter, find_nonempty_rows
from ampdc.io.header import find_header
from ampdc.io.options import HEAD_ROW_COUNT, ReadOptions
from ampdc.io.source import DecisionLog, Source, import_extra, make_unique_names

MAX_USED_CELLS = 50_000_000
MAX_SPARSE_CELLS = 5_000_000  # A larger used range must have values in 5% of its cells.
MAX_XML_BYTES = 4 << 30
_MIN_DENSITY = 0.05
_SCAN_BYTES = 4 << 20
_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    RuntimeError,
    ElementTree.ParseError,
)
# The column letters and the row number of a cell element that is not empty.
_CELL_PATTERN = re.compile(rb' r="([A-Z]+)(\d+)"[^>/]*>(?!</)')


def open_excel(path: Path, options: ReadOptions, decisions: DecisionLog) -> Source:
    calamine = import_extra("python_calamine", "excel")
    try:
        sheet = _select_sheet(calamine, path, options.sheet, decisions)
        rows = sheet.to_python(empty_as_none=True)
    except (calamine.CalamineError, *_ARCHIVE_ERRORS) as error:
        raise ValueError(
            f"the file is not a readable workbook ({error}); if it is a ZIP archive, extract it"
        ) from None
    row_offset = (sheet.start or (0, 0))[0]
    head_end = HEAD_ROW_COUNT + (options.skip_rows or 0)
    head = [list(map(_format_cell, row)) for row in [[]] * row_offset + rows[:head_end]]
    header = find_header(head, options, decisions)
    cells = np.array(rows, object)[header.data_start - row_offset :]
    footer = FooterFilter(
        [list(map(str.strip, row)) for row in head[header.data_start :] if any(row)],
        options.skip_footer,
        decisions,
    )
    names = make_unique_names(header.titles)
    table = _make_table(cells, names)
    row_count = next(footer.filter_batches([table])).num_rows
    if row_count < len(cells):  # The footer's text must not determine a column's type.
        table = _make_table(cells[:row_count], names)
    row_indices = np.flatnonzero(find_nonempty_rows(table))
    if len(row_indices) < row_count:
        table = table.take(row_indices)
    return Source(
        "Excel",
        header.titles,
        lambda _: iter([table]),
        lambda index: f"in row {header.data_start + row_indices[index] + 1} of the sheet",
        default_decimal="." if any(map(_is_mixed, table.columns, cells.T, strict=False)) else None,
    )


def _select_sheet(
    calamine: ModuleType, path: Path, name: str | None, decisions: DecisionLog
) -> Any:
    """Load the sheet `name`, or else the first visible one that is not much smaller than any."""
    with path.open("rb") as file:
        workbook = calamine.load_workbook(file)
    names = workbook.sheet_names
    if name is not None and name not in names:
        raise ParameterError(t"there is no sheet {name!r}; {Argument('sheet')} may be in {names}")
    visible = calamine.SheetVisibleEnum.Visible
    visible_names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == visible]
    candidates = (visible_names or names) if name is None else [name]
    _validate_used_ranges(path, candidates)
    sheets = [workbook.get_sheet_by_name(title, load_merged_cells=False) for title in candidates]
    max_size = max(sheet.height * sheet.width for sheet in sheets)
    selected = next(sheet for sheet in sheets if 5 * sheet.height * sheet.width >= max_size)
    if name is None:
        reason = f"read the sheet {selected.name!r}, the first large one"
        decisions.add_decision("sheet", reason, warn=sum(s.height > 0 for s in sheets) > 1)
    return selected


def _validate_used_ranges(path: Path, sheet_names: list[str]) -> None:
    """Refuse an oversized .xlsx sheet before calamine allocates its whole bounding rectangle."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_XML_BYTES:
            raise ValueError(f"the workbook exceeds {MAX_XML_BYTES >> 30} GiB when decompressed")
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
            return
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {element.get("Id"): element.get("Target", "") for element in relationships}
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(
            ".//{*}sheet"
        ):
            if sheet.get("name") not in sheet_names:
                continue
            target = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
            member_name = str(PurePosixPath("/xl", target)).lstrip("/")
            row_count, column_count, value_count = _measure_sheet(archive, member_name)
            limit = min(MAX_USED_CELLS, max(MAX_SPARSE_CELLS, value_count / _MIN_DENSITY))
            if row_count * column_count > limit:
                raise ValueError(
                    f"the sheet {sheet.get('name')!r} has {value_count:,} values in a used "
                    f"range of {row_count:,} rows and {column_count:,} columns; the limit is "
                    f"{limit:,.0f} cells. Delete any distant cells, or save the sheet as CSV"
                )


def _measure_sheet(archive: zipfile.ZipFile, member_name: str) -> tuple[int, int, int]:
    """Return a sheet's last row number, its last column number, and its count of values."""
    row_count = column_count = value_count = 0
    remainder = b""
    with archive.open(member_name) as file:
        while block := file.read(_SCAN_BYTES):
            text, _, remainder = (remainder[-_SCAN_BYTES:] + block).rpartition(b"<")
            if references := _CELL_PATTERN.findall(text):
                letters, numbers = zip(*references, strict=True)
                row_count = max(row_count, *map(int, set(numbers)))
                column_count = max(column_count, *map(_parse_column_letters, set(letters)))
                value_count += len(references)
    return row_count, column_count, value_count


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(letters[::-1][:8]))


def _make_table(cells: NDArray[np.object_], names: list[str]) -> pa.Table:
    return pa.table(list(map(_convert_cells, cells.T)), names)


def _is_mixed(column: pa.ChunkedArray, cells: NDArray[np.object_]) -> bool:
    """Whether `column` has numbers that were converted to text, with a decimal point."""
    return pa.types.is_string(column.type) and float in map(type, cells)


def _convert_cells(cells: NDArray[np.object_]) -> pa.Array:
    """Return the cells as an array of their common type, or else as text."""
    cell_types = set(map(type, cells)) - {NoneType}
    if cell_types <= {str}:
        return pa.array(cells, pa.string(), mask=cells == "")
    if cell_types <= {int, float}:
        numbers = pa.array(cells, pa.float64())
        with suppress(pa.ArrowInvalid):
            numbers.cast(pa.int64()).cast(pa.float64())  # Raises above 2**53.
            return numbers.cast(pa.int64())
        return numbers
    if cell_types <= {dt.date, dt.datetime}:
        return pa.array(cells.astype("datetime64[us]"), from_pandas=True)
    if len(cell_types) == 1:
        return pa.array(cells)
    return pa.array([_format_cell(cell) or None for cell in cells], pa.string())


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return "" if cell is None else str(cell)
