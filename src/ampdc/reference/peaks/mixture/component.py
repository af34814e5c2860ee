"""The M step and the negative log-likelihood (NLL) of each mixture family.

A component is a Gaussian for the numbers times a categorical distribution for each other column.
Every NLL omits the log(2 pi) / 2 of each number. `responsibilities` has the shape (rows,
components) and includes the row weights, so two components merge by adding their columns.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from math import log, pi
from typing import ClassVar

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.parameters import (
    BACKGROUND_NLL,
    CATEGORY_PRIOR_ROWS,
    POOLED_VARIANCE_WEIGHT,
    ROWS_PER_PARAMETER,
    VARIANCE_PRIOR_ROWS,
)
from ampdc.reference.peaks.preprocessing import Cells, Preprocessor
from ampdc.reference.peaks.sampling import Table


class CandidateKind(IntEnum):
    DIAGONAL = 0
    TIED = 1
    FULL = 2
    MODES = 3


@dataclass(frozen=True)
class DiagonalMixture:
    nll_offsets: Floats  # (components,)
    means: Floats  # (components, numeric columns), as are the next two.
    half_precisions: Floats  # The column weight over twice the variance.
    missing_nll: Floats
    category_nll: Floats  # (components, categories)

    def compute_nll(self, cells: Cells) -> Floats:
        nll: Floats = self.nll_offsets + cells.indicators @ self.category_nll.T
        for column, values in enumerate(cells.numbers.T):
            terms = (values[:, None] - self.means[:, column]) ** 2 * self.half_precisions[:, column]
            nll += np.where(np.isnan(terms), self.missing_nll[:, column], terms)
        return nll


@dataclass(frozen=True)
class CovarianceMixture:
    nll_offsets: Floats  # (components,)
    means: Floats  # (components, d)
    covariances: Floats  # (components, d, d)
    category_nll: Floats  # (components, categories)

    def evaluate_gaussians(self, numbers: Floats) -> tuple[Floats, Floats]:
        """Return the squared Mahalanobis distances and log determinants on the observed columns."""
        squares, log_determinants = np.zeros((2, len(numbers), len(self.means)))
        is_observed = ~np.isnan(numbers)
        for columns in is_observed[:1] if is_observed.all() else np.unique(is_observed, axis=0):
            rows = (is_observed == columns).all(axis=1)
            covariances = self.covariances[:, columns][:, :, columns]
            deviations = numbers[rows][:, columns] - self.means[:, None, columns]
            products = deviations @ np.linalg.inv(covariances) * deviations
            squares[rows] = products.sum(axis=2).T
            log_determinants[rows] = np.linalg.slogdet(covariances).logabsdet
        return squares, log_determinants

    def compute_nll(self, cells: Cells) -> Floats:
        squares, log_determinants = self.evaluate_gaussians(cells.numbers)
        category_nll = cells.indicators @ self.category_nll.T
        return np.asarray(self.nll_offsets + category_nll + (squares + log_determinants) / 2)


type Mixture = DiagonalMixture | CovarianceMixture


def compute_pooled_fractions(weights: Floats, prior_rows: float) -> Floats:
    """Return the fraction of a component's (co)variance that comes from the pooled one."""
    return 1 - (1 - POOLED_VARIANCE_WEIGHT) * weights / (weights + prior_rows)


