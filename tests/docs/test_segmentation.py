"""The segmentation tutorial and the pages that it refers to run, and their claims hold."""

import re
import shlex
from pathlib import Path

from support.markdown import DOCS_DIRECTORY, run_python_blocks

from ampdc.cli import main


def test_the_tutorial():
    page = run_python_blocks("segmentation.md")
    model, churn, rules, at_risk = (page[name] for name in ("model", "churn", "rules", "at_risk"))
    assert model.structure_ == "overlapping"
    assert 4 <= model.n_clusters_ <= 7
    assert 0.23 < churn["table_mean"].iloc[0] < 0.28
    assert churn.loc[at_risk, "mean"] > 0.5
    no_internet = model.predict(page["customers"].query("internet_service == 'No'"))
    assert (churn.loc[no_internet, "mean"] < 0.1).all()
    assert (page["selected"]["internet_service"] == "Fiber optic").all()
    assert page["selected"]["tenure"].median() < page["customers"]["tenure"].median()
    assert min(rules.loc[at_risk, ["precision", "recall"]]) > 0.8
    assert model.cluster_names_[at_risk] == "At risk"
    assert "At risk" in Path("segments.html").read_text(encoding="utf-8")
    assert page["sql_labels"] == page["labels"].tolist()
    assert not page["drift"].has_drift
    assert "monthly_charges" in page["faulty_drift"].to_frame().query("has_drift")["name"].tolist()

    for name in ("customers", "next_month"):
        page[name].to_csv(f"{name}.csv", index=False)
    text = (DOCS_DIRECTORY / "segmentation.md").read_text(encoding="utf-8")
    commands = re.findall(r"^\$ ampdc (.*)", text, re.MULTILINE)
    assert {main(shlex.split(command)) for command in commands} == {0}


def test_the_explaining_page_shows_its_real_output(capsys):
    run_python_blocks("explaining.md")
    text = (DOCS_DIRECTORY / "explaining.md").read_text(encoding="utf-8")
    expected = "".join(re.findall(r"^```text\n(.*?)^```$", text, re.DOTALL | re.MULTILINE))
    assert capsys.readouterr().out.split() == expected.split()


def test_the_metrics_page():
    assert run_python_blocks("metrics.md")["model"].n_clusters_ == 3
