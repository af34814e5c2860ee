"""The query reads cells as `predict` does."""

import datetime as dt
import sqlite3
from decimal import Decimal

import duckdb
import numpy as np
import psycopg
import pyarrow as pa
import pytest
from support.exports import fit_export_model, make_export_table
from support.sql_engines import ENGINES, predict_in_sql, run_query

from ampdc.sql.dialects import DIALECTS
from ampdc.sql.inputs import encode_columns
from ampdc.sql.pipeline import Pipeline
from ampdc.table import infer_schema

pytestmark = pytest.mark.parametrize("engine", ENGINES)

DAYS = [dt.date(2020, 1, 13), dt.date(2021, 3, 4), dt.date(1969, 12, 25)]
STAMPS = [dt.datetime(2020, 1, 13, 5, 30), dt.datetime(2021, 7, 4, 23, 59, 1, 250_000)]
ZONED = pa.array(STAMPS, pa.timestamp("us", "Europe/Oslo"))
TOWNS = ["Oslo", "Zürich", "New York", "St. John's", "Москва", "a\\b", '"; --', "_text1", "{0}"]
TOWN_VARIANTS = [
    *("oslo", " OSLO. ", "Zu\u0308rich", "ZÜRICH", "New \t\xa0  York", "new\nyork", "москва"),
    *("St. John\u2019s", "Oslo\u200b", "Lima", "", "  ", "?", " NULL", "Null", "NA", None),
]
# The cells at fit, the options of the fit, and the cells in the database.
CASES = {
    "spellings": (TOWNS, {}, TOWNS + TOWN_VARIANTS),
    "kept spellings": (["a", "A", "b"], {"keep_spelling": True}, ["a", " A", "B", "b.", "c"]),
    "level markers": (["a", "b", "c"], {"missing": ["none"]}, ["a", "none", " none", "None"]),
    "integer codes": ([1, 2, 30], {"categorical": ["x"]}, [1.0, 30.0, 3.0, np.nan, None]),
    "codes as text": ([1, 2, 30], {"categorical": ["x"]}, ["01", "2.00", "3e1", "n/a", "x", "4"]),
    "padded codes": (["01", "001", "2"], {"categorical": ["x"]}, ["01", "001", "1", "02"]),
    "fractions": ([0.1, 2.5], {}, [Decimal("0.10"), Decimal("2.50"), Decimal("1.00")]),
    "booleans": ([True, False], {}, [True, False, None]),
    "booleans as integers": ([True, False], {}, [1, 0, 2, None]),
    "booleans as text": ([True, False], {}, ["TRUE", "false", "1.0", "maybe"]),
    "integers as booleans": ([0, 1], {}, [True, False, None]),
    "checkbox": (["x", None], {}, ["x", "X", None, "", "?", "y"]),
    "ordinal": (["S", "M", "L"], {"ordinal": {"x": ["S", "M", "L"]}}, ["L", "s", "XL", None]),
    "scale": (["never", "sometimes", "always"], {}, ["Always", "often", "Rarely", "don't know"]),
    "agreement": (
        ["Disagree", "Neutral", "Strongly agree"],
        {},
        ["Agree", "strongly disagree", "Somewhat agree", "purple"],
    ),
    "decimals": ([1.5, 2.5, 7.0], {}, [Decimal("1.50"), Decimal("-3.25"), None]),
    "large integers": ([2**60, 2**60 + 4096, 2**60 + 2**20] * 2, {"numeric": ["x"]}, [2**60 + 1]),
    "numbers": ([1.5, 2.5, 7.0], {"missing": [-999]}, [1.5, -999.0, np.nan, None, 1e20]),
    "numbers as text": ([1.5, 2.5, 7.0], {}, ["1.5", "-2e3", None]),
    "dates": (DAYS, {"missing": ["9999-12-31"]}, [*DAYS, dt.date(9999, 12, 31), None]),
    "dates as levels": (DAYS, {"categorical": ["x"]}, [dt.datetime(2020, 1, 13), *STAMPS]),
    "timestamps": (STAMPS, {}, [*STAMPS, None]),
    "zoned timestamps": (ZONED, {}, ZONED),
    "day first": (["13-01-2020", "04-03-2021"], {}, ["04-09-2012", "4-9-2012", "14-9-2012", ""]),
    "month first": (["1/13/2020", "3/4/2021"], {}, ["4/19/2012", "04/09/2012", "12/1/2012"]),
    "day first, then typed": (["13.01.2020", "04.03.2021"], {}, DAYS),
    "times": ([dt.time(23), dt.time(1, 30)], {}, [dt.time(0), dt.time(22, 5), dt.time(13), None]),
}


def encode_in_sql(engine, schema, table):
    pipeline = Pipeline(DIALECTS[engine], ["x"])
    columns = encode_columns(pipeline, schema)
    query = pipeline.render_query("customers", *columns.numbers, *columns.codes, "encoded")
    return np.array([row[-1] for row in run_query(engine, query, table)[1]], float)


def fit_schema(cells, **options):
    table = pa.table({"x": pa.concat_arrays([pa.array(cells)] * 20)})
    return infer_schema(table, **options)[0]


@pytest.mark.parametrize("case", CASES)
def test_cells_are_encoded_as_by_the_schema(engine, case):
    fitted_cells, options, cells = CASES[case]
    schema, table = fit_schema(fitted_cells, **options), pa.table({"x": cells})
    encoded = schema.encode(table)
    [expected] = encoded.numeric + encoded.codes
    np.testing.assert_allclose(encode_in_sql(engine, schema, table), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    ("fitted_cells", "cell"),
    [
        ([1.5, 2.5, 7.0], "$5"),
        ([1.5, 2.5, 7.0], "1,5"),
        (DAYS, "04-09-2012"),
        (["13/01/2020", "4/3/2021"], "04/09/12"),
    ],
)
def test_unreadable_text_fails_the_query(engine, fitted_cells, cell):
    with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error)) as error:
        encode_in_sql(engine, fit_schema(fitted_cells), pa.table({"x": [cell]}))
    assert cell in str(error.value)


def test_durations_need_an_interval_type(engine):
    cells = [dt.timedelta(hours=1), dt.timedelta(days=3, seconds=5), dt.timedelta(minutes=-2)]
    schema, table = fit_schema(cells), pa.table({"x": [*cells, None]})
    if engine == "sqlite":
        with pytest.raises(ValueError, match=r"'x' has the kind 'duration'.*ignore=\['x'\]"):
            encode_in_sql(engine, schema, table)
    else:
        [expected] = schema.encode(table).numeric
        np.testing.assert_allclose(encode_in_sql(engine, schema, table), expected)


@pytest.mark.parametrize("method", ["DensityPeaks", "KPrototypes", "EncodedKMeans"])
def test_labels_equal_predict_with_every_column_kind(engine, method):
    model, (table, _) = fit_export_model(method), make_export_table(seed=1)
    assert predict_in_sql(engine, model, table) == model.predict(table).tolist()
