"""The four representations of a column's cells, independent of the library that stored them."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ampdc.table.levels import get_level_key, parse_plain_number, to_level

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SECONDS_PER_DAY = 86_400
NOT_A_TIME = np.iinfo(np.int64).min
# Precedes each item of a list that is stored as one string. It is a private-use code point.
LIST_SEPARATOR = "\ue000"

_BLOCK_ROWS = 1 << 15
_MIN_INTEGER_VECTOR_LENGTH = 17  # Shorter lists of integers are sets of codes.

type Mask = NDArray[np.bool_]


def gather(table: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    """Return `table[codes]`, by blocks: NumPy would first widen every code to eight bytes."""
    if len(codes) <= _BLOCK_ROWS:
        return np.asarray(table.take(codes))
    result = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        table.take(codes[block], out=result[block], mode="wrap")
    return result


def to_mask(booleans: pa.Array) -> Mask:
    """Return Arrow booleans as a NumPy mask, with False for null."""
    filled = booleans.fill_null(False) if booleans.null_count else booleans
    return np.asarray(filled.to_numpy(zero_copy_only=False))


def match_pattern(texts: pa.Array, pattern: str) -> Mask:
    """Return which of `texts` contain a match of the regular expression."""
    return to_mask(pc.match_substring_regex(texts, pattern))


def mask_texts(texts: pa.Array, markers: Collection[str], *, ignore_case: bool = False) -> pa.Array:
    """Replace each text that is one of `markers` with null."""
    keys = pc.ascii_lower(texts) if ignore_case else texts
    is_marker = pc.is_in(keys, pa.array(list(markers), texts.type))
    return pc.if_else(is_marker, None, texts) if pc.any(is_marker).as_py() else texts


@dataclass(slots=True)
class Numbers:
    """Float64 with NaN where missing, or integers or booleans with an optional mask."""

    values: NDArray[Any]
    missing: Mask | None = None

    def to_floats(self, origin: int = 0) -> NDArray[np.float64]:
        """Return the differences from `origin`, with NaN where missing."""
        values = self.values
        if values.dtype.kind == "f":
            return values - float(origin) if origin else values
        if origin and values.dtype.itemsize == 8:
            # Subtracting each 32-bit half separately is exact, and cannot overflow.
            high = (values >> 32).astype(np.float64) - (origin >> 32)
            floats: NDArray[np.float64] = high * 2.0**32 + (
                (values & 0xFFFFFFFF) - float(origin & 0xFFFFFFFF)
            )
        else:
            floats = values.astype(np.float64)
            if origin:
                floats -= float(origin)
        if self.missing is not None:
            floats[self.missing] = np.nan
        return floats

    def find_missing(self) -> Mask:
        if self.values.dtype.kind == "f":
            return np.asarray(np.isnan(self.values))
        return np.zeros(len(self.values), bool) if self.missing is None else self.missing

    def mask_markers(self, markers: Collection[str]) -> Numbers:
        """Make the cells that equal a numeric marker missing."""
        numbers = [n for n in map(parse_plain_number, markers) if n is not None]
        numbers += [float(np.float32(n)) for n in numbers if n % 1]  # As float32 stores them.
        if not numbers or not (is_marker := np.isin(self.values, numbers)).any():
            return self
        if self.values.dtype.kind == "f":
            return Numbers(np.where(is_marker, np.nan, self.values))
        return Numbers(self.values, is_marker | self.find_missing())

    def expand_dictionary(self, codes: NDArray[Any]) -> Numbers:
        """Return the cells at `codes`, where -1 is missing."""
        if self.values.dtype.kind == "f":
            return Numbers(gather(np.append(self.values, np.nan), codes))
        missing = gather(np.append(self.find_missing(), True), codes)
        return Numbers(gather(self.values, codes), missing if missing.any() else None)

    def to_arrow(self) -> pa.Array:
        return pa.array(self.values, mask=self.missing, from_pandas=True)


@dataclass(slots=True)
class Times:
    """Dates, times of day or durations as counts of `unit`, with NOT_A_TIME where missing."""

    ticks: NDArray[np.int64]
    kind: Literal["datetime", "time", "duration"]
    unit: str
    timezone: str | None = None
    is_date: bool = False

    def to_floats(self, origin: int = 0) -> NDArray[np.float64]:
        """Return the seconds since `origin`, with NaN where missing."""
        # Whole seconds are separated from the fraction so that every unit rounds alike.
        rate = TICKS_PER_SECOND[self.unit]
        whole = self.ticks // rate
        seconds = (self.ticks - whole * rate) / rate
        seconds += whole - origin
        seconds[self.find_missing()] = np.nan
        return seconds

    def to_days(self) -> NDArray[np.int64]:
        return self.ticks // (TICKS_PER_SECOND[self.unit] * SECONDS_PER_DAY)

    def find_missing(self) -> Mask:
        return np.asarray(self.ticks == NOT_A_TIME)

    def mask_markers(self, markers: Collection[str]) -> Times:
        """Make the cells missing that fall on a marker of the form YYYY-MM-DD."""
        days = []
        for marker in markers:
            if self.kind == "datetime" and re.fullmatch(r"\d{4,5}-\d\d-\d\d", marker):
                with suppress(ValueError):
                    days.append(np.datetime64(marker, "D").astype(np.int64))
        if not days:
            return self
        return replace(self, ticks=np.where(np.isin(self.to_days(), days), NOT_A_TIME, self.ticks))

    def expand_dictionary(self, codes: NDArray[Any]) -> Times:
        """Return the cells at `codes`, where -1 is missing."""
        return replace(self, ticks=gather(np.append(self.ticks, NOT_A_TIME), codes))

    def to_arrow(self) -> pa.Array:
        dtype = {
            "datetime": pa.timestamp(self.unit, self.timezone),
            "duration": pa.duration(self.unit),
            "time": pa.time64("ns"),
        }[self.kind]
        return pa.array(self.ticks, mask=self.find_missing()).view(dtype)


@dataclass
class Labels:
    """Dictionary-encoded cells: each row's index into `values`, with -1 for missing."""

    codes: NDArray[Any]
    values: Any  # An Arrow array of strings, or a list of any objects.
    dtype: Literal["text", "categorical", "ordered"] = "text"

    def to_list(self) -> list[Any]:
        """Return the dictionary as Python objects."""
        return self.values if isinstance(self.values, list) else list(self.values.to_pylist())

    @cached_property
    def texts(self) -> pa.Array:
        """The dictionary as trimmed strings, with null for blanks."""
        values = self.values
        if isinstance(values, list):
            levels = map(to_level, values)
            return pa.array([None if v is None else get_level_key(v) for v in levels], pa.string())
        return mask_texts(pc.utf8_trim_whitespace(values), [""])

    def expand_mask(self, is_selected: Any, missing_value: bool = False) -> Mask:
        """Return a mask of rows from a mask of the dictionary."""
        return gather(np.append(np.asarray(is_selected, bool), missing_value), self.codes)

    def find_missing(self) -> Mask:
        return self.expand_mask(to_mask(self.texts.is_null()), missing_value=True)

    def mask_markers(self, markers: Collection[str]) -> Self:
        """Make the cells that equal one of `markers` missing."""
        if not markers or (texts := mask_texts(self.texts, markers)) is self.texts:
            return self
        if not isinstance(self.values, list):
            return replace(self, values=texts)
        pairs = zip(self.values, to_mask(texts.is_valid()), strict=True)
        return replace(self, values=[value if is_valid else None for value, is_valid in pairs])

    def to_arrow(self) -> pa.Array:
        return self.texts.take(pa.array(self.codes, mask=self.codes < 0))


