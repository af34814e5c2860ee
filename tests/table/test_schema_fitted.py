"""A fitted schema: encoding new rows, decoding, and saving."""

import datetime as dt
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ampdc.table import Schema, infer_schema

NAN = np.nan
FRAME = pd.DataFrame(
    {
        "id": [1, 2, 3],
        "town": ["Oslo", "Bern", "Rome"],
        "age": [31, 45, 27],
        "member": [True, False, True],
        "size": pd.Categorical(["S", "L", "S"], ["S", "L"], ordered=True),
        "seen": pd.date_range("2020-01-01", periods=3, tz="Europe/Oslo"),
        "opens": [dt.time(9), dt.time(10), dt.time(12, 30)],
        "wait": pd.to_timedelta([1, 2, 4], "min"),
    }
)
SCHEMA, ENCODED = infer_schema(FRAME, weights={"age": 2})


def assert_encoded_equal(left, right):
    assert left.n_rows == right.n_rows
    assert_array_equal(left.numeric, right.numeric)
    assert_array_equal(left.codes, right.codes)


def test_columns_match_by_name_or_else_by_index():
    assert_encoded_equal(SCHEMA.encode(FRAME.iloc[:, :0:-1].assign(extra=[[1]] * 3)), ENCODED)
    assert_encoded_equal(SCHEMA.encode(FRAME.to_numpy()), ENCODED)
    with pytest.raises(ValueError, match="used at fit: 'age'"):
        SCHEMA.encode(FRAME.drop(columns="age"))
    with pytest.raises(ValueError, match=r"X has 1 features, but \w+ is expecting 8 features"):
        SCHEMA.encode([[1]])


@pytest.mark.parametrize("dtype", [{}, object, "string", "category"])
def test_one_row_encodes_as_in_any_batch(dtype):
    for row in range(3):
        assert_encoded_equal(SCHEMA.encode(FRAME.astype(dtype).iloc[[row]]), ENCODED.take([row]))


@pytest.mark.parametrize("dtype", [pa.null(), pa.float64(), pa.int8(), pa.string(), pa.date32()])
def test_a_null_column_of_any_type_is_missing(dtype):
    encoded = SCHEMA.encode(pa.table({name: pa.nulls(2, dtype) for name in FRAME}))
    assert np.isnan(encoded.numeric).all()
    assert_array_equal(encoded.codes, np.full((2, 2), -1))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("dtype", [{}, object, "category"])
def test_a_partition_without_rows(library, dtype):
    encoded = SCHEMA.encode(library(FRAME.astype(dtype)[:0]))
    assert_encoded_equal(encoded, ENCODED.take([]))
    assert [a.dtype for a in encoded.codes + encoded.numeric] == [np.int32] * 2 + [np.float64] * 5


@pytest.mark.parametrize("blank", [None, NAN, pd.NA, pd.NaT, ""])
@pytest.mark.parametrize("dtype", [{}, object, "category"])
def test_a_partition_whose_blanks_changed_its_dtypes(blank, dtype):
    rows = [*FRAME.to_numpy().tolist(), [blank] * FRAME.shape[1]]
    for part in (rows, rows[3:]):
        encoded = SCHEMA.encode(pd.DataFrame(part, columns=FRAME.columns).astype(dtype))
        assert_encoded_equal(encoded.take(range(len(part) - 1)), ENCODED.take(range(len(part) - 1)))
        assert np.isnan(encoded.take([-1]).numeric).all()
        assert_array_equal(encoded.take([-1]).codes, [[-1], [-1]])


def test_a_partition_with_other_categories():
    town = pd.Categorical(FRAME.town, ["Rome", "Riga", "Oslo", "Bern"], ordered=True)
    size = pd.Categorical(FRAME["size"], ["L", "M", "S"])
    part = FRAME.assign(town=town, size=size, age=FRAME.age * 1.0, member=FRAME.member * 1.0)
    for X in (part, pa.table(part), pl.from_pandas(part)):
        assert_encoded_equal(SCHEMA.encode(X), ENCODED)
        assert_encoded_equal(SCHEMA.encode(X[1:2]), ENCODED.take([1]))


@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_long_table_equals_its_rows_on_any_threads(n_threads):
    rows = np.random.default_rng(0).integers(3, size=70_000)
    long = FRAME.drop(columns="id").take(rows)
    for X in (long, long.astype({"town": "category"}), pa.table(long)):
        assert_encoded_equal(infer_schema(X, n_threads=n_threads)[1], ENCODED.take(rows))
        assert_encoded_equal(SCHEMA.encode(X, n_threads=n_threads), ENCODED.take(rows))
    with pytest.raises(ValueError, match="'age' has inf in row 0, which is infinity"):
        SCHEMA.encode(long.assign(age=np.inf), n_threads=n_threads)


def test_unseen_levels():
    encoded = SCHEMA.encode(FRAME.assign(town=["Riga", "Oslo", ""], member=[0, 2, 1], size="M"))
    assert_array_equal(encoded.codes, [[3, 1, -1], [0, 2, 1]])
    assert np.isnan(encoded.numeric[1]).all()


