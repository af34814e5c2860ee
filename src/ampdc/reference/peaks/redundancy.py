"""Columns that restate other columns, and the table that has each fact once.

Every pair of columns is verified on all rows. The compiled version screens the pairs first and
verifies only the best sources of each column, so it may name another of several valid sources.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import count, pairwise
from math import log
from typing import SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.exact import Mask
from ampdc.reference.peaks.parameters import (
    EXTRA_FIT_ROWS,
    LINEAR_BLOCK_SIZE,
    LINEAR_TOLERANCE,
    MAX_COLUMN_DISTANCE,
    MAX_DUPLICATED_ROWS,
    MAX_ERROR_RATIO,
    MAX_REDUNDANT_LEVELS,
    MIN_AGREEING_COLUMNS,
    MIN_COVERAGE,
    MIN_EVIDENCE,
    MIN_LEVEL_FRACTION,
    MIN_ROWS_PER_LEVEL,
    WIDE_GAP_RATIO,
)


class Kind(IntEnum):
    """How a column is redundant. Columns of kind `CATEGORY` and above are removed."""

    NONE = 0
    ONE_HOT = 1
    REPEATED_LEVEL = 2
    CATEGORY = 3
    BINS = 4
    MONOTONE = 5
    LINEAR = 6


@dataclass
class Redundancy:
    """The kind and source of each input column; indices count the numeric columns first."""

    kinds: Ints
    sources: Ints
    thresholds: Floats  # A one-hot member is set above this value.
    groups: dict[int, list[int]] = field(default_factory=dict)  # First member: all members.
    masked_levels: list[tuple[int, int]] = field(default_factory=list)  # (column, code)


def _log_factorial(counts: ArrayLike) -> float:
    """Return the sum of log(count!), by Stirling's formula."""
    values = np.asarray(counts, dtype=float)
    return float(np.sum((values + 0.5) * np.log(values + 1) - values))


def _stack_columns(numbers: Floats, codes: Ints) -> Floats:
    return np.hstack([numbers, np.where(codes < 0, np.nan, codes)])


def _decode_one_hot(members: Floats, thresholds: Floats) -> Floats:
    """Return i + 1 where only member i is set, 0 where all are unset, and NaN elsewhere."""
    is_set = members > thresholds
    set_counts = is_set.sum(axis=1)
    is_unset = (set_counts == 0) & ~np.isnan(members).any(axis=1)
    return np.select([set_counts == 1, is_unset], [is_set.argmax(axis=1) + 1, 0], np.nan)


@dataclass(frozen=True)
class _Distribution:
    """The distinct values of a column over the joint rows of a relation."""

    values: Floats
    indices: Ints  # Of each joint row's value.
    weights: Floats
    counts: Floats
    coverage: float

    @property
    def midranks(self) -> Floats:
        return self.weights.cumsum() - self.weights / 2

    @property
    def error_limit(self) -> float:
        return MAX_ERROR_RATIO * float(self.weights.sum() - self.weights.max())

    @property
    def log_permutations(self) -> float:
        return _log_factorial(self.counts.sum()) - _log_factorial(self.counts[self.counts > 1])


def _has_wide_gaps(values: Floats, value_levels: Ints, error_count: int) -> bool:
    def compute_spacing(first: int, last: int) -> float:
        return float(values[last] - values[first]) / max(1, last - first)

    starts = [0, *np.flatnonzero(np.diff(value_levels)) + 1, len(values)]
    return all(
        compute_spacing(max(start, cut - 1 - error_count), min(stop - 1, cut + error_count))
        > WIDE_GAP_RATIO * max(compute_spacing(start, cut - 1), compute_spacing(cut, stop - 1))
        > 0
        for (start, cut), (_, stop) in pairwise(pairwise(starts))
    )


