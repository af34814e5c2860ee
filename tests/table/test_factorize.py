"""The compiled dictionary encoding of strings against pandas."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from ampdc.table import infer_schema
from ampdc_c._strings import factorize_objects, factorize_strings


def make_texts(seed):
    """Return texts of 1 to 27 bytes, many differing in only one byte."""
    rng = np.random.default_rng(seed)
    levels = [None, "", "é", "\0", "\0\0"]
    levels += ["a" * i + "b" + "a" * (size - i) for size in range(27) for i in range(size + 1)]
    return np.array(levels, object)[rng.integers(len(levels), size=2000)]


def assert_factorized(actual, cells):
    codes, values = pd.factorize(np.array([cell and cell.encode() for cell in cells], object))
    assert_array_equal(actual[0], codes)
    assert [text.encode() for text in actual[1]] == [value or b"" for value in values]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", [pa.string(), pa.large_string()], ids=str)
def test_sliced_arrow_chunks(dtype, seed):
    cells = make_texts(seed)
    whole = pa.array(cells, dtype)
    chunks = [whole[3:700], whole[:0], pa.array(cells[700:702], dtype), whole[702:]]
    assert_factorized(factorize_strings(chunks, dtype == pa.large_string()), cells[3:])


def test_strided_objects():
    cells = make_texts(0)[::-3]
    assert_factorized(factorize_objects(cells, pd.NA), cells)


def test_each_missing_object():
    codes, values = factorize_objects(np.array([pd.NA, "a", np.nan, None], object), pd.NA)
    assert (codes.tolist(), values) == ([-1, 0, -1, -1], ["a"])


def test_other_objects_return_none():
    assert factorize_objects(np.array(["a", 1], object), pd.NA) is None


def test_more_texts_than_the_table_holds():
    column = pa.array([f"level{i % 5000}" for i in range(50_000)])
    assert factorize_strings([column], False) is None
    schema, _ = infer_schema(pa.table({"c": column, "x": np.arange(50_000) % 77 / 7}))
    assert len(schema.categorical_columns[0].levels) == 5000
