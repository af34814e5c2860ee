"""Checkboxes, answer scales, sentinels, cyclic times and personal identifiers."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ampdc.table import infer_schema

TEMPERATURES = np.linspace(8, 29, 40).round(1).tolist()


def infer_column(values, name="x", **declared):
    schema, encoded = infer_schema({name: values}, **declared)
    return schema, schema.columns[0], (encoded.numeric + encoded.codes or [None])[0]


@pytest.mark.parametrize("mark", ["Bus", "x", 1, 3.0, "1", True])
def test_value_or_blank_is_a_checkbox(mark):
    schema, column, codes = infer_column([mark, None, None, mark])
    assert (column.kind, column.n_missing) == ("boolean", 0)
    assert_array_equal(codes, [1, 0, 0, 1])
    assert_array_equal(schema.encode({"x": [None, None]}).codes, [[0, 0]])
    assert_array_equal(schema.encode({"x": column.decode([1, 0])}).codes, [[1, 0]])


@pytest.mark.parametrize("values", [["US"] * 97 + [None] * 3, [2020, None] * 9, [0, None] * 9])
def test_constant_with_missing_cells_is_not_a_checkbox(values):
    assert infer_column(values)[1].kind == "ignored"


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree",
        "Disagree strongly|Disagree a little|Neutral|Agree a little|Agree strongly",
        "Very Inaccurate|Moderately Inaccurate|Slightly Inaccurate|Slightly Accurate|Very Accurate",
        "Very dissatisfied|Somewhat dissatisfied|Somewhat satisfied|Very satisfied",
        "Not at all likely|Not very likely|Somewhat likely|Very likely|Extremely likely",
        "Not important at all|Slightly important|Important|Very important",
        "Very difficult|Difficult|Easy|Very easy",
        "Very unimportant|Unimportant|Important",
        "Never|Rarely|Sometimes|Often|Always",
        "Never|Monthly|Weekly|Daily",
        "very_low|low|medium|high",
        "Poor|Fair|Good|Very good|Excellent",
        "1 - Awful|2|3|4|5 - Superb",
        "1. Low|2. Medium|3. High",
        "0|1|2|3+",
    ],
)
def test_answer_scale_is_ordinal(scale):
    levels = scale.split("|")
    _, column, ranks = infer_column([*levels[::-1], "Don't know"] * 5)
    assert (column.kind, column.levels, column.n_missing) == ("ordinal", tuple(levels), 5)
    assert_array_equal(ranks[: len(levels) + 1], [*range(len(levels))[::-1], np.nan])


@pytest.mark.parametrize(
    "labels",
    ["Low|High", "Low|High|Blue", "1 - Married|2 - Single|3 - Widowed", "Good|Often|Agree"],
)
def test_other_labels_are_not_a_scale(labels):
    assert infer_column(labels.split("|") * 5)[1].kind == "categorical"


def test_unseen_answer_is_ranked_on_the_fitted_scale():
    schema, _, _ = infer_column(["Disagree", "Agree", "Strongly agree"] * 3)
    encoded = schema.encode({"x": ["Strongly disagree", "Neutral", "Banana"]})
    assert_array_equal(encoded.numeric, [[0, 0.5, np.nan]])


@pytest.mark.parametrize(
    ("values", "sentinels"),
    [
        (TEMPERATURES, [-200]),
        (TEMPERATURES, [-999, 9999]),
        (TEMPERATURES, [999.9]),
        ([1, 2, 3, 4, 5] * 4, [98, 99]),
        (list(range(0, 1500, 7)), [-200]),
    ],
)
def test_repeated_distant_sentinel_is_missing(values, sentinels):
    cells = values + sentinels * 3
    schema, column, numbers = infer_column(cells)
    assert_array_equal(numbers, values + [np.nan] * 3 * len(sentinels))
    assert f"{sentinels[-1]} read as missing" in column.reason
    assert np.isnan(schema.encode({"x": list(map(str, sentinels))}).numeric).all()
    assert_array_equal(infer_column(cells, numeric="x")[2], cells)


@pytest.mark.parametrize(
    "values",
    [
        [*TEMPERATURES, -999],
        [*TEMPERATURES, 5000, 5000],
        [*range(100), 99],
        [9, 19, 29, 99] * 5,
        [*range(-150, 150, 7), -200, -200],
        [*range(10, 500, 7), -100, -100],
    ],
)
def test_ordinary_extreme_is_not_a_sentinel(values):
    assert_array_equal(infer_column(values)[2], values)


@pytest.mark.parametrize("sentinel", ["9999-12-31 23:59:59", "0001-01-01", "1900-01-01"])
def test_sentinel_date_is_missing(sentinel):
    schema, column, _ = infer_column([sentinel] + [f"2020-01-{day:02}" for day in range(1, 9)])
    assert column.n_missing == 1
    assert np.isnan(schema.encode({"x": [sentinel]}).numeric).all()


def test_time_of_day_wraps_at_midnight():
    times = [dt.time(23, 50), dt.time(0, 10), dt.time(11, 55), dt.time(12, 5)]
    schema, column, seconds = infer_column(times)
    assert np.diff(seconds)[[0, 2]].tolist() == [1200, 600]
    assert column.decode([seconds[:2].mean(), *seconds]).tolist() == [dt.time(0), *times]
    assert np.diff(schema.encode({"x": ["23:59", "0:01"]}).numeric[0]) == [120]


@pytest.mark.parametrize("name", ["ssn", "credit_card", "CardNumber", "phone", "mobile_no"])
@pytest.mark.parametrize("spell", [int, float, "{:,}".format, "tel. {}".format])
def test_personal_numbers_are_identifiers_even_if_they_repeat(name, spell):
    numbers = [spell(number) for number in (78_051_120, 219_099_999, 457_555_462)] * 20
    schema, _ = infer_schema({name: numbers, "x": np.sqrt(np.arange(60))})
    assert "identifier" in schema.columns[0].reason


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("card", [0, 1] * 9, "boolean"),
        ("card", ["Visa", "Amex"] * 9, "categorical"),
        ("phone_calls", [3, 8, 21] * 9, "numeric"),
        ("card_limit", [10**6, 10**7, 10**8] * 9, "numeric"),
        ("fips", [48201, 48017, 48001] * 9, "categorical"),
        ("NAICS_2017", [5415, 7225, 6211] * 9, "categorical"),
    ],
)
def test_name_decides_between_codes_and_measurements(name, values, kind):
    assert infer_column(values, name)[1].kind == kind


def test_saved_schema_has_no_ignored_cell_and_no_cell_as_origin():
    frame = pd.DataFrame(
        {
            "entry": np.arange(731_005, 731_035),
            "contact": [*map(str, range(5_550_123, 5_550_326, 7)), "jane@example.com"],
            "born": pd.date_range("1961-08-04", periods=30),
            "amount": 2**60 + 12_345 + np.arange(30) ** 2,
        }
    )
    saved = json.dumps(infer_schema(frame)[0].to_json())
    cells = [*frame.entry, *frame.contact, *frame.amount, *frame.born.astype("M8[s]").astype(int)]
    assert [cell for cell in cells if str(cell) in saved] == []


def test_redundancy_note_changes_only_the_reason():
    X = {"celsius": [1.5, 2, 4], "kelvin": [274.65, 275.15, 277.15]}
    schema, encoded = infer_schema(X)
    marked = schema.mark_redundant("kelvin", "celsius").mark_redundant("kelvin", "celsius")
    assert marked.to_frame().reason.tolist() == ["numbers", "numbers; redundant with 'celsius'"]
    assert_array_equal(marked.encode(X).numeric, encoded.numeric)
