"""Every container gives the same arrays, and an invalid one gets a clear error."""

import datetime as dt
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from ampdc import DensityPeaks
from ampdc.table import MAX_COLUMNS, as_table, infer_schema

FRAME = pd.DataFrame(
    {
        "town": ["Oslo", "Bern", None, "Oslo", "Rome"],
        "age": [31, 45, 27, 60, 18],
        "spend": [1.5, np.nan, 2.25, 9.0, -4.0],
        "member": [True, False, True, True, False],
        "joined": pd.to_datetime(["2020-01-02", "2020-01-01", None, "2020-01-11", "2020-01-01"]),
    }
)


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return FRAME.to_numpy()


CONTAINERS = {
    "pandas": lambda: FRAME,
    "object": lambda: FRAME.astype(object),
    "text": lambda: FRAME.astype("string"),
    "nullable": lambda: FRAME.convert_dtypes(),
    "arrow-backed": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "category": lambda: FRAME.astype({"town": pd.CategoricalDtype(["Rome", "X", "Oslo", "Bern"])}),
    "polars": lambda: pl.from_pandas(FRAME),
    "polars category": lambda: pl.from_pandas(FRAME).cast({"town": pl.Categorical}),
    "arrow": lambda: pa.table(FRAME),
    "chunks": lambda: pa.concat_tables([pa.table(FRAME)[:2], pa.table(FRAME)[2:]]),
    "batch": lambda: pa.RecordBatch.from_pandas(FRAME),
    "array": FRAME.to_numpy,
    "strings": lambda: FRAME.astype("string").fillna("").to_numpy(str),
    "structured": lambda: FRAME.to_records(index=False),
    "rows": lambda: FRAME.to_numpy().tolist(),
    "dicts": lambda: FRAME.to_dict("records"),
    "columns": lambda: FRAME.to_dict("list"),
    "frozendict": lambda: frozendict(FRAME.to_dict("list")),
    "__array__": OnlyArray,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_agree_at_fit_and_after(container):
    X = CONTAINERS[container]()
    schema, fitted = infer_schema(X)
    kinds = [column.kind for column in schema.columns]
    assert kinds == ["categorical", "numeric", "numeric", "boolean", "datetime"]
    assert [column.n_missing for column in schema.columns] == [1, 0, 1, 0, 1]
    seconds = (FRAME.joined - pd.Timestamp(schema.columns[4].origin, unit="s")).dt.total_seconds()
    for encoded in (fitted, schema.encode(FRAME), infer_schema(FRAME)[0].encode(X)):
        assert_array_equal(encoded.codes, [[1, 0, -1, 1, 2], [1, 0, 1, 1, 0]])
        assert_array_equal(encoded.numeric, [FRAME.age, FRAME.spend, seconds])
        assert all(a.dtype == np.int32 and a.flags.c_contiguous for a in encoded.codes)
        assert all(a.dtype == np.float64 and a.flags.c_contiguous for a in encoded.numeric)


@pytest.mark.parametrize("container", [c for c in CONTAINERS if c not in ("text", "strings")])
def test_rows_are_the_original_cells(container):
    table = as_table(CONTAINERS[container]())
    subset = table.take([2, -1]).select([0, 1, 2, 3, 4])
    assert [subset.get_values(index).tolist() for index in range(5)] == [
        [None, "Rome"],
        [27, 18],
        [2.25, -4.0],
        [True, False],
        [None, dt.datetime(2020, 1, 1)],
    ]
    assert table.take([False, False, True, False, True]).get_values(1).tolist() == [27, 18]
    assert table.take([]).n_rows == 0


def test_unusual_memory_layouts_work_and_stay_unchanged(tmp_path):
    plain = np.random.default_rng(0).normal(size=(9, 3))
    np.save(tmp_path / "x.npy", plain)
    for X in (
        np.load(tmp_path / "x.npy", mmap_mode="r"),
        np.array(plain, order="F"),
        plain.repeat(2, axis=0)[::2],
        plain.astype(">f8"),
        np.ma.array(plain),
    ):
        X.flags.writeable = False
        assert_array_equal(infer_schema(X)[1].numeric, plain.T)


def test_masked_cells_are_missing():
    X = np.ma.masked_equal([[1], [-9], [2], [4]], -9)
    assert_array_equal(infer_schema(X)[1].numeric, [[1, np.nan, 2, 4]])


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_float_columns_are_not_copied(library):
    X = library({"x": np.array([0.5, 2, 7])})
    assert np.shares_memory(infer_schema(X)[1].numeric[0], X["x"].to_numpy())


def test_dictionary_chunks_are_unified():
    chunks = [pa.array(list(text)).dictionary_encode() for text in ("cb", "ac")]
    assert_array_equal(
        infer_schema(pa.table({"x": pa.chunked_array(chunks)}))[1].codes[0], [2, 1, 0, 2]
    )


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_decimals_bytes_and_nested_cells(library):
    data = {
        "price": [Decimal("0.10"), None, Decimal("2.30"), Decimal("5.00")],
        "tag": [b"a", b"b", None, b"a"],
        "basket": [[[1]], [[2, 3]], [], [[1]]],
    }
    schema, encoded = infer_schema(library(data))
    assert_array_equal(encoded.numeric, [[0.1, np.nan, 2.3, 5]])
    assert [c.levels for c in schema.categorical_columns] == [("a", "b")]
    assert "lists" in schema.columns[2].reason


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.arange(3), "Reshape your data"),
        ([1, 2, 3], "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        (np.zeros((2, 2, 2)), "got a 3D array"),
        ([[1, 2], [3]], "Row 1 has 1 cells"),
        ([], "no rows"),
        (FRAME[:0], "no rows"),
        (np.zeros((3, 0)), r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1 is required."),
        (np.ones((2, 2), complex), "Complex data not supported"),
        ([[1j], [2]], "Complex data not supported"),
        (scipy.sparse.csr_array(np.eye(2)), "Sparse input"),
        (FRAME[["age", "age"]], "2 columns are called 'age'"),
        (pa.table([[1], [2]], names=["a", "a"]), "2 columns are called 'a'"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        ("data.csv", "read_table"),
        ({"a": [1, None, -np.inf]}, "'a' has -?inf in row 2"),
        ({"a": ["1", "inf", "2"]}, "'a' has -?inf in row 1"),
    ],
)
def test_invalid_tables(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        infer_schema(X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"numeric": ["agee"]}, "Unknown column 'agee' in numeric. Did you mean 'age'"),
        ({"ignore": [5]}, "0 to 4"),
        ({"ignore": [True, False]}, "not a mask"),
        ({"numeric": ["age"], "categorical": [1]}, "'age' is named under both"),
        ({"numeric": ["town"]}, "'Oslo' in row 0, which is not a number"),
        ({"ordinal": ["town"]}, "must be a dict"),
        ({"ordinal": {"town": ["Oslo", "Oslo"]}}, "different values"),
        ({"ordinal": {"town": {"Oslo", "Bern", "Rome"}}}, "in order"),
        ({"ordinal": {"town": ["Oslo", "Bern"]}}, "'Rome' in row 4, which is not among"),
        ({"weights": {"age": -1}}, "weight of column 'age'"),
        ({"weights": {"age": np.nan}}, "weight of column 'age'"),
        ({"weights": {"age": "2"}}, "weight of column 'age'"),
        ({"weights": {"zzz": 1}}, "Unknown column 'zzz' in weights"),
        ({"weights": dict.fromkeys(FRAME, 0)}, "No column is left"),
        ({"ignore": FRAME.columns}, "No column is left"),
    ],
)
def test_invalid_declarations(arguments, message):
    with pytest.raises(ValueError, match=message):
        infer_schema(FRAME, **arguments)


