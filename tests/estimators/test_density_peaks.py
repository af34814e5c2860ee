"""What DensityPeaks finds, and what does not change it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from support.tables import make_planted_table

from ampdc import DensityPeaks

every_sample_size = pytest.mark.parametrize("sample_size", [8192, 700])


def make_planted_frame(n_rows=600, k=4, n_numeric=4, n_categorical=3, seed=0):
    case = make_planted_table(n_rows, n_numeric, n_categorical, k, 5, seed)
    return case.frame, case.labels


def make_tied_table(n_rows=3000):
    """Touching clusters with rounded and missing numbers, where the least change would show."""
    frame, rng = make_planted_frame(n_rows, 6, 3)[0], np.random.default_rng(0)
    numbers = (frame.iloc[:, :3] + rng.normal(0, 2, (n_rows, 3))).round()
    return frame.assign(**numbers.mask(rng.random(numbers.shape) < 0.05))


def make_independent_table(kind, n_rows, seed):
    rng = np.random.default_rng(seed)
    draws = {
        "normal": lambda: rng.normal(size=n_rows),
        "uniform": lambda: rng.random(n_rows),
        "skewed": lambda: rng.lognormal(size=n_rows),
        "counts": lambda: rng.poisson(4, n_rows),
        "levels": lambda: rng.choice(list("abcd"), n_rows),
    }
    chosen = draws.values() if kind == "all" else [draws[kind]] * 4
    return pd.DataFrame({f"x{i}": draw() for i, draw in enumerate(chosen)})


def assert_finds(model, truth, rows=slice(None)):
    assert model.n_clusters_ == len(set(truth[rows]))
    assert adjusted_rand_score(truth[rows], model.labels_[rows]) > 0.97


def assert_same(model, other, rows=slice(None)):
    assert_array_equal(model.labels_[rows], other.labels_)
    assert_array_equal(model.outlier_scores_[rows], other.outlier_scores_)
    pd.testing.assert_frame_equal(model.candidates_, other.candidates_, check_exact=True)


@pytest.mark.parametrize("k", [1, 2, 3, 5, 8, 13, 20, 35, 50])
@pytest.mark.parametrize("shape", [(6, 4), (8, 0), (0, 16)], ids=str)
def test_finds_its_own_number_of_clusters(k, shape):
    frame, truth = make_planted_frame(max(400, 60 * k), k, *shape)
    assert_finds(DensityPeaks().fit(frame), truth)


@pytest.mark.parametrize("n_rows", [60, 500, 3000])
@pytest.mark.parametrize("kind", ["normal", "uniform", "skewed", "counts", "levels", "all"])
def test_independent_columns_are_one_cluster(kind, n_rows):
    model = DensityPeaks().fit(make_independent_table(kind, n_rows, seed=n_rows))
    assert model.n_clusters_ == 1
    assert "No cluster structure" in str(model.describe())


def make_spirals():
    rng, truth = np.random.default_rng(0), np.arange(1000) % 2
    along = rng.random(1000) ** 0.7
    points = (0.25 + along) * np.exp(1j * np.pi * (truth + 3 * along))
    return np.c_[points.real, points.imag] + rng.normal(0, 0.02, (1000, 2)), truth


@pytest.mark.parametrize(
    ("points", "truth"),
    [
        make_moons(500, noise=0.06, random_state=1),
        make_moons(20_000, noise=0.06, random_state=1),
        make_circles(700, noise=0.05, factor=0.5, random_state=1),
        make_spirals(),
    ],
    ids=["moons", "sampled moons", "rings", "spirals"],
)
def test_nonconvex_clusters_are_not_split(points, truth):
    model = DensityPeaks().fit(points)
    assert_finds(model, truth)
    assert not model.candidates_["compact"][0]


@pytest.mark.parametrize("n_rows", range(6, 21))
def test_two_obvious_groups_in_a_tiny_table(n_rows):
    rng, truth = np.random.default_rng(n_rows), np.arange(n_rows) % 2
    frame = pd.DataFrame(rng.normal(20 * truth[:, None], 1, (n_rows, 2)), columns=["x", "y"])
    assert_finds(DensityPeaks().fit(frame.assign(kind=np.array(["a", "b"])[truth])), truth)


@pytest.mark.parametrize("k", [1, 2, 3, 5])
def test_one_column(k):
    truth = np.arange(600) % k
    assert_finds(DensityPeaks().fit(np.random.default_rng(k).normal(12 * truth)[:, None]), truth)


def test_a_rare_cluster_in_a_large_table():
    frame, truth = make_planted_frame(100_000, 3)
    frame.iloc[:200, :4], truth[:200] = np.random.default_rng(0).normal(20, 1, (200, 4)), 3
    model = DensityPeaks().fit(frame)
    assert model.n_clusters_ == 4
    assert_array_equal(model.labels_ == 3, truth == 3)


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_cluster_as_near_as_the_others(seed):
    truth = np.where(np.arange(100_000) < 200, 3, np.arange(100_000) % 3)
    centers = np.array([[0, 0], [10, 0], [0, 10], [10, 10]])
    points = np.random.default_rng(seed).normal(size=(len(truth), 2)) + centers[truth]
    assert_finds(DensityPeaks().fit(points), truth)


@pytest.mark.parametrize(("row_count", "expected_k"), [(25, 3), (35, 4)])
def test_thirty_rows_in_a_tail_are_a_cluster_and_fewer_are_outliers(row_count, expected_k):
    truth = np.where(np.arange(1600) < row_count, 3, np.arange(1600) % 3)
    points = np.random.default_rng(0).normal(size=(1600, 4)) + 10 * np.eye(4)[truth]
    model = DensityPeaks().fit(points)
    assert model.n_clusters_ == expected_k
    assert model.outliers_[:row_count].all() == (expected_k == 3)


@pytest.mark.parametrize("n_clusters", [None, 3, 40])
@pytest.mark.parametrize(
    "table", [make_tied_table(), pd.DataFrame(make_spirals()[0])], ids=["tied", "spirals"]
)
def test_labels_predictions_and_probabilities_agree(table, n_clusters):
    model = DensityPeaks(n_clusters, sample_size=1000).fit(table)
    assert_array_equal(model.predict(table), model.labels_)
    assert_array_equal(model.outlier_score(table), model.outlier_scores_)
    assert_array_equal(model.labels_[model.center_indices_], range(model.n_clusters_))
    assert (np.diff(np.bincount(model.labels_)) <= 0).all()
    rows = table.mask(np.random.default_rng(0).random(table.shape) < 0.4)
    probabilities = model.predict_proba(rows)
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=1), model.predict(rows))


@pytest.mark.parametrize("size", [1e2, 1e6, 1e300])
@pytest.mark.parametrize("together", [False, True])
def test_extreme_rows_are_outliers_and_do_not_affect_scaling(size, together):
    frame, truth = make_planted_frame(n_categorical=0)
    rng = np.random.default_rng(0)
    frame.iloc[:5] = size * rng.uniform(1, 2, (5, 4)) * (together or rng.choice([-1, 1], (5, 4)))
    model = DensityPeaks().fit(frame)
    assert_finds(model, truth, slice(5, None))
    assert_array_equal(model.outliers_, model.outlier_scores_ > 0)
    assert model.outliers_[:5].all()
    assert model.outliers_[5:].mean() < 0.01


def test_outlier_scores_rise_with_distance():
    model = DensityPeaks().fit(np.random.default_rng(0).normal(size=(500, 3)))
    scores = model.outlier_score(np.outer([0, 2, 4, 20], np.ones(3)))
    assert (np.diff(scores) > 0).all()
    assert scores[1] < 0 < scores[3]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tail", ["cauchy", "lognormal"])
def test_a_heavy_tailed_column_changes_nothing(tail, seed):
    (frame, truth), rng = make_planted_frame(1500, seed=seed), np.random.default_rng(seed + 10)
    column = rng.standard_cauchy(1500) if tail == "cauchy" else rng.lognormal(0, 2, 1500)
    assert_finds(DensityPeaks().fit(frame.assign(tail=column)), truth)


@pytest.mark.parametrize("together", [False, True])
def test_missing_numbers_alone_make_no_clusters(together):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(1500, 5))
    missing = rng.random((1500, 1 if together else 3)) < 0.4
    numbers[:, :3] = np.where(missing, np.nan, numbers[:, :3])
    assert DensityPeaks().fit(numbers).n_clusters_ == 1


@every_sample_size
@pytest.mark.parametrize(
    "table", [make_tied_table(), pd.DataFrame(make_spirals()[0])], ids=["tied", "spirals"]
)
def test_fit_is_invariant_to_row_order_threads_and_units(table, sample_size):
    def fit(table, n_jobs=1):
        return DensityPeaks(sample_size=sample_size, n_jobs=n_jobs).fit(table)

    model, rows = fit(table), np.random.default_rng(0).permutation(len(table))
    assert_same(model, fit(table.iloc[rows]), rows)
    assert_same(model, fit(table, n_jobs=3))
    converted = table.copy()
    converted.iloc[:, :2] = table.iloc[:, :2] * [1.8, 1e-7] + [32, 0]
    assert_same(model, fit(converted))


@every_sample_size
def test_sample_weight_equals_repeated_or_removed_rows(sample_size):
    table, weights = make_tied_table(1500), np.random.default_rng(0).integers(4, size=1500)
    rows = np.repeat(np.arange(1500), weights)
    model = DensityPeaks(sample_size=sample_size).fit(table, sample_weight=weights)
    assert_same(model, DensityPeaks(sample_size=sample_size).fit(table.iloc[rows]), rows)
    assert_array_equal(model.labels_, model.predict(table))
    assert weights[model.sample_indices_].all()


@pytest.mark.parametrize("weight", [1 / 600, 1e-300])
def test_small_weights_are_normalized(weight):
    table = make_tied_table(600)
    assert_same(DensityPeaks().fit(table), DensityPeaks().fit(table, sample_weight=[weight] * 600))


@pytest.mark.parametrize("weight", [10, 1e3, 1e6, 1e15])
@pytest.mark.parametrize("n_numeric", [2, 4])
def test_large_weights_create_no_clusters(weight, n_numeric):
    truth, rng = np.arange(300) % 3, np.random.default_rng(0)
    noise, weights = rng.normal(size=(300, n_numeric)), weight * rng.uniform(0.5, 1, 300)
    assert DensityPeaks().fit(noise, sample_weight=weights).n_clusters_ == 1
    assert_finds(DensityPeaks().fit(noise + 9 * truth[:, None], sample_weight=weights), truth)


def test_clusters_are_ordered_by_weight():
    frame, truth = make_planted_frame(k=3)
    for heavy in range(3):
        model = DensityPeaks().fit(frame, sample_weight=np.where(truth == heavy, 3, 1))
        assert np.mean((model.labels_ == 0) == (truth == heavy)) > 0.99


@pytest.mark.parametrize("heavy", ["x", "y"])
def test_column_weights_select_the_partition(heavy):
    rng = np.random.default_rng(0)
    groups = pd.DataFrame(rng.integers(2, size=(600, 2)), columns=["x", "y"])
    frame = 8 * groups + rng.normal(size=(600, 2))
    assert_finds(DensityPeaks(2, weights={heavy: 3}).fit(frame), groups[heavy].to_numpy())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": 2.5}, "n_clusters must be"),
        ({"n_clusters": "auto"}, "n_clusters must be"),
        ({"n_clusters": 601}, "600 distinct rows"),
        ({"n_clusters": 2**62}, "600 distinct rows"),
        ({"n_clusters": 101, "sample_size": 100}, "100 distinct rows"),
        ({"sample_size": 99}, "sample_size must be"),
        ({"sample_size": None}, "sample_size must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_invalid_parameter_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        DensityPeaks(**options).fit(make_planted_frame()[0])
