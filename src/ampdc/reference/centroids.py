"""K-prototypes and encoded k-means, from given starting rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ampdc.reference.distance import Floats, Ints


@dataclass(frozen=True)
class Clustering:
    labels: Ints
    centers: Floats
    cost: float


def run_lloyd(
    rows: Floats,
    centers: Floats,
    compute_costs: Callable[[Floats], Floats],
    compute_center: Callable[[Floats], Floats],
    max_iter: int = 300,
) -> tuple[Ints, Floats]:
    """Iterate until no label changes. `compute_costs` gives every row's cost at one center."""
    labels = np.full(len(rows), -1)
    for iteration in range(max_iter + 1):
        costs = np.column_stack([compute_costs(center) for center in centers])
        previous_labels, labels = labels, costs.argmin(axis=1)
        if iteration == max_iter or (labels == previous_labels).all():
            break
        for empty_cluster in np.setdiff1d(np.arange(len(centers)), labels):
            # Move the highest-cost row, with its copies, that leaves no other cluster empty.
            for row in np.argsort(-costs.min(axis=1)):
                copies = (rows == rows[row]).all(axis=1)
                if (labels == labels[row]).sum() > copies.sum():
                    labels[copies] = empty_cluster
                    break
        centers = np.array(
            [compute_center(rows[labels == cluster]) for cluster in range(len(centers))]
        )
    return labels, centers


def _scale_min_max(numbers: Floats) -> Floats:
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    return np.asarray((numbers - low) / np.where(high > low, high - low, 1))


def _impute_means(numbers: Floats) -> Floats:
    return np.where(np.isnan(numbers), np.nanmean(numbers, axis=0), numbers)


def _find_mode(codes: Floats) -> float:
    """Ties go to the first level; a missing value needs the strict maximum."""
    levels, counts = np.unique(codes, return_counts=True)
    return float(levels[np.argmax(counts - 0.5 * (levels < 0))])


def fit_kprototypes(
    numbers: Floats, codes: Ints, initial_rows: Ints, gamma: float | None = None, scale: bool = True
) -> Clustering:
    """The centers hold the means and then the modes."""
    n_numeric = numbers.shape[1]
    numbers = _scale_min_max(numbers) if scale else numbers
    if gamma is None:
        gamma = 0.5 * float(np.nanstd(numbers, axis=0).mean()) if n_numeric else 1
    rows = np.hstack([_impute_means(numbers), codes])

    def compute_costs(center: Floats) -> Floats:
        squares = ((rows[:, :n_numeric] - center[..., :n_numeric]) ** 2).sum(axis=1)
        return np.asarray(
            squares + gamma * (rows[:, n_numeric:] != center[..., n_numeric:]).sum(axis=1)
        )

    def compute_center(members: Floats) -> Floats:
        return np.append(
            members[:, :n_numeric].mean(axis=0),
            [_find_mode(column) for column in members[:, n_numeric:].T],
        )

    labels, centers = run_lloyd(rows, rows[initial_rows], compute_costs, compute_center)
    return Clustering(labels, centers, float(compute_costs(centers[labels]).sum()))


def encode_mixed(numbers: Floats, codes: Ints, ordinal_levels: Ints | None = None) -> Floats:
    """Encode the numbers, then the categories. `ordinal_levels` is 0 for a non-ordinal column."""
    n_ranks = np.zeros(numbers.shape[1]) if ordinal_levels is None else ordinal_levels
    blocks = [
        _impute_means(np.where(n_ranks > 0, (numbers + 1) / (n_ranks + 1), _scale_min_max(numbers)))
    ]
    for column in codes.T:
        levels = sorted(set(column), key=lambda code: (code < 0, code))
        one_hot = (column[:, None] == levels) / len(levels)
        blocks.append(one_hot[:, 1:] if len(levels) == 2 else one_hot)
    return np.hstack(blocks)


def fit_encoded_kmeans(matrix: Floats, initial_rows: Ints, manhattan: bool = False) -> Clustering:
    """The cost is the within-cluster sum of squares under either distance."""
    labels, centers = run_lloyd(
        matrix,
        matrix[initial_rows],
        lambda center: (np.abs(matrix - center) ** (1 if manhattan else 2)).sum(axis=1),
        lambda members: members.mean(axis=0),
    )
    return Clustering(labels, centers, float(((matrix - centers[labels]) ** 2).sum()))
