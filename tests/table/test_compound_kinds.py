"""Multilabel, text and vector columns."""

import json
import re

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ampdc import DensityPeaks, EncodedKMeans, KPrototypes, load
from ampdc.exceptions import CellError
from ampdc.metrics import ari
from ampdc.table import Schema, infer_schema

ROW_COUNT = 450
GROUPS = np.arange(ROW_COUNT) % 3
SETS = [["bus", "car"], ["car"], ["tram", "bus"], ["car", "tram", "bus"], ["tram"], None] * 4


def draw_terms(pool_size, term_count, noise=0.1):
    """Draw each row's terms from its group's pool, or with probability `noise` from any."""
    rng = np.random.default_rng(0)
    shape = ROW_COUNT, term_count
    pools = np.where(rng.random(shape) < noise, rng.integers(3, size=shape), GROUPS[:, None])
    indices = rng.integers(pool_size, size=shape)
    return np.char.add(np.array(["red", "green", "blue"])[pools], indices.astype(str)).tolist()


def draw_vectors():
    rng = np.random.default_rng(0)
    return list(rng.normal(size=(3, 40))[GROUPS] + 0.5 * rng.normal(size=(ROW_COUNT, 40)))


COLUMNS = {
    "few options": ([";".join(row) for row in draw_terms(4, 6, 0.03)], "multilabel"),
    "many options": (draw_terms(50, 8), "multilabel"),
    "text": ([" ".join(row) for row in draw_terms(30, 15, 0.3)], "text"),
    "vector": (draw_vectors(), "vector"),
}


@pytest.fixture(params=COLUMNS)
def table(request):
    cells, kind = COLUMNS[request.param]
    return pd.DataFrame({"x": cells}), kind, {"text": ["x"]} if kind == "text" else {}


def stack_parts(encoded):
    return np.array(encoded.numeric + encoded.codes)


def join_sets(join):
    return pd.DataFrame({"x": [cell and join(cell) for cell in SETS]})


@pytest.mark.parametrize(
    "X",
    [
        *map(join_sets, [", ".join, ";".join, " | ".join, str, json.dumps, list, tuple, set]),
        pl.DataFrame({"x": SETS}),
        pa.table({"x": pa.array(SETS, pa.list_view(pa.string()))}),
    ],
)
def test_options_are_sets_in_any_notation(X):
    schema, encoded = infer_schema(X)
    (column,) = schema.columns
    assert (column.kind, column.levels, column.n_missing) == (
        "multilabel",
        ("bus", "car", "tram"),
        4,
    )
    assert column.decode_parts(encoded.codes).tolist() == [s and tuple(sorted(s)) for s in SETS]
    new_rows = schema.encode({"x": [["TRAM", "ferry"], []]})
    assert_array_equal(new_rows.codes, [[0, 0], [0, 0], [1, 0]])


@pytest.mark.parametrize(
    ("cells", "declared", "options"),
    [
        (["1,2", "2,3", "1,2,3", "3", "2", "1"], None, ("1", "2", "3")),
        (["1 3", "2", "3"], "x", ("1", "2", "3")),
        (["Apps (X, Y), TV", "TV", "Radio, Apps (X, Y)"], "x", ("Apps (X, Y)", "Radio", "TV")),
    ],
)
def test_delimiter_is_inferred(cells, declared, options):
    assert infer_schema({"x": cells * 9}, multilabel=declared)[0].columns[0].levels == options


@pytest.mark.parametrize(
    "cells",
    [
        ["Austin, TX", "Dallas, TX", "Paris, TX", "Paris, KY", "Austin, MN"],
        ["Yes, often", "Yes, once", "No, never", "No"],
    ],
)
def test_label_with_a_comma_is_not_a_set(cells):
    assert infer_schema({"x": cells * 9})[0].columns[0].kind == "categorical"


def test_parts_count_as_one_column(table):
    frame, kind, declared = table
    schema, _ = infer_schema(frame, weights={"x": 2}, numeric_options=True, **declared)
    (column,) = schema.columns
    assert column.kind == kind
    assert schema.numeric_columns + schema.categorical_columns == column.parts
    assert sum(part.weight for part in column.parts) == pytest.approx(2)
    assert {part.source for part in column.parts} == {"x"}


