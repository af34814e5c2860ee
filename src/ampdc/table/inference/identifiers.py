"""Detection of identifiers, codes and free text, from a column's name and distinct values."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ampdc.table.cells import ColumnCounts, Numbers, match_pattern

# In fewer rows, all values are too often distinct by chance.
MIN_ROWS = 20
# More distinct values than a list of types or regions has.
MANY_VALUES = 100
# A label in fewer than one of this many rows does not define a group.
RARE_RATIO = 20
_TEXT_ADVICE = "; to use it, name it in `text`"
_MIN_PERSONAL_DIGITS = 7

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier"}
_ENTITY = (
    "(row|record|user|cust|customer|client|member|patient|subject|participant|respondent|person"
    "|passenger|student|emp|employee|account|order|invoice|transaction|session|item|product)"
)
_ID_NAME = re.compile(rf"|#|unnamed: 0|index|idx|row[ _]?(n[or]|num|number|names?)?|{_ENTITY}id")
_KEY_NAME = re.compile(rf"{_ENTITY}(n[or]|num|number|key)?")
_KEY_WORDS = {
    *("no", "nr", "num", "number", "key", "ref", "serial", "isbn"),
    *("name", "surname", "username", "email", "mail", "contact", "address", "url"),
}
_CODE_WORDS = {
    "code",
    "zip",
    "zipcode",
    "postcode",
    "postalcode",
    "postal",
    "sku",
    "type",
    "category",
}
# Standard code lists, wherever the word is in the name.
_CODE_LISTS = {"fips", "geoid", "naics", "sic", "nace", "isco", "icd", "mcc", "plz", "pincode"}
_NUMBER_WORDS = {"no", "nr", "num", "number"}
_PERSONAL_WORDS = {
    *("ssn", "security", "passport", "license", "licence", "card", "creditcard", "cardnumber"),
    *("iban", "phone", "phonenumber", "telephone", "tel", "mobile", "cellphone", "fax", "imei"),
}
_MEASURE_WORDS = {
    *("age", "year", "yr", "month", "week", "day", "hour", "minute", "second", "time", "date"),
    *("amount", "price", "cost", "income", "salary", "score", "rank", "count", "size", "total"),
    *("height", "weight", "length", "depth", "distance", "temperature", "dose", "value"),
}
_COUNT_WORDS = {"lines", "per", "n", "num", "number"}  # as in lines_of_code and num_sku

type NameHint = Literal["identifier", "personal", "code", "key", "measure"] | None


@lru_cache(maxsize=4096)
def get_name_hint(name: str) -> NameHint:
    """Classify a name. A code is nominal; a key is an identifier only if it is nearly unique."""
    *first, last = [word.lower() for word in _WORD.findall(name)] or [""]
    if last in _ID_WORDS or _ID_NAME.fullmatch(name.lower()):
        return "identifier"
    is_count = not _COUNT_WORDS.isdisjoint(first)
    if not is_count and (first[-1] if first and last in _NUMBER_WORDS else last) in _PERSONAL_WORDS:
        return "personal"
    if last in _CODE_WORDS and not is_count:
        return "code"
    if is_count or any(word.removesuffix("s") in _MEASURE_WORDS for word in (*first, last)):
        return "measure"
    if not _CODE_LISTS.isdisjoint([*first, last]):
        return "code"
    if first and first[0] in _ID_WORDS:
        return "identifier"
    return "key" if last in _KEY_WORDS or _KEY_NAME.fullmatch(name.lower()) else None


def _is_named_identifier(hint: NameHint, distinct_count: int, present_count: int) -> bool:
    if hint not in ("identifier", "personal", "key"):
        return False
    if present_count < MIN_ROWS:
        return distinct_count == present_count > 2
    if distinct_count > present_count / 2:
        return True
    max_levels = min(max(MANY_VALUES, present_count / 10), 10 * MANY_VALUES)
    return hint == "identifier" and distinct_count > max_levels


def _is_nearly_unique(distinct_count: int, present_count: int) -> bool:
    return present_count >= MIN_ROWS and distinct_count >= 0.95 * present_count


def _format_counts(distinct_count: int, present_count: int) -> str:
    return f"{distinct_count:,} different values in {present_count:,} cells"


def are_integers(values: NDArray[Any]) -> bool:
    """Return whether every value is a whole number."""
    if values.dtype.kind != "f":
        return True
    return all(map(float.is_integer, values[:8].tolist())) and bool(
        (values == np.rint(values)).all()
    )


def are_named_codes(name: str, present: NDArray[Any]) -> bool:
    """Return whether these numbers are nominal, according to the column's name."""
    return get_name_hint(name) in ("identifier", "code") and are_integers(present)


