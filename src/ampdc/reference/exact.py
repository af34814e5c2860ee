"""AMDPC and classic density peaks, stage by stage."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ampdc.reference.distance import Distance, Floats, Ints, fit_amdpc_distance

Mask = NDArray[np.bool_]

INFLECTION_WINDOW = 30
STRICT_CUTOFF_RATIO = 1 - 1e-5  # Pairs that equal d_c but for rounding are not nearer than it.


def compute_knn_density(distance: Distance, n_neighbors: int) -> Floats:
    rho = np.ones(len(distance))
    for rows, others in distance.iterate_distance_chunks() if n_neighbors else ():
        nearest = np.partition(others, n_neighbors - 1, axis=1)[:, :n_neighbors]
        rho[rows] = np.exp(-np.mean((nearest / distance.unit) ** 2, axis=1))
    return rho


def compute_gaussian_density(distance: Distance, cutoff: float) -> Floats:
    chunks = distance.iterate_distance_chunks()
    return np.concatenate([np.exp(-((others / cutoff) ** 2)).sum(axis=1) for _, others in chunks])


def compute_cutoff_density(distance: Distance, cutoff: float) -> Floats:
    chunks = distance.iterate_distance_chunks()
    return np.concatenate(
        [(others < cutoff * STRICT_CUTOFF_RATIO).sum(axis=1) * 1.0 for _, others in chunks]
    )


def compute_distance_quantile(distance: Distance, quantile: float) -> float:
    """d_c. If the quantile is 0, it is taken over the positive distances. Stores every pair."""
    pairs = np.concatenate(
        [others[others < np.inf] for _, others in distance.iterate_distance_chunks()]
    )
    for distances in (pairs, pairs[pairs > 0]):
        if (
            len(distances)
            and (cutoff := np.quantile(distances, quantile, method="inverted_cdf")) > 0
        ):
            return float(cutoff)
    return 1.0


def find_distinct_rows(numbers: Floats, codes: Ints) -> tuple[Ints, Ints]:
    """Return the first of each set of equal rows in content order, and each row's set index.

    Rows compare by their categories, in ascending order of level count, then by their numbers.
    """
    by_levels = np.argsort(codes.max(axis=0), kind="stable")
    keys = np.column_stack([codes[:, by_levels], np.where(np.isnan(numbers), np.inf, numbers)])
    _, first, point_of_row = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    return first, point_of_row.ravel()


def take_rows(distance: Distance, rows: Ints) -> Distance:
    return replace(
        distance,
        numbers=np.asfortranarray(distance.numbers[rows]),
        imputed_variances=distance.imputed_variances[rows],
        codes=np.asfortranarray(distance.codes[rows]),
    )


def argsort_descending(values: Floats) -> Ints:
    return np.argsort(-values, kind="stable")


def compute_delta_and_parents(distance: Distance, rho: Floats) -> tuple[Floats, Ints]:
    """The distance to each row's nearest denser row, and that row. Earlier rows win ties in rho."""
    order = argsort_descending(rho)
    delta, parent = np.empty(len(rho)), np.empty(len(rho), np.int64)
    for ranks, others in take_rows(distance, order).iterate_distance_chunks():
        denser = np.where(np.arange(len(rho)) < ranks[:, None], others, np.inf)
        delta[order[ranks]], parent[order[ranks]] = denser.min(axis=1), order[denser.argmin(axis=1)]
    delta[order[0]] = distance(order[:1])[0, order[1:]].max(initial=0)
    parent[order[0]] = -1
    return delta, parent


def find_above_inflection(values: Floats, window: int) -> Mask:
    """Mask the values before the drop that is steepest relative to the preceding mean slope."""
    y = np.sort(values)[::-1][:window]
    tolerance = 1e-6 * y[0]
    i = np.arange(1, len(y) - 1)
    i = i[(y[0] - y[i] > tolerance) & (y[i] - y[i + 1] > tolerance)]
    if not len(i):
        return np.zeros(len(values), bool)
    ratios = (y[i] - y[i + 1]) / ((y[0] - y[i]) / i)
    return np.asarray(values >= y[i[ratios.argmax()]] - tolerance)


def select_centers(rho: Floats, delta: Floats, n_clusters: int | None = None) -> tuple[Ints, Mask]:
    """Return the centers by descending gamma, and a mask of the outliers."""
    order = argsort_descending(rho)
    delta = delta.copy()
    delta[order[0]] = delta[order[1:]].max(initial=0)
    by_gamma = order[argsort_descending((rho * delta)[order])]
    has_large_delta = find_above_inflection(delta, INFLECTION_WINDOW)
    if n_clusters is None:
        is_center = find_above_inflection(rho * delta, INFLECTION_WINDOW)
        for candidates in (find_above_inflection(rho, len(rho)), has_large_delta):
            if candidates.any():
                is_center &= candidates
        is_center[order[0]] = True
    else:
        is_center = np.isin(np.arange(len(rho)), by_gamma[:n_clusters])
    return by_gamma[is_center[by_gamma]], has_large_delta & ~is_center


def propagate_labels(rho: Floats, parent: Ints, centers: Ints) -> Ints:
    labels = np.full(len(rho), -1)
    labels[centers] = np.arange(len(centers))
    for row in argsort_descending(rho):
        if labels[row] < 0:
            labels[row] = labels[parent[row]]
    return labels


def find_halo(distance: Distance, cutoff: float, rho: Floats, labels: Ints) -> Mask:
    border = np.zeros(labels.max() + 1)
    for rows, others in distance.iterate_distance_chunks():
        is_border_pair = (others < cutoff * STRICT_CUTOFF_RATIO) & (labels[rows, None] != labels)
        np.maximum.at(
            border, labels[rows], (is_border_pair * (rho[rows, None] + rho) / 2).max(axis=1)
        )
    return np.asarray(rho < border[labels])


@dataclass(frozen=True)
class Result:
    """Every array except `centers` has one entry for each row."""

    rho: Floats
    delta: Floats
    parent: Ints
    centers: Ints
    outliers: Mask
    labels: Ints


def fit_amdpc(
    numbers: Floats,
    codes: Ints,
    n_clusters: int | None = None,
    n_neighbors: int | None = None,
    *,
    distance: Distance | None = None,
    rho: Floats | None = None,
) -> Result:
    """The whole method. Give `distance` or `rho` to replace that stage."""
    distance = distance or fit_amdpc_distance(numbers, codes)
    if rho is None:
        rho = compute_knn_density(
            distance, n_neighbors or min(-(-len(numbers) // 10), len(numbers) - 1)
        )
    first, point_of_row = find_distinct_rows(numbers, codes)
    delta, parent = compute_delta_and_parents(take_rows(distance, first), rho[first])
    centers, outliers = select_centers(rho[first], delta, n_clusters)
    labels = propagate_labels(rho[first], parent, centers)
    parent = np.where(parent < 0, -1, first[parent])
    return Result(
        rho,
        delta[point_of_row],
        parent[point_of_row],
        first[centers],
        outliers[point_of_row],
        labels[point_of_row],
    )
