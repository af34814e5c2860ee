"""Detection of placeholder values that stand for a missing number or date."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ampdc.table.cells import SECONDS_PER_DAY, TICKS_PER_SECOND, ColumnCounts, Times
from ampdc.table.levels import get_level_key

# 99, 998, 9999.9, -9, -999, -200, -1000. Not -100, which is a total loss in percent.
_SENTINEL = re.compile(r"-?9{2,}(\.9+)?|-?9+[78]|-9|-[2-9]00+|-1000+")
_MIN_GAP = 3  # From the other values, in multiples of their range.
_MIN_NEGATIVE_GAP = 0.1  # The same, for the only negative value of a column.
_MIN_OTHER_VALUES = 10  # Distinct values that show that the column is never negative.
_MAX_SENTINELS = 3  # At each end, as in 97, 98 and 99.
_MIN_OTHER_DAYS = 3

# The first and last days of common date types, and the days that zero is displayed as.
_SENTINEL_DAYS = np.array(
    [
        *("0000-12-31", "0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01"),
        *("1970-01-01", "2099-12-31", "2999-12-31", "4712-12-31", "9999-01-01", "9999-12-30"),
        *("9999-12-31", "10000-01-01"),
    ],
    "M8[D]",
).astype(np.int64)
_MIN_DAY_GAP = 25 * 365


def _has_sentinel_form(value: float) -> bool:
    return abs(value) >= 9 and bool(_SENTINEL.fullmatch(get_level_key(value)))


def find_numeric_sentinels(
    values: NDArray[Any], present: NDArray[Any], bounds: tuple[float, float], counts: ColumnCounts
) -> list[str]:
    """Return the repeated values such as -999 that lie far outside all others, as markers."""
    if not (_has_sentinel_form(bounds[0]) or _has_sentinel_form(bounds[1])):
        return []
    distinct = np.unique(present).tolist()

    def count_candidates(extremes: list[float]) -> int:
        return [*map(_has_sentinel_form, extremes), False].index(False)

    low_count = count_candidates([value for value in distinct[:_MAX_SENTINELS] if value < 0])
    high_count = count_candidates([v for v in distinct[: -_MAX_SENTINELS - 1 : -1] if v > 0])
    others = distinct[low_count : len(distinct) - high_count]
    if len(others) < 2 or 2 * sum(value % 10 == 9 for value in others[:100]) > len(others[:100]):
        return []  # Prices such as 19, 29 and 99 end in 9.
    low, high = others[0], others[-1]
    is_only_negative = low >= 0 and low_count == 1 and len(others) >= _MIN_OTHER_VALUES
    min_low_gap = (_MIN_NEGATIVE_GAP if is_only_negative else _MIN_GAP) * (high - low)
    sentinels = [value for value in distinct[:low_count] if low - value > min_low_gap]
    sentinels += [
        v for v in distinct[len(distinct) - high_count :] if v - high > _MIN_GAP * (high - low)
    ]
    is_repeated = counts.count_rows(np.isin(values, sentinels)) > 1
    return list(map(get_level_key, sentinels)) if is_repeated else []


def find_date_sentinels(times: Times, low: int, high: int) -> list[str]:
    """Return the days such as 9999-12-31 that lie far outside all others, as markers.

    `low` and `high` are the extreme ticks.
    """
    ticks_per_day = TICKS_PER_SECOND[times.unit] * SECONDS_PER_DAY
    if low // ticks_per_day not in _SENTINEL_DAYS and high // ticks_per_day not in _SENTINEL_DAYS:
        return []
    distinct = np.unique(times.to_days()[~times.find_missing()])
    is_candidate = np.isin(distinct, _SENTINEL_DAYS)
    candidates, others = distinct[is_candidate], distinct[~is_candidate]
    if len(others) < _MIN_OTHER_DAYS:
        return []
    gaps = np.maximum(others[0] - candidates, candidates - others[-1])
    return list(map(str, candidates[gaps > _MIN_DAY_GAP].astype("M8[D]")))
