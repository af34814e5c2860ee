"""The shape of the query, its quoting, and the refusals."""

import numpy as np
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp
from support.exports import fit_export_model
from support.markdown import run_python_blocks
from support.sql_engines import ENGINES, PARSED_DIALECTS, run_query

import ampdc
from ampdc.exceptions import ParameterError

LEVELS = ["it's", 'a "b"', "back\\", "'); SELECT 1; --", "{0} %s ? $1 `x`", "_text1"]
NAMES = ["o'clock", 'say "hi"', "select", "_code2", "{0} arg1 `c`"]


def make_table(names=("x", "y")):
    groups = np.arange(60) % len(LEVELS)
    return pa.table({names[0]: 1.5 * groups} | dict.fromkeys(names[1:], np.array(LEVELS)[groups]))


def check_result(engine, model, table, label_name="cluster", table_name="customers"):
    names, rows = run_query(engine, model.export_sql(table_name, engine), table, table_name)
    expected = table.append_column(label_name, pa.array(model.predict(table)))
    assert names == expected.column_names
    assert sorted(rows) == sorted(tuple(row.values()) for row in expected.to_pylist())


@pytest.mark.parametrize("engine", ENGINES)
def test_quotes_stay_text_and_duplicate_rows_survive(engine):
    table = make_table(NAMES)
    check_result(engine, ampdc.KPrototypes(6).fit(table), table, table_name='my "table\'s"; --')


@pytest.mark.parametrize("engine", ENGINES)
def test_table_may_add_columns_and_omit_ignored_ones(engine):
    model = ampdc.KPrototypes(3, ignore=["z"]).fit(make_table(["x", "y", "z"]))
    check_result(engine, model, make_table(["x", "notes", "y"]))


@pytest.mark.parametrize("engine", ENGINES)
def test_existing_cluster_column_is_kept(engine):
    table = make_table(["x", "Cluster"])
    check_result(engine, ampdc.KPrototypes(3).fit(table), table, label_name="cluster_2")


@pytest.mark.parametrize("engine", ENGINES)
def test_one_cluster_and_no_rows(engine):
    table = make_table()
    check_result(engine, ampdc.DensityPeaks(1).fit(table), table)
    check_result(engine, ampdc.DensityPeaks(2).fit(table), table[:0])


@pytest.mark.parametrize("engine", ENGINES)
def test_absent_column_fails_the_query(engine):
    query = ampdc.KPrototypes(3).fit(make_table(["x", "town"])).export_sql("customers", engine)
    with pytest.raises(Exception, match="town"):
        run_query(engine, query, make_table())


@pytest.mark.parametrize("dialect", ENGINES + PARSED_DIALECTS)
def test_query_parses_as_one_select(dialect):
    for method in ("DensityPeaks", "EncodedKMeans"):
        query = fit_export_model(method).export_sql("shop.customers", dialect)
        [statement] = sqlglot.parse(query, dialect)
        assert isinstance(statement, exp.Select)
        assert ("shop", "customers") in {(t.db, t.name) for t in statement.find_all(exp.Table)}
    query = ampdc.KPrototypes(6).fit(make_table(NAMES)).export_sql("customers", dialect)
    [statement] = sqlglot.parse(query, dialect)
    assert set(LEVELS) <= {literal.name for literal in statement.find_all(exp.Literal)}
    assert set(NAMES) <= {column.name for column in statement.find_all(exp.Column)}


def test_manual_example():
    namespace = run_python_blocks("sql.md")
    assert namespace["sizes"] == list(enumerate(np.bincount(namespace["model"].labels_)))


def test_wide_covariance_is_refused(monkeypatch):
    monkeypatch.setattr("ampdc.sql.gaussian_block.MAX_GAUSSIAN_COLUMNS", 3)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 4)) @ rng.normal(size=(4, 4)) + 9 * rng.integers(2, size=(600, 1))
    with pytest.raises(ValueError, match="covariance of 4 numeric columns, and the limit for SQL"):
        ampdc.DensityPeaks(2).fit(rows).export_sql("customers")


def test_center_of_one_row_needs_include_rows():
    model = ampdc.KPrototypes(2).fit({"x": [1.5, 2.5, 3.5, 99.5]})
    with pytest.raises(ParameterError, match=r"one row.*include_rows=True"):
        model.export_sql("customers")
    assert "SELECT" in model.export_sql("customers", include_rows=True)


def test_amdpc_is_refused():
    with pytest.raises(ValueError, match="AMDPC predicts from its training rows"):
        ampdc.AMDPC(2).fit(make_table()).export_sql("customers")


@pytest.mark.parametrize("kind", ["text", "multilabel"])
def test_compound_column_is_refused(kind):
    table = {"x": np.arange(60.0) % 7, "tags": ["red, blue", "blue, green", "pink, red"] * 20}
    with pytest.raises(ParameterError, match=rf"'tags' has the kind '{kind}'.*ignore=\['tags'\]"):
        ampdc.KPrototypes(2, **{kind: ["tags"]}).fit(table).export_sql("customers")


@pytest.mark.parametrize(
    ("table", "dialect", "name"),
    [("t", "oracle", "dialect"), ("", "sqlite", "table"), ("a.", "sqlite", "table")],
)
def test_invalid_argument_is_named(table, dialect, name):
    with pytest.raises(ParameterError, match=f"^{name} must"):
        ampdc.KPrototypes(2).fit(make_table()).export_sql(table, dialect)


@pytest.mark.parametrize(
    ("column_count", "dialect", "message"),
    [(1700, "sqlite", "limit is 1,600"), (1500, "bigquery", "limit of 1,000,000 characters")],
)
def test_large_query_is_refused(column_count, dialect, message):
    model = ampdc.KPrototypes(20, n_init=1).fit(np.random.default_rng(0).random((40, column_count)))
    with pytest.raises(ValueError, match=message):
        model.export_sql("customers", dialect, include_rows=True)
