"""Inputs that break similar libraries, for every clusterer that the package exports."""

import pickle

import numpy as np
import pandas as pd
import polars
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator
from support.clusterers import CLUSTERERS, make_customers, make_estimator

import ampdc

pytestmark = pytest.mark.parametrize("method", CLUSTERERS)

FINITE_ATTRIBUTES = {
    ampdc.AMDPC: ("rho_", "delta_"),
    ampdc.DensityPeaks: ("rho_", "delta_", "outlier_scores_"),
    ampdc.EncodedKMeans: ("inertia_", "cluster_centers_"),
    ampdc.KPrototypes: ("cost_", "cluster_centers_"),
}


def fit_labels(method, table, n_clusters=3, **options):
    """Fit, check the invariants that hold for any table, and return the labels."""
    model = make_estimator(method, n_clusters, **options).fit(table)
    assert len(model.labels_) == len(table)
    assert set(model.labels_) == set(range(model.n_clusters_))
    assert n_clusters in (None, model.n_clusters_)
    assert_array_equal(model.predict(table), model.labels_)
    for name in FINITE_ATTRIBUTES[method]:
        assert np.isfinite(getattr(model, name)).all()
    return model.labels_


def assert_same_partition(first, second):
    assert adjusted_rand_score(first, second) == 1


def get_default_n_clusters(method, n_clusters):
    """Return None for a method that can select one cluster, and else `n_clusters`."""
    return None if hasattr(method, "recut") else n_clusters


@pytest.mark.parametrize("seed", range(5))
def test_labels_are_independent_of_row_order_with_ties(method, seed):
    rng = np.random.default_rng(seed)
    table, order = rng.choice(list("abc"), (60, 4)), rng.permutation(60)
    for k in (3, get_default_n_clusters(method, 5)):
        assert_array_equal(fit_labels(method, table, k)[order], fit_labels(method, table[order], k))


def test_duplicate_rows_have_the_same_label(method):
    rows = np.r_[np.arange(90), np.zeros(200, int), np.full(50, 7)]
    labels = fit_labels(method, make_customers().iloc[rows])
    assert_array_equal(labels, labels[rows])


@pytest.mark.parametrize("n_rows", [1, 2, 50])
def test_identical_rows_are_one_cluster(method, n_rows):
    assert not fit_labels(
        method, make_customers().iloc[[0] * n_rows], get_default_n_clusters(method, 1)
    ).any()


def test_two_rows(method):
    table = make_customers().iloc[[0, 1]]
    assert sorted(fit_labels(method, table, 2)) == [0, 1]
    fit_labels(method, table, get_default_n_clusters(method, 1))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (make_customers()[:0], "no rows|0 sample"),
        (np.empty((5, 0)), "no columns|0 feature"),
        (np.zeros((2, 2, 2)), "dim|shape"),
    ],
)
def test_empty_or_misshapen_input_raises(method, table, cause):
    with pytest.raises(ValueError, match=cause):
        make_estimator(method).fit(table)


@pytest.mark.parametrize(("unit", "origin"), [(100, 0), (1e-9, 0), (1, 1e9), (1e295, 0)])
def test_labels_are_invariant_to_scale_and_offset(method, unit, origin):
    table = make_customers()
    moved = table.assign(salary=table["salary"] * unit + origin)
    assert_array_equal(fit_labels(method, moved), fit_labels(method, table))


def test_range_above_float_max(method):
    values = np.r_[np.linspace(-1.7, -1.5, 20), np.linspace(1.5, 1.7, 20)][:, None]
    assert_same_partition(fit_labels(method, values * 1e308, 2), values[:, 0] > 0)


def test_epoch_nanoseconds_keep_their_precision(method):
    ticks = np.r_[np.arange(0, 40, 2), np.arange(100, 140, 2)]
    table = pd.DataFrame({"stamp": 1_700_000_000_000_000_000 + ticks})
    assert_same_partition(fit_labels(method, table, 2), ticks < 50)


