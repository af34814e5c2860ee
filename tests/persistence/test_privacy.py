"""A model file holds training rows only on request, and a pickle no more than the sample."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from support.generate_model_fixtures import FIXTURE_DIRECTORY

import ampdc
from ampdc.persistence.model_file import read_model

METHODS_WITHOUT_ROWS = [ampdc.DensityPeaks, ampdc.KPrototypes, ampdc.EncodedKMeans]


def make_table(row_count):
    """Return two clusters of 12 numeric columns, in which every cell is unique."""
    rng = np.random.default_rng(0)
    return rng.normal(1000 + 10 * (np.arange(row_count) % 2)[:, None], 1, (row_count, 12))


def count_stored_cells(table, content):
    """Return the number of each row's cells that occur in `content`, as bytes or as text."""
    return np.array(
        [
            sum(cell.tobytes() in content or repr(float(cell)).encode() in content for cell in row)
            for row in table
        ]
    )


@pytest.mark.parametrize("method", METHODS_WITHOUT_ROWS)
def test_default_file_holds_no_row_and_still_predicts_and_describes(method, tmp_path):
    table, path = make_table(300), tmp_path / "model"
    model = method(2).fit(table)
    model.save(path, include_rows=True)
    assert count_stored_cells(table, path.read_bytes()).max() == 12
    model.save(path)
    assert count_stored_cells(table, path.read_bytes()).max() <= 4  # Quantiles are cells.
    assert 300 not in {len(array) for array in read_model(path).arrays.values()}
    loaded = ampdc.load(path)
    assert_array_equal(loaded.predict(table), model.labels_)
    assert loaded.cluster_names_ == model.cluster_names_
    for cluster, original in zip(loaded.describe(), model.describe(), strict=True):
        assert (cluster.size, cluster.traits) == (original.size, original.traits)
        assert original.exemplar
        assert not cluster.exemplar
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    with pytest.raises(ampdc.MissingRowsError, match="include_rows=True"):
        loaded.save(path, include_rows=True)


@pytest.mark.parametrize("method", [ampdc.KPrototypes, ampdc.EncodedKMeans])
def test_initial_centers_are_not_saved(method, tmp_path):
    table = make_table(300)
    method(2, init=table[:2]).fit(table).save(tmp_path / "model")
    assert count_stored_cells(table[:2], (tmp_path / "model").read_bytes()).max() <= 4
    assert ampdc.load(tmp_path / "model").init == "k-means++"


@pytest.mark.parametrize("method", METHODS_WITHOUT_ROWS)
@pytest.mark.parametrize("sample_weight", [None, 2.5])
def test_center_of_a_single_row_requires_include_rows(method, sample_weight, tmp_path):
    table = make_table(100)
    table[7] += 500
    model = method(3).fit(table, sample_weight=sample_weight)
    if method is ampdc.DensityPeaks:  # It makes a cluster of an outlier only on request.
        model = model.recut(centers=[*model.recut(2).center_indices_, 7])
    message = f"Cluster {model.labels_[7]} has one row.*include_rows=True"
    with pytest.raises(ampdc.ParameterError, match=message):
        model.save(tmp_path / "model")
    with pytest.raises(ampdc.ParameterError, match=message):
        model.export_sql("customers")
    with pytest.raises(ampdc.ParameterError, match=message):
        model.model_.export_binary()
    assert "SELECT" in model.export_sql("customers", include_rows=True)
    model.save(tmp_path / "model", include_rows=True)
    assert_array_equal(ampdc.load(tmp_path / "model").predict(table), model.labels_)


def test_no_prototype_equals_a_training_row(tmp_path):
    points, _ = make_moons(600, noise=0.05, random_state=0)
    ampdc.DensityPeaks().fit(points).save(tmp_path / "model")
    arrays = read_model(tmp_path / "model").arrays
    count = arrays["n_components"].item()
    assert count > 100
    stride = 16 * math.ceil(count / 16)
    means = arrays["mixture"].reshape(-1, stride)[1:3, :count].T
    half_origins, factors = arrays["feature_scales"].reshape(2, 4).T[:2]
    distances = cdist(means, (points / 2 - half_origins) * factors).min(axis=1)
    assert distances.max() < 0.2  # The means and the rows are in the same units.
    assert distances.min() > 1e-4  # Above the rounding of scaled values, which is 2^-16.


def test_operations_that_need_rows_name_the_argument(tmp_path):
    ampdc.DensityPeaks().fit(make_table(300)).save(tmp_path / "model")
    loaded = ampdc.load(tmp_path / "model")
    for operation in (
        lambda: loaded.recut(3),
        lambda: loaded.rho_,
        lambda: loaded.sample_indices_,
        lambda: ampdc.plot.decision_graph(loaded),
    ):
        with pytest.raises(ampdc.MissingRowsError, match="include_rows=True"):
            operation()
    assert not hasattr(loaded, "rho_")
    assert 2 in loaded.candidates_["n_clusters"].to_numpy()


def test_amdpc_requires_include_rows(tmp_path):
    model = ampdc.AMDPC(2).fit(make_table(50))
    with pytest.raises(ampdc.ParameterError, match="include_rows=True"):
        model.save(tmp_path / "model")
    with pytest.raises(ampdc.ParameterError, match="include_rows must be"):
        model.save(tmp_path / "model", include_rows="no")
    with pytest.raises(ampdc.ParameterError, match="include_rows=True"):
        model.model_.export_binary()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "max_rows"),
    [(ampdc.DensityPeaks(2, sample_size=100), 100), (ampdc.KPrototypes(2), 2)],
    ids=["DensityPeaks", "KPrototypes"],
)
def test_pickle_holds_no_more_than_the_sample_or_the_exemplars(model, max_rows):
    table = make_table(400)
    content = pickle.dumps(model.fit(table))
    assert 0 < np.count_nonzero(count_stored_cells(table, content) == 12) <= max_rows
    assert_array_equal(pickle.loads(content).labels_, model.labels_)


def test_pickle_omits_rows_of_zero_weight():
    table = make_table(100)
    model = ampdc.DensityPeaks(2).fit(table, sample_weight=np.arange(100) >= 10)
    assert not count_stored_cells(table[:10], pickle.dumps(model)).any()


def test_drift_baseline_holds_no_extreme_value(tmp_path):
    values = np.r_[np.random.default_rng(0).normal(size=200), -5000, 9000]
    ampdc.KPrototypes(1).fit(pd.DataFrame({"x": values})).save(tmp_path / "model")
    edges = read_model(tmp_path / "model").arrays["drift_edges"]
    assert len(edges) > 10
    assert np.abs(edges).max() < 3


@pytest.mark.parametrize("path", sorted(FIXTURE_DIRECTORY.glob("v1/*.ampdc")), ids=lambda p: p.stem)
def test_format_1_opens_with_its_rows_and_converts(path, tmp_path):
    model = ampdc.load(path)
    model.save(tmp_path / "model", include_rows=True)
    converted = ampdc.load(tmp_path / "model")
    assert all(cluster.exemplar["age"] > 0 for cluster in converted.describe())
    assert converted.describe().to_dict() == model.describe().to_dict()
    if hasattr(model, "recut"):
        assert converted.recut(2).n_clusters_ == 2