@dataclass(frozen=True)
class Family[M: Mixture](ABC):
    """A covariance type, with the rows that it is fitted to."""

    kind: ClassVar[CandidateKind]
    preprocessor: Preprocessor
    cells: Cells
    weights: Floats
    background_nll: Floats
    min_variances: Floats  # For each column of `cells.numbers`, as are the resolutions.
    resolutions: Floats

    @property
    def size(self) -> float:
        return float(self.weights.sum())

    @abstractmethod
    def count_numeric_parameters(self) -> float:
        """Count one component's parameters; a shrunk variance or covariance counts half."""

    @abstractmethod
    def estimate_shared(self, responsibilities: Floats) -> Floats:
        """Return the pooled variances or covariance."""

    @abstractmethod
    def estimate_components(self, responsibilities: Floats, shared: Floats) -> M: ...

    def run_m_step(self, responsibilities: Floats) -> M:
        return self.estimate_components(responsibilities, self.estimate_shared(responsibilities))

    def expand_labels(self, labels: Ints, n_components: int) -> Floats:
        """Return the responsibilities of a hard partition, in which -1 is no component."""
        return np.asarray(self.weights[:, None] * (labels[:, None] == np.arange(n_components)))

    def estimate_mixing_nll(self, responsibilities: Floats) -> Floats:
        return np.asarray(-np.log(responsibilities.sum(axis=0) / self.size + 1e-12))

    def estimate_categorical(self, responsibilities: Floats) -> Floats:
        frequencies, columns = self.preprocessor.frequencies, self.preprocessor.category_columns
        counts = responsibilities.T @ self.cells.indicators + CATEGORY_PRIOR_ROWS * frequencies
        totals = self.preprocessor.sum_by_column(counts)[:, columns]
        probabilities = np.divide(counts, totals, out=np.ones_like(counts), where=frequencies > 0)
        return np.asarray(-self.preprocessor.weights[columns] * np.log(probabilities))

    def compute_bic_penalty(self) -> float:
        """Return the penalty of one component. A rare level counts in part."""
        fitted = self.preprocessor
        fractions = np.minimum(fitted.frequencies * self.size / (2 * ROWS_PER_PARAMETER), 1)
        level_counts = np.maximum(fitted.sum_by_column(fractions) - 1, 0.5) * fitted.weights
        count = 1 + self.count_numeric_parameters() + float(level_counts[fitted.n_numeric :].sum())
        return count * log(max(3.0, self.size)) / 2


