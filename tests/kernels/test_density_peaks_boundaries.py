"""Each threshold of DensityPeaks, with an input on either side of it."""

from statistics import NormalDist

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.peaks_tables import fit_compiled, make_columns, make_table

from ampdc.reference.peaks import PeaksOptions, fit_density_peaks
from ampdc.reference.peaks.parameters import Rule

DIAGONAL_ONLY = Rule.TIED | Rule.FULL | Rule.MODES
ALL_COLUMNS = Rule.REDUNDANCY | Rule.SCREENING
ROWS = np.arange(200)
HALF = ROWS % 2
X, Y, Z = np.random.default_rng(0).normal(size=(3, 200)) + 8 * HALF


def fit_arrays(table, disabled_rules=ALL_COLUMNS | DIAGONAL_ONLY, **options):
    """Fit in both languages, check that their column decisions agree, and return the arrays."""
    options["disabled_rules"] = disabled_rules
    arrays = fit_compiled(table, **options).to_arrays()
    model = fit_density_peaks(table, options=PeaksOptions(**options)).candidate_model
    fitted = model.inputs.diagonal.preprocessor
    assert_allclose(arrays["feature_knees"], [scale.log_threshold for scale in fitted.scales])
    assert_allclose(arrays["shares"], fitted.frequencies)
    assert_allclose(arrays["weights"], fitted.weights)
    assert_allclose(arrays["evidence"], model.sample.weights, rtol=1e-5)
    assert_allclose(arrays["shape_weights"], model.mode_weights)
    assert_allclose(arrays["covariance_columns"], model.covariance_columns)
    return arrays


def list_kinds(table, disabled_rules):
    model = fit_compiled(table, disabled_rules=disabled_rules)
    return [kind for _, kind, *_ in model.get_candidates()]


def make_rings(ring_size):
    angles = np.linspace(0, 2 * np.pi, 2 * ring_size, endpoint=False)
    points = np.repeat([1, 3], ring_size) * np.array([np.cos(2 * angles), np.sin(2 * angles)])
    return list(points + np.random.default_rng(0).normal(0, 0.05, points.shape))


def make_normal_quantiles(count):
    return np.array([NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)])


def flip_flags(flags, count):
    """Invert the first `count` of the alternating `flags`."""
    return flags ^ (count > ROWS)


@pytest.mark.parametrize(("level_count", "n_merged"), [(384, 0), (385, 1)])
def test_levels_past_the_limit_share_a_category(level_count, n_merged):
    frequencies = fit_arrays(make_table([], [np.arange(level_count)]))["shares"]
    assert_allclose(frequencies * level_count, [1] * 384 + [n_merged, 0])


@pytest.mark.parametrize(("maximum", "is_compressed"), [(3.5, False), (3.6, True)])
def test_heavy_tail_is_compressed(maximum, is_compressed):
    # The 90% deviation is 1, and twice that is the clipping bound of the standard deviation.
    values = np.r_[0, np.full(49, -1), np.ones(49), 0.0]
    values[-1] = maximum * np.sqrt((98 + 2**2) / 100) - 0.01
    assert (fit_arrays(make_table([values]))["feature_knees"][0] < 3) == is_compressed


@pytest.mark.parametrize(("row_count", "expected"), [(19, 95), (20, 20)])
def test_minimum_size_does_not_apply_to_copies_of_continuous_rows(row_count, expected):
    table = make_table([X[:row_count], Y[:row_count], Z[:row_count]], weights=[5] * row_count)
    assert fit_arrays(table)["evidence"].sum() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("weight", "expected"), [(2, 80), (3, 100), (9, 100)])
def test_duplicate_discount_stops_at_the_minimum_size(weight, expected):
    codes = np.random.default_rng(0).integers(5, size=(10, 40))
    weights = np.where(np.arange(40) < 5, 1, (40 * weight - 5) / 35)  # Some rows occur once.
    arrays = fit_arrays(make_table([], list(codes), weights=weights))
    assert arrays["evidence"].sum() == pytest.approx(expected)


