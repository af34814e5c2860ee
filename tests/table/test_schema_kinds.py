"""Which kind each column gets."""

import datetime as dt
import json
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ampdc.table import infer_schema

N = 200
RNG = np.random.default_rng(0)
RANDOM_INTEGERS = RNG.choice(90_000, N, replace=False) + 10_000
UUIDS = [str(uuid.UUID(bytes=RNG.bytes(16))) for _ in range(N)]


def infer_first_column(values, name="x", **declared):
    """Return a column and its encoding, from a table with one more column that is used."""
    frame = pd.DataFrame({name: values})
    frame["other"] = np.linspace(0, 1.1, len(frame))
    schema, encoded = infer_schema(frame, **declared)
    return schema.columns[0], (encoded.codes or encoded.numeric)[0]


@pytest.mark.parametrize(
    ("name", "values", "kind", "reason"),
    [
        ("x", np.arange(N), "ignored", "row numbers"),
        ("x", np.arange(N) + 1001.0, "ignored", "row numbers"),
        ("x", np.arange(-100, 100, dtype=np.int8), "ignored", "row numbers"),
        ("x", np.r_[0, 0, 2:N], "numeric", "numbers"),
        ("year", np.arange(N) + 1800, "numeric", "numbers"),
        ("x", [*range(1, 10), 1000], "numeric", "numbers"),
        ("x", RANDOM_INTEGERS, "numeric", "numbers"),
        ("paid", RANDOM_INTEGERS, "numeric", "numbers"),
        ("x", RNG.normal(size=N), "numeric", "numbers"),
        ("id", RNG.normal(size=N), "numeric", "numbers"),
        ("CustomerID", RANDOM_INTEGERS, "ignored", "identifier"),
        ("customer_id", RANDOM_INTEGERS.repeat(5), "ignored", "identifier"),
        ("account_no", RANDOM_INTEGERS, "ignored", "identifier"),
        ("id", [4, 9, 2, 7], "ignored", "identifier"),
        ("id", list("abcd"), "ignored", "identifier"),
        ("PASSENGERID", RANDOM_INTEGERS, "ignored", "identifier"),
        ("customer", RANDOM_INTEGERS, "ignored", "identifier"),
        ("point_of_sale_id", RANDOM_INTEGERS, "ignored", "identifier"),
        ("account_no", np.r_[RANDOM_INTEGERS, RANDOM_INTEGERS[:3]], "ignored", "identifier"),
        ("Unnamed: 0", np.sort(RANDOM_INTEGERS), "ignored", "identifier"),
        ("Unnamed: 3", RANDOM_INTEGERS, "numeric", "numbers"),
        ("__index_level_0__", [0, 1, 2] * 9, "ignored", "index"),
        ("", np.sort(RANDOM_INTEGERS), "ignored", "identifier"),
        ("customer_id", [f"C{i}" for i in range(N)] * 5, "ignored", "identifier"),
        ("x", UUIDS, "ignored", "identifier"),
        ("x", pd.Categorical(UUIDS), "ignored", "identifier"),
        ("x", [f"{i:06}" for i in RANDOM_INTEGERS], "ignored", "identifier"),
        ("contact", [f"u{i}@example.org" for i in RANDOM_INTEGERS], "ignored", "identifier"),
        ("Email", [f"u{i % 150}@example.org" for i in range(N)], "ignored", "identifier"),
        ("full_name", [f"Given{i % 150} Family" for i in range(N)], "ignored", "identifier"),
        ("name", list("abcde"), "ignored", "identifier"),
        ("city_name", [f"City {i % 40}" for i in range(N)], "categorical", "40"),
        ("product_id", [f"P{i}" for i in range(300)] * 10, "categorical", "300"),
        (
            "x",
            [f"kind {i} of the injuries to the left hand" for i in range(N)] * 10,
            "categorical",
            "200",
        ),
        ("x", np.sort(RANDOM_INTEGERS), "numeric", "numbers"),
        ("x", np.linspace(0, 1, N), "numeric", "numbers"),
        ("age", np.arange(18, 80), "numeric", "numbers"),
        ("price_cents", RANDOM_INTEGERS, "numeric", "numbers"),
        ("customers", RANDOM_INTEGERS, "numeric", "numbers"),
        ("lines_of_code", RANDOM_INTEGERS, "numeric", "numbers"),
        ("education_num", np.arange(N) % 16, "numeric", "numbers"),
        ("amount", [f"{i:06}" for i in RANDOM_INTEGERS], "numeric", ""),
        ("type_id", np.arange(N) % 5, "categorical", "codes"),
        ("ChestPainType", [1.0, 4, None, 3, 1], "categorical", "codes"),
        ("zip", RANDOM_INTEGERS[:50].repeat(4), "categorical", "codes"),
        ("Postal Code", RANDOM_INTEGERS[:50].repeat(4).astype(str), "categorical", "codes"),
        ("zip", RANDOM_INTEGERS, "ignored", "identifier"),
        ("x", ["02134", "10001", "94110", "02134"], "categorical", "3"),
        ("x", np.arange(N) % 5, "numeric", "declare it categorical"),
        ("x", [*map(str, RANDOM_INTEGERS), "unknown"], "numeric", ""),
        ("x", np.array([True, 1, 0, False, 1], object), "boolean", "two values"),
        ("x", np.arange(N) % 3 * 50.0, "numeric", "declare it categorical"),
        ("x", [f"C{i}" for i in range(N)], "ignored", "identifier"),
        ("x", [f"C{i}" for i in range(N)] * 2, "categorical", "200"),
        (
            "x",
            [f"rang {i % 150} times about the bill" for i in range(N)],
            "ignored",
            "free text: 150",
        ),
        ("x", [f"rang {i % 15} times about the bill" for i in range(N)], "categorical", "15"),
        ("x", list("abcde"), "categorical", "5"),
        ("x", [3, 3, None], "ignored", "constant"),
        ("x", ["a", " a", ""], "ignored", "constant"),
        ("x", [None, " ", np.nan], "ignored", "empty"),
        ("x", [0] * N + [7], "boolean", "two values"),
        ("x", [0] * N + [7, 3], "numeric", "numbers"),
        ("x", ["TRUE", "FALSE", ""], "boolean", "true or false"),
        ("x", ["1.5", " 2", "", "1e3"], "numeric", ""),
        ("x", [1.5, "2", "", None, 7], "numeric", ""),
        ("x", [*map(str, RANDOM_INTEGERS), "NA", "?"], "numeric", ""),
        ("x", ["None", "1", "2", "3"], "categorical", "4"),
        ("x", ["2020-01-01", "2021-03-04T10:00", ""], "datetime", ""),
        ("x", ["09:30", "17:00:05"], "time", ""),
        ("x", pd.to_timedelta([1, 2], "h"), "duration", "durations"),
        ("x", pd.period_range("2020-01", periods=3, freq="M"), "datetime", "dates"),
        ("x", pd.Categorical([1, 2, 3]), "categorical", "stored"),
        ("x", pd.cut([1, 5, 9], 3), "ordinal", "ordered"),
    ],
)
def test_kind_in_any_row_order(name, values, kind, reason):
    column, encoded = infer_first_column(values, name)
    assert column.kind == kind
    assert reason in column.reason
    order = np.random.default_rng(1).permutation(len(values))
    shuffled, shuffled_encoded = infer_first_column(pd.Series(values).take(order), name)
    assert shuffled == column
    if kind != "ignored":
        assert_array_equal(shuffled_encoded, encoded[order])


