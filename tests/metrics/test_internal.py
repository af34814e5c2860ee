import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import silhouette_score
from support.clusterers import CLUSTERERS, make_customers, make_estimator

import ampdc
from ampdc import reference
from ampdc.metrics import silhouette, stability
from ampdc.reference.silhouette import silhouette_widths
from ampdc_c import compute_distances, vector_paths

every_clusterer = pytest.mark.parametrize("method", CLUSTERERS)


def make_tied_table(n_rows, seed=0):
    """Return a table with many ties, duplicates and missing cells, and its encoded arrays."""
    rng = np.random.default_rng(seed)
    numbers = rng.integers(8, size=(n_rows, 2)) * 1.5
    numbers[rng.random(numbers.shape) < 0.1] = np.nan
    codes = rng.integers(-1, 3, size=(n_rows, 2))
    words = np.array(["a", "b", "c", None])[codes]
    frame = pd.DataFrame(
        {"x": numbers[:, 0], "y": numbers[:, 1], "p": words[:, 0], "q": words[:, 1]}
    )
    return frame, numbers, codes


@pytest.mark.parametrize("path", vector_paths())
@pytest.mark.parametrize(("n_rows", "k"), [(12, 9), (257, 2), (900, 40)])
@pytest.mark.parametrize("metric", ["mixed", "euclidean"])
def test_silhouette_matches_the_reference(path, n_rows, k, metric, monkeypatch):
    monkeypatch.setenv("AMPDC_SIMD", path)
    frame, numbers, codes = make_tied_table(n_rows)
    model = ampdc.AMDPC(k, metric=metric).fit(frame)
    fit = reference.fit_amdpc_distance if metric == "mixed" else reference.fit_euclidean_distance
    distance = fit(numbers, codes)
    widths = silhouette_widths(distance, model.labels_)
    assert silhouette(model, frame) == pytest.approx(widths.mean(), abs=1e-6)
    means = pd.Series(widths).groupby(model.labels_).mean()
    np.testing.assert_allclose(silhouette(model, frame, per_cluster=True), means, atol=1e-5)
    expected = distance(np.arange(n_rows))
    actual = compute_distances(model.model_.compiled, model.model_.encode(frame))
    np.fill_diagonal(expected, 0)
    np.testing.assert_allclose(actual / actual.max(), expected / expected.max(), atol=1e-6)


def test_silhouette_matches_scikit_learn():
    X = np.random.default_rng(0).normal(size=(600, 3))
    model = ampdc.AMDPC(4, metric="euclidean").fit(X)
    assert silhouette(model, X) == pytest.approx(silhouette_score(X, model.labels_), abs=1e-6)


def test_a_sample_is_close_and_keeps_small_clusters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 2)) + np.repeat([[0, 0], [5, 0], [0, 30]], [4500, 1494, 6], axis=0)
    model = ampdc.AMDPC(3, 5, metric="euclidean").fit(X[::6]).recut(centers=[0, 800, 999])
    for per_cluster, tolerance in ((False, 0.02), (True, 0.05)):
        exact, sampled = (
            silhouette(model, X, max_rows=limit, per_cluster=per_cluster) for limit in (None, 1000)
        )
        assert 0 < np.abs(exact - sampled).max() < tolerance


@every_clusterer
@pytest.mark.parametrize("max_rows", [None, 100])
def test_weights_order_and_threads_change_nothing(method, max_rows):
    frame = make_tied_table(1200)[0]
    rng = np.random.default_rng(1)
    copies = rng.integers(4, size=len(frame))
    repeated = frame.iloc[rng.permutation(np.arange(len(frame)).repeat(copies))]
    model = make_estimator(method).fit(frame)
    for score, options in ((silhouette, {}), (stability, {"n_resamples": 2})):
        options["max_rows"] = max_rows
        one = score(model.set_params(n_jobs=1), frame, sample_weight=copies, **options)
        np.testing.assert_array_equal(one, score(model.set_params(n_jobs=3), repeated, **options))
    fractions = np.full(len(frame), 1 / len(frame))
    assert silhouette(model, frame, sample_weight=fractions) == pytest.approx(
        silhouette(model, frame)
    )


@every_clusterer
def test_stability_tells_real_clusters_from_imposed_ones(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    X[:200] = X[:200] / 2 + 8
    model = make_estimator(method, 4).fit(X)
    scores, real = stability(model, X), model.labels_[0]
    assert (model.labels_[:200] == real).sum() == (model.labels_ == real).sum() > 190
    assert scores[real] > 0.9
    # A method may keep the other group whole, except for some very small clusters.
    is_fragment = np.bincount(model.labels_) < 380
    is_fragment[real] = False
    assert is_fragment.sum() >= 2
    assert not (scores[is_fragment] > 0.75).any()


@every_clusterer
def test_new_rows_and_loaded_models(method, tmp_path):
    make_estimator(method).fit(make_customers()).save(tmp_path / "model", include_rows=True)
    model, rows = ampdc.load(tmp_path / "model"), make_customers(1)
    rows = rows[rows.town != "Lima"].replace("Oslo", "Quito")
    for scores in (silhouette(model, rows, per_cluster=True), stability(model, rows)):
        assert np.isnan(scores).sum() == 1
        assert np.nanmin(scores) > 0.7


def test_given_centers_do_not_make_clusters_stable():
    X = np.random.default_rng(0).normal(size=(1000, 4))
    model = ampdc.KPrototypes(init=X[:3], max_iter=1).fit(X)
    assert stability(model, X).max() < 0.75


def test_stability_is_seeded_and_scales_a_count_of_neighbors():
    frame = make_tied_table(200)[0]
    model = ampdc.AMDPC(3, n_neighbors=150).fit(frame)
    first, again, other = (stability(model, frame, random_state=s).tolist() for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("score", [silhouette, stability])
def test_errors(score):
    table = make_customers()
    model = ampdc.AMDPC(3).fit(table)
    with pytest.raises(NotFittedError):
        score(ampdc.AMDPC(), table)
    with pytest.raises(TypeError, match="fitted ampdc estimator"):
        score(table, model)
    with pytest.raises(ValueError, match="no rows"):
        score(model, table[:0])
    with pytest.raises(ValueError, match="max_rows"):
        score(model, table, max_rows=0)


def test_one_cluster_has_no_silhouette():
    with pytest.raises(ValueError, match="two or more clusters"):
        silhouette(ampdc.AMDPC(1).fit(make_customers()), make_customers())
