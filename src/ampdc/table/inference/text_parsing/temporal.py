"""Dates, timestamps with zones, times of day and durations."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ampdc._typing import FloatArray
from ampdc.table.cells import SECONDS_PER_DAY, gather, match_pattern
from ampdc.table.formats import CellFormat

_MAX_YEARS_AHEAD = 10  # Of a two-digit year.
_EPOCH = dt.date(1970, 1, 1).toordinal()
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_MONTHS = {name[:end]: i for i, name in enumerate(_MONTH_NAMES, 1) for end in (3, 4, None)}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# The one form that can start with either the day or the month.
_AMBIGUOUS_DATE = r"(?P<day>\d\d?)(?:/|-(?=\d+-\d{4}))(?P<month>\d\d?)[-/]" + _YEAR
_DATE_FORMS = (
    _AMBIGUOUS_DATE,
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?=\d\d\.\d\d\.|.*\d{4})(?P<day>\d\d?)\.(?P<month>\d\d?)\." + _YEAR,
    rf"{_DAY}[-/ ]?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[- ]{_DAY}(?:,? |-){_YEAR}",
    rf"{_MONTH}(?:-| ?'|,? (?=\d{{4}})){_YEAR}",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
    r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
)
# Hours east of UTC. CST, IST and BST have several meanings; these are US, India and Britain.
_ZONES = {
    **dict.fromkeys(["", "Z", "UTC", "GMT", "WET"], 0),
    **{"BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2},
    **{"IST": 5.5, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "ACST": 9.5, "ACDT": 10.5},
    **{"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "AST": -4, "ADT": -3},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10},
}

# These patterns are valid both in Python and in Arrow's RE2.
_MERIDIEM = r"[AaPp]\.?[Mm]\.?"
_TIMESTAMP = (
    r"^(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>.+?)"
    r"(?:(?:,? +| at |T)(?P<clock>\d\d?[:.]\d\d.*))?$"
)
_CLOCK = (
    r"^(?P<hour>\d\d?)(?:[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))?)?"
    rf" ?(?P<meridiem>{_MERIDIEM})? ?(?P<zone>.*)$"
)
_TIME = (
    rf"^\d\d?(?:(?::\d\d(?::\d\d(?:\.\d+)?)?|\.\d\d\.\d\d)(?:\W?{_MERIDIEM})?"
    rf"|(?:\.\d\d)?\W?{_MERIDIEM})$"
)
_AMOUNT = r"\d+(?:\.\d+)?"
_DURATION = (
    rf"(?i)^(?P<sign>-?)P?(?:(?P<days>{_AMOUNT}) ?d(?:ays?)?)?[, T+]*"
    rf"(?:(?P<hours>{_AMOUNT}) ?h(?:ours?|rs?)?)?[, ]*"
    rf"(?:(?P<minutes>{_AMOUNT}) ?m(?:inutes?|ins?)?)?[, ]*"
    rf"(?:(?P<seconds>{_AMOUNT}) ?s(?:econds?|ecs?)?)?$"
)
_TWO_FIELDS = r"(\d+):([0-5]\d(?:\.\d+)?)$"
_THREE_FIELDS = r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"


def cast_iso_dates(texts: pa.Array) -> pa.Array | None:
    """Cast ISO 8601 dates or timestamps; return None unless every text is one."""
    sample = texts[:64]
    stamp_types = [pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")]
    for dtype in (pa.date32(), *stamp_types):
        with suppress(pa.ArrowInvalid):
            sample.cast(dtype)  # A failing cast is slow, so try a few cells first.
            return texts.cast(dtype)
    return None


@cache
def _compile_date_forms() -> list[re.Pattern[str]]:
    return list(map(re.compile, _DATE_FORMS))


def _match_date(text: str) -> re.Match[str] | None:
    lowered = text.lower()
    return next(filter(None, (form.fullmatch(lowered) for form in _compile_date_forms())), None)


def _count_days(match: re.Match[str] | None, cell_format: CellFormat) -> float:
    """Return the days since 1970, or NaN for an invalid date."""
    if match is None:
        return np.nan
    year, month, day = int(match["year"]), match["month"], match.groupdict().get("day", "1")
    if cell_format.dayfirst is False and match.re.pattern == _AMBIGUOUS_DATE:
        month, day = day, month
    if len(match["year"]) == 2:
        max_year = cell_format.max_year or get_max_year()
        year = max_year - (max_year - year) % 100
    try:
        return dt.date(year, _MONTHS.get(month) or int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return np.nan


def get_max_year() -> int:
    """Return the latest year that two digits mean in a table that is fitted today."""
    return dt.date.today().year + _MAX_YEARS_AHEAD


def _parse_zone(zone: str) -> float:
    """Return the seconds east of UTC, or NaN for an unknown zone."""
    if match := re.fullmatch(r"(?:UTC|GMT)? ?([-+])(\d\d?):?(\d\d)?(?: \(?[A-Z].*)?", zone):
        return int(f"{match[1]}1") * (3600 * int(match[2]) + 60 * int(match[3] or 0))
    return 3600 * _ZONES.get(zone, np.nan)


def _map_distinct(texts: pa.Array, parse: Callable[[str], float]) -> FloatArray:
    encoded = texts.dictionary_encode()
    values = np.array([*map(parse, encoded.dictionary.to_pylist()), np.nan])
    return gather(values, encoded.indices.fill_null(-1).to_numpy())


def _to_floats(digits: pa.Array) -> FloatArray:
    """Cast a captured group: an empty one is 0, and a text that did not match is NaN."""
    floats = pc.binary_replace_slice(digits, 0, 0, "0").cast(pa.float64())
    return np.asarray(floats.to_numpy(zero_copy_only=False))


def _normalize_spaces(texts: pa.Array) -> pa.Array:
    return texts if pc.all(pc.string_is_ascii(texts)).as_py() else pc.utf8_normalize(texts, "NFKC")


def _parse_clocks(texts: pa.Array) -> tuple[FloatArray, pa.Array]:
    """Return the seconds since midnight, NaN if invalid, and the text of the zone."""
    *fields, meridiems, zones = pc.extract_regex(texts, _CLOCK).flatten()
    hours, minutes, seconds = map(_to_floats, fields)
    is_am, is_pm = match_pattern(meridiems, "^[Aa]"), match_pattern(meridiems, "^[Pp]")
    hours = hours + 12.0 * (is_pm & (hours < 12)) - 12.0 * (is_am & (hours == 12))
    total = 3600 * hours + 60 * minutes + seconds
    return np.where(total <= SECONDS_PER_DAY, total, np.nan), zones


def _to_microseconds(seconds: FloatArray, dtype: pa.DataType, fractions: FloatArray) -> pa.Array:
    """Add whole `seconds` and `fractions` as integers: their float sum would lose precision."""
    is_invalid = ~(np.abs(seconds + fractions) < 2.0**42)
    whole, rest = (np.where(is_invalid, 0, part) for part in (seconds, np.rint(fractions * 1e6)))
    ticks = whole.astype(np.int64) * 10**6 + rest.astype(np.int64)
    return pa.array(ticks, mask=is_invalid).view(dtype)


class DateParser:
    """Parses dates with an optional time and zone. If any has a zone, the result is in UTC."""

    kind = "datetime"
    option: str | None = "dayfirst"

    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts

    @staticmethod
    def is_candidate(text: str) -> bool:
        """Return whether one text has the syntax of a date."""
        parts = re.match(_TIMESTAMP, " ".join(text.split()))
        return bool(parts and _match_date(parts["date"]))

    @cached_property
    def _iso_dates(self) -> pa.Array | None:
        return cast_iso_dates(self._texts)

    @cached_property
    def _parts(self) -> tuple[np.ndarray, list[re.Match[str] | None], FloatArray, str | None]:
        """Each text's index into the distinct days, those days, the seconds, and the zone."""
        dates, clocks = pc.extract_regex(_normalize_spaces(self._texts), _TIMESTAMP).flatten()
        encoded = dates.dictionary_encode()
        matches = list(map(_match_date, encoded.dictionary.to_pylist()))
        seconds, zones = _parse_clocks(pc.if_else(pc.equal(clocks, ""), "0", clocks))
        seconds -= _map_distinct(zones, _parse_zone)
        zone = "UTC" if match_pattern(zones, ".").any() else None
        return encoded.indices.fill_null(-1).to_numpy(), matches, seconds, zone

    def infer_format(self, cell_format: CellFormat, name: str, is_declared: bool) -> CellFormat:
        return cell_format

    def depends_on_option(self) -> bool:
        """Return whether `dayfirst` can change any value."""
        return self._iso_dates is None and any(
            match and match.re.pattern == _AMBIGUOUS_DATE for match in self._parts[1]
        )

    def parse(self, cell_format: CellFormat) -> pa.Array:
        """Return dates or timestamps, with null for each text that is not one in this format."""
        if self._iso_dates is not None:
            return self._iso_dates
        codes, matches, seconds, zone = self._parts
        days = gather(np.array([_count_days(m, cell_format) for m in [*matches, None]]), codes)
        stamps = _to_microseconds(days * SECONDS_PER_DAY, pa.timestamp("us", zone), seconds)
        return stamps if zone or np.nan_to_num(seconds).any() else stamps.cast(pa.date32())


