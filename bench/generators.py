"""Seeded tables with known clusters, or none. Each case's name is its seed.

The separation of planted clusters is increased in steps of 20% until a cross-validated classifier
reaches `RECOVERABLE_ARI`, so most tables are close to the limit of recoverability.
"""

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.distance import cdist, pdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale
from tables import Case

Array = NDArray[Any]
Columns = tuple[Array, Array]  # numbers (NaN is missing) and category codes (-1 is missing)
Family = Callable[[Generator, Array, float], Columns]  # (rng, labels, strength)

RECOVERABLE_ARI = 0.97


def make_planted_table(
    n_rows: int, n_numeric: int, n_categorical: int, n_clusters: int, n_levels: int, seed: int
) -> Case:
    """Generate well-separated clusters of equal size; fast enough for ten million rows."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_clusters, size=n_rows)
    numbers = rng.standard_normal((n_numeric, n_rows))
    for column in numbers:
        column += rng.normal(0, 4, n_clusters)[labels]
    codes = rng.integers(n_levels, size=(n_categorical, n_rows), dtype=np.int32)
    for column in codes:
        modes = rng.integers(n_levels, size=n_clusters, dtype=np.int32)
        np.copyto(column, modes[labels], where=rng.random(n_rows, dtype=np.float32) < 0.85)
    return build_case("planted", (numbers.T, codes.T), labels)


def make_rng(name: str) -> Generator:
    return np.random.default_rng(zlib.crc32(name.encode()))


def build_case(name: str, columns: Columns, labels: Array, group: str = "") -> Case:
    numbers = {f"x{i}": column.astype(float, copy=False) for i, column in enumerate(columns[0].T)}
    categories = {
        f"c{i}": pd.Categorical.from_codes(codes, [f"v{j}" for j in range(codes.max() + 1)])
        for i, codes in enumerate(columns[1].T)
    }
    kind = "mixed" if numbers and categories else "numeric" if numbers else "categorical"
    frame = pd.DataFrame(numbers | categories, copy=False)
    n_classes = int(labels.max()) + 1
    return Case(name, group or kind, frame, list(numbers), list(categories), labels, n_classes)


def make_empty_columns(rows: Array) -> Array:
    return np.empty((len(rows), 0), dtype=int)


def _is_recoverable(columns: Columns, labels: Array) -> bool:
    numbers = np.where(np.isnan(columns[0]), np.nanmedian(columns[0], axis=0), columns[0])
    one_hot = [codes[:, None] == np.unique(codes) for codes in columns[1].T]
    points = scale(np.hstack([numbers, *one_hot], dtype=float))
    linear = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01)
    if adjusted_rand_score(labels, cross_val_predict(linear, points, labels)) >= RECOVERABLE_ARI:
        return True
    forest = ExtraTreesClassifier(40, bootstrap=True, oob_score=True, random_state=0)
    votes = forest.fit(points, labels).oob_decision_function_
    return bool(adjusted_rand_score(labels, votes.argmax(axis=1)) >= RECOVERABLE_ARI)


def _generate_recoverable(
    name: str, family: Family, k: int, size_ratio: float, margin: float = 1
) -> tuple[Columns, Array]:
    """Draw from `family` at `margin` times the minimum recoverable strength."""
    rng = make_rng(name)
    n_rows = min(3000, max(rng.choice([300, 600, 1000, 2000]), int(50 * k * size_ratio**0.3)))
    fractions = np.geomspace(size_ratio, 1, k)
    labels = rng.permutation(
        np.repeat(range(k), np.rint(n_rows * fractions / fractions.sum()).astype(int))
    )
    for strength in 1.2 ** np.arange(16):
        columns = family(make_rng(f"{name} columns"), labels, strength)
        if _is_recoverable(columns, labels):
            return family(make_rng(f"{name} columns"), labels, margin * strength), labels
    raise ValueError(f"{name} has no recoverable clusters")


def _select_distant_rows(candidates: Array, k: int, metric: str) -> Array:
    """Select `k` rows by farthest-point sampling, one from each batch of `candidates`."""
    batches = np.array_split(candidates, k)
    selected = [batches[0][0]]
    for batch in batches[1:]:
        selected.append(batch[cdist(batch, selected, metric).min(axis=1).argmax()])
    return np.array(selected)


def draw_centers(rng: Generator, labels: Array, n_columns: int, min_distance: float) -> Array:
    """Return each row's cluster center; the closest two are `min_distance` apart."""
    k = labels.max() + 1
    centers = _select_distant_rows(rng.uniform(-1, 1, (10 * k, n_columns)), k, "euclidean")
    return np.asarray(centers[labels] * min_distance / pdist(centers).min())