def test_infinity_error_names_column_and_row(method):
    table = make_customers()
    model = make_estimator(method).fit(table)
    table.loc[17, "salary"] = -np.inf
    for step in (make_estimator(method).fit, model.predict):
        with pytest.raises(ValueError, match=r"salary.*17"):
            step(table)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("int8", [-2, -1, 0]),
        ("Int64", [-2, -1, None]),
        ("uint8", [0, 3, 255]),
        ("uint64", [0, 2**62, 2**63]),
        ("float32", [0.5, 1, 4]),
        ("bool", [True, False, True]),
        ("boolean", [True, False, None]),
    ],
)
def test_dtype_gives_same_labels_as_float(method, dtype, values):
    column = pd.Series(values * 30, dtype=dtype)
    as_float = column.to_numpy(float, na_value=np.nan)
    assert_array_equal(
        fit_labels(method, make_customers().assign(extra=column)),
        fit_labels(method, make_customers().assign(extra=as_float)),
    )


@pytest.mark.parametrize(
    "names", [["town", "member"], ["salary", "age"], ["town"], ["salary"], ["town", "salary"]]
)
def test_every_combination_of_column_kinds(method, names):
    assert_same_partition(fit_labels(method, make_customers()[names]), np.arange(90) % 3)


def test_constant_and_empty_columns_change_nothing(method):
    padded = make_customers().assign(one=1.5, word="same", blank=None, difference=np.nan)
    assert_array_equal(fit_labels(method, padded), fit_labels(method, make_customers()))


def test_missing_value_representations_are_equivalent(method):
    results = []
    for missing in (None, np.nan, pd.NA):
        table = make_customers().astype(object)
        table.loc[::7, "salary"] = table.loc[::11, "town"] = table.loc[5] = missing
        results.append(fit_labels(method, table))
    results.append(fit_labels(method, polars.from_pandas(table.convert_dtypes())))
    for labels in results[1:]:
        assert_array_equal(labels, results[0])


def test_labels_are_independent_of_string_dtype(method):
    table = make_customers()
    expected = fit_labels(method, table)
    unused = pd.CategoricalDtype(["Aarau", "Oslo", "Zug", "Lima", "Bern"])
    for dtype in (object, "string", "category", unused):
        assert_array_equal(fit_labels(method, table.astype({"town": dtype})), expected)
    mixed = table["town"].astype(object).replace({"Oslo": 7})
    assert_same_partition(fit_labels(method, table.assign(town=mixed)), expected)


@pytest.mark.parametrize(("n_levels", "wrap"), [(300, 256), (70_000, 65_536)])
def test_level_codes_do_not_overflow(method, n_levels, wrap):
    """Two frequent levels whose codes are equal modulo `wrap` get different labels."""
    weights = np.ones(n_levels)
    weights[[1, 1 + wrap]] = 100 * n_levels
    table = np.column_stack([np.arange(n_levels), np.arange(n_levels) % wrap, np.arange(n_levels)])
    model = make_estimator(method, 2, categorical=[0, 2], numeric=[1])
    if method is ampdc.EncodedKMeans:  # Its encoding divides a column by the number of levels.
        model.set_params(weights={0: n_levels**2})
    if method is ampdc.AMDPC:  # Under such weights it would compare every pair.
        weights = weights.clip(max=50)
        model.set_params(n_neighbors=20)
    labels = model.fit(table, None, weights).labels_
    assert labels[1] != labels[1 + wrap]


def test_five_hundred_columns(method):
    rng = np.random.default_rng(0)
    groups = np.arange(60) % 2
    cells = np.where(rng.random((60, 500)) < 0.1, 2, groups[:, None])
    cells[:, :256] = np.where(rng.random((60, 256)) < 0.02, 1, 0)
    assert_same_partition(fit_labels(method, cells, 2, categorical=range(500)), groups)


