"""A given number of clusters, other cuts of a fitted DensityPeaks, and its saved state."""

import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_moons
from sklearn.exceptions import NotFittedError
from support.clusterers import make_customers
from support.tables import make_planted_table

import ampdc
from ampdc import DensityPeaks
from ampdc_c import Columns, PeaksModel, vector_paths

TABLE = make_planted_table(500, 3, 2, 4, 4, seed=0).frame
MOONS = make_moons(300, noise=0.05, random_state=0)[0]
rng = np.random.default_rng(0)
EDGE_CASE_TABLES = {
    "a far value": pd.DataFrame({"x": [*range(1, 10), 1000], "b": [True, False] * 5}),
    "grid": pd.DataFrame(np.indices((5, 5)).reshape(2, -1).T),
    "levels": pd.DataFrame(rng.choice(list("abc"), (80, 3))),
    "one category": pd.DataFrame({"c": list("aaaaaaabbbcdde")}),
    "missing": pd.DataFrame(rng.choice([0, 1, 2.5, np.nan], (50, 2))),
    "mostly copies": pd.DataFrame(np.r_[np.zeros((500, 2)), rng.normal(size=(12, 2))]),
    "growing": pd.DataFrame({"x": 1.4 ** np.arange(20)}),
    "tight groups": pd.DataFrame(rng.normal(np.arange(24)[:, None] % 2, 1e-3, (24, 2))),
    "mixed": make_customers()[:30],
}


@pytest.fixture(scope="module")
def model():
    return DensityPeaks().fit(TABLE)


@pytest.mark.parametrize("name", EDGE_CASE_TABLES)
def test_every_number_of_clusters_up_to_the_distinct_rows(name):
    table = EDGE_CASE_TABLES[name]
    model, n_distinct = DensityPeaks().fit(table), len(table.drop_duplicates())
    for k in range(1, n_distinct + 1):
        labels = DensityPeaks(k).fit(table).labels_
        assert set(labels) == set(range(k))
        assert_array_equal(model.recut(k).labels_, labels)
    with pytest.raises(ValueError, match=f"{n_distinct} distinct rows"):
        model.recut(n_distinct + 1)


def test_rows_equal_in_float32_are_not_split():
    with pytest.raises(ValueError, match=r"n_clusters is 20, .* distinct after scaling"):
        DensityPeaks(20).fit(4.0 ** np.arange(20)[:, None])


@pytest.mark.parametrize("k", [127, 129, 256, 500])
def test_more_clusters_than_seeds(model, k):
    assert set(model.recut(k).labels_) == set(range(k))


def test_a_recut_is_a_copy_and_can_be_undone(model):
    labels, other = model.labels_.copy(), model.recut(7)
    assert (other.n_clusters, other.n_clusters_, len(other.describe())) == (7, 7, 7)
    assert (model.n_clusters, model.n_clusters_, len(model.describe())) == (None, 4, 4)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(other.recut().labels_, labels)


def test_recut_by_centers_follows_the_decision_graph(model):
    points = np.argsort(-model.gamma_)[:6]
    centers = model.sample_indices_[points]
    other = model.recut(centers=centers[1:])
    assert set(other.center_indices_) == set(centers)
    labels = other.labels_[model.sample_indices_]
    assert set(np.flatnonzero(labels != labels[model.parent_])) | {points[0]} == set(points)
    assert_array_equal(model.recut(centers=[*centers[::-1], centers[2]]).labels_, other.labels_)


def test_recut_by_thresholds(model):
    min_rho, min_delta = np.median(model.rho_), np.quantile(model.delta_, 0.8)
    above = model.sample_indices_[(model.rho_ > min_rho) & (model.delta_ > min_delta)]
    assert len(above) > 4
    assert set(model.recut(min_rho=min_rho, min_delta=min_delta).center_indices_) == set(above)
    assert model.recut(min_delta=np.inf).n_clusters_ == 1


@pytest.mark.parametrize("table", [TABLE, MOONS], ids=["compact", "curved"])
def test_recut_after_load_and_pickle(table, tmp_path):
    model = DensityPeaks(5).fit(table)
    model.save(tmp_path / "model", include_rows=True)
    loaded, unpickled = ampdc.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(loaded.candidates_, model.candidates_)
    for cut in {}, {"n_clusters": 3}, {"centers": model.center_indices_}, {"min_delta": 0.4}:
        expected, other = model.recut(**cut), loaded.recut(**cut)
        assert_array_equal(unpickled.recut(**cut).labels_, expected.labels_)
        assert_array_equal(other.predict(table), expected.labels_)
        assert str(other.describe()) == str(expected.describe())
        assert not hasattr(other, "labels_")
        assert not hasattr(other, "outliers_")


