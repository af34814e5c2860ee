"""Merge the modes of a density at their saddles, as ToMATo does (Chazal et al., 2013)."""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.exact import argsort_descending
from ampdc.reference.peaks.parameters import MAX_MODE_DEPTH, MUTUAL_LINK_RATIO


@dataclass(frozen=True)
class Modes:
    peaks: Ints  # In descending order of prominence.
    prominences: Floats  # (points,): for a peak, sqrt(mass above its saddle) times its depth.
    depths: Floats  # (points,): for a peak, its points' mean log density above its saddle.
    parents: Ints  # (points,): where the label comes from; -1 for a peak that meets no other.


def compute_log_densities(distances: Floats, n_columns: int) -> Floats:
    """Estimate -dimension * log(radius), with the dimension from how the radius grows."""
    radii, half_radii = distances[:, -1], distances[:, distances.shape[1] // 2 - 1]
    growth = np.log((radii + 1e-6) / (half_radii + 1e-6))
    dimension = min(n_columns, max(1.0, log(2) * len(radii) / float(growth.sum() + 1e-9)))
    squares = np.square(distances).sum(axis=1) + 1e-12
    return np.asarray(-dimension * np.log(squares) / 2)


def measure_mode(log_densities: Floats, level: float) -> tuple[float, float]:
    """Return the prominence and depth of a mode's points above the log density `level`."""
    heights = log_densities - level
    mass, depth = -float(np.expm1(-heights).sum()), float(heights.mean())
    return max(1e-9, sqrt(max(0.0, mass)) * min(1.0, depth / MAX_MODE_DEPTH)), depth


def find_modes(neighbors: Ints, distances: Floats, n_columns: int) -> Modes:
    """Add the points by descending density; the less prominent of two modes ends at a saddle."""
    log_densities = compute_log_densities(distances, n_columns)
    roots, parents = np.full((2, len(neighbors)), -1)
    prominences, depths = np.zeros((2, len(neighbors)))
    is_mutual = distances <= MUTUAL_LINK_RATIO * distances[neighbors, -1]
    for point in argsort_descending(log_densities):
        linked = neighbors[point][is_mutual[point] & (roots[neighbors[point]] >= 0)]
        if not len(linked):
            roots[point] = point
            continue
        parents[point] = anchor = linked[0]
        for other in linked[1:]:
            if roots[other] != roots[anchor]:
                own_measures, measures = (
                    measure_mode(log_densities[roots == roots[each]], log_densities[point])
                    for each in (anchor, other)
                )
                root = roots[other]
                if measures[0] > own_measures[0]:
                    root, measures, anchor = roots[anchor], own_measures, other
                (prominences[root], depths[root]), parents[root] = measures, anchor
                roots[roots == root] = roots[anchor]
        roots[point] = roots[anchor]
    lowest = float(log_densities.min())
    for root in np.unique(roots):
        prominences[root], _ = measure_mode(log_densities[roots == root], lowest)
        depths[root] = 2 * MAX_MODE_DEPTH
    peaks = argsort_descending(prominences)[: np.count_nonzero(prominences)]
    return Modes(peaks, prominences, depths, parents)


def label_modes(modes: Modes, n_clusters: int) -> Ints:
    """Label by the most prominent modes. A point that is linked to none of them gets -1."""
    labels = np.full(len(modes.parents), -1)
    labels[modes.peaks[:n_clusters]] = np.arange(n_clusters)
    ancestors = np.where((labels >= 0) | (modes.parents < 0), np.arange(len(labels)), modes.parents)
    for _ in range(len(labels).bit_length()):
        ancestors = ancestors[ancestors]
    return np.asarray(labels[ancestors])
