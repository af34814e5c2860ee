"""The rows that DensityPeaks learns from: a priority sample on keys that have no units."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.exact import find_distinct_rows

type Hashes = NDArray[np.uint64]

MAX_EXTREME_GAP = 1000.618
POSITION_OFFSET = 0.0012071067811865475
POSITION_BITS = 18
MIN_DISTINCT_FRACTION = 0.7
MAX_STABLE_LEVELS = 32
MAX_STABLE_COLUMNS = 128
MAX_UNSTABLE_COLUMNS = 8
STABLE_COLUMNS_PER_STEP = 8
SKETCH_SIZE = 1024
WEIGHT_DENOMINATOR = 1 << 24
SPLITMIX_INCREMENT = 0x9E3779B97F4A7C15

FEW_LEVELS, SHARED_EXTREMES, UNIQUE_EXTREMES, ONE_UNIQUE_EXTREME, MANY_LEVELS = range(5)


@dataclass(frozen=True)
class Table:
    """Numbers, with NaN for missing, and codes, with -1 for missing; each (rows, columns)."""

    numbers: Floats
    codes: Ints
    weights: Floats  # The number of copies of each row; positive, with a mean of at least 1.
    column_weights: Floats  # Positive, with the numeric columns first.


@dataclass(frozen=True)
class Sample(Table):
    rows: Ints  # The index of each row's first occurrence in the table.
    table_weight: float


def hash_to_uniform(indices: Ints | Hashes) -> Floats:
    """Return pseudorandom numbers in [0, 1) that depend only on `indices`, by SplitMix64."""
    bits = indices.astype(np.uint64) + np.uint64(SPLITMIX_INCREMENT)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53)


def mix_bits(bits: Hashes) -> Hashes:
    """Return an invertible scrambling of `bits`."""
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(SPLITMIX_INCREMENT)
    return bits ^ (bits >> np.uint64(29))


def quantize_numbers(values: Floats) -> tuple[int, Hashes]:
    """Return the class of a numeric column of distinct rows, and its unit-free cells."""
    ordered, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    max_gap = MAX_EXTREME_GAP * (ordered[-2] - ordered[1])
    first = int(0 < max_gap < ordered[1] - ordered[0])
    last = -1 - int(0 < max_gap < ordered[-1] - ordered[-2])
    low, high = ordered[[first, last]] / 2
    positions = (values / 2 - low) * (1 / (high - low)) + POSITION_OFFSET
    bits = np.where(np.isnan(positions), 0.0, positions).view(np.uint64)
    n_shared = np.count_nonzero(counts[[first, last]] > 1)
    column_class = [UNIQUE_EXTREMES, ONE_UNIQUE_EXTREME, SHARED_EXTREMES][n_shared]
    return column_class, bits >> np.uint64(52 - POSITION_BITS)


def rank_key_columns(numbers: Floats, codes: Ints) -> list[list[Hashes]]:
    """Return the cells of the columns that vary, in the steps in which they join the key."""
    by_class: list[list[Hashes]] = [[] for _ in range(MANY_LEVELS + 1)]
    for values in numbers.T:
        if np.fmin.reduce(values) < np.fmax.reduce(values):
            column_class, cells = quantize_numbers(values)
            by_class[column_class].append(cells)
    levels = [np.where(c < 0, 0, c + 1 - c[c >= 0].min()) for c in codes.T if c.max() >= 0]
    for column in sorted(levels, key=np.max):
        if column.max() > 1:
            column_class = FEW_LEVELS if column.max() <= MAX_STABLE_LEVELS else MANY_LEVELS
            by_class[column_class].append(column.astype(np.uint64))
    steps = []
    for column_class, columns in enumerate(by_class):
        is_stable = column_class <= SHARED_EXTREMES
        count = min(len(columns), MAX_STABLE_COLUMNS if is_stable else MAX_UNSTABLE_COLUMNS)
        step = STABLE_COLUMNS_PER_STEP if is_stable else 1
        steps += [columns[start : start + step] for start in range(0, count, step)]
    return steps


def estimate_distinct_keys(keys: Hashes) -> float:
    """Return about the number of distinct keys in each slot of a MinHash sketch."""
    sketch = np.full(SKETCH_SIZE, 2**32 - 1, np.uint64)
    np.minimum.at(sketch, keys % np.uint64(SKETCH_SIZE), keys >> np.uint64(32))
    return float(SKETCH_SIZE * 2.0**32 / (sketch + 1.0).sum() - 1)


def compute_keys(numbers: Floats, codes: Ints) -> Hashes:
    """Hash the shortest prefix of the ranked columns that distinguishes most of the rows."""
    keys = sums = np.zeros(len(numbers), np.uint64)
    factors = iter(hash_to_uniform(np.arange(numbers.shape[1] + codes.shape[1])) * (2**32 - 1))
    prefixes = []
    for step in rank_key_columns(numbers, codes):
        for cells in step:
            sums = sums + cells * np.uint64(next(factors))
        keys = mix_bits(mix_bits(sums))
        prefixes.append(keys)
    required = MIN_DISTINCT_FRACTION * estimate_distinct_keys(keys)
    keys = next((each for each in prefixes if estimate_distinct_keys(each) >= required), keys)
    return keys >> np.uint64(32) << np.uint64(32)


def compute_priorities(keys: Hashes, weights: Floats) -> Floats:
    """Divide each weight by a hash of the row's key and of its rank among rows with that key."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty_like(keys)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return weights / (1 - hash_to_uniform(keys + ranks))


def draw_sample(table: Table, size: int) -> Sample:
    """Return the `size` distinct rows of highest priority, or all of them, in content order."""
    rows, point_of_row = find_distinct_rows(table.numbers, table.codes)
    weights = np.bincount(point_of_row, table.weights).astype(float)
    total = float(weights.sum())
    if len(rows) > size:
        keys = compute_keys(table.numbers[rows], table.codes[rows])
        priorities = compute_priorities(keys, weights)
        order = np.argsort(-priorities, kind="stable")
        sampled = np.sort(order[:size])
        rows, weights = rows[sampled], np.maximum(1, weights[sampled] / priorities[order[size]])
        weights = np.maximum(1, np.rint(weights * (WEIGHT_DENOMINATOR * size / weights.sum())))
        weights /= WEIGHT_DENOMINATOR
    return Sample(
        table.numbers[rows], table.codes[rows], weights, table.column_weights, rows, total
    )
