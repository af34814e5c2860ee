"""SQL labels equal `predict` on public tables. `bench/sql.py` checks all of their rows."""

import json

import numpy as np
import pyarrow.csv
import pytest
from support.sql_engines import ENGINES, predict_in_sql

from ampdc.models import fit_model

MAX_ROWS = 2000
READ_OPTIONS = pyarrow.csv.ConvertOptions(null_values=[""], strings_can_be_null=True)


def check_labels(engine, model, table):
    labels, expected = np.array(predict_in_sql(engine, model, table)), model.predict(table)
    rows = np.flatnonzero(labels != expected)
    assert len(rows) <= 0.001 * len(table)
    if len(rows):
        distances = model.compute_distances(model.encode(table.take(rows)))
        indices = np.arange(len(rows))
        actual_distances = distances[indices, labels[rows]]
        np.testing.assert_allclose(actual_distances, distances[indices, expected[rows]], rtol=1e-4)


@pytest.fixture(scope="module", params=["DensityPeaks", "KPrototypes", "EncodedKMeans"])
def mixed_models(request, data_dir):
    pairs = []
    for entry in json.loads((data_dir / "index.json").read_text(encoding="utf-8")).values():
        if entry.get("kind") == "mixed" and entry["file"].startswith("labelled/"):
            table = pyarrow.csv.read_csv(data_dir / entry["file"], convert_options=READ_OPTIONS)
            table = table.drop_columns("label")[:MAX_ROWS]
            options = {"n_clusters": entry["classes"], "categorical": entry["categorical"]}
            pairs.append((fit_model(request.param, table, **options), table))
    return pairs


@pytest.mark.parametrize("engine", ENGINES)
def test_mixed_tables(engine, mixed_models):
    assert len(mixed_models) > 20
    for model, table in mixed_models:
        check_labels(engine, model, table)


@pytest.mark.parametrize("engine", ENGINES)
def test_marketing_segments(engine, data_dir):
    table = pyarrow.csv.read_csv(data_dir / "jobs" / "marketing_campaign.csv")
    outcomes = [name for name in table.column_names if name.startswith(("Accepted", "Response"))]
    model = fit_model("DensityPeaks", table, n_clusters=range(4, 8), ignore=outcomes)
    assert table["Income"].null_count
    assert {"Income", "Dt_Customer"} <= {column.name for column in model.schema.numeric_columns}
    check_labels(engine, model, table.drop_columns(outcomes))
