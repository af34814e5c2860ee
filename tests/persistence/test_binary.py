"""Models exported for the C library, against the Python models that they came from."""

from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support.c_library import CONSTANTS, CModel
from support.exports import METHODS, fit_export_model, make_export_table
from support.tables import load_labelled

from ampdc.exceptions import ParameterError
from ampdc.models import fit_model
from ampdc.persistence.binary import export_binary

WORDS = ["Zürich", "New York", "O'Neil", "Straße", "ΟΔΟΣ", "서울", "AA", "Aa", "e.g.", "a-b", "NA"]
LEVEL_SETS = {
    "words": WORDS,
    "numbers": [0, 1, 7, 0.1, -2.5],
    "booleans": [False, True],
    "digit codes": ["007", "7", "10"],
}
SPELLINGS = [
    *("", " ", "?", "NaN", "n/a", "N/A", "None", "refused", " refused ", "other", "\u00a0"),
    *("zu\u0308rich", "ZÜRICH", "new  york.", "New\u00a0York", "New\nYork", "O\u2019Neil"),
    *("STRASSE", "οδος", "\u1109\u1165\u110b\u116e\u11af", "aa", "E.G", "a\u2013b", "\uff21\uff21"),
    *(
        "\ufeffNA",
        "na",
        "1.0",
        "+1",
        "01",
        "1e0",
        "-0",
        ".1",
        "0.10000000149",
        "-2.50",
        "1..",
        "7.",
    ),
    *("true", "FALSE", "True.", "10.0", "1e", "2", "1e999"),
]


@pytest.mark.parametrize("method", METHODS)
def test_c_predicts_as_python_does(method):
    model = fit_export_model(method)
    assert {"cyclic", "checkbox"} <= {column.subtype for column in model.schema.used_columns}
    loaded = CModel(export_binary(model))
    for seed in (0, 1):
        table, cells = make_export_table(seed)
        assert_array_equal(loaded.predict(loaded.encode_rows(cells)), model.predict(table))


@pytest.mark.parametrize("name", ["credit", "penguins", "soybean_large", "titanic", "hypothyroid"])
@pytest.mark.parametrize("method", METHODS)
def test_c_predicts_public_tables_as_python_does(data_dir, method, name):
    table = load_labelled(data_dir, name, max_rows=500)
    model = fit_model(method, table.frame, n_clusters=4, categorical=table.categorical)
    cells = table.frame.astype(object).where(table.frame.notna(), None)
    loaded = CModel(export_binary(model))
    numeric = {name.decode() for name in loaded.get_column_names("NUMERIC")}
    rows = {
        name: [cell if cell is None or name in numeric else str(cell) for cell in cells[name]]
        for name in cells
    }
    assert_array_equal(loaded.predict(loaded.encode_rows(rows)), model.predict(table.frame))


def test_scores_and_names_follow_aligned_labels():
    table, cells = make_export_table(seed=1)
    model = fit_export_model("DensityPeaks")
    previous = model._replace(label_map=np.array([1, 2, 0])).rename_clusters({2: "Späte"})
    model = model.align_labels(previous, table)
    assert model.label_map.tolist() == [1, 2, 0]
    loaded, columns = CModel(export_binary(model)), model.encode(table)
    scores, probabilities = loaded.compute_scores(loaded.encode_rows(cells))
    assert_array_equal(loaded.predict(loaded.encode_rows(cells)), model.predict(table))
    assert_array_equal(scores, model.compute_outlier_scores(columns))
    assert_array_equal(probabilities, model.compute_probabilities(columns))
    assert loaded.get_value("get_structure") == CONSTANTS[f"STRUCTURE_{model.structure.upper()}"]
    names = [loaded.get_value("get_cluster_name", label) for label in range(-1, 4)]
    assert names == [None, *map(str.encode, model.cluster_names), None]


@pytest.mark.parametrize("method", METHODS)
def test_serializing_an_exported_model_preserves_it(method):
    loaded = CModel(export_binary(fit_export_model(method)))
    loaded.set_option("INCLUDE_ROWS", 1)
    copy, cells = CModel(loaded.serialize()), make_export_table(seed=1)[1]
    assert_array_equal(
        copy.predict(copy.encode_rows(cells)), loaded.predict(loaded.encode_rows(cells))
    )


