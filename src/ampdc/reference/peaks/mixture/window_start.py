"""Start the tied mixture by k-means on windows of consecutive principal components."""

from dataclasses import replace
from math import ceil
from operator import itemgetter

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.mixture.component import TiedFamily
from ampdc.reference.peaks.mixture.em import run_em
from ampdc.reference.peaks.parameters import EM_TOLERANCE, WINDOW_COMPONENTS
from ampdc.reference.peaks.preprocessing import Cells
from ampdc.reference.peaks.sampling import hash_to_uniform

WINDOW_STEPS = 6
MAX_WINDOW_WIDTH = 16


def seed_partition(numbers: Floats, weights: Floats) -> Ints:
    """Label the rows by k-means++ seeds from a fixed random stream."""
    squares: list[Floats] = []
    for uniform in hash_to_uniform(np.arange(WINDOW_COMPONENTS)):
        cumulative = np.cumsum(weights * (np.min(squares, axis=0) if squares else 1))
        row = np.searchsorted(cumulative[:-1], uniform * cumulative[-1], "right")
        squares.append(np.square(numbers - numbers[row]).sum(axis=1))
    return np.asarray(np.argmin(squares, axis=0))


def fit_window(family: TiedFamily, numbers: Floats) -> tuple[float, Ints]:
    """Run k-means and then tied EM; return the penalized gain over one Gaussian, and the labels."""
    width = numbers.shape[1]
    cells = Cells(numbers, np.zeros_like(family.cells.indicators))
    window = replace(family, cells=cells, total_covariance=np.eye(width))
    start = window.expand_labels(seed_partition(numbers, family.weights), WINDOW_COMPONENTS)
    state = run_em(replace(window, fixed_variance=0.05), start, WINDOW_STEPS, EM_TOLERANCE)
    state = run_em(window, state.responsibilities, WINDOW_STEPS, EM_TOLERANCE)
    return state.log_likelihood + width * (family.size / 2 - 2 * WINDOW_COMPONENTS), state.labels


def find_window_start(family: TiedFamily) -> Ints:
    variances, vectors = np.linalg.eigh(family.total_covariance)
    whitened = (family.cells.numbers @ vectors / np.sqrt(variances))[:, ::-1]
    windows, width, d = [], 2, len(variances)
    while width < d and width <= MAX_WINDOW_WIDTH:
        # Narrow windows lie at the two ends, and wider ones overlap by half.
        count = 2 if width < MAX_WINDOW_WIDTH // 2 else ceil(2 * d / width) - 1
        starts = [i * (d - width) // (count - 1) for i in range(count)]
        windows += [whitened[:, start : start + width] for start in starts]
        width *= 2
    fits = [fit_window(family, numbers) for numbers in [*windows, whitened]]
    return max(fits, key=itemgetter(0))[1]
