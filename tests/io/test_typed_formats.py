"""Parquet, Arrow IPC, SPSS, Stata and SAS."""

import datetime as dt
import gzip
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from ampdc import read_table

FRAME = pd.DataFrame(
    {
        "code": ["1", "2"],
        "size": pd.Categorical(["s", "l"], ["s", "l"], ordered=True),
        "x": [1.5, np.nan],
    }
)


def write_ipc(open_writer, path):
    table = pa.table(FRAME)
    with open_writer(str(path), table.schema) as writer:
        writer.write_table(table)


@pytest.mark.parametrize(
    "write_file",
    [
        FRAME.to_parquet,
        FRAME.set_axis([7, 3]).rename_axis(None).to_parquet,
        lambda path: path.write_bytes(gzip.compress(FRAME.to_parquet())),
        lambda path: write_ipc(pa.ipc.new_file, path),
        lambda path: write_ipc(pa.ipc.new_stream, path),
    ],
    ids=["parquet", "unnamed index", "gzip", "ipc file", "ipc stream"],
)
def test_stored_types_are_kept(tmp_path, write_file):
    write_file(tmp_path / "table")
    assert_frame_equal(read_table(tmp_path / "table"), FRAME)


@pytest.fixture
def read_column(tmp_path):
    def write_and_read(column, missing=(), **options):
        pq.write_table(pa.table({"c": column}), tmp_path / "table.parquet", **options)
        return read_table(tmp_path / "table.parquet", missing=missing)["c"]

    return write_and_read


@pytest.mark.parametrize(
    ("value", "unit"), [(dt.datetime(9999, 12, 31), "us"), (pd.Timestamp(10**18 + 1), "ns")]
)
def test_int96_keeps_range_and_precision(read_column, value, unit):
    column = pa.array([value], pa.timestamp(unit))
    assert read_column(column, use_deprecated_int96_timestamps=True, store_schema=False)[0] == value


@pytest.mark.parametrize(
    ("column", "marker"),
    [
        (pa.array([2**60, -999]), "-999"),
        (pa.array(["a", "-999"]).dictionary_encode(), "-999"),
        (pa.array(["a", "-999"], pa.string_view()), "-999"),
        (pa.array([Decimal(1), Decimal(-999)]), "-999"),
        (pa.array([1, -999.9], pa.float32()), "-999.9"),
        (pa.array([1.0, -999.0]).cast(pa.float16()), "-999"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_missing_marker_applies_to_every_type(read_column, column, marker):
    assert read_column(column, [marker]).isna().tolist() == [False, True]


def test_values_without_a_numpy_type_are_exact(read_column):
    assert read_column(pa.array([None, 2**63 + 7], pa.uint64()))[1] == 2**63 + 7
    times = pa.array([1_000_001]).view(pa.time64("ns"))
    assert pa.array(read_column(times)).equals(times)


SURVEY = pd.DataFrame({"sex": [1.0, 2.0, np.nan], "rating": [1.0, 4.0, 7.0], "x": [0.5, 1.5, 2.5]})
VALUE_LABELS = {"sex": {1: "male", 2: "female"}, "rating": {1: "low", 7: "high"}}


@pytest.mark.parametrize("write_file", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_replace_fully_labeled_codes(tmp_path, write_file):
    write_file(SURVEY, tmp_path / "survey", variable_value_labels=VALUE_LABELS)
    frame = read_table(tmp_path / "survey")
    assert frame["sex"].fillna("").tolist() == ["male", "female", ""]
    assert frame["rating"].tolist() == [1, 4, 7]
    codes = read_table(tmp_path / "survey", value_labels=False)
    assert_frame_equal(codes, SURVEY, check_dtype=False)


def test_spss_ordinal_variable_is_ordered_by_code(tmp_path):
    options = {"variable_value_labels": VALUE_LABELS, "variable_measure": {"sex": "ordinal"}}
    pyreadstat.write_sav(SURVEY, tmp_path / "survey.sav", **options)
    dtype = read_table(tmp_path / "survey.sav")["sex"].dtype
    assert dtype == pd.CategoricalDtype(["male", "female"], ordered=True)


@pytest.mark.parametrize(
    ("write_file", "name"), [(pyreadstat.write_xport, "a.xpt"), (pyreadstat.write_por, "a.por")]
)
def test_transport_formats(tmp_path, write_file, name):
    write_file(SURVEY, tmp_path / name)
    np.testing.assert_allclose(read_table(tmp_path / name), SURVEY)


def test_truncated_statistical_file_raises(read_content):
    with pytest.raises(ValueError, match="invalid Stata file"):
        read_content(b"<stata_dta><header>")


def test_stored_strings_are_missing_only_if_declared(tmp_path):
    texts = ["x", "?", "", "NULL", "12"]
    pq.write_table(pa.table({"code": texts}), path := tmp_path / "table.parquet")
    assert read_table(path)["code"].tolist() == texts
    is_missing = read_table(path, missing=["?"])["code"].isna()
    assert is_missing.tolist() == [False, True, False, False, False]
