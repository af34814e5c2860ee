import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ampdc
from ampdc.cli.flags import METHODS

CLUSTER = "cluster in.csv --method amdpc -k 3"


@pytest.mark.parametrize("method", METHODS)
def test_cluster_save_and_predict(run_cli, table, method):
    command = f"cluster in.csv --method {method} -k 3 -o out.csv --save model --include-rows --json"
    record = json.loads(run_cli(command).out)
    output = pd.read_csv("out.csv", dtype={"id": str})
    labels = output.pop("cluster")
    pd.testing.assert_frame_equal(output, table.frame)
    assert len(set(zip(labels, table.group, strict=True))) == labels.nunique() == 3
    assert record["sizes"] == np.bincount(labels).tolist()
    assert type(ampdc.load("model")).__name__ == METHODS[method]
    assert run_cli("predict model in.csv").out == Path("out.csv").read_text()


@pytest.mark.parametrize("method", METHODS)
def test_estimated_k_is_correct_and_repeatable(run_cli, method):
    first, second = (run_cli(f"cluster in.csv --method {method} -o -").out for _ in range(2))
    assert first == second
    assert pd.read_csv(io.StringIO(first))["cluster"].nunique() == 3


@pytest.mark.parametrize("method", ["peaks", "kmeans"])
@pytest.mark.parametrize(("counts", "expected"), [("2-6", {3}), ("4-5", {4, 5}), ("5-5", {5})])
def test_range_of_k_is_inclusive(run_cli, method, counts, expected):
    record = json.loads(run_cli(f"cluster in.csv --method {method} -k {counts} --json").out)
    assert record["n_clusters"] in expected


def test_flags_set_the_parameters(run_cli):
    run_cli(
        f"{CLUSTER} --save model --include-rows --neighbors 7 --max-rows none --jobs 1"
        " --ignore ID,age --ordinal size=small,medium,large --weight income=2.5"
    )
    model = ampdc.load("model")
    assert (model.n_neighbors, model.max_rows, model.n_jobs) == (7, None, 1)
    columns = model.schema_.columns
    assert [column.kind for column in columns] == ["ignored", "numeric", "ignored", "ordinal"]
    assert columns[1].weight == 2.5
    assert columns[3].levels == ("small", "medium", "large")


@pytest.mark.parametrize(("operand", "expected"), [("", True), ("AGE,size", ["age", "size"])])
def test_informative_missing(run_cli, operand, expected):
    run_cli(f"cluster in.csv --save model --informative-missing {operand}")
    assert ampdc.load("model").informative_missing == expected


def test_text_and_multilabel_flags(run_cli, table):
    notes = np.array(["late parcel refund", "friendly helpful staff", "broken screen repair"])
    tags = np.array(["a;b", "c;d", "e"])
    table.frame.assign(note=notes[table.group], tags=tags[table.group]).to_csv(
        "in.csv", index=False
    )
    record = json.loads(run_cli("cluster in.csv --text note --multilabel tags --json").out)
    assert [column["kind"] for column in record["columns"][-2:]] == ["text", "multilabel"]


def test_structure_comes_first(run_cli):
    assert next(iter(json.loads(run_cli("cluster in.csv --json").out).items())) == (
        "structure",
        "separated",
    )
    assert "separated" in run_cli("cluster in.csv").out.splitlines()[0]


def test_summary_lists_used_and_unused_columns(run_cli):
    output = run_cli(CLUSTER)
    used, unused = output.out.split("Not used")
    assert "income" in used
    assert "id" in unused.split()
    assert output.err == ""


def test_outcome_is_compared_and_not_clustered(run_cli, table):
    frame = table.frame.assign(spend=table.group + np.resize([0.25, 0.75], 300))
    frame.to_csv("in.csv", sep=";", decimal=",", index=False)
    record = json.loads(run_cli("cluster in.csv --outcome spend --json -o out.csv").out)
    assert record["columns"][-1]["kind"] == "ignored"
    expected = frame["spend"].groupby(pd.read_csv("out.csv")["cluster"]).mean()
    assert [item["mean"] for item in record["outcomes"]] == pytest.approx(expected.tolist())
    assert run_cli("cluster in.csv --outcome spend").out.count("spend") > 1


def test_names_and_scores(run_cli):
    assert "Savers" in run_cli("cluster in.csv --name 1=Savers --scores -o a.csv --save model").out
    run_cli("predict model in.csv --scores -o b.csv")
    output = pd.read_csv("a.csv")
    pd.testing.assert_frame_equal(output, pd.read_csv("b.csv"))
    assert list(output)[-4:] == ["cluster", "cluster_name", "probability", "outlier_score"]
    assert (output["cluster_name"] == "Savers").equals(output["cluster"] == 1)
    assert output["probability"].between(0.9, 1).all()


def test_scores_of_a_method_without_probabilities(run_cli):
    output = run_cli("cluster in.csv --method kmeans -k 3 --scores -o -").out
    assert output.partition("\n")[0].endswith("cluster,cluster_name")


def test_rows_are_saved_only_on_request(run_cli):
    run_cli("cluster in.csv --save private")
    run_cli("cluster in.csv --save full --include-rows")
    assert ampdc.load("full").recut(2).n_clusters_ == 2
    with pytest.raises(ValueError, match="include_rows"):
        ampdc.load("private").recut(2)


def test_report_is_titled_by_the_file(run_cli):
    run_cli(f"{CLUSTER} --report page.html --outcome age")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "in.csv</title>" in page
    assert "income" in page


def test_inspect_shows_columns_and_layout(run_cli):
    Path("in.csv").write_text("Title\nx,kind,same,code\n1.5,a,1,1\n,b,1,NA\n3,,1,2\n4,a,1,3\n")
    record = json.loads(run_cli("inspect in.csv --json --categorical code").out)
    assert (record["rows"], record["format"]) == (4, "delimited text")
    assert [(c["name"], c["kind"], c["missing"]) for c in record["columns"]] == [
        ("x", "numeric", 1),
        ("kind", "categorical", 1),
        ("same", "ignored", 0),
        ("code", "categorical", 1),
    ]
    overrides = [item["override"] for item in record["layout"]]
    assert overrides == ["--encoding", "--delimiter", "--skip-rows", "--header-rows"]
    output = run_cli("inspect in.csv")
    assert "title rows above row 2" in output.out
    assert "pass --skip-rows" in output.err


def test_control_characters_are_escaped(run_cli):
    Path("in.csv").write_text("a\x1b[2J,b\n1,2\n3,4\n")
    assert r"a\x1b[2J" in run_cli("inspect in.csv").out