class _Search:
    """The sample as floats, with two-valued numbers and one-hot groups replaced by codes."""

    def __init__(
        self, numbers: Floats, codes: Ints, n_levels: Ints, weights: Floats, column_weights: Floats
    ) -> None:
        self.values = _stack_columns(numbers, codes)
        self.weights, self.column_weights = weights, column_weights.copy()
        row_count, size = self.values.shape
        self.columns = range(size)
        self.result = Redundancy(np.zeros(size, int), np.full(size, -1), np.full(size, 0.5))
        self.n_levels = np.r_[np.zeros(numbers.shape[1], int), n_levels]  # 0 for a number.
        self.is_active = (column_weights > 0) & (self.n_levels <= MAX_REDUNDANT_LEVELS)
        for column, values in enumerate(self.values.T):
            distinct = self.find_levels(column)
            self.is_active[column] &= len(distinct) > 1
            if column < numbers.shape[1] and len(distinct) == 2:
                self.n_levels[column], self.result.thresholds[column] = 2, (distinct / 2).sum()
                values[:] = np.where(np.isnan(values), np.nan, values == distinct[1])
        self.min_evidence = MIN_EVIDENCE + 2 * log(max(1, size))
        self.multiplicity = 1.0
        if self.n_levels[self.is_active].all():
            self.multiplicity = max(1, min(weights.sum(), MAX_DUPLICATED_ROWS) / row_count)

    def find_levels(self, column: int) -> Floats:
        return np.unique(self.values[~np.isnan(self.values[:, column]), column])

    def list_active(self, is_number: bool) -> list[int]:
        return np.flatnonzero(self.is_active & ((self.n_levels == 0) == is_number)).tolist()

    def remove_column(self, column: int, kind: Kind, source: int) -> None:
        self.is_active[column] = False
        self.result.kinds[column], self.result.sources[column] = kind, source

    def tabulate(self, values: Floats, is_joint: Mask) -> _Distribution:
        distinct, indices, counts = np.unique(
            values[is_joint], return_inverse=True, return_counts=True
        )
        weights = np.bincount(indices, self.weights[is_joint]).astype(float)
        coverage = weights.sum() / self.weights[~np.isnan(values)].sum()
        return _Distribution(distinct, indices, weights, self.multiplicity * counts, coverage)

    def is_redundant(
        self, target: _Distribution, error_weight: SupportsFloat, evidence: float
    ) -> bool:
        return (
            float(error_weight) <= target.error_limit
            and target.coverage >= MIN_COVERAGE
            and evidence >= self.min_evidence
        )

    def find_source(
        self, column: int, target: Floats, sources: list[int], holds: _Relation
    ) -> int | None:
        """Return the first of `sources` for which the relation `holds`."""
        for source in sources:
            values = self.values[:, source]
            is_joint = ~np.isnan(target) & ~np.isnan(values)
            if (
                0 < abs(source - column) <= MAX_COLUMN_DISTANCE
                and self.column_weights[source] >= self.column_weights[column]
                and is_joint.any()
                and holds(
                    self,
                    self.tabulate(target, is_joint),
                    self.tabulate(values, is_joint),
                    self.weights[is_joint],
                )
            ):
                return source
        return None

    def list_category_sources(self) -> list[int]:
        max_levels = self.weights.sum() / MIN_ROWS_PER_LEVEL
        return [i for i in self.list_active(False) if len(self.find_levels(i)) <= max_levels]


# (search, target, source, weights of the joint rows) -> whether the source determines the target
type _Relation = Callable[[_Search, _Distribution, _Distribution, Floats], bool]


def _is_monotone_copy(
    search: _Search, target: _Distribution, source: _Distribution, weights: Floats
) -> bool:
    ranks, centers = source.midranks[source.indices], target.midranks[target.indices]
    radii = target.weights[target.indices] / 2 + target.error_limit
    errors = min(weights[abs(r - centers) > radii].sum() for r in (ranks, weights.sum() - ranks))
    return search.is_redundant(target, errors, target.log_permutations)


def _is_binning(
    search: _Search, target: _Distribution, source: _Distribution, weights: Floats
) -> bool:
    rank_sums = np.bincount(target.indices, weights * source.midranks[source.indices])
    order = np.argsort(rank_sums / target.weights, kind="stable")
    value_levels = order[target.weights[order].cumsum().searchsorted(source.midranks, "right")]
    is_error = value_levels[source.indices] != target.indices
    evidence = target.log_permutations - _log_factorial(len(order))
    return search.is_redundant(target, weights[is_error].sum(), evidence) and not _has_wide_gaps(
        source.values, value_levels, int(is_error.sum())
    )


