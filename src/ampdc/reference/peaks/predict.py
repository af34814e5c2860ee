"""Apply a classifier to preprocessed rows."""

from dataclasses import dataclass
from math import inf

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.mixture.component import CovarianceMixture, DiagonalMixture
from ampdc.reference.peaks.mixture.whitening import Regression
from ampdc.reference.peaks.parameters import EXTREME_Z, LIGHT_TAIL_THRESHOLD
from ampdc.reference.peaks.preprocessing import Cells


@dataclass(frozen=True)
class GaussianBlock:
    """A mixture with covariances, on the residuals of a regression."""

    regression: Regression
    mixture: CovarianceMixture


@dataclass(frozen=True)
class Classifier:
    """Gives each row the cluster of its likeliest component."""

    n_clusters: int
    mixture: DiagonalMixture  # With a `block`, the marginals, for outlier scores only.
    block: GaussianBlock | None
    clusters: Ints  # (components,)
    weights: Floats  # (columns,): 0 for a column that has no effect on the label.

    def compute_extreme_bounds(self) -> tuple[Floats, Floats]:
        means = self.mixture.means
        half_weights = self.weights[: means.shape[1]] / 2
        variances = np.full(means.shape, inf)
        np.divide(half_weights, self.mixture.half_precisions, out=variances, where=half_weights > 0)
        radii = np.maximum(EXTREME_Z * np.sqrt(variances), LIGHT_TAIL_THRESHOLD / 2)
        return (means - radii).min(axis=0), (means + radii).max(axis=0)

    def mask_extreme_cells(self, cells: Cells) -> Cells:
        """Make the extreme cells missing, in rows where they are at most half of the used cells."""
        low, high = self.compute_extreme_bounds()
        is_extreme = (cells.numbers < low) | (cells.numbers > high)
        is_extreme &= 2 * is_extreme.sum(axis=1, keepdims=True) <= np.count_nonzero(self.weights)
        return Cells(np.where(is_extreme, np.nan, cells.numbers), cells.indicators)

    def compute_component_nll(self, cells: Cells) -> Floats:
        cells = self.mask_extreme_cells(cells)
        if self.block is None:
            return self.mixture.compute_nll(cells)
        return self.block.mixture.compute_nll(self.block.regression.compute_residuals(cells))

    def classify_rows(self, cells: Cells) -> Ints:
        components: Ints = self.compute_component_nll(cells).argmin(axis=1)
        return self.clusters[components]

    def compute_probabilities(self, cells: Cells) -> Floats:
        """A cluster counts by its likeliest component, so the label is the most probable."""
        nll = self.compute_component_nll(cells)
        odds = np.exp(nll.min(axis=1, keepdims=True) - nll)
        columns = [odds[:, self.clusters == k].max(axis=1) for k in range(self.n_clusters)]
        odds = np.column_stack(columns)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