class TimeParser:
    """Parses times of day, such as 7:10, 19.00.00 and 7 pm."""

    kind = "time"
    option: str | None = None

    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts

    @staticmethod
    def is_candidate(text: str) -> bool:
        """Return whether one text has the syntax of a time of day."""
        return bool(re.match(_TIME, text))

    def infer_format(self, cell_format: CellFormat, name: str, is_declared: bool) -> CellFormat:
        return cell_format

    def depends_on_option(self) -> bool:
        return False

    def parse(self, cell_format: CellFormat) -> pa.Array:
        """Return the times, with null for each text that is not one. 24:00 is midnight."""
        texts = _normalize_spaces(self._texts)
        seconds, zones = _parse_clocks(pc.if_else(match_pattern(texts, _TIME), texts, None))
        seconds = np.where(match_pattern(zones, "."), np.nan, seconds % SECONDS_PER_DAY)
        return _to_microseconds(np.zeros(len(texts)), pa.time64("us"), seconds)


class DurationParser(TimeParser):
    """Parses durations, such as 41:11:00, 1 days 02:03:04, 1h 30m and PT5M."""

    kind = "duration"

    @staticmethod
    def is_candidate(text: str) -> bool:
        """Return whether one text has the syntax of a duration, and not of a number with a unit."""
        if re.match(r"-?(\d+ days?,? \+?)?\d+:\d\d", text):
            return True
        return bool(re.match(_DURATION, text) and re.search(r"^-?P.*T\d|\d ?[a-z]+[, ]*\d", text))

    def infer_format(self, cell_format: CellFormat, name: str, is_declared: bool) -> CellFormat:
        """Take 41:11 as minutes and seconds, unless the column's name mentions hours."""
        if re.search(r"(?i)hour|\bhrs?\b", name) and not is_declared:
            return replace(cell_format, unit="h")
        return cell_format

    def parse(self, cell_format: CellFormat) -> pa.Array:
        """Return the durations, with null for each text that is not one."""
        texts = pc.replace_substring_regex(self._texts, _THREE_FIELDS, r"\1h\2m\3s")
        units = r"\1h\2m" if cell_format.unit == "h" else r"\1m\2s"
        texts = pc.replace_substring_regex(texts, _TWO_FIELDS, units)
        texts = pc.if_else(match_pattern(texts, r"\d"), texts, None)
        signs, *fields = pc.extract_regex(texts, _DURATION).flatten()
        days, hours, minutes, seconds = map(_to_floats, fields)
        sign = np.where(match_pattern(signs, "-"), -1, 1)
        # In "-1 days +23:00:00", as pandas and Python write it, only the days are negative.
        clock_sign = np.where(match_pattern(self._texts, "day.*:"), 1, sign)
        total = sign * days * SECONDS_PER_DAY + clock_sign * (3600 * hours + 60 * minutes + seconds)
        return _to_microseconds(np.zeros(len(texts)), pa.duration("us"), total)
