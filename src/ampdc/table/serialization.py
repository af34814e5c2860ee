"""The JSON records and arrays of a saved schema, their validation, and migration from format 1."""

import sys
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ampdc._typing import NamedArrays
from ampdc.table.cells import TICKS_PER_SECOND
from ampdc.table.column import CODED_KINDS, TIME_KINDS, Column, Kind
from ampdc.table.embedding import Embedding
from ampdc.table.formats import CellFormat
from ampdc.table.levels import Level, get_level_key, to_level
from ampdc.table.terms import DECLARED_DELIMITERS, DELIMITERS

# From each key in a model file to its attribute. The keys must not change with the attributes.
_COLUMN_KEYS = {
    "name": "name",
    "kind": "kind",
    "reason": "reason",
    "n_missing": "n_missing",
    "levels": "levels",
    "weight": "weight",
    "origin": "origin",
    "unit": "unit",
    "timezone": "timezone",
    "subtype": "subtype",
    "option_weight": "option_weight",
}
_FORMAT_KEYS = {
    "decimal": "decimal",
    "dayfirst": "dayfirst",
    "missing": "missing",
    "keep_spelling": "keep_spelling",
    "text_unit": "unit",
    "has_magnitudes": "has_magnitudes",
    "max_year": "max_year",
    "delimiters": "delimiters",
}
_ARRAY_KEYS = {
    "features": "feature_values",
    "components": "components",
    "variances": "variance_fractions",
}
_SUBTYPES = {"boolean": "checkbox", "ordinal": "scale", "time": "cyclic", "multilabel": "numeric"}
_FORMAT_1_MAX_YEAR = 2068  # As in strptime.


def _to_record(source: object, keys: Mapping[str, str]) -> dict[str, Any]:
    values = {key: getattr(source, attribute) for key, attribute in keys.items()}
    return {key: list(value) if type(value) is tuple else value for key, value in values.items()}


def _to_attributes(record: Mapping[str, Any], keys: Mapping[str, str]) -> dict[str, Any]:
    values = {attribute: record[key] for key, attribute in keys.items()}
    return {name: tuple(value) if type(value) is list else value for name, value in values.items()}


def serialize_column(column: Column) -> dict[str, Any]:
    """Return the JSON record of a column. Its "terms" are None unless it has an embedding."""
    terms = {"terms": list(column.embedding.terms) if column.embedding else None}
    return _to_record(column, _COLUMN_KEYS) | _to_record(column.format, _FORMAT_KEYS) | terms


def serialize_embedding(index: int, embedding: Embedding) -> NamedArrays:
    """Return the flat arrays of the embedding of the column at `index`."""
    arrays = _to_record(embedding, _ARRAY_KEYS)
    return {f"schema_{index}_{key}": array.ravel() for key, array in arrays.items()}


def deserialize_column(index: int, record: object, arrays: Mapping[str, NDArray[Any]]) -> Column:
    """Invert `serialize_column`; raise ValueError for a record that it cannot produce."""
    keys = [*_COLUMN_KEYS, *_FORMAT_KEYS, "terms"]
    if not isinstance(record, dict) or set(record) != set(keys):
        raise ValueError(f"Invalid schema: each column needs exactly the keys {keys}.")
    validity = _check_values(record) if record["kind"] in get_args(Kind) else {"kind": False}
    embedding = None
    if validity.get("terms") and record["terms"] is not None:
        saved = {key: arrays.get(f"schema_{index}_{key}", np.empty(0)) for key in _ARRAY_KEYS}
        if saved["components"].size == saved["variances"].size * saved["features"].size > 0:
            saved["components"] = saved["components"].reshape(-1, saved["features"].size)
        embedding = Embedding(tuple(record["terms"]), **_to_attributes(saved, _ARRAY_KEYS))
        validity["embedding"] = _is_valid_embedding(embedding)
    for key, is_valid in validity.items():
        if not is_valid:
            raise ValueError(f"Invalid schema: bad {key} in column {record['name']!r}.")
    cell_format = CellFormat(**_to_attributes(record, _FORMAT_KEYS))
    return Column(**_to_attributes(record, _COLUMN_KEYS), format=cell_format, embedding=embedding)


