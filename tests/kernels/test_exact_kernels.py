"""The compiled stages of exact density peaks against the NumPy reference."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.tables import load_labelled

from ampdc import reference
from ampdc.reference.exact import find_distinct_rows, take_rows
from ampdc_c import Columns, ExactModel, vector_paths

TOLERANCE = 1e-6
# Around the widths of a vector, a step and a tile, and past the size at which sampling starts.
SIZES = [2, 3, 5, 8, 9, 16, 17, 31, 33, 63, 64, 65, 100, 255, 256, 257, 300, 513, 1100, 1300]


@pytest.fixture(params=vector_paths())
def vector_path(request, monkeypatch):
    monkeypatch.setenv("AMPDC_SIMD", request.param)


def fit_model(numbers, codes, column_weights=None, row_weights=None, **options):
    levels = codes.max(axis=0) + 1
    columns = Columns(len(numbers), numbers.T, codes.T, levels, column_weights, row_weights)
    return ExactModel.fit(columns, **options)


def get_row_results(model, n_clusters=None):
    """Return each row's rho, delta, parent point, label and outlier flag."""
    _, labels, outliers = model.select_centers(n_clusters=n_clusters)
    return [values[model.get_point_of_row()] for values in (*model.get_graph(), labels, outliers)]


def make_tied_table(seed, n_rows=None):
    """Numbers on a grid, few levels, copied rows and, in every other table, missing cells."""
    rng = np.random.default_rng(seed)
    n_rows = n_rows or SIZES[seed % len(SIZES)]
    n_numeric, n_categorical = [(2, 3), (0, 7), (3, 0), (1, 1), (9, 2), (4, 11), (2, 0)][seed % 7]
    numbers = rng.integers(rng.choice([4, 12, 60]), size=(n_rows, n_numeric)) * 0.5
    codes = rng.integers(rng.integers(2, 6, n_categorical), size=(n_rows, n_categorical))
    if seed % 2:
        numbers[rng.random(numbers.shape) < 0.1] = np.nan
        codes[rng.random(codes.shape) < 0.1] = -1
    rows = np.where(rng.random(n_rows) < 0.1, rng.integers(2, size=n_rows), np.arange(n_rows))
    return numbers[rows], codes[rows]


def extract_arrays(case):
    codes = np.array([case.frame[name].cat.codes for name in case.categorical], np.int32)
    return case.frame[case.numeric].to_numpy(float), codes.reshape(-1, len(case.frame)).T


