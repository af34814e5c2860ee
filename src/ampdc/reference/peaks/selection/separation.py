"""Test for valleys in the histogram of each two components' log-likelihood ratio."""

from dataclasses import dataclass
from itertools import combinations
from math import sqrt

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.mixture.component import DiagonalMixture, Family, Mixture
from ampdc.reference.peaks.mixture.em import run_e_step
from ampdc.reference.peaks.parameters import MAX_SEPARATED_OVERLAP, MIN_VARIANCE, SIGNIFICANT_Z

SPAN = 16  # Bins between the two components' means. Half as many lie beyond each mean.
BINS = 2 * SPAN
WINDOW = SPAN // 4


@dataclass(frozen=True)
class Separation:
    """The least separated pair of a partition's clusters."""

    overlap: float  # The density at the bottom of their valley over that at the lower peak.
    dip_z_score: float  # The difference of the two, in standard errors.
    min_fraction: float  # The smallest cluster's fraction of the weight.

    @property
    def is_separated(self) -> bool:
        return self.overlap <= MAX_SEPARATED_OVERLAP and self.dip_z_score >= SIGNIFICANT_Z - 1


def compute_max_step[M: Mixture](
    family: Family[M], mixture: Mixture, category_counts: Floats, pair: list[int]
) -> float:
    """Return the largest change of the log-likelihood ratio that one step of one column makes."""
    difference = mixture.means[pair[0]] - mixture.means[pair[1]]
    if isinstance(mixture, DiagonalMixture):
        slopes = mixture.half_precisions[pair].sum(axis=0) * difference
    else:
        slopes = np.linalg.inv(mixture.covariances[pair]).mean(axis=0) @ difference
        slopes *= family.resolutions**2 > MIN_VARIANCE
    # A categorical column's step is its symmetric Kullback-Leibler divergence.
    ratios = mixture.category_nll[pair[0]] - mixture.category_nll[pair[1]]
    sums = family.preprocessor.sum_by_column(category_counts[pair] * ratios)
    means = sums / (family.preprocessor.sum_by_column(category_counts[pair]) + 1e-9)
    steps = np.append(np.abs(slopes) * family.resolutions, means[1] - means[0])
    return float(steps.max(initial=0))


def measure_valley(counts: Floats, radius: int) -> tuple[float, float]:
    """Return the overlap and z-score of the deepest valley, after a moving average."""
    smoothed = np.convolve(counts, np.ones(2 * radius + 1), "same") / (2 * radius + 1)
    windows = np.convolve(smoothed, np.ones(WINDOW))[WINDOW - 1 :]
    first, stop = SPAN // 2, SPAN // 2 + SPAN
    bottom = first + int(windows[first : stop - WINDOW + 1].argmin())
    low, high = float(windows[bottom]), min(windows[: bottom + 1].max(), windows[bottom:].max())
    occupied = np.flatnonzero(smoothed[first:stop])
    max_empty = np.diff(occupied, prepend=-1, append=SPAN).max() - 1
    z_score = max((high - low) / sqrt(high + low + 1), sqrt(high * max_empty / WINDOW))
    return float((low + 0.5) / (high + 0.5)), float(z_score)


def compute_min_separation[M: Mixture](family: Family[M], labels: Ints, count: int) -> Separation:
    """Estimate a mixture of `count` components from `labels`, and test every pair."""
    members = family.expand_labels(labels, count)
    mixture, category_counts = family.run_m_step(members), members.T @ family.cells.indicators
    nll, labels = mixture.compute_nll(family.cells), run_e_step(family, mixture).labels
    members = family.expand_labels(labels, count)
    sizes, valleys = members.sum(axis=0), []
    for a, b in combinations(range(count), 2):
        ratios = nll[:, a] - nll[:, b]
        low, high = ratios @ members[:, [a, b]] / (sizes[[a, b]] + 1e-9)
        scale = SPAN / (high - low + 1e-6)
        positions = (ratios - low) * scale + SPAN // 2
        counts, _ = np.histogram(positions, BINS, (0, BINS), weights=members[:, a] + members[:, b])
        step = compute_max_step(family, mixture, category_counts, [a, b]) * scale
        valleys.append(measure_valley(counts, min(int(step) // 2, 3 * SPAN // 4)))
    overlaps, z_scores = zip(*valleys, strict=True)
    return Separation(max(overlaps), min(z_scores), float(sizes.min()) / family.size)
