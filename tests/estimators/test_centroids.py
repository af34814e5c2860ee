"""K-prototypes and encoded k-means: initialization, centers, choice of k and files."""

import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score, silhouette_score
from support.centroids import get_cost, make_random_table
from support.clusterers import make_customers

import ampdc
import ampdc_c
from ampdc import EncodedKMeans, KPrototypes
from ampdc.models.elbow import select_elbow
from ampdc.persistence.model_file import read_model, write_model

both_methods = pytest.mark.parametrize("method", [KPrototypes, EncodedKMeans])
every_init = pytest.mark.parametrize("init", ["k-means++", "forgy", "random-partition"])


def make_planted_frame(n_clusters, size=40):
    rng = np.random.default_rng(n_clusters)
    groups = np.repeat(np.arange(n_clusters), size)
    table = pd.DataFrame(rng.normal(0, 8, (n_clusters, 6))[groups]).add_prefix("x")
    table += rng.normal(size=table.shape)
    return table.assign(kind=rng.choice(list("abcde"), n_clusters)[groups]), groups


@both_methods
@every_init
def test_fit_is_invariant_to_row_order_threads_and_units(method, init):
    table = make_random_table(4, n_rows=20_000, missing=0.02)[2].round(1)
    order = np.random.default_rng(0).permutation(len(table))
    options = {"n_clusters": 20, "n_init": 2, "init": init, "max_iter": 8}
    model = method(**options, n_jobs=1).fit(table)
    shuffled = method(**options, n_jobs=3).fit(table.iloc[order])
    assert_array_equal(shuffled.labels_, model.labels_[order])
    assert_array_equal(shuffled.cluster_centers_, model.cluster_centers_)
    assert get_cost(shuffled) == get_cost(model)
    converted = method(**options, n_jobs=1).fit(table.assign(x0=table["x0"] * 1.8 + 32))
    assert_array_equal(converted.labels_, model.labels_)
    assert_array_equal(model.predict(table), model.labels_)


@both_methods
@every_init
def test_sample_weight_equals_repeated_rows_for_every_init(method, init):
    table = make_random_table(5)[2]
    copies = np.random.default_rng(0).integers(4, size=len(table))
    weighted = method(6, init=init).fit(table, sample_weight=copies)
    repeated = method(6, init=init).fit(table.loc[table.index.repeat(copies)])
    assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    assert get_cost(weighted) == get_cost(repeated)
    assert_array_equal(weighted.labels_, weighted.predict(table))


@both_methods
@every_init
@pytest.mark.parametrize("outlier", [1000, 1e12])
def test_no_cluster_is_empty(method, init, outlier):
    table = pd.DataFrame({"x": [*range(1, 10), outlier], "flag": [True, False] * 5})
    for k, max_iter, seed in itertools.product((4, 10), (0, 1, 300), range(4)):
        model = method(k, 1, init=init, max_iter=max_iter, random_state=seed).fit(table)
        assert len(set(model.labels_)) == k
        assert_array_equal(model.predict(table), model.labels_)


def test_rows_at_zero_distance_are_not_split():
    table = pd.DataFrame({"x": [0.5, 0.5, 1.5, 1.5, 4, 4], "kind": list("ababab")})
    with pytest.raises(ValueError, match="n_clusters is 4, but fewer rows"):
        KPrototypes(4, gamma=0).fit(table)
    assert KPrototypes(gamma=0).fit(table).elbow_.index.tolist() == [1, 2, 3]


@both_methods
@every_init
def test_larger_n_init_lowers_cost(method, init):
    table = make_random_table(6)[2]
    costs = [get_cost(method(8, n_init, init=init).fit(table)) for n_init in (1, 5, 60)]
    assert costs[0] >= costs[1] >= costs[2]
    assert costs[0] > costs[2]


def test_default_tol_stops_early_on_large_table():
    table = np.random.default_rng(0).normal(size=(60_000, 3))
    early, exact = (EncodedKMeans(6, 1, tol=tol).fit(table) for tol in (None, 0))
    assert early.n_iter_ < exact.n_iter_
    assert exact.inertia_ <= early.inertia_ < 1.01 * exact.inertia_
    assert_array_equal(early.predict(table), early.labels_)


@both_methods
def test_random_state(method):
    table = make_random_table(7)[2]

    def cost(state):
        return get_cost(method(12, 1, random_state=state).fit(table))

    assert get_cost(method(12, 1).fit(table)) == cost(0) != cost(1)
    for source in (np.random.RandomState, np.random.default_rng):
        assert cost(source(0)) == cost(source(0)) != cost(source(1))
    assert len({cost(None) for _ in range(4)}) > 1


