"""Rousseeuw's silhouette."""

import numpy as np

from ampdc.reference.distance import Distance, Floats, Ints


def silhouette_widths(distance: Distance, labels: Ints) -> Floats:
    """(b - a) / max(a, b), with a a row's mean distance to the others of its cluster and b that to
    the nearest other cluster. A row alone in its cluster has 0."""
    members = labels[:, None] == np.unique(labels)
    sizes = members.sum(axis=0)
    widths = np.zeros(len(labels))
    for rows, distances in distance.iterate_distance_chunks():
        own = members[rows]
        means = np.nan_to_num(distances, posinf=0) @ members / np.maximum(sizes - own, 1)
        a, b = means[own], np.where(own, np.inf, means).min(axis=1)
        defined = (own @ sizes > 1) & (np.maximum(a, b) > 0)
        widths[rows[defined]] = (b - a)[defined] / np.maximum(a, b)[defined]
    return widths
