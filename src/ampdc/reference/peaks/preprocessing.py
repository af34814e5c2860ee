"""Scale each numeric column robustly, and map each level to a category index."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.exact import Mask, argsort_descending
from ampdc.reference.peaks.parameters import (
    LIGHT_TAIL_THRESHOLD,
    MAX_BINS,
    MAX_CATEGORIES,
    MIN_VARIANCE,
    OUTLIER_RATE,
    ROWS_PER_PARAMETER,
)
from ampdc.reference.peaks.sampling import Table

HISTOGRAM_BINS = 64  # Over [-4, 4] on the scaled axis.


@dataclass(frozen=True)
class Scale:
    """Linear up to `log_threshold`, logarithmic beyond it, and rounded to multiples of 2^-16."""

    median: float = 0.0
    factor: float = 0.0
    log_threshold: float = 1.0
    mean: float = 0.0  # Of the scaled values, whose variance is 1.

    def apply(self, values: Floats) -> Floats:
        linear = (values - self.median) * self.factor
        ratios = np.abs(linear) / self.log_threshold
        logarithms = 1 + np.log(np.maximum(ratios, 1))
        tails = np.sign(linear) * self.log_threshold * np.minimum(logarithms, 8)
        scaled: Floats = np.where(ratios > 1, tails, linear)
        return np.rint(scaled * 2**16) / 2**16

    def multiply(self, factor: float) -> Scale:
        return Scale(
            self.median, self.factor * factor, self.log_threshold * factor, self.mean * factor
        )


@dataclass(frozen=True)
class Cells:
    """Preprocessed rows."""

    numbers: Floats  # (rows, numeric columns): scaled, with NaN for missing.
    indicators: Floats  # (rows, categories): one-hot within each categorical column.


@dataclass(frozen=True)
class Preprocessor:
    """A category of frequency 0, which is a missing or unseen level, is marginalized out."""

    scales: list[Scale]
    resolutions: Floats  # (numeric columns,): the mean scaled spacing between distinct values.
    weights: Floats  # (columns,): likelihood weights; 0 for an unused column.
    code_to_category: list[Ints]  # For each categorical column, from code -1 to an unseen code.
    frequencies: Floats  # (categories,): among the column's observed cells.
    category_columns: Ints  # (categories,): counting the numeric columns first.

    @property
    def n_numeric(self) -> int:
        return len(self.scales)

    @property
    def min_variances(self) -> Floats:
        """The floors that keep each value of a discrete column from being a cluster."""
        return np.maximum(self.resolutions**2 / 6, MIN_VARIANCE)

    @property
    def marginal_nll(self) -> Floats:
        return -np.log(np.where(self.frequencies > 0, self.frequencies, 1))

    def sum_by_column(self, values: Floats) -> Floats:
        """Sum `values` (..., categories) over each column's observed categories."""
        is_member = self.category_columns[:, None] == np.arange(len(self.weights))
        return np.asarray((values * (self.frequencies > 0)) @ is_member)

    def load_cells(self, table: Table) -> Cells:
        numbers = np.empty(table.numbers.shape)
        indicators = np.zeros((len(numbers), len(self.frequencies)))
        for column, scale in enumerate(self.scales):
            numbers[:, column] = scale.apply(table.numbers[:, column])
        for codes, categories in zip(table.codes.T, self.code_to_category, strict=True):
            indicators[np.arange(len(codes)), categories.take(codes + 1, mode="clip")] = 1
        return Cells(numbers, indicators)


@dataclass(frozen=True)
class ColumnDiscretization:
    bins: Ints  # (columns, rows): quantile bins or the most frequent levels; -1 if missing.
    value_frequencies: Floats  # (columns, rows): the fraction of the weight with this row's value.
    is_continuous: Mask  # (columns,)
    dip_z_scores: Floats  # (columns,): the significance of the histogram's deepest valley.


def compute_quantile(values: Floats, weights: Floats, fraction: float) -> float:
    """Return the lowest value at which the cumulative weight reaches `fraction` of the total."""
    order = np.argsort(values)
    cumulative_weights = weights[order].cumsum()
    index = np.searchsorted(cumulative_weights, (fraction - 1e-12) * cumulative_weights[-1])
    return float(values[order[index]])