@pytest.mark.parametrize(
    ("fitted", "batch", "codes"),
    [
        ([1, 2, 10], ["10", "2.0", "3"], [2, 1, 3]),
        (["01234", "99999"], [1234.0, NAN], [0, -1]),
        (["01", "1"], ["01", 1, "001"], [0, 1, 2]),
        ([0.1, 0.7], np.float32([0.7, 0.1]), [1, 0]),
        ([0, 1], ["TRUE", "false"], [1, 0]),
        (["a", "A", "b"], ["A", "a", "B", "c"], [0, 1, 2, 3]),
        ([2**60, 2**60 + 1], [2**60 + 1, 2**60 + 2], [1, 2]),
        (pd.to_datetime(["2020-01-01", "2020-02-01"]), ["2020-02-01T00:00"], [1]),
    ],
)
def test_levels_are_found_in_another_dtype(fitted, batch, codes):
    schema, _ = infer_schema({"x": fitted}, categorical=["x"])
    assert_array_equal(schema.encode({"x": batch}).codes, [codes])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"age": ["1", "NA", "old"]}, "'age' has 'old' in row 2, which is not a number"),
        ({"age": [1, np.inf, 2]}, "'age' has inf in row 1"),
        ({"member": [1, np.inf, 0]}, "'member' has inf in row 1"),
        ({"seen": [NAN, 5, 6]}, "'seen' has 5.0 in row 1, which is not a date"),
        ({"seen": ["2020-01-01", "2020-13-01", ""]}, "'2020-13-01' in row 1"),
        ({"wait": ["1", "2", "3"]}, "not a duration"),
    ],
)
def test_invalid_cells_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        SCHEMA.encode(FRAME.assign(**change))


def test_time_zones():
    for seen in (FRAME.seen.dt.tz_convert("Asia/Tokyo"), FRAME.seen.dt.tz_localize(None)):
        assert_encoded_equal(SCHEMA.encode(FRAME.assign(seen=seen)), ENCODED)


@pytest.mark.parametrize("base", [1_700_000_000 * 10**9, 2**64 - 9, -(2**63)])
def test_huge_integers_keep_their_differences(base):
    values = [base + 5, base, None, base + 1]
    dtype = pa.uint64() if base > 2**63 else pa.int64()
    texts = [value and str(value) for value in values]
    for X in (pa.table({"x": pa.array(values, dtype)}), [[v] for v in values], {"x": texts}):
        schema, encoded = infer_schema(X)
        (numbers,), (column,) = encoded.numeric, schema.columns
        assert_array_equal(numbers - numbers[1], [5, 0, NAN, 1])
        assert column.decode(numbers[:1]).tolist() == [base + 5]
        expected = [numbers[3], float(-column.origin)]
        assert schema.encode([[base + 1], [0]]).numeric[0].tolist() == expected


def test_nanoseconds_and_distant_dates():
    stamps = np.datetime64("2024-05-01", "ns") + np.array([0, 1, 3], "m8[ns]")
    schema, encoded = infer_schema(stamps[:, None])
    assert_array_equal(schema.columns[0].decode(encoded.numeric[0]), stamps)
    dates = [dt.date(1, 1, 1), dt.date(9999, 12, 31), dt.date(2000, 1, 1)]
    for X in (pl.DataFrame({"x": dates}), pd.DataFrame({"x": dates}), {"x": list(map(str, dates))}):
        schema, encoded = infer_schema(X)
        assert schema.columns[0].decode(encoded.numeric[0]).tolist() == dates


def test_dates_mixed_with_datetimes_keep_the_time():
    _, encoded = infer_schema([[dt.date(2020, 1, 1)], [dt.datetime(2020, 1, 1, 0, 1)]])
    assert np.diff(encoded.numeric[0]) == [60]


def test_decode():
    columns = SCHEMA.numeric_columns + SCHEMA.categorical_columns
    for column, values in zip(columns, ENCODED.numeric + ENCODED.codes, strict=True):
        assert pd.Series(column.decode(values)).tolist() == FRAME[column.name].tolist()
        assert pd.isna(column.decode([NAN])).all()
    _, town, age, _, size, seen, _, _ = SCHEMA.columns
    assert age.decode([31.0]).dtype == np.int64
    assert age.decode([31.5]) == [31.5]
    assert size.decode([0.7]) == ["L"]
    assert town.decode([-1, 3]).tolist() == [None, None]
    assert seen.decode(ENCODED.numeric[2][:1] + 43_200) == [
        pd.Timestamp("2020-01-01 12:00", tz="Europe/Oslo")
    ]


def test_round_trips():
    text = json.dumps(SCHEMA.to_json(), allow_nan=False)
    for copy in (Schema.from_json(json.loads(text)), pickle.loads(pickle.dumps(SCHEMA))):
        assert copy == SCHEMA
        assert_encoded_equal(copy.encode(FRAME), ENCODED)


@pytest.mark.parametrize("index", range(len(FRAME.columns)))
def test_corrupt_json_is_rejected(index):
    for field in SCHEMA.to_json()["columns"][index]:
        for invalid_value in ({}, [[]], NAN, -(10**400)):
            record = SCHEMA.to_json()
            record["columns"][index][field] = invalid_value
            with pytest.raises(ValueError, match="Invalid schema"):
                Schema.from_json(record)


def test_inconsistent_json_is_rejected():
    town, seen = SCHEMA.to_json()["columns"][1:6:4]
    for columns in (
        [],
        [None],
        [town, town],
        [town | {"levels": []}],
        [town | {"levels": [1, "1"]}],
        [town | {"kind": "boolean"}],
        [seen | {"timezone": "Mars/Olympus"}],
    ):
        with pytest.raises(ValueError, match="Invalid schema"):
            Schema.from_json(SCHEMA.to_json() | {"columns": columns})


def test_decisions_are_shown():
    assert "7 of 8 columns used" in repr(SCHEMA)
    assert all(column.reason in repr(SCHEMA) for column in SCHEMA.columns)
    assert SCHEMA.to_frame().set_index("name").loc["age", "weight"] == 2
