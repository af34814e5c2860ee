"""Seeded tables that violate the assumptions of simple mixture models.

Each suite has a tuning part and a held-out part, drawn from different generator families.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from generators import (
    CURVES,
    HELD_OUT_CURVES,
    HELD_OUT_FAMILIES,
    TUNING_FAMILIES,
    Array,
    Columns,
    build_case,
    corrupt_codes,
    draw_categories,
    generate_curves,
    make_empty_columns,
    make_rng,
)
from numpy.random import Generator
from scipy.linalg import cholesky, toeplitz
from sklearn.preprocessing import scale
from tables import Case

type Shape = tuple[int, int]  # (row count, column count)
type MatrixSampler = Callable[[Generator, Shape], Array]
type MixingSampler = Callable[[Generator, int], Array]  # returns A; the covariance is A.T @ A


def _draw_rotation(rng: Generator, size: int) -> Array:
    return np.asarray(np.linalg.qr(rng.normal(size=(size, size))).Q)


def _draw_spectrum_mixing(rng: Generator, size: int) -> Array:
    """Standard deviations from 1 to 20 along random orthogonal axes."""
    return np.asarray(np.geomspace(1, 20, size)[:, None] * _draw_rotation(rng, size))


def _draw_factor_mixing(rng: Generator, size: int) -> Array:
    """Three common factors plus independent noise."""
    loadings = rng.normal(0, 1.5, (3, size))
    return np.asarray(cholesky(loadings.T @ loadings + np.eye(size)))


def _draw_autoregressive_mixing(rng: Generator, size: int) -> Array:
    return np.asarray(cholesky(toeplitz(rng.uniform(0.8, 0.95) ** np.arange(size))))


def _draw_block_mixing(rng: Generator, size: int) -> Array:
    """Four groups of columns, with correlation 0.8 within each group."""
    groups = rng.integers(4, size=size)
    return np.asarray(cholesky(0.8 * (groups[:, None] == groups) + 0.2 * np.eye(size)))


def _draw_dense_mixing(rng: Generator, size: int) -> Array:
    return rng.normal(size=(size, size))


# Keyed by `held_out`.
_MIXINGS: dict[bool, dict[str, MixingSampler]] = {
    False: {"spectrum": _draw_spectrum_mixing, "factor": _draw_factor_mixing},
    True: {
        "autoregressive": _draw_autoregressive_mixing,
        "block": _draw_block_mixing,
        "dense": _draw_dense_mixing,
    },
}


def _draw_labels(rng: Generator, row_count: int, k: int) -> Array:
    return rng.choice(k, row_count, p=rng.dirichlet(np.full(k, 20)))


def _draw_spherical(rng: Generator, labels: Array, column_count: int, distance: float) -> Array:
    """Unit Gaussians at the vertices of a randomly rotated simplex with edges of `distance`."""
    k = labels.max() + 1
    vertices = np.linalg.svd(np.eye(k) - 1 / k).U[:, : k - 1] * distance / np.sqrt(2)
    centers = vertices @ _draw_rotation(rng, column_count)[: k - 1]
    return np.asarray(centers[labels] + rng.normal(size=(len(labels), column_count)))


def _generate_tied(
    held_out: bool, prefix: str, column_counts: tuple[int, ...], distance: float
) -> Iterator[Case]:
    """Gaussians with one shared covariance, at Mahalanobis distance `distance` from each other."""
    for (family, draw_mixing), column_count, k in product(
        _MIXINGS[held_out].items(), column_counts, (2, 3, 5)
    ):
        name = f"{prefix}-{family}-{column_count}-{k}"
        rng = make_rng(name)
        labels = _draw_labels(rng, rng.choice([1000, 2000]), k)
        numbers = _draw_spherical(rng, labels, column_count, distance)
        numbers = numbers @ draw_mixing(rng, column_count)
        columns = numbers, make_empty_columns(labels)
        yield build_case(name, columns, labels, f"{column_count} columns")


def generate_tilted(held_out: bool) -> Iterator[Case]:
    return _generate_tied(held_out, "tilted", (4, 12, 40, 41, 80, 120), distance=7)


def _draw_latent(rng: Generator, shape: Shape) -> Array:
    """Standard normal columns with two common factors."""
    loadings = rng.normal(0, 0.9, (2, shape[1]))
    return np.asarray(scale(rng.normal(size=(shape[0], 2)) @ loadings + rng.normal(size=shape)))


_NOISE_SAMPLERS: dict[bool, dict[str, MatrixSampler]] = {
    False: {
        "normal": lambda rng, shape: rng.normal(size=shape),
        "categorical": lambda rng, shape: rng.integers(4, size=shape),
    },
    True: {
        "uniform": lambda rng, shape: rng.random(shape),
        "gamma": lambda rng, shape: rng.gamma(3, size=shape),
        "correlated": _draw_latent,
    },
}


def generate_noise_columns(held_out: bool) -> Iterator[Case]:
    """Clusters 8 standard deviations apart in a few columns; the others are noise."""
    designs = [(2, 20, 3), (2, 100, 3), (5, 60, 5), (3, 250, 2), (3, 250, 3), (3, 250, 4)]
    for (family, draw_noise), (signal_count, column_count, k) in product(
        _NOISE_SAMPLERS[held_out].items(), designs
    ):
        group = f"{signal_count} of {column_count}"
        name = f"{family}-{signal_count}-of-{column_count}-{k}"
        rng = make_rng(name)
        labels = _draw_labels(rng, rng.choice([600, 1500]), k)
        numbers = _draw_spherical(rng, labels, signal_count, 8)
        noise = draw_noise(rng, (len(labels), column_count - signal_count))
        if family == "categorical":
            yield build_case(name, (numbers, noise), labels, group)
        else:
            numbers = rng.permutation(np.hstack([numbers, noise]), axis=1)
            yield build_case(name, (numbers, make_empty_columns(labels)), labels, group)


def _draw_multivariate_t(rng: Generator, shape: Shape) -> Array:
    return np.asarray(_draw_latent(rng, shape) / np.sqrt(rng.chisquare(3, (shape[0], 1)) / 3))


def _draw_zero_inflated(rng: Generator, shape: Shape) -> Array:
    latent = _draw_latent(rng, shape)
    return np.where(latent > rng.uniform(-0.8, 0.5, shape[1]), np.exp(latent), 0)


def _draw_likert(rng: Generator, shape: Shape) -> Array:
    return np.asarray(
        np.rint(1.3 * _draw_latent(rng, shape) + rng.uniform(1.5, 3, shape[1])).clip(0, 4)
    )


def _draw_clayton(rng: Generator, shape: Shape) -> Array:
    """Uniform margins with lower tail dependence (Clayton copula, theta = 1)."""
    return np.asarray(1 / (1 + rng.exponential(size=shape) / rng.exponential(size=(shape[0], 1))))


def _draw_rasch(rng: Generator, shape: Shape) -> Array:
    """Binary items that depend on one normal ability."""
    logits = rng.normal(0, 1.5, (shape[0], 1)) - rng.normal(size=shape[1])
    return np.asarray(logits > rng.logistic(size=shape), dtype=int)


def _draw_quadratic(rng: Generator, shape: Shape) -> Array:
    """A unimodal curved density: every second column depends on the square of the first."""
    numbers = rng.normal(size=shape)
    numbers[:, 1::2] += 0.8 * numbers[:, :1] ** 2
    return numbers


def _draw_negative_binomial(rng: Generator, shape: Shape) -> Array:
    return rng.poisson(rng.gamma(2, size=(shape[0], 1)) * rng.uniform(0.5, 6, shape[1]))


def _draw_rotated_box(rng: Generator, shape: Shape) -> Array:
    return np.asarray(rng.random(shape) @ _draw_spectrum_mixing(rng, shape[1]))


# name: (sampler, fraction of the columns that are declared categorical)
_POPULATIONS: dict[bool, dict[str, tuple[MatrixSampler, float]]] = {
    False: {
        "normal": (_draw_latent, 0),
        "log-normal": (lambda rng, shape: np.exp(_draw_latent(rng, shape)), 0),
        "student": (_draw_multivariate_t, 0),
        "zero-inflated": (_draw_zero_inflated, 0),
        "poisson": (lambda rng, shape: rng.poisson(np.exp(1 + 0.7 * _draw_latent(rng, shape))), 0),
        "likert": (_draw_likert, 0),
        "likert-mixed": (_draw_likert, 0.5),
        "likert-categorical": (_draw_likert, 1),
    },
    True: {
        "clayton": (_draw_clayton, 0),
        "dirichlet": (lambda rng, shape: rng.dirichlet(rng.uniform(1, 4, shape[1]), shape[0]), 0),
        "rasch": (_draw_rasch, 1),
        "quadratic": (_draw_quadratic, 0),
        "negative-binomial": (_draw_negative_binomial, 0),
        "rotated-box": (_draw_rotated_box, 0),
        "pareto": (lambda rng, shape: _draw_clayton(rng, shape) ** -0.4, 0),
    },
}


def generate_single_populations(held_out: bool) -> Iterator[Case]:
    """One population with dependent columns, which must not be called separated."""
    shapes = [(200, 5), (500, 3), (800, 25), (2000, 8), (4000, 14)]
    for (family, (draw_values, categorical_fraction)), shape in product(
        _POPULATIONS[held_out].items(), shapes
    ):
        name = f"single-{family}-{shape[0]}x{shape[1]}"
        values = draw_values(make_rng(name), shape)
        codes, numbers = np.hsplit(values, [int(categorical_fraction * shape[1])])
        yield build_case(name, (numbers, codes.astype(int)), np.zeros(shape[0], dtype=int), family)


def _generate_families(prefix: str, families: list[str], strength: float) -> Iterator[Case]:
    """Planted families at a fixed `strength`."""
    for family, k in product(families, (2, 4)):
        name = f"{prefix}-{family}-{k}"
        rng = make_rng(name)
        labels = _draw_labels(rng, 1500, k)
        columns = (TUNING_FAMILIES | HELD_OUT_FAMILIES)[family](rng, labels, strength)
        yield build_case(name, columns, labels)


# Families without heavy tails.
_LIGHT_TAILED_FAMILIES = {
    False: ["mixed-plain", "mixed-correlated", "categorical-plain", "numeric-unequal"],
    True: ["thresholded-mixed", "thresholded", "counts", "subspaces", "baskets"],
}


def generate_clean(held_out: bool) -> Iterator[Case]:
    """Clusters without outliers: every flagged row is a false positive."""
    yield from _generate_tied(held_out, "clean", (5, 40, 100), distance=10)
    yield from _generate_families("clean", _LIGHT_TAILED_FAMILIES[held_out], strength=1.5)


def generate_overlapping(held_out: bool) -> Iterator[Case]:
    """Clusters with a Bayes error of several percent, on which calibration is measurable."""
    yield from _generate_tied(held_out, "overlapping", (4, 12), distance=3.5)
    yield from _generate_families("overlapping", _LIGHT_TAILED_FAMILIES[held_out], strength=0.7)
    curves = HELD_OUT_CURVES if held_out else CURVES
    names = ["waves", "horseshoes", "face"] if held_out else ["moons", "rings-2", "spirals-3"]
    for name, jitter_factor in product(names, (1, 2)):
        row_count, jitter, paths = curves[name]
        shapes = {f"{name}-jitter-{jitter_factor}": (row_count, jitter_factor * jitter, paths)}
        yield from (replace(case, group="curves") for case in generate_curves(shapes))


def _draw_missingness_table(rng: Generator, labels: Array, held_out: bool) -> Columns:
    """Six numbers, of which the first three separate the classes, and six categories."""
    row_count = len(labels)
    signal = _draw_spherical(rng, labels, 3, 7)
    if held_out:
        noise = rng.gamma(4, size=(row_count, 3))
        codes = draw_categories(rng, np.zeros_like(labels), 6, 4, 3)
    else:
        noise = rng.normal(size=(row_count, 3))
        codes = corrupt_codes(rng, np.zeros((row_count, 6), dtype=int), 2, 0.8)
    return np.hstack([signal, noise]), codes


def generate_missing_blocks(held_out: bool) -> Iterator[Case]:
    """Uninformative columns that are missing together, in rows independent of the classes.

    The tuning part masks one block. The held-out part has monotone dropout: each incomplete row
    loses the block from a random column onward.
    """
    for kind, k, fraction in product(("numeric", "categorical", "mixed"), (1, 3), (0.1, 0.25, 0.4)):
        name = f"{'dropout' if held_out else 'block'}-{kind}-{k}-{fraction}"
        rng = make_rng(name)
        labels = _draw_labels(rng, 1000, k)
        numbers, codes = _draw_missingness_table(rng, labels, held_out)
        is_incomplete = rng.random(len(labels)) < fraction
        first_missing = rng.integers(2 if held_out else 1, size=(len(labels), 1))
        mask = is_incomplete[:, None] & (np.arange(3) >= first_missing)
        if kind != "categorical":
            numbers[:, 3:][mask] = np.nan
        if kind != "numeric":
            codes[:, 3:][mask] = -1
        case = build_case(name, (numbers, codes), labels, kind)
        yield replace(case, is_incomplete=is_incomplete)


def generate_encoding_baselines(held_out: bool) -> Iterator[Case]:
    """Tables with 1 or 3 clusters and an independent six-level category, to be re-encoded."""
    for k in (1, 3):
        name = f"{'correlated' if held_out else 'spherical'}-{k}"
        rng = make_rng(name)
        labels = _draw_labels(rng, 1200, k)
        numbers = _draw_spherical(rng, labels, 5, 8)
        if held_out:
            numbers = numbers @ _draw_block_mixing(rng, 5)
        yield build_case(name, (numbers, rng.integers(6, size=(len(labels), 1))), labels)


SUITES: dict[str, Callable[[], Iterator[Case]]] = {
    name + suffix: partial(generate, bool(suffix))
    for name, generate in {
        "tilted": generate_tilted,
        "noise-columns": generate_noise_columns,
        "single": generate_single_populations,
        "clean": generate_clean,
        "overlapping": generate_overlapping,
        "missingness": generate_missing_blocks,
    }.items()
    for suffix in ("", "-held-out")
}