def test_forgy_draws_rows_by_weight_and_plus_plus_by_distance():
    table = np.array([[0.5], [1.5], [2.5], [1000]])

    def measure_selection_rate(row, k, **options):
        models = (KPrototypes(k, 1, max_iter=0, random_state=s, **options) for s in range(150))
        fits = (model.fit(table, sample_weight=[60, 20, 19, 1]) for model in models)
        return np.mean([np.isclose(fit.centers_, table[row]).any() for fit in fits])

    assert measure_selection_rate(0, 1, init="forgy") == pytest.approx(0.6, abs=0.1)
    assert measure_selection_rate(3, 2, init="forgy") < 0.1
    assert measure_selection_rate(3, 2) > 0.95


def test_many_planted_clusters_are_found():
    table, groups = make_planted_frame(40, size=10)
    assert adjusted_rand_score(groups, EncodedKMeans(40).fit_predict(table)) == 1


@both_methods
def test_centers_keep_column_order_names_and_dtypes(method):
    groups = np.arange(90) % 3
    table = make_customers().assign(
        joined=pd.to_datetime("2020-01-01") + pd.to_timedelta(groups * 100, "D"),
        size=pd.Categorical.from_codes(groups, ["S", "M", "L"], ordered=True),
        children=groups * 7,
        note=np.array(["a", "b", None])[groups],
        user_id=range(90),
    )
    model = method(3).fit(table)
    centers = model.centers_.iloc[model.labels_[:3]]
    assert list(centers) == list(table)[:-1]
    assert_allclose(centers[["salary", "age"]], table.groupby(groups)[["salary", "age"]].mean())
    for name in ("town", "member", "joined", "size", "children"):
        assert centers[name].tolist() == table[name][:3].tolist()
    assert centers["note"].isna().tolist() == [False, False, True]
    assert [centers[name].dtype.kind for name in ("member", "joined", "children")] == list("bMi")


def test_exemplar_is_row_nearest_to_center():
    table = make_random_table(8)[2]
    model = EncodedKMeans(4).fit(table)
    differences = model.encoder_.transform(table) - model.cluster_centers_[model.labels_]
    nearest = pd.Series((differences**2).sum(axis=1)).groupby(model.labels_).idxmin()
    assert_array_equal(model.model_.summary.exemplar_rows, nearest)


def test_new_rows_go_to_the_nearest_encoded_mean():
    model = EncodedKMeans(6).fit(make_random_table(9)[2])
    rows = make_random_table(10, missing=0.2)[2].astype({"c0": object, "c2": object})
    rows.loc[::3, "c0"] = rows.loc[::4, "c2"] = "new"
    differences = model.encoder_.transform(rows)[:, None] - model.cluster_centers_
    assert_array_equal(model.predict(rows), (differences**2).sum(axis=2).argmin(axis=1))


def test_silhouette_uses_encoded_distance():
    table = make_random_table(11)[2]
    model = EncodedKMeans(3, ordinal={"c1": list("abc")}, weights={"x0": 9}).fit(table)
    expected = silhouette_score(model.encoder_.transform(table), model.labels_)
    assert ampdc.metrics.silhouette(model, table) == pytest.approx(expected, abs=1e-5)


@both_methods
@pytest.mark.parametrize("k", [2, 3, 5, 8])
def test_the_elbow_finds_planted_clusters(method, k):
    table = make_planted_frame(k)[0]
    model = method().fit(table)
    assert model.n_clusters_ == k
    assert model.elbow_.index.tolist() == list(range(1, 11))
    given = method(k).fit(table)
    assert_array_equal(model.labels_, given.labels_)
    assert model.elbow_[k] == get_cost(given)
    assert not hasattr(given, "elbow_")


@both_methods
def test_the_elbow_of_few_rows_or_many_clusters(method):
    assert [method().fit(make_customers()[:n]).n_clusters_ for n in (1, 2)] == [1, 2]
    assert method(max_clusters=20).fit(make_planted_frame(14)[0]).n_clusters_ == 14


@both_methods
@pytest.mark.parametrize("k", [2, 5, 14])
def test_range_selects_planted_count_inside_it(method, k, tmp_path):
    table, candidates = make_planted_frame(k)[0], range(max(1, k - 2), k + 2)
    model = method(candidates).fit(table)
    assert_array_equal(model.labels_, method(k).fit(table).labels_)
    assert set(candidates) < set(model.elbow_.index)
    model.save(tmp_path / "model")
    loaded = ampdc.load(tmp_path / "model")
    assert (loaded.n_clusters, loaded.n_clusters_) == (candidates, k)
    assert loaded.elbow_.equals(model.elbow_)


