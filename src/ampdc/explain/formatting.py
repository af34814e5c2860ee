"""Convert encoded cells to Python values, and values to text and JSON."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rich.cells import cell_len, set_cell_size

from ampdc._typing import FloatArray
from ampdc.table import Column
from ampdc.table.cells import SECONDS_PER_DAY

MISSING = "(missing)"
# 0001-01-01 and 9999-12-31, the limits of `datetime`, in seconds from 1970.
_FIRST_DATE, _LAST_DATE = -62_135_596_800, 253_402_214_400


def decode_values(column: Column, encoded: FloatArray) -> Any:
    """Return nested lists of values in the user's types and units, with None for missing."""
    is_observed = ~np.isnan(encoded)
    observed = encoded[is_observed]
    if column.kind == "datetime":
        last_second = _LAST_DATE + (0 if column.unit == "D" else SECONDS_PER_DAY - 1)
        observed = observed.clip(_FIRST_DATE - column.origin, last_second - column.origin)
    if column.unit == "ns":
        column = replace(column, unit="us")  # The resolution of `datetime`.
    values = np.full(encoded.shape, None)
    values[is_observed] = column.decode(observed).astype(object)
    return values.tolist()


def convert_to_json(value: Any) -> Any:
    """Return `value` with lists for tuples, None for NaN and ISO 8601 text for times."""
    match value:
        case dict():
            return {key: convert_to_json(item) for key, item in value.items()}
        case tuple() | list():
            return [convert_to_json(item) for item in value]
        case dt.date() | dt.time():
            return value.isoformat()
        case dt.timedelta():
            size, sign = abs(value), "-" * (value.days < 0)
            hours, minutes = divmod(size.seconds // 60, 60)
            seconds = f"{size.seconds % 60}.{size.microseconds:06}".rstrip("0").rstrip(".")
            return f"{sign}P{size.days}DT{hours}H{minutes}M{seconds}S"
        case float() if not math.isfinite(value):
            return None
    return value


def shorten_text(text: str, max_width: int = 40) -> str:
    """Return one printable line. The middle is cut, since names often differ at their ends."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text)
    if cell_len(text) <= max_width:
        return text
    length = max(2, (max_width - 1) * len(text) // cell_len(text))
    return f"{text[: length - length // 3 - 1]}…{text[-(length // 3 + 1) :]}"


def compute_significant_digits(values: FloatArray) -> int:
    """Return enough significant digits to distinguish `values`, however far from 0 they are."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        return 6
    return 4 + max(0, int(math.log10(max(abs(low), abs(high)) / min(high - low, 1e308) + 1e-9)))


def format_value(value: object, digits: int = 6) -> str:
    """Return short text for a decoded value, with `digits` significant digits for a number."""
    match value:
        case None:
            return MISSING
        case bool():
            return str(value)
        case int() | float():
            if not abs(value) < (1e20 if isinstance(value, int) else 1e15):
                return f"{value:.{digits}g}"
            separator = "," * (abs(value) >= 10_000)
            if isinstance(value, int) or abs(value) >= 10 ** (digits - 1):
                return f"{round(value):{separator}}"
            return f"{value:{separator}.{digits}g}"
        case dt.datetime() if value.tzinfo is None and value.time() == dt.time():
            return str(value.date())
        case dt.timedelta() if value.days < 0:
            return f"-{-value}"
        case tuple():
            return shorten_text(", ".join(map(str, value)) or "(none)", 60)
    return shorten_text(str(value))


def format_cell(column: Column, value: object, digits: int = 6) -> str:
    """Like `format_value`, except that a level that is a number is not rounded or grouped."""
    is_level = column.levels and isinstance(value, int | float)
    return str(value) if is_level else format_value(value, digits)


def format_percent(fraction: float) -> str:
    """Return a whole percentage, which is 0% or 100% only if `fraction` is exactly 0 or 1."""
    return "<1%" if 0 < fraction < 0.01 else ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"


def format_count(count: float, noun: str) -> str:
    """Return `count` followed by the singular or plural of `noun`."""
    return f"{count:,.0f} {noun}{'s' * (round(count) != 1)}"


def format_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return indented lines with aligned columns. `rich.table` takes longer than a small fit."""
    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]
    return [f"  {'  '.join(map(set_cell_size, row, widths, strict=True))}".rstrip() for row in rows]