def test_n_clusters_is_honored_up_to_distinct_row_count(method):
    table = pd.DataFrame({"x": [*range(1, 10), 1000], "flag": [True, False] * 5})
    fit_labels(method, table, 4)
    assert len(set(fit_labels(method, table.iloc[[0, 1, 2, 9] * 3], 4))) == 4
    with pytest.raises(ValueError, match=r"n_clusters.*3"):
        make_estimator(method, 4).fit(table.iloc[[0, 1, 9] * 3])


def test_prediction_is_independent_of_batch(method):
    model = make_estimator(method).fit(make_customers())
    rows = make_customers(seed=1)[:12]
    expected = model.predict(rows)
    assert [model.predict(rows[i : i + 1])[0] for i in range(12)] == expected.tolist()
    beside = model.predict(pd.concat([rows, rows[:1].assign(salary=1e300, age=-1e300)]))
    assert_array_equal(beside[:12], expected)
    assert 0 <= beside[12] < 3
    assert model.predict(rows[:0]).shape == (0,)


def test_predict_matches_columns_by_name(method):
    table = make_customers()
    model = make_estimator(method).fit(table)
    assert_array_equal(model.predict(table[table.columns[::-1]]), model.labels_)
    with pytest.raises(ValueError, match="salary"):
        model.predict(table.drop(columns="salary"))


def test_unseen_level_does_not_change_labels(method):
    table = make_customers()[["town", "salary", "age"]]
    model = make_estimator(method).fit(table)
    assert_array_equal(model.predict(table.assign(town="Quito")), model.labels_)


def test_pipeline_clone_and_pickle(method):
    table, rows = make_customers(), make_customers(seed=1)
    model = make_estimator(method).fit(table)
    pipeline = make_pipeline(FunctionTransformer(), make_estimator(method)).fit(table)
    for other in (pipeline, clone(model).fit(table), pickle.loads(pickle.dumps(model))):
        assert_array_equal(other.predict(rows), model.predict(rows))


def test_columns_keep_their_order_and_names(method):
    model = make_estimator(method).fit(make_customers())
    assert model.feature_names_in_.tolist() == ["town", "salary", "member", "age"]
    kinds = [column.kind for column in model.schema_.columns]
    assert kinds == ["categorical", "numeric", "boolean", "numeric"]


def test_dates_are_ordered(method):
    days = pd.date_range("2010-01-01", periods=20).append(pd.date_range("2020-01-01", periods=20))
    model = make_estimator(method, 2).fit(pd.DataFrame({"day": days}))
    assert_same_partition(model.labels_, days.year)
    later = pd.DataFrame({"day": pd.to_datetime(["2010-03-01", "2019-11-01"])})
    assert_array_equal(model.predict(later), model.labels_[[0, -1]])


def test_pair_count_above_int32_max(method):
    groups = np.arange(47_000) % 2
    values = np.random.default_rng(0).normal(groups * 30.0)[:, None]
    assert_same_partition(fit_labels(method, values, 2), groups)


def test_array_layouts_are_accepted_and_not_modified(method, tmp_path):
    plain = np.ascontiguousarray(make_customers()[["salary", "age"]].to_numpy())
    expected = fit_labels(method, plain.copy())
    np.save(tmp_path / "rows.npy", plain)
    frozen = np.asfortranarray(plain)
    frozen.flags.writeable = False
    for array in (
        frozen,
        np.asfortranarray(plain),
        plain.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2],
        plain.astype(">f8"),
        np.load(tmp_path / "rows.npy", mmap_mode="r"),
    ):
        assert_array_equal(fit_labels(method, array), expected)
        assert_array_equal(array, plain)


def test_sample_weight_equals_repeated_rows(method):
    table = make_customers()
    copies = np.random.default_rng(0).integers(4, size=90)
    weighted = make_estimator(method, 5).fit(table, sample_weight=copies)
    repeated = make_estimator(method, 5).fit(table.loc[table.index.repeat(copies)])
    assert_array_equal(weighted.labels_, repeated.predict(table))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_conventions(method):
    check_estimator(make_estimator(method, get_default_n_clusters(method, 2)))
