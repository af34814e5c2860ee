"""JSON and JSON Lines. A nested object becomes columns named `parent.child`."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from operator import methodcaller
from types import NoneType
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.json as arrow_json

from ampdc.io.header import find_header
from ampdc.io.options import HEAD_ROW_COUNT, MAX_ROW_BYTES, ReadOptions, validate_column_count
from ampdc.io.source import DecisionLog, Source, make_table_source, make_unique_names
from ampdc.io.text_file import TextFile

_LINES_START_PATTERN = re.compile(r"\s*\{.*\}[ \t]*[\r\n]\s*\{")
_WHITESPACE_PATTERN = re.compile(r"\s*")
_MAX_EXACT_INTEGER = 2**53


def open_json(file: TextFile, prefix: str, options: ReadOptions, decisions: DecisionLog) -> Source:
    """Read the file, whose first characters are `prefix`."""
    if _LINES_START_PATTERN.match(prefix) and file.encoding == "utf-8":
        # Arrow rejects mixed types and rounds long integers; the json module handles both.
        with suppress(pa.ArrowInvalid):
            return make_table_source("JSON Lines", _read_with_arrow(file))
    with file.open_text() as text:
        documents = _parse_documents(text.read())
    format_name, document = (
        ("JSON", documents[0]) if len(documents) == 1 else ("JSON Lines", documents)
    )
    return make_table_source(format_name, _make_table(_find_columns(document, options, decisions)))


def _read_with_arrow(file: TextFile) -> pa.Table:
    def read_table(schema: pa.Schema | None) -> pa.Table:
        return arrow_json.read_json(
            file.open_bytes(),
            arrow_json.ReadOptions(block_size=MAX_ROW_BYTES),
            arrow_json.ParseOptions(explicit_schema=schema),
        )

    table = read_table(None)
    schema = pa.schema(_replace_timestamps(pa.struct(table.schema)))
    if schema != table.schema:
        table = read_table(schema)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    for column in table.columns:
        if column.type == pa.float64() and pc.max(pc.abs(column)).as_py() >= _MAX_EXACT_INTEGER:
            raise pa.ArrowInvalid("an integer may have been rounded")
    table.validate(full=True)  # Checks the UTF-8.
    return table


def _replace_timestamps(data_type: pa.DataType) -> pa.DataType:
    """Undo Arrow's inference of timestamps from strings, which discards their time zones."""
    if pa.types.is_struct(data_type):
        return pa.struct({field.name: _replace_timestamps(field.type) for field in data_type})
    if pa.types.is_list(data_type):
        return pa.list_(_replace_timestamps(data_type.value_type))
    return pa.string() if pa.types.is_timestamp(data_type) else data_type


def _parse_documents(text: str) -> list[Any]:
    decoder, documents, offset = json.JSONDecoder(), [], 0
    try:
        while (match := _WHITESPACE_PATTERN.match(text, offset)) and match.end() < len(text):
            document, offset = decoder.raw_decode(text, match.end())
            documents.append(document)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"the file is not valid JSON: {error}") from None
    return documents


def _is_list_of(value: object, item_type: type) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {item_type}


def _find_columns(
    document: Any, options: ReadOptions, decisions: DecisionLog
) -> dict[str, Sequence[Any]]:
    """Return the columns of a list of records, or of one of the usual wrappers around a table."""
    if _is_list_of(document, dict):
        return _transpose_records(document)
    if _is_list_of(document, list) and len(set(map(len, document))) == 1:
        rows = [list(map(str, row)) for row in document[:HEAD_ROW_COUNT]]
        header = find_header(rows, options, decisions)
        columns = zip(*document[header.data_start :], strict=True)
        return dict(zip(make_unique_names(header.titles), columns, strict=False))
    if not isinstance(document, dict) or not document:
        raise ValueError("the JSON contains no table: expected objects, one for each row")
    values = list(document.values())
    if _is_list_of(document.get("data"), list) and isinstance(document.get("columns"), list):
        names = make_unique_names(list(map(str, document["columns"])))
        return dict(zip(names, zip(*document["data"], strict=True), strict=True))
    if record_lists := [value for value in values if _is_list_of(value, dict)]:
        return _transpose_records(max(record_lists, key=len))
    if _is_list_of(values, list) and len(set(map(len, values))) == 1:
        return document
    if _is_list_of(values, dict):
        # Rows are keyed by an index, in the outer object or in each column's object.
        records = _transpose_records(values)
        if all(map(str.isdecimal, records)) or (
            len(records) > len(values) and not all(map(str.isdecimal, document))
        ):
            return dict(zip(document, zip(*records.values(), strict=True), strict=False))
        return {"index": list(document)} | records
    return _transpose_records([document])


def _transpose_records(records: Sequence[dict[str, Any]]) -> dict[str, Sequence[Any]]:
    keys = dict.fromkeys(chain.from_iterable(records))
    return {key: list(map(methodcaller("get", key), records)) for key in keys}


def _make_table(columns: dict[str, Sequence[Any]]) -> pa.Table:
    validate_column_count(len(columns))
    named_arrays = [pair for name, cells in columns.items() for pair in _convert_cells(name, cells)]
    return pa.table([array for _, array in named_arrays], [name for name, _ in named_arrays])


def _convert_cells(name: str, cells: Sequence[Any]) -> list[tuple[str, pa.Array]]:
    """Return one array of the cells' common type or of their JSON text, or one for each key."""
    cell_types = set(map(type, cells)) - {NoneType}
    if cell_types == {dict}:
        children = _transpose_records([cell or {} for cell in cells]).items()
        return [pair for key, child in children for pair in _convert_cells(f"{name}.{key}", child)]
    if len(cell_types) <= 1 or cell_types == {int, float}:
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
            return [(name, pa.array(cells))]
    texts = [c if c is None or type(c) is str else json.dumps(c, ensure_ascii=False) for c in cells]
    return [(name, pa.array(texts, pa.string()))]