def test_500_columns():
    X = np.random.default_rng(0).normal(size=(3000, 500))
    schema, encoded = infer_schema(X)
    assert_array_equal(encoded.numeric, X.T)
    assert_array_equal(schema.encode(X[::-1]).numeric, X[::-1].T)


@pytest.mark.parametrize("dtype", ["category", object])
def test_memory_stays_below_the_tables_own(dtype):
    rng, n_rows = np.random.default_rng(0), 400_000
    labels = np.array(["b", "c", "a"], object)
    frame = pd.DataFrame(
        {f"float{i}": rng.normal(size=n_rows) for i in range(7)}
        | {f"label{i}": pd.Series(rng.choice(labels, n_rows), dtype=dtype) for i in range(8)}
    )
    tracemalloc.start()
    infer_schema(frame, n_threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.memory_usage().sum()


class SchemaOnly(BaseEstimator):
    def fit(self, X, y=None):
        self.schema_, _ = infer_schema(X)
        self.n_features_in_ = len(self.schema_.columns)
        return self

    def predict(self, X):
        check_is_fitted(self)
        encoded = self.schema_.encode(X)
        return sum(encoded.numeric + encoded.codes, np.zeros(encoded.n_rows))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def test_errors_conform_to_scikit_learn():
    check_estimator(SchemaOnly(), on_skip=None)


def test_arrow_and_numpy_need_neither_pandas_nor_scikit_learn():
    code = """
import sys

class ImportBlocker:
    def find_spec(self, name, path, target=None):
        if name in ("pandas", "sklearn", "scipy", "narwhals"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, ImportBlocker())
import numpy as np, pyarrow as pa
from ampdc.table import infer_schema

rows = [[1.5, "a", "$5", "31/01/2020", "7:10"], [None, "b", "$7", "01/02/2020", "9:30"]] * 2
rows.append([2, "a", "$9", "", ""])
for X in (np.array(rows, object), pa.table(list(map(list, zip(*rows))), list("abcde"))):
    schema, encoded = infer_schema(X)
    for column, parts in schema.group_parts(encoded.numeric, encoded.codes):
        column.decode_parts(parts)
    assert len(schema.encode(X).numeric) == 3
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("n_jobs", "expected"), [(1, []), (-1000, []), (3, [3, 3])])
def test_n_jobs_limits_the_threads_that_encode(n_jobs, expected, monkeypatch):
    pools = []

    def record_pool(thread_count):
        pools.append(thread_count)
        return ThreadPoolExecutor(thread_count)

    monkeypatch.setattr("ampdc.table.adapters.ThreadPoolExecutor", record_pool)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 4))).astype("str")
    DensityPeaks(sample_size=100, n_jobs=n_jobs).fit(rows).predict(rows)
    assert pools == expected


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (pa.array(["a", "b"] * 6, pa.string_view()), "categorical"),
        (pc.run_end_encode(sorted(["a", "b"] * 6)), "categorical"),
        (
            pa.chunked_array([pc.dictionary_encode([p, None], "encode") for p in "abc"]),
            "categorical",
        ),
        (
            pa.chunked_array(
                [pa.array(pd.Categorical([f"{p}{i}" for i in range(100)] * 10)) for p in "ab"]
            ),
            "categorical",
        ),
        (pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 1] * 6, pa.int8())), "boolean"),
        (pa.array(pd.period_range("2020-01", periods=12, freq="M")), "datetime"),
        (pa.array([[0.5, i] for i in range(12)], pa.list_(pa.float32(), 2)), "vector"),
    ],
    ids=lambda value: str(getattr(value, "type", value)),
)
def test_arrow_layouts_are_read_whole_and_by_rows(column, kind):
    table = as_table(pa.table({"x": column}))
    schema, encoded = infer_schema(table)
    assert schema.columns[0].kind == kind
    expected, actual = encoded.take([4, 0]), schema.encode(table.take([4, 0]))
    assert_array_equal(actual.numeric + actual.codes, expected.numeric + expected.codes)


def test_ordered_dictionary_chunks_keep_their_order():
    orders = ["low", "high"], ["low", "mid", "high"]
    chunks = [pa.array(pd.Categorical(order, order, ordered=True)) for order in orders]
    schema, _ = infer_schema(pa.table({"x": pa.chunked_array(chunks)}))
    assert schema.columns[0].levels == ("low", "mid", "high")


def test_unusual_numpy_dtypes_lose_nothing():
    X = np.rec.fromarrays([np.array([0, 5000], "m8[ps]"), ["a\0b", "a\0c"]], names="wait,label")
    schema, encoded = infer_schema(X)
    assert_array_equal(encoded.numeric, [[0, 5e-9]])
    assert len(schema.columns[1].levels) == 2


def test_too_many_columns_are_rejected():
    with pytest.raises(ValueError, match="100,001 columns, and the limit is 100,000"):
        infer_schema(np.zeros((1, MAX_COLUMNS + 1)))


def test_process_thread_limit_applies_to_encoding():
    thread_ids = set()
    table = as_table(np.zeros((500_000, 4)))
    with threadpool_limits(1):
        table.map_columns(lambda _: thread_ids.add(threading.get_ident()), range(4), None)
    assert thread_ids == {threading.get_ident()}