@dataclass(slots=True)
class Lists:
    """Cells that are lists of scalars: sets of options, or vectors."""

    values: pa.LargeListArray

    def find_missing(self) -> Mask:
        return to_mask(self.values.is_null())

    def mask_markers(self, markers: Collection[str]) -> Self:
        return self

    def to_arrow(self) -> pa.Array:
        return self.values

    def get_vector_length(self) -> int | None:
        """Return the common length of lists of numbers, or None if there is none."""
        item_type = self.values.type.value_type
        shortest, longest = pc.min_max(pc.list_value_length(self.values)).as_py().values()
        is_numeric = pa.types.is_floating(item_type) or pa.types.is_integer(item_type)
        return int(longest) if is_numeric and longest and shortest == longest else None

    def is_vector(self) -> bool:
        is_float = pa.types.is_floating(self.values.type.value_type)
        return (self.get_vector_length() or 0) >= (2 if is_float else _MIN_INTEGER_VECTOR_LENGTH)

    def to_matrix(self) -> NDArray[Any]:
        """Return the vectors that are not missing, one in each row."""
        items = self.values.flatten().to_numpy(zero_copy_only=False)
        return np.asarray(items).reshape(-1, self.get_vector_length() or 1)

    def join_items(self) -> pa.Array:
        """Return each list as one string, with LIST_SEPARATOR before every item."""
        lists = self.values
        items = lists.values.cast(pa.large_string()).fill_null("")
        texts = pa.LargeListArray.from_arrays(lists.offsets, items)
        joined = pc.binary_join(texts, pa.scalar(LIST_SEPARATOR, pa.large_string()))
        return pc.if_else(
            lists.is_null(), None, pc.utf8_replace_slice(joined, 0, 0, LIST_SEPARATOR)
        )


type Cells = Numbers | Times | Labels | Lists


@dataclass(frozen=True, slots=True)
class ColumnCounts:
    """Maps cells to rows. In a sketch of a Dask column, one cell stands for several rows."""

    row_count: int
    copies: NDArray[np.int64] | None = None  # The number of rows of each cell; None means 1.
    unlisted_count: int = 0  # Distinct values that no cell holds.

    def count_rows(self, is_selected: Mask) -> int:
        """Return the number of rows of the selected cells."""
        if self.copies is None:
            return int(np.count_nonzero(is_selected))
        return int(self.copies[is_selected].sum())

    def count_values(self, labels: Labels) -> NDArray[np.int64]:
        """Return the number of rows of each dictionary value."""
        counts = np.bincount(labels.codes + np.int64(1), self.copies, len(labels.values) + 1)
        return counts[1:].astype(np.int64)