def test_encoding_is_independent_of_row_order_and_batch(table):
    frame, _, declared = table
    schema, encoded = infer_schema(frame, **declared)
    order = np.random.default_rng(1).permutation(ROW_COUNT)
    shuffled_schema, shuffled = infer_schema(frame.take(order), **declared)
    assert shuffled_schema == schema
    assert_array_equal(stack_parts(shuffled), stack_parts(encoded)[:, order])
    assert_array_equal(stack_parts(schema.encode(frame[7:8])), stack_parts(encoded)[:, 7:8])
    for missing in (frame[:0], pd.DataFrame({"x": [None]})):
        parts = stack_parts(schema.encode(missing))
        assert schema.columns[0].decode_parts(parts).tolist() == [None] * len(missing)


def test_clusters_are_found_and_survive_saving(table, tmp_path):
    frame, _, declared = table
    model = KPrototypes(3, random_state=0, **declared).fit(frame)
    assert ari(GROUPS, model.labels_) >= 0.9
    model.save(tmp_path / "model.ampdc")
    assert_array_equal(load(tmp_path / "model.ampdc").predict(frame), model.labels_)


@pytest.mark.parametrize("method", [DensityPeaks, KPrototypes, EncodedKMeans])
def test_sparse_options_are_clustered_beside_a_noise_column(method):
    cells = [";".join(row) for row in draw_terms(5, 3, noise=0)]
    X = {"x": cells, "noise": np.random.default_rng(1).normal(size=ROW_COUNT)}
    model = method(3).fit(X)
    assert ari(GROUPS, model.labels_) >= 0.9
    assert_array_equal(model.predict(X), model.labels_)
    assert re.search(r"(red|green|blue)\d in \d\d%", str(model.describe()))
    assert model.extract_rules(X)["rule"].str.contains(r"\d' (?:not )?in x").all()


def test_many_options_do_not_outweigh_two_other_columns():
    rng = np.random.default_rng(1)
    groups = rng.integers(3, size=ROW_COUNT)
    X = {"a": rng.normal(6 * groups), "b": rng.normal(6 * (groups % 2))}
    model = DensityPeaks().fit(X | {"x": [";".join(row) for row in draw_terms(8, 12)]})
    assert ari(groups, model.labels_) >= 0.9


def test_dask_infers_the_same_schema(table):
    frame, _, declared = table
    with dask.config.set({"dataframe.convert-string": False}):
        model = DensityPeaks(3, **declared).fit(dd.from_pandas(frame, npartitions=3))
    assert model.schema_ == infer_schema(frame, **declared)[0]


def test_top_terms_describe_a_group():
    schema, encoded = infer_schema({"x": COLUMNS["text"][0]}, text="x")
    parts = stack_parts(encoded)
    terms = schema.columns[0].find_top_terms(parts[:, GROUPS == 1].mean(1), parts.mean(1), 5)
    assert [term.rstrip("0123456789") for term in terms] == ["green"] * 5


def test_rare_terms_and_stop_words_are_not_saved():
    texts = [f"The {text}" for text in COLUMNS["text"][0]]
    texts[:4] = ["Zebulon Zebulon called"] * 4
    terms = infer_schema({"x": texts}, text="x")[0].to_json()["columns"][0]["terms"]
    assert "red0" in terms
    assert {"zebulon", "the"}.isdisjoint(terms)


def test_undeclared_free_text_names_the_argument():
    schema, _ = infer_schema({"x": COLUMNS["text"][0], "y": GROUPS})
    assert "name it in `text`" in schema.columns[0].reason


def test_short_vectors_decode_exactly_and_reject_other_lengths():
    vectors = np.random.default_rng(0).normal(size=(20, 3))
    schema, encoded = infer_schema({"x": list(vectors)})
    assert_allclose(np.stack(schema.columns[0].decode_parts(encoded.numeric)), vectors, atol=1e-5)
    for invalid in ([1.0, 2.0], [1.0, np.inf, 0.0]):
        with pytest.raises(CellError, match="row 1, which is not a vector of 3"):
            schema.encode({"x": [[0.0, 1.0, 2.0], invalid]})


def test_corrupt_embedding_arrays_are_rejected():
    schema, _ = infer_schema({"x": COLUMNS["text"][0]}, text="x")
    record, arrays = schema.to_json(), schema.to_arrays()
    assert Schema.from_json(record, arrays) == schema
    for name, array in arrays.items():
        for invalid in (array[1:], array * np.nan, array.astype(np.int32)):
            with pytest.raises(ValueError, match="Invalid schema"):
                Schema.from_json(record, arrays | {name: invalid})