def are_personal_numbers(name: str, present: NDArray[Any]) -> bool:
    """Return whether these are long integers under a name such as ssn, card or phone."""
    if get_name_hint(name) != "personal" or not are_integers(present):
        return False
    return 2 * int(np.count_nonzero(present >= 10 ** (_MIN_PERSONAL_DIGITS - 1))) >= len(present)


def are_digit_codes(name: str, texts: pa.Array) -> bool:
    """Return whether the notation of distinct digit strings shows that they are not quantities."""
    if get_name_hint(name) == "measure":
        return False
    # A telephone number, or an integer above 1.845e19, which does not fit in 64 bits.
    if match_pattern(
        texts, r"^(\+\d{10,}|\d{21,}|([2-9]\d\d\d|19\d\d|18[5-9]\d|184[5-9])\d{16})$"
    ).any():
        return True
    is_padded = match_pattern(texts, r"^0+[1-9]\d*(\.\d+)?$")
    if not is_padded.any():
        return False
    # One 07 among 5, 12 and 21 is a typing error; 07 among 12 and 21 is a fixed width.
    widths = pc.utf8_length(texts).to_numpy()
    return bool(np.count_nonzero(is_padded) > 2 or widths[is_padded].max() <= widths.min())


def detect_numeric_identifier(
    name: str,
    present: NDArray[Any],
    bounds: tuple[float, float],
    present_count: int,
    counts: ColumnCounts,
) -> str | None:
    """Return why the numbers `present` only identify their rows, or None if they do not."""
    hint, (low, high), unlisted_count = get_name_hint(name), bounds, counts.unlisted_count
    if hint == "measure":
        return None
    if present_count >= MIN_ROWS and high - low == present_count - 1 and are_integers(present):
        is_full_range = len(present) + unlisted_count == present_count
        if is_full_range and not unlisted_count:
            occurs = np.zeros(present_count, bool)
            occurs[Numbers(present).to_floats(int(low)).astype(np.intp)] = True
            is_full_range = bool(occurs.all())
        if is_full_range:
            return "row numbers: each whole number of a range occurs once"
    if hint is None or not are_integers(present):
        return None
    ordered = np.sort(present)  # A hash table of ten million keys is slower, and far larger.
    distinct_count = 1 + unlisted_count + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    if hint == "identifier":
        is_identifier = _is_named_identifier(hint, distinct_count, present_count)
    else:
        is_regular = len(str(int(low))) == len(str(int(high))) or high - low < 2 * present_count
        is_unique = _is_nearly_unique(distinct_count, present_count)
        is_identifier = is_unique and (hint == "code" or is_regular)
    summary = _format_counts(distinct_count, present_count)
    return f"an identifier, by its name and {summary}" if is_identifier else None


def detect_unusable_text(
    name: str,
    distinct: pa.Array,
    present_count: int,
    counts: ColumnCounts,
    count_mode_rows: Callable[[], int],
) -> str | None:
    """Return why the `distinct` texts are not categories, or None if they may be."""
    hint, distinct_count = get_name_hint(name), len(distinct) + counts.unlisted_count
    summary = _format_counts(distinct_count, present_count)
    if _is_named_identifier(hint, distinct_count, present_count):
        return f"an identifier, by its name and {summary}"
    if hint == "personal":
        digit_counts = pc.count_substring_regex(distinct, r"\d").to_numpy()
        if 2 * np.count_nonzero(digit_counts >= _MIN_PERSONAL_DIGITS) >= len(distinct) > 0:
            return "an identifier, by its name"
    if counts.row_count < MIN_ROWS or distinct_count < MIN_ROWS // 2:
        return None
    is_unique = _is_nearly_unique(distinct_count, present_count)
    mostly_differ = distinct_count > present_count / 2
    if mostly_differ or distinct_count > max(MANY_VALUES, present_count / 10):
        word_count = 1 + pc.mean(pc.count_substring(distinct, " ")).as_py()
        if word_count >= (5 if mostly_differ else 8):
            return f"free text: {summary}, of about {word_count:.0f} words each{_TEXT_ADVICE}"
        if is_unique and word_count >= 2:
            return f"an identifier or free text: {summary}{_TEXT_ADVICE}"
    if is_unique:
        return f"an identifier: {summary}"
    # At three quarters, over half of the rows have a label that no other row has.
    is_sparse = distinct_count > max(MANY_VALUES, 0.75 * present_count)
    if is_sparse and RARE_RATIO * count_mode_rows() < present_count:
        return f"labels that rarely repeat: {summary}"
    return None
