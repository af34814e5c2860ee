"""The AMDPC estimator: published values, other cuts, weights, limits and errors."""

import signal

import numpy as np
import pandas as pd
import pydpc
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from support.tables import load_labelled, make_planted_table

import ampdc_c
from ampdc import AMDPC, reference

WEATHER = pd.DataFrame(
    {
        "sky": ["sunny", "sunny", "overcast", "rain", "rain"],
        "windy": ["no", "yes", "no", "no", "yes"],
        "temperature": [30, 29, 28, 20, 4],
        "humidity": [80, 60, 80, 80, 40],
    }
)


@pytest.fixture(scope="module")
def planted_table():
    return make_planted_table(400, 3, 3, n_clusters=4, n_levels=4, seed=1).frame


@pytest.fixture(scope="module")
def model(planted_table):
    return AMDPC(n_clusters=4).fit(planted_table)


def test_worked_example():
    numbers = WEATHER[["temperature", "humidity"]].to_numpy(float)
    codes = np.array([[2, 0], [2, 1], [0, 0], [1, 0], [1, 1]])
    distance = reference.fit_amdpc_distance(numbers, codes)
    first_row = [0, 0.883368, 0.585035, 0.830284, 1.756883]
    assert_allclose(distance(np.array([0]))[0], first_row, rtol=0, atol=5e-7)
    slow = reference.fit_amdpc(numbers, codes, n_neighbors=2)
    fast = AMDPC(n_neighbors=2).fit(WEATHER)
    for weights, rho, delta, parent in [
        (distance.mismatch, slow.rho, slow.delta, slow.parent),
        (fast.model_.compiled.mismatch, fast.rho_, fast.delta_, fast.parent_),
    ]:
        assert weights.round(6).tolist() == [0.510996, 0.489004]
        # Half a unit of the last digit, and a little for single precision.
        assert_allclose(rho, [0.597012, 0.340358, 0.623686, 0.524316, 0.250648], 0, 7e-7)
        assert_allclose(delta, [0.585035, 0.883368, 1.743572, 0.775855, 1.172679], 0, 7e-7)
        assert parent.tolist() == [2, 0, -1, 2, 1]


@pytest.mark.parametrize(
    ("name", "n_rows", "n_neighbors", "largest_rho", "accuracy", "ari", "own_k"),
    [
        ("heart", 270, 27, 0.901653, 0.8222, 0.4127, 2),
        ("cleveland", 297, 30, 0.907494, 0.8182, 0.4028, 2),
        ("credit", 653, 66, 0.941569, 0.8392, 0.4593, 3),
        ("acute", 120, 12, 0.998188, 0.7583, 0.2609, 2),
        ("adult", 3000, 300, 0.932149, 0.7887, 0.2349, 1),
    ],
)
def test_published_data_sets(
    data_dir, name, n_rows, n_neighbors, largest_rho, accuracy, ari, own_k
):
    case = load_labelled(data_dir, name, complete=True)
    fitted = AMDPC(2, numeric=case.numeric, categorical=case.categorical).fit(case.frame[:3000])
    classes = case.labels[:3000]
    agreement = np.mean(fitted.labels_ == classes)
    assert (len(fitted.labels_), fitted.n_neighbors_) == (n_rows, n_neighbors)
    assert round(fitted.rho_.max(), 6) == largest_rho
    assert round(max(agreement, 1 - agreement), 4) == accuracy
    assert round(adjusted_rand_score(classes, fitted.labels_), 4) == ari
    assert fitted.recut().n_clusters_ == own_k


def test_gaussian_density_agrees_with_pydpc():
    points = np.random.default_rng(0).normal(size=(600, 2)) + np.repeat([[0], [6]], 300, axis=0)
    peer = pydpc.Cluster(points, fraction=0.02, autoplot=False)
    model = AMDPC(2, density="gaussian", metric="euclidean", cutoff=peer.kernel_size).fit(points)
    assert_allclose(model.rho_, peer.density, rtol=1e-5, atol=1e-6)
    children = model.parent_ >= 0
    assert_allclose(model.delta_[children], peer.delta[children], atol=1e-5)
    assert_array_equal(model.parent_[children], peer.neighbour[children])
    by_quantile = AMDPC(density="gaussian", metric="euclidean").fit(points)
    assert by_quantile.cutoff_ == pytest.approx(peer.kernel_size, rel=1e-3)