@dataclass(frozen=True)
class DiagonalFamily(Family[DiagonalMixture]):
    kind = CandidateKind.DIAGONAL
    min_component_weight: float  # A lighter component with an extreme mean is a few outliers.

    @property
    def numeric_weights(self) -> Floats:
        return self.preprocessor.weights[: self.preprocessor.n_numeric]

    def count_numeric_parameters(self) -> float:
        return 1.5 * float(self.numeric_weights.sum())

    def compute_moments(self, responsibilities: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the observed weights, means and scatters, each (components, numeric columns)."""
        values = np.nan_to_num(self.cells.numbers)
        weights = responsibilities.T @ ~np.isnan(self.cells.numbers)
        sums, squares = responsibilities.T @ values, responsibilities.T @ values**2
        scatters = np.maximum(squares - sums**2 / (weights + 1e-6), 0)
        return weights, sums / (weights + 1e-3), scatters

    def estimate_shared(self, responsibilities: Floats) -> Floats:
        weights, _, scatters = self.compute_moments(responsibilities)
        return np.asarray(scatters.sum(axis=0) / (weights.sum(axis=0) + 1e-6))

    def estimate_components(self, responsibilities: Floats, shared: Floats) -> DiagonalMixture:
        weights, means, scatters = self.compute_moments(responsibilities)
        fractions = compute_pooled_fractions(weights, VARIANCE_PRIOR_ROWS)
        variances = (1 - fractions) * scatters / (weights + 1e-3)
        variances += fractions * shared + self.min_variances
        normalizers = self.numeric_weights * np.log(variances) / 2
        offsets = self.estimate_mixing_nll(responsibilities) + normalizers.sum(axis=1)
        half_precisions = self.numeric_weights / (2 * variances)
        category_nll = self.estimate_categorical(responsibilities)
        return DiagonalMixture(offsets, means, half_precisions, -normalizers, category_nll)


@dataclass(frozen=True)
class CovarianceFamily(Family[CovarianceMixture]):
    """A family on complete numbers whose mean is 0."""

    total_covariance: Floats  # With the variance floors.

    def compute_means(self, responsibilities: Floats) -> tuple[Floats, Floats]:
        """Return each component's weight and mean."""
        weights = responsibilities.sum(axis=0) + 1e-3
        return weights, responsibilities.T @ self.cells.numbers / weights[:, None]


@dataclass(frozen=True)
class TiedFamily(CovarianceFamily):
    kind = CandidateKind.TIED
    fixed_variance: float = 0.0  # If nonzero, the covariance is this times the identity.

    def count_numeric_parameters(self) -> float:
        return len(self.total_covariance)

    def estimate_shared(self, responsibilities: Floats) -> Floats:
        if self.fixed_variance:
            return self.fixed_variance * np.eye(len(self.total_covariance))
        weights, means = self.compute_means(responsibilities)
        between: Floats = (means.T * weights) @ means / self.size
        return np.asarray(self.total_covariance - between)

    def estimate_components(self, responsibilities: Floats, shared: Floats) -> CovarianceMixture:
        numbers, (_, means) = self.cells.numbers, self.compute_means(responsibilities)
        # The variance floors act as noise on every row, which adds its expected NLL.
        noise = self.total_covariance - (numbers.T * self.weights) @ numbers / self.size
        noise_nll = np.linalg.solve(shared, noise).trace() / 2
        offsets = self.estimate_mixing_nll(responsibilities) + noise_nll
        covariances = np.broadcast_to(shared, (len(means), *shared.shape))
        category_nll = self.estimate_categorical(responsibilities)
        return CovarianceMixture(offsets, means, covariances, category_nll)


@dataclass(frozen=True)
class FullFamily(CovarianceFamily):
    kind = CandidateKind.FULL

    def count_numeric_parameters(self) -> float:
        d = len(self.total_covariance)
        return d + d * (d + 1) / 4

    def compute_scatters(self, responsibilities: Floats) -> Floats:
        numbers, (weights, means) = self.cells.numbers, self.compute_means(responsibilities)
        products = (numbers.T * responsibilities.T[:, None]) @ numbers
        return np.asarray(products - weights[:, None, None] * means[:, :, None] * means[:, None])

    def estimate_shared(self, responsibilities: Floats) -> Floats:
        return np.asarray(self.compute_scatters(responsibilities).sum(axis=0) / self.size)

    def estimate_components(self, responsibilities: Floats, shared: Floats) -> CovarianceMixture:
        weights, means = self.compute_means(responsibilities)
        weights = weights[:, None, None]
        fractions = compute_pooled_fractions(weights, VARIANCE_PRIOR_ROWS + 2 * len(shared))
        covariances = (1 - fractions) * self.compute_scatters(responsibilities) / weights
        covariances += fractions * shared + np.diag(self.min_variances)
        offsets = self.estimate_mixing_nll(responsibilities)
        category_nll = self.estimate_categorical(responsibilities)
        return CovarianceMixture(offsets, means, covariances, category_nll)


type AnyFamily = Family[DiagonalMixture] | Family[CovarianceMixture]


def make_diagonal_family(
    preprocessor: Preprocessor, sample: Table, table_weight: float
) -> DiagonalFamily:
    """Load `sample`, with a background of Cauchy numbers and the marginal level frequencies."""
    cells, weights = preprocessor.load_cells(sample), preprocessor.weights
    cauchy_nll = np.nan_to_num(log(pi / 2) / 2 + np.log1p(cells.numbers**2))
    category_nll = preprocessor.marginal_nll * weights[preprocessor.category_columns]
    background_nll = BACKGROUND_NLL + cells.indicators @ category_nll
    background_nll += cauchy_nll @ weights[: preprocessor.n_numeric]
    min_weight = float(sample.weights.sum()) * min(0.05, 3 * ROWS_PER_PARAMETER / table_weight)
    floors, resolutions = preprocessor.min_variances, preprocessor.resolutions
    return DiagonalFamily(
        preprocessor, cells, sample.weights, background_nll, floors, resolutions, min_weight
    )
