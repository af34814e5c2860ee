"""Format typed cells as text, for outputs that lack their type."""

import json
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

_FRACTION_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def decode_column(column: pa.Array) -> pa.Array:
    """Remove dictionary encoding, and reduce a temporal type to the coarsest exact unit."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    data_type = column.type
    for unit in _FRACTION_DIGITS:
        with suppress(pa.ArrowInvalid):
            if pa.types.is_timestamp(data_type):
                column = column.cast(pa.timestamp(unit, data_type.tz))
                if data_type.tz is None and column.equals(pc.floor_temporal(column, unit="day")):
                    return column.cast(pa.date32())
            elif pa.types.is_duration(data_type):
                column = column.cast(pa.duration(unit))
            elif pa.types.is_time(data_type):
                column = column.cast((pa.time32 if unit in ("s", "ms") else pa.time64)(unit))
            break
    return column


def format_column(column: pa.Array) -> pa.Array:
    """Return the text of each cell: JSON for nested values, and hexadecimal for binary ones."""
    column = decode_column(column)
    if pa.types.is_duration(column.type):
        return _format_durations(column)
    if not isinstance(column.type, pa.BaseExtensionType):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(pa.string())
    return pa.array(map(_format_object, column.to_pylist()), pa.string())


def _format_object(value: object) -> str | None:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=_format_object)
    if isinstance(value, bytes):
        return value.hex()
    return None if value is None else str(value)


def _format_durations(durations: pa.Array) -> pa.Array:
    """Use the notation of pandas: `70 days 01:02:03`, or `-1 days +23:00:00`."""
    unit = durations.type.unit
    ticks_per_day = 86_400 * 10 ** _FRACTION_DIGITS[unit]
    ticks = durations.cast(pa.int64())
    times = ticks.cast(pa.timestamp(unit)).cast(pa.time64("ns"))
    days = pc.divide(ticks, ticks_per_day)  # Rounds toward zero.
    days = pc.subtract(days, pc.less(ticks, pc.multiply(days, ticks_per_day)).cast(pa.int64()))
    separators = pc.if_else(pc.less(ticks, 0), " days +", " days ")
    return pc.binary_join_element_wise(days.cast(pa.string()), format_column(times), separators)
