"""Write a workbook. A column that Excel cannot store exactly is written as text."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ampdc.io.cell_text import decode_column, format_column
from ampdc.io.source import import_extra

MAX_ROWS, MAX_COLUMNS, MAX_TEXT_LENGTH = 1_048_575, 16_384, 32_767
_MAX_DIGITS = 15
_BATCH_CELLS = 1 << 18
_MILLISECONDS_PER_DAY = 86_400_000
_EPOCH = dt.date(1899, 12, 30)
_UNIX_EPOCH_SERIAL = (dt.date(1970, 1, 1) - _EPOCH).days
_MIN_DATE_SERIAL = 61  # 1900-03-01. Excel counts a nonexistent 1900-02-29 before it.
_MAX_DATE_SERIAL = (dt.date.max - _EPOCH).days + 1


class _ExactFloat(float):
    """XlsxWriter formats 16 significant digits, and a double may need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def validate_sheet_size(row_count: int, column_count: int) -> None:
    import_extra("xlsxwriter", "excel")
    if row_count > MAX_ROWS or column_count > MAX_COLUMNS:
        raise ValueError(
            f"Excel allows at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns; "
            "write .csv or .parquet"
        )


@contextmanager
def open_excel_writer(path: Path, titles: Sequence[str]) -> Iterator[Callable[[pa.Table], None]]:
    xlsxwriter = import_extra("xlsxwriter", "excel")
    row_count = 0
    formats: dict[str, Any] = {}

    def write_table(table: pa.Table) -> None:
        nonlocal row_count
        validate_sheet_size(row_count + table.num_rows, table.num_columns)
        columns, patterns = zip(
            *map(_convert_column, titles, table.columns, strict=True), strict=True
        )
        for pattern in sorted(set(patterns) - set(formats) - {""}):
            formats[pattern] = workbook.add_format({"num_format": pattern})
        cell_formats = list(map(formats.get, patterns))
        for batch in pa.table(list(columns), titles).to_batches(
            max(1, _BATCH_CELLS // len(titles))
        ):
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                row_count += 1
                for index, cell in enumerate(row):
                    if cell is not None:
                        writers[type(cell)](row_count, index, cell, cell_formats[index])

    def write_float(row: int, column: int, value: float, cell_format: Any) -> None:
        sheet.write_number(row, column, _ExactFloat(value), cell_format)

    with TemporaryDirectory(prefix="ampdc-", ignore_cleanup_errors=True) as directory:
        workbook = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": directory})
        sheet = workbook.add_worksheet()
        # The generic `write` would turn some strings into formulas and links.
        writers = {str: sheet.write_string, bool: sheet.write_boolean, float: write_float}
        for index, title in enumerate(titles):
            sheet.write_string(0, index, title)
        yield write_table
        try:
            workbook.close()
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise OSError(f"cannot write the workbook: {error}") from None


def _convert_column(title: str, cells: pa.ChunkedArray) -> tuple[pa.Array, str]:
    """Return the cells as floats, booleans or text, and their number format."""
    column = decode_column(cells.combine_chunks())
    values, number_format = _convert_numbers(column)
    if values is None:
        values = format_column(column)
        if (pc.max(pc.utf8_length(values)).as_py() or 0) > MAX_TEXT_LENGTH:
            raise ValueError(
                f"column {title!r} exceeds Excel's limit of {MAX_TEXT_LENGTH:,} characters in a "
                "cell; write .csv or .parquet"
            )
        return values, ""
    return values, number_format


def _convert_numbers(column: pa.Array) -> tuple[pa.Array | None, str]:
    """Return the numbers or booleans that represent `column` exactly, or None, and their format."""
    data_type = column.type
    if pa.types.is_boolean(data_type):
        return column, ""
    if pa.types.is_floating(data_type):
        numbers = column.cast(pa.float64())
        numbers = pc.if_else(pc.is_nan(numbers), None, numbers)
        return None if pc.any(pc.is_inf(numbers)).as_py() else numbers, ""
    if pa.types.is_integer(data_type) or pa.types.is_decimal(data_type):
        scale = max(0, getattr(data_type, "scale", 0))
        limit = 10.0 ** (_MAX_DIGITS - scale)
        numbers = column.cast(pa.string()).cast(pa.float64())  # Rounds correctly.
        return _require_range(numbers, 1 - limit, limit), f"0.{'0' * scale}".rstrip(".")
    unit = getattr(data_type, "unit", "s")
    if (
        not pa.types.is_temporal(data_type)
        or getattr(data_type, "tz", None)
        or unit in ("us", "ns")
    ):
        return None, ""
    seconds_format = ":ss.000" if unit == "ms" else ":ss"
    if pa.types.is_date(data_type) or pa.types.is_timestamp(data_type):
        days = _convert_to_days(column.cast(pa.timestamp(unit)), unit)
        serials = _require_range(
            pc.add(days, _UNIX_EPOCH_SERIAL), _MIN_DATE_SERIAL, _MAX_DATE_SERIAL
        )
        time_format = f" hh:mm{seconds_format}" if pa.types.is_timestamp(data_type) else ""
        return serials, f"yyyy-mm-dd{time_format}"
    if pa.types.is_time(data_type):
        return _convert_to_days(column.cast(pa.int32()), unit), f"hh:mm{seconds_format}"
    if pa.types.is_duration(data_type):
        days = _require_range(_convert_to_days(column, unit), 0, _MAX_DATE_SERIAL)
        return days, f"[h]:mm{seconds_format}"
    return None, ""


def _convert_to_days(ticks: pa.Array, unit: str) -> pa.Array:
    ticks_per_day = _MILLISECONDS_PER_DAY / (1 if unit == "ms" else 1000)
    return pc.divide(ticks.cast(pa.int64()).cast(pa.float64(), safe=False), ticks_per_day)


def _require_range(numbers: pa.Array, minimum: float, limit: float) -> pa.Array | None:
    """Return `numbers` if all are in [minimum, limit), and otherwise None."""
    is_outside = pc.or_(pc.less(numbers, minimum), pc.greater_equal(numbers, limit))
    return None if pc.any(is_outside).as_py() else numbers