def test_recut_after_the_table_was_changed_in_place():
    table = np.asfortranarray(MOONS.copy())
    model = DensityPeaks().fit(table)
    table[7, 0] += 1
    with pytest.raises(ValueError, match="changed in place"):
        model.recut(3)


def test_recut_after_the_weights_were_changed_in_place():
    weights = np.where(MOONS[:, 0] > 0.5, 3.0, 1.0)
    model = DensityPeaks().fit(MOONS, sample_weight=weights)
    weights[:] = 4 - weights
    assert_array_equal(model.recut().labels_, model.labels_)


def test_candidates(model):
    candidates = model.candidates_
    assert list(candidates) == ["n_clusters", "score", "overlap", "compact", "min_size", "model"]
    assert candidates["n_clusters"][0] == model.n_clusters_
    assert candidates["n_clusters"].is_unique
    assert 1 in candidates["n_clusters"].to_numpy()
    assert candidates["score"].is_monotonic_decreasing
    assert candidates["overlap"].between(0, 1).all()
    assert candidates["overlap"][0] < 0.2
    assert candidates["min_size"][0] == np.bincount(model.labels_).min()
    assert set(range(1, 9)) <= set(candidates["n_clusters"])
    pd.testing.assert_frame_equal(DensityPeaks(9).fit(TABLE).candidates_, candidates)


def test_a_file_does_not_grow_with_the_table(tmp_path):
    sizes = []
    for n_rows in 2000, 100_000:
        table = make_planted_table(n_rows, 3, 2, 4, 4, seed=0).frame
        DensityPeaks(sample_size=1000).fit(table).save(tmp_path / "model", include_rows=True)
        sizes.append((tmp_path / "model").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]


@pytest.mark.parametrize(
    ("cut", "cause"),
    [
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": 2, "min_rho": 0.5}, "only one of"),
        ({"centers": [500]}, "sample_indices_"),
        ({"centers": [-1]}, "sample_indices_"),
        ({"centers": [1.5]}, "sample_indices_"),
        ({"min_delta": np.nan}, "min_delta must be"),
    ],
)
def test_invalid_recut_argument_is_named(model, cut, cause):
    with pytest.raises(ValueError, match=cause):
        model.recut(**cut)


def test_unfitted_estimator_raises():
    model = DensityPeaks()
    for use in model.recut, lambda: model.candidates_, lambda: model.predict_proba(TABLE):
        with pytest.raises(NotFittedError):
            use()


def test_ties_are_broken_identically_on_every_simd_path(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (2000, 7)))
    model = DensityPeaks(sample_size=200).fit(table)
    model = model.recut(centers=model.sample_indices_[:30])
    for path in vector_paths():
        monkeypatch.setenv("AMPDC_SIMD", path)
        assert_array_equal(model.predict(table), model.labels_)


def make_moon_arrays():
    columns = Columns(300, MOONS.T, [np.arange(300) % 3], [3])
    return columns, PeaksModel.fit(columns)[0].to_arrays()


@pytest.mark.parametrize("label", [0, 255])
def test_a_saved_shape_that_lacks_a_cluster(label):
    columns, arrays = make_moon_arrays()
    assert (arrays["candidate_sizes"][1], arrays["candidate_kinds"][1]) == (2, 3)
    arrays["candidate_labels"][:] = label
    arrays["candidate_labels"][::300] = 255
    assert set(PeaksModel.from_arrays(arrays).recut(columns, 2)[1]) == {0, 1}


def test_extreme_saved_values_are_rejected_or_usable():
    (columns, arrays), n_cuts = make_moon_arrays(), 0
    for name in (name for name, values in arrays.items() if values.dtype == np.float64):
        for value in 0, 5e-324, 1e3, 1e18, -1e308, 1e308, np.nan:
            damaged = arrays | {name: np.full_like(arrays[name], value)}
            for k in 2, 5:
                with suppress(ValueError):
                    model, labels, _ = PeaksModel.from_arrays(damaged).recut(columns, k)
                    assert set(labels) <= set(range(k))
                    assert model.compute_probabilities(columns).shape == (300, k)
                    n_cuts += 1
    assert n_cuts > 50
