"""Every option of libampdc against the Python estimator."""

import tomllib
from ctypes import POINTER, byref, c_double, c_float, c_int32, c_int64, c_uint8
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support.c_library import CONSTANTS, CModel, library

import ampdc

N_LEVELS = 4


def make_random_frame(seed, n_rows, n_levels):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "x": random.normal(size=n_rows).round(1),
            "y": random.integers(0, 20, n_rows) * 1e6,
            "kind": random.integers(0, n_levels, n_rows),
        }
    )
    return frame.mask(random.random(frame.shape) < 0.03)


def make_table(model, frame):
    codes = frame["kind"].fillna(-1)
    return model.make_table([frame["x"], frame["y"]], [codes], byref(c_int32(N_LEVELS)))


def read_result(model, name, item_type, length):
    getattr(library, f"ampdc_{name}").restype = POINTER(item_type)
    return np.ctypeslib.as_array(model.get_value(name), (model.get_value(length),))


def test_serializing_a_cluster_of_one_row_requires_include_rows():
    model = CModel()
    table = model.make_table([[1.5, 2.5, 99.5]], [], None)
    model.set_option("N_CLUSTERS", 2)
    model.call("fit", CONSTANTS["PEAKS"], table, byref(model.model))
    with pytest.raises(ValueError, match=r"cluster 1 has one row.*AMPDC_INCLUDE_ROWS"):
        model.serialize()
    model.set_option("INCLUDE_ROWS", 1)
    assert CModel(model.serialize()).get_value("n_clusters") == 2


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ({}, {}),
        ({"n_clusters": 5, "n_neighbors": 7}, {"N_CLUSTERS": 5, "N_NEIGHBORS": 7, "THREADS": 2}),
        ({"n_neighbors": 0.3}, {"NEIGHBOR_SHARE": 0.3}),
        ({"density": "gaussian"}, {"DENSITY": CONSTANTS["DENSITY_GAUSSIAN"]}),
        (
            {"density": "cutoff", "cutoff_quantile": 0.1},
            {"DENSITY": CONSTANTS["DENSITY_CUTOFF"], "CUTOFF_QUANTILE": 0.1},
        ),
        (
            {"density": "gaussian", "cutoff": 2e6, "metric": "euclidean"},
            {"DENSITY": CONSTANTS["DENSITY_GAUSSIAN"], "CUTOFF": 2e6, "EUCLIDEAN": 1},
        ),
        ({"method": "DensityPeaks"}, {}),
        ({"method": "DensityPeaks", "n_clusters": range(1, 4)}, {"MAX_CLUSTERS": 3}),
        (
            {"method": "DensityPeaks", "n_clusters": range(3, 7)},
            {"N_CLUSTERS": 3, "MAX_CLUSTERS": 6},
        ),
        (
            {"method": "DensityPeaks", "n_clusters": 4, "sample_size": 400},
            {"N_CLUSTERS": 4, "SAMPLE_SIZE": 400},
        ),
    ],
)
def test_results_equal_python(parameters, options, weighted):
    frame, new_frame = make_random_frame(0, 1500, N_LEVELS), make_random_frame(1, 300, N_LEVELS + 1)
    column_weights = np.array([2.0, 0.5, 3.0]) if weighted else np.ones(3)
    row_weights = np.arange(len(frame)) % 4 * 1.5 if weighted else None
    parameters = dict(parameters)
    is_peaks = parameters.pop("method", None) == "DensityPeaks"
    expected = (ampdc.DensityPeaks if is_peaks else ampdc.AMDPC)(
        numeric=["x", "y"],
        categorical=["kind"],
        weights=dict(zip(frame, column_weights, strict=True)),
        **parameters,
    ).fit(frame, sample_weight=row_weights)

    model = CModel()
    table, new_table = make_table(model, frame), make_table(model, new_frame)
    for name, value in options.items():
        model.set_option(name, value)
    if weighted:
        model.call("table_set_weights", table, column_weights.ctypes, row_weights.ctypes)
    model.call("fit", CONSTANTS["PEAKS" if is_peaks else "EXACT"], table, byref(model.model))

    graph_rows = expected.sample_indices_ if is_peaks else frame.index
    for name, item_type, length, values in [
        ("labels", c_int32, "n_rows", expected.labels_),
        ("outliers", c_uint8, "n_rows", expected.outliers_),
        ("centers", c_int64, "n_clusters", expected.center_indices_),
        ("graph_rows", c_int64, "graph_size", graph_rows),
        ("rho", c_double, "graph_size", expected.rho_),
        ("delta", c_double, "graph_size", expected.delta_),
        ("parents", c_int64, "graph_size", expected.parent_),
    ]:
        assert_array_equal(read_result(model, name, item_type, length), values, name)
    if is_peaks:
        scores = read_result(model, "outlier_scores", c_float, "n_rows")
        assert_array_equal(scores, expected.outlier_scores_)

    model.set_option("INCLUDE_ROWS", 1)
    for predictor in (model, CModel(model.serialize())):
        assert_array_equal(predictor.predict(new_table), expected.predict(new_frame))
        structure = expected.structure_.upper() if is_peaks else "UNKNOWN"
        assert predictor.get_value("get_structure") == CONSTANTS[f"STRUCTURE_{structure}"]
        if is_peaks:
            scores, probabilities = predictor.compute_scores(new_table)
            assert_array_equal(scores, expected.outlier_score(new_frame))
            assert_array_equal(probabilities, expected.predict_proba(new_frame))


def test_versions_agree():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    major, minor, patch = map(int, project["version"].split("."))
    assert library.ampdc_version() == CONSTANTS["VERSION"] == 10_000 * major + 100 * minor + patch
