"""K-prototypes and encoded k-means against the reference and their peers, from the same start."""

import numpy as np
import pytest
from kmodes import kprototypes
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from support.centroids import get_cost, make_random_table

import ampdc
import ampdc_c
from ampdc import EncodedKMeans, KPrototypes, reference


@pytest.fixture(params=ampdc_c.vector_paths())
def vector_path(request, monkeypatch):
    monkeypatch.setenv("AMPDC_SIMD", request.param)


SHAPES = [
    ({}, 4),
    ({"n_rows": 257, "missing": 0.1}, 9),
    ({"n_rows": 255}, 17),
    ({"n_rows": 1100, "n_levels": (2,)}, 5),  # Whole tiles share their codes.
    ({"n_rows": 600, "n_levels": ()}, 33),
    ({"n_rows": 30, "n_numeric": 1}, 1),
]


def assert_agree(model, expected):
    assert_array_equal(model.labels_, expected.labels)
    assert_allclose(model.cluster_centers_, expected.centers, atol=1e-9)
    assert_allclose(get_cost(model), expected.cost, rtol=1e-9)


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize(("shape", "k"), SHAPES)
@pytest.mark.parametrize("options", [{}, {"gamma": 0.7, "scale": False}])
def test_kprototypes_matches_the_reference(shape, k, options):
    numbers, codes, table = make_random_table(k, **shape)
    model = KPrototypes(init=table[:k], **options).fit(table)
    assert_agree(model, reference.fit_kprototypes(numbers, codes, np.arange(k), **options))


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize(("shape", "k"), SHAPES)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_kmeans_matches_the_reference(shape, k, metric):
    numbers, codes, table = make_random_table(k, **shape)
    matrix = reference.encode_mixed(numbers, codes)
    model = EncodedKMeans(init=table[:k], metric=metric).fit(table)
    assert_agree(model, reference.fit_encoded_kmeans(matrix, np.arange(k), metric == "manhattan"))
    assert_allclose(model.encoder_.transform(table), matrix, atol=1e-12)


def test_kmodes_matches_the_reference():
    numbers, codes, table = make_random_table(0, n_numeric=0, n_levels=(3, 4, 5, 6, 7))
    model = KPrototypes(init=table[:5]).fit(table)
    assert_agree(model, reference.fit_kprototypes(numbers, codes, np.arange(5)))
    assert model.gamma_ == 1


def test_empty_clusters_are_filled_as_in_the_reference():
    numbers, codes, table = make_random_table(0)
    start = np.array([0, 0, 1, 0, 1])
    model = KPrototypes(init=table.iloc[start]).fit(table)
    assert_agree(model, reference.fit_kprototypes(numbers, codes, start))


@pytest.mark.parametrize("binary", ["single", "nominal"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_kmeans_equals_kmeans_of_the_encoded_matrix(binary, metric):
    table = make_random_table(1, missing=0.05)[2]
    options = {"binary": binary, "ordinal": {"c2": list("gfedcbaz")}, "weights": {0: 3, "c0": 0.2}}
    matrix = ampdc.MixedEncoder(**options).fit_transform(table)
    model = EncodedKMeans(init=table[:6], metric=metric, **options).fit(table)
    assert_agree(model, reference.fit_encoded_kmeans(matrix, np.arange(6), metric == "manhattan"))


def test_kmeans_agrees_with_scikit_learn_from_the_same_start():
    table = make_random_table(2, n_rows=2000)[2]
    matrix = ampdc.MixedEncoder().fit_transform(table)
    model = EncodedKMeans(7, init=table[:7]).fit(table)
    expected = KMeans(7, init=matrix[:7], tol=0).fit(matrix)
    assert_agree(
        model, reference.Clustering(expected.labels_, expected.cluster_centers_, expected.inertia_)
    )


def test_cost_equals_that_of_kmodes_at_its_prototypes():
    numbers, codes, _ = make_random_table(3, n_rows=100)
    matrix = np.hstack([numbers, codes])
    expected = kprototypes.KPrototypes(3, n_init=1, random_state=0).fit(
        matrix, categorical=[3, 4, 5]
    )
    model = KPrototypes(init=expected.cluster_centroids_, max_iter=0, scale=False)
    model.set_params(categorical=[3, 4, 5]).fit(matrix)
    assert_allclose([model.gamma_, model.cost_], [expected.gamma, expected.cost_], rtol=1e-12)
    assert_array_equal(model.labels_, expected.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_costs_equal_distances_in_the_encoded_matrix(metric):
    model = EncodedKMeans(5, metric=metric, weights={"x0": 9}).fit(make_random_table(4)[2])
    queries = make_random_table(5, missing=0.2)[2]
    differences = model.encoder_.transform(queries)[:, None] - model.cluster_centers_
    terms = differences**2 if metric == "euclidean" else np.abs(differences)
    compiled, columns = model.model_.compiled, model.model_.encode(queries)
    is_complete = queries[["c1", "c2"]].notna().all(axis=1)  # A missing level is unseen here.
    costs = compiled.compute_costs(columns)
    assert_allclose(costs[is_complete], terms.sum(axis=2)[is_complete], rtol=1e-10)
    labels, row_costs = compiled.compute_row_costs(columns)
    assert_array_equal(labels, costs.argmin(axis=1))
    assert_array_equal(row_costs, costs.min(axis=1))
    cell_costs = compiled.compute_cell_costs(columns, labels)
    assert_allclose(cell_costs.sum(axis=1), row_costs)
    assert_allclose(cell_costs[:, :3], terms[np.arange(len(labels)), labels, :3], atol=1e-12)
    with pytest.raises(ValueError, match="label of row 0"):
        compiled.compute_cell_costs(columns, np.full(len(labels), 5))
