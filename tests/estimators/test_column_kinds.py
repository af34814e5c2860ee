"""Multilabel and text columns, and the text parsing options, in every estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score
from support.clusterers import CLUSTERERS, make_customers, make_estimator

import ampdc

every_clusterer = pytest.mark.parametrize("method", CLUSTERERS)
every_kind = pytest.mark.parametrize("kind", ["multilabel", "text"])
TOPICS = np.array(
    [
        ["goal", "match", "team", "league", "coach", "score"],
        ["oven", "flour", "butter", "recipe", "sugar", "dough"],
        ["bond", "stock", "yield", "market", "broker", "fund"],
    ]
)


def make_cells(kind, groups, seed=0, other_rate=0.05):
    """Return cells with 80% of their group's topic, and `other_rate` of the other words."""
    rates = np.where(np.arange(3).repeat(6) == groups[:, None], 0.8, other_rate)
    is_chosen = np.random.default_rng(seed).random(rates.shape) < rates
    separator = ";" if kind == "multilabel" else " "
    return pd.DataFrame({"words": [separator.join(TOPICS.ravel()[row]) for row in is_chosen]})


@every_clusterer
@every_kind
def test_clusters_in_one_column_are_found_saved_and_explained(method, kind, tmp_path):
    groups = np.arange(300) % 3
    model = make_estimator(method, **{kind: ["words"]}).fit(make_cells(kind, groups))
    assert adjusted_rand_score(groups, model.labels_) >= 0.9
    model.save(tmp_path / "model", include_rows=method is ampdc.AMDPC)
    loaded, rows = ampdc.load(tmp_path / "model"), make_cells(kind, groups, seed=1)
    assert loaded.schema_.columns[0].kind == kind
    assert_array_equal(loaded.transform(rows), model.transform(rows))
    assert adjusted_rand_score(groups, loaded.predict(rows)) >= 0.9
    explained = loaded.explain_rows(rows[:3])
    assert explained["value"].tolist() == rows["words"][:3].tolist()
    for topic, words in zip(TOPICS, explained["typical_value"], strict=True):
        assert set() < set(words) <= set(topic)
    assert not loaded.measure_drift(rows).has_drift
    assert loaded.measure_drift(rows[groups == 0]).findings[2].has_drift


@every_clusterer
@every_kind
def test_noise_column_does_not_disturb_other_clusters(method, kind):
    noise = make_cells(kind, np.full(90, -1), other_rate=0.3)  # No row has a topic.
    model = make_estimator(method, **{kind: ["words"]}).fit(make_customers().join(noise))
    assert adjusted_rand_score(np.arange(90) % 3, model.labels_) >= 0.9


@pytest.mark.parametrize("method", [ampdc.KPrototypes, ampdc.EncodedKMeans])
@every_kind
def test_centers_list_options_or_terms(method, kind):
    table = make_cells(kind, np.arange(90) % 3).join(make_customers()["age"])
    model = method(3, **{kind: ["words"]}).fit(table)
    assert list(model.centers_) == ["words", "age"]
    for topic, label in zip(TOPICS, model.labels_, strict=False):
        assert set() < set(model.centers_["words"][label]) <= set(topic)


def test_encoder_names_and_decodes_multilabel_options():
    table = pd.DataFrame({"pets": ["cat;dog", "dog", "fish;cat", None], "age": [1, 2, 3, 5]})
    encoder = ampdc.MixedEncoder(multilabel=["pets"]).fit(table[:3])
    expected = ["pets[cat]", "pets[dog]", "pets[fish]", "age"]
    assert encoder.get_feature_names_out().tolist() == expected
    decoded = encoder.inverse_transform(encoder.transform(table))["pets"]
    assert decoded.tolist() == [("cat", "dog"), ("dog",), ("cat", "fish"), ("cat", "dog")]


def test_encoder_embeds_text():
    table = make_cells("text", np.arange(90) % 3)
    encoder = ampdc.MixedEncoder(text=["words"])
    matrix = encoder.fit_transform(table)
    assert matrix.shape[1] == len(encoder.get_feature_names_out()) > 1
    assert set(encoder.inverse_transform(matrix[:1])["words"][0]) & set(TOPICS[0])


@pytest.mark.parametrize("estimator_type", [*CLUSTERERS, ampdc.MixedEncoder])
def test_parsing_options_reach_the_schema(estimator_type):
    table = pd.DataFrame(
        {
            "price": ["1,250", "2,500", "none left", "7,125"],
            "day": ["01/02/2020", "02/02/2020", "03/02/2020", "04/03/2020"],
            "town": ["oslo", "Oslo", "Bern", "Bern"],
        }
    )
    options = {"decimal": ",", "dayfirst": True, "missing": "none left", "keep_spelling": True}
    schema = estimator_type(**options).fit(table).schema_
    prices, days = schema.encode(table).numeric
    assert_array_equal(prices, [1.25, 2.5, np.nan, 7.125])
    assert days[1] - days[0] == 86_400
    assert len(schema.columns[2].levels) == 3
