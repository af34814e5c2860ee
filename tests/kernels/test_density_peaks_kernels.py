"""The compiled stages of DensityPeaks against the NumPy reference, on every vector path."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.peaks_tables import fit_compiled, make_columns, make_table

from ampdc.reference.peaks import (
    DensityPeaks,
    PeaksOptions,
    Table,
    cut_density_peaks,
    fit_density_peaks,
)
from ampdc.reference.peaks.classifier import fit_graph_classifier
from ampdc.reference.peaks.parameters import Rule
from ampdc_c import PeaksModel, vector_paths

ROW_COUNT = 270  # More than one tile.
CLUSTER = np.repeat([0, 1, 2], [120, 90, 60])
HALF = (CLUSTER > 0) * 1


def draw_levels(rng, labels, n_levels, noise=0.2):
    is_noise = rng.random(len(labels)) < noise
    return np.where(is_noise, rng.integers(n_levels, size=len(labels)), labels)


def make_mixed_table(rng):
    """Three clusters, with a heavy tail, integers, noise columns and constant columns."""
    x, y, z, noise = rng.normal(size=(4, ROW_COUNT))
    numbers = [x + 7 * CLUSTER, np.exp(y / 2 + 2 * (CLUSTER == 2)), np.rint(z + 4 * HALF), noise]
    codes = [draw_levels(rng, CLUSTER, 4), rng.integers(3, size=ROW_COUNT), 0 * CLUSTER]
    return make_table([*numbers, 0 * x], codes)


def remove_cells(rng, table, fraction=0.06):
    table.numbers[rng.random(table.numbers.shape) < fraction] = np.nan
    table.codes[rng.random(table.codes.shape) < fraction] = -1
    return table


def make_weighted_table(rng):
    weights = 3.0 * rng.integers(1, 4, ROW_COUNT)
    weights[0] = 200
    column_weights = np.array([2, 1.5, 0.5, 1, 1, 1, 1, 1])
    return replace(make_mixed_table(rng), weights=weights, column_weights=column_weights)


def make_redundant_table(rng):
    x, y = rng.normal(size=(2, ROW_COUNT)) + 7 * np.eye(3)[:2, CLUSTER]
    dummies = np.eye(3, dtype=int)[:, draw_levels(rng, CLUSTER, 3)]
    return make_table([x, y, x**3, x + 2 * y], list(dummies))


def make_tilted_table(rng):
    """The clusters differ across a direction of high variance that they share."""
    offsets = 7 * np.eye(4)[:, CLUSTER] + 12 * rng.normal(size=ROW_COUNT)
    return make_table(list(rng.normal(size=(4, ROW_COUNT)) + offsets))


def make_incomplete_tilted_table(rng):
    table = remove_cells(rng, make_tilted_table(rng), 0.02)
    return replace(table, weights=np.where(rng.random(ROW_COUNT) < 0.3, 1.7, 1))


def make_wide_tilted_table(rng):
    """Enough columns for every width of the window start."""
    mixing = rng.normal(size=(20, 20))
    return make_table(
        list(mixing @ (rng.normal(size=(20, ROW_COUNT)) + 9 * np.eye(20)[:, CLUSTER]))
    )


def make_covariate_table(rng):
    sex = rng.integers(2, size=ROW_COUNT)
    numbers = rng.normal(size=(3, ROW_COUNT)) + 3 * sex + 10 * np.outer([1, -1, 0], HALF)
    return make_table(list(numbers), [sex])


def make_crossed_table(rng):
    """Each cluster is long in a direction of its own."""
    directions = np.array([[1, 1, 0], [1, -1, 0], [0, 1, 1]])[CLUSTER].T
    offsets = 5 * directions * rng.normal(size=ROW_COUNT) + 16 * np.eye(3)[::-1, CLUSTER]
    return make_table(list(rng.normal(size=(3, ROW_COUNT)) / 2 + offsets))


def make_ring_table(rng):
    angles = np.linspace(0, 4 * np.pi, ROW_COUNT, endpoint=False)
    radii = np.where(np.arange(ROW_COUNT) < 150, 3, 1)
    points = radii * np.array([np.cos(angles), np.sin(angles)])
    return make_table(list(points + rng.normal(0, 0.06, points.shape)))


def make_outlier_table(rng):
    table = make_mixed_table(rng)
    table.numbers[:3, :3] = 1e4 * rng.normal(size=(3, 3))
    return table


MIXTURES_ONLY = {"disabled_rules": Rule.MODES}
# The table, the options, and the kind of candidate that must win, if the case requires one.
CASES = {
    "mixed": (make_mixed_table, {}, "diagonal"),
    "missing": (lambda rng: remove_cells(rng, make_mixed_table(rng)), {}, None),
    "informative missing": (
        lambda rng: remove_cells(rng, make_mixed_table(rng)),
        {"informative_missing": np.arange(8) % 5 == 0, "disabled_rules": Rule.SCREENING},
        "diagonal",
    ),
    "weighted": (make_weighted_table, {}, "diagonal"),
    "grouped": (
        make_mixed_table,
        {"column_groups": np.array([0, 1, 2, 2, 4, 5, 5, 7])},
        "diagonal",
    ),
    "sampled": (make_mixed_table, {"sample_size": 150}, "diagonal"),
    "outliers": (make_outlier_table, {}, "diagonal"),
    "redundant": (make_redundant_table, {}, None),
    "categorical": (
        lambda rng: make_table([], [draw_levels(rng, CLUSTER, 3 + i % 3) for i in range(8)]),
        {},
        "diagonal",
    ),
    "noise": (lambda rng: make_table(list(rng.normal(size=(3, 100)))), {}, "diagonal"),
    "tied": (make_tilted_table, {}, "tied"),
    "tied with missing": (make_incomplete_tilted_table, {}, "tied"),
    "tied and wide": (make_wide_tilted_table, MIXTURES_ONLY, "tied"),
    "covariate": (make_covariate_table, MIXTURES_ONLY, "tied"),
    "full": (make_crossed_table, MIXTURES_ONLY, "full"),
    "rings": (make_ring_table, {}, "modes"),
}


@dataclass
class Fits:
    name: str
    table: Table
    reference: DensityPeaks
    compiled: PeaksModel
    arrays: dict


@cache
def fit_reference(name):
    generate_table, options, _ = CASES[name]
    table = generate_table(np.random.default_rng(0))
    return table, fit_density_peaks(table, options=PeaksOptions(**options))


@pytest.fixture(scope="module", params=vector_paths())
def vector_path(request):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("AMPDC_SIMD", request.param)
        yield


@pytest.fixture(scope="module", params=CASES)
def fits(request, vector_path):
    table, reference = fit_reference(request.param)
    compiled = fit_compiled(table, **CASES[request.param][1])
    return Fits(request.param, table, reference, compiled, compiled.to_arrays())


def make_queries(table):
    """Return the table's rows, then copies with missing, extreme and unseen cells."""
    rng = np.random.default_rng(1)
    rows = np.tile(np.arange(len(table.weights)), 2)
    numbers, codes = table.numbers[rows], table.codes[rows]
    changed = Table(numbers[len(rows) // 2 :], codes[len(rows) // 2 :], None, None)
    changed.numbers[rng.random(changed.numbers.shape) < 0.15] *= -300
    changed.codes[:] = np.where(
        rng.random(changed.codes.shape) < 0.1, codes.max(axis=0).clip(min=1) + 1, changed.codes
    )
    remove_cells(rng, changed, 0.25)
    return Table(numbers, codes, np.ones(len(rows)), table.column_weights)


def assert_same_partition(actual, expected):
    assert_array_equal(actual[:, None] == actual, expected[:, None] == expected)


def assert_same_predictions(compiled, reference, table):
    queries = make_queries(table)
    columns = make_columns(queries, table)
    probabilities = reference.compute_probabilities(queries)
    is_clear = probabilities.max(axis=1) > 0.51
    assert_array_equal(compiled.predict(columns)[is_clear], reference.predict(queries)[is_clear])
    assert_allclose(compiled.compute_probabilities(columns), probabilities, atol=2e-3)
    assert_allclose(
        compiled.compute_surprises(columns)[is_clear],
        reference.compute_surprises(queries)[is_clear],
        rtol=2e-3,
        atol=2e-3,
    )
    assert_allclose(
        compiled.compute_outlier_scores(columns)[is_clear],
        reference.compute_outlier_scores(queries)[is_clear],
        rtol=2e-3,
        atol=5e-3,
    )


def test_sample_and_effective_weights(fits):
    model = fits.reference.candidate_model
    assert_array_equal(fits.compiled.get_feature_columns(), model.feature_map.list_input_columns())
    assert_array_equal(fits.compiled.get_sample_rows(), model.sample.rows)
    assert_allclose(fits.arrays["evidence"], model.sample.weights, rtol=1e-5)


def test_preprocessing_and_screening(fits):
    fitted, arrays = fits.reference.candidate_model.inputs.diagonal.preprocessor, fits.arrays
    scales = [(scale.median / 2, 2 * scale.factor, scale.mean) for scale in fitted.scales]
    assert_allclose(arrays["feature_scales"].reshape(-1, 4)[:, :3].ravel(), np.ravel(scales), 1e-6)
    assert_allclose(arrays["feature_knees"], [scale.log_threshold for scale in fitted.scales])
    assert_allclose(arrays["steps"], fitted.resolutions)
    assert_allclose(arrays["shares"], fitted.frequencies)
    assert_allclose(arrays["weights"], fitted.weights)


def test_decision_graph(fits):
    graph = fits.reference.candidate_model.inputs.graph
    rho, delta, _ = fits.compiled.get_graph()
    assert_allclose(rho, graph.rho, rtol=1e-5)
    if fits.table.numbers.size:  # Without numbers, rounding errors break the many ties.
        assert_allclose(delta, graph.delta, rtol=1e-4)
        assert_array_equal(fits.arrays["seeds"][:30], graph.seeds[:30])


def test_selected_columns(fits):
    model = fits.reference.candidate_model
    assert_array_equal(fits.arrays["covariance_columns"], model.covariance_columns)
    assert_allclose(fits.arrays["shape_weights"], model.mode_weights)


def test_candidates(fits):
    candidates = fits.reference.candidate_model.candidates
    actual = {k: values for k, *values in fits.compiled.get_candidates()}
    assert CASES[fits.name][2] in (None, actual[fits.compiled.n_clusters][0])
    labels = fits.arrays["candidate_labels"].astype(np.int8).reshape(-1, len(candidates[1].labels))
    for k in range(1, fits.compiled.n_clusters + 2):
        (kind, *values), expected = actual[k], candidates[k]
        assert kind == expected.kind.name.lower()
        assert_allclose(
            values, [expected.score, expected.overlap, expected.min_fraction], atol=2e-3
        )
        assert_same_partition(labels[k - 1], expected.labels)


def test_covariate_case_has_an_effect():
    assert fit_reference("covariate")[1].classifier.block.regression.effect_categories.size == 1


def test_whole_fit(fits):
    compiled, reference = fits.compiled, fits.reference
    assert compiled.n_clusters == reference.classifier.n_clusters
    assert compiled.structure == reference.structure
    assert_array_equal(compiled.predict(make_columns(fits.table)), reference.predict(fits.table))
    assert_allclose(
        fits.arrays["rho"][compiled.get_centers()], fits.arrays["rho"][reference.centers]
    )
    assert_allclose(compiled.get_importances(), reference.importances, atol=1e-4)


def test_predictions(fits):
    assert_same_predictions(fits.compiled, fits.reference, fits.table)


def test_recut(fits):
    compiled, _, _ = fits.compiled.recut(make_columns(fits.table), 2)
    reference = cut_density_peaks(fits.reference.candidate_model, fits.table, 2)
    assert compiled.structure == reference.structure
    assert_same_predictions(compiled, reference, fits.table)


@pytest.mark.usefixtures("vector_path")
@pytest.mark.parametrize("name", ["missing", "rings"])
@pytest.mark.parametrize("center_count", [3, 60])
def test_cut_at_given_centers(name, center_count):
    table, reference = fit_reference(name)
    model = reference.candidate_model
    centers = np.sort(model.inputs.graph.seeds[:center_count])
    _, labels, _ = fit_compiled(table).recut(make_columns(table), centers=centers)
    expected = fit_graph_classifier(model, centers).classify_rows(reference.load_cells(table))
    assert_same_partition(labels, expected)
