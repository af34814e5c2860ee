"""The labels and names that users see: validation, and matching between two models."""

from collections.abc import Mapping

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from ampdc._typing import IndexArray, LabelArray
from ampdc._validation import is_integer, make_parameter_error
from ampdc.exceptions import Argument, ParameterError


def invert_permutation(permutation: LabelArray) -> IndexArray:
    """Return the index at which each value occurs in `permutation`."""
    return np.argsort(permutation)


def validate_label_map(labels: list[int], n_clusters: int) -> LabelArray:
    """Return `labels` as an array; raise ValueError unless it permutes `range(n_clusters)`."""
    if not all(map(is_integer, labels)) or sorted(labels) != list(range(n_clusters)):
        raise ValueError("label_map is not a permutation of the clusters")
    return np.array(labels, np.int64)


def validate_cluster_names(
    mapping: Mapping[int, str], n_clusters: int, existing_names: dict[int, str]
) -> dict[int, str]:
    """Return `existing_names` updated with `mapping`, whose names must be distinct strings."""
    if not isinstance(mapping, Mapping):
        raise make_parameter_error("mapping", "a mapping from labels to names", mapping)
    argument, names = Argument("mapping"), dict(existing_names)
    for label, name in mapping.items():
        if not (is_integer(label) and 0 <= label < n_clusters):
            raise ParameterError(
                t"{argument} has the label {label!r}, but labels are 0 to {n_clusters - 1}."
            )
        if not (isinstance(name, str) and name.strip()):
            raise ParameterError(t"{argument} needs a non-empty string for label {label}.")
        names[int(label)] = str(name)
    labels_by_name: dict[str, int] = {}
    for label, name in sorted(names.items()):
        if (first := labels_by_name.setdefault(name, label)) != label:
            raise ParameterError(t"{argument} gives labels {first} and {label} the name {name!r}.")
    return names


def merge_names(generated_names: list[str], custom_names: dict[int, str]) -> list[str]:
    """Return each label's custom name, or else its generated one, made distinct from those."""
    used_names = set(custom_names.values())
    return [
        custom_names.get(label, f"{name} ({label})" if name in used_names else name)
        for label, name in enumerate(generated_names)
    ]


def match_clusters(
    labels: LabelArray, n_clusters: int, previous_labels: LabelArray, previous_n_clusters: int
) -> tuple[LabelArray, dict[int, int]]:
    """Pair the clusters of two labelings of the same rows so that the most rows agree.

    Returns
    -------
    new_labels : ndarray of shape (n_clusters,)
        A permutation. A cluster takes its partner's label if that is below `n_clusters`; the
        other clusters take the remaining labels in order.
    name_sources : dict of int to int
        The partner of each cluster whose shared rows are at least half of either of the two.
    """
    if not len(labels):
        raise ValueError("X has no rows.")
    shape = n_clusters, previous_n_clusters
    pairs = labels * previous_n_clusters + previous_labels
    counts = np.bincount(pairs, minlength=n_clusters * previous_n_clusters).reshape(shape)
    clusters, partners = linear_sum_assignment(counts, maximize=True)
    new_labels = np.full(n_clusters, -1, np.int64)
    is_available = partners < n_clusters
    new_labels[clusters[is_available]] = partners[is_available]
    new_labels[new_labels < 0] = np.setdiff1d(np.arange(n_clusters), partners)
    min_sizes = np.minimum(counts.sum(axis=1)[clusters], counts.sum(axis=0)[partners])
    is_same = 2 * counts[clusters, partners] >= np.maximum(min_sizes, 1)
    return new_labels, dict(
        zip(clusters[is_same].tolist(), partners[is_same].tolist(), strict=True)
    )