def _count_preimages(
    search: _Search, target: _Distribution, source: _Distribution, weights: Floats
) -> Ints | None:
    """Return how many source levels map to each target level, or None if there is no mapping."""
    table = np.zeros((len(source.values), len(target.values)))
    np.add.at(table, (source.indices, target.indices), weights)
    sizes = np.bincount(table.argmax(axis=1), minlength=len(target.values))
    evidence = target.log_permutations - _log_factorial(len(table)) + _log_factorial(sizes)
    errors = weights.sum() - table.max(axis=1).sum()
    return sizes if search.is_redundant(target, errors, evidence) else None


def _is_coarser(
    search: _Search, target: _Distribution, source: _Distribution, weights: Floats
) -> bool:
    return _count_preimages(search, target, source, weights) is not None


def _is_level_indicator(
    search: _Search, target: _Distribution, source: _Distribution, weights: Floats
) -> bool:
    sizes = _count_preimages(search, target, source, weights)
    return sizes is not None and bool(sizes[1] == 1)


def _collect_group(
    search: _Search, candidates: list[int], first: int, is_consecutive: bool, is_complete: bool
) -> tuple[float, list[int]]:
    """Return the evidence and the members of the one-hot group that starts at column `first`."""
    weights, members, evidence = search.weights, [first], 0.0
    is_set, is_missing = search.values.T == 1, np.isnan(search.values.T)
    for column in search.columns[first + 1 : first + MAX_COLUMN_DISTANCE + 1]:
        is_covered = is_set[members].any(axis=0)
        is_blank = is_missing[members].all(axis=0)
        weight, group_weight = weights @ is_set[column], (is_set[members] @ weights).sum()
        if (
            column in candidates
            and len(members) + 1 < MAX_REDUNDANT_LEVELS
            and weights @ (is_covered & is_set[column])
            <= MAX_ERROR_RATIO * min(weight, group_weight)
            and weights @ (is_covered & is_missing[column]) <= (1 - MIN_COVERAGE) * group_weight
            and weights @ (is_blank & is_set[column]) <= (1 - MIN_COVERAGE) * weight
        ):
            members.append(column)
            is_joint = ~is_missing[members].any(axis=0)
            masks = np.array([is_joint, is_covered, is_set[column] & ~is_covered]) & is_joint
            total, covered, added = search.multiplicity * masks.sum(axis=1)
            evidence += _log_factorial([total, max(0, total - covered - added)])
            evidence -= _log_factorial([total - covered, total - added])
        elif is_consecutive and (search.is_active[column] or search.result.kinds[column]):
            break
    is_set, is_missing = is_set[members], is_missing[members]
    set_counts = is_set.sum(axis=0)
    observed_weight = weights @ ((set_counts > 0) | ~is_missing.any(axis=0))
    is_valid = (
        evidence >= search.min_evidence
        and observed_weight >= MIN_COVERAGE * (~is_missing @ weights).max()
        and ((is_set & (set_counts > 1)) @ weights <= MAX_ERROR_RATIO * (is_set @ weights)).all()
        and weights @ (set_counts > 0) >= is_complete * (1 - MAX_ERROR_RATIO) * observed_weight
    )
    return (evidence, members) if is_valid else (0, [])


def _merge_one_hot_groups(search: _Search) -> None:
    candidates = [column for column in search.list_active(False) if search.n_levels[column] == 2]
    for group_type in (True, True), (False, True), (True, False):
        for first in filter(candidates.__contains__, candidates.copy()):
            evidence, members = _collect_group(search, candidates, first, *group_type)
            if (
                members
                and evidence + 1 >= _collect_group(search, candidates, members[1], *group_type)[0]
            ):
                for column in members:
                    search.remove_column(column, Kind.ONE_HOT, first)
                    candidates.remove(column)
                search.values[:, first] = _decode_one_hot(search.values[:, members], np.array(0.5))
                search.n_levels[first], search.is_active[first] = len(members) + 1, True
                search.column_weights[first] = search.column_weights[members].max()
                search.result.groups[first] = members