def corrupt_codes(
    rng: Generator, codes: Array, n_levels: Array | int, fraction: Array | float
) -> Array:
    return np.where(
        rng.random(codes.shape) < fraction, rng.integers(0, n_levels, codes.shape), codes
    )


def draw_blobs(
    kind: str, traits: set[str], rng: Generator, labels: Array, strength: float
) -> Columns:
    """Draw Gaussian numbers and randomly corrupted modal categories, modified by `traits`."""
    row_count, k = len(labels), labels.max() + 1
    dispersion = (
        rng.permutation(np.geomspace(0.5, 1.5, k))[labels, None] if "unequal" in traits else 1
    )
    numbers, codes = np.empty((row_count, 0)), make_empty_columns(labels)
    if kind != "categorical":
        column_count = int(rng.integers(2, 11))
        noise = (
            rng.standard_t(3, (row_count, column_count))
            if "tails" in traits
            else rng.normal(size=(row_count, column_count))
        )
        if "correlated" in traits:
            noise = 0.6 * noise + 0.8 * rng.normal(size=(row_count, 1)) * rng.choice(
                [-1, 1], column_count
            )
        numbers = draw_centers(rng, labels, column_count, strength * (3 if kind == "mixed" else 5))
        numbers += noise * dispersion
        if "skewed" in traits:
            numbers[:, ::2] = np.exp(scale(numbers[:, ::2]))
        if "noise" in traits:
            numbers = np.hstack([numbers, rng.normal(size=(row_count, column_count))])
        numbers *= 10 ** rng.uniform(-1, 3, numbers.shape[1])
    if kind != "numeric":
        column_count = (
            int(rng.integers(2, 7)) if kind == "mixed" else round(strength * (5 + np.log2(k)))
        )
        n_levels = rng.integers(2, 7, column_count)
        modes = _select_distant_rows(
            rng.integers(0, n_levels, (10 * k, column_count)), k, "hamming"
        )
        codes = corrupt_codes(rng, modes[labels], n_levels, 0.25 * dispersion)
        if "correlated" in traits:
            codes = np.hstack([codes, corrupt_codes(rng, codes[:, :2], n_levels[:2], 0.3)])
        if "noise" in traits:
            codes = np.hstack([codes, rng.integers(0, n_levels, (row_count, column_count))])
    if "missing" in traits:
        numbers[rng.random(numbers.shape) < 0.1 * rng.random(numbers.shape[1])] = np.nan
        codes[rng.random(codes.shape) < 0.2 * rng.random(codes.shape[1])] = -1
    return numbers, codes


TUNING_FAMILIES: dict[str, Family] = {
    f"{kind}-{trait}": partial(draw_blobs, kind, {trait})
    for kind, trait in product(
        ("mixed", "categorical", "numeric"), ("plain", "unequal", "correlated", "noise", "missing")
    )
}


