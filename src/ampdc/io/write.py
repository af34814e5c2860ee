"""Write a file's rows unchanged, followed by new columns."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
lazy import pyarrow.parquet as pq

from ampdc.io.atomic import atomic_path
from ampdc.io.source import DELIMITED_FORMAT, Source, logger, make_unique_names, rename_columns
lazy from ampdc.io.cell_text import format_column
lazy from ampdc.io.excel_writer import open_excel_writer, validate_sheet_size
lazy from ampdc.io.storage_types import infer_storage_types

type TableWriter = Callable[[pa.Table], None]

_DELIMITERS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_FORMULA_PATTERN = r"^(\s*[=+\-@]|[\t\r])"
_SIGNED_NUMBER_PATTERN = r"^[-+]?[\d.,]*([eE][-+]?\d+)?$"
_BATCH_ROW_COUNT = 1 << 16


def validate_output(path: str, row_count: int = 0, column_count: int = 0) -> str:
    """Return the suffix that selects the format, or raise if the table cannot be written."""
    name = Path(Path(path).name.lower())
    is_compressed = name.suffix in _COMPRESSIONS
    suffix = Path(name.stem).suffix if is_compressed else name.suffix
    if suffix not in _DELIMITERS and (is_compressed or suffix not in (".parquet", ".xlsx")):
        raise ValueError(
            f"cannot write {path}: use .csv, .tsv, .csv.gz, .csv.zst, .parquet or .xlsx"
        )
    if suffix == ".xlsx":
        validate_sheet_size(row_count, column_count)
    return suffix


@contextmanager
def open_writer(
    path: str, source: Source, batches: Iterable[pa.Table]
) -> Iterator[Callable[[pa.Table, Mapping[str, pa.Array]], None]]:
    """Yield a function that appends a batch of `source`, followed by new columns, to `path`.

    `path` is "-" for standard output. `batches` is all of `source`; it is read only if a typed
    format needs the types of text columns before the first batch is written.
    """
    suffix = validate_output(path)
    is_delimited = suffix in _DELIMITERS
    storage_types = {} if is_delimited or source.is_typed else infer_storage_types(batches)
    write_table: TableWriter | None = None

    def open_format(table: pa.Table) -> TableWriter:
        titles = [*source.titles, *table.column_names[len(source.titles) :]]
        if suffix == ".xlsx":
            return stack.enter_context(open_excel_writer(target, titles))
        if suffix == ".parquet":
            names = (
                titles if all(titles) and len(set(titles)) == len(titles) else table.column_names
            )
            writer = stack.enter_context(
                pq.ParquetWriter(target, rename_columns(table, names).schema)
            )
            return lambda table: writer.write_table(rename_columns(table, names))
        stream = sys.stdout.buffer if path == "-" else stack.enter_context(target.open("wb"))
        if compression := _COMPRESSIONS.get(Path(path).suffix.lower()):
            stream = stack.enter_context(pa.CompressedOutputStream(stream, compression))
        # Cells copied from delimited text are no more executable than they were in the input.
        copied_count = len(source.titles) if source.format_name == DELIMITED_FORMAT else 0
        write_csv = partial(_write_csv, stream, _DELIMITERS[suffix], copied_count)
        write_csv(pa.table([[title] for title in titles], titles))
        return write_csv

    def append_batch(cells: pa.Table, new_columns: Mapping[str, pa.Array]) -> None:
        nonlocal write_table
        if storage_types:
            typed = [c.cast(storage_types.get(i, c.type)) for i, c in enumerate(cells.columns)]
            cells = pa.table(typed, cells.column_names)
        names = make_unique_names([*source.names, *new_columns])[len(source.names) :]
        for name, (requested, column) in zip(names, new_columns.items(), strict=True):
            if name != requested and write_table is None:
                logger.warning("the input has a column %r, so the new one is %r", requested, name)
            cells = cells.append_column(name, column)
        write_table = write_table or open_format(cells)
        write_table(cells)

    with ExitStack() as stack:
        target = Path(path) if path == "-" else stack.enter_context(atomic_path(path))
        yield append_batch


def _write_csv(stream: Any, delimiter: str, copied_count: int, table: pa.Table) -> None:
    """Write `table`, whose first `copied_count` columns need no formula guard."""

    def serialize_batch(batch: pa.RecordBatch) -> pa.Buffer:
        columns = batch.columns
        columns[copied_count:] = map(_prepare_column, columns[copied_count:])
        batch = pa.RecordBatch.from_arrays(columns, batch.schema.names)
        # Arrow quotes either every string or none, and "none" raises if a cell needs quotes.
        with suppress(pa.ArrowInvalid):
            return _serialize_csv(batch, delimiter, "none")
        return _serialize_csv(batch, delimiter, "needed")

    batches = table.to_batches(_BATCH_ROW_COUNT)
    if len(batches) < 2:
        stream.writelines(map(serialize_batch, batches))
        return
    thread_count = pa.cpu_count()
    with ThreadPoolExecutor(thread_count) as executor:
        stream.writelines(executor.map(serialize_batch, batches, buffersize=2 * thread_count))


def _serialize_csv(batch: pa.RecordBatch, delimiter: str, quoting_style: str) -> pa.Buffer:
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style=quoting_style
    )
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(batch, sink, options)
    return sink.getvalue()


def _prepare_column(column: pa.Array) -> pa.Array:
    """Format a column, and prefix an apostrophe to text that a spreadsheet would evaluate."""
    if pa.types.is_integer(column.type) or column.type == pa.float64():
        return column
    text = format_column(column)
    if pa.types.is_primitive(column.type):
        return text
    is_formula = pc.match_substring_regex(text, _FORMULA_PATTERN)
    if not is_formula.true_count:
        return text
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, _SIGNED_NUMBER_PATTERN))
    return pc.if_else(is_formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)