def _remove_functions_of_numbers(search: _Search, kind: Kind, holds: _Relation) -> None:
    """Remove the numbers (`Kind.MONOTONE`) or the categories that a number determines."""
    used_sources = set()
    for column in reversed(search.list_active(kind == Kind.MONOTONE)):
        if column not in used_sources:
            target = search.values[:, column]
            source = search.find_source(column, target, search.list_active(True), holds)
            if source is not None:
                search.remove_column(column, kind, source)
                used_sources.add(source)


def _remove_coarser_categories(search: _Search) -> None:
    member_counts = np.ones(len(search.columns))
    for first, members in search.result.groups.items():
        unset_weight = search.weights @ (search.values[:, first] == 0)
        if len(members) == 2 and unset_weight <= MAX_ERROR_RATIO * search.weights.sum():
            member_counts[first] = 2  # Two complementary columns agree with each other.
    active_count = member_counts @ search.is_active
    roots, sources = np.array(search.columns), search.list_category_sources()
    for column in reversed(search.list_active(False)):
        source = search.find_source(column, search.values[:, column], sources, _is_coarser)
        if source is not None:
            roots[roots == column] = source
            sources = [other for other in sources if other != column]
    sizes = np.bincount(roots, member_counts)[roots]
    for column, (root, size) in enumerate(zip(roots, sizes, strict=True)):
        if size == active_count or (size >= MIN_AGREEING_COLUMNS and 2 * size >= active_count):
            search.is_active[column] = False  # Noise-free clusters: kept, and not examined again.
        elif root != column:
            search.remove_column(column, Kind.CATEGORY, root)


def _mask_repeated_levels(search: _Search) -> None:
    result, sources = search.result, search.list_category_sources()
    for column in search.list_active(False):
        values, levels = search.values[:, column], search.find_levels(column)
        earlier, repeated = [source for source in sources if source < column], {}
        for level in levels if len(levels) > 2 else ():
            if search.weights[values == level].sum() >= MIN_LEVEL_FRACTION * search.weights.sum():
                indicator = np.where(np.isnan(values), np.nan, values == level)
                source = search.find_source(column, indicator, earlier, _is_level_indicator)
                if source is not None:
                    repeated[int(level)] = source
        if 0 < len(repeated) <= len(levels) - 2:
            result.masked_levels += [(column, level) for level in repeated]
            if result.kinds[column] == Kind.NONE:
                result.kinds[column] = Kind.REPEATED_LEVEL
                result.sources[column] = repeated[min(repeated)]


