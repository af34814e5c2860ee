"""Labels: missing markers, and several spellings of one label."""

import logging
import re
from collections import Counter, defaultdict

from ampdc.exceptions import Argument
from ampdc.table.cells import ColumnCounts, Labels
from ampdc.table.formats import (
    ANSWER_MARKERS,
    MISSING_MARKERS,
    MISSING_NUMBER_MARKERS,
    CellFormat,
)
from ampdc.table.levels import Level, fold_spelling, normalize_text, to_level

_logger = logging.getLogger("ampdc")

# Letter case can distinguish short codes (the genotypes AA and Aa), but not these words.
_SHORT_WORDS = frozenset(["y", "n", "no", "m", "f"])
_DIGIT_AT_START = re.compile(r"(^|\|)\d")
_CAMEL_CASE = re.compile("[a-z]+[A-Z]")
_MIN_DOMINANT_FRACTION = 0.9
_NON_ANSWER_MARKERS = MISSING_NUMBER_MARKERS - ANSWER_MARKERS


def parse_levels(
    name: str, labels: Labels, counts: ColumnCounts, cell_format: CellFormat
) -> list[Level | None]:
    """Return the level of each dictionary value, or None if it is missing.

    The levels of a categorical dtype are declared, so they are only trimmed.
    """
    levels = list(map(to_level, labels.to_list()))
    if labels.dtype != "text":
        return levels
    joined = "|".join(map(str, levels))  # One test for all labels: most columns are clean.
    if normalize_text(joined) is not joined:
        levels = [normalize_text(v) or None if type(v) is str else v for v in levels]
    texts = {level for level in levels if type(level) is str}
    markers = texts & MISSING_MARKERS
    if _DIGIT_AT_START.search(joined):
        words = {text for text in texts if not text.replace(".", "").isdigit()}
        if all(word.lower() in _NON_ANSWER_MARKERS for word in words):
            markers = words
    if markers:
        levels = [None if level in markers else level for level in levels]
    texts -= markers
    may_be_identifiers = 2 * len(texts) > counts.row_count
    if cell_format.keep_spelling or may_be_identifiers:
        return levels
    if len(set(map(fold_spelling, texts))) == len(texts):
        return levels
    return _merge_spellings(name, levels, counts.count_values(labels).tolist())


def _merge_spellings(
    name: str, levels: list[Level | None], row_counts: list[int]
) -> list[Level | None]:
    """Replace each label with its most frequent spelling."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for level, row_count in zip(levels, row_counts, strict=True):
        if isinstance(level, str):
            groups[fold_spelling(level)][level] += row_count
    replacements: dict[Level | None, str] = {}
    for key, spellings in groups.items():
        dominant = min(spellings, key=lambda spelling: (-spellings[spelling], spelling))
        is_word = key in _SHORT_WORDS or (
            len(key) > 2 and not any(map(_CAMEL_CASE.match, spellings))
        )
        if is_word or spellings[dominant] >= _MIN_DOMINANT_FRACTION * spellings.total():
            replacements |= {spelling: dominant for spelling in spellings if spelling != dominant}
    if replacements:
        _logger.warning(
            "merged spellings in column %r, such as %r into %r; to keep them, pass %s",
            *(name, *next(iter(replacements.items())), Argument("keep_spelling", True)),
        )
    return [replacements.get(level, level) for level in levels]
