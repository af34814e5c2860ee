"""Cover any partition with small spherical components, so that one predictor serves every shape."""

from math import inf, log

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.mixture.component import DiagonalFamily, DiagonalMixture
from ampdc.reference.peaks.parameters import MAX_PROTOTYPES, MIN_VARIANCE


def make_prototypes(
    family: DiagonalFamily, weights: Floats, supports: list[list[int]], smoothing: float
) -> DiagonalMixture:
    """Average each three rows in `supports`, as components whose NLL is the squared distance.

    A mismatch counts 2. With `smoothing` 0, a missing cell differs from an observed one.
    """
    fitted, fractions = family.preprocessor, np.array([1 - smoothing, smoothing / 2, smoothing / 2])
    numbers, numeric_weights = family.cells.numbers[supports], weights[: fitted.n_numeric]
    totals = fractions @ ~np.isnan(numbers)
    means = fractions @ np.nan_to_num(numbers) / np.where(totals > 0, totals, 1)
    mismatches = 1 - fractions @ family.cells.indicators[supports]
    missing_nll = np.zeros(means.shape)
    if smoothing:
        mismatches *= fitted.frequencies > 0
    else:
        missing_nll += numeric_weights * np.where(totals > 0, 1, -1)
    offsets = -missing_nll.clip(max=0).sum(axis=1)
    half_precisions = np.broadcast_to(numeric_weights, means.shape)
    category_nll = 2 * weights[fitted.category_columns] * mismatches
    return DiagonalMixture(offsets, means, half_precisions, missing_nll, category_nll)


def fit_prototype_classifier(
    family: DiagonalFamily, labels: Ints, n_clusters: int, weights: Floats, smoothing: float
) -> tuple[DiagonalMixture, Ints]:
    """Return the components and their clusters.

    They are a row of each cluster, then Gonzalez's farthest rows, then Hart's misclassified ones,
    each averaged with the two nearest rows of its cluster.
    """

    def compute_distances(support: list[int]) -> Floats:
        prototype = make_prototypes(family, weights, [support], smoothing)
        return prototype.compute_nll(family.cells)[:, 0]

    min_distances, nearest_labels = np.full(len(labels), inf), np.zeros(len(labels), int)
    is_available, n_covering = labels >= 0, min(MAX_PROTOTYPES // 2, len(labels) // 2)
    supports: list[list[int]] = []
    for count in range(n_clusters + MAX_PROTOTYPES):
        row = int(np.argmax(labels == count))
        if count >= n_clusters:
            is_eligible = is_available & ((count < n_covering) | (labels != nearest_labels))
            row = int(np.argmax(min_distances * is_eligible))
            if not is_eligible[row] or min_distances[row] <= 0:
                break
        order = np.argsort(compute_distances([row] * 3), kind="stable")
        neighbors = order[(labels[order] == labels[row]) & (order != row)]
        supports.append([row, *neighbors[:2], row, row][:3])
        distances, is_available[row] = compute_distances(supports[-1]), False
        nearest_labels[distances < min_distances] = labels[row]
        min_distances = np.minimum(min_distances, distances)
    variance = max(MIN_VARIANCE, 2 * float(min_distances[labels >= 0].mean()))
    prototypes, scale = make_prototypes(family, weights, supports, smoothing), 1 / (2 * variance)
    mixture = DiagonalMixture(
        scale * prototypes.nll_offsets + log(len(supports)),
        prototypes.means,
        scale * prototypes.half_precisions,
        scale * prototypes.missing_nll,
        scale * prototypes.category_nll,
    )
    return mixture, labels[[support[0] for support in supports]].clip(min=0)