def _remove_total(search: _Search, terms: list[int], coefficients: Floats, rows: Ints) -> int:
    """Verify that the standardized `terms` sum to 0, and remove the total among them.

    Return the index of the removed term, or else of the last one.
    """
    last = len(terms) - 1
    sizes = abs(coefficients) * (search.n_levels[terms] == 0)
    if sizes.max() <= LINEAR_TOLERANCE:
        return last
    total = last if (coefficients[:-1] > -LINEAR_TOLERANCE).all() else int(sizes.argmax())
    values = search.values[:, terms]
    coefficients, scales = coefficients / coefficients[total], values[rows].std(axis=0)
    is_negligible = abs(coefficients) <= LINEAR_TOLERANCE
    standardized = (values - values[rows].mean(axis=0)) / scales
    standardized[np.isnan(values) & is_negligible] = 0
    residuals = abs(standardized @ coefficients) * scales[total]
    target = search.tabulate(values[:, total], ~np.isnan(residuals))
    span = max(1, len(target.values) // 4)
    tolerance = LINEAR_TOLERANCE * (target.values[span:] - target.values[:-span]).min()
    free_row_count = target.counts.sum() - target.counts.max() - (last - is_negligible.sum())
    errors = search.weights[residuals > tolerance].sum()
    if not search.is_redundant(target, errors, -log(LINEAR_TOLERANCE) * free_row_count):
        return last
    coefficients[total] = 0
    search.remove_column(terms[total], Kind.LINEAR, terms[abs(coefficients).argmax()])
    return total


def _reduce_block(search: _Search, block: list[int], rows: Ints) -> None:
    """Regress each column on the independent columns before it, using the complete `rows`."""
    block = [i for i in block if search.is_active[i] and np.ptp(search.values[rows, i]) > 0]
    rank = 0
    while rank < len(block):
        values = search.values[np.ix_(rows, block[: rank + 1])]
        values = (values - values.mean(axis=0)) / values.std(axis=0)
        coefficients = np.r_[np.linalg.lstsq(values[:, :-1], values[:, -1])[0], -1]
        if (values @ coefficients).std() > LINEAR_TOLERANCE:
            rank += 1
        else:
            rank = _remove_total(search, block[: rank + 1], coefficients, rows)
            del block[rank]


def _list_blocks(search: _Search) -> Iterator[list[int]]:
    """Yield half-overlapping blocks of the two-valued columns followed by the numbers."""
    binary = [column for column in search.list_active(False) if search.n_levels[column] == 2]
    columns = binary + search.list_active(True)
    size = min(LINEAR_BLOCK_SIZE, len(search.columns), len(search.values) // 2)
    if size >= 2 and len(columns) > len(binary):
        for first in count(max(0, min(len(columns) - size, len(binary) - size // 2)), size // 2):
            yield columns[first : first + size]
            if first + size >= len(columns):
                return


def _remove_linear_combinations(search: _Search) -> None:
    modulus = 1 << (len(search.values) - 1).bit_length()
    order = np.arange(modulus).cumsum() * (int((5**0.5 - 1) / 2 * modulus) | 1) % modulus
    for candidates in _list_blocks(search):
        rows, block = order[order < len(search.values)], list[int]()
        for column in candidates:
            complete_rows = rows[~np.isnan(search.values[rows, column])]
            if search.is_active[column] and len(complete_rows) >= 2 * (len(block) + 1):
                rows, block = complete_rows, [*block, column]
        rows, few_row_count = rows[: 2 * LINEAR_BLOCK_SIZE], 2 * len(block) + EXTRA_FIT_ROWS
        _reduce_block(search, block, rows)
        if 2 * few_row_count <= len(rows):
            _reduce_block(search, block, rows[:few_row_count])


def find_redundancy(
    numbers: Floats,
    codes: Ints,
    n_levels: Ints,
    row_weights: Floats,
    column_weights: Floats | None = None,
) -> Redundancy:
    """Find the redundant columns of a sample of distinct rows in content order."""
    if column_weights is None:
        column_weights = np.ones(numbers.shape[1] + codes.shape[1])
    search = _Search(numbers, codes, n_levels, row_weights, column_weights)
    _merge_one_hot_groups(search)
    _remove_functions_of_numbers(search, Kind.MONOTONE, _is_monotone_copy)
    _remove_functions_of_numbers(search, Kind.BINS, _is_binning)
    _remove_coarser_categories(search)
    _remove_linear_combinations(search)
    _mask_repeated_levels(search)
    result = search.result
    for first, members in result.groups.items():
        result.kinds[members], result.sources[members] = result.kinds[first], result.sources[first]
    return replace(result, groups=dict(sorted(result.groups.items())))


def list_input_columns(redundancy: Redundancy) -> list[int]:
    """Return the input column of each reduced column; for a one-hot group, its first member."""
    is_plain = np.isin(redundancy.kinds, [Kind.NONE, Kind.REPEATED_LEVEL])
    groups = [first for first in redundancy.groups if redundancy.kinds[first] == Kind.ONE_HOT]
    return [*np.flatnonzero(is_plain).tolist(), *groups]


def reduce_table(
    redundancy: Redundancy, numbers: Floats, codes: Ints, n_levels: Ints
) -> tuple[Floats, Ints, Ints]:
    """Return the numbers, codes and level counts of the table that the model sees."""
    values = _stack_columns(numbers, codes)
    level_counts = np.r_[np.full(numbers.shape[1], -1), n_levels]
    for first, members in redundancy.groups.items():
        flags = values[:, members]
        flags[(flags > 1) & (level_counts[members] >= 0)] = np.nan  # An unseen level.
        values[:, first] = _decode_one_hot(flags, redundancy.thresholds[members])
        level_counts[first] = len(members) + 1
    for column, code in redundancy.masked_levels:
        values[values[:, column] == code, column] = np.nan
    columns = list_input_columns(redundancy)
    values, level_counts = values[:, columns], level_counts[columns]
    is_number = level_counts < 0
    reduced_codes = np.nan_to_num(values[:, ~is_number], nan=-1).astype(int)
    return values[:, is_number], reduced_codes, level_counts[~is_number]
