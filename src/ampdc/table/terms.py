"""Splits cells into terms: the options of a multilabel cell, or the words of a text."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ampdc.table.arrays import factorize_texts
from ampdc.table.cells import LIST_SEPARATOR, Labels, Mask, mask_texts, match_pattern, to_mask
from ampdc.table.formats import MISSING_MARKERS

DELIMITERS = ";|,"
DECLARED_DELIMITERS = "\n/+ "  # Only for a declared column that has none of the others.

_MIN_DELIMITED_FRACTION = 0.2  # Of the distinct cells.
_MIN_REUSED_FRACTION = 0.8  # Of the occurrences: those of options that are in several cells.
_MIN_MOBILE_FRACTION = 0.3  # Of the occurrences: those of options both first and later in a cell.
_MAX_OPTION_LENGTH = 80  # Mean number of characters.
_PROBE_SIZE = 256
_PROTECTED_COMMA = "\ue001"


@dataclass(frozen=True)
class Terms:
    """Every occurrence of a term in the dictionary values of a column."""

    labels: Labels  # The term of each occurrence.
    cell_indices: NDArray[np.int64]  # The dictionary value of each occurrence, ascending.
    is_missing: Mask  # For each dictionary value.


def _flatten_terms(lists: pa.Array, trimmed_characters: str = "") -> Terms:
    items = pc.utf8_trim(pc.list_flatten(lists), trimmed_characters)
    is_term = to_mask(pc.not_equal(items, ""))
    cell_indices = pc.list_parent_indices(lists).to_numpy()[is_term]
    return Terms(factorize_texts(items.filter(is_term)), cell_indices, to_mask(lists.is_null()))


def split_words(labels: Labels) -> Terms:
    """Split texts into lowercase runs of letters and digits."""
    texts = pc.utf8_lower(pc.utf8_normalize(mask_texts(labels.texts, MISSING_MARKERS), "NFKC"))
    return _flatten_terms(pc.split_pattern_regex(texts, r"[^\pL\pN\pM]+"))


def split_options(labels: Labels, delimiters: str) -> Terms:
    """Split texts at any of `delimiters`, except at a comma in parentheses.

    A cell may also be a list as Python or JSON prints it, or as `Lists.join_items` does.
    """
    texts = mask_texts(labels.texts, MISSING_MARKERS)
    if (is_printed := match_pattern(texts, r"^[\[{].*[\]}]$")).any():
        items = pc.replace_substring_regex(
            texts, r"""^.['"]?|['"]?.$|['"], ?['"]|' '""", LIST_SEPARATOR
        )
        is_quoted = match_pattern(texts, "^.['\"]")
        items = pc.if_else(is_quoted, items, pc.replace_substring(items, ",", LIST_SEPARATOR))
        texts = pc.if_else(is_printed, items, texts)
    delimited = texts
    while "," in delimiters and match_pattern(delimited, r"\([^()]*,[^()]*\)").any():
        delimited = pc.replace_substring_regex(
            delimited, r"(\([^()]*),([^()]*\))", rf"\1{_PROTECTED_COMMA}\2"
        )
    has_protected_commas = delimited is not texts
    for delimiter in delimiters:
        delimited = pc.replace_substring(delimited, delimiter, LIST_SEPARATOR)
    if has_protected_commas:
        delimited = pc.replace_substring(delimited, _PROTECTED_COMMA, ",")
    texts = pc.if_else(pc.starts_with(texts, LIST_SEPARATOR), texts, delimited)
    return _flatten_terms(pc.split_pattern(texts, LIST_SEPARATOR), " \t\r\n")


def _choose_delimiter(labels: Labels, delimiters: str, min_fraction: float) -> str | None:
    """Return "" if the cells are lists, or else the first delimiter that enough cells contain."""
    texts = labels.texts.drop_null()
    patterns = {"": rf"^({LIST_SEPARATOR}|\[.*\]$)"} | {mark: f"[{mark}]" for mark in delimiters}
    for delimiter, pattern in patterns.items():
        if np.count_nonzero(match_pattern(texts, pattern)) > min_fraction * len(texts):
            return delimiter
    return None


def choose_declared_delimiter(labels: Labels) -> str:
    """Return the delimiter of a column that is declared multilabel, or "" if it has none."""
    delimiter = _choose_delimiter(labels, DELIMITERS, _MIN_DELIMITED_FRACTION)
    if delimiter is None:
        delimiter = _choose_delimiter(labels, DELIMITERS + DECLARED_DELIMITERS, 0)
    return delimiter or ""


def detect_multilabel(labels: Labels) -> str | None:
    """Return the delimiter if the cells are combinations of recurring options, or else None."""
    probe = labels.values[:: max(1, len(labels.values) // _PROBE_SIZE)]
    joined = "".join(map(str, probe if isinstance(probe, list) else probe.to_pylist()))
    if not any(mark in joined for mark in DELIMITERS + LIST_SEPARATOR):
        return None
    delimiter = _choose_delimiter(labels, DELIMITERS, _MIN_DELIMITED_FRACTION)
    if delimiter is None or LIST_SEPARATOR in joined:
        return delimiter
    terms = split_options(labels, delimiter)
    codes, options = terms.labels.codes, terms.labels.texts
    if not len(codes):
        return None
    cell_counts = np.bincount(codes, minlength=len(options))
    is_first = np.diff(terms.cell_indices, prepend=-1) > 0
    first_counts = np.bincount(codes[is_first], minlength=len(options))
    # In "Austin, Texas" each part has its own position; an option can be in any position.
    is_mobile = (first_counts > 0) & (first_counts < cell_counts)
    is_multilabel = (
        cell_counts[cell_counts > 1].sum() >= _MIN_REUSED_FRACTION * len(codes)
        and cell_counts[is_mobile].sum() >= _MIN_MOBILE_FRACTION * len(codes)
        and pc.mean(pc.utf8_length(options)).as_py() <= _MAX_OPTION_LENGTH
    )
    return delimiter if is_multilabel else None
