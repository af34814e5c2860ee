"""Equality, order and lookup of levels."""

import datetime as dt
import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ampdc.table.formats import MISSING_MARKERS, MISSING_NUMBER_MARKERS

Level = str | int | float | bool

_NUMBER_STARTS = frozenset("+-.0123456789")
_PUNCTUATION = (
    dict.fromkeys(map(ord, "\u2018\u2019"), "'")
    | dict.fromkeys(map(ord, "\u201c\u201d"), '"')
    | dict.fromkeys(range(0x2010, 0x2015), "-")
    | dict.fromkeys(map(ord, "\0\u200b\ufeff"), "")
)
_SPACES = re.compile(r"[^\S\r\n]+")


def get_null_objects() -> tuple[Any, ...]:
    """Return the objects other than NaN that mean missing, without importing pandas."""
    pandas = sys.modules.get("pandas")
    return None, getattr(pandas, "NaT", None), getattr(pandas, "NA", None)


def to_level(value: Any) -> Level | None:
    """Return a cell as a plain JSON value, or None if it is missing."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip()) or None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if any(value is null for null in get_null_objects()) or value != value:
        return None
    if isinstance(value, float | np.floating | Decimal):
        return float(value) if math.isfinite(value) else str(float(value))
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    if isinstance(value, dt.date):
        return str(value).removesuffix(" 00:00:00")
    return to_level(str(value))


def normalize_text(text: str) -> str:
    """Remove invisible differences: repeated spaces, and typographic quotes and dashes."""
    if text.isascii() and text.isprintable() and "  " not in text:
        return text
    return _SPACES.sub(" ", text.translate(_PUNCTUATION)).strip()


def fold_spelling(text: str) -> str:
    """Return a key that ignores letter case, letter width, line breaks and final periods."""
    if not (text.isascii() and text.isprintable()):
        text = " ".join(unicodedata.normalize("NFKC", text).split())
    return text.lower().rstrip(".")


def get_level_key(level: Level) -> str:
    """Return a key that is equal for 1, 1.0 and "1"."""
    if isinstance(level, float) and level.is_integer():
        return str(int(level))
    return str(level)


def parse_plain_number(text: str) -> int | float | None:
    """Return the number that `text` spells in Python's notation, if any."""
    if text[:1] in _NUMBER_STARTS and "_" not in text:
        with suppress(ValueError):
            number = int(text) if text.lstrip("+-").isdigit() else float(text)
            return number if number == number else None
    return None


def sort_levels(levels: Iterable[Level | None]) -> tuple[Level, ...]:
    """Return the distinct levels: numbers by value, then text by code point."""
    present = [level for level in levels if level is not None]
    if all(type(level) is str and level[0] not in _NUMBER_STARTS for level in present):
        return tuple(sorted(set(present)))
    # Of equal levels such as 1 and "1", the same one is kept in any row order.
    present.sort(key=lambda level: type(level).__name__, reverse=True)
    by_key = {get_level_key(level): level for level in present}
    return tuple(by_key[key] for key in sorted(by_key, key=_get_sort_key))


def _get_sort_key(key: str) -> tuple[float, str]:
    number = parse_plain_number(key)
    return (math.inf if number is None else number, key)


def merge_orders(orders: Sequence[Sequence[Any]]) -> list[Any]:
    """Return all values in an order consistent with each of `orders`, if there is one."""
    values = list(dict.fromkeys(chain.from_iterable(orders)))
    sorter = TopologicalSorter[Any](dict.fromkeys(values, ()))
    for earlier, later in chain.from_iterable(map(pairwise, orders)):
        sorter.add(later, earlier)
    try:
        return list(sorter.static_order())
    except CycleError:
        return values


class LevelIndex:
    """Maps a label to its code: -1 if it is missing, the number of levels if it is unseen."""

    def __init__(self, levels: Sequence[Level], keep_spelling: bool) -> None:
        self._codes = {get_level_key(level): code for code, level in enumerate(levels)}
        self._keep_spelling = keep_spelling

    def get_code(self, level: Level | None) -> int:
        """Match exactly, then as a missing marker, then as the only level spelled like it."""
        if level is None:
            return -1
        key = level if type(level) is str else get_level_key(level)
        if (code := self._codes.get(key)) is not None:
            return code
        if (code := self._codes.get(key := normalize_text(key))) is not None:
            return code
        if key in MISSING_MARKERS or (key.lower() in MISSING_NUMBER_MARKERS and self._are_numbers):
            return -1
        if not self._keep_spelling:
            code = self._folded_codes.get(fold_spelling(key))
            if code is not None and code < len(self._codes):
                return code
        return self._loose_codes.get(_get_loose_key(key), len(self._codes))

    @cached_property
    def _are_numbers(self) -> bool:
        return not any(isinstance(key, str | dt.datetime) for key in self._loose_codes)

    @cached_property
    def _folded_codes(self) -> dict[object, int]:
        return self._index_codes(fold_spelling)

    @cached_property
    def _loose_codes(self) -> dict[object, int]:
        return self._index_codes(_get_loose_key)

    def _index_codes(self, get_key: Callable[[str], object]) -> dict[object, int]:
        """Index the codes by another key. A key that two levels share maps to the unseen code."""
        codes: dict[object, int] = {}
        for text, code in self._codes.items():
            key = get_key(normalize_text(text))
            codes[key] = len(self._codes) if key in codes else code
        return codes


def _get_loose_key(key: str) -> object:
    """Return a key that survives conversion to another dtype, or to a file and back."""
    number = parse_plain_number(key)
    if isinstance(number, float) and not number.is_integer():
        with np.errstate(over="ignore"):
            return float(np.float32(number))
    if number is not None:
        return number
    if key[:1].isdigit():
        with suppress(ValueError):
            return dt.datetime.fromisoformat(key)
    folded = " ".join(key.split()).casefold()
    return {"true": 1, "false": 0}.get(folded, folded)
