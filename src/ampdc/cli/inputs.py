"""Convert the flags to an open table and to the arguments of the library."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from typing import Any

import pyarrow as pa

from ampdc.exceptions import CellError
from ampdc.io.options import ReadOptions
from ampdc.io.read import TableFile, open_table
from ampdc.io.source import logger
from ampdc.table import ParseOptions
from ampdc_c import Columns, available_threads
lazy from ampdc.models import ClusterModel


@contextmanager
def open_input(args: Namespace) -> Iterator[TableFile]:
    """Open `args.file`, with Arrow limited to `args.jobs` threads."""
    options = ReadOptions(
        **{field.name: getattr(args, field.name) for field in fields(ReadOptions)}
    )
    previous_count = pa.cpu_count()
    pa.set_cpu_count(min(args.jobs or previous_count, available_threads()))
    try:
        with open_table(args.file, options) as file:
            yield file
    finally:
        pa.set_cpu_count(previous_count)


def resolve_names(file: TableFile, texts: Iterable[str]) -> list[str]:
    """Return the columns that `texts` name; each is one name or a list with commas."""
    lists = ([text] if text in file.source.names else text.split(",") for text in texts)
    return [file.resolve_name(name) for names in lists for name in names]


def make_parse_options(file: TableFile, args: Namespace) -> ParseOptions:
    missing: dict[str | None, list[str]] = {}
    for text in args.missing:
        name, marker = None, text
        prefix, _, suffix = text.partition("=")
        if prefix and suffix:
            with suppress(ValueError):
                name, marker = file.resolve_name(prefix), suffix
            if name is None:
                logger.warning("there is no column %r, so %r is a marker for all", prefix, text)
        missing.setdefault(name, []).append(marker)
    return ParseOptions(
        args.decimal,
        args.dayfirst,
        missing or None,
        args.keep_spelling,
        file.source.default_decimal,
    )


def make_schema_arguments(file: TableFile, args: Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `infer_schema` that the flags set."""
    lists = {kind: getattr(args, kind) for kind in ("numeric", "categorical", "multilabel", "text")}
    lists["ignore"] = args.ignore + args.outcome
    arguments: dict[str, Any] = {kind: resolve_names(file, texts) for kind, texts in lists.items()}
    for parameter, pairs in (("ordinal", args.ordinal), ("weights", args.weight)):
        arguments[parameter] = {
            name: value for text, value in pairs for name in resolve_names(file, [text])
        }
    options = vars(make_parse_options(file, args)) | {"keep_spelling": bool(args.keep_spelling)}
    return {name: value for name, value in arguments.items() if value} | options


def _load_pandas_for_nanoseconds(cells: pa.Table) -> None:
    """Undo `_skip_pandas_probe` if needed: only pandas has Python values for nanoseconds."""
    if any("[ns" in str(data_type) for data_type in set(cells.schema.types)):
        pa.nulls(0).to_pandas()


def read_training_cells(file: TableFile) -> pa.Table:
    cells = file.read_cells()
    _load_pandas_for_nanoseconds(cells)
    if not cells.num_rows:
        raise ValueError(f"{file.label}: the table has no rows")
    return cells


def encode_batches(
    file: TableFile, model: ClusterModel, args: Namespace
) -> Iterator[tuple[pa.Table, Columns]]:
    """Yield each batch of `file`, and its rows encoded for `model`."""
    schema = model.schema
    names = {name: name for name in file.source.names}  # The model's name for each column.
    if schema.has_names:
        names = {file.resolve_name(column.name): column.name for column in schema.used_columns}
        if len(names) < len(schema.used_columns):
            raise ValueError(
                f"{file.label} has one column for two of the model that differ in case"
            )
    options = make_parse_options(file, args)
    row_offset = 0
    for cells in file.read_batches():
        _load_pandas_for_nanoseconds(cells)
        table = pa.table(cells.select(list(names)).columns, list(names.values()))
        try:
            if not row_offset:
                model = model.with_schema(schema.adapt(table, options))
            columns = model.encode(table)
        except CellError as error:
            error.row = None if error.row is None else error.row + row_offset
            raise
        yield cells, columns
        row_offset += cells.num_rows
