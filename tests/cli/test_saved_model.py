"""`predict`, `drift` and `export`."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ampdc
from ampdc.io import columnar, delimited


@pytest.fixture
def model(run_cli):
    run_cli("cluster in.csv --save model")
    return ampdc.load("model")


@pytest.fixture
def small_batches(monkeypatch):
    for module in (delimited, columnar):
        monkeypatch.setattr(module, "BATCH_BYTES", 1024)
    monkeypatch.setattr(delimited, "MAX_ROW_BYTES", 1024)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_predict_in_batches_equals_a_whole_read(run_cli, table, model, small_batches, suffix):
    new = table.frame.iloc[::-1, ::-1].drop(columns="id").assign(extra="x")
    new.loc[150:, "age"] = np.nan
    new.loc[20:0, "size"] = "unseen"
    getattr(new.rename(columns=str.upper), f"to_{suffix}")(f"new.{suffix}", index=False)
    record = json.loads(run_cli(f"predict model new.{suffix} -o out.parquet --json").out)
    assert record["rows"] == 300
    assert pd.read_parquet("out.parquet")["cluster"].tolist() == model.predict(new).tolist()


def test_cell_error_in_a_later_batch_names_its_line(run_cli, table, model, small_batches):
    new = table.frame.astype({"age": str})
    new.loc[280, "age"] = "old"
    new.to_csv("new.csv", index=False)
    assert "'old' on line 282" in run_cli("predict model new.csv -o out.csv", 1).err
    assert not Path("out.csv").exists()


def test_predict_without_rows_writes_the_header(run_cli, model):
    Path("new.csv").write_text("income,age,size\n")
    assert run_cli("predict model new.csv").out == "income,age,size,cluster\n"


def test_predict_warns_of_an_empty_column(run_cli, table, model):
    table.frame.assign(age=None).to_csv("new.csv", index=False)
    assert "'age'" in run_cli("predict model new.csv").err


def test_drift_exit_status(run_cli, table, model, small_batches):
    assert not json.loads(run_cli("drift model in.csv --json").out)["has_drift"]
    table.frame.assign(income=table.frame["income"] * 100).to_csv("new.csv", index=False)
    record = json.loads(run_cli("drift model new.csv --json", 3).out)
    is_drifted = {test["name"]: test["has_drift"] for test in record["tests"]}
    assert (is_drifted["income"], is_drifted["age"]) == (True, False)
    assert "income" in run_cli("drift model new.csv", 3).out


def test_exported_sql_equals_predict(run_cli, table, model):
    query = run_cli("export model --format sql --dialect sqlite --table people").out
    with closing(sqlite3.connect(":memory:")) as connection:
        table.frame.to_sql("people", connection, index=False)
        labels = pd.read_sql(query, connection)["cluster"]
    assert labels.tolist() == model.predict(table.frame).tolist()


def test_export_binary(run_cli, model):
    run_cli("export model --format binary -o model.bin")
    assert Path("model.bin").read_bytes() == model.model_.export_binary()


@pytest.fixture
def fit_two_clusters(run_cli):
    def fit_and_save(header, first_rows, second_rows, flags="", encoding="utf-8"):
        """Save a model that labels `first_rows` 0 and `second_rows` 1."""
        lines = [header, *first_rows * 20, *second_rows * 10, ""]
        Path("in.csv").write_text("\n".join(lines), encoding=encoding)
        run_cli(f"cluster in.csv -k 2 --method kprototypes --save model {flags}")

    return fit_and_save


@pytest.fixture
def predict_text(run_cli):
    def write_and_predict(text, flags=""):
        Path("new.csv").write_text(text, encoding="utf-8")
        return [
            int(line[-1]) for line in run_cli(f"predict model new.csv {flags}").out.splitlines()[1:]
        ]

    return write_and_predict


def test_predict_uses_the_fitted_missing_markers(fit_two_clusters, predict_text):
    fit_two_clusters("x,y", ["1,1", "2,2", "-999,2"], ["50,50", "51,51"], "--missing -999")
    rows = "x,y\n-999,50\n,50\n"
    assert predict_text(rows) == [1, 1]
    assert predict_text("x,y\n-500,50\n") == [0]
    assert predict_text("x,y\n-500,50\n", "--missing x=-500") == [1]
    ampdc.load("model").save("model")
    assert predict_text(rows) == [1, 1]


@pytest.mark.parametrize(("day", "flags"), [("03", "--day-first"), ("13", "")])
def test_predict_uses_the_fitted_date_order(fit_two_clusters, predict_text, day, flags):
    fit_two_clusters("day", ["01/01/2024", f"{day}/01/2024"], ["01/12/2024", "02/12/2024"], flags)
    assert predict_text("Day\n01/12/2024\n") == [1]
    assert predict_text("day\n01/12/2024\n", "--month-first") == [0]
    assert predict_text("day\n01/12/2024\n12/13/2024\n") == [0, 1]


def test_predict_uses_the_fitted_decimal_mark(fit_two_clusters, predict_text):
    fit_two_clusters("x,y", ['"1,5",0', '"2,5",0'], ['"1500,5",0', '"1600,5",0'])
    assert predict_text('x,y\n"1,550",0\n') == [0]
    assert predict_text('x,y\n"1,550",0\n', "--decimal .") == [1]
    fit_two_clusters("x;y", ["1,5;0", "2,5;0"], ["1500,5;0", "1600,5;0"])
    assert predict_text("x;y\n1.550;0\n") == [1]
    assert predict_text("x,y\n1.550,0\n") == [0]


def test_predict_uses_the_fitted_keep_spelling(fit_two_clusters, predict_text):
    fit_two_clusters(
        "town,y", ["Brno,0"], ["Plzeň,0"], "--encoding cp1250 --keep-spelling", "cp1250"
    )
    rows = "town,y\nPlzeň,0\nPlzeň.,0\n"
    assert predict_text(rows) == [1, 0]
    assert predict_text(rows, "--no-keep-spelling") == [1, 1]
