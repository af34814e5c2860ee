"""Each form of model gives the labels of `predict`, also on rows unlike the training rows."""

import json

import numpy as np
import pyarrow as pa
import pytest
from sklearn.datasets import make_moons
from support.generate_model_fixtures import FIXTURE_DIRECTORY
from support.sql_engines import ENGINES, predict_in_sql

from ampdc.models import fit_model, load_model

pytestmark = pytest.mark.parametrize("engine", ENGINES)

ROW_COUNT = 900


def draw_gaussians(size, is_tied):
    """Return three correlated clusters, with a category that shifts the numbers."""
    rng = np.random.default_rng(0)
    groups, sites = rng.integers(3, size=(2, ROW_COUNT))
    mixing = rng.normal(size=(3, size, size))[groups * (not is_tied)]
    values = np.einsum("nij,nj->ni", mixing, rng.normal(size=(ROW_COUNT, size)))
    values += 4 * rng.normal(size=(3, size))[groups] + rng.normal(size=(3, size))[sites]
    columns = {f"x{index}": column for index, column in enumerate(values.T)}
    return pa.table(columns | {"site": np.array(["a", "b", "c"])[sites]})


def draw_categories():
    """Return categories with one-hot groups, a shared level, a copy and informative nulls."""
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=ROW_COUNT)

    def draw_codes():
        return np.where(rng.random(ROW_COUNT) < 0.7, groups, rng.integers(3, size=ROW_COUNT))

    plans, regions, is_offline = draw_codes(), draw_codes(), draw_codes() == 0
    columns = {f"plan_{code}": plans == code for code in range(3)}
    columns |= {f"region_{code}": 1.0 * (regions == code) for code in range(3)}
    for name in ("backup", "streaming"):
        columns[name] = np.where(is_offline, "offline", np.array(["p", "q", "q"])[draw_codes()])
    columns["x"] = rng.normal(2 * groups)
    columns["x_copy"] = 3 * columns["x"]
    columns["y"] = np.where(draw_codes() == 1, np.nan, rng.normal(groups))
    return pa.table(columns)


def perturb_table(table):
    """Append rows that mix cells of different rows, with nulls, extremes and unseen levels."""
    rng, columns = np.random.default_rng(1), {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        cells = rng.permutation(column.to_numpy())
        is_unusual = rng.random(len(cells)) < 0.05
        if cells.dtype.kind == "f":
            cells = np.where(is_unusual, 50 * cells, cells)
        elif cells.dtype == object:
            cells = np.where(is_unusual, "unseen", cells)
        columns[name] = pa.array(cells, column.type, mask=rng.random(len(cells)) < 0.15)
    return pa.concat_tables([table, pa.table(columns)])


def check_labels(engine, model, table):
    table = perturb_table(table)
    expected = model.predict(table)
    assert len(set(expected)) == model.n_clusters
    assert np.count_nonzero(predict_in_sql(engine, model, table) != expected) <= 1


def get_arrays(model):
    return model.compiled.to_arrays(include_rows=False)


@pytest.mark.parametrize(("size", "is_tied"), [(18, True), (4, False)])
def test_gaussian_block(engine, size, is_tied):
    table = draw_gaussians(size, is_tied)
    model = fit_model("DensityPeaks", table, n_clusters=3)
    assert (get_arrays(model)["gaussian_n_factors"].item() == 1) == is_tied
    assert get_arrays(model)["gaussian_n_effects"].item() or not is_tied
    check_labels(engine, model, table)


def test_prototypes(engine):
    points, _ = make_moons(ROW_COUNT, noise=0.05, random_state=0)
    table = pa.table({"x": points[:, 0], "y": points[:, 1]})
    model = fit_model("DensityPeaks", table)
    assert get_arrays(model)["n_components"].item() > model.n_clusters > 1
    check_labels(engine, model, table)


def test_feature_map(engine):
    table = draw_categories()
    numeric = ["region_0", "region_1", "region_2"]
    model = fit_model(
        "DensityPeaks", table, n_clusters=3, numeric=numeric, informative_missing=True
    )
    arrays = get_arrays(model)
    assert len(set(arrays["redundancy_groups"]) - {-1}) == 2
    assert len(arrays["redundancy_masked_levels"])
    assert len(arrays["indicator_columns"])
    check_labels(engine, model, table)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("KPrototypes", {"scale": False, "gamma": 2.0}),
        ("KPrototypes", {"ignore": ["x", "x_copy", "y"]}),  # Has exact ties.
        ("EncodedKMeans", {"binary": "nominal"}),
        ("EncodedKMeans", {"metric": "manhattan"}),
    ],
)
def test_centroid_options(engine, method, options):
    table = draw_categories()
    check_labels(engine, fit_model(method, table, n_clusters=4, **options), table)


@pytest.mark.parametrize("method", ["DensityPeaks", "KPrototypes"])
def test_aligned_labels(engine, method):
    table = draw_gaussians(2, is_tied=True)
    model = fit_model(method, table, n_clusters=3)
    previous = model._replace(label_map=np.array([1, 2, 0]))
    aligned = model.align_labels(previous, table)
    assert aligned.label_map.tolist() == [1, 2, 0]
    check_labels(engine, aligned, table)


@pytest.mark.parametrize("method", ["DensityPeaks", "KPrototypes", "EncodedKMeans"])
def test_format_1_models(engine, method):
    path = FIXTURE_DIRECTORY / "v1" / f"{method}.ampdc"
    record = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    model, table = load_model(path), pa.Table.from_pylist(record["rows"])
    assert predict_in_sql(engine, model, table) == model.predict(table).tolist()
