"""`transform`, `score` and `explain_rows`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support.centroids import make_random_table
from support.clusterers import CLUSTERERS, make_customers, make_estimator

import ampdc
from ampdc import reference

TABLE, NEW_ROWS = make_customers(), make_customers(seed=1)


@pytest.fixture(scope="module", params=CLUSTERERS)
def model(request):
    return make_estimator(request.param).fit(TABLE)


def test_nearest_cluster_is_the_prediction(model):
    distances = model.transform(NEW_ROWS)
    assert distances.shape == (90, 3)
    assert distances.min() >= 0
    assert_array_equal(distances.argmin(axis=1), model.predict(NEW_ROWS))
    assert model.transform(NEW_ROWS[:0]).shape == (0, 3)
    assert np.isfinite(model.transform(NEW_ROWS.assign(salary=1e300, town=None))).all()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_encoded_kmeans_distances_and_contributions(metric):
    table = make_random_table(0, missing=0.05)[2]
    model = ampdc.EncodedKMeans(4, metric=metric, weights={"x1": 3, "c2": 9}).fit(table)
    matrix = model.encoder_.transform(table)
    expected = pairwise_distances(matrix, model.cluster_centers_, metric)
    assert_allclose(model.transform(table), expected, rtol=1e-4)
    costs = np.abs(matrix - model.cluster_centers_[model.labels_]) ** (1 + (metric == "euclidean"))
    explained = model.explain_rows(table, top=6).pivot(
        index="row", columns="column", values="contribution"
    )
    assert_allclose(
        explained["x1"] / explained.sum(axis=1), costs[:, 1] / costs.sum(axis=1), atol=1e-4
    )


def test_kprototypes_squared_distances_sum_to_the_cost():
    table = make_random_table(0)[2]
    model = ampdc.KPrototypes(4, scale=False).fit(table)
    assert (model.transform(table).min(axis=1) ** 2).sum() == pytest.approx(model.cost_, rel=1e-5)


def test_amdpc_distances_and_contributions_match_the_reference():
    numbers, codes, table = make_random_table(0)
    model, distance = ampdc.AMDPC(4).fit(table), reference.fit_amdpc_distance(numbers, codes)
    assert_allclose(model.transform(table), distance(model.center_indices_).T, atol=1e-5)
    explained = model.explain_rows(table, top=6).query("column == 'c1'")
    differs = codes[:, 1] != codes[model.center_indices_[model.labels_], 1]
    assert_allclose(explained["contribution"], differs * distance.mismatch[1], atol=1e-5)


def test_transformer_in_the_middle_of_a_pipeline(model):
    clusterer = make_estimator(type(model)).set_output(transform="pandas")
    pipeline = make_pipeline(clusterer, LogisticRegression()).fit(TABLE, np.arange(90) % 3)
    assert pipeline.score(NEW_ROWS, np.arange(90) % 3) == 1
    prefix = type(model).__name__.lower()
    assert pipeline[-1].feature_names_in_.tolist() == [f"{prefix}{label}" for label in range(3)]


def test_grid_search_selects_the_planted_count(model):
    search = GridSearchCV(make_estimator(type(model)), {"n_clusters": [1, 2, 3, 6]}, cv=3)
    assert search.fit(TABLE).best_params_ == {"n_clusters": 3}


def test_score_is_lower_for_rows_that_fit_no_cluster(model):
    shuffled = NEW_ROWS.assign(age=NEW_ROWS["age"].to_numpy()[::-1])
    assert model.score(NEW_ROWS) > model.score(shuffled)
    copies = np.arange(90) % 4
    repeated = shuffled.loc[shuffled.index.repeat(copies)]
    assert model.score(shuffled, sample_weight=copies) == pytest.approx(model.score(repeated))


def test_unusual_cell_comes_first(model):
    rows = NEW_ROWS[:4].set_axis(list("abcd"))
    rows.loc["b", "salary"], rows.loc["c", "age"] = 400_000, -60
    explained = model.explain_rows(rows[rows.columns[::-1]], top=2)
    assert list(explained) == ["row", "column", "value", "typical_value", "contribution"]
    assert explained["row"].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert explained.loc[[2, 4], ["column", "value"]].to_numpy().tolist() == [
        ["salary", 400_000],
        ["age", -60],
    ]
    cluster_ages = TABLE["age"][model.labels_ == model.predict(rows)[2]]
    assert explained["typical_value"][4] == pytest.approx(cluster_ages.median(), abs=0.3)
    assert (explained.groupby("row")["contribution"].diff().dropna() <= 0).all()


def test_contributions_sum_to_the_distance(model):
    rows = NEW_ROWS.assign(town=["Quito", None, "Lima"] * 30)
    explained = model.explain_rows(rows, top=10)
    distances = model.transform(rows)[np.arange(90), model.predict(rows)]
    assert_allclose(explained.groupby("row")["contribution"].sum(), distances)
    assert explained.query("column == 'town'")["value"].tolist()[:3] == ["Quito", None, "Lima"]
    assert model.explain_rows(rows[:0]).shape == (0, 5)
    with pytest.raises(ampdc.ParameterError, match="top"):
        model.explain_rows(rows, top=0)


def test_explained_dates_stay_dates():
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=9, freq="1h", unit="ns")})
    explained = ampdc.KPrototypes(1).fit(table).explain_rows(table)
    assert explained["value"].tolist() == table["day"].tolist()
    assert set(explained["typical_value"]) == {table["day"][4]}