def test_columns_are_found_by_name_and_kind():
    loaded = CModel(export_binary(fit_export_model("KPrototypes")))
    numeric, categorical = CONSTANTS["NUMERIC"], CONSTANTS["CATEGORICAL"]
    assert loaded.get_value("get_method") == CONSTANTS["CENTROIDS"]
    assert loaded.get_column_names("NUMERIC") == [b"spend", b"joined", b"alarm"]
    assert loaded.get_column_names("CATEGORICAL") == [b"town", b"size", b"member", b"newsletter"]
    assert loaded.get_value("get_level_counts")[:4] == [3, 3, 2, 2]
    assert loaded.get_value("find_column", numeric, b"alarm") == 2
    assert loaded.get_value("find_column", categorical, b"size") == 1
    for kind, name in [(numeric, b"size"), (categorical, b"spend"), (numeric, b"x"), (2, b"town")]:
        assert loaded.get_value("find_column", kind, name) == -1
    assert loaded.get_value("get_column_name", numeric, 3) is None
    with pytest.raises(ValueError, match="column is 4, but the model has 4"):
        loaded.find_level(4, "Oslo")


@cache
def make_level_encoders(name, keep_spelling):
    """Return the C and the Python function that encode a string under one set of levels."""
    levels = pa.array(LEVEL_SETS[name] * 9).dictionary_encode()
    options = {"missing": "refused", "keep_spelling": keep_spelling, "categorical": ["level"]}
    model = fit_model("KPrototypes", pa.table({"level": levels}), n_clusters=2, **options)
    loaded = CModel(export_binary(model))
    return (
        lambda text: loaded.find_level(0, text or " "),
        lambda text: model.schema.encode(pa.table({"level": [text]})).codes[0][0],
    )


@pytest.mark.parametrize("keep_spelling", [False, True])
@pytest.mark.parametrize("name", LEVEL_SETS)
def test_level_lookup_equals_python(name, keep_spelling):
    encode_in_c, encode_in_python = make_level_encoders(name, keep_spelling)
    texts = [*map(str, LEVEL_SETS[name]), *SPELLINGS]
    assert {t: encode_in_c(t) for t in texts} == {t: encode_in_python(t) for t in texts}


@settings(max_examples=200)
@given(
    st.sampled_from(WORDS),
    st.sampled_from([str, str.upper, str.lower, str.title]),
    st.lists(st.tuples(st.integers(0, 8), st.sampled_from(" \t\n.\u00a0\u200b\u0308x"))),
    st.booleans(),
)
def test_edited_spellings_equal_python(word, change_case, insertions, keep_spelling):
    text = change_case(word)
    for index, character in insertions[:2]:
        text = text[:index] + character + text[index:]
    encode_in_c, encode_in_python = make_level_encoders("words", keep_spelling)
    assert encode_in_c(text) == encode_in_python(text)


@pytest.mark.parametrize("method", ["DensityPeaks", "KPrototypes", "EncodedKMeans"])
def test_export_holds_no_training_number(method):
    values = np.random.default_rng(0).normal(size=200) + 9 * (np.arange(200) % 2)
    buffer = export_binary(fit_model(method, {"x": values}, n_clusters=2))
    assert not any(value.tobytes() in buffer for value in values)


@pytest.mark.parametrize("kind", ["multilabel", "text"])
def test_unsupported_kind_is_rejected(kind):
    table = {"tags": ["red apple;green pear", "green pear;blue plum", "blue plum"] * 20}
    model = fit_model("KPrototypes", table, n_clusters=2, **{kind: ["tags"]})
    with pytest.raises(ParameterError, match=f"'tags' has the kind '{kind}'.*ignore"):
        export_binary(model)


def test_center_of_one_row_needs_include_rows():
    model = fit_model("KPrototypes", {"x": [1.5, 2.5, 3.5, 99.5]}, n_clusters=2)
    with pytest.raises(ParameterError, match=r"one row.*include_rows=True"):
        model.export_binary()
    assert CModel(model.export_binary(include_rows=True)).get_value("n_clusters") == 2
