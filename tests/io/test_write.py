import csv
import datetime as dt
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.files import copy_table, read_cells

from ampdc.io import delimited


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_delimited_cells_are_copied(tmp_path):
    text = 'zip;x;note;cluster\n007;1,50;=1+1;a\n010;NA;" é ""b""\nc";b\n'
    (tmp_path / "in.csv").write_bytes(text.encode("utf-16"))
    copy_table("in.csv", "out.csv")
    assert read_rows(tmp_path / "out.csv") == [
        ["zip", "x", "note", "cluster", "cluster_2"],
        ["007", "1,50", "=1+1", "a", "0"],
        ["010", "NA", ' é "b"\nc', "b", "1"],
    ]


def test_cells_are_unquoted_unless_one_needs_quotes(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1.50,x y\n,z\n")
    copy_table("in.csv", "out.csv")
    assert (tmp_path / "out.csv").read_text() == "a,b,cluster\n1.50,x y,0\n,z,1\n"


def test_formulas_from_typed_formats_are_escaped(tmp_path):
    pd.DataFrame({"=name": ["=1+1", "@a", "-5", "+a"], "x": [-1, 2, 3, 4]}).to_parquet("in.parquet")
    copy_table("in.parquet", "out.csv")
    names, numbers, _ = zip(*read_rows(tmp_path / "out.csv"), strict=True)
    assert names == ("'=name", "'=1+1", "'@a", "-5", "'+a")
    assert numbers[1] == "-1"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "-20"], pa.int64()),
        ([str(2**63 + 1), "1"], pa.uint64()),
        (["1.5", "22", "12345678901.5"], pa.float64()),
        (["1.5", "22.0", "1e-05"], pa.float64()),
        (["1.10", "22.00"], pa.decimal128(18, 2)),
        (["2024-01-31", ""], pa.date32()),
        (["2024-01-31 10:00:00", "9999-12-31 00:00:00"], pa.timestamp("us")),
        (["TRUE", "FALSE"], pa.bool_()),
        *(
            (["1", cell], pa.string())
            for cell in ["1.0", "1.10", "007", "+44", "-0.00", "1E5", "$100", "NA", str(10**20 + 1)]
        ),
        (["31/01/2024", "01/02/2024"], pa.string()),
        (["2024-01-31 10:00:00+02:00"], pa.string()),
    ],
    ids=str,
)
def test_text_is_stored_parsed_only_if_lossless(tmp_path, cells, expected):
    (tmp_path / "in.csv").write_text("a,b\n" + "".join(f"{cell},x\n" for cell in cells))
    copy_table("in.csv", "out.parquet")
    assert pq.read_schema("out.parquet").field("a").type == expected


@pytest.mark.parametrize(("last", "expected"), [("1.5", pa.float64()), ("007", pa.string())])
def test_storage_type_accounts_for_the_last_batch(tmp_path, monkeypatch, last, expected):
    monkeypatch.setattr(delimited, "BATCH_BYTES", 1024)
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 1024)
    (tmp_path / "in.csv").write_text("a,b\n" + "1,x\n" * 2000 + f"{last},y\n" + ",\n" * 2000)
    copy_table("in.csv", "out.parquet")
    assert pq.ParquetFile("out.parquet").num_row_groups > 3
    column = pq.read_table("out.parquet")["a"]
    assert (column.type, len(column), str(column[-1])) == (expected, 2001, last)


def test_parquet_keeps_types_and_metadata():
    frame = pd.DataFrame(
        {
            " size  ": pd.Categorical(["S", "M"], ["S", "M"], ordered=True),
            "visits": pd.array([2**60 + 1, None], "Int64"),
            "code": ["1", "2"],
        },
        pd.Index(["u1", "u2"], name="user"),
    )
    frame.attrs = {"origin": "test"}
    frame.to_parquet("in.parquet")
    copy_table("in.parquet", "out.parquet")
    output = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(output, frame.assign(cluster=[0, 1]))
    assert output.attrs == frame.attrs


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["=1+1"], "=1+1"),
        (["{=A1}"], "{=A1}"),
        ([0.1 + 0.2], 0.1 + 0.2),
        ([float("inf")], "inf"),
        ([10**15 + 1], str(10**15 + 1)),
        ([Decimal(10**19 + 7)], str(10**19 + 7)),
        ([Decimal("1.25")], 1.25),
        ([dt.date(1900, 1, 1)], "1900-01-01"),
        ([dt.date(1900, 3, 1)], dt.datetime(1900, 3, 1)),
        (pa.array([4_000_000], pa.date32()), "12921-08-18"),
        ([dt.datetime(2024, 1, 31, 1, 2, 3, 4000)], dt.datetime(2024, 1, 31, 1, 2, 3, 4000)),
        ([dt.datetime(2024, 1, 31, 1, 2, 3, 4)], "2024-01-31 01:02:03.000004"),
        ([dt.datetime(2024, 1, 31, tzinfo=dt.UTC)], "2024-01-31 00:00:00Z"),
        ([dt.time(23, 59, 59)], dt.time(23, 59, 59)),
        ([dt.timedelta(days=70, seconds=1)], dt.timedelta(days=70, seconds=1)),
        ([dt.timedelta(hours=-1)], "-1 days +23:00:00"),
        ([["a", "é"]], '["a", "é"]'),
        ([b"\xff\x00"], "ff00"),
    ],
    ids=str,
)
def test_excel_stores_a_value_exactly_or_as_text(column, expected):
    pq.write_table(pa.table({"a": column}), "in.parquet")
    copy_table("in.parquet", "out.xlsx")
    assert read_cells("out.xlsx")["a"].to_pylist() == [expected]


def test_failure_keeps_the_previous_output(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n3\n")
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(ValueError, match="line 3"):
        copy_table("in.csv", "out.csv")
    assert (tmp_path / "out.csv").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
