"""Find the noise columns: those that are unimodal and independent of all other columns.

Every pair is tested on all rows. On wide tables, the compiled version tests subsets of both.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from math import cbrt, log, sqrt

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.parameters import MAX_BINS, SIGNIFICANT_Z
from ampdc.reference.peaks.preprocessing import ColumnDiscretization

type ChiSquared = tuple[float, int]  # The statistic and its degrees of freedom.


@dataclass(frozen=True)
class Screening:
    weights: Floats  # (columns,): 0 for noise, and with a maximum of 1.
    z_scores: Floats  # (columns,): the significance of each column's dependence or valley.
    has_dependence: bool


def test_independence(first: Ints, second: Ints, weights: Floats) -> ChiSquared:
    """Return the smaller of Pearson's and the G statistic, since sparse cells inflate either."""
    table = np.zeros((MAX_BINS + 1, MAX_BINS + 1))
    np.add.at(table, (first, second), weights)
    table = table[:-1, :-1]  # Missing cells have the index -1.
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2:
        return 0.0, 0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    pearson = (table - expected) ** 2 / expected
    ratio = 2 * table * np.log(table / expected + 1e-30)
    statistic = min(float(pearson.sum()), float(ratio.sum()))
    return max(0.0, statistic), (table.shape[0] - 1) * (table.shape[1] - 1)


def convert_chi2_to_z(statistic: float, degrees_of_freedom: int) -> float:
    """Return the standard normal equivalent, by the Wilson-Hilferty transformation."""
    if degrees_of_freedom == 0:
        return 0.0
    variance = 2 / (9 * degrees_of_freedom)
    return (cbrt(statistic / degrees_of_freedom) - 1 + variance) / sqrt(variance)


def compute_pooled_z(tests: list[ChiSquared]) -> float:
    """Return the z-score of the summed statistic or, if larger, of the strongest pair."""
    total_z = convert_chi2_to_z(sum(test[0] for test in tests), sum(test[1] for test in tests))
    max_z = max([0.0, *(convert_chi2_to_z(*test) for test in tests)])
    return max(total_z, max_z - sqrt(2 * log(max(1, len(tests)))))


def screen_columns(
    discretization: ColumnDiscretization,
    row_weights: Floats,
    weights: Floats,
    groups: Ints,
    drop_noise: bool,
) -> Screening:
    """Columns with equal `groups` encode one input column, and are kept or dropped together."""
    bins, used_columns = discretization.bins, np.flatnonzero(weights).tolist()
    # Indexed by group; the whole table is -1.
    between: defaultdict[int, list[ChiSquared]] = defaultdict(list)
    within: defaultdict[int, list[ChiSquared]] = defaultdict(list)
    for first, second in combinations(used_columns, 2):
        test = test_independence(bins[first], bins[second], row_weights)
        pools = within if groups[first] == groups[second] else between
        for group in {-1, groups[first], groups[second]} if test[1] else ():
            pools[group].append(test)
    z_scores = np.array([compute_pooled_z(between[group]) for group in groups])
    for column, dip in enumerate(discretization.dip_z_scores):
        if dip > SIGNIFICANT_Z and not within[groups[column]]:
            z_scores[column] = max(z_scores[column], dip)
    max_z, table_z = float(z_scores.max(initial=0)), compute_pooled_z(between[-1])
    if max_z < 2 * SIGNIFICANT_Z < compute_pooled_z(within[-1]):
        z_scores = np.array([compute_pooled_z(within[group]) for group in groups])
        max_z = table_z = compute_pooled_z(within[-1])
    # Weak structure cannot be told from noise, so the threshold rises with the strongest signal.
    threshold = min(SIGNIFICANT_Z, max_z / 2 - SIGNIFICANT_Z - 1)
    if drop_noise and threshold > -1.5:
        is_emphasized = weights >= 1.01 * weights.sum() / max(1, len(used_columns))
        weights = weights * (is_emphasized | (z_scores > threshold))
    return Screening(weights / (weights.max() or 1), z_scores, table_z > SIGNIFICANT_Z - 0.5)
