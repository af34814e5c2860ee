"""End-to-end results for cases/: invented files in the shapes of common exports."""

import json
from pathlib import Path

import pandas as pd
import pytest

import ampdc

CASES = Path(__file__).with_name("cases")
QUALTRICS_KINDS = {
    "StartDate": "datetime",
    "Duration (in seconds)": "numeric",
    "ResponseId": "ignored",
    "Q1": "numeric",
    "Q3": "numeric",
}
YEAR_KINDS = dict.fromkeys(["2021", "2022", "2023"], "numeric")
# The row count, and the kinds of the columns that matter.
EXPECTED = {
    "arff-case-levels.arff": (40, {"pitch": "numeric", "symbol": "categorical"}),
    "checkbox-column.csv": (40, {f"Q4_{number}": "boolean" for number in range(1, 5)}),
    "checkbox-header.csv": (40, dict.fromkeys(["Bus", "Train", "Car", "Taxi"], "boolean")),
    "dotted-time.csv": (40, {"time": "time"}),
    "duration-text.csv": (40, {"hours_logged": "duration"}),
    "embedded-newline.csv": (40, {"spend": "numeric"}),
    "eurostat-flags-2.tsv": (40, YEAR_KINDS),
    "eurostat-flags.tsv": (40, YEAR_KINDS),
    "footer-notes.xlsx": (40, {"2021 [YR2021]": "numeric"}),
    "forms-timestamp.csv": (40, {"Timestamp": "datetime"}),
    "json-array.json": (10, {"spend": "numeric"}),
    "json-lines.jsonl": (40, {"spend": "numeric", "visits": "numeric"}),
    "magnitude-suffix.csv": (40, {"value": "numeric"}),
    "midnight-time.csv": (58, {"login": "time"}),
    "missing-block.csv": (58, {"diving": "numeric"}),
    "month-year.csv": (40, {"joined": "datetime"}),
    "multi-select.csv": (40, {"Which do you use?": "multilabel"}),
    "numeric-code-name.csv": (40, {"fips": "categorical"}),
    "qualtrics-header-short.csv": (15, QUALTRICS_KINDS),
    "qualtrics-header.csv": (40, QUALTRICS_KINDS),
    "sentinel-number.csv": (56, {"temperature": "numeric"}),
    "single-leading-zero.csv": (40, {"meals_per_week": "numeric"}),
    "stata-file.dta": (40, {"spend": "numeric"}),
    "surveymonkey-header-2.csv": (
        40,
        {"Respondent ID": "ignored", "Rate each shop - Online": "numeric"}
        | {f"Which drinks do you buy? - {name}": "boolean" for name in ("Tea", "Coffee", "Juice")},
    ),
    "surveymonkey-header.csv": (40, {"Respondent ID": "ignored"}),
    "unit-suffix.csv": (40, {"weight": "numeric"}),
    "unpadded-time.csv": (40, {"start": "time"}),
}
EXPECTED_ERRORS = {
    "shifted-row.csv": "on line 32",
    "shifted-row-2.csv": "on line 14",
    "stray-word-few-numbers.csv": "'3 or 4' on line 11",
}


@pytest.fixture
def cluster_case(run_cli):
    def fit_and_load(name, *flags):
        """Return the JSON summary, the labels and the saved model."""
        command = ["cluster", str(CASES / name), "--json", "-o", "out.csv", "--save", "model"]
        record = json.loads(run_cli([*command, *flags]).out)
        return record, pd.read_csv("out.csv")["cluster"], ampdc.load("model")

    return fit_and_load


def get_column(model, name):
    return next(column for column in model.schema_.columns if column.name == name)


def test_every_case_has_an_expected_result():
    assert {path.name for path in CASES.iterdir()} == {*EXPECTED, *EXPECTED_ERRORS}


@pytest.mark.parametrize("name", EXPECTED)
def test_rows_and_kinds_by_file_and_by_frame(run_cli, cluster_case, name):
    row_count, kinds = EXPECTED[name]
    record, labels, model = cluster_case(name)
    assert record["rows"] == len(labels) == row_count
    assert {key: get_column(model, key).kind for key in kinds} == kinds
    run_cli(["predict", "model", str(CASES / name), "-o", "predicted.csv"])
    assert Path("predicted.csv").read_bytes() == Path("out.csv").read_bytes()
    model = ampdc.DensityPeaks().fit(ampdc.read_table(CASES / name))
    assert {key: get_column(model, key).kind for key in kinds} == kinds


@pytest.mark.parametrize("name", EXPECTED_ERRORS)
def test_stray_cell_is_reported_with_its_line(run_cli, name):
    assert EXPECTED_ERRORS[name] in run_cli(["cluster", str(CASES / name)], 1).err


def test_suggested_flag_affects_one_column(run_cli):
    command = ["inspect", str(CASES / "shifted-row-2.csv"), "--json"]
    assert "--missing size_cm=lifetime" in run_cli(command, 1).err
    record = json.loads(run_cli([*command, "--missing", "size_cm=lifetime"]).out)
    missing_counts = {column["name"]: column["missing"] for column in record["columns"]}
    assert (missing_counts["size_cm"], missing_counts["warranty"]) == (1, 1)


@pytest.mark.parametrize(
    ("name", "column", "row_index", "expected"),
    [
        ("magnitude-suffix.csv", "value", 0, 475_000),
        ("magnitude-suffix.csv", "value", 1, 12_000_000),
        ("unit-suffix.csv", "weight", 0, 66),
        ("eurostat-flags-2.tsv", "2022", 0, 28.9),
        ("forms-timestamp.csv", "Timestamp", 0, pd.Timestamp("2024-04-30 19:40:07")),
        ("duration-text.csv", "hours_logged", 1, pd.Timedelta(seconds=148_260)),
        ("month-year.csv", "joined", 0, pd.Timestamp("1985-01-01")),
        ("embedded-newline.csv", "address", 0, "12 Elm Road\nLeeds"),
    ],
)
def test_parsed_value(name, column, row_index, expected):
    assert ampdc.read_table(CASES / name)[column][row_index] == expected


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("arff-case-levels.arff", "symbol", 4),
        ("multi-select.csv", "Which do you use?", 12),
        ("surveymonkey-header.csv", "Do you rent?", 2),
        ("surveymonkey-header.csv", "Area", 2),
    ],
)
def test_level_count(cluster_case, name, column, expected):
    assert len(get_column(cluster_case(name)[2], column).levels) == expected


def test_footer_leaves_no_missing_value():
    assert ampdc.read_table(CASES / "footer-notes.xlsx").notna().all(axis=None)


@pytest.mark.parametrize("name", ["checkbox-column.csv", "midnight-time.csv"])
def test_clusters_are_the_odd_and_even_rows(cluster_case, name):
    labels = cluster_case(name)[1]
    assert (labels == labels[0]).tolist() == (labels.index % 2 == 0).tolist()


def test_sentinel_is_missing_and_not_a_cluster(cluster_case):
    record, _, model = cluster_case("sentinel-number.csv")
    assert record["n_clusters"] == 2
    assert "-200" in get_column(model, "temperature").reason


def test_informative_missing_separates_the_roles(cluster_case):
    labels = cluster_case("missing-block.csv", "--ignore", "role", "--informative-missing")[1]
    roles = pd.read_csv(CASES / "missing-block.csv")["role"]
    assert len(set(zip(labels, roles, strict=True))) == labels.nunique() == 3
