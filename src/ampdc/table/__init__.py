"""Column type inference, and encoding of tables as arrays."""

from ampdc.table.adapters import MAX_COLUMNS, Table, as_table, is_dask
from ampdc.table.column import Column, Kind
from ampdc.table.formats import MISSING_MARKERS, MISSING_NUMBER_MARKERS, ParseOptions
from ampdc.table.inference.tables import infer_schema, parse_table
from ampdc.table.schema import Encoded, Schema
from ampdc.table.serialization import migrate_schema

__all__ = [
    "MAX_COLUMNS",
    "MISSING_MARKERS",
    "MISSING_NUMBER_MARKERS",
    "Column",
    "Encoded",
    "Kind",
    "ParseOptions",
    "Schema",
    "Table",
    "as_table",
    "infer_schema",
    "is_dask",
    "migrate_schema",
    "parse_table",
]
