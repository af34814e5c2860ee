"""The centroid methods on tables with enough distinct rows for restarts to use a sample."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from support.centroids import get_cost, make_random_table

import ampdc_c
from ampdc import EncodedKMeans, KPrototypes

ROW_COUNT = 20_000

both_methods = pytest.mark.parametrize("method", [KPrototypes, EncodedKMeans])


@pytest.fixture(scope="module")
def table():
    return make_random_table(0, n_rows=ROW_COUNT, missing=0.02)[2]


@pytest.mark.parametrize("path", ampdc_c.vector_paths())
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("k", [1, 7, 70])
def test_attributes_describe_the_final_centers(table, monkeypatch, path, metric, k):
    monkeypatch.setenv("AMPDC_SIMD", path)
    model = EncodedKMeans(k, 1, metric=metric).fit(table)
    assert_array_equal(model.labels_, model.predict(table))
    differences = model.encoder_.transform(table) - model.cluster_centers_[model.labels_]
    assert model.inertia_ == pytest.approx((differences**2).sum(), rel=1e-6)
    costs = (differences**2 if metric == "euclidean" else np.abs(differences)).sum(axis=1)
    min_costs = pd.Series(costs).groupby(model.labels_).min()
    assert_allclose(costs[model.model_.summary.exemplar_rows], min_costs, rtol=1e-4)


def test_zero_tolerance_ends_at_a_fixed_point_of_scikit_learn(table):
    model = EncodedKMeans(6, 1, tol=0).fit(table)
    matrix = model.encoder_.transform(table)
    expected = KMeans(6, init=model.cluster_centers_, tol=0).fit(matrix)
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-9)


def test_given_start_agrees_with_scikit_learn(table):
    model = EncodedKMeans(init=table[:5]).fit(table)
    matrix = model.encoder_.transform(table)
    assert_array_equal(model.labels_, KMeans(5, init=matrix[:5], tol=0).fit(matrix).labels_)


@pytest.mark.parametrize("distribution", ["normal", "lognormal"])
def test_cost_is_near_that_of_converged_restarts_on_all_rows(distribution):
    numbers = getattr(np.random.default_rng(0), distribution)(0, 2, (50_000, 3))
    model = EncodedKMeans(8).fit(numbers)
    expected = KMeans(8, n_init=3, random_state=0).fit(model.encoder_.transform(numbers))
    assert model.inertia_ < 1.01 * expected.inertia_


@both_methods
def test_fractional_weights_leave_the_fit_independent_of_row_order(table, method):
    rng = np.random.default_rng(1)
    weights, order = rng.lognormal(size=ROW_COUNT), rng.permutation(ROW_COUNT)
    model = method(9, 2, n_jobs=1).fit(table, sample_weight=weights)
    shuffled = method(9, 2, n_jobs=3).fit(table.iloc[order], sample_weight=weights[order])
    assert_array_equal(shuffled.labels_, model.labels_[order])
    assert_array_equal(shuffled.cluster_centers_, model.cluster_centers_)
    assert get_cost(shuffled) == get_cost(model)
    exemplar_rows = order[shuffled.model_.summary.exemplar_rows]
    assert_array_equal(exemplar_rows, model.model_.summary.exemplar_rows)


@both_methods
def test_weights_equal_copies_and_weight_zero_equals_absence(table, method):
    copies = np.random.default_rng(2).integers(4, size=ROW_COUNT)
    extreme = table.assign(x0=table["x0"].mask(copies == 0, 1e300))
    weighted = method(6, 2).fit(extreme, sample_weight=copies)
    repeated = method(6, 2).fit(table.loc[table.index.repeat(copies)])
    assert_array_equal(weighted.labels_.repeat(copies), repeated.labels_)
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-9)
    assert get_cost(weighted) == pytest.approx(get_cost(repeated), rel=1e-8)
    assert_array_equal(weighted.labels_, weighted.predict(extreme))


@pytest.mark.parametrize("seed", range(3))
def test_three_remote_rows_get_a_cluster(seed):
    numbers = np.random.default_rng(seed).normal(size=(100_000, 2))
    numbers[:3] += 1000
    labels = EncodedKMeans(3, 1).fit(numbers).labels_
    assert_array_equal(np.flatnonzero(labels == labels[0]), range(3))


@pytest.mark.parametrize("weight", [1e4, 1e14])
def test_one_dominant_row_gets_a_center_and_no_cluster_is_empty(table, weight):
    weights = np.r_[weight, np.ones(ROW_COUNT - 1)]
    model = EncodedKMeans(12, 1).fit(table, sample_weight=weights)
    assert len(set(model.labels_)) == 12
    center = model.cluster_centers_[model.labels_[0]]
    assert_allclose(center, model.encoder_.transform(table[:1])[0], atol=0.05)


def test_center_is_exact_where_a_cluster_is_constant():
    groups = np.arange(ROW_COUNT) % 3
    noise = np.random.default_rng(0).normal(size=ROW_COUNT)
    model = EncodedKMeans(3).fit(pd.DataFrame({"x": noise + 30 * groups, "count": groups**2 * 7}))
    assert sorted(model.centers_["count"]) == [0, 7, 28]
