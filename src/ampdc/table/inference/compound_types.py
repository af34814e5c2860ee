"""Fitting of the kinds that encode to several parts: multilabel, text and vector."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
lazy from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ampdc.table.cells import ColumnCounts, Labels, Lists, gather
from ampdc.table.column import Column, Kind
from ampdc.table.embedding import (
    MAX_TERMS,
    MIN_TERM_ROWS,
    count_terms,
    fit_term_embedding,
    fit_vector_embedding,
)
from ampdc.table.encoding import encode_cells, encode_terms, read_vectors
from ampdc.table.inference.results import CONSTANT, EMPTY, Inferred, ignore_column
from ampdc.table.inference.text_parsing.detection import ParsedColumn
from ampdc.table.inference.text_parsing.labels import parse_levels
from ampdc.table.levels import Level, get_level_key, sort_levels
from ampdc.table.terms import DELIMITERS, Terms, split_options, split_words

MAX_OPTIONS = 64  # With an indicator each.
_MIN_COVERED_FRACTION = 0.9  # Of all selections, by the options with an indicator.
# The total weight of a row's selected options. At 1, a noise column can hide their clusters.
_SELECTED_WEIGHT = 2


class _TermStatistics:
    """The distinct terms of a column in sorted order, and the number of rows with each."""

    def __init__(
        self, column: ParsedColumn, labels: Labels, terms: Terms, levels: list[Level | None]
    ) -> None:
        self.column, self.labels, self.terms = column, labels, terms
        self.levels = sort_levels(levels)
        indices = {get_level_key(level): index for index, level in enumerate(self.levels)}
        codes = [-1 if level is None else indices[get_level_key(level)] for level in levels]
        self.codes = gather(np.array([*codes, -1]), terms.labels.codes)
        self.cell_counts = column.counts.count_values(labels)
        stride = len(self.levels) + 1
        pairs = np.sort(terms.cell_indices * stride + (self.codes + 1))
        cells, shifted_codes = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], stride)
        self.row_counts = np.bincount(shifted_codes, self.cell_counts[cells], stride)[1:]
        self.missing_count = column.counts.count_rows(labels.expand_mask(terms.is_missing, True))

    def find_frequent(self, max_count: int, min_rows: int) -> NDArray[np.intp]:
        """Return the indices of the most frequent terms, in ascending order."""
        indices = np.argsort(-self.row_counts, kind="stable")[:max_count]
        is_frequent = self.row_counts[indices] >= min_rows
        frequent: NDArray[np.intp] = indices[is_frequent]
        return np.sort(frequent)

    def make_column(self, kind: Kind, reason: str, **fields: Any) -> Inferred:
        name, cell_format = self.column.name, self.column.format
        column = Column(name, kind, reason, self.missing_count, format=cell_format, **fields)
        return column, encode_terms(column, self.labels, self.terms)

    def fit_embedding(self, kind: Kind, reason: str) -> Inferred:
        indices = self.find_frequent(MAX_TERMS, MIN_TERM_ROWS)
        shape = len(self.cell_counts), len(self.levels)
        counts = count_terms(self.terms.cell_indices, self.codes, shape)[:, indices]
        counts.sort_indices()
        ranks = pc.rank(self.labels.texts, tiebreaker="dense").to_numpy()
        order = np.lexsort((self.cell_counts, ranks))  # Independent of row order.
        vocabulary = tuple(self.levels[index] for index in indices)
        embedding = fit_term_embedding(vocabulary, counts[order], self.cell_counts[order])
        if embedding is None:
            reason = f"its cells do not differ in terms that {MIN_TERM_ROWS} or more rows have"
            return ignore_column(self.column, reason, self.missing_count)
        return self.make_column(kind, f"{reason}: {len(vocabulary):,} terms", embedding=embedding)


def fit_multilabel(column: ParsedColumn, labels: Labels, delimiter: str, reason: str) -> Inferred:
    """Encode each frequent option as a boolean, or many rare options as an embedding."""
    terms = split_options(labels, delimiter)
    copies = column.counts.count_values(labels)[terms.cell_indices]
    option_counts = ColumnCounts(int(copies.sum()), copies)
    levels = parse_levels(column.name, terms.labels, option_counts, column.format)
    # Lists have no delimiter; as text, they may use any character that is in no option.
    characters = set("".join(map(str, levels)))
    delimiters = delimiter or "".join(mark for mark in DELIMITERS if mark not in characters)
    column = replace(column, format=replace(column.format, delimiters=delimiters))
    statistics = _TermStatistics(column, labels, terms, levels)
    row_counts = statistics.row_counts
    if not len(row_counts):
        return ignore_column(column, EMPTY, statistics.missing_count)
    if row_counts.min() == column.counts.row_count - statistics.missing_count:
        return ignore_column(column, CONSTANT, statistics.missing_count)
    min_rows = 1 if len(row_counts) <= MAX_OPTIONS else MIN_TERM_ROWS
    indices = statistics.find_frequent(MAX_OPTIONS, min_rows)
    frequent_total = row_counts[row_counts >= min_rows].sum()
    if not len(indices) or row_counts[indices].sum() < _MIN_COVERED_FRACTION * frequent_total:
        return statistics.fit_embedding("multilabel", reason)
    reason += f": {len(row_counts):,} options"
    if len(indices) < len(row_counts):
        reason += f", of which the {len(indices)} most frequent are used"
    options = tuple(statistics.levels[index] for index in indices)
    # A boolean that is False in both rows adds nothing to their distance, so the weight is divided
    # among the options that a row selects, not among all options.
    present_count = column.counts.row_count - statistics.missing_count
    option_weight = min(1.0, float(_SELECTED_WEIGHT * present_count / row_counts[indices].sum()))
    return statistics.make_column("multilabel", reason, levels=options, option_weight=option_weight)


def fit_text(column: ParsedColumn, labels: Labels) -> Inferred:
    """Encode words by TF-IDF and a truncated SVD. Numbers and English stop words are left out."""
    terms = split_words(labels)
    words: list[Level | None] = [
        word if len(word) > 1 and not word.isdigit() and word not in ENGLISH_STOP_WORDS else None
        for word in terms.labels.to_list()
    ]
    return _TermStatistics(column, labels, terms, words).fit_embedding("text", "declared text")


def fit_vector(column: ParsedColumn, lists: Lists, length: int) -> Inferred:
    """Encode vectors by their principal components."""
    missing, copies = lists.find_missing(), column.counts.copies
    missing_count = column.counts.count_rows(missing)
    vectors = read_vectors(column.name, lists, length)
    embedding = fit_vector_embedding(vectors, None if copies is None else copies[~missing])
    if embedding is None:
        return ignore_column(column, CONSTANT, missing_count)
    reason = f"vectors of {length:,} numbers"
    fitted = Column(column.name, "vector", reason, missing_count, embedding=embedding)
    return fitted, encode_cells(fitted, lists)