def test_euclidean_knn_density_is_invariant_to_scale():
    case = make_planted_table(300, 2, 0, n_clusters=3, n_levels=2, seed=0)
    small, large = (AMDPC(3, metric="euclidean").fit(case.frame * unit) for unit in (1, 1e5))
    assert_array_equal(small.labels_, large.labels_)
    assert_allclose(large.delta_, small.delta_ * 1e5, rtol=1e-4)


def test_recut_by_count_equals_refit_and_does_not_mutate(planted_table, model):
    before = model.labels_.copy()
    for n_clusters in (None, 1, 7, 400):
        recut, fresh = model.recut(n_clusters), AMDPC(n_clusters).fit(planted_table)
        for name in ("labels_", "center_indices_", "outliers_", "n_clusters_"):
            assert_array_equal(getattr(recut, name), getattr(fresh, name))
        assert recut.get_params() == fresh.get_params()
        assert_array_equal(recut.predict(planted_table), recut.labels_)
    assert_array_equal(model.labels_, before)


def test_recut_by_centers_adds_the_densest_row(model):
    rows = np.argsort(model.rho_)[[0, 200, -1]]
    for given in (rows, rows[:2]):
        recut = model.recut(centers=given)
        assert set(recut.center_indices_) == set(rows)
        assert recut.labels_[recut.center_indices_].tolist() == [0, 1, 2]
        followers = np.setdiff1d(np.arange(400), rows)
        assert_array_equal(recut.labels_[followers], recut.labels_[model.parent_[followers]])


def test_recut_by_thresholds(model):
    min_rho, min_delta = np.median(model.rho_), np.quantile(model.delta_, 0.9)
    recut = model.recut(min_rho=min_rho, min_delta=min_delta)
    far, dense = model.delta_ > min_delta, model.rho_ > min_rho
    assert set(recut.center_indices_) == set(np.flatnonzero(far & dense))
    assert_array_equal(recut.outliers_, far & ~dense)


def test_halo_follows_the_cut(planted_table, model):
    classic = AMDPC(1, density="gaussian").fit(planted_table)
    assert not classic.halo_.any()
    assert classic.recut(12).halo_.any()
    assert not classic.halo_.any()
    assert not hasattr(model, "halo_")


def test_weights_that_sum_to_one(planted_table, model):
    even = AMDPC(4).fit(planted_table, sample_weight=np.full(400, 1 / 400))
    assert_array_equal(even.rho_, model.rho_)
    copies = np.tile([0.5, 1.5], 200)
    shares = AMDPC(4).fit(planted_table, sample_weight=copies / 400)
    assert_allclose(shares.rho_, AMDPC(4).fit(planted_table, sample_weight=copies).rho_, atol=1e-6)


def test_zero_weight_rows_are_labeled_and_do_not_affect_fit(planted_table):
    weighted = AMDPC(4).fit(planted_table, sample_weight=np.arange(400) < 300)
    without = AMDPC(4).fit(planted_table[:300])
    assert_array_equal(weighted.rho_[:300], without.rho_)
    assert_array_equal(weighted.labels_, without.predict(planted_table))


def test_a_numeric_column_of_weight_two_counts_twice(planted_table):
    twice = AMDPC().fit(planted_table.assign(again=planted_table["x0"]))
    assert_allclose(AMDPC(weights={"x0": 2}).fit(planted_table).rho_, twice.rho_, atol=1e-6)