@pytest.mark.parametrize("values", [[0, 1, 1, 0], [0, 1, 2, 1]])
@pytest.mark.parametrize("dtype", ["int8", "uint64", "Int32", "Float32", "float16", "Sparse[int]"])
def test_a_number_column_equals_its_float_equivalent(values, dtype):
    column, encoded = infer_first_column(pd.Series(values).astype(dtype))
    float_column, float_encoded = infer_first_column(np.array(values, float))
    assert (column.kind, column.reason) == (float_column.kind, float_column.reason)
    assert_array_equal(encoded, float_encoded)


@pytest.mark.parametrize(
    "values",
    [
        RANDOM_INTEGERS,
        np.sort(RANDOM_INTEGERS),
        RANDOM_INTEGERS % 2,
        RANDOM_INTEGERS % 5,
        RNG.normal(size=N),
    ],
)
@pytest.mark.parametrize(("scale", "shift"), [(100, 0), (0.01, 0), (1, -7.5), (1e295, 0)])
def test_a_measurement_keeps_its_kind_in_any_unit(values, scale, shift):
    column, encoded = infer_first_column(values)
    rescaled, rescaled_encoded = infer_first_column(values * float(scale) + shift)
    assert rescaled.kind == column.kind != "ignored"
    assert_array_equal(
        np.argsort(rescaled_encoded, kind="stable"), np.argsort(encoded, kind="stable")
    )