def fit_robust_scale(values: Floats, weights: Floats) -> Scale:
    """Center at least two distinct `values` on their median, and scale to unit variance."""
    median = compute_quantile(values, weights, 0.5)
    fractions, deviations = weights / weights.sum(), np.abs(values - median)
    typical, radius, extreme = (
        compute_quantile(deviations, weights * (deviations > 0), fraction)
        for fraction in (0.5, 0.9, 1 - OUTLIER_RATE)
    )
    clipped = np.minimum(deviations / radius, 2)
    factor, threshold = 1 / radius / sqrt(fractions @ clipped**2), LIGHT_TAIL_THRESHOLD
    if extreme * factor > LIGHT_TAIL_THRESHOLD - 0.5:
        threshold = min(2.0, max(3 * typical * factor, 1.2))
    scaled = Scale(median, factor, threshold).apply(values).clip(-4, 4)
    mean = float(fractions @ scaled)
    variance = max(MIN_VARIANCE, float(fractions @ scaled**2) - mean**2)
    return Scale(median, factor, threshold, mean).multiply(1 / sqrt(variance))


def compute_resolution(scaled: Floats, fractions: Floats) -> float:
    """A value that many rows share represents an interval, as a rounded value does."""
    gaps = np.diff(scaled, prepend=-np.inf, append=np.inf)
    nearest_gaps = np.minimum(gaps[:-1], gaps[1:])
    return float(fractions @ np.maximum(nearest_gaps, 2 * fractions))


def compute_histogram_dip(scaled: Floats, counts: Floats, resolution: float) -> float:
    """Return the z-score of the deepest valley that is under half the height of both sides."""
    width = min(HISTOGRAM_BINS, max(3, ceil(12 * resolution)))
    positions = np.clip(8 * (scaled + 4), 0, HISTOGRAM_BINS - 1).astype(int)
    offsets = np.arange(HISTOGRAM_BINS)[:, None] - positions + width // 2
    windows = ((offsets >= 0) & (offsets < width)) @ counts
    left, right = np.maximum.accumulate(windows), np.maximum.accumulate(windows[::-1])
    heights = np.minimum(left, right[::-1])
    z_scores = (heights - windows) / np.sqrt(heights + windows + 1)
    return float(z_scores[windows < heights / 2].max(initial=0))


def fit_preprocessor(sample: Table) -> tuple[Preprocessor, ColumnDiscretization]:
    """Fit the scales and categories. A constant column gets the weight 0."""
    (n_rows, n_numeric), n_columns = sample.numbers.shape, len(sample.column_weights)
    total = float(sample.weights.sum())
    n_bins = int(max(2, min(MAX_BINS, sqrt(total / ROWS_PER_PARAMETER))))
    scales, resolutions = [Scale()] * n_numeric, np.zeros(n_numeric)
    weights = sample.column_weights.astype(float)
    bins, value_frequencies = np.full((n_columns, n_rows), -1), np.ones((n_columns, n_rows))
    is_continuous, dip_z_scores = np.zeros(n_columns, bool), np.zeros(n_columns)
    code_to_category: list[Ints] = []
    frequencies: list[float] = []
    category_columns: list[int] = []
    for column, cells in enumerate([*sample.numbers.T, *sample.codes.T]):
        is_observed = ~np.isnan(cells) if column < n_numeric else cells >= 0
        values, indices = np.unique(cells[is_observed], return_inverse=True)
        counts = np.bincount(indices, sample.weights[is_observed]).astype(float)
        fractions, missing_weight = counts / counts.sum(), total - counts.sum()
        value_frequencies[column] = missing_weight / total
        value_frequencies[column, is_observed] = counts[indices] / total
        weights[column] *= len(values) > 1
        if column >= n_numeric:
            # The categories are the levels by frequency, then the other levels, then missing.
            ranks = np.argsort(argsort_descending(counts)).clip(max=MAX_CATEGORIES)
            other, first = min(len(values), MAX_CATEGORIES), len(frequencies)
            categories = np.full(cells.max() + 3, first + other)
            categories[0], categories[values + 1] = first + other + 1, first + ranks
            code_to_category.append(categories)
            frequencies += np.bincount(ranks, fractions, minlength=other + 2).tolist()
            category_columns += [column] * (other + 2)
            bins[column, is_observed] = np.minimum(ranks[indices], n_bins - 1)
        elif len(values) > 1:
            quantiles = (counts.cumsum() - counts / 2) / counts.sum()
            bins[column, is_observed] = np.minimum(quantiles[indices] * n_bins, n_bins - 1)
            scales[column] = fit_robust_scale(values, counts)
            scaled = scales[column].apply(values)
            resolutions[column] = resolution = compute_resolution(scaled, fractions)
            row_counts = counts * min(1, n_rows / total)
            dip_z_scores[column] = compute_histogram_dip(scaled, row_counts, resolution)
            max_weight = max(counts.max(), missing_weight)
            is_continuous[column] = len(values) >= 20 and max_weight <= 0.15 * total
    columns = np.array(category_columns, int)
    return (
        Preprocessor(
            scales, resolutions, weights, code_to_category, np.array(frequencies), columns
        ),
        ColumnDiscretization(bins, value_frequencies, is_continuous, dip_z_scores),
    )
