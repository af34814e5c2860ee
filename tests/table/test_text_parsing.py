"""Numbers, times and labels that are written as text."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ampdc.exceptions import Argument, CellError, ParameterError
from ampdc.table import ParseOptions, Schema, infer_schema, migrate_schema, parse_table

DATE, STAMP, TIME, DELTA = dt.date, dt.datetime, dt.time, dt.timedelta


def parse_texts(texts, name="x", **options):
    return parse_table(pa.table({name: texts}), ParseOptions(**options))[name].to_pylist()


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize(
    "expected",
    [
        {"$51.20": 51.2, "$1,200": 1200, "($3)": -3, "-$4": -4, "7": 7},
        {"30,500": 30_500, "1,23,456": 123_456, "12": 12},
        {"1.234,5": 1234.5, "1.000": 1000, "12,25 €": 12.25},
        {"1 234,5": 1234.5, "\u22122,5": -2.5, "3-": -3},
        {"5%": 0.05, "12.5 %": 0.125, "0": 0},
        {"€475K": 475_000, "€31.5M": 31_500_000, "€1.1m": 1_100_000, "€2bn": 2e9, "€0": 0},
        {"1.5 million": 1_500_000, "20k": 20_000, "3B": 3e9},
        {"USD 5": 5, "USD 12.5": 12.5, "USD 7": 7},
        {"66kg": 66, "70.5 KG": 70.5, "81 kg": 81},
        {"5m": 5, "12m": 12, "1.5m": 1.5},
        {"1 star": 1, "2 stars": 2, "5 stars": 5},
        {"-3°C": -3, "21 °C": 21, "4°C": 4},
        {"28.9 b": 28.9, "30.1 ": 30.1, "4 ep": 4, ": ": None, ": c": None},
        {"00": 0, "5": 5, "21": 21, "07": 7},
        {"1.5": 1.5, "2": 2, "NA": None, "#DIV/0!": None, "1e3": 1000},
        {"TRUE": True, "false": False, "NA": None},
        {"31/01/2020": STAMP(2020, 1, 31), "01/02/2020 7:05": STAMP(2020, 2, 1, 7, 5)},
        {"1/31/20": STAMP(2020, 1, 31), "2/1/20 12:05 AM": STAMP(2020, 2, 1, 0, 5)},
        {"31.01.2020": STAMP(2020, 1, 31), "Sat, 1 Feb 2020": STAMP(2020, 2, 1)},
        {"September 25, 2021": STAMP(2021, 9, 25), "3rd Sept 2021": STAMP(2021, 9, 3)},
        {"Jan-85": STAMP(1985, 1, 1), "Feb-62": STAMP(1962, 2, 1), "Dec-11": STAMP(2011, 12, 1)},
        {"2020-03": STAMP(2020, 3, 1), "March 2021": STAMP(2021, 3, 1)},
        {
            "2024/05/01 1:10:07 AM GMT+5:30": STAMP(2024, 4, 30, 19, 40, 7),
            "2024/05/01 1:10:07 PM EST": STAMP(2024, 5, 1, 18, 10, 7),
            "2024-05-01T10:00:00.25-0130": STAMP(2024, 5, 1, 11, 30, 0, 250_000),
        },
        {"7:10:00": TIME(7, 10), "12:05 am": TIME(0, 5), "7 PM": TIME(19), "24:00": TIME(0)},
        {"19.00.00": TIME(19), "06.10.05": TIME(6, 10, 5), "7.30 p.m.": TIME(19, 30)},
        {"41:11:00": DELTA(seconds=148_260), "03:10:00": DELTA(hours=3, minutes=10)},
        {"59:30": DELTA(minutes=59, seconds=30), "1:02:10.5": DELTA(seconds=3730.5)},
        {"1 days 02:00:00": DELTA(hours=26), "-1 days +23:00:00": DELTA(hours=-1)},
        {"1h 30m": DELTA(minutes=90), "PT5M": DELTA(minutes=5), "2h": DELTA(hours=2)},
    ],
    ids=lambda expected: next(iter(expected)),
)
def test_text_is_parsed_alike_by_every_route(expected, copies):
    texts = list(expected) * copies
    assert parse_texts(texts) == list(expected.values()) * copies
    schema, encoded = infer_schema(pa.table({"x": texts}))
    assert infer_schema(pd.DataFrame({"x": texts[::-1]}, dtype=object))[0] == schema
    (column,), (values,) = schema.columns, encoded.numeric + encoded.codes
    typed_schema, _ = infer_schema(parse_table(pa.table({"x": texts}), ParseOptions()))
    assert typed_schema.columns[0].kind == column.kind
    restored = Schema.from_json(schema.to_json())
    for row, text in enumerate(expected):
        single = restored.encode({"x": [text]})
        assert_array_equal(single.numeric + single.codes, [values[row : row + 1]])


@pytest.mark.parametrize(
    "texts",
    [
        ["66kg", "150lb", "70kg", "160lb"],
        ["$100", "€100", "£250"],
        ["90 min", "2 Seasons", "104 min", "1 Season"],
        ["02134", "10001", "94110"],
        ["1st", "2nd", "4th", "5th"],
        ["12A", "12B", "14A"],
        ["1", "2", "3", "None"],
        ["2", "4", "more"],
        ["18-29", "30-44", "45-60"],
        ["2010-11", "2011-12", "2012-13"],
        ["1.2.3", "1.10.0", "2.0.1"],
        ["+442071000977", "+442071001954"],
        [str(10**20 + 1), str(10**20 + 2)],
        ["12 Elm Road\nLeeds", "4 Oak Lane\nYork"],
    ],
    ids=lambda texts: texts[0],
)
def test_labels_that_resemble_values_stay_as_written(texts):
    assert parse_texts(texts * 20) == texts * 20
    assert set(infer_schema({"x": texts * 20})[0].columns[0].levels) == set(texts)


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from(".,"))
def test_formatted_amounts_round_trip(cents, decimal):
    swap = str.maketrans(".,", ",." if decimal == "," else ".,")
    texts = [f"{value / 100:,.2f}".translate(swap) for value in cents]
    assert parse_texts(texts, default_decimal=None) == [value / 100 for value in cents]


@given(st.lists(st.datetimes(STAMP(1000, 1, 1)), min_size=1))
def test_formatted_timestamps_round_trip(stamps):
    texts = [f"{stamp:%d/%m/%Y %I:%M:%S.%f %p}" for stamp in stamps]
    assert parse_texts(texts, dayfirst=True) == stamps


@pytest.mark.parametrize(
    ("texts", "stray"),
    [
        (["2", "3", "4", "5"] * 10, "3 or 4"),
        (["0", "$1.99", "$4.99"] * 20, "Everyone"),
        ([f"{value / 7:.2f}" for value in range(100)], "about 15"),
        ([f"{value}kg" for value in range(50, 90)], "150lb"),
        ([f"2020-01-{day:02}" for day in range(1, 29)], "2020-02-30"),
    ],
)
def test_stray_cell_is_reported_with_a_marker_for_its_column(texts, stray):
    X = {"x": [*texts[:9], stray, *texts[9:]], "other": [stray, "b"] + ["c"] * (len(texts) - 1)}
    with pytest.raises(CellError) as caught:
        infer_schema(X)
    error = caught.value
    assert (error.column, error.row, error.value) == ("x", 9, stray)
    assert error.arguments[0] == Argument("missing", {"x": [stray]})
    schema, _ = infer_schema(X, missing=error.arguments[0].value)
    assert [column.n_missing for column in schema.columns] == [1, 0]


@pytest.mark.parametrize(
    ("texts", "evidence", "option", "value"),
    [
        (["01/02/2024", "03/04/2024"], ["31/01/2024", "01/01/2024"], "dayfirst", True),
        (["01/02/2024", "03/04/2024"], ["01/31/2024", "01/01/2024"], "dayfirst", False),
        (["1.234", "2.500"], ["1,5", "2"], "decimal", ","),
    ],
)
def test_ambiguous_column_needs_an_argument_or_another_column(texts, evidence, option, value):
    with pytest.raises(CellError, match=texts[0]) as caught:
        infer_schema({"x": texts}, default_decimal=None)
    assert Argument(option, value) in caught.value.arguments
    declared = infer_schema({"x": texts}, **{option: value})[0]
    assert infer_schema({"x": texts, "y": evidence})[0].columns[0] == declared.columns[0]


def test_fitted_format_holds_until_new_rows_contradict_it():
    schema, _ = infer_schema({"x": ["1,5", "2,5", "7"], "y": ["3", "4", "9"]})
    assert_array_equal(schema.encode({"x": ["1.234"], "y": ["2,500"]}).numeric, [[1234], [2.5]])
    other = {"x": ["1.234"], "y": ["2.5"]}
    assert_array_equal(schema.encode(other).numeric, [[1.234], [2.5]])
    assert schema.adapt(other).encode({"x": ["1.234"], "y": ["1"]}).numeric[0] == [1.234]
    overridden = schema.adapt(other, ParseOptions(decimal=".", missing={"y": "2.5"}))
    assert_array_equal(overridden.encode(other).numeric, [[1.234], [np.nan]])


def test_new_rows_in_another_unit_are_rejected():
    schema, _ = infer_schema({"x": ["66kg", "70kg", "81kg"]})
    with pytest.raises(CellError, match="'150lb' in row 1, which is not a number in kg"):
        schema.encode({"x": ["66", "150lb"]})
    with pytest.raises(CellError, match="150lb"):
        infer_schema({"x": ["66kg", "70kg", "150lb"]}, numeric="x")


def test_two_numbers_with_a_unit_are_matched_in_new_rows():
    schema, _ = infer_schema({"term": ["36 months", "60 months"]})
    assert_array_equal(schema.encode({"term": ["60 months", "36", "NA"]}).codes, [[1, 0, -1]])


@pytest.mark.parametrize("dtype", ["int64", "float32", "str", "category"])
def test_missing_markers_apply_to_any_dtype_and_to_new_rows(dtype):
    frame = pd.DataFrame({"x": [-1, 2, 3, 5], "y": [-1, 2, 3, 5]}).astype(dtype)
    schema, _ = infer_schema(frame, missing={"x": [-1]}, numeric=["x", "y"])
    assert_array_equal(schema.encode(frame[:1]).numeric, [[np.nan], [-1]])


def test_spellings_merge_unless_they_are_kept():
    X = {"town": ["Paris", "Paris", "PARIS", "paris.", "Rome", "?"] * 2}
    schema, _ = infer_schema(X)
    assert schema.columns[0].levels == ("Paris", "Rome")
    assert_array_equal(schema.encode({"town": ["ROME.", "null"]}).codes, [[1, -1]])
    assert len(infer_schema(X, keep_spelling=True)[0].columns[0].levels) == 4
    parsed = parse_table(pa.table(X), ParseOptions(keep_spelling=True))
    assert len(infer_schema(parsed)[0].columns[0].levels) == 4
    assert len(infer_schema({"x": ["hid", "hId", "AA", "Aa"] * 5})[0].columns[0].levels) == 4


def test_merged_spelling_gets_the_same_code_in_new_rows():
    X = {"x": ["120", "120", "120.", "0120", "red", "green", "blue"] * 3}
    schema, encoded = infer_schema(X)
    assert_array_equal(schema.encode(X).codes, encoded.codes)


@pytest.mark.parametrize("options", [{"decimal": ";"}, {"dayfirst": "no"}, {"missing": {"z": 1}}])
def test_invalid_option_is_named(options):
    with pytest.raises(ParameterError) as caught:
        infer_schema({"x": [1, 2, 3]}, **options)
    assert caught.value.arguments[0].name in options


def test_format_1_schema_parses_as_its_reading_says():
    shared = {"reason": "", "n_missing": 0, "levels": [], "weight": 1.0, "timezone": None}
    columns = [
        {"name": "x", "kind": "numeric", "origin": 0, "unit": None},
        {"name": "day", "kind": "datetime", "origin": 0, "unit": "us"},
        {"name": "at", "kind": "time", "origin": 3600, "unit": "ns"},
    ]
    record = {"has_names": True, "columns": [shared | column for column in columns]}
    reading = {"missing": ["-9"], "keep_spelling": False, "encoding": None, "implied_decimal": None}
    reading |= {"decimal": {"x": ","}, "dayfirst": {"day": False}}
    schema = Schema.from_json(migrate_schema(record, reading))
    encoded = schema.encode(
        {"x": ["$1.234", "-9", "€2"], "day": ["01/02/60"] * 3, "at": ["00:30"] * 3}
    )
    day = (DATE(2060, 1, 2) - DATE(1970, 1, 1)).total_seconds()
    assert_array_equal(encoded.numeric, [[1234, np.nan, 2], [day] * 3, [-1800] * 3])
    with pytest.raises(ValueError, match="Invalid schema"):
        migrate_schema(record, {"missing": []})
