"""Dependence, redundancy, missingness, the structure verdict and calibration in DensityPeaks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ortho_group
from sklearn.datasets import load_iris, load_wine, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import ampdc
from ampdc import DensityPeaks


def make_blobs(row_count=600, seed=0):
    """Three clusters, 8 standard deviations apart in x and y."""
    rng, truth = np.random.default_rng(seed), np.arange(row_count) % 3
    centers = np.array([[0, 0], [8, 0], [4, 7]])
    return pd.DataFrame(rng.normal(centers[truth]), columns=["x", "y"]), truth


def make_tilted(column_count, row_count=1500, distance=7, seed=0):
    """Three Gaussians with one ill-conditioned covariance, `distance` apart in its metric."""
    rng, truth = np.random.default_rng(seed), np.arange(row_count) % 3
    points = rng.normal(size=(row_count, column_count))
    points[:, -2:] += distance * np.array([[0, 0], [1, 0], [0.5, 0.866]])[truth]
    rotation = ortho_group.rvs(column_count, random_state=seed)
    return points * np.geomspace(30, 1, column_count) @ rotation, truth


def assert_separates(model, truth):
    assert model.structure_ == "separated"
    assert adjusted_rand_score(truth, model.labels_) > 0.95


@pytest.mark.parametrize("column_count", [4, 16, 17, 40, 41, 120])
def test_tilted_clusters(column_count):
    points, truth = make_tilted(column_count)
    model = DensityPeaks().fit(points)
    assert_separates(model, truth)
    assert model.outliers_.mean() < 0.01


def test_tilted_clusters_with_missing_numbers():
    points, truth = make_tilted(8, distance=10)
    points[np.random.default_rng(0).random(points.shape) < 0.05] = np.nan
    assert adjusted_rand_score(truth, DensityPeaks().fit(points).labels_) > 0.95


def test_a_category_that_shifts_every_cluster_is_no_cluster():
    (frame, truth), rng = make_blobs(), np.random.default_rng(1)
    is_large = rng.random(len(frame)) < 0.5
    model = DensityPeaks().fit((frame + 2 * is_large[:, None]).assign(is_large=is_large))
    assert_separates(model, truth)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_classic_tables(load):
    points, truth = load(return_X_y=True)
    assert adjusted_rand_score(truth, DensityPeaks().fit(points).labels_) > 0.88


def test_noise_columns_have_no_importance():
    frame, truth = make_blobs()
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(600, 248))).add_prefix("noise")
    model = DensityPeaks().fit(frame.join(noise).assign(constant=1))
    assert_separates(model, truth)
    assert model.feature_importances_.shape == (251,)
    assert_allclose(model.feature_importances_.sum(), 1)
    assert model.feature_importances_[:2].sum() > 0.99


ENCODINGS = {
    "one-hot": lambda frame: pd.get_dummies(frame, columns=["state"]),
    "relabeled": lambda frame: frame.assign(state_name=frame["state"] + " County"),
    "coarser": lambda frame: frame.assign(is_east=frame["state"] < "d"),
    "bins": lambda frame: frame.assign(
        band=pd.qcut(frame["z"], 4, labels=list("pqrs")).astype(str)
    ),
    "monotone": lambda frame: frame.assign(growth=np.exp(frame["z"])),
    "sum": lambda frame: frame.assign(total=frame["x"] + frame["y"]),
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_fact_counts_once(encoding):
    (frame, truth), rng = make_blobs(), np.random.default_rng(1)
    frame = frame.assign(z=rng.normal(size=600), state=rng.choice(list("abcdef"), 600))
    model = DensityPeaks().fit(ENCODINGS[encoding](frame))
    assert_separates(model, truth)
    assert_array_equal(model.labels_, DensityPeaks().fit(frame).labels_)
    assert "redundant with" in model.schema_.columns[-1].reason


def make_missing_block():
    rng = np.random.default_rng(0)
    is_blank = np.arange(600) % 4 == 0
    answers = pd.DataFrame(rng.choice(["yes", "no"], (600, 3)), columns=list("abc"))
    answers = answers.assign(d=rng.normal(size=600))
    answers[is_blank] = None
    return answers.assign(x=rng.normal(size=600), y=rng.normal(size=600)), is_blank


def test_missingness_is_no_cluster_by_default():
    model = DensityPeaks().fit(make_missing_block()[0])
    assert model.structure_ == "none"
    assert_array_equal(model.feature_importances_, 0)


@pytest.mark.parametrize("columns", [True, ["a", "b", "d"], [0, 1, 2]], ids=str)
def test_informative_missing(columns, tmp_path):
    frame, is_blank = make_missing_block()
    model = DensityPeaks(informative_missing=columns).fit(frame)
    assert_array_equal(model.labels_, is_blank)
    model.save(tmp_path / "model")
    assert_array_equal(ampdc.load(tmp_path / "model").predict(frame), is_blank)


@pytest.mark.parametrize(("value", "cause"), [(["q"], "Unknown column 'q'"), (3, "must be True")])
def test_invalid_informative_missing(value, cause):
    with pytest.raises(ValueError, match=cause):
        DensityPeaks(informative_missing=value).fit(make_blobs()[0])


MARGINS = {
    "normal": lambda latent: latent,
    "log-normal": np.exp,
    "zero-inflated": lambda latent: np.maximum(latent, 0),
    "Likert": lambda latent: np.clip(np.rint(latent), -2, 2),
}


@pytest.mark.parametrize("margin", MARGINS)
def test_one_correlated_population_has_overlapping_segments(margin):
    rng = np.random.default_rng(0)
    latent = 0.7 * rng.normal(size=(1500, 1)) + 0.7 * rng.normal(size=(1500, 6))
    model = DensityPeaks().fit(MARGINS[margin](latent))
    assert model.structure_ == "overlapping"
    assert "overlapping segments" in str(model.describe())


@pytest.mark.parametrize("weight", [0.1, 1.99, 2, 10, 1000])
def test_a_column_weight_makes_no_clusters_of_noise(weight):
    noise = np.random.default_rng(0).random((2000, 3))
    assert DensityPeaks(weights={0: weight}).fit(noise).structure_ == "none"


@pytest.mark.parametrize("counts", [range(2, 6), range(4, 8), range(14, 20), range(1, 3)], ids=str)
def test_a_range_selects_its_best_candidate(counts):
    frame = make_blobs()[0]
    model = DensityPeaks(counts).fit(frame)
    ranked = model.candidates_["n_clusters"]
    assert model.n_clusters_ == ranked[ranked.isin(counts)].iloc[0]


def test_curved_clusters_survive_background_noise():
    points, truth = make_moons(1500, noise=0.06, random_state=0)
    noise = np.random.default_rng(0).uniform(points.min(0), points.max(0), (150, 2))
    labels = DensityPeaks().fit(np.vstack([points, noise])).labels_
    assert adjusted_rand_score(truth, labels[:1500]) > 0.97


@pytest.mark.parametrize("seed", range(4))
def test_small_rings_are_separated(seed):
    points, truth = make_circles(270, noise=0.03, factor=0.4, random_state=seed)
    assert_separates(DensityPeaks().fit(points), truth)


@pytest.mark.parametrize("seed", range(4))
def test_chance_gaps_do_not_separate_a_line(seed):
    rng = np.random.default_rng(seed)
    points = rng.random((2000, 1)) + rng.normal(0, 0.004, (2000, 2))
    assert DensityPeaks().fit(points).structure_ == "overlapping"


@pytest.mark.parametrize("seed", range(4))
def test_copying_a_small_table_changes_nothing(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).choice(list("abcde"), (40, 10)))
    labels = DensityPeaks().fit(frame).labels_
    assert_array_equal(DensityPeaks().fit(pd.concat([frame] * 2)).labels_[:40], labels)


def test_prototypes_that_are_rows_need_include_rows(tmp_path):
    # With 30 arbitrary centers, smoothed prototypes put some center in another cluster.
    points = np.random.default_rng(4).normal(size=(200, 2))
    model = DensityPeaks().fit(points).recut(centers=list(range(30)))
    with pytest.raises(ValueError, match=r"nearest of some training rows.*include_rows=True"):
        model.save(tmp_path / "model")


def test_probabilities_are_calibrated():
    points, truth = make_tilted(6, 6000, distance=3.5)
    model = DensityPeaks(3).fit(points)
    accuracy = pd.crosstab(model.labels_, truth).max(axis=1).sum() / len(truth)
    assert 0.85 < accuracy < 0.97
    assert abs(model.predict_proba(points).max(axis=1).mean() - accuracy) < 0.03


def test_an_unseen_level_is_more_unusual_than_the_rarest():
    frame, truth = make_blobs()
    frame["town"] = np.where(np.arange(600) < 3, "rare", np.array(["a", "b", "a"])[truth])
    rows = frame.iloc[[3] * 4].assign(town=["a", None, "rare", "unseen"])
    usual, missing, rare, unseen = DensityPeaks().fit(frame).outlier_score(rows)
    assert max(usual, missing) < rare < unseen


def test_one_extreme_cell_does_not_choose_the_cluster():
    rng, truth = np.random.default_rng(0), np.arange(600) % 2
    points = rng.normal(5 * truth[:, None], 1, (600, 4))
    model = DensityPeaks().fit(points)
    rows = [[0, 0, 0, 0], [1e4, 0, 0, 0], [1e4, 1e4, 1e4, 1e4], [5, 5, 5, 5]]
    low, one_extreme, all_extreme, high = model.predict(rows)
    assert low == one_extreme != all_extreme == high
    assert model.outlier_score(rows)[1] > 0


def test_removing_rows_keeps_the_partition(data_dir):
    frame = ampdc.read_table(data_dir / "labelled" / "adult.csv").drop(columns="label")
    labels = DensityPeaks().fit(frame).labels_
    for rows in slice(1, None), np.arange(len(frame)) % 100 > 0:
        assert adjusted_rand_score(labels[rows], DensityPeaks().fit(frame[rows]).labels_) > 0.95


def test_a_format_1_model_has_no_verdict_until_it_is_recut():
    model = ampdc.load(Path(__file__).parents[1] / "models" / "v1" / "DensityPeaks.ampdc")
    assert model.structure_ is None
    assert model.candidates_.query("compact")["overlap"].notna().all()
    assert model.recut().structure_ == "separated"
    assert_allclose(model.recut().feature_importances_.sum(), 1)