@pytest.mark.parametrize("copies", [1, 500])
def test_spellings_of_one_label(copies):
    cells = ["é", "e\u0301 ", "", "None", "NA", 10, "10", 9.0, None, pd.NA]
    column, codes = infer_first_column(cells * copies)
    assert column.levels == (9, 10, "NA", "None", "é")
    assert_array_equal(codes, [4, 4, -1, 3, 2, 1, 1, 0, -1, -1] * copies)
    assert column.n_missing == 3 * copies


def test_ordered_categories_keep_their_order_and_drop_unused_levels():
    order, values = ["low", "unused", "mid", "high"], ["high", "low", None, "mid"]
    frame = pd.DataFrame({"x": pd.Categorical(values, order, ordered=True)})
    for X in (frame, pa.table(frame), pl.DataFrame({"x": values}, {"x": pl.Enum(order)})):
        schema, encoded = infer_schema(X)
        assert schema.columns[0].levels == ("low", "mid", "high")
        assert_array_equal(encoded.numeric, [[2, 0, np.nan, 1]])


def test_declarations_override_inference():
    assert infer_first_column(np.arange(N), "id", numeric="id")[0].kind == "numeric"
    assert infer_first_column([0, 1, 1], numeric=[0])[0].kind == "numeric"
    assert infer_first_column([5, 5], numeric=["x"])[0].kind == "numeric"
    assert infer_first_column([1, np.inf, None], ignore=["x"])[0].n_missing == 1
    assert infer_first_column([1, 2, 3], weights={"x": 2.5})[0].weight == 2.5
    assert infer_first_column([1, 2, 3], weights={"x": 0})[0].kind == "ignored"
    assert_array_equal(infer_first_column(list("caa"), ordinal={"x": list("cba")})[1], [0, 2, 2])
    for values in ([10, 9, None], ["10", "9", ""], pd.array([10, 9, None])):
        column, codes = infer_first_column(values, categorical=["x"])
        assert len(column.levels) == 2
        assert_array_equal(codes, [1, 0, -1])


def test_70_000_levels():
    labels = np.char.add("L", np.arange(70_000).astype(str))
    column, codes = infer_first_column(np.tile(labels, 2))
    assert codes.max() == 69_999
    assert_array_equal(column.decode(codes[:70_000]), labels)


@pytest.mark.parametrize("n_rows", [1, 30])
def test_identical_rows_use_no_column(n_rows):
    schema, encoded = infer_schema([["a", 1.5, None, dt.date(2020, 1, 1)]] * n_rows)
    assert (encoded.n_rows, encoded.numeric, encoded.codes) == (n_rows, [], [])
    assert schema.encode([["b", 2, 3, 4]]).n_rows == 1


def test_only_identifiers():
    names = [f"C{i}" for i in range(N)]
    schema, _ = infer_schema({"name": names, "id": np.arange(N)})
    assert [column.kind for column in schema.columns] == ["ignored", "numeric"]
    with pytest.raises(ValueError, match=r"No column is left.*'name' \(an identifier"):
        infer_schema({"name": names})


def test_real_tables_ignore_only_constants_and_identifiers(data_dir):
    for entry in json.loads((data_dir / "index.json").read_text()).values():
        if entry["file"].startswith("labelled"):
            frame = pd.read_csv(data_dir / entry["file"], nrows=2000)
            for column in infer_schema(frame)[0].columns:
                is_constant = column.kind == "ignored" or column.subtype == "checkbox"
                assert is_constant == (frame[column.name].nunique() < 2)
    schema, _ = infer_schema(pd.read_csv(data_dir / "raw" / "titanic.csv"))
    ignored = [c.name for c in schema.columns if c.kind == "ignored"]
    assert ignored == ["PassengerId", "Name", "Ticket"]


@pytest.mark.parametrize(
    ("n_rows", "n_labels", "mode_count", "kind"),
    [
        (1000, 760, 5, "ignored"),
        (1000, 700, 5, "categorical"),
        (1000, 800, 60, "categorical"),
        (100, 80, 2, "categorical"),
    ],
)
def test_labels_that_rarely_repeat(n_rows, n_labels, mode_count, kind):
    codes = np.r_[np.zeros(mode_count, int), 1 + np.arange(n_rows - mode_count) % (n_labels - 1)]
    schema, _ = infer_schema({"x": np.sqrt(codes), "booking": [f"b{code}" for code in codes]})
    assert schema.columns[1].kind == kind
