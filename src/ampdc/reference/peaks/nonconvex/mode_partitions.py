"""Propose non-convex clusters: the most prominent density modes of the continuous columns."""

from dataclasses import replace
from math import exp, log, sqrt

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.exact import Mask
from ampdc.reference.peaks.mixture.component import CandidateKind, DiagonalFamily
from ampdc.reference.peaks.mixture.search import SearchInput
from ampdc.reference.peaks.nonconvex.tomato import Modes, find_modes, label_modes
from ampdc.reference.peaks.parameters import (
    DIMENSION_WEIGHT,
    MAX_MODE_DEPTH,
    MAX_MODE_NEIGHBORS,
    MAX_SEEDS,
    MIN_MODE_NEIGHBORS,
    MODE_BALANCE_WEIGHT,
    MODE_SEPARATION_WEIGHT,
    NEXT_GAIN_OFFSET,
    OVERLAP_WEIGHT,
    PROMINENCE_WEIGHT,
    SIGNIFICANT_Z,
)
from ampdc.reference.peaks.sampling import hash_to_uniform
from ampdc.reference.peaks.selection.candidates import (
    Candidate,
    Candidates,
    convert_odds_to_score,
    propose_candidate,
)

ROWS_PER_NEIGHBOR = 4
MAX_PAIR_CELLS = 1 << 28  # Bounds points^2 * columns, the cost of the neighbor search.


def select_mode_columns(inputs: SearchInput) -> Floats:
    """Return the continuous columns' weights, or zeros if those columns are a minority."""
    weights, is_continuous = inputs.screening.weights, inputs.discretization.is_continuous
    is_other = ~is_continuous & (inputs.screening.z_scores > SIGNIFICANT_Z)
    is_majority = weights[is_continuous].sum() >= weights[is_other].sum()
    return np.asarray(weights * (is_continuous & is_majority))


def expand_and_jitter_rows(family: DiagonalFamily, weights: Floats) -> tuple[Ints, Floats]:
    """Repeat the complete rows by weight, jittered by each column's resolution to fill its gaps."""
    columns = np.flatnonzero(weights)
    numbers = family.cells.numbers[:, columns]
    rate = min(1.0, sqrt(MAX_PAIR_CELLS / len(columns)) / family.size)
    row_weights = rate * family.weights * ~np.isnan(numbers).any(axis=1)
    stops = (0.5 + row_weights.cumsum()).astype(int)
    rows = np.repeat(np.arange(len(stops)), np.diff(stops, prepend=0))
    uniforms = hash_to_uniform(np.arange(len(rows) * len(columns))).reshape(-1, len(columns))
    points = numbers[rows] + (uniforms - 0.5) * family.resolutions[columns]
    return rows, points * np.sqrt(weights[columns])


def matches_separated_mixture(rows: Ints, labels: Ints, other: Candidate | None) -> bool:
    """Return whether the mixture differs on at most 2% of k times its smallest cluster."""
    if other is None or other.kind == CandidateKind.MODES or not other.is_separated:
        return False
    table = np.zeros((other.n_clusters + 1, other.n_clusters + 1))
    np.add.at(table, (labels, other.labels[rows]), 1)
    table = table[:-1, :-1]  # Unlabeled points have the index -1.
    n_different = table.sum() - table.max(axis=1).sum()
    return bool(50 * n_different <= len(rows) * other.n_clusters * other.min_fraction)


def propose_mode_partition(
    inputs: SearchInput,
    rows: Ints,
    modes: Modes,
    k: int,
    n_columns: int,
    n_neighbors: int,
    was_prominent: Mask,
    candidates: Candidates,
) -> None:
    """Propose the k most prominent modes, unless a mixture already gives that partition.

    `was_prominent[k]` carries the previous scale's result, and is updated.
    """
    last = float(modes.prominences[modes.peaks[k - 1]])
    following = float(modes.prominences[modes.peaks[k]]) if k < len(modes.peaks) else 0.0
    is_prominent = last > max(SIGNIFICANT_Z, 2 * following)
    is_separated = is_prominent and (bool(was_prominent[k]) or last > 6 * following)
    was_prominent[k] = is_prominent
    if k > inputs.max_listed and last < following + 1:
        return
    labels = label_modes(modes, k)
    if matches_separated_mixture(rows, labels, candidates.get(k)):
        return
    row_labels, depth = np.full(len(inputs.graph.rho), -1), modes.depths[modes.peaks[:k]].min()
    row_labels[rows] = labels
    is_separated |= bool(depth == 2 * MAX_MODE_DEPTH and 1.6**n_neighbors > 20 * len(rows))
    proposal = Candidate(
        k,
        CandidateKind.MODES,
        row_labels,
        overlap=exp(-depth) if depth < 2 * MAX_MODE_DEPTH else 0.0,
        min_fraction=int(np.bincount(labels[labels >= 0]).min()) / len(rows),
        is_separated=is_separated,
    )
    log_odds = (
        PROMINENCE_WEIGHT * log(k * (last + 1e-3) / (following + NEXT_GAIN_OFFSET))
        + MODE_BALANCE_WEIGHT * proposal.log_balance
        - DIMENSION_WEIGHT * log(n_columns / 2)
        + MODE_SEPARATION_WEIGHT * is_prominent
        + OVERLAP_WEIGHT * 0.5 * log(k)
    )
    is_significant = is_separated and last > 2 * SIGNIFICANT_Z
    score = convert_odds_to_score(log_odds, inputs.screening.has_dependence or is_significant)
    propose_candidate(candidates, replace(proposal, score=score))
    is_same = candidates[k].min_fraction == proposal.min_fraction
    if is_separated and is_same and candidates[k].kind == CandidateKind.MODES:
        candidates[k] = replace(candidates[k], is_separated=True)  # It may be from another scale.


def find_mode_candidates(inputs: SearchInput, weights: Floats, candidates: Candidates) -> None:
    """Propose partitions at several scales, on the columns with these `weights`."""
    n_columns = int(np.count_nonzero(weights))
    if n_columns < 2:
        return
    rows, points = expand_and_jitter_rows(inputs.diagonal, weights)
    max_neighbors = min(MAX_MODE_NEIGHBORS, len(rows) // ROWS_PER_NEIGHBOR)
    neighbors = np.empty((len(rows), max_neighbors), int)
    distances = np.empty(neighbors.shape)
    for index, point in enumerate(points):
        norms = np.linalg.norm(points - point, axis=1)
        neighbors[index] = np.argsort(norms)[1 : max_neighbors + 1]
        distances[index] = norms[neighbors[index]]
    count, was_prominent = MIN_MODE_NEIGHBORS, np.zeros(MAX_SEEDS + 1, bool)
    while count <= max_neighbors:
        modes = find_modes(neighbors[:, :count], distances[:, :count], n_columns)
        for k in range(2, min(len(modes.peaks), MAX_SEEDS) + 1):
            propose_mode_partition(
                inputs, rows, modes, k, n_columns, count, was_prominent, candidates
            )
        count += count // 2