def _check_values(record: dict[str, Any]) -> dict[str, bool]:
    kind, weight, origin, terms = (record[key] for key in ("kind", "weight", "origin", "terms"))
    units: list[str | None] = list(TICKS_PER_SECOND) if kind in TIME_KINDS else [None, "int"]
    if kind == "datetime" and record["timezone"] is None:
        units.append("D")
    has_terms = kind == "text" or (kind == "multilabel" and terms is not None)
    has_levels = kind in (*CODED_KINDS, "ordinal", "multilabel") and not has_terms
    missing, max_year, delimiters = record["missing"], record["max_year"], record["delimiters"]
    return {
        "name": isinstance(record["name"], str),
        "reason": isinstance(record["reason"], str),
        "n_missing": type(record["n_missing"]) is int and record["n_missing"] >= 0,
        "levels": _are_levels(record["levels"], has_levels)
        and (kind != "boolean" or len(record["levels"]) == 2),
        "weight": type(weight) in (int, float) and 0 <= weight <= sys.float_info.max,
        "origin": type(origin) is int and -(2**63) <= origin < 2 ** (64 - (kind in TIME_KINDS)),
        "unit": record["unit"] in units,
        "timezone": record["timezone"] is None
        or (kind == "datetime" and _is_timezone(record["timezone"])),
        "subtype": record["subtype"] in (None, _SUBTYPES.get(kind)),
        "option_weight": type(record["option_weight"]) is float
        and 0 < record["option_weight"] <= 1,
        "decimal": record["decimal"] in (None, ".", ","),
        "dayfirst": isinstance(record["dayfirst"], bool | None),
        "missing": isinstance(missing, list) and all(isinstance(m, str) for m in missing),
        "keep_spelling": isinstance(record["keep_spelling"], bool),
        "text_unit": isinstance(record["text_unit"], str | None),
        "has_magnitudes": isinstance(record["has_magnitudes"], bool),
        "max_year": max_year is None or (type(max_year) is int and 100 <= max_year <= 9999),
        "delimiters": isinstance(delimiters, str)
        and set(delimiters) <= set(DELIMITERS + DECLARED_DELIMITERS),
        "terms": _are_levels(terms, has_terms) if has_terms or kind == "vector" else terms is None,
    }


def _are_levels(levels: object, is_non_empty: bool) -> bool:
    return (
        isinstance(levels, list)
        and bool(levels) == is_non_empty
        and all(isinstance(level, Level) and to_level(level) == level for level in levels)
        and len(set(map(get_level_key, levels))) == len(levels)
    )


def _is_timezone(name: object) -> bool:
    if not isinstance(name, str) or not name:
        return False
    try:
        pa.scalar(0, pa.timestamp("s", name)).cast(pa.string())
    except ValueError:
        return False
    return True


def _is_valid_embedding(embedding: Embedding) -> bool:
    features, fractions = embedding.feature_values, embedding.variance_fractions
    arrays = features, embedding.components, fractions
    return (
        [array.dtype for array in arrays] == [np.float64, np.float32, np.float64]
        and features.ndim == fractions.ndim == 1
        and embedding.components.shape == (len(fractions), len(embedding.terms) or len(features))
        and embedding.components.shape[1] == len(features)
        and all(array.size and np.isfinite(array).all() for array in arrays)
        and bool(((fractions > 0) & (fractions <= 1)).all())
    )


def migrate_schema(schema: Any, reading: Any) -> dict[str, Any]:
    """Convert the schema of a format 1 model file to the current format.

    Parameters
    ----------
    schema : dict
        The file's "schema" record.
    reading : dict or None
        The file's "reading" record, which exists if the command line fitted the model.

    Returns
    -------
    dict
        A record for `Schema.from_json`, which validates it.

    Examples
    --------
    >>> migrate_schema({"has_names": True, "columns": []}, None)["default_decimal"]
    '.'
    """
    defaults = _to_record(CellFormat(unit=None, max_year=_FORMAT_1_MAX_YEAR), _FORMAT_KEYS)
    defaults |= {"subtype": None, "option_weight": 1.0, "terms": None}
    try:
        if reading is None:
            columns = [defaults | column for column in schema["columns"]]
            return dict(schema, columns=columns, default_decimal=".")
        defaults |= {key: reading[key] for key in ("missing", "keep_spelling")}
        columns = [
            defaults
            | column
            | {option: reading[option].get(column["name"]) for option in ("decimal", "dayfirst")}
            for column in schema["columns"]
        ]
        return dict(schema, columns=columns, default_decimal=reading["implied_decimal"])
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("Invalid schema: it is not a format 1 schema and reading.") from error