def assert_graph_and_centers_match(model, numbers, codes, distance, unit=1.0):
    """Each stage gets the previous stage's compiled result, so that near-ties do not propagate."""
    first, point_of_row = find_distinct_rows(numbers, codes)
    assert_array_equal(model.get_first_rows(), first)
    assert_array_equal(model.get_point_of_row(), point_of_row)
    rho, delta, parent = model.get_graph()
    points = take_rows(distance, first)
    expected, _ = reference.compute_delta_and_parents(points, rho)
    assert_allclose(delta, expected, rtol=0, atol=TOLERANCE * unit)

    order = np.argsort(-rho, kind="stable")
    rank = np.argsort(order)
    children = order[1:]
    assert parent[order[0]] == -1
    assert (rank[parent[children]] < rank[children]).all()
    for chunk in np.array_split(children, len(children) // 50 + 1):
        pair_distance = take_rows(points, np.r_[chunk, parent[chunk]])
        to_parent = np.diag(pair_distance(np.arange(len(chunk))), len(chunk))
        assert_allclose(to_parent, expected[chunk], rtol=0, atol=TOLERANCE * unit)

    for n_clusters in (None, min(3, len(rho))):
        centers, labels, outliers = model.select_centers(n_clusters=n_clusters)
        expected_centers, expected_outliers = reference.select_centers(rho, delta, n_clusters)
        assert_array_equal(centers, expected_centers)
        assert_array_equal(outliers, expected_outliers)
        assert_array_equal(labels, reference.propagate_labels(rho, parent, centers))


def test_graph_matches_reference_on_every_labelled_table(data_dir, monkeypatch, subtests):
    names = sorted(path.stem for path in (data_dir / "labelled").glob("*.csv"))
    assert names, f"no CSV file in {data_dir / 'labelled'}"
    for name in names:
        numbers, codes = extract_arrays(load_labelled(data_dir, name, max_rows=3000))
        distance = reference.fit_amdpc_distance(numbers, codes)
        rho = reference.compute_knn_density(distance, -(-len(numbers) // 10))
        for path in vector_paths():
            monkeypatch.setenv("AMPDC_SIMD", path)
            with subtests.test(table=name, path=path):
                model = fit_model(numbers, codes)
                assert_allclose(get_row_results(model)[0], rho, rtol=0, atol=TOLERANCE)
                assert_graph_and_centers_match(model, numbers, codes, distance)


@cache
def load_paper_case(data_dir, name):
    numbers, codes = extract_arrays(load_labelled(data_dir, name, complete=True))
    numbers, codes = numbers[:3000], codes[:3000]
    return numbers, codes, reference.fit_amdpc(numbers, codes, n_clusters=2)


@pytest.mark.parametrize("name", ["heart", "cleveland", "credit", "acute", "adult"])
def test_labels_match_reference_on_paper_data_sets(data_dir, vector_path, name):
    numbers, codes, expected = load_paper_case(data_dir, name)
    _, delta, _, labels, _ = get_row_results(fit_model(numbers, codes), n_clusters=2)
    assert_array_equal(labels, expected.labels)
    assert_allclose(delta, expected.delta, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("seed", range(40))
def test_knn_density_with_ties(vector_path, seed):
    numbers, codes = make_tied_table(seed)
    rng = np.random.default_rng(seed)
    n_rows = len(numbers)
    n_neighbors = max(1, int([0, 0.02, 0.1, 0.1, 0.4, 1][seed % 6] * (n_rows - 1)))
    weights = rng.choice([0.5, 1, 2], numbers.shape[1] + codes.shape[1]) if seed % 3 else None
    euclidean = seed % 5 == 0
    fit_distance = reference.fit_euclidean_distance if euclidean else reference.fit_amdpc_distance
    distance = fit_distance(numbers, codes, weights)
    model = fit_model(numbers, codes, weights, n_neighbors=n_neighbors, euclidean=euclidean)
    expected = reference.compute_knn_density(distance, n_neighbors)
    assert_allclose(get_row_results(model)[0], expected, rtol=0, atol=TOLERANCE)
    assert_graph_and_centers_match(model, numbers, codes, distance, distance.unit)


@pytest.mark.parametrize("seed", range(30))
def test_classic_densities_with_ties(vector_path, seed):
    numbers, codes = make_tied_table(seed + 10)
    euclidean, quantile = seed % 3 == 0, [0.02, 0.001, 0.3, 0.9][seed % 4]
    fit_distance = reference.fit_euclidean_distance if euclidean else reference.fit_amdpc_distance
    distance = fit_distance(numbers, codes)
    cutoff = reference.compute_distance_quantile(distance, quantile)
    for density in ("gaussian", "cutoff"):
        model = fit_model(
            numbers, codes, density=density, euclidean=euclidean, cutoff_quantile=quantile
        )
        assert model.cutoff == pytest.approx(cutoff, rel=0, abs=TOLERANCE * distance.unit)
        rho, _, _, labels, _ = get_row_results(model, min(3, len(model.get_first_rows())))
        expected = getattr(reference, f"compute_{density}_density")(distance, cutoff)
        assert_allclose(rho, expected, rtol=2e-5, atol=TOLERANCE)
        halo = model.find_halo(labels[model.get_first_rows()])[model.get_point_of_row()]
        assert_array_equal(halo, reference.find_halo(distance, cutoff, rho, labels))
    assert_graph_and_centers_match(model, numbers, codes, distance, distance.unit)


@pytest.mark.parametrize("n_neighbors", [1, 15, 29])
@pytest.mark.parametrize("seed", range(7))
def test_parents_from_cached_neighbors_equal_those_of_a_full_search(vector_path, seed, n_neighbors):
    weights = np.random.default_rng(seed).random(1500) * 3 if seed % 3 else None
    model = fit_model(
        *make_tied_table(seed, 1500), None, weights, n_neighbors=n_neighbors, euclidean=True
    )
    rho, delta, parent = model.get_graph()
    _, expected_delta, expected_parent = model.link_parents(rho)
    assert_array_equal(delta, expected_delta)
    assert_array_equal(parent, expected_parent)


def test_ties_go_to_the_earlier_row_and_then_the_denser_parent(vector_path):
    # On a grid of this size every distance is exact in single precision too.
    numbers = np.mgrid[:33, :33].reshape(2, -1).T * 1.0
    codes = np.empty((len(numbers), 0), int)
    rho = np.random.default_rng(0).integers(4, size=len(numbers)) * 1.0
    _, _, parent = fit_model(numbers, codes, euclidean=True).link_parents(rho)
    _, expected = reference.compute_delta_and_parents(
        reference.fit_euclidean_distance(numbers, codes), rho
    )
    assert_array_equal(parent, expected)


def test_outlier_does_not_reduce_precision_of_other_rows(vector_path):
    numbers = np.random.default_rng(0).normal(size=(200, 2))
    numbers[0, 0] = 1e9
    codes = np.empty((200, 0), int)
    distance = reference.fit_euclidean_distance(numbers, codes)
    model = fit_model(numbers, codes, density="gaussian", euclidean=True, cutoff=0.5)
    assert_allclose(
        get_row_results(model)[0], reference.compute_gaussian_density(distance, 0.5), 1e-4, 1e-6
    )


@pytest.mark.parametrize("density", ["knn", "gaussian", "cutoff"])
@pytest.mark.parametrize("seed", range(7))
def test_result_is_bitwise_independent_of_threads_and_row_order(vector_path, seed, density):
    numbers, codes = make_tied_table(seed, 2500)
    rng = np.random.default_rng(seed)
    weights = rng.random(2500) * 3 if seed % 3 else np.ones(2500)
    expected = get_row_results(
        fit_model(numbers, codes, None, weights, density=density, n_threads=1)
    )
    order = rng.permutation(2500)
    model = fit_model(
        numbers[order], codes[order], None, weights[order], density=density, n_threads=3
    )
    for actual_values, expected_values in zip(get_row_results(model), expected, strict=True):
        assert_array_equal(actual_values, expected_values[order])


@pytest.mark.parametrize("density", ["knn", "gaussian", "cutoff"])
@pytest.mark.parametrize("seed", range(10, 20))
def test_weights_equal_repeated_rows(seed, density):
    numbers, codes = make_tied_table(seed)
    copies = np.random.default_rng(seed).integers(1, 5, len(numbers))
    rows = np.repeat(np.arange(len(numbers)), copies)
    weighted = get_row_results(fit_model(numbers, codes, None, copies, density=density))
    repeated = get_row_results(fit_model(numbers[rows], codes[rows], density=density))
    for actual_values, expected_values in zip(weighted, repeated, strict=True):
        assert_array_equal(actual_values[rows], expected_values)


@pytest.mark.parametrize("seed", range(12, 20))
def test_new_rows_match_a_nearest_point(vector_path, seed):
    numbers, codes = make_tied_table(seed)
    numbers, n_fitted = np.nan_to_num(numbers), len(numbers) * 2 // 3
    model = fit_model(numbers[:n_fitted], codes[:n_fitted], euclidean=True)
    levels = model.get_points().n_levels
    matches = model.match_rows(
        Columns(len(numbers), numbers.T, np.minimum(codes, levels).T, levels)
    )
    distance = reference.fit_euclidean_distance(numbers, codes)
    to_points = distance(np.arange(len(numbers)))[:, model.get_first_rows()]
    distances = to_points[np.arange(len(numbers)), matches]
    assert_allclose(distances, to_points.min(axis=1), rtol=0, atol=TOLERANCE * distance.unit)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"n_rows": 0}, "has 0 rows"),
        ({"n_rows": 2, "numeric": [[1, 2, 3]]}, "shape"),
        ({"n_rows": 2, "numeric": [[1, np.inf]]}, "column 0 is infinite in row 1"),
        ({"n_rows": 2, "codes": [[0, 2]], "n_levels": [2]}, "invalid code in row 1"),
        ({"n_rows": 2, "codes": [[-2, 0]], "n_levels": [2]}, "invalid code in row 0"),
        ({"n_rows": 2, "row_weights": [1, np.nan]}, "weight of row 1"),
        ({"n_rows": 2, "numeric": [[1, 2]], "column_weights": [-1]}, "weight of column 0"),
    ],
)
def test_core_validates_its_input(columns, cause):
    with pytest.raises(ValueError, match=cause):
        ExactModel.fit(Columns(**columns))


def test_an_unknown_vector_path_is_an_error(monkeypatch):
    monkeypatch.setenv("AMPDC_SIMD", "mmx")
    with pytest.raises(ValueError, match="AMPDC_SIMD"):
        fit_model(*make_tied_table(3))
