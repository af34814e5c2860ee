"""Score how unusual each row is for its cluster, on a scale of tail probabilities.

A row's surprise S sums its cells' NLL above that of the likeliest value in the row's component.
"""

from dataclasses import dataclass, replace
from math import expm1, inf, log, sqrt

import numpy as np

from ampdc.reference.distance import Floats
from ampdc.reference.peaks.mixture.component import DiagonalFamily
from ampdc.reference.peaks.parameters import OUTLIER_RATE
from ampdc.reference.peaks.predict import Classifier
from ampdc.reference.peaks.preprocessing import Cells, Preprocessor, compute_quantile


@dataclass(frozen=True)
class OutlierModel:
    """The score is (log(1 + S) - threshold) / tail_scale."""

    preprocessor: Preprocessor
    unseen_nll: float  # The least surprise of a level that the sample lacks.
    threshold: float = 0.0
    tail_scale: float = 1.0


def derive_category_surprises(model: OutlierModel, category_nll: Floats) -> Floats:
    """An unseen level is twice as unlikely as the rarest one, and a missing cell is no surprise."""
    fitted, surprises = model.preprocessor, np.zeros(category_nll.shape)
    for column in range(fitted.n_numeric, len(fitted.weights)):
        categories = np.flatnonzero(fitted.category_columns == column)[:-1]  # The last is missing.
        is_seen = fitted.frequencies[categories] > 0
        nll = category_nll[:, categories[is_seen]]
        excess = nll - nll.min(axis=1, keepdims=True, initial=inf)
        unseen = excess.max(axis=1, keepdims=True, initial=0) + log(2)
        surprises[:, categories] = np.maximum(unseen, model.unseen_nll)
        surprises[:, categories[is_seen]] = excess
    return surprises


def compute_linear_deviations(values: Floats, means: Floats, thresholds: Floats) -> Floats:
    """Return `values` - `means` with the logarithmic tail undone, at the slope at `means`."""
    signs = np.sign(values)
    starts = np.maximum(thresholds, signs * means)
    excess = np.maximum((np.abs(values) - starts) / thresholds, 0)
    growth = np.expm1(np.minimum(excess, 8)) - excess
    return np.asarray(values - means + signs * thresholds * growth)


def compute_surprises(model: OutlierModel, classifier: Classifier, cells: Cells) -> Floats:
    """Return each cell's surprise, with shape (rows, columns); NaN for a missing number."""
    fitted, mixture = model.preprocessor, classifier.mixture
    components = classifier.compute_component_nll(cells).argmin(axis=1)
    thresholds = np.array([scale.log_threshold for scale in fitted.scales])
    deviations = compute_linear_deviations(cells.numbers, mixture.means[components], thresholds)
    terms = derive_category_surprises(model, mixture.category_nll)[components] * cells.indicators
    is_member = fitted.category_columns[:, None] == np.arange(fitted.n_numeric, len(fitted.weights))
    return np.hstack([deviations**2 * mixture.half_precisions[components], terms @ is_member])


def score_outliers(model: OutlierModel, classifier: Classifier, cells: Cells) -> Floats:
    """A missing number adds its expected surprise, 1/2."""
    totals = np.nan_to_num(compute_surprises(model, classifier, cells), nan=0.5).sum(axis=1)
    if block := classifier.block:  # Its marginal terms become half the Mahalanobis distance.
        components = classifier.compute_component_nll(cells).argmin(axis=1)
        mixture, masked = classifier.mixture, classifier.mask_extreme_cells(cells)
        deviations = masked.numbers - mixture.means[components]
        marginals = deviations**2 * mixture.half_precisions[components]
        residuals = block.regression.compute_residuals(masked)
        squares, _ = block.mixture.evaluate_gaussians(residuals.numbers)
        totals -= np.nansum(marginals[:, block.regression.columns], axis=1)
        totals += squares[np.arange(len(totals)), components] / 2
    return np.asarray((np.log1p(totals.clip(min=0)) - model.threshold) / model.tail_scale)


def calibrate_outlier_scores(family: DiagonalFamily, classifier: Classifier) -> OutlierModel:
    """Fit a Pareto tail to the sample's log(1 + S), through its median and 9th decile."""
    model = OutlierModel(family.preprocessor, log(1 + family.size))
    scores = score_outliers(model, classifier, family.cells)
    median, decile = (compute_quantile(scores, family.weights, fraction) for fraction in (0.5, 0.9))
    # Discrete columns can make both quantiles equal, so a chi-squared tail is the lower bound.
    typical, rarity = expm1(median), -log(OUTLIER_RATE)
    min_threshold = log(1 + typical + 2 * sqrt(typical * rarity) + rarity)
    threshold = max(min_threshold, median + (decile - median) * (rarity - log(2)) / log(5))
    return replace(model, threshold=threshold, tail_scale=(threshold - median) / (rarity - log(2)))