@pytest.mark.parametrize(("sample_size", "expected"), [(201, 200), (199, 199)])
def test_effective_size_is_at_most_the_sample_size(sample_size, expected):
    arrays = fit_arrays(make_table([], [HALF, ROWS // 100]), sample_size=sample_size)
    assert arrays["evidence"].sum() == pytest.approx(expected)


@pytest.mark.parametrize(("weight", "expected"), [(1.9, 1.9), (2.1, 2)])
def test_repeated_continuous_row_counts_at_most_twice(weight, expected):
    weights = np.where(ROWS == 0, weight, 1)
    arrays = fit_arrays(make_table([X, Y, Z], weights=weights))
    assert arrays["evidence"].max() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("values", "is_continuous"),
    [
        (ROWS % 20, True),
        (ROWS % 19, False),
        (np.where(ROWS < 30, 4, Z), True),
        (np.where(ROWS < 31, 4, Z), False),
        (np.where(ROWS < 30, np.nan, Z), True),
        (np.where(ROWS < 31, np.nan, Z), False),
    ],
)
def test_continuous_column(values, is_continuous):
    arrays = fit_arrays(make_table([X, Y, values]), ALL_COLUMNS | Rule.TIED | Rule.FULL)
    assert arrays["shape_weights"].tolist() == [1, 1, is_continuous]


@pytest.mark.parametrize(("flag_count", "has_modes"), [(2, True), (3, False)])
def test_modes_need_half_of_the_weight_in_continuous_columns(flag_count, has_modes):
    table = make_table(make_rings(100), [HALF] * flag_count)
    assert ("modes" in list_kinds(table, ALL_COLUMNS | Rule.TIED | Rule.FULL)) == has_modes


@pytest.mark.parametrize(("row_count", "has_modes"), [(24, True), (23, False)])
def test_modes_need_four_rows_per_neighbor(row_count, has_modes):
    table = make_table(list(np.random.default_rng(2).normal(size=(2, row_count))))
    assert ("modes" in list_kinds(table, ALL_COLUMNS | Rule.TIED | Rule.FULL)) == has_modes


@pytest.mark.parametrize(("flip_count", "n_clusters"), [(80, 2), (82, 1)])
def test_dependence_supports_clusters(flip_count, n_clusters):
    # The chi-squared statistics are 8 and 6.48, and z = 2.5 corresponds to 7.49.
    arrays = fit_arrays(make_table([], [HALF, flip_flags(HALF, flip_count)]))
    assert min(arrays["own_n_clusters"], 2) == n_clusters


@pytest.mark.parametrize(("flip_count", "is_kept"), [(68, True), (70, False)])
def test_noise_column_is_dropped(flip_count, is_kept):
    # The flag's z-scores are 3.4 and 2.99.
    table = make_table([], [flip_flags(HALF, flip_count), *[ROWS % 4] * 3])
    assert fit_arrays(table, Rule.REDUNDANCY)["weights"][0] == is_kept


@pytest.mark.parametrize(("flip_count", "is_kept"), [(56, True), (52, False)])
def test_noise_threshold_rises_with_the_strongest_signal(flip_count, is_kept):
    # The independent flag has z = -1.18; the pair's z-scores give thresholds of -1.31 and -1.07.
    table = make_table([], [ROWS // 2 % 2, HALF, flip_flags(HALF, flip_count)])
    assert fit_arrays(table, Rule.REDUNDANCY)["weights"][0] == is_kept


@pytest.mark.parametrize(("weight", "is_kept"), [(1.02, True), (1.01, False)])
def test_noise_column_of_above_average_weight_is_kept(weight, is_kept):
    table = make_table([], [HALF, HALF, ROWS // 100], column_weights=[1, 1, weight])
    assert fit_arrays(table, Rule.REDUNDANCY)["weights"][2] == is_kept


@pytest.mark.parametrize(("weight", "is_selected"), [(0.51, True), (0.5, False)])
def test_covariance_column_needs_over_half_of_the_weight(weight, is_selected):
    arrays = fit_arrays(make_table([X, Y, Z], column_weights=[1, 1, weight]))
    assert arrays["covariance_columns"].tolist() == [1, 1, is_selected]


@pytest.mark.parametrize(("row_count", "expected"), [(50, 10), (49, 9)])
def test_covariance_needs_five_rows_per_column(row_count, expected):
    numbers = np.random.default_rng(0).normal(size=(11, row_count)) + 8 * HALF[:row_count]
    table = make_table(list(numbers))
    arrays = fit_compiled(table, disabled_rules=ALL_COLUMNS).to_arrays()
    assert arrays["covariance_columns"].sum() == expected


@pytest.mark.parametrize("column_count", [256, 257])
def test_tied_column_limit(column_count):
    numbers = np.random.default_rng(0).normal(size=(column_count, 1300)) + np.arange(1300) % 2
    model = fit_compiled(make_table(list(numbers)), disabled_rules=ALL_COLUMNS | DIAGONAL_ONLY)
    assert model.to_arrays()["covariance_columns"].sum() == 256


@pytest.mark.parametrize(("column_count", "has_full"), [(16, True), (17, False)])
def test_full_column_limit(column_count, has_full):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(column_count, 200)) + 9 * rng.normal(size=200)
    numbers[::2] += 9 * HALF
    assert ("full" in list_kinds(make_table(list(numbers)), Rule.TIED | Rule.MODES)) == has_full


@pytest.mark.parametrize(("flip_count", "is_covariate"), [(78, True), (76, False)])
def test_covariate_is_independent_of_the_first_split(flip_count, is_covariate):
    numbers = np.random.default_rng(0).normal(size=(4, 200)) + 30 * HALF
    arrays = fit_arrays(make_table(list(numbers), [flip_flags(HALF, flip_count)] * 2))
    assert arrays["covariance_columns"][-1] == is_covariate


@pytest.mark.parametrize(("level_size", "n_effects"), [(10, 2), (9, 0)])
def test_covariate_level_needs_ten_rows(level_size, n_effects):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(3, 200)) + 5 * rng.normal(size=200) + np.outer([30, -30, 0], HALF)
    table = make_table(list(numbers), [(level_size > ROWS) * 1] * 2)
    model = fit_compiled(table, 2, disabled_rules=ALL_COLUMNS | Rule.MODES)
    assert model.to_arrays()["gaussian_n_effects"] == n_effects


@pytest.mark.parametrize(("missing_count", "is_excluded"), [(2, False), (3, True)])
def test_mostly_missing_row_is_excluded_from_a_covariance_fit(missing_count, is_excluded):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(4, 200)) + 5 * rng.normal(size=200) + np.outer([9, -9, 0, 0], HALF)
    numbers[4 - missing_count :, 0] = np.nan
    model = fit_compiled(make_table(list(numbers)), disabled_rules=Rule.MODES)
    assert model.get_candidates()[1][1] in ("tied", "full")
    labels = model.to_arrays()["candidate_labels"].reshape(-1, 200)[1]
    assert (labels[model.get_sample_rows() == 0] == 255) == is_excluded


@pytest.mark.parametrize(("group_size", "is_cluster"), [(11, True), (9, False)])
def test_extreme_group_under_five_percent_is_no_cluster(group_size, is_cluster):
    numbers = np.random.default_rng(0).normal(size=(3, 200)) + 1e4 * (group_size > ROWS)
    table = make_table(list(numbers))
    model = fit_compiled(table, disabled_rules=ALL_COLUMNS | DIAGONAL_ONLY)
    labels = model.to_arrays()["candidate_labels"].reshape(-1, 200)[1]
    assert (labels[model.get_sample_rows() < group_size] != 255).all() == is_cluster


@pytest.mark.parametrize(("n_clusters", "max_listed"), [(None, 12), (range(2, 16), 15)])
def test_every_k_up_to_the_limit_is_scored(n_clusters, max_listed):
    numbers = np.random.default_rng(0).random((3, 600))
    model = fit_compiled(make_table(list(numbers)), n_clusters, disabled_rules=DIAGONAL_ONLY)
    assert {k for k, *_ in model.get_candidates()} >= set(range(1, max_listed + 1))


def test_valley_separates_at_the_overlap_limit():
    quantiles, results = make_normal_quantiles(300), []
    for gap in np.arange(3.5, 4.2, 0.05):
        model = fit_compiled(make_table([np.r_[quantiles, quantiles + gap]]), 2)
        results.append((model.get_candidates()[1][3], model.structure))
    assert 0.33 < max(overlap for overlap, name in results if name == "separated") <= 0.35
    assert 0.35 < min(overlap for overlap, name in results if name == "overlapping") < 0.38


def make_query(table, scaled_values):
    """Return a row whose cells have these values before the logarithmic compression."""
    arrays = fit_compiled(table).to_arrays()
    half_origins, factors = arrays["feature_scales"].reshape(-1, 4).T[:2]
    return make_table((2 * (scaled_values / factors + half_origins))[:, None])


@pytest.mark.parametrize(("offset", "is_ignored"), [(0.01, True), (-0.01, False)])
def test_extreme_cell_does_not_affect_the_label(offset, is_ignored):
    table = make_table([X, Y, Z])
    model = fit_compiled(table, disabled_rules=DIAGONAL_ONLY)
    bound = model.to_arrays()["extreme_bounds"][1]
    queries = [make_query(table, np.array([value, 0, 0])) for value in (bound + offset, np.nan)]
    nll, missing_nll = (model.compute_cluster_nll(make_columns(q, table)) for q in queries)
    assert np.array_equal(nll, missing_nll) == is_ignored


@pytest.mark.parametrize(("column_count", "is_ignored"), [(4, True), (3, False)])
def test_extreme_cells_are_ignored_up_to_half_of_a_row(column_count, is_ignored):
    numbers = np.random.default_rng(0).normal(size=(column_count, 200)) + 8 * HALF
    table = make_table(list(numbers))
    queries = np.zeros((2, column_count))
    queries[:, :2] = [[1e3], [np.nan]]
    nll = fit_compiled(table).compute_cluster_nll(make_columns(make_table(list(queries.T)), table))
    assert np.array_equal(nll[0], nll[1]) == is_ignored


def test_only_a_rare_cluster_is_scored_by_the_mean_gain():
    def score_four_clusters(rare_count):
        labels = np.where(np.arange(1600) < rare_count, 3, np.arange(1600) % 3)
        numbers = np.random.default_rng(0).normal(size=(4, 1600)) + 10 * np.eye(4)[:, labels]
        table, rules = make_table(list(numbers), []), ALL_COLUMNS | DIAGONAL_ONLY
        candidates = fit_compiled(table, disabled_rules=rules).get_candidates()
        (score,) = (score for k, _, score, *_ in candidates if k == 4)
        model = fit_density_peaks(table, options=PeaksOptions(disabled_rules=rules)).candidate_model
        assert score == pytest.approx(model.candidates[4].score, abs=1e-3)
        return score

    # A tenth of the mean size is 40 rows.
    assert score_four_clusters(39) > score_four_clusters(41) + 0.01