def _make_blob_case(kind: str, trait: str, k: int) -> Case:
    name = f"{kind}-{trait}-{k}"
    traits = {"unequal", "skewed", "noise", "missing", "outliers"} if trait == "messy" else {trait}
    family = partial(draw_blobs, kind, traits)
    (numbers, codes), labels = _generate_recoverable(
        name, family, k, 10 if "unequal" in traits else 1.5
    )
    rng, row_count = make_rng(f"{name} rows"), len(labels)
    # Applied after the recoverability check: duplicates would leak across its folds, and
    # outliers have no class.
    if "duplicates" in traits:
        rows = rng.choice(row_count // 4, row_count, p=rng.dirichlet(np.full(row_count // 4, 2)))
        numbers, codes, labels = numbers[rows], codes[rows], labels[rows]
    if "outliers" in traits:
        rows = rng.choice(row_count, row_count // 100, replace=False)
        numbers[rows] += rng.normal(0, 30, numbers[rows].shape) * np.nanstd(numbers, axis=0)
        codes[rows] = rng.integers(0, codes.max(axis=0) + 4, codes[rows].shape)
        labels[rows] = -1
    return build_case(name, (numbers, codes), labels)


def generate_planted() -> Iterator[Case]:
    any_kind = ["unequal", "correlated", "noise", "missing", "duplicates", "outliers"]
    for kind in ("mixed", "categorical", "numeric"):
        for k in (2, 3, 5, 8, 12, 20, 35, 50):
            yield _make_blob_case(kind, "plain", k)
        traits = any_kind if kind == "categorical" else [*any_kind, "skewed", "tails", "messy"]
        for trait in traits:
            rng = make_rng(kind + trait)
            yield _make_blob_case(kind, trait, int(rng.integers(2, 7)))
            yield _make_blob_case(kind, trait, int(rng.integers(7, 25)))


def _draw_thresholded(n_numeric: int, rng: Generator, labels: Array, strength: float) -> Columns:
    """Correlated latent Gaussians, of which the last twelve are seen only as terciles."""
    row_count, column_count = len(labels), n_numeric + 12
    noise = rng.normal(size=(row_count, column_count)) + rng.normal(
        size=(row_count, 2)
    ) @ rng.normal(0, 0.4, (2, column_count))
    latent = draw_centers(rng, labels, column_count, 5 * strength) + noise
    unobserved = latent[:, n_numeric:]
    low, high = np.quantile(unobserved, [1 / 3, 2 / 3], axis=0)
    return latent[:, :n_numeric], (unobserved > low).astype(int) + (unobserved > high)


def _draw_student_t(rng: Generator, labels: Array, strength: float) -> Columns:
    """Multivariate Student t, each cluster with its own covariance."""
    row_count, shapes = len(labels), np.eye(5) + rng.normal(0, 0.3, (labels.max() + 1, 5, 5))
    noise = np.einsum("nij,nj->ni", shapes[labels], rng.normal(size=(row_count, 5)))
    noise /= np.sqrt(rng.chisquare(4, (row_count, 1)) / 4)
    return draw_centers(rng, labels, 5, 6 * strength) + noise, make_empty_columns(labels)


def draw_categories(
    rng: Generator, labels: Array, column_count: int, n_levels: int, alpha: float
) -> Array:
    """Categories drawn from each cluster's own Dirichlet-distributed frequencies."""
    bounds = rng.dirichlet(np.full(n_levels, alpha), (labels.max() + 1, column_count)).cumsum(
        axis=2
    )
    return np.asarray((rng.random((len(labels), column_count, 1)) > bounds[labels]).sum(axis=2))


def _draw_counts(rng: Generator, labels: Array, strength: float) -> Columns:
    rates = 8 * strength * np.exp(0.7 * scale(draw_centers(rng, labels, 8, 1)))
    overdispersed = rates * rng.gamma(20 * strength, 1 / (20 * strength), rates.shape)
    return rng.poisson(overdispersed), draw_categories(rng, labels, 3, 4, 0.4)


def _draw_subspaces(rng: Generator, labels: Array, strength: float) -> Columns:
    """Each cluster has low variance in its own 6 of 16 columns."""
    row_count, k = len(labels), labels.max() + 1
    is_relevant = rng.permuted(np.tile(np.arange(16) < 6, (k, 1)), axis=1)[labels]
    relevant_values = rng.choice([-1, 1], (k, 16))[labels] * 2 * strength + rng.normal(
        0, 0.5, (row_count, 16)
    )
    return np.where(
        is_relevant, relevant_values, rng.normal(0, 1.2, (row_count, 16))
    ), make_empty_columns(labels)


def _draw_many_levels(n_numeric: int, rng: Generator, labels: Array, strength: float) -> Columns:
    numbers = draw_centers(rng, labels, 3, 2 * strength) + rng.logistic(0, 0.55, (len(labels), 3))
    return numbers[:, :n_numeric], draw_categories(rng, labels, 7 - n_numeric, 30, 0.08 / strength)


def _draw_nested_pairs(rng: Generator, labels: Array, strength: float) -> Columns:
    """Pairs of adjacent clusters with equal category frequencies; each cluster is a class."""
    pairs = labels // 2
    offsets = rng.normal(size=(pairs.max() + 1, 4))
    offsets *= 2.5 * strength / np.linalg.norm(offsets, axis=1, keepdims=True)
    centers = draw_centers(rng, pairs, 4, 11 * strength) + offsets[pairs] * (-1) ** labels[:, None]
    return centers + rng.normal(size=centers.shape), draw_categories(rng, pairs, 2, 5, 0.1)


def _draw_amounts(rng: Generator, labels: Array, strength: float) -> Columns:
    """Rounded gamma amounts, and two more that are mostly zero in some clusters."""
    means = 100 * np.exp(0.6 * scale(draw_centers(rng, labels, 7, 1)))
    amounts = np.rint(rng.gamma(12 * strength**2, means / (12 * strength**2)))
    amounts[:, :2] *= draw_categories(rng, labels, 2, 2, 0.15)
    return amounts, draw_categories(rng, labels, 4, 3, 0.3)


def _draw_baskets(rng: Generator, labels: Array, strength: float) -> Columns:
    """Sparse binary columns."""
    probabilities = rng.beta(0.15, 0.45, (labels.max() + 1, round(20 * strength)))[labels]
    return make_empty_columns(labels), (
        rng.random(probabilities.shape) < 0.02 + 0.9 * probabilities
    ).astype(int)


HELD_OUT_FAMILIES: dict[str, Family] = {
    "thresholded-mixed": partial(_draw_thresholded, 4),
    "thresholded": partial(_draw_thresholded, 0),
    "student": _draw_student_t,
    "counts": _draw_counts,
    "subspaces": _draw_subspaces,
    "many-levels-mixed": partial(_draw_many_levels, 3),
    "many-levels": partial(_draw_many_levels, 0),
    "nested": _draw_nested_pairs,
    "amounts": _draw_amounts,
    "baskets": _draw_baskets,
}


def generate_planted_held_out() -> Iterator[Case]:
    k_ranges = [(3, 5), (5, 9), (9, 16), (16, 46)]
    for (family_name, family), k_range in product(HELD_OUT_FAMILIES.items(), k_ranges):
        k = int(make_rng(f"{family_name} {k_range}").integers(*k_range))
        yield build_case(
            f"{family_name}-{k}", *_generate_recoverable(f"{family_name}-{k}", family, k, 3)
        )


def generate_separated(held_out: bool) -> Iterator[Case]:
    """Clusters at 1.5 times the minimum recoverable strength, which must be called separated."""
    families = HELD_OUT_FAMILIES if held_out else TUNING_FAMILIES
    for (family_name, family), k in product(families.items(), (3, 5, 8) if held_out else (2, 4, 7)):
        name = f"separated-{family_name}-{k}"
        yield build_case(name, *_generate_recoverable(name, family, k, 3, margin=1.5))


ColumnSampler = Callable[[Generator, int], Array]  # one column
_NULL_NUMBERS: dict[str, ColumnSampler] = {
    "normal": lambda rng, row_count: rng.normal(size=row_count),
    "uniform": lambda rng, row_count: rng.random(row_count),
    "skewed": lambda rng, row_count: rng.lognormal(0, rng.uniform(0.4, 1.2), row_count),
    "counts": lambda rng, row_count: rng.poisson(rng.uniform(1, 10), row_count),
}
_NULL_CODES: dict[str, ColumnSampler] = {
    "categorical": lambda rng, row_count: rng.multinomial(
        1, rng.dirichlet(np.full(rng.integers(2, 7), 3)), row_count
    ).argmax(axis=1),
}
_HELD_OUT_NUMBERS: dict[str, ColumnSampler] = {
    "student": lambda rng, row_count: rng.standard_t(rng.uniform(2, 5), row_count),
    "bounded": lambda rng, row_count: rng.beta(*rng.uniform(1, 5, 2), row_count),
    "ratings": lambda rng, row_count: rng.binomial(4, rng.uniform(0.3, 0.8), row_count),
    "gappy": lambda rng, row_count: np.where(
        rng.random(row_count) < 0.1, np.nan, rng.gumbel(size=row_count)
    ),
}
_HELD_OUT_CODES: dict[str, ColumnSampler] = {
    "zipf": lambda rng, row_count: rng.zipf(1.5, row_count).clip(max=40) - 1,
    "rare-flags": lambda rng, row_count: (rng.random(row_count) < rng.uniform(0.03, 0.3)).astype(
        int
    ),
}


def _generate_null(
    numbers: dict[str, ColumnSampler], codes: dict[str, ColumnSampler], *shapes: tuple[int, int]
) -> Iterator[Case]:
    """Independent columns: a table of each shape from each distribution, and from all together."""
    draws = numbers | codes
    for family_name, (row_count, column_count) in product([*draws, "mixed"], shapes):
        name = f"{family_name}-{row_count}x{column_count}"
        rng, labels = make_rng(name), np.zeros(row_count, dtype=int)
        selected = [family_name] * column_count
        if family_name == "mixed":
            selected = [rng.choice([*(codes if i % 2 else numbers)]) for i in range(column_count)]
        numeric, categorical = (
            np.column_stack(
                [
                    make_empty_columns(labels),
                    *(kind[c](rng, row_count) for c in selected if c in kind),
                ]
            )
            for kind in (numbers, codes)
        )
        yield build_case(name, (numeric, categorical), labels)


def _sample_paths(
    rng: Generator, row_count: int, jitter: float, paths: list[Callable[[Array], Array]]
) -> Columns:
    """Points and labels scattered along paths from [0, 1] into the complex plane or into space."""
    segments = [path(rng.random(row_count // len(paths))) for path in paths]
    points = np.concatenate([np.c_[p.real, p.imag] if p.ndim == 1 else p for p in segments])
    labels = np.repeat(range(len(paths)), row_count // len(paths))
    return points + rng.normal(0, jitter, points.shape), labels


def _make_arc(
    center: complex, radius: float, start: float = 0, turns: float = 1
) -> Callable[[Array], Array]:
    return lambda t: center + radius * np.exp(2j * np.pi * (start + turns * t))


def _make_line(start: complex, step: complex = 0) -> Callable[[Array], Array]:
    return lambda t: start + (step + 0j) * t


def _make_spiral_arm(phase: float, turns: float) -> Callable[[Array], Array]:
    return lambda t: (0.25 + t**0.7) * np.exp(2j * np.pi * (phase + turns * t**0.7))


def _make_chain_link(i: int) -> Callable[[Array], Array]:
    axes = np.eye(3)[[0, 1 + i % 2]]
    return lambda t: np.c_[1.3 * i + np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)] @ axes


def _make_helix(phase: float) -> Callable[[Array], Array]:
    return lambda t: np.c_[np.cos(9 * t + phase), np.sin(9 * t + phase), 4 * t]


def _make_wave(height: float) -> Callable[[Array], Array]:
    return lambda t: 6 * t + 1j * (height + 0.7 * np.sin(9 * t))


# name: (rows, jitter, paths). A suffix adds scattered rows, or a related or an unrelated category.
Shapes = dict[str, tuple[int, float, list[Callable[[Array], Array]]]]
_MOONS = [_make_arc(0, 1, 0, 0.5), _make_arc(1 + 0.5j, 1, 0.5, 0.5)]
CURVES: Shapes = {
    "moons": (400, 0.06, _MOONS),
    "moons-thick": (1500, 0.11, _MOONS),
    "moons+scatter": (1000, 0.07, _MOONS),
    "moons+unrelated": (1000, 0.07, _MOONS),
    "rings-2": (600, 0.05, [_make_arc(0, 0.5), _make_arc(0, 1)]),
    "rings-3+related": (1500, 0.1, [_make_arc(0, radius) for radius in (1, 2, 3)]),
    "spirals-2": (1000, 0.025, [_make_spiral_arm(i / 2, 1.5) for i in range(2)]),
    "spirals-3": (900, 0.025, [_make_spiral_arm(i / 3, 1) for i in range(3)]),
    "slanted": (900, 0.25, [_make_line(2.2 * i, 4 + 4j) for i in range(3)]),
    "touching": (1200, 1, [_make_line(center) for center in (0, 5, 2.5 + 4.4j, 7.5 + 4.4j)]),
    "touching+related": (600, 1, [_make_line(center) for center in (0, 5, 2.5 + 4.4j)]),
    "grid-9+scatter": (900, 0.14, [_make_line(x + 1j * y) for x, y in np.ndindex(3, 3)]),
    "grid-36": (2160, 0.15, [_make_line(x + 1j * y) for x, y in np.ndindex(6, 6)]),
    "chain-links": (1000, 0.08, [_make_chain_link(0), _make_chain_link(1)]),
}
HELD_OUT_CURVES: Shapes = {
    "waves": (1200, 0.1, [_make_wave(1.3 * i) for i in range(3)]),
    "waves+related": (800, 0.12, [_make_wave(0), _make_wave(1.3)]),
    "double-helix": (1000, 0.1, [_make_helix(0), _make_helix(np.pi)]),
    "face": (
        1000,
        0.07,
        [
            _make_arc(0, 2),
            _make_arc(0, 1.2, 0.6, 0.3),
            _make_line(0.7 + 0.7j),
            _make_line(-0.7 + 0.7j),
        ],
    ),
    "target+scatter": (800, 0.15, [_make_line(0), _make_arc(0, 1.5)]),
    "horseshoes": (1200, 0.08, [_make_arc(0, 1 + i, i / 2, 0.7) for i in range(3)]),
    "fan": (1000, 0.08, [_make_line(np.exp(0.6j * i), 3 * np.exp(0.6j * i)) for i in range(5)]),
    "bars+unrelated": (
        900,
        0.15,
        [_make_line(0, 4), _make_line(1.2j, 3j), _make_line(1.5 + 2.5j, 3 + 1j)],
    ),
    "necklace": (1400, 0.11, [_make_line(2 * np.exp(2j * np.pi * i / 20)) for i in range(20)]),
    "hoops+scatter": (1200, 0.07, [_make_arc(2.8 * x + 2.8j * y, 1) for x, y in np.ndindex(2, 2)]),
}


def generate_curves(shapes: Shapes) -> Iterator[Case]:
    for name, shape in shapes.items():
        rng, suffix = make_rng(name), name.partition("+")[2]
        points, labels = _sample_paths(rng, *shape)
        codes = make_empty_columns(labels)
        if suffix == "scatter":
            rows = rng.random(len(labels)) < 0.05
            points[rows] = rng.uniform(points.min(axis=0), points.max(axis=0), points[rows].shape)
            labels[rows] = -1
        elif suffix:
            codes = corrupt_codes(
                rng, labels[:, None], labels.max() + 1, 0.1 if suffix == "related" else 1
            )
        order = rng.permutation(len(labels))
        yield build_case(name, (points[order], codes[order]), labels[order])


SUITES: dict[str, Callable[[], Iterator[Case]]] = {
    "planted": generate_planted,
    "separated": partial(generate_separated, held_out=False),
    "separated-held-out": partial(generate_separated, held_out=True),
    "null": lambda: _generate_null(
        _NULL_NUMBERS, _NULL_CODES, (100, 4), (300, 2), (500, 30), (1000, 10), (5000, 5)
    ),
    "curves": lambda: generate_curves(CURVES),
    "planted-held-out": generate_planted_held_out,
    "null-held-out": lambda: _generate_null(
        _HELD_OUT_NUMBERS, _HELD_OUT_CODES, (150, 12), (700, 3), (2500, 20)
    ),
    "curves-held-out": lambda: generate_curves(HELD_OUT_CURVES),
}
