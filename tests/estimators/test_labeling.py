"""`cluster_names_`, `rename_clusters` and `align_labels`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.clusterers import CLUSTERERS, make_customers, make_estimator

import ampdc
from ampdc.models.labeling import match_clusters, merge_names

TABLE = make_customers()
NAMES = {0: "Savers", 1: "Spenders", 2: 'The "others"'}


@pytest.fixture(scope="module", params=CLUSTERERS)
def model(request):
    return make_estimator(request.param).fit(TABLE)


def make_copies(model, directory):
    model.save(directory / "model", include_rows=isinstance(model, ampdc.AMDPC))
    return ampdc.load(directory / "model"), pickle.loads(pickle.dumps(model))


def fit_rotated_labels(model):
    """Return a named model whose label for each row is that of `model` plus 1, modulo 3."""
    first_rows = [list(model.labels_).index(label) for label in (2, 0, 1)]
    return ampdc.KPrototypes(init=TABLE.iloc[first_rows]).fit(TABLE).rename_clusters(NAMES)


def test_renaming_returns_a_copy_and_is_saved(model, tmp_path):
    generated = model.cluster_names_
    assert len(set(generated)) == 3
    renamed = model.rename_clusters({np.int64(0): "A"}).rename_clusters({2: "C"})
    for other in (renamed, *make_copies(renamed, tmp_path)):
        assert other.cluster_names_ == ["A", generated[1], "C"]
        assert [cluster.name for cluster in other.describe()] == other.cluster_names_
    assert model.cluster_names_ == generated
    assert renamed.fit(TABLE).cluster_names_ == generated


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({3: "A"}, "label 3.*0 to 2"),
        ({-1: "A"}, "label -1"),
        ({"0": "A"}, "label '0'"),
        ({0: " "}, "non-empty string"),
        ({0: 5}, "non-empty string"),
        ({0: "A", 2: "A"}, "labels 0 and 2"),
        (["A", "B", "C"], "must be a mapping"),
    ],
)
def test_invalid_names_raise(mapping, message):
    with pytest.raises(ampdc.ParameterError, match=message):
        ampdc.KPrototypes(3).fit(TABLE).rename_clusters(mapping)


def test_generated_name_stays_distinct_from_custom_names():
    assert merge_names(["low x", "high x"], {0: "high x"}) == ["high x", "high x (1)"]


def test_every_output_follows_aligned_labels(model, tmp_path):
    labels, order = model.labels_.copy(), [2, 0, 1]
    aligned = model.align_labels(fit_rotated_labels(model), TABLE)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(aligned.labels_, (labels + 1) % 3)
    for other in (aligned, *make_copies(aligned, tmp_path)):
        assert other.cluster_names_ == list(NAMES.values())
        assert_array_equal(other.predict(TABLE), aligned.labels_)
        assert_array_equal(other.transform(TABLE), model.transform(TABLE)[:, order])
        assert [c.exemplar_row for c in other.describe()] == [
            model.describe()[label].exemplar_row for label in order
        ]
        assert other.explain_rows(TABLE).equals(model.explain_rows(TABLE))
        assert other.score(TABLE) == model.score(TABLE)
        shares = other.measure_drift(TABLE[aligned.labels_ == 1]).findings[0]
        assert (shares.event, shares.batch_rate) == ("cluster 1", 1)
    if isinstance(model, ampdc.AMDPC | ampdc.DensityPeaks):
        assert_array_equal(aligned.center_indices_, model.center_indices_[order])
        assert_array_equal(
            aligned.model_.decision_graph.centers, model.model_.decision_graph.centers[order]
        )
        assert_array_equal(aligned.recut(3).labels_, labels)
    else:
        assert_array_equal(aligned.cluster_centers_, model.cluster_centers_[order])
        assert aligned.centers_["town"].tolist() == model.centers_["town"][order].tolist()
    if isinstance(model, ampdc.DensityPeaks):
        assert_array_equal(aligned.predict_proba(TABLE), model.predict_proba(TABLE)[:, order])


def test_aligning_twice_composes(model):
    aligned = model.align_labels(fit_rotated_labels(model), TABLE)
    assert_array_equal(aligned.align_labels(model, TABLE).labels_, model.labels_)


def test_names_survive_a_change_in_the_number_of_clusters():
    previous = fit_rotated_labels(ampdc.KPrototypes(3).fit(TABLE))
    larger = ampdc.KPrototypes(4).fit(TABLE).align_labels(previous, TABLE)
    is_kept = larger.labels_ < 3
    assert_array_equal(larger.labels_[is_kept], previous.labels_[is_kept])
    assert larger.cluster_names_[:3] == previous.cluster_names_
    rows = TABLE[previous.labels_ != 0]
    smaller = ampdc.KPrototypes(2).fit(rows).align_labels(previous, rows)
    assert smaller.cluster_names_ == [NAMES[2], NAMES[1]]
    assert_array_equal(smaller.labels_, previous.predict(rows) % 2)


def test_weak_match_passes_on_no_name():
    assert match_clusters(np.arange(4) // 2, 2, np.array([0, 1, 1, 1]), 2)[1] == {0: 0, 1: 1}
    assert match_clusters(np.arange(9) // 3, 3, np.arange(9) % 3, 3)[1] == {}


def test_invalid_alignment_arguments(model):
    with pytest.raises(TypeError, match="previous must be a fitted"):
        model.align_labels("model.ampdc", TABLE)
    with pytest.raises(ValueError, match="no rows"):
        model.align_labels(model, TABLE[:0])
