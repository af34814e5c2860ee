"""Distances between the rows of a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

CELLS_PER_CHUNK = 1 << 18


@dataclass(frozen=True)
class Distance:
    """With s the squared numeric distance and m the cost of the mismatched categories,
    1 - exp(-sqrt(s)) + m if `saturating`, and sqrt(s + m) if not."""

    numbers: Floats  # Scaled. A missing number is its column's mean, plus its variance in s.
    imputed_variances: Floats
    codes: Ints
    mismatch: Floats
    saturating: bool
    unit: float = 1.0  # The KNN density measures distances in this.

    def __len__(self) -> int:
        return len(self.numbers)

    def __call__(self, rows: Ints) -> Floats:
        """Return the distances from `rows` to every row."""
        squares = self.imputed_variances[rows, None] + self.imputed_variances
        for column in self.numbers.T:
            squares += (column[rows, None] - column) ** 2
        mismatches = np.zeros_like(squares)
        for codes, cost in zip(self.codes.T, self.mismatch, strict=True):
            mismatches += cost * (codes[rows, None] != codes)
        if self.saturating:
            return np.asarray(1 - np.exp(-np.sqrt(squares)) + mismatches)
        return np.sqrt(squares + mismatches)

    def iterate_distance_chunks(self) -> Iterator[tuple[Ints, Floats]]:
        """Yield chunks of rows with their distances to every row; a row's own is infinite."""
        step = max(1, CELLS_PER_CHUNK // len(self))
        for start in range(0, len(self), step):
            rows = np.arange(start, min(start + step, len(self)))
            distances = self(rows)
            distances[np.arange(len(rows)), rows] = np.inf
            yield rows, distances


def make_imputed_distance(
    scaled: Floats, codes: Ints, mismatch: Floats, saturating: bool
) -> Distance:
    missing = np.isnan(scaled)
    observed = np.where(missing.all(axis=0), 0, scaled)
    numbers = np.where(missing, np.nanmean(observed, axis=0), scaled)
    imputed_variances = missing @ np.nanvar(observed, axis=0)
    return Distance(
        np.asfortranarray(numbers),
        imputed_variances,
        np.asfortranarray(codes),
        mismatch,
        saturating,
    )


def _split_weights(numbers: Floats, codes: Ints, weights: Floats | None) -> list[Floats]:
    all_weights = np.ones(numbers.shape[1] + codes.shape[1]) if weights is None else weights
    return np.split(all_weights, [numbers.shape[1]])


def fit_amdpc_distance(numbers: Floats, codes: Ints, weights: Floats | None = None) -> Distance:
    """Numbers scaled to [0, 1]; a mismatch costs its column's fraction of the entropy per level."""
    numeric_weights, categorical_weights = _split_weights(numbers, codes, weights)
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    scaled = (numbers - low) / np.where(high > low, high - low, 1) * np.sqrt(numeric_weights)
    frequencies = [np.unique(column, return_counts=True)[1] / len(column) for column in codes.T]
    entropies = np.array([-(p * np.log(p)).sum() / len(p) for p in frequencies])
    mismatch = categorical_weights * entropies / (entropies.sum() or 1)
    return make_imputed_distance(scaled, codes, mismatch, saturating=True)


def fit_euclidean_distance(numbers: Floats, codes: Ints, weights: Floats | None = None) -> Distance:
    """Numbers in their own units; a mismatch adds 1 to the square."""
    numeric_weights, mismatch = _split_weights(numbers, codes, weights)
    scaled = numbers * np.sqrt(numeric_weights)
    ranges = np.r_[np.fmax.reduce(scaled) - np.fmin.reduce(scaled), np.sqrt(mismatch)]
    max_range = float(np.fmax.reduce(ranges, initial=0))
    return replace(
        make_imputed_distance(scaled, codes, mismatch, saturating=False), unit=max_range or 1.0
    )