@both_methods
@pytest.mark.parametrize("candidates", [range(1, 2), range(1, 3), range(4, 8), range(89, 200)])
def test_range_is_honored_when_planted_count_is_outside_it(method, candidates):
    assert method(candidates).fit(make_customers()).n_clusters_ in candidates


@both_methods
def test_the_elbow_plot(method):
    ax = Figure().add_subplot()
    model = method().fit(make_customers())
    assert ampdc.plot.elbow(model, ax) is ax
    assert_array_equal(ax.lines[0].get_xydata(), model.elbow_.reset_index())
    assert_array_equal(ax.collections[0].get_offsets(), [[3, get_cost(model)]])
    with pytest.raises(TypeError, match="None or a range"):
        ampdc.plot.elbow(method(3).fit(make_customers()), ax)


def test_poor_local_optimum_creates_no_elbow():
    assert select_elbow(dict(enumerate([100, 60, 30, 27, 24.5, 22.5, 22.6], 1)), range(1, 8)) == 3


@both_methods
def test_model_file_keeps_centers_and_elbow(method, tmp_path):
    model = method().fit(make_customers())
    model.save(tmp_path / "model")
    loaded = ampdc.load(tmp_path / "model")
    assert loaded.centers_.equals(model.centers_)
    assert loaded.elbow_.equals(model.elbow_)
    assert_array_equal(loaded.cluster_centers_, model.cluster_centers_)
    assert (get_cost(loaded), loaded.n_iter_) == (get_cost(model), model.n_iter_)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("n_levels", lambda n_levels: n_levels[::-1]),
        ("n_clusters", lambda k: k + 1),
        ("shares", lambda shares: shares[1:]),
        ("means", lambda means: means * np.nan),
        ("steps", lambda steps: -steps),
        ("bounds", lambda bounds: bounds[1:]),
    ],
)
def test_invalid_center_arrays_are_rejected(tmp_path, name, change):
    KPrototypes(3).fit(make_customers()).save(tmp_path / "model")
    saved = read_model(tmp_path / "model")
    saved.arrays[name] = change(saved.arrays[name])
    write_model(tmp_path / "model", saved)
    with pytest.raises(ValueError, match="damaged"):
        ampdc.load(tmp_path / "model")


@pytest.mark.parametrize("options", [{"n_init": 10**12}, {"n_clusters": 3000}])
def test_a_fit_can_be_canceled(options):
    def interrupt(stage, fraction):
        raise KeyboardInterrupt

    model = KPrototypes(**{"n_clusters": 5, "n_jobs": 1} | options)
    with ampdc_c.progress(interrupt), pytest.raises(KeyboardInterrupt):
        model.fit(make_random_table(0, n_rows=5000)[2])
    assert not hasattr(model, "labels_")


def test_levels_times_clusters_limit():
    with pytest.raises(ValueError, match="n_clusters times the 20000 levels"):
        KPrototypes(15_000, categorical=[0]).fit(np.arange(20_000)[:, None])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (KPrototypes(0), "n_clusters"),
        (KPrototypes(2.5), "n_clusters"),
        (KPrototypes(range(4, 4)), "n_clusters.*non-empty range"),
        (KPrototypes(range(4)), "n_clusters.*from 1"),
        (KPrototypes(range(2, 9, 2)), "n_clusters.*step 1"),
        (KPrototypes(range(91, 95)), "only 90 distinct rows"),
        (KPrototypes(range(2, 5), init=make_customers()[:3]), "n_clusters.*init is a table"),
        (KPrototypes(2**40), "only 90 distinct rows"),
        (KPrototypes(2, 0), "n_init"),
        (KPrototypes(2, gamma=-1), "gamma"),
        (KPrototypes(2, gamma=1e300), "overflow"),
        (KPrototypes(2, scale="no"), "scale"),
        (KPrototypes(2, init="Cao"), "init.*Cao"),
        (KPrototypes(2, init=make_customers()[:3]), "init has 3 rows"),
        (KPrototypes(2, init=make_customers()[["age"]][:2]), "init.*town"),
        (KPrototypes(2, max_iter=-1), "max_iter"),
        (KPrototypes(2, tol=np.nan), "tol"),
        (KPrototypes(2, random_state="x"), "random_state"),
        (KPrototypes(max_clusters=2), "max_clusters"),
        (EncodedKMeans(2, metric="cosine"), "metric"),
        (EncodedKMeans(2, binary="both"), "binary"),
    ],
)
def test_invalid_parameter_is_named(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(make_customers())
