"""Build the decision graph of the sample, whose peaks initialize the mixtures."""

from dataclasses import dataclass
from math import exp, sqrt

import numpy as np

from ampdc.reference.distance import Distance, Floats, Ints
from ampdc.reference.exact import argsort_descending, compute_delta_and_parents, propagate_labels
from ampdc.reference.peaks.parameters import MAX_FULL_COMPONENTS, MAX_SEEDS, ROWS_PER_PARAMETER
from ampdc.reference.peaks.preprocessing import Preprocessor
from ampdc.reference.peaks.sampling import Table


@dataclass(frozen=True)
class DecisionGraph:
    rho: Floats
    delta: Floats
    parent: Ints
    seeds: Ints  # Every row, in descending order of its discounted rho * delta.

    def propagate_labels(self, centers: Ints) -> Ints:
        return propagate_labels(self.rho, self.parent, centers)


def build_feature_metric(preprocessor: Preprocessor, sample: Table, weights: Floats) -> Distance:
    """Build the weighted root mean square over the columns, in which a mismatch counts 2."""
    fractions, n_numeric = weights / (weights.sum() or 1), preprocessor.n_numeric
    numbers, is_missing = np.zeros(sample.numbers.shape), np.isnan(sample.numbers)
    for column in np.flatnonzero(fractions[:n_numeric]):
        scale = preprocessor.scales[column].multiply(sqrt(fractions[column]))
        numbers[:, column] = np.nan_to_num(scale.apply(sample.numbers[:, column]), nan=scale.mean)
    variances = is_missing @ fractions[:n_numeric]
    return Distance(numbers, variances, sample.codes, 2 * fractions[n_numeric:], saturating=False)


def compute_density(distance: Distance, weights: Floats, n_neighbors: float) -> Floats:
    """Return exp(-mean squared distance to the nearest rows), each counted by its weight."""
    rho = np.ones(len(weights))
    for row in range(len(rho) if n_neighbors > 0.5 else 0):
        distances, others = distance(np.array([row]))[0], weights.copy()
        others[row] = max(0, others[row] - 1)
        order = np.argsort(distances)
        cumulative_weights = np.minimum(others[order].cumsum(), n_neighbors)
        counts = np.diff(cumulative_weights, prepend=0)
        rho[row] = exp(-(counts @ distances[order] ** 2) / n_neighbors)
    return rho


def rank_density_peaks(distance: Distance, weights: Floats) -> DecisionGraph:
    """A peak whose subtree weighs less than a neighborhood is discounted as an outlier."""
    total = float(weights.sum())
    n_neighbors = min(total - 1, 15.0, max(5.0, 0.03 * total))
    rho = compute_density(distance, weights, n_neighbors)
    delta, parent = compute_delta_and_parents(distance, rho)
    order, subtree_weights = argsort_descending(rho), weights.copy()
    for row in order[:0:-1]:
        subtree_weights[parent[row]] += subtree_weights[row]
    scores = np.sqrt(np.minimum(subtree_weights, n_neighbors)) * rho * delta
    scores[order[0]] = np.inf
    return DecisionGraph(rho, delta, parent, order[argsort_descending(scores[order])])


def count_seeds(weights: Floats) -> int:
    size = float(weights.sum())
    count = max(size / ROWS_PER_PARAMETER, min(MAX_FULL_COMPONENTS, size / 3 + 1))
    return min(int(count + 1e-6), MAX_SEEDS, len(weights))
