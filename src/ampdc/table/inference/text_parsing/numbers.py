"""Numbers with signs, separators, currencies, magnitudes, units and footnote flags."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ampdc.table.cells import Mask, gather, match_pattern
from ampdc.table.formats import CellFormat

# These patterns are valid both in Python and in Arrow's RE2.
_PARTS = (
    r"^(?P<prefix>\D*?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’]| \d{3})*(?:[eE][-+]?\d+)?|(?i:inf|infinity)$)"  # noqa: RUF001
    r"(?P<suffix>.*)$"
)
_PLAIN = r"^-?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"

_CURRENCY = re.compile(r"(?:\b(?:US|[ACRS]|CA|AU|NZ|HK))?\$|[€£¥₹₩₽₺₪₦₱฿]")
CURRENCY_CODES = r"USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|Rs\.?|kr\.?"
_CURRENCY_CODE = re.compile(CURRENCY_CODES)
_SIGNS = {"": "", "+": "", "-": "-", "\u2212": "-", "\u2013": "-"}
_EXPONENTS = {"%": -2, "k": 3, "thousand": 3, "mn": 6, "million": 6, "bn": 9, "billion": 9}
_AMBIGUOUS_EXPONENTS = {"m": 6, "b": 9, "t": 12}  # Also meters, bytes, tonnes and a flag.
# One word. A single letter is more often part of a code, as in 12A, unless it is a common unit.
_UNIT = re.compile(
    r"(?!(st|nd|rd|th|[AaPp][Mm])$)([°/]?[^\W\d_]{2,}|°\w?|[mgshlLtVWdy])[23]?(/\w+)?\.?"
)
_FLAG = re.compile(r" [bcdefnprsu]{1,3}")  # Eurostat's: b is a break, p is provisional, ...
_MIN_UNFLAGGED_FRACTION = 0.1


@dataclass(frozen=True)
class _Affix:
    """The meaning of the text before and after the digits."""

    sign: str = ""
    exponent: int = 0
    unit: str = ""
    is_currency: bool = False
    is_flag: bool = False


@lru_cache(maxsize=1024)
def _parse_affix(prefix: str, suffix: str, has_magnitudes: bool) -> _Affix | None:
    symbols = _CURRENCY.findall(f"{prefix} {suffix}") + _CURRENCY_CODE.findall(prefix)
    currency = "".join(symbols)
    prefix = _CURRENCY_CODE.sub("", _CURRENCY.sub("", prefix)).strip()
    word = _CURRENCY.sub("", suffix).strip()
    if prefix == "(" and word.endswith(")"):
        prefix, word = "-", word[:-1].strip()
    elif not prefix and word == "-":
        prefix, word = "-", ""
    if prefix not in _SIGNS or len(symbols) > 1:
        return None
    affix = _Affix(_SIGNS[prefix], unit=currency, is_currency=bool(currency))
    is_scaled = has_magnitudes or currency or word == "M"
    exponents = _EXPONENTS | _AMBIGUOUS_EXPONENTS if is_scaled else _EXPONENTS
    if not word or word.lower() in exponents:
        return replace(affix, exponent=exponents.get(word.lower(), 0))
    is_flag = bool(_FLAG.fullmatch(suffix))
    if not is_flag and not _UNIT.fullmatch(word):
        return None
    singular = re.sub(r"(?<=\w\w)s$", "", word.lower().rstrip("."))
    return _Affix(affix.sign, unit=currency + singular, is_flag=is_flag)


def cast_numbers(texts: pa.Array) -> pa.Array:
    """Cast plain numbers, to integers if all are; raise ArrowInvalid at any other text."""
    for dtype in (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            texts[:64].cast(dtype)  # A failing cast is slow, so try a few cells first.
            return texts.cast(dtype)
    return texts.cast(pa.float64())


class NumberParser:
    """Splits texts into digits and affixes once, to parse them under several formats."""

    kind = "numeric"
    option: str | None = "decimal"

    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts

    @staticmethod
    def is_candidate(text: str) -> bool:
        """Return whether one text has the syntax of a number."""
        parts = re.match(_PARTS, unicodedata.normalize("NFKC", text), re.ASCII)
        return bool(parts and _parse_affix(parts["prefix"], parts["suffix"], True))

    @cached_property
    def _parts(self) -> tuple[pa.Array, np.ndarray, list[list[str]]]:
        """The digits, each text's index into the distinct affixes, and those affixes."""
        texts = self._texts.cast(pa.string())
        if not pc.all(pc.string_is_ascii(texts)).as_py():
            texts = pc.utf8_normalize(texts, "NFKC")
        prefixes, digits, suffixes = pc.extract_regex(texts, _PARTS).flatten()
        affixes = pc.binary_join_element_wise(prefixes, suffixes, "0").dictionary_encode()
        pairs = [affix.split("0", 1) for affix in affixes.dictionary.to_pylist()]
        return digits, affixes.indices.fill_null(-1).to_numpy(), pairs

    def _parse_affixes(self, has_magnitudes: bool) -> list[_Affix | None]:
        return [_parse_affix(prefix, suffix, has_magnitudes) for prefix, suffix in self._parts[2]]

    def infer_format(self, cell_format: CellFormat, name: str, is_declared: bool) -> CellFormat:
        """Add the most common unit, unless the format has one or most numbers have none."""
        if cell_format.unit:
            return cell_format
        has_magnitudes = cell_format.has_magnitudes or any(
            affix and affix.exponent > 0 for affix in self._parse_affixes(False)
        )
        _, codes, pairs = self._parts
        counts = np.bincount(codes + 1, minlength=len(pairs) + 1)[1:].tolist()
        affixes = [
            (affix, count)
            for affix, count in zip(self._parse_affixes(has_magnitudes), counts, strict=True)
            if affix
        ]
        total = sum(count for _, count in affixes)
        bare_count = sum(count for affix, count in affixes if not affix.unit)
        has_flags = is_declared or bare_count >= _MIN_UNFLAGGED_FRACTION * total
        units = Counter[str]()
        for affix, count in affixes:
            if affix.unit and not (affix.is_flag and has_flags):
                units[affix.unit] += count
        unit = min(units, key=lambda unit: (-units[unit], unit), default="")
        is_currency = any(affix.is_currency and affix.unit == unit for affix, _ in affixes)
        if cell_format.unit is None and (is_currency or not unit):
            return cell_format
        is_accepted = is_currency or units[unit] >= bare_count
        return replace(cell_format, unit=unit if is_accepted else "", has_magnitudes=has_magnitudes)

    def has_other_units(self, is_unparsed: Mask) -> bool:
        """Return whether most of the unparsed texts are numbers with a unit or a currency."""
        has_unit = [bool(affix and affix.unit) for affix in self._parse_affixes(False)]
        return bool(gather(np.array([*has_unit, False]), self._parts[1][is_unparsed]).mean() > 0.5)

    def depends_on_option(self) -> bool:
        """Return whether the decimal mark can change any value."""
        return bool(match_pattern(self._parts[0], "[.,]").any())

    def parse(self, cell_format: CellFormat) -> pa.Array:
        """Return the numbers, with null for each text that is not one in this format."""
        digits, codes, _ = self._parts
        is_comma = cell_format.decimal == ","
        point, separator = (",", "[. '\u2019]") if is_comma else (r"\.", "[, '\u2019]")
        lakhs = "" if is_comma else r"|[1-9]\d?(,\d\d)+,\d{3}"
        grouped = rf"^([1-9]\d{{0,2}}({separator}\d{{3}})+{lakhs})({point}\d*)?$"
        if (is_grouped := match_pattern(digits, grouped)).any():
            digits = pc.if_else(
                is_grouped, pc.replace_substring_regex(digits, separator, ""), digits
            )
        if is_comma:
            digits = pc.replace_substring(pc.replace_substring(digits, ".", "!"), ",", ".")
        affixes = [
            affix if affix and _has_unit(affix, cell_format.unit) else None
            for affix in self._parse_affixes(cell_format.has_magnitudes)
        ]
        signs = [affix and affix.sign for affix in affixes]
        exponents = [f"e{affix.exponent}" if affix and affix.exponent else "" for affix in affixes]
        indices = pa.array(codes, mask=codes < 0)
        before, after = (pa.array(part, pa.string()).take(indices) for part in (signs, exponents))
        plain = pc.binary_join_element_wise(before, digits, after, "")
        return cast_numbers(pc.if_else(match_pattern(plain, _PLAIN), plain, None))


def _has_unit(affix: _Affix, unit: str | None) -> bool:
    is_flag = affix.is_flag and not unit
    return affix.unit in ("", unit) or is_flag or (unit is None and affix.is_currency)