def test_shared_missing_values_do_not_form_a_cluster():
    numbers = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0], [20]], 100, axis=0)
    numbers[::4, 0] = np.nan
    assert adjusted_rand_score(AMDPC(2).fit(numbers).labels_, np.arange(200) < 100) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *[({"n_clusters": bad}, "n_clusters") for bad in (0, -1, 2.5, "2", True, 6, 10**30)],
        *[({"n_neighbors": bad}, "n_neighbors") for bad in (0, 5, 1.5, np.nan, None, 10**400)],
        ({"density": "flat"}, "density"),
        ({"metric": "cosine"}, "metric"),
        ({"density": "gaussian", "cutoff": 0}, "cutoff must"),
        ({"density": "cutoff", "cutoff_quantile": 2}, "cutoff_quantile"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"ignore": ["rainfall"]}, "rainfall"),
        (
            {"max_rows": 4},
            "max_rows.*more than 4 distinct rows|more than 4 distinct rows.*max_rows",
        ),
    ],
)
def test_invalid_parameter_is_named(options, cause):
    estimator = AMDPC(**options)
    with pytest.raises(ValueError, match=cause):
        estimator.fit(WEATHER)
    with pytest.raises(NotFittedError):
        estimator.predict(WEATHER)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_clusters": 401}, "400 distinct rows"),
        ({"n_clusters": 2, "min_rho": 0.5}, "only one"),
        ({"centers": [400]}, "0 to 399"),
        ({"centers": [-1]}, "0 to 399"),
        ({"centers": [0.5]}, "row indices"),
        ({"centers": [3, 3]}, "same row"),
        ({"min_delta": np.nan}, "min_delta"),
        ({"min_rho": "high"}, "min_rho"),
    ],
)
def test_invalid_recut_argument_is_named(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        model.recut(**options)


@pytest.mark.parametrize("options", [{"max_rows": 19_999}, {"n_clusters": 20_001}])
def test_limits_are_checked_before_density_stage(options):
    stages = set()
    with ampdc_c.progress(lambda stage, _: stages.add(stage)), pytest.raises(ValueError):
        AMDPC(**options).fit(np.random.default_rng(0).random((20_000, 8)))
    assert "density" not in stages


def test_max_rows_counts_distinct_rows():
    copies = WEATHER.loc[WEATHER.index.repeat(10)]
    assert len(AMDPC(max_rows=5).fit(copies).labels_) == 50
    for table in (copies, copies.sample(frac=1, random_state=0)):
        with pytest.raises(ValueError, match="max_rows"):
            AMDPC(max_rows=4).fit(table)


def test_a_long_sort_can_be_canceled():
    def cancel(stage, _):
        raise InterruptedError(stage)

    table = np.random.default_rng(0).integers(3, size=(1_200_000, 3))
    with ampdc_c.progress(cancel), pytest.raises(InterruptedError, match="sorting"):
        AMDPC().fit(table)


@pytest.fixture(scope="module")
def long_table():
    return np.random.default_rng(0).random((9000, 24))


def test_progress_is_monotonic_in_each_stage(long_table):
    seen = {}
    with ampdc_c.progress(lambda stage, done: seen.setdefault(stage, []).append(done)):
        AMDPC(n_jobs=1).fit(long_table)
    assert {"density", "delta"} <= set(seen)
    assert len(seen["density"]) > 2
    assert all(done == sorted(done) and 0 < done[0] <= done[-1] <= 1 for done in seen.values())


@pytest.mark.parametrize("stage", ["cutoff", "density", "delta", "halo", "assigning"])
def test_sigint_cancels_each_stage(long_table, stage):
    calls = []

    def send_sigint(current, _):
        if current == stage:
            calls.append(current)
            signal.raise_signal(signal.SIGINT)

    with ampdc_c.progress(send_sigint), pytest.raises(KeyboardInterrupt):
        fitted = AMDPC(density="cutoff").fit(long_table)
        fitted.predict(long_table + 0.01), fitted.halo_
    assert calls == [stage]
    assert AMDPC(2).fit(WEATHER).n_clusters_ == 2
