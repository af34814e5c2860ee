"""Regress the numeric columns on the covariates, for the tied and full mixtures.

Those mixtures are affine equivariant, so they are fitted to the residuals as they are. The compiled
version whitens the residuals, which only the window start requires.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.exact import Mask
from ampdc.reference.peaks.mixture.component import DiagonalFamily, FullFamily, TiedFamily
from ampdc.reference.peaks.parameters import (
    CATEGORY_PRIOR_ROWS,
    MAX_TIED_COLUMNS,
    ROWS_PER_PARAMETER,
)
from ampdc.reference.peaks.preprocessing import Cells
from ampdc.reference.peaks.sampling import SPLITMIX_INCREMENT, hash_to_uniform

IMPUTATION_ROUNDS = 4
MAX_INDICATORS = 64


@dataclass(frozen=True)
class Regression:
    columns: Ints  # (d,): numeric features.
    effect_categories: Ints
    coefficients: Floats  # (1 + effect categories, d): the intercepts, then the effects.

    def compute_residuals(self, cells: Cells) -> Cells:
        effects = cells.indicators[:, self.effect_categories] @ self.coefficients[1:]
        residuals = cells.numbers[:, self.columns] - self.coefficients[0] - effects
        return Cells(residuals, cells.indicators)


@dataclass(frozen=True)
class Whitening:
    regression: Regression
    tied: TiedFamily
    full: FullFamily


def list_indicators(family: DiagonalFamily, is_selected: Mask) -> Ints:
    """List the common levels of each covariate, except the most frequent, the baseline."""
    columns = family.preprocessor.category_columns
    is_common = family.preprocessor.frequencies >= ROWS_PER_PARAMETER / family.size
    is_baseline = np.diff(columns, prepend=-1) != 0
    max_count = min(MAX_INDICATORS, int(family.size / ROWS_PER_PARAMETER / 2))
    return np.flatnonzero(is_selected[columns] & is_common & ~is_baseline)[:max_count]


def draw_noise(rows: Ints, column: int, imputation_round: int) -> Floats:
    """Return nearly standard normal numbers: sums of three outputs of SplitMix64."""
    states = ((rows * MAX_TIED_COLUMNS + column) * 8 + imputation_round).astype(np.uint64)
    increments = np.arange(3, dtype=np.uint64) * np.uint64(SPLITMIX_INCREMENT)
    return np.asarray(2 * hash_to_uniform(states[:, None] + increments).sum(axis=1) - 3)


def fit_whitening(family: DiagonalFamily, is_selected: Mask, labels: Ints) -> Whitening | None:
    """`is_selected` (columns,) marks the numbers and the covariates.

    A row is excluded if its label is -1, or if most of its numbers are missing.
    """
    columns = np.flatnonzero(is_selected[: family.preprocessor.n_numeric])
    numbers, indicators = family.cells.numbers[:, columns], family.cells.indicators
    weights, n_missing = family.weights * (labels >= 0), np.isnan(numbers).sum(axis=1)
    # All copies of an incomplete row get the same draws, so they count once.
    weights = np.where(n_missing, np.minimum(weights, 2 * n_missing <= len(columns)), weights)
    if not len(columns) or weights.sum() < family.size / 2:
        return None
    categories, floors = list_indicators(family, is_selected), family.min_variances[columns]
    n_terms = 1 + len(categories)
    design = np.column_stack([np.ones(len(numbers)), indicators[:, categories], numbers])
    ridge = np.r_[0, np.full(len(categories), CATEGORY_PRIOR_ROWS / weights.sum()), floors]

    def compute_moments() -> Floats:
        return np.asarray((design.T * weights) @ design / weights.sum() + np.diag(ridge))

    # Each missing number is drawn from its marginal, and then by Gibbs steps under one Gaussian.
    for imputation_round in range(IMPUTATION_ROUNDS + 1):
        precision = np.linalg.inv(compute_moments()) if imputation_round else np.eye(len(ridge))
        for column, term in enumerate(range(n_terms, len(ridge))):
            rows, variance = np.flatnonzero(np.isnan(numbers[:, column])), 1 / precision[term, term]
            design[rows, term] = 0
            means = -variance * np.nan_to_num(design[rows]) @ precision[term]
            design[rows, term] = means + sqrt(variance) * draw_noise(rows, column, imputation_round)
    moments = compute_moments()
    coefficients = np.linalg.solve(moments[:n_terms, :n_terms], moments[:n_terms, n_terms:])
    covariance = moments[n_terms:, n_terms:] - moments[n_terms:, :n_terms] @ coefficients
    cells = Cells(design[:, n_terms:] - design[:, :n_terms] @ coefficients, indicators)
    background_nll, resolutions = np.where(weights > 0, 1e9, -1e9), family.resolutions[columns]
    fields = family.preprocessor, cells, weights, background_nll, floors, resolutions, covariance
    regression = Regression(columns, categories, coefficients)
    return Whitening(regression, TiedFamily(*fields), FullFamily(*fields))
